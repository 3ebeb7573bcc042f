"""`fixtures/released` holds a configuration, baseline, tiling and model file of release 0.1.0.

That release wrote the baseline and passed the project. Do not regenerate these files.
"""

import json
import shutil
from pathlib import Path

import pytest
from samples import RACE

RELEASED = Path(__file__).parents[2] / "fixtures" / "released"


@pytest.fixture(autouse=True)
def project(write, tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def test_configuration_and_baseline_pass_the_project_as_they_did(cli):
    report = cli("--format", "json", "-j1").json
    summary = report["summary"]
    assert (summary["exit_status"], summary["baselined"], summary["excluded_files"]) == (0, 1, 1)
    assert [(u["kernel"], u["status"], u["auto_sync"]) for u in report["units"]] == [
        ("first", "complete", False),
        ("lost", "failed", False),
        ("second", "complete", False),
    ]


def test_model_severity_and_fail_on_apply(cli):
    edit("ascendlint.toml", 'baseline = "baseline.json"', "")
    outcome = cli("first.cpp", "--format", "json")
    [race] = outcome.json["findings"]  # Only the model says that `Twice` reads on the V pipe.
    assert (outcome.status, race["rule"], race["severity"]) == (1, RACE, "warning")


def test_tiling_values_apply(cli):
    edit("tiling.json", '"count": 256', '"count": 512')
    assert "mem/bounds" in cli("first.cpp", "--format", "json").rules


def test_rewriting_migrates_the_baseline_and_loses_nothing(cli):
    for paths, kernels in ((["first.cpp"], ["", "first"]), (["."], ["first", "second"])):
        assert cli(*paths, "--write-baseline", "baseline.json", "-j1").status == 0
        baseline = json.loads(Path("baseline.json").read_text())
        assert [row["kernel"] for row in baseline["findings"]] == kernels
        assert baseline["failed"] == [{"path": "lost.cpp", "kernel": "lost"}]
        assert cli("-j1").status == 0
