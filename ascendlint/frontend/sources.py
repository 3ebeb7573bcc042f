"""A source file, cut into directives and the runs of code between them.

Comments are blanked in place, so an offset always finds its line and column. A run is split into
tokens when it is first active.
"""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property
from itertools import accumulate, islice
from typing import Any, NamedTuple

from ascendlint.frontend import decoding
from ascendlint.messages import msg
from ascendlint.positions import Position

_RAW = r'R"(?P<mark>[^\s()\\]{0,16})\([\s\S]*?(?:\)(?P=mark)"|\Z)'
_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?'  # One left open runs to the end of its line.
_CHARACTER = r"'(?:[^'\\\n]|\\.){1,12}'"
_NUMBER = r"\.?[0-9](?:[eEpP][+-]|[\w.]|'\w)*"
_LETTER = r"[A-Za-z0-9_$\w]"  # `\w` alone is several times as slow.
# The commonest tokens come first: names that cannot be a literal's prefix.
# `>>` is two tokens: only a parser can tell whether it shifts or closes two argument lists.
_TOKEN = (
    rf"[A-KM-TV-Za-tv-z_]{_LETTER}*|[(){{}}\[\];,?~]"
    rf"|(?:u8|[uUL])?(?:{_STRING}|{_CHARACTER})"
    rf"|(?:[^\W\d]|\$){_LETTER}*"
    rf"|{_NUMBER}"
    r"|::|->\*?|\+\+|--|<<=?|>>=|&&|\|\||\.\.\.|\.\*|\#\#|[-+*/%&|^!=<>]=|\S"
)
_SPACED_TOKEN = re.compile(rf"\s*(?:{_TOKEN})")
_HIDDEN = re.compile(
    rf"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)|{_STRING}|{_RAW}"
    rf"|'(?<![0-9a-fA-F]')(?:[^'\\\n]|\\.){{1,12}}'|\ufeff|\u200b|\x1a|\x00"
)
_SPLICE = re.compile(r"\\[ \t]*\n")
_DIRECTIVE = re.compile(r"\n[^\S\n]*(\#)[^\S\n]*(\w*)([^\n]*)")
_ANNOTATION = re.compile(r"/[/*][/*!<]*\s*ascendlint\s*[:：]\s*([\w-]*)[ \t]*")
_OPENING = frozenset({"if", "ifdef", "ifndef"})
_FOLLOWING = frozenset({"elif", "elifdef", "elifndef", "else", "endif"})
_KEPT_FILES = 1500


def tokenise(text: str) -> list[str]:
    return [piece.lstrip() for piece in _SPACED_TOKEN.findall(text.rstrip())]


class Painted(str):
    """The name of a macro, met during its own expansion."""

    __slots__ = ()


class Problem(NamedTuple):
    """A reason why a unit was not wholly understood."""

    kind: str  # "error" for an `#error` that was reached, else "syntax".
    message: str
    position: Position


class Annotation(NamedTuple):
    """A comment of the form `// ascendlint: KIND TEXT`."""

    kind: str
    text: str
    position: Position


class Run:
    """Code with no directive in it. Several spans, if a macro call has `#if` in its arguments."""

    def __init__(self, source: Source, spans: tuple[tuple[int, int], ...], text: str = "") -> None:
        self.source = source
        self.spans = spans
        self._text = text or source.code
        self._ends = array("i")  # The offset after each token.
        self.notes: list[tuple[int, Annotation, Run]] = []
        self.expansions: list[Any] = []

    @cached_property
    def texts(self) -> list[str]:
        texts: list[str] = []
        for start, end in self.spans:
            pieces = _SPACED_TOKEN.findall(self._text[start:end].rstrip())
            self._ends.extend(islice(accumulate(map(len, pieces), initial=start), 1, None))
            texts += map(str.lstrip, pieces)
        return texts

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(self.texts)

    @cached_property
    def open_parentheses(self) -> int:
        return self.texts.count("(") - self.texts.count(")")

    def tokens_before(self, offset: int) -> int:
        return bisect_right(self._ends, offset, hi=len(self.texts))

    def position(self, index: int) -> Position:
        length = len(self.texts[index])
        return self.source.position(self._ends[index] - length)

    def spaced(self, index: int) -> bool:
        """Whether white space or a comment stands before a token."""
        length = len(self.texts[index])
        return self._text[self._ends[index] - length - 1].isspace()


