// Types and constants of the register-level API. Its functions are in models/registers.toml.

namespace AscendC {

enum class SpecialPurposeReg { AR };

enum class ExpAlgo {
    INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE,
    PRECISION_0ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE  // Not in the SDK: here to be reported.
};
struct ExpConfig { ExpAlgo algo = ExpAlgo::INTRINSIC; };
enum class LnAlgo {
    INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE,
    PRECISION_0ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE  // Not in the SDK: here to be reported.
};
struct LnConfig { LnAlgo algo = LnAlgo::INTRINSIC; };
enum class LogAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
struct LogConfig { LogAlgo algo = LogAlgo::INTRINSIC; };
enum class Log2Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
struct Log2Config { Log2Algo algo = Log2Algo::INTRINSIC; };
enum class Log10Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
struct Log10Config { Log10Algo algo = Log10Algo::INTRINSIC; };
enum class ReciprocalAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
struct ReciprocalConfig { ReciprocalAlgo algo = ReciprocalAlgo::INTRINSIC; };
enum class SqrtAlgo {
    INTRINSIC, FAST_INVERSE, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE, PRECISION_1ULP_FTZ_FALSE
};
struct SqrtConfig { SqrtAlgo algo = SqrtAlgo::INTRINSIC; };
enum class RsqrtAlgo {
    INTRINSIC, FAST_INVERSE, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE, PRECISION_1ULP_FTZ_FALSE
};
struct RsqrtConfig { RsqrtAlgo algo = RsqrtAlgo::INTRINSIC; };
enum class DivAlgo {
    INTRINSIC, DIFF_COMPENSATION, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_FALSE, PRECISION_1ULP_FTZ_FALSE
};
struct DivConfig { DivAlgo algo = DivAlgo::INTRINSIC; };
constexpr ExpConfig DEFAULT_EXP_CONFIG = {};
constexpr LnConfig DEFAULT_LN_CONFIG = {};
constexpr ReciprocalConfig DEFAULT_RECIPROCAL_CONFIG = {};
constexpr SqrtConfig DEFAULT_SQRT_CONFIG = {};
constexpr RsqrtConfig DEFAULT_RSQRT_CONFIG = {};
constexpr DivConfig DEFAULT_DIV_CONFIG = {};

namespace Reg {

enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };
enum class HighLowPart { LOWEST, HIGHEST };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class DataCopyMode { DATA_BLOCK_COPY };
enum class GatherMaskMode { NO_STORE_REG, STORE_REG };
enum class StoreMode { NOSTORED, STORED };
enum class RoundControl { NO_ROUND, ROUND };
enum class PairReduce { SUM };
enum class HistogramsBinType { BIN0, BIN1, BIN2, BIN3, BIN4, BIN5, BIN6, BIN7 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15 };
enum class MaskDist { DIST_NORM, DIST_US, DIST_DS, DIST_PACK = 1 };
enum class LoadDist {
    DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8 = 6, DIST_US_B16, DIST_DS_B8,
    DIST_DS_B16, DIST_BDINTLV, DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_UNPACK_B8, DIST_UNPACK_B16,
    DIST_BLK, DIST_E2B_B16, DIST_E2B_B32, DIST_UNPACK_B32, DIST_DINTLV_B32, DIST_UNPACK4_B8,
    DIST_SPLT4CHN_B8, DIST_SPLT2CHN_B8, DIST_SPLT2CHN_B16
};
enum class StoreDist {
    DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_FIRST_ELEMENT_B8, DIST_FIRST_ELEMENT_B16,
    DIST_FIRST_ELEMENT_B32, DIST_PACK_B16, DIST_PACK_B32, DIST_INTLV_B8, DIST_INTLV_B16,
    DIST_PACK_B64, DIST_INTLV_B32, DIST_PACK4_B32, DIST_MRG4CHN_B8, DIST_MRG2CHN_B8,
    DIST_MRG2CHN_B16, DIST_NORM
};
using ReduceType = AscendC::ReduceType;

struct DefaultType {};
struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};
constexpr CastTrait castTrait = {};

