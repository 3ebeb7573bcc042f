"""`// ascendlint: ignore RULE REASON` comments.

They are applied after the reports of all files are in: a comment in a shared header is unused
only if none of the kernels that include it needs it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ascendlint.driver.texts import Source, Texts
from ascendlint.findings import FileReport, Finding, Gap, Obligation, Severity, Status, UnitReport
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.results import PARTLY_ANALYSED
from ascendlint.rulebook import closest_name, known_names

_KINDS = ("assume", "reduce", "matmul", "ignore")
_ANNOTATION = re.compile(r"/[/*][/*!<]*\s*ascendlint\s*[:：]\s*([\w-]*)\s*")
_RULES_AND_REASON = re.compile(r"((?:[^\s,]+\s*,\s*)*\S*)(.*)", re.DOTALL)


class Ignore(NamedTuple):
    name: str  # A rule id or a family.
    reason: str
    position: Position
    line: int  # The line that it silences: its own, or the next with code if it stands alone.

    def names(self, rule: str) -> bool:
        return self.name in (rule, rule.partition("/")[0])


class Ignores:
    """The comments in the sources of some reports."""

    def __init__(self, reports: Iterable[FileReport], texts: Texts) -> None:
        self._texts = texts
        self._readers: dict[str, list[FileReport]] = {}
        for report in reports:
            for path in dict.fromkeys(_commentable(report)):
                self._readers.setdefault(path, []).append(report)
        self._by_line: dict[tuple[str, int], list[Ignore]] = {}
        self._misspelt: list[Finding] = []
        for path in self._readers:
            for place, kind, text in _annotations(texts[path]):
                if kind not in _KINDS:
                    self._misspelt.append(_unknown(place, kind))
                for ignore in _ignores(texts[path], place, text) if kind == "ignore" else ():
                    self._by_line.setdefault((path, ignore.line), []).append(ignore)
        self._used: set[Ignore] = set()

    def silence(self, found: Finding | Obligation) -> bool:
        """Whether a comment stands at this finding, in its macro, or at a call that leads to it."""
        places = [found.position, found.position.spelled]
        places += [related.position for related in found.related if related.is_call]
        return self._use(found.rule, filter(None, places))

    def accept_gap(self, gap: Gap) -> bool:
        return self._use(PARTLY_ANALYSED, filter(None, (gap.position, gap.position.spelled)))

    def accept_entry(self, unit: UnitReport) -> bool:
        """Whether a comment at the entry's signature accepts all the gaps of a kernel."""
        if unit.position is None:
            return False
        source, name = self._texts[unit.position.path], unit.position
        offset = source.offset(name.line, name.column)
        before = source.position(max(source.code.rfind(mark, 0, offset) for mark in ";{}") + 1)
        lines = range(min(before.line + (before.column > 1), name.line), name.line + 1)
        return self._use(PARTLY_ANALYSED, (name._replace(line=line) for line in lines))

    def readers(self, path: str) -> list[str]:
        """The kernel files for which this file's comments were read."""
        return [report.path for report in self._readers[path]]

    def _use(self, rule: str, places: Iterable[Position]) -> bool:
        matching = {
            ignore
            for place in places
            for ignore in self._by_line.get((place.path, place.line), ())
            if ignore.names(rule)
        }
        self._used |= matching
        return bool(matching)

    def complaints(self, was_checked: Callable[[str, str], bool]) -> Iterator[Finding]:
        """Faulty and unused comments. `was_checked(path, name)` says that the rule ran in full."""
        yield from self._misspelt
        for ignore in (ignore for group in self._by_line.values() for ignore in group):
            place = ignore.position
            if fault := _fault(ignore):
                advice = "write `// ascendlint: ignore RULE REASON`"
                yield Finding("lint/bad-ignore", Severity.WARNING, fault, place, help=advice)
            elif self._is_idle(ignore) and was_checked(place.path, ignore.name):
                message = msg("nothing on line {0} gives `{1}`", ignore.line, ignore.name)
                advice = "remove this comment"
                yield Finding("lint/unused-ignore", Severity.WARNING, message, place, help=advice)

    def _is_idle(self, ignore: Ignore) -> bool:
        """Unused, and not because a gap may hide its finding."""
        units = (unit for report in self._readers[ignore.position.path] for unit in report.units)
        return ignore not in self._used and all(unit.status is Status.COMPLETE for unit in units)


def _commentable(report: FileReport) -> Iterator[str]:
    """A kernel's annotated sources, and any file, such as its host, in which it has a finding."""
    if report.units:
        yield from report.annotated
        for finding in report.findings:
            yield finding.position.path
            yield from (related.position.path for related in finding.related if related.is_call)
        yield from (gap.position.path for unit in report.units for gap in unit.gaps)


def _fault(ignore: Ignore) -> str:
    if not ignore.name:
        return "this comment names no rule to ignore"
    if ignore.name not in known_names():
        guess = closest_name(ignore.name)
        unknown = msg("`{0}` is not a rule or a family", ignore.name)
        return msg("{0}; did you mean `{1}`?", unknown, guess) if guess else unknown
    return "" if ignore.reason else msg("this comment gives no reason to ignore `{0}`", ignore.name)


def _annotations(source: Source) -> Iterator[tuple[Position, str, str]]:
    """Each `// ascendlint: KIND TEXT` comment."""
    for offset, comment in source.comments() if "ascendlint" in source.text else ():
        if found := _ANNOTATION.match(comment):
            yield source.position(offset), found[1], comment[found.end() :].removesuffix("*/")


def _ignores(source: Source, place: Position, text: str) -> Iterator[Ignore]:
    numbers = range(place.line, len(source.lines) + 1)
    line = next((number for number in numbers if source.code_line(number)), place.line)
    names, reason = _RULES_AND_REASON.findall(text)[0]
    for name in names.split(","):
        yield Ignore(name.strip().rstrip(":："), reason.strip(), place, line)


def _unknown(place: Position, kind: str) -> Finding:
    message = msg("`{0}` is no annotation, so this comment has no effect", kind)
    advice = msg("write one of: {0}", ", ".join(_KINDS))
    return Finding("lint/unknown-annotation", Severity.WARNING, message, place, help=advice)
