"""`DataCopy` and `DataCopyPad`, in all their forms."""

from __future__ import annotations

import re
from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.regions import Dim, Region
from ascendlint.messages import msg
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import modes, scratch
from ascendlint.sdk.operands import BLOCK, GLOBAL, Operand, tensor_part
from ascendlint.specialise.values import Value

SPLIT = "split the copy into several"
# A copy of the C API names its route: `asc_copy_l12l0a` goes from L1 to L0A.
_NAMED_ROUTE = re.compile(r"asc_\w*copy_(gm|ub|l1|l0c)2(gm|ub|l1|l0[abc]|bt|fb)(?!\w*_mx)")


def advise(a: Arguments, rule: str, holds: Term, message: str, value: Term = 0) -> None:
    """A restriction that only a page states. It is a warning, and only constants are held to it."""
    if holds == 0:
        a.require(rule, 0, message, value, is_warning=True)


def advise_within(a: Arguments, rule: str, name: str, value: Term, lo: int, hi: int) -> None:
    if isinstance(value, int):
        message = msg("`{0}` of {1} is {value}, outside {2}..{3}", name, a.call.name, lo, hi)
        advise(a, rule, int(lo <= value <= hi), message, value)


def _has_trait(value: Value) -> bool | None:
    """Whether a tensor's elements are wrapped in `TensorTrait`. None for a pointer."""
    tensor = tensor_part(value)
    if tensor is None:
        return None
    return getattr(tensor.type.arguments[0], "qualified", "") == "AscendC::TensorTrait"


class Transfer:
    """The two ends of a copy, and the pipe that serves them."""

    def __init__(self, a: Arguments, source: str = "") -> None:
        """`source` is the only memory that the call can read, if there is just one."""
        self.a = a
        self.dst, self.src = a.tensor("dst"), a.tensor("src")
        source = self.src.memory or source or self._memory("src", self.src)
        self.route = f"{source}>{self._memory('dst', self.dst)}"
        self.pipe: str = a.row.get("routes", a.facts("copy")["routes"]).get(self.route, "")
        if not self.pipe:
            self.pipe = "MTE3" if self.route.endswith("GM") else "MTE2"
            if self.src.memory and self.dst.memory:
                arch = a.machine.target.arch
                message = msg(
                    "{0} cannot copy from {1} to {2}", arch, self.src.memory, self.dst.memory
                )
                a.require(rules.ROUTE, 0, message)
        elif self.src.memory and self.dst.memory:
            self._require_own_route()
        if {_has_trait(a.value("dst")), _has_trait(a.value("src"))} == {True, False}:
            message = msg("{0} cannot mix tensors with and without TensorTrait", a.call.name)
            advise(a, rules.ELEMENT_TYPE, 0, message)

    def _require_own_route(self) -> None:
        """The chip has the route, but each form of a call serves only some of the chip's routes."""
        a = self.a
        served = a.row.get("serves", self.route)
        if named := _NAMED_ROUTE.match(a.written):
            served = ">".join(named.groups()).upper()
        if self.route not in served.split():
            source, destination = self.src.memory, self.dst.memory
            message = msg(
                "this form of {0} does not copy from {1} to {2}", a.call.name, source, destination
            )
            advise(a, rules.ROUTE, 0, message)
        kernel_type, wanted = a.machine.task_type, a.row.get("kernel_types")
        if wanted and kernel_type and kernel_type not in wanted.split():
            message = msg("{0} is not supported in a kernel of type {1}", a.call.name, kernel_type)
            advise(a, rules.UNSUPPORTED, 0, message)

    def _memory(self, role: str, end: Operand) -> str:
        """For a tensor with no address, the memory that its type suggests."""
        if end.memory:
            return end.memory
        tensor = tensor_part(self.a.value(role))
        if tensor is not None and tensor.type.qualified == GLOBAL:
            return "GM"
        return "L1" if self.a.machine.core == "aic" else "UB"

    def side(self, end: Operand, width: Term, *dims: Dim, exact: bool = True) -> Region:
        by_element = end.memory == "GM" and self.a.row.get("aligns_elements") and "UB" in self.route
        alignment = end.element_bytes if by_element else self.a.alignment(end)
        return end.region(width, *dims, alignment=alignment, exact=exact)

    def rest(self, end: Operand) -> Region:
        return end.rest(self.a.machine, self.a.alignment(end))

    def emit(self, src: Region, dst: Region, params: dict[str, Any], family: str = "copy") -> None:
        a = self.a
        params["route"] = self.route
        if self.route.endswith("GM"):
            modes.with_atomic(a.machine, params)
            modes.require_atomic_type(a, self.dst.element)
        if params.get("form") in ("nd2nz", "dn2nz", "nz2nd", "nddma") or "loop" in params:
            require_no_self_overlap(a, dst, params.get("atomic", 0))
        if self.route == "UB>L1" and a.facts("copy").get("l1_by_gm") and a.machine.core == "aiv":
            a.hidden(["V>MTE3"])  # It goes through GM, and the cube core brings it into L1.
        a.emit(family, self.pipe, (src,), (dst,), params)

    def emit_looped(self, src: Region, dst: Region, params: dict[str, Any]) -> None:
        outer_src, outer_dst = modes.loop_dims(self.a.machine, self.route)
        if outer_src:
            params["loop"] = tuple(dim.times for dim in outer_src)
            src = src._replace(dims=src.dims + outer_src)
            dst = dst._replace(dims=dst.dims + outer_dst)
        self.emit(src, dst, params)


