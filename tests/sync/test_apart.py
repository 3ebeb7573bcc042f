"""Proofs that two accesses share no byte, each with a planted fault that it must not clear."""

import pytest
from sync_kernels import BUFFER, FRAME, kernel_of, rules

from ascendlint import engine
from ascendlint.analysis.digits import blocks_apart
from ascendlint.analysis.overlap import Overlaps
from ascendlint.analysis.scopes import survey
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.analysis.spacing import Spacing
from ascendlint.checks import check_kernel, state
from ascendlint.checks.cores.sharing import Sharing
from ascendlint.checks.outcome import Outcome
from ascendlint.machine.channels import cores_of
from ascendlint.machine.run import replay
from ascendlint.machine.survey import survey_of
from ascendlint.settings import Settings
from ascendlint.solver import Solver

STORE = """auto put = [&](int64_t at, int64_t count) {
    DataCopyPad(dst[at], ub, DataCopyExtParams{1, uint32_t(count * 4), 0, 0, 0});
};
const int64_t tile = m, tiles = (int64_t(n) + tile - 1) / tile, tail = n - (tiles - 1) * tile;
"""


def stores(kernel):
    overlaps = Overlaps(kernel, Solver())
    accesses = survey_of(kernel, kernel.programs[0]).all_accesses
    return [overlaps.side(x) for x in accesses if x.region.place.memory == "GM"]


def is_cleared(outcome, family):
    tally = outcome.tally(family)
    return not (tally.violated or tally.undecided or tally.host)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("put(tile, n > 9 ? tail : tile); put(2 * tile, tile);", True),
        ("put(tile, n > 9 ? tail + 1 : tile); put(2 * tile, tile);", False),
        ("put(tile, n > 9 ? tail : n); put(2 * tile, tile);", False),
        ("for (int64_t i = 0; i < tiles; ++i) put(i * tile, tile); put(tiles * tile, 1);", True),
        ("for (int64_t i = 0; i <= tiles; ++i) put(i * tile, tile); put(tiles * tile, 1);", False),
    ],
)
def test_one_access_ends_before_the_other(tmp_path, body, expected):
    a, b = stores(kernel_of(tmp_path, BUFFER + STORE + body))
    spacing = Spacing(Solver())
    assert spacing.lie_apart(a, b) is spacing.lie_apart(b, a) is expected


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, 8),  # Block 8 starts a third column, which is the next row.
        ({"width": 72}, 4),
        ({"rows": 101}, 1),
        ({"column": "GetBlockIdx() / 8"}, 4),
    ],
)
def test_blocks_whose_tiles_interleave(tmp_path, changes, expected):
    body = """for (int i = 0; i < {rows}; ++i)
        DataCopy(dst[GetBlockIdx() % 4 * 12800 + i * 128 + {column} * 64], ub, {width});"""
    sound = {"rows": 100, "column": "GetBlockIdx() / 4", "width": 64}
    kernel = kernel_of(tmp_path, BUFFER + body.format(**sound | changes))
    (side,) = stores(kernel)
    assert blocks_apart(side, side, survey(kernel).core_index, 48) == expected


@pytest.mark.parametrize(("test", "expected"), [("n == 0", True), ("GetBlockIdx() == 0", False)])
def test_only_a_test_of_the_launch_keeps_its_arms_from_racing(tmp_path, test, expected):
    body = f"""if ({test}) DataCopy(dst[GetBlockIdx() * 64 + 64], ub, 64);
    else DataCopy(dst[GetBlockIdx() * 64], ub, 64);"""
    outcome = check_kernel(kernel_of(tmp_path, BUFFER + body), Settings())
    assert is_cleared(outcome, "core") is expected


FIRST = "if (GetBlockIdx() == 0) for (uint32_t i = 0; i < n; ++i) dst.SetValue(i * m, 1);"
SHARED = "DataCopy(dst[GetBlockIdx() * 64], ub, 64); SyncAll();"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (FIRST, True),
        (FIRST.replace("== 0", "< 2"), False),
        (FIRST + "if (GetBlockIdx() == 1) dst.SetValue(n, 1);", False),
        (FIRST + "if (GetBlockIdx() == 0) DataCopy(ub, dst[n], 64);", False),
        (SHARED + "ub.SetValue(0, dst.GetValue(n));", True),
        ("ub.SetValue(1, dst.GetValue(m));" + SHARED + "ub.SetValue(0, dst.GetValue(n));", False),
        ("for (int i = 0; i < m; ++i) {" + SHARED + "ub.SetValue(0, dst.GetValue(n)); }", False),
    ],
)
def test_a_cache_that_hides_nothing(tmp_path, body, expected):
    state.check(kernel_of(tmp_path, BUFFER + body), Settings(), outcome := Outcome())
    assert bool(outcome.tally("core").proved) is expected


