"""Computation on symbolic data: constants are computed, and everything else becomes nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ascendlint.lanes import formats, formulas, numbers
from ascendlint.lanes.cells import Vector, cells_of, lanes_of
from ascendlint.lanes.domain import Domain, Factor, fold
from ascendlint.lanes.errors import DependsOnData
from ascendlint.lanes.formats import SIZES, Array
from ascendlint.lanes.formulas import Step
from ascendlint.lanes.graph import ABSENT, DATA, DIRTY, OPAQUE
from ascendlint.lanes.numbers import ZERO, Flags, Lanes
from ascendlint.positions import Site

FOLDS = ("add", "mul", "max", "min")
# With one value for all lanes, an operator shifts or clamps; it does not gather data.
_UNIFORM = {"add": "offset", "mul": "scale", "max": "clamp below", "min": "clamp above"}
_ON_ITSELF = {"add": "double", "mul": "square"}
_ABSORBING = -6e4  # Padding at or below this is meant as minus infinity.


class Product(NamedTuple):
    """One matrix product: the lanes of its operands, a row for each line, and the lines' nodes."""

    site: Site
    operands: tuple[Lanes, Lanes]
    lines: tuple[Lanes, Lanes]
    names: tuple[str, str]
    has_pairs: bool  # Each lane holds two four-bit elements.
    is_scaled: bool  # It is an MX product.


