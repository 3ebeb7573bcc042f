"""The expressions that a concrete run evaluates in its own way: to watch them, or to be exact."""

from __future__ import annotations

import operator as python
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, Final

from ascendlint.events import terms
from ascendlint.frontend import syntax as s
from ascendlint.messages import msg
from ascendlint.specialise import arithmetic, calls, conversions, lookup, pointers, typenames, types
from ascendlint.specialise import expressions as shared
from ascendlint.specialise.concrete import statements
from ascendlint.specialise.concrete.trace import DIVISION_BY_ZERO
from ascendlint.specialise.expressions import evaluate
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Field, Global, Scope
from ascendlint.specialise.types import ClassType, EnumType, FloatType, IntType, Type
from ascendlint.specialise.values import (
    FALSE,
    TRUE,
    VOID,
    Cell,
    Int,
    Object,
    Text,
    Unknown,
    Value,
    unset,
)

if TYPE_CHECKING:
    from ascendlint.specialise.concrete.evaluator import Concrete

# A macro of a header that was not found, which only logs: `OP_LOGE`, but not `OP_LOGE_IF`.
LOGGING: Final = re.compile(r"(?=[A-Z_]*(?:LOG[DIWE_]|REPORT))(?!\w*(?:_IF|CHECK))[A-Z_]+")
LOGS_ERROR: Final = re.compile("LOG_?E|ERR")  # Searched for in such a name.
_NUMBERS: Final = (IntType, FloatType)
_COMPARE: Final[dict[str, Callable[[int, int], bool]]] = {
    "<": python.lt,
    "<=": python.le,
    ">": python.gt,
    ">=": python.ge,
    "==": python.eq,
    "!=": python.ne,
}


def _quotient(x: int, y: int) -> int:
    return x // y if (x < 0) == (y < 0) else -(-x // y)


_COMPUTE: Final[dict[str, Callable[[int, int], int]]] = {
    "+": python.add,
    "-": python.sub,
    "*": python.mul,
    "/": _quotient,
    "%": lambda x, y: x - _quotient(x, y) * y,
    "&": python.and_,
    "|": python.or_,
    "^": python.xor,
    "<<": python.lshift,
    ">>": python.rshift,
}
_common_type: Final = cache(arithmetic.common_type)


def _on_integers(m: Concrete, operator: str, a: Any, b: Any) -> Value:
    x, y = a.term, b.term
    if operator in ("<<", ">>"):
        type = arithmetic.promoted(a.type)
        if not 0 <= y < type.bits:
            return Unknown(msg("a value of {0} bits is shifted by {1}", type.bits, y), type)
    else:
        type = _common_type(a.type, b.type)
        if not type.signed:
            x, y = x & type.hi, y & type.hi
    if (compare := _COMPARE.get(operator)) is not None:
        if not (m.frame.is_prelude or m.is_constant):
            m.trace.comparisons.pop(m.at, None)  # They stay in the order of their last use.
            m.trace.comparisons[m.at] = (x, y)
        return TRUE if compare(x, y) else FALSE
    if not y and operator in "/%":
        if m.is_unevaluated:
            return unset(type)
        m.fault(DIVISION_BY_ZERO, msg("the host divides {0} by zero", x))
    result = _COMPUTE[operator](x, y)
    if not type.lo <= result <= type.hi:
        result = terms.wrapped(result, type.bits, type.signed)
    return Int(result, type)


