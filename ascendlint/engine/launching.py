"""Checks the entries of a file on the launches that their hosts compute."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Protocol

from ascendlint.checks import data
from ascendlint.checks.launch import Trial, agreement, run_launch
from ascendlint.checks.launch.ordering import ordering_faults, protocol_faults
from ascendlint.checks.outcome import Outcome
from ascendlint.engine import budget
from ascendlint.engine.assembly import Assembled
from ascendlint.engine.binaries import Binaries, NoBinary
from ascendlint.engine.exploration import Explored, Explorer
from ascendlint.engine.variants import Variant
from ascendlint.errors import InputError
from ascendlint.findings import Finding, Gap, Severity, Tally, UnitReport
from ascendlint.launch import shapes
from ascendlint.launch.describing import described
from ascendlint.launch.examples import example_calls
from ascendlint.launch.host import NoHost, read_host, stated_calls
from ascendlint.launch.search import Search
from ascendlint.launches import Acceptance, Call, Launch, Origin, Signature
from ascendlint.project.operators import Operator

_ORDERING = ("race", "flag", "queue", "core")
_DATA = ("pad", "reduce", "mx")
_PER_ELEMENT = 5  # The least that following one element of a tensor costs.


class Allowance(NamedTuple):
    """In the units of `budget`."""

    search: int  # For all the calls that are tried for one entry.
    launch: int  # For running one launch.
    ordering: int  # For all replays that look for races.
    data: int  # For following the data through all launches.


_USUAL = Allowance(1_500_000, 200_000, 500_000, 1_500_000)
_AMPLE = Allowance(60_000_000, 10_000_000, 20_000_000, 200_000_000)  # For `verify`.
_STATED = _AMPLE._replace(data=5_000_000)


class Host(Protocol):
    signature: Signature
    core_counts: tuple[int, ...]

    def launch(self, call: Call) -> Launch: ...


class _Program:
    """A `main` as a host: it makes its own launches, and takes no call."""

    signature = Signature("main", (), ())
    core_counts: tuple[int, ...] = ()

    def launch(self, call: Call) -> Launch:
        return Launch(call, Acceptance.REFUSED)


@dataclass(eq=False)
class _Subject:
    """A kernel entry with one of its hosts, as the search sees them."""

    explorer: Explorer
    explored: Explored
    host: Host
    binary: Callable[[Launch], Assembled]
    allowance: Allowance
    spent: int = 0
    variants: dict[Trial, Variant] = field(default_factory=dict)

    @property
    def signature(self) -> Signature:
        return self.host.signature

    @property
    def core_counts(self) -> tuple[int, ...]:
        return self.host.core_counts

    def has_budget(self, share: float = 1.0) -> bool:
        return self.spent < self.allowance.search * share

    def launch(self, call: Call) -> Launch:
        launch = self.host.launch(call)
        self.spent += budget.STEP * launch.steps + budget.CALL
        return launch

    def run(self, launch: Launch) -> Trial:
        trial = self._run(launch) if launch.status is Acceptance.OK else Trial(launch)
        read = trial.sweep.inputs.by_host_name() if trial.sweep else {}
        trial.faults[:0] = (
            Finding(x.rule, Severity.ERROR, x.message, x.position, witness={})
            for x in launch.faults
            if not x.field or x.field in read or x.field == "blocks"  # Else nothing comes of it.
        )
        return trial

    def _run(self, launch: Launch) -> Trial:
        reader, entry = self.explorer.reader, self.explored.entry.position
        if launch.blocks is None or "key" in launch.invented:
            return Trial(launch, obstacle="the number of blocks or the key is not known")
        if not 0 < launch.blocks <= agreement.MOST_BLOCKS:
            return Trial(launch, faults=[agreement.wrong_block_count(launch, entry)])
        before = reader.budget.spent
        try:
            built = self.binary(launch)
        except NoBinary as missing:
            faults = [agreement.no_binary(launch, entry)] if missing.is_certain else []
            return Trial(launch, obstacle=str(missing), faults=faults)
        finally:
            self.spent += (reader.budget.spent - before) // 2
        signature = None if launch.entry else self.signature
        trial = run_launch(built.kernel, launch, signature, self.allowance.launch)
        self.spent += trial.sweep.steps if trial.sweep else 0
        self.variants[trial] = built.variant
        return trial


class Launcher:
    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer
        self._reader = reader = explorer.reader
        self._binaries = Binaries(explorer)
        self._allowance = (
            _AMPLE if reader.settings.deep else _STATED if reader.states_calls else _USUAL
        )
        self.gaps: list[Gap] = []  # Stated calls that could not be run.
        self._limit = shapes.DEVICE_SIZES if reader.settings.deep else shapes.USUAL_SIZES

    def check(
        self, explored: Explored, proofs: Mapping[Variant, Outcome], unit: UnitReport
    ) -> Outcome:
        """Fill in the unit's launches. `proofs` are what is known of each variant on all inputs."""
        outcome = Outcome()
        try:
            searches = list(self._searches(explored, outcome))
        except NoHost as missing:
            if self._reader.states_calls:
                raise InputError(f"the call cannot be checked: {self._placed(missing)}") from None
            unit.no_launch = self._placed(missing)
            return outcome
        for subject, search in searches:
            self._replay(subject, search, proofs)
            self._follow_data(subject, search, outcome)
            self._conclude(subject, search, outcome)
            unit.launches += sum(x.launch.call.platform.cores not in (1, 2) for x in search.trials)
        if not unit.launches:
            failures = (search.failure for _, search in searches if search.failure)
            unit.no_launch = next(map(self._why_not, failures), "no call was found for its host")
        return outcome

    def _searches(self, explored: Explored, outcome: Outcome) -> Iterator[tuple[_Subject, Search]]:
        reader = self._reader
        if reader.states_tilings and not reader.states_calls:
            raise NoHost("the tiling file states what the host sends")
        if (operator := reader.build.operator) and operator.name:
            yield self._search_operator(operator, explored, outcome)
        else:
            yield from self._search_direct(explored, outcome)

    def _search(
        self, explored: Explored, host: Host, binary: Callable[[Launch], Assembled]
    ) -> tuple[_Subject, Search]:
        subject = _Subject(self._explorer, explored, host, binary, self._allowance)
        return subject, Search(subject, self._limit)

    def _search_operator(
        self, operator: Operator, explored: Explored, outcome: Outcome
    ) -> tuple[_Subject, Search]:
        reader, arch = self._reader, self._reader.build.arch
        if self._binaries.operator_entry(operator.name) is not explored:
            raise NoHost(f"the operator `{operator.name}` launches another entry")
        stem = os.path.splitext(os.path.basename(reader.path))[0]
        if arch not in (operator.targets(stem) or [arch]):
            raise NoHost("the operator has another kernel file for this target")
        host = read_host(reader.files, operator, reader.target, reader.new_resolver())
        binary = partial(self._binaries.of_operator, explored, signature=host.signature)
        subject, search = self._search(explored, host, binary)
        examples = example_calls(reader.files, operator, host.signature, arch)
        self._try_calls(subject, search, examples, outcome)
        return subject, search

    def _search_direct(
        self, explored: Explored, outcome: Outcome
    ) -> Iterator[tuple[_Subject, Search]]:
        """The hosts that launch with `<<<>>>`: a `main`, and functions over PyTorch's tensors."""
        reader = self._reader
        configurations = self._explorer.configurations
        direct = reader.direct_hosts(configurations[0].defines)
        if direct is None or (reader.states_calls and not direct.functions):
            raise NoHost("no tiling function, `main` or PyTorch function launches this kernel")
        for function in direct.functions:
            binary = partial(self._binaries.of_direct, explored, configurations[0])
            subject, search = self._search(explored, function, binary)
            self._try_calls(subject, search, (), outcome)
            yield subject, search
        spent = 0
        for configuration in () if reader.states_calls else configurations:
            if spent > self._allowance.search or not (
                hosts := reader.direct_hosts(configuration.defines)
            ):
                break
            binary = partial(self._binaries.of_direct, explored, configuration)
            subject, search = self._search(explored, _Program(), binary)
            for launch in hosts.program_launches():
                search.check_program(launch)
            yield subject, search
            spent += subject.spent + budget.PROGRAM

    def _try_calls(
        self, subject: _Subject, search: Search, examples: Iterable[Call], outcome: Outcome
    ) -> None:
        for call in stated_calls(self._reader.settings, subject.signature):
            self._account_for(search.check_stated(call), subject.explored, outcome)
        if not self._reader.states_calls:
            search.explore(examples)

    def _account_for(self, trial: Trial, explored: Explored, outcome: Outcome) -> None:
        """A stated call that was not run to its end must not look as if it had passed."""
        name = trial.launch.call.name or "the stated call"
        if trial.launch.status is Acceptance.REFUSED:
            outcome.notes.append(f"{name}: {self._why_not(trial)}")
        elif not trial.findings and not (trial.sweep and trial.sweep.is_whole):
            reason = "it ran out of steps" if trial.sweep else self._why_not(trial)
            self.gaps.append(Gap(explored.entry.position, f"{name} was not run: {reason}"))

    def _replay(self, subject: _Subject, search: Search, proofs: Mapping[Variant, Outcome]) -> None:
        """Look for races and hangs on the launches that reach new code, unless none can exist."""
        seen: set[Hashable] = set()
        left = self._allowance.ordering
        for trial in sorted(search.trials, key=_most_telling):
            sweep, proof = trial.sweep, proofs.get(subject.variants[trial])
            if sweep is None or not trial.stays_inside or left <= 0:
                continue
            if any(x.severity is Severity.ERROR for x in trial.faults) or _is_ordered(proof):
                continue
            if sweep.arms <= seen and seen and sweep.suspect_block is None:
                continue
            seen |= {*sweep.arms, None}
            findings, steps = ordering_faults(sweep, min(left, self._allowance.launch))
            left -= steps
            if not sweep.has_skipped:
                more, steps = protocol_faults(sweep, min(left, self._allowance.launch) // 2)
                findings, left = findings + more, left - steps
            for finding in findings:
                search.show(finding, trial)

    def _follow_data(self, subject: _Subject, search: Search, outcome: Outcome) -> None:
        """Check padding and reductions, for all data, on small launches that reach new code."""
        settings, left = self._reader.settings, self._allowance.data
        kernels = {trial.sweep.kernel for trial in search.trials if trial.sweep}
        if not any(map(settings.wants, _DATA)) or not any(map(data.subject, kernels)):
            return
        seen: set[Hashable] = set()
        verified = 0
        for trial in search.small_trials():
            sweep, elements = trial.sweep, shapes.elements_in(trial.launch.call)
            if sweep is None or not data.subject(sweep.kernel) or _PER_ELEMENT * elements > left:
                continue
            if (sweep.arms <= seen and seen and not settings.deep) or trial in seen:
                continue
            seen |= {*sweep.arms, trial}
            pointers = sweep.kernel.programs[0].buffers
            extents = {pointers[at].parameter: x.size for at, x in sweep.tensors.items()}
            verdict = data.judge_launch(sweep.kernel, sweep.inputs, sweep.blocks, extents, left)
            left -= verdict.steps
            if verdict.fault is not None:
                search.show(verdict.fault.finding({}), trial)
                return
            verified += not verdict.obstacle
            if left <= 0:
                break
        if verified:
            noun = "1 launch" if verified == 1 else f"{verified} launches"
            outcome.notes.append(f"padding and reductions hold for all data on {noun}")

    def _conclude(self, subject: _Subject, search: Search, outcome: Outcome) -> None:
        reader = self._reader
        command = [reader.path, "--arch", reader.build.arch]
        command += (x for folder in reader.settings.includes for x in ("-I", folder))
        command += (f"-D{name}={value}" for name, value in reader.settings.defines)
        for finding, trial in search.shown.values():
            variant = subject.variants.get(trial)
            if finding.severity is Severity.ERROR and _is_beyond_32_bits(trial):
                finding = replace(finding, severity=Severity.WARNING)
            finding = replace(finding, variant=variant.description if variant else "")
            outcome.report(described(finding, trial, subject.signature, tuple(command)))
        if not any(trial.stays_inside for trial in search.trials):
            reason = "no call was found on which the kernel stays inside its tensors"
            for finding, _ in search.unexplained.values():
                outcome.give_up(finding.rule, finding.position, reason)

    def _why_not(self, trial: Trial) -> str:
        launch = trial.launch
        if launch.status is Acceptance.OK:
            return trial.obstacle or "the host reads a dimension that the call does not have"
        verb = "refuses the call" if launch.status is Acceptance.REFUSED else "could not be run"
        return f"the host {verb}: {self._placed(launch)}"

    def _placed(self, cause: NoHost | Launch) -> str:
        if (at := cause.position) is None:
            return cause.reason
        return f"{cause.reason} ({self._reader.files.show(at.path)}:{at.line})"


def _most_telling(trial: Trial) -> tuple[bool, int]:
    sweep = trial.sweep
    return sweep is None or sweep.suspect_block is None, -len(sweep.arms if sweep else ())


def _is_ordered(proof: Outcome | None) -> bool:
    """Whether every race and hang has been ruled out for all inputs."""
    tallies = [proof.tallies.get(x, Tally()) for x in _ORDERING] if proof else [Tally(undecided=1)]
    return not any(x.violated or x.host or x.undecided for x in tallies)


def _is_beyond_32_bits(trial: Trial) -> bool:
    """Most kernels never mean to take such sizes, so a fault there is the user's to weigh."""
    call = trial.launch.call
    return call.origin is not Origin.STATED and not shapes.USUAL_SIZES.admits(call)
