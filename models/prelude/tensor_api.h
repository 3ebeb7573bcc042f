// The layout-based tensor API, part two: copies and matrix products.
//
// Each becomes the basic call that moves the same bytes, so the same models and limits apply.
// Source: asc-devkit, impl/tensor_api/arch/ and impl/tensor_api/atom/.

#if __ASCENDLINT_BASE_ARCH == 3510
namespace AscendC::Te {

enum class MmadType : uint8_t { NORMAL, MX };
enum class RoundMode : uint8_t { DEFAULT, HYBRID };
enum DualDstMode : uint8_t { DUAL_DST_DISABLE, DUAL_DST_SPLIT_M, DUAL_DST_SPLIT_N };
struct MmadTrait {
    int32_t fmOffset = 0;
    bool kDirectionAlign = false, cmatrixSource = false, disableGemv = true;
    MmadType mmadType = MmadType::NORMAL;
};
struct MmadParams {
    uint16_t m = 0, n = 0, k = 0;
    uint8_t unitFlag = 0;
    bool cmatrixInitVal = false;
};
struct FixpipeParams {
    uint8_t unitFlag = 0;
    bool subBlockId = false;
};
struct FixpipeTrait_ {
    RoundMode roundMode = RoundMode::DEFAULT;
    bool enableRelu = false, enableChannelSplit = false;
    DualDstMode dualDstCtl = DUAL_DST_DISABLE;
};
struct NoTrait_ {};
template <class T> struct DefaultTrait_ {
    using TraitType = T;
    static constexpr T value{};
};

// The basic calls

// A tensor of the basic API at the same address, with elements of type `As` if that is given.
template <class As = void, class Where, class T, class L> auto Basic_(const LayoutTensor<Where, T, L>& tensor, int64_t skipped = 0)
{
    using Element = std::conditional_t<__is_same(As, void), Plain_<T>, As>;
    std::conditional_t<__is_same(Where, Location::GM), GlobalTensor<Element>, LocalTensor<Element>> basic;
    basic.at_ = (tensor.data + skipped).at;
    return basic;
}
template <class T> constexpr int64_t Bytes_(int64_t elements) { return IsB4Type<T> ? elements / 2 : elements * int64_t(sizeof(T)); }
template <class P> constexpr bool ByRows_ = Std::is_one_of_v<P, NDLayoutPtn, NDExtLayoutPtn, ScaleANDLayoutPtn, ScaleBNDLayoutPtn, ZNLayoutPtn, ZZLayoutPtn>;
// A layout whose pattern is not known passes for any.
template <class Tensor, class... Patterns> constexpr bool HasPattern_ = Std::is_one_of_v<typename Tensor::layoutType::Pattern_, Std::ignore_t, Patterns...>;
template <class Tensor> constexpr bool IsPlain_ = HasPattern_<Tensor, NDLayoutPtn, NDExtLayoutPtn>;
// The axis whose tiles are far apart in memory, and the other.
template <class L> constexpr const Axis_& Major_(const L& layout) { return ByRows_<typename L::Pattern_> ? layout.row : layout.column; }
template <class L> constexpr const Axis_& Minor_(const L& layout) { return ByRows_<typename L::Pattern_> ? layout.column : layout.row; }

// `count` runs of `length` bytes, whose starts are a pitch apart.
template <class D, class S> void Bursts_(const D& dst, const S& src, int64_t count, int64_t length, int64_t dstPitch, int64_t srcPitch)
{
    using T = Plain_<typename S::elementType>;
    using From = GetMemLocation<S>;
    using To = GetMemLocation<D>;
    if constexpr (__is_same(From, Location::GM) && __is_same(To, Location::L1)) {
        using Moved = std::conditional_t<sizeof(T) == 2 || sizeof(T) == 4, T, uint8_t>;
        asc_copy_gm2l1_align((__cbuf__ Moved*)dst.data.at, (__gm__ Moved*)src.data.at, count, length, 0, 0, false, 0, srcPitch, dstPitch);
    } else if constexpr (sizeof(T) == 8 && __is_same(From, Location::GM)) {
        asc_copy_gm2ub_align((__ubuf__ uint32_t*)dst.data.at, (__gm__ uint32_t*)src.data.at, count, length, 0, 0, true, 0, srcPitch, dstPitch);
    } else if constexpr (sizeof(T) == 8 && __is_same(To, Location::GM)) {
        asc_copy_ub2gm_align((__gm__ uint32_t*)dst.data.at, (__ubuf__ uint32_t*)src.data.at, count, length, 0, dstPitch, srcPitch);
    } else if constexpr (__is_same(From, Location::GM)) {
        asc_copy_gm2ub_align(dst.data.at, src.data.at, count, length, 0, 0, true, 0, srcPitch, dstPitch);
    } else if constexpr (__is_same(To, Location::GM)) {
        asc_copy_ub2gm_align(dst.data.at, src.data.at, count, length, 0, dstPitch, srcPitch);
    } else {
        DataCopyParams blocks;
        blocks.blockCount = count;
        blocks.blockLen = (length + 31) / 32;
        blocks.srcStride = count > 1 ? (srcPitch - length + 31) / 32 : 0;
        blocks.dstStride = count > 1 ? (dstPitch - length + 31) / 32 : 0;
        DataCopy(Basic_(dst), Basic_<T>(src), blocks);
    }
}

// Both sides have one pattern, so each tile of the major axis is a run of bytes.
template <class D, class S> void CopyAlike_(const D& dst, const S& src)
{
    using T = typename S::elementType;
    constexpr bool plain = Std::is_one_of_v<typename S::layoutType::Pattern_, NDLayoutPtn, NDExtLayoutPtn>;
    const Axis_ &major = Major_(src.layout), &minor = Minor_(src.layout);
    int64_t length = Bytes_<T>(major.size * minor.size * minor.tiles);
    int64_t dstPitch = Bytes_<T>(Major_(dst.layout).tileStep), srcPitch = Bytes_<T>(major.tileStep);
    if constexpr (plain && S::layoutType::depth % 2 == 1) {
        Bursts_(dst, src, src.layout.batch.tiles, major.tiles * length, Bytes_<T>(dst.layout.batch.tileStep), Bytes_<T>(src.layout.batch.tileStep));
    } else if constexpr (plain && __is_same(GetMemLocation<D>, Location::L1) && __is_same(GetMemLocation<S>, Location::GM)) {
        bool whole = minor.tiles == 1 || (srcPitch == length && dstPitch == length);
        Bursts_(dst, src, whole ? 1 : major.tiles, whole ? major.tiles * length : length, dstPitch, srcPitch);
    } else {
        Bursts_(dst, src, major.tiles * src.layout.batch.tiles, length, dstPitch, srcPitch);
    }
}

// A plain matrix in GM becomes tiles in L1. A pair of MX scales moves as one 16-bit element.
template <class D, class S> void CopyToTiles_(const D& dst, const S& src)
{
    using T = typename S::elementType;
    using To = typename D::layoutType::Pattern_;
    constexpr bool scales = Std::is_one_of_v<To, ZZLayoutPtn, NNLayoutPtn>;
    using Moved = std::conditional_t<scales, uint16_t, Plain_<T>>;
    constexpr int64_t unit = sizeof(Moved);
    const Axis_ &major = Major_(src.layout), &minor = Minor_(src.layout);
    int64_t lines = major.tiles, length = Bytes_<T>(major.size * minor.tiles) / unit;
    int64_t pitch = Bytes_<T>(major.tileStep) / unit, srcMatrix = Bytes_<T>(src.layout.batch.tileStep) / unit;
    uint16_t matrices = src.layout.batch.tiles, tilePitch = Bytes_<T>(Major_(dst.layout).tileStep) / 32;
    uint32_t dstMatrix = Bytes_<T>(dst.layout.batch.tileStep) / unit;
    if constexpr (ByRows_<typename S::layoutType::Pattern_> != ByRows_<To>) {
        Nd2NzParams plan{matrices, uint16_t(lines), uint32_t(length), uint64_t(srcMatrix), uint64_t(pitch), tilePitch, 1, dstMatrix};
        DataCopy(Basic_<Moved>(dst), Basic_<Moved>(src), plan);
    } else {
        Dn2NzParams plan{matrices, uint16_t(length), uint32_t(lines), uint64_t(srcMatrix), uint64_t(pitch), tilePitch, 1, dstMatrix};
        DataCopy(Basic_<Moved>(dst), Basic_<Moved>(src), plan);
    }
}

template <class D, class S> void CopyMatrix_(const D& dst, const S& src)
{
    using From = typename S::layoutType::Pattern_;
    using To = typename D::layoutType::Pattern_;
    constexpr bool tiled = Std::is_one_of_v<To, NZLayoutPtn, ZNLayoutPtn, ZZLayoutPtn, NNLayoutPtn>;
    if constexpr (__is_same(From, Std::ignore_t) || __is_same(To, Std::ignore_t)) UnmodelledLayout(dst.data.at, src.data.at);
    else if constexpr (tiled && !__is_same(From, To)) CopyToTiles_(dst, src);
    else CopyAlike_(dst, src);
}

template <class Where, class T, class P> auto AsMatrix_(const LayoutTensor<Where, T, ImageLayout<P>>& tensor)
{
    return MakeTensor(tensor.data, tensor.layout.matrix);
}
template <class D, class S> void CopyImage_(const D& dst, const S& src)
{
    if constexpr (!IsImage_<typename D::layoutType> || !IsImage_<typename S::layoutType> || D::rank != 5) {
        ExpectPatterns_(false);
    } else {
        const auto &to = dst.layout, &from = src.layout;
        ExpectImages_((S::rank == 5 || from.images == 1) && to.images == from.images && to.height == from.height && to.width == from.width
                      && GetTotalColumnShape(to.matrix) == GetTotalColumnShape(from.matrix));
        CopyMatrix_(AsMatrix_(dst), AsMatrix_(src));
    }
}

// From L1 to L0A or L0B. Unlike patterns transpose each tile.
template <class D, class S> void LoadTiles_(const D& dst, const S& src)
{
    constexpr int64_t c0 = C0_ELEMENT<typename D::elementType>;
    constexpr bool transposes = !__is_same(typename D::layoutType::Pattern_, typename S::layoutType::Pattern_);
    using Moved = std::conditional_t<IsOneOfAttrV<typename S::elementType, int16_t, uint16_t>, half, void>;
    const Axis_ &major = Major_(dst.layout), &minor = Minor_(dst.layout);
    LoadData2DParamsV2 plan;
    plan.ifTranspose = transposes;
    plan.srcStride = Major_(src.layout).tileStep / (16 * c0);
    plan.dstStride = major.tileStep / (16 * c0);
    if constexpr (!transposes) {
        plan.mStep = minor.tiles;
        plan.kStep = major.tiles * dst.layout.batch.tiles;
        LoadData(Basic_<Moved>(dst), Basic_<Moved>(src), plan);
    } else {
        ExpectSquares_(c0 > 16 ? Minor_(src.layout).tiles * 16 % c0 == 0 : Major_(src.layout).tiles * c0 % 16 == 0);
        plan.mStep = c0 > 16 ? major.tiles * (c0 / 16) : Minor_(src.layout).tiles;
        plan.kStep = c0 > 16 ? Major_(src.layout).tiles : minor.tiles * 16 / c0;
        for (int64_t i = 0; i < dst.layout.batch.tiles; ++i) {
            LoadData(Basic_<Moved>(dst, i * dst.layout.batch.tileStep), Basic_<Moved>(src, i * src.layout.batch.tileStep), plan);
        }
    }
}

template <class D, class S> void LoadScales_(const D& dst, const S& src)
{
    int64_t high = Major_(dst.layout).tiles, deep = Minor_(dst.layout).tiles, pitch = Major_(src.layout).tileStep / 32;
    for (int64_t i = 0; i < dst.layout.batch.tiles; ++i) {
        uint64_t to = reinterpret_cast<uint64_t>(dst.data.at) + i * dst.layout.batch.tileStep;
        auto from = src.data.at + i * src.layout.batch.tileStep;
        if constexpr (__is_same(GetMemLocation<D>, Location::L0ScaleA)) asc_copy_l12l0a_mx(to, from, 0, 0, high, deep, pitch, deep);
        else asc_copy_l12l0b_mx(to, from, 0, 0, high, deep, pitch, deep);
    }
}

// From L1 to the bias table or the Fixpipe buffer.
template <class D, class S> void LoadRows_(const D& dst, const S& src)
{
    constexpr int64_t size = sizeof(typename S::elementType), c0 = 32 / size, dstC0 = 32 / sizeof(typename D::elementType);
    constexpr bool batched = S::layoutType::depth % 2 == 1;
    const Axis_ &from = batched ? src.layout.batch : src.layout.row, &to = batched ? dst.layout.batch : dst.layout.row;
    int64_t length = src.layout.column.tiles * (batched ? src.layout.row.tiles : 1);
    int64_t srcGap = from.tiles > 1 ? (from.tileStep - length) / c0 : 0;
    int64_t dstGap = from.tiles > 1 ? ((to.tileStep - length) / dstC0 + 1) / 2 * 2 : 0;
    constexpr int64_t dstUnit = __is_same(GetMemLocation<D>, Location::BIAS) ? 2 * dstC0 : 4 * dstC0;
    ExpectBlocks_(length % c0 == 0 && dst.layout.column.tiles * (batched ? dst.layout.row.tiles : 1) % dstUnit == 0);
    if constexpr (__is_same(GetMemLocation<D>, Location::BIAS)) {
        int64_t blocks = size == 4 ? (length + 15) / 16 * 2 : (length + c0 - 1) / c0;
        asc_copy_l12bt(reinterpret_cast<uint64_t>(dst.data.at), src.data.at, c0 != dstC0, from.tiles, blocks, srcGap, dstGap);
    } else {
        asc_copy_l12fb(dst.data.at, src.data.at, from.tiles, (length * size + 127) / 128 * 2, srcGap, dstGap);
    }
}

// The tensor API deduces the conversion from the two types, and from the kind of scale.
template <class In, class Out> constexpr QuantMode_t QuantMode_(bool scaled, bool byTensor, RoundMode rounding)
{
    constexpr bool isHalf = __is_same(Out, half), isBrain = __is_same(Out, bfloat16_t);
    if (!scaled) return isHalf ? F322F16 : isBrain ? F322BF16 : NoQuant;
    QuantMode_t mode = QF322B8_PRE;
    if constexpr (__is_same(In, int32_t)) mode = isHalf ? DEQF16 : isBrain ? QS322BF16_PRE : REQ8;
    else if constexpr (isHalf || isBrain) mode = isHalf ? QF322F16_PRE : QF322BF16_PRE;
    else if constexpr (__is_same(Out, float)) mode = QF322F32_PRE;
    else if constexpr (__is_same(Out, fp8_e4m3fn_t)) mode = QF322FP8_PRE;
    else if constexpr (__is_same(Out, hifloat8_t)) mode = rounding == RoundMode::HYBRID ? QF322HIF8_PRE_HYBRID : QF322HIF8_PRE;
    return QuantMode_t(mode - byTensor);  // Each mode with a tensor of scales comes just before its twin.
}

template <class D, class S, class... Scale>
void Drain_(const FixpipeTrait_& trait, const FixpipeParams& params, const D& dst, const S& src, const Scale&... scale)
{
    using To = typename D::layoutType::Pattern_;
    constexpr CO2Layout format = __is_same(To, NZLayoutPtn) ? CO2Layout::NZ : ByRows_<To> ? CO2Layout::ROW_MAJOR : CO2Layout::COLUMN_MAJOR;
    static constexpr FixpipeConfig config{format, __is_same(GetMemLocation<D>, Location::UB)};
    FixpipeParamsArch3510<format> plan;
    int64_t matrices = src.layout.batch.tiles;
    plan.nSize = std::min(GetTotalColumnShape(src.layout), GetTotalColumnShape(dst.layout)) * (format == CO2Layout::NZ ? matrices : 1);
    plan.mSize = std::min(GetTotalRowShape(src.layout), GetTotalRowShape(dst.layout));
    plan.srcStride = src.layout.column.tileStep / 16;
    plan.dstStride = Major_(dst.layout).tileStep;
    plan.unitFlag = params.unitFlag;
    plan.subBlockId = params.subBlockId;
    plan.reluEn = trait.enableRelu;
    plan.isChannelSplit = trait.enableChannelSplit;
    plan.dualDstCtl = trait.dualDstCtl;
    if constexpr (format == CO2Layout::ROW_MAJOR) {
        plan.params = {uint16_t(matrices), uint16_t(src.layout.batch.tileStep / 16), uint32_t(dst.layout.batch.tileStep)};
    } else if constexpr (format == CO2Layout::COLUMN_MAJOR) {
        plan.params = {uint16_t(matrices), uint16_t(src.layout.batch.tileStep / 16), uint32_t(dst.layout.batch.tileStep), 1};
    }
    using Out = Plain_<typename D::elementType>;
    using In = Plain_<typename S::elementType>;
    plan.isDeduced_ = true;
    if constexpr (!HasPattern_<S, NZLayoutPtn> || !HasPattern_<D, NZLayoutPtn, NDLayoutPtn, NDExtLayoutPtn, DNLayoutPtn, DNExtLayoutPtn>) ExpectPatterns_(false);
    if (trait.roundMode == RoundMode::HYBRID) ExpectRounding_(__is_same(In, float) && __is_same(Out, hifloat8_t) && sizeof...(Scale) > 0);
    if constexpr (format == CO2Layout::NZ) ExpectSplit_(trait.dualDstCtl != DUAL_DST_SPLIT_N);
    if constexpr (format == CO2Layout::NZ && sizeof(Out) == 1) ExpectColumns_(plan.nSize % 32 == 0);
    plan.quantPre = QuantMode_<In, Out>(sizeof...(Scale) > 0, (IsAttrTensorV<Scale> || ...), trait.roundMode);
    if constexpr (sizeof...(Scale) == 1 && !(IsAttrTensorV<Scale> || ...)) plan.deqScalar = (scale, ...);
    if constexpr ((IsAttrTensorV<Scale> || ...)) Fixpipe<Out, In, config>(Basic_(dst), Basic_(src), Basic_(scale)..., plan);
    else Fixpipe<Out, In, config>(Basic_(dst), Basic_(src), plan);
}

template <class Where, class T, class P, class S, class... Scale>
void Drain_(const FixpipeTrait_& trait, const FixpipeParams& params, const LayoutTensor<Where, T, ImageLayout<P>>& dst, const S& src, const Scale&... scale)
{
    int64_t pixels = dst.layout.height * dst.layout.width, channels = GetTotalColumnShape(dst.layout.matrix);
    ExpectImages_(dst.layout.images == 1 && src.layout.row.tiles == (pixels + 15) / 16 && src.layout.column.tiles == (channels + 15) / 16);
    if constexpr (sizeof...(Scale) > 0 && !__is_same(P, NC1HWC0LayoutPtn)) ExpectPatterns_(false);
    Drain_(trait, params, AsMatrix_(dst), src, scale...);
}

// Whether a copy that is no `Fixpipe` takes this pair of layouts, and this pair of element types.
template <class D, class S> constexpr bool TakesPatterns_()
{
    using To = GetMemLocation<D>;
    if constexpr (__is_same(To, Location::L0A)) return HasPattern_<D, NZLayoutPtn> && HasPattern_<S, NZLayoutPtn, ZNLayoutPtn>;
    else if constexpr (__is_same(To, Location::L0B)) return HasPattern_<D, ZNLayoutPtn> && HasPattern_<S, NZLayoutPtn, ZNLayoutPtn>;
    else if constexpr (__is_same(To, Location::L0ScaleA)) return HasPattern_<D, ZZLayoutPtn> && HasPattern_<S, ZZLayoutPtn>;
    else if constexpr (__is_same(To, Location::L0ScaleB)) return HasPattern_<D, NNLayoutPtn> && HasPattern_<S, NNLayoutPtn>;
    else if constexpr (Std::is_one_of_v<To, Location::BIAS, Location::FIXBUF>) return IsPlain_<D> && IsPlain_<S>;
    else if constexpr (!__is_same(To, Location::L1) || !__is_same(GetMemLocation<S>, Location::GM)) return true;
    else if constexpr (IsPlain_<S>) return IsPlain_<D> || HasPattern_<D, NZLayoutPtn, ZNLayoutPtn>;
    else if constexpr (HasPattern_<S, DNLayoutPtn, DNExtLayoutPtn>) return HasPattern_<D, NZLayoutPtn, ZNLayoutPtn>;
    else if constexpr (HasPattern_<S, ScaleANDLayoutPtn, ScaleADNLayoutPtn>) return HasPattern_<D, ZZLayoutPtn>;
    else if constexpr (HasPattern_<S, ScaleBNDLayoutPtn, ScaleBDNLayoutPtn>) return HasPattern_<D, NNLayoutPtn>;
    else return HasPattern_<D, typename S::layoutType::Pattern_>;
}
template <class D, class S> constexpr bool TakesTypes_()
{
    using In = Plain_<typename S::elementType>;
    using Out = Plain_<typename D::elementType>;
    using To = typename D::layoutType::Pattern_;
    if constexpr (__is_same(GetMemLocation<D>, Location::BIAS)) return __is_same(Out, std::conditional_t<__is_same(In, int32_t), In, float>);
    else if constexpr (!__is_same(In, Out)) return false;
    else if constexpr (__is_same(GetMemLocation<D>, Location::FIXBUF)) return __is_same(In, uint64_t);
    else if constexpr (Std::is_one_of_v<To, ZZLayoutPtn, NNLayoutPtn>) return __is_same(In, fp8_e8m0_t);
    else if constexpr (IsB4Type<In> && __is_same(To, ZNLayoutPtn)) return !Std::is_one_of_v<typename S::layoutType::Pattern_, NDLayoutPtn, NDExtLayoutPtn>;
    else if constexpr (IsB4Type<In> && __is_same(To, NZLayoutPtn)) return !Std::is_one_of_v<typename S::layoutType::Pattern_, DNLayoutPtn, DNExtLayoutPtn>;
    else return true;
}

// Operations. Kernels add their own, by specialising `CopyTraits` or `MmadTraits`.

template <class Operation, class... More> struct CopyTraits;
template <class Operation, class Trait, class With, class WithTrait> struct CopyTraits<Operation, Trait, With, WithTrait> {
    using TraitType = typename Trait::TraitType;
    static constexpr TraitType defaultTrait = Trait::value;
    template <class... Args> CopyTraits<With, WithTrait> with(const Args&... args) const { return {args...}; }
    template <const TraitType& trait = defaultTrait, class... Args> void CopyUnpack(const Args&... args) const
    {
        Operation::template Copy<TraitType, trait, Args...>(args...);
    }
};
template <class Operation, class Trait> struct CopyTraits<Operation, Trait> : CopyTraits<Operation, Trait, typename Operation::With_, Trait> {};
template <class Operation> struct CopyTraits<Operation> : CopyTraits<Operation, DefaultTrait_<typename Operation::Trait_>> {};

// `Core` is the only kind of core on which the copy does anything.
template <int32_t Core, class Own, class From, class Into> struct PlainCopy_ {
    using Trait_ = NoTrait_;
    using With_ = Own;
    template <class Trait, const Trait& trait, class D, class S> static void Copy(const D& dst, const S& src)
    {
        using To = GetMemLocation<D>;
        if constexpr (g_coreType != Core) return;
        if constexpr (!IsAttrTensorV<D> || !IsAttrTensorV<S>) return UnmodelledLayout(dst, src);
        if constexpr (!__is_same(To, Into) || !__is_same(GetMemLocation<S>, From)) ExpectEnds_(false);
        if constexpr (!TakesTypes_<D, S>()) ExpectTypes_(false);
        if constexpr (IsImage_<typename D::layoutType> || IsImage_<typename S::layoutType>) return CopyImage_(dst, src);
        if constexpr (!TakesPatterns_<D, S>()) ExpectPatterns_(false);
        if constexpr (__is_same(From, Location::L1) && (D::layoutType::depth % 2 || S::layoutType::depth % 2)) {
            ExpectBatches_(dst.layout.batch.tiles == src.layout.batch.tiles);
        }
        if constexpr (Std::is_one_of_v<To, Location::L0A, Location::L0B>) LoadTiles_(dst, src);
        else if constexpr (Std::is_one_of_v<To, Location::L0ScaleA, Location::L0ScaleB>) LoadScales_(dst, src);
        else if constexpr (Std::is_one_of_v<To, Location::BIAS, Location::FIXBUF>) LoadRows_(dst, src);
        else CopyMatrix_(dst, src);
    }
};
struct FixpipeWith_ {};
struct FixpipeCopy_ {
    using Trait_ = FixpipeTrait_;
    using With_ = FixpipeWith_;
    template <class Trait, const Trait& trait, class... Args> static void Copy(const Args&... args)
    {
        if constexpr (g_coreType == AIC) Sort_(trait, args...);
    }
    // The parameters, if they are given, come after the tensors and the scale.
    template <class D, class S> static void Sort_(const FixpipeTrait_& trait, const D& dst, const S& src, const FixpipeParams& params = {})
    {
        Drain_(trait, params, dst, src);
    }
    template <class D, class S, class Q, class = Std::enable_if_t<!Std::is_same_v<Q, FixpipeParams>>>
    static void Sort_(const FixpipeTrait_& trait, const D& dst, const S& src, const Q& scale, const FixpipeParams& params = {})
    {
        Drain_(trait, params, dst, src, scale);
    }
};
template <class Trait> struct CopyTraits<FixpipeWith_, Trait> {
    using TraitType = FixpipeTrait_;
    static constexpr TraitType defaultTrait = Trait::value;
    FixpipeParams params;
    template <const TraitType& trait = defaultTrait, class... Args> void CopyUnpack(const Args&... args) const
    {
        if constexpr (g_coreType == AIC) Drain_(trait, params, args...);
    }
};

struct CopyGM2L1 : PlainCopy_<AIC, CopyGM2L1, Location::GM, Location::L1> {};
using CopyGM2L1Trait = NoTrait_;
using CopyGM2L1TraitDefault = DefaultTrait_<NoTrait_>;
struct CopyGM2UB : PlainCopy_<AIV, CopyGM2UB, Location::GM, Location::UB> {};
using CopyGM2UBTrait = NoTrait_;
using CopyGM2UBTraitDefault = DefaultTrait_<NoTrait_>;
struct CopyUB2GM : PlainCopy_<AIV, CopyUB2GM, Location::UB, Location::GM> {};
using CopyUB2GMTrait = NoTrait_;
using CopyUB2GMTraitDefault = DefaultTrait_<NoTrait_>;
struct CopyUB2L1 : PlainCopy_<AIV, CopyUB2L1, Location::UB, Location::L1> {};
using CopyUB2L1Trait = NoTrait_;
using CopyUB2L1TraitDefault = DefaultTrait_<NoTrait_>;
struct CopyUB2UB : PlainCopy_<AIV, CopyUB2UB, Location::UB, Location::UB> {};
using CopyUB2UBTrait = NoTrait_;
using CopyUB2UBTraitDefault = DefaultTrait_<NoTrait_>;
struct CopyL12UB : PlainCopy_<AIC, CopyL12UB, Location::L1, Location::UB> {};
using CopyL12UBTrait = NoTrait_;
using CopyL12UBTraitDefault = DefaultTrait_<NoTrait_>;
// `with(Img2ColParams)` makes a copy to L0A unfold a feature map.
struct Img2ColFields_ {
    uint16_t mExtension = 0, kExtension = 0;
    uint8_t padList[4] = {0, 0, 0, 0};
    uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
    bool filterSizeW = false, filterSizeH = false, transpose = false, fMatrixCtrl = false;
    uint8_t elementBytes_ = 0;
};
template <class T> struct Img2ColParams : Img2ColFields_ {
    T padValue = 0;
    Img2ColParams() { elementBytes_ = sizeof(T); }
};
struct Img2ColWith_ {};
template <class Trait> struct CopyTraits<Img2ColWith_, Trait> {
    using TraitType = NoTrait_;
    static constexpr TraitType defaultTrait{};
    Img2ColFields_ p;
    template <const TraitType& trait = defaultTrait, class D, class S> void CopyUnpack(const D& dst, const S& src) const
    {
        if constexpr (g_coreType != AIC) return;
        if constexpr (!HasPattern_<D, NZLayoutPtn> || !HasPattern_<S, NC1HWC0LayoutPtn>) return ExpectPatterns_(false);
        ExpectTypes_(p.elementBytes_ == sizeof(typename D::elementType));
        ExpectImages_(src.layout.images == 1);
        LoadData3DParamsV2<Plain_<typename D::elementType>> plan(
            p.padList, src.layout.height, src.layout.width, GetTotalColumnShape(src.layout.matrix), p.kExtension, p.mExtension, 0, 0, p.strideW,
            p.strideH, p.filterW, p.filterH, p.dilationFilterW, p.dilationFilterH, p.transpose, false, 0, p.filterSizeW, p.filterSizeH, p.fMatrixCtrl);
        LoadData(Basic_(dst), Basic_(src), plan);
    }
};
struct CopyL12L0A : PlainCopy_<AIC, Img2ColWith_, Location::L1, Location::L0A> {};
using CopyL12L0ATrait = NoTrait_;
using CopyL12L0ATraitDefault = DefaultTrait_<NoTrait_>;
struct CopyL12L0B : PlainCopy_<AIC, CopyL12L0B, Location::L1, Location::L0B> {};
using CopyL12L0BTrait = NoTrait_;
using CopyL12L0BTraitDefault = DefaultTrait_<NoTrait_>;
struct CopyL12L0ScaleA : PlainCopy_<AIC, CopyL12L0ScaleA, Location::L1, Location::L0ScaleA> {};
using CopyL12L0ScaleATrait = NoTrait_;
using CopyL12L0ScaleATraitDefault = DefaultTrait_<NoTrait_>;
struct CopyL12L0ScaleB : PlainCopy_<AIC, CopyL12L0ScaleB, Location::L1, Location::L0ScaleB> {};
using CopyL12L0ScaleBTrait = NoTrait_;
using CopyL12L0ScaleBTraitDefault = DefaultTrait_<NoTrait_>;
struct CopyL12BT : PlainCopy_<AIC, CopyL12BT, Location::L1, Location::BIAS> {};
using CopyL12BTTrait = NoTrait_;
using CopyL12BTTraitDefault = DefaultTrait_<NoTrait_>;
struct CopyL12FB : PlainCopy_<AIC, CopyL12FB, Location::L1, Location::FIXBUF> {};
using CopyL12FBTrait = NoTrait_;
using CopyL12FBTraitDefault = DefaultTrait_<NoTrait_>;
struct CopyL0C2GM : FixpipeCopy_ {};
using CopyL0C2GMWith = FixpipeWith_;
using CopyL0C2GMTrait = FixpipeTrait_;
using CopyL0C2GMTraitDefault = DefaultTrait_<FixpipeTrait_>;
struct CopyL0C2UB : FixpipeCopy_ {};
using CopyL0C2UBWith = FixpipeWith_;
using CopyL0C2UBTrait = FixpipeTrait_;
using CopyL0C2UBTraitDefault = DefaultTrait_<FixpipeTrait_>;
struct CopyL0C2L1 : FixpipeCopy_ {};
using CopyL0C2L1With = FixpipeWith_;
using CopyL0C2L1Trait = FixpipeTrait_;
using CopyL0C2L1TraitDefault = DefaultTrait_<FixpipeTrait_>;

template <class Operation> struct CopyAtom : CopyAtom<CopyTraits<Operation>> {};
template <class... Parts> struct CopyAtom<CopyTraits<Parts...>> {
    using Traits = CopyTraits<Parts...>;
    using TraitType = typename Traits::TraitType;
    static constexpr TraitType defaultTrait = Traits::defaultTrait;
    Traits traits;
    template <const TraitType& trait = defaultTrait, class... Args> void Call(const Args&... args) const
    {
        traits.template CopyUnpack<trait>(args...);
    }
    template <class... Args> auto with(const Args&... args) const
    {
        auto given = traits.with(args...);
        return CopyAtom<decltype(given)>{given};
    }
};
template <class... Parts> constexpr CopyAtom<CopyTraits<Parts...>> MakeCopy(Parts...) { return {}; }
template <class Traits, class D, class S, class... Scale> void Copy(const CopyAtom<Traits>& atom, const D& dst, const S& src, const Scale&... scale)
{
    atom.Call(dst, src, scale...);
}

struct MmadOperation {};
struct MmadOpWith {};
using MmadTraitDefault = DefaultTrait_<MmadTrait>;
constexpr MmadTrait DEFAULT_MMAD_TRAIT{};
template <class Operation, class... More> struct MmadTraits;
template <class Operation, class Trait, class With, class WithTrait> struct MmadTraits<Operation, Trait, With, WithTrait> {
    template <class... Args> MmadTraits<With, WithTrait> with(const Args&... args) const { return {args...}; }
};
template <class Trait> struct MmadTraits<MmadOperation, Trait> : MmadTraits<MmadOperation, Trait, MmadOpWith, Trait> {};
template <> struct MmadTraits<MmadOperation> : MmadTraits<MmadOperation, MmadTraitDefault> {};
template <class Trait> struct MmadTraits<MmadOpWith, Trait> {
    MmadParams params;
    template <class C, class A, class B, class... Bias> void MmadUnpack(const C& c, const A& a, const B& b, const Bias&... bias) const
    {
        if constexpr (g_coreType == AIC) {
            AscendC::MmadParams plan;
            plan.m = params.m;
            plan.n = params.n;
            plan.k = params.k;
            constexpr bool takesVector = !Trait::value.disableGemv;
            if constexpr (!HasPattern_<C, NZLayoutPtn> || !(takesVector || HasPattern_<A, NZLayoutPtn>) || !HasPattern_<B, ZNLayoutPtn> || !(IsPlain_<Bias> && ...)) ExpectOperands_(false);
            ExpectSizes_(params.m <= GetTotalRowShape(a.layout) && params.n <= GetTotalColumnShape(b.layout) && (takesVector || params.k <= GetTotalColumnShape(a.layout)));
            plan.unitFlag = params.unitFlag;
            plan.disableGemv = Trait::value.disableGemv;
            plan.cmatrixSource = sizeof...(Bias) ? (__is_same(GetMemLocation<Bias>, Location::BIAS) || ...) : Trait::value.cmatrixSource;
            plan.cmatrixInitVal = sizeof...(Bias) ? false : params.cmatrixInitVal;
            if constexpr (Trait::value.mmadType == MmadType::MX) AscendC::MmadMx(Basic_(c), Basic_(a), Basic_(b), Basic_(bias)..., plan);
            else AscendC::Mmad(Basic_(c), Basic_(a), Basic_(b), Basic_(bias)..., plan);
        }
    }
};
template <class Operation> struct MmadAtom : MmadAtom<MmadTraits<Operation>> {};
template <class... Parts> struct MmadAtom<MmadTraits<Parts...>> {
    MmadTraits<Parts...> traits;
    template <class... Args> void Call(const Args&... args) const { traits.MmadUnpack(args...); }
    template <class... Args> auto with(const Args&... args) const
    {
        auto given = traits.with(args...);
        return MmadAtom<decltype(given)>{given};
    }
};
template <class... Parts> constexpr MmadAtom<MmadTraits<Parts...>> MakeMmad(Parts...) { return {}; }
template <class Traits, class... Tensors> void Mmad(const MmadAtom<Traits>& atom, const Tensors&... tensors) { atom.Call(tensors...); }

}
#endif
