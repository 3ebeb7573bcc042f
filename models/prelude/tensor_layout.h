// The layout-based tensor API, part one: layouts, pointers and tensors.
//
// The SDK nests tuples to any depth. Kernels only use matrices, so a layout here is a flat record,
// which is far cheaper to evaluate, and tuples are built only when a kernel asks for them.
// Source: asc-devkit, include/tensor_api/ and impl/tensor_api/tensor/.

namespace AscendC {
template <class... Ts> using Shape = std::tuple<Ts...>;
template <class... Ts> using Stride = std::tuple<Ts...>;
template <class... Ts> using Coord = std::tuple<Ts...>;
template <class... Ts> constexpr std::tuple<Ts...> MakeShape(Ts... items) { CheckShape_(items...); return std::tuple<Ts...>(items...); }
template <class... Ts> constexpr std::tuple<Ts...> MakeStride(Ts... items) { CheckStride_(items...); return std::tuple<Ts...>(items...); }
template <class... Ts> constexpr std::tuple<Ts...> MakeCoord(Ts... items) { CheckCoord_(items...); return std::tuple<Ts...>(items...); }
}

#if __ASCENDLINT_BASE_ARCH == 3510
namespace AscendC::Te {

using Std::Int;
using _0 = Int<0>;
using _1 = Int<1>;
using _2 = Int<2>;
using _3 = Int<3>;
using _4 = Int<4>;
using _8 = Int<8>;
using _16 = Int<16>;
using _32 = Int<32>;
using _64 = Int<64>;
using _128 = Int<128>;
using _256 = Int<256>;
using _512 = Int<512>;
using _1024 = Int<1024>;
constexpr size_t FRACTAL_FIXED = 16, MX_SCALE_K0 = 2;
constexpr uint32_t CURRENT_ARCH_VERSION = __NPU_ARCH__;
enum class CacheMode : uint8_t { CACHE_MODE_NORMAL, CACHE_MODE_DISABLE = 4, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT };

namespace Location {
struct INVALID {};
struct GM {};
struct UB {};
struct L1 {};
struct L0A {};
struct L0B {};
struct L0C {};
struct L0ScaleA {};
struct L0ScaleB {};
struct BIAS {};
struct FIXBUF {};
struct SSBUF {};
}

// Between an element type with an address space, and a location with a plain type.
template <class T> struct Space_ { using Where = Location::INVALID; using Plain = T; };
template <class T> struct Space_<__gm__ T> { using Where = Location::GM; using Plain = T; };
template <class T> struct Space_<__ubuf__ T> { using Where = Location::UB; using Plain = T; };
template <class T> struct Space_<__cbuf__ T> { using Where = Location::L1; using Plain = T; };
template <class T> struct Space_<__ca__ T> { using Where = Location::L0A; using Plain = T; };
template <class T> struct Space_<__cb__ T> { using Where = Location::L0B; using Plain = T; };
template <class T> struct Space_<__cc__ T> { using Where = Location::L0C; using Plain = T; };
template <class T> struct Space_<__biasbuf__ T> { using Where = Location::BIAS; using Plain = T; };
template <class T> struct Space_<__fbuf__ T> { using Where = Location::FIXBUF; using Plain = T; };
template <class T> using Plain_ = std::remove_const_t<typename Space_<T>::Plain>;
template <class Where, class T> struct Placed_ { using type = T; };
template <class T> struct Placed_<Location::GM, T> { using type = __gm__ T; };
template <class T> struct Placed_<Location::UB, T> { using type = __ubuf__ T; };
template <class T> struct Placed_<Location::L1, T> { using type = __cbuf__ T; };
template <class T> struct Placed_<Location::L0A, T> { using type = __ca__ T; };
template <class T> struct Placed_<Location::L0B, T> { using type = __cb__ T; };
template <class T> struct Placed_<Location::L0C, T> { using type = __cc__ T; };
template <class T> struct Placed_<Location::BIAS, T> { using type = __biasbuf__ T; };
template <class T> struct Placed_<Location::FIXBUF, T> { using type = __fbuf__ T; };

template <class P> using GetAttributeElementType = Plain_<std::remove_pointer_t<P>>;
template <class P> using GetAttributeLocation = typename Space_<std::remove_pointer_t<P>>::Where;
template <class T, class... Choices> constexpr bool IsOneOfAttrV = (__is_same(Plain_<T>, Choices) || ...);
// These types hold two elements in each byte. Layouts count elements.
template <class T> constexpr bool IsB4Type = IsOneOfAttrV<T, fp4x2_e1m2_t, fp4x2_e2m1_t>;
template <class T = char> constexpr size_t C0_SIZE = IsB4Type<T> ? 64 : 32;
template <class T> constexpr size_t C0_ELEMENT = C0_SIZE<T> / sizeof(T);

// Tuples

using AscendC::Shape, AscendC::Stride, AscendC::Coord;
using AscendC::MakeShape, AscendC::MakeStride, AscendC::MakeCoord;
template <class... Ts> constexpr std::tuple<Ts...> Tuple_(Ts... items) { return std::tuple<Ts...>(items...); }
template <class... Ts> constexpr std::tuple<Ts...> MakeTile(Ts... items) { return Tuple_(items...); }
template <size_t Index, class T> constexpr bool HasItem_ = false;
template <size_t Index, class... Ts> constexpr bool HasItem_<Index, std::tuple<Ts...>> = Index < sizeof...(Ts);
template <size_t First, size_t... Rest, class T> constexpr auto Descend_(const T& items)
{
    if constexpr (!HasItem_<First, T>) return (ExpectIndex_(false), items);
    else if constexpr (sizeof...(Rest) == 0) return std::get<First>(items);
    else return Descend_<Rest...>(std::get<First>(items));
}
template <size_t... Path, class... Ts> constexpr auto Get(const std::tuple<Ts...>& items)
{
    if constexpr (sizeof...(Path) == 0) return items;
    else return Descend_<Path...>(items);
}
template <class T> constexpr size_t NestingDepthV = 1;
template <class... Ts> constexpr size_t NestingDepthV<std::tuple<Ts...>> = (NestingDepthV<Ts> + ... + 0);

// Layouts

struct NDLayoutPtn {};
struct DNLayoutPtn {};
struct NDExtLayoutPtn {};
struct DNExtLayoutPtn {};
struct NZLayoutPtn {};
struct ZNLayoutPtn {};
struct ZZLayoutPtn {};
struct NNLayoutPtn {};
struct ScaleANDLayoutPtn {};
struct ScaleADNLayoutPtn {};
struct ScaleBNDLayoutPtn {};
struct ScaleBDNLayoutPtn {};

template <class T, class C0> struct LayoutTrait { static constexpr auto C0_ELEMENT = C0{}; };
template <class T = uint16_t, class C0 = Int<C0_ELEMENT<T>>> struct LayoutTraitDefault : LayoutTrait<T, C0> {};
struct LayoutTraitScale : LayoutTrait<fp8_e8m0_t, _2> {};
struct LayoutTraitFP4 : LayoutTrait<fp4x2_e2m1_t, _64> {};

// One axis of a matrix: `tiles` tiles of `size` elements, and the distances between those.
struct Axis_ {
    int64_t size = 1, tiles = 1, step = 0, tileStep = 0;

