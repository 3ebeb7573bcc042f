"""Gives declarations their meaning, one name at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ascendlint.events import program as p
from ascendlint.events.regions import Place
from ascendlint.events.traverse import statements
from ascendlint.frontend import syntax as s
from ascendlint.messages import msg
from ascendlint.specialise import (
    constant_tables,
    expressions,
    initialisers,
    lookup,
    pointers,
    shortcuts,
    templates,
    typenames,
    types,
)
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import (
    CONSTRUCTOR,
    AliasTemplate,
    ClassScope,
    ClassTemplate,
    Declared,
    Field,
    Functions,
    Global,
    IndexedScope,
    Namespace,
    Scope,
    VariableTemplate,
    declared_names,
    flattened,
    owner_name,
    root_of,
)
from ascendlint.specialise.state import Frame
from ascendlint.specialise.types import ClassType, EnumType, IntType, UnknownType
from ascendlint.specialise.values import Cell, Int, Stored, Unknown, Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator


def defined_outside(m: Evaluator, scope: IndexedScope, name: str) -> list[Declared]:
    """Definitions of a class's or namespace's member that stand elsewhere, under that name."""
    owner = scope.qualified.rpartition("::")[2]
    written = owner if name == CONSTRUCTOR else name
    found = []
    for deferred, home in m.unit.outside.get((owner, written), ()):
        for node in flattened((deferred,)):
            if isinstance(node, s.Unreadable):
                found.append(Declared(node, home))
            elif owner_name(node) == owner and written in declared_names(node):
                assert isinstance(node, (s.Function, s.Variable, s.Class))
                is_own = _qualifier(m, node.name, home) in (scope.qualified, None)
                if is_own and (m.concrete is None or _is_same_class(m, scope, node.name, home)):
                    found.append(Declared(node, home))
    return found


def _is_same_class(m: Evaluator, scope: IndexedScope, name: s.Name, home: Scope) -> bool:
    """Two source files may each have a class of their own under one name."""
    if not isinstance(scope, ClassScope) or scope.type.template or root_of(scope) is root_of(home):
        return True
    owner = s.Name(name.parts[:-1], name.position, name.rooted)
    return typenames.meaning(m, owner, home) is scope.type


def _qualifier(m: Evaluator, name: s.Name, home: Scope) -> str | None:
    found = root_of(home) if name.rooted else lookup.unqualified(m, home, name.parts[0].name)
    rest = name.parts[0 if name.rooted else 1 : -1]
    for index, part in enumerate(rest):
        if not isinstance(found, Namespace):
            tail = "::".join(step.name for step in rest[index:])
            return f"{found.qualified}::{tail}" if hasattr(found, "qualified") else None
        found = lookup.in_namespace(m, found, part.name)
    return getattr(found, "qualified", None)


def meaning(m: Evaluator, scope: IndexedScope, name: str) -> Any:
    if isinstance(scope, Namespace):
        if name in scope.children:
            return scope.children[name]
        if scope.parent is None and (
            built_in := types.BUILT_IN.get(name) or m.library.scalar_types.get(name)
        ):
            return built_in
        native = m.library.function(scope.qualify(name))
    else:
        assert isinstance(scope, ClassScope)
        may_be_modelled = scope.is_prelude or not scope.qualified.startswith("AscendC::")
        native = m.library.method(scope.qualified, name) if may_be_modelled else None
    declared_here = flattened(scope.declared[name]) if name in scope.declared else []
    if native is None and not declared_here:
        return None
    if native is None and len(declared_here) == 1:  # Metaprograms declare little else than these.
        if isinstance(only := declared_here[0], s.Alias):
            return declare_alias(m, only, scope)
        if isinstance(only, s.Variable) and only.name.plain == name:
            return _variable(m, scope, name, [Declared(only, scope)])
    written = scope.qualified.rpartition("::")[2] if name == CONSTRUCTOR else name
    here = [
        Declared(node, scope)
        for node in declared_here
        if written in declared_names(node) or isinstance(node, s.Unreadable)
    ]
    if not here and native is None:
        return None
    kinds: dict[type, list[Declared]] = {}
    for declared in here:
        kinds.setdefault(type(declared.node), []).append(declared)
    owner = scope.type if isinstance(scope, ClassScope) else None
    found: object = None
    if s.Function in kinds or (native is not None and not kinds.keys() - {s.Using, s.Unreadable}):
        natives = () if native is None else (native,)
        candidates = (*kinds.get(s.Function, ()), *kinds.get(s.Unreadable, ()))
        found = Functions(name, candidates, natives, owner)
    for using, _ in kinds.get(s.Using, ()):
        try:
            used = lookup.resolve(m, using.name, scope)
        except NotUnderstood:
            continue
        if found is None:
            found = used
        elif isinstance(found, Functions) and isinstance(used, Functions):
            found = found.joined(used)
    return found if found is not None else _non_function(m, scope, name, kinds)


def _non_function(
    m: Evaluator, scope: IndexedScope, name: str, kinds: dict[type, list[Declared]]
) -> Any:
    if s.Variable in kinds:
        return _variable(m, scope, name, kinds[s.Variable])
    if s.Class in kinds:
        made = declare_class(
            kinds[s.Class] + _outside(m, scope, name, s.Class), scope.qualify(name)
        )
        return made if m.concrete is None else m.concrete.one_class(made, scope)
    if s.Enum in kinds:
        node = max((node for node, _ in kinds[s.Enum]), key=lambda node: len(node.item_names))
        enum = scope.enums.get(node) or declare_enum(m, node, scope)
        if m.concrete is not None:
            enum = m.concrete.one_enum(enum, scope)
        return enum if node.name == name else enum.scope.names.get(name)
    if s.Alias in kinds:
        return declare_alias(m, kinds[s.Alias][0].node, scope)
    for node, _ in kinds.get(s.Unreadable, ()):
        raise lookup.NotDeclared(f"the declaration of `{name}` could not be read: {node.reason}")
    return None


def _outside(m: Evaluator, scope: IndexedScope, name: str, kind: type) -> list[Declared]:
    found = [x for x in defined_outside(m, scope, name) if isinstance(x.node, kind)]
    return [Declared(x.node, scope) for x in found]


def _is_specialisation(node: s.Class | s.Variable) -> bool:
    return node.name.parts[-1].arguments is not None


def _partials(found: list[Declared]) -> list[Declared]:
    return sorted((x for x in found if _is_specialisation(x.node)), key=templates.precedence)


def _variable(m: Evaluator, scope: IndexedScope, name: str, found: list[Declared]) -> Any:
    first = found[0].node
    if isinstance(scope, ClassScope) and "static" not in first.specifiers:
        return Field(scope.type, scope.aliases.get(name, name))
    if first.templates:
        partials = _partials(found)
        return VariableTemplate(next(x for x in found if x not in partials), partials)
    if first.value is not None:
        return Global(first, scope)
    for node, home in found + _outside(m, scope, name, s.Variable):
        if node.value is not None or node.arguments is not None:
            return Global(node, home)
    if m.concrete is not None and (isinstance(scope, ClassScope) or "extern" in first.specifiers):
        return m.concrete.linked_variable(first, scope, name)
    return Global(first, scope)


def declare_class(found: list[Declared], qualified: str) -> ClassType | ClassTemplate:
    name = qualified.rpartition("::")[2]
    primaries = [x for x in found if not _is_specialisation(x.node)]
    if not primaries:
        raise lookup.NotDeclared(types.undeclared(f"the template `{qualified}`").name)
    defined = [x for x in primaries if x.node.members is not None]
    primary = defined[-1] if defined else primaries[0]
    if not primaries[0].node.templates:
        made = ClassType(name, qualified, primary.scope)
        made.declaration = primary
        return made
    parameters = list(primary.node.templates[-1])
    for other, _ in primaries:
        for index, parameter in enumerate(
            other.templates[-1][: len(parameters)] if other.templates else ()
        ):
            if parameters[index].default is None:
                parameters[index] = parameters[index]._replace(default=parameter.default)
    template = ClassTemplate(name, qualified, primary, tuple(parameters))
    template.partials = _partials(found)
    return template


def declare_alias(m: Evaluator, node: s.Alias, scope: Scope) -> Any:
    if node.templates:
        return AliasTemplate(node, scope)
    if isinstance(scope, ClassScope) and (element := shortcuts.counted_element(m, node, scope)):
        return element
    if isinstance(node.target, s.Name):
        found = typenames.meaning(m, node.target, scope)
        if isinstance(found, (Namespace, types.Type)):
            return found
    return typenames.type_of(m, node.target, scope)


def declare_enum(m: Evaluator, node: s.Enum, scope: Scope) -> EnumType:
    base = typenames.type_of(m, node.base, scope).bare if node.base else types.INT32
    enum = EnumType(node.name, base if isinstance(base, IntType) else types.INT32, node.scoped)
    enum.scope = Scope(scope)
    if isinstance(scope, IndexedScope):
        scope.enums[node] = enum
    following: Value = Int(0, enum)
    for name, written in node.items.get():
        if written is not None:
            following = expressions.constant(m, written, enum.scope)
        if isinstance(following, Int) and isinstance(following.term, int):
            enum.items[name] = following.term
            enum.scope.names[name] = Int(following.term, enum)
            following = Int(following.term + 1, enum)
        else:
            reason = getattr(following, "reason", "") or msg(
                "the value of `{0}` is not known", name
            )
            enum.scope.names[name] = following = Unknown(reason, enum)
    return enum


def _is_in_global_memory(type: types.Type) -> bool:
    while isinstance(type, types.ArrayType):
        type = type.element
    return isinstance(type, types.QualifiedType) and type.space == "gm"


def global_value(m: Evaluator, variable: Global) -> Value:
    """Constants are shared by every run on a translation; other globals belong to one."""
    found: Value | None = variable.constant or m.cells.get(variable)
    if found is not None:
        return found
    node = variable.node
    name = node.name.parts[-1].name
    if variable.is_pending:
        raise NotUnderstood(f"`{name}` depends on itself")
    variable.is_pending = True
    made = len(m.made)
    try:
        declared = typenames.type_of(m, node.type, variable.scope)
        variable.is_const = initialisers.is_constant(node, declared)
        if _is_in_global_memory(declared):
            contents = constant_tables.contents(node, declared) if variable.is_const else b""
            buffer = pointers.buffer_named(m, name, "static", contents)
            return Stored(Place("GM", buffer), declared.bare, name)
        with m.aside() as events:
            m.frame = Frame(name, None, None, m.frame.depth + 1, False)
            m.at = node.position
            value = initialisers.variable(m, node, declared, variable.scope)
            for event in statements(tuple(events)) if events else ():
                if isinstance(event, p.NotModelled):
                    value = Unknown(event.reason, declared.bare)
                    break
    except lookup.NoMember as error:
        value, declared = Unknown(str(error), types.INT64), types.INT64
    finally:
        variable.is_pending = False
    initialisers.backdate(value, 0)
    if m.concrete is not None:
        value = m.concrete.started(node, value)
    if initialisers.is_constant(node, declared) or isinstance(declared, UnknownType):
        value = value.value if isinstance(value, Cell) else value
        if len(m.made) == made:
            variable.constant = value
    elif "extern" in node.specifiers and isinstance(value, Cell) and node.value is None:
        value.value = Unknown(f"`{name}` is defined in another file", value.type)
    elif m.outside is not None:
        m.outside.start_unknown(value)  # An earlier call may have changed it.
    m.cells[variable] = value
    return value
