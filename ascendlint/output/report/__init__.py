"""`ascendlint report`: replayed runs as one HTML page that loads nothing."""

from __future__ import annotations

import base64
import hashlib
import html
import json
import re
from collections.abc import Mapping
from pathlib import Path
from string import Template

from ascendlint.analysis.search.explorer import sample_inputs
from ascendlint.driver.choice import Choice, chosen_kernels
from ascendlint.driver.request import Request
from ascendlint.engine.samples import Sample
from ascendlint.errors import InputError
from ascendlint.events.program import Kernel
from ascendlint.findings import Finding, Related
from ascendlint.machine.tracing import Trace, trace, trace_launch
from ascendlint.messages import msg
from ascendlint.output import View
from ascendlint.output.prose import footnotes, witness_text
from ascendlint.output.report.drawing import Files, drawing, marked_events
from ascendlint.output.report.launches import launches_to_draw, likely_blocks
from ascendlint.output.structured import Json
from ascendlint.output.terminal import plain
from ascendlint.output.text import summary
from ascendlint.results import Results

MOST_VARIANTS = 8  # That are drawn. `--variant` chooses others.
MOST_FINDINGS = 24  # Drawn on their witnesses. All are listed.


def report_page(
    request: Request, results: Results, view: View, choice: Choice, inputs: Mapping[str, int]
) -> str:
    """A run for `inputs` if given, one for each finding, and one for each variant.

    A run is a real launch where the operator's host can be run, and else has small inputs.
    """
    files, findings = Files(view), results.findings + results.shortfalls()
    names: dict[str, None] = {}
    asked: list[Json] = []
    witnessed: dict[int, Json] = {}
    launched: list[Json] = []
    sampled: list[Json] = []
    covered: set[str] = set()  # The entries that a launch is drawn for.
    has_host = any(unit.launches for report in results.reports for unit in report.units)
    for sample, shown in launches_to_draw(request, findings[:MOST_FINDINGS]) if has_host else ():
        if not choice.admits(sample.kernel):
            continue
        if shown is not None:
            witnessed[shown] = _failing_launch(sample, findings[shown], files, view)
        elif len(launched) < MOST_VARIANTS:
            launched.append(_launch(sample, (0,), None, files, view))
            covered.add(sample.kernel.name)
    for index, kernel in enumerate(chosen_kernels(request, choice)):
        names[kernel.name] = None
        files.place(kernel.position)
        for number, finding in enumerate(findings[:MOST_FINDINGS]):
            is_due = number not in witnessed and finding.variant in ("", kernel.variant)
            if is_due and finding.witness is not None and finding.launch is None:
                run = _replay(kernel, finding.witness, finding, files, view)
                witnessed.update({number: run} if run["marked"] else {})
        if index < MOST_VARIANTS:
            small = (sample_inputs(kernel, 1) or [{}])[0]
            if kernel.name not in covered:
                sampled.append(_replay(kernel, small, None, files, view))
            if inputs:
                asked.append(_replay(kernel, {**small, **inputs}, None, files, view))
    read = {name for run in asked for name in run["inputs"]}
    if unread := next((name for name in inputs if name not in read), None):
        known = ", ".join(sorted(read)) or "none"
        raise InputError(msg("the run reads no input `{0}`; its inputs are: {1}", unread, known))
    order = sorted(witnessed)
    listed = [
        _finding(finding, len(asked) + order.index(n) if n in witnessed else None, files, view)
        for n, finding in enumerate(findings)
    ]
    runs = [*asked, *map(witnessed.get, order), *launched, *sampled]
    return _page(
        ", ".join(names),
        results,
        {"findings": listed, "runs": runs, "files": files.contents()},
        view,
    )


def _replay(
    kernel: Kernel, inputs: Mapping[str, int], finding: Finding | None, files: Files, view: View
) -> Json:
    traced = trace(kernel, dict(inputs))
    return _run(kernel, traced, witness_text(traced.inputs)[:80], finding, files, view)


def _failing_launch(sample: Sample, finding: Finding, files: Files, view: View) -> Json:
    runs = (_launch(sample, x, finding, files, view) for x in likely_blocks(finding, sample))
    return max(runs, key=lambda run: (bool(run["race"]), bool(run["marked"])))


def _launch(
    sample: Sample, blocks: tuple[int, ...], finding: Finding | None, files: Files, view: View
) -> Json:
    traced = trace_launch(sample.kernel, sample.inputs, blocks)
    traced = traced._replace(complete=traced.complete and not sample.has_skipped)
    caption = view.say(sample.caption(blocks))
    run = _run(sample.kernel, traced, caption, finding, files, view)
    note = view.say(msg("The host's launch for {0}.", sample.caption(blocks)))
    return {**run, "note": f"{note} {run['note']}".strip()}


def _run(
    kernel: Kernel, traced: Trace, caption: str, finding: Finding | None, files: Files, view: View
) -> Json:
    marked = marked_events(traced, finding) if finding else []
    parts = [finding.rule if finding else kernel.name, view.say(kernel.variant), caption]
    label = " · ".join(filter(None, parts))
    return {"label": label, "inputs": traced.inputs, **drawing(kernel, traced, marked, files, view)}


def _finding(english: Finding, run: int | None, files: Files, view: View) -> Json:
    finding = view.say.finding(english)
    ends = [
        Related(finding.position, finding.label),
        *(r for r in finding.related if not r.is_call),
    ]
    more = [
        f"{Path(end.position.path).name}:{end.position.line}: {end.message}"
        for end in ends
        if end.message
    ]
    more += [f"{heading}: {text}" for heading, text in footnotes(finding, view.say)]
    return {
        "severity": finding.severity.value,
        "heading": f"{view.say(finding.severity.value)}[{finding.rule}]",
        "message": finding.message,
        "more": "\n".join(more),
        "places": [files.place(end.position) for end in ends],
        "run": run,
    }


def _page(title: str, results: Results, data: Json, view: View) -> str:
    template, style, script = (
        Path(__file__).with_name(f"page.{kind}").read_text(encoding="utf-8")
        for kind in ("html", "css", "js")
    )
    phrases = re.findall(r"data-say>([^<]+)<", template) + re.findall(r'say\("([^"]+)"\)', script)
    data = {**data, "words": {phrase: view.say(phrase) for phrase in phrases}}
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template(template).substitute(
        language=view.say.language,
        title=html.escape(title),
        summary=html.escape(plain([summary(results, view)]).strip()),
        style=style,
        script=script,
        script_hash=f"sha256-{digest}",
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
    )
