"""Faults that need a tiling key together with a mode that the host may never send with it.

Keys often share code that branches on a field, and the host sets that field for only some of them.
Within one key, avoiding the fault would kill an arm. If the arm is alive and clean under another
key, nothing is lost, so the pair is left to the host.
"""

from __future__ import annotations

from ascendlint.checks.outcome import Outcome
from ascendlint.engine.assembly import Assembled
from ascendlint.engine.checking import Checker
from ascendlint.events.program import If
from ascendlint.events.traverse import statements
from ascendlint.findings import Finding
from ascendlint.triage import Candidate


def leave_switched_to_host(checker: Checker) -> None:
    checked = [(checker.explored.built[v], outcome) for v, outcome in checker.outcomes.items()]
    excused = [
        (built, outcome, finding)
        for built, outcome in checked
        for finding in outcome.findings
        if finding.switches and any(_is_partner(built, finding, *other) for other in checked)
    ]
    for built, outcome, finding in excused:
        if finding in outcome.findings:
            outcome.findings.remove(finding)
            lines = " and ".join(f"line {place.line}" for place in finding.switches)
            condition = f"never {built.variant.choice_description} with the mode tested on {lines}"
            outcome.leave_to_host(Candidate.of(finding), condition)


def _is_partner(faulty: Assembled, finding: Finding, other: Assembled, outcome: Outcome) -> bool:
    if other.variant.choice_description == faulty.variant.choice_description or other.gaps:
        return False
    places = {finding.position, *(x.position for x in finding.related if not x.is_call)}
    doubted = {f.position for f in outcome.findings} | {u.position for u in outcome.undecided}
    doubted |= {position for _, position in outcome.unsent}
    if finding.position not in other.reach or places & doubted:
        return False
    events = (x for program in other.kernel.programs for x in statements(program.body))
    branches = {x.site.position for x in events if isinstance(x, If)}
    return branches.issuperset(finding.switches)
