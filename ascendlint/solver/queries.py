"""Asking whether conditions can hold together, within a budget."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import filterfalse, product
from math import prod
from typing import Final, NamedTuple

from ascendlint.events import nodes as n
from ascendlint.events import terms
from ascendlint.events.memo import memoised, recent
from ascendlint.events.nodes import Node, Term, Var
from ascendlint.events.rewrite import Substitution, variable_set, variables
from ascendlint.solver.backend import Backend
from ascendlint.solver.encoding import Encoding
from ascendlint.solver.intervals import Intervals
from ascendlint.solver.lemmas import product_lemmas
from ascendlint.solver.models import Model
from ascendlint.solver.rounding import Rounding
from ascendlint.solver.search import Search, shrink

# Work is counted in steps, each of which is meant to take about a microsecond.
QUERY_LIMIT: Final = 40_000  # Z3's resource units for one question.
_STEPS_PER_LINE: Final = 25
_STEPS_PER_LEMMA: Final = 60
_STEPS_PER_CALL: Final = 800
_UNITS_PER_LINE: Final = 14  # With fewer, Z3 answers one question in twenty, so it is not asked.
_FEW: Final = 130  # So many combinations of values are simply tried.
_MOVES = 24
_MODELS_KEPT: Final = 6


class Answer(NamedTuple):
    """`possible` is None if a limit was hit. There is a model exactly when it is True."""

    possible: bool | None
    model: Model | None = None


_NO, _UNKNOWN = Answer(False), Answer(None)


def conjuncts(conditions: Iterable[Term]) -> list[Term]:
    """The conditions with each `&&` taken apart, without repeats or plain truths."""
    found: dict[Term, None] = {}
    stack = [
        x if isinstance(x, Node) and x.op in terms.CONDITIONS else terms.truth(x)
        for x in conditions
    ]
    stack.reverse()
    while stack:
        condition = stack.pop()
        if not isinstance(condition, Node):
            if not condition:
                return [0]
        elif condition.op is n.AND:
            stack.extend(reversed(condition.args))
        elif condition.op is n.NOT and condition.args[0].op is n.OR:
            stack.extend(map(terms.negate, reversed(condition.args[0].args)))
        else:
            found[condition] = None
    return list(found)


@memoised
def _links(term: Term) -> frozenset[Var]:
    """Its variables, and the tables of which they are elements."""
    return _with_tables(variable_set(term))


@recent
def _with_tables(own: frozenset[Var]) -> frozenset[Var]:
    tables = [v.element[0] for v in own if v.element]
    return own if own.issuperset(tables) else own.union(tables)


@memoised
def _answers() -> dict[frozenset[Node], tuple[Answer, int]]:
    """Each question's answer, with the limit that Z3 had."""
    return {}


def relevant(given: Sequence[Term], *to: Term) -> list[Term]:
    """Those of `given` that are tied to these terms by a chain of shared variables."""
    links = {x: _links(x) for x in given if isinstance(x, Node)}
    far = _unreached(frozenset(links.values()), frozenset(map(_links, to)))
    return [x for x in given if not isinstance(x, Node) or links[x] not in far]


@recent
def _unreached(
    groups: frozenset[frozenset[Var]], start: frozenset[frozenset[Var]]
) -> set[frozenset[Var]]:
    reached, left = set[Var]().union(*start), set(groups)
    while near := [*filterfalse(reached.isdisjoint, left)]:
        left.difference_update(near)
        reached.update(*near)
    return left


