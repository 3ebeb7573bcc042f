"""Runs statements on known values. A handler returns False if it leaves by `m.jump`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any, Final

from ascendlint.frontend import syntax as s
from ascendlint.positions import Position
from ascendlint.specialise import (
    calls,
    conversions,
    initialisers,
    objects,
    pointers,
    typenames,
    types,
)
from ascendlint.specialise import expressions as shared_expressions
from ascendlint.specialise import statements as shared
from ascendlint.specialise.concrete.trace import ENDLESS_LOOP
from ascendlint.specialise.expressions import evaluate
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Scope, flattened
from ascendlint.specialise.state import OutOfSteps
from ascendlint.specialise.values import (
    VOID,
    Array,
    Braced,
    Cell,
    Float,
    Int,
    Object,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from ascendlint.specialise.concrete.evaluator import Concrete

FAILED: Final = 0xFFFFFFFF  # `ge::GRAPH_FAILED`.
_WATCHED_TRIPS: Final = range(300, 600)  # Long enough for an 8-bit counter to come round.


def run(m: Concrete, node: s.Stmt, scope: Scope) -> bool:
    trace = m.trace
    if m.is_constant:
        m.steps += 1
        m.check_budget()
    else:
        trace.steps += 1
        if trace.steps > m.most_steps:
            raise OutOfSteps
    try:
        return m.statement_handlers[type(node)](m, node, scope)
    except NotUnderstood as error:
        if trace.stopped is None or trace.stopped[0] != str(error):
            trace.stopped = (str(error), m.here())
        raise


def _sequence(m: Concrete, nodes: Sequence[s.Stmt], scope: Scope) -> bool:
    for node in nodes:
        if not run(m, node, scope):
            break
    else:
        return True
    while m.jump[0] == ":":  # A `goto`, whose label may be in this block.
        labels = [":" + x.name if isinstance(x, s.Label) else "" for x in nodes]
        if m.jump not in labels:
            break
        if all(run(m, node, scope) for node in nodes[labels.index(m.jump) :]):
            return True
    return False


def _leave_scope(m: Concrete, mark: int) -> None:
    cleanups, jump, returned = m.frame.cleanups, m.jump, m.returned
    while len(cleanups) > mark:
        if (value := cleanups.pop()) is not returned:
            objects.destroy(m, value)
    m.jump, m.returned = jump, returned


def block(m: Concrete, node: s.Block, scope: Scope) -> bool:
    if not node.scoped:
        return _sequence(m, node.statements, scope)
    cleanups = m.frame.cleanups
    mark = len(cleanups)
    goes_on = _sequence(m, node.statements, Scope(scope))
    if len(cleanups) > mark:
        _leave_scope(m, mark)
    return goes_on


def _evaluate(m: Concrete, node: s.Evaluate, scope: Scope) -> bool:
    mark = len(m.frame.cleanups)
    value = evaluate(m, node.value, scope)
    if isinstance(node.value, s.Name) and isinstance(value, Unknown) and value.reason:
        m.at = node.value.position
        raise NotUnderstood(value.reason)  # It may be a macro that a missing header defines.
    trace = m.trace
    if trace.failed_at and type(node.value) is s.Call and type(value) is Int:
        if value.term == FAILED and trace.logged_errors:
            trace.dropped_failures.setdefault(node.value.position, trace.failed_at)
        trace.failed_at = None
    if len(m.frame.cleanups) > mark:
        _leave_scope(m, mark)
    return True


def truth(m: Concrete, node: s.Expr, scope: Scope) -> bool:
    value = evaluate(m, node, scope)
    if type(value) is Int:
        return value.term != 0
    return conversions.condition(m, value) != 0


def decide(m: Concrete, node: s.Expr, scope: Scope, position: Position) -> bool:
    """Evaluate the condition of a branch, and record the way that it goes."""
    m.at = position
    holds = truth(m, node, scope)
    if not (m.frame.is_prelude or m.is_constant):
        m.trace.arms.add((position, holds))
    return holds


def _if(m: Concrete, node: s.If, scope: Scope) -> bool:
    taken = node.then if decide(m, node.condition, scope, node.position) else node.otherwise
    return taken is None or run(m, taken, scope)


def _is_unchanged(m: Concrete, born: int) -> bool:
    assert m.watched is not None
    for cell, before in m.watched.items():
        now = cell.value
        if cell.born < born and now is not before:
            if not (isinstance(now, (Int, Float)) and isinstance(before, (Int, Float))):
                return False
            if now.term != before.term:
                return False
    return True


def _loop(m: Concrete, node: s.Loop, scope: Scope) -> bool:
    """A loop is endless if it comes back to a state that it has been in."""
    scope = Scope(scope)
    if node.start is not None:
        run(m, node.start, scope)
    is_watching, born, reshaped = False, 0, 0
    try:
        for trip in count():
            if trip == _WATCHED_TRIPS.start and m.watched is None:
                m.clock += 1
                is_watching, born, reshaped, m.watched = True, m.clock, m.reshaped, {}
            elif is_watching and trip == _WATCHED_TRIPS.stop:
                is_watching, m.watched = False, None
            elif is_watching and reshaped == m.reshaped and _is_unchanged(m, born):
                m.at = node.position
                m.fault(ENDLESS_LOOP, "this loop of the host never ends")
            test = node.condition if trip or not node.tests_last else None
            if test is not None and not decide(m, test, scope, node.position):
                break
            if not run(m, node.body, scope) and m.jump != "continue":
                return m.jump == "break"
            if node.step is not None:
                evaluate(m, node.step, scope)
        return True
    finally:
        if is_watching:
            m.watched = None


def storage(value: Value) -> Array | None:
    """The elements of an array or a standard container."""
    if isinstance(value, Array):
        return value
    if isinstance(value, Object):
        for part in objects.parts(value):
            name = "items" if part.type.qualified == "std::array" else initialisers.ITEMS
            if isinstance(found := part.fields.get(name), Array):
                return found
    return None


def _elements(m: Concrete, whole: Value) -> Iterator[Value]:
    if isinstance(whole, Braced):
        yield from whole.items
    elif isinstance(whole, Array) and whole.type.length is not None:
        yield from (m.element(whole, index) for index in range(whole.type.length))
    elif isinstance(whole, Object) and whole.type.qualified.startswith("std::unordered_"):
        items = [*array.items.values()] if (array := storage(whole)) else []
        m.trace.was_unordered |= len(items) > 1
        yield from reversed(items) if m.trace.is_backwards else items
    elif isinstance(whole, Object):
        first, last = (
            calls.try_call(m, m.find_in(whole.type, name), whole, (), ())
            if m.find_in(whole.type, name)
            else None
            for name in ("begin", "end")
        )
        if first is None or last is None:
            raise NotUnderstood(f"a loop over a `{whole.type.name}` is not modelled")
        if isinstance(first, Object):
            first.name = last.name = "iterator"  # type: ignore[attr-defined]
            while m.number(shared_expressions.apply_binary(m, "!=", first, last)):
                yield calls.operator(m, "*", [first]) or VOID
                calls.operator(m, "++", [first])
            return
        for index in range(m.number(shared_expressions.apply_binary(m, "-", last, first))):
            yield pointers.dereference(m, pointers.moved(m, first, index))
    else:
        reason = getattr(m.load(whole), "reason", "")
        raise NotUnderstood(reason or "the range of this loop is not understood")


def _range_loop(m: Concrete, node: s.RangeLoop, scope: Scope) -> bool:
    m.at = node.position
    declared = typenames.type_of(m, node.variable.type, scope)
    name = node.variable.name.parts[-1].name
    for element in _elements(m, evaluate(m, node.range, scope)):
        inner = Scope(scope, {name: initialisers.copied(m, declared, element, name)})
        if not run(m, node.body, inner) and m.jump != "continue":
            return m.jump == "break"
    return True


def _switch(m: Concrete, node: s.Switch, scope: Scope) -> bool:
    m.at = node.position
    value = m.load(evaluate(m, node.value, scope))
    first = next((i for i, case in enumerate(node.cases) if case.value is None), len(node.cases))
    for index, case in enumerate(node.cases):
        if case.value is not None:
            label = conversions.scalar(m, evaluate(m, case.value, scope), types.INT64, True)
            if m.number(label) == m.number(conversions.scalar(m, value, types.INT64, True)):
                first = index
                break
    if not (m.frame.is_prelude or m.is_constant):  # Each case is an arm, told apart by its column.
        m.trace.arms.add((node.position._replace(column=node.position.column + first), True))
    rest = tuple(x for case in node.cases[first:] for x in case.statements)
    return block(m, s.Block(rest), scope) or m.jump == "break"


def _return(m: Concrete, node: s.Return, scope: Scope) -> bool:
    value: Value = VOID
    if node.value is not None:
        m.at = node.position
        value = evaluate(m, node.value, scope)
        result = m.frame.result or types.AUTO
        if type(value) is Cell and value.type is result:
            value = value.value
        elif type(value) is not Int or value.type is not result:
            m.at = node.position
            value = conversions.convert(m, value, result)
        if type(value) is Int and result is types.UINT32 and not m.frame.is_prelude:
            trace = m.trace
            trace.failed_at = trace.failed_at or node.position if value.term == FAILED else None
    m.jump, m.returned = "return", value
    return False


def _variable(m: Concrete, node: s.Variable, scope: Scope) -> bool:
    """`int64_t x = value;` is most of host code, and needs none of the general case."""
    key = (node, m.frame.instance, m.frame.this and m.frame.this.type)
    declared = m.known.get(key)
    if declared is None:
        is_plain = node.value is not None and not node.specifiers and not m.is_constant
        m.at = node.position
        declared = m.known[key] = typenames.type_of(m, node.type, scope) if is_plain else types.AUTO
    if type(declared) is not types.IntType or node.value is None:
        return shared.HANDLERS[s.Variable](m, node, scope)
    m.at = node.position
    value, name = evaluate(m, node.value, scope), node.name.parts[-1].name
    if type(value) is not Int or value.type is not declared:
        value = conversions.scalar(m, value, declared)
    scope.names[name] = Cell(value, declared, name, m.clock)
    return True


def _jump(m: Concrete, node: s.Jump, scope: Scope) -> bool:
    m.jump = ":" + node.label if node.kind == "goto" else node.kind
    return False


def statement_value(m: Concrete, node: s.StatementValue, scope: Scope) -> Value:
    """GNU's `({ ...; value; })`."""
    inner, nodes = Scope(scope), node.body.statements
    last = nodes[-1] if nodes and isinstance(nodes[-1], s.Evaluate) else None
    if not _sequence(m, nodes[:-1] if last else nodes, inner):
        raise NotUnderstood("a jump leaves an expression")
    return m.load(evaluate(m, last.value, inner)) if last else VOID


HANDLERS: Final[dict[type, Callable[[Concrete, Any, Scope], bool]]] = {
    **shared.HANDLERS,
    s.Block: block,
    s.Evaluate: _evaluate,
    s.If: _if,
    s.Loop: _loop,
    s.RangeLoop: _range_loop,
    s.Switch: _switch,
    s.Return: _return,
    s.Jump: _jump,
    s.Variable: _variable,
    s.Assume: lambda m, node, scope: True,
    s.StaticAssert: lambda m, node, scope: True,
    s.Deferred: lambda m, node, scope: _sequence(m, flattened((node,)), scope),
}
