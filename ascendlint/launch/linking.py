"""An operator's host sources, each read as the compiler would: apart, and only when needed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator

from ascendlint.frontend import read_unit
from ascendlint.frontend import syntax as s
from ascendlint.launch import library
from ascendlint.project.build import path_suits, rank_for
from ascendlint.project.operators import Operator
from ascendlint.project.tree import SOURCE_SUFFIXES, Files, ancestors, is_below
from ascendlint.resources import MODELS
from ascendlint.specialise import Translation
from ascendlint.specialise.concrete.expressions import LOGGING, LOGS_ERROR
from ascendlint.specialise.scopes import (
    CONSTRUCTOR,
    ClassScope,
    Declared,
    IndexedScope,
    Namespace,
    flattened,
)

Resolve = Callable[[str, str, bool], "str | None"]

_PRELUDE = (
    *(str(MODELS / "prelude" / name) for name in ("std.h", "tiling.h")),
    *library.STANDARD,
    *library.FRAMEWORK,
)
# Headers of the framework and of opbase, for which the prelude stands in.
_MODELLED = re.compile(
    r"(?:op_common/)?(?:op_host/)?(?:util/(?:math_util|platform_util|shape_util|const_util)"
    r"|log/(?:log|error_code)|tiling_base_util|infershape_(?:elewise|broadcast)_util)\.h"
    r"|(?:platform|base|toolchain|external|exe_graph|graph|register|mmpa)/.*|a?slog\.h|alog_pub\.h"
)
_OF_OPBASE = re.compile(r"(?:util/(?:fp16|bfloat16|opbase_export)|infershape_reduce_util)\.h")
_MACRO_CALL = re.compile(r"\b([A-Z_]{5,})\s*\(")
_INCLUDE_FOLDERS = ("inc", "include", "pkg_inc")


class Sources:
    def __init__(self, files: Files, operator: Operator, arch: str, resolve: Resolve) -> None:
        self.files = files
        self.translation = Translation((), library.HostLibrary())
        self._operator = operator
        self._arch = arch
        self._resolve = resolve
        self._listed: dict[str, list[str]] = {}
        self._matches: dict[tuple[str, str], bool] = {}
        self._roots: dict[str, Namespace] = {}
        self._shared = [  # The operator repositories put these on every host's include path.
            os.path.join(parent, "common", name)
            for parent in ancestors(os.path.dirname(operator.folder), files.root)
            for name in _INCLUDE_FOLDERS
            if is_below(parent, files.root)
            and name in files.listing(os.path.join(parent, "common")).folders
        ]
        self.own = self._suiting(operator.host)

    def _suiting(self, folder: str) -> list[str]:
        """The sources for this generation of chips, those whose path names this chip first."""
        if folder not in self._listed:
            self._listed[folder] = self._list(folder)
        return self._listed[folder]

    def _list(self, folder: str) -> list[str]:
        paths = {x: os.path.relpath(x, folder) for x in self.files.below(folder, SOURCE_SUFFIXES)}
        suiting = [x for x, name in paths.items() if path_suits(name, self._arch)]
        suiting = [x for x in suiting if "op_api" not in paths[x]]
        return sorted(suiting, key=lambda path: rank_for(paths[path], self._arch))

    def matching(self, pattern: str, paths: Iterable[str], word: str = "") -> Iterator[str]:
        """`word` is a part of every match. Looking for it first rules most files out quickly."""
        for path in paths:
            if (pattern, path) not in self._matches:
                text = self.files.text(path)
                is_found = word in text and re.search(pattern, text, re.MULTILINE)
                self._matches[pattern, path] = bool(is_found)
            if self._matches[pattern, path]:
                yield path

    def of_graph(self) -> Iterator[str]:
        """The operator's sources for the graph engine, where some keep their `InferShape`."""
        yield from self._suiting(os.path.join(self._operator.folder, "op_graph"))

    def of_neighbours(self) -> Iterator[str]:
        """The host sources of the operators beside this one, which share code with it."""
        category = os.path.dirname(self._operator.folder)
        is_in_project = self._operator.folder != self.files.root
        for name in self.files.listing(category).folders if is_in_project else ():
            host = os.path.join(category, name, "op_host")
            yield from self._suiting(host) if host != self._operator.host else ()

    @property
    def paths_read(self) -> list[str]:
        return list(self._roots)

    def read(self, path: str) -> Namespace:
        """The file's own global namespace."""
        if path not in self._roots:
            called = set(_MACRO_CALL.findall(self.files.text(path)))
            silenced = {
                f"{x}(...)": "__logs_error()" if LOGS_ERROR.search(x) else "void()"
                for x in filter(LOGGING.fullmatch, sorted(called))
            }
            unit = read_unit(
                path,
                prelude=_PRELUDE,
                defines=library.prelude_defines() | silenced,
                resolve=self._header,
                overlay=self.files.overlay,
            )
            self.files.probed.update(unit.sources)
            root = self.translation.add_file(unit.declarations)
            if not self._roots:
                self.translation.root = root
            self._roots[path] = root
        return self._roots[path]

    def _header(self, name: str, including: str, angled: bool) -> str | None:
        beside = os.path.normpath(os.path.join(os.path.dirname(including), name))
        if _MODELLED.fullmatch(name) and (
            f"op_common{os.sep}" in beside or not self.files.exists(beside)
        ):
            return ""
        # opbase's headers are named both with and without their top folders.
        name = name.removeprefix("op_common/")
        if _OF_OPBASE.fullmatch(name) and not self.files.exists(beside):
            name = "op_host/" + name
        shared = (os.path.join(folder, name) for folder in self._shared)
        found = None if self.files.exists(beside) else next(filter(self.files.exists, shared), None)
        return os.path.normpath(found) if found else self._resolve(name, including, angled)

    def _near(self, header: str) -> Iterator[str]:
        """The sources that may go with a header: in its `op_host`, or in `src` beside its `inc`."""
        folder = os.path.dirname(header)
        for parent in ancestors(folder):
            if os.path.basename(parent) in _INCLUDE_FOLDERS:
                yield from self._suiting(os.path.join(os.path.dirname(parent), "src"))
                return
            if os.path.basename(parent) == "op_host":
                yield from self._suiting(parent)
            if parent == self.files.root:
                break
        names = self.files.listing(folder).files
        yield from (os.path.join(folder, x) for x in names if x.endswith(SOURCE_SUFFIXES))

    def definitions(self, scope: IndexedScope, name: str, header: str) -> Iterator[list[Declared]]:
        owner = scope.qualified.rpartition("::")[2]
        word = "operator" if re.match(r"operator\W", name) else name
        spelt = {CONSTRUCTOR: owner, "~": "~" + owner}.get(name, word)
        written = re.escape(spelt)
        is_member = isinstance(scope, ClassScope)
        if is_member:
            pattern = rf"{owner}\s*(?:<[^;(){{}}]*>)?\s*::\s*{written}(?!\w)"
        else:
            pattern = rf"{written}[^\w\s(]*\s*(?:\([^;{{}}]*\{{|[=\[{{])"
        stem = os.path.splitext(os.path.basename(header))[0]
        near = sorted(self._near(header), key=lambda x: not os.path.basename(x).startswith(stem))
        for_other_chips = self.files.below(self._operator.host, SOURCE_SUFFIXES)
        places = (near, self.own, for_other_chips, () if is_member else self.of_neighbours())
        for path in (x for paths in places for x in self.matching(pattern, paths, spelt)):
            root = self.read(path)
            yield [] if is_member else _external(root, scope.qualified, name)


def _external(root: Namespace, qualified: str, name: str) -> list[Declared]:
    home: Namespace | None = root
    for part in filter(None, qualified.split("::")):
        home = home and home.children.get(part)
    return [
        Declared(node, home)
        for node in (flattened(home.declared.get(name, ())) if home else ())
        if home and "static" not in getattr(node, "specifiers", ())
    ]


def variables(
    namespace: Namespace, is_wanted: Callable[[str, s.Stmt], bool]
) -> Iterator[tuple[s.Variable | s.Unreadable, Namespace]]:
    """The variables of a source file, outside functions and classes."""
    for name, nodes in namespace.declared.items():
        for node in flattened(x for x in nodes if is_wanted(name, x)):
            if isinstance(node, (s.Variable, s.Unreadable)):
                yield node, namespace
    for inner in namespace.children.values():
        yield from variables(inner, is_wanted)
