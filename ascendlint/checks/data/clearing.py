"""Proves for all shapes that what is cleared between a copy and a reduction is exactly the pad."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ascendlint.analysis.scopes import Survey
from ascendlint.checks.constraints.wording import file_and_line
from ascendlint.checks.data.cache_trees import assumed, rounds_down
from ascendlint.checks.vf.function import instructions_in, is_among, reads_and_writes
from ascendlint.events import terms as t
from ascendlint.events.nodes import FUNC, MUL, SHL, Kind, Term, Var, variable
from ascendlint.events.program import Loop, Operation
from ascendlint.events.registers import FAMILY, VECTOR_BYTES
from ascendlint.events.rewrite import Substitution, ideal, stride, substitute, variable_set, walk
from ascendlint.messages import msg
from ascendlint.solver import Solver

_LIMIT = 2_000_000


class _Clear(NamedTuple):
    """One store of a constant, with its offset counted from the start of the tile."""

    offset: Term
    width: Term
    when: list[Term]
    loops: tuple[Loop, ...]


def prove(view: Survey, solver: Solver) -> Iterator[str]:
    order = list(view.scopes)
    for place, reduction in enumerate(order):
        if isinstance(reduction, Operation) and reduction.params.get("scope") == "pattern":
            buffer = reduction.reads[0].place.buffer
            calls = (s for s in order[:place] if isinstance(s, Operation))
            writers = [s for s in calls if any(r.place.buffer == buffer for r in s.writes)]
            for copy in [s for s in writers if s.params.get("route") == "GM>UB"][-1:]:
                if _is_exact(view, solver, copy, writers[writers.index(copy) + 1 :], reduction):
                    where = file_and_line(copy.site.position)
                    yield msg("what is cleared after the copy at {0} is exactly the pad", where)


def _stores_constant(view: Survey, store: Operation) -> bool:
    if store.family != FAMILY:
        return store.name == "Duplicate" and not store.reads
    stored = store.params["registers"][0]
    makers = (s for s in instructions_in(view.scopes) if is_among(stored, reads_and_writes(s)[1]))
    return all(s.name == "Duplicate" and not reads_and_writes(s)[0] for s in makers)


def _is_exact(
    view: Survey, solver: Solver, copy: Operation, later: list[Operation], reduction: Operation
) -> bool:
    scope, tile, landed = view.scopes[copy], reduction.reads[0], copy.writes[0]
    if view.scopes[reduction].loops != scope.loops or len(landed.dims) > 1:
        return False
    clears = []
    for s in (s for s in later if _stores_constant(view, s)):
        region, inner = s.writes[0], view.scopes[s]
        if not region.exact or region.dims or inner.loops[: len(scope.loops)] != scope.loops:
            return False
        offset = ideal(t.sub(region.place.address, tile.place.address))
        when = [fact for fact in inner.facts if fact not in scope.facts]
        clears.append(_Clear(offset, ideal(region.width), when, inner.loops[len(scope.loops) :]))
    length, pitch = ideal(copy.reads[0].width), ideal(tile.dims[0].pitch)
    rows = ideal(landed.dims[0].times) if landed.dims else 1
    given = [*assumed(view), *scope.facts, *view.scopes[reduction].facts]
    row, column = (variable(name, Kind.LOOP, 0, 1 << 20) for name in ("row", "column"))
    is_pad = t.all_of((copy.params.get("isPad", 0), t.gt(copy.params.get("rightPadding", 0), 0)))
    cleared = [_covers(clear, row, column, pitch) for clear in clears]
    if reduction.params["pattern"] == "AR":
        cleared.append(ideal(t.both(is_pad, t.lt(column, landed.width))))
        pad = [t.lt(row, rows), t.ge(column, length), t.lt(column, ideal(tile.width))]
    else:
        pad = [t.ge(row, rows), t.lt(row, ideal(tile.dims[0].times)), t.lt(column, length)]
    goals = [
        t.eq(ideal(landed.place.address), ideal(tile.place.address)),
        t.eq(copy.params.get("leftPadding", 0), 0),
        t.either(t.le(rows, 1), t.eq(ideal(landed.dims[0].pitch), pitch)) if landed.dims else 1,
        t.implies(t.all_of(pad), t.any_of(cleared)),
        *(_spares(clear, rows, length, pitch) for clear in clears),
    ]
    return bool(clears) and all(_proves(solver, goal, given) for goal in goals)


def _proves(solver: Solver, goal: Term, given: list[Term]) -> bool:
    """Products and bit tricks seldom matter here, so first take each as an unknown."""
    hard = [x for x in walk([goal, *given]) if x.op in (MUL, FUNC, SHL)]
    given = [*given, *(fact for x in hard if x.op is SHL for fact in rounds_down(x))]
    plain = Substitution({x: variable("part", Kind.LOOP, x.lo, x.hi, serial=x.uid) for x in hard})
    is_proved = solver.proves(plain(goal), map(plain, given), _LIMIT)
    return is_proved or solver.proves(goal, given, _LIMIT)


def _covers(clear: _Clear, row: Var, column: Var, pitch: Term) -> Term:
    """A condition under which some iteration of the clear writes this byte."""
    wanted = t.add(t.mul(row, pitch), column)
    chosen: dict[Var, Term] = {}
    for loop in clear.loops:
        if loop.trips is None or loop.carried:
            return 0
        moves_by_rows = stride(clear.offset, loop.index) == pitch
        if moves_by_rows and loop.index not in variable_set(clear.width):
            chosen[loop.index] = row
        else:
            start = substitute(clear.offset, {x.index: 0 for x in clear.loops} | chosen)
            chosen[loop.index] = t.div(t.sub(wanted, start), VECTOR_BYTES)
    reached = [t.ge(value, 0) for value in chosen.values()]
    inside = [t.le(clear.offset, wanted), t.lt(wanted, t.add(clear.offset, clear.width))]
    return t.all_of([*reached, *(substitute(x, chosen) for x in (*clear.when, *inside))])


def _spares(clear: _Clear, rows: Term, length: Term, pitch: Term) -> Term:
    """That it writes only behind the data of a row, or behind the last row."""
    across = {x.index: 0 for x in clear.loops if stride(clear.offset, x.index) == pitch}
    within = substitute(clear.offset, across)
    beside = t.both(t.ge(within, length), t.le(t.add(within, clear.width), pitch))
    below = t.ge(clear.offset, t.add(t.mul(t.sub(rows, 1), pitch), length))
    return t.implies(t.all_of([*clear.when, t.gt(clear.width, 0)]), t.either(beside, below))
