"""The remembered includes must never hide a kernel that reads a header."""

import os

import pytest

from ascendlint.driver import include_index
from ascendlint.driver.config import Configuration
from ascendlint.driver.options import Options
from ascendlint.driver.request import Request
from ascendlint.driver.selection import readers_of

ENTRY = 'extern "C" __global__ __aicore__ void k() {}\n'


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(include_index, "_SETTLED_NS", -(10**12))  # Every file counts as old.
    root = tmp_path / "project"
    (root / ".git").mkdir(parents=True)
    for name in ("one.h", "two.h"):
        (root / name).write_text("")
    (root / "k.cpp").write_text('#include "one.h"\n' + ENTRY)
    monkeypatch.chdir(root)
    return root


def readers(project, header, overlay=None):
    include_index._in_this_process.clear()
    configuration = Configuration(Options(), None, True)
    cache = str(project.parent / "cache")
    request = Request((), configuration, cache=True, cache_folder=cache, overlay=overlay or {})
    return [os.path.basename(path) for path in readers_of(request, str(project / header))]


def test_an_unchanged_file_is_not_read_again(project, monkeypatch):
    assert readers(project, "one.h") == ["k.cpp"]
    monkeypatch.setattr(include_index, "includes_of", None)
    assert readers(project, "one.h") == ["k.cpp"]


def test_a_file_that_is_replaced_with_the_same_size_and_date_is_read_again(project):
    assert readers(project, "two.h") == []
    before = (project / "k.cpp").stat()
    (project / "new").write_text('#include "two.h"\n' + ENTRY)
    os.utime(project / "new", ns=(before.st_atime_ns, before.st_mtime_ns))
    os.replace(project / "new", project / "k.cpp")
    assert readers(project, "two.h") == ["k.cpp"]


def test_unsaved_text_counts_and_is_not_remembered(project):
    unsaved = {str(project / "k.cpp"): '#include "two.h"\n' + ENTRY}
    assert readers(project, "two.h", unsaved) == ["k.cpp"]
    assert readers(project, "one.h") == ["k.cpp"]
