"""Races between cores in global memory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations_with_replacement

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.digits import blocks_apart
from ascendlint.analysis.fixpoint.tracking import Tracking
from ascendlint.analysis.footprints import Footprint, after, apart_cases, twin
from ascendlint.analysis.overlap import Overlap, OverlapResult, Overlaps, describe
from ascendlint.analysis.places import spells_out
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.analysis.search.generalising import Generaliser
from ascendlint.analysis.search.reproducer import Reproducer
from ascendlint.analysis.shares import Shares
from ascendlint.checks.cores.handover import is_handed_over
from ascendlint.checks.cores.harmless import is_repeated_store, polls, stands_in_for_another
from ascendlint.checks.cores.liveness import blocks_for, with_cores
from ascendlint.checks.cores.wording import race_candidate
from ascendlint.checks.outcome import Outcome, related_places
from ascendlint.checks.sync import races
from ascendlint.checks.sync.base import report_unless_latent
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import LAUNCH_KINDS, Kind, Term, Var
from ascendlint.events.rewrite import Substitution, ideal, substitute, variable_set, variables
from ascendlint.events.spelling import spell
from ascendlint.machine import atomics, channels
from ascendlint.machine import survey as holding
from ascendlint.machine.run import Race, Run
from ascendlint.machine.survey import Access, Survey, choices
from ascendlint.messages import msg, series
from ascendlint.solver import Solver
from ascendlint.solver.intervals import Intervals
from ascendlint.triage import Candidate, Evidence

MOST_PAIRS = 60
MOST_GOALS = 6
SHARE_STEPS = 400_000
SETTLED = (Overlap.NEVER, Overlap.HOST)
RULE = "core/race"
ONE_BLOCK = "GetBlockNum() == 1"

Operand = tuple[Survey, Access]
Pair = frozenset[Access]


class Sharing:
    def __init__(self, explorer: Explorer, overlaps: Overlaps, outcome: Outcome) -> None:
        self.explorer = explorer
        self.kernel = explorer.kernel
        self.view = explorer.view
        self.overlaps = overlaps
        self.outcome = outcome
        self.has_flags = any(
            about.of_kind(p.CrossFlag) or polls(about) for about in explorer.surveys
        )
        self.sub_core = next((v for v in self.view.variables if v.kind is Kind.SUB_CORE), None)
        self.verdicts: dict[Pair, tuple[Operand, Operand, OverlapResult]] = {}
        self.reported: set[object] = set()

    def check(self, may_replay: bool) -> None:
        pairs = list(self._pairs())
        if not pairs:
            return
        position = pairs[0][1][1].statement.site.position
        if any(about.everything & holding.GAP for about in self.explorer.surveys):
            self.outcome.give_up(RULE, position, "code that was not understood may take part")
            return
        if self.view.core_index is None and len(self.kernel.programs) == 1 and not self.sub_core:
            self._single_core(pairs[0])
            return
        for a, b in pairs[:MOST_PAIRS]:
            self.verdicts[frozenset((a[1], b[1]))] = (a, b, self._judge(a, b))
        if may_replay and not any(map(polls, self.explorer.surveys)):
            self._replay()
        if not self._part_by_shares(pairs):
            self.outcome.give_up(RULE, position, "there are too many pairs of accesses to compare")
        self._leave_unsplit_arms()
        self._leave_to_one_block()
        self._count()

    def _part_by_shares(self, pairs: list[tuple[Operand, Operand]]) -> bool:
        """Try `Shares` on what is not settled. Returns whether every pair now has a verdict."""
        index, count = self.view.core_index, self.view.core_count
        if index is None or count is None:
            return len(pairs) <= MOST_PAIRS
        shares = Shares(self.overlaps, index, count, Solver(int(SHARE_STEPS * self.outcome.effort)))
        for may_restate in (False, True):  # The costlier way gets what budget the other leaves.
            for a, b in pairs:
                pair = frozenset((a[1], b[1]))
                known = self.verdicts.get(pair)
                if pair in self.reported or (known and known[2].overlap in SETTLED):
                    continue
                is_alone = a[0].program.core == "aic" or channels.vector_cores(self.kernel) == 1
                verdict = None
                if (a[0] is b[0] and is_alone) or self._is_handed_over(a, b):
                    verdict = self._by_constants(a[1], b[1], index, count)
                    verdict = verdict or self._by_places(a, b, shares.solver)
                    verdict = verdict or shares.judge(a[1], b[1], may_restate)
                if verdict and verdict.overlap in SETTLED:
                    self.verdicts[pair] = (a, b, verdict)
                elif known is None:
                    break
        self.outcome.steps += shares.solver.steps
        return all(frozenset((a[1], b[1])) in self.verdicts for a, b in pairs)

    @memoised
    def _by_constants(self, a: Access, b: Access, index: Var, count: Var) -> OverlapResult | None:
        """Where the sizes are constants, the blocks may be apart only up to some number of them."""
        overlaps = self.overlaps
        most = self.kernel.cores[1] if self.kernel.cores else count.hi
        apart = blocks_apart(overlaps.side(a), overlaps.side(b), index, most)
        if apart <= 1:
            apart = overlaps.enumeration.blocks_apart(overlaps.listed(a), overlaps.listed(b), most)
        if apart == most:
            return OverlapResult(Overlap.NEVER)
        if apart > 1 and not self.view.is_stated(count):
            return OverlapResult(Overlap.HOST, spell(t.le(count, apart)))
        return None

    def _by_places(self, a: Operand, b: Operand, solver: Solver) -> OverlapResult | None:
        """For the threads of SIMT functions, whose blocks mostly take turns along a tensor."""
        index, overlaps = self.view.core_index, self.overlaps
        if index is None or a[0] is not b[0] or channels.vector_cores(self.kernel) > 1:
            return None
        if not all(isinstance(x.whole, p.ThreadLoops) for _, x in (a, b)) or solver.is_spent:
            return None
        own = {v for v in self.view.variables if v.kind not in LAUNCH_KINDS}
        sides = overlaps.side(a[1]), overlaps.side(b[1])
        given = [*overlaps.assumed, *(ideal(term) for term, _ in self.outcome.promises)]
        if spells_out(*sides, index, own, given, solver):
            return OverlapResult(Overlap.NEVER)
        if spells_out(*sides, index, own, given, solver, overlaps.widener(*sides)):
            return OverlapResult(Overlap.HOST)
        return None

    def _is_guessed(self, operand: Operand) -> bool:
        """Whether a thread computes its address by a function whose result is left open."""
        about, access = operand
        if not isinstance(access.whole, p.ThreadLoops):
            return False
        behind = variables(*self.view.with_carried(access.terms()))
        return any(isinstance(about.defined.get(v), p.Choose) for v in behind)

    def _single_core(self, pair: tuple[Operand, Operand]) -> None:
        if self.kernel.cores is not None and self.kernel.cores[1] == 1:
            self.outcome.proved(RULE)
            return
        site = pair[1][1].statement.site
        message = "the kernel does not split its work by core, so all cores write the same bytes"
        self.outcome.leave_to_host(
            Candidate(RULE, message, site.position, related=related_places(site)),
            ONE_BLOCK,
        )

    def _pairs(self) -> Iterator[tuple[Operand, Operand]]:
        """Two accesses to one argument, one of them a write, with no barrier between them."""
        by_buffer: dict[object, list[Operand]] = defaultdict(list)
        for about in self.explorer.surveys:
            for access in about.all_accesses:
                if access.region.place.memory == "GM" and not access.opaque:
                    numbers = choices(access.region.place.buffer) or ()
                    for buffer in (about.program.buffers[x] for x in numbers if x >= 0):
                        by_buffer[buffer.name, buffer.parameter].append((about, access))
        for found in by_buffer.values():
            for a, b in combinations_with_replacement(found, 2):
                kinds = (atomics.certain_kind(x) for _, x in (a, b))
                if (a[1].is_write or b[1].is_write) and not atomics.commute(*kinds):
                    if self._is_separated(a, b) or self._are_for_different_launches(a[1], b[1]):
                        self.outcome.proved(RULE)
                    else:
                        yield a, b

    def _phase(self, operand: Operand) -> int:
        """How many barriers come before it."""
        about, access = operand
        place = about.order[access.statement]
        calls = about.of_kind(p.SyncAll)
        return sum(about.order[s] < place and not (s.vector_only or s.is_software) for s in calls)

    def _is_separated(self, a: Operand, b: Operand) -> bool:
        if a[0] is not b[0]:
            if any(about.guards[s] for about, _ in (a, b) for s in about.of_kind(p.SyncAll)):
                return False
            return self._phase(a) != self._phase(b)
        about = a[0]
        first, second = sorted((a[1], b[1]), key=lambda access: about.order[access.statement])
        start, end = about.order[first.statement], about.order[second.statement]
        shared = [loop for loop in first.loops if loop in second.loops]
        calls = _barriers(about, first.statement) | _barriers(about, second.statement)
        if not any(start < about.order[s] < end for s in calls):
            return False
        around = (s for s in calls if not start < about.order[s] < end)
        return not shared or any(shared[-1] in self.view.scopes[s].loops for s in around)

    def _judge(self, a: Operand, b: Operand) -> OverlapResult:
        overlaps, view = self.overlaps, self.view
        if overlaps.solver.steps > 2 * overlaps.solver.budget:
            return OverlapResult(Overlap.OPEN)
        if spelt := self._by_places(a, b, overlaps.solver):
            return spelt
        cores = [v for v in (view.core_index, self.sub_core) if v is not None]
        block, sub_core = (twin(v, "core") if v else 0 for v in (view.core_index, self.sub_core))
        mine = overlaps.side(a[1]).changed(overlaps.on_core(block, sub_core, True))
        theirs = overlaps.side(b[1])
        given: list[Term] = []
        if view.core_index is not None and view.core_count is not None:
            given.append(t.lt(twin(view.core_index, "core"), view.core_count))
        if a[0] is b[0]:
            has_two = a[0].program.core == "aiv" and channels.vector_cores(self.kernel) == 2
            differing = [v for v in cores if has_two or v is view.core_index]
            if has_two and self.sub_core is None or view.core_index is None:
                differing = []  # Two cores may have equal values of all that the program reads.
            given += [t.any_of(t.ne(twin(v, "core"), v) for v in differing)] if differing else []
        elif view.core_index is not None and self._is_handed_over(a, b):
            given.append(t.ne(block, view.core_index))
        goal = [*overlaps.meets(a[0], mine._replace(buffer=0), theirs._replace(buffer=0)), *given]
        full = (*goal, *mine.path, *theirs.path)
        is_guessed = self._is_guessed(a) or self._is_guessed(b)
        may_share = not (self.has_flags or self.sub_core or is_guessed)
        if may_share and self._has_share(mine, theirs):
            return OverlapResult(Overlap.HOST, goal=full)
        if self._possible(goal, mine, theirs, a[1] is b[1]) is False:
            return OverlapResult(Overlap.NEVER)
        if is_guessed or any(x.sure is not x.region or not x.is_known for x in (a[1], b[1])):
            return OverlapResult(Overlap.OPEN)
        cases = apart_cases(mine._replace(buffer=0), theirs._replace(buffer=0))
        data = [v for case in cases for v in variable_set(case) if v.kind is not Kind.CORE_COUNT]
        if self.has_flags or not overlaps.is_open_to_host(*data):
            return OverlapResult(Overlap.ANYWAY, goal=full)
        wanted = [t.any_of(cases), *mine.filled, *theirs.filled, *given, *mine.path, *theirs.path]
        for block, index in ((0, 0), (0, 1), (1, 0)):
            x = self._sample(a, block, index, False)
            y = self._sample(b, 1 - block, 0, True)
            runs = t.all_of((*x.path, *y.path, *x.filled, *y.filled))
            wanted.append(t.implies(runs, t.any_of(apart_cases(x, y))))
        model = overlaps.model(wanted)
        if model is None:
            return OverlapResult(Overlap.ANYWAY, goal=full)
        return OverlapResult(Overlap.HOST, describe(cases, model), full)

    def _is_handed_over(self, a: Operand, b: Operand) -> bool:
        """Whether a cross-core flag orders the two wherever they run in one block."""
        return any(is_handed_over(self.kernel, *x, *y) for x, y in ((a, b), (b, a)))

    def _are_for_different_launches(self, a: Access, b: Access) -> bool:
        """Whether their guards exclude each other, as the arms of `if (mode == 0)` do.

        Only a guard on the launch's inputs goes the same way on both cores.
        """
        mine, theirs = (self._launch_guards(x.statement) for x in (a, b))
        return mine != theirs and Intervals((*mine, *theirs)).is_empty

    @memoised
    def _launch_guards(self, statement: p.Statement) -> tuple[Term, ...]:
        return tuple(filter(is_on_launch, self.view.scopes[statement].facts))

    def _has_share(self, a: Footprint, b: Footprint) -> bool:
        """Whether a field that says where each block's part starts can keep the two apart."""
        if (index := self.view.core_index) is None or len(self.kernel.programs) > 1:
            return False
        other = twin(index, "core")
        gaps = (
            substitute(t.sub(b.start, a.end), {index: after(other)}),
            substitute(t.sub(a.start, b.end), {other: after(index)}),
        )
        return all(self.overlaps.can_widen(gap, *a.path, *b.path) for gap in gaps)

    def _possible(
        self, goal: list[Term], a: Footprint, b: Footprint, symmetric: bool
    ) -> bool | None:
        """Asks for each order of the two blocks."""
        index, count = self.view.core_index, self.view.core_count
        if index is None or count is None:
            return self.overlaps.possible(goal, a, b)
        other = twin(index, "core")
        orders: list[dict[Var, Term]] = [
            {index: after(other)},
            {other: index},
            {other: after(index)},
        ]
        for order in orders[:2] if symmetric else orders:
            change = Substitution(order)
            wanted = list(map(change, (*goal, t.lt(index, count))))
            answer = self.overlaps.possible(wanted, a.changed(change), b.changed(change))
            if answer is not False:
                return answer
        return False

    def _sample(self, operand: Operand, block: int, index: int, is_other: bool) -> Footprint:
        about, access = operand
        indices = dict.fromkeys(access.loops, 0) | dict.fromkeys(access.loops[:1], index)
        side = self.overlaps.at(about, self.overlaps.side(access), indices)
        return side.changed(self.overlaps.on_core(block, 0, is_other))._replace(buffer=0)

    def _replay(self) -> None:
        explorer = self.explorer
        hard = [x for x in self.verdicts.values() if x[2].overlap is Overlap.ANYWAY]
        for earlier in list(explorer.runs.values()):
            self._look_at(earlier)
        for (_, a), (_, b), verdict in hard[:MOST_GOALS]:
            if frozenset((a, b)) in self.reported or explorer.steps > explorer.budget * 2 // 3:
                continue
            goal = list(verdict.goal)
            if (index := self.view.core_index) is not None:
                goal.append(t.le(t.add(index, twin(index, "core")), 1))  # Blocks 0 and 1.
            loops = explorer.loops(a.statement, b.statement)
            if (inputs := with_cores(explorer, goal, loops=loops)) is not None:
                run = explorer.run(inputs, blocks=blocks_for(explorer, inputs, 2))
                if run is not None:
                    self._look_at(run)

    def _look_at(self, run: Run) -> None:
        generaliser = None
        for race in list(run.races.values()):
            first, second = race.accesses
            pair = frozenset((first, second))
            known = self.verdicts.get(pair)
            if race.first.core == race.second.core or pair in self.reported:
                continue
            if known is None or known[2].overlap is not Overlap.ANYWAY:
                continue
            if race.second_touch.space in self.reported:
                self.reported.add(pair)
                continue
            if generaliser is None:
                selectors = {v for about in self.explorer.surveys for v in Tracking(about).cyclic}
                generaliser = Generaliser(self.kernel, self.overlaps, run, selectors)
            verdict = generaliser.verdict(race)
            if (
                verdict.overlap is Overlap.ANYWAY
                and race.first.core.block != race.second.core.block
            ):
                verdict = self._on_one_block(first, second) or verdict
            if verdict.overlap is Overlap.HOST:
                self.verdicts[pair] = (*known[:2], verdict)
            elif is_repeated_store(race, run):
                if stands_in_for_another(race, run):
                    self.reported |= {pair, race.second_touch.space}
                    self.outcome.submit(race_candidate(race, run), Evidence.SUSPECT)
            elif verdict.overlap is Overlap.ANYWAY:
                candidate, case = race_candidate(race, run), self._case(race, run)
                if report_unless_latent(self.explorer, self.outcome, candidate, case):
                    self.reported |= {pair, race.second_touch.space}

    def _leave_unsplit_arms(self) -> None:
        """Where an arm gives every block the same addresses, no run is needed to show the race."""
        if len(self.kernel.programs) > 1 or channels.vector_cores(self.kernel) > 1:
            return
        for pair, (a, b, verdict) in self.verdicts.items():
            if verdict.overlap is not Overlap.ANYWAY or pair in self.reported:
                continue
            guards = self._launch_guards(a[1].statement)
            cause = next((x for x in guards if self._joins(x, pair)), 0)
            if cause and (hosted := self._on_one_block(a[1], b[1], cause)):
                self.verdicts[pair] = (a, b, hosted)
            elif cause := next((x for x in guards if self._expects_one_block(x, pair)), 0):
                self.verdicts[pair] = (a, b, _one_block_where(cause))

    def _expects_one_block(self, guard: Term, pair: Pair) -> bool:
        """Whether it is like `usedCores <= 1`, and what it guards ignores the block."""
        index, read = self.view.core_index, variables(guard)
        if index is None or len(read) != 1 or guard not in (t.eq(read[0], 1), t.le(read[0], 1)):
            return False
        sides = [self.overlaps.side(x) for x in pair]
        if index in variables(*(x for side in sides for x in (side.start, side.end, *side.path))):
            return False
        return self.overlaps.is_open_to_host(guard) and self._spares_barrier(guard)

    def _spares_barrier(self, guard: Term) -> bool:
        """Whether the cores meet somewhere only if it fails, so that it stands for a lone core."""
        calls = (s for x in self.explorer.surveys for s in x.of_kind(p.SyncAll, p.CrossFlag))
        return any(t.negate(guard) in self._launch_guards(s) for s in calls)

    def _leave_to_one_block(self) -> None:
        """A kernel that never asks for its block is sound as far as the cores of one block are."""
        least, most = self.kernel.cores or (1, None)
        if self.view.core_index is not None or least > 1:
            return
        alone = OverlapResult(Overlap.NEVER if most == 1 else Overlap.HOST, ONE_BLOCK)
        for pair, (a, b, verdict) in self.verdicts.items():
            is_open = verdict.overlap is Overlap.ANYWAY and pair not in self.reported
            if is_open and self._is_safe_in_one_block(a, b, verdict.goal):
                self.verdicts[pair] = (a, b, alone)

    def _is_safe_in_one_block(self, a: Operand, b: Operand, meeting: tuple[Term, ...]) -> bool:
        if a[0] is not b[0]:
            return self._is_handed_over(a, b)
        if a[0].program.core == "aic" or channels.vector_cores(self.kernel) == 1:
            return True
        if (half := self.sub_core) is None:
            return False
        return self.overlaps.possible([*meeting, t.ne(twin(half, "core"), half)]) is False

    def _joins(self, guard: Term, pair: Pair) -> bool:
        """Whether it is like `length == 0`, and so takes the block out of `block * length`."""
        zeros = {v: 0 for v in variable_set(guard) if guard == t.eq(v, 0)}
        sides = [self.overlaps.side(x).changed(Substitution(zeros)) for x in pair if zeros]
        read = variables(*(x for side in sides for x in (side.start, side.end)))
        moving = {loop.index for x in pair for loop in x.loops}
        return bool(zeros) and all(v.kind in LAUNCH_KINDS or v in moving for v in read)

    def _on_one_block(
        self, first: Access, second: Access, test: Term | None = None
    ) -> OverlapResult | None:
        """A test, as in `if (isSmall) A else B`, whose arm the host may use with one block only."""
        about = self.explorer.survey_of(second.statement)
        if about.everything & holding.CROSS:
            return None
        for branch, condition in (*first.guards, *second.guards):
            is_hosts = all(v.kind in LAUNCH_KINDS for v in variable_set(condition))
            arms = (about.arm_holds.get((branch, arm), 0) for arm in (True, False))
            works = all(holds & holding.WORK for holds in arms)
            is_meant = test in (None, condition)
            if works and is_hosts and is_meant and self.overlaps.is_open_to_host(condition):
                return _one_block_where(condition)
        return None

    def _case(self, race: Race, run: Run) -> Reproducer:
        first, second = race.accesses
        deciding = [guard.statement for access in (first, second) for guard in access.guards]
        for about in self.explorer.surveys:
            deciding += [s for s in about.of_kind(p.If, p.Loop) if about.holds[s] & holding.CROSS]

        def is_clean(other: Run) -> bool:
            raced = other.races.keys() & {(first, second, "cores"), (second, first, "cores")}
            hangs = any(fault.rule.startswith("core") for fault in other.faults.values())
            return not raced and not hangs and {first, second} <= other.touched

        def counts(s: p.If, arm: bool) -> bool:
            return bool(self.explorer.survey_of(s).arm_holds[s, arm] & holding.WORK)

        deciding = list(dict.fromkeys(deciding))
        return Reproducer(run, (), is_clean, deciding, counts, deciding)

    def _count(self) -> None:
        said: set[object] = set()
        for pair, ((_, first), (other, second), verdict) in self.verdicts.items():
            site, name = second.statement.site, races.operand(other, second, first)
            if verdict.overlap is Overlap.NEVER:
                self.outcome.proved(RULE)
            elif pair in self.reported or (name, verdict.overlap is Overlap.HOST) in said:
                continue
            elif verdict.overlap is Overlap.HOST:
                said.add((name, True))
                text = msg("the parts of `{0}` that different cores use do not overlap", name)
                message = msg("two cores can use the same bytes of `{0}`, in no order", name)
                related = related_places(site, (first.statement.site, "on another core"))
                self.outcome.leave_to_host(
                    Candidate(RULE, message, site.position, related=related),
                    series("{0}: {1}", (text, verdict.condition)),
                )
            else:
                said.add((name, False))
                reason = "two cores may use the same bytes; no run showed them unordered"
                self.outcome.give_up(RULE, site.position, reason)


def _one_block_where(condition: Term) -> OverlapResult:
    return OverlapResult(Overlap.HOST, f"{ONE_BLOCK} where {spell(condition, limit=20)}")


@memoised
def _barriers(about: Survey, beside: p.Statement) -> set[p.SyncAll]:
    """Those that hold this core up, under no guard but the statement's own."""
    guards, is_cube = set(about.guards[beside]), about.program.core == "aic"
    calls = (s for s in about.of_kind(p.SyncAll) if not (is_cube and s.vector_only))
    return {s for s in calls if guards.issuperset(about.guards[s])}
