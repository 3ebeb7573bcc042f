"""Checks the entries of a file on the launches that their hosts compute."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from typing import TYPE_CHECKING

from ascendlint.checks import data
from ascendlint.checks.launch import Trial, agreement
from ascendlint.checks.launch.contents import STEPS_PER_ELEMENT, judge_contents
from ascendlint.checks.launch.ordering import ordering_faults, protocol_faults
from ascendlint.checks.launch.sweep import Sweep
from ascendlint.checks.outcome import Outcome
from ascendlint.engine import budget
from ascendlint.engine.assembly import Assembled
from ascendlint.engine.binaries import Binaries
from ascendlint.engine.exploration import Explored, Explorer
from ascendlint.engine.kept_hosts import host_of
from ascendlint.engine.subject import AMPLE, STATED, USUAL, Subject
from ascendlint.engine.variants import Variant
from ascendlint.errors import InputError
from ascendlint.events.threads import has_threads
from ascendlint.findings import Gap, Tally, UnitReport
from ascendlint.launch import shapes
from ascendlint.launch.describing import call_text, described
from ascendlint.launch.examples import example_calls
from ascendlint.launch.host import NoHost, stated_calls
from ascendlint.launch.rerouting import reroute
from ascendlint.launch.search import Search
from ascendlint.launch.weighing import weighed
from ascendlint.launches import Acceptance, Call, Launch, Signature, Tensor
from ascendlint.messages import msg
from ascendlint.project.operators import Operator
from ascendlint.project.wrappers import layer_sources
from ascendlint.triage import ORDERING_FAMILIES, Finding, is_error

if TYPE_CHECKING:
    from ascendlint.launch.op_api import Layer

_DATA = ("pad", "reduce", "mx")
_DEEP_REPEATS = 16  # The launches that `verify` follows although they reach no new code.


class Launcher:
    def __init__(self, explorer: Explorer) -> None:
        self._explorer = explorer
        self._reader = reader = explorer.reader
        self._binaries = Binaries(explorer)
        self._allowance = (
            AMPLE if reader.settings.deep else STATED if reader.states_calls else USUAL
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
                raise InputError(
                    msg("the call cannot be checked: {0}", self._placed(missing))
                ) from None
            unit.no_launch = self._placed(missing)
            return outcome
        for subject, search in searches:
            self._replay(subject, search, proofs)
            self._follow_data(subject, search, outcome)
            self._ask_layer(subject, search)
            self._conclude(subject, search, outcome)
            unit.launches += sum(x.launch.call.platform.cores not in (1, 2) for x in search.trials)
        if not unit.launches:
            failures = (x.runner.failure for _, x in searches if x.runner.failure)
            unit.no_launch = next(map(self._why_not, failures), "no call was found for its host")
        return outcome

    def _searches(self, explored: Explored, outcome: Outcome) -> Iterator[tuple[Subject, Search]]:
        reader = self._reader
        if reader.states_tilings and not reader.states_calls:
            raise NoHost("the tiling file states what the host sends")
        if (operator := reader.build.operator) and operator.name:
            yield self._search_operator(operator, explored, outcome)
        else:
            yield from self._search_direct(explored, outcome)

    def _search(
        self,
        explored: Explored,
        binary: Callable[[Launch], Assembled],
        signature: Signature,
        core_counts: tuple[int, ...],
        host: Callable[[Call, int], Launch],
        readme: str = "",
    ) -> tuple[Subject, Search]:
        allowance = self._allowance
        subject = Subject(self._binaries, explored, signature, core_counts, host, binary, allowance)
        return subject, Search(subject, self._limit, allowance.patience, readme)

    def _search_operator(
        self, operator: Operator, explored: Explored, outcome: Outcome
    ) -> tuple[Subject, Search]:
        reader, arch = self._reader, self._reader.build.arch
        if self._binaries.operator_entry(operator.name) is not explored:
            raise NoHost(msg("the operator `{0}` launches another entry", operator.name))
        stem = os.path.splitext(os.path.basename(reader.path))[0]
        if arch not in (operator.targets(stem) or [arch]):
            raise NoHost("the operator has another kernel file for this target")
        host = host_of(reader, operator)
        names = operator.entry_names(stem)
        if names and explored.entry.name not in names:
            outcome.report(agreement.wrong_name(*explored.entry, names[0], host.signature))
        binary = partial(self._binaries.of_operator, explored, signature=host.signature)
        readme = reader.files.text(os.path.join(operator.folder, "README.md"))
        examples = example_calls(reader.files, operator, host.signature, arch)
        first = [] if reader.states_calls else [*islice(examples, 1)]
        if not (first or reader.states_calls) and (wrapped := reader.wrapped(operator, host)):
            subject, search = self._search(
                explored, binary, wrapped.signature, host.core_counts, wrapped.launch, readme
            )
            search.explore((), wrapped.guesses())
            return subject, search
        subject, search = self._search(
            explored, binary, host.signature, host.core_counts, host.launch, readme
        )
        self._try_calls(subject, search, chain(first, examples), outcome)
        return subject, search

    def _search_direct(
        self, explored: Explored, outcome: Outcome
    ) -> Iterator[tuple[Subject, Search]]:
        """The hosts that launch with `<<<>>>`: a `main`, and functions over PyTorch's tensors."""
        reader = self._reader
        configurations = self._explorer.configurations
        direct = reader.direct_hosts(configurations[0].defines)
        if direct is None or (reader.states_calls and not direct.functions):
            raise NoHost("no tiling function, `main` or PyTorch function launches this kernel")
        from ascendlint.launch.direct.probing import likely_calls

        for function in direct.functions:
            binary = partial(self._binaries.of_direct, explored, configurations[0])
            signature, guesses = likely_calls(function)
            subject, search = self._search(
                explored, binary, signature, function.core_counts,
                lambda call, _, launch=function.launch: launch(call),  # type: ignore[misc]
            )  # fmt: skip
            self._try_calls(subject, search, (), outcome, guesses)
            yield subject, search
        spent = 0
        for configuration in () if reader.states_calls else configurations:
            if spent > self._allowance.search + self._allowance.builds or not (
                hosts := reader.direct_hosts(configuration.defines)
            ):
                break
            binary = partial(self._binaries.of_direct, explored, configuration)
            subject, search = self._search(explored, binary, Signature("main", (), ()), (), _refuse)
            for launch in hosts.program_launches():
                search.check_program(launch)
            yield subject, search
            spent += subject.spent + subject.spent_building + budget.PROGRAM

    def _try_calls(
        self,
        subject: Subject,
        search: Search,
        examples: Iterable[Call],
        outcome: Outcome,
        guesses: Iterable[Call] = (),
    ) -> None:
        for call in stated_calls(self._reader.settings, subject.signature):
            self._account_for(search.check_stated(call), subject.explored, outcome)
        if not self._reader.states_calls:
            search.explore(examples, guesses)

    def _account_for(self, trial: Trial, explored: Explored, outcome: Outcome) -> None:
        """A stated call that was not run to its end must not look as if it had passed."""
        name = trial.launch.call.name or msg("the stated call")
        if trial.launch.status is Acceptance.REFUSED:
            outcome.notes.append(msg("{0}: {1}", name, self._why_not(trial)))
        elif not trial.findings and not (trial.sweep and trial.sweep.is_whole):
            reason = msg("it ran out of steps") if trial.sweep else self._why_not(trial)
            self.gaps.append(
                Gap(explored.entry.position, msg("{0} was not run: {1}", name, reason))
            )

    def _replay(self, subject: Subject, search: Search, proofs: Mapping[Variant, Outcome]) -> None:
        """Look for races and hangs on the launches that reach new code, unless none can exist."""
        seen: set[Hashable] = set()
        left = self._allowance.ordering
        for trial in search.documented_first(sorted(search.valid_trials(), key=_most_telling)):
            sweep, proof = trial.sweep, proofs.get(subject.variants[trial])
            if sweep is None or left <= 0:
                continue
            is_proved = _is_ordered(proof) and not has_threads(sweep.kernel)
            if is_proved or any(map(_may_cause_races, trial.faults)):
                continue
            if sweep.arms <= seen and seen and sweep.suspect_block is None:
                continue
            seen |= {*sweep.arms, None}
            findings, steps = self._replayed(sweep, left)
            left -= steps
            for finding in findings:
                search.blame.show(finding, trial)

    def _replayed(self, sweep: Sweep, left: int) -> tuple[list[Finding], int]:
        """The races and hangs of one launch, and the steps that it took."""
        findings, steps = ordering_faults(sweep, min(left, self._allowance.launch))
        if sweep.has_skipped:
            return findings, steps
        more, spent = protocol_faults(sweep, min(left - steps, self._allowance.launch) // 2)
        return findings + more, steps + spent

    def _follow_data(self, subject: Subject, search: Search, outcome: Outcome) -> None:
        """Check padding and reductions, for all data, on small launches that reach new code."""
        settings, left = self._reader.settings, self._allowance.data
        kernels = {trial.sweep.kernel for trial in search.trials if trial.sweep}
        if not any(map(settings.wants, _DATA)) or not any(map(data.subject, kernels)):
            return
        seen: set[Hashable] = set()
        verified: list[str] = []
        repeats = _DEEP_REPEATS if settings.deep else 0
        for trial in search.small_trials():
            sweep, elements = trial.sweep, shapes.elements_in(trial.launch.call)
            if (
                sweep is None
                or not data.subject(sweep.kernel)
                or STEPS_PER_ELEMENT * elements > left
            ):
                continue
            if trial in seen:
                continue
            if seen and sweep.arms <= seen:
                if not repeats:
                    continue
                repeats -= 1
            seen |= {*sweep.arms, trial}
            verdict = judge_contents(sweep, left)
            left -= verdict.steps
            if verdict.fault is not None:
                search.blame.show(verdict.fault.finding({}), trial)
                return
            call = call_text(trial.launch.call, subject.signature) or "`main`"
            if not verdict.obstacle:
                verified.append(call)
            elif settings.deep:
                outcome.notes.append(msg("not verified ({0}): {1}", call, msg(verdict.obstacle)))
            if left <= 0:
                break
        if verified:
            noun = msg("1 launch" if len(verified) == 1 else "{0} launches", len(verified))
            calls = "; ".join(verified[:3])
            outcome.notes.append(
                msg("padding and reductions hold for all data on {0}: {1}", noun, calls)
            )

    def _ask_layer(self, subject: Subject, search: Search) -> None:
        reader, operator = self._reader, self._reader.build.operator
        if (
            operator is None
            or not operator.name
            or not layer_sources(reader.files, operator.folder)
        ):
            return

        def read_layer() -> Layer:
            from ascendlint.launch.op_api import Layer

            resolve, host = reader.new_resolver(), search.runner.launch
            return Layer(reader.files, operator, reader.target, resolve, subject.signature, host)

        recheck = cache(self._recheck)
        reroute(search, read_layer, lambda x, sweep: recheck(x.rule.startswith(_DATA), sweep))

    def _recheck(self, follows_data: bool, sweep: Sweep) -> tuple[list[Finding], bool]:
        if follows_data:
            verdict = judge_contents(sweep, self._allowance.data)
            return [verdict.fault.finding({})] if verdict.fault else [], not verdict.obstacle
        findings, steps = self._replayed(sweep, self._allowance.ordering)
        return findings, steps < self._allowance.launch

    def _conclude(self, subject: Subject, search: Search, outcome: Outcome) -> None:
        reader = self._reader
        command = [reader.path, *(("--arch", reader.build.arch) if reader.settings.arch else ())]
        command += (x for folder in reader.settings.includes for x in ("-I", folder))
        command += (f"-D{name}={value}" for name, value in reader.settings.defines)
        for finding, trial in weighed(search, self._allowance.data):
            variant = subject.variants.get(trial)
            finding = replace(finding, variant=variant.description if variant else "")
            outcome.report(described(finding, trial, subject.signature, tuple(command)))
        for trial in search.valid_trials():
            if trial.sweep and trial in subject.variants:
                places = (x.site.position for x in trial.sweep.executed)
                outcome.executed.setdefault(subject.variants[trial], set()).update(places)
        if not search.valid_trials():
            reason = "no call was found on which the kernel is seen to stay inside its tensors"
            for finding, _ in search.blame.unexplained.values():
                outcome.give_up(finding.rule, finding.position, reason)
        for at, port in enumerate(subject.signature.outputs):
            outputs = (x.launch.call.outputs[at] for x in search.valid_trials())
            if {isinstance(x, Tensor) and x.shape is None for x in outputs} == {True}:
                outcome.notes.append(
                    msg("the extent of `{0}` is not known, so it was not checked", port.name)
                )

    def _why_not(self, trial: Trial) -> str:
        launch = trial.launch
        if launch.status is Acceptance.OK:
            return msg(trial.obstacle or "the host reads a dimension that the call does not have")
        return msg(launch.failure, self._placed(launch))

    def _placed(self, cause: NoHost | Launch) -> str:
        if (at := cause.position) is None:
            return msg(cause.reason)
        return msg("{0} ({1})", msg(cause.reason), f"{self._reader.files.show(at.path)}:{at.line}")


def _refuse(call: Call, steps: int) -> Launch:
    """A `main` as a host: it makes its own launches, and takes no call."""
    return Launch(call, Acceptance.REFUSED)


def _most_telling(trial: Trial) -> tuple[bool, int, int]:
    sweep = trial.sweep
    is_quiet = sweep is None or sweep.suspect_block is None
    return is_quiet, -len(sweep.arms if sweep else ()), shapes.elements_in(trial.launch.call)


def _may_cause_races(fault: Finding) -> bool:
    """An overrun or a cut length makes accesses meet. A call's own operands or types do not."""
    return is_error(fault) and fault.rule not in ("mem/overlap", "api/element-type", "api/cast")


def _is_ordered(proof: Outcome | None) -> bool:
    """Whether every race and hang has been ruled out for all inputs."""
    if proof is None:
        return False
    tallies = [proof.tallies.get(x, Tally()) for x in ORDERING_FAMILIES]
    return not any(x.violated or x.host or x.undecided for x in tallies)
