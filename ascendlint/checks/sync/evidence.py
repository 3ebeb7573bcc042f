"""Whether a fault that replay has shown is the kernel's, or one that the host can avoid.

It is the kernel's when some part of the kernel cannot be used without it: an arm, a loop that
repeats, a second core. So the inputs that nobody has stated are varied around the witness, and each
run without the fault clears the parts that it used. A part that is never cleared makes an error.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple, TypeGuard

from ascendlint.checks.constraints.scopes import INPUT_KINDS
from ascendlint.checks.outcome import is_on_launch
from ascendlint.checks.replay.run import Run
from ascendlint.checks.replay.survey import Survey
from ascendlint.checks.sync.case import Case
from ascendlint.checks.sync.search import Choice, Explorer
from ascendlint.checks.sync.tracking import idle_arm
from ascendlint.checks.sync.unsent import is_unsent
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.nodes import FIELD_KINDS, LAUNCH_KINDS, LE, Kind, Term, Var
from ascendlint.events.rewrite import ideal, variable_set, variables, walk
from ascendlint.positions import Position
from ascendlint.solver.models import Model, nearest

MOST_VARIATIONS = 40
FEWEST_VARIATIONS = 6  # With a spent budget, an error needs at least so many to have been tried.
ROUND_SIZE = 128  # The unit in which hosts tend to choose sizes.
_FAR = 1024
_HUGE = 1 << 22


class Judgement(NamedTuple):
    is_real: bool | None  # None if the budget ran out.
    bounds: tuple[Term, ...] = ()  # Bounds on one input, each of which gave a clean run.
    switches: tuple[Position, ...] = ()  # If only these branches would lose an arm.
    is_unsent: bool = False  # It costs only parts that the tiling function never uses.


def _is_symbolic(s: p.Statement) -> TypeGuard[p.Loop]:
    return isinstance(s, p.Loop) and not isinstance(s.trips, int)


def _outlandish(explorer: Explorer, case: Case) -> list[Var]:
    """No size is negative or nearly wraps, though -1 may mean "none" where it is tested for.

    Nor does a host ask for more buffers than there are ids, or for a ring that a mask cannot index.
    """
    sizes = ((v, case.witness.used[v]) for v in _free(explorer, case) if v.kind in LAUNCH_KINDS)
    odd = [(v, x) for v, x in sizes if x < 0 or x > _HUGE or _is_odd_count(explorer, case, v, x)]
    tests = set(walk(conditions(case.deciding))) if odd else set()
    return [v for v, x in odd if tests.isdisjoint(_tests_for_none(v, x))]


def _is_odd_count(explorer: Explorer, case: Case, v: Var, value: int) -> bool:
    ids = explorer.kernel.target.flag_ids
    if v in case.ring_sizes:
        return value.bit_count() != 1 or value >= ids  # The last ids are reserved.
    return v in case.buffer_counts and value > ids


def _tests_for_none(v: Var, value: int) -> tuple[Term, ...]:
    if value == -1:
        return t.eq(v, -1), t.lt(v, 0), t.ge(v, 0), t.le(v, 0), t.gt(v, 0)
    return (t.eq(v, value),) if value == v.hi else ()


def _wrapped(explorer: Explorer, case: Case) -> list[Term]:
    """The loops' trip counts that come out as they do only because unstated inputs wrap."""
    model, free = Model(case.witness.inputs), set(_free(explorer, case))
    loops = (s for s in case.deciding if _is_symbolic(s) and s in case.witness.trips)
    counts = (s.trips for s in loops if s.trips is not None and is_on_launch(s.trips))
    return [x for x in counts if model(x) != model(ideal(x)) and free & variable_set(x)]


def _empty_tiles(explorer: Explorer, case: Case) -> list[Term]:
    """The steps of loops, and the case's own lengths, where the witness makes them zero."""
    used, model = case.witness.used, Model(case.witness.inputs)
    steps = (length for length, when in explorer.tile_lengths if model(when))
    return [x for x in (*steps, *case.lengths) if variable_set(x) <= used.keys() and not model(x)]


def _zeros(explorer: Explorer, case: Case) -> list[Var]:
    """The unstated inputs that decide the fault, and make a divisor or a length zero."""
    zeros = [*case.witness.zero_divisors, *_empty_tiles(explorer, case)]
    behind = frozenset().union(*map(variable_set, zeros))
    return [v for v in _free(explorer, case) if v in behind and v.kind in LAUNCH_KINDS]


def _starved(explorer: Explorer, case: Case) -> list[p.Loop]:
    """The one-sided loops that unstated inputs kept from running, once or always."""
    skipped = (s for s in case.one_sided if case.witness.trips.get(s, (1, 1))[0] == 0)
    return [s for s in skipped if _free(explorer, case._replace(varied=[s], more=()))]


