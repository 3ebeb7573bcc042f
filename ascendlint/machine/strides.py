"""Values that stand for many iterations of a loop at once.

To run `for (i = 0; i < 1000000; ++i)`, the machine runs the body once with `i = 0 + 1 * k`, where
k is any number below the `count` of a `Window`. Sums and constant multiples of such a value stay
exact. Every other operation gives the answer for k = 0, and first narrows the window to those k
for which the answer is the same: after `i < 1000000` the count is 1,000,000, and after
`i == 999999` it is 999,999. So when the body ends, all `count` iterations are known to take the
same branches and pass the same checks, and the machine goes on with the next one.

Windows nest as loops do. The index of the block is the outermost.
"""

from __future__ import annotations

from math import gcd
from typing import Any, TypeAlias

ENDLESS = 1 << 70


class Window:
    __slots__ = ("count", "depth", "period")

    def __init__(self, depth: int, count: int = ENDLESS) -> None:
        self.depth = depth
        self.count = count
        # If a remainder such as `i % 3` narrowed it: taking so many steps at a time would not have.
        self.period = 1


Slopes: TypeAlias = tuple[tuple[Window, int], ...]  # The innermost window first.


class Affine:
    """`base + slope * k` summed over its windows. Build one with `affine`."""

    __slots__ = ("base", "slopes")

    def __init__(self, base: int, slopes: Slopes) -> None:
        self.base = base
        self.slopes = slopes

    def __add__(self, other: Number) -> Number:
        if not isinstance(other, Affine):
            return Affine(self.base + other, self.slopes)
        total = dict(self.slopes)
        for window, slope in other.slopes:
            total[window] = total.get(window, 0) + slope
        return affine(self.base + other.base, sorted(total.items(), key=_inner_first))

    __radd__ = __add__

    def __neg__(self) -> Number:
        return self * -1

    def __sub__(self, other: Number) -> Number:
        return self + -other

    def __rsub__(self, other: int) -> Number:
        return -self + other

    def __mul__(self, other: Number) -> Number:
        if isinstance(other, Affine):
            if other.slopes[0][0].depth < self.slopes[0][0].depth:
                return other * self
            other = pinned(other)
        if other == 1:
            return self
        return affine(self.base * other, [(w, slope * other) for w, slope in self.slopes])

    __rmul__ = __mul__

    def __floordiv__(self, divisor: int) -> Number:
        """For a positive divisor. What it does not divide must stay within one multiple of it."""
        quotient, remainder = divmod(self.base, divisor)
        whole, below, above = [], remainder, divisor - 1 - remainder
        for window, slope in self.slopes:
            times = (2 * slope + divisor) // (2 * divisor)  # The nearest multiple.
            whole.append((window, times))
            if left := slope - times * divisor:
                steps = (above if left > 0 else below) // abs(left)
                if steps + 1 < window.count:
                    window.count, window.period = steps + 1, divisor // gcd(slope, divisor)
                above -= max(left, 0) * (window.count - 1)
                below += min(left, 0) * (window.count - 1)
        return affine(quotient, whole)

    def __mod__(self, divisor: int) -> Number:
        return self - self // divisor * divisor

    def _is_at_most(self, limit: int) -> bool:
        holds = self.base <= limit
        sign, room = (1, limit - self.base) if holds else (-1, self.base - limit - 1)
        for window, slope in self.slopes:
            if (toward := slope * sign) > 0:
                window.count = min(window.count, room // toward + 1)
                room -= toward * (window.count - 1)
        return holds

    def __le__(self, other: Number) -> bool:
        if isinstance(other, Affine):
            return self - other <= 0
        return self._is_at_most(other)

    def __lt__(self, other: Number) -> bool:
        return self <= other - 1

    def __gt__(self, other: Number) -> bool:
        return not self <= other

    def __ge__(self, other: Number) -> bool:
        return not self <= other - 1

    def __eq__(self, other: Any) -> bool:
        if isinstance(other, Affine):
            return self - other == 0
        if not isinstance(other, int) or (self.base - other) % gcd(*(x for _, x in self.slopes)):
            return False
        if self.base == other:
            pinned(self)
            return True
        self._is_at_most(other if self.base > other else other - 1)
        return False

    def __bool__(self) -> bool:
        return self != 0


Number: TypeAlias = int | Affine


def _inner_first(item: tuple[Window, int]) -> int:
    return -item[0].depth


def affine(base: int, slopes: list[tuple[Window, int]]) -> Number:
    """A plain integer if nothing varies."""
    kept = tuple([item for item in slopes if item[1] and item[0].count > 1])
    return Affine(base, kept) if kept else base


def pinned(value: Any) -> Any:
    """The value at k = 0, with its windows narrowed to that one iteration."""
    if not isinstance(value, Affine):
        return value
    for window, _ in value.slopes:
        window.count = 1
    return value.base


def first(value: Any) -> Any:
    """The value at k = 0, to show as an example."""
    return value.base if isinstance(value, Affine) else value


def greatest(value: Any) -> Any:
    """The most that it has in the iterations which its windows now stand for."""
    if not isinstance(value, Affine):
        return value
    return value.base + sum(max(slope, 0) * (window.count - 1) for window, slope in value.slopes)


def at(value: Any, window: Window, k: int) -> Any:
    """The value in one iteration of this window."""
    if not isinstance(value, Affine):
        return value
    slopes = dict(value.slopes)
    return affine(value.base + slopes.pop(window, 0) * k, list(slopes.items()))
