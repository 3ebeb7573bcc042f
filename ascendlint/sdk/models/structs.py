"""Constructors of the SDK's parameter structs, whose argument orders are data."""

from __future__ import annotations

from typing import NoReturn

from ascendlint.events import terms
from ascendlint.events.program import Check
from ascendlint.messages import msg
from ascendlint.sdk import rules, tables
from ascendlint.sdk.arguments import Arguments, lost_bits
from ascendlint.specialise import types
from ascendlint.specialise.native import Call, Machine, Native, NotUnderstood
from ascendlint.specialise.types import IntType
from ascendlint.specialise.values import Array, Braced, Cell, Int, Pointer, Value

_MAY_WRAP = ("paddingValue", "padValue", "initValue")  # Bit patterns rather than amounts.


def refuse(call: Call) -> NoReturn:
    raise NotUnderstood(msg("no known form of `{0}` takes these arguments", call.name))


def unknown_form(a: Arguments) -> None:
    refuse(a.call)


def check_tuple(a: Arguments) -> None:
    """`MakeShape` takes no constant below 1; `MakeStride` and `MakeCoord` take none below 0."""
    kind = a.written.removeprefix("Check").removesuffix("_")
    least = int(kind == "Shape")
    for item in map(a.machine.load, a.call.arguments):
        if isinstance(item, Int) and isinstance(item.term, int) and item.term < least:
            message = msg("an argument of Make{0} is {value}; it must be at least {1}", kind, least)
            a.require(rules.ARGUMENT, 0, message, item.term, is_warning=True)
    a.check()


def constructor(qualified: str) -> Native | None:
    name = qualified.removeprefix("AscendC::")
    orders = tables.constructors().get(name) if name != qualified else None
    if orders is None:
        return None
    by_length = {0: [], **{len(order): order for order in orders}}
    rule = rules.COPY_NARROWING if "Copy" in name or "Nz" in name else rules.NARROWING

    def run(call: Call) -> None:
        order = by_length.get(len(call.arguments))
        if order is None or call.this is None:
            raise NotUnderstood(
                msg("`{0}` has no constructor with {1} arguments", name, len(call.arguments))
            )
        for member, value in zip(order, call.arguments, strict=True):
            target = call.this.field(member)
            if isinstance(target, Array):
                _copy_items(call.machine, target, value)
                continue
            if member not in _MAY_WRAP and (lost := _lost(target, value)):
                missing = lost_bits(member, lost, target.type.bits, rule)
                call.machine.emit(Check(call.site, name, (missing,)))
                value = Int(lost % (1 << target.type.bits), types.INT64)
            call.machine.assign(target, value)

    return Native(run)


def _lost(target: Value, value: Value) -> int:
    """The constant that a narrow field is given and cannot hold, or 0."""
    if isinstance(target, Cell) and isinstance(value, Int) and isinstance(value.term, int):
        type = target.type.bare
        if isinstance(type, IntType) and type.hi > 1 and type.bits < 32 and value.term > type.hi:
            return value.term
    return 0


def _copy_items(machine: Machine, target: Array, source: Value) -> None:
    """As many items as both arrays have."""
    first = 0
    if isinstance(source, Pointer) and isinstance(source.target, Array):
        first, source = source.index if isinstance(source.index, int) else 0, source.target
    items: list[Value]
    length = target.type.length or 0
    if isinstance(source, Braced):
        items = source.items[:length]
    elif isinstance(source, Array):
        count = min(length, (source.type.length or length) - first)
        items = [machine.element(source, terms.add(first, index)) for index in range(count)]
    else:
        return
    for index, item in enumerate(items):
        machine.assign(machine.element(target, index), machine.load(item))