def require_no_self_overlap(a: Arguments, dst: Region, atomic: Term) -> None:
    """The hardware writes the runs of one transfer in any order, so they must not share bytes.

    Two ways to do so are found: a pitch below the width of a run, and a pitch that ends inside a
    row of adjacent runs, as when ND2NZ has a `dstNzC0Stride` below `nValue`.
    """
    if not dst.exact:
        return
    for index, (times, pitch) in enumerate(dst.dims):
        reaches = [dst.width]
        for other in (*dst.dims[:index], *dst.dims[index + 1 :]):
            if other.pitch == dst.width:
                reaches.append(terms.mul(other.times, other.pitch))
        is_clear = terms.all_of([terms.ge(pitch, reach) for reach in reaches])
        excuses = (dst.is_empty, terms.le(times, 1), terms.truth(atomic), terms.lt(pitch, 0))
        message = msg(
            "{0} writes parts of `{1}` only {value} bytes apart, so they overwrite one another",
            a.call.name,
            dst.name,
        )
        help = "make each destination stride at least as long as what it steps over"
        a.require(rules.SELF_OVERLAP, terms.any_of((is_clear, *excuses)), message, pitch, help)


def _bursts(count: Term, pitch: Term) -> tuple[Dim, ...]:
    return () if count == 1 else (Dim(count, pitch),)


def _require_room(copy: Transfer, least: Term) -> None:
    """For a copy into BT or FB whose exact size is not known: it writes at least this much."""
    a, dst = copy.a, copy.dst
    if memory := a.machine.target.memories.get(dst.memory):
        end = terms.add(dst.place.address, least)
        size = a.facts("memories")[dst.memory].get("allocatable", memory.size)
        message = msg(
            "{0} writes up to byte {value} of {1}, which has {2}", a.call.name, dst.memory, size
        )
        advise(a, rules.BOUNDS, terms.le(end, size), message, end)


