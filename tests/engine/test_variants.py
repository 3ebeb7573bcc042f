import pytest

from ascendlint.engine import analyse_file, arms, reading
from ascendlint.engine.budget import Budget
from ascendlint.findings import Status
from ascendlint.settings import Settings

KEYS = """
if (TILING_KEY_IS(1)) { Move<DTYPE_X>(x, 64); }
else if (TILING_KEY_IS(2)) { Move<DTYPE_X>(x, 128); }
"""
SELECTIONS = """
#define WIDE 128
ASCENDC_TPL_ARGS_DECL(Scale,
    ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT16, C_DT_FLOAT),
    ASCENDC_TPL_UINT_DECL(N, ASCENDC_TPL_8_BW, ASCENDC_TPL_UI_MIX, 1, 64, 65, WIDE));
ASCENDC_TPL_SEL(
    ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT16),
                         ASCENDC_TPL_UINT_SEL(N, ASCENDC_TPL_UI_LIST, 64, WIDE)),
    ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT),
                         ASCENDC_TPL_UINT_SEL(N, ASCENDC_TPL_UI_RANGE, 1, 64, 64)), );
template <typename T, int N>
"""


def test_keys_multiply_with_data_types(operator):
    unit = operator.dtypes("DT_FLOAT16", "DT_FLOAT").entry(KEYS).unit()
    assert unit.status is Status.COMPLETE
    assert set(unit.variants) == {
        f"key {key}, DTYPE_X={dtype}" for key in (1, 2) for dtype in ("half", "float")
    }


def test_rows_that_the_source_cannot_tell_apart_are_one(operator):
    assert (
        operator.dtypes("DT_FLOAT16", "DT_FLOAT").entry("Move<half>(x, 64);").unit().variants == []
    )


def test_a_definition_selects_its_row(operator):
    operator.dtypes("DT_FLOAT16", "DT_FLOAT")
    operator.entry("Move<half>(x, 64);\n#if ORIG_DTYPE_X == DT_FLOAT\nHang();\n#endif")
    assert operator.analyse().findings
    assert not operator.analyse(defines=(("DTYPE_X", "half"),)).findings


def test_a_variable_that_every_key_sets_is_not_unset_under_another(operator):
    keys = "if (TILING_KEY_IS(1)) { count = 64; } else if (TILING_KEY_IS(2)) { count = 32; }"
    operator.entry(f"uint32_t count; {keys} if (count > 8) {{ Move<half>(x, 64); }}")
    report = operator.analyse()
    assert not report.findings
    assert not report.units[0].gaps


def test_a_final_else_is_a_variant_and_common_code_is_not(operator):
    operator.entry("if (TILING_KEY_IS(1)) { Move<half>(x, 64); } else { Hang(); }")
    assert [finding.variant for finding in operator.analyse().findings] == ["any other key"]
    operator.entry("SetFlag<HardEvent::MTE2_V>(EVENT_ID3); if (TILING_KEY_IS(1)) { Hang(); }")
    assert not operator.analyse().findings


def test_a_key_test_brings_its_own_parentheses(operator):
    operator.entry("if TILING_KEY_IS (7) { Hang(); }")
    assert [finding.variant for finding in operator.analyse().findings] == ["key 7"]


def test_keys_that_the_preprocessor_tests(operator):
    body = "TILING_KEY_IS(1); TILING_KEY_IS(2);\n#if TILING_KEY_VAR == 1\nMove<half>(x, 64);\n"
    operator.entry(body + "#elif TILING_KEY_VAR == 2\nHang();\n#endif")
    assert [finding.variant for finding in operator.analyse().findings] == ["key 2"]


def test_selections_give_template_arguments(operator):
    unit = operator.entry("Move<T>(x, N);", SELECTIONS).unit()
    assert set(unit.variants) == {"T=half, N=64", "T=half, N=128", "T=float, N=64"}


def test_a_semicolon_may_part_two_selections(operator):
    parted = SELECTIONS.replace("64, WIDE)),", "64, WIDE));")
    unit = operator.entry("Move<T>(x, N);", parted).unit()
    assert set(unit.variants) == {"T=half, N=64", "T=half, N=128", "T=float, N=64"}


