"""Whether a witness is a tiling that a host could send, and a search for one that is.

A queue may run dry only because the witness has `tileLength = 0`, or a count that wrapped below
zero. Such a witness is implausible, and cannot carry an error.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.search.explorer import Choice, Explorer
from ascendlint.analysis.search.reproducer import Reproducer, conditions, is_symbolic
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.nodes import LAUNCH_KINDS, Term, Var
from ascendlint.events.rewrite import ideal, substitute, variable_set, walk
from ascendlint.machine.run import Run
from ascendlint.solver.models import Model, nearest

_MODES_TRIED = 4
_HUGE = 1 << 22


def _out_of_range(explorer: Explorer, case: Reproducer) -> list[Var]:
    """No size is negative or nearly wraps, though -1 may mean "none" where it is tested for.

    Nor does a host ask for more buffers than there are ids, or for a ring that a mask cannot index.
    """
    sizes = ((v, case.witness.used[v]) for v in case.free(explorer.view) if v.kind in LAUNCH_KINDS)
    odd = [(v, x) for v, x in sizes if x < 0 or x > _HUGE or _is_odd_count(explorer, case, v, x)]
    tests = set(walk(conditions(case.deciding))) if odd else set()
    return [v for v, x in odd if tests.isdisjoint(_tests_for_none(v, x))]


def _is_odd_count(explorer: Explorer, case: Reproducer, v: Var, value: int) -> bool:
    ids = explorer.kernel.target.flag_ids
    if v in case.ring_sizes:
        return value.bit_count() != 1 or value >= ids  # The last ids are reserved.
    return v in case.buffer_counts and value > ids


def _tests_for_none(v: Var, value: int) -> tuple[Term, ...]:
    if value == -1:
        return t.eq(v, -1), t.lt(v, 0), t.ge(v, 0), t.le(v, 0), t.gt(v, 0)
    return (t.eq(v, value),) if value == v.hi else ()


def _wrapped(explorer: Explorer, case: Reproducer) -> list[Term]:
    """The loops' trip counts that come out as they do only because unstated inputs wrap."""
    model, free = Model(case.witness.inputs), set(case.free(explorer.view))
    loops = (s for s in case.deciding if is_symbolic(s) and s in case.witness.trips)
    counts = (s.trips for s in loops if s.trips is not None and is_on_launch(s.trips))
    return [x for x in counts if model(x) != model(ideal(x)) and free & variable_set(x)]


def _empty_tiles(explorer: Explorer, case: Reproducer) -> list[Term]:
    """The steps of loops, and the case's own lengths, where the witness makes them zero."""
    used, model = case.witness.used, Model(case.witness.inputs)
    steps = (length for length, when in explorer.tile_lengths if model(when))
    return [x for x in (*steps, *case.lengths) if variable_set(x) <= used.keys() and not model(x)]


def _zeros(explorer: Explorer, case: Reproducer) -> list[Var]:
    """The unstated inputs that decide the fault, and make a divisor or a length zero."""
    zeros = [*case.witness.zero_divisors, *_empty_tiles(explorer, case)]
    behind = frozenset().union(*map(variable_set, zeros))
    return [v for v in case.free(explorer.view) if v in behind and v.kind in LAUNCH_KINDS]


def _skipped_loops(explorer: Explorer, case: Reproducer) -> list[p.Loop]:
    """The one-sided loops that unstated inputs kept from running, once or always."""
    skipped = (s for s in case.one_sided if case.witness.trips.get(s, (1, 1))[0] == 0)
    return [s for s in skipped if case._replace(varied=[s], more=()).free(explorer.view)]


def _unlisted_modes(explorer: Explorer, case: Reproducer) -> dict[Var, list[int]]:
    """Inputs with a value that no test names and no arm is meant for, each with the named values.

    Tests for 0 in one place and for 1 in another disagree about 2, which no host sends. Zero
    needs no name, since it often means "none".
    """
    found = {}
    for v in case.free(explorer.view):
        named = explorer.modes.get(v, ())
        if len(named) > 1 and case.witness.used[v] not in (0, *named):
            arms = ((s, arm) for s, arm in case.witness.arms if isinstance(s, p.If))
            own = (x for x in arms if v in variable_set(x[0].condition))
            if all(_is_taken_by(explorer, *arm, v, named) for arm in own):
                found[v] = list(named)
    return found


def _is_taken_by(explorer: Explorer, s: p.If, arm: bool, v: Var, values: Iterable[int]) -> bool:
    way = t.all_of([*explorer.path(s), t.truth(s.condition) if arm else t.negate(s.condition)])
    return any(substitute(way, {v: value}) != 0 for value in values)


def is_implausible(explorer: Explorer, case: Reproducer) -> bool:
    """Whether the witness may owe its fault to a tiling that makes no sense.

    That no clean run lies near such a witness says nothing, so it cannot carry an error.
    """
    tests = (_skipped_loops, _out_of_range, _zeros, _wrapped, _unlisted_modes)
    return any(test(explorer, case) for test in tests)


def plausible_neighbours(
    explorer: Explorer, case: Reproducer, program: p.Program | None
) -> Iterator[Run]:
    """Runs near an implausible witness, with what made it so put right."""
    used = case.witness.used
    inputs: Choice = dict(case.witness.inputs)
    inputs |= {v: nearest(v, max(-used[v], 2)) for v in _out_of_range(explorer, case)}
    inputs |= {v: nearest(v, 2) for v in _zeros(explorer, case) if not used[v]}
    candidates: list[Choice | None] = [inputs]
    if modes := _unlisted_modes(explorer, case):
        turns = range(min(max(map(len, modes.values())), _MODES_TRIED))
        candidates += [inputs | {v: x[at % len(x)] for v, x in modes.items()} for at in turns]
    if lengths := _empty_tiles(explorer, case):
        candidates.append(explorer.aim([t.gt(x, 0) for x in lengths], start=Model(used | inputs)))
    if counts := _wrapped(explorer, case):
        goal = [t.eq(count, ideal(count)) for count in counts]
        candidates.append(explorer.aim(goal, start=Model(used | inputs)))
    if skipped := _skipped_loops(explorer, case):
        goal = [x for s in skipped for x in (*explorer.path(s), explorer.at_least(s, 1))]
        candidates.append(explorer.aim(goal, start=Model(used | inputs)))
        for v in case._replace(varied=[*skipped], more=()).free(explorer.view)[:6]:
            candidates.append(inputs | {v: nearest(v, 16 * max(1, abs(used[v])))})
    for candidate in candidates:
        if candidate is not None and explorer.allows(candidate):
            run = explorer.run(candidate, program)
            if run is not None and run is not case.witness:
                yield run
