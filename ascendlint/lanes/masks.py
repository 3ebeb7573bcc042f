"""Mask registers. A mask has one bit for each byte of a register, and a lane uses its lowest."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from ascendlint.events.registers import VECTOR_BYTES, Mask
from ascendlint.lanes.cells import ZERO_CELL, Vector
from ascendlint.lanes.graph import GARBAGE, Leaf
from ascendlint.lanes.state import Core

_NEVER_CREATED = Leaf(GARBAGE, "a mask that was never given a value", False)


@lru_cache(maxsize=2048)
def every(step: int, end: int = VECTOR_BYTES) -> Vector:
    bits = np.arange(VECTOR_BYTES)
    return Vector.of(((bits < end) & (bits % step == 0)).astype(np.uint8), "bool")


def bits_of(core: Core, mask: Mask | None) -> Vector:
    if mask is None:
        return every(1)
    id = core.value(mask.id)
    if id < 0:
        return every(-id, core.value(mask.end))
    found = core.masks.get(id)
    return found or Vector.filled(core.run.leaf(_NEVER_CREATED), VECTOR_BYTES, "bool")


def selected(core: Core, mask: Mask | None, step: int) -> Vector | None:
    """One lane for each `step` bits, or None if all are sure to be on."""
    if mask is None or (
        -step <= core.value(mask.id) < 0 and core.value(mask.end) > VECTOR_BYTES - step
    ):
        return None
    return bits_of(core, mask)[::step]


def spread(lanes: Vector) -> Vector:
    """The mask in which each of these lanes has its lowest bit."""
    step = VECTOR_BYTES // lanes.shape[0]
    return Vector.filled(ZERO_CELL, VECTOR_BYTES, "bool").replaced(slice(None, None, step), lanes)


def repeated(lanes: Vector, times: int) -> Vector:
    return lanes.reshape(-1, 1).broadcast(lanes.shape[0], times).reshape(-1)
