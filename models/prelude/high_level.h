// The parameter types of the high-level calls, which are in models/api/high_level.toml.

namespace AscendC {

namespace Pattern::Reduce {
struct R {};
struct AR {};
struct RA {};
struct ARA {};
struct RAR {};
struct ARAR {};
struct RARA {};
}
enum class ReducePattern : uint32_t { AR, RA, R, ARA, ARAR };
struct SumParams { uint32_t outter = 1, inner, n; };
struct MeanParams { uint32_t outter = 1, inner, n; };
enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };
struct CumSumConfig {
    bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
    CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
struct CumSumInfo { uint32_t outter = 0, inner = 0; };

enum class AtanAlgo { TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION };
enum class CosAlgo { POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION };
enum class SinAlgo { POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION };
enum class ErfAlgo { PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION };
enum class FmodAlgo { NORMAL, ITERATION_COMPENSATION };
enum class PowerAlgo { INTRINSIC, DOUBLE_FLOAT_TECH };
enum class TanhAlgo { INTRINSIC, SUBSECTION_COMPENSATION };
struct AtanConfig { AtanAlgo algo; };
struct CosConfig { CosAlgo algo; };
struct SinConfig { SinAlgo algo; };
struct ErfConfig { ErfAlgo algo; };
struct PowerConfig { PowerAlgo algo; };
struct TanhConfig { TanhAlgo algo; };
constexpr uint32_t FMOD_ITERATION_NUM_MAX = 11;
struct FmodConfig { FmodAlgo algo; uint32_t iterationNum = FMOD_ITERATION_NUM_MAX; };
struct ReuseConfig_ { bool isReuseSource = false; int8_t scalarTensorIndex = 1; };
using BitwiseAndConfig = ReuseConfig_;
using BitwiseNotConfig = ReuseConfig_;
using BitwiseOrConfig = ReuseConfig_;
using BitwiseXorConfig = ReuseConfig_;
using ClampConfig = ReuseConfig_;
using FmaConfig = ReuseConfig_;
using IsFiniteConfig = ReuseConfig_;
using IsInfConfig = ReuseConfig_;
using IsNanConfig = ReuseConfig_;
using LogicalAndConfig = ReuseConfig_;
using LogicalAndsConfig = ReuseConfig_;
using LogicalNotConfig = ReuseConfig_;
using LogicalOrConfig = ReuseConfig_;
using LogicalOrsConfig = ReuseConfig_;
using LogicalXorConfig = ReuseConfig_;
using RintConfig = ReuseConfig_;
using SinCosConfig = ReuseConfig_;
using PhiloxKey = uint32_t[2];
using PhiloxCounter = uint32_t[4];
struct PhiloxRandomParams { uint32_t stride, row, column; };

enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };
struct SoftmaxConfig {
    bool isCheckTiling = true;
    uint32_t oriSrcM = 0, oriSrcK = 0;
    SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL;
};
constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG = {};
struct SoftMaxShapeInfo { uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0; };
struct SoftMaxParams {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0, loopCnt = 1, splitMeanCnt = 8;
    float alpha = 0.9375;
};
struct LastAxisShapeND { uint32_t m, k; };
struct ReduceLastND { uint32_t originalSrcM, originalSrcK, srcM, srcK, dstM, dstK; };
constexpr uint32_t SOFTMAX_BASIC_TILE_NUM = 8, SOFTMAX_SHAPE_NZ_BASIC_COUNT = 16;
struct DropOutShapeInfo { uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0; };
struct SelectWithBytesMaskShapeInfo { uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0; };
constexpr uint32_t DROPOUT_MODE_BYTE_MISALIGN = 1, DROPOUT_MODE_BYTE_ALIGN = 2;
constexpr uint32_t DROPOUT_MODE_BIT_ALIGN = 3, DROPOUT_MODE_BIT_MISALIGN = 4;

struct LayerNormConfig { bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false, isOutputRstd = true; };
struct LayerNormPara { uint32_t aLength, rLength, rLengthWithPadding; };
using NormalizePara = LayerNormPara;
struct NormalizeConfig {
    ReducePattern reducePattern = ReducePattern::AR;
    int32_t aLength = -1;
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false;
};
constexpr LayerNormConfig LNCFG_NORM = {};
constexpr NormalizeConfig NLCFG_NORM = {};
constexpr NormalizeConfig NLCFG_NOBETA = {ReducePattern::AR, -1, true};
constexpr NormalizeConfig NLCFG_NOGAMMA = {ReducePattern::AR, -1, false, true};
constexpr NormalizeConfig NLCFG_NOOPT = {ReducePattern::AR, -1, true, true};
struct LayerNormGradShapeInfo { DataFormat dataFormat = DataFormat::ND; };
struct WelfordUpdateConfig { bool isInplace = false; };
struct WelfordFinalizeConfig { bool isCorrection = false; };
constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG = {};
struct WelfordUpdateParam { uint32_t rnLength, abLength, abComputeLength; float nRec; };
struct WelfordFinalizePara {
    uint32_t rnLength, abLength, headCount, headCountLength, tailCount, tailCountLength;
    float abRec, rRec, rRecWithCorrection;
};

