"""Ignore comments and baselines."""

import json

import pytest
from samples import (
    CLEAN,
    COMPUTE,
    FAILED,
    HEADER,
    LOAD_PAIR,
    PARTIAL,
    RACE,
    RACY,
    RACY_HEADER,
    STORE_PAIR,
    commented,
    including,
)

IGNORE = f"// ascendlint: ignore {RACE} the caller waits"


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        (commented(RACY, IGNORE), []),
        (commented(RACY, "/* ascendlint: ignore race 调用方已同步 */"), []),
        (RACY.replace(COMPUTE, f"    {IGNORE}\n\n    // More.\n{COMPUTE}"), []),
        (RACY.replace("Twice(x, y);", f"Twice(x, y);  {IGNORE}"), []),
        (commented(RACY, f"// ascendlint: ignore mem, {RACE} why"), ["lint/unused-ignore"]),
        (commented(RACY, f'const char* note = "{IGNORE}";'), [RACE]),
        (commented(RACY, "// ascendlint: ignore flag why"), [RACE, "lint/unused-ignore"]),
        (commented(RACY, "// ascendlint: ignore raec why"), [RACE, "lint/bad-ignore"]),
        (commented(RACY, "// ascendlint: ignore"), [RACE, "lint/bad-ignore"]),
        (commented(RACY, f"// ascendlint: ignore {RACE}"), ["lint/bad-ignore"]),
        (commented(RACY, "// ascendlint: disable race"), [RACE, "lint/unknown-annotation"]),
        (commented(CLEAN, IGNORE), ["lint/unused-ignore"]),
        (commented(CLEAN, "// ascendlint: ignore perf not selected"), []),
        (commented(PARTIAL, IGNORE), []),
    ],
    ids=range(14),
)
def test_ignore_comments(write, cli, text, rules):
    write("k.cpp", text)
    assert cli("k.cpp", "--format", "json").rules == rules


def test_comment_in_a_header_is_unused_only_if_no_kernel_needs_it(write, cli):
    guarded = HEADER.replace(LOAD_PAIR, f"#ifdef WAIT\n{LOAD_PAIR}#endif\n")
    write("twice.h", commented(guarded, IGNORE))
    write("waits.cpp", "#define WAIT\n" + including("twice.h"))
    needy = write("hurries.cpp", including("twice.h"))
    assert cli("--format", "json", "-j1").rules == []
    assert cli("waits.cpp", "--format", "json").rules == []
    needy.unlink()
    assert cli("waits.cpp", "--format", "json").rules == ["lint/unused-ignore"]


def test_baseline_survives_moved_lines_and_lets_new_findings_through(write, cli):
    write("k.cpp", RACY)
    assert cli("--write-baseline", "known.json").status == 0
    write("k.cpp", "// A licence.\n\n" + commented(RACY, "// Doubles.").replace("    ", "\t"))
    status, out, _ = cli("--baseline", "known.json")
    assert status == 0 and "1 finding in the baseline" in out
    write("k.cpp", RACY.replace(STORE_PAIR, ""))
    outcome = cli("--baseline", "known.json", "--format", "json")
    assert (outcome.status, [f["line"] for f in outcome.json["findings"]]) == (1, [13])


def test_baseline_accepts_failed_kernels_from_any_folder(write, cli, monkeypatch):
    kernel = write("a/k.cpp", FAILED)
    assert cli().status == 1
    cli("--write-baseline", "known.json")
    write("ascendlint.toml", 'baseline = "known.json"\n')
    monkeypatch.chdir(kernel.parent)
    assert cli("k.cpp").status == 0
    assert cli("k.cpp", "--require-complete").status == 1


def test_rewriting_a_baseline_keeps_what_the_run_did_not_cover(write, cli, tmp_path):
    write("a.cpp", RACY)
    write("b.h", RACY_HEADER)
    write("b.cpp", including("b.h"))
    cli("--write-baseline", "known.json", "-j1")
    write("a.cpp", CLEAN)
    cli("a.cpp", "--write-baseline", "known.json")
    baseline = json.loads((tmp_path / "known.json").read_text())
    assert baseline["version"] == 2
    assert [row["path"] for row in baseline["findings"]] == ["b.h"]


@pytest.mark.parametrize("flag", ["--baseline", "--write-baseline"])
@pytest.mark.parametrize("text", ["notes", "[]", '{"name": 1}', '{"version": 3}'])
def test_what_is_not_a_baseline_is_refused_and_kept(write, cli, flag, text):
    write("k.cpp", RACY)
    file = write("other.json", text)
    status, _, err = cli(flag, "other.json")
    assert status == 2 and "other.json" in err and "internal" not in err
    assert file.read_text() == text
