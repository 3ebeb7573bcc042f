"""What the checks of one program share: the best proof so far, the runs, and what is settled.

A *doubt* is a call, or a pair of accesses, that the proof could not clear. This class looks for
runs that bear doubts out. `misuse_check` and `race_check` make candidates of what the runs show.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.fixpoint.guards import idle_arm
from ascendlint.analysis.fixpoint.refinement import Pair, ProofResult, Refiner, subject
from ascendlint.analysis.fixpoint.tracking import LOCAL, plain
from ascendlint.analysis.overlap import Overlap, OverlapResult, Overlaps
from ascendlint.analysis.search import manifestation
from ascendlint.analysis.search.explorer import TRIPS, Choice, Explorer
from ascendlint.analysis.search.reproducer import Reproducer
from ascendlint.checks.outcome import Outcome, related_places
from ascendlint.checks.sync import races
from ascendlint.checks.sync.wording import fault_candidate
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Term
from ascendlint.events.spelling import spell
from ascendlint.machine import survey as holding
from ascendlint.machine.run import Fault, Race, Run
from ascendlint.machine.survey import Survey
from ascendlint.solver.models import Model
from ascendlint.triage import Candidate

_AIMED_FAULTS = 3


class SyncCheck:
    def __init__(
        self, explorer: Explorer, overlaps: Overlaps, about: Survey, outcome: Outcome, strict: bool
    ) -> None:
        self.kernel = explorer.kernel
        self.explorer = explorer
        self.about = about
        self.outcome = outcome
        self.strict = strict
        self.refiner = Refiner(self.kernel, about, overlaps, outcome.effort)
        self.result = self.refiner.quickly()
        self.entered: list[p.Loop | p.If] = []
        self.settled: set[object] = set()  # Pairs of accesses, and the subjects of faults.
        self.avoidable: set[object] = set()  # The doubts that some sensible input avoids.
        self.kept_apart: set[Pair] = set()  # They raced in a run, but need not have overlapped.
        self.unproved: set[object] = set()  # Statements and accesses that are not proved.
        self.rescheduled = 0

    def _needs_refinement(self) -> bool:
        """Whether a better proof could settle some doubt that a plain run does not bear out."""
        proof, explorer = self.result.proof, self.explorer
        if proof.gave_up is not None:
            return proof.steps < self.refiner.budget // 4
        if not self.result.doubts:
            return False
        run = explorer.run(explorer.choice(explorer.base(TRIPS[0])), self.about.program)
        if run is None or any(isinstance(s, p.Loop) for x in run.skips.values() for _, s in x):
            return True
        raced = {(b.pipe, b.statement) for _, b, *_ in run.races}
        shown = {subject(fault.key) for fault in run.faults.values()}
        return any(subject(key) not in shown for key in proof.faults.values()) or any(
            verdict.overlap is Overlap.ANYWAY and (b.pipe, b.statement) not in raced
            for (_, b), verdict in self.result.pairs.items()
        )

    def _has_run(self, statements: list[p.Statement]) -> bool:
        return any(run.executed.issuperset(statements) for run in self._runs())

    def _runs(self) -> list[Run]:
        """The best witnesses first: on inputs that a host could send, whole, and short."""
        runs = (run for run in self.explorer.runs.values() if not run.is_excluded)
        return sorted(runs, key=lambda run: (*self._oddness(run), not run.is_whole, run.steps))

    @memoised
    def _oddness(self, run: Run) -> tuple[bool, bool]:
        """Whether its inputs break what any host keeps, and what this host was asked to keep."""
        if not (run.faults or run.races):
            return False, False
        keeps_promises = Model(run.inputs).satisfies(self.explorer.promises)
        return bool(self.explorer.broken_norms(run)), not keeps_promises

    def _open_pairs(self) -> dict[Pair, OverlapResult]:
        return {
            pair: verdict
            for pair, verdict in self.result.pairs.items()
            if verdict.goal and (verdict.overlap is not Overlap.HOST or not verdict.is_exact)
        }

    # Obligations.

    def _enter_loops(self) -> None:
        found = self.refiner.with_loops_entered(self.result)
        if found is None:
            return
        before, (self.result, self.entered) = self.result, found
        rule, statement, message = self._first_gone(before)
        for condition, loop in {self.refiner.entry(x): x for x in self.entered[::-1]}.items():
            alike = (x for x in self.entered if self.refiner.entry(x) == condition)
            condition = terms.implies(terms.any_of(map(self._launch_guard, alike)), condition)
            shown = self._shown_without(loop) if self.strict else None
            site = (statement or loop).site
            related = related_places(
                site, (loop.site, "the host must not let the kernel pass over this")
            )
            candidate = shown or Candidate(rule, message, site.position, related=related)
            self._leave(candidate, condition)

    def _launch_guard(self, s: p.Statement) -> Term:
        """The conditions on the launch's inputs that guard this statement."""
        branches = (g for g in self.about.guards[s] if isinstance(g.statement, p.If))
        return terms.all_of(plain(g.condition) for g in branches if is_on_launch(g.condition))

    def _first_gone(self, before: ProofResult) -> tuple[str, p.Statement | None, str]:
        """The rule, place and message of a doubt that the present proof no longer has."""
        faults = [x for x in before.proof.faults if x not in self.result.proof.faults]
        pairs = [x for x in before.pairs if x not in self.result.pairs]
        if pairs and not faults:
            first, second = pairs[0]
            message = races.message_of(self.about, first, second)
            return races.rule_of(first, second), second.statement, message
        rule, statement = faults[0] if faults else ("flag/never-set", None)
        return rule, statement, "the calls do not pair up if a count is zero or a mode is unlisted"

    def _shown_without(self, loop: p.Loop | p.If) -> Candidate | None:
        """What goes wrong on a run that passes over this loop or guard."""
        explorer = self.explorer
        inputs = explorer.aim([*explorer.path(loop), terms.negate(self.refiner.entry(loop))])
        if inputs is None or (run := explorer.run(inputs, self.about.program)) is None:
            return None
        for fault in self._faults_of(run):
            return fault_candidate(self.kernel, self.about.program, fault, run)
        for race in self._races_of(run):
            if race.accesses not in self.result.pairs:
                return races.race_candidate(self.kernel, self.about, race, run, ())
        return None

    def _leave(self, candidate: Candidate, condition: Term) -> None:
        promise = condition if is_on_launch(condition) else None
        self.outcome.leave_to_host(candidate, spell(condition, limit=60), promise)

    # The search.

    def _explore(self) -> None:
        explorer, program = self.explorer, self.about.program
        short = (x for x in self._candidates() if x not in explorer.late)
        for tried, inputs in enumerate(chain(short, explorer.late), 1):
            run = None if inputs is None else explorer.run(inputs, program)
            if run is not None and (run.faults or run.races) and explorer.broken_norms(run):
                start = Model(run.used | dict(run.inputs))
                if sensible := explorer.aim(explorer.broken_norms(run), start=start):
                    explorer.run(sensible, program)
            if explorer.steps > explorer.budget // 2:
                break
            if self.result.is_whole and (
                not self._unshown() or (tried > 2 and not self.result.doubts)
            ):
                break

    @memoised
    def _raced_in(self, run: Run) -> set[tuple[str, p.Statement]]:
        """Each statement that raced with a pipe in this run, within the bounds of its memory."""
        pairs = (pair for pair, race in run.races.items() if not self._leaves_memory(race))
        return {(a.pipe, b.statement) for a, b, *_ in pairs}

    def _leaves_memory(self, race: Race) -> bool:
        """Whether the two meet only past a memory's end or off a 32-byte block: a `mem` fault."""
        touches = race.first_touch, race.second_touch
        a, b = (touch.span for touch in touches)
        memory = self.kernel.target.memories.get(a.memory)
        if memory is None:
            return False
        is_hosts = self.refiner.overlaps.is_open_to_host
        if min(a.lo, b.lo) >= memory.size:
            return is_hosts(*(term for touch in touches for term in touch.access.terms()))
        off_block = (x.access for x in touches if x.span.start % 32 and x.access.pipe[:3] == "MTE")
        is_askew = a.memory == "UB" and any(is_hosts(x.region.place.address) for x in off_block)
        return a.start != b.start and (is_askew or max(a.hi, b.hi) > memory.size)

    def _unshown(self) -> list[tuple[tuple[Term, ...], list[p.Statement]]]:
        """A goal, and the statements concerned, for each doubt that no run has borne out."""
        runs = self._runs()
        shown = {subject(fault.key) for run in runs for fault in run.faults.values()}
        found = [
            (self.explorer.path(s) if s else (), [s] if s else [])
            for (_, s), key in self.result.proof.faults.items()
            if subject(key) not in shown
        ]
        raced = set().union(*map(self._raced_in, runs))
        return found + [
            (verdict.goal, [a.statement, b.statement])
            for (a, b), verdict in self._open_pairs().items()
            if (a.pipe, b.statement) not in raced
        ]

    def _candidates(self) -> Iterator[Choice | None]:
        explorer = self.explorer
        for trips in TRIPS[:2]:
            yield explorer.choice(explorer.base(trips))
        holds = LOCAL if self.result.is_whole else LOCAL | holding.WORK
        if faults := self.result.proof.faults:
            for s in [s for _, s in faults if s is not None][:_AIMED_FAULTS]:
                if not self._has_run([s]):
                    yield explorer.aim(explorer.path(s), loops=explorer.loops(s))
                if not self._has_run([s]):
                    yield explorer.aim_past_loops(s)
            yield from explorer.covering(self.about, holding.STATE)
        for trips in (*TRIPS, 5):
            asked: set[object] = set()
            while not explorer.solver.is_spent and len(asked) < 12:
                goals = (x for x in self._unshown() if (*x[1][-1:], x[0]) not in asked)
                goal, statements = next(goals, (None, []))
                if goal is None:
                    break
                asked.add((*statements[-1:], goal))
                loops = explorer.loops(*statements)
                found = explorer.aim(goal, min(trips, 3), loops, most=trips)
                if found is None and trips == TRIPS[0] and not self._has_run(statements):
                    paths = [x for s in statements for x in explorer.path(s)]
                    found = explorer.aim(paths, trips, loops)
                yield found
                if trips == TRIPS[0] and not self._has_run(statements):
                    yield explorer.aim_past_loops(*statements)
            if trips == TRIPS[0]:
                yield from self._within_memory()
                yield from explorer.covering(self.about, holds)
        yield explorer.choice(explorer.base(1))
        yield explorer.choice(explorer.base(2, default=32))
        yield from explorer.extremes(self.about)

    def _within_memory(self) -> Iterator[Choice | None]:
        """Inputs that keep the host's promises, for races seen only with oversized buffers."""
        explorer = self.explorer
        seen = {b.statement for run in self._runs() for _, b, *_ in run.races}
        goals = [goal for goal, statements in self._unshown() if seen.intersection(statements[1:])]
        for goal in goals[:_AIMED_FAULTS]:
            yield explorer.aim([*goal, *explorer.promises])

    # What the runs show.

    def _faults_of(self, run: Run) -> list[Fault]:
        found = [
            fault
            for fault in run.faults.values()
            if not fault.rule.startswith("core") and fault.at.statement in self.about.order
        ]
        return [fault for fault in found if not any(_causes(x, fault) for x in found)]

    def _races_of(self, run: Run) -> list[Race]:
        found = [
            race
            for race in run.races.values()
            if race.first.core == race.second.core and race.first.statement in self.about.order
        ]
        return sorted(found, key=lambda race: (race.second.number, -race.first.number))

    def _within_obligations(self, run: Run) -> bool:
        for s in self.entered:
            if isinstance(s, p.If) and (s, idle_arm(self.about, s)) in run.arms:
                return False
            if isinstance(s, p.Loop) and run.trips.get(s, (1, 1))[0] == 0:
                return False
        return True

    def _decide(self, candidate: Candidate, case: Reproducer, question: object) -> bool:
        if question in self.avoidable:  # Inputs near another witness did avoid it.
            case = case._replace(is_relational=True)
        is_reported = report_unless_latent(self.explorer, self.outcome, candidate, case)
        (self.settled if is_reported else self.avoidable).add(question)
        return is_reported


def report_unless_latent(
    explorer: Explorer, outcome: Outcome, candidate: Candidate, case: Reproducer
) -> bool:
    """Report a fault that a run has shown, unless the host can avoid it. Say whether it was."""
    evidence = manifestation.judge(explorer, case)
    if evidence and explorer.kernel.can_send and manifestation.is_unsent(explorer, case):
        outcome.leave_unsent(candidate)
        return False
    if evidence:
        outcome.submit(candidate, evidence)
    return evidence is not None


def _causes(first: Fault, second: Fault) -> bool:
    """A flag is one bit, so a second set is lost and leaves a later wait without one."""
    return (
        (first.rule, second.rule) == ("flag/set-twice", "flag/never-set")
        and second.key in (first.key, (*first.key[:3], None))  # No id if its set comes later.
        and first.at.core == second.at.core
        and first.at.number < second.at.number
    )
