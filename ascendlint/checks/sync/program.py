"""Settles the `race`, `flag` and `queue` checks of one program: prove, or else find a witness."""

from __future__ import annotations

from dataclasses import replace

from ascendlint.analysis.fixpoint.refinement import Pair, subject
from ascendlint.analysis.fixpoint.transfer import MOST_SLOTS
from ascendlint.analysis.overlap import Overlap, OverlapResult
from ascendlint.checks.outcome import related_places
from ascendlint.checks.sync import races
from ascendlint.checks.sync.ids import check_ids
from ascendlint.checks.sync.misuse_check import MisuseCheck
from ascendlint.checks.sync.race_check import RaceCheck
from ascendlint.events import program as p
from ascendlint.events.regions import Region
from ascendlint.events.terms import linear
from ascendlint.machine.run import Run
from ascendlint.machine.survey import Access
from ascendlint.messages import msg, series
from ascendlint.positions import Position
from ascendlint.triage import Candidate, Evidence, is_advisory

_CALLS = {"flag": (p.SetFlag, p.WaitFlag, p.MutexOp, p.IdOp), "queue": (p.QueueOp,)}
_NO_WITNESS = "neither a proof nor an input that shows a fault was found"
_MAY_BE_AVOIDED = "it fails for some inputs, which the host may never send"
_OVERLAP_OPEN = "nothing orders two accesses, and whether they overlap could not be settled"


