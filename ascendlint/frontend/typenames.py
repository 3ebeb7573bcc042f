"""Specifiers, types, declarators and parameter lists."""

from __future__ import annotations

from dataclasses import field
from typing import Final, NamedTuple

from ascendlint.frontend import ambiguity, dialect, expressions, names
from ascendlint.frontend.dialect import BUILT_IN_TYPES, QUALIFIERS, is_name
from ascendlint.frontend.syntax import (
    ArrayOf,
    Expansion,
    Expr,
    FunctionOf,
    Name,
    Parameter,
    PointerTo,
    Qualified,
    ReferenceTo,
    Template,
    TemplateParameter,
)
from ascendlint.frontend.tokens import Malformed, Tokens
from ascendlint.records import record

POINTERS: Final = frozenset({"*", "&", "&&"})
# What can begin a type and cannot begin a value.
TYPE_WORDS: Final = QUALIFIERS | BUILT_IN_TYPES | dialect.ELABORATORS


@record
class Specifiers:
    """What stands before a declarator."""

    words: set[str] = field(default_factory=set)
    const: bool = False
    space: str = ""
    built_in: list[str] = field(default_factory=list)
    base: Expr | None = None

    def type(self, tokens: Tokens, at: int) -> Expr | None:
        base = self.base
        if self.built_in:
            base = names.simple(_spell_built_in(self.built_in), tokens, at)
        if base is not None and (self.const or self.space):
            return Qualified(base, self.const, self.space)
        return base


class Declarator(NamedTuple):
    name: Name | None
    type: Expr
    end: int
    pack: bool = False


def _spell_built_in(words: list[str]) -> str:
    core = [w for w in words if w not in ("signed", "unsigned", "int")]
    name = "double" if "double" in core else core[0] if core else "int"
    name = {"wchar_t": "int", "char16_t": "unsigned short", "char32_t": "unsigned int"}.get(
        name, name
    )
    if "unsigned" in words:
        return f"unsigned {name}"
    return "signed char" if name == "char" and "signed" in words else name


def skip_attributes(tokens: Tokens, at: int, words: set[str] | None = None) -> int:
    """Pass over attributes, adding to `words` those that say where a function runs."""
    texts = tokens.texts
    while True:
        text = texts[at]
        if text in dialect.ATTRIBUTES and texts[at + 1] == "(":
            close = tokens.closing(at + 1)
        elif text == "[" and (texts[at + 1] == "[" or texts[at + 1] in dialect.PLACES):
            close = tokens.closing(at)
        else:
            return at
        if words is not None:
            words.update(dialect.PLACES[word] for word in texts[at:close] if word in dialect.PLACES)
            if text == "__mix__":
                words.add(f"mix{''.join(texts[at + 1 : close + 1])}")
            elif text in ("__launch_bounds__", "LAUNCH_BOUND"):
                words.add(" ".join(("launch_bounds", *texts[at + 2 : close])))
        at = close + 1


def read_modifiers(tokens: Tokens, at: int, end: int, found: Specifiers) -> int:
    """Read specifiers, qualifiers, attributes and the words of a built-in type."""
    texts = tokens.texts
    while at < end:
        text = texts[at]
        if text in QUALIFIERS:
            found.const |= text == "const"
            found.space = dialect.SPACES.get(text, found.space)
        elif text in BUILT_IN_TYPES:
            found.built_in.append(text)
        elif text == "extern" and texts[at + 1].startswith('"'):
            at += 1
        elif text in dialect.SPECIFIERS:
            found.words.update(dialect.SPECIFIERS[text])
        elif text in dialect.ATTRIBUTES or text == "[":
            after = skip_attributes(tokens, at, found.words)
            if after == at:
                break
            at = after - 1
        else:
            break
        at += 1
    return at


def read_base(tokens: Tokens, at: int, end: int) -> tuple[Expr, int]:
    """A type up to its declarator: `const __gm__ typename A<T>::B`."""
    start, found = at, Specifiers()
    at = read_modifiers(tokens, at, end, found)
    if not found.built_in:
        if tokens.texts[at] in dialect.ELABORATORS:
            at += 1
        found.base, at = names.read(tokens, at, end, typed=True)
        at = read_modifiers(tokens, at, end, found)
    base = found.type(tokens, start)
    assert base is not None
    return base, at


def skip_type(tokens: Tokens, at: int, end: int) -> tuple[int, int]:
    """Pass over a type with its `*` and `&`, building nothing.

    Gives the index of its last identifier if it is only a name and so may be a value, else -1;
    and the index after it, which is `at` if there is no type here.
    """
    texts = tokens.texts
    start, built_in, name = at, False, -1
    while texts[at] in TYPE_WORDS and at < end:
        built_in |= texts[at] in BUILT_IN_TYPES
        at += 1
    if not built_in:
        if (
            not names.starts_name(texts[at])
            or texts[at] == "operator"
            or texts[at + 2][:1].isdigit()
            and texts[at + 1] == "::"
        ):
            return -1, start
        first = at
        steps, at = names.scan(tokens, at, end, typed=True)
        if steps and first == start:
            name = steps[-1][1]
    while (texts[at] in POINTERS or texts[at] in QUALIFIERS) and at < end:
        name, at = -1, at + 1
    return name, at


def nests_declarator(tokens: Tokens, at: int) -> bool:
    """Whether `(` begins the inner part of `T (*p)[4]` or `T (C::*f)(int)`."""
    texts = tokens.texts
    close = tokens.partner.get(at, at) if texts[at] == "(" else at
    if close == at or texts[close + 1] not in ("(", "["):
        return False
    if texts[at + 1] in POINTERS:
        return True
    return any(texts[i] == "::" and texts[i + 1] == "*" for i in range(at, close))


