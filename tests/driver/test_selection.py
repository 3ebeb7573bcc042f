"""Named and changed files stand for the kernels that read them, by whatever route."""

import os
import random
import subprocess
from pathlib import Path

import pytest
from samples import CLEAN, HEADER, HOST, RACE, RACY, RACY_HEADER, including

from ascendlint.driver.config import Configuration
from ascendlint.driver.options import Options
from ascendlint.driver.request import Request
from ascendlint.driver.selection import readers_of

GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
SHARED = "lib/b/twice.h"
USER = including("twice.h", "user")
RIVALS = {"op/op_kernel/k.cpp": USER, "lib/a/twice.h": HEADER}
BUILD = "add_library(k op_kernel/k.cpp)\ntarget_include_directories(k PRIVATE ../lib/b)\n"
PASTED = "#define STR(x) #x\n#define NAME(x) STR(x.h)\n#include NAME(twice)"
ROUTES = {
    "search": {"op/k.cpp": USER},
    "cmake": RIVALS | {"op/CMakeLists.txt": BUILD},
    "override": RIVALS | {"ascendlint.toml": '[[overrides]]\npaths=["op/"]\nincludes=["lib/b"]'},
    "macro": {"op/k.cpp": USER.replace('#include "twice.h"', PASTED)},
    "link": {"op/k.cpp": including("other.h", "user"), "op/other.h": Path("..", SHARED)},
    "folder link": {"op/k.cpp": including("inc/twice.h", "user"), "op/inc": Path("../lib/b")},
    "odd suffix": {"op/k.cpp": including("all.def", "user"), "op/all.def": '#include "twice.h"'},
    "in tests": {"tests/k.cpp": USER},
}


def commit(folder="."):
    for step in ("init -q", "add --all", "commit -q --no-gpg-sign --allow-empty -m step"):
        subprocess.run([*GIT, "-C", folder, *step.split()], check=True, capture_output=True)


@pytest.fixture
def project(write):
    def project(files):
        for name, content in files.items():
            if isinstance(content, Path):
                os.makedirs(os.path.dirname(name), exist_ok=True)
                os.symlink(content, name)
            else:
                write(name, content)

    return project


def checked(cli, *arguments):
    outcome = cli(*arguments, "--format", "json", "-j1")
    return [unit["kernel"] for unit in outcome.json["units"]], outcome.rules


def readers(path, **options):
    request = Request((".",), Configuration(Options(**options)))
    return [os.path.relpath(found) for found in readers_of(request, os.path.abspath(path))]


@pytest.mark.parametrize("route", ROUTES)
def test_header_stands_for_its_reader_and_no_other_kernel(project, write, cli, route):
    namesake = {"own/k.cpp": including("twice.h", "own"), "own/twice.h": RACY_HEADER}
    project({SHARED: HEADER, **namesake, **ROUTES[route]})
    commit()
    write(SHARED, RACY_HEADER)
    assert checked(cli, SHARED) == checked(cli, "--changed", "HEAD") == (["user"], [RACE])


def test_include_that_is_switched_off_does_not_count(project, cli):
    project({"a.h": "__aicore__ void f();", "k.cpp": '#if 0\n#include "a.h"\n#endif\n' + RACY})
    assert checked(cli, "a.h") == ([], [])
    assert "no kernel includes a.h" in cli("a.h").out


def test_no_includer_is_dropped(project):
    project({"twice.h": HEADER} | {f"op{n}/k.cpp": USER for n in range(70)})
    assert len(readers("twice.h")) == 70


def test_header_that_defines_a_kernel_is_checked_alone(project, cli):
    project({"k.h": RACY})
    assert checked(cli, "k.h") == (["twice"], [RACE])


@pytest.mark.parametrize("named", ["lib", "lib/part.cpp"])
def test_folder_or_source_without_a_kernel_stands_for_its_includers(project, cli, named):
    project({"lib/part.cpp": RACY_HEADER, "op/k.cpp": including("../lib/part.cpp", "user")})
    assert checked(cli, named) == (["user"], [RACE])


def test_excluded_header_still_stands_for_the_projects_kernels(project, cli):
    project({"ascendlint.toml": 'exclude = ["lib/"]', SHARED: RACY_HEADER, "k.cpp": USER})
    assert checked(cli, SHARED) == (["user"], [RACE])


def test_kernels_for_other_targets_are_left_out_unless_there_are_no_others(project):
    stated = "// arch: 2201\n" + USER
    project({"twice.h": "", "own.h": "", "a.cpp": USER, "c_apt.cpp": stated})
    project({"b_apt.cpp": '#include "own.h"\n' + USER})
    assert readers("twice.h") == ["a.cpp", "b_apt.cpp", "c_apt.cpp"]
    assert readers("twice.h", arch="2201") == ["a.cpp", "c_apt.cpp"]
    assert readers("own.h", arch="2201") == ["b_apt.cpp"]


@pytest.mark.parametrize("named", ["op_host/t.cpp", "op_host/t.h", "op_host", "CMakeLists.txt"])
def test_host_and_build_files_stand_for_their_operator(project, cli, named):
    project({"a/op_host/t.cpp": HOST, "a/op_host/t.h": "", "a/CMakeLists.txt": ""})
    project({"a/op_kernel/a.cpp": RACY, "b/op_kernel/b.cpp": CLEAN.replace("twice", "other")})
    assert checked(cli, f"a/{named}") == (["twice"], [RACE])


