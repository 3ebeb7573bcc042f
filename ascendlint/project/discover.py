"""Turns the paths that the user named into the files that hold kernels."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from functools import cache
from typing import Any

from ascendlint.errors import InputError
from ascendlint.frontend import decoding
from ascendlint.project import scan, tree
from ascendlint.project.includes import Resolver
from ascendlint.project.outline import Outline, entry_macros, may_be_kernel
from ascendlint.project.tree import HEADER_SUFFIXES, SOURCE_SUFFIXES, Files
from ascendlint.records import record

# A header that half of a repository includes stands for its nearest kernels only.
MOST_KERNELS_FOR_A_HEADER = 32
MOST_BYTES_FOR_A_HEADER = 512 << 10  # Beyond the first two kernels.

TargetOf = Callable[[str], str | None]  # The target that the user chose for a file, if any.

_SUFFIXES = HEADER_SUFFIXES + SOURCE_SUFFIXES


@record
class Sources:
    files: list[str] = field(default_factory=list)
    skipped: int = 0  # Source files without device code.
    excluded: int = 0
    headers: dict[str, list[str]] = field(default_factory=dict)  # The files that stand for each.
    notes: list[str] = field(default_factory=list)  # What the user should be told.


def launching_file(files: Files, path: str) -> str | None:
    """A source file beside this one that includes it and launches a kernel."""
    folder, name = os.path.split(path)
    for other in (os.path.join(folder, found) for found in files.listing(folder).files):
        text = files.text(other) if other != path and other.endswith(SOURCE_SUFFIXES) else ""
        if "<<<" in text and (name, False) in scan.includes_in(text):
            return other
    return None


def _is_on_device(outline: Outline) -> bool:
    return "__aicore__" in outline.text or "AscendC" in outline.text


class _Graph:
    """Who includes whom, read on demand."""

    def __init__(self, includes: Sequence[str], overlay: Mapping[str, str]) -> None:
        self._includes = includes
        self._overlay = overlay
        self._resolvers: dict[str, Resolver] = {}  # By the including file's folder.
        self._by_root: dict[str, Resolver] = {}
        self.unreadable: set[str] = set()  # Of the files whose outline was asked for.
        self.outline = cache(self._read)
        self.included = cache(self._included)
        self.defines_kernel = cache(self._defines_kernel)

    def _read(self, path: str) -> Outline:
        if path in self._overlay:
            return Outline(self._overlay[path])
        try:
            return Outline(decoding.read_file(path).clean)
        except InputError:
            self.unreadable.add(path)
            return Outline("")

    def resolve(self, name: str, including: str, angled: bool) -> str | None:
        from ascendlint.sdk import is_sdk_header

        folder = os.path.dirname(including)
        if folder not in self._resolvers:
            root = tree.find_root(folder)
            if root not in self._by_root:
                files = Files(root, self._overlay)
                self._by_root[root] = Resolver(files, including, self._includes, is_sdk_header)
            self._resolvers[folder] = self._by_root[root].for_unit(including)
        return self._resolvers[folder](name, including, angled)

    def _included(self, path: str) -> list[str]:
        found = (self.resolve(name, path, angled) for name, angled in self.outline(path).includes)
        return [path for path in found if path]

    def closure(self, path: str) -> list[str]:
        seen = {path: None}
        pending = [path]
        while pending:
            fresh = [found for found in self.included(pending.pop()) if found not in seen]
            seen.update(dict.fromkeys(fresh))
            pending += fresh
        return list(seen)

    def _defines_kernel(self, path: str) -> bool:
        """Whether the file's own text defines an entry, by name or through a macro."""
        outline = self.outline(path)
        if outline.defines_entry:
            return True
        macros = entry_macros([self.outline(other) for other in self.closure(path)])
        return bool(macros) and not macros.isdisjoint(outline.words)

    def may_hold_kernel(self, source: str) -> bool:
        """False only if analysing the source would find no kernel, and no sign of a lost one."""
        own = self.outline(source)
        if own.defines_entry or source in self.unreadable:
            return True
        outlines = {path: self.outline(path) for path in self.closure(source)}
        macros = entry_macros(list(outlines.values()))
        if any(x.defines_entry or (macros and macros & x.words) for x in outlines.values()):
            return True
        # What is left needs the preprocessor: a `-D`, a pasted word, or a header not yet seen.
        return own.has_computed_include or may_be_kernel(source, outlines)

    def only_wraps(self, source: str, kernels: set[str]) -> bool:
        """Whether a source includes one of these and adds nothing to it, as a unit test does."""
        if kernels.isdisjoint(self.closure(source)[1:]) or self.defines_kernel(source):
            return False
        own = self.outline(source)
        return not own.macros or own.is_host_code

    def includers(self, headers: Iterable[str], root: str) -> list[str]:
        """The files of a project that include one of these, directly or not."""
        by_name: dict[str, list[tuple[str, str, bool]]] = {}
        for folder, names in tree.walk(root):
            for path in (os.path.join(folder, n) for n in names if n.endswith(_SUFFIXES)):
                for name, angled in self.outline(path).includes:
                    by_name.setdefault(name.rpartition("/")[2], []).append((name, path, angled))
        pending = list(headers)
        seen: dict[str, None] = {}
        while pending:
            header = pending.pop()
            for name, path, angled in by_name.get(os.path.basename(header), ()):
                if path not in seen and self.resolve(name, path, angled) == header:
                    seen[path] = None
                    pending.append(path)
        return list(seen)


