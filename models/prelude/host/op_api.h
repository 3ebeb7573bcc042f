// What an operator's hand-written `op_api` layer calls. A tensor has shapes and types, but no data.
// A function with no body is defined in Python, or else is not modelled.
#pragma once

using aclnnStatus = int32_t;
using aclError = int32_t;
using aclrtStream = void*;
using aclDataType = ge::DataType;
constexpr aclDataType ACL_FLOAT = ge::DT_FLOAT, ACL_FLOAT16 = ge::DT_FLOAT16, ACL_INT32 = ge::DT_INT32, ACL_INT64 = ge::DT_INT64;
constexpr aclnnStatus ACLNN_SUCCESS = 0, ACL_SUCCESS = 0, ACL_ERROR_NONE = 0, OK = 0;
constexpr aclnnStatus ACLNN_ERR_PARAM_NULLPTR = 161001, ACLNN_ERR_PARAM_INVALID = 161002, ACLNN_ERR_RUNTIME_ERROR = 361001;
constexpr aclnnStatus ACLNN_ERR_INNER = 561000, ACLNN_ERR_INNER_INFERSHAPE_ERROR = 561001, ACLNN_ERR_INNER_CREATE_EXECUTOR = 561101;
constexpr aclnnStatus ACLNN_ERR_INNER_NULLPTR = 561103, ACLNN_ERR_INNER_STATIC_WORKSPACE_INVALID = 561115;

bool __is_deterministic();
void __not_modelled();
enum aclSysParamOpt { ACL_OPT_DETERMINISTIC };
inline aclError aclrtCtxGetSysParamOpt(aclSysParamOpt, int64_t* value) { *value = __is_deterministic(); return 0; }
inline aclError aclrtGetSysParamOpt(aclSysParamOpt, int64_t* value) { *value = __is_deterministic(); return 0; }

namespace ge { enum UnknowShapeOpType { DEPEND_IN_SHAPE = 1, DEPEND_CONST_VALUE, DEPEND_SHAPE_RANGE, DEPEND_COMPUTE }; }

namespace op {

using DataType = ge::DataType;
using Format = ge::Format;
using Shape = gert::Shape;
template <class T, size_t Room = 8> using FVector = std::vector<T>;
using ShapeVector = std::vector<int64_t>;
using Strides = std::vector<int64_t>;
constexpr size_t MAX_DIM_NUM = 25;

enum class SocVersion {
    ASCEND910, ASCEND910B, ASCEND910_93, ASCEND950, ASCEND910_95 = ASCEND950, ASCEND910E, ASCEND310, ASCEND310P,
    ASCEND310B, ASCEND310C, ASCEND610LITE, KIRINX90, KIRIN9030, ASCEND350, RESERVED_VERSION = 99999
};
struct PlatformInfo {
    SocVersion GetSocVersion() const;
    NpuArch GetCurNpuArch() const { return NpuArch(__chip_figure("arch")); }
    uint32_t GetCubeCoreNum() const { return __chip_figure("cube_cores"); }
    uint32_t GetVectorCoreNum() const { return __chip_figure("cores"); }
    int64_t GetBlockSize() const { return 32; }
};
inline PlatformInfo GetCurrentPlatformInfo() { return {}; }
namespace internal { struct AicpuTaskSpace { template <class... A> AicpuTaskSpace(A...) {} }; }

template <class List> bool __lists(DataType type, const List& types)
{
    for (DataType each : types) if (each == type) return true;
    return false;
}
template <class List> bool CheckType(DataType type, const List& types) { return __lists(type, types); }
inline bool CheckType(DataType type, const std::initializer_list<DataType>& types) { return __lists(type, types); }
struct __Description { const char* GetString() const { return ""; } };  // Only logs read it.
template <class T> __Description ToString(const T&) { return {}; }
inline size_t TypeSize(DataType type) { return ge::GetSizeByDataType(type); }
inline Format GetPrimaryFormat(int32_t format) { return Format(format & 0xFF); }
bool IsPrivateFormat(int32_t format);
inline DataType ToOpDataType(aclDataType type) { return type; }
inline DataType PromoteType(DataType a, DataType b) { if (a != b) __not_modelled(); return a; }
inline bool CanCast(DataType from, DataType to) { if (from != to) __not_modelled(); return true; }
inline ShapeVector ToShapeVector(const Shape& shape) { return ShapeVector(shape.__dims, shape.__dims + shape.__rank); }
inline void ToShape(const int64_t* dims, size_t rank, Shape& shape)
{
    shape.SetScalar();
    for (size_t axis = 0; axis < rank; ++axis) shape.AppendDim(dims[axis]);
}
inline void ToShape(const ShapeVector& dims, Shape& shape) { ToShape(dims.data(), dims.size(), shape); }
inline bool BroadcastInferShape(const Shape& a, const Shape& b, Shape& to) { return Ops::Base::BroadcastShape(&a, &b, &to); }
inline bool CheckBroadcastShape(const Shape& a, const Shape& b) { Shape to; return BroadcastInferShape(a, b, to); }

} // namespace op

