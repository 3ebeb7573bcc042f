"""Branches and early exits. Paths are never forked: their states are merged where they meet."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.specialise import lifetimes, merging, objects
from ascendlint.specialise.values import VOID, Cell, Choice, Object, Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

Arm = Callable[[], "Value | None"]  # None: control does not come back.


class Arrival(NamedTuple):
    """One way of reaching a point where paths meet."""

    path: list[Term]
    changes: dict[Cell, Value]
    value: Value


def _run_arm(m: Evaluator, condition: Term, arm: Arm) -> tuple[p.Body, Arrival | None, list[Value]]:
    """Its events, how it ends, and the temporaries that it leaves alive."""
    cleanups, alive = m.frame.cleanups, len(m.frame.cleanups)
    body, mark, length = m.body, len(m.journal), len(m.path)
    outer = m.begin()
    horizon = m.horizon
    events: list[p.Statement] = []
    m.body = events
    m.assume(condition)
    try:
        value = arm()
        if value is None:
            return tuple(events), None, []
        arrival = Arrival(m.path[length + 1 :], m.changes(mark, horizon), value)
        return tuple(events), arrival, cleanups[alive:]
    finally:
        del cleanups[alive:]
        m.undo(mark, horizon)
        m.retreat(length)
        m.body, m.horizon = body, outer


def branch(m: Evaluator, condition: Term, then: Arm, otherwise: Arm) -> Value | None:
    condition = m.decide(terms.truth(condition))
    if isinstance(condition, int):
        return then() if condition else otherwise()
    m.steps += 2
    at = m.at
    opposite = terms.negate(condition)
    then_body, first, made_then = _run_arm(m, condition, then)
    m.at = at
    else_body, second, made_otherwise = _run_arm(m, opposite, otherwise)
    m.at = at
    if then_body:
        m.emit(p.If(m.site(), condition, then_body, else_body))
    elif else_body:
        m.emit(p.If(m.site(), opposite, else_body))
    if first is None or second is None:
        survivor = first or second
        if survivor is None:
            return None
        for cell, value in survivor.changes.items():
            m.write(cell, value)
        for fact in (condition if first else opposite, *survivor.path):
            m.assume(fact)
        m.frame.cleanups += made_then or made_otherwise
        return survivor.value
    for cell in first.changes | second.changes:
        a, b = first.changes.get(cell, cell.value), second.changes.get(cell, cell.value)
        m.write(cell, merging.merge(m, condition, a, b))
    if first.path or second.path:
        m.assume(terms.ite(condition, terms.all_of(first.path), terms.all_of(second.path)))
    result = merging.merge(m, condition, first.value, second.value)
    if made_then or made_otherwise:
        # In `c ? T(1) : T(2)`, the two temporaries have become one.
        is_one = isinstance(result, Object) and result is not first.value
        merged = (first.value, second.value) if is_one else ()
        lifetimes.begin_when(m, condition, [x for x in made_then if x not in merged])
        lifetimes.begin_when(m, opposite, [x for x in made_otherwise if x not in merged])
        if is_one:
            lifetimes.begin(m, result)
    return result


def each(m: Evaluator, value: Value, use: Callable[[Value], Value]) -> Value:
    """Use a value that may be a choice, in one arm for each thing that it can be."""
    if not isinstance(value, Choice):
        return use(value)
    then, otherwise = value.then, value.otherwise
    return m.branch(value.condition, lambda: each(m, then, use), lambda: each(m, otherwise, use))


class Exitable:
    """A stretch of code that `kind` leaves: "return", "break", "continue" or a label's name."""

    __slots__ = (
        "arrivals", "body", "cleanups", "direct", "horizon", "is_crossed", "kind", "label",
        "length", "mark", "outer", "start",
    )  # fmt: skip

    def __init__(self, m: Evaluator, kind: str) -> None:
        self.kind = kind
        self.label = 0
        self.arrivals: list[Arrival] = []
        self.direct: Value | None = None  # Set when it was left unconditionally.
        self.is_crossed = False  # An exit went through it to an outer one.
        self.body = m.body
        self.start = len(m.body)
        self.mark = len(m.journal)
        self.length = len(m.path)
        self.cleanups = len(m.frame.cleanups)
        self.outer = m.begin()
        self.horizon = m.horizon
        m.frame.exits.append(self)

    def is_unconditional(self, m: Evaluator) -> bool:
        return m.body is self.body and len(m.path) == self.length and not self.arrivals

    def arrive(self, m: Evaluator, value: Value) -> None:
        changes = m.changes(self.mark, self.horizon)
        self.arrivals.append(Arrival(m.path[self.length :], changes, value))

    def leave(self, m: Evaluator, value: Value = VOID, spared: Value | None = None) -> None:
        """Jump to its end. `spared` is a local that lives on as `value`."""
        for alive in reversed(m.frame.cleanups[self.cleanups :]):
            if alive is not value and alive is not spared:
                objects.destroy(m, alive)
        if self.is_unconditional(m):
            self.direct = value
            return
        for inner in reversed(m.frame.exits):
            if inner is self:
                break
            inner.is_crossed = True
        self.label = self.label or m.new_label()
        self.arrive(m, value)
        m.emit(p.Exit(m.site(), self.label))

    def abandon(self, m: Evaluator) -> None:
        m.frame.exits.pop()
        m.horizon = self.outer

    def close(self, m: Evaluator, value: Value | None, *, as_block: bool = True) -> Value | None:
        """Merge every arrival. `value` is None if control does not also fall off the end."""
        if self.direct is not None:
            value = self.direct
        if not self.arrivals:
            self.abandon(m)
            if len(m.journal) > self.mark:
                kept = [entry for entry in m.journal[self.mark :] if entry[0].born < self.outer]
                m.journal[self.mark :] = kept
            return value
        if value is not None:
            self.arrive(m, value)
        m.undo(self.mark, self.horizon)
        m.retreat(self.length)
        self.abandon(m)
        if as_block:
            block = p.Block(m.site(), self.label, tuple(m.body[self.start :]))
            m.body[self.start :] = [block]
        if self.is_crossed:
            m.assume(terms.any_of([terms.all_of(arrival.path) for arrival in self.arrivals]))
        return self._merge(m)

    def _merge(self, m: Evaluator) -> Value:
        *earlier, last = self.arrivals
        ruled_out: set[Term] = set()
        conditions = []
        for arrival in earlier:
            condition = terms.all_of(fact for fact in arrival.path if fact not in ruled_out)
            conditions.append(condition)
            ruled_out.add(terms.negate(condition))
        ways = list(zip(conditions, earlier, strict=True))[::-1]
        for cell in {cell: None for arrival in self.arrivals for cell in arrival.changes}:
            merged = last.changes.get(cell, cell.value)
            for condition, arrival in ways:
                merged = merging.merge(m, condition, arrival.changes.get(cell, cell.value), merged)
            m.write(cell, merged)
        value = last.value
        for condition, arrival in ways:
            value = merging.merge(m, condition, arrival.value, value)
        return value


def find_exit(m: Evaluator, kind: str) -> Exitable | None:
    return next((found for found in reversed(m.frame.exits) if found.kind == kind), None)
