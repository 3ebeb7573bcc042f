"""An obligation can be kept by a launch that does work, and reads as a tiling function would."""

import pytest


def conditions(report, rule):
    return [x.condition for x in report.units[0].obligations if x.rule == rule]


def test_they_are_in_lowest_terms_with_rounding_named(lint):
    report = lint("Duplicate(ub, 0.0f, t.n); DataCopy(gm, ub, t.n);", size="t.tile * 4")
    assert conditions(report, "copy/partial-block") == ["n % 8 == 0"]
    assert "n * 4 <= AlignUp(tile * 4, 32)" in conditions(report, "mem/bounds")
    assert report.units[0].obligations[0].rule == "mem/capacity"


def test_a_limit_on_a_tail_does_not_forbid_the_tail(lint):
    body = "DataCopyPad(ub, gm, DataCopyExtParams{1, t.n % t.tile, 0, 0, 0}, plain);"
    (condition,) = conditions(lint(body, size="t.rows"), "copy/block-length")
    assert condition.startswith("n % tile <= ")


@pytest.mark.parametrize("size", ["t.tile", "t.tile / 8 * 8"])
def test_none_asks_for_a_size_of_zero(lint, size):
    body = f"""for (uint32_t i = 0; i < t.rows; ++i) {{
        Duplicate(ub[(i * i) % 3 * 8 + i % t.cols], 0.0f, {size});
        Duplicate(ub[i / t.pitch + i], 0.0f, {size});
    }}"""
    listed = conditions(lint(body), "mem/alignment")
    assert not [x for x in listed if "tile == 0" in x or "tile / 8 == 0" in x]


@pytest.mark.parametrize(("test", "is_error"), [("t.mode == 1", False), ("t.n != 0", True)])
def test_a_type_fault_is_the_hosts_under_a_switch_but_not_under_a_size(lint, test, is_error):
    report = lint(f"if ({test}) Cast(ub[512], ub, RoundMode::CAST_NONE, t.n);")
    assert any(x.rule == "api/cast" for x in report.findings) is is_error
    assert bool(conditions(report, "api/cast")) is not is_error
