"""The tiling structs that the build would generate for a kernel from its host's headers."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from ascendlint.project import scan
from ascendlint.project.build import rank_for
from ascendlint.project.includes import Resolver
from ascendlint.project.operators import Operator
from ascendlint.project.tree import HEADER_SUFFIXES, SOURCE_SUFFIXES, Files, ancestors, walk

_MARK = "TILING_DATA"
_STRUCT = re.compile(r"BEGIN_TILING_DATA_DEF\s*\(\s*(\w+)\s*\)(.*?)END_TILING_DATA_DEF", re.DOTALL)
_FIELD = re.compile(r"TILING_DATA_FIELD_DEF(\w*)\s*\(")
_CONSTANT = re.compile(
    r"\bconst(?:expr)?\s[\w\s:]{1,60}?\b(\w+)\s*=\s*([^;{}]+);"
    r"|#[ \t]*define[ \t]+(\w+)[ \t]+([^\n]+)"
)
_SKIPPED = ("op_api", "framework", "examples")


class _Struct(NamedTuple):
    path: str
    fields: tuple[tuple[str, str, str], ...]  # Type, name and array length.


class HostTiling:
    """Reads host files only as far as is needed to find the structs that a kernel names."""

    def __init__(self, files: Files, operator: Operator, arch: str, resolve: Resolver) -> None:
        self._arch = arch
        self._files = files
        self._operator = operator
        self._resolve = resolve
        self._read: dict[str, None] = {}
        self._structs: dict[str, _Struct] = {}
        self._registered: dict[str, str] = {}
        self._followed = False
        self._searched = False
        self._read_folder(operator.host)

    def type_for(self, key: int | None) -> str | None:
        """The struct that the host registers for a tiling key, or for the operator as a whole."""
        name = self._operator.name
        if name and name not in self._registered:
            self._follow_includes()
        return self._registered.get(f"{name}_{key}") or self._registered.get(name)

    def locate(self, names: Iterable[str], neighbours: Iterable[str], sure: set[str]) -> None:
        """Look further afield for structs that the kernel needs and its own host lacks.

        The whole project is searched only for those that are `sure` to be names of structs.
        """
        wanted = set(names)
        if wanted - self._structs.keys():
            self._follow_includes()
        for path in neighbours:
            if wanted - self._structs.keys() and f"{os.sep}op_kernel{os.sep}" in path:
                folder = path.rpartition(f"{os.sep}op_kernel{os.sep}")[0]
                self._read_folder(os.path.join(folder, "op_host"))
        for ring in ancestors(os.path.dirname(self._operator.folder), self._files.root):
            if self._searched or sure <= self._structs.keys():
                break
            self._search(ring, wanted - self._structs.keys())
        self._searched |= bool(sure - self._structs.keys())

    def declarations(self, names: Iterable[str], declared: set[str]) -> tuple[str, list[str]]:
        """C++ for those of these structs that the kernel does not declare, and where they are.

        They are laid out as on the host, where a nested struct starts and ends on 8 bytes.
        """
        done: dict[str, str] = {}

        def emit(name: str) -> None:
            if name in done or name in declared or name not in self._structs:
                return
            done[name] = ""
            members, follows_struct = [], False
            for kind, member, length in self._structs[name].fields:
                kind = kind.removeprefix("optiling::")
                if kind not in self._structs and not kind.endswith(("_t", "float", "bool")):
                    self._follow_includes()
                emit(kind)
                size = f"[{self._spelt_out(length, self._structs[name].path)}]" if length else ""
                is_struct = kind in self._structs or kind.endswith("Tiling")
                aligned = "alignas(8) " if is_struct or follows_struct else ""
                members.append(f"{aligned}{kind} {member}{size};")
                follows_struct = is_struct
            del done[name]
            done[name] = f"struct alignas(8) {name} {{ {' '.join(members)} }};\n"

        for name in names:
            emit(name)
        return "".join(done.values()), sorted({self._structs[name].path for name in done})

    def names(self) -> list[str]:
        return list(self._structs)

    def _spelt_out(self, expression: str, path: str, depth: int = 0) -> str:
        """An array length with the host's constants replaced by their values."""

        def value(name: re.Match[str]) -> str:
            for attempt in range(2):
                for other in (path, *self._read):
                    text = self._files.text(other)
                    for found in _CONSTANT.finditer(text) if name[1] in text else ():
                        if name[1] in (found[1], found[3]):
                            spelt = scan.without_comments(found[2] or found[4])
                            return f"({self._spelt_out(spelt, other, depth + 1)})"
                if not attempt:
                    self._follow_includes()
            return name[0]

        pattern = r"\b(?:\w+::)*(?!sizeof|static_cast|u?int\d+_t)([A-Za-z_]\w*)"
        return re.sub(pattern, value, expression) if depth < 4 else expression

    def _read_folder(self, host: str) -> None:
        """Two chips' folders may each have a struct of one name. The first that is read counts."""
        paths = self._files.below(host, HEADER_SUFFIXES + SOURCE_SUFFIXES)
        for path in sorted(paths, key=lambda x: rank_for(x[len(host) :], self._arch)):
            if not any(part in _SKIPPED for part in path[len(host) :].split(os.sep)):
                self._read_file(path)

    def _read_file(self, path: str) -> None:
        if path in self._read:
            return
        self._read[path] = None
        if _MARK not in self._files.text(path):
            return
        text = scan.without_comments(self._files.text(path))
        for name, body in _STRUCT.findall(text):
            fields = []
            for use in _FIELD.finditer(body):
                arguments = scan.arguments_at(body, use.end() - 1)[0]
                if use[1] == "_ARR" and len(arguments) == 3:
                    fields.append((arguments[0], arguments[2], arguments[1]))
                elif len(arguments) >= 2:
                    fields.append((arguments[0], arguments[1], ""))
            self._structs.setdefault(name, _Struct(path, tuple(fields)))
        for arguments in scan.calls_in(text, "REGISTER_TILING_DATA_CLASS"):
            if len(arguments) == 2:
                self._registered.setdefault(arguments[0], arguments[1].rpartition("::")[2])

    def _follow_includes(self) -> None:
        """Read the headers that the host's tiling code takes from elsewhere in the project."""
        if self._followed:
            return
        self._followed = True
        pending = [path for path in self._read if "tiling" in os.path.basename(path).lower()]
        while pending:
            path = pending.pop()
            for name, angled in scan.includes_in(self._files.text(path)):
                if angled or name.startswith(("register/", "tiling/", "exe_graph/")):
                    continue
                if "tiling" not in name.lower() and not name.startswith("."):
                    continue
                found = self._resolve(name, path, False)
                if found and found not in self._read:
                    self._read_file(found)
                    pending.append(found)

    def _search(self, ring: str, missing: set[str]) -> None:
        """Find structs by name. Only the headers that answer are recorded as looked at."""
        scratch = Files(self._files.root, self._files.overlay)
        for folder, names in walk(ring):
            for name in names if "op_host" in folder else ():
                path = os.path.join(folder, name)
                if "tiling" in name and name.endswith(HEADER_SUFFIXES) and path not in self._read:
                    text = scratch.text(path)
                    if any(f"BEGIN_TILING_DATA_DEF({struct})" in text for struct in missing):
                        self._read_file(path)
