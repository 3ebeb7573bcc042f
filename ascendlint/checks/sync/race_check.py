"""Judges the races that runs have shown."""

from __future__ import annotations

from collections import Counter

from ascendlint.analysis.fixpoint.guards import is_size, tests_one_input
from ascendlint.analysis.fixpoint.refinement import Pair
from ascendlint.analysis.overlap import Overlap
from ascendlint.analysis.search import manifestation
from ascendlint.analysis.search.generalising import Generaliser
from ascendlint.analysis.search.reproducer import Reproducer
from ascendlint.checks.sync import races
from ascendlint.checks.sync.base import SyncCheck
from ascendlint.events import nodes as n
from ascendlint.events import program as p
from ascendlint.events.nodes import LAUNCH_KINDS
from ascendlint.events.rewrite import stride, variable_set, variables
from ascendlint.machine import survey as holding
from ascendlint.machine.run import Race, Run, races_with_edge
from ascendlint.machine.survey import Access, Survey
from ascendlint.triage import (
    Caveat,
)

RESCHEDULED_STEPS = 40_000


class RaceCheck(SyncCheck):
    def _is_suspect(self, pair: Pair) -> bool:
        verdict = self.result.pairs.get(pair)
        if verdict is None:
            return not self.result.is_whole
        return verdict.overlap is not Overlap.HOST or not verdict.is_exact

    def _judge_races(self, fresh: list[Run]) -> None:
        runs = list(filter(self._within_obligations, self._runs()))
        shown = [(race, run) for run in runs if run in fresh for race in self._races_of(run)]
        shown.sort(
            key=lambda item: item[0].first_touch.access.pipe == item[0].second_touch.access.pipe
        )
        selectors, overlaps = self.refiner.tracking.cyclic, self.refiner.overlaps
        generalisers: dict[Run, Generaliser] = {}
        reported: set[object] = set()
        tries: Counter[Pair] = Counter()
        for race, run in shown:
            pair = first, second = race.first_touch.access, race.second_touch.access
            if pair in self.settled or tries[pair] >= 2 or not self._is_suspect(pair):
                continue
            if self._leaves_memory(race):
                self.avoidable.add(pair)
                continue
            place = (first.pipe, second.pipe, second.statement.site.position)
            if place in reported or (("event", first.pipe, second.pipe), "") in self.settled:
                self.settled.update(self._covered(race, runs))
                continue
            tries[pair] += 1
            if run not in generalisers:
                if self.explorer.steps > 2 * self.explorer.budget:
                    continue
                self.explorer.steps += run.work // 2
                generalisers[run] = Generaliser(self.kernel, overlaps, run, selectors)
            verdict = generalisers[run].verdict(race)
            is_forced = verdict.overlap is Overlap.ANYWAY
            if not is_forced and (verdict.is_exact or not _reads_back(race)):
                self.avoidable.add(pair)
                if verdict.overlap is Overlap.HOST:
                    self.kept_apart.add(pair)
                continue
            race, run, is_implausible = self._plainest_race(race, run)
            case = self._race_case(race, run)
            if not is_forced:
                case = self._handover_case(race, case)
            covered = self._covered(race, runs)
            candidate = races.race_candidate(
                self.kernel, self.about, race, run, [*covered.values()]
            )
            candidate = candidate.with_caveat(Caveat.IMPLAUSIBLE_WITNESS, is_implausible)
            if self._decide(candidate, case, pair):
                reported.add(place)
                self.settled.update(covered)

    def _plainest_race(self, race: Race, run: Run) -> tuple[Race, Run, bool]:
        def around(race: Race, run: Run) -> Reproducer:
            return self._race_case(race, run)._replace(varied=None, lengths=_strides(race, run))

        def again(other: Run) -> list[Race]:
            same = other.races.get((race.first_touch.access, race.second_touch.access))
            return [] if same is None or self._leaves_memory(same) else [same]

        return self._plainest(race, run, around, again, room=4)

    def _covered(self, race: Race, runs: list[Run]) -> dict[Pair, Race]:
        """The races that the repair of this one would also repair."""
        pair = first, second = race.first_touch.access, race.second_touch.access
        found: dict[Pair, Race] = {}
        for run in runs:
            if (mine := run.races.get(pair)) is None:
                continue
            others = {(x.first_touch.access, x.second_touch.access): x for x in self._races_of(run)}
            left = {key: x for key, x in others.items() if not _covers(mine, x)}
            is_new = any(key not in found and key not in self.settled for key in left)
            if is_new and first.pipe != second.pipe and self.rescheduled < RESCHEDULED_STEPS:
                self.rescheduled += run.steps
                still = races_with_edge(self.kernel, run, first.pipe, second)
                left = {key: x for key, x in left.items() if key in still}
            found |= {key: x for key, x in others.items() if key not in left}
        return found

    def _race_case(self, race: Race, run: Run) -> Reproducer:
        about = self.about
        first, second = pair = race.first_touch.access, race.second_touch.access
        own = manifestation.enclosing(about, [first.statement, second.statement])
        steps = range(race.first.number, race.second.number)
        between = [s for step, s in run.skips[race.second.core] if step in steps]
        between += _left_at_once(first, second, between, run)
        is_fixed = all(
            v.kind not in LAUNCH_KINDS for v in variables(*first.terms(), *second.terms())
        )
        exclusive = _may_exclude(about, first, second)
        # If another read of the same result comes first instead, nothing has been avoided.
        alike = {pair} | {
            (a, b)
            for (a, b), verdict in self.result.pairs.items()
            if a is first and a.is_write and b.pipe == second.pipe and not b.is_write
            if verdict.overlap is Overlap.ANYWAY and self.result.proof.gave_up is None
        }

        def is_clean(other: Run) -> bool:
            meet = first in other.touched and second in other.touched
            return other.races.keys().isdisjoint(alike) and (meet or exclusive)

        def counts(s: p.Statement, arm: bool) -> bool:
            if about.arm_holds[s, arm] & holding.WORK:
                return True
            # With `if (n > 0) { fence }` between fixed addresses, the kernel expects `n == 0`.
            return is_fixed and s in between and isinstance(s, p.If) and tests_one_input(s)

        deciding = list(dict.fromkeys([*between, *own]))
        searched = self._searched(first, second)
        varied = deciding if exclusive or searched else list(dict.fromkeys(between))
        case = Reproducer(run, is_clean, deciding, counts, searched, varied, needs_end=False)
        is_local = _reads_back(race) and first.region.place.memory != "GM"
        return case._replace(culprits=(second.whole, first.whole), needs_agreement=not is_local)

    def _searched(self, first: Access, second: Access) -> tuple[n.Var, ...]:
        """The inputs that pick the trips in which the later one runs, if a table is among them."""
        shared = {guard.statement for guard in first.guards}
        own = [g for g in second.guards if g.statement not in shared]
        tests = (g.condition for g in own if isinstance(g.statement, p.If))
        behind = variables(*self.refiner.overlaps.behind(*tests))
        in_loop = any(isinstance(g.statement, p.Loop) for g in own)
        return tuple(behind) if in_loop and any(v.kind is n.Kind.LOADED for v in behind) else ()

    def _handover_case(self, race: Race, case: Reproducer) -> Reproducer:
        """Where the solver cannot say if the two must meet, runs with other sizes can."""
        write, read = race.first_touch.access, race.second_touch.access
        addresses = (*write.terms(), *read.terms())
        spread = (*addresses, *variables(*self.refiner.overlaps.behind(*addresses)))

        def persists(other: Run) -> bool:
            return any(a is write and b.pipe == read.pipe for a, b, *_ in other.races)

        def is_clean(other: Run) -> bool:
            return not persists(other) and case.is_clean(other)

        return case._replace(
            is_clean=is_clean, varied=None, more=spread, spread=spread, persists=persists
        )


