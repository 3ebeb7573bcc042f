"""Keeps of an obligation only what its check needs.

Removing an index gives clauses that imply the check. They can ask for more: `axis >= 1` for an
element `axis - 1` has lost the guard `if (counter == limit)` around it. So each clause needs a
proof that the check fails wherever the clause does. The solver proposes a launch that breaks the
clause, an iteration is found in which that launch fails the check, and this repeats until those
iterations leave no launch. If the solver gives up, the clause stays only if it had no guard to
lose. Where a clause goes, the check itself stands for each of its iterations.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from ascendlint.analysis.clauses import Clause, is_on_launch
from ascendlint.analysis.goal import PlacedGoal
from ascendlint.analysis.preconditions import lower_bounds
from ascendlint.analysis.preconditions.simplifying import divisibility
from ascendlint.analysis.scopes import DATA_KINDS
from ascendlint.contract.iterations import Iterations
from ascendlint.events import terms as t
from ascendlint.events.nodes import Term
from ascendlint.events.rewrite import ideal, variable_set, variables
from ascendlint.solver import Model, Solver, conjuncts, relevant

_BUDGET: Final = 8_000_000
_LIMIT: Final = 20_000  # Z3's resource units for one question.
_NEIGHBOURS: Final = 8  # Clauses that are asked whether they imply another.
_ROUNDS: Final = 8  # The iterations that one proof may use.


def needed_clauses(
    cases: Sequence[PlacedGoal], signs: Iterable[Clause]
) -> Iterator[tuple[PlacedGoal, Clause | None]]:
    """The clauses of each goal, and None if they do not ensure it."""
    if not cases:
        return
    prover = _Prover(cases, signs)
    places = {case: Iterations(case, prover.solver) for case in cases}
    needed = dict.fromkeys(prover.signs)
    for case, place in places.items():
        for clause in case.clauses or ():
            if clause not in needed and prover.is_needed(clause, place):
                needed[clause] = None
    for case, place in places.items():
        clauses = case.clauses or []
        yield from ((case, x) for x in clauses if x in needed)
        if not all(x in needed or prover.follows(x, needed) for x in clauses):
            yield case, (whole := place.for_each())
            if whole is None and (first := place.at_start()):
                yield case, first


def _is_sign(clause: Clause, case: PlacedGoal) -> bool:
    """Whether it says that a size is not negative, or that a divisor is positive."""
    floor = lower_bounds.floor_of(clause)
    if floor is None or clause.guards:
        return False
    return floor[1] == 0 or lower_bounds.floors(case.passes).get(floor[0]) == 1


class _Prover:
    def __init__(self, cases: Sequence[PlacedGoal], signs: Iterable[Clause]) -> None:
        self.solver = Solver(_BUDGET)
        listed = [(x, case) for case in cases for x in case.clauses or ()]
        self.signs = [x for x, case in listed if _is_sign(x, case)]
        given = [x.term for x in (*signs, *self.signs) if not x.guards]
        given += map(ideal, cases[0].survey.assumptions)
        self._given = list(filter(is_on_launch, conjuncts(given)))
        units = (divisibility(x.condition) for x, _ in listed if x.is_on_launch)
        aligned = (t.eq(t.mod(*x), 0) for x in units if x and len(variable_set(x[0])) == 1)
        self._alignments = conjuncts(aligned)

    def is_needed(self, clause: Clause, place: Iterations) -> bool:
        if clause.ranges:
            return False
        if any(v.kind in DATA_KINDS for v in variable_set(clause.term)):
            return True  # It is not held against a launch.
        if place.rule == "mem/division-by-zero" and len(divisor := variables(place.passes)) == 1:
            is_positive = t.ge(divisor[0], 1)
            if clause.is_on_launch and self.solver.proves(clause.condition, [is_positive], _LIMIT):
                return True  # It asks for no more than the sign.
        broken = [*clause.guards, t.negate(clause.condition)]
        for margin in (*self._margins(clause, place), []):
            if (answer := self._always_fails([*broken, *margin], place)) is not None:
                return answer
        return True  # Nothing breaks it.

    def follows(self, clause: Clause, needed: Iterable[Clause]) -> bool:
        """Whether it adds nothing, as a limit on the last tile adds nothing to one on all tiles."""
        if not clause.is_on_launch:
            return False
        own, guards = variable_set(clause.condition), set(clause.guards)
        near = [x for x in needed if x.is_on_launch and variable_set(x.condition) <= own]
        near.sort(key=lambda x: (x.condition is not clause.condition, len(set(x.guards) - guards)))
        known = [*clause.guards, *(x.term for x in near[:_NEIGHBOURS]), *self._given]
        return self.solver.proves(clause.condition, known, _LIMIT)

    def _margins(self, clause: Clause, place: Iterations) -> list[list[Term]]:
        """What may be taken for granted of a launch that the clause rejects, the most first.

        Margins are for upper limits and alignments that a launch with work can keep. A host fits
        its tiles to buffers and fields, but a tile may well be longer than a tensor or its rows.
        """
        if not Model(default=0)(clause.condition) or place.rule == "copy/self-overlap":
            return []
        busy = [*clause.guards, *place.margins[-1], *self._alignments, *self._given]
        if self.solver.possible(clause.condition, busy, _LIMIT) is False:
            return []
        return place.margins[-1:] if place.rule == "mem/global-extent" else place.margins

    def _always_fails(self, launches: list[Term], place: Iterations) -> bool | None:
        """Whether the check fails on each of these launches. None if there is no such launch."""
        passes: list[Term] = []
        for _ in range(_ROUNDS + 1):
            asked = [*launches, *passes]
            possible, model = self.solver.solve([*asked, *relevant(self._given, *asked)], _LIMIT)
            if possible is False:
                return True if passes else None
            if model is None:
                break
            failure = place.failure(model)
            if failure is None or t.negate(failure) in passes:
                return False
            passes.append(t.negate(failure))
        return place.is_unguarded
