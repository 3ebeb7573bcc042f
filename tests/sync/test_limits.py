"""What keeps a check from ending as undecided: fewer states, and other inputs."""

import pytest
from sync_kernels import BUFFER, QUEUE, kernel_of, rules

from ascendlint.analysis.fixpoint import refinement
from ascendlint.analysis.overlap import Overlaps
from ascendlint.checks import constraints, cores, sync
from ascendlint.checks.outcome import Outcome
from ascendlint.machine.survey import survey_of
from ascendlint.settings import Settings
from ascendlint.solver import Solver


def checked(kernel, check=sync.check, effort=1.0):
    check(kernel, Settings(), outcome := Outcome(effort))
    return outcome


def refiner_of(kernel):
    about = survey_of(kernel, kernel.programs[0])
    return refinement.Refiner(kernel, about, Overlaps(kernel, Solver()), 1)


@pytest.mark.parametrize(("size", "is_ring"), [("3", True), ("256", False), ("m", False)])
def test_a_counter_that_starts_again_late_is_no_ring_index(tmp_path, size, is_ring):
    body = f"""uint32_t held = 0;
    for (uint64_t i = 0; i < n; ++i) {{
        load(i); store(i);
        if (src.GetValue(i) > 0) ++held;
        if (held == {size}) {{ PipeBarrier<PIPE_ALL>(); held = 0; }}
    }}"""
    kernel = kernel_of(tmp_path, QUEUE % 2 + body)
    assert ("held" in [v.name for v in refiner_of(kernel).tracking.cyclic]) is is_ring
    assert not checked(kernel).undecided


def test_a_ring_whose_size_is_a_stated_input_is_followed(tmp_path):
    body = """// ascendlint: assume m >= 2 && m <= 3
    uint32_t at = 0;
    for (uint64_t i = 0; i < n; ++i) {
        RELAY(ub, i); SET(MTE3_MTE2, at); WAIT(MTE3_MTE2, at);
        at = at + 1 == m ? 0 : at + 1;
    }"""
    outcome = checked(kernel_of(tmp_path, BUFFER + body))
    assert not outcome.findings and not outcome.undecided


def test_the_code_after_a_lost_set_is_still_checked(tmp_path):
    twice = "SET(MTE2_V, 0); SET(MTE2_V, 0); WAIT(MTE2_V, 0); WAIT(MTE2_V, 0); RELAY(ub, 0);"
    outcome = checked(kernel_of(tmp_path, BUFFER + twice))
    assert rules(outcome) == [("flag/set-twice", "error")]
    assert not outcome.undecided and outcome.tally("race").proved


def test_the_code_after_a_wait_that_always_hangs_stays_undecided(tmp_path):
    outcome = checked(kernel_of(tmp_path, BUFFER + "WAIT(MTE2_V, 0); RELAY(ub, 0);"))
    assert rules(outcome) == [("flag/never-set", "error")]
    assert outcome.undecided and not outcome.tally("race").proved


def test_a_hang_on_some_inputs_leaves_the_other_checks_decided(tmp_path):
    body = "for (uint64_t i = 0; i < n; ++i) load(i); for (uint64_t i = 0; i < n; ++i) store(i);"
    outcome = checked(kernel_of(tmp_path, "// ascendlint: assume n <= 3\n" + QUEUE % 2 + body))
    assert rules(outcome) == [("queue/exhausted", "error")]
    assert not any("may hang" in x.reason for x in outcome.undecided)


@pytest.mark.parametrize(("groups", "is_error"), [("m", False), ("0", True)])
def test_a_race_that_only_some_tables_cause_is_no_error(tmp_path, groups, is_error):
    body = f"""int64_t left = 0;
    for (uint32_t g = 0; g < {groups}; ++g) {{ left = ((__gm__ int64_t*)x)[g]; if (left) break; }}
    DataCopy(ub, src, 64);
    for (uint32_t i = 0; i < n; ++i, --left) {{
        if (left == 0) {{ DataCopy(ub, src[64], 64); left = 2; }}
        FENCE(MTE2_MTE3); DataCopy(dst[i * 64], ub, 64); FENCE(MTE3_MTE2);
    }}"""
    outcome = checked(kernel_of(tmp_path, BUFFER + body))
    assert rules(outcome) == [("race/missing-barrier", "error")] * is_error
    assert is_error or outcome.undecided or outcome.obligations


def test_a_missing_barrier_is_not_avoided_by_reading_elsewhere_first(tmp_path):
    body = """Duplicate(ub, 1.0f, 64);
    for (uint32_t i = 0; i < n; ++i) {
        if (src.GetValue(i) > 0) Adds(ub[64], ub, 1.0f, 64); else Muls(ub[128], ub, 2.0f, 64);
        PipeBarrier<PIPE_V>();
    }"""
    outcome = checked(kernel_of(tmp_path, BUFFER + body, auto_sync=False))
    assert {rule for rule, _ in rules(outcome)} == {"race/missing-barrier"}
    assert not outcome.undecided


@pytest.mark.parametrize(
    ("call", "expected"), [("Sigmoid", []), ("Abs", [("race/missing-barrier", "error")])]
)
def test_a_call_that_starts_with_its_own_barrier(tmp_path, call, expected):
    body = f"Duplicate(ub, 1.0f, 64); {call}(ub[64], ub, 64);"
    assert rules(checked(kernel_of(tmp_path, BUFFER + body, auto_sync=False))) == expected


