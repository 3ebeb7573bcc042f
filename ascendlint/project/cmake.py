"""Runs as much of a project's CMake as decides how one file is compiled.

Nothing is executed and nothing is written: commands that do not bear on definitions, include
folders or compiler options are passed over.
"""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import field, replace

from ascendlint.project.cmake_syntax import Command, Word, holds, is_true, parse
from ascendlint.project.tree import Files, ancestors
from ascendlint.records import record
from ascendlint.targets import CHIPS

LISTS = "CMakeLists.txt"
_PROJECT = re.compile(r"(?im)^\s*project\s*\(")
_SUBDIRECTORY = re.compile(r'(?im)^\s*add_subdirectory\s*\(\s*"?(?:\$\{\w+_DIR\}/)?([^\s")]+)')
_FLAG_VARIABLES = ("CMAKE_CXX_FLAGS", "CMAKE_CCE_FLAGS", "CMAKE_ASC_FLAGS")
_MOST_COMMANDS = 20_000
_MOST_DEPTH = 24
_LONGEST_VALUE = 1 << 16
_REFERENCE = re.compile(r"\$(ENV)?\{([^${}]*)\}")
_GENERATOR = re.compile(r"\$<([^<>]*)>")
_ARCH_VALUE = re.compile(f"(dav-)?({'|'.join(CHIPS)})")
_SCOPES = ("PRIVATE", "PUBLIC", "INTERFACE", "SYSTEM", "BEFORE", "AFTER")
OPERATOR_COMMANDS = frozenset(
    {"add_kernel_sources", "add_ops_compile_options", "npu_op_kernel_options"}
)
_OPERATOR_KEYWORDS = frozenset(
    {"KERNEL_SRC", "COMPUTE_UNIT", "COMPUTE_UNITS", "AUTO_SYNC", "OPTIONS", "OP_NAME"}
    | {"SIMPLIFIED_KEY", "IMPL_MODE"}
)
_FLAG_PREFIXES = {
    "compile_definitions": "-D",
    "compile_options": "",
    "definitions": "",
    "include_directories": "-I",
}


@record
class Target:
    folder: str  # Of the `CMakeLists.txt` that first names it.
    sources: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)


@record
class Outcome:
    # For everything in each folder, with what it inherits. The innermost folder is the last.
    flags: dict[str, list[str]] = field(default_factory=dict)
    targets: dict[str, Target] = field(default_factory=dict)
    operators: list[dict[str, list[str]]] = field(default_factory=list)  # Keyword arguments.
    knobs: dict[str, str | None] = field(default_factory=dict)  # What `cmake -D` may set.
    rejected: bool = False  # It stopped with a fatal error.

    def compiles(self, path: str) -> bool:
        return any(path in target.sources for target in self.targets.values())

    def flags_for(self, path: str) -> list[list[str]]:
        """The flags of each target that compiles the file, or else those its folder's share."""
        targets = self.targets.values()
        if self.compiles(path):
            return [self.flags[x.folder] + x.flags for x in targets if path in x.sources]
        folder = next(reversed(self.flags))
        lists = [x.flags for x in targets if x.flags and x.folder == folder] or [[]]
        shared = [flag for flag in lists[0] if all(flag in other for other in lists)]
        return [self.flags[folder] + shared]


class _Return(Exception):
    pass


