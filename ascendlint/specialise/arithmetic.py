"""C's operators on numbers."""

from __future__ import annotations

from collections.abc import Callable
from operator import add, mul, sub
from typing import TYPE_CHECKING, Any, Final

from ascendlint.events import functions, nodes, terms
from ascendlint.events.nodes import Kind, Node, Term
from ascendlint.specialise import conversions, merging, pointers, types, undefined
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.types import BitField, EnumType, FloatType, IntType
from ascendlint.specialise.values import Choice, Float, Int, OneOfTexts, Text, Unknown, Unset, Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

Operator = Callable[[Term, Term], Term]
COMPARISONS: Final[dict[str, Operator]] = {
    "<": terms.lt,
    "<=": terms.le,
    ">": terms.gt,
    ">=": terms.ge,
    "==": terms.eq,
    "!=": terms.ne,
}
_MIRRORED: Final = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_MODULAR: Final[dict[str, Operator]] = {"+": terms.add, "-": terms.sub, "*": terms.mul}
_ON_CONSTANTS: Final[dict[str, Callable[[int, int], int]]] = {"+": add, "-": sub, "*": mul}
_EXACT: Final[dict[str, Operator]] = {
    "/": terms.div,
    "%": terms.mod,
    "&": terms.bit_and,
    "|": terms.bit_or,
    "^": terms.bit_xor,
}
_REAL: Final = {
    "+": "fadd",
    "-": "fsub",
    "*": "fmul",
    "/": "fdiv",
    "<": "flt",
    "<=": "fle",
    "==": "feq",
}


def promoted(type: IntType) -> IntType:
    if isinstance(type, EnumType):
        type = type.base
    elif isinstance(type, BitField) and type.bits >= 32:
        return type.base if type.bits > 32 else types.INT32 if type.signed else types.UINT32
    return types.INT32 if type.bits < 32 else type


def common_type(a: Any, b: Any) -> Any:
    if isinstance(a, FloatType) or isinstance(b, FloatType):
        return max((x for x in (a, b) if isinstance(x, FloatType)), key=lambda x: x.bits)
    a, b = promoted(a), promoted(b)
    if a.bits != b.bits:
        return a if a.bits > b.bits else b
    return b if a.signed else a


def _modulo(term: Term, type: IntType) -> Term:
    """A simpler term that is equal in arithmetic of this width."""
    if isinstance(term, int):
        return terms.wrapped(term, type.bits, True) if term > type.hi - 4096 else term
    if term.op is nodes.WRAP and term.data[0] >= type.bits and not term.data[2]:
        inner: Term = term.args[0]
        return inner
    return term


def on_integers(m: Evaluator, operator: str, a: Int, b: Int) -> Value:
    x, y = a.term, b.term
    if operator in ("<<", ">>"):
        type = promoted(a.type)
        if not (isinstance(y, int) and 0 <= y < type.bits):
            undefined.check_shift(m, y, type.bits)
        shifted = terms.shl(x, y) if operator == "<<" else terms.shr(x, y)
        return Int(conversions.wrap(m, shifted, type, False), type)
    type = promoted(a.type) if a.type is b.type else common_type(a.type, b.type)
    if operator in _MODULAR:
        if isinstance(x, Node) or isinstance(y, Node):
            x, y = _modulo(x, type), _modulo(y, type)
        elif type.lo <= (exact := _ON_CONSTANTS[operator](x, y)) <= type.hi:
            return Int(exact, type)
        return Int(conversions.wrap(m, _MODULAR[operator](x, y), type, False), type)
    if a.type is not type:
        x = terms.wrap(x, type.bits, type.signed, True)
    if b.type is not type:
        y = terms.wrap(y, type.bits, type.signed, True)
    if operator in COMPARISONS:
        return Int(_compared(operator, x, y), types.BOOL)
    if operator not in _EXACT:
        raise NotUnderstood(f"the operator `{operator}` is not understood")
    if operator in "/%" and not (isinstance(y, int) and y):
        undefined.check_divisor(m, y)
    return Int(_EXACT[operator](x, y), type)


def _compared(operator: str, x: Term, y: Term) -> Term:
    """An unsigned `n - 1 < 8` wraps on purpose: it is the range test `1 <= n && n <= 8`."""
    if isinstance(x, int) and isinstance(y, Node) and operator in _MIRRORED:
        operator, x, y = _MIRRORED[operator], y, x
    if isinstance(x, Node) and x.op is nodes.WRAP and isinstance(y, int) and operator in _MIRRORED:
        inner = x.args[0]
        constant, parts = terms.linear(inner)
        is_offset = constant < 0 and list(parts.values()) == [1] and inner.hi <= x.hi
        if is_offset and x.lo == 0 < y <= inner.lo + x.hi:
            last = y if operator in ("<=", ">") else y - 1
            inside = terms.both(terms.ge(inner, 0), terms.le(inner, last))
            return inside if "<" in operator else terms.negate(inside)
    return COMPARISONS[operator](x, y)


