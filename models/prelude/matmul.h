// The Matmul object and its configuration. Its methods are in models/api/objects.toml.

enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, ROW_MAJOR = ND, COLUMN_MAJOR = 8 };
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum IterateMode : uint8_t {
    ITERATE_MODE_NORMAL = 1, ITERATE_MODE_ALL = 2, ITERATE_MODE_BATCH = 4, ITERATE_MODE_N_BATCH = 8,
    ITERATE_MODE_DEFAULT = 255
};

struct MatmulConfig {
    bool doNorm = false, doBasicBlock = false, doMultiDataLoad = false;
    uint32_t basicM = 0, basicN = 0, basicK = 0;
    bool intrinsicsCheck = false, isNBatch = false, enVecND2NZ = false, doSpecialBasicBlock = false;
    uint32_t doMTE2Preload = 0, singleCoreM = 0, singleCoreN = 0, singleCoreK = 0;
    uint32_t stepM = 0, stepN = 0, baseMN = 0, singleCoreMN = 0;
    bool enUnitFlag = true, isPerTensor = false, hasAntiQuantOffset = false, doIBShareNorm = false;
    bool doSpecialMDL = false, enableInit = true;
    BatchMode batchMode = BatchMode::NONE;
    bool enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true, enableSetBias = true;
    bool enableSetTail = true, enableQuantVector = true, enableSetDefineData = true;
    uint8_t iterateMode = ITERATE_MODE_DEFAULT;
    bool enableReuse = true, enableUBReuse = false, enableL1CacheUB = false, intraBlockPartSum = false;
    IterateOrder iterateOrder = IterateOrder::UNDEF;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    bool enableDoubleCache = false, isBiasBatch = true, enableStaticPadZeros = false, isPartialOutput = false;
    bool enableMixDualMaster = false, isA2B2Shared = false, isEnableChannelSplit = false;
    bool enableKdimReorderLoad = false, isCO1Shared = false;
    uint32_t sharedCO1BufferSize = 65536;
    BatchOutMode bmmOutMode = SINGLE_BATCH;
    bool enableL1BankConflictOptimise = false, enableRelu = false;
};
struct MatmulShapeParams { uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK; };
struct MatmulQuantParams { bool isPerTensor, hasAntiQuantOffset; };
struct MatmulBatchParams { bool isNBatch; BatchMode batchMode; bool isBiasBatch = true; BatchOutMode bmmOutMode; };
struct MatmulBiasParams { bool enableSetBias = true; };
struct MatmulFuncParams {
    bool intrinsicsCheck, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
    uint32_t doMTE2Preload;
    IterateOrder iterateOrder;
    ScheduleType scheduleType;
    bool enableReuse = true, enableUBReuse, isPartialOutput, isA2B2Shared, isEnableChannelSplit;
    bool enableKdimReorderLoad, enableL1BankConflictOptimise, enableRelu;
};

constexpr MatmulConfig GetNormalConfig(bool isLong = false, bool batches = false, bool byVector = false,
    BatchMode mode = BatchMode::BATCH_LESS_THAN_L1, bool reuse = true, IterateOrder order = IterateOrder::UNDEF,
    ScheduleType schedule = ScheduleType::INNER_PRODUCT, bool unitFlag = true, bool dual = false,
    BatchOutMode out = SINGLE_BATCH)
{
    return {.doNorm = true, .intrinsicsCheck = isLong, .isNBatch = batches, .enVecND2NZ = byVector,
            .enUnitFlag = unitFlag, .batchMode = mode, .enableReuse = reuse, .iterateOrder = order,
            .scheduleType = schedule, .enableMixDualMaster = dual, .bmmOutMode = out};
}
constexpr MatmulConfig GetMDLConfig(bool isLong = false, bool batches = false, uint32_t preload = 0,
    bool byVector = false, bool perTensor = false, bool offset = false, bool unitFlag = false, bool reuse = true,
    bool reuseUB = true, bool cacheUB = false, bool dual = false, bool reorder = false, bool banks = false)
{
    return {.doMultiDataLoad = true, .intrinsicsCheck = isLong, .isNBatch = batches, .enVecND2NZ = byVector,
            .doMTE2Preload = preload, .enUnitFlag = unitFlag, .isPerTensor = perTensor, .hasAntiQuantOffset = offset,
            .enableReuse = reuse, .enableUBReuse = reuseUB, .enableL1CacheUB = cacheUB, .enableMixDualMaster = dual,
            .enableKdimReorderLoad = reorder, .enableL1BankConflictOptimise = banks};
}
constexpr MatmulConfig GetSpecialMDLConfig(bool isLong = false, bool batches = false, uint32_t preload = 0,
    bool byVector = false, bool perTensor = false, bool offset = false)
{
    return {.intrinsicsCheck = isLong, .isNBatch = batches, .enVecND2NZ = byVector, .doMTE2Preload = preload,
            .isPerTensor = perTensor, .hasAntiQuantOffset = offset, .doSpecialMDL = true};
}
constexpr MatmulConfig GetIBShareNormConfig(bool isLong = false, bool batches = false, bool byVector = false,
    BatchMode mode = BatchMode::BATCH_LESS_THAN_L1, bool twice = false, bool unitFlag = true)
{
    return {.intrinsicsCheck = isLong, .isNBatch = batches, .enVecND2NZ = byVector, .enUnitFlag = unitFlag,
            .doIBShareNorm = true, .batchMode = mode, .enableDoubleCache = twice};
}
constexpr MatmulConfig GetBasicConfig(uint32_t m, uint32_t n, uint32_t k, bool isLong = false, bool batches = false,
    BatchMode mode = BatchMode::BATCH_LESS_THAN_L1)
{
    return {.doBasicBlock = true, .basicM = m, .basicN = n, .basicK = k, .intrinsicsCheck = isLong,
            .isNBatch = batches, .batchMode = mode};
}
template <class... Options> constexpr MatmulConfig GetSpecialBasicConfig(uint32_t m, uint32_t n, uint32_t k, Options...)
{
    return {.basicM = m, .basicN = n, .basicK = k, .doSpecialBasicBlock = true};
}
constexpr MatmulConfig CFG_NORM = GetNormalConfig();
constexpr MatmulConfig CFG_MDL = GetMDLConfig();
constexpr MatmulConfig CFG_IBSHARE_NORM = GetIBShareNormConfig();
constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128);

