"""A frame for small kernels that synchronise by hand."""

from ascendlint import engine
from ascendlint.settings import Settings

FRAME = """#include "kernel_operator.h"
using namespace AscendC;
#define SET(e, id) SetFlag<HardEvent::e>(id)
#define WAIT(e, id) WaitFlag<HardEvent::e>(id)
#define FENCE(e) SET(e, 5); WAIT(e, 5)
#define RELAY(t, k) DataCopy(t, src[k * 64], 64); FENCE(MTE2_MTE3); DataCopy(dst[k * 64], t, 64)
extern "C" __global__ __aicore__ void k(GM_ADDR x, GM_ADDR y, uint32_t n, uint32_t m)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_%s);
    GlobalTensor<float> src, dst;
    src.SetGlobalBuffer((__gm__ float*)x);
    dst.SetGlobalBuffer((__gm__ float*)y);
%s
}
"""
BUFFER = "TPipe pipe; TBuf<> b; pipe.InitBuffer(b, 4096); auto ub = b.Get<float>();\n"
QUEUE = """TPipe pipe; TQueBind<TPosition::VECIN, TPosition::VECOUT, 2> q; pipe.InitBuffer(q, %s, 256);
auto load = [&](uint64_t i) { auto t = q.AllocTensor<float>(); DataCopy(t, src[i * 64], 64); q.EnQue(t); };
auto store = [&](uint64_t i) { auto t = q.DeQue<float>(); DataCopy(dst[i * 64], t, 64); q.FreeTensor(t); };
"""  # noqa: E501


def kernel_of(tmp_path, body, kind="AIV_ONLY", **settings):
    path = tmp_path / "kernel.cpp"
    path.write_text(FRAME % (kind, body))
    (kernel,) = engine.kernels_of(str(path), Settings(**{"arch": "2201", **settings}))
    assert not any(program.gaps for program in kernel.programs)
    return kernel


def rules(outcome):
    return [(finding.rule, finding.severity.value) for finding in outcome.findings]
