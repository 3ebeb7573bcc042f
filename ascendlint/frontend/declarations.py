"""Reads one declaration. Parameters, members and bodies are left until they are asked for."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from ascendlint.frontend import ambiguity, dialect, expressions, names, splitting, statements
from ascendlint.frontend import syntax as s
from ascendlint.frontend import typenames as types
from ascendlint.frontend.dialect import is_name
from ascendlint.frontend.tokens import Malformed, Tokens
from ascendlint.messages import msg

# Where a declaration stands: one of these two, or the name of its class.
BLOCK: Final = "<block>"
NAMESPACE: Final = "<namespace>"

_AFTER_PARAMETERS: Final = frozenset(
    ("&", "&&", "override", "final", "noexcept", "throw", "try", *dialect.QUALIFIERS)
    + (*dialect.SPECIFIERS,)
)
_ACCESS: Final = frozenset({"public", "protected", "private", "virtual"})


def read(tokens: Tokens, start: int, end: int, scope: str) -> tuple[s.Stmt, ...]:
    """What a range declares. Its last token is the `;`, or the `}` of a function's body."""
    try:
        return _Declaration(tokens, start, end, scope).read()
    except (Malformed, RecursionError) as error:
        return (tokens.unreadable(error, start),)


def block(tokens: Tokens, opening: int, first: int) -> s.Block:
    return statements.read_block(tokens, opening, first)


def bindings(tokens: Tokens, at: int) -> tuple[tuple[str, ...], bool, int] | None:
    """For `&[a, b]` after `auto`: the names, whether they refer, and the index after them."""
    by_reference = tokens.texts[at] in ("&", "&&")
    at += by_reference
    if tokens.texts[at] != "[":
        return None
    close = tokens.closing(at)
    return tuple(tokens.texts[at + 1 : close : 2]), by_reference, close + 1


def defines_type(tokens: Tokens, at: int, end: int) -> tuple[int, int] | None:
    """If the class key or `enum` at an index declares its type: the range of the type's name."""
    texts = tokens.texts
    if texts[at] == "enum" and texts[at + 1] in dialect.CLASS_KEYS:
        at += 1
    first = at = types.skip_attributes(tokens, at + 1)
    if names.starts_name(texts[at]):
        at = names.scan(tokens, at, end, typed=True)[1]
    following = texts[at + (texts[at] == "final")]
    return (first, at) if following in ("{", ":", ";") else None


def read_lambda(tokens: Tokens, start: int, end: int) -> tuple[s.Expr, int]:
    texts, close = tokens.texts, tokens.closing(start)
    captures = []
    for first, last in ambiguity.split(tokens, start + 1, close):
        by_reference = texts[first] == "&" or texts[first] == "this"
        first += texts[first] in ("&", "=", "*")
        given = expressions.value(tokens, first + 2, last) if texts[first + 1] == "=" else None
        captures.append(s.Capture(texts[first] if first < last else "", by_reference, given))
    at = close + 1
    templates: tuple[s.Template, ...] = ()
    if texts[at] == "<":
        close = ambiguity.angle_end(tokens, at)
        header, at = types.template_header(tokens, at)
        templates = (header,)
    words: set[str] = set()
    at = _skip_trailing(tokens, at, words)
    opening = at if texts[at] == "(" else -1
    if opening >= 0:
        at = _skip_trailing(tokens, tokens.closing(at) + 1, words)
    result, at = _trailing_type(tokens, at, end, words)
    if texts[at] != "{" or at >= end:
        raise tokens.unexpected(at)
    name = names.simple("operator()", tokens, start)
    signature = _signature(tokens, opening, result, const=False)
    body = _body(tokens, start, at, at)
    function = s.Function(name, signature, body, name.position, templates, frozenset(words))
    return s.Lambda(tuple(captures), function), tokens.closing(at) + 1


