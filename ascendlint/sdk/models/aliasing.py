"""The general rule on a vector call's result and source, in the form with a mask and repeats.

Within a repeat the two must coincide or lie apart, and no repeat may read what an earlier one
wrote. Here that is checked for constant addresses and strides. `checks/constraints/overlap.py`
proves the second part for operands without gaps, whatever their addresses.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.messages import msg
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models.lanes import Lanes
from ascendlint.sdk.operands import BLOCK, Operand

# With a repeat stride of 0, these may fold many rows into one result, in place.
_ACCUMULATING: Final = ("Add", "Sub", "Mul", "Max", "Min", "AddRelu", "SubRelu")
_HELP: Final = "give the result a buffer of its own"
_MOST_REPEATS: Final = 255
# In counter mode a repeat of `Copy` has any length. One that no UB could hold is `mem/bounds`.
_MOST_BYTES: Final = 1 << 20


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
    if size > _MOST_BYTES:
        return
    dst_block, dst_repeat, src_block, src_repeat = strides
    blocks = range(-(-size // BLOCK))
    first_written = [block * dst_block for block in blocks]
    first_read = [gap // BLOCK + block * src_block for block in blocks]
    reach = 8 * max(dst_block, src_block) + repeats * max(dst_repeat, src_repeat)
    if not 0 < repeats <= _MOST_REPEATS or abs(gap) > reach * BLOCK:
        return
    names = msg("{0} and {1}", f"`{dst.name}`", f"`{src.name}`")
    if gap and dst_block == src_block and not set(first_written).isdisjoint(first_read):
        message = msg(
            "{0} overlap in part, but in a repeat of {1} they must coincide", names, a.call.name
        )
        a.require(rules.OVERLAP, 0, message, 0, _HELP, True)
        return
    is_dense = dst_block == src_block == 1 and dst_repeat * BLOCK == src_repeat * BLOCK == size
    if is_dense or (a.page in _ACCUMULATING and 0 in (dst_repeat, src_repeat)):
        return
    written = ([block + at * dst_repeat for block in first_written] for at in range(repeats))
    _require_order(a, dst, src, written, first_read, src_repeat)


def require_behind(
    a: Arguments, lanes: Lanes, src: Operand, strides: tuple[Term, Term], width: Term, pitch: Term
) -> None:
    """For a reduction or comparison, whose repeats write `width` bytes each, `pitch` apart."""
    dst = a.tensor("dst")
    start = terms.sub(dst.place.address, src.place.address)
    numbers = [start, src.bytes(lanes.active), lanes.repeats, *strides, width, pitch]
    known = [number for number in numbers if isinstance(number, int)]
    if len(known) < len(numbers) or not (lanes.exact and dst.memory and src.memory):
        return
    start, size, repeats, block, repeat, width, pitch = known
    if width > 0 and repeats <= _MOST_REPEATS:
        starts = (start + at * pitch for at in range(repeats))
        written = (range(at // BLOCK, (at + width - 1) // BLOCK + 1) for at in starts)
        _require_order(a, dst, src, written, [i * block for i in range(size // BLOCK)], repeat)


def _require_order(
    a: Arguments,
    dst: Operand,
    src: Operand,
    written: Iterable[Iterable[int]],
    first_read: list[int],
    step: int,
) -> None:
    """`written` has the blocks of each repeat. Each repeat reads `step` blocks further on."""
    earlier: set[int] = set()
    for repeat, blocks in enumerate(written):
        if any(block + repeat * step in earlier for block in first_read):
            message = msg(
                "`{0}` and `{1}` overlap, so that a later repeat of {2} reads what an earlier one "
                "overwrote",
                dst.name,
                src.name,
                a.name,
            )
            a.require(rules.OVERLAP, 0, message, 0, _HELP, True)
            return
        earlier.update(blocks)