class Solver:
    """Answers are remembered for as long as the terms live, across variants of a kernel.

    Once `steps` passes `budget`, questions that only Z3 could settle stay open.
    """

    def __init__(self, budget: int = 5_000_000) -> None:
        self.budget = budget
        self.steps = 0
        self._answers = _answers()
        self._ranges = Intervals()  # Of the latest question.
        self._models: list[Model] = [Model(default=1), Model(default=64)]

    @property
    def is_spent(self) -> bool:
        return self.steps >= self.budget

    def solve(
        self, conditions: Iterable[Term], limit: int = QUERY_LIMIT, hint: Model | None = None
    ) -> Answer:
        """Whether they can all hold. `hint` is tried first, and with a `limit` of 0 Z3 is not."""
        parts = conjuncts(conditions)
        self.steps += 2 * len(parts) + 2
        if parts == [0]:
            return _NO
        nodes = [part for part in parts if isinstance(part, Node)]
        limit = 0 if self.is_spent else limit
        key = frozenset(nodes)
        answer, tried = self._answers.get(key, (_UNKNOWN, -1))
        if answer.possible is None and tried < limit:
            if tried < 0:
                answer = self._without_z3(nodes, hint)
            if answer.possible is None and limit:
                answer = self._with_z3(nodes, limit)
            self._answers[key] = answer, limit
        return answer

    def possible(
        self, goal: Term, given: Iterable[Term] = (), limit: int = QUERY_LIMIT
    ) -> bool | None:
        """Whether `goal` can hold. What is unrelated to it in `given` is taken to be possible."""
        if not isinstance(goal, Node):
            return bool(goal)
        return self.solve([goal, *relevant(conjuncts(given), goal)], limit).possible

    def proves(self, goal: Term, given: Iterable[Term] = (), limit: int = QUERY_LIMIT) -> bool:
        """Whether `goal` was shown to hold wherever `given` does."""
        return self.possible(terms.negate(terms.truth(goal)), given, limit) is False

    def small_model(self, conditions: Iterable[Term], limit: int = QUERY_LIMIT) -> Model | None:
        """A model with small values, in which `values` lists every variable of the conditions."""
        parts = conjuncts(conditions)
        model = self.solve(parts, limit).model
        if model is None:
            return None
        nodes = [part for part in parts if isinstance(part, Node)]
        model = _restricted(model, nodes)
        free = sorted(model.values, key=lambda v: (v.kind in n.LAUNCH_KINDS, v.uid))
        self.steps += 20 * len(free) * len(model.known)
        return _restricted(shrink(model, nodes, free), nodes)

    def _without_z3(self, nodes: list[Node], hint: Model | None) -> Answer:
        best, fewest = self._models[0], len(nodes) + 1
        for model in [hint, *self._models] if hint else self._models:
            before = len(model.known)
            failing = len(nodes) - sum(map(model.of, nodes))
            self.steps += len(model.known) - before + len(nodes) // 2
            if not failing:
                return Answer(True, model)
            if failing < fewest:
                best, fewest = model, failing
        ranges = self._intervals(nodes)
        is_refuted = any(ranges.of(node)[1] == 0 for node in nodes)
        self.steps += 2 * len(ranges.known)
        if is_refuted or ranges.is_empty:
            return _NO
        answer = self._search(nodes, best)
        if answer.possible:
            return answer
        rounding = Rounding(ranges)
        is_refuted = rounding.refutes(nodes[0])
        self.steps += rounding.steps
        return _NO if is_refuted else self._enumerate(nodes, ranges)

    def _intervals(self, nodes: list[Node]) -> Intervals:
        if self._ranges.conditions != nodes:
            self._ranges = Intervals(nodes)
        self.steps += 6 * len(self._ranges.limits) + 25 * len(nodes)
        return self._ranges

    def _search(self, nodes: list[Node], start: Model) -> Answer:
        search = Search(nodes, start)
        model = search.run(_MOVES + len(nodes))
        self.steps += search.evaluated
        return _UNKNOWN if model is None else self._found(model)

    def _enumerate(self, nodes: list[Node], ranges: Intervals) -> Answer:
        """Try every value, if there are few."""
        free = variables(*nodes)
        spans = [ranges(variable) for variable in free]
        if prod(hi - lo + 1 for lo, hi in spans) > _FEW or any(
            v.is_real or "[]" in v.name for v in free
        ):
            return _UNKNOWN
        choices = (range(lo, hi + 1, v.modulus) for v, (lo, hi) in zip(free, spans, strict=True))
        for values in product(*choices):
            model = Model(dict(zip(free, values, strict=True)))
            holds = model.satisfies(nodes)
            self.steps += len(model.known) + 3
            if holds:
                return self._found(model)
        return _NO

    def _with_z3(self, nodes: list[Node], limit: int) -> Answer:
        """First with products as unknowns tied by lemmas, which is quick; then as they are."""
        ranges = self._intervals(nodes)
        free = [v for v in variables(*nodes) if "[]" not in v.name and not v.element]
        fixed = {v: ranges(v)[0] for v in free if ranges(v)[0] == ranges(v)[1]}
        asked = list(map(Substitution(fixed), nodes))
        lemmas = product_lemmas(asked)
        self.steps += _STEPS_PER_LEMMA * len(lemmas)
        for is_linear in (True, False) if lemmas else (True,):
            encoding = Encoding([*asked, *lemmas] if is_linear else asked, is_linear)
            share = limit if is_linear else limit // 4
            self.steps += _STEPS_PER_CALL + _STEPS_PER_LINE * encoding.size
            if is_linear and encoding.size > share // _UNITS_PER_LINE:
                self.steps += share  # As if it had been tried, so that hard kernels end as soon.
                return _UNKNOWN
            possible, model, used = Backend.current().check(encoding, share)
            self.steps += used
            if not possible:
                return Answer(possible)
            model = Model({v: x for v, x in model.values.items() if not v.is_real} | fixed)
            if (answer := self._search(nodes, model)).possible:
                return answer
        return _UNKNOWN

    def _found(self, model: Model) -> Answer:
        self._models[2:] = [model, *self._models[2 : _MODELS_KEPT - 1]]
        return Answer(True, model)


def _restricted(model: Model, nodes: Sequence[Node]) -> Model:
    """The same values, for just the variables and table elements that the conditions read."""
    fresh = Model(model.values, model.default)
    fresh.satisfies(nodes)
    read = [v for v in fresh.known if isinstance(v, Var) and v.element]
    listed = [v for v in variables(*nodes, *read) if "[]" not in v.name or v.element]
    result = Model({variable: fresh(variable) for variable in listed})
    result.satisfies(nodes)
    return result
