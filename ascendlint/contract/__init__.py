"""A kernel's contract: the conditions on a launch that its checks need, and no others.

An obligation ensures its check, and may ask for more. `exactness` keeps of each what the check
needs, and `shortening` leaves out what the others imply.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ascendlint.analysis.clauses import Clause, is_on_launch
from ascendlint.analysis.scopes import survey
from ascendlint.checks import check_kernel
from ascendlint.checks.constraints.obligations import WRAPS
from ascendlint.checks.outcome import Outcome
from ascendlint.contract.exactness import needed_clauses
from ascendlint.contract.shortening import ASSUMED, Condition, shortened
from ascendlint.events.program import Kernel
from ascendlint.events.rewrite import ideal
from ascendlint.positions import Position
from ascendlint.settings import Settings
from ascendlint.solver import conjuncts
from ascendlint.triage.ranking import topic_of

__all__ = ["Condition", "Contract", "contract_of"]
_EFFORT = 3.0


@dataclass(frozen=True)
class Contract:
    kernel: str
    position: Position
    arch: str
    variant: str
    conditions: tuple[Condition, ...]
    # What keeping the conditions does not cover.
    errors: int
    undecided: int
    gaps: int


def contract_of(kernel: Kernel, settings: Settings | None = None) -> Contract:
    ignored = (*(settings.ignore if settings else ()), "pad", "reduce", "mx")
    wanted = Settings(ignore=ignored, strict=True)  # Which gives obligations their witnesses.
    outcome = check_kernel(kernel, wanted, _EFFORT, for_contract=True)
    found = [x for x in _obligations(outcome, wanted) if wanted.enables(x[0])]
    listed = [
        Condition(clause, topic_of(rule), rule, position)
        for rule, position, clause in found
        if clause is not None
    ]
    unstated = {(rule, position) for rule, position, clause in found if clause is None}
    return Contract(
        kernel.name,
        kernel.position,
        kernel.target.arch,
        kernel.variant,
        tuple(shortened(kernel, [*_assumptions(kernel), *listed])),
        len(outcome.errors),
        len(outcome.undecided) + len(unstated),
        sum(len(program.gaps) for program in kernel.programs),
    )


def _assumptions(kernel: Kernel) -> Iterator[Condition]:
    known = survey(kernel)
    said = [(assume.site.position, ideal(term)) for assume, term in known.assumes]
    said += [(kernel.position, term) for term in known.given if is_on_launch(term)]
    for position, term in said:
        for part in conjuncts([term]):
            yield Condition(Clause((), part), "assumptions", ASSUMED, position)


def _obligations(
    outcome: Outcome, wanted: Settings
) -> Iterator[tuple[str, Position, Clause | None]]:
    """Each clause with its rule and place, and None for what no clause says exactly."""
    cases = [x for x in outcome.hosted if wanted.enables(x.goal.rule)]
    for case, clause in needed_clauses(cases, outcome.lower_bounds):
        yield case.goal.rule, case.site.position, clause
    for clause, site in outcome.lower_bounds.items():
        yield WRAPS, site.position, clause
    # What lets a proof of synchronisation go through is asked for only if a run fails without it.
    places = {(x.goal.rule, x.site.position) for x in outcome.hosted}
    shown = {id(x): term for term, x in outcome.promises if x.witness is not None}
    for other in outcome.obligations:
        if other.rule == WRAPS or (other.rule, other.position) in places:
            continue
        if id(other) not in shown:
            yield other.rule, other.position, None
        for part in conjuncts([ideal(shown.get(id(other), 1))]):
            yield other.rule, other.position, Clause((), part)
