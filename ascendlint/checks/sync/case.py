"""A fault that replay has shown, and the parts of the kernel that a run uses."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ascendlint.checks.constraints.scopes import Survey
from ascendlint.checks.replay.run import Run
from ascendlint.events import program as p
from ascendlint.events.nodes import Term, Var

_TRIPS = (0, 1, 2, 3, 5, 17)

Arm = tuple[p.If, bool]


def rounded(trips: int) -> int:
    """The fewest trips that count as about so many."""
    return max(x for x in _TRIPS if x <= trips)


class Use(NamedTuple):
    """How often a run's loops repeat, and on how many blocks."""

    trips: dict[p.Loop, int]
    blocks: int

    def covers(self, wanted: Use, exactly: bool = False) -> bool:
        for loop, count in wanted.trips.items():
            if self.trips[loop] < rounded(count):
                return False
            if exactly and 1 < count < 6 and self.trips[loop] != count:
                return False
        return self.blocks >= wanted.blocks


class Case(NamedTuple):
    witness: Run
    is_clean: Callable[[Run], bool]
    deciding: list[p.If | p.Loop]  # The branches and loops that the fault could depend on.
    counts: Callable[[p.Statement, bool], bool]  # Whether losing this arm would be a loss.
    more: tuple[Term, ...] = ()  # Other terms that it could depend on.
    varied: list[p.If | p.Loop] | None = None  # Those of `deciding` that are worth varying.
    is_retry: bool = False  # The fault could be avoided around another witness.
    one_sided: tuple[p.Loop, ...] = ()  # Loops whose calls have their partners outside them.
    spread: tuple[Term, ...] = ()  # Addresses, which a much larger input might move apart.
    persists: Callable[[Run], bool] = lambda run: True  # Whether another run shows it too.
    needs_end: bool = True  # A run that was cut short cannot show that the fault is absent.
    buffer_counts: frozenset[Var] = frozenset()  # Inputs that say how many ids are used.
    ring_sizes: frozenset[Term] = frozenset()  # Those of `Explorer.ring_sizes` that bear on it.
    lengths: tuple[Term, ...] = ()  # Strides and sizes that bear on it, and that no host makes 0.
    culprits: tuple[p.Statement, ...] = ()  # Without any one of them there is no such fault.

    @property
    def movable(self) -> list[p.If | p.Loop]:
        return self.deciding if self.varied is None else self.varied

    def is_absent_from(self, run: Run, view: Survey) -> bool:
        """Whether a run with the witness's stated inputs shows that it can be avoided."""
        tells = run.is_whole or (not self.needs_end and {*run.ends} <= {"finished", "budget"})
        stated = ((v, x) for v, x in self.witness.inputs.items() if view.is_stated(v))
        return tells and all(run.inputs.get(v) == x for v, x in stated) and self.is_clean(run)

    def arms_of(self, run: Run) -> list[Arm]:
        arms = ((s, arm) for s in self.deciding if isinstance(s, p.If) for arm in (True, False))
        return [arm for arm in arms if arm in run.arms and self.counts(*arm)]

    def use_of(self, run: Run) -> Use:
        loops = (s for s in self.deciding if isinstance(s, p.Loop))
        return Use({s: run.trips.get(s, (0, 0))[1] for s in loops}, len(run.blocks))
