"""Whole kernels and operators: each is clean, and shows each planted defect.

A kernel is `NAME.cpp` with `NAME.toml`, and an operator is a folder with `case.toml`.
"""

from pathlib import Path

import pytest

from ascendlint.resources import parse_toml

CASES = Path(__file__).parent.parent / "fixtures" / "cases"
NEEDS_A_WITNESS = ("race", "flag", "queue", "copy", "mem")


def subjects():
    """Each one's name, files and table."""
    for path in sorted([*CASES.glob("*.toml"), *CASES.glob("*/case.toml")]):
        table = parse_toml(path.read_text(encoding="utf-8"))
        if "entry" in table:
            sources = (x for x in path.parent.rglob("*") if x.suffix != ".toml" and x.is_file())
            yield (
                path.parent.name,
                {x.relative_to(path.parent).as_posix(): x for x in sources},
                table,
            )
        else:
            source = path.with_suffix(".cpp")
            arch = source.read_text(encoding="utf-8").split("\n", 1)[0].removeprefix("// arch:")
            table |= {"entry": "kernel.cpp", "arch": arch.strip()}
            yield path.stem, {"kernel.cpp": source}, table


def cases(kind):
    for name, files, table in subjects():
        listed = table.get(kind, [])
        for case in [{"name": "clean"}, *listed] if kind == "harmless" else listed:
            case = {"entry": table["entry"], "arch": table["arch"], **case}
            yield pytest.param(files, case, id=f"{name}:{case['name']}")


@pytest.fixture
def lint(write, cli):
    def lint(files, case):
        texts = {name: path.read_text(encoding="utf-8") for name, path in files.items()}
        for edit in case.get("edits", []):
            name, old, new = edit if len(edit) == 3 else (case["entry"], *edit)
            assert texts[name].count(old) == 1
            texts[name] = texts[name].replace(old, new)
        for name, text in texts.items():
            write(name, text)
        options = ["--arch", case["arch"], "--format", "json", "--no-cache", *case.get("args", [])]
        return cli(case["entry"], *options)

    return lint


@pytest.mark.parametrize(("files", "case"), list(cases("harmless")))
def test_a_correct_kernel_is_complete_and_quiet(lint, files, case):
    report = lint(files, case).json
    assert report["findings"] == []
    assert {unit["status"] for unit in report["units"]} == {"complete"}


@pytest.mark.parametrize(("files", "case"), list(cases("defect")))
def test_a_planted_defect_is_reported(lint, files, case):
    outcome = lint(files, case)
    hits = [x for x in outcome.json["findings"] if x["rule"].split("/")[0] in case["families"]]
    assert hits
    if case.get("error") or (case["families"][0] in NEEDS_A_WITNESS and not case.get("warning")):
        assert any(hit["severity"] == "error" and "witness" in hit for hit in hits)
        assert outcome.status == 1
