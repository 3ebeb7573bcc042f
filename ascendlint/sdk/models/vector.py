"""Calls of the vector pipe, but for reductions."""

from __future__ import annotations

from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Kind, Term
from ascendlint.events.regions import Dim, Region
from ascendlint.events.rewrite import substitute
from ascendlint.messages import msg
from ascendlint.sdk import chips, operands, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import address_lists, aliasing, high_level, modes, scratch
from ascendlint.sdk.models.lanes import REPEAT_BYTES, Lanes, strides, with_lanes
from ascendlint.sdk.operands import BLOCK, Operand
from ascendlint.specialise import types
from ascendlint.specialise.values import Int


def emit(
    a: Arguments, reads: list[Region], writes: list[Region], params: dict[str, Any], **more: Term
) -> None:
    for region in reads + writes:
        if region.place.memory not in ("UB", ""):
            a.require_memory(Operand(region.place, types.VOID, 8, region.name), "UB")
    params.setdefault("kind", a.row.get("kind", "other"))
    params.setdefault("overlap", a.row.get("overlap", "any"))
    if a.row.get("subject") == "high_level":
        high_level.emit(a, "vector", reads, writes, params, **more)
    else:
        a.emit("vector", "V", reads, writes, params)


def temporaries(a: Arguments) -> list[Region]:
    """Any part of a basic call's temporary may be written."""
    found = [tensor.rest(a.machine, BLOCK) for tensor in a.tensors("tmp")]
    return [region for region in found if region.place.memory]


def _is_scalar_tensor(a: Arguments, tensor: Operand) -> bool:
    """Where a call wants a scalar, a tensor stands for its first element."""
    sources = [source for source in a.tensors("in") if source.role != "sel"]
    has_scalar = a.row.get("has_scalar") or a.enum("mode") == "VSEL_TENSOR_SCALAR_MODE"
    if not has_scalar or len(sources) < 2:
        return False
    index = 1
    for argument in a.call.template_arguments:
        if "scalarTensorIndex" in getattr(config := operands.pointee(argument), "fields", ()):
            index = int(a.machine.integer(a.machine.member(config, "scalarTensorIndex")) == 1)
    return tensor.role == sources[index].role


def _params(a: Arguments, lanes: Lanes) -> dict[str, Any]:
    params = lanes.params()
    for kind, name in a.form.parameters:
        if kind == "scalar" or (kind == "either" and not a.is_memory(name)):
            params.setdefault("scalar", a.number(name))
            params.setdefault("scalarRole", name)
    if a.find("mode") is not None:
        params["mode"] = a.enum("mode")
    return params


def _require_block_stride(a: Arguments, unless: Term) -> None:
    message = msg("`dstBlkStride` of {0} is 0, so its blocks land on one another", a.call.name)
    a.require(rules.REPEAT, unless, message, help="use 1 for blocks in a row", is_warning=True)


def _footprint(a: Arguments, lanes: Lanes, tensor: Operand, params: dict[str, Any]) -> list[Region]:
    if tensor.role in a.row.get("bit_masks", ()):
        reach = terms.mul(lanes.times, lanes.full) if tensor.role == "dst" else lanes.reach
        if lanes.repeats is None:
            reach = lanes.active
        if params.get("mode") == "VSEL_CMPMASK_SPR":  # Every repeat uses the same bits.
            reach = terms.minimum(reach, lanes.full)
        is_whole = a.facts("vector").get("compare_ignores_mask") or lanes.repeats is None
        exact = bool(is_whole) if tensor.role == "dst" else lanes.exact
        region = tensor.region(terms.ceil_div(reach, 8), alignment=BLOCK, exact=exact)
        return [region._replace(dtype="bit", element_bits=1)]
    if tensor.role in a.row.get("indexed", ()):
        if not a.has("base"):
            params["base"] = 0
        else:
            message = msg("the base of {0} is {value} bytes, which splits an element", a.call.name)
            whole = terms.eq(terms.mod(base := a.integer("base"), tensor.element_bytes), 0)
            a.require(rules.ALIGNMENT, whole, message, base, "the base counts bytes")
        return [tensor.rest(a.machine, BLOCK)]
    if tensor.role != "dst" and _is_scalar_tensor(a, tensor):
        return [tensor.region(tensor.element_bytes)]
    if not lanes.is_strided:
        return lanes.regions(tensor)
    block, repeat = params.setdefault("strides", {})[tensor.role] = strides(a, tensor, lanes)
    if most := a.row.get("most_repeat_stride"):
        a.within(rules.REPEAT, f"{tensor.role}RepeatSize", repeat, 0, most)
    if tensor.role == "dst" and block == 0:
        _require_block_stride(a, terms.le(tensor.bytes(lanes.active), BLOCK))
    regions = lanes.regions(tensor, block, repeat)
    return [r._replace(exact=False) for r in regions] if a.row.get("roughly") else regions


