"""Regions whose terms have values: which bytes they are, and whether two of them meet."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from typing import Final

from ascendlint.events.regions import Region
from ascendlint.machine.values import Values

MOST_RUNS: Final = 2048  # Of a strided span, only so many runs are compared.
Dims = tuple[tuple[int, int], ...]


@dataclass(slots=True, eq=False)
class Span:
    memory: str
    buffer: int
    slot: int
    start: int  # The address of the first run.
    width: int
    dims: Dims  # (times, pitch), without those that do not repeat.
    lo: int
    hi: int  # Past the last byte.
    base: int  # Its allocation.
    size: int

    def runs(self) -> list[int]:
        """Where its first runs start."""
        return [self.start + offset for offset in _offsets(self.dims)]


@lru_cache(maxsize=256)
def _offsets(dims: Dims) -> list[int]:
    """From the first run to each, in rising order."""
    found = [0]
    for times, pitch in dims:
        times = min(times, max(MOST_RUNS // len(found), 1))
        found = [offset + i * pitch for i in range(times) for offset in found]
    return sorted(found)


def span_of(region: Region, values: Values) -> Span | None:
    """None if the region is empty."""
    width = values[region.width]
    if width <= 0:
        return None
    place = region.place
    base = values[place.base]
    lo = start = base + values[place.offset]
    reach = 0
    dims: Dims = ()
    for dim in region.dims:
        times = values[dim.times]
        if times <= 0:
            return None
        if times > 1 and (pitch := values[dim.pitch]):
            if not dims and 0 < pitch <= width:
                width += (times - 1) * pitch
                continue
            dims += ((times, pitch),)
            reach += (times - 1) * max(pitch, 0)
            lo += (times - 1) * min(pitch, 0)
    buffer, slot, size = values[place.buffer], values[place.slot], values[place.size]
    hi = start + reach + width
    return Span(place.memory, buffer, slot, start, width, dims, lo, hi, base, size)


def shared_bytes(a: Span, b: Span, lo: int, hi: int) -> tuple[int, int] | None:
    """The first range within `lo..hi` that both touch."""
    lo, hi = max(lo, a.lo, b.lo), min(hi, a.hi, b.hi)
    if lo >= hi:
        return None
    if not a.dims and not b.dims:
        return lo, hi
    left, right = _offsets(a.dims), _offsets(b.dims)
    while lo < hi:  # Go to the first run of each that ends after `lo`.
        i = bisect_right(left, lo - a.start - a.width)
        j = bisect_right(right, lo - b.start - b.width)
        if i == len(left) or j == len(right):
            break
        mine, theirs = a.start + left[i], b.start + right[j]
        lo, end = max(mine, theirs, lo), min(mine + a.width, theirs + b.width, hi)
        if lo < end:
            return lo, end
    return None
