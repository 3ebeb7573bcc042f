"""Arithmetic on lanes: constants are computed, and everything else becomes nodes."""

from __future__ import annotations

import numpy as np

from ascendlint.checks.data import numbers
from ascendlint.checks.data.graph import ABSENT, DIRTY, Graph
from ascendlint.checks.data.numbers import ZERO, Flags, Lanes
from ascendlint.positions import Site

FOLDS = ("add", "mul", "max", "min")
REDUCTIONS = {"sum": "add", "mean": "add", "prod": "mul", "max": "max", "min": "min"}
REDUCTIONS |= {"product": "mul", "any": "max", "all": "min"}
# With one value for all lanes, an operator shifts or clamps; it does not gather data.
_UNIFORM = {"add": "offset", "mul": "scale", "max": "clamp below", "min": "clamp above"}
_ON_ITSELF = {"add": "double", "mul": "square"}
_BITWISE = ("and", "or", "xor", "not", "shiftleft", "shiftright")
_ABSORBING = -6e4  # Padding at or below this is meant as minus infinity.

# An instruction as steps. A step is an operator and its operands, by their place in the list of
# the instruction's inputs, to which each step adds its result. The destination, if it is read,
# is the last input.
_COMPOUND: dict[str, tuple[tuple[str, tuple[int, ...]], ...]] = {
    "Adds": (("offset", (0, 1)),),
    "Muls": (("scale", (0, 1)),),
    "MulsCast": (("scale", (0, 1)),),
    "Maxs": (("clamp below", (0, 1)),),
    "Mins": (("clamp above", (0, 1)),),
    "ShiftLefts": (("shiftleft", (0, 1)),),
    "ShiftRights": (("shiftright", (0, 1)),),
    "Log": (("ln", (0,)),),
    "ExpSub": (("sub", (0, 1)), ("exp", (2,))),
    "AbsSub": (("sub", (0, 1)), ("abs", (2,))),
    "AddRelu": (("add", (0, 1)), ("relu", (2,))),
    "Axpy": (("scale", (0, 1)), ("add", (2, 3))),
    "MulAddDst": (("mul", (0, 1)), ("add", (2, 3))),
    "MulDstAdd": (("mul", (2, 0)), ("add", (3, 1))),
    "FusedMulAdd": (("mul", (2, 0)), ("add", (3, 1))),
}


