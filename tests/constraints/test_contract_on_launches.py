"""A contract accepts the launches on which its kernel runs clean."""

from pathlib import Path
from typing import NamedTuple

import pytest
from contracts import IGNORED, broken_conditions, clean_launches

from ascendlint.checks.launch import run_launch
from ascendlint.contract import contract_of
from ascendlint.engine import kernels_of
from ascendlint.launches import Acceptance, Call, Launch
from ascendlint.output.contract import render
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


KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void k(GM_ADDR x, int64_t a, int64_t b, int64_t c)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    GlobalTensor<float> gm; gm.SetGlobalBuffer((__gm__ float*)x);
    TPipe pipe; TBuf<> buffer; pipe.InitBuffer(buffer, %s);
    LocalTensor<float> ub = buffer.Get<float>();
    %s
}"""


class Case(NamedTuple):
    body: str
    clean: tuple[int, int, int]
    faulty: tuple[int, int, int] | None  # None if the contract must say that it cannot tell.
    size: str = "4096"


CASES = {
    "a guard on a carried value": Case(
        """int64_t turn = 1, seen[4] = {1, 2, 3, 4};
        for (int64_t i = 0; i < b; ++i) {
            if (turn == c) Duplicate(ub, 0.0f, seen[a - 1]);
            turn = turn * turn + c;
        }""",
        (0, 3, 9),
        None,
    ),
    "a carried guard that holds at once": Case(
        """int64_t turn = 1;
        for (int64_t i = 0; i < b; ++i) {
            if (turn == c) Duplicate(ub, 0.0f, a);
            turn = turn * turn + c;
        }""",
        (2000, 3, 9),
        (2000, 3, 1),
    ),
    "a guard on the length of each tile": Case(
        """for (int64_t i = 0; i < c; ++i)
            if ((i + 1 == c ? b : a) >= 512) Duplicate(ub, 0.0f, 512);""",
        (64, 8, 3),
        (64, 512, 3),
        size="a * 4",
    ),
    "a guard on the index": Case(
        "for (int64_t i = 0; i < b; ++i) if (i * i == c) Duplicate(ub, 0.0f, a);",
        (2000, 9, 5),
        (2000, 9, 1),
    ),
    "a core with a single tile": Case(
        """int64_t share = min(a - b * GetBlockIdx(), b);
        if ((share + c - 1) / c == 1) Duplicate(ub, 0.0f, share);""",
        (8000, 4000, 2000),
        (5500, 4000, 2000),
    ),
    "a loop that is left early": Case(
        "for (int64_t i = 0; i < a; ++i) { Duplicate(ub[i * 8], 0.0f, 8); if (i == b) break; }",
        (1000, 3, 0),
        None,
    ),
    "a product with a factor of either sign": Case(
        """int64_t share = GetBlockIdx() == 0 ? a : a / 2;
        for (int64_t row = 0; row < share; row += c)
            for (int64_t j = 0; j < a; ++j) {
                int64_t rows = min(share - row, c), cols = min(b - c * j, c);
                Duplicate(ub, 0.0f, uint32_t(rows * ((cols + 7) / 8 * 8)));
            }""",
        (4, 256, 64),
        (32, 2048, 64),
    ),
    "a stride that one row does not use": Case(
        """DataCopyParams rows{uint16_t(a), 32, uint16_t(b), 0};
        DataCopyPad(ub, gm, rows, DataCopyPadParams{false, 0, 0, 0});""",
        (1, 100000, 0),
        (2, 100000, 0),
    ),
    "a second buffer that no size makes room for": Case(
        """int64_t tiles = GetBlockIdx() == 0 ? b : c;
        for (int64_t i = 0; i + 1 < tiles; ++i) Duplicate(ub[i % 2 ? a * 2 : a], 0.0f, a);""",
        (64, 1, 1),
        (64, 1, 3),
        size="a * 8",
    ),
    "rows that are shorter than a tile": Case(
        """int64_t share = GetBlockIdx() == 0 ? a : c;
        for (int64_t i = 0; i < share / b; ++i) {
            DataCopyExtParams rows{2, uint32_t(b * 4), 0, (a - b) * 4, 0};
            DataCopyPad(gm[GetBlockIdx() * a * 2 + i * b], ub, rows);
        }""",
        (16, 64, 16),
        (16, 64, 64),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_contract_asks_only_for_what_a_check_needs(tmp_path, name):
    case = CASES[name]
    (path := tmp_path / "kernel.cpp").write_text(KERNEL % (case.size, case.body))
    (kernel,) = kernels_of(str(path), Settings(arch="3510"))

    def launch(values):
        fields = dict(zip("abc", values, strict=True))
        return Launch(Call(()), Acceptance.OK, blocks=2, fields=fields, entry="k")

    assert not run_launch(kernel, launch(case.clean), None, 10**6).findings
    assert not broken_conditions(kernel, [launch(case.clean)])
    if case.faulty:
        assert run_launch(kernel, launch(case.faulty), None, 10**6).findings
        assert broken_conditions(kernel, [launch(case.faulty)])
    else:
        assert "not covered" in render([contract_of(kernel)])


def contract_text(tmp_path, body):
    (path := tmp_path / "kernel.cpp").write_text(KERNEL % ("4096", body))
    return render([contract_of(kernel) for kernel in kernels_of(str(path), Settings(arch="2201"))])


def test_a_loop_must_run_if_a_wait_hangs_without_it(tmp_path):
    body = """for (int64_t i = 0; i < a; ++i) if (i == 0) SetFlag<HardEvent::V_MTE2>(0);
    WaitFlag<HardEvent::V_MTE2>(0);"""
    text = contract_text(tmp_path, body)
    assert "positive: a" in text and "not covered" not in text


def test_an_obligation_that_is_no_formula_counts_as_not_covered(tmp_path):
    body = "DataCopy(gm[GetBlockIdx() * a], ub, b * 8);"
    assert "not covered: 1 undecided check" in contract_text(tmp_path, body)


def test_a_divisor_must_be_positive_whichever_core_divides(tmp_path):
    body = """for (int64_t i = 1; i < (GetBlockIdx() == 0 ? b : c); ++i)
        Duplicate(ub, 0.0f, 1024 / min(uint32_t(a), 64u));"""
    assert "for each" not in contract_text(tmp_path, body).split("overflow")[0]
