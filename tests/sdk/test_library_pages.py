"""The restrictions on high-level calls, objects and the core: a breach beside its correct twin."""

# Each defect is one row of a table, however long.
# ruff: noqa: E501

import re

import pytest

KERNEL = """#include "kernel_operator.h"
#include "lib/conv/conv3d/conv3d_api.h"
using namespace AscendC;
template <class T> GlobalTensor<T> Global(GM_ADDR x, int n = 1 << 20) {{
    GlobalTensor<T> g; g.SetGlobalBuffer((__gm__ T*)x, n); return g; }}
extern "C" __global__ __aicore__ void k(GM_ADDR x) {{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{type});
    TPipe pipe;
    {body}
}}
"""
TENSORS = """TBuf<> A, B, C, D, T;
    pipe.InitBuffer(A, 8192), pipe.InitBuffer(B, 8192), pipe.InitBuffer(C, 8192);
    pipe.InitBuffer(D, 8192), pipe.InitBuffer(T, 32768);
    auto a = A.Get<float>(), b = B.Get<float>(), c = C.Get<float>(), d = D.Get<float>();
    auto ah = A.Get<half>(), bh = B.Get<half>(), ch = C.Get<half>(); auto t = T.Get<uint8_t>();
    auto bi = B.Get<int32_t>(), di = D.Get<int32_t>(); auto w = Global<int32_t>(x);
    SoftMaxTiling soft; TopkTiling top; ConfusionTransposeTiling turn;"""
TOP = "TopK<float, false, false, false, TopKMode::TOPK_%s>(a, di, b, di, C.Get<bool>(), t, %s);"
FLASH = "d, d[512], b, d[1024], c, c[512], t, soft, "
QUANTIZE = "static constexpr QuantizeConfig q{QuantizePolicy::PER_%s, false}; Quantize<q>(%s);"
HCCL = """Hccl<HCCL_SERVER_TYPE_%s> h; h.InitV2(x, nullptr); h.SetCcTilingV2(8);
    auto F = HCCL_DATA_TYPE_FP16;"""
AICPU, CCU = HCCL % "AICPU", HCCL % "CCU"
GATHER = "auto id = h.AllGather<%s>(x, x + 4096, 8, F, 0);"
TURNS = "InitDetermineComputeWorkspace(w, bi);"
CONV = """using In = ConvApi::ConvType<TPosition::GM, ConvFormat::NDC1HWC0, %s>;
    using By = ConvApi::ConvType<TPosition::GM, ConvFormat::FRACTAL_Z_3D, half>;
    Conv3dApi::Conv3D<In, By, In> conv; auto g = Global<half>(x); conv.Init(nullptr);"""
GROUP = "struct Note { CubeGroupMsgHead head; }; CubeResGroupHandle<Note> group(x, %s, 0);"


def matmul(calls="mm.IterateAll(out);", a="GM, ND, half", c="GM, ND, float", **given):
    def operand(text):
        at, arrangement, rest = text.split(", ", 2)
        return f"MatmulType<TPosition::{at}, CubeFormat::{arrangement}, {rest}>"

    return f"""using L = {given.get("left") or operand(a)}; using Out = {operand(c)};
    static constexpr MatmulConfig config = {given.get("config", "CFG_NORM")};
    Matmul<L, L, Out, {operand(given.get("bias", "GM, ND, float"))}, config> mm;
    TCubeTiling tiling; tiling.isBias = 1; {given.get("before", "")}
    auto in = Global<L::T>(x, 4096); auto out = Global<Out::T>(x + 65536, 4096);
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);
    mm.SetTensorA(in); mm.SetTensorB(in); {calls}"""


SCALED = "MatmulTypeWithScale<TPosition::GM, TPosition::GM, CubeFormat::ND, %s>"
SCALES = """mm.SetTensorScaleA(Global<fp8_e8m0_t>(x));
    mm.SetTensorScaleB(Global<fp8_e8m0_t>(x), false); mm.IterateAll(out);"""
SHAPE = "tiling.singleCoreM = %s, tiling.singleCoreN = %s, tiling.singleCoreK = 16;"

