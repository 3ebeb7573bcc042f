"""Finds the size at which a host takes another way, by running it on sizes in between.

It is for the choices that a tape does not record, such as those made in floating point.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import pairwise
from typing import NamedTuple

from ascendlint.launch.trying import Dimension, Runner
from ascendlint.launches import Launch

_MOST_PROBES = 12


class Gap(NamedTuple):
    """Two values of a size that were tried, with none in between, and their launches."""

    dimension: Dimension
    low: int
    below: Launch
    high: int
    above: Launch

    @property
    def is_minor(self) -> bool:
        return self.below.way == self.above.way

    @property
    def identity(self) -> Hashable:
        """Equal for gaps that would show the same boundary."""
        return self.below.arms ^ self.above.arms, self.is_minor or self.dimension.size


def gaps(dimensions: Iterable[Dimension]) -> list[Gap]:
    """Those across which the host's branches differ. Those with a new key come first."""
    found = [
        Gap(x, low, x.trials[low].launch, high, x.trials[high].launch)
        for x in dimensions
        for low, high in pairwise(sorted(x.trials))
        if high - low > 1 and x.trials[low].sweep
    ]
    return sorted((x for x in found if x.below.arms != x.above.arms), key=lambda x: x.is_minor)


def narrowed(gap: Gap, runner: Runner) -> tuple[int, int]:
    """The values on both sides of the boundary, as near as a few probes come."""
    dimension, low, below, high, above = gap
    for probe in range(_MOST_PROBES):
        if high - low <= 1 or not runner.operator.has_budget():
            break
        middle = _crossing(low, below, high, above, is_halving=probe % 3 == 2)
        launch = runner.launch(dimension.with_value(middle))
        if _is_same_way(launch, below, above):
            low, below = middle, launch
        else:
            high, above = middle, launch
    return low, high


def _is_same_way(launch: Launch, low: Launch, high: Launch) -> bool:
    """Whether a launch is more like the one below the boundary than the one above."""
    if low.way != high.way:
        return launch.way == low.way
    return len(launch.arms ^ low.arms) < len(launch.arms ^ high.arms)


def _crossing(low: int, below: Launch, high: int, above: Launch, is_halving: bool) -> int:
    """Where the first comparison that came out differently would, were it linear in the size."""
    for place, (a, b) in () if is_halving else below.comparisons.items():
        before, after = a - b, (sides := above.comparisons.get(place, (a, b)))[0] - sides[1]
        if before * after < 0 or (before == 0) != (after == 0):
            return min(max(low + (high - low) * before // (before - after), low + 1), high - 1)
    return min(max(int((low * high) ** 0.5), low + 1), high - 1)
