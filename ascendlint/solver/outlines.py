"""Terms with their bulky parts taken as unknowns.

What cannot hold for the outlines cannot hold for the terms. Two tiles at `i * w` of width `w` are
apart whatever `w` is, and the solver sees that at once if `w` is not a page of choices.
"""

from __future__ import annotations

from typing import Final

from ascendlint.events import nodes as n
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Kind, Node, Term
from ascendlint.events.rewrite import Substitution, variable_set

_FEW_VARIABLES: Final = 5


class _Outlining(Substitution):
    def rewrite(self, node: Node) -> Term:
        if len(variable_set(node)) <= _FEW_VARIABLES:
            return node
        is_division = node.op in (n.DIV, n.MOD) and isinstance(node.args[1], Node)
        if is_division or node.op in (n.ITE, n.MIN, n.MAX, n.WRAP, n.FUNC):
            step = node.modulus if node.remainder == 0 else 1
            return n.variable("part", Kind.UNKNOWN, node.lo, node.hi, serial=node.uid, modulus=step)
        outlined: Term = super().rewrite(node)
        return outlined


_outlining = memoised(_Outlining)


def outline(term: Term) -> Term:
    outlined: Term = _outlining().apply(term)
    return outlined
