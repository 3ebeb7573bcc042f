"""Conditions and messages as the user reads them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from ascendlint.checks.constraints.goals import Goal
from ascendlint.checks.outcome import Clause
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.nodes import Node, Term
from ascendlint.events.rewrite import ideal
from ascendlint.events.spelling import spell

_LONGEST: Final = 60  # Nodes of one term.
_BRIEFEST: Final = 14
_MOST_CLAUSES: Final = 3


def spelled(term: Term) -> str:
    key = ("spelled", term)
    if key not in n.MEMO:
        n.MEMO[key] = spell(term, limit=_LONGEST)
    return str(n.MEMO[key])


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
    """The conditions, without the guards, which say only when the place is reached."""
    bare = (x._replace(guards=x.guards if x.condition == 0 else ()) for x in clauses)
    distinct = list(dict.fromkeys(bare))
    text = "; ".join(map(clause_text, distinct[:_MOST_CLAUSES]))
    return text + ("; ..." if len(distinct) > _MOST_CLAUSES else "")


def _operand(condition: Term, say: Callable[[Term], str]) -> str:
    is_loose = isinstance(condition, Node) and condition.op is n.OR
    return f"({say(condition)})" if is_loose else say(condition)


def message_of(goal: Goal, value_of: Callable[[Term], object]) -> str:
    message = goal.message
    for name, term in goal.values:
        if (hole := "{" + name + "}") in message:
            message = message.replace(hole, str(value_of(term)))
    return message
