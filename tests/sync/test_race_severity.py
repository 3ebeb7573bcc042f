"""Races that cannot change the result are warnings; their near neighbours stay errors."""

import pytest

from ascendlint import engine
from ascendlint.checks import sync
from ascendlint.checks.outcome import Outcome
from ascendlint.settings import Settings

KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void k(GM_ADDR y, uint32_t n, int32_t m)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    GlobalTensor<int32_t> dst;
    dst.SetGlobalBuffer((__gm__ int32_t*)y);
    TPipe pipe; TBuf<> b; pipe.InitBuffer(b, 256); auto ub = b.Get<int32_t>();
    for (uint64_t i = 0; i < n; ++i) {
        %s;
        SetFlag<HardEvent::V_MTE3>(0); WaitFlag<HardEvent::V_MTE3>(0);
        DataCopy(dst[i * 64], ub, 64);
    }
}
"""


@pytest.mark.parametrize(
    ("work", "severity"),
    [
        ("Duplicate(ub, 0, 64)", "warning"),
        ("Duplicate(ub, m, 64)", "warning"),
        ("if (i % 2) Duplicate(ub, 0, 32); Duplicate(ub, 0, 64)", "warning"),
        ("if (i % 2) Duplicate(ub, 1, 32); else Duplicate(ub, 0, 64)", "error"),
        ("Duplicate(ub, int32_t(i), 64)", "error"),
        ("Duplicate(ub, 0, 32); if (i % 2) Duplicate(ub[32], 0, 32)", "error"),
        ("Duplicate(ub, 1, 64); if (i % 2) Duplicate(b.Get<float>(), 1.0f, 64)", "error"),
        ("Duplicate(ub, 0, 64); Adds(ub, ub, m, 64)", "error"),
    ],
)
def test_filling_a_buffer_again_while_it_is_stored(tmp_path, work, severity):
    path = tmp_path / "kernel.cpp"
    path.write_text(KERNEL % work)
    (kernel,) = engine.kernels_of(str(path), Settings(arch="2201"))
    sync.check(kernel, Settings(), outcome := Outcome())
    found = {(finding.rule, finding.severity.value) for finding in outcome.findings}
    assert min(found) == ("race/write-after-read", severity)  # An error sorts before a warning.
