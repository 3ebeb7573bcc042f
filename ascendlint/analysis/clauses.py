"""Preconditions on a kernel's inputs, in the form in which obligations and contracts hold them."""

from __future__ import annotations

from typing import NamedTuple

from ascendlint.events import terms
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import LAUNCH_KINDS, Term, Var
from ascendlint.events.rewrite import variable_set


def is_on_launch(term: Term) -> bool:
    """Whether it speaks only of what the host chooses."""
    return all(v.kind in LAUNCH_KINDS for v in variable_set(term))


class Clause(NamedTuple):
    """Where all the guards hold, so must the condition: for each index below its count, if any."""

    guards: tuple[Term, ...]
    condition: Term
    ranges: tuple[tuple[Var, Term], ...] = ()  # The outermost first.

    @property
    def term(self) -> Term:
        return _implication(self)

    @property
    def is_on_launch(self) -> bool:
        return not self.ranges and is_on_launch(self.term)


@memoised
def _implication(clause: Clause) -> Term:
    return terms.any_of((*map(terms.negate, clause.guards), clause.condition))
