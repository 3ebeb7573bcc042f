"""Whether a fault that replay has shown is the kernel's, or one that the host can avoid.

It is the kernel's when some part of the kernel cannot be used without it: an arm, a loop that
repeats, a second core. So the inputs that nobody has stated are varied around the witness, and each
run without the fault clears the parts that it used. A part that is never cleared makes an error.
"""

from __future__ import annotations

from itertools import islice
from typing import Any, NamedTuple

from ascendlint.analysis.fixpoint.guards import empty_arm, listed_modes
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.analysis.search.neighbours import Neighbours
from ascendlint.analysis.search.reproducer import Reproducer, is_symbolic
from ascendlint.analysis.search.unused_parts import is_unsent
from ascendlint.events import program as p
from ascendlint.events.nodes import LAUNCH_KINDS, LE, Term
from ascendlint.events.rewrite import variables, walk
from ascendlint.machine.run import Run
from ascendlint.machine.survey import Survey
from ascendlint.positions import Position

MOST_VARIATIONS = 40
FEWEST_VARIATIONS = 6  # With a spent budget, an error needs at least so many to have been tried.
_FEWEST_SHOWING = 3  # Or so many runs that show it, and none that gets past it.


class Judgement(NamedTuple):
    """Whether a fault is manifest (`is_real`), and if it is not, how the host avoids it."""

    is_real: bool | None  # None if the budget ran out.
    bounds: tuple[Term, ...] = ()  # Bounds on one input, each of which gave a clean run.
    switches: tuple[Position, ...] = ()  # If only these branches would lose an arm.
    is_unsent: bool = False  # It costs only parts that the tiling function never uses.
    needs_long: p.Loop | None = None  # A run in which this is short, but repeats, is clean.


def judge(explorer: Explorer, case: Reproducer, program: p.Program | None) -> Judgement:
    judgement = _judge_alone(explorer, case, program)
    if judgement.is_real and explorer.kernel.can_send and is_unsent(explorer, case, program):
        return Judgement(False, is_unsent=True)
    return judgement


def _judge_alone(explorer: Explorer, case: Reproducer, program: p.Program | None) -> Judgement:
    witness, view = case.witness, explorer.view
    left: set[Any] = {"loops", *case.arms_of(witness)}
    used = case.use_of(witness)
    free = case.free(explorer.view)
    # Of several inputs, a relation may avoid it, which is found among small values if at all.
    counts = (witness.trips.get(s, (0, 0))[1] for s in case.deciding if is_symbolic(s))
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
    tried = persisted = untold = 0  # The last lack the fault, but were cut short.
    seen = [witness.inputs]
    explorer.make_room(FEWEST_VARIATIONS)
    variations = Neighbours(explorer, case)
    for inputs, bound in variations.all() if free else ():
        if (not left and len(bounds) >= 2) or tried >= MOST_VARIATIONS:
            break
        inputs |= stated
        if inputs in seen or not explorer.allows(inputs):
            continue
        seen.append(inputs)
        if view.core_count is not None and inputs[view.core_count] <= max(blocks):
            continue
        varied = explorer.run(inputs, program, blocks if len(blocks) > 1 else ())
        if varied is None and explorer.is_spent:
            is_enough = tried - untold >= FEWEST_VARIATIONS
            if left and not is_enough and (untold or not _never_passes(explorer, case)):
                return Judgement(None)
            break
        tried += 1
        persisted += varied is not None and case.persists(varied)
        if varied is not None and clears(varied):
            bounds += [] if bound is None else [bound]
            if left:
                variations.note_clean(varied)
        elif varied is not None and case.is_clean(varied):
            untold += "budget" in varied.ends and not case.shows_at_end
            if _stops_unexplained(varied) and varied.arms.issuperset(case.arms_of(witness)):
                return Judgement(None)
    if case.spread and persisted * 2 < tried:
        return Judgement(False)
    if left == {"loops"} and len(free) > 1 and (loop := _too_long(explorer, case)):
        return Judgement(True, tuple(bounds), needs_long=loop)
    lost = [] if "loops" in left else [s for s in case.deciding if {(s, True), (s, False)} & left]
    lost = lost if all(is_switch(explorer, s) for s in lost) else []
    return Judgement(bool(left), tuple(bounds), tuple(s.site.position for s in lost))


def _never_passes(explorer: Explorer, case: Reproducer) -> bool:
    """Whether three or more runs reached the faulty calls, and all of them show the fault.

    That is too few where two counts must agree, since a run seldom makes them agree by chance.
    """
    if case.needs_agreement or case.is_retry:
        return False
    telling = (run for run in explorer.runs.values() if run.is_whole or not case.shows_at_end)
    runs = [run for run in telling if run.executed.issuperset(case.culprits)]
    return len(runs) >= _FEWEST_SHOWING and not any(map(case.is_clean, runs))


def _stops_unexplained(run: Run) -> bool:
    """A call that cannot return is no fault after code that was not understood."""
    return "stuck" in run.ends and not run.faults


def _too_long(explorer: Explorer, case: Reproducer) -> p.Loop | None:
    """A loop to be kept short, if a clean run repeats it and uses the others as before."""
    used, long = case.use_of(case.witness), [s for s in case.long_loops if s in case.kept_short]
    wanted = used._replace(trips=used.trips | {s: case.enough_trips(s) for s in long})
    for run in explorer.runs.values() if long else ():
        if case.is_absent_from(run, explorer.view) and (use := case.use_of(run)).covers(wanted):
            return next((s for s in long if use.trips[s] < used.trips[s]), None)
    return None


def is_switch(explorer: Explorer, s: p.If | p.Loop, may_be_size: bool = False) -> bool:
    """Whether it compares an unstated input with a constant, and not only a size with zero."""
    read = variables(s.condition)
    if not isinstance(s, p.If) or len(read) != 1 or read[0].kind not in LAUNCH_KINDS:
        return False
    about = explorer.survey_of(s)
    is_guard = listed_modes(about, s) or empty_arm(about, s) is not None
    if (is_guard and not may_be_size) or explorer.view.is_stated(read[0]):
        return False
    return all(x.op is not LE for x in walk((s.condition,)))


def enclosing(about: Survey, statements: list[p.Statement]) -> list[p.If | p.Loop]:
    return list(dict.fromkeys(g.statement for s in statements for g in about.guards[s][::-1]))
