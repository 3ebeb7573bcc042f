// Parameter structs, with the widths that their fields have in the SDK. The argument orders of
// their constructors are in models/api/structs.toml.

namespace AscendC {

// Copies

struct DataCopyParams {
    uint16_t blockCount = 1, blockLen = 0;
    union { uint16_t srcStride = 0; uint16_t srcGap; };
    union { uint16_t dstStride = 0; uint16_t dstGap; };
};
struct DataCopyPadParams {
    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    uint64_t paddingValue = 0;
};
template <class T> struct DataCopyPadExtParams {
    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue = 0;
};
#if __ASCENDLINT_BASE_ARCH == 3510
struct DataCopyExtParams {
    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    int64_t srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
};
struct Nd2NzParams {
    uint16_t ndNum = 0, nValue = 0;
    uint32_t dValue = 0;
    uint64_t srcNdMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    uint32_t dstNzMatrixStride = 0;
};
#else
struct DataCopyExtParams {
    uint16_t blockCount = 1;
    uint32_t blockLen = 0, srcStride = 0, dstStride = 0, rsv = 0;
};
struct Nd2NzParams {
    uint16_t ndNum = 0, nValue = 0, dValue = 0, srcNdMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0, dstNzMatrixStride = 0;
};
#endif
struct Dn2NzParams {
    uint16_t dnNum = 0, nValue = 0;
    uint32_t dValue = 0;
    uint64_t srcDnMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    uint32_t dstNzMatrixStride = 0;
};
struct Nz2NdParamsFull {
    uint16_t ndNum = 1, nValue = 0, dValue = 0, srcNdMatrixStride = 1, srcNStride = 0;
    uint16_t dstDStride = 0, dstNdMatrixStride = 1;
};
struct LoopModeParams {
    uint32_t loop1Size = 0, loop2Size = 0;
    uint64_t loop1SrcStride = 0, loop1DstStride = 0, loop2SrcStride = 0, loop2DstStride = 0;
};
struct SliceInfo { uint32_t startIndex = 0, endIndex = 31, stride = 0, burstLen = 32, shapeValue = 0; };
struct DataCopyEnhancedParams {
    BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
    DeqScale deqScale = DeqScale::DEQ_NONE;
    uint64_t deqValue = 0;
    uint8_t sidStoreMode = 0;
    bool isRelu = false;
    pad_t padMode = PAD_NONE;
    uint64_t padValue = 0, deqTensorAddr = 0;
};
struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xffff;
    bool isNearestValueMode = false;
    uint16_t loopLpSize = 0xffff, loopRpSize = 0xffff;
    bool ascOptimize = false;
};
using MultiCopyConfig = NdDmaConfig;
constexpr NdDmaConfig kDefaultNdDmaConfig = {};
constexpr NdDmaConfig kDefaultMultiCopyConfig = {};
template <uint8_t rank> struct MultiCopyLoopInfo {
    uint64_t loopSrcStride[rank] = {0};
    uint32_t loopDstStride[rank] = {0};
    uint32_t loopSize[rank] = {0};
    uint8_t loopLpSize[rank] = {0};
    uint8_t loopRpSize[rank] = {0};
};
template <class T, uint8_t rank> struct MultiCopyParams { MultiCopyLoopInfo<rank> loopInfo; T constantValue; };
template <uint8_t rank> using NdDmaLoopInfo = MultiCopyLoopInfo<rank>;
template <class T, uint8_t rank> using NdDmaParams = MultiCopyParams<T, rank>;

// Vector calls

