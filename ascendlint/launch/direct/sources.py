"""A kernel's file read as host code, with the file that calls into it if that is another."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice

from ascendlint import sdk
from ascendlint.frontend import read_unit
from ascendlint.frontend import syntax as s
from ascendlint.launch import library
from ascendlint.launch.linking import Resolve
from ascendlint.launch.trees import last_name
from ascendlint.project.enumerations import DATA_TYPES, FORMATS
from ascendlint.project.tree import SOURCE_SUFFIXES, Files, ancestors, searchable
from ascendlint.resources import MODELS
from ascendlint.specialise import Translation
from ascendlint.specialise.launches import leading_to_launches, plain_functions
from ascendlint.specialise.scopes import (
    Declared,
    IndexedScope,
    Namespace,
    flattened,
)

_FOLDER = MODELS / "prelude" / "host"
# A kernel's `DT_FLOAT` and `FORMAT_ND` are macros, and a host's are enumerators.
_UNDEFINING = str(_FOLDER / "<undefine>")
_UNDEFINED = "".join(f"#undef {x}\n" for x in (*DATA_TYPES, *(f"FORMAT_{x}" for x in FORMATS)))
_DECLARING = str(_FOLDER / "<entries>")
_MOST_FILES = 3  # The kernel's, one with its tiling, and one with `main`.
_FOLDERS_UP = 3  # How far from a kernel its caller is looked for.


def takes_tensors(function: s.Function) -> bool:
    parameters = function.signature.get().parameters
    return any(last_name(parameter.type) == "Tensor" for parameter in parameters)


def _is_constant(variable: s.Variable) -> bool:
    type = variable.type
    while isinstance(type, s.ArrayOf):
        type = type.inner
    return "constexpr" in variable.specifiers or (isinstance(type, s.Qualified) and type.const)


class ProgramSources:
    def __init__(
        self, files: Files, path: str, arch: str, defines: Mapping[str, str], resolve: Resolve
    ) -> None:
        self.files = files
        self._arch, self._defines, self._resolve = arch, defines, resolve
        self._variables: dict[str, list[tuple[str, Namespace]]] = {}
        self._entries: list[str] = []
        self._start()
        self.kernel_files = self._read(path)
        self._entries = sorted({entry.name for entry in self.translation.entries()})
        self.find_roots()
        read = [path]
        while not self.roots and len(read) < _MOST_FILES and self._add_caller(path, read):
            pass

    def _start(self) -> None:
        host = library.HostLibrary()
        host.scalar_types = sdk.load_library(self._arch).scalar_types
        self.translation = Translation((), host)

    def _read(self, path: str) -> frozenset[str]:
        """Add a source file, and give its path and those of its headers."""
        own = (*(str(_FOLDER / name) for name in ("runtime.h", "torch.h")), _DECLARING)
        # The header that the build generates for each kernel is not in the checkout.
        declarations = "".join(f"void {name}(...);\n" for name in self._entries)
        unit = read_unit(
            path,
            prelude=(*sdk.prelude_files(self._arch), _UNDEFINING, *library.STANDARD, *own),
            defines={**self._defines, **library.prelude_defines()},
            resolve=self._resolve,
            overlay={**self.files.overlay, _UNDEFINING: _UNDEFINED, _DECLARING: declarations},
        )
        self.files.probed.update(unit.sources)
        self.translation.root = self.translation.add_file(unit.declarations)
        return frozenset(unit.sources)

    def find_roots(self) -> None:
        """The functions that a user runs: `main`, and the outermost ones that take tensors."""
        declarations, self.leading = leading_to_launches(self.translation)
        functions = [x for x in plain_functions(declarations) if "global" not in x.node.specifiers]
        of_tensors = [x for x in functions if takes_tensors(x.node)]
        names = {last_name(x.node.name) for x in of_tensors}
        inner = {
            name
            for node, _ in declarations
            if not names.isdisjoint(node.names) and node.mentions
            for name in node.mentions.get() - {*node.names}
        }
        self.roots = [x for x in functions if last_name(x.node.name) == "main"]
        self.roots += [x for x in of_tensors if last_name(x.node.name) not in inner]

    def _add_caller(self, path: str, read: list[str]) -> bool:
        """Add the nearest source that names an entry, or a function that leads to a launch."""
        names = self.leading | {*self._entries}
        calls = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\s*[(<,)]")
        for other in self._near(path) if names else ():
            text = self.files.text(other)
            if other not in read and "__global__" not in text and calls.search(text):
                read.append(other)
                if path in self._read(other):  # It includes the kernel, so it is read alone.
                    self._start()
                    self._read(other)
                self.find_roots()
                return True
        return False

    def _near(self, path: str) -> Iterator[str]:
        """The sources in the file's folder and those above it, and in their own folders."""
        seen = set()
        for top in islice(ancestors(os.path.dirname(path), self.files.root), _FOLDERS_UP + 1):
            for folder in (top, *searchable(top, self.files.listing(top))):
                for name in self.files.listing(folder).files:
                    other = os.path.join(folder, name)
                    if name.endswith(SOURCE_SUFFIXES) and other not in seen:
                        seen.add(other)
                        yield other

    @cached_property
    def _by_name(self) -> dict[str, list[Declared]]:
        """The declarations outside classes. A method is under its class's name as well."""
        found: dict[str, list[Declared]] = {}
        for declared in self.translation.deferred:
            for name in filter(None, (*declared.node.names, declared.node.owner)):
                found.setdefault(name, []).append(declared)
        return found

    def definitions(self, scope: IndexedScope, name: str, header: str) -> Iterator[list[Declared]]:
        """For the evaluator's `Linker`: every file has been read already."""
        yield [
            Declared(node, home)
            for deferred, home in self._by_name.get(name, ())
            if isinstance(home, Namespace) and home.qualified == scope.qualified
            for node in flattened((deferred,))
        ]

    def variables_of(self, name: str) -> list[tuple[str, Namespace]]:
        """The user's global variables that a function or class names, or what it names does."""
        if name not in self._variables:
            found = self._variables[name] = []
            pending, seen = [name], {name}
            while pending:
                for deferred, home in self._by_name.get(pending.pop(), ()):
                    node = next(iter(flattened((deferred,))), None)
                    if deferred.is_entry or not isinstance(node, s.Variable | s.Function | s.Class):
                        continue
                    if self.translation.is_prelude(node.position):
                        continue
                    if isinstance(node, s.Variable) and isinstance(home, Namespace):
                        found += [(x, home) for x in deferred.names if not _is_constant(node)]
                    pending += sorted(deferred.mentions.get() - seen)
                    seen |= deferred.mentions.get()
        return self._variables[name]
