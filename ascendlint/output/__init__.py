"""Results as people and programs read them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field
from importlib import import_module

from ascendlint.driver.texts import Texts
from ascendlint.output.language import Translator
from ascendlint.records import record
from ascendlint.results import Results

TERMINAL_FORMATS = ("text", "concise")
_WRITERS = {
    "json": "structured.as_json",
    "sarif": "sarif.as_sarif",
    "github": "ci.as_github",
    "gitlab": "ci.as_gitlab",
    "junit": "ci.as_junit",
    "lsp": "diagnostics.as_lsp",
}
FORMATS = (*TERMINAL_FORMATS, *_WRITERS)


@record
class View:
    """How results are to be shown."""

    say: Translator = field(default_factory=Translator)
    texts: Texts = field(default_factory=Texts)
    show: frozenset[str] = frozenset()  # Of "undecided", "obligations", "gaps" and "notes".
    statistics: bool = False
    verbose: bool = False


def writer_for(format_name: str) -> Callable[[Results, View], str]:
    """The function that writes one of the formats for programs."""
    module, _, name = _WRITERS[format_name].partition(".")
    writer: Callable[[Results, View], str] = getattr(import_module(f"{__name__}.{module}"), name)
    return writer