def test_a_selection_may_give_a_type_by_its_number(operator):
    numbered = SELECTIONS.replace("C_DT_FLOAT16", "1").replace("C_DT_FLOAT", "0")
    unit = operator.entry("Move<T>(x, N);", numbered).unit()
    assert set(unit.variants) == {"T=half, N=64", "T=half, N=128", "T=float, N=64"}


def test_an_overrun_with_a_guessed_type_is_a_warning(operator):
    findings = operator.entry("Move<DTYPE_X>(x, 1024); Hang();").analyse().findings
    verdicts = {finding.rule: finding.severity.value for finding in findings}
    assert verdicts == {"mem/bounds": "warning", "flag/never-set": "error"}


def test_types_are_guessed_for_plain_global_pointers_too(operator):
    kernel = """#include "kernel_operator.h"
    __global__ __aicore__ void scale(__gm__ uint8_t* x) {
        AscendC::GlobalTensor<DTYPE_X> src; src.SetGlobalBuffer((__gm__ DTYPE_X*)x);
        src.SetValue(0, 1); }"""
    (unit,) = operator.write("scale/op_kernel/scale.cpp", kernel).analyse().units
    assert unit.variants == ["DTYPE_X=half", "DTYPE_X=float"]


def test_a_tiling_key_picks_a_selection(operator):
    operator.entry("Move<T>(x, N); if (N == 128) Hang();", SELECTIONS)
    assert operator.analyse({"key": 1 | 2 << 8}).findings
    assert not operator.analyse({"key": 1}).findings


def test_launches_give_template_arguments(operator):
    operator.source(
        "template <int N> __global__ __aicore__ void k(GM_ADDR x)\n"
        "{ Move<half>(x, 64); if (N == 2) Hang(); }\n"
        "void run(uint8_t* x) { k<1><<<1, 0, 0>>>(x); k<2><<<1, 0, 0>>>(x); }"
    )
    report = operator.analyse()
    assert (len(report.units[0].variants), len(report.findings)) == (2, 1)


def test_a_template_that_nothing_instantiates_fails(operator):
    operator.entry("Move<T>(x, 64);", "template <typename T>")
    unit = operator.unit()
    assert unit.status is Status.FAILED and "template arguments" in unit.gaps[0].reason
    assert operator.unit({"template": ["half"]}).status is Status.COMPLETE


def test_a_variant_that_the_compiler_rejects_is_dropped(operator):
    operator.dtypes("DT_FLOAT16", "DT_FLOAT")
    operator.entry("Move<DTYPE_X>(x, 64);\n#if ORIG_DTYPE_X == DT_FLOAT\n#error no\n#endif")
    unit = operator.unit()
    assert (unit.status, unit.variants) == (Status.COMPLETE, ["DTYPE_X=half"])


def test_unknown_data_types_are_tried_but_never_complete(operator):
    unit = operator.entry("Move<DTYPE_X>(x, 64);").unit()
    assert unit.status is Status.PARTIAL and "-DDTYPE_X" in unit.gaps[0].reason


@pytest.mark.parametrize(
    ("body", "cores"),
    [
        ("Move<half>(x, 64);", ["aiv"]),
        ("if ASCEND_IS_AIV { Move<half>(x, 64); }", ["aiv"]),
        ("KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2); Move<half>(x, 64);", ["aic", "aiv"]),
        (
            "if ASCEND_IS_AIC { CrossCoreSetFlag<2, PIPE_FIX>(1); } else { CrossCoreWaitFlag(1); }",
            ["aic", "aiv"],
        ),
    ],
)
def test_the_cores_that_run(operator, body, cores):
    (kernel,) = operator.entry(body).kernels()
    assert [program.core for program in kernel.programs] == cores


MANY = "\n".join(f"if (TILING_KEY_IS({n})) {{ Move<DTYPE_X>(x, {32 * n}); }}" for n in range(1, 5))


