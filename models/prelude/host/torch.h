// PyTorch's tensors, as far as an extension needs them to size a launch. All are contiguous.

#define TORCH_CHECK(condition, ...) do { if (!(condition)) std::__throws(); } while (0)
#define TORCH_LIBRARY(name, library) static void __ascendlint_library()
#define TORCH_LIBRARY_FRAGMENT(name, library) static void __ascendlint_library()
#define TORCH_LIBRARY_IMPL(name, key, library) static void __ascendlint_library()
#define PYBIND11_MODULE(name, library) static void __ascendlint_library()
#undef AT_DISPATCH_SWITCH
#undef AT_DISPATCH_CASE
#define AT_DISPATCH_SWITCH(type, name, ...) [&] { switch (type) { __VA_ARGS__ default: std::__throws(); } }()
#define AT_DISPATCH_CASE(type, ...) case type: { using scalar_t = typename ::c10::__Element<type>::Type; (__VA_ARGS__)(); break; }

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
inline size_t elementSize(ScalarType type)
{
    if (type == kLong || type == kDouble) return 8;
    if (type == kInt || type == kFloat) return 4;
    return type == kShort || type == kHalf || type == kBFloat16 ? 2 : 1;
}

struct IntArrayRef : std::vector<int64_t> {
    IntArrayRef() {}
    IntArrayRef(std::initializer_list<int64_t> given) { this->__take(given); }
    IntArrayRef(const std::vector<int64_t>& given) { this->assign(given.begin(), given.end()); }
    std::vector<int64_t> vec() const { return std::vector<int64_t>(this->begin(), this->end()); }
    bool equals(const IntArrayRef& other) const { return *this == other; }
};
template <class T> using optional = std::optional<T>;
using std::nullopt;
enum class DeviceType { CPU, PrivateUse1 = 20 };
constexpr DeviceType kCPU = DeviceType::CPU, kPrivateUse1 = DeviceType::PrivateUse1;
struct Device {
    DeviceType type() const { return kPrivateUse1; }
    bool is_privateuseone() const { return true; }
    bool operator==(const Device&) const { return true; }
};
struct OptionalDeviceGuard { OptionalDeviceGuard(Device) {} };
using DeviceGuard = OptionalDeviceGuard;

struct TensorOptions {
    ScalarType __type = kFloat;
    TensorOptions() {}
    TensorOptions(ScalarType type) : __type(type) {}
    TensorOptions dtype(ScalarType type) const { return type; }
    TensorOptions device(Device) const { return *this; }
};

} // namespace c10

namespace at {

using namespace c10;

struct Tensor {
    IntArrayRef __sizes;
    ScalarType __type = kFloat;
    void* __data = nullptr;
    bool defined() const { return __data != nullptr; }
    IntArrayRef sizes() const { return __sizes; }
    int64_t dim() const { return __sizes.size(); }
    int64_t size(int64_t axis) const { return __sizes.at(axis < 0 ? axis + dim() : axis); }
    int64_t stride(int64_t axis) const
    {
        int64_t step = 1;
        for (int64_t inner = (axis < 0 ? axis + dim() : axis) + 1; inner < dim(); ++inner) step *= __sizes[inner];
        return step;
    }
    int64_t numel() const { return dim() ? size(0) * stride(0) : 1; }
    int64_t element_size() const { return elementSize(__type); }
    size_t itemsize() const { return element_size(); }
    size_t nbytes() const { return numel() * element_size(); }
    ScalarType scalar_type() const { return __type; }
    ScalarType dtype() const { return __type; }
    TensorOptions options() const { return __type; }
    Device device() const { return {}; }
    bool is_contiguous() const { return true; }
    Tensor contiguous() const { return *this; }
    template <class T = void> T* data_ptr() const { return static_cast<T*>(__data); }
    template <class T = void> T* mutable_data_ptr() const { return data_ptr<T>(); }
    template <class T = void> const T* const_data_ptr() const { return data_ptr<T>(); }
};

inline Tensor empty(IntArrayRef sizes, TensorOptions options = {})
{
    Tensor made{sizes, options.__type};
    made.__data = __allocate(made.nbytes());
    return made;
}
inline Tensor empty_like(const Tensor& other) { return empty(other.sizes(), other.options()); }
inline Tensor empty_like(const Tensor& other, TensorOptions options) { return empty(other.sizes(), options); }
inline Tensor zeros(IntArrayRef sizes, TensorOptions options = {}) { return empty(sizes, options); }
inline Tensor zeros_like(const Tensor& other) { return empty_like(other); }

} // namespace at

namespace torch { using namespace at; }

namespace torch_npu::utils { inline bool is_npu(const at::Tensor&) { return true; } }

namespace c10_npu {
struct NPUStream { aclrtStream stream(bool = true) const { return nullptr; } };
inline NPUStream getCurrentNPUStream() { return {}; }
} // namespace c10_npu

namespace at_npu::native {
struct OpCommand {
    template <class F> static void RunOpApi(const char*, F run) { run(); }
    template <class F> static void RunOpApiV2(const char*, F run) { run(); }
    OpCommand& Name(const char*) { return *this; }
    template <class F> OpCommand& SetCustomHandler(F run) { run(); return *this; }
    void Run() {}
};
} // namespace at_npu::native
