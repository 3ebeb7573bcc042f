"""The operands of the graph's nodes.

An operand is an int64: a node if it is not negative, else the constant `-1 - bits`.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ascendlint.lanes.formats import DTYPES, SIZES, identity, is_float, literal

Lanes: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[Any]

ZERO = -1
_WIDE = 1 << 61  # A 64-bit constant is clamped to this, and the limits read as the type's own.


def from_bits(bits: Any, size: int) -> Lanes:
    if size < 8:
        return -1 - (np.asarray(bits).astype(np.int64) & (1 << 8 * size) - 1)
    clamped = np.clip(np.asarray(bits).astype(np.int64), -_WIDE, _WIDE - 1)
    lanes: Lanes = -1 - (clamped & 2 * _WIDE - 1)
    return lanes


def to_bits(lanes: Lanes, size: int) -> Lanes:
    bits = -1 - lanes
    if size < 8:
        return bits
    bits = (bits ^ _WIDE) - _WIDE
    limits = np.iinfo(np.int64)
    return np.where(bits == -_WIDE, limits.min, np.where(bits == _WIDE - 1, limits.max, bits))


def decode(lanes: Lanes, dtype: str) -> NDArray[Any]:
    size = SIZES[dtype]
    return to_bits(lanes, size).astype(f"<u{size}").view(DTYPES[dtype])


def encode(values: Any, dtype: str) -> Lanes:
    size = SIZES[dtype]
    return from_bits(literal(values, dtype).view(f"<u{size}"), size)


def is_identity(op: str, value: float, dtype: str) -> bool:
    """Whether padding of this value leaves a reduction as it is, for any ordinary data."""
    if op in ("add", "mul"):
        return bool(value == identity(op, dtype))
    far = 1e4 if is_float(dtype) else abs(int(identity(op, dtype)) // 2)
    return value <= -far if op == "max" else value >= far
