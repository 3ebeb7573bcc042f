"""Faults that no choice of the host avoids.

The machine runs the kernel with only the stated inputs known, and passes over whatever depends on
another. A fault that it still meets is manifest: it needs no tiling. The run is exact where the
provers are not, as in a counter that wraps or in the last of 50,000 iterations.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Final

from ascendlint.checks.launch.ordering import ordering_faults
from ascendlint.checks.launch.sweep import Sweep
from ascendlint.checks.outcome import Outcome
from ascendlint.events.program import Kernel
from ascendlint.launches import Acceptance, Call, Launch
from ascendlint.machine.inputs import LaunchInputs
from ascendlint.settings import Settings
from ascendlint.triage import ORDERING_FAMILIES, Finding, is_error

_BUDGET: Final = 100_000  # For one run.
_ALL_COUNTS: Final = 1_000_000  # For the runs that confirm a fault on every number of blocks.


def check(kernel: Kernel, settings: Settings, outcome: Outcome) -> None:
    """If the number of blocks is open, the fault must show on every number above one."""
    fewest, most = kernel.cores or (2, kernel.target.most_cores)
    known = {_place(x) for x in outcome.errors}
    is_ordered = not any(x.family in ORDERING_FAMILIES for x in outcome.findings)
    start = outcome.steps
    found = _errors(kernel, fewest, outcome, is_ordered)
    found = {place: x for place, x in found.items() if place not in known}
    for blocks in range(most, fewest, -1):
        if not found or outcome.steps - start > _ALL_COUNTS:
            return
        again = _errors(kernel, blocks, outcome, is_ordered)
        found = {place: x for place, x in found.items() if place in again}
    for finding in found.values():
        outcome.report(finding)


def _errors(
    kernel: Kernel, blocks: int, outcome: Outcome, may_replay: bool
) -> dict[Hashable, Finding]:
    fields = {name: low for name, (low, high) in kernel.stated.items() if low == high}
    launch = Launch(Call(()), Acceptance.OK, blocks=blocks, fields=fields, entry=kernel.name)
    sweep = Sweep(kernel, LaunchInputs(kernel, launch), blocks, {})
    sweep.run(_BUDGET)
    findings, steps = list(sweep.findings.values()), 0
    if may_replay and sweep.has_work:
        races, steps = ordering_faults(sweep, _BUDGET)
        findings += races
    outcome.steps += sweep.steps + sweep.thread_steps + steps
    return {_place(x): x for x in findings if is_error(x)}


def _place(finding: Finding) -> Hashable:
    return finding.rule, finding.position
