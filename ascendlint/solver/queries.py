"""Asking whether conditions can hold together, within a budget."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ascendlint.events import nodes as n
from ascendlint.events import terms
from ascendlint.events.nodes import Node, Term, Var
from ascendlint.events.rewrite import variable_set, variables
from ascendlint.solver.backend import Backend
from ascendlint.solver.intervals import Intervals
from ascendlint.solver.models import Model
from ascendlint.solver.search import Search, shrink

# Work is counted in steps, each of which is meant to take about a microsecond.
QUERY_LIMIT = 40_000  # Z3's resource units for one question.
_STEPS_PER_NODE = 1
_STEPS_PER_CALL = 1_500
_MOVES = 24
_MODELS_KEPT = 6


class Answer(NamedTuple):
    """`possible` is None if a limit was hit. There is a model exactly when it is True."""

    possible: bool | None
    model: Model | None = None


_NO, _UNKNOWN = Answer(False), Answer(None)


def conjuncts(conditions: Iterable[Term]) -> list[Term]:
    """The conditions with each `&&` taken apart, without repeats or plain truths."""
    found: dict[Term, None] = {}
    stack = [terms.truth(condition) for condition in conditions][::-1]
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


def _links(term: Term) -> frozenset[Var]:
    """Its variables, and the tables of which they are elements."""
    key = ("links", term)
    found: frozenset[Var] | None = n.MEMO.get(key)
    if found is None:
        own = variable_set(term)
        found = n.MEMO[key] = own.union(v.element[0] for v in own if v.element)
    return found


def relevant(given: Sequence[Term], *to: Term) -> list[Term]:
    """Those of `given` that are tied to these terms by a chain of shared variables."""
    reached = set().union(*map(_links, to))
    left = {condition: _links(condition) for condition in given if isinstance(condition, Node)}
    while near := [c for c, linked in left.items() if not reached.isdisjoint(linked)]:
        for condition in near:
            reached |= left.pop(condition)
    return [condition for condition in given if condition not in left]


class Solver:
    """Answers are remembered for as long as the terms live, across variants of a kernel.

    Once `steps` passes `budget`, questions that only Z3 could settle stay open.
    """

    def __init__(self, budget: int = 5_000_000) -> None:
        self.budget = budget
        self.steps = 0
        self._answers: dict[frozenset[Node], tuple[Answer, int]] = n.MEMO.setdefault(("asked",), {})
        self._models: list[Model] = [Model(default=1), Model(default=64)]

    @property
    def is_spent(self) -> bool:
        return self.steps >= self.budget

    def solve(self, conditions: Iterable[Term], limit: int = QUERY_LIMIT) -> Answer:
        """Whether they can all hold. With a `limit` of 0, Z3 is not asked."""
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
                answer = self._without_z3(nodes)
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
        self.steps += 20 * len(free) * len(model.known) * _STEPS_PER_NODE
        return _restricted(shrink(model, nodes, free), nodes)

    def _without_z3(self, nodes: list[Node]) -> Answer:
        best, fewest = self._models[0], len(nodes) + 1
        for model in self._models:
            before = len(model.known)
            failing = len(nodes) - sum(map(model, nodes))
            self.steps += (len(model.known) - before + len(nodes)) * _STEPS_PER_NODE
            if not failing:
                return Answer(True, model)
            if failing < fewest:
                best, fewest = model, failing
        ranges = Intervals(nodes)
        is_refuted = ranges.is_empty or any(ranges(node)[1] == 0 for node in nodes)
        self.steps += 8 * len(ranges.known) * _STEPS_PER_NODE
        if is_refuted or ranges.is_empty:
            return _NO
        return self._search(nodes, best)

    def _search(self, nodes: list[Node], start: Model) -> Answer:
        search = Search(nodes, start)
        model = search.run(_MOVES + 2 * len(nodes))
        self.steps += search.evaluated * _STEPS_PER_NODE
        return _UNKNOWN if model is None else self._found(model)

    def _with_z3(self, nodes: list[Node], limit: int) -> Answer:
        possible, model, used = Backend.current().check(nodes, limit)
        self.steps += _STEPS_PER_CALL + used
        if not possible:
            return Answer(possible)
        model.values = {v: x for v, x in model.values.items() if not v.is_real}
        return self._found(model) if model.satisfies(nodes) else self._search(nodes, model)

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
