"""The values of terms during one run, computed on demand and kept until a variable changes."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from itertools import repeat
from typing import Any, Final, Protocol

from ascendlint.events import functions, terms
from ascendlint.events import nodes as n
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Kind, Node, Var
from ascendlint.events.rewrite import rebuild, variable_set

# Values by variable, or by its name. A table's name ("shape[]") stands for all of its elements.
Inputs = Mapping[Any, Any]


class InputSource(Protocol):
    """`Inputs`, or anything else that answers as they do."""

    def get(self, key: Any, /) -> Any: ...


_FIXED: Final = frozenset((*n.LAUNCH_KINDS, Kind.CORE_INDEX, Kind.SUB_CORE))


def given(inputs: InputSource, variable: Var) -> Any:
    """What `inputs` says of the variable, or None."""
    value = inputs.get(variable)
    if value is None:
        value = inputs.get(variable.name)
    if value is None and variable.element is not None:
        return given(inputs, variable.element[0])
    return value


class Undetermined(Exception):
    """A term's value depends on data, or on an input that was not given."""


class _Users:
    """For each variable that can change, the terms with it that any run has computed."""

    def __init__(self) -> None:
        self.listed: set[Node] = set()
        self.of: dict[Var, list[Node]] = {}

    def add(self, node: Node) -> None:
        self.listed.add(node)
        for variable in variable_set(node):
            if variable.kind not in _FIXED:
                self.of.setdefault(variable, []).append(node)


_users = memoised(_Users)


# How to compute a node from the values of its operands, by its operator.
Operators = Mapping[str, Callable[[Any, Node], Any]]


def _sum(values: Values, node: Node) -> Any:
    total, coefficients = node.data
    for at, argument in enumerate(node.args):
        total += coefficients[at] * values[argument]
    return total


def _product(values: Values, node: Node) -> Any:
    product = 1
    for argument in node.args:
        product *= values[argument]
    return product


def _choice(values: Values, node: Node) -> Any:
    condition, then, otherwise = node.args
    return values[then if values[condition] else otherwise]


def _wrap(values: Values, node: Node) -> Any:
    value = values[node.args[0]]
    if node.lo <= value <= node.hi:
        return value
    bits, signed, _ = node.data
    return terms.wrapped(value, bits, signed)


def _division(values: Values, node: Node) -> Any:
    a, b = values[node.args[0]], values[node.args[1]]
    if b == 0:
        values.zero_divisors.add(node.args[1])
    return terms.divide(a, b) if node.op is n.DIV else terms.remainder(a, b)


def _connective(values: Values, node: Node) -> int:
    decisive = node.op is n.OR
    for argument in node.args:
        if bool(values[argument]) is decisive:
            return int(decisive)
    return int(not decisive)


def _applied(values: Values, node: Node) -> Any:
    if node.op is n.FUNC and node.data == "fite":
        return _choice(values, node)
    return values.apply(node, [values[x] for x in node.args])


OPERATORS: Final[Operators] = {
    n.SUM: _sum,
    n.MUL: _product,
    n.ITE: _choice,
    n.WRAP: _wrap,
    n.LE: lambda values, node: 1 if values[node.args[0]] <= 0 else 0,
    n.EQ: lambda values, node: 1 if values[node.args[0]] == 0 else 0,
    n.NOT: lambda values, node: 0 if values[node.args[0]] else 1,
    n.MIN: lambda values, node: min(values[node.args[0]], values[node.args[1]]),
    n.MAX: lambda values, node: max(values[node.args[0]], values[node.args[1]]),
    **dict.fromkeys((n.DIV, n.MOD), _division),
    **dict.fromkeys((n.AND, n.OR), _connective),
    **dict.fromkeys((n.BIT_AND, n.BIT_OR, n.BIT_XOR, n.SHL, n.SHR, n.SELECT, n.FUNC), _applied),
}


class Values(dict[Any, Any]):
    """`values[term]` is the term's value. `read` is asked for variables that have none yet."""

    __slots__ = ("_operators", "_read", "_users", "computed", "zero_divisors")

    def __init__(self, read: Callable[[Var], Any], operators: Operators = OPERATORS) -> None:
        super().__init__()
        self._operators = operators
        self.zero_divisors: set[Node] = set()
        self._read = read
        self.computed = 0  # Nodes, as a measure of the work done.
        self._users = _users()

    def assign(self, variable: Var, value: Any) -> None:
        if self.get(variable) != value:
            self.forget(variable)
            self[variable] = value

    def forget(self, variable: Var) -> None:
        """Drop its value, and those of the terms that have it."""
        self.pop(variable, None)
        if users := self._users.of.get(variable):
            deque(map(self.pop, users, repeat(None)), 0)  # The fastest loop that there is.

    def get_or(self, term: Any, default: Any) -> Any:
        try:
            return self[term]
        except Undetermined:
            return default

    def __missing__(self, node: Any) -> Any:
        if not isinstance(node, Node):
            if type(node) is int and node > 1:  # 0 and 1 would be found for 0.0 and 1.0.
                self[node] = node
            return node
        if (op := node.op) is n.VAR:
            value = self[node] = self._read(node)  # type: ignore[arg-type]
            return value
        value = self[node] = self._operators[op](self, node)
        self.computed += 1
        if node not in self._users.listed:
            self._users.add(node)
        return value

    def apply(self, node: Node, operands: list[Any]) -> Any:
        """The node's operator on these numbers."""
        if node.op is n.FUNC:
            return functions.compute(node.data, operands)
        return self[rebuild(node, operands)]
