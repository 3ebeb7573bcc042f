"""How time grows with a kernel's length and a folder's size, and what the cache saves."""

from __future__ import annotations

import tempfile
from pathlib import Path

import measure
from corpus import table

_STAGE = """
    for (uint32_t i = 0; i < tiles; ++i) {
        LocalTensor<float> a = in.AllocTensor<float>();
        DataCopy(a, src[i * TILE], TILE);
        in.EnQue(a);
        a = in.DeQue<float>();
        LocalTensor<float> b = out.AllocTensor<float>();
        Adds(b, a, NUMBER.0f, TILE);
        in.FreeTensor(a);
        out.EnQue(b);
        b = out.DeQue<float>();
        DataCopy(dst[(i * STAGES + NUMBER) * TILE], b, TILE);
        out.FreeTensor(b);
    }
"""
_HEAD = """#include "kernel_operator.h"
using namespace AscendC;
constexpr uint64_t TILE = 1024, STAGES = %d;
extern "C" __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR y, uint32_t tiles)
{
    if (GetBlockIdx() != 0) return;
    TPipe pipe;
    TQue<TPosition::VECIN, 2> in;
    TQue<TPosition::VECOUT, 2> out;
    GlobalTensor<float> src, dst;
    src.SetGlobalBuffer((__gm__ float*)x);
    dst.SetGlobalBuffer((__gm__ float*)y);
    pipe.InitBuffer(in, 2, TILE * sizeof(float));
    pipe.InitBuffer(out, 2, TILE * sizeof(float));
"""


def kernel(stages: int) -> str:
    return _HEAD % stages + "".join(_STAGE.replace("NUMBER", str(n)) for n in range(stages)) + "}\n"


def _folder(parent: Path, name: str, kernels: int, stages: int) -> Path:
    folder = parent / name
    (folder / ".git").mkdir(parents=True)
    for number in range(kernels):
        text = kernel(stages).replace("shift", f"shift{number}")
        (folder / f"kernel{number}.cpp").write_text(text, encoding="utf-8")
    return folder


def scaling_table(floor: float) -> str:
    cold = [*measure.LINT, ".", "--no-cache", "--jobs", "1", "--format", "json"]
    with tempfile.TemporaryDirectory() as name:
        parent = Path(name)
        short, long = _folder(parent, "short", 1, 4), _folder(parent, "long", 1, 40)
        few, many = _folder(parent, "few", 4, 1), _folder(parent, "many", 40, 1)
        seconds = {f: measure.median_cpu(cold, f, times=3) for f in (short, long, few, many)}
        outputs = {measure.run(cold, short, {"PYTHONHASHSEED": seed}).output for seed in "12"}
        warm = [*measure.LINT, "kernel0.cpp"]
        cache = {"ASCENDLINT_CACHE_DIR": str(parent / "cache")}
        cached = sorted(measure.run(warm, short, cache).cpu_seconds for _ in range(6))[2]
    return table(
        [
            ["Measure", "Result"],
            ["A kernel ten times as long", f"{seconds[long] / seconds[short]:.1f} times the time"],
            ["Ten times as many kernels", f"{seconds[many] / seconds[few]:.1f} times the time"],
            ["An unchanged file, from the cache", f"{cached / floor:.2f} times the floor"],
            ["Two runs", "identical output" if len(outputs) == 1 else "DIFFERENT output"],
        ]
    )
