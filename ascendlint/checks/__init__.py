"""The checks. They see a kernel only as event programs.

A check asks `analysis` for a proof, words what is left as candidates, and hands those to `triage`
through its `Outcome`. `registry` lists them, with the rules of each.
"""

from __future__ import annotations

from ascendlint.checks.outcome import Outcome
from ascendlint.checks.registry import wanted_checks
from ascendlint.events.program import Kernel
from ascendlint.events.threads import is_throughout
from ascendlint.settings import Settings
from ascendlint.triage import Candidate

_FOR_ANY_INPUT = ("api", "perf", "style")


def check_kernel(
    kernel: Kernel, settings: Settings, effort: float = 1.0, *, for_contract: bool = False
) -> Outcome:
    """Run the checks that the settings want, with every budget scaled by `effort`."""
    outcome = Outcome(effort, for_contract)
    is_simt = is_throughout(kernel)
    for check in wanted_checks(settings):
        if not outcome.is_vacuous and (check.knows_threads or not is_simt):
            check.function(kernel, settings, outcome)
    if outcome.findings and kernel.can_send:
        _leave_unreached_to_host(kernel, outcome)
    return outcome


def _leave_unreached_to_host(kernel: Kernel, outcome: Outcome) -> None:
    """A fault in code that no launch reaches is the host's to go on avoiding."""
    from ascendlint.analysis.reachability import HostReach

    sent = HostReach(kernel)
    for finding in list(outcome.findings):
        if finding.family not in _FOR_ANY_INPUT and not sent.shows(finding.position):
            outcome.findings.remove(finding)
            outcome.leave_unsent(Candidate.of(finding))
