"""SIMT code in the checks: whole kernels with a `main`, and functions that a SIMD kernel starts."""

import pytest

from ascendlint import engine
from ascendlint.checks import check_kernel
from ascendlint.events.threads import has_threads
from ascendlint.settings import Settings

KERNEL = """#include "simt_api/asc_simt.h"
__global__ %s void work(float* x, float* y, uint32_t n)
{
    uint32_t t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    %s
}
"""
MAIN = """#include "acl/acl.h"
int main()
{
    float *x, *y;
    aclrtMalloc((void**)&x, 4000, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc((void**)&y, 4000, ACL_MEM_MALLOC_HUGE_FIRST);
    %s(x, y, 1000);
    return 0;
}
"""
HYBRID = """#include "kernel_operator.h"
using namespace AscendC;
__simt_vf__ inline void step(__gm__ float* x, __gm__ float* y, __ubuf__ float* ub, uint32_t n,
    uint32_t pitch, uint32_t magic, uint32_t shift)
{
    uint32_t t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    %s
}
__global__ __vector__ void work(__gm__ float* x, __gm__ float* y, uint32_t n%s)
{
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 512);
    uint32_t magic, shift;
    GetUintDivMagicAndShift(magic, shift, 10u);
    auto ub = (__ubuf__ float*)buffer.Get<float>().GetPhyAddr();
    asc_vf_call<step>(dim3(%d), x, y, ub, n, %s, magic, shift);
}
"""
COPY = "if (i < n) y[i] = x[i];"
STRIDED = "for (uint32_t k = i; k < n; k += gridDim.x * blockDim.x) "
TILE = "__ubuf__ float s[%d]; s[t] = t; %s if (i < n) y[i] = s[127 - t];"
REDUCE = """__ubuf__ float s[128]; s[t] = i < n ? x[i] : 0; asc_syncthreads();
    for (uint32_t h = blockDim.x / 2; h > 0; h >>= 1) { if (t < h) s[t] += s[t + h]; %s }
    if (t == 0) y[blockIdx.x] = s[0];"""
REUSE = """__ubuf__ float s[128];
    for (int k = 0; k < 40; ++k) { s[t] = k; asc_syncthreads(); if (i < n) y[i] += s[127 - t]; %s }
"""
SYNC = "asc_syncthreads();"


@pytest.fixture
def lint(write, cli):
    def lint(text):
        found = cli(write("k.asc", text), "--arch", "3510", "--format", "json", "--no-cache").json
        (unit,) = found["units"]
        rules = {(x["severity"], x["rule"]) for x in found["findings"]}
        undecided = {name for name, tally in unit["checks"].items() if tally["undecided"]}
        return rules, unit["status"], undecided

    return lint


def launched(body, shape="8, 128, 0", bound=""):
    return KERNEL % (bound, body) + MAIN % f"work<<<{shape}, nullptr>>>"


@pytest.mark.parametrize(
    "body",
    [
        COPY,
        STRIDED + "y[k] = sinf(x[k]);",
        TILE % (128, SYNC),
        REDUCE % SYNC,
        REUSE % SYNC,
        "if (i < n) asc_atomic_add(y, x[i]);",
        "__ubuf__ float one; if (t == 0) one = x[0]; asc_syncthreads(); if (i < n) y[i] = one;",
        "__ubuf__ float s[4]; s[t % 4] = 0;",
        "if (i < n) y[((int*)x)[i]] = 1.0f + t;",
        "if (blockIdx.x < 4) asc_syncthreads();",
    ],
)
def test_a_right_kernel_is_complete_and_decided(lint, body):
    assert lint(launched(body)) == (set(), "complete", set())


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("y[i] = 0;", "mem/global-extent"),
        ("if (i < n) y[i] = x[2 * i];", "mem/global-extent"),
        (TILE % (100, SYNC), "mem/bounds"),
        (TILE % (128, ""), "race/between-threads"),
        (REDUCE % "", "race/between-threads"),
        (REUSE % "", "race/between-threads"),
        ("y[blockIdx.x] += x[t];", "race/between-threads"),
        ("y[t] = x[blockIdx.x];", "core/race"),
        ("if (i >= n) return; asc_syncthreads();", "core/thread-barrier"),
        ("for (uint32_t k = 0; k < t / 64; ++k) asc_syncthreads();", "core/thread-barrier"),
        ("extern __ubuf__ float s[]; s[t] = 0;", "mem/bounds"),
    ],
)
def test_a_fault_on_a_launch_is_an_error(lint, body, rule):
    assert ("error", rule) in lint(launched(body))[0]


