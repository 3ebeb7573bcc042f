"""Shortens a list of conditions: each in its plainest form, less those that the others imply."""

from __future__ import annotations

from typing import NamedTuple

from ascendlint.analysis.clauses import Clause
from ascendlint.analysis.preconditions import lower_bounds, simplifying
from ascendlint.analysis.scopes import survey
from ascendlint.contract.iterations import says_there_is_work
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.nodes import Term
from ascendlint.events.program import If, Kernel
from ascendlint.events.rewrite import ideal, variable_set, variables, walk
from ascendlint.positions import Position
from ascendlint.solver import Model, Solver, conjuncts
from ascendlint.triage.ranking import TOPICS

_ALIGNMENTS = ("dropped tails", "alignment", "assumptions")
ASSUMED = "assume"
_BUDGET = 4_000_000
_LIMIT = 8_000
_NEIGHBOURS = 20  # Conditions that are asked whether they imply another.


class Condition(NamedTuple):
    clause: Clause
    topic: str
    rule: str
    position: Position


def shortened(kernel: Kernel, listed: list[Condition]) -> list[Condition]:
    return _Shortening(kernel, listed).run()


def is_sign(clause: Clause) -> bool:
    """Whether it only says that one input is not negative, or is positive."""
    return not clause.guards and lower_bounds.floor_of(clause) is not None


def _plainest_first(condition: Condition) -> tuple[int, ...]:
    clause = condition.clause
    return TOPICS.index(condition.topic), len(clause.guards), sum(1 for _ in walk([clause.term]))


