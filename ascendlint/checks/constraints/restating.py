"""The conditions on the inputs that ensure a goal, less those that go without saying."""

from __future__ import annotations

from typing import Final

from ascendlint.analysis.clauses import Clause
from ascendlint.analysis.goal import Goal, Nature, PlacedGoal
from ascendlint.analysis.preconditions import lower_bounds
from ascendlint.analysis.preconditions.counterexamples import opaque
from ascendlint.analysis.preconditions.elimination import Elimination
from ascendlint.analysis.preconditions.index_bounds import internal
from ascendlint.analysis.scopes import CORE_KINDS, Survey
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import LAUNCH_KINDS, Kind, Node, Term, Var
from ascendlint.events.rewrite import ideal, variable_set, variables
from ascendlint.positions import Site
from ascendlint.solver import Solver, conjuncts

_CLAUSE_LIMIT: Final = 6_000
_STEPS_PER_CASE: Final = 150


@memoised
def _restatements() -> dict[tuple[Term, ...], list[Clause] | None]:
    """By check and facts. The variants of a kernel repeat most of their checks."""
    return {}


def forbids_work(clause: Clause, goal: Goal) -> bool:
    """Whether only a launch without its buffers, or with a size of zero, could keep it."""
    if clause.condition != 0:
        return False
    if all(v.is_null_test for v in variables(*clause.guards)):
        return True
    return goal.nature is not Nature.WRAP and all(map(_is_nonzero_test, clause.guards))


def _is_nonzero_test(guard: Term) -> bool:
    """Whether it reads `x != 0` or `x >= 1`."""
    zero = t.negate(guard)
    if not isinstance(zero, Node) or zero.op not in (n.EQ, n.LE):
        return False
    constant, parts = t.linear(zero.args[0])
    return constant == 0 and all(c > 0 for c in parts.values())


class Restater:
    def __init__(self, survey: Survey, solver: Solver) -> None:
        self.survey, self.solver = survey, solver
        self.assumptions = conjuncts(map(ideal, survey.assumptions))
        # That sizes are not negative and divisors not zero, each with the first place to need it.
        self.lower_bounds: dict[Clause, Site] = {}

    def restate(self, case: PlacedGoal, is_violable: bool) -> list[Clause] | None:
        """Conditions on the inputs that ensure it, less those that always hold."""
        facts = [*case.facts, *(x for x in self.survey.given if internal(x))]
        key, restated = (case.passes, *facts), _restatements()
        if key not in restated:
            order = [loop.index for loop in case.scope.loops]
            cores = [v for v in variables(*facts) if v.kind in CORE_KINDS]
            elimination = Elimination([*cores, *order])
            restated[key] = elimination.clauses(case.passes, facts)
            self.solver.steps += _STEPS_PER_CASE * elimination.cases + 20 * len(facts)
        clauses = restated[key]
        if clauses is None:
            return None
        left = []
        for clause in clauses:
            if (is_violable and len(clauses) == 1) or not self._holds(clause, [], 0):
                left += self._beyond_lower_bounds(clause, case)
        return left

    def _holds(self, clause: Clause, floors: list[Term], limit: int = _CLAUSE_LIMIT) -> bool:
        given = [*clause.guards, *self.assumptions, *floors]
        if clause.condition == 0:
            return self.solver.solve(given, 0).possible is False
        # The condition alone is a smaller question, and far more often one that was asked before.
        if self.solver.proves(clause.condition, floors, limit):
            return True
        return self.solver.proves(clause.condition, given, limit)

    def _beyond_lower_bounds(self, clause: Clause, case: PlacedGoal) -> list[Clause]:
        """The clause, unless it only rules out senseless inputs. Those become lower bounds."""
        least = lower_bounds.floors(clause.condition)
        own = lower_bounds.floor_of(clause)
        if own and own in lower_bounds.floors(case.passes).items():
            least = dict([own])
        least = {v: floor for v, floor in least.items() if not self.survey.is_stated(v)}
        floors = [t.ge(input_, floor) for input_, floor in least.items()]
        plain = lower_bounds.floored(clause.condition, *least.items())
        if not self._holds(clause._replace(condition=plain), floors):
            return [clause]
        for input_, floor in least.items():
            tests = (x for x in clause.guards if x in case.scope.facts) if floor else ()
            guards = tuple(x for x in tests if input_ not in variable_set(x))
            self.lower_bounds.setdefault(Clause(guards, t.ge(input_, floor)), case.site)
        case.needs_lower_bounds |= bool(least)
        return []

    def universal(self, case: PlacedGoal) -> Clause | None:
        """The check itself, for every core and iteration, if nothing else stands in it."""
        if isinstance(case.passes, int) or opaque(case.scope, case.passes):
            return None
        ranges: list[tuple[Var, Term]] = []
        needed = set(internal(case.passes))
        for loop in reversed(case.scope.loops):
            if loop.index in needed and loop.trips is not None:
                ranges.insert(0, (loop.index, ideal(loop.trips)))
                needed.update(internal(ranges[0][1]))
        for core in sorted(needed, key=lambda v: -v.uid):
            if core.kind is Kind.SUB_CORE:
                ranges.insert(0, (core, core.hi + 1))
            elif core.kind is Kind.CORE_INDEX and self.survey.core_count is not None:
                ranges.insert(0, (core, self.survey.core_count))
        if needed != {index for index, _ in ranges}:
            return None
        limits = {t.lt(index, count) for index, count in ranges}
        guards = [
            fact
            for fact in case.facts
            if fact not in limits
            and all(v.kind in LAUNCH_KINDS or v in needed for v in variable_set(fact))
        ]
        return Clause(tuple(guards), case.passes, tuple(ranges))