def counted(a: Arguments) -> None:
    copy = Transfer(a)
    count = a.integer("count")
    size = count if a.row.get("in_bytes") else copy.src.bytes(count)
    moved = terms.mul(terms.div(size, BLOCK), BLOCK)
    message = msg(
        "{0} of {value} bytes drops the last part: it moves whole 32-byte blocks", a.call.name
    )
    help = "use DataCopyPad, or round the count up to a multiple of 32 bytes"
    a.require(rules.PARTIAL_BLOCK, terms.eq(terms.mod(size, BLOCK), 0), message, size, help)
    params = {"form": "count", "count": count, "bytes": size, "blockCount": 1, "blockLen": moved}
    exact = copy.dst.memory not in ("BT", "FB")
    if not exact:
        _require_room(copy, moved)
    copy.emit_looped(copy.side(copy.src, moved), copy.side(copy.dst, moved, exact=exact), params)


def _block_count(a: Arguments) -> Term:
    count = a.integer("blockCount")
    a.within(rules.BLOCK_COUNT, "blockCount", count, 0, a.facts("copy")["most_blocks"], help=SPLIT)
    return count


def blocks(a: Arguments) -> None:
    copy = Transfer(a)
    count, length = _block_count(a), a.integer("blockLen")
    src_gap, dst_gap = a.integer("srcStride"), a.integer("dstStride")
    params = {"form": "blocks", "blockCount": count, "srcGap": src_gap, "dstGap": dst_gap}
    params.update(srcStride=src_gap, dstStride=dst_gap)
    if "L0C" in copy.route:  # Its units depend on the block mode and on the conversion.
        copy.emit(copy.rest(copy.src), copy.rest(copy.dst), {**params, "form": "slice"})
        return
    facts = a.facts("copy")
    units = {"BT": facts.get("bias_unit", 64), "FB": facts.get("fixpipe_unit", 128)}
    unit = units.get(copy.dst.memory, BLOCK)
    width = params["blockLen"] = terms.mul(length, unit)
    src_pitch = terms.add(width, terms.mul(src_gap, BLOCK))
    dst_pitch = terms.add(width, terms.mul(dst_gap, unit))
    src = copy.side(copy.src, width, *_bursts(count, src_pitch), exact=unit == BLOCK)
    dst = copy.side(copy.dst, width, *_bursts(count, dst_pitch))
    if copy.dst.memory == "BT" and copy.dst.bits != copy.src.bits:
        _require_room(copy, terms.mul(count, width))
        dst = copy.rest(copy.dst)
    copy.emit_looped(src, dst, params)


def _padding(a: Arguments, tensor: Operand, is_idle: Term, params: dict[str, Any]) -> Term:
    """The bytes of padding around each burst."""
    pads = [a.integer(name, 0) for name in ("leftPadding", "rightPadding")]
    for name, pad in zip(("leftPadding", "rightPadding"), pads, strict=True):
        size = terms.mul(pad, tensor.element_bytes)
        message = msg("`{0}` is {value} bytes; a pad can be at most 32", name)
        help = "pad to the next 32-byte block only, and fill the rest with Duplicate"
        a.require(rules.PADDING, terms.either(is_idle, terms.le(size, BLOCK)), message, size, help)
        params[name] = pad
    params.update(isPad=a.condition("isPad"), paddingValue=a.number("paddingValue"))
    if tensor.bits == 64 and isinstance(value := params["paddingValue"], (int, float)) and value:
        message = "with 64-bit elements `paddingValue` can only be 0"
        unused = terms.either(is_idle, terms.negate(params["isPad"]))
        a.require(rules.PADDING, unused, message, is_warning=True)
    params["padValue"] = modes.pad_value(a.machine)
    return terms.mul(terms.total(pads), tensor.element_bytes)


