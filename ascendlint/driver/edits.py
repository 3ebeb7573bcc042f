"""Turns "these statements, beside that one" into text to insert, laid out like its neighbours.

Statements are found by their brackets and keywords in the text as written, since that is what
gets edited. A wrong guess is harmless: every repair is checked again before it is offered.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ascendlint.driver.texts import Source
from ascendlint.findings import Insertion

_DIRECTIVE = re.compile(r"(?<![^\r\n])[ \t]*#(?:\\\r?\n|[^\r\n])*")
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


def edits_for(source: Source, insertions: Sequence[Insertion]) -> list[Edit] | None:
    """The insertions into one file as edits in order, or None if one has no place to go."""
    code = _Code(source)
    unqualified = _NAMESPACE not in code.text and re.search(r"namespace\s+AscendC\b", code.text)
    beside: dict[_Statement, tuple[list[str], list[str]]] = {}
    for insertion in insertions:
        place = insertion.position
        statement = code.statement_at(source.offset(place.line, place.column))
        if statement is None:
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
    while source.line(top - 1).lstrip().startswith(("//", "#pragma")):  # They belong to it.
        top -= 1
    if before:
        yield Edit(source.offset(top, 1), "".join(indent + text + newline for text in before))
    if lines_after:
        yield Edit(line_end, "".join(newline + line for line in lines_after))
