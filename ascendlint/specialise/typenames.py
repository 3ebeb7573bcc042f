"""Evaluates the syntax of types and template arguments, and expands packs."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Final

from ascendlint.frontend import syntax as s
from ascendlint.specialise import classes, expressions, lookup, overloads, ranking, templates, types
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import (
    AliasTemplate,
    ClassTemplate,
    Field,
    Global,
    Pack,
    Scope,
)
from ascendlint.specialise.types import ClassType, EnumType, Type, UnknownType
from ascendlint.specialise.values import Cell, Int, Unknown, Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

DEEPEST_TYPE: Final = 1024  # Types that are being worked out for one another, as in clang.

TYPE_SYNTAX: Final = (s.Qualified, s.PointerTo, s.ReferenceTo, s.ArrayOf, s.FunctionOf, s.Decltype)
INTRINSIC_TEMPLATES: Final = ("__make_integer_seq", "__type_pack_element")
LONGEST_SEQUENCE: Final = 4096
_READY: Final = frozenset((ClassType, Int, types.IntType, types.FloatType))
# Built-in types whose names a program cannot use for anything else, so they need no lookup.
_RESERVED: Final = {name: type for name, type in types.BUILT_IN.items() if name != "half"}
_UNDERLYING: Final = s.Part("__underlying_type")


def meaning(m: Evaluator, name: s.Name, scope: Scope) -> Any:
    """A name that is not declared gives an `UnknownType`, whose name is the reason."""
    _open(m)
    try:
        return lookup.resolve(m, name, scope)
    except lookup.NotDeclared as error:
        return types.unknown_type(str(error))
    finally:
        m.open_types -= 1


def _open(m: Evaluator) -> None:
    if m.open_types >= DEEPEST_TYPE:
        raise RecursionError
    m.open_types += 1


def type_of(m: Evaluator, node: s.Expr, scope: Scope) -> Type:
    if isinstance(node, s.Name):
        if reserved := _RESERVED.get(node.plain):
            return reserved
        found = meaning(m, node, scope)
        if isinstance(found, Type):
            return found
        if isinstance(found, Unknown):
            return types.unknown_type(found.reason)
        if isinstance(found, (ClassTemplate, AliasTemplate)):
            return types.AUTO
        raise lookup.NoMember(f"`{node.parts[-1].name}` is not a type")
    if isinstance(node, s.Qualified):
        return types.qualified(type_of(m, node.inner, scope), node.const, node.space)
    if isinstance(node, s.ReferenceTo):
        return types.reference_to(type_of(m, node.inner, scope), node.rvalue)
    if isinstance(node, s.PointerTo):
        return types.pointer_to(type_of(m, node.inner, scope))
    if isinstance(node, s.ArrayOf):
        length = None if node.length is None else expressions.constant(m, node.length, scope)
        known = length.term if isinstance(length, Int) and isinstance(length.term, int) else None
        return types.array_of(type_of(m, node.inner, scope), known)
    if isinstance(node, s.Decltype):
        _open(m)
        try:
            return _declared_type(m, node.operand, scope)
        finally:
            m.open_types -= 1
    if isinstance(node, s.FunctionOf):
        return types.FUNCTION
    if isinstance(node, s.Unreadable):
        return types.unknown_type(node.reason)
    found = argument(m, node, scope)
    if isinstance(found, Type):
        return found
    raise NotUnderstood("a value stands where a type should")


def _declared_type(m: Evaluator, node: s.Expr, scope: Scope) -> Type:
    if isinstance(node, s.Name):
        if node.parts[-1].name == "auto":
            return types.reference_to(types.AUTO, True)
        found = meaning(m, node, scope)
        if isinstance(found, UnknownType):
            return found
        if isinstance(found, Field):
            members = classes.layout(m, found.owner).members
            return next(member.type for member in members if member.name == found.name)
    with m.aside(unevaluated=True):
        value = expressions.evaluate(m, node, scope)
    if isinstance(value, Unknown) and value.reason:
        return types.unknown_type(value.reason)
    result: Type = value.type
    return result


def argument(m: Evaluator, node: s.Expr, scope: Scope) -> Any:
    """A template argument: a type, a template or a constant."""
    if isinstance(node, s.Name):
        found = meaning(m, node, scope)
        if isinstance(found, (Global, Field, Cell)):
            return m.load(expressions.denoted(m, found))
        return found
    if isinstance(node, TYPE_SYNTAX):
        return type_of(m, node, scope)
    if isinstance(node, s.Call) and getattr(node.callee, "parts", ())[:1] == (_UNDERLYING,):
        return trait(m, _UNDERLYING.name, node.arguments, scope)
    if isinstance(node, s.Index) and isinstance(element := argument(m, node.owner, scope), Type):
        length = expressions.constant(m, node.index, scope)
        if isinstance(length, Int) and isinstance(length.term, int):
            return types.array_of(element, length.term)
    return expressions.constant(m, node, scope)


def arguments(m: Evaluator, nodes: Sequence[s.Expr], scope: Scope) -> list[Any]:
    found = []
    for node in nodes:
        name = node.plain if type(node) is s.Name else ""
        if name and type(item := lookup.unqualified(m, scope, name)) in _READY:
            found.append(item)
        elif type(node) is s.Integer:
            found.append(expressions.literal(m, node, scope))
        elif isinstance(node, s.Expansion):
            pack = (name := plain_name(node.pattern)) and lookup.unqualified(m, scope, name)
            if isinstance(pack, Pack):
                found += pack.items
            else:
                found += [argument(m, node.pattern, x) for x in pack_scopes(m, node.pattern, scope)]
        elif isinstance(item := argument(m, node, scope), Pack):
            found += item.items
        else:
            found.append(item)
    return found


def plain_name(node: s.Expr) -> str:
    """The identifier, if that is all that the node is."""
    return node.plain if isinstance(node, s.Name) else ""


def names_in(node: Any) -> Iterator[str]:
    """The unqualified names in a pattern, but not those under an expansion of their own."""
    if isinstance(node, s.Name):
        if not node.rooted and node.root is None:
            yield node.parts[0].name
        yield from names_in((node.root, *(part.arguments for part in node.parts)))
    elif isinstance(node, tuple):
        for item in node:
            yield from names_in(item)
    elif isinstance(node, s.SizeOf):
        yield from names_in(node.operand) if node.kind != "sizeof..." else ()
    elif isinstance(node, s.Node) and not isinstance(node, (s.Expansion, s.Fold)):
        for field in dataclasses.fields(node):  # type: ignore[arg-type]
            if field.name != "position":
                yield from names_in(getattr(node, field.name))


def pattern_names(m: Evaluator, pattern: s.Node) -> tuple[str, ...]:
    names = m.unit.pattern_names.get(pattern)
    if names is None:
        names = m.unit.pattern_names[pattern] = tuple(dict.fromkeys(names_in(pattern)))
    return names


def pack_scopes(m: Evaluator, pattern: s.Expr, scope: Scope) -> list[Scope]:
    """One scope for each element of the packs that the pattern names."""
    names = pattern_names(m, pattern)
    packs = {name: found.items for name in names if (found := whole_pack(name, scope))}
    if len({len(items) for items in packs.values()}) != 1:
        raise lookup.NoMember("the packs of an expansion do not match")
    rows = zip(*packs.values(), strict=True)
    return [_Element(scope, dict(zip(packs, row, strict=True))) for row in rows]


class _Element(Scope):
    """Within an expansion, where the name of a pack stands for one of its elements."""

    __slots__ = ()


def whole_pack(name: str, scope: Scope | None) -> Pack | None:
    """The pack of that name, which `sizeof...` and inner expansions see even within a pattern."""
    while scope is not None and (name not in scope.names or isinstance(scope, _Element)):
        scope = scope.parent
    found = scope.names[name] if scope is not None else None
    return found if isinstance(found, Pack) else None


def intrinsic_template(m: Evaluator, part: s.Part, scope: Scope) -> Any:
    given = arguments(m, part.arguments or (), scope)
    number = given[2 if part.name == "__make_integer_seq" and len(given) == 3 else 0]
    if not (isinstance(number, Int) and isinstance(count := number.term, int)):
        raise NotUnderstood(f"`{part.name}` needs a constant")
    if part.name == "__type_pack_element":
        if not 0 <= count < len(given) - 1:
            raise lookup.NoMember("an index is outside its pack")
        return given[1 + count]
    if count > LONGEST_SEQUENCE:
        raise NotUnderstood(f"an integer sequence is longer than {LONGEST_SEQUENCE}")
    items = [Int(index, given[1].bare) for index in range(count)]
    return templates.instantiate(m, given[0], [given[1], *items])


def _is_convertible(m: Evaluator, source: Type, target: Type) -> bool:
    if source.bare is types.VOID or target.bare is types.VOID:
        return source.bare is target.bare
    with m.aside(unevaluated=True):
        return ranking.rank(m, overloads.placeholder(m, source), target) is not None


TRAITS: Final = {
    "__is_same": lambda m, a, b: a is b,
    "__is_base_of": lambda m, a, b: (
        isinstance(a.bare, ClassType) and classes.derives(m, b.bare, a.bare)
    ),
    "__is_convertible": _is_convertible,
    "__is_class": lambda m, a: isinstance(a.bare, ClassType) and not _is_union(m, a),
    "__is_union": lambda m, a: _is_union(m, a),
    "__is_enum": lambda m, a: isinstance(a.bare, EnumType),
    "__is_empty": lambda m, a: classes.is_empty(m, a.bare),
    "__underlying_type": lambda m, a: getattr(a.bare, "base", a),
}


def _is_union(m: Evaluator, type: Type) -> bool:
    return isinstance(bare := type.bare, ClassType) and classes.layout(m, bare).is_union


def trait(m: Evaluator, name: str, nodes: Sequence[s.Expr], scope: Scope) -> Type | Value:
    given = arguments(m, nodes, scope)
    for operand in given:
        if not isinstance(operand, Type):
            raise NotUnderstood(f"`{name}` takes types")
        if isinstance(operand.bare, UnknownType):
            return Unknown(operand.bare.name, types.BOOL)
    test: Any = TRAITS[name]
    result = test(m, *given)
    return result if isinstance(result, Type) else Int(int(result), types.BOOL)
