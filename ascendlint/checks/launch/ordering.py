"""Races and hangs on a launch, from a replay of a few of its blocks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from ascendlint.checks.cores import wording as between_cores
from ascendlint.checks.cores.harmless import is_repeated_store, polls
from ascendlint.checks.launch.sweep import Sweep
from ascendlint.checks.state import OBSERVERS
from ascendlint.checks.sync.races import race_candidate, repeats_a_load
from ascendlint.checks.sync.wording import fault_candidate
from ascendlint.events.program import Kernel
from ascendlint.events.threads import has_threads, is_throughout
from ascendlint.machine import channels
from ascendlint.machine.interpreter import Interpreter
from ascendlint.machine.run import Run, replay_launch
from ascendlint.machine.survey import survey_of
from ascendlint.triage import Candidate, Evidence, Finding, decide

_PER_STEP: Final = 25  # The work of a replayed statement, in the units of the engine's budget.


def ordering_faults(sweep: Sweep, budget: int) -> tuple[list[Finding], int]:
    """The findings, and the work that they took.

    The blocks are the first, and up to two that the sweep found to differ, or else its neighbour.
    """
    kernel = sweep.kernel
    odd = sweep.unlike_blocks[-1] if sweep.suspect_block is None else sweep.suspect_block
    blocks = tuple(sorted({0, *sweep.unlike_blocks[:2], odd or min(1, sweep.blocks - 1)}))
    found, steps = list[Candidate](), 0
    if has_threads(kernel):
        from ascendlint.checks.threads.runs import thread_faults

        ends = sorted({0, min(1, sweep.blocks - 1), sweep.blocks - 1})
        found, steps = thread_faults(kernel, sweep.inputs, ends, budget // 2)
    if not is_throughout(kernel):
        cores = channels.cores_of(kernel, blocks)
        run = replay_launch(kernel, sweep.inputs, cores, budget // (_PER_STEP * len(cores)))
        found, steps = [*_candidates(kernel, run), *found], steps + _PER_STEP * run.work
    return [decide(x, Evidence.SHOWN) for x in found], steps


def protocol_faults(sweep: Sweep, budget: int) -> tuple[list[Finding], int]:
    """What the observers of hardware state see in the first steps of the first two blocks."""
    kernel, found, steps = sweep.kernel, list[Candidate](), 0
    for program in () if is_throughout(kernel) else kernel.programs:
        observers = [kind() for kind in OBSERVERS if kind.subjects(survey_of(kernel, program))]
        blocks = 1 + any(x.needs_two_cores for x in observers) if observers else 0
        for block in range(min(blocks, sweep.blocks)):
            core = Interpreter(
                kernel, program, sweep.inputs, block=block, sub_core=0, budget=budget // _PER_STEP
            )
            for statement in core.run():
                for observer in observers:
                    observer.see(core, statement)
            steps += _PER_STEP * core.steps
        found += (fault.candidate({}) for observer in observers for fault in observer.faults())
    return [decide(x, Evidence.SHOWN) for x in found], steps


def _candidates(kernel: Kernel, run: Run) -> Iterator[Candidate]:
    """A misused flag or queue explains any race after it, so it is reported alone."""
    for fault in run.faults.values():
        if fault.rule.startswith("core/"):
            yield between_cores.fault_candidate(fault, run)
        else:
            yield fault_candidate(kernel, run.survey_at(fault.at).program, fault, run)
        return
    for race in run.races.values():
        if race.first.core == race.second.core:
            if not repeats_a_load(about := run.survey_at(race.second), race):
                yield race_candidate(kernel, about, race, run, ())
        elif not is_repeated_store(race, run) and not any(map(polls, run.surveys)):
            yield between_cores.race_candidate(race, run)
