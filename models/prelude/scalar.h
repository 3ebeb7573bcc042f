// Scalar helpers of the SDK and of the operator libraries' common base.

namespace AscendC {

template <class T> constexpr uint32_t GetSortLen(uint32_t count)
{
    return count * (__ASCENDLINT_BASE_ARCH == 2002 ? 8 : 8 / sizeof(T));
}
template <class T> constexpr uint32_t GetSortOffset(uint32_t count) { return GetSortLen<T>(count); }
template <class T> inline float ToFloat(T value) { return static_cast<float>(value); }
inline bfloat16_t ToBfloat16(float value) { return static_cast<bfloat16_t>(value); }
template <class From, class To, RoundMode mode> inline To ScalarCast(From value) { return static_cast<To>(value); }

template <class T> constexpr int32_t GetBitSize() { return SizeOfBits<T>::value; }
template <class A, class B> constexpr bool IsSameTypeV = std::is_same_v<A, B>;
template <class T, class... Choices> constexpr bool IsTypeOneOfV = (std::is_same_v<T, Choices> || ...);

template <class T> struct NumericLimits {
    static constexpr bool isReal_ = IsTypeOneOfV<std::remove_cv_t<T>, half, bfloat16_t, float>;
    static constexpr bool isNumber_ = isReal_ || IsTypeOneOfV<std::remove_cv_t<T>, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t>;
    static constexpr T Real_(T value)
    {
        __ascendlint_expect_type(isReal_, "NumericLimits has this value only for half, bfloat16_t and float");
        return value;
    }
    static constexpr T Number_(T value)
    {
        __ascendlint_expect_type(isNumber_, "NumericLimits takes only half, bfloat16_t, float and integers of up to 32 bits");
        return value;
    }
    static constexpr T Max() { return Number_(std::numeric_limits<T>::max()); }
    static constexpr T Min() { return Number_(std::numeric_limits<T>::min()); }
    static constexpr T Lowest() { return Number_(std::numeric_limits<T>::lowest()); }
    static constexpr T Infinity() { return Real_(std::numeric_limits<T>::infinity()); }
    static constexpr T NegativeInfinity() { return Real_(-std::numeric_limits<T>::infinity()); }
    static constexpr T QuietNaN() { return Real_(std::numeric_limits<T>::quiet_NaN()); }
    static constexpr T SignalingNaN() { return Real_(std::numeric_limits<T>::quiet_NaN()); }
    static constexpr T DeNormMin() { return Real_(static_cast<T>(std::is_same_v<T, half> ? 5.9604645e-8 : sizeof(T) == 2 ? 9.1835496e-41 : 1.4e-45)); }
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
#if __ASCENDLINT_BASE_ARCH != 3510  // Otherwise simt.h declares them.
#define __ASCENDLINT_THREADS(name) static dim3 name = __ascendlint_threads();
__ASCENDLINT_THREADS(threadIdx) __ASCENDLINT_THREADS(blockIdx) __ASCENDLINT_THREADS(blockDim) __ASCENDLINT_THREADS(gridDim)
#endif
namespace cce { using ::dim3; }
namespace AscendC::Simt { using Dim3 = ::dim3; }

namespace Ops::Base {
constexpr uint32_t GetUbBlockSize() { return 32; }
constexpr uint32_t GetVRegSize() { return 256; }
}
