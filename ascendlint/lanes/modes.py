"""Settings that stay on and change the numbers of later calls, such as saturation."""

from __future__ import annotations

from typing import Any

from ascendlint.events.program import Marker
from ascendlint.lanes import formats
from ascendlint.lanes.calls import evaluated
from ascendlint.lanes.cells import Vector
from ascendlint.lanes.errors import Unmodelled
from ascendlint.lanes.state import Core

# Bits of the control register (asc-devkit: the page of SetCtrlSpr).
_WRAPS_INTEGERS = 59
_OVERRULES_TRAITS = 60
_AT_START = 1 << _OVERRULES_TRAITS


def note(core: Core, marker: Marker) -> None:
    """Keep the values that a setter was given, in order."""
    given = [
        evaluated(core, x) if isinstance(x, tuple) else core.scalars[x]
        for x in marker.params["args"].values()
    ]
    if marker.name in ("SetCtrlSpr", "ResetCtrlSpr"):
        first, last = marker.params["template"][:2]
        field = (1 << last + 1) - (1 << first)
        value = _AT_START if not given or type(given[0]) is not int else given[0] << first
        core.modes["control"] = core.modes.get("control", _AT_START) & ~field | value & field
    else:
        core.modes[marker.name] = given


def arguments(core: Core, name: str) -> list[Any]:
    """Those of the latest call of a setter."""
    given: list[Any] = core.modes.get(name, [None])
    if None in given:
        raise Unmodelled
    return given


def setting(core: Core, name: str, dtype: str) -> Vector:
    """The one argument of the latest call of a setter."""
    given = arguments(core, name)
    if len(given) != 1:
        raise Unmodelled
    return core.scalars.vector(given[0], dtype)


def saturates(core: Core, to: str, trait: str = "") -> bool:
    """Whether a cast saturates. `trait` is the `SatMode` of a register-level one.

    With no trait in force, a floating-point result overflows to infinity, as frameworks set it up.
    """
    control = core.modes.get("control", _AT_START)
    if trait in ("SAT", "NO_SAT") and not control >> _OVERRULES_TRAITS & 1:
        return trait == "SAT" and to != "float"
    return not formats.is_float(to) and not control >> _WRAPS_INTEGERS & 1
