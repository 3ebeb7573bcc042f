"""Runs statements. Each handler says whether control goes on to the next statement."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Final

from ascendlint.events import terms
from ascendlint.frontend import syntax as s
from ascendlint.positions import Site
from ascendlint.specialise import (
    assumptions,
    calls,
    categories,
    conversions,
    declarations,
    expressions,
    flow,
    initialisers,
    lifetimes,
    lookup,
    loops,
    objects,
    overloads,
    skipping,
    typenames,
    types,
)
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Closure, Declared, Functions, Global, Scope, flattened
from ascendlint.specialise.types import ClassType, ReferenceType, UnknownType
from ascendlint.specialise.values import VOID, Array, Cell, Choice, Int, Object, Unknown, Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator


def run(m: Evaluator, node: s.Stmt, scope: Scope) -> bool:
    m.steps += 1
    try:
        return HANDLERS[type(node)](m, node, scope)
    except NotUnderstood as error:
        m.gap(str(error))
        if isinstance(node, s.Evaluate) and isinstance(node.value, s.Assign):
            with suppress(NotUnderstood):  # The target must not keep its old value.
                target = expressions.evaluate(m, node.value.target, scope)
                skipping.forget_outputs(m, str(error), [target])
        return True


def arm(m: Evaluator, node: s.Stmt | None, scope: Scope) -> flow.Arm:
    return lambda: VOID if node is None or run_scoped(m, node, scope) else None


def run_scoped(m: Evaluator, node: s.Stmt, scope: Scope) -> bool:
    """The body of a branch or loop is a scope, even without braces."""
    alive = len(m.frame.cleanups)
    return lifetimes.end(m, alive, run(m, node, scope))


def _sequence(m: Evaluator, nodes: Sequence[s.Stmt], scope: Scope) -> bool:
    if s.Label in map(type, nodes) and (jumped := _jumped_over(nodes)) is not None:
        start, end, label = jumped
        if not _sequence(m, nodes[:start], scope):
            return False
        jump = flow.Exitable(m, ":" + label)
        between = VOID if _sequence(m, nodes[start:end], scope) else None
        return jump.close(m, between) is not None and _sequence(m, nodes[end + 1 :], scope)
    for node in nodes:  # noqa: SIM110 - a generator would cost a frame for each block.
        if not run(m, node, scope):
            return False
    return True


def _jumped_over(nodes: Sequence[s.Stmt]) -> tuple[int, int, str] | None:
    """The first stretch that forward `goto`s cover: its start, its end and the label there.

    No jump may pass an initialisation, so the block's own variables are all outside the stretch.
    """
    labels = {node.name: index for index, node in enumerate(nodes) if isinstance(node, s.Label)}
    start, end, label = None, 0, ""
    for index, node in enumerate(nodes):
        if start is not None and index == end:
            return start, end, label
        for name in _gotos(node):
            if labels.get(name, 0) > max(index, end):
                start, end, label = index if start is None else start, labels[name], name
    return None


def _gotos(node: s.Stmt | None) -> Iterator[str]:
    inner: Sequence[s.Stmt | None] = ()
    if isinstance(node, s.Jump) and node.kind == "goto":
        yield node.label
    elif isinstance(node, s.Block):
        inner = node.statements
    elif isinstance(node, s.If):
        inner = (node.then, node.otherwise)
    elif isinstance(node, s.Switch):
        inner = [statement for case in node.cases for statement in case.statements]
    elif isinstance(node, (s.Loop, s.RangeLoop, s.VectorScope)):
        inner = (node.body,)
    for statement in inner:
        yield from _gotos(statement)


def _block(m: Evaluator, node: s.Block, scope: Scope) -> bool:
    if not node.scoped:
        return _sequence(m, node.statements, scope)
    mark = len(m.frame.cleanups)
    return lifetimes.end(m, mark, _sequence(m, node.statements, Scope(scope)))


def _evaluate(m: Evaluator, node: s.Evaluate, scope: Scope) -> bool:
    mark = len(m.frame.cleanups)
    value = expressions.evaluate(m, node.value, scope)
    if isinstance(node.value, s.Name) and isinstance(value, Unknown) and value.reason:
        m.at = node.value.position
        m.gap(value.reason)  # It may be a macro that a missing header defines.
    return lifetimes.end(m, mark, True)


def _if(m: Evaluator, node: s.If, scope: Scope) -> bool:
    m.at = node.position
    condition = expressions.condition(m, node.condition, scope)
    if isinstance(condition, int):
        m.unit.ways.add((node, bool(condition)))
        taken = node.then if condition else node.otherwise
        return taken is None or run_scoped(m, taken, scope)
    m.at = node.position
    m.unit.ways.update(((node, True), (node, False)))
    then, otherwise = arm(m, node.then, scope), arm(m, node.otherwise, scope)
    return flow.branch(m, condition, then, otherwise) is not None


def _switch(m: Evaluator, node: s.Switch, scope: Scope) -> bool:
    m.at = node.position
    alive = len(m.frame.cleanups)
    value = m.integer(expressions.evaluate(m, node.value, scope))
    lifetimes.end(m, alive)
    tests = [
        None
        if case.value is None
        else terms.eq(value, m.integer(expressions.constant(m, case.value, scope)))
        for case in node.cases
    ]
    unmatched = terms.negate(terms.any_of(test for test in tests if test is not None))
    breaking = flow.Exitable(m, "break")
    waiting: Any = 0

    def from_case(index: int) -> flow.Arm:
        def run_cases() -> None:
            rest = tuple(x for case in node.cases[index:] for x in case.statements)
            if run(m, s.Block(rest), scope):
                breaking.leave(m)

        return run_cases

    goes_on = True
    for index, (case, test) in enumerate(zip(node.cases, tests, strict=True)):
        waiting = terms.either(waiting, unmatched if test is None else test)
        if case.statements and goes_on:
            m.at = node.position
            goes_on = flow.branch(m, waiting, from_case(index), lambda: VOID) is not None
            waiting = 0
    return breaking.close(m, VOID if goes_on else None) is not None


def _returned(m: Evaluator, written: s.Expr, scope: Scope) -> tuple[Value, Value | None]:
    """The function's result, and the local that has become it and so is not destroyed."""
    value, returning = expressions.evaluate(m, written, scope), m.frame.exits[0]
    result = m.frame.result or types.AUTO
    if isinstance(result, ReferenceType):
        is_local = isinstance(value, Cell) and value.born >= returning.horizon
        return m.load(value) if is_local else conversions.convert(m, value, result), None
    if isinstance(value, Object) and isinstance(written, s.Name) and value.whole is None:
        if value in m.frame.parameters:
            value.category = categories.EXPIRING
        elif result.bare in (value.type, types.AUTO) and value.born >= returning.horizon:
            if not returning.is_unconditional(m):  # On other paths the local goes on changing.
                return objects.clone(m, value, ""), value
            for part in objects.parts(value):
                part.name = ""
            return categories.mark(value, categories.PLAIN), value
    return conversions.convert(m, value, result), None


