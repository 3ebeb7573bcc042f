"""Rewrites a function's body for tree-sitter, which then finds how its statements nest.

A declaration is read from its tokens and stands as an empty statement, since the grammar takes
`Op<T> op(tiling, pipe);` for a function and `a * b;` for either.
"""

from __future__ import annotations

from typing import Final

from ascendlint.frontend import ambiguity, declarations, dialect, expressions, lowering, names
from ascendlint.frontend import syntax as s
from ascendlint.frontend import typenames as types
from ascendlint.frontend.dialect import is_name
from ascendlint.frontend.tokens import OPENERS, Malformed, Tokens
from ascendlint.messages import msg

_BEGINS_STATEMENT: Final = frozenset(
    ("if", "else", "for", "while", "do", "switch", "case", "return", "break", "continue")
    + (";", "}", "", dialect.VECTOR_SCOPE)
)
_AFTER_DECLARED: Final = dialect.token_set("= ( { [ , ::")
_BEGINS_DECLARATION: Final = frozenset(
    ("using", "static_assert", "namespace", "template", "enum", *dialect.CLASS_KEYS)
    + (*dialect.SPECIFIERS, *dialect.ATTRIBUTES)
) - {"__extension__"}


def read_block(tokens: Tokens, opening: int, first: int) -> s.Block:
    """The block that opens at an index. Assumptions count from the token `first` on."""
    try:
        return lowering.lower_block(_Body(tokens, opening, first).script)
    except (Malformed, RecursionError) as error:
        return s.Block((tokens.unreadable(error, opening),))


def declares(tokens: Tokens, start: int, end: int, needs_value: bool = False) -> bool:
    """Whether a statement is a declaration. In a condition, one `needs_value`."""
    texts = tokens.texts
    at = start
    while texts[at] in types.TYPE_WORDS and texts[at] not in _BEGINS_DECLARATION:
        at += 1
    if texts[at] in _BEGINS_DECLARATION:
        return True
    name, at = types.skip_type(tokens, start, end)
    if at == start or at >= end:
        return False
    if texts[at] in dialect.SPECIFIERS or texts[at] in dialect.ATTRIBUTES:
        return True
    if texts[at] == "[":
        return "auto" in texts[start:at]
    if types.nests_declarator(tokens, at):
        return not needs_value and (name < 0 or ambiguity.is_type(tokens, name) is True)
    if texts[at] == "(" and texts[at + 2] == ")" and is_name(texts[at + 1]):  # `T* (p) = q`
        return name < 0 and (texts[at + 3] == "=" or (at + 3 == end and texts[at - 1] == "*"))
    if not is_name(texts[at]):
        return False
    after = texts[at + 1]
    if needs_value or (texts[at - 1] == "&&" and texts[start] not in types.TYPE_WORDS):
        return after in ("=", "{") and at + 1 < end
    return texts[at - 1] not in types.POINTERS or at + 1 == end or after in _AFTER_DECLARED


