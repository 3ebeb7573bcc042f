"""Loads and stores between UB and registers, in each of their layouts ("dists")."""

from __future__ import annotations

import numpy as np

from ascendlint.events.registers import BLOCK_BYTES, VECTOR_BYTES, Mask, Register
from ascendlint.lanes import formats, masks, permutes, registers
from ascendlint.lanes.calls import Call
from ascendlint.lanes.cells import ZERO_CELL, Vector, interleave
from ascendlint.lanes.errors import Unmodelled
from ascendlint.lanes.memory import Span

_MASK_BYTES = VECTOR_BYTES // 8
_BLOCKS = VECTOR_BYTES // BLOCK_BYTES
_WIDENING = {"UNPACK": 2, "UNPACK4": 4, "PACK": 2, "PACK4": 4}


def _span(call: Call, role: str) -> Span:
    """With the lanes of the layout, which may differ from the pointer's type."""
    span, lane = call.at(role), call.params["lane"]
    return span if span.size == lane else span._replace(dtype=formats.unsigned(lane))


def load(call: Call) -> None:
    outputs = call.params["registers"]
    try:
        if isinstance(outputs[0], Mask):
            call.core.masks[call.core.value(outputs[0].id)] = _mask(call)
            return
        made = _loaded(call, _span(call, "src"), outputs[0])
    except Unmodelled:
        registers.obscure(call.core, outputs, call.name)
        return
    for register, lanes in zip(outputs, made, strict=False):
        registers.put(call.core, register, lanes)


