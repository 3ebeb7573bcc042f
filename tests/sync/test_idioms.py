"""Kernels in C++: what is proved, what is an error, and what is left to the host."""

import pytest
from sync_kernels import BUFFER, FRAME, QUEUE, kernel_of, rules

from ascendlint import engine
from ascendlint.analysis.fixpoint.refinement import Refiner
from ascendlint.checks import cores, sync
from ascendlint.checks.outcome import Outcome
from ascendlint.events.rewrite import variables
from ascendlint.machine import trace
from ascendlint.settings import Settings
from ascendlint.solver import Model


@pytest.fixture
def judge(tmp_path):
    def judge(body, check=sync.check, kind="AIV_ONLY", **settings):
        check(kernel_of(tmp_path, body, kind, **settings), Settings(), outcome := Outcome())
        return outcome

    return judge


PROVED = {
    "an object copied from either of two places in memory": BUFFER
    + """struct Part { uint32_t first, count; };
    __gm__ Part* parts = (__gm__ Part*)x;
    Part mine = n ? parts[0] : parts[m];
    RELAY(ub, mine.first);""",
    "a ring of three that a variable steps through": BUFFER
    + """for (int i = 0; i < 3; ++i) SET(MTE3_MTE2, i);
    int at = 0;
    for (uint64_t i = 0; i < n; ++i) {
        WAIT(MTE3_MTE2, at); RELAY(ub[at * 64], i); SET(MTE3_MTE2, at);
        at = at + 1 < 3 ? at + 1 : 0;
    }
    for (int i = 0; i < 3; ++i) WAIT(MTE3_MTE2, i);""",
    "guards at a distance of two, from any start": BUFFER
    + """for (uint64_t i = 0; i < n; ++i) {
        int side = (m + i) & 1;
        if (i >= 2) WAIT(MTE3_MTE2, side);
        RELAY(ub[side * 64], i);
        if (i + 2 < n) SET(MTE3_MTE2, side);
    }""",
    "a tail that takes the next half": BUFFER
    + """SET(MTE3_MTE2, 0); SET(MTE3_MTE2, 1);
    int side = 0;
    for (uint64_t i = 0; i < n; ++i) {
        WAIT(MTE3_MTE2, side); RELAY(ub[side * 64], i); SET(MTE3_MTE2, side); side ^= 1;
    }
    WAIT(MTE3_MTE2, side); RELAY(ub[side * 64], uint64_t(n)); WAIT(MTE3_MTE2, 1 - side);""",
    "a flag held for four iterations or until the last": BUFFER
    + """SET(MTE3_MTE2, 0);
    for (uint64_t i = 0; i < n; ++i) {
        if (i % 4 == 0) WAIT(MTE3_MTE2, 0);
        if (i % 4 == 3 || i + 1 == n) SET(MTE3_MTE2, 0);
        if (i == 0) PipeBarrier<PIPE_V>();
    }
    WAIT(MTE3_MTE2, 0);""",
    "a fixed loop that skips its last set": BUFFER
    + """for (uint64_t i = 0; i < 48; ++i) {
        if (i != 0) WAIT(MTE3_MTE2, 0);
        RELAY(ub, i);
        if (i != 47) SET(MTE3_MTE2, 0);
    }""",
    "prefetching": QUEUE % 2
    + """if (n > 0) load(0);
    for (uint64_t i = 0; i < n; ++i) { if (i + 1 < n) load(i + 1); store(i); }""",
    "one switch for both ends of a queue": QUEUE % 1
    + "for (uint64_t i = 0; i < n; ++i) { if (m == 7) load(i); FENCE(V_S); if (m == 7) store(i); }",
}


@pytest.mark.parametrize("name", PROVED)
def test_idioms_are_proved_with_nothing_left_to_the_host(judge, name):
    outcome = judge(PROVED[name])
    assert (outcome.findings, outcome.undecided, outcome.obligations) == ([], [], [])
    assert sum(tally.proved for tally in outcome.tallies.values())


def test_a_loop_that_must_run_is_an_obligation_unless_zero_is_stated(judge):
    body = QUEUE % 2 + "load(0);\n"
    body += "for (uint64_t i = 1; i <= n; ++i) { if (i < n) load(i); store(i - 1); }"
    outcome = judge(body)
    assert not outcome.findings and not outcome.undecided
    assert [obligation.condition for obligation in outcome.obligations] in (["n >= 1"], ["n != 0"])
    (finding,) = judge("// ascendlint: assume n <= 9\n" + body).findings
    assert (finding.rule, finding.witness["n"]) == ("queue/never-dequeued", 0)


