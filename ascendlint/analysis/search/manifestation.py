"""Whether a fault that replay has shown is the kernel's, or one that the host can avoid.

If no unstated input bears on it, it is manifest. Otherwise those inputs are varied around the
witness, and each run without the fault clears the parts of the kernel that it used: arms, loops
that repeat, a second block. In `if (n > 0) SetFlag(); WaitFlag();` no clean run takes the empty
arm, so the fault is manifest. In `if (n > 0) SetFlag(); if (m > 0) WaitFlag();` all are cleared.
"""

from __future__ import annotations

from itertools import islice

from ascendlint.analysis.reachability import HostReach
from ascendlint.analysis.search.explorer import Choice, Explorer
from ascendlint.analysis.search.neighbours import neighbours
from ascendlint.analysis.search.reproducer import Reproducer, conditions, unstated_inputs
from ascendlint.events import terms as t
from ascendlint.machine.run import Run
from ascendlint.solver.models import Model
from ascendlint.triage import Evidence

_MOST_VARIATIONS = 40
_FEWEST_VARIATIONS = 6  # With a spent budget, so many must have been tried.
_FEWEST_SHOWING = 3  # Or, for a warning, so many runs must show it and none get past it.


def judge(explorer: Explorer, case: Reproducer) -> Evidence | None:
    """None if the fault is latent: some sensible input avoids it, or the witness is not one."""
    view, free = explorer.view, case.free(explorer.view)
    odd = unstated_inputs(view, explorer.broken_norms(case.witness))
    if not odd.isdisjoint(unstated_inputs(view, (*case.more, *conditions(case.deciding)))):
        return None if free else Evidence.SUSPECT
    if not free:
        return Evidence.MANIFEST
    # With one input only a bound could avoid it, so no count of trips may be left out.
    is_single = len(free) == 1
    arms, has_loops, needs_data = set(case.arms_of(case.witness)), True, False

    def clears_all(run: Run) -> bool:
        nonlocal has_loops, needs_data
        if case.is_absent_from(run, view):
            arms.difference_update(case.arms_of(run))
            if case.repeats_as_often(run, is_single):
                # No host picks the data that kept this run away from the faulty call.
                has_loops &= case.is_picked_by_data and run.executed.isdisjoint(case.culprits)
                needs_data = True
        return not (arms or has_loops)

    if any(map(clears_all, list(explorer.runs.values()))):
        return None
    explorer.make_room(_FEWEST_VARIATIONS)
    tried: set[Run] = set()
    loops = case.trips_of(case.witness) if case.culprits[1:] else ()  # Any may order a race.
    skipped = {s for s in loops if (s, True) not in case.witness.arms}
    for inputs in islice(neighbours(explorer, case), _MOST_VARIATIONS):
        if len(tried) < _FEWEST_VARIATIONS:
            explorer.make_room(1)  # One long run must not take the place of all the others.
        if (run := _rerun(explorer, case, inputs)) is not None:
            if clears_all(run) or ("stuck" in run.ends and not run.faults):
                return None  # After code that was not understood, a hang has no fault to its name.
            if "budget" not in run.ends or not case.is_clean(run):
                tried.add(run)
            is_open = case.is_clean(run) or not run.executed.issuperset(case.culprits)
            if "budget" in run.ends and is_open and any((s, True) in run.arms for s in skipped):
                return None  # Cut short in a loop that the witness skipped, which may be a way out.
        elif explorer.is_spent:
            if len(tried) < _FEWEST_VARIATIONS:
                return Evidence.SUSPECT if _never_passes(explorer, case) else None
            break
    is_suspect = (case.is_relational and not is_single) or (needs_data and not arms)
    return Evidence.SUSPECT if is_suspect else Evidence.MANIFEST


def _rerun(explorer: Explorer, case: Reproducer, inputs: Choice, blocks: int = 2) -> Run | None:
    """The witness's cores on other values of the unstated inputs, if those are allowed."""
    witness, view = case.witness, explorer.view
    inputs = inputs | {v: x for v, x in witness.inputs.items() if view.is_stated(v)}
    has_blocks = view.core_count is None or inputs[view.core_count] > max(witness.blocks[:blocks])
    if not has_blocks or not Model(inputs).satisfies(view.assumptions):
        return None
    program = witness.surveys[0].program if len(witness.cores) == 1 else None
    return explorer.run(inputs, program, witness.blocks[:blocks] if witness.blocks[1:] else ())


def _never_passes(explorer: Explorer, case: Reproducer) -> bool:
    runs = [run for run in explorer.runs.values() if run.executed.issuperset(case.culprits)]
    is_shown = len(runs) >= _FEWEST_SHOWING and not any(map(case.is_clean, runs))
    return is_shown and not case.is_relational


def is_unsent(explorer: Explorer, case: Reproducer) -> bool:
    """Whether the fault needs a part of the kernel that its host is proved never to use."""
    sent, scopes, witness = HostReach(explorer.kernel), explorer.view.scopes, case.witness
    if not all(sent.reaches(scopes[s]) for s in case.culprits):
        return True
    if not sent.allows(case.needs, witness.used):
        return True
    unused = [
        t.negate(explorer.at_least(loop, 2))
        for loop, trips in case.trips_of(witness).items()
        if trips > 1 and not sent.runs(loop, 2)
    ]
    for branch, arm in case.arms_of(witness):
        test = t.truth(branch.condition) if arm else t.negate(branch.condition)
        if not sent.reaches(scopes[branch], test):
            unused.append(t.negate(t.all_of([*explorer.path(branch), test])))
    blocks = 1 if witness.blocks[1:] and not sent.uses_cores() else 2
    if not unused and blocks > 1:
        return False
    explorer.make_room(1)
    inputs = explorer.aim(unused, start=Model(witness.used | dict(witness.inputs)))
    run = None if inputs is None else _rerun(explorer, case, inputs, blocks)
    return run is not None and case.is_absent_from(run, explorer.view)