template <class Option> constexpr void ApplyMatmulOption_(MatmulConfig& to, const Option& from)
{
    if constexpr (std::is_same_v<Option, MatmulShapeParams>) {
        to.singleCoreM = from.singleCoreM, to.singleCoreN = from.singleCoreN, to.singleCoreK = from.singleCoreK;
        to.basicM = from.basicM, to.basicN = from.basicN, to.basicK = from.basicK;
    } else if constexpr (std::is_same_v<Option, MatmulBatchParams>) {
        to.isNBatch = from.isNBatch, to.batchMode = from.batchMode, to.isBiasBatch = from.isBiasBatch;
    } else if constexpr (std::is_same_v<Option, MatmulBiasParams>) {
        to.enableSetBias = from.enableSetBias;
    } else if constexpr (std::is_same_v<Option, MatmulFuncParams>) {
        to.doMTE2Preload = from.doMTE2Preload, to.iterateOrder = from.iterateOrder, to.scheduleType = from.scheduleType;
        to.isEnableChannelSplit = from.isEnableChannelSplit, to.enableKdimReorderLoad = from.enableKdimReorderLoad;
        to.enableL1BankConflictOptimise = from.enableL1BankConflictOptimise, to.enableRelu = from.enableRelu;
    }
}
template <MatmulConfigMode mode, class... Options> constexpr MatmulConfig GetMMConfig(Options... options)
{
    MatmulConfig config = mode == MatmulConfigMode::CONFIG_NORM ? CFG_NORM
                        : mode == MatmulConfigMode::CONFIG_MDL ? CFG_MDL
                        : mode == MatmulConfigMode::CONFIG_IBSHARE ? CFG_IBSHARE_NORM : GetSpecialMDLConfig();
    (ApplyMatmulOption_(config, options), ...);
    return config;
}

struct MatmulApiStaticTiling {
    int32_t usedCoreNum = -1, M = -1, N = -1, Ka = -1, Kb = -1, singleCoreM = -1, singleCoreN = -1, singleCoreK = -1;
    int32_t baseM = -1, baseN = -1, baseK = -1, depthA1 = -1, depthB1 = -1, stepM = -1, stepN = -1, isBias = -1;
    int32_t transLength = -1, iterateOrder = -1, shareMode = -1, shareL1Size = -1, shareL0CSize = -1;
    int32_t shareUbSize = -1, stepKa = -1, stepKb = -1, depthAL1CacheUB = -1, depthBL1CacheUB = -1;
    int32_t dbL0A = -1, dbL0B = -1, dbL0C = -1, BatchNum = -1, mxTypePara = -1;
    MatmulConfig cfg = CFG_NORM;
};

namespace AscendC {

using ::CubeFormat;
using ::LayoutMode;
using ::MatmulConfig;
using ::MatmulApiStaticTiling;
using ::TCubeTiling;

template <class... Types> constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t l1 = 0)
{
    MatmulApiStaticTiling tiling;
    tiling.cfg = config;
    tiling.baseM = config.basicM, tiling.baseN = config.basicN, tiling.baseK = config.basicK;
    tiling.M = tiling.singleCoreM = config.singleCoreM;
    tiling.N = tiling.singleCoreN = config.singleCoreN;
    tiling.Ka = tiling.Kb = tiling.singleCoreK = config.singleCoreK;
    return tiling;
}
constexpr MatmulConfig ToMatmulConfig(const MatmulConfig& config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }

