"""Builds the variants that take a branch on a data type which no other variant takes.

Under `if constexpr (sizeof(T) == 8)` in one key's code, an arm exists only for that key together
with one type. Taking each key once and each type once is likely to miss it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from ascendlint.engine.assembly import Assembled
from ascendlint.engine.configurations import Configuration
from ascendlint.engine.exploration import Explored, Explorer
from ascendlint.engine.reading import Reader
from ascendlint.engine.variants import OTHER_KEY, Variant
from ascendlint.frontend import syntax as s
from ascendlint.positions import Position

Arm = tuple[Position, bool]  # An `if`, and the way that it goes.
# Further rows end at this part of the budget. Those that bring nothing may add this part to the
# work of building a large kernel.
_SHARE = 4


class Arms(NamedTuple):
    of: dict[Variant, frozenset[Arm]]  # Those that a variant takes, and its data types may decide.
    further: set[Variant]  # The variants that were built only to take new ones.


class ArmExplorer(Explorer):
    def __init__(self, reader: Reader, configurations: list[Configuration]) -> None:
        super().__init__(reader, configurations)
        self.arms = Arms({}, set())
        self._taken: set[Arm] = set()
        self._is_on_types: dict[Position, bool] = {}

    def assemble(
        self, explored: Explored, variant: Variant, most_blocks: int = 0
    ) -> Assembled | None:
        (ways := self.reader.ways).clear()
        built = super().assemble(explored, variant, most_blocks)
        if built and not built.refusal and variant.configuration.row_is_open:
            arms = frozenset((x.position, way) for x, way in ways if self._follows_types(x))
            self.arms.of[variant] = arms
            self._taken |= arms
        return built

    def _follows_types(self, test: s.If) -> bool:
        if (at := test.position) not in self._is_on_types:
            is_own = at.path in self.reader.sources
            self._is_on_types[at] = is_own and _may_test_types(test) and _guards_calls(test)
        return self._is_on_types[at]

    def explore(self) -> None:
        super().explore()
        for explored in self.entries.values():
            if not (explored.is_exhausted or explored.is_starved or explored.is_hopeless):
                self._take_other_arms(explored)

    def _take_other_arms(self, explored: Explored) -> None:
        """Each key that stands before an untaken arm gets other rows, one at a time and in turn.

        Many such arms are dead, so the rows that bring nothing share one allowance.
        """
        spending, assigned = self.reader.budget, set[Arm]()
        waiting: deque[tuple[set[Arm], Iterator[Variant]]] = deque()

        def enlist(variant: Variant) -> None:
            others = {(at, not way) for at, way in self.arms.of.get(variant, ())}
            if (wanted := others - self._taken - assigned) and variant.key != OTHER_KEY:
                assigned.update(wanted)
                rows = self.same_choice(explored, variant)
                waiting.append((wanted, (x for x in rows if x not in explored.built)))

        for variant in explored.built:
            enlist(variant)
        left = max(spending.usual, spending.spent // _SHARE) // len(self.entries)
        while waiting and left > 0 and self._may_spend(1 / _SHARE):
            wanted, rows = waiting.popleft()
            before, taken = spending.spent, len(self._taken)
            if wanted <= self._taken or (other := next(rows, None)) is None:
                continue
            self.build(explored, other)
            self.arms.further.add(other)
            waiting.append((wanted, rows))
            enlist(other)
            if len(self._taken) == taken:
                left -= spending.spent - before


def _may_test_types(test: s.If) -> bool:
    """Whether it asks for a size or a trait, or tests a constant or a flag that may hold one."""
    parts = list(s.descendants(test.condition))
    names = (x for x in parts if isinstance(x, s.Name))
    if s.SizeOf in map(type, parts) or any(x.arguments for name in names for x in name.parts):
        return True
    if test.constexpr:
        return s.Call not in map(type, parts)
    return all(isinstance(x, s.Name | s.Member | s.This | s.Unary) for x in parts)


def _guards_calls(test: s.If) -> bool:
    return s.Call in map(type, s.descendants((test.then, test.otherwise)))
