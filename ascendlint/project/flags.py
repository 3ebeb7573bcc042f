"""Compiler flags, from CMake or from `compile_commands.json`."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import field
from functools import lru_cache

from ascendlint.project.tree import Files, ancestors
from ascendlint.records import record
from ascendlint.targets import NAMES

_ARCH = re.compile(r"--(?:npu-arch|cce-aicore-arch|npu-soc)=(\S+)")
_CORE_NAMES = {names.core: arch for arch, names in NAMES.items()}


@record
class Flags:
    defines: dict[str, str] = field(default_factory=dict)
    includes: list[str] = field(default_factory=list)
    auto_sync: bool | None = None
    arch: str = ""  # As the flag spells it.


def read_flags(words: Iterable[str], folder: str = "") -> Flags:
    flags = Flags()
    pending = iter(words)
    for word in pending:
        if word.startswith("-D"):
            name, equals, value = (word[2:] or next(pending, "")).partition("=")
            if name.isidentifier() and (value or not equals):
                flags.defines[name] = value if equals else "1"
        elif word.startswith("-U"):
            flags.defines.pop(word[2:] or next(pending, ""), None)
        elif include := re.match(r"-I|-isystem|-iquote", word):
            path = word[include.end() :] or next(pending, "")
            flags.includes.append(os.path.normpath(os.path.join(folder, path)))
        elif word.partition("=")[0] == "--cce-auto-sync":
            flags.auto_sync = word.partition("=")[2] not in ("off", "false")
        elif arch := _ARCH.fullmatch(word):
            core = arch[1].removeprefix("dav-").partition("-")[0]
            flags.arch = _CORE_NAMES.get(core, core)
    return flags


@lru_cache(maxsize=2)
def _commands(text: str, home: str) -> dict[str, tuple[str, str | list[str]]]:
    found: dict[str, tuple[str, str | list[str]]] = {}
    try:
        for entry in json.loads(text):
            folder = os.path.join(home, entry.get("directory", ""))
            command = entry.get("arguments") or entry["command"]
            found.setdefault(
                os.path.normpath(os.path.join(folder, entry["file"])), (folder, command)
            )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass  # What was read before the fault still holds.
    return found


def compile_command(files: Files, unit: str) -> tuple[Flags, str] | None:
    """The flags that the nearest compilation database has for a file, and the database's path."""
    for parent in ancestors(os.path.dirname(unit), files.root):
        for folder in (parent, os.path.join(parent, "build")):
            path = os.path.join(folder, "compile_commands.json")
            if files.exists(path) and (entry := _commands(files.text(path), folder).get(unit)):
                directory, command = entry
                try:
                    words = shlex.split(command) if isinstance(command, str) else command
                    return read_flags(map(str, words), directory), path
                except (ValueError, TypeError):
                    continue
    return None
