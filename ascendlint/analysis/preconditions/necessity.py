"""Whether the host can avoid a violation without making part of the kernel pointless.

Any condition that avoids it implies that the check passes in a few chosen iterations. If those
alone leave the statement no way to run, a loop no way to run twice, or the work no second core,
then so does every condition, and the violation is the kernel's fault.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Final

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.goal import PlacedGoal
from ascendlint.analysis.preconditions.counterexamples import opaque, stepwise, with_history
from ascendlint.analysis.scopes import CORE_KINDS, DATA_KINDS, Scope
from ascendlint.events import terms as t
from ascendlint.events.nodes import EQ, LE, Kind, Node, Term, Var, bounds
from ascendlint.events.program import Loop
from ascendlint.events.rewrite import ideal, substitute, variable_set, variables, walk
from ascendlint.messages import msg
from ascendlint.solver import Model, Solver, conjuncts, relevant

_QUICK, _LIMIT = 3_000, 15_000  # Z3's resource units.
_MOST_WORK: Final = 3_000  # Nodes that are rewritten for one violation.
_ALWAYS: Final = "it fails for every input that reaches this call"
_TINY: Final = 64
ONLY_TINY: Final = msg(
    "it fits only while the buffer is at most {0} bytes, thanks to rounding", _TINY
)
_NOT_NESTED: Final = "only inputs for which the loops around it never all run twice avoid it"
_ONE_CORE: Final = "only a launch on a single core avoids it"


class Necessity:
    def __init__(self, case: PlacedGoal, solver: Solver, enough: list[Term] | None = None) -> None:
        """`enough` are conditions that avoid it. They save work wherever they can be kept."""
        self.survey, self.solver, self.scope = case.survey, solver, case.scope
        self.passes, self.guard = case.passes, ideal(case.goal.guard)
        self.reached = [*self.scope.facts, *conjuncts([self.guard])]
        self.given = [*map(ideal, self.survey.assumptions)]
        self.enough = enough
        self.is_chips_limit = case.goal.rule == "mem/capacity"
        self._necessary: list[Term] | None = None
        size = ideal(dict(case.goal.values).get("size", 0)) if case.goal.rule == "mem/bounds" else 0
        self.is_roomy = t.gt(size, _TINY) if bounds(size)[1] > 16 * _TINY else 1

    @cached_property
    def _fails(self) -> Term:
        return t.all_of([*self.reached, t.negate(self.passes)])

    def is_easy(self) -> bool:
        """Whether some input avoids it while every loop and core is at work."""
        busy = [*map(self._twice, self.scope.loops), self.is_roomy]
        if self.survey.core_index is not None and self.survey.core_count is not None:
            busy.append(t.ge(self.survey.core_count, 2))
        return self._allows([*self.reached, *(x for x in busy if x != 0)], 0)

    def seems_easy(self) -> bool:
        """Whether the goal can hold in a later trip: `is_easy`, for want of a known condition."""
        used = variable_set(self.passes)
        later = [t.ge(loop.index, 1) for loop in self.scope.loops if loop.index in used]
        around = relevant([*self.reached, *later, *self.given], self.passes)
        return bool(self.solver.solve([self.passes, *around], _QUICK).possible)

    def _allows(self, busy: list[Term], limit: int) -> bool:
        if self.enough is None:
            return False
        wanted = conjuncts(self.enough)
        around = relevant(conjuncts([*busy, *self.given]), *wanted)
        return bool(self.solver.solve([*wanted, *around], limit).possible)

    def necessary(self, witness: Model | None = None) -> list[Term]:
        """Conditions on the inputs that every safe launch keeps."""
        found: list[Term] = []
        work = sum(1 for _ in walk([self._fails])) * (len(self.scope.loops) + 1)
        for choices in self._choices(witness is not None):
            if work * (len(found) + 1) > _MOST_WORK:
                break
            fails = self._on_core(self._in_loops(choices, witness), choices, witness)
            found.append(t.negate(fails))
            self.solver.steps += work
        return [x for x in found if is_on_launch(x)]

    def why_not(self, witness: Model | None, limits: Sequence[Term] = ()) -> str | None:
        """What avoiding it would cost, given the witness's values for the stated inputs.

        Code that could not run anyway is no cost. A general helper may have an arm that breaks the
        statement's other `limits`, or a second trip for more data than the chip's memory can hold
        even in the first.
        """
        own = [self.passes, *relevant([*self.reached, *self.given], self.passes)]
        tied = with_history(self.survey, self.scope, own)
        fixed = [
            t.eq(v, witness(v))
            for v in variables(*tied)
            if witness and self.survey.is_stated(v) and "[]" not in v.name and not v.is_real
        ]
        given = [*self.given, *fixed]
        on_data = any(
            v.kind in DATA_KINDS and not self.survey.is_stated(v) for v in variables(*tied)
        )

        def can_run(busy: list[Term]) -> bool:
            if limits and self.solver.solve([*self.reached, *busy, *limits]).possible is False:
                return False
            return bool(self.solver.solve([*busy, *given]).possible)

        def rules_out(busy: list[Term], is_reached: bool = False, limit: int = _LIMIT) -> bool:
            if self._allows(busy, 0):
                return False
            own = [self.passes] if is_reached else []
            for safe in [own] if on_data else self._ever_more(own, witness):
                around = relevant(conjuncts([*busy, *given]), *safe)
                possible = self.solver.solve([*safe, *around], limit).possible
                if not possible:
                    return possible is False and can_run(busy)
            return False

        if rules_out(self.reached, is_reached=True):
            return _ALWAYS
        if on_data:
            return None
        if self.is_chips_limit and self.scope.loops:
            limits = [*limits, self.survey.at_start(self.passes, self.scope)]
        for busy, cost in self._uses(tied):
            if rules_out(busy):
                return cost
        repeating = [twice for loop in self.scope.loops if (twice := self._twice(loop)) != 0]
        busy = [*self.reached, *repeating]
        is_nested = len(repeating) > 1
        if isinstance(self.is_roomy, Node) and rules_out([*busy, self.is_roomy]):
            is_never = is_nested and rules_out([*busy, t.negate(self.is_roomy)], limit=8 * _LIMIT)
            return _NOT_NESTED if is_never else ONLY_TINY
        if not is_nested:
            return None
        # The loops may all repeat for inputs that take another arm inside them.
        around = self.survey.scopes[self.scope.loops[-1]].facts
        return _NOT_NESTED if rules_out([*around, *repeating, self.guard]) else None

    def _ever_more(self, own: list[Term], witness: Model | None) -> Iterator[list[Term]]:
        """Conditions that every safe launch keeps: first a few, which are quick to refute."""
        # A loop's variable that is still in it stands for its value after an earlier run.
        if not opaque(Scope(self.scope.program), self._in_last_trips):
            yield [*own, self._in_last_trips]
        if self._necessary is None:
            self._necessary = self.necessary(witness)
        yield [*own, *self._necessary]

    @cached_property
    def _in_last_trips(self) -> Term:
        """That the goal holds on this core, in the last trip of each loop that moves the access."""
        last = {loop.index: "last" for loop in self.scope.loops if self._moves_on(loop)}
        return t.negate(self._in_loops(last, None))

    def _moves_on(self, loop: Loop) -> bool:
        """Whether its index moves the access on, rather than shortening a last tile."""
        if not isinstance(self.passes, Node) or self.passes.op not in (LE, EQ):
            return False
        return any(loop.index in t.factors(part) for part in t.linear(self.passes.args[0])[1])

    def _uses(self, tied: list[Term]) -> Iterator[tuple[list[Term], str]]:
        """What the kernel was written to do, each with what to say if it cannot."""
        for loop in reversed(self.scope.loops):
            line = loop.site.position.line
            cost = msg("only inputs for which the loop on line {0} never runs twice avoid it", line)
            if (twice := self._twice(loop)) != 0:
                yield [*self.survey.scopes[loop].facts, twice, self.guard], cost
        count = self.survey.core_count
        if count is not None and self.survey.core_index in variables(*tied):
            yield [t.ge(count, 2), *self.reached], _ONE_CORE

    def _twice(self, loop: Loop) -> Term:
        return ideal(self.survey.twice(loop))

    def _choices(self, has_witness: bool) -> Iterator[dict[Var, str]]:
        """Which iteration of each loop and which core to look at; the first unless named."""
        moving = [loop.index for loop in self.scope.loops]
        moving += [v for v in variables(self._fails) if v.kind in CORE_KINDS]
        yield {}
        if has_witness:
            yield dict.fromkeys(moving, "witness")
        yield dict.fromkeys(moving, "last")
        for variable in sorted(moving, key=lambda v: v not in variable_set(self.passes)):
            if variable in variable_set(self._fails):
                yield {variable: "second"}
                yield {variable: "last"}

    def _in_loops(self, choices: dict[Var, str], witness: Model | None) -> Term:
        """That it fails in the chosen iterations."""
        fails, stepped = self._fails, stepwise(self.survey, self.scope, self._fails)
        for loop in reversed(self.scope.loops):
            if loop in stepped:
                index = _chosen(loop.index, 1, choices, witness)
                values, needed = self.survey.unrolled(loop, min(2, bounds(index)[0]))
                fails = ideal(t.all_of([substitute(fails, values), *needed]))
            else:
                last = 1 if loop.trips is None else t.sub(ideal(loop.trips), 1)
                at = _chosen(loop.index, last, choices, witness)
                fails = t.both(substitute(fails, {loop.index: at}), t.ge(at, 0))
        return fails

    def _on_core(self, fails: Term, choices: dict[Var, str], witness: Model | None) -> Term:
        count = self.survey.core_count
        cores: dict[Var, Term] = {}
        for variable in variables(fails):
            if variable.kind is Kind.SUB_CORE:
                cores[variable] = _chosen(variable, variable.hi, choices, witness)
            elif variable.kind is Kind.CORE_INDEX and count is not None:
                cores[variable] = _chosen(variable, t.sub(count, 1), choices, witness)
                fails = t.both(fails, t.lt(variable, count))
        return substitute(fails, cores)


def _chosen(variable: Var, last: Term, choices: dict[Var, str], witness: Model | None) -> Term:
    choice = choices.get(variable)
    if choice == "witness" and witness is not None:
        return int(witness(variable))
    return last if choice == "last" else int(choice == "second")
