import os

import pytest

from ascendlint.errors import InputError
from ascendlint.project import tree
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


def test_a_header_that_no_kernel_includes(project):
    root = project({"entry.h": KERNEL, "helper.h": "__aicore__ void f() {}"})
    assert found(root, "entry.h") == found(root, ".") == ["entry.h"]
    sources = find_sources([str(root / "helper.h")])
    assert (sources.files, sources.skipped) == ([], 1)
    assert "no kernel includes helper.h" in sources.notes[0]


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


GLOBAL = 'extern "C" __global__ __aicore__'
SDK = '#include "kernel_operator.h"\n'


@pytest.mark.parametrize(
    "text",
    [
        f"#ifdef A\n{GLOBAL} void k(int a)\n#else\n{GLOBAL} void k()\n#endif\n{{}}",
        f"{GLOBAL} auto k() noexcept -> void {{}}",
        f"{GLOBAL} void k(GM_ADDR x {{}}",
        f"#define entry {GLOBAL}\n#define op(n) entry void n\nop(k)() {{}}",
        f'#include "acl/acl.h"\n#define entry {GLOBAL}\nentry void k() {{}}',
        "ENTRY_FROM_THE_COMMAND_LINE void k(GM_ADDR x) {}",
        '#define NAME "k.h"\n#include NAME',
        f'{SDK}#include "lost.h"',
        f'#ifdef TEST\n#include "gtest/gtest.h"\n#endif\n{SDK}#include "lost.h"',
    ],
)
def test_a_scan_keeps_whatever_may_be_a_kernel(project, text):
    assert found(project({"k.cpp": text}), ".") == ["k.cpp"]


@pytest.mark.parametrize(
    "text",
    [
        '#include "lost.h"\nint main() {}',
        '#include "../op_kernel/types.h"\n#include "lost.h"\nvoid Tiling() {}',
        f'#include "gtest/gtest.h"\n{SDK}{GLOBAL} void k(GM_ADDR x);\nvoid Test() {{}}',
        'void Generate() { Write("__global__ void k() {"); }',
    ],
)
def test_a_scan_passes_over_host_code(project, text):
    assert found(project({"op_host/h.cpp": text, "op_kernel/types.h": SDK}), ".") == []


def test_a_source_that_compiles_a_kernel_with_other_macros_is_one_too(project):
    root = project({"k.cpp": KERNEL, "fast.cpp": '#define FAST 1\n#include "k.cpp"'})
    assert found(root, ".") == ["fast.cpp", "k.cpp"]


def test_a_unit_test_that_defines_macros_for_a_kernel_is_not_one(project):
    test = '#include "fixture.h"\n#define DTYPE_X half\n#include "k.cpp"'
    root = project({"k.cpp": KERNEL, "fixture.h": "#include <gtest/gtest.h>", "test_k.cpp": test})
    assert found(root, ".") == ["k.cpp"]
