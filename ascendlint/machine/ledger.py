"""Flags, id pools, mutexes and queues: what each call does to them, in program order.

Replay and the prover share this one transition function. The state is a flat dictionary of
immutable values, so that the prover can copy and compare it. What a call means for the order of
the pipes goes to a `Sink`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final, NamedTuple

from ascendlint.events import program as p
from ascendlint.events.nodes import Term
from ascendlint.machine.survey import MARKER_DRAINS, Event

Key = tuple[Any, ...]
State = dict[Key, Any]

FREE, HELD, QUEUED = range(3)
MUTEX_IDS: Final = 28
MOST_SLOTS: Final = 64
# A cube core's TPipe sets the first ids of this event at its start, and waits for them at its end.
_LOADING: Final = ("M", "MTE1")
_PRIMED: Final = ("primed",)  # As bits, those of these ids that the kernel has not waited for.
_OWED: Final = ("owed",)  # As bits, those that it has waited for, and so must set again.
_GAP: Final = ("gap",)  # Present once code that was not understood may have synchronised.


class Sink:
    """Is told what each call means for the order of the pipes. This base class ignores it all."""

    def post(self, pipe: str, key: Key) -> None:
        """`key` is signalled when the pipe's work so far is done."""

    def take(self, pipe: str, key: Key) -> None:
        """The pipe waits for that signal. A queue's slot that was never freed has none."""

    def unlock(self, pipe: str, key: Key) -> None:
        """Like `post`, but every later `lock` on another pipe waits for it."""

    def lock(self, pipe: str, key: Key) -> None:
        """The pipe waits for every `unlock` of `key` that another pipe has issued."""

    def drain(self, pipe: str) -> None:
        """Later work waits for the pipe's work so far; "ALL" is every pipe's."""

    def fault(self, rule: str, key: Key) -> None:
        """The call misuses the flag, pool, mutex or queue that `key` names."""


class Stuck(Exception):
    """The run cannot go on: the core hangs here, or its state is no longer known."""


class Slot(NamedTuple):
    state: int = FREE
    event: Event | None = None  # The queue's own flag that is set for this slot.
    id: int = -1


class Ring(NamedTuple):
    slots: tuple[Slot, ...]
    cursor: int = 0
    waiting: tuple[int, ...] = ()  # The enqueued slots, oldest first.

    def with_slot(self, index: int, slot: Slot) -> Ring:
        slots = (*self.slots[:index], slot, *self.slots[index + 1 :])
        return Ring(slots, self.cursor, self.waiting)


def operands(s: p.Statement) -> tuple[Term, ...]:
    """The terms whose values `Ledger.apply` needs: an id, or a queue's size, buffer and slot."""
    if isinstance(s, p.QueueOp):
        return (s.slots, s.tensor.buffer, s.tensor.slot) if s.tensor else (s.slots,)
    return (s.id,) if isinstance(s, (p.SetFlag, p.WaitFlag, p.MutexOp, p.IdOp)) else ()