def _apply(m: Concrete, operator: str, left: Value, right: Value) -> Value:
    a = left.value if type(left) is Cell else left
    b = right.value if type(right) is Cell else right
    if type(a) is Int and type(b) is Int:
        if operator in _COMPARE or not (type(a.type) is EnumType and a.type.scoped):
            return _on_integers(m, operator, a, b)
    elif not (isinstance(a.type, ClassType) or isinstance(b.type, ClassType)):
        a, b = m.load(a), m.load(b)
        if isinstance(a, Int) and isinstance(b, Int):
            return _on_integers(m, operator, a, b)
        lost = a if isinstance(a, Unknown) else b if isinstance(b, Unknown) else None
        if lost is not None:  # It may never be used, or only be logged.
            if operator in _COMPARE:
                return Unknown(lost.reason, types.BOOL)
            is_number = isinstance(a.type, _NUMBERS) and isinstance(b.type, _NUMBERS)
            return Unknown(lost.reason, _common_type(a.type, b.type) if is_number else lost.type)
    return shared.apply_binary(m, operator, left, right)


def _binary(m: Concrete, node: s.Binary, scope: Scope) -> Value:
    operator = node.operator
    if operator in ("&&", "||"):
        if m.is_unevaluated:
            return unset(types.BOOL)
        holds = statements.truth(m, node.left, scope)
        if holds == (operator == "&&"):
            holds = statements.truth(m, node.right, scope)
        return TRUE if holds else FALSE
    if operator in (",", ".*"):
        return shared.HANDLERS[s.Binary](m, node, scope)
    left = evaluate(m, node.left, scope)
    if type(left) is Cell and type(left.value) is Int:
        left = left.value
    right = evaluate(m, node.right, scope)
    m.at = node.position
    return _apply(m, operator, left, right)


def _assign(m: Concrete, node: s.Assign, scope: Scope) -> Value:
    value = evaluate(m, node.value, scope)
    if type(value) is Cell and type(value.value) is Int:
        value = value.value
    target = evaluate(m, node.target, scope)
    m.at = node.position
    if isinstance(target, Object):
        result = calls.operator(m, node.operator + "=", [target, value])
        if result is not None:
            return result
    if node.operator:
        value = _apply(m, node.operator, target, value)
        value = conversions.convert(m, value, target.type, explicit=True)
    if isinstance(target, Cell):
        m.stamp(target, value)
    else:
        m.assign(target, value)
    return target


def _name(m: Concrete, node: s.Name, scope: Scope) -> Value:
    """A local is found in its block. Any other name means the same each time that it is reached."""
    name, outer = node.plain, scope
    while type(outer) is Scope and not outer.usings:
        if name and name in outer.names:  # A parameter with no name is kept under "".
            found = outer.names[name]
            return found if isinstance(found, Value) else shared.denoted(m, found)
        assert outer.parent is not None
        outer = outer.parent
    found = m.known.get((node, outer))
    if found is None:
        value = shared.HANDLERS[s.Name](m, node, scope)
        is_local = node.parts[0].name in _local_names(scope, outer)
        is_plain = not node.root and all(x.arguments is None for x in node.parts)
        is_block = type(outer) is Scope and type(outer.parent) is Scope  # With `using namespace`.
        if is_plain and not (is_local or is_block or isinstance(value, Unknown)):
            m.known[node, outer] = lookup.resolve(m, node, scope)
        return value
    if type(found) is Global and found.constant is not None:
        return found.constant
    if type(found) is Field and (this := m.frame.this) and this.type is found.owner:
        held = this.fields.get(found.name)
        if held is not None and not this.type.layout.is_union:
            return held
    return shared.denoted(m, found)


def _local_names(scope: Scope | None, outer: Scope) -> Iterator[str]:
    while scope is not None and scope is not outer:
        yield from scope.names
        scope = scope.parent


@lru_cache(maxsize=1024)
def _literal(value: int, type: str) -> Value:
    return Int(value, types.BUILT_IN[type])  # type: ignore[arg-type]


