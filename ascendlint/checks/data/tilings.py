"""Chooses small tilings that between them reach the boundary cases of a kernel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.preconditions.simplifying import rounded_up
from ascendlint.analysis.scopes import Scope, Survey
from ascendlint.events import terms as t
from ascendlint.events.nodes import LAUNCH_KINDS, Kind, Node, Term
from ascendlint.events.program import If, Loop, Operation
from ascendlint.events.registers import BLOCK_BYTES, VECTOR_BYTES
from ascendlint.events.rewrite import ideal, substitute, walk
from ascendlint.positions import Site
from ascendlint.solver import Solver, conjuncts
from ascendlint.solver.models import Model

_MOST_CLASSES = 48
_MOST_CORES = 4


def _at_ends(view: Survey, term: Term, scope: Scope) -> list[Term]:
    """The term over the inputs alone, in the first and in the last iteration."""
    last = term
    for loop in reversed(scope.loops):
        if loop.trips is not None:
            last = substitute(last, {loop.index: t.sub(loop.trips, 1)})
    ends = dict.fromkeys(ideal(view.at_start(x, scope)) for x in (last, term))
    return [end for end in ends if isinstance(end, Node) and is_on_launch(end)]


def _classes(view: Survey) -> Iterator[Term]:
    """Conditions worth meeting, those that most often show a fault first."""
    lengths: dict[Term, None] = {}
    trips: dict[Term, None] = {}
    branches: dict[Term, None] = {}
    for statement, scope in view.scopes.items():
        if isinstance(statement, If) and len(branches) < _MOST_CLASSES // 3:
            branches.update(dict.fromkeys(_at_ends(view, t.truth(statement.condition), scope)))
        elif isinstance(statement, Loop) and statement.trips is not None and len(trips) < 5:
            trips.update(dict.fromkeys(_at_ends(view, statement.trips, scope)))
        elif isinstance(statement, Operation) and statement.family == "copy" and len(lengths) < 4:
            for region in (r for r in statement.reads if r.place.memory == "GM"):
                for size in (region.width, *(d.times for d in region.dims[:1])):
                    lengths.update(dict.fromkeys(_at_ends(view, size, scope)))
    yield from (t.both(t.ne(t.mod(x, BLOCK_BYTES), 0), t.gt(x, 4)) for x in lengths)
    yield from (t.ge(count, 3) for count in trips)
    yield from branches
    yield from map(t.negate, branches)
    yield from (t.eq(count, n) for n in (1, 2) for count in trips)
    yield from (t.both(t.eq(t.mod(x, BLOCK_BYTES), 0), t.gt(x, 0)) for x in lengths)
    yield from (t.gt(x, VECTOR_BYTES) for x in lengths)
    yield from (t.ge(count, 5) for count in trips)
    if view.core_count is not None and view.core_count in view.variables:
        yield from (t.eq(view.core_count, 1), t.gt(view.core_count, 1))


def choose(view: Survey, promises: Sequence[Term], most: int, solver: Solver) -> Iterator[Model]:
    """Each class is met by some tiling if it can be; then, as far as `most` allows, each pair."""
    given = [c for c in conjuncts([*view.assumptions, *promises]) if is_on_launch(c)]
    inputs = [v for v in view.variables if v.kind in LAUNCH_KINDS and not v.is_real]
    for v in (v for v in inputs if "[]" not in v.name):  # Keep runs short, and sizes sensible.
        wish = t.le(v, _MOST_CORES) if v.kind is Kind.CORE_COUNT else t.ge(v, 0)
        if solver.solve([*given, wish], 0).possible:
            given.append(wish)
    first = solver.small_model(given)
    if first is None:
        return
    if all(solver.proves(t.eq(v, first(v)), given, 0) or "[]" in v.name for v in inputs):
        yield first
        return
    classes = [c for c in dict.fromkeys(_classes(view)) if isinstance(c, Node)][:_MOST_CLASSES]
    chosen: list[Model] = []
    for goal in (*((c,) for c in classes), *combinations(classes, 2)):
        if len(chosen) >= most or solver.is_spent:
            break
        if any(model.satisfies(goal) for model in chosen):
            continue
        wanted = [*given, *goal]
        if not solver.solve(wanted).possible:
            continue
        for other in sorted(classes, key=lambda c: sum(model(c) for model in chosen)):
            if not solver.is_spent and solver.solve([*wanted, other], 0).possible:
                wanted.append(other)
        if (model := solver.small_model(wanted)) is not None:
            chosen.append(model)
            yield model
    if not chosen:
        yield first


def without_padding(view: Survey, site: Site) -> list[Term]:
    """That each length which the store at `site` rounds up, as `(n + 7) / 8` does, is whole."""
    calls = (s for s in view.scopes if isinstance(s, Operation) and s.site == site)
    widths = [ideal(r.width) for s in calls for r in s.writes if r.place.memory == "GM"]
    found: list[Term] = []
    for node in (x for x in walk(widths) if is_on_launch(x)):
        if (length := rounded_up(node)) is not None and isinstance(node.args[1], int):
            found += [t.gt(length, 0), t.eq(t.mod(length, node.args[1]), 0)]
    return found