def _elementwise(a: Arguments, lanes: Lanes) -> None:
    params = _params(a, lanes)
    if a.row.get("widens_apart") and a.tensor("dst").bits > a.tensors("in")[0].bits:
        params["overlap"] = "none"
    reads, writes = [], []
    for tensor in a.tensors("in"):
        reads += _footprint(a, lanes, tensor, params)
    for tensor in a.tensors("out", "inout"):
        writes += _footprint(a, lanes, tensor, params)
    for region in reads if a.has("src1") and a.facts("registers") else ():
        if _is_scalar_tensor(a, a.tensor(region.role)):
            scratch.require_apart(a, writes[0], region)
    if "dst" in a.row.get("bit_masks", ()) and a.has("dst"):
        for role, steps in params.get("strides", {}).items():
            size = lanes.full // 8
            aliasing.require_behind(a, lanes, a.tensor(role), steps, size, size)
    elif a.row.get("kind") == "map" and not a.row.get("roughly"):
        aliasing.require(a, lanes, params.get("strides", {}))
    if a.tensors("inout"):
        reads += writes
    if a.row.get("roughly"):
        writes = [region._replace(exact=False) for region in writes]
    emit(a, reads, writes, params)


def _widest(a: Arguments) -> int:
    special = (*a.row.get("bit_masks", ()), "offsets")
    return max(t.bits for t in a.tensors("in", "out", "inout") if t.role not in special)


def elementwise(a: Arguments) -> None:
    if a.runs_here("V"):
        with_lanes(a, _widest(a), lambda lanes: _elementwise(a, lanes))


def bitwise(a: Arguments) -> None:
    """`And` and `Or`. Some chips have them for 16 bits only, and count wider types in halves."""
    dst = a.tensor("dst")
    if a.facts("vector").get("bitwise_counts_halves") and dst.bits == 32 and a.has("count"):
        a.check_types()
        count = a.integer("count")
        if dst.is_tensor and (terms.mod(count, 2) != 0 or count == dst.elements):
            message = msg(
                "{0} counts {1} in 16-bit halves on this chip, so it covers only half as many "
                "elements as its count",
                a.call.name,
                dst.element.name,
            )
            help = "double the count, or reinterpret the tensors as int16_t"
            a.require(rules.ARGUMENT, terms.le(count, 0), message, 0, help, True)
        for role in ("dst", "src0", "src1"):
            a.retype(role, types.INT16)
    elementwise(a)


def dequantise(a: Arguments) -> None:
    """A conversion that multiplies by the scale of `SetDeqScale`."""
    message = msg(
        "{0} multiplies by the scale of SetDeqScale, which has not been called", a.call.name
    )
    a.require(rules.ARGUMENT, modes.get(a.machine, "SetDeqScale"), message, is_warning=True)
    if chips.chip(a.machine.target.arch).lists("reserve", a.page):
        scratch.require_reserve(a)
    elementwise(a)


def cast(a: Arguments) -> None:
    chips.require_cast(a)
    src, dst = a.tensor("src"), a.tensor("dst")
    if 4 in (src.bits, dst.bits) and a.has("count"):
        message = "Cast of {value} elements of 4 bits ends inside a byte: the count must be even"
        is_even = terms.eq(terms.mod(count := a.integer("count"), 2), 0)
        a.require(rules.ARGUMENT, is_even, message, count, is_warning=True)
    is_scaled = (src.element, dst.element) == (types.INT32, types.HALF)
    dequantise(a) if is_scaled and not a.facts("registers") else elementwise(a)