class ProgramCheck(MisuseCheck, RaceCheck):
    def settle(self) -> None:
        if self._needs_refinement():
            self.result = self.refiner.carefully(self.result)
            if self._needs_refinement() and self.result.proof.gave_up is None:
                self._enter_loops()
        if self.result.doubts or self.result.proof.gave_up or self._open_pairs():
            self._explore()
            self._judge_faults()
            self._judge_races()
        self.outcome.steps += 10 * self.refiner.steps + self.refiner.solver.steps
        self._count()
        reached = self.result.proof.reached.union(*(run.executed for run in self._runs()))
        for candidate in check_ids(self.kernel, self.about, reached):
            self.outcome.submit(candidate, Evidence.MANIFEST)

    def _count(self) -> None:
        outcome, about, proof = self.outcome, self.about, self.result.proof
        self._count_pairs()
        for limit, call in proof.limits.items():
            reason = msg("the proof covers queues of up to {0} buffers", MOST_SLOTS)
            position = call.site.position
            if self.refiner.overlaps.is_open_to_host(limit):
                self._leave(Candidate("queue/too-many-live", reason, position), limit)
            else:
                outcome.give_up("queue", position, reason)
        for (rule, s), key in proof.faults.items():
            group = (subject(key), rule if is_advisory(rule) else "")
            self.unproved.add(s)
            if group not in self.settled and (subject(key), "") not in self.settled:
                reason = _MAY_BE_AVOIDED if group in self.avoidable else _NO_WITNESS
                outcome.give_up(rule, s.site.position if s else self.kernel.position, reason)
        checks: dict[str, list[object]] = {
            family: [
                s for s in about.of_kind(*kinds) if s in proof.reached or not self.result.is_whole
            ]
            for family, kinds in _CALLS.items()
        }
        checks["race"] = list(proof.contested if self.result.is_whole else about.all_accesses)
        for family, items in checks.items():
            if items and (obstacle := self._obstacle(family)):
                outcome.give_up(family, *obstacle)
            elif items:
                outcome.proved(family, sum(item not in self.unproved for item in items))

    def _obstacle(self, family: str) -> tuple[Position, str] | None:
        """What stands in the way of every proof of this family."""
        proof = self.result.proof
        for gap in self.about.of_kind(p.NotModelled):
            if gap.may_sync or (gap.places and family == "race"):
                return gap.site.position, "code that was not understood may take part"
        if proof.gave_up is not None:
            return proof.gave_up[0].site.position, proof.gave_up[1]
        if proof.is_cut and not self._has_seen_all():
            places = (s.site.position for _, s in proof.faults if s is not None)
            return next(places, self.kernel.position), "the proof stops where a call may hang"
        return None

    def _has_seen_all(self) -> bool:
        """Whether every call that can hang is in doubt, and all code was reached on other paths."""
        proof, about = self.result.proof, self.about
        calls = about.of_kind(*_CALLS["flag"], *_CALLS["queue"])
        is_passed = proof.stuck <= proof.passed & {s for _, s in proof.faults}
        return is_passed and proof.reached.issuperset((*calls, *about.accesses))

    def _count_pairs(self) -> None:
        said: set[object] = set()
        for pair, verdict in self.result.pairs.items():
            first, second = pair
            self.unproved.add(second)
            rule, site = races.rule_of(first, second), second.statement.site
            if pair in self.settled or (rule, site.position, verdict.overlap) in said:
                continue
            if self.result.proof.gave_up and not any(pair in x.races for x in self._runs()):
                continue  # An unfinished proof suspects too much. Its family is undecided anyway.
            said.add((rule, site.position, verdict.overlap))
            if verdict.overlap is Overlap.HOST or self._was_kept_apart(pair, verdict):
                self._overlap_obligation(first, second, verdict, said)
            elif not self._is_reported(pair):
                reason = _OVERLAP_OPEN if verdict.overlap is Overlap.OPEN else _NO_WITNESS
                self.outcome.give_up(
                    rule, site.position, _MAY_BE_AVOIDED if pair in self.avoidable else reason
                )

    def _is_reported(self, pair: Pair) -> bool:
        """Whether its later access has a finding, or its earlier one against the same pipe."""
        first, second = pair
        return any(
            x[1] is second or (x[0] is first and x[1].pipe == second.pipe)
            for x in self.settled
            if isinstance(x, tuple)
        )

    def _was_kept_apart(self, pair: Pair, verdict: OverlapResult) -> bool:
        """Whether a run had both accesses and no overlap, where the solver could not tell."""
        if verdict.overlap is not Overlap.OPEN or not verdict.is_exact:
            return False
        if pair in self.kept_apart:
            return True
        if not verdict.goal and pair[0].region.place.memory != "GM":
            return False  # The solver was not asked, so they may start at one address.
        return all(access.is_known for access in pair) and any(
            run.is_whole
            and pair not in run.races
            and run.touched.issuperset(pair)
            and self._repeats(run, pair)
            for run in self._runs()
        )

    def _repeats(self, run: Run, pair: Pair) -> bool:
        loops = [x for access in pair for x in self.explorer.loops(access.whole)]
        return not loops or any(run.trips[loop][1] > 1 for loop in loops)

    def _overlap_obligation(
        self, first: Access, second: Access, verdict: OverlapResult, said: set[object]
    ) -> None:
        if (second, first) in self.settled:
            return  # The same two calls race in the other order, and that is reported.
        names = races.operand(self.about, first), races.operand(self.about, second)
        if first.statement is second.statement:
            text = msg("the parts of `{0}` that different iterations use do not overlap", names[0])
        elif names[0] == names[1]:
            text = msg("the parts of `{0}` that two calls use do not overlap", names[0])
        else:
            text = msg("`{0}` and `{1}` do not overlap", *sorted(names))
        if text in said:
            return
        said.add(text)
        site = second.statement.site
        candidate = Candidate(
            races.rule_of(first, second),
            races.message_of(self.about, first, second),
            site.position,
            related=related_places(site, (first.statement.site, "nothing orders it after this")),
            cause=races.missing_edge(first, second),
        )
        is_suspect = self._are_declared_to_overlap(first, second)
        shown = self._shown((first, second), verdict) if self.strict or is_suspect else None
        if shown and is_suspect:
            self.outcome.submit(shown, Evidence.SUSPECT)
            return
        if shown:
            candidate = replace(candidate, witness=shown.witness, related=shown.related)
        self.outcome.leave_to_host(candidate, series("{0}: {1}", (text, verdict.condition)))

    def _shown(self, pair: Pair, verdict: OverlapResult) -> Candidate | None:
        """The race, from a run that is aimed at making the two overlap."""
        inputs = self.explorer.aim(verdict.goal)
        run = None if inputs is None else self.explorer.run(inputs, self.about.program)
        if run is None or pair not in run.races:
            return None
        return races.race_candidate(self.kernel, self.about, run.races[pair], run, ())

    def _are_declared_to_overlap(self, first: Access, second: Access) -> bool:
        """Whether they use tensors placed by hand, such as 4096 bytes at 0 and 4096 at 2048.

        The host could keep them apart only by leaving part of a tensor unused. A tensor that is
        declared up to the end of its memory, or past it, says nothing about its use.
        """
        memory = self.kernel.target.memories.get(first.region.place.memory)
        ranges = sorted(filter(None, (_declared(x.region) for x in (first, second))))
        if memory is None or len(ranges) < 2 or (first.region.end < 0) != (second.region.end < 0):
            return False
        (start, end), (other_start, other_end) = ranges
        is_one_view = first.region.end == second.region.end >= 0
        is_bounded = max(end, other_end) < memory.usable
        return start < other_start < end and is_bounded and not is_one_view


def _declared(region: Region) -> tuple[int, int] | None:
    """The fixed bytes that its tensor is said to have, by `GetWithOffset` or by its constructor."""
    place = region.place
    start, size = (0, place.size) if region.end == -1 else (linear(place.offset)[0], region.end)
    if isinstance(place.base, int) and isinstance(size, int) and start < size:
        return place.base + start, place.base + size
    return None
