"""How one file is built: its target, auto-sync, include folders and definitions."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from functools import lru_cache, partial
from typing import Any

from ascendlint.messages import msg, series
from ascendlint.project import cmake, scan
from ascendlint.project.cmake_syntax import commands
from ascendlint.project.dtypes import Row
from ascendlint.project.flags import Flags, compile_command, read_flags
from ascendlint.project.operators import Operator, dtype_rows, find_operator
from ascendlint.project.tree import Files
from ascendlint.records import record
from ascendlint.settings import Settings
from ascendlint.targets import (
    CHIPS,
    DEFAULT_ARCH,
    NAMES,
    NEWEST_FIRST,
    arch_by_prefix,
    has_registers,
    same_generation,
)

_OPERATOR_TABLE = os.path.join("scripts", "kernel", "binary_config", "ascendc_config.json")
_OPTIONS_SCRIPT = os.path.join("cmake", "gen_ops_info.cmake")
_MODE_WITHOUT_OPTIONS = re.compile(
    r"(?s)if\(ENABLE_(\w+)\)(?:(?!endif|gen_compile_option).)*"
    r"else\(\)(?:(?!endif).)*gen_compile_option"
)
_MOST_VALUES = 40
_ARCH_IN_PATH = {arch: re.compile(NAMES[arch].path) for arch in NEWEST_FIRST}
_ARCHES, _BUILD_NAMES = "|".join(CHIPS), "|".join(x for names in CHIPS.values() for x in names)
_ARCH_IN_CMAKE = re.compile(rf"(?i)dav-({_ARCHES})\b|\b((?:{_BUILD_NAMES})\w*)")
_CHIP_LIST = re.compile(
    r"(?i)\bset\s*\(\s*(?:CMAKE_ASC_ARCHITECTURES|ASCEND_COMPUTE_UNIT)\s((?:(?!CACHE)[^)])*)"
)
_CHIP_NAME = re.compile(r"[a-z]+\d\w*")  # As opposed to a variable that holds one.
_PRODUCT = re.compile(r"(?i)ascend\d{3}\w*")
_OWN_FOLDER = re.compile(r"^\$\{CMAKE_CURRENT_(?:LIST|SOURCE)_DIR\}/")
_ARCH_IN_COMMENT = re.compile(rf"\A// arch: *({_ARCHES})\b")
_NEEDS_REGISTERS = re.compile(r"__simd_vf__|__simt_vf__|__VEC_SCOPE__|\b(MicroAPI|Reg)::|simt_api/")


@record
class Build:
    arch: str
    auto_sync: bool
    operator: Operator | None
    includes: list[str]
    # Sets of definitions, the default first. `other_definitions` adds those that need the source.
    definitions: list[dict[str, str]]
    rows: list[Row]
    facts: list[str]
    other_targets: list[str] = field(default_factory=list)  # It is built for these as well.
    unknown_chips: list[str] = field(default_factory=list)  # And for these, which have no model.
    other_definitions: Callable[[str], list[dict[str, str]]] = field(default=lambda source: [])


def find_build(files: Files, unit: str, settings: Settings) -> Build:
    """Everything that the project says about compiling `unit`. The user's flags outrank it."""
    operator = find_operator(files, unit)
    command = compile_command(files, unit)
    lists = _cmake_files(files, unit, operator)
    targets, origin = [settings.arch or ""], "as given"
    if settings.arch is None:
        targets, origin = _find_targets(files, unit, operator, command, lists)
    arch, *others = [target for target in targets if target in CHIPS] or [DEFAULT_ARCH]
    build = Build(settings.arch or arch, True, operator, list(settings.includes), [], [], [])
    build.other_targets = others
    build.unknown_chips = [chip for chip in targets if chip not in CHIPS and not settings.arch]
    target = msg("target {0}, {1}", build.arch, msg(origin))
    build.facts.append(series("{0} (it is also built for {1})", (target, ", ".join(others))))
    arch = build.arch

    found: list[tuple[Flags, str]] = []
    if command:
        found.append(command)
    elif operator and (operator.definition or "op_kernel" in unit.split(os.sep)):
        found += _operator_flags(files, unit, operator, arch, lists)
    elif lists:
        knobs = _Knobs(files, unit, arch, lists)
        default, *alternatives = knobs.usual()
        found.append((default, lists[-1]))
        build.definitions = [flags.defines for flags in alternatives]
        build.other_definitions = knobs.compared_in

    defines: dict[str, str] = {}
    for flags, path in reversed(found):
        defines |= flags.defines
        build.includes += flags.includes
        if flags.defines:
            build.facts.append(
                msg("definitions {0}, from {1}", spell(flags.defines), files.show(path))
            )
    build.definitions.insert(0, defines)

    stated = [
        (f.auto_sync, msg("from {0}", files.show(p))) for f, p in found if f.auto_sync is not None
    ]
    if settings.auto_sync is not None:
        stated.insert(0, (settings.auto_sync, "as given"))
    build.auto_sync, origin = stated[0] if stated else (True, "the compiler's default")
    build.facts.append(
        msg("auto-sync on, {0}" if build.auto_sync else "auto-sync off, {0}", msg(origin))
    )

    if operator:
        build.rows, path = dtype_rows(files, operator, arch)
        if build.rows:
            build.facts.append(
                msg("{0} rows of data types, from {1}", len(build.rows), files.show(path))
            )
    return build


