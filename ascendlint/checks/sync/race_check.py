"""Judges the races that runs have shown."""

from __future__ import annotations

from collections import Counter

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.fixpoint.guards import is_switch, tests_one_input
from ascendlint.analysis.fixpoint.refinement import Pair
from ascendlint.analysis.footprints import twin
from ascendlint.analysis.overlap import Overlap
from ascendlint.analysis.search.generalising import Generaliser
from ascendlint.analysis.search.reproducer import Reproducer
from ascendlint.checks.sync import races
from ascendlint.checks.sync.base import SyncCheck
from ascendlint.events import nodes as n
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import LAUNCH_KINDS
from ascendlint.events.rewrite import substitute, variable_set, variables, walk
from ascendlint.machine import survey as holding
from ascendlint.machine.run import Race, Run, races_with_edge
from ascendlint.machine.survey import Access, Survey

RESCHEDULED_STEPS = 40_000


class RaceCheck(SyncCheck):
    def _is_suspect(self, pair: Pair) -> bool:
        verdict = self.result.pairs.get(pair)
        if verdict is None:
            return not self.result.is_whole
        return verdict.overlap is not Overlap.HOST or not verdict.is_exact

    def _judge_races(self) -> None:
        runs = list(filter(self._within_obligations, self._runs()))
        shown = [(race, run) for run in runs for race in self._races_of(run)]
        # The first race stands for all that its repair mends, so it must not be a harmless one.
        shown.sort(key=lambda item: any(races.caveats_of(self.kernel, *item)))
        shown.sort(key=lambda item: len({x.pipe for x in item[0].accesses}) == 1)  # One pipe last.
        selectors, overlaps = self.refiner.tracking.cyclic, self.refiner.overlaps
        generalisers: dict[Run, Generaliser] = {}
        reported: dict[object, list[Pair]] = {}
        tries: Counter[Pair] = Counter()
        for race, run in shown:
            pair = first, second = race.accesses
            if pair in self.settled or tries[pair] >= 2 or not self._is_suspect(pair):
                continue
            is_harmless = races.repeats_a_load(self.about, race)
            if is_harmless or self._leaves_memory(race) or self._have_own_cores(first, second):
                self.avoidable.add(pair)
                continue
            place = (first.pipe, second.pipe, second.statement.site.position)
            is_told = any(not _are_distinct(pair, other) for other in reported.get(place, ()))
            # A misused event or mutex that was meant to order the two explains the race.
            misuses = {(("event", first.pipe, second.pipe), ""), (("mutex",), "")}
            if is_told or not misuses.isdisjoint(self.settled):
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
            if not is_forced and (verdict.is_exact or not _reuses_address(race)):
                self.avoidable.add(pair)
                if verdict.overlap is Overlap.HOST:
                    self.kept_apart.add(pair)
                continue
            case = self._race_case(race, run, is_forced)
            if self.kernel.can_send:
                case = case._replace(needs=generalisers[run].meeting(race))
            covered = self._covered(race, runs)
            candidate = races.race_candidate(
                self.kernel, self.about, race, run, [*covered.values()]
            )
            if self._decide(candidate, case, pair):
                reported.setdefault(place, []).append(pair)
                self.settled.update(covered)

    def _have_own_cores(self, first: Access, second: Access) -> bool:
        """Whether the host can give each its own cores: `if (core < n) A; if (core >= m) B;`."""
        view = self.explorer.view
        if (core := view.core_index) is None:
            return False
        paths = (view.scopes[x.statement].facts for x in (first, second))
        a, b = (terms.all_of(x for x in path if _picks_cores(x, core)) for path in paths)
        if a == b or not self.refiner.overlaps.is_open_to_host(a, b):
            return False
        other, alone = twin(core, "core"), terms.negate(terms.both(a, b))
        wanted = [substitute(x, {core: other}) for x in (b, *view.assumptions)]
        wanted += [substitute(alone, {core: at}) for at in (core, other, 0, 1)]
        return bool(self.explorer.solver.solve([a, *view.assumptions, *wanted]).possible)

    def _covered(self, race: Race, runs: list[Run]) -> dict[Pair, Race]:
        """The races that the repair of this one would also repair."""
        pair = first, second = race.accesses
        found: dict[Pair, Race] = {}
        for run in runs:
            if (mine := run.races.get(pair)) is None:
                continue
            others = {x.accesses: x for x in self._races_of(run)}
            left = {key: x for key, x in others.items() if not _covers(mine, x)}
            is_new = any(key not in found and key not in self.settled for key in left)
            if is_new and first.pipe != second.pipe and self.rescheduled < RESCHEDULED_STEPS:
                self.rescheduled += run.steps
                still = races_with_edge(self.kernel, run, first.pipe, second)
                left = {key: x for key, x in left.items() if key in still}
            found |= {key: x for key, x in others.items() if key not in left}
        return {key: x for key, x in found.items() if not _are_distinct(pair, key)}

    def _race_case(self, race: Race, run: Run, is_forced: bool) -> Reproducer:
        """What to vary: the guards between the two, and their addresses unless `is_forced`."""
        about = self.about
        first, second = pair = race.accesses
        own = about.enclosing([first.statement, second.statement])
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
            if (loop := race.crossed_loop) and other.trips.get(loop, (0, 0))[1] > 1:
                # A second trip that moves no bytes is as good as none.
                meet &= run.touched_again.intersection(pair) <= other.touched_again
            return other.races.keys().isdisjoint(alike) and (meet or exclusive)

        def counts(s: p.If, arm: bool) -> bool:
            if about.arm_holds[s, arm] & holding.WORK:
                return True
            # With `if (n > 0) { fence }` between fixed addresses, the kernel expects `n == 0`.
            return is_fixed and s in between and tests_one_input(s)

        deciding = list(dict.fromkeys([*between, *own]))
        addresses = () if is_forced else (*first.terms(), *second.terms())
        # A test of a value that a loop carries may pick other trips on other inputs.
        tests = (
            g.condition
            for g in second.guards
            if g not in first.guards and isinstance(g.statement, p.If)
        )
        behind = self.refiner.overlaps.behind
        tables = (v for v in variables(*behind(*tests)) if v.kind is n.Kind.LOADED)
        more = (*addresses, *variables(*behind(*addresses)), *tables)
        varied = deciding if exclusive or more else list(dict.fromkeys(between))
        culprits = (second.whole, first.whole)
        return Reproducer(
            run, culprits, is_clean, deciding, counts, varied, more, False, bool(more)
        )