template <TPosition at, CubeFormat arrangement, class Element, bool transposed = false,
          LayoutMode batches = LayoutMode::NONE, bool shared = false, TPosition from = TPosition::GM>
struct MatmulType {
    using T = Element;
    static constexpr TPosition pos = at, srcPos = from;
    static constexpr CubeFormat format = arrangement;
    static constexpr LayoutMode layout = batches;
    static constexpr bool isTrans = transposed, ibShare = shared;
};
template <TPosition at, TPosition scaleAt, CubeFormat arrangement, class Element, bool transposed = false,
          TPosition from = TPosition::GM, CubeFormat scaleArrangement = arrangement, bool scaleTransposed = transposed,
          TPosition scaleFrom = from>
struct MatmulTypeWithScale : MatmulType<at, arrangement, Element, transposed, LayoutMode::NONE, false, from> {
    static constexpr TPosition scalePosition = scaleAt, srcScalePos = scaleFrom;
    static constexpr CubeFormat scaleFormat = scaleArrangement;
    static constexpr bool isScaleTrans = scaleTransposed;
};
template <TPosition at, TPosition indexAt, CubeFormat arrangement, class Element, bool transposed = false, auto... rest>
struct SparseMatmulType : MatmulType<at, arrangement, Element, transposed> {};
struct DataCopyOutParams {
    uint8_t quantMode = 0;
    uint16_t cBurstNum = 0, burstLen = 0, srcStride = 0;
    uint32_t dstStride = 0;
    uint16_t oriNSize = 0;
    bool enUnitFlag = false;
    uint64_t quantScalar = 0;
    int curM = 0, curN = 0;
    uint64_t cbufWorkspaceAddr = 0;
};
template <auto copyOut = nullptr, auto copyA = nullptr, auto copyB = nullptr> struct MatmulCallBackFunc {};
template <class T> struct GetMmDstType {
    using Type = std::conditional_t<std::is_same_v<T, int8_t> || std::is_same_v<T, int4b_t>, int32_t, float>;
};

template <class T, bool scaled> struct GetL0DataType {
    using Type = std::conditional_t<scaled && std::is_same_v<T, fp8_e4m3fn_t>, mx_fp8_e4m3_t,
                                    std::conditional_t<scaled && std::is_same_v<T, fp8_e5m2_t>, mx_fp8_e5m2_t, T>>;
};
enum class McgShfMode { SINGLE_DST_MODE, DUAL_DST_SPLIT_M, DUAL_DST_SPLIT_N, RESERVED };

namespace Impl {
constexpr FixpipeConfig CFG_ROW_MAJOR_UB = {CO2Layout::ROW_MAJOR, true};
constexpr FixpipeConfig CFG_NZ_UB = {CO2Layout::NZ, true};
constexpr int32_t QUEUE_DEPTH = 1;
}
namespace Impl::Detail {
template <const auto& config, class... Types> struct MatmulPolicy {};
template <const auto& config, class... Types> struct MatmulWithScalePolicy {};
template <const auto& config, class... Types> struct TrianUpperMatmulPolicy {};
template <const auto& config, class... Types> struct TrianLowerMatmulPolicy {};
template <const auto& config, class... Types> struct NBuffer33MatmulPolicy {};
template <const auto& config, class... Types> struct SplitMMatmulPolicy {};
template <const auto& config, class... Types> struct SplitNMatmulPolicy {};
}

template <class A, class B, class C, class Bias = C, const auto& config = CFG_NORM, class Callbacks = MatmulCallBackFunc<>,
          template <const auto&, class...> class Policy = Impl::Detail::MatmulPolicy>
struct MatmulImpl {
    using AType = A;
    using BType = B;
    using CType = C;
    using BiasType = Bias;
    using Policy_ = Policy<config, void, A, B, C, Bias>;
};
template <class A, class B, class C, class Bias = C, const auto& config = CFG_NORM, class Callbacks = MatmulCallBackFunc<>,
          template <const auto&, class...> class Policy = Impl::Detail::MatmulPolicy>
using Matmul = MatmulImpl<A, B, C, Bias, config, Callbacks, Policy>;

}
namespace matmul = AscendC;

// In a mixed kernel the cube core serves the vector cores' requests, and then returns. A kernel
// that defines ASCENDC_CUBE_ONLY, before it includes the Matmul header, runs the object on the cube.
#define __ASCENDLINT_TEXT(...) #__VA_ARGS__
#define __ASCENDLINT_EXPANDED(...) __ASCENDLINT_TEXT(__VA_ARGS__)
#define __ASCENDLINT_CUBE_MODE __ASCENDLINT_EXPANDED(ASCENDC_CUBE_ONLY)
#define REGIST_MATMUL_OBJ(pipe, workspace, ...) \
    if (__ascendlint_register_matmul(__ASCENDLINT_CUBE_MODE, __VA_ARGS__)) return
#define REGIST_MATMUL_OBJ_STATIC REGIST_MATMUL_OBJ
#define REGIST_CUBE_OBJ REGIST_MATMUL_OBJ
