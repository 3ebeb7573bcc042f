"""Shows without Z3 that one access ends before another starts.

Kernels that lay out tiles by hand have hundreds of pairs such as `tail` elements at `5 * tile`
against a tile at `8 * tile`. Each needs only that a tail is no longer than a tile.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from ascendlint.analysis.footprints import Footprint
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import LAUNCH_KINDS, LE, Kind, Node, Term, Var, variable
from ascendlint.events.rewrite import substitute, variable_set, variables, walk
from ascendlint.solver import Solver
from ascendlint.solver.intervals import Intervals
from ascendlint.solver.models import Model, nearest
from ascendlint.solver.rounding import RoundingByCases

_MOST_NODES: Final = 60  # A larger distance is hardly ever settled so.
_FEW_NODES: Final = 16  # The limit once failed proofs have used up the credit.
_CREDIT: Final = 1200  # Steps that may go on proofs that fail.
_REWARD: Final = 400  # What each proof that succeeds adds to that.


class Spacing:
    """Its work is charged to the solver, once for each distinct question."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self._credit = _CREDIT

    def lie_apart(self, a: Footprint, b: Footprint, given: Sequence[Term] = ()) -> bool:
        """Whether they share no byte where `given` holds."""
        facts = tuple(x for x in dict.fromkeys((*a.filled, *b.filled, *given)) if x != 1)
        forwards = t.both(a.forwards, b.forwards)
        if forwards != 1 and not self._ranges(facts)(forwards)[0]:
            return False
        gaps = [(t.sub(high.start, low.end), low.path) for low, high in ((a, b), (b, a))]
        return any(self._is_open(gap, facts) for gap, _ in gaps) or any(
            self._is_open(_from_last_trip(gap, path), facts) for gap, path in gaps
        )

    @memoised
    def _ranges(self, facts: tuple[Term, ...]) -> Intervals:
        ranges = Intervals(facts)
        self.solver.steps += 4 * len(ranges.known)
        return ranges

    @memoised
    def _is_open(self, gap: Term, facts: tuple[Term, ...]) -> bool:
        """Whether it is never negative. Two samples are far cheaper than a proof that fails."""
        if _size(gap) > (_MOST_NODES if self._credit > 0 else _FEW_NODES):
            return False
        for sample in _samples(gap):
            is_refuted = sample(gap) < 0 and sample.satisfies(facts)
            self.solver.steps += len(sample.known) // 2
            if is_refuted:
                return False
        rounding = RoundingByCases(ranges := self._ranges(facts))
        is_open = rounding.is_never_negative(_at_narrowest(gap, ranges))
        self.solver.steps += rounding.steps
        self._credit += _REWARD if is_open else -rounding.steps
        return is_open


@memoised
def _size(gap: Term) -> int:
    return sum(1 for _ in walk([gap]))


def _samples(gap: Term) -> Iterator[Model]:
    """In the first trip: sizes that all differ, and then the smallest."""
    sizes = [v for v in variables(gap) if v.kind in LAUNCH_KINDS and not v.is_real]
    yield Model({v: nearest(v, 65 << at) for at, v in enumerate(sizes)}, default=64)
    yield Model()


def _at_narrowest(gap: Term, ranges: Intervals) -> Term:
    """A lower bound on the gap, without the parts by which a later trip only widens it."""
    constant, parts = t.linear(gap)
    rising = {x for x, c in parts.items() if c > 0 and ranges(x)[0] == 0}
    elsewhere = set(variables(*(x for x in parts if x not in rising)))
    spare = {v for v in variables(*rising) if v.kind is Kind.LOOP and v not in elsewhere}
    kept = {x: c for x, c in parts.items() if x not in rising or spare.isdisjoint(t.factors(x))}
    return t.from_linear(constant, kept)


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
