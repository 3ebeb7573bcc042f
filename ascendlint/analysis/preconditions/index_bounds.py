"""What the conditions on the way to a statement say about a loop's index or the core's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ascendlint.analysis.scopes import INPUT_KINDS
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Kind, Node, Term, Var
from ascendlint.events.rewrite import variable_set, variables


@memoised
def internal(term: Term) -> list[Var]:
    """Its variables that are no inputs, the innermost first."""
    own = [v for v in variables(term) if v.kind not in INPUT_KINDS]
    return sorted(own, key=lambda v: (v.kind is not Kind.LOOP, -v.uid))


def mentions(term: Term, variable: Var) -> bool:
    return variable in variable_set(term)


def part_with(total: Term, variable: Var) -> Node:
    return next(x for x in t.linear(total)[1] if mentions(x, variable))


def _isolated(total: Term, variable: Var) -> tuple[int, Term] | None:
    """(c, rest) if it is `c * variable + rest`."""
    coefficient = t.linear(total)[1].get(variable)
    if coefficient is None:
        return None
    rest = t.sub(total, t.mul(variable, coefficient))
    return None if mentions(rest, variable) else (coefficient, rest)


def solved(facts: Sequence[Term], variable: Var) -> Term | None:
    for fact in facts:
        if isinstance(fact, Node) and fact.op is n.EQ and mentions(fact, variable):
            found = _isolated(fact.args[0], variable)
            if found is not None and abs(found[0]) == 1:
                return t.mul(found[1], -found[0])
    return None


def ends(own: Sequence[Node], variable: Var) -> tuple[list[Term], list[Term]]:
    """Its lower and upper bounds, of those that need no division."""
    lows: list[Term] = []
    highs: list[Term] = []
    holes: list[Term] = []
    for fact in own:
        is_hole = fact.op is n.NOT and fact.args[0].op is n.EQ
        if is_hole or fact.op is n.LE:
            found = _isolated(fact.args[0].args[0] if is_hole else fact.args[0], variable)
            if found is not None and abs(found[0]) == 1:
                side = holes if is_hole else highs if found[0] > 0 else lows
                side.append(t.mul(found[1], -found[0]))
    if variable.lo in holes:
        lows.append(variable.lo + 1)
    highs = [t.sub(high, 1) if high in holes else high for high in highs]
    if len(highs) > 1:  # `block < usedCores` says more than `block < GetBlockNum()`.
        others = [x for x in highs if [v.kind for v in variables(x)] != [Kind.CORE_COUNT]]
        highs = others or highs
    return lows, highs


def divided_ends(own: Sequence[Node], variable: Var) -> list[Term]:
    """The upper bounds that facts such as `64 * v <= rest` put on a count."""
    found = [_isolated(x.args[0], variable) for x in own if x.op is n.LE and variable.lo >= 0]
    return [t.div(t.neg(x[1]), x[0]) for x in found if x is not None and x[0] > 1]


def scaled_bounds(own: Sequence[Node], variable: Var) -> Iterator[Term]:
    """Terms that are at most 0 and have the variable in one product, such as `i * step - total`.

    With `i < tiles` and `i + 1 != tiles`, as in every tile but the last, one more tile fits.
    """
    for fact in own:
        if fact.op is not n.LE:
            continue
        total = fact.args[0]
        moving = [(x, c) for x, c in t.linear(total)[1].items() if mentions(x, variable)]
        if len(moving) != 1 or t.factors(moving[0][0]).count(variable) != 1:
            continue
        if sum(mentions(x, variable) for x in t.factors(moving[0][0])) > 1:
            continue
        spare = int(t.ne(total, 0) in own)
        if moving[0][0] is not variable or abs(moving[0][1]) > 1:
            yield t.add(total, spare)
        elif moving[0][1] == 1:
            # Cores that take turns: `i < (total - block + step - 1) / step`.
            trips = t.sub(t.add(variable, 1), total)
            if isinstance(trips, Node) and trips.op is n.DIV and internal(trips.args[0]):
                span, step = trips.args
                if variable.lo >= 0 and n.bounds(step)[0] >= 0:
                    yield t.sub(t.mul(t.add(variable, 1 + spare), step), span)