class Ledger:
    """The rules of one program. `numbered` holds the events whose queue ids can matter."""

    def __init__(
        self, kernel: p.Kernel, program: p.Program, numbered: frozenset[Event], sink: Sink
    ) -> None:
        core = kernel.target.cores.get(program.core)
        self.program = program
        self.ids = kernel.target.flag_ids
        self.mutex_queues = core is not None and core.mutex_queues
        flags = kernel.target.facts.get("flags", {}) if program.core == "aic" else {}
        self.primed: int = flags.get("cube_pipe_holds", 0)
        self.numbered = numbered
        self.sink = sink

    def apply(self, state: State, s: p.Statement, values: Sequence[int]) -> int | None:
        """Carry out a call, given the values of its `operands`. Returns its slot or id, if any."""
        match s:
            case p.QueueOp():
                return self.queue(state, s, *values)
            case p.SetFlag():
                self.set_flag(state, (s.source, s.destination), values[0])
            case p.WaitFlag():
                self.wait_flag(state, (s.source, s.destination), values[0])
            case p.Barrier() if s.pipe != "S":
                self.sink.drain(s.pipe)
            case p.IdOp(action="release"):
                self.release_id(state, (s.source, s.destination), values[0])
            case p.IdOp():
                return self.take_id(state, (s.source, s.destination), s.action == "alloc")
            case p.MutexOp():
                self.mutex(state, s, values[0])
            case p.Edge():
                self.edge((s.source, s.destination))
            case p.Marker() if s.name in MARKER_DRAINS:
                self.sink.drain(MARKER_DRAINS[s.name])
        return None

    def _fault(self, state: State, rule: str, key: Key) -> None:
        if _GAP not in state:
            self.sink.fault(rule, key)

    def _hang(self, state: State, rule: str, key: Key) -> Stuck:
        self._fault(state, rule, key)
        return Stuck()

    def forget(self, state: State) -> None:
        """Code that was not understood may have set or cleared anything."""
        for key in [key for key in state if key[0] in ("flag", "mutex")]:
            del state[key]
        state[_GAP] = True
        self.sink.drain("ALL")

    def finish(self, state: State) -> None:
        """The kernel returns."""
        self._repay(state)
        for key, value in state.items():
            if key[0] == "flag" and value:
                self.sink.fault("flag/left-set" if value > 0 else "flag/never-set", key)
            elif key[0] == "mutex":
                self.sink.fault("flag/mutex-pairing", key)
            elif key[0] == "queue" and value.waiting:
                self._fault(state, "queue/never-dequeued", key)

    # Flags

    def _flag(self, event: Event, id: int) -> Key:
        if not 0 <= id < self.ids:
            self.sink.fault("flag/id-range", ("flag", *event, id))
        return ("flag", *event, id % self.ids)

    def _count(self, state: State, key: Key, count: int) -> None:
        if count or _GAP in state:
            state[key] = count
        else:
            state.pop(key, None)

    def set_flag(self, state: State, event: Event, id: int) -> None:
        key = self._flag(event, id)
        count = state.get(key, 0)
        if count > 0:
            self.sink.fault("flag/set-twice", key)
        elif state.get(("queued", *event), 0) >> key[3] & 1:
            self._fault(state, "flag/queue-collision", key)
        self._count(state, key, min(count + 1, 1))
        self.sink.post(event[0], key)

    def wait_flag(self, state: State, event: Event, id: int) -> bool:
        """Whether the set has been issued."""
        key = self._flag(event, id)
        if event == _LOADING and key not in state and state.get(_PRIMED, 0) >> key[3] & 1:
            self._toggle(state, _PRIMED, key[3])
            self._toggle(state, _OWED, key[3])
            return True
        if key not in state and (_GAP in state or state.get(("queued", *event), 0) >> key[3] & 1):
            self._fault(state, "flag/queue-collision", key)
            self.edge(event)
            self._count(state, key, 0)
            return True
        count: int = state.get(key, 0)
        self._count(state, key, count - 1)
        self.sink.take(event[1], key)
        return count > 0

    def edge(self, event: Event) -> None:
        self.sink.post(event[0], ("edge",))
        self.sink.take(event[1], ("edge",))

    # Id pools

    def _toggle(self, state: State, key: Key, id: int) -> None:
        if bits := state.get(key, 0) ^ 1 << id:
            state[key] = bits
        else:
            del state[key]

    def _lowest_free(self, state: State, event: Event) -> int | None:
        taken: int = state.get(("ids", *event), 0)
        id = (~taken & taken + 1).bit_length() - 1
        return id if id < (self.ids if event[0] else MUTEX_IDS) else None

    def take_id(self, state: State, event: Event, reserves: bool = True) -> int:
        """The lowest free id. `AllocEventID` reserves it, and `FetchEventID` does not."""
        if (id := self._lowest_free(state, event)) is None:
            raise self._hang(state, "flag/ids-exhausted", ("ids", *event))
        if reserves:
            self._toggle(state, ("ids", *event), id)
        return id

    def release_id(self, state: State, event: Event, id: int) -> None:
        mine = state.get(("ids", *event), 0) & ~state.get(("queued", *event), 0)
        if 0 <= id < MOST_SLOTS and mine >> id & 1:
            self._toggle(state, ("ids", *event), id)
        else:
            self._fault(state, "flag/bad-release", ("ids", *event, id))

    # Mutexes

    def mutex(self, state: State, op: p.MutexOp, id: int) -> None:
        key = ("mutex", id)
        if not 0 <= id < 32:
            self.sink.fault("flag/id-range", key)
        if op.action == "lock":
            if key in state:
                self.sink.fault("flag/mutex-pairing", key)
            state[key] = op.pipe
            if op.blocking:
                self.sink.lock(op.pipe, key)
        else:
            if state.pop(key, None) != op.pipe:
                self._fault(state, "flag/mutex-pairing", key)
            self.sink.unlock(op.pipe, key)

    # Queues

    def queue(
        self, state: State, op: p.QueueOp, slots: int, buffer: int = -1, slot: int = 0
    ) -> int | None:
        """Any queue call, given the values of its terms. Returns the slot that it yields."""
        if op.action == "alloc":
            return self.alloc(state, op.queue)
        if op.action == "deque":
            return self.deque(state, op, slot if op.tensor else None)
        if op.action == "enque":
            self.enque(state, op, buffer, slot)
        elif op.action == "free":
            self.free(state, op.queue, buffer, slot)
        elif op.action == "init":
            if not 0 < slots <= MOST_SLOTS:
                raise Stuck  # The range check reports it.
            state["queue", op.queue] = Ring((Slot(),) * slots)
        else:
            self.free_events(state, op.queue)
        return None

    def _ring(self, state: State, queue: int) -> Ring:
        ring: Ring | None = state.get(("queue", queue))
        if ring is None:
            raise self._hang(state, "queue/not-initialised", ("queue", queue))
        return ring

    def _own(self, state: State, ring: Ring, queue: int, buffer: int, index: int) -> Slot:
        buffers = self.program.buffers
        if not 0 <= buffer < len(buffers) or buffers[buffer].queue != queue:
            raise self._hang(state, "queue/foreign-tensor", ("queue", queue, buffer))
        if not 0 <= index < len(ring.slots):
            raise Stuck
        return ring.slots[index]

    def _signal(self, state: State, key: Key, event: Event, to: int) -> Slot:
        if self.mutex_queues:
            self.sink.unlock(event[0], key)
            return Slot(to)
        self.sink.post(event[0], key)
        if event not in self.numbered:
            return Slot(to)
        if self._lowest_free(state, event) is None:
            self._fault(state, "queue/too-many-live", ("ids", *event))
            return Slot(to)  # The rest is checked as if it had an id.
        id = self.take_id(state, event)
        self._toggle(state, ("queued", *event), id)
        if state.get(("flag", *event, id), 0) > 0:
            self._fault(state, "flag/queue-collision", ("flag", *event, id))
        return Slot(to, event, id)

    def _drop_id(self, state: State, slot: Slot) -> None:
        if slot.event is not None and state.get(("queued", *slot.event), 0) >> slot.id & 1:
            self._toggle(state, ("queued", *slot.event), slot.id)
            self._toggle(state, ("ids", *slot.event), slot.id)

    def _receive(self, state: State, key: Key, pipe: str, slot: Slot) -> None:
        self._drop_id(state, slot)
        if self.mutex_queues:
            self.sink.lock(pipe, key)
            self.sink.unlock(pipe, key)
        else:
            self.sink.take(pipe, key)

    def alloc(self, state: State, queue: int) -> int:
        ring = self._ring(state, queue)
        count = len(ring.slots)
        for step in range(count):
            index = (ring.cursor + step) % count
            if ring.slots[index].state == FREE:
                break
        else:
            raise self._hang(state, "queue/exhausted", ("queue", queue))
        producer = self.program.queues[queue].producer
        self._receive(state, ("slot", queue, index), producer, ring.slots[index])
        slots = ring.with_slot(index, Slot(HELD)).slots
        state["queue", queue] = Ring(slots, (index + 1) % count, ring.waiting)
        return index

    def enque(self, state: State, op: p.QueueOp, buffer: int, index: int) -> None:
        about, ring = self.program.queues[op.queue], self._ring(state, op.queue)
        slot = self._own(state, ring, op.queue, buffer, index)
        if about.depth and len(ring.waiting) >= about.depth:
            raise self._hang(state, "queue/too-deep", ("queue", op.queue))
        if slot.state == FREE:
            self._fault(state, "queue/use-after-free", ("queue", op.queue))
        self._drop_id(state, slot)
        event = op.pipes or (about.producer, about.consumer)
        slot = self._signal(state, ("sent", op.queue, index), event, QUEUED)
        if self.mutex_queues:
            self.sink.unlock(event[0], ("slot", op.queue, index))
        slots = ring.with_slot(index, slot).slots
        state["queue", op.queue] = Ring(slots, ring.cursor, (*ring.waiting, index))

    def deque(self, state: State, op: p.QueueOp, wanted: int | None = None) -> int:
        ring = self._ring(state, op.queue)
        held = [] if ring.waiting else [at for at, x in enumerate(ring.slots) if x.state == HELD]
        if len(held) == 1 == self.program.queues[op.queue].depth:
            self._fault(state, "queue/empty", ("queue", op.queue))
            return held[0]  # A release build hands it out again, and waits for nothing.
        if not ring.waiting or (wanted is not None and wanted not in ring.waiting):
            raise self._hang(state, "queue/empty", ("queue", op.queue))
        at = 0 if wanted is None else ring.waiting.index(wanted)
        index = ring.waiting[at]
        waiting = ring.waiting[:at] + ring.waiting[at + 1 :]
        pipe = op.pipes[1] if op.pipes else self.program.queues[op.queue].consumer
        slot = ring.slots[index]
        if self.mutex_queues:
            self._receive(state, ("slot", op.queue, index), pipe, slot)
        elif index not in waiting:
            self._receive(state, ("sent", op.queue, index), pipe, slot if slot.state else Slot())
        if slot.state != FREE:
            ring = ring.with_slot(index, Slot(HELD))
        state["queue", op.queue] = Ring(ring.slots, ring.cursor, waiting)
        return index

    def free(self, state: State, queue: int, buffer: int, index: int) -> None:
        about, ring = self.program.queues[queue], self._ring(state, queue)
        slot = self._own(state, ring, queue, buffer, index)
        if slot.state == FREE:
            self._fault(state, "queue/double-free", ("queue", queue))
        self._drop_id(state, slot)
        slot = self._signal(state, ("slot", queue, index), (about.consumer, about.producer), FREE)
        state["queue", queue] = ring.with_slot(index, slot)

    def free_events(self, state: State, queue: int) -> None:
        """Wait for the flags of the queue's free slots."""
        ring: Ring | None = state.get(("queue", queue))
        if ring is None or self.mutex_queues:
            return
        producer = self.program.queues[queue].producer
        for index, slot in enumerate(ring.slots):
            if slot.state == FREE:
                self._receive(state, ("slot", queue, index), producer, slot)
                ring = ring.with_slot(index, Slot())
        state["queue", queue] = ring

    def is_freed(self, state: State, queue: int, index: int) -> bool:
        ring: Ring | None = state.get(("queue", queue))
        if ring is None or _GAP in state or not 0 <= index < len(ring.slots):
            return False
        return ring.slots[index].state == FREE

    # TPipe and pools

    def pipe(self, state: State, op: p.PipeOp, drains: bool) -> None:
        if op.action != "create":
            queues = op.queues if op.pool else range(len(self.program.queues))
            for queue in queues:
                self.free_events(state, queue)
            if self.mutex_queues:
                if not op.pool:
                    self.edge(("V", "MTE3"))
                self.sink.drain("MTE2")
                self.sink.drain("MTE3")
            if op.action == "destroy" and drains:
                self.sink.drain("ALL")
        if not op.pool and op.action != "destroy":
            for key in [key for key in state if key[0] in ("ids", "queued")]:
                del state[key]
            for _ in range(self.primed):
                self.take_id(state, _LOADING)
            if self.primed and op.action == "create":
                state[_PRIMED] = (1 << self.primed) - 1 & ~state.get(_OWED, 0)
        elif not op.pool:
            self._repay(state)

    def _repay(self, state: State) -> None:
        """The TPipe waits for its own ids, which a kernel that used them must have set again."""
        state.pop(_PRIMED, None)
        owed = state.pop(_OWED, 0)
        for key in (("flag", *_LOADING, id) for id in range(self.primed) if owed >> id & 1):
            if state.pop(key, 0) > 0:
                self.sink.take(_LOADING[1], key)
            else:
                self._fault(state, "flag/never-set", key)
