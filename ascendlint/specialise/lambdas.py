"""Lambdas, and the copies that they capture."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ascendlint.frontend import syntax as s
from ascendlint.specialise import (
    categories,
    expressions,
    initialisers,
    lifetimes,
    objects,
    typenames,
    types,
)
from ascendlint.specialise.scopes import Closure, Declared, Functions, IndexedScope, Scope
from ascendlint.specialise.types import Type
from ascendlint.specialise.values import Array, Cell, Object, Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator


def closure(m: Evaluator, node: s.Lambda, scope: Scope) -> Value:
    captured = Scope(scope)
    captured.constants = (categories.THIS,) if m.frame.is_const else ()
    shared = {capture.name for capture in node.captures if capture.by_reference}
    for name, by_reference, written in node.captures:
        if written is not None:
            kind = types.reference_to(types.AUTO) if by_reference else types.AUTO
            value = initialisers.copied(m, kind, expressions.evaluate(m, written, scope), name)
            categories.declare(captured, name, kind, value)
            if not by_reference:
                lifetimes.begin(m, value)
        elif not by_reference:
            for local, value in _locals(scope):
                if name in ("", local) and local not in shared and local not in captured.names:
                    _capture(m, node, captured, local, value, is_named=bool(name))
    functions = Functions("lambda", (Declared(node.function, captured),))
    return Closure(functions, m.frame.this, Type("lambda"))


def _locals(scope: Scope | None) -> Iterator[tuple[str, Value]]:
    """The variables in sight, the innermost first."""
    while scope is not None and not isinstance(scope, IndexedScope):
        yield from scope.names.items()
        scope = scope.parent


def _capture(
    m: Evaluator, node: s.Lambda, captured: Scope, name: str, value: Value, is_named: bool
) -> None:
    """`[=]` copies only the objects that the body names."""
    if isinstance(value, Cell) or (m.concrete is not None and isinstance(value, (Object, Array))):
        captured.names[name] = objects.clone(m, value, name)
    elif isinstance(value, (Object, Array)) and value.name and node.function.body is not None:
        is_used = is_named or name in typenames.pattern_names(m, node.function.body.get().block)
        if is_used:
            categories.mark(value, categories.of_name(captured, name))
            copy = initialisers.copied(m, value.type, value, name)
            captured.names[name] = lifetimes.begin(m, copy)
            if "mutable" not in node.function.specifiers:
                captured.constants += (name,)
