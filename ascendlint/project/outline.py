"""What one file's text says about kernels, under any `#if` and without preprocessing it.

A folder scan uses this to pass over the files that cannot hold a kernel. It errs towards keeping a
file: the analysis preprocesses it, and reports no kernel if there is none.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import cached_property

from ascendlint.project import scan
from ascendlint.project.tree import is_below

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

    @property
    def includes_sdk(self) -> bool:
        return any(name.startswith("kernel_operator") for name, _ in self.includes)

    @property
    def mentions_host(self) -> bool:
        return any(name.startswith(_HOST_HEADERS) for name, _ in self.includes)

    @property
    def is_host_code(self) -> bool:
        """Whether it includes a header of the host's, outside every `#if`."""
        if not self.mentions_host:
            return False
        pieces = _CONDITIONAL.split(self.code)
        outside, depth = [pieces[0]], 0
        for directive, after in zip(pieces[1::2], pieces[2::2], strict=True):
            depth += 1 if directive == "if" else -1
            outside += [after] * (depth <= 0)
        return any(name.startswith(_HOST_HEADERS) for name, _ in scan.includes_in("".join(outside)))


def may_be_kernel(path: str, outlines: Mapping[str, Outline]) -> bool:
    """Whether a source is written for the device's compiler. `outlines` has it and its headers."""
    own = outlines[path]
    if path.endswith(_DEVICE_SUFFIXES) or ("<<<" in own.text and _LAUNCH.search(own.code)):
        return True
    if own.is_host_code:
        return False  # It may share the kernel's headers and types.
    folder, name = os.path.split(path)
    operator, role = os.path.split(folder)
    if own.includes_sdk or (role == "op_kernel" and name.startswith(os.path.basename(operator))):
        return True
    if ("__aicore__" in own.text or "GM_ADDR" in own.text) and _DEVICE_CODE.search(own.code):
        return True
    beside = [outline for other, outline in outlines.items() if is_below(other, folder)]
    is_host = any(outline.mentions_host for outline in beside)
    return not is_host and any(outline.includes_sdk for outline in beside)


def entry_macros(outlines: list[Outline]) -> set[str]:
    """The macros of these files that expand to `__global__`, directly or through other macros."""
    if not any(outline.has_entry_macro for outline in outlines):
        return set()
    macros = [macro for outline in outlines for macro in outline.macros]
    found = {ENTRY_WORD}
    while more := {name for name, body in macros if not found.isdisjoint(body)} - found:
        found |= more
    return found - {ENTRY_WORD}
