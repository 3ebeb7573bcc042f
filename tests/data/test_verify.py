"""Whole kernels with run-time tiling, on tilings that the solver picks."""

import pytest

from ascendlint.findings import Severity

CLEAR = "if (copied < STRIP) {"
LEVEL = "GetBitCount<1>(leaf ^ (leaf + 1)) - 1"


def test_tail_r_is_verified_and_its_lemmas_are_proved(lint):
    assert lint.fixture("tail_r", deep=True) == []
    assert lint.says("verified for all data on") and not lint.says("not verified")
    for lemma in (
        "trailing ones",
        "invariant",
        "inside its buffer",
        "power of two",
        "exactly the pad",
    ):
        assert lint.says(lemma), lemma


def test_wrong_code_gets_no_lemma(lint):
    case = {"cores": 1, "fields": {"rows": 1, "cols": 96}}
    text = {"deep": True, "case": case}
    assert lint.fixture("tail_r", LEVEL, "GetBitCount<1>(leaf)", **text) == []
    assert not lint.says("trailing ones")
    lint.fixture("tail_r", "LEVELS = 6", "LEVELS = 5", **text)
    assert lint.says("trailing ones") and not lint.says("inside its buffer")
    for wrong in ("(SLAB - rows) * PANEL - 8", "(SLAB - rows - 1) * PANEL"):
        assert lint.fixture("tail_a", "(SLAB - rows) * PANEL", wrong, deep=True) != []
        assert not lint.says("exactly the pad")


@pytest.mark.parametrize(
    ("name", "defines"),
    [("tail_r", {"INPUT": "half"}), ("tail_a", {}), ("outer_a", {})],
)
def test_reductions_are_verified_in_a_plain_run(lint, name, defines):
    assert lint.fixture(name, defines=tuple(defines.items())) == []
    assert lint.says("verified for all data on")


@pytest.mark.parametrize(
    ("name", "old", "new", "rule"),
    [
        ("tail_r", CLEAR, "if (false) {", "pad/garbage"),
        ("tail_r", "{true, 0, static_cast<uint8_t>(copied - width)", "{false, 0, 0", "pad/garbage"),
        ("tail_r", LEVEL, "GetBitCount<1>(leaf)", "reduce/contract"),
        ("tail_a", "NumericLimits<float>::NegativeInfinity()", "0.0f", "pad/wrong-identity"),
        ("tail_a", "Max(best, best", "Min(best, best", "reduce/contract"),
        (
            "outer_a",
            "{static_cast<uint16_t>(taken), lineBytes, 0,",
            "{1, taken * lineBytes, 0,",
            "pad/garbage",
        ),
    ],
)
def test_defects_are_found_with_a_witness(lint, name, old, new, rule):
    assert lint.fixture(name, old, new, deep=True) == [rule]
    assert lint.findings[0].witness


def layout(fp4, a_inner, b_inner):
    return (("FP4", str(fp4)), ("A_K_INNER", str(a_inner)), ("B_K_INNER", str(b_inner)))