class Directive:
    def __init__(self, source: Source, name: str, offset: int, start: int, end: int) -> None:
        self.source = source
        self.name = name
        self.offset = offset
        self.span = (start, end)
        self.text = source.code[start:end].strip()
        self.next_arm = -1  # Among the source's items: the `#elif`, `#else` or `#endif` after it.
        self.meaning: Any = None  # What the preprocessor made of it.

    @cached_property
    def run(self) -> Run:
        return Run(self.source, (self.span,))

    @property
    def position(self) -> Position:
        return self.source.position(self.offset)


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.problems: list[Problem] = []
        self.parsed: dict[Any, Any] = {}  # Later stages keep their results with the file.
        self._comments: list[tuple[int, int]] = []
        self._spliced = "\n" + (_SPLICE.sub("", text) if "\\" in text else text)
        self.code = _HIDDEN.sub(self._blank, self._spliced)
        self.items: list[Run | Directive] = []
        self._cut()
        self._link_arms()

    @cached_property
    def _line_starts(self) -> list[int]:
        lines = self.text.split("\n")
        lengths = [len(line) + 1 for line in lines]
        if len(self._spliced) != len(self.text) + 1:
            for number, line in enumerate(lines):
                if (bare := line.rstrip(" \t")).endswith("\\"):
                    lengths[number] = len(bare) - 1
        return list(accumulate(lengths[:-1], initial=1))

    def position(self, offset: int) -> Position:
        starts = self._line_starts
        line = bisect_right(starts, offset) or 1
        return Position(self.path, line, offset - starts[line - 1] + 1)

    def join(self, runs: list[Run]) -> Run:
        if len(runs) == 1:
            return runs[0]
        key = tuple(runs)
        if key not in self.parsed:
            joined = self.parsed[key] = Run(self, tuple(s for run in runs for s in run.spans))
            joined.notes = [note for run in runs for note in run.notes]
        result: Run = self.parsed[key]
        return result

    def _blank(self, match: re.Match[str]) -> str:
        text = match.group()
        if text[0] in "\"'":
            return text
        if text[0] == "R":
            inner = re.sub(r'["\\\n]', " ", text[2:-1])
            prefixed = self._spliced[match.start() - 1].isalnum()
            return f'"{inner}" ' if prefixed else f' "{inner}"'
        if "ascendlint" in text:
            self._comments.append(match.span())
        if text.startswith("/*") and (len(text) < 4 or not text.endswith("*/")):
            self._complain("this comment is never closed", match.start())
        return " " * len(text)

    def _complain(self, message: str, offset: int) -> None:
        self.problems.append(Problem("syntax", message, self.position(offset)))

    def _cut(self) -> None:
        start = 0
        comments = self._comments[::-1]
        for match in _DIRECTIVE.finditer(self.code):
            self._add_run(start, match.start(), comments)
            self.items.append(Directive(self, match[2], match.start(1), *match.span(3)))
            start = match.end()
        self._add_run(start, len(self.code), comments)

    def _add_run(self, start: int, end: int, comments: list[tuple[int, int]]) -> None:
        notes = []
        while comments and comments[-1][0] < end:
            if note := self._annotation(*comments.pop()):
                notes.append(note)
        if notes or (end > start and not self.code[start:end].isspace()):
            run = Run(self, ((start, end),))
            run.notes = notes
            self.items.append(run)

    def _annotation(self, start: int, end: int) -> tuple[int, Annotation, Run] | None:
        text = self._spliced
        match = _ANNOTATION.match(text, start, end)
        if match is None:
            return None
        if text.startswith("/*", start) and text.endswith("*/", match.end(), end):
            end -= 2
        words = text[match.end() : end].strip()
        if match[1] == "assume":
            words = words.split("//")[0].rstrip("; \t")
        before = self.code[self.code.rfind("\n", 0, start) + 1 : start]
        annotation = Annotation(match[1], words, self.position(start))
        if annotation.kind == "assume" and re.match(r"\s*#\s*define\b", before):
            self._complain("an `assume` comment has no effect in a macro's definition", start)
            return None
        first = text.find(words, match.end())
        return start, annotation, Run(self, ((first, first + len(words)),), text)

    def _link_arms(self) -> None:
        arms: list[Directive] = []
        for index, item in enumerate(self.items):
            if isinstance(item, Run):
                continue
            if item.name in _OPENING:
                arms.append(item)
            elif item.name in _FOLLOWING:
                if not arms or (arms[-1].name == "else" and item.name != "endif"):
                    self._complain(msg("this `#{0}` belongs to no `#if`", item.name), item.offset)
                    item.name = ""
                    continue
                arms.pop().next_arm = index
                if item.name != "endif":
                    arms.append(item)
        for arm in arms:
            self._complain(msg("this `#{0}` has no `#endif`", arm.name), arm.offset)
            arm.next_arm = len(self.items)


_files: dict[str, tuple[bytes | str, Source]] = {}


def load(path: str, overlay: Mapping[str, str]) -> Source:
    """The file as it is now. Work on it is kept for as long as its content stays the same."""
    content: bytes | str = overlay[path] if path in overlay else decoding.read_bytes(path)
    known = _files.pop(path, None)
    if known is None or type(known[0]) is not type(content) or known[0] != content:
        if isinstance(content, str):
            decoding.check_size(len(content), path)
            text = decoding.clean(content.removeprefix("\ufeff"))
        else:
            text = decoding.decode(content, path).clean
        known = (content, Source(path, text))
    _files[path] = known
    if len(_files) > _KEPT_FILES:
        del _files[next(iter(_files))]
    return known[1]


def forget_files() -> None:
    """Drop all that is kept about files, to free memory."""
    _files.clear()