def test_a_subset_has_every_key_and_type_and_says_so(operator, monkeypatch):
    monkeypatch.setattr(reading, "Budget", lambda: Budget(0, 0))
    operator.dtypes("DT_FLOAT16", "DT_FLOAT", "DT_INT8")
    report = operator.entry(MANY + "\nif (TILING_KEY_IS(4)) { Hang(); }").analyse()
    (unit,) = report.units
    assert unit.status is Status.COMPLETE and "of 12 variants" in unit.notes[-1]
    assert len(report.findings) == 1


def test_a_budget_that_ends_too_soon_is_a_gap(operator, monkeypatch):
    monkeypatch.setattr(reading, "Budget", lambda: Budget(0, 0, 0))
    unit = operator.dtypes("DT_FLOAT16").entry(MANY).unit()
    assert unit.status is Status.PARTIAL and "budget ran out" in unit.gaps[0].reason


def test_a_template_that_an_entry_calls_is_no_entry(operator):
    helper = "template <int N> __global__ __aicore__ void Part(GM_ADDR x) { Move<half>(x, N); }"
    assert operator.entry("Part<64>(x);", helper).unit().status is Status.COMPLETE


def test_launches_in_the_file_that_includes_the_kernel(operator):
    operator.entry("Move<T>(x, 64);", "template <typename T>")
    host = "void run(uint8_t* x) { Later([&] { scale<half><<<1, nullptr, nullptr>>>(x, x); }); }"
    unit = operator.write("scale/op_kernel/main.cpp", f'#include "scale.cpp"\n{host}').unit()
    assert (unit.path, unit.status, unit.variants) == (operator.path, Status.COMPLETE, ["half"])


def test_a_rejected_key_with_code_of_its_own_is_a_gap(operator):
    failing = "template <int N> __aicore__ inline void Odd() { static_assert(N % 2); Hang(); }"
    body = "if (TILING_KEY_IS(1)) { Move<half>(x, 64); } else if (TILING_KEY_IS(2)) { Odd<2>(); }"
    assert operator.entry(body, failing).unit().status is Status.PARTIAL


def test_cmake_values_are_variants(tmp_path, operator):
    operator.path = str(tmp_path / "demo/k.asc")
    lists = 'set(MODE 1 CACHE STRING "")\nadd_definitions(-DMODE=${MODE})'
    entry = "__global__ __aicore__ void k() { if constexpr (MODE == 3) set(); }"
    wait = "__aicore__ void set() { AscendC::WaitFlag<AscendC::HardEvent::MTE2_V>(0); }"
    operator.write("demo/CMakeLists.txt", lists).write("demo/k.asc", f"{wait}\n{entry}")
    assert [finding.variant for finding in operator.analyse().findings] == ["MODE=3"]


def test_a_stray_name_in_a_selection_is_skipped(operator):
    operator.entry("Move<T>(x, N);", before=SELECTIONS.replace("64, WIDE)),", "64, WIDE, STRAY)),"))
    assert operator.unit().status is Status.COMPLETE


def test_a_launch_in_a_method_that_only_a_framework_calls(operator):
    operator.source(
        "template <int N> __global__ __aicore__ void k(GM_ADDR x)\n"
        "{ Move<half>(x, 64); if (N == 2) Hang(); }\n"
        "struct Op : lost::Base { bool wide = false; int Execute(uint8_t* x) override {\n"
        "  if (wide) k<2><<<1, 0, 0>>>(x); else k<1><<<1, 0, 0>>>(x); return 0; } };"
    )
    report = operator.analyse()
    assert (len(report.units[0].variants), len(report.findings)) == (2, 1)


def test_a_template_that_a_kernel_beside_it_calls(tmp_path):
    inner = tmp_path / "inner.cpp"
    inner.write_text(
        "template <class T> __global__ __aicore__ void inner(GM_ADDR x) { *(__gm__ T*)x = 1; }"
    )
    (tmp_path / "outer.cpp").write_text(
        '#include "inner.cpp"\n__global__ __aicore__ void outer(GM_ADDR x) { inner<int>(x); }'
    )
    (unit,) = analyse_file(str(inner), Settings(arch="2201")).units
    assert (unit.kernel, unit.status) == ("outer", Status.COMPLETE)


