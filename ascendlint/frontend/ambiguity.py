"""Decides what C++ leaves to name lookup: whether `<` opens arguments, and `(N)` is a cast.

Declarations are parsed alone, and the SDK's headers never, so there is no symbol table. Most
cases have only one reading that parses. For the rest, the nearest other use of the name decides,
and then the way it is written.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from typing import Final

from ascendlint.frontend import dialect, literals
from ascendlint.frontend.dialect import is_name, token_set
from ascendlint.frontend.tokens import OPENERS, Tokens

COMPOUND_ASSIGNMENTS: Final[frozenset[str]] = token_set("+= -= *= /= %= &= |= ^= <<= >>=")
_NOT_IN_ARGUMENTS: Final = COMPOUND_ASSIGNMENTS | {";", ")", "]", "}", ""}
_LOGICAL: Final = frozenset({"&&", "||", "?", "==", "!=", "&", "|", "^"})
_STARTS_OPERAND: Final = frozenset(
    ("!", "~", "this", "sizeof", "alignof", "true", "false", "nullptr", "new", "typename")
    + (*dialect.BUILT_IN_TYPES, *dialect.DECLTYPES)
)
_EITHER: Final = frozenset({"(", "-", "+", "*", "&", "++", "--"})
_DECLARES_TYPE: Final = frozenset({"using", *dialect.ELABORATORS})
_AFTER_VALUE: Final = COMPOUND_ASSIGNMENTS | token_set(
    "= . -> ++ -- + - / % == != <= >= << | || ^ ?"
)
_BEFORE_VALUE: Final = COMPOUND_ASSIGNMENTS | token_set("++ -- + - * / % == != <= >= << ! . ->")
_KNOWN_TYPES: Final = frozenset({"half", "uint", "ushort", "uchar", "ulong"})
_EVIDENCE_TRIED: Final = 300


def starts_operand(text: str) -> bool:
    """Whether a token can begin an operand and cannot be a binary operator."""
    return (
        text in _STARTS_OPERAND
        or is_name(text)
        or literals.is_number(text)
        or literals.is_string(text)
        or literals.is_character(text)
    )


def angle_end(tokens: Tokens, index: int) -> int:
    """The `>` that would close the `<` at an index, or -1."""
    known = tokens.angles.get(index)
    if known is not None:
        return known
    texts, partner = tokens.texts, tokens.partner
    header = texts[index - 1] == "template"
    at = index + 1
    while (text := texts[at]) != ">":
        if text in OPENERS:
            at = partner.get(at, -1)
        elif text == "<" and (is_name(texts[at - 1]) or texts[at - 1] == "template"):
            if not _compares_within_arguments(tokens, at):
                at = angle_end(tokens, at)
        elif text in _NOT_IN_ARGUMENTS or (text == "=" and not header):
            at = -1
        if at < 0:
            break
        at += 1
    tokens.angles[index] = at
    return at


def _compares_within_arguments(tokens: Tokens, index: int) -> bool:
    """For the inner `<` of `Choose<N < 4, A, B>`."""
    texts = tokens.texts
    close = angle_end(tokens, index)
    if close < 0 or texts[index - 1] == "template" or texts[index - 2] == "template":
        return False
    if tokens.spaced(index) and tokens.spaced(index + 1):
        return texts[close + 1] != ">" and _looks_like_value(tokens, index - 1)
    return False


def _looks_like_value(tokens: Tokens, index: int) -> bool:
    name = tokens.texts[index]
    kind = is_type(tokens, index)
    if kind is not None:
        return not kind
    return (name[0].islower() or name.isupper()) and not name.endswith(("_t", "_v", "_cast"))


def top_level(tokens: Tokens, start: int, end: int, typed: bool) -> Iterator[int]:
    """The indices in a range that are outside brackets and template arguments."""
    texts, at = tokens.texts, start
    while at < end:
        text = texts[at]
        if text in OPENERS:
            yield at
            at = tokens.partner.get(at, at)
        elif text == "<" and (is_name(texts[at - 1]) or texts[at - 1] == "template"):
            close = angle_end(tokens, at)
            if typed:
                opens = close >= 0 and not _compares_within_arguments(tokens, at)
            else:
                opens = opens_arguments(tokens, at, end)
            if opens and close < end:
                at = close
            else:
                yield at
        else:
            yield at
        at += 1


def split(tokens: Tokens, start: int, end: int, typed: bool = False) -> list[tuple[int, int]]:
    """The ranges between commas. `typed` says that they may be types or declarations."""
    if end - start < 2:
        return [(start, end)] if end > start else []
    ranges = []
    for at in top_level(tokens, start, end, typed):
        if tokens.texts[at] == ",":
            ranges.append((start, at))
            start = at + 1
    return [*ranges, (start, end)] if start < end else ranges


def opens_arguments(tokens: Tokens, index: int, end: int) -> bool:
    """Whether the `<` after a name, in an expression that stops at `end`, opens arguments."""
    texts = tokens.texts
    close = angle_end(tokens, index)
    if close < 0 or close >= end:
        return False
    if texts[index - 2] == "template" or texts[index - 1] in dialect.CASTS or close + 1 == end:
        return True
    after = texts[close + 1]
    if after == ">":  # `i < n >> 1`, or `size_v<T> >> 1`.
        return tokens.spaced(close + 1) or texts[close + 2] == ">"
    if starts_operand(after):
        return False
    if after not in _EITHER:
        return True
    if texts[index + 2] == ">":
        return True
    inside = {texts[at] for at in top_level(tokens, index + 1, close, typed=True)}
    logical = not inside.isdisjoint(_LOGICAL)
    if not logical and "," not in inside:
        return True
    if tokens.spaced(index) and tokens.spaced(index + 1):
        return not logical and not _looks_like_value(tokens, index - 1)
    if texts[index - 2] == "::":
        return True
    if logical and texts[index - 1][0].islower() and "," not in inside:
        return not _looks_like_value(tokens, index - 1)
    return not _is_number_variable(tokens, index - 1)


def _is_number_variable(tokens: Tokens, index: int) -> bool:
    """Whether the name was last declared with a numeric type. Other variables rarely compare."""
    texts = tokens.texts
    uses = tokens.occurrences(texts[index])
    for at in reversed(uses[: bisect_left(uses, index)][-_EVIDENCE_TRIED:]):
        before = texts[at - 1]
        if before in dialect.BUILT_IN_TYPES or is_name(before):
            numeric = before != "auto" and (before.endswith("_t") or not is_name(before))
            return numeric and texts[at + 1] in ("=", ";", ",", ")")
    return False


def is_type(tokens: Tokens, index: int) -> bool | None:
    """What the nearest telling use of the name at an index makes it: a type, a value, or None."""
    texts = tokens.texts
    name = texts[index]
    uses = tokens.occurrences(name)
    here = bisect_left(uses, index)
    earlier = uses[max(here - _EVIDENCE_TRIED, 0) : here][::-1]
    for at in (*earlier, *uses[here + 1 : here + _EVIDENCE_TRIED]):
        before, after = texts[at - 1], texts[at + 1]
        if after in ("<", "::"):
            continue
        if before in _DECLARES_TYPE or is_name(after) or texts[at - 2] in dialect.CASTS:
            return True
        if after == "(":
            continue
        if after in _AFTER_VALUE or before in _BEFORE_VALUE:
            return False
        if after in (",", ")", ";", "{", "[", ">") and (
            is_name(before) or before in dialect.BUILT_IN_TYPES
        ):
            return _in_typedef(texts, at)
    return True if name in _KNOWN_TYPES or name.endswith("_t") else None


def _in_typedef(texts: list[str], index: int) -> bool:
    for at in range(index, max(index - 24, -1), -1):
        if texts[at] in (";", "{", "typedef"):
            return texts[at] == "typedef"
    return False


def name_casts(tokens: Tokens, opening: int, name: int, end: int) -> bool:
    """Whether `(N)` is a cast. `name` indexes the last identifier of `N`."""
    texts = tokens.texts
    close = tokens.partner[opening]
    after = texts[close + 1]
    if close + 1 >= end:
        return False
    if starts_operand(after) or after in ("::", "{"):
        return True
    if after not in _EITHER:
        return False
    if after in ("++", "--"):
        return close + 2 < end and (starts_operand(texts[close + 2]) or texts[close + 2] == "(")
    if after == "(" and texts[close + 2] == ")":
        return False
    if after == "(" and starts_operand(texts[tokens.partner.get(close + 1, close) + 1]):
        return True  # Two casts in a row.
    is_name_alone = after == "(" and texts[close + 3 : close + 5] == [")", "("]
    if is_name_alone and (texts[close + 2] in dialect.BUILT_IN_TYPES or is_type(tokens, close + 2)):
        return True
    kind = is_type(tokens, name)
    if kind is not None:
        return kind
    if after == "(":
        # `(N)(x)` stays a call, which converts if `N` is a type; only what follows can differ.
        return texts[tokens.partner.get(close + 1, close) + 1] in (".", "->", "[")
    text = texts[name]
    tight = not tokens.spaced(close + 2) and not tokens.from_macro_body(opening)
    suffixed = text.endswith(("type", "_T", "TYPE"))
    return tight and (suffixed or (text[0].isupper() and not text[1:].isupper()))
