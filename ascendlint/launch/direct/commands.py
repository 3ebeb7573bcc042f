"""Finds the command lines that a sample's README or script runs it with."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice

from ascendlint.project.tree import Files, ancestors

# `./build/matmul 1024 2048 4096`, perhaps after a prompt or before a comment. No shell syntax.
_COMMAND = re.compile(
    r"^[ \t$]*\./(?:[\w.-]+/)*([\w.-]+)((?:[ \t]+[\w.,=-]+)+)[ \t]*(?:#.*)?$", re.MULTILINE
)
_DOCUMENT = re.compile(r"README.*\.md|run.*\.sh", re.IGNORECASE)
_FOLDERS_UP = 3


def command_lines(files: Files, path: str) -> Iterator[tuple[str, ...]]:
    """Those with arguments, for a program that is named after its source file or its folder.

    Beside the source file, a program of any other name counts too, and comes last.
    """
    folder = os.path.dirname(path)
    names = (os.path.splitext(os.path.basename(path))[0], os.path.basename(folder))
    others = []
    for parent in islice(ancestors(folder, files.root), _FOLDERS_UP + 1):
        for document in filter(_DOCUMENT.fullmatch, files.listing(parent).files):
            for program, arguments in _COMMAND.findall(files.text(os.path.join(parent, document))):
                words = (f"./{program}", *arguments.split())
                if program.endswith(names):
                    yield words
                elif parent == folder and not program.endswith((".sh", ".py")):
                    others.append(words)
    yield from others