def padded(a: Arguments) -> None:
    copy = Transfer(a)
    inward = copy.route.startswith("GM")
    local = copy.dst if inward else copy.src
    count, length = _block_count(a), a.integer("blockLen")
    is_idle = terms.either(terms.eq(count, 0), terms.eq(length, 0))
    most = a.facts("copy")["most_block_bytes"]
    a.within(rules.BLOCK_LENGTH, "blockLen", length, 0, most, is_idle, SPLIT)
    whole = terms.either(is_idle, terms.eq(terms.mod(length, local.element_bytes), 0))
    message = msg(
        "`blockLen` is {value} bytes, not a whole number of {0} elements", local.element.name
    )
    a.require(rules.PARTIAL_ELEMENT, whole, message, length, "blockLen counts bytes, not elements")
    src_gap, dst_gap = a.integer("srcStride"), a.integer("dstStride")
    compact = a.enum("mode") == "Compact"
    params: dict[str, Any] = {"form": "pad", "blockCount": count, "blockLen": length}
    params.update(srcGap=src_gap, dstGap=dst_gap, srcStride=src_gap, dstStride=dst_gap)
    params.update(compact=int(compact), struct=next((s.type.name for s in a.structs()), ""))
    params["rsv"] = a.integer("rsv", 0)
    pads = _padding(a, local, 1 if compact else is_idle, params) if inward else 0
    if not inward and a.has("pad"):
        a.require(rules.PADDING, 0, "a copy to GM takes no padding parameters")
    width = terms.align_up(terms.add(length, pads), BLOCK)
    if pads != 0:
        width = terms.ite(terms.eq(length, 0), 0, width)
    local_gap, far_gap = (dst_gap, src_gap) if inward else (src_gap, dst_gap)
    local_pitch = terms.add(width, terms.mul(local_gap, BLOCK))
    far_pitch = terms.add(length, far_gap)
    if a.row.get("pitches"):
        local_pitch, far_pitch = local_gap, far_gap
    elif a.facts("copy").get("wide_strides") and not compact:
        unused = terms.either(is_idle, terms.le(count, 1))
        help = "on the UB side a stride is the gap between bursts, in 32-byte blocks"
        name = "dstStride" if inward else "srcStride"
        a.within(rules.STRIDE, name, local_gap, 0, 65535, unused, help)
        message = "the gap between bursts in GM is {value} bytes, which is negative"
        lowest = far_pitch if inward else far_gap
        a.require(rules.STRIDE, terms.either(unused, terms.ge(lowest, 0)), message, far_gap)
    near = copy.side(local, width, *_bursts(count, local_pitch))
    # A store throws away the rest of its last block, and packed bursts have no filler between them.
    may_be_packed = a.row.get("pitches") and terms.mod(local_pitch, BLOCK) != 0 and count != 1
    if compact:
        near = copy.side(local, terms.align_up(terms.mul(count, length), BLOCK))
    elif may_be_packed or (not inward and copy.dst.memory == "GM"):
        near = near._replace(width=length)
    other = copy.src if inward else copy.dst
    far = copy.side(other, length, *_bursts(count, far_pitch))
    if other.memory == "L1":
        far = copy.rest(other)
    copy.emit_looped(*((far, near) if inward else (near, far)), params)


