"""Skips the recursion by which type lists are indexed and searched.

Header libraries find element `n` of a pack by counting up to it:

    template <int n, int i, class T, class... Ts> struct At<n, i, T, Ts...> {
        using Type = Choose<n == i, T, typename At<n, i + 1, Ts...>::Type>;
    };

Each look-up then instantiates a class for every element, and their algorithms make quadratically
many look-ups. They search a list in the same way, with a function for each element:

    template <class T, int i = 0> constexpr static bool Has() {
        if constexpr (i < Size) {
            if constexpr (Same<T, At<i>>::Value) { return true; }
            return Has<T, i + 1>();
        }
        return false;
    }

Both forms are recognised by their shape, whatever the names.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, NamedTuple

from ascendlint.frontend import syntax as s
from ascendlint.frontend.printer import show
from ascendlint.specialise import expressions, lookup, templates, types
from ascendlint.specialise.scopes import (
    AliasTemplate,
    ClassScope,
    ClassTemplate,
    Functions,
    Global,
)
from ascendlint.specialise.types import ClassType, Type
from ascendlint.specialise.values import FALSE, TRUE, Int

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

_SEARCH: Final = (
    r"template <typename (?P<T>\w+), \w+ (?P<i>\w+) = 0> [\w ]*fn (?P<Has>\w+)\(\) -> bool "
    r"{ if constexpr \(\((?P=i) < (?P<Size>\w+)\)\) "
    r"{ if constexpr \([\w:]+<(?P=T), (?P<At>\w+)<(?P=i)>>::\w+\) { return true; } "
    r"return (?P=Has)<(?P=T), \((?P=i) \+ 1\)>\(\); } return false; }"
)


class Search(NamedTuple):
    """The members of a list's class through which a function searches it."""

    size: s.Expr
    element: str
    test_name: s.Name  # `Same`,
    test: ClassTemplate  # and the template that it named where the function was first called.


def counted_element(m: Evaluator, alias: s.Alias, scope: ClassScope) -> Type | None:
    """The type that a member alias of that form comes to, or None to evaluate it as written."""
    target, template = alias.target, scope.type.template
    if not isinstance(target, s.Name) or len(target.parts[-1].arguments or ()) != 3 or not template:
        return None
    if alias not in m.unit.counts_up:
        m.unit.counts_up[alias] = _counts_up(m, alias, target, scope)
    if not m.unit.counts_up[alias]:
        return None
    wanted, reached, *items = scope.type.arguments
    if not (isinstance(wanted, Int) and isinstance(reached, Int)):
        return None
    if not (isinstance(wanted.term, int) and isinstance(reached.term, int)):
        return None
    index = wanted.term - reached.term
    found = None
    if 0 <= index < len(items) - 1:
        found = items[index]
    elif index == len(items) - 1 > 0:  # The last element may have a specialisation of its own.
        last = templates.instantiate(m, template, [wanted, wanted, items[-1]])
        found = lookup.inside(m, last, alias.name)
    return found if isinstance(found, Type) else None


def _counts_up(m: Evaluator, alias: s.Alias, target: s.Name, scope: ClassScope) -> bool:
    node, template = scope.type.declaration[0], scope.type.template
    if len(node.templates[-1]) != 4:
        return False
    n, i, head, tail = (parameter.name for parameter in node.templates[-1])
    *path, last = target.parts
    rest = f"{template.name}<{n}, ({i} + 1), {tail}...>::{alias.name}"
    if show(node.name) != f"{template.name}<{n}, {i}, {head}, {tail}...>":
        return False
    if [show(each) for each in last.arguments or ()] != [f"({n} == {i})", head, rest]:
        return False
    for other, _ in template.partials:
        patterns = other.name.parts[-1].arguments
        if other is not node and (len(patterns) > 3 or isinstance(patterns[-1], s.Expansion)):
            return False
    chooser = lookup.resolve(m, s.Name((*path, s.Part(last.name)), target.position), scope)
    first, second = types.INT32, types.UINT64
    return (
        isinstance(chooser, AliasTemplate)
        and templates.instantiate(m, chooser, [TRUE, first, second]) is first
        and templates.instantiate(m, chooser, [FALSE, first, second]) is second
    )


def searched(m: Evaluator, functions: Functions) -> Int | None:
    """What `Has<T>()` gives for a function of that form, or None to call it as written."""
    (node, home), *others = functions.candidates
    wanted, *rest = functions.arguments or (None,)
    if others or rest or type(wanted) is not ClassType or not isinstance(home, ClassScope):
        return None
    if node not in m.unit.searches:
        m.unit.searches[node] = _as_search(m, node, home)
    if (search := m.unit.searches[node]) is None:
        return None
    if lookup.resolve(m, search.test_name, home) is not search.test:
        return None  # It is a template parameter of the list.
    size = m.load(expressions.evaluate(m, search.size, home))
    element = lookup.unqualified(m, home, search.element)
    if not (isinstance(size, Int) and isinstance(size.term, int)):
        return None
    m.steps += size.term // 4
    for index in range(size.term):
        found = templates.instantiate(m, element, [Int(index, types.INT32)])
        if found is wanted:
            return TRUE
        if not isinstance(found, Type) or isinstance(found, types.UnknownType):
            return None
    return FALSE


def _as_search(m: Evaluator, node: s.Function | s.Unreadable, home: ClassScope) -> Search | None:
    if not isinstance(node, s.Function) or node.body is None or "static" not in node.specifiers:
        return None
    owner = home.qualified.rpartition("::")[2]
    names = re.fullmatch(_SEARCH, show(node))
    if not names or (owner, names["Has"]) in m.unit.outside:  # It may be specialised there.
        return None
    match node.body.get().block.statements[0]:
        case s.If(s.Binary(right=size), s.Block((s.If(s.Name() as test), _))):
            *path, last, member = test.parts
            name = s.Name((*path, s.Part(last.name)), test.position)
            same = lookup.resolve(m, name, home)
            if isinstance(same, ClassTemplate) and _tests_identity(m, same, member.name):
                return Search(size, names["At"], name, same)
    return None


def _tests_identity(m: Evaluator, same: ClassTemplate, member: str) -> bool:
    """Whether `Same<A, B>::Value` is `false`, but for one specialisation `Same<T, T>`."""
    if len(same.partials) != 1:
        return False
    special = same.partials[0].node
    patterns = [show(pattern) for pattern in special.name.parts[-1].arguments]
    if patterns != [parameter.name for parameter in special.templates[-1]] * 2:
        return False
    for other, expected in ((types.INT32, "true"), (types.UINT64, "false")):
        instance = templates.instantiate(m, same, [types.INT32, other])
        value = lookup.inside(m, instance, member)
        if not isinstance(value, Global) or show(value.node.value) != expected:
            return False
    return True
