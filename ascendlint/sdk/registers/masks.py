"""The calls that take no register: masks from counts and patterns, offsets, and barriers."""

from __future__ import annotations

from ascendlint.events import terms
from ascendlint.events.nodes import Kind, Term
from ascendlint.events.program import Edge, Requirement
from ascendlint.events.registers import VECTOR_BYTES, Mask, RegisterOp
from ascendlint.messages import msg
from ascendlint.sdk.models import modes
from ascendlint.sdk.registers.operands import Instruction, books
from ascendlint.sdk.registers.table import tables
from ascendlint.specialise import types
from ascendlint.specialise.native import Tally
from ascendlint.specialise.values import Cell, Int, Value, View


def _step(call: Instruction) -> int:
    """Mask bits for each lane. A double-width register is masked like one of its halves."""
    return max(call.lane_size() // int(call.settings.get("count", 1)), 1)


def _yield(call: Instruction, mask: Mask, *inputs: Term, **params: object) -> Value:
    call.machine.emit(RegisterOp(call.call.site, call.spelling.name, (mask,), inputs, None, params))
    return call.make("MaskReg", id_=mask.id, end_=mask.end)


def _update_mask(call: Instruction) -> Value:
    step = _step(call)
    lanes = VECTOR_BYTES // step
    counter = call.call.operands[0]
    count = terms.wrap(call.integer(0), 32, False, True)
    if isinstance(counter, Cell | View):
        left = terms.maximum(terms.sub(count, lanes), 0)
        call.machine.assign(counter, Int(left, types.UINT32))
    mask = Mask(-step, terms.mul(terms.minimum(count, lanes), step))
    variable = (counter.name, counter.born) if isinstance(counter, Cell) else None
    name = call.call.text(0)
    return _yield(
        call, mask, count, counter=name, variable=books(call.machine).number(variable), lanes=lanes
    )


def _create_mask(call: Instruction) -> Value:
    step = _step(call)
    pattern = call.settings.get("MaskPattern", "ALL")
    if call.arguments:
        raise call.not_understood()
    if pattern in ("M3", "M4"):
        mask = Mask(books(call.machine).new_id(), VECTOR_BYTES)
        return _yield(call, mask, every=int(pattern[1]) * step)
    if pattern.startswith("VL"):
        end = min(int(pattern[2:]) * step, VECTOR_BYTES)
    else:
        end = VECTOR_BYTES * {"H": 2, "Q": 1, "ALLF": 0}.get(pattern, 4) // 4
    return call.make("MaskReg", id_=-step, end_=end)


def _move_mask(call: Instruction) -> Value:
    return _yield(call, Mask(books(call.machine).new_id(), VECTOR_BYTES))


def _create_offset(call: Instruction) -> Value:
    values = [call.integer(index) for index in range(len(call.arguments))]
    if call.spelling.in_c:  # It names only the strides, and counts the enclosing loops itself.
        indices, strides = _loop_indices(call, len(values)), values
    else:
        indices, strides = values[::2], values[1::2]
    elements = terms.total(map(terms.mul, indices, strides))
    return call.make("AddrReg", is_set_=1, bytes_=terms.mul(elements, call.lane_size()))


def _loop_indices(call: Instruction, count: int) -> list[Term]:
    """In a nest of loops, the C and C++ pages disagree on which loop has the first stride."""
    machine = call.machine
    machine.need(Tally.TRIPS)
    if count == len(machine.trips) == 1:
        return [machine.integer(machine.trips[0])]
    machine.gap(msg("the loop offsets of `{0}` are not modelled", call.call.name), may_sync=False)
    return [_unknown_index(call) for _ in range(count)]


def _unknown_index(call: Instruction) -> Term:
    """Whatever the index is, the offset is a multiple of the stride, which settles alignment."""
    return call.machine.integer(call.machine.any_value("offset", Kind.UNKNOWN, types.UINT16))


def _barrier(call: Instruction) -> None:
    legal = tables()["barriers"]
    if call.arguments:
        kind = call.arguments[0].type
        pair = legal[kind.name_of(call.integer(0))]
    else:
        pair = [call.settings["MemType"], call.settings["MemType2"]]
    message = msg("LocalMemBar cannot order {0} before {1}", pair[0], pair[1])
    help = "use VEC_STORE, VEC_LOAD for a load of what was stored, or VEC_ALL on both sides"
    call.require(Requirement("vf/barrier-pair", int(pair in legal.values()), message, help=help))
    params = {"before": pair[0], "after": pair[1]}
    call.machine.emit(RegisterOp(call.call.site, "LocalMemBar", params=params))


def _clear_count(call: Instruction) -> None:
    modes.put(call.machine, "called ClearSpr", 1)
    call.machine.emit(RegisterOp(call.call.site, "ClearSpr"))


def _get_count(call: Instruction) -> Value:
    """The bytes that `Squeeze` has stored. To have them, the scalar unit waits for the vector."""
    call.machine.emit(Edge(call.call.site, "V", "S"))
    size = call.machine.target.memories["UB"].size
    stored = call.machine.any_value("GetSpr()", Kind.COMPUTED, types.UINT32)
    return Int(terms.minimum(call.machine.integer(stored), size), types.INT64)


MODELS = {
    "UpdateMask": _update_mask,
    "CreateMask": _create_mask,
    "MoveMask": _move_mask,
    "CreateAddrReg": _create_offset,
    "LocalMemBar": _barrier,
    "ClearSpr": _clear_count,
    "GetSpr": _get_count,
}
