"""The element types as NumPy types, and conversions between them with each rounding mode."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ascendlint.lanes.errors import Unmodelled

Array: TypeAlias = NDArray[Any]

_FLOAT_LIMITS: Callable[[Any], Any] = ml_dtypes.finfo
_INTEGER_LIMITS: Callable[[Any], Any] = ml_dtypes.iinfo
_FLOATS: dict[str, Any] = {
    "double": np.float64,
    "float": np.float32,
    "half": np.float16,
    "bfloat16_t": ml_dtypes.bfloat16,
    "fp8_e4m3fn_t": ml_dtypes.float8_e4m3fn,
    "mx_fp8_e4m3_t": ml_dtypes.float8_e4m3fn,
    "fp8_e5m2_t": ml_dtypes.float8_e5m2,
    "mx_fp8_e5m2_t": ml_dtypes.float8_e5m2,
    "fp8_e8m0_t": ml_dtypes.float8_e8m0fnu,
    "fp4": ml_dtypes.float4_e2m1fn,
}
_INTEGERS: dict[str, Any] = {
    "bool": np.uint8,
    "int4": ml_dtypes.int4,
    **{f"int{n * 8}_t": f"<i{n}" for n in (1, 2, 4, 8)},
    **{f"uint{n * 8}_t": f"<u{n}" for n in (1, 2, 4, 8)},
}
# "b32" stands for any type of 32 bits that can be moved but not computed with, such as complex32.
_RAW = {f"b{n * 8}": f"<u{n}" for n in (1, 2, 4, 8)}
DTYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(code) for name, code in (_FLOATS | _INTEGERS | _RAW).items()
}
# Types that hold two elements in a byte, with the type of one element when it is taken out.
PAIRS = {"int4b_t": "int4", "int4x2_t": "int4", "fp4x2_e2m1_t": "fp4", "fp4x2_e1m2_t": "b8"}


def is_float(dtype: str) -> bool:
    return dtype in _FLOATS


def is_number(dtype: str) -> bool:
    """Whether values of this type can be computed with."""
    return dtype in _FLOATS or dtype in _INTEGERS


@cache
def storage(dtype: str, size: int) -> str:
    """The type that lanes of `size` bytes are held in: `dtype` itself, if it is in `DTYPES`."""
    if dtype in DTYPES and DTYPES[dtype].itemsize == size:
        return dtype
    return f"b{size * 8}" if size in (2, 4, 8) else "b8"


def unsigned(size: int) -> str:
    return f"uint{size * 8}_t"


def _half_away(x: Array) -> Array:
    whole: Array = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "CAST_RINT": np.rint,
    "CAST_FLOOR": np.floor,
    "CAST_CEIL": np.ceil,
    "CAST_TRUNC": np.trunc,
    "CAST_ROUND": _half_away,
}


def convert(values: Array, to: str, mode: str = "", saturate: bool | None = None) -> Array:
    """Round to the nearest even unless `mode` says otherwise.

    By default an integer result saturates, and a floating-point one overflows to infinity.
    """
    if not is_number(to):
        raise Unmodelled
    code = DTYPES[to]
    if values.dtype == code:
        return values
    if to == "bool":
        return np.not_equal(values, 0).astype(code)
    if values.dtype == DTYPES["int4"] or values.dtype.kind == "b":
        values = values.astype(np.int8)
    if to in _INTEGERS:
        return _to_integer(values, code, mode, saturate is not False)
    if to == "fp8_e8m0_t":  # It keeps the exponent, and drops the sign and the fraction.
        return (values.astype(np.float32).view(np.uint32) >> 23).astype(np.uint8).view(code)
    if saturate or to == "fp4":
        most = float(_FLOAT_LIMITS(code).max)
        values = np.nan_to_num(values.astype(np.float64).clip(-most, most))
    nearest = values.astype(code)
    if mode in ("", "UNKNOWN", "CAST_NONE", "CAST_RINT"):
        return nearest
    return _directed(values.astype(np.float64), nearest, mode)


def _to_integer(values: Array, code: np.dtype[Any], mode: str, saturate: bool) -> Array:
    limits = _INTEGER_LIMITS(code)
    low, high = int(limits.min), int(limits.max)
    if values.dtype.kind in "iu":
        own = np.iinfo(values.dtype)
        kept = values.clip(max(low, own.min), min(high, own.max)) if saturate else values
        return kept.astype(code)
    whole = ROUNDINGS.get(mode, np.rint)(values.astype(np.float64))
    limited = np.isinf(whole) | saturate
    result = np.where(np.abs(whole) < 2.0**63, whole, 0).astype(np.int64).astype(code)
    result[limited & (whole >= high)] = high
    result[limited & (whole <= low)] = low
    return result


def _directed(exact: Array, nearest: Array, mode: str) -> Array:
    """Choose between the two neighbours of each value. Their bit patterns differ by one."""
    bits = nearest.view(f"<u{nearest.itemsize}")
    inward = bits - (np.abs(nearest.astype(np.float64)) > np.abs(exact))
    below, above = (np.abs(x.view(nearest.dtype).astype(np.float64)) for x in (inward, inward + 1))
    outward = {
        "CAST_TRUNC": False,
        "CAST_FLOOR": exact < 0,
        "CAST_CEIL": exact > 0,
        "CAST_ODD": inward & 1 == 0,
        "CAST_ROUND": (np.abs(exact) >= (below + above) / 2) | (inward != bits),
    }.get(mode)
    if outward is None:
        raise Unmodelled
    result: Array = (inward + (outward & (below < np.abs(exact)))).view(nearest.dtype)
    return result


def literal(value: Any, dtype: str) -> Array:
    """Python numbers or an array of them, converted as C++ converts."""
    code = DTYPES[dtype]
    if isinstance(value, int) and not is_float(dtype):
        return np.array([value % (1 << 64)], np.uint64).astype(code)
    return np.array(value, None if isinstance(value, np.ndarray) else float, ndmin=1).astype(code)


def identity(op: str, dtype: str) -> Any:
    """The value that leaves a reduction as it is."""
    if op in ("add", "mul"):
        return int(op == "mul")
    is_low = op in ("max", "argmax")
    if is_float(dtype):
        return -np.inf if is_low else np.inf
    limits = _INTEGER_LIMITS(DTYPES[dtype])
    return limits.min if is_low else limits.max
