"""Judges the misuses of flags, mutexes and queues that runs have shown."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from ascendlint.analysis.fixpoint.guards import idle_arm
from ascendlint.analysis.fixpoint.refinement import subject
from ascendlint.analysis.search import manifestation
from ascendlint.analysis.search.reproducer import Reproducer, conditions
from ascendlint.checks.sync.base import SyncCheck
from ascendlint.checks.sync.races import rests_on_computed
from ascendlint.checks.sync.uninitialised import RULE as UNSET
from ascendlint.checks.sync.wording import fault_candidate
from ascendlint.events import program as p
from ascendlint.events.nodes import Node
from ascendlint.events.rewrite import variable_set, variables
from ascendlint.machine import survey as holding
from ascendlint.machine.ledger import Key
from ascendlint.machine.run import Fault, Run
from ascendlint.machine.survey import Survey
from ascendlint.triage import (
    Caveat,
    Related,
    is_advisory,
)

# Of several faults of one event or queue, the first of these is the nearest to the cause.
_CAUSES = ("flag/id-range", "flag/never-set", "flag/set-twice", "queue/foreign-tensor")
_REPEATS = ("flag/set-twice", "queue/double-free")
_LEFT_OVER = ("queue/never-dequeued", "flag/left-set")  # The missing partner would come later.
_PARTNERS = ((p.SetFlag, p.WaitFlag), ("enque", "deque"), ("lock", "unlock"))
_UNBOUNDED = 64  # No ring has so many ids.
_SKIPS_CALLS = "this branch skips calls on the queue"


class MisuseCheck(SyncCheck):
    def _is_doubted(self, key: Key) -> bool:
        doubted = {subject(known) for known in self.result.proof.faults.values()}
        return not self.result.is_whole or subject(key) in doubted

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
                remains = (fault.rule, fault.at.statement) in self.result.proof.faults
                if not (self._is_doubted(fault.key) and (remains or self._within_obligations(run))):
                    continue
                tried.add(shape)
                fault, run, is_implausible = self._plainest_fault(fault, run)
                candidate = fault_candidate(self.kernel, self.about.program, fault, run)
                candidate = replace(
                    candidate, related=candidate.related + self._passed_over(fault, run)
                )
                needs_data = rests_on_computed(*self.about.guards[fault.at.statement])
                candidate = candidate.with_caveat(Caveat.NEEDS_DATA, needs_data)
                case = self._fault_case(fault, run)
                if self._always_hangs(fault):
                    case, is_implausible = case._replace(varied=[]), False
                if self._decide(candidate, case, group, is_implausible):
                    self.unproved.add(fault.at.statement)
                    break
        self._try_bounds()

    def _always_hangs(self, fault: Fault) -> bool:
        """Whether no input lets this wait end, so that none needs to be tried."""
        proof, s = self.result.proof, fault.at.statement
        is_stuck = (fault.rule, s) in proof.faults and s not in proof.passed
        return (
            is_stuck
            and proof.gave_up is None
            and fault.rule == "flag/never-set"
            and not self.entered
        )

    def _plainest_fault(self, fault: Fault, run: Run) -> tuple[Fault, Run, bool]:
        def again(other: Run) -> list[Fault]:
            return [x for x in self._faults_of(other) if _group(x) == _group(fault)]

        return self._plainest(fault, run, self._fault_case, again)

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
        skipped = _skipped(fault, run)
        places = dict.fromkeys(
            s.site.position for s in reversed(skipped) if isinstance(s, p.If) and s in guards
        )
        return tuple(Related(place, _SKIPS_CALLS) for place in list(places)[:2])

    def _fault_case(self, fault: Fault, run: Run) -> Reproducer:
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
        deciding = manifestation.enclosing(about, [fault.at.statement, *calls, *exits])
        # With too many ids, a loop that only primes or drains need not run as often as it did.
        is_too_many = fault.rule in ("flag/id-range", "flag/ids-exhausted")
        idle = [x for x in deciding if is_too_many and not about.holds[x] & holding.WORK]
        idle = [x for x in idle if isinstance(x, p.Loop)]
        deciding = [x for x in deciding if x not in idle]
        is_warning = is_advisory(fault.rule)

        def is_clean(other: Run) -> bool:
            return not any(
                subject(x.key) == about_it
                and (not is_advisory(x.rule) or (is_warning and x.rule == fault.rule))
                for x in self._faults_of(other)
            )

        more = tuple(s.slots if isinstance(s, p.QueueOp) else s.id for s in calls)
        more += tuple(conditions(idle))
        inits = [s for s in calls if isinstance(s, p.QueueOp) and s.action == "init"]
        switches = {variable_set(g.condition) for s in inits for g in about.guards[s]}

        def counts(branch: p.Statement, arm: bool) -> bool:
            assert isinstance(branch, p.If)
            is_unset = fault.rule == UNSET and variable_set(branch.condition) in switches
            return not is_unset and self._is_wanted(branch, arm)

        passed = set(_skipped(fault, run))
        loops = (s for s in deciding if isinstance(s, p.Loop) and s in passed)
        one_sided = tuple(s for s in loops if _is_one_sided(about, s, calls))
        case = Reproducer(run, is_clean, deciding, counts, more, one_sided=one_sided)
        shaping = frozenset(variables(*more))
        sizing = variables(*(s.condition for s in deciding if isinstance(s, p.Loop)))
        buffers = self.explorer.buffer_sizes
        calls_at_fault = fault.at, fault.other if fault.rule in _REPEATS else None
        return case._replace(
            needs_end=fault.rule != UNSET,
            shows_at_end=fault.rule in _LEFT_OVER,
            kept_short=_numbering(about, fault),
            culprits=tuple(x.statement for x in calls_at_fault if x),
            lengths=tuple(size for size, users in buffers.items() if users & run.executed),
            buffer_counts=shaping.difference(sizing) if is_too_many else frozenset(),
            ring_sizes=self.explorer.ring_sizes & (shaping | self.refiner.overlaps.behind(*more)),
        )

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


def _skipped(fault: Fault, run: Run) -> list[p.Statement]:
    """The branches and loops that the run passed over, and that could have prevented the fault."""
    is_left = fault.rule in _LEFT_OVER
    skips = run.skips.get(fault.at.core, ())
    return [s for step, s in skips if is_left or step <= fault.at.number]


def _numbering(about: Survey, fault: Fault) -> tuple[p.Loop, ...]:
    """The loops in each trip of which a wait that hangs takes the next id."""
    wait = fault.at.statement
    if fault.rule != "flag/never-set" or not isinstance(wait, p.WaitFlag):
        return ()
    if not isinstance(wait.id, Node) or wait.id.hi < _UNBOUNDED:
        return ()
    loops = (guard.statement for guard in about.guards[wait])
    return tuple(s for s in loops if isinstance(s, p.Loop) and s.index in variable_set(wait.id))


def _group(fault: Fault) -> tuple[object, str]:
    """All the errors of one event or queue make one finding, and so does each kind of warning."""
    return subject(fault.key), fault.rule if is_advisory(fault.rule) else ""


def _is_one_sided(about: Survey, loop: p.Loop, calls: list[p.Statement]) -> bool:
    """Whether it holds one kind of these calls, but none of the kind that pairs with it."""
    inside = (s for s in calls if about.order[loop] < about.order[s] <= about.end[loop])
    kinds = {getattr(s, "action", type(s)) for s in inside}
    if ("alloc" in kinds) != ("free" in kinds or "release" in kinds):
        return True
    return any((a in kinds) != (b in kinds) for a, b in _PARTNERS)
