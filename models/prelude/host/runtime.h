// The runtime and the C library, for a program that launches kernels itself. Every call of the
// runtime succeeds. A function that is only declared is passed over: its parameters say what it
// can change. Sizes are template parameters so that one that is not known stops nothing.

template <class Size> void* __allocate(const Size& size);
template <class Size> int __allocate_into(void** to, const Size& size);
template <class Size> void* __copy(void* to, const void* from, const Size& size);
template <class Size> void* __fill(void* to, int byte, const Size& size);

// The build generates a function for this older way to launch. Here it becomes a `<<<>>>` that
// succeeds.
#define ACLRT_LAUNCH_KERNEL(kernel) (::kernel __ASCENDLINT_LAUNCH
#define __ASCENDLINT_LAUNCH(blocks, stream, ...) <<<blocks, nullptr, stream>>>(__VA_ARGS__), 0u)

using aclError = int;
using aclrtStream = void*;
using aclrtContext = void*;
using aclrtEvent = void*;
using aclFloat16 = uint16_t;
constexpr aclError ACL_SUCCESS = 0, ACL_ERROR_NONE = 0;
enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEM_MALLOC_HUGE_ONLY, ACL_MEM_MALLOC_NORMAL_ONLY };
enum aclrtMemcpyKind { ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST, ACL_MEMCPY_DEVICE_TO_DEVICE };
enum aclrtDevAttr { ACL_DEV_ATTR_AICORE_CORE_NUM = 101, ACL_DEV_ATTR_CUBE_CORE_NUM, ACL_DEV_ATTR_VECTOR_CORE_NUM = 201 };
enum aclDeviceInfo { ACL_DEVICE_INFO_AI_CORE_NUM, ACL_DEVICE_INFO_VECTOR_CORE_NUM };

#define __ASCENDLINT_SUCCEEDS(name) inline aclError name(...) { return 0; }
__ASCENDLINT_SUCCEEDS(aclInit) __ASCENDLINT_SUCCEEDS(aclFinalize)
__ASCENDLINT_SUCCEEDS(aclrtSetDevice) __ASCENDLINT_SUCCEEDS(aclrtResetDevice)
__ASCENDLINT_SUCCEEDS(aclrtDestroyStream) __ASCENDLINT_SUCCEEDS(aclrtDestroyContext) __ASCENDLINT_SUCCEEDS(aclrtDestroyEvent)
__ASCENDLINT_SUCCEEDS(aclrtSynchronizeStream) __ASCENDLINT_SUCCEEDS(aclrtSynchronizeDevice) __ASCENDLINT_SUCCEEDS(aclrtRecordEvent)
__ASCENDLINT_SUCCEEDS(aclrtFree) __ASCENDLINT_SUCCEEDS(aclrtFreeHost)
inline aclError aclrtCreateStream(aclrtStream* made) { return __allocate_into(made, 0); }
inline aclError aclrtCreateEvent(aclrtEvent* made) { return __allocate_into(made, 0); }
inline aclError aclrtCreateContext(aclrtContext* made, int32_t) { return __allocate_into(made, 0); }
inline aclError aclrtMalloc(void** to, size_t size, aclrtMemMallocPolicy) { return __allocate_into(to, size); }
inline aclError aclrtMallocHost(void** to, size_t size) { return __allocate_into(to, size); }
inline aclError aclrtMemcpy(void* to, size_t, const void* from, size_t size, aclrtMemcpyKind) { __copy(to, from, size); return 0; }
inline aclError aclrtMemcpyAsync(void* to, size_t, const void* from, size_t size, aclrtMemcpyKind, const void*) { __copy(to, from, size); return 0; }
inline aclError aclrtMemset(void* to, size_t, int32_t byte, size_t size) { __fill(to, byte, size); return 0; }
inline aclError aclrtGetDeviceInfo(uint32_t, aclrtDevAttr wanted, int64_t* count)
{
    *count = __chip_figure(wanted == ACL_DEV_ATTR_VECTOR_CORE_NUM ? "cores" : "cube_cores");
    return 0;
}
inline aclError aclGetDeviceCapability(uint32_t, aclDeviceInfo wanted, int64_t* count)
{
    *count = __chip_figure(wanted == ACL_DEVICE_INFO_VECTOR_CORE_NUM ? "cores" : "cube_cores");
    return 0;
}

inline void* malloc(size_t size) { return __allocate(size); }
inline void free(const void*) {}
void exit(int status);
void abort();
int system(const char* command);
void* fopen(const char* path, const char* mode);
size_t fread(void* to, size_t size, size_t count, void* file);
size_t fwrite(const void* from, size_t size, size_t count, void* file);
inline long atoll(const char* text) { return atol(text); }

// Only whole decimal numbers are read. `end` is then the empty rest of the text.
long __decimal(const char* text, int base);
template <class End> long strtol(const char* text, End end, int base)
{
    if constexpr (!std::is_same_v<End, std::nullptr_t>) *end = "";
    return __decimal(text, base);
}
template <class End> long strtoll(const char* text, End end, int base) { return strtol(text, end, base); }
template <class End> unsigned long strtoul(const char* text, End end, int base) { return strtol(text, end, base); }
template <class End> unsigned long strtoull(const char* text, End end, int base) { return strtol(text, end, base); }

namespace std {
using ::malloc, ::free, ::exit, ::abort, ::system, ::atoll, ::strtol, ::strtoll, ::strtoul, ::strtoull;
inline long stol(const string& text, size_t* used, int base = 10)
{
    if (used) *used = text.size();
    return __decimal(text.c_str(), base);
}
inline long stoll(const string& text, size_t* used, int base = 10) { return stol(text, used, base); }
inline unsigned long stoul(const string& text, size_t* used, int base = 10) { return stol(text, used, base); }
inline unsigned long stoull(const string& text, size_t* used, int base = 10) { return stol(text, used, base); }
} // namespace std
