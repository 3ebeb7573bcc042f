"""Matmul objects with copies or a policy of the kernel's own."""

import pytest

from ascendlint.events.program import Operation

TYPES = """#define ASCENDC_CUBE_ONLY
using In = MatmulType<TPosition::GM, CubeFormat::ND, half>;
using Out = MatmulType<TPosition::GM, CubeFormat::ND, float>;
__BLOCK_LOCAL__ __inline__ bool isLater = false;
__aicore__ inline void Load(const LocalTensor<int8_t>& block, const __gm__ void* gm, int row,
                            int col, int height, int width, uint64_t info, uint64_t data) {
    GlobalTensor<int8_t> given, extra;
    given.SetGlobalBuffer((__gm__ int8_t*)gm);
    extra.SetGlobalBuffer((__gm__ int8_t*)data);
    %s
}
__aicore__ inline void Store(const __gm__ void* gm, const LocalTensor<int8_t>& block,
                             const void* params, uint64_t info, uint64_t data) {
    GlobalTensor<float> to;
    to.SetGlobalBuffer((__gm__ float*)data);
    auto* given = reinterpret_cast<const DataCopyOutParams*>(params);
    Fixpipe(to, block.ReinterpretCast<float>(),
            FixpipeParamsV220(given->oriNSize, 16, 16, given->dstStride, false));
}
template <const auto& config, class Impl, class... Types>
struct Renamed : Impl::Detail::MatmulPolicy<config, Impl, Types...> { %s };
""".replace("Impl::Detail", "AscendC::Impl::Detail")
BODY = """MatmulImpl<In, In, Out, Out, CFG_NORM, %s> mm;
    GlobalTensor<half> in; in.SetGlobalBuffer((__gm__ half*)x);
    mm.SetSelfDefineData((uint64_t)y); mm.SetTensorA(in); mm.SetTensorB(in); mm.IterateAll(g);"""
LOADING = "MatmulCallBackFunc<nullptr, Load>"


@pytest.fixture
def touched(events):
    """The pipes that read, and those that write, the argument `y`."""

    def run(custom, load="", members="", gaps=False, type="AIC_ONLY"):
        found = events(BODY % custom, before=TYPES % (load, members), type=type, gaps=gaps)
        operations = found.of(Operation)
        reads = {x.pipe for x in operations for region in x.reads if region.place.buffer == 1}
        return reads, {x.pipe for x in operations for y in x.writes if y.place.buffer == 1}

    return run


def test_a_callback_that_copies_its_operand_adds_nothing(touched):
    assert touched(LOADING, "DataCopy(block, given[row * 512], height * width);") == (set(), set())


def test_a_callback_reads_through_the_data_that_it_is_given(touched):
    assert touched(LOADING, "DataCopy(block, extra[col], 512);") == ({"MTE2"}, set())


def test_a_later_call_of_a_callback_counts(touched):
    load = "if (isLater) DataCopy(block, extra, 512); isLater = true;"
    assert touched(LOADING, load) == ({"MTE2"}, set())


def test_a_callback_may_write_the_result_elsewhere(touched):
    assert touched("MatmulCallBackFunc<Store>") == (set(), {"FIX"})


@pytest.mark.parametrize(
    "load",
    [
        "SetFlag<HardEvent::MTE2_MTE1>(EVENT_ID0);",
        "DataCopy(LocalTensor<int8_t>(TPosition::A1, 0, 512), given, 512);",
        "SetAtomicAdd<float>();",
        "Lost(block);",
        "DataCopy(block, given, LOST);",
    ],
)
def test_a_callback_that_does_more_is_a_gap(touched, load):
    touched(LOADING, load, gaps=True)


def test_a_callback_of_a_vector_core_is_a_gap(touched):
    touched(LOADING, "DataCopy(block, given, 512);", gaps=True, type="AIV_ONLY")


def test_a_policy_is_a_gap_only_if_it_replaces_something(touched):
    touched("MatmulCallBackFunc<>, Renamed")
    touched("MatmulCallBackFunc<>, Renamed", members="using CopyCubeOut = int;", gaps=True)


def test_a_callback_may_take_its_sizes_from_a_variable_of_the_kernel(events):
    load = "DataCopy(block, given, *reinterpret_cast<uint32_t*>(info));"
    body = BODY.replace("mm.SetTensorA", "if (n) mm.SetUserDefInfo((uint64_t)&n); mm.SetTensorA")
    events(body % LOADING, before=TYPES % (load, ""), type="AIC_ONLY")
