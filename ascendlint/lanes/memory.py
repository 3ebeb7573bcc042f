"""Memories as arrays of cells, and spans of them."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np

from ascendlint.lanes.cells import RAMPS, Vector, cells_of
from ascendlint.lanes.errors import Illegal, Stop
from ascendlint.lanes.formats import SIZES, Array, is_float
from ascendlint.lanes.graph import Graph
from ascendlint.lanes.numbers import Lanes
from ascendlint.machine.channels import CoreId
from ascendlint.messages import msg
from ascendlint.positions import Site

LARGEST_TENSOR = 1 << 28  # Bytes.
_OVER_READ = 1024  # A register load may start inside a memory and end past it.


class Space:
    """One on-chip memory of one core. A cell of 0 was never written."""

    def __init__(self, name: str, size: int) -> None:
        self.name = name
        self.size = size
        self.cells: Array = np.zeros(size + _OVER_READ, np.int32)

    def reach(self, low: int, end: int, is_write: bool = True) -> None:
        if low < 0 or end > (self.size if is_write else len(self.cells)):
            raise Illegal(msg("an access lies outside {0}", self.name))


class Tensor(Space):
    """What a pointer argument leads to. It grows as it is touched."""

    def __init__(self, name: str, is_workspace: bool = False, is_symbolic: bool = True) -> None:
        super().__init__(name, 0)
        self.is_scratch = is_workspace  # Also set if the kernel reads back what it wrote.
        self.is_symbolic = is_symbolic  # Its elements become nodes when they are first read.
        self.is_sampled = False  # They get sample values instead.
        self.opaque_call = ""  # A call that is not executed, and may have written it.
        self.extent: int | None = None  # Its real length in bytes, if the launch gives one.
        # For each byte, its place in `stores`; 0 if it is unwritten.
        self.writer: Array = np.zeros(len(self.cells), np.int32)
        self.stores: list[Site | None] = [None]
        self.storing_cores: list[CoreId | None] = [None]
        self.declared: dict[tuple[int, int], None] = {}  # The extents of `SetGlobalBuffer`.
        self.element_size = 1
        self.low, self.high = LARGEST_TENSOR, 0  # The bytes that were touched.

    def fill(self, values: Array) -> None:
        """Give it known contents, and with them its extent."""
        raw = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
        self.grow(len(raw), len(raw))
        np.subtract(raw, 256, out=self.cells[: len(raw)], dtype=np.int32)
        self.extent, self.element_size, self.is_symbolic = len(raw), values.itemsize, False

    def grow(self, end: int, room: int = 0) -> None:
        if end > LARGEST_TENSOR:
            raise Stop(msg("`{0}` is too large to execute", self.name))
        if end > len(self.cells):
            # Pages of zeros cost nothing until they are touched, so only what is in use is copied.
            used = slice(self.low, self.high) if self.extent is None else slice(len(self.cells))
            cells, writer = (np.zeros((room or 2 * end) + _OVER_READ, np.int32) for _ in "cw")
            cells[used], writer[used] = self.cells[used], self.writer[used]
            self.cells, self.writer = cells, writer

    def reach(self, low: int, end: int, is_write: bool = True) -> None:
        if low < 0:
            raise Illegal(msg("an access lies before the start of `{0}`", self.name))
        if end + 8 > len(self.cells):
            self.grow(end + 8, 0 if end > (self.extent or 0) else self.extent or 0)
        self.low, self.high = min(self.low, low), max(self.high, end)

    def name_inputs(self, fresh: Lanes, dtype: str, graph: Graph, site: Site) -> None:
        """Give a node to the element of each of these bytes, which are read for the first time."""
        size = self.element_size = SIZES[dtype]
        elements = fresh // size
        elements = elements[np.diff(elements, prepend=-1) != 0]
        if (np.diff(elements) < 0).any():
            elements = np.unique(elements)
        starts = elements * size
        at = starts[:, None] + RAMPS[size]
        if self.is_sampled:  # The only index that is always in range is 0.
            samples = np.sin(elements + 1.0) * is_float(dtype)
            cells = Vector.constant(samples, dtype).cells
        else:
            cells = cells_of(graph.inputs(site, self, starts, dtype), size)
        self.cells[at] = np.where(self.cells[at] == 0, cells, self.cells[at])
        self.reach(int(starts[0]), int(starts[-1]) + size)


class Span(NamedTuple):
    """Runs of `width` bytes at `start + sum(i * pitch)`: a region, with numbers for its terms."""

    space: Space
    start: int
    width: int
    dims: tuple[tuple[int, int], ...]  # (times, pitch), the innermost first.
    dtype: str  # One of `formats.DTYPES`.
    name: str = ""
    allocation: tuple[int, int] | None = None  # Its first byte, and the one past its last.

    @property
    def size(self) -> int:
        """Bytes in an element."""
        return SIZES[self.dtype]

    @property
    def runs(self) -> int:
        if self.width <= 0 or not self.dims:
            return int(self.width > 0)
        return prod([max(times, 0) for times, _ in self.dims])

    @property
    def bounds(self) -> tuple[int, int]:
        low, end = self.start, self.start + self.width
        for times, pitch in self.dims:
            low, end = low + min((times - 1) * pitch, 0), end + max((times - 1) * pitch, 0)
        return low, end

    def shaped(self, width: int, *dims: tuple[int, int], at: int = 0) -> Span:
        """Other runs from the same start, or from `at` bytes further on."""
        return Span(self.space, self.start + at, width, dims, *self[4:])

    def window(self, array: Array) -> Array:
        """A view of its part of an array like `space.cells`, with the outermost axis first."""
        if not self.dims:
            return array[self.start : self.start + self.width]
        shape = [times for times, _ in reversed(self.dims)] + [self.width]
        # The pitch of a lone run is never used, and may be too large for NumPy.
        strides = [pitch * 4 * (times > 1) for times, pitch in reversed(self.dims)] + [4]
        return np.ndarray(shape, np.int32, array, self.start * 4, strides)

    def addresses(self) -> Lanes:
        """That of each byte, in the shape of `window`."""
        found: Lanes = self.start + np.arange(self.width)
        for times, pitch in self.dims:
            found = np.add.outer(np.arange(times) * (pitch if times > 1 else 0), found)
        return found


Watcher = Callable[[Array, Array, Site], None]  # Is shown the old and new cells of each write.
