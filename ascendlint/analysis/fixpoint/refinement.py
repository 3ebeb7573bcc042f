"""Runs the prover with more and more precision, and returns what stays open.

The first pass decides branches by intervals. A second asks Z3 and keeps more states apart. A last
assumes that certain loops are entered; if that completes the proof, it becomes an obligation.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import field
from functools import cached_property

from ascendlint.analysis.fixpoint.guards import idle_arm, listed_modes
from ascendlint.analysis.fixpoint.prover import Prover
from ascendlint.analysis.fixpoint.tracking import LOCAL, Grain, Tracking, plain
from ascendlint.analysis.fixpoint.transfer import TOO_MANY_STATES, Proof
from ascendlint.analysis.overlap import Overlap, OverlapResult, Overlaps
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.rewrite import substitute, variable_set
from ascendlint.machine.ledger import Key
from ascendlint.machine.survey import Access, Survey
from ascendlint.records import record
from ascendlint.solver import Solver

PROOF_STEPS = 50_000
ALL_PROOF_STEPS = 150_000
CAREFUL_SOLVER_STEPS = 400_000
UNFINISHED_OVERLAP_STEPS = 100_000
MOST_NARROWINGS = 6
_RANK = {Overlap.NEVER: 0, Overlap.HOST: 1, Overlap.OPEN: 2, Overlap.ANYWAY: 3}

Pair = tuple[Access, Access]


def subject(key: Key) -> Key:
    """The event, pool, queue or mutexes that a fault is about."""
    if key[0] == "mutex":
        return key[:1]
    return key[:2] if key[0] == "queue" else ("event", *key[1:3])


@record
class ProofResult:
    proof: Proof
    # The accesses that nothing orders, and that are not proved to be apart.
    pairs: dict[Pair, OverlapResult] = field(default_factory=dict)

    @property
    def doubts(self) -> set[object]:
        """The calls and pairs that only more order, or a better proof, could settle."""
        hard = (pair for pair, verdict in self.pairs.items() if verdict.overlap is Overlap.ANYWAY)
        faults = ((rule, s, subject(key)) for (rule, s), key in self.proof.faults.items())
        return {*hard, *faults}

    @property
    def is_whole(self) -> bool:
        return self.proof.gave_up is None and not self.proof.is_cut

    def improves_on(self, other: ProofResult) -> bool:
        if self.proof.gave_up is not None:
            return False
        if other.proof.gave_up is not None or (other.proof.is_cut and not self.proof.is_cut):
            return True
        return self.doubts < other.doubts


def _has_too_many(proof: Proof) -> bool:
    return proof.gave_up is not None and proof.gave_up[1] == TOO_MANY_STATES


class Refiner:
    def __init__(self, kernel: p.Kernel, about: Survey, overlaps: Overlaps, effort: float) -> None:
        self.kernel = kernel
        self.about = about
        self.overlaps = overlaps
        self.effort = effort = max(effort, 1.0)  # A proof that is cut short is worth nothing.
        self.tracking = Tracking(about, Grain.UNROLLED)
        self.solver = Solver(int(CAREFUL_SOLVER_STEPS * effort))
        self.budget = int(PROOF_STEPS * effort)  # For one run of the prover.
        self.steps = 0
        self._judged: dict[object, OverlapResult] = {}

    @property
    def is_spent(self) -> bool:
        return self.steps >= ALL_PROOF_STEPS * self.effort

    def ask(self, careful: bool = False, entered: Iterable[p.Loop | p.If] = ()) -> ProofResult:
        return self._questions(self._prove(careful, entered))

    def _prove(self, careful: bool = False, entered: Iterable[p.Loop | p.If] = ()) -> Proof:
        solver = self.solver if careful else None
        prover = Prover(self.kernel, self.tracking, self.budget, solver, entered)
        proof = prover.run(self.overlaps.view.assumptions)
        self.steps += proof.steps
        return proof

    def _questions(self, proof: Proof) -> ProofResult:
        found = ProofResult(proof)
        enough = self.overlaps.solver.steps + UNFINISHED_OVERLAP_STEPS
        for earlier, age, later in proof.suspects:
            if proof.gave_up and self.overlaps.solver.steps > enough:
                break  # They could only guide the search.
            pair = (earlier.access, later.access)
            worst = found.pairs.get(pair, OverlapResult(Overlap.NEVER))
            if worst.overlap is Overlap.ANYWAY:
                continue
            key = (pair, earlier.fixed, age, later.fixed)
            if key not in self._judged:
                self._judged[key] = self.overlaps.judge(self.about, earlier, age, later)
            if _RANK[self._judged[key].overlap] > _RANK[worst.overlap]:
                found.pairs[pair] = self._judged[key]
        return found

    def quickly(self) -> ProofResult:
        """A proof by intervals, at the finest grain that keeps its states few."""
        proof = finest = self._prove()
        is_too_coarse = proof.gave_up[1] != TOO_MANY_STATES if proof.gave_up else proof.faults
        if is_too_coarse:
            proof = finest = self._with_open_rings(proof)
        if _has_too_many(proof):
            proof = self._coarser(proof)
        return self._questions(finest if proof.gave_up else proof)

    def _coarser(self, proof: Proof) -> Proof:
        """Retry at coarser grains. If the coarsest has too many states, no other need be tried."""
        finest, self.tracking = self.tracking, Tracking(self.about, Grain.COARSE)
        if self.tracking.follows_as(finest):
            return proof
        proof = self._prove()
        if _has_too_many(proof) or not finest.unrollable:
            return proof
        coarse, self.tracking = self.tracking, Tracking(self.about, Grain.USUAL)
        if self.tracking.follows_as(coarse):
            return proof
        if not self.tracking.follows_as(finest) and not _has_too_many(usual := self._prove()):
            return usual
        self.tracking = coarse
        return proof

    def _with_open_rings(self, proof: Proof) -> Proof:
        """A counter that starts again at an input's value is followed only if that helps."""
        before, self.tracking = self.tracking, Tracking(self.about, Grain.UNROLLED, True)
        if not self.tracking.follows_as(before) and (other := self._prove()).gave_up is None:
            return other
        self.tracking = before
        return proof

    def carefully(self, quick: ProofResult) -> ProofResult:
        careful = self.ask(careful=True)
        return careful if careful.improves_on(quick) else quick

    def entry(self, loop: p.Loop | p.If) -> Term:
        """The condition under which it runs at all."""
        if isinstance(loop, p.If):
            if modes := listed_modes(self.about, loop):
                return terms.any_of(modes)
            test = plain(terms.truth(loop.condition))
            return terms.negate(test) if idle_arm(self.about, loop) else test
        if loop.trips is not None:
            return terms.ge(plain(loop.trips), 1)
        start: dict[object, Term] = {c.variable: c.first for c in loop.carried}
        return plain(substitute(terms.truth(loop.condition), start | {loop.index: 0}))

    def with_loops_entered(
        self, before: ProofResult
    ) -> tuple[ProofResult, list[p.Loop | p.If]] | None:
        """A better proof that assumes that certain loops run at least once, with those loops."""
        loops = [
            loop
            for loop in before.proof.skipped
            if (self.about.holds[loop] & LOCAL or loop in self._auto_synced)
            and self._may_help(loop, before)
            and self._host_can_enter(loop)
        ]
        if not loops or self.is_spent:
            return None
        after, careful = self.ask(entered=loops), False
        if after.doubts or after.proof.gave_up:
            after, careful = self.ask(True, loops), True
        # A condition under which the doubted call never runs at all is no way out.
        doubted = {s.site for _, s in before.proof.faults if s is not None}
        if not after.improves_on(before) or doubted - {s.site for s in after.proof.reached}:
            return None
        # Keep only the conditions that the proof needs, by trying it without each.
        for entry in list(dict.fromkeys(map(self.entry, loops)))[:MOST_NARROWINGS]:
            fewer = [loop for loop in loops if self.entry(loop) != entry]
            if fewer and not self.is_spent:
                narrowed = self.ask(careful, fewer)
                if narrowed.proof.gave_up is None and narrowed.doubts <= after.doubts:
                    loops, after = fewer, narrowed
        return after, loops

    @cached_property
    def _auto_synced(self) -> set[p.Loop]:
        """The loops with a scalar access, around which auto-sync orders other pipes."""
        scalar = (x for x in self.about.all_accesses if x.pipe == "S" and x.visible)
        return {loop for x in scalar for loop in x.loops} if self.kernel.auto_sync else set()

    def _may_help(self, loop: p.Loop | p.If, before: ProofResult) -> bool:
        """Whether entering it could settle a doubt. A loop after every racing access cannot."""
        if before.proof.faults or not before.is_whole:
            return True
        order = self.about.order
        start = min(order[x] for x in (loop, *self.overlaps.view.scopes[loop].loops))
        hard = (b for (_, b), verdict in before.pairs.items() if verdict.overlap is Overlap.ANYWAY)
        return any(start < order[access.statement] for access in hard)

    def _host_can_enter(self, loop: p.Loop | p.If) -> bool:
        entry = self.entry(loop)
        return self.overlaps.is_open_to_host(entry) or any(
            self.overlaps.is_open_to_host(c.first, c.next)
            for outer in self.overlaps.view.scopes[loop].loops
            for c in outer.carried
            if c.variable in variable_set(entry)
        )
