"""Every format, on results whose text is as awkward as source code can be."""

import io
import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

from ascendlint.findings import (
    FileReport,
    Finding,
    Gap,
    Related,
    Severity,
    Status,
    Tally,
    UnitReport,
)
from ascendlint.output import View, writer_for
from ascendlint.output.terminal import plain, show
from ascendlint.output.text import text_lines
from ascendlint.positions import Position
from ascendlint.results import Gate, Problem, Results

AWKWARD = "</script> [red] 100% ]]> &\n::error file=x::boo \x1b[2J"
NAME = "a, b: 核.cpp"


@pytest.fixture
def results(write):
    path = str(write(NAME, "\t/* 中文 😀 */ Muls(a[red], b); // \x1b[2J [/red]\nCopy();\nRun();\n"))
    related = (
        Related(Position(path, 3, 1), "called from here", is_call=True),
        Related(Position(path, 2, 1), "the other access"),
    )
    race = Finding(
        "race/read-after-write",
        Severity.ERROR,
        AWKWARD,
        Position(path, 1, 13),
        "reads",
        related,
        {"tiles": 3},
        "wait first",
    )
    warning = Finding("lint/unused-ignore", Severity.WARNING, "unused", Position(path, 2, 1))
    units = [
        UnitReport(path, "good", "2201", Status.COMPLETE, checks={"race": Tally(41, 1, 1, 0)}),
        UnitReport(path, "lost", "2201", Status.FAILED, gaps=[Gap(Position(path, 3, 1), "why")]),
    ]
    return Results([race, warning, warning], [FileReport(path, units)])


def written(name, results):
    return writer_for(name)(results, View())


def test_text_points_past_tabs_and_wide_characters(results):
    lines = plain(text_lines(results, View())).splitlines()
    assert lines[1:9] == [
        f"  --> {NAME}:1:13",
        " 1 |     /* 中文 😀 */ Muls(a[red], b); // \ufffd[2J [/red]",
        "   | " + " " * 18 + "^^^^ reads",
        f"   | called from here ({NAME}:3:1)",
        " 2 | Copy();",
        "   | ---- the other access",
        "   = happens with: tiles = 3",
        "   = help: wait first",
    ]
    assert lines[-1] == (
        "2 kernels (2201, auto-sync on): 1 error, 2 warnings. 1 not checked. "
        "41 checks proved, 0 undecided, 1 left to the host."
    )


@pytest.mark.parametrize("concise", [False, True])
def test_colour_adds_only_colour(results, concise):
    stream = io.StringIO()
    show(text_lines(results, View(), concise=concise), stream, "always")
    uncoloured = re.sub(r"\x1b\[[\d;]*m", "", stream.getvalue())
    assert uncoloured != stream.getvalue()
    assert uncoloured.split() == plain(text_lines(results, View(), concise=concise)).split()
    assert "[red]" in uncoloured and "\x1b" not in uncoloured and "\n::" not in uncoloured


def test_long_line_is_cut_around_the_finding(write):
    path = str(write("k.cpp", "a; " * 5000 + "Here();" + "b; " * 5000))
    found = Finding("race/x", Severity.ERROR, "m", Position(path, 1, 15001))
    source, marks = plain(text_lines(Results([found]), View())).splitlines()[2:4]
    assert len(source) < 180 and source.index("Here") == marks.index("^^^^")


def test_undecided_checks_fail_only_when_proof_is_required():
    unit = UnitReport("/k.cpp", "k", "2201", Status.COMPLETE, checks={"race": Tally(undecided=1)})
    reports = [FileReport("/k.cpp", [unit])]
    assert Results([], reports, gate=Gate(require_complete=True)).exit_status == 0
    assert Results([], reports, gate=Gate(require_proved=True)).exit_status == 1


def test_github_has_one_command_for_each_finding(results):
    *commands, summary = written("github", results).splitlines()
    assert [command.split()[0] for command in commands] == [
        "::error",
        "::warning",
        "::warning",
        "::error",
    ]
    assert commands[0].startswith("::error file=a%2C b%3A 核.cpp,line=1,col=13,endColumn=17,title=")
    assert "100%25" in commands[0] and summary.startswith("2 kernels")


def test_gitlab_fingerprints_are_unique_and_survive_moved_lines(results, write):
    issues = json.loads(written("gitlab", results))
    assert [issue["severity"] for issue in issues] == ["critical", "minor", "minor", "critical"]
    assert issues[0]["location"] == {"path": NAME, "lines": {"begin": 1}}
    assert len({issue["fingerprint"] for issue in issues}) == 4
    path = write(NAME, "\n\n\n    Copy();\n")
    moved = Finding("lint/unused-ignore", Severity.WARNING, "unused", Position(str(path), 4, 5))
    [issue] = json.loads(written("gitlab", Results([moved])))
    assert issue["fingerprint"] == issues[1]["fingerprint"]


def test_junit_fails_what_the_gate_fails(results):
    results.problems.append(Problem(results.reports[0].path, AWKWARD))
    [suite] = ElementTree.fromstring(written("junit", results))
    assert [suite.get(n) for n in ("tests", "failures", "skipped", "errors")] == list("6221")
    assert suite.find("testcase/failure").get("message").startswith("</script> [red] 100% ]]> &")


def test_lsp_counts_utf16_units(results):
    [published] = json.loads(written("lsp", results))
    assert published["uri"] == Path(NAME).absolute().as_uri()
    assert published["diagnostics"][0]["range"] == {
        "start": {"line": 0, "character": 13},
        "end": {"line": 0, "character": 17},
    }


def test_sarif_has_a_thread_for_each_access(results):
    [run] = json.loads(written("sarif", results))["runs"]
    race = run["results"][0]
    assert run["tool"]["driver"]["rules"][race["ruleIndex"]]["id"] == race["ruleId"]
    assert [
        [step["location"]["physicalLocation"]["region"]["startLine"] for step in flow["locations"]]
        for flow in race["codeFlows"][0]["threadFlows"]
    ] == [[3, 1], [2]]
    uri = race["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert uri == "a%2C%20b%3A%20%E6%A0%B8.cpp"


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="SARIF_SCHEMA is unset; see .ci/run")
def test_sarif_follows_its_schema(results):
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text(encoding="utf-8"))
    for given in (results, Results()):
        jsonschema.validate(json.loads(written("sarif", given)), schema)
