"""A fault is an error only if no inputs near its witness use the same parts without it."""

import pytest
from sync_kernels import BUFFER, kernel_of, rules

from ascendlint import engine
from ascendlint.analysis.search import manifestation
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.analysis.search.reproducer import Reproducer
from ascendlint.checks import cores, sync
from ascendlint.checks.outcome import Outcome
from ascendlint.events.program import Loop
from ascendlint.settings import Settings
from ascendlint.solver import Model
from ascendlint.triage import Evidence

COPY = "DataCopy(ub, src, 8); PipeBarrier<PIPE_ALL>();"


@pytest.fixture
def outcome_of(tmp_path):
    def outcome_of(body):
        kernel = kernel_of(tmp_path, BUFFER + body, auto_sync=False)
        sync.check(kernel, Settings(), outcome := Outcome())
        return outcome

    return outcome_of


@pytest.mark.parametrize(
    ("count", "severity"), [("(n + m - 1) / m", "warning"), ("3", "error"), ("n", "error")]
)
def test_a_loop_that_numbers_its_buffers_may_be_kept_short(outcome_of, count, severity):
    outcome = outcome_of(f"""SET(MTE3_V, 0); SET(MTE3_V, 1);
    for (uint32_t i = 0; i < {count}; ++i) {{ WAIT(MTE3_V, i); {COPY} SET(MTE3_V, i); }}
    WAIT(MTE3_V, 0); WAIT(MTE3_V, 1);""")
    assert [x for rule, x in rules(outcome) if rule == "flag/never-set"] == [severity]


SIDES = """if ASCEND_IS_AIC { for (uint32_t i = 0; i < %s; ++i) CrossCoreSetFlag<2, PIPE_FIX>(1); }
if ASCEND_IS_AIV { for (uint32_t i = 0; i < %s; ++i) CrossCoreWaitFlag(1); }"""
TILES = "(n + m - 1) / m"


@pytest.fixture
def between_cores(tmp_path):
    def between_cores(sets, waits):
        kernel = kernel_of(tmp_path, SIDES % (sets, waits), "MIX_AIC_1_2")
        cores.check(kernel, Settings(), outcome := Outcome())
        return rules(outcome)

    return between_cores


@pytest.mark.parametrize(("used", "expected"), [("n", []), ("1", [("core/left-set", "error")])])
def test_a_set_that_only_blocks_without_work_make(tmp_path, used, expected):
    body = f"""if ASCEND_IS_AIC {{
        if (GetBlockIdx() >= {used}) {{ CrossCoreSetFlag<2, PIPE_FIX>(1); return; }}
        dst.SetValue(GetBlockIdx() * 16, 1.0f);
    }}"""
    cores.check(kernel_of(tmp_path, body, "MIX_AIC_1_2"), Settings(), outcome := Outcome())
    assert rules(outcome) == expected


def test_counts_that_agree_for_a_size_in_whole_units(between_cores):
    padded = "((n + 47) / 48 * 48 + m - 1) / m"
    assert ("core/deadlock", "error") not in between_cores(TILES, padded)
    assert between_cores(TILES, f"{padded} + 1") == [("core/deadlock", "error")]


@pytest.mark.parametrize(("count", "severity"), [(TILES, "warning"), ("20", "error")])
def test_a_backlog_that_longer_tiles_avoid_is_a_warning(between_cores, count, severity):
    assert between_cores(count, count) == [("core/backlog", severity)]


@pytest.mark.parametrize(("source", "severity"), [("ub", "warning"), ("src", "error")])
def test_a_fault_on_data_that_the_kernel_computed_is_a_warning(outcome_of, source, severity):
    body = f"{COPY} if (int({source}.GetValue(0)) > 0) {{ {COPY} WAIT(MTE2_V, 0); }}"
    assert rules(outcome_of(body)) == [("flag/never-set", severity)]


@pytest.mark.parametrize(("test", "is_error"), [("i != 0", False), ("i + 1 < counts[j]", True)])
def test_order_that_comes_with_a_second_trip_which_a_table_may_give(outcome_of, test, is_error):
    outcome = outcome_of(f"""struct Plan {{ uint32_t counts[4]; }};
    GET_TILING_DATA_WITH_STRUCT(Plan, plan, x); auto counts = plan.counts;
    for (uint32_t j = 0; j < m; ++j) {{
        for (uint32_t i = 0; i < counts[j]; ++i) {{
            Duplicate(ub, 1.0f, 8);
            if ({test}) {{ PipeBarrier<PIPE_V>(); }}
        }}
        Abs(ub[64], ub, 8); PipeBarrier<PIPE_V>();
    }}""")
    assert (("race/missing-barrier", "error") in rules(outcome)) == is_error


@pytest.mark.parametrize(("auto_sync", "severity"), [(True, "warning"), (False, "error")])
def test_auto_sync_may_cover_an_element_read_in_a_vector_scope(tmp_path, auto_sync, severity):
    body = """ub(0) = 1.0f; __ubuf__ float* to = (__ubuf__ float*)ub[64].GetPhyAddr();
    __VEC_SCOPE__ {
        Reg::RegTensor<float> r; Reg::MaskReg all = Reg::CreateMask<float>();
        Reg::Duplicate(r, float(ub(0)), all); Reg::StoreAlign(to, r, all);
    }"""
    kernel = kernel_of(tmp_path, BUFFER + body, arch="3510", auto_sync=auto_sync)
    sync.check(kernel, Settings(), outcome := Outcome())
    assert rules(outcome) == [("race/read-after-write", severity)]