def _skip_trailing(tokens: Tokens, at: int, words: set[str]) -> int:
    texts = tokens.texts
    while texts[at := types.skip_attributes(tokens, at, words)] in _AFTER_PARAMETERS:
        words.update(dialect.SPECIFIERS.get(texts[at], ()))
        if texts[at] == "const":
            words.add("const")
        if texts[at] in ("noexcept", "throw") and texts[at + 1] == "(":
            at = tokens.closing(at + 1)
        at += 1
    return at


def _trailing_type(tokens: Tokens, at: int, end: int, words: set[str]) -> tuple[s.Expr | None, int]:
    if tokens.texts[at] != "->":
        return None, at
    after = types.skip_type(tokens, at + 1, end)[1]
    return types.read_type(tokens, at + 1, after), _skip_trailing(tokens, after, words)


def _signature(
    tokens: Tokens, opening: int, result: s.Expr | None, const: bool
) -> s.Lazy[s.Signature]:
    def make() -> s.Signature:
        try:
            given, variadic = types.parameters(tokens, opening) if opening >= 0 else ((), False)
        except RecursionError as error:
            given, variadic = (s.Parameter("", tokens.unreadable(error, opening)),), False
        return s.Signature(given, result, variadic, const)

    return s.Lazy(make)


def _body(tokens: Tokens, first: int, initialisers: int, opening: int) -> s.Lazy[s.Body]:
    tokens.claim_assumptions(first, tokens.closing(opening), opening)

    def make() -> s.Body:
        try:
            listed = _initialisers(tokens, initialisers, opening)
        except (Malformed, RecursionError) as error:
            return s.Body(s.Block((tokens.unreadable(error, opening),)))
        tokens.claim_assumptions(first, tokens.partner[opening], opening)
        return s.Body(block(tokens, opening, first), listed)

    return s.Lazy(make)


def _initialisers(tokens: Tokens, start: int, end: int) -> tuple[s.Initialiser, ...]:
    found = []
    for first, last in ambiguity.split(tokens, start, end, typed=True):
        target, at = names.read_plain(tokens, first, last)
        close = tokens.closing(at)
        arguments = expressions.items(tokens, at + 1, close)
        pack = tokens.texts[close + 1] == "..."
        found.append(s.Initialiser(target, arguments, tokens.texts[at] == "{", pack))
    return tuple(found)


