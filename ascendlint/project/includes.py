"""Finds included files as the project's build would, without being told how it builds."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache

from ascendlint.project.tree import Files, ancestors, is_below, searchable, shared_depth
from ascendlint.resources import MODELS, parse_toml

# Names that the compiler would find by itself, so that no search should bind them to a namesake.
_ON_THE_COMPILERS_PATH = re.compile(
    r"(sys|bits|linux|arpa|netinet|torch|torch_npu|ATen|c10|pybind11|gtest|gmock|nlohmann|boost"
    r"|aclnnop|opdev)/.*|(std(io|arg|int|def|lib|bool)|string|unistd|assert|limits|float)\.h"
    r"|\w+|kernel_utils\.h|platform/platform_(ascendc|infos_def)\.h"
)
_KERNEL_FOLDER = "op_kernel"
_SHALLOW = 2  # Levels of folders below the root.


@cache
def _toolkit_headers() -> list[str]:
    listed = parse_toml((MODELS / "toolkit_headers.toml").read_text(encoding="utf-8"))
    patterns: list[str] = listed["patterns"]
    for folder, stems in listed["folders"].items():
        patterns += [
            f"{folder}/{stem}{end}" for stem in stems.split() for end in (".h", "_utils.h")
        ]
    return patterns


def is_toolkit_header(name: str) -> bool:
    """Whether the toolkit or the build supplies a header, which no checkout is expected to have."""
    return any(fnmatchcase(name, pattern) for pattern in _toolkit_headers())


class Resolver:
    """Resolves the includes of one unit to a path, "" (SDK or system) or None (missing)."""

    def __init__(
        self, files: Files, unit: str, folders: Sequence[str], is_sdk: Callable[[str], bool]
    ) -> None:
        self._files = files
        self._unit = unit
        self._folders = [os.path.abspath(folder) for folder in folders]
        self._is_sdk = is_sdk
        self._known: dict[tuple[str, str, bool], str | None] = {}
        self.guessed: dict[str, str] = {}  # What no include folder led to, by the name as written.
        self._shallow_matches: dict[tuple[str, ...], list[str]] = {}

    def for_unit(self, unit: str) -> Resolver:
        """The resolver for another unit of the project, which reuses the searches near the root."""
        other = Resolver(self._files, unit, self._folders, self._is_sdk)
        other._shallow_matches = self._shallow_matches
        return other

    def __call__(self, name: str, including: str, angled: bool) -> str | None:
        key = (name, os.path.dirname(including), angled)
        if key not in self._known:
            self._known[key] = self._resolve(name.replace("\\", "/"), key[1], angled)
        return self._known[key]

    def _resolve(self, name: str, folder: str, angled: bool) -> str | None:
        if not angled and (path := self._first([folder], name)):
            return path
        if self._is_sdk(name):
            # The SDK has a `lib/` folder, and so have many projects.
            own = [folder for folder in self._folders if is_below(folder, self._files.root)]
            path = self._first(own, name) if name.startswith("lib/") else None
            return path if path and not self._in_sdk(path) else ""
        if path := self._first([*self._folders, os.path.dirname(self._unit)], name):
            return "" if self._in_sdk(path) else path
        if (angled and "/" not in name) or _ON_THE_COMPILERS_PATH.fullmatch(name):
            return ""
        path = self._by_layout(name, folder) or self._by_suffix(_suffixes(name), folder)
        if path and self._in_sdk(path):
            return ""
        if path:
            self.guessed[name] = path
        return path

    def _first(self, folders: Sequence[str], name: str) -> str | None:
        paths = (os.path.normpath(os.path.join(folder, name)) for folder in folders)
        return next(filter(self._files.exists, paths), None)

    def _in_sdk(self, path: str) -> bool:
        """Whether this is one of the SDK's own headers, which the models replace."""
        for folder in ancestors(os.path.dirname(path)):
            if os.path.basename(folder) in ("include", "impl", "interface"):
                beside = os.path.join(os.path.dirname(folder), "include", "kernel_operator.h")
                if self._files.exists(beside) and not is_below(self._unit, folder):
                    return True
        return False

    def _by_layout(self, name: str, folder: str) -> str | None:
        """Operator builds copy every `X/op_kernel/` to a flat `X/`, and compile there."""
        for start in dict.fromkeys((folder, os.path.dirname(self._unit))):
            before, marker, inside = (start + os.sep).rpartition(os.sep + _KERNEL_FOLDER + os.sep)
            if not marker:
                continue
            if path := self._first([before + marker], name):
                return path
            flat = os.path.normpath(os.path.join(os.path.basename(before), inside, name))
            operator, *rest = [part for part in flat.split(os.sep) if part != ".."] or [""]
            if not rest:
                continue
            tail = os.path.join(operator, _KERNEL_FOLDER, *(p for p in rest if p != _KERNEL_FOLDER))
            if path := self._first(list(self._operator_homes(before)), tail):
                return path
        return None

    def _operator_homes(self, operator: str) -> Iterator[str]:
        """Folders that may hold another operator, nearest first."""
        root = self._files.root
        if not is_below(operator, root) or operator == root:
            yield os.path.dirname(operator)
            return
        yield os.path.dirname(operator)
        for parent in list(ancestors(os.path.dirname(operator), root))[1:]:
            yield parent
            folders = self._files.listing(parent).folders
            yield from (os.path.join(parent, name) for name in folders if name[0] != ".")

    def _by_suffix(self, suffixes: Sequence[str], folder: str) -> str | None:
        """The nearest file whose path ends with the whole name; never one by its last part."""
        root, base = self._files.root, os.path.basename(suffixes[0])
        endings = tuple(os.sep + suffix for suffix in suffixes)
        start = folder if is_below(folder, root) else os.path.dirname(self._unit)
        for ring in ancestors(start, root):
            found = self._near_root(suffixes, start) if ring == root != start else []
            found = found or [x for x in self._files.named(ring, base) if x.endswith(endings)]
            if found:
                return min(found, key=lambda path: self._distance(path, start))
        return None

    def _near_root(self, suffixes: Sequence[str], start: str) -> list[str]:
        """A match in a shared folder such as `common/inc` spares a walk of the whole project.

        It counts only if no deeper one could be preferred for lying beside the unit or among
        device code.
        """
        if shared_depth(start, self._unit) <= shared_depth(start, self._files.root):
            return []
        if (key := tuple(suffixes)) not in self._shallow_matches:
            self._shallow_matches[key] = self._in_top_folders(suffixes)
        return self._shallow_matches[key]

    def _in_top_folders(self, suffixes: Sequence[str]) -> list[str]:
        level, is_host = [self._files.root], suffixes[0].startswith("op_host")
        for _ in range(_SHALLOW):
            level = [x for folder in level for x in searchable(folder, self._files.listing(folder))]
            found = [
                os.path.join(folder, suffix)
                for folder in level
                for suffix in suffixes
                if (is_host or _KERNEL_FOLDER in folder or _KERNEL_FOLDER in suffix)
                and self._holds(folder, suffix)
            ]
            if found:
                return found
        return []

    def _holds(self, folder: str, name: str) -> bool:
        """Whether a file lies below a folder. One listing rules out most of the names asked for."""
        first, _, rest = name.partition(os.sep)
        found = self._files.listing(folder) if rest else None
        is_possible = found is None or first in found.folders or first in found.links
        return is_possible and self._files.exists(os.path.join(folder, name))

    def _distance(self, path: str, start: str) -> tuple[int, int, bool, int, str]:
        on_device = os.sep + _KERNEL_FOLDER + os.sep in path
        near = -shared_depth(path, start), -shared_depth(path, self._unit)
        return *near, not on_device, path.count(os.sep), path


def _suffixes(name: str) -> list[str]:
    parts = [part for part in os.path.normpath(name).split(os.sep) if part != ".."] or [name]
    suffixes = [os.path.join(*parts)]
    if len(parts) > 1 and _KERNEL_FOLDER not in parts:
        suffixes.append(os.path.join(parts[0], _KERNEL_FOLDER, *parts[1:]))
    return suffixes
