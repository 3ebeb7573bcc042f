"""Chooses which variants of a file's entries to build.

Variants multiply: keys by data types by template arguments by build switches. Four passes go
over them. The first takes a variant if it has a key, type, argument or switch that none before it
had, and the second takes each selection of template arguments that is left. A kernel is `partial`
unless both finish. The third takes a variant with a new pair of features, and the fourth takes the
rest, each with less claim on the budget than the one before.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator
from dataclasses import field

from ascendlint.engine import budget
from ascendlint.engine.assembly import Assembled, assemble
from ascendlint.engine.configurations import Configuration
from ascendlint.engine.reading import EntryId, Reader
from ascendlint.engine.variants import OTHER_KEY, Instantiation, Variant, instantiations
from ascendlint.errors import InputError
from ascendlint.events.scalar_checks import checks_unset
from ascendlint.events.traverse import statements
from ascendlint.findings import Gap
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.records import record
from ascendlint.specialise.undefined import is_unset

Features = Callable[[Variant], frozenset[Hashable]]
_BARREN_RUN = 6  # So many variants in a row that reach no new code end the last pass.
_SAMPLE = 6  # So many variants tell what each of the others will cost to build.


@record
class Explored:
    """What is known of one entry."""

    entry: EntryId
    configurations: list[Configuration]
    built: dict[Variant, Assembled] = field(default_factory=dict)
    essential: set[Variant] = field(default_factory=set)
    instantiations: dict[Configuration, list[Instantiation]] = field(default_factory=dict)
    keys: dict[Variant, list[int | None]] = field(default_factory=dict)  # By the keyless variant.
    reach: set[Position] = field(default_factory=set)
    gaps: list[Gap] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    is_starved: bool = False  # The budget ended while there was still something new to see.
    is_exhausted: bool = False  # Every variant was built.

    @property
    def is_hopeless(self) -> bool:
        """Whether further variants would only repeat a failure."""
        lost = (
            built.missing and built.gaps and not built.has_work for built in self.built.values()
        )
        return bool(self.faults) or (len(self.built) >= _BARREN_RUN and all(lost))

    @property
    def has_gaps(self) -> bool:
        return any(built.gaps and not built.refusal for built in self.built.values())

    def fault(self, error: Exception) -> None:
        """Record an internal fault, from within its `except` block."""
        if isinstance(error, RecursionError | MemoryError):
            self.gaps.append(Gap(self.entry.position, "the kernel is nested too deeply to analyse"))
            return
        if isinstance(error, InputError) or os.environ.get("ASCENDLINT_DEBUG"):
            raise error
        import traceback

        self.gaps.append(Gap(self.entry.position, msg("internal fault: {0}", repr(error))))
        self.faults.append(traceback.format_exc(limit=-30))

    def ways_not_built(self) -> int:
        """How many known instantiations have no variant yet."""
        ways = {way for ways in self.instantiations.values() for way in ways}
        return len(ways - {variant.instantiation for variant in self.built})

    def total(self) -> int:
        """How many variants there are, counting those not looked at like those that were."""
        if self.is_exhausted or not self.keys:
            return max(len(self.built), 1)
        keys = sum(map(len, self.keys.values())) / len(self.keys)
        ways = sum(map(len, self.instantiations.values())) / len(self.instantiations)
        return max(round(keys * ways * len(self.configurations)), len(self.built))


class Explorer:
    def __init__(self, reader: Reader, configurations: list[Configuration]) -> None:
        self.reader = reader
        self.configurations = configurations
        self.entries: dict[EntryId, Explored] = {}
        self._entries_in: dict[Configuration, list[Explored]] = {}
        self._keyless: dict[Variant, Assembled] = {}
        self._barren = 0

    def explore(self) -> None:
        spending = self.reader.budget
        self._diagonal()
        if not self._sweep(Variant.single_features, self._may_spend, True):
            return
        if not self._sweep(Variant.choice, self._may_spend_on_choices(), True):
            return
        self._barren = 2

        def fruitful(limit: int) -> bool:
            return spending.spent < limit or (self._barren < 2 and self._may_spend())

        if not self._sweep(Variant.paired_features, lambda: fruitful(spending.usual)):
            return
        exhausted = self._sweep(
            Variant.identity,
            lambda: fruitful(spending.usual if self._barren < _BARREN_RUN else spending.ample),
        )
        for explored in self.entries.values():
            explored.is_exhausted = exhausted and not explored.is_hopeless

    def _may_spend(self, share: float = 1.0) -> bool:
        spending = self.reader.budget
        has_gaps = any(explored.has_gaps for explored in self.entries.values())
        return spending.spent < spending.limit(has_gaps) * share

    def _may_spend_on_choices(self) -> Callable[[], bool]:
        """Whether to build one more selection. If they cannot all fit, the usual budget holds."""
        spending = self.reader.budget
        spent_before, built_before = spending.spent, self._built_count()
        left = sum(explored.ways_not_built() for explored in self.entries.values())

        def go_on() -> bool:
            done = self._built_count() - built_before
            if done < _SAMPLE or spending.spent < spending.usual:
                return self._may_spend()
            expected = spent_before + (spending.spent - spent_before) * left // done
            return self._may_spend() and expected < spending.most

        return go_on

    def _built_count(self) -> int:
        return sum(len(explored.built) for explored in self.entries.values())

    def _diagonal(self) -> None:
        """Give each further row a key or selection of its own, so that one variant shows both."""
        opened = set(self.configurations[0].features)
        for turn, configuration in enumerate(self.configurations[1:], 1):
            if configuration.features <= opened or not self._may_spend(0.5):
                break
            opened |= configuration.features
            for explored in self.open(configuration):
                if (ways := explored.instantiations[configuration]) and not explored.is_hopeless:
                    keyless = Variant(explored.entry, configuration, ways[turn % len(ways)])
                    if keys := self._keys(explored, keyless):
                        variant = keyless._replace(key=keys[turn % len(keys)])
                        self.build(explored, variant)
                        explored.essential.add(variant)

    def _sweep(
        self, features: Features, go_on: Callable[[], bool], essential: bool = False
    ) -> bool:
        """Build each variant that has a feature not yet seen. False if the budget ended first."""
        seen: dict[EntryId, set[Hashable]] = {}
        for explored in self.entries.values():
            shown = (features(v) for v, built in explored.built.items() if built.counts)
            seen[explored.entry] = set().union(*shown)
        opened: set[Hashable] = set()
        for configuration in self.configurations:
            if essential and opened and configuration.features <= opened:
                continue
            opened |= configuration.features
            if configuration not in self._entries_in and self._built_count() and not go_on():
                return self._stop(essential)
            for explored in self.open(configuration):
                known = seen.setdefault(explored.entry, set())
                for instantiation in explored.instantiations[configuration]:
                    keyless = Variant(explored.entry, configuration, instantiation)
                    if not self._visit(explored, keyless, features, known, go_on, essential):
                        return self._stop(essential)
        return True

    def _stop(self, essential: bool) -> bool:
        for explored in self.entries.values():
            explored.is_starved = essential or self._barren < 2
        return False

    def _visit(
        self,
        explored: Explored,
        keyless: Variant,
        features: Features,
        known: set[Hashable],
        go_on: Callable[[], bool],
        essential: bool,
    ) -> bool:
        self.reader.budget.spent += budget.CANDIDATE
        if explored.is_hopeless:
            return True
        if keyless not in explored.keys:
            likely = next(reversed(explored.keys.values()), [None])
            if likely and all(features(keyless._replace(key=key)) <= known for key in likely):
                return True
            if explored.built and not go_on():
                return False
        for key in self._keys(explored, keyless):
            variant = keyless._replace(key=key)
            if explored.is_hopeless:
                return True
            if variant not in explored.built and features(variant) <= known:
                continue
            if variant not in explored.built and explored.built and not go_on():
                return False
            if (built := self.build(explored, variant)) and built.counts:
                if essential:
                    explored.essential.add(variant)
                known |= features(variant)
        self._other_key(explored, keyless)
        return True

    def open(self, configuration: Configuration) -> list[Explored]:
        """The entries that the file has under these definitions, with their instantiations."""
        if configuration not in self._entries_in:
            reader = self.reader
            self._entries_in[configuration] = []
            for name, reading in reader.entries(configuration.defines).items():
                entry = reading.entries[name]
                explored = self.entries.setdefault(name, Explored(name, self.configurations))
                self._entries_in[configuration].append(explored)
                explored.instantiations[configuration] = []
                reader.parameters.update(parameter.name for parameter in entry.parameters)
                try:
                    ways = instantiations(reader, reading, entry, configuration)
                    explored.instantiations[configuration] = ways
                    reader.budget.spent += budget.CANDIDATE * len(ways)
                except Exception as error:
                    explored.fault(error)
        return self._entries_in[configuration]

    def assemble(
        self, explored: Explored, variant: Variant, most_blocks: int = 0
    ) -> Assembled | None:
        try:
            return assemble(self.reader, variant, most_blocks)
        except Exception as error:
            explored.fault(error)
            return None

    def _keys(self, explored: Explored, keyless: Variant) -> list[int | None]:
        """The keys that a run tests for when none matches; `[None]` if it tests for none."""
        if keyless not in explored.keys:
            explored.keys[keyless] = []
            if found := self.assemble(explored, keyless):
                self._keyless[keyless] = found
                stated = keyless.configuration.case.key
                keys: list[int | None] = [*found.keys] or [None]
                if found.keys and stated is not None:
                    keys = [stated] if stated in keys else []
                explored.keys[keyless] = keys
                if found.keys:
                    self.reader.facts[
                        msg("{0} tiling keys in {1}", len(found.keys), explored.entry.name)
                    ] = None
        return explored.keys[keyless]

    def _other_key(self, explored: Explored, keyless: Variant) -> None:
        """Keep the run in which no key matches if it has code of its own: a final `else`."""
        found = self._keyless.pop(keyless, None)
        if not found or not found.keys:
            return
        stated = keyless.configuration.case.key
        if stated in found.keys:
            return
        for key in found.keys[:2] if stated is not None else ():  # To tell what is common to all.
            if other := self.assemble(explored, keyless._replace(key=key)):
                explored.reach |= other.reach
        known_gaps = {gap for built in explored.built.values() for gap in built.gaps}
        # What the keys' branches would have set is unset here, which is no code of its own.
        new_gaps = [x for x in found.gaps if x not in known_gaps and not is_unset(x.reason)]
        events = (x for program in found.kernel.programs for x in statements(program.body))
        unset = {x.site.position for x in events if checks_unset(x)}
        if not found.reach - unset <= explored.reach or new_gaps:
            found.variant = keyless._replace(key=OTHER_KEY if stated is None else stated)
            found.kernel.variant = found.variant.description
            explored.keys[keyless].append(found.variant.key)
            explored.essential.add(found.variant)
            self._keep(explored, found)

    def build(self, explored: Explored, variant: Variant) -> Assembled | None:
        if variant not in explored.built:
            found = self._keyless.pop(variant, None) if variant.key is None else None
            if found := found or self.assemble(explored, variant):
                self._keep(explored, found)
                keys = explored.keys.get(variant._replace(key=None), [])
                if variant.configuration.case.key is None and variant.key is not None:
                    keys += [key for key in found.keys if key not in keys]
        return explored.built.get(variant)

    def _keep(self, explored: Explored, found: Assembled) -> None:
        explored.built[found.variant] = found
        self._barren = self._barren + 1 if found.reach <= explored.reach else 0
        explored.reach |= found.reach

    def same_choice(self, explored: Explored, variant: Variant) -> Iterator[Variant]:
        """The variants with this one's key and template arguments, and other data types."""
        for configuration in self.configurations:
            mine = variant.configuration
            if configuration.case is mine.case and configuration.row != mine.row:
                self.open(configuration)
                for way in explored.instantiations.get(configuration, ()):
                    keyless = Variant(variant.entry, configuration, way)
                    if way == variant.instantiation and variant.key in self._keys(
                        explored, keyless
                    ):
                        yield keyless._replace(key=variant.key)

    def same_row(self, explored: Explored, variant: Variant) -> Iterator[Variant]:
        """The variants with this one's data types, and another key or other template arguments.

        Those that share most arguments with it come first.
        """
        ways, mine = explored.instantiations[variant.configuration], variant.instantiation.features
        for way in sorted(ways, key=lambda way: -len(way.features & mine)):
            if way.is_selected or way == variant.instantiation:
                keyless = Variant(variant.entry, variant.configuration, way)
                others = (keyless._replace(key=key) for key in self._keys(explored, keyless))
                yield from (other for other in others if other != variant)
