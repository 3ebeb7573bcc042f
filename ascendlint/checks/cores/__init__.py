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
    explorer = Explorer(
        kernel, max(outcome.effort * 0.6, LEAST_SEARCH), [term for term, _ in outcome.promises]
    )
    overlaps = Overlaps(kernel, Solver(int(OVERLAP_STEPS * outcome.effort)))
    known = len(outcome.errors)
    check_calls(kernel, outcome)
    liveness = Liveness(explorer, outcome)
    if len(outcome.errors) == known:
        liveness.check()
    Sharing(explorer, overlaps, outcome).check(
        len(outcome.errors) == known and not liveness.has_error
    )
    outcome.inputs_replayed += len(explorer.runs)
    outcome.steps += 20 * explorer.steps + explorer.solver.steps + overlaps.solver.steps
