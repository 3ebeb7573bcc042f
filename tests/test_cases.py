"""Whole kernels: each is clean, stays clean under harmless edits, and shows each planted defect."""

from pathlib import Path

import pytest

from ascendlint.resources import parse_toml

CASES = Path(__file__).parent.parent / "fixtures" / "cases"
NEEDS_A_WITNESS = ("race", "flag", "queue", "copy", "mem")


def cases(kind):
    for kernel in sorted(CASES.glob("*.cpp")):
        table = parse_toml(kernel.with_suffix(".toml").read_text(encoding="utf-8"))
        listed = table.get(kind, [])
        for case in [{"name": "clean"}, *listed] if kind == "harmless" else listed:
            yield pytest.param(kernel, case, id=f"{kernel.stem}:{case['name']}")


@pytest.fixture
def lint(write, cli):
    def lint(kernel, case):
        text = kernel.read_text(encoding="utf-8")
        for old, new in case.get("edits", []):
            assert text.count(old) == 1
            text = text.replace(old, new)
        arch = case.get("arch") or text.split("\n", 1)[0].removeprefix("// arch:").strip()
        options = ["--arch", arch, "--format", "json", "--no-cache", *case.get("args", [])]
        return cli(write("kernel.cpp", text), *options)

    return lint


@pytest.mark.parametrize(("kernel", "case"), list(cases("harmless")))
def test_a_correct_kernel_is_complete_and_quiet(lint, kernel, case):
    report = lint(kernel, case).json
    assert report["findings"] == []
    assert {unit["status"] for unit in report["units"]} == {"complete"}


@pytest.mark.parametrize(("kernel", "case"), list(cases("defect")))
def test_a_planted_defect_is_reported(lint, kernel, case):
    outcome = lint(kernel, case)
    hits = [x for x in outcome.json["findings"] if x["rule"].split("/")[0] in case["families"]]
    assert hits
    if case["families"][0] in NEEDS_A_WITNESS and not case.get("warning"):
        assert any(hit["severity"] == "error" and "witness" in hit for hit in hits)
        assert outcome.status == 1
