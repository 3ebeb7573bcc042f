"""One run: choose the files, get a report for each, and merge the reports into results."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ascendlint.driver.baseline import Baseline, load_baseline
from ascendlint.driver.config import Configuration
from ascendlint.driver.ignores import Ignores
from ascendlint.driver.options import Options
from ascendlint.driver.pool import Answer, Job, analyse_all
from ascendlint.driver.texts import Texts
from ascendlint.findings import FileReport, Finding, Severity
from ascendlint.project import tree
from ascendlint.project.discover import Sources, find_sources
from ascendlint.results import Problem, Results
from ascendlint.settings import Settings

Progress = Callable[[int, int], None]  # Files done, and files in all.


@dataclass(frozen=True)
class Request:
    paths: tuple[str, ...]
    configuration: Configuration
    deep: bool = False
    jobs: int = 1
    cache: bool = False
    cache_folder: str | None = None
    shard: tuple[int, int] = (1, 1)
    changed: str | None = None
    overlay: Mapping[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> str:
        """The innermost folder that holds every path."""
        try:
            common = os.path.commonpath([os.path.abspath(path) for path in self.paths])
        except ValueError:  # No paths, or several drives.
            return os.getcwd()
        return common if os.path.isdir(common) else os.path.dirname(common)

    @property
    def options(self) -> Options:
        """The options that hold for the run as a whole."""
        return self.configuration.options_for(self.folder)

    def settings_for(self, path: str) -> Settings:
        return self.configuration.options_for(path).settings(deep=self.deep, overlay=self.overlay)

    def sources(self, paths: Sequence[str]) -> Sources:
        return find_sources(
            paths,
            includes=self.options.includes,
            overlay=self.overlay,
            target_of=lambda path: self.settings_for(path).arch,
        )

    def kernels_for(self, paths: Sequence[str]) -> list[str]:
        """The files to analyse for the sake of these paths."""
        return [path for path in self.sources(paths).files if not self.configuration.excludes(path)]


def run(request: Request, progress: Progress = lambda done, total: None) -> Results:
    baseline = request.options.baseline
    accepted = load_baseline(baseline) if baseline else None
    return conclude(request, gather(request, progress), accepted)


def gather(request: Request, progress: Progress = lambda done, total: None) -> Results:
    """Results that hold the reports, and as yet no findings."""
    if not request.overlay:  # An editor knows when files come and go, and says so itself.
        tree.forget()
    cache = None
    if request.cache and not request.overlay:
        from ascendlint.driver.cache import Cache

        cache = Cache(request.cache_folder)
    results = Results(gate=request.options.gate())
    jobs = [(path, request.settings_for(path)) for path in _choose_files(request, results)]
    _check_tiling_files(jobs)
    answers: dict[str, Answer] = {}
    for path, settings in jobs:
        if cache and (report := cache.load(path, settings)):
            answers[path] = report
            progress(len(answers), len(jobs))
    results.cached = len(answers)
    rest = [job for job in jobs if job[0] not in answers]
    for job, answer in analyse_all(rest, request.jobs, lambda: progress(len(answers), len(jobs))):
        answers[job[0]] = answer
        if cache and isinstance(answer, FileReport) and not answer.faults:
            cache.store(*job, answer)
        progress(len(answers), len(jobs))
    if cache and rest:
        cache.prune()
    for path, _ in jobs:
        _add(results, answers[path])
    return results


def conclude(request: Request, gathered: Results, baseline: Baseline | None) -> Results:
    """Merge the reports' findings, then apply comments, chosen severities and the baseline."""
    texts = Texts(request.overlay)
    ignores = Ignores(gathered.reports, texts)
    merged = _merge(gathered.reports)
    findings = [finding for finding in merged if not ignores.silence(finding)]
    results = replace(gathered, ignored=len(merged) - len(findings))
    for unit in results.units:
        for obligation in unit.obligations:  # Their comments are for runs with --strict.
            ignores.silence(obligation)

    def was_checked(path: str, name: str) -> bool:
        settings = request.settings_for(path)
        enabled = settings.enables(name) if "/" in name else settings.wants(name)
        return enabled and is_settled(request, results, path)

    findings += [
        complaint
        for complaint in ignores.complaints(was_checked)
        if request.settings_for(complaint.position.path).enables(complaint.rule)
    ]
    results.findings = sorted((_regrade(request, found) for found in findings), key=_order)
    if baseline:
        baseline.apply(results, texts)
    return results


def is_settled(request: Request, results: Results, path: str) -> bool:
    """Whether every kernel that uses this file was analysed, so that all its findings are in."""
    sources, analysed = request.sources([path]), {report.path for report in results.reports}
    unseen = [file for file in sources.files if file not in analysed]
    abridged = bool(sources.files and sources.notes)
    return not abridged and all(map(request.configuration.excludes, unseen))


def _choose_files(request: Request, results: Results) -> list[str]:
    configuration = request.configuration
    paths = [os.path.abspath(path) for path in request.paths]
    dropped = {path for path in paths if os.path.isfile(path) and configuration.excludes(path)}
    wanted = [
        given for given, path in zip(request.paths, paths, strict=True) if path not in dropped
    ]
    files: list[str] = []
    if wanted:
        sources = request.sources(wanted)
        dropped.update(filter(configuration.excludes, sources.files))
        files = [path for path in sources.files if path not in dropped]
        results.skipped, results.notes = sources.skipped, sources.notes
    results.excluded = len(dropped)
    if request.changed is not None:
        from ascendlint.driver.changed import affected, changed_files

        changed = changed_files(request.changed, request.folder)
        files = affected(files, changed, request.options.includes)
    index, count = request.shard
    return files[index - 1 :: count]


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
        results.problems.append(Problem(answer.path, f"internal fault: {summary}", trace))


def _merge(reports: Iterable[FileReport]) -> list[Finding]:
    """Every finding, but only once where several files show the same defect in a header."""
    merged: dict[object, list[Finding]] = {}
    for report in reports:
        own: dict[object, list[Finding]] = {}
        for finding in report.findings:
            ends = tuple(related.position for related in finding.related if not related.is_call)
            key = finding.rule, finding.severity, finding.position, ends[:1]
            own.setdefault(key, []).append(finding)
        for place, group in own.items():
            merged.setdefault(place, group)
    return [finding for group in merged.values() for finding in group]


def _regrade(request: Request, finding: Finding) -> Finding:
    level = request.configuration.options_for(finding.position.path).level(finding.rule)
    return replace(finding, severity=Severity(level)) if level else finding


def _order(finding: Finding) -> tuple[str, int, int, str]:
    place = finding.position
    return place.path, place.line, place.column, finding.rule
