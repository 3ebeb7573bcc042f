"""A fault with the run that shows it, and the parts of the kernel that this run uses.

The parts are arms of branches, loops that repeat, and a second block. A run without the fault
counts as a way out only for the parts that it uses too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeGuard

from ascendlint.analysis.scopes import INPUT_KINDS, Survey
from ascendlint.events import program as p
from ascendlint.events.nodes import Term, Var
from ascendlint.events.rewrite import variables
from ascendlint.machine.run import Run

FEW_TRIPS = 3  # Enough to use a double buffer again.
_TRIPS = (0, 1, 2, FEW_TRIPS, 5, 17)

Arm = tuple[p.If, bool]


def rounded(trips: int) -> int:
    """The fewest trips that count as about so many."""
    return max(x for x in _TRIPS if x <= trips)


def is_symbolic(s: p.Statement) -> TypeGuard[p.Loop]:
    return isinstance(s, p.Loop) and not isinstance(s.trips, int)


def conditions(statements: Iterable[p.If | p.Loop]) -> list[Term]:
    found: list[Term] = []
    for s in statements:
        found.append(s.condition)
        if isinstance(s, p.Loop):
            found += [term for carried in s.carried for term in carried[1:]]
    return found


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


class Reproducer(NamedTuple):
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
    shows_at_end: bool = False  # Something is left over, so no run that was cut short has it.
    avoided_by: tuple[Term, ...] = ()  # Bounds that avoided it around another witness.
    # Loops that the host must keep short, as each trip takes an id or adds to a backlog.
    kept_short: tuple[p.Loop, ...] = ()
    # Two cores' counts, or two tensors' extents, must agree. A few runs seldom hit on how.
    needs_agreement: bool = False

    @property
    def movable(self) -> list[p.If | p.Loop]:
        return self.deciding if self.varied is None else self.varied

    @property
    def long_loops(self) -> list[p.Loop]:
        """Those that the inputs made repeat more often than their use calls for."""
        trips = self.use_of(self.witness).trips
        return [s for s in trips if is_symbolic(s) and trips[s] > self.enough_trips(s)]

    def enough_trips(self, loop: p.Loop) -> int:
        return 2 if loop in self.kept_short else FEW_TRIPS

    def free(self, view: Survey) -> list[Var]:
        """The unstated inputs that the witness read, and that the fault could depend on."""
        found: dict[Var, None] = {}
        for term in (*self.more, *conditions(self.movable)):
            for v in variables(term):
                if v.kind in INPUT_KINDS and not view.is_stated(v) and not v.is_real:
                    used = self.witness.used
                    read = (x for x in used if x is v or (x.element and x.element[0] is v))
                    found.update(dict.fromkeys(read))
        return list(found)

    def is_absent_from(self, run: Run, view: Survey) -> bool:
        """Whether a run with the witness's stated inputs shows that it can be avoided."""
        tells = run.is_whole or (not self.needs_end and self._gets_past(run))
        stated = ((v, x) for v, x in self.witness.inputs.items() if view.is_stated(v))
        return tells and all(run.inputs.get(v) == x for v, x in stated) and self.is_clean(run)

    def _gets_past(self, run: Run) -> bool:
        """Whether it was only cut short, or passed the place and then stopped like the witness."""
        if {*run.ends} <= {"finished", "budget"}:
            return True
        return run.ends == self.witness.ends and run.executed.issuperset(self.culprits)

    def arms_of(self, run: Run) -> list[Arm]:
        arms = ((s, arm) for s in self.deciding if isinstance(s, p.If) for arm in (True, False))
        return [arm for arm in arms if arm in run.arms and self.counts(*arm)]

    def use_of(self, run: Run) -> Use:
        loops = (s for s in self.deciding if isinstance(s, p.Loop))
        return Use({s: run.trips.get(s, (0, 0))[1] for s in loops}, len(run.blocks))
