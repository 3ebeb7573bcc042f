"""Judges the misuses of flags, mutexes and queues that runs have shown."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from ascendlint.analysis.fixpoint.guards import idle_arm
from ascendlint.analysis.fixpoint.refinement import subject
from ascendlint.analysis.fixpoint.tracking import plain
from ascendlint.analysis.search.reproducer import (
    Reproducer,
    conditions,
    is_symbolic,
    unstated_inputs,
)
from ascendlint.checks.sync.base import SyncCheck
from ascendlint.checks.sync.partners import lack_only_switches
from ascendlint.checks.sync.races import rests_on_computed
from ascendlint.checks.sync.uninitialised import RULE as UNSET
from ascendlint.checks.sync.wording import fault_candidate
from ascendlint.events import program as p
from ascendlint.events.nodes import Kind, Var
from ascendlint.events.rewrite import variable_set, variables
from ascendlint.events.terms import linear
from ascendlint.machine.ledger import Key
from ascendlint.machine.run import Fault, Run
from ascendlint.machine.survey import WORK
from ascendlint.triage import Caveat, Related, is_advisory

# Of several faults of one event or queue, the first of these is the nearest to the cause.
_CAUSES = ("flag/id-range", "flag/never-set", "flag/set-twice", "queue/foreign-tensor")
_LEFT_OVER = ("queue/never-dequeued", "flag/left-set")  # The missing partner would come later.
# For each kind of call, the kind that could have prevented a fault there.
_PARTNERS = {"alloc": "free", "enque": "deque", "lock": "unlock", "SetFlag": "WaitFlag"}
_PARTNERS |= {second: first for first, second in _PARTNERS.items()}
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
                # A run that breaks an obligation counts only if the fault remains when it is kept.
                remains = (fault.rule, fault.at.statement) in self.result.proof.faults
                if not (self._is_doubted(fault.key) and (remains or self._within_obligations(run))):
                    continue
                if (case := self._fault_case(fault, run)) is None:
                    self.avoidable.add(group)
                    continue
                tried.add(shape)
                candidate = fault_candidate(self.kernel, self.about.program, fault, run)
                related = candidate.related + self._passed_over(fault, run)
                needs_data = rests_on_computed(*self.about.guards[fault.at.statement])
                candidate = candidate.with_caveat(Caveat.NEEDS_DATA, needs_data)
                if self._decide(replace(candidate, related=related), case, group):
                    self.unproved.add(fault.at.statement)
                    break

    def _always_hangs(self, fault: Fault) -> bool:
        """Whether no input lets this wait end, so that none needs to be tried."""
        proof, s = self.result.proof, fault.at.statement
        is_stuck = (fault.rule, s) in proof.faults and s not in proof.passed
        is_unconditional = proof.gave_up is None and not self.entered
        return is_stuck and is_unconditional and fault.rule == "flag/never-set"

    def _passed_over(self, fault: Fault, run: Run) -> tuple[Related, ...]:
        """The latest branches that made the run miss a call on the queue at fault."""
        about_it = subject(fault.key)
        if about_it[0] != "queue":
            return ()
        calls = [s for s in self.about.calls_on(about_it) if s.action != "init"]
        arms = Counter(g.statement for g in {g for s in calls for g in self.about.guards[s]})
        guards = {branch for branch, count in arms.items() if count == 1}
        skipped = _skipped(fault, run)
        places = dict.fromkeys(
            s.site.position for s in reversed(skipped) if isinstance(s, p.If) and s in guards
        )
        return tuple(Related(place, _SKIPS_CALLS) for place in list(places)[:2])

    def _fault_case(self, fault: Fault, run: Run) -> Reproducer | None:
        """None if the run passed over a loop with the missing call, which the host may rule out."""
        about, about_it, culprit = self.about, subject(fault.key), fault.at.statement
        calls = self.about.calls_on(about_it)
        if about_it[0] == "event" and fault.rule in ("flag/queue-collision", "queue/too-many-live"):
            calls += about.of_kind(p.QueueOp)
        exits = [s for s in about.of_kind(p.Exit) if self._skips(s, calls)]
        deciding = about.enclosing([culprit, *calls, *exits])
        is_warning = is_advisory(fault.rule)

        def is_clean(other: Run) -> bool:
            return not any(
                subject(x.key) == about_it
                and (not is_advisory(x.rule) or (is_warning and x.rule == fault.rule))
                for x in self._faults_of(other)
            )

        def inputs_of(statements: list[p.If | p.Loop]) -> set[Var]:
            return unstated_inputs(self.explorer.view, conditions(statements))

        inits = [s for s in calls if _kind(s) == "init"]
        switches = {variable_set(g.condition) for s in inits for g in about.guards[s]}

        def counts(branch: p.If, arm: bool) -> bool:
            is_unset = fault.rule == UNSET and variable_set(branch.condition) in switches
            return not is_unset and self._is_wanted(branch, arm)

        if self._always_hangs(fault):
            return Reproducer(run, (culprit,), is_clean, deciding, counts, [])
        # A partner is the call that could have prevented the fault, such as a SetFlag for a
        # WaitFlag. One with the same guards as a call of the culprit's kind is used up by it.
        alike = [s for s in calls if _kind(s) == _kind(culprit)]
        paired = {about.guards[s] for s in alike}
        partners = [s for s in calls if _kind(s) == _PARTNERS.get(_kind(culprit))]
        if fault.rule == "flag/set-twice" and fault.other:  # A later wait cannot undo it.
            crossed = (x[0] for x in fault.at.loops if x not in fault.other.loops)
            last = about.end[next(crossed, culprit)]
            partners = [s for s in partners if about.order[s] <= last]
        spare = about.enclosing([s for s in partners if about.guards[s] not in paired])
        own = about.enclosing(x.statement for x in (fault.at, fault.other) if x)
        skipped = (s for s in _skipped(fault, run) if isinstance(s, p.Loop))
        if inputs_of([s for s in skipped if s in spare and s not in own]):
            return None
        more = tuple(s.slots if isinstance(s, p.QueueOp) else s.id for s in calls)
        if fault.rule in ("flag/id-range", "flag/ids-exhausted"):
            # A loop that only primes or drains the ids need not run as often as it did.
            idle = [x for x in deciding if isinstance(x, p.Loop) and not about.holds[x] & WORK]
            deciding, more = [x for x in deciding if x not in idle], (*more, *conditions(idle))
        # If each tile takes the next id, the host may see to it that there are few tiles.
        in_id = linear(plain(getattr(culprit, "id", 0)))[1]
        is_numbered = any(
            about.holds[s] & WORK and s.index in in_id for s in filter(is_symbolic, own)
        )
        is_apart = bool(inputs_of(spare) - inputs_of(own))
        is_relational = is_numbered or (
            is_apart and not lack_only_switches(self.explorer.view, alike, partners)
        )
        tested = variables(*conditions(s for s in own if isinstance(s, p.If)))
        loads = (about.defined.get(v) for v in tested if v.kind is Kind.LOADED)
        case = Reproducer(run, (culprit,), is_clean, deciding, counts, deciding, more)
        case = case._replace(is_picked_by_data=any(s and about.loops_around(s) for s in loads))
        return case._replace(needs_end=fault.rule != UNSET, is_relational=is_relational)

    def _is_wanted(self, branch: p.If, arm: bool) -> bool:
        """Every arm that the user wrote counts, but for one that does nothing if a size is zero."""
        inside = (*branch.then, *branch.otherwise)
        if branch.otherwise and any(s.site == branch.site for s in inside):
            return False  # One call, on either of two objects.
        return idle_arm(self.about, branch) is not arm

    def _skips(self, exit: p.Exit, calls: list[p.Statement]) -> bool:
        about = self.about
        target = next(s for s in about.of_kind(p.Block, p.Loop) if s.label == exit.label)
        return any(about.order[target] < about.order[s] <= about.end[target] for s in calls)


def _skipped(fault: Fault, run: Run) -> list[p.If | p.Loop]:
    """The branches and loops that the run passed over, and that could have prevented the fault."""
    is_left = fault.rule in _LEFT_OVER
    skips = run.skips.get(fault.at.core, ())
    return [s for step, s in skips if is_left or step <= fault.at.number]


def _group(fault: Fault) -> tuple[object, str]:
    """All the errors of one event or queue make one finding, and so does each kind of warning."""
    return subject(fault.key), fault.rule if is_advisory(fault.rule) else ""


def _kind(call: p.Statement) -> str:
    return getattr(call, "action", type(call).__name__)
