"""Gives each fault that a search has shown its caveats, once all calls have been tried."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ascendlint.checks.launch import Misfit, Trial, agreement
from ascendlint.checks.launch.contents import reads_all_that_counts
from ascendlint.launch import shapes
from ascendlint.launch.blaming import Shown
from ascendlint.launch.search import Search
from ascendlint.launches import Origin
from ascendlint.positions import Position
from ascendlint.triage import Caveat, Finding, is_error, with_caveat


def weighed(search: Search, budget: int) -> Iterator[Shown]:
    """A fault on a call that the host meant to refuse is laid at the line that lets it through.

    `budget` is for following the data through one launch.
    """
    causes: dict[Position, Shown] = {}
    for place, (finding, trial) in search.shown.items():
        if _misses_nothing(search, finding, trial, budget):
            continue
        if _is_beyond_32_bits(trial):
            finding = with_caveat(finding, Caveat.BEYOND_32_BITS)
        if trial.given and (objection := search.validity.objection(trial.given)):
            dropped = search.runner.dropped_failures(trial.given) if is_error(finding) else {}
            for at, source in dropped.items():
                causes.setdefault(at, Shown(agreement.dropped_failure(at, source, finding), trial))
            finding = _noted(with_caveat(finding, Caveat.RULED_OUT), objection)
        elif place in search.validity.unmade:
            finding = _noted(finding, search.validity.unmade[place])
        elif is_error(finding) and (reservation := search.reservations.about(trial)):
            finding = _noted(finding, reservation)
        yield Shown(finding, trial)
    yield from causes.values()


def _misses_nothing(search: Search, finding: Finding, trial: Trial, budget: int) -> bool:
    """Whether an input's unread part is proved not to count where a launch does read all of it."""
    unread = (x for x in trial.extent_faults if x.kind is Misfit.UNREAD)
    fault = next((x for x in unread if x.finding.message == finding.message), None)
    if fault is None or trial.sweep is None or trial.given is None:
        return False
    whole = search.blame.on_fewest_cores(trial.given)
    if whole is None or whole.sweep is None:
        return False
    return reads_all_that_counts(trial.sweep, whole.sweep, fault.tensor, budget)


def _noted(finding: Finding, note: str) -> Finding:
    return replace(finding, notes=(*finding.notes, note))


def _is_beyond_32_bits(trial: Trial) -> bool:
    """Most kernels never mean to take such sizes, so a fault there is the user's to weigh."""
    call = trial.launch.call
    is_large = trial.is_oversized or not shapes.USUAL_SIZES.admits(call)
    return is_large and call.origin is not Origin.STATED
