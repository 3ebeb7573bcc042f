"""The values of terms during a run. A scalar that came from the data is a node, not a number."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ascendlint.checks.data import numbers
from ascendlint.checks.data.algebra import Algebra
from ascendlint.checks.data.memory import Stop, Unmodelled
from ascendlint.checks.data.numbers import ZERO, Lanes
from ascendlint.events import nodes as n
from ascendlint.events.nodes import LAUNCH_KINDS, Kind, Node, Var
from ascendlint.events.rewrite import variable_set
from ascendlint.positions import Site
from ascendlint.solver.models import Model

_OPERATORS = {"fadd": "add", "fsub": "sub", "fmul": "mul", "fdiv": "div", "fabs": "abs"}
_OPERATORS |= {n.MAX: "max", n.MIN: "min"}


class Symbol(NamedTuple):
    node: int


class DependsOnData(Stop):
    def __init__(self) -> None:
        super().__init__("a branch, count or address depends on the data")


class Scalars(Model):
    """Remembers each term's value until one of its variables changes."""

    __slots__ = ("dependents", "given", "seen")

    def __init__(self, given: Callable[[Var], Any]) -> None:
        super().__init__()
        self.given = given
        self.dependents: dict[Var, list[Node]] = {}
        self.seen: set[Node] = set()

    def set(self, variable: Var, value: Any) -> None:
        self.values[variable] = value
        for node in self.dependents.get(variable, ()):
            self.known.pop(node, None)

    def _compute(self, node: Node) -> Any:
        if node not in self.seen:
            self.seen.add(node)
            for variable in variable_set(node):
                if variable.kind not in LAUNCH_KINDS:
                    self.dependents.setdefault(variable, []).append(node)
        value = super()._compute(node)
        if type(value) is Symbol:
            raise DependsOnData
        return value

    def _unset(self, variable: Var) -> Any:
        if variable.kind is Kind.UNKNOWN:
            raise Stop(f"the value of `{variable.name}` is not known")
        return self.given(variable)

    def settle(self, term: Any, algebra: Algebra, site: Site) -> Any:
        """A number, or else a `Symbol`."""
        try:
            return self(term)
        except DependsOnData:
            return self._from_data(term, algebra, site)

    def lane(self, term: Any, dtype: str, algebra: Algebra, site: Site) -> Lanes:
        """The term as one lane of this type."""
        if term is None:
            raise Unmodelled
        return _lane(self.settle(term, algebra, site), dtype)

    def _from_data(self, term: Node, algebra: Algebra, site: Site) -> Any:
        """A `Symbol`, unless the data lies only in an arm that is not chosen."""
        if isinstance(term, Var):
            return self.values.get(term) or self.given(term)
        name = term.data if term.op is n.FUNC else term.op
        first = self.settle(term.args[0], algebra, site)
        if name in (n.ITE, "fite") and type(first) is not Symbol:
            return self.settle(term.args[1 if first else 2], algebra, site)
        if name in (n.WRAP, "float"):
            return first
        values = [first, *(self.settle(part, algebra, site) for part in term.args[1:])]
        row = np.concatenate([_lane(value, "float") for value in values])[None]
        if name in (n.ITE, "fite"):
            op = "select"
        elif name is n.SUM:
            op = "add" if set(term.data[1]) == {1} and not term.data[0] else f"sum {term.data}"
        else:
            op = _OPERATORS.get(name, name)
        if op == "mul" and (row < 0).any():
            op = "scale"
        return Symbol(int(algebra.graph.add(op, row, site, "float")[0]))


def _lane(value: Any, dtype: str) -> Lanes:
    if type(value) is Symbol:
        return np.array([value.node])
    if not numbers.is_number(dtype):
        if value != 0:
            raise Unmodelled
        return np.array([ZERO])
    if isinstance(value, int):
        value = (value + (1 << 63)) % (1 << 64) - (1 << 63)
    return numbers.encode(value, dtype)
