import os

import pytest

from ascendlint.errors import InputError
from ascendlint.project import discover, tree
from ascendlint.project.discover import find_sources

KERNEL = 'extern "C" __global__ __aicore__ void k(GM_ADDR x) {}\n'


def found(root, *paths, **options):
    sources = find_sources([str(root / path) for path in paths], **options)
    return [os.path.relpath(path, root) for path in sources.files]


def test_a_folder_gives_its_kernels_and_counts_the_rest(project):
    root = project(
        {
            "a/k.cpp": KERNEL,
            "a/main.cpp": 'extern "C" __global__ __aicore__ void k(GM_ADDR x);\nint main() {}',
            "a/note.cpp": f"/* {KERNEL} */",
            "b/k.asc": KERNEL,
            "b/test_k.cpp": '#include "../a/k.cpp"',
        }
    )
    assert found(root, ".") == ["a/k.cpp", "b/k.asc"]
    assert find_sources([str(root)]).skipped == 3


def test_entries_made_by_macros_are_found(project):
    root = project(
        {
            "api.h": '#define ENTRY extern "C" __global__ __aicore__\n'
            "#define DECLARE(T) \\\n __global__ __aicore__ void k_##T(GM_ADDR x) \\\n { }\n",
            "one.cpp": '#include "api.h"\nENTRY void k(GM_ADDR x) {}',
            "two.cpp": '#include "api.h"\nDECLARE(half)',
            "host.cpp": '#include "api.h"\nint main() {}',
        }
    )
    assert found(root, ".") == ["one.cpp", "two.cpp"]


def test_gitignore_applies_to_folders_but_not_to_named_files(project):
    root = project(
        {
            ".gitignore": "out/\n*.gen.cpp\n!\n",
            "out/k.cpp": KERNEL,
            "src/.gitignore": "!kept.gen.cpp\n",
            "src/k.gen.cpp": KERNEL,
            "src/kept.gen.cpp": KERNEL,
        }
    )
    assert found(root, ".") == found(root, "src") == ["src/kept.gen.cpp"]
    assert found(root, "src/k.gen.cpp", "out") == ["out/k.cpp", "src/k.gen.cpp"]


def test_excludes_apply_to_named_files_too(project):
    root = project({"old/k.cpp": KERNEL, "new/k.cpp": KERNEL})
    assert found(root, ".", "old/k.cpp", exclude=["old/"]) == ["new/k.cpp"]


def test_a_header_stands_for_the_kernels_that_include_it(project):
    root = project(
        {
            "util/deep.h": "__aicore__ void f() {}",
            "util/near.h": '#include "deep.h"',
            "a/k.cpp": '#include "util/near.h"\n' + KERNEL,
            "b/deep.h": "",
            "b/k.cpp": '#include "deep.h"\n' + KERNEL,
        }
    )
    assert found(root, "util/deep.h") == found(root, "util") == ["a/k.cpp"]


def test_a_header_that_no_kernel_includes(project):
    root = project({"entry.h": KERNEL, "helper.h": "__aicore__ void f() {}"})
    assert found(root, "entry.h") == found(root, ".") == ["entry.h"]
    sources = find_sources([str(root / "helper.h")])
    assert (sources.files, sources.skipped) == ([], 1)
    assert "no kernel includes helper.h" in sources.notes[0]


def test_a_widely_included_header_stands_for_the_nearest_and_says_so(project, monkeypatch):
    monkeypatch.setattr(discover, "MOST_KERNELS_FOR_A_HEADER", 1)
    user = '#include "z/shared.h"\n' + KERNEL
    root = project({"z/shared.h": "", "a/k.cpp": user, "z/k.cpp": user})
    assert found(root, "z/shared.h") == ["z/k.cpp"]
    assert "2 kernels include shared.h" in find_sources([str(root / "z/shared.h")]).notes[0]


def test_a_link_to_a_parent_does_not_loop(project):
    root = project({"a/k.cpp": KERNEL})
    (root / "a/again").symlink_to(root)
    assert found(root, ".") == ["a/k.cpp"]


def test_a_missing_path_is_an_error(project):
    with pytest.raises(InputError, match="nope.cpp: no such file"):
        found(project({}), "nope.cpp")


def test_the_root_without_git_is_the_outermost_cmake_project(tmp_path):
    (tmp_path / "p/q").mkdir(parents=True)
    (tmp_path / "p/CMakeLists.txt").touch()
    assert tree.find_root(str(tmp_path / "p/q/k.cpp")) == str(tmp_path / "p")


def test_a_header_stands_for_the_kernels_that_are_built_for_the_chosen_target(project):
    user = '#include "../../shared.h"\n' + KERNEL
    definition = 'class New : public OpDef { New() { this->AICore().AddConfig("ascend950"); } };'
    root = project(
        {
            "shared.h": "",
            "plain/op_kernel/plain.cpp": user,
            "plain/op_kernel/plain_apt.cpp": user + '#include "own.h"\n',
            "plain/op_kernel/own.h": "",
            "new/op_kernel/new.cpp": user,
            "new/op_host/new_def.cpp": definition,
        }
    )
    older = {"target_of": lambda path: "2201"}
    assert len(found(root, "shared.h")) == 3
    assert found(root, "shared.h", **older) == ["plain/op_kernel/plain.cpp"]
    assert "2 built only for other" in find_sources([str(root / "shared.h")], **older).notes[0]
    assert found(root, "plain/op_kernel/own.h", **older) == ["plain/op_kernel/plain_apt.cpp"]


def test_a_target_on_a_kernels_first_line_outranks_its_path(project):
    user = '#include "shared.h"\n' + KERNEL
    root = project({"shared.h": "", "a.cpp": user, "b_apt.cpp": "// arch: 2201\n" + user})
    assert found(root, "shared.h", target_of=lambda path: "2201") == ["a.cpp", "b_apt.cpp"]
