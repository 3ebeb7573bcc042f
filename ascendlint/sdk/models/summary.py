"""Calls that are one event, whose row says how much of each operand they touch."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, cast

from ascendlint.events import terms
from ascendlint.events.nodes import LAUNCH_KINDS, WRAP, Node
from ascendlint.events.regions import Region
from ascendlint.events.rewrite import variable_set
from ascendlint.messages import msg
from ascendlint.sdk import formulas, operands, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import high_level, modes, system
from ascendlint.sdk.models.thread_pointers import loaded_only
from ascendlint.sdk.operands import Operand
from ascendlint.specialise.types import FloatType, IntType, PointerType, QualifiedType
from ascendlint.specialise.values import Address, Array, Cell, Choice, Int, Object, Pointer, Value
from ascendlint.targets import entry_for

_DEEPEST = 3


def _region(a: Arguments, tensor: Operand) -> Region:
    alignment = a.row.get("alignment", {}).get(tensor.role, 1)
    if (count := a.row.get("elements", {}).get(tensor.role)) is not None:
        size = tensor.bytes(formulas.evaluate(count, a))
        if (by_scalars := entry_for(a.machine.target.arch, a.row.get("scalar_bytes", {}))) is None:
            return tensor.region(size, alignment=alignment)
        address = tensor.place.address
        holds = terms.either(terms.le(size, by_scalars), terms.eq(terms.mod(address, alignment), 0))
        template = "{0} wants `{1}` on {2} bytes, but it is at {value}"
        message = msg(template, a.call.name, tensor.name, alignment)
        a.require(rules.ALIGNMENT, holds, message, address)
        return tensor.region(size)
    rest = tensor.rest(a.machine, alignment)
    if (count := a.row.get("at_most", {}).get(tensor.role)) is not None:
        size = tensor.bytes(formulas.evaluate(count, a))
        return rest._replace(
            width=size if tensor.memory == "GM" else terms.minimum(size, rest.width)
        )
    return rest


def summarise(a: Arguments) -> Value | None:
    sides = []
    is_high_level = a.row.get("subject") == "high_level"
    for kinds in (("in", "inout"), ("out", "inout", *(() if is_high_level else ("tmp",)))):
        tensors = [tensor for tensor in a.tensors(*kinds) if tensor.memory]
        if memory := a.row.get("memory"):
            for tensor in tensors:
                a.require_memory(tensor, memory)
        sides.append([_region(a, tensor) for tensor in tensors])
        for tensor in tensors:
            if (count := a.row.get("at_least", {}).get(tensor.role)) is not None:
                sides[-1].append(tensor.region(tensor.bytes(formulas.evaluate(count, a))))
    params: dict[str, Any] = {"opaque": 1} if a.row.get("opaque") else {}
    if a.row.get("overlap") == "none":
        params["overlap"] = "none"
    if any(region.place.memory == "GM" for region in sides[1]):
        modes.with_atomic(a.machine, params)
    if is_high_level or "V" in a.row.get("after", ()):
        modes.restore_mask(a)
    if is_high_level:
        high_level.emit(a, "summary", sides[0], sides[1], params)
    elif "pipe" in a.row.options:
        a.emit(a.row.get("family", "summary"), a.row.options["pipe"], sides[0], sides[1], params)
    else:
        a.check()
        a.hidden((*a.row.get("before", ()), *a.row.get("after", ())))
    return system.any_result(a)


def addresses(value: Value, depth: int = 0) -> Iterator[Address]:
    """Every address into device memory that can be reached from a value."""
    if isinstance(value, Address):
        yield value
    elif isinstance(value, Cell):
        yield from addresses(value.value, depth)
    elif isinstance(value, Choice):
        yield from addresses(value.then, depth)
        yield from addresses(value.otherwise, depth)
    elif depth < _DEEPEST:
        parts: list[Value] = []
        if isinstance(value, Object):
            parts = [*value.fields.values(), *value.bases]
        elif isinstance(value, Array):
            parts = list(value.items.values())
        elif isinstance(value, Pointer) and value.target is not None:
            parts = [value.target]
        for part in parts:
            yield from addresses(part, depth + 1)


def launch_threads(a: Arguments) -> None:
    """A SIMT launch as one event of the vector pipe that may touch all that it is given."""
    reads, writes = [], []
    loaded = loaded_only(a.machine, a.call.template_arguments[0])
    for index, argument in enumerate(a.call.arguments):
        for address in addresses(argument):
            if not address.place.memory:
                continue
            if isinstance(address.type, IntType) and address.place.memory != "GM":
                address = Address(address.place, operands.RAW_POINTER)
            tensor = operands.operand(a.machine, address, a.call.text(index), "argument")
            reads.append(tensor.rest(a.machine))
            target = address.type.target if isinstance(address.type, PointerType) else None
            is_loaded = index - 1 in loaded and _points_to_numbers_in_gm(argument)  # After `dim3`.
            if not (is_loaded or (isinstance(target, QualifiedType) and target.const)):
                writes.append(reads[-1])
    used = modes.get(a.machine, "used UB")
    most = a.machine.target.memories["UB"].usable - a.facts("vector").get("simt_cache", 0)
    message = msg(
        "buffers take {value} bytes of UB, but a SIMT launch needs all above {0} as its cache", most
    )
    a.require(
        rules.CAPACITY, terms.le(used, most), message, used, "use smaller tiles or fewer buffers"
    )
    a.emit("summary", "V", reads, writes, {"simt": 1, **dict(_narrowed_arguments(a))})


def _points_to_numbers_in_gm(argument: Value) -> bool:
    """An element of another type may hold a pointer, through which the function could write."""
    value = argument.value if isinstance(argument, Cell) else argument
    if not isinstance(value, Address) or not isinstance(type := value.type.bare, PointerType):
        return False
    return value.place.memory == "GM" and isinstance(type.target.bare, IntType | FloatType)


def _narrowed_arguments(a: Arguments) -> Iterator[tuple[str, Node]]:
    """The integers that were computed from the tiling in a type that may not hold them."""
    for index, argument in enumerate(a.call.arguments):
        value = argument.value if isinstance(argument, Cell) else argument
        term = value.term if isinstance(value, Int) else 0
        is_narrowed = isinstance(term, Node) and term.op is WRAP and term.data[0] == 32
        if is_narrowed and all(x.kind in LAUNCH_KINDS for x in variable_set(term)):
            yield f"argument {a.call.text(index)}", cast(Node, term)