def _patterns(lines: Iterable[str]) -> Any:
    import pathspec

    usable = []
    for line in lines:
        try:
            pathspec.GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            continue  # Git skips a malformed pattern too.
        usable.append(line)
    return pathspec.GitIgnoreSpec.from_lines(usable)


_Ignores = tuple[tuple[str, Any], ...]


def _with_gitignore(ignores: _Ignores, folder: str) -> _Ignores:
    if ".gitignore" not in tree.listing(folder).files:
        return ignores
    lines = decoding.text_or_empty(os.path.join(folder, ".gitignore")).splitlines()
    return (*ignores, (folder.rstrip(os.sep) + os.sep, _patterns(lines)))


def _is_ignored(ignores: _Ignores, path: str) -> bool:
    for base, patterns in reversed(ignores):
        verdict = patterns.check_file(path[len(base) :]).include
        if verdict is not None:
            return bool(verdict)
    return False


def _files_in(folder: str) -> Iterator[str]:
    """The C++ files below a folder that git would not ignore."""
    inherited: _Ignores = ()
    for parent in reversed(list(tree.ancestors(folder, tree.find_root(folder)))[1:]):
        inherited = _with_gitignore(inherited, parent)
    if _is_ignored(inherited, folder + os.sep):
        inherited = ()  # The user asked for this folder by name.
    pending = [(folder, inherited)]
    while pending:
        current, ignores = pending.pop()
        if not os.access(current, os.R_OK | os.X_OK):
            raise InputError(f"cannot read the folder {current}")
        ignores = _with_gitignore(ignores, current)
        folders, names = tree.listing(current)
        paths = (os.path.join(current, name) for name in names if name.endswith(_SUFFIXES))
        yield from (path for path in paths if not _is_ignored(ignores, path))
        for path in (os.path.join(current, name) for name in folders if name[0] != "."):
            if not _is_ignored(ignores, path + os.sep):
                pending.append((path, ignores))


