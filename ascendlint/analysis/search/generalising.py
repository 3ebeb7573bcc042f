"""From a race in one run to all inputs: could other sizes have kept the two accesses apart?

The accesses are restated over the inputs, in the iterations and slots in which they met. For
`ub[0..n)` against `ub[m..m+64)`, a host can choose `m >= n`; for two at `ub[0]`, none can.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping

from ascendlint.analysis.fixpoint.tracking import plain, ring_size
from ascendlint.analysis.footprints import Footprint, apart_cases
from ascendlint.analysis.overlap import MOST_UNROLLED, Overlap, OverlapResult, Overlaps
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import LAUNCH_KINDS, Kind, Node, Term, Var
from ascendlint.events.rewrite import stride, variable_set, variables, walk
from ascendlint.machine.channels import CoreId
from ascendlint.machine.interpreter import Interpreter
from ascendlint.machine.run import Moment, Race, Run
from ascendlint.machine.survey import Access
from ascendlint.solver.models import Model

_FIXED_KINDS = (*LAUNCH_KINDS, Kind.CORE_INDEX)  # The inputs of a run give their values.


class Generaliser:
    """Restates the races of one run over the inputs, in the iterations in which they happened."""

    def __init__(
        self, kernel: p.Kernel, overlaps: Overlaps, run: Run, selectors: Container[Var]
    ) -> None:
        self.kernel = kernel
        self.overlaps = overlaps
        self.run = run
        self.model = Model({**run.inputs, **run.used})
        self.selectors = selectors  # The carried variables that only pick a slot or a half.
        self.fixed: dict[tuple[Access, Moment], tuple[tuple[Node, int], ...]] = {}
        self._capture(run.races.values())

    def _is_selector(self, node: Node) -> bool:
        if isinstance(node, Var):
            return node.kind is Kind.RESULT or node in self.selectors
        return 0 < ring_size(node) <= 8 and any(v.kind is Kind.LOOP for v in variable_set(node))

    def _capture(self, races: Iterable[Race]) -> None:
        """Run again, to learn which slot and which half each access used."""
        wanted: dict[CoreId, dict[object, list[tuple[Access, Moment, list[Node]]]]] = {}
        for race in races:
            for moment, touch in ((race.first, race.first_touch), (race.second, race.second_touch)):
                parts = [*touch.access.terms(), touch.access.region.place.size]
                nodes = [x for x in walk(map(plain, parts)) if self._is_selector(x)]
                self.fixed[touch.access, moment] = ()
                if nodes:
                    places = wanted.setdefault(moment.core, {})
                    entry = (touch.access, moment, nodes)
                    places.setdefault((moment.statement, moment.loops), []).append(entry)
        for core, places in wanted.items():
            it = Interpreter(
                self.kernel,
                self.run.surveys[self.run.cores.index(core)].program,
                self.run.inputs,
                block=core.block,
                sub_core=core.sub_core,
                budget=self.run.steps + 1,
                shorten=True,
            )
            for statement in it.run():
                for access, moment, nodes in places.pop((statement, it.loops), ()):
                    self.fixed[access, moment] = tuple((x, it.values[x]) for x in nodes)
                if not places:
                    break

    def _side(self, race: Race, is_second: bool, back: Mapping[p.Loop, int]) -> Footprint:
        """One of the two accesses as it was in the race, or so many trips `back`."""
        access, moment = race.accesses[is_second], race.second if is_second else race.first
        side = self.overlaps.side(access, self.fixed[access, moment], sure=True)
        indices = {loop: index - back.get(loop, 0) for loop, index, _ in moment.loops}
        side = self.overlaps.at(self.run.survey_at(moment), side, indices)
        if race.first.core == race.second.core:
            return side
        return side.changed(self.overlaps.on_core(*moment.core[1:], is_second))

    def _late_loops(self, race: Race) -> dict[p.Loop, int]:
        """Loops that were far along: for both accesses, or for one if the other has one address."""
        sides = [(race.first, race.first_touch.access), (race.second, race.second_touch.access)]
        found = {}
        for (moment, _), (other, access) in (sides, sides[::-1]):
            stays = isinstance(self.overlaps.side(access, self.fixed[access, other]).start, int)
            theirs = {loop: index for loop, index, _ in other.loops}
            for loop, index, _ in moment.loops:
                late = min(index, theirs.get(loop, index if stays else 0))
                if late > MOST_UNROLLED:
                    found[loop] = late
        return found

    def _is_overrun(self, race: Race) -> bool:
        """Whether an address has walked into another tensor, in a loop that the host may cut short.

        That is an overflow and no lack of order: where the loop begins to repeat, they are apart.
        """
        places = [access.region.place for access in race.accesses]
        for loop, late in self._late_loops(race).items() if places[0].memory != "GM" else ():
            is_even = loop.index not in variables(*(stride(x.address, loop.index) for x in places))
            if is_even and self.overlaps.is_open_to_host(loop.trips or 0):
                a, b = (self._side(race, x, {loop: late - 1}) for x in (False, True))
                apart = terms.any_of(apart_cases(a, b))
                is_known = all(v.kind is not Kind.LOOP for v in variable_set(apart))
                if is_known and self.model(apart):
                    return True
        return False

    def _needs_wrap(self, *path: Term) -> bool:
        """Whether the run came this way only because arithmetic on unstated inputs wrapped."""
        known = (x for x in path if all(v.kind in _FIXED_KINDS for v in variable_set(x)))
        return any(
            x == 0 or (not self.model(x) and self.overlaps.is_open_to_host(x)) for x in known
        )

    def meeting(self, race: Race) -> tuple[Term, ...]:
        """What holds whenever the same two executions take place and share bytes."""
        a, b = self._side(race, False, {}), self._side(race, True, {})
        are_apart = terms.all_of([a.forwards, b.forwards, terms.any_of(apart_cases(a, b))])
        found = (*a.path, *b.path, *a.filled, *b.filled, terms.negate(are_apart))
        return () if self._needs_wrap(*found) else found

    def verdict(self, race: Race) -> OverlapResult:
        if self.overlaps.leave_no_room(*race.accesses):
            return OverlapResult(Overlap.ANYWAY)
        if self._is_overrun(race):
            return OverlapResult(Overlap.HOST)
        a, b = self._side(race, False, {}), self._side(race, True, {})
        count = self.overlaps.view.core_count
        last = max(race.first.core.block, race.second.core.block)
        several = count is not None and race.first.core != race.second.core
        given = [terms.gt(count, last)] if several and count else []
        return self.overlaps.can_avoid(a, b, given, self._needs_wrap(*a.path, *b.path))
