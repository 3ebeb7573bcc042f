"""Rewriting a condition into the form in which a tiling function would state it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from math import gcd, lcm, prod
from typing import Any

from ascendlint.analysis.clauses import Clause
from ascendlint.analysis.preconditions.elimination import multiple
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.nodes import Node, Term, Var
from ascendlint.events.rewrite import Substitution, substitute, variable_set, walk
from ascendlint.solver import conjuncts
from ascendlint.solver.intervals import Intervals

_MOST_CHOICES = 2


def by_cases(clause: Clause) -> Iterator[Clause]:
    """One clause for each arm of `a ? b : c`, if there are few. Those that guards settle go."""
    ranges = Intervals(clause.guards)
    tests = {x.args[0]: ranges(x.args[0]) for x in walk([clause.condition]) if x.op is n.ITE}
    settled = {test: lo for test, (lo, hi) in tests.items() if lo == hi}
    if ranges.is_empty:
        return
    condition = substitute(clause.condition, settled)
    if not 0 < len(tests) - len(settled) <= _MOST_CHOICES:
        yield Clause(clause.guards, lowest_terms(condition))
        return
    test = min((x for x in tests if x not in settled), key=lambda x: x.uid)
    for truth, guard in ((1, test), (0, t.negate(test))):
        for part in conjuncts([substitute(condition, {test: truth})]):
            yield from by_cases(Clause(tuple(conjuncts([*clause.guards, guard])), part))


def divisibility(condition: Term) -> tuple[Term, int] | None:
    """(x, m) if it is `x % m == 0`."""
    if isinstance(condition, Node) and condition.op is n.EQ and condition.args[0].op is n.MOD:
        length, unit = condition.args[0].args
        return (length, unit) if isinstance(unit, int) else None
    return None


def lowest_terms(condition: Term) -> Term:
    found = divisibility(condition)
    return multiple(*found) if found else condition


def aligned_inputs(alignments: Iterable[Clause], guards: tuple[Term, ...]) -> dict[Var, int]:
    """What these clauses make each input a multiple of, wherever the guards hold."""
    units: dict[Var, int] = {}
    for clause in alignments:
        found = divisibility(clause.condition)
        if found and isinstance(found[0], Var) and set(clause.guards) <= set(guards):
            units[found[0]] = lcm(found[1], units.get(found[0], 1))
    return units


def unrounded(condition: Term, units: dict[Var, int], plainly: Callable[[Term], Term]) -> Term:
    """An inequality without the rounding that does nothing to inputs that are aligned anyway."""
    if not isinstance(condition, Node) or condition.op is not n.LE:
        return condition
    own = {v: unit for v, unit in units.items() if v in variable_set(condition)}
    wholes = {v: t.div(v, unit) for v, unit in own.items()}
    in_units = plainly(substitute(condition.args[0], {v: t.mul(wholes[v], own[v]) for v in own}))
    plain = t.le(_Exact(own)(t.mul(in_units, prod(own.values()))), 0)
    is_shorter = sum(1 for _ in walk([plain])) < sum(1 for _ in walk([condition]))
    return plain if is_shorter else condition


class _Rescaling(Substitution):
    """Rewrites each part of a sum together with its coefficient."""

    def rewrite(self, node: Node) -> Any:
        if node.op is not n.SUM:
            return super().rewrite(node)
        constant, parts = t.linear(node)
        return t.combine(constant, (self._scaled(x, c) for x, c in parts.items()))

    def _scaled(self, part: Node, coefficient: int) -> tuple[Term, int]:
        return self(part), coefficient


class _Exact(_Rescaling):
    """`x / 8 * 8` back to `x`, for inputs that are multiples of these units."""

    def __init__(self, units: dict[Var, int]) -> None:
        super().__init__()
        self.wholes = {t.div(v, unit): (v, unit) for v, unit in units.items()}

    def _scaled(self, part: Node, coefficient: int) -> tuple[Term, int]:
        product: Term = 1
        for factor in t.factors(part):
            input_, unit = self.wholes.get(factor, (factor, 0))
            if unit and coefficient % unit == 0:
                product, coefficient = t.mul(product, input_), coefficient // unit
            else:
                product = t.mul(product, self(factor))
        return product, coefficient


class _Rounding(_Rescaling):
    """Names each round-up `AlignUp` or `CeilDiv`."""

    def rewrite(self, node: Node) -> Any:
        if node.op is n.LE:
            return t.intern(n.LE, (self(_in_bytes(node.args[0])),), None, 0, 1)
        if (length := rounded_up(node)) is not None:
            return self._call("CeilDiv", node, length, node.args[1])
        return super().rewrite(node)

    def _scaled(self, part: Node, coefficient: int) -> tuple[Term, int]:
        length, unit = rounded_up(part), part.args[-1] if part.args else 0
        if length is not None and isinstance(unit, int) and coefficient % unit == 0:
            return self._call("AlignUp", t.mul(part, unit), length, unit), coefficient // unit
        return super()._scaled(part, coefficient)

    def _call(self, name: str, like: Term, length: Term, unit: Term) -> Term:
        return t.intern(n.FUNC, (self(length), self(unit)), name, *n.bounds(like))


def rounded_up(node: Node) -> Term | None:
    """x, if it is `(x + unit - 1) / unit`."""
    if node.op is not n.DIV:
        return None
    total, unit = node.args
    length = t.sub(total, t.sub(unit, 1))
    constant, parts = t.linear(length)
    is_plain = constant == 0 and parts.keys().isdisjoint(t.linear(unit)[1])
    return length if is_plain and parts else None


def _in_bytes(excess: Node) -> Term:
    """Scaled so that lengths which are rounded up to blocks are counted in bytes again."""
    scale = 1
    for part, coefficient in t.linear(excess)[1].items():
        if rounded_up(part) is not None and isinstance(unit := part.args[1], int) and unit <= 512:
            scale = lcm(scale, unit // gcd(unit, coefficient))
    return t.mul(excess, scale)


def with_named_rounding(term: Term) -> Term:
    """For display only: its calls of `AlignUp` and `CeilDiv` cannot be evaluated."""
    named: Term = _Rounding()(term)
    return named
