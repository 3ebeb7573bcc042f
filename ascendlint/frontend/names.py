"""Qualified names, with their template arguments."""

from __future__ import annotations

from typing import Final

from ascendlint.frontend import ambiguity, dialect, expressions, typenames
from ascendlint.frontend.dialect import is_name
from ascendlint.frontend.syntax import Decltype, Expr, Name, Part
from ascendlint.frontend.tokens import Malformed, Tokens

CONVERSION: Final = "operator cast"

# One step of a name: its text, the index of its identifier, and that of its `<` or -1.
Step = tuple[str, int, int]


def starts_name(text: str) -> bool:
    return is_name(text) or text in ("::", "operator") or text in dialect.DECLTYPES


def scan(tokens: Tokens, at: int, end: int, typed: bool) -> tuple[list[Step], int]:
    """The steps of the name at an index, and the index after it. No node is built.

    Where a type is expected (`typed`), a `<` that can be closed always opens arguments.
    """
    texts = tokens.texts
    steps: list[Step] = []
    if texts[at] in dialect.DECLTYPES:
        at = tokens.closing(at + 1) + 1
        if texts[at] != "::":
            return steps, at
    if texts[at] == "::":
        at += 1
    while True:
        if texts[at] == "template":
            at += 1
        first, text = at, texts[at]
        if text == "operator":
            text, at = _operator(tokens, at + 1)
        elif text == "~" and dialect.is_word(texts[at + 1]):
            at += 2
        elif is_name(text):
            at += 1
        else:
            raise tokens.unexpected(at)
        angle = -1
        if texts[at] == "<" and at < end:
            close = ambiguity.angle_end(tokens, at)
            if 0 <= close < end and (typed or ambiguity.opens_arguments(tokens, at, end)):
                angle, at = at, close + 1
        steps.append((text, first, angle))
        if texts[at] != "::" or texts[at + 1] == "*" or at >= end:
            return steps, at
        at += 1


def _operator(tokens: Tokens, at: int) -> tuple[str, int]:
    texts = tokens.texts
    text = texts[at]
    if text in ("new", "delete"):
        array = texts[at + 1] == "["
        return f"operator {text}{'[]' * array}", at + 1 + 2 * array
    if text in ("(", "[", '""') or (text == ">" and texts[at + 1] == ">"):
        return f"operator{text}{texts[at + 1]}", at + 2
    if not text:
        raise tokens.unexpected(at)
    if not dialect.is_word(text):
        return f"operator{text}", at + 1
    _, at = typenames.skip_type(tokens, at, tokens.end)
    return CONVERSION, at


def read(tokens: Tokens, at: int, end: int, typed: bool) -> tuple[Name | Decltype, int]:
    texts = tokens.texts
    if texts[at + 1] not in ("::", "<") and is_name(texts[at]):
        return Name((Part(texts[at]),), tokens.position(at)), at + 1
    steps, after = scan(tokens, at, end, typed)
    root = None
    if texts[at] in dialect.DECLTYPES:
        operand = expressions.value if texts[at] == "decltype" else expressions.type_or_value
        root = Decltype(operand(tokens, at + 2, tokens.partner[at + 1]))
        if not steps:
            return root, after
    parts = tuple(
        Part(text, None if angle < 0 or text == "~" else arguments(tokens, angle))
        for text, _, angle in steps
    )
    return Name(parts, tokens.position(at), texts[at] == "::", root), after


def read_plain(tokens: Tokens, at: int, end: int, typed: bool = True) -> tuple[Name, int]:
    name, after = read(tokens, at, end, typed)
    if not isinstance(name, Name):
        raise Malformed("a name is missing", at)
    return name, after


def simple(text: str, tokens: Tokens, at: int) -> Name:
    return Name((Part(text),), tokens.position(at))


def arguments(tokens: Tokens, angle: int) -> tuple[Expr, ...]:
    known = tokens.template_arguments.get(angle)
    if known is None:
        ranges = ambiguity.split(tokens, angle + 1, tokens.angles[angle], typed=True)
        known = tuple(expressions.argument(tokens, *each) for each in ranges)
        tokens.template_arguments[angle] = known
    return known
