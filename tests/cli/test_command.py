import io
import json
import os
import subprocess
import sys

import pytest
from samples import (
    CLEAN,
    FAILED,
    HOST,
    LOAD_LINE,
    PARTIAL,
    RACE,
    RACE_LINE,
    RACY,
    RACY_HEADER,
    including,
)

import ascendlint
from ascendlint.output import terminal

ACCEPT = ["--ignore", "lint/partly-analysed"]


def test_clean_kernel_passes(write, cli):
    write("k.cpp", CLEAN)
    status, out, err = cli("k.cpp")
    assert (status, err) == (0, "")
    assert out.startswith("1 kernel (2201, auto-sync on): no findings. ")


def test_race_shows_both_places_and_fails(write, cli):
    write("k.cpp", RACY)
    status, out, _ = cli("k.cpp")
    assert status == 1
    assert out.startswith(f"error[{RACE}]: ")
    assert f"  --> k.cpp:{RACE_LINE}:5\n12 |     Muls(out, in, 2.0f, 256);\n   |     ^^^^ " in out
    assert "11 |     DataCopy(in, src, 256);\n   |     -------- " in out
    assert "1 kernel (2201, auto-sync on): 1 error. " in out


def test_json_keeps_the_contract(write, cli):
    write("k.cpp", RACY)
    report = cli("k.cpp", "--format", "json").json
    [finding], [unit] = report["findings"], report["units"]
    assert report["version"] == 1
    assert (finding["rule"], finding["severity"]) == (RACE, "error")
    assert (finding["path"], finding["line"], finding["column"]) == ("k.cpp", RACE_LINE, 5)
    assert isinstance(finding["witness"], dict)
    assert LOAD_LINE in [related["line"] for related in finding["related"]]
    assert [unit[key] for key in ("path", "kernel", "arch")] == ["k.cpp", "twice", "2201"]
    assert (unit["status"], unit["gaps"], unit["checks"]["race"]["violated"]) == ("complete", [], 1)


def test_folder_skips_host_files_and_ignored_folders(write, cli):
    write("a/k.cpp", CLEAN)
    write("a/main.cpp", HOST)
    write("out/k.cpp", RACY)
    write(".gitignore", "out/\n")
    status, out, _ = cli()
    assert status == 0
    assert "1 kernel " in out and "1 file without device code skipped" in out


def test_named_host_file_that_shares_a_kernel_header_is_skipped(write, cli):
    write("op_kernel/twice.h", RACY_HEADER)
    names = ("register/op_impl_registry.h", "absent.h", "../op_kernel/twice.h")
    status, out, _ = cli(write("op_host/t.cpp", "".join(f'#include "{n}"\n' for n in names)))
    assert status == 0 and "1 file without device code skipped" in out


def test_defect_in_a_shared_header_is_one_finding(write, cli):
    write("twice.h", RACY_HEADER)
    for name in "ab":
        write(f"{name}.cpp", including("twice.h", name))
    outcome = cli("twice.h", "--format", "json", "--jobs", "2")
    assert [unit["kernel"] for unit in outcome.json["units"]] == ["a", "b"]
    assert [finding["path"] for finding in outcome.json["findings"]] == ["twice.h"]
    assert cli(".", "--format", "json", "--jobs", "1", "--no-cache").out == outcome.out


