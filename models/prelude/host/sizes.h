// The scratch space and tilings of the high-level APIs, in bytes.
// The figures are those of asc-devkit, impl/adv_api/tiling. Given an argument that it does not take,
// a function there only logs an error: it returns 0 or false, and leaves its outputs as they were.

namespace AscendC {

using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;
using __Shape = const ge::Shape&;
constexpr uint32_t __REPEAT = 256;
inline uint32_t __up(uint32_t size, uint32_t unit) { return (size + unit - 1) / unit * unit; }
inline uint32_t __count(__Shape shape) { return shape.dims.empty() ? 1 : shape.GetShapeSize(); }
inline bool __has_no_elements(__Shape shape) { return shape.GetShapeSize() == 0; }
inline bool __among(ge::DataType type, const std::string& names) { return (names + " ").find(ge::__name_of(type) + " ") != std::string::npos; }
inline bool __has_registers() { return __chip_figure("base_arch") == 3510; }

// An element-wise API needs some copies of its source, each at least one repeat long. A row has
// their number for 16-bit types, for `float`, and for each of the two when the source may be reused,
// then whether an empty source is taken.
#define __ASCENDLINT_ELEMENTWISE(name, narrow, wide, narrow_reused, wide_reused, takes_empty) \
    inline bool Get##name##MaxMinTmpSize(__Shape shape, uint32_t size, bool reuses, uint32_t& most, uint32_t& least) \
    { \
        if (!takes_empty && __has_no_elements(shape)) return false; \
        const uint32_t copies = size != 4 ? (reuses ? narrow_reused : narrow) : reuses ? wide_reused : wide; \
        least = copies * __REPEAT; \
        most = copies * std::max(__count(shape) * size, __REPEAT); \
        return true; \
    } \
    inline void Get##name##TmpBufferFactorSize(uint32_t size, uint32_t& copies, uint32_t& extra) { copies = size != 4 ? narrow : wide; extra = 0; }
__ASCENDLINT_ELEMENTWISE(Cos, 8, 3, 0, 2, false)
__ASCENDLINT_ELEMENTWISE(Erf, 8, 3, 8, 3, false)
__ASCENDLINT_ELEMENTWISE(Fmod, 8, 1, 8, 1, false)
__ASCENDLINT_ELEMENTWISE(Log, 0, 0, 0, 0, true)
__ASCENDLINT_ELEMENTWISE(Log10, 0, 0, 0, 0, true)
__ASCENDLINT_ELEMENTWISE(Sigmoid, 1, 1, 1, 1, false)
__ASCENDLINT_ELEMENTWISE(Sign, 3, 3, 3, 3, true)
__ASCENDLINT_ELEMENTWISE(Sin, 8, 3, 0, 2, true)
__ASCENDLINT_ELEMENTWISE(Tanh, 4, 1, 4, 1, false)
__ASCENDLINT_ELEMENTWISE(Trunc, 2, 1, 2, 1, false)

// These work on copies in `float`, whatever the source's type.
inline void __float_copies(uint32_t copies, __Shape shape, uint32_t& most, uint32_t& least)
{
    least = copies * __REPEAT;
    most = copies * std::max(__count(shape) * 4, __REPEAT);
}
inline bool GetExpMaxMinTmpSize(__Shape shape, uint32_t size, bool reuses, uint32_t& most, uint32_t& least) { __float_copies(size != 4 ? 4 : 3 - reuses, shape, most, least); return true; }
inline void GetExpTmpBufferFactorSize(uint32_t size, uint32_t& copies, uint32_t& extra) { copies = size != 4 ? 8 : 3; extra = 0; }
inline void GetLog2MaxMinTmpSize(__Shape shape, uint32_t size, bool, uint32_t& most, uint32_t& least) { if (!__has_no_elements(shape)) __float_copies(size == 2, shape, most, least); }
inline void GetLog2TmpBufferFactorSize(uint32_t size, uint32_t& copies, uint32_t& extra) { copies = size != 4 ? 2 : 0; extra = 0; }
inline void GetGeluMaxMinTmpSize(__Shape shape, uint32_t, uint32_t& most, uint32_t& least) { __float_copies(3, shape, most, least); }
inline void GetDropOutMaxMinTmpSize(__Shape shape, uint32_t, bool, uint32_t& most, uint32_t& least) { __float_copies(2, shape, most, least); }
inline uint32_t GetDropOutMinTmpSize(__Shape, uint32_t, bool) { return 2 * __REPEAT; }
inline uint32_t GetGeluMinTmpSize(__Shape, uint32_t) { return 3 * __REPEAT; }
inline void GetSwiGLUMaxMinTmpSize(__Shape shape, uint32_t size, uint32_t& most, uint32_t& least, bool = false)
{
    if (__has_no_elements(shape)) return;
    least = size != 4 ? 6 * __REPEAT : 0;
    most = size != 4 ? 6 * std::max(__count(shape) * size, __REPEAT) : 0;
}
inline void GetAscendQuantMaxMinTmpSize(__Shape shape, uint32_t, uint32_t& most, uint32_t& least)
{
    least = 2 * __REPEAT;
    most = __up(std::max(__count(shape) * 2, least), 32);
}
inline void GetAscendAntiQuantMaxMinTmpSize(__Shape shape, __Shape scale, bool is_transposed, ge::DataType from, ge::DataType to, uint32_t& most, uint32_t& least)
{
    const uint32_t scales = __count(scale);
    if (ge::__name_of(from).find("FLOAT4") != std::string::npos) most = least = is_transposed ? 2 * __up(scales, 32) : 0;
    else if (ge::__name_of(to) == "DT_FLOAT16") most = least = 0;
    else if (scales == 1) most = 4 * __count(shape), least = 1024;
    else most = least = 4 * (is_transposed ? 80 * scales : 2 * scales + 64 * shape.dims[0]);
}
inline void GetPowerTmpBufferFactorSize(bool base_varies, bool exponent_varies, bool is_integer, uint32_t size, uint32_t& copies, uint32_t& extra)
{
    const uint32_t more = !(base_varies && exponent_varies) + (__chip_figure("base_arch") == 2002);
    extra = is_integer || __has_registers() ? 0 : __REPEAT;
    if (__has_registers()) copies = is_integer ? 0 : size == 4 ? 3 : 6;
    else copies = is_integer ? 6 + more : size == 4 ? 4 + more : __chip_figure("base_arch") == 2002 ? 16 : 14;
}
inline uint32_t GetSelectMinTmpSize(__Shape a, __Shape b, uint32_t, __Shape mask, uint32_t mask_size, bool reuses)
{
    __Shape source = __count(a) == 1 ? b : a;
    const bool is_repacked = !reuses && mask.dims.back() > 1 && mask.dims.back() != source.dims.back();
    const uint32_t work = std::max(1024U, 2 * __up(std::min(__count(source), 4096U), 32) + 512);
    return work + (is_repacked ? __up(__count(source) * mask_size, 32) : 0);
}
inline uint32_t GetSelectWithBytesMaskMinTmpSize(__Shape a, __Shape b, uint32_t size, __Shape mask, uint32_t mask_size, bool reuses)
{
    return GetSelectMinTmpSize(a, b, size, mask, mask_size, reuses);
}

// Sorting

constexpr const char* __NUMBER_TYPES = "DT_INT8 DT_UINT8 DT_INT16 DT_UINT16 DT_INT32 DT_UINT32 DT_INT64 DT_UINT64 DT_FLOAT16 DT_BF16 DT_FLOAT";
enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig { SortType type = SortType::RADIX_SORT; bool isDescend = false, hasSrcIndex = false, hasDstIndex = false; };
enum class ReducePattern { AR, RA, R };
constexpr int32_t ONE_BLK_SIZE = 32, BLOCK_CUBE = 16;
inline bool __sorts_proposals() { return __chip_figure("base_arch") != 2201 && !__has_registers(); }
template <class P> uint32_t GetConcatTmpSize(const P&, uint32_t count, uint32_t size) { return __sorts_proposals() ? 8 * count * size : 0; }
template <class P> uint32_t GetSortTmpSize(const P&, uint32_t count, uint32_t size) { return count * size * (__sorts_proposals() ? 8 : size == 4 ? 2 : 4); }
inline void GetSortMaxMinTmpSize(__Shape shape, ge::DataType values, ge::DataType indices, bool reuses, const SortConfig& config, uint32_t& most, uint32_t& least)
{
    if (!__has_registers() || !__among(values, __NUMBER_TYPES)) return;
    if (config.hasSrcIndex ? !config.hasDstIndex || !__among(indices, "DT_INT32 DT_UINT32 DT_INT64 DT_UINT64") : config.hasDstIndex && !__among(indices, "DT_UINT32")) return;
    const uint32_t size = ge::GetSizeByDataType(values);
    const bool makes_indices = config.hasDstIndex && !config.hasSrcIndex;
    const uint32_t copied = reuses ? 0 : size + (config.hasSrcIndex ? ge::GetSizeByDataType(indices) : 0);
    const uint32_t each = size == 1 ? 7 - 2 * makes_indices : 7 + 4 * makes_indices + copied;
    most = least = config.type == SortType::MERGE_SORT ? 8 * __count(shape) : each * __up(__count(shape), 32) + 512;
}

enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
template <class P> bool GetTopKMaxMinTmpSize(const P&, int32_t inner, int32_t outer, bool, bool has_indices, TopKMode mode, bool is_largest, uint32_t size, uint32_t& most, uint32_t& least)
{
    const uint32_t index = has_indices ? 0 : 4;
    const bool is_normal = mode == TopKMode::TOPK_NORMAL;
    if (__chip_figure("base_arch") == 2002) most = is_normal ? inner * (16 * size + 4) : inner * outer * 16 * size;
    else if (is_normal) most = inner * (16 + index);
    else most = inner * outer * (8 + index) + (__has_registers() ? 0 : 64 + (is_largest ? 0 : 4 * inner * outer));
    least = most;
    return true;
}

enum class TopKAlgo { RADIX_SELECT, MERGE_SORT };
enum class TopKOrder { UNSET, LARGEST, SMALLEST };
struct TopKConfig { TopKAlgo algo = TopKAlgo::MERGE_SORT; TopKOrder order = TopKOrder::UNSET; bool sorted = true; };
inline bool GetTopKMaxMinTmpSize(int32_t inner, int32_t outer, int32_t k, bool reuses, bool has_indices, TopKMode mode, bool is_largest, ge::DataType type, const TopKConfig& config, uint32_t& most, uint32_t& least)
{
    if (!__has_registers() || inner % 32 != 0 || k < 1 || k > inner || !__among(type, __NUMBER_TYPES)) return false;
    const uint32_t size = ge::GetSizeByDataType(type);
    const bool is_unsigned = ge::__name_of(type).find("UINT") != std::string::npos;
    most = 0;
    if (config.sorted) GetSortMaxMinTmpSize(ge::Shape({1, k}), type, ge::DataType(3), false, {SortType::RADIX_SORT, true, true, true}, most, least);
    most += size * std::max(inner, size == 8 ? 256 : 0) + std::max(4 * inner, 512);
    most += reuses || (is_unsigned && is_largest) ? 0 : size * inner;
    most += has_indices ? 0 : 4 * inner * (mode == TopKMode::TOPK_NORMAL ? 1 : outer);
    least = most;
    return true;
}

template <class P> void GetUnPadMaxMinTmpSize(const P& platform, __Shape shape, uint32_t size, uint32_t& most, uint32_t& least)
{
    if (size == 0) return;
    const uint32_t chip = __chip_figure("base_arch");
    least = chip == 2201 || chip == 3510 ? 0 : 32 * (32 / size) * size;
    most = least * ((shape.GetDim(0) * shape.GetDim(1) + 15) / 16);
}

// Only the API itself reads these tilings. Their fields are left unset, and so count as invented.
template <class T> void __leave_unset(T& tiling) { T blank; tiling = blank; }
template <class P> bool TopKTilingFunc(const P&, int32_t, int32_t, int32_t, uint32_t size, bool, TopKMode, bool, ::TopkTiling& tiling)
{
    __leave_unset(tiling);
    return size != 0;
}
inline void UnPadTilingFunc(__Shape shape, uint32_t, uint32_t, ::UnPadTiling& tiling)
{
    __leave_unset(tiling);
    tiling.srcHeight = shape.GetDim(0);
    tiling.srcWidth = shape.GetDim(1);
}
inline void GetConfusionTransposeTilingInfo(__Shape, uint32_t, uint32_t, uint32_t, ::ConfusionTransposeTiling& tiling) { __leave_unset(tiling); }
inline void GetLayerNormNDTilingInfo(__Shape, uint32_t, uint32_t, bool, bool, ::LayerNormSeparateTiling& tiling) { __leave_unset(tiling); }
inline void GetLayerNormNDTilingInfo(__Shape, uint32_t, uint32_t, bool, ::LayerNormTiling& tiling) { __leave_unset(tiling); }

// Reductions of a matrix, along its rows (`AR`) or its columns (`RA`)

inline uint32_t __folded(uint32_t length, bool halves)  // The power of two that a fold leaves.
{
    uint32_t power = 1;
    while (power <= length / 2) power *= 2;
    return power == length && halves ? power / 2 : power;
}
inline void GetReduceSumMaxMinTmpSize(__Shape shape, ge::DataType type, ReducePattern pattern, bool, bool reuses, uint32_t& most, uint32_t& least)
{
    if (!__among(type, __has_registers() ? "DT_FLOAT DT_INT32 DT_UINT32 DT_INT64 DT_UINT64" : "DT_FLOAT")) return;
    const uint32_t rows = shape.dims[0], length = shape.dims[1];
    if (pattern != ReducePattern::AR) most = __folded(rows, rows > 1) * __up(4 * length, 32);
    else most = length > 64 ? 4 * rows * __folded(length, rows > 1) : 0;
    most = least = reuses ? 0 : most;
}
inline void GetReduceMaxMaxMinTmpSize(__Shape shape, ge::DataType type, ReducePattern pattern, bool, bool reuses, uint32_t& most, uint32_t& least)
{
    if (!__among(type, __has_registers() ? __NUMBER_TYPES : "DT_FLOAT DT_FLOAT16")) return;
    const uint32_t size = type == ge::DataType(0) || type == ge::DataType(3) ? 4 : type == ge::DataType(1) ? 2 : 1;
    const uint32_t rows = shape.dims[0], bytes = shape.dims[1] * size;
    if (pattern != ReducePattern::AR) most = __folded(rows, rows > 1) * __up(bytes, 32);
    else most = rows * (bytes <= 32 ? 0 : bytes < __REPEAT ? 32 : __REPEAT);
    most = least = reuses ? 0 : most;
}
template <class... A> void GetReduceMeanMaxMinTmpSize(__Shape shape, ge::DataType type, A&&... given) { if (__among(type, "DT_FLOAT")) GetReduceSumMaxMinTmpSize(shape, type, given...); }
template <class... A> void GetReduceMinMaxMinTmpSize(A&&... given) { GetReduceMaxMaxMinTmpSize(given...); }

// Normalisation

inline void GetWelfordUpdateMaxMinTmpSize(__Shape shape, uint32_t size, uint32_t, bool reuses, bool, uint32_t& most, uint32_t& least)
{
    if (!__has_registers() && shape.dims.size() != 2) return;
    least = __has_registers() ? 0 : __REPEAT * (size == 2 ? 3 : 2 - reuses);
    most = least ? __up(shape.dims[0] * shape.dims[1], 64) / 64 * least : 0;
}
inline void GetWelfordFinalizeMaxMinTmpSize(__Shape shape, uint32_t, bool, uint32_t& most, uint32_t& least)
{
    if (!__has_registers() && (shape.dims.size() != 1 || __has_no_elements(shape) || shape.dims[0] % 8 != 0)) return;
    const uint32_t length = __has_registers() ? shape.dims.back() : shape.dims[0];
    least = __has_registers() ? 4 * (length + __up(__folded(length, false) / 64, 128)) : 1024;
    most = __has_registers() ? least : 8 * (64 + std::max(length, 64U));
}
inline void GetNormalizeMaxMinTmpSize(__Shape shape, uint32_t weight_size, uint32_t size, bool, bool gives_rstd, bool only_output, uint32_t& most, uint32_t& least)
{
    if (!gives_rstd || only_output || !weight_size || !size) return;
    most = least = 0;
    if (__has_registers()) return;
    const uint32_t rows = shape.dims[0], row = 4 * __up(shape.dims[1], 32 / size);
    most = 2 * row * (1 + __up(rows, 8));
    least = std::max(__up(4 * rows, 32), row * (weight_size == 4 ? 2 : 4));
}
inline void GetLayerNormMaxMinTmpSize(__Shape shape, uint32_t size, bool, bool gives_rstd, bool only_output, uint32_t& most, uint32_t& least)
{
    if (only_output || !size) return;
    const uint32_t rows = shape.dims[0];
    if (__has_registers()) {
        most = least = 4 * (__up(__up(shape.dims.back(), 64) / 64, 128) + rows * (2 - gives_rstd));
        return;
    }
    const uint32_t row = 4 * __up(shape.dims[1], 32 / size);
    uint32_t inner_most, inner_least;  // Without `gives_rstd` the SDK reads these unset, so the call is unknown.
    GetNormalizeMaxMinTmpSize(shape, size, size, false, gives_rstd, false, inner_most, inner_least);
    most = __up(4 * rows, 32) + std::max(inner_most, 2 * rows * row);
    least = __up(4 * rows, 32) + std::max(inner_least, 2 * row);
}

// SoftMax sees its source as `m` rows of `k` elements. Its needs are counted in floats.

inline bool __softmax_takes(__Shape shape, uint32_t size, uint32_t sum_size = 4)
{
    return !__has_no_elements(shape) && (size == 2 || size == 4) && (sum_size == 2 || sum_size == 4);
}
struct __Rows {
    uint32_t m, k, block;  // `block`: the elements in 32 bytes.
    __Rows(__Shape shape, uint32_t size) : m(__count(shape) / shape.dims.back()), k(shape.dims.back()), block(32 / size) {}
    bool are_basic() const { return m % 8 == 0 && k % 64 == 0; }
    uint32_t plain() const { return block + k + 64; }  // For one row.
    uint32_t in_registers(uint32_t spare, uint32_t other) const { return std::max(m * (spare + k) + 256 + __up(m, 8), m * other); }
    uint32_t gradient(uint32_t size, bool is_front) const { return size == 2 ? 2 * block + 3 * k + 64 : plain() + (is_front ? 0 : block); }
    uint32_t flash(uint32_t size, bool is_basic) const
    {
        return block + 64 + (size == 2 ? k + (is_basic ? 0 : block) : 0) + (is_basic && k == 1024 ? 64 : 0);
    }
    uint32_t flash_update(uint32_t size, uint32_t sum_size) const
    {
        return size == 2 ? __up(2 * m, 128) + m * (k + block * (sum_size == 2 ? 2 : 3)) : __up(m, 64) + 2 * m * block;
    }
    uint32_t rounded(uint32_t rows, uint32_t unit) const { return rows >= m ? m : rows > unit ? rows / unit * unit : rows; }
    uint32_t even(uint32_t rows) const  // Basic blocks divide the rows evenly, and stay under 16384 elements.
    {
        if (rows <= 8 || !are_basic()) return rows;
        for (rows -= rows % 8; m % rows;) rows -= 8;
        while (rows * k >= 16384) rows /= 2;
        return rows;
    }
    void split(::SoftMaxTiling& t, uint32_t rows) const
    {
        const uint32_t tail = rows ? m % rows : 0;
        t = {m, k, m * k, m, block, m * block, rows, k, rows * k, rows, block, rows * block, rows ? m / rows : 0, tail, tail * k, tail * block};
    }
};
inline uint32_t GetSoftMaxMaxTmpSize(__Shape shape, uint32_t size, bool)
{
    if (!__softmax_takes(shape, size)) return 0;
    const __Rows r(shape, size);
    return 4 * (__has_registers() ? r.in_registers(8, r.plain()) : r.m * r.plain());
}
inline uint32_t GetSoftMaxMinTmpSize(__Shape shape, uint32_t size, bool)
{
    if (!__softmax_takes(shape, size)) return 0;
    const __Rows r(shape, size);
    return 4 * (__has_registers() ? r.in_registers(8, r.block + r.k) : r.plain());
}
inline void SoftMaxTilingFunc(__Shape shape, uint32_t size, uint32_t room, ::SoftMaxTiling& tiling)
{
    if (!__softmax_takes(shape, size)) return;
    const __Rows r(shape, size);
    r.split(tiling, r.even(r.rounded(room / 4 / r.plain(), 8)));
}
inline bool IsBasicBlockInSoftMax(const ::SoftMaxTiling& t, uint32_t size = 2) { return size && !t.tailM && t.srcK >= 256 / size && t.srcK < 2048 && t.srcK % 64 == 0; }
inline uint32_t GetSoftMaxGradMaxTmpSize(__Shape shape, uint32_t size, bool is_front, bool)
{
    if (!__softmax_takes(shape, size)) return 0;
    const __Rows r(shape, size);
    return 4 * r.m * r.gradient(size, is_front);
}
inline uint32_t GetSoftMaxGradMinTmpSize(__Shape shape, uint32_t size, bool is_front, bool)
{
    if (!__softmax_takes(shape, size)) return 0;
    const __Rows r(shape, size);
    return 4 * (!__has_registers() ? r.gradient(size, is_front) : is_front ? __up(r.m, 64) : __up(2 * r.m, 128));
}
inline void SoftMaxGradTilingFunc(__Shape shape, uint32_t size, uint32_t room, ::SoftMaxTiling& tiling, bool is_front = false)
{
    if (!__softmax_takes(shape, size)) return;
    const __Rows r(shape, size);
    r.split(tiling, r.even(r.rounded(room / 4 / r.gradient(size, is_front), 8)));
}
inline uint32_t GetSoftMaxFlashV2MaxTmpSize(__Shape shape, uint32_t size, uint32_t sum_size, bool updates, bool is_basic = false, bool = false)
{
    if (!__softmax_takes(shape, size, sum_size)) return 0;
    __Rows r(shape, sum_size);
    is_basic = is_basic && r.are_basic();
    if (__has_registers() && !updates) return 4 * r.in_registers(8, r.plain());
    if (__has_registers()) return 4 * (r.m <= 2 ? r.flash_update(size, sum_size) : r.m * (r.flash(size, is_basic) - (is_basic && r.k == 1024 ? 64 : 0)));
    while (is_basic && r.m * r.k >= 16384) r.m /= 2;
    return 4 * r.m * r.flash(size, is_basic);
}
inline uint32_t GetSoftMaxFlashV2MinTmpSize(__Shape shape, uint32_t size, uint32_t sum_size, bool updates, bool is_basic = false, bool broadcasts = false)
{
    if (!__softmax_takes(shape, size, sum_size)) return 0;
    const __Rows r(shape, sum_size);
    if (__has_registers()) return 4 * (updates ? r.flash_update(size, sum_size) : r.in_registers(is_basic ? 4 : 8, r.block + r.k));
    is_basic = is_basic && r.k % 64 == 0;
    return 4 * r.flash(size, is_basic) * (broadcasts ? std::min(32 / size, r.m) : is_basic ? 8 : 1);
}
inline void SoftMaxFlashV2TilingFunc(__Shape shape, uint32_t size, uint32_t sum_size, uint32_t room, ::SoftMaxTiling& tiling, bool, bool is_basic = false, bool broadcasts = false)
{
    if (!__softmax_takes(shape, size, sum_size)) return;
    const __Rows r(shape, sum_size);
    is_basic = is_basic && r.are_basic();
    const uint32_t rows = std::min(room / 4 / r.flash(size, is_basic), r.m);
    r.split(tiling, r.rounded(is_basic ? r.even(rows) : rows, broadcasts && size == 2 ? 16 : 8));
}

} // namespace AscendC
