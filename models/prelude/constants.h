// The basic API's enumerations, constants and element types.

namespace AscendC {

enum class TPosition : uint8_t {
    GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM,
    TSCM, C2PIPE2GM, C2PIPE2LOCAL, MAX
};
using QuePosition = TPosition;
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };
enum class HardEvent : uint8_t {
    MTE2_MTE1, MTE1_MTE2, MTE1_M, M_MTE1, MTE2_V, V_MTE2, MTE3_V, V_MTE3, M_V, V_M, V_V, MTE3_MTE1,
    MTE1_MTE3, MTE1_V, MTE2_M, M_MTE2, V_MTE1, M_FIX, FIX_M, MTE3_MTE2, MTE2_MTE3, S_V, V_S, S_MTE2,
    MTE2_S, S_MTE3, MTE3_S, MTE2_FIX, FIX_MTE2, FIX_S, M_S, FIX_MTE3, MTE1_FIX, FIX_MTE1, FIX_FIX, MAX
};
enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };
enum class MemoryT : uint8_t { L1, L0A, L0B, L0C, UB, BIAS };
enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE, RW };
enum class RoundMode : uint8_t {
    CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD, CAST_HYBRID,
    CAST_EVEN, CAST_ZERO, UNKNOWN = 255
};
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class MaskMode : uint8_t { NORMAL, COUNTER };
enum class ReduceType { NONE = -1, SUM, MAX, MIN };
enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };
enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };
enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };
enum class PaddingMode : uint8_t { Normal, Compact };
enum class BlockMode : uint8_t {
    BLOCK_MODE_NORMAL, BLOCK_MODE_MATRIX, BLOCK_MODE_VECTOR, BLOCK_MODE_SMALL_CHANNEL, BLOCK_MODE_DEPTHWISE
};
enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };
enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };
enum class ReluMode { NO_RELU, NORMAL_RELU, SCALAR_RELU, VECTOR_RELU };
enum class ClipReluMode { NOCLIP_RELU, CLIP_RELU };
enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };
enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };
enum class SpecialPurposeReg { AR };
enum class SaturationMode : uint8_t { FLOAT, FLOAT8, INT, CAST };
enum class OverrideStrategy : uint8_t { USE_API, USE_GLOBAL };
enum class AtomicDtype { ATOMIC_NONE, ATOMIC_F32, ATOMIC_F16, ATOMIC_S16, ATOMIC_S32, ATOMIC_S8, ATOMIC_BF16 };
enum class AtomicOp { ATOMIC_SUM };
enum class EngineType : int32_t { AIC = 1, AIV };
enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE, TRANSPOSE_NZ2ND_0213, TRANSPOSE_NZ2NZ_0213, TRANSPOSE_NZ2NZ_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITH_N, TRANSPOSE_NZ2ND_012_WITHOUT_N, TRANSPOSE_NZ2NZ_012_WITHOUT_N,
    TRANSPOSE_ND2ND_ONLY, TRANSPOSE_ND_UB_GM, TRANSPOSE_GRAD_ND_UB_GM, TRANSPOSE_ND2ND_B16,
    TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW, TRANSPOSE_ND2ND_021, TRANSPOSE_ND2ND_102,
    TRANSPOSE_ND2ND_210, TRANSPOSE_ND2NZ_WITH_INTLV
};

using TEventID = int8_t;
using TBufHandle = uint8_t*;
using TTagType = int32_t;
using TBufId = uint8_t;
using MutexID = uint8_t;

