"""A kernel entry with one of its hosts, as the search sees them, and what it may spend."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ascendlint.checks.launch import Trial, agreement, run_launch
from ascendlint.engine import budget
from ascendlint.engine.assembly import Assembled
from ascendlint.engine.binaries import Binaries, NoBinary
from ascendlint.engine.exploration import Explored
from ascendlint.engine.variants import Variant
from ascendlint.launch import host, shapes
from ascendlint.launches import Acceptance, Call, Launch, Origin, Signature


class Allowance(NamedTuple):
    """In the units of `budget`, but for the last two."""

    search: int  # For all the calls that are tried for one entry.
    builds: int  # For the variants that those calls need, and that no other check has built.
    launch: int  # For running one launch.
    ordering: int  # For all replays that look for races.
    data: int  # For following the data through all launches.
    host_steps: int  # For one of the host's functions, once some call has been launched.
    patience: int  # How many launches in a row may reach nothing new.


USUAL = Allowance(1_000_000, 800_000, 200_000, 500_000, 1_500_000, 40_000, 20)
AMPLE = Allowance(40_000_000, 40_000_000, 10_000_000, 20_000_000, 200_000_000, host.STEPS, 400)
STATED = AMPLE._replace(data=5_000_000)


@dataclass(eq=False)
class Subject:
    binaries: Binaries
    explored: Explored
    signature: Signature
    core_counts: tuple[int, ...]
    host: Callable[[Call, int], Launch]  # It also takes its limit of steps.
    binary: Callable[[Launch], Assembled]
    allowance: Allowance
    spent: int = 0
    spent_building: int = 0
    spent_on_threads: int = 0  # It is apart, so that SIMT functions cost the search no calls.
    variants: dict[Trial, Variant] = field(default_factory=dict)
    # For each variant, the fewest elements at which a launch ran out of steps.
    too_long: dict[Variant, int] = field(default_factory=dict)
    too_many_threads: dict[Variant, int] = field(default_factory=dict)  # Or its SIMT functions did.
    spent_on: Counter[int] = field(default_factory=Counter)  # On each key's long launches.

    def has_budget(self, share: float = 1.0) -> bool:
        return self.spent < self.allowance.search * share

    def spend(self, work: int) -> None:
        self.spent += work

    def launch(self, call: Call) -> Launch:
        is_optional = self.variants and call.origin is Origin.SEARCHED
        launch = self.host(call, self.allowance.host_steps if is_optional else host.STEPS)
        self.spent += budget.STEP * launch.steps + budget.CALL
        return launch

    def run(self, launch: Launch) -> Trial:
        trial = self._run(launch) if launch.status is Acceptance.OK else Trial(launch)
        read = trial.sweep.inputs.by_host_name() if trial.sweep else {}
        trial.faults[:0] = agreement.host_faults(launch, read)
        return trial

    def _run(self, launch: Launch) -> Trial:
        entry = self.explored.entry.position
        if launch.blocks is None or "key" in launch.invented:
            return Trial(launch, obstacle="the number of blocks or the key is not known")
        if not 0 < launch.blocks <= agreement.MOST_BLOCKS and "blocks" not in launch.invented:
            return Trial(launch, faults=[agreement.wrong_block_count(launch, entry)])
        try:
            built = self._built(launch)
        except NoBinary as missing:
            faults = [agreement.no_binary(launch, entry)] if missing.is_certain else []
            return Trial(launch, obstacle=str(missing), faults=faults)
        if all(x.gaps and not x.buffers for x in built.kernel.programs):
            return Trial(launch, obstacle="the kernel's entry was not understood")
        signature = None if launch.entry else self.signature
        steps, elements = self.allowance.launch, shapes.elements_in(launch.call)
        is_costly = 6 * self.spent_on[launch.key] > self.allowance.search and launch.blocks > 2
        is_too_long = elements >= self.too_long.get(built.variant, elements + 1)
        if _is_ours(launch) and (is_too_long or is_costly):
            steps //= 6  # Most faults show in the first tiles, or in the last block.
        elif launch.call.origin is Origin.SEARCHED and built.variant in self.variants.values():
            steps //= 2
        follows_threads = elements < self.too_many_threads.get(built.variant, elements + 1)
        follows_threads &= 3 * self.spent_on_threads < self.allowance.search
        trial = run_launch(
            built.kernel, launch, signature, steps, follows_threads or not _is_ours(launch)
        )
        if trial.sweep:
            self.spent_on_threads += trial.sweep.thread_steps
            if trial.sweep.has_spent_on_threads:
                self.too_many_threads[built.variant] = elements
            self.spent += trial.sweep.steps
            if trial.sweep.steps >= self.allowance.launch // 4:
                self.spent_on[launch.key] += trial.sweep.steps
                if not trial.sweep.is_whole:
                    self.too_long[built.variant] = elements
        self.variants[trial] = built.variant
        return trial

    def _built(self, launch: Launch) -> Assembled:
        """The first variant counts half, since there is no search at all without it."""
        binaries, before = self.binaries, self.binaries.spent
        binaries.may_build = self.spent_building < self.allowance.builds or not _is_ours(launch)
        try:
            return self.binary(launch)
        finally:
            self.spent_building += (binaries.spent - before) // (1 if self.variants else 2)


def _is_ours(launch: Launch) -> bool:
    """Whether the search chose the call, and not the user or a `main`."""
    origin = launch.call.origin
    return origin is Origin.SEARCHED or (origin is Origin.EXAMPLE and not launch.entry)
