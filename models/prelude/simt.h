// The SIMT API. A program may define one of the C names itself, so those are sought last.
// To the checks, a mathematical function or an exchange within a warp gives any value.

#define ASCENDLINT_AXES(name) {__ascendlint_thread(name ".x"), __ascendlint_thread(name ".y"), __ascendlint_thread(name ".z")}
static dim3 threadIdx = ASCENDLINT_AXES("threadIdx");
static dim3 blockDim = ASCENDLINT_AXES("blockDim");
#undef ASCENDLINT_AXES
static dim3 blockIdx = {static_cast<uint32_t>(AscendC::GetBlockIdx()), __ascendlint_grid("blockIdx.y"), __ascendlint_grid("blockIdx.z")};
static dim3 gridDim = {static_cast<uint32_t>(AscendC::GetBlockNum()), __ascendlint_grid("gridDim.y"), __ascendlint_grid("gridDim.z")};

#ifdef __ASCENDLINT_RUN
constexpr bool __ascendlint_runs_threads = true;

// Threads run one after another up to each barrier, so an atomic is a plain load and store.
#define ASCENDLINT_UPDATE(c_name, result)                                                         \
    template <class T, class V> inline T c_name(T* at, V given)                                   \
    {                                                                                             \
        T old = *at, value = given;                                                               \
        *at = result;                                                                             \
        return old;                                                                               \
    }
template <class T, class E, class V> inline T asc_atomic_cas(T* at, E expected, V value)
{
    T old = *at;
    if (old == static_cast<T>(expected)) *at = value;
    return old;
}
#else
#define ASCENDLINT_UPDATE(c_name, result)
#endif
#define ASCENDLINT_ATOMIC(c_name, name, result)                                                   \
    ASCENDLINT_UPDATE(c_name, result)                                                             \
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
#undef ASCENDLINT_UPDATE

// Each thread of a warp gives a value, and gets one back when all have arrived.
#define ASCENDLINT_SHUFFLE(c_name, name, op)                                                      \
    namespace __ascendlint_internal {                                                             \
    template <class T> inline T c_name(T value, int32_t lane, int32_t width = 32) { return __ascendlint_warp<T>(op, value, lane, width); } \
    }                                                                                             \
    namespace AscendC::Simt {                                                                     \
    template <class T> inline T name(T value, int32_t lane, int32_t width = 32) { return __ascendlint_warp<T>(op, value, lane, width); } \
    }
ASCENDLINT_SHUFFLE(asc_shfl, WarpShflSync, "from")
ASCENDLINT_SHUFFLE(asc_shfl_up, WarpShflUpSync, "up")
ASCENDLINT_SHUFFLE(asc_shfl_down, WarpShflDownSync, "down")
ASCENDLINT_SHUFFLE(asc_shfl_xor, WarpShflXorSync, "xor")
#undef ASCENDLINT_SHUFFLE

// The names in quotes are those of `FUNCTIONS` in ascendlint/lanes/formulas.py.
#define ASCENDLINT_UNARY(c_name, name, op)                                                        \
    namespace __ascendlint_internal {                                                             \
    inline float c_name(float x) { return __ascendlint_math<float>(op, x); }                      \
    }                                                                                             \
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