@pytest.mark.parametrize("fp4", [0, 1])
@pytest.mark.parametrize(("a_inner", "b_inner"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_mx_layouts(lint, fp4, a_inner, b_inner):
    options = {"defines": layout(fp4, a_inner, b_inner), "case": {"fields": {"k": 70}}}
    assert lint.fixture("mx_gemm", **options) == []
    assert lint.unit.checks["mx"].proved == 1
    rules = lint.fixture(
        "mx_gemm", "p.repeatTimes = static_cast<uint16_t>(runs)", "p.repeatTimes = 0", **options
    )
    assert rules == ([] if fp4 and a_inner and b_inner else ["mx/k-tail"])
    if rules:  # fp4 has no NaN, so garbage that meets zeros does no harm.
        is_harmless = fp4 and a_inner != b_inner
        assert lint.findings[0].severity is (Severity.WARNING if is_harmless else Severity.ERROR)


def test_mx_contract_catches_a_transposed_operand(lint):
    options = {"defines": layout(0, 1, 0), "case": {"fields": {"k": 64}}}
    assert lint.fixture("mx_gemm", "b[k, LINES]", "b[LINES, k]", **options) == ["mx/contract"]


def test_the_solver_finds_the_k_that_shows_a_missing_fill(lint):
    assert lint.fixture(
        "mx_gemm", "copied * C0 < padded", "copied * C0 + 32 < padded", deep=True
    ) == ["mx/k-tail"]
    assert 1 <= lint.findings[0].witness["k"] % 64 <= 32


def test_data_in_an_arm_that_is_not_chosen_leaves_a_number(lint):
    body = """float bounds[4] = {}; load(64);
    for (uint32_t i = 0; i < n % 4 + 1; ++i) bounds[i] = (in.GetValue(i) + in.GetValue(i + 1)) * 0.5f;
    Adds(out, in, bounds[1], 64); store(64);"""  # noqa: E501
    assert lint.body(body, case={"fields": {"n": 2}}) == []


def test_a_run_that_does_no_work_verifies_nothing(lint):
    body = """Duplicate(out, 0.0f, 8);
    for (uint32_t i = 0; i < n; ++i) { load(64); ReduceSum(out, in, tmp, 64); } store(1);"""
    assert lint.body(body, deep=True, case={"fields": {"n": 0}}) == []
    assert lint.says("the run did no work") and not lint.says("verified for all")
    assert lint.body(body, deep=True, case={"fields": {"n": 1}}) == []
    assert lint.says("verified for all data on 1 tiling") and lint.says("pad, reduce with n = 1")


def test_padding_that_passed_through_exp_is_not_called_a_repeat(lint):
    body = """DataCopyPad(in, src, DataCopyExtParams{1, 61 * 4, 0, 0, 0},
        DataCopyPadExtParams<float>{true, 0, 3, 0.0f});
    ReduceMax(out, in, tmp, 61); Adds(in, in, -out.GetValue(0), 64); Exp(in, in, 64);
    ReduceSum(out, in, tmp, 64); store(1);"""
    assert lint.body(body) == ["pad/wrong-identity"]
    assert "no longer hold 0" in lint.findings[0].label


def test_an_epsilon_in_scalar_code_is_no_padding(lint):
    body = """load(128); ReduceSum(out, in, tmp, 64); ReduceSum(out[8], in[64], tmp, 64);
    out.SetValue(0, out.GetValue(0) + out.GetValue(8) + 1e-5f); store(1);"""
    assert lint.body(body) == []


PRODUCT = """
#include "kernel_operator.h"
using namespace AscendC;
// ascendlint: matmul c = a[16, 32] * b[48, 32]
extern "C" __global__ __cube__ void k(GM_ADDR a, GM_ADDR b, GM_ADDR c)
{
    GlobalTensor<half> left, right;
    GlobalTensor<float> result;
    left.SetGlobalBuffer((__gm__ half*)a);
    right.SetGlobalBuffer((__gm__ half*)b);
    result.SetGlobalBuffer((__gm__ float*)c);
    LocalTensor<half> a1(TPosition::A1, 0, 512), b1(TPosition::B1, 1024, 1536);
    LocalTensor<half> a2(TPosition::A2, 0, 512), b2(TPosition::B2, 0, 1536);
    LocalTensor<float> sums(TPosition::CO1, 0, 768);
    DataCopy(a1, left, Nd2NzParams(1, 16, 32, 0, 32, 16, 1, 0));
    DataCopy(b1, right, Nd2NzParams(1, 48, 32, 0, 32, 48, 1, 0));
    LoadData(a2, a1, LoadData2DParams(0, 2, 1, 0, 0, false, 0));
    LoadData(b2, b1, LoadData2DParams(0, 6, 1, 0, 0, false, 0));
    Mmad(sums, a2, b2, MmadParams(16, 48, 32, 0, false, true));
    Fixpipe(result, sums, FixpipeParamsV220(48, 16, 16, 48, false));
}
"""


@pytest.mark.parametrize(
    ("old", "new", "rules"),
    [
        ("", "", []),
        ("b[48, 32]", "b[32, 48]", ["mx/contract"]),
        ("6, 1, 0, 0, false", "6, 1, 0, 0, true", ["mx/contract"]),
        ("MmadParams(16, 48, 32,", "MmadParams(16, 48, 16,", ["mx/contract"]),
        ("false, true));", "false, false));", ["pad/accumulator"]),
    ],
)
def test_a_matmul_contract_holds_for_a_plain_product(lint, old, new, rules):
    assert lint.text(PRODUCT.replace(old, new), case={"cores": 1}, deep=True) == rules
    assert rules or lint.says("verified for all data")
