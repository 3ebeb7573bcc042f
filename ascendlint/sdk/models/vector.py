"""Calls of the vector pipe, but for reductions."""

from __future__ import annotations

from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Kind, Term
from ascendlint.events.regions import Dim, Region
from ascendlint.sdk import operands, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import modes
from ascendlint.sdk.models.lanes import REPEAT_BYTES, Lanes, strides, with_lanes
from ascendlint.sdk.operands import BLOCK, Operand
from ascendlint.specialise import types
from ascendlint.specialise.values import Braced, Int

_SORTED_BYTES = 8  # A score with its index.
_TRANSPOSE_LIST = 16


def emit(a: Arguments, reads: list[Region], writes: list[Region], params: dict[str, Any]) -> None:
    for region in reads + writes:
        if region.place.memory not in ("UB", ""):
            a.require_memory(Operand(region.place, types.VOID, 8, region.name), "UB")
    params.setdefault("kind", a.row.get("kind", "other"))
    params.setdefault("overlap", a.row.get("overlap", "any"))
    a.emit("vector", "V", reads, writes, params)


def scratch(a: Arguments) -> list[Region]:
    """Any part of a temporary may be written, and of a source that the call may reuse."""
    found = [tensor.rest(a.machine) for tensor in a.tensors("tmp")]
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
    message = f"`dstBlkStride` of {a.call.name} is 0, so its blocks land on one another"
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
        return [tensor.rest(a.machine, BLOCK if tensor.role == "dst" else 1)]
    if tensor.role != "dst" and _is_scalar_tensor(a, tensor):
        return [tensor.region(tensor.element_bytes)]
    if not lanes.is_strided:
        return lanes.regions(tensor)
    block, repeat = params.setdefault("strides", {})[tensor.role] = strides(a, tensor, lanes)
    if tensor.role == "dst" and block == 0:
        _require_block_stride(a, terms.le(tensor.bytes(lanes.active), BLOCK))
    regions = lanes.regions(tensor, block, repeat)
    return [r._replace(exact=False) for r in regions] if a.row.get("roughly") else regions


def _elementwise(a: Arguments, lanes: Lanes) -> None:
    params = _params(a, lanes)
    reads, writes = [], []
    for tensor in a.tensors("in"):
        reads += _footprint(a, lanes, tensor, params)
    for tensor in a.tensors("out", "inout"):
        writes += _footprint(a, lanes, tensor, params)
    if a.tensors("inout"):
        reads += writes
    if a.row.get("roughly"):
        writes = [region._replace(exact=False) for region in writes]
    emit(a, reads, writes + scratch(a), params)


def _widest(a: Arguments) -> int:
    special = (*a.row.get("bit_masks", ()), "offsets")
    return max(t.bits for t in a.tensors("in", "out", "inout") if t.role not in special)


def elementwise(a: Arguments) -> None:
    if a.runs_here("V"):
        with_lanes(a, _widest(a), lambda lanes: _elementwise(a, lanes))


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
    if a.facts("vector").get("select_uses_reserve") and a.enum("mode") != "VSEL_CMPMASK_SPR":
        used, usable = modes.get(a.machine, "used UB"), a.machine.target.memories["UB"].usable
        message = (
            f"{a.call.name} uses the top of UB as scratch, but buffers take {{value}} bytes; "
            f"above {usable} is reserved"
        )
        a.require(rules.CAPACITY, terms.le(used, usable), message, used, is_warning=True)
    elementwise(a)
    if a.has("count") and a.machine.core != "aic" and a.enum("mode") == "VSEL_CMPMASK_SPR":
        a.hidden(["V"])