def test_counts_that_the_host_can_make_equal_raise_no_alarm(judge):
    outcome = judge(
        BUFFER
        + """for (uint32_t i = 0; i < n; ++i) {
            if (i > 0) WAIT(V_MTE2, 0);
            if (i + 1 < m) SET(V_MTE2, 0);
        }"""
    )
    assert not outcome.findings and outcome.undecided


TILES = """for (uint32_t round = 0; round < 2; ++round) {
    for (uint32_t i = 0; i < m; ++i) {
        SET(MTE2_V, 0);
        int64_t size = i + 1 == m ? int64_t(n) - int64_t(i) * 1000 : 1000;
        for (int64_t j = 0; j < (size + 511) / 512; ++j) { if (j == 0) { %s; } }
    }
}"""


def test_fields_that_contradict_each_other_raise_no_alarm(judge, monkeypatch):
    # As in a large kernel, where the proof is too weak to find that the loop must run.
    monkeypatch.setattr(Refiner, "with_loops_entered", lambda *_: None)
    assert not judge(BUFFER + TILES % "WAIT(MTE2_V, 0)").findings
    assert rules(judge(BUFFER + TILES % "FENCE(V_S)")) == [("flag/set-twice", "error")]


@pytest.mark.parametrize("later", ["", "SET(V_S, 0);"])
def test_a_second_set_is_blamed_and_not_the_wait_that_misses_it(judge, later):
    body = "SET(V_S, 0); SET(V_S, 0); WAIT(V_S, 0); WAIT(V_S, 0);" + later
    assert rules(judge(BUFFER + body)) == [("flag/set-twice", "error")]


def test_a_field_may_repeat_the_number_of_blocks(judge):
    body = """if ASCEND_IS_AIC {
        for (uint32_t i = GetBlockIdx(); i < n; i += GetBlockNum()) {
            CrossCoreSetFlag<2, PIPE_FIX>(3); CrossCoreWaitFlag(4);
        }
    }
    if ASCEND_IS_AIV {
        for (uint32_t i = GetBlockIdx() / 2; i < n; i += m) { CrossCoreWaitFlag(3); %s; }
    }"""
    assert not judge(body % "CrossCoreSetFlag<2, PIPE_V>(4)", cores.check, "MIX_AIC_1_2").findings
    assert rules(judge(body % "", cores.check, "MIX_AIC_1_2")) == [("core/deadlock", "error")]


def test_a_guard_against_an_empty_tile_is_no_error(judge):
    body = QUEUE.replace("pipe.InitBuffer(q, %s, 256)", "if (m > 0) pipe.InitBuffer(q, 1, m)")
    outcome = judge(body + "load(0); store(0);")
    assert not outcome.findings
    assert "m != 0" in [obligation.condition for obligation in outcome.obligations]


def test_an_overlap_that_the_host_can_avoid_is_an_obligation(judge):
    body = BUFFER + "DataCopy(ub, src, n * 8); Duplicate(ub[m * 8], 0.0f, 64);"
    body += "PipeBarrier<PIPE_ALL>(); DataCopy(dst, ub, 64);"
    outcome = judge(body)
    assert not outcome.findings and not outcome.undecided
    assert "do not overlap" in outcome.obligations[0].condition
    stated = judge("// ascendlint: assume n == 2 && m == 1\n" + body)
    assert rules(stated) == [("race/write-after-write", "error")]


def test_a_mode_that_no_arm_lists_is_left_to_the_host(judge):
    outcome = judge(QUEUE % 1 + "if (m == 1) load(0); else if (m == 4) load(1); store(0);")
    assert not outcome.findings and not outcome.undecided
    assert [obligation.condition for obligation in outcome.obligations] == ["m == 1 || m == 4"]


def test_a_symbolic_number_of_buffers(judge):
    outcome = judge(QUEUE % "m" + "for (uint64_t i = 0; i < n; ++i) { load(i); store(i); }")
    assert not outcome.findings and not outcome.undecided and len(outcome.obligations) == 1


