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

_TRIPS = (0, 1, 2, 3, 5, 17)  # A run matches a witness's trips if it reaches the same step.

Arm = tuple[p.If, bool]


def is_symbolic(s: p.Statement) -> TypeGuard[p.Loop]:
    return isinstance(s, p.Loop) and not isinstance(s.trips, int)


def conditions(statements: Iterable[p.If | p.Loop]) -> list[Term]:
    """The terms that decide which way these branches and loops go."""
    found: list[Term] = []
    for s in statements:
        found.append(s.condition)
        if isinstance(s, p.Loop):
            found += [term for carried in s.carried for term in carried[1:]]
    return found


def unstated_inputs(view: Survey, of: Iterable[Term]) -> set[Var]:
    inputs = (v for v in variables(*of) if v.kind in INPUT_KINDS and not v.is_real)
    return {v for v in inputs if not view.is_stated(v)}


class Reproducer(NamedTuple):
    witness: Run
    culprits: tuple[p.Statement, ...]  # Without any one of them there is no such fault.
    is_clean: Callable[[Run], bool]
    deciding: list[p.If | p.Loop]  # The branches and loops around the calls concerned.
    counts: Callable[[p.If, bool], bool]  # Whether losing this arm would be a loss.
    varied: list[p.If | p.Loop]  # Those of `deciding` that could prevent it by going another way.
    more: tuple[Term, ...] = ()  # Ids, counts of buffers or addresses that it could depend on.
    needs_end: bool = True  # A run that was cut short cannot show that the fault is absent.
    # The host could avoid it by keeping a relation between inputs, which a search may well miss.
    is_relational: bool = False
    is_picked_by_data: bool = False  # In each trip, an element of a tensor decides whether it runs.
    needs: tuple[Term, ...] = ()  # What holds whenever it happens in the witness's iterations.

    def free(self, view: Survey) -> list[Var]:
        """The unstated inputs that the witness read, and that the fault could depend on."""
        inputs = unstated_inputs(view, (*self.more, *conditions(self.varied)))
        return [
            v
            for v in self.witness.used
            if (v.element[0] if v.element else v) in inputs or v in inputs
        ]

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

    def trips_of(self, run: Run) -> dict[p.Loop, int]:
        return {s: run.trips.get(s, (0, 0))[1] for s in self.deciding if isinstance(s, p.Loop)}

    def repeats_as_often(self, run: Run, exactly: bool) -> bool:
        """Whether the run has as many blocks as the witness, and about as many trips or more."""
        trips = self.trips_of(run)
        for loop, count in self.trips_of(self.witness).items():
            if trips[loop] < max(x for x in _TRIPS if x <= count):
                return False
            if exactly and 1 < count < 6 and trips[loop] != count:
                return False
        return len(run.blocks) >= len(self.witness.blocks)