def spell(defines: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in defines.items())


def _cmake_files(files: Files, unit: str, operator: Operator | None) -> list[str]:
    """The CMake files that bear on a unit, outermost first."""
    if not operator:
        return cmake.lists_above(files, os.path.dirname(unit))
    folders = [operator.folder, operator.host, os.path.join(operator.folder, "op_kernel")]
    folders.append(os.path.dirname(unit))
    paths = dict.fromkeys(os.path.join(folder, cmake.LISTS) for folder in folders)
    return [path for path in paths if files.exists(path)]


def _arch_of_chip(chip: str) -> str | None:
    return arch_by_prefix(chip.lower(), CHIPS)


def _find_targets(
    files: Files,
    unit: str,
    operator: Operator | None,
    command: tuple[Flags, str] | None,
    lists: list[str],
) -> tuple[list[str], str]:
    """What a file is built for, and who says so. A chip with no model keeps its own name."""
    if stated := _stated_arch(files, unit, command):
        return [stated[0]], stated[1]
    if named := arch_in_path(files.show(unit)):
        return [named], "from the file's path"
    if operator and (targets := _operator_targets(files, unit, operator)):
        return targets, msg("from {0}", files.show(operator.definition or operator.host))
    for path in reversed(lists):
        if targets := _chips_named_with(unit, path, files.text(path)):
            return targets, msg("from {0}", files.show(path))
    for path in reversed(lists):
        if targets := _cmake_targets(files.text(path)):
            return targets, msg("from {0}", files.show(path))
    if _NEEDS_REGISTERS.search(scan.without_comments(files.text(unit))):
        return [next(filter(has_registers, CHIPS))], "from the calls that the file makes"
    return [DEFAULT_ARCH], "the default"


def _chips_named_with(unit: str, path: str, text: str) -> list[str]:
    """The chips of each command that also names the file, as `add_kernel(k ascend310p k.cpp)`."""
    chips: list[str] = []
    for command in commands(text) if os.path.basename(unit) in text else ():
        words = [word.text for word in command.words]
        paths = (os.path.join(os.path.dirname(path), _OWN_FOLDER.sub("", x)) for x in words)
        if unit in map(os.path.normpath, paths):
            chips += (_arch_of_chip(x) or x for x in words if _PRODUCT.fullmatch(x))
    return list(dict.fromkeys(chips))


def _cmake_targets(text: str) -> list[str]:
    """The first chip that a CMake file names, or the whole list that `set` gives the build."""
    text = re.sub(r"#[^\n]*", "", text)
    first = _ARCH_IN_CMAKE.search(text)
    if first is None:
        return []
    named = [first]
    for values in _CHIP_LIST.finditer(text):
        if values.start(1) <= first.start() < values.end(1):
            named = list(_ARCH_IN_CMAKE.finditer(values[1]))
    return list(dict.fromkeys(m[1] or _arch_of_chip(m[2]) or DEFAULT_ARCH for m in named))


def _stated_arch(
    files: Files, unit: str, command: tuple[Flags, str] | None
) -> tuple[str, str] | None:
    if command and (arch := _arch_of_chip(command[0].arch) or command[0].arch) in CHIPS:
        return arch, msg("from {0}", files.show(command[1]))
    comment = _ARCH_IN_COMMENT.match(files.text(unit))
    return (comment[1], "from the file's first line") if comment else None


def arch_in_path(name: str) -> str | None:
    named = (arch for arch, pattern in _ARCH_IN_PATH.items() if pattern.search(name.lower()))
    return next(named, None)


def path_suits(name: str, arch: str) -> bool:
    """False if the path names a chip of the other generation. The older ones often share code."""
    named = arch_in_path(name)
    return named is None or same_generation(named, arch)


def rank_for(name: str, arch: str) -> int:
    """0 for a path that names this chip, 1 for one that names none, and 2 for another chip's."""
    return {arch: 0, None: 1}.get(arch_in_path(name), 2)


