"""Loops whose step is multiplied, each with a planted fault that must not be cleared."""

import pytest
from sync_kernels import BUFFER, kernel_of, rules

from ascendlint.analysis.scopes import survey
from ascendlint.checks import check_kernel
from ascendlint.events.spelling import spell
from ascendlint.settings import Settings


@pytest.mark.parametrize(
    ("loop", "expected"),
    [
        ("int32_t s = 24; s < n; s *= 2", {"s % 8 == 0", "s >= 24"}),
        ("uint32_t s = 8; s < n; s <<= 1", {"s % 8 == 0", "s >= 8"}),
        ("int32_t s = 1; s < n; s *= 3", {"s >= 1"}),
        ("int32_t s = 8; s < n; s *= m", {"s % 8 == 0"}),  # The factor may be zero.
        ("int32_t s = 8; s < n; s = s * 2 - 12", set()),
        ("int32_t s = 8; s > 0; s *= 2", {"s % 8 == 0"}),  # It ends by wrapping.
        ("int32_t s = m; s < n; s *= 2", set()),
    ],
)
def test_what_holds_of_a_multiplied_variable(tmp_path, loop, expected):
    kernel = kernel_of(tmp_path, BUFFER + f"for ({loop}) dst.SetValue(s, 1);")
    lemmas = {x for scope in survey(kernel).scopes.values() for x in scope.lemmas}
    assert set(map(spell, lemmas)) == expected


@pytest.mark.parametrize(("first", "expected"), [(8, True), (4, False)])
def test_a_doubled_offset_stays_aligned(tmp_path, first, expected):
    body = f"for (int32_t s = {first}; s < n && s < 64; s *= 2) Duplicate(ub[s], 1.0f, 8);"
    outcome = check_kernel(kernel_of(tmp_path, BUFFER + body), Settings())
    assert (("mem/alignment", "error") not in rules(outcome)) is expected
    assert not outcome.tally("mem").undecided


@pytest.mark.parametrize(("beyond", "expected"), [("0", True), ("2 * s", False)])
def test_a_tree_of_additions_stays_below_its_count(tmp_path, beyond, expected):
    body = f"""int64_t s = 1;
    for (uint32_t level = 0; level < m; ++level, s *= 2)
        for (int64_t j = s; j < 8; j += 2 * s) Duplicate(ub[(j - s + {beyond}) * 8], 1.0f, 8);"""
    text = "TPipe pipe; TBuf<> b; pipe.InitBuffer(b, 256); auto ub = b.Get<float>();"
    tally = check_kernel(kernel_of(tmp_path, text + body), Settings()).tally("mem")
    assert (not (tally.violated or tally.undecided)) is expected


@pytest.mark.parametrize(("size", "expected"), [("1", True), ("m + 1", False)])
def test_a_list_that_is_declared_with_one_element(tmp_path, size, expected):
    body = f"""src.SetGlobalBuffer((__gm__ float*)x, {size});
    for (uint32_t i = n; i <= m; ++i) ub.SetValue(0, src.GetValue(i));"""
    outcome = check_kernel(kernel_of(tmp_path, BUFFER + body), Settings())
    assert (("mem/global-extent", "warning") in rules(outcome)) is expected
