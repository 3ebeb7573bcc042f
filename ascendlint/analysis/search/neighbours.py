"""Inputs near a witness under which its fault might be absent, the likeliest first."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, islice

from ascendlint.analysis.search.explorer import Choice, Explorer
from ascendlint.analysis.search.reproducer import Reproducer, is_symbolic
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.nodes import FIELD_KINDS, Kind, Term
from ascendlint.events.rewrite import substitute, variables
from ascendlint.solver.models import Model, nearest

_ROUND_SIZE = 128  # A multiple of every unit to which a kernel rounds a count of elements.
_FAR = 1024
_MOST_PAIRS = 4


def neighbours(explorer: Explorer, case: Reproducer) -> Iterator[Choice]:
    inputs, free = dict(case.witness.inputs), case.free(explorer.view)
    model = Model(inputs | case.witness.used)
    for goal in (*_other_ways(explorer, case), *islice(_equal_counts(explorer, case), _MOST_PAIRS)):
        if (found := explorer.aim(goal, start=model)) is not None:
            yield found
    changes = [
        {v: x} for v in variables(*case.more) if v in free for x in (2, _FAR * max(model(v), 1))
    ]
    sizes = [v for v in free if v.kind in FIELD_KINDS and v.hi > _FAR and model(v) % _ROUND_SIZE]
    changes.append({v: model(v) * _ROUND_SIZE for v in sizes})
    changes += [{v: model(v) + -model(v) % _ROUND_SIZE} for v in sizes[:4]]
    taken = sorted({model(v) for v in free} - {0}, reverse=True)[:3]
    fields = [v for v in free if v.kind is not Kind.CORE_COUNT]
    changes += [dict.fromkeys(fields, value) for value in (*taken, 2, 3, 1)]
    changes += [{v: model(v) + step} for step in (1, -1) for v in free]
    changes += [{v: 0} for v in free]
    for change in changes:
        yield inputs | {v: nearest(v, value) for v, value in change.items()}


def _other_ways(explorer: Explorer, case: Reproducer) -> Iterator[list[Term]]:
    """A goal for each arm that the witness never took, and for each loop that it passed over."""
    for s in case.varied:
        if isinstance(s, p.If):
            taken = [arm for arm in (True, False) if (s, arm) in case.witness.arms]
            if len(taken) == 1:
                other_arm = t.negate(s.condition) if taken[0] else t.truth(s.condition)
                yield [*explorer.path(s), other_arm]
        elif case.witness.trips.get(s, (1, 1))[0] == 0:
            yield [*explorer.path(s), explorer.at_least(s, 1)]


def _equal_counts(explorer: Explorer, case: Reproducer) -> Iterator[list[Term]]:
    """A goal for each two loops that ran: both repeat, and equally often on each block."""
    trips, view = case.trips_of(case.witness), explorer.view
    loops = [s for s in case.varied if is_symbolic(s) and trips[s]]
    for a, b in combinations(loops, 2):
        most = min(max(trips[a], trips[b]), 3)
        goal = [explorer.at_least(s, most) for s in (a, b)]
        goal += [t.negate(explorer.at_least(s, most + 1)) for s in (a, b)]
        if (index := view.core_index) is not None and view.core_count is not None:
            goal = [substitute(x, {index: at}) for x in goal for at in case.witness.blocks]
            goal.append(t.gt(view.core_count, max(case.witness.blocks)))
        yield goal
