"""Quick looks at C++ text, for questions that do not need a preprocessor."""

from __future__ import annotations

import re

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
# When each alternative starts with a plain character, `re` skips quickly to the next of those.
_COMMENT_OR_STRING = re.compile(rf"//[^\n]*|/\*.*?\*/|{_STRING}", re.DOTALL)
_INCLUDE = re.compile(r'#[ \t]*include[ \t]*(["<])([^">\n]+)[">]')
_BRACKET_OR_COMMA = re.compile("|".join([_STRING, *map(re.escape, "(){}[],")]))
IDENTIFIER = re.compile(r"\b[A-Za-z_]\w*")
LAUNCH_MACRO = "ACLRT_LAUNCH_KERNEL"


def without_comments(text: str) -> str:
    return _COMMENT_OR_STRING.sub(lambda match: match[0] if match[0][0] == '"' else " ", text)


def includes_in(text: str) -> list[tuple[str, bool]]:
    """Each included name, under any `#if`, and whether it is in angle brackets."""
    return [(name, mark == "<") for mark, name in _INCLUDE.findall(text)]


def arguments_at(text: str, start: int) -> tuple[list[str], int]:
    """The comma-separated items of the bracket that opens at `start`, and where it ends."""
    items, depth, begin = [], 0, start + 1
    for match in _BRACKET_OR_COMMA.finditer(text, start):
        mark = match[0]
        if mark in "({[":
            depth += 1
        elif mark in ")}]":
            depth -= 1
        if depth == 0 or (mark == "," and depth == 1):
            if item := text[begin : match.start()].strip():
                items.append(item)
            begin = match.end()
            if depth == 0:
                return items, begin
    return items, len(text)


def calls_in(text: str, name: str) -> list[list[str]]:
    """The arguments of each use of a function or macro."""
    if name not in text:
        return []
    uses = re.finditer(rf"{re.escape(name)}\s*\(", text)
    return [
        arguments_at(text, use.end() - 1)[0]
        for use in uses
        if not (use.start() and (text[use.start() - 1].isalnum() or text[use.start() - 1] == "_"))
    ]


def squashed(name: str) -> str:
    """A name without case or underscores, under which `AddCustom` and `add_custom` meet."""
    return name.replace("_", "").lower()


def may_launch(text: str) -> bool:
    """Whether it has either of the two ways to launch a kernel directly."""
    return "<<<" in text or LAUNCH_MACRO in text
