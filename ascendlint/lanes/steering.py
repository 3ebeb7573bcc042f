"""Scalar accesses to on-chip memory at an address that comes from data, for every such address.

A load gives a defined but unknown value. A store may reach any element of its buffer, so all of
them become defined but unknown. The exception is an update such as `count[bin] += 1`: it turns
garbage into garbage, wherever it lands. So garbage that is left at the end is there for all data.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ascendlint.events import nodes as n
from ascendlint.events.regions import Region
from ascendlint.events.rewrite import walk
from ascendlint.lanes.calls import Call
from ascendlint.lanes.graph import DIRTY
from ascendlint.lanes.scalars import Symbol

_LAST_LOAD = "the last load at an address from data"
_KEEP_GARBAGE = (n.SUM, n.WRAP, "fadd", "fsub")


def access_anywhere(call: Call, region: Region) -> bool:
    """Execute the access, if it is of this kind."""
    core, place = call.core, region.place
    offset = core.scalars[place.offset]
    if type(offset) is not Symbol or place.memory == "GM" or call.name == "Atomic":
        return False
    buffer = core.at(region._replace(place=place._replace(offset=0)), core.value(place.size))
    if buffer.allocation is None:
        return False
    cells, unknown = core.load(buffer), core.run.opaque(call.name)
    element = (place, offset, buffer.start, region.width, cells.tobytes())
    if call.name == "SetValue":
        loaded, result = core.modes.pop(_LAST_LOAD, (None, None))
        is_update = loaded == element and result in walk([call.term("value")], _summands)
        is_garbage = core.run.graph.flags(cells >> 3) & DIRTY != 0
        core.store(buffer, np.where(is_garbage & is_update, cells, unknown))
    elif (result := call.operation.result) is not None:
        core.modes[_LAST_LOAD] = element, result
        # A node of its own keeps two loaded addresses from being taken for the same one.
        node = core.domain.scalar("load", [unknown >> 3])
        core.scalars.assign(result, core.scalars.symbol(node))
    return True


def _summands(node: n.Node) -> tuple[Any, ...]:
    return node.args if (node.data if node.op is n.FUNC else node.op) in _KEEP_GARBAGE else ()
