"""Whether a fault costs only parts of the kernel that its tiling function never uses.

A fault is the kernel's when some arm, repeating loop or second core cannot be used without it. That
is no argument where the operator's own host never uses that part.
"""

from __future__ import annotations

from ascendlint.analysis.reachability import HostReach
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.analysis.search.reproducer import Reproducer, Use, rounded
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.nodes import Term
from ascendlint.machine.run import Run
from ascendlint.solver.models import Model


def is_unsent(explorer: Explorer, case: Reproducer, program: p.Program | None) -> bool:
    sent, view, witness = HostReach(explorer.kernel), explorer.view, case.witness
    if not all(sent.reaches(view.scopes[s]) for s in case.culprits):
        return True
    clean = [run for run in explorer.runs.values() if case.is_absent_from(run, view)]
    wanted = used = case.use_of(witness)
    if not any(case.use_of(run).covers(used) for run in clean):
        trips = {loop: _most_sent(sent, loop, count) for loop, count in used.trips.items()}
        wanted = Use(trips, used.blocks if used.blocks == 1 or sent.uses_cores() else 1)
    kept_to = [
        t.negate(explorer.at_least(loop, count + 1))
        for loop, count in wanted.trips.items()
        if count < used.trips[loop]
    ]
    lost = set()
    for branch, arm in case.arms_of(witness):
        if not any((branch, arm) in run.arms for run in clean):
            test = t.truth(branch.condition) if arm else t.negate(branch.condition)
            if not sent.reaches(view.scopes[branch], test):
                kept_to.append(t.negate(t.all_of([*explorer.path(branch), test])))
            elif wanted == used:
                return False
            else:
                lost.add((branch, arm))
    if not kept_to and wanted == used:
        return False
    near = _near(explorer, witness, kept_to, wanted.blocks, program)
    if near is not None and case.is_absent_from(near, view):
        clean.append(near)
        lost -= near.arms
        # A loop with no count may have repeated only for what is now gone.
        counted = {loop: count for loop, count in wanted.trips.items() if loop.trips is not None}
        wanted = wanted._replace(trips=counted)
    return not lost and any(case.use_of(run).covers(wanted) for run in clean)


def _most_sent(sent: HostReach, loop: p.Loop, trips: int) -> int:
    """As many trips, or fewer if no launch gives it so many."""
    if isinstance(loop.trips, int):
        return trips if trips and sent.runs(loop, 1) else 0
    while trips and not sent.runs(loop, rounded(trips)):
        trips = rounded(trips) - 1
    return trips


def _near(
    explorer: Explorer, witness: Run, goal: list[Term], blocks: int, program: p.Program | None
) -> Run | None:
    inputs = explorer.aim(goal, start=Model(witness.used | dict(witness.inputs)))
    if inputs is None:
        return None
    explorer.make_room(1)
    return explorer.run(inputs, program, witness.blocks[:blocks] if witness.blocks[1:] else ())
