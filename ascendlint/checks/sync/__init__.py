"""Synchronisation within a core: the `race`, `flag` and `queue` families. See docs/proofs.md."""

from __future__ import annotations

from ascendlint.analysis.overlap import Overlaps
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.checks.outcome import Outcome
from ascendlint.checks.sync.program import ProgramCheck
from ascendlint.checks.sync.uninitialised import check_unset
from ascendlint.events.program import Kernel
from ascendlint.settings import Settings
from ascendlint.solver import Solver

OVERLAP_STEPS = 700_000
# A proof or a witness that is cut short is worth nothing, so these shrink less than other limits.
LEAST_SEARCH, LEAST_OVERLAP = 0.6, 0.3


def check(kernel: Kernel, settings: Settings, outcome: Outcome) -> None:
    promises = [term for term, _ in outcome.promises]
    explorer = Explorer(kernel, max(outcome.effort, LEAST_SEARCH), promises)
    overlaps = Overlaps(kernel, Solver(int(OVERLAP_STEPS * max(outcome.effort, LEAST_OVERLAP))))
    for about in explorer.surveys:
        check_unset(explorer, about, outcome)
        if about.everything:
            ProgramCheck(explorer, overlaps, about, outcome, settings.strict).settle()
    outcome.inputs_replayed += len(explorer.runs)
    outcome.steps += 16 * explorer.steps + explorer.solver.steps + overlaps.solver.steps
