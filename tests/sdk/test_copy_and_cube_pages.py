"""One breach of each kind of restriction on copies and the cube, beside the call made right."""

# ruff: noqa: E501
import pytest

from ascendlint.messages import filled
from ascendlint.output.language import Translator

BEFORE = """
#define AT(type, position, address) LocalTensor<type>(TPosition::position, address, 128)
#define L1(type) AT(type, A1, 0)
#define LA(type) AT(type, A2, 0)
#define LB(type) AT(type, B2, 0)
#define LC(type) AT(type, CO1, 0)
#define UB(type) AT(type, VECCALC, 32768)
#define GM(type) Global<type>(x)
#define RAW(space, type) ((space type*)0)
#define FAR(type) ((__gm__ type*)x)
template <class T> __aicore__ auto Global(GM_ADDR x) {
    GlobalTensor<T> t; t.SetGlobalBuffer((__gm__ T*)x); return t;
}
constexpr FixpipeConfig TO_UB{CO2Layout::ROW_MAJOR, true};
constexpr IsResetLoad3dConfig BY_HAND{false, false};
constexpr NdDmaConfig WIDE_PAD{false, 256}, NEAREST{true};
"""
TE_BEFORE = """
template <class Where, class T, class Pattern, class... Sizes> __aicore__ auto Made(Sizes... s) {
    using Width = std::conditional_t<__is_same(T, float), half, T>;  // L0C has 16 floats to a row.
    return Te::MakeTensor(Te::MakeMemPtr<Where, T>(0), Te::MakeFrameLayout<Pattern, Width>(s...));
}
#define T(where, type, layout, ...) \\
    Made<Te::Location::where, type, Te::layout##LayoutPtn>(__VA_ARGS__)
#define MAP(where, layout, ...) Te::MakeTensor(Te::MakeMemPtr<Te::Location::where, half>(0), \\
    Te::MakeFrameLayout<Te::layout##LayoutPtn>(__VA_ARGS__))
#define COPY(route, ...) Te::Copy(Te::MakeCopy(Te::Copy##route{}), __VA_ARGS__);
#define TRAIT(name, ...) struct name { using TraitType = Te::CopyL0C2UBTrait; \\
    static constexpr TraitType value = {__VA_ARGS__}; };
TRAIT(Plain) TRAIT(Hybrid, Te::RoundMode::HYBRID)
TRAIT(ByColumns, Te::RoundMode::DEFAULT, false, false, Te::DUAL_DST_SPLIT_N)
"""
LOOPS = "NdDmaParams<%s, 2> p{{{1, %s}, {%s}, {%s}, {0, 0}, {0, 0}}, %s};"
NDDMA = LOOPS % ("float", "%s", "%s", "%s", 0) + "DataCopy(a, g, p);"
WIDE = LOOPS % ("int64_t", 8, "1, 8", "8, 2", "%s")
WIDE += "DataCopy<int64_t, 2, %s>(UB(int64_t), GM(int64_t), p);"
SLICES = "SliceInfo s[] = {{0, 15, 0, 2, 16}, {%s}}; DataCopy(a, g, s, s, %s);"
C_NDIM = """asc_set_ndim_loop0_stride(1, 1); asc_set_ndim_loop1_stride(%s, 8); %s
    asc_ndim_copy_gm2ub(RAW(__ubuf__, half), FAR(half), 8, 2, 1, 1, 1, 0, 0, true, 0);"""
MAP = """LoadData3DParamsV2<%s> p; p.l1H = p.l1W = 8; p.channelSize = 64; p.kExtension = 32;
    p.mExtension = 16; """