def count_up(a: Arguments) -> None:
    """`CreateVecIndex` where scalar stores fill the first block, and additions the rest.

    A barrier follows each addition, but for that of a partial repeat after whole ones.
    """

    def run(lanes: Lanes) -> None:
        per_block = BLOCK // dst.element_bytes
        is_counted, count = a.has("count"), lanes.active
        seeded = terms.minimum(count, per_block) if lanes.exact else 0
        if seeded != 0:
            a.require_memory(dst, "UB")
            a.emit("summary", "S", (), (dst.region(dst.bytes(seeded), alignment=BLOCK),), {})
        a.hidden(["S>V"])
        if is_counted and terms.le(count, per_block) == 1:
            return
        _elementwise(a, lanes)
        a.hidden(["V"])
        tail = terms.ite(terms.gt(count, lanes.full), terms.mod(count, lanes.full), 0)
        if is_counted and tail != 0:
            start = dst.bytes(terms.sub(count, tail))
            a.emit("summary", "V", (), (dst.region(dst.bytes(tail), at=start),), {})

    if a.runs_here("V"):
        dst = a.tensor("dst")
        with_lanes(a, dst.bits, run)


def select(a: Arguments) -> None:
    if a.enum("mode") != "VSEL_CMPMASK_SPR":
        scratch.require_reserve(a)
    elif not a.machine.target.vector_in_order and a.runs_here("V"):
        # The bits go into a register first, and the call's barrier comes only after that.
        sel = a.tensor("sel")
        a.emit("summary", "V", (sel.region(1, alignment=BLOCK),), (), {"loads_mask": 1})
    if a.runs_here("V"):
        a.hidden(["V"])
    elementwise(a)
    if a.has("count") and a.machine.core != "aic" and a.enum("mode") == "VSEL_CMPMASK_SPR":
        a.hidden(["V"])


