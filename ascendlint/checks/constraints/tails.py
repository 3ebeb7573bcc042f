"""Copies that move a whole tile in the iteration where their neighbours move only the tail.

A loop that stores `y[i * rows]` with the length `i == last ? tail : rows` shows that the last tile
can be short. If it loads `x[i * rows]` with the length `rows`, it then reads past the end of `x`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from math import gcd

from ascendlint.analysis.goal import Goal
from ascendlint.analysis.scopes import Survey
from ascendlint.checks.constraints.goals import accessing, operand
from ascendlint.events import terms as t
from ascendlint.events.nodes import ITE, MIN, Term, Var
from ascendlint.events.program import Loop, Operation
from ascendlint.events.regions import Region
from ascendlint.events.rewrite import ideal, stride, substitute, variable_set, walk
from ascendlint.messages import msg
from ascendlint.triage import Related

_NEIGHBOUR = "the same loop moves only the tail here"
_Access = tuple[Operation, Region]


def untrimmed(survey: Survey) -> Iterator[tuple[Operation, Goal]]:
    """Each such copy, with the goal that the tile is whole."""
    for loop, accesses in _accesses(survey).items():
        index = loop.index
        tails = {pair: x for x in accesses for pair in _tails(x[1], index)}
        for ((length, tile), (neighbour, cut)), (copy, region) in product(tails.items(), accesses):
            if _moves_whole_tiles(region, index, tile) and _are_in_step(region, cut, index, tile):
                access = accessing(copy.name, operand(region), region in copy.writes)
                goal = Goal(
                    "mem/global-extent",
                    t.ge(length, tile),
                    msg("{0} for a whole tile of {tile}, where the tail has only {tail}", access),
                    (("tile", tile), ("tail", length)),
                    "give this call the tail's length too",
                    guard=t.both(t.negate(region.is_empty), t.gt(length, 0)),
                    related=(Related(neighbour.site.position, _NEIGHBOUR),),
                )
                yield copy, goal


def _accesses(survey: Survey) -> dict[Loop, list[_Access]]:
    """By enclosing loop, the copies from inputs and to outputs.

    What the kernel both writes and reads is a workspace, which may well hold whole tiles.
    """
    calls = [x for x in survey.scopes if isinstance(x, Operation)]
    read = {x.place.buffer for call in calls for x in call.reads if x.place.memory == "GM"}
    written = {x.place.buffer for call in calls for x in call.writes if x.place.memory == "GM"}
    tensors, found = read ^ written, defaultdict(list)
    for copy in (x for x in calls if x.family == "copy"):
        for region in (*copy.reads, *copy.writes):
            if region.exact and region.place.memory == "GM" and region.place.buffer in tensors:
                for loop in survey.scopes[copy].loops:
                    found[loop].append((copy, region))
    return found


def _sizes(region: Region) -> list[Term]:
    return [ideal(x) for x in (region.width, *(dim.times for dim in region.dims))]


def _tails(region: Region, index: Var) -> Iterator[tuple[Term, Term]]:
    """Each length of the region that is either a tail or the tile by which it moves on."""
    for length in walk(_sizes(region)):
        if length.op in (ITE, MIN) and index in variable_set(length):
            step = stride(region.place.address, index)
            tiles = [x for x in length.args[-2:] if _has_factor(step, x)]
            if len(tiles) == 1 and index not in variable_set(tiles[0]):
                yield length, tiles[0]


def _moves_whole_tiles(region: Region, index: Var, tile: Term) -> bool:
    sizes, step = _sizes(region), stride(region.place.address, index)
    if any(index in variable_set(size) for size in sizes):
        return False
    if isinstance(tile, int):  # A constant may be a factor by chance, so it must be the whole step.
        return step == ideal(region.extent) == tile * region.element_bits // 8
    return _has_factor(step, tile) and any(_has_factor(size, tile) for size in sizes)


def _are_in_step(a: Region, b: Region, index: Var, tile: Term) -> bool:
    """Whether both are at the same tile. A store that lags a tile behind its load is not."""
    mine, theirs = (_lead(x, index, tile) for x in (a, b))
    steps = [stride(x.place.address, index) for x in (a, b)]
    return t.mul(mine, steps[1]) == t.mul(theirs, steps[0])


def _lead(region: Region, index: Var, tile: Term) -> Term:
    """The bytes of whole tiles that lie before the region in the loop's first trip."""
    constant, parts = t.linear(substitute(ideal(region.place.address), {index: 0}))
    if isinstance(tile, int):
        return constant
    return t.from_linear(0, {x: n for x, n in parts.items() if tile in (x, *t.factors(x))})


def _has_factor(total: Term, factor: Term) -> bool:
    constant, parts = t.linear(total)
    if isinstance(factor, int):
        return factor > 1 and total != 0 and gcd(constant, *parts.values()) % factor == 0
    return bool(parts) and not constant and all(factor in (x, *t.factors(x)) for x in parts)
