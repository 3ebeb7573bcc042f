"""Which bytes of a tensor a launch touches, and whether any are left out.

A footprint is a list of boxes. One box holds an access with all the iterations and blocks that
repeat it, so a tensor of any size is covered by a few of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from math import lcm
from typing import Final, NamedTuple

from ascendlint.machine.spans import Span
from ascendlint.machine.strides import Affine, Number, first, pinned

_MOST_BOXES: Final = 20_000  # That one question may unroll.


class TooIntricate(Exception):
    """The boxes interleave in too long a pattern to follow."""


class Box(NamedTuple):
    """Runs of `width` bytes from `start`. Build one with `box`."""

    start: int
    end: int  # Past its last byte.
    width: int
    dims: tuple[tuple[int, int], ...]  # (times, pitch), by rising pitch, with gaps between runs.

    def layers(self, lo: int, hi: int) -> Iterator[Box]:
        """The repeats of its outermost dimension that reach into `lo..hi`."""
        times, pitch = self.dims[-1]
        extent = self.end - self.start - (times - 1) * pitch
        before = max((lo - self.start - extent) // pitch + 1, 0)
        for start in range(self.start + before * pitch, min(hi, self.end - extent + 1), pitch):
            yield Box(start, start + extent, self.width, self.dims[:-1])


def box(start: int, width: int, dims: Iterable[tuple[int, int]]) -> Box:
    repeating = [(times, pitch) for times, pitch in dims if times > 1 and pitch]
    start += sum((times - 1) * pitch for times, pitch in repeating if pitch < 0)
    kept: list[tuple[int, int]] = []
    for pitch, times in sorted((abs(pitch), times) for times, pitch in repeating):
        if not kept and pitch <= width:
            width += (times - 1) * pitch
        elif kept and pitch == kept[-1][0] * kept[-1][1]:
            kept[-1] = (kept[-1][0] * times, kept[-1][1])
        else:
            kept.append((times, pitch))
    end = start + width + sum((times - 1) * pitch for times, pitch in kept)
    return Box(start, end, width, tuple(kept))


class Footprint:
    def __init__(self) -> None:
        self._accesses: list[tuple[Number, int, list[tuple[int, int]]]] = []

    def add(self, span: Span) -> None:
        """Its windows may still narrow, so they are counted only when a question is asked."""
        dims = [(pinned(times), pinned(pitch)) for times, pitch in span.dims]
        self._accesses.append((span.start, pinned(span.width), dims))

    def __len__(self) -> int:
        return len(self._accesses)

    def boxes(self, since: int = 0) -> list[Box]:
        found = set()
        for start, width, dims in self._accesses[since:]:
            slopes = start.slopes if isinstance(start, Affine) else ()
            found.add(box(first(start), width, [*dims, *((x.count, y) for x, y in slopes)]))
        return list(found)

    def first_hole(self, size: int) -> int | None:
        """The first of `size` bytes that nothing touches. Raises `TooIntricate`."""
        return _HoleFinder().find(self.boxes(), 0, size)

    def touches(self, byte: int, since: int) -> bool:
        """Whether an access after the first `since` has this byte."""
        return any(_has(x, byte) for x in self.boxes(since))

    def touches_all(self, addresses: Iterable[int]) -> bool:
        boxes = self.boxes()
        return all(any(_has(x, byte) for x in boxes) for byte in addresses)


def _has(box: Box, byte: int) -> bool:
    inner = (_has(x, byte) for x in box.layers(byte, byte + 1))
    return box.start <= byte < box.end and (not box.dims or any(inner))


class _HoleFinder:
    def __init__(self) -> None:
        self.left = _MOST_BOXES

    def find(self, boxes: list[Box], lo: int, hi: int) -> int | None:
        """Cuts `lo..hi` where a box starts or ends, and looks at each piece."""
        waiting = sorted(boxes, reverse=True)
        cuts = {lo, hi, *(x for b in boxes for x in (b.start, b.end) if lo < x < hi)}
        active: list[Box] = []
        for start, end in pairwise(sorted(cuts)):
            while waiting and waiting[-1].start <= start:
                active.append(waiting.pop())
            active = [b for b in active if b.end > start]
            if not active:
                return start
            self._spend(len(active) // 8)
            if all(b.dims for b in active):
                for part in _telling_parts(active, start, end):
                    if (hole := self.find(self._unrolled(active, *part), *part)) is not None:
                        return hole
        return None

    def _unrolled(self, boxes: list[Box], lo: int, hi: int) -> list[Box]:
        widest = max(b.dims[-1][1] for b in boxes)
        found = []
        for b in boxes:
            for layer in b.layers(lo, hi) if b.dims[-1][1] == widest else (b,):
                found.append(layer)
                self._spend(1)
        return found

    def _spend(self, boxes: int) -> None:
        self.left -= boxes
        if self.left < 0:
            raise TooIntricate


def _telling_parts(boxes: list[Box], lo: int, hi: int) -> list[tuple[int, int]]:
    """The boxes span all of `lo..hi` and repeat, so one period shows all but the two edges.

    An edge differs only where a box's layers overlap, and is then as long as one layer.
    """
    period = lcm(*(b.dims[-1][1] for b in boxes))
    layers = ((b.end - b.start - (b.dims[-1][0] - 1) * b.dims[-1][1], b.dims[-1][1]) for b in boxes)
    edge = max(extent if extent > pitch else 0 for extent, pitch in layers)
    if hi - lo <= period + 2 * edge:
        return [(lo, hi)]
    return [(lo, lo + edge + period), *([(hi - edge, hi)] if edge else [])]
