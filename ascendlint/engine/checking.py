"""Runs the checks on an entry's variants, once for each distinct program, within the budget."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial

from ascendlint import checks
from ascendlint.checks.outcome import Outcome
from ascendlint.engine import budget
from ascendlint.engine.arms import Arms
from ascendlint.engine.assembly import Assembled
from ascendlint.engine.exploration import Explored
from ascendlint.engine.reading import Reader
from ascendlint.engine.variants import OTHER_KEY, Variant
from ascendlint.events import nodes
from ascendlint.events.nodes import Term
from ascendlint.events.program import CanSend
from ascendlint.project.dtypes import Row

# The share of their limits that the checks get. It is the same for each variant, so that no verdict
# depends on what another key has cost.
_USUAL_EFFORT = 0.3


class Checker:
    def __init__(self, explored: Explored, reader: Reader) -> None:
        self.explored = explored
        self.outcomes: dict[Variant, Outcome] = {}  # Equal programs share one object.
        self.is_starved = False
        self._reader = reader
        self._budget = reader.budget
        is_thorough = reader.settings.deep or reader.states_tilings
        self._effort = 1.0 if is_thorough else _USUAL_EFFORT
        self._by_program: dict[Hashable, Outcome] = {}

    def check_all(self, variants: list[Assembled], arms: Arms) -> None:
        """Stated cases and new code come first, then every other key and selection.

        The budget must last for those. Next come new `arms`, since an empty one may leave out a
        wait that other types have. New element sizes and data types get what is left.
        """
        spending = self._budget
        due = [built for built in variants if built.variant not in arms.further]
        leading = _showing_all(due, lambda built: built.reach | {built.case.name})
        rest = [built for built in variants if built not in leading]
        wider = _showing_all(leading + rest, lambda built: built.widths)
        wanted = self.explored.essential | {built.variant for built in wider}
        rest.sort(key=lambda built: (built not in wider, built.variant not in wanted))
        self._check_each(_newest_code_first(leading), spending.reserve)
        # A stable sort, so that a key is checked with data types for which it does something.
        working_first = sorted(leading + rest, key=lambda built: not built.counts)
        choices = _showing_all(working_first, lambda built: built.variant.choice())
        if not self.explored.is_starved:
            self._check_each([built for built in choices if built.variant not in self.outcomes])
        checked_first = sorted(working_first, key=lambda built: built.variant not in self.outcomes)
        for built in _showing_all(checked_first, lambda x: arms.of.get(x.variant, frozenset())):
            if built.counts and spending.spent < spending.limit(self.explored.has_gaps) // 4:
                self.check(built)
        for built in rest:
            limit = spending.usual if built.variant in wanted else spending.ample
            if spending.spent < limit or built.fingerprint() in self._by_program:
                self.check(built)

    def _check_each(self, variants: list[Assembled], reserve: int = 0) -> None:
        """Check variants without which the kernel is not complete."""
        spending = self._budget
        limit = spending.limit(self.explored.has_gaps, reserve)
        for built in variants:
            if self.outcomes and spending.spent > limit:
                self.is_starved = True
                break
            self.check(built)

    def _can_send(self, variant: Variant, defines: Row, conditions: Sequence[Term]) -> bool:
        """The host is not read until a fault makes it matter."""
        sending = self._reader.sending
        key = None if variant.key == OTHER_KEY else variant.key
        numbers = variant.instantiation.numbers
        return sending is None or sending.can(key, numbers, conditions, defines)

    def _can_send_with_any_key(self, conditions: Sequence[Term]) -> bool:
        sending = self._reader.sending
        return sending is None or sending.can(None, (), conditions, {})

    def with_its_types(self, variant: Variant) -> CanSend:
        """What the host can send where the tensors have the variant's own data types."""
        return partial(self._can_send, variant, dict(variant.configuration.row))

    def can_launch(self, variant: Variant) -> bool:
        """Whether the host may send its key with its data types."""
        return self.with_its_types(variant)(())

    def check(self, built: Assembled) -> Outcome | None:
        if built.variant not in self.outcomes:
            fingerprint = built.fingerprint()
            own = (fingerprint, built.variant.choice_description)
            outcome = self._by_program.get(fingerprint) or self._by_program.get(own)
            if outcome is None:
                if self.explored.faults:
                    return None
                if self._reader.has_host:
                    # Where keys go unchecked, each of the others must stand for them too.
                    built.kernel.can_send = (
                        self._can_send_with_any_key
                        if self.explored.is_starved
                        else partial(self._can_send, built.variant, {})
                    )
                terms_before = len(nodes.TABLE)
                try:
                    settings = replace(self._reader.settings, overlay=self._reader.sources)
                    outcome = checks.check_kernel(built.kernel, settings, self._effort)
                except Exception as error:
                    self.explored.fault(error)
                    return None
                self._budget.spent += max(
                    outcome.steps,
                    budget.STATEMENT * built.size,
                    budget.TERM * (len(nodes.TABLE) - terms_before),
                )
                self._by_program[own if outcome.unsent else fingerprint] = outcome
            self.outcomes[built.variant] = outcome
        return self.outcomes[built.variant]


def _showing_all(
    variants: list[Assembled], features: Callable[[Assembled], frozenset[Hashable]]
) -> list[Assembled]:
    """The first variant, and each that has a feature which none before it has."""
    seen: set[Hashable] = set()
    chosen: list[Assembled] = []
    for built in variants:
        if not chosen or not features(built) <= seen:
            chosen.append(built)
            seen |= features(built)
    return chosen


def _newest_code_first(variants: list[Assembled]) -> list[Assembled]:
    """The first, then each time the one that adds most code, in case the budget ends early."""
    ordered, left = variants[:1], variants[1:]
    seen: set[Hashable] = set()
    while left:
        seen |= ordered[-1].reach
        ordered.append(max(left, key=lambda built: len(built.reach - seen)))
        left.remove(ordered[-1])
    return ordered
