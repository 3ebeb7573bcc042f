"""Decides from the event program alone whether a plain run could find anything by executing it.

It only saves time: a kernel that is passed over is not said to be verified.
"""

from __future__ import annotations

from ascendlint.analysis.scopes import Survey
from ascendlint.events import terms as t
from ascendlint.events.nodes import Term
from ascendlint.events.program import Operation
from ascendlint.events.regions import NO_SIZE, Region
from ascendlint.events.registers import FAMILY, RegisterOp
from ascendlint.events.rewrite import ideal


def subject(view: Survey) -> str:
    """The family that has most to say about this kernel, if it reduces or multiplies."""
    found = ""
    for statement in view.scopes:
        if isinstance(statement, Operation):
            if statement.name == "MmadMx":
                return "mx"
            if statement.params.get("kind") == "reduce":
                found = "reduce"
        elif isinstance(statement, RegisterOp) and statement.name.startswith("Reduce"):
            found = "reduce"
    return found


def may_leave_holes(view: Survey) -> bool:
    """False for the usual element-wise kernel, in which each step reads what one before wrote."""
    operations = [s for s in view.scopes if isinstance(s, Operation)]
    stores = [s for s in operations if s.params.get("route") == "UB>GM"]
    if any(_needs_lanes(s) for s in operations):
        return True
    if not stores or any(s.family == "summary" for s in operations):
        return False
    written: dict[tuple[Term, Term], list[tuple[object, Term]]] = {}
    for s in operations:
        for region in (r for r in s.reads if r.place.memory == "UB" and r.exact):
            shape, width = _extent(s, region)
            earlier = written.get((region.place.buffer, region.place.offset), ())
            if not any(other == shape and t.ge(most, width) == 1 for other, most in earlier):
                return True
        if _accumulates(view, s):
            return True
        for region in s.writes:
            key = (region.place.buffer, region.place.offset)
            written.setdefault(key, []).append(_extent(s, region))
    return any(_may_fall_short(view, store) for store in stores)


def _needs_lanes(operation: Operation) -> bool:
    """Whether its regions alone cannot show that what it reads was written."""
    if operation.family == FAMILY or operation.name in ("Gather", "Gatherb", "Scatter", "Mmad"):
        return True
    return any(r.exact and r.role in ("tmp", "stack") for r in operation.writes)


def _extent(operation: Operation, region: Region) -> tuple[object, Term]:
    """Its rows, and the bytes of each that are data."""
    is_padded = operation.params.get("form") == "pad"
    return region.dims, ideal(operation.params["blockLen"] if is_padded else region.width)


def _accumulates(view: Survey, operation: Operation) -> bool:
    """Whether a loop folds data into a buffer that is set up outside it."""
    loops = view.scopes[operation].loops
    if not loops or operation.name not in ("Add", "Mul", "Max", "Min"):
        return False
    place = operation.writes[0].place
    return any(r.place == place for r in operation.reads) and not any(
        isinstance(s, Operation)
        and s is not operation
        and scope.loops == loops
        and any(r.place.buffer == place.buffer for r in s.writes)
        for s, scope in view.scopes.items()
    )


def _may_fall_short(view: Survey, store: Operation) -> bool:
    """Whether the output has a declared size that the bytes stored do not plainly add up to."""
    region = store.writes[0]
    if region.place.size == NO_SIZE:
        return False
    total = region.width
    for times in (*(d.times for d in region.dims), *(x.trips for x in view.scopes[store].loops)):
        if times is None:
            return True
        total = t.mul(total, times)
    return ideal(total) != ideal(region.place.size)