def is_built_for(files: Files, unit: str, arch: str) -> bool:
    """False only where its path or its operator rules the target out, and nothing states it."""
    stated = _stated_arch(files, unit, compile_command(files, unit))
    if stated and stated[0] == arch:
        return True
    if arch_in_path(files.show(unit)):
        return path_suits(files.show(unit), arch)
    operator = find_operator(files, unit)
    targets = _operator_targets(files, unit, operator) if operator else []
    return arch in targets or CHIPS.keys().isdisjoint(targets)


def _operator_targets(files: Files, unit: str, operator: Operator) -> list[str]:
    folder, name = os.path.split(unit)
    stem, suffix = os.path.splitext(name)
    targets = operator.targets(stem)
    if not targets:
        chips = files.listing(os.path.join(operator.host, "config")).folders
        targets = [arch for arch in CHIPS if arch in map(_arch_of_chip, chips)]
    siblings = (os.path.join(folder, f"{stem}_apt{suffix}"), os.path.join(folder, "arch35", name))
    if len(targets) > 1 and any(map(files.exists, siblings)):
        targets = [arch for arch in targets if not has_registers(arch)]
    unknown = (
        chip
        for chip, config in operator.chips.items()
        if _CHIP_NAME.fullmatch(chip) and not _arch_of_chip(chip)
        if os.path.basename(config.kernel_file or operator.common.kernel_file or stem) == stem
    )
    return [*targets, *unknown]


def _operator_flags(
    files: Files, unit: str, operator: Operator, arch: str, lists: list[str]
) -> list[tuple[Flags, str]]:
    """What an operator's own CMake files say, then what its repository's table says."""
    if _is_built_without_options(files, unit):
        return []
    chips = CHIPS.get(arch, ())
    names = {"all", scan.squashed(operator.name or os.path.basename(operator.folder))}
    chain = cmake.lists_above(files, os.path.dirname(unit))
    top = os.path.dirname(chain[0]) if chain else ""
    parents = [path for path in chain if path not in lists]
    # Running a repository's top files takes time, and most have nothing to say about kernels.
    telling = [x for x in parents if any(word in files.text(x) for word in cmake.OPERATOR_COMMANDS)]
    in_a_target = any(os.path.basename(unit) in files.text(path) for path in parents)
    found = []
    for path in reversed(telling + lists):
        outcome = cmake.run(files, [path], arch, every_arm=True, top=top)
        words: list[str] = []
        for call in outcome.operators:
            owner = call.get("OP_NAME") or call[""][-1:] or ["all"]
            units = [chip.lower() for chip in call.get("COMPUTE_UNIT", ())]
            if operator.name and scan.squashed(owner[0]) not in names:
                continue
            if units and not any(chip.startswith(chips) for chip in units):
                continue
            words += call.get("OPTIONS", ())
            words += [f"--cce-auto-sync={value.lower()}" for value in call.get("AUTO_SYNC", ())]
        if outcome.compiles(unit) and path not in chain:
            words += cmake.run(files, [*parents, path], arch).flags_for(unit)[0]
        in_a_target |= outcome.compiles(unit)
        found.append((read_flags(words, os.path.dirname(path)), path))
    # CMake's own options reach the file if CMake compiles it, and not the operator build's scripts.
    if chain and (in_a_target or not operator.definition):
        outcome = cmake.run(files, chain, arch)
        flags = read_flags(outcome.flags_for(unit)[0], os.path.dirname(chain[-1]))
        if outcome.compiles(unit):
            found.append((flags, chain[-1]))
        elif not operator.definition:  # The others may be meant for the host's compiler.
            found.append((Flags(auto_sync=flags.auto_sync), chain[-1]))
    table = os.path.join(files.root, _OPERATOR_TABLE)
    if operator.name and files.exists(table):
        found.append((read_flags(_table_words(files.text(table), operator.name, chips)), table))
    return found


def _is_built_without_options(files: Files, unit: str) -> bool:
    """A repository may build a top folder in a mode that passes on no operator's options."""
    script = os.path.join(files.root, _OPTIONS_SCRIPT)
    modes = _MODE_WITHOUT_OPTIONS.findall(files.text(script)) if files.exists(script) else []
    return os.path.relpath(unit, files.root).split(os.sep)[0].upper() in modes


@lru_cache(maxsize=2)
def _table(text: str) -> list[Any]:
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return [e for e in entries if isinstance(e, dict)] if isinstance(entries, list) else []


