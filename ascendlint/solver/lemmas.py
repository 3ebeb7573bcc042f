"""Linear facts about products and quotients.

Kernels multiply a counter by a length and compare it with a total. Such a question is settled by
multiplying a known inequality through by a factor, after which products can be taken as unknowns.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Final

from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Node, Term
from ascendlint.events.rewrite import walk

_MOST: Final = 120
_ROUNDS: Final = 2


def is_nonlinear(node: Node) -> bool:
    return node.op is n.MUL or (node.op in (n.DIV, n.MOD) and isinstance(node.args[1], Node))


def cofactor(product: Node, part: Node) -> Term | None:
    """What `part` must be multiplied by to give `product`, if its factors are all there."""
    left = list(t.factors(product))
    for factor in t.factors(part):
        if factor not in left:
            return None
        left.remove(factor)
    one: Term = 1
    return reduce(t.mul, left, one)


def product_lemmas(conditions: Sequence[Term]) -> list[Term]:
    """Conditions that always hold. There are none for a linear question."""
    nodes = sorted(walk(conditions), key=lambda node: node.uid)
    pending = [node for node in nodes if is_nonlinear(node)]
    if not pending:
        return []
    # Pairs of a guard and a term that is at most 0 under it.
    facts: list[tuple[Term, Term]] = []
    for node in nodes:
        if node.op is n.LE:
            facts.append((node, node.args[0]))
            if node not in conditions:
                facts.append((t.negate(node), t.sub(1, node.args[0])))
        elif node.op is n.EQ and node.args[0].op is n.SUM:
            facts += [(node, node.args[0]), (node, t.neg(node.args[0]))]
        elif node.op is n.DIV or node.op is n.MOD:
            facts += _division_facts(node)
    by_part: dict[Node, list[tuple[Term, Term]]] = {}
    for fact in facts:
        for part in t.linear(fact[1])[1]:
            by_part.setdefault(part, []).append(fact)
    seen = set(pending)
    found: dict[Term, None] = {}
    for round_ in range(_ROUNDS):
        fresh = [x for node in pending for x in _own_lemmas(node)]
        if round_ == 0:
            made = [x for x in walk(fresh) if x.op is n.MUL and x not in seen]
            for product in pending + sorted(made, key=lambda node: node.uid):
                if len(fresh) < _MOST:
                    fresh += _multiplied(product, by_part)
        found.update(dict.fromkeys(fresh))
        pending = sorted(
            (x for x in walk(fresh) if x.op is n.MUL and x not in seen), key=lambda x: x.uid
        )
        seen.update(pending)
    return list(found)[: 2 * _MOST]


def _division_facts(node: Node) -> list[tuple[Term, Term]]:
    a, b = node.args
    guard = t.both(t.ge(a, 0), t.ge(b, 1))
    if node.op is n.MOD:
        return [(guard, t.add(t.sub(node, b), 1))] if isinstance(b, Node) else []
    rest = t.sub(a, t.mul(node, b))
    return [(guard, t.neg(rest)), (guard, t.add(t.sub(rest, b), 1))]


@memoised
def _own_lemmas(node: Node) -> list[Term]:
    return list(_product(node) if node.op is n.MUL else _division(node))


def _division(node: Node) -> Iterator[Term]:
    a, b = node.args
    quotient, remainder = t.div(a, b), t.mod(a, b)
    rest = t.sub(a, t.mul(quotient, b))
    if node.op is n.MOD:
        yield t.eq(remainder, rest)
    inside = t.all_of((t.ge(rest, 0), t.lt(rest, b), t.ge(quotient, 0)))
    yield t.implies(t.both(t.ge(a, 0), t.ge(b, 1)), inside)
    yield t.implies(t.both(t.le(a, 0), t.ge(b, 1)), t.le(quotient, 0))
    yield t.implies(t.eq(b, 0), t.eq(quotient, 0))


def _product(node: Node) -> Iterator[Term]:
    for factor in dict.fromkeys(node.args):
        rest = cofactor(node, factor)
        if rest is None:
            continue
        if factor.op is n.ITE:
            condition, a, b = factor.args
            yield t.eq(node, t.ite(condition, t.mul(a, rest), t.mul(b, rest)))
        elif factor.op is n.MIN or factor.op is n.MAX:
            a, b = factor.args
            first = t.le(a, b) if factor.op is n.MIN else t.ge(a, b)
            yield t.implies(first, t.eq(node, t.mul(a, rest)))
            yield t.either(first, t.eq(node, t.mul(b, rest)))
            compare = t.le if factor.op is n.MIN else t.ge
            for side in (a, b):
                yield t.implies(t.ge(rest, 0), compare(node, t.mul(side, rest)))
        yield t.implies(t.eq(factor, 0), t.eq(node, 0))
        positive = t.ge(rest, 0)
        yield t.implies(t.both(positive, t.ge(factor, 1)), t.ge(node, rest))
        if factor.lo < 0:
            yield t.implies(t.both(positive, t.le(factor, 0)), t.le(node, 0))
        if factor.hi < 1 << 16:
            yield t.implies(positive, t.le(node, t.mul(rest, factor.hi)))


def _multiplied(product: Node, by_part: dict[Node, list[tuple[Term, Term]]]) -> Iterator[Term]:
    """Each fact about a part of this product, times the rest of it."""
    if product.op is not n.MUL:
        return
    for part, facts in by_part.items():
        rest = cofactor(product, part) if part is not product else None
        if isinstance(rest, Node):
            for guard, value in facts[:6]:
                yield t.implies(t.both(guard, t.ge(rest, 0)), t.le(t.mul(value, rest), 0))
