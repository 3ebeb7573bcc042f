"""Concrete values for variables, and what terms come to under them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Final

from ascendlint.events import functions, terms
from ascendlint.events import nodes as n
from ascendlint.events.nodes import Kind, Node, Term, Var
from ascendlint.events.rewrite import variable_set

_STARTS_AT_ZERO: Final = (Kind.LOOP, Kind.CORE_INDEX, Kind.SUB_CORE, Kind.RESULT)


def nearest(variable: Node, wanted: int) -> int:
    """The value that it can take that is closest to `wanted`, preferring a higher one."""
    value = min(max(wanted, variable.lo), variable.hi)
    value += (variable.remainder - value) % variable.modulus
    return value - variable.modulus if value > variable.hi else value


class Model:
    """A value for every variable: those in `values`, and for the rest one near `default`."""

    __slots__ = ("default", "known", "values")

    def __init__(self, values: Mapping[Var, Any] | None = None, default: int = 1) -> None:
        self.values: dict[Var, Any] = dict(values or {})
        self.default = default
        self.known: dict[Node, Any] = {}

    def of(self, term: Any) -> Any:
        """The value of a term."""
        known = self.known
        value = known.get(term)
        if value is not None:
            return value
        if not isinstance(term, Node):
            return term
        op, args = term.op, term.args
        if op is n.SUM:  # The commonest operators are computed here, which spares a call.
            value, coefficients = term.data
            for at, part in enumerate(args):
                value += coefficients[at] * (known[part] if part in known else self.of(part))
        elif op is n.LE:
            value = 1 if self.of(args[0]) <= 0 else 0
        elif op is n.EQ or op is n.NOT:
            value = 0 if self.of(args[0]) else 1
        else:
            value = self._compute(term)
        known[term] = value
        return value

    def __call__(self, term: Any) -> Any:
        return self.of(term)

    def satisfies(self, conditions: Iterable[Term]) -> bool:
        return all(map(self.of, conditions))

    def changed(self, variable: Var, value: int) -> Model:
        """A copy in which one variable has another value."""
        copy = Model(self.values, self.default)
        copy.values[variable] = value
        table = variable.element[0] if variable.element else variable
        copy.known = known = self.known.copy()
        for node in self.known:
            read = node.variables or variable_set(node)
            if variable in read or table in read:
                del known[node]
        return copy

    def _unset(self, variable: Var) -> Any:
        if variable.is_real:
            return 1.0
        is_switch = variable.hi == 1 and variable.kind is not Kind.CORE_COUNT
        zero = is_switch or variable.kind in _STARTS_AT_ZERO
        return nearest(variable, 0 if zero else self.default)

    def _compute(self, node: Node) -> Any:
        op, args = node.op, node.args
        if isinstance(node, Var):
            value = self.values.get(node)
            return self._unset(node) if value is None else value
        if op is n.ITE:
            return self.of(args[1] if self.of(args[0]) else args[2])
        if op is n.MUL:
            value = 1
            for factor in args:
                value *= self.of(factor)
            return value
        if op is n.AND or op is n.OR:
            decisive = op is n.OR
            for part in args:
                if bool(self.of(part)) is decisive:
                    return int(decisive)
            return int(not decisive)
        if op is n.WRAP:
            return terms.wrapped(self.of(args[0]), node.data[0], node.data[1])
        if op is n.SELECT:
            return self.of(terms.select(node.data, self.of(args[0])))
        if op is n.FUNC:
            return functions.compute(node.data, [self.of(argument) for argument in args])
        return _BINARY[op](self.of(args[0]), self.of(args[1]))


_BINARY: Final[dict[str, Any]] = {
    n.DIV: terms.divide,
    n.MOD: lambda a, b: a - b * terms.divide(a, b),
    n.MIN: min,
    n.MAX: max,
    n.BIT_AND: lambda a, b: a & b,
    n.BIT_OR: lambda a, b: a | b,
    n.BIT_XOR: lambda a, b: a ^ b,
    n.SHL: terms.shl,
    n.SHR: terms.shr,
}
