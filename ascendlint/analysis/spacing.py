"""Shows without Z3 that one access ends before another starts.

Kernels that lay out tiles by hand have hundreds of pairs such as `tail` elements at `5 * tile`
against a tile at `8 * tile`. Each needs only that a tail is no longer than a tile.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from ascendlint.analysis.footprints import Footprint
from ascendlint.events import terms as t
from ascendlint.events.nodes import LE, Kind, Node, Term, Var, variable
from ascendlint.events.rewrite import substitute, variable_set, walk
from ascendlint.solver import Solver
from ascendlint.solver.intervals import Intervals
from ascendlint.solver.rounding import RoundingByCases

_MOST_NODES: Final = 60  # A larger distance is hardly ever settled so.


def lie_apart(a: Footprint, b: Footprint, given: Sequence[Term], solver: Solver) -> bool:
    """Whether they share no byte where `given` holds. The work is charged to the solver."""
    gaps = [t.sub(high.start, low.end) for low, high in ((a, b), (b, a))]
    gaps += [_from_last_trip(gaps[0], a.path), _from_last_trip(gaps[1], b.path)]
    gaps = [x for x in dict.fromkeys(gaps) if sum(1 for _ in walk([x])) <= _MOST_NODES]
    if not gaps:
        return False
    ranges = Intervals([*a.filled, *b.filled, *given])
    solver.steps += 4 * len(ranges.known)
    if not ranges(t.both(a.forwards, b.forwards))[0]:
        return False
    for gap in gaps:
        rounding = RoundingByCases(ranges)
        is_open = rounding.is_never_negative(gap)
        solver.steps += rounding.steps
        if is_open:
            return True
    return False


def _from_last_trip(gap: Term, path: Sequence[Term]) -> Term:
    """The same gap, with each index `i <= last` of the lower access written as `last - left`."""
    for fact in reversed(path):
        if not isinstance(fact, Node) or fact.op is not LE:
            continue
        for index, coefficient in t.linear(fact.args[0])[1].items():
            is_index = isinstance(index, Var) and index.kind is Kind.LOOP
            if is_index and coefficient == 1 and index in variable_set(gap):
                left = variable(
                    "trips left", Kind.LOOP, 0, max(-fact.args[0].lo, 1), serial=fact.uid
                )
                gap = substitute(gap, {index: t.sub(t.sub(index, fact.args[0]), left)})
                break
    return gap
