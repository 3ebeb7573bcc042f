"""The integer expressions in which tables state footprints and conditions."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import cache, reduce
from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import modes
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.values import Braced, Value

_Binary = Callable[[Term, Term], Term]
_OPERATORS: dict[type, _Binary] = {
    ast.Add: terms.add,
    ast.Sub: terms.sub,
    ast.Mult: terms.mul,
    ast.Div: terms.div,
    ast.Mod: terms.mod,
    ast.Lt: terms.lt,
    ast.LtE: terms.le,
    ast.Gt: terms.gt,
    ast.GtE: terms.ge,
    ast.Eq: terms.eq,
    ast.NotEq: terms.ne,
    ast.And: terms.both,
    ast.Or: terms.either,
}
_FUNCTIONS: dict[str, _Binary] = {
    "min": terms.minimum,
    "max": terms.maximum,
    "ceil_div": terms.ceil_div,
    "align_up": terms.align_up,
}
_ARITIES = {
    **dict.fromkeys((*_FUNCTIONS, "product"), 2),
    **dict.fromkeys(("sizeof", "bits", "address", "elements", "kept"), 1),
}
_LONGEST = 400


@cache
def parse(text: str) -> ast.expr:
    """Raises `ValueError` for anything but integers, names, members and the operators above."""
    if len(text) > _LONGEST:
        raise ValueError(f"a formula is longer than {_LONGEST} characters")
    try:
        tree = ast.parse(text.replace("&&", " and ").replace("||", " or ").strip(), mode="eval")
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(f"`{text}` is not an expression") from None
    for node in ast.walk(tree.body):
        if not _is_allowed(node):
            raise ValueError(f"`{text}` uses something that a formula cannot: see docs/models.md")
    return tree.body


def _is_allowed(node: ast.AST) -> bool:
    match node:
        case ast.Constant(value):
            return type(value) is int
        case ast.Call(ast.Name(name), arguments, []):
            needs_name = name not in _FUNCTIONS
            return _ARITIES.get(name) == len(arguments) and (
                not needs_name or isinstance(arguments[0], ast.Name)
            )
        case ast.Subscript(owner, ast.Constant()) | ast.Attribute(owner):
            return isinstance(owner, (ast.Name, ast.Attribute, ast.Subscript))
        case ast.Compare(_, [_]) | ast.Name() | ast.Load() | ast.BinOp() | ast.BoolOp():
            return True
    return type(node) in _OPERATORS


def names_in(text: str) -> list[str]:
    nodes = list(ast.walk(parse(text)))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    return [node.id for node in nodes if isinstance(node, ast.Name) and node not in called]


@cache
def arguments_in(text: str) -> list[str]:
    """The names that the call must supply: all but those of `kept` settings."""
    return [name for name in names_in(text) if f"kept({name})" not in text]


def evaluate(text: str | int, arguments: Arguments) -> Term:
    return text if isinstance(text, int) else _term(parse(text), arguments)


def require_all(a: Arguments) -> None:
    """The row's `requires`. One with `only_on` holds for those chips, and `warning` softens one."""
    arch = a.machine.target.arch
    for wanted in a.row.options["requires"]:
        if arch in wanted.get("only_on", (arch,)):
            holds = terms.truth(evaluate(wanted["condition"], a))
            message = wanted["message"].replace("{", "(").replace("}", ")")
            a.require(rules.ARGUMENT, holds, message, is_warning=wanted.get("warning", False))


def _value(node: Any, arguments: Arguments) -> Value:
    if isinstance(node, ast.Name):
        return arguments.value(node.id)
    owner = _value(node.value, arguments)
    if isinstance(node, ast.Subscript):
        return arguments.item(owner, ast.literal_eval(node.slice))
    if isinstance(owner, Braced):
        raise NotUnderstood(f"`{node.attr}` of a braced argument is not known")
    return arguments.machine.member(owner, node.attr)


def _term(node: ast.expr, arguments: Arguments) -> Term:
    match node:
        case ast.Constant(int() as value):
            return value
        case ast.Name(name):
            return arguments.integer(name)
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            return _OPERATORS[type(op)](_term(left, arguments), _term(right, arguments))
        case ast.BoolOp(connective, values):
            return reduce(_OPERATORS[type(connective)], [_term(v, arguments) for v in values])
        case ast.Call(ast.Name("sizeof"), [ast.Name(name)]):
            return arguments.tensor(name).element_bytes
        case ast.Call(ast.Name("bits"), [ast.Name(name)]):
            return arguments.tensor(name).bits
        case ast.Call(ast.Name("address"), [ast.Name(name)]):
            return arguments.tensor(name).place.address
        case ast.Call(ast.Name("elements"), [ast.Name(name)]):
            return arguments.tensor(name).elements
        case ast.Call(ast.Name("kept"), [ast.Name(name)]):
            return modes.get(arguments.machine, name)
        case ast.Call(ast.Name("product"), [ast.Name(name), count]):
            length = _term(count, arguments)
            if not isinstance(length, int) or length > 16:
                raise NotUnderstood(f"the length of `{name}` is not a small constant")
            return reduce(terms.mul, [1, *arguments.items(arguments.value(name), length)])
        case ast.Call(ast.Name(name), [left, right]):
            return _FUNCTIONS[name](_term(left, arguments), _term(right, arguments))
    return arguments.machine.integer(_value(node, arguments))