template <class T> struct __List {
    std::vector<T> __all;
    uint64_t Size() const { return __all.size(); }
    T& operator[](uint64_t index) const { return __all[index]; }
    const T* GetData() const { return __all.data(); }
};
struct aclIntArray : __List<int64_t> {};
struct aclFloatArray : __List<float> {};
struct aclBoolArray : __List<bool> {};
struct aclScalar;
struct aclTensorList;
template <class T> aclnnStatus __size_of(const T* list, uint64_t* size)
{
    if (!list) return ACLNN_ERR_PARAM_NULLPTR;
    *size = list->Size();
    return ACLNN_SUCCESS;
}
#define aclGetIntArraySize __size_of
#define aclGetFloatArraySize __size_of
#define aclGetBoolArraySize __size_of

struct aclTensor {
    op::Shape __view, __stored, __origin;
    op::DataType __type;
    op::Format __view_format, __stored_format, __origin_format;
    int __parameter = -1;  // The entry function's parameter that it was made from.
    op::Shape __axes;  // For each of its axes, which one of that parameter it is. -1 is an added 1.
    bool __has_shape = true;  // False where `InferShape` would give it.
    const aclIntArray* __values = nullptr;

    op::Shape& GetViewShape() const { if (!__has_shape) __not_modelled(); return __view; }
    op::Shape& GetStorageShape() const { if (!__has_shape) __not_modelled(); return __stored; }
    op::Shape& GetOriginalShape() const { if (!__has_shape) __not_modelled(); return __origin; }
    op::DataType GetDataType() const { return __type; }
    op::Format GetViewFormat() const { return __view_format; }
    op::Format GetStorageFormat() const { return __stored_format; }
    op::Format GetOriginalFormat() const { return __origin_format; }
    int64_t GetViewOffset() const { return 0; }
    int64_t Size() const { return GetViewShape().GetShapeSize(); }
    int64_t Numel() const { return Size(); }
    bool IsEmpty() const { return Size() == 0; }
    void SetViewShape(const op::Shape& shape) { if (shape != __view) __parameter = -1; __view = shape; }
    void SetStorageShape(const op::Shape& shape) { if (shape != __stored) __parameter = -1; __stored = shape; }
    void SetOriginalShape(const op::Shape& shape) { __origin = shape; }
    void SetDataType(op::DataType type) { __type = type; }
    void SetViewFormat(op::Format format) { __view_format = format; }
    void SetStorageFormat(op::Format format) { __stored_format = format; }
    void SetOriginalFormat(op::Format format) { __origin_format = format; }
};

inline aclTensor* __reshaped(const aclTensor* tensor, const op::Shape& shape)
{
    aclTensor* made = new aclTensor(*tensor);
    made->__view = made->__stored = made->__origin = shape;
    return made;
}

