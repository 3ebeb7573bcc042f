"""Calls the API models, after settling which object each argument is."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Final

from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.scalar_checks import checks_unset
from ascendlint.specialise import classes, conversions, merging, objects, skipping, types, undefined
from ascendlint.specialise.native import Call, NotUnderstood
from ascendlint.specialise.scopes import Functions
from ascendlint.specialise.types import UnknownType
from ascendlint.specialise.values import (
    VOID,
    Array,
    Braced,
    Cell,
    Choice,
    Object,
    OpenField,
    Pointer,
    Value,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

_LENDING: Final = (Pointer, Array, Cell)
_ODD_ARGUMENTS: Final = (
    IndexError,
    KeyError,
    AttributeError,
    TypeError,
    ValueError,
    AssertionError,
)


class _Refused(Exception):
    """No native accepts the arguments."""


def call(
    m: Evaluator,
    functions: Functions,
    this: Object | None,
    operands: Sequence[Value],
    syntax: Sequence[Any],
) -> Value | None:
    """None if no native of the set accepts the arguments."""
    start = len(m.body)
    arguments = [_loaded(m, operand) for operand in operands]
    lent = [x for value in arguments if isinstance(value, _LENDING) for x in _lent_cells(m, value)]
    if lent and any(cell.value.doubt is None for cell in lent):
        _trust(m, lent)  # `MrgSort` is given four lengths, and uses as many as it has lists.
    try:
        result = _split(m, functions, this, arguments, operands, syntax)
    except _Refused:
        del m.body[start:]
        numbers = [_as_number(m, value) for value in arguments]
        if all(x is None for x in numbers):
            return None
        converted = [x or operand for x, operand in zip(numbers, operands, strict=True)]
        return call(m, functions, this, converted, syntax)
    for operand, value in zip(operands, arguments, strict=True):
        is_input = value.doubt is not None and getattr(operand, "value", value) is value
        if is_input and any(isinstance(x, p.Operation) for x in m.body[start:]):
            undefined.use(m, value)  # Such as the number that `Duplicate` stores.
    _trust(m, lent)  # The call may have filled them.
    return result


def _as_number(m: Evaluator, value: Value) -> Value | None:
    """What an object such as `std::integral_constant` converts to, by an operator in C++."""
    if not isinstance(value, Object) or not classes.is_empty(m, value.type):
        return None
    found = conversions.operator_for(m, value.type, types.INT64)
    if found is None or not found.candidates:
        return None
    number = m.load(conversions.by_operator(m, value, types.INT64))
    return number if number.type.bits else None


def _lent_cells(m: Evaluator, argument: Value) -> list[Cell]:
    """The numbers that a call is given as an array, or by address."""
    target = argument.target if isinstance(argument, Pointer) else argument
    return objects.cells(m, target) if isinstance(target, (Array, Cell)) else []


def _trust(m: Evaluator, cells: list[Cell]) -> None:
    for cell in cells:
        if cell.value.doubt is not None:
            m.write(cell, undefined.trusted(cell.value))


def _loaded(m: Evaluator, value: Value) -> Value:
    if isinstance(value, Braced):
        return Braced([_loaded(m, item) for item in value.items], value.names)
    return value if isinstance(value, OpenField) and not value.path else m.load(value)


def _split(
    m: Evaluator,
    functions: Functions,
    this: Object | None,
    arguments: list[Value],
    operands: Sequence[Value],
    syntax: Sequence[Any],
) -> Value:
    arguments = [merging.settled(m, x) if isinstance(x, Choice) else x for x in arguments]
    undecided = [value for value in arguments if isinstance(value, Choice)]
    narrowed: list[tuple[Cell, Value, Value]] = []
    for value in (this, *arguments):
        if isinstance(value, Object):
            for part in objects.parts(value) if value.bases else (value,):
                for cell in part.fields.values():
                    if isinstance(cell, Cell) and isinstance(cell.value, Choice):
                        known = merging.settled(m, cell.value)
                        if isinstance(known, Choice):
                            undecided.append(known)
                        else:
                            narrowed.append((cell, cell.value, known))
    if undecided:
        test = terms.truth(undecided[0].condition)
        return _either_way(m, test, lambda: _split(m, functions, this, arguments, operands, syntax))
    mark = len(m.journal)
    for cell, _, known in narrowed:
        cell.value = known
    try:
        return _run(m, functions, this, arguments, operands, syntax)
    finally:
        for cell, whole, known in narrowed:
            if cell.value is known:
                cell.value = whole
            for index in range(mark, len(m.journal)):
                if m.journal[index] == (cell, known):
                    m.journal[index] = (cell, whole)


def _either_way(m: Evaluator, test: Term, make_call: Callable[[], Value]) -> Value:
    """Make one call of the source in each arm of a branch that the source does not have.

    A check of an unset variable goes before that branch. Inside an arm it could fail for every
    input that gets there, although the host can keep the call to the other arm.
    """
    start, checks = len(m.body), list[p.Statement]()

    def arm(fact: Term) -> Value:
        m.know(fact)  # The branch may have tested a simpler form of it.
        first, result = len(m.body), make_call()
        while first < len(m.body) and checks_unset(check := m.body[first]):
            guarded = (
                x._replace(condition=terms.implies(fact, x.condition)) for x in check.requires
            )
            checks.append(p.Check(check.site, check.name, tuple(guarded)))
            del m.body[first]
        return result

    m.check_budget()
    result = m.branch(test, lambda: arm(test), lambda: arm(terms.negate(test)))
    m.body[start:start] = checks
    return result


def _run(
    m: Evaluator,
    functions: Functions,
    this: Object | None,
    arguments: list[Value],
    operands: Sequence[Value],
    syntax: Sequence[Any],
) -> Value:
    m.steps += 2
    name = functions.name
    request = Call(m, name, m.site(), functions.arguments or (), arguments, operands, this, syntax)
    try:
        for native in functions.natives:
            if native.accepts is None or native.accepts(request):
                result = native.run(request)
                return VOID if result is None else result
    except NotUnderstood as error:
        reason = str(error)
    except _ODD_ARGUMENTS:
        if os.environ.get("ASCENDLINT_DEBUG") == "models":
            raise
        reason = f"`{name}` is called in a form that is not modelled"
    else:
        raise _Refused
    for item in (*request.template_arguments, *arguments):
        lost = item.name if isinstance(item, UnknownType) else getattr(item, "reason", "")
        if lost:
            reason = lost
            break
    return skipping.skipped(m, reason, [*operands, *([this] if this else [])])
