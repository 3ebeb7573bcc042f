"""Replay past a loop whose fixed count is more than a run can step through.

A fault after `for (i = 0; i < 100000; ++i)` is as real as one after seven trips. The machine's
striding interpreter, which launches use, takes such a loop in a few steps. It passes over whatever
depends on data and does not count trips, so it serves only where the inputs decide every branch
and every count.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ascendlint.events import program as p
from ascendlint.events.nodes import LAUNCH_KINDS, Kind, Var
from ascendlint.events.rewrite import variable_set
from ascendlint.machine import survey as holding
from ascendlint.machine.channels import CoreId
from ascendlint.machine.run import Run, replay_launch
from ascendlint.machine.survey import Survey
from ascendlint.solver.models import Model

_DECIDED = (*LAUNCH_KINDS, Kind.CORE_INDEX, Kind.SUB_CORE, Kind.LOOP)


def needs_strides(surveys: list[Survey], steps: int) -> bool:
    """Whether a fixed loop that synchronises takes more than so many steps, and can be strided."""
    loops = [(about, loop) for about in surveys for loop in about.of_kind(p.Loop)]
    if not any(
        isinstance(loop.trips, int)
        and about.holds[loop] & holding.STATE
        and loop.trips * len(about.extent(loop)) > steps
        for about, loop in loops
    ):
        return False
    tests = (s.condition for about in surveys for s in about.of_kind(p.If))
    return (
        not any(about.everything & (holding.EXIT | holding.CROSS) for about in surveys)
        and all(v.kind in _DECIDED for test in tests for v in variable_set(test))
        and all(_is_counted_by_host(loop) for _, loop in loops)
    )


def _is_counted_by_host(loop: p.Loop) -> bool:
    return loop.trips is not None and all(v.kind in LAUNCH_KINDS for v in variable_set(loop.trips))


def in_strides(
    kernel: p.Kernel, inputs: Mapping[Var, Any], cores: list[tuple[CoreId, p.Program]], budget: int
) -> Run | None:
    """The run, unless a loop has no trip: strides do not record what such a loop skips."""
    model = Model(dict(inputs))
    run = replay_launch(kernel, model, cores, budget)
    trips = {x: model(x.trips) for about in run.surveys for x in about.of_kind(p.Loop)}
    if min(trips.values(), default=0) < 1:
        return None
    run.inputs = inputs
    run.trips = {loop: (count, count) for loop, count in trips.items() if (loop, True) in run.arms}
    return run
