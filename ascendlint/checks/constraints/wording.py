"""Conditions and messages as the user reads them."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Final

from ascendlint.analysis.clauses import Clause
from ascendlint.analysis.goal import Goal
from ascendlint.analysis.preconditions.simplifying import lowest_terms, with_named_rounding
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Node, Term
from ascendlint.events.rewrite import ideal
from ascendlint.events.spelling import spell
from ascendlint.messages import filled
from ascendlint.positions import Position

_LONGEST: Final = 60  # Nodes of one term.
_BRIEFEST: Final = 14
_MOST_CLAUSES: Final = 3
_LINE: Final = 140  # Characters.


@memoised
def spelled(term: Term) -> str:
    """As a tiling function would state it: `n % 8 == 0`, `n * 4 <= AlignUp(tile * 4, 32)`."""
    plain = with_named_rounding(lowest_terms(term))
    texts = (spell(plain, limit=nodes) for nodes in (_LONGEST, _BRIEFEST * 2, _BRIEFEST))
    return next((text for text in texts if len(text) <= _LINE), spell(plain, limit=_BRIEFEST // 2))


def file_and_line(position: Position) -> str:
    return f"{os.path.basename(position.path)}:{position.line}"


def brief(term: Term) -> str:
    """A value in a message."""
    return str(term) if isinstance(term, int) else f"`{spell(ideal(term), limit=_BRIEFEST)}`"


def clause_text(clause: Clause, say: Callable[[Term], str] = spelled) -> str:
    guards, condition, ranges = clause
    if condition == 0:
        condition = t.any_of(map(t.negate, guards))
        guards = ()
    text = say(condition)
    if ranges:
        text += " for each " + ", ".join(f"{say(index)} < {say(count)}" for index, count in ranges)
    if guards:
        text += " if " + " && ".join(_operand(guard, say) for guard in guards)
    return text


def summary(clauses: list[Clause]) -> str:
    """The shortest of the conditions. Guards, which say when the place is reached, are left out."""
    bare = (x._replace(guards=x.guards if x.condition == 0 else ()) for x in clauses)
    texts = sorted(dict.fromkeys(map(clause_text, dict.fromkeys(bare))), key=len)
    shown = texts[:_MOST_CLAUSES]
    while len(shown) > 1 and len("; ".join(shown)) > _LINE:
        shown.pop()
    return "; ".join(shown) + ("; ..." if len(shown) < len(texts) else "")


def _operand(condition: Term, say: Callable[[Term], str]) -> str:
    is_loose = isinstance(condition, Node) and condition.op is n.OR
    return f"({say(condition)})" if is_loose else say(condition)


def message_of(goal: Goal, value_of: Callable[[Term], object]) -> str:
    blanks = (x for x in goal.values if "{" + x[0] + "}" in goal.message)
    return filled(goal.message, {name: value_of(term) for name, term in blanks})