class _Search:
    def __init__(self, exclude: Sequence[str], graph: _Graph, target_of: TargetOf) -> None:
        self._target_of = target_of
        self._exclude = _patterns(exclude) if exclude else None
        self._graph = graph
        self.chosen: set[str] = set()
        self.skipped: set[str] = set()
        self.excluded: set[str] = set()
        self.result = Sources()

    def allows(self, path: str) -> bool:
        if self._exclude and self._exclude.match_file(os.path.relpath(path, tree.find_root(path))):
            self.excluded.add(path)
            return False
        return True

    def add_folder(self, folder: str, among: Callable[[str], bool]) -> None:
        graph = self._graph
        paths = [path for path in _files_in(folder) if among(path) and self.allows(path)]
        sources = [path for path in paths if path.endswith(SOURCE_SUFFIXES)]
        defining = {path for path in sources if graph.defines_kernel(path)}
        kernels = [p for p in sources if graph.may_hold_kernel(p)]
        kernels = [path for path in kernels if not graph.only_wraps(path, defining)]
        # A source without an entry that another includes is a part of that one.
        parts = {path for kernel in kernels for path in graph.closure(kernel)[1:]} - defining
        kernels = [path for path in kernels if path not in parts] or kernels
        reached = {path for kernel in kernels for path in graph.closure(kernel)}
        headers = [p for p in paths if p.endswith(HEADER_SUFFIXES) and p not in reached]
        kernels += [path for path in headers if graph.defines_kernel(path)]
        self.chosen.update(kernels)
        self.skipped.update(path for path in sources if path not in reached)
        on_device = [path for path in headers if _is_on_device(graph.outline(path))]
        if on_device and not kernels:
            self._add_includers(folder, on_device)

    def add_header(self, header: str) -> None:
        if self._add_includers(header, [header]):
            return
        if self._graph.defines_kernel(header) or not os.access(header, os.R_OK):
            self.chosen.add(header)
            return
        self.skipped.add(header)
        if _is_on_device(self._graph.outline(header)):
            name = os.path.basename(header)
            self.result.notes.append(f"no kernel includes {name}, so it was not checked")

    def _add_includers(self, named: str, headers: list[str]) -> bool:
        graph = self._graph
        found = [p for p in graph.includers(headers, tree.find_root(named)) if self.allows(p)]
        kernels = [p for p in found if p.endswith(SOURCE_SUFFIXES) and graph.may_hold_kernel(p)]
        defining = {path for path in kernels if graph.defines_kernel(path)}
        kernels = [path for path in kernels if not graph.only_wraps(path, defining)]
        kernels = kernels or [p for p in found if graph.defines_kernel(p)]
        kernels = self._for_their_targets(named, kernels)
        kernels.sort(key=lambda path: (-tree.shared_depth(path, named), path))
        taken: list[str] = []
        size = 0
        for kernel in kernels[:MOST_KERNELS_FOR_A_HEADER]:
            size += sum(len(graph.outline(path).text) for path in graph.closure(kernel))
            if len(taken) >= 2 and size > MOST_BYTES_FOR_A_HEADER:
                break
            taken.append(kernel)
        if len(taken) < len(kernels):
            self.result.notes.append(
                f"{len(kernels)} kernels include {os.path.basename(named)}; the nearest "
                f"{len(taken)} were checked. Name their folders to check them all"
            )
        if taken:
            self.result.headers[named] = sorted(taken)
        self.chosen.update(taken)
        return bool(taken)

    def _for_their_targets(self, named: str, kernels: list[str]) -> list[str]:
        """Without those that are never built for the chosen target, unless that is all of them."""
        targets = {path: arch for path in kernels if (arch := self._target_of(path))}
        if not targets:
            return kernels
        from ascendlint.project.build import is_built_for

        files = Files(tree.find_root(named))
        others = {path for path, arch in targets.items() if not is_built_for(files, path, arch)}
        if not others or len(others) == len(kernels):
            return kernels
        self.result.notes.append(
            f"of the kernels that include {os.path.basename(named)}, {len(others)} "
            "built only for other targets were not checked"
        )
        return [path for path in kernels if path not in others]


def find_sources(
    paths: Sequence[str],
    *,
    exclude: Sequence[str] = (),
    includes: Sequence[str] = (),
    overlay: Mapping[str, str] | None = None,
    target_of: TargetOf = lambda path: None,
    among: Callable[[str], bool] = lambda path: True,
) -> Sources:
    """The files to analyse for these files and folders, as absolute paths.

    In a folder, only the files for which `among` holds are considered.
    """
    overlay = overlay or {}
    search = _Search(exclude, _Graph(includes, overlay), target_of)
    for given in paths:
        path = os.path.abspath(given)
        if os.path.isdir(path):
            search.add_folder(path, among)
        elif path not in overlay and not os.path.isfile(path):
            cause = "not a regular file" if os.path.exists(path) else "no such file or folder"
            raise InputError(f"{given}: {cause}")
        elif not search.allows(path):
            continue
        elif path.endswith(HEADER_SUFFIXES):
            search.add_header(path)
        else:
            search.chosen.add(path)
    result = search.result
    result.files = sorted(search.chosen)
    result.skipped = len(search.skipped - search.chosen)
    result.excluded = len(search.excluded)
    return result


def kernels_reading(
    files: Iterable[str], kernels: Iterable[str], includes: Sequence[str] = ()
) -> list[str]:
    """Those of `kernels` that are one of these files or include one, directly or not."""
    graph, wanted = _Graph(includes, {}), set(files)
    return [kernel for kernel in kernels if not wanted.isdisjoint(graph.closure(kernel))]
