// The macros of <climits>, <cfloat> and <cmath>. A kernel that includes none of these may declare
// its own `INT_MAX`, so they are constants, which are sought only if nothing else has the name.
// Each is also a macro for itself, so that `#ifndef INT_MAX` finds it.
#pragma once

namespace __ascendlint_internal {
constexpr auto SCHAR_MIN = INT8_MIN;
constexpr auto SCHAR_MAX = INT8_MAX;
constexpr auto UCHAR_MAX = UINT8_MAX;
constexpr auto SHRT_MIN = INT16_MIN;
constexpr auto SHRT_MAX = INT16_MAX;
constexpr auto USHRT_MAX = UINT16_MAX;
constexpr auto INT_MIN = INT32_MIN;
constexpr auto INT_MAX = INT32_MAX;
constexpr auto UINT_MAX = UINT32_MAX;
constexpr auto LONG_MIN = INT64_MIN;
constexpr auto LONG_MAX = INT64_MAX;
constexpr auto ULONG_MAX = UINT64_MAX;
constexpr auto LLONG_MIN = INT64_MIN;
constexpr auto LLONG_MAX = INT64_MAX;
constexpr auto ULLONG_MAX = UINT64_MAX;
constexpr auto CHAR_BIT = 8;
constexpr auto FLT_MAX = __FLT_MAX__;
constexpr auto FLT_MIN = __FLT_MIN__;
constexpr auto FLT_EPSILON = __FLT_EPSILON__;
constexpr auto DBL_MAX = __DBL_MAX__;
constexpr auto DBL_MIN = __DBL_MIN__;
constexpr auto DBL_EPSILON = __DBL_EPSILON__;
constexpr auto M_E = 2.718281828459045;
constexpr auto M_LN2 = 0.6931471805599453;
constexpr auto M_LOG2E = 1.4426950408889634;
constexpr auto M_PI = 3.141592653589793;
constexpr auto M_SQRT2 = 1.4142135623730951;
}

#define SCHAR_MIN SCHAR_MIN
#define SCHAR_MAX SCHAR_MAX
#define UCHAR_MAX UCHAR_MAX
#define SHRT_MIN SHRT_MIN
#define SHRT_MAX SHRT_MAX
#define USHRT_MAX USHRT_MAX
#define INT_MIN INT_MIN
#define INT_MAX INT_MAX
#define UINT_MAX UINT_MAX
#define LONG_MIN LONG_MIN
#define LONG_MAX LONG_MAX
#define ULONG_MAX ULONG_MAX
#define LLONG_MIN LLONG_MIN
#define LLONG_MAX LLONG_MAX
#define ULLONG_MAX ULLONG_MAX
#define CHAR_BIT CHAR_BIT
#define FLT_MAX FLT_MAX
#define FLT_MIN FLT_MIN
#define FLT_EPSILON FLT_EPSILON
#define DBL_MAX DBL_MAX
#define DBL_MIN DBL_MIN
#define DBL_EPSILON DBL_EPSILON
#define M_E M_E
#define M_LN2 M_LN2
#define M_LOG2E M_LOG2E
#define M_PI M_PI
#define M_SQRT2 M_SQRT2
