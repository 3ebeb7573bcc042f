"""Calls whose partners stand under a switch that they themselves lack.

In `for (...) { if (hasBias) EnQue(); DeQue(); }` each DeQue is short of an EnQue unless `hasBias`
is set, whatever the loop does. So no relation between inputs balances the calls. The host could
only keep the switch fixed, and the kernel tests it because it expects either value.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.fixpoint.tracking import plain
from ascendlint.analysis.scopes import Survey
from ascendlint.events import nodes as n
from ascendlint.events import program as p
from ascendlint.events.nodes import Node, Term, Var
from ascendlint.events.terms import linear

# When a call runs: in which loops, and under which conditions.
_When = tuple[tuple[p.Loop, ...], frozenset[Term]]


def lack_only_switches(
    view: Survey, calls: Iterable[p.Statement], partners: Iterable[p.Statement]
) -> bool:
    """Whether each call has a partner that runs just when it does, but for some under switches."""
    mine, theirs = (Counter(_when(view, s) for s in group) for group in (calls, partners))
    lacking, spare = mine - theirs, theirs - mine
    unswitched = Counter(
        (loops, frozenset(x for x in path if not _is_switch(x))) for loops, path in spare.elements()
    )
    # A call that has a switch of its own matches none of these. The host may tie the two together.
    return bool(lacking) and lacking == unswitched


def _when(view: Survey, call: p.Statement) -> _When:
    scope = view.scopes[call]
    return scope.loops, frozenset(map(plain, scope.path))


def _is_switch(test: Term) -> bool:
    """Whether it only asks if inputs equal constants, as `hasBias && mode != 2` does."""
    if not isinstance(test, Node) or not is_on_launch(test):
        return False
    if test.op in (n.NOT, n.AND, n.OR):
        return all(map(_is_switch, test.args))
    parts = list(linear(test.args[0] if test.op is n.EQ else test)[1])
    return len(parts) == 1 and isinstance(parts[0], Var) and parts[0].kind is not n.Kind.CORE_COUNT
