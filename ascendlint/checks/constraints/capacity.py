"""A run of allocations needs one check of its total, not one for each buffer."""

from __future__ import annotations

from ascendlint.analysis.goal import Goal
from ascendlint.analysis.preconditions.elimination import signs
from ascendlint.analysis.scopes import Scope
from ascendlint.events import terms as t
from ascendlint.events.nodes import Term
from ascendlint.events.program import Statement
from ascendlint.events.rewrite import ideal
from ascendlint.events.target import Target
from ascendlint.solver.intervals import Intervals


class Totals:
    """Keeps the last of each run of growing totals, or the first if that is plainly too large."""

    def __init__(self, target: Target) -> None:
        self.limits = sorted({x for m in target.memories.values() for x in (m.size, m.usable)})
        self.runs: dict[tuple[Scope, int], list[tuple[Statement, Goal]]] = {}

    def takes(self, statement: Statement, scope: Scope, goal: Goal) -> bool:
        """Whether the goal is such a total. If so, `kept` gives it back, or one that implies it."""
        if goal.rule != "mem/capacity" or not goal.values or goal.condition == 1:
            return False
        total = goal.values[0][1]
        if isinstance(total, int):
            limit = max((x for x in self.limits if x < total), default=None)
        else:
            limit = next((x for x in self.limits if t.le(total, x) is goal.condition), None)
        if limit is None:
            return False
        run = self.runs.setdefault((scope, limit), [])
        if run and _has_grown(run[-1][1].values[0][1], total):
            if run[-1][1].condition == 0 and run[-1][1].is_warning == goal.is_warning:
                return True
            if run[-1][1].condition != 0:
                run.pop()
        run.append((statement, goal))
        return True

    def kept(self) -> list[tuple[Statement, Goal]]:
        return [placed for run in self.runs.values() for placed in run]


def _has_grown(before: Term, after: Term) -> bool:
    growth = ideal(t.sub(after, before))
    return Intervals(signs(growth), 1)(growth)[0] >= 0