def _table_words(text: str, name: str, chips: tuple[str, ...]) -> list[str]:
    def for_chip(value: Any) -> Any:
        if isinstance(value, dict):
            return next((value[chip] for chip in chips if chip in value), None)
        return value

    words: list[str] = []
    for entry in _table(text):
        units = entry.get("compute_units") or chips
        if entry.get("name") != name or not any(chip in str(units) for chip in chips):
            continue
        if isinstance(options := for_chip(entry.get("compile_options")), list):
            words += " ".join(map(str, options)).split()
        if isinstance(auto_sync := for_chip(entry.get("auto_sync")), bool):
            words.append(f"--cce-auto-sync={'on' if auto_sync else 'off'}")
    return words


class _Knobs:
    """The builds that a CMake project offers, one cache variable away from its default."""

    def __init__(self, files: Files, unit: str, arch: str, lists: list[str]) -> None:
        self._run = partial(cmake.run, files, lists, arch)
        self._unit = unit
        self._text = files.text(lists[-1])
        self._first = self._run({})
        self._knobs = {
            name: default
            for name, default in self._first.knobs.items()
            if not name.startswith("CMAKE_") and "ARCH" not in name and self._bears_on_code(name)
        }
        # A variable without a default needs a value before anything can be built.
        self._base: dict[str, str] = {}
        for name, default in self._knobs.items():
            for value in self._listed(name) if not default or self._first.rejected else ():
                if not (outcome := self._run(self._base | {name: value})).rejected:
                    self._base[name], self._first = value, outcome
                    break

    def _bears_on_code(self, name: str) -> bool:
        """Whether a definition is near enough to a use of this variable to depend on it."""
        word = re.escape(name)
        direct = rf"(?:definitions|DEFINITIONS|-D)[^)]*\$\{{{word}\}}"
        guarded = rf"if\s*\([^\n]*\b{word}\b[^\n]*\n[^)]*(?:definitions|DEFINITIONS|-D|=\d)"
        return bool(re.search(f"{direct}|{guarded}", self._text))

    def usual(self) -> list[Flags]:
        """The default build, then those for each value that CMake lists."""
        found = [read_flags(words) for words in self._first.flags_for(self._unit)]
        return found + self._builds(self._listed)

    def compared_in(self, source: str) -> list[dict[str, str]]:
        """The definitions for each value that the source compares a variable's macro with."""

        def compared(name: str) -> list[str]:
            loose = "_?".join(map(re.escape, name.replace("_", "")))
            aliases = re.findall(rf"(\w+)\s*=\s*(?:\w+<\w+>)?\(?\s*{re.escape(name)}\b", source)
            aliases += re.findall(rf"(?:-D)?(\w+)=\$\{{{re.escape(name)}\}}", self._text)
            pattern = rf"(?i)\b(?:{'|'.join([loose, *aliases])})\s*[=!]=\s*(\d{{1,9}})"
            return sorted(set(re.findall(pattern, source)), key=int)

        return [flags.defines for flags in self._builds(compared)]

    def _builds(self, values_of: Callable[[str], Iterable[str]]) -> list[Flags]:
        found: list[Flags] = []
        for name, default in self._knobs.items():
            for value in list(values_of(name))[:_MOST_VALUES]:
                if value != self._base.get(name, default):
                    outcome = self._run(self._base | {name: value})
                    if not outcome.rejected:
                        found += map(read_flags, outcome.flags_for(self._unit))
        return found

    def _listed(self, name: str) -> list[str]:
        """The values that the CMake file tests for or offers."""
        if (self._knobs[name] or "").upper() in ("ON", "OFF", "TRUE", "FALSE"):
            return ["OFF", "ON"]
        word, text = re.escape(name), self._text
        values = re.findall(rf'\b{word}\}}?"?\s+(?:STR)?EQUAL\s+"?(\w+)', text)
        for strings in re.findall(rf"\b{word}\s+PROPERTY\s+STRINGS([^)]*)", text):
            values += re.findall(r"\w+", strings)
        for items in re.findall(rf'\b{word}\}}?"?\s+IN_LIST\s+(\w+)', text):
            for strings in re.findall(rf"set\s*\(\s*{items}\b([^)]*)", text):
                values += re.findall(r"\w+", strings)
        for pattern in re.findall(rf'\b{word}\}}?"?\s+MATCHES\s+"([-\w\[\]()|^$]*)"', text):
            try:
                values += [str(n) for n in range(_MOST_VALUES) if re.search(pattern, str(n))]
            except re.error:
                continue
        for described in re.findall(rf'set\s*\(\s*{word}\s[^)]*?STRING\s+"([^"]*)"', text):
            if span := re.search(r"(?<![\w-])(\d\d?) ?[-~] ?(\d\d?)\b", described):
                values += map(str, range(int(span[1]), int(span[2]) + 1))
            elif span := re.search(r"\b\d\d?(?:\s*(?:,|/|or)\s*\d\d?\b)+", described):
                values += re.findall(r"\d+", span[0])
        return list(dict.fromkeys(values))
