"""The cores and the iterations in which one goal is checked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from typing import Any, Final, NamedTuple

from ascendlint.analysis.clauses import Clause, is_on_launch
from ascendlint.analysis.goal import PlacedGoal
from ascendlint.analysis.preconditions.elimination import signs
from ascendlint.analysis.preconditions.index_bounds import divided_ends, ends, internal, solved
from ascendlint.analysis.preconditions.simplifying import lowest_terms
from ascendlint.analysis.scopes import CORE_KINDS, DATA_KINDS, loop_variables, steady_values
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.nodes import Kind, Node, Term, Var
from ascendlint.events.program import Loop
from ascendlint.events.rewrite import (
    Substitution,
    ideal,
    stride,
    substitute,
    variable_set,
    variables,
    walk,
)
from ascendlint.solver import Model, Solver, conjuncts
from ascendlint.solver.models import nearest

_MOST_VISITS: Final = 400  # Choices that are evaluated in one search for a failure.
_LIMIT: Final = 8_000  # Z3's resource units for one question.
_CHOOSERS: Final = (n.ITE, n.MIN, n.MAX)


class _Level(NamedTuple):
    """A loop's index, or the core's."""

    counter: Var
    total: Term | None  # How many values it takes, if that can be said.
    loop: Loop | None = None

    @property
    def variables(self) -> set[Var]:
        return loop_variables(self.loop) if self.loop else {self.counter}

    @property
    def condition(self) -> Term:
        if self.loop:
            return ideal(self.loop.condition)
        return 1 if self.total is None else t.lt(self.counter, self.total)

    def favours_first(self, fact: Term) -> bool:
        """Whether the fact holds in the first iteration if it holds in any, as `i < rows` does."""
        if not isinstance(fact, Node) or self.variables & variable_set(fact) != {self.counter}:
            return False
        return fact.op is n.LE and n.bounds(stride(fact.args[0], self.counter))[0] >= 0

    def at(self, value: Term) -> _Choice:
        inside = substitute(self.condition, {self.counter: value})
        return _Choice({self.counter: value}, conjuncts([t.ge(value, 0), inside]))


class _Choice(NamedTuple):
    """One iteration of one level."""

    values: dict[Var, Any]
    needs: list[Term]  # What it takes to get there.


class Iterations:
    def __init__(self, case: PlacedGoal, solver: Solver) -> None:
        self.survey, self.scope, self.solver = case.survey, case.scope, solver
        self.rule = case.goal.rule
        steady = Substitution(
            {v: ideal(x) for loop in case.scope.loops for v, x in steady_values(loop).items()}
        )
        self.passes = t.all_of(map(lowest_terms, conjuncts([steady(case.passes)])))
        self.facts = self._telling(map(steady, [*case.scope.facts, ideal(case.goal.guard)]))

    def _telling(self, facts: Iterable[Term]) -> list[Term]:
        """Less the tests of data alone that the goal does not use, which are taken to hold."""
        own = variable_set(self.passes)
        return [
            x
            for x in conjuncts(facts)
            if x == 0 or any(v.kind not in DATA_KINDS or v in own for v in variable_set(x))
        ]

    @cached_property
    def _variables(self) -> list[Var]:
        stops = (self.survey.stops[loop] for loop in self.scope.loops)
        return variables(*self.survey.with_carried([self.passes, *self.facts, *stops]))

    @cached_property
    def _levels(self) -> list[_Level]:
        """The outermost first."""
        cores = [
            _Level(v, self.survey.core_count if v.kind is Kind.CORE_INDEX else v.hi + 1)
            for v in self._variables
            if v.kind in CORE_KINDS
        ]
        return cores + [_Level(x.index, self._trips(x), x) for x in self.scope.loops]

    def _trips(self, loop: Loop) -> Term | None:
        """A count of its iterations, if each in which the facts hold is really run."""
        if not self.survey.is_regular(loop) and not self._runs_on(loop):
            return None
        if loop.trips is not None:
            return ideal(loop.trips)
        return next((t.add(t.div(room, step), 1) for room, step in _steps(loop)), None)

    def _runs_on(self, loop: Loop) -> bool:
        """Whether the facts at the goal show that no earlier iteration ended the loop."""
        stays = t.negate(ideal(self.survey.stops[loop]))
        goes_on = t.all_of(self._telling([ideal(loop.condition), stays]))
        if any(c.variable in variable_set(goes_on) for c in loop.carried):
            return False
        earlier = n.variable("earlier", Kind.LOOP, 0, loop.index.hi, serial=loop.index.uid)
        given = [*self.facts, t.lt(earlier, loop.index), *signs(goes_on)]
        return self.solver.proves(substitute(goes_on, {loop.index: earlier}), given, _LIMIT)

    # The goal as a clause

    def for_each(self) -> Clause | None:
        """The goal with all its guards, unless one rests on a value that has no closed form."""
        facts = self.facts
        ranges: list[tuple[Var, Term]] = []
        for level in reversed(self._levels):
            own = conjuncts([level.condition])
            others = [x for x in facts if x not in own and not level.favours_first(x)]
            totals = (total for _, total in ranges)
            if level.variables.isdisjoint(variables(self.passes, *others, *totals)):
                facts = self._telling(map(Substitution(self._numbered(level, 0).values), facts))
            elif level.total is None:
                return None
            else:
                ranges.insert(0, (level.counter, level.total))
                facts = [x for x in facts if x is not t.lt(level.counter, level.total)]
        left = variables(self.passes, *facts, *(total for _, total in ranges))
        if {v for v in left if internal(v)} - {index for index, _ in ranges}:
            return None
        return Clause(tuple(facts), self.passes, tuple(ranges))

    def at_start(self) -> Clause | None:
        """The goal in the first iteration on the first core, if that speaks only of the launch."""
        fails, *facts = self._failing([self._numbered(level, 0) for level in self._levels])
        clause = Clause(tuple(conjuncts(facts)), t.negate(fails))
        return clause if clause.is_on_launch and clause.term != 1 else None

    # Single iterations

    def _numbered(self, level: _Level, number: int) -> _Choice:
        if level.loop is None:
            return level.at(number)
        values, needs = self.survey.unrolled(level.loop, number)
        return _Choice({v: ideal(x) for v, x in values.items()}, self._telling(map(ideal, needs)))

    @cached_property
    def _choices(self) -> list[list[_Choice]]:
        """For each level: the first two iterations, the last, and those at which a test turns."""
        tests = [x for x in walk([self.passes, *self.facts]) if x.op is n.LE or x.op is n.EQ]
        tests.sort(key=lambda x: x.uid)
        found = []
        for depth, level in enumerate(self._levels):
            index, values = level.counter, list[Term]()
            if level.total is not None:
                own = [x for x in tests if index in variable_set(x)]
                turns = [at for x in own if (at := solved([x], index)) is not None]
                lows, highs = ends(own, index)
                values += (t.sub(level.total, 1), *highs, *divided_ends(own, index), *lows, *turns)
                values += (*(t.add(x, 1) for x in highs), *(t.sub(x, 1) for x in (*lows, *turns)))
            later = set().union(*(x.variables for x in self._levels[depth:]))
            usable = (x for x in dict.fromkeys(values) if later.isdisjoint(variable_set(x)))
            more = [level.at(x) for x in usable if x not in (0, 1)]
            found.append([self._numbered(level, 0), *more[:1], self._numbered(level, 1), *more[1:]])
        return found

    @cached_property
    def _samples(self) -> list[_Choice]:
        """Values for the data in memory, which may be any."""
        data = [v for v in self._variables if v.kind in DATA_KINDS]
        if not data:
            return [_Choice({}, [])]
        wishes = (max(v.hi for v in data), 0, 1, min(v.lo for v in data))
        return [_Choice({v: _nearest(v, wish) for v in data}, []) for wish in wishes]

    def failure(self, launch: Model) -> Term | None:
        """That the goal fails in one iteration, in which it does on this launch."""
        searches = (
            islice(self._visits(Model(launch.values | x.values, launch.default), [x]), _MOST_VISITS)
            for x in self._samples
        )
        chosen = next(filter(None, chain.from_iterable(searches)), None)
        if chosen is None:
            return None
        parts = self._failing(chosen)
        # With the arms that this launch takes, it has the terms that the clauses have.
        arms: dict[Node, Term] = {}
        taken: list[Term] = []
        for node in sorted(walk(parts[:1]), key=lambda x: x.uid):
            if node.op in _CHOOSERS:
                test, then, otherwise = _as_choice(node)
                so_far = Substitution(arms)
                arms[node] = so_far(then if launch(test) else otherwise)
                taken.append(so_far(test if launch(test) else t.negate(test)))
        return t.all_of([*taken, *map(Substitution(arms), parts)])

    def _failing(self, chosen: list[_Choice]) -> list[Term]:
        """That the goal is false in this iteration, and then what it takes to get there."""
        parts = [t.negate(self.passes), *self.facts]
        for choice in reversed(chosen):
            parts = [*map(Substitution(choice.values), parts), *choice.needs]
        return parts

    def _visits(self, model: Model, chosen: list[_Choice]) -> Iterator[list[_Choice] | None]:
        """A depth-first search, which yields None for each choice that leads to no failure."""
        depth = len(chosen) - 1  # The first is the data.
        if not model.satisfies(self._settled[depth]):
            yield None
        elif depth == len(self._levels):
            yield chosen
        else:
            seen = set()
            for choice in self._choices[depth]:
                values = {v: model(x) for v, x in choice.values.items()}
                number = values[self._levels[depth].counter]
                if number not in seen and model.satisfies(choice.needs):
                    seen.add(number)
                    inner = Model(model.values | values, model.default)
                    yield from self._visits(inner, [*chosen, choice])

    @cached_property
    def _settled(self) -> list[list[Term]]:
        """By the number of levels that have been chosen, what a failure needs and they decide."""
        depths = {v: at for at, level in enumerate(self._levels, 1) for v in level.variables}
        found: list[list[Term]] = [[] for _ in range(len(self._levels) + 1)]
        for term in (t.negate(self.passes), *self.facts):
            found[max((depths.get(v, 0) for v in variable_set(term)), default=0)].append(term)
        return found

    # Margins

    @cached_property
    def _work(self) -> list[Term]:
        """The conditions of its loops, and the tests that stop only idle cores and empty tiles."""
        own = conjuncts(ideal(x.condition) for x in self.scope.loops)
        return [*own, *(x for x in self.facts if says_there_is_work(self._first(x)))]

    @cached_property
    def is_unguarded(self) -> bool:
        """Whether every core with work gets there in every iteration, if the launch does at all."""
        indices = {level.counter for level in self._levels if level.total is not None}
        facts = [x for x in self.facts if not is_on_launch(x)]
        is_closed = all(indices.issuperset(internal(x)) for x in (self.passes, *facts))
        return is_closed and all(x in self._work for x in facts)

    @cached_property
    def margins(self) -> list[list[Term]]:
        """What a limit may take for granted: that there are whole tiles, or only some work."""
        loops, core, count = self.scope.loops, self.survey.core_index, self.survey.core_count
        tests = [_as_choice(x)[0] for x in walk([self.passes, *self._work]) if x.op in _CHOOSERS]
        choosing = variables(*tests)
        lasts = (solved([x], level.counter) for x in tests for level in self._levels)
        has_last = (t.ge(x, 0) for x in lasts if x is not None)
        work = [*self._work, *(x for x in has_last if says_there_is_work(self._first(x)))]
        work += (t.ge(step, 1) for loop in loops for _, step in _steps(loop))
        whole = [ideal(self.survey.twice(x)) for x in loops if x.index in choosing]
        if core in choosing and count is not None:
            work += [substitute(x, {core: t.sub(count, 1)}) for x in work]
            whole.append(t.ge(count, 2))
        some, tiles = self._on_launch(work), self._on_launch(whole)
        return [[*some, *tiles], some] if tiles else [some]

    def _on_launch(self, facts: list[Term]) -> list[Term]:
        return [x for x in map(self._first, facts) if isinstance(x, Node) and is_on_launch(x)]

    def _first(self, term: Term) -> Term:
        return ideal(self.survey.at_start(term, self.scope))


def says_there_is_work(term: Term) -> bool:
    """Whether it is like `tiles >= 1` or `length != 0`, which only a size of zero makes false."""
    if not isinstance(term, Node) or term.op not in (n.LE, n.NOT) or Model(default=0)(term):
        return False
    return all(Model(default=size)(term) for size in (1, 64, 4096))


def _steps(loop: Loop) -> Iterator[tuple[Term, Term]]:
    """Each part of its condition that reads `index * step <= room`, as (room, step)."""
    for part in conjuncts([ideal(loop.condition)]):
        if isinstance(part, Node) and part.op is n.LE and loop.index in variable_set(part):
            step = stride(part.args[0], loop.index)
            if loop.index not in variable_set(step):
                yield t.neg(substitute(part.args[0], {loop.index: 0})), step


def _nearest(variable: Var, wish: int) -> int | float:
    return float(wish) if variable.is_real else nearest(variable, wish)


def _as_choice(node: Node) -> tuple[Term, ...]:
    """A test, and the node's value where it holds and where it does not."""
    if node.op is n.ITE:
        return node.args
    a, b = node.args
    return t.le(a, b) if node.op is n.MIN else t.ge(a, b), a, b