class _Shortening:
    def __init__(self, kernel: Kernel, listed: list[Condition]) -> None:
        self.listed = list({x.clause: x for x in reversed(listed)}.values())[::-1]
        self.solver = Solver(_BUDGET)
        tests = [ideal(x.condition) for x in survey(kernel).scopes if isinstance(x, If)]
        self.tests = {
            x for test in tests for side in (test, t.negate(test)) for x in conjuncts([side])
        }
        own = [set(x.clause.guards) for x in self.listed if x.clause.guards]
        self.tests -= set.intersection(*own) if len(own) > 4 else set()
        floors = (lower_bounds.floor_of(x.clause) for x in self.listed if not x.clause.guards)
        self.least = dict(sorted(filter(None, floors), key=lambda floor: floor[1]))
        self.signs = [t.ge(input_, floor) for input_, floor in self.least.items()]
        self.plainly = lower_bounds.simplifier(self.least)

    def run(self) -> list[Condition]:
        split = [x._replace(clause=c) for x in self.listed for c in self._cases(x.clause)]
        alignments = list({x.clause: None for x in split if x.topic in _ALIGNMENTS})
        simple: dict[Clause, Condition] = {}
        for listed in split:
            guards, condition, ranges = listed.clause
            units = simplifying.aligned_inputs(alignments, guards)
            plain = simplifying.unrounded(condition, units, self.plainly)
            for clause in self._simplified(Clause(guards, plain, ranges)):
                made = listed._replace(clause=clause, topic=_topic(clause, listed))
                simple.setdefault(clause, made)
        ordered = sorted(simple.values(), key=_plainest_first)
        kept = self._irredundant(self._joined(self._irredundant(ordered)))
        return sorted(kept, key=lambda x: (TOPICS.index(x.topic), x.position[:3]))

    def _proves(self, goal: Term, given: list[Term]) -> bool:
        if self.solver.steps > 2 * _BUDGET:
            return False
        return self.solver.proves(goal, [*given, *self.signs], _LIMIT)

    def _cases(self, clause: Clause) -> list[Clause]:
        if not clause.is_on_launch:
            return [clause]
        if is_sign(clause):
            return [clause] if clause.condition in self.signs else []
        kept = (x for x in clause.guards if not self._only_says_there_is_work(x, clause))
        guards = tuple(conjuncts(map(self.plainly, kept)))
        return list(simplifying.by_cases(Clause(guards, self.plainly(clause.condition))))

    def _simplified(self, clause: Clause) -> list[Clause]:
        if is_sign(clause):
            return [clause]
        guards, condition = list(clause.guards), clause.condition
        if condition != 0 and self._proves(condition, guards):
            return []
        for guard in list(guards):
            rest = [x for x in guards if x is not guard]
            is_idle = t.either(guard, condition)
            if self._proves(is_idle, rest):
                guards = rest
        whole = clause._replace(guards=tuple(guards))
        if not clause.is_on_launch:
            return [whole]
        if (bounds := self._as_bounds(whole.term)) is not None:
            return [Clause((), x) for x in bounds]
        tidy = conjuncts(x for guard in guards for x in self._as_bounds(guard) or [guard])
        return [Clause(tuple(tidy), x) for x in self._as_bounds(condition) or [condition]]

    def _only_says_there_is_work(self, guard: Term, clause: Clause) -> bool:
        """Whether a guard is like `tiles >= 1`. It can go, since an idle launch keeps the limit."""
        is_limit = bool(Model(default=0)(clause.condition))
        return is_limit and guard not in self.tests and says_there_is_work(guard)

    def _as_bounds(self, term: Term) -> list[Term] | None:
        """The same as a range of its one input: `(n * 4 + 31) / 32 <= 64` is `n <= 512`."""
        inputs = variables(term)
        if len(inputs) != 1 or not lower_bounds.is_whole_number(inputs[0]):
            return None
        only = inputs[0]
        floor = self.least.get(only, only.lo)
        guesses = (x for x in (1, 64, 0, 1 << 20) if floor <= x <= only.hi)
        inside = next((x for x in guesses if Model({only: x})(term)), None)
        if inside is None:
            return None
        low, high = (_edge(term, only, inside, end) for end in (floor, only.hi))
        bounds = conjuncts([t.ge(only, low) if low > floor else 1, t.le(only, high)])
        if low == high:
            bounds = [t.eq(only, low)]
        same = t.eq(t.all_of(bounds), term)
        return bounds if self._proves(same, []) else None

    def _irredundant(self, ordered: list[Condition]) -> list[Condition]:
        kept: list[Condition] = []
        for condition in ordered:
            if not self._is_implied(condition, kept):
                kept.append(condition)
        for condition in kept[::-1]:
            others = [x for x in kept if x is not condition]
            if condition.topic == "capacity":  # It stays in sight, whatever else implies it.
                others = [x for x in others if x.topic == "capacity"]
            if self._is_implied(condition, others):
                kept.remove(condition)
        return kept

    def _joined(self, kept: list[Condition]) -> list[Condition]:
        """`c if a` and `c if b` become `c if a || b`, or just `c`."""
        alike: dict[object, list[Condition]] = {}
        for condition in kept:
            clause = condition.clause
            is_plain = clause.is_on_launch and clause.condition != 0
            alike.setdefault(clause.condition if is_plain else clause, []).append(condition)
        joined = []
        for first, *others in alike.values():
            lists = [x.clause.guards for x in (first, *others)]
            common = [guard for guard in lists[0] if all(guard in guards for guards in lists)]
            either = t.any_of(t.all_of(x for x in guards if x not in common) for guards in lists)
            if others and not self._proves(either, common):
                common.append(either)
            joined.append(first._replace(clause=first.clause._replace(guards=tuple(common))))
        return joined

    def _is_implied(self, condition: Condition, by: list[Condition]) -> bool:
        clause = condition.clause
        if is_sign(clause) or condition.rule == ASSUMED:
            return False
        own = variable_set(clause.condition)
        others = [x.clause for x in by if x.clause.is_on_launch]
        if clause.condition == 0:
            return self._proves(clause.term, [x.term for x in others])
        close = [x for x in others if not own.isdisjoint(variable_set(x.condition))][:_NEIGHBOURS]
        reach = own.union(*(variable_set(x.condition) for x in close))
        further = [x for x in others if x not in close and variable_set(x.condition) <= reach]
        near = [x.term for x in (*close, *further[:_NEIGHBOURS])]
        inside = [t.lt(index, count) for index, count in clause.ranges]
        if not self._proves(clause.condition, [*clause.guards, *inside, *near]):
            return False
        # Conditions that conflict for every size but zero would imply anything.
        sizes = [t.ge(v, 1) for v in variables(*near) if v.kind in n.LAUNCH_KINDS and v.hi > 1]
        return self.solver.solve([*near, *sizes], _LIMIT).possible is not False


def _topic(clause: Clause, listed: Condition) -> str:
    indices = {index for index, _ in clause.ranges}
    used = variables(clause.term, *(count for _, count in clause.ranges))
    if any(v.kind not in n.LAUNCH_KINDS and v not in indices for v in used):
        return "data"
    return "signs" if is_sign(clause) else listed.topic


def _edge(term: Term, only: n.Var, inside: int, end: int) -> int:
    """The last value on the way from `inside` to `end` at which it holds, if it changes once."""
    if Model({only: end})(term):
        return end
    while abs(end - inside) > 1:
        middle = (inside + end) // 2
        inside, end = (middle, end) if Model({only: middle})(term) else (inside, middle)
    return inside