def test_one_missing_edge_is_one_finding_with_its_repair(judge):
    (finding,) = judge(BUFFER + "for (uint64_t i = 0; i < n; ++i) { RELAY(ub, i); }").findings
    assert finding.rule == "race/write-after-read" and finding.witness["n"] >= 2
    assert "SetFlag<HardEvent::MTE3_MTE2>" in finding.help
    assert "MTE3_MTE2>(EVENT_ID0)" in finding.repairs[0][0].statements[0]


def test_a_wait_before_its_set_holds_only_its_own_pipe(judge):
    assert not judge(BUFFER + "WAIT(MTE2_V, 0); SET(MTE2_V, 0);").findings
    assert rules(judge(BUFFER + "WAIT(V_S, 0); SET(V_S, 0);")) == [("flag/never-set", "error")]


def test_auto_sync_covers_the_scalar_pipe(judge):
    body = BUFFER + "ub.SetValue(0, 1.0f); DataCopy(dst, ub, 8);"
    assert not judge(body, auto_sync=True).findings
    assert rules(judge(body, auto_sync=False)) == [("race/read-after-write", "error")]


def test_code_that_was_not_understood_carries_neither_proof_nor_alarm(tmp_path):
    path = tmp_path / "kernel.cpp"
    body = BUFFER + "DataCopy(ub, src, 64); Mystery(ub); DataCopy(dst, ub, 64); WAIT(V_S, 0);"
    path.write_text(FRAME % ("AIV_ONLY", body))
    (kernel,) = engine.kernels_of(str(path), Settings(arch="2201"))
    sync.check(kernel, Settings(), outcome := Outcome())
    assert not outcome.findings and outcome.undecided
    assert not any(tally.proved for tally in outcome.tallies.values())


HANDSHAKE = """if ASCEND_IS_AIC {
    for (uint32_t i = 0; i < n; ++i) { if (i >= 2) CrossCoreWaitFlag(4); CrossCoreSetFlag<2, PIPE_FIX>(3); }
}
if ASCEND_IS_AIV {
    for (uint32_t i = 0; i < n; ++i) { CrossCoreWaitFlag(3); if (i + %d < n) CrossCoreSetFlag<2, PIPE_V>(4); }
}"""  # noqa: E501


def test_cross_core_flags_are_proved_for_every_trip_count(judge):
    outcome = judge(HANDSHAKE % 2, cores.check, "MIX_AIC_1_2")
    assert (outcome.findings, outcome.undecided, outcome.obligations) == ([], [], [])
    assert not outcome.inputs_replayed


@pytest.mark.parametrize(("distance", "rule"), [(1, "core/left-set"), (3, "core/deadlock")])
def test_a_wrong_distance_between_cores(judge, distance, rule):
    assert rules(judge(HANDSHAKE % distance, cores.check, "MIX_AIC_1_2")) == [(rule, "error")]


def test_idle_cores_that_skip_a_barrier_are_the_hosts_to_avoid(judge):
    outcome = judge("if (GetBlockIdx() >= n) return; SyncAll();", cores.check, "MIX_AIV_1_0")
    assert not outcome.findings
    assert [obligation.rule for obligation in outcome.obligations] == ["core/divergent-barrier"]


def test_a_barrier_orders_the_cores(judge):
    body = BUFFER + "DataCopy(dst[GetBlockIdx() * 64], ub, 64); %s; DataCopy(ub, dst, 128);"
    assert not judge(body % "SyncAll()", cores.check, "MIX_AIV_1_0").undecided
    outcome = judge(body % "PipeBarrier<PIPE_ALL>()", cores.check, "MIX_AIV_1_0")
    assert rules(outcome) == [("core/race", "error")]


def test_a_trace_pairs_each_wait_with_its_set(tmp_path):
    kernel = kernel_of(tmp_path, BUFFER + "for (uint64_t i = 0; i < n; ++i) { RELAY(ub, i); }")
    found = trace(kernel, {"n": 2})
    pairs = [(found.events[a].pipe, found.events[b].pipe) for a, b in found.edges]
    assert pairs == [("MTE2", "MTE3")] * 2 and found.complete
    assert ("MTE3", "MTE2") in [
        (found.events[a].pipe, found.events[b].pipe) for a, b in found.races
    ]


CUBE = """TPipe pipe;
for (uint64_t i = 0; i < n; ++i) { WAIT(M_MTE1, i %% 2); %s; }"""


