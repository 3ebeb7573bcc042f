"""The table of verdicts."""

from __future__ import annotations

from dataclasses import replace
from typing import Final, overload

from ascendlint.findings import Finding, Obligation, Severity, Undecided
from ascendlint.messages import abridged, msg
from ascendlint.triage.candidates import Avoidable, Candidate, Evidence, Open
from ascendlint.triage.caveats import Caveat, is_advisory

LONGEST_CONDITION: Final = 240  # Characters. `ascendlint contract` gives each condition whole.


@overload
def decide(candidate: Candidate, evidence: Evidence) -> Finding: ...
@overload
def decide(candidate: Candidate, evidence: Avoidable) -> Obligation: ...
@overload
def decide(candidate: Candidate, evidence: Open) -> Undecided: ...
def decide(
    candidate: Candidate, evidence: Evidence | Avoidable | Open
) -> Finding | Obligation | Undecided:
    """The verdict on a fault that could not be proved impossible."""
    match evidence:
        case Open(reason):
            return Undecided(candidate.rule, candidate.position, reason)
        case Avoidable(condition):
            return _obligation(candidate, condition)
        case Evidence.SUSPECT:
            return _finding(candidate, Severity.WARNING)
        case _ if candidate.caveats or is_advisory(candidate.rule):
            return _finding(candidate, Severity.WARNING)
        case _:
            return _finding(candidate, Severity.ERROR)


def with_caveat(finding: Finding, caveat: Caveat) -> Finding:
    """Make a finding a warning, for a caveat that is learnt only once launches are compared.

    `caveat` is not shown. Asking for it keeps every such reason listed in `caveats.py`.
    """
    return replace(finding, severity=Severity.WARNING)


def is_error(finding: Finding) -> bool:
    return finding.severity is Severity.ERROR


def as_warning(obligation: Obligation) -> Finding:
    """How `--strict` shows an obligation."""
    demand = msg("the host must guarantee: {0}", msg(obligation.condition))
    return Finding(
        obligation.rule,
        Severity.WARNING,
        obligation.message or demand,
        obligation.position,
        related=obligation.related,
        witness=obligation.witness,
        cause=obligation.cause,
        help=demand if obligation.message else "",
    )


def _finding(candidate: Candidate, severity: Severity) -> Finding:
    fields = {name: value for name, value in vars(candidate).items() if name != "caveats"}
    return Finding(severity=severity, **fields)


def _obligation(candidate: Candidate, condition: str) -> Obligation:
    return Obligation(
        candidate.rule,
        abridged(condition, LONGEST_CONDITION),
        candidate.position,
        candidate.message,
        candidate.related,
        candidate.witness,
        candidate.cause,
    )
