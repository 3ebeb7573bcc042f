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
        value = self.known.get(term)
        return self.compute(term) if value is None else value

    def __call__(self, term: Any) -> Any:
        return self.of(term)

    def satisfies(self, conditions: Iterable[Term]) -> bool:
        return all(map(self.of, conditions))

    def changed(self, variable: Var, value: int) -> Model:
        """A copy in which one variable has another value."""
        copy = Model(self.values, self.default)
        copy.values[variable] = value
        copy.known = known = self.known.copy()
        for moved in (variable, variable.element[0]) if variable.element else (variable,):
            for node in [x for x in known if moved in (x.variables or variable_set(x))]:
                del known[node]
        return copy

    def _unset(self, variable: Var) -> Any:
        if variable.is_real:
            return 1.0
        is_switch = variable.hi == 1 and variable.kind is not Kind.CORE_COUNT
        zero = is_switch or variable.kind in _STARTS_AT_ZERO
        return nearest(variable, 0 if zero else self.default)

    def compute(self, term: Any) -> Any:
        """The value of a term that is not in `known`.

        Searches spend most of their time here, so operands are looked up without a call.
        """
        if not isinstance(term, Node):
            return term
        known, op, args = self.known, term.op, term.args
        if op is n.SUM:
            value, coefficients = term.data
            at = 0
            for x in args:
                value += coefficients[at] * (known[x] if x in known else self.compute(x))
                at += 1  # noqa: SIM113
        elif op is n.VAR:
            value = self.values.get(term)  # type: ignore[call-overload]
            if value is None:
                value = self._unset(term)  # type: ignore[arg-type]
        elif op is n.MUL:
            value = 1
            for x in args:
                value *= known[x] if x in known else self.compute(x)
        elif op is n.AND or op is n.OR:
            value = 1 if op is n.AND else 0
            for x in args:
                if (not (known[x] if x in known else self.compute(x))) == value:
                    value = 1 - value
                    break
        elif op is n.FUNC:
            value = functions.compute(term.data, [self.of(x) for x in args])
        else:
            x = args[0]
            value = known[x] if x in known else self.compute(x)
            if op is n.LE:
                value = 1 if value <= 0 else 0
            elif op is n.EQ or op is n.NOT:
                value = 0 if value else 1
            elif op is n.WRAP:
                if not term.lo <= value <= term.hi:
                    value = terms.wrapped(value, term.data[0], term.data[1])
            elif op is n.ITE:
                x = args[1 if value else 2]
                value = x if type(x) is int else known[x] if x in known else self.compute(x)
            elif op is n.SELECT:
                value = self.of(terms.select(term.data, value))
            else:
                x = args[1]
                other = x if type(x) is int else known[x] if x in known else self.compute(x)
                value = _BINARY[op](value, other)
        known[term] = value
        return value


_BINARY: Final[dict[str, Any]] = {
    n.DIV: terms.divide,
    n.MOD: terms.remainder,
    n.MIN: min,
    n.MAX: max,
    n.BIT_AND: lambda a, b: a & b,
    n.BIT_OR: lambda a, b: a | b,
    n.BIT_XOR: lambda a, b: a ^ b,
    n.SHL: terms.shl,
    n.SHR: terms.shr,
}
