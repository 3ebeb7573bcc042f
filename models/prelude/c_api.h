// The types and constants of the C API, whose calls are in models/api/c_api.toml.

enum asc_mutex_execute_mode { ASC_LOCK_BLOCK, ASC_LOCK_NON_BLOCK };
enum ub_addr8_t { VA0, VA1, VA2, VA3, VA4, VA5, VA6, VA7 };
enum class asc_load_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_KEEP = 4, NOTALLOC_CLEAN, NOTALLOC_DROP
};
enum class asc_store_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_CLEAN = 4
};
constexpr uint32_t ASC_C_API_MRGSORT_ELEMENT_LEN = 4;
struct asc_store_atomic_config { uint64_t config = 0, atomic_type = 0, atomic_op = 0; };
struct asc_fill_value_config { uint64_t repeat = 0, blk_num = 0, dst_gap = 0; };

// The compiler's fills take their three counts packed into 16-bit fields.
constexpr asc_fill_value_config UnpackFill_(uint64_t packed) { return {packed % 65536, packed / 65536 % 65536, packed >> 32}; }
template <class T, class V> void create_cbuf_matrix(__cbuf__ T* dst, int64_t packed, V value) { asc_fill_l1(dst, value, UnpackFill_(packed)); }
template <class T, class V> void create_ca_matrix(__ca__ T* dst, int64_t packed, V value) { asc_fill_l0a(dst, value, UnpackFill_(packed)); }
template <class T, class V> void create_cb_matrix(__cb__ T* dst, int64_t packed, V value) { asc_fill_l0b(dst, value, UnpackFill_(packed)); }
