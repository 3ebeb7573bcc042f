"""Turns "these statements, beside that one" into text to insert, laid out like its neighbours.

Statements are found by their brackets and keywords in the text as written, since that is what
gets edited. `equivalence` checks the result, but only for the builds that are analysed. So an edit
is refused here wherever a macro or an `#if` could make another build read it differently.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ascendlint.driver.texts import Source
from ascendlint.findings import Insertion

_DIRECTIVE = re.compile(r"(?<![^\r\n])[ \t]*#(?:\\\r?\n|[^\r\n])*")
_CONDITIONAL = re.compile(r"\s*#\s*(if|el|endif|include|import)")
_DEFINED = re.compile(r"#[\s\\]*define[\s\\]+(\w+)")
_NAME_OR_BRACKET = re.compile(r"[A-Za-z_]\w*|[()\[\]]")
_PUNCTUATION = re.compile(r"[(){}\[\];]")
_SPACE = re.compile(r"\s*")
_CONTROL = re.compile(r"(?:if(?:\s+constexpr)?|for|while|switch)\s*(?=\()|if\s+\w+\b|(?:else|do)\b")
_LABEL = re.compile(r"(?:case\b(?:::|[^:;])*|\w+\s*):(?!:)")
_ELSE = re.compile(r"\s*else\b")
_NAMESPACE = "AscendC::"


class Edit(NamedTuple):
    offset: int
    text: str


class _Statement(NamedTuple):
    start: int
    end: int
    needs_braces: bool  # It is the whole body of an `if`, an `else` or a loop.


class _Code:
    """A file without its comments, literals and directives."""

    def __init__(self, source: Source) -> None:
        self.text = _DIRECTIVE.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]), source.code)
        self._conditionals = [  # Each directive that can add or remove code: its offset and kind.
            (found.start(), kind[1])
            for found in _DIRECTIVE.finditer(source.code)
            if (kind := _CONDITIONAL.match(found[0]))
        ]

    def is_certain(
        self, statement: _Statement, offset: int, after: bool, macros: Collection[str]
    ) -> bool:
        """Whether text put beside the statement around `offset` is a statement in every build."""
        start, end, needs_braces = statement
        if not needs_braces and not after:  # Only where it begins matters.
            return self._follows_statement(start) and not self._uses(macros, start, offset)
        first = len(self.text[:start].rstrip()) if needs_braces else start
        is_cut = any(first <= at < end for at, _ in self._conditionals)
        # `if (a) if (b) x;` may have its `else` in a macro or under an `#if`.
        is_open = self.text.startswith("if", start) and self._body_of(start) is not None
        if is_cut or self._uses(macros, start, end) or (is_open and needs_braces):
            return False
        return needs_braces or self._follows_statement(start)

    def _uses(self, macros: Collection[str], start: int, end: int) -> bool:
        """Whether a macro stands outside parentheses, where it could hold statements."""
        depth = 0
        for word in _NAME_OR_BRACKET.findall(self.text, start, end):
            depth += (word in "([") - (word in ")]")
            if depth == 0 and word in macros:
                return True
        return False

    def _follows_statement(self, offset: int) -> bool:
        """Whether the code before this ends a statement or label, whichever arms are compiled."""
        pending, seen = [offset], set()
        while pending:
            if (at := pending.pop()) in seen:
                continue
            seen.add(at)
            end = len(self.text[:at].rstrip())
            earlier = [found for found in self._conditionals if found[0] < at]
            if not earlier or earlier[-1][0] < end:
                if end and self.text[end - 1] not in ";{}:":
                    return False
            elif earlier[-1][1] in ("include", "import"):
                return False
            else:
                arms = _arms(earlier)  # After `#endif`, any arm may come before, or none.
                pending += arms if earlier[-1][1] == "endif" else arms[-1:]
        return True

    def statement_at(self, offset: int) -> _Statement | None:
        if not self.text[offset : offset + 1].strip():
            return None
        start, needs_braces = self._skip_space(self._boundary_before(offset)), False
        while True:
            body = self._body_of(start)
            label = _LABEL.match(self.text, start)
            if body is not None and body <= offset:
                start, needs_braces = body, True
            elif body is None and label and label.end() <= offset:
                start = self._skip_space(label.end())
            else:
                end = self._end_of(start)
                return None if end is None else _Statement(start, end, needs_braces)

    def _skip_space(self, offset: int) -> int:
        space = _SPACE.match(self.text, offset)
        return space.end() if space else offset

    def _boundary_before(self, offset: int) -> int:
        boundary = depth = 0
        for mark in _PUNCTUATION.finditer(self.text, 0, offset):
            depth = max(0, depth + (mark[0] in "([") - (mark[0] in ")]"))
            if depth == 0 and mark[0] in "{};":
                boundary = mark.end()
        return boundary

    def _body_of(self, start: int) -> int | None:
        """Where the body begins, if a control statement starts here."""
        head = _CONTROL.match(self.text, start)
        if head is None:
            return None
        has_condition = self.text.startswith("(", head.end()) and head[0] not in ("else", "do")
        end = self._scan(head.end(), ")") if has_condition else head.end()
        return None if end is None else self._skip_space(end)

    def _end_of(self, start: int) -> int | None:
        if self.text.startswith("{", start):
            return self._scan(start, "}")
        body = self._body_of(start)
        if body is None:
            return self._scan(start, ";")
        end = self._end_of(body)
        if end is not None and self.text.startswith("do", start):
            return self._scan(end, ";")
        if end and self.text.startswith("if", start) and (other := _ELSE.match(self.text, end)):
            return self._end_of(self._skip_space(other.end()))
        return end

    def _scan(self, start: int, closer: str) -> int | None:
        """Just past the first `closer` that stands outside any bracket opened from `start` on."""
        depth = 0
        for mark in _PUNCTUATION.finditer(self.text, start):
            depth += (mark[0] in "([{") - (mark[0] in ")]}")
            if depth < 0:
                break
            if depth == 0 and mark[0] == closer:
                return mark.end()
        return None


def _arms(conditionals: list[tuple[int, str]]) -> list[int]:
    """The offsets of the last conditional and of the others in its group, back to the `#if`."""
    last, kind = conditionals[-1]
    arms, depth = [last], int(kind != "if")
    for at, kind in reversed(conditionals[:-1]):
        if depth == 1 and kind in ("if", "el"):
            arms.append(at)
        depth += (kind == "endif") - (kind == "if") if depth else 0
    return arms


def macros_in(sources: Iterable[Source]) -> set[str]:
    """The names that these files define, under any `#if`."""
    return {name for source in sources for name in _DEFINED.findall(source.code)}


def edits_for(
    source: Source, insertions: Sequence[Insertion], macros: Collection[str] = ()
) -> list[Edit] | None:
    """The insertions into one file as edits in order, or None if one has no safe place to go."""
    code = _Code(source)
    unqualified = _NAMESPACE not in code.text and re.search(r"namespace\s+AscendC\b", code.text)
    beside: dict[_Statement, tuple[list[str], list[str]]] = {}
    for insertion in insertions:
        place = insertion.position
        offset = source.offset(place.line, place.column)
        statement = code.statement_at(offset)
        if statement is None or not code.is_certain(statement, offset, insertion.after, macros):
            return None
        beside.setdefault(statement, ([], []))[insertion.after].extend(
            text.replace(_NAMESPACE, "") if unqualified else text for text in insertion.statements
        )
    edits = [
        edit
        for statement in sorted(beside)
        for edit in _lay_out(source, code, statement, *beside[statement])
    ]
    return sorted(edits, key=lambda edit: edit.offset)


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    for edit in reversed(edits):
        text = text[: edit.offset] + edit.text + text[edit.offset :]
    return text


def _belongs_to_next(source: Source, number: int) -> bool:
    """Whether a line is a whole comment or `#pragma`, and so part of the statement below it."""
    line = source.line(number).lstrip()
    is_whole = "*/" not in line and not source.line(number - 1).rstrip().endswith("\\")
    return line.startswith(("//", "#pragma")) and is_whole


def _lay_out(
    source: Source, code: _Code, statement: _Statement, before: list[str], after: list[str]
) -> Iterator[Edit]:
    first, last = source.position(statement.start), source.position(statement.end)
    line_end = source.offset(last.line, len(source.line(last.line)) + 1)
    indent = source.line(first.line)[: first.column - 1]
    trailing = source.text[statement.end : line_end].strip()
    closed_comment = trailing.startswith("/*") and trailing.find("*/") == len(trailing) - 2
    if indent.strip() or not (trailing[:2] in ("", "//") or closed_comment):  # It shares its line.
        opening, closing = (["{"], ["}"]) if statement.needs_braces else ([], [])
        yield Edit(statement.start, "".join(f"{text} " for text in opening + before))
        yield Edit(statement.end, "".join(f" {text}" for text in after + closing))
        return
    newline = source.newline
    lines_after = [indent + text for text in after]
    if statement.needs_braces:
        head_end = len(code.text[: statement.start].rstrip())
        head = source.line(source.position(head_end).line)
        lines_after.append(head[: len(head) - len(head.lstrip())] + "}")
        yield Edit(head_end, " {")
    top = first.line
    while _belongs_to_next(source, top - 1):
        top -= 1
    if before:
        yield Edit(source.offset(top, 1), "".join(indent + text + newline for text in before))
    if lines_after:
        yield Edit(line_end, "".join(newline + line for line in lines_after))
