import pytest

from ascendlint import checks
from ascendlint.engine import reading
from ascendlint.engine.budget import Budget
from ascendlint.errors import InputError
from ascendlint.findings import Severity, Status

HOST_TILING = """
constexpr uint32_t PAIR = 2;
BEGIN_TILING_DATA_DEF(Inner)
  TILING_DATA_FIELD_DEF(uint16_t, count);
END_TILING_DATA_DEF;
BEGIN_TILING_DATA_DEF(ScaleTilingData)
  TILING_DATA_FIELD_DEF(uint32_t, unread);
  TILING_DATA_FIELD_DEF_ARR(uint32_t, PAIR * 2, shape);
  TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Scale, ScaleTilingData)
"""


@pytest.fixture
def tiled(operator):
    operator.dtypes("DT_FLOAT16").write("scale/op_host/scale_tiling.h", HOST_TILING)
    return operator.entry(
        "GET_TILING_DATA(t, tiling); const ScaleTilingData& data = t;\n"
        "if (TILING_KEY_IS(1)) { Move<DTYPE_X>(x, data.inner.count * 16 + data.shape[3] * 16); }"
    )


@pytest.mark.parametrize(("arch", "status"), [("3510", Status.COMPLETE), ("2201", Status.PARTIAL)])
def test_a_struct_in_a_chips_own_folder_is_that_chips(operator, arch, status):
    own = HOST_TILING.replace("unread", "newer")
    operator.dtypes("DT_FLOAT16").write("scale/op_host/a_tiling.h", HOST_TILING)
    operator.write("scale/op_host/arch35/scale_tiling.h", own)
    operator.entry("GET_TILING_DATA(t, tiling); Move<DTYPE_X>(x, 64); Move<half>(x, t.newer * 16);")
    assert operator.analyse(arch=arch).units[0].status is status


def test_an_assignment_that_is_not_understood_leaves_no_old_value(operator):
    operator.dtypes("DT_FLOAT16").entry("""struct { int count; } plan{4};
        int step = 0;
        step = plan.missing;
        for (int i = 0; i < 4; i += step) { Move<DTYPE_X>(x, 64); }""")
    report = operator.analyse()
    assert report.units[0].gaps
    assert "mem/endless-loop" not in {x.rule for x in report.findings}


def test_a_defect_in_every_variant_is_one_finding(operator):
    operator.dtypes("DT_FLOAT16", "DT_FLOAT")
    operator.entry("if (TILING_KEY_IS(1) || TILING_KEY_IS(2)) { Move<DTYPE_X>(x, 64); Hang(); }")
    report = operator.analyse()
    assert len(report.findings) == report.units[0].checks["flag"].violated == 1
    assert not operator.analyse(ignore=("flag",)).findings


def test_equal_programs_are_checked_once(operator, monkeypatch):
    seen, real = [], checks.check_kernel
    monkeypatch.setattr(checks, "check_kernel", lambda *given: seen.append(1) or real(*given))
    unit = operator.entry("if (TILING_KEY_IS(1) || TILING_KEY_IS(2)) { Move<half>(x, 64); }").unit()
    assert (len(unit.variants), len(seen)) == (2, 1)


PAIRED = """
if (TILING_KEY_IS(1)) { Move<DTYPE_X>(x, 512); }
else if (TILING_KEY_IS(2)) { Move<DTYPE_X>(x, 256); }
"""


def test_a_key_and_type_that_the_host_can_keep_apart_are_an_obligation(operator):
    operator.dtypes("DT_FLOAT16", "DT_FLOAT").entry(PAIRED)
    report = operator.analyse()
    assert not report.findings
    assert [o.condition for o in report.units[0].obligations] == ["never key 1 with DTYPE_X=float"]
    assert [f.severity for f in operator.analyse(strict=True).findings] == [Severity.WARNING]
    stated = operator.analyse({"key": 1, "dtypes": {"x": "float"}})
    assert [finding.severity for finding in stated.findings] == [Severity.ERROR]


def test_a_defect_that_only_a_tried_partner_shows_can_be_excused_too(operator, monkeypatch):
    monkeypatch.setattr(reading, "Budget", lambda: Budget(0, 0))
    operator.dtypes("DT_FLOAT16", "DT_INT64", "DT_FLOAT").entry(
        "if (TILING_KEY_IS(1)) { Move<DTYPE_X>(x, 8, 32); }\n"
        "else if (TILING_KEY_IS(2)) { Move<DTYPE_X>(x, 16); }"
    )
    report = operator.analyse()
    assert not report.findings
    assert {o.condition for o in report.units[0].obligations} >= {
        "never key 1 with DTYPE_X=half",
        "never key 1 with DTYPE_X=int64_t",
    }


