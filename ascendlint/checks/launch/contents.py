"""Follows the data through a launch, for the questions that a sweep's addresses cannot answer."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING

from ascendlint.checks.data.faults import Trial
from ascendlint.checks.launch.sweep import Sweep

if TYPE_CHECKING:
    from ascendlint.checks.data.trial import Setup

STEPS_PER_ELEMENT = 5  # The least that following one element of a tensor costs.


def _setup(sweep: Sweep, budget: int) -> Setup:
    """The same launch, to be executed on symbolic data."""
    from ascendlint.checks.data.trial import Setup

    pointers = sweep.kernel.programs[0].buffers
    tensors = {pointers[at].parameter: x for at, x in sweep.tensors.items()}
    extents = {at: x.size for at, x in tensors.items()}
    contents = {at: x.contents for at, x in tensors.items() if x.contents}
    return Setup(sweep.kernel, sweep.inputs, budget, sweep.blocks, extents, contents)


def judge_contents(sweep: Sweep, budget: int) -> Trial:
    """Check its padding and reductions, for all data."""
    from ascendlint.checks.data.trial import attempt

    return attempt(_setup(sweep, budget))


def reads_all_that_counts(sweep: Sweep, whole: Sweep, name: str, budget: int) -> bool:
    """Whether `sweep` is shown to read each element of an input that reaches a result of `whole`.

    A kernel that takes a diagonal may load all of a matrix on one core, and only parts on several.
    """
    from ascendlint.checks.data.usage import used_addresses

    at, usage = next(x for x in sweep.tensors.items() if x[1].name == name)
    if usage.tensor is None or STEPS_PER_ELEMENT * prod(usage.tensor.shape or ()) > budget:
        return False
    used = used_addresses(_setup(whole, budget), whole.kernel.programs[0].buffers[at].name)
    return bool(used) and usage.footprint.touches_all(used or ())