LOAD_3D = MAP % "half" + "%s; LoadData(LA(half), L1(half), p);"
BY_HAND = MAP % "half" + "%s; LoadData<half, BY_HAND>(LA(half), L1(half), p);"
SET_MAP = "SetFmatrix(8, 8, p.padList, FmatrixMode::FMATRIX_%s)"
C_3D = "asc_copy_l12l0a(RAW(__ca__, half), RAW(__cbuf__, half), 16, %s, 0, 0, 1, 1, %s, 1, 1, 1, "
C_3D += "false, false, false, false, 16);"
C_MAP = "asc_l13d_fmatrix_config f; f.l1_height = f.l1_width = 8; asc_set_l13d_fmatrix%s(f);"
IMAGE = """AippParams<half> c; %s;
    SetAippFunctions(GM(uint8_t), GM(uint8_t), AippInputFormat::YUV420SP_U8, c);
    LoadImageToLocal(L1(%s), {%s});"""
SPARSE = "LoadDataWithSparse(LB(int8_t), L1(int8_t), %s, LoadData2DParams(0, 2, %s, 0, 0, 0, 0));"
MMAD = "MmadParams p(16, 16, 64, 0, false, true); "
OLD = "FixpipeParamsV220 p(32, 16, 16, 32, false); %s; Fixpipe<%s>(%s, p);"
STORE = OLD % ("%s", "float, float", "out, LC(float)")
STORE_NZ = OLD % ("%s", "float, float, CFG_NZ", "out%s, LC(float)")
SCALED = OLD % ("p.quantPre = %s", "half, int32_t", "GM(half), LC(int32_t)%s")
NEW = "FixpipeParamsArch3510<%s> p(32, 16, 16, 32); %s; Fixpipe<%s>(%s, LC(float), p);"
TO_UB = NEW % ("", "%s", "float, float, TO_UB", "a")
COLUMNS = NEW % ("CO2Layout::COLUMN_MAJOR", "%s", "float, float, CFG_COLUMN_MAJOR", "out")
C_STORE = "asc_copy_l0c2gm(FAR(half), RAW(__cc__, float), 16, 16, 16, 16, %s);"
C_TAIL = ", 0, F322F16, 0, false, true, 0, 0, false, 0, false, false, false, false"
C_MMAD = "(RAW(__cc__, float), RAW(__ca__, %s), RAW(__cb__, %s), 16, 64, 16, 0, %s, false, true);"
C_ALIGN = "asc_copy_gm2l1_align(RAW(__cbuf__, half), FAR(half), 2, %s, 0, %s, false, %s, 64, %s);"
DRAIN = "Te::Copy(Te::MakeCopy(Te::CopyL0C2UB{}, @{}), T(UB, float, NZ, 32, 32), "
DRAIN += "T(L0C, float, NZ, 32, 32));"
TE_MMAD = """Te::Mmad(Te::MakeMmad(Te::MmadOperation{}).with(Te::MmadParams{%s, 16, 16, 0, true}),
    T(L0C, float, NZ, 16, 16), T(L0A, half, NZ, 16, 16), T(L0B, half, %s, 16, 16));"""
UNFOLD = """Te::Img2ColParams<%s> p; p.mExtension = p.kExtension = 16; p.strideW = %s;
    Te::Copy(Te::MakeCopy(Te::CopyL12L0A{}).with(p), T(L0A, half, NZ, 16, 16),
        MAP(L1, NC1HWC0, 1, 1, 4, 4, 16));"""
LAYOUT = "auto l = Te::MakeLayout(Te::MakeShape(4, 8), Te::MakeStride(8, 1)); "