@pytest.mark.parametrize(("leaves", "rules"), [("GetSubBlockIdx() > 0", []), ("false", ["core"])])
def test_a_selections_kernel_type_wins_over_the_default(operator, leaves, rules):
    operator.source(f"""
ASCENDC_TPL_ARGS_DECL(Scale, ASCENDC_TPL_BOOL_DECL(ON, 0, 1));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_MIX_AIC_1_2),
                                     ASCENDC_TPL_BOOL_SEL(ON, 1)));
template <bool ON> __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR tiling)
{{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1);
    if ASCEND_IS_AIC {{ CrossCoreSetFlag<4, PIPE_FIX>(6); }}
    else if (!({leaves})) {{ CrossCoreWaitFlag<4, PIPE_V>(6); }}
}}""")
    assert [finding.family for finding in operator.analyse(arch="3510").findings] == rules


def test_selections_need_no_comma_between_them(operator):
    before = SELECTIONS.replace("C_DT_FLOAT),", "C_DT_FLOAT)")
    unit = operator.entry("Move<T>(x, N);", before).unit()
    assert (unit.status, len(unit.variants)) == (Status.COMPLETE, 3)


def test_the_default_tiling_type_may_be_registered_after_its_use(operator):
    before = """struct Part { uint8_t count; }; struct Plan { Part part; };
    __aicore__ inline uint32_t Count(Part* part) { return part->count * 0 + 1024; }"""
    body = """GET_TILING_DATA(plan, tiling); REGISTER_TILING_DEFAULT(Plan);
    Move<half>(x, Count(&plan.part));"""
    report = operator.entry(body, before).analyse()
    assert [x.rule for x in report.findings] == ["mem/bounds"] and not report.units[0].gaps


def test_a_toolkit_header_is_not_blamed_for_a_budget_that_ran_out(operator, monkeypatch):
    monkeypatch.setattr(reading, "Budget", lambda: Budget(0, 0, 0))
    before = '#include "math/erf.h"\n#include "math/kernel_operator_erf_intf.h"'
    [gap] = operator.dtypes("DT_FLOAT16").entry(KEYS, before).unit().gaps
    assert "the budget ran out" in gap.reason


@pytest.mark.parametrize(
    "test",
    ["if constexpr (sizeof(T) == 1)", "bool isByte = IsSameType<T, int8_t>::value; if (isByte)"],
)
@pytest.mark.parametrize("key", [1, 2, 3, 4])
def test_an_arm_of_one_key_and_one_type_is_checked(operator, monkeypatch, test, key):
    monkeypatch.setattr(reading, "Budget", lambda: Budget(0, 0))
    monkeypatch.setattr(arms, "_SHARE", 1)
    special = f"template <typename T> __aicore__ inline void Special() {{ {test} {{ Hang(); }} }}"
    operator.dtypes("DT_FLOAT16", "DT_FLOAT", "DT_INT8")
    operator.entry(MANY + f"\nif (TILING_KEY_IS({key})) {{ Special<DTYPE_X>(); }}", special)
    assert [x.variant for x in operator.analyse().findings] == [f"key {key}, DTYPE_X=int8_t"]


@pytest.mark.parametrize("width", [1, 2, 4])
def test_a_type_that_leaves_out_a_call_is_checked(operator, monkeypatch, width):
    monkeypatch.setattr(reading, "Budget", lambda: Budget(0, 0))
    body = "if constexpr (sizeof(DTYPE_X) != %d) { SetFlag<HardEvent::MTE2_V>(EVENT_ID3); } Hang();"
    operator.dtypes("DT_FLOAT16", "DT_FLOAT", "DT_INT8")
    operator.entry("Move<half>(x, 64);" + body % width)
    assert [x.rule for x in operator.analyse().findings] == ["flag/never-set"]
