"""Inputs that break a check, confirmed by running up to the faulting iteration."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Final

from ascendlint.analysis.goal import PlacedGoal
from ascendlint.analysis.preconditions.elimination import signs
from ascendlint.analysis.scopes import CORE_KINDS, INPUT_KINDS, Scope, Survey, loop_variables
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import DIV, MOD, Kind, Term, Var
from ascendlint.events.program import Loop
from ascendlint.events.rewrite import ideal, no_wrap, variable_set, variables, walk, wraps
from ascendlint.solver import Model, Solver, conjuncts, relevant

_LONGEST_RUN: Final = 2_000  # Iterations that are stepped through to confirm a witness.
_UNROLLED: Final = 3


def opaque(scope: Scope, *of: Term) -> list[Var]:
    """The variables whose values the scope does not determine and the host does not choose."""
    own, free = loop_variables(*scope.loops), (*INPUT_KINDS, *CORE_KINDS)
    return [v for v in variables(*of) if v.kind not in free and v not in own]


def stepwise(survey: Survey, scope: Scope, *of: Term) -> list[Loop]:
    """The loops in which these terms cannot be evaluated by choosing an index."""
    if all(survey.is_regular(loop) and not loop.carried for loop in scope.loops):
        return []
    used = set().union(*map(variable_set, of))
    found = set()
    for loop in (*reversed(scope.loops), *scope.loops):  # An outer loop may use an inner's result.
        if not survey.is_regular(loop) or any(c.variable in used for c in loop.carried):
            found.add(loop)
            used.update(variables(*_course(survey, loop)))
    return [loop for loop in scope.loops if loop in found]


def with_history(survey: Survey, scope: Scope, of: Sequence[Term]) -> list[Term]:
    """These terms, and those of earlier iterations that decide them."""
    loops = stepwise(survey, scope, *of)
    courses = [x for loop in loops for x in _course(survey, loop)]
    return [*of, *relevant(courses, *of), *(survey.stops[loop] for loop in loops)]


@memoised
def _course(survey: Survey, loop: Loop) -> list[Term]:
    """Terms that tie each of the loop's variables to what decides its value.

    A carried variable is multiplied by its first and its next value, so that one term has both.
    """
    whole = [c for c in loop.carried if not c.variable.is_real]
    ties = [t.mul(c.variable, x) for c in whole for x in (c.first, c.next)]
    return [loop.condition, survey.stops[loop], *ties]


class Violation:
    """The runs in which a goal fails, with C's own arithmetic."""

    def __init__(self, case: PlacedGoal) -> None:
        survey, scope, goal = case.survey, case.scope, case.goal
        self.survey, self.scope = survey, scope
        self.sizes = [ideal(term) for name, term in goal.values if name == "size"]
        self.failure = t.negate(t.truth(goal.condition))
        own = conjuncts([*scope.path, goal.guard, goal.matters, self.failure])
        self.conditions = [*own, *survey.assumptions]
        self.loops = stepwise(survey, scope, *own)
        tied = with_history(survey, scope, own)
        self.is_replayable = not opaque(scope, *tied)
        self.needs_data = any(v.kind is Kind.COMPUTED for v in variables(*tied))

    def find(self, solver: Solver, *more: Term) -> Model | None:
        """A small confirmed model. It has no wrap and no negative size unless it needs one."""
        if not self.is_replayable:
            return None
        asked = [*self.conditions, *more]
        plain = [ideal(c) for c in asked] + [no_wrap(x) for c in asked for x in wraps(c)]
        natural = signs(*asked)
        natural += [t.ge(x.args[1], 1) for x in walk(plain) if x.op is DIV or x.op is MOD]
        natural += [t.ge(size, 1) for size in self.sizes]
        for conditions in ([*plain, *natural], plain):
            for pinned in self._iterations():
                model = solver.small_model([*conditions, *pinned])
                if model is not None and (confirmed := self._replay(model, solver)):
                    return confirmed
                if not pinned and model is None:
                    break
        return None

    def _iterations(self) -> Iterator[list[Term]]:
        """First any iteration; then, for loops that must be stepped through, the earliest ones."""
        yield []
        for index in range(_UNROLLED if self.loops else 0):
            for chosen in self.loops if index else self.loops[:1]:
                pinned: list[Term] = []
                for loop in self.loops:
                    values, needed = self.survey.unrolled(loop, index if loop is chosen else 0)
                    pinned += [t.eq(v, x) for v, x in values.items() if not v.is_real]
                    pinned += needed
                yield pinned

    def _replay(self, model: Model, solver: Solver) -> Model | None:
        """Step the loops up to the iterations that the model chose, and evaluate the goal there."""
        values = dict(model.values)
        for loop in self.loops:
            trips, course = model(loop.index), variables(*_course(self.survey, loop))
            deeper = self.scope.loops[self.scope.loops.index(loop) + 1 :]
            if trips > (_LONGEST_RUN if loop_variables(*deeper).isdisjoint(course) else 0):
                return None  # What an inner loop hands on is known only to a run of the machine.
            now = Model(values)
            values |= {c.variable: now(c.first) for c in loop.carried} | {loop.index: 0}
            for index in range(1, trips + 1):
                now = Model(values)
                if not now(loop.condition) or now(self.survey.stops[loop]):
                    return None
                values |= {c.variable: now(c.next) for c in loop.carried} | {loop.index: index}
                solver.steps += len(now.known) + len(values) // 4
        if not (final := Model(values)).satisfies(self.conditions):
            return None
        # What the hardware makes of a division by zero is not known.
        divisions = [x for x in final.known if x.op is DIV or x.op is MOD]
        return final if all(final(x.args[1]) for x in divisions) else None

    def shown(self, model: Model) -> dict[Var, Any]:
        """The inputs that it takes to get there and fail."""
        fresh = Model(model.values)
        for term in (*self.scope.path, self.failure):
            fresh(term)
        read = [v for v in fresh.known if isinstance(v, Var)]
        index, count = self.survey.core_index, self.survey.core_count
        if count is not None and index in read and fresh(index) > 0:
            read.append(count)
        return {v: fresh(v) for v in read}

    def when(self, model: Model) -> str:
        """Which core and iteration, where that matters: "block = 1, i = 2"."""
        used = variable_set(self.failure)
        parts = [f"{v.name} = {model(v)}" for v in variables(self.failure) if v.kind in CORE_KINDS]
        for loop in self.scope.loops:
            if not used.isdisjoint(loop_variables(loop)):
                name, term = loop.counter or ("iteration", loop.index)
                if loop.counter or model(term):
                    parts.append(f"{name} = {model(term)}")
        return ", ".join(parts)