def _left_at_once(
    first: Access, second: Access, skipped: list[p.If | p.Loop], run: Run
) -> list[p.Loop]:
    """The loops in which order comes with a second trip, which the run did not always make."""
    tested = variables(*(s.condition for s in skipped))
    loops = (s for s in first.loops if s not in second.loops and s.index in tested)
    return [s for s in loops if run.trips[s][0] == 1]


def _strides(race: Race, run: Run) -> tuple[n.Term, ...]:
    """How far each of its stores to global memory moves, in the loops that repeated."""
    found = (
        stride(access.region.place.address, loop.index)
        for access in (race.first_touch.access, race.second_touch.access)
        if access.is_write and access.region.place.memory == "GM"
        for loop in access.loops
        if run.trips[loop][1] > 1
    )
    return tuple(x for x in found if isinstance(x, n.Node))


def _reads_back(race: Race) -> bool:
    """Whether it reads from the very address that was written, as data is handed on."""
    write, read = race.first_touch, race.second_touch
    is_load = write.access.is_write and not read.access.is_write
    return is_load and write.span.start == read.span.start


def _covers(race: Race, other: Race) -> bool:
    """Whether the edge that would order `race`, put before its second access, orders `other`."""
    return (
        race.first.core == other.first.core
        and race.first_touch.access.pipe == other.first_touch.access.pipe
        and race.second_touch.access.pipe == other.second_touch.access.pipe
        and other.first.number < race.second.number <= other.second.number
    )


def _may_exclude(about: Survey, first: Access, second: Access) -> bool:
    """Whether each is under a switch of its own, so that the host may never turn on both."""

    def switches(mine: Access, theirs: Access) -> set[n.Var]:
        shared = {guard.statement for guard in theirs.guards}
        found: set[n.Var] = set()
        for statement, condition in mine.guards:
            test = condition
            while isinstance(test, n.Node) and test.op is n.NOT:
                test = test.args[0]
            if isinstance(statement, p.If) and statement not in shared and isinstance(test, n.Node):
                read = variable_set(test)
                is_zero_guard = (
                    test is not condition
                    and isinstance(test.args[0], n.Var)
                    and is_size(about, test.args[0])
                )
                if (
                    test.op is n.EQ
                    and not is_zero_guard
                    and all(v.kind in LAUNCH_KINDS for v in read)
                ):
                    found |= read
        return found

    mine, theirs = switches(first, second), switches(second, first)
    return bool(mine - theirs and theirs - mine)