class _Declaration:
    def __init__(self, tokens: Tokens, start: int, end: int, scope: str) -> None:
        self.tokens = tokens
        self.texts = tokens.texts
        self.start = start
        self.opening = start  # Where the specifiers begin, after any class that is defined here.
        self.last = end - 1
        self.scope = scope
        self.templates: tuple[s.Template, ...] = ()
        self.specifiers = types.Specifiers()
        self.found: list[s.Stmt] = []

    def read(self) -> tuple[s.Stmt, ...]:
        tokens, texts = self.tokens, self.texts
        at = types.read_modifiers(tokens, self.start, self.last, self.specifiers)
        while texts[at] == "template":
            if texts[at + 1] != "<":
                return ()  # An explicit instantiation declares nothing new.
            header, at = types.template_header(tokens, at + 1)
            self.templates += (header,)
        if texts[at] == "using":
            return self._using(at + 1)
        if texts[at] == "namespace" and texts[at + 2] == "=":
            return (s.Alias(texts[at + 1], types.read_type(tokens, at + 3, self.last)),)
        if texts[at] == "static_assert":
            ranges = ambiguity.split(tokens, at + 2, tokens.closing(at + 1))
            if not ranges:
                raise tokens.unexpected(at + 2)
            return (s.StaticAssert(expressions.value(tokens, *ranges[0]), tokens.position(at)),)
        self._declarators(at)
        return tuple(self.found)

    def _using(self, at: int) -> tuple[s.Stmt, ...]:
        tokens, texts = self.tokens, self.texts
        equals = types.skip_attributes(tokens, at + 1)
        if texts[equals] == "=":
            key = equals + 1
            if texts[key] == "const" and texts[self.last - 1] == "}":
                key += 1
            if texts[key] in dialect.CLASS_KEYS and texts[self.last - 1] == "}":
                self.specifiers.words.add("typedef")
                self._define(key, *(defines_type(tokens, key, self.last) or (key, key)))
            target = self.specifiers.base or types.read_type(tokens, key, self.last)
            return (*self.found, s.Alias(texts[at], target, self.templates))
        whole = texts[at] == "namespace"
        found = []
        for first, last in ambiguity.split(tokens, at + whole, self.last, typed=True):
            name, after = names.read_plain(tokens, first + (texts[first] == "typename"), last)
            if after + (texts[after] == "...") != last:
                raise tokens.unexpected(after)
            found.append(s.Using(name, whole))
        return tuple(found)

    def _declarators(self, first: int) -> None:
        tokens, texts, found = self.tokens, self.texts, self.specifiers
        at = types.read_modifiers(tokens, first, self.last, found)
        while self.scope != BLOCK and splitting.is_unknown_specifier(tokens, at):
            at = types.read_modifiers(tokens, at + 1, self.last, found)
        if not found.built_in:
            if texts[at] in dialect.ELABORATORS and texts[at] != "typename":
                if "friend" in found.words and not tokens.contains("(", at, self.last):
                    return
                if named := defines_type(tokens, at, self.last):
                    at = self.opening = self._define(at, *named)
                    if at == self.last:
                        return
            if found.base is None:
                at += texts[at] in dialect.ELABORATORS
                found.base, after = names.read(tokens, at, self.last, typed=True)
                if texts[after] == "(" and not types.nests_declarator(tokens, after):
                    self._special_member(found.base, at, after)
                    return
                at = after
            at = types.read_modifiers(tokens, at, self.last, found)
        base = found.type(tokens, first)
        assert base is not None
        if "friend" in found.words and at == self.last:
            return
        if found.built_in == ["auto"] and (bound := bindings(tokens, at)):
            members, by_reference, at = bound
            inside = (at + 1, self.last if texts[at] == "=" else tokens.closing(at))
            given = expressions.value(tokens, *inside)
            self.found.append(s.Unpack(members, given, by_reference, tokens.position(first)))
            return
        while (at := self._declarator(at, base)) < self.last:
            if texts[at] != ",":
                raise tokens.unexpected(at)
            at += 1
        if at == self.last and texts[at] not in (";", ")"):
            raise Malformed("a `;` is missing", at)

    def _special_member(self, name: s.Expr, first: int, opening: int) -> None:
        """A function with no type before its name."""
        if not isinstance(name, s.Name):
            raise self.tokens.unexpected(opening)
        own = name.parts[-1].name
        result = None
        if own == names.CONVERSION:
            result = types.read_type(self.tokens, self.texts.index("operator", first) + 1, opening)
        elif own not in ("~", self.scope) and len(name.parts) == 1:
            if self.texts[self.tokens.closing(opening) + 1] == "->":
                return  # A deduction guide.
            raise Malformed(msg("macro `{0}` is not defined", own), first)
        self._function(name, result, opening)

    def _declarator(self, start: int, base: s.Expr) -> int:
        tokens, texts = self.tokens, self.texts
        words = self.specifiers.words
        name, kind, at, _ = types.read_declarator(tokens, start, self.last, base, named=True)
        if name is None:
            if texts[at] != ":":
                raise tokens.unexpected(at)
            name = names.simple(_unnamed(tokens, at), tokens, at)
        if "typedef" in words:
            if texts[at] == "(":
                kind = s.FunctionOf(kind, tuple(p.type for p in types.parameters(tokens, at)[0]))
                at = tokens.closing(at) + 1
            self.found.append(s.Alias(name.parts[-1].name, kind))
            return at
        if texts[at] == "(" and self._lists_parameters(at, kind):
            words.update(word for i in range(start, at) for word in _specified(texts[i]))
            return self._function(name, kind, at)
        variable = s.Variable(name, kind, name.position, None, None, frozenset(words))
        variable.templates = self.templates
        if self.scope not in (BLOCK, NAMESPACE):
            variable.alignment = _alignment(tokens, range(self.opening, at))
        if texts[at] == ":" and at < self.last:
            after = self._until(at + 1, (",", "="))
            variable.bits, at = expressions.value(tokens, at + 1, after), after
        if at < self.last and texts[at] in ("(", "{"):
            close = tokens.closing(at)
            given = expressions.items(tokens, at + 1, close)
            if texts[at] == "(":
                variable.arguments = given
            else:
                variable.value = s.Braces(given)
            at = close + 1
        elif at < self.last and texts[at] == "=":
            after = self._until(at + 1, (",",))
            variable.value, at = expressions.value(tokens, at + 1, after), after
        self.found.append(variable)
        return at

    def _until(self, start: int, stops: tuple[str, ...]) -> int:
        if any(stop in self.texts[start : self.last] for stop in stops):
            for at in ambiguity.top_level(self.tokens, start, self.last, typed=False):
                if self.texts[at] in stops:
                    return at
        return self.last

    def _lists_parameters(self, opening: int, result: s.Expr) -> bool:
        """Whether `T x(...)` declares a function, and not an object with arguments."""
        tokens, texts = self.tokens, self.texts
        close = tokens.closing(opening)
        if self.scope not in (BLOCK, NAMESPACE) or close == opening + 1:
            return True
        if texts[close + 1] not in (";", ","):
            return True
        if isinstance(result, s.Name) and result.parts[0].name == "void":
            return True
        if self.scope == BLOCK:
            return "extern" in self.specifiers.words
        for first, last in ambiguity.split(tokens, opening + 1, close, typed=True):
            name, after = types.skip_type(tokens, first, last)
            if after == first:
                return texts[first] in ("...", "[") or texts[first] in dialect.ATTRIBUTES
            if after < last and texts[after] not in ("...", "=", "["):
                if not is_name(texts[after]):
                    return types.nests_declarator(tokens, after)
                if texts[after - 1] not in types.POINTERS or texts[first] in types.TYPE_WORDS:
                    return True
                name = first
            if name < 0 or (known := ambiguity.is_type(tokens, name)):
                return True
            if known is False:
                return False
        constant = self.specifiers.const or "constexpr" in self.specifiers.words
        return bool(self.templates) or not constant

    def _function(self, name: s.Name, result: s.Expr | None, opening: int) -> int:
        tokens, texts = self.tokens, self.texts
        words = set(self.specifiers.words)
        at = _skip_trailing(tokens, tokens.closing(opening) + 1, words)
        const = "const" in words
        trailing, at = _trailing_type(tokens, at, self.last, words)
        body = None
        if texts[at] == "=" and texts[at + 1] in ("default", "delete", "0"):
            words.add("virtual" if texts[at + 1] == "0" else texts[at + 1])
            at += 2
        elif texts[at] in (":", "{"):
            brace = at
            while texts[brace] != "{" or (brace > at and texts[brace - 1] not in (")", "}", "...")):
                brace = tokens.partner.get(brace, brace) + 1
                if brace > self.last:
                    raise Malformed("this constructor has no body", at)
            body = _body(tokens, self.start, min(at + 1, brace), brace)
            at = self.last + 1
        elif at != self.last and texts[at] != ",":
            raise tokens.unexpected(at)
        signature = _signature(tokens, opening, trailing or result, const)
        specifiers = frozenset(words - {"const"})
        if self.scope != BLOCK or body is not None:
            if self.scope == BLOCK:
                raise Malformed("a function is defined inside another; a `}` is missing", opening)
            self.found.append(
                s.Function(name, signature, body, name.position, self.templates, specifiers)
            )
        return at

    def _define(self, key: int, first: int, at: int) -> int:
        """Read a class or an enumeration, which becomes the type of the declarators after it."""
        tokens, texts = self.tokens, self.texts
        named = first < at
        if named:
            name = names.read_plain(tokens, first, at)[0]
        else:
            name = names.simple(_unnamed(tokens, key), tokens, key)
        self.specifiers.base = name
        at += texts[at] == "final"
        opening = at
        if texts[at] == ":":
            heads = ambiguity.top_level(tokens, at, self.last, typed=True)
            opening = next((i for i in heads if texts[i] == "{"), self.last)
        defined = texts[opening] == "{"
        close = tokens.closing(opening) if defined else opening
        after = types.skip_attributes(tokens, close + 1) if defined else opening
        if after > self.last:
            raise Malformed("a `;` is missing", close)
        if texts[key] == "enum":
            base = types.read_type(tokens, at + 1, opening) if opening > at else None
            if defined:
                scoped = texts[key + 1] in dialect.CLASS_KEYS
                self.found.append(_enum(tokens, name.parts[-1].name, scoped, base, opening))
            return after
        own = name.parts[-1].name
        tokens.claim_assumptions(opening, close, opening)
        members = s.Lazy(lambda: splitting.split(tokens, opening + 1, close, own, opening))
        attributes = (*range(key, first), *range(close + 1, after))
        bases = list(ambiguity.split(tokens, at + 1, opening, True))
        self.found.append(
            s.Class(
                name,
                tuple(_base(tokens, *r) for r in bases),
                members if defined else None,
                name.position,
                self.templates,
                union=texts[key] == "union",
                anonymous=not named and after == self.last and not self.specifiers.words,
                alignment=_alignment(tokens, attributes),
                packing=1 if any("packed" in texts[i] for i in attributes) else tokens.packing(key),
                virtual=tuple("virtual" in texts[first:last] for first, last in bases),
            )
        )
        return after


