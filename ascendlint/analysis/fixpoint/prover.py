"""Runs a program on all inputs at once, until its states repeat.

A state is the ledger of flags, ids and queues, the few values that select them, the conditions
known to hold, and the accesses that each pipe has yet to see. States with the same ledger and
values are merged; others never are, so a guard stays tied to the flag that it guards. What is left
are *doubts*: calls that may be misused, and pairs of accesses that nothing may order. With none,
the program is proved.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Final

from ascendlint.analysis.fixpoint.facts import Facts
from ascendlint.analysis.fixpoint.guards import idle_arm
from ascendlint.analysis.fixpoint.happens_before import Unseen
from ascendlint.analysis.fixpoint.store import Entry, Store
from ascendlint.analysis.fixpoint.tracking import LOCAL, Tracking, plain
from ascendlint.analysis.fixpoint.transfer import TOO_MANY_STATES, GiveUp, Proof, State, Transfer
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import OR, Node, Term, Var, bounds
from ascendlint.events.rewrite import variable_set
from ascendlint.solver import Solver

MOST_STATES: Final = 600
# A careful run keeps so many states apart that differ only in their conditions.
MOST_APART: Final = 24


class Prover(Transfer):
    """With a solver the run is careful: slower, and able to follow related conditions.

    `entered` are loops that are taken to run at least once, and guards against a size of zero
    that are taken to pass.
    """

    def __init__(
        self,
        kernel: p.Kernel,
        tracking: Tracking,
        budget: int,
        solver: Solver | None = None,
        entered: Iterable[p.Loop | p.If] = (),
    ) -> None:
        super().__init__(kernel, tracking, solver)
        self.budget = budget
        self.careful = solver is not None
        self.entered = set(entered)
        self.heads: dict[p.Loop, dict[Any, dict[Facts, State]]] = {}
        self.exits: dict[int, list[State]] = {}
        self._last_in_loop: dict[p.Statement, bool] = {}
        self._lasted: dict[tuple[p.Loop, Facts, bool, bool], Facts] = {}

    def run(self, assumed: Iterable[Term] = ()) -> Proof:
        """A prover runs once."""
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
        except GiveUp as reason:
            assert self.statement is not None
            proof.gave_up = (self.statement, reason.args[0])
        instances = self.instances
        for length, bits in sorted(self.hits.items()):
            later = instances.owners[length - 1]
            for earlier, age in instances.members(bits):
                first, second = instances.compared(earlier, later)
                proof.suspects.append((first, age, second))
        for made in instances.known.values():
            if instances.aliases[made.home] & instances.rivals[made.kind]:
                proof.contested.add(made.access)
        proof.steps = self.spent
        # The cycle collector rests during an analysis, and the states can take hundreds of MiB.
        del self.ledger
        store.release_all()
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

    # Control.

    def _body(self, body: p.Body, states: list[State]) -> list[State]:
        holds, proof = self.survey.holds, self.proof
        for s in body:
            if not states:
                break
            if not holds[s]:
                continue
            self.statement = s
            proof.reached.add(s)
            proof.steps += len(states)
            if self.spent > self.budget or len(states) > MOST_STATES:
                raise GiveUp(TOO_MANY_STATES)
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
                for piece in self.tracking.selectors(s):
                    states = [after for x in states for after, _ in self._values(piece, x)]
                for state in states:
                    self._access(s, accesses, state)
            elif isinstance(s, p.Assume):
                states = [x for state in states for x in self._assuming(s.condition, state)]
            else:
                states = [after for state in states for after in self._event(s, state)]
        return states

    def _assuming(self, condition: Term, state: State) -> list[State]:
        tested = self._test(terms.truth(plain(condition)), state, True)
        return [after for after, holds in tested if holds]

    def _branch(self, s: p.If, states: list[State]) -> list[State]:
        condition = terms.truth(plain(s.condition))
        matters = bool(self.survey.holds[s] & LOCAL)
        idle = idle_arm(self.survey, s) if matters else None
        arms: dict[bool, list[State]] = {True: [], False: []}
        for state in states:
            for after, holds in self._test(condition, state, matters):
                if holds is idle:
                    if s in self.entered:
                        continue
                    self.proof.skipped[s] = None
                refuted = terms.negate(condition) if holds else condition
                if bits := self.instances.under.get(refuted):
                    after.unseen.remove(bits)
                arms[holds].append(after)
        return self._merged(
            self._body(s.then, arms[True]) + self._body(s.otherwise, arms[False]), s
        )

    @property
    def _keeps_apart(self) -> bool:
        """Whether states that differ only in their facts stay apart. That ends as steps run low."""
        return self.careful and self.spent < self.budget // 4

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
        for state in states:
            self._turn(state)
        for apart in (True, False) if self._keeps_apart else (False,):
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
        """Whether it is the last statement of a loop, so that the next trip may use its values."""
        found = self._last_in_loop.get(s)
        if found is None:
            end, loops = self.survey.end, self.survey.loops_around(s)
            found = self._last_in_loop[s] = any(end[loop] == end[s] for loop in loops)
        return found

    # Loops.

    def _loop(self, loop: p.Loop, states: list[State]) -> list[State]:
        done: list[State] = []
        waiting: dict[int, State] = {}
        for state in states:
            for arrived in self._arrive(loop, state, first=True):
                self._at_head(loop, arrived, True, waiting, done)
        depth = 1 + len(self.survey.loops_around(loop))
        while waiting:
            batch = [state.copy() for state in waiting.values()]
            waiting.clear()
            for state in self._body(loop.body, batch):
                self.statement = loop
                self.proof.steps += 8
                if self.spent > self.budget:
                    raise GiveUp(TOO_MANY_STATES)
                if masks := self.instances.younger.get(loop):
                    state.unseen.age(masks, depth)
                for arrived in self._arrive(loop, state, first=False):
                    self._at_head(loop, arrived, False, waiting, done)
        return self._merged(done + self.exits.pop(loop.label, []), loop)

    def _arrive(self, loop: p.Loop, state: State, first: bool) -> Iterator[State]:
        """Give the loop's variables their first or their next values."""
        tracking = self.tracking
        own, _, starting, following, _ = self.tracking.course(loop)
        firsts = [carried.variable for carried in loop.carried]
        change = (starting if first else following).apply
        found: list[tuple[State, dict[Entry, int]]] = [(state, {})]
        for variable in (loop.index, *firsts):
            is_followed = variable in tracking.exact or variable in tracking.moduli
            if is_followed and not isinstance(change(variable), float):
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
                value = self.decide.value_of(after.store.of(change(test)), after.facts)
                if value is not None:
                    facts |= self.decide.parts(test if value else terms.negate(test))
            after.facts = self._lasting(loop, after.facts, first, keeps_own)
            after.learn(frozenset(facts))
            gone = frozenset((loop.index, *firsts))
            after.store = after.store.without(gone).with_values(values)
            after.store = after.store.without_derived(own)
            yield after

    def _lasting(self, loop: p.Loop, facts: Facts, first: bool, keeps_own: bool) -> Facts:
        """What these facts still say once the loop's variables have moved on."""
        key = (loop, facts, first, keeps_own)
        found = self._lasted.get(key)
        if found is None:
            own, *_, previous = self.tracking.course(loop)
            stale = [fact for fact in facts if not own.isdisjoint(variable_set(fact))]
            found = facts.difference(stale) if stale else facts
            for fact in () if first else sorted(stale, key=lambda fact: fact.uid):
                changed = variable_set(fact) & own
                if changed == {loop.index} and (keeps_own or changed != variable_set(fact)):
                    found |= self.decide.parts(previous(fact))
            self._lasted[key] = found
        return found

    def _assigned(
        self, variable: Var, term: Term, state: State
    ) -> Iterator[tuple[State, dict[Entry, int]]]:
        tracking = self.tracking
        limit, modulus = tracking.exact.get(variable, 0), tracking.moduli.get(variable)
        is_past = variable not in tracking.cyclic and (variable, 0) not in state.store.values
        exact = limit and not (is_past and variable in variable_set(term))
        for after, value in self._values(term, state) if exact else [(state, state.store.of(term))]:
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
        self._turn(state)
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
            place, (own, inner, *_) = self.survey.order[loop], self.tracking.course(loop)
            after.store = after.store.live(place, inner, self.survey.end[loop])
            control = (after.store, frozenset(after.ledger.items()))
            known = self.heads.setdefault(loop, {}).setdefault(control, {})
            told: Facts = frozenset()
            if self._keeps_apart and len(known) < MOST_APART // 3:
                kept = (
                    f for f in self._telling(after.facts, place) if own.isdisjoint(variable_set(f))
                )
                told = frozenset(kept)
            head = known.setdefault(told, after)
            if head is after or head.join(after):
                waiting[id(head)] = head
            if len(self.heads[loop]) > 4 * MOST_STATES:
                raise GiveUp(TOO_MANY_STATES)

    def _leave(self, loop: p.Loop, state: State) -> list[State]:
        """After its last iteration, the index is the number of trips."""
        if loop.trips is None or not self.survey.holds[loop] & LOCAL:
            return [state]
        trips, tracking = plain(loop.trips), self.tracking
        index = state.store.of(loop.index)
        for fact in sorted(state.facts, key=lambda fact: fact.uid):
            if fact.op is OR and loop.index in variable_set(fact):
                open_cases = [
                    x for x in fact.args if self.decide.value_of(x, state.facts) is not False
                ]
                state.learn(self.decide.parts(terms.any_of(open_cases)))
        state.learn(self.decide.parts(terms.eq(trips, index)))
        modulus = tracking.moduli.get(loop.index)
        if not modulus or not isinstance(rest := state.store.remainder(loop.index, modulus), int):
            return [state]
        ways = self._remainders(trips, modulus, state)
        return [after for after, value in ways if value in (rest, None)]
