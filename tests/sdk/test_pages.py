"""One defect for each of a sample of the vendor's pages, beside the same call made right."""

import pytest

KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
using Pattern::Reduce::RA;
constexpr MatmulConfig Dual() {{ MatmulConfig c = CFG_NORM; c.enableMixDualMaster = 1; return c; }}
constexpr MatmulConfig DUAL = Dual();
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
    auto bytes = A.Get<int8_t>(); auto t = T.Get<uint8_t>();
    auto p = (__ubuf__ float*)a.GetPhyAddr();"""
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
MERGE = "__ubuf__ float* s[4] = {p, p + 64, p + 128, p + 192};"
DEQUANTIZE = """static constexpr DequantizeConfig config{DequantizePolicy::PER_TENSOR};
    Dequantize<config>(%s, i, 2.0f, 0.0f, DequantizeParams{4, %s});"""
NZ = ", 16, 16, 256, 16, 16, 1, 256"
LOAD_3D = """LoadData3DParamsV2<half> q; q.l1H = 1; q.l1W = q.kExtension = q.mExtension = 16;
    uint8_t given[] = {%s}; q.kStartPt = given[0]; q.strideW = given[1];"""
REPEATS = "SetLoadDataRepeatWithStride({1, 1, 0, 1});"
SCALE = "asc_set_deq_scale(half(1));"
IN_TURN = "InitDetermineComputeWorkspace(w, i);"
QUEUE = "TQue<TPosition::VECIN, @> q; pipe.InitBuffer(q, 1, 64);"
HCCL = "Hccl<HCCL_SERVER_TYPE_AICPU> hccl; hccl.InitV2(GetHcclContext<0>(), nullptr);"
CC_TILING = "hccl.SetCcTilingV2(8);"
MATMUL = """using E = %s; using In = MatmulType<TPosition::GM, CubeFormat::ND, half>;
    Matmul<In, In, MatmulType<TPosition::GM, CubeFormat::ND, E>, In, %s> mm; TCubeTiling tiling;
    GlobalTensor<half> in; in.SetGlobalBuffer((__gm__ half*)x);
    GlobalTensor<E> out; out.SetGlobalBuffer((__gm__ E*)x);
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
    mm.SetTensorA(in); mm.SetTensorB(in);"""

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
    ("2201", "GetCmpMask(t[@]);", "8", "16"),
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
        """LayerNormTiling p{1, @, 64, 64};
        LayerNorm<float>(a, c, c[512], b, c[1024], c[1024], t, 0.1f, p);""",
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
    # Operands that overlap
    ("2201", "asc_exp(p + @, p, 256);", "64", "256"),
    ("2201", "asc_brcb((__ubuf__ uint32_t*)p + @, (__ubuf__ uint32_t*)p, 1, 8, 1);", "0", "64"),
    ("2201", "Gatherb(u@, u, A.Get<uint32_t>(), 1, {1, 8});", "", "[1024]"),
    ("2201", "ReGlu(a, b, c, @, 128);", "B.Get<uint8_t>()", "t"),
    ("3510", DEQUANTIZE % ("@", "16"), "b", "a"),
    (
        "2201",
        "LayerNormTiling q{1, 4, 64, 64}; LayerNorm(a, @, c[8], b, c[64], c[128], t, .1f, q);",
        "b",
        "c",
    ),
    ("2201", "__ubuf__ half row[16]; @", "asc_get_phy_buf_addr(0);", ""),
    ("2201", "asc_gather(p + @, p + 512, (__ubuf__ uint32_t*)p + 1024, 64);", "1032", "0"),
    (
        "cube",
        """LoadDataWithTranspose(right.ReinterpretCast<int8_t>(), l1.ReinterpretCast<int8_t>(),
        LoadData2dTransposeParams{0, 2, 1, @, 0});""",
        "0",
        "1",
    ),
    # Alignment, ranges and multiples
    ("3510", DEQUANTIZE % ("a", "@"), "12", "16"),
    ("2201", "asc_bitsort(p + @, p + 512, (__ubuf__ uint32_t*)p + 1024, 1);", "2", "8"),
    ("2201", "asc_shiftleft((__ubuf__ int32_t*)p, (__ubuf__ int32_t*)p, @, 64);", "33", "3"),
    ("2201", MERGE + "asc_mrgsort4(p + 1024, s, 2, 32, 32, 32, 32, false, @);", "7", "15"),
    ("3510", "asc_copy_ub2gm((__gm__ float*)x, p, 2, 48, 64, @);", "56", "64"),
    ("2201", "SliceInfo s[] = {{0, @, 8, 2, 64}}; DataCopy(a, g, s, s, 1);", "31", "39"),
    ("2201", "int64_t bit = GetCtrlSpr<48, @>();", "47", "48"),
    ("3510", "SetCtrlSpr<@>(1);", "49, 49", "48, 48"),
    ("2201", "auto part = A.GetWithOffset<float>(8, @);", "4", "32"),
    ("cube", "LoadImageToLocal(l1, {@, 4, 0, 0, 16, 0, 0, 0, 0});", "1", "16"),
    ("cube", "DataCopy(l1, ub.ReinterpretCast<half>(), Nd2NzParams{@});", "2" + NZ, "1" + NZ),
    ("cube", LOAD_3D % "0, @" + "LoadData(left, l1, q);", "64", "1"),
    ("2201", "DumpTensor(a[@], 1, 32);", "2", "8"),
    (
        "older cube",
        LOAD_3D % "0, 1" + "SetLoadDataBoundary(2048); LoadData(left, l1[@], q);",
        "1024",
        "0",
    ),
    ("3510", "MarkStamp<PIPE_V>(@);", "256", "255"),
    ("2201", "pipe.InitSpmBuffer(g, 256); pipe.WriteSpmBuffer(a, @, 0);", "72", "64"),
    ("3510", "Select(a, t, b, @[0], SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);", "a", "c"),
    # Element types
    ("2201", "int32_t whole = Cast<float, int32_t, RoundMode::@>(2.5f);", "CAST_ODD", "CAST_RINT"),
    ("2201", "auto q = (__ubuf__ @*)p; asc_exp(q, q, 64);", "int32_t", "half"),
    (
        "2201",
        """using E = @; GlobalTensor<E> w; w.SetGlobalBuffer((__gm__ E*)x);
        DataCopy(w, A.Get<E>(), Nz2NdParamsFull{1, 16, 16, 1, 16, 16, 1});""",
        "int8_t",
        "half",
    ),
    ("mix", MATMUL % ("@", "CFG_NORM") + "mm.IterateAll(out);", "int32_t", "float"),
    # Calls that must come in order, or that need some kind of object
    ("cube", LOAD_3D % "0, 1" + "@ LoadDataWithStride(left, l1, q);", "", REPEATS),
    ("2201", "@ asc_deq_int322half((__ubuf__ half*)p, (__ubuf__ int32_t*)p, 64);", "", SCALE),
    ("2201", SIGNALS + "@ WaitPreBlock(w, i); NotifyNextBlock(w, i);", "", IN_TURN),
    ("2201", "SetNextTaskStart(); @", "SetNextTaskStart();", ""),
    (
        "3510",
        "asc_lock(PIPE_V, 1); asc_unlock(PIPE_V, 1, @);",
        "ASC_LOCK_NON_BLOCK",
        "ASC_LOCK_BLOCK",
    ),
    (
        "2201",
        HCCL + CC_TILING + "hccl.Query(@);",
        "0",
        "hccl.AllGather<true>(x, x, 8, HCCL_DATA_TYPE_FP16, 0)",
    ),
    ("2201", HCCL.replace("nullptr", "@"), "x", "nullptr"),
    ("2201", "@ pipe.Init();", "", "pipe.Destroy();"),
    ("2201", QUEUE + "bool has_room = q.VacantInQue();", "0", "1"),
    ("2201", QUEUE + "auto e = q.AllocTensor<half>(); q.FreeTensor(e);", "0", "1"),
    (
        "2201",
        POOLS + "TQue<TPosition::VECIN, 1> q; one.InitBuffer(q, 1, 64); @"
        "auto e = q.AllocTensor<half>(); q.FreeTensor(e);",
        "one.Reset();",
        "",
    ),
    ("2201", HCCL + "@ hccl.AllGather<true>(x, x, 8, HCCL_DATA_TYPE_FP16, 0);", "", CC_TILING),
    ("mix", MATMUL % ("float", "@") + "mm.SetWorkspace(out);", "DUAL", "CFG_NORM"),
    ("mix", MATMUL % ("float", "CFG_NORM") + "@", "mm.SetBatchNum(2, 2);", ""),
]


@pytest.mark.parametrize(("chip", "call", "wrong", "right"), DEFECTS)
def test_only_the_defect_is_reported(write, cli, chip, call, wrong, right):
    def alarms(text):
        type = "AIV_ONLY" if chip.isdigit() else "MIX_AIC_1_2"
        tensors = {"cube": CUBE, "older cube": CUBE, "mix": ""}.get(chip, VECTOR)
        body = call.replace("@", text)
        path = write("k.cpp", KERNEL.format(type=type, tensors=tensors, call=body))
        options = ["--ignore", "pad,perf,race,core", "--format", "json", "--no-cache"]
        arch = "2201" if chip in ("2201", "older cube") else "3510"
        report = cli(path, "--arch", arch, *options).json
        assert [gap for unit in report["units"] for gap in unit["gaps"]] == []
        return [finding["message"] for finding in report["findings"]]

    assert alarms(right) == []
    assert alarms(wrong) != []
