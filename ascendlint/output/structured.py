"""The `json` format. Fields may be added within a version, and are never removed or changed."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

from ascendlint.driver.texts import shown_path
from ascendlint.findings import Finding, Severity, UnitReport
from ascendlint.output import View
from ascendlint.output.prose import command_line
from ascendlint.positions import Position
from ascendlint.results import Results
from ascendlint.version import __version__

VERSION = 1
Json = dict[str, Any]


def dump(document: object) -> str:
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def as_json(results: Results, view: View) -> str:
    return dump(
        {
            "version": VERSION,
            "ascendlint": __version__,
            "findings": [_finding(view.say.finding(finding)) for finding in results.findings],
            "units": [_unit(unit, view) for unit in results.units],
            "problems": [
                {"path": shown_path(problem.path), "message": view.say(problem.message)}
                for problem in results.problems
            ],
            "notes": list(map(view.say, results.notes)),
            "summary": {
                "exit_status": results.exit_status,
                "errors": results.count(Severity.ERROR),
                "warnings": results.count(Severity.WARNING),
                "fixed": results.fixed,
                "ignored": results.ignored,
                "baselined": results.baselined,
                "skipped_files": results.skipped,
                "excluded_files": results.excluded,
                "checks": asdict(results.totals()),
            },
        }
    )


def _place(position: Position) -> Json:
    place = {"path": shown_path(position.path), "line": position.line, "column": position.column}
    return place if position.spelled is None else {**place, "macro": _place(position.spelled)}


def _finding(finding: Finding) -> Json:
    optional = {
        "label": finding.label,
        "help": finding.help,
        "notes": finding.notes,
        "variant": finding.variant,
        "launch": finding.launch,
        "origin": finding.origin,
        "again": finding.command and command_line(finding),
    }
    return {
        "rule": finding.rule,
        "severity": finding.severity.value,
        "message": finding.message,
        **_place(finding.position),
        "related": [
            {**_place(related.position), "message": related.message, "call": related.is_call}
            for related in finding.related
        ],
        **({} if finding.witness is None else {"witness": finding.witness}),
        **{name: value for name, value in optional.items() if value},
    }


def _unit(unit: UnitReport, view: View) -> Json:
    say = view.say
    return {
        "path": shown_path(unit.path),
        "kernel": unit.kernel,
        "arch": unit.arch,
        "auto_sync": unit.auto_sync,
        "status": unit.status.value,
        "checks": {family: asdict(tally) for family, tally in unit.checks.items()},
        "obligations": list(dict.fromkeys(say(duty.condition) for duty in unit.obligations)),
        "obligation_sites": [
            {"rule": duty.rule, "condition": say(duty.condition), **_place(duty.position)}
            for duty in unit.obligations
        ],
        "undecided": [
            {"rule": check.rule, **_place(check.position), "reason": say(check.reason)}
            for check in unit.undecided
        ],
        "gaps": [{**_place(gap.position), "reason": say(gap.reason)} for gap in unit.gaps],
        "variants": unit.variants,
        "variants_total": unit.variants_total,
        "inputs_replayed": unit.inputs_replayed,
        "launches": unit.launches,
        **({"no_launch": say(unit.no_launch)} if unit.no_launch else {}),
        "notes": list(map(say, unit.notes)),
    }
