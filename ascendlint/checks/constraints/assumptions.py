"""Assumptions that contradict each other would prove anything."""

from __future__ import annotations

from typing import Final

from ascendlint.analysis.scopes import Survey
from ascendlint.checks.constraints.wording import file_and_line
from ascendlint.checks.outcome import Outcome, related_places
from ascendlint.errors import InputError
from ascendlint.events.nodes import Term
from ascendlint.events.program import Assume
from ascendlint.events.rewrite import variables
from ascendlint.messages import msg
from ascendlint.solver import Solver
from ascendlint.triage import Candidate, Evidence

RULE: Final = "api/contradictory-assumptions"


def are_consistent(survey: Survey, outcome: Outcome) -> bool:
    """If they are not, that is reported, or raised if the tiling file is at fault."""
    if not survey.assumes:
        return True
    solver = Solver()
    possible = solver.solve(survey.assumptions).possible
    outcome.steps += solver.steps
    if possible:
        outcome.proved(RULE)
        return True
    if possible is None:
        reason = "no input was found that satisfies every assumption"
        outcome.give_up(RULE, survey.assumes[0][0].site.position, reason)
        return True
    own = _core(survey.assumes, [], solver)
    core = own or _core(survey.assumes, survey.given, solver) or survey.assumes
    assume = core[-1][0]
    if own or not assume.is_stated:
        _report(core, outcome)
        return False
    names = ", ".join(v.name for v in variables(*(said for _, said in core)))
    place = file_and_line(assume.site.position)
    raise InputError(
        msg("the values given for {0} contradict `assume {1}` at {2}", names, assume.text, place)
    )


def _core(
    assumes: list[tuple[Assume, Term]], given: list[Term], solver: Solver
) -> list[tuple[Assume, Term]]:
    """A minimal unsatisfiable core of the assumptions; empty if they are satisfiable."""

    def is_contradictory(chosen: list[tuple[Assume, Term]]) -> bool:
        return solver.solve([*given, *(said for _, said in chosen)]).possible is False

    if not is_contradictory(assumes):
        return []
    core = list(assumes)
    for candidate, _ in reversed(assumes):
        rest = [x for x in core if x[0] is not candidate]
        if is_contradictory(rest):
            core = rest
    return core


def _report(core: list[tuple[Assume, Term]], outcome: Outcome) -> None:
    *earlier, last = (assume for assume, _ in core)
    if not any(assume.is_stated for assume, _ in core):
        outcome.give_up(RULE, last.site.position, "an assertion fails for every input")
        return
    others = ((assume.site, "it contradicts this") for assume in earlier)
    message = msg("no input satisfies `{0}`", last.text)
    if earlier:
        message = msg("no input satisfies `{0}` together with the other assumptions", last.text)
    related = related_places(last.site, *others)
    help = "correct the assumption; until then nothing about this kernel is checked"
    candidate = Candidate(RULE, message, last.site.position, "", related, {}, help)
    outcome.submit(candidate, Evidence.MANIFEST)
