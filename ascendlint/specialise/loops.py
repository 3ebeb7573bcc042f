"""Loops. A short constant one is unrolled; any other is evaluated once, for every iteration."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.scalar_checks import is_scalar_check
from ascendlint.events.traverse import statements as all_statements
from ascendlint.frontend import syntax as s
from ascendlint.specialise import (
    arithmetic,
    carrying,
    categories,
    closed_forms,
    expressions,
    flow,
    initialisers,
    lifetimes,
    statements,
    typenames,
    types,
)
from ascendlint.specialise.native import NotUnderstood, Tally
from ascendlint.specialise.scopes import Scope
from ascendlint.specialise.types import ReferenceType
from ascendlint.specialise.values import VOID, Array, Braced, Int, Object, Unknown, Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

# The most iterations that are unrolled, by what the body does.
ALWAYS: Final = 2
INDEXING_ARRAYS: Final = 8
ONLY_SYNCHRONISING: Final = 16
ON_REQUEST: Final = 64
WITHOUT_EVENTS: Final = 256
UNROLLING_STEPS: Final = 6000  # Beyond `ALWAYS` and `ON_REQUEST`, what the whole loop may cost.
MOST_PASSES: Final = 24

_SILENT: Final = (p.If, p.Block, p.Exit, p.Loop, p.Choose, p.Assume, p.Check)
_SYNCHRONISING: Final = (p.SetFlag, p.WaitFlag, p.Barrier, p.CrossFlag, p.MutexOp, p.IdOp, p.Marker)


class _Snapshot:
    """A point that a trial of the loop can go back to."""

    def __init__(self, m: Evaluator) -> None:
        self.lengths = [(x, len(x)) for x in (m.body, m.buffers, m.queues, m.frame.cleanups)]
        self.exits = [(x, len(x.arrivals), x.is_crossed) for x in m.frame.exits]
        self.mark, self.path = len(m.journal), len(m.path)
        self.outer = m.begin()
        self.horizon = m.horizon

    def restore(self, m: Evaluator) -> None:
        m.undo(self.mark, self.horizon)
        m.retreat(self.path)
        for items, length in self.lengths:
            del items[length:]
        for exitable, count, is_crossed in self.exits:
            del exitable.arrivals[count:]
            exitable.is_crossed = is_crossed
        m.horizon = self.outer

    def was_left(self) -> bool:
        return any(len(exitable.arrivals) > count for exitable, count, _ in self.exits)


def run(m: Evaluator, node: s.Loop, scope: Scope) -> bool:
    if not (m.in_vector_scope and Tally.TRIPS in m.tallies):
        return _run(m, node, scope)
    m.trips.append(m.new_cell(Int(0, types.INT64), types.INT64, "trip", str(len(m.trips))))
    try:
        return _run(m, node, scope)
    finally:
        m.trips.pop()


def _run(m: Evaluator, node: s.Loop, scope: Scope) -> bool:
    scope = Scope(scope)
    mark = len(m.frame.cleanups)
    if node.start is not None:
        statements.run(m, node.start, scope)
    changing = carrying.Changing(m, node, scope)
    goes_on = None
    if m.is_constant or (node, m.frame.site) not in m.kept_loops:
        goes_on = _try_unrolling(m, node, scope, changing)
    if goes_on is None:
        goes_on = _symbolic(m, node, scope, changing)
    return lifetimes.end(m, mark, goes_on)


def _test(m: Evaluator, node: s.Loop, scope: Scope) -> Term:
    m.at = node.position
    return 1 if node.condition is None else expressions.condition(m, node.condition, scope)


def _unless(m: Evaluator, node: s.Loop, condition: Term, breaking: flow.Exitable) -> bool:
    m.at = node.position
    return flow.branch(m, condition, lambda: VOID, lambda: breaking.leave(m)) is not None


def _iterate(
    m: Evaluator, body: s.Stmt, step: s.Expr | None, scope: Scope, counts: bool = True
) -> bool:
    m.check_budget()
    continuing = flow.Exitable(m, "continue")
    if continuing.close(m, VOID if statements.run_scoped(m, body, scope) else None) is None:
        return False
    if m.trips and counts:
        m.write(m.trips[-1], Int(terms.add(m.integer(m.trips[-1]), 1), types.INT64))
    return step is None or statements.run(m, s.Evaluate(step), scope)


def _distance(m: Evaluator, condition: s.Expr | None, scope: Scope) -> int | None:
    """How far a constant counter is from its bound."""
    if not isinstance(condition, s.Binary):
        return None
    if condition.operator == "&&":
        left = _distance(m, condition.left, scope)
        return _distance(m, condition.right, scope) if left is None else left
    if condition.operator not in arithmetic.COMPARISONS:
        return None
    try:
        with m.aside():
            a, b = (
                m.load(expressions.evaluate(m, x, scope)) for x in (condition.left, condition.right)
            )
    except NotUnderstood:
        return None
    if (
        isinstance(a, Int)
        and isinstance(b, Int)
        and isinstance(gap := terms.sub(a.term, b.term), int)
    ):
        return abs(gap) + (condition.operator in ("<=", ">="))
    return None


def _is_worth_it(m: Evaluator, trips: int | None, done: int, cost: int, kinds: set[type]) -> bool:
    if m.is_constant:
        return True
    if trips is not None and trips <= (ON_REQUEST if m.wants_unrolling else ALWAYS):
        return True
    if cost * max(trips or 0, done) > UNROLLING_STEPS * done:
        return False
    if not kinds:
        return max(trips or 0, done) <= WITHOUT_EVENTS
    if trips is None:
        return False
    if all(issubclass(kind, _SYNCHRONISING) for kind in kinds):
        return trips <= ONLY_SYNCHRONISING
    return trips <= min(INDEXING_ARRAYS, m.longest_indexed) and not m.in_vector_scope


def _try_unrolling(
    m: Evaluator, node: s.Loop, scope: Scope, changing: carrying.Changing
) -> bool | None:
    """None if the loop is better kept; nothing has then changed."""
    snapshot = _Snapshot(m)
    breaking = flow.Exitable(m, "break")
    outer = (m.wants_unrolling, m.longest_indexed)
    m.wants_unrolling, m.longest_indexed = False, 0
    steps, done, trips, first = m.steps, 0, None, None
    kinds: set[type] = set()
    goes_on: bool | None = True
    seen = len(m.body)
    while goes_on:
        condition = 1 if node.tests_last and not done else _test(m, node, scope)
        if condition == 0:
            break
        if not done:
            first = _distance(m, node.condition, scope) if condition == 1 else None
            if (
                (first or 0) > WITHOUT_EVENTS
                and isinstance(node.step, s.Unary)
                and not m.is_constant
            ):
                goes_on = None
                break
        elif done == 1 and first and (second := _distance(m, node.condition, scope)) is not None:
            trips = -(-first // (first - second)) if second < first else None
        elif trips is not None and done > max(trips, INDEXING_ARRAYS):
            trips = None  # Its steps are not even.
        is_open = condition != 1 or len(m.path) > snapshot.path
        if (is_open and (trips is None or done > ON_REQUEST)) or (
            done and not _is_worth_it(m, trips, done, m.steps - steps, kinds)
        ):
            goes_on = None
            break
        goes_on = _unless(m, node, condition, breaking) and _iterate(m, node.body, node.step, scope)
        done += 1
        kinds.update(
            type(x) for x in all_statements(tuple(m.body[seen:])) if not isinstance(x, _SILENT)
        )
        seen = len(m.body)
    m.wants_unrolling |= outer[0]
    m.longest_indexed = max(m.longest_indexed, outer[1])
    if goes_on is None:
        changes = m.changes(snapshot.mark, snapshot.horizon)
        breaking.abandon(m)
        snapshot.restore(m)
        changing.expect(changes)
        if done:
            m.kept_loops.add((node, m.frame.site))
        return None
    goes_on = breaking.close(m, VOID if goes_on else None) is not None
    m.horizon = snapshot.outer
    return goes_on


def _symbolic(m: Evaluator, node: s.Loop, scope: Scope, changing: carrying.Changing) -> bool:
    for _ in range(MOST_PASSES):
        snapshot = _Snapshot(m)
        made = len(m.made)
        m.at = node.position
        changing.begin_pass()
        breaking = flow.Exitable(m, "break")
        m.loops.append(changing)
        try:
            condition, body, changes = _one_pass(m, node, scope, breaking)
        finally:
            m.loops.pop()
        if condition == 0:
            breaking.abandon(m)
            snapshot.restore(m)
            return True
        if changing.settle(changes):
            break
        if any(outer.may_scout(changing) for outer in m.loops):
            m.body += body  # An unrolled loop around this one goes by the kinds of its events.
            changing.widen()
            return _leave(m, condition, breaking, snapshot)
        breaking.abandon(m)
        snapshot.restore(m)
    else:
        raise NotUnderstood("what this loop changes does not settle")
    m.at = node.position
    is_left = bool(breaking.arrivals) or snapshot.was_left()
    form = closed_forms.solve(m, changing.carried, condition, frozenset(m.made[made:]), is_left)
    label = breaking.label or m.new_label()
    m.emit(
        p.Loop(
            m.site(),
            label,
            form.variable,
            form.condition,
            body,
            form.carried,
            form.trips,
            form.counter,
        )
    )
    changing.conclude(form.afterwards)
    if is_left:
        m.assume(terms.negate(condition))
    return _leave(m, condition, breaking, snapshot)


def _leave(m: Evaluator, condition: Term, breaking: flow.Exitable, snapshot: _Snapshot) -> bool:
    """Merge the ways out of a loop that was kept. False if there is none."""
    goes_on = breaking.close(m, None if condition == 1 else VOID, as_block=False) is not None
    m.horizon = snapshot.outer
    return goes_on


def _has_effects(events: list[p.Statement]) -> bool:
    """Of a loop's test. The check in `i < n / k` is none: it can run at the top of the body."""
    inside = all_statements(tuple(events))
    return not all(isinstance(x, p.If) or is_scalar_check(x) for x in inside)


