"""Turns the `Threads` statements of a new event program into what the checks take."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Final

from ascendlint.events import nodes, terms
from ascendlint.events import program as p
from ascendlint.events.nodes import Kind, Term, Var, bounds
from ascendlint.events.regions import NO_SIZE, Region
from ascendlint.events.rewrite import Substitution
from ascendlint.events.threads import AXES, DYNAMIC_UB, MOST_BLOCKS, USUAL_BOUND, Threads, rebuilt
from ascendlint.events.traverse import map_terms, statements
from ascendlint.frontend import parse_expression
from ascendlint.frontend import syntax as s
from ascendlint.specialise import expressions
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Scope
from ascendlint.specialise.values import Int

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

_BOUND: Final = "launch_bounds "  # The start of a specifier that holds the attribute's argument.
_SCALAR_CODE: Final = (p.If, p.Loop, p.Block, p.Exit, p.Choose, p.Check, p.Assume, p.Marker)


def is_scalar_code(body: p.Body) -> bool:
    """Whether all that it is known to do is what a thread can."""
    others = (x for x in statements(body) if not isinstance(x, (*_SCALAR_CODE, p.NotModelled)))
    return all(isinstance(x, p.Operation) and x.family == "scalar" for x in others)


def launch_bound(m: Evaluator, function: s.Function, scope: Scope) -> int | None:
    """The most threads that may run it, or None if that is not known."""
    texts = [x.removeprefix(_BOUND) for x in function.specifiers if x.startswith(_BOUND)]
    if len(texts) != 1:
        return None if texts else USUAL_BOUND
    try:
        value = expressions.constant(m, parse_expression(texts[0]), scope)
    except NotUnderstood:
        return None
    return value.term if isinstance(value, Int) and isinstance(value.term, int) else None


def grid_size(axis: str) -> Var:
    """`gridDim` along y or z. Along x, blocks are counted as those of any kernel."""
    return nodes.variable(f"gridDim.{axis}", Kind.ARGUMENT, 1, MOST_BLOCKS)


def grid_index(axis: str) -> Var:
    return nodes.variable(f"blockIdx.{axis}", Kind.COMPUTED, 0, MOST_BLOCKS - 1)


def dynamic_memory() -> Var:
    return nodes.variable(DYNAMIC_UB, Kind.ARGUMENT, 0, (1 << 32) - 1)


def lowered(m: Evaluator, body: p.Body) -> p.Body:
    def lower(statement: p.Statement) -> p.Statement:
        if not isinstance(statement, Threads):
            return statement
        loops = _loops(m, statement)
        if (summary := statement.summary) is None:
            return loops
        used = [x for x in statements(loops.body) if isinstance(x, p.Operation)]
        reads = _reached(summary.reads, [region for x in used for region in x.reads])
        writes = _reached(summary.writes, [region for x in used for region in x.writes])
        return replace(summary, reads=reads, writes=writes, threads=loops)

    return rebuilt(body, lower)


def _reached(given: Sequence[Region], touched: Sequence[Region]) -> tuple[Region, ...]:
    """Those of a launch's arguments that may lie in an allocation that its threads touch."""

    def may_share(a: Region, b: Region) -> bool:
        is_unplaced = min(bounds(a.place.buffer)[0], bounds(b.place.buffer)[0]) < 0
        is_other = terms.eq(a.place.buffer, b.place.buffer) == 0 and not is_unplaced
        return a.place.memory == b.place.memory and not is_other

    return tuple(x for x in given if any(may_share(x, other) for other in touched))


def _loops(m: Evaluator, launch: Threads) -> p.ThreadLoops:
    is_kernel = launch.summary is None
    grid = [(grid_index(x), grid_size(x)) for x in AXES[1:] if is_kernel]
    axes: list[tuple[Var, Term]] = [*zip(launch.indices, launch.sizes, strict=True), *grid]
    indices = {
        index: m.fresh(index.name, Kind.LOOP, 0, max(bounds(size)[1], 1))
        for index, size in axes
        if size != 1
    }
    values = {index: indices.get(index, 0) for index, _ in axes}
    change = Substitution(values | dict(zip(launch.counts, launch.sizes, strict=True)))
    body: p.Body = map_terms(launch.body, change.apply)
    if is_kernel:
        body = rebuilt(body, lambda x: _with_dynamic_size(m, x))
    for name, size in axes:
        if (index := indices.get(name)) is not None:
            label, runs, counter = m.new_label(), terms.lt(index, size), (index.name, index)
            body = (p.Loop(launch.site, label, index, runs, body, (), size, counter),)
    return p.ThreadLoops(launch.site, "SimtLaunch", body, len(indices), len(grid))


def _with_dynamic_size(m: Evaluator, statement: p.Statement) -> p.Statement:
    """An `extern` array in UB has the bytes that the launch asks for."""

    def sized(region: Region) -> Region:
        place = region.place
        is_array = isinstance(place.buffer, int) and place.buffer >= 0 and place.size == NO_SIZE
        if is_array and m.buffers[place.buffer].kind == "array":  # type: ignore[index]
            return region._replace(place=place._replace(size=dynamic_memory()))
        return region

    if not isinstance(statement, p.Operation):
        return statement
    reads, writes = (tuple(map(sized, x)) for x in (statement.reads, statement.writes))
    return replace(statement, reads=reads, writes=writes)
