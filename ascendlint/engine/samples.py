"""Real launches to show a user: the hover takes its numbers from them, and the report draws them.

Nothing here reports a finding. The calls are the ones that a check of the file tries.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ascendlint.checks.launch import Trial
from ascendlint.checks.outcome import Outcome
from ascendlint.engine import runtime
from ascendlint.engine.configurations import configurations
from ascendlint.engine.exploration import Explored, Explorer
from ascendlint.engine.launching import Launcher
from ascendlint.engine.reading import Reader
from ascendlint.events import terms
from ascendlint.events.program import Kernel
from ascendlint.launch.describing import call_text
from ascendlint.launch.host import NoHost
from ascendlint.launch.search import Search
from ascendlint.launch.stated import call_from
from ascendlint.launches import Launch, Origin
from ascendlint.machine.inputs import LaunchInputs
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.settings import Settings

Case = dict[str, Any]  # Of a tiling file, as in `Finding.launch`.


class Sample(NamedTuple):
    """One launch, with the variant of the kernel that it runs."""

    kernel: Kernel
    launch: Launch
    inputs: LaunchInputs
    call: str  # "x = float[3, 8], axis = 1".
    unlike_blocks: tuple[int, ...]  # The first of each run of blocks that behave alike.
    arms: frozenset[object]  # The branches that its blocks take.
    has_skipped: bool  # Some statement depends on the tensors' data, and was passed over.
    shows: frozenset[tuple[str, Position]]  # The rule and place of each finding reported on it.
    case: Case | None = None  # The one that it was asked for with.

    def caption(self, blocks: Sequence[int]) -> str:
        """`x = float[3, 8], in block 0 of 3`."""
        if len(blocks) == 1:
            return msg("{0}, in block {1} of {2}", self.call, blocks[0], self.launch.blocks)
        return msg("{0}, in blocks {1} and {2} of {3}", self.call, *blocks[:2], self.launch.blocks)


def sample_launches(path: str, settings: Settings, cases: Sequence[Case] = ()) -> list[Sample]:
    """The launches of a file's entries; none if it has no host that can be run.

    They are those of `cases`, or else of the calls that the settings state, or else of the
    operator's examples and of our guesses, with the sound ones first. As with `kernels_of`, their
    terms last until the next analysis.
    """

    def launch_entries() -> list[Sample]:
        terms.reset()
        reader = Reader(os.path.abspath(path), settings)
        explorer = Explorer(reader, configurations(reader, reader.cases))
        sampler = _Sampler(explorer, cases)
        entries = explorer.open(explorer.configurations[0])
        hosted = [explored for explored in entries if reader.may_have_host(explored.entry.name)]
        return [sample for explored in hosted for sample in sampler.samples(explored)]

    return runtime.run_deep(launch_entries)


class _Sampler(Launcher):
    """Finds launches as a check does, and hands them back unjudged."""

    def __init__(self, explorer: Explorer, cases: Sequence[Case]) -> None:
        super().__init__(explorer)
        self._cases = cases
        if cases:
            self._allowance = self._allowance._replace(search=0)

    def samples(self, explored: Explored) -> Iterator[Sample]:
        try:
            searches = list(self._searches(explored, Outcome()))
        except NoHost:
            return
        for subject, search in searches:
            for case in self._cases:
                trial = subject.run(subject.launch(call_from(case, subject.signature)))
                yield from _sample_of(trial, search, case)
            trials = [] if self._cases else [x for x in search.trials if not _is_experiment(x)]
            if not self._reader.states_calls:
                trials.sort(key=lambda trial: not trial.stays_inside)
            for trial in trials:
                yield from _sample_of(trial, search, None)


def _is_experiment(trial: Trial) -> bool:
    """The search repeats a call on a chip of one or two cores, to see whose fault an overrun is."""
    call = trial.launch.call
    return call.origin is Origin.SEARCHED and call.platform.cores in (1, 2)


def _sample_of(trial: Trial, search: Search, case: Case | None) -> Iterator[Sample]:
    """Nothing if the kernel was not run."""
    launch, sweep = trial.launch, trial.sweep
    if sweep is not None:
        shown = (x.finding for x in search.shown.values() if x.trial is trial)
        yield Sample(
            sweep.kernel,
            launch,
            sweep.inputs,
            call_text(launch.call, search.operator.signature) or launch.call.name or "main",
            tuple(sweep.unlike_blocks) or (0,),
            frozenset(sweep.arms),
            sweep.has_skipped,
            frozenset((finding.rule, finding.position) for finding in shown),
            case,
        )
