"""A verification condition: what must hold at one statement, and what to say if it does not."""

from __future__ import annotations

from dataclasses import field
from enum import Enum
from typing import NamedTuple

from ascendlint.analysis.clauses import Clause
from ascendlint.analysis.scopes import Scope, Survey
from ascendlint.events.nodes import Term
from ascendlint.events.program import Statement
from ascendlint.positions import Site
from ascendlint.records import record
from ascendlint.triage import Related


class Nature(Enum):
    RANGE = "range"  # An error if the host can avoid it only by making the code pointless.
    NARROWING = "narrowing"  # A value enters an API field of at most 16 bits.
    WRAP = "wrap"  # Any other overflow. On unstated inputs it stays an obligation.


class Goal(NamedTuple):
    """A condition that must hold whenever its statement runs and `guard` is true."""

    rule: str
    condition: Term
    message: str  # What is wrong when it fails. `{name}` stands for that entry of `values`.
    values: tuple[tuple[str, Term], ...] = ()
    help: str = ""
    is_warning: bool = False
    guard: Term = 1
    related: tuple[Related, ...] = ()
    nature: Nature = Nature.RANGE
    matters: Term = 1  # A failure is no alarm unless this holds: the copy moves something.
    site: Site | None = None  # Where to report it, if not at the statement.
    is_told_once: bool = False  # Findings with this rule and the same message are shown as one.


@record
class PlacedGoal:
    """A goal at its statement, with what has been found out about it so far."""

    survey: Survey
    statement: Statement
    scope: Scope
    goal: Goal
    passes: Term  # The goal's condition when nothing wraps.
    facts: list[Term] = field(default_factory=list)  # What holds where it is checked.
    clauses: list[Clause] | None = None  # What the host must keep, if that could be said.
    needs_lower_bounds: bool = False  # It also takes sizes that are not negative, or the like.
    # If its clauses conflict with others: the goals that are left to the host on the same inputs.
    rivals: list[PlacedGoal] = field(default_factory=list)

    @property
    def site(self) -> Site:
        return self.goal.site or self.statement.site

    @property
    def promises(self) -> list[Term]:
        """Those of its clauses that speak only of what the host chooses."""
        return [clause.term for clause in self.clauses or () if clause.is_on_launch]
