// PyTorch's tensors, as far as an extension needs them to size a launch or an `aclnn` call.
// A function with no body is one whose result is not known.

#define TORCH_CHECK(condition, ...) if (!(condition)) { std::__throws(); }
#define TORCH_CHECK_EQ(a, b) TORCH_CHECK((a) == (b))
#define TORCH_CHECK_NE(a, b) TORCH_CHECK((a) != (b))
#define TORCH_CHECK_LE(a, b) TORCH_CHECK((a) <= (b))
#define TORCH_CHECK_LT(a, b) TORCH_CHECK((a) < (b))
#define TORCH_CHECK_GE(a, b) TORCH_CHECK((a) >= (b))
#define TORCH_CHECK_GT(a, b) TORCH_CHECK((a) > (b))
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define C10_LIKELY(condition) (condition)
#define C10_UNLIKELY(condition) (condition)
#define ASCEND_LIKELY(condition) (condition)
#define ASCEND_UNLIKELY(condition) (condition)
#define AT_ERROR(...) std::__throws()
#define TORCH_LIBRARY(name, library) static void __ascendlint_library()
#define TORCH_LIBRARY_FRAGMENT(name, library) static void __ascendlint_library()
#define TORCH_LIBRARY_IMPL(name, key, library) static void __ascendlint_library()
#define PYBIND11_MODULE(name, library) static void __ascendlint_library()
#undef AT_DISPATCH_SWITCH
#undef AT_DISPATCH_CASE
#define AT_DISPATCH_SWITCH(type, name, ...) [&] { switch (type) { __VA_ARGS__ default: std::__throws(); } }()
#define AT_DISPATCH_CASE(type, ...) case type: __ASCENDLINT_WITH_SCALAR(type, __VA_ARGS__) break;

void __absent_axis();

namespace c10 {

inline size_t elementSize(ScalarType type)
{
    if (type == kLong || type == kDouble) return 8;
    if (type == kInt || type == kFloat) return 4;
    return type == kShort || type == kHalf || type == kBFloat16 ? 2 : 1;
}

struct IntArrayRef : std::vector<int64_t> {
    IntArrayRef() {}
    IntArrayRef(int64_t only) { this->push_back(only); }
    IntArrayRef(std::initializer_list<int64_t> given) { this->__take(given); }
    template <class T, size_t N> IntArrayRef(const T (&given)[N]) { this->assign(given, given + N); }
    template <class T> IntArrayRef(const std::__elements<T>& given) { this->assign(given.begin(), given.end()); }
    std::vector<int64_t> vec() const { return std::vector<int64_t>(this->begin(), this->end()); }
    bool equals(const IntArrayRef& other) const { return *this == other; }
};
template <class T, size_t N = 0> using SmallVector = std::vector<T>;
template <class T> using optional = std::optional<T>;
template <class T> optional<T> make_optional(const T& value) { return value; }
template <class T, class F> T value_or_else(const optional<T>& given, F other) { return given.has_value() ? given.value() : other(); }
using std::nullopt, std::string_view;
struct SymInt {
    int64_t __value;
    SymInt(int64_t value = 0) : __value(value) {}
    int64_t guard_int(const char*, int64_t) const { return __value; }
    int64_t expect_int() const { return __value; }
};
struct Scalar {
    double __value;
    Scalar(double value = 0) : __value(value) {}
    double toDouble() const { return __value; }
    float toFloat() const { return __value; }
};
enum class DeviceType { CPU, PrivateUse1 = 20 };
constexpr DeviceType kCPU = DeviceType::CPU, kPrivateUse1 = DeviceType::PrivateUse1;
struct Device {
    Device() {}
    Device(DeviceType, int = -1) {}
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
    ScalarType dtype() const { return __type; }
    template <class D> TensorOptions device(D) const { return *this; }
};
inline TensorOptions dtype(ScalarType type) { return type; }

} // namespace c10

