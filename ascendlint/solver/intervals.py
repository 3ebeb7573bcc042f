"""Refuting conditions without Z3: intervals, tightened by the conditions themselves."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Final

from ascendlint.events import nodes as n
from ascendlint.events import terms
from ascendlint.events.memo import recent
from ascendlint.events.nodes import Node, Term
from ascendlint.events.rewrite import variable_set

Range = tuple[int, int]
_Shape = tuple[tuple[Node, ...], tuple[int, ...]]  # A sum without its constant.
_LEAST: Final = -terms.FAR


class Intervals:
    """The range of any term, where the given conditions hold."""

    def __init__(self, conditions: Iterable[Term] = (), rounds: int = 2) -> None:
        self.limits: dict[Node, Range] = {}
        self.shapes: dict[_Shape, Range] = {}
        self.known: dict[Term, Range] = {}
        self.is_empty = False
        self._has_moved = False  # A limit has, so that some of what is known may be too wide.
        self.conditions = list(conditions)
        if self.conditions:
            made = _narrowed(tuple(self.conditions), rounds)
            self.limits, self.shapes = made.limits, made.shapes  # Asking never changes these.
            self.known, self.is_empty = made.known.copy(), made.is_empty

    def given(self, more: Sequence[Term]) -> Intervals:
        """The ranges where these hold too. Of the others, only those are read again that have
        a variable with a new range."""
        made = Intervals()
        made.limits, made.shapes = self.limits.copy(), self.shapes.copy()
        made.is_empty, made.conditions = self.is_empty, [*self.conditions, *more]
        made._keep(more)
        moved = {
            node
            for node, limits in made.limits.items()
            if node.op is n.VAR and limits != self.limits.get(node)
        }
        made._keep([*[x for x in self.conditions if not moved.isdisjoint(variable_set(x))], *more])
        return made

    def _keep(self, conditions: Sequence[Term]) -> None:
        self._has_moved = False
        for condition in conditions:
            self._narrow(condition, 1, 1)
        if self._has_moved:
            self.known.clear()

    def of(self, term: Term) -> Range:
        return self.known.get(term) or self._compute(term)

    def __call__(self, term: Term) -> Range:
        return self.of(term)

    def _narrow(self, term: Term, lo: int, hi: int) -> None:
        low, high = self.known.get(term) or self._compute(term)
        if lo > high or hi < low:
            self.is_empty = True
        if self.is_empty or not isinstance(term, Node):
            return
        op, args = term.op, term.args
        if lo <= low and hi >= high:
            if op is n.SUM:
                self._narrow_parts(term, low, high)
            if op not in terms.CONDITIONS:
                return
        else:
            self._has_moved = True
        lo, hi = lo if lo > low else low, hi if hi < high else high
        self.limits[term] = self.known[term] = lo, hi
        if op in terms.CONDITIONS:
            if lo == hi:
                self._assume(term, bool(lo))
        elif op is n.SUM:
            constant, coefficients = term.data
            if len(args) > 1:
                self.shapes[args, coefficients] = lo - constant, hi - constant
                self.shapes[args, tuple([-c for c in coefficients])] = constant - hi, constant - lo
            self._narrow_parts(term, lo, hi)
        elif op is n.MIN or op is n.MAX:
            for side in args:
                self._narrow(side, *((lo, terms.FAR) if op is n.MIN else (_LEAST, hi)))
        elif op is n.DIV and isinstance(args[1], int) and (lo > 0 or self.of(args[0])[0] >= 0):
            self._narrow(args[0], lo * args[1], (hi + 1) * args[1] - 1)
        elif op is n.ITE:  # An arm that cannot have such a value is not the one that is taken.
            for holds, other in ((1, args[2]), (0, args[1])):
                if self.of(other)[1] < lo or self.of(other)[0] > hi:
                    self._narrow(args[0], holds, holds)
        elif op is n.MUL and lo > 0 and all(self.of(x)[0] >= 0 for x in args):
            for factor in args:
                self._narrow(factor, 1, hi)

    def _narrow_parts(self, total: Node, lo: int, hi: int) -> None:
        low, high = self._add(total)
        if lo <= low and high <= hi:
            return
        known, coefficients = self.known, total.data[1]
        for at, part in enumerate(total.args):
            (a, b), c = known[part], coefficients[at]
            least, most = (c * a, c * b) if c > 0 else (c * b, c * a)
            least, most = lo - (high - most), hi - (low - least)
            if c < 0:
                least, most = most, least
            least, most = -(-least // c), most // c
            if least > a or most < b:
                self._narrow(part, least, most)

    def _assume(self, condition: Node, holds: bool) -> None:
        op, args = condition.op, condition.args
        if op is n.LE:
            self._narrow(args[0], _LEAST if holds else 1, 0 if holds else terms.FAR)
        elif op is n.NOT:
            self._narrow(args[0], int(not holds), int(not holds))
        elif op is n.EQ:
            lo, hi = (0, 0) if holds else self.of(args[0])
            self._narrow(args[0], lo + (lo == 0 and not holds), hi - (hi == 0 and not holds))
        else:
            wanted = int(holds)
            if holds != (op is n.AND):
                args = tuple(x for x in args if self.of(x) != (1 - wanted, 1 - wanted))
                if len(args) > 1:
                    return
            for part in args:
                self._narrow(part, wanted, wanted)

    def _add(self, total: Node) -> Range:
        lo = hi = total.data[0]
        known, coefficients = self.known, total.data[1]
        for at, part in enumerate(total.args):
            a, b = known.get(part) or self._compute(part)
            c = coefficients[at]
            if c < 0:
                a, b = b, a
            lo += c * a
            hi += c * b
        return lo, hi

    def _compute(self, node: Term) -> Range:
        """The range of a term that is not in `known`. The commonest operators take no call."""
        if not isinstance(node, Node):
            return node, node
        op, args = node.op, node.args
        lo, hi = low, high = self.limits.get(node) or (node.lo, node.hi)
        if op is n.SUM:
            low, high = self._add(node)
            if len(args) > 1 and (shape := self.shapes.get((args, node.data[1]))) is not None:
                low, high = max(low, shape[0] + node.data[0]), min(high, shape[1] + node.data[0])
        elif op is n.LE:
            low, high = self.known.get(args[0]) or self._compute(args[0])
            low, high = 1 if high <= 0 else 0, 1 if low <= 0 else 0
        elif op is not n.VAR:
            low, high = self._by_operands(node)
        if low > lo:
            lo = low
        if high < hi:
            hi = high
        if node.modulus > 1:
            lo += (node.remainder - lo) % node.modulus
            hi -= (hi - node.remainder) % node.modulus
        if lo > hi:
            self.is_empty, hi = True, lo
        found = self.known[node] = lo, hi
        return found

    def _by_operands(self, node: Node) -> Range:
        op, args, known = node.op, node.args, self.known
        if op is n.SELECT or op is n.FUNC:
            return node.lo, node.hi
        lo, hi = known.get(args[0]) or self._compute(args[0])
        if op is n.EQ:
            return 1 if lo == 0 == hi else 0, 1 if lo <= 0 <= hi else 0
        if op is n.NOT:
            return 1 - hi, 1 - lo
        if op is n.WRAP:
            return (lo, hi) if node.lo <= lo and hi <= node.hi else (node.lo, node.hi)
        if op is n.ITE:
            if lo == hi:
                return self.of(args[1 if lo else 2])
            (a, b), (c, d) = self.of(args[1]), self.of(args[2])
            return a if a < c else c, b if b > d else d
        for other in args[1:]:
            a, b = known.get(other) or self._compute(other)
            if op is n.MUL and lo >= 0 and a >= 0:
                lo, hi = lo * a, hi * b
            elif op is n.MUL:
                corners = (lo * a, lo * b, hi * a, hi * b)
                lo, hi = min(corners), max(corners)
            elif op is n.MIN or op is n.AND:
                lo, hi = lo if lo < a else a, hi if hi < b else b
            elif op is n.MAX or op is n.OR:
                lo, hi = lo if lo > a else a, hi if hi > b else b
            elif op is n.DIV and lo >= 0 and a >= 0:
                lo, hi = (lo // b if a else 0), hi // max(a, 1)
            elif op is n.MOD and lo >= 0:
                if hi >= a:
                    lo, hi = 0, (min(hi, b - 1) if a > 0 else hi)
            elif op is n.BIT_AND and lo >= 0:
                lo = 0
            else:
                return node.lo, node.hi
        return lo, hi


@recent
def _narrowed(conditions: tuple[Term, ...], rounds: int) -> Intervals:
    """Many questions in a row are asked under the same conditions."""
    made = Intervals()
    for _ in range(rounds):
        made._keep(conditions)
    return made