def _unary(m: Concrete, node: s.Unary, scope: Scope) -> Value:
    if node.operator in ("++", "--") and type(node.operand) is s.Name:
        counter = _name(m, node.operand, scope)
        if type(counter) is Cell and type(before := counter.value) is Int:
            after = before.term + (1 if node.operator == "++" else -1)  # type: ignore[operator]
            if before.type.lo <= after <= before.type.hi:
                m.at = node.position
                m.stamp(counter, Int(after, before.type))
                return before if node.postfix else counter
    if node.operator == "&" and isinstance(node.operand, s.Index):
        owner = evaluate(m, node.operand.owner, scope)
        if isinstance(owner, Cell) and pointers.is_pointer(owner.value):
            elements: Value | None = owner.value
        else:
            is_keyed = "map" in getattr(owner.type, "qualified", "")
            elements = None if is_keyed else statements.storage(owner)
        if elements is None:
            return pointers.address_of(m, shared.index_of(m, node.operand, owner, scope))
        return pointers.moved(m, elements, m.integer(evaluate(m, node.operand.index, scope)))
    return shared.HANDLERS[s.Unary](m, node, scope)


def _type_of(m: Concrete, node: s.Expr, scope: Scope) -> Type:
    key = (node, m.frame.instance, m.frame.this and m.frame.this.type)
    found: Type | None = m.known.get(key)
    if found is None:
        with m.aside(unevaluated=True):
            found = m.known[key] = evaluate(m, node, scope).type.bare
    return found


def _conditional(m: Concrete, node: s.Conditional, scope: Scope) -> Value:
    """The arm that is not taken still has a say in the type: `c ? 1 : 0.5` is a `double`."""
    holds = m.is_unevaluated or statements.decide(m, node.condition, scope, node.position)
    taken, other = (node.then, node.otherwise) if holds else (node.otherwise, node.then)
    value = evaluate(m, taken, scope)
    if isinstance(value.type, _NUMBERS):
        second = _type_of(m, other, scope)
        if second is not value.type and isinstance(second, _NUMBERS):
            return conversions.scalar(m, value, _common_type(value.type, second))
    return value


def _member(m: Concrete, node: s.Member, scope: Scope) -> Value:
    found = shared.HANDLERS[s.Member](m, node, scope)
    if m.trace.invented and isinstance(found, Cell) and found.value in m.trace.invented:
        m.trace.read_invented = True
    return found


def _call(m: Concrete, node: s.Call, scope: Scope) -> Value:
    name = node.callee.plain if type(node.callee) is s.Name else ""
    if name.isupper() and LOGGING.fullmatch(name) and lookup.unqualified(m, scope, name) is None:
        if LOGS_ERROR.search(name):
            m.trace.logged_errors.add(m.here())
        return VOID
    return calls.call(m, node, scope)


def _size_of(m: Concrete, node: s.SizeOf, scope: Scope) -> Value:
    """A string literal, and a `char` array that holds one, are otherwise taken for pointers."""
    operand = node.operand
    text = operand.value if isinstance(operand, s.Text) else None
    found = lookup.unqualified(m, scope, operand.plain) if isinstance(operand, s.Name) else None
    if isinstance(found, Global) and isinstance(held := m.load(shared.denoted(m, found)), Text):
        declared = typenames.type_of(m, found.node.type, found.scope)
        if isinstance(declared, types.ArrayType):
            return Int(declared.length or len(held.text.encode()) + 1, types.UINT64)
    if text is not None and node.kind == "sizeof":
        return Int(len(text.encode()) + 1, types.UINT64)
    return shared.HANDLERS[s.SizeOf](m, node, scope)


def _launch(m: Concrete, node: s.Launch, scope: Scope) -> Value:
    raise NotUnderstood("a kernel is launched from a tiling function")


HANDLERS: Final[dict[type, Callable[[Any, Any, Scope], Value]]] = {
    **shared.HANDLERS,
    s.Name: _name,
    s.Integer: lambda m, node, scope: _literal(node.value, node.type),
    s.Binary: _binary,
    s.Assign: _assign,
    s.Unary: _unary,
    s.Conditional: _conditional,
    s.Member: _member,
    s.Call: _call,
    s.SizeOf: _size_of,
    s.Launch: _launch,
    s.StatementValue: lambda m, node, scope: statements.statement_value(m, node, scope),
}
