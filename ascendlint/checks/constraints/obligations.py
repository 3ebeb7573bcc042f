"""Latent faults of sizes and limits, worded as obligations for the host."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import Final

from ascendlint.analysis.clauses import Clause
from ascendlint.analysis.preconditions.counterexamples import Violation
from ascendlint.analysis.scopes import Survey
from ascendlint.checks.constraints import wording
from ascendlint.checks.constraints.placed_goal import PlacedGoal
from ascendlint.checks.outcome import Outcome, call_stack, witness_of
from ascendlint.events.memo import memoised
from ascendlint.positions import Position, Site
from ascendlint.solver import Solver
from ascendlint.triage import Avoidable, Candidate, decide

WRAPS: Final = "mem/wraparound"
# For each rule of scalar code, the one obligation that stands for all its places, and its breach.
_SCALAR_OBLIGATIONS: Final = {
    "mem/array-bounds": ("every index is inside its array", "an index is outside its array"),
    "mem/shift": (
        "every shift count is below the width of its operand",
        "a shift count is not below the width of its operand",
    ),
}


class Detail(Enum):
    """How closely the obligations will be read."""

    COUNTED = "counted"
    EACH = "each"  # As warnings, with witnesses.
    ALL = "all"  # In a contract, down to each overflow.


@memoised
def _witnessed() -> dict[tuple[str, Position], Survey]:
    """By rule and place, the variant that first had this obligation. Only it gets a witness."""
    return {}


class ObligationWriter:
    def __init__(self, survey: Survey, solver: Solver, outcome: Outcome, detail: Detail) -> None:
        self.survey, self.solver, self.outcome, self.detail = survey, solver, outcome, detail

    def leave(self, cases: list[PlacedGoal]) -> None:
        """One obligation for all that one rule needs at one place."""
        goal, site = cases[0].goal, cases[0].site
        shown = witness = None
        key, witnessed = (goal.rule, site.position), _witnessed()
        is_wanted = self.detail is Detail.EACH and witnessed.get(key, self.survey) is self.survey
        if is_wanted and self.solver.steps < 4 * self.solver.budget:
            witnessed[key] = self.survey
            violation = Violation(self.survey, cases[0].scope, goal)
            if witness := violation.find(self.solver):
                shown = witness_of(violation.shown(witness))
        message = wording.message_of(goal, witness or wording.brief)
        related = [*dict.fromkeys(x for case in cases for x in case.goal.related)]
        clauses = list(dict.fromkeys(x for case in cases for x in case.clauses or ()))
        places = (*related, *call_stack(site))
        candidate = Candidate(goal.rule, message, site.position, related=places, witness=shown)
        made = self.outcome.leave_to_host(candidate, wording.summary(clauses))
        self.outcome.promises += [(x.term, made) for x in clauses if x.is_on_launch]
        self.outcome.clauses += [(clause, made) for clause in clauses]
        self.solver.steps += 150 + 30 * len(clauses)

    def leave_arithmetic(
        self, entry: Position, clauses: list[tuple[Clause, Site]], scalar: Mapping[str, Site]
    ) -> None:
        """One obligation for all wraps, signs and divisors, and one for each rule of scalar code.

        Nearly every sum of two tiling fields can wrap, so only a contract lists them one by one.
        """
        message = "sizes are negative, divisors are zero, or arithmetic wraps around"
        text = "no size is negative, no divisor is zero, and no length or loop bound wraps around"
        if clauses or "mem/division-by-zero" in scalar:
            self.outcome.leave_to_host(Candidate(WRAPS, message, entry), text)
        for clause, site in clauses:
            made = decide(Candidate(WRAPS, message, site.position), Avoidable(text))
            self.outcome.clauses.append((clause, made))
            if clause.is_on_launch:
                self.outcome.promises.append((clause.term, made))
        for rule, site in scalar.items():
            if rule in _SCALAR_OBLIGATIONS:
                text, message = _SCALAR_OBLIGATIONS[rule]
                self.outcome.leave_to_host(Candidate(rule, message, site.position), text)
