"""Each missing fence is one finding, and a fault that tensor data decides is a warning."""

import pytest
from sync_kernels import BUFFER, FRAME, QUEUE, kernel_of

from ascendlint.driver.cache import Cache
from ascendlint.engine import analyse_file
from ascendlint.events.traverse import statements
from ascendlint.findings import ORDERING_FAMILIES
from ascendlint.settings import Settings


@pytest.fixture
def faults(tmp_path):
    def faults(body, kind="AIV_ONLY", **settings):
        path = tmp_path / "kernel.cpp"
        path.write_text(FRAME % (kind, body))
        report = analyse_file(str(path), Settings(arch="2201", **settings))
        cache = Cache(str(tmp_path / "cache"))  # It takes only the report's own types in a cause.
        cache.write(("report",), report)
        assert cache.read(("report",)).findings == report.findings
        assert not report.faults and not report.units[0].gaps
        found = (x for x in report.findings if x.family in ORDERING_FAMILIES)
        return [(x.rule, x.severity.value) for x in found]

    return faults


COUNTED = """GlobalTensor<int32_t> counts; counts.SetGlobalBuffer((__gm__ int32_t*)x);
uint32_t rows = n;
if (m != 0) { rows = 0; for (uint32_t i = 0; i < m; ++i) rows += counts.GetValue(i); }
"""


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("if (GetBlockIdx() >= rows) return; SyncAll();", [("core/divergent-barrier", "warning")]),
        ("if (GetBlockIdx() >= n) return; SyncAll();", []),
        ("if (rows == 1) return; SyncAll();", []),
        ("if (counts.GetValue(GetBlockIdx()) == 0) return; SyncAll();", []),
    ],
)
def test_tensor_data_decides_which_cores_reach_a_barrier(faults, ending, expected):
    assert faults(COUNTED + ending, "MIX_AIV_1_0") == expected


STORED_FROM_INPUT = """TPipe pipe; TQue<TPosition::VECIN, 1> q; pipe.InitBuffer(q, 1, 512);
for (uint64_t i = 0; i < n; ++i) {
    auto t = q.AllocTensor<float>();
    if (m == 0) {
        DataCopy(t, src[i * 64], 64);
    } else {
        DataCopy(t, src[i * 128], 64);
    }
    q.EnQue(t); t = q.DeQue<float>();
    Abs(t, t, 64); FENCE(V_MTE3);
    if (m == 0) {
        DataCopy(dst[i * 64], t, 64);
    } else {
        DataCopy(dst[i * 128], t, 64);
    }
    %s; q.FreeTensor(t);
}"""


def test_a_buffer_that_is_freed_while_a_third_pipe_reads_it_is_one_finding(faults):
    assert faults(STORED_FROM_INPUT % "") == [("race/write-after-read", "error")]
    assert faults(STORED_FROM_INPUT % "FENCE(MTE3_V)") == []


REFILLED = """DataCopy(dst, ub, 64); %s;
for (uint64_t i = 1; i < n; ++i) {
    Duplicate(ub, float(i), 64); FENCE(V_MTE3);
    DataCopy(dst[i * 64], ub, 64); %s;
}"""


@pytest.mark.parametrize("entry", ["", "FENCE(MTE3_V)"])
@pytest.mark.parametrize("back_edge", ["", "FENCE(MTE3_V)"])
def test_the_entry_and_the_back_edge_of_a_loop_each_need_a_fence(faults, entry, back_edge):
    missing = [entry, back_edge].count("")
    found = faults(BUFFER + REFILLED % (entry, back_edge))
    assert found == [("race/write-after-read", "error")] * missing


def test_a_row_that_data_skips_leaves_its_tensor_enqueued(faults):
    body = """GlobalTensor<int32_t> counts; counts.SetGlobalBuffer((__gm__ int32_t*)x);
    load(0);
    for (uint64_t i = 0; i <= n; ++i) {
        if (counts.GetValue(i) == 0) continue;
        store(i);
        if (i < n) load(i + 1);
    }"""
    assert faults(QUEUE % 1 + body) == [("queue/never-dequeued", "warning")]


def test_a_transpose_whose_single_repeat_has_no_stride_starts_at_its_first_address(tmp_path):
    body = """TransDataTo5HDParams p; p.repeatTimes = n;
    p.srcRepStride = p.repeatTimes == 1 ? 0 : 16;
    uint64_t to[16], from[16];
    for (int i = 0; i < 16; ++i) { from[i] = ub[i * 8].GetPhyAddr(); to[i] = from[i] + 2048; }
    TransDataTo5HD<float>(to, from, p);"""
    (program,) = kernel_of(tmp_path, BUFFER + body).programs
    (call,) = (s for s in statements(program.body) if getattr(s, "name", "") == "TransDataTo5HD")
    assert {region.place.address for region in call.reads} == {0}


