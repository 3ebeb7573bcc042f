"""Tells from its syntax which pointers a SIMT function only loads through.

A pointer qualifies if each use of it takes an element's value, or hands it to a function of which
the same holds. Any other use may write: `&p[i]`, `q = p`, or `f(p[i])` with its possible reference.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Final

from ascendlint.frontend import syntax as s
from ascendlint.specialise.native import Machine, NotUnderstood
from ascendlint.specialise.scopes import Declared, Functions, Namespace, Scope
from ascendlint.specialise.types import PointerType

_DEEPEST: Final = 4
_BITS: Final = (8, 16, 32, 64)
_NUMBERS: Final = {"auto", "bool", "int", "long", "half", "float"} | {
    f"{sign}int{bits}_t" for sign in ("", "u") for bits in _BITS
}


def loaded_only(machine: Machine, callee: Any) -> set[int]:
    """The places of those parameters. There are none if the function can make up an address."""
    functions = getattr(callee, "functions", callee)
    candidates = functions.candidates if isinstance(functions, Functions) else ()
    match candidates:
        case [function] if _is_transparent(machine, function, _DEEPEST):
            places = range(len(function.node.signature.get().parameters))
            return {at for at in places if _only_loads(machine, function, at)}
    return set()


def _meaning(machine: Machine, name: s.Name, scope: Scope | None) -> Any:
    written = "::".join(part.name for part in name.parts)
    while isinstance(scope, Namespace):
        with suppress(NotUnderstood):
            if (found := machine.find(scope.qualify(written))) is not None:
                return found
        scope = scope.parent
    return None


def _called(machine: Machine, name: s.Name, scope: Scope) -> tuple[Declared, ...]:
    """The functions of this name that are declared in source, as most of the SDK's are not."""
    found = _meaning(machine, name, scope)
    return found.candidates if isinstance(found, Functions) else ()


def _makes_pointer(machine: Machine, node: Any, scope: Scope) -> bool:
    """Whether it spells a pointer type, or converts to one by an alias."""
    type = node.type if isinstance(node, s.Cast) else getattr(node, "callee", None)
    found = _meaning(machine, type, scope) if isinstance(type, s.Name) else None
    return isinstance(node, s.PointerTo) or isinstance(getattr(found, "bare", None), PointerType)


def _is_transparent(machine: Machine, function: Declared, depth: int) -> bool:
    """Whether it, and all that it calls, was read and turns nothing into a pointer."""
    node = function.node
    if not (depth and isinstance(node, s.Function) and isinstance(function.scope, Namespace)):
        return False
    if node.body is None or any(x.pack for x in node.signature.get().parameters):
        return False
    for part in s.descendants(node.body.get()):
        if isinstance(part, (s.Unreadable, s.Lambda, s.Class, s.Alias, s.Using)):
            return False
        if _makes_pointer(machine, part, function.scope):
            return False
        if isinstance(part, s.Call):
            if not isinstance(part.callee, s.Name):
                return False
            called = _called(machine, part.callee, function.scope)
            if not all(_is_transparent(machine, x, depth - 1) for x in called):
                return False
    return True


def _name_of(type: s.Expr) -> str:
    while isinstance(type, s.Qualified):
        type = type.inner
    return type.plain if isinstance(type, s.Name) else ""


def _only_loads(machine: Machine, function: Declared, at: int) -> bool:
    assert isinstance(function.node, s.Function) and function.node.body is not None
    parameters = function.node.signature.get().parameters
    if at >= len(parameters) or not isinstance(parameters[at].type, s.PointerTo):
        return False
    # What a pointer points to is no reference, whatever its name stands for.
    pointed = {_name_of(x.type.inner) for x in parameters if isinstance(x.type, s.PointerTo)}
    copied = _NUMBERS | pointed - {""}

    def is_it(node: Any) -> bool:
        return isinstance(node, s.Name) and node.plain == parameters[at].name

    def is_harmless(node: Any, is_value: bool = False) -> bool:
        match node:
            case s.Name():
                return not is_it(node)
            case s.Member(owner):
                return is_harmless(owner)
            case s.Index(owner, index) if is_it(owner):
                return is_value and is_harmless(index, True)
            case s.Index(owner, index) | s.Assign(_, owner, index):
                return is_harmless(owner) and is_harmless(index, True)
            case s.Binary(operator, left, right) if operator not in (",", ".*"):
                return is_harmless(left, True) and is_harmless(right, True)
            case s.Conditional(test, then, otherwise):
                arms = (is_harmless(x, is_value) for x in (then, otherwise))
                return is_harmless(test, True) and all(arms)
            case s.Cast(_, type, operand):
                return is_harmless(operand, is_value or _name_of(type) in copied)
            case s.Variable(type=type, value=value, arguments=None):
                return is_harmless(value, _name_of(type) in copied)
            case s.Call(s.Name() as callee, arguments) if any(map(is_it, arguments)):
                called = _called(machine, callee, function.scope)
                return bool(called) and all(
                    all(_only_loads(machine, x, place) for x in called)
                    if is_it(argument)
                    else is_harmless(argument)
                    for place, argument in enumerate(arguments)
                )
        return all(map(is_harmless, s.contents(node)))

    return is_harmless(function.node.body.get())
