"""A whole operator through the command: what a finding says, and what a stated call does."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

OPERATOR = Path(__file__).parents[2] / "fixtures" / "cases" / "total_sum"
KERNEL, HOST = "op_kernel/total_sum.cpp", "op_host/total_sum.cpp"
ALL_CORES = ("SetBlockDim(blocks)", "SetBlockDim(cores)")


@pytest.fixture
def operator(write, tmp_path):
    """Copies the operator into the project, with these edits of its host."""

    def operator(*edits):
        shutil.copytree(OPERATOR, tmp_path, dirs_exist_ok=True)
        text = Path(HOST).read_text(encoding="utf-8")
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        write(HOST, text)

    return operator


def overrun(outcome):
    return next(x for x in outcome.json["findings"] if x["rule"] == "mem/global-extent")


def test_a_finding_names_the_call_and_the_hosts_lines(operator, cli):
    operator(ALL_CORES)
    finding = overrun(cli(KERNEL, "--format", "json"))
    assert finding["severity"] == "error"
    assert finding["notes"][0].startswith("happens with: x = float[")
    assert finding["notes"][1].startswith("the host sends: 48 blocks")
    assert HOST in {place["path"] for place in finding["related"]}


def test_its_command_and_its_case_both_repeat_it(operator, cli, write):
    operator(ALL_CORES)
    finding = overrun(cli(KERNEL, "--format", "json"))
    again = shlex.split(finding["again"])[1:]
    write("case.json", json.dumps({"version": 1, "cases": [finding["launch"]]}))
    for arguments in (again, [KERNEL, "--tiling", "case.json"]):
        outcome = cli(*arguments, "--format", "json")
        assert overrun(outcome)["message"] == finding["message"]
        assert outcome.json["units"][0]["launches"] == 1


def test_with_a_stated_call_no_other_is_tried(operator, cli):
    operator(ALL_CORES)
    outcome = cli(KERNEL, "--shape", "x=float:96,64", "--format", "json")
    assert (outcome.status, outcome.rules) == (0, [])


def test_a_refused_call_is_said_to_be(operator, cli):
    operator()
    (unit,) = cli(KERNEL, "--shape", "x=float:4,7", "--format", "json").json["units"]
    assert unit["launches"] == 0
    assert "refuses" in unit["no_launch"] and f"{HOST}:12" in unit["no_launch"]


def test_a_stated_call_that_cannot_be_run_fails_the_gate(operator, cli):
    operator(("t.set_tile(4096);", "t.set_tile(ChooseTile(cols));"))
    outcome = cli(KERNEL, "--shape", "x=float:4,8", "--format", "json")
    (unit,) = outcome.json["units"]
    assert (outcome.status, unit["status"]) == (1, "partial")
    assert "ChooseTile" in unit["gaps"][0]["reason"]


def test_a_call_for_a_kernel_without_a_host_is_bad_input(write, cli):
    write("alone.cpp", (OPERATOR / KERNEL).read_text(encoding="utf-8"))
    outcome = cli("alone.cpp", "--shape", "x=float:4,8")
    assert outcome.status == 2 and "cannot be checked" in outcome.err


def test_naming_the_host_checks_its_kernel(operator, cli):
    operator(("set_tile(4096)", "set_tile(65536)"))
    outcome = cli(HOST, "--format", "json")
    assert outcome.status == 1 and "mem/capacity" in outcome.rules


def test_a_billion_elements_are_checked_to_the_last(operator, cli):
    operator(("(rows + rowsPerCore - 1) / rowsPerCore;", "rows / rowsPerCore;"))
    outcome = cli(KERNEL, "--shape", "x=float:1000003,1000", "--format", "json")
    messages = [x["message"] for x in outcome.json["findings"]]
    assert messages == ["no core reads `x[979198, 0]`"]