constexpr uint16_t ONE_BLK_SIZE = 32, ONE_PARAM_SIZE = 8, MAX_HALF_MASK_LEN = 64, UINT12_MAX = 4095;
constexpr int32_t BLOCK_CUBE = 16, CUBE_MAX_SIZE = 256, BYTE_PER_FRACTAL = 512, DEFAULT_C0_SIZE = 32;
constexpr int32_t DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1, DEFAULT_BLOCK_SIZE = 256;
constexpr int32_t DEFAULT_REDUCE_DST_REP_STRIDE = 1, VREDUCE_PER_REP_OUTPUT = 2;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8, HALF_DEFAULT_REPEAT_STRIDE = 4, ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
constexpr uint8_t DEFAULT_DATA_COPY_NBURST = 1, DEFAULT_DATA_COPY_STRIDE = 0;
constexpr int32_t ONE_REPEAT_BYTE_SIZE = 256, MAX_REPEAT_TIMES = 255, ONE_BYTE_BIT_SIZE = 8;
constexpr int32_t FULL_MASK_LEN = 128, HALF_MASK_LEN = 64, HALF_FACTOR = 2, DOUBLE_FACTOR = 2;
constexpr uint64_t FULL_MASK = 0xffffffffffffffff, MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};
constexpr uint8_t B64_BYTE_SIZE = 8, B32_BYTE_SIZE = 4, B16_BYTE_SIZE = 2, B8_BYTE_SIZE = 1;
constexpr uint8_t B32_DATA_NUM_PER_BLOCK = 8, B16_DATA_NUM_PER_BLOCK = 16;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64, B64_DATA_NUM_PER_REPEAT = 32;
constexpr uint32_t HALF_REPEAT_SIZE = 128, FLOAT_REPEAT_SIZE = 64;
constexpr uint32_t ONE_REPEAT_HALF_SIZE = 128, ONE_REPEAT_FLOAT_SIZE = 64;
constexpr uint32_t MAX_REPEAT_HALF_SIZE = 128 * 255, MAX_REPEAT_FLOAT_SIZE = 64 * 255;
constexpr uint32_t ONE_BLK_HALF_NUM = 16, ONE_BLK_FLOAT_NUM = 8, HALF_NUM_PER_BLK = 16, FLOAT_NUM_PER_BLK = 8;
constexpr uint32_t BRCB_BROADCAST_NUMBER = 8, BRCB_MAX_REPEAT_SIZE = 8 * 255;
constexpr uint8_t PAD_SIZE = 4, MRG_SORT_ELEMENT_LEN = 4, VDEQ_TENSOR_SIZE = 16;
constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16, K_MAX_DIM = 8;
constexpr uint32_t INT4_TWO = 2, INT4_BIT_NUM = 4, CACHE_LINE_SIZE = 64;
constexpr uint32_t F32_INF = 0x7f800000, F32_NEG_INF = 0xff800000, F32_NAN = 0x7fc00000;
constexpr uint32_t TOTAL_L0A_SIZE = 65536, TOTAL_L0B_SIZE = 65536, TMP_UB_SIZE = 8192;
constexpr uint32_t VECTOR_REG_WIDTH = 256, VECTOR_REG_WIDTH_2XVL = 512;
constexpr uint16_t HALF_INF = 0x7c00, HALF_NEG_INF = 0xfc00, HALF_NAN = 0x7e00;
constexpr TEventID INVALID_TEVENTID = -1;
constexpr uint16_t SYNC_AIC_FLAG = 11, SYNC_AIV_FLAG = 12, SYNC_AIC_AIV_FLAG = 13, SYNC_AIV_ONLY_ALL = 14;

// The figures come from the chip's file in models/targets.
constexpr uint32_t TOTAL_UB_SIZE = __ASCENDLINT_TOTAL_UB_SIZE, TMP_UB_OFFSET = __ASCENDLINT_TMP_UB_OFFSET;
constexpr uint32_t TOTAL_L1_SIZE = __ASCENDLINT_TOTAL_L1_SIZE, TOTAL_L0C_SIZE = __ASCENDLINT_TOTAL_L0C_SIZE;
#if __ASCENDLINT_BASE_ARCH == 3510
constexpr uint32_t ONE_BLOCK_SIZE = 32;
#endif
constexpr int32_t TOTAL_VEC_LOCAL_SIZE = TMP_UB_OFFSET;
constexpr size_t RESERVED_WORKSPACE = __ASCENDLINT_WORKSPACE;

