"""A tile that the two vector cores of a block should fill half each, for their cube core."""

from __future__ import annotations

from ascendlint.events import terms as t
from ascendlint.events.nodes import Kind, Term
from ascendlint.events.regions import Region
from ascendlint.events.rewrite import ideal, variables
from ascendlint.machine import order
from ascendlint.machine.channels import CoreId
from ascendlint.machine.order import Touch
from ascendlint.machine.run import Race, Run
from ascendlint.machine.spans import Span, shared_bytes


def half_filled_read(race: Race, run: Run) -> Touch | None:
    """The cube core's read of a tile, if both vector cores wrote one half and none the other.

    Two equal writes do no harm in themselves. But where the cube core then reads exactly twice as
    much, on every tiling, the address was meant to depend on `GetSubBlockIdx()`.
    """
    write, block = race.second_touch, race.second.core.block
    access = write.access
    if race.first_touch.access is not access or race.first.core.block != block or not run.is_whole:
        return None
    deciding = variables(access.region.place.address, *(test for _, test in access.guards))
    if any(v.kind is Kind.SUB_CORE for v in deciding) or _has_unseen_writes(run, write):
        return None
    touches: list[tuple[CoreId, Touch]] = [
        (core, touch)
        for core, steps in zip(run.cores, run.recorded, strict=True)
        for step in steps
        if step.kind == order.ACCESS
        for touch in step.what
        if touch.space == write.space
    ]
    half = write.span
    others = [x.span for _, x in touches if x.access.is_write and _shape(x.span) != _shape(half)]
    whole = ideal(t.mul(_bytes(access.region), 2))
    for core, read in touches:
        tile = read.span
        if (
            (core.kind, core.block, read.access.is_write) == ("aic", block, False)
            and tile.lo <= half.lo
            and half.hi <= tile.hi
            and ideal(_bytes(read.access.region)) == whole
            and shared_bytes(tile, half, tile.lo, tile.hi)
            and not any(shared_bytes(tile, other, tile.lo, tile.hi) for other in others)
        ):
            return read
    return None


def _has_unseen_writes(run: Run, write: Touch) -> bool:
    """Whether a write that the replay cannot place may reach the same tensor."""
    return any(
        x.is_write
        and x.region.place.memory == "GM"
        and (x.sure is not x.region or not x.is_known)
        and (x.region.place.buffer == write.span.buffer or not _is_argument(x.region))
        for about in run.surveys
        for x in about.all_accesses
    )


def _is_argument(region: Region) -> bool:
    return isinstance(region.place.buffer, int) and region.place.buffer >= 0


def _shape(span: Span) -> tuple[object, ...]:
    return span.start, span.width, span.dims


def _bytes(region: Region) -> Term:
    total = region.width
    for dim in region.dims:
        total = t.mul(total, dim.times)
    return total
