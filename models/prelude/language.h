// What the compiler and the operator build give every kernel. Functions that are not written here
// are modelled by the tables in models/api.

#include "internal.h"
#include "template_keys.h"

#define GM_ADDR __gm__ uint8_t*
#define UB_ADDR __ubuf__ uint8_t*
#define likely(x) (!!(x))
#define unlikely(x) (!!(x))
#define __inout_pipe__(...)
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __sync_alias__
#define __sync_noalias__
#define __check_sync_alias__
#define __disable_kernel_type_autoinfer__
#define ASCENDC_SHAPE(rank, ...) rank, {__VA_ARGS__}
#define PRELOAD(length)
#define K_MAX_SHAPE_DIM 8

namespace AscendC {
constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
}
constexpr int32_t g_coreType = __ASCENDLINT_CORE;
#define ASCEND_IS_AIV constexpr(g_coreType == AscendC::AIV)
#define ASCEND_IS_AIC constexpr(g_coreType == AscendC::AIC)
#define ASCEND_IS_NOT_AIV constexpr(g_coreType != AscendC::AIV)
#define ASCEND_IS_NOT_AIC constexpr(g_coreType != AscendC::AIC)
#define ASC_IS_AIV ASCEND_IS_AIV
#define ASC_IS_AIC ASCEND_IS_AIC

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };
enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum pad_t { PAD_NONE, PAD_MODE1, PAD_MODE2, PAD_MODE3, PAD_MODE4, PAD_MODE5, PAD_MODE6, PAD_MODE7, PAD_MODE8 };
enum Order_t { VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX };
enum addr_cal_mode_t { inc, dec };
enum unit_flag_t { UFMode0, UFMode2 = 2, UFMode3 };
enum QuantMode_t {
    NoQuant, F322F16, VQF322HIF8_PRE, QF322HIF8_PRE, VQF322HIF8_PRE_HYBRID, QF322HIF8_PRE_HYBRID,
    VREQ8 = 8, REQ8, VDEQF16, DEQF16, VQF322FP8_PRE, QF322FP8_PRE, VQF322F32_PRE, QF322F32_PRE,
    F322BF16, VQF162B8_PRE, QF162B8_PRE, VQF162S4_PRE, QF162S4_PRE, VREQ4, REQ4, VQF322B8_PRE,
    QF322B8_PRE, VQF322S4_PRE, QF322S4_PRE, VDEQS16, DEQS16, VQF162S16_PRE, QF162S16_PRE,
    VQF322F16_PRE, QF322F16_PRE, VQF322BF16_PRE, QF322BF16_PRE, VQS322BF16_PRE, QS322BF16_PRE
};

// Kernel types and tiling keys

enum KernelMetaType : uint8_t {
    KERNEL_TYPE_AIV_ONLY, KERNEL_TYPE_AIC_ONLY, KERNEL_TYPE_MIX_AIV_1_0, KERNEL_TYPE_MIX_AIC_1_0,
    KERNEL_TYPE_MIX_AIC_1_1, KERNEL_TYPE_MIX_AIC_1_2, KERNEL_TYPE_AICORE, KERNEL_TYPE_VECTORCORE,
    KERNEL_TYPE_MIX_AICORE, KERNEL_TYPE_MIX_VECTOR_CORE, KERNEL_TYPE_MAX
};
#define KERNEL_TASK_TYPE_DEFAULT(type) __ascendlint_task_type(type);
#define KERNEL_TASK_TYPE(key, type) __ascendlint_task_type(key, type);
#define TILING_KEY_IS(key) (__ascendlint_key_is(key))
#define TILING_KEY_LIST(...) (__ascendlint_key_is(__VA_ARGS__))
#define ENABLE_FEATURE_FOR_COMPILE(...)
#define ENABLE_DETERMINISTIC(...)
#define ENABLE_PRINTF(...)

// Tiling data. A type of `void` stands for a record in which every field exists.

using __ascendlint_registered = void;
#ifndef __ASCENDLINT_TILING_TYPE
#define __ASCENDLINT_TILING_TYPE __ascendlint_registered
#endif
// The macros that register a type may stand outside a function, so each makes its checks in a declaration.
#define __ASCENDLINT_ON_LINE(line) __ascendlint_line_##line
#define __ASCENDLINT_DECLARE(line, ...) bool __ASCENDLINT_ON_LINE(line) = (__VA_ARGS__, true);
#define __ASCENDLINT_NOT_WITH(other) __ascendlint_expect(!__ascendlint_noted(other), \
    "REGISTER_NONE_TILING does not go with a registered tiling type, or with GET_TILING_DATA")
