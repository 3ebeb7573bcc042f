"""Blocks that each stay inside a share of their own use different bytes."""

import pytest
from sync_kernels import BUFFER, kernel_of

from ascendlint.analysis.overlap import Overlap, Overlaps
from ascendlint.analysis.scopes import survey
from ascendlint.analysis.shares import Shares
from ascendlint.checks import check_kernel
from ascendlint.machine.survey import survey_of
from ascendlint.settings import Settings
from ascendlint.solver import Solver

TILED = """
const int64_t total = n, per = m, tile = {tile};
const int64_t start = {start}, rest = total - start;
const int64_t length = {length};
const int64_t tiles = (length + tile - 1) / tile;
for (int64_t i = 0; i < tiles; ++i) {{
    const int64_t count = {count};
    DataCopyPad(dst[start + i * tile], ub, DataCopyExtParams{{1, uint32_t(count * 4), 0, 0, 0}});
}}
"""
SOUND = {
    "tile": "n % 100 + 1",
    "start": "per * GetBlockIdx()",
    "length": "rest < per ? rest : per",
    "count": "i == tiles - 1 ? length - i * tile : tile",
}


def tiled(tmp_path, **changes):
    return kernel_of(tmp_path, BUFFER + TILED.format(**SOUND | changes))


def verdict(kernel):
    view = survey(kernel)
    accesses = survey_of(kernel, kernel.programs[0]).all_accesses
    (store,) = (x for x in accesses if x.region.place.memory == "GM")
    shares = Shares(Overlaps(kernel, Solver()), view.core_index, view.core_count, Solver())
    return shares.judge(store, store)


def test_tiles_with_a_tail_stay_in_their_share(tmp_path):
    kernel = tiled(tmp_path)
    assert verdict(kernel).overlap is Overlap.NEVER
    outcome = check_kernel(kernel, Settings(), 0.3)
    assert not [x for x in (*outcome.findings, *outcome.undecided) if x.rule == "core/race"]


def test_a_longer_share_in_the_middle_is_the_hosts_to_avoid(tmp_path):
    found = verdict(tiled(tmp_path, length="GetBlockIdx() == 3 ? rest : per"))
    assert found.overlap is Overlap.HOST and "m" in found.condition


def test_whole_tiles_with_no_tail_are_the_hosts_to_fit(tmp_path):
    found = verdict(tiled(tmp_path, count="tile"))
    assert found.overlap is Overlap.HOST and "<= m" in found.condition


@pytest.mark.parametrize(
    "defect",
    [
        {"count": "i == tiles - 1 ? length - i * tile + 1 : tile"},
        {"length": "rest < per ? rest : per + 1"},
        {"start": "per * (GetBlockIdx() / 2)"},
        {"start": "per * (GetBlockIdx() % 2)"},
    ],
)
def test_a_block_that_leaves_its_share_is_not_cleared(tmp_path, defect):
    assert verdict(tiled(tmp_path, **defect)).overlap is Overlap.OPEN


def test_shares_that_always_overlap_are_still_an_error(tmp_path):
    kernel = kernel_of(tmp_path, BUFFER + "DataCopy(dst[GetBlockIdx() * 32], ub, 64);")
    assert verdict(kernel).overlap is Overlap.OPEN
    assert "core/race" in {x.rule for x in check_kernel(kernel, Settings()).errors}


TWO_SIZES = """
const uint64_t block = GetBlockIdx(), first = n % 7, small = m, big = small + 1;
const uint64_t start = {start}, length = {length};
for (uint64_t i = 0; i < length; ++i) DataCopy(dst[(start + i) * 8], ub, {count});
"""
JOINED = "block < first ? block * big : first * big + (block - first) * small"
BALANCED = "block * small + (block < first ? block : first)"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, Overlap.NEVER),
        ({"start": BALANCED}, Overlap.NEVER),
        ({"length": "block <= first ? big : small"}, Overlap.OPEN),
        ({"length": "block < first ? big + 1 : small"}, Overlap.OPEN),  # Not by `first == 0`.
        ({"length": "big"}, Overlap.OPEN),
        ({"count": 16}, Overlap.OPEN),
        # The short shares start too early, which only `first == 0` mends.
        ({"start": "block < first ? block * big : block * small"}, Overlap.HOST),
    ],
)
def test_long_shares_and_then_short_ones(tmp_path, changes, expected):
    sound = {"start": JOINED, "length": "block < first ? big : small", "count": 8}
    kernel = kernel_of(tmp_path, BUFFER + TWO_SIZES.format(**sound | changes))
    assert verdict(kernel).overlap is expected


@pytest.mark.parametrize(("step", "expected"), [("count", True), ("count - 9", False)])
def test_a_counter_that_never_falls_stays_past_the_start(tmp_path, step, expected):
    body = f"""const int64_t per = m, tile = int32_t(n);
    for (int64_t done = 0; done < per;) {{
        const int64_t count = per - done < tile ? per - done : tile;
        const DataCopyExtParams bytes{{1, uint32_t(count * 4), 0, 0, 0}};
        DataCopyPad(dst[GetBlockIdx() * per + done], ub, bytes);
        done += {step};
    }}"""
    assert (verdict(kernel_of(tmp_path, BUFFER + body)).overlap is not Overlap.OPEN) is expected


@pytest.mark.parametrize(("test", "expected"), [("<", Overlap.NEVER), ("<=", Overlap.OPEN)])
def test_shares_in_proportion(tmp_path, test, expected):
    body = f"""const uint64_t block = GetBlockIdx(), blocks = GetBlockNum();
    for (uint64_t i = block * n / blocks; i {test} (block + 1) * n / blocks; ++i)
        DataCopy(dst[i * 8], ub, 8);"""
    assert verdict(kernel_of(tmp_path, BUFFER + body)).overlap is expected
