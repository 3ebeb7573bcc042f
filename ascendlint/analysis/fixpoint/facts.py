"""Deciding a branch from the conditions that are known to hold on the way to it."""

from __future__ import annotations

from typing import Final

from ascendlint.events import terms
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Node, Term
from ascendlint.events.rewrite import variable_set
from ascendlint.solver import Solver, conjuncts, relevant
from ascendlint.solver.intervals import Intervals

Facts = frozenset[Node]
_LIMIT: Final = 6_000  # Z3's resource units for one branch.


@memoised
def _by_intervals(condition: Node, facts: tuple[Node, ...]) -> tuple[bool | None, int]:
    """Its value, and the steps that finding it takes. Every pass and variant asks much the same."""
    ranges = Intervals(facts)
    lo, hi = ranges(condition)
    return bool(lo) if lo == hi and not ranges.is_empty else None, len(ranges.known) // 3


class Decider:
    """With a solver it asks Z3 where intervals do not settle a branch."""

    def __init__(self, solver: Solver | None) -> None:
        self.solver = solver
        self.steps = 0
        self._parts: dict[Term, Facts] = {}
        self._answers: dict[tuple[Node, Facts], bool | None] = {}

    def parts(self, condition: Term) -> Facts:
        """What is known once the condition holds."""
        found = self._parts.get(condition)
        if found is None:
            listed = [terms.truth(condition), *conjuncts((condition,))]
            found = self._parts[condition] = frozenset(x for x in listed if isinstance(x, Node))
        return found

    def quickly(self, condition: Term, facts: Facts) -> bool | None:
        if isinstance(condition, int):
            return bool(condition)
        if condition in facts:
            return True
        return False if terms.negate(condition) in facts else None

    def value_of(self, condition: Term, facts: Facts) -> bool | None:
        """Its value, or None if it may have either."""
        answer = self.quickly(condition, facts)
        if answer is not None or not isinstance(condition, Node):
            return answer
        key = (condition, facts)
        if key not in self._answers:
            own = variable_set(condition)
            if self.solver is None:
                foreign = ~condition.signature
                near = [x for x in facts if not x.signature & foreign and variable_set(x) <= own]
            else:
                near = [fact for fact in facts if not own.isdisjoint(variable_set(fact))]
                wider = own.union(*map(variable_set, near))
                near = [fact for fact in facts if not wider.isdisjoint(variable_set(fact))]
            self.steps += len(facts) // 8
            sliced = (condition, frozenset(near))
            if sliced not in self._answers:
                self._answers[sliced] = self._decide(condition, sorted(near, key=lambda x: x.uid))
            self._answers[key] = self._answers[sliced]
        return self._answers[key]

    def _decide(self, condition: Node, near: list[Node]) -> bool | None:
        if not near and self.solver is None:
            return None
        self.steps += 3 * len(near)
        if self.solver is None or self.solver.is_spent:
            answer, steps = _by_intervals(condition, tuple(near))
            self.steps += steps
            return answer
        given = relevant(near, condition)
        for value, opposite in ((True, terms.negate(condition)), (False, condition)):
            if self.solver.solve([opposite, *given], _LIMIT).possible is False:
                return value
        return None