def is_strained(explorer: Explorer, case: Case) -> bool:
    """Whether the witness may owe its fault to a tiling that makes no sense.

    That no clean run lies near such a witness says nothing, so it cannot carry an error.
    """
    return any(strain(explorer, case) for strain in (_starved, _outlandish, _zeros, _wrapped))


def eased(explorer: Explorer, case: Case, program: p.Program | None) -> Iterator[Run]:
    """Runs near a strained witness that may be free of its strain."""
    used = case.witness.used
    inputs: Choice = dict(case.witness.inputs)
    inputs |= {v: nearest(v, max(-used[v], 2)) for v in _outlandish(explorer, case)}
    inputs |= {v: nearest(v, 2) for v in _zeros(explorer, case) if not used[v]}
    candidates: list[Choice | None] = [inputs]
    if lengths := _empty_tiles(explorer, case):
        candidates.append(explorer.aim([t.gt(x, 0) for x in lengths], start=Model(used | inputs)))
    if counts := _wrapped(explorer, case):
        goal = [t.eq(count, ideal(count)) for count in counts]
        candidates.append(explorer.aim(goal, start=Model(used | inputs)))
    if starved := _starved(explorer, case):
        goal = [x for s in starved for x in (*explorer.path(s), explorer.at_least(s, 1))]
        candidates.append(explorer.aim(goal, start=Model(used | inputs)))
        for v in _free(explorer, case._replace(varied=[*starved], more=()))[:6]:
            candidates.append(inputs | {v: nearest(v, 16 * max(1, abs(used[v])))})
    for candidate in candidates:
        if candidate is not None and explorer.allows(candidate):
            run = explorer.run(candidate, program)
            if run is not None and run is not case.witness:
                yield run


def judge(explorer: Explorer, case: Case, program: p.Program | None) -> Judgement:
    judgement = _judge_alone(explorer, case, program)
    if judgement.is_real and explorer.kernel.can_send and is_unsent(explorer, case, program):
        return Judgement(False, is_unsent=True)
    return judgement


def _judge_alone(explorer: Explorer, case: Case, program: p.Program | None) -> Judgement:
    witness, view = case.witness, explorer.view
    left: set[Any] = {"loops", *case.arms_of(witness)}
    used = case.use_of(witness)
    free = _free(explorer, case)
    # Of several inputs, a relation may avoid it, which is found among small values if at all.
    counts = (witness.trips.get(s, (0, 0))[1] for s in case.deciding if _is_symbolic(s))
    if case.is_retry and len(free) > 1 and max(counts, default=0) > 4:
        return Judgement(False)
    if case.varied == []:
        modes = (s for s in case.deciding if is_switch(explorer, s))
        return Judgement(True, switches=tuple(s.site.position for s in islice(modes, 1)))
    stated = {v: x for v, x in witness.inputs.items() if view.is_stated(v)}
    blocks = witness.blocks

    def clears(run: Run) -> bool:
        if is_clean := case.is_absent_from(run, view):
            left.difference_update(case.arms_of(run))
            # With one input, only a bound could avoid it, so no count of trips may be left out.
            if case.use_of(run).covers(used, exactly=len(free) == 1):
                left.discard("loops")
        return is_clean

    for run in list(explorer.runs.values()):
        clears(run)
    bounds: list[Term] = []
    tried = persisted = 0
    explorer.make_room(FEWEST_VARIATIONS)
    for inputs, bound in _variations(explorer, case, free) if free else ():
        if (not left and len(bounds) >= 2) or tried >= MOST_VARIATIONS:
            break
        inputs |= stated
        if inputs == witness.inputs or not explorer.allows(inputs):
            continue
        if view.core_count is not None and inputs[view.core_count] <= max(blocks):
            continue
        varied = explorer.run(inputs, program, blocks if len(blocks) > 1 else ())
        if varied is None and explorer.is_spent:
            if left and tried < FEWEST_VARIATIONS:
                return Judgement(None)
            break
        tried += 1
        persisted += varied is not None and case.persists(varied)
        if varied is not None and clears(varied) and bound is not None:
            bounds.append(bound)
    if case.spread and persisted * 2 < tried:
        return Judgement(False)
    lost = [] if "loops" in left else [s for s in case.deciding if {(s, True), (s, False)} & left]
    lost = lost if all(is_switch(explorer, s) for s in lost) else []
    return Judgement(bool(left), tuple(bounds), tuple(s.site.position for s in lost))