def _picks_cores(test: n.Term, core: n.Var) -> bool:
    """Whether it compares the core's index itself with something that the host chooses."""
    sums = (x.args[0] for x in walk([test]) if x.op in (n.LE, n.EQ))
    return core in variable_set(test) and all(
        is_on_launch(terms.sub(x, core)) or is_on_launch(terms.add(x, core)) for x in sums
    )


def _left_at_once(
    first: Access, second: Access, skipped: list[p.If | p.Loop], run: Run
) -> list[p.Loop]:
    """The loops with a fence under a test such as `if (i > 0)`, which ran just one trip."""
    tested = variables(*(s.condition for s in skipped))
    loops = (s for s in first.loops if s not in second.loops and s.index in tested)
    return [s for s in loops if run.trips[s][0] == 1]


def _reuses_address(race: Race) -> bool:
    """Whether both start at one byte, to read a result back or to refill a buffer on the chip."""
    first, second = race.first_touch, race.second_touch
    is_read_back = first.access.is_write and not second.access.is_write
    is_refill = not first.access.is_write and first.span.memory != "GM"
    return (is_read_back or is_refill) and first.span.start == second.span.start


def _are_distinct(one: Pair, other: Pair) -> bool:
    """Whether one access races both with a call before its loop and with another in that loop.

    The loop's entry and its back edge then each lack a fence, and each is usually mended alone.
    """
    (a, second), (b, same) = one, other
    if second is not same or not second.loops:
        return False
    loop, is_one_call = second.loops[-1], a.statement.site.position == b.statement.site.position
    return not is_one_call and (loop in a.loops) != (loop in b.loops)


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
    mine, theirs = (
        set(variables(*(g.condition for g in x.guards if is_switch(about, g.statement))))
        for x in (first, second)
    )
    return bool(mine - theirs and theirs - mine)