class Provenance(Domain):
    """Rounding and overflow are ignored: a cast that only changes precision keeps its node."""

    def __init__(self) -> None:
        super().__init__()
        self.absorbed: list[Lanes] = []  # Values that were used, though no result depends on them.
        self.products: list[Product] = []

    def _lanes(self, x: Vector) -> Lanes:
        if x.operands is None:
            x.operands = lanes_of(x.cells, x.size, self.graph, self.site).reshape(x.shape)
        return x.operands

    @staticmethod
    def _vector(lanes: Lanes, shape: tuple[int, ...], dtype: str) -> Vector:
        size = SIZES[dtype]
        made = Vector(cells_of(lanes.ravel(), size).reshape(*shape, size), dtype)
        made.operands = lanes.reshape(shape)
        return made

    def _compute(
        self, formula: Sequence[Step], operands: Sequence[Vector], to: str, twice: bool
    ) -> Vector:
        dtype, shape = operands[0].dtype, operands[0].shape
        values = [self._lanes(x) for x in operands]
        if any(x.shape != shape for x in values):
            shape = np.broadcast_shapes(*(x.shape for x in values))
            values = [np.broadcast_to(x, shape) for x in values]
        values = [x.ravel() for x in values]
        for op, places in formula:
            if twice and places == (0, 1) and op in _ON_ITSELF:
                op, places = _ON_ITSELF[op], (0,)
            values.append(self._apply(op, [values[place] for place in places], dtype))
        result = values[-1] if to == dtype else self._cast(values[-1], dtype, to)
        return self._vector(result, shape, to)

    def _apply(self, op: str, operands: list[Lanes], dtype: str) -> Lanes:
        rows = np.empty((len(operands[0]), len(operands)), np.int64)
        for column, operand in enumerate(operands):
            rows[:, column] = operand
        if op in _UNIFORM and len(rows) > 1:
            first, last = rows[0].tolist(), rows[-1].tolist()
            if any(a == b > ABSENT and self._is_clean(a) for a, b in zip(first, last, strict=True)):
                op = _UNIFORM[op]
        if rows.min() >= 0 or not formats.is_number(dtype):
            return self.graph.add(op, rows, self.site, dtype)
        result = np.empty(len(rows), np.int64)
        done: Flags = np.all(rows < 0, axis=1)
        if done.any():
            values = [numbers.decode(column, dtype) for column in rows[done].T]
            formula = (Step(op, tuple(range(len(values)))),)
            result[done] = numbers.encode(formulas.evaluate(formula, values, dtype, dtype), dtype)
        if len(operands) == 2:
            done |= self._absorb(op, rows, dtype, result, ~done)
        result[~done] = self.graph.add(op, rows[~done], self.site, dtype)
        return result

    def _is_clean(self, node: int) -> bool:
        return self.graph.batch_of(node).op != "leaf"

    def _absorb(self, op: str, rows: Lanes, dtype: str, result: Lanes, open: Flags) -> Flags:
        """Lanes whose constant operand decides them: `0 * x` and `-inf - x`, for finite x."""
        if op in ("mul", "scale", "and"):
            taken: Flags = open & (rows == ZERO).any(axis=1)
            value = np.full(len(rows), ZERO)
        elif op in ("sub", "offset") and formats.is_float(dtype):
            value = rows[:, 0]
            taken = open & (value < 0) & (numbers.decode(value, dtype) <= _ABSORBING)
        else:
            return open & False
        if taken.any():
            other = rows.max(axis=1)
            if formats.is_float(dtype) and op != "and":  # Garbage may be a NaN.
                taken &= self.graph.flags(other) & DIRTY == 0
            result[taken] = value[taken]
            self.absorbed.append(other[taken])
        return taken

    def _convert(self, x: Vector, to: str, mode: str, saturate: bool | None) -> Vector:
        return self._vector(self._cast(self._lanes(x), x.dtype, to, mode, saturate), x.shape, to)

    def _cast(
        self, lanes: Lanes, source: str, to: str, mode: str = "", saturate: bool | None = None
    ) -> Lanes:
        result, known = lanes.copy(), lanes < 0
        fresh = ~known & (formats.is_float(source) and not formats.is_float(to))
        if not (formats.is_number(source) and formats.is_number(to)):
            fresh |= known & (lanes != ZERO)
        elif known.any():
            values = formats.convert(numbers.decode(lanes[known], source), to, mode, saturate)
            result[known] = numbers.encode(values, to)
        if fresh.any():
            result[fresh] = self.graph.add("convert", lanes[fresh, None], self.site, source)
        return result

    def _reduce(self, op: str, x: Vector, active: Vector | None) -> Vector:
        rows = self._lanes(x)
        if active is not None:
            rows = self._choose(self._lanes(active), rows, np.array(ABSENT))
        rows = rows.reshape(-1, rows.shape[-1])
        known = ((rows < 0) | (rows == ABSENT)).all(axis=1).reshape(x.shape[:-1])
        nodes = self.graph.add(op, rows[~known.ravel()], self.site, x.dtype, across=True)
        dtype = x.dtype if op in FOLDS else "uint32_t"
        if not known.any():
            return self._vector(nodes, known.shape, dtype)
        return fold(op, x, active).replaced(~known, self._vector(nodes, nodes.shape, dtype))

    def _select(self, condition: Vector, then: Vector, otherwise: Vector, picked: Vector) -> Vector:
        chosen = self._choose(*map(self._lanes, (condition, then, otherwise)))
        return self._vector(chosen, chosen.shape, then.dtype)

    def _choose(self, condition: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
        result = np.where(condition == ZERO, otherwise, then)
        open = (condition >= 0) & (then != otherwise)
        if open.any():
            rows = np.stack(np.broadcast_arrays(condition, then, otherwise), axis=-1)
            result[open] = self.graph.add("select", rows[open], self.site, "")
        return result

    def _split(self, cells: Array, count: int) -> Array:
        whole = lanes_of(cells, 1, self.graph, self.site)[:, None]
        fields = [self.graph.add(f"field {n}", whole, self.site, "") for n in range(count)]
        return np.stack(fields, axis=1) << 3

    def values(self, x: Vector) -> tuple[Array, Array]:
        values, unknown = super().values(x)
        nodes = (unknown[unknown >= 0] >> 3).astype(np.int64)
        if len(data := nodes[self.graph.flags(nodes) & (DATA | DIRTY | OPAQUE) == DATA]):
            raise DependsOnData(int(data[0]))
        return values, unknown

    def scalar(self, op: str, operands: list[int]) -> int:
        if op in ("add", "mul") and min(operands) < (ZERO if op == "add" else 0):
            op = _UNIFORM[op]  # Such as an epsilon. A total that starts at 0 stays a sum.
        return int(self.graph.add(op, np.array([operands]), self.site, "float")[0])

    def multiply(self, a: Factor, b: Factor, before: Vector) -> Vector:
        """One node for each line and for each result, and never one for each of M * N * K."""
        data = self._lanes(a.lines), self._lanes(b.lines)
        # What meets zeros adds nothing to a finite result. Whether it is zero too is judged apart.
        idle = (data[0] == ZERO).all(axis=0) | (data[1] == ZERO).all(axis=0)
        made = []
        for factor, lanes in zip((a, b), data, strict=True):
            scales = [] if factor.scales is None else [self._lanes(factor.scales)]
            children = np.hstack((np.where(idle, ABSENT, lanes), *scales))
            made.append(self.graph.add("line", children, self.site, factor.lines.dtype))
        rows, columns = made
        parts = np.broadcast_arrays(rows[:, None], columns, self._lanes(before))
        nodes = self.graph.add(
            "product", np.stack(parts, -1).reshape(-1, 3), self.site, before.dtype
        )
        kind = bool(a.pair_type), a.scales is not None
        self.products.append(Product(self.site, data, (rows, columns), (a.name, b.name), *kind))
        return self._vector(nodes, parts[0].shape, before.dtype)
