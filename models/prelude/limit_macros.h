// Host code always has <climits>, so there `#if` can compare its names.
#pragma once

#undef SCHAR_MIN
#define SCHAR_MIN INT8_MIN
#undef SCHAR_MAX
#define SCHAR_MAX INT8_MAX
#undef UCHAR_MAX
#define UCHAR_MAX UINT8_MAX
#undef SHRT_MIN
#define SHRT_MIN INT16_MIN
#undef SHRT_MAX
#define SHRT_MAX INT16_MAX
#undef USHRT_MAX
#define USHRT_MAX UINT16_MAX
#undef INT_MIN
#define INT_MIN INT32_MIN
#undef INT_MAX
#define INT_MAX INT32_MAX
#undef UINT_MAX
#define UINT_MAX UINT32_MAX
#undef LONG_MIN
#define LONG_MIN INT64_MIN
#undef LONG_MAX
#define LONG_MAX INT64_MAX
#undef ULONG_MAX
#define ULONG_MAX UINT64_MAX
#undef LLONG_MIN
#define LLONG_MIN INT64_MIN
#undef LLONG_MAX
#define LLONG_MAX INT64_MAX
#undef ULLONG_MAX
#define ULLONG_MAX UINT64_MAX
#undef CHAR_BIT
#define CHAR_BIT 8
