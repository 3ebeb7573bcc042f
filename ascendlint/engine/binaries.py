"""Finds the variant of a kernel that a launch runs, as the runtime finds its binary."""

from __future__ import annotations

import os
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property

from ascendlint.checks.launch.agreement import MOST_BLOCKS
from ascendlint.engine import budget
from ascendlint.engine.assembly import Assembled
from ascendlint.engine.configurations import Configuration
from ascendlint.engine.exploration import Explored, Explorer
from ascendlint.engine.variants import Instantiation, Variant
from ascendlint.launches import Launch, Signature, Tensor
from ascendlint.messages import msg
from ascendlint.project import scan
from ascendlint.project.dtypes import DTYPES, Row, tensor_macros
from ascendlint.project.operators import binary_rows
from ascendlint.project.selections import integer

_MODES = range(17)  # A tiling field that only has such values is taken for a mode.
_NO_BUDGET = "the budget for building variants of the kernel has run out"


class NoBinary(Exception):
    """The launch cannot be run. If `is_certain`, no code is built for its key."""

    def __init__(self, reason: str, is_certain: bool = False) -> None:
        super().__init__(reason)
        self.is_certain = is_certain


class Binaries:
    """Builds only the variants that are asked for, unless the explorer has them already."""

    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer
        self.may_build = True  # If not, only the variants that exist already are found.
        self._found: dict[Hashable, Assembled | NoBinary] = {}
        self._reduced: dict[tuple[Configuration, tuple[str, ...]], Configuration] = {}
        self._is_too_large = False  # A variant ran out of steps.
        self._lost = 0  # The work on that variant, which is not held against the search.
        self._not_modes: set[str] = set()
        self._folds: dict[Configuration, list[Configuration]] = {}
        self._assembled: dict[tuple[Variant, int], Assembled | None] = {}

    @property
    def spent(self) -> int:
        """The work of reading and building so far, in microseconds as `budget` reckons them."""
        return self._explorer.reader.budget.spent // 2 - self._lost

    def operator_entry(self, name: str) -> Explored | None:
        """The entry that the framework launches for the operator of this name."""
        explorer = self._explorer
        entries = explorer.open(explorer.configurations[0])
        stem = os.path.splitext(os.path.basename(explorer.reader.path))[0]
        named = [
            x for x in entries if scan.squashed(x.entry.name) in map(scan.squashed, (name, stem))
        ]
        return (named or entries)[0] if len(named or entries) == 1 else None

    def of_operator(self, explored: Explored, launch: Launch, signature: Signature) -> Assembled:
        configuration = self._configuration(launch, signature)
        if not self._is_too_large:
            before = self.spent
            found = self._of_configuration(explored, configuration, launch)
            if all(x.steps < budget.STEPS_PER_PROGRAM for x in found.kernel.programs):
                return found
            self._is_too_large = self.may_build = True
            self._lost = self.spent - before
        return self._of_configuration(explored, self._folded(configuration, launch), launch)

    def _folded(self, configuration: Configuration, launch: Launch) -> Configuration:
        """A kernel with many modes may be too large to build for all tilings, but not for one mode.

        The fields that have been small on every launch so far are taken for modes, and are built
        as constants.
        """
        numbers = {k: x for k, x in launch.fields.items() if type(x) is int and "[" not in k}
        self._not_modes |= {k for k, x in numbers.items() if x not in _MODES} | launch.invented
        for made in self._folds.setdefault(configuration, []):
            if made.case.folded.items() <= numbers.items():
                return made
        folded = {k: x for k, x in numbers.items() if k not in self._not_modes}
        made = replace(configuration, case=replace(configuration.case, folded=folded))
        if self.may_build:
            self._folds[configuration].append(made)
        return made

    def _of_configuration(
        self, explored: Explored, configuration: Configuration, launch: Launch
    ) -> Assembled:
        key = (explored.entry, configuration, launch.key, launch.template_arguments)
        if key not in self._found:
            if not self.may_build and configuration not in explored.instantiations:
                raise NoBinary(_NO_BUDGET)
            try:
                way = self._selected(explored, configuration, launch)
                keyless = Variant(explored.entry, configuration, way)
                self._found[key] = self._keyed(explored, keyless, launch.key)
            except NoBinary as missing:
                if not self.may_build:
                    raise
                self._found[key] = missing
        if isinstance(found := self._found[key], NoBinary):
            raise found
        return self._for_blocks(explored, found, launch)

    def of_direct(
        self, explored: Explored, configuration: Configuration, launch: Launch
    ) -> Assembled:
        """The variant that a `<<<>>>` names."""
        from ascendlint.launch.direct import DirectLaunch

        assert isinstance(launch, DirectLaunch)
        if (launch.entry, launch.entry_position) != explored.entry:
            raise NoBinary("the host launches another entry")
        self._explorer.open(configuration)
        for way in explored.instantiations.get(configuration, ()):
            if way.description == launch.instantiation:
                built = self._built(explored, Variant(explored.entry, configuration, way))
                return self._for_blocks(explored, built, launch)
        raise NoBinary("the template arguments of the launch are not known")

    def _configuration(self, launch: Launch, signature: Signature) -> Configuration:
        """The first that has the call's data types, and if there is a choice, its formats."""
        wanted: dict[str, str] = {}
        call = launch.call
        for ports, operands in ((signature.inputs, call.inputs), (signature.outputs, call.outputs)):
            for port, operand in zip(ports, operands, strict=False):
                tensor = operand[0] if isinstance(operand, list) and operand else operand
                if isinstance(tensor, Tensor) and tensor.dtype in DTYPES:
                    wanted |= tensor_macros(port.name, tensor.dtype, f"FORMAT_{tensor.format}")

        def differing(configuration: Configuration) -> list[str]:
            return [name for name, x in configuration.row if wanted.get(name, x) != x]

        configurations = self._explorer.configurations
        fitting = [x for x in configurations if all(n.startswith("FORMAT_") for n in differing(x))]
        if not fitting:
            raise NoBinary("no kernel is built for these data types")
        absent = (x.name for x, y in zip(signature.inputs, call.inputs, strict=False) if y is None)
        return self._without(min(fitting, key=lambda x: len(differing(x))), tuple(absent))

    def _without(self, configuration: Configuration, absent: tuple[str, ...]) -> Configuration:
        """An operator may list a binary for calls without an optional input, which is built
        without that input's macros. A kernel tells by `#ifdef DTYPE_BIAS`."""
        if not absent or not self._binary_rows:
            return configuration
        if (configuration, absent) not in self._reduced:
            reader, lost = self._explorer.reader, set[str]()
            first = self._explorer.configurations[0]
            tested = reader.read(first.defines, reader.main_core).unit.tested
            for name in absent:
                macros = tensor_macros(name, "DT_FLOAT", "FORMAT_ND").keys()
                if not macros.isdisjoint(tested) and any(map(macros.isdisjoint, self._binary_rows)):
                    lost |= macros & dict(configuration.row).keys()
            defines = {k: v for k, v in configuration.defines.items() if k not in lost}
            row = tuple(x for x in configuration.row if x[0] not in lost)
            reduced = replace(configuration, defines=defines, row=row) if lost else configuration
            self._reduced[configuration, absent] = reduced
        return self._reduced[configuration, absent]

    @cached_property
    def _binary_rows(self) -> list[Row]:
        reader = self._explorer.reader
        operator = reader.build.operator
        found = operator and binary_rows(reader.files, operator, reader.build.arch)
        return found[0] if found else []

    def _selected(
        self, explored: Explored, configuration: Configuration, launch: Launch
    ) -> Instantiation:
        reader = self._explorer.reader
        self._explorer.open(configuration)
        ways = explored.instantiations.get(configuration, [])
        if len(ways) == 1 and not ways[0].is_selected:
            return ways[0]
        reading = reader.read(configuration.defines, reader.main_core)
        if not (selections := reading.selections):
            raise NoBinary("the template arguments of the kernel are not known")
        names = {
            x.removeprefix("C_") for way in ways if way.selection for x in way.selection.values
        }
        texts = {name: integer(reading.unit.macro_text(name) or "") for name in names}
        numbers = {name: number for name, number in texts.items() if number is not None}
        keys = {way.selection and selections.key(way.selection, numbers): way for way in ways}
        if launch.key in keys:
            return keys[launch.key]
        is_listed = None not in keys and len(ways) == selections.total
        raise NoBinary(msg("no selection has the tiling key {0}", launch.key), is_listed)

    def _keyed(self, explored: Explored, keyless: Variant, key: int) -> Assembled:
        if keyless in explored.built:  # It tests for no key.
            return explored.built[keyless]
        built = self._built(explored, keyless._replace(key=key))
        if built.keys and key not in built.keys and not built.has_work:
            raise NoBinary(
                msg("the kernel does not test for the tiling key {0}", key), not built.gaps
            )
        return built

    def _for_blocks(self, explored: Explored, built: Assembled, launch: Launch) -> Assembled:
        """Blocks beyond the chip's cores take turns. The usual program holds for too few."""
        if (launch.blocks or 0) <= built.kernel.target.most_cores:
            return built
        return self._built(explored, built.variant, MOST_BLOCKS)

    def _built(self, explored: Explored, variant: Variant, most_blocks: int = 0) -> Assembled:
        if (variant, most_blocks) not in self._assembled:
            known = None if most_blocks else explored.built.get(variant)
            if not known and not self.may_build:
                raise NoBinary(_NO_BUDGET)
            made = known or self._explorer.assemble(explored, variant, most_blocks)
            self._assembled[variant, most_blocks] = made
        built = self._assembled[variant, most_blocks]
        if built is None or built.refusal:
            raise NoBinary("the kernel cannot be built for this launch")
        return built
