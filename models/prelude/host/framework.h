// What an operator's definition, tiling function and shape inference are given, and how they are
// registered. A function with no body is defined in Python.

namespace gert {

struct Shape {
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = INT64_MIN;
    size_t __rank = 0;
    int64_t __dims[kMaxDimNum] = {};
    Shape() {}
    Shape(const std::initializer_list<int64_t>& given) { for (int64_t dim : given) AppendDim(dim); }
    size_t GetDimNum() const;
    int64_t GetDim(size_t index) const;
    int64_t GetShapeSize() const;
    int64_t& operator[](size_t index) const;
    bool IsScalar() const { return __rank == 0; }
    void SetScalar() { __rank = 0; }
    void SetDimNum(size_t count) { __rank = count; }
    void SetDim(size_t index, int64_t dim)
    {
        if (index < kMaxDimNum) __dims[index] = dim;
        if (index < kMaxDimNum && __rank < index) __rank = index;
    }
    Shape& AppendDim(int64_t dim) { if (__rank < kMaxDimNum) __dims[__rank++] = dim; return *this; }
    bool operator==(const Shape& other) const;
    bool operator!=(const Shape& other) const { return !(*this == other); }
};

// Every tensor of a call is contiguous, so none has one.
struct Stride : Shape {
    using Shape::Shape;
    int64_t GetStride(size_t index) const { return __dims[index]; }
    void SetStride(size_t index, int64_t stride) { SetDim(index, stride); }
    void AppendStride(int64_t stride) { AppendDim(stride); }
};

struct StorageShape {
    Shape __origin, __stored;
    StorageShape() {}
    StorageShape(const std::initializer_list<int64_t>& origin, const std::initializer_list<int64_t>& stored) : __origin(origin), __stored(stored) {}
    Shape& GetOriginShape() const;
    Shape& GetStorageShape() const;
    Shape& GetShape() const { return __origin; }
    Shape& MutableOriginShape() { return __origin; }
    Shape& MutableStorageShape() { return __stored; }
    bool operator==(const StorageShape& other) const { return __origin == other.__origin && __stored == other.__stored; }
    bool operator!=(const StorageShape& other) const { return !(*this == other); }
};

struct StorageFormat {
    ge::Format __origin, __stored;
    ge::Format GetOriginFormat() const { return __origin; }
    ge::Format GetStorageFormat() const { return __stored; }
};

enum TensorPlacement { kOnDeviceHbm, kOnHost, kFollowing };

struct Tensor {
    StorageShape __shape;
    StorageFormat __format;
    ge::DataType __type;
    size_t __number;  // Among the call's tensors.
    StorageShape& GetShape() const { return __shape; }
    Shape& GetOriginShape() const { return __shape.__origin; }
    Shape& GetStorageShape() const { return __shape.__stored; }
    int64_t GetShapeSize() const { return __shape.__stored.GetShapeSize(); }
    size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), __type); }
    ge::DataType GetDataType() const;
    StorageFormat& GetFormat() const { return __format; }
    ge::Format GetOriginFormat() const { return __format.__origin; }
    ge::Format GetStorageFormat() const { return __format.__stored; }
    template <class T> T* __elements(T* like) const;
    template <class T> T* GetData() const { return __elements((T*)nullptr); }
    void* GetAddr() const { return __elements((void*)nullptr); }
};
using CompileTimeTensorDesc = Tensor;

struct ContinuousVector {
    size_t __size;
    void* __data;
    size_t GetSize() const { return __size; }
    size_t GetCapacity() const { return __size; }
    void* GetData() const { return __data; }
};
template <class T> struct TypedContinuousVector : ContinuousVector {
    T* GetData() const { return (T*)__data; }
};
struct ContinuousVectorVector : ContinuousVector {
    ContinuousVector* Get(size_t index) const { return index < __size ? (ContinuousVector*)__data + index : nullptr; }
};

struct RuntimeAttrs {
    size_t GetAttrNum() const;
    template <class T> T* __value(size_t index, T* like) const;
    template <class T> T* GetAttrPointer(size_t index) const { return __value(index, (T*)nullptr); }
    auto GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    auto GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
    auto GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
    auto GetStr(size_t index) const { return GetAttrPointer<char>(index); }
    auto GetListInt(size_t index) const { return GetAttrPointer<TypedContinuousVector<int64_t>>(index); }
    auto GetListFloat(size_t index) const { return GetAttrPointer<TypedContinuousVector<float>>(index); }
    auto GetListListInt(size_t index) const { return GetAttrPointer<ContinuousVectorVector>(index); }
};

struct AnchorInstanceInfo {
    size_t __start, __count;
    size_t GetInstanceStart() const { return __start; }
    size_t GetInstanceNum() const { return __count; }
};

