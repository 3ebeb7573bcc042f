"""Calls that are not run, because the callee is not known or has no body."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from ascendlint.specialise import (
    calls,
    categories,
    lookup,
    objects,
    types,
)
from ascendlint.specialise.native import Written
from ascendlint.specialise.scopes import (
    Closure,
)
from ascendlint.specialise.types import UnknownType
from ascendlint.specialise.values import (
    Cell,
    Float,
    Int,
    Pointer,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

_NAMELESS: Final = Written()


def unknown_call(
    m: Evaluator, callee: Value, arguments: Sequence[Value], written: Written = _NAMELESS
) -> Value:
    lost = next((x for x in arguments if isinstance(x.type.bare, UnknownType)), None)
    if isinstance(callee, Unknown):
        reason = callee.reason or "a function pointer that is not set is called"
    elif lost is not None:
        reason = lost.type.bare.name
    else:
        name = getattr(callee, "name", "") or callee.type.name
        given = ", ".join(getattr(x.type, "qualified", x.type.name) for x in arguments)
        reason = f"no `{name}` that is known takes ({given})"
    if m.is_unevaluated:
        if isinstance(callee, Unknown) or lost is not None:
            return Unknown(reason, types.unknown_type(reason))
        raise lookup.NoMember(reason)
    result = skipped(m, reason, arguments, written)
    if isinstance(callee, Unknown):  # Any of its parameters may be a reference.
        forget_outputs(m, reason, arguments)
    return result


def forget_outputs(m: Evaluator, reason: str, arguments: Sequence[Value]) -> None:
    """A number that a call which is not run could take by reference is no longer known."""
    for value in arguments if m.outside is None and m.host is None else ():
        is_number = isinstance(value, Cell) and isinstance(value.value, (Int, Float))
        if is_number and isinstance(value, Cell) and value.category is not categories.CONST:
            m.write(value, Unknown(reason, value.type))


def skipped(
    m: Evaluator, reason: str, arguments: Sequence[Value], written: Written = _NAMELESS
) -> Value:
    """Stand in for a call that is not run: what it may have set is no longer known."""
    if m.outside is not None:
        return m.outside.call(written, arguments)
    m.gap(reason, arguments)
    for value in arguments:
        held = value.value if isinstance(value, Cell) else value
        if m.host is not None and isinstance(held, Closure):  # A callback, which may launch.
            calls.try_call(m, held.functions, held.this, [], ())
        target = held.target if isinstance(held, Pointer) else None
        is_output = target is not None and not isinstance(getattr(target, "origin", None), str)
        for cell in objects.cells(m, target or value):
            if is_output or (isinstance(cell.value, Unknown) and not cell.value.reason):
                m.write(cell, Unknown(reason, cell.type))
    return Unknown(reason, types.unknown_type(reason))
