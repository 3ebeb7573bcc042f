"""One defect for each of a sample of the vendor's pages, beside the same call made right."""

import pytest

KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
using Pattern::Reduce::RA;
extern "C" __global__ __aicore__ void k(GM_ADDR x) {{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{type});
    TPipe pipe;
    GlobalTensor<float> g;
    g.SetGlobalBuffer((__gm__ float*)x + GetBlockIdx() * 65536);
    {tensors}
    {call}
}}
"""
VECTOR = """TBuf<> A, B, C, T;
    pipe.InitBuffer(A, 8192), pipe.InitBuffer(B, 8192), pipe.InitBuffer(C, 8192);
    pipe.InitBuffer(T, 32768);
    auto a = A.Get<float>(), b = B.Get<float>(), c = C.Get<float>();
    auto h = B.Get<half>(); auto i = B.Get<int32_t>(); auto u = C.Get<uint32_t>();
    auto bytes = A.Get<int8_t>(); auto t = T.Get<uint8_t>();"""
CUBE = """LocalTensor<half> l1(TPosition::A1, 0, 8192), left(TPosition::A2, 0, 4096),
    right(TPosition::B2, 0, 4096);
    LocalTensor<float> sum(TPosition::CO1, 0, 4096), ub(TPosition::VECCALC, 0, 4096);"""
TO_UB = """static constexpr FixpipeConfig config{CO2Layout::ROW_MAJOR, true};
    FixpipeParamsArch3510<> p(%s); p.dualDstCtl = %s; Fixpipe<float, float, config>(ub, sum, p);"""
SORT = "MrgSortSrcList<float> l(b, b[64], b[128], b[192]); uint16_t n[] = {32, 32, 32, 32};"
SLICE = "SliceInfo s[] = {{0, 15, 0, 2, 16}, {0, 1, 0, @, 2}}; DataCopy(a, g, s, s, 2);"
POOLS = "TBufPool<TPosition::VECCALC> one, two; pipe.InitBufPool(one, 1024);"
SIGNALS = "GlobalTensor<int32_t> w; w.SetGlobalBuffer((__gm__ int32_t*)x);"
NORM = "RmsNormTiling p{1, 4, @, 60}; RmsNorm<float>(a, b, c, t, 0.1f, p);"
TOP = """TopkTiling p; auto done = t.ReinterpretCast<bool>()[30016];
    TopK<float>(a@, C.Get<int32_t>(), b, i[1024], done, t, 8, p, {%s});"""

# The chip, the call with `@` for what differs, the wrong text and the right one.
DEFECTS = [
    ("2201", "ShiftLeft(i, i, @, 64);", "40", "4"),
    ("2201", "ShiftRight(i, i, @, 64);", "-1", "1"),
    ("2201", "Not(@, 64);", "i, i", "B.Get<int16_t>(), B.Get<int16_t>()"),
    ("2201", "Div(@, 64);", "i, i, i", "a, a, a"),
    ("2201", "Duplicate(@, 64);", "bytes, int8_t(0)", "a, 0.0f"),
    ("2201", "Brcb(@, 1, {1, 8});", "bytes, T.Get<int8_t>()", "a, b"),
    ("2201", "MulCast(@, h, h, 64);", "a", "bytes"),
    ("2201", "@ AddDeqRelu(A.Get<half>(), i, i, 64);", "", "SetDeqScale(half(1));"),
    ("2201", "Axpy(@, h, half(2), 64);", "b", "a"),
    ("2201", "Sort32(a, b, u, @);", "33", "32"),
    ("2201", SORT + "MrgSort(a, l, MrgSort4Info(n, false, @, 1));", "5", "7"),
    ("2201", SORT + "MrgSort(@, l, MrgSort4Info(n, false, 15, 1));", "b", "a"),
    ("2201", "Gatherb(A.Get<uint32_t>(), B.Get<uint32_t>(), u, @, {1, 8});", "33", "32"),
    ("2201", "Transpose(@);", "a, b", "A.Get<half>(), h"),
    ("2201", "Transpose(@, b, t, {1, 8, 4, 8, TransposeType::TRANSPOSE_NCHW2NHWC});", "b", "a"),
    ("2201", "GetCmpMask(t[@]);", "32752", "0"),
    ("2201", "DataCopy(g, a, Nz2NdParamsFull{1, 16, @, 1, 16, 32, 1});", "24", "32"),
    ("2201", SLICE, "2", "1"),
    ("2201", "Duplicate(T.GetWithOffset<float>(8, @), 0.0f, 8);", "16", "32"),
    ("2201", "Mean(a, b, t, MeanParams{4, @, 30});", "30", "32"),
    ("2201", "Xor(@.Get<int16_t>(), B.Get<int16_t>(), C.Get<int16_t>(), t, 64);", "B", "A"),
    ("2201", "Swish(@, b, 64, 1.0f);", "b", "a"),
    ("2201", "Gelu(a, b, @, 64);", "B.Get<uint8_t>()", "t"),
    ("2201", "Power(a, b, c, t[@], 64);", "32512", "0"),
    ("2201", "Sign(@, t, 64);", "A.Get<int32_t>(), i", "a, b"),
    (
        "2201",
        "uint32_t s[] = {16, 128}; ReduceSum<float, RA>(a, b, t[@], s, true);",
        "32512",
        "0",
    ),
    (
        "2201",
        "LogSoftMaxTiling p; LogSoftMax<float>(a, c, c[512], b, t, p, {4, @, 4, 30});",
        "30",
        "32",
    ),
    (
        "2201",
        "SoftMaxTiling p; SimpleSoftMax<float>(a, c[@], c, b, t, p, {4, 32, 4, 32});",
        "2040",
        "512",
    ),
    ("2201", NORM, "60", "64"),
    ("2201", TOP.replace("@", "") % "1, @, 40", "40", "64"),
    ("2201", TOP % "4, 64, 64", "[2040]", ""),
    ("2201", "Select(a, b, 0.0f, C.Get<uint8_t>(), t, {2, 32, @});", "40", "64"),
    ("2201", "AscendDequant(a, i, c, t, DequantParams{2, 32, @});", "40", "32"),
    ("2201", "AscendQuant(bytes, h, t, C.Get<half>(), C.Get<half>()[64], @, @, 96);", "48", "32"),
    ("2201", "Arange(a[@], 0.0f, 1.0f, 64);", "4", "8"),
    ("3510", "DeInterleave(a, a[512], b, c, @);", "63", "64"),
    ("3510", "Interleave(@, a[512], b, c, 64);", "b", "a"),
    ("cube", "Fill(@, InitConstValueParams<half>{1, 1, 0, 0});", "left", "l1"),
    ("cube", TO_UB % ("16, @, 16, 16", 1), "15", "16"),
    ("cube", TO_UB % ("@, 16, 16, 64", 2), "48", "64"),
    ("2201", POOLS + "pipe.InitBufPool(two, @, one);", "2048", "1024"),
    (
        "2201",
        POOLS + "TBuf<> x[5]; for (int j = 0; j < @; ++j) one.InitBuffer(x[j], 32);",
        "5",
        "4",
    ),
    ("2201", POOLS + "TBuf<> x; one.InitBuffer(x, @);", "2048", "1024"),
    ("2201", POOLS + "TBuf<TPosition::@> x; one.InitBuffer(x, 32);", "A1", "VECCALC"),
    ("2201", "auto v = A.Get<float>(@);", "4096", "2048"),
    ("2201", "@ TPipe other;", "", "pipe.Destroy();"),
    (
        "2201",
        "TQue<TPosition::VECIN, 1> q; pipe.InitBuffer(q, 1, 32); @ q.DeQue<float>();",
        "",
        "q.EnQue(q.AllocTensor<float>());",
    ),
    (
        "2201",
        "auto id = pipe.@<HardEvent::V_S>(); pipe.ReleaseEventID<HardEvent::V_S>(id);",
        "FetchEventID",
        "AllocEventID",
    ),
    ("2201", "PipeBarrier<@>();", "PIPE_S", "PIPE_V"),
    ("2201", "SetFlag<HardEvent::V_S>(@); WaitFlag<HardEvent::V_S>(@);", "9", "1"),
    ("2201", "LocalMemAllocator<Hardware::UB> one; @", "LocalMemAllocator<Hardware::UB> two;", ""),
    ("2201", SIGNALS + "IBSet(w, i[@], 0, 0); IBWait(w, i, 0, 0);", "2044", "0"),
    ("2201", SIGNALS + "SyncAll(w, i[@], 8);", "2040", "0"),
    ("2201", "pipe.InitSpmBuffer(g, 8192); pipe.WriteSpmBuffer(a, @, 0);", "4096", "2048"),
    ("3510", "Mutex::Lock<PIPE_V>(1); Mutex::Unlock<PIPE_@>(1);", "MTE2", "V"),
    ("3510", "Adds(a, b, @[0], 128);", "a", "c"),
    ("3510", "Truncate<@, RoundMode::CAST_RINT>(A.Get<@>(), B.Get<@>(), 64);", "int32_t", "float"),
    ("3510", "Mull(A.Get<@>(), C.Get<@>(), B.Get<@>(), B.Get<@>(), 64);", "int16_t", "int32_t"),
    ("3510", "Neg(A.Get<@>(), B.Get<@>(), 64);", "uint32_t", "int32_t"),
    ("3510", "Fma(a[@], a, b, c, t, 512);", "64", "1024"),
    ("2201", "Compares(t, a, 0.0f, CMPMODE::LT, @);", "40", "64"),
    ("2201", "WholeReduceMax(a[@], b, 64, 2, 1, 1, 8);", "1", "2"),
    ("2201", "BlockReduceSum(A.Get<@>(), B.Get<@>(), 1, 64, 1, 1, 8);", "int32_t", "float"),
    ("2201", "CreateVecIndex(A.Get<@>(), (@)0, 64);", "uint32_t", "int32_t"),
    ("2201", "Copy(a, b, 64, 1, {1, 1, @, 8}); Copy(a, b, 64, 2, {1, 1, @, 8});", "5000", "8"),
    ("2201", "Extract(a, u, b, @);", "64", "32"),
    ("2201", "Sort<float, true>(a, b, u, T.Get<float>()[@], 16);", "8184", "0"),
    ("2201", "Acos(@, b, t, 64);", "b", "a"),
    ("2201", "Fmod(@, b, c, t, 64);", "c", "a"),
    ("2201", "SwiGLU(@, b, c, 1.0f, t, 64);", "b", "a"),
    ("2201", "Cosh(a, b, t[@], 64);", "32640", "0"),
    (
        "2201",
        "uint32_t s[] = {4, 64}; ReduceMean<@, RA>(A.Get<@>(), B.Get<@>(), t, s, true);",
        "int32_t",
        "float",
    ),
    (
        "2201",
        "LayerNormTiling p{1, @, 64, 64}; LayerNorm<float>(a, c, c[512], b, c, c, t, 0.1f, p);",
        "64",
        "32",
    ),
    (
        "2201",
        "SoftMaxTiling p; SoftmaxGrad<float>(a, b, c, t, p, false, {@, 64, @, 64});",
        "64",
        "32",
    ),
    (
        "2201",
        "WelfordUpdate<float, float>(a, a[512], c, c[512], b, t, {@, 64, 64, 1.0f});",
        "2",
        "1",
    ),
    (
        "2201",
        "WelfordFinalize(a, a[512], b, c, t, WelfordFinalizePara{1, 64, 1, @, 1, 32});",
        "24",
        "32",
    ),
    ("2201", "DropOut(a, b, C.Get<uint8_t>(), t, 0.5f, {@, 64, 64});", "64", "32"),
    (
        "3510",
        """SetLoopModePara({2, 1, 64, @, 0, 0}, DataCopyMVType::OUT_TO_UB); DataCopy(a, g, 16);
        ResetLoopModePara(DataCopyMVType::OUT_TO_UB);""",
        "32",
        "64",
    ),
    ("cube", "LoadData(left, l1, LoadData2DParamsV2{0, 0, 1, @, 1, 1, false, 0});", "17", "16"),
    (
        "cube",
        """LoadData(left.ReinterpretCast<int8_t>(), l1.ReinterpretCast<int8_t>(),
        LoadData2DParamsV2{0, 0, @, 1, 2, 2, true, 0});""",
        "1",
        "2",
    ),
]


@pytest.mark.parametrize(("chip", "call", "wrong", "right"), DEFECTS)
def test_only_the_defect_is_reported(write, cli, chip, call, wrong, right):
    def alarms(text):
        type, tensors = ("MIX_AIC_1_2", CUBE) if chip == "cube" else ("AIV_ONLY", VECTOR)
        body = call.replace("@", text)
        path = write("k.cpp", KERNEL.format(type=type, tensors=tensors, call=body))
        options = ["--ignore", "pad,perf,race,core", "--format", "json", "--no-cache"]
        report = cli(path, "--arch", chip.replace("cube", "3510"), *options).json
        assert [gap for unit in report["units"] for gap in unit["gaps"]] == []
        return [finding["message"] for finding in report["findings"]]

    assert alarms(right) == []
    assert alarms(wrong) != []
