"""Finds loops that cannot stop once they have started, such as `while (i < n) {}` with no `++i`."""

from __future__ import annotations

from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import Kind, Term, Var
from ascendlint.events.rewrite import variable_set
from ascendlint.events.traverse import bodies, statements


def endless_when(loop: p.Loop) -> Term:
    """A condition under which the loop, if it is reached, never ends. 0 if none is known.

    It speaks only of values that are fixed before the loop. A test of anything that the loop
    changes or reads anew is taken to let it out sooner or later.
    """
    if loop.trips is not None:
        return 0
    inside = [loop, *statements(loop.body)]
    changing: set[Var | None] = {getattr(statement, "result", None) for statement in inside}
    for nested in (statement for statement in inside if isinstance(statement, p.Loop)):
        changing.update((nested.index, *(carried.variable for carried in nested.carried)))
    own_labels = {x.label for x in inside[1:] if isinstance(x, p.Block | p.Loop)}

    def is_fixed(term: Term) -> bool:
        return all(v not in changing and v.kind is not Kind.UNKNOWN for v in variable_set(term))

    def may_leave(statement: p.Statement) -> Term:
        if isinstance(statement, p.Exit):
            return int(statement.label not in own_labels)
        if isinstance(statement, p.NotModelled):
            return 1
        if isinstance(statement, p.Assume) and not statement.is_stated:  # It traps if it fails.
            holds = terms.truth(statement.condition)
            return terms.negate(holds) if is_fixed(holds) else 1
        arms = [terms.any_of(map(may_leave, body)) for body in bodies(statement)]
        if isinstance(statement, p.If) and is_fixed(taken := terms.truth(statement.condition)):
            return terms.either(
                terms.both(taken, arms[0]), terms.both(terms.negate(taken), arms[1])
            )
        return terms.any_of(arms)

    if not is_fixed(loop.condition):
        return 0
    return terms.both(terms.truth(loop.condition), terms.negate(may_leave(loop)))