def is_switch(explorer: Explorer, s: p.If | p.Loop, may_be_size: bool = False) -> bool:
    """Whether it compares an unstated input with a constant, and not only a size with zero."""
    read = variables(s.condition)
    if not isinstance(s, p.If) or len(read) != 1 or read[0].kind not in LAUNCH_KINDS:
        return False
    is_size = not may_be_size and idle_arm(explorer.survey_of(s), s) is not None
    if is_size or explorer.view.is_stated(read[0]):
        return False
    return all(x.op is not LE for x in walk((s.condition,)))


def enclosing(about: Survey, statements: list[p.Statement]) -> list[p.If | p.Loop]:
    return list(dict.fromkeys(g.statement for s in statements for g in about.guards[s][::-1]))


def conditions(statements: Iterable[p.If | p.Loop]) -> list[Term]:
    found: list[Term] = []
    for s in statements:
        found.append(s.condition)
        if isinstance(s, p.Loop):
            found += [term for carried in s.carried for term in carried[1:]]
    return found


def _free(explorer: Explorer, case: Case) -> list[Var]:
    """The unstated inputs that the witness read, and that the fault could depend on."""
    found: dict[Var, None] = {}
    for term in (*case.more, *conditions(case.movable)):
        for v in variables(term):
            if v.kind in INPUT_KINDS and not explorer.view.is_stated(v) and not v.is_real:
                read = (x for x in case.witness.used if x is v or (x.element and x.element[0] is v))
                found.update(dict.fromkeys(read))
    return list(found)


def _agreements(explorer: Explorer, case: Case, free: list[Var], model: Model) -> Iterator[Choice]:
    """A field often repeats the number of blocks, as the stride by which cores share a loop.

    The loop's other inputs grow with it, so that each core still repeats as often.
    """
    count = explorer.view.core_count
    if count is None or count not in free or len(case.witness.cores) < 2:
        return
    for s in filter(_is_symbolic, case.movable):
        read = set().union(*map(variable_set, conditions([s])))
        fields = [v for v in free if v in read and v.kind in LAUNCH_KINDS and v is not count]
        grown = {v: nearest(v, model(v) * model(count)) for v in fields}
        for v in fields if len(fields) > 1 else ():
            if model(v) != model(count):
                yield grown | {v: nearest(v, model(count))}


def _rounder(free: list[Var], model: Model) -> Iterator[Choice]:
    """Sizes as hosts choose them, in multiples of a large unit: all of them, then each alone."""
    sizes = [v for v in free if v.kind in FIELD_KINDS and v.hi > _FAR and model(v) % ROUND_SIZE]
    if len(sizes) > 1:
        yield {v: nearest(v, model(v) * ROUND_SIZE) for v in sizes}
    for v in sizes[:4]:
        yield {v: nearest(v, model(v) + -model(v) % ROUND_SIZE)}


def _variations(
    explorer: Explorer, case: Case, free: list[Var]
) -> Iterator[tuple[Choice, Term | None]]:
    witness = case.witness
    inputs: Choice = dict(witness.inputs)
    model = Model(inputs | witness.used)
    for agreed in _agreements(explorer, case, free, model):
        yield inputs | agreed, None
    for v in variables(*case.spread):
        if v in free and v.kind in LAUNCH_KINDS:
            yield inputs | {v: nearest(v, _FAR * max(model(v), 1))}, None
    for v in variables(*case.more):  # A count of buffers, which makes ids or slots.
        if v in free and v.kind in FIELD_KINDS and model(v) > 4:
            yield inputs | {v: nearest(v, 2)}, t.le(v, 4)
    for s in case.movable:
        if isinstance(s, p.If):
            missing = [arm for arm in (True, False) if (s, arm) not in witness.arms]
            goals = [t.truth(s.condition) if missing == [True] else t.negate(s.condition)]
            goals = goals if len(missing) == 1 else []
        else:
            goals = [explorer.at_least(s, 1)] if witness.trips.get(s, (1, 1))[0] == 0 else []
        for goal in goals:
            if (found := explorer.aim([*explorer.path(s), goal], start=model)) is not None:
                changed = [v for v in free if found.get(v, model(v)) != model(v)]
                yield found, _bound(changed[0], model, found) if len(changed) == 1 else None
    yield from ((inputs | rounder, None) for rounder in _rounder(free, model))
    taken = sorted({model(v) for v in free} - {0}, reverse=True)[:3]
    for value in dict.fromkeys((*taken, 2, 3, 1)):
        yield inputs | {v: nearest(v, value) for v in free if v.kind is not Kind.CORE_COUNT}, None
    for step in (1, -1, None):
        for v in free:
            changed_inputs = inputs | {v: nearest(v, 0 if step is None else model(v) + step)}
            yield changed_inputs, _bound(v, model, changed_inputs)


def _bound(v: Var, before: Model, after: Choice) -> Term:
    return t.ge(v, after[v]) if after[v] > before(v) else t.le(v, after[v])
