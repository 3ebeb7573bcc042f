"""Settles the `race`, `flag` and `queue` checks of one program: prove, or else find a witness."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from itertools import chain

from ascendlint.checks.outcome import related_places
from ascendlint.checks.replay import survey as holding
from ascendlint.checks.replay.ledger import Key
from ascendlint.checks.replay.run import Fault, Race, Run, races_with_edge
from ascendlint.checks.replay.survey import Access, Survey
from ascendlint.checks.sync import evidence, races
from ascendlint.checks.sync.confirm import Confirmer
from ascendlint.checks.sync.ids import check_ids
from ascendlint.checks.sync.inquiry import Inquiry
from ascendlint.checks.sync.overlap import Meeting, Verdict
from ascendlint.checks.sync.questions import Pair, subject
from ascendlint.checks.sync.tracking import idle_arm
from ascendlint.checks.sync.transfer import MOST_SLOTS
from ascendlint.checks.sync.unset import RULE as UNSET
from ascendlint.checks.sync.wording import WARNINGS, fault_finding
from ascendlint.events import nodes as n
from ascendlint.events import program as p
from ascendlint.events.nodes import LAUNCH_KINDS
from ascendlint.events.rewrite import variable_set, variables
from ascendlint.events.spelling import spell
from ascendlint.findings import Obligation, Related
from ascendlint.positions import Position

RESCHEDULED_STEPS = 40_000
_CALLS = {"flag": (p.SetFlag, p.WaitFlag, p.MutexOp, p.IdOp), "queue": (p.QueueOp,)}
# Of several faults of one event or queue, the first of these is the nearest to the cause.
_CAUSES = ("flag/id-range", "flag/never-set", "flag/set-twice", "queue/foreign-tensor")
_PARTNERS = ((p.SetFlag, p.WaitFlag), ("enque", "deque"), ("lock", "unlock"))
_NO_WITNESS = "neither a proof nor an input that shows a fault was found"
_SKIPS_CALLS = "this branch skips calls on the queue"
_MAY_BE_AVOIDED = "it fails for some inputs, which the host may never send"
_OVERLAP_OPEN = "nothing orders two accesses, and whether they overlap could not be settled"


class Settlement(Inquiry):
    def settle(self) -> None:
        if self._needs_care():
            self.questions = self.examiner.carefully(self.questions)
            if self._needs_care() and self.questions.proof.gave_up is None:
                self._enter_loops()
        if self.questions.doubts or self.questions.proof.gave_up or self._open_pairs():
            self._explore()
            self._judge_faults()
            self._judge_races(self._runs())
            self._judge_races(self._wander())
            self._try_bounds()
        self._count()
        for finding in check_ids(self.kernel, self.about, self._reached()):
            self.outcome.report(finding)
        self.outcome.steps += 10 * self.examiner.steps + self.examiner.solver.steps

    # Flags and queues.

    def _is_doubted(self, key: Key) -> bool:
        doubted = {subject(known) for known in self.questions.proof.faults.values()}
        return not self.questions.is_whole or subject(key) in doubted

    def _judge_faults(self) -> None:
        shown: dict[object, list[tuple[Fault, Run]]] = {}
        for run in sorted(self._runs(), key=lambda run: not self._within_obligations(run)):
            for fault in self._faults_of(run):
                shown.setdefault(_group(fault), []).append((fault, run))
        for group, found in sorted(shown.items(), key=lambda item: item[0][1]):  # type: ignore
            found.sort(key=lambda x: (*_CAUSES, x[0].rule).index(x[0].rule))
            about_it = subject(found[0][0].key)
            if (about_it, "") in self.settled:
                continue
            tried: set[object] = set()
            for fault, run in found:
                shape = (fault.rule, fault.at.statement, *(x[1] for x in run.trips.values()))
                if shape in tried or len(tried) >= 4:
                    continue
                # A run that breaks an obligation still shows a fault that keeping it does not end.
                remains = (fault.rule, fault.at.statement) in self.questions.proof.faults
                if not (self._is_doubted(fault.key) and (remains or self._within_obligations(run))):
                    continue
                tried.add(shape)
                fault, run, is_strained = self._plainest(fault, run)
                finding = fault_finding(self.kernel, self.about.program, fault, run)
                finding = replace(finding, related=finding.related + self._passed_over(fault, run))
                case = self._fault_case(fault, run)
                if self._always_hangs(fault):
                    case, is_strained = case._replace(varied=[]), False
                if self._decide(finding, case, group, is_strained):
                    self.blamed.add(fault.at.statement)
                    break
        self._try_bounds()

    def _always_hangs(self, fault: Fault) -> bool:
        """Whether no input lets this wait end, so that none needs to be tried."""
        proof, s = self.questions.proof, fault.at.statement
        is_stuck = (fault.rule, s) in proof.faults and s not in proof.passed
        return (
            is_stuck
            and proof.gave_up is None
            and fault.rule == "flag/never-set"
            and not self.entered
        )

    def _plainest(self, fault: Fault, run: Run) -> tuple[Fault, Run, bool]:
        """A witness of this fault that is not strained, or else this one; and whether it is."""
        explorer, case = self.explorer, self._fault_case(fault, run)
        if not evidence.is_strained(explorer, case):
            return fault, run, False
        others = chain(self._runs(), evidence.eased(explorer, case, self.about.program))
        for other in filter(self._within_obligations, others):
            for same in self._faults_of(other):
                if _group(same) == _group(fault) and not evidence.is_strained(
                    explorer, self._fault_case(same, other)
                ):
                    return same, other, False
        return fault, run, True

    def _passed_over(self, fault: Fault, run: Run) -> tuple[Related, ...]:
        """The latest branches that made the run miss a call on the queue at fault."""
        about_it = subject(fault.key)
        if about_it[0] != "queue":
            return ()
        calls: list[p.Statement] = [
            s
            for s in self.about.of_kind(p.QueueOp)
            if s.queue == about_it[1] and s.action != "init"
        ]
        arms = Counter(g.statement for g in {g for s in calls for g in self.about.guards[s]})
        guards = {branch for branch, count in arms.items() if count == 1}
        is_left = fault.rule == "queue/never-dequeued"  # What it lacks would have come later.
        skips = run.skips.get(fault.at.core, ())
        skipped = [s for step, s in skips if is_left or step <= fault.at.number]
        places = dict.fromkeys(
            s.site.position for s in reversed(skipped) if isinstance(s, p.If) and s in guards
        )
        return tuple(Related(place, _SKIPS_CALLS) for place in list(places)[:2])

    def _fault_case(self, fault: Fault, run: Run) -> evidence.Case:
        about, about_it = self.about, subject(fault.key)
        if about_it[0] == "queue":
            calls = [s for s in about.of_kind(p.QueueOp) if s.queue == about_it[1]]
        elif about_it[0] == "mutex":
            calls = about.of_kind(p.MutexOp)
        else:
            flags = about.of_kind(p.SetFlag, p.WaitFlag, p.IdOp)
            calls = [s for s in flags if (s.source, s.destination) == about_it[1:]]
            if fault.rule in ("flag/queue-collision", "queue/too-many-live"):
                calls += about.of_kind(p.QueueOp)
        exits = [s for s in about.of_kind(p.Exit) if self._skips(s, calls)]
        deciding = _enclosing(about, [fault.at.statement, *calls, *exits])
        is_warning = fault.rule in WARNINGS

        def is_clean(other: Run) -> bool:
            return not any(
                subject(x.key) == about_it
                and (x.rule not in WARNINGS or (is_warning and x.rule == fault.rule))
                for x in self._faults_of(other)
            )

        more = tuple(s.slots if isinstance(s, p.QueueOp) else s.id for s in calls)
        inits = [s for s in calls if isinstance(s, p.QueueOp) and s.action == "init"]
        switches = {variable_set(g.condition) for s in inits for g in about.guards[s]}

        def counts(branch: p.Statement, arm: bool) -> bool:
            assert isinstance(branch, p.If)
            is_unset = fault.rule == UNSET and variable_set(branch.condition) in switches
            return not is_unset and self._is_wanted(branch, arm)

        passed = {s for step, s in run.skips.get(fault.at.core, ()) if step <= fault.at.number}
        loops = (s for s in deciding if isinstance(s, p.Loop) and s in passed)
        one_sided = tuple(s for s in loops if _is_one_sided(about, s, calls))
        return evidence.Case(run, is_clean, deciding, counts, more, one_sided=one_sided)

    def _is_wanted(self, branch: p.If, arm: bool) -> bool:
        """Every arm that the user wrote counts, but for one that does nothing if a size is zero."""
        if (
            any(s.site == branch.site for s in (*branch.then, *branch.otherwise))
            and branch.otherwise
        ):
            return False  # One call, on either of two objects.
        return idle_arm(self.about, branch) is not arm

    def _skips(self, exit: p.Exit, calls: list[p.Statement]) -> bool:
        about = self.about
        target = next(s for s in about.of_kind(p.Block, p.Loop) if s.label == exit.label)
        return any(about.order[target] < about.order[s] <= about.end[target] for s in calls)

    # Races.

    def _is_suspect(self, pair: Pair) -> bool:
        verdict = self.questions.pairs.get(pair)
        if verdict is None:
            return not self.questions.is_whole
        return verdict.meeting is not Meeting.HOST or not verdict.is_exact

    def _judge_races(self, fresh: list[Run]) -> None:
        runs = list(filter(self._within_obligations, self._runs()))
        shown = [(race, run) for run in runs if run in fresh for race in self._races_of(run)]
        shown.sort(
            key=lambda item: item[0].first_touch.access.pipe == item[0].second_touch.access.pipe
        )
        selectors, overlaps = self.examiner.tracking.cyclic, self.examiner.overlaps
        confirmers: dict[Run, Confirmer] = {}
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
            if run not in confirmers:
                if self.explorer.steps > 2 * self.explorer.budget:
                    continue
                self.explorer.steps += run.work // 2
                confirmers[run] = Confirmer(self.kernel, overlaps, run, selectors)
            verdict, case = confirmers[run].verdict(race), self._race_case(race, run)
            if verdict.meeting is not Meeting.ANYWAY and _reads_back(race) and not verdict.is_exact:
                case = self._handover_case(race, case)
            elif verdict.meeting is not Meeting.ANYWAY:
                self.avoidable.add(pair)
                if verdict.meeting is Meeting.HOST:
                    self.kept_apart.add(pair)
                continue
            covered = self._covered(race, runs)
            finding = races.race_finding(self.kernel, self.about, race, run, [*covered.values()])
            if self._decide(finding, case, pair):
                reported.add(place)
                self.settled.update(covered)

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

    def _race_case(self, race: Race, run: Run) -> evidence.Case:
        about = self.about
        first, second = pair = race.first_touch.access, race.second_touch.access
        own = _enclosing(about, [first.statement, second.statement])
        steps = range(race.first.number, race.second.number)
        between = [s for step, s in run.skips[race.second.core] if step in steps]
        exclusive = _may_exclude(first, second)

        def is_clean(other: Run) -> bool:
            meet = first in other.touched and second in other.touched
            return pair not in other.races and (meet or exclusive)

        def counts(s: p.Statement, arm: bool) -> bool:
            return bool(about.arm_holds[s, arm] & holding.WORK)

        deciding = list(dict.fromkeys([*between, *own]))
        varied = deciding if exclusive else list(dict.fromkeys(between))
        return evidence.Case(run, is_clean, deciding, counts, varied=varied, needs_end=False)

    def _handover_case(self, race: Race, case: evidence.Case) -> evidence.Case:
        """Where the solver cannot say if the two must meet, runs with other sizes can."""
        write, read = race.first_touch.access, race.second_touch.access
        addresses = (*write.terms(), *read.terms())
        spread = (*addresses, *variables(*self.examiner.overlaps.behind(*addresses)))

        def persists(other: Run) -> bool:
            return any(a is write and b.pipe == read.pipe for a, b, *_ in other.races)

        def is_clean(other: Run) -> bool:
            return not persists(other) and case.is_clean(other)

        return case._replace(
            is_clean=is_clean, varied=None, more=spread, spread=spread, persists=persists
        )

    # The tallies.

    def _count(self) -> None:
        outcome, about, proof = self.outcome, self.about, self.questions.proof
        self._count_pairs()
        for limit, call in proof.limits.items():
            reason, position = (
                f"the proof covers queues of up to {MOST_SLOTS} buffers",
                call.site.position,
            )
            if self.examiner.overlaps.is_open_to_host(limit):
                self._leave(
                    Obligation("queue/too-many-live", spell(limit), position, reason), limit
                )
            else:
                outcome.give_up("queue", position, reason)
        for (rule, s), key in proof.faults.items():
            group = (subject(key), rule if rule in WARNINGS else "")
            self.blamed.add(s)
            if group not in self.settled and (subject(key), "") not in self.settled:
                reason = _MAY_BE_AVOIDED if group in self.avoidable else _NO_WITNESS
                outcome.give_up(rule, s.site.position if s else self.kernel.position, reason)
        checks: dict[str, list[object]] = {
            family: [
                s
                for s in about.of_kind(*kinds)
                if s in proof.reached or not self.questions.is_whole
            ]
            for family, kinds in _CALLS.items()
        }
        checks["race"] = list(proof.contested if self.questions.is_whole else about.all_accesses)
        for family, items in checks.items():
            if items and (obstacle := self._obstacle(family)):
                outcome.give_up(family, *obstacle)
            elif items:
                outcome.proved(family, sum(item not in self.blamed for item in items))

    def _obstacle(self, family: str) -> tuple[Position, str] | None:
        """What stands in the way of every proof of this family."""
        proof = self.questions.proof
        for gap in self.about.of_kind(p.NotModelled):
            if gap.may_sync or (gap.places and family == "race"):
                return gap.site.position, "code that was not understood may take part"
        if proof.gave_up is not None:
            return proof.gave_up[0].site.position, proof.gave_up[1]
        if proof.is_cut:
            places = (s.site.position for _, s in proof.faults if s is not None)
            return next(places, self.kernel.position), "the proof stops where a call may hang"
        return None

    def _count_pairs(self) -> None:
        said: set[object] = set()
        for pair, verdict in self.questions.pairs.items():
            first, second = pair
            self.blamed.add(second)
            rule, site = races.rule_of(first, second), second.statement.site
            if pair in self.settled or (rule, site.position, verdict.meeting) in said:
                continue
            if self.questions.proof.gave_up and not any(pair in x.races for x in self._runs()):
                continue  # An unfinished proof suspects too much, and all stays undecided anyway.
            said.add((rule, site.position, verdict.meeting))
            if verdict.meeting is Meeting.HOST or self._was_kept_apart(pair, verdict):
                self._overlap_obligation(first, second, verdict, said)
            elif not any(isinstance(x, tuple) and x[1] is second for x in self.settled):
                reason = _OVERLAP_OPEN if verdict.meeting is Meeting.OPEN else _NO_WITNESS
                self.outcome.give_up(
                    rule, site.position, _MAY_BE_AVOIDED if pair in self.avoidable else reason
                )

    def _was_kept_apart(self, pair: Pair, verdict: Verdict) -> bool:
        """Where the solver gave no answer, a run can show that the host has a choice."""
        if verdict.meeting is not Meeting.OPEN or not verdict.is_exact:
            return False
        if pair in self.kept_apart:
            return True
        loops = [x for access in pair for x in self.explorer.loops(access.whole)]
        return all(access.is_known for access in pair) and any(
            run.is_whole
            and pair not in run.races
            and run.touched.issuperset(pair)
            and (not loops or any(run.trips[loop][1] > 1 for loop in loops))
            for run in self._runs()
        )

    def _overlap_obligation(
        self, first: Access, second: Access, verdict: Verdict, said: set[object]
    ) -> None:
        names = races.operand(self.about, first), races.operand(self.about, second)
        if first.statement is second.statement:
            text = f"the parts of `{names[0]}` that different iterations use do not overlap"
        elif names[0] == names[1]:
            text = f"the parts of `{names[0]}` that two calls use do not overlap"
        else:
            text = "`{}` and `{}` do not overlap".format(*sorted(names))
        if text in said:
            return
        said.add(text)
        site = second.statement.site
        obligation = Obligation(
            races.rule_of(first, second),
            f"{text}: {verdict.condition}" if verdict.condition else text,
            site.position,
            races.message_of(self.about, first, second),
            related_places(site, (first.statement.site, "nothing orders it after this")),
            cause=races.missing_edge(first, second),
        )
        if self.strict and (inputs := self.explorer.aim(verdict.goal)) is not None:
            run = self.explorer.run(inputs, self.about.program)
            if run is not None and (first, second) in run.races:
                shown = races.race_finding(
                    self.kernel, self.about, run.races[first, second], run, ()
                )
                obligation = replace(obligation, witness=shown.witness, related=shown.related)
        self.outcome.leave_to_host(obligation)


def _enclosing(about: Survey, statements: list[p.Statement]) -> list[p.If | p.Loop]:
    return list(dict.fromkeys(g.statement for s in statements for g in about.guards[s][::-1]))


def _group(fault: Fault) -> tuple[object, str]:
    """All the errors of one event or queue make one finding, and so does each kind of warning."""
    return subject(fault.key), fault.rule if fault.rule in WARNINGS else ""


def _is_one_sided(about: Survey, loop: p.Loop, calls: list[p.Statement]) -> bool:
    """Whether it holds one kind of these calls, but none of the kind that pairs with it."""
    inside = (s for s in calls if about.order[loop] < about.order[s] <= about.end[loop])
    kinds = {getattr(s, "action", type(s)) for s in inside}
    if ("alloc" in kinds) != ("free" in kinds or "release" in kinds):
        return True
    return any((a in kinds) != (b in kinds) for a, b in _PARTNERS)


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


def _may_exclude(first: Access, second: Access) -> bool:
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
                    and test.args[0].hi > 255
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
