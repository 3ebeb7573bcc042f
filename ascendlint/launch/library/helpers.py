"""Mathematics and memory of the C library, and the rounding helpers of `Ops::Base`."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from ascendlint.launch.library.table import NATIVES, native
from ascendlint.launch.library.tiling_data import has_room, note_filled
from ascendlint.specialise.concrete import Concrete, memory
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.values import Pointer, Value

_EINVAL, _ERANGE = 22, 34
_MOST_BYTES = 1 << 24


def _whole(rounding: Callable[[float], float]) -> Callable[[float], float]:
    return lambda x: math.copysign(rounding(x), x) if math.isfinite(x) else x


def _logarithm(function: Callable[[float], float]) -> Callable[[float], float]:
    return lambda x: function(x) if x else -math.inf


_REAL: dict[str, Callable[..., float]] = {
    "ceil": _whole(math.ceil),
    "floor": _whole(math.floor),
    "trunc": _whole(math.trunc),
    "round": _whole(lambda x: math.floor(abs(x)) + (abs(x) % 1 >= 0.5)),
    "rint": _whole(round),
    "nearbyint": _whole(round),
    "fmax": lambda a, b: b if math.isnan(a) else max(a, b),
    "fmin": lambda a, b: b if math.isnan(a) else min(a, b),
    **{name: _logarithm(getattr(math, name)) for name in ("log", "log2", "log10")},
    **{
        name: getattr(math, name)
        for name in ("fabs", "sqrt", "exp", "exp2", "sin", "cos", "tanh", "pow", "fmod")
    },
}


def _real(name: str, m: Concrete, *given: float) -> float:
    try:
        return _REAL[name](*given)
    except (ValueError, OverflowError):
        if name == "sqrt" or name.startswith("log"):
            return math.nan
        raise NotUnderstood(f"`{name}` has no finite result here") from None


for _name in _REAL:
    NATIVES.update(dict.fromkeys((_name, _name + "f", "std::" + _name), partial(_real, _name)))


@native("__logs_error")
def _logs_error(m: Concrete) -> None:
    m.trace.logged_errors.add(m.here())


@native("__assertion_fails")
def _assertion_fails(m: Concrete) -> None:
    raise NotUnderstood("an assertion fails")


@native("memcpy")
def _copy(m: Concrete, to: Value, source: Value, count: int) -> Value:
    note_filled(to)
    memory.copy(m, to, source, count)
    return to


@native("memset")
def _fill(m: Concrete, to: Value, byte: int, count: int) -> Value:
    if count > _MOST_BYTES:
        raise NotUnderstood(f"more than {_MOST_BYTES:,} bytes are filled")
    note_filled(to)
    memory.write(m, to, bytes([byte & 0xFF]) * count)
    return to


def _is_null(pointer: Value) -> bool:
    return isinstance(pointer, Pointer) and pointer.target is None


@native("memcpy_s")
def _checked_copy(m: Concrete, to: Value, room: int, source: Value, count: int) -> int:
    if _is_null(to) or _is_null(source):
        return _EINVAL
    if not room or not has_room(m, to, room, count):
        return _ERANGE
    _copy(m, to, source, count)
    return 0


@native("memset_s")
def _checked_fill(m: Concrete, to: Value, room: int, byte: int, count: int) -> int:
    if _is_null(to):
        return _EINVAL
    _fill(m, to, byte, min(count, room))
    return 0 if 0 < room >= count else _ERANGE


# A divisor of 0 gives the dividend, and a unit of 0 gives 0.


@native("Ops::Base::FloorDiv")
def _floor_div(m: Concrete, total: int, part: int) -> int:
    if not part:
        return total
    return total // part if (total < 0) == (part < 0) else -(-total // part)


@native("Ops::Base::CeilDiv")
def _ceil_div(m: Concrete, total: int, part: int) -> int:
    return -(-total // part) if part else total


@native("Ops::Base::FloorAlign")
def _floor_align(m: Concrete, total: int, unit: int) -> int:
    return _floor_div(m, total, unit) * unit


@native("Ops::Base::LastPow2")
def _last_power_of_two(m: Concrete, number: int) -> int:
    return 1 << max(number.bit_length() - 1, 0)
