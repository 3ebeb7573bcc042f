"""Undefined behaviour in scalar code. Each risk becomes a `Check` at its line.

A variable that was never set carries a `Doubt`. Copies and arithmetic pass the doubt on, since real
kernels often copy, or compute with, a field that the current mode never needs. It becomes a check
only where the value decides something: in a condition, an index, an address or an SDK call.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.scalar_checks import NAME, depends_on_inputs
from ascendlint.messages import Message, msg
from ascendlint.positions import Site
from ascendlint.specialise import objects
from ascendlint.specialise.types import FloatType, IntType
from ascendlint.specialise.values import (
    Array,
    Cell,
    Choice,
    Doubt,
    DoubtfulFloat,
    DoubtfulInt,
    Float,
    Int,
    Unset,
    Value,
    unset,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

_UNSET_NUMBER = "`{0}` is used before it is set"
_UNSET_POINTER = "the pointer `{0}` is used before it is set"


def is_watched(m: Evaluator) -> bool:
    """Whether kernel code is running. Hosts have checks of their own, and constants a compiler."""
    return not m.is_constant and m.concrete is None and m.outside is None and m.host is None


def _require(m: Evaluator, requirement: p.Requirement, site: Site | None = None) -> None:
    condition = terms.implies(m.alternative, m.decide(requirement.condition))
    if condition != 1:
        m.body.append(p.Check(site or m.site(), NAME, (requirement._replace(condition=condition),)))


def sides(m: Evaluator, choice: Choice, work: Callable[[Value], Value]) -> tuple[Value, Value]:
    """Work on both sides of a choice with no branch. What one side risks holds only for it."""
    outer = m.alternative
    try:
        m.alternative = terms.both(outer, choice.condition)
        then = work(choice.then)
        m.alternative = terms.both(outer, terms.negate(choice.condition))
        return then, work(choice.otherwise)
    finally:
        m.alternative = outer


def check_index(m: Evaluator, array: Array, index: Term) -> None:
    length = array.type.length
    is_open_ended = length == 1 and array.origin is not None  # Tiling data ends in `T rest[1]`.
    if is_open_ended or not length or not is_watched(m):
        return
    inside = terms.both(terms.ge(index, 0), terms.lt(index, length))
    if inside != 1:
        message = msg(
            "element {value} of `{0}` is used, but it has {1} elements", array.name, length
        )
        help = "keep the index below the array's length"
        _require(m, p.Requirement("mem/array-bounds", inside, message, index, help))


def check_divisor(m: Evaluator, divisor: Term) -> None:
    """A divisor that the host sends gives a warning: this mode may never use the quotient."""
    if (is_valid := terms.ne(divisor, 0)) != 1 and is_watched(m):
        message, help = "this divides by zero", "test the divisor first"
        is_warning = depends_on_inputs(divisor)
        _require(m, p.Requirement("mem/division-by-zero", is_valid, message, 0, help, is_warning))


def check_shift(m: Evaluator, count: Term, bits: int) -> None:
    if (is_valid := terms.both(terms.ge(count, 0), terms.lt(count, bits))) != 1 and is_watched(m):
        message = msg("a value of {0} bits is shifted by {value}", bits)
        help = "widen the left operand, or handle the full width apart"
        is_warning = depends_on_inputs(count)
        _require(m, p.Requirement("mem/shift", is_valid, message, count, help, is_warning))


# Variables that were never set


def check_object(m: Evaluator, method: str, null_when: list[Term]) -> None:
    message = msg("`{0}` is called through a pointer that is still null", method)
    help = "give it a value on every path that uses it"
    is_set = terms.negate(terms.any_of(null_when))
    _require(m, p.Requirement("mem/uninitialised", is_set, message, 0, help))


def leave_unset(m: Evaluator, storage: Value) -> None:
    """Note that a new number, or array of numbers, has no initialiser."""
    if isinstance(storage, Array):
        for inner in (*storage.items.values(), *([storage.rest] if storage.rest else ())):
            leave_unset(m, inner)
    elif isinstance(storage, Cell) and storage.value is unset(storage.type):
        is_number = isinstance(storage.type, (IntType, FloatType))
        if is_number and is_watched(m):
            storage.value = Unset(storage.type, Doubt(storage.name, 0, m.gaps))


def excuse(m: Evaluator, storage: Value) -> None:
    """For new storage that is set in a way that is not followed, such as a member of a union."""
    for cell in objects.cells(m, storage):
        cell.value = trusted(cell.value)


def trusted(value: Value) -> Value:
    """The value without its doubt. One that was never set may then be anything."""
    if value.doubt is None:
        return value
    if isinstance(value, Int):
        return Int(value.term, value.type)
    return Float(value.term, value.type) if isinstance(value, Float) else unset(value.type)


def doubted(value: Value, doubt: Doubt | None) -> Value:
    if doubt is None or doubt.is_set == 1:
        return value
    if isinstance(value, Int):
        return DoubtfulInt(value.term, value.type, doubt)
    if isinstance(value, Float):
        return DoubtfulFloat(value.term, value.type, doubt)
    return Unset(value.type, doubt) if value is unset(value.type) else value


def set_when(value: Value) -> Term:
    return 1 if value.doubt is None else value.doubt.is_set


def graver(m: Evaluator, *doubts: Doubt | None) -> Doubt | None:
    """The one that a finding should name: of a variable that is surely unset, if there is one."""
    found = [doubt for doubt in doubts if doubt is not None]
    if len(found) > 1:
        found.sort(key=lambda doubt: ((is_set := m.decide(doubt.is_set)) != 0, is_set == 1))
    return found[0] if found else None


def computed(m: Evaluator, compute: Callable[..., Value], *operands: Value) -> Value:
    """The result of an operator on numbers, some of which are in doubt."""
    doubt = graver(m, *(x.doubt for x in operands))
    assert doubt is not None
    is_set = m.decide(terms.all_of(map(set_when, operands)))
    doubt = doubt._replace(is_set=is_set, read_at=doubt.read_at or m.site())
    if not any(isinstance(x, Unset) for x in operands):
        return doubted(compute(*map(trusted, operands)), doubt)
    ones = (Int(1, x.type) if isinstance(x.type, IntType) else Float(1.0, x.type) for x in operands)
    return Unset(compute(*ones).type, doubt)


def use(m: Evaluator, value: Value) -> str:
    """Check that a value which decides something was set. Returns the message, if it checks."""
    doubt = value.doubt
    if doubt is None or doubt.gaps != m.gaps or not is_watched(m):
        return ""  # Code that was not understood may have set it.
    while doubt.unless and m.decide(doubt.unless[0]) == 1:
        doubt = doubt.unless[1]._replace(is_set=doubt.is_set)
    message = msg(_UNSET_NUMBER, doubt.name)
    help = "give it a value on every path that uses it"
    _require(m, p.Requirement("mem/uninitialised", doubt.is_set, message, 0, help), doubt.read_at)
    return message


def is_unset_number(reason: str) -> bool:
    """Whether a gap is one that `use` worded. It leaves a value unknown, and hides no call."""
    return isinstance(reason, Message) and reason.template == _UNSET_NUMBER


def unset_pointer(name: str) -> str:
    """The reason for a gap at a pointer that was never set. A call through it is not followed."""
    return msg(_UNSET_POINTER, name)


def is_unset(reason: str) -> bool:
    """Whether a gap comes from a number or a pointer that was never set."""
    return isinstance(reason, Message) and reason.template in (_UNSET_NUMBER, _UNSET_POINTER)
