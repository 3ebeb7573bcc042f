"""Calls with more than 2^31 or 2^32 elements, for an operator that is meant to meet them.

A host that compares a size with the largest 32-bit number chooses 64-bit code there, or refuses the
call. Its test often leaves out a tensor or a product, so each size is taken past the bound alone.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from ascendlint.launch import relatives, shapes
from ascendlint.launch.trying import Dimension
from ascendlint.launches import Call, Launch, Signature
from ascendlint.positions import Position

_BOUNDS = {(1 << bits) - less for bits in (31, 32) for less in (0, 1)}


def guards_32_bits(launches: Iterable[Launch]) -> bool:
    """Whether the host compares such a bound with something that depends on the call."""
    seen: dict[Position, tuple[int, int]] = {}
    tests = (x for launch in launches for x in launch.comparisons.items())
    return any(seen.setdefault(at, x) != x for at, x in tests if not _BOUNDS.isdisjoint(x))


def wide_calls(
    dimensions: list[Dimension], signature: Signature
) -> Iterator[tuple[Dimension, Call]]:
    """Each size a third past 2^31 elements, and then a third past 2^32.

    A call whose tensors would not fit the device gets narrower types.
    """
    for bits in (32, 33):
        limit = shapes.SizeLimit(1 << bits, 8 << bits)
        for x in dimensions:
            call = x.with_value(shapes.very_large(x.completed, x.size, limit))
            retyped = (other for _, other in relatives.other_types(call, signature))
            fitting = filter(shapes.DEVICE_SIZES.admits, chain([call], retyped))
            yield from ((x, found) for found in islice(fitting, 1))
