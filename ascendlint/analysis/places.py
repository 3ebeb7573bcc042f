"""Shows that an address spells out one index, where the places are not constants.

In `trip * blocks * threads + block * threads + thread`, the place of `block` is worth `threads`.
What stands below it spans less than that, and all that stands above it is a multiple of
`blocks * threads`, which the rest never reaches. So two equal addresses have one `block`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from functools import reduce
from typing import Final

from ascendlint.analysis.footprints import Footprint, twin
from ascendlint.events import terms as t
from ascendlint.events.nodes import LE, Kind, Node, Term, Var
from ascendlint.events.rewrite import Substitution, substitute, variable_set, variables
from ascendlint.solver import Solver, relevant
from ascendlint.solver.intervals import Intervals

_LIMIT: Final = 15_000

Places = dict[Term, Term]  # By each digit, what it is worth.


def spells_out(
    a: Footprint,
    b: Footprint,
    index: Var,
    own: Set[Var],
    given: Sequence[Term],
    solver: Solver,
    can_widen: Callable[[Term], bool] = lambda gap: False,
) -> bool:
    """Whether the two have one value of `index` wherever they share a byte.

    Each has its own values of the variables in `own`, and they agree on all others. Where all
    places are multiples of a row's pitch, `can_widen` may grant that a row fits into its pitch.
    """
    mine, theirs = _places(a.start, own), _places(b.start, own)
    if a.dims or b.dims or index not in mine or mine[index] != theirs.get(index):
        return False
    known = [*given, *b.path]
    read = variables(b.start, b.width, *known)
    other = Substitution({v: twin(v, "other") for v in read if v in own})
    known = [*given, *a.path, *map(other, known)]

    def gaps(span: Term, x: Term, y: Term) -> list[Term]:
        """Neither is negative if the bytes at `x` and at `y` lie within one span."""
        ends = ((t.add(x, a.width), other(y)), (other(t.add(y, b.width)), x))
        return [t.sub(t.add(start, span), end) for end, start in ends]

    def stay_within(span: Term, x: Term, y: Term) -> bool:
        return all(_is_not_negative(gap, known, solver) for gap in gaps(span, x, y))

    pitches = dict.fromkeys((*mine.values(), *theirs.values()))
    for pitch in (x for x in pitches if _is_multiple(mine[index], x)):
        fits = gaps(pitch, _below(a.start, mine, pitch), _below(b.start, theirs, pitch))
        if all(map(can_widen, fits)):
            known += [t.ge(gap, 0) for gap in fits]
    digit = t.mul(mine[index], index)
    for period in (None, *(x for x in pitches if not _is_multiple(mine[index], x))):
        x, y = _below(a.start, mine, period), _below(b.start, theirs, period)
        if stay_within(mine[index], t.sub(x, digit), t.sub(y, digit)) and (
            period is None or stay_within(period, x, y)
        ):
            return True
    return False


def _places(address: Term, own: Set[Var]) -> Places:
    found: Places = {}
    for part, coefficient in t.linear(address)[1].items():
        if moving := [x for x in t.factors(part) if not own.isdisjoint(variable_set(x))]:
            digit = _product(moving)
            worth = _product([coefficient, *(x for x in t.factors(part) if x not in moving)])
            found[digit] = t.add(found.get(digit, 0), worth)
    return found


def _product(factors: Iterable[Term]) -> Term:
    return reduce(t.mul, (1, *factors))


def _below(address: Term, places: Places, period: Term | None) -> Term:
    """The address without the places that are multiples of the period."""
    above = (t.mul(*x) for x in places.items() if period is not None and _is_multiple(x[1], period))
    return t.sub(address, t.total(above))


def _is_multiple(whole: Term, unit: Term) -> bool:
    """Whether its form shows that: dividing by one part of `unit` gives the quotient."""
    if whole == unit:
        return True
    for part, by in _monomials(unit):
        quotient = t.total(
            _product([coefficient // by, *(factors - part).elements()])
            for factors, coefficient in _monomials(whole)
            if part <= factors
        )
        if t.mul(quotient, unit) == whole:
            return True
    return False


def _monomials(term: Term) -> list[tuple[Counter[Node], int]]:
    constant, parts = t.linear(term)
    found = [(Counter(t.factors(part)), coefficient) for part, coefficient in parts.items()]
    return [*found, (Counter(), constant)] if constant else found


def _is_not_negative(gap: Term, known: list[Term], solver: Solver) -> bool:
    """The facts about its own variables mostly suffice, and make an easier question."""
    if isinstance(goal := t.ge(gap, 0), int):
        return bool(goal)
    near = [x for x in known if variable_set(x) <= variable_set(gap)]
    ranges = Intervals(known)
    if ranges(_least(gap, near, ranges))[0] >= 0:
        return True
    return solver.proves(goal, near, _LIMIT) or solver.proves(goal, relevant(known, goal), _LIMIT)


def _least(gap: Term, facts: list[Term], ranges: Intervals) -> Term:
    """A lower bound of it: each index is put at the end of its range that makes it smaller."""
    for index in (v for v in variables(gap) if v.kind in (Kind.LOOP, Kind.CORE_INDEX)):
        slope = _places(gap, {index})
        if list(slope) != [index]:
            continue
        lowest, highest = ranges(slope[index])
        if lowest >= 0:
            gap = substitute(gap, {index: index.lo})
        elif highest <= 0:
            sums = (x.args[0] for x in facts if isinstance(x, Node) and x.op is LE)
            ends = [t.sub(index, x) for x in sums if _places(x, {index}) == {index: 1}]
            last = min(ends, key=lambda x: len(variable_set(x)), default=ranges(index)[1])
            gap = substitute(gap, {index: last})
    return gap
