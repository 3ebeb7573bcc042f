"""What passes the gate: accepted gaps, baseline entries, and the settings of each folder."""

import json
import os
import subprocess
import sys

import pytest
from samples import CLEAN, ENTRY, HEADER, PARTIAL, RACY, RACY_HEADER, including

ACCEPT = "// ascendlint: ignore lint/partly-analysed it only logs"
TWO_GAPS = PARTIAL.replace("    Absent(x);\n", "    Absent(x);\n    Lost(y);\n")
WARNED = CLEAN.replace("EVENT_ID0", "EVENT_ID7")


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (PARTIAL.replace("Absent(x);", f"Absent(x);  {ACCEPT}"), 0),
        (TWO_GAPS.replace("Absent(x);", f"Absent(x);  {ACCEPT}"), 1),
        (TWO_GAPS.replace('extern "C" ', f'{ACCEPT}\nextern "C"\n'), 0),
        (PARTIAL.replace("InitSocState();", f"InitSocState();  {ACCEPT}"), 1),
    ],
    ids=["at the gap", "at one of two", "at the entry", "elsewhere"],
)
def test_comment_accepts_a_gap_or_a_kernel(write, cli, text, status):
    write("k.cpp", text)
    outcome = cli()
    assert outcome.status == status and "checked only in part" in outcome.out
    assert cli("--require-complete").status == 1


def test_comment_on_a_complete_kernel_is_unused(write, cli):
    write("k.cpp", CLEAN.replace("extern", f"{ACCEPT}\nextern"))
    assert cli("--format", "json").rules == ["lint/unused-ignore"]


def test_baseline_accepts_the_gaps_that_it_saw_and_no_others(write, cli):
    write("k.cpp", PARTIAL)
    assert "1 kernel not wholly checked" in cli("--write-baseline", "known.json").out
    write("k.cpp", "\n\n" + PARTIAL)
    assert cli("--baseline", "known.json").status == 0
    write("k.cpp", TWO_GAPS)
    status, out, _ = cli("--baseline", "known.json")
    assert status == 1 and "Lost(y)" in out


@pytest.mark.parametrize("paths", [["."], ["new.cpp"], ["twice.h"], ["--shard", "1/2"]])
def test_baseline_entry_excuses_only_its_own_kernel(write, cli, paths):
    write("twice.h", RACY_HEADER)
    write("old.cpp", including("twice.h"))
    cli("--write-baseline", "known.json")
    assert cli("--baseline", "known.json").status == 0
    write("new.cpp", including("twice.h"))
    assert cli("--baseline", "known.json", "-j1", *paths).status == 1
    cli("new.cpp", "--write-baseline", "known.json")
    assert cli("--baseline", "known.json", "-j1").status == 0


def test_baseline_entry_does_not_excuse_a_new_entry_in_the_same_file(write, cli):
    write("k.cpp", RACY)
    cli("--write-baseline", "known.json")
    write("k.cpp", RACY + ENTRY.replace("twice", "again"))
    assert cli("--baseline", "known.json").status == 1


@pytest.mark.parametrize(
    "damage", [{"count": float("inf")}, {"count": "1"}, {"count": -1}, {"rule": []}, {"code": 3}]
)
def test_malformed_baseline_entry_is_bad_input(write, cli, damage):
    entry = {"path": "k.cpp", "rule": "race/read-after-write", "code": "x", "count": 1} | damage
    write("b.json", json.dumps({"version": 1, "findings": [entry], "failed": []}))
    status, _, err = cli("--baseline", "b.json")
    assert status == 2 and f"b.json is not a baseline: `{next(iter(damage))}`" in err


@pytest.mark.parametrize("paths", [["a"], ["a", "b"], ["."]])
def test_subfolder_keeps_its_own_gate(write, cli, paths):
    write("a/ascendlint.toml", 'fail-on = "warning"')
    write("a/k.cpp", CLEAN)
    write("b/k.cpp", WARNED)
    assert cli(*paths, "-j1").status == 0
    write("a/k.cpp", including("../shared.h"))
    write("shared.h", HEADER.replace("EVENT_ID0", "EVENT_ID7"))
    assert cli(*paths, "-j1").status == 1
    assert cli(*paths, "-j1", "--fail-on", "error").status == 0


def test_subfolder_keeps_its_own_baseline(write, cli):
    write("a/k.cpp", RACY)
    cli("a", "--write-baseline", "a/known.json")
    write("a/ascendlint.toml", 'baseline = "known.json"')
    assert cli().status == 0


def test_contract_replaces_its_own_header_and_no_other(write, cli):
    write("k.cpp", CLEAN)
    arguments = ("contract", "k.cpp", "--format", "cpp", "--output")
    assert cli(*arguments, "h.h").status == cli(*arguments, "h.h").status == 0
    mine = write("mine.h", HEADER)
    assert cli(*arguments, "mine.h").status == 2 and mine.read_text() == HEADER


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("form", ["text", "json"])
def test_unwritable_output_is_bad_input(write, form):
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "ascendlint", "--format", form]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "ascendlint: error: cannot write the output: No space left on device\n"
