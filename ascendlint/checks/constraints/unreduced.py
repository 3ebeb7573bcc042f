"""Which goals may be left to the host as they stand, with no formula over the inputs."""

from __future__ import annotations

from ascendlint.analysis.goal import PlacedGoal
from ascendlint.analysis.scopes import DATA_KINDS, INPUT_KINDS
from ascendlint.events.nodes import Kind
from ascendlint.events.rewrite import ideal, variable_set
from ascendlint.solver.intervals import Intervals


def is_up_to_host(case: PlacedGoal, ranges: Intervals) -> bool:
    """Whether an input that the host chooses decides the goal, and nothing unknown does."""
    survey, passes = case.survey, case.passes
    if not ranges(passes)[1]:
        return False
    behind = survey.inputs_behind(passes)
    if any(v.kind is Kind.UNKNOWN for v in behind):
        return False
    inputs = {v for v in behind if v.kind in INPUT_KINDS and v.kind is not Kind.CORE_COUNT}
    chosen = {v for v in inputs if not survey.is_stated(v)}
    if not chosen.isdisjoint(variable_set(passes)):
        return True
    # The host only sets how long the loops run, which does not help in their first trips.
    return bool(chosen) and ideal(survey.at_start(passes, case.scope)) != 0


def can_be_run(case: PlacedGoal) -> bool:
    """Whether the inputs of a launch are enough to evaluate it, whatever the tensors hold."""
    behind = case.survey.inputs_behind(case.goal.condition, case.goal.guard)
    return not any(v.kind is Kind.UNKNOWN or v.kind in DATA_KINDS for v in behind)
