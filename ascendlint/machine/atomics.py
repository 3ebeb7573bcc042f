"""Which two unordered accesses the hardware lets pass.

Atomic updates of one kind commute: two cores may both add to a total. An add and a max do not. In
L0C, an Mmad and a Fixpipe are ordered by the hardware if both have a unit flag.
"""

from __future__ import annotations

from typing import Final

from ascendlint.events.nodes import LAUNCH_KINDS, Term
from ascendlint.events.program import Operation
from ascendlint.events.rewrite import variable_set
from ascendlint.events.terms import mul
from ascendlint.machine.survey import Access

ANY_KIND: Final = -1  # Excuses any other kind. Scalar atomics are mixed on purpose, as in a lock.


def kind_of(access: Access) -> Term:
    """0 for an ordinary access; otherwise its atomic operation, or `ANY_KIND`."""
    call = access.statement
    if access.excuse == 0 or not isinstance(call, Operation):
        return 0
    if access.region.place.memory != "GM" or call.family == "scalar":
        return mul(access.excuse, ANY_KIND)
    kind: Term = call.params["atomic"]
    return kind


def certain_kind(access: Access) -> Term:
    """The kind that it has in every execution on one launch, or else 0. For proofs."""
    kind = kind_of(access)
    is_fixed = all(v.kind in LAUNCH_KINDS for v in variable_set(kind))
    return kind if access.excuse == 1 and is_fixed else 0


def commute(first: Term, second: Term) -> bool:
    """Whether accesses of these kinds need no order."""
    return 0 not in (first, second) and (first == second or ANY_KIND in (first, second))
