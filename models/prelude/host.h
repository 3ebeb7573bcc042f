// What an operator's tiling function sees on the host. It is read only with host code.
// A method that is not written here gives a value that is not known, and leaves its object as it is.

#include "limit_macros.h"

template <class T> T __ascendlint_any(T lowest = std::numeric_limits<T>::min(), T highest = std::numeric_limits<T>::max())
{
    return T(__ascendlint_between(lowest, highest));
}

#define likely(x) (!!(x))
#define unlikely(x) (!!(x))
#define EOK 0
using errno_t = int;

// Checks. `OP_CHECK` takes its condition one way in some headers, and the other way in others.

#define OP_CHECK_IF(failed, report, ...) if (failed) { report; __VA_ARGS__; } else {}
#define OP_CHECK(either, ...) OP_CHECK_IF(((either), __ascendlint_any<bool>(false, true)), __VA_ARGS__)
#define OP_TILING_CHECK OP_CHECK_IF
#define OPS_CHECK OP_CHECK_IF
#define OPS_ERR_IF OP_CHECK_IF
#define OP_LOGE_IF(failed, result, ...) if (failed) { return result; } else {}
#define OP_CHECK_NULL_WITH_CONTEXT(context, ...) if ((__VA_ARGS__) == nullptr) { return ge::GRAPH_FAILED; } else {}
#define OPS_CHECK_NULL_WITH_CONTEXT OP_CHECK_NULL_WITH_CONTEXT

// Registrations are found in the text.

#define IMPL_OP_OPTILING(name) auto __ascendlint_registration = name
#define REGISTER_TILING_DATA_CLASS(...)

// Tiling data and keys

#define BEGIN_TILING_DATA_DEF(name) struct name { \
    void SaveToBuffer(void* to, size_t room) { memcpy_s(to, room, this, sizeof(*this)); } \
    void SetDataPtr(void* to) { __ascendlint_keep(this); } \
    size_t GetDataSize() const { return __ascendlint_any<size_t>(); }
#define TILING_DATA_FIELD_DEF(type, name) type name{}; \
    void set_##name(type value) { name = value; } \
    type get_##name() const { return name; }
#define TILING_DATA_FIELD_DEF_ARR(type, length, name) __ascendlint_array name; \
    template <class T> void set_##name(const T&) {} \
    auto get_##name() const { return name; }
#define TILING_DATA_FIELD_DEF_STRUCT(type, name) type name;
#define END_TILING_DATA_DEF };
#define GET_TPL_TILING_KEY(...) __ascendlint_template_key(__VA_ARGS__)
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))

namespace ge {
using graphStatus = uint32_t;
using Status = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0, SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF, FAILED = 0xFFFFFFFF, GRAPH_PARAM_INVALID = 50331649;
enum DataType { __ASCENDLINT_DATA_TYPES };

inline int GetSizeByDataType(DataType type)
{
    switch (type) {
        case DT_INT8: case DT_UINT8: case DT_BOOL: return 1;
        case DT_FLOAT16: case DT_BF16: case DT_INT16: case DT_UINT16: return 2;
        case DT_FLOAT: case DT_INT32: case DT_UINT32: return 4;
        case DT_DOUBLE: case DT_INT64: case DT_UINT64: return 8;
        default: return __ascendlint_any<int>(-1, 1024);
    }
}

struct TypeUtils {
    static bool GetDataTypeLength(DataType type, uint32_t& length)
    {
        const int size = ge::GetSizeByDataType(type);
        length = size < 0 || size > 16 ? __ascendlint_any<uint32_t>(0, 16) : size;
        return __ascendlint_any<bool>(false, true);
    }
};
} // namespace ge

namespace fe {
struct PlatFormInfos {};
}

