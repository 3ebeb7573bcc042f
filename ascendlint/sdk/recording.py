"""Records a call's arguments in its event, so that an executor can compute the call's result.

`Cast<half, float>(y, x, RoundMode::CAST_RINT, n)` gives `args = {"mode": "CAST_RINT", "count": n}`
and `template = ("half", "float")`. A struct's members are listed under their own names, and those
of a nested struct as `outer.inner`. An array becomes a tuple. A value that is not known is None.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Final

from ascendlint.events import terms
from ascendlint.events.nodes import Kind, Node
from ascendlint.events.rewrite import variable_set
from ascendlint.sdk.forms import INTEGER_KINDS, MEMORY_KINDS, Form, is_memory
from ascendlint.sdk.operands import enum_name, pointee
from ascendlint.specialise.native import Call, Machine
from ascendlint.specialise.types import Type
from ascendlint.specialise.values import Array, Braced, Cell, Float, Int, Object, Pointer, Value

_LONGEST_ARRAY: Final = 16
_DEEPEST: Final = 3
# Structs that every model which takes them turns into regions and params of its own.
_ALREADY_READ: Final = frozenset(
    f"AscendC::{name}Params"
    for name in ("UnaryRepeat", "BinaryRepeat", "CopyRepeat", "DataCopy", "DataCopyExt")
)


def _plain(machine: Machine, value: Value) -> Any:
    """A number, the name of an enumerator, a tuple of those, or None."""
    if isinstance(value, Cell):
        value = value.value
    if isinstance(value, (Int, Float)):
        term = value.term
        if isinstance(term, Node) and any(v.kind is Kind.UNKNOWN for v in variable_set(term)):
            return None
        return enum_name(value) or term
    if isinstance(value, Braced):
        return tuple(_plain(machine, item) for item in value.items)
    first = 0
    if isinstance(value, Pointer) and isinstance(value.target, Array):
        if not isinstance(first := value.index or 0, int):  # type: ignore[assignment]
            return None
        value = value.target
    if isinstance(value, Array) and 0 < (length := value.type.length or 0) <= _LONGEST_ARRAY:
        return tuple(_plain(machine, machine.element(value, i)) for i in range(first, length))
    return None


def members(machine: Machine, struct: Object, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for base in struct.bases:
        yield from members(machine, base, prefix)
    for name, value in struct.fields.items():
        if not isinstance(value, Object):
            yield prefix + name, _plain(machine, value)
        elif prefix.count(".") < _DEEPEST and not is_memory(value):
            yield from members(machine, value, f"{prefix}{name}.")


def recorded(call: Call, form: Form, structs: list[Object]) -> dict[str, Any]:
    """The `args` and `template` of an event. Arguments under a form's `...` are numbered."""
    machine = call.machine
    args: dict[str, Any] = {}  # In the order of the parameters, as a setter's are read.
    found: list[Object] = []
    for index, value in enumerate(call.arguments):
        kind, name = form.parameters[index] if index < len(form.parameters) else ("", str(index))
        if kind in MEMORY_KINDS or kind == "ref" or is_memory(value):
            continue
        if isinstance(struct := pointee(value), Object):
            found.append(struct)
        elif (
            kind in INTEGER_KINDS and isinstance(value, Int) and _plain(machine, value) is not None
        ):
            args[name] = terms.wrap(value.term, *INTEGER_KINDS[kind], True)
        elif not kind[:1].isupper():  # A braced struct is among `structs`, with its type.
            args[name] = _plain(machine, value)
    args |= {name: value for name, value in form.defaults.items() if name not in args}
    for struct in (*found, *(braced for braced in structs if braced not in found)):
        if struct.type.qualified not in _ALREADY_READ:
            args.update(members(machine, struct))  # Of two with one name, the later counts.
    template: list[Any] = []
    for argument in call.template_arguments:
        if isinstance(argument, Type):
            template.append(argument.bare.name)
        elif isinstance(argument, Value) and isinstance(config := pointee(argument), Object):
            template.append(config.type.name)
            args.update(members(machine, config, "config."))
        else:
            template.append(_plain(machine, argument) if isinstance(argument, Value) else None)
    return {"args": args, "template": tuple(template)}
