// The SIMT API, for `ascendlint run` only. The checks see a SIMT launch as one summarised event.
// Threads run one after another up to each barrier, so an atomic is a plain load and store.

constexpr bool __ascendlint_runs_threads = true;

#define ASCENDLINT_AXES(name) {__ascendlint_thread(name ".x"), __ascendlint_thread(name ".y"), __ascendlint_thread(name ".z")}
const dim3 threadIdx = ASCENDLINT_AXES("threadIdx");
const dim3 blockDim = ASCENDLINT_AXES("blockDim");
const dim3 blockIdx = {static_cast<uint32_t>(AscendC::GetBlockIdx()), 0, 0};
const dim3 gridDim = {static_cast<uint32_t>(AscendC::GetBlockNum()), 1, 1};
constexpr int32_t warpSize = 32;
#undef ASCENDLINT_AXES

inline void asc_syncthreads() { __ascendlint_barrier(); }
inline void __syncthreads() { __ascendlint_barrier(); }
inline void asc_threadfence() {}
inline void asc_threadfence_block() {}
template <class T> inline T asc_ldcg(T* at) { return *at; }
template <class T> inline T asc_ldca(T* at) { return *at; }
template <class T, class V> inline void asc_stcg(T* at, V value) { *at = value; }

#define ASCENDLINT_ATOMIC(c_name, name, result)                                                   \
    template <class T, class V> inline T c_name(T* at, V given)                                   \
    {                                                                                             \
        T old = *at, value = given;                                                               \
        *at = result;                                                                             \
        return old;                                                                               \
    }                                                                                             \
    namespace AscendC::Simt {                                                                     \
    template <class T, class V> inline T name(T* at, V value) { return c_name(at, value); }       \
    }
ASCENDLINT_ATOMIC(asc_atomic_add, AtomicAdd, old + value)
ASCENDLINT_ATOMIC(asc_atomic_sub, AtomicSub, old - value)
ASCENDLINT_ATOMIC(asc_atomic_max, AtomicMax, old < value ? value : old)
ASCENDLINT_ATOMIC(asc_atomic_min, AtomicMin, value < old ? value : old)
ASCENDLINT_ATOMIC(asc_atomic_and, AtomicAnd, old & value)
ASCENDLINT_ATOMIC(asc_atomic_or, AtomicOr, old | value)
ASCENDLINT_ATOMIC(asc_atomic_xor, AtomicXor, old ^ value)
ASCENDLINT_ATOMIC(asc_atomic_exch, AtomicExch, value)
#undef ASCENDLINT_ATOMIC
template <class T, class E, class V> inline T asc_atomic_cas(T* at, E expected, V value)
{
    T old = *at;
    if (old == static_cast<T>(expected)) *at = value;
    return old;
}

// Each thread of a warp gives a value, and gets one back when all have arrived.
#define ASCENDLINT_SHUFFLE(c_name, name, op)                                                      \
    template <class T> inline T c_name(T value, int32_t lane, int32_t width = 32)                 \
    {                                                                                             \
        return __ascendlint_warp<T>(op, value, lane, width);                                      \
    }                                                                                             \
    namespace AscendC::Simt {                                                                     \
    template <class T> inline T name(T value, int32_t lane, int32_t width = 32) { return c_name(value, lane, width); } \
    }
ASCENDLINT_SHUFFLE(asc_shfl, WarpShflSync, "from")
ASCENDLINT_SHUFFLE(asc_shfl_up, WarpShflUpSync, "up")
ASCENDLINT_SHUFFLE(asc_shfl_down, WarpShflDownSync, "down")
ASCENDLINT_SHUFFLE(asc_shfl_xor, WarpShflXorSync, "xor")
#undef ASCENDLINT_SHUFFLE
template <class T> inline T asc_reduce_add(T value) { return __ascendlint_warp<T>("add", value); }
template <class T> inline T asc_reduce_max(T value) { return __ascendlint_warp<T>("max", value); }
template <class T> inline T asc_reduce_min(T value) { return __ascendlint_warp<T>("min", value); }
inline uint32_t asc_ballot(int32_t holds) { return __ascendlint_warp<uint32_t>("ballot", holds != 0); }
inline int32_t asc_any(int32_t holds) { return asc_ballot(holds) != 0; }
inline int32_t asc_all(int32_t holds) { return asc_ballot(!holds) == 0; }

// The names in quotes are those of `FUNCTIONS` in ascendlint/lanes/formulas.py.
#define ASCENDLINT_UNARY(c_name, name, op)                                                        \
    inline float c_name(float x) { return __ascendlint_math<float>(op, x); }                      \
    namespace AscendC::Simt {                                                                     \
    template <class T> inline T name(T x) { return __ascendlint_math<T>(op, x); }                 \
    }
