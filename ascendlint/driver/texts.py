"""The user's files as text, for showing, comparing and editing them."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from ascendlint.errors import InputError, cause_of
from ascendlint.frontend.decoding import text_or_empty
from ascendlint.messages import msg
from ascendlint.positions import Position

_LINE_END = re.compile(r"\r\n|\r|\n")
_NOT_CODE = re.compile(
    r"""(?P<comment> //[^\r\n]*(?:(?<=\\)\r?\n[^\r\n]*)* | /\*.*?(?:\*/|\Z) )
      | "[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"? | (?<!\w)'[^'\\\r\n]*(?:\\.[^'\\\r\n]*)*'? """,
    re.VERBOSE | re.DOTALL,
)
_NAME = re.compile(r"\w+(?:(?:::|\.|->)\w+)*")


class Source:
    """One file's text, with whatever line ends it has."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text

    @cached_property
    def lines(self) -> list[str]:
        return _LINE_END.split(self.text)

    @cached_property
    def code(self) -> str:
        """The text with its comments and the insides of its literals turned to spaces."""

        def blank(found: re.Match[str]) -> str:
            spaces = re.sub(r"[^\r\n]", " ", found[0])
            return spaces if found["comment"] else found[0][0] + spaces[1:]

        return _NOT_CODE.sub(blank, self.text)

    @property
    def newline(self) -> str:
        first = _LINE_END.search(self.text)
        return first[0] if first else "\n"

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(end.end() for end in _LINE_END.finditer(self.text))]

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 1 <= number <= len(self.lines) else ""

    def code_line(self, number: int) -> str:
        start = self.offset(number, 1)
        return self.code[start : start + len(self.line(number))].strip()

    def offset(self, line: int, column: int) -> int:
        if not 1 <= line <= len(self._starts):
            return len(self.text)
        return self._starts[line - 1] + min(max(column - 1, 0), len(self.line(line)))

    def position(self, offset: int) -> Position:
        line = bisect_right(self._starts, offset)
        return Position(self.path, line, offset - self._starts[line - 1] + 1)

    def comments(self) -> Iterator[tuple[int, str]]:
        """Each comment's offset and text."""
        found = _NOT_CODE.finditer(self.text)
        return ((match.start(), match[0]) for match in found if match["comment"])

    def span(self, position: Position) -> tuple[int, int]:
        """The characters of its line that a position points at, counted from 0: a name, or one."""
        line = self.line(position.line)
        start = max(position.column - 1, 0)
        name = _NAME.match(line, start)
        return start, name.end() if name else start + 1


class Texts:
    """Sources by path, each read once. One that cannot be read is empty."""

    def __init__(self, overlay: Mapping[str, str] | None = None) -> None:
        self._sources = {path: Source(path, text) for path, text in (overlay or {}).items()}

    def __getitem__(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = Source(path, text_or_empty(path))
        return self._sources[path]


def relative_to(path: str, folder: str) -> str:
    """With forward slashes on any system. It stays absolute if it is on another drive."""
    with suppress(ValueError):
        path = os.path.relpath(path, folder)
    return path.replace(os.sep, "/")


def shown_path(path: str) -> str:
    """A path as the user sees it: relative to the working folder, unless it is far outside."""
    relative = relative_to(path, os.getcwd())
    return path if relative.startswith("../") and len(path) < len(relative) else relative


def write_atomically(path: str, data: bytes) -> None:
    """Replace a file whole or not at all, keeping its permissions and any symbolic link to it."""
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".ascendlint-{os.urandom(6).hex()}.tmp")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # A pipe or a device.
            with open(path, "wb") as file:
                file.write(data)
            return
        with open(temporary, "xb") as file:
            file.write(data)
        with suppress(FileNotFoundError):
            old = os.stat(target)
            os.chmod(temporary, old.st_mode)
            with suppress(AttributeError, PermissionError):
                os.chown(temporary, old.st_uid, old.st_gid)
        os.replace(temporary, target)
    except OSError as error:
        raise InputError(msg("cannot write {0}: {1}", shown_path(path), cause_of(error))) from None
    finally:
        with suppress(OSError):
            os.unlink(temporary)
