"""A kernel is complete only if all of it was read: every header, key, selection and chip."""

from dataclasses import replace

import pytest

from ascendlint import checks
from ascendlint.engine import checking, reading
from ascendlint.engine.budget import Budget
from ascendlint.findings import Status

WORK = "Move<half>(x, 64);"
SECOND_CHIP = 'this->AICore().AddConfig("%s");'


@pytest.mark.parametrize(
    ("body", "before"),
    [
        (WORK, '#include "gen.h"'),
        (f'{WORK}\n#include "gen.h"', ""),
        (f"{WORK}\n#if FAST\nHang();\n#endif", '#define NAME "gen.h"\n#include NAME'),
    ],
)
def test_a_missing_header_is_a_gap(operator, body, before):
    unit = operator.entry(body, before).unit()
    assert unit.status is Status.PARTIAL and "`gen.h` was not found" in unit.gaps[0].reason


@pytest.mark.parametrize(
    "before",
    [
        '#include "aclrtlaunch_scale.h"',
        '#include "quantization/ascend_dequant.h"',
        '#if 0\n#include "gen.h"\n#endif',
        '#if __has_include("gen.h")\n#include "gen.h"\n#endif',
    ],
)
def test_a_header_that_cannot_matter_is_no_gap(operator, before):
    assert operator.entry(WORK, before).unit().status is Status.COMPLETE


@pytest.mark.parametrize("text", ['#include "gen.h"', '#include "gen.h"\nOP void k(GM_ADDR x) {}'])
def test_a_source_whose_entry_may_be_in_a_missing_header_fails(operator, text):
    unit = operator.write("scale/op_kernel/scale.cpp", text).unit()
    assert unit.status is Status.FAILED and "gen.h" in unit.gaps[0].reason


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("Mvoe<half>(x, 64);", "did you mean `Move`?"),
        ("PipeBarier<PIPE_V>();", "did you mean `PipeBarrier`?"),
        ("uint32_t count = 64; Move<half>(x, cuont);", "did you mean `count`?"),
        ("TPipe p; p.initBuffer();", "did you mean `InitBuffer`?"),
        ("Move<half>(x, 64)", "`;` is missing"),
        ("Move<half>(x, 64;", "`(` is never closed"),
        ("<<<<<<< ours\nHang();\n=======\n>>>>>>> theirs", "unresolved merge conflict"),
    ],
)
def test_code_that_cannot_compile_says_so_at_its_line(operator, line, reason):
    unit = operator.entry(f"{WORK}\n{line}").unit()
    with open(operator.path) as file:
        number = file.read().splitlines().index(line.splitlines()[0]) + 1
    assert unit.status is not Status.COMPLETE
    assert reason in unit.gaps[0].reason and unit.gaps[0].position.line == number


def test_a_merge_conflict_counts_in_code_that_is_never_called(operator):
    unused = "__aicore__ void Unused() {\n<<<<<<< ours\n=======\n>>>>>>> theirs\n}"
    assert operator.entry(WORK, unused).unit().status is Status.PARTIAL


@pytest.fixture
def no_optional_budget(monkeypatch):
    monkeypatch.setattr(reading, "Budget", lambda: Budget(0, 0))


def test_every_key_is_checked(operator, no_optional_budget):
    counts = [16 * n for n in range(1, 8)] + [1024]
    arms = (f"if (TILING_KEY_IS({k})) {{ Move<half>(x, {n}); }}" for k, n in enumerate(counts))
    report = operator.entry("\n".join(arms)).analyse()
    assert [finding.variant for finding in report.findings] == ["key 7"]


SELECTIONS = """
ASCENDC_TPL_ARGS_DECL(Scale,
    ASCENDC_TPL_UINT_DECL(A, ASCENDC_TPL_8_BW, ASCENDC_TPL_UI_LIST, 1, 2, 3, 4),
    ASCENDC_TPL_UINT_DECL(B, ASCENDC_TPL_8_BW, ASCENDC_TPL_UI_LIST, 1, 2, 3, 4));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(A, ASCENDC_TPL_UI_LIST, 1, 2, 3, 4),
                                     ASCENDC_TPL_UINT_SEL(B, ASCENDC_TPL_UI_LIST, 1, 2, 3, 4)));
template <int A, int B>
"""


def test_every_selection_is_checked(operator, no_optional_budget):
    report = operator.entry("Move<half>(x, A == 4 && B == 2 ? 1024 : 16);", SELECTIONS).analyse()
    assert len(report.units[0].variants) == 16
    assert [finding.variant for finding in report.findings] == ["A=4, B=2"]


