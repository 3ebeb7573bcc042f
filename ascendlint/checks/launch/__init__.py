"""The checks of one launch, on which every input of the kernel has a value.

`sweep` runs all blocks and holds each statement to its conditions and each tensor to its extent.
`ordering` replays a few blocks for races and hangs. `agreement` compares what the host asked for
with what the kernel needs. Whether a fault of extent is the operator's or its caller's is decided
by the search, which can compare launches.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from ascendlint.checks.launch import agreement
from ascendlint.checks.launch.coverage import coverage
from ascendlint.checks.launch.sweep import Sweep
from ascendlint.checks.launch.tensors import ExtentFault, Misfit, Role, usages
from ascendlint.events.program import Kernel
from ascendlint.launches import Call, Launch, Signature
from ascendlint.machine.inputs import LaunchInputs
from ascendlint.triage import Caveat, Finding, with_caveat

__all__ = ["ExtentFault", "Misfit", "Trial", "agreement", "run_launch"]


@dataclass(eq=False)
class Trial:
    """One launch, and what running it showed."""

    launch: Launch
    sweep: Sweep | None = None  # None if the kernel was not run.
    obstacle: str = ""  # Why not, though the host accepted the call.
    faults: list[Finding] = field(default_factory=list)  # No tensor's extent enters these.
    extent_faults: list[ExtentFault] = field(default_factory=list)
    whole: set[str] = field(default_factory=set)  # The tensors that are read or written whole.
    given: Call | None = None  # The call before the host added its defaults and outputs.
    is_oversized: bool = False  # It reaches past the search's limit in a tensor of unknown extent.

    @property
    def stays_inside(self) -> bool:
        return self.sweep is not None and self.sweep.is_whole and not self.overruns

    @property
    def overruns(self) -> list[ExtentFault]:
        return [x for x in self.extent_faults if x.kind is Misfit.OVERRUN]

    @property
    def holes(self) -> list[ExtentFault]:
        return [x for x in self.extent_faults if x.kind in (Misfit.UNWRITTEN, Misfit.UNREAD)]

    @property
    def is_accounted_for(self) -> bool:
        """Whether the kernel was followed to its end, and with it every access to a tensor."""
        if self.sweep is None or not self.sweep.is_whole:
            return False
        known = [x for x in self.sweep.tensors.values() if x.tensor and x.tensor.value is None]
        return bool(known) and all(x.is_tracked for x in known)

    @property
    def uses_all(self) -> bool:
        """Whether it is seen to leave no part of a tensor out, so that a wrong size would show."""
        return self.is_accounted_for and not self.holes

    @property
    def findings(self) -> list[Finding]:
        return [*self.faults, *(x.finding for x in self.extent_faults)]

    @property
    def features(self) -> frozenset[Hashable]:
        """The ways that it takes through the host and the kernel."""
        arms = self.sweep.arms if self.sweep else ()
        return frozenset((*self.launch.arms, *arms, ("key", self.launch.key)))


def run_launch(
    kernel: Kernel,
    launch: Launch,
    signature: Signature | None,
    budget: int,
    follows_threads: bool = True,
) -> Trial:
    tensors = usages(kernel, launch, signature)
    is_counted = "blocks" not in launch.invented  # If not, only the first is sure to exist.
    blocks = (launch.blocks or 0) if is_counted else 1
    sweep = Sweep(kernel, LaunchInputs(kernel, launch), blocks, tensors)
    sweep.run(budget, follows_threads)
    trial = Trial(launch, sweep, faults=list(sweep.findings.values()))
    if signature:
        trial.faults += agreement.parameter_faults(kernel, signature)
        trial.faults += agreement.struct_faults(kernel, launch, sweep.inputs)
    if sweep.barrier is not None and is_counted:
        trial.faults += agreement.barrier_faults(kernel, launch, sweep.barrier)
    for usage in tensors.values():
        if usage.fault and usage.role is Role.WORKSPACE:
            trial.faults.append(usage.fault.finding)
        elif usage.fault:
            trial.extent_faults.append(usage.fault)
        covered = sweep.is_whole and is_counted and coverage(usage)
        if isinstance(covered, ExtentFault):
            trial.extent_faults.append(covered)
        elif covered:
            trial.whole.add(usage.name)
            if usage.dropped and usage.footprint.touches(*usage.dropped):
                at = trial.faults.index(sweep.findings[usage])
                trial.faults[at] = with_caveat(trial.faults[at], Caveat.MAY_BE_MEANT)
    return trial
