"""The variants of an entry, and the template arguments that the build or the host gives it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ascendlint.engine.configurations import Configuration, covering_first, tensor_macro
from ascendlint.engine.reading import EntryId, Reader, Reading
from ascendlint.errors import InputError
from ascendlint.events.target import Target
from ascendlint.frontend import parse_expression
from ascendlint.messages import msg, series
from ascendlint.project.dtypes import dtype_named
from ascendlint.project.selections import Selection, Selections, argument, integer
from ascendlint.specialise import Entry

OTHER_KEY = -1  # Any key that the kernel does not test for.


@dataclass(frozen=True)
class Instantiation:
    description: str = ""
    arguments: tuple[Any, ...] = field(default=(), compare=False)
    features: frozenset[Hashable] = field(default=frozenset(), compare=False)
    task_type: str = ""
    tiling_type: str = ""
    cores: tuple[int, int] | None = None
    is_launched: bool = False  # By a `<<<>>>` in the file.
    is_selected: bool = False  # By the host's tiling key.
    numbers: tuple[int | None, ...] = field(default=(), compare=False)  # What the host asks for.
    selection: Selection | None = field(default=None, compare=False)  # From `ASCENDC_TPL_SEL`.

    def arguments_in(self, reading: Reading, entry: Entry, target: Target) -> tuple[Any, ...]:
        """A launch's arguments are types of one translation, and each core has its own."""
        for launch in (
            reading.translation.launches(entry, target)
            if self.is_launched and self.arguments
            else ()
        ):
            if launch.description == self.description:
                return launch.template_arguments
        return self.arguments


class Variant(NamedTuple):
    entry: EntryId
    configuration: Configuration
    instantiation: Instantiation
    key: int | None = None

    @property
    def is_keyed(self) -> bool:
        return self.key is not None or self.instantiation.is_selected

    @property
    def choice_description(self) -> str:
        key = msg("any other key") if self.key == OTHER_KEY else f"key {self.key}"
        words = (key if self.key is not None else "", self.instantiation.description)
        return series("{0}, {1}", words)

    @property
    def description(self) -> str:
        return series("{0}, {1}", (self.choice_description, self.configuration.description))

    def single_features(self) -> frozenset[Hashable]:
        return self.configuration.features | self.instantiation.features | {("key", self.key)}

    def choice(self) -> frozenset[Hashable]:
        """The binary that the host picks: the template arguments together with the tiling key."""
        return frozenset([(self.instantiation, self.key)])

    def paired_features(self) -> frozenset[Hashable]:
        choices = [*self.instantiation.features, ("key", self.key)]
        pairs: set[Hashable] = {(a, b) for a in choices for b in self.configuration.features}
        return frozenset(pairs | {frozenset((a, b)) for a in choices for b in choices})

    def identity(self) -> frozenset[Hashable]:
        return frozenset([self])


def instantiations(
    reader: Reader, reading: Reading, entry: Entry, configuration: Configuration
) -> list[Instantiation]:
    """The ways to instantiate an entry. None is known for a template that nothing uses."""
    case = configuration.case
    if entry.template_parameters and case.template is not None:
        arguments = tuple(map(parse_expression, case.template))
        return [Instantiation(f"<{', '.join(case.template)}>", arguments)]
    if entry.template_parameters and (selections := reading.selections):
        reader.facts[
            msg("{0} selections of template arguments, by ASCENDC_TPL_SEL", selections.total)
        ] = None
        return _selected(reader, reading, entry, configuration, selections)
    launches = reading.translation.launches(entry, reader.target)
    if launches and not entry.template_parameters:
        counts = [launch.cores for launch in launches if launch.cores]
        cores = (min(counts), max(counts)) if len(counts) == len(launches) else None
        return [Instantiation(cores=cores, is_launched=True)]
    found = [
        Instantiation(
            launch.description,
            tuple(launch.template_arguments),
            frozenset([("launch", launch.description)]),
            cores=None if launch.cores is None else (launch.cores, launch.cores),
            is_launched=True,
        )
        for launch in launches
    ]
    if found:
        reader.facts[msg("template arguments of {0} from its <<<>>> launches", entry.name)] = None
    elif all(parameter.default is not None for parameter in entry.template_parameters):
        found.append(Instantiation())
    return list(dict.fromkeys(found))


def _selected(
    reader: Reader,
    reading: Reading,
    entry: Entry,
    configuration: Configuration,
    selections: Selections,
) -> list[Instantiation]:
    chosen = [
        s for s in (_in_row(reader, selections, s, configuration) for s in selections.chosen) if s
    ]
    case = configuration.case
    if case.key is not None and "TILING_KEY_IS" not in reading.unit.identifiers:
        names = {value.removeprefix("C_") for s in selections.chosen for value in s.values}
        texts = {name: integer(reading.unit.macro_text(name) or "") for name in names}
        numbers = {name: number for name, number in texts.items() if number is not None}
        if all(selections.key(s, numbers) not in (case.key, None) for s in selections.chosen):
            raise InputError(
                f"{reader.settings.tiling}: {case.name}: no selection of `{entry.name}` has the "
                f"tiling key {case.key}"
            )
        chosen = [s for s in chosen if selections.key(s, numbers) in (case.key, None)]
    names_declared = [parameter.name for parameter in selections.parameters]
    wanted = entry.template_parameters
    by_name = all(parameter.name in names_declared for parameter in wanted)
    places = (
        [names_declared.index(p.name) for p in wanted] if by_name else range(len(names_declared))
    )
    varying = {at for at in places if len({s.values[at] for s in selections.chosen}) > 1}
    found = {}
    for selection in chosen:
        pairs = zip(places, wanted, strict=False)
        texts_by_place = {at: argument(selection.values[at], p.type is None) for at, p in pairs}
        shown = {names_declared[at]: text for at, text in texts_by_place.items() if at in varying}
        features: set[Hashable] = {("argument", *item) for item in shown.items()}
        if len(chosen) <= _FEW_SELECTIONS:
            features.add(("selection", *shown.values()))
        instantiation = Instantiation(
            ", ".join(f"{name}={text}" for name, text in shown.items()),
            tuple(map(parse_expression, texts_by_place.values())),
            frozenset(features),
            selection.task_type,
            selection.tiling_type,
            is_selected=True,
            numbers=selections.numbers(selection),
            selection=selection,
        )
        found[instantiation] = instantiation.features
    return covering_first(list(found), list(found.values()))


_FEW_SELECTIONS = 12  # Up to so many, each selection is also paired with each data type.


def _in_row(
    reader: Reader, selections: Selections, selection: Selection, configuration: Configuration
) -> Selection | None:
    """The selection, unless an argument that follows a tensor disagrees with the row."""
    values = list(selection.values)
    for at, parameter in enumerate(selections.parameters):
        macro = tensor_macro(reader, parameter.kind, parameter.tensor)
        if actual := configuration.defines.get(macro or ""):
            listed = dtype_named(values[at]) or values[at].removeprefix("C_")
            if listed not in ("", actual) and not listed.isdigit():
                return None
            values[at] = values[at] or "C_" + actual
    if "" in values:
        return None
    return Selection(tuple(values), selection.group, selection.task_type, selection.tiling_type)