class _Run:
    def __init__(self, files: Files, arch: str, given: Mapping[str, str], every_arm: bool) -> None:
        self.files = files
        self.arch = arch
        self.given = given
        self.every_arm = every_arm
        self.outcome = Outcome()
        self.variables = {
            "CMAKE_ASC_ARCHITECTURES": f"dav-{arch}",
            "NPU_ARCH": f"dav-{arch}",
            "ASCEND_COMPUTE_UNIT": CHIPS.get(arch, ("",))[0],
            **given,
        }
        self.outer: list[dict[str, str]] = []
        self.functions: dict[str, Command] = {}
        self.left = _MOST_COMMANDS
        self.depth = 0
        self.unsure = 0  # How many enclosing conditions could not be decided.
        self.folder = ""
        self.waiting: list[str] = []  # The folders on the way down to the file, not yet entered.
        self.innermost = Outcome()  # The knobs and the rejection of the last of them.

    def subdirectory(self, folder: str) -> None:
        """Run a folder's `CMakeLists.txt` on a copy of its parent's variables and options."""
        del self.waiting[: self.waiting.index(folder) + 1]
        outcome, parent, is_innermost = self.outcome, self.folder, not self.waiting
        outcome.flags[folder] = list(outcome.flags.get(parent, ()))
        outcome.rejected, outcome.knobs = False, {}
        position = self.unsure, self.depth
        self.unsure = self.depth = 0  # The file is built, so the conditions on the way there hold.
        self.outer.append(self.variables)
        self.variables = self.variables | {"CMAKE_CURRENT_SOURCE_DIR": folder}
        self.folder, self.left = folder, _MOST_COMMANDS
        self.file(os.path.join(folder, LISTS))
        if is_innermost:
            self.innermost = Outcome(knobs=dict(outcome.knobs), rejected=outcome.rejected)
        elif self.waiting:  # It is added in some way that was not followed.
            self.subdirectory(self.waiting[0])
        outcome.flags[folder][:0] = " ".join(
            self.variables.get(x, "") for x in _FLAG_VARIABLES
        ).split()
        self.variables, self.folder = self.outer.pop(), parent
        self.unsure, self.depth = position

    def file(self, path: str) -> None:
        before = self.variables.get("CMAKE_CURRENT_LIST_DIR", "")
        self.variables["CMAKE_CURRENT_LIST_DIR"] = os.path.dirname(path)
        self.returning(parse(self.files.text(path)))
        self.variables["CMAKE_CURRENT_LIST_DIR"] = before

    def returning(self, commands: list[Command]) -> None:
        unsure = self.unsure
        try:
            self.block(commands)
        except _Return:
            self.unsure = unsure

    def block(self, commands: list[Command]) -> None:
        self.depth += 1
        try:
            for command in commands if self.depth < _MOST_DEPTH else ():
                self.left -= 1
                if self.left > 0:
                    self.command(command)
        finally:
            self.depth -= 1

    def expand(self, words: list[Word], open_knobs: bool = False) -> list[Word]:
        def value(reference: re.Match[str]) -> str:
            if open_knobs and not reference[1] and reference[2] not in self.variables:
                self.outcome.knobs.setdefault(reference[2], None)
            return "" if reference[1] else self.variables.get(reference[2], "")

        expanded = []
        for text, quoted in words:
            for _ in range(4):
                text = _REFERENCE.sub(value, text)[:_LONGEST_VALUE] if "$" in text else text
            parts = [text] if quoted else filter(None, text.split(";"))
            expanded += [Word(part, quoted) for part in parts]
        return expanded

    def command(self, command: Command) -> None:
        name = command.name
        if name == "if":
            self.branch(command)
            return
        if name in ("function", "macro"):
            if command.words:
                self.functions[command.words[0].text.lower()] = command
            return
        words = [word.text for word in self.expand(command.words, name.endswith("definitions"))]
        if name == "return" and not self.unsure:
            raise _Return
        if not words and name not in self.functions:
            return
        if name in OPERATOR_COMMANDS:
            self.outcome.operators.append(_keyword_arguments(words))
        elif name in self.functions:
            self.call(self.functions[name], words)
        elif name == "foreach":
            self.loop(command, words)
        elif name == "message":
            self.outcome.rejected |= words[0] == "FATAL_ERROR" and not self.unsure
        elif name == "add_subdirectory":
            if self.path(words[0]) in self.waiting:
                self.subdirectory(self.path(words[0]))
        elif name == "include":
            path = self.path(words[0])
            if path.endswith(".cmake") and self.files.exists(path):
                self.file(path)
        elif not self.assignment(name, words):
            self.target_command(name, words)

    def branch(self, command: Command) -> None:
        words = self.expand(command.words)
        about_chip = any("COMPUTE_UNIT" in word.text for word in command.words)
        verdict = None if self.every_arm and not about_chip else holds(words, self.variables)
        self.unsure += verdict is None
        if verdict is not False:
            self.block(command.body)
        if verdict is not True:
            self.block(command.otherwise)
        self.unsure -= verdict is None

    def loop(self, command: Command, words: list[str]) -> None:
        items = words[1:]
        if items[:2] == ["IN", "LISTS"]:
            items = [item for name in items[2:] for item in self.items(name)]
        elif items[:2] == ["IN", "ITEMS"]:
            items = items[2:]
        elif items[:1] == ["RANGE"]:
            ends = [int(item) for item in items[1:3] if item.isdecimal() and len(item) < 4]
            items = (
                [str(n) for n in range(ends[0] if ends[1:] else 0, ends[-1] + 1)] if ends else []
            )
        for item in items:
            self.variables[words[0]] = item
            self.block(command.body)

    def call(self, function: Command, words: list[str]) -> None:
        names = [word.text for word in function.words[1:]]
        bound = dict(zip(names, words, strict=False))
        bound |= {"ARGN": ";".join(words[len(names) :]), "ARGV": ";".join(words)}
        if function.name == "macro":
            self.variables.update(bound)
            self.block(function.body)
            return
        self.outer.append(self.variables)
        self.variables = self.variables | bound
        self.returning(function.body)
        self.variables = self.outer.pop()

    def items(self, name: str) -> list[str]:
        return [item for item in self.variables.get(name, "").split(";") if item]

    def path(self, text: str) -> str:
        return os.path.normpath(os.path.join(self.folder, text))

    def assignment(self, name: str, words: list[str]) -> bool:
        variables = self.variables
        match name, words:
            case "set", [variable, *values]:
                self.set(variable, values)
            case "option", [variable, *rest]:
                self.set(variable, [rest[1] if rest[1:] else "OFF", "CACHE", "BOOL"])
            case "unset", [variable, *_]:
                variables.pop(variable, None)
            case "project", [project, *_]:
                variables["PROJECT_SOURCE_DIR"] = variables[f"{project}_SOURCE_DIR"] = self.folder
            case "string", ["APPEND", variable, *texts]:
                variables[variable] = (variables.get(variable, "") + "".join(texts))[
                    :_LONGEST_VALUE
                ]
            case "list", ["APPEND", variable, *values]:
                variables[variable] = ";".join(self.items(variable) + values)
            case "list", ["FIND", variable, item, result]:
                items = self.items(variable)
                variables[result] = str(items.index(item) if item in items else -1)
            case "string", ["TOLOWER" | "TOUPPER" as case, text, result]:
                variables[result] = text.lower() if case == "TOLOWER" else text.upper()
            case "string", ["REPLACE", old, new, result, *texts] if old:
                variables[result] = "".join(texts).replace(old, new[:256])
            case "get_filename_component", [result, path, part, *_]:
                base = os.path.basename(path)
                parts = {"NAME": base, "NAME_WE": base.partition(".")[0]}
                parts |= dict.fromkeys(("DIRECTORY", "PATH"), os.path.dirname(path))
                variables[result] = parts.get(part, self.path(path))
            case "file", ["GLOB", result, *patterns]:
                variables[result] = ";".join(p for pattern in patterns for p in self.glob(pattern))
            case _:
                return False
        return True

    def glob(self, pattern: str) -> list[str]:
        folder, name = os.path.split(self.path(pattern))
        if "*" not in name or "*" in folder:
            return []
        folders, files, _ = self.files.listing(folder)
        return [os.path.join(folder, found) for found in fnmatch.filter(folders + files, name)]

    def set(self, name: str, values: list[str]) -> None:
        scope = self.variables
        if "CACHE" in values:
            values = values[: values.index("CACHE")]
            self.outcome.knobs.setdefault(name, ";".join(values))
            if name in scope:
                return
        elif values[-1:] == ["PARENT_SCOPE"]:
            values, scope = values[:-1], self.outer[-1] if self.outer else {}
        elif name not in scope and len(values) == 1 and self.depth > 1:
            self.outcome.knobs.setdefault(name, values[0])  # `if(NOT DEFINED X) set(X 1)`.
        value = ";".join(values)
        if "ARCH" in name and (default := _ARCH_VALUE.fullmatch(value)):
            value = (default[1] or "") + self.arch
        scope[name] = value

    def target_command(self, name: str, words: list[str]) -> None:
        targets = self.outcome.targets
        if name.endswith(("add_executable", "add_library", "ascendc_library", "target_sources")):
            sources = targets.setdefault(words[0], Target(self.folder)).sources
            sources += [self.path(word) for word in words[1:]]
            return
        owner, _, kind = name.partition("_") if name != "include_directories" else ("add", "", name)
        if kind not in _FLAG_PREFIXES or owner not in ("add", "target", "ascendc"):
            return
        flags = self.outcome.flags[self.folder]
        if owner != "add":
            flags, words = targets.setdefault(words[0], Target(self.folder)).flags, words[1:]
        prefix = _FLAG_PREFIXES[kind]
        for word in _generated(";".join(word for word in words if word not in _SCOPES)):
            if prefix == "-I":
                flags.append(prefix + self.path(word))
            elif prefix:
                flags.append(prefix + word.removeprefix(prefix))
            else:
                flags += word.removeprefix("SHELL:").split()