@pytest.mark.parametrize(
    ("text", "flags", "status", "said"),
    [
        (FAILED, [], 1, "lint/not-analysed"),
        (PARTIAL, [], 1, "error[lint/partly-analysed]"),
        (PARTIAL, ACCEPT, 0, "note: `twice` was checked only in part"),
        (PARTIAL, [*ACCEPT, "--fail-on", "warning"], 0, "1 checked only in part"),
        (PARTIAL, [*ACCEPT, "--require-complete"], 1, "error[lint/partly-analysed]"),
        (PARTIAL, [*ACCEPT, "--require-proved"], 1, "error[lint/partly-analysed]"),
        (PARTIAL, ["--show", "gaps"], 1, "gap in `twice`"),
        (CLEAN, ["--require-complete", "--require-proved"], 0, "0 undecided"),
        (RACY, ["--ignore", "race"], 0, "no findings"),
        (RACY, ["--ignore", "race", "--select", RACE], 1, RACE),
        (RACY, ["--format", "concise"], 1, f"k.cpp:{RACE_LINE}:5: error[{RACE}]: "),
        (RACY, ["--statistics"], 1, f"     1  error    {RACE}\n"),
        (CLEAN, ["--arch", "ascend950", "--auto-sync", "off"], 0, "(3510, auto-sync off)"),
        (RACY, ["--lang", "zh"], 1, "1 个核函数（2201，自动同步开启）: 1 个错误。"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_gate_and_flags(write, cli, text, flags, status, said):
    write("k.cpp", text)
    outcome = cli("k.cpp", *flags)
    assert said in outcome.out
    assert outcome.status == status


@pytest.mark.parametrize("flags", [["-Ilib", "-DGO"], ["-I", "gone", "-I", "lib", "-D", "GO=1"]])
def test_compiler_flags_joined_or_apart(write, cli, flags):
    write("lib/twice.h", RACY_HEADER)
    write("src/k.cpp", f"#if GO\n{including('twice.h')}#endif\n")
    assert cli(*flags, "src/k.cpp", "--format", "json").rules == [RACE]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.cpp"], "absent.cpp: no such file"),
        (["binary.cpp"], "binary.cpp is a binary file"),
        (["k.cpp", "--select", "raec"], "did you mean `race`"),
        (["k.cpp", "--arch", "z80"], "z80"),
        (["k.cpp", "--tiling", "absent.json"], "absent.json does not exist"),
        (["k.cpp", "--tiling", "k.cpp"], "k.cpp"),
        (["k.cpp", "-D", "1=2"], "not a macro name"),
        (["k.cpp", "--shard", "3/2"], "I from 1 to N"),
        (["k.cpp", "--jobs", "0"], "1 or more"),
        (["k.cpp", "--output", "k.cpp"], "would overwrite"),
        (["k.cpp", "--output", "no/such.json"], "folder that exists"),
        (["k.cpp", "--bogus"], "--bogus"),
        (["rule", "nothing/here"], "not a rule"),
        (["events", "k.cpp", "--kernel", "other"], "there are: twice"),
    ],
)
def test_bad_input_names_its_cause(write, cli, arguments, cause):
    kernel = write("k.cpp", CLEAN)
    write("binary.cpp", bytes(range(256)) * 8)
    status, _, err = cli(*arguments)
    assert status == 2
    assert cause in err and "Traceback" not in err
    assert kernel.read_text() == CLEAN


def test_one_unreadable_file_does_not_hide_the_others(write, cli):
    write("a.cpp", bytes(range(256)) * 8)
    write("b.cpp", RACY)
    outcome = cli("a.cpp", "b.cpp", "--format", "json")
    assert (outcome.status, outcome.rules) == (2, [RACE])
    assert [problem["path"] for problem in outcome.json["problems"]] == ["a.cpp"]


def test_shards_partition_the_files(write, cli):
    for name in "abc":
        write(f"{name}.cpp", CLEAN)
    shards = [cli("--shard", f"{i}/2", "--format", "json", "-j1").json["units"] for i in (1, 2)]
    assert [[unit["path"] for unit in units] for units in shards] == [["a.cpp", "c.cpp"], ["b.cpp"]]


def test_output_goes_to_the_file_and_a_summary_to_the_terminal(write, cli, tmp_path):
    write("k.cpp", RACY)
    status, out, _ = cli("k.cpp", "--format", "gitlab", "-o", "quality.json")
    assert status == 1 and out.startswith(f"k.cpp:{RACE_LINE}:5: error")
    assert json.loads((tmp_path / "quality.json").read_text())[0]["check_name"] == RACE


def test_language_follows_the_locale(cli, monkeypatch):
    monkeypatch.delenv("ASCENDLINT_LANG")
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    assert "## 错误示例" in cli("rule", RACE).out
    assert "## Bad" in cli("--lang", "en", "rule", RACE).out


def test_rule_lists_a_family(cli):
    listed = [line.split()[0] for line in cli("rule", "race").out.splitlines()]
    assert RACE in listed and all(rule.startswith("race/") for rule in listed)
    assert [rule["id"] for rule in cli("rule", "race", "--format", "json").json["rules"]] == listed


def test_events_prints_the_program(write, cli):
    write("k.cpp", CLEAN)
    status, out, _ = cli("events", "k.cpp")
    assert status == 0
    assert out.startswith("kernel twice") and "SetFlag MTE2_V 0" in out


def test_python_interface(write):
    results = ascendlint.check(write("k.cpp", RACY), arch="ascend910b")
    assert [(found.rule, found.position.line) for found in results.findings] == [(RACE, RACE_LINE)]
    assert (results.exit_status, results.units[0].status) == (1, ascendlint.Status.COMPLETE)
    with pytest.raises(ascendlint.InputError, match="absent.cpp"):
        ascendlint.check("absent.cpp")


def test_chinese_survives_a_terminal_that_cannot_show_it(write):
    write("算子 一/核.cpp", RACY)
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-m", "ascendlint", "--lang", "zh"]
    text = subprocess.run(command, env=environment, capture_output=True)
    assert (text.returncode, text.stderr) == (1, b"")
    data = subprocess.run([*command, "--format", "json"], env=environment, capture_output=True)
    assert json.loads(data.stdout)["findings"][0]["path"] == "算子 一/核.cpp"


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_bar_shows_only_on_a_terminal(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "QUIET_SECONDS", -1)
    with terminal.progress_bar("Checking") as progress:
        progress(3, 7)
    assert ("3/7" in stream.getvalue()) == is_terminal
