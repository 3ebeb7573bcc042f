"""Follows directives and includes, and gives the active code as expanded chunks."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Final, NamedTuple

from ascendlint.errors import InputError, cause_of
from ascendlint.frontend import conditions, dialect, limits, sources
from ascendlint.frontend.macros import CAPTURE, BadDefinition, Chunk, Macro, Macros
from ascendlint.frontend.sources import Directive, Problem, Run, Source
from ascendlint.messages import msg
from ascendlint.positions import Position

Resolver = Callable[[str, str, bool], "str | None"]

_PREDEFINED: Final = {
    "__cplusplus": "201703L",
    "__DATE__": '"Jan  1 1970"',
    "__TIME__": '"00:00:00"',
    **{
        f"{name}(...)": f"{CAPTURE}({name}, __VA_ARGS__)"
        for name in ("ASCENDC_TPL_ARGS_DECL", "ASCENDC_TPL_SEL")
    },
}
_HEADER: Final = re.compile(r'"([^"]+)"|<([^>]+)>')
_STACK_PRAGMA: Final = re.compile(r'(push|pop)_macro\s*\(\s*"(\w+)"')
_HARMLESS: Final = frozenset({"", "line", "warning", "ident", "sccs", "assert", "unassert"})


class Missing(NamedTuple):
    """An include that was not found."""

    name: str
    position: Position


def beside_includer(name: str, including: str, angled: bool) -> str | None:
    """The plainest resolver: quoted names are relative, and angled ones are the system's."""
    path = os.path.normpath(os.path.join(os.path.dirname(including), name))
    return "" if angled else path if os.path.isfile(path) else None


@lru_cache(maxsize=4096)
def _given_macro(name: str, value: str) -> Macro:
    text = f"{name} {value}".replace("\n", " ")
    source = Source("<command line>", text)
    try:
        return Macro.define(text, Run(source, ((0, len(source.code)),)))
    except BadDefinition:
        raise InputError(msg("cannot define `{0}`: it is not a macro's name", name)) from None


