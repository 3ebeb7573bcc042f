"""What goes without saying for a tiling: sizes are not negative, and divisors are not zero.

Many checks fail only for such values: the last tile is no longer than the others, unless the tile
is empty. Their obligations are replaced by these, which are stated once for the whole kernel.
"""

from __future__ import annotations

from collections.abc import Callable

from ascendlint.analysis.clauses import Clause
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Node, Term, Var
from ascendlint.events.rewrite import Substitution, variables, walk


@memoised
def floors(condition: Term) -> dict[Var, int]:
    """The least that each of its inputs can sensibly be, where its type allows less."""
    nodes = set(walk([condition]))
    inputs = [v for v in variables(condition) if v.kind in n.LAUNCH_KINDS and is_whole_number(v)]
    tested = {x.args[0] for x in nodes if x.op is n.ITE}
    found = {v: 0 for v in inputs if v.lo < 0 and tested.isdisjoint((t.lt(v, 0), t.ge(v, 0)))}
    divisors = [x.args[1] for x in nodes if x.op is n.DIV or x.op is n.MOD]
    parts = {part for x in divisors for part in _factors(x)}
    return found | {v: 1 for v in inputs if v in parts and v.lo < 1}


def is_whole_number(variable: Var) -> bool:
    """Whether it is one integer, and neither a float nor an array."""
    return not variable.is_real and "[]" not in variable.name


def _factors(divisor: Term) -> tuple[Node, ...]:
    constant, parts = t.linear(divisor)
    return t.factors(next(iter(parts))) if constant == 0 and len(parts) == 1 else ()


def floor_of(clause: Clause) -> tuple[Var, int] | None:
    """(x, k) if all that it asks is `x >= k`, for k of 0 or 1."""
    inputs = variables(clause.condition)
    if len(inputs) != 1 or clause.ranges:
        return None
    return next(((inputs[0], k) for k in (0, 1) if clause.condition is t.ge(inputs[0], k)), None)


@memoised
def floored(condition: Term, *least: tuple[Var, int]) -> Term:
    return simplifier(dict(least))(condition)


def simplifier(least: dict[Var, int]) -> Callable[[Term], Term]:
    """Rewrites a term as simply as these floors allow."""
    twins = {
        v: n.variable(v.name, v.kind, floor, v.hi, serial=("floor", v.uid))
        for v, floor in least.items()
        if v.lo < floor < v.hi and not v.element
    }
    there, back = Substitution(twins), Substitution({twin: v for v, twin in twins.items()})
    return lambda term: back(there(term))
