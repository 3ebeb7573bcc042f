"""Turns the paths that the user named into the files that hold kernels."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from functools import cache
from typing import Any

from ascendlint.errors import InputError
from ascendlint.frontend import decoding
from ascendlint.messages import msg
from ascendlint.project import scan, tree
from ascendlint.project.includes import Resolver
from ascendlint.project.outline import Outline, entry_macros, may_be_kernel
from ascendlint.project.tree import CODE_SUFFIXES, HEADER_SUFFIXES, SOURCE_SUFFIXES, Files
from ascendlint.records import record


@record
class Sources:
    files: list[str] = field(default_factory=list)
    skipped: int = 0  # Source files without device code.
    notes: list[str] = field(default_factory=list)  # What the user should be told.


def launching_file(files: Files, path: str) -> str | None:
    """A source file beside this one that includes it, and launches or defines a kernel."""
    folder, name = os.path.split(path)
    for other in (os.path.join(folder, found) for found in files.listing(folder).files):
        text = files.text(other) if other != path and other.endswith(SOURCE_SUFFIXES) else ""
        may_instantiate = "<<<" in text or "__global__" in text
        if may_instantiate and (name, False) in scan.includes_in(text):
            return other
    return None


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
        closure = self.closure(source)
        wrapped = kernels.intersection(closure[1:])
        if not wrapped or self.defines_kernel(source):
            return False
        own = set(closure).difference(*map(self.closure, wrapped))
        return not self.outline(source).macros or any(self.outline(x).mentions_host for x in own)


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


def _files_in(folder: str, among: Callable[[str], bool]) -> Iterator[str]:
    """The C++ files below a folder that are wanted, and that git would not ignore."""
    inherited: _Ignores = ()
    for parent in reversed(list(tree.ancestors(folder, tree.find_root(folder)))[1:]):
        inherited = _with_gitignore(inherited, parent)
    if _is_ignored(inherited, folder + os.sep):
        inherited = ()  # The user asked for this folder by name.
    pending = [(folder, inherited)]
    while pending:
        current, ignores = pending.pop()
        if not os.access(current, os.R_OK | os.X_OK):
            raise InputError(msg("cannot read the folder {0}", current))
        ignores = _with_gitignore(ignores, current)
        folders, names, _ = tree.listing(current)
        paths = (os.path.join(current, name) for name in names if name.endswith(CODE_SUFFIXES))
        yield from (path for path in paths if among(path) and not _is_ignored(ignores, path))
        for path in (os.path.join(current, name) for name in folders if name[0] != "."):
            if among(path) and not _is_ignored(ignores, path + os.sep):
                pending.append((path, ignores))


def _kernels_among(graph: _Graph, paths: list[str]) -> list[str]:
    """The sources that may hold a kernel, and the headers with an entry that none of them reads."""
    sources = [path for path in paths if path.endswith(SOURCE_SUFFIXES)]
    kernels = [path for path in sources if graph.may_hold_kernel(path)]
    defining = {path for path in kernels if graph.defines_kernel(path)}
    kernels = [path for path in kernels if not graph.only_wraps(path, defining)]
    included = {path for kernel in kernels for path in graph.closure(kernel)[1:]}
    # A source without an entry of its own is a part of the one that includes it.
    kernels = [path for path in kernels if path in defining or path not in included] or kernels
    headers = (path for path in paths if path.endswith(HEADER_SUFFIXES) and path not in included)
    return kernels + [path for path in headers if graph.defines_kernel(path)]


def find_sources(
    paths: Sequence[str],
    *,
    includes: Sequence[str] = (),
    overlay: Mapping[str, str] | None = None,
    only: Collection[str] | None = None,
) -> Sources:
    """The files to analyse for these files and folders, as absolute paths.

    With `only`, no other file of a folder is considered. A header counts only if it defines an
    entry.
    """
    wanted = {above for path in only or () for above in tree.ancestors(path)}
    overlay = overlay or {}
    graph = _Graph(includes, overlay)
    chosen: set[str] = set()
    skipped: set[str] = set()
    notes = []
    for given in paths:
        path = os.path.abspath(given)
        if os.path.isdir(path):
            below = list(_files_in(path, lambda found: only is None or found in wanted))
            kernels = _kernels_among(graph, below)
            chosen.update(kernels)
            read = {other for kernel in kernels for other in graph.closure(kernel)}
            skipped.update(x for x in below if x.endswith(SOURCE_SUFFIXES) and x not in read)
        elif path not in overlay and not os.path.isfile(path):
            cause = msg("not a regular file" if os.path.exists(path) else "no such file or folder")
            raise InputError(msg("{0}: {1}", given, cause))
        elif path.endswith(HEADER_SUFFIXES) and not graph.defines_kernel(path):
            (chosen if path in graph.unreadable else skipped).add(path)
            if any(word in graph.outline(path).text for word in ("__aicore__", "AscendC")):
                notes.append(
                    msg("no kernel includes {0}, so it was not checked", os.path.basename(path))
                )
        else:
            chosen.add(path)
    return Sources(sorted(chosen), len(skipped - chosen), notes)