struct ExpSpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    ExpAlgo algo = ExpAlgo::INTRINSIC;
};
struct LnSpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    LnAlgo algo = LnAlgo::INTRINSIC;
};
struct LogSpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    LogAlgo algo = LogAlgo::INTRINSIC;
};
struct Log2SpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    Log2Algo algo = Log2Algo::INTRINSIC;
};
struct Log10SpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    Log10Algo algo = Log10Algo::INTRINSIC;
};
struct DivSpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    bool precisionMode = false;
    DivAlgo algo = DivAlgo::INTRINSIC;
};
struct SqrtSpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    bool precisionMode = false;
    SqrtAlgo algo = SqrtAlgo::INTRINSIC;
};

struct RegTrait { int REG_NUM = 1; };
constexpr RegTrait RegTraitNumOne = {1};
constexpr RegTrait RegTraitNumTwo = {2};

// A register is storage, so copying one is an instruction. It gets its id when it is first used.
struct RegisterPart { int id_ = -1; int storage_ = 0; };
template <typename T, const RegTrait& regTrait = RegTraitNumOne>
struct RegTensor {
    using ActualT = T;
    using RegType = RegTensor<T>;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = regTrait.REG_NUM;
    RegTensor() = default;
    RegTensor(const RegTensor& other) { AscendC::Reg::Move(*this, other); }
    RegTensor& operator=(const RegTensor& other) { AscendC::Reg::Move(*this, other); return *this; }
    // A cast between two of the compiler's vector types keeps the bits.
    template <typename U> explicit RegTensor(const RegTensor<U>& other) { AscendC::Reg::Move(*this, (RegTensor&)other); }
    int id_ = 0;
    RegisterPart reg[2];
};
template <typename Element> struct TypeGet { using T = RegTensor<Element>; };

// Masks and offsets are values: see `Mask` in events/registers.py.
struct MaskReg { int id_ = 0; int end_ = 256; };
struct AddrReg { int64_t bytes_ = 0; int is_set_ = 0; };
struct UnalignReg { int id_ = 0; };
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

}  // namespace Reg

namespace MicroAPI = Reg;

}  // namespace AscendC

// The compiler's own names, which the C API uses too.
using vector_bool = AscendC::Reg::MaskReg;
using vector_align = AscendC::Reg::UnalignReg;
using vector_load_unalign = vector_align;
using vector_store_unalign = vector_align;
using vector_address = AscendC::Reg::AddrReg;
using addr_reg = vector_address;
using iter_reg = vector_address;
using vector_u8 = AscendC::Reg::RegTensor<uint8_t>;
using vector_uint8_t = vector_u8;
using vector_u16 = AscendC::Reg::RegTensor<uint16_t>;
using vector_uint16_t = vector_u16;
using vector_u32 = AscendC::Reg::RegTensor<uint32_t>;
using vector_uint32_t = vector_u32;
using vector_u64 = AscendC::Reg::RegTensor<uint64_t>;
using vector_uint64_t = vector_u64;
using vector_s8 = AscendC::Reg::RegTensor<int8_t>;
using vector_int8_t = vector_s8;
using vector_s16 = AscendC::Reg::RegTensor<int16_t>;
using vector_int16_t = vector_s16;
using vector_s32 = AscendC::Reg::RegTensor<int32_t>;
using vector_int32_t = vector_s32;
using vector_s64 = AscendC::Reg::RegTensor<int64_t>;
using vector_int64_t = vector_s64;
using vector_f16 = AscendC::Reg::RegTensor<half>;
using vector_half = vector_f16;
using vector_f32 = AscendC::Reg::RegTensor<float>;
using vector_float = vector_f32;
using vector_bf16 = AscendC::Reg::RegTensor<bfloat16_t>;
using vector_bfloat16_t = vector_bf16;
using vector_hif8 = AscendC::Reg::RegTensor<hifloat8_t>;
using vector_hifloat8_t = vector_hif8;
using vector_f8e4m3 = AscendC::Reg::RegTensor<fp8_e4m3fn_t>;
using vector_fp8_e4m3fn_t = vector_f8e4m3;
using vector_f8e5m2 = AscendC::Reg::RegTensor<fp8_e5m2_t>;
using vector_fp8_e5m2_t = vector_f8e5m2;
using vector_f8e8m0 = AscendC::Reg::RegTensor<fp8_e8m0_t>;
using vector_fp8_e8m0_t = vector_f8e8m0;
using vector_s4x2 = AscendC::Reg::RegTensor<int4x2_t>;
using vector_int4x2_t = vector_s4x2;
using vector_f4e2m1x2 = AscendC::Reg::RegTensor<fp4x2_e2m1_t>;
using vector_fp4x2_e2m1_t = vector_f4e2m1x2;
using vector_f4e1m2x2 = AscendC::Reg::RegTensor<fp4x2_e1m2_t>;
using vector_fp4x2_e1m2_t = vector_f4e1m2x2;

