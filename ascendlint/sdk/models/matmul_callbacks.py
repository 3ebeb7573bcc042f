"""The copies that a kernel gives a Matmul object with `MatmulCallBackFunc`.

The object calls them for each base block, with a tensor of its own and the operand's address. Those
two are part of the object's summary. So a callback is evaluated once, for any block, only to learn
which other buffers in GM it touches.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Final

from ascendlint.events import program as p
from ascendlint.events.nodes import Kind, Term
from ascendlint.events.regions import NO_BUFFER, Place, Region
from ascendlint.events.rewrite import variable_set, variables
from ascendlint.events.traverse import nodes_in, statements
from ascendlint.messages import msg
from ascendlint.sdk import operands
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import matmul_traits
from ascendlint.specialise import types
from ascendlint.specialise.conversions import ADDRESS_AS_NUMBER
from ascendlint.specialise.native import Machine
from ascendlint.specialise.pointers import NUMBER_AS_POINTER
from ascendlint.specialise.values import Address, Cell, Int, Object, Pointer, Value

_SETTERS: Final = ("SetUserDefInfo", "SetSelfDefineData")  # Of a callback's last two arguments.
_GM_POINTER: Final = types.pointer_to(types.qualified(types.VOID, space="gm"))
_LOST_VARIABLE: Final = (ADDRESS_AS_NUMBER, NUMBER_AS_POINTER)  # As in `uint64_t(&tiling)`.
_WITHOUT_EFFECT: Final = (
    p.If, p.Block, p.Exit, p.Loop, p.Choose, p.Assume, p.Check, p.Marker, p.Barrier, p.Edge,
)  # fmt: skip

Accesses = tuple[list[Region], list[Region]]  # What is read, and what is written.


def _argument(a: Arguments, setter: str) -> Cell:
    key = f"Matmul {matmul_traits.number(a, a.this)} {setter}"
    return a.machine.state(key, Int(0, types.UINT64))


def keep_argument(a: Arguments) -> None:
    if a.name in _SETTERS and a.machine.core != "aiv" and matmul_traits.callbacks(a.this):
        a.machine.assign(_argument(a, a.name), a.call.arguments[0])


def _any_number(machine: Machine, name: str) -> Term:
    return machine.integer(machine.any_value(name, Kind.COMPUTED, types.UINT32))


def _run(a: Arguments, role: str, callback: Value, lent: Term) -> None:
    machine = a.machine
    block = operands.local_tensor(
        machine, types.INT8, Place("L0C" if role == "C" else "L1", base=lent)
    )
    matrix = Address(Place("GM", base=lent), _GM_POINTER)
    given: list[Value]
    if role == "C":
        params = machine.create(machine.find("AscendC::DataCopyOutParams"))
        assert isinstance(params, Object)
        for name, member in params.fields.items():
            machine.assign(member, machine.any_value(name, Kind.COMPUTED, member.type))
        given = [matrix, block, Pointer(params, operands.RAW_POINTER)]
    else:
        names = ("row", "col", "height", "width")
        given = [block, matrix, *(machine.any_value(x, Kind.COMPUTED, types.INT32) for x in names)]
    machine.call(callback, [*given, *(machine.load(_argument(a, x)) for x in _SETTERS)])


def _whole_buffer(machine: Machine, buffer: int, region: Region) -> Region:
    slot = 0 if region.place.slot == 0 else _any_number(machine, "slot")
    place = Place("GM", buffer, slot)
    return Region(place, operands.ANY_LENGTH, name=region.name, role="callback", exact=False)


def _leave_gaps_for_unknowns(machine: Machine, events: p.Body) -> None:
    """What a callback reads through a variable's address only moves it within its buffers."""
    for event in statements(events):
        for variable in variables(*nodes_in(event, [])):
            if variable.kind is Kind.UNKNOWN and variable.name not in _LOST_VARIABLE:
                machine.emit(p.NotModelled(event.site, variable.name, (), False))


def _collect(a: Arguments, role: str, callback: Value, found: dict[str, Accesses]) -> None:
    machine = a.machine
    lent = _any_number(machine, "base block")  # It is part of each address that the object gives.
    events = machine.capture_repeated(lambda: _run(a, role, callback, lent))
    is_understood = True
    for event in statements(events):
        if isinstance(event, p.NotModelled):
            machine.emit(p.NotModelled(event.site, event.reason, (), event.may_sync))
        elif not isinstance(event, p.Operation):
            is_understood &= isinstance(event, _WITHOUT_EFFECT)
        else:
            for is_written, regions in enumerate((event.reads, event.writes)):
                for region in regions:
                    memory, buffer = region.place[:2]
                    if buffer == NO_BUFFER and lent in variable_set(region.place.address):
                        is_understood &= role == "C" or not (is_written and memory == "GM")
                    elif memory == "GM" and isinstance(buffer, int) and buffer != NO_BUFFER:
                        whole = _whole_buffer(machine, buffer, region)
                        found[event.pipe][is_written].append(whole)
                    else:
                        is_understood = False
    _leave_gaps_for_unknowns(machine, events)
    if not is_understood:
        machine.gap(
            msg("a Matmul callback synchronises, or uses on-chip memory that it was not given")
        )


def other_accesses(a: Arguments, roles: str) -> dict[str, Accesses]:
    """By pipe, what the callbacks of these operands may touch beyond what they are given."""
    found: dict[str, Accesses] = defaultdict(lambda: ([], []))
    for role, callback in matmul_traits.callbacks(a.this).items():
        if role in roles:
            _collect(a, role, callback, found)
    return found
