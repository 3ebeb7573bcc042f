"""The inputs of a kernel file: every path that decided its report.

The analysis records them as `FileReport.sources` and `FileReport.probed`. The cache, `--changed`
and named headers all go by that record. To avoid analysing a whole repository just to learn it,
`possible_inputs` gives a cheap superset, and a kernel is analysed only if that is touched.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ascendlint.findings import FileReport
from ascendlint.project import scan, tree
from ascendlint.project.tree import CODE_SUFFIXES, SOURCE_SUFFIXES, Files
from ascendlint.settings import Settings

HOST_FOLDER = "op_host"
BUILD_SUFFIXES = ("CMakeLists.txt", ".cmake", ".toml", ".json", ".ini", ".csv")
_GAP = r"(?:[ \t]|\\\n|/\*.*?\*/)*"
_NAME = r'(?:(["<])([^">\n]+)[">])?'  # Absent where a macro gives the name.
_INCLUDE = re.compile(rf"#{_GAP}(?:include_next|include|import)\b{_GAP}{_NAME}")
_HAS_INCLUDE = re.compile(rf"__has_include\w*\s*\(\s*{_NAME}")
_REGISTERED = re.compile(r'(?:BEGIN_TILING_DATA_DEF|TILING_TEMPLATE\w*)\s*\(\s*"?(\w+)')


def recorded_inputs(report: FileReport, settings: Settings) -> list[str]:
    """What the analysis read or looked for, in the notation of `tree.fingerprint`."""
    given = filter(None, (settings.tiling, *settings.models))
    return [report.path, *report.sources, *report.probed, *given]


class Includes(NamedTuple):
    """The files that a text includes or tests for, under any `#if`."""

    names: list[tuple[str, bool]]  # Each with whether it is in angle brackets.
    is_computed: bool  # A macro names another, as in `#include HEADER`, which could be any file.


def includes_of(text: str) -> Includes:
    found = _INCLUDE.findall(text) + _HAS_INCLUDE.findall(text)
    if ("", "") in found:  # Most often these are words in a comment.
        code = scan.without_comments(text)
        found = _INCLUDE.findall(code) + _HAS_INCLUDE.findall(code)
    return Includes([(name, mark == "<") for mark, name in found if name], ("", "") in found)


def registered_names(path: str, text: str) -> set[str]:
    """The tiling structs and operators by whose name, with no include, a host file is found."""
    return set(_REGISTERED.findall(text)) if operator_of(path, HOST_FOLDER) else set()


def operator_of(path: str, part: str) -> str:
    """The folder that holds the `op_host` or `op_kernel` folder around a path; "" if none does."""
    return path.rpartition(f"{os.sep}{part}{os.sep}")[0]


def library_of(path: str) -> str:
    """The folder whose host sources define what a header there declares.

    It is the `op_host` around the file, or the `src` that it is in or that is beside its `inc`.
    """
    for folder in tree.ancestors(os.path.dirname(path), tree.find_root(path)):
        parent, name = os.path.split(folder)
        if name == HOST_FOLDER:
            return folder
        if name in ("src", "inc", "include", "pkg_inc"):
            return os.path.join(parent, "src")
    return os.path.dirname(path)


def is_host_source(path: str, text: str) -> bool:
    is_on_device = "__aicore__" in text or "__global__" in text or operator_of(path, "op_kernel")
    return path.endswith(SOURCE_SUFFIXES) and not is_on_device


class Touched:
    """Files that were changed or named. A folder, such as a submodule, stands for all it holds."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = sorted(paths)
        self._real = cache(self._find_real)
        self._spellings = {name for path in self.paths for name in (path, self._real(path))}
        self._by_name: dict[str, list[str]] = {}
        self._shortened: set[str] = set()  # Folders that have lost an input.
        for path in self._spellings:
            self._by_name.setdefault(os.path.basename(path), []).append(path)
            if path.endswith(CODE_SUFFIXES + BUILD_SUFFIXES) and not os.path.lexists(path):
                self._shortened.add(next(filter(os.path.isdir, tree.ancestors(path)), ""))
        self._folders = [path for path in self._spellings if os.path.isdir(path)]
        self._is_inside = cache(self._find_inside)
        self.touches = cache(self._touches)

    def any_of(self, inputs: Iterable[str]) -> bool:
        return any(map(self.touches, inputs))

    def any_below(self, folder: str) -> bool:
        folders = (folder, self._real(folder))
        return any(tree.is_below(path, top) for path in self._spellings for top in folders)

    def _touches(self, entry: str) -> bool:
        folder, anywhere, name = entry.rpartition(tree.ANYWHERE)
        if anywhere:
            found = tree.files_named(folder, name) if self._folders else ()
            named = self._by_name.get(name, ())
            return any(tree.is_below(path, folder) for path in named) or self.any_of(found)
        is_touched = self._is_inside(entry) or self._is_inside(self._real(entry))
        return is_touched or entry in self._shortened

    def _find_real(self, path: str) -> str:
        """As `os.path.realpath`, but the thousands of paths of a run share their folders' work."""
        folder, name = os.path.split(path)
        if not name or os.path.islink(path):
            return os.path.realpath(path)
        return os.path.join(self._real(folder), name)

    def _find_inside(self, path: str) -> bool:
        parent = os.path.dirname(path)
        return path in self._spellings or (parent != path and self._is_inside(parent))


