"""Faults inside one vector function: the family `vf`.

These rules rest on what the code is evidently meant to do, or on points where the compiler may
step in, so they give warnings. Illegal parameters are requirements, which the API model states.
"""

from __future__ import annotations

from collections import Counter

from ascendlint.analysis.scopes import survey
from ascendlint.checks.outcome import Outcome
from ascendlint.checks.vf import barriers, counters, lanes, streams
from ascendlint.checks.vf.function import Function, instructions_in
from ascendlint.events.program import Kernel, VectorFunction
from ascendlint.events.traverse import statements
from ascendlint.settings import Settings
from ascendlint.solver import Solver

_BUDGET = 300_000
_CALLS = 4  # Of one function, from different places.


def check(kernel: Kernel, settings: Settings, outcome: Outcome) -> None:
    view = survey(kernel)
    solver = Solver(int(_BUDGET * outcome.effort))
    seen: Counter[object] = Counter()
    for statement in view.scopes:
        if isinstance(statement, VectorFunction) and statement.body:
            key = (statement.site.position, statement.body[0].site.position)
            seen[key] += 1
            if seen[key] <= _CALLS:
                instructions = instructions_in(statements(statement.body))
                function = Function(statement, view, solver, outcome, instructions)
                for rules in (barriers, counters, lanes, streams):
                    rules.check(function)
                outcome.steps += 15 * len(instructions)
    outcome.steps += solver.steps
