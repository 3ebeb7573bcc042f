"""Reads one file under the definitions of each variant, with the build's generated structs."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ascendlint import sdk
from ascendlint.engine import budget
from ascendlint.engine.budget import Budget
from ascendlint.frontend import SourceUnit, parse_declarations, read_unit
from ascendlint.frontend.sources import Source
from ascendlint.frontend.syntax import Stmt
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.project import scan
from ascendlint.project.build import find_build
from ascendlint.project.includes import Resolver
from ascendlint.project.selections import Selections, integer, read_selections
from ascendlint.project.tiling_file import Case, load_cases
from ascendlint.project.tiling_types import HostTiling
from ascendlint.project.tree import SOURCE_SUFFIXES, Files, find_root
from ascendlint.project.wrappers import wrapper_files
from ascendlint.settings import Settings
from ascendlint.specialise import Entry, Translation
from ascendlint.specialise.translation import Ways

if TYPE_CHECKING:
    from ascendlint.host import Sending
    from ascendlint.launch.direct import DirectHosts
    from ascendlint.launch.host import Host
    from ascendlint.launch.wrappers import WrappedHost
    from ascendlint.project.operators import Operator

KEY_MACRO = "TILING_KEY_VAR"
_TYPE_MACRO = "__ASCENDLINT_TILING_TYPE"
_DECLARED = re.compile(
    r"\b(?:struct|class|using)\s+(?:alignas\(\w+\)\s*)?(\w+)\s*[{:=]|\}\s*(\w+);"
)
_NAMED_STRUCT = re.compile(
    r"GET_TILING_DATA_(?:WITH_STRUCT|PTR_WITH_STRUCT|MEMBER)\s*\(\s*(\w+)\s*,"
)
_REGISTERS_DEFAULT = "REGISTER_TILING_DEFAULT"
_REGISTERS_LATE = re.compile(rf"GET_TILING_DATA\s*\([^{{}}]*{_REGISTERS_DEFAULT}")
_CORE_MACRO = re.compile(r"__DAV_(?:\w+_)?(?:CUBE|VEC)__")
_KEPT_READINGS = 6


class EntryId(NamedTuple):
    name: str
    position: Position


@dataclass(eq=False, repr=False)
class Reading:
    """The file under one set of definitions, for one kind of core."""

    unit: SourceUnit
    translation: Translation

    @cached_property
    def entries(self) -> dict[EntryId, Entry]:
        """Those that can be launched. A `__global__` template that an entry calls is part of it."""
        entries = self.translation.entries()
        called: set[str] = set()
        declared: set[str] = set()  # A name that no earlier entry has is no call of one.
        for node, _ in self.translation.deferred if len(entries) > 1 else ():
            if node.is_entry and node.mentions:
                called |= (node.mentions.get() & declared) - {*node.names}
            declared.update(node.names if node.is_entry else ())
        return {
            EntryId(entry.name, entry.position): entry
            for entry in entries
            if not (entry.template_parameters and entry.name in called)
        }

    def cube_half(self, name: EntryId, vector: Reading) -> Entry | None:
        """This reading's definition of an entry that `vector`, the vector core's, has.

        `#if` may give each core its own: with one name, or as `k_mix_aic` and `k_mix_aiv`.
        """
        if name in self.entries or name not in vector.entries:
            return self.entries.get(name)
        names = (name.name, re.sub("_mix_aiv$", "_mix_aic", name.name))
        parameters = [x.name for x in vector.entries[name].parameters]
        halves = [
            entry
            for other, entry in self.entries.items()
            if other.name in names and other not in vector.entries
            if [x.name for x in entry.parameters] == parameters
        ]
        return halves[0] if len(halves) == 1 else None

    @cached_property
    def selections(self) -> Selections | None:
        return read_selections(self.unit.captures)


class Reader:
    def __init__(self, path: str, settings: Settings) -> None:
        self.path = path
        self.settings = settings
        self.files = Files(find_root(path), settings.overlay)
        self.build = find_build(self.files, path, settings)
        self.target = sdk.load_target(self.build.arch)
        self.library = sdk.load_library(self.build.arch, settings.models)
        self.resolve = self.new_resolver()
        cases = load_cases(settings.tiling) if settings.tiling else ()
        # The cases that state a tiling. Those that state a call go through the host instead.
        self.cases = tuple(case for case in cases if case.call is None) or (Case(),)
        self.states_tilings = any(case.call is None for case in cases)
        self.states_calls = bool(settings.shapes or settings.attrs) or any(x.call for x in cases)
        self.budget = Budget.large() if settings.deep or self.states_tilings else Budget()
        self.main_core = "aiv" if self.target.is_split else "mix"
        self.sources: dict[str, str] = {}
        self.facts: dict[str, None] = dict.fromkeys(self.build.facts)
        self.parameters: set[str] = set()  # Of every entry.
        self.ways: Ways = set()  # Of the runs on all readings.
        self.mentions_cube: dict[frozenset[str], bool] = {}

        self._loaded: dict[str, Source] = {}
        self._readings: dict[object, Reading] = {}
        self._structs: dict[object, tuple[Stmt, ...]] = {}
        self._direct: dict[object, DirectHosts | None] = {}
        self._code: dict[str, str] = {}

    def new_resolver(self) -> Resolver:
        return Resolver(self.files, self.path, self.build.includes, sdk.is_sdk_header)

    def code(self, path: str) -> str:
        """The text of a source that has been read, without its comments."""
        if path not in self._code:
            self._code[path] = scan.without_comments(self.sources[path])
        return self._code[path]

    def _header(self, name: str, including: str, angled: bool) -> str | None:
        path = self.resolve(name, including, angled)
        return sdk.stand_in(name) if path == "" else path

    def preprocess(self, defines: Mapping[str, str], core: str) -> SourceUnit:
        unit = read_unit(
            self.path,
            prelude=sdk.prelude_files(self.build.arch),
            defines={**sdk.predefined(self.build.arch, core), **defines},
            resolve=self._header,
            overlay=self.settings.overlay,
            loaded=self._loaded,
        )
        unit.sources.pop(sdk.stand_in("matmul_intf.h"), None)
        self.budget.spent += budget.SOURCE_FILE * (len(unit.sources) + 20)
        self.sources.update(unit.sources)
        return unit

    def read(self, defines: Mapping[str, str], core: str) -> Reading:
        key = (core, *sorted(defines.items()))
        reading = self._readings.pop(key, None)
        if reading is None:
            unit = self.preprocess(defines, core)
            declarations = self._generated_structs(unit, defines) + unit.declarations
            self.budget.spent += budget.DECLARATION * len(declarations)
            reading = Reading(unit, Translation(declarations, self.library, self.ways))
        self._readings[key] = reading
        if len(self._readings) > _KEPT_READINGS:
            del self._readings[next(iter(self._readings))]
        return reading

    def entries(self, defines: Mapping[str, str]) -> dict[EntryId, Reading]:
        """Each entry with the reading that has it. One that only a cube core compiles counts."""
        main = self.read(defines, self.main_core)
        found = dict.fromkeys(main.entries, main)
        if self.target.is_split and (
            not found or any(map(_CORE_MACRO.fullmatch, main.unit.tested))
        ):
            cube = self.read(defines, "aic")
            halves = [cube.cube_half(name, main) for name in main.entries]
            found |= {x: cube for x, entry in cube.entries.items() if entry not in halves}
        return found

    def defines_for_key(self, unit: SourceUnit, key: int | None, chosen: str) -> dict[str, str]:
        """What the build defines when it compiles one tiling key: its struct, and the key."""
        defines = {}
        if key is not None and (KEY_MACRO in unit.tested or KEY_MACRO in unit.identifiers):
            defines[KEY_MACRO] = f"{key}UL"
        if "GET_TILING_DATA" in unit.identifiers and (name := chosen or self._type_for(unit, key)):
            defines[_TYPE_MACRO] = name
        return defines

    @cached_property
    def _host(self) -> HostTiling | None:
        operator = self.build.operator
        return HostTiling(self.files, operator, self.build.arch, self.resolve) if operator else None

    @property
    def has_host(self) -> bool:
        """Whether an operator's tiling function says what is sent, and no tiling file does."""
        return bool(self.build.operator and self.build.operator.name) and not self.states_tilings

    @cached_property
    def sending(self) -> Sending | None:
        """What the operator's tiling function can send, if it can be followed."""
        from ascendlint.host import read_sending

        operator = self.build.operator
        assert operator is not None
        if sending := read_sending(self.files, operator, self.target, self.new_resolver()):
            self.facts[msg("what the host sends, from {0}", self.files.show(sending.path))] = None
        return sending

    def may_have_host(self, entry: str) -> bool:
        """A quick test, which spares a lone kernel the loading of all that runs hosts."""
        if self.build.operator or self.states_calls:
            return True
        folder = os.path.dirname(self.path)
        beside = (x for x in self.files.listing(folder).files if x.endswith(SOURCE_SUFFIXES))
        others = (self.files.text(os.path.join(folder, name)) for name in beside)
        return any(map(scan.may_launch, self.sources.values())) or any(
            scan.may_launch(text) and entry in text for text in others
        )

    def direct_hosts(self, defines: Mapping[str, str]) -> DirectHosts | None:
        """The code that launches this file's kernels with `<<<>>>`."""
        from ascendlint.launch.direct import read_direct

        if (key := frozenset(defines.items())) not in self._direct:
            defines = {**sdk.predefined(self.build.arch, self.main_core), **defines}
            self._direct[key] = read_direct(
                self.files, self.path, self.target, defines, self._header
            )
        return self._direct[key]

    def wrapped(self, operator: Operator, host: Host) -> WrappedHost | None:
        """The host behind the PyTorch functions that call the operator, if there are any."""
        if not (paths := wrapper_files(self.files, operator)):
            return None
        from ascendlint.launch.wrappers import read_wrappers

        defines = sdk.predefined(self.build.arch, self.main_core)
        return read_wrappers(self.files, paths, host, self.target, defines, self.new_resolver())

    def _type_for(self, unit: SourceUnit, key: int | None) -> str | None:
        if key is not None and "REGISTER_TILING_FOR_TILINGKEY" in unit.identifiers:
            for path in unit.sources:
                for call in scan.calls_in(self.code(path), "REGISTER_TILING_FOR_TILINGKEY"):
                    condition = call[0].strip('"').replace(KEY_MACRO, str(key)) if call else ""
                    if len(call) == 2 and integer(re.sub(r"(?<![=!<>])=(?!=)", "==", condition)):
                        return call[1]
        if _REGISTERS_DEFAULT in unit.identifiers:
            return self._registered_late(unit)
        if not self._host:
            return None
        name, default = self._host.type_for(key), self._host.type_for(None)
        if name not in unit.identifiers and default in unit.identifiers:
            name = default  # The key's own struct is for another target's kernel.
        if name:
            self._host.locate([name], unit.sources, {name})
        return name if name in self._host.names() else None

    def _registered_late(self, unit: SourceUnit) -> str | None:
        """The one default type, if the line that registers it follows a `GET_TILING_DATA`.

        The build finds that line wherever it stands. In the usual order, the prelude sees to it.
        """
        paths = [path for path, text in unit.sources.items() if _REGISTERS_DEFAULT in text]
        texts = [self.code(path) for path in paths]
        if not any(_REGISTERS_LATE.search(text) for text in texts):
            return None
        named = {", ".join(x) for text in texts for x in scan.calls_in(text, _REGISTERS_DEFAULT)}
        return named.pop() if len(named) == 1 else None

    def _generated_structs(self, unit: SourceUnit, defines: Mapping[str, str]) -> tuple[Stmt, ...]:
        if not self._host:
            return ()
        key = (defines.get(_TYPE_MACRO), *unit.sources, unit.identifiers)
        if key not in self._structs:
            self._structs[key] = self._generate(self._host, unit, defines.get(_TYPE_MACRO, ""))
        return self._structs[key]

    def _generate(self, host: HostTiling, unit: SourceUnit, default: str) -> tuple[Stmt, ...]:
        texts = [text for text in unit.sources.values() if "TILING_DATA" in text]
        wanted = {name for text in texts for name in _NAMED_STRUCT.findall(text)}
        wanted |= {name for name in unit.identifiers if re.fullmatch(r"[A-Z]\w+TilingData", name)}
        wanted &= unit.identifiers
        if not wanted and not default and unit.identifiers.isdisjoint(host.names()):
            return ()
        declared = {name for text in unit.sources.values() for name in _declared_in(text)}
        if missing := wanted - declared - unit.macros:
            named = {name for text in texts for name in _NAMED_STRUCT.findall(text)}
            host.locate(missing, unit.sources, missing & named)
        names = [name for name in host.names() if name in unit.identifiers or name == default]
        text, paths = host.declarations(names, declared)
        for path in paths:
            self.facts[msg("tiling structs from {0}", self.files.show(path))] = None
        return parse_declarations(text) if text else ()

    def include_facts(self) -> list[str]:
        folders = {os.path.dirname(p) for p in self.resolve.guessed.values() if p in self.sources}
        return [msg("headers found by search in {0}", self.files.show(f)) for f in sorted(folders)]


_declared_by_text: dict[str, frozenset[str]] = {}


def _declared_in(text: str) -> frozenset[str]:
    """The names of the types that a text defines."""
    if text not in _declared_by_text:
        if len(_declared_by_text) > 2000:
            _declared_by_text.clear()
        names = {first or second for first, second in _DECLARED.findall(text)}
        names.update(re.findall(r"BEGIN_TILING_DATA_DEF\s*\(\s*(\w+)", text))
        _declared_by_text[text] = frozenset(names)
    return _declared_by_text[text]
