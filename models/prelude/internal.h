// Constants that the SDK's implementation leaves in scope, and that kernels have come to use.
// Another version of the SDK may lack them, so a name is sought here only if nothing declares it.

namespace __ascendlint_internal {
constexpr uint32_t TWO = 2, THREE = 3, FOUR = 4, FIVE = 5, SIX = 6, SEVEN = 7, EIGHT = 8, NINE = 9;
constexpr uint32_t TWELVE = 12, SIXTEEN = 16, THIRTY_TWO = 32, FORTYEIGHT = 48;
constexpr float FP32_MIN_V2 = -8.8, FP32_MAX_V2 = 8.8, DOUBLE_X = 2;
}