struct aclOpExecutor {
    aclTensor* AllocTensor(const op::Shape& stored, const op::Shape& origin, op::DataType type, op::Format format, op::Format origin_format)
    {
        return new aclTensor{origin, stored, origin, type, origin_format, format, origin_format};
    }
    aclTensor* AllocTensor(const op::Shape& shape, op::DataType type, op::Format format = ge::FORMAT_ND) { return AllocTensor(shape, shape, type, format, format); }
    aclTensor* AllocTensor(op::DataType type, op::Format format, op::Format origin_format)
    {
        aclTensor* made = AllocTensor(op::Shape(), op::Shape(), type, format, origin_format);
        made->__has_shape = false;
        return made;
    }
    template <class List, class T> List* __list(const T* items, uint64_t count)
    {
        List* made = new List;
        for (uint64_t index = 0; index < count; ++index) made->__all.push_back(items[index]);
        return made;
    }
    aclIntArray* AllocIntArray(const int64_t* items, uint64_t count) { return __list<aclIntArray>(items, count); }
    aclFloatArray* AllocFloatArray(const float* items, uint64_t count) { return __list<aclFloatArray>(items, count); }
    aclBoolArray* AllocBoolArray(const bool* items, uint64_t count) { return __list<aclBoolArray>(items, count); }
    aclTensor* ConvertToTensor(const aclIntArray* values, op::DataType type)
    {
        aclTensor* made = AllocTensor(op::Shape{int64_t(values->Size())}, type);
        made->__values = values;
        return made;
    }
    aclTensor* ConvertToTensor(const int64_t* items, uint64_t count, op::DataType type) { return ConvertToTensor(AllocIntArray(items, count), type); }
    aclTensor* CreateView(const aclTensor* tensor, const op::Shape& shape, int64_t)
    {
        aclTensor* made = __reshaped(tensor, shape);
        if (shape != tensor->GetViewShape()) made->__parameter = -1;
        return made;
    }
    uint64_t GetWorkspaceSize() const { return 0; }
    void AbandonCache(bool = false) {}
};

struct UniqueExecutor {
    aclOpExecutor* __held = new aclOpExecutor;
    aclOpExecutor* get() const { return __held; }
    aclOpExecutor* operator->() const { return __held; }
    void ReleaseTo(aclOpExecutor** to) const { *to = __held; }
};

namespace op {
inline bool IsContiguous(const aclTensor*) { return true; }
}

void __copy_out(const aclTensor* result, const aclTensor* to);

