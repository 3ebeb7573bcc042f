"""A PyTorch extension with its kernel and its host in folders of their own, checked as a whole."""

import pytest

import ascendlint

KERNEL = """
#include "kernel_operator.h"
#include "../tiling.h"
using namespace AscendC;
template <class T> __aicore__ void Move(GM_ADDR x, GM_ADDR y, GM_ADDR given) {
    auto tiling = reinterpret_cast<__gm__ Rows*>(given);
    GlobalTensor<T> from, to;
    from.SetGlobalBuffer((__gm__ T*)x);
    to.SetGlobalBuffer((__gm__ T*)y);
    TPipe pipe;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
    uint32_t width = tiling->width;
    pipe.InitBuffer(queue, 1, width * sizeof(T));
    LocalTensor<T> row = queue.AllocTensor<T>();
    DataCopy(row, from, width);
    queue.EnQue(row);
    row = queue.DeQue<T>();
    DataCopy(to, row, width);
    queue.FreeTensor(row);
}
extern "C" __global__ __aicore__ void first_row(GM_ADDR x, GM_ADDR y, GM_ADDR tiling)
{ Move<half>(x, y, tiling); }
extern "C" __global__ __aicore__ void first_row_wide(GM_ADDR x, GM_ADDR y, GM_ADDR tiling)
{ Move<float>(x, y, tiling); }
"""
LAUNCHER = """
#define RUN(kernel, blocks, ...) ACLRT_LAUNCH_KERNEL(kernel)(blocks, nullptr, __VA_ARGS__)
"""
HOST = """
#include "../launcher.h"
#include "../tiling.h"
namespace demo {
at::Tensor first_row(const at::Tensor& x, const at::Tensor& slots) {
    TORCH_CHECK(x.dim() == 2 && slots.dim() == 1 && slots.scalar_type() == at::kLong);
    TORCH_CHECK(x.size(1) %% 16 == 0 && x.size(1) <= %d);
    auto staged = at::empty({32}, at::TensorOptions().dtype(at::kByte).device(at::kCPU));
    reinterpret_cast<Rows*>(staged.data_ptr())->width = x.size(1);
    auto tiling = staged.pin_memory().to(x.device(), at::kByte, true, true);
    auto y = at::empty({x.size(1)}, x.options());
    %s
    return y;
}
}
"""
NARROW = "RUN(first_row, 1, x.data_ptr(), y.data_ptr(), tiling.data_ptr());"
BY_TYPE = f"""
    if (x.scalar_type() == at::kHalf) {NARROW}
    else if (x.scalar_type() == at::kFloat) {NARROW.replace("first_row", "first_row_wide")}
"""


@pytest.fixture
def check(tmp_path):
    def run(widest, launch, host=HOST):
        files = {
            "ascendlint.toml": "",
            "rows/tiling.h": "struct Rows { uint32_t width; };",
            "rows/launcher.h": LAUNCHER,
            "rows/op_kernel/rows.cpp": KERNEL,
            "rows/op_host/rows.cpp": host % (widest, launch),
        }
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return ascendlint.check(tmp_path / "rows/op_kernel/rows.cpp")

    return run


def test_each_entry_is_launched_with_the_types_that_lead_to_it(check):
    report = check(4096, BY_TYPE)
    assert not report.findings
    assert [unit.launches > 0 for unit in report.units] == [True, True]


def test_a_function_that_ignores_the_type_is_shown_with_the_kernels_own(check):
    [finding] = check(1 << 20, NARROW).findings
    assert finding.rule == "mem/capacity"
    assert any("x = float16[" in note and "slots = int64[" in note for note in finding.notes)


DISPATCHED = """
#include "kernel_operator.h"
template <class T> __global__ __aicore__ void fill(GM_ADDR y) {
    AscendC::TPipe pipe;
    AscendC::TBuf<> buffer;
    pipe.InitBuffer(buffer, 256);
    if constexpr (std::is_same_v<T, c10::Half>) Duplicate(buffer.Get<half>(), half(0), 256);
}
void run(const at::Tensor& y) {
    AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, y.scalar_type(), "fill", [&] {
        fill<scalar_t><<<1, nullptr, nullptr>>>((GM_ADDR)y.data_ptr());
    });
}
"""


def test_a_dispatch_on_types_instantiates_the_kernel_for_each(tmp_path):
    (tmp_path / "fill.asc").write_text(DISPATCHED, encoding="utf-8")
    results = ascendlint.check(tmp_path / "fill.asc")
    assert [x.rule for x in results.findings] == ["mem/bounds"]
    assert (results.units[0].gaps, results.units[0].variants_total) == ([], 4)


def test_no_call_is_made_up_for_a_tensor_whose_rank_nothing_tests(check):
    report = check(1 << 20, NARROW, HOST.replace("slots.dim() == 1 && ", ""))
    assert not report.findings and "refuses the call" in report.units[0].no_launch
