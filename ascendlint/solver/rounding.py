"""Refuting an inequality without Z3, by replacing what is rounded with the bound that it rounds to.

Most questions about tiles are of this kind: the last, `total - step * (ceil(total / step) - 1)`, is
no longer than `step`, and `step` fits in a buffer of `step` rounded up.
"""

from __future__ import annotations

from math import gcd
from typing import Final, NamedTuple

from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.nodes import Node, Term, Var
from ascendlint.events.rewrite import variable_set
from ascendlint.solver.intervals import Intervals
from ascendlint.solver.lemmas import cofactor

_MOST_REPLACEMENTS: Final = 14
_STEPS_PER_REPLACEMENT: Final = 40


class _Bounds(NamedTuple):
    """Upper bounds on `scale` times a part of a sum. Each holds; with `is_split`, one of them."""

    rank: int  # Exact replacements come first, since other parts may then cancel.
    of: tuple[Term, ...]
    scale: int = 1
    is_split: bool = False


class Rounding:
    def __init__(self, ranges: Intervals) -> None:
        self.ranges = ranges
        self.steps = 0

    def refutes(self, condition: Node) -> bool:
        return condition.op is n.LE and self._is_negative(t.neg(condition.args[0]))

    def _is_negative(self, total: Term) -> bool:
        if self.ranges(total)[1] < 0:
            return True
        sums, is_split = self._replaced(total)
        answers = map(self._is_negative, sums)
        return all(answers) if is_split else any(answers)

    def without(self, total: Term, variable: Var) -> list[Term] | None:
        """Terms that are free of the variable. If all are negative, so is `total`."""
        if self.ranges(total)[1] < 0:
            return []
        if variable not in variable_set(total):
            return [total]
        sums, is_split = self._replaced(total, variable)
        found = [self.without(x, variable) for x in sums]
        if not is_split or None in found:
            return None
        return [term for terms in found for term in terms or ()]

    def _replaced(self, total: Term, variable: Var | None = None) -> tuple[list[Term], bool]:
        """The sum with one rounded part replaced by its bounds, and whether they are cases."""
        if self.steps >= _MOST_REPLACEMENTS * _STEPS_PER_REPLACEMENT:
            return [], False
        self.steps += _STEPS_PER_REPLACEMENT
        parts = t.linear(total)[1]
        options = [
            (found, part)
            for part, coefficient in parts.items()
            for factor in t.factors(part)
            if variable is None or variable in variable_set(factor)
            if (found := self._bounds(part, factor, coefficient)) is not None
        ]
        if not options:
            return [], False
        found, part = max(options, key=lambda option: (option[0].rank, option[1].uid))
        others = t.mul(t.sub(total, t.mul(part, parts[part])), found.scale)
        return [t.add(others, bound) for bound in found.of], found.is_split

    def _bounds(self, part: Node, factor: Node, coefficient: int) -> _Bounds | None:
        """Of `coefficient * part`, without this factor."""
        if factor.op not in (n.DIV, n.MOD, n.MIN, n.MAX):
            return None
        rest = cofactor(part, factor)
        if rest is None or self.ranges(rest)[0] < 0:
            return None
        (a, b), rises, times = factor.args, coefficient > 0, t.mul(rest, coefficient)
        if factor.op is n.MIN or factor.op is n.MAX:
            sides = (t.mul(times, a), t.mul(times, b))
            return _Bounds(1, sides, is_split=rises == (factor.op is n.MAX))
        if self.ranges(b)[0] < 1:
            return None
        if factor.op is n.MOD:
            is_useful = rises and isinstance(b, Node)
            return _Bounds(2, (t.mul(times, t.sub(b, 1)),)) if is_useful else None
        # A negative quotient is rounded up, but never past zero.
        zero = (0,) if rises and self.ranges(a)[0] < 0 and self.ranges(factor)[0] < 1 else ()
        if isinstance(b, int):
            assert isinstance(a, Node)
            grain = gcd(a.modulus, b)
            remainder = a.remainder % grain + (0 if rises else b - grain)
            return _Bounds(0, (t.mul(times, t.sub(a, remainder)), *zero), b, True)
        constant, divisor = t.linear(b)
        if constant or len(divisor) != 1 or not isinstance(rest, Node):
            return None
        ((unit, scale),) = divisor.items()
        left = cofactor(rest, unit)
        if left is None or scale < 1 or self.ranges(left)[0] < 0:
            return None
        whole = a if rises else t.add(t.sub(a, b), 1)  # Bounds `b * (a / b)`.
        return _Bounds(2, (t.mul(t.mul(left, coefficient), whole), *zero), scale, True)


class RoundingByCases(Rounding):
    """It also takes each arm of a choice such as `isLast ? tail : tile` as a case."""

    def is_never_negative(self, total: Term) -> bool:
        """A multiple of 32 need only be shown to be above -32."""
        step = total.modulus if isinstance(total, Node) and total.remainder == 0 else 1
        return self._is_negative(t.sub(-step, total))

    def _bounds(self, part: Node, factor: Node, coefficient: int) -> _Bounds | None:
        if factor.op is n.ITE:
            low, high = self.ranges(factor.args[0])
            arms = [x for x, can in zip(factor.args[1:], (high, not low), strict=True) if can]
        elif factor.op is n.MAX:  # Where `max(rest, 0)` is positive, it is `rest`.
            arms = [x for x in factor.args if self.ranges(x)[1] >= self.ranges(factor)[0]]
            if len(arms) != 1:
                return super()._bounds(part, factor, coefficient)
        else:
            return super()._bounds(part, factor, coefficient)
        if (rest := cofactor(part, factor)) is None:
            return None
        return _Bounds(3, tuple(t.mul(t.mul(rest, coefficient), x) for x in arms), is_split=True)
