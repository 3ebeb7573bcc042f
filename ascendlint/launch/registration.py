"""Runs the static initialisers by which an operator defines itself and registers its functions."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from typing import Any

from ascendlint.errors import InputError
from ascendlint.events.target import Target
from ascendlint.frontend import syntax as s
from ascendlint.launch.chips import Chip, chip_of
from ascendlint.launch.definition import signature_of
from ascendlint.launch.host import NoHost
from ascendlint.launch.library import NATIVES
from ascendlint.launch.library.recording import Record, record_of
from ascendlint.launch.linking import Resolve, Sources, variables
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.project.operators import Operator
from ascendlint.project.tree import Files
from ascendlint.specialise import initialisers, typenames
from ascendlint.specialise.concrete import Concrete, Fault
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Scope
from ascendlint.specialise.state import OutOfSteps
from ascendlint.specialise.values import Object, Value

_STEPS = 200_000
STOPS = (NotUnderstood, Fault, OutOfSteps, RecursionError, InputError)
# A macro that adds a class to a registry: `REGISTER_TILING_TEMPLATE("Op", Class, priority)`.
_REGISTERS = r"^\s*(?!REGISTER_TILING_DATA)\w*REGIST\w+\s*\("
_USES_REGISTRY = r"DoTilingImpl|Registry\w*::|TILING_TEMPLATE"


def why_stopped(m: Concrete, error: BaseException) -> tuple[str, Position | None]:
    trace = m.trace
    if isinstance(error, Fault):
        return trace.faults[-1].message, trace.faults[-1].position
    if isinstance(error, OutOfSteps):
        return msg("the host takes more than {0} steps", f"{m.most_steps:,}"), None
    if isinstance(error, RecursionError):
        return "the host's code nests too deeply", None
    is_placed = trace.stopped is not None and trace.stopped[0] == str(error)
    return str(error), trace.stopped[1] if trace.stopped and is_placed else None


class Registered:
    """What the operator's sources have set up before any call is made."""

    def __init__(self, sources: Sources, operator: Operator, target: Target, chip: Chip) -> None:
        self.sources = sources
        self.chip = chip
        self.m = Concrete(sources.translation, target, NATIVES, sources)
        self.m.given[Chip] = chip
        self._name, definition, position = self._define(operator)
        self._definition = definition
        hooks = self._hooks("tiles", sources.own)
        core = definition.children.get(("AICore", ""), Record()).calls
        if "Tiling" not in hooks and "SetTiling" not in core:
            hooks = self._hooks("tiles", sources.of_neighbours())
        found = hooks.get("Tiling") or core.get("SetTiling")
        if not found:
            raise NoHost(msg("no tiling function is registered for `{0}`", self._name), position)
        self.tiling: Value = found[0]
        self.parse: list[Value] = hooks.get("Parse", [])  # The function, and what makes its result.
        declaring = [hooks]
        if any(sources.matching("InputsDataDependency", sources.own)):
            declaring.append(self._inference_hooks)
        listed = (y[0] for x in declaring for key, y in x.items() if key.endswith("DataDependency"))
        constants = {place for places in listed for place in places}
        self.signature = signature_of(self._name, definition, target.arch, constants, position)
        self._fill_registries(sources.matching(_REGISTERS, sources.own))
        self._asked = False
        self.ask_neighbours()

    def _initialise(self, node: s.Variable | s.Unreadable, scope: Scope) -> Value:
        m = self.m
        with m.run(_STEPS, lasting=True):
            try:
                if isinstance(node, s.Unreadable):
                    raise NotUnderstood(node.reason)
                m.at = node.position
                return initialisers.variable(m, node, typenames.type_of(m, node.type, scope), scope)
            except STOPS as error:
                reason, position = why_stopped(m, error)
                raise NoHost(reason, position or node.position) from None

    def _define(self, operator: Operator) -> tuple[str, Record, Position]:
        prefix = "__ascendlint_defines_"
        own = self.sources.own
        paths = [operator.definition] if operator.definition else [x for x in own if "_def." in x]
        for path in paths:
            root = self.sources.read(path)
            for node, scope in variables(
                root, lambda name, _: name.startswith(prefix + operator.name)
            ):
                name = node.names[0] if isinstance(node, s.Unreadable) else node.name.plain
                if operator.name in ("", name := name.removeprefix(prefix)):
                    made = self._initialise(node, scope)
                    if isinstance(made, Object) and (base := made.base("ops::OpDef")):
                        return name, record_of(base), node.position
        raise NoHost("no `OpDef` that `OP_ADD` registers was found in `op_host`")

    def _hooks(self, job: str, paths: Iterable[str]) -> dict[str, list[Any]]:
        """The calls of the first `IMPL_OP_OPTILING` or `IMPL_OP_INFERSHAPE` for this operator."""
        names = (f"__ascendlint_{job}_{self._name}", f"__ascendlint_implements_{self._name}")
        wanted = "Tiling" if job == "tiles" else "InferShape"
        macro = "(?:_OPTILING)?" if job == "tiles" else "(?:_INFERSHAPE)?"
        by_own_macro = rf"^\s*(?!REGISTER_|OP_)[A-Z_]+\s*\(\s*{self._name}\s*[,)]"
        for path in self.sources.matching(
            rf"IMPL_OP{macro}\s*\(\s*{self._name}\s*\)|{by_own_macro}", paths, self._name
        ):
            for node, scope in variables(self.sources.read(path), lambda name, _: name in names):
                made = self._initialise(node, scope)
                if isinstance(made, Object) and wanted in record_of(made).calls:
                    return record_of(made).calls
        return {}

    def _fill_registries(self, paths: Iterable[str]) -> None:
        for path in paths:
            for node, scope in variables(self.sources.read(path), _mentions_registry):
                if node.position.path == path and node.position.spelled is not None:
                    self._initialise(node, scope)

    def ask_neighbours(self) -> bool:
        """Once some file that was read uses a registry, add what neighbours register for us.

        True if there was any, so that an earlier run may have missed it. Raises `NoHost`.
        """
        sources = self.sources
        if self._asked or not any(sources.matching(_USES_REGISTRY, sources.paths_read)):
            return False
        registers = rf'{_REGISTERS}\s*"?{self._name}\b'
        paths = [*sources.matching(registers, sources.of_neighbours(), self._name)]
        try:
            self._fill_registries(paths)
        except InputError as error:
            raise NoHost(str(error)) from None
        self._asked = True
        return bool(paths)

    @cached_property
    def _inference_hooks(self) -> dict[str, list[Any]]:
        calls = self._definition.calls
        if "SetInferShape" in calls:
            return {key.removeprefix("Set"): given for key, given in calls.items()}
        sources = self.sources
        try:
            paths = chain(sources.own, sources.of_graph(), sources.of_neighbours())
            return self._hooks("infers", paths)
        except (NoHost, InputError):
            return {}

    def inference(self, job: str) -> Value | None:
        """The operator's "InferShape" or "InferDataType"."""
        found: Value | None = self._inference_hooks.get(job, [None])[0]
        return found


def _mentions_registry(name: str, node: s.Stmt) -> bool:
    if name.startswith("__ascendlint") or not isinstance(node, s.Deferred) or not node.mentions:
        return False
    return any(re.search("regist", word, re.IGNORECASE) for word in node.mentions.get())


def register(files: Files, operator: Operator, target: Target, resolve: Resolve) -> Registered:
    if (chip := chip_of(target.arch)) is None:
        raise NoHost(f"the platform figures of target {target.arch} are not known")
    try:
        return Registered(Sources(files, operator, target.arch, resolve), operator, target, chip)
    except InputError as error:
        raise NoHost(str(error)) from None
