"""Name lookup. The order of declarations does not matter outside function bodies."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from ascendlint.frontend import syntax as s
from ascendlint.specialise import classes, declarations, templates, typenames, types
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import (
    ClassScope,
    Field,
    Functions,
    Global,
    IndexedScope,
    MemberScope,
    Namespace,
    Scope,
    root_of,
)
from ascendlint.specialise.types import ClassType, EnumType, Type, UnknownType
from ascendlint.specialise.values import Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

_INTERNAL: Final = "__ascendlint_internal"  # See `models/prelude/internal.h`.
_ABSENT: Final = object()
_PENDING: Final = (
    object()
)  # While a declaration is being read, its name means what it meant outside.


class NotDeclared(NotUnderstood):
    """A name that no file that was read declares."""


class NoMember(NotUnderstood):
    """A name that a known class lacks. In a template, that only rules a candidate out."""


def own(m: Evaluator, scope: IndexedScope, name: str) -> Any:
    """What this very scope declares under the name, or None."""
    found = scope.own.get(name, _ABSENT)
    if found is _ABSENT:
        scope.own[name] = _PENDING
        try:
            found = declarations.meaning(m, scope, name)
        finally:
            del scope.own[name]
        scope.own[name] = found
    elif found is _PENDING:
        m.unit.pending_seen += 1
        return None
    return found


def _used(m: Evaluator, namespace: Namespace) -> tuple[Namespace, ...]:
    # Each is resolved with only the earlier ones in force.
    directives, namespace.directives = namespace.directives, []
    for directive in directives:
        used = find_namespace(m, directive, namespace)
        if used is not None and used not in namespace.usings:
            namespace.usings += (used,)
    return namespace.usings


def find_namespace(m: Evaluator, name: s.Name, scope: Scope) -> Namespace | None:
    m.unit.pending_seen += 1
    m.unit.is_finding_namespace, before = True, m.unit.is_finding_namespace
    try:
        found = resolve(m, name, scope)
    except NotUnderstood:
        return None
    finally:
        m.unit.is_finding_namespace = before
    return found if isinstance(found, Namespace) else None


def _closure(m: Evaluator, start: tuple[Namespace, ...]) -> list[Namespace]:
    found = list(dict.fromkeys(start))
    for namespace in found:
        found.extend(x for x in (*namespace.inline, *_used(m, namespace)) if x not in found)
    return found


def _first_or_all(m: Evaluator, namespaces: list[Namespace], name: str) -> Any:
    """The first meaning; if that is an overload set, joined with the others."""
    result = None
    for namespace in namespaces:
        found = own(m, namespace, name)
        if result is None:
            result = found
            if found is not None and not isinstance(found, Functions):
                break
        elif isinstance(found, Functions):
            result = result.joined(found)
    return result


def _encloses(outer: Scope, inner: Scope | None) -> bool:
    while inner is not None and inner is not outer:
        inner = inner.parent
    return inner is outer


def _remember(m: Evaluator, scope: IndexedScope, key: Any, found: Any, seen: int) -> Any:
    if m.unit.pending_seen == seen and not m.unit.is_finding_namespace:
        scope.visible[key] = found
    return found


def _from_namespace(m: Evaluator, start: Namespace, name: str, extra: tuple[Namespace, ...]) -> Any:
    key = (name, extra) if extra else name
    seen = m.unit.pending_seen
    scope: Scope | None = start
    found = None
    while found is None and isinstance(scope, Namespace):
        # A used namespace's names appear in the nearest one that holds both it and the directive.
        extra = tuple(_closure(m, (*extra, *scope.inline, *_used(m, scope))))
        here = [scope, *(used for used in extra if used is not scope and _encloses(scope, used))]
        found = _first_or_all(m, here, name)
        scope = scope.parent
    if found is None and (internal := root_of(start).children.get(_INTERNAL)):
        found = own(m, internal, name)
    return _remember(m, start, key, found, seen)


def in_namespace(m: Evaluator, namespace: Namespace, name: str) -> Any:
    found = namespace.visible.get(("::", name), _ABSENT)
    if found is not _ABSENT:
        return found
    seen = m.unit.pending_seen
    found = _first_or_all(m, _closure(m, (namespace,)), name)
    return _remember(m, namespace, ("::", name), found, seen)


def _dominant(m: Evaluator, first: Functions, second: Functions) -> Functions:
    """Of what two bases offer, a method hides the one of a shared base that it overrides."""
    owners = [x.candidates[0].scope if x.candidates else None for x in (first, second)]
    if isinstance(owners[0], ClassScope) and isinstance(owners[1], ClassScope):
        if classes.derives(m, owners[0].type, owners[1].type):
            return first
        if classes.derives(m, owners[1].type, owners[0].type):
            return second
    return first.joined(second)


def in_class(m: Evaluator, scope: ClassScope, name: str) -> Any:
    found = scope.visible.get(name, _ABSENT)
    if found is not _ABSENT:
        return found
    seen = m.unit.pending_seen
    found = None if name in scope.absent else own(m, scope, name)
    if found is None:
        if name == scope.qualified.rpartition("::")[2]:
            found = scope.type
        elif name not in scope.declared:
            scope.absent.add(name)
    for base in scope.bases if found is None else ():
        inherited = in_class(m, classes.body(m, base), name)
        if found is None:
            found = inherited
        elif isinstance(found, Functions) and isinstance(inherited, Functions):
            found = _dominant(m, found, inherited)
    return _remember(m, scope, name, found, seen)


def unqualified(m: Evaluator, scope: Scope | None, name: str, skip_classes: bool = False) -> Any:
    extra: tuple[Namespace, ...] = ()
    while scope is not None:
        if type(scope) is Scope:
            if name in scope.names and not skip_classes:
                return scope.names[name]
            if scope.usings:
                extra += scope.usings
        elif type(scope) is ClassScope:
            if (scope.bases or name not in scope.absent) and not skip_classes:
                found = scope.visible.get(name, _ABSENT)
                if found is _ABSENT:
                    found = in_class(m, scope, name)
                if found is not None:
                    return found
        elif type(scope) is Namespace:
            found = scope.visible.get((name, extra) if extra else name, _ABSENT)
            return _from_namespace(m, scope, name, extra) if found is _ABSENT else found
        elif not skip_classes:
            if name in scope.names:
                return scope.names[name]
            extra += scope.usings
            if type(scope) is MemberScope and (found := in_class(m, scope.members, name)):
                return found
        scope = scope.parent
    return None


def inside(m: Evaluator, owner: Any, name: str) -> Any:
    """`owner::name`."""
    if isinstance(owner, Namespace):
        found = in_namespace(m, owner, name)
        if found is None:
            raise NotDeclared(types.undeclared(f"`{owner.qualify(name)}`").name)
        return found
    if isinstance(owner, Type):
        owner = owner.bare
    if isinstance(owner, ClassType):
        scope = owner.body or classes.body(m, owner)
        found = scope.visible.get(name) or in_class(m, scope, name)
        if found is not None:
            return found
        if owner.template is not None and owner.declaration[0].members is None:
            raise NoMember(scope.unknown_base)  # Templates are left undefined to rule a case out.
        if unknown := classes.unknown_base(m, owner):
            raise NotDeclared(unknown)
    elif isinstance(owner, EnumType):
        if name in owner.scope.names:
            return owner.scope.names[name]
    elif isinstance(owner, UnknownType):
        raise NotDeclared(owner.name)
    raise NoMember(f"`{getattr(owner, 'name', 'it')}` has no member `{name}`")


def resolve(m: Evaluator, name: s.Name, scope: Scope) -> Any:
    """What a name stands for: a type, value, namespace, template, field, global or pack."""
    found: Any
    if name.plain and (found := unqualified(m, scope, name.plain)) is not None:
        return found
    parts = name.parts
    if name.root is not None:
        found = typenames.type_of(m, name.root, scope)
    elif name.rooted:
        found = root_of(scope)
    else:
        first = parts[0]
        found = unqualified(m, scope, first.name)
        if isinstance(found, Namespace) and first.arguments is not None:
            found = None  # It was declared later, and hides nothing here.
        outer = scope.parent if len(parts) > 1 else None
        while outer is not None and isinstance(found, (Value, Field, Global)):
            # A variable does not hide the namespace or class before `::`.
            found, outer = unqualified(m, outer, first.name) or found, outer.parent
        if found is None:
            if first.name in typenames.INTRINSIC_TEMPLATES and first.arguments:
                return typenames.intrinsic_template(m, first, scope)
            written = "::".join(part.name for part in parts)
            raise NotDeclared(types.undeclared(f"`{written}`").name)
        if first.arguments is not None:
            found = templates.applied(m, found, first, scope)
        if len(parts) == 1:
            return found
        parts = parts[1:]
    for part in parts:
        found = inside(m, found, part.name)
        if part.arguments is not None:
            found = templates.applied(m, found, part, scope)
    return found
