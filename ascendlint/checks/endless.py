"""The rule `mem/endless-loop`: a loop that hangs its core, and hides all the code after it."""

from __future__ import annotations

from ascendlint.analysis.goal import Goal
from ascendlint.analysis.scopes import DATA_KINDS, Survey, survey
from ascendlint.checks.constraints import Judge
from ascendlint.checks.outcome import Outcome
from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.program import Kernel, Loop
from ascendlint.events.rewrite import variables
from ascendlint.events.termination import endless_when
from ascendlint.events.traverse import statements
from ascendlint.settings import Settings

_HELP = "check that the counter advances, and that its type can hold the value that ends it"


def check(kernel: Kernel, settings: Settings, outcome: Outcome) -> None:
    view, judge = survey(kernel), Judge(kernel, outcome)
    for loop in view.scopes:
        if isinstance(loop, Loop) and (endless := endless_when(loop)) != 0:
            # A loop around an endless one never gets as far as advancing its own counter.
            nested = (x for x in statements(loop.body) if isinstance(x, Loop))
            if all(endless_when(inner) != 1 for inner in nested):
                judge.add(loop, _ends(loop, endless, view))
    if judge.cases:
        judge.finish()


def _ends(loop: Loop, endless: Term, view: Survey) -> Goal:
    """The guard is the loop's second trip, so a way out that kills that trip does not count."""
    path = view.scopes[loop].path
    needs_data = any(v.kind in DATA_KINDS for v in variables(endless, *path))
    is_halt = not loop.body and bool(variables(*path))  # As in `if (isBad) while (true) {}`.
    goal = Goal("mem/endless-loop", terms.negate(endless), "this loop never ends", help=_HELP)
    repeats = terms.all_of(view.unrolled(loop, 1)[1])
    return goal._replace(is_warning=needs_data or is_halt, guard=repeats)