enum class DeQuantMode : uint8_t { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };
enum class QuantizePolicy : int32_t { PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP };
using DequantizePolicy = QuantizePolicy;
using AntiQuantizePolicy = QuantizePolicy;
struct QuantizeConfig { QuantizePolicy policy; bool hasOffset; RoundMode roundMode; int32_t kDim = 1; };
struct DequantizeConfig { QuantizePolicy policy; bool hasOffset = false; int32_t kDim = 1; };
using AntiQuantizeConfig = DequantizeConfig;
struct QuantizeParams { uint32_t m, n, groupSize = 0; };
using DequantizeParams = QuantizeParams;
using AntiQuantizeParams = QuantizeParams;
struct DequantParams { uint32_t m, n, calCount; };
struct AscendQuantConfig {
    constexpr AscendQuantConfig(uint32_t all, uint32_t offsets, uint32_t scales, uint32_t scratch, bool offset = false,
                                int32_t axis = 1, RoundMode mode = RoundMode::CAST_RINT)
        : calcCount(all), offsetCount(offsets), scaleCount(scales), workLocalSize(scratch), hasOffset(offset),
          kDim(axis), roundMode(mode) {}
    constexpr AscendQuantConfig(bool offset = false, int32_t axis = 1, RoundMode mode = RoundMode::CAST_RINT)
        : hasOffset(offset), kDim(axis), roundMode(mode) {}
    uint32_t calcCount = 0, offsetCount = 0, scaleCount = 0, workLocalSize = 0;
    bool hasOffset;
    int32_t kDim;
    RoundMode roundMode;
};
constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG = {0, 0, 0, 0};
struct AscendDeQuantConfig { bool hasOffset; int32_t kDim = 1; };
struct AscendAntiQuantConfig { bool hasOffset, isTranspose; int32_t kDim = 1; };
enum class AscendQuantPolicy : int32_t {
    PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP, PER_CHANNEL_PER_GROUP, PER_TOKEN_PER_GROUP
};
using AscendAntiQuantPolicy = AscendQuantPolicy;
enum class AscendDeQuantPolicy : int32_t { PER_TOKEN, PER_GROUP, PER_CHANNEL_PER_GROUP, PER_TOKEN_PER_GROUP };
struct AscendQuantParam { uint32_t m, n, calCount, groupSize = 0; };
using AscendDeQuantParam = AscendQuantParam;
using AscendAntiQuantParam = AscendQuantParam;
struct AntiQuantShapeInfo { uint32_t offsetHeight = 0, offsetWidth = 0, scaleHeight = 0, scaleWidth = 0; };

enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig { SortType type = SortType::RADIX_SORT; bool isDescend = false; };
constexpr SortConfig DEFAULT_SORT_CONFIG = {};
enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
enum class TopKAlgo { RADIX_SELECT, MERGE_SORT };
enum class TopKOrder { UNSET, LARGEST, SMALLEST };
struct TopKConfig { TopKAlgo algo = TopKAlgo::MERGE_SORT; TopKOrder order = TopKOrder::UNSET; bool sorted = true; };
struct TopKInfo { int32_t outter = 1, inner, n; };

struct BroadcastTiling { uint32_t dstSize = 0, srcSize = 0, rank = 0, oriDstShape[9], oriSrcShape[9]; bool padded = false; };
template <class T, int fixedRank = -1, uint32_t* fixedDst = nullptr, uint32_t* fixedSrc = nullptr>
inline void GetBroadcastTilingInfo(uint32_t rank, const uint32_t* dstShape, const uint32_t* srcShape, bool padded,
                                   BroadcastTiling& tiling)
{
    __ascendlint_expect(rank >= 1 && rank <= 9, "GetBroadcastTilingInfo: the rank must be from 1 to 9");
    __ascendlint_expect(fixedRank <= 0 || fixedRank == rank, "GetBroadcastTilingInfo: `constRank` differs from the rank");
    __ascendlint_expect(!padded, "GetBroadcastTilingInfo: `srcInnerPad` is not supported");
    tiling.dstSize = tiling.srcSize = 1;
    tiling.rank = rank, tiling.padded = padded;
    for (uint32_t axis = 0; axis < rank; ++axis) {
        __ascendlint_expect(dstShape[axis] >= srcShape[axis], "Broadcast: an axis of the result is shorter than the source's");
        uint32_t unit = padded && axis + 1 == rank ? 32 / sizeof(T) : 1;
        tiling.oriDstShape[axis] = dstShape[axis], tiling.oriSrcShape[axis] = srcShape[axis];
        tiling.dstSize *= (dstShape[axis] + unit - 1) / unit * unit;
        tiling.srcSize *= (srcShape[axis] + unit - 1) / unit * unit;
    }
}
struct PadParams { uint16_t leftPad = 0, rightPad = 0; int32_t padValue = 0; };
struct UnPadParams { uint16_t leftPad = 0, rightPad = 0; };
struct TransDataConfig { DataFormat srcFormat, dstFormat; };
template <class From, class To> struct TransDataParams { From srcLayout; To dstLayout; };

}