constexpr uint32_t GetVecLen() { return __ASCENDLINT_BASE_ARCH == 3510 ? VECTOR_REG_WIDTH : 0; }
constexpr uint32_t GetUBSizeInBytes() { return __ASCENDLINT_BASE_ARCH == 3510 ? TOTAL_UB_SIZE : 0; }
constexpr uint32_t GetRuntimeUBSize() { return GetUBSizeInBytes(); }
constexpr int16_t GetDataBlockSizeInBytes() { return 32; }

constexpr Hardware GetPhyType(TPosition at)
{
    switch (at) {
        case TPosition::GM: return Hardware::GM;
        case TPosition::A1: case TPosition::B1: case TPosition::SHM: case TPosition::TSCM: return Hardware::L1;
        case TPosition::A2: return Hardware::L0A;
        case TPosition::B2: return Hardware::L0B;
        case TPosition::CO1: return Hardware::L0C;
        case TPosition::C1: return Hardware::__ASCENDLINT_C1_LIES_IN;
        case TPosition::C2: return Hardware::__ASCENDLINT_C2_LIES_IN;
        case TPosition::CO2: return Hardware::__ASCENDLINT_CO2_LIES_IN;
        case TPosition::C2PIPE2GM: return Hardware::FIXBUF;
        default: return Hardware::UB;
    }
}
constexpr bool PhyPosIsGM(TPosition at) { return GetPhyType(at) == Hardware::GM; }
constexpr bool PhyPosIsUB(TPosition at) { return GetPhyType(at) == Hardware::UB; }
constexpr bool PhyPosIsL1(TPosition at) { return GetPhyType(at) == Hardware::L1; }
constexpr bool PhyPosIsL0C(TPosition at) { return GetPhyType(at) == Hardware::L0C; }

template <class T> struct Complex {
    using EleType = T;
    T real = 0, imag = 0;
    Complex() {}
    Complex(T re) : real(re) {}
    Complex(T re, T im) : real(re), imag(im) {}
};
using ::int4b_t;

template <class T> constexpr bool IsHalfByteDataType()
{
    return std::is_same_v<T, int4b_t> ||
           (__ASCENDLINT_BASE_ARCH == 3510 && (std::is_same_v<T, fp4x2_e2m1_t> || std::is_same_v<T, fp4x2_e1m2_t>));
}
template <class T> struct SizeOfBits { static constexpr uint32_t value = IsHalfByteDataType<T>() ? 4 : sizeof(T) * 8; };
template <class T> constexpr int32_t AuxGetC0Size() { return 256 / SizeOfBits<T>::value; }
template <class T> constexpr int32_t AuxGetFactor() { return IsHalfByteDataType<T>() ? 2 : 1; }
constexpr int32_t GetC0Count(int32_t elementBytes) { return 32 / elementBytes; }

}

using complex32 = AscendC::Complex<half>;
using complex64 = AscendC::Complex<float>;
using __bf16 = bfloat16_t;
using __fp16 = half;
using float16_t = half;
using float32_t = float;
using __uint128_t = unsigned __int128;
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e8m0_t = fp8_e8m0_t;
using float4_e2m1x2_t = fp4x2_e2m1_t;
using float4_e1m2x2_t = fp4x2_e1m2_t;
using __fp8e4m3 = fp8_e4m3fn_t;
using __fp8e5m2 = fp8_e5m2_t;
using __fp4e2m1x2 = fp4x2_e2m1_t;
using __fp4e1m2x2 = fp4x2_e1m2_t;

namespace AscendC {
using ::fp8_e4m3fn_t;
using ::fp8_e5m2_t;
using ::fp8_e8m0_t;
using ::fp4x2_e2m1_t;
using ::fp4x2_e1m2_t;
using ::mx_fp8_e4m3_t;
using ::mx_fp8_e5m2_t;
}