def _return(m: Evaluator, node: s.Return, scope: Scope) -> bool:
    value: Value = VOID
    local = None
    m.at = node.position
    if node.value is not None:
        try:
            value, local = _returned(m, node.value, scope)
        except NotUnderstood as error:
            m.gap(str(error))
            value = Unknown(str(error), types.unknown_type(str(error)))
    m.at = node.position
    m.frame.exits[0].leave(m, value, local)
    return False


def _jump(m: Evaluator, node: s.Jump, scope: Scope) -> bool:
    m.at = node.position
    target = flow.find_exit(m, ":" + node.label if node.kind == "goto" else node.kind)
    if target is None:
        raise NotUnderstood(f"this `{node.kind}` does not go forward to an enclosing block")
    target.leave(m)
    return False


def vector_scope(m: Evaluator, site: Site, body: Callable[[], object]) -> None:
    before, m.in_vector_scope = m.in_vector_scope, True
    try:
        m.library.vector_scope(m, site, body)
    finally:
        m.in_vector_scope = before


def _vector_scope(m: Evaluator, node: s.VectorScope, scope: Scope) -> bool:
    vector_scope(m, m.site(node.position), lambda: run(m, node.body, scope))
    return True


def _variable(m: Evaluator, node: s.Variable, scope: Scope) -> bool:
    name = node.name.parts[-1].name
    m.at = node.position
    alive = len(m.frame.cleanups)
    try:
        declared = typenames.type_of(m, node.type, scope)
        is_constant = initialisers.is_constant(node, declared)
        if node.specifiers & {"static", "extern"} and not is_constant:
            outer = (
                lookup.unqualified(m, scope, name, True) if "extern" in node.specifiers else None
            )
            scope.names[name] = outer or m.cells.setdefault((node, declared), Global(node, scope))
            return True
        if isinstance(declared, UnknownType) and node.value is None and node.arguments is None:
            m.gap(declared.name, [VOID])
        before = m.is_constant
        m.is_constant = before or "constexpr" in node.specifiers
        try:
            value = initialisers.variable(m, node, declared, scope)
        finally:
            m.is_constant = before
    except NotUnderstood as error:
        lost = types.unknown_type(str(error))
        scope.names[name] = m.new_cell(Unknown(str(error), lost), lost, name)
        raise
    if not isinstance(declared, ReferenceType) and is_constant:
        declared = types.qualified(declared, True)
        value = value.value if isinstance(value, Cell) and isinstance(value.value, Int) else value
    categories.declare(scope, name, declared, value)
    keeps_captures = isinstance(value, Cell) and isinstance(value.value, Closure)
    if len(m.frame.cleanups) > alive and not keeps_captures:
        lifetimes.end_initialiser(m, alive, value)
    if not isinstance(declared, ReferenceType) and "static" not in node.specifiers:
        lifetimes.begin(m, value)
    return True