# For each chip and core: the call with `@` for what differs, the wrong text, the right one, and a
# part of the message.
# fmt: off
BREACHES = {
    ("2201", "aiv"): [
        ("DataCopy(@, g, 64);", "UB(half)", "a", "operands of one type"),
        ("DataCopy(@, g, 64);", "UB(TensorTrait<float>)", "a", "TensorTrait"),
        ("DataCopy(@, Nz2NdParamsFull{1, 16, 16, 1, 16, 16, 1});", "b, a", "g, a", "from UB to UB"),
        ("DataCopy(g, a, Nz2NdParamsFull{1, 16, 16, @, 16, 16, 1});", "513", "1", "1..512"),
        ("DataCopy(g, a, Nz2NdParamsFull{1, @, 16, 1, 16, 16, 1});", "0", "16", "must not be 0"),
        ("DataCopy(a, g, Nd2NzParams{1, 16, 16, 0, @, 16, 1, 0});", "0", "16", "srcDValue"),
        ("DataCopy(@, a, 64);", "L1(float)", "b", "Matmul"),
        ("Copy(a, b, 64, 1, {1, 1, @, 8});", "4096", "8", "0..4095"),
        ("DataCopyPad<float@>(g, a, DataCopyExtParams{1, 4, 0, 0, 0});", ", PaddingMode::Compact", "", "not supported"),
        ("SetPadValue(@(1)); DataCopyPad(a, g, DataCopyExtParams{1, 4, 0, 0, 0}, {false, 0, 7, 0});", "half", "float", "another type"),
        ("SetPadValue<float, TPosition::@>(0);", "A1", "VECIN", "one of"),
        (SLICES % ("@, 0, 1, 4", 2), "2, 1", "1, 2", "not after its start"),
        (SLICES % ("0, @, 0, 1, 4", 2), "5", "3", "beyond its axis"),
        (SLICES % ("0, 1, 0, 1, 4", "@"), "3", "2", "shorter"),
        ("asc_copy_gm2ub(RAW(__ubuf__, half), FAR(half), @, 1, 0, 0);", "0", "1", "must not be 0"),
        ("asc_copy_ub2gm(@, RAW(__ubuf__, half), 32);", "RAW(__ubuf__, half) + 64", "FAR(half)", "from UB to UB"),
        ("asc_copy_gm2ub_align(RAW(__ubuf__, @), FAR(@), 32);", "int64_t", "half", "int64_t"),
        ("asc_copy_ub2gm_align(FAR(half), RAW(__ubuf__, half), 1, 32, 0, @0, 0);", "", "0, ", "not supported"),
    ],
    ("3510", "aiv"): [
        (NDDMA % (8, "1, 8", "8, @"), "0", "2", "1..1048575"),
        (NDDMA % ("@", "1, 8", "8, 2"), "1ull << 39", "8", "40 bits"),
        (NDDMA % (8, "2, @", "2, 2"), "2", "4", "interleave"),
        (WIDE % ("@", "kDefaultNdDmaConfig"), "1", "0", "constantValue"),
        (WIDE % (0, "@"), "NEAREST", "kDefaultNdDmaConfig", "nearest"),
        (WIDE % (0, "@"), "WIDE_PAD", "kDefaultNdDmaConfig", "0..255"),
        ("DataCopyPad(g, a, DataCopyExtParams{2, 4, 0, @, 0});", "1ll << 40", "4", "40 bits"),
        ("DataCopy<float, true>(a, g, Nd2NzParams{1, 16, @, 0, 8, 0, 0, 0});", "5", "4", "0..4"),
        ("DataCopyPad(L1(float), a, {1, @, 0, 0, 0}, Nd2NzParams{1, 1, 8, 0, 8, 1, 1, 0});", "30", "32", "multiple of 4"),
        (C_NDIM % ("@", ""), "4", "8", "overwrite"),
        (C_NDIM % (8, "asc_set_ndim_pad_value(@);"), "1.0f", "half(1)", "another type"),
        (C_NDIM % (10, "asc_ndim_pad_count_config n; n.loop1_lp_count = 1; asc_set_ndim_pad_count(n); asc_set_ndim_loop2_stride(@, 0);"), "1 << 20", "0", "0..1048575"),
        ("asc_set_gm2ub_loop1_stride(64, @);", "48", "64", "multiple of 32"),
    ],
    ("2201", "aic"): [
        ("DataCopy(@, L1(half), 256);", "LA(half)", "GM(half)", "from L1 to L0A"),
        ("DataCopy(AT(float, C2, 0), L1(@), {1, 1, 0, 0});", "bfloat16_t", "half", "bfloat16_t"),
        ("DataCopy(AT(float, C2, 0), L1(float), @);", "512", "256", "which has 1024"),
        ("DataCopy(AT(@, C2PIPE2GM, 0), L1(@), {1, 1, 0, 0});", "half", "uint64_t", "half"),
        ("DataCopy(AT(uint64_t, C2PIPE2GM, @), L1(uint64_t), 16);", "64", "128", "128 bytes"),
        ("LoadData(LA(half), L1(half), @);", "LoadData2DParamsV2{}", "LoadData2DParams{}", "not supported"),
        ("LoadData(LA(half), L1(half), @<half>{});", "LoadData3DParamsV1", "LoadData3DParamsV2", "not supported"),
        ("LoadData(LA(int4b_t), @(int4b_t), LoadData2DParams(0, 1, 1, 0, 0, 0, 0));", "GM", "L1", "4-bit"),
        ("LoadData(LA(half), L1(half), LoadData2DParams(0, 1, 1, 0, 0, 0, @));", "1", "0", "addrMode"),
        (LOAD_3D % "p.kExtension = @", "24", "16", "kExtension"),
        (LOAD_3D % "p.mExtension = @", "24", "60", "mExtension"),
        (LOAD_3D % "p.channelSize = @", "44", "40", "channelSize"),
        (LOAD_3D % "p.enSmallK = @", "true", "false", "enSmallK"),
        (MAP % "int8_t" + "LoadData(@(int8_t), L1(int8_t), p);", "LB", "LA", "int8_t"),
        (MAP % "half" + "LoadData(LA(half), @(half), p);", "GM", "L1", "from GM to L0A"),
        ("LoadData3DParamsV2Pro p; p.filterConfig += @; LoadData(LA(half), L1(half), p);", "63", "62", "strideW"),
        (BY_HAND % (SET_MAP % "@"), "RIGHT", "LEFT", "fMatrixCtrl"),
        (BY_HAND % (SET_MAP % "LEFT" + "; p.padList[0] = 1; @"), "", "SetLoadDataPaddingValue(half(0))", "SetLoadDataPaddingValue"),
        (C_3D % (16, "@"), "0", "1", "must not be 0"),
        (C_MAP % "" + C_3D % ("@", 1), "24", "32", "mExtension"),
        (C_MAP % "@" + C_3D % (16, 1), "_b", "", "fMatrixCtrl"),
        ("asc_set_l13d_size(@);", "512", "1024", "boundary"),
        ("SetLoadDataRepeat({0, 1, 0, @});", "1", "0", "dstStride"),
        (SPARSE % ("L1(uint8_t)", "@"), "2", "1", "ignores"),
        (SPARSE % ("@(uint8_t)", 1), "LA", "L1", "needs L1"),
        (IMAGE % ("c.paddingParams.paddingMode = @", "half", "4, 4, 0, 0, 4"), "4", "3", "0..3"),
        (IMAGE % ("", "half", "4, 4, 0, @, 4"), "1", "2", "vertStartPos"),
        (IMAGE % ("", "@", "4, 4, 0, 0, 4"), "int8_t", "half", "another type"),
        (IMAGE % ("c.paddingParams.paddingMode = 2", "half", "4, 4, 0, 0, 4, @"), "5", "4", "larger than the image"),
        (IMAGE % ("", "half", "@, 4, 0, 0, 4"), "4000", "4", "fewer"),
        (MMAD + "Mmad(LC(float), LA(half), LB(half), AT(@, C2, 0), p);", "half", "float", "one type"),
        (MMAD + "Mmad(LC(float), LA(half), LB(half), AT(float, @, 0), p);", "A1", "C2", "BT or L0C"),
        (MMAD + "@ MmadWithSparse(LC(int32_t), LA(int8_t), LB(int8_t), p);", "", SPARSE % ("L1(uint8_t)", 1), "LoadDataWithSparse"),
        ("asc_mmad" + C_MMAD % ("half", "@", "false"), "float", "half", "cannot multiply"),
        ("@ SetHF32TransMode(HF32TransMode::NEAREST_ZERO);", "", "SetHF32Mode(HF32Mode::ENABLE);", "SetHF32Mode"),
        (STORE % "p.mSize = p.srcStride = @", "8208", "16", "0..8192"),
        (STORE % "p.srcStride = @", "8", "16", "srcStride"),
        (STORE % "p.mSize = 1; p.dstStride = @", "0", "32", "must not be 0"),
        (STORE % "p.srcNdStride = @", "513", "512", "0..512"),
        (STORE % "p.quantPre = @; p.deqScalar = 0x3f800000", "QF322F32_PRE", "NoQuant", "has no `quantPre`"),
        (STORE_NZ % ("", "[@]"), "4", "8", "32 bytes"),
        (STORE_NZ % ("p.isChannelSplit = true; p.unitFlag = @", ""), "3", "0", "unit flag"),
        (SCALED % ("DEQF16; p.deqScalar = @", ""), "0x7f800000", "0x3f800000", "normal float"),
        (SCALED % ("VDEQF16", "@"), "", ", L1(uint64_t)", "tensor of scales"),
        (SCALED % ("VDEQF16", ", L1(@)"), "float", "uint64_t", "float"),
        (OLD % ("if (sizeof(@) == 2) p.quantPre = F322F16", "@, float, CFG_NZ", "L1(@), LC(float)"), "float", "half", "NoQuant"),
        ("@ DataCopy(GM(half), LC(int32_t), DataCopyCO12DstParams(16, 16, 16, 16, DEQF16, 0, 0, 0));", "", "SetFixpipePreQuantFlag(0x3f800000);", "SetFixpipePreQuantFlag"),
        ("SetFixPipeConfig(AT(uint64_t, @, 0));", "A1", "C2PIPE2GM", "FB"),
        ("SetFixpipeNz2ndFlag(@, 0, 0);", "0", "1", "ndNum"),
        (C_STORE % "0, @, 0, false, true", "0", "1", "does not turn"),
        ("asc_fill_l1(RAW(@, half), half(0), asc_fill_value_config{1, 1, 0});", "__ca__", "__cbuf__", "needs L1"),
        ("asc_copy_gm2l1_pad3(RAW(__cbuf__, half), FAR(half), @);", "48", "64", "multiple of 32"),
    ],
    ("3510", "aic"): [
        ("DataCopyL1ToUB<float, @>(a, L1(float), 64);", "2", "1", "subBlockId"),
        ("DataCopy(AT(float, C2, 0), L1(float), {1, @, 0, 0});", "1", "2", "multiple of 2"),
        ("LoadDataWithTranspose(@(half), L1(half), LoadData2dTransposeParamsV2{0, 1});", "LA", "LB", "needs L0B"),
        ("LoadData(LA(@), L1(@), LoadData2DParamsV2(0, 0, 1, 1, 1, 1, 0, 0));", "int16_t", "half", "int16_t"),
        ("LoadData(LA(@), L1(@), L1(fp8_e8m0_t), LoadData2DParamsV2{}, LoadData2DMxParams{});", "half", "fp8_e5m2_t", "does not take half"),
        ("Load2DBitModeParam p; p.SetMStep(@); LoadData<TPosition::A2, TPosition::A1>(LA(half), L1(half), p);", "256", "1", "0..255"),
        ("Load2DBitModeParam p; LoadData<TPosition::@, TPosition::A1>(LA(half), L1(half), p);", "B2", "A2", "template argument"),
        (MAP % "half" + "Load3DBitModeParam q(p); q.SetStrideW(@); LoadData<TPosition::A2, TPosition::A1>(LA(half), L1(half), q);", "0", "1", "must not be 0"),
        ("Load3DBitModeParam q; q.SetConfig0(0x100010); q.SetConfig1(@ull << 48 | 0x1010101041); LoadData<TPosition::A2, TPosition::A1>(LA(half), L1(half), q);", "12", "16", "channelSize"),
        ("SetFMatrixBitModeParams p; p.SetL1H(@); p.SetL1W(1); SetFmatrix(p, FmatrixMode::FMATRIX_LEFT);", "0", "1", "l1H"),
        (MMAD + "MmadBitModeParams q(p); q.SetK(@); MmadMx(LC(float), LA(fp8_e5m2_t), LB(fp8_e5m2_t), q);", "32", "64", "multiple of 64"),
        (MMAD + "MmadMx(LC(float), LA(fp8_e5m2_t), LB(@), p);", "fp4x2_e2m1_t", "fp8_e4m3fn_t", "both"),
        (MMAD + "p.kDirectionAlign = @; Mmad(LC(float), LA(float), LB(float), p);", "true", "false", "kDirectionAlign"),
        (NEW % ("", "", "float, float@", "a"), "", ", TO_UB", "isToUB"),
        (TO_UB % "p.nSize = @", "20", "24", "fill blocks"),
        (TO_UB % "p.dualDstCtl = @", "3", "1", "0..2"),
        (NEW % ("", "p.quantPre = F322F16; p.dualDstCtl = @", "half, float, TO_UB", "UB(half)"), "1", "0", "two cores"),
        (COLUMNS % "p.params.srcNzC0Stride = @", "0", "1", "srcNzC0Stride"),
        (COLUMNS % "p.params.srcNzC0Stride = 2; p.unitFlag = @", "3", "0", "must be 1"),
        (C_STORE % ("@, 0" + C_TAIL), "1", "4", "cache"),
        (C_STORE % ("0, @" + C_TAIL), "1", "0", "clipped"),
        (C_ALIGN % ("@", 0, 0, 64), "31", "32", "multiple of 2"),
        (C_ALIGN % (32, "@", 0, 64), "17", "16", "0..16"),
        (C_ALIGN % (64, 0, 0, "@"), "32", "64", "overwrite"),
        ("asc_set_gm2l1_loop1_stride(64, @);", "48", "64", "multiple of 32"),
        ("asc_copy_l12ub(RAW(__ubuf__, half), RAW(__cbuf__, half), false, @, 1, 0, 0);", "4096", "1", "0..4095"),
        ("asc_set_l0c2gm_lrelu_alpha(@);", "1", "1.0f", "does not take"),
        ("COPY(@, T(L0A, half, NZ, 16, 16), T(L1, half, NZ, 16, 16))", "L12L0B", "L12L0A", "memories"),
        ("COPY(L12L0A, T(L0A, half, @, 16, 16), T(L1, half, NZ, 16, 16))", "ZN", "NZ", "layouts"),
        ("COPY(L12L0A, T(L0A, int16_t, NZ, 16, 16), T(L1, @, NZ, 16, 16))", "half", "int16_t", "element types"),
        ("COPY(L12L0A, T(L0A, half, NZ, 2, 16, 16), T(L1, half, NZ, @, 16, 16))", "3", "2", "batches"),
        ("COPY(L12L0B, T(L0B, int8_t, ZN, 32, 32), T(L1, int8_t, NZ, @, 32))", "48", "32", "squares"),
        ("COPY(L12BT, T(BIAS, float, ND, 1, @), T(L1, float, ND, 1, @))", "24", "32", "fill blocks"),
        ("COPY(GM2L1, T(L1, @, NZ, 32, 32), T(GM, fp8_e5m2_t, NZ, 32, 32))", "int8_t", "fp8_e5m2_t", "element types"),
        ("COPY(GM2L1, MAP(L1, NC1HWC0, 1, 2, 4, 4, 16), MAP(GM, NCHW, 1, @, 4, 4))", "16", "32", "feature map"),
        ("COPY(L0C2GM, MAP(GM, NHWC, @, 4, 4, 16), T(L0C, float, NZ, 16, 16))", "2", "1", "feature map"),
        (UNFOLD % ("half", "@"), "64", "2", "strideW"),
        (UNFOLD % ("@", 1), "float", "half", "element types"),
        (DRAIN, "Hybrid", "Plain", "HYBRID"),
        (DRAIN, "ByColumns", "Plain", "split by columns"),
        (TE_MMAD % (16, "@"), "NZ", "ZN", "ZN layout"),
        (TE_MMAD % ("@", "ZN"), "32", "16", "larger than the tensors"),
        ("auto l = Te::MakeFrameLayout<Te::NNLayoutPtn, Te::_@>(16, 16);", "16", "2", "C0 of 2"),
        ("auto s = Te::MakeShape(4, @);", "0", "1", "at least 1"),
        (LAYOUT + "auto size = Te::Cosize<@>(l);", "2", "1", "index"),
        (LAYOUT + "auto at = l(Te::MakeCoord(@));", "1, 1, 1", "1, 1", "structure"),
        ("auto t = Te::Squeeze<0>(T(L1, half, ND, @, 16, 16));", "2", "1", "size 1"),
    ],
}
# fmt: on


