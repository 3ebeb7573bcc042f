"""Synchronisation between cores: the `core` family. See docs/proofs.md."""

from __future__ import annotations

from ascendlint.analysis.overlap import Overlaps
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.checks.cores.calls import check_calls
from ascendlint.checks.cores.liveness import Liveness
from ascendlint.checks.cores.sharing import Sharing
from ascendlint.checks.outcome import Outcome
from ascendlint.events.program import Kernel
from ascendlint.events.threads import unfolded
from ascendlint.settings import Settings
from ascendlint.solver import Solver

OVERLAP_STEPS = 300_000
LEAST_SEARCH = 0.35  # A run of several cores that is cut short shows nothing.


def check(kernel: Kernel, settings: Settings, outcome: Outcome) -> None:
    promises = [term for term, _ in outcome.promises]
    effort = max(outcome.effort * 0.6, LEAST_SEARCH)
    explorers = [explorer := Explorer(kernel, effort, promises)]
    known = len(outcome.errors)
    check_calls(kernel, outcome)
    liveness = Liveness(explorer, outcome)
    if len(outcome.errors) == known:
        liveness.check()
    may_replay = len(outcome.errors) == known and not liveness.has_error
    if (whole := unfolded(kernel)) is not kernel:
        explorers.append(Explorer(whole, effort, promises))
    overlaps = Overlaps(whole, Solver(int(OVERLAP_STEPS * outcome.effort)))
    Sharing(explorers[-1], overlaps, outcome).check(may_replay)
    outcome.inputs_replayed += sum(len(x.runs) for x in explorers)
    outcome.steps += sum(20 * x.steps + x.solver.steps for x in explorers) + overlaps.solver.steps
