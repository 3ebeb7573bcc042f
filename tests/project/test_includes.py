import os

import pytest

from ascendlint.project import tree
from ascendlint.project.includes import Resolver

UNIT = "norm/rms/op_kernel/arch35/rms.cpp"
FILES = [
    UNIT,
    "norm/rms/op_kernel/base.h",
    "norm/rms/op_kernel/old.h",
    "norm/rms/op_kernel/arch35/own.h",
    "norm/rms/op_host/util.h",
    "norm/common/op_kernel/util.h",
    "index/gather/op_kernel/gather.h",
    "common/inc/op_kernel/platform.h",
    "norm/lib/math/sum.h",
    "index/lib/math/sum.h",
    "tests/fake.h",
    "extra/math/sum2.h",
    "sdk/include/kernel_operator.h",
    "sdk/include/basic/inner.h",
]


@pytest.fixture
def resolve(project):
    root = project(dict.fromkeys(FILES, ""))
    files = tree.Files(str(root))
    resolver = Resolver(files, str(root / UNIT), [str(root / "extra")], "kernel_operator.h".__eq__)

    def relative(name, angled=False):
        path = resolver(name, str(root / UNIT), angled)
        return path and os.path.relpath(path, root)

    relative.files, relative.root = files, root
    return relative


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("own.h", "norm/rms/op_kernel/arch35/own.h"),
        ("base.h", "norm/rms/op_kernel/base.h"),
        ("math/sum2.h", "extra/math/sum2.h"),
        ("../../gather/gather.h", "index/gather/op_kernel/gather.h"),
        ("../../inc/platform.h", "common/inc/op_kernel/platform.h"),
        ("math/sum.h", "norm/lib/math/sum.h"),
        ("kernel_operator.h", ""),
        ("basic/inner.h", ""),
        ("arch35/old.h", None),
        ("fake.h", None),
    ],
)
def test_resolution(resolve, name, path):
    assert resolve(name) == path


def test_system_headers_are_skipped(resolve):
    assert resolve("vector", True) == resolve("sys/stat.h", True) == ""


def test_a_header_that_appears_changes_what_was_probed(resolve):
    assert resolve("later/new.h") is None
    before = [tree.fingerprint(path) for path in sorted(resolve.files.probed)]
    (resolve.root / "index/lib/later").mkdir()
    (resolve.root / "index/lib/later/new.h").touch()
    tree.forget()
    assert [tree.fingerprint(path) for path in sorted(resolve.files.probed)] != before


@pytest.mark.parametrize(
    ("name", "files", "is_walked"),
    [
        ("inc/p.h", ["common/inc/op_kernel/p.h", "index/a/b/inc/op_kernel/p.h"], False),
        ("op_host/u.h", ["common/inc/op_host/u.h", "index/a/b/op_host/u.h"], False),
        ("inc/p.h", ["index/a/op_kernel/b/inc/p.h", "common/inc/p.h"], True),
    ],
)
def test_a_shared_header_is_found_without_a_walk_unless_a_better_may_lie_deeper(
    project, name, files, is_walked
):
    root = project(dict.fromkeys([UNIT, *files], ""))
    looked = tree.Files(str(root))
    resolver = Resolver(looked, str(root / UNIT), [], lambda _: False)
    assert resolver(name, str(root / UNIT), False) == str(root / files[0])
    assert any(path.startswith(f"{root}/**/") for path in looked.probed) == is_walked


def test_a_shared_header_is_found_through_a_link_to_a_folder(project):
    root = project(dict.fromkeys([UNIT, "common/x.h", ".vendored/op_kernel/p.h"], ""))
    (root / "common/inc").symlink_to(root / ".vendored")
    resolver = Resolver(tree.Files(str(root)), str(root / UNIT), [], lambda _: False)
    assert resolver("inc/p.h", str(root / UNIT), False) == str(root / "common/inc/op_kernel/p.h")
