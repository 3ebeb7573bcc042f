"""What is known of one program's doubts: the best proof so far, its obligations, and the runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TypeVar

from ascendlint.checks.outcome import Outcome, is_on_launch, related_places
from ascendlint.checks.sync import evidence, races, strain
from ascendlint.checks.sync.case import Case
from ascendlint.checks.sync.guards import idle_arm
from ascendlint.checks.sync.overlap import Meeting, Overlaps, Verdict
from ascendlint.checks.sync.questions import Examiner, Pair, Questions, subject
from ascendlint.checks.sync.search import TRIPS, Choice, Explorer
from ascendlint.checks.sync.tracking import LOCAL, plain
from ascendlint.checks.sync.wandering import wander
from ascendlint.checks.sync.wording import fault_finding
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import LAUNCH_KINDS, Term
from ascendlint.events.rewrite import variable_set
from ascendlint.events.spelling import spell
from ascendlint.findings import Finding, Obligation
from ascendlint.machine import survey as holding
from ascendlint.machine.run import Fault, Race, Run
from ascendlint.machine.survey import Survey
from ascendlint.solver.models import Model

_WANDERING_RUNS = 8
_AIMED_FAULTS = 3
_Shown = TypeVar("_Shown", Fault, Race)


class Inquiry:
    def __init__(
        self, explorer: Explorer, overlaps: Overlaps, about: Survey, outcome: Outcome, strict: bool
    ) -> None:
        self.kernel = explorer.kernel
        self.explorer = explorer
        self.about = about
        self.outcome = outcome
        self.strict = strict
        self.examiner = Examiner(self.kernel, about, overlaps, outcome.effort)
        self.questions = self.examiner.quickly()
        self.entered: list[p.Loop | p.If] = []
        self.bounds: list[Term] = []
        self.settled: set[object] = set()  # Pairs of accesses, and the subjects of faults.
        self.avoidable: set[object] = set()
        self.kept_apart: set[Pair] = set()  # They raced in a run, but need not have overlapped.
        self.blamed: set[object] = set()  # Statements and accesses that are not proved.
        self.hopes: list[tuple[object, Finding, tuple[Term, ...]]] = []
        self.rescheduled = 0
        self._absurd: dict[Run, bool] = {}
        self._raced_in: dict[Run, set[tuple[str, p.Statement]]] = {}

    def _needs_care(self) -> bool:
        """Whether a better proof could settle some doubt that a plain run does not bear out."""
        proof, explorer = self.questions.proof, self.explorer
        if proof.gave_up is not None:
            return proof.steps < self.examiner.budget // 4
        if not self.questions.doubts:
            return False
        run = explorer.run(explorer.choice(explorer.base(TRIPS[0])), self.about.program)
        if run is None or any(isinstance(s, p.Loop) for x in run.skips.values() for _, s in x):
            return True
        raced = {(b.pipe, b.statement) for _, b, *_ in run.races}
        shown = {subject(fault.key) for fault in run.faults.values()}
        return any(subject(key) not in shown for key in proof.faults.values()) or any(
            verdict.meeting is Meeting.ANYWAY and (b.pipe, b.statement) not in raced
            for (_, b), verdict in self.questions.pairs.items()
        )

    def _reached(self) -> set[p.Statement]:
        found = self.questions.proof.reached
        return found.union(*(run.executed for run in self._runs()))

    def _has_run(self, statements: list[p.Statement]) -> bool:
        return any(run.executed.issuperset(statements) for run in self._runs())

    def _runs(self) -> list[Run]:
        runs = (run for run in self.explorer.runs.values() if not run.is_excluded)
        return sorted(runs, key=lambda run: (self._is_absurd(run), not run.is_whole, run.steps))

    def _is_absurd(self, run: Run) -> bool:
        """Whether its inputs are ones that no host sends. Such a run is the last choice."""
        if run not in self._absurd:
            sizes = (x for v, x in run.used.items() if v.kind in LAUNCH_KINDS)
            keeps_promises = Model(run.inputs).satisfies(self.explorer.promises)
            self._absurd[run] = not keeps_promises or min(sizes, default=0) < 0
        return self._absurd[run]

    def _open_pairs(self) -> dict[Pair, Verdict]:
        return {
            pair: verdict
            for pair, verdict in self.questions.pairs.items()
            if verdict.goal and (verdict.meeting is not Meeting.HOST or not verdict.is_exact)
        }

    # Obligations.

    def _enter_loops(self) -> None:
        found = self.examiner.with_loops_entered(self.questions)
        if found is None:
            return
        before, (self.questions, self.entered) = self.questions, found
        rule, statement, message = self._first_gone(before)
        for condition, loop in {self.examiner.entry(x): x for x in self.entered[::-1]}.items():
            alike = (x for x in self.entered if self.examiner.entry(x) == condition)
            condition = terms.implies(terms.any_of(map(self._launch_guard, alike)), condition)
            shown = self._shown_without(loop) if self.strict else None
            site = (statement or loop).site
            obligation = Obligation(
                rule,
                spell(condition, limit=60),
                site.position,
                message,
                related_places(
                    site, (loop.site, "the host must not let the kernel pass over this")
                ),
            )
            if shown is not None:
                obligation = Obligation.restating(shown, obligation.condition)
            self._leave(obligation, condition)

    def _launch_guard(self, s: p.Statement) -> Term:
        """What the host's choices must be for it to be reached."""
        branches = (g for g in self.about.guards[s] if isinstance(g.statement, p.If))
        return terms.all_of(plain(g.condition) for g in branches if is_on_launch(g.condition))

    def _first_gone(self, before: Questions) -> tuple[str, p.Statement | None, str]:
        left = self.questions
        for rule, statement in before.proof.faults:
            if (rule, statement) not in left.proof.faults:
                return (
                    rule,
                    statement,
                    "the calls do not pair up if a count is zero or a mode is unlisted",
                )
        for first, second in before.pairs:
            if (first, second) not in left.pairs:
                message = races.message_of(self.about, first, second)
                return races.rule_of(first, second), second.statement, message
        return (
            "flag/never-set",
            None,
            "the calls do not pair up if a count is zero or a mode is unlisted",
        )

    def _shown_without(self, loop: p.Loop | p.If) -> Finding | None:
        explorer = self.explorer
        inputs = explorer.aim([*explorer.path(loop), terms.negate(self.examiner.entry(loop))])
        run = None if inputs is None else explorer.run(inputs, self.about.program)
        for fault in self._faults_of(run) if run else ():
            assert run is not None
            return fault_finding(self.kernel, self.about.program, fault, run)
        for race in self._races_of(run) if run else ():
            assert run is not None
            if (race.first_touch.access, race.second_touch.access) not in self.questions.pairs:
                return races.race_finding(self.kernel, self.about, race, run, ())
        return None

    def _leave(self, obligation: Obligation, condition: Term) -> None:
        is_plain = all(v.kind in LAUNCH_KINDS for v in variable_set(condition))
        self.outcome.leave_to_host(obligation, condition if is_plain else None)

    def _bound_away(self, finding: Finding, bounds: tuple[Term, ...]) -> bool:
        """Make a bound on one input an obligation, if the proof then gets further."""
        for bound in bounds[:3]:
            if self.examiner.is_spent or self.questions.proof.gave_up:
                break
            after = self.examiner.ask(True, self.entered, [*self.bounds, bound])
            if after.improves_on(self.questions) and self.examiner.keeps_arms(
                self.questions, after
            ):
                self.questions = after
                self.bounds.append(bound)
                self._leave(Obligation.restating(finding, spell(bound)), bound)
                return True
        return False

    # The search.

    def _explore(self) -> None:
        for tried, inputs in enumerate(self._candidates(), 1):
            if inputs is not None:
                self.explorer.run(inputs, self.about.program)
            if self.explorer.steps > self.explorer.budget // 2:
                break
            if self.questions.is_whole and not self._unshown():
                break
            if self.questions.is_whole and not self.questions.doubts and tried >= 3:
                break

    def _wander(self) -> list[Run]:
        """Look further for races. Faults have been judged, since these inputs may make no sense."""
        explorer = self.explorer
        if self.questions.is_whole and not self._has_unshown_race():
            return []
        known = set(explorer.runs.values())
        enough = explorer.steps + explorer.budget // 4
        explorer.make_room(_WANDERING_RUNS)
        for _ in wander(explorer, self.about):
            if explorer.steps > enough or explorer.is_spent:
                break
        return [run for run in self._runs() if run not in known]

    def _raced(self) -> set[tuple[str, p.Statement]]:
        """Each statement that has raced with a pipe, on inputs that a host could send."""
        for run in self._runs():
            if run not in self._raced_in:
                pairs = (pair for pair, race in run.races.items() if not self._leaves_memory(race))
                self._raced_in[run] = {(a.pipe, b.statement) for a, b, *_ in pairs}
        return set().union(*self._raced_in.values())

    def _leaves_memory(self, race: Race) -> bool:
        """Whether they meet only past the end of a memory, or off its blocks: no host allows it."""
        touches = race.first_touch, race.second_touch
        a, b = (touch.span for touch in touches)
        memory = self.kernel.target.memories.get(a.memory)
        if memory is None:
            return False
        is_hosts = self.examiner.overlaps.is_open_to_host
        if min(a.lo, b.lo) >= memory.size:
            return is_hosts(*(term for touch in touches for term in touch.access.terms()))
        off_block = (x.access for x in touches if x.span.start % 32 and x.access.pipe[:3] == "MTE")
        is_askew = a.memory == "UB" and any(is_hosts(x.region.place.address) for x in off_block)
        return a.start != b.start and (is_askew or max(a.hi, b.hi) > memory.size)

    def _has_unshown_race(self) -> bool:
        raced = self._raced()
        return any(
            verdict.meeting is Meeting.ANYWAY and (a.pipe, b.statement) not in raced
            for (a, b), verdict in self.questions.pairs.items()
        )

    def _unshown(self) -> list[tuple[tuple[Term, ...], list[p.Statement]]]:
        """A goal, and the statements concerned, for each doubt that no run has borne out."""
        runs = self._runs()
        shown = {subject(fault.key) for run in runs for fault in run.faults.values()}
        found = [
            (self.explorer.path(s) if s else (), [s] if s else [])
            for (_, s), key in self.questions.proof.faults.items()
            if subject(key) not in shown
        ]
        raced = self._raced()
        return found + [
            (verdict.goal, [a.statement, b.statement])
            for (a, b), verdict in self._open_pairs().items()
            if (a.pipe, b.statement) not in raced
        ]

    def _candidates(self) -> Iterator[Choice | None]:
        explorer = self.explorer
        for trips in TRIPS[:2]:
            yield explorer.choice(explorer.base(trips))
        holds = LOCAL if self.questions.is_whole else LOCAL | holding.WORK
        if faults := self.questions.proof.faults:
            for s in [s for _, s in faults if s is not None][:_AIMED_FAULTS]:
                if not self._has_run([s]):
                    yield explorer.aim(explorer.path(s), loops=explorer.loops(s))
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
        return Model(run.inputs).satisfies(self.bounds)

    def _plainest(
        self,
        shown: _Shown,
        run: Run,
        case_of: Callable[[_Shown, Run], Case],
        again: Callable[[Run], Iterable[_Shown]],
        room: int = 0,
    ) -> tuple[_Shown, Run, bool]:
        """A witness that is not strained, or else this one; and whether it is.

        `again` finds the same defect in another run, and `room` runs may go past the budget.
        """
        explorer, case = self.explorer, case_of(shown, run)
        if not strain.is_strained(explorer, case):
            return shown, run, False
        if room:
            explorer.make_room(room)
        others = chain(self._runs(), strain.eased(explorer, case, self.about.program))
        for other in filter(self._within_obligations, others):
            for same in again(other):
                if not strain.is_strained(explorer, case_of(same, other)):
                    return same, other, False
        return shown, run, True

    def _decide(
        self, finding: Finding, case: Case, question: object, is_strained: bool = False
    ) -> bool:
        before = (x for asked, _, bounds in self.hopes if asked == question for x in bounds)
        case = case._replace(
            is_retry=question in self.avoidable, avoided_by=tuple(dict.fromkeys(before))
        )
        judgement = evidence.judge(self.explorer, case, self.about.program)
        if judgement.is_unsent:
            self.outcome.leave_unsent(finding)
        if is_strained:
            judgement = judgement._replace(is_real=False)
        if judgement.is_real:
            self.outcome.report(judgement.applied_to(finding))
            self.settled.add(question)
        else:
            self.avoidable.add(question)
            self.hopes.append((question, finding, judgement.bounds))
        return bool(judgement.is_real)

    def _try_bounds(self) -> None:
        done: set[object] = set()
        for question, finding, bounds in self.hopes:
            if question not in done | self.settled and self._bound_away(finding, bounds):
                done.add(question)
        self.hopes.clear()


def _causes(first: Fault, second: Fault) -> bool:
    """A flag is one bit, so a second set is lost and leaves a later wait without one."""
    return (
        (first.rule, second.rule) == ("flag/set-twice", "flag/never-set")
        and second.key in (first.key, (*first.key[:3], None))  # No id if its set comes later.
        and first.at.core == second.at.core
        and first.at.number < second.at.number
    )
