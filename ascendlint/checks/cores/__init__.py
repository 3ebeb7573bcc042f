"""Synchronisation between cores: the `core` family. See docs/proofs.md."""

from __future__ import annotations

from ascendlint.analysis.overlap import Overlaps
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.checks.cores.calls import check_calls
from ascendlint.checks.cores.liveness import Liveness
from ascendlint.checks.cores.sharing import Sharing
from ascendlint.checks.outcome import Outcome
from ascendlint.events.program import Kernel
from ascendlint.settings import Settings
from ascendlint.solver import Solver

OVERLAP_STEPS = 300_000
LEAST_SEARCH = 0.35  # A run of several cores that is cut short shows nothing.


def check(kernel: Kernel, settings: Settings, outcome: Outcome) -> None:
    promises = [term for term, _ in outcome.promises]
    explorer = Explorer(kernel, max(outcome.effort * 0.6, LEAST_SEARCH), promises)
    overlaps = Overlaps(kernel, Solver(int(OVERLAP_STEPS * outcome.effort)))
    known = len(outcome.errors)
    check_calls(kernel, outcome)
    liveness = Liveness(explorer, outcome)
    if len(outcome.errors) == known:
        liveness.check()
    may_replay = len(outcome.errors) == known and not liveness.has_error
    Sharing(explorer, overlaps, outcome).check(may_replay)
    outcome.inputs_replayed += len(explorer.runs)
    outcome.steps += 20 * explorer.steps + explorer.solver.steps + overlaps.solver.steps
