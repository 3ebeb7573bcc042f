"""Runs the checks on an entry's variants, once for each distinct program, within the budget."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from ascendlint import checks
from ascendlint.checks.outcome import Outcome
from ascendlint.engine import budget
from ascendlint.engine.assembly import Assembled
from ascendlint.engine.budget import Budget
from ascendlint.engine.exploration import Explored
from ascendlint.engine.variants import Variant
from ascendlint.events import nodes
from ascendlint.settings import Settings


class Checker:
    def __init__(self, explored: Explored, settings: Settings, spending: Budget) -> None:
        self.explored = explored
        self.outcomes: dict[Variant, Outcome] = {}  # Equal programs share one object.
        self.is_starved = False
        self._settings = settings
        self._budget = spending
        self._by_program: dict[Hashable, Outcome] = {}

    def check_all(self, variants: list[Assembled]) -> None:
        """Stated cases and new code come first, then new element sizes, then new keys or types."""
        spending = self._budget
        leading = _showing_all(variants, lambda built: built.reach | {built.case.name})
        rest = [built for built in variants if built not in leading]
        wider = _showing_all(leading + rest, lambda built: built.widths)
        wanted = self.explored.essential | {built.variant for built in wider}
        rest.sort(key=lambda built: (built not in wider, built.variant not in wanted))
        for done, built in enumerate(leading):
            if done and spending.spent > spending.limit(self.explored.has_gaps):
                self.is_starved = True
                break
            self.check(built, spending.effort(len(leading) - done))
        for built in rest:
            limit = spending.usual if built.variant in wanted else spending.ample
            if spending.spent < limit or built.fingerprint() in self._by_program:
                self.check(built, spending.effort(2))

    def check(self, built: Assembled, effort: float) -> Outcome | None:
        if built.variant not in self.outcomes:
            fingerprint = built.fingerprint()
            if fingerprint not in self._by_program:
                if self.explored.faults:
                    return None
                terms_before = len(nodes.TABLE)
                try:
                    outcome = checks.check_kernel(built.kernel, self._settings, effort)
                except Exception as error:
                    self.explored.fault(error)
                    return None
                self._budget.spent += max(
                    outcome.steps,
                    budget.STATEMENT * built.size,
                    budget.TERM * (len(nodes.TABLE) - terms_before),
                )
                self._by_program[fingerprint] = outcome
            self.outcomes[built.variant] = self._by_program[fingerprint]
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