// A plain index counts the tensors that are present, each of a list among them. The index of a
// Required, Optional or Dynamic tensor is its place in the definition.
#define __ASCENDLINT_OPERANDS(Result, what) \
    Result* GetInput##what(size_t index) const; \
    Result* GetOutput##what(size_t index) const; \
    Result* GetRequiredInput##what(size_t place) const; \
    Result* GetOptionalInput##what(size_t place) const; \
    Result* GetDynamicInput##what(size_t place, size_t index) const;

struct ExtendedKernelContext {
    RuntimeAttrs __attributes;
    const char* GetNodeType() const;
    const char* GetNodeName() const;
    RuntimeAttrs* GetAttrs() const { return &__attributes; }
    __ASCENDLINT_OPERANDS(Tensor, Desc)
    __ASCENDLINT_OPERANDS(Tensor, Tensor)
    size_t __count(bool is_output, bool is_declared) const;
    AnchorInstanceInfo* __instances(bool is_output, size_t place) const;
    ExtendedKernelContext* GetComputeNodeInfo() const { return this; }
    size_t GetComputeNodeInputNum() const { return __count(false, false); }
    size_t GetComputeNodeOutputNum() const { return __count(true, false); }
    size_t GetInputsNum() const { return __count(false, false); }
    size_t GetOutputsNum() const { return __count(true, false); }
    size_t GetIrInputsNum() const { return __count(false, true); }
    size_t GetIrOutputsNum() const { return __count(true, true); }
    AnchorInstanceInfo* GetIrInputInstanceInfo(size_t place) const { return __instances(false, place); }
    AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t place) const { return __instances(true, place); }
    AnchorInstanceInfo* GetInputInstanceInfo(size_t place) const { return __instances(false, place); }
    AnchorInstanceInfo* GetOutputInstanceInfo(size_t place) const { return __instances(true, place); }
    Tensor* GetInputTdInfo(size_t index) const { return GetInputDesc(index); }
    Tensor* GetOutputTdInfo(size_t index) const { return GetOutputDesc(index); }
};
using ComputeNodeInfo = ExtendedKernelContext;

struct TilingData {
    size_t __size = 0;
    void* GetData() const;
    size_t GetCapacity() const;
    size_t GetDataSize() const { return __size; }
    void SetDataSize(size_t size) { __size = size; }
    template <class T> ge::graphStatus Append(const T* items, size_t count)
    {
        if (memcpy_s((uint8_t*)GetData() + __size, GetCapacity() - __size, items, count * sizeof(T))) return ge::GRAPH_FAILED;
        __size += count * sizeof(T);
        return ge::GRAPH_SUCCESS;
    }
    template <class T> ge::graphStatus Append(const T& item) { return Append(&item, 1); }
};

void* __compile_info();

