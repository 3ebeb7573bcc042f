"""The values of terms during one run, computed on demand and kept until a variable changes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ascendlint.events import functions, terms
from ascendlint.events import nodes as n
from ascendlint.events.nodes import Kind, Node, Var
from ascendlint.events.rewrite import rebuild, variable_set

# Values by variable, or by its name. A table's name ("shape[]") stands for all of its elements.
Inputs = Mapping[Any, Any]

_FIXED = frozenset((*n.LAUNCH_KINDS, Kind.CORE_INDEX, Kind.SUB_CORE))


def given(inputs: Inputs, variable: Var) -> Any:
    """What `inputs` says of the variable, or None."""
    value = inputs.get(variable)
    if value is None:
        value = inputs.get(variable.name)
    if value is None and variable.element is not None:
        return given(inputs, variable.element[0])
    return value


def _changing(node: Node) -> tuple[Var, ...]:
    key = ("changing", node)
    found: tuple[Var, ...] | None = n.MEMO.get(key)
    if found is None:
        found = n.MEMO[key] = tuple(v for v in variable_set(node) if v.kind not in _FIXED)
    return found


class Values(dict[Any, Any]):
    """`values[term]` is the term's value. `read` is asked for variables that have none yet."""

    def __init__(self, read: Callable[[Var], Any], inputs_change: bool = False) -> None:
        super().__init__()
        self.zero_divisors: set[Node] = set()
        self._read = read
        self._watched = variable_set if inputs_change else _changing
        self._users: dict[Var, set[Node]] = {}

    def assign(self, variable: Var, value: Any) -> None:
        if self.get(variable) != value:
            self[variable] = value
            for node in self._users.pop(variable, ()):
                self.pop(node, None)

    def __missing__(self, node: Any) -> Any:
        if not isinstance(node, Node):
            if type(node) is int and node > 1:  # 0 and 1 would be found for 0.0 and 1.0.
                self[node] = node
            return node
        if isinstance(node, Var):
            value = self[node] = self._read(node)
            return value
        value = self[node] = self._compute(node)
        users = self._users
        for variable in self._watched(node):
            if variable in users:
                users[variable].add(node)
            else:
                users[variable] = {node}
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
        if op is n.FUNC:
            return functions.compute(node.data, [self[x] for x in args])
        return self[rebuild(node, [self[x] for x in args])]
