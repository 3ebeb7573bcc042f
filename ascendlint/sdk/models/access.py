"""Scalar loads and stores of device memory."""

from __future__ import annotations

from typing import Any

from ascendlint.events.nodes import Kind, Term
from ascendlint.events.program import Buffer, Operation, Requirement
from ascendlint.events.regions import Place
from ascendlint.messages import msg
from ascendlint.positions import Site
from ascendlint.sdk import chips, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.operands import Operand, element_bits, number
from ascendlint.specialise.native import Machine
from ascendlint.specialise.types import FloatType, IntType, PointerType, Type
from ascendlint.specialise.values import Address, Float, Int, Stored, Value


def global_area(machine: Machine, site: Site, name: str, kind: str, slot: Term = 0) -> Place:
    """An area of GM that is none of the kernel's arguments. There is one for each name."""
    for index, buffer in enumerate(machine.buffers):
        if (buffer.name, buffer.kind) == (name, kind):
            return Place("GM", index, slot)
    machine.buffers.append(Buffer(name, "GM", kind, site.position))
    return Place("GM", len(machine.buffers) - 1, slot)


def _emit(
    machine: Machine, site: Site, name: str, at: Stored, params: dict[str, Any], result: Any = None
) -> None:
    type = at.type.bare
    bits = max(element_bits(machine, type), 8)
    role = "src" if name == "GetValue" else "dst"
    region = Operand(at.place, type, bits, at.name, role, at.is_tensor).region(bits // 8)
    requires: tuple[Requirement, ...] = ()
    if at.place.memory not in ("", "GM", "UB", "SSBUF"):
        message = msg("`{0}` is in {1}, which scalar code cannot reach", at.name, at.place.memory)
        requires = (Requirement(rules.WRONG_MEMORY, 0, message, help="copy it to UB first"),)
    params.setdefault("auto_synced", int(at.is_tensor))
    reads = (region,) if name != "SetValue" else ()
    writes = (region,) if name != "GetValue" else ()
    machine.emit(Operation(site, name, "scalar", "S", reads, writes, params, (), requires, result))


def _loaded(
    machine: Machine, site: Site, name: str, source: Stored, params: dict[str, Any]
) -> Value:
    type: Type = source.type.bare
    kind = Kind.LOADED if source.place.memory == "GM" else Kind.COMPUTED
    label = f"{source.name or 'memory'}[..]"
    if isinstance(type, IntType):
        result = machine.fresh(label, kind, type.lo, type.hi)
        value: Value = Int(result, type)
    elif isinstance(type, FloatType):
        result = machine.fresh(label, kind, -(1 << 63), 1 << 63, True)
        value = Float(result, type)
    elif isinstance(type, PointerType):
        result = machine.fresh(label, kind, 0, (1 << 63) - 1)
        value = Address(global_area(machine, site, "a stored address", "list", result), type)
    else:
        result, value = None, machine.create(type)
    _emit(machine, site, name, source, params, result)
    return value


def load(machine: Machine, site: Site, source: Stored) -> Value:
    return _loaded(machine, site, "GetValue", source, {})


def store(machine: Machine, site: Site, target: Stored, value: Value, **params: Any) -> None:
    _emit(machine, site, "SetValue", target, {"value": number(machine, value), **params})


def _pointed(a: Arguments) -> Stored:
    at = a.tensor("address")
    return Stored(at.place, at.element, at.name)


def atomic(a: Arguments) -> Value:
    chips.require_type(a, _pointed(a).type)
    a.check()
    params = {"atomic": 1, "bypass": 1, "called": a.call.name, **a.recorded()}
    return _loaded(a.machine, a.site, "Atomic", _pointed(a), params)


def read_past_cache(a: Arguments) -> Value:
    a.check()
    return _loaded(a.machine, a.site, "GetValue", _pointed(a), {"bypass": 1})


def write_past_cache(a: Arguments) -> None:
    a.check()
    store(a.machine, a.site, _pointed(a), a.value("value"), bypass=1)