constexpr auto PAT_ALL = AscendC::Reg::MaskPattern::ALL;
constexpr auto PAT_VL1 = AscendC::Reg::MaskPattern::VL1;
constexpr auto PAT_VL2 = AscendC::Reg::MaskPattern::VL2;
constexpr auto PAT_VL3 = AscendC::Reg::MaskPattern::VL3;
constexpr auto PAT_VL4 = AscendC::Reg::MaskPattern::VL4;
constexpr auto PAT_VL8 = AscendC::Reg::MaskPattern::VL8;
constexpr auto PAT_VL16 = AscendC::Reg::MaskPattern::VL16;
constexpr auto PAT_VL32 = AscendC::Reg::MaskPattern::VL32;
constexpr auto PAT_VL64 = AscendC::Reg::MaskPattern::VL64;
constexpr auto PAT_VL128 = AscendC::Reg::MaskPattern::VL128;
constexpr auto PAT_M3 = AscendC::Reg::MaskPattern::M3;
constexpr auto PAT_M4 = AscendC::Reg::MaskPattern::M4;
constexpr auto PAT_H = AscendC::Reg::MaskPattern::H;
constexpr auto PAT_Q = AscendC::Reg::MaskPattern::Q;
constexpr auto PAT_ALLF = AscendC::Reg::MaskPattern::ALLF;
constexpr auto MODE_MERGING = AscendC::Reg::MaskMergeMode::MERGING;
constexpr auto MODE_ZEROING = AscendC::Reg::MaskMergeMode::ZEROING;
constexpr auto POST_UPDATE = AscendC::Reg::PostLiteral::POST_MODE_UPDATE;
enum MEM_TYPE {
    VV_ALL, VST_VLD, VLD_VST, VST_VST, VS_ALL, VST_LD, VLD_ST, VST_ST, SV_ALL, ST_VLD, LD_VST, ST_VST
};

// Cast traits that the SDK keeps for itself, and that some kernels borrow.
#define ASCENDLINT_TRAIT(name, saturation, rounding)                                    \
    constexpr Reg::CastTrait name = {Reg::RegLayout::ZERO, Reg::SatMode::saturation, \
                                     Reg::MaskMergeMode::ZEROING, RoundMode::rounding}
namespace AscendC {
ASCENDLINT_TRAIT(layoutZMrgZ, UNKNOWN, UNKNOWN);
ASCENDLINT_TRAIT(layoutZMrgZRndR, UNKNOWN, CAST_RINT);
ASCENDLINT_TRAIT(layoutZMrgZRndA, UNKNOWN, CAST_ROUND);
ASCENDLINT_TRAIT(layoutZMrgZRndC, UNKNOWN, CAST_CEIL);
ASCENDLINT_TRAIT(layoutZMrgZRndF, UNKNOWN, CAST_FLOOR);
ASCENDLINT_TRAIT(layoutZMrgZRndZ, UNKNOWN, CAST_TRUNC);
ASCENDLINT_TRAIT(layoutZSatSMrgZ, SAT, UNKNOWN);
ASCENDLINT_TRAIT(layoutZSatSMrgZRndA, SAT, CAST_ROUND);
ASCENDLINT_TRAIT(layoutZSatSMrgZRndR, SAT, CAST_RINT);
}
#undef ASCENDLINT_TRAIT

#if __ASCENDLINT_BASE_ARCH == 3510
#include "simt.h"
#endif
