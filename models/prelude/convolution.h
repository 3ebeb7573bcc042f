// Read in place of the SDK's convolution headers. The objects' types and the order of their calls are
// checked. What they compute is not followed, so a call that computes is a gap.
#pragma once

namespace ConvCommonApi {
using AscendC::TPosition;
enum class ConvFormat : uint32_t {
    ND, NCHW, NHWC, HWCN, DHWNC, DHWCN, NDHWC, NCDHW, NC1HWC0, NDC1HWC0, FRACTAL_Z_3D, MAX
};
template <TPosition at, ConvFormat arrangement, class Element> struct ConvType {
    using T = Element;
    using Type = Element;
    static constexpr TPosition pos = at;
    static constexpr ConvFormat format = arrangement;
};

template <class Operand> constexpr bool IsIn_(ConvFormat format)
{
    return Operand::pos == TPosition::GM && Operand::format == format;
}
template <class Operand> constexpr bool is_short_ =
    std::is_same_v<typename Operand::T, half> || std::is_same_v<typename Operand::T, bfloat16_t>;

// `First` and `Second` are the two operands that are multiplied.
template <class First, class Second> struct Convolution_ {
    struct { bool isFirstIter_ = true; } ctx;
    bool isReady_ = false, hasFirst_ = false, hasSecond_ = false, hasResult_ = false;

    void Init_(bool hasFormats)
    {
        __ascendlint_expect(__ASCENDLINT_BASE_ARCH == 2201, "Init: its page says that this chip does not have it");
        __ascendlint_expect(hasFormats, "Init: an operand of the convolution is not in GM, or has the wrong format");
        __ascendlint_expect(is_short_<First> && std::is_same_v<typename First::T, typename Second::T>,
                            "Init: a convolution multiplies two operands of half, or two of bfloat16_t");
        __ascendlint_expect(__ascendlint_noted("has_pipe"), "Init: a convolution needs a TPipe");
        __ascendlint_expect(!isReady_, "Init: a convolution object is initialised only once");
        isReady_ = true;
    }
    template <class... Tensors> void Compute_(const Tensors&... results)
    {
        __ascendlint_expect(isReady_ && hasFirst_ && hasSecond_,
                            "the convolution runs before Init and both of its operands have been given");
        hasResult_ = true;
        __ascendlint_not_followed("what a convolution object computes is not followed", results...);
    }
    template <class... Sizes> void SetSingleShape(Sizes...) {}
    template <class... Indices> void SetStartPosition(Indices...) {}
    void End() { __ascendlint_expect(hasResult_, "End: the convolution has computed nothing yet"); }
};

template <class First, class Second> struct Backprop_ : Convolution_<First, Second> {
    template <class T> void SetGradOutput(const T&) { this->hasSecond_ = true; }
    template <bool sync = true> bool Iterate(bool = false)
    {
        this->Compute_();
        return __ascendlint_any_flag();
    }
    template <bool sync = true, class T> void GetTensorC(const T& result, uint8_t = 0, bool = false)
    {
        __ascendlint_expect(this->hasResult_, "GetTensorC: the convolution has computed nothing yet");
        __ascendlint_not_followed("what a convolution object computes is not followed", result);
    }
};
}
using ConvCommonApi::ConvFormat;

namespace ConvApi {
using ConvCommonApi::ConvFormat;
using ConvCommonApi::ConvType;
struct ConvParam {};
}

namespace Conv3dApi {
template <class Input, class Weight, class Output, class... Others>
struct Conv3D : ConvCommonApi::Convolution_<Input, Weight> {
    void Init(const void*)
    {
        using ConvCommonApi::IsIn_;
        this->Init_(IsIn_<Input>(ConvFormat::NDC1HWC0) && IsIn_<Weight>(ConvFormat::FRACTAL_Z_3D) &&
                    IsIn_<Output>(ConvFormat::NDC1HWC0));
        __ascendlint_expect(ConvCommonApi::is_short_<Output>, "Init: the result of Conv3D is half or bfloat16_t");
    }
    template <class T> void SetInput(const T&) { this->hasFirst_ = true; }
    template <class T> void SetWeight(const T&) { this->hasSecond_ = true; }
    template <class T> void SetBias(const T&) {}
    void SetSingleOutputShape(uint64_t, uint64_t, uint64_t) {}
    void SetInputStartPosition(int64_t, int64_t) {}
    template <class T> void IterateAll(const T& result, bool = false) { this->Compute_(result); }
};
}

namespace ConvBackpropApi {
using ConvCommonApi::ConvType;
using ConvCommonApi::IsIn_;
template <class Weight, class Size, class Gradient, class Result>
struct Conv3DBackpropInput : ConvCommonApi::Backprop_<Weight, Gradient> {
    void Init(const void*)
    {
        this->Init_(IsIn_<Weight>(ConvFormat::FRACTAL_Z_3D) && IsIn_<Size>(ConvFormat::ND) &&
                    IsIn_<Gradient>(ConvFormat::NDC1HWC0) && Result::pos == AscendC::TPosition::GM);
    }
    template <class T> void SetWeight(const T&) { this->hasFirst_ = true; }
};
template <class Input, class Size, class Gradient, class Result>
struct Conv3DBackpropFilter : ConvCommonApi::Backprop_<Input, Gradient> {
    void Init(const void*)
    {
        this->Init_(IsIn_<Input>(ConvFormat::NDC1HWC0) && IsIn_<Size>(ConvFormat::ND) &&
                    IsIn_<Gradient>(ConvFormat::NDC1HWC0) && IsIn_<Result>(ConvFormat::FRACTAL_Z_3D));
    }
    template <class T> void SetInput(const T&) { this->hasFirst_ = true; }
};
}
