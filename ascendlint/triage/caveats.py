"""Every reason for which a fault that does happen is a warning and not an error."""

from __future__ import annotations

from enum import Enum
from typing import Final

from ascendlint.findings import OPT_IN_FAMILIES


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
    UNLAUNCHED_KEY = "no launch had its key, and its statement is clean under a key that one had"
    GUESSED_TYPE = "it rests on the size or the kind of a data type that nothing defines"
    RULED_OUT = "it showed only on a call that the operator's README or InferShape rules out"
    BEYOND_32_BITS = "it takes a tensor of 2^31 elements or 4 GiB, which few kernels are meant for"


# Rules that always warn. The page of each, in `rules/`, says what the vendor leaves open.
_ADVISORY_RULES: Final = frozenset(
    (
        "core/id-range",
        "core/reserved-id",
        "flag/bad-release",
        "flag/foreign-id",
        "flag/missing-event",
        "flag/queue-collision",
        "flag/reserved-id",
        "launch/batch-mode",
        "queue/never-dequeued",
        "queue/use-after-free",
        "vf/lane-width",
        "vf/mask-counter",
        "vf/missing-barrier",
        "vf/tail-mask",
        "vf/unaligned-stream",
    )
)


def is_advisory(rule: str) -> bool:
    return rule in _ADVISORY_RULES or rule.partition("/")[0] in OPT_IN_FAMILIES
