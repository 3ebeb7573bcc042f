"""Work that is dealt out in two sizes: the first few blocks get a long share, the rest a short one.

A share then starts at `block < k ? block * long : k * long + (block - k) * short`, or at
`block * short + min(block, k)`. Within each of the two groups the choice is settled, and a question
about a share is as simple as where all shares are equal.
"""

from __future__ import annotations

from typing import NamedTuple

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Node, Term, Var
from ascendlint.events.rewrite import Substitution, stride, substitute, variable_set, walk


class Group(NamedTuple):
    """The blocks that pass a test, with the start and the size of each one's share."""

    test: Term
    origin: Term
    size: Term


@memoised
def groups(origin: Term, block: Var) -> tuple[Group, ...]:
    """Two groups if the origin's two formulas agree where they change over, or else one."""
    for border in _borders(origin, block):
        tests = t.lt(block, border), t.ge(block, border)
        starts = [settled(origin, test) for test in tests]
        sizes = [stride(start, block) for start in starts]
        # The last long share ends where the second formula starts, so it is as long as the others.
        is_joined = substitute(t.sub(*starts), {block: border}) == 0
        if is_joined and not any(block in variable_set(size) for size in sizes):
            return tuple(map(Group, tests, starts, sizes))
    return (Group(1, origin, stride(origin, block)),)


def settled(term: Term, fact: Term) -> Term:
    """The term with each comparison, minimum and maximum replaced that this inequality decides."""
    return _settling(term, fact)(term) if isinstance(fact, Node) else term


def _settling(term: Term, fact: Node) -> Substitution:
    def follows(test: Term) -> bool:
        is_inequality = isinstance(test, Node) and test.op is n.LE and fact.op is n.LE
        return is_inequality and t.le(test.args[0], fact.args[0]) == 1  # type: ignore[union-attr]

    found: dict[Node, Term] = {}
    for x in walk([term]):
        if x.op is n.LE and (follows(x) or follows(t.negate(x))):
            found[x] = int(follows(x))
        elif x.op in (n.MIN, n.MAX):
            for low, high in (x.args, x.args[::-1]):
                if follows(t.le(low, high)):
                    found[x] = settled(low if x.op is n.MIN else high, fact)
    return Substitution(found)


def _borders(origin: Term, block: Var) -> list[Term]:
    """Guesses at the first block of the second group."""
    found: list[Term] = []
    for x in sorted(walk([origin]), key=lambda node: node.uid):
        if x.op in (n.LE, n.MIN, n.MAX):
            excess = x.args[0] if x.op is n.LE else t.sub(*x.args)
            if (slope := t.linear(excess)[1].get(block)) in (1, -1):
                zero = t.sub(block, t.mul(excess, slope))
                beside = t.add(zero, slope)
                found += (zero, beside) if is_on_launch(zero) else ()
    return list(dict.fromkeys(found))