namespace __ascendlint_internal {

constexpr int32_t warpSize = 32;
inline int32_t laneid() { return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize; }
inline uint32_t lanemask_eq() { return 1u << laneid(); }
inline uint32_t lanemask_lt() { return lanemask_eq() - 1; }
inline uint32_t lanemask_le() { return lanemask_lt() | lanemask_eq(); }
inline uint32_t lanemask_gt() { return ~lanemask_le(); }
inline uint32_t lanemask_ge() { return ~lanemask_lt(); }

inline void asc_syncthreads() { __ascendlint_mark("ThreadBarrier"); }
inline void __syncthreads() { asc_syncthreads(); }
inline void asc_threadfence() { __ascendlint_mark("ThreadFence"); }
inline void asc_threadfence_block() { asc_threadfence(); }
template <class T> inline T asc_ldcg(T* at) { return *at; }
template <class T> inline T asc_ldca(T* at) { return *at; }
template <class T, class V> inline void asc_stcg(T* at, V value) { *at = value; }
template <class T, class V> inline void asc_stwt(T* at, V value) { *at = value; }

template <class T> inline T asc_reduce_add(T value) { return __ascendlint_warp<T>("add", value); }
template <class T> inline T asc_reduce_max(T value) { return __ascendlint_warp<T>("max", value); }
template <class T> inline T asc_reduce_min(T value) { return __ascendlint_warp<T>("min", value); }
inline uint32_t asc_ballot(int32_t holds) { return __ascendlint_warp<uint32_t>("ballot", holds != 0); }
inline int32_t asc_any(int32_t holds) { return asc_ballot(holds) != 0; }
inline int32_t asc_all(int32_t holds) { return asc_ballot(!holds) == 0; }
inline uint32_t asc_activemask() { return asc_ballot(1); }

#ifndef __ASCENDLINT_RUN  // These are not executed.
#define ASCENDLINT_FLOAT(name) inline float name(float x, float y = 0) { return __ascendlint_math<float>(#name, x, y); }
#define ASCENDLINT_HALF(name) template <class T> inline T name(T x) { return __ascendlint_math<T>(#name, x); }
ASCENDLINT_FLOAT(__expf) ASCENDLINT_FLOAT(__logf) ASCENDLINT_FLOAT(__saturatef) ASCENDLINT_FLOAT(acoshf) ASCENDLINT_FLOAT(asinhf)
ASCENDLINT_FLOAT(atanhf) ASCENDLINT_FLOAT(cbrtf) ASCENDLINT_FLOAT(cospif) ASCENDLINT_FLOAT(cyl_bessel_i0f) ASCENDLINT_FLOAT(cyl_bessel_i1f)
ASCENDLINT_FLOAT(erfcinvf) ASCENDLINT_FLOAT(erfcxf) ASCENDLINT_FLOAT(erfinvf) ASCENDLINT_FLOAT(exp10f) ASCENDLINT_FLOAT(exp2f)
ASCENDLINT_FLOAT(expm1f) ASCENDLINT_FLOAT(j0f) ASCENDLINT_FLOAT(j1f) ASCENDLINT_FLOAT(lgammaf) ASCENDLINT_FLOAT(log1pf)
ASCENDLINT_FLOAT(logbf) ASCENDLINT_FLOAT(nearbyintf) ASCENDLINT_FLOAT(normcdff) ASCENDLINT_FLOAT(normcdfinvf) ASCENDLINT_FLOAT(rcbrtf)
ASCENDLINT_FLOAT(sinpif) ASCENDLINT_FLOAT(tanpif) ASCENDLINT_FLOAT(tgammaf) ASCENDLINT_FLOAT(y0f) ASCENDLINT_FLOAT(y1f)
ASCENDLINT_FLOAT(__fdividef) ASCENDLINT_FLOAT(atan2f) ASCENDLINT_FLOAT(copysignf) ASCENDLINT_FLOAT(fdimf) ASCENDLINT_FLOAT(fdividef)
ASCENDLINT_FLOAT(hypotf) ASCENDLINT_FLOAT(nextafterf) ASCENDLINT_FLOAT(remainderf) ASCENDLINT_FLOAT(rhypotf)
ASCENDLINT_HALF(hceil) ASCENDLINT_HALF(hcos) ASCENDLINT_HALF(hexp) ASCENDLINT_HALF(hexp10) ASCENDLINT_HALF(hexp2)
ASCENDLINT_HALF(hfloor) ASCENDLINT_HALF(hlog) ASCENDLINT_HALF(hlog10) ASCENDLINT_HALF(hlog2) ASCENDLINT_HALF(hrcp)
ASCENDLINT_HALF(hrint) ASCENDLINT_HALF(hrsqrt) ASCENDLINT_HALF(hsin) ASCENDLINT_HALF(hsqrt) ASCENDLINT_HALF(htanh)
ASCENDLINT_HALF(htrunc)
#undef ASCENDLINT_FLOAT
#undef ASCENDLINT_HALF
#endif
inline void sincosf(float x, float* sine, float* cosine) { *sine = sinf(x); *cosine = cosf(x); }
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

}

namespace AscendC {

// Division by a constant as a multiplication and a shift (Granlund and Montgomery, 1994).
#ifdef __ASCENDLINT_RUN
template <class T> inline void GetUintDivMagicAndShift(T& magic, T& shift, T divisor)
{
    shift = divisor <= 1 ? 0 : 64 - CountLeadingZero(divisor - 1);
    magic = __ascendlint_math<T>("division magic", divisor);
}
namespace Simt { using AscendC::GetUintDivMagicAndShift; }
#endif

namespace Simt {

template <class T> inline T UintDiv(T dividend, T magic, T shift)
{
    if (uint64_t divisor = __ascendlint_divisor(magic, shift)) return dividend / static_cast<T>(divisor);
    return (__ascendlint_math<T>("high half", dividend, magic) + dividend) >> shift;
}
template <int axis = 0> inline uint32_t GetThreadIdx() { return axis == 0 ? threadIdx.x : axis == 1 ? threadIdx.y : threadIdx.z; }
template <int axis = 0> inline uint32_t GetThreadNum() { return axis == 0 ? blockDim.x : axis == 1 ? blockDim.y : blockDim.z; }
inline int32_t GetBlockIdx() { return AscendC::GetBlockIdx(); }
inline int32_t GetBlockNum() { return AscendC::GetBlockNum(); }
inline int32_t GetWarpSize() { return warpSize; }
inline void ThreadBarrier() { __ascendlint_mark("ThreadBarrier"); }
inline void ThreadFence() { __ascendlint_mark("ThreadFence"); }
template <class T, class E, class V> inline T AtomicCas(T* at, E expected, V value) { return asc_atomic_cas(at, expected, value); }
template <class T> inline T Max(T x, T y) { return x != x || x < y ? y : x; }
template <class T> inline T Min(T x, T y) { return x != x || y < x ? y : x; }
template <class T> inline T Pow(T x, T y) { return __ascendlint_math<T>("power", x, y); }
template <class T> inline bool IsNan(T x) { return __ascendlint_internal::isnan(x); }
template <class T> inline bool IsFinite(T x) { return __ascendlint_internal::isfinite(x); }
template <class T> inline bool IsInf(T x) { return __ascendlint_internal::isinf(x); }

}
}