def test_an_error_is_excused_before_a_warning_that_needs_its_variant(operator):
    load = """template <typename T> __aicore__ inline void Load(GM_ADDR x, int size, int bytes)
    {
        TPipe pipe; TBuf<> b; pipe.InitBuffer(b, bytes);
        GlobalTensor<T> gm; gm.SetGlobalBuffer((__gm__ T*)x, size * sizeof(T));
        DataCopy(b.Get<T>(), gm, 32);
    }"""
    keys = "if (TILING_KEY_IS(1)) { Load<DTYPE_X>(x, 8, 64); } "
    keys += "else if (TILING_KEY_IS(2)) { Load<DTYPE_X>(x, 32, 128); }"
    report = operator.dtypes("DT_FLOAT16", "DT_FLOAT").entry(keys, load).analyse()
    assert [(f.rule, f.variant) for f in report.findings] == [
        ("mem/global-extent", "key 1, DTYPE_X=half")
    ]


def test_a_type_that_is_left_with_no_key_is_an_error(operator):
    assert operator.dtypes("DT_FLOAT16", "DT_INT64").entry(PAIRED).analyse().findings


def test_code_that_runs_only_in_the_faulty_pair_keeps_its_error(operator):
    operator.dtypes("DT_FLOAT16", "DT_FLOAT")
    operator.entry(
        "if (TILING_KEY_IS(1)) { Move<DTYPE_X>(x, 64); if (sizeof(DTYPE_X) == 4) Hang(); }\n"
        "else if (TILING_KEY_IS(2)) { Move<DTYPE_X>(x, 128); }"
    )
    assert [f.variant for f in operator.analyse().findings] == ["key 1, DTYPE_X=float"]


SCALED = """
ASCENDC_TPL_ARGS_DECL(Scale,
    ASCENDC_TPL_UINT_DECL(A, ASCENDC_TPL_8_BW, ASCENDC_TPL_UI_LIST, 1, 2, 3, 4, 5, 6, 7, 8),
    ASCENDC_TPL_BOOL_DECL(B, 0, 1));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(
    ASCENDC_TPL_UINT_SEL(A, ASCENDC_TPL_UI_LIST, 1, 2, 3, 4, 5, 6, 7, 8),
    ASCENDC_TPL_BOOL_SEL(B, 0, 1)));
__aicore__ inline void Wide(GM_ADDR x, int count)
{
    Move<float>(x, count);
}
template <int A, bool B>
"""


@pytest.mark.parametrize("faulty", [1, 2, 8])
def test_code_of_a_faulty_pair_is_also_looked_for_in_variants_not_yet_built(
    operator, monkeypatch, faulty
):
    monkeypatch.setattr(reading, "Budget", lambda: Budget(0, 0))
    operator.dtypes("DT_FLOAT16", "DT_FLOAT").entry(
        f"if constexpr (B && sizeof(DTYPE_X) == 4) Wide(x, A == {faulty} ? 512 : 16);\n"
        "else Move<half>(x, 16);",
        SCALED,
    )
    assert not operator.analyse().findings


def test_the_hosts_tiling_struct_is_generated_and_recorded(tiled):
    report = tiled.analyse()
    assert report.units[0].status is Status.COMPLETE and not report.findings
    assert "tiling structs from scale/op_host/scale_tiling.h" in report.facts
    assert str(tiled.root / "scale/op_host/scale_tiling.h") in report.probed
    assert str(tiled.root / "scale/op_kernel/CMakeLists.txt") in report.probed


def test_stated_values_turn_an_obligation_into_an_error(tiled):
    def errors(count):
        fields = {"unread": 1, "inner": {"count": count}, "shape": [0, 0, 0, 1]}
        return tiled.analyse({"fields": fields}).findings

    assert not errors({"min": 1, "max": 31})
    assert errors({"min": 1, "max": 32})


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"fields": {"inner": {"cuont": 1}}}, "did you mean `inner.count`"),
        ({"fields": {"inner.count": 70000}}, "holds 0 to 65535"),
        ({"fields": {"shape": 1}}, "is an array"),
        ({"key": 9}, "does not test for the tiling key 9"),
        ({"dtypes": {"xx": "half"}}, "no input or output `xx`"),
        ({"dtypes": {"x": "float"}}, "no row with x float"),
        ({"defines": {"MOED": 1}}, "does not use the macro `MOED`"),
        ({"cores": 100000}, "at most"),
    ],
)
def test_a_case_that_does_not_fit_the_kernel_is_an_error(tiled, case, message):
    with pytest.raises(InputError, match=message):
        tiled.analyse(case)