namespace l0op {

inline const aclTensor* Contiguous(const aclTensor* x, aclOpExecutor*) { return x; }
inline const aclTensor* ViewCopy(const aclTensor* x, const aclTensor* to, aclOpExecutor*)
{
    if (!x || !to) return nullptr;
    __copy_out(x, to);
    return to;
}
inline const aclTensor* Cast(const aclTensor* x, op::DataType type, aclOpExecutor*)
{
    aclTensor* made = new aclTensor(*x);
    made->__type = type;
    return made;
}
inline const aclTensor* ReFormat(const aclTensor* x, op::Format format, aclOpExecutor* = nullptr)
{
    aclTensor* made = new aclTensor(*x);
    made->__view_format = made->__stored_format = made->__origin_format = format;
    return made;
}
inline const aclTensor* Transpose(const aclTensor* x, const aclIntArray* order, aclOpExecutor*)
{
    const int64_t rank = x->GetViewShape().GetDimNum();
    if (order->Size() != rank) return nullptr;
    op::Shape shape, axes;
    for (int64_t axis : order->__all) {
        shape.AppendDim(x->__view[(axis + rank) % rank]);
        axes.AppendDim(x->__axes[(axis + rank) % rank]);
    }
    aclTensor* made = __reshaped(x, shape);
    made->__axes = axes;
    return made;
}
inline const aclTensor* Reshape(const aclTensor* x, const op::Shape& given, aclOpExecutor* executor)
{
    op::Shape shape = given;
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        if (shape[axis] == -1) shape[axis] = x->Size() / -given.GetShapeSize();
    }
    return shape.GetShapeSize() == x->Size() ? executor->CreateView(x, shape, 0) : nullptr;
}
inline const aclTensor* Reshape(const aclTensor* x, const aclIntArray* dims, aclOpExecutor* executor)
{
    op::Shape shape;
    op::ToShape(dims->__all, shape);
    return Reshape(x, shape, executor);
}
inline bool __names_axis(const aclIntArray* axes, int64_t axis, int64_t rank)
{
    for (int64_t each : axes->__all) if (each == axis || each + rank == axis) return true;
    return false;
}
inline const aclTensor* UnsqueezeNd(const aclTensor* x, const aclIntArray* added, aclOpExecutor*)
{
    const int64_t rank = x->GetViewShape().GetDimNum() + added->Size();
    op::Shape shape, axes;
    for (int64_t axis = 0, old = 0; axis < rank; ++axis) {
        const bool is_new = __names_axis(added, axis, rank);
        shape.AppendDim(is_new ? 1 : x->__view[old]);
        axes.AppendDim(is_new ? -1 : x->__axes[old++]);
    }
    aclTensor* made = __reshaped(x, shape);
    made->__axes = axes;
    return made;
}
inline const aclTensor* SqueezeNd(const aclTensor* x, const aclIntArray* dropped, aclOpExecutor* executor)
{
    const int64_t rank = x->GetViewShape().GetDimNum();
    op::Shape shape;
    for (int64_t axis = 0; axis < rank; ++axis) {
        if (x->__view[axis] != 1 || (dropped->Size() && !__names_axis(dropped, axis, rank))) shape.AppendDim(x->__view[axis]);
    }
    return executor->CreateView(x, shape, 0);
}
inline const aclTensor* UnsqueezeNd(const aclTensor* x, int64_t axis, aclOpExecutor* executor) { return UnsqueezeNd(x, executor->AllocIntArray(&axis, 1), executor); }
inline const aclTensor* SqueezeNd(const aclTensor* x, int64_t axis, aclOpExecutor* executor) { return SqueezeNd(x, executor->AllocIntArray(&axis, 1), executor); }

} // namespace l0op

// The arguments of an entry function.
inline aclTensor* __tensor_argument(op::Shape shape, op::Shape axes, int type, int format, int parameter)
{
    return new aclTensor{shape, shape, shape, op::DataType(type), op::Format(format), op::Format(format), op::Format(format), parameter, axes};
}
inline aclIntArray* __list_int_argument(std::vector<int64_t> all) { aclIntArray* made = new aclIntArray; made->__all = all; return made; }
inline aclFloatArray* __list_float_argument(std::vector<float> all) { aclFloatArray* made = new aclFloatArray; made->__all = all; return made; }
inline aclBoolArray* __list_bool_argument(std::vector<bool> all) { aclBoolArray* made = new aclBoolArray; made->__all = all; return made; }
inline aclOpExecutor* __executor_argument() { return new aclOpExecutor; }
inline aclOpExecutor** __executor_result_argument() { return new aclOpExecutor*; }
inline uint64_t* __size_result_argument() { return new uint64_t; }

