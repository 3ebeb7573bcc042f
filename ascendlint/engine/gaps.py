"""Words the gaps that a user can close: a header that is missing, or a name that is misspelt."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ascendlint.engine.reading import Reader
from ascendlint.findings import Gap
from ascendlint.frontend import Missing, sources
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.project import scan
from ascendlint.sdk import library, prelude_files, tables

# The last part of the name in "`Mulz` is not declared" and "`Tile` has no member `lenght`".
_UNDECLARED = re.compile(
    r"(\w+)` is not declared$|has no member `(\w+)`$|macro `(\w+)` is not defined$"
)
_MOST_SUGGESTIONS = 5
_LIKENESS = 0.75  # One wrong letter in four.


def missing_headers(headers: Iterable[Missing]) -> list[Gap]:
    return [
        Gap(
            missing.position,
            msg("the header `{0}` was not found; add its folder with -I", missing.name),
        )
        for missing in headers
    ]


def with_nearest_names(reader: Reader, gaps: list[Gap]) -> list[Gap]:
    """The gaps, with "did you mean `Muls`?" added where a name is close to a known one."""
    undeclared = {
        gap: found[found.lastindex or 0]
        for gap in gaps
        if (found := _UNDECLARED.search(gap.reason))
    }
    if not undeclared:
        return gaps
    known = sorted(_known_names(reader) - set(undeclared.values()))
    names = list(dict.fromkeys(undeclared.values()))[:_MOST_SUGGESTIONS]
    hints = {name: _hint(name, known) for name in names}
    places = {name: _only_use(reader, name) for name in names}
    return [
        Gap(places[name] or gap.position, msg("{0}{1}", msg(gap.reason), hints[name]))
        if (name := undeclared.get(gap, "")) in hints
        else gap
        for gap in gaps
    ]


def _hint(name: str, known: list[str]) -> str:
    from difflib import get_close_matches

    same_letters = [other for other in known if other.lower() == name.lower()]
    close = same_letters or get_close_matches(name, known, 3, _LIKENESS)
    # A slip seldom changes the length, so `Mulz` is `Muls` rather than `Mul`.
    close.sort(key=lambda other: len(other) != len(name))
    return msg("; did you mean `{0}`?", close[0]) if close else ""


def _only_use(reader: Reader, name: str) -> Position | None:
    """Where a name is written, if only once. The gap itself is where its value is needed."""
    paths = (path for path, text in reader.sources.items() if name in text)
    uses = [
        source.position(found.start())
        for source in (sources.load(path, reader.settings.overlay) for path in paths)
        for found in re.finditer(rf"\b{name}\b", source.code)
    ]
    return uses[0] if len(uses) == 1 else None


def _known_names(reader: Reader) -> set[str]:
    """The words of the user's code and of the prelude, and the names of the SDK's calls."""
    texts = [reader.code(path) for path in reader.sources]
    for path in prelude_files(reader.build.arch):
        with open(path, encoding="utf-8") as file:
            texts.append(scan.without_comments(file.read()))
    texts += [name for table in library.TABLES for name in tables.table(table).named]
    return {word for text in texts for word in scan.IDENTIFIER.findall(text)}