    template <class At> constexpr int64_t Offset(const At& at) const
    {
        if constexpr (Std::is_tuple_v<At>) return int64_t(at.head) * step + int64_t(at.tail.head) * tileStep;
        else return int64_t(at) % size * step + int64_t(at) / size * tileStep;
    }
    template <class At> constexpr void Skip(const At& at)
    {
        if constexpr (Std::is_tuple_v<At>) tiles -= int64_t(at.tail.head);
        else tiles -= int64_t(at) / size;
    }
    template <class At, class Length> constexpr void Cut(const At& at, const Length& length)
    {
        if constexpr (Std::is_tuple_v<Length>) {
            Skip(at);
            tiles = int64_t(length.tail.head) < tiles ? int64_t(length.tail.head) : tiles;
        } else {
            int64_t left = size * tiles - int64_t(at);
            tiles = ((int64_t(length) < left ? int64_t(length) : left) + size - 1) / size;
        }
    }
};

// `Tiled` layouts show each axis as a pair. `Batches` counts the plain axes before the matrix.
template <class Pattern, class Trait, bool Tiled, size_t Batches> struct MatrixLayout {
    using Pattern_ = Pattern;
    using Trait_ = Trait;
    static constexpr size_t depth = Batches + (Tiled ? 4 : 2), rank = Batches == 2 ? 3 : 2;
    Axis_ row, column, batch, group;

    template <size_t... Path> constexpr auto Shape() const
    {
        if constexpr (Tiled) {
            auto matrix = Tuple_(Tuple_(row.size, row.tiles), Tuple_(column.size, column.tiles));
            return Te::Get<Path...>(Batched(group.tiles, batch.tiles, matrix));
        } else {
            return Te::Get<Path...>(Batched(group.tiles, batch.tiles, Tuple_(row.tiles, column.tiles)));
        }
    }
    template <size_t... Path> constexpr auto Stride() const
    {
        if constexpr (Tiled) {
            auto matrix = Tuple_(Tuple_(row.step, row.tileStep), Tuple_(column.step, column.tileStep));
            return Te::Get<Path...>(Batched(group.tileStep, batch.tileStep, matrix));
        } else {
            auto matrix = Tuple_(row.tileStep, column.tileStep);
            return Te::Get<Path...>(Batched(group.tileStep, batch.tileStep, matrix));
        }
    }
    constexpr int64_t Size() const { return group.tiles * batch.tiles * row.size * row.tiles * column.size * column.tiles; }
    constexpr int64_t Capacity() const
    {
        int64_t matrix = std::max(row.tiles * row.tileStep, column.tiles * column.tileStep);
        if constexpr (Batches == 0) return matrix;
        else return std::max(matrix, std::max(batch.tiles * batch.tileStep, group.tiles * group.tileStep));
    }
    template <class At> constexpr int64_t operator()(const At& at) const
    {
        // A plain number counts down the first column, then down the second, and so on.
        if constexpr (!Std::is_tuple_v<At> && Batches == 0) return row.Offset(at % (row.size * row.tiles)) + column.Offset(at / (row.size * row.tiles));
        else if constexpr (!Std::is_tuple_v<At>) return UnmodelledLayout(at);
        else if constexpr (!HasItem_<rank - 1, At> || HasItem_<rank, At>) return (ExpectRanks_(false), 0);
        else if constexpr (Batches == 0) return row.Offset(at.head) + column.Offset(at.tail.head);
        else if constexpr (Batches == 1) return batch.Offset(at.head) + Matrix()(at.tail.head);
        else return group.Offset(at.head) + batch.Offset(at.tail.head) + Matrix()(at.tail.tail.head);
    }
    template <size_t Dropped = Batches> constexpr auto Matrix() const
    {
        return MatrixLayout<Pattern, Trait, Tiled, Batches - Dropped>{row, column, Dropped < Batches ? batch : Axis_{}};
    }
    template <class At> constexpr void Skip(const At& at)
    {
        if constexpr (Batches == 2) group.Skip(at.head);
        if constexpr (Batches > 0) batch.Skip(std::get<Batches - 1>(at));
        row.Skip(Within(at).head);
        column.Skip(Within(at).tail.head);
    }
    template <class At, class Extent> constexpr void Cut(const At& at, const Extent& extent)
    {
        if constexpr (!Std::is_tuple_v<Extent>) {
            Cut(at, extent.Shape());
        } else if constexpr (Batches == 0) {
            row.Cut(at.head, extent.head);
            column.Cut(at.tail.head, extent.tail.head);
        } else {
            if constexpr (Batches == 2) group.Cut(at.head, extent.head);
            batch.Cut(std::get<Batches - 1>(at), std::get<Batches - 1>(extent));
            row.Cut(Within(at).head, Within(extent).head);
            column.Cut(Within(at).tail.head, Within(extent).tail.head);
        }
    }
    template <class Items> static constexpr auto Within(const Items& items)
    {
        if constexpr (Batches == 0) return items;
        else return std::get<Batches>(items);
    }
    template <class Items> static constexpr auto Batched(int64_t outer, int64_t inner, const Items& matrix)
    {
        if constexpr (Batches == 0) return matrix;
        else if constexpr (Batches == 1) return Tuple_(inner, matrix);
        else return Tuple_(outer, inner, matrix);
    }
};
template <class T> constexpr bool IsLayoutV = false;
template <class P, class T, bool Tiled, size_t B> constexpr bool IsLayoutV<MatrixLayout<P, T, Tiled, B>> = true;
template <class L> using GetLayoutPattern = typename std::remove_cvref_t<L>::Pattern_;
template <class L> using GetLayoutTrait = typename std::remove_cvref_t<L>::Trait_;
template <class Tensor, class Pattern>
constexpr bool IsSatisfiedPtnFormatV = __is_same(typename std::remove_cvref_t<Tensor>::layoutType::Pattern_, Pattern);

// The second argument of `MakeFrameLayout` is a trait, a tile width, an element type, or absent.
template <class Pattern, class Given, class = void> struct TraitFor_ { using type = LayoutTraitDefault<Given>; };
template <class Pattern, class Given> struct TraitFor_<Pattern, Given, std::void_t<decltype(Given::C0_ELEMENT)>> { using type = Given; };
template <class Pattern, class T, T Width> struct TraitFor_<Pattern, std::integral_constant<T, Width>, void> {
    using type = LayoutTrait<Std::ignore_t, Int<Width>>;
};
template <class Pattern> struct TraitFor_<Pattern, Std::ignore_t, void> {
    static constexpr bool fractal = Std::is_one_of_v<Pattern, NZLayoutPtn, ZNLayoutPtn, ZZLayoutPtn>;
    using type = LayoutTrait<Std::ignore_t, Int<fractal ? 16 : 2>>;
};

template <class P, class Given = Std::ignore_t> constexpr auto MakeFrameLayout(int64_t rows, int64_t columns)
{
    using Trait = typename TraitFor_<P, Given>::type;
    using Made = MatrixLayout<P, Trait, !Std::is_one_of_v<P, NDLayoutPtn, DNLayoutPtn>, 0>;
    constexpr int64_t c0 = Trait::C0_ELEMENT.value;
    if constexpr (c0 != 2 && Std::is_one_of_v<P, NNLayoutPtn, ScaleANDLayoutPtn, ScaleADNLayoutPtn, ScaleBNDLayoutPtn>) ExpectPairs_(false);
    if constexpr (Std::is_one_of_v<P, NDLayoutPtn, NDExtLayoutPtn, ScaleANDLayoutPtn>) {
        return Made{{1, rows, 0, columns}, {1, columns, 0, 1}};
    } else if constexpr (Std::is_one_of_v<P, DNLayoutPtn, DNExtLayoutPtn, ScaleBDNLayoutPtn>) {
        return Made{{1, rows, 0, 1}, {1, columns, 0, rows}};
    } else if constexpr (__is_same(P, ScaleADNLayoutPtn)) {
        return Made{{1, rows, 0, c0}, {c0, columns / c0, 1, c0 * rows}};
    } else if constexpr (__is_same(P, ScaleBNDLayoutPtn)) {
        return Made{{c0, rows / c0, 1, c0 * columns}, {1, columns, 0, c0}};
    } else if constexpr (__is_same(P, NZLayoutPtn)) {
        int64_t high = (rows + 15) / 16;
        return Made{{16, high, c0, 16 * c0}, {c0, (columns + c0 - 1) / c0, 1, 16 * c0 * high}};
    } else if constexpr (__is_same(P, ZZLayoutPtn)) {
        int64_t wide = (columns + c0 - 1) / c0;
        return Made{{16, (rows + 15) / 16, c0, 16 * c0 * wide}, {c0, wide, 1, 16 * c0}};
    } else if constexpr (__is_same(P, ZNLayoutPtn)) {
        int64_t wide = (columns + 15) / 16;
        return Made{{c0, (rows + c0 - 1) / c0, 1, 16 * c0 * wide}, {16, wide, c0, 16 * c0}};
    } else if constexpr (__is_same(P, NNLayoutPtn)) {
        return Made{{c0, rows / c0, 1, 16 * c0}, {16, (columns + 15) / 16, c0, 16 * rows}};
    } else {
        return UnmodelledLayout(P{});
    }
}
template <class P, class Given = Std::ignore_t> constexpr auto MakeFrameLayout(int64_t batches, int64_t rows, int64_t columns)
{
    auto one = MakeFrameLayout<P, Given>(rows, columns);
    using One = decltype(one);
    return MatrixLayout<P, typename One::Trait_, One::depth == 4, 1>{one.row, one.column, {1, batches, 0, one.Capacity()}};
}
template <class P, size_t Width, class... Sizes> constexpr auto MakeFrameLayout(Sizes... sizes)
{
    return MakeFrameLayout<P, Int<Width>>(sizes...);
}
template <class P, class Given = LayoutTraitDefault<>> struct FrameLayoutFormat {
    template <class... Sizes> constexpr auto operator()(Sizes... sizes) const { return MakeFrameLayout<P, Given>(sizes...); }
};

template <class S, class D> constexpr Axis_ MakeAxis_(const S& shape, const D& stride)
{
    if constexpr (Std::is_tuple_v<S>) {
        static_assert(NestingDepthV<S> == 2);
        return {int64_t(shape.head), int64_t(shape.tail.head), int64_t(stride.head), int64_t(stride.tail.head)};
    } else {
        return {1, int64_t(shape), 0, int64_t(stride)};
    }
}
template <class P, class Trait, class First, class Second, class... Rest, class D>
constexpr auto MakePatternLayout(const std::tuple<First, Second, Rest...>& shape, const D& stride)
{
    constexpr size_t batches = sizeof...(Rest) ? 2 : !Std::is_tuple_v<First> && Std::is_tuple_v<Second>;
    if constexpr (NestingDepthV<std::tuple<First, Second, Rest...>> != NestingDepthV<D>) ExpectRanks_(false);
    using Plain = MatrixLayout<P, Trait, false, batches>;
    auto sizes = Plain::Within(shape);
    auto steps = Plain::Within(stride);
    MatrixLayout<P, Trait, NestingDepthV<decltype(sizes)> == 4, batches> made{
        MakeAxis_(sizes.head, steps.head), MakeAxis_(sizes.tail.head, steps.tail.head)};
    if constexpr (batches > 0) made.batch = MakeAxis_(std::get<batches - 1>(shape), std::get<batches - 1>(stride));
    if constexpr (batches > 1) made.group = MakeAxis_(shape.head, stride.head);
    return made;
}

// A layout that names no pattern gets one from the strides that are constants.
template <class D> struct PatternOf_ { using type = Std::ignore_t; };
template <class R, class C> struct PatternOf_<Stride<R, C>> {
    using type = std::conditional_t<__is_same(C, _1), NDLayoutPtn, std::conditional_t<__is_same(R, _1), DNLayoutPtn, Std::ignore_t>>;
};
template <class B, class R, class C> struct PatternOf_<Stride<B, Stride<R, C>>> : PatternOf_<Stride<R, C>> {};
template <class R0, class R1, class C0, class C1> struct PatternOf_<Stride<Stride<R0, R1>, Stride<C0, C1>>> {
    static constexpr auto Choose()
    {
        if constexpr (__is_same(R0, _0) && __is_same(C0, _0)) return std::conditional_t<__is_same(C1, _1), NDExtLayoutPtn, DNExtLayoutPtn>{};
        else if constexpr (__is_same(R0, _0)) return ScaleADNLayoutPtn{};
        else if constexpr (__is_same(C0, _0)) return ScaleBNDLayoutPtn{};
        else if constexpr (__is_same(C0, _1)) return std::conditional_t<std::is_empty_v<R1>, NZLayoutPtn, ZZLayoutPtn>{};
        else if constexpr (__is_same(R0, _1)) return std::conditional_t<__is_same(C0, _2) && __is_same(R1, _32), NNLayoutPtn, ZNLayoutPtn>{};
        else return Std::ignore_t{};
    }
    using type = decltype(Choose());
};
template <class... Ss, class D> constexpr auto MakeLayout(const std::tuple<Ss...>& shape, const D& stride)
{
    return MakePatternLayout<typename PatternOf_<D>::type, LayoutTraitDefault<>>(shape, stride);
}

template <class R, class C> constexpr auto MakeLayout(const std::tuple<R, C>& shape)
{
    if constexpr (NestingDepthV<std::tuple<R, C>> != 2) return UnmodelledLayout(shape);
    else return MakeLayout(shape, Tuple_(shape.tail.head, _1{}));
}

enum class AttrInfo : uint8_t { Shape, Stride, Row, Column };
template <AttrInfo What, AttrInfo Which, size_t Level = 1, class L> constexpr int64_t GetElement(const L& layout)
{
    const Axis_& axis = Which == AttrInfo::Row ? layout.row : layout.column;
    if constexpr (What == AttrInfo::Shape) return Level == 0 && L::depth > 3 ? axis.size : axis.tiles;
    else return Level == 0 && L::depth > 3 ? axis.step : axis.tileStep;
}
template <class L> constexpr int64_t GetTotalRowShape(const L& layout) { return layout.row.size * layout.row.tiles; }
template <class L> constexpr int64_t GetTotalColumnShape(const L& layout) { return layout.column.size * layout.column.tiles; }
template <size_t... Path, class L> constexpr auto GetShape(const L& layout) { return layout.template Shape<Path...>(); }
template <size_t... Path, class L> constexpr auto GetStride(const L& layout) { return layout.template Stride<Path...>(); }
template <class L> constexpr auto RemoveBatchDim(const L& layout) { return layout.template Matrix<1>(); }
template <class At, class L> constexpr int64_t Crd2Idx(const At& at, const L& layout) { return layout(at); }

// These work on nested tuples, so that `Path` can choose a part of the layout.
template <class S> constexpr int64_t Product_(const S& shape)
{
    if constexpr (!Std::is_tuple_v<S>) return shape;
    else if constexpr (!HasItem_<0, S>) return 1;
    else return Product_(shape.head) * Product_(shape.tail);
}
template <class S, class D> constexpr int64_t LastOffset_(const S& shape, const D& stride)
{
    if constexpr (!Std::is_tuple_v<S>) return (int64_t(shape) - 1) * int64_t(stride);
    else if constexpr (!HasItem_<0, S>) return 0;
    else return LastOffset_(shape.head, stride.head) + LastOffset_(shape.tail, stride.tail);
}
template <class S, class D> constexpr int64_t Reach_(const S& shape, const D& stride)
{
    if constexpr (!Std::is_tuple_v<S>) return int64_t(shape) * int64_t(stride);
    else if constexpr (!HasItem_<0, S>) return 0;
    else return std::max(Reach_(shape.head, stride.head), Reach_(shape.tail, stride.tail));
}
template <size_t... Path, class P, class T, bool Tiled, size_t B> constexpr int64_t Size(const MatrixLayout<P, T, Tiled, B>& layout)
{
    if constexpr (sizeof...(Path) == 0) return layout.Size();
    else return Product_(GetShape<Path...>(layout));
}
template <size_t... Path, class P, class T, bool Tiled, size_t B> constexpr int64_t Capacity(const MatrixLayout<P, T, Tiled, B>& layout)
{
    if constexpr (sizeof...(Path) == 0) return layout.Capacity();
    else return Reach_(GetShape<Path...>(layout), GetStride<Path...>(layout));
}
template <size_t... Path, class L> constexpr int64_t Cosize(const L& layout) { return LastOffset_(GetShape<Path...>(layout), GetStride<Path...>(layout)) + 1; }
template <size_t... Path, class L> constexpr int64_t Coshape(const L& layout) { return Cosize<Path...>(layout); }
template <size_t... Path, class L> constexpr size_t Rank(const L& layout)
{
    using Part = decltype(GetShape<Path...>(layout));
    if constexpr (Std::is_tuple_v<Part>) return std::tuple_size<Part>::value;
    else return 1;
}
// A part of a layout, as a layout, is a gap. Its index is still checked.
template <size_t... Path, class P, class T, bool Tiled, size_t B> constexpr auto Get(const MatrixLayout<P, T, Tiled, B>& layout)
{
    return UnmodelledLayout(GetShape<Path...>(layout));
}
template <size_t... Axes, class L> constexpr auto Select(const L& layout) { return UnmodelledLayout(GetShape<Axes>(layout)...); }

// Feature maps. Each is kept as a matrix with a row for each pixel and a column for each channel.

struct NCHWLayoutPtn { using Matrix_ = DNLayoutPtn; };
struct NHWCLayoutPtn { using Matrix_ = NDLayoutPtn; };
struct NC1HWC0LayoutPtn { using Matrix_ = NZLayoutPtn; };
template <class Pattern> struct ImageLayout {
    using Pattern_ = Pattern;
    static constexpr size_t rank = __is_same(Pattern, NC1HWC0LayoutPtn) ? 5 : 4, depth = rank;
    MatrixLayout<typename Pattern::Matrix_, LayoutTraitDefault<>, rank == 5, 0> matrix;
    int64_t images, height, width;
    constexpr int64_t Size() const { return images * matrix.Size(); }
};
template <class P> constexpr ImageLayout<P> MakeFrameLayout(int64_t n, int64_t a, int64_t b, int64_t c)
{
    if constexpr (__is_same(P, NCHWLayoutPtn)) return {{{1, b * c, 0, 1}, {1, a, 0, b * c}}, n, b, c};
    else return {{{1, a * b, 0, c}, {1, c, 0, 1}}, n, a, b};
}
template <class P> constexpr ImageLayout<P> MakeFrameLayout(int64_t n, int64_t c1, int64_t h, int64_t w, int64_t c0)
{
    return {{{1, h * w, 0, c0}, {c0, c1, 1, h * w * c0}, {1, n, 0, c1 * h * w * c0}}, n, h, w};
}
template <class L> constexpr bool IsImage_ = false;
template <class P> constexpr bool IsImage_<ImageLayout<P>> = true;

// Pointers and tensors

template <class Where, class T> struct MemPtr {
    using ptrPattern = Where;
    using elementType = T;
    T* at;
    T* Get() const { return at; }
    T& operator*() const { return *at; }
    T& operator[](int64_t index) const { return at[index / (IsB4Type<T> ? 2 : 1)]; }
    MemPtr operator+(int64_t count) const { return {at + count / (IsB4Type<T> ? 2 : 1)}; }
};
template <class T> MemPtr<typename Space_<T>::Where, T> MakeMemPtr(T* at) { return {at}; }
template <class Where, class T> MemPtr<Where, T> MakeMemPtr(T* at) { return {at}; }
template <class Where, class T, class Address = uint64_t> auto MakeMemPtr(uint64_t address)
{
    using Element = typename Placed_<Where, T>::type;
    return MemPtr<Where, Element>{reinterpret_cast<Element*>(address)};
}

struct CacheEngine_ {
    constexpr uint8_t GetCacheMode() const { return 0; }
    void SetCacheMode(CacheMode) {}
};
template <class Where, class T, class L> struct LayoutTensor {
    using iterator = MemPtr<Where, T>;
    using elementType = T;
    using valueType = std::remove_const_t<T>;
    using layoutType = L;
    static constexpr int rank = L::rank;
    iterator data;
    L layout;

    iterator Data() const { return data; }
    const L& Layout() const { return layout; }
    CacheEngine_ Engine() const { return {}; }
    auto Shape() const { return layout.Shape(); }
    auto Stride() const { return layout.Stride(); }
    int64_t Size() const { return layout.Size(); }
    int64_t Capacity() const { return layout.Capacity(); }
    void SetL2CacheHint(CacheMode) {}
    template <class At> T& operator[](const At& at) const { return data[layout(at)]; }
    template <class At> LayoutTensor operator()(const At& at) const
    {
        LayoutTensor rest{data + layout(at), layout};
        rest.layout.Skip(at);
        return rest;
    }
    template <class A, class B, class... More> LayoutTensor operator()(A a, B b, More... more) const
    {
        return (*this)(MakeCoord(a, b, more...));
    }
    template <class At, class Extent> LayoutTensor Slice(const At& at, const Extent& extent) const
    {
        LayoutTensor part{data + layout(at), layout};
        part.layout.Cut(at, extent);
        return part;
    }
};
template <class T> using GetMemLocation = typename T::iterator::ptrPattern;
template <class T> constexpr bool IsAttrTensorV = false;
template <class Where, class T, class L> constexpr bool IsAttrTensorV<LayoutTensor<Where, T, L>> = true;

template <class Where, class T, class L> LayoutTensor<Where, T, L> MakeTensor(const MemPtr<Where, T>& data, const L& layout)
{
    return {data, layout};
}
template <class Where, class T, class S, class D> auto MakeTensor(const MemPtr<Where, T>& data, const S& shape, const D& stride)
{
    return MakeTensor(data, MakeLayout(shape, stride));
}
template <class Where, class T, class L, class At, class Extent>
auto Slice(const LayoutTensor<Where, T, L>& tensor, const At& at, const Extent& extent)
{
    return tensor.Slice(at, extent);
}
// Only leading axes can be squeezed out of a matrix.
template <size_t... Axes, class X> auto Squeeze(const X& x)
{
    if constexpr (((Axes >= sizeof...(Axes)) || ...)) return UnmodelledLayout(x);
    else if constexpr (!IsLayoutV<X>) return MakeTensor(x.data, Squeeze<Axes...>(x.layout));
    else {
        ExpectUnit_(((Product_(GetShape<Axes>(x)) == 1) && ...));
        return x.template Matrix<sizeof...(Axes)>();
    }
}

}
#endif
