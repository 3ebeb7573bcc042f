"""What one file's text says about kernels, under any `#if` and without preprocessing it.

A folder scan uses this to pass over the files that cannot hold a kernel. It errs towards keeping a
file: the analysis preprocesses it, and reports no kernel if there is none.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cached_property

from ascendlint.project import scan

ENTRY_WORD = "__global__"
_HOST_HEADERS = ("acl/", "graph/", "gtest/", "register/op_")
_DEVICE_SUFFIXES = (".asc", ".cce")
_DEVICE_CODE = re.compile(r"\b__aicore__\b[^;{]*\{|\bGM_ADDR\b[^;{}]*\)\s*\{")
_LAUNCH = re.compile(r"\w\s*>*\s*<<<[^<]")
# A body follows before any `;` does, or the file ends first, as it may while it is being typed.
_DEFINITION = re.compile(rf"\b{ENTRY_WORD}\b[^;{{]*(?:\{{|\Z)")
_MACRO = re.compile(r"#[ \t]*define[ \t]+(\w+)((?:\\\r?\n|[^\n])*)")
_STRING = re.compile(r'R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_COMPUTED_INCLUDE = re.compile(r"#[ \t]*include[ \t]+[A-Za-z_]")
_CONDITIONAL = re.compile(r"#[ \t]*(if|endif)")


def defines_entry(code: str) -> bool:
    """Whether text without comments spells out the definition of a kernel entry."""
    return ENTRY_WORD in code and bool(_DEFINITION.search(_STRING.sub("", _MACRO.sub("", code))))


def is_host_header(name: str) -> bool:
    return name.startswith(_HOST_HEADERS)


def may_be_kernel(path: str, code: str, outside_headers: Iterable[str]) -> bool:
    """Whether a source is for the device's compiler, given the SDK or missing headers it reads."""
    if path.endswith(_DEVICE_SUFFIXES) or ("<<<" in code and _LAUNCH.search(code)):
        return True
    names = list(outside_headers)
    if any(map(is_host_header, names)):
        return False  # Host code may share the kernel's headers and types.
    return (
        any(name.startswith("kernel_operator") for name in names)
        or os.path.basename(os.path.dirname(path)) == "op_kernel"
        or bool(_DEVICE_CODE.search(code))
    )


class Outline:
    """The facts about one text. Each is worked out when it is first asked for."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.includes = scan.includes_in(text)
        self.mentions_entry = ENTRY_WORD in text

    @cached_property
    def code(self) -> str:
        return scan.without_comments(self.text)

    @cached_property
    def defines_entry(self) -> bool:
        return self.mentions_entry and defines_entry(self.code)

    @cached_property
    def macros(self) -> list[tuple[str, frozenset[str]]]:
        """Each macro that it defines, with the words of its body."""
        found = _MACRO.findall(self.code) if "define" in self.text else []
        return [(name, frozenset(scan.IDENTIFIER.findall(body))) for name, body in found]

    @cached_property
    def has_entry_macro(self) -> bool:
        return self.mentions_entry and any(ENTRY_WORD in body for _, body in self.macros)

    @cached_property
    def words(self) -> frozenset[str]:
        """The words outside macro definitions."""
        return frozenset(scan.IDENTIFIER.findall(_MACRO.sub("", self.code)))

    @cached_property
    def has_computed_include(self) -> bool:
        """Whether a macro names a header, as in `#include KERNEL_HEADER`."""
        return bool(_COMPUTED_INCLUDE.search(self.text) and _COMPUTED_INCLUDE.search(self.code))

    def unconditional_includes(self) -> set[str]:
        """The names that it includes outside every `#if`."""
        pieces = _CONDITIONAL.split(self.code)
        outside, depth = [pieces[0]], 0
        for directive, after in zip(pieces[1::2], pieces[2::2], strict=True):
            depth += 1 if directive == "if" else -1
            outside += [after] * (depth <= 0)
        return {name for piece in outside for name, _ in scan.includes_in(piece)}


def entry_macros(outlines: list[Outline]) -> set[str]:
    """The macros of these files that expand to `__global__`, directly or through other macros."""
    if not any(outline.has_entry_macro for outline in outlines):
        return set()
    macros = [macro for outline in outlines for macro in outline.macros]
    found = {ENTRY_WORD}
    while more := {name for name, body in macros if not found.isdisjoint(body)} - found:
        found |= more
    return found - {ENTRY_WORD}
