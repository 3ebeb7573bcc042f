"""Overload resolution, and finding the definition of the function that it picks."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

from ascendlint.frontend import syntax as s
from ascendlint.specialise import (
    categories,
    declarations,
    deduction,
    lookup,
    objects,
    pointers,
    ranking,
    templates,
    typenames,
    types,
)
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.ranking import is_lvalue
from ascendlint.specialise.scopes import (
    ClassScope,
    ClassTemplate,
    Declared,
    Functions,
    IndexedScope,
    MemberScope,
    Namespace,
    Pack,
    Scope,
    flattened,
    root_of,
)
from ascendlint.specialise.types import (
    ArrayType,
    ClassType,
    ReferenceType,
    Type,
    UnknownType,
)
from ascendlint.specialise.values import (
    Braced,
    Int,
    Object,
    Unknown,
    Value,
    unset,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator


class Chosen(NamedTuple):
    """A function with its template arguments bound."""

    declaration: s.Function  # It has the default arguments.
    declaration_scope: Scope
    definition: s.Function | None
    scope: Scope  # The definition's.
    parameters: list[Type]  # With packs expanded.
    owner: ClassType | None  # For a non-static method.
    cost: int

    @property
    def is_const(self) -> bool:
        return self.declaration.signature.get().const


def placeholder(m: Evaluator, type: Type) -> Value:
    """Some value of that type, where only the type matters."""
    bare = type.bare
    if isinstance(bare, (ClassType, ArrayType)):
        is_lvalue = isinstance(type, ReferenceType) and not type.rvalue
        return objects.blank(m, bare, "value" if is_lvalue else "")
    if isinstance(bare, UnknownType):
        return Unknown(bare.name, bare)
    if isinstance(type, ReferenceType) and not type.rvalue:
        return m.new_cell(unset(bare), bare, "value")
    return unset(bare)


def as_root(m: Evaluator, function: Declared) -> Chosen:
    """A plain function that is run with no caller, so that there is nothing to choose."""
    node, home = function
    kinds = [decayed(typenames.type_of(m, x.type, home)) for x in node.signature.get().parameters]
    return Chosen(node, home, node, home, kinds, None, 0)


def decayed(type: Type) -> Type:
    return types.pointer_to(type.element) if isinstance(type, ArrayType) else type.bare


def passed_type(value: Value) -> Type:
    """The type that a value has when it is passed by value. A `const` array gives a `const T*`."""
    return decayed(pointers.decay(value).type.bare)


def _signature_key(value: Value) -> Any:
    if isinstance(value, Braced):
        return tuple(map(_signature_key, value.items))
    if isinstance(value, Int):
        return (value.type, value.term == 0)
    return (value.type, type(value), is_lvalue(value), categories.of(value))


def choose(
    m: Evaluator,
    functions: Functions,
    arguments: Sequence[Value],
    by_user: bool = True,
    this: Object | None = None,
) -> Chosen | None:
    if not functions.candidates:
        return None
    on_const = this is not None and this.category is categories.CONST
    written = functions.arguments
    key = (
        functions.candidates,
        None if written is None else templates.keys_of(written),
        by_user,
        on_const,
        *[_signature_key(value) for value in arguments],
    )
    memory: dict[Any, Chosen | None] = m.unit.chosen
    chosen = memory.get(key)
    if chosen is None and key not in memory:
        memory[key] = None  # A constructor may ask the same question while it is being ranked.
        try:
            chosen = memory[key] = _choose(m, functions, arguments, by_user, on_const)
        except BaseException:
            del memory[key]
            raise
    return chosen


def _own_template(node: s.Function) -> s.Template | None:
    return node.templates[-1] if node.templates else None


class _Fit(NamedTuple):
    """How well a candidate takes the arguments. In each score, higher is better."""

    chosen: Chosen
    conversions: tuple[int, ...]
    bindings: list[int | None]  # From `ranking.binding`, for the object and each argument.
    form: tuple[int, ...]  # Of the declaration. It only breaks a tie.

    def beats(self, other: _Fit) -> bool:
        pairs = zip(self.bindings, other.bindings, strict=False)
        lead = sum(b - a for a, b in pairs if a is not None and b is not None)
        return (self.conversions, lead, self.form) > (other.conversions, 0, other.form)


def _fit(chosen: Chosen, arguments: Sequence[Value], on_const: bool) -> _Fit:
    node = chosen.declaration
    signature, template = node.signature.get(), _own_template(node)
    patterns = [
        s.Expansion(_unwrapped(x.type)) if x.pack else _unwrapped(x.type)
        for x in signature.parameters
    ]
    bindings: list[int | None] = [None]
    if chosen.owner is not None:
        bindings = [int(not on_const) if signature.const else ranking.ILL_FORMED * on_const]
    deduced = {"auto", *(x.name for x in template or ())}
    for index, (value, type) in enumerate(zip(arguments, chosen.parameters, strict=False)):
        pattern = _unwrapped(signature.parameters[min(index, len(patterns) - 1)].type)
        pattern = pattern.inner if isinstance(pattern, s.PointerTo) else pattern
        bindings.append(ranking.binding(value, type, typenames.plain_name(pattern) in deduced))
    is_open = any(x.pack for x in signature.parameters[: len(arguments)])
    is_valid = ranking.ILL_FORMED not in bindings  # One that is not is still taken if it is alone.
    cost = chosen.cost
    specificity = deduction.specificity(patterns[: len(arguments) + 1], template) if template else 0
    conversions = (is_valid, -(cost // ranking.PROMOTED), not is_open, -cost)
    return _Fit(chosen, conversions, bindings, (template is None, specificity, bool(node.body)))


def _choose(
    m: Evaluator, functions: Functions, arguments: Sequence[Value], by_user: bool, on_const: bool
) -> Chosen | None:
    viable = []
    for node, home in functions.candidates:
        if isinstance(node, s.Unreadable):
            raise NotUnderstood(
                f"an overload of `{functions.name}` could not be read: {node.reason}"
            )
        template = _own_template(node)
        if template == () or (template is None and functions.arguments):
            continue
        try:
            chosen = _try(m, node, home, functions.arguments or (), arguments, by_user)
        except lookup.NoMember:
            continue
        if chosen is not None:
            viable.append(chosen)
    if len(viable) > 1:
        fits = (_fit(chosen, arguments, on_const) for chosen in viable)
        viable = [reduce(lambda best, other: other if other.beats(best) else best, fits).chosen]
    return _defined(m, functions, viable[0]) if viable else None


def _unwrapped(pattern: s.Expr) -> s.Expr:
    while isinstance(pattern, (s.ReferenceTo, s.Qualified)):
        pattern = pattern.inner
    return pattern


def _deduce_from(solver: deduction.Deduction, pattern: s.Expr, value: Value) -> bool:
    if isinstance(value, Braced):
        inner = _unwrapped(pattern)
        if isinstance(inner, s.ArrayOf) and value.items:
            element = types.array_of(value.items[0].type.bare, len(value.items))
            solver.match(inner, element, True)
        elif isinstance(inner, s.Name) and inner.parts[-1].name == "initializer_list":
            for written, item in zip(inner.parts[-1].arguments or (), value.items, strict=False):
                solver.match(written, decayed(item.type.bare), True)
        return True
    actual: Type = value.type.bare
    if isinstance(pattern, s.ReferenceTo):
        if pattern.rvalue and isinstance(pattern.inner, s.Name) and is_lvalue(value):
            name = pattern.inner.parts[0].name
            if len(pattern.inner.parts) == 1 and name in solver.by_name:
                return solver.match(pattern.inner, types.reference_to(actual))
        return solver.match(pattern.inner, actual, True)
    if isinstance(pattern, s.ArrayOf):
        pattern = s.PointerTo(pattern.inner)
    return solver.match(pattern, passed_type(value), True)


def parameter_types(m: Evaluator, node: s.Function, scope: Scope, given: int) -> list[Type]:
    found: list[Type] = []
    for parameter in node.signature.get().parameters:
        if not parameter.pack:
            found.append(typenames.type_of(m, parameter.type, scope))
        elif typenames.pattern_names(m, parameter.type) == ("auto",):
            found += [typenames.type_of(m, parameter.type, scope)] * (given - len(found))
        else:
            scopes = typenames.pack_scopes(m, parameter.type, scope)
            found += [typenames.type_of(m, parameter.type, inner) for inner in scopes]
    return [decayed(x) if isinstance(x, ArrayType) else x for x in found]


def _try(
    m: Evaluator,
    node: s.Function,
    home: Scope,
    written: Sequence[Any],
    arguments: Sequence[Value],
    by_user: bool,
) -> Chosen | None:
    signature = node.signature.get()
    parameters = signature.parameters
    is_open = signature.variadic or any(parameter.pack for parameter in parameters)
    if len(arguments) > len(parameters) and not is_open:
        return None
    if any(x.default is None and not x.pack for x in parameters[len(arguments) :]):
        return None
    m.steps += 4
    scope = home
    if template := _own_template(node):
        solver = deduction.Deduction(m, template, home)
        if not solver.give(written):
            return None
        for index, parameter in enumerate(parameters):
            if parameter.pack:
                rest = arguments[index:]
                if not solver.match_pack(
                    parameter.type, rest, lambda x, value: _deduce_from(solver, x, value)
                ):
                    return None
                break
            if index < len(arguments) and not _deduce_from(
                solver, parameter.type, arguments[index]
            ):
                return None
        scope = solver.finish()
    wanted = parameter_types(m, node, scope, len(arguments))
    if len(arguments) > len(wanted) and not signature.variadic:
        return None
    cost = ranking.VARIADIC * max(len(arguments) - len(wanted), 0)
    for value, type in zip(arguments, wanted, strict=False):
        price = ranking.rank(m, value, type, by_user)
        if price is None:
            return None
        cost += price
    if template and signature.result is not None:
        result_type(m, node, scope, arguments)
    is_method = isinstance(home, ClassScope) and not node.specifiers & {"static", "friend"}
    owner = home.type if isinstance(home, ClassScope) and is_method else None
    return Chosen(node, scope, node if node.body else None, scope, wanted, owner, cost)


def result_type(m: Evaluator, node: s.Function, scope: Scope, arguments: Sequence[Value]) -> Type:
    signature = node.signature.get()
    if signature.result is None:
        return types.AUTO
    if isinstance(signature.result, s.Name) and signature.result.plain in types.BUILT_IN:
        return typenames.type_of(m, signature.result, scope)
    names: dict[str, Any] = {}
    for index, parameter in enumerate(signature.parameters):
        if parameter.pack:
            names[parameter.name] = Pack(list(arguments[index:]))
        elif index < len(arguments):
            names[parameter.name] = arguments[index]
    return typenames.type_of(m, signature.result, Scope(scope, names))


def _defined(m: Evaluator, functions: Functions, chosen: Chosen) -> Chosen:
    """With the body that runs: an explicit specialisation, or a definition written elsewhere."""
    home = next(home for node, home in functions.candidates if node is chosen.declaration)
    others = [
        x for x in functions.candidates if x.scope is home and x.node is not chosen.declaration
    ]
    if isinstance(home, IndexedScope):
        others += declarations.defined_outside(m, home, functions.name)
    best = with_definition(m, chosen, home, others)
    if best.definition is None and m.concrete is not None:
        return m.concrete.linked(best, home, functions.name)
    return best


def with_definition(m: Evaluator, chosen: Chosen, home: Scope, others: list[Declared]) -> Chosen:
    """The function with whichever of `others` defines it, or as it is."""
    best = chosen
    for other in others:
        if isinstance(other.node, s.Unreadable):
            if best.definition is None:
                name = chosen.declaration.name.parts[-1].name
                raise NotUnderstood(f"`{name}` could not be read: {other.node.reason}")
        elif isinstance(other.node, s.Function) and other.node.body is not None:
            is_special = () in other.node.templates
            if is_special or best.definition is None:
                try:
                    scope = _definition_scope(m, chosen, home, other)
                except lookup.NoMember:
                    continue
                if scope is not None:
                    best = chosen._replace(definition=other.node, scope=scope)
    return best


def _definition_scope(m: Evaluator, chosen: Chosen, home: Scope, other: Declared) -> Scope | None:
    """The scope in which `other` defines the chosen function, if it does."""
    node, declared = other.node, chosen.declaration
    if len(node.signature.get().parameters) != len(declared.signature.get().parameters):
        return None
    if node.signature.get().const != declared.signature.get().const:
        return None
    heads = list(node.templates)
    scope = home if root_of(home) is root_of(other.scope) else seen_from(home, other.scope)
    if isinstance(home, ClassScope) and other.scope is not home:
        # Its namespace may use others that the class's does not, and rename the parameters.
        scope = Scope(scope)
        scope.usings = (other.scope,) if isinstance(other.scope, Namespace) else ()
        owners = [x.type for x in _enclosing(home) if isinstance(x, ClassScope)]
        for part in node.name.parts[:-1]:
            owner = next((x for x in owners if x.qualified.rpartition("::")[2] == part.name), None)
            if part.arguments is not None and owner is not None and owner.template is not None:
                head = heads.pop(0) if heads else ()
                bound = templates.matching_scope(
                    m, head, part.arguments, owner.arguments, other.scope, owner.template
                )
                if bound is None or (head and not _same_form(m, owner, part, head)):
                    return None
                # A member of the class hides a renamed parameter of the class template.
                scope.names.update(x for x in bound.names.items() if x[0] not in home.declared)
    mine = declared.templates[-1] if declared.templates else None
    if (mine is None) != (not heads):
        return None
    if mine is not None:
        given = list(chosen.declaration_scope.names.values())
        if heads[-1] == ():
            written = typenames.arguments(m, node.name.parts[-1].arguments or (), scope)
            if any(
                templates.key_of(a) != templates.key_of(b)
                for a, b in zip(written, given, strict=False)
            ):
                return None
        elif [x.type is None for x in heads[-1]] != [x.type is None for x in mine]:
            return None
        else:
            scope = Scope(scope, {x.name: item for x, item in zip(heads[-1], given, strict=True)})
            for parameter, item in zip(heads[-1], given, strict=True):
                if not parameter.pack:
                    templates.fitted(m, parameter, item, scope)
    theirs = parameter_types(m, node, scope, len(chosen.parameters))
    if list(map(_identity, theirs)) != list(map(_identity, chosen.parameters)):
        return None
    is_conversion = node.name.parts[-1].name == "operator cast"
    if is_conversion and result_type(m, node, scope, ()) is not result_type(
        m, declared, chosen.scope, ()
    ):
        return None
    if (
        mine
        and node.signature.get().result is not None
        and not isinstance(node.signature.get().result, s.Decltype)
    ):
        result_type(m, node, scope, ())
    return scope


def _identity(parameter: Type) -> tuple[object, ...]:
    """What of a parameter's type tells overloads apart. A `const` on a copy does not."""
    if isinstance(parameter, ReferenceType) and not isinstance(parameter.bare, UnknownType):
        return parameter.bare, parameter.rvalue, types.is_const(parameter)
    return (parameter.bare,)


