"""The rule `mem/endless-loop`: a loop that hangs its core, and hides all the code after it."""

from __future__ import annotations

from ascendlint.analysis.scopes import DATA_KINDS, Survey, survey
from ascendlint.checks.outcome import Outcome, related_places, witness_of
from ascendlint.events import terms
from ascendlint.events.nodes import LAUNCH_KINDS, Kind, Term
from ascendlint.events.program import Kernel, Loop
from ascendlint.events.rewrite import substitute, variables
from ascendlint.events.termination import endless_when
from ascendlint.events.traverse import statements
from ascendlint.settings import Settings
from ascendlint.solver import Solver
from ascendlint.triage import Candidate, Evidence

RULE = "mem/endless-loop"
_BUDGET = 200_000
_KNOWN_AT_LAUNCH = (*LAUNCH_KINDS, Kind.CORE_INDEX, Kind.SUB_CORE)


def check(kernel: Kernel, settings: Settings, outcome: Outcome) -> None:
    view = survey(kernel)
    solver = Solver(int(_BUDGET * outcome.effort))
    for statement in view.scopes:
        if isinstance(statement, Loop) and (endless := endless_when(statement)) != 0:
            # A loop around an endless one never gets as far as advancing its own counter.
            nested = (x for x in statements(statement.body) if isinstance(x, Loop))
            if all(endless_when(loop) != 1 for loop in nested):
                _judge(statement, endless, view, solver, outcome)
    outcome.steps += solver.steps


def _judge(loop: Loop, endless: Term, view: Survey, solver: Solver, outcome: Outcome) -> None:
    scope = view.scopes[loop]
    hangs = terms.all_of((*scope.path, endless))
    if solver.possible(hangs, (*scope.lemmas, *view.assumptions)) is False:
        outcome.proved(RULE)
        return
    for outer in reversed(scope.loops):  # Only a first trip is sure to be reached.
        hangs = substitute(hangs, view.unrolled(outer, 0)[0])
    deciding = variables(hangs)
    kinds = {variable.kind for variable in deciding}
    model = solver.solve([hangs, *view.assumptions]).model
    if model is None or not kinds <= {*_KNOWN_AT_LAUNCH, *DATA_KINDS}:
        outcome.give_up(RULE, loop.site.position, "this loop may never end")
        return
    # With other inputs the loop may be of use: it has a way out, or it is a deliberate halt.
    is_avoidable = view.stops[loop] != 0 or (not loop.body and bool(variables(*scope.path)))
    is_certain = not deciding or (kinds.isdisjoint(DATA_KINDS) and not is_avoidable)
    outcome.submit(
        Candidate(
            RULE,
            "this loop never ends",
            loop.site.position,
            "no trip changes whether it goes on",
            related_places(loop.site),
            witness_of({variable: model.of(variable) for variable in deciding}),
            "check that the counter advances, and that its type can hold the value that ends it",
        ),
        Evidence.MANIFEST if is_certain else Evidence.SUSPECT,
    )