def test_work_in_a_missing_header_is_failed_not_clean(operator):
    unit = operator.entry("Run(x);", '#include "lost/run.h"').unit()
    assert unit.status is Status.FAILED and "lost/run.h" in unit.gaps[0].reason


def test_a_gap_beside_work_is_partial(operator):
    assert operator.entry("Move<half>(x, 64); Mystery(x);").unit().status is Status.PARTIAL


def test_an_entry_that_is_compiled_out_does_not_pass(operator):
    operator.source("#if __NPU_ARCH__ == 3510\n__global__ __aicore__ void k(GM_ADDR x) {}\n#endif")
    assert operator.unit(arch="2201").status is Status.FAILED
    assert operator.unit(arch="3510").status is Status.COMPLETE


def test_host_code_has_no_units(operator):
    assert operator.write("scale/op_kernel/scale.cpp", "int main() {}").analyse().units == []


def test_an_internal_fault_fails_its_entry_alone(operator, monkeypatch):
    real = checks.check_kernel
    monkeypatch.delenv("ASCENDLINT_DEBUG", raising=False)
    monkeypatch.setattr(
        checks, "check_kernel", lambda k, *r: real(k, *r) if k.name == "b" else 1 / 0
    )
    entries = (
        f"__global__ __aicore__ void {n}(GM_ADDR x) {{ Move<half>(x, 64); }}\n" for n in "ab"
    )
    report = operator.source("".join(entries)).analyse()
    assert [unit.status for unit in report.units] == [Status.FAILED, Status.COMPLETE]
    assert "ZeroDivisionError" in report.faults[0]


def test_a_long_chain_of_calls_has_room(operator):
    chain = "__aicore__ inline void F0(GM_ADDR x) { Move<half>(x, 64); }\n"
    chain += "".join(
        f"__aicore__ inline void F{n + 1}(GM_ADDR x) {{ F{n}(x); }}\n" for n in range(90)
    )
    assert operator.entry("F90(x);", chain).unit().status is Status.COMPLETE


def test_every_stated_case_is_checked_whatever_is_optional(tiled, monkeypatch):
    monkeypatch.setattr(Budget, "large", lambda: Budget(0, 0))
    cases = [{"name": "same", "fields": {"inner.count": n, "shape[3]": 0}} for n in (1, 2, 3, 99)]
    assert [finding.variant for finding in tiled.analyse(*cases).findings] == ["key 1, same (4)"]


SHARED = """__aicore__ inline void Work(GM_ADDR x, uint32_t mode, bool waits)
{
    TPipe pipe; TBuf<> b; pipe.InitBuffer(b, 1024); auto ub = b.Get<float>();
    GlobalTensor<float> gm; gm.SetGlobalBuffer((__gm__ float*)x);
    DataCopy(ub, gm, 64);
    if (waits) { PipeBarrier<PIPE_ALL>(); }
    if (mode == 1) { Abs(ub[64], ub, 64); }
    %s
}"""


def two_keys(operator, second, more=""):
    keys = "if (TILING_KEY_IS(1)) { Work(x, t.mode, false); } "
    keys += f"else if (TILING_KEY_IS(2)) {{ Work(x, t.mode, {second}); }}"
    read = "GET_TILING_DATA_WITH_STRUCT(Data, t, tiling);"
    return operator.entry(read + keys, "struct Data { uint32_t mode; };" + SHARED % more).analyse()


@pytest.mark.parametrize("other_key_waits", ["true", "false"])
def test_a_fault_under_one_key_is_not_excused_by_another(operator, other_key_waits):
    assert [f.rule for f in two_keys(operator, other_key_waits).findings] == [
        "race/read-after-write"
    ]


def test_accesses_that_lack_one_edge_are_one_finding(operator):
    report = two_keys(operator, "false", "else { Exp(ub[64], ub, 64); }")
    (finding,) = report.findings
    assert [r.position.line - finding.position.line for r in finding.related[-1:]] == [1]
    assert len(finding.repairs[0]) == 2


def test_overruns_of_one_buffer_are_one_finding(operator):
    body = "TPipe pipe; TBuf<> b; pipe.InitBuffer(b, 32); auto ub = b.Get<float>();\n"
    (finding,) = operator.entry(body + "Abs(ub, ub, 64);\nExp(ub, ub, 64);").analyse().findings
    assert finding.rule == "mem/bounds"
    assert finding.related[-1].position.line == finding.position.line + 1