def test_a_key_that_the_budget_leaves_unchecked_is_a_gap(operator, monkeypatch):
    monkeypatch.setattr(Budget, "for_checks", lambda self, entries: Budget(0, 0, 0))
    arms = (f"if (TILING_KEY_IS({n})) {{ Move<half>(x, {16 * n}); }}" for n in (1, 2))
    unit = operator.entry("\n".join(arms)).unit()
    assert unit.status is Status.PARTIAL and "after 1 of 2 variants" in unit.gaps[0].reason


def test_a_short_budget_goes_to_the_key_with_most_new_code(operator, monkeypatch):
    monkeypatch.setattr(Budget, "for_checks", lambda self, entries: Budget(0, 0, 1))
    check = checks.check_kernel
    costs = iter((0, 2))  # The budget ends with the second variant.
    monkeypatch.setattr(checking.budget, "STATEMENT", 0)
    monkeypatch.setattr(checking.budget, "TERM", 0)
    monkeypatch.setattr(checks, "check_kernel", lambda *x: replace(check(*x), steps=next(costs)))
    bodies = ("Move<half>(x, 16);", "PipeBarrier<PIPE_V>();", "PipeBarrier<PIPE_V>(); Hang();")
    arms = (f"if (TILING_KEY_IS({key})) {{ {body} }}" for key, body in enumerate(bodies))
    report = operator.entry("\n".join(arms)).analyse()
    assert [finding.rule for finding in report.findings] == ["flag/never-set"]
    assert "after 2 of 3 variants" in report.units[0].gaps[0].reason


def test_what_building_took_does_not_come_off_the_checks_of_new_code(operator, monkeypatch):
    for_checks, check, most = Budget.for_checks, checks.check_kernel, Budget().most
    monkeypatch.setattr(Budget, "for_checks", lambda _, n: for_checks(Budget(spent=most), n))
    monkeypatch.setattr(checks, "check_kernel", lambda *x: replace(check(*x), steps=most * 3 // 4))
    bodies = ("Move<half>(x, 16);", "Hang();")
    arms = (f"if (TILING_KEY_IS({key})) {{ {body} }}" for key, body in enumerate(bodies))
    report = operator.entry("\n".join(arms)).analyse()
    assert [finding.rule for finding in report.findings] == ["flag/never-set"]
    assert report.units[0].status is Status.COMPLETE


def test_each_chip_of_the_operator_is_checked(operator):
    operator.dtypes("DT_FLOAT16", more=SECOND_CHIP % "ascend950").write("new.h", "")
    operator.entry(f'{WORK}\n#if __NPU_ARCH__ == 3510\n#include "new.h"\nHang();\n#endif')
    report = operator.analyse()
    assert [unit.arch for unit in report.units] == ["2201", "3510"]
    assert [finding.variant for finding in report.findings] == ["--arch 3510"]
    assert str(operator.root / "new.h") in report.sources
    assert not operator.analyse(arch="2201").findings


def test_a_defect_on_both_chips_is_one_finding(operator):
    operator.dtypes("DT_FLOAT16", more=SECOND_CHIP % "ascend950").entry("Hang();")
    assert len(operator.analyse().findings) == 1


def test_a_chip_without_a_model_is_a_gap_unless_the_user_names_the_target(operator):
    operator.dtypes("DT_FLOAT16", more=SECOND_CHIP % "kirinx90").entry(WORK)
    assert "kirinx90" in operator.unit().gaps[0].reason
    assert operator.unit(arch="2201").status is Status.COMPLETE


def test_a_finding_names_each_entry_that_shows_it(operator):
    entries = (f"__global__ __aicore__ void {name}() {{ Hang(); }}" for name in ("b", "a"))
    (finding,) = operator.source("\n".join(entries)).analyse().findings
    assert finding.entries == ("a", "b")


@pytest.mark.parametrize(
    ("before", "is_inside"),
    [("", True), ("namespace Op { constexpr int FOUR = 400; } using namespace Op;", False)],
)
def test_a_constant_of_the_sdks_implementation_yields_to_the_users(operator, before, is_inside):
    report = operator.entry("Move<half>(x, FOUR * 16);", before).analyse()
    assert report.units[0].status is Status.COMPLETE
    assert is_inside == (not report.findings)


def test_an_array_of_pointers_into_ub_is_not_itself_in_ub(operator):
    body = "__ubuf__ half* rows[2]; rows[1] = nullptr; if (rows[1]) { Hang(); }" + WORK
    report = operator.entry(body).analyse()
    assert report.units[0].status is Status.COMPLETE and not report.findings