ASCENDLINT_UNARY(sinf, Sin, "sin") ASCENDLINT_UNARY(cosf, Cos, "cos") ASCENDLINT_UNARY(tanf, Tan, "tan")
ASCENDLINT_UNARY(asinf, Asin, "asin") ASCENDLINT_UNARY(acosf, Acos, "acos") ASCENDLINT_UNARY(atanf, Atan, "atan")
ASCENDLINT_UNARY(sinhf, Sinh, "sinh") ASCENDLINT_UNARY(coshf, Cosh, "cosh") ASCENDLINT_UNARY(tanhf, Tanh, "tanh")
ASCENDLINT_UNARY(expf, Exp, "exp") ASCENDLINT_UNARY(logf, Log, "ln") ASCENDLINT_UNARY(log2f, Log2, "log2")
ASCENDLINT_UNARY(log10f, Log10, "log10") ASCENDLINT_UNARY(sqrtf, Sqrt, "sqrt") ASCENDLINT_UNARY(rsqrtf, Rsqrt, "rsqrt")
ASCENDLINT_UNARY(erff, Erf, "erf") ASCENDLINT_UNARY(erfcf, Erfc, "erfc") ASCENDLINT_UNARY(fabsf, Abs, "abs")
ASCENDLINT_UNARY(floorf, Floor, "floor") ASCENDLINT_UNARY(ceilf, Ceil, "ceil") ASCENDLINT_UNARY(rintf, Rint, "rint")
ASCENDLINT_UNARY(truncf, Trunc, "trunc") ASCENDLINT_UNARY(roundf, Round, "cast_round")
#undef ASCENDLINT_UNARY
inline float powf(float x, float y) { return __ascendlint_math<float>("power", x, y); }
inline float fmodf(float x, float y) { return __ascendlint_math<float>("fmod", x, y); }
inline float fmaxf(float x, float y) { return x != x || x < y ? y : x; }
inline float fminf(float x, float y) { return x != x || y < x ? y : x; }
inline float fmaf(float x, float y, float z) { return __ascendlint_math<float>("Fma", x, y, z); }
inline uint32_t __umulhi(uint32_t x, uint32_t y) { return __ascendlint_math<uint32_t>("high half", x, y); }
inline uint64_t __umul64hi(uint64_t x, uint64_t y) { return __ascendlint_math<uint64_t>("high half", x, y); }
inline int64_t __mul_i32toi64(int32_t x, int32_t y) { return static_cast<int64_t>(x) * y; }
inline uint64_t __mul_i32toi64(uint32_t x, uint32_t y) { return static_cast<uint64_t>(x) * y; }
inline int32_t __builtin_ffs(uint32_t x) { return AscendC::GetSFFValue<1>(x) + 1; }
inline int32_t __builtin_ffsll(uint64_t x) { return AscendC::GetSFFValue<1>(x) + 1; }
inline int32_t __popc(uint32_t x) { return AscendC::GetBitCount<1>(x); }
template <class T> inline bool isnan(T x) { return x != x; }
template <class T> inline bool isfinite(T x) { return x - x == 0; }
template <class T> inline bool isinf(T x) { return x == x && !isfinite(x); }
inline bool __hisnan(half x) { return isnan(x); }
template <class... Any> inline void __builtin_cce_dcci(Any...) {}
inline float __uint_as_float(uint32_t x) { return AscendC::GetScalarBitcodeValue<uint32_t, float>(x); }
inline uint32_t __float_as_uint(float x) { return AscendC::GetScalarBitcodeValue<float, uint32_t>(x); }

namespace AscendC {

// Division by a constant as a multiplication and a shift (Granlund and Montgomery, 1994).
template <class T> inline void GetUintDivMagicAndShift(T& magic, T& shift, T divisor)
{
    shift = divisor <= 1 ? 0 : 64 - CountLeadingZero(divisor - 1);
    magic = __ascendlint_math<T>("division magic", divisor);
}

namespace Simt {

using AscendC::GetUintDivMagicAndShift;
template <class T> inline T UintDiv(T dividend, T magic, T shift)
{
    return (__ascendlint_math<T>("high half", dividend, magic) + dividend) >> shift;
}
template <int axis = 0> inline uint32_t GetThreadIdx() { return axis == 0 ? threadIdx.x : axis == 1 ? threadIdx.y : threadIdx.z; }
template <int axis = 0> inline uint32_t GetThreadNum() { return axis == 0 ? blockDim.x : axis == 1 ? blockDim.y : blockDim.z; }
inline int32_t GetBlockIdx() { return AscendC::GetBlockIdx(); }
inline int32_t GetBlockNum() { return AscendC::GetBlockNum(); }
inline int32_t GetWarpSize() { return warpSize; }
inline void ThreadBarrier() { __ascendlint_barrier(); }
inline void ThreadFence() {}
template <class T, class E, class V> inline T AtomicCas(T* at, E expected, V value) { return asc_atomic_cas(at, expected, value); }
template <class T> inline T Max(T x, T y) { return x != x || x < y ? y : x; }
template <class T> inline T Min(T x, T y) { return x != x || y < x ? y : x; }
template <class T> inline T Pow(T x, T y) { return __ascendlint_math<T>("power", x, y); }
template <class T> inline bool IsNan(T x) { return ::isnan(x); }
template <class T> inline bool IsFinite(T x) { return ::isfinite(x); }
template <class T> inline bool IsInf(T x) { return ::isinf(x); }

}
}