def _one_pass(
    m: Evaluator, node: s.Loop, scope: Scope, breaking: flow.Exitable
) -> tuple[Term, p.Body, carrying.Changes | None]:
    """The loop's condition and body, and what has changed when the body ends, if it can."""
    outer = m.body
    events: list[p.Statement] = []
    m.body = events
    try:
        condition = 1 if node.tests_last else _test(m, node, scope)
        goes_on = condition != 0
        if _has_effects(events) or len(m.journal) > breaking.mark:
            goes_on, condition = _unless(m, node, condition, breaking), 1
        elif goes_on:
            m.assume(condition)
        goes_on = goes_on and _iterate(m, node.body, node.step, scope)
        if goes_on and node.tests_last:
            goes_on = _unless(m, node, _test(m, node, scope), breaking)
        changes = m.changes(breaking.mark, breaking.horizon) if goes_on else None
    finally:
        m.body = outer
    m.undo(breaking.mark, breaking.horizon)
    m.retreat(breaking.length)
    return condition, tuple(events), changes


def _over_unknown(node: s.RangeLoop) -> s.Loop:
    """A loop that goes on for as long as it likes, with elements of which nothing is known."""
    unknown = s.Name((s.Part("an element"),), node.position)
    element = s.Variable(node.variable.name, node.variable.type, node.position, unknown)
    return s.Loop(None, unknown, None, s.Block((element, node.body)), node.position)