def _generated(text: str) -> list[str]:
    """The items of a list, with generator expressions evaluated for the kernel's language."""

    def value(expression: re.Match[str]) -> str:
        head, _, rest = expression[1].partition(":")
        match head:
            case "1" | "BUILD_INTERFACE":
                return rest
            case "BOOL":
                return str(int(is_true(rest)))
            case "COMPILE_LANGUAGE":
                return "1"
            case "NOT":
                return str(int(rest == "0"))
            case "AND" | "OR":
                return str(int((all if head == "AND" else any)(v == "1" for v in rest.split(","))))
            case "STREQUAL" | "EQUAL":
                return str(int(len(set(rest.split(","))) == 1))
        return "" if head == "0" else "0"

    count = 1
    while count:
        text, count = _GENERATOR.subn(value, text)
    return [item.replace('\\"', '"') for item in text.split(";") if item and item != "0"]


def _keyword_arguments(words: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {"": []}
    current = found[""]
    for word in words:
        if word in _OPERATOR_KEYWORDS:
            current = found.setdefault(word.removesuffix("S") if "UNIT" in word else word, [])
        else:
            current += word.replace(";", " ").split()
    return found


def run(
    files: Files,
    paths: Sequence[str],
    arch: str,
    given: Mapping[str, str] | None = None,
    every_arm: bool = False,
    top: str = "",
) -> Outcome:
    """Run these `CMakeLists.txt` files, outermost first, as if with `cmake -D` for `given`.

    With `every_arm`, both arms of a condition count unless it tests the chip: an operator's file
    is full of switches that only its repository's build script sets. `top` is the top folder of
    the build, if the first file is not there.
    """
    state = _Run(files, arch, given or {}, every_arm)
    state.waiting = [os.path.dirname(path) for path in paths]
    state.variables["CMAKE_SOURCE_DIR"] = top or state.waiting[0]
    state.subdirectory(state.waiting[0])
    return replace(state.outcome, knobs=state.innermost.knobs, rejected=state.innermost.rejected)


def lists_above(files: Files, folder: str) -> list[str]:
    """The `CMakeLists.txt` files from the top of the build down to a folder.

    The top is the nearest that calls `project`, unless the one above it adds it by name.
    """
    found: list[str] = []
    for parent in ancestors(folder, files.root):
        if files.exists(path := os.path.join(parent, LISTS)):
            if found and _PROJECT.search(files.text(found[0])):
                added = _SUBDIRECTORY.findall(files.text(path))
                inner = os.path.dirname(found[0])
                if all(os.path.normpath(os.path.join(parent, name)) != inner for name in added):
                    break
            found.insert(0, path)
    return found