#define REGISTER_TILING_DEFAULT(...) using __ascendlint_registered = __VA_ARGS__; \
    __ASCENDLINT_DECLARE(__LINE__, __ASCENDLINT_NOT_WITH("no tiling type"), __ascendlint_note("default tiling type"))
#define REGISTER_TILING_FOR_TILINGKEY(...) __ASCENDLINT_DECLARE(__LINE__, \
    __ascendlint_expect(!std::is_same_v<__ascendlint_registered, void>, \
                        "REGISTER_TILING_FOR_TILINGKEY needs REGISTER_TILING_DEFAULT to be called before it"))
#define REGISTER_NONE_TILING \
    __ASCENDLINT_DECLARE(__LINE__, __ASCENDLINT_NOT_WITH("default tiling type"), __ascendlint_note("no tiling type"))
#define GET_TILING_DATA(name, from) __ASCENDLINT_NOT_WITH("no tiling type"); auto& name = __ascendlint_tiling<__ASCENDLINT_TILING_TYPE>();
#define GET_TILING_DATA_WITH_STRUCT(type, name, from) auto& name = __ascendlint_tiling<type>();
#define GET_TILING_DATA_MEMBER(type, member, name, from) auto& name = __ascendlint_tiling<type>().member;
#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, from) auto* name = &__ascendlint_tiling<type>();
#define COPY_TILING_WITH_STRUCT(type, from, name) auto* name = (type*)(from);
#define COPY_TILING_WITH_ARRAY(type, length, from, name) auto* name = &*(from);
#define BEGIN_TILING_DATA_DEF(name) struct name {
#define TILING_DATA_FIELD_DEF(type, name) type name;
#define TILING_DATA_FIELD_DEF_ARR(type, length, name) type name[length];
#define TILING_DATA_FIELD_DEF_STRUCT(type, name) type name;
#define END_TILING_DATA_DEF };
#define REGISTER_TILING_DATA_CLASS(...)

// Debugging. Only `assert`, `ASSERT_MSG` and `ascendc_assert` act in a release build.

#define ASSERT(...)
#define DEBUG_CODE(...)
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define ASCENDC_REPORT_NOT_SUPPORT(...)
#define KERNEL_LOG(...)
#undef assert
#define assert(condition, ...) __ascendlint_trap_unless(!!(condition), #condition)
#define ASSERT_MSG(condition, ...) __ascendlint_trap_unless(!!(condition), #condition)
#define ascendc_assert(condition, ...) __ascendlint_trap_unless(!!(condition), #condition)

// The runtime's numbers for types, which a host may send in its tiling

enum aclDataType {
    ACL_FLOAT, ACL_FLOAT16, ACL_INT8, ACL_INT32, ACL_UINT8, ACL_INT16 = 6, ACL_UINT16, ACL_UINT32, ACL_INT64, ACL_UINT64,
    ACL_DOUBLE, ACL_BOOL, ACL_STRING, ACL_COMPLEX64 = 16, ACL_COMPLEX128, ACL_BF16 = 27, ACL_INT4 = 29, ACL_UINT1,
    ACL_COMPLEX32 = 33, ACL_HIFLOAT8, ACL_FLOAT8_E5M2, ACL_FLOAT8_E4M3FN, ACL_FLOAT8_E8M0, ACL_FLOAT6_E3M2,
    ACL_FLOAT6_E2M3, ACL_FLOAT4_E2M1, ACL_FLOAT4_E1M2
};

// The operator framework's numbers for types and formats

