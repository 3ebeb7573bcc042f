"""A goal on its way to a verdict."""

from __future__ import annotations

from dataclasses import field

from ascendlint.analysis.clauses import Clause
from ascendlint.analysis.goal import Goal
from ascendlint.analysis.scopes import Scope
from ascendlint.events.nodes import Term
from ascendlint.events.program import Statement
from ascendlint.positions import Site
from ascendlint.records import record


@record
class PlacedGoal:
    """A goal at its statement."""

    statement: Statement
    scope: Scope
    goal: Goal
    passes: Term  # The goal's condition when nothing wraps.
    facts: list[Term] = field(default_factory=list)  # Those that bear on it.
    clauses: list[Clause] | None = None  # What the host must keep, if that could be said.
    needs_lower_bounds: bool = False  # It also takes sizes that are not negative, or the like.
    _promises: list[Term] | None = None

    @property
    def site(self) -> Site:
        return self.goal.site or self.statement.site

    @property
    def promises(self) -> list[Term]:
        if self._promises is None:
            self._promises = [c.term for c in self.clauses or () if c.is_on_launch]
        return self._promises
