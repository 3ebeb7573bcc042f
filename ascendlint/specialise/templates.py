"""Instantiates class, alias and variable templates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Final

from ascendlint.events import terms
from ascendlint.frontend import syntax as s
from ascendlint.specialise import conversions, deduction, lookup, typenames, types
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import (
    AliasTemplate,
    ClassTemplate,
    Closure,
    Declared,
    Functions,
    Global,
    Pack,
    Scope,
    VariableTemplate,
)
from ascendlint.specialise.types import ClassType, EnumType, IntType, Type, UnknownType
from ascendlint.specialise.values import Float, Int, Object, Pointer, Unknown, Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

LONGEST_NAME: Final = 120
MOST_SPELLED: Final = 6


def key_of(argument: Any) -> Any:
    """Equal for equal template arguments."""
    if isinstance(argument, (Int, Float)):
        return argument.term
    if isinstance(argument, Pointer):
        return argument.target
    if isinstance(argument, Functions):
        return (argument.candidates, tuple(map(key_of, argument.arguments or ())))
    if isinstance(argument, Pack):
        return keys_of(argument.items)
    return ("unknown", argument.reason) if isinstance(argument, Unknown) else argument


def keys_of(arguments: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(
        [x if type(x) is ClassType else x.term if type(x) is Int else key_of(x) for x in arguments]
    )


def spelled(argument: Any) -> str:
    if isinstance(argument, Int):
        if isinstance(argument.type, EnumType) and isinstance(argument.term, int):
            return argument.type.name_of(argument.term) or str(argument.term)
        if argument.type is types.BOOL:
            return "true" if argument.term else "false"
        return str(argument.term)
    return "?" if isinstance(argument, UnknownType) else getattr(argument, "name", "") or "?"


def applied(m: Evaluator, entity: Any, part: s.Part, scope: Scope) -> Any:
    """`entity<arguments>`."""
    if isinstance(entity, ClassTemplate) and entity.qualified == "std::function":
        return instantiate(m, entity, [types.FUNCTION])  # All function types are one.
    given = typenames.arguments(m, part.arguments or (), scope)
    if isinstance(entity, Functions):
        return entity.given(tuple(given))
    if isinstance(entity, (UnknownType, Unknown)):
        return entity
    return instantiate(m, entity, given, part.name)


def instantiate(m: Evaluator, entity: Any, given: list[Any], name: str = "") -> Any:
    if isinstance(entity, ClassType) and entity.template is not None:
        entity = entity.template
    if not isinstance(entity, (ClassTemplate, AliasTemplate, VariableTemplate)):
        raise NotUnderstood(f"`{name}` is not a template")
    written = keys_of(given)
    instances: dict[Any, Any] = entity.instances
    found = instances.get(written)
    if found is None:
        m.steps += 3 + len(given) // 8
        m.check_budget()
        if isinstance(entity, ClassTemplate):
            found = _class_instance(m, entity, given)
        elif isinstance(entity, AliasTemplate):
            scope = bind(m, entity.node.templates[-1], given, entity.scope)[0]
            found = typenames.type_of(m, entity.node.target, scope)
        else:
            node, home = entity.primary
            scope, complete = bind(m, node.templates[-1], given, home)
            found = Global(*(best_partial(m, entity, complete) or (node, scope)))
        instances[written] = found
    return found


def _class_instance(m: Evaluator, template: ClassTemplate, given: list[Any]) -> ClassType:
    scope, complete = bind(m, template.parameters, given, template.primary.scope)
    key = keys_of(complete)
    found = template.instances.get(key)
    if found is None:
        inner = ", ".join(map(spelled, complete)) if len(complete) <= MOST_SPELLED else "..."
        name = f"{template.name}<{inner if len(inner) <= LONGEST_NAME else '...'}>"
        found = template.instances[key] = ClassType(name, template.qualified, scope)
        found.template = template
        found.arguments = tuple(complete)
    return found


def fitted(m: Evaluator, parameter: s.TemplateParameter, given: Any, scope: Scope) -> Any:
    """An argument as its parameter receives it. One of the wrong kind raises `NoMember`."""
    if parameter.type is None:
        if type(given) is ClassType:
            # Inside a class template, its own name also stands for the template.
            return (parameter.is_template and given.template) or given
        if isinstance(given, Unknown):
            return types.unknown_type(given.reason)
        if isinstance(given, Value):
            raise lookup.NoMember(f"a value is given for the type `{parameter.name}`")
        return given
    wanted = typenames.type_of(m, parameter.type, scope).bare
    if type(given) is Int and given.type is wanted and isinstance(given.term, int):
        return given
    if isinstance(given, UnknownType):
        return Unknown(given.name, wanted)
    if not isinstance(given, Value):
        raise lookup.NoMember(f"a type is given for the value `{parameter.name}`")
    if isinstance(wanted, IntType):
        if isinstance(given, Object):
            given = conversions.scalar(m, given, wanted)
        if isinstance(given, Int):
            if not isinstance(given.term, int):
                return Unknown(f"the template argument `{parameter.name}` is not constant", wanted)
            value = terms.wrapped(given.term, wanted.bits, wanted.signed)
            return Int(int(given.term != 0) if wanted is types.BOOL else value, wanted)
        if isinstance(given, (Functions, Closure, Pointer)):
            raise lookup.NoMember(f"`{parameter.name}` takes a number")
    return given


def fitted_pack(
    m: Evaluator, parameter: s.TemplateParameter, given: Sequence[Any], scope: Scope
) -> Pack:
    if parameter.type is None and set(map(type, given)) <= {ClassType}:
        return Pack(list(given))
    return Pack([fitted(m, parameter, item, scope) for item in given])


def bind(
    m: Evaluator, parameters: s.Template, given: Sequence[Any], home: Scope
) -> tuple[Scope, list[Any]]:
    """A scope in which the parameters have these arguments or their defaults, and all of those."""
    scope = Scope(home)
    complete: list[Any] = []
    for index, parameter in enumerate(parameters):
        if parameter.pack:
            pack = scope.names[parameter.name] = fitted_pack(m, parameter, given[index:], scope)
            return scope, complete + pack.items
        if index < len(given):
            item = given[index]
        elif parameter.default is not None:
            item = typenames.argument(m, parameter.default, scope)
        else:
            raise lookup.NoMember(f"the template argument `{parameter.name}` is missing")
        scope.names[parameter.name] = item = fitted(m, parameter, item, scope)
        complete.append(item)
    if len(given) > len(parameters):
        raise lookup.NoMember("a template is given too many arguments")
    return scope, complete


def matching_scope(
    m: Evaluator,
    parameters: s.Template,
    patterns: Sequence[s.Expr],
    given: Sequence[Any],
    home: Scope,
    primary: ClassTemplate | VariableTemplate,
) -> Scope | None:
    """The parameters of a specialisation, bound so that its patterns equal the arguments."""
    m.steps += 2
    solver = deduction.Deduction(m, parameters, home)
    try:
        if not solver.match_list(patterns, given):
            return None
        scope = solver.finish()
        produced = typenames.arguments(m, patterns, scope)
        if len(produced) < len(given):
            produced = bind(m, primary.parameters, produced, primary.primary.scope)[1]
    except lookup.NoMember:
        return None
    if len(produced) != len(given):
        return None
    for mine, theirs in zip(produced, given, strict=True):
        if mine is not theirs and key_of(mine) != key_of(theirs):
            for side in (mine, theirs):
                if isinstance(side, (Unknown, UnknownType)):
                    raise lookup.NotDeclared(side.name if isinstance(side, Type) else side.reason)
            return None
    return scope


def best_partial(
    m: Evaluator, template: ClassTemplate | VariableTemplate, given: Sequence[Any]
) -> Declared | None:
    for node, home in template.partials:
        parameters = node.templates[-1] if node.templates else ()
        patterns = node.name.parts[-1].arguments
        scope = matching_scope(m, parameters, patterns, given, home, template)
        if scope is not None:
            return Declared(node, scope)
    return None


def precedence(partial: Declared) -> tuple[int, ...]:
    """Specialisations are tried in this order: the most special first."""
    node = partial.node
    parameters = node.templates[-1] if node.templates else ()
    specificity = deduction.specificity(node.name.parts[-1].arguments, parameters)
    return bool(parameters), -specificity, getattr(node, "members", True) is None


def definition(m: Evaluator, type: ClassType) -> Declared:
    """The specialisation that an instance of a class template is made from."""
    template: ClassTemplate = type.template
    return best_partial(m, template, type.arguments) or Declared(template.primary.node, type.home)