class _Body:
    def __init__(self, tokens: Tokens, opening: int, first: int) -> None:
        self.tokens = tokens
        self.script = expressions.Script(tokens)
        self.waiting: list[s.Stmt] = []  # Labels and assumptions for the next statement.
        self.script.add("{", opening)
        at, end, seen = opening + 1, tokens.closing(opening), first
        while True:
            if tokens.assumptions and tokens.texts[at] != "else":
                self.waiting += tokens.assumed(seen, min(at, end), opening)
                seen = at
            if at >= end:
                break
            at = self._statement(at, end)
        self._begin("}", end)

    def _begin(self, word: str, at: int, meaning: object = None) -> None:
        if self.waiting:
            self.script.before[len(self.script.words)] = self.waiting
            self.waiting = []
        self.script.add(word, at, meaning)

    def _statement(self, at: int, end: int) -> int:
        """Rewrite a simple statement, or the head of a compound one."""
        tokens = self.tokens
        texts = tokens.texts
        text = texts[at]
        if text in ("{", "}", "do", "else", ";"):
            self._begin(text, at)
            return at + 1
        if text == dialect.VECTOR_SCOPE:
            self._head("while", at, lowering.Head(vector_scope=True), at, at)
            return at + 1
        if text in ("if", "while", "switch", "for"):
            return self._control(at)
        if text == "try":
            return at + 1
        if text == "catch":
            return tokens.closing(tokens.closing(at + 1) + 1) + 1
        if text == "[" and texts[at + 1] == "[":
            return tokens.closing(at) + 1
        if text == "case":
            return self._case(at, end)
        if texts[at + 1] == ":" and (is_name(text) or text == "default"):
            is_case = text == "default"
            self.waiting.append(lowering.CaseLabel(None) if is_case else s.Label(text))
            return at + 2
        stop = at + (text in ("return", "break", "continue"))
        while texts[stop] not in _BEGINS_STATEMENT:
            stop = tokens.partner.get(stop, stop) + 1
        try:
            self._simple(at, stop)
        except Malformed as error:
            self._begin(";", at, (tokens.unreadable(error, at),))
        return stop + (texts[stop] == ";")

    def _simple(self, at: int, stop: int) -> None:
        tokens, script = self.tokens, self.script
        text = tokens.texts[at]
        if tokens.texts[stop] != ";":
            if is_name(text) and text.isupper():
                raise Malformed(msg("macro `{0}` is not defined", text), at)
            raise Malformed("a `;` is missing", stop - 1)
        if text in ("break", "continue", "goto"):
            label = tokens.texts[at + 1] if text == "goto" else ""
            if stop != at + 1 + bool(label):
                raise tokens.unexpected(at + 1)
            self._begin(";", at, (s.Jump(text, tokens.position(at), label),))
        elif text != "return" and declares(tokens, at, stop):
            self._begin(";", at, declarations.read(tokens, at, stop + 1, declarations.BLOCK))
        else:
            if text == "return":
                self._begin(text, at)
                at += 1
            elif self.waiting:
                script.before[len(script.words)], self.waiting = self.waiting, []
            if at < stop:
                script.add_expression(at, stop)
            script.add(";", stop)

    def _case(self, at: int, end: int) -> int:
        texts, open_choices = self.tokens.texts, 0
        for colon in ambiguity.top_level(self.tokens, at + 1, end, typed=False):
            open_choices += (texts[colon] == "?") - (texts[colon] == ":")
            if open_choices < 0:
                value = expressions.value(self.tokens, at + 1, colon)
                self.waiting.append(lowering.CaseLabel(value))
                return colon + 1
        raise Malformed("this `case` has no `:`", at)

    def _head(self, word: str, at: int, head: lowering.Head, start: int, end: int) -> None:
        self._begin(word, at, head)
        self.script.add("(", at)
        if start < end:
            self.script.add_expression(start, end)
        else:
            self.script.add("0", at, head.tested)
        self.script.add(")", end)

    def _control(self, at: int) -> int:
        tokens = self.tokens
        texts = tokens.texts
        word, head = texts[at], lowering.Head()
        opening = at + 1
        while texts[opening] == "constexpr":
            head.constexpr, opening = True, opening + 1
        if texts[opening] != "(" or opening not in tokens.partner:
            return self._broken_control(at, opening)
        close = tokens.partner[opening]
        clauses, start, index = [], opening + 1, opening + 1
        while index < close:
            if texts[index] == ";":
                clauses.append((start, index))
                start = index + 1
            index = tokens.partner.get(index, index) + 1
        clauses.append((start, close))
        start, end = clauses[-1]
        try:
            if len(clauses) > 1:
                head.start = self._clause(*clauses[0])
            if word == "for" and len(clauses) == 3:
                head.step = expressions.value(tokens, start, end) if start < end else None
                start, end = clauses[1]
            elif word == "for":
                start = self._range(head, start, end)
            elif len(clauses) > 2 or start == end:
                raise Malformed(msg("the condition of this `{0}` is malformed", word), at)
            if head.variable is None and start < end and declares(tokens, start, end, True):
                head.declared = declarations.read(tokens, start, end + 1, declarations.BLOCK)
                last = head.declared[-1]
                if not isinstance(last, s.Variable):
                    raise Malformed(msg("the condition of this `{0}` is malformed", word), at)
                head.tested, start = last.name, end
        except Malformed as error:
            head, start = lowering.Head(tested=tokens.unreadable(error, at)), end
        self._head("if" if word == "if" else "while", at, head, start, end)
        return close + 1

    def _broken_control(self, at: int, opening: int) -> int:
        """Keep the statement's shape when its condition is not in parentheses."""
        tokens = self.tokens
        texts, stop = tokens.texts, opening
        while texts[stop] != "{" and texts[stop] not in _BEGINS_STATEMENT:
            stop = tokens.partner.get(stop, stop) + 1 if texts[stop] in OPENERS else stop + 1
        reason = msg("the condition of this `{0}` is malformed", texts[at])
        if is_name(texts[opening]):
            reason = msg("macro `{0}` is not defined", texts[opening])
        head = lowering.Head(tested=s.Unreadable(reason, tokens.position(opening)))
        self._head("if" if texts[at] == "if" else "while", at, head, at, at)
        return stop

    def _clause(self, start: int, end: int) -> tuple[s.Stmt, ...]:
        if start == end:
            return ()
        if declares(self.tokens, start, end):
            return declarations.read(self.tokens, start, end + 1, declarations.BLOCK)
        return (s.Evaluate(expressions.value(self.tokens, start, end)),)

    def _range(self, head: lowering.Head, start: int, end: int) -> int:
        """Read the variable of `for (T x : range)`, and give the index of the range."""
        tokens = self.tokens
        base, at = types.read_base(tokens, start, end)
        position = tokens.position(start)
        bound = declarations.bindings(tokens, at)
        if bound is None:
            name, kind, at, _ = types.read_declarator(tokens, at, end, base, named=True)
        else:
            members, by_reference, at = bound
            name = names.simple("<element>", tokens, start)
            kind = s.ReferenceTo(base) if by_reference else base
            head.declared = (s.Unpack(members, name, True, position),)
        if name is None or tokens.texts[at] != ":" or at + 1 == end:
            raise tokens.unexpected(at)
        head.variable = s.Variable(name, kind, position)
        return at + 1
