"""The properties that need no contract: right ways stay quiet, and wrong ones are named."""

import numpy as np
import pytest

from ascendlint.errors import InputError
from ascendlint.findings import Severity
from ascendlint.lanes import numbers
from ascendlint.lanes.cells import cells_of, lanes_of
from ascendlint.lanes.graph import Graph
from ascendlint.positions import NOWHERE, Site

SOME = "uint32_t count = 61; MaskReg some = UpdateMask<float>(count); LoadAlign(a, p);"
SUM = "Reduce<ReduceType::SUM>(c, b, all);"
MAX = "Reduce<ReduceType::MAX>(c, b, all);"


@pytest.mark.parametrize(
    ("body", "rules"),
    [
        ("Reduce<ReduceType::SUM>(c, a, some);", []),
        ("Reduce<ReduceType::SUM>(c, a, all);", ["pad/garbage"]),
        (f"Exp(b, a, some); {SUM}", []),
        (
            f"Move<float, MaskMergeMode::ZEROING>(b, a, some); Exp(b, b, all); {SUM}",
            ["pad/wrong-identity"],
        ),
        (f"Abs(b, a, some); {MAX}", []),
        (f"Neg(b, a, some); {MAX}", ["pad/wrong-identity"]),
        (f"Duplicate(c, -3e38f); Select(b, a, c, some); {MAX}", []),
        (f"Mul(b, a, a, some); {SUM} Adds(c, c, 1e-5f, all);", []),
        (f"b = a; Muls(a, a, 0.0f, all); Abs(b, b, some); {SUM}", []),
        (f"Duplicate(c, 0.0f); Mul(b, a, c, all); Add(b, b, a, all); {SUM}", ["pad/garbage"]),
        (
            f"MaskReg few = CreateMask<float, MaskPattern::M3>();"
            f"And(few, few, some, all); Abs(b, a, few); {SUM}",
            ["reduce/left-out"],
        ),
    ],
)
def test_ways_to_keep_padding_out(lint, body, rules):
    code = f"{SOME} {body} StoreAlign(q, c, all);"
    assert lint.registers(code, "load(61);", "store(1);") == rules


def test_filler_cannot_change_a_maximum_of_its_own_row(lint):
    assert lint.body("load(61); ReduceMax(out, in, tmp, 64); store(1);") == []
    assert lint.unit.checks["reduce"].proved == 1


def test_a_finding_names_the_output_and_draws_the_tile(lint):
    assert lint.body("load(61); ReduceSum(out, in, tmp, 64); store(1);") == ["pad/garbage"]
    (finding,) = lint.findings
    assert finding.severity is Severity.ERROR and finding.witness == {}
    assert "`y[0]`" in finding.message
    assert "|" + "#" * 61 + "???|" in finding.notes[0]


def test_a_lost_element_names_the_line_that_overwrote_it(lint):
    body = "load(64);\nDuplicate(in[16], 0.0f, 8);\nReduceSum(out, in, tmp, 64); store(1);"
    assert lint.body(body) == ["reduce/left-out"]
    (finding,) = lint.findings
    (erasure,) = (r for r in finding.related if "overwritten" in r.message)
    assert "`x[16..23]`" in finding.message
    assert (
        "Duplicate"
        in (lint.folder / "kernel.cpp").read_text().split("\n")[erasure.position.line - 1]
    )


def test_online_softmax_is_quiet(lint):
    code = """RegTensor<float> most, sum, next; uint32_t left = 150;
        Duplicate(most, -3e38f); Duplicate(sum, 0.0f);
        for (uint16_t i = 0; i < 3; ++i) {
            MaskReg on = UpdateMask<float>(left);
            LoadAlign(a, p + i * 64);
            Reduce<ReduceType::MAX>(b, a, on); Duplicate(b, b, all); Max(next, most, b, all);
            ExpSub(c, most, next, all); Mul(sum, sum, c, all);
            ExpSub(b, a, next, on); Reduce<ReduceType::SUM>(b, b, all); Add(sum, sum, b, all);
            most = next;
        }
        StoreAlign(q, sum, all);"""
    assert lint.registers(code, "load(150);", "store(1);") == []
    assert lint.unit.checks["reduce"].proved == 1


def test_a_bias_may_be_added_to_every_row(lint):
    body = """load(256); GlobalTensor<float> bias; bias.SetGlobalBuffer((__gm__ float*)z);
        DataCopy(tmp, bias, 16); Duplicate(out, 0.0f, 16);
        for (int r = 0; r < 16; ++r) { Add(out, out, in[r * 16], 16); Add(out, out, tmp, 16); }
        store(16);"""
    assert lint.body(body) == []


def test_partial_sums_may_pass_through_the_scalar_unit(lint):
    body = """load(128); float total = 0;
        for (int i = 0; i < 3; ++i) { ReduceSum(out, in[%s], tmp, 40); total += out.GetValue(0); }
        out.SetValue(0, total); store(1);"""
    assert lint.body(body % "i * 40") == []
    assert lint.body(body % "i * 32") == ["reduce/counted-twice"]


