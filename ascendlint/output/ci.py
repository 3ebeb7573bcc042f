"""GitHub annotations, GitLab Code Quality and JUnit XML."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree

from ascendlint.driver.baseline import Key, key_of
from ascendlint.driver.texts import relative_to, shown_path
from ascendlint.findings import Finding, Severity
from ascendlint.messages import msg
from ascendlint.output import View
from ascendlint.output.prose import explanation, location, printable
from ascendlint.output.structured import dump
from ascendlint.output.terminal import plain
from ascendlint.output.text import summary
from ascendlint.positions import Position
from ascendlint.results import NOT_ANALYSED, Results


def checkout_folder() -> str:
    """The folder that a CI service takes paths from."""
    given = os.environ.get("GITHUB_WORKSPACE") or os.environ.get("CI_PROJECT_DIR")
    inside = given and not relative_to(os.getcwd(), given).startswith("..")
    return given if given and inside else os.getcwd()


def reportable(results: Results, view: View) -> list[Finding]:
    """Findings, kernels not wholly checked and files not analysed: all that a reviewer must see."""
    unread = [
        Finding(NOT_ANALYSED, Severity.ERROR, problem.message, Position(problem.path, 1, 1))
        for problem in results.problems
    ]
    return list(map(view.say.finding, results.findings + results.shortfalls() + unread))


def fingerprinted(findings: list[Finding], view: View) -> Iterator[tuple[Finding, str]]:
    """Each finding with a name that is unique in the run and survives moved lines."""
    seen: Counter[Key] = Counter()
    for finding in findings:
        key = key_of(finding, view.texts, checkout_folder())
        seen[key] += 1
        yield finding, hashlib.sha256(ascii((key, seen[key])).encode()).hexdigest()[:32]


def as_github(results: Results, view: View) -> str:
    def data(text: str) -> str:
        return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    lines = []
    for finding in reportable(results, view):
        place = finding.position
        properties = {
            "file": relative_to(place.path, checkout_folder()),
            "line": place.line,
            "col": place.column,
            "endColumn": view.texts[place.path].span(place)[1] + 1,
            "title": f"ascendlint ({finding.rule})",
        }
        listed = ",".join(
            f"{name}={data(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for name, value in properties.items()
        )
        lines.append(
            f"::{finding.severity.value} {listed}::{data(explanation(finding, view.say))}\n"
        )
    return "".join(lines) + plain([summary(results, view)])


def as_gitlab(results: Results, view: View) -> str:
    def place(position: Position) -> dict[str, object]:
        path = relative_to(position.path, checkout_folder())
        return {"path": path, "lines": {"begin": position.line}}

    return dump(
        [
            {
                "type": "issue",
                "check_name": finding.rule,
                "description": f"{finding.rule}: {finding.message}",
                "content": {"body": explanation(finding, view.say)},
                "fingerprint": fingerprint,
                "severity": "critical" if finding.severity is Severity.ERROR else "minor",
                "location": place(finding.position),
                "other_locations": [place(related.position) for related in finding.related],
            }
            for finding, fingerprint in fingerprinted(reportable(results, view), view)
        ]
    )


def as_junit(results: Results, view: View) -> str:
    """A case for each finding and for each kernel. It fails if and only if it fails the gate."""
    suite = ElementTree.Element("testsuite", name="ascendlint")

    def add_case(path: str, name: str) -> ElementTree.Element:
        file = printable(shown_path(path))
        return ElementTree.SubElement(
            suite, "testcase", classname=file, name=printable(name), file=file
        )

    def describe(case: ElementTree.Element, english: Finding) -> None:
        finding = view.say.finding(english)
        kind = "failure" if results.blocks(finding) else "skipped"
        verdict = ElementTree.SubElement(case, kind, message=printable(finding.message))
        verdict.text = f"{printable(location(finding.position))}: {explanation(finding, view.say)}"
        if kind == "failure":
            verdict.set("type", finding.rule)

    for finding in results.findings:
        place = finding.position
        describe(add_case(place.path, f"{finding.rule} {place.line}:{place.column}"), finding)
    for unit in results.units:
        case = add_case(unit.path, view.say(msg("`{0}` was analysed", unit.kernel)))
        if shortfall := results.shortfall(unit):
            describe(case, shortfall)
    for problem in results.problems:
        case = add_case(problem.path, NOT_ANALYSED)
        ElementTree.SubElement(case, "error", message=printable(view.say(problem.message)))

    counts = {"tests": str(len(suite))}
    for name, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        counts[name] = str(len(suite.findall(f"testcase/{tag}")))
    suite.attrib.update(counts)
    del counts["skipped"]
    root = ElementTree.Element("testsuites", {"name": "ascendlint", **counts})
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
