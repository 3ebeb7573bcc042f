"""Operands of one vector call that overlap in a way that the hardware does not allow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from ascendlint.analysis.goal import Goal
from ascendlint.checks.constraints.goals import operand
from ascendlint.events import terms as t
from ascendlint.events.nodes import Term
from ascendlint.events.program import Operation, Program
from ascendlint.events.regions import Region
from ascendlint.messages import msg

_REPEAT_BYTES: Final = 256
_LATER_REPEAT = "{0} overlap, so that a later repeat of {1} reads what an earlier one overwrote"


def overlap_goals(operation: Operation, program: Program) -> Iterator[Goal]:
    policy = operation.params.get("overlap", "any")
    if policy == "any":
        return
    for written in filter(_is_dense, operation.writes):
        for read in filter(_is_dense, operation.reads):
            if read.role == written.role or not _may_meet(written, read, program):
                continue
            if policy == "none":
                clash = _meet(written, read)
                if read.role == "offsets":  # Each offset is read before its own result lands.
                    is_same = t.eq(written.place.address, read.place.address)
                    is_same = is_same if written.element_bits == read.element_bits else 0
                    clash = t.both(clash, t.negate(is_same))
                fault = "{0} overlap, which {1} does not allow"
            elif operation.params.get("kind") == "map":
                clash = _reads_own_output(written, read)
                fault = _LATER_REPEAT
            else:
                continue
            is_used = t.negate(t.either(written.is_empty, read.is_empty))
            message = msg(
                fault, msg("{0} and {1}", operand(written), operand(read)), operation.name
            )
            help_ = "give the result a buffer of its own"
            yield Goal("mem/overlap", t.negate(clash), message, (), help_, guard=is_used)


def _is_dense(region: Region) -> bool:
    run = region.width
    for times, pitch in region.dims:
        if times != 1 and pitch != run:
            return False
        run = t.mul(run, times)
    return region.exact and bool(region.place.memory)


def _may_meet(a: Region, b: Region, program: Program) -> bool:
    """Separate allocations of a TPipe are apart, as long as each access stays in its own."""
    if a.place.memory != b.place.memory:
        return False
    if a.place.buffer == b.place.buffer:
        return a.place.slot == b.place.slot
    indices = (a.place.buffer, b.place.buffer)
    fixed = ("static", "array")
    return all(isinstance(i, int) and (i < 0 or program.buffers[i].kind in fixed) for i in indices)


def _meet(a: Region, b: Region) -> Term:
    ahead = t.sub(a.place.address, b.place.address)
    return t.both(t.lt(ahead, b.extent), t.lt(t.neg(ahead), a.extent))


def _reads_own_output(written: Region, read: Region) -> Term:
    """Whether some repeat reads bytes that the repeats before it wrote."""
    lanes = _REPEAT_BYTES * 8 // max(written.element_bits, read.element_bits)
    wrote, reads = lanes * written.element_bits // 8, lanes * read.element_bits // 8
    ahead = t.sub(written.place.address, read.place.address)
    last = t.div(t.sub(read.extent, 1), reads)
    # When the output grows as fast as the input is used up, the last repeat is the worst placed.
    repeat = last if wrote >= reads else t.maximum(1, t.div(ahead, reads))
    has_caught_up = t.gt(t.add(ahead, t.mul(repeat, wrote - reads)), 0)
    return t.all_of((t.ge(last, 1), t.lt(ahead, read.extent), has_caught_up))
