// Scalar helpers of the SDK and of the operator libraries' common base.

namespace AscendC {

template <class T> constexpr uint32_t GetSortLen(uint32_t count)
{
    return count * (__NPU_ARCH__ == 2002 ? 8 : 8 / sizeof(T));
}
template <class T> constexpr uint32_t GetSortOffset(uint32_t count) { return GetSortLen<T>(count); }
template <class T> inline float ToFloat(T value) { return static_cast<float>(value); }
inline bfloat16_t ToBfloat16(float value) { return static_cast<bfloat16_t>(value); }
template <class From, class To, RoundMode mode> inline To ScalarCast(From value) { return static_cast<To>(value); }

template <class T> constexpr int32_t GetBitSize() { return SizeOfBits<T>::value; }
template <class A, class B> constexpr bool IsSameTypeV = std::is_same_v<A, B>;
template <class T, class... Choices> constexpr bool IsTypeOneOfV = (std::is_same_v<T, Choices> || ...);

template <class T> struct NumericLimits {
    static constexpr T Max() { return std::numeric_limits<T>::max(); }
    static constexpr T Min() { return std::numeric_limits<T>::min(); }
    static constexpr T Lowest() { return std::numeric_limits<T>::lowest(); }
    static constexpr T Infinity() { return std::numeric_limits<T>::infinity(); }
    static constexpr T NegativeInfinity() { return -std::numeric_limits<T>::infinity(); }
    static constexpr T QuietNaN() { return std::numeric_limits<T>::quiet_NaN(); }
    static constexpr T SignalingNaN() { return std::numeric_limits<T>::quiet_NaN(); }
    static constexpr T DeNormMin() { return static_cast<T>(sizeof(T) == 2 ? 5.9604645e-8 : 1.4e-45); }
    static void Max(const LocalTensor<T>& dst, uint32_t count) { Duplicate(dst, Max(), count); }
    static void Min(const LocalTensor<T>& dst, uint32_t count) { Duplicate(dst, Min(), count); }
    static void Lowest(const LocalTensor<T>& dst, uint32_t count) { Duplicate(dst, Lowest(), count); }
    static void Infinity(const LocalTensor<T>& dst, uint32_t count) { Duplicate(dst, Infinity(), count); }
    static void NegativeInfinity(const LocalTensor<T>& dst, uint32_t count) { Duplicate(dst, NegativeInfinity(), count); }
    static void QuietNaN(const LocalTensor<T>& dst, uint32_t count) { Duplicate(dst, QuietNaN(), count); }
    static void SignalingNaN(const LocalTensor<T>& dst, uint32_t count) { Duplicate(dst, SignalingNaN(), count); }
    static void DeNormMin(const LocalTensor<T>& dst, uint32_t count) { Duplicate(dst, DeNormMin(), count); }
};

template <EngineType engine, auto function, class... Arguments> inline void Async(Arguments... arguments)
{
    if constexpr (static_cast<int32_t>(engine) == g_coreType) function(arguments...);
}

}

const int64_t block_idx = get_block_idx();
const int64_t block_num = get_block_num();

struct dim3 { uint32_t x = 1, y = 1, z = 1; };
#ifndef __ASCENDLINT_RUN  // Otherwise simt.h declares them.
#define __ASCENDLINT_THREADS(name) static dim3 name = __ascendlint_threads();
__ASCENDLINT_THREADS(threadIdx) __ASCENDLINT_THREADS(blockIdx) __ASCENDLINT_THREADS(blockDim) __ASCENDLINT_THREADS(gridDim)
#endif
namespace cce { using ::dim3; }
namespace AscendC::Simt { using Dim3 = ::dim3; }

namespace Ops::Base {
constexpr uint32_t GetUbBlockSize() { return 32; }
constexpr uint32_t GetVRegSize() { return 256; }
}
