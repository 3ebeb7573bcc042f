"""What the checks make of one kernel variant, and helpers for saying it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from ascendlint.analysis.clauses import Clause
from ascendlint.analysis.goal import PlacedGoal
from ascendlint.events.nodes import LAUNCH_KINDS, Kind, Term, Var
from ascendlint.findings import Finding, Obligation, Related, Tally, Undecided
from ascendlint.messages import msg
from ascendlint.positions import Position, Site
from ascendlint.records import record
from ascendlint.triage import Avoidable, Candidate, Evidence, Open, decide, is_error

NEVER_SENT = "the tiling function goes on avoiding the inputs that lead here"


@record
class Outcome:
    effort: float = 1.0  # Every check scales its budgets by this.
    is_for_contract: bool = False  # Every obligation is wanted in its plainest form.
    findings: list[Finding] = field(default_factory=list)
    obligations: list[Obligation] = field(default_factory=list)
    undecided: list[Undecided] = field(default_factory=list)
    tallies: dict[str, Tally] = field(default_factory=dict)  # By family.
    inputs_replayed: int = 0
    notes: list[str] = field(default_factory=list)
    steps: int = 0  # The work done, in units that are meant to take about a microsecond.
    # The obligations that are plain conditions on the launch's inputs, with their terms.
    promises: list[tuple[Term, Obligation]] = field(default_factory=list)
    hosted: list[PlacedGoal] = field(default_factory=list)  # For a contract: the goals behind them.
    lower_bounds: dict[Clause, Site] = field(default_factory=dict)  # And the signs that those need.
    unsent: set[tuple[str, Position]] = field(default_factory=set)  # By rule and place.
    # The obligations that are also warnings, for want of a launch to try them on.
    inconsistencies: set[tuple[str, Position]] = field(default_factory=set)
    # Of launches: by variant, the places of the statements that they executed.
    executed: dict[Any, set[Position]] = field(default_factory=dict)
    is_vacuous: bool = False  # No input satisfies the assumptions, so nothing can be checked.

    def tally(self, rule: str) -> Tally:
        """The counts of this rule's family."""
        return self.tallies.setdefault(rule.partition("/")[0], Tally())

    def proved(self, rule: str, count: int = 1) -> None:
        self.tally(rule).proved += count

    def report(self, finding: Finding) -> None:
        """Add a finding, unless its rule has already been reported at its place."""
        if _identity(finding) not in map(_identity, self.findings):
            self.findings.append(finding)
            self.tally(finding.rule).violated += 1

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if is_error(finding)]

    def submit(self, candidate: Candidate, evidence: Evidence) -> None:
        """A fault that is to be reported. `triage` says how severely."""
        self.report(decide(candidate, evidence))

    def leave_to_host(
        self, candidate: Candidate, condition: str, term: Term | None = None
    ) -> Obligation:
        """A fault that the host avoids by keeping `condition`; later checks may assume `term`."""
        obligation = decide(candidate, Avoidable(condition))
        self.obligations.append(obligation)
        self.tally(obligation.rule).host += 1
        if term is not None:
            self.promises.append((term, obligation))
        return obligation

    def leave_unsent(self, candidate: Candidate) -> None:
        """A fault that the operator's tiling function was shown not to bring about."""
        if (candidate.rule, candidate.position) not in self.unsent:
            self.unsent.add((candidate.rule, candidate.position))
            self.leave_to_host(candidate, NEVER_SENT)

    def give_up(self, rule: str, position: Position, reason: str) -> None:
        self.undecided.append(decide(Candidate(rule, "", position), Open(reason)))
        self.tally(rule).undecided += 1


def _identity(finding: Finding) -> tuple[object, ...]:
    """One access can be in several races, each of which needs its own fence."""
    cause = finding.cause if finding.family == "race" else ()
    return finding.rule, finding.position, finding.severity, cause


def call_stack(site: Site) -> tuple[Related, ...]:
    """The calls that led to a site, the innermost first."""
    sites = site.stack()
    return tuple(
        Related(caller.position, msg("in the call of `{0}`", callee.function), is_call=True)
        for callee, caller in zip(sites, sites[1:], strict=False)
    )


def related_places(site: Site, *others: tuple[Site, str]) -> tuple[Related, ...]:
    """`Finding.related` for a finding at `site`: its calls, then each other place and its calls."""
    found = list(call_stack(site))
    for other, message in others:
        found += [Related(other.position, message), *call_stack(other)]
    return tuple(dict.fromkeys(found))


def witness_of(values: Mapping[Var, Any]) -> dict[str, int]:
    """The inputs among these values, in the user's names."""
    shown = (*LAUNCH_KINDS, Kind.LOADED)
    inputs = [v for v in values if v.kind in shown and not v.is_real]
    return {v.name: int(values[v]) for v in sorted(inputs, key=lambda v: (v.name, v.uid))}
