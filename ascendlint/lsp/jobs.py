"""What the language server asks of its workers. Arguments and answers are plain data."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ascendlint.driver.config import Configuration
from ascendlint.driver.inputs import Touched
from ascendlint.driver.options import Options
from ascendlint.driver.run import Request, run
from ascendlint.driver.texts import Source, Texts
from ascendlint.errors import InputError
from ascendlint.findings import Finding
from ascendlint.output import View
from ascendlint.output.diagnostics import diagnostics_by_path, point
from ascendlint.output.language import Translator
from ascendlint.output.structured import Json
from ascendlint.project import tree
from ascendlint.results import Problem, Results


@dataclass(frozen=True)
class Setup:
    """How the server was started."""

    options: Options
    config_file: str | None
    search_config: bool
    language: str

    def request(self, paths: Sequence[str], overlay: Mapping[str, str]) -> Request:
        configuration = Configuration(self.options, self.config_file, self.search_config)
        return Request(tuple(paths), configuration, overlay=overlay)

    def view(self, overlay: Mapping[str, str]) -> View:
        return View(Translator(self.language), Texts(overlay))


@dataclass
class Diagnosis:
    """What is known for the sake of one open document."""

    kernels: list[str]  # The files that were analysed.
    results: Results
    diagnostics: dict[str, list[Json]] = field(default_factory=dict)

    def reads(self, path: str) -> bool:
        touched, reports = Touched([path]), self.results.reports
        return path in self.kernels or any(touched.any_of([*r.sources, *r.probed]) for r in reports)


def diagnose(
    setup: Setup, path: str, kernels: list[str] | None, overlay: Mapping[str, str]
) -> Diagnosis:
    """Check a document. Finding a header's kernels reads the project, so they may be given."""
    try:
        if kernels is None:
            tree.forget()
        results = run(setup.request(kernels or [path], overlay))
        kernels = [report.path for report in results.reports if report.units]
    except InputError as error:
        results = Results(problems=[Problem(path, str(error))])
    return Diagnosis(kernels or [], results, diagnostics_by_path(results, setup.view(overlay)))


def repair(
    setup: Setup, diagnosis: Diagnosis, finding: Finding, overlay: Mapping[str, str]
) -> dict[str, list[Json]]:
    """The text edits, by path, of a confirmed repair for one finding; none if there is none."""
    from ascendlint.driver.fix import plan_repairs

    try:
        request = setup.request(diagnosis.kernels, overlay)
        plan = plan_repairs(request, replace(diagnosis.results, findings=[finding]))
    except InputError:
        return {}
    return {
        path: _text_edits(Source(path, plan.originals[path].text), text)
        for path, text in plan.texts.items()
    }


def report(
    setup: Setup, path: str, diagnosis: Diagnosis | None, overlay: Mapping[str, str]
) -> Json:
    """The page of `ascendlint report` as `html`, or else an `error` that says why there is none."""
    from ascendlint.driver.choice import Choice
    from ascendlint.output.report import report_page

    view, diagnosis = setup.view(overlay), diagnosis or diagnose(setup, path, None, overlay)
    results = diagnosis.results
    if results.problems:
        return {"error": view.say(results.problems[0].message)}
    try:
        request = setup.request(diagnosis.kernels or [path], overlay)
        return {"html": report_page(request, results, view, Choice(), {})}
    except InputError as error:
        return {"error": view.say(str(error))}


def _text_edits(old: Source, new: str) -> list[Json]:
    def at(offset: int) -> Json:
        place = old.position(offset)
        return point(place.line, old.line(place.line)[: place.column - 1])

    before, after = old.text.splitlines(keepends=True), new.splitlines(keepends=True)
    return [
        {
            "range": {
                "start": at(sum(map(len, before[:start]))),
                "end": at(sum(map(len, before[:end]))),
            },
            "newText": "".join(after[first:last]),
        }
        for kind, start, end, first, last in difflib.SequenceMatcher(
            None, before, after, autojunk=False
        ).get_opcodes()
        if kind != "equal"
    ]
