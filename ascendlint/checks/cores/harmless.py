"""Unordered accesses by two cores that are no race: equal stores, and polling."""

from __future__ import annotations

from functools import reduce

from ascendlint.analysis.scopes import DATA_KINDS
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.nodes import FUNC, SUM, Kind, Node, Term, Var
from ascendlint.events.rewrite import ideal, variable_set
from ascendlint.events.threads import FENCE
from ascendlint.machine import order
from ascendlint.machine import survey as holding
from ascendlint.machine.run import Race, Run
from ascendlint.machine.spans import shared_bytes
from ascendlint.machine.survey import Access, Survey


def is_repeated_store(race: Race, run: Run) -> bool:
    """Whether two cores make the same write to the same bytes, and may well write the same.

    A core that reads such bytes back after its own write gets the same in either order.
    """
    first, second = race.first_touch, race.second_touch
    if first.access.is_write != second.access.is_write:
        read, write = sorted((first.access, second.access), key=lambda x: x.is_write)
        twin = run.races.get((write, write, "cores"))
        orders = [x.order for x in run.surveys if write.statement in x.order]
        is_read_back = any(x[write.statement] < x.get(read.statement, -1) for x in orders)
        return is_read_back and twin is not None and is_repeated_store(twin, run)
    if first.access is not second.access or first.span.start != second.span.start:
        return False
    about = run.survey_at(race.second)
    return race.first.core.block == race.second.core.block or not _differs_by_core(
        about, second.access.statement, set()
    )


def stands_in_for_another(race: Race, run: Run) -> bool:
    """Whether a repeated store fills just half of what is then read, and nothing fills the rest.

    Two equal writes do no harm in themselves, but here one of them was meant to go elsewhere.
    """
    write = race.second_touch
    stores = (x for about in run.surveys for x in about.all_accesses if x.is_write)
    if not run.is_whole or any(x.region.place.memory == "GM" and x.sure is None for x in stores):
        return False
    steps = (step for steps in run.recorded for step in steps if step.kind == order.ACCESS)
    touches = [touch for step in steps for touch in step.what if touch.space == write.space]
    written = [x.span for x in touches if x.access.is_write and x.span.start != write.span.start]
    for read in (x for x in touches if not x.access.is_write):
        ends, sizes = (read.span.lo, read.span.hi), (_bytes(x.access) for x in (read, write))
        if shared_bytes(read.span, write.span, *ends) and next(sizes) == t.mul(next(sizes), 2):
            return not any(shared_bytes(read.span, span, *ends) for span in written)
    return False


def _bytes(access: Access) -> Term:
    return ideal(reduce(t.mul, (dim.times for dim in access.region.dims), access.region.width))


def _differs_by_core(about: Survey, s: p.Statement, seen: set[p.Statement]) -> bool:
    """Whether what a call writes comes from a number, or a part of a tensor, of the core's own.

    It follows an operand back only to a buffer that one call alone writes.
    """
    if s in seen or not isinstance(s, p.Operation):
        return False
    seen.add(s)
    scalars = (s.params.get(name, 0) for name in ("scalar", "value"))
    addresses = (x.place.address for x in s.reads if x.place.memory == "GM")
    if any(map(_grows_with_core, (*scalars, *addresses))):
        return True
    for region in (x for x in s.reads if x.place.memory != "GM"):
        writers = {
            x.statement
            for x in about.all_accesses
            if x.is_write and x.region.place[:2] == region.place[:2]
        }
        if len(writers) == 1 and _differs_by_core(about, writers.pop(), seen):
            return True
    return False


def _grows_with_core(term: object) -> bool:
    """Whether it is the block's index, or a sum in which only a multiple of that has the index."""
    if not isinstance(term, Node):
        return False
    if isinstance(term, Var):
        return term.kind is Kind.CORE_INDEX
    if term.op is FUNC and term.data == "float":
        return _grows_with_core(term.args[0])
    own = [x for x in term.args if any(v.kind is Kind.CORE_INDEX for v in variable_set(x))]
    return term.op is SUM and len(own) == 1 and isinstance(own[0], Var)


def polls(about: Survey) -> bool:
    """Whether it may wait for another core by reading memory, which replay cannot follow."""
    if any(s.name in ("IBSet", "IBWait", FENCE) for s in about.of_kind(p.Marker)):
        return True
    for loop in about.of_kind(p.Loop):
        if _is_search_of_threads(about, loop):
            continue
        exits = [s for s in loop.body if isinstance(s, p.If) and about.holds[s] & holding.EXIT]
        if (loop.trips is None or exits) and _only_rereads(about, loop):
            return True
        if loop.trips is None:
            tests = [loop.condition, *(c.next for c in loop.carried)]
            tests += [s.condition for s in exits]
            inside = about.extent(loop)
            for variable in frozenset().union(*map(variable_set, tests)):
                source = about.defined.get(variable)
                if variable.kind in DATA_KINDS and source and about.order[source] in inside:
                    return True
    return False


def _is_search_of_threads(about: Survey, loop: p.Loop) -> bool:
    """Whether it is in a SIMT function, and reads nothing in global memory that a core writes."""
    if not any(about.order[loop] in about.extent(x) for x in about.of_kind(p.ThreadLoops)):
        return False
    shared = [x for x in about.all_accesses if x.region.place.memory == "GM"]
    written = [x.region.place.buffer for x in shared if x.is_write]
    read = (x.region.place.buffer for x in shared if loop in x.loops and not x.is_write)
    return all(t.eq(x, other) == 0 for x in read for other in written)


def _only_rereads(about: Survey, loop: p.Loop) -> bool:
    """Whether all its work is to read the same bytes of global memory and to look at them."""
    inside = about.extent(loop)
    accesses = [x for x in about.all_accesses if loop in x.loops]
    shared = [x for x in accesses if x.region.place.memory == "GM"]
    sources = {about.defined.get(v) for x in shared for v in variable_set(x.region.place.offset)}
    return (
        bool(shared)
        and all(x.pipe in ("S", "MTE2") for x in accesses)
        and not any(x.is_write for x in shared)
        and not any(about.order[s] in inside for s in sources if s is not None)
    )
