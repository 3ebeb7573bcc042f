"""Restating a check over the inputs alone.

A check speaks of loop indices and the core index; the host knows neither. Each is removed in turn:
by an equation, by the end of its range at which the check is tightest, or by splitting a choice
such as `last ? tail : full`. The clauses that result imply the check, and are usually no stronger.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from math import gcd
from typing import Final

from ascendlint.analysis.clauses import Clause
from ascendlint.analysis.preconditions import lower_bounds
from ascendlint.analysis.preconditions.index_bounds import (
    divided_ends,
    ends,
    internal,
    mentions,
    part_with,
    scaled_bounds,
    solved,
)
from ascendlint.analysis.scopes import DATA_KINDS, INPUT_KINDS
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.nodes import Node, Term, Var
from ascendlint.events.rewrite import Substitution, substitute, variable_set, variables, walk
from ascendlint.solver import conjuncts
from ascendlint.solver.intervals import Intervals
from ascendlint.solver.lemmas import cofactor
from ascendlint.solver.rounding import Rounding

_MOST_CASES: Final = 40
_MODEST: Final = 1 << 24  # A constant beyond this came from a type's limit, not from the kernel.
_UINT16_LIMITS: Final = (0xFFFE, 0xFFFF)  # So did this bound on the index of a vector loop.


class _Stuck(Exception):
    """No rule removes this variable."""


def signs(*of: Term) -> list[Term]:
    """That each signed input of these terms is not negative."""
    inputs = (v for v in variables(*of) if v.kind in INPUT_KINDS)
    return [t.ge(v, 0) for v in inputs if v.lo < 0 and lower_bounds.is_whole_number(v)]


class Elimination:
    def __init__(self, order: Sequence[Var]) -> None:
        """`order` lists the indices, the outermost first. The innermost is removed first."""
        ranks = {variable: -place for place, variable in enumerate(order)}
        self._rank = lambda variable: ranks.get(variable, -len(ranks))
        self._order = order
        self.cases = 0
        self.signs: dict[Term, None] = {}

    def clauses(self, condition: Term, facts: Sequence[Term]) -> list[Clause] | None:
        try:
            found = list(self._remove(condition, list(facts)))
        except _Stuck:
            return None
        return list(dict.fromkeys([*found, *(Clause((), sign) for sign in self.signs)]))

    def _remove(self, condition: Term, facts: list[Term]) -> Iterator[Clause]:
        self.cases += 1
        if self.cases > _MOST_CASES:
            raise _Stuck
        if 0 in facts:
            return
        for part in conjuncts([condition]):
            if part in facts:
                continue
            if isinstance(part, Node) and len(options := conjuncts([t.negate(part)])) > 1:
                yield from self._either(options, facts)
            elif isinstance(part, Node) and internal(part):
                yield from self._remove_one(part, facts)
            else:
                yield Clause(self._guards(facts, part), part)

    def _either(self, negated: list[Term], facts: list[Term]) -> list[Clause]:
        """Of `a || b`, one stays the condition and the other's negation becomes a fact."""
        options = [t.negate(x) for x in negated]
        ranked = sorted(
            negated, key=lambda x: (_is_excuse(t.negate(x), options), -len(variable_set(x)))
        )
        for kept in ranked[:-1]:
            with suppress(_Stuck):
                others = [x for x in negated if x is not kept]
                return list(self._remove(t.negate(kept), [*facts, *others]))
        return list(self._remove(t.negate(ranked[-1]), [*facts, *ranked[:-1]]))

    def _remove_one(self, condition: Node, facts: list[Term]) -> Iterator[Clause]:
        variable = self._next(condition)
        if (value := solved(facts, variable)) is not None:
            yield from self._replaced({variable: value}, condition, facts)
            return
        choice = _choice(condition, (n.ITE,))
        if choice is None and condition.op is n.LE:
            bounded = self._tightest(condition.args[0], variable, facts)
            if bounded is not None:
                yield from self._remove(t.le(bounded, 0), self._without(facts, variable))
                return
        choice = choice or _choice(condition, (n.MIN, n.MAX))
        if choice is not None:
            for case, mapping in _cases(choice):
                yield from self._replaced(mapping, condition, facts, case)
        elif condition.op is n.EQ:
            yield from self._divisible(condition.args[0], variable, facts)
        elif condition.op is n.LE:
            yield from self._unrounded(condition.args[0], variable, facts)
        else:
            raise _Stuck

    def _next(self, condition: Node) -> Var:
        """The variable to remove. In `trip * step`, a step that a loop carries waits for `trip`."""
        first = min(internal(condition), key=self._rank)
        if first in self._order or condition.op is not n.LE:
            return first
        products = (x for x in map(t.factors, t.linear(condition.args[0])[1]) if first in x)
        indices = [v for x in products for v in self._order if v in x and v.kind is n.Kind.LOOP]
        return min(indices, key=self._rank, default=first)

    def _unrounded(self, excess: Node, variable: Var, facts: list[Term]) -> Iterator[Clause]:
        """The last tile of each core's share is bounded by a whole tile, whatever the share."""
        if (parts := _without_quotient(excess, variable)) is not None:
            with suppress(_Stuck):
                yield from list(self._remove(parts, facts))
                return
        floors = [t.ge(v, floor) for v, floor in lower_bounds.floors(excess).items()]
        found = Rounding(Intervals([*floors, *facts])).without(t.sub(excess, 1), variable)
        if found is None:
            raise _Stuck
        self.signs.update(dict.fromkeys(floors))
        for term in found:
            yield from self._remove(t.lt(term, 0), self._without(facts, variable))

    def _replaced(
        self, mapping: dict[Node, Term], condition: Term, facts: list[Term], case: Term = 1
    ) -> Iterator[Clause]:
        change = Substitution(mapping)
        kept = [t.both(t.le(v.lo, x), t.le(x, v.hi)) for v, x in mapping.items() if v.op is n.VAR]
        kept = [x for x in conjuncts(kept) if x == 0 or _is_modest(x)]
        return self._remove(change(condition), conjuncts([*map(change, facts), case, *kept]))

    def _divisible(self, rest: Node, variable: Var, facts: list[Term]) -> Iterator[Clause]:
        """`(a + b * v) % m == 0` for every v: a is a multiple, and so is b if v can be 1."""
        if rest.op is not n.MOD or not isinstance(modulus := rest.args[1], int):
            raise _Stuck
        start = substitute(rest.args[0], {variable: 0})
        slope = t.sub(substitute(rest.args[0], {variable: 1}), start)
        if t.add(start, t.mul(slope, variable)) != rest.args[0]:
            yield from self._divisible_parts(rest.args[0], modulus, facts)
            return
        yield from self._remove(multiple(start, modulus), self._without(facts, variable))
        slope = t.mul(slope, 1 if variable in self._order else _unit(variable, facts))
        yield from self._remove(multiple(slope, modulus), self._without(facts, variable, 1))

    def _divisible_parts(self, total: Node, modulus: int, facts: list[Term]) -> Iterator[Clause]:
        """Each product is a multiple if the part of it that the host chooses is."""
        constant, parts = t.linear(total)
        fixed: Term = constant
        for part, coefficient in parts.items():
            start: Term = coefficient
            scale = reduce(t.mul, [x for x in t.factors(part) if not internal(x)], start)
            if not internal(part):
                fixed = t.add(fixed, scale)
            elif isinstance(scale, int) and scale * part.modulus % modulus:
                raise _Stuck
            elif not isinstance(scale, int):
                yield from self._remove(multiple(scale, modulus), facts)
        yield from self._remove(multiple(fixed, modulus), facts)

    def _tightest(self, excess: Node, variable: Var, facts: list[Term]) -> Term | None:
        """A term without the variable that is at least `excess` wherever the facts hold."""
        own = [x for x in facts if isinstance(x, Node) and variable in variable_set(x)]
        best = None
        for fact in scaled_bounds(own, variable):
            # In a masked loop, `64 * i + 64 <= n` bounds a whole store better than `64 * i < n`.
            reduced = self._subtracted(excess, fact, variable, facts)
            if reduced is not None and (best is None or t.lt(reduced, best) == 1):
                best = reduced
        if best is not None:
            return best
        direction = self._direction(excess, variable, facts)
        if direction is None:
            return None
        lows, highs = ends(own, variable)
        if direction < 0:
            bounded = substitute(excess, {variable: reduce(t.maximum, lows or [variable.lo])})
            return bounded if lows or variable.lo == 0 or _is_modest(bounded) else None
        highs += divided_ends(own, variable)
        bounded = substitute(excess, {variable: reduce(t.minimum, highs or [variable.hi])})
        is_own_limit = variable.hi not in _UINT16_LIMITS and _is_modest(bounded)
        return bounded if highs or variable.hi < 64 or is_own_limit else None

    def _subtracted(self, excess: Node, fact: Term, of: Var, facts: list[Term]) -> Term | None:
        """`excess` less the multiple of `fact` (which is at most 0) that cancels the variable."""
        part = part_with(fact, of)
        coefficient = t.linear(fact)[1][part]
        scale: Term = 0
        for other, c in t.linear(excess)[1].items():
            rest = cofactor(other, part)
            if rest is not None and c % coefficient == 0:
                scale = t.add(scale, t.mul(rest, c // coefficient))
        reduced = t.sub(excess, t.mul(scale, fact))
        if of in variable_set(reduced) or self._sign(scale, facts) != 1:
            return None
        return reduced

    def _sign(self, term: Term, facts: list[Term]) -> int | None:
        """1 if it is never negative, -1 if never positive; sizes are required not to be."""
        lo, hi = n.bounds(term)
        if lo < 0 < hi:
            assumed = signs(term)
            near = (x for x in facts if not variable_set(x).isdisjoint(variable_set(term)))
            lo, hi = Intervals([*assumed, *near], 1)(term)
            if lo < 0 < hi and not internal(term):
                assumed, lo = [t.ge(term, 0)], 0
            if lo >= 0 or hi <= 0:
                self.signs.update(dict.fromkeys(assumed))
        return 1 if lo >= 0 else -1 if hi <= 0 else None

    def _direction(self, term: Term, variable: Var, facts: list[Term]) -> int | None:
        """1 if it rises with the variable, -1 if it falls, 0 if it is free of it."""
        if not isinstance(term, Node) or variable not in variable_set(term):
            return 0
        op, args = term.op, term.args
        if op is n.VAR:
            return 1
        scales: Sequence[int | None]
        if op is n.SUM:
            scales = term.data[1]
        elif op is n.MIN or op is n.MAX:
            scales = (1, 1)
        elif op is n.ITE and variable not in variable_set(args[0]):
            scales = (0, 1, 1)
        elif op in (n.DIV, n.SHL, n.SHR) and variable not in variable_set(args[1]):
            scales = (self._sign(args[1], facts), 0)
        elif op is n.MUL:
            moving = [x for x in args if variable in variable_set(x)]
            rest = cofactor(term, moving[0])
            if len(moving) > 1 or rest is None:
                return None
            args, scales = (moving[0],), (self._sign(rest, facts),)
        else:
            return None
        found = 0
        for argument, scale in zip(args, scales, strict=True):
            inner = self._direction(argument, variable, facts)
            if inner is None or (inner and (scale is None or inner * scale * found < 0)):
                return None
            if inner and scale:
                found = 1 if inner * scale > 0 else -1
        return found

    def _without(self, facts: list[Term], variable: Var, least: int = 0) -> list[Term]:
        """What the facts say about the rest, given that the variable is at least `least`."""
        own = [x for x in facts if isinstance(x, Node) and variable in variable_set(x)]
        if not own:
            return facts
        lows, highs = ends(own, variable)
        found = [x for x in facts if x not in own]
        if variable.lo >= 0:
            lows.append(max(least, variable.lo))
            for fact in scaled_bounds(own, variable):
                part = part_with(fact, variable)
                if part.lo >= 0 and t.linear(fact)[1][part] > 0:
                    found.append(t.le(substitute(fact, {variable: lows[-1]}), 0))
        return conjuncts([*found, *(t.le(low, high) for low in lows for high in highs)])

    def _guards(self, facts: list[Term], condition: Term) -> tuple[Term, ...]:
        for _ in range(8):
            left = [v for fact in facts for v in internal(fact)]
            if not left:
                break
            first = min(left, key=self._rank)
            value = solved(facts, first)
            if value is not None:
                facts = conjuncts(map(Substitution({first: value}), facts))
            else:
                facts = self._without(facts, first)
        data = {v for v in variable_set(condition) if v.kind in DATA_KINDS}
        return tuple(
            fact
            for fact in facts
            if all(v.kind in n.LAUNCH_KINDS or v in data for v in variable_set(fact))
        )


def multiple(term: Term, of: int) -> Term:
    """That it is a multiple, in lowest terms: `(8 * a + 32) % 32 == 0` is `a % 4 == 0`."""
    constant, parts = t.linear(term)
    parts = {x: c % of for x, c in parts.items() if not n.is_multiple(t.mul(x, c), of)}
    common = gcd(of, constant, *parts.values())
    scaled = {x: c // common for x, c in parts.items()}
    of //= common
    if len(scaled) == 1 and constant // common % of == 0:
        scaled = dict.fromkeys(scaled, 1)
    else:
        scaled = {x: c - of if 2 * c > of else c for x, c in scaled.items()}
    return t.eq(t.mod(t.from_linear(constant // common % of, scaled), of), 0)


def _unit(variable: Var, facts: list[Term]) -> int:
    """What the facts say that it is a multiple of."""
    rests = (x.args[0] for x in facts if isinstance(x, Node) and x.op is n.EQ)
    units = (x.args[1] for x in rests if x.op is n.MOD and x.args[0] is variable)
    return max((x for x in units if isinstance(x, int)), default=1)


def _without_quotient(excess: Node, variable: Var) -> Term | None:
    """`c * (x / d) <= room` as a bound on x, so that bounding x keeps its rounding exact."""
    moving = [(x, c) for x, c in t.linear(excess)[1].items() if mentions(x, variable)]
    if len(moving) != 1:
        return None
    quotient, scale = moving[0]
    if scale < 0 or quotient.op is not n.DIV or not isinstance(unit := quotient.args[1], int):
        return None
    room = t.sub(t.mul(quotient, scale), excess)
    return t.both(t.ge(room, 0), t.lt(quotient.args[0], t.mul(t.add(t.div(room, scale), 1), unit)))


def _is_excuse(condition: Term, options: list[Term]) -> bool:
    """Whether it is like `count == 0` or `count <= 1`, which excuse a call from a limit.

    `n % 8 == 0` is an alignment, unless another option puts a limit on that same remainder.
    """
    if not isinstance(condition, Node) or condition.op not in (n.EQ, n.LE):
        return False
    constant, parts = t.linear(condition.args[0])
    if condition.op is n.EQ:
        others = (x for x in options if isinstance(x, Node) and x.op is not n.EQ)
        return condition.args[0].op is not n.MOD or condition.args[0] in walk(others)
    return constant in (0, -1) and all(c > 0 for c in parts.values())


def _is_modest(term: Term) -> bool:
    if isinstance(term, int):
        return abs(term) < _MODEST
    sums = [x.data for x in walk([term]) if x.op is n.SUM]
    return all(abs(c) < _MODEST for constant, scales in sums for c in (constant, *scales))


def _choice(condition: Node, kinds: tuple[str, ...]) -> Node | None:
    """The outermost choice of these kinds that depends on more than inputs."""
    found = [
        x
        for x in walk([condition])
        if x.op in kinds and internal(x.args[0] if x.op is n.ITE else x)
    ]
    return max(found, key=lambda x: x.uid, default=None)


def _cases(choice: Node) -> list[tuple[Term, dict[Node, Term]]]:
    if choice.op is n.ITE:
        test = choice.args[0]
        opposite = t.negate(test)
        assert isinstance(opposite, Node)
        return [(test, {test: 1, opposite: 0}), (opposite, {test: 0, opposite: 1})]
    a, b = choice.args
    if choice.op is n.MIN:
        return [(_at_most(a, b), {choice: a}), (_at_most(b, a), {choice: b})]
    return [(_at_most(b, a), {choice: a}), (_at_most(a, b), {choice: b})]


def _at_most(a: Term, b: Term) -> Term:
    """`a <= b`, with a clamp opened up: `64 <= max(rest, 0)` is `64 <= rest`."""
    if isinstance(b, Node) and b.op is n.MAX:
        return t.any_of([t.le(a, side) for side in b.args])
    if isinstance(a, Node) and a.op is n.MIN:
        return t.any_of([t.le(side, b) for side in a.args])
    return t.le(a, b)