def test_header_that_only_the_host_includes_is_surveyed(project):
    project({"common/util.h": "", "a/op_host/t.cpp": '#include "common/util.h"\n'})
    project({"a/op_kernel/a.cpp": CLEAN, "b/op_kernel/b.cpp": CLEAN})
    assert readers("common/util.h") == ["a/op_kernel/a.cpp"]


@pytest.mark.parametrize(
    ("header", "source"),
    [("b/op_host/util.h", "b/op_host/util.cpp"), ("common/inc/util.h", "common/src/util.cpp")],
)
def test_source_that_defines_a_hosts_header_is_surveyed(project, header, source):
    project({header: "", source: '#include "util.h"', "a/op_host/t.cpp": f'#include "{header}"'})
    project({"a/op_kernel/a.cpp": CLEAN, "c/op_kernel/c.cpp": CLEAN, "c/op_host/t.cpp": HOST})
    assert readers(source) == ["a/op_kernel/a.cpp"]


def test_submodule_counts_when_it_is_edited_bumped_or_named(project, write, cli):
    project({"lib/twice.h": HEADER, "k.cpp": including("lib/twice.h", "user"), "b.cpp": CLEAN})
    write(".gitmodules", '[submodule "lib"]\n\tpath = lib\n\turl = ../lib\n\tignore = all\n')
    commit("lib")
    subprocess.run([*GIT, "init", "-q"], check=True)
    subprocess.run([*GIT, "add", "--force", "lib"], check=True, capture_output=True)
    commit()
    write("lib/twice.h", RACY_HEADER)
    assert checked(cli, "--changed", "HEAD") == checked(cli, "lib/twice.h") == (["user"], [RACE])
    commit("lib")
    assert checked(cli, "--changed", "HEAD") == (["user"], [RACE])


def test_cache_notices_that_the_root_has_moved(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    for name, text in {"op/op_kernel/k.cpp": USER, "include/twice.h": RACY_HEADER}.items():
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text(text)
    assert checked(cli) == (["user"], [])
    commit()
    assert checked(cli) == (["user"], [RACE])


MODEL = 'version = 1\n[[call]]\nnames = ["Wait"]\nforms = [""]\nafter = ["%s"]\n'
WAITING = "void Wait();\n" + RACY_HEADER.replace("    Muls", "    Wait();\n    Muls")
SETTINGS = 'models = ["api.toml"]\n[[overrides]]\npaths = ["%s"]\nincludes = ["lib/b"]\n'
OPTIONS = "add_ops_compile_options(ALL OPTIONS --cce-auto-sync=%s)\n"


def generated(chance):
    """Each file's possible contents. None stands for no such file."""
    headers = [HEADER, RACY_HEADER, WAITING]
    files = {
        "lib/a/twice.h": [*headers, None],
        "lib/b/twice.h": [*headers, None],
        "lib/all.h": ['#include "a/twice.h"', '#include "b/twice.h"'],
        "api.toml": [MODEL % "MTE2>V", MODEL % "V>S"],
        "ascendlint.toml": [SETTINGS % "op0/", SETTINGS % "op1/"],
        "README.md": ["One.", "Two."],
    }
    for op in ("op0", "op1", "op2"):
        names = chance.sample(["twice.h", "lib/all.h", "lib/a/twice.h", "b/twice.h"], 2)
        files[f"{op}/op_kernel/k.cpp"] = [including(name, op) for name in names]
        files[f"{op}/op_kernel/twice.h"] = [None, None, RACY_HEADER]
        files[f"{op}/op_kernel/CMakeLists.txt"] = [None, OPTIONS % "off"]
    return files


@pytest.mark.parametrize("seed", range(3))
def test_after_any_change_narrowed_and_cached_runs_agree_with_a_full_one(write, cli, seed):
    def put(name, text):
        Path(name).unlink(missing_ok=True) if text is None else write(name, text)

    def verdicts(*arguments):
        """Each kernel's unit and findings."""
        report = cli(*arguments, "--format", "json", "-j1").json
        return {unit["path"]: unit for unit in report["units"]}, report["findings"]

    chance = random.Random(seed)
    files = generated(chance)
    state = {name: chance.choice(texts) for name, texts in files.items()}
    for name, text in state.items():
        put(name, text)
    before, _ = verdicts()
    affected = 0
    for name in chance.sample(sorted(files), 7):
        commit()
        state[name] = chance.choice([text for text in files[name] if text != state[name]])
        put(name, state[name])
        units, findings = verdicts("--changed", "HEAD")
        after, all_findings = verdicts("--no-cache")
        assert verdicts() == (after, all_findings), name
        differing = {path for path in after if after[path] != before[path]}
        assert differing <= units.keys(), name
        assert all(unit == after[path] for path, unit in units.items()), name
        places = [(f["rule"], f["path"], f["line"]) for f in findings]
        assert set(places) <= {(f["rule"], f["path"], f["line"]) for f in all_findings}, name
        assert name != "README.md" or not units
        before, affected = after, affected + len(differing)
    assert affected
