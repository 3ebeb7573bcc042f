"""A contract accepts the launches on which its kernel runs clean."""

from pathlib import Path

import pytest
from contracts import IGNORED, broken_conditions, clean_launches

from ascendlint.engine import kernels_of
from ascendlint.launches import Acceptance, Call, Launch
from ascendlint.resources import parse_toml
from ascendlint.settings import Settings

OPERATORS = sorted((Path(__file__).parents[2] / "fixtures" / "cases").glob("*/case.toml"))


@pytest.mark.parametrize("case", OPERATORS, ids=lambda case: case.parent.name)
def test_a_contract_accepts_every_clean_launch(case):
    table = parse_toml(case.read_text(encoding="utf-8"))
    settings = Settings(arch=table["arch"], ignore=IGNORED)
    launches = clean_launches(case.parent / table["entry"], settings)
    assert launches
    assert not [text for variant in launches.items() for text in broken_conditions(*variant)]


SHARE = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void k(GM_ADDR x, int64_t total, int64_t share, int64_t tile)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    TPipe pipe; TBuf<> b; pipe.InitBuffer(b, tile * 2);
    int64_t length = min(total - share * GetBlockIdx(), share);
    if (length <= 0) return;
    if ((length + tile - 1) / tile == 1) Duplicate(b.Get<float>(), 0.0f, (length + 7) / 8 * 8);
}"""


@pytest.mark.parametrize(("tile", "is_accepted"), [(4096, True), (1024, False)])
def test_a_limit_keeps_a_guard_that_depends_on_the_core(tmp_path, tile, is_accepted):
    """A share of many tiles never gets to the call for a single one, but a last share may."""
    (path := tmp_path / "kernel.cpp").write_text(SHARE)
    (kernel,) = kernels_of(str(path), Settings(arch="2201"))
    fields = {"total": 9001, "share": 8000, "tile": tile}
    launch = Launch(Call(()), Acceptance.OK, blocks=2, fields=fields, entry="k")
    assert (not broken_conditions(kernel, [launch])) is is_accepted