struct UnaryRepeatParams {
    uint32_t blockNumber = 8;
    uint16_t dstBlkStride = 1, srcBlkStride = 1;
    uint8_t dstRepStride = 8, srcRepStride = 8;
    bool repeatStrideMode = false, strideSizeMode = false, halfBlock = false;
};
struct BinaryRepeatParams {
    uint32_t blockNumber = 8;
    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
    bool repeatStrideMode = false, strideSizeMode = false;
};
struct CopyRepeatParams { uint16_t dstStride = 0, srcStride = 0, dstRepeatSize = 8, srcRepeatSize = 8; };
struct BrcbRepeatParams { uint32_t blockNumber = 8; uint16_t dstRepStride = 8, dstBlkStride = 1; };
struct GatherRepeatParams { uint32_t blockNumber = 8; uint16_t dstRepStride = 8; uint8_t dstBlkStride = 1; };
struct GatherMaskParams {
    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0, src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
};
struct TransDataTo5HDParams {
    bool dstHighHalf = false, srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0, srcRepStride = 0;
};
struct TransposeParamsExt {
    uint16_t nSize = 0, cSize = 0, hSize = 0, wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};
struct MrgSort4Info {
    uint16_t elementLengths[4] = {0};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint8_t repeatTimes = 1;
};
struct VdeqInfo { float vdeqScale[16]; int16_t vdeqOffset[16]; bool vdeqSignMode[16]; };
struct BinaryConfig { int8_t scalarTensorIndex = 1; };
struct BinaryDefaultType {};
constexpr BinaryConfig DEFAULT_BINARY_CONFIG = {};
constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V2;
struct SyncAllConfig { pipe_t triggerPipe, waitPipe; };
constexpr SyncAllConfig DEFAULT_SYNC_ALL_CONFIG = {PIPE_ALL, PIPE_ALL};
union NotNumUnion { float f; uint32_t i; };

// The cube