class Survey:
    """Tells, without analysing a kernel, whether its analysis could read a touched file.

    It finds the build and resolves includes as the analysis does, but follows every arm of every
    `#if`, and takes in all of the operator's host, with the sources that its headers lead to.
    """

    def __init__(self, touched: Touched, overlay: Mapping[str, str]) -> None:
        self._touched = touched
        self._overlay = overlay
        self._texts = Files("", overlay)
        self._includes = cache(lambda path: includes_of(self._texts.text(path)))
        self._linked = cache(self._find_linked)
        self._library = cache(lambda folder: self._texts.below(folder, SOURCE_SUFFIXES))
        code = [path for path in touched.paths if path.endswith(CODE_SUFFIXES)]
        self._names = {name for p in code for name in registered_names(p, self._texts.text(p))}
        self._mentions = cache(lambda path: any(n in self._texts.text(path) for n in self._names))
        self._may_be_included = any(not p.endswith((*BUILD_SUFFIXES, ".md")) for p in touched.paths)

    def may_read(self, kernel: str, settings: Settings) -> bool:
        from ascendlint.project.build import find_build
        from ascendlint.project.includes import Resolver
        from ascendlint.sdk import is_sdk_header

        if self._touched.any_of(recorded_inputs(FileReport(kernel), settings)):
            return True
        files = Files(tree.find_root(kernel), self._overlay)
        build = find_build(files, kernel, settings)
        if build.operator and self._is_beside_kernels(build.operator.folder):
            return True
        others = build.other_targets
        builds = [build, *(find_build(files, kernel, replace(settings, arch=x)) for x in others)]
        first = [kernel, *self._launchers(files, kernel)]
        if build.operator:
            first += files.below(build.operator.host, CODE_SUFFIXES)
        for folders in dict.fromkeys(tuple(each.includes) for each in builds):
            resolve = Resolver(files, kernel, folders, is_sdk_header)
            seen, pending = set(first), list(first)
            while pending:
                path = pending.pop()
                names, is_computed = self._includes(path)
                if self._mentions(path) or (is_computed and self._may_be_included):
                    return True
                found = {resolve(name, path, angled) for name, angled in names}
                found.update(self._linked(path) if build.operator else ())
                fresh = [header for header in found if header and header not in seen]
                seen.update(fresh)
                pending += fresh
            files.probed |= seen
        return self._touched.any_of(files.probed)

    def _find_linked(self, header: str) -> list[str]:
        """The host sources that include a header of their own library, and so may define it."""
        if header.endswith(SOURCE_SUFFIXES) or operator_of(header, "op_kernel"):
            return []
        name = os.path.basename(header)
        return [
            source
            for source in self._library(library_of(header))
            if name in (text := self._texts.text(source)) and is_host_source(source, text)
        ]

    def _is_beside_kernels(self, operator: str) -> bool:
        """Whether an operator's host, tests or examples were touched."""
        kernels = os.path.join(operator, "op_kernel")
        return self._touched.any_below(os.path.join(operator, HOST_FOLDER)) or any(
            tree.is_below(path, operator) and not tree.is_below(path, kernels)
            for path in self._touched.paths
            if path.endswith((*CODE_SUFFIXES, ".csv"))
        )

    def _launchers(self, files: Files, kernel: str) -> Iterator[str]:
        """The sources beside a kernel that may launch it: those that include it, and host code."""
        folder, name = os.path.split(kernel)
        for other in files.listing(folder).files:
            if other.endswith(SOURCE_SUFFIXES):
                text = self._texts.text(path := os.path.join(folder, other))
                if f'"{name}"' in text or is_host_source(path, text):
                    yield path
