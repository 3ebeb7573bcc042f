"""Choosing inputs for replay: small ones that reach a given place, with loops that repeat."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.scopes import INPUT_KINDS, survey
from ascendlint.analysis.search.long_loops import in_strides, needs_strides
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import DIV, EQ, LAUNCH_KINDS, LE, MOD, NOT, Kind, Node, Term, Var
from ascendlint.events.rewrite import (
    Substitution,
    ideal,
    stride,
    substitute,
    variable_set,
    variables,
    walk,
)
from ascendlint.machine import survey as holding
from ascendlint.machine.channels import cores_of
from ascendlint.machine.interpreter import LONG_LOOP
from ascendlint.machine.run import Run, replay
from ascendlint.machine.survey import Survey, survey_of
from ascendlint.solver import Solver, conjuncts, relevant
from ascendlint.solver.models import Model
from ascendlint.solver.search import Search

REPLAY_STEPS = 110_000  # For all the runs of one kernel.
ONE_RUN = 24_000
SEARCH_STEPS = 1_150_000
TRIPS = (2, 3, 1)  # What loops are asked to do, in the order of trying.
_SLACK = 3  # How many more trips than that are tolerated.
_MOVES = 12
_MOST_UNROLLED_LOOPS = 8  # Each multiplies the size of the terms that read its result.
_HUGE = 1 << 22  # A witness that needs a larger field has usually made something wrap.

Choice = dict[Var, Any]


class Explorer:
    """Replays one kernel on inputs of its choosing, within a budget, and keeps the runs."""

    def __init__(
        self, kernel: p.Kernel, effort: float = 1.0, promises: Iterable[Term] = ()
    ) -> None:
        self.kernel = kernel
        self.view = survey(kernel)
        self.surveys = [survey_of(kernel, program) for program in kernel.programs]
        self.promises = list(promises)
        self.solver = Solver(int(SEARCH_STEPS * effort))
        self.budget = int(REPLAY_STEPS * effort)
        self._most = 3 * self.budget
        self.steps = 0
        self.runs: dict[Any, Run] = {}
        self.meets_others = any(about.everything & holding.CROSS for about in self.surveys)
        self._is_hasty = True  # Runs give up in long loops, until one is aimed at a late iteration.
        self.late: list[Choice] = []  # Inputs so aimed. They cost most, so run them last.
        self._is_long = needs_strides(self.surveys, ONE_RUN // 4)

    @property
    def is_spent(self) -> bool:
        return self.steps >= self.budget

    def survey_of(self, statement: p.Statement) -> Survey:
        return next(about for about in self.surveys if statement in about.order)

    @cached_property
    def _inputs(self) -> list[Var]:
        kinds = (*INPUT_KINDS, Kind.CORE_INDEX, Kind.SUB_CORE)
        found = [v for v in self.view.variables if v.kind in kinds and not v.is_real]
        count = self.view.core_count
        return found if count is None or count in found else [*found, count]

    @cached_property
    def _carried_at_first(self) -> Substitution:
        change = Substitution({})
        for about in self.surveys:
            for loop in about.of_kind(p.Loop):
                values = {c.variable: c.first for c in loop.carried}
                if values and not about.holds[loop]:  # It only computes, and is taken to run once.
                    once = Substitution(values | {loop.index: 0})
                    values = {c.variable: once(c.next) for c in loop.carried}
                change.extend({v: change(value) for v, value in values.items()})
        return change

    def at_start(self, term: Term) -> Term:
        """The term in the first iteration of every loop."""
        result: Term = self._first_iterations(self._carried_at_first(term))
        return result

    @cached_property
    def _first_iterations(self) -> Substitution:
        return Substitution(dict.fromkeys(self._indices, 0))

    def at_least(self, loop: p.Loop, trips: int) -> Term:
        if loop.trips is not None:
            return self.at_start(t.ge(loop.trips, trips))
        if self.view.is_regular(loop):
            return self.at_start(substitute(loop.condition, {loop.index: trips - 1}))
        return self.at_start(t.all_of(self.view.unrolled(loop, min(trips, 6) - 1)[1]))

    @cached_property
    def _indices(self) -> set[Var]:
        return {loop.index for about in self.surveys for loop in about.of_kind(p.Loop)}

    @cached_property
    def _divisors(self) -> list[Term]:
        """Those in the conditions of branches and loops that the host alone decides."""
        found = dict.fromkeys(x.args[1] for x in self._tests if x.op is DIV or x.op is MOD)
        return [x for x in found if is_on_launch(x)]

    @cached_property
    def _norms(self) -> dict[Term, set[p.Statement]]:
        """What any host keeps, each with the statements that rely on it.

        Buffers are not empty, loops and their stores move on, and no count of trips wraps.
        """
        found: defaultdict[Term, set[p.Statement]] = defaultdict(set)
        for about in self.surveys:
            for loop in about.of_kind(p.Loop):
                if isinstance(test := ideal(loop.condition), Node) and test.op is LE:
                    found[t.ne(stride(test.args[0], loop.index), 0)].add(loop)
                if loop.trips is not None:
                    found[t.eq(loop.trips, ideal(loop.trips))].add(loop)
            for access in about.all_accesses:
                place = access.region.place
                if place.memory != "GM":
                    found[t.ne(place.size, 0)].add(access.whole)
                elif access.is_write:
                    for loop in access.loops:
                        found[t.ne(stride(place.address, loop.index), 0)].add(access.whole)
        return {x: users for x, users in found.items() if isinstance(x, Node) and is_on_launch(x)}

    @memoised
    def broken_norms(self, run: Run) -> list[Term]:
        """The conditions that any host keeps and this run's inputs do not.

        A value that the kernel tests for, such as -1 for "none", is never odd.
        """
        model, reached = Model(dict(run.inputs) | run.used), {*run.executed, *run.trips}
        norms = [x for x, users in self._norms.items() if not users.isdisjoint(reached)]
        for v, value in run.used.items():
            is_odd = v.kind in LAUNCH_KINDS and not v.is_real and not 0 <= value <= _HUGE
            if is_odd and t.eq(v, value) not in self._tests:
                norms.append(t.both(t.ge(v, 0), t.le(v, _HUGE)))
        divisors = sorted(run.zero_divisors, key=lambda x: x.uid)
        return [*(x for x in norms if not model(x)), *(t.ne(x, 0) for x in divisors)]

    @cached_property
    def _tests(self) -> dict[Node, None]:
        """Every part of the conditions of branches and loops."""
        tests = (s.condition for about in self.surveys for s in about.of_kind(p.If, p.Loop))
        return dict.fromkeys(walk(tests))

    @memoised
    def wishes(self, trips: int) -> list[Term]:
        """What makes a run worth having, the most important first. No wish is binding."""
        loops = [x for about in self.surveys for x in about.of_kind(p.Loop) if about.holds[x]]
        found = [self.at_start(t.ne(divisor, 0)) for divisor in self._divisors]
        checks = (s for about in self.surveys for s in about.of_kind(p.Assume))
        found += [self.at_start(t.truth(s.condition)) for s in checks]
        found += [t.negate(self.at_least(loop, trips + _SLACK)) for loop in loops]
        for loop in loops:
            found += [self.at_least(loop, 1), self.at_least(loop, trips)]
        for about in self.surveys:
            found += map(self.at_start, _unequal(about))
            found += [self.at_start(t.gt(s.slots, 1)) for s in about.of_kind(p.QueueOp)]
            for access in about.all_accesses:
                if access.whole is access.statement:
                    found.append(self.at_start(t.negate(access.region.is_empty)))
                    found.append(self.at_start(t.gt(access.region.place.size, 0)))
        return [wish for wish in dict.fromkeys([*found, *self.promises]) if isinstance(wish, Node)]

    def _moved(self, model: Model, conditions: Sequence[Term], moves: int) -> Model | None:
        search = Search([x for x in conditions if isinstance(x, Node)], model)
        found = search.run(moves)
        self.solver.steps += search.evaluated
        return found

    def _improved(self, model: Model, needed: list[Term], wishes: Iterable[Term]) -> Model:
        """Grant as many wishes as can be, the first ones first."""
        kept = list(needed)
        for wish in wishes:
            if not isinstance(wish, Node):
                continue
            if not model(wish):
                if self.solver.is_spent:
                    continue
                self.solver.steps += 4 * len(kept)
                found = self._moved(model, [wish, *relevant(kept, wish)], _MOVES)
                if found is None:
                    continue
                model = found
            kept.append(wish)
        return model

    def _satisfying(self, start: Model, needed: list[Term]) -> Model | None:
        if 0 in needed:
            return None
        if start.satisfies(needed):
            return start
        if (found := self._moved(start, needed, 2 * _MOVES + len(needed))) is not None:
            return found
        if (found := self.solver.small_model(needed)) is None:
            return None
        return Model(start.values | found.values, start.default)

    @memoised
    def base(self, trips: int, default: int = 1) -> Model:
        """Inputs under which most loops run about so often, and most accesses are not empty."""
        needed, start = self.view.assumptions, Model(default=default)
        if self.view.core_count is not None:
            start = start.changed(self.view.core_count, 1)
        return self._improved(self._satisfying(start, needed) or start, needed, self.wishes(trips))

    def aim(
        self,
        goal: Iterable[Term],
        trips: int = 2,
        loops: Iterable[p.Loop] = (),
        start: Model | None = None,
        most: int = 0,
    ) -> Choice | None:
        """Inputs under which the goal holds in some iteration. `loops` get their trips first."""
        start = start or self.base(trips)
        goal = list(goal)
        indices = self._indices.intersection(variables(*goal))
        first = [self._carried_at_first(term) for term in goal]
        for form in (first, goal) if first != goal else (goal,):
            needed = conjuncts([*form, *self.view.assumptions])
            if (model := self._satisfying(start, needed)) is not None:
                own = [self.at_least(x, count) for x in loops for count in (trips, most) if count]
                changed = {v for v in model.values if model(v) != start(v)}.union(
                    *map(variable_set, own)
                )
                lost = [w for w in self.wishes(trips) if not changed.isdisjoint(variable_set(w))]
                found = self.choice(self._improved(model, needed, [*own, *lost]))
                if max(map(model, indices), default=0) >= LONG_LOOP:
                    self.late.append(found)
                return found
        return None

    def aim_past_loops(self, *statements: p.Statement) -> Choice | None:
        """Inputs for statements whose paths test the results of loops that only compute.

        After `for (d = 0; d < rank; ++d) if (a[d] != b[d]) break;` a path leaves `d` free, so its
        inputs may take a run elsewhere. Here such loops are unrolled, and end within two trips.
        """
        goal = paths = [x for s in statements for x in self.path(s)]
        for _ in range(_MOST_UNROLLED_LOOPS if paths else 0):
            about = self.survey_of(statements[0])
            loops = [x for x in map(about.defined.get, variables(*goal)) if isinstance(x, p.Loop)]
            if not (loops := [x for x in loops if not about.holds[x] & ~holding.EXIT]):
                break
            loop = max(loops, key=lambda x: (about.end[x], -about.order[x]))  # The latest.
            stops = t.either(t.negate(loop.condition), self.view.stops[loop])
            ends = self.view.unrolled(loop, 2)[0]
            for values, _ in (self.view.unrolled(loop, 1), self.view.unrolled(loop, 0)):
                is_last = substitute(stops, values)
                ends = {
                    v: x if v.is_real else t.ite(is_last, x, ends[v]) for v, x in values.items()
                }
            goal = list(map(Substitution(ends), (*goal, stops)))
        return None if goal is paths else self.aim(goal, loops=self.loops(*statements))

    def path(self, statement: p.Statement) -> tuple[Term, ...]:
        return self.view.scopes[statement].path

    def loops(self, *statements: p.Statement) -> list[p.Loop]:
        return list(dict.fromkeys(x for s in statements for x in self.view.scopes[s].loops))

    def choice(self, model: Model) -> Choice:
        chosen = {v: model(v) for v in self._inputs}
        return chosen | {v: x for v, x in model.values.items() if v.element}

    def run(
        self, inputs: Choice, program: p.Program | None = None, blocks: tuple[int, ...] = ()
    ) -> Run | None:
        """Replay the blocks; without any, the inputs' own block, or just one program of it."""
        index = self.view.core_index
        cores = cores_of(self.kernel, blocks or (inputs.get(index, 0) if index else 0,))
        if not blocks and program is not None and not self.meets_others:
            sub = next((x for v, x in inputs.items() if v.kind is Kind.SUB_CORE), 0)
            cores = [(core._replace(sub_core=sub), x) for core, x in cores if x is program][:1]
        key = (frozenset(inputs.items()), tuple(core for core, _ in cores))
        if key not in self.runs:
            if self.is_spent:
                return None
            self._is_hasty &= inputs not in self.late
            share = ONE_RUN if len(cores) < 3 else ONE_RUN // 3
            run = in_strides(self.kernel, inputs, cores, share) if self._is_long else None
            self.runs[key] = run = run or replay(self.kernel, inputs, cores, share, self._is_hasty)
            self.steps += run.work + 20
        return None if self.runs[key].is_excluded else self.runs[key]

    def make_room(self, runs: int) -> None:
        """Make room for a few more short runs, up to three times the budget in all."""
        self.budget = min(max(self.budget, self.steps + runs * ONE_RUN // 16), self._most)

    def covering(self, about: Survey, holds: int) -> Iterator[Choice]:
        """Inputs for each arm and loop with such contents that no run has entered yet."""
        # The largest first, so that the budget does not end within the first of several modes.
        for s in sorted(about.of_kind(p.If, p.Loop), key=lambda s: -len(about.extent(s))):
            for taken in (True, False) if isinstance(s, p.If) else (True,):
                if self.is_spent or self.solver.steps > self.solver.budget * 3 // 2:
                    return  # Past its budget the solver still moves a few inputs, which is cheap.
                runs = [run for run in self.runs.values() if "stuck" not in run.ends]
                if not about.holds[s] & holds or any((s, taken) in run.arms for run in runs):
                    continue
                condition = t.truth(s.condition) if taken else t.negate(s.condition)
                # A run that took the other arm already knows a way here.
                near = (Model(r.used | dict(r.inputs)) for r in runs if (s, not taken) in r.arms)
                if about.is_known(condition) and (
                    found := self.aim([*self.path(s), condition], start=next(near, None))
                ):
                    yield found

    def extremes(self, about: Survey) -> Iterator[Choice]:
        """Inputs under which a loop that synchronises does not run, or runs often."""
        for loop in about.of_kind(p.Loop):
            if about.holds[loop] & holding.SYNC and not (self.is_spent or self.solver.is_spent):
                never = t.negate(self.at_least(loop, 1))
                for goal in (never, self.at_least(loop, 6)):
                    if isinstance(goal, Node) and (found := self.aim([*self.path(loop), goal])):
                        yield found

    def reach(self, statement: p.Statement) -> Run | None:
        """A run that executes the statement."""
        about = self.survey_of(statement)
        for trips in (1, 2):
            inputs = self.aim(self.path(statement), trips)
            run = None if inputs is None else self.run(inputs, about.program)
            if run is not None and statement in run.executed:
                return run
        return None


def _unequal(about: Survey) -> Iterator[Term]:
    """Tests such as `index != padding` that guard work. Inputs start out equal, which skips it."""
    for s in about.of_kind(p.If):
        for arm in (True, False):
            test = t.truth(s.condition) if arm else t.negate(s.condition)
            is_alone = about.arm_holds[s, arm] & ~about.arm_holds[s, not arm] & holding.WORK
            if is_alone and isinstance(test, Node) and test.op is NOT and test.args[0].op is EQ:
                yield test


def sample_inputs(kernel: p.Kernel, count: int = 1) -> list[dict[str, int]]:
    """Small inputs under which loops repeat, and which between them enter many branches."""
    explorer = Explorer(kernel)
    found: list[dict[str, int]] = []

    def candidates() -> Iterator[Choice]:
        yield explorer.choice(explorer.base(3))
        for about in explorer.surveys:
            yield from explorer.covering(about, holding.WORK | holding.SYNC)

    for inputs in candidates():
        if (run := explorer.run(inputs)) is not None and run.touched:
            found.append({v.name: x for v, x in run.used.items() if not v.is_real})
            if len(found) >= count:
                break
    return found or [{}]
