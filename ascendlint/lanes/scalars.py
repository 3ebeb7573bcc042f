"""The values of terms during a run. A scalar that is not known is a node, not a number."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from ascendlint.events import functions
from ascendlint.events import nodes as n
from ascendlint.events.nodes import Node, Var
from ascendlint.lanes import formats
from ascendlint.lanes.cells import Vector, lanes_of
from ascendlint.lanes.domain import Domain
from ascendlint.lanes.errors import DependsOnData, Unmodelled
from ascendlint.machine.values import OPERATORS, Values

_OPERATORS = {"fadd": "add", "fsub": "sub", "fmul": "mul", "fdiv": "div", "fabs": "abs"}
_OPERATORS |= {n.MAX: "max", n.MIN: "min", n.ITE: "select", "fite": "select"}
_STEPS_PER_TERM, _STEPS_PER_NODE = 3, 30
_KEEP_VALUE = (n.WRAP, "float", "to_bits", "from_bits")


@dataclass(frozen=True)
class Symbol:
    node: int

    def __bool__(self, *_: object) -> NoReturn:
        """The interpreter tests a condition, or compares an id, and so needs a number."""
        raise DependsOnData(self.node)

    __index__ = __lt__ = __le__ = __gt__ = __ge__ = __mod__ = __bool__


class Scalars(Values):
    """A term with a `Symbol` among its operands is a `Symbol` too."""

    def __init__(
        self, read: Callable[[Var], Any], domain: Domain, spend: Callable[[int], None]
    ) -> None:
        super().__init__(read, _WITH_SYMBOLS)
        self.domain = domain
        self.spend = spend
        self.has_symbols = False

    def symbol(self, node: int) -> Symbol:
        self.has_symbols = True
        return Symbol(node)

    def number(self, term: Any) -> Any:
        value = self[term]
        if type(value) is Symbol:
            raise DependsOnData(value.node)
        return value

    def vector(self, term: Any, dtype: str) -> Vector:
        """The term as one lane of this type."""
        if term is None:
            raise Unmodelled
        return _lane(self[term], dtype)

    def receive(self, variable: Var, lane: Vector) -> None:
        """Give a variable the value of one lane."""
        if lane.numbers is None:
            node = lanes_of(lane.cells, lane.size, self.domain.graph, self.domain.site)
            self.assign(variable, self.symbol(int(node[0])))
        elif formats.is_number(lane.dtype) or not variable.is_real:
            self.assign(variable, lane.numbers.item())
        else:
            raise Unmodelled

    def _compute(self, node: Node) -> Any:
        on_numbers = OPERATORS[node.op]
        if not self.has_symbols:
            return on_numbers(self, node)
        self.spend(_STEPS_PER_TERM)
        name = node.data if node.op is n.FUNC else node.op
        if name in (n.ITE, "fite") and type(self[node.args[0]]) is not Symbol:
            return on_numbers(self, node)
        values = [self[argument] for argument in node.args]
        if Symbol not in map(type, values):
            return on_numbers(self, node)
        if name in _KEEP_VALUE:
            return values[0]
        op = _OPERATORS.get(name, name)
        if name is n.SUM:
            op = "add" if set(node.data[1]) == {1} and not node.data[0] else f"sum {node.data}"
        self.spend(_STEPS_PER_NODE)
        operands = [x.node if type(x) is Symbol else _constant(x) for x in values]
        return Symbol(self.domain.scalar(op, operands))


_WITH_SYMBOLS = dict.fromkeys(OPERATORS, Scalars._compute)


def _constant(value: Any) -> int:
    """As an operand of the graph, which takes every scalar to be a float."""
    bits: int = functions.compute("to_bits", (float(value), 32))
    return -1 - bits


def _lane(value: Any, dtype: str) -> Vector:
    if type(value) is Symbol:
        lane = Vector.filled(value.node << 3, 1, dtype)
        lane.cells[0] += range(lane.size)
        return lane
    if not formats.is_number(dtype) and value != 0:
        raise Unmodelled
    return Vector.constant(value, dtype)
