// Logging, checks and the small helpers that the operator repositories share. Logging is off, so
// its arguments are never evaluated.

#define likely(x) (!!(x))
#define unlikely(x) (!!(x))
#define OPBASE_API
#define OP_LOGD(...) void()
#define OP_LOGI(...) void()
#define OP_LOGW(...) void()
#define OP_LOGE(...) __logs_error()
#define OP_EVENT(...) void()
#define OpLogSub(...) void()
#define OpLogErrSub(...) __logs_error()
#define dlog_debug(...) void()
#define dlog_info(...) void()
#define dlog_warn(...) void()
#define dlog_error(...) __logs_error()
#define Dlog(module, level, ...) ((level) == DLOG_ERROR ? __logs_error() : void())
#define DlogSub(module, part, level, ...) Dlog(module, level)
#define OP_CHECK_IF(failed, report, ...) if (failed) { report; __VA_ARGS__; } else void()
#define OP_CHECK_NULL_WITH_CONTEXT(context, ...) if ((__VA_ARGS__) == nullptr) { return ge::GRAPH_FAILED; } else void()
void __logs_error();
constexpr int DLOG_DEBUG = 0, DLOG_INFO = 1, DLOG_WARN = 2, DLOG_ERROR = 3, DLOG_EVENT = 16, OP = 63, OP_MODULE_ID = 63;
inline int32_t CheckLogLevel(int32_t, int32_t) { return 0; }
inline int32_t AlogCheckDebugLevel(int32_t, int32_t) { return 0; }

namespace Ops::Base {

template <class T> T FloorDiv(T total, T part);
template <class T> T FloorAlign(T total, T unit);
template <class T> T CeilDiv(T total, T part);
template <class T> T CeilAlign(T total, T unit)  // It saturates.
{
    constexpr T most = std::numeric_limits<T>::max();
    const T units = CeilDiv(total, unit);
    return unit != 0 && units > most / unit ? most : units * unit;
}
uint64_t LastPow2(uint64_t number);
template <class T> bool IsFloatEqual(T a, T b) { return a == b || std::fabs(a - b) <= std::numeric_limits<T>::epsilon(); }

template <class T> uint32_t GetAivCoreNum(const T*) { return __chip_figure("cores"); }
template <class T> uint32_t GetAicCoreNum(const T*) { return __chip_figure("cube_cores"); }
template <class T> uint32_t GetUbSize(const T*) { return __chip_figure("ub"); }
template <class T> uint32_t GetWorkspaceSize(const T*) { return __chip_figure("workspace"); }
template <class T> uint32_t GetUbBlockSize(const T*) { return 32; }
template <class T> uint32_t GetVRegSize(const T*) { return 256; }
template <class T> uint32_t GetCacheLineSize(const T*) { return 256; }
template <class T> uint32_t GetSectorCacheLineSize(const T*) { return 128; }
template <class T> uint32_t GetNddmaDcacheSize(const T*) { return 8192; }
template <class T> uint32_t GetSimtMaxThreadNum(const T*) { return 2048; }
template <class T> uint32_t GetSimtMaxDCacheSize(const T*) { return 131072; }
template <class T> bool IsRegbaseSocVersion(const T*) { return __chip_figure("base_arch") == 3510; }

template <class T> std::string ToString(const T&);
template <class T> const char* GetOpInfo(const T&) { return ""; }
template <class T> const char* GetSafeStr(const T&) { return ""; }

const gert::Shape __one_element = {1};
inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape) { return shape.IsScalar() ? __one_element : shape; }
inline bool IsUnknownRank(const gert::Shape& shape) { return shape.GetDimNum() == 1 && shape.GetDim(0) == -2; }
inline bool IsUnknownShape(const gert::Shape& shape) {
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        if (shape.GetDim(axis) == -1) return true;
    }
    return false;
}
inline void SetUnknownRank(gert::Shape& shape) { shape = {-2}; }
inline void SetUnknownShape(int64_t rank, gert::Shape& shape) { shape.__rank = rank; std::fill_n(shape.__dims, rank, -1); }
template <class A, class B> bool CheckAxisBounds(A rank, B axis) { return rank ? -int64_t(rank) <= axis && axis < int64_t(rank) : axis == 0; }

template <class T> bool GetValueToShape(const gert::Tensor* tensor, gert::Shape& shape)
{
    const T* given = tensor->GetData<T>();
    shape.SetScalar();
    for (int64_t index = 0; given && index < tensor->GetShapeSize(); ++index) shape.AppendDim(given[index]);
    return given;
}
template <class C> bool GetConstIntToShape(const C* context, int64_t index, gert::Shape& shape)
{
    const gert::Tensor* tensor = context->GetInputTensor(index);
    switch (tensor ? tensor->GetDataType() : ge::DT_UNDEFINED) {
        case ge::DT_INT32: return GetValueToShape<int32_t>(tensor, shape);
        case ge::DT_UINT32: return GetValueToShape<uint32_t>(tensor, shape);
        case ge::DT_INT64: case ge::DT_UINT64: return GetValueToShape<int64_t>(tensor, shape);
        default: return false;
    }
}
template <class C, class T> bool GetConstInt(const C* context, int64_t index, T& value)
{
    gert::Shape given;
    if (!GetConstIntToShape(context, index, given) || given.IsScalar()) return false;
    value = T(given[0]);
    return true;
}

inline bool BroadcastShape(const gert::Shape* a, const gert::Shape* b, gert::Shape* to)
{
    const gert::Shape shorter = a->__rank < b->__rank ? *a : *b;
    *to = a->__rank < b->__rank ? *b : *a;
    for (size_t index = 0; index < shorter.__rank; ++index) {
        int64_t& dim = (*to)[to->__rank - shorter.__rank + index];
        if (dim == 1) dim = shorter[index];
        if (dim != shorter[index] && shorter[index] != 1) return false;
    }
    return true;
}
inline bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* to)
{
    to->SetScalar();
    return std::all_of(shapes.begin(), shapes.end(), [&](const gert::Shape* each) { return BroadcastShape(to, each, to); });
}
inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t count = 2)
{
    std::vector<const gert::Shape*> shapes;
    while (shapes.size() < count) shapes.push_back(context->GetInputShape(shapes.size()));
    return BroadcastShape(shapes, context->GetOutputShape(0)) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}
inline ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

} // namespace Ops::Base

// It only warms a cache of the closed tiling library.
namespace optiling {
inline bool TilingPrepareForOpCache(gert::TilingContext*) { return true; }
inline bool TilingPrepareForOpCache(gert::TilingParseContext*) { return true; }
}