def _alignment(tokens: Tokens, indices: Iterable[int]) -> s.Expr | None:
    for at in indices:
        if tokens.texts[at] in dialect.ALIGNERS and tokens.texts[at + 1] == "(":
            return expressions.type_or_value(tokens, at + 2, tokens.closing(at + 1))
    return None


def _specified(text: str) -> tuple[str, ...]:
    return dialect.SPECIFIERS.get(text, ())


def _unnamed(tokens: Tokens, at: int) -> str:
    position = tokens.position(at)
    inner = position.spelled or position
    stem = position.path.replace("\\", "/").rpartition("/")[2]
    return f"<unnamed at {stem}:{position.line}:{position.column}:{inner.line}:{inner.column}>"


def _base(tokens: Tokens, start: int, end: int) -> s.Expr:
    while tokens.texts[start] in _ACCESS:
        start += 1
    if tokens.texts[end - 1] == "...":
        return s.Expansion(types.read_type(tokens, start, end - 1))
    return types.read_type(tokens, start, end)


def _enum(tokens: Tokens, name: str, scoped: bool, base: s.Expr | None, opening: int) -> s.Enum:
    texts = tokens.texts
    ranges = ambiguity.split(tokens, opening + 1, tokens.partner[opening])

    def item(first: int, last: int) -> tuple[str, s.Expr | None]:
        try:
            at = types.skip_attributes(tokens, first + 1)
            if at < last and texts[at] != "=":
                raise tokens.unexpected(at)
            return texts[first], expressions.value(tokens, at + 1, last) if at < last else None
        except (Malformed, RecursionError) as error:
            return texts[first], tokens.unreadable(error, first)

    items = s.Lazy(lambda: tuple(item(*each) for each in ranges))
    return s.Enum(name, scoped, base, items, tuple(texts[first] for first, _ in ranges))
