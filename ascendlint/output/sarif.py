"""SARIF 2.1.0. A finding has one thread flow for each access: its calls, outermost first."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import quote

from ascendlint.driver.texts import relative_to
from ascendlint.findings import Finding, Related
from ascendlint.output import View
from ascendlint.output.ci import checkout_folder, fingerprinted, reportable
from ascendlint.output.prose import explanation
from ascendlint.output.structured import Json, dump
from ascendlint.positions import Position
from ascendlint.results import Results
from ascendlint.rulebook import find_rule
from ascendlint.version import __version__

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def as_sarif(results: Results, view: View) -> str:
    findings = reportable(results, view)
    rules = sorted({finding.rule for finding in findings})
    driver = {
        "name": "ascendlint",
        "version": __version__,
        "rules": [_rule(rule, view.say.language) for rule in rules],
    }
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "originalUriBaseIds": {
            "SRCROOT": {"uri": Path(checkout_folder()).absolute().as_uri().rstrip("/") + "/"}
        },
        "invocations": [
            {"executionSuccessful": not results.problems, "exitCode": results.exit_status}
        ],
        "results": [
            _result(finding, rules.index(finding.rule), fingerprint, view)
            for finding, fingerprint in fingerprinted(findings, view)
        ],
    }
    return dump({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule_id: str, language: str) -> Json:
    rule = find_rule(rule_id)
    if rule is None:
        return {"id": rule_id}
    return {
        "id": rule_id,
        "shortDescription": {"text": rule.heading(language)},
        "fullDescription": {"text": rule.reason(language).partition("\n\n")[0]},
        "help": {"text": rule.reason(language), "markdown": rule.page(language)},
        "defaultConfiguration": {"level": rule.severity.value},
        "properties": {"tags": [rule_id.partition("/")[0]]},
    }


def _result(finding: Finding, rule_index: int, fingerprint: str, view: View) -> Json:
    result = {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity.value,
        "message": _message(explanation(finding, view.say, places=False)),
        "locations": [_location(finding.position, "", view)],
        "partialFingerprints": {"ascendlint/v1": fingerprint},
    }
    if finding.related:
        result["relatedLocations"] = [
            {"id": number, **_location(related.position, related.message, view)}
            for number, related in enumerate(finding.related, 1)
        ]
        result["codeFlows"] = [{"threadFlows": [_flow(stack, view) for stack in _stacks(finding)]}]
    if finding.witness is not None:
        result["properties"] = {"witness": finding.witness}
    return result


def _stacks(finding: Finding) -> list[list[Related]]:
    stacks = [[Related(finding.position, finding.label or finding.message)]]
    for related in finding.related:
        if related.is_call:
            stacks[-1].append(related)
        else:
            stacks.append([related])
    return stacks


def _flow(stack: list[Related], view: View) -> Json:
    return {
        "locations": [
            {"location": _location(step.position, step.message, view), "nestingLevel": depth}
            for depth, step in enumerate(reversed(stack))
        ]
    }


def _location(position: Position, message: str, view: View) -> Json:
    start, end = view.texts[position.path].span(position)
    uri = quote(os.fsencode(relative_to(position.path, checkout_folder())))
    physical = {
        "artifactLocation": {"uri": uri, "uriBaseId": "SRCROOT"},
        "region": {
            "startLine": max(position.line, 1),
            "startColumn": start + 1,
            "endColumn": end + 1,
        },
    }
    return {"physicalLocation": physical, **({"message": _message(message)} if message else {})}


def _message(text: str) -> Json:
    """In SARIF's plain text, `[a](b)` is a link and `{0}` a placeholder."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}