def compare(a: Arguments) -> None:
    def run(lanes: Lanes) -> None:
        if a.facts("vector").get("compare_ignores_mask") and lanes.repeats is None:
            size = terms.mul(lanes.active, REPEAT_BYTES // lanes.full)
            message = f"{a.call.name} of {{value}} bytes skips the last part: it works in 256 bytes"
            whole = terms.eq(terms.mod(size, REPEAT_BYTES), 0)
            a.require(rules.REPEAT, whole, message, size, "round the count up", True)
            lanes = lanes._replace(
                active=terms.mul(terms.div(lanes.active, lanes.full), lanes.full)
            )
        elif lanes.active == 0 and a.facts("vector").get("compare_ignores_mask"):
            lanes = lanes._replace(active=lanes.full, exact=False)
        _elementwise(a, lanes)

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
    if a.is_memory("pattern"):
        reads.append(a.tensor("pattern").rest(machine, BLOCK))
    elif isinstance(pattern := a.integer("pattern"), int):
        most = terms.ceil_div(most, 1 if pattern == 7 else 2 if pattern <= 2 else 4)
        kept = most if counts == 0 or pattern == 7 else None
    width = terms.minimum(dst.bytes(most), dst.rest(machine).width)
    writes = [dst.region(width, alignment=BLOCK, exact=False)]
    reads.append(_first_element(reads[0], most))
    if not a.is_memory("pattern"):
        writes.append(_first_element(writes[0], most))
    emit(a, reads, writes, {"kind": "move"})
    modes.put(machine, "maskCount", 0)
    if kept is None:
        some = machine.integer(machine.any_value("rsvdCnt", Kind.COMPUTED, types.UINT32))
        kept = terms.minimum(some, most)
    if a.has("kept"):
        a.give("kept", Int(kept, types.UINT64))


def merge_sort(a: Arguments) -> None:
    machine, dst = a.machine, a.tensor("dst")
    lengths = a.items(a.value("elementLengths"), 4)
    valid, repeats = a.integer("validBit"), a.integer("repeatTimes")
    stops = a.condition("ifExhaustedSuspension", int(a.switch(False)))
    exact = stops == 0 and repeats == 1
    reads, total = [], []
    for index, length in enumerate(lengths):
        size = terms.ite(terms.bit_and(valid, 1 << index), terms.mul(length, _SORTED_BYTES), 0)
        if size == 0:
            continue
        sources = a.value("sources")
        if isinstance(sources, Braced):
            source = sources.items[index]
        else:
            source = machine.member(sources, f"src{index + 1}")
        tensor = operands.operand(machine, source, a.call.text(1), f"src{index}")
        reads.append(tensor.region(size, exact=exact) if repeats == 1 else tensor.rest(machine))
        total.append(size)
    written = dst.region(terms.mul(terms.total(total), repeats), alignment=BLOCK, exact=exact)
    if "sorted_bytes" not in a.facts("vector"):
        reads, written = [r._replace(exact=False) for r in reads], dst.rest(machine)
    emit(a, [region for region in reads if region.place.memory], [written], {})
    if a.has("sortedCounts"):
        for index in range(4):
            some = machine.any_value("sortedNum", Kind.COMPUTED, types.UINT16)
            machine.assign(a.item(a.value("sortedCounts"), index), some)


def concat(a: Arguments) -> None:
    """Where scores need no proposals around them, it only makes one tensor name another."""
    if "sorted_bytes" in a.facts("vector"):
        a.give("dst", a.value("src"))
        return
    emit(a, [a.tensor("src").rest(a.machine)], scratch(a), {})
    a.give("dst", a.value("tmp"))


def _first_element(region: Region, times: Term) -> Region:
    """The part of a rough region that is sure to be touched, if `times` is positive."""
    width = terms.ite(terms.gt(times, 0), max(region.element_bits // 8, 1), 0)
    return region._replace(width=width, dims=(), exact=True)


def transpose_lists(a: Arguments) -> None:
    """`TransDataTo5HD`: each repeat moves one block at each of sixteen addresses."""
    if not a.runs_here("V"):
        return
    repeats = a.integer("repeatTimes")
    sides = []
    for role in ("src", "dst"):
        pitch = terms.mul(a.integer(f"{role}RepStride"), BLOCK)
        name = a.call.text(a.form.places[role])
        tensors = [
            operands.operand(a.machine, a.machine.load(a.item(a.value(role), index)), name, role)
            for index in range(_TRANSPOSE_LIST)
        ]
        first = tensors[0]
        step = terms.sub(tensors[1].place.address, first.place.address)
        evenly = all(
            tensor.place == first.place.moved(terms.mul(step, index))
            for index, tensor in enumerate(tensors)
        )
        # A single repeat starts one stride in.
        at = terms.ite(terms.eq(repeats, 1), pitch, 0)
        dims = (Dim(_TRANSPOSE_LIST, step),) if evenly else ()
        regions = [
            tensor._replace(is_tensor=True).region(
                BLOCK, *dims, Dim(repeats, pitch), at=at, alignment=BLOCK, exact=False
            )
            for tensor in tensors[: 1 if evenly else None]
        ]
        # Kernels point the rows that they do not need anywhere, so only the first is relied on.
        sides.append([*regions, _first_element(regions[0], repeats)])
    emit(a, sides[0], sides[1], {"kind": "move"})