def test_a_cube_kernel_may_use_the_flags_that_its_pipe_has_set(judge):
    outcome = judge(CUBE % "SET(M_MTE1, i % 2)", kind="AIC_ONLY")
    assert (outcome.findings, outcome.undecided, outcome.obligations) == ([], [], [])
    kept = judge("TPipe pipe; WAIT(M_MTE1, 1);", kind="AIC_ONLY")
    assert rules(kept) == [("flag/never-set", "error")]
    assert rules(judge("WAIT(M_MTE1, 1);", kind="AIC_ONLY")) == [("flag/never-set", "error")]


def test_cores_find_the_same_value_at_one_address(judge):
    body = """GlobalTensor<int32_t> table; table.SetGlobalBuffer((__gm__ int32_t*)x);
    if ASCEND_IS_AIC { if (table.GetValue(0) > 4) CrossCoreSetFlag<2, PIPE_FIX>(1); }
    if ASCEND_IS_AIV { if (table.GetValue(%d) > 4) CrossCoreWaitFlag(1); }"""
    same, other = (judge(body % at, cores.check, "MIX_AIC_1_2") for at in (0, 1))
    assert not same.findings and not same.obligations
    assert not other.findings and "may never send" in other.undecided[0].reason


def test_a_backlog_in_a_loop_that_the_cores_share(judge):
    body = """for (uint32_t i = %s; i < n; i += GetBlockNum()) { %s; }"""
    body = "if ASCEND_IS_AIC { %s } if ASCEND_IS_AIV { %s }" % (  # noqa: UP031
        body % ("GetBlockIdx()", "CrossCoreSetFlag<2, PIPE_FIX>(1)"),
        body % ("GetBlockIdx() / 2", "CrossCoreWaitFlag(1)"),
    )
    outcome = judge(body, cores.check, "MIX_AIC_1_2")
    assert [x.rule for x in (*outcome.findings, *outcome.obligations)] == ["core/backlog"]


def test_a_bounded_operand_is_kept_apart_by_its_bound(judge):
    body = (
        BUFFER
        + """uint32_t to[2] = {4, n}, from[2] = {1, n}; BroadcastTiling tiling;
    GetBroadcastTilingInfo<float, 2>(2, to, from, false, tiling);
    Broadcast<float, 2>(ub[64], ub, to, from, &tiling);
    DataCopy(ub[m], src, 8);"""
    )
    outcome = judge(body, arch="3510")
    assert outcome.obligations and not outcome.findings and not outcome.undecided


def test_reading_the_count_of_a_squeeze_waits_for_the_vector_pipe(judge):
    body = BUFFER + "Abs(ub[64], ub, 64); %s DataCopy(ub, src, 64);"
    assert rules(judge(body % "", arch="3510")) == [("race/write-after-read", "error")]
    assert not judge(body % "GetSpr<SpecialPurposeReg::AR>();", arch="3510").findings


def test_a_witness_that_divides_by_zero_raises_no_alarm(judge):
    outcome = judge(BUFFER + "SET(V_S, 0); if (n % m < m) WAIT(V_S, 0);")
    assert not outcome.findings


def test_a_null_output_that_only_some_mode_uses_is_left_to_the_host(judge):
    body = BUFFER + "GlobalTensor<float> out; out.SetGlobalBuffer((__gm__ float*)nullptr);"
    optional = judge(body + "if (m == 1) DataCopy(out, ub, 64);")
    assert not optional.findings
    assert [obligation.rule for obligation in optional.obligations] == ["queue/not-initialised"]
    assert rules(judge(body + "DataCopy(out, ub, 64);")) == [("queue/not-initialised", "error")]


def test_a_wait_that_nothing_answers_is_found_behind_a_copied_table(judge):
    body = """uint32_t sizes[4]; for (uint32_t i = 0; i < m; ++i) sizes[i] = n + i;
    for (uint32_t i = 0; i < m; ++i) if (sizes[i] > 100) WAIT(MTE2_V, 0);"""
    assert rules(judge(body)) == [("flag/never-set", "error")]


def test_a_store_at_an_index_from_memory_is_not_left_to_the_host(judge):
    body = BUFFER + "ub.SetValue((uint32_t)src.GetValue(0), 1.0f); DataCopy(dst, ub, 64);"
    outcome = judge(body, auto_sync=False)
    assert not outcome.obligations and (outcome.findings or outcome.undecided)


def test_scattered_rows_are_not_asked_to_be_in_order(judge):
    body = """GlobalTensor<uint16_t> ids; ids.SetGlobalBuffer((__gm__ uint16_t*)x);
    for (uint32_t i = 0; i < n; ++i) DataCopy(dst[ids.GetValue(i) * 64], ub, 64);"""
    (obligation,) = judge(BUFFER + body).obligations
    assert obligation.condition.endswith("do not overlap")