struct LoadData2DParams {
    uint16_t startIndex = 0, dstGap = 0, srcStride = 0;
    bool ifTranspose = false;
    uint8_t repeatTimes = 0, sid = 0, addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;
struct LoadData2DParamsV2 {
    uint32_t mStartPosition = 0, kStartPosition = 0;
    uint16_t mStep = 0, kStep = 0;
    int32_t srcStride = 0;
    uint16_t dstStride = 0;
    bool ifTranspose = false;
    uint8_t sid = 0;
};
struct LoadData2DMxParams {
    uint16_t xStartPosition = 0, yStartPosition = 0;
    uint8_t xStep = 0, yStep = 0;
    uint16_t srcStride = 0, dstStride = 0;
};
struct LoadData2dTransposeParams {
    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0;
    uint8_t addrMode = 0;
};
struct LoadData2dTransposeParamsV2 {
    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0, srcFracGap = 0;
    uint8_t addrMode = 0;
};
template <class T> struct LoadData3DParamsV1 {
    uint8_t padList[4] = {0};
    uint16_t l1H = 0, l1W = 0, c1Index = 0;
    uint8_t fetchFilterW = 0, fetchFilterH = 0;
    int16_t leftTopW = 0, leftTopH = 0;
    uint8_t strideW = 0, strideH = 0, filterW = 0, filterH = 0, dilationFilterW = 0, dilationFilterH = 0;
    uint8_t jumpStride = 0, repeatMode = 0, repeatTime = 0, cSize = 0;
    T padValue = 0;
};
template <class T> struct LoadData3DParamsV2 {
    uint8_t padList[4] = {0};
    uint16_t l1H = 0, l1W = 0, channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
    uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
    bool enTranspose = false, enSmallK = false;
    T padValue = 0;
    bool filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
};
struct LoadData3DParamsV2Pro {
    uint16_t channelSize = 0;
    bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
    uint64_t extConfig = 0, filterConfig = 0x10101010101;
};
struct LoadImageToLocalParams {
    uint16_t horizSize = 0, vertSize = 0, horizStartPos = 0, vertStartPos = 0, srcHorizSize = 0;
    uint8_t topPadSize = 0, botPadSize = 0;
    uint16_t leftPadSize = 0, rightPadSize = 0;
};
struct IsResetLoad3dConfig { bool isSetFMatrix = true, isSetPadding = true; };
constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG = {};
struct LoadDataRepeatParam { uint16_t repeatStride = 0; uint8_t repeatTime = 1, repeatMode = 0; uint16_t dstStride = 0; };
using LoadDataRepeatParamWithStride = LoadDataRepeatParam;

// The packed twins of the structs above. Reading their raw words, as with `GetConfig0()`, is a gap.
#define __ASCENDLINT_FIELD(type, name, Name) \
    type name = 0; \
    void Set##Name(type value) { name = value; } \
    type Get##Name() const { return name; }
struct Load2DBitModeParam {
    __ASCENDLINT_FIELD(uint32_t, mStartPosition, MStartPosition)
    __ASCENDLINT_FIELD(uint32_t, kStartPosition, KStartPosition)
    __ASCENDLINT_FIELD(uint16_t, mStep, MStep)
    __ASCENDLINT_FIELD(uint16_t, kStep, KStep)
    __ASCENDLINT_FIELD(int32_t, srcStride, SrcStride)
    __ASCENDLINT_FIELD(uint16_t, dstStride, DstStride)
    __ASCENDLINT_FIELD(bool, ifTranspose, IfTranspose)
    void SetConfig0(uint64_t word) { mStartPosition = word & 0xffff, kStartPosition = word >> 16 & 0xffff, mStep = word >> 32 & 0xff, kStep = word >> 40 & 0xff; }
    void SetConfig1(uint64_t word) { srcStride = word & 0xffff, dstStride = word >> 16 & 0xffff; }
    Load2DBitModeParam() {}
    Load2DBitModeParam(const LoadData2DParamsV2& p)
        : mStartPosition(p.mStartPosition), kStartPosition(p.kStartPosition), mStep(p.mStep), kStep(p.kStep),
          srcStride(p.srcStride), dstStride(p.dstStride), ifTranspose(p.ifTranspose) {}
};
struct Load3DBitModeParam {
    __ASCENDLINT_FIELD(uint16_t, kExtension, KExtension)
    __ASCENDLINT_FIELD(uint16_t, mExtension, MExtension)
    __ASCENDLINT_FIELD(uint16_t, kStartPt, KStartPt)
    __ASCENDLINT_FIELD(uint16_t, mStartPt, MStartPt)
    __ASCENDLINT_FIELD(uint8_t, strideW, StrideW)
    __ASCENDLINT_FIELD(uint8_t, strideH, StrideH)
    __ASCENDLINT_FIELD(uint8_t, filterW, FilterW)
    __ASCENDLINT_FIELD(uint8_t, filterH, FilterH)
    __ASCENDLINT_FIELD(uint8_t, dilationFilterW, DilationFilterW)
    __ASCENDLINT_FIELD(uint8_t, dilationFilterH, DilationFilterH)
    __ASCENDLINT_FIELD(bool, filterSizeW, FilterSizeW)
    __ASCENDLINT_FIELD(bool, filterSizeH, FilterSizeH)
    __ASCENDLINT_FIELD(bool, enTranspose, Transpose)
    __ASCENDLINT_FIELD(bool, fMatrixCtrl, FMatrixCtrl)
    __ASCENDLINT_FIELD(uint16_t, channelSize, ChannelSize)
    void SetConfig0(uint64_t word) { kExtension = word & 0xffff, mExtension = word >> 16 & 0xffff, kStartPt = word >> 32 & 0xffff, mStartPt = word >> 48; }
    void SetConfig1(uint64_t word)
    {
        strideW = word & 63, strideH = word >> 6 & 63, filterW = word >> 12 & 0xff, filterH = word >> 20 & 0xff;
        dilationFilterW = word >> 28 & 0xff, dilationFilterH = word >> 36 & 0xff;
        filterSizeW = word >> 44 & 1, filterSizeH = word >> 45 & 1, enTranspose = word >> 46 & 1, fMatrixCtrl = word >> 47 & 1;
        channelSize = word >> 48;
    }
    Load3DBitModeParam() {}
    template <class T> Load3DBitModeParam(const LoadData3DParamsV2<T>& p)
        : kExtension(p.kExtension), mExtension(p.mExtension), kStartPt(p.kStartPt), mStartPt(p.mStartPt),
          strideW(p.strideW), strideH(p.strideH), filterW(p.filterW), filterH(p.filterH),
          dilationFilterW(p.dilationFilterW), dilationFilterH(p.dilationFilterH), filterSizeW(p.filterSizeW),
          filterSizeH(p.filterSizeH), enTranspose(p.enTranspose), fMatrixCtrl(p.fMatrixCtrl), channelSize(p.channelSize) {}
};
struct SetFMatrixBitModeParams {
    __ASCENDLINT_FIELD(uint16_t, l1H, L1H)
    __ASCENDLINT_FIELD(uint16_t, l1W, L1W)
    void SetPadList(const uint8_t*) {}
    SetFMatrixBitModeParams() {}
    template <class T> SetFMatrixBitModeParams(const LoadData3DParamsV2<T>& p) : l1H(p.l1H), l1W(p.l1W) {}
};

enum class AippInputFormat : uint8_t { YUV420SP_U8, XRGB8888_U8, RGB888_U8 = 4, YUV400_U8 = 9 };
template <class T> struct AippPaddingParams {
    uint32_t paddingMode = 0;
    T paddingValueCh0 = 0, paddingValueCh1 = 0, paddingValueCh2 = 0, paddingValueCh3 = 0;
};
struct AippSwapParams { bool isSwapRB = false, isSwapUV = false, isSwapAX = false; };
struct AippSingleLineParams { bool isSingleLineCopy = false; };
struct AippDataTypeConvParams {
    uint8_t dtcMeanCh0 = 0, dtcMeanCh1 = 0, dtcMeanCh2 = 0;
    half dtcMinCh0 = 0, dtcMinCh1 = 0, dtcMinCh2 = 0, dtcVarCh0 = 1, dtcVarCh1 = 1, dtcVarCh2 = 1;
    uint32_t dtcRoundMode = 0;
};
template <class T> struct AippChannelPaddingParams { uint32_t cPaddingMode = 0; T cPaddingValue = 0; };
struct AippColorSpaceConvParams {
    bool isEnableCsc = false;
    int16_t cscMatrixR0C0 = 0, cscMatrixR0C1 = 0, cscMatrixR0C2 = 0, cscMatrixR1C0 = 0, cscMatrixR1C1 = 0;
    int16_t cscMatrixR1C2 = 0, cscMatrixR2C0 = 0, cscMatrixR2C1 = 0, cscMatrixR2C2 = 0;
    uint8_t cscBiasIn0 = 0, cscBiasIn1 = 0, cscBiasIn2 = 0, cscBiasOut0 = 0, cscBiasOut1 = 0, cscBiasOut2 = 0;
};
template <class T> struct AippParams {
    AippPaddingParams<T> paddingParams;
    AippSwapParams swapParams;
    AippSingleLineParams singleLineParams;
    AippDataTypeConvParams dtcParams;
    AippChannelPaddingParams<T> cPaddingParams;
    AippColorSpaceConvParams cscParams;
    uint8_t outputBytes_ = sizeof(T);
};

struct MmadParams {
    uint16_t m = 0, n = 0, k = 0;
    bool isBias = false;
    int32_t fmOffset = 0;
    bool enSsparse = false, enWinogradA = false, enWinogradB = false;
    uint8_t unitFlag = 0;
    bool kDirectionAlign = false, cmatrixSource = false, cmatrixInitVal = true, disableGemv = false;
};
struct MmadBitModeParams {
    __ASCENDLINT_FIELD(uint16_t, m, M)
    __ASCENDLINT_FIELD(uint16_t, k, K)
    __ASCENDLINT_FIELD(uint16_t, n, N)
    __ASCENDLINT_FIELD(uint8_t, unitFlag, UnitFlag)
    __ASCENDLINT_FIELD(bool, disableGemv, DisableGemv)
    __ASCENDLINT_FIELD(bool, cmatrixSource, CmatrixSource)
    __ASCENDLINT_FIELD(bool, cmatrixInitVal, CmatrixInitVal)
    MmadBitModeParams() {}
    MmadBitModeParams(const MmadParams& p)
        : m(p.m), k(p.k), n(p.n), unitFlag(p.unitFlag), disableGemv(p.disableGemv), cmatrixSource(p.cmatrixSource),
          cmatrixInitVal(p.cmatrixInitVal) {}
};
template <class T> struct InitConstValueParams { uint16_t repeatTimes = 0, blockNum = 0, dstGap = 0; T initValue = 0; };

struct FixpipeConfig { CO2Layout format; bool isToUB = false, enableFixVal = false; };
constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ};
constexpr FixpipeConfig CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};
constexpr FixpipeConfig CFG_COLUMN_MAJOR = {CO2Layout::COLUMN_MAJOR};
struct FixpipeParamsV220 {
    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0;
    bool reluEn = false;
    uint8_t unitFlag = 0;
    bool isChannelSplit = false;
};
using FixpipeParamsM300 = FixpipeParamsV220;
using FixpipeParamsM310 = FixpipeParamsV220;
#if __ASCENDLINT_BASE_ARCH == 3510
struct Nz2NdParams { uint16_t ndNum = 1, srcNdStride = 0; uint32_t dstNdStride = 0; };
#else
struct Nz2NdParams { bool nz2ndEn = false; uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0, originalNSize = 0; };
#endif
struct QuantParams { QuantMode_t quantPre = NoQuant; uint64_t deqScalar = 0; };
template <class T = int32_t> struct FixpipeParams {
    uint16_t cburstNum = 1, burstLen = 1, srcStride = 0;
    uint32_t dstStride = 0;
    QuantParams quantParams;
    bool reluEn = false;
    Nz2NdParams nz2ndParams;
    uint8_t unitFlag = 0;
};
struct Nz2DnParams {
    uint16_t dnNum = 1, srcNzMatrixStride = 0;
    uint32_t dstDnMatrixStride = 0;
    uint16_t srcNzC0Stride = 0;
};
template <CO2Layout layout = CO2Layout::ROW_MAJOR> struct FixpipeParamsArch3510 {
    ReluMode preReluMode = ReluMode::NO_RELU;
    ClipReluMode preClipReluMode = ClipReluMode::NOCLIP_RELU;
    uint64_t reluScalar = 0, vectorRelu = 0;
    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    bool reluEn = false;
    uint8_t unitFlag = 0, dualDstCtl = 0;
    bool subBlockId = false;
    std::conditional_t<layout == CO2Layout::COLUMN_MAJOR, Nz2DnParams, Nz2NdParams> params;
    bool isChannelSplit = false;
    bool isDeduced_ = false;  // The tensor API filled it in from layouts, and its own pages apply.
};
template <CO2Layout layout = CO2Layout::ROW_MAJOR> using FixpipeParamsC310 = FixpipeParamsArch3510<layout>;
struct DataCopyCO12DstParams {
    uint8_t sid = 0;
    uint16_t nSize = 0, mSize = 0;
    uint32_t dstStride = 0;
    uint16_t srcStride = 0;
    uint8_t unitFlag = 0, clipReluPre = 0, eltWiseOp = 0;
    QuantMode_t quantPre = NoQuant;
    uint8_t reluPre = 0;
    bool channelSplit = false, nz2ndEn = false;
};

}

// The C API's settings. Each is a union with a raw word, `config`, which is a gap here.
struct asc_load3d_v2_config { uint64_t rpt_stride = 0, rpt_time = 1, rpt_mode = 0; };
struct asc_l13d_fmatrix_config {
    uint16_t l1_height = 0, l1_width = 0;
    uint8_t padding_left_size = 0, padding_right_size = 0, padding_top_size = 0, padding_bottom_size = 0;
};
struct asc_ndim_pad_count_config {
    uint8_t loop1_lp_count = 0, loop1_rp_count = 0, loop2_lp_count = 0, loop2_rp_count = 0;
    uint8_t loop3_lp_count = 0, loop3_rp_count = 0, loop4_lp_count = 0, loop4_rp_count = 0;
};