@pytest.mark.parametrize(
    ("arch", "core", "call", "wrong", "right", "part"),
    [(*where, *breach) for where, breaches in BREACHES.items() for breach in breaches],
)
def test_only_the_breach_is_reported(events, arch, core, call, wrong, right, part):
    def broken(text):
        before = BEFORE + (TE_BEFORE if arch == "3510" else "")
        body = f"if ASCEND_IS_{core.upper()} {{ {call.replace('@', text)} }}"
        found = events(body, arch, "MIX_AIC_1_2", before, core=("aic", "aiv").index(core))
        wanted = [each for statement in found.all for each in getattr(statement, "requires", ())]
        return [filled(x.message, {"value": x.value}) for x in wanted if x.condition == 0]

    assert broken(right) == []
    messages = broken(wrong)
    assert any(part in message for message in messages), messages
    say = Translator("zh")
    assert all(say(message) != message for message in messages)
    assert say.missed == []


def test_layout_queries_give_the_values_of_their_pages(events):
    layout = "auto l = Te::MakeLayout(Te::MakeShape(10, 20), Te::MakeStride(1, 100));"
    queries = ("Coshape", "Cosize<1>", "Size<1>", "Capacity<1>", "Rank", "Rank<0>")
    for query, value in zip(queries, (1910, 1901, 20, 2000, 2, 1), strict=True):
        found = events(f"{layout} Duplicate(a, 0.0f, Te::{query}(l));", "3510")
        assert found.runs("dst") == [(0, 4 * value)]


def test_a_number_as_a_coordinate_counts_down_the_columns(events):
    found = events(LAYOUT + "Duplicate(a, 0.0f, l(6));", "3510")
    assert (found.runs("dst"), found.broken) == ([(0, 4 * (2 * 8 + 1))], [])


@pytest.mark.parametrize(
    ("word", "runs"), [("1", [(0, 512)]), ("2 | 1 << 16 | 1024ul << 32", [(0, 512), (2048, 2560)])]
)
def test_the_raw_result_copy_takes_its_matrices_from_set_nd_para(events, word, runs):
    copy = "copy_matrix_cc_to_gm(FAR(half), RAW(__cc__, float), 0, 16, 16, 16, 16, 0, F322F16, 0, false, true);"
    found = events(f"set_nd_para({word}); {copy}", "2201", "AIC_ONLY", BEFORE)
    assert (found.last.pipe, found.runs("dst"), found.broken) == ("FIX", runs, [])
