import json
import random
import shutil
import subprocess

import pytest

from ascendlint.contract import contract_of
from ascendlint.engine import kernels_of
from ascendlint.events.program import Check, Operation
from ascendlint.machine import Interpreter
from ascendlint.machine.values import Values
from ascendlint.output.contract import render
from ascendlint.settings import Settings

ROWS = """
    DataCopy(ub, gm, t.rows * t.cols);
    PipeBarrier<PIPE_ALL>();
    for (uint32_t r = 0; r < t.rows; ++r) {
        Duplicate(ub[r * t.cols], 0.0f, r + 1 == t.rows ? t.tail : t.cols);
    }
"""
FIELDS = ("rows", "cols", "tile", "tail")
DRIVER = """
#include <cstdio>
#include "contract.h"
struct Plan { unsigned rows, cols, tile, tail, n; long long wide; unsigned sizes[4]; };
int main()
{
    Plan t = {};
    while (std::scanf("%u %u %u %u", &t.rows, &t.cols, &t.tile, &t.tail) == 4)
        std::puts(ascendlint_contract::kernel(t, 1) ? "no" : "yes");
}
"""
needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")


@pytest.fixture
def contract(write):
    def contract(body, size="t.tile * 4"):
        [kernel] = kernels_of(write(body, size), Settings())
        return kernel, contract_of(kernel)

    return contract


def accepted(contract, tilings, folder):
    (folder / "contract.h").write_text(render([contract], "cpp"))
    (folder / "main.cpp").write_text(DRIVER)
    command = ["g++", "-std=c++11", "-Wall", "-Wextra", "-Werror", "-pedantic", "main.cpp"]
    subprocess.run(command, cwd=folder, check=True)
    lines = "".join(" ".join(str(tiling[x]) for x in FIELDS) + "\n" for tiling in tilings)
    said = subprocess.run([folder / "a.out"], input=lines, text=True, capture_output=True)
    return [answer == "yes" for answer in said.stdout.split()]


def replays_clean(kernel, tiling):
    run = Interpreter(kernel, kernel.programs[0], tiling)
    for statement in run.run():
        requires = statement.requires if isinstance(statement, (Operation, Check)) else ()
        if not all(run.values[x.condition] for x in requires):
            return False
        regions = (*statement.reads, *statement.writes) if isinstance(statement, Operation) else ()
        for span in filter(None, map(run.span, regions)):
            if span.memory == "UB" and (span.lo % 32 or span.hi > span.base + span.size):
                return False
    return run.ended == "finished"


def test_capacity_and_dropped_tails_come_first(contract):
    _, found = contract("Duplicate(ub, 0.0f, t.n); PipeBarrier<PIPE_ALL>(); DataCopy(ub, gm, t.n);")
    conditions = json.loads(render([found], "json"))["contracts"][0]["conditions"]
    assert [(x["topic"], x["condition"]) for x in conditions] == [
        ("capacity", "tile <= 49152"),
        ("dropped tails", "n % 8 == 0"),
        ("buffer bounds", "n * 4 <= AlignUp(tile * 4, 32)"),
    ]


def test_what_others_imply_is_left_out(contract):
    _, found = contract("Duplicate(ub, 0.0f, t.n); Duplicate(ub[512], 0.0f, t.n);", size="4096")
    text = render([found])
    assert "n <= 512" in text and "1024" not in text


def test_assumptions_and_narrow_fields_are_part_of_it(contract):
    body = "// ascendlint: assume t.n <= 8\nDuplicate(ub, 0.0f, 64, t.rows, 1, 0);"
    text = render([contract(body, size="4096")[1]])
    assert "n <= 8" in text and "rows <= 255" in text


def test_it_says_what_it_does_not_cover(contract):
    _, found = contract("Mystery(ub); Duplicate(ub, 0.0f, t.n);")
    assert all("1 gap" in render([found], form) for form in ("text", "cpp"))


@needs_compiler
def test_the_cpp_accepts_the_valid_tilings_and_only_safe_ones(contract, tmp_path):
    kernel, found = contract(ROWS)
    rng = random.Random(5)
    tilings = []
    for _ in range(600):
        rows, cols = rng.randint(1, 9), rng.choice((8, 16, 24, 4096, rng.randint(1, 40)))
        tile = rng.choice((rows * cols, rows * cols - 8, rows * cols + 8, 49152, 49153))
        tail = rng.choice((cols, 1, cols + 1, cols + 9))
        tilings.append({"rows": rows, "cols": cols, "tile": max(tile, 1), "tail": tail})
    answers = accepted(found, tilings, tmp_path)
    assert 100 < sum(answers) < 500
    for tiling, is_accepted in zip(tilings, answers, strict=True):
        assert is_accepted == replays_clean(kernel, tiling), tiling


@needs_compiler
def test_the_cpp_loops_over_a_condition_that_has_no_closed_form(contract, tmp_path):
    body = (
        "for (uint32_t i = 0; i < t.rows; ++i) Duplicate(ub, 0.0f, (i * t.cols) % 2000 / t.tail);"
    )
    kernel, found = contract(body, size="4096")
    tilings = [{"rows": r, "cols": 700, "tile": 1, "tail": d} for r in (2, 3) for d in (0, 1, 2)]
    assert accepted(found, tilings, tmp_path) == [replays_clean(kernel, x) for x in tilings]
    assert "for each" in render([found])


@pytest.mark.parametrize("total, tile", [("t.n", "t.tile"), ("t.wide", "t.tile")])
def test_a_last_tile_needs_no_condition_of_its_own(contract, total, tile):
    _, found = contract(f"""
        int64_t total = {total}, tile = {tile};
        int64_t loops = tile == 0 ? total : (total + tile - 1) / tile;
        for (int64_t i = 0; i < loops; ++i) {{
            Duplicate(ub, 0.0f, i == loops - 1 ? total - (loops - 1) * tile : tile);
        }}
    """)
    assert {x.topic for x in found.conditions} == {"capacity", "signs"}
    assert "positive: tile" in render([found])


SHARES = """
    int64_t rest = t.wide - int64_t(t.rows) * GetBlockIdx(), tile = t.tile;
    int64_t share = rest < t.rows ? rest : t.rows;
    if (share <= 0) return;
    gm.SetGlobalBuffer((__gm__ float*)x, share);
    int64_t tiles = (share + tile - 1) / tile;
    for (int64_t i = 0; i < tiles; ++i) {
        int64_t length = i == tiles - 1 ? share - i * tile : tile;
        %s;
    }
"""


@pytest.mark.parametrize(
    ("call", "tile", "is_kept"),
    [
        ("DataCopyPad(ub, gm[i * tile], {1, uint32_t(length * 4), 0, 0, 0}, plain)", 128, True),
        ("Duplicate(ub, 0.0f, (length + 63) / 64 * 64)", 128, True),
        ("Duplicate(ub, 0.0f, (length + 63) / 64 * 64)", 120, False),
    ],
)
def test_the_tiles_of_each_cores_share_need_no_slack(contract, call, tile, is_kept):
    _, found = contract(SHARES % call.replace("{1,", "DataCopyExtParams{1,"))
    fields = {"wide": 1000, "rows": 300, "tile": tile}
    values = Values(lambda variable: fields.get(variable.name, 4))
    assert not any(x.clause.ranges for x in found.conditions)
    assert all(values[x.clause.term] for x in found.conditions) is is_kept
