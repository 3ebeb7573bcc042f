"""Overload resolution, and finding the definition of the function that it picks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ascendlint.frontend import syntax as s
from ascendlint.specialise import (
    classes,
    conversions,
    declarations,
    deduction,
    initialisers,
    lookup,
    objects,
    templates,
    typenames,
    types,
)
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import (
    CONSTRUCTOR,
    ClassScope,
    ClassTemplate,
    Closure,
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
    EnumType,
    FloatType,
    IntType,
    PointerType,
    QualifiedType,
    ReferenceType,
    Type,
    UnknownType,
)
from ascendlint.specialise.values import (
    Array,
    Braced,
    Cell,
    Choice,
    Int,
    Object,
    OpenField,
    Stored,
    Unknown,
    Value,
    unset,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

EXACT, ADJUSTED, PROMOTED, CONVERTED, BY_USER, VARIADIC = 0, 1, 8, 32, 256, 1024


class Chosen(NamedTuple):
    """A function with its template arguments bound."""

    declaration: s.Function  # It has the default arguments.
    declaration_scope: Scope
    definition: s.Function | None
    scope: Scope  # The definition's.
    parameters: list[Type]  # With packs expanded.
    owner: ClassType | None  # For a non-static method.
    cost: int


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


def is_lvalue(value: Value) -> bool:
    if isinstance(value, Choice):
        return is_lvalue(value.then)
    return isinstance(value, (Cell, Stored)) or (
        isinstance(value, (Object, Array)) and bool(value.name)
    )


def as_root(m: Evaluator, function: Declared) -> Chosen:
    """A plain function that is run with no caller, so that there is nothing to choose."""
    node, home = function
    kinds = [decayed(typenames.type_of(m, x.type, home)) for x in node.signature.get().parameters]
    return Chosen(node, home, node, home, kinds, None, 0)


def decayed(type: Type) -> Type:
    return types.pointer_to(type.element) if isinstance(type, ArrayType) else type.bare


def rank(m: Evaluator, value: Value, wanted: Type, by_user: bool = True) -> int | None:
    """What it costs to pass the value for a parameter of that type; None if it cannot be."""
    bare, source = wanted.bare, value.type.bare
    extra = EXACT
    if isinstance(wanted, ReferenceType):
        is_const = isinstance(wanted.target, QualifiedType) and wanted.target.const
        extra = ADJUSTED if is_const or wanted.rvalue == is_lvalue(value) else EXACT
        if not (is_const or wanted.rvalue) and bare.bits and source.bits and source is not bare:
            return None if isinstance(bare, (IntType, FloatType)) else BY_USER
    if source is bare:
        return extra
    if bare is types.AUTO or UnknownType in (type(bare), type(source)):
        return CONVERTED
    if isinstance(value, OpenField):
        return CONVERTED
    if isinstance(value, Braced):
        return _rank_braces(m, value, bare)
    if isinstance(bare, ClassType):
        if isinstance(source, ClassType) and bare in (line := classes.ancestry(m, source)):
            return CONVERTED + line.index(bare)
        return BY_USER if by_user and _converts(m, value, bare) else None
    if isinstance(source, ClassType):
        converts = by_user and conversions.operator_for(m, source, bare) is not None
        return BY_USER if converts else None
    if isinstance(bare, (IntType, FloatType)):
        return _rank_number(source, bare)
    if isinstance(bare, ArrayType):
        same = isinstance(source, ArrayType) and source.element.bare is bare.element.bare
        return extra if same else None
    if isinstance(value, (Functions, Closure)):
        return EXACT if getattr(bare, "target", bare).bare is types.FUNCTION else None
    if isinstance(bare, PointerType):
        if source is types.NULL_TYPE or (isinstance(value, Int) and value.term == 0):
            return CONVERTED
        return _rank_pointer(m, decayed(source), bare)
    return None


def _rank_number(source: Type, wanted: Type) -> int | None:
    if isinstance(wanted, EnumType) or (isinstance(source, EnumType) and source.scoped):
        return None
    if source is types.NULL_TYPE:  # `NULL`, which is also the number 0.
        return BY_USER
    if isinstance(source, (IntType, FloatType)):
        widens = isinstance(source, EnumType) or (isinstance(source, IntType) and source.bits < 32)
        return PROMOTED if widens and wanted is types.INT32 else CONVERTED
    return CONVERTED if wanted is types.BOOL and isinstance(source, PointerType) else None


def _rank_pointer(m: Evaluator, source: Type, wanted: PointerType) -> int | None:
    if not isinstance(source, PointerType):
        return None
    if source.space and wanted.space and source.space != wanted.space:
        return None
    extra = ADJUSTED if source.space == wanted.space else BY_USER
    mine, theirs = source.target.bare, wanted.target.bare
    if mine is theirs:
        return EXACT if source is wanted else extra
    loose = theirs in (types.VOID, types.AUTO) or UnknownType in (type(mine), type(theirs))
    return CONVERTED + extra if loose or classes.derives(m, mine, theirs) else None


def _rank_braces(m: Evaluator, value: Braced, wanted: Type) -> int | None:
    if isinstance(wanted, ClassType):
        if len(value.items) == 1 and classes.derives(m, value.items[0].type.bare, wanted):
            return BY_USER
        if initialisers.listed_type(m, wanted, value.items):
            return CONVERTED if wanted.qualified == initialisers.INITIALIZER_LIST else BY_USER
        if wanted.qualified == initialisers.INITIALIZER_LIST and value.items:
            return None
        constructors = classes.special(m, wanted, CONSTRUCTOR)
        if constructors is None or constructors.natives or value.names or not value.items:
            return BY_USER
        return BY_USER if choose(m, constructors, value.items) else None
    if isinstance(wanted, ArrayType):
        return CONVERTED
    if len(value.items) == 1:
        return rank(m, value.items[0], wanted)
    return None if value.items else CONVERTED


def _converts(m: Evaluator, value: Value, wanted: ClassType) -> bool:
    source = value.type.bare
    if isinstance(source, ClassType) and conversions.operator_for(m, source, wanted):
        return True
    constructors = classes.special(m, wanted, CONSTRUCTOR)
    if constructors is None:
        return False
    chosen = choose(m, constructors, [value], by_user=False)
    return chosen is not None and "explicit" not in chosen.declaration.specifiers


def _signature_key(value: Value) -> Any:
    if isinstance(value, Braced):
        return tuple(map(_signature_key, value.items))
    if isinstance(value, Int):
        return (value.type, value.term == 0)
    return (value.type, type(value), is_lvalue(value))


def choose(
    m: Evaluator, functions: Functions, arguments: Sequence[Value], by_user: bool = True
) -> Chosen | None:
    if not functions.candidates:
        return None
    written = functions.arguments
    key = (
        functions.candidates,
        None if written is None else templates.keys_of(written),
        by_user,
        *[_signature_key(value) for value in arguments],
    )
    memory: dict[Any, Chosen | None] = m.unit.chosen
    if key not in memory:
        memory[key] = None  # A constructor may ask the same question while it is being ranked.
        try:
            memory[key] = _choose(m, functions, arguments, by_user)
        except BaseException:
            del memory[key]
            raise
    return memory[key]


def _own_template(node: s.Function) -> s.Template | None:
    return node.templates[-1] if node.templates else None


def _choose(
    m: Evaluator, functions: Functions, arguments: Sequence[Value], by_user: bool
) -> Chosen | None:
    best: tuple[tuple[int, ...], Chosen] | None = None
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
            signature = node.signature.get()
            patterns = [
                s.Expansion(_unwrapped(x.type)) if x.pack else _unwrapped(x.type)
                for x in signature.parameters
            ]
            is_open = any(x.pack for x in signature.parameters[: len(arguments)])
            score = (
                -(chosen.cost // PROMOTED),  # How a reference binds only breaks a tie.
                not is_open,
                -chosen.cost,
                template is None,
                deduction.specificity(patterns[: len(arguments) + 1], template) if template else 0,
                not signature.const,
                node.body is not None,
            )
            if best is None or score > best[0]:
                best = (score, chosen)
    return _defined(m, functions, best[1]) if best else None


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
    return solver.match(pattern, decayed(actual), True)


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
    cost = VARIADIC * max(len(arguments) - len(wanted), 0)
    for value, type in zip(arguments, wanted, strict=False):
        price = rank(m, value, type, by_user)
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
                scope.names.update(bound.names)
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
    if [x.bare for x in theirs] != [x.bare for x in chosen.parameters]:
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
