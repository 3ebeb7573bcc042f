"""Computation on vectors. Known lanes are computed here; a subclass says what unknown ones give."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ascendlint.lanes import formats, formulas
from ascendlint.lanes.cells import ZERO_CELL, Vector, cells_of, lanes_of
from ascendlint.lanes.errors import Unmodelled
from ascendlint.lanes.formats import Array
from ascendlint.lanes.formulas import Step
from ascendlint.lanes.graph import Graph
from ascendlint.positions import NOWHERE, Site

_SPOILT = 7  # The byte number of a cell that only points at the cause of an unknown result.


class Factor(NamedTuple):
    """An operand of a matrix product: a row for each of its M or N lines, with K along it."""

    lines: Vector
    name: str = ""
    scales: Vector | None = None  # For an MX product: one for each 32 positions of a line.
    pair_type: str = ""  # If a lane holds two four-bit elements, the type of one.


class Domain(ABC):
    def __init__(self) -> None:
        self.graph = Graph()
        self.site = Site(NOWHERE)  # Of the statement that is being executed.

    def compute(self, name: str, *operands: Vector, to: str = "", twice: bool = False) -> Vector:
        """An element-wise call, whose operands broadcast as NumPy's do.

        `twice` says that the first two are one operand, as in `Mul(y, x, x)`.
        """
        formula, dtype = formulas.steps(name, len(operands)), operands[0].dtype
        known = [x.numbers for x in operands]
        for values in known:
            if values is None:
                return self._compute(formula, operands, to or dtype, twice)
        return Vector.of(formulas.evaluate(formula, known, dtype, to or dtype), to or dtype)  # type: ignore[arg-type]

    def convert(self, x: Vector, to: str, mode: str = "", saturate: bool | None = None) -> Vector:
        if x.dtype == to:
            return x
        if x.numbers is None or not (formats.is_number(x.dtype) and formats.is_number(to)):
            return self._convert(x, to, mode, saturate)
        return Vector.of(formats.convert(x.numbers, to, mode, saturate), to)

    def reduce(self, op: str, x: Vector, active: Vector | None = None) -> Vector:
        """Fold the last axis with "add", "mul", "max" or "min", or find "argmax" or "argmin"."""
        if not formats.is_number(x.dtype):
            raise Unmodelled
        if x.numbers is None or (active is not None and active.numbers is None):
            return self._reduce(op, x, active)
        return fold(op, x, active)

    def select(self, condition: Vector, then: Vector, otherwise: Vector) -> Vector:
        """Each lane of `condition` is one byte."""
        chosen = condition.numbers
        if chosen is not None and then.numbers is not None and otherwise.numbers is not None:
            return Vector.of(np.where(chosen, then.numbers, otherwise.numbers), then.dtype)
        is_off = condition.cells == ZERO_CELL
        picked = Vector(np.where(is_off, otherwise.cells, then.cells), then.dtype)
        return picked if chosen is not None else self._select(condition, then, otherwise, picked)

    def split(self, x: Vector, bits: int, dtype: str) -> Vector:
        """The fields of `bits` bits in each byte, the lowest first, as lanes of one byte."""
        cells, count = x.cells.reshape(-1), 8 // bits
        fields = (cells[:, None] >> bits * np.arange(count, dtype=np.int32) & (1 << bits) - 1) - 256
        for place, row in self._fields(cells, count):
            fields[place] = row
        return Vector(fields.reshape(*x.shape[:-1], -1, 1), dtype)

    def _fields(self, cells: Array, count: int) -> list[tuple[Array, Array]]:
        """The fields of unknown bytes. A byte that `join` made gives back what it was made of."""
        unknown = np.flatnonzero(cells >= 0)
        owners = (
            np.searchsorted(self.graph.starts, cells[unknown] >> 3, "right") - 1
            if len(unknown)
            else unknown
        )
        found = []
        for owner in np.unique(owners).tolist():
            batch, places = self.graph.batches[owner], unknown[owners == owner]
            is_join = batch.op == "join" and not (cells[places] & 7).any()
            if is_join and batch.children is not None and batch.children.shape[1] == count:
                rows = batch.children[(cells[places] >> 3) - batch.start]
                found.append((places, cells_of(rows.ravel(), 1).reshape(-1, count)))
            else:
                found.append((places, self._split(cells[places], count)))
        return found

    def join(self, x: Vector, bits: int) -> Vector:
        """The reverse of `split`. A byte keeps its known fields, even if others are unknown."""
        count = 8 // bits
        rows = x.cells.reshape(-1, count)
        fields = (rows & (1 << bits) - 1) << bits * np.arange(count)
        cells = (fields.sum(axis=1) - 256).astype(np.int32)
        if x.numbers is None:
            unknown = rows.max(axis=1) >= 0
            children = lanes_of(rows[unknown], 1, self.graph, self.site).reshape(-1, count)
            cells[unknown] = self.graph.add("join", children, self.site, "") << 3
        return Vector(cells.reshape(*x.shape[:-1], -1, 1), "uint8_t")

    def values(self, x: Vector) -> tuple[Array, Array]:
        """Numbers that decide where data goes, with 0 for each unknown one, and `x.unknown()`."""
        unknown = x.unknown()
        bits = x.bits()
        return np.where(unknown < 0, bits, np.zeros(1, bits.dtype)), unknown

    @abstractmethod
    def multiply(self, a: Factor, b: Factor, before: Vector) -> Vector:
        """`before + a @ b.T`, in the type of `before`."""

    @abstractmethod
    def scalar(self, op: str, operands: list[int]) -> int:
        """The node of a scalar computation, on nodes and constants as `numbers` has them."""

    @abstractmethod
    def _compute(
        self, formula: Sequence[Step], operands: Sequence[Vector], to: str, twice: bool
    ) -> Vector: ...

    @abstractmethod
    def _convert(self, x: Vector, to: str, mode: str, saturate: bool | None) -> Vector: ...

    @abstractmethod
    def _reduce(self, op: str, x: Vector, active: Vector | None) -> Vector: ...

    @abstractmethod
    def _select(self, condition: Vector, then: Vector, otherwise: Vector, picked: Vector) -> Vector:
        """`picked` is right wherever the condition is known."""

    @abstractmethod
    def _split(self, cells: Array, count: int) -> Array: ...


def spoil(result: Vector, *unknown: Array) -> Vector:
    """Make a lane unknown wherever one of these results of `Vector.unknown` says so."""
    worst = reduce(np.maximum, unknown)[..., None]
    if worst.max(initial=-1) < 0:
        return result
    return Vector(np.where(worst < 0, result.cells, worst | _SPOILT), result.dtype)


def fold(op: str, x: Vector, active: Vector | None) -> Vector:
    values = x.bits()
    if formats.is_float(x.dtype) and x.size < 4:
        values = values.astype(np.float32)
    if active is not None:
        values = np.where(active.bits(), values, values.dtype.type(formats.identity(op, x.dtype)))
    if op.startswith("arg"):
        return Vector.of(getattr(values, op)(axis=-1).astype(np.uint32), "uint32_t")
    folded = formulas.FUNCTIONS[op].reduce(values, axis=-1)  # type: ignore[attr-defined]
    return Vector.of(folded.astype(formats.DTYPES[x.dtype]), x.dtype)


class Numbers(Domain):
    """Real values. An unknown lane is poison: whatever is computed from it is unknown too."""

    def _compute(
        self, formula: Sequence[Step], operands: Sequence[Vector], to: str, twice: bool
    ) -> Vector:
        dtype, op = operands[0].dtype, formula[0].op
        if op in formulas.BITWISE and dtype != "bool":  # Bit masks often have an unused tail.
            shape = np.broadcast_shapes(*(x.shape for x in operands))
            bits = [self.split(x.broadcast(*shape), 1, "bool") for x in operands]
            return self.join(self._compute(formula, bits, "bool", twice), 1).view(to)
        values = [x.bits() for x in operands]
        result = Vector.of(formulas.evaluate(formula, values, dtype, to), to)
        unknown = [x.unknown() for x in operands]
        if (
            len(formula) == 1
            and op in ("and", "or", "mul", "scale")
            and not formats.is_float(dtype)
        ):
            decisive = [
                (u < 0) & (v == int(op == "or")) for u, v in zip(unknown, values, strict=True)
            ]
            unknown = [np.where(decisive[0] | decisive[1], -1, u) for u in unknown]
        return spoil(result, *unknown)

    def _convert(self, x: Vector, to: str, mode: str, saturate: bool | None) -> Vector:
        if not formats.is_number(x.dtype):
            raise Unmodelled
        return spoil(Vector.of(formats.convert(x.bits(), to, mode, saturate), to), x.unknown())

    def _reduce(self, op: str, x: Vector, active: Vector | None) -> Vector:
        unknown = x.unknown()
        if active is not None:
            is_off = active.cells[..., 0] == ZERO_CELL
            unknown = np.where(is_off, -1, np.maximum(unknown, active.unknown()))
        return spoil(fold(op, x, active), unknown.max(axis=-1))

    def _select(self, condition: Vector, then: Vector, otherwise: Vector, picked: Vector) -> Vector:
        differ = (then.cells != otherwise.cells).any(axis=-1)
        return spoil(picked, np.where(differ, condition.unknown(), -1))

    def _split(self, cells: Array, count: int) -> Array:
        return (cells | _SPOILT)[:, None]

    def scalar(self, op: str, operands: list[int]) -> int:
        return max(operands)

    def multiply(self, a: Factor, b: Factor, before: Vector) -> Vector:
        wide = np.float32 if formats.is_float(before.dtype) else np.float64
        (left, rows), (right, columns) = (self._matrix(factor, wide) for factor in (a, b))
        total = left @ right.T + before.bits()
        result = formats.convert(total, before.dtype, saturate=False)
        unknown = [] if before.numbers is not None else [before.unknown()]
        return spoil(Vector.of(result, before.dtype), rows[:, None], columns, *unknown)

    def _matrix(self, factor: Factor, wide: type) -> tuple[Array, Array]:
        """Its numbers, and for each line whether any of them is unknown."""
        lines = self.split(factor.lines, 4, factor.pair_type) if factor.pair_type else factor.lines
        if not formats.is_number(lines.dtype):
            raise Unmodelled
        values: Array = lines.bits().astype(wide)
        unknown = lines.cells.max(axis=(1, 2))
        if factor.scales is not None:
            values *= factor.scales.bits().astype(wide).repeat(32, axis=1)
            unknown = np.maximum(unknown, factor.scales.cells.max(axis=(1, 2)))
        return values, unknown