@pytest.mark.parametrize("dump", ["DumpTensor(ub, 0, 8);", ""])
def test_a_race_that_a_dump_hides_is_still_an_error(outcome_of, dump):
    outcome = outcome_of(
        f"DataCopy(ub, src, 8); {dump} DataCopy(dst, ub, 8); DumpTensor(ub, 1, 8);"
    )
    assert rules(outcome) == [("race/read-after-write", "error")]
    (finding,) = outcome.findings
    assert any("while dumps are on" in x.message for x in finding.related) == bool(dump)


def test_an_assertion_on_a_computed_float_hides_no_hang(outcome_of):
    body = f'{COPY} WAIT(MTE2_V, 0); ascendc_assert(ub.GetValue(0) < 0.0f, "too large");'
    assert rules(outcome_of(body)) == [("flag/never-set", "error")]


def test_a_drain_that_is_missing_is_found_past_runs_that_skip_the_loops(outcome_of):
    body = f"""SET(V_MTE2, 0);
    for (uint32_t i = 0; i < n; ++i) for (uint32_t j = 0; j < m; ++j) {{
        if (j > 0) {{ WAIT(V_MTE2, 0); {COPY} SET(V_MTE2, 0); }}
    }}"""
    assert [rule for rule, _ in rules(outcome_of(body))] == ["flag/left-set"]


def test_a_simt_function_is_taken_to_write_a_buffer_that_was_only_cleared(tmp_path):
    (path := tmp_path / "k.cpp").write_text("""#include "kernel_operator.h"
using namespace AscendC;
__simt_vf__ inline void count(__ubuf__ float* bins) { bins[threadIdx.x] += 1.0f; }
extern "C" __global__ __aicore__ void k(GM_ADDR y) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    GlobalTensor<float> dst; dst.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe; TBuf<> b; pipe.InitBuffer(b, 256); auto ub = b.Get<float>();
    Duplicate(ub, 0.0f, 64); PipeBarrier<PIPE_ALL>();
    asc_vf_call<count>(dim3{64, 1, 1}, (__ubuf__ float*)ub.GetPhyAddr());
    DataCopy(dst, ub, 64);
}""")
    (kernel,) = engine.kernels_of(str(path), Settings(arch="3510"))
    sync.check(kernel, Settings(), outcome := Outcome())
    assert rules(outcome) == [("race/read-after-write", "warning")]


def test_a_ring_with_no_way_back_is_an_error_however_late_it_shows(outcome_of):
    body = f"for (uint32_t i = 0; i < {TILES}; ++i) {{ RELAY(ub[i % 4 * 64], i); }}"
    assert rules(outcome_of(body)) == [("race/write-after-read", "error")]


@pytest.mark.parametrize(("is_relational", "evidence"), [(False, Evidence.SUSPECT), (True, None)])
def test_what_three_runs_tell_when_the_budget_is_spent(
    tmp_path, monkeypatch, is_relational, evidence
):
    body = f"for (uint32_t i = 0; i < n; ++i) {{ {COPY} }}"
    explorer = Explorer(kernel_of(tmp_path, BUFFER + body))
    (n,) = (v for v in explorer.choice(Model()) if v.name == "n")
    witness, *_ = (explorer.run({n: trips}) for trips in (2, 3, 4))
    monkeypatch.setattr(Explorer, "is_spent", True)
    about = explorer.surveys[0]
    places = (about.all_accesses[0].whole,)
    loops = about.of_kind(Loop)
    case = Reproducer(
        witness, places, lambda run: False, loops, bool, loops, (), True, is_relational
    )
    assert manifestation.judge(explorer, case) is evidence


def test_a_mode_that_no_arm_is_meant_for_raises_no_alarm(outcome_of):
    body = "if (m == 0) { SET(V_S, 0); } if (m == 1) { SET(V_S, 0); } WAIT(V_S, 0);"
    assert not outcome_of(body).findings


@pytest.mark.parametrize(
    ("first", "races"), [("core < n", False), ("core <= n", False), ("true", True)]
)
def test_work_that_the_host_can_give_to_different_cores_does_not_race(outcome_of, first, races):
    outcome = outcome_of(f"""uint32_t core = GetBlockIdx();
    if ({first}) DataCopy(ub, src, 64);
    if (core >= m) DataCopy(dst[core * 64], ub, 64);""")
    assert rules(outcome) == [("race/read-after-write", "error")] * races


@pytest.mark.parametrize(("inside", "severity"), [("", "error"), ("if (m > i)", "warning")])
def test_a_wait_after_both_sets_is_no_way_out(outcome_of, inside, severity):
    between = f"{inside} WAIT(MTE2_V, 0);" if inside else ""
    outcome = outcome_of(f"""for (uint32_t i = 0; i < n; ++i) {{
        SET(MTE2_V, 0); {COPY} {between} SET(MTE2_V, 0); WAIT(MTE2_V, 0);
        if (m > 4) {{ {COPY} WAIT(MTE2_V, 0); }}
    }}""")
    assert [x for rule, x in rules(outcome) if rule == "flag/set-twice"] == [severity]


def test_a_ring_of_no_slots_is_no_way_out_of_flags_left_set(tmp_path):
    body = """for (uint32_t i = 0; i < n; ++i) {
        if ASCEND_IS_AIC {
            if (i >= m) CrossCoreWaitFlag(2);
            dst.SetValue(GetBlockIdx() * 1024 + i % m, 1.0f);
            CrossCoreSetFlag<2, PIPE_FIX>(1);
        }
        if ASCEND_IS_AIV { CrossCoreWaitFlag(1); CrossCoreSetFlag<2, PIPE_MTE2>(2); }
    }"""
    cores.check(kernel_of(tmp_path, body, "MIX_AIC_1_2"), Settings(), outcome := Outcome())
    assert rules(outcome) == [("core/left-set", "error")]
