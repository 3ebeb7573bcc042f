"""Inputs that break a check, confirmed by running up to the faulting iteration."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Final

from ascendlint.analysis.goal import Goal
from ascendlint.analysis.memo import memoised
from ascendlint.analysis.scopes import INPUT_KINDS, Scope, Survey
from ascendlint.events import terms as t
from ascendlint.events.nodes import DIV, MOD, Kind, Term, Var
from ascendlint.events.program import Loop
from ascendlint.events.rewrite import ideal, no_wrap, variable_set, variables, walk, wraps
from ascendlint.records import record
from ascendlint.solver import Model, Solver, conjuncts, relevant

_LONGEST_RUN: Final = 2_000  # Iterations that are stepped through to confirm a witness.
_LONGEST_SCAN: Final = 200
_UNROLLED: Final = 3


def _own(loops: Sequence[Loop]) -> set[Var]:
    return {v for loop in loops for v in (loop.index, *(c.variable for c in loop.carried))}


def opaque(scope: Scope, *of: Term) -> list[Var]:
    """The variables whose values the scope does not determine and the host does not choose."""
    own = _own(scope.loops)
    free = (*INPUT_KINDS, Kind.CORE_INDEX, Kind.SUB_CORE)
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


def _course(survey: Survey, loop: Loop) -> list[Term]:
    """Terms that tie each of the loop's variables to what decides its value."""
    return [loop.condition, survey.stops[loop], *_ties(loop)]


@memoised
def _ties(loop: Loop) -> list[Term]:
    """Products, since the variable would cancel out of a difference."""
    whole = [c for c in loop.carried if not c.variable.is_real]
    return [t.mul(c.variable, x) for c in whole for x in (c.first, c.next)]


def _feeding(survey: Survey, scope: Scope, loop: Loop) -> Loop | None:
    """The next loop in, if an iteration goes on from what the loops within it leave."""
    deeper = scope.loops[scope.loops.index(loop) + 1 :]
    return None if _own(deeper).isdisjoint(variables(*_course(survey, loop))) else deeper[0]


@record
class _Stepper:
    """Takes the variables in `values` through the iterations of a scope's loops."""

    survey: Survey
    scope: Scope
    values: dict[Var, Any]
    solver: Solver
    fuel: int

    def visit(self, loop: Loop) -> Iterator[tuple[Loop, int]]:
        """Pauses at the top of each iteration, of this loop and of those that feed it."""
        values, now = self.values, Model(self.values)
        values |= {c.variable: now(c.first) for c in loop.carried}
        inner = _feeding(self.survey, self.scope, loop)
        index = values[loop.index] = 0
        while self.fuel >= 0 and (now := Model(values))(loop.condition):
            yield loop, index
            if inner:
                yield from self.visit(inner)
                now = Model(values)
            # What an iteration that is cut short leaves behind is not known.
            self.fuel = -1 if now(self.survey.stops[loop]) else self.fuel - 1
            values |= {c.variable: now(c.next) for c in loop.carried}
            index = values[loop.index] = index + 1
            self.solver.steps += len(now.known) + len(values) // 4


class Violation:
    """The runs in which a goal fails, with C's own arithmetic."""

    def __init__(self, survey: Survey, scope: Scope, goal: Goal) -> None:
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
        inputs = [v for v in variables(*asked) if v.kind in INPUT_KINDS and not v.is_real]
        natural = [t.ge(v, 0) for v in inputs if "[]" not in v.name]
        natural += [t.ge(x.args[1], 1) for x in walk(plain) if x.op is DIV or x.op is MOD]
        natural += [t.ge(size, 1) for size in self.sizes]
        for conditions in ([*plain, *natural], plain):
            for pinned in self._iterations():
                model = solver.small_model([*conditions, *pinned])
                if model is not None and (confirmed := self._replay(model, solver)):
                    return confirmed
                if not pinned and model is None:
                    break
                if not pinned and model is not None and (confirmed := self._scan(model, solver)):
                    return confirmed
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
        """Run up to the iterations that the model chose."""
        values = dict(model.values)
        chosen = {loop.index: model(loop.index) for loop in self.scope.loops}
        for loop in self.loops:
            visited = _Stepper(self.survey, self.scope, values, solver, _LONGEST_RUN).visit(loop)
            if chosen[loop.index] > _LONGEST_RUN or (loop, chosen[loop.index]) not in visited:
                return None
            values |= chosen
        return self._confirmed(values)

    def _scan(self, model: Model, solver: Solver) -> Model | None:
        """Where inner loops feed outer ones, the solver cannot tell which iteration fails."""
        if not self.loops or not _feeding(self.survey, self.scope, self.loops[0]):
            return None
        values = dict(model.values)
        stepper = _Stepper(self.survey, self.scope, values, solver, _LONGEST_SCAN)
        for loop, _ in stepper.visit(self.loops[0]):
            if loop is self.loops[-1] and (found := self._confirmed(values)):
                return found
        return None

    def _confirmed(self, values: dict[Var, Any]) -> Model | None:
        final = Model(values)
        if not final.satisfies(self.conditions):
            return None
        # What the hardware makes of a division by zero is not known.
        divisions = [x for x in final.known if x.op is DIV or x.op is MOD]
        return final if all(final(x.args[1]) for x in divisions) else None

    def shown(self, model: Model, also: Sequence[Term] = ()) -> dict[Var, Any]:
        """The inputs that it takes to get there and fail."""
        own = [*self.scope.path, self.failure, *also]
        fresh = Model(model.values)
        for term in own:
            fresh(term)
        read = [v for v in fresh.known if isinstance(v, Var)]
        index, count = self.survey.core_index, self.survey.core_count
        if count is not None and index in read and fresh(index) > 0:
            read.append(count)
        return {v: fresh(v) for v in read}

    def when(self, model: Model) -> str:
        """Which core and iteration, where that matters: "block = 1, i = 2"."""
        used = variable_set(self.failure)
        cores = [v for v in variables(self.failure) if v.kind in (Kind.CORE_INDEX, Kind.SUB_CORE)]
        parts = [f"{v.name} = {model(v)}" for v in cores]
        for loop in self.scope.loops:
            is_fed = loop in self.loops and _feeding(self.survey, self.scope, loop)
            if is_fed or not used.isdisjoint(_own([loop])):
                name, term = loop.counter or ("iteration", loop.index)
                if loop.counter or model(term):
                    parts.append(f"{name} = {model(term)}")
        return ", ".join(parts)