def compare(a: Arguments) -> None:
    def run(lanes: Lanes) -> None:
        if a.facts("vector").get("compare_ignores_mask") and not lanes.is_strided:
            size = terms.mul(lanes.active, REPEAT_BYTES // lanes.full)
            message = msg(
                "{0} of {value} bytes skips the last part: it works in 256 bytes", a.call.name
            )
            whole = terms.eq(terms.mod(size, REPEAT_BYTES), 0)
            a.require(rules.REPEAT, whole, message, size, "round the count up", True)
            lanes = lanes._replace(
                active=terms.mul(terms.div(lanes.active, lanes.full), lanes.full)
            )
        elif lanes.active == 0 and a.facts("vector").get("compare_ignores_mask"):
            lanes = lanes._replace(active=lanes.full, exact=False)
        _elementwise(a, lanes)

    mode, src = a.enum("mode"), a.tensors("in")[0]
    if a.facts("vector").get("int32_compares_equal") and src.element is types.INT32:
        template = "{0} of int32_t tests equality on this chip, although its mode is {1}"
        message = msg(template, a.call.name, mode)
        a.require(rules.ELEMENT_TYPE, int(mode in ("", "EQ")), message, 0, "convert to float first")
    if a.runs_here("V"):
        with_lanes(a, _widest(a), run)


def broadcast_blocks(a: Arguments) -> None:
    """`Brcb`: each repeat spreads eight elements over eight blocks."""
    dst, src = a.tensor("dst"), a.tensor("src")
    p = a.integers("repeatTime dstBlkStride dstRepStride")
    steps = (
        Dim(8, terms.mul(p["dstBlkStride"], BLOCK)),
        Dim(p["repeatTime"], terms.mul(p["dstRepStride"], BLOCK)),
    )
    if p["dstBlkStride"] == 0:
        _require_block_stride(a, terms.eq(p["repeatTime"], 0))
    read = src.region(src.bytes(terms.mul(p["repeatTime"], 8)), alignment=BLOCK)
    emit(a, [read._replace(over_read=True)], [dst.region(BLOCK, *steps, alignment=BLOCK)], {**p})


def gather_blocks(a: Arguments) -> None:
    """`Gatherb`: each repeat fetches eight blocks, at eight offsets from the source."""
    offsets, repeats = a.tensor("offsets"), a.integer("repeatTime")
    steps = (
        Dim(8, terms.mul(terms.maximum(a.integer("dstBlkStride"), 1), BLOCK)),
        Dim(repeats, terms.mul(a.integer("dstRepStride"), BLOCK)),
    )
    listed = offsets.region(offsets.bytes(terms.mul(repeats, 8)), alignment=BLOCK)
    written = a.tensor("dst").region(BLOCK, *steps, alignment=BLOCK)
    emit(a, [a.tensor("src").rest(a.machine, BLOCK), listed], [written], {})


def gather_mask(a: Arguments) -> None:
    """It keeps the lanes that a pattern picks, and packs them."""
    if not a.runs_here("V"):
        return
    machine, dst, src = a.machine, a.tensor("dst"), a.tensor("src")
    full = REPEAT_BYTES * 8 // src.bits
    counts, repeats = a.condition("reduceMode"), a.integer("repeatTimes")
    each = terms.ite(counts, a.integer("mask"), full)
    pitch = terms.mul(a.integer("src0RepeatStride"), BLOCK)
    span = terms.mul(src.bytes(each), terms.maximum(a.integer("src0BlockStride"), 1))
    reads = [src.region(span, Dim(repeats, pitch), alignment=BLOCK, exact=False)]
    most = terms.mul(each, repeats)
    kept: Term | None = None
    least: Term = 0
    if a.is_memory("pattern"):
        reads.append(a.tensor("pattern").rest(machine, BLOCK))
    elif isinstance(pattern := a.integer("pattern"), int):
        a.within(rules.ARGUMENT, "src1Pattern", pattern, 1, 7)
        step = 1 if pattern == 7 else 2 if pattern <= 2 else 4
        least, most = terms.mul(terms.div(each, step), repeats), terms.ceil_div(most, step)
        kept = most if counts == 0 or pattern == 7 else None
    # How many elements a pattern of the user's keeps is data, which no check follows.
    width = terms.minimum(dst.bytes(most), dst.rest(machine).width)
    writes = [] if least == most else [dst.region(width, alignment=BLOCK, exact=False)]
    if least != 0:
        writes.append(dst.region(dst.bytes(least), alignment=BLOCK))
    reads.append(first_element(reads[0], most))
    if counts == 0 and a.integer("src0BlockStride") == 1:
        reads[-1] = reads[0]._replace(exact=True, over_read=a.is_memory("pattern"))
    emit(a, reads, writes, {"kind": "move"})
    if a.facts("vector").get("gather_mask_waits") and a.has("kept"):
        a.hidden(["V>S"])
    modes.put(machine, "maskCount", 0)
    if kept is None:
        some = machine.integer(machine.any_value("rsvdCnt", Kind.COMPUTED, types.UINT32))
        kept = terms.minimum(some, most)
    if a.has("kept"):
        a.give("kept", Int(kept, types.UINT64))


def first_element(region: Region, times: Term) -> Region:
    """The part of a rough region that is sure to be touched, if `times` is positive."""
    width = terms.ite(terms.gt(times, 0), max(region.element_bits // 8, 1), 0)
    return region._replace(width=width, dims=(), exact=True)


def transpose_lists(a: Arguments) -> None:
    """`TransDataTo5HD`: each repeat moves one block at each of sixteen addresses."""
    if not a.runs_here("V"):
        return
    repeats = a.integer("repeatTimes")
    sides, places = [], {}
    for role in ("src", "dst"):
        pitch = terms.mul(a.integer(f"{role}RepStride"), BLOCK)
        tensors = address_lists.listed(a, role)
        first = tensors[0]
        places[role] = tuple(tensor.place for tensor in tensors)
        if role == "src" and first.is_tensor:
            chips.require_type(a, first.element)
        if first.is_tensor and first.bits != 8 and a.integer(f"{role}HighHalf", 0) == 1:
            message = msg(
                "{0}: only elements of 8 bits can use the high half of a block", a.call.name
            )
            a.require(rules.ARGUMENT, 0, message, is_warning=True)
        step = terms.sub(tensors[1].place.address, first.place.address)
        evenly = all(
            tensor.place == first.place.moved(terms.mul(step, index))
            for index, tensor in enumerate(tensors)
        )
        # A single repeat starts one stride in, so kernels write `repeats == 1 ? 0 : stride`.
        is_single = terms.eq(repeats, 1)
        at = terms.ite(is_single, substitute(pitch, {is_single: 1}), 0)
        dims = (Dim(len(tensors), step),) if evenly else ()
        regions = [
            tensor._replace(is_tensor=not a.row.get("register_bits")).region(
                BLOCK, *dims, Dim(repeats, pitch), at=at, alignment=BLOCK, exact=False
            )
            for tensor in tensors[: 1 if evenly else None]
        ]
        # Kernels point the rows that they do not need anywhere, so only the first is relied on.
        sides.append([*regions, first_element(regions[0], repeats)])
    emit(a, sides[0], sides[1], {"kind": "move", **places})
