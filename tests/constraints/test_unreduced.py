"""A check with no formula over the inputs is the host's only if a run shows that it can be kept."""

from ascendlint.checks.constraints import judge

PRODUCT = """
uint32_t count = {first};
for (uint32_t d = 0; d < t.rows; ++d) count *= t.cols;
Duplicate(ub, 0.0f, {length});
"""
GROWING = """
uint32_t offset = 0;
for (uint32_t i = 0; i < t.tiles; ++i) {{
    Duplicate(ub[offset], 0.0f, 8);
    offset = offset * 2 + {step};
}}
"""
AS_IT_STANDS = "on every core and in every iteration"


def conditions(report, rule):
    return [x.condition for x in report.units[0].obligations if x.rule == rule]


def undecided(report):
    return {x.rule for x in report.units[0].undecided}


def test_the_result_of_a_loop_is_left_to_the_host(lint):
    report = lint(PRODUCT.format(first=8, length="count"))
    assert not report.findings and not undecided(report)
    assert conditions(report, "mem/bounds") == [f"{AS_IT_STANDS}, `count <= 1024`"]


def test_a_carried_offset_is_left_to_the_host(lint):
    report = lint(GROWING.format(step="t.tile * 8"))
    assert not report.findings and not undecided(report)
    assert conditions(report, "mem/bounds")[0].startswith(AS_IT_STANDS)


def test_a_result_that_no_input_makes_fit_stays_undecided(lint):
    """Only zero would fit, and then the call does nothing."""
    report = lint(PRODUCT.format(first=2048, length="count"))
    assert "mem/bounds" in undecided(report) and not conditions(report, "mem/bounds")


def test_an_offset_that_the_second_trip_overruns_is_still_an_error(lint):
    report = lint(GROWING.format(step="1024"))
    assert "mem/bounds" in {x.rule for x in report.findings}


def test_a_result_of_tensor_data_stays_undecided(lint):
    body = PRODUCT.format(first=8, length="count").replace("t.cols", "(uint32_t)gm.GetValue(d)")
    assert "mem/bounds" in undecided(lint(body))


def test_a_spent_budget_hides_no_check_that_cannot_be_kept(lint, monkeypatch):
    monkeypatch.setattr(judge, "_BUDGET", 0)
    assert "mem/bounds" not in undecided(lint("Duplicate(ub, 0.0f, t.n);"))
    assert "mem/bounds" in undecided(lint("Duplicate(ub[1024], 0.0f, t.n);"))


def test_a_counter_that_may_wrap_is_the_hosts(lint):
    report = lint("for (uint16_t i = t.rows; i <= t.cols; ++i) Duplicate(ub, 0.0f, 8);")
    assert not undecided(report) and conditions(report, "mem/wraparound")


def test_a_run_must_keep_the_obligations_that_a_condition_conflicts_with(lint):
    """Each call alone fits for some `n`, but no `n` suits both."""
    report = lint("Duplicate(ub[t.n * 8], 0.0f, 8); Duplicate(ub[(2000 - t.wide) * 8], 0.0f, 8);")
    assert not report.findings and not undecided(report)
    report = lint("Duplicate(ub[t.n * 8], 0.0f, 8); Duplicate(ub[(2000ll - t.n) * 8], 0.0f, 8);")
    assert report.findings or "mem/bounds" in undecided(report)


BATCHES = """
int64_t width = 1;
for (uint32_t d = 0; d < t.rows; ++d) width *= t.cols;
const int64_t step = {batch} / width;
for (int64_t at = 0; at < t.wide; at += step)
    Duplicate(ub, 0.0f, (at + step <= t.wide ? step : t.wide - at) * width);
"""


def test_a_buffer_may_grow_to_hold_a_batch(lint):
    report = lint(BATCHES.format(batch=4096), size="t.n")
    assert "mem/bounds" not in undecided(report) and conditions(report, "mem/bounds")


def test_a_buffer_may_not_grow_beyond_the_chip(lint):
    report = lint(BATCHES.format(batch=65536), size="t.n")
    assert "mem/bounds" in undecided(report) | {x.rule for x in report.findings}
