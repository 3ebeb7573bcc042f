"""One run: choose the files, get a report for each, and merge the reports into results."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from ascendlint.driver.baseline import Baseline, Excuses, load_baseline
from ascendlint.driver.ignores import Ignores
from ascendlint.driver.inputs import Touched
from ascendlint.driver.pool import Answer, Job, analyse_all
from ascendlint.driver.request import Request
from ascendlint.driver.selection import add_readers, depends_on, readers_of, select
from ascendlint.driver.texts import Texts
from ascendlint.findings import FileReport, Finding, Severity, Status, UnitReport
from ascendlint.messages import msg
from ascendlint.project import tree
from ascendlint.results import PARTLY_ANALYSED, Problem, Results

if TYPE_CHECKING:
    from ascendlint.driver.cache import Cache

__all__ = ["Progress", "Request", "conclude", "gather", "is_settled", "run"]

Progress = Callable[[int, int], None]  # Files done, and files in all.


def run(request: Request, progress: Progress = lambda done, total: None) -> Results:
    load = cache(load_baseline)
    if request.options.baseline:  # A bad one is refused before the work is done.
        load(request.options.baseline)
    results = gather(request, progress)
    stored = {r.path: request.gate_options(r.path).baseline for r in results.reports}
    return conclude(request, results, {path: load(file) for path, file in stored.items() if file})


def gather(request: Request, progress: Progress = lambda done, total: None) -> Results:
    """Results that hold the reports, and as yet no findings."""
    if not request.overlay:  # An editor knows when files come and go, and says so itself.
        tree.forget()
    store = None if request.overlay else request.open_cache()
    selection = select(request)
    answers: dict[str, Answer] = {}
    cached: set[str] = set()

    def analyse(files: Iterable[str]) -> None:
        jobs = [(path, request.settings_for(path)) for path in files if path not in answers]
        for answer, is_cached in _answers(jobs, request.jobs, store, progress):
            if isinstance(answer, Problem) or selection.keeps(request, answer):
                answers[answer.path] = answer
                cached.update([answer.path] * is_cached)

    def is_read(path: str) -> bool:
        touched = Touched([path])
        reports = (x for x in answers.values() if isinstance(x, FileReport) and x.units)
        return any(depends_on(request, report, touched) for report in reports)

    analyse(selection.files)
    # A source that turns out to hold no kernel may be part of one, or its host.
    parts = [path for path, answer in answers.items() if _is_part(answer)]
    if len(parts) < len(answers):  # Then a folder stands for its own kernels only.
        parts = sorted({*parts} & {*map(os.path.abspath, request.paths)})
    analyse(add_readers(request, selection, parts, answers))
    unread = [path for path in selection.shared if not is_read(path)]
    analyse(selection.alone(request, unread))

    results = Results(gate=request.options.gate(), notes=selection.notes, cached=len(cached))
    results.skipped, results.excluded = selection.skipped, len(selection.excluded)
    for path in sorted(answers):
        _add(results, answers[path])
        results.gates[path] = request.gate_options(path).gate()
    return results


def _is_part(answer: Answer) -> bool:
    return isinstance(answer, FileReport) and all(u.status is Status.FAILED for u in answer.units)


def _answers(
    jobs: Sequence[Job], processes: int, store: Cache | None, progress: Progress
) -> list[tuple[Answer, bool]]:
    """Each job's answer, and whether it came from the cache."""
    _check_tiling_files(jobs)
    answers: list[tuple[Answer, bool]] = []
    rest = []
    for job in jobs:
        if store and (report := store.load(*job)):
            answers.append((report, True))
            progress(len(answers), len(jobs))
        else:
            rest.append(job)
    for job, answer in analyse_all(rest, processes, lambda: progress(len(answers), len(jobs))):
        answers.append((answer, False))
        if store and isinstance(answer, FileReport) and not answer.faults:
            store.store(*job, answer)
        progress(len(answers), len(jobs))
    if store and rest:
        store.prune()
    return answers


