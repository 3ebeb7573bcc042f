// The MX product of fixtures/verify, with its K tails zeroed by Blaze's pad_mx_kl1.h.
#include "kernel_operator.h"
#include "blaze/tile/pad_mx_kl1.h"

template <typename T, bool IS_A, bool K_INNER>
__aicore__ inline void BlazeZeroTail(const AscendC::LocalTensor<T>& l1, uint32_t lines, uint32_t k, uint32_t padded)
{
    namespace Te = AscendC::Te;
    using Pattern = AscendC::Std::conditional_t<IS_A == K_INNER, Te::NZLayoutPtn, Te::ZNLayoutPtn>;
    using Tiled = Te::FrameLayoutFormat<Pattern, AscendC::Std::Int<Te::C0_ELEMENT<T>>>;
    using Plain = Te::FrameLayoutFormat<Te::NDExtLayoutPtn>;
    auto onChip = Te::MakeMemPtr<Te::Location::L1, T>(IS_A ? 0 : 32768);
    auto global = Te::MakeMemPtr<Te::Location::GM>((__gm__ T*)nullptr);  // Only its shape is read.
    if constexpr (IS_A) {
        Blaze::Gemm::Tile::PadMxKAL1::PadZero(Te::MakeTensor(onChip, Tiled{}(lines, padded)),
                                              Te::MakeTensor(global, Plain{}(lines, k)));
    } else {
        Blaze::Gemm::Tile::PadMxKBL1::PadZero(Te::MakeTensor(onChip, Tiled{}(padded, lines)),
                                              Te::MakeTensor(global, Plain{}(k, lines)));
    }
}

#define ZERO_TAIL BlazeZeroTail
#include "../fixtures/verify/mx_gemm.cpp"