@pytest.mark.parametrize(
    ("shape", "bound", "rule"),
    [
        ("1, 1024, 0", "", None),
        ("1, 2048, 0", "", "api/argument"),
        ("1, 2048, 0", "__launch_bounds__(2 * 1024)", None),
        ("1, dim3(32, 32), 0", "__launch_bounds__(512)", "api/argument"),
        ("dim3(256, 256), 32, 0", "", "api/argument"),
        ("1, 32, 216 * 1024", "", None),
        ("1, 32, 217 * 1024", "", "mem/capacity"),
    ],
)
def test_the_limits_of_a_launch(lint, shape, bound, rule):
    rules = lint(launched("float unused = x[0];", shape, bound))[0]
    assert rules == ({("error", rule)} if rule else set())


@pytest.mark.parametrize(("row", "expected"), [(100, set()), (50, {("error", "core/race")})])
def test_blocks_along_y(lint, row, expected):
    body = f"y[blockIdx.y * {row} + i] = blockIdx.y;"
    body += "" if row == 100 else "y[blockIdx.y * 99 + i] = 2 + blockIdx.y;"
    rules = lint(launched(body, "dim3(2, 10), 50, 0"))[0]
    assert rules >= expected and bool(rules) == bool(expected)


def test_a_simd_kernel_may_ask_for_its_block(lint):
    body = "TPipe pipe; y[blockIdx.x * 64] = gridDim.y;"
    text = "using namespace AscendC; __global__ __aicore__ void work(__gm__ float* y) { %s }"
    assert lint(text % body)[1] == "complete"
    assert lint(text % body.replace("blockIdx", "threadIdx"))[1] == "partial"


def test_without_a_launch_two_warps_give_a_warning(lint):
    rules = lint(KERNEL % ("", "if (t < 32) asc_syncthreads();"))[0]
    assert rules == {("warning", "core/thread-barrier")}


def test_a_barrier_that_data_guards_is_undecided(lint):
    assert lint(launched("if (x[t] > 0) asc_syncthreads();")) == (set(), "complete", {"core"})


def test_a_call_that_is_not_understood_stays_a_gap(lint):
    _, status, undecided = lint(launched("if (i < n) y[i] = mystery(x, i);"))
    assert status == "partial" and "race" in undecided


@pytest.mark.parametrize(
    ("body", "threads", "rule"),
    [
        (STRIDED + "y[k] = x[k];", 128, None),
        ("for (uint32_t k = i; k < n + 64; k += 256) y[k] = 0;", 128, "mem/global-extent"),
        ("ub[t] = t;", 128, None),
        ("ub[t] = t;", 256, "mem/bounds"),
        ("ub[t] = t; if (i < n) y[i] = ub[127 - t];", 128, "race/between-threads"),
        ("ub[t] = x[Simt::UintDiv(t, magic, shift) * 83];", 128, None),
        ("ub[t] = x[Simt::UintDiv(t, magic, shift) * 90];", 128, "mem/global-extent"),
    ],
)
def test_a_function_on_a_launch(lint, body, threads, rule):
    text = HYBRID % (body, "", threads, "0") + MAIN % "work<<<2, 0, nullptr>>>"
    rules, status, _ = lint(text)
    assert status == "complete" and rules == ({("error", rule)} if rule else set())


def hybrid(tmp_path, body):
    (path := tmp_path / "k.cpp").write_text(HYBRID % (body, ", uint32_t pitch", 128, "pitch"))
    (kernel,) = engine.kernels_of(str(path), Settings(arch="3510"))
    return kernel


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (STRIDED + "y[k] = x[k];", "proved"),
        (STRIDED + "for (uint32_t j = 0; j < pitch; ++j) y[k * pitch + j] += x[k];", "proved"),
        (STRIDED + "for (uint32_t j = 0; j < n; ++j) y[k * pitch + j] = x[k];", "host"),
        (STRIDED + "y[((__gm__ int*)x)[k]] = k;", "host"),
        (STRIDED + "y[asc_shfl(k, 0)] = k;", "undecided"),
        (STRIDED + "y[k] = y[k + 1];", "not proved"),
        ("for (uint32_t k = i; k < n; k += blockDim.x) y[k] += x[k];", "not proved"),
    ],
)
def test_whether_the_threads_of_two_cores_meet(tmp_path, body, verdict):
    tally = check_kernel(hybrid(tmp_path, body), Settings()).tally("core")
    if verdict == "not proved":
        assert tally.host or tally.undecided or tally.violated
    else:
        found = [x for x in ("violated", "undecided", "host", "proved") if getattr(tally, x)]
        assert found[0] == verdict


@pytest.mark.parametrize("body", ["y[i] = mystery(x);", "y[UNDECLARED] = 0;"])
def test_a_function_that_is_not_understood_keeps_its_summary(tmp_path, body):
    kernel = hybrid(tmp_path, body)
    assert not has_threads(kernel) and not kernel.programs[0].gaps
    assert check_kernel(kernel, Settings()).tally("core").proved == 0
