"""Finds and reads the `op_api` files that lead to an operator's launch."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from ascendlint.frontend import syntax as s
from ascendlint.launch.linking import Resolve, Sources
from ascendlint.launch.trees import last_name
from ascendlint.project.operators import Operator
from ascendlint.project.tree import Files, is_below, searchable
from ascendlint.project.wrappers import layer_sources
from ascendlint.resources import MODELS
from ascendlint.specialise.launches import plain_functions
from ascendlint.specialise.scopes import Declared

_PRELUDE = str(MODELS / "prelude" / "host" / "op_api.h")
_MODELLED = re.compile(r"(?:opdev|aclnn|acl|aclnn_kernels|runtime)/.*|(?:.*/)?(?:un)?squeeze\.h")
_MOST_FILES = 6  # An operator with more callers is a building block, which may be given anything.


def _sources_below(files: Files, folder: str) -> Iterator[str]:
    found = files.listing(folder)
    if {"op_api", "op_host", "op_kernel"}.isdisjoint(found.folders):
        for inner in searchable(folder, found):
            yield from _sources_below(files, inner)
    else:
        yield from layer_sources(files, folder)


class LayerSources(Sources):
    def __init__(self, files: Files, operator: Operator, arch: str, resolve: Resolve) -> None:
        super().__init__(files, operator, arch, resolve)
        self.own = layer_sources(files, operator.folder)
        self._launches = rf"ADD_TO_LAUNCHER_LIST_AICORE\s*\(\s*{operator.name}\s*,"

    @cached_property
    def _all(self) -> list[str]:
        """Any operator of the project may call this one."""
        others = _sources_below(self.files, self.files.root)
        return [*self.own, *(x for x in others if not is_below(x, self._operator.folder))]

    def levels(self) -> list[list[Declared]]:
        """Sets of functions, each of which every launch passes through, the outermost first.

        The inner set is what the files with the launch offer to others: the `l0op` functions.
        """
        name = self._operator.name
        if not any(self.matching(self._launches, self.own, name)):
            return []
        paths = [*self.matching(self._launches, self._all, name)]
        levels: list[list[Declared]] = []
        while paths and len(self.paths_read) + len(paths) <= _MOST_FILES:
            for path in paths:
                self.read(path)
            if not (entries := self._entries()):
                return []
            levels = [entries, *levels[-1:]]
            names = {last_name(x.node.name) for x in entries}
            callers = (x for y in names for x in self.matching(rf"\b{y}\s*\(", self._all, y))
            paths = sorted({*callers} - {*self.paths_read})
        return levels[-1:] if paths else levels

    def _entries(self) -> list[Declared]:
        """The functions that lead to the launch, but for those that only serve the others."""
        functions = [x for x in self.translation.deferred if x.node.mentions]
        leading: dict[Declared, None] = {}
        names = {f"__operator_{self._operator.name}"}
        while found := [x for x in functions if x not in leading and _calls(x, names)]:
            leading |= dict.fromkeys(found)
            names.update(name for x in found for name in x.node.names)
        outer = [x for x in leading if not any(_calls(y, x.node.names) for y in leading)]
        entries = plain_functions(x for x in leading if x in outer or _is_public(x))
        return entries if all(plain_functions([x]) for x in outer) else []

    def _header(self, name: str, including: str, angled: bool) -> str | None:
        return _PRELUDE if _MODELLED.fullmatch(name) else super()._header(name, including, angled)

    def _near(self, header: str) -> Iterator[str]:
        stem = os.path.splitext(os.path.basename(header))[0]
        return (x for x in self._all if os.path.splitext(os.path.basename(x))[0] == stem)

    def of_neighbours(self) -> Iterator[str]:
        return iter(())


def _calls(function: Declared, names: Iterable[str]) -> bool:
    return not (function.node.mentions.get() - {*function.node.names}).isdisjoint(names)


def _is_public(function: Declared) -> bool:
    """An `aclnn` function, which hands its caller an executor."""
    nodes = (x.node for x in plain_functions([function]) if "static" not in x.node.specifiers)
    parameters = (x.signature.get().parameters[-1:] for x in nodes)
    return any(spelling(x.type) == "aclOpExecutor**" for last in parameters for x in last)


def spelling(type: s.Expr) -> str:
    """`aclTensor*` for `const aclTensor*`."""
    if isinstance(type, s.Qualified | s.ReferenceTo):
        return spelling(type.inner)
    return spelling(type.inner) + "*" if isinstance(type, s.PointerTo) else last_name(type)