def seen_from(home: Scope, place: Scope) -> Scope:
    """A class's or namespace's scope, for a definition in another source file."""
    if isinstance(home, Namespace):
        found = root_of(place)
        for name in filter(None, home.qualified.split("::")):
            found = found.children.get(name, found)
        return found
    assert home.parent is not None
    outer = seen_from(home.parent, place)
    return MemberScope(outer, home) if isinstance(home, ClassScope) else Scope(outer, home.names)


def _same_form(m: Evaluator, owner: ClassType, part: s.Part, head: s.Template) -> bool:
    """Whether a definition belongs to the specialisation that the class was made from."""
    node = owner.declaration[0]
    patterns = node.name.parts[-1].arguments
    if patterns is None:
        names = {parameter.name for parameter in head}
        plain = [x.pattern if isinstance(x, s.Expansion) else x for x in part.arguments or ()]
        return all(isinstance(x, s.Name) and x.parts[0].name in names for x in plain)
    mine = deduction.specificity(patterns, node.templates[-1])
    return mine == deduction.specificity(part.arguments, head)


def _enclosing(scope: Scope | None) -> list[Scope]:
    found = []
    while scope is not None:
        found.append(scope)
        scope = scope.parent
    return found


def class_from_arguments(
    m: Evaluator, template: ClassTemplate, arguments: Sequence[Value]
) -> ClassType:
    node, home = template.primary
    members = flattened(node.members.get()) if node.members else []
    patterns = [
        [parameter.type for parameter in member.signature.get().parameters]
        for member in members
        if isinstance(member, s.Function) and member.name.parts[-1].name == template.name
    ]
    if not patterns:  # An aggregate takes its members in order.
        data = (x for x in members if isinstance(x, s.Variable) and "static" not in x.specifiers)
        patterns = [[member.type for member in data]]
    for candidate in [*(x for x in patterns if len(x) >= len(arguments)), []]:
        solver = deduction.Deduction(m, template.parameters, home)
        pairs = zip(candidate, arguments, strict=False)
        if all(_deduce_from(solver, pattern, value) for pattern, value in pairs):
            try:
                bound = solver.finish().names.values()
            except lookup.NoMember:
                continue
            given = [y for x in bound for y in (x.items if isinstance(x, Pack) else [x])]
            found: ClassType = templates.instantiate(m, template, given)
            return found
    raise NotUnderstood(f"the template arguments of `{template.name}` cannot be deduced")
