"""English text that remembers how it was made, so that it can be said in another language.

`msg("{0} reads `{1}`", pipe, name)` is the string "V reads `x`", and can be compared, hashed and
printed like any other. `output/language.py` looks its template up in a catalogue. An argument is
translated only if it is a message too, so the user's names and paths never are.

Slicing, `+` and f-strings give a plain string, which has forgotten its template.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cache, reduce

_LITERAL_BRACE = re.compile(r"(\{\d+\})|[{}]")


class Message(str):
    """Made by `msg`, `series` and `filled`."""

    template: str
    arguments: tuple[str, ...] = ()
    blanks: tuple[tuple[str, str], ...] = ()  # What `filled` put in, by name.

    def __str__(self) -> str:
        return self  # So `str(error)` is still the message that the error was raised with.


def msg(template: str, *arguments: object) -> str:
    """The template with `{0}`, `{1}` and so on replaced. Other braces stand for themselves.

    With no arguments it marks text as our own prose, to be translated inside another message.
    """
    if not arguments and isinstance(template, Message):
        return template
    texts = tuple([x if isinstance(x, Message) else format(x) for x in arguments])
    message = Message(substituted(template, texts))
    message.template, message.arguments = template, texts
    return message


def series(pair: str, items: Iterable[str]) -> str:
    """The items that are not empty, joined by a template for two, such as "{0}, {1}"."""
    present = [item for item in items if item]
    return reduce(lambda left, right: msg(pair, left, right), present) if present else ""


def filled(text: str, values: Mapping[str, object]) -> str:
    """A message with its named blanks, such as `{value}`, filled in once a run has shown them."""
    blanks = tuple((name, str(value)) for name, value in values.items())
    message = Message(without_blanks(text, blanks))
    vars(message).update(vars(msg(text)))
    message.blanks += blanks
    return message


def abridged(text: str, longest: int) -> str:
    """Text that is too long, cut at a space. A message cut in its last argument stays one."""
    if len(text) <= longest:
        return text
    short = text[: longest - 4].rpartition(" ")[0] + " ..."
    if isinstance(text, Message) and text.arguments:
        start = len(text) - len(text.arguments[-1])
        if (cut := msg(text.template, *text.arguments[:-1], short[start:])) == short:
            return cut
    return short


def substituted(template: str, arguments: tuple[str, ...]) -> str:
    return _format_string(template).format(*arguments) if arguments else template


def without_blanks(text: str, blanks: Iterable[tuple[str, str]]) -> str:
    for name, value in blanks:
        text = text.replace(f"{{{name}}}", value)
    return text


@cache
def _format_string(template: str) -> str:
    return _LITERAL_BRACE.sub(lambda found: found[1] or found[0] * 2, template)
