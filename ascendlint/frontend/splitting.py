"""Cuts a namespace or a class into declarations, by brackets alone.

Each is parsed only when one of its names is looked up, and alone, so that an error stays inside
it. The same tokens in the same place are parsed once, whatever the variant.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Final, NamedTuple, cast

from ascendlint.frontend import ambiguity, declarations, dialect, names
from ascendlint.frontend import syntax as s
from ascendlint.frontend import typenames as types
from ascendlint.frontend.dialect import is_name, token_set
from ascendlint.frontend.tokens import Malformed, Tokens
from ascendlint.messages import msg

_PASSED_OVER: Final = frozenset(
    ("*", "&", "&&", "typename", *dialect.SPECIFIERS, *dialect.QUALIFIERS, *dialect.BUILT_IN_TYPES)
)
_ENDS_DATA_NAME: Final = token_set("= , ; { [")
_ENDS_HEAD: Final = _ENDS_DATA_NAME | {"(", ":"}
_GOES_ON_AFTER_BRACES: Final = token_set(", { ( . ... > < + - * / % | & ^ == != && || ? : << =")
_WITHIN: Final = token_set(
    "> : , using virtual"
)  # After these, the next words do not begin anything.
_AFTER_TYPE: Final = frozenset({";", "const", *dialect.ATTRIBUTES})
_ONLY_FIRST: Final = frozenset(
    {"namespace", "public", "private", "protected", "using", "static_assert"}
)


class _Head(NamedTuple):
    """What can be told of a declaration without parsing it. No names: it has to be parsed."""

    names: tuple[str, ...] = ()
    owner: str = ""
    defines_type: bool = False
    is_data: bool = False
    stop: int = 0  # The index after the declared name.


def split(tokens: Tokens, at: int, end: int, scope: str, opening: int = -1) -> tuple[s.Stmt, ...]:
    texts = tokens.texts
    found: list[s.Stmt] = []
    seen = at - 1
    if tokens.assumptions:
        tokens.claim_assumptions(seen, end, opening)
    while True:
        if tokens.assumptions:
            found += tokens.assumed(seen, min(at, end), opening)
            seen = at
        if at >= end:
            return tuple(found)
        text = texts[at]
        if text in (";", "}", ")", "]"):
            at += 1
        elif text in ("public", "private", "protected") and texts[at + 1] == ":":
            at += 2
        elif (brace := _opens_namespace(tokens, at)) >= 0:
            found += _namespace(tokens, at, brace)
            seen = tokens.partner[brace]
            at = seen + 1
        elif (after := _unknown_macro(tokens, at, scope)) > at:
            found.append(s.Unreadable(msg("macro `{0}` is not defined", text), tokens.position(at)))
            at = after
        else:
            try:
                head = _head(tokens, at, end)
            except (Malformed, RecursionError):
                head = _Head()
            after = _extent(tokens, at, end, head)
            found += _declaration(tokens, at, after, scope, head)
            if not head.is_data:
                seen = after - 1
            at = after


def _opens_namespace(tokens: Tokens, at: int) -> int:
    texts = tokens.texts
    if texts[at] == "extern":
        return at + 2 if texts[at + 1].startswith('"') and texts[at + 2] == "{" else -1
    at += texts[at] == "inline"
    if texts[at] != "namespace":
        return -1
    while texts[at] not in ("{", "=", ";", "}", ""):
        at += 1
    return at if texts[at] == "{" else -1


def _namespace(tokens: Tokens, start: int, brace: int) -> tuple[s.Stmt, ...]:
    texts = tokens.texts
    members = split(tokens, brace + 1, tokens.partner[brace], declarations.NAMESPACE, brace)
    inline = texts[start] == "inline"
    for at in range(brace - 1, start, -1):
        if is_name(texts[at]) and texts[at - 1] in ("namespace", "::"):
            members, inline = (s.Namespace(texts[at], members, inline),), False
    return members


def _unknown_macro(tokens: Tokens, at: int, scope: str) -> int:
    """The index after `NAME(...)`, which can only be a macro that is defined elsewhere."""
    texts = tokens.texts
    if texts[at + 1] != "(" or texts[at] == scope or not is_name(texts[at]):
        return at
    close = tokens.partner.get(at + 1, -1)
    if close < 0 or texts[close + 1] in ("->", "{", ".") or types.nests_declarator(tokens, at + 1):
        return at
    return close + 1


def is_unknown_specifier(tokens: Tokens, at: int) -> bool:
    """Whether a word is a macro, such as `HOST_DEVICE`, that only stands before a function."""
    texts = tokens.texts
    text = texts[at]
    if not (text.isupper() or text.startswith("__")) or not is_name(text) or texts[at + 1] == "::":
        return False
    after = at + 1
    while texts[after] in dialect.SPECIFIERS:
        after += 1
    stop = types.skip_type(tokens, after, tokens.end)[1]
    if stop == after or not names.starts_name(texts[stop]):
        return False
    return texts[names.scan(tokens, stop, tokens.end, typed=True)[1]] == "("


def _head(tokens: Tokens, at: int, end: int) -> _Head:
    texts = tokens.texts
    static = False
    while at < end:
        text = texts[at]
        if text == "template":
            at = ambiguity.angle_end(tokens, at + 1) if texts[at + 1] == "<" else -1
            if at < 0:
                break
        elif text == "using":
            plain = texts[at + 2] == "=" and texts[at + 3] not in dialect.CLASS_KEYS
            return _Head((texts[at + 1],)) if plain else _Head()
        elif text == "static_assert":
            return _Head((text,))
        elif text in ("typedef", "friend"):
            first = next((texts[i] for i in range(at, end) if texts[i] in ("{", ";")), "")
            return _Head(defines_type=text == "typedef" and first == "{")
        elif text in _PASSED_OVER or text.startswith('"'):
            static |= text == "static"
        elif text in dialect.ELABORATORS:
            if named := declarations.defines_type(tokens, at, end):
                return _type_head(tokens, at, end, *named)
        elif names.starts_name(text) or text == "~":
            steps, at = names.scan(tokens, at, end, typed=True)
            if texts[at] not in _ENDS_HEAD or not steps:
                continue
            if types.nests_declarator(tokens, at):
                break
            owner = steps[-2][0] if len(steps) > 1 else ""
            return _Head((steps[-1][0],), owner, False, texts[at] != "(" and not static, at)
        elif (after := types.skip_attributes(tokens, at)) > at:
            at = after - 1
        else:
            break
        at += 1
    return _Head()


def _type_head(tokens: Tokens, key: int, end: int, first: int, at: int) -> _Head:
    texts = tokens.texts
    if first == at:
        return _Head(defines_type=True)
    steps = names.scan(tokens, first, end, typed=True)[0]
    declared = [step[0] for step in steps[-1:]]
    for index in ambiguity.top_level(tokens, at, end, typed=True):
        if texts[index] == "{" and texts[tokens.partner[index] + 1] != ";":
            return _Head(defines_type=True)
        if (
            texts[index] == "{"
            and texts[key] == "enum"
            and texts[key + 1] not in dialect.CLASS_KEYS
        ):
            items = ambiguity.split(tokens, index + 1, tokens.partner[index])
            declared += (texts[item] for item, _ in items)
        if texts[index] in ("{", ";"):
            break
    owner = steps[-2][0] if len(steps) > 1 else ""
    return _Head(tuple(declared), owner, True)


def _extent(tokens: Tokens, start: int, end: int, head: _Head) -> int:
    """The index after a declaration."""
    texts, partner = tokens.texts, tokens.partner
    at = max(start, head.stop)
    while at < end:
        text = texts[at]
        if text == ";":
            return at + 1
        if text in _ONLY_FIRST and at > start and texts[at - 1] not in _WITHIN:
            return at
        at = partner.get(at, at) + 1
        if text == "{" and texts[at] not in _GOES_ON_AFTER_BRACES and texts[at] != "catch":
            declarator = is_name(texts[at]) or texts[at] in _AFTER_TYPE
            if texts[at] != ";" and not (head.defines_type and declarator):
                return min(at, end)
    return end


def _listed_names(tokens: Tokens, end: int, head: _Head) -> tuple[str, ...]:
    """The names of `int a = 1, b;`, or none if the list is not so plain."""
    texts = tokens.texts
    try:
        rest = [first for first, _ in ambiguity.split(tokens, head.stop, end)[1:]]
    except RecursionError:
        return ()
    if texts[head.stop] == "(" and (texts[end - 2] == "}" or not rest):
        return head.names
    plain = all(is_name(texts[at]) and texts[at + 1] in _ENDS_DATA_NAME for at in rest)
    return (*head.names, *(texts[at] for at in rest)) if plain and not (rest and head.owner) else ()


def _declaration(tokens: Tokens, start: int, end: int, scope: str, head: _Head) -> list[s.Stmt]:
    texts = tokens.texts
    declared, owner = head.names, head.owner
    if texts[start] == "using" and texts[end - 2] == "}":  # It also declares an unnamed class.
        declared = ()
    if texts[end - 1] == ";" and head.stop and "," in texts[head.stop : end]:
        declared = _listed_names(tokens, end, head)
    if not declared or (head.is_data and scope != declarations.NAMESPACE):
        return list(_read(tokens, start, end, scope, declared))
    return [
        s.Deferred(
            declared,
            s.Lazy(lambda: _read(tokens, start, end, scope, declared)),
            owner,
            tokens.contains("__global__", start, end),
            tokens.has_launch(start, end),
            s.Lazy(lambda: frozenset(filter(is_name, set(texts[start:end])))),
        )
    ]


def _read(
    tokens: Tokens, start: int, end: int, scope: str, declared: tuple[str, ...]
) -> tuple[s.Stmt, ...]:
    cache, key = tokens.identity(start, end)
    if (scope, key) not in cache:
        cache[scope, key] = tuple(
            replace(each, names=declared) if isinstance(each, s.Unreadable) else each
            for each in declarations.read(tokens, start, end, scope)
        )
    return cast("tuple[s.Stmt, ...]", cache[scope, key])
