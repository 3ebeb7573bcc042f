"""Deduces template arguments by matching a pattern's syntax against a type or constant."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ascendlint.frontend import syntax as s
from ascendlint.specialise import classes, lookup, templates, typenames, types
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import AliasTemplate, ClassTemplate, Pack, Scope
from ascendlint.specialise.types import (
    ArrayType,
    ClassType,
    PointerType,
    QualifiedType,
    ReferenceType,
    Type,
    UnknownType,
)
from ascendlint.specialise.values import Int

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator


class Deduction:
    """A match only binds parameters. Whether the result fits is for the caller to test."""

    def __init__(self, m: Evaluator, parameters: s.Template, home: Scope) -> None:
        self.m = m
        self.parameters = parameters
        self.by_name = {parameter.name: parameter for parameter in parameters if parameter.name}
        self.home = home
        self.bound: dict[Any, Any] = {}  # By name, or by position for one that has none.
        self.explicit: set[str] = set()
        self.unknown: UnknownType | None = None  # An argument that could not be looked into.

    def give(self, given: Sequence[Any]) -> bool:
        """Bind the arguments that were written out."""
        for index, parameter in enumerate(self.parameters[: len(given)]):
            self.bound[parameter.name or index] = (
                Pack(list(given[index:])) if parameter.pack else given[index]
            )
            self.explicit.add(parameter.name)
            if parameter.pack:
                return True
        return len(given) <= len(self.parameters)

    def finish(self) -> Scope:
        scope = Scope(self.home)
        for index, parameter in enumerate(self.parameters):
            item = self.bound.get(parameter.name or index)
            if parameter.pack:
                items = item.items if isinstance(item, Pack) else []
                item = templates.fitted_pack(self.m, parameter, items, scope)
            else:
                if item is None and parameter.default is not None:
                    item = typenames.argument(self.m, parameter.default, scope)
                if item is None and (item := self.unknown) is None:
                    raise lookup.NoMember(f"`{parameter.name}` cannot be deduced")
                item = templates.fitted(self.m, parameter, item, scope)
            scope.names[parameter.name or f"#{index}"] = item
        return scope

    def _bind(self, name: str, actual: Any) -> bool:
        if name in self.explicit:
            return True
        known = self.bound.get(name)
        if known is None or isinstance(known, UnknownType):
            self.bound[name] = actual
            return True
        return isinstance(actual, UnknownType) or templates.key_of(known) == templates.key_of(
            actual
        )

    def match(self, pattern: s.Expr, actual: Any, loosely: bool = False) -> bool:
        """`loosely` is for a function's argument, which may gain `const` or be a derived class."""
        if isinstance(pattern, s.Name):
            return self._name(pattern, actual, loosely)
        if isinstance(actual, UnknownType):
            return self._opaque(actual, loosely)
        if not isinstance(pattern, typenames.TYPE_SYNTAX) or isinstance(pattern, s.Decltype):
            return True
        if isinstance(pattern, s.Qualified):
            if not isinstance(actual, Type):
                return False
            const, space = False, ""
            if isinstance(actual, QualifiedType):
                actual, const, space = actual.inner, actual.const, actual.space
            if not loosely and ((pattern.const and not const) or pattern.space not in ("", space)):
                return False
            rest = types.qualified(
                actual, const and not pattern.const, "" if pattern.space else space
            )
            return self.match(pattern.inner, rest, loosely)
        if loosely and isinstance(actual, Type):
            actual = actual.bare
        if isinstance(pattern, s.PointerTo):
            if isinstance(pattern.inner, s.FunctionOf):
                return loosely
            if not isinstance(actual, PointerType):
                return loosely and not self._has_unbound(pattern)
            return self.match(pattern.inner, actual.target, loosely)
        if isinstance(pattern, s.ReferenceTo):
            fits = isinstance(actual, ReferenceType) and actual.rvalue == pattern.rvalue
            return fits and self.match(pattern.inner, actual.target)
        if isinstance(pattern, s.ArrayOf) and isinstance(actual, ArrayType):
            length = Int(actual.length or 0, types.UINT64)
            fits = pattern.length is None or self.match(pattern.length, length)
            return fits and self.match(pattern.inner, actual.element, loosely)
        return loosely and isinstance(pattern, s.FunctionOf)

    def _opaque(self, actual: UnknownType, loosely: bool) -> bool:
        """A call can go on with unknown template arguments; a specialisation cannot be chosen."""
        if not loosely:
            raise lookup.NotDeclared(actual.name)
        self.unknown = actual
        return True

    def _has_unbound(self, pattern: s.Expr) -> bool:
        names = typenames.pattern_names(self.m, pattern)
        return any(
            name in self.by_name and name not in self.bound and self.by_name[name].default is None
            for name in names
        )

    def _name(self, pattern: s.Name, actual: Any, loosely: bool) -> bool:
        if name := typenames.plain_name(pattern):
            return name not in self.by_name or self._bind(name, actual)
        *path, last = pattern.parts
        is_parameter = not path and pattern.root is None and last.name in self.by_name
        if last.arguments is None:
            return True
        if isinstance(actual, UnknownType):
            return self._opaque(actual, loosely)
        template = None
        if not is_parameter:
            template = self._template(pattern)
            if isinstance(template, AliasTemplate):
                return self._alias(template, last.arguments, actual, loosely)
            template = template.template if isinstance(template, ClassType) else template
            if not isinstance(template, ClassTemplate):
                return True
        if loosely and isinstance(actual, Type):
            actual = actual.bare
        if isinstance(actual, ClassType):
            direct = not loosely or actual.template is template
            for candidate in [actual] if direct else classes.ancestry(self.m, actual):
                if candidate.template is not None and template in (None, candidate.template):
                    if not direct and self._rules_out(last.arguments, candidate.arguments):
                        continue
                    before = dict(self.bound)
                    if self.match_list(last.arguments, candidate.arguments) and (
                        not is_parameter or self._bind(last.name, candidate.template)
                    ):
                        return True
                    self.bound = before
        return loosely and not self._has_unbound(pattern)

    def _rules_out(self, patterns: Sequence[s.Expr], given: Sequence[Any]) -> bool:
        """Whether what is already fixed picks another of several bases from one template."""
        for pattern, actual in zip(patterns, given, strict=False):
            if isinstance(pattern, s.Integer) and pattern.value != templates.key_of(actual):
                return True
            name = typenames.plain_name(pattern) if isinstance(pattern, s.Name) else ""
            fixed = self.bound.get(name) if name and name in self.explicit else None
            if isinstance(fixed, Int) and fixed.term != templates.key_of(actual):
                return True
        return False

    def _template(self, pattern: s.Name) -> Any:
        """What a pattern names, apart from its last arguments. None if that is still open."""
        *path, last = pattern.parts
        if not (path or pattern.rooted or pattern.root):
            return lookup.unqualified(self.m, self.home, last.name)
        qualifier = s.Name((*path, s.Part(last.name)), pattern.position, pattern.rooted)
        if pattern.root or any(name in self.by_name for name in typenames.names_in(qualifier)):
            return None
        try:
            return lookup.resolve(self.m, qualifier, self.home)
        except NotUnderstood:
            return None

    def _alias(
        self, alias: AliasTemplate, patterns: Sequence[s.Expr], actual: Any, loosely: bool
    ) -> bool:
        parameters = alias.node.templates[-1]
        inner = Deduction(self.m, parameters, alias.scope)
        if not inner.match(alias.node.target, actual, loosely):
            return loosely and not any(map(self._has_unbound, patterns))
        given: list[Any] = []
        for parameter in parameters:
            item = inner.bound.get(parameter.name)
            given += item.items if isinstance(item, Pack) else [item]
        return (
            None in given
            and any(isinstance(x, s.Expansion) for x in patterns)
            or self.match_list(patterns, given, partly=True)
        )

    def match_list(
        self, patterns: Sequence[s.Expr], given: Sequence[Any], partly: bool = False
    ) -> bool:
        for index, pattern in enumerate(patterns):
            if isinstance(pattern, s.Expansion):
                if (name := typenames.plain_name(pattern.pattern)) in self.by_name:
                    return self._bind(name, Pack(list(given[index:])))
                return self.match_pack(pattern.pattern, given[index:], self.match)
            if index >= len(given):
                return partly
            if given[index] is not None and not self.match(pattern, given[index]):
                return False
        return True

    def match_pack(self, pattern: s.Expr, given: Sequence[Any], match: Any) -> bool:
        names = typenames.pattern_names(self.m, pattern)
        packs = [x for x in names if x in self.by_name and self.by_name[x].pack]
        packs = [x for x in packs if x not in self.explicit]
        earlier = {name: self.bound.pop(name, None) for name in packs}
        found: dict[str, list[Any]] = {name: [] for name in packs}
        for item in given:
            if not match(pattern, item):
                return False
            for name in packs:
                found[name].append(self.bound.pop(name, None))
        for name, items in found.items():
            if earlier[name] is not None:
                self.bound[name] = earlier[name]
            if not any(item is None for item in items) and not self._bind(name, Pack(items)):
                return False
        return True


def specificity(patterns: Any, parameters: s.Template) -> int:
    """How much of the patterns is fixed. Of several that match, the highest is the most special."""
    free = {parameter.name for parameter in parameters}
    seen: set[str] = set()

    def weigh(node: Any) -> int:
        if isinstance(node, (tuple, list)):
            return sum(map(weigh, node))
        if isinstance(node, s.Expansion):
            return weigh(node.pattern) - 3
        if isinstance(node, s.Name):
            first = node.parts[0]
            inner = sum(weigh(part.arguments) for part in node.parts if part.arguments)
            if len(node.parts) > 1 or first.name not in free or first.name in seen:
                return 8 + inner if first.arguments or len(node.parts) > 1 else 64
            seen.add(first.name)
            return 1 + inner + (4 if first.arguments else 0)
        inner_node = getattr(node, "inner", None)
        return 64 if inner_node is None else 2 + weigh(inner_node)

    return weigh(patterns)
