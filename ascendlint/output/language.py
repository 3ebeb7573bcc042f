"""Translates finished English messages by pattern, so that checks and the cache know one language.

A catalogue maps patterns to patterns: `"{0} reads `{1}`" = "{0} 读取 `{1}`"`. What a placeholder
matched is translated in turn, unless it stands in backticks. The catalogue is the files in
`models/messages`, and the tables in the headers of rule pages.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property

from ascendlint.findings import Finding
from ascendlint.resources import MODELS, parse_toml
from ascendlint.rulebook import page_messages

LANGUAGES = ("en", "zh")
_PIECE = re.compile(r"(\{\{|\}\}|\{\d+\})")
_LONGEST_MESSAGE = 2000


def language_of(environment: Mapping[str, str]) -> str:
    """The language that the user's locale asks for."""
    for name in ("ASCENDLINT_LANG", "LC_ALL", "LC_MESSAGES", "LANG"):
        if value := environment.get(name):
            return "zh" if value.lower().startswith("zh") else "en"
    return "en"


class Pattern:
    def __init__(self, english: str, translation: str) -> None:
        self.english = english
        self.translation = translation
        self._pieces = [piece for piece in _PIECE.split(english) if piece]
        self.literals = [piece for piece in self._pieces if not _PIECE.fullmatch(piece)]

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        parts, seen = [], set()
        for piece in self._pieces:
            if piece in ("{{", "}}"):
                parts.append(re.escape(piece[0]))
            elif _PIECE.fullmatch(piece):
                parts.append(
                    f"(?P=_{piece[1:-1]})" if piece in seen else f"(?P<_{piece[1:-1]}>.*?)"
                )
                seen.add(piece)
            else:
                parts.append(re.escape(piece))
        return re.compile("".join(parts), re.DOTALL)

    def arguments(self, text: str) -> dict[int, str] | None:
        """What each placeholder stands for in this text, if the pattern fits it."""
        if not all(literal in text for literal in self.literals):
            return None
        found = self._regex.fullmatch(text)
        return {int(k[1:]): value for k, value in found.groupdict().items()} if found else None

    def quotes(self, number: int) -> bool:
        return self.english.partition(f"{{{number}}}")[0].count("`") % 2 == 1


@cache
def catalogue(language: str) -> list[Pattern]:
    """The patterns of one language, the most specific first."""
    patterns = [
        Pattern(english, translation)
        for path in sorted((MODELS / "messages" / language).glob("*.toml"))
        for english, translation in parse_toml(path.read_text(encoding="utf-8")).items()
    ]
    patterns += [Pattern(english, translation) for english, translation in page_messages(language)]
    return sorted(patterns, key=lambda pattern: -sum(map(len, pattern.literals)))


class Translator:
    """Call it with English text. What no pattern fits stays English, and is noted in `missed`."""

    def __init__(self, language: str = "en") -> None:
        self.language = language
        self.missed: list[str] = []
        self._known: dict[str, str] = {}

    def __call__(self, text: str) -> str:
        if self.language == "en":
            return text
        translated = self._translate(text)
        if translated == text and re.search(r"[a-z]{2} +[a-z]{2}", text):
            self.missed.append(text)
            if log := os.environ.get("ASCENDLINT_UNTRANSLATED"):
                with open(log, "a", encoding="utf-8") as file:
                    print(text, file=file)
        return translated

    def finding(self, finding: Finding) -> Finding:
        return replace(
            finding,
            message=self(finding.message),
            label=self(finding.label),
            related=tuple(replace(r, message=self(r.message)) for r in finding.related),
            help=self(finding.help),
            notes=tuple(map(self, finding.notes)),
            variant=self(finding.variant),
        )

    def _translate(self, text: str) -> str:
        if text not in self._known:
            self._known[text] = text
            if text and len(text) <= _LONGEST_MESSAGE:
                self._known[text] = self._apply_first_fit(text)
        return self._known[text]

    def _apply_first_fit(self, text: str) -> str:
        for pattern in catalogue(self.language):
            arguments = pattern.arguments(text)
            if arguments is not None and not any(v.count("`") % 2 for v in arguments.values()):
                values = [""] * (max(arguments, default=-1) + 1)
                for number, value in arguments.items():
                    values[number] = value if pattern.quotes(number) else self._translate(value)
                return pattern.translation.format(*values)
        return text
