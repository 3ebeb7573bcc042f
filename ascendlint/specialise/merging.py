"""One value that is either of two, by a condition."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ascendlint.events import functions, terms
from ascendlint.events.nodes import Term
from ascendlint.events.regions import Place
from ascendlint.specialise import arithmetic, conversions, objects, undefined
from ascendlint.specialise.scopes import Functions
from ascendlint.specialise.types import IntType
from ascendlint.specialise.values import (
    VOID,
    Address,
    Choice,
    Float,
    Int,
    Object,
    Pointer,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator


def same_form(a: Value, b: Value) -> bool:
    """Whether two values differ at most in their terms."""
    if a is b:
        return True
    if type(a) is not type(b):
        return (a.doubt or b.doubt) is not None and same_form(*map(undefined.trusted, (a, b)))
    if isinstance(a, Address) and isinstance(b, Address):
        return a.place.memory == b.place.memory
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        return a.target is b.target and (a.index is None) == (b.index is None)
    if isinstance(a, Functions) and isinstance(b, Functions):
        return a.candidates == b.candidates and a.arguments == b.arguments
    return isinstance(a, (Int, Float, Unknown))


def terms_of(value: Value) -> tuple[Any, ...]:
    if isinstance(value, (Int, Float)):
        return (value.term,)
    if isinstance(value, Address):
        return value.place[1:]
    if isinstance(value, Pointer) and value.index is not None:
        return (value.index,)
    return ()


def differ(a: Value, b: Value) -> bool:
    return not same_form(a, b) or terms_of(a) != terms_of(b)


def with_terms(value: Value, parts: list[Any]) -> Value:
    if isinstance(value, Int):
        return Int(parts[0], value.type)
    if isinstance(value, Float):
        return Float(parts[0], value.type)
    if isinstance(value, Address):
        return Address(Place(value.place.memory, *parts), value.type)
    if isinstance(value, Pointer) and parts:
        return Pointer(value.target, value.type, parts[0])
    return value


def alternatives(value: Value, condition: Term = 1) -> list[tuple[Term, Value]]:
    """Each thing that a value can be, and when."""
    if not isinstance(value, Choice):
        return [(condition, value)]
    then = alternatives(value.then, terms.both(condition, value.condition))
    opposite = terms.both(condition, terms.negate(value.condition))
    return then + alternatives(value.otherwise, opposite)


def merge(m: Evaluator, condition: Term, a: Value, b: Value) -> Value:
    if a is b:
        return a
    if isinstance(condition, int):
        return a if condition else b
    if (doubt := a.doubt or b.doubt) is not None:
        merged = merge(m, condition, undefined.trusted(a), undefined.trusted(b))
        is_set = terms.ite(condition, undefined.set_when(a), undefined.set_when(b))
        if b.doubt is not None and b.doubt.name != doubt.name:
            doubt = doubt._replace(unless=(terms.negate(condition), b.doubt))
        return undefined.doubted(merged, doubt._replace(is_set=is_set))
    if isinstance(a, Int) and isinstance(b, Int) and a.type is b.type:
        return a if a.term == b.term else Int(terms.ite(condition, a.term, b.term), a.type)
    if a is VOID or b is VOID:
        return b if a is VOID else a
    if isinstance(a, Unknown) or isinstance(b, Unknown):
        return _with_unknown(m, condition, a, b)
    if isinstance(a, (Int, Float)) and isinstance(b, (Int, Float)):
        common = arithmetic.common_type(a.type, b.type)
        x, y = (terms_of(conversions.scalar(m, side, common))[0] for side in (a, b))
        if isinstance(common, IntType):
            return Int(terms.ite(condition, x, y), common)
        return Float(functions.apply("fite", condition, x, y), common)
    if same_form(a, b):
        pairs = zip(terms_of(a), terms_of(b), strict=True)
        return with_terms(a, [terms.ite(condition, x, y) for x, y in pairs])
    if isinstance(a, Choice) or isinstance(b, Choice):
        return _regrouped(m, condition, a, b)
    if (
        isinstance(a, Object)
        and isinstance(b, Object)
        and a.type is b.type
        and not (a.name or b.name)
    ):
        return objects.clone(m, Choice(condition, a, b), "")
    return Choice(condition, a, b)


def _with_unknown(m: Evaluator, condition: Term, a: Value, b: Value) -> Value:
    lost, other = (a, b) if isinstance(a, Unknown) else (b, a)
    assert isinstance(lost, Unknown)
    if not lost.reason:  # Reading it on that path would be undefined.
        return other
    if isinstance(other, Int):
        known = Int(m.integer(Unknown(lost.reason, other.type)), other.type)
        return merge(m, condition, *((known, other) if lost is a else (other, known)))
    return lost if isinstance(other, (Unknown, Float)) else Choice(condition, a, b)


def _regrouped(m: Evaluator, condition: Term, a: Value, b: Value) -> Value:
    """Keep one alternative of each form, so that choices do not grow with every branch."""
    if isinstance(a, Choice) and a.condition is condition:
        return merge(m, condition, a.then, b)
    if isinstance(b, Choice) and b.condition is condition:
        return merge(m, condition, a, b.otherwise)
    groups: list[tuple[Term, Value]] = []
    for when, value in alternatives(a, condition) + alternatives(b, terms.negate(condition)):
        if when == 0:
            continue
        for index, (earlier, other) in enumerate(groups):
            if same_form(other, value):
                groups[index] = (terms.either(earlier, when), merge(m, when, value, other))
                break
        else:
            groups.append((when, value))
    result = groups.pop()[1] if groups else a
    for when, value in reversed(groups):
        result = value if when == 1 else Choice(when, value, result)
    return result


def settled(m: Evaluator, value: Value) -> Value:
    """Without the choices that the path has decided."""
    while isinstance(value, Choice):
        known = m.decide(terms.truth(value.condition))
        if not isinstance(known, int):
            break
        value = value.then if known else value.otherwise
    return value
