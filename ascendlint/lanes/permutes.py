"""Calls that move a tensor's elements and compute nothing: gathers, transposes and broadcasts."""

from __future__ import annotations

from math import prod

import numpy as np

from ascendlint.events.registers import BLOCK_BYTES, VECTOR_BYTES
from ascendlint.lanes.calls import Call, Meaning, Sweep
from ascendlint.lanes.cells import Vector, concatenate, interleave
from ascendlint.lanes.domain import spoil
from ascendlint.lanes.errors import BadOffset, DependsOnData, Unmodelled
from ascendlint.lanes.formats import SIZES
from ascendlint.lanes.memory import Span
from ascendlint.lanes.numbers import Flags, Lanes
from ascendlint.lanes.state import Core
from ascendlint.messages import msg

_SIDE = 16  # A transpose turns sixteen blocks at a time.
# The built-in patterns of GatherMask, as (first lane, step).
_PATTERNS = {1: (0, 2), 2: (1, 2), 3: (0, 4), 4: (1, 4), 5: (2, 4), 6: (3, 4), 7: (0, 1)}


def certain(core: Core, x: Vector) -> Flags:
    """Numbers that decide where data is written, and so must all be known."""
    values, unknown = core.domain.values(x)
    if unknown.max(initial=-1) >= 0:
        raise DependsOnData(int(unknown.max()) >> 3)
    return values


def _require_in_memory(span: Span, offsets: Lanes) -> None:
    if len(odd := offsets[offsets % span.size != 0]):
        message = msg(
            "the offset {0} is not a multiple of the element size, {1}", odd[0], span.size
        )
        raise BadOffset("mem/alignment", message, "these offsets count bytes, not elements")
    if (last := int(offsets.max(initial=0))) + span.start + span.size > span.space.size:
        raise BadOffset(
            "mem/bounds", msg("an offset of {0} bytes from `{1}` leaves UB", last, span.name)
        )


def indexed_load(core: Core, span: Span, indices: Vector, unit: int, base: int = 0) -> Vector:
    """The elements at `base + index * unit` bytes. Those outside the buffer may go unused."""
    values, unknown = core.domain.values(indices)
    offsets = base + values.astype(np.int64) * unit
    _require_in_memory(span, offsets)
    return spoil(core.gather(span, offsets), unknown)


def indexed_store(core: Core, span: Span, offsets: Lanes, lanes: Vector) -> None:
    _require_in_memory(span, offsets)
    if span.allocation and offsets.size and core.run.broken is None:
        low, end = span.allocation
        if (last := span.start + int(offsets.max())) + span.size > end:
            template = "an offset leads to byte {0} of `{1}`, which has {2}"
            message = msg(template, last - low, span.name, end - low)
            raise BadOffset("mem/bounds", message)
    core.scatter(span, offsets, lanes)


def _offsets(call: Call, sweep: Sweep) -> Vector:
    """They are 32 bits wide whatever the data is, and each repeat takes the next `lanes`."""
    return call.core.gather(call.at("offsets")._replace(dtype="uint32_t"), sweep.numbers * 4)


def _gather(call: Call) -> None:
    sweep = call.sweep()
    if sweep.active:
        offsets = _offsets(call, sweep)
        call.write(
            "dst", sweep, indexed_load(call.core, call.at("src"), offsets, 1, call.get("base"))
        )


def _scatter(call: Call) -> None:
    sweep = call.sweep()
    offsets = certain(call.core, _offsets(call, sweep)).astype(np.int64) + call.get("base")
    indexed_store(call.core, call.at("dst"), offsets, call.read("src", sweep))


def _gather_blocks(call: Call) -> None:
    repeats, block, pitch = call.all("repeatTime dstBlkStride dstRepStride")
    source = call.at("src")
    starts = certain(call.core, call.take("offsets", repeats, 8)).astype(np.int64)
    if len(odd := starts[starts % BLOCK_BYTES != 0]):
        message = msg("the offset {0} does not lead to the start of a 32-byte block", odd[0])
        raise BadOffset("mem/alignment", message, "these offsets count bytes, not blocks")
    offsets = starts[..., None] + np.arange(0, BLOCK_BYTES, source.size)
    _require_in_memory(source, offsets)
    lanes = call.core.gather(source, offsets)
    dims = (8, max(block, 1) * BLOCK_BYTES), (repeats, pitch * BLOCK_BYTES)
    call.core.store(call.at("dst").shaped(BLOCK_BYTES, *dims), lanes.cells)


