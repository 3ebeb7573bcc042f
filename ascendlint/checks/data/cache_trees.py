"""Claims about a cache tree that hold for all shapes, proved from the kernel's own integer code.

A tree is found by its role: a loop that absorbs partial results, whose trip count comes from the
bits of an outer loop's step. These are lemmas. They do not prove the kernel right for all shapes.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ascendlint.analysis.scopes import Survey
from ascendlint.checks.constraints.wording import file_and_line
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Kind, Node, Term, bounds, variable
from ascendlint.events.program import Loop, Operation
from ascendlint.events.regions import NO_SIZE, Region
from ascendlint.events.rewrite import ideal, substitute, variable_set, walk
from ascendlint.events.traverse import statements
from ascendlint.messages import msg
from ascendlint.solver import Solver, conjuncts
from ascendlint.solver.bits import proves_bitwise
from ascendlint.solver.intervals import Intervals

_BITS = 62
_TRICKS = (n.FUNC, n.BIT_XOR, n.BIT_AND, n.SHR)


class _Tree(NamedTuple):
    outer: Loop
    absorbing: Loop
    step: Term  # How many steps came before this one.
    level: Term


def assumed(view: Survey) -> list[Term]:
    """What the source says of every shape. A tiling file names only some."""
    return conjuncts(ideal(said) for _, said in view.assumes)


def prove(view: Survey, solver: Solver) -> Iterator[str]:
    for tree in _trees(view):
        if not _counts_trailing_ones(view, tree):
            continue
        where = file_and_line(tree.absorbing.site.position)
        yield msg("the cache level at {0} is the number of trailing ones of the step", where)
        if (store := _store(tree)) is None:
            continue
        # After n steps, level l is live if bit l of n is set, and holds 2^l steps in a row. That
        # follows from the level and the store for any kernel: see tests/data/test_cache_trees.py.
        yield msg("each step keeps the invariant of the cache tree at {0}", where)
        if _stays_inside(view, tree, store, solver):
            yield msg("the cache level at {0} stays inside its buffer", where)
        if _is_power_of_two(tree):
            where = file_and_line(tree.outer.site.position)
            yield msg("the steps of the loop at {0} number a power of two", where)


def _counting_loop(view: Survey, level: Term) -> Loop | None:
    """The `while` loop whose count of iterations is the level."""
    found = (s for s in view.scopes if isinstance(s, Loop) and s.trips is None)
    return next((s for s in found if s.index is ideal(level) and view.stops[s] == 0), None)


def _trees(view: Survey) -> Iterator[_Tree]:
    for loop, scope in view.scopes.items():
        if isinstance(loop, Loop) and isinstance(loop.trips, Node):
            counting = _counting_loop(view, loop.trips)
            source = loop.trips if counting is None else counting.condition
            around = [x for x in scope.loops if x.index in variable_set(source)]
            if around and any(node.op in _TRICKS for node in walk([source])):
                outer = around[-1]
                step = outer.counter[1] if outer.counter else outer.index
                yield _Tree(outer, loop, step, loop.trips)


def are_trailing_ones(step: Term, level: Term) -> Term:
    low = t.bit_and(step, t.sub(t.shl(2, level), 1))
    return t.all_of((t.ge(level, 0), t.le(level, _BITS), t.eq(low, t.sub(t.shl(1, level), 1))))


def _counts_trailing_ones(view: Survey, tree: _Tree) -> bool:
    index = tree.outer.index
    start = t.sub(tree.step, index)
    if index in variable_set(start):
        return False
    step = variable("step", Kind.LOOP, 0, min(bounds(tree.step)[1], 1 << _BITS) - 1)
    counting = _counting_loop(view, tree.level)
    source = tree.level if counting is None else counting.condition
    source = substitute(source, {index: t.sub(step, start)})
    if not variable_set(source) <= {step, counting and counting.index}:
        return False
    if counting is None:
        return _proves(are_trailing_ones(step, source))
    place = variable("place", Kind.LOOP, 0, _BITS)
    goes_on = t.truth(substitute(source, {counting.index: place}))
    return _proves(t.eq(goes_on, t.bit_and(t.shr(step, place), 1)))


@memoised
def _proves(goal: Term, *given: Term) -> bool:
    return proves_bitwise(goal, given)


def rounds_down(power: Node) -> Iterator[Term]:
    """That a power of two made from a number's leading zeros is at most that number."""
    for count in (x for x in walk([power]) if x.op is n.FUNC and x.data == "clz"):
        number, any_number = count.args[0], variable("number", Kind.LOOP, 1, 1 << _BITS)
        general = substitute(power, {number: any_number})
        if variable_set(general) == {any_number} and _proves(t.le(general, any_number)):
            in_range = t.both(t.ge(number, 1), t.le(number, any_number.hi))
            yield t.implies(in_range, t.le(power, number))


def _store(tree: _Tree) -> tuple[Operation, Region] | None:
    """The write of the level that comes just after those which the inner loop reads."""
    inner = [s for s in statements(tree.absorbing.body) if isinstance(s, Operation)]
    index = tree.absorbing.index
    reads = [r for s in inner for r in s.reads if index in variable_set(r.place.address)]
    wanted = {ideal(substitute(ideal(r.place.address), {index: tree.level})) for r in reads}
    calls = (s for s in statements(tree.outer.body) if isinstance(s, Operation))
    writes = ((s, region) for s in calls for region in s.writes)
    return next((x for x in writes if {ideal(x[1].place.address)} == wanted), None)


def _end(tree: _Tree) -> Term | None:
    trips = tree.outer.trips
    return None if trips is None else substitute(tree.step, {tree.outer.index: trips})


def _stays_inside(
    view: Survey, tree: _Tree, store: tuple[Operation, Region], solver: Solver
) -> bool:
    operation, region = store
    given = [*assumed(view), *view.scopes[operation].facts]
    if (end := _end(tree)) is None or region.place.size == NO_SIZE:
        return False
    reach = t.add(region.place.offset, region.extent)
    inside = ideal(t.either(region.is_empty, t.le(reach, region.place.size)))
    trick = next(x for x in walk([ideal(tree.level)]) if x.op is n.FUNC or x.op is n.VAR)
    rest = t.sub(ideal(tree.level), trick)
    if not isinstance(rest, int):
        return False
    levels = 0  # How many fit. Only a step of 2^levels - 1 or more could reach the next.
    while levels <= _BITS and solver.proves(substitute(inside, {trick: levels - rest}), given):
        levels += 1
    if levels > _BITS or Intervals(given)(ideal(end))[1] < 1 << levels:
        return True
    alone = [c for c in assumed(view) if variable_set(c) == variable_set(end)]
    return len(variable_set(end)) == 1 and _proves(t.lt(end, 1 << levels), *alone)


def _is_power_of_two(tree: _Tree) -> bool:
    """Whether the outer loop's count of steps is a power of two, for any number of chunks."""
    end = _end(tree)
    counts = [x for x in walk([end or 0]) if x.op is n.FUNC and x.data == "clz"]
    if end is None or len(counts) != 1:
        return False
    for node in sorted(walk(counts[0].args), key=lambda x: -x.uid):
        chunks = variable("chunks", Kind.LOOP, 1, max(min(node.hi, 1 << _BITS), 2))
        general = substitute(end, {node: chunks})
        if variable_set(general) == {chunks}:
            has_one_bit = t.eq(t.bit_and(general, t.sub(general, 1)), 0)
            return _proves(t.both(t.gt(general, 0), has_one_bit))
    return False