def test_a_race_beyond_the_end_of_ub_is_no_error(judge):
    body = BUFFER + "if (n > 60000) { DataCopy(ub[n * 8], src, 8); DataCopy(dst, ub[n * 8], 8); }"
    assert not judge(body).findings
    assert rules(judge(body.replace("60000", "60"))) == [("race/read-after-write", "error")]


def test_no_deadlock_rests_on_a_result_that_only_the_hardware_knows(judge):
    body = """if ASCEND_IS_AIC { while (GetSystemCycle() == 77) CrossCoreSetFlag<2, PIPE_FIX>(1); }
    if ASCEND_IS_AIV { for (int i = 0; i < 4; ++i) CrossCoreWaitFlag(1); }"""
    outcome = judge(body, cores.check, "MIX_AIC_1_2")
    assert not outcome.findings and outcome.undecided


def test_tile_counts_that_agree_for_round_sizes_are_left_to_the_host(judge):
    loop = "for (uint32_t i = 0; i < (%s + m - 1) / m; ++i)"
    cube = loop % "n" + "{ CrossCoreSetFlag<2, PIPE_FIX>(1); CrossCoreWaitFlag(2); }"
    vector = (
        loop % "(n + 31) / 32 * 32" + "{ CrossCoreWaitFlag(1); CrossCoreSetFlag<2, PIPE_V>(2); }"
    )
    body = f"if ASCEND_IS_AIC {{ {cube} }} if ASCEND_IS_AIV {{ {vector} }}"
    outcome = judge(body, cores.check, "MIX_AIC_1_2")
    assert not outcome.findings
    assert "core/deadlock" in [x.rule for x in (*outcome.obligations, *outcome.undecided)]


def test_an_id_released_to_another_pool_is_seen_without_a_proof(judge):
    body = """TPipe pipe; auto id = pipe.AllocEventID<HardEvent::V_MTE2>();
    pipe.AllocEventID<HardEvent::MTE2_V>(); pipe.ReleaseEventID<HardEvent::MTE2_V>(id);"""
    assert rules(judge(body)) == [("flag/bad-release", "warning")]


def test_a_loop_need_only_run_in_the_mode_that_reaches_it(judge):
    body = "if (m == 3) { SET(V_S, 0); for (uint32_t i = 0; i < n; ++i) if (!i) WAIT(V_S, 0); }"
    outcome = judge(body)
    ((promise, _),) = outcome.promises
    inputs = {v.name: v for v in variables(promise)}
    assert Model({inputs["m"]: 2, inputs["n"]: 0})(promise)
    assert not Model({inputs["m"]: 3, inputs["n"]: 0})(promise)


def test_a_count_of_buffers_is_the_hosts_to_keep_within_the_ids(judge):
    ring = """for (uint32_t b = 0; b < m; ++b) SET(MTE3_MTE2, b);
    for (uint64_t i = 0; i < n; ++i) {
        WAIT(MTE3_MTE2, i % m); RELAY(ub[i % m * 64], i); SET(MTE3_MTE2, i % m);
    }
    for (uint32_t b = 0; b < m; ++b) WAIT(MTE3_MTE2, b);"""
    outcome = judge(BUFFER + ring)
    assert not outcome.findings and (outcome.obligations or outcome.undecided)


def test_sides_that_count_by_different_fields_are_not_blamed(tmp_path):
    body = """GET_TILING_DATA_WITH_STRUCT(Plan, t, y);
    if ASCEND_IS_AIC for (uint32_t i = 0; i < t.cube; ++i) {
        CrossCoreSetFlag<2, PIPE_FIX>(1); CrossCoreWaitFlag(2);
    }
    if ASCEND_IS_AIV for (uint32_t i = 0; i < t.vector * 7 + 5; ++i) {
        CrossCoreWaitFlag(1); CrossCoreSetFlag<2, PIPE_V>(2);
    }"""
    kernel = kernel_of(tmp_path, "struct Plan { uint32_t cube, vector; };" + body, "MIX_AIC_1_2")
    cores.check(kernel, Settings(), outcome := Outcome())
    assert ("core/deadlock", "error") not in rules(outcome)
    assert "core/deadlock" in [x.rule for x in (*outcome.obligations, *outcome.undecided)]
