"""The compiler's own functions, whose arguments need not be values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from ascendlint.events import functions, terms
from ascendlint.events.regions import Place
from ascendlint.frontend import syntax as s
from ascendlint.specialise import access, expressions, typenames, types, views
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Scope
from ascendlint.specialise.types import Type
from ascendlint.specialise.values import FALSE, TRUE, VOID, Float, Int, Stored, Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

_COUNTS: Final = {
    f"__builtin_{name}{suffix}": (name, 64 if suffix else 32)
    for name in ("clz", "ctz", "popcount")
    for suffix in ("", "l", "ll")
}
_REALS: Final = {"inff": "inf", "inf": "inf", "huge_valf": "inf", "huge_val": "inf", "nanf": "nan"}
_NAMES: Final = frozenset(
    (*_COUNTS, "offsetof", "noexcept")
    + tuple(
        f"__builtin_{name}"
        for name in (
            *_REALS,
            "offsetof",
            "expect",
            "unreachable",
            "assume",
            "bit_cast",
            "constant_p",
        )
    )
)


def is_builtin(name: str) -> bool:
    return name in _NAMES or name in typenames.TRAITS


def call(m: Evaluator, name: str, node: s.Call, scope: Scope) -> Value:
    given = node.arguments
    if name in typenames.TRAITS:
        result = typenames.trait(m, name, given, scope)
        return m.denoted(result)
    short = name.removeprefix("__builtin_")
    if short in _REALS:
        return Float(float(_REALS[short]), types.FLOAT)
    if short in ("unreachable", "assume", "noexcept", "constant_p"):
        return {"noexcept": TRUE, "constant_p": FALSE}.get(short, VOID)
    if len(given) != (1 if name in _COUNTS else 2):
        raise NotUnderstood(f"`{name}` is given the wrong number of arguments")
    if short == "expect":
        return expressions.evaluate(m, given[0], scope)
    if name in _COUNTS:
        return _count(m, *_COUNTS[name], expressions.evaluate(m, given[0], scope))
    type = typenames.type_of(m, given[0], scope)
    if short == "bit_cast":
        return views.reinterpreted(m, m.load(expressions.evaluate(m, given[1], scope)), type.bare)
    found = _designated(m, type, given[1], scope)
    if not isinstance(found, Stored):
        return found
    return Int(found.place.address, types.UINT64)


def _count(m: Evaluator, what: str, bits: int, value: Value) -> Value:
    term = terms.wrap(m.integer(value), bits, False)
    result = functions.apply("ffs" if what == "ctz" else what, term)
    return Int(terms.sub(result, 64 - bits if what == "clz" else 0), types.INT32)


def _designated(m: Evaluator, type: Type, node: s.Expr, scope: Scope) -> Value:
    if isinstance(node, s.Member):
        return access.member(m, _designated(m, type, node.owner, scope), node.name.parts[-1].name)
    if isinstance(node, s.Index):
        index = m.integer(expressions.evaluate(m, node.index, scope))
        return access.index(m, _designated(m, type, node.owner, scope), index)
    if not isinstance(node, s.Name):
        raise NotUnderstood("`offsetof` is not given a member")
    return access.member(m, Stored(Place(""), type), node.parts[-1].name)
