"""Results as Language Server Protocol diagnostics, for the server and for `--format lsp`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ascendlint.findings import Finding, Related, Severity
from ascendlint.output import View
from ascendlint.output.ci import reportable
from ascendlint.output.prose import explanation
from ascendlint.output.structured import Json, dump
from ascendlint.positions import Position
from ascendlint.results import PARTLY_ANALYSED, Results

ERROR, WARNING, INFORMATION = 1, 2, 3


def as_lsp(results: Results, view: View) -> str:
    """The parameters of one `textDocument/publishDiagnostics` for each file."""
    published = diagnostics_by_path(results, view).items()
    return dump([{"uri": Path(path).as_uri(), "diagnostics": found} for path, found in published])


def diagnostics_by_path(results: Results, view: View) -> dict[str, list[Json]]:
    by_path: dict[str, list[Json]] = {report.path: [] for report in results.reports}
    for finding in reportable(results, view):
        for path, diagnostic in diagnostics_of(finding, view):
            if diagnostic not in by_path.setdefault(path, []):
                by_path[path].append(diagnostic)
    return by_path


def diagnostics_of(finding: Finding, view: View) -> Iterator[tuple[str, Json]]:
    """A translated finding at its own place, and a pointer to it in each other file involved."""

    def diagnostic(place: Position, severity: int, message: str, related: list[Related]) -> Json:
        return {
            "range": range_of(place, view),
            "severity": severity,
            "code": finding.rule,
            "source": "ascendlint",
            "message": message,
            "relatedInformation": [
                {"location": location_of(other.position, view), "message": other.message}
                for other in related
            ],
        }

    severity = ERROR if finding.severity is Severity.ERROR else WARNING
    if finding.rule == PARTLY_ANALYSED and severity == WARNING:
        severity = INFORMATION
    message = explanation(finding, view.say, places=False)
    place = finding.position
    yield place.path, diagnostic(place, severity, message, list(finding.related))
    covered = {place.path}
    for related in finding.related:
        if related.position.path not in covered:
            covered.add(related.position.path)
            origin = [Related(place, finding.label or finding.message)]
            pointer = f"{finding.message}\n{related.message}"
            yield related.position.path, diagnostic(related.position, INFORMATION, pointer, origin)


def location_of(position: Position, view: View) -> Json:
    return {"uri": Path(position.path).absolute().as_uri(), "range": range_of(position, view)}


def range_of(position: Position, view: View) -> Json:
    source = view.texts[position.path]
    start, end = source.span(position)
    line = source.line(position.line)
    return {"start": point(position.line, line[:start]), "end": point(position.line, line[:end])}


def point(line: int, text_before: str) -> Json:
    """The protocol counts lines from 0, and columns in UTF-16 code units."""
    units = len(text_before.encode("utf-16-le", "surrogatepass")) // 2
    return {"line": max(line - 1, 0), "character": units}
