"""Skips the recursion by which type lists are indexed.

Header libraries find element `n` of a pack by counting up to it:

    template <int n, int i, class T, class... Ts> struct At<n, i, T, Ts...> {
        using Type = Choose<n == i, T, typename At<n, i + 1, Ts...>::Type>;
    };

Each look-up then instantiates a class for every element, and their algorithms make quadratically
many look-ups. The form is recognised by its shape, whatever the names.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ascendlint.frontend import syntax as s
from ascendlint.frontend.printer import show
from ascendlint.specialise import lookup, templates, types
from ascendlint.specialise.scopes import AliasTemplate, ClassScope
from ascendlint.specialise.types import Type
from ascendlint.specialise.values import FALSE, TRUE, Int

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator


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
