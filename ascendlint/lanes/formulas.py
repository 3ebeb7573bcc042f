"""What each element-wise call computes, as steps over a few NumPy functions.

Sources: asc-devkit, docs/zh/api/SIMD-API/, the page of each call.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ascendlint.lanes import formats
from ascendlint.lanes.errors import Unmodelled
from ascendlint.lanes.formats import Array


def _divide(a: Array, b: Array) -> Any:
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _power(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return np.power(a, b)
    return np.where((b >= 0) | (np.abs(a) == 1), np.power(a, np.abs(b)), 0)


def _shift(move: Callable[..., Any]) -> Callable[[Array, Array], Any]:
    return lambda a, by: move(a, by.clip(0, a.itemsize * 8).astype(a.dtype))


def _high_half(a: Array, b: Array) -> Any:
    wide = np.int64 if a.dtype.kind == "i" else np.uint64
    return (a.astype(wide) * b.astype(wide) >> wide(a.itemsize * 8)).astype(a.dtype)


def _each(function: Callable[[float], float]) -> Callable[[Array], Any]:
    """For the functions that Python has and NumPy lacks."""
    return np.vectorize(function, otypes=[np.float64])


def _log_gamma(x: float) -> float:
    return math.inf if x <= 0 and (math.isinf(x) or x == int(x)) else math.lgamma(x)


def _swish(x: Array, beta: Any = 1.0) -> Any:
    return x / (1 + np.exp(-beta * x))


def _gelu(x: Array) -> Any:
    return x / (1 + np.exp(-1.5957691216057308 * (x + 0.044715 * x**3)))


def _faster_gelu_v2(x: Array) -> Any:
    curve = -0.1444 * (np.minimum(np.abs(0.7071 * x), 1.769) - 1.769) ** 2 + 0.5
    return x * (np.sign(x + 1e-12) * curve + 0.5)


_SAME_NAME = """abs exp sqrt log2 log10 sin cos tan sinh cosh tanh ceil floor rint trunc sign fmod
    hypot isnan isinf isfinite"""
_INVERSES = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _SAME_NAME.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in _INVERSES},
    **{f"logical{name}": getattr(np, f"logical_{name}") for name in ("and", "or", "xor", "not")},
    **{mode.lower(): rounding for mode, rounding in formats.ROUNDINGS.items()},
    # With one value for all lanes, an operator shifts or clamps and gathers no data. The checks
    # of reductions need that difference, so each such use has a name of its own.
    "add": np.add,
    "offset": np.add,
    "mul": np.multiply,
    "scale": np.multiply,
    "max": np.maximum,
    "clamp below": np.maximum,
    "min": np.minimum,
    "clamp above": np.minimum,
    "double": lambda a: a + a,
    "square": lambda a: a * a,
    "sub": np.subtract,
    "div": _divide,
    "high half": _high_half,
    "neg": np.negative,
    "relu": lambda a: np.maximum(a, 0),
    "prelu": lambda a, slope: np.where(a > 0, a, a * slope),
    "ln": np.log,
    "power": _power,
    "reciprocal": lambda a: 1 / a,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "frac": lambda a: a - np.trunc(a),
    "erf": _each(math.erf),
    "erfc": _each(math.erfc),
    "lgamma": _each(_log_gamma),
    "sigmoid": lambda a: 1 / (1 + np.exp(-a)),
    "swish": _swish,
    "gelu": _gelu,
    "fastergelu": lambda a: _swish(a, 1.702),
    "fastergeluv2": _faster_gelu_v2,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "shiftleft": _shift(np.left_shift),
    "shiftright": _shift(np.right_shift),
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
BITWISE = frozenset(("and", "or", "xor", "not"))
_ON_BITS = BITWISE | {"shiftleft", "shiftright"}

# Calls that are one function under another name.
_ALIASES = {
    **dict.fromkeys(("Muls", "MulsCast"), "scale"),
    **dict.fromkeys(("Maxs", "ClampMin"), "clamp below"),
    **dict.fromkeys(("Mins", "ClampMax"), "clamp above"),
    **{f"{name}s": name.lower() for name in ("Sub", "Div", "And", "Or", "ShiftLeft", "ShiftRight")},
    **{f"Logical{name}s": f"logical{name.lower()}" for name in ("And", "Or")},
    **{f"Bitwise{name}": name.lower() for name in ("And", "Or", "Xor", "Not")},
    "Adds": "offset",
    "MulCast": "mul",
    "LeakyRelu": "prelu",
    "Log": "ln",
    "Round": "rint",
    "Silu": "swish",
}


class Step(NamedTuple):
    """A function, and its operands by their place in the list of the call's inputs.

    Each step appends its result to that list. The destination, if it is read, is the last input.
    """

    op: str
    places: tuple[int, ...]


_COMPOUND: dict[str, tuple[tuple[str, tuple[int, ...]], ...]] = {
    "ExpSub": (("sub", (0, 1)), ("exp", (2,))),
    "AbsSub": (("sub", (0, 1)), ("abs", (2,))),
    **dict.fromkeys(("AddRelu", "AddReluCast"), (("add", (0, 1)), ("relu", (2,)))),
    **dict.fromkeys(("SubRelu", "SubReluCast"), (("sub", (0, 1)), ("relu", (2,)))),
    "Axpy": (("scale", (0, 1)), ("add", (2, 3))),
    **dict.fromkeys(("MulAddDst", "Fma"), (("mul", (0, 1)), ("add", (2, 3)))),
    **dict.fromkeys(("MulDstAdd", "FusedMulAdd"), (("mul", (2, 0)), ("add", (3, 1)))),
    "MulAddRelu": (("mul", (2, 0)), ("add", (3, 1)), ("relu", (4,))),
    "Clamp": (("clamp below", (0, 1)), ("clamp above", (3, 2))),
    "SwiGLU": (("swish", (1, 2)), ("mul", (0, 3))),
    "GeGLU": (("gelu", (1,)), ("mul", (0, 2))),
    "ReGlu": (("relu", (1,)), ("mul", (0, 2))),
}


@cache
def steps(name: str, arity: int) -> tuple[Step, ...]:
    """Those of a call such as "Axpy", or of a single function such as "exp"."""
    if name in _COMPOUND:
        return tuple(Step(*step) for step in _COMPOUND[name])
    op = _ALIASES.get(name, name.lower())
    if op not in FUNCTIONS:
        raise Unmodelled
    return (Step(op, tuple(range(arity))),)


def evaluate(formula: Sequence[Step], operands: list[Array], dtype: str, to: str) -> Array:
    """A fused call rounds once, at its end. A type shorter than float is computed in float."""
    if formula[0].op in _ON_BITS:
        if formula[0].op in BITWISE or formats.is_float(dtype):
            operands = [x.view(f"<u{x.itemsize}") for x in operands]
        bits: Array = FUNCTIONS[formula[0].op](*operands)
        return bits.view(formats.DTYPES[to])
    if not formats.is_number(dtype):
        raise Unmodelled
    values = operands
    if formats.is_float(dtype) and (len(formula) > 1 or operands[0].itemsize < 4):
        values = [x.astype(np.float64 if len(formula) > 1 else np.float32) for x in operands]
    for op, places in formula:
        values = [*values, FUNCTIONS[op](*[values[place] for place in places])]
    return formats.convert(values[-1], to)