namespace at {

struct Tensor {
    IntArrayRef __sizes;
    ScalarType __type = kFloat;
    void* __data = nullptr;
    int __parameter = -1;  // Which of the function's tensors its elements come from.
    mutable bool __is_blank = false;  // Nothing has been put into it.
    bool __is_permuted = false;
    int64_t __axis(int64_t axis) const
    {
        if (axis < -dim() || axis >= dim()) __absent_axis();
        return axis < 0 ? axis + dim() : axis;
    }
    int64_t __permuted_stride() const;
    Tensor __shaped(IntArrayRef sizes) const { Tensor made = *this; made.__sizes = sizes; return made; }
    bool defined() const { return __data != nullptr; }
    IntArrayRef sizes() const { return __sizes; }
    int64_t dim() const { return __sizes.size(); }
    int64_t size(int64_t axis) const { return __sizes.at(__axis(axis)); }
    int64_t stride(int64_t axis) const
    {
        if (__is_permuted) return __permuted_stride();
        int64_t step = 1;
        for (int64_t inner = __axis(axis) + 1; inner < dim(); ++inner) step *= __sizes[inner];
        return step;
    }
    int64_t numel() const
    {
        int64_t count = 1;
        for (int64_t size : __sizes) count *= size;
        return count;
    }
    int64_t ndimension() const { return dim(); }
    int64_t element_size() const { return elementSize(__type); }
    size_t itemsize() const { return element_size(); }
    size_t nbytes() const { return numel() * element_size(); }
    ScalarType scalar_type() const { return __type; }
    ScalarType dtype() const { return __type; }
    TensorOptions options() const { return __type; }
    Device device() const { return {}; }
    bool is_cpu() const { return false; }
    bool is_contiguous() const { return !__is_permuted || __permuted_stride(); }
    Tensor contiguous() const { return __is_permuted ? clone() : *this; }
    template <class... A> const Tensor& index_put_(const A&...) const { return *this; }
    template <class... A> const Tensor& copy_(const A&...) const { return zero_(); }
    const Tensor& fill_(Scalar) const { return zero_(); }
    const Tensor& zero_() const { __is_blank = false; return *this; }
    Tensor detach() const { return *this; }
    Tensor clone() const { return to(__type); }
    Tensor to(ScalarType type) const
    {
        Tensor made{__sizes, type, nullptr, __parameter};
        made.__data = __allocate(made.nbytes());
        return made;
    }
    // A copy on another device has the same bytes, which may be a tiling.
    Tensor to(Device, ScalarType type, bool = false, bool = false) const
    {
        Tensor made = to(type);
        if (type == __type) __copy(made.__data, __data, nbytes());
        return made;
    }
    Tensor to(Device device) const { return to(device, __type); }
    Tensor pin_memory() const { return *this; }
    template <class S> void record_stream(S) const {}
    Tensor permute(IntArrayRef axes) const
    {
        TORCH_CHECK(axes.size() == __sizes.size());
        Tensor made = *this;
        for (size_t axis = 0; axis < axes.size(); ++axis) made.__sizes[axis] = size(axes[axis]);
        made.__is_permuted = true;
        return made;
    }
    Tensor transpose(int64_t a, int64_t b) const
    {
        Tensor made = *this;
        made.__sizes.at(__axis(a)) = size(b);
        made.__sizes.at(__axis(b)) = size(a);
        made.__is_permuted = true;
        return made;
    }
    Tensor view(IntArrayRef sizes) const
    {
        int64_t known = 1;
        for (int64_t size : sizes) known *= size == -1 ? 1 : size;
        for (int64_t& size : sizes) if (size == -1) size = numel() / known;
        TORCH_CHECK(__shaped(sizes).numel() == numel());
        return __shaped(sizes);
    }
    Tensor reshape(IntArrayRef sizes) const { return contiguous().view(sizes); }
    Tensor flatten() const { return reshape({-1}); }
    Tensor unsqueeze(int64_t axis) const
    {
        IntArrayRef sizes = __sizes;
        sizes.insert(sizes.begin() + (axis < 0 ? axis + dim() + 1 : axis), 1);
        return __shaped(sizes);
    }
    Tensor squeeze(int64_t axis) const
    {
        IntArrayRef sizes = __sizes;
        if (size(axis) == 1) sizes.erase(sizes.begin() + __axis(axis));
        return __shaped(sizes);
    }
    template <class T = void> T* data_ptr() const { return static_cast<T*>(__data); }
    template <class T = void> T* mutable_data_ptr() const { return data_ptr<T>(); }
    template <class T = void> const T* const_data_ptr() const { return data_ptr<T>(); }
};

inline Tensor empty(IntArrayRef sizes, TensorOptions options = {})
{
    Tensor made{sizes, options.__type, nullptr, -1, true};
    made.__data = __allocate(made.nbytes());
    return made;
}
inline Tensor empty_like(const Tensor& other) { return empty(other.sizes(), other.options()); }
inline Tensor empty_like(const Tensor& other, TensorOptions options) { return empty(other.sizes(), options); }
inline Tensor zeros(IntArrayRef sizes, TensorOptions options = {}) { return Tensor{sizes}.to(options.__type); }
inline Tensor zeros_like(const Tensor& other) { return zeros(other.sizes(), other.options()); }
inline Tensor zeros_like(const Tensor& other, TensorOptions options) { return zeros(other.sizes(), options); }
inline Tensor ones(IntArrayRef sizes, TensorOptions options = {}) { return zeros(sizes, options); }
inline Tensor ones_like(const Tensor& other) { return zeros_like(other); }
inline Tensor ones_like(const Tensor& other, TensorOptions options) { return zeros_like(other, options); }
inline Tensor full(IntArrayRef sizes, Scalar, TensorOptions options = {}) { return zeros(sizes, options); }
inline Tensor transpose(const Tensor& x, int64_t a, int64_t b) { return x.transpose(a, b); }
inline Tensor __argument(IntArrayRef sizes, ScalarType type, int place) { return Tensor{sizes, type, nullptr, place}.clone(); }

} // namespace at

template <class... A> void __other_operator(const A&...) {}

namespace torch_npu::utils { inline bool is_npu(const at::Tensor&) { return true; } }

namespace c10_npu {
struct NPUStream { aclrtStream stream(bool = true) const { return nullptr; } };
inline NPUStream getCurrentNPUStream() { return {}; }
template <class Index> int GetDevice(Index* index) { return *index = 0; }
} // namespace c10_npu

namespace at_npu::native {
inline int64_t get_npu_format(const at::Tensor&) { return 2; }  // `ACL_FORMAT_ND`.
at::Tensor __in_another_format();
inline at::Tensor empty_with_format(c10::IntArrayRef sizes, c10::TensorOptions options, int64_t format = 2)
{
    return format == 2 ? at::empty(sizes, options) : __in_another_format();
}
struct OpPreparation {
    static at::Tensor apply_tensor_without_format(const at::Tensor& other) { return at::empty_like(other); }
    static at::Tensor apply_tensor_without_format(const at::Tensor& other, c10::IntArrayRef sizes) { return at::empty(sizes, other.options()); }
    static at::Tensor apply_tensor_without_format(c10::IntArrayRef sizes, c10::TensorOptions options) { return at::empty(sizes, options); }
};
struct OpCommand {
    template <class F> static void RunOpApi(const char*, F run) { run(); }
    template <class F> static void RunOpApiV2(const char*, F run) { run(); }
    OpCommand& Name(const char*) { return *this; }
    template <class F> OpCommand& SetCustomHandler(F run) { run(); return *this; }
    void Run() {}
};
} // namespace at_npu::native
