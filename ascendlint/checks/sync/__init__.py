"""Synchronisation within a core: the `race`, `flag` and `queue` families. See docs/proofs.md."""

from __future__ import annotations

from ascendlint.analysis.fixpoint.refinement import Refiner
from ascendlint.analysis.memo import memoised
from ascendlint.analysis.overlap import Overlaps
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.checks.outcome import Outcome
from ascendlint.checks.sync.program import ProgramCheck
from ascendlint.checks.sync.uninitialised import check_unset
from ascendlint.events.program import Kernel
from ascendlint.positions import Position
from ascendlint.settings import Settings
from ascendlint.solver import Solver

OVERLAP_STEPS = 700_000
# A proof or a witness that is cut short is worth nothing, so these shrink less than other limits.
LEAST_SEARCH, LEAST_OVERLAP = 0.4, 0.3
# For a second try at what stayed undecided: the efforts, and the steps for each place in a file.
LONGER_SEARCH, LONGER_PROOF, LONGEST_PROOF = 1.5, 2.0, 5.0
LONGER_OVERLAP_STEPS = 3_000_000
SECOND_TRY_STEPS = 25_000_000


def check(kernel: Kernel, settings: Settings, outcome: Outcome) -> None:
    promises = [term for term, _ in outcome.promises]
    explorer = Explorer(kernel, max(outcome.effort, LEAST_SEARCH), promises)
    overlaps = Overlaps(kernel, Solver(int(OVERLAP_STEPS * max(outcome.effort, LEAST_OVERLAP))))
    for about in explorer.surveys:
        check_unset(explorer, about, outcome)
        if about.everything:
            first = ProgramCheck(
                explorer, overlaps, about, Outcome(outcome.effort), settings.strict
            )
            first.settle()
            outcome.steps += first.outcome.steps
            outcome.absorb(_second_try(first) if first.outcome.undecided else first.outcome)
    outcome.inputs_replayed += len(explorer.runs)
    outcome.steps += _work(explorer, overlaps)


@memoised
def _steps_for_second_tries() -> dict[Position, int]:
    """What is left of `SECOND_TRY_STEPS` for the first undecided place of each program."""
    return {}


def _second_try(first: ProgramCheck) -> Outcome:
    """Try again with larger budgets, which come on top of the file's.

    Variants that are undecided at the same place share them, and stop trying once one has failed.
    A variant that runs other code is not affected.
    """
    budgets, place = _steps_for_second_tries(), first.outcome.undecided[0].position
    left, budgets[place] = budgets.get(place, SECOND_TRY_STEPS), 0
    if left <= 0 or not first.wants_steps:
        return first.outcome
    kernel = first.kernel
    explorer = Explorer(kernel, LONGER_SEARCH, first.explorer.promises)
    overlaps = Overlaps(kernel, Solver(LONGER_OVERLAP_STEPS, is_thorough=True))
    gave_up = first.result.proof.gave_up
    if gave_up and Refiner(kernel, first.about, overlaps, LONGEST_PROOF).is_hopeless():
        return first.outcome
    longer = Outcome(LONGEST_PROOF if gave_up else LONGER_PROOF)
    second = ProgramCheck(explorer, overlaps, first.about, longer, first.strict)
    if second.result.proof.gave_up is not None:
        return first.outcome
    second.settle()
    if not longer.undecided:
        budgets[place] = left - longer.steps - _work(explorer, overlaps)
    return longer if len(longer.findings) >= len(first.outcome.findings) else first.outcome


def _work(explorer: Explorer, overlaps: Overlaps) -> int:
    return 16 * explorer.steps + explorer.solver.steps + overlaps.solver.steps
