"""The general rule on a vector call's result and source, in the form with a mask and repeats.

Within a repeat the two must coincide or lie apart, and no repeat may read what an earlier one
wrote. Here that is checked for constant addresses and strides. `checks/constraints/overlap.py`
proves the second part for operands without gaps, whatever their addresses.
"""

from __future__ import annotations

from typing import Any, Final

from ascendlint.events import terms
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models.lanes import Lanes
from ascendlint.sdk.operands import BLOCK, Operand

# With a repeat stride of 0, these may fold many rows into one result, in place.
_ACCUMULATING: Final = ("Add", "Sub", "Mul", "Max", "Min", "AddRelu", "SubRelu")


def require(a: Arguments, lanes: Lanes, strides: dict[str, Any]) -> None:
    if "dst" not in strides or not lanes.exact:
        return
    dst = a.tensor("dst")
    for src in a.tensors("in"):
        if src.role in strides and src.bits == dst.bits and dst.memory and src.memory:
            _require_pair(a, lanes, dst, src, (*strides["dst"], *strides[src.role]))


def _require_pair(
    a: Arguments, lanes: Lanes, dst: Operand, src: Operand, strides: tuple[Any, ...]
) -> None:
    gap, size = terms.sub(src.place.address, dst.place.address), dst.bytes(lanes.active)
    repeats = lanes.repeats
    if not (isinstance(gap, int) and isinstance(size, int) and isinstance(repeats, int)):
        return
    if gap % BLOCK or not all(isinstance(stride, int) for stride in strides):
        return
    dst_block, dst_repeat, src_block, src_repeat = strides
    blocks = range(-(-size // BLOCK))
    first_written = [block * dst_block for block in blocks]
    first_read = [gap // BLOCK + block * src_block for block in blocks]
    reach = 8 * max(dst_block, src_block) + repeats * max(dst_repeat, src_repeat)
    if repeats <= 0 or abs(gap) > reach * BLOCK:
        return
    names, help = f"`{dst.name}` and `{src.name}`", "give the result a buffer of its own"
    if gap and dst_block == src_block and not set(first_written).isdisjoint(first_read):
        message = f"{names} overlap in part, but in a repeat of {a.call.name} they must coincide"
        a.require(rules.OVERLAP, 0, message, 0, help, True)
        return
    is_dense = dst_block == src_block == 1 and dst_repeat * BLOCK == src_repeat * BLOCK == size
    if is_dense or (a.page in _ACCUMULATING and 0 in (dst_repeat, src_repeat)):
        return
    written: set[int] = set()
    for repeat in range(repeats):
        if any(block + repeat * src_repeat in written for block in first_read):
            message = (
                f"{names} overlap, so that a later repeat of {a.name} "
                "reads what an earlier one overwrote"
            )
            a.require(rules.OVERLAP, 0, message, 0, help, True)
            return
        written.update(block + repeat * dst_repeat for block in first_written)
