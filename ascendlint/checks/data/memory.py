"""Memory as cells, one for each byte.

A cell is `node * 8 + n` for byte n of a node, or `-1 - b` for the constant byte b. So a copy is an
array copy, and bytes can be read back as any type.
"""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np

from ascendlint.checks.data import numbers
from ascendlint.checks.data.graph import Graph
from ascendlint.checks.data.numbers import Flags, Lanes
from ascendlint.positions import Site

_RAMPS = {size: np.arange(size) for size in (1, 2, 4, 8)}
_LARGEST_TENSOR = 1 << 28


class Stop(Exception):
    """The run cannot go on, for this reason. Nothing is then claimed of it."""

    site: Site | None = None


class Unmodelled(Exception):
    """One instruction is not modelled in this form. What it writes becomes opaque."""


def cells_of(lanes: Lanes, size: int) -> Lanes:
    """One row of `size` cells for each lane."""
    ramp = _RAMPS[size]
    cells = (lanes << 3)[:, None] + ramp
    if len(lanes) and lanes.min() < 0:
        known = lanes < 0
        cells[known] = -1 - (numbers.to_bits(lanes[known], size)[:, None] >> 8 * ramp & 255)
    return cells


def lanes_of(cells: Flags, size: int, graph: Graph, site: Site) -> Lanes:
    """The values of `size` bytes that these cells hold."""
    rows = cells.reshape(-1, size).astype(np.int64)
    first = rows[:, 0]
    lanes = first >> 3
    if not len(rows) or (
        first.min() >= 0 and ((rows ^ (first & ~7)[:, None]) == _RAMPS[size]).all()
    ):
        return lanes
    whole = (first >= 0) & (first & 7 == 0) & (rows >> 3 == lanes[:, None]).all(axis=1)
    known = (rows < 0).all(axis=1)
    if known.any():
        lanes[known] = numbers.from_bits(((-1 - rows[known]) << 8 * _RAMPS[size]).sum(axis=1), size)
    mixed = ~(whole | known)
    if mixed.any():
        parts = rows[mixed]
        place = -1 - (parts[:, :1] & 7)  # Keeps apart the different bytes of one value.
        children = np.hstack((np.where(parts < 0, parts, parts >> 3), place))
        lanes[mixed] = graph.add("bytes", children, site, "")
    return lanes


class Space:
    """One on-chip memory of one core."""

    def __init__(self, name: str, size: int) -> None:
        self.name = name
        self.cells = np.zeros(size, np.int32)

    def reach(self, end: int) -> None:
        if end > len(self.cells):
            raise Stop(f"an access lies outside {self.name}")


class Tensor(Space):
    """What a pointer argument leads to. Its bytes become inputs when they are first read."""

    def __init__(self, name: str, is_workspace: bool) -> None:
        super().__init__(name, 0)
        self.is_scratch = is_workspace  # Also set if the kernel reads back what it wrote.
        self.is_opaque = False
        self.writer = np.zeros(0, np.int32)  # For each byte, its place in `stores`; 0 if unwritten.
        self.stores: list[Site | None] = [None]
        self.declared: dict[tuple[int, int], None] = {}
        self.element_size = 1
        self.low, self.high = _LARGEST_TENSOR, 0  # The bytes that were touched.

    def reach(self, end: int) -> None:
        if end > _LARGEST_TENSOR:
            raise Stop(f"`{self.name}` is too large to execute")
        if end > len(self.cells):
            used = slice(self.low, self.high)
            cells, writer = np.zeros(2 * end + 64, np.int32), np.zeros(2 * end + 64, np.int32)
            cells[used] = self.cells[used]
            if len(self.stores) > 1:
                writer[used] = self.writer[used]
            self.cells, self.writer = cells, writer

    def touch(self, low: int, end: int) -> None:
        self.reach(end)
        self.low, self.high = min(self.low, low), max(self.high, end)

    def load(self, where: Lanes, dtype: str, size: int, graph: Graph, site: Site) -> None:
        """Give a node to each element that is read for the first time."""
        if len(self.stores) > 1 and self.writer[where].any():
            self.is_scratch = True
        fresh = where[self.cells[where] == 0]
        if len(fresh):
            elements = fresh // size
            elements = elements[np.diff(elements, prepend=-1) != 0]
            if (np.diff(elements) < 0).any():
                elements = np.unique(elements)
            starts = elements * size
            self.reach(int(starts[-1]) + size)
            at = starts[:, None] + _RAMPS[size]
            cells = cells_of(graph.inputs(site, self, starts, dtype), size)
            self.cells[at] = np.where(self.cells[at] == 0, cells, self.cells[at])
            self.element_size = size


class Span(NamedTuple):
    """A region, with numbers for its terms."""

    space: Space
    start: int
    width: int
    dims: tuple[tuple[int, int], ...]
    size: int  # Bytes in an element.
    dtype: str

    @property
    def runs(self) -> int:
        return prod(max(times, 0) for times, _ in self.dims) if self.width > 0 else 0

    def starts(self) -> Lanes:
        found = np.array([self.start] * (self.width > 0), np.int64)
        for times, pitch in reversed(self.dims):
            found = (found[:, None] + np.arange(times) * pitch).ravel()
        return found

    def bytes(self) -> Lanes:
        """One row of addresses for each run."""
        return self.starts()[:, None] + np.arange(self.width)

    def elements(self) -> Lanes:
        return (self.starts()[:, None] + np.arange(0, self.width, self.size)).ravel()


def bytes_at(elements: Lanes, size: int) -> Lanes:
    return elements.reshape(-1, 1) + _RAMPS[size]


Watcher = Callable[[Flags, Flags, Site], None]  # Is shown the old and new cells of each write.
