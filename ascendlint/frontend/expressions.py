"""Rewrites expressions so that tree-sitter can read them in only one way.

Without a symbol table, its grammar takes `q.Get<true>(x)` for two comparisons, `(T)-1` for a
subtraction and `i < n >> 1` for a template, all without an error. So whatever depends on names
is settled on the tokens first. Each operand (a name with its template arguments, a literal, a
lambda) is folded into the word `0`, a cast into the prefix `!`, and a comparing `<` into `<=`.
Every word goes on a line of its own, so a node's row finds what the word stands for.
"""

from __future__ import annotations

from typing import Any, Final, NamedTuple

from ascendlint.frontend import ambiguity, declarations, dialect, literals, lowering, names
from ascendlint.frontend import syntax as s
from ascendlint.frontend import typenames as types
from ascendlint.frontend.dialect import is_name, token_set
from ascendlint.frontend.tokens import Malformed, Tokens
from ascendlint.messages import msg

_PREFIX: Final = frozenset({"+", "-", "!", "~", "*", "&", "++", "--"})
_ASSIGNMENTS: Final = ambiguity.COMPOUND_ASSIGNMENTS | {"="}
_LOOSEST: Final = _ASSIGNMENTS | {",", "?", ":"}
_INFIX: Final = token_set("+ - * / % & | ^ << == != <= >= && || , ? :")
_TAKE_TYPES: Final = (
    "__is_",
    "__underlying_type",
    "__builtin_bit_cast",
    "__builtin_offsetof",
    "offsetof",
)
_STAND_INS: Final = {"<": "<=", ">": ">=", ".*": "*", "->*": "*"}


class Listed(NamedTuple):
    """Arguments that were read apart from the rest of their expression."""

    items: tuple[s.Expr, ...]
    braced: bool