def _gather_mask(call: Call) -> None:
    """Keeps the lanes that a pattern picks, and packs them."""
    source = call.at("src")
    counts, repeats, block, pitch = call.all(
        "reduceMode repeatTimes src0BlockStride src0RepeatStride"
    )
    each = call.get("mask") if counts else VECTOR_BYTES // source.size
    if counts and call.core.run.kernel.target.facts["vector"].get("gather_mask_is_total"):
        raise Unmodelled
    picked = np.zeros((repeats, each), np.bool_)
    if not call.has("pattern"):
        first, step = _PATTERNS[call.get("pattern")]
        picked[:, first::step] = True
    elif picked.size:
        size, stride = -(-each // 8), call.get("src1RepeatStride") * BLOCK_BYTES
        cells = call.core.load(call.at("pattern").shaped(size, (repeats, stride)))
        bits = call.domain.split(Vector(cells[..., None], "uint8_t"), 1, "bool")
        picked = certain(call.core, bits[:, :each]) != 0
    repeat, lane = np.nonzero(picked)
    blocks, within = np.divmod(lane * source.size, BLOCK_BYTES)
    call.put(
        "dst", call.core.gather(source, (repeat * pitch + blocks * block) * BLOCK_BYTES + within)
    )
    call.core.results["rsvdCnt"] = [Vector.constant(len(lane), "uint32_t")]


def _spread(call: Call) -> None:
    """Brcb: each element fills a block."""
    to = call.core.span(call.region("dst"))
    lanes = call.take("src", to.runs, 1)
    call.core.store(to, lanes.broadcast(to.runs, BLOCK_BYTES // to.size).cells)


def _blocks_of(call: Call, role: str, repeats: int) -> tuple[Span, Lanes]:
    """The offset of each of the sixteen blocks of each repeat."""
    regions = call.operation.reads if role == "src" else call.operation.writes
    spans = [call.core.span(region) for region in regions if region.dims]
    starts = np.array([span.start - spans[0].start for span in spans])
    if len(spans) == 1:
        starts = np.arange(_SIDE) * spans[0].dims[0][1]
    return spans[0], starts + np.arange(repeats)[:, None] * spans[0].dims[-1][1]


def _transpose_lists(call: Call) -> None:
    """TransDataTo5HD: element j of source block i becomes element `j * 16 + i` of the results."""
    repeats = call.get("repeatTimes")
    if repeats <= 0:
        return
    (source, origins), (to, targets) = (_blocks_of(call, x, repeats) for x in ("src", "dst"))
    dtype = call.template(0, source.dtype)  # A list of plain addresses has no type of its own.
    if dtype not in SIZES or (size := SIZES[dtype]) == 8:
        raise Unmodelled
    source = source._replace(dtype=dtype)
    taken = given = np.arange(0, BLOCK_BYTES, size)
    if size == 1:
        taken, given = (np.arange(_SIDE) + _SIDE * x for x in call.all("srcHighHalf dstHighHalf"))
    lanes = call.core.gather(source, origins[..., None] + taken).transpose(0, 2, 1)
    loose = to._replace(allocation=None)  # Kernels point the rows that they do not need anywhere.
    call.core.scatter(loose, targets[..., None] + given, lanes.reshape(repeats, _SIDE, -1))


def _transpose(call: Call) -> None:
    if call.params.get("args") or call.at("src").size != 2:
        raise Unmodelled
    call.put("dst", call.take("src", _SIDE, _SIDE).transpose(1, 0))


def _interleave(call: Call) -> None:
    count = call.get("count")
    parts = [call.take(role, count) for role in ("src", "src0", "src1") if call.has(role)]
    if call.name == "Interleave":
        both = interleave(*parts)
        first, second = both[:count], both[count:]
    else:
        first, second = concatenate(parts)[::2], concatenate(parts)[1::2]
    call.put("dst", first)
    call.put("dst1", second)


def _broadcast(call: Call) -> None:
    is_tiled = "dstSize" in call.params["args"]
    rank = call.get("rank") if is_tiled else call.template(1)
    names = ("oriDstShape", "oriSrcShape") if is_tiled else ("dstShape", "srcShape")
    wanted, given = (list(call.items(name, rank)) for name in names)
    if is_tiled and call.get("padded", 0):  # Rows that are not broadcast fill whole blocks.
        unit = BLOCK_BYTES // call.at("dst").size
        if given[-1] == wanted[-1]:
            given[-1] = -(-given[-1] // unit) * unit
        elif wanted[-1] % unit:
            raise Unmodelled
        wanted[-1] = -(-wanted[-1] // unit) * unit
    if any(size not in (1, whole) for size, whole in zip(given, wanted, strict=True)):
        raise Unmodelled
    if prod(wanted):
        call.put("dst", call.take("src", *given).broadcast(*wanted))


def _duplicate(call: Call) -> None:
    call.put("dst", call.take("src", 1).broadcast(call.get("count")))


CALLS: dict[str, Meaning] = {
    "Gather": _gather,
    "Scatter": _scatter,
    "Gatherb": _gather_blocks,
    "GatherMask": _gather_mask,
    "Brcb": _spread,
    "TransDataTo5HD": _transpose_lists,
    "Transpose": _transpose,
    "Interleave": _interleave,
    "DeInterleave": _interleave,
    "Broadcast": _broadcast,
    "Duplicate": _duplicate,
}
