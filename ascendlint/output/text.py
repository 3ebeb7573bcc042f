"""The `text` and `concise` formats."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from ascendlint.driver.texts import shown_path
from ascendlint.findings import Finding, Severity, Status, UnitReport
from ascendlint.messages import msg, series
from ascendlint.output import View
from ascendlint.output.prose import counted, footnotes, location, plain_notes
from ascendlint.output.terminal import Line
from ascendlint.positions import Position
from ascendlint.results import Results

_SEVERITY_STYLE = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow"}
_FRAME = "bold blue"
_AUTO_SYNC = {
    "on": "{0}, auto-sync on",
    "off": "{0}, auto-sync off",
    "off/on": "{0}, auto-sync off/on",
}
WIDEST_SOURCE = 160  # Characters of one source line.
MOST_REMARKS = 10  # Of each kind, unless asked for by --show or --verbose.


def text_lines(results: Results, view: View, *, concise: bool = False) -> Iterator[Line]:
    shortfalls = results.shortfalls()
    findings = results.findings + [found for found in shortfalls if results.blocks(found)]
    if view.statistics:
        yield from _statistics(findings)
    else:
        for finding in map(view.say.finding, findings):
            yield from [_one_line(finding, view)] if concise else [*_in_full(finding, view), []]
    remarks = [line for unit in results.units for line in _listed(unit, view)]
    if "gaps" not in view.show:
        remarks += _partial_kernels([s for s in shortfalls if not results.blocks(s)], view)
    remarks += _notes(results, view)
    yield from remarks
    if remarks and not concise:
        yield []
    yield summary(results, view)


def _heading(finding: Finding, view: View) -> Line:
    level = f"{view.say(finding.severity.value)}[{finding.rule}]"
    return [(level, _SEVERITY_STYLE[finding.severity]), (f": {finding.message}", "bold")]


def _one_line(finding: Finding, view: View) -> Line:
    reason = f": {finding.label}" if finding.rule.startswith("lint/") and finding.label else ""
    return [(f"{location(finding.position)}: ", ""), *_heading(finding, view), (reason, "")]


def _in_full(finding: Finding, view: View) -> Iterator[Line]:
    """The places that take part, each followed by the calls that lead to it."""
    places = [finding.position, *(r.position for r in finding.related if not r.is_call)]
    margin = max(2, *(len(str(place.line)) for place in places))
    arrow, equals = " " * margin + "--> ", " " * margin + " = "
    yield _heading(finding, view)
    yield [(arrow, _FRAME), (location(finding.position), "")]
    style = _SEVERITY_STYLE[finding.severity]
    yield from _snippet(finding.position, ("^", style), finding.label, margin, view)
    path = finding.position.path
    for related in finding.related:
        if related.is_call:
            call = f"{related.message} ({location(related.position)})"
            yield [(" " * margin + " | ", _FRAME), (call, "dim")]
            continue
        if related.position.path != path:
            path = related.position.path
            yield [(arrow, _FRAME), (location(related.position), "")]
        yield from _snippet(related.position, ("-", _FRAME), related.message, margin, view)
    for note in plain_notes(finding):
        for line in note.splitlines():
            yield [(" " * margin + " | ", _FRAME), (line, "")]
    for heading, text in footnotes(finding, view.say):
        yield [(equals, _FRAME), (f"{heading}: ", "bold"), (text, "")]


def _snippet(
    position: Position, mark: tuple[str, str], label: str, margin: int, view: View
) -> Iterator[Line]:
    source = view.texts[position.path]
    line, (start, end) = source.line(position.line), source.span(position)
    if len(line) > WIDEST_SOURCE:
        cut = max(0, min(start - WIDEST_SOURCE // 4, len(line) - WIDEST_SOURCE))
        before, after = "..." * (cut > 0), "..." * (cut + WIDEST_SOURCE < len(line))
        line = before + line[cut : cut + WIDEST_SOURCE] + after
        start, end = start - cut + len(before), end - cut + len(before)
    gutter = (" " * margin + " | ", _FRAME)
    underline = " " * _width(line[:start]) + mark[0] * max(1, _width(line[start:end]))
    yield [(f"{position.line:>{margin}} | ", _FRAME), (line.replace("\t", "    "), "")]
    yield [gutter, (f"{underline} {label}", mark[1])]
    if position.spelled is not None:
        yield [
            gutter,
            (view.say(msg("in the macro defined at {0}", location(position.spelled))), "dim"),
        ]


def _width(text: str) -> int:
    """Terminal cells, with a tab shown as four spaces."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide + 3 * text.count("\t") - sum(unicodedata.combining(c) > 0 for c in text)


def _statistics(findings: list[Finding]) -> Iterator[Line]:
    counts = Counter((finding.rule, finding.severity) for finding in findings)
    for (rule, severity), count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        level = (f"{severity.value:<8}", _SEVERITY_STYLE[severity])
        yield [(f"{count:>6}  ", "bold"), level, (f" {rule}", "")]


def _remark(position: Position, kind: str, text: str, view: View) -> Line:
    return [(f"{location(position)}: ", ""), (view.say(kind), "bold cyan"), (f": {text}", "")]