def to_nz(a: Arguments) -> None:
    """ND2NZ and DN2NZ. In DN the source's rows run along `nValue`."""
    copy = Transfer(a)
    has_dn_names = a.find("dnNum") is not None
    is_dn = has_dn_names or "dn2nz" in a.written
    matrices = a.integer("dnNum" if has_dn_names else "ndNum")
    matrix_stride = a.integer("srcDnMatrixStride" if has_dn_names else "srcNdMatrixStride")
    p = a.integers("nValue dValue srcDValue dstNzC0Stride dstNzNStride dstNzMatrixStride")
    rows, columns = p["nValue"], p["dValue"]
    is_idle = terms.any_of([terms.eq(size, 0) for size in (matrices, rows, columns)])
    a.within(rules.ND2NZ, "dnNum" if is_dn else "ndNum", matrices, 0, 4095, is_idle, SPLIT)
    a.within(rules.ND2NZ, "nValue", rows, 0, 16384, is_idle, SPLIT)
    size = copy.src.element_bytes  # Four-bit types are counted in pairs.
    panels = terms.ceil_div(terms.mul(columns, size), BLOCK)
    is_small = a.condition("smallC0")  # Blocks are narrower then, and both strides are ignored.
    for name, times in (("dstNzC0Stride", panels), ("dstNzNStride", rows)):
        unused = terms.any_of((is_idle, is_small, terms.le(times, 1)))
        a.within(rules.ND2NZ, name, p[name], 1, 16384, unused)
    run, lines = (rows, columns) if is_dn else (columns, rows)
    src = copy.side(
        copy.src,
        terms.mul(run, size),
        Dim(lines, terms.mul(p["srcDValue"], size)),
        Dim(matrices, terms.mul(matrix_stride, size)),
    )
    dst = copy.side(
        copy.dst,
        BLOCK,
        Dim(rows, terms.mul(p["dstNzNStride"], BLOCK)),
        Dim(panels, terms.mul(p["dstNzC0Stride"], BLOCK)),
        Dim(matrices, terms.mul(p["dstNzMatrixStride"], size)),
        exact=is_small == 0,
    )
    params = {**p, "form": "dn2nz" if is_dn else "nd2nz", "ndNum": matrices}
    params["srcNdMatrixStride"] = matrix_stride
    if is_dn:
        params.update(dnNum=matrices, srcDnMatrixStride=matrix_stride)
    copy.emit(src, dst, params)


def from_nz(a: Arguments) -> None:
    copy = Transfer(a)
    p = a.integers("ndNum nValue dValue srcNdMatrixStride srcNStride dstDStride dstNdMatrixStride")
    size = copy.src.element_bytes
    a.within(rules.ND2NZ, "ndNum", p["ndNum"], 0, 4095, help=SPLIT)
    for name, most in (("nValue", 8192), ("dValue", 8192), ("srcNStride", 4096)):
        a.within(rules.ND2NZ, name, p[name], 0, most)
    message = "`dValue` is {value}: the columns after the last multiple of 16 are not copied"
    a.require(rules.ND2NZ, terms.eq(terms.mod(p["dValue"], 16), 0), message, p["dValue"], "", True)
    src = copy.side(
        copy.src,
        terms.mul(p["nValue"], 16 * size),
        Dim(terms.div(p["dValue"], 16), terms.mul(p["srcNStride"], 16 * size)),
        Dim(p["ndNum"], terms.mul(p["srcNdMatrixStride"], 256 * size)),
    )
    dst = copy.side(
        copy.dst,
        terms.mul(terms.div(p["dValue"], 16), 16 * size),
        Dim(p["nValue"], terms.mul(p["dstDStride"], size)),
        Dim(p["ndNum"], terms.mul(p["dstNdMatrixStride"], size)),
    )
    copy.emit(src, dst, {**p, "form": "nz2nd"})


def roughly(a: Arguments) -> None:
    """A form whose footprint is not worked out."""
    copy = Transfer(a)
    copy.emit(copy.rest(copy.src), copy.rest(copy.dst), {"form": "slice"})


def fill_global(a: Arguments) -> None:
    """It fills free UB on the vector pipe, and copies that out.

    Filling it again with the same value harms no copy that is under way, so that write is an event
    only once the kernel has staged another value.
    """
    if not a.runs_here("V"):
        return
    dst, count = a.tensor("dst"), a.integer("count")
    value = a.number("value") or 0
    staged = scratch.borrow(a, BLOCK).region(terms.ite(terms.gt(count, 0), dst.element_bytes, 0))
    seen = modes.numbered(a.machine, "staged values")
    seen.setdefault(value, len(seen))
    if len(seen) > 1:
        a.emit("summary", "V", (), (staged,), {"stages": 1})
    a.hidden(["V>MTE3"])
    params = modes.with_atomic(a.machine, {"value": value, "count": count})
    a.emit("fill", "MTE3", (staged,), (dst.region(dst.bytes(count)),), params)
    a.hidden(a.row.get("ends_with", ()))
