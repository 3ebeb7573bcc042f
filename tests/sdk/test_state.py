"""Hardware state that is followed on runs. The cases in fixtures/ cover the rest."""

import pytest

KERNEL = """#include "kernel_operator.h"
#include "lib/matmul_intf.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void k(GM_ADDR x, uint32_t n, uint32_t last) {{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{type});
    TPipe pipe;
    GlobalTensor<float> g;
    g.SetGlobalBuffer((__gm__ float*)x);
    {body}
}}
"""
UB = "TBuf<> buffer; pipe.InitBuffer(buffer, 256); auto a = buffer.Get<float>();"
CUBE = """LocalTensor<half> left(TPosition::A2, 0, 256), right(TPosition::B2, 0, 256);
    LocalTensor<float> sum(TPosition::CO1, 0, 256);
    auto multiply = [&](uint8_t flag, bool first) {
        Mmad(sum, left, right, MmadParams{16, 16, 16, flag, false, first});
    };
    auto store = [&]() {
        FixpipeParamsV220 p(16, 16, 16, 16, false);
        p.unitFlag = 3;
        Fixpipe(g, sum, p);
    };"""
SUM = "for (uint32_t i = 0; i <= n; ++i) multiply(i == %s ? 3 : 2, i == 0); store();"


@pytest.fixture
def found(write, cli):
    def found(body, rule, type="MIX_AIV_1_0", arch="2201"):
        path = write("k.cpp", KERNEL.format(body=body, type=type))
        report = cli(path, "--arch", arch, "--format", "json", "--no-cache").json
        assert [gap for unit in report["units"] for gap in unit["gaps"]] == []
        return [x["severity"] for x in report["findings"] if x["rule"] == rule]

    return found


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ("multiply(3, true); multiply(3, true); store(); store();", []),
        ("multiply(3, true); store(); store();", ["error"]),
        ("multiply(0, true); store();", ["error"]),
        ("multiply(3, true);", ["warning"]),
        (SUM % "n", []),
        (SUM % "n + 1", ["error"]),
        (SUM % "last", []),  # Two inputs that the host may well keep equal.
    ],
)
def test_unit_flags(found, calls, expected):
    assert found(CUBE + calls, "flag/unit-flag", "AIC_ONLY") == expected


@pytest.mark.parametrize(("drop", "expected"), [("", ["warning"]), ("NdDmaDci();", [])])
def test_nddma_misses_a_write_unless_its_cache_is_dropped(found, drop, expected):
    read = "DataCopy<float, 1>(a, g, {{{1}, {1}, {8}, {0}, {0}}, 0});\nSyncAll();\n"
    write = "if (GetBlockIdx() == 1) DataCopy(g, a, 8);\nSyncAll();\n"
    assert found(UB + read + write + drop + read, "core/cache", arch="3510") == expected


@pytest.mark.parametrize(("second", "expected"), [("Max", ["error"]), ("Add", [])])
def test_different_atomic_operations_do_not_commute(found, second, expected):
    body = f"""Duplicate(a, 1.0f, 8); PipeBarrier<PIPE_ALL>();
        if (GetBlockIdx() == 0) {{ SetAtomicAdd<float>(); DataCopy(g, a, 8); }}
        else {{ SetAtomic{second}<float>(); DataCopy(g, a, 8); }}
        SetAtomicNone();"""
    assert found(UB + body, "core/race")[:1] == expected


@pytest.mark.parametrize(("guard", "expected"), [("", ["error"]), ("if (GetBlockIdx() == 0)", [])])
def test_only_stores_of_two_cores_share_a_line(found, guard, expected):
    assert found(f"{guard} g.SetValue(GetBlockIdx(), 1);", "core/cache") == expected


def test_cores_that_make_the_same_stores_lose_none(found):
    assert found("g.SetValue(0, 1); g.SetValue(1, 1);", "core/cache") == []


@pytest.mark.parametrize(("more", "expected"), [("", ["error"]), ("mm.SetTensorB(g);", [])])
def test_a_matmul_needs_both_operands(found, more, expected):
    body = f"""using T = MatmulType<TPosition::GM, CubeFormat::ND, float>;
        Matmul<T, T, T> mm; TCubeTiling tiling;
        REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
        mm.SetTensorA(g); {more} mm.IterateAll(g[4096]);"""
    assert found(body, "race/matmul", "MIX_AIC_1_2") == expected


def test_only_the_fractals_inside_l0c_are_followed(found):
    """A bit for each fractal of such a product would fill the computer's memory."""
    huge = "Mmad(sum, left, right, MmadParams{65535, 65535, 16, 3, false, true}); store();"
    assert found(CUBE + huge, "flag/unit-flag", "AIC_ONLY") == ["warning"]
