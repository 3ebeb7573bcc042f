"""Terms that can be computed but not reasoned about: bit counts and floating point.

A floating-point term is a `float`, a `Var` with `is_real`, or a call of one of `REAL`. Rounding
to single or half precision is ignored.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import Any, Final

from ascendlint.events.nodes import FUNC, Node
from ascendlint.events.terms import intern

_WORD: Final = (1 << 64) - 1


def _quotient(a: float, b: float) -> float:
    if b == 0:
        return math.nan if a == 0 or a != a else math.copysign(math.inf, a) * math.copysign(1, b)
    return a / b


def _whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda a: float(rounding(a)) if math.isfinite(a) else a


def _float_bits(a: float, width: int) -> int:
    code, size = ("e", 2) if width == 16 else ("f", 4)
    try:
        packed = struct.pack("<" + code, a)
    except OverflowError:
        packed = struct.pack("<" + code, math.copysign(math.inf, a))
    return int.from_bytes(packed[:size], "little")


def _from_bits(a: int, width: int) -> float:
    packed = (a % (1 << width)).to_bytes(width // 8, "little")
    return float(struct.unpack("<e" if width == 16 else "<f", packed)[0])


REAL: Final[dict[str, Callable[..., float]]] = {
    "float": lambda a: float(max(min(a, _WORD), -_WORD)),
    "fadd": lambda a, b: a + b,
    "fsub": lambda a, b: a - b,
    "fmul": lambda a, b: a * b,
    "fdiv": _quotient,
    "fite": lambda condition, a, b: a if condition else b,
    "fabs": abs,
    "sqrt": lambda a: math.sqrt(a) if a >= 0 else math.nan,
    "floor": _whole(math.floor),
    "ceil": _whole(math.ceil),
    "from_bits": _from_bits,  # (bits, 16 or 32)
}
# Each with the range of its result.
INTEGER: Final[dict[str, tuple[Callable[..., int], int, int]]] = {
    "int": (lambda a: int(a) if abs(a) < 1 << 63 else 0, -(1 << 63), (1 << 63) - 1),
    "flt": (lambda a, b: int(a < b), 0, 1),
    "fle": (lambda a, b: int(a <= b), 0, 1),
    "feq": (lambda a, b: int(a == b), 0, 1),
    "to_bits": (_float_bits, 0, (1 << 32) - 1),  # (value, 16 or 32)
    "popcount": (lambda a: (a & _WORD).bit_count(), 0, 64),
    "clz": (lambda a: 64 - (a & _WORD).bit_length(), 0, 64),  # Of 64 bits.
    "ffs": (lambda a: (a & _WORD & -a).bit_length() - 1, -1, 63),  # The lowest set bit, or -1.
}


def compute(name: str, arguments: Any) -> Any:
    return (REAL[name] if name in REAL else INTEGER[name][0])(*arguments)


def apply(name: str, *arguments: Any) -> Any:
    """Call a function of `REAL` or `INTEGER` on terms."""
    if name == "fite" and (isinstance(arguments[0], int) or arguments[1] == arguments[2]):
        return arguments[1] if arguments[0] else arguments[2]
    if not any(isinstance(argument, Node) for argument in arguments):
        return compute(name, arguments)
    lo, hi = INTEGER[name][1:] if name in INTEGER else (-_WORD, _WORD)
    return intern(FUNC, arguments, name, lo, hi)
