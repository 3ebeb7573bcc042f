"""Lanes that hold constants.

A lane is an int64: a node of the graph if it is not negative, else `-1 - bits`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Lanes: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[Any]

ZERO = -1
ONE = -2  # As an integer.
_WIDE = 1 << 61  # A 64-bit constant is clamped to this, and the limits read as the type's own.
_FLOATS = {"float": "<f4", "half": "<f2"}
_INTEGERS = {
    "bool": "u1",
    **{f"int{n * 8}_t": f"<i{n}" for n in (1, 2, 4, 8)},
    **{f"uint{n * 8}_t": f"<u{n}" for n in (1, 2, 4, 8)},
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "offset": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "scale": np.multiply,
    "div": lambda a, b: a / b if a.dtype.kind == "f" else np.sign(a * b) * (abs(a) // abs(b)),
    "max": np.maximum,
    "clamp below": np.maximum,
    "min": np.minimum,
    "clamp above": np.minimum,
    "double": lambda a: a + a,
    "square": lambda a: a * a,
    "abs": np.abs,
    "neg": np.negative,
    "relu": lambda a: np.maximum(a, 0),
    "exp": np.exp,
    "ln": np.log,
    "sqrt": np.sqrt,
    "reciprocal": lambda a: 1 / a,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "sigmoid": lambda a: 1 / (1 + np.exp(-a)),
    **{name: getattr(np, name) for name in ("log2", "log10", "sin", "cos", "tanh")},
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "shiftleft": np.left_shift,
    "shiftright": np.right_shift,
}
COMPARISONS: dict[str, Callable[..., Any]] = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "LT": np.less,
    "LE": np.less_equal,
    "GT": np.greater,
    "GE": np.greater_equal,
}


def is_float(dtype: str) -> bool:
    return dtype in _FLOATS or dtype == "bfloat16_t"


def is_number(dtype: str) -> bool:
    """Whether constants of this type can be computed with."""
    return is_float(dtype) or dtype in _INTEGERS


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
    if dtype == "bfloat16_t":
        return ((-1 - lanes) << 16).astype("<u4").view("<f4")
    code = np.dtype(_FLOATS.get(dtype) or _INTEGERS[dtype])
    return to_bits(lanes, code.itemsize).astype(f"<u{code.itemsize}").view(code)


def encode(values: Any, dtype: str) -> Lanes:
    values = np.atleast_1d(values)
    if dtype == "bfloat16_t":
        return from_bits(values.astype("<f4").view("<u4") >> 16, 2)
    code = np.dtype(_FLOATS.get(dtype) or _INTEGERS[dtype])
    return from_bits(values.astype(code).view(f"<u{code.itemsize}"), code.itemsize)


def is_identity(op: str, value: float, dtype: str) -> bool:
    """Whether padding of this value leaves a reduction as it is, for any ordinary data."""
    if op in ("add", "or"):
        return value == 0
    if op == "mul":
        return value == 1
    if op == "and":
        return value != 0
    if is_float(dtype):
        return value <= -1e4 if op == "max" else value >= 1e4
    limits = np.iinfo(_INTEGERS[dtype])
    return bool(value <= limits.min // 2 if op == "max" else value >= limits.max // 2)
