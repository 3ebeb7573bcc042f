"""Every reason for which a fault that does happen is a warning and not an error.

A reason that holds for all faults of one rule is the `caveat` in the header of that rule's page.
"""

from __future__ import annotations

from enum import Enum

from ascendlint.findings import OPT_IN_FAMILIES
from ascendlint.rulebook import find_rule


class Caveat(Enum):
    """Why one fault may do no harm. A check attaches these to its candidate."""

    NEEDS_DATA = "it takes a particular value of data that the kernel computed"
    SOFT_LIMIT = "the vendor advises against it, or its effect is not documented"
    ONE_PIPE = "whether a pipe other than V, MTE2 and MTE3 reorders its own work is not documented"
    VECTOR_SCOPE = "whether auto-sync sees into a vector scope is not documented"
    SCALAR_STALLED = "the scalar stream has waited since its store, which is likely done"
    SIMT_EXTENT = "which bytes a SIMT function touches is not known"
    SAME_RESULT = "either order gives the same bytes, or nothing reads them"
    SCRATCH_QUEUE = "a VECCALC queue's events guard no copy, and a release build goes on without"
    MAY_BE_MEANT = "whether it is wrong depends on what the kernel is meant to compute"
    WITHIN_ALLOCATION = "it passes a tensor's end, but stays within the slack that the runtime adds"
    UNLAUNCHED_KEY = "no launch had its key, and the same calls are clean under a key that one had"
    GUESSED_TYPE = "it rests on the size or the kind of a data type that nothing defines"
    RULED_OUT = "it showed only on a call that the operator's README or InferShape rules out"
    BEYOND_32_BITS = "it takes a tensor of 2^31 elements or 4 GiB, which few kernels are meant for"


def is_advisory(rule: str) -> bool:
    """Whether the rule only ever warns: it is opt-in, or its page has a `caveat` that says why."""
    if rule.partition("/")[0] in OPT_IN_FAMILIES:
        return True
    page = find_rule(rule)
    return page is not None and bool(page.caveat)
