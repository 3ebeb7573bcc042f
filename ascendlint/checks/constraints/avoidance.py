"""Whether the host can avoid a violation without making part of the kernel pointless.

Any condition that avoids it implies that the check passes in a few chosen iterations. If those
alone leave the statement no way to run, a loop no way to run twice, or the work no second core,
then so does every condition, and the violation is the kernel's fault.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ascendlint.checks.constraints.goals import Goal
from ascendlint.checks.constraints.scopes import DATA_KINDS, Scope, Survey
from ascendlint.checks.constraints.witnesses import stepwise
from ascendlint.events import terms as t
from ascendlint.events.nodes import LAUNCH_KINDS, Kind, Term, Var
from ascendlint.events.program import Loop
from ascendlint.events.rewrite import Substitution, ideal, substitute, variable_set, variables
from ascendlint.solver import Model, Solver, conjuncts, relevant

_QUICK = 5_000  # Z3's resource units.
_ALWAYS = "it fails for every input that reaches this call"
_ONE_CORE = "only a launch on a single core avoids it"


class Avoidance:
    def __init__(self, survey: Survey, solver: Solver, scope: Scope, goal: Goal) -> None:
        self.survey, self.solver, self.scope = survey, solver, scope
        self.passes = ideal(t.truth(goal.condition))
        self.guard = ideal(goal.guard)
        self.reached = [*scope.facts, *conjuncts([self.guard])]
        self.given = [*map(ideal, survey.assumptions)]

    def is_easy(self, obligation: Sequence[Term]) -> bool:
        """Whether some input keeps this obligation while every loop and core is at work."""
        busy = [self._twice(loop) for loop in self.scope.loops]
        if self.survey.core_index is not None and self.survey.core_count is not None:
            busy.append(t.ge(self.survey.core_count, 2))
        wanted = conjuncts([*obligation, self.passes])
        known = conjuncts([*self.reached, *self.given, *(x for x in busy if x != 0)])
        return bool(self.solver.solve([*wanted, *relevant(known, *wanted)], _QUICK).possible)

    def necessary(self, witness: Model | None = None) -> list[Term]:
        """Conditions on the inputs that every safe launch keeps."""
        fails = t.all_of([*self.reached, t.negate(self.passes)])
        loops = stepwise(self.survey, self.scope, fails)
        found = [
            t.negate(self._instance(fails, loops, choices, witness))
            for choices in self._choices(fails, witness is not None)
        ]
        return [x for x in found if all(v.kind in LAUNCH_KINDS for v in variable_set(x))]

    def why_not(self, witness: Model | None) -> str | None:
        """What avoiding it would cost, given the witness's values for the stated inputs."""
        tied = [self.passes, *relevant([*self.reached, *self.given], self.passes)]
        fixed = [
            t.eq(v, witness(v))
            for v in variables(*tied)
            if witness and self.survey.is_stated(v) and "[]" not in v.name and not v.is_real
        ]
        given = [*self.given, *fixed]
        if any(v.kind in DATA_KINDS and not self.survey.is_stated(v) for v in variables(*tied)):
            return _ALWAYS if self._rules_out([self.passes], self.reached, given) else None
        safe = self.necessary(witness)
        if self._rules_out([*safe, self.passes], self.reached, given):
            return _ALWAYS
        for loop in reversed(self.scope.loops):
            busy = [*self.survey.scopes[loop].facts, self._twice(loop), self.guard]
            if self._rules_out(safe, busy, given):
                line = loop.site.position.line
                return f"only inputs for which the loop on line {line} never runs twice avoid it"
        index, count = self.survey.core_index, self.survey.core_count
        if count is None or index not in variables(*tied):
            return None
        return _ONE_CORE if self._rules_out(safe, [t.ge(count, 2), *self.reached], given) else None

    def _rules_out(self, safe: list[Term], busy: list[Term], given: list[Term]) -> bool:
        around = relevant(conjuncts([*busy, *given]), *safe)
        if self.solver.solve([*safe, *around]).possible is not False:
            return False
        return bool(self.solver.solve([*busy, *given]).possible)

    def _twice(self, loop: Loop) -> Term:
        return ideal(self.survey.twice(loop))

    def _choices(self, fails: Term, has_witness: bool) -> Iterator[dict[Var, str]]:
        """Which iteration of each loop and which core to look at; the first unless named."""
        used = variable_set(fails)
        moving = [loop.index for loop in self.scope.loops]
        moving += [v for v in variables(fails) if v.kind in (Kind.CORE_INDEX, Kind.SUB_CORE)]
        yield {}
        for variable in moving:
            if variable in used or variable.kind is Kind.LOOP:
                yield {variable: "second"}
                yield {variable: "last"}
        yield dict.fromkeys(moving, "last")
        if has_witness:
            yield dict.fromkeys(moving, "witness")

    def _instance(
        self, fails: Term, stepped: list[Loop], choices: dict[Var, str], witness: Model | None
    ) -> Term:
        def chosen(variable: Var, last: Term) -> Term:
            choice = choices.get(variable)
            if choice == "witness" and witness is not None:
                return int(witness(variable))
            return last if choice == "last" else int(choice == "second")

        for loop in reversed(self.scope.loops):
            if loop in stepped:
                index = min(2, int(isinstance(k := chosen(loop.index, 1), int) and k))
                values, needed = self.survey.unrolled(loop, index)
                fails = ideal(t.all_of([substitute(fails, values), *needed]))
            else:
                at = chosen(loop.index, 1 if loop.trips is None else t.sub(ideal(loop.trips), 1))
                fails = t.both(substitute(fails, {loop.index: at}), t.ge(at, 0))
        count = self.survey.core_count
        cores: dict[Var, Term] = {}
        for variable in variables(fails):
            if variable.kind is Kind.SUB_CORE:
                cores[variable] = chosen(variable, variable.hi)
            elif variable.kind is Kind.CORE_INDEX and count is not None:
                cores[variable] = chosen(variable, t.sub(count, 1))
                fails = t.both(fails, t.lt(variable, count))
        result: Term = Substitution(cores)(fails)
        return result
