"""Settles the `race`, `flag` and `queue` checks of one program: prove, or else find a witness."""

from __future__ import annotations

from dataclasses import replace

from ascendlint.checks.outcome import related_places
from ascendlint.checks.replay.survey import Access
from ascendlint.checks.sync import races
from ascendlint.checks.sync.ids import check_ids
from ascendlint.checks.sync.misuse import FaultInquiry
from ascendlint.checks.sync.overlap import Meeting, Overlaps, Verdict
from ascendlint.checks.sync.questions import PROOF_STEPS, Examiner, Pair, subject
from ascendlint.checks.sync.transfer import MOST_SLOTS, TOO_MANY_STATES
from ascendlint.checks.sync.unordered import RaceInquiry
from ascendlint.checks.sync.wording import WARNINGS
from ascendlint.events import program as p
from ascendlint.events.nodes import MEMO
from ascendlint.events.spelling import spell
from ascendlint.findings import Obligation
from ascendlint.positions import Position
from ascendlint.solver import Solver

_CALLS = {"flag": (p.SetFlag, p.WaitFlag, p.MutexOp, p.IdOp), "queue": (p.QueueOp,)}
_LONGER_EFFORT = 2.0
_LONGER_OVERLAP_STEPS = 700_000
_HOPELESS = ("a longer proof failed",)
_NO_WITNESS = "neither a proof nor an input that shows a fault was found"
_MAY_BE_AVOIDED = "it fails for some inputs, which the host may never send"
_OVERLAP_OPEN = "nothing orders two accesses, and whether they overlap could not be settled"


class Settlement(FaultInquiry, RaceInquiry):
    def settle(self) -> None:
        self._prove_and_search()
        self.outcome.steps += 10 * self.examiner.steps + self.examiner.solver.steps
        if self._ran_out_of_steps():
            self._try_longer()
        self._count()
        for finding in check_ids(self.kernel, self.about, self._reached()):
            self.outcome.report(finding)

    def _ran_out_of_steps(self) -> bool:
        """Whether a longer proof is all that may be missing: nothing was found, or is unknown."""
        proof = self.questions.proof
        is_cut_short = proof.gave_up is not None and proof.gave_up[1] == TOO_MANY_STATES
        is_open = self.settled or self.about.of_kind(p.NotModelled)
        return is_cut_short and not is_open and proof.steps >= PROOF_STEPS * self.examiner.effort

    def _try_longer(self) -> None:
        """It comes on top of the file's budget, so it is given up once it has failed there."""
        if _HOPELESS in MEMO:
            return
        overlaps = Overlaps(self.kernel, Solver(_LONGER_OVERLAP_STEPS))
        longer = Examiner(self.kernel, self.about, overlaps, _LONGER_EFFORT)
        if (questions := longer.quickly()).proof.gave_up is None:
            self.examiner, self.questions = longer, questions
            self._prove_and_search()
        else:
            MEMO[_HOPELESS] = True

    def _prove_and_search(self) -> None:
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