@pytest.mark.parametrize(("block", "rules"), [("0", ["core/deadlock"]), ("NOT_DECLARED", [])])
def test_a_handshake_with_an_unknown_core_is_not_judged(tmp_path, block, rules):
    body = f"""TPipe pipe; LocalTensor<int32_t> u(TPosition::VECCALC, 0, 64);
    GlobalTensor<int32_t> w; w.SetGlobalBuffer((__gm__ int32_t*)x);
    if (GetBlockIdx() == 1) IBSet(w, u, 1, 0); else IBWait(w, u, {block}, 0);"""
    path = tmp_path / "kernel.cpp"
    path.write_text(FRAME % ("MIX_AIV_1_0", body))
    report = analyse_file(str(path), Settings(arch="2201"))
    assert [finding.rule for finding in report.findings] == rules


@pytest.mark.parametrize(
    ("leaves", "expected"),
    [("GetBlockIdx() >= n * 2", []), ("GetBlockIdx() == 1", [("core/divergent-barrier", "error")])],
)
def test_a_wait_behind_a_skipped_barrier_is_the_barriers_fault(faults, leaves, expected):
    body = f"""if ASCEND_IS_AIV {{
        if ({leaves}) {{ CrossCoreSetFlag<2, PIPE_MTE3>(8); return; }}
        SyncAll(); CrossCoreSetFlag<2, PIPE_MTE3>(8);
    }} else {{ CrossCoreWaitFlag(8); }}"""
    assert faults(body, "MIX_AIC_1_2") == expected


@pytest.mark.parametrize(("step", "is_error"), [("m", False), ("GetBlockNum()", True)])
def test_the_host_may_make_a_field_equal_the_number_of_blocks(faults, step, is_error):
    body = f"""if ASCEND_IS_AIC {{
        for (uint32_t i = GetBlockIdx(); i < n; i += GetBlockNum()) {{
            CrossCoreSetFlag<2, PIPE_FIX>(i / 64 % 2); CrossCoreWaitFlag(2);
        }}
    }} else {{
        for (uint32_t i = GetBlockIdx() / 2; i < n; i += {step}) {{
            if ({int(is_error)}) CrossCoreWaitFlag(i / 64 % 2);
            CrossCoreWaitFlag(i / 64 % 2); CrossCoreSetFlag<2, PIPE_MTE3>(2);
        }}
    }}"""
    assert faults(body, "MIX_AIC_1_2") == [("core/deadlock", "error")] * is_error


@pytest.mark.parametrize(
    ("loads", "stores", "expected"),
    [
        ("m != 0", "true", [("queue/empty", "error")]),
        ("m == 1 || m == 4", "true", [("queue/empty", "error")]),
        ("m != 0", "m != 0", []),
        ("i < m", "true", []),
    ],
)
def test_no_count_of_trips_makes_up_for_a_switched_enque(faults, loads, stores, expected):
    loop = f"for (uint32_t i = 0; i < n; ++i) {{ if ({loads}) load(i); if ({stores}) store(i); }}"
    assert [x for x in faults(QUEUE % 2 + loop) if x[1] == "error"] == expected


@pytest.mark.parametrize(
    ("leaves", "sets", "is_error"),
    [("block >= n", "true", False), ("block == 1", "true", True), ("block >= n", "block", True)],
)
def test_a_flag_in_mode_0_with_its_wait_is_a_barrier(faults, leaves, sets, is_error):
    body = f"""const auto block = GetBlockIdx() / GetSubBlockNum();
    if ({leaves}) return;
    if ASCEND_IS_AIV {{
        if ({sets}) CrossCoreSetFlag<0, PIPE_MTE3>(2);
        CrossCoreWaitFlag(2); CrossCoreSetFlag<2, PIPE_MTE3>(6);
    }} else {{ CrossCoreWaitFlag(6); }}"""
    assert faults(body, "MIX_AIC_1_2") == [("core/deadlock", "error")] * is_error


@pytest.mark.parametrize("fence", ["", "FENCE(MTE3_MTE2);"])
def test_refilling_a_half_that_a_toggle_picked_needs_no_proof(faults, monkeypatch, fence):
    monkeypatch.setattr("ascendlint.analysis.fixpoint.prover.MOST_STATES", 0)
    body = f"""uint32_t side = 0;
    for (uint32_t i = 0; i < n; ++i) {{ PipeBarrier<PIPE_ALL>(); if (i > 9) side ^= m; }}
    RELAY(ub[side ? 512 : 0], 0);
    {fence} DataCopy(ub, src, 64);"""
    assert faults(BUFFER + body) == [("race/write-after-read", "error")] * (not fence)
