"""The checks. They see a kernel only as event programs."""

from __future__ import annotations

from importlib import import_module

from ascendlint.checks.outcome import Outcome
from ascendlint.events.program import Kernel
from ascendlint.findings import FAMILIES, ORDERING_FAMILIES
from ascendlint.settings import Settings

# Each package with the families that call for it; none is imported until it is wanted. The
# constraints come first, since the later checks choose their inputs within the obligations.
_CHECKS = (
    ("constraints", FAMILIES),
    ("sync", ("race", "flag", "queue")),
    ("cores", ("core",)),
    ("endless", ("mem",)),
    ("state", ("race", "flag", "core", "mem", "pad")),
    ("manifest", (*ORDERING_FAMILIES, "copy", "mem")),
    ("vf", ("vf",)),
    ("advice", ("perf", "style")),
    ("data", ("pad", "reduce", "mx")),
)


def check_kernel(
    kernel: Kernel, settings: Settings, effort: float = 1.0, *, for_contract: bool = False
) -> Outcome:
    """Run the checks that the settings want, with every budget scaled by `effort`."""
    outcome = Outcome(effort, for_contract)
    for name, families in _CHECKS:
        if any(map(settings.wants, families)) and not outcome.is_vacuous:
            import_module(f"{__name__}.{name}").check(kernel, settings, outcome)
    if outcome.findings and kernel.can_send:
        import_module(f"{__name__}.constraints.sent").leave_unsent_to_host(kernel, outcome)
    return outcome