def _listed(unit: UnitReport, view: View) -> Iterator[Line]:
    """What `--show` asks for."""
    say = view.say
    if "gaps" in view.show:
        for gap in unit.gaps:
            place = gap.position if gap.position.path else Position(unit.path, 1, 1)
            yield _remark(place, msg("gap in `{0}`", unit.kernel), say(gap.reason), view)
    if "undecided" in view.show:
        for check in unit.undecided:
            yield _remark(
                check.position, msg("undecided[{0}]", check.rule), say(check.reason), view
            )
    if "obligations" in view.show:
        for duty in unit.obligations:
            yield _remark(
                duty.position, msg("obligation[{0}]", duty.rule), say(duty.condition), view
            )


def _partial_kernels(shortfalls: list[Finding], view: View) -> list[Line]:
    lines = [
        _remark(found.position, "note", f"{found.message}: {found.label}", view)
        for found in map(view.say.finding, shortfalls)
    ]
    return _abridged(lines, "--show gaps", view)


def _notes(results: Results, view: View) -> list[Line]:
    def note(text: str, *subject: str) -> Line:
        return [(view.say("note"), "bold cyan"), (": ".join(["", *subject, view.say(text)]), "")]

    lines = list(map(note, results.notes))
    for report in results.reports:
        if view.verbose:
            lines += [note(fact, shown_path(report.path)) for fact in report.facts]
        for unit in report.units:
            if unit.no_launch and not unit.launches and (unit.has_host or view.verbose):
                lines.append(note(msg("no launch: {0}", msg(unit.no_launch)), unit.kernel))
        lines += [note(text, unit.kernel) for unit in report.units for text in unit.notes]
    return lines if view.verbose or "notes" in view.show else _abridged(lines, "--verbose", view)


def _abridged(lines: list[Line], flag: str, view: View) -> list[Line]:
    if len(lines) <= MOST_REMARKS:
        return lines
    more = view.say(msg("... and {0} more; {1} lists them", len(lines) - MOST_REMARKS, flag))
    return [*lines[:MOST_REMARKS], [(more, "dim")]]


def summary(results: Results, view: View) -> Line:
    """For example: `1 kernel (2201, auto-sync on): 1 error. 41 checks proved, ...`"""
    say, units = view.say, results.units
    comma, stop = ("，", "。") if say.language == "zh" else (", ", ". ")

    def sentence(*counts: tuple[int, str]) -> str:
        said = comma.join(say(text) for count, text in counts if count)
        return said + stop if said else ""

    errors, warnings = results.count(Severity.ERROR), results.count(Severity.WARNING)
    verdict = sentence((errors, counted(errors, "error")), (warnings, counted(warnings, "warning")))
    statuses = Counter(unit.status for unit in units)
    totals = results.totals()
    details = sentence(
        (statuses[Status.PARTIAL], msg("{0} checked only in part", statuses[Status.PARTIAL])),
        (statuses[Status.FAILED], msg("{0} not checked", statuses[Status.FAILED])),
    )
    details += sentence(
        (len(units), msg("{0} proved", counted(totals.proved, "check"))),
        (len(units), msg("{0} undecided", totals.undecided)),
        (len(units), msg("{0} left to the host", totals.host)),
    )
    launches = sum(unit.launches for unit in units)
    details += sentence((launches, msg("{0} run", counted(launches, "launch"))))
    if totals.undecided and (inputs := sum(unit.inputs_replayed for unit in units)):
        details += sentence((inputs, msg("Checked on {0}", counted(inputs, "input"))))
    details += sentence(
        (results.fixed, msg("{0} fixed", counted(results.fixed, "finding"))),
        (results.ignored, msg("{0} ignored by comment", counted(results.ignored, "finding"))),
        (results.baselined, msg("{0} in the baseline", counted(results.baselined, "finding"))),
        (results.skipped, msg("{0} without device code skipped", counted(results.skipped, "file"))),
        (results.excluded, msg("{0} excluded", counted(results.excluded, "file"))),
        (len(results.problems), msg("{0} not analysed", counted(len(results.problems), "file"))),
        (results.cached * view.verbose, msg("{0} from the cache", counted(results.cached, "file"))),
    )
    if not units:
        return [(say("No kernels checked") + stop, "bold"), (details, "")]
    head = say(msg("{0} ({1})", counted(len(units), "kernel"), _targets(units)))
    style = "bold red" if results.exit_status else "bold yellow" if warnings else "bold green"
    if not verdict and not any(map(results.blocks, results.shortfalls())):
        verdict = say("no findings") + stop
    return [(f"{head}: ", ""), (verdict, style), (details, "")]


def _targets(units: list[UnitReport]) -> str:
    settings = sorted({(unit.arch, "on" if unit.auto_sync else "off") for unit in units})
    modes = {
        arch: "/".join(mode for _, mode in group)
        for arch, group in groupby(settings, key=lambda setting: setting[0])
    }
    return series("{0}; {1}", (msg(_AUTO_SYNC[mode], arch) for arch, mode in modes.items()))
