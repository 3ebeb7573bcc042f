"""Wording that several formats share."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator

from ascendlint.driver.texts import shown_path
from ascendlint.findings import Finding
from ascendlint.messages import msg
from ascendlint.output.language import Translator
from ascendlint.positions import Position

# Controls that a terminal would obey or XML forbids, direction overrides, and lone surrogates.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_HEADED = re.compile(r"([^\W\d][\w ]{0,23})(?:: |：)(.+)")


def printable(text: str) -> str:
    """One line of text that can only be shown, never obeyed. It keeps its length."""
    return _UNPRINTABLE.sub("\ufffd", text)


_COUNTS = {
    "check": ("1 check", "{0} checks"),
    "error": ("1 error", "{0} errors"),
    "file": ("1 file", "{0} files"),
    "finding": ("1 finding", "{0} findings"),
    "input": ("1 input", "{0} inputs"),
    "kernel": ("1 kernel", "{0} kernels"),
    "launch": ("1 launch", "{0} launches"),
    "warning": ("1 warning", "{0} warnings"),
}


def counted(number: int, noun: str) -> str:
    return msg(_COUNTS[noun][number != 1], number)


def location(position: Position) -> str:
    return f"{shown_path(position.path)}:{position.line}:{position.column}"


def witness_text(witness: dict[str, int]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in witness.items())


def _heading_and_text(note: str) -> tuple[str, str] | None:
    """The parts of a note such as `the host sends: 48 blocks`."""
    found = _HEADED.fullmatch(note)
    return (found[1], found[2]) if found else None


def plain_notes(finding: Finding) -> list[str]:
    """The notes that `footnotes` leaves out: those without a heading, such as pictures."""
    return [note for note in finding.notes if not _heading_and_text(note)]


def footnotes(finding: Finding, say: Translator) -> Iterator[tuple[str, str]]:
    """The headed lines that close a translated finding."""
    said = [note for note in map(_heading_and_text, finding.notes) if note]
    if finding.witness and all(heading != say("happens with") for heading, _ in said):
        said.append((say("happens with"), witness_text(finding.witness)))  # Else a call says more.
    yield from said
    if finding.variant:
        yield say("variant"), finding.variant
    if finding.help:
        yield say("help"), finding.help
    if finding.command:
        yield say("again"), command_line(finding)


def command_line(finding: Finding) -> str:
    """The shell command that shows a finding again, from the working folder."""

    def shown(word: str) -> str:
        path = shown_path(word) if os.path.isabs(word) else ""
        return f"./{path}" if path.startswith("-") else path or word

    return shlex.join(["ascendlint", *map(shown, finding.command)])


def explanation(finding: Finding, say: Translator, *, places: bool = True) -> str:
    """A translated finding as plain lines, for formats that have only a message."""
    lines = [finding.message, finding.label]
    if places:
        lines += [f"{location(r.position)}: {r.message}" for r in finding.related]
    lines += [f"{heading}: {text}" for heading, text in footnotes(finding, say)]
    return "\n".join(map(printable, filter(None, lines)))
