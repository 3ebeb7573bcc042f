import pytest
from samples import CLEAN, FAILED, RACE, RACY, RACY_HEADER, including

from ascendlint.driver.options import Options


def test_overrides_apply_by_path_and_the_command_line_wins(write, cli):
    write(
        "ascendlint.toml",
        'arch = "ascend910b"\n[[overrides]]\npaths = ["**/arch35/**"]\narch = 3510\n',
    )
    write("a/arch35/k.cpp", CLEAN)
    write("b/k.cpp", CLEAN)

    def targets(*flags):
        return [unit["arch"] for unit in cli("--format", "json", "-j1", *flags).json["units"]]

    assert targets() == ["3510", "2201"]
    assert targets("--arch", "2201") == ["2201", "2201"]


def test_paths_are_relative_to_the_file_that_names_them(write, cli, monkeypatch):
    write("pyproject.toml", '[tool.ascendlint]\nincludes = ["tests/lib"]\ndefines = {GO = 1}\n')
    write("tests/lib/twice.h", RACY_HEADER)
    kernel = write("src/k.cpp", f"#if GO\n{including('twice.h')}#endif\n")
    monkeypatch.chdir(kernel.parent)
    assert cli("k.cpp", "--format", "json").rules == [RACE]
    assert cli("k.cpp", "--format", "json", "--no-config").rules == []


def test_nearest_file_governs(write, cli):
    write("ascendlint.toml", 'ignore = ["race"]\n')
    write("new/ascendlint.toml", "")
    write("old/pyproject.toml", '[project]\nname = "other"\n')
    write("new/k.cpp", RACY)
    write("old/k.cpp", RACY)
    assert [f["path"] for f in cli("--format", "json", "-j1").json["findings"]] == ["new/k.cpp"]
    assert cli("old", "--select", "race").status == 1


def test_severity_by_path(write, cli):
    write("ascendlint.toml", '[[overrides]]\npaths = ["old"]\nseverity = {race = "warning"}\n')
    write("old/k.cpp", RACY)
    outcome = cli("--format", "json")
    assert (outcome.status, outcome.json["findings"][0]["severity"]) == (0, "warning")
    assert cli("--fail-on", "warning").status == 1


@pytest.mark.parametrize("path", [".", "vendor/k.cpp"])
def test_excluded_kernel_does_not_fail_the_run(write, cli, path):
    write("ascendlint.toml", b'\xef\xbb\xbfexclude = ["vendor/"]\r\n')
    write("vendor/k.cpp", FAILED)
    status, out, _ = cli(path)
    assert status == 0 and "1 file excluded" in out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('exlude = ["a"]', "unknown key `exlude`; did you mean `exclude`?"),
        ('[[overrides]]\npaths = ["a"]\narhc = "3510"', "unknown key `arhc`"),
        ('[[overrides]]\narch = "3510"', "needs `paths`"),
        ('[[overrides]]\npaths = ["a"]\nfail-on = "warning"', "whole run"),
        ('includes = "lib"', "`includes` must be a list of strings"),
        ('select = ["nonsense"]', "`nonsense` is not a rule"),
        ('severity = {race = "loud"}', '`race` must be "error" or "warning"'),
        ("strict = 3", "`strict` must be true or false"),
        ("version = 2", "reads version 1"),
        ("arch = ", "line 1"),
    ],
)
def test_faulty_configuration_is_refused(write, cli, text, cause):
    write("ascendlint.toml", text + "\n")
    write("k.cpp", CLEAN)
    status, out, err = cli("k.cpp")
    assert (status, out) == (2, "")
    assert "ascendlint.toml: " in err and cause in err


def test_layer_that_states_a_call_replaces_the_one_below():
    shapes = Options(shapes=("x=8",), attrs=("axis=0",))
    by_file = Options(tiling="t.json").over(shapes)
    assert (by_file.tiling, by_file.shapes, by_file.attrs) == ("t.json", (), ())
    by_shapes = shapes.over(Options(tiling="t.json"))
    assert (by_shapes.tiling, by_shapes.shapes) == (None, ("x=8",))
    assert Options(attrs=("axis=1",)).over(shapes).settings().attrs == ("axis=1",)


@pytest.mark.parametrize(
    "text",
    ['includes = ["a\\u0000"]', 'exclude = ["[z-a]"]', "arch = " + "[" * 50_000],
    ids=range(3),
)
def test_malformed_value_is_bad_input(write, cli, text):
    write("ascendlint.toml", text)
    status, _, err = cli()
    assert status == 2 and "ascendlint.toml: " in err and "internal" not in err
