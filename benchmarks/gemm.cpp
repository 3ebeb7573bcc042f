// c[m, n] = a[m, k] * b[n, k], in tiles of 64 on every axis, for run_speed.py.
#include "kernel_operator.h"
using namespace AscendC;

constexpr uint32_t TILE = 64, AREA = TILE * TILE, FRACTALS = TILE / 16;

extern "C" __global__ __cube__ void gemm(GM_ADDR a, GM_ADDR b, GM_ADDR c, uint32_t m, uint32_t n, uint32_t k)
{
    GlobalTensor<half> left, right;
    GlobalTensor<float> result;
    left.SetGlobalBuffer((__gm__ half*)a);
    right.SetGlobalBuffer((__gm__ half*)b);
    result.SetGlobalBuffer((__gm__ float*)c);
    LocalTensor<half> a1(TPosition::A1, 0, AREA), b1(TPosition::B1, 2 * AREA, AREA);
    LocalTensor<half> a2(TPosition::A2, 0, AREA), b2(TPosition::B2, 0, AREA);
    LocalTensor<float> sums(TPosition::CO1, 0, AREA);
    const Nd2NzParams toPanels(1, TILE, TILE, 0, k, TILE, 1, 0);
    for (uint32_t row = GetBlockIdx() * TILE; row < m; row += GetBlockNum() * TILE) {
        for (uint32_t column = 0; column < n; column += TILE) {
            for (uint32_t depth = 0; depth < k; depth += TILE) {
                DataCopy(a1, left[row * k + depth], toPanels);
                DataCopy(b1, right[column * k + depth], toPanels);
                PipeBarrier<PIPE_ALL>();
                for (uint32_t i = 0; i < FRACTALS; ++i) {
                    LoadData(a2[i * 16 * TILE], a1[i * 256], LoadData2DParams(0, FRACTALS, FRACTALS, 0, 0, false, 0));
                }
                LoadData(b2, b1, LoadData2DParams(0, FRACTALS * FRACTALS, 1, 0, 0, false, 0));
                PipeBarrier<PIPE_ALL>();
                Mmad(sums, a2, b2, MmadParams(TILE, TILE, TILE, 0, false, depth == 0));
                PipeBarrier<PIPE_ALL>();
            }
            Fixpipe(result[row * n + column], sums, FixpipeParamsV220(TILE, TILE, TILE, n, false));
            PipeBarrier<PIPE_ALL>();
        }
    }
}
