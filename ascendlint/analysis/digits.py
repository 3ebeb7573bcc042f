"""Shows that two blocks use different bytes, because an address spells out its block.

In `block % 32 * 8192 + row * 256 + block / 32 * 128 + byte`, each place is worth more than all the
lower ones together. Two equal addresses then have equal digits, and so one block. This covers
blocks whose parts interleave, such as the tiles of a matrix, where each place is a constant.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Final

from ascendlint.analysis.footprints import Footprint
from ascendlint.events import terms as t
from ascendlint.events.nodes import Node, Var
from ascendlint.events.rewrite import substitute, variable_set
from ascendlint.solver.intervals import Intervals

_MOST_BLOCKS: Final = 256

Spread = tuple[int, int]  # The least and the most by which one address's digit exceeds the other's.


def blocks_apart(a: Footprint, b: Footprint, block: Var, most: int) -> int:
    """How many of the first `most` blocks are shown to keep `a` and `b` apart from each other."""
    own = _own_places(a, block)
    if not own or own != _own_places(b, block) or most > _MOST_BLOCKS:
        return 1
    spreads: defaultdict[int, Spread] = defaultdict(lambda: (0, 0))
    for side, sign in ((a, 1), (b, -1)):
        if (digits := _other_digits(side, own)) is None:
            return 1
        for place, (lo, hi) in digits:
            low, high = sorted((sign * lo, sign * hi) if place > 0 else (-sign * lo, -sign * hi))
            spreads[abs(place)] = spreads[abs(place)][0] + low, spreads[abs(place)][1] + high
    places = [abs(place) for place in own.values()]
    if len({*places, *spreads}) < len(places) + len(spreads):
        return 1  # A digit of the block shares its place with another.
    seen: set[tuple[int, ...]] = set()
    for count in range(most):
        values = [substitute(digit, {block: count}) for digit in own]
        spelt = tuple(x for x in values if isinstance(x, int))
        if len(spelt) < len(own) or spelt in seen:
            return count
        seen.add(spelt)
        reaches = (max(column) - min(column) for column in zip(*seen, strict=True))
        all_spreads = spreads | {x: (-y, y) for x, y in zip(places, reaches, strict=True)}
        if not _must_agree(all_spreads, min(places)):
            return count
    return most


def _own_places(side: Footprint, block: Var) -> dict[Node, int]:
    """The parts of its start that depend on the block alone, each with what it is worth."""
    return {x: place for x, place in t.linear(side.start)[1].items() if variable_set(x) == {block}}


def _other_digits(side: Footprint, own: dict[Node, int]) -> list[tuple[int, Spread]] | None:
    """The place and the range of each other part of a byte's address."""
    ranges = Intervals([*side.path, *side.filled])
    constant, parts = t.linear(side.start)
    found = [(place, ranges(x)) for x, place in parts.items() if x not in own]
    for times, pitch in side.dims:
        if not isinstance(pitch, int):
            return None
        found += [(pitch, (0, ranges(times)[1] - 1))] if pitch else []
    return [*found, (1, (constant, constant + ranges(side.width)[1] - 1))]


def _must_agree(spreads: dict[int, Spread], lowest: int) -> bool:
    """Whether two equal addresses have equal digits in each place from `lowest` up."""
    below = 0
    for place, (low, high) in sorted(spreads.items()):
        if place >= lowest and place <= below and (low or high):
            return False
        below += place * max(-low, high)
    return True