def conclude(request: Request, gathered: Results, baselines: Mapping[str, Baseline]) -> Results:
    """Apply comments, chosen severities and each kernel file's baseline, and merge what is left."""
    texts = Texts(request.overlay)
    ignores, excuses = Ignores(gathered.reports, texts), Excuses(texts)
    results = replace(gathered, accepted=set(), accepted_gaps=set(), blocking=set(), by_kernel={})
    everything = {report.path: report.findings for report in gathered.reports}
    for report in gathered.reports:
        results.by_kernel[report.path] = [f for f in report.findings if not ignores.silence(f)]
        for unit in report.units:
            for obligation in unit.obligations:  # Their comments are for runs with --strict.
                ignores.silence(obligation)
            _accept_gaps(request, results, unit, ignores)
            if baseline := baselines.get(report.path):
                baseline.accept_unit(results, unit, texts)
    results.ignored = len(_merge(everything)) - len(_merge(results.by_kernel))

    def was_checked(path: str, name: str) -> bool:
        settings = request.settings_for(path)
        enabled = settings.enables(name) if "/" in name else settings.wants(name)
        return enabled and is_settled(request, results, path)

    for complaint in ignores.complaints(was_checked):
        if request.settings_for(complaint.position.path).enables(complaint.rule):
            for kernel in ignores.readers(complaint.position.path):
                results.by_kernel[kernel].append(complaint)
    new = {
        kernel: excuses.unexcused(baselines.get(kernel), kernel, findings)
        for kernel, findings in results.by_kernel.items()
    }
    for kernel, findings in new.items():
        if results.gate_of(kernel).fail_on_warning:
            results.blocking.update((finding.rule, finding.position) for finding in findings)
    results.findings = sorted((_regrade(request, found) for found in _merge(new)), key=_order)
    results.baselined = max(0, len(_merge(results.by_kernel)) - len(results.findings))
    return results


def _accept_gaps(request: Request, results: Results, unit: UnitReport, ignores: Ignores) -> None:
    """Note which gaps of a partial kernel the settings or the comments accept."""
    if unit.status is not Status.PARTIAL:
        return
    options = request.configuration.options_for(unit.path)
    is_mild = options.level(PARTLY_ANALYSED) == "warning"
    is_accepted = ignores.accept_entry(unit) or not options.settings().enables(PARTLY_ANALYSED)
    if is_accepted or (is_mild and not results.gate_of(unit.path).fail_on_warning):
        results.accepted.add((unit.path, unit.kernel))
    for gap in filter(ignores.accept_gap, unit.gaps):
        results.accepted_gaps.add((unit.path, unit.kernel, gap))


def is_settled(request: Request, results: Results, path: str) -> bool:
    """Whether every kernel that uses this file was analysed, so that all its findings are in."""
    analysed = {report.path for report in results.reports}
    return path in analysed or analysed.issuperset(readers_of(request, path))


def _check_tiling_files(jobs: Iterable[Job]) -> None:
    """Report a malformed tiling file once, not once for each kernel."""
    for path in dict.fromkeys(settings.tiling for _, settings in jobs):
        if path is not None:
            from ascendlint.project.tiling_file import load_cases

            load_cases(path)


def _add(results: Results, answer: Answer) -> None:
    if isinstance(answer, Problem):
        results.problems.append(answer)
        return
    results.reports.append(answer)
    results.skipped += not answer.units
    for trace in answer.faults[:1]:
        summary = trace.strip().rpartition("\n")[2]
        results.problems.append(Problem(answer.path, msg("internal fault: {0}", summary), trace))


def _merge(by_kernel: Mapping[str, list[Finding]]) -> list[Finding]:
    """Every finding, but only once where several files show the same defect in a header."""
    merged: dict[object, list[Finding]] = {}
    for findings in by_kernel.values():
        own: dict[object, list[Finding]] = {}
        for finding in findings:
            own.setdefault(finding.defect, []).append(finding)
        for place, group in own.items():
            merged.setdefault(place, group)
    return [finding for group in merged.values() for finding in group]


def _regrade(request: Request, finding: Finding) -> Finding:
    level = request.configuration.options_for(finding.position.path).level(finding.rule)
    return replace(finding, severity=Severity(level)) if level else finding


def _order(finding: Finding) -> tuple[str, int, int, str]:
    place = finding.position
    return place.path, place.line, place.column, finding.rule
