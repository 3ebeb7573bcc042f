"""A stretch of preprocessed code that holds whole declarations, with its brackets paired."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Sequence
from typing import Final

from ascendlint.errors import InputError
from ascendlint.frontend import dialect, limits
from ascendlint.frontend.macros import Chunk
from ascendlint.frontend.sources import Problem
from ascendlint.frontend.syntax import Assume, Expr, Unreadable
from ascendlint.messages import msg
from ascendlint.positions import NOWHERE, Position

OPENERS: Final = {"(": ")", "[": "]", "{": "}"}
_BRACKETS: Final = frozenset("()[]{}")
_LOOKAHEAD: Final = 6


class Malformed(Exception):
    """The tokens are not the construct that was being read."""

    def __init__(self, reason: str, index: int) -> None:
        self.reason = reason
        self.index = index


class Tokens:
    """Tokens are addressed by index. Empty ones pad the end, so looking ahead needs no check."""

    def __init__(self, chunks: Sequence[Chunk], packings: Sequence[int] = ()) -> None:
        self.chunks = chunks
        self._packings = packings
        self.texts: list[str] = []
        self.starts: list[int] = []
        for chunk in chunks:
            self.starts.append(len(self.texts))
            if chunk.words.isdisjoint(dialect.ALTERNATIVES) and chunk.sites is None:
                self.texts += chunk.texts
            else:
                self.texts += map(dialect.ALTERNATIVES.get, chunk.texts, chunk.texts)
        self.end = len(self.texts)
        self.texts += [""] * _LOOKAHEAD
        self.problems: list[Problem] = []
        self.partner: dict[int, int] = {}  # An opening bracket's closing one, if it has one.
        self.angles: dict[int, int] = {}
        self.template_arguments: dict[int, tuple[Expr, ...]] = {}
        self.assumptions: list[tuple[int, Assume]] = []  # Each stands before the indexed token.
        self._owners: dict[int, int] = {}
        self._occurrences: dict[str, list[int]] = {}
        self._launches = [at for at in self.occurrences("<<") if self.texts[at + 1] == "<"]
        self._pair_brackets()

    def _pair_brackets(self) -> None:
        texts, partner = self.texts, self.partner
        stack: list[int] = []
        for index in [i for i, text in enumerate(texts) if text in _BRACKETS]:
            text = texts[index]
            if text in OPENERS:
                stack.append(index)
                if len(stack) > limits.NESTING:
                    where = self.position(index)
                    raise InputError(
                        msg(
                            "{0}:{1}: brackets nest over {2} deep, which is the limit",
                            where.path,
                            where.line,
                            limits.NESTING,
                        )
                    )
                continue
            while text == "}" and stack and texts[stack[-1]] != "{":
                self._complain("this `{0}` is never closed", stack.pop())
            if stack and OPENERS[texts[stack[-1]]] == text:
                partner[stack.pop()] = index
            else:
                self._complain("this `{0}` closes nothing", index)
        for index in reversed(stack):
            self._complain("this `{0}` is never closed", index)
            if texts[index] == "{":
                partner[index] = self.end

    def _complain(self, template: str, index: int) -> None:
        if len(self.problems) < 5:
            message = msg(template, self.texts[index])
            self.problems.append(Problem("syntax", message, self.position(index)))

    def closing(self, index: int) -> int:
        if index not in self.partner:
            opens = self.texts[index] in OPENERS
            raise Malformed("a bracket is never closed", index) if opens else self.unexpected(index)
        return self.partner[index]

    def unexpected(self, index: int) -> Malformed:
        text = self.texts[index]
        return Malformed(
            msg("`{0}` is unexpected", text[:40]) if text else "the code ends early", index
        )

    def unreadable(self, error: Malformed | RecursionError, start: int) -> Unreadable:
        if isinstance(error, Malformed):
            return Unreadable(error.reason, self.position(error.index))
        return Unreadable("the code is nested too deeply", self.position(start))

    def _locate(self, index: int) -> tuple[Chunk, int]:
        number = bisect_right(self.starts, index) - 1
        return self.chunks[number], index - self.starts[number]

    def position(self, index: int) -> Position:
        if not self.end:
            return NOWHERE
        chunk, at = self._locate(index if index < self.end else self.end - 1)
        if chunk.sites is None:
            return chunk.run.position(at)
        position = chunk.run.position(chunk.sites[at])
        token = chunk.produced.get(at)
        if token is None or token[3] is None:
            return position
        run, place = token[3]
        return Position(position.path, position.line, position.column, run.position(place))

    def spaced(self, index: int) -> bool:
        """Whether white space stands before a token."""
        if index >= self.end:
            return True
        chunk, at = self._locate(index)
        if at in chunk.produced:
            return chunk.produced[at][1]
        return chunk.run.spaced(at if chunk.sites is None else chunk.sites[at])

    def packing(self, index: int) -> int:
        """The `#pragma pack` that is in force at a token, or 0."""
        return self._packings[bisect_right(self.starts, index) - 1] if self._packings else 0

    def from_macro_body(self, index: int) -> bool:
        chunk, at = self._locate(index)
        return at in chunk.produced and chunk.produced[at][3] is not None

    def occurrences(self, text: str) -> list[int]:
        found = self._occurrences.get(text)
        if found is None:
            found = self._occurrences[text] = []
            try:
                while True:
                    found.append(self.texts.index(text, found[-1] + 1 if found else 0))
            except ValueError:
                pass
        return found

    def contains(self, text: str, start: int, end: int) -> bool:
        return _any_within(self.occurrences(text), start, end)

    def has_launch(self, start: int, end: int) -> bool:
        return _any_within(self._launches, start, end)

    def claim_assumptions(self, first: int, last: int, owner: int) -> None:
        """Give the assumptions in a range to the body that opens at `owner`."""
        for number, (index, _) in enumerate(self.assumptions):
            if first < index <= last:
                self._owners[number] = owner

    def assumed(self, first: int, last: int, owner: int) -> list[Assume]:
        return [
            assumption
            for number, (index, assumption) in enumerate(self.assumptions)
            if first < index <= last and self._owners.get(number, owner) == owner
        ]

    def identity(self, start: int, end: int) -> tuple[dict[Hashable, object], Hashable]:
        """A cache that lasts as long as the file, and a key that equal code in equal places has."""
        chunk, at = self._locate(start)
        first, last = bisect_right(self.starts, start), bisect_right(self.starts, end - 1)
        assumed = [c.texts for k in self.chunks[first - 1 : last] for _, _, c in k.assumptions]
        key = (
            at if chunk.sites is None else chunk.sites[at],
            self.packing(start),
            *(other.run for other in self.chunks[first - 1 : last]),
            *self.texts[start:end],
            *map(tuple, assumed),
        )
        return chunk.run.source.parsed, key


def _any_within(indices: list[int], start: int, end: int) -> bool:
    at = bisect_left(indices, start)
    return at < len(indices) and indices[at] < end
