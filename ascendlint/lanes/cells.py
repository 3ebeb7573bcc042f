"""Values as cells, one for each byte.

A cell is `node * 8 + n` for byte n of a node of the graph, or `b - 256` for the known byte b. So a
copy is an array copy, bytes can be read back as any type, and a known cell's low byte is its value.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ascendlint.lanes import formats, numbers
from ascendlint.lanes.formats import DTYPES, SIZES, Array
from ascendlint.lanes.graph import Graph
from ascendlint.lanes.numbers import Lanes
from ascendlint.positions import Site

ZERO_CELL = -256
RAMPS = {size: np.arange(size, dtype=np.int32) for size in (1, 2, 4, 8)}
_UNSEEN: Any = object()


class Vector:
    """An array of lanes of one type, which is never changed.

    It keeps its cells, its numbers or both, so a chain of computations converts nothing.
    """

    __slots__ = ("_cells", "_numbers", "dtype", "operands")

    def __init__(self, cells: Any, dtype: str, known: Any = _UNSEEN) -> None:
        self._cells = cells
        self._numbers = known
        self.dtype = dtype
        self.operands: Lanes | None = None  # Its lanes as the graph has them, once that is known.

    @staticmethod
    def of(values: Array, dtype: str) -> Vector:
        """`values` has the NumPy type of `dtype`."""
        return Vector(None, dtype, values)

    @staticmethod
    def constant(value: Any, dtype: str) -> Vector:
        return Vector(None, dtype, formats.literal(value, dtype))

    @staticmethod
    def filled(cell: int, shape: Any, dtype: str) -> Vector:
        size = SIZES[dtype]
        return Vector(np.full((*np.atleast_1d(shape), size), cell, np.int32), dtype)

    @property
    def size(self) -> int:
        """Bytes in a lane."""
        return SIZES[self.dtype]

    @property
    def shape(self) -> tuple[int, ...]:
        found: tuple[int, ...] = (
            self._numbers.shape if self._cells is None else self._cells.shape[:-1]
        )
        return found

    @property
    def cells(self) -> Array:
        """With one more axis than the lanes, for their bytes."""
        if self._cells is None:
            raw = np.ascontiguousarray(self._numbers)[..., None].view(np.uint8)
            self._cells = np.subtract(raw, 256, dtype=np.int32)
        found: Array = self._cells
        return found

    @property
    def numbers(self) -> Array | None:
        """The values, if all are known."""
        if self._numbers is _UNSEEN:
            is_known = not self._cells.size or self._cells.max() < 0
            self._numbers = self.bits() if is_known else None
        found: Array | None = self._numbers
        return found

    def bits(self) -> Array:
        """The values, with arbitrary ones in the lanes that are not known."""
        values: Array = self._numbers
        if self._cells is not None and (values is None or values is _UNSEEN):
            values = self._cells.astype(np.uint8, order="C").view(DTYPES[self.dtype])[..., 0]
        return values

    def unknown(self) -> Array:
        """For each lane a cell that is not known, or a negative number if it has none."""
        cells = self.cells
        worst: Array = cells[..., 0]
        for byte in range(1, cells.shape[-1]):  # Far faster than a reduction along a short axis.
            worst = np.maximum(worst, cells[..., byte])
        return worst

    def __getitem__(self, index: Any) -> Vector:
        """`index` holds no `...`, and leaves at least one axis."""
        if self._cells is None:
            return Vector(None, self.dtype, self._numbers[index])
        return Vector(self._cells[index], self.dtype)

    def reshape(self, *shape: int) -> Vector:
        if self._cells is None:
            return Vector(None, self.dtype, self._numbers.reshape(shape))
        return Vector(self._cells.reshape(*shape, self.size), self.dtype)

    def transpose(self, *axes: int) -> Vector:
        return Vector(self.cells.transpose(*axes, len(axes)), self.dtype)

    def broadcast(self, *shape: int) -> Vector:
        return Vector(np.broadcast_to(self.cells, (*shape, self.size)), self.dtype)

    def view(self, dtype: str) -> Vector:
        """The same bytes as another type. The last axis grows or shrinks."""
        if dtype == self.dtype:
            return self
        if self._cells is None:
            return Vector(None, dtype, np.ascontiguousarray(self._numbers).view(DTYPES[dtype]))
        return Vector(self._cells.reshape(*self.shape[:-1], -1, SIZES[dtype]), dtype)

    def replaced(self, index: Any, part: Vector) -> Vector:
        cells = self.cells.copy()
        cells[index] = part.cells
        return Vector(cells, self.dtype)

    def widened(self, dtype: str) -> Vector:
        """Each lane with zero bytes above it, or cut down to its low bytes."""
        wide = Vector.filled(ZERO_CELL, self.shape, dtype)
        kept = min(self.size, wide.size)
        wide.cells[..., :kept] = self.cells[..., :kept]
        return wide


def concatenate(parts: Sequence[Vector], axis: int = 0) -> Vector:
    return Vector(np.concatenate([part.cells for part in parts], axis), parts[0].dtype)


def interleave(*parts: Vector) -> Vector:
    """a0 b0 a1 b1 ..."""
    return concatenate([part.reshape(-1, 1) for part in parts], 1).reshape(-1)


def cells_of(lanes: Lanes, size: int) -> Array:
    """One row of `size` cells for each lane."""
    ramp = RAMPS[size]
    cells: Array = (lanes << 3).astype(np.int32)[:, None] + ramp
    if len(lanes) and lanes.min() < 0:
        known = lanes < 0
        cells[known] = (numbers.to_bits(lanes[known], size)[:, None] >> 8 * ramp & 255) - 256
    return cells


def lanes_of(cells: Array, size: int, graph: Graph, site: Site) -> Lanes:
    """The values of `size` bytes that these cells hold."""
    rows = cells.reshape(-1, size)
    first = rows[:, 0]
    lanes = (first >> 3).astype(np.int64)
    if not len(rows) or (
        first.min() >= 0 and ((rows ^ (first & ~7)[:, None]) == RAMPS[size]).all()
    ):
        return lanes
    same = (rows >> 3 == lanes[:, None]).all(axis=1)
    whole = (first >= 0) & (first & 7 == 0) & same
    known = (rows < 0).all(axis=1)
    if known.any():
        bits = rows[known].astype(np.uint8).view(f"<u{size}")[:, 0]
        lanes[known] = numbers.from_bits(bits, size)
    mixed = ~(whole | known)
    if mixed.any():
        parts = rows[mixed].astype(np.int64)
        place = -1 - (parts[:, :1] & 7)  # Keeps apart the different bytes of one value.
        children = np.hstack((np.where(parts < 0, -257 - parts, parts >> 3), place))
        lanes[mixed] = graph.add("bytes", children, site, "")
    return lanes
