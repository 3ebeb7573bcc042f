"""Floats that a loop carries pass through every check."""

import pytest
from sync_kernels import BUFFER, FRAME

from ascendlint.engine import analyse_file
from ascendlint.settings import Settings

LOOP = """float f = 1.0f, g = 2.0f;
for (uint32_t i = 0; i < n; ++i) { %s %s }"""
UPDATES = [
    "f = 3.0f;",
    "f = f * 0.5f;",
    "f = -f;",
    "float old = f; f = g; g = old;",
    "if (i == n - 1) f = 4.0f;",
    "f = src.GetValue(i) > f ? 0.0f : g;",
]
USES = [
    "Duplicate(ub, f, 64); PipeBarrier<PIPE_V>();",
    "if (f > 1.5f) { DataCopy(dst[GetBlockIdx() * m + i * 64], ub, 64); }",
    "if (f > 1.5f) { SyncAll(); SET(V_S, 0); } if (g < f) { WAIT(V_S, 0); }",
    "Duplicate(ub[int(f) * 8], g, 8); DataCopy(dst, ub, 64); if (f < 0.1f) break;",
]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("update", UPDATES)
def test_a_carried_float_is_understood(tmp_path, update, use):
    path = tmp_path / "kernel.cpp"
    path.write_text(FRAME % ("MIX_AIV_1_0", BUFFER + LOOP % (use, update)))
    report = analyse_file(str(path), Settings(arch="2201"))
    assert not report.faults and not report.units[0].gaps


def test_a_witness_steps_through_a_loop_that_carries_a_float(tmp_path):
    body = """float f = 1.0f; uint32_t at = 0;
    for (uint32_t i = 0; i < n; ++i) {
        Duplicate(ub[at * 8], f, 8); PipeBarrier<PIPE_V>(); at = at * 3 + 100; f = f * 0.5f;
    }"""
    path = tmp_path / "kernel.cpp"
    path.write_text(FRAME % ("AIV_ONLY", BUFFER + body))
    report = analyse_file(str(path), Settings(arch="2201", strict=True))
    assert not report.faults
    assert any(f.rule == "mem/bounds" and f.witness for f in report.findings)


def test_a_hang_that_a_float_input_decides_is_a_warning(tmp_path):
    """The host may send no rows exactly when the scale is 1."""
    (path := tmp_path / "k.cpp").write_text("""#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void k(GM_ADDR x, float scale, int64_t rows, int64_t n) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    if ASCEND_IS_AIV {
        if (scale < 1.5f || GetBlockIdx() >= rows * 2)
            { CrossCoreSetFlag<2, PIPE_MTE3>(0); return; }
        for (int64_t i = 0; i < n; ++i) { CrossCoreSetFlag<2, PIPE_MTE3>(2); CrossCoreWaitFlag(3); }
    } else {
        if (GetBlockIdx() >= rows) { CrossCoreWaitFlag(0); return; }
        for (int64_t i = 0; i < n; ++i) { CrossCoreWaitFlag(2); CrossCoreSetFlag<2, PIPE_FIX>(3); }
    }
}""")
    findings = analyse_file(str(path), Settings(arch="2201")).findings
    assert [(x.rule, x.severity.value) for x in findings] == [("core/deadlock", "warning")]