struct TilingContext : ExtendedKernelContext {
    uint64_t __key = 0;
    uint32_t __blocks, __local_memory, __schedule_mode = 0;
    size_t __workspaces[16], __workspace_count = 0;
    TilingData __data;
    __ASCENDLINT_OPERANDS(StorageShape, Shape)
    fe::PlatFormInfos* GetPlatformInfo() const { return &fe::__platform; }
    void* GetCompileInfo() const { return __compile_info(); }
    template <class T> T* GetCompileInfo() const { return (T*)__compile_info(); }
    int32_t GetDeterministic() const { return 0; }
    int32_t GetDeterministicLevel() const { return 0; }
    bool InputIsView(size_t) const { return false; }
    bool RequiredInputIsView(size_t) const { return false; }
    bool OptionalInputIsView(size_t) const { return false; }
    Stride* GetInputStride(size_t) const { return nullptr; }
    bool DynamicInputIsView(size_t, size_t) const { return false; }
    Stride* GetDynamicInputStride(size_t, size_t) const { return nullptr; }
    Stride* GetRequiredInputStride(size_t) const { return nullptr; }
    Stride* GetOptionalInputStride(size_t) const { return nullptr; }
    bool OutputIsView(size_t) const { return false; }
    uint64_t GetTilingKey() const { return __key; }
    uint32_t GetBlockDim() const { return __blocks; }
    uint32_t GetSimdNumBlocks() const { return __blocks; }
    uint32_t GetScheduleMode() const { return __schedule_mode; }
    ge::graphStatus SetTilingKey(uint64_t key) { __key = key; return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetBlockDim(uint32_t blocks) { __blocks = blocks; return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetSimdNumBlocks(uint32_t blocks) { return SetBlockDim(blocks); }
    ge::graphStatus SetScheduleMode(uint32_t mode) { __schedule_mode = mode; return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetLocalMemorySize(uint32_t size) { __local_memory = size; return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetDynUBufSize(uint32_t size) { return SetLocalMemorySize(size); }
    uint32_t GetLocalMemorySize() const { return __local_memory; }
    ge::graphStatus SetNeedAtomic(bool) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetTilingCond(int32_t) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetAicpuBlockDim(uint32_t) { return ge::GRAPH_SUCCESS; }
    size_t GetWorkspaceNum() const { return __workspace_count; }
    size_t* GetWorkspaceSizes(size_t count) { __workspace_count = count; return count <= 16 ? __workspaces : nullptr; }
    TilingData* GetRawTilingData() const { return &__data; }
    template <class T> T* GetTilingData() { __data.__size = sizeof(T); return (T*)__data.GetData(); }
};

struct TilingParseContext : ExtendedKernelContext {
    fe::PlatFormInfos* GetPlatformInfo() const { return &fe::__platform; }
    const char* GetCompiledJson() const { return "{}"; }
    template <class T> T* GetCompiledInfo() const { return (T*)__compile_info(); }
};
using KernelContext = TilingParseContext;

struct InferShapeContext : ExtendedKernelContext {
    __ASCENDLINT_OPERANDS(Shape, Shape)
};

struct InferDataTypeContext : ExtendedKernelContext {
    static ge::DataType __type_of(const Tensor* tensor) { return tensor ? tensor->__type : ge::DT_UNDEFINED; }
    ge::DataType GetInputDataType(size_t index) const { return __type_of(GetInputDesc(index)); }
    ge::DataType GetOutputDataType(size_t index) const { return __type_of(GetOutputDesc(index)); }
    ge::DataType GetRequiredInputDataType(size_t place) const { return __type_of(GetRequiredInputDesc(place)); }
    ge::DataType GetOptionalInputDataType(size_t place) const { return __type_of(GetOptionalInputDesc(place)); }
    ge::DataType GetDynamicInputDataType(size_t place, size_t index) const { return __type_of(GetDynamicInputDesc(place, index)); }
    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type)
    {
        if (!GetOutputDesc(index)) return ge::GRAPH_FAILED;
        GetOutputDesc(index)->__type = type;
        return ge::GRAPH_SUCCESS;
    }
};

// Its other methods record their arguments, in Python.
struct OpImplRegisterV2 {
    template <class T, class F> OpImplRegisterV2& TilingParse(F parse) { return Parse(parse, []() { return new T(); }); }
};
enum class TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };
#define IMPL_OP(name) static auto& __ascendlint_implements_##name = gert::OpImplRegisterV2()
#define IMPL_OP_OPTILING(name) static auto& __ascendlint_tiles_##name = gert::OpImplRegisterV2()
#define IMPL_OP_INFERSHAPE(name) static auto& __ascendlint_infers_##name = gert::OpImplRegisterV2()

} // namespace gert

// The methods of these classes record their arguments, in Python.
namespace ops {
enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class DependScope { ALL, TILING };
enum class ScalarType { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };
struct OpParamDef {};
struct OpAttrDef {};
struct OpMC2Def {};
struct OpAICoreDef {};
struct OpAICoreConfig { OpAICoreConfig(const char* = "") {} };
struct OpDef { OpDef(const char*) {} };
#define OP_ADD(name, ...) static name __ascendlint_defines_##name(#name)
} // namespace ops

// Template keys. Each parameter is its bits, whether it is encoded by its place in a list, and that list.
struct __KeyParameter { uint64_t bits; bool is_listed; std::vector<uint64_t> values; };
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) __KeyParameter{bits, true, {__VA_ARGS__}}
#define ASCENDC_TPL_BOOL_DECL(...) __KeyParameter{1}
#define ASCENDC_TPL_DTYPE_DECL(...) __KeyParameter{8}
#define ASCENDC_TPL_DATATYPE_DECL(...) __KeyParameter{8}
#define ASCENDC_TPL_FORMAT_DECL(...) __KeyParameter{8}
#define ASCENDC_TPL_KERNEL_TYPE_DECL(...) __KeyParameter{8}
#define ASCENDC_TPL_ARGS_DECL(name, ...) static const std::vector<__KeyParameter> g_tilingDeclareParams{__VA_ARGS__}
#define ASCENDC_TPL_SEL(...)
constexpr uint64_t INVALID_TILING_KEY = UINT64_MAX;
uint64_t __template_key(const std::vector<__KeyParameter>& declared, const std::initializer_list<uint64_t>& given);
#define GET_TPL_TILING_KEY(...) __template_key(g_tilingDeclareParams, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
enum { __ASCENDLINT_KERNEL_DATA_TYPES };