SIMT = """template <class T> __simt_callee__ inline T peek(__gm__ T* p) { T v = p[0]; return v; }
template <class T> __simt_callee__ inline void poke(__gm__ T* p) { p[0] = 1; }
using Raw = __gm__ float*;
__simt_vf__ inline void gather(__gm__ float* x, __ubuf__ float* to) { %s }
extern"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("to[threadIdx.x] = threadIdx.x ? x[threadIdx.x] * 2 : x[0];", True),
        ("to[0] = peek(x);", True),
        ("x[threadIdx.x] = to[0];", False),
        ("x[0]++;", False),
        ("poke(x);", False),
        ("poke(x + 1);", False),
        ("poke(&x[1]);", False),
        ("auto other = x; other[0] = 1;", False),
        ("float& first = x[0]; first = 1;", False),
        ("(to[0] > 0 ? x[0] : x[1]) = 1;", False),
        ("asc_atomic_add(x, 1.0f); mystery();", False),
        ("uint64_t at = x[0]; ((__gm__ float*)at)[0] = 1;", False),
        ("uint64_t at = x[0]; poke(Raw(at));", False),
    ],
)
def test_cores_may_share_what_a_simt_function_only_loads(tmp_path, body, expected):
    launch = "asc_vf_call<gather>(dim3{64}, (__gm__ float*)x, (__ubuf__ float*)ub.GetPhyAddr());"
    text = FRAME % ("AIV_ONLY", BUFFER + launch + "DataCopy(dst[GetBlockIdx() * 64], ub, 64);")
    (path := tmp_path / "k.cpp").write_text(text.replace("extern", SIMT % body))
    (kernel,) = engine.kernels_of(str(path), Settings(arch="3510"))
    assert is_cleared(check_kernel(kernel, Settings()), "core") is expected


ROUND_TRIP = """if ASCEND_IS_AIC { CrossCoreWaitFlag(1); CrossCoreSetFlag<2, PIPE_FIX>(2); }
if ASCEND_IS_AIV { %s
    for (uint32_t i = 0; i < 100; ++i) {
        if (i == n) CrossCoreWaitFlag(2);
        if (i == 0) { DataCopy(dst[GetBlockIdx() * 64], ub, 64); CrossCoreSetFlag<2, PIPE_MTE3>(1); }
    }
    Duplicate(ub, 1.0f, 64);
}"""  # noqa: E501


@pytest.mark.parametrize("n", [0, 5])
def test_a_run_that_hangs_shows_no_race_that_the_reply_would_order(tmp_path, n):
    kernel = kernel_of(tmp_path, ROUND_TRIP % BUFFER, "MIX_AIC_1_2")
    (field,) = (v for v in survey(kernel).variables if v.name == "n")
    run = replay(kernel, {field: n}, cores_of(kernel, (0,)))
    assert not run.races and bool(run.faults) is (n == 0)


def test_a_race_that_no_reply_orders_is_still_an_error(tmp_path):
    body = (ROUND_TRIP % BUFFER).replace("if (i == n) CrossCoreWaitFlag(2);", "")
    kernel = kernel_of(tmp_path, body + "if ASCEND_IS_AIV CrossCoreWaitFlag(2);", "MIX_AIC_1_2")
    assert ("race/write-after-read", "error") in rules(check_kernel(kernel, Settings()))


@pytest.mark.parametrize(("trips", "expected"), [("isUsed ? m : 0", True), ("m", False)])
def test_a_buffer_is_known_where_the_test_that_set_it_up_has_passed(tmp_path, trips, expected):
    body = f"""const bool isUsed = GetBlockIdx() < n;
    __ubuf__ float* mine = isUsed ? (__ubuf__ float*)ub.GetPhyAddr() : (__ubuf__ float*)8192;
    for (uint32_t i = 0; i < ({trips}); ++i) mine[i] = 1.0f;"""
    kernel = kernel_of(tmp_path, BUFFER + body)
    (fill,) = survey_of(kernel, kernel.programs[0]).all_accesses
    assert isinstance(Overlaps(kernel, Solver()).side(fill).buffer, int) is expected


@pytest.mark.parametrize(("extra", "expected"), [(0, True), (1, False)])
def test_a_padded_tail_fits_if_the_tile_is_round(tmp_path, extra, expected):
    body = f"put(0, (tail + {extra} + 7) / 8 * 8); put(tile, tile);"
    kernel = kernel_of(tmp_path, BUFFER + STORE + body)
    assert not Spacing(Solver()).lie_apart(*stores(kernel))
    assert Overlaps(kernel, Solver())._parts_if_plain(*stores(kernel)) is expected


def test_a_gap_is_charged_for_once(tmp_path):
    body = "put(tile, n > 9 ? tail : n); put(2 * tile, tile);"
    a, b = stores(kernel_of(tmp_path, BUFFER + STORE + body))
    spacing = Spacing(solver := Solver())
    assert not spacing.lie_apart(a, b)
    spent = solver.steps
    assert not spacing.lie_apart(a, b) and solver.steps == spent


@pytest.mark.parametrize(
    ("changes", "blocks", "trips"),
    [
        ({}, 48, True),
        ({"trips": 7}, 1, True),  # The seventh tile is the next block's first.
        ({"width": 72}, 1, True),
        ({"blocks": 48}, 10, True),  # The eleventh block starts a fifth column: the next row.
        ({"tile": "i / 2"}, 48, False),
        ({"tile": "i + n"}, 1, False),  # No list can hold every input.
        ({"guard": "i != n"}, 48, True),
        ({"trips": 7, "guard": "i != n"}, 1, True),
        ({"trips": 7, "guard": "i != 6"}, 48, True),
    ],
)
def test_constant_tiles_are_listed(tmp_path, changes, blocks, trips):
    body = """if (GetBlockIdx() < {blocks}) for (int64_t i = 0; i < {trips}; ++i) if ({guard}) {{
        int64_t tile = GetBlockIdx() * 6 + {tile};
        DataCopy(dst[tile % 16 * 256 + tile / 16 * 64], ub, {width});
    }}"""
    sound = {"blocks": 8, "trips": 6, "tile": "i", "width": 64, "guard": "true"}
    kernel = kernel_of(tmp_path, BUFFER + body.format(**sound | changes))
    overlaps, accesses = (
        Overlaps(kernel, Solver()),
        survey_of(kernel, kernel.programs[0]).all_accesses,
    )
    (store,) = (overlaps.listed(x) for x in accesses if x.is_write)
    assert overlaps.enumeration.blocks_apart(store, store, 48) == blocks
    assert overlaps.enumeration.parts_executions(store, store, True) is trips
    assert not overlaps.enumeration.parts_executions(store, store, False)


@pytest.mark.parametrize(
    ("otherwise", "expected"), [("Duplicate(ub, 0.0f, 64);", True), ("", False)]
)
def test_an_arm_that_does_not_split_its_work_is_for_one_block(tmp_path, otherwise, expected):
    body = f"if (n == 0) DataCopy(dst[GetBlockIdx() * n], ub, 64); else {{ {otherwise} }}"
    kernel = kernel_of(tmp_path, BUFFER + body)
    outcome = Outcome()
    Sharing(Explorer(kernel, 1, []), Overlaps(kernel, Solver()), outcome).check(may_replay=False)
    tally = outcome.tally("core")
    assert (tally.proved, bool(tally.host), bool(tally.undecided)) == (0, expected, not expected)


@pytest.mark.parametrize(
    ("test", "otherwise", "expected"),
    [("n <= 1", "SyncAll();", True), ("n <= 2", "SyncAll();", False), ("n <= 1", "", False)],
)
def test_an_arm_that_spares_one_core_the_barrier_is_for_one(tmp_path, test, otherwise, expected):
    body = f"""DataCopy(ub, src[GetBlockIdx() * 64], 64);
    if ({test}) DataCopy(dst, ub, 64); else {{ {otherwise} }}"""
    kernel = kernel_of(tmp_path, BUFFER + body)
    outcome = Outcome()
    Sharing(Explorer(kernel, 1, []), Overlaps(kernel, Solver()), outcome).check(may_replay=False)
    tally = outcome.tally("core")
    assert (tally.proved, bool(tally.host), bool(tally.undecided)) == (0, expected, not expected)


def test_a_pair_that_is_parted_past_the_budget_is_still_searched(tmp_path, monkeypatch):
    """Later trips miss the first tile, but the first trip overwrites it while it is read."""
    body = """uint32_t pitch = 8;
    for (uint32_t d = 0; d < m; ++d) pitch *= n;
    DataCopy(dst[GetBlockIdx() * 8], ub, 8);
    for (uint32_t i = 0; i < n; ++i) DataCopy(ub[i * pitch + (n * n + n) % 2 * 8], src, 8);"""
    monkeypatch.setattr(Solver, "is_spent", True)
    monkeypatch.setattr(Overlaps, "_is_easily_met", lambda *_: True)
    outcome = check_kernel(kernel_of(tmp_path, BUFFER + body), Settings())
    assert outcome.tally("race").violated or outcome.tally("race").undecided
