"""Runs a function that overload resolution has chosen.

A function of the prelude may be defined in Python. It is then called with the evaluator, the object
if it is a method, and the arguments: Python numbers for numbers that are passed by value, and
values otherwise. What it returns is given the type that the prelude declares.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Final

from ascendlint.events import terms
from ascendlint.messages import msg
from ascendlint.positions import Site
from ascendlint.records import record
from ascendlint.specialise import (
    calls,
    classes,
    conversions,
    initialisers,
    objects,
    overloads,
    types,
)
from ascendlint.specialise import expressions as shared
from ascendlint.specialise.concrete import statements
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.overloads import Chosen
from ascendlint.specialise.scopes import IndexedScope, Scope
from ascendlint.specialise.state import Frame
from ascendlint.specialise.types import ClassType, FloatType, IntType, PointerType, Type
from ascendlint.specialise.values import VOID, Cell, Float, Int, Object, Pointer, Text, Value, unset

if TYPE_CHECKING:
    from ascendlint.specialise.concrete.evaluator import Concrete

DEEPEST_CALL: Final = 200
TEXT: Final = "__text"  # The member in which a `std::string` keeps its characters.


@record
class _Plan:
    """What is the same at every call of one instance of a function."""

    name: str
    result: Type
    is_prelude: bool
    native: Callable[..., Any] | None
    is_generic: bool  # It has `auto` parameters, so that its types differ from call to call.


def _plan(m: Concrete, chosen: Chosen, arguments: Sequence[Value]) -> _Plan:
    node = chosen.definition or chosen.declaration
    name = node.name.parts[-1].name if node.name.parts else "lambda"
    home: Scope | None = chosen.declaration_scope
    while home is not None and not isinstance(home, IndexedScope):
        home = home.parent
    qualified = home.qualify(name) if home else name
    is_prelude = m.unit.is_prelude(node.position)
    native = m.natives.get(qualified) if node.body is None else None
    kinds = [x.bare for x in chosen.parameters]  # For `-> decltype(parameter)`.
    typed = [unset(x) if x.bits else y for x, y in zip(kinds, arguments, strict=False)]
    result = overloads.result_type(m, node, chosen.scope, typed)
    return _Plan(name if node.body else qualified, result, is_prelude, native, types.AUTO in kinds)


def invoke(
    m: Concrete,
    chosen: Chosen,
    this: Object | None,
    arguments: Sequence[Value],
    is_constructor: bool = False,
) -> Value:
    node = chosen.definition or chosen.declaration
    plan: _Plan | None = m.known.get((node, chosen.scope))
    if plan is None:
        plan = m.known[node, chosen.scope] = _plan(m, chosen, arguments)
    if m.is_unevaluated and not is_constructor and plan.result.bare is not types.AUTO:
        return overloads.placeholder(m, plan.result)
    if chosen.owner is not None and this is not None and this.type is not chosen.owner:
        this = classes.part(this, chosen.owner) or this
    if plan.native is not None:
        given = _arguments(m, chosen, arguments)
        made = plan.native(m, this, *given) if chosen.owner else plan.native(m, *given)
        return _result(m, made, plan.result.bare)
    if node.body is None:
        if plan.is_prelude:
            raise NotUnderstood(f"`{plan.name}` is not modelled")
        raise NotUnderstood(msg("no source file that was found defines `{0}`", plan.name))

    caller, at = m.frame, m.at
    if caller.depth > DEEPEST_CALL:
        raise NotUnderstood(f"calls nest more than {DEEPEST_CALL} deep")
    site = caller.site if caller.is_prelude else Site(at)
    m.frame = frame = Frame(plan.name, site, this, caller.depth + 1, plan.is_prelude)
    frame.result, frame.instance = plan.result, frame if plan.is_generic else chosen.scope
    try:
        scope = Scope(chosen.scope)
        calls.bind(m, chosen, arguments, scope)
        body = node.body.get()
        if is_constructor:
            assert this is not None
            objects.run_initialisers(m, this, body.initialisers, scope)
        if statements.block(m, body.block, scope):
            return VOID
        if m.jump != "return":
            raise NotUnderstood("this `goto` does not go to a label of an enclosing block")
        return m.returned
    finally:
        m.frame, m.at = caller, at


def _arguments(m: Concrete, chosen: Chosen, arguments: Sequence[Value]) -> list[Any]:
    wanted = chosen.parameters
    if len(arguments) < len(wanted):
        rest = chosen.declaration.signature.get().parameters[len(arguments) :]
        home = chosen.declaration_scope
        arguments = [*arguments, *(shared.evaluate(m, x.default, home) for x in rest if x.default)]
    given: list[Any] = []
    for value, type in zip(arguments, wanted, strict=False):
        bare = type.bare if isinstance(type, types.QualifiedType) else type
        if isinstance(bare, IntType):
            value = value.value if isinstance(value, Cell) else value
            if not isinstance(value, Int) or value.type is not bare:
                value = conversions.scalar(m, value, bare)
            given.append(value.term if isinstance(value, Int) else m.integer(value))
        elif isinstance(bare, FloatType):
            value = conversions.scalar(m, value, bare)
            given.append(value.term if isinstance(value, Float) else m.integer(value))
        elif isinstance(bare, PointerType):
            given.append(conversions.scalar(m, value, bare))
        else:
            given.append(initialisers.copied(m, type, value, "argument"))
    return given + [m.load(value) for value in arguments[len(wanted) :]]


def _result(m: Concrete, made: Any, type: Type) -> Value:
    if isinstance(made, Value):
        if isinstance(type, PointerType) and isinstance(made, (Pointer, Object)):
            target, index = (made.target, made.index) if isinstance(made, Pointer) else (made, None)
            return Pointer(target, type, index)
        return made
    if isinstance(made, str):
        return string(m, made) if isinstance(type, ClassType) else Text(made)
    if isinstance(type, IntType):
        number = made + 0 if isinstance(made, int) else int(made or 0)  # A `bool` becomes 0 or 1.
        fits = type.lo <= number <= type.hi
        return Int(number if fits else terms.wrapped(number, type.bits, type.signed), type)
    if isinstance(type, FloatType):
        return conversions.real(float(made), type)
    return Pointer(None, type) if isinstance(type, PointerType) else VOID


def string(m: Concrete, text: str) -> Object:
    """A temporary `std::string`."""
    made = Object(m.find("std::string"), "", m.clock)
    classes.layout(m, made.type)
    made.fields[TEXT] = Cell(Text(text), Text.type, TEXT, m.clock)
    return made
