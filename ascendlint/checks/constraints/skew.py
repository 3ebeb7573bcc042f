"""Operands that cannot both be aligned, because their addresses differ by part of a block.

The host can align `ub[n]`, and it can align `ub[n + 1]`, so each alone is an obligation. If one is
used whenever the other is, no input aligns both. This is how a buffer goes wrong that is cut into
tensors at running offsets which are not rounded up.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ascendlint.analysis.goal import PlacedGoal
from ascendlint.analysis.scopes import Scope
from ascendlint.checks.constraints.goals import alignment_goal, operand
from ascendlint.events import terms as t
from ascendlint.events.nodes import Term, is_multiple
from ascendlint.events.program import Operation
from ascendlint.events.regions import Region
from ascendlint.events.rewrite import ideal
from ascendlint.messages import msg

RULE = "mem/alignment"


class Skew(NamedTuple):
    case: PlacedGoal  # That one operand is aligned, where the other is used and aligned.
    other: Operation
    why: str
    is_certain: bool  # The host cannot leave the earlier one empty while the later one is used.


class _Use(NamedTuple):
    case: PlacedGoal
    call: Operation
    region: Region
    rest: int  # The constant part of its address, modulo its alignment.


def skews(cases: Iterable[PlacedGoal]) -> Iterator[Skew]:
    """`cases` are in the order of the program. Each set of related addresses gives one at most."""
    earlier: dict[tuple[Scope, object], _Use] = {}
    told: set[object] = set()
    for call, case in {x.statement: x for x in cases if x.goal.rule == RULE}.items():
        if not isinstance(call, Operation):
            continue
        for region in (*call.writes, *call.reads):
            rest, moving = _split(region)
            if not moving or region.is_empty == 1:
                continue
            key = (region.place.memory, region.alignment, moving)
            use = _Use(case, call, region, rest)
            others = (earlier.get((scope, key)) for scope in case.scope.outwards())
            first = next((x for x in others if x and x.rest != rest), None)
            if first and key not in told:
                told.add(key)
                yield _skew(first, use)
            earlier.setdefault((case.scope, key), use)


def _split(region: Region) -> tuple[int, frozenset[tuple[Term, int]]]:
    """What decides its alignment: a constant, and the terms with their factors."""
    unit = region.alignment
    if unit <= 1 or not region.place.memory:
        return 0, frozenset()
    constant, parts = t.linear(ideal(region.place.address))
    moving = ((x, k % unit) for x, k in parts.items() if not is_multiple(t.mul(x, k), unit))
    return constant % unit, frozenset(moving)


def _skew(first: _Use, second: _Use) -> Skew:
    """The one with a constant added to its address is taken to be the misplaced one."""
    wrong, right = (second, first) if second.rest else (first, second)
    used = [t.negate(x.region.is_empty) for x in (first, second)]
    kept = alignment_goal(right.call.name, right.region, 1).condition
    goal = alignment_goal(wrong.call.name, wrong.region, t.all_of([*used, kept]))
    survey, scope = second.case.survey, second.case.scope  # Both have run once the later one has.
    case = PlacedGoal(survey, wrong.call, scope, goal, ideal(goal.condition))
    unit = wrong.region.alignment
    why = msg(
        "{0} starts {1} bytes further into a block than {2}, so no input aligns both",
        operand(wrong.region),
        (wrong.rest - right.rest) % unit,
        operand(right.region),
    )
    return Skew(case, right.call, why, ideal(used[0]) in (1, ideal(used[1])))
