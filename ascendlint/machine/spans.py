"""Regions whose terms have values: which bytes they are, and whether two of them meet."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final

from ascendlint.events.regions import Region
from ascendlint.machine.values import Values

MOST_RUNS: Final = 2048  # Of a strided span, only so many runs are compared.


@dataclass(slots=True, eq=False)
class Span:
    memory: str
    buffer: int
    slot: int
    start: int  # The address of the first run.
    width: int
    dims: tuple[tuple[int, int], ...]  # (times, pitch), without those that do not repeat.
    lo: int
    hi: int  # Past the last byte.
    base: int  # Its allocation.
    size: int

    def runs(self, most: int = MOST_RUNS) -> list[int]:
        """Where its first runs start."""
        starts = [self.start]
        for times, pitch in self.dims:
            times = min(times, max(most // len(starts), 1))
            starts = [start + i * pitch for i in range(times) for start in starts]
        return starts


def span_of(region: Region, values: Values) -> Span | None:
    """None if the region is empty."""
    width = values[region.width]
    if width <= 0:
        return None
    place = region.place
    base = values[place.base]
    lo = start = base + values[place.offset]
    reach = 0
    dims: tuple[tuple[int, int], ...] = ()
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
    left, right = sorted(a.runs()), sorted(b.runs())
    i = j = 0
    while i < len(left) and j < len(right):
        first = max(left[i], right[j], lo)
        last = min(left[i] + a.width, right[j] + b.width, hi)
        if first < last:
            return first, last
        if left[i] + a.width <= right[j] + b.width:
            i += 1
        else:
            j += 1
    return None
