"""The prover's states, and how one statement changes them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import field
from typing import Final

from ascendlint.analysis.fixpoint.facts import Decider, Facts
from ascendlint.analysis.fixpoint.happens_before import Instance, Instances, Unseen
from ascendlint.analysis.fixpoint.store import Entry, Store
from ascendlint.analysis.fixpoint.symmetry import turned_ring
from ascendlint.analysis.fixpoint.tracking import Tracking, plain
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import Node, Term, Var
from ascendlint.events.rewrite import variable_set
from ascendlint.machine import ledger as book
from ascendlint.machine import survey as holding
from ascendlint.machine.ledger import Key, Ledger, Sink, Stuck, operands
from ascendlint.machine.survey import Access, Event, Survey
from ascendlint.records import record
from ascendlint.solver import Solver

MOST_SLOTS: Final = 4
TOO_MANY_STATES: Final = "the proof needs too many states"

Suspect = tuple[Instance, int, Instance]  # The earlier access, its age, and the later one.


@record
class Proof:
    faults: dict[tuple[str, p.Statement | None], Key] = field(default_factory=dict)
    suspects: list[Suspect] = field(default_factory=list)
    contested: set[Access] = field(default_factory=set)  # Those that had to be ordered at all.
    reached: set[p.Statement] = field(default_factory=set)
    passed: set[p.Statement] = field(default_factory=set)  # Calls that returned, in some state.
    # Loops that may run no iteration, and guards that may meet a size of zero.
    skipped: dict[p.Loop | p.If, None] = field(default_factory=dict)
    limits: dict[Term, p.Statement] = field(default_factory=dict)  # What the proof took to hold.
    gave_up: tuple[p.Statement, str] | None = None
    stuck: set[p.Statement] = field(default_factory=set)  # Calls that hung, in some state.
    steps: int = 0

    @property
    def is_cut(self) -> bool:
        """Whether some path ended at a fault."""
        return bool(self.stuck)


class GiveUp(Exception):
    pass


@record
class State:
    ledger: book.State
    store: Store
    facts: Facts
    unseen: Unseen

    def copy(self) -> State:
        return State(self.ledger.copy(), self.store, self.facts, self.unseen.copy())

    def learn(self, facts: Facts) -> None:
        if not facts <= self.facts:  # The same object keeps its hash.
            self.facts |= facts

    def join(self, other: State) -> bool:
        changed = self.unseen.join(other.unseen)
        if not self.facts <= other.facts:
            self.facts &= other.facts
            return True
        return changed


class Transfer(Sink):
    """What a condition or a call does to one state."""

    budget: int

    def __init__(self, kernel: p.Kernel, tracking: Tracking, solver: Solver | None) -> None:
        self.tracking = tracking
        self.survey: Survey = tracking.survey
        self.decide = Decider(solver)
        self.ledger = Ledger(kernel, self.survey.program, self.survey.numbered, self)
        self.instances = Instances(kernel, tracking.symmetry)
        self._instance_in: dict[tuple[Access, Store], Instance] = {}
        self.proof = Proof()
        self._simplified_before = tracking.simplified
        self.hits: dict[int, int] = {}  # By the later instance's bit length.
        self.marked: set[Node] = set()  # Conditions on which synchronisation has depended.
        markers = self.survey.of_kind(p.Marker)
        self.keeps_pipes = any(s.name == "DestroyWithoutPipeAll" for s in markers)
        self.statement: p.Statement | None = None
        self.unseen = Unseen({}, {})

    @property
    def spent(self) -> int:
        simplified = self.tracking.simplified - self._simplified_before
        return self.proof.steps + self.decide.steps + simplified // 2

    # The ledger's sink.

    def _completed(self, pipe: str) -> int:
        return self.unseen.pipes[pipe] & ~self.instances.own.get(pipe, 0)

    def post(self, pipe: str, key: Key) -> None:
        self.unseen.settle()[key] = self._completed(pipe)

    def take(self, pipe: str, key: Key) -> None:
        if key in self.unseen.signals:
            self.unseen.see(pipe, self.unseen.signals.pop(key) | self.unseen.fresh)

    def unlock(self, pipe: str, key: Key) -> None:
        self.post(pipe, (key, pipe))

    def lock(self, pipe: str, key: Key) -> None:
        unseen = self.unseen
        for source in unseen.pipes:
            if source != pipe and (bits := unseen.signals.get((key, source))) is not None:
                unseen.see(pipe, bits | unseen.fresh)

    def drain(self, pipe: str) -> None:
        if pipe == "ALL":
            self.unseen.see("S", 0)
        else:
            self.unseen.see(pipe, ~self.instances.own.get(pipe, 0))

    def fault(self, rule: str, key: Key) -> None:
        self.proof.faults.setdefault((rule, self.statement or self._last_call(key)), key)

    def _last_call(self, key: Key) -> p.Statement | None:
        """What to blame for a flag, mutex or tensor that is left over when the kernel returns."""
        calls: list[p.Statement] = self.survey.calls_on(key)
        for s in reversed(calls):
            if isinstance(s, (p.SetFlag, p.MutexOp)) or getattr(s, "action", "") == "enque":
                return s
        return None

    def _turn(self, state: State) -> None:
        """Bring each queue's cursor to its first slot."""
        symmetry = self.tracking.symmetry
        for queue, size in symmetry.sizes.items():
            if (ring := state.ledger.get(("queue", queue))) and (by := ring.cursor):
                state.ledger["queue", queue] = turned_ring(ring)
                state.store = state.store.turned(queue, by)
                state.unseen.turn(self.instances.moves.get((queue, by), {}), queue, by, size)
                is_steady = symmetry.derived.keys().isdisjoint
                state.facts = frozenset([x for x in state.facts if is_steady(variable_set(x))])
                self.proof.steps += 2

    # Conditions.

    def _test(self, condition: Term, state: State, matters: bool) -> list[tuple[State, bool]]:
        """The state in each way that the condition can go."""
        simple = state.store.of(condition)
        if isinstance(simple, int):
            if isinstance(condition, Node) and matters:
                state.learn(self.decide.parts(condition if simple else terms.negate(condition)))
            return [(state, bool(simple))]
        assert isinstance(condition, Node)
        if matters and (entry := state.store.ring_in(condition)):
            return [x for s in self._split(entry, state) for x in self._test(condition, s, True)]
        decide = self.decide.value_of if matters else self.decide.quickly
        value = decide(simple, state.facts)
        if value is None and simple is not condition:
            value = decide(condition, state.facts)
        ways = [(state, True), (state.copy(), False)] if value is None else [(state, value)]
        for after, holds in ways:
            known = self.decide.parts(condition if holds else terms.negate(condition))
            if simple is not condition:
                known |= self.decide.parts(simple if holds else terms.negate(simple))
            after.learn(known)
            if matters:
                self.marked |= known
        return ways

    def _split(self, entry: Entry, state: State) -> Iterator[State]:
        """The state with each value that this entry can have."""
        node, modulus = entry
        self.proof.steps += 4
        if self.spent > self.budget:  # One statement can split a state without end.
            raise GiveUp(TOO_MANY_STATES)
        if not modulus and node.op in terms.CONDITIONS:
            ways = [(after, int(holds)) for after, holds in self._test(node, state, True)]
        else:
            ways = []
            shown = terms.mod(node, modulus) if modulus else node
            for value in range(modulus) if modulus else range(node.lo, node.hi + 1):
                equal = terms.eq(shown, value) if node.lo >= 0 or not modulus else 1
                if self.decide.value_of(equal, state.facts) is not False:
                    after = state.copy()
                    after.learn(self.decide.parts(equal))
                    ways.append((after, value))
        for after, value in ways:
            after.store = after.store.with_values({entry: value})
            yield after

    def _values(self, term: Term, state: State) -> Iterator[tuple[State, Term]]:
        """The state, split until the term is a constant, if it can be."""
        value = state.store.of(term)
        if isinstance(value, int) or (entry := state.store.missing(term)) is None:
            yield state, value
        else:
            for after in self._split(entry, state):
                yield from self._values(term, after)

    def _remainders(
        self, term: Term, size: int, state: State
    ) -> Iterator[tuple[State, int | None]]:
        found = state.store.remainder(term, size)
        if isinstance(found, tuple):
            for after in self._split(found, state):
                yield from self._remainders(term, size, after)
        else:
            yield state, found

    # Events.

    def _access(self, s: p.Statement, accesses: tuple[Access, ...], state: State) -> None:
        self.unseen = unseen = state.unseen
        for event in self.survey.inserted.get(s, ()):
            self.ledger.edge(event)
        instances, store, added = self.instances, state.store, 0
        if accesses[0].pipe == "FIX" and terms.truth(accesses[0].unit_flag) == 1:
            self.ledger.edge(("M", "FIX"))
        for access in accesses:
            if access.opaque:
                continue
            made = self._instance_in.get((access, store))
            if made is None:
                pieces = self.tracking.pieces[access]
                values = tuple([x if isinstance(x := store.of(y), int) else y for y in pieces])
                made = instances.known.get((access, values))
                made = made or instances.make(access, pieces, values)
                self._instance_in[access, store] = made
            rivals = instances.aliases[made.home] & instances.rivals[made.kind]
            if hits := unseen.pipes[access.pipe] & rivals:
                length = made.bit.bit_length()
                self.hits[length] = self.hits.get(length, 0) | hits
            if access.is_write or access.pipe != "S":
                added |= made.bit
            _, buffers, slot = made.home
            if slot >= 0 and buffers[0] >= 0 and len(buffers) == 1 and access.sure is not None:
                queue = self.survey.program.buffers[buffers[0]].queue
                if queue >= 0 and self.ledger.is_freed(state.ledger, queue, slot):
                    self.fault("queue/use-after-free", ("queue", queue))
        unseen.add(added)

    def _event(self, s: p.Statement, state: State) -> Iterator[State]:
        needed = operands(s)
        ways: list[tuple[State, tuple[int, ...]]] = [(state, ())]
        if isinstance(s, p.QueueOp) and (counts := self._slot_counts(s, state)) is not None:
            ways, needed = counts, needed[1:]
        for term in needed:
            split = [(x, v, value) for y, v in ways for x, value in self._values(plain(term), y)]
            ways = [(x, (*v, value)) for x, v, value in split if isinstance(value, int)]
            if len(ways) < len(split):
                raise GiveUp("the id or slot of this call could not be followed")
        for after, values in ways:
            self.unseen = after.unseen
            try:
                result = self._apply(s, after.ledger, values)
            except Stuck:
                self.proof.stuck.add(s)
                continue
            self.proof.passed.add(s)
            if result is not None and isinstance(variable := getattr(s, "result", None), Var):
                store = after.store.without(frozenset((variable,)))
                after.store = store.with_values({(variable, 0): result})
            yield after

    def _slot_counts(
        self, s: p.QueueOp, state: State
    ) -> list[tuple[State, tuple[int, ...]]] | None:
        """The first few numbers of buffers, where an input could ask for any number."""
        slots = plain(s.slots)
        if isinstance(state.store.of(slots), int) or state.store.missing(slots) is not None:
            return None
        few = terms.both(terms.ge(slots, 1), terms.le(slots, MOST_SLOTS))
        if not self.decide.value_of(few, state.facts):
            self.proof.limits.setdefault(few, s)
        ways: list[tuple[State, tuple[int, ...]]] = []
        for count in range(1, MOST_SLOTS + 1):
            if self.decide.value_of(equal := terms.eq(slots, count), state.facts) is not False:
                ways.append((after := state.copy(), (count,)))
                after.learn(self.decide.parts(equal))
        return ways

    def _wait_in_vain(self, state: book.State, event: Event, id: int) -> None:
        """A wait with no set hangs. If a double set lost that set, go on as if it had not."""
        key = ("flag", *event, id)
        self.fault("flag/never-set", key)
        faults = self.proof.faults.items()
        if not any(rule == "flag/set-twice" and known == key for (rule, _), known in faults):
            raise Stuck
        self.ledger.set_flag(state, event, id)
        self.take(event[1], key)

    def _apply(self, s: p.Statement, state: book.State, values: tuple[int, ...]) -> int | None:
        ledger = self.ledger
        if isinstance(s, p.WaitFlag):
            if not ledger.wait_flag(state, (s.source, s.destination), values[0]):
                self._wait_in_vain(state, (s.source, s.destination), values[0])
        elif isinstance(s, p.PipeOp):
            ledger.pipe(state, s, not self.keeps_pipes)
        elif isinstance(s, p.SyncAll):
            self.drain("ALL")
        elif self.survey.holds[s] & holding.GAP:
            ledger.forget(state)
        else:
            return ledger.apply(state, s, values)
        return None