def _unpack(m: Evaluator, node: s.Unpack, scope: Scope) -> bool:
    m.at = node.position
    value = expressions.evaluate(m, node.value, scope)
    if isinstance(value, Choice):
        value = objects.clone(m, value, "unpacked")
    elif not node.by_reference and isinstance(value, (Object, Array)):
        value = lifetimes.begin(m, initialisers.copied(m, value.type, value, "unpacked"))
    parts: list[Value] = []
    if isinstance(value, Array):
        parts = [m.element(value, index) for index in range(len(node.names))]
    elif isinstance(value, Object):
        get = calls.associated(m, "get", None, [value])
        getters = (
            [get.given((Int(i, types.UINT64),)) for i in range(len(node.names))] if get else []
        )
        if getters and overloads.choose(m, getters[0], [value]):
            parts = [calls.call_value(m, getter, [value]) for getter in getters]
        else:
            parts = [field for part in objects.parts(value) for field in part.fields.values()]
    if len(parts) != len(node.names):
        reason = getattr(value, "reason", "") or "a structured binding is not understood"
        parts = [Unknown(reason, types.unknown_type(reason))] * len(node.names)
    scope.names.update(zip(node.names, parts, strict=True))
    return True


def _alias(m: Evaluator, node: s.Alias, scope: Scope) -> bool:
    try:
        scope.names[node.name] = declarations.declare_alias(m, node, scope)
    except NotUnderstood as error:
        scope.names[node.name] = types.unknown_type(str(error))
    return True


def _using(m: Evaluator, node: s.Using, scope: Scope) -> bool:
    if node.namespace:
        used = lookup.find_namespace(m, node.name, scope)
        scope.usings += (used,) if used else ()
        return True
    name = node.name.parts[-1].name
    try:
        found = lookup.resolve(m, node.name, scope)
    except NotUnderstood:
        return True  # Each use of the name will say that it is not declared.
    earlier = scope.names.get(name)
    both = isinstance(earlier, Functions) and isinstance(found, Functions)
    scope.names[name] = found.joined(earlier) if both else found
    return True


def _class(m: Evaluator, node: s.Class, scope: Scope) -> bool:
    name = node.name.parts[-1].name
    made = scope.names[name] = declarations.declare_class([Declared(node, scope)], name)
    if node.anonymous and isinstance(made, ClassType):
        holder = objects.construct(m, made, (), name)
        assert isinstance(holder, Object)
        scope.names.update({key: m.member(holder, key) for key in holder.fields})
    return True


def _enum(m: Evaluator, node: s.Enum, scope: Scope) -> bool:
    scope.names[node.name] = enum = declarations.declare_enum(m, node, scope)
    if not node.scoped:
        scope.names.update(enum.scope.names)
    return True


def _static_assert(m: Evaluator, node: s.StaticAssert, scope: Scope) -> bool:
    try:
        value = expressions.constant(m, node.condition, scope)
    except NotUnderstood:
        return True
    if isinstance(value, Int) and value.term == 0 and not m.frame.is_prelude:
        m.rejected = m.rejected or node.position
    return True


def _unreadable(m: Evaluator, node: s.Unreadable, scope: Scope) -> bool:
    m.at = node.position
    lost = types.unknown_type(node.reason)
    scope.names.update({name: Unknown(node.reason, lost) for name in node.names})
    raise NotUnderstood(node.reason)


HANDLERS: Final[dict[type, Callable[[Evaluator, Any, Scope], bool]]] = {
    s.Block: _block,
    s.Evaluate: _evaluate,
    s.If: _if,
    s.Loop: lambda m, node, scope: loops.run(m, node, scope),
    s.RangeLoop: lambda m, node, scope: loops.run_range(m, node, scope),
    s.Switch: _switch,
    s.Return: _return,
    s.Jump: _jump,
    s.Label: lambda m, node, scope: True,
    s.VectorScope: _vector_scope,
    s.Assume: lambda m, node, scope: assumptions.assume(m, node, scope),
    s.Variable: _variable,
    s.Unpack: _unpack,
    s.Function: lambda m, node, scope: True,
    s.Class: _class,
    s.Enum: _enum,
    s.Alias: _alias,
    s.Using: _using,
    s.StaticAssert: _static_assert,
    s.Deferred: lambda m, node, scope: _sequence(m, flattened((node,)), scope),
    s.Unreadable: _unreadable,
}
