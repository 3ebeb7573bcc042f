"""Finds the files in which a PyTorch extension calls an operator through its `aclnn` function."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from ascendlint.project.operators import Operator
from ascendlint.project.tree import CODE_SUFFIXES, SOURCE_SUFFIXES, Files, ancestors, searchable

# `EXEC_NPU_CMD(aclnnAdd, x, y, out)`. Each project has a copy of the macro, under any name.
ACLNN_CALL = re.compile(r"\b[A-Z][A-Z0-9_]*\s*\(\s*aclnn(\w+)\s*,")
_EXTENSION = re.compile("csrc|torch", re.IGNORECASE)  # In the name of its folder.
_OF_OPERATORS = ("op_kernel", "op_host")


def layer_sources(files: Files, folder: str) -> list[str]:
    """Those of the `op_api` layer that the operator in this folder writes for itself."""
    parents = (folder, os.path.join(folder, "op_host"))
    layers = (os.path.join(x, "op_api") for x in parents if "op_api" in files.listing(x).folders)
    return [path for x in layers for path in files.below(x, SOURCE_SUFFIXES)]


def wrapper_files(files: Files, operator: Operator) -> list[str]:
    """None for an operator that writes its own `aclnn` function, which may take anything."""
    if layer_sources(files, operator.folder):
        return []
    above = [*ancestors(operator.folder, files.root)]
    folders = dict.fromkeys((*above, *_extension_folders(files, above)))
    names = ((folder, x) for folder in folders for x in files.listing(folder).files)
    paths = (os.path.join(folder, name) for folder, name in names if name.endswith(CODE_SUFFIXES))
    return [
        path
        for path in paths
        if f"aclnn{operator.name}" in (text := files.text(path))
        and any(x[1] == operator.name for x in ACLNN_CALL.finditer(text))
    ]


def _extension_folders(files: Files, above: list[str]) -> Iterator[str]:
    """An extension starts in a folder above the kernel, or two levels below the root."""

    def inside(folders: Iterable[str]) -> list[str]:
        found = (x for folder in folders for x in searchable(folder, files.listing(folder)))
        return [x for x in found if os.path.basename(x) not in _OF_OPERATORS]

    level = inside((*above, *inside([files.root])))
    level = [x for x in level if _EXTENSION.search(os.path.basename(x))]
    while level:
        yield from level
        level = inside(level)
