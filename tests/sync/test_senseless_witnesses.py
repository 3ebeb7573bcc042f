"""A fault that needs an overflow, a wrap, an empty buffer or a stride of zero is no error."""

import pytest
from sync_kernels import BUFFER, kernel_of, rules

from ascendlint.analysis.overlap import Overlap, Overlaps
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.analysis.search.generalising import Generaliser
from ascendlint.checks import sync
from ascendlint.checks.outcome import Outcome
from ascendlint.settings import Settings
from ascendlint.solver import Model, Solver


@pytest.fixture
def errors(tmp_path):
    def errors(body):
        sync.check(kernel_of(tmp_path, body, auto_sync=False), Settings(), outcome := Outcome())
        return [rule for rule, severity in rules(outcome) if severity == "error"]

    return errors


@pytest.mark.parametrize(
    ("trips", "read", "expected"),
    [
        ("n", "i * 64", []),
        ("9", "i * 64", ["race/read-after-write"]),  # No host can shorten this one.
        ("n", "i * 256", ["race/read-after-write"]),  # It meets the load in its third trip.
    ],
)
def test_an_address_that_walks_into_another_tensor(errors, trips, read, expected):
    body = f"""DataCopy(ub[512], src, 64);
    for (uint32_t i = 0; i < {trips}; ++i) {{ DataCopy(dst[i * 64], ub[{read}], 64); }}"""
    assert errors(BUFFER + body) == expected


@pytest.mark.parametrize(("step", "expected"), [("m", []), ("64", ["race/missing-barrier"])])
def test_stores_that_meet_only_with_a_step_of_zero(errors, step, expected):
    body = f"""for (uint32_t i = 0; i < n; ++i) {{ DataCopy(dst[i * {step}], ub, 64); }}
    if (m == 0) {{ DataCopy(dst, ub, 64); }}"""
    assert errors(BUFFER + body) == expected


@pytest.mark.parametrize(("size", "expected"), [("m / 4 * 32", []), ("256", ["flag/never-set"])])
def test_a_set_that_is_skipped_only_for_an_empty_buffer(errors, size, expected):
    body = f"""TPipe pipe; TBuf<> b; pipe.InitBuffer(b, {size});
    DataCopy(b.Get<float>(), src, 8);
    if (m > 3) {{ SET(MTE2_V, 0); }} else {{ dst.SetValue(0, 1); }}
    WAIT(MTE2_V, 0);"""
    assert errors(body) == expected


@pytest.mark.parametrize(("offset", "overlap"), [("m * 8", Overlap.OPEN), ("0", Overlap.ANYWAY)])
def test_an_overlap_in_an_arm_that_only_a_wrap_leads_to(tmp_path, offset, overlap):
    """A finished proof never suspects such an arm, so the run's race is judged directly."""
    body = f"DataCopy(ub, src, 64); if (n - m > 2 * n) {{ DataCopy(ub[{offset}], src, 64); }}"
    kernel = kernel_of(tmp_path, BUFFER + body)
    explorer = Explorer(kernel)
    run = explorer.run({v: int(v.name == "m") for v in explorer.choice(Model())})
    (race,) = run.races.values()
    generaliser = Generaliser(kernel, Overlaps(kernel, Solver()), run, ())
    assert generaliser.verdict(race).overlap is overlap