def _mask(call: Call) -> Vector:
    dist, span = call.params["dist"], call.at("src")._replace(dtype="uint8_t")
    size = {"US": _MASK_BYTES // 2, "DS": _MASK_BYTES * 2}.get(dist, _MASK_BYTES)
    bits = call.domain.split(call.core.read(span, size), 1, "bool")
    return masks.repeated(bits, 2) if dist == "US" else bits[:: size // _MASK_BYTES]


def _loaded(call: Call, span: Span, register: Register) -> list[Vector]:
    core, dist = call.core, call.params["dist"]
    count = VECTOR_BYTES * register.parts // span.size
    if dist == "NORM":
        return [core.read(span, count)]
    if dist in _WIDENING:
        lanes = core.read(span, count // _WIDENING[dist])
        return [lanes.widened(formats.unsigned(span.size * _WIDENING[dist]))]
    if dist in ("DINTLV", "DS"):
        lanes = core.read(span, 2 * count)
        return [lanes[::2], lanes[1::2]]
    if dist in ("BRC", "US", "E2B"):
        times = {"BRC": count, "US": 2, "E2B": BLOCK_BYTES // span.size}[dist]
        return [masks.repeated(core.read(span, count // times), times)]
    if dist == "INDEXED":
        return [
            _gather_blocks(call, span) if call.name == "GatherB" else _gather(call, span, register)
        ]
    if dist == "BLK":
        return [Vector(core.load(span.shaped(BLOCK_BYTES, (_BLOCKS, 0))).reshape(-1, 1), "b8")]
    if dist == "BLOCKS":  # A block is loaded whole if any of its bits is on.
        bits = permutes.certain(core, masks.bits_of(core, call.params["mask"]))
        wanted = np.flatnonzero(bits.reshape(_BLOCKS, -1).any(axis=1))
        return [_blocks(call, span, wanted, wanted * core.value(call.region("src").dims[0].pitch))]
    raise Unmodelled


def _blocks(call: Call, span: Span, places: formats.Array, starts: formats.Array) -> Vector:
    found = call.core.gather(span._replace(dtype="b8"), starts[:, None] + np.arange(BLOCK_BYTES))
    return (
        Vector.filled(ZERO_CELL, (_BLOCKS, BLOCK_BYTES), "b8").replaced(places, found).reshape(-1)
    )


def _gather_blocks(call: Call, span: Span) -> Vector:
    core = call.core
    bits = masks.bits_of(core, call.params.get("mask"))[: 4 * _BLOCKS : 4]
    wanted = np.flatnonzero(permutes.certain(core, bits))
    starts = permutes.certain(core, registers.get(core, call.params["index"])[wanted])
    return _blocks(call, span, wanted, starts.astype(np.int64))


def _indices(call: Call, count: int) -> Vector:
    lanes = registers.get(call.core, call.params["index"])
    if lanes.shape[0] < count:
        raise Unmodelled
    return lanes.view(formats.unsigned(lanes.size))[:count]


def _gather(call: Call, span: Span, register: Register) -> Vector:
    """A source of bytes fills lanes of 16 bits."""
    core, size = call.core, max(register.size, 2)
    indices = _indices(call, VECTOR_BYTES * register.parts // size)
    active = masks.selected(core, call.params.get("mask"), size // register.parts)
    if active is not None and active.numbers is not None:
        indices = call.domain.select(active, indices, registers.zeros(1, indices.dtype))
    lanes = permutes.indexed_load(core, span, indices, span.size)
    lanes = lanes if lanes.size == size else lanes.widened(formats.unsigned(size))
    if active is None:
        return lanes
    return call.domain.select(active, lanes, registers.zeros(1, lanes.dtype))


def store(call: Call) -> None:
    core, params = call.core, call.params
    dist, sources, span = params["dist"], params["registers"], _span(call, "dst")
    if isinstance(sources[0], Mask):
        width = core.value(call.region("dst").width)
        bits = masks.bits_of(core, sources[0])[:: _MASK_BYTES // width]
        return core.write(span, call.domain.join(bits, 1))
    lanes = registers.get(core, sources[0]).view(span.dtype)
    if dist == "INTLV":
        return core.write(span, interleave(lanes, registers.get(core, sources[1]).view(span.dtype)))
    if dist == "SQUEEZED":
        return _store_squeezed(call, span, lanes)
    if dist == "INDEXED":
        return _scatter(call, span, lanes, sources[0].parts)
    if dist not in ("NORM", "FIRST_ELEMENT", "BLOCKS", *_WIDENING):
        raise Unmodelled
    step = max(span.size // sources[0].parts, 1)
    if dist in _WIDENING:
        span = span._replace(dtype=formats.unsigned(span.size // _WIDENING[dist]))
        lanes = lanes.widened(span.dtype)
    if dist != "BLOCKS" and call.region("dst").exact:
        return core.write(span, lanes[: max(core.value(call.region("dst").width), 0) // span.size])
    offsets = np.arange(lanes.shape[0]) * span.size
    if dist == "BLOCKS":
        pitch = core.value(call.region("dst").dims[0].pitch)
        offsets = offsets // BLOCK_BYTES * pitch + offsets % BLOCK_BYTES
    active = masks.bits_of(core, params["mask"])[::step]
    maybe = active.cells[:, 0] != ZERO_CELL
    lanes, offsets = lanes[maybe], offsets[maybe]
    if active.numbers is None:
        lanes = call.domain.select(active[maybe], lanes, core.gather(span, offsets))
        span = span._replace(allocation=None)
    return core.scatter(span, offsets, lanes)


def _scatter(call: Call, span: Span, lanes: Vector, parts: int) -> None:
    """Of a register of bytes, every second one is stored."""
    core = call.core
    lanes = lanes[::2] if span.size == 1 else lanes
    bits = masks.bits_of(core, call.params.get("mask"))[:: max(span.size // parts, 2)]
    active = permutes.certain(core, bits) != 0
    indices = permutes.certain(core, _indices(call, len(active))[active])
    permutes.indexed_store(core, span, indices.astype(np.int64) * span.size, lanes[active])


def _store_squeezed(call: Call, span: Span, lanes: Vector) -> None:
    """What the last `Squeeze` kept goes after the bytes that the AR register has counted."""
    core = call.core
    size, counted = core.modes.get("squeezed bytes"), core.results.pop("GetSpr()", None)
    if size is None or not counted:
        raise Unmodelled
    before = int(counted[0].bits()[0])
    core.write(span.shaped(0, at=before), lanes[: size // span.size])
    core.results["GetSpr()"] = [Vector.constant(before + size, "uint32_t")]
