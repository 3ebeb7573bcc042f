"""Which pairs of accesses to the same bytes need something to order them."""

from __future__ import annotations

from typing import Final

from ascendlint.events import program as p
from ascendlint.machine.survey import Access

SMALL_PRODUCT: Final = 10  # Mmads of fewer result fractals than this overlap in the M pipe.


def is_small(access: Access) -> bool:
    params = getattr(access.statement, "params", {})
    rows, columns = params.get("m"), params.get("n")
    if isinstance(rows, int) and isinstance(columns, int):
        return -(-rows // 16) * -(-columns // 16) < SMALL_PRODUCT
    return False


def needs_order(kernel: p.Kernel, earlier: Access, later: Access) -> bool:
    """For two accesses of one core, in program order. See also `excuse`."""
    if not (earlier.is_write or later.is_write):
        return False
    if earlier.pipe != later.pipe:
        return earlier.pipe != "S" or earlier.is_write  # A scalar load is done when it is issued.
    pipe = later.pipe
    if pipe == "S" or earlier.opaque or later.opaque:
        return False
    if pipe == "V":
        if kernel.target.vector_in_order or later.is_write:
            return False
        return not (kernel.auto_sync and earlier.visible and later.visible)
    if pipe == "M":
        return earlier.is_write and not later.is_write and is_small(earlier)
    return earlier.is_write and later.is_write
