"""A fault is an error only if no inputs near its witness use the same parts without it."""

import pytest
from sync_kernels import BUFFER, kernel_of, rules

from ascendlint.checks import sync
from ascendlint.checks.outcome import Outcome
from ascendlint.settings import Settings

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


@pytest.mark.parametrize(("extra", "is_error"), [(0, False), (1, True)])
def test_counts_that_agree_for_a_size_in_whole_units(outcome_of, extra, is_error):
    outcome = outcome_of(f"""uint32_t padded = (n + 47) / 48 * 48;
    for (uint32_t i = 0; i < (padded + 4) / 5 + {extra}; ++i) {{
        if (i < (n + 4) / 5) {{ SET(MTE2_V, 0); }}
        WAIT(MTE2_V, 0); {COPY}
    }}""")
    assert (("flag/never-set", "error") in rules(outcome)) == is_error


@pytest.mark.parametrize(
    ("dump", "severity"), [("DumpTensor(ub, 0, 8);", "warning"), ("", "error")]
)
def test_a_race_that_a_dump_hides_is_a_warning(outcome_of, dump, severity):
    outcome = outcome_of(
        f"DataCopy(ub, src, 8); {dump} DataCopy(dst, ub, 8); DumpTensor(ub, 1, 8);"
    )
    assert rules(outcome) == [("race/read-after-write", severity)]
    (finding,) = outcome.findings
    assert any("while dumps are on" in x.message for x in finding.related) == bool(dump)