def _wraps_name(texts: list[str]) -> bool:
    return is_name(texts[0]) and texts[1] == ")" and texts[2] in ("(", "=", ";", "[")


def read_declarator(tokens: Tokens, at: int, end: int, base: Expr, named: bool) -> Declarator:
    """Read `*p`, `&r`, `a[2]`, `(*f)(int)`. It stops before the `(` that follows a name."""
    texts = tokens.texts
    name, pack, inner = None, False, -1
    while at < end:
        text = texts[at]
        if text == "*":
            base = PointerTo(base)
        elif text in POINTERS:
            base = ReferenceTo(base, text == "&&")
        elif text == "const":
            base = Qualified(base, const=True)
        elif text == "..." and named:
            pack = True
        elif text in dialect.ATTRIBUTES:
            at = tokens.closing(at + 1)
        elif text == "::" and texts[at + 1] == "*":
            name = None  # That was the class of a pointer to a member.
        elif name is None and names.starts_name(text):
            name, after = names.read_plain(tokens, at, end)
            if texts[after] != "::":
                if not named:
                    raise tokens.unexpected(at)
                at = after
                break
            at = after - 1
        elif text not in QUALIFIERS and text not in dialect.SPECIFIERS:
            break
        at += 1
    if name is None and at < end and nests_declarator(tokens, at):
        inner, at = at, tokens.partner[at] + 1
    elif name is None and named and texts[at] == "(" and _wraps_name(texts[at + 1 : at + 4]):
        name, at = names.read_plain(tokens, at + 1, at + 2)[0], at + 3  # `T (max)(T a, T b)`
    suffixes = []
    while (at := skip_attributes(tokens, at)) < end:
        if texts[at] != "[" and (texts[at] != "(" or name is not None):
            break
        suffixes.append(at)
        at = tokens.closing(at) + 1
        while texts[suffixes[-1]] == "(" and texts[at] in ("const", "noexcept") and at < end:
            at += 1
    for first in reversed(suffixes):
        close = tokens.partner[first]
        if texts[first] == "[":
            length = expressions.value(tokens, first + 1, close) if close > first + 1 else None
            base = ArrayOf(base, length)
        else:
            given = parameters(tokens, first)[0]
            base = FunctionOf(base, tuple(Expansion(p.type) if p.pack else p.type for p in given))
    if inner >= 0:
        name, base, stop, pack = read_declarator(
            tokens, inner + 1, tokens.partner[inner], base, named
        )
        if stop != tokens.partner[inner]:
            raise tokens.unexpected(stop)
    return Declarator(name, base, at, pack)


def read_type(tokens: Tokens, start: int, end: int) -> Expr:
    """A range that must be one type."""
    if tokens.texts[start] == "__underlying_type":
        return expressions.value(tokens, start, end)
    base, at = read_base(tokens, start, end)
    if at < end:
        _, base, at, _ = read_declarator(tokens, at, end, base, named=False)
    if at != end:
        raise tokens.unexpected(at)
    return base


def parameters(tokens: Tokens, opening: int) -> tuple[tuple[Parameter, ...], bool]:
    """A function's parameters, and whether a C-style `...` ends them."""
    texts, close = tokens.texts, tokens.closing(opening)
    if close == opening + 2 and texts[opening + 1] == "void":
        return (), False
    found, variadic = [], False
    for start, end in ambiguity.split(tokens, opening + 1, close, typed=True):
        if texts[start] == "...":
            variadic = True
            continue
        try:
            found.append(_parameter(tokens, start, end))
        except Malformed as error:
            found.append(Parameter("", tokens.unreadable(error, start)))
    return tuple(found), variadic


def _parameter(tokens: Tokens, start: int, end: int) -> Parameter:
    base, at = read_base(tokens, start, end)
    name, kind, at, pack = read_declarator(tokens, at, end, base, named=True)
    if at < end and tokens.texts[at] == "(":
        kind = PointerTo(FunctionOf(kind, tuple(p.type for p in parameters(tokens, at)[0])))
        at = tokens.closing(at) + 1
    default = None
    if at < end:
        if tokens.texts[at] != "=":
            raise tokens.unexpected(at)
        default = expressions.value(tokens, at + 1, end)
    return Parameter(name.parts[-1].name if name else "", kind, default, pack)


def template_header(tokens: Tokens, at: int) -> tuple[Template, int]:
    """The parameters between the `<` at an index and its `>`, and the index after that."""
    close = ambiguity.angle_end(tokens, at)
    if close < 0:
        raise Malformed("a template's parameter list is never closed", at)
    ranges = ambiguity.split(tokens, at + 1, close, typed=True)
    return tuple(_template_parameter(tokens, *each) for each in ranges), close + 1


def _template_parameter(tokens: Tokens, start: int, end: int) -> TemplateParameter:
    texts, at = tokens.texts, start
    if is_template := texts[at] == "template":
        at = template_header(tokens, at + 1)[1]
    if texts[at] in ("typename", "class"):
        pack = texts[at + 1] == "..."
        at += 1 + pack
        name = texts[at] if at < end and is_name(texts[at]) else ""
        at += bool(name)
        if at == end:
            return TemplateParameter(name, None, None, pack, is_template)
        if texts[at] == "=":
            return TemplateParameter(name, None, read_type(tokens, at + 1, end), pack, is_template)
    name, kind, default, pack = _parameter(tokens, start, end)
    return TemplateParameter(name, kind, default, pack)
