"""Says a message in the user's language, by looking its template up in a catalogue.

A catalogue maps templates to templates: `"{0} reads `{1}`" = "{0} 读取 `{1}`"`. It is the files in
`models/messages`, and the tables in the headers of rule pages. See `messages.py` for the templates.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

from ascendlint.findings import Finding
from ascendlint.messages import Message, substituted, without_blanks
from ascendlint.resources import MODELS, parse_toml
from ascendlint.rulebook import page_messages

LANGUAGES = ("en", "zh")


def language_of(environment: Mapping[str, str]) -> str:
    """The language that the user's locale asks for."""
    for name in ("ASCENDLINT_LANG", "LC_ALL", "LC_MESSAGES", "LANG"):
        if value := environment.get(name):
            return "zh" if value.lower().startswith("zh") else "en"
    return "en"


def entries(language: str) -> Iterator[tuple[str, str]]:
    """Each English template with its translation."""
    for path in sorted((MODELS / "messages" / language).glob("*.toml")):
        yield from parse_toml(path.read_text(encoding="utf-8")).items()
    yield from page_messages(language)


@cache
def catalogue(language: str) -> dict[str, str]:
    return dict(entries(language))


class Translator:
    """Call it with a message, or with a plain string, which is its own template.

    A template that the catalogue lacks stays English, and is noted in `missed`.
    """

    def __init__(self, language: str = "en") -> None:
        self.language = language
        self.missed: list[str] = []

    def __call__(self, text: str) -> str:
        if self.language == "en" or not text:
            return text
        if not isinstance(text, Message):
            return self._template(text)
        arguments = tuple(self(x) if isinstance(x, Message) else x for x in text.arguments)
        return without_blanks(substituted(self._template(text.template), arguments), text.blanks)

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

    def _template(self, english: str) -> str:
        translation = catalogue(self.language).get(english)
        if translation is None:
            self.missed.append(english)
        return translation or english
