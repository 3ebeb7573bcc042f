"""A new chip is one file in `models/targets`, and the files that are there are consistent."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ascendlint.resources import MODELS, parse_toml
from ascendlint.sdk.tables import read_data
from ascendlint.targets import FACTS, LINEAGE, STATED

MANUAL = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text(encoding="utf-8")
MADE_UP = {
    "2299": re.search(r"### Add a chip.*?```toml\n(.*?)```", MANUAL, re.DOTALL)[1],
    # Like a chip that is itself like another, and with a name that starts with a known one.
    "2298": """
        like = "2299"
        products = ["ascend910bx"]
        memories.UB = { size = 65536, usable = 57344 }
        constants.TOTAL_UB_SIZE = 65536
        api = { has = "Sqrt", types.vector = { half = "Add" } }
    """,
    "2099": 'like = "2002"\nproducts = ["ascend399"]\napi.has = "DataCopyPad"',
    "3599": 'like = "3510"\nproducts = ["ascend998"]',
}
KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void k(GM_ADDR x) {
    GlobalTensor<float> gm;
    gm.SetGlobalBuffer((__gm__ float*)x);
    TPipe pipe;
    TBuf<> buffer, more;
    pipe.InitBuffer(buffer, 1024);
    LocalTensor<float> a = buffer.Get<float>(), b = a[128];
    %s
}
"""
PAD = "DataCopyPad(a, gm, DataCopyExtParams{1, 12, 0, 0, 0}, DataCopyPadExtParams<float>{});"
# The chip, a statement, and the rules that it breaks there.
CASES = [
    ("2299", "Abs(a, b, 64);", []),
    ("2299", "Sqrt(a, b, 64);", ["api/unsupported"]),
    ("2201", "Sqrt(a, b, 64);", []),
    ("2298", "Sqrt(a, b, 64);", []),
    ("ascend999", "Neg(a, b, 64);", []),
    ("2201", "Neg(a, b, 64);", ["api/unsupported"]),
    ("2299", PAD, []),  # Its row lists 2201.
    ("2099", PAD, []),
    ("2002", PAD, ["api/unsupported"]),
    ("2299", "Add(a, b, b, 64);", []),
    ("2298", "Add(a, b, b, 64);", ["api/element-type"]),
    ("Ascend910BX2", "pipe.InitBuffer(more, 100 * 1024);", ["mem/capacity"]),
    ("Ascend910B2", "pipe.InitBuffer(more, 100 * 1024);", []),
    ("2299", "Abs(a, b, TOTAL_L0C_SIZE == 256 * 1024 && __NPU_ARCH__ == 2299 ? 64 : 999);", []),
    ("2298", "Abs(a, b, TOTAL_UB_SIZE == 64 * 1024 ? 64 : 999);", []),
    ("3599", "Abs(a, b, GetVecLen() == 256 ? 64 : 999);", []),
]
# The chips are read on import, so another set of them needs another process.
SCRIPT = """
import json, pathlib, sys
import ascendlint.resources
ascendlint.resources.MODELS = pathlib.Path(sys.argv[1])
def summary(path, arch):
    results = ascendlint.check(path, arch=arch)
    (unit,) = results.units
    return unit.arch, unit.status.value, sorted({x.rule for x in results.findings})
print(json.dumps([summary(*job) for job in json.load(sys.stdin)]))
"""


@pytest.fixture(scope="module")
def linted(tmp_path_factory):
    """The chip, status and rules of each of `CASES`, then of a kernel whose build names a chip."""
    root = tmp_path_factory.mktemp("chips")
    models = shutil.copytree(MODELS, root / "models")
    for arch, text in MADE_UP.items():
        (models / "targets" / f"{arch}.toml").write_text(text, encoding="utf-8")
    jobs = []
    for number, (arch, statement, _) in enumerate([*CASES, (None, "", [])]):
        path = root / f"case{number}" / "k.cpp"
        path.parent.mkdir()
        path.write_text(KERNEL % statement)
        jobs.append((str(path), arch))
    path.with_name("CMakeLists.txt").write_text("set(ASCEND_COMPUTE_UNIT ascend910bx)\n")
    command = [sys.executable, "-c", SCRIPT, str(models)]
    done = subprocess.run(command, input=json.dumps(jobs), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("number", range(len(CASES)))
def test_a_made_up_chip_differs_from_its_like_only_as_its_file_says(linted, number):
    assert linted[number][1:] == ["complete", CASES[number][2]], CASES[number]


def test_a_build_can_name_a_made_up_chip(linted):
    assert linted[-1] == ["2298", "complete", []]


@pytest.mark.parametrize("arch", FACTS)
def test_no_figure_exceeds_its_memory(arch):
    facts = FACTS[arch]
    size = {name: memory["size"] for name, memory in facts["memories"].items()}
    assert all(x.get("usable", 0) <= x["size"] for x in facts["memories"].values())
    for name in ("UB", "L1", "L0C"):
        assert facts["constants"][f"TOTAL_{name}_SIZE"] <= size[name]
        assert facts["platform"].get(name.lower(), 0) <= size[name]
    assert max(facts["vector"]["free_ub_end"], facts["constants"]["TMP_UB_OFFSET"]) <= size["UB"]


def keys_of(facts):
    """Such as `copy` and `copy.most_blocks`. Any name may be a macro."""
    tables = {key: x for key, x in facts.items() if isinstance(x, dict) and key != "macros"}
    return {*facts, *(f"{key}.{name}" for key, table in tables.items() for name in table)}


def test_a_chip_that_is_like_another_states_only_known_facts():
    bases = [arch for arch in STATED if len(LINEAGE[arch]) == 1]
    known = {"like", "without", "api.has"}
    for arch in bases:
        known |= keys_of({**STATED[arch], "api": read_data(f"chips/{arch}")})
    written = [*STATED.values(), *map(parse_toml, MADE_UP.values())]
    assert {key for facts in written for key in keys_of(facts)} - known == set()
