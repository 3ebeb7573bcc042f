"""The project's files: its root, searches by name, and a record of what was looked at."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from ascendlint.frontend.decoding import text_or_empty

HEADER_SUFFIXES = (".h", ".hpp", ".hh", ".hxx", ".inc", ".inl", ".tpp")
SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".cce", ".asc")
CODE_SUFFIXES = HEADER_SUFFIXES + SOURCE_SUFFIXES
# Never searched for a header: tests hold stand-ins for the real ones, and builds stale copies.
UNSEARCHED = frozenset(
    {"test", "tests", "docs", "build", "build_out", "node_modules", "__pycache__", "site-packages"}
)
ANYWHERE = "/**/"  # `FOLDER/**/NAME` records a search by name.
_ROOT_MARKERS = (".git", "ascendlint.toml")


class Listing(NamedTuple):
    folders: tuple[str, ...]
    files: tuple[str, ...]
    links: tuple[str, ...]  # To folders, or to nothing.


@cache
def listing(folder: str) -> Listing:
    """The names in a folder, sorted. Links to folders stand apart, so no walk can loop."""
    folders, files, links = [], [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.name)
                elif not entry.is_symlink() or os.path.isfile(entry.path):
                    files.append(entry.name)
                else:
                    links.append(entry.name)
    except OSError:
        pass
    return Listing(tuple(sorted(folders)), tuple(sorted(files)), tuple(sorted(links)))


def walk(folder: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each searchable folder at or below this one, with its files."""
    pending = [folder]
    while pending:
        current = pending.pop()
        found = listing(current)
        yield current, found.files
        pending += reversed(searchable(current, found))


def searchable(folder: str, found: Listing) -> list[str]:
    """The folders in this one that a search enters."""
    base = folder.rstrip(os.sep) + os.sep
    return [base + name for name in found.folders if name[0] != "." and name not in UNSEARCHED]


@cache
def _folders_by_file_name(folder: str) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for current, files in walk(folder):
        for name in files:
            index.setdefault(name, []).append(current)
    return index


def files_named(folder: str, name: str) -> list[str]:
    return [os.path.join(parent, name) for parent in _folders_by_file_name(folder).get(name, ())]


def ancestors(folder: str, root: str = "") -> Iterator[str]:
    """This folder, then each parent as far as `root`."""
    while True:
        yield folder
        parent = os.path.dirname(folder)
        if folder in (root, parent):
            return
        folder = parent


def is_below(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def shared_depth(first: str, second: str) -> int:
    """How many leading path components two paths share."""
    return len(os.path.commonprefix([first.split(os.sep), second.split(os.sep)]))


def find_root(path: str) -> str:
    """The folder beyond which nothing is searched for on behalf of this file or folder."""
    path = os.path.abspath(path)
    return _root_of(path if os.path.isdir(path) else os.path.dirname(path))


def is_marked(root: str) -> bool:
    """Whether a root is known to be one, and not just the best guess."""
    return any(os.path.exists(os.path.join(root, marker)) for marker in _ROOT_MARKERS)


@cache
def _root_of(folder: str) -> str:
    for marker in _ROOT_MARKERS:
        for parent in ancestors(folder):
            if os.path.exists(os.path.join(parent, marker)):
                return parent
    root = folder
    for parent in ancestors(folder):
        if os.path.basename(parent) == "op_kernel":
            root = os.path.dirname(parent)
        elif len(parent) < len(root) and os.path.isfile(os.path.join(parent, "CMakeLists.txt")):
            root = parent
    return root


def forget() -> None:
    """Drop what is remembered about folders, after files were created or deleted."""
    for remembered in (listing, _folders_by_file_name, _root_of):
        remembered.cache_clear()


def fingerprint(path: str) -> str:
    """A digest of an entry of `FileReport.probed`, which changes when its answer would."""
    folder, anywhere, name = path.rpartition(ANYWHERE)
    try:
        if anywhere:
            data = os.fsencode("\0".join(files_named(folder, name)))
        elif os.path.isdir(path):
            data = ascii(listing(path)).encode()
        elif os.path.isfile(path):
            with open(path, "rb") as file:
                data = file.read()
            if os.path.islink(path):  # `#pragma once` tells two copies from two links to one.
                data += os.fsencode(os.path.realpath(path))
        else:
            return "absent"
    except OSError:
        return "absent"
    import hashlib

    return hashlib.blake2b(data, digest_size=16).hexdigest()


def was_saved_since(path: str, start_ns: int) -> bool:
    """If so, a run that began at that time may have read the file as it was before."""
    return os.path.isfile(path) and start_ns <= os.stat(path).st_ctime_ns <= time.time_ns()


class Files:
    """Looks at the file system for one analysis, and records every path that it asks about."""

    def __init__(self, root: str, overlay: Mapping[str, str] | None = None) -> None:
        self.root = root
        self.overlay = overlay or {}
        self.probed: set[str] = set()
        self._texts: dict[str, str] = {}

    def exists(self, path: str) -> bool:
        self.probed.add(path)
        return path in self.overlay or os.path.isfile(path)

    def listing(self, folder: str) -> Listing:
        self.probed.add(folder)
        return listing(folder)

    def below(self, folder: str, suffixes: tuple[str, ...]) -> list[str]:
        """The files with these endings anywhere below a small folder."""
        found = []
        for current, names in walk(folder):
            self.probed.add(current)
            found += [os.path.join(current, name) for name in names if name.endswith(suffixes)]
        return found

    def named(self, folder: str, name: str) -> list[str]:
        self.probed.add(folder + ANYWHERE + name)
        return files_named(folder, name)

    def text(self, path: str) -> str:
        """A file's text, good enough to match patterns in; empty if it cannot be read."""
        if path not in self._texts:
            self.probed.add(path)
            unsaved = self.overlay.get(path)
            self._texts[path] = text_or_empty(path) if unsaved is None else unsaved
        return self._texts[path]

    def show(self, path: str) -> str:
        """A path as the facts name it."""
        return os.path.relpath(path, self.root) if is_below(path, self.root) else path