class Script:
    """The words for tree-sitter. Each has a meaning and the index of the token it came from."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.words: list[str] = []
        self.meanings: list[Any] = []
        self.origins: list[int] = []
        self.expressions: list[tuple[int, int]] = []  # The rows of each whole expression.
        self.before: dict[int, list[s.Stmt]] = {}  # Labels and assumptions ahead of a row.

    def add(self, word: str, origin: int, meaning: object = None) -> None:
        self.words.append(word)
        self.meanings.append(meaning)
        self.origins.append(origin)

    def add_expression(self, start: int, end: int) -> None:
        """Fold a whole expression. If that fails, an unreadable operand takes its place."""
        first = len(self.words)
        try:
            self._fold(start, end)
        except Malformed as error:
            del self.words[first:], self.meanings[first:], self.origins[first:]
            self.add("0", start, self.tokens.unreadable(error, start))
        self.expressions.append((first, len(self.words)))

    def _fold(self, at: int, end: int) -> None:
        tokens, add = self.tokens, self.add
        texts, words = tokens.texts, self.words
        target = len(words)  # The row where the left side of an assignment would start.
        owed = [0]  # For each open `?`, and outside them all: the parentheses to close.
        while True:
            at = self._postfixes(self._operand(at, end), end)
            text = texts[at] if at < end else ""
            if text in ("", ",", ":"):
                words[-1] += ")" * owed[-1]
                owed[-1] = 0
                if not text:
                    return
            if text in _ASSIGNMENTS:
                # The grammar takes only some operands on the left, and reads `c ? a : b = 1` as
                # an assignment to the whole choice.
                in_choice = words[target - 1].startswith(":")
                owed[-1] += in_choice
                words[target] = "(" * (1 + in_choice) + words[target]
                add(")=", at, text)
            elif text == ">" and texts[at + 1] == ">":
                add(">>", at, ">>")
                at += 1
            elif text == "?" and texts[at + 1] == ":":
                add("?", at)
                add(":", at)
                at += 1
            elif text in _INFIX or text in _STAND_INS:
                add(_STAND_INS.get(text, text), at, text)
                if text == "?":
                    owed.append(0)
                elif text == ":" and len(owed) > 1:
                    owed.pop()
            else:
                raise tokens.unexpected(at)
            if text in _LOOSEST:
                target = len(words)
            at += 1

    def _operand(self, at: int, end: int) -> int:
        """Fold prefix operators and what they apply to."""
        tokens, add = self.tokens, self.add
        texts = tokens.texts
        while at < end:
            text = texts[at]
            if text in _PREFIX:
                add("!", at, text)
            elif text == "(":
                close = tokens.closing(at)
                if _casts(tokens, at, close, end):
                    target = types.read_type(tokens, at + 1, close)
                    if texts[close + 1] == "{":
                        add("0", at, target)
                        return close + 1
                    add("!", at, target)
                    at = close
                elif whole := _parenthesised(tokens, at, close):
                    add("0", at, whole)
                    return close + 1
                else:
                    add("(", at)
                    self._fold(at + 1, close)
                    add(")", close)
                    return close + 1
            elif text == "sizeof" and texts[at + 1] not in ("(", "..."):
                add("!", at, text)
            elif text == "delete":
                add("!", at, names.simple("void", tokens, at))
                at += 2 * (texts[at + 1] == "[")
            elif text != "__extension__":
                node, after = _primary(tokens, at, end)
                add("0", at, node)
                return after
            at += 1
        raise Malformed("an operand is missing", at)

    def _postfixes(self, at: int, end: int) -> int:
        tokens, add = self.tokens, self.add
        texts = tokens.texts
        while at < end:
            text = texts[at]
            if text in (".", "->"):
                name, after = names.read_plain(tokens, at + 1, end, typed=False)
                add(".", at, text)
                add("m", at + 1, name)
                at = after
            elif text in ("(", "[", "{"):
                close = tokens.closing(at)
                opener, closer = "[]" if text == "[" else "()"
                if text == "(" and texts[at - 1].startswith(_TAKE_TYPES):
                    ranges = ambiguity.split(tokens, at + 1, close, typed=True)
                    given = tuple(argument(tokens, *each) for each in ranges)
                    add(opener, at, Listed(given, braced=False))
                elif text == "{" or (text == "(" and tokens.contains("...", at, close)):
                    add(opener, at, Listed(items(tokens, at + 1, close), text == "{"))
                else:
                    add(opener, at)
                    if close > at + 1 or text == "[":
                        self._fold(at + 1, close)
                add(closer, close)
                at = close + 1
            elif text in ("++", "--"):
                add(text, at, text)
                at += 1
            else:
                break
        return at


def _casts(tokens: Tokens, at: int, close: int, end: int) -> bool:
    name, after = types.skip_type(tokens, at + 1, close)
    if after == at + 1:
        return False
    if after == close:
        return name < 0 or ambiguity.name_casts(tokens, at, name, end)
    return _abstract_suffix(tokens, name, after, close)


def _abstract_suffix(tokens: Tokens, name: int, at: int, end: int) -> bool:
    """Whether a type that may be only a name goes on, as in `T (*)(int)` or `int[4]`."""
    texts = tokens.texts
    if types.nests_declarator(tokens, at):
        return texts[tokens.partner[at] - 1] in types.POINTERS
    if texts[at] == "[" and texts[end - 1] == "]" and texts[at - 1] != ")":
        return name < 0 or texts[at + 1] == "]" or ambiguity.is_type(tokens, name) is True
    if texts[at] == "(" and texts[at - 1] == "void":
        return texts[at + 1] == ")" or types.skip_type(tokens, at + 1, end)[1] > at + 1
    return texts[end - 2 : end] == ["::", "*"]


def _parenthesised(tokens: Tokens, at: int, close: int) -> s.Expr | None:
    """A fold or a statement expression, if that is what the parentheses hold."""
    texts = tokens.texts
    if texts[at + 1] == "{" and tokens.partner.get(at + 1) == close - 1:
        tokens.claim_assumptions(at + 1, close - 1, at + 1)
        return s.StatementValue(declarations.block(tokens, at + 1, at + 1))
    if not tokens.contains("...", at, close):
        return None
    for dots in ambiguity.top_level(tokens, at + 1, close, typed=False):
        if texts[dots] == "..." and texts[dots - 1] != "sizeof":
            break
    else:
        return None
    position = tokens.position(at)
    if dots == at + 1:
        return s.Fold(texts[dots + 1], value(tokens, dots + 2, close), None, True, position)
    sign, left = texts[dots - 1], value(tokens, at + 1, dots - 1)
    if dots + 1 == close:
        return s.Fold(sign, left, None, False, position)
    right = value(tokens, dots + 2, close)
    if _mentions_pack(tokens, dots + 2, close) or not _mentions_pack(tokens, at + 1, dots - 1):
        return s.Fold(sign, right, left, True, position)
    return s.Fold(sign, left, right, False, position)


def _mentions_pack(tokens: Tokens, start: int, end: int) -> bool:
    texts = tokens.texts
    packs = {texts[at + 1] for at in tokens.occurrences("...") if at < start}
    return any(
        texts[at] in packs and is_name(texts[at]) and texts[at - 2] != "..."
        for at in range(start, end)
    )


def _literal(text: str) -> s.Expr | None:
    if literals.is_number(text):
        return literals.number(text)
    if text in ("true", "false"):
        return s.Integer(int(text == "true"), "bool")
    if literals.is_character(text):
        return literals.character(text)
    return s.Null() if text == "nullptr" else s.This() if text == "this" else None


def _primary(tokens: Tokens, at: int, end: int) -> tuple[s.Expr, int]:
    texts = tokens.texts
    text = texts[at]
    if text in dialect.CASTS:
        close = ambiguity.angle_end(tokens, at + 1) if texts[at + 1] == "<" else -1
        if close < 0 or texts[close + 1] != "(":
            raise Malformed(msg("this `{0}` is malformed", text), at)
        after = tokens.closing(close + 1)
        target, operand = types.read_type(tokens, at + 2, close), value(tokens, close + 2, after)
        return s.Cast(dialect.CASTS[text], target, operand, tokens.position(at)), after + 1
    if text == "new" or (text == "::" and texts[at + 1] == "new"):
        return _new(tokens, at + (text == "::"), end)
    if texts[at + 1] == "::" and literals.is_number(texts[at + 2]):
        return _primary(tokens, at + 2, end)  # `AscendC::DT_FLOAT`: some builds have no macro.
    if names.starts_name(text):
        name, after = names.read(tokens, at, end, typed=False)
        if texts[after] == "<<" and texts[after + 1] == "<":
            return _launch(tokens, at, name, after + 2, end)
        return name, after
    if literal := _literal(text):
        return literal, at + 1
    if literals.is_string(text):
        after = at
        while after < end and (literals.is_string(texts[after]) or texts[after][:3] == "PRI"):
            after += 1
        pieces = filter(literals.is_string, texts[at:after])
        return s.Text("".join(map(literals.string, pieces))), after
    if text in types.TYPE_WORDS:
        return types.read_base(tokens, at, end)
    if text == "{":
        close = tokens.closing(at)
        return s.Braces(items(tokens, at + 1, close)), close + 1
    if text in ("sizeof", "alignof", "__alignof__", "noexcept"):
        dots = texts[at + 1] == "..."
        close = tokens.closing(at + 1 + dots)
        if text == "noexcept":
            return s.Integer(1, "bool"), close + 1
        kind = "sizeof..." if dots else text.strip("_")
        return s.SizeOf(type_or_value(tokens, at + 2 + dots, close), kind), close + 1
    if text == "[":
        return declarations.read_lambda(tokens, at, end)
    if text in dialect.ASSEMBLY:
        opening = at + 1 + (texts[at + 1] != "(")
        if (
            texts[opening] == "("
            and texts[opening + 1] == '""'
            and "=" not in "".join(texts[opening : tokens.closing(opening)])
        ):
            return s.Integer(1, "bool"), tokens.closing(opening) + 1  # It only stops the optimiser.
        raise Malformed("inline assembly is not modelled", at)
    if text == "throw":
        raise Malformed("exceptions are not modelled", at)
    raise tokens.unexpected(at)


def _launch(tokens: Tokens, start: int, kernel: s.Expr, at: int, end: int) -> tuple[s.Expr, int]:
    for last in range(at, end):
        if tokens.texts[last : last + 4] == [">", ">", ">", "("]:
            close = tokens.closing(last + 3)
            configuration, arguments = items(tokens, at, last), items(tokens, last + 4, close)
            return s.Launch(kernel, configuration, arguments, tokens.position(start)), close + 1
    raise Malformed("this `<<<` is never closed", at - 2)


def _new(tokens: Tokens, start: int, end: int) -> tuple[s.Expr, int]:
    texts, at, placement = tokens.texts, start + 1, None
    if texts[at] == "(":
        close = tokens.closing(at)
        if "nothrow" not in texts[at:close]:
            placement = value(tokens, at + 1, close)
        at = close + 1
    after = types.skip_type(tokens, at, end)[1]
    while texts[after] == "[" and after < end:
        after = tokens.closing(after) + 1
    made = types.read_type(tokens, at, after)
    arguments: tuple[s.Expr, ...] = ()
    if after < end and texts[after] in ("(", "{"):
        close = tokens.closing(after)
        arguments, after = items(tokens, after + 1, close), close + 1
    return s.New(made, arguments, placement, tokens.position(start)), after


def value(tokens: Tokens, start: int, end: int) -> s.Expr:
    """The expression in a range, or `Unreadable`."""
    if end == start + 1:
        text = tokens.texts[start]
        if is_name(text):
            return names.simple(text, tokens, start)
        if literal := _literal(text):
            return literal
    script = Script(tokens)
    script.add("{", start)
    script.add_expression(start, end)
    if len(script.words) == 2:
        only: s.Expr = script.meanings[1]
        return only
    script.add(";", end)
    script.add("}", end)
    return lowering.lower_expression(script)


def type_or_value(tokens: Tokens, start: int, end: int) -> s.Expr:
    """What may be either: a template argument, or the operand of `sizeof`."""
    try:
        name, after = types.skip_type(tokens, start, end)
        if after > start and (after == end or _abstract_suffix(tokens, name, after, end)):
            return types.read_type(tokens, start, end)
    except Malformed as error:
        return tokens.unreadable(error, start)
    return value(tokens, start, end)


def argument(tokens: Tokens, start: int, end: int) -> s.Expr:
    """A type or a value, or a pack of them."""
    if tokens.texts[end - 1] == "...":
        return s.Expansion(type_or_value(tokens, start, end - 1))
    return type_or_value(tokens, start, end)


def items(tokens: Tokens, start: int, end: int) -> tuple[s.Expr, ...]:
    """A list of arguments, or what stands between braces."""
    texts = tokens.texts
    found: list[s.Expr] = []
    for first, last in ambiguity.split(tokens, start, end):
        if texts[first] == "." and texts[first + 2] in ("=", "{"):
            given = value(tokens, first + 2 + (texts[first + 2] == "="), last)
            found.append(s.Designated(texts[first + 1], given))
        elif texts[first + 1] == ":" and is_name(texts[first]):
            found.append(s.Designated(texts[first], value(tokens, first + 2, last)))
        elif texts[last - 1] == "...":
            found.append(s.Expansion(value(tokens, first, last - 1)))
        else:
            found.append(value(tokens, first, last))
    return tuple(found)