def test_cores_that_poll_through_ub_are_not_called_racing(tmp_path):
    body = """DataCopy(dst[GetBlockIdx() * 8], ub, 8); PipeBarrier<PIPE_ALL>();
    while (true) {
        DataCopy(ub[64], dst, 512); FENCE(MTE2_S);
        bool all = true;
        for (uint32_t i = 0; i < n; ++i) if (ub.GetValue(64 + i * 8) == 0) all = false;
        if (all) break;
    }"""
    outcome = checked(kernel_of(tmp_path, BUFFER + body), cores.check)
    assert not outcome.findings
    assert "core/race" in [x.rule for x in outcome.undecided]


@pytest.mark.parametrize(("guard", "severity"), [("", "error"), ("if (m == 2)", "warning")])
def test_a_tensor_without_memory_in_an_unstated_mode(tmp_path, guard, severity):
    body = f"LocalTensor<float> none; {guard} Abs(ub, none, 64);"
    outcome = checked(kernel_of(tmp_path, BUFFER + body))
    assert rules(outcome) == [("queue/not-initialised", severity)]


@pytest.mark.parametrize(("filled", "is_left_to_host"), [("n", False), ("n / 2", True)])
def test_no_host_can_keep_a_load_out_of_a_buffer_that_is_being_filled(
    tmp_path, filled, is_left_to_host
):
    body = f"""TPipe pipe; TBuf<> b; pipe.InitBuffer(b, n * 4); auto ub = b.Get<float>();
    Duplicate(ub, 0.0f, {filled}); DataCopy(ub[m], src, 8);
    PipeBarrier<PIPE_ALL>(); DataCopy(dst, ub, 8);"""
    outcome = checked(kernel_of(tmp_path, body))
    assert bool(outcome.obligations) is is_left_to_host
    assert rules(outcome) == ([] if is_left_to_host else [("race/write-after-write", "error")])


def test_tensors_placed_by_hand_do_not_fill_each_other(tmp_path):
    body = """for (uint32_t i = 0; i < m; ++i) {
        LocalTensor<float> half(TPosition::VECCALC, i % 2 * n * 32, n * 8);
        if (i >= 2) WAIT(MTE3_MTE2, i % 2);
        DataCopy(half, src[i * n * 8], n * 8); FENCE(MTE2_MTE3);
        DataCopy(dst[i * n * 8], half, n * 8);
        if (i + 2 < m) SET(MTE3_MTE2, i % 2);
    }"""
    outcome = checked(kernel_of(tmp_path, body))
    assert not outcome.findings and not outcome.undecided


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("AdjustSoftMaxRes<float, float>(ub, ub[512], 0u, 0.0f, SoftMaxShapeInfo{8, 8, 8, 8})", []),
        ("Abs(ub, ub[512], 64)", [("race/read-after-write", "error")]),
    ],
)
def test_a_call_that_returns_a_vector_result_has_waited_for_it(tmp_path, call, expected):
    body = f"{call}; dst.SetValue(0, ub.GetValue(0));"
    assert rules(checked(kernel_of(tmp_path, BUFFER + body, auto_sync=False))) == expected


@pytest.mark.parametrize(("first", "severity"), [(5, "error"), (5_000_000, "warning")])
def test_a_race_that_needs_an_outlandish_size_is_a_warning(tmp_path, first, severity):
    loop = f"for (uint32_t i = {first}; i < n; ++i) Abs(ub[64], ub, 64);"
    body = BUFFER + "Duplicate(ub, 1.0f, 64);" + loop
    outcome = checked(kernel_of(tmp_path, body, auto_sync=False))
    assert rules(outcome) == [("race/missing-barrier", severity)]


def test_a_witness_of_a_race_stays_within_the_memory(tmp_path):
    body = """TPipe pipe; TBuf<> a, b; pipe.InitBuffer(a, n * 131072); pipe.InitBuffer(b, 256);
    auto ub = b.Get<float>();
    for (uint32_t i = 0; i < n * m; ++i) {
        DataCopy(ub, src, 64); DataCopy(dst[i * 64], ub, 64);
    }"""
    kernel = kernel_of(tmp_path, body)
    constraints.check(kernel, Settings(), outcome := Outcome(1.0))
    sync.check(kernel, Settings(), outcome)
    assert {finding.witness["n"] for finding in outcome.findings} == {1}


RING = """
for (uint32_t i = 0; i < m; ++i) { SET(MTE3_MTE2, i); }
for (uint32_t i = 0; i < n; ++i) {
    WAIT(MTE3_MTE2, i & (m - 1)); RELAY(ub[(i & (m - 1)) * 64], i); %s
}
for (uint32_t i = 0; i < m; ++i) { WAIT(MTE3_MTE2, i); }
"""


def test_a_ring_that_is_never_given_back_is_an_error_for_any_size(tmp_path):
    assert ("flag/never-set", "error") in rules(checked(kernel_of(tmp_path, BUFFER + RING % "")))


def test_a_stated_count_of_buffers_is_never_too_odd_for_an_error(tmp_path):
    body = BUFFER + RING % "SET(MTE3_MTE2, i & (m - 1));"
    assert not checked(kernel_of(tmp_path, body)).findings
    stated = kernel_of(tmp_path, "// ascendlint: assume m == 16\n" + body)
    assert ("flag/id-range", "error") in rules(checked(stated))