#define DT_FLOAT 0
#define DT_FLOAT16 1
#define DT_INT8 2
#define DT_INT32 3
#define DT_UINT8 4
#define DT_INT16 6
#define DT_UINT16 7
#define DT_UINT32 8
#define DT_INT64 9
#define DT_UINT64 10
#define DT_DOUBLE 11
#define DT_BOOL 12
#define DT_STRING 13
#define DT_COMPLEX64 16
#define DT_COMPLEX128 17
#define DT_QINT8 18
#define DT_QINT16 19
#define DT_QINT32 20
#define DT_QUINT8 21
#define DT_QUINT16 22
#define DT_BF16 27
#define DT_UNDEFINED 28
#define DT_INT4 29
#define DT_UINT1 30
#define DT_INT2 31
#define DT_UINT2 32
#define DT_COMPLEX32 33
#define DT_HIFLOAT8 34
#define DT_FLOAT8_E5M2 35
#define DT_FLOAT8_E4M3FN 36
#define DT_FLOAT8_E8M0 37
#define DT_FLOAT6_E3M2 38
#define DT_FLOAT6_E2M3 39
#define DT_FLOAT4_E2M1 40
#define DT_FLOAT4_E1M2 41
#define DT_MAX 42
#define FORMAT_NCHW 0
#define FORMAT_NHWC 1
#define FORMAT_ND 2
#define FORMAT_NC1HWC0 3
#define FORMAT_FRACTAL_Z 4
#define FORMAT_NC1HWC0_C04 12
#define FORMAT_FRACTAL_Z_C04 13
#define FORMAT_CHWN 14
#define FORMAT_HWCN 16
#define FORMAT_C1HWNCoC0 25
#define FORMAT_NDHWC 27
#define FORMAT_FRACTAL_ZZ 28
#define FORMAT_FRACTAL_NZ 29
#define FORMAT_NCDHW 30
#define FORMAT_DHWCN 31
#define FORMAT_NDC1HWC0 32
#define FORMAT_FRACTAL_Z_3D 33
#define FORMAT_CN 34
#define FORMAT_NC 35
#define FORMAT_DHWNC 36
#define FORMAT_FRACTAL_Z_G 39
#define FORMAT_RESERVED 40
#define FORMAT_NCL 47
#define FORMAT_FRACTAL_NZ_C0_16 50
#define FORMAT_FRACTAL_NZ_C0_32 51
#define FORMAT_FRACTAL_NZ_C0_2 52
#define FORMAT_FRACTAL_NZ_C0_4 53
#define FORMAT_FRACTAL_NZ_C0_8 54
#define FORMAT_MAX 255

template <int id> struct TypeFromId;
template <> struct TypeFromId<DT_FLOAT> { using type = float; };
template <> struct TypeFromId<DT_FLOAT16> { using type = half; };
template <> struct TypeFromId<DT_BF16> { using type = bfloat16_t; };
template <> struct TypeFromId<DT_INT8> { using type = int8_t; };
template <> struct TypeFromId<DT_UINT8> { using type = uint8_t; };
template <> struct TypeFromId<DT_INT16> { using type = int16_t; };
template <> struct TypeFromId<DT_UINT16> { using type = uint16_t; };
template <> struct TypeFromId<DT_INT32> { using type = int32_t; };
template <> struct TypeFromId<DT_UINT32> { using type = uint32_t; };
template <> struct TypeFromId<DT_INT64> { using type = int64_t; };
template <> struct TypeFromId<DT_UINT64> { using type = uint64_t; };
template <> struct TypeFromId<DT_BOOL> { using type = bool; };

// PyTorch's data types, and its dispatch on them, inside which host code often launches a kernel.
namespace c10 {
enum class ScalarType : int8_t { Byte, Char, Short, Int, Long, Half, Float, Double, Bool = 11, BFloat16 = 15 };
using Half = half;
using BFloat16 = bfloat16_t;
template <ScalarType> struct __Element;
#define __ASCENDLINT_ELEMENT(name, T) constexpr ScalarType k##name = ScalarType::name; \
    template <> struct __Element<ScalarType::name> { using Type = T; };
__ASCENDLINT_ELEMENT(Byte, uint8_t) __ASCENDLINT_ELEMENT(Char, int8_t) __ASCENDLINT_ELEMENT(Short, int16_t)
__ASCENDLINT_ELEMENT(Int, int32_t) __ASCENDLINT_ELEMENT(Long, int64_t) __ASCENDLINT_ELEMENT(Half, half)
__ASCENDLINT_ELEMENT(Float, float) __ASCENDLINT_ELEMENT(Double, double) __ASCENDLINT_ELEMENT(Bool, bool)
__ASCENDLINT_ELEMENT(BFloat16, bfloat16_t)
constexpr ScalarType kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong;
constexpr ScalarType kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
} // namespace c10
namespace at { using namespace c10; }
namespace torch { using namespace at; }
#define __ASCENDLINT_WITH_SCALAR(type, ...) { using scalar_t = typename ::c10::__Element<type>::Type; (__VA_ARGS__)(); }
#define AT_DISPATCH_SWITCH(type, name, ...) [&] { __VA_ARGS__ }()
#define AT_DISPATCH_CASE __ASCENDLINT_WITH_SCALAR
#define __ASCENDLINT_FLOATING(...) AT_DISPATCH_CASE(::c10::kFloat, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kDouble, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES(type, name, ...) AT_DISPATCH_SWITCH(type, name, __ASCENDLINT_FLOATING(__VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND2(one, other, type, name, ...) AT_DISPATCH_SWITCH(type, name, \
    __ASCENDLINT_FLOATING(__VA_ARGS__) AT_DISPATCH_CASE(one, __VA_ARGS__) AT_DISPATCH_CASE(other, __VA_ARGS__))
