import subprocess
import sys
from pathlib import PurePath

import pytest
from samples import HEADER, RACE, RACY, RACY_HEADER, including

from ascendlint.driver.cache import Cache
from ascendlint.findings import FileReport
from ascendlint.settings import Settings


@pytest.fixture
def folder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("ASCENDLINT_CACHE_DIR", str(folder))
    return folder


def is_cached(cli, *arguments):
    return "1 file from the cache" in cli(*arguments, "--verbose").out


def test_cached_run_says_the_same_and_imports_nothing_heavy(write, cli, folder):
    write("k.cpp", RACY)
    first = cli("k.cpp", "--arch", "2201")
    script = (
        "import sys, ascendlint.cli\n"
        "ascendlint.cli.main(['k.cpp', '--arch', '2201'])\n"
        "print(*{'z3', 'tree_sitter', 'numpy', 'rich', 'pygls'} & set(sys.modules), end='')"
    )
    again = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (again.stdout, again.stderr) == (first.out, "")
    assert cli("k.cpp", "--format", "json") == cli("k.cpp", "--format", "json", "--no-cache")


def test_changed_or_shadowed_include_is_noticed(write, cli, folder):
    write("lib/twice.h", HEADER)
    write("src/k.cpp", including("twice.h"))
    arguments = ("src/k.cpp", "-Ilib", "--format", "json")
    assert cli(*arguments).rules == []
    assert is_cached(cli, *arguments[:2])
    write("lib/twice.h", RACY_HEADER)
    assert cli(*arguments).rules == [RACE]
    write("src/twice.h", HEADER)
    assert cli(*arguments).rules == []


def test_a_changed_page_of_a_reported_rule_is_noticed(write, cli, folder, monkeypatch, tmp_path):
    monkeypatch.setattr("ascendlint.driver.cache.page_path", lambda rule: tmp_path / "page.md")
    write("k.cpp", RACY)
    cli("k.cpp")
    assert is_cached(cli, "k.cpp")
    (tmp_path / "page.md").write_text("changed")
    assert not is_cached(cli, "k.cpp")


def test_changed_build_file_or_setting_is_noticed(write, cli, folder):
    write("twice/op_kernel/twice.cpp", RACY)
    assert "auto-sync on" in cli().out
    write(
        "twice/op_kernel/CMakeLists.txt",
        "add_ops_compile_options(ALL OPTIONS --cce-auto-sync=off)\n",
    )
    assert "auto-sync off" in cli().out
    assert is_cached(cli)
    assert not is_cached(cli, "-DX")
    write("ascendlint.toml", 'arch = "3510"\n')
    assert "(3510, " in cli().out


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:99], lambda data: data.replace(b"race/", b"flag/")],
)
def test_damaged_entry_is_replaced(write, cli, folder, damage):
    write("k.cpp", RACY)
    first = cli("k.cpp")
    [entry] = (path for path in folder.rglob("*") if path.is_file())
    entry.write_bytes(damage(entry.read_bytes()))
    assert cli("k.cpp") == first
    assert is_cached(cli, "k.cpp")


def test_unusable_folder_and_no_cache_leave_no_trace(write, cli, folder):
    write("k.cpp", RACY)
    assert cli("k.cpp", "--no-cache") == cli("k.cpp", "--cache-dir", write("a-file", ""))
    assert list(folder.iterdir()) == []


def test_file_saved_during_the_run_is_not_cached(write, folder, monkeypatch):
    path = write("k.cpp", RACY)
    with monkeypatch.context() as patch:
        patch.setattr("time.time_ns", lambda: path.stat().st_ctime_ns - 1)
        cache = Cache()
    cache.store(str(path), Settings(), FileReport(str(path)))
    assert Cache().load(str(path), Settings()) is None


def test_concurrent_runs_agree(write, cli, folder):
    write("k.cpp", RACY)
    command = [sys.executable, "-m", "ascendlint", "k.cpp"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert {run.communicate()[0] for run in runs} == {cli("k.cpp").out}
    assert is_cached(cli, "k.cpp")


def test_entry_can_hold_nothing_but_report_data(write, folder):
    path = str(write("k.cpp", RACY))
    for facts, is_read in ((["plain"], True), ([PurePath("any other class")], False)):
        Cache().store(path, Settings(), FileReport(path, facts=facts))
        assert (Cache().load(path, Settings()) is not None) == is_read
