"""Orders the recorded steps of several cores with vector clocks, and finds what races or hangs.

Each pipe runs its steps in program order, and a wait holds only its own pipe, unless that is the
scalar one, from which everything is issued. A clock says, for every pipe of every core, up to
which step its work is known to be complete. Any schedule that the waits allow gives the same
clocks, so one is enough.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from itertools import chain, islice
from typing import Any, Final, NamedTuple

from ascendlint.events import program as p
from ascendlint.machine.interpreter import Iterations
from ascendlint.machine.spans import Span
from ascendlint.machine.survey import Access
from ascendlint.records import record

PIPES: Final = ("S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX")
LANE: Final = {name: lane for lane, name in enumerate(PIPES)}
# One more lane, for what is complete as soon as it is issued: scalar loads.
ISSUE: Final = len(PIPES)
LANES: Final = ISSUE + 1
LOOK_BACK: Final = (
    96  # So many of a pipe's unordered touches are compared, and each operand's last.
)

ACCESS, POST, TAKE, DRAIN, DRAIN_ALL, SEND, RECEIVE, MERGE = range(8)
Clock = list[int]


@record
class Token:
    """A signal from one step to others."""

    clock: Clock | None = None
    source: Step | None = None


@record
class Step:
    kind: int
    lane: int
    number: int  # Its place in the core's program order, from 1.
    what: Any  # Touches, a token, a `Channel` or a counter's key.
    statement: p.Statement | None
    loops: Iterations
    core: int

    def instead(self, kind: int, lane: int, what: Any, earlier: int = 0) -> Step:
        """Another step at the same place."""
        return Step(kind, lane, self.number - earlier, what, self.statement, self.loops, self.core)


@record
class Touch:
    """The bytes that one execution of an access reads or writes."""

    access: Access
    span: Span
    space: tuple[Any, ...]  # Touches of different spaces cannot meet.
    excused: int  # See `atomics.kind_of`.
    sequence: int  # Tells one execution of a statement or vector function from the next.


class Channel(NamedTuple):
    """When each of `senders` has sent once more, each of `counters` gains one."""

    name: tuple[Any, ...]
    senders: tuple[int, ...]
    counters: tuple[tuple[Any, ...], ...]


class Delivery(NamedTuple):
    clock: Clock
    sources: tuple[Step, ...]


Compare = Callable[[Step, Touch, Step, Touch], None]


def _merged(a: Clock, b: Clock) -> Clock:
    merged = a.copy()
    for lane, known in enumerate(b):
        if known > merged[lane]:
            merged[lane] = known
    return merged


class _Core:
    def __init__(self, number: int, steps: list[Step], cores: int) -> None:
        self.base = number * LANES
        self.steps = steps
        self.next = 0
        self.clocks = [[0] * (LANES * cores) for _ in PIPES]
        self.stalled: list[deque[Step]] = [deque() for _ in PIPES]


class Schedule:
    """`compare` is called for each two touches of one space that nothing orders."""

    def __init__(self, programs: list[list[Step]], compare: Compare) -> None:
        for steps in programs:
            for step in steps:
                if step.kind == POST:
                    step.what.clock = None
        self.cores = [_Core(i, steps, len(programs)) for i, steps in enumerate(programs)]
        self.compare = compare
        self.history: dict[tuple[Any, ...], dict[tuple[int, bool], list[tuple[Step, Touch]]]] = {}
        self.last: dict[tuple[Any, ...], dict[Access, tuple[Step, Touch]]] = {}  # The latest last.
        self.sent: dict[Channel, dict[int, deque[tuple[Clock, Step]]]] = {}
        self.delivered: dict[tuple[Any, ...], list[Delivery]] = {}
        self.received: dict[tuple[Any, ...], list[Step]] = {}
        while sum([self._advance(core) for core in self.cores]):
            pass

    def blocked(self) -> list[Step]:
        """The waits that never end."""
        return [queue[0] for core in self.cores for queue in core.stalled if queue]

    def _advance(self, core: _Core) -> int:
        done = 0
        stalled = core.stalled
        while True:
            before = done
            for queue in stalled:
                while queue and self._try(core, queue[0]):
                    queue.popleft()
                    done += 1
            while core.next < len(core.steps) and not stalled[0]:
                step = core.steps[core.next]
                if step.kind == DRAIN_ALL and any(stalled):
                    break
                if stalled[step.lane] or not self._try(core, step):
                    stalled[step.lane].append(step)
                core.next += 1
                done += 1
            if done == before:
                return done

    def _completed(self, core: _Core, step: Step) -> Clock:
        clock = core.clocks[step.lane].copy()
        clock[core.base + step.lane] = clock[core.base + ISSUE] = step.number
        return clock

    def _learn(self, core: _Core, step: Step, clock: Clock) -> None:
        if step.lane:
            core.clocks[step.lane] = _merged(core.clocks[step.lane], clock)
            return
        for lane, queue in enumerate(core.stalled):
            if queue and lane:
                queue.append(step.instead(MERGE, lane, clock))
            else:
                core.clocks[lane] = _merged(core.clocks[lane], clock)

    def _try(self, core: _Core, step: Step) -> bool:
        kind = step.kind
        if kind == ACCESS:
            self._access(core, step)
        elif kind == POST:
            step.what.clock, step.what.source = self._completed(core, step), step
        elif kind == TAKE:
            if step.what.clock is None:
                return False
            self._learn(core, step, step.what.clock)
        elif kind == DRAIN:
            self._learn(core, step, self._completed(core, step))
        elif kind == DRAIN_ALL:
            clock = [max(column) for column in zip(*core.clocks, strict=True)]
            clock[core.base : core.base + LANES] = [step.number] * LANES
            core.clocks = [clock.copy() for _ in PIPES]
        elif kind == SEND:
            self._send(core, step)
        elif kind == RECEIVE:
            taken = self.received.setdefault(step.what, [])
            waiting = self.delivered.get(step.what, ())
            if len(taken) == len(waiting):
                return False
            self._learn(core, step, waiting[len(taken)].clock)
            taken.append(step)
        else:
            self._learn(core, step, step.what)
        return True

    def _send(self, core: _Core, step: Step) -> None:
        channel: Channel = step.what
        queues = self.sent.setdefault(channel, {sender: deque() for sender in channel.senders})
        queues[step.core].append((self._completed(core, step), step))
        if all(queues.values()):
            clocks, sources = zip(*[queue.popleft() for queue in queues.values()], strict=True)
            delivery = Delivery([max(column) for column in zip(*clocks, strict=True)], sources)
            for counter in channel.counters:
                self.delivered.setdefault(counter, []).append(delivery)

    def _access(self, core: _Core, step: Step) -> None:
        clock = core.clocks[step.lane]
        clock[core.base + ISSUE] = step.number
        touches: list[Touch] = step.what
        for touch in touches:
            is_write = touch.access.is_write
            lists = self.history.setdefault(touch.space, {})
            lo, hi = touch.span.lo, touch.span.hi
            for (lane, wrote), earlier in lists.items():
                known = clock[lane]
                if (is_write or wrote) and earlier[-1][0].number > known:
                    older = reversed(self.last[touch.space, lane, wrote].values())
                    for other, touched in chain(islice(reversed(earlier), LOOK_BACK), older):
                        if other.number <= known:
                            break
                        if touched.span.lo < hi and lo < touched.span.hi:
                            self.compare(other, touched, step, touch)
            lane = core.base + (step.lane if step.lane or is_write else ISSUE)
            lists.setdefault((lane, is_write), []).append((step, touch))
            last = self.last.setdefault((touch.space, lane, is_write), {})
            last.pop(touch.access, None)
            last[touch.access] = step, touch

    def is_before(self, step: Step, clock: Clock) -> bool:
        """Whether a wait is known to be over at `clock`."""
        return clock[step.core * LANES + (step.lane or ISSUE)] >= step.number
