"""Copies with several axes: NDDMA, in C++ and in C, and copies of slices."""

from __future__ import annotations

from typing import NamedTuple

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.regions import Dim
from ascendlint.messages import msg
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import modes
from ascendlint.sdk.models.copies import SPLIT, Transfer, advise, advise_within, roughly
from ascendlint.sdk.operands import pointee
from ascendlint.specialise.values import VOID, Array, Object

_UNSET_PAD = 0xFFFF
_MOST_LOOPS = 5
_MOST_20_BITS = (1 << 20) - 1
_MOST_40_BITS = (1 << 40) - 1
_MOST_SLICED_AXES = 8


class Loop(NamedTuple):
    """One axis of an NDDMA copy. All amounts are in elements."""

    size: Term
    src_stride: Term
    dst_stride: Term
    left: Term
    right: Term

    @property
    def padded(self) -> Term:
        return terms.total((self.left, self.size, self.right))


def many_dimensions(a: Arguments) -> None:
    """`DataCopy` with `NdDmaParams`. Its config may give every axis the same pads."""
    machine, struct = a.machine, a.structs()[0]
    rank = machine.integer(struct.type.arguments[1])
    assert isinstance(rank, int)
    advise_within(a, rules.NDDMA, "dim", rank, 1, _MOST_LOOPS)
    columns = {
        name: a.items(machine.member(struct.field("loopInfo"), name), rank)
        for name in ("loopSize", "loopSrcStride", "loopDstStride", "loopLpSize", "loopRpSize")
    }
    if isinstance(config := pointee(a.find("config") or VOID), Object):
        for name in ("loopLpSize", "loopRpSize"):
            if (pad := machine.integer(config.field(name))) != _UNSET_PAD:
                advise_within(a, rules.NDDMA, name, pad, 0, 255)
                columns[name] = [pad] * rank
    loops = [Loop(*amounts) for amounts in zip(*columns.values(), strict=True)]
    fill = a.number("constantValue")
    if a.tensor("dst").bits == 64 and isinstance(fill, (int, float)) and fill:
        advise(a, rules.NDDMA, 0, "with 64-bit elements `constantValue` can only be 0")
    _copy(a, loops)


def keep_loop(a: Arguments) -> None:
    """`asc_set_ndim_loop2_stride` sets the strides of axis 2 for the copies that follow."""
    axis = a.written.removeprefix("asc_set_ndim_loop")[0]
    for name in ("src_stride", "dst_stride"):
        modes.put(a.machine, f"loop{axis}_{name}", a.integer(name))


def keep_pads(a: Arguments) -> None:
    for axis in range(1, _MOST_LOOPS):
        for name in (f"loop{axis}_lp_count", f"loop{axis}_rp_count"):
            modes.put(a.machine, name, a.integer(name))


def many_dimensions_in_c(a: Arguments) -> None:
    """`asc_ndim_copy_gm2ub` takes the sizes. Earlier calls set the strides and most of the pads."""
    amounts = ("size", "src_stride", "dst_stride", "lp_count", "rp_count")
    names = ([f"loop{axis}_{amount}" for amount in amounts] for axis in range(_MOST_LOOPS))
    _copy(a, [Loop(*(a.integer(x, modes.get(a.machine, x)) for x in each)) for each in names])


def _copy(a: Arguments, loops: list[Loop]) -> None:
    copy = Transfer(a)
    size = copy.src.element_bytes
    for axis, loop in enumerate(loops):
        name = f"loopSize[{axis}]"
        a.within(rules.NDDMA, name, loop.size, 0, _MOST_20_BITS, help=SPLIT)
        if loop.size == 0:
            advise_within(a, rules.NDDMA, name, 0, 1, _MOST_20_BITS)
        name, is_single = f"loopDstStride[{axis}]", terms.le(loop.padded, 1)
        a.within(rules.NDDMA, name, loop.dst_stride, 0, _MOST_20_BITS, is_single)
        advise_within(a, rules.NDDMA, f"loopSrcStride[{axis}]", loop.src_stride, 0, _MOST_40_BITS)
    span = terms.total([terms.mul(terms.sub(x.padded, 1), x.src_stride) for x in loops])
    if isinstance(span, int):
        message = msg(
            "the source of {0} spans {value} bytes; its addresses have 40 bits", a.call.name
        )
        advise(a, rules.NDDMA, int(span * size <= _MOST_40_BITS), message, span * size)
    _require_nested(a, [loop for loop in loops if loop.padded != 1])
    keys = ("sizes", "srcStrides", "dstStrides", "leftPads", "rightPads")
    params = {"form": "nddma", "constantValue": a.number("constantValue")}
    params.update(zip(keys, zip(*loops, strict=True), strict=False))
    src_dims = [Dim(loop.size, terms.mul(loop.src_stride, size)) for loop in loops]
    dst_dims = [Dim(loop.padded, terms.mul(loop.dst_stride, size)) for loop in loops]
    dst = copy.dst.region(size, *dst_dims, alignment=size)  # Its page asks for no more.
    copy.emit(copy.side(copy.src, size, *src_dims), dst, params)


def _require_nested(a: Arguments, loops: list[Loop]) -> None:
    """Where the destination's strides ascend, each must step over all of the axes before it."""
    steps = [
        (stride, times)
        for loop in loops
        if isinstance(stride := loop.dst_stride, int) and isinstance(times := loop.padded, int)
    ]
    if len(steps) < len(loops) or steps != sorted(steps):
        return
    last = 0  # The offset of the last element of the axes so far.
    for stride, times in steps:
        message = msg("a destination stride of {0} is {value}, so two axes interleave", a.call.name)
        advise(a, rules.NDDMA, int(stride > last or not last), message, stride)
        last += stride * (times - 1)


def sliced(a: Arguments) -> None:
    """A copy of slices. Its conditions are checked, but its footprint is not worked out."""
    rank = a.constant("rank")
    a.within(rules.ARGUMENT, "dimValue", rank, 1, _MOST_SLICED_AXES)
    sides = [a.value("srcSlices"), a.value("dstSlices")]
    arrays = [getattr(side, "target", side) for side in sides]
    counts = [x.type.length or rank if isinstance(x, Array) else rank for x in arrays]
    message = "`dimValue` is {value}, but an array of slices is shorter"
    advise(a, rules.ARGUMENT, int(min(counts) >= rank), message, rank)
    for axis in range(min(rank, _MOST_SLICED_AXES, *counts)):
        lengths = []
        for side in sides:
            start, end, shape, length = (
                a.machine.integer(a.machine.member(a.item(side, axis), name))
                for name in ("startIndex", "endIndex", "shapeValue", "burstLen")
            )
            message = "a slice ends at {value}, which is not after its start"
            advise(a, rules.ARGUMENT, terms.lt(start, end), message, end)
            is_inside = terms.either(terms.eq(shape, 0), terms.le(end, shape))
            advise(
                a, rules.ARGUMENT, is_inside, msg("{0}: a slice ends beyond its axis", a.call.name)
            )
            lengths.append(length)
        is_right = terms.both(terms.eq(*lengths), terms.eq(lengths[0], 1) if axis else 1)
        message = "`burstLen` must be equal in both slices, and 1 on every axis but the first"
        a.require(rules.ARGUMENT, is_right, message, is_warning=True)
    roughly(a)
