// Constants that the SDK's implementation leaves in scope, and that kernels have come to use.
// Another version of the SDK may lack them, so a name is sought here only if nothing declares it.

namespace __ascendlint_internal {
constexpr uint32_t TWO = 2, THREE = 3, FOUR = 4, FIVE = 5, SIX = 6, SEVEN = 7, EIGHT = 8, NINE = 9;
constexpr uint32_t TWELVE = 12, SIXTEEN = 16, THIRTY_TWO = 32, FORTYEIGHT = 48;
constexpr float FP32_MIN_V2 = -8.8, FP32_MAX_V2 = 8.8, DOUBLE_X = 2;

// The compiler's short vectors, which kernels also use as element types of 2 to 32 bytes.
#if __ASCENDLINT_BASE_ARCH == 3510
#define __ASCENDLINT_SHORT_VECTORS(name, T) \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; }; struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };
__ASCENDLINT_SHORT_VECTORS(char, int8_t) __ASCENDLINT_SHORT_VECTORS(uchar, uint8_t)
__ASCENDLINT_SHORT_VECTORS(short, int16_t) __ASCENDLINT_SHORT_VECTORS(ushort, uint16_t)
__ASCENDLINT_SHORT_VECTORS(int, int32_t) __ASCENDLINT_SHORT_VECTORS(uint, uint32_t)
__ASCENDLINT_SHORT_VECTORS(long, int64_t) __ASCENDLINT_SHORT_VECTORS(ulong, uint64_t)
__ASCENDLINT_SHORT_VECTORS(longlong, int64_t) __ASCENDLINT_SHORT_VECTORS(ulonglong, uint64_t)
__ASCENDLINT_SHORT_VECTORS(float, float)
struct alignas(4) half2 { half x, y; };
constexpr int AlignTo32(int bytes) { return (bytes + 31) / 32 * 32; }
#endif
}