def test_a_branch_on_data_is_not_verified(lint):
    body = "load(61); if (in.GetValue(0) > 0) { ReduceSum(out, in, tmp, 64); } store(1);"
    assert lint.body(body, deep=True) == []
    assert lint.says("not verified: a branch or an address depends on `x`") and not lint.says(
        "verified for all"
    )


def test_data_through_simt_is_not_verified(lint):
    pre = "__simt_vf__ inline void Spread(__ubuf__ float* to, __ubuf__ float* from) { *to = 1; }"
    body = "load(64); Simt::VF_CALL<Spread>(Simt::Dim3(64), q, p); store(64);"
    assert lint.body(body, pre, deep=True) == []
    assert lint.says("not verified") and not lint.says("verified for all")


def test_a_fault_that_rests_on_unstated_tiling_is_left_undecided(lint):
    body = "load(n); ReduceSum(out, in, tmp, (n + 7) / 8 * 8); store(1);"
    assert lint.body(body) == []
    assert "if the host can send" in lint.unit.undecided[0].reason
    assert lint.body(body, deep=True) == ["pad/garbage"]
    assert lint.findings[0].severity is Severity.WARNING
    assert lint.body("// ascendlint: assume 1 <= n && n <= 100\n" + body) == ["pad/garbage"]
    assert lint.findings[0].severity is Severity.ERROR and lint.findings[0].witness["n"] % 8


ACROSS_CORES = """
#include "kernel_operator.h"
using namespace AscendC;
// ascendlint: reduce y = sum x [R:3, R:40]
extern "C" __global__ __vector__ void k(GM_ADDR x, GM_ADDR y, GM_ADDR scratch)
{
    GlobalTensor<float> src, dst, parts;
    src.SetGlobalBuffer((__gm__ float*)x);
    dst.SetGlobalBuffer((__gm__ float*)y);
    parts.SetGlobalBuffer((__gm__ float*)scratch);
    LocalTensor<float> in(TPosition::VECCALC, 0, 64), out(TPosition::VECCALC, 256, 64);
    LocalTensor<float> tmp(TPosition::VECCALC, 512, 64);
    const DataCopyExtParams one{1, 4, 0, 0, 0};
    DataCopy(in, src[GetBlockIdx() * 40], 40);
    ReduceSum(out, in, tmp, 40);
    DataCopyPad(parts[GetBlockIdx()], out, one);
    SyncAll();
    if (GetBlockIdx() == 0) {
        DataCopy(in, parts, 8);
        ReduceSum(out, in, tmp, COUNT);
        DataCopyPad(dst, out, one);
    }
}
"""


@pytest.mark.parametrize(("count", "rules"), [("GetBlockNum()", []), ("2", ["reduce/contract"])])
def test_cores_meet_through_global_memory(lint, count, rules):
    assert lint.text(ACROSS_CORES.replace("COUNT", count), case={"cores": 3}) == rules
    assert rules or lint.unit.checks["reduce"].proved == 1


@pytest.mark.parametrize("stated", ["sum", "mean", "max", "min", "product", "any", "all"])
def test_contract_operators(lint, stated):
    call = {"product": "Prod"}.get(stated, stated.title())
    body = f"""load(64); uint32_t shape[2] = {{4, 16}};
        Reduce{call}<float, Pattern::Reduce::AR>(out, in, shape, true); store(4);"""
    assert lint.body(body, f"// ascendlint: reduce y = {stated} x [A:4, R:16]") == []
    assert lint.unit.checks["reduce"].proved == 1
    assert lint.body(body, f"// ascendlint: reduce y = {stated} x [R:16, A:4]") == [
        "reduce/contract"
    ]


@pytest.mark.parametrize(
    ("contract", "complaint"),
    [
        ("reduce y = total x [R:4]", "`total` is not one of"),
        ("reduce y = sum w [R:4]", "`w` is not a pointer parameter"),
        ("reduce y = sum x [R:rows]", "`rows` is neither"),
        ("reduce y = sum x [R:4 +]", "is not a size"),
        ("reduce y = sum x [Q:4]", "each axis must be"),
        ("matmul y = x[1,2] * z[3,4]", "must spell K alike"),
        ("reduce everything", "expected `reduce y"),
    ],
)
def test_a_bad_contract_is_a_clear_error(lint, contract, complaint):
    with pytest.raises(InputError, match=complaint):
        lint.body("load(8);", "// ascendlint: " + contract)


@pytest.mark.parametrize("dtype", ["float", "half", "bfloat16_t", "int8_t", "int32_t", "int64_t"])
def test_constants_survive_memory(dtype):
    values = np.array([-96, -1, 0, 1, 64])
    size = {"half": 2, "bfloat16_t": 2, "int8_t": 1, "int64_t": 8}.get(dtype, 4)
    cells = cells_of(numbers.encode(values, dtype), size)
    lanes = lanes_of(cells, size, Graph(), Site(NOWHERE))
    assert numbers.decode(lanes, dtype).tolist() == values.tolist()
