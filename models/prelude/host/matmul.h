// The Matmul tiling library. It keeps its settings here, and `__choose` makes a tiling of our own.

namespace matmul_tiling {

enum class DataType : int32_t {
    DT_FLOAT, DT_FLOAT16, DT_INT8, DT_INT32, DT_UINT8, DT_INT16 = 6, DT_UINT16, DT_UINT32, DT_INT64, DT_UINT64, DT_DOUBLE, DT_BOOL,
    DT_BF16 = 27, DT_UNDEFINED, DT_INT4, DT_UINT1, DT_INT2, DT_UINT2, DT_BFLOAT16, DT_HIFLOAT8, DT_FLOAT8_E4M3FN, DT_FLOAT8_E5M2,
    DT_FLOAT4_E2M1, DT_FLOAT8_E8M0, DT_FLOAT4_E1M2, DT_MAX
};
enum class TPosition : int32_t { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM, MAX };
enum class CubeFormat : int32_t { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, COLUMN_MAJOR, ROW_MAJOR = ND };
enum class MatrixTraverse : int32_t { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType : int32_t { NORMAL, HF32, MXMODE };
enum class DequantType : int32_t { SCALAR, TENSOR };
enum class ScheduleType : int32_t { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };
constexpr int32_t UINT8_BYTES = 1, INT8_BYTES = 1, FP16_BYTES = 2, FP32_BYTES = 4, C0_SIZE = 16, C0_BYTE_SIZE = 32, BITS_PER_BYTE = 8;
struct SysTilingTempBufSize { int32_t ubSize = 0, l1Size = 0, l0cSize = 0; };
struct PlatformInfo { platform_ascendc::SocVersion socVersion; uint64_t l1Size = 0, l0CSize = 0, ubSize = 0, l0ASize = 0, l0BSize = 0; };
struct MatmulConfigParams {
    int32_t mmConfigType = 1;
    bool enableL1CacheUB = false;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    MatrixTraverse traverse = MatrixTraverse::NOSET;
    bool enVecND2NZ = false;
};

#define __ASCENDLINT_IGNORED(name) template <class... A> int32_t name(const A&...) { return 0; }
#define __ASCENDLINT_LAYOUT(name, ...) int32_t name(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) \
    { \
        std::tie(__VA_ARGS__) = std::make_tuple(b, s, n, g, d); \
        return 0; \
    }

struct MatmulApiTilingBase {
    ::TCubeTiling __stated{}, __chosen{};  // In `__stated`, 0 or -1 leaves a field to the library.
    int32_t __m = 0, __n = 0, __k = 0, __cores = 1;
    DataType __type = DataType::DT_FLOAT;
    bool __is_plain = true;  // Both operands are `ND`, so that no size is padded.
    bool __is_split = false, __splits_k = false;
    MatmulApiTilingBase() {}
    template <class P> explicit MatmulApiTilingBase(const P&) {}

    int32_t SetAType(TPosition, CubeFormat format, DataType type, bool = false) { __type = type; __is_plain &= format == CubeFormat::ND; return 0; }
    int32_t SetBType(TPosition, CubeFormat format, DataType, bool = false) { __is_plain &= format == CubeFormat::ND; return 0; }
    int32_t SetShape(int32_t m, int32_t n, int32_t k) { __m = m; __n = n; __k = k; return 0; }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) { __stated.M = m; __stated.N = n; __stated.Ka = ka; __stated.Kb = kb; return 0; }
    int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) { __stated.singleCoreM = m; __stated.singleCoreN = n; __stated.singleCoreK = k; return 0; }
    int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1) { __stated.baseM = m; __stated.baseN = n; __stated.baseK = k; return 0; }
    int32_t EnableBias(bool has_bias = false) { __stated.isBias = has_bias; return 0; }
    int32_t SetBias(bool has_bias = false) { return EnableBias(has_bias); }
    int32_t SetBatchNum(int32_t count) { __stated.BatchNum = count; return 0; }
    int32_t SetDim(int32_t cores) { __cores = cores; return 0; }
    int32_t SetTraverse(MatrixTraverse order) { __stated.iterateOrder = order == MatrixTraverse::FIRSTN; return 0; }
    void EnableMultiCoreSplitK(bool splits) { __splits_k = splits; }
    void SetSplitK(bool splits) { __splits_k = splits; }
    __ASCENDLINT_LAYOUT(SetALayout, __stated.ALayoutInfoB, __stated.ALayoutInfoS, __stated.ALayoutInfoN, __stated.ALayoutInfoG, __stated.ALayoutInfoD)
    __ASCENDLINT_LAYOUT(SetBLayout, __stated.BLayoutInfoB, __stated.BLayoutInfoS, __stated.BLayoutInfoN, __stated.BLayoutInfoG, __stated.BLayoutInfoD)
    __ASCENDLINT_LAYOUT(SetCLayout, __stated.CLayoutInfoB, __stated.CLayoutInfoS1, __stated.CLayoutInfoN, __stated.CLayoutInfoG, __stated.CLayoutInfoS2)
    int32_t SetBatchInfoForNormal(int32_t a, int32_t b, int32_t m, int32_t n, int32_t k)
    {
        return SetALayout(a, m, 1, 1, k) + SetBLayout(b, n, 1, 1, k) + SetCLayout(std::max(a, b), m, 1, 1, n);
    }
    __ASCENDLINT_IGNORED(SetCType) __ASCENDLINT_IGNORED(SetBiasType) __ASCENDLINT_IGNORED(SetScaleAType) __ASCENDLINT_IGNORED(SetScaleBType)
    __ASCENDLINT_IGNORED(SetDequantType) __ASCENDLINT_IGNORED(SetBufferSpace) __ASCENDLINT_IGNORED(SetMadType) __ASCENDLINT_IGNORED(SetSplitRange)
    __ASCENDLINT_IGNORED(SetDoubleBuffer) __ASCENDLINT_IGNORED(SetSparse) __ASCENDLINT_IGNORED(SetSingleRange) __ASCENDLINT_IGNORED(SetAlignSplit)
    __ASCENDLINT_IGNORED(SetMatmulConfigParams)
    void SetMatmulConfigParams(const MatmulConfigParams&) {}

    void __choose();
    int64_t GetTiling(::TCubeTiling& tiling) { __choose(); tiling = __chosen; return 0; }
    int32_t GetBaseM() const { return __chosen.baseM; }
    int32_t GetBaseN() const { return __chosen.baseN; }
    int32_t GetBaseK() const { return __chosen.baseK; }
    int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const { m = __chosen.singleCoreM; n = __chosen.singleCoreN; k = __chosen.singleCoreK; return 0; }
    int32_t GetCoreNum(int32_t& cores, int32_t& along_m, int32_t& along_n) const
    {
        cores = __chosen.usedCoreNum;
        along_m = (__m + __chosen.singleCoreM - 1) / __chosen.singleCoreM;
        along_n = cores / along_m;
        return 0;
    }
};
struct MatmulApiTiling : MatmulApiTilingBase { using MatmulApiTilingBase::MatmulApiTilingBase; };
struct BatchMatmulTiling : MatmulApiTilingBase { using MatmulApiTilingBase::MatmulApiTilingBase; };
struct MultiCoreMatmulTiling : MatmulApiTilingBase {
    MultiCoreMatmulTiling() { __is_split = true; }
    template <class P> explicit MultiCoreMatmulTiling(const P&) { __is_split = true; }
};

} // namespace matmul_tiling
