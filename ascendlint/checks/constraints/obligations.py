"""Latent faults of sizes and limits, worded as obligations for the host."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Final

from ascendlint.analysis.clauses import Clause
from ascendlint.analysis.goal import PlacedGoal
from ascendlint.analysis.preconditions.counterexamples import Violation
from ascendlint.checks.constraints import wording
from ascendlint.checks.outcome import Outcome, call_stack, witness_of
from ascendlint.messages import msg
from ascendlint.positions import Position, Site
from ascendlint.solver import Model
from ascendlint.triage import Avoidable, Candidate, decide

WRAPS: Final = "mem/wraparound"
# For each rule of scalar code, the one obligation that stands for all its places, and its breach.
_SCALAR_OBLIGATIONS: Final = {
    "mem/array-bounds": ("every index is inside its array", "an index is outside its array"),
    "mem/shift": (
        "every shift count is below the width of its operand",
        "a shift count is not below the width of its operand",
    ),
    "mem/uninitialised": (
        "every variable is set before it is used",
        "a variable is used before it is set",
    ),
}


def leave(outcome: Outcome, cases: list[PlacedGoal], witness: Model | None) -> int:
    """Make one obligation of all that one rule needs at one place. Returns how many clauses."""
    goal, site = cases[0].goal, cases[0].site
    shown = witness_of(Violation(cases[0]).shown(witness)) if witness else None
    message = wording.message_of(goal, witness or wording.brief)
    places = (*dict.fromkeys(x for case in cases for x in case.goal.related), *call_stack(site))
    clauses = list(dict.fromkeys(x for case in cases for x in case.clauses or ()))
    candidate = Candidate(goal.rule, message, site.position, related=places, witness=shown)
    made = outcome.leave_to_host(candidate, wording.summary(clauses))
    outcome.promises += [(x.term, made) for x in clauses if x.is_on_launch]
    return len(clauses)


def leave_as_it_stands(outcome: Outcome, case: PlacedGoal) -> None:
    """The check itself as the condition, in the kernel's variables rather than the host's."""
    goal, site = case.goal, case.site
    message = wording.message_of(goal, wording.brief)
    condition = msg("on every core and in every iteration, {0}", wording.brief(case.passes))
    candidate = Candidate(goal.rule, message, site.position, related=call_stack(site))
    outcome.leave_to_host(candidate, condition)


def leave_arithmetic(
    outcome: Outcome,
    entry: Position,
    clauses: list[tuple[Clause, Site]],
    scalar: Mapping[str, Site],
) -> None:
    """One obligation for all wraps, signs and divisors, and one for each rule of scalar code.

    Nearly every sum of two tiling fields can wrap, so only a contract lists them one by one.
    """
    message = "sizes are negative, divisors are zero, or arithmetic wraps around"
    text = "no size is negative, no divisor is zero, and no length or loop bound wraps around"
    if clauses or WRAPS in scalar or "mem/division-by-zero" in scalar:
        outcome.leave_to_host(Candidate(WRAPS, message, entry), text)
    for clause, site in clauses:
        if clause.is_on_launch:
            made = decide(Candidate(WRAPS, message, site.position), Avoidable(text))
            outcome.promises.append((clause.term, made))
    for rule, site in scalar.items():
        if rule in _SCALAR_OBLIGATIONS:
            text, message = _SCALAR_OBLIGATIONS[rule]
            outcome.leave_to_host(Candidate(rule, message, site.position), text)