namespace gert {
struct TilingData {
    bool written;
    void* GetData() { return this; }
    template <class T> ge::graphStatus Append(const T&) { __ascendlint_keep(this); return __ascendlint_any<uint32_t>(); }
};

struct CompileTimeTensorDesc {
    uint64_t is_output, place;
    ge::DataType GetDataType() const { return ge::DataType(__ascendlint_dtype(is_output, place)); }
};

struct TilingContext {
    uint64_t key = __ascendlint_any<uint64_t>();
    uint32_t blocks = __ascendlint_any<uint32_t>();
    TilingData data;
    fe::PlatFormInfos platform;
    fe::PlatFormInfos* GetPlatformInfo() { return &platform; }
    size_t workspaces[16];
    size_t* GetWorkspaceSizes(size_t) { return workspaces; }
    ge::graphStatus SetTilingKey(uint64_t value) { key = value; return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetBlockDim(uint32_t value) { blocks = value; return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetSimdNumBlocks(uint32_t value) { return SetBlockDim(value); }
    uint64_t GetTilingKey() const { return key; }
    uint32_t GetBlockDim() const { return blocks; }
    auto GetInputDesc(size_t place) const { return __ascendlint_description(0, place); }
    auto GetRequiredInputDesc(size_t place) const { return GetInputDesc(place); }
    auto GetOutputDesc(size_t place) const { return __ascendlint_description(1, place); }
    TilingData* GetRawTilingData() { return &data; }
    template <class T> T* GetTilingData() { return &__ascendlint_record<T>(); }
    const void* GetCompileInfo() const { return __ascendlint_compile_info(); }
    template <class T> const T* GetCompileInfo() const { return (const T*)GetCompileInfo(); }
};

struct TilingParseContext {
    fe::PlatFormInfos platform;
    fe::PlatFormInfos* GetPlatformInfo() { return &platform; }
    template <class T> T* GetCompiledInfo() { return __ascendlint_compile_info<T>(); }
};
} // namespace gert

// The chip is any of its generation, since the older ones share kernels. Products also differ in
// their cores, and in how much UB they offer.

constexpr uint32_t __ascendlint_least_ub = 96 * 1024, __ascendlint_most_ub = 256 * 1024, __ascendlint_most_cores = 128;

enum class NpuArch { DAV_1001 = 1001, DAV_2002 = 2002, DAV_2201 = 2201, DAV_3002 = 3002, DAV_3510 = 3510, DAV_5102 = 5102, DAV_RESV = 0xFFFF };

namespace platform_ascendc {
enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class SocVersion { ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND910_93, ASCEND950 = 16, ASCEND910_95 = 16 };

struct PlatformAscendC {
    template <class T> PlatformAscendC(const T&) {}
    uint32_t GetCoreNumAiv() const { return __ascendlint_any<uint32_t>(1, __ascendlint_most_cores); }
    uint32_t GetCoreNumAic() const { return GetCoreNumAiv(); }
    uint32_t GetCoreNum() const { return GetCoreNumAiv(); }
    NpuArch GetCurNpuArch() const { return NpuArch(__ASCENDLINT_IS_3510 ? __ASCENDLINT_ARCH : __ascendlint_any<int>(1001, 3199)); }
    void GetCoreMemSize(CoreMemType memory, uint64_t& size) const
    {
        size = memory == CoreMemType::UB ? __ascendlint_any<uint64_t>(__ascendlint_least_ub, __ascendlint_most_ub) : __ascendlint_any<uint64_t>();
    }
    SocVersion GetSocVersion() const
    {
        return __ASCENDLINT_IS_3510 ? SocVersion::ASCEND950 : SocVersion(__ascendlint_version());
    }
};
} // namespace platform_ascendc

// The operator repositories' shared helpers

namespace Ops::Base {
template <class T, class U> T FloorDiv(T total, U part) { return part ? total / part : total; }
template <class T, class U> T FloorAlign(T total, U unit) { return FloorDiv(total, unit) * unit; }
template <class T, class U> T CeilDiv(T total, U part) { return part ? (total + part - 1) / part : total; }
template <class T, class U> T CeilAlign(T total, U unit) { return CeilDiv(total, unit) * unit; }
template <class T> uint32_t GetUbBlockSize(const T&) { return 32; }
template <class T> uint32_t GetVRegSize(const T&) { return 256; }
template <class T> uint32_t GetAivCoreNum(const T&) { return __ascendlint_any<uint32_t>(1, __ascendlint_most_cores); }
template <class T> uint32_t GetAicCoreNum(const T& context) { return GetAivCoreNum(context); }
template <class T> uint32_t GetUbSize(const T&) { return __ascendlint_any<uint32_t>(__ascendlint_least_ub, __ascendlint_most_ub); }
template <class T> bool IsRegbaseSocVersion(const T&) { return __ASCENDLINT_IS_3510; }
} // namespace Ops::Base

namespace ops {
using Ops::Base::FloorDiv, Ops::Base::FloorAlign, Ops::Base::CeilDiv, Ops::Base::CeilAlign;
}
#define __ASCENDLINT_SHARED(repository) namespace Ops::repository::OpTiling { using Ops::Base::IsRegbaseSocVersion; }
__ASCENDLINT_SHARED(NN)
__ASCENDLINT_SHARED(Math)
__ASCENDLINT_SHARED(Cv)
__ASCENDLINT_SHARED(Transformer)

// Smart pointers, which never free anything.

namespace std {
template <class T> struct unique_ptr {
    T* held = nullptr;
    unique_ptr() = default;
    unique_ptr(T* given) : held(given) {}
    template <class U> unique_ptr(const unique_ptr<U>& other) : held(other.held) {}
    void reset(T* given = nullptr) { held = given; }
    T* get() const { return held; }
    T* operator->() const { return held; }
    T& operator*() const { return *held; }
    explicit operator bool() const { return held != nullptr; }
    bool operator==(nullptr_t) const { return held == nullptr; }
    bool operator!=(nullptr_t) const { return held != nullptr; }
};
template <class T> using shared_ptr = unique_ptr<T>;
template <class T, class... A> unique_ptr<T> make_unique(A&&... given) { return unique_ptr<T>(new T(given...)); }
template <class T, class... A> unique_ptr<T> make_shared(A&&... given) { return unique_ptr<T>(new T(given...)); }
} // namespace std
