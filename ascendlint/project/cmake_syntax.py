"""CMake's syntax: commands, blocks and conditions."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import field
from functools import lru_cache
from typing import NamedTuple

from ascendlint.records import record

_TOKEN = re.compile(
    r'#\[(=*)\[.*?\]\1\]|#[^\n]*|\[(=*)\[(?P<raw>.*?)\]\2\]|"(?P<quoted>(?:\\.|[^"\\])*)"'
    r'|(?P<word>[()]|(?:\\.|[^\s()#"\\])(?:\\.|"[^"\n]*"|[^\s()#"\\])*)',
    re.DOTALL,
)
_FALSE = frozenset({"", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"})
_TRUE = frozenset({"1", "ON", "YES", "TRUE", "Y"})
_BLOCKS = frozenset({"if", "foreach", "while", "function", "macro"})


class Word(NamedTuple):
    text: str
    quoted: bool = False


@record
class Command:
    """A command. One that opens a block has a `body`; `if` chains its other arms."""

    name: str
    words: list[Word]
    body: list[Command] = field(default_factory=list)
    otherwise: list[Command] = field(default_factory=list)


def commands(text: str) -> Iterator[Command]:
    """Every command of a file, with no regard to blocks."""
    name, depth = "", 0
    words: list[Word] = []
    for token in _TOKEN.finditer(text):
        word = token["word"]
        if word is None:
            quoted = token["quoted"] if token["raw"] is None else token["raw"]
            if quoted is not None and depth:
                words.append(Word(quoted, True))
            continue
        depth += (word == "(") - (word == ")" and depth > 0)
        if word == "(" and depth == 1:
            words = []
        elif word == ")" and depth == 0:
            yield Command(name.lower(), words)
        elif depth:
            words.append(Word(word))
        else:
            name = word


@lru_cache(maxsize=64)
def parse(text: str) -> list[Command]:
    """The commands of a file, nested. A block that is never closed runs to the end."""
    top: list[Command] = []
    open_blocks: list[tuple[Command, list[Command]]] = []
    current = top
    for command in commands(text):
        if command.name in _BLOCKS:
            current.append(command)
            open_blocks.append((command, current))
            current = command.body
        elif command.name.removeprefix("end") in _BLOCKS:
            current = open_blocks.pop()[1] if open_blocks else current
        elif command.name == "else" and open_blocks:
            current = open_blocks[-1][0].otherwise
        elif command.name == "elseif" and open_blocks:
            command.name = "if"
            open_blocks[-1][0].otherwise.append(command)
            open_blocks[-1] = command, open_blocks[-1][1]
            current = command.body
        else:
            current.append(command)
    return top


def is_true(value: str) -> bool:
    return value.upper() not in _FALSE and not value.endswith("-NOTFOUND")


def _matches(text: str, pattern: str) -> bool:
    try:
        return bool(re.search(pattern, text))
    except re.error:
        return False


def _numeric(test: Callable[[float, float], bool]) -> Callable[[str, str], bool]:
    def compare(left: str, right: str) -> bool:
        try:
            return test(float(left), float(right))
        except ValueError:
            return False

    return compare


_COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "STREQUAL": str.__eq__,
    "MATCHES": _matches,
    "IN_LIST": lambda item, items: item in items.split(";"),
    "EQUAL": _numeric(float.__eq__),
    "LESS": _numeric(float.__lt__),
    "GREATER": _numeric(float.__gt__),
    "LESS_EQUAL": _numeric(float.__le__),
    "GREATER_EQUAL": _numeric(float.__ge__),
}


def holds(words: list[Word], variables: Mapping[str, str]) -> bool | None:
    """The truth of a condition whose words are expanded; None if it cannot be told from here."""
    words = list(words)

    def take(keyword: str) -> bool:
        found = bool(words) and words[0] == Word(keyword)
        if found:
            del words[0]
        return found

    def value(word: Word) -> str:
        return word.text if word.quoted else variables.get(word.text, word.text)

    def atom() -> bool | None:
        if take("NOT"):
            inner = atom()
            return None if inner is None else not inner
        if take("("):
            inner = chain()
            take(")")
            return inner
        if not words:
            return False
        first = words.pop(0)
        if first.text in ("DEFINED", "EXISTS", "IS_DIRECTORY", "TARGET", "COMMAND") and words:
            subject = words.pop(0).text
            if first.text == "DEFINED":
                return None if "{" in subject else subject in variables
            return True if os.path.isabs(subject) and os.path.exists(subject) else None
        if len(words) > 1 and words[0].text not in ("AND", "OR", ")"):
            test, second = _COMPARISONS.get(words.pop(0).text), words.pop(0)
            return test(value(first), value(second)) if test else None
        if first.text.upper() in _TRUE or first.text.isdigit():
            return is_true(first.text)
        return not first.quoted and is_true(variables.get(first.text, ""))

    def chain() -> bool | None:
        result = atom()
        while words and words[0].text in ("AND", "OR"):
            decisive = words.pop(0).text == "OR"
            both = (result, atom())
            result = decisive if decisive in both else None if None in both else not decisive
        return result

    return chain()