// A launch. Each group of operands is noted, and then taken by the call that it is an argument of.
int __inputs(...);
int __outputs(...);
int __attributes(...);
aclnnStatus __launch(const char* name, ...);
aclnnStatus __launch_elsewhere();
aclnnStatus __infer_shape(...);
#define OP_TYPE_REGISTER(name) constexpr int __operator_##name = 0
#define OP_INPUT(...) __inputs(__VA_ARGS__)
#define OP_OUTPUT(...) __outputs(__VA_ARGS__)
#define OP_ATTR(...) __attributes(__VA_ARGS__)
#define OP_ATTR_NAMES(...) 0
#define OP_MODE(...) 0
#define OP_OPTION(...) 0
#define OP_OUTSHAPE(...) 0
#define OP_EMPTY_ARG 0
#define ADD_TO_LAUNCHER_LIST_AICORE(name, ...) __launch(#name, __operator_##name, __VA_ARGS__)
#define ADD_TO_LAUNCHER_LIST_AICPU(...) __launch_elsewhere()
#define INFER_SHAPE(name, ...) __infer_shape(__VA_ARGS__)
#define CREATE_EXECUTOR() UniqueExecutor()
#define L0_DFX(...)
#define L2_DFX_PHASE_1(...)
#define L2_DFX_PHASE_2(...)
#define ACLNN_API

#define __ASCENDLINT_REQUIRE(holds, ...) if (!(holds)) { __logs_error(); __VA_ARGS__; }
#define CHECK_RET(holds, ...) do { __ASCENDLINT_REQUIRE(holds, return __VA_ARGS__) } while (0)
#define CHECK_COND(holds, status, ...) CHECK_RET(holds, status)
#define OP_CHECK(holds, report, ...) do { __ASCENDLINT_REQUIRE(holds, __VA_ARGS__) } while (0)
#define OP_CHECK_NULL(x, leave) __ASCENDLINT_REQUIRE((x) != nullptr, leave)
#define OP_CHECK_COMM_INPUT(...)
#define OP_CHECK_DTYPE_NOT_SUPPORT(x, types, leave) __ASCENDLINT_REQUIRE(op::CheckType((x)->__type, types), leave)
#define OP_CHECK_DTYPE_NOT_MATCH(x, type, leave) __ASCENDLINT_REQUIRE((x)->__type == (type), leave)
#define OP_CHECK_DTYPE_NOT_SAME(x, y, leave) OP_CHECK_DTYPE_NOT_MATCH(x, (y)->__type, leave)
#define OP_CHECK_RESULT_DTYPE_CAST_FAILED(from, to, leave) __ASCENDLINT_REQUIRE(op::CanCast(from, to), leave)
#define OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(x, shape, leave) __ASCENDLINT_REQUIRE((x)->GetViewShape() == (shape), leave)
#define OP_CHECK_SHAPE_NOT_EQUAL(x, y, leave) OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(x, (y)->GetViewShape(), leave)
#define OP_CHECK_WRONG_DIMENSION(x, rank, leave) __ASCENDLINT_REQUIRE((x)->GetViewShape().GetDimNum() == size_t(rank), leave)
#define OP_CHECK_MAX_DIM(x, rank, leave) __ASCENDLINT_REQUIRE((x)->GetViewShape().GetDimNum() <= size_t(rank), leave)
#define OP_CHECK_MIN_DIM(x, rank, leave) __ASCENDLINT_REQUIRE((x)->GetViewShape().GetDimNum() >= size_t(rank), leave)
#define OP_CHECK_BROADCAST_WITH_SHAPE(x, shape, leave) __ASCENDLINT_REQUIRE(op::CheckBroadcastShape((x)->GetViewShape(), shape), leave)
#define OP_CHECK_BROADCAST(x, y, leave) OP_CHECK_BROADCAST_WITH_SHAPE(x, (y)->GetViewShape(), leave)
#define OP_CHECK_BROADCAST_AND_INFER_SHAPE(x, y, to, leave) __ASCENDLINT_REQUIRE(op::BroadcastInferShape((x)->GetViewShape(), (y)->GetViewShape(), to), leave)
#define OP_CHECK_INFERSHAPE(fails, leave, ...) __ASCENDLINT_REQUIRE(!(fails), leave)
#define OP_CHECK_ADD_TO_LAUNCHER_LIST_AICORE OP_CHECK_INFERSHAPE