class Algebra:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.absorbed: list[Lanes] = []  # Values that were used, though no result depends on them.

    def instruction(
        self, name: str, inputs: list[Lanes], dtype: str, site: Site, twice: bool = False
    ) -> Lanes:
        """`twice`: the first two inputs are one operand, as in `Mul(y, x, x)`."""
        values = list(inputs)
        for op, places in _COMPOUND.get(name, ((name.lower(), tuple(range(len(inputs)))),)):
            if twice and places == (0, 1) and op in _ON_ITSELF:
                op, places = _ON_ITSELF[op], (0,)
            values.append(self.apply(op, [values[place] for place in places], dtype, site))
        return values[-1]

    def apply(self, op: str, operands: list[Lanes], dtype: str, site: Site) -> Lanes:
        rows = np.empty((max(map(len, operands)), len(operands)), np.int64)
        for column, operand in enumerate(operands):
            rows[:, column] = operand
        if not len(rows):
            return rows[:, 0]
        if op in _UNIFORM and len(rows) > 1:
            first, last = rows[0].tolist(), rows[-1].tolist()
            if any(a == b > ABSENT and self._is_clean(a) for a, b in zip(first, last, strict=True)):
                op = _UNIFORM[op]
        if rows.min() >= 0 or not numbers.is_number(dtype):
            return self.graph.add(op, rows, site, dtype)
        result = np.empty(len(rows), np.int64)
        done = self._compute(op, rows, dtype, result)
        if len(operands) == 2:
            done |= self._absorb(op, rows, dtype, result, ~done)
        result[~done] = self.graph.add(op, rows[~done], site, dtype)
        return result

    def _is_clean(self, node: int) -> bool:
        return self.graph.batch_of(node).op != "leaf"

    @staticmethod
    def _compute(op: str, rows: Lanes, dtype: str, result: Lanes) -> Flags:
        known: Flags = np.all(rows < 0, axis=1)
        if op not in numbers.FUNCTIONS:
            return known & False
        if known.any():
            if op in _BITWISE and numbers.is_float(dtype):
                dtype = "uint32_t" if dtype == "float" else "uint16_t"
            values = [numbers.decode(column, dtype) for column in rows[known].T]
            result[known] = numbers.encode(numbers.FUNCTIONS[op](*values), dtype)
        return known

    def _absorb(self, op: str, rows: Lanes, dtype: str, result: Lanes, open: Flags) -> Flags:
        """Lanes whose constant operand decides them: `0 * x` and `-inf - x`, for finite x."""
        if op in ("mul", "scale", "and"):
            taken: Flags = open & (rows == ZERO).any(axis=1)
            value = np.full(len(rows), ZERO)
        elif op in ("sub", "offset") and numbers.is_float(dtype):
            value = rows[:, 0]
            taken = open & (value < 0) & (numbers.decode(value, dtype) <= _ABSORBING)
        else:
            return open & False
        if taken.any():
            other = rows.max(axis=1)
            if numbers.is_float(dtype) and op != "and":  # Garbage may be a NaN.
                taken &= self.graph.flags(other) & DIRTY == 0
            result[taken] = value[taken]
            self.absorbed.append(other[taken])
        return taken

    def convert(self, lanes: Lanes, source: str, to: str, site: Site) -> Lanes:
        """A cast. One that only changes precision keeps the node."""
        is_exact = numbers.is_float(to) or not numbers.is_float(source)
        result = lanes.copy()
        known = lanes < 0
        fresh = ~known & (not is_exact)
        if known.any():
            if numbers.is_number(source) and numbers.is_number(to):
                values = numbers.decode(lanes[known], source)
                result[known] = numbers.encode(values, to)
                if not is_exact:
                    fresh[known] = values != np.floor(values)
            else:
                fresh |= known & (lanes != ZERO)
        if fresh.any():
            result[fresh] = self.graph.add("convert", lanes[fresh, None], site, source)
        return result

    def reduce(self, op: str, rows: Lanes, dtype: str, site: Site) -> Lanes:
        """One result for each row. `ABSENT` lanes take no part."""
        known = ((rows < 0) | (rows == ABSENT)).all(axis=1)
        if not (known.any() and numbers.is_number(dtype) and op in FOLDS):
            return self.graph.add(op, rows, site, dtype, across=True)
        result = np.empty(len(rows), np.int64)
        result[~known] = self.graph.add(op, rows[~known], site, dtype, across=True)
        values = numbers.decode(rows[known], dtype)
        if op in ("add", "mul"):
            start = int(op == "mul")
        elif values.dtype.kind == "f":
            start = -np.inf if op == "max" else np.inf  # type: ignore[assignment]
        else:
            limits = np.iinfo(values.dtype)
            start = limits.min if op == "max" else limits.max
        values[rows[known] == ABSENT] = start
        result[known] = numbers.encode(numbers.FUNCTIONS[op].reduce(values, axis=1), dtype)  # type: ignore[attr-defined]
        return result

    def select(self, condition: Lanes, then: Lanes, otherwise: Lanes, site: Site) -> Lanes:
        result = np.where(condition == ZERO, otherwise, then)
        open = (condition >= 0) & (then != otherwise)
        if open.any():
            rows = np.stack(np.broadcast_arrays(condition, then, otherwise), axis=1)
            result[open] = self.graph.add("select", rows[open], site, "")
        return result

    def compare(self, mode: str, a: Lanes, b: Lanes, dtype: str, site: Site) -> Lanes:
        rows = np.stack(np.broadcast_arrays(a, b), axis=1)
        known = (rows < 0).all(axis=1) & numbers.is_number(dtype)
        result = np.empty(len(rows), np.int64)
        result[~known] = self.graph.add("compare " + mode, rows[~known], site, dtype)
        if known.any():
            values = [numbers.decode(column, dtype) for column in rows[known].T]
            result[known] = numbers.from_bits(numbers.COMPARISONS[mode](*values), 1)
        return result
