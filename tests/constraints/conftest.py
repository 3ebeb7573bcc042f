import textwrap

import pytest

from ascendlint.engine import analyse_file
from ascendlint.settings import Settings

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
struct Plan {{ uint32_t n, tile, rows, cols, pitch, mode, tiles, tail; int64_t wide; }};
extern "C" __global__ __aicore__ void kernel(GM_ADDR x, GM_ADDR workspace, GM_ADDR tiling)
{{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(Plan);
    GET_TILING_DATA(t, tiling);
    GlobalTensor<float> gm;
    gm.SetGlobalBuffer((__gm__ float*)x);
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, {size});
    LocalTensor<float> ub = buffer.Get<float>();
    const DataCopyPadExtParams<float> plain{{false, 0, 0, 0}};
{body}
}}
"""
OTHERS = ("race", "flag", "queue", "core", "pad", "reduce", "mx")


@pytest.fixture
def write(tmp_path):
    """Put statements into a kernel that has a tiling `t`, a tensor `gm` and a buffer `ub`."""

    def write(body, size="4096"):
        path = tmp_path / "kernel.cpp"
        path.write_text(KERNEL.format(body=textwrap.dedent(body), size=size))
        return str(path)

    return write


@pytest.fixture
def lint(write):
    def lint(body, size="4096", **settings):
        report = analyse_file(write(body, size), Settings(ignore=OTHERS, **settings))
        assert not report.faults
        return report

    return lint
