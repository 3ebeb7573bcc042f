// The graph engine's types, and the classes that hold tiling data.

namespace ge {

using graphStatus = uint32_t;
using Status = uint32_t;
using char_t = char;
using float32_t = float;
using float64_t = double;
using AscendString = std::string;
constexpr graphStatus GRAPH_SUCCESS = 0, SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF, FAILED = 0xFFFFFFFF, GRAPH_PARAM_INVALID = 50331649;
constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
constexpr int32_t kDataTypeSizeBitOffset = 1000;  // Added to the bits of a type that is no whole byte.

enum DataType { __ASCENDLINT_DATA_TYPES };
enum Format { __ASCENDLINT_FORMATS };

int GetSizeByDataType(DataType type);
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xFF; }
inline int32_t GetSubFormat(int32_t format) { return format >> 8 & 0xFFFF; }
inline int64_t GetSizeInBytes(int64_t count, DataType type)
{
    const int size = GetSizeByDataType(type);
    if (count < 0 || size < 0) return -1;
    return size > kDataTypeSizeBitOffset ? (count * (size - kDataTypeSizeBitOffset) + 7) / 8 : count * size;
}
template <class T> std::string __name_of(const T& enumerator);
inline const char* GetFormatName(Format format) { return __name_of(format).c_str(); }
struct TypeUtils {
    static std::string DataTypeToSerialString(DataType type) { return __name_of(type); }
    static std::string DataTypeToAscendString(DataType type) { return __name_of(type); }
    static std::string FormatToSerialString(Format format) { return __name_of(format); }
    static std::string FormatToAscendString(Format format) { return __name_of(format); }
    static bool GetDataTypeLength(DataType type, uint32_t& length)
    {
        const int size = GetSizeByDataType(type);
        if (size > 0) length = size;
        return size > 0;
    }
};
template <class A, class B, class R> bool MulOverflow(A a, B b, R& result) { return __builtin_mul_overflow(a, b, &result); }
template <class A, class B, class R> bool AddOverflow(A a, B b, R& result) { return __builtin_add_overflow(a, b, &result); }

const std::vector<int64_t> UNKNOWN_SHAPE = {UNKNOWN_DIM}, UNKNOWN_RANK = {UNKNOWN_DIM_NUM};

struct Shape {
    std::vector<int64_t> dims;
    Shape() {}
    explicit Shape(const std::vector<int64_t>& given) : dims(given) {}
    size_t GetDimNum() const { return dims.size(); }
    int64_t GetDim(size_t index) const { return index < dims.size() ? dims[index] : 0; }
    std::vector<int64_t> GetDims() const { return dims; }
    graphStatus SetDim(size_t index, int64_t dim) { if (index >= dims.size()) return GRAPH_FAILED; dims[index] = dim; return GRAPH_SUCCESS; }
    int64_t GetShapeSize() const { return dims.empty() ? 0 : std::accumulate(dims.begin(), dims.end(), 1L, std::multiplies<>()); }
};

} // namespace ge

namespace optiling {

// `set_NAME` and `get_NAME` are defined in Python, for each field of the class that derives from it.
struct TilingDef {
    void SaveToBuffer(void* to, size_t room);
    void SetDataPtr(void* to);
    size_t GetDataSize() const;
};

// A field is aligned to its own size. A nested structure, and the whole, are aligned to 8 bytes.
#define BEGIN_TILING_DATA_DEF(name) struct alignas(8) name : ::optiling::TilingDef { \
    name() {} \
    explicit name(void* to) { if (to) SetDataPtr(to); }
#define TILING_DATA_FIELD_DEF(type, name) type name{}
#define TILING_DATA_FIELD_DEF_ARR(type, length, name) type name[length]{}
#define TILING_DATA_FIELD_DEF_STRUCT(type, name) type name{}
#define END_TILING_DATA_DEF };
#define REGISTER_TILING_DATA_CLASS(...)

#define __ASCENDLINT_HOST_TILING(name) struct alignas(8) name : TilingDef, ::name { name() : ::name() {} };
__ASCENDLINT_HOST_TILING(TCubeTiling) __ASCENDLINT_HOST_TILING(SoftMaxTiling) __ASCENDLINT_HOST_TILING(LogSoftMaxTiling)
__ASCENDLINT_HOST_TILING(LayerNormTiling) __ASCENDLINT_HOST_TILING(LayerNormSeparateTiling) __ASCENDLINT_HOST_TILING(RmsNormTiling)
__ASCENDLINT_HOST_TILING(TopkTiling) __ASCENDLINT_HOST_TILING(ConfusionTransposeTiling) __ASCENDLINT_HOST_TILING(PadTiling)
__ASCENDLINT_HOST_TILING(UnPadTiling) __ASCENDLINT_HOST_TILING(BatchNormTiling) __ASCENDLINT_HOST_TILING(GroupNormTiling)

} // namespace optiling