class Preprocessor:
    def __init__(
        self,
        defines: Mapping[str, str],
        resolve: Resolver,
        overlay: Mapping[str, str],
        loaded: dict[str, Source] | None = None,
    ) -> None:
        self.loaded = {} if loaded is None else loaded
        self.resolve = resolve
        self.overlay = overlay
        self.macros = Macros()
        self.chunks: list[Chunk] = []
        self.files: dict[str, Source] = {}
        self.missing: dict[Missing, None] = {}
        self.skipped: dict[str, None] = {}
        self.problems: list[Problem] = []
        self.tested: dict[str, dict[str, None]] = {}
        self.undefined: dict[str, Position] = {}
        self.packed: dict[Chunk, int] = {}  # The code under a `#pragma pack`.
        self._packings = [0]
        self._once: set[str] = set()
        self._pushed: dict[str, list[Macro | None]] = {}
        self._depth = self._inclusions = self._size = 0
        for name, value in (*_PREDEFINED.items(), *defines.items()):
            self._install(_given_macro(name, str(value)))

    def read_prelude(self, paths: Iterable[str]) -> None:
        """A definition such as `-DN=8` must not reach the prelude's own short names."""
        table = self.macros.table
        hidden = {name: table.pop(name) for name in list(table) if "_" not in name}
        for path in paths:
            self.read(path)
        table.update(hidden)

    def read(self, path: str) -> None:
        source = self.files.get(path)
        if source is None:
            source = self.loaded.get(path) or sources.load(path, self.overlay)
            self.files[path] = self.loaded[path] = source
            self.problems += _merge_markers(source) + source.problems
        if self._once and _identity(source) in self._once:
            return
        self._depth += 1
        self._walk(source)
        self._depth -= 1

    def _walk(self, source: Source) -> None:
        items = source.items
        waiting: list[Run] = []  # Runs that a pair of parentheses may still span.
        index = unclosed = 0
        while index < len(items):
            item = items[index]
            index += 1
            if isinstance(item, Run):
                self._spend(item.spans[0][1] - item.spans[0][0], source)
                waiting.append(item)
                unclosed += item.open_parentheses
                if unclosed > 0:
                    continue
            elif item.next_arm >= 0 or item.name == "endif":
                self._spend(16, source)
                index = self._branch(items, index - 1)
                continue
            elif item.name == "pragma" and waiting:
                self._pragma(item)
                continue
            if waiting:
                self._emit(source.join(waiting))
                waiting, unclosed = [], 0
            if isinstance(item, Directive):
                self._spend(16, source)
                self._obey(item)
        if waiting:
            self._emit(source.join(waiting))

    def _spend(self, size: int, source: Source) -> None:
        self._size += size
        if self._size > limits.UNIT_BYTES:
            raise InputError(
                msg(
                    "{0}: with its includes, the code is larger than the limit of {1} MiB",
                    source.path,
                    limits.UNIT_BYTES >> 20,
                )
            )

    def _emit(self, run: Run) -> None:
        chunk = self.macros.expand(run)
        self.problems += chunk.problems
        self.chunks.append(chunk)
        if self._packings[-1]:
            self.packed[chunk] = self._packings[-1]

    def _branch(self, items: list[Run | Directive], index: int) -> int:
        """From a conditional directive, the index of the next item that is active."""
        arm = items[index]
        searching = isinstance(arm, Directive) and arm.name.startswith("if")
        while isinstance(arm, Directive) and arm.name != "endif":
            self._note_tested(arm)
            if searching and self._holds(arm):
                break
            index = arm.next_arm
            if index == len(items):
                break
            arm = items[index]
        return index + 1

    def _note_tested(self, arm: Directive) -> None:
        if arm.meaning is None:
            arm.meaning = conditions.names_tested(arm.run.texts)
        for name, constants in arm.meaning.items():
            self.tested.setdefault(name, {}).update(dict.fromkeys(constants))

    def _holds(self, arm: Directive) -> bool:
        if arm.name == "else":
            return True
        if arm.name.endswith("def"):
            if not arm.run.texts:
                self._complain(msg("`#{0}` needs a name", arm.name), arm)
                return False
            return self.macros.is_defined(arm.run.texts[0]) != arm.name.endswith("ndef")
        chunk = self.macros.expand(arm.run, condition=True)
        self.problems += chunk.problems
        for name in sorted(chunk.words - arm.run.words):
            if dialect.is_name(name) and name != "defined":
                self.tested.setdefault(name, {})
        condition = conditions.Condition(
            chunk.texts, self.macros.is_defined, lambda text: self._find(text, arm)[1] is not None
        )
        try:
            result = condition.holds()
        except conditions.BadCondition as error:
            self._complain(msg("cannot evaluate this `#{0}`: {1}", arm.name, cause_of(error)), arm)
            return False
        for name in condition.undefined:
            self.undefined.setdefault(name, arm.position)
        return result

    def _obey(self, directive: Directive) -> None:
        name = directive.name
        if name == "define":
            try:
                directive.meaning = directive.meaning or Macro.define(directive.text, directive.run)
                self._install(directive.meaning)
            except BadDefinition as error:
                self._complain(str(error), directive)
        elif name in ("include", "include_next", "import"):
            self._include(directive)
        elif name == "undef":
            self.macros.table.pop("".join(directive.run.texts[:1]), None)
        elif name == "pragma":
            self._pragma(directive)
        elif name == "error":
            self.problems.append(Problem("error", f"#error {directive.text}", directive.position))
        elif name not in _HARMLESS and not name.isdigit():
            self._complain(msg("`#{0}` is not a directive", name), directive)

    def _install(self, macro: Macro) -> None:
        if macro.name not in dialect.RESERVED:
            self.macros.table[macro.name] = macro

    def _pragma(self, directive: Directive) -> None:
        table = self.macros.table
        if directive.text == "once":
            self._once.add(_identity(directive.source))
        elif directive.text.startswith("pack"):
            words = self.macros.expand(directive.run).texts
            sizes = [int(word) for word in words if word in ("1", "2", "4", "8", "16")]
            if "push" in words:
                self._packings.append(self._packings[-1])
            if "pop" in words:
                self._packings = self._packings[:-1] or [0]
            elif sizes or "push" not in words:
                self._packings[-1] = sizes[0] if sizes else 0
        elif match := _STACK_PRAGMA.match(directive.text):
            stack = self._pushed.setdefault(match[2], [])
            if match[1] == "push":
                stack.append(table.get(match[2]))
            elif stack:
                table.pop(match[2], None)
                if macro := stack.pop():
                    table[match[2]] = macro

    def _find(self, text: str, directive: Directive) -> tuple[str, str | None]:
        header = _HEADER.match(text)
        if header is None:
            return "", None
        name = (header[1] or header[2]).replace("\\", "/")
        return name, self.resolve(name, directive.source.path, header[1] is None)

    def _include(self, directive: Directive) -> None:
        text = directive.text
        if not text.startswith(('"', "<")):
            text = "".join(self.macros.expand(directive.run).texts)
        name, path = self._find(text, directive)
        if not name:
            self._complain(msg("`#include {0}` names no file", directive.text), directive)
        elif path is None:
            self.missing[Missing(name, directive.position)] = None
        elif not path or (directive.name == "include_next" and path == directive.source.path):
            self.skipped[name] = None
        else:
            self._inclusions += 1
            if self._depth >= limits.INCLUDE_DEPTH or self._inclusions > limits.INCLUSIONS:
                excess = (
                    msg("includes nest over {0} deep", limits.INCLUDE_DEPTH)
                    if self._depth >= limits.INCLUDE_DEPTH
                    else msg("there are over {0} inclusions", f"{limits.INCLUSIONS:,}")
                )
                template = "{0}:{1}: {2}, which is the limit; does {3} lack an include guard?"
                raise InputError(
                    msg(template, directive.source.path, directive.position.line, excess, name)
                )
            self.read(path)

    def _complain(self, message: str, directive: Directive) -> None:
        self.problems.append(Problem("syntax", message, directive.position))


def _merge_markers(source: Source) -> list[Problem]:
    """The lines that begin a conflict, as git leaves them after a merge."""
    if "\n<<<<<<<" not in source.code:
        return []
    return [
        Problem(
            "syntax", "this is an unresolved merge conflict", source.position(found.start() + 1)
        )
        for found in re.finditer("\n<<<<<<<", source.code)
    ]


def _identity(source: Source) -> str:
    """What makes two paths one file for `#pragma once`."""
    identity: str | None = source.parsed.get("identity")
    if identity is None:
        identity = source.parsed["identity"] = os.path.realpath(source.path)
    return identity
