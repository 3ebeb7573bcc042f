"""The search for a witness gets past loop results, long loops and the first of several modes."""

import pytest
from sync_kernels import BUFFER, QUEUE, kernel_of, rules

from ascendlint.analysis.fixpoint import refinement
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.checks import sync
from ascendlint.checks.outcome import Outcome
from ascendlint.machine import survey as holding
from ascendlint.settings import Settings


@pytest.fixture
def errors(tmp_path):
    def errors(body):
        sync.check(kernel_of(tmp_path, body), Settings(), outcome := Outcome(effort=0.3))
        return [rule for rule, severity in rules(outcome) if severity == "error"]

    return errors


def test_a_race_behind_the_results_of_loops(errors):
    body = """auto avoids_nine = [&]() {
        for (uint32_t d = 0; d < n; ++d) { if (m + d == 9) return false; }
        return true; };
    uint32_t size = 1;
    for (uint32_t d = 0; d < n; ++d) { size *= m + d; }
    if (avoids_nine() && size == 42 && n > 1) { DataCopy(ub, src, 64); DataCopy(dst, ub, 64); }"""
    assert errors(BUFFER + body) == ["race/read-after-write"]


def test_a_condition_that_kills_the_faulty_call_is_no_obligation(errors):
    body = """if (n / 8 > 0) { for (uint32_t i = 0; i < n / 8; ++i) { load(i); store(i); } }
    if (n / 8 == 0) { store(0); }"""
    assert errors(QUEUE % 1 + body) == ["queue/empty"]


def test_a_late_iteration_does_not_starve_other_doubts(errors):
    late = """for (uint32_t i = 0; i < n; ++i) {
        if (i == %d) { DataCopy(ub[%d], src, 64); DataCopy(dst, ub[%d], 64); }
        if (m != 77) { FENCE(S_V); } }
    PipeBarrier<PIPE_ALL>();
    """
    body = "".join(late % (at, at // 1000 * 8, at // 1000 * 8) for at in (30_000, 40_000))
    body += "if (m == 77) { DataCopy(dst, ub, 64); DataCopy(ub, src, 64); }"
    assert "race/write-after-read" in errors(BUFFER + body)


def test_each_mode_is_entered_before_the_details_of_one(tmp_path):
    arms = "".join(f"if (m == {k}) {{ RELAY(ub, {k}); }}" for k in range(10, 14))
    body = f"if (n == 5) {{ {arms} }} else if (n == 6) {{ {arms} }} else if (n == 7) {{ {arms} }}"
    explorer, modes = Explorer(kernel_of(tmp_path, BUFFER + body)), []
    for inputs in explorer.covering(explorer.surveys[0], holding.WORK):
        modes += [x for v, x in explorer.run(inputs).used.items() if v.name == "n"]
    assert {5, 6, 7} <= set(modes[:4])


@pytest.mark.parametrize(("offset", "expected"), [("m", []), ("i * 64", ["race/missing-barrier"])])
def test_a_load_that_only_repeats_itself(errors, offset, expected):
    body = f"""for (uint32_t i = 0; i < n; ++i) {{ DataCopy(ub, src[{offset}], 64); }}
    FENCE(MTE2_MTE3); DataCopy(dst, ub, 64);"""
    assert errors(BUFFER + body) == expected


def test_a_repeated_load_races_with_a_store_that_changes_its_source(errors):
    body = """for (uint32_t i = 0; i < n; ++i) {
        FENCE(MTE3_V); Duplicate(ub[512], float(i), 64); FENCE(V_MTE3);
        DataCopy(src, ub[512], 64); FENCE(MTE3_MTE2); DataCopy(ub, src, 64); }
    FENCE(MTE2_MTE3); DataCopy(dst, ub, 64);"""
    assert errors(BUFFER + body) == ["race/write-after-read"]


def test_an_empty_second_trip_is_no_way_out(errors):
    body = """for (uint32_t i = 0; i < 5; ++i) {
        DataCopyExtParams copy{uint16_t(i == 0 ? 1 : m % 2), 256, 0, 0, 0};
        DataCopyPad(ub, src[i * 64], copy, {}); FENCE(MTE2_V);
        Abs(ub[512], ub, 64);
        if (m > 9) { FENCE(S_V); } else { FENCE(S_MTE3); }
    }"""
    assert "race/write-after-read" in errors(BUFFER + body)


def test_data_that_passes_over_a_call_is_no_way_out(tmp_path):
    body = """GlobalTensor<uint32_t> marks; marks.SetGlobalBuffer((__gm__ uint32_t*)x);
    bool any = false;
    for (uint32_t i = 0; i < n; ++i) {
        if (marks.GetValue(i) == 0) { DataCopy(dst[i * 64], ub, 64); SET(MTE3_S, 0); any = true; }
    }
    if (any) { WAIT(MTE3_S, 0); }"""
    sync.check(kernel_of(tmp_path, BUFFER + body), Settings(), outcome := Outcome())
    assert ("flag/set-twice", "warning") in rules(outcome)


def test_a_race_behind_many_other_reads(errors):
    body = """Abs(ub[512], ub, 64);
    for (uint32_t k = 0; k < 200; ++k) { Abs(ub[768], ub[256], 64); FENCE(MTE3_S); }
    DataCopy(ub, src, 64);"""
    assert errors(BUFFER + body) == ["race/write-after-read"]


def test_a_long_loop_that_the_witness_skipped_may_be_a_way_out(errors, monkeypatch):
    monkeypatch.setattr(refinement, "PROOF_STEPS", 0)  # As where the proof gives up.
    body = """DataCopy(ub, src, 64);
    for (uint64_t i = 0; i < uint64_t(n) * 100000; ++i) { FENCE(MTE2_MTE3); }
    DataCopy(dst, ub, 64);"""
    assert errors(BUFFER + body) == []
