"""The element types as NumPy types, and conversions between them with each rounding mode."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ascendlint.lanes.errors import Unmodelled

Array: TypeAlias = NDArray[Any]

# Each type with its name in NumPy or ml_dtypes, and its size.
_FLOATS = {
    "double": ("float64", 8),
    "float": ("float32", 4),
    "half": ("float16", 2),
    "bfloat16_t": ("bfloat16", 2),
    "fp8_e4m3fn_t": ("float8_e4m3fn", 1),
    "mx_fp8_e4m3_t": ("float8_e4m3fn", 1),
    "fp8_e5m2_t": ("float8_e5m2", 1),
    "mx_fp8_e5m2_t": ("float8_e5m2", 1),
    "fp8_e8m0_t": ("float8_e8m0fnu", 1),
    "fp4": ("float4_e2m1fn", 1),
}
_INTEGERS = {
    "bool": ("uint8", 1),
    "int4": ("int4", 1),
    **{f"{u}int{n * 8}_t": (f"{u}int{n * 8}", n) for n in (1, 2, 4, 8) for u in ("", "u")},
}
# "b32" stands for any type of 32 bits that can be moved but not computed with, such as complex32.
_RAW = {f"b{n * 8}": (f"uint{n * 8}", n) for n in (1, 2, 4, 8)}
_TYPES = _FLOATS | _INTEGERS | _RAW
SIZES = {name: size for name, (_, size) in _TYPES.items()}


def _library(name: str) -> Any:
    """ml_dtypes is slow to import, so it waits until a number of one of its types is needed."""
    return np if name in vars(np) else import_module("ml_dtypes")


def numpy_type(name: str) -> np.dtype[Any]:
    found: np.dtype[Any] = np.dtype(getattr(_library(name), name))
    return found


class _NumpyTypes(dict[str, np.dtype[Any]]):
    def __missing__(self, dtype: str) -> np.dtype[Any]:
        self[dtype] = numpy_type(_TYPES[dtype][0])
        return self[dtype]


DTYPES = _NumpyTypes()
# Types that hold two elements in a byte, with the type of one element when it is taken out.
PAIRS = {"int4b_t": "int4", "int4x2_t": "int4", "fp4x2_e2m1_t": "fp4", "fp4x2_e1m2_t": "b8"}


def is_float(dtype: str) -> bool:
    return dtype in _FLOATS


def is_number(dtype: str) -> bool:
    """Whether values of this type can be computed with."""
    return dtype in _FLOATS or dtype in _INTEGERS


@cache
def storage(dtype: str, size: int) -> str:
    """The type that lanes of `size` bytes are held in: `dtype` itself, if it is in `SIZES`."""
    if SIZES.get(dtype) == size:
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
    if values.dtype.kind == "b" or values.dtype.type.__name__ == "int4":
        values = values.astype(np.int8)
    if to in _INTEGERS:
        return _to_integer(values, code, mode, saturate is not False)
    if to == "fp8_e8m0_t":  # It keeps the exponent, and drops the sign and the fraction.
        return (values.astype(np.float32).view(np.uint32) >> 23).astype(np.uint8).view(code)
    if saturate or to == "fp4":
        most = float(_library(code.name).finfo(code).max)
        values = np.nan_to_num(values.astype(np.float64).clip(-most, most))
    nearest = values.astype(code)
    if mode in ("", "UNKNOWN", "CAST_NONE", "CAST_RINT"):
        return nearest
    return _directed(values.astype(np.float64), nearest, mode)


def _to_integer(values: Array, code: np.dtype[Any], mode: str, saturate: bool) -> Array:
    limits = _library(code.type.__name__).iinfo(code)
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
    limits = np.iinfo(DTYPES[dtype])
    return limits.min if is_low else limits.max
