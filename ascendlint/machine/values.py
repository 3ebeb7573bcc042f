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


class Values(dict[Any, Any]):
    """`values[term]` is the term's value. `read` is asked for variables that have none yet."""

    def __init__(self, read: Callable[[Var], Any]) -> None:
        super().__init__()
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
        if isinstance(node, Var):
            value = self[node] = self._read(node)
            return value
        value = self[node] = self._compute(node)
        self.computed += 1
        if node not in self._users.listed:
            self._users.add(node)
        return value

    def _compute(self, node: Node) -> Any:
        op, args = node.op, node.args
        if op is n.SUM:
            total, coefficients = node.data
            for i, argument in enumerate(args):
                total += coefficients[i] * self[argument]
            return total
        if op is n.LE:
            return int(self[args[0]] <= 0)
        if op is n.EQ:
            return int(self[args[0]] == 0)
        if op is n.MUL:
            product = 1
            for argument in args:
                product *= self[argument]
            return product
        if op is n.ITE or (op is n.FUNC and node.data == "fite"):
            return self[args[1] if self[args[0]] else args[2]]
        if op is n.WRAP:
            if node.data[0] >= 64 and self[args[0]] >= 0:
                return self[args[0]] & (1 << 64) - 1
            return terms.wrapped(self[args[0]], node.data[0], node.data[1])
        if op is n.DIV or op is n.MOD:
            a, b = self[args[0]], self[args[1]]
            if b == 0:
                self.zero_divisors.add(args[1])
            return terms.divide(a, b) if op is n.DIV else a - b * terms.divide(a, b)
        if op is n.MIN:
            return min(self[args[0]], self[args[1]])
        if op is n.MAX:
            return max(self[args[0]], self[args[1]])
        if op is n.NOT:
            return int(not self[args[0]])
        if op is n.AND or op is n.OR:
            decisive = op is n.OR
            for argument in args:
                if bool(self[argument]) is decisive:
                    return int(decisive)
            return int(not decisive)
        return self._apply(node, [self[x] for x in args])

    def _apply(self, node: Node, operands: list[Any]) -> Any:
        if node.op is n.FUNC:
            return functions.compute(node.data, operands)
        return self[rebuild(node, operands)]
