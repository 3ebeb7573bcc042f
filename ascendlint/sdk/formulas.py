"""The integer expressions in which tables state footprints and conditions."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import cache, reduce
from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.messages import msg
from ascendlint.sdk import chips, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import modes
from ascendlint.sdk.operands import enum_name
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.types import EnumType, Type
from ascendlint.specialise.values import Braced, Cell, Text, Value
from ascendlint.targets import applies_to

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
    **dict.fromkeys((*_FUNCTIONS, "product", "among", "lies_in", "same_type"), 2),
    **dict.fromkeys(("sizeof", "bits", "address", "elements", "kept"), 1),
    **dict.fromkeys(("is_tensor", "is_negative", "has"), 1),
}
_TAKE_WORDS = ("among", "lies_in")  # Their second argument is a quoted list of names.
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
    nodes = list(ast.walk(tree.body))
    quoted = [x.args[-1] for x in nodes if isinstance(x, ast.Call) and _takes_words(x)]
    for node in nodes:
        if node not in quoted and not _is_allowed(node):
            raise ValueError(f"`{text}` uses something that a formula cannot: see docs/models.md")
    return tree.body


def _takes_words(node: ast.Call) -> bool:
    match node:
        case ast.Call(ast.Name(name), [_, ast.Constant(str())]):
            return name in _TAKE_WORDS
    return False


def _is_allowed(node: ast.AST) -> bool:
    match node:
        case ast.Constant(value):
            return type(value) is int
        case ast.Call(ast.Name("among"), [ast.Name() | ast.Attribute(), _], []):
            return _takes_words(node)
        case ast.Call(ast.Name("lies_in"), [ast.Name(), _], []):
            return _takes_words(node)
        case ast.Call(ast.Name("same_type"), arguments, []):
            return [type(argument) for argument in arguments] == [ast.Name, ast.Name]
        case ast.UnaryOp(ast.Not() | ast.USub()) | ast.Not() | ast.USub():
            return True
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


def kept_as(name: str, arguments: Arguments) -> str:
    """The key of a value that `sets` keeps. Each object has its own of those named `own_...`."""
    this = arguments.call.this
    return f"{name} of {this.name}" if this and name.startswith("own_") else name


@cache
def arguments_in(text: str) -> list[str]:
    """The names that the call must supply: all but those inside `kept` and `has`."""
    return [x for x in names_in(text) if f"kept({x})" not in text and f"has({x})" not in text]


def evaluate(text: str | int, arguments: Arguments) -> Term:
    return text if isinstance(text, int) else _term(parse(text), arguments)


def type_of(a: Arguments, name: str) -> Type:
    """A tensor's element type, a template's type argument, or the type of any other value."""
    if (written := a.template_type(name)) is not None:
        return written
    found = a.tensor(name).element if a.is_memory(name) else a.value(name).type.bare
    if not found.bits:
        raise NotUnderstood(msg("`{0}` of `{1}` has no scalar type", name, a.call.name))
    return found


def spelling(a: Arguments, formula: str) -> Type | str:
    """What `among` compares: the name of an enumerator, a text, or else the type."""
    if a.template_type(formula) is None and not a.is_memory(formula):
        value = _value(parse(formula), a)
        value = value.value if isinstance(value, Cell) else value
        if isinstance(value, Text):
            return value.text
        if isinstance(value.type.bare, EnumType):
            if not (name := enum_name(value)):
                raise NotUnderstood(msg("`{0}` of `{1}` is not a constant", formula, a.call.name))
            return name
    return type_of(a, formula)


def is_among(found: Type | str, allowed: str) -> bool:
    names = allowed.split()
    return found in names if isinstance(found, str) else chips.is_among(found, names)


def require_all(a: Arguments) -> None:
    """The row's `requires`. One with `only_on` holds for those chips, and `warning` softens one."""
    arch = a.machine.target.arch
    for wanted in a.row.options["requires"]:
        if applies_to(arch, wanted.get("only_on")):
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
        raise NotUnderstood(msg("`{0}` of a braced argument is not known", node.attr))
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
            truths = [terms.truth(_term(value, arguments)) for value in values]
            return reduce(_OPERATORS[type(connective)], truths)
        case ast.UnaryOp(ast.Not(), operand):
            return terms.negate(terms.truth(_term(operand, arguments)))
        case ast.UnaryOp(_, operand):
            return terms.neg(_term(operand, arguments))
        case ast.Call(ast.Name("among"), [subject, ast.Constant(str() as allowed)]):
            return int(is_among(spelling(arguments, ast.unparse(subject)), allowed))
        case ast.Call(ast.Name("lies_in"), [ast.Name(name), ast.Constant(str() as memories)]):
            if not (memory := arguments.tensor(name).memory):
                raise NotUnderstood(msg("the memory of `{0}` is not known", name))
            return int(memory in memories.split())
        case ast.Call(ast.Name("same_type"), [ast.Name(first), ast.Name(second)]):
            return int(type_of(arguments, first).name == type_of(arguments, second).name)
        case ast.Call(ast.Name("has"), [ast.Name(name)]):
            return int(arguments.find(name) is not None)
        case ast.Call(ast.Name("is_negative"), [ast.Name(name)]):
            if not isinstance(number := arguments.number(name), (int, float)):
                raise NotUnderstood(
                    msg("`{0}` of `{1}` is not a constant", name, arguments.call.name)
                )
            return int(number < 0)
        case ast.Call(ast.Name("is_tensor"), [ast.Name(name)]):
            return int(arguments.is_memory(name))
        case ast.Call(ast.Name("bits"), [ast.Name(name)]) if not arguments.is_memory(name):
            return type_of(arguments, name).bits
        case ast.Call(ast.Name("sizeof"), [ast.Name(name)]):
            return arguments.tensor(name).element_bytes
        case ast.Call(ast.Name("bits"), [ast.Name(name)]):
            return arguments.tensor(name).bits
        case ast.Call(ast.Name("address"), [ast.Name(name)]):
            return arguments.tensor(name).place.address
        case ast.Call(ast.Name("elements"), [ast.Name(name)]):
            return arguments.tensor(name).elements
        case ast.Call(ast.Name("kept"), [ast.Name(name)]):
            return modes.get(arguments.machine, kept_as(name, arguments))
        case ast.Call(ast.Name("product"), [ast.Name(name), count]):
            length = _term(count, arguments)
            if not isinstance(length, int) or length > 16:
                raise NotUnderstood(msg("the length of `{0}` is not a small constant", name))
            return reduce(terms.mul, [1, *arguments.items(arguments.value(name), length)])
        case ast.Call(ast.Name(name), [left, right]):
            return _FUNCTIONS[name](_term(left, arguments), _term(right, arguments))
    return arguments.machine.integer(_value(node, arguments))
