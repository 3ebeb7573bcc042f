"""Runs a program on all inputs at once, until its states repeat.

A state is the ledger of flags, ids and queues, the few values that select them, the conditions
known to hold, and the accesses that each pipe has yet to see. States with the same ledger and
values are merged; others never are, so a guard stays tied to the flag that it guards. What is left
are *suspects*: calls that may be misused, and pairs of accesses that nothing may order. With none,
the program is proved.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ascendlint.checks.replay import ledger as book
from ascendlint.checks.replay import survey as holding
from ascendlint.checks.replay.ledger import Key, Ledger, Stuck
from ascendlint.checks.replay.survey import MARKER_DRAINS, Access, Survey
from ascendlint.checks.sync.facts import Decider, Facts
from ascendlint.checks.sync.pending import Instance, Instances, Unseen
from ascendlint.checks.sync.store import Entry, Store
from ascendlint.checks.sync.tracking import LOCAL, Tracking, plain
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import OR, Node, Term, Var, bounds
from ascendlint.events.rewrite import Substitution, variable_set
from ascendlint.solver import Solver

MOST_STATES = 600
MOST_APART = 24  # A careful run keeps so many states apart that differ only in their conditions.

Suspect = tuple[Instance, int, Instance]  # The earlier access, its age, and the later one.


@dataclass
class Proof:
    faults: dict[tuple[str, p.Statement | None], Key] = field(default_factory=dict)
    suspects: list[Suspect] = field(default_factory=list)
    contested: set[Access] = field(default_factory=set)  # Those that had to be ordered at all.
    reached: set[p.Statement] = field(default_factory=set)
    arms: set[tuple[p.Statement, bool]] = field(default_factory=set)
    skipped: dict[p.Loop, None] = field(default_factory=dict)  # Those that may run no iteration.
    gave_up: tuple[p.Statement, str] | None = None
    is_cut: bool = False  # Some path ended at a fault, so what follows it was not seen.
    steps: int = 0


class _GiveUp(Exception):
    pass


class State:
    __slots__ = ("facts", "ledger", "store", "unseen")

    def __init__(self, ledger: book.State, store: Store, facts: Facts, unseen: Unseen) -> None:
        self.ledger = ledger
        self.store = store
        self.facts = facts
        self.unseen = unseen

    def copy(self) -> State:
        return State(self.ledger.copy(), self.store, self.facts, self.unseen.copy())

    def join(self, other: State) -> bool:
        changed = self.unseen.join(other.unseen)
        if not self.facts <= other.facts:
            self.facts &= other.facts
            return True
        return changed


class Prover:
    """With a solver the run is careful: slower, and able to follow related conditions.

    `entered` are loops that are taken to run at least once, and `ignored` statements are left out.
    """

    def __init__(
        self,
        kernel: p.Kernel,
        tracking: Tracking,
        budget: int,
        solver: Solver | None = None,
        entered: Iterable[p.Loop] = (),
        ignored: Iterable[p.Statement] = (),
    ) -> None:
        self.tracking = tracking
        self.survey: Survey = tracking.survey
        self.budget = budget
        self.careful = solver is not None
        self.entered = set(entered)
        self.ignored = set(ignored)
        self.decide = Decider(solver)
        self.ledger = Ledger(kernel, self.survey.program, self.survey.numbered, self)
        self.instances = Instances(kernel, self.survey)
        self.proof = Proof()
        self.hits: dict[int, int] = {}  # By the later instance's bit length.
        self.heads: dict[p.Loop, dict[Any, dict[Facts, State]]] = {}
        self.exits: dict[int, list[State]] = {}
        self.marked: set[Node] = set()  # Conditions on which synchronisation has depended.
        self.inner: dict[p.Loop, tuple[frozenset[Var], Substitution, Substitution]] = {}
        self.keeps_pipes = any(
            s.name == "DestroyWithoutPipeAll" for s in self.survey.of_kind(p.Marker)
        )
        self.statement: p.Statement | None = None
        self.unseen = Unseen({}, {})

    def run(self, assumed: Iterable[Term] = ()) -> Proof:
        used = {"S", *(access.pipe for access in self.survey.all_accesses)}
        facts = frozenset().union(*(self.decide.parts(plain(term)) for term in assumed))
        stores: dict[Any, Store] = {}
        store = stores[frozenset()] = Store(self.tracking, {}, stores)
        start = State({}, store, facts, Unseen(dict.fromkeys(sorted(used | self._relays()), 0), {}))
        proof = self.proof
        try:
            ends = self._body(self.survey.program.body, [start])
            self.statement = None
            for state in ends:
                self.ledger.finish(state.ledger)
        except _GiveUp as reason:
            assert self.statement is not None
            proof.gave_up = (self.statement, reason.args[0])
        instances = self.instances
        for length, bits in sorted(self.hits.items()):
            later = instances.owners[length - 1]
            proof.suspects += [(earlier, age, later) for earlier, age in instances.members(bits)]
        for made in instances.known.values():
            if instances.aliases[made.home] & instances.rivals[made.kind]:
                proof.contested.add(made.access)
        proof.steps += self.decide.steps
        return proof

    def _relays(self) -> set[str]:
        """Pipes that may pass an order on without touching memory."""
        survey, program = self.survey, self.survey.program
        found = {s.pipe for s in survey.of_kind(p.MutexOp, p.Barrier)} - {"ALL"}
        for s in survey.of_kind(p.SetFlag, p.WaitFlag, p.Edge):
            found |= {s.source, s.destination}
        found.update(pipe for s in survey.of_kind(p.QueueOp) for pipe in s.pipes or ())
        found.update(pipe for queue in program.queues for pipe in (queue.producer, queue.consumer))
        return found | ({"M"} if program.core != "aiv" else {"V", "MTE2", "MTE3"})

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
        self.proof.faults.setdefault((rule, self.statement), key)

    # Control.

    def _body(self, body: p.Body, states: list[State]) -> list[State]:
        holds, proof = self.survey.holds, self.proof
        for s in body:
            if not states:
                break
            if not holds[s] or s in self.ignored:
                continue
            self.statement = s
            proof.reached.add(s)
            proof.steps += len(states)
            if proof.steps + self.decide.steps > self.budget or len(states) > MOST_STATES:
                raise _GiveUp("the proof needs too many states")
            if isinstance(s, p.If):
                states = self._branch(s, states)
            elif isinstance(s, p.Loop):
                states = self._loop(s, states)
            elif isinstance(s, p.Block):
                states = self._body(s.body, states) + self.exits.pop(s.label, [])
                states = self._merged(states, s)
            elif isinstance(s, p.VectorFunction):
                states = self._body(s.body, states)
            elif isinstance(s, p.Exit):
                self.exits.setdefault(s.label, []).extend(states)
                return []
            elif accesses := self.survey.accesses.get(s):
                for state in states:
                    self._access(s, accesses, state)
            elif isinstance(s, p.Assume):
                states = [x for state in states for x in self._assuming(s.condition, state)]
            else:
                states = [after for state in states for after in self._event(s, state)]
        return states

    def _assuming(self, condition: Term, state: State) -> Iterator[State]:
        tested = self._test(terms.truth(plain(condition)), state, True)
        return (after for after, holds in tested if holds)

    def _test(self, condition: Term, state: State, matters: bool) -> list[tuple[State, bool]]:
        """The state in each way that the condition can go."""
        simple = state.store(condition)
        if isinstance(simple, int):
            if isinstance(condition, Node) and matters:
                state.facts |= self.decide.parts(condition if simple else terms.negate(condition))
            return [(state, bool(simple))]
        assert isinstance(condition, Node)
        if matters and (entry := state.store.ring_in(condition)):
            return [x for s in self._split(entry, state) for x in self._test(condition, s, True)]
        decide = self.decide if matters else self.decide.quickly
        value = decide(simple, state.facts)
        if value is None and simple is not condition:
            value = decide(condition, state.facts)
        ways = [(state, True), (state.copy(), False)] if value is None else [(state, value)]
        for after, holds in ways:
            for form in dict.fromkeys((condition, simple)):
                known = self.decide.parts(form if holds else terms.negate(form))
                after.facts |= known
                if matters:
                    self.marked |= known
        return ways

    def _split(self, entry: Entry, state: State) -> Iterator[State]:
        """The state with each value that this entry can have."""
        node, modulus = entry
        self.proof.steps += 4
        if not modulus and node.op in terms.CONDITIONS:
            ways = [(after, int(holds)) for after, holds in self._test(node, state, True)]
        else:
            ways = []
            shown = terms.mod(node, modulus) if modulus else node
            for value in range(modulus) if modulus else range(node.lo, node.hi + 1):
                equal = terms.eq(shown, value) if node.lo >= 0 or not modulus else 1
                if self.decide(equal, state.facts) is not False:
                    after = state.copy()
                    after.facts |= self.decide.parts(equal)
                    ways.append((after, value))
        for after, value in ways:
            after.store = after.store.with_values({entry: value})
            yield after

    def _values(self, term: Term, state: State) -> Iterator[tuple[State, Term]]:
        """The state, split until the term is a constant, if it can be."""
        value = state.store(term)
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

    def _branch(self, s: p.If, states: list[State]) -> list[State]:
        condition = terms.truth(plain(s.condition))
        matters = bool(self.survey.holds[s] & LOCAL)
        arms: dict[bool, list[State]] = {True: [], False: []}
        for state in states:
            for after, holds in self._test(condition, state, matters):
                refuted = terms.negate(condition) if holds else condition
                if bits := self.instances.under.get(refuted):
                    after.unseen.remove(bits)
                arms[holds].append(after)
                self.proof.arms.add((s, holds))
        return self._merged(
            self._body(s.then, arms[True]) + self._body(s.otherwise, arms[False]), s
        )

    def _telling(self, facts: Facts, place: int) -> Facts:
        """The conditions that synchronisation has depended on, and that may be tested again."""
        last = self.tracking.last_test
        return frozenset(
            fact
            for fact in facts & self.marked
            if any(last.get(variable, -1) >= place for variable in variable_set(fact))
        )

    def _merged(self, states: list[State], after: p.Statement) -> list[State]:
        if len(states) < 2:
            return states
        place = self.survey.end[after] + (not self._ends_loop(after))
        self.proof.steps += 2 * len(states)
        for apart in (True, False) if self.careful else (False,):
            found: dict[Any, State] = {}
            for state in states:
                state.store = state.store.live(place)
                told = self._telling(state.facts, place) if apart else None
                first = found.setdefault(
                    (state.store, frozenset(state.ledger.items()), told), state
                )
                if first is not state:
                    first.join(state)
            states = list(found.values())
            if len(states) <= MOST_APART:
                break
        return states

    def _ends_loop(self, s: p.Statement) -> bool:
        """Whether a back edge may follow it, for which values that last until its end are used."""
        end = self.survey.end
        guards = self.survey.guards[s]
        return any(isinstance(g.statement, p.Loop) and end[g.statement] == end[s] for g in guards)

    # Loops.

    def _about(self, loop: p.Loop) -> tuple[frozenset[Var], Substitution, Substitution]:
        """What it defines; the next iteration's values; and the last one's, in new terms."""
        if loop not in self.inner:
            survey = self.survey
            inside = range(survey.order[loop], survey.end[loop] + 1)
            own = frozenset(v for v, s in survey.defined.items() if survey.order[s] in inside)
            following = {c.variable: plain(c.next) for c in loop.carried}
            self.inner[loop] = (
                own,
                Substitution(following | {loop.index: terms.add(loop.index, 1)}),
                Substitution({loop.index: terms.sub(loop.index, 1)}),
            )
        return self.inner[loop]

    def _loop(self, loop: p.Loop, states: list[State]) -> list[State]:
        done: list[State] = []
        waiting: dict[int, State] = {}
        for state in states:
            for arrived in self._arrive(loop, state, first=True):
                self._at_head(loop, arrived, True, waiting, done)
        depth = 1 + sum(isinstance(g.statement, p.Loop) for g in self.survey.guards[loop])
        while waiting:
            self.proof.arms.add((loop, True))
            batch = [state.copy() for state in waiting.values()]
            waiting.clear()
            for state in self._body(loop.body, batch):
                self.statement = loop
                self.proof.steps += 8
                if masks := self.instances.younger.get(loop):
                    state.unseen.age(masks, depth)
                for arrived in self._arrive(loop, state, first=False):
                    self._at_head(loop, arrived, False, waiting, done)
        return self._merged(done + self.exits.pop(loop.label, []), loop)

    def _arrive(self, loop: p.Loop, state: State, first: bool) -> Iterator[State]:
        """Give the loop's variables their first or their next values."""
        tracking = self.tracking
        own, following, previous = self._about(loop)
        firsts = {carried.variable: plain(carried.first) for carried in loop.carried}
        change = Substitution(firsts | {loop.index: 0}) if first else following
        found: list[tuple[State, dict[Entry, int]]] = [(state, {})]
        for variable in (loop.index, *firsts):
            if variable in tracking.exact or variable in tracking.moduli:
                found = [
                    (after, values | more)
                    for before, values in found
                    for after, more in self._assigned(variable, change(variable), before)
                ]
        tests = list(tracking.predicates.get(loop, ()))
        if firsts and self.survey.holds[loop] & LOCAL:
            tests.append(terms.truth(plain(loop.condition)))
        counters = [v for v in firsts if v in tracking.exact and v not in tracking.cyclic]
        tests += [terms.ge(v, tracking.exact[v]) for v in counters]
        for after, values in found:
            facts: set[Node] = set()
            keeps_own = loop in tracking.counted and (loop.index, 0) not in values
            if not first and (loop.index, 0) not in values:
                facts |= self.decide.parts(terms.ge(loop.index, tracking.exact.get(loop.index, 0)))
            for test in tests:
                value = self.decide(after.store(change(test)), after.facts)
                if value is not None:
                    facts |= self.decide.parts(test if value else terms.negate(test))
            for fact in after.facts:
                changed = variable_set(fact) & own
                if not changed:
                    facts.add(fact)
                elif not first and changed == {loop.index}:
                    if len(variable_set(fact)) > 1 or keeps_own:
                        facts |= self.decide.parts(previous(fact))
            after.facts = frozenset(facts)
            gone = frozenset((loop.index, *firsts))
            after.store = after.store.without(gone).with_values(values)
            after.store = after.store.without_derived(own)
            yield after

    def _assigned(
        self, variable: Var, term: Term, state: State
    ) -> Iterator[tuple[State, dict[Entry, int]]]:
        tracking = self.tracking
        limit, modulus = tracking.exact.get(variable, 0), tracking.moduli.get(variable)
        is_past = variable not in tracking.cyclic and (variable, 0) not in state.store.values
        exact = limit and not (is_past and variable in variable_set(term))
        for after, value in self._values(term, state) if exact else [(state, state.store(term))]:
            if isinstance(value, int) and abs(value) < limit:
                yield after, {(variable, 0): value}
            elif modulus:
                for last, rest in self._remainders(term, modulus, after):
                    yield last, {} if rest is None else {(variable, modulus): rest}
            else:
                yield after, {}

    def _at_head(
        self, loop: p.Loop, state: State, first: bool, waiting: dict[int, State], done: list[State]
    ) -> None:
        condition = terms.truth(plain(loop.condition))
        matters = bool(self.survey.holds[loop] & LOCAL)
        start = state.store
        if first:
            state.store = start.with_values({(loop.index, 0): 0})
        for after, holds in self._test(condition, state, matters):
            if not holds:
                if not first:
                    done += self._leave(loop, after)
                elif loop not in self.entered:
                    self.proof.skipped[loop] = None
                    is_unsigned = loop.trips is not None and bounds(loop.trips)[0] >= 0
                    done += self._leave(loop, after) if is_unsigned else [after]
                continue
            if first and loop.index not in self.tracking.exact:
                after.store = after.store.without_exact(loop.index)
            survey = self.survey
            place, own = survey.order[loop], self._about(loop)[0]
            after.store = after.store.live(place, self._inside(loop), survey.end[loop])
            control = (after.store, frozenset(after.ledger.items()))
            known = self.heads.setdefault(loop, {}).setdefault(control, {})
            told: Facts = frozenset()
            if self.careful and len(known) < MOST_APART // 3:
                kept = (
                    f for f in self._telling(after.facts, place) if own.isdisjoint(variable_set(f))
                )
                told = frozenset(kept)
            head = known.setdefault(told, after)
            if head is after or head.join(after):
                waiting[id(head)] = head
            if len(self.heads[loop]) > MOST_STATES:
                raise _GiveUp("the proof needs too many states")

    def _inside(self, loop: p.Loop) -> frozenset[Var]:
        """The variables that its body defines."""
        return self._about(loop)[0] - {loop.index, *(c.variable for c in loop.carried)}

    def _leave(self, loop: p.Loop, state: State) -> list[State]:
        """After its last iteration, the index is the number of trips."""
        if loop.trips is None or not self.survey.holds[loop] & LOCAL:
            return [state]
        trips, tracking = plain(loop.trips), self.tracking
        index = state.store(loop.index)
        for fact in sorted(state.facts, key=lambda fact: fact.uid):
            if fact.op is OR and loop.index in variable_set(fact):
                open_cases = (x for x in fact.args if self.decide(x, state.facts) is not False)
                state.facts |= self.decide.parts(terms.any_of(open_cases))
        state.facts |= self.decide.parts(terms.eq(trips, index))
        modulus = tracking.moduli.get(loop.index)
        if not modulus or not isinstance(rest := state.store.remainder(loop.index, modulus), int):
            return [state]
        ways = self._remainders(trips, modulus, state)
        return [after for after, value in ways if value in (rest, None)]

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
            pieces = self.tracking.pieces[access]
            values = tuple([x if isinstance(x := store(y), int) else y for y in pieces])
            made = instances.known.get((access, values)) or instances.make(access, pieces, values)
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
        needed: tuple[Term, ...] = ()
        if isinstance(s, (p.SetFlag, p.WaitFlag, p.MutexOp, p.IdOp)):
            needed = (s.id,)
        elif isinstance(s, p.QueueOp):
            needed = (s.slots, *((s.tensor.buffer, s.tensor.slot) if s.tensor else ()))
        ways: list[tuple[State, tuple[int, ...]]] = [(state, ())]
        for term in needed:
            split = [(x, v, value) for y, v in ways for x, value in self._values(plain(term), y)]
            ways = [(x, (*v, value)) for x, v, value in split if isinstance(value, int)]
            if len(ways) < len(split):
                raise _GiveUp("the id or slot of this call could not be followed")
        for after, values in ways:
            self.unseen = after.unseen
            try:
                result = self._apply(s, after.ledger, values)
            except Stuck:
                self.proof.is_cut = True
                continue
            if result is not None and isinstance(variable := getattr(s, "result", None), Var):
                store = after.store.without(frozenset((variable,)))
                after.store = store.with_values({(variable, 0): result})
            yield after

    def _apply(self, s: p.Statement, state: book.State, values: tuple[int, ...]) -> int | None:
        ledger = self.ledger
        if isinstance(s, p.QueueOp):
            return ledger.queue(state, s, *values)
        if isinstance(s, p.IdOp):
            return ledger.pool(state, s, values[0])
        if isinstance(s, p.SetFlag):
            ledger.set_flag(state, (s.source, s.destination), values[0])
        elif isinstance(s, p.WaitFlag):
            if not ledger.wait_flag(state, (s.source, s.destination), values[0]):
                self.fault("flag/never-set", ("flag", s.source, s.destination, values[0]))
                raise Stuck
        elif isinstance(s, p.MutexOp):
            ledger.mutex(state, s, values[0])
        elif isinstance(s, p.Edge):
            ledger.edge((s.source, s.destination))
        elif isinstance(s, p.PipeOp):
            ledger.pipe(state, s, not self.keeps_pipes)
        elif isinstance(s, p.Barrier):
            if s.pipe != "S":
                self.drain(s.pipe)
        elif isinstance(s, p.Marker):
            self.drain(MARKER_DRAINS[s.name])
        elif isinstance(s, p.SyncAll):
            self.drain("ALL")
        elif self.survey.holds[s] & holding.GAP:
            ledger.forget(state)
        return None
