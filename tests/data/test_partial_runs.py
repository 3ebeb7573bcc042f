"""Faults that take care to tell from sample addresses, a lone block or two equal stores."""

from pathlib import Path

import pytest

PRODUCT = Path(__file__).parents[2] / "fixtures" / "cases" / "field_int8_fractal_width.cpp"
BINS = """GlobalTensor<int32_t> labels; labels.SetGlobalBuffer((__gm__ int32_t*)x);
    auto bins = inBuf.Get<int32_t>(); DataCopy(bins, labels, 8); Duplicate(out, 0.0f, %d);
    for (int i = 0; i < 8; ++i) { int32_t bin = bins.GetValue(i); %s } store(16);"""


@pytest.mark.parametrize(
    ("cleared", "step", "rules"),
    [
        (8, "out.SetValue(bin, out.GetValue(bin) + 1.0f);", ["pad/garbage"]),
        (16, "out.SetValue(bin, out.GetValue(bin) + 1.0f);", []),
        # Other data may fill every element, or read only those that were written.
        (8, "out.SetValue(bin, 1.0f);", []),
        (8, "out.SetValue(bin, out.GetValue(bins.GetValue(7 - i)) + 1.0f);", []),
        (8, "tmp.SetValue(1, 2.0f); out.SetValue(8 + i, tmp.GetValue(bin));", []),
        (8, "if (bin > 0) { out.SetValue(8 + i, 1.0f); }", []),
    ],
)
def test_garbage_is_reported_only_if_no_address_avoids_it(lint, cleared, step, rules):
    assert lint.body(BINS % (cleared, step)) == rules


@pytest.mark.parametrize(
    ("offset", "rules"),
    [("k * C0", []), ("k * 16", ["reduce/left-out"]), ("GetBlockIdx() % 2 * K_STEP * C0", [])],
)
def test_one_block_speaks_for_all_only_if_they_work_alike(write, cli, offset, rules):
    write("kernel.cpp", PRODUCT.read_text().replace("bAll[k * C0]", f"bAll[{offset}]"))
    report = cli("kernel.cpp", "--arch", "2201", "--format", "json", "--no-cache").json
    assert [finding["rule"] for finding in report["findings"]] == rules


@pytest.mark.parametrize(("rows", "rules"), [("N", ["core/race"]), ("H", [])])
def test_equal_stores_are_a_fault_only_if_the_cube_core_reads_twice_as_much(
    write, cli, rows, rules
):
    text = PRODUCT.with_name("attention.cpp").read_text().replace("GetSubBlockIdx() * HT", "0")
    write("kernel.cpp", text.replace("p.nValue = N", f"p.nValue = {rows}"))
    report = cli("kernel.cpp", "--arch", "2201", "--format", "json", "--no-cache").json
    assert [x["rule"] for x in report["findings"] if x["rule"].startswith("core/")] == rules
