"""Walking and rebuilding event programs, whatever kinds of statement they hold."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from operator import is_not
from typing import Any, Final

from ascendlint.events.nodes import Node
from ascendlint.events.program import Body, If, Statement

_BODIES: Final = ("body", "then", "otherwise")
_LEAVES: Final = frozenset((int, str, float, bool, type(None)))


_FIELDS: Final[dict[type, tuple[str, ...]]] = {}


def field_names(kind: type) -> tuple[str, ...]:
    if kind not in _FIELDS:
        _FIELDS[kind] = tuple(x.name for x in dataclasses.fields(kind) if x.name != "site")
    return _FIELDS[kind]


def bodies(statement: Statement) -> tuple[Body, ...]:
    if isinstance(statement, If):
        return statement.then, statement.otherwise
    body = getattr(statement, "body", None)
    return () if body is None else (body,)


def statements(body: Body) -> Iterator[Statement]:
    """Every statement, nested ones too, in the order of the text."""
    stack = list(reversed(body))
    while stack:
        statement = stack.pop()
        yield statement
        for inner in reversed(bodies(statement)):
            stack.extend(reversed(inner))


def nodes_in(value: Any, found: list[Node]) -> list[Node]:
    """Append the terms of a statement or any part of one, but not those of nested bodies."""
    if isinstance(value, Node):
        found.append(value)
    elif isinstance(value, (tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            if type(item) not in _LEAVES:
                nodes_in(item, found)
    elif isinstance(value, Statement):
        for name in field_names(type(value)):
            item = getattr(value, name)
            if type(item) not in _LEAVES and name not in _BODIES and name != "result":
                nodes_in(item, found)
    return found


def map_terms(value: Any, change: Callable[[Node], Any]) -> Any:
    """A copy of a body, statement or region with each term changed. What stays equal is shared."""
    if isinstance(value, Node):
        return change(value)
    if isinstance(value, tuple):
        items = [x if type(x) in _LEAVES else map_terms(x, change) for x in value]
        if any(map(is_not, items, value)):
            return tuple.__new__(type(value), items)
    elif isinstance(value, dict):
        old_values = tuple(value.values())
        if (new_values := map_terms(old_values, change)) is not old_values:
            return dict(zip(value, new_values, strict=True))
    elif isinstance(value, Statement):
        old_values = tuple([getattr(value, name) for name in field_names(type(value))])
        if (new_values := map_terms(old_values, change)) is not old_values:
            return type(value)(value.site, *new_values)
    return value


def structure(value: Any) -> Any:
    """A hashable value that is equal for equal statements."""
    if isinstance(value, Statement):
        parts = [structure(getattr(value, name)) for name in field_names(type(value))]
        return (type(value), value.site.position, *parts)
    if isinstance(value, (tuple, list)):
        return tuple([x if type(x) in _LEAVES else structure(x) for x in value])
    return structure(tuple(value.items())) if isinstance(value, dict) else value