# By chip: the code with `@` for what differs, the wrong text, the right one, and words of the alarm.
# fmt: off
DEFECTS = {
    "2201": [
        ("Cosh(@, b, t, 64);", "b", "a", "overlap"),
        ("Axpy(@, b, 1.0f, t, 64);", "ah", "a", "less precise"),
        ("Log2(@, t, 64);", "di, bi", "a, b", "does not take"),
        ("Fmod(a, B.Get<float>(@), C.Get<float>(128), t);", "64", "128", "one length"),
        ("Sum(@, b, t, SumParams{2, 32, 32});", "ah", "a", "one type"),
        ("Mean<float, @>(a, b, t, MeanParams{1, 32, 32});", "half", "float", "less precise"),
        ("Mean(a, b, t, MeanParams{1, 32, @});", "40", "32", "from 1"),
        ("uint32_t s[] = {4, 64}; ReduceProd<float, Pattern::Reduce::RA>(a, b, t, s, @);", "false", "true", "innerPad"),
        ("static constexpr CumSumConfig q{true, false, true}; CumSum<float, q>(a, c[@], b, t, {2, 64});", "2040", "0", "last row"),
        ("uint32_t s[] = {@, 8}, to[] = {2, 8}; Broadcast<float, 2, 0>(a, b, to, s, t);", "4", "1", "shorter"),
        ("Arange(a, 0.0f, @, 64);", "-1.0f", "1.0f", "negative"),
        ("Transpose(a, b, t, TransposeType::TRANSPOSE_ND2ND_@, turn);", "021", "ONLY", "one of"),
        ("PadTiling p{4, 16, 14}; PadParams q{@, 0}; Pad(a, b, q, t, p);", "1, 1", "0, 2", "spare"),
        ("UnPadTiling p{4, 16}; UnPadParams q{0, @}; UnPad(a, b, q, t, p);", "8", "2", "rightPad"),
        ("DropOut(a, b, C.Get<uint8_t>()[@], t, 0.5f, {8, 64, 64});", "8160", "0", "up to byte"),
        ("Select(a, b, 0.0f, di, t, {2, 8, @});", "8", "16", "multiple of 16"),
        ("Sort<float, true>(a, b, D.Get<@>(), T.Get<float>(), 1);", "half", "uint32_t", "does not take"),
        (TOP % ("NSMALL", "4, top, {4, @, 32}"), "64", "32", "inner"),
        (TOP.replace("(a,", "(a[2032],") % ("@", "4, top, {4, 32, 32}"), "NORMAL", "NSMALL", "up to byte"),
        ("SoftMax<float>(a, d, @, b, t, soft, {4, 32, 4, 32});", "ch", "c", "one type"),
        ("SoftMax<float>(a, d, @, b, t, soft, {4, 32, 4, 32});", "T.Get<float>()", "c", "overlap"),
        ("SoftmaxFlashV2<float, true, false, true>(a, " + FLASH + "{@, 64, @, 64});", "4", "8", "multiple of 8"),
        ("SoftmaxFlashV2<float, true>(a, " + FLASH.replace("c[512]", "c[@]") + "{8, 64, 8, 64});", "2040", "512", "up to byte"),
        ("SoftmaxFlashV2<float, true>(a, @ d, d[512], b, d[1024], c, c[512], soft, {8, 64, 8, 64});", "c[1024],", "", "does nothing"),
        ("SoftmaxGradFront<float>(a[@], b, c, t, soft, {8, 64, 8, 64});", "2040", "0", "up to byte"),
        ("AdjustSoftMaxRes<float, float, @, 1>(a, b, 0, 0.0f, {8, 64, 8, 64});", "true", "false", "isNZ"),
        ("BatchNormTiling p{@, 64}; BatchNorm<float, false, true>(a, d, d[512], b, c, c[64], t, .1f, p);", "4", "8", "multiple of 8"),
        ("GroupNormTiling p{2, 8, 8, 2}; GroupNorm<half, @>(ah, ch, ch[64], bh, ch[128], ch[256], t, half(1), p);", "true", "false", "does not take"),
        ("LayerNormTiling p{1, 4, 64, 64}; LayerNorm<float>(a, d, d[64], b, c[@], c, t, .1f, p);", "2040", "64", "up to byte"),
        ("NormalizePara p{2, 60, @}; Normalize<float, float>(a, d, d[64], d[128], b, c, c[64], t, .1f, p);", "60", "64", "multiple of 8"),
        ("static constexpr NormalizeConfig q{ReducePattern::AR, @}; Normalize<float, float, false, q>(a, d, d[64], d[128], b, c, c[64], t, .1f, {2, 64, 64});", "4", "2", "differs"),
        ("LayerNormGradBetaTiling p{0, 1, 4, @, 60}; LayerNormGradBeta<float>(a, d, b, c, t, p);", "60", "64", "multiple of 8"),
        ("WelfordFinalize(@, d, b, c, t, WelfordFinalizePara{1, 64, 1, 32, 1, 32});", "b", "a", "overlap"),
        ("AscendDequant(@, bi, c, t, DequantParams{2, 32, 32});", "ah", "a", "go together"),
        ("AscendQuant(A.Get<int8_t>(), bh, t, ch, half(1), @, 96);", "48", "32", "multiple of 32"),
        ("AscendAntiQuant<int8_t, half, true>(ah, B.Get<int8_t>(), ch, ch[512], t, @);", "48", "64", "multiple of 32"),
        ("AscendAntiQuant<int8_t, half, false>(ah, B.Get<int8_t>(), ch, @, 64);", "d", "ch[512]", "one type"),
        # The core
        ("SetNextTaskStart<PIPE_@, PIPE_FIX>();", "M", "V", "one of"),
        ("ICachePreLoad(@);", "8", "2", "outside"),
        ("GetBitCount<@>(5);", "2", "1", "outside"),
        ("ReadGmByPassDCache((__gm__ @*)x);", "float", "int32_t", "does not take"),
        ("w.SetL2CacheHint(CacheMode::CACHE_MODE_@);", "PERSISTENT", "DISABLE", "not supported"),
        ("CheckLocalMemoryIAParam q; q.enableBit = @; CheckLocalMemoryIA(q);", "4", "3", "outside"),
        ("DumpTensor(w, 0, @);", "8192", "64", "30 KiB"),
        ("DumpAccChkPoint(a, 0, @, 8);", "3", "8", "multiple"),
        ("struct S { int n; }; REGISTER_NONE_TILING; @", "GET_TILING_DATA(s, x);", "GET_TILING_DATA_WITH_STRUCT(S, s, x);", "NONE_TILING"),
        ("struct S { int n; }; REGISTER_TILING_DEFAULT(S);\n@", "REGISTER_NONE_TILING;", "", "NONE_TILING"),
        ('struct S { int n; }; @\nREGISTER_TILING_FOR_TILINGKEY("TILING_KEY_VAR == 1", S);', "", "REGISTER_TILING_DEFAULT(S);", "before it"),
        ("if (TILING_KEY_IS(@)) {}", "-1", "1", "negative"),
        ("pipe.InitSpmBuffer(w, 256); pipe.ReadSpmBuffer(a, 64, @);", "32", "0", "SPM"),
        ("TBufPool<TPosition::VECCALC, @> one; pipe.InitBufPool(one, 64);", "17", "16", "are left"),
        ("TBufPool<TPosition::VECCALC> one; TBufPool<TPosition::VECCALC, @> two; pipe.InitBufPool(one, 64); one.InitBufPool(two, 32);", "5", "4", "are left"),
        ("static constexpr TQueConfig q{false, false, false, 64, 1}; TQue<TPosition::VECIN, 1, &q> in; pipe.InitBuffer(in, 1, @);", "128", "64", "bufferLen"),
        ("TBuffAddr at; at = a[@].address_; LocalTensor<float> e; e.SetAddr(at); Abs(e, b, 64);", "2040", "8", "up to byte"),
        ("DropOutBitModeInit(); DropOut<float, false, @>(a, b, C.Get<uint8_t>(), t, 0.5f, {8, 64, 8});", "5", "3", "dropOutMode"),
        ("ListTensorDesc l((__gm__ void*)x); TensorDesc<float> e; uint64_t s[8]; @ l.GetDesc(e, 0);", "", "e.SetShapeAddr(s);", "SetShapeAddr"),
        ("LocalMemAllocator<Hardware::UB> m; m.Alloc<TPosition::@, half>(64);", "A1", "VECIN", "allocator"),
        ("IBSet(Global<int32_t>(x, 64), bi, 0, @);", "8", "0", "scratch"),
        ("if (GetBlockIdx()) IBWait(w, bi, 0, @); else IBSet(w, bi, 0, 0);", "1", "0", "for ever"),
        (TURNS + "WaitPreBlock(w, bi); @", "", "NotifyNextBlock(w, bi);", "for ever"),
        (TURNS + "@ NotifyNextBlock(w, bi);", "", "WaitPreBlock(w, bi);", "takes this"),
        # Objects
        (AICPU + "h.AllReduce<true>(x, x + 64, 8, F, HCCL_REDUCE_@);", "PROD", "SUM", "one of"),
        (AICPU + "h.AlltoAll<true>(x, x + 64, 8, F, 0, @);", "0", "1", "repeat"),
        (AICPU + GATHER % "false" + "@ h.Wait(id);", "", "h.Commit(id);", "to wait for"),
        (AICPU + GATHER % "@" + "h.Commit(id);", "true", "false", "committed"),
        (AICPU + "for (int j = 0; j < @; ++j) {" + GATHER % "true" + "}", "64", "63", "63 tasks"),
        (HCCL % "@", "CCU", "AICPU", "one of"),
        (CONV % "@", "float", "half", "two operands"),
        (CONV % "half" + "@", "conv.Init(nullptr);", "", "only once"),
        (CONV % "half" + "conv.SetInput(g); @ conv.IterateAll(g);", "", "conv.SetWeight(g);", "operands"),
        ("GroupBarrier<PipeMode::MTE3_MODE> bar(x + @, 2, 2);", "64", "512", "512 bytes"),
        ("GroupBarrier<PipeMode::MTE3_MODE> bar(x, 2, 2); bar.Arrive(@);", "2", "1", "outside"),
        (GROUP % "@, 4, 4", "1", "2", "even"),
        (GROUP % "0, 4, 4" + "group.AssignQueue(@);", "4", "3", "outside"),
    ],
    "3510": [
        ("IsNan(@, b, 64);", "ah", "A.Get<bool>()", "one type"),
        ("LogicalAnds(A.Get<bool>(), @, 1.0f, 64);", "2.0f", "b", "must be a tensor"),
        ("Where(a, b, c, D.Get<@>(), 64);", "uint8_t", "bool", "does not take"),
        ("static constexpr FmodConfig q{FmodAlgo::ITERATION_COMPENSATION, @}; Fmod<float, false, q>(a, b, c, t, 64);", "12", "11", "outside"),
        ("SinCos(a, @, b, t, 64);", "b[8]", "c", "overlap"),
        ("PhiloxRandom<10>(a, {0, 1}, {0, 0, 0, 0}, PhiloxRandomParams{8, 4, @});", "6", "8", "multiple of 4"),
        ("uint32_t s[] = {1, 8}, to[] = {2, 8}; BroadcastTiling p; GetBroadcastTilingInfo<float>(2, to, s, @, p);", "true", "false", "srcInnerPad"),
        ("static constexpr SortConfig q{SortType::MERGE_SORT}; Sort<float, false, q>(a[@], D.Get<uint32_t>(), b, t, 64);", "1984", "0", "8 bytes"),
        ("Sort<float, int32_t>(a, di, b, C.Get<@>(), 64);", "uint32_t", "int32_t", "one type"),
        (QUANTIZE % ("TOKEN", "A.Get<int8_t>(), b, t, @, 0.0f, QuantizeParams{2, 32}"), "1.0f", "c", "scalar for"),
        (QUANTIZE % ("CHANNEL", "A.Get<int8_t>(), b, t, @, c, QuantizeParams{2, 32}"), "ch", "c", "one type"),
        ("static constexpr AscendQuantConfig q{true, 1}; AscendQuant<int8_t, float, float, false, q, AscendQuantPolicy::PER_GROUP>(A.Get<int8_t>(), b, t, c, d, {2, 64, 128, @});", "48", "32", "groupSize"),
        (CCU + "@", "h.GetWindowsInAddr(0);", "h.GetRankId();", "not supported"),
    ],
    "2201 mixed": [
        (matmul("mm.SetTensorA(in, @); mm.IterateAll(out);"), "true", "false", "transposed"),
        (matmul("mm.IterateAll(out, @);"), "4", "1", "enAtomic"),
        (matmul("@ mm.IterateAll(out);"), "mm.SetHF32(true);", "", "CUBE_ONLY"),
        (matmul("@ mm.IterateAll(out);"), "mm.SetAntiQuantScalar(1, 1);", "", "not supported"),
        (matmul("@ mm.GetTensorC(out);"), "", "mm.Iterate();", "before it"),
        (matmul("@ mm.IterateAll(out);", "GM, ND, int8_t", "GM, ND, half"), "", "mm.SetQuantScalar(1);", "before it"),
        (matmul("mm.SetBias(Global<@>(x));", bias="GM, ND, @"), "int32_t", "float", "typeBias"),
        (matmul("mm.SetBias(out);", before="tiling.isBias = @;"), "0", "1", "isBias"),
        (matmul(c="GM, @, float"), "VECTOR", "NZ", "formatC"),
        (matmul(before=SHAPE % ("@", 8)), "512", "256", "A or B"),
        (matmul(before=SHAPE % (128, "@")), "64", "32", "does not fit"),
        (matmul("mm.SetTail(@); mm.IterateAll(out);", before=SHAPE % (512, 8)), "-1", "16", "A or B"),
        (matmul(before=SHAPE % ("@", 16), config="GetBasicConfig(16, 16, 16)"), "24", "32", "whole number"),
        (matmul(config="GetMDLConfig(false, false, @)"), "3", "1", "doMTE2Preload"),
        (matmul("mm.IterateNBatch(1, 2, 2, false);", config="GetNormalConfig(false, @)"), "false", "true", "isNBatch"),
        (matmul("mm.IterateBatch(out, @, 2, false);", "GM, ND, half, false, LayoutMode::NORMAL"), "3", "4", "multiple"),
        ("if (TILING_KEY_LIST(1, @)) {}", "1", "2", "must differ"),
    ],
    "3510 mixed": [
        (matmul(SCALES, left=SCALED % "@"), "half", "fp8_e5m2_t", "typeA"),
        (matmul(SCALES, c="GM, ND, @", left=SCALED % "fp4x2_e2m1_t"), "int32_t", "float", "typeC"),
        (matmul("@", left=SCALED % "fp8_e5m2_t"), "mm.IterateAll(out);", SCALES, "SetTensorScaleA"),
    ],
}
# fmt: on


@pytest.mark.parametrize(
    ("chip", "code", "wrong", "right", "words"),
    [(chip, *defect) for chip, defects in DEFECTS.items() for defect in defects],
)
def test_only_the_defect_is_reported(write, cli, chip, code, wrong, right, words):
    def alarms(text, language="en"):
        arch, _, mixed = chip.partition(" ")
        body = ("" if mixed else TENSORS) + code.replace("@", text)
        path = write("k.cpp", KERNEL.format(type="MIX_AIC_1_2" if mixed else "AIV_ONLY", body=body))
        options = ["--ignore", "pad,perf,race,core/race", "--format", "json", "--no-cache"]
        report = cli(path, "--arch", arch, "--lang", language, *options).json
        gaps = [gap["reason"] for unit in report["units"] for gap in unit["gaps"]]
        assert [
            gap for gap in gaps if not re.search("convolution|group of cores|未跟踪", gap)
        ] == []
        return [finding["message"] for finding in report["findings"]]

    assert alarms(right) == []
    found = alarms(wrong)
    assert any(words in message for message in found), found
    assert set(alarms(wrong, "zh")) & set(found) == set()