def run_range(m: Evaluator, node: s.RangeLoop, scope: Scope) -> bool:
    m.at = node.position
    alive = len(m.frame.cleanups)
    whole = expressions.evaluate(m, node.range, scope)
    category = whole.category
    if isinstance(whole, Object) and len(whole.fields) == 1:
        (whole,) = whole.fields.values()
    if isinstance(whole, Array) and (whole.type.length or 0) <= WITHOUT_EVENTS:
        items = [m.element(whole, index) for index in range(whole.type.length or 0)]
    elif isinstance(whole, Braced):
        items = whole.items
    elif m.outside is not None and isinstance(m.load(whole), Unknown):
        return run(m, _over_unknown(node), scope)
    else:
        raise NotUnderstood(
            getattr(whole, "reason", "") or "the range of this loop is not understood"
        )
    declared = typenames.type_of(m, node.variable.type, scope)
    name = node.variable.name.parts[-1].name

    def visit(item: Value) -> bool:
        inner, mark = Scope(scope), len(m.frame.cleanups)
        element = initialisers.copied(m, declared, categories.mark(item, category), name)
        categories.declare(inner, name, declared, element)
        if not isinstance(declared, ReferenceType):
            lifetimes.begin(m, element)
        return lifetimes.end(m, mark, _iterate(m, node.body, None, inner, counts=False))

    breaking = flow.Exitable(m, "break")
    goes_on = breaking.close(m, VOID if all(map(visit, items)) else None) is not None
    return lifetimes.end(m, alive, goes_on)
