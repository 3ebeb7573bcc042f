"""Races between SIMT threads, and barriers that only some of them reach. See docs/simt.md.

`runs` finds such faults on a launch. For a kernel that is SIMT throughout, `proofs` also rules them
out for all launches.
"""

from __future__ import annotations

from typing import Final

from ascendlint.checks.outcome import Outcome
from ascendlint.checks.threads.proofs import Prover
from ascendlint.checks.threads.runs import thread_faults
from ascendlint.events.program import Kernel
from ascendlint.events.threads import WARP, is_throughout, launches_in
from ascendlint.launches import Acceptance, Call, Launch
from ascendlint.machine.inputs import LaunchInputs
from ascendlint.settings import Settings
from ascendlint.triage import Evidence

_BUDGET: Final = 100_000


def check(kernel: Kernel, settings: Settings, outcome: Outcome) -> None:
    if is_throughout(kernel):
        prover = Prover(kernel, outcome)
        prover.check()
        if prover.has_doubts:
            _try_two_warps(kernel, outcome)


def _try_two_warps(kernel: Kernel, outcome: Outcome) -> None:
    """Warn of what a block of two warps shows whatever its arguments, for want of a launch."""
    (loops,) = launches_in(kernel.programs[0])
    sizes = [x.trips for x in loops.axes]
    fields = {getattr(size, "name", ""): 1 for size in sizes}
    fields["blockDim.x"] = min(2 * WARP, getattr(sizes[-1], "hi", 1))
    fields |= {name: low for name, (low, high) in kernel.stated.items() if low == high}
    launch = Launch(Call(()), Acceptance.OK, blocks=1, fields=fields, entry=kernel.name)
    found, steps = thread_faults(kernel, LaunchInputs(kernel, launch), (0,), _BUDGET)
    outcome.steps += steps
    for candidate in found:
        outcome.inconsistencies.add((candidate.rule, candidate.position))
        outcome.submit(candidate, Evidence.SUSPECT)
