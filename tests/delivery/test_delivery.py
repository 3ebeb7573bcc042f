"""The project among real tools: git, pre-commit and pip."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from samples import CLEAN, HEADER, HOST, RACE, RACY, RACY_HEADER, including

ROOT = Path(__file__).parents[2]
GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def call(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def commit_all(folder):
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "x"]):
        call(*GIT, *arguments, cwd=folder, check=True)


@pytest.fixture
def project(write, tmp_path):
    write("one/op_kernel/twice.h", HEADER)
    write("one/op_kernel/one.cpp", including("twice.h", "one"))
    write("one/op_host/tiling.cpp", HOST)
    write("two/op_kernel/two.cpp", CLEAN)
    commit_all(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("changed", "text", "kernels"),
    [
        ("README.md", "words", []),
        ("one/op_kernel/twice.h", RACY_HEADER, ["one"]),
        ("one/op_kernel/twice.h", None, ["one"]),
        ("one/op_host/tiling.cpp", HOST + "\n", ["one"]),
        ("two/CMakeLists.txt", "", ["twice"]),
        ("new 算子.cpp", CLEAN, ["twice"]),
        ("ascendlint.toml", "", ["one", "twice"]),
    ],
    ids=range(7),
)
def test_changed_picks_the_affected_kernels(project, write, cli, changed, text, kernels):
    (project / changed).unlink() if text is None else write(changed, text)
    units = cli("--changed", "main", "--format", "json", "-j1").json["units"]
    assert [unit["kernel"] for unit in units] == kernels


def test_changed_with_an_unknown_ref(project, cli):
    status, _, err = cli("--changed", "nowhere")
    assert status == 2 and "`nowhere`" in err


def test_pre_commit_checks_the_kernels_of_a_staged_header(project, write, tmp_path_factory):
    hooks = tmp_path_factory.mktemp("hooks")
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
    commit_all(hooks)
    revision = call("git", "rev-parse", "HEAD", cwd=hooks).stdout.strip()
    hook = {"id": "ascendlint", "language": "system"}
    repository = {"repo": str(hooks), "rev": revision, "hooks": [hook]}
    write(".pre-commit-config.yaml", json.dumps({"repos": [repository]}))
    environment = {
        **os.environ,
        "PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("pre-commit")),
        "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"],
    }

    def stage_and_run(name, text):
        write(name, text)
        call("git", "add", ".", check=True)
        return call(sys.executable, "-m", "pre_commit", "run", "--verbose", env=environment)

    host = stage_and_run("one/op_host/tiling.cpp", HOST + "// Changed.\n")
    assert host.returncode == 0 and "1 kernel " in host.stdout
    header = stage_and_run("one/op_kernel/twice.h", RACY_HEADER)
    assert header.returncode == 1 and RACE in header.stdout and "1 kernel " in header.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """What a release is built from, as a git repository of its own."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("ascendlint", "models", "rules"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    commit_all(folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_copy_lints_outside_the_checkout(checkout, write, tmp_path_factory, source):
    target = tmp_path_factory.mktemp("installed")
    requirement = f"git+{checkout.as_uri()}"
    if source == "wheel":
        dist = tmp_path_factory.mktemp("dist")
        call(*PIP, "wheel", *OFFLINE, "--wheel-dir", dist, checkout, check=True)
        [requirement] = dist.glob("*.whl")
        tops = {name.partition("/")[0] for name in zipfile.ZipFile(requirement).namelist()}
        assert {top for top in tops if not top.endswith(".dist-info")} == {"ascendlint"}
    call(*PIP, "install", *OFFLINE, "--no-compile", "--target", target, requirement, check=True)
    write("k.cpp", RACY)
    environment = {**os.environ, "PYTHONPATH": str(target)}
    script = "from ascendlint.resources import MODELS; print(MODELS)"
    assert call(sys.executable, "-c", script, env=environment).stdout.startswith(str(target))
    linted = call(
        target / "bin" / "ascendlint", "k.cpp", "--select", RACE, "--lang", "zh", env=environment
    )
    assert (linted.returncode, linted.stderr) == (1, "")
    assert f"错误[{RACE}]" in linted.stdout


def test_imports_point_one_way():
    command = Path(sys.executable).with_name("lint-imports")
    checked = call(command, "--no-cache", cwd=ROOT)
    assert checked.returncode == 0, checked.stdout + checked.stderr