def _on_reals(m: Evaluator, operator: str, a: Int | Float, b: Int | Float) -> Value:
    type = common_type(a.type, b.type)
    x, y = (
        v.term
        if isinstance(v, Float)
        else conversions.real(functions.apply("float", v.term), type).term
        for v in (a, b)
    )
    if operator in (">", ">="):
        operator, x, y = operator.replace(">", "<"), y, x
    if operator == "!=":
        return Int(terms.negate(functions.apply("feq", x, y)), types.BOOL)
    if operator not in _REAL:
        raise NotUnderstood(f"`{operator}` is applied to a floating-point value")
    result = functions.apply(_REAL[operator], x, y)
    return Int(result, types.BOOL) if operator in COMPARISONS else conversions.real(result, type)


def _definite(m: Evaluator, value: Value) -> Value:
    """An unset or unknown number as a variable."""
    if isinstance(value, Unknown):
        if isinstance(value.type, IntType):
            return Int(m.integer(value), value.type)
        if isinstance(value.type, FloatType) and not value.reason:
            return m.any_value("uninitialised", Kind.COMPUTED, value.type)
    return value


def _is_number(value: Value) -> bool:
    return isinstance(value, (Int, Float, Unset))


def binary(m: Evaluator, operator: str, a: Value, b: Value) -> Value:
    """Both operands are loaded, and neither is an object."""
    if a.doubt is not None or b.doubt is not None:
        if _is_number(a) and _is_number(b):
            return undefined.computed(m, lambda x, y: binary(m, operator, x, y), a, b)
        if not isinstance(number := a if a.doubt else b, Unset):  # It moves a pointer.
            undefined.use(m, number)
    if isinstance(a, Int) and isinstance(b, Int):
        return on_integers(m, operator, a, b)
    if isinstance(a, Choice):
        then, otherwise = (binary(m, operator, x, b) for x in (a.then, a.otherwise))
        return merging.merge(m, a.condition, then, otherwise)
    if isinstance(b, Choice):
        then, otherwise = (binary(m, operator, a, x) for x in (b.then, b.otherwise))
        return merging.merge(m, b.condition, then, otherwise)
    for name, text in ((a, b), (b, a)) if operator in ("==", "!=") else ():
        is_compared = isinstance(name, OneOfTexts) and isinstance(text, Text)
        if is_compared and text.text.lower() not in name.candidates:  # type: ignore[attr-defined]
            return Int(int(operator == "!="), types.BOOL)
    if m.is_constant:
        for side in (a, b):
            if isinstance(side, Unknown) and side.reason:
                return Unknown(side.reason, types.BOOL if operator in COMPARISONS else side.type)
    a, b = _definite(m, a), _definite(m, b)
    if isinstance(a, Int) and isinstance(b, Int):
        return on_integers(m, operator, a, b)
    if isinstance(a, (Int, Float)) and isinstance(b, (Int, Float)):
        return _on_reals(m, operator, a, b)
    for side, other in ((a, b), (b, a)):
        if isinstance(side, Unknown):
            if isinstance(side.type, types.UnknownType) and pointers.is_pointer(other):
                return pointers.binary(m, operator, other, Int(m.integer(side), types.INT64))
            return Unknown(side.reason, types.BOOL if operator in COMPARISONS else side.type)
    return pointers.binary(m, operator, a, b)


def unary(m: Evaluator, operator: str, value: Value) -> Value:
    if operator == "!":
        if isinstance(value, Unknown) and value.reason:
            return Unknown(value.reason, types.BOOL)
        return Int(terms.negate(conversions.condition(m, value)), types.BOOL)
    if value.doubt is not None:
        return undefined.computed(m, lambda x: unary(m, operator, x), value)
    if operator == "~":
        if isinstance(value, Int):
            type = promoted(value.type)
            return Int(terms.sub(-1 if type.signed else type.hi, value.term), type)
        return binary(m, "^", value, Int(-1, types.INT32))
    if isinstance(value, Float) and operator == "-":
        return Float(functions.apply("fmul", -1.0, value.term), value.type)
    return binary(m, operator, Int(0, types.INT32), value)
