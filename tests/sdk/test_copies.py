import pytest

from ascendlint.events.program import Barrier, Edge, Marker


@pytest.mark.parametrize(
    ("call", "arch", "src", "dst"),
    [
        (
            "asc_copy_ub2gm((__gm__ void*)x, (__ubuf__ void*)0, 2, 32, 50, 32);",
            "3510",
            [(0, 64)],
            [(0, 32), (50, 82)],
        ),
        ("DataCopy(a, g[8], 16);", "2201", [(32, 96)], [(0, 64)]),
        ("DataCopy(a, g, {2, 1, 3, 1});", "2201", [(0, 32), (128, 160)], [(0, 32), (64, 96)]),
        (
            "DataCopyParams p; p.blockCount = 2; p.blockLen = 1; p.srcGap = 1; DataCopy(a, g, p);",
            "2201",
            [(0, 32), (64, 96)],
            [(0, 64)],
        ),
        (
            "DataCopyPad(a, g, {2, 20, 4, 1, 0}, {false, 0, 0, 0});",
            "2201",
            [(0, 20), (24, 44)],
            [(0, 32), (64, 96)],
        ),
        ("DataCopyPad(a, g, {1, 28, 0, 0}, {true, 1, 1, 0});", "2201", [(0, 28)], [(0, 64)]),
        (
            "DataCopyPad(out, a, {2, 20, 0, 8, 0});",
            "2201",
            [(0, 20), (32, 52)],
            [(0, 20), (28, 48)],
        ),
        (
            "DataCopyPad<float, PaddingMode::Compact>(a, g, {3, 12, 0, 0, 0}, {false, 0, 0, 0});",
            "3510",
            [(0, 36)],
            [(0, 64)],
        ),
        (
            "SetLoopModePara({2, 1, 100, 64, 0, 0}, DataCopyMVType::OUT_TO_UB); DataCopy(a, g, 8);",
            "3510",
            [(0, 32), (100, 132)],
            [(0, 32), (64, 96)],
        ),
        (
            "NdDmaParams<float, 2> p{{{1, 10}, {1, 8}, {3, 2}, {1, 0}, {0, 0}}, 0};"
            "DataCopy<float, 2>(a, g, p);",
            "3510",
            [(0, 12), (40, 52)],
            [(0, 16), (32, 48)],
        ),
        (
            "DataCopy(a, g, Nd2NzParams{1, 2, 10, 0, 20, 4, 1, 0});",
            "2201",
            [(0, 40), (80, 120)],
            [(0, 64), (128, 192)],
        ),
        (
            "asc_copy_gm2ub_align((__ubuf__ float*)64, (__gm__ float*)x,"
            "2, 32, 0, 0, 0, 0, 100, 64);",
            "3510",
            [(0, 32), (100, 132)],
            [(64, 96), (128, 160)],
        ),
    ],
)
def test_footprints(events, call, arch, src, dst):
    found = events(call, arch)
    assert (found.runs("src"), found.runs("dst"), found.broken) == (src, dst, [])


@pytest.mark.parametrize(
    ("call", "arch", "rule"),
    [
        ("DataCopy(a, g, 9);", "2201", "copy/partial-block"),
        ("DataCopy(a, g, {4096, 1, 0, 0});", "2201", "copy/block-count"),
        ("DataCopyPad(out, a, {1, 2097152, 0, 0, 0});", "2201", "copy/block-length"),
        ("DataCopyPad(out, a, {1, 6, 0, 0, 0});", "2201", "copy/partial-element"),
        ("DataCopyPad(a, g, {1, 8, 0, 0, 0}, {true, 0, 9, 0});", "2201", "copy/padding"),
        ("DataCopyPad(out, a, {1, 8, 0, 0, 0}, {true, 0, 0, 0});", "2201", "copy/padding"),
        ("DataCopyPad(out, a, {2, 8, 65536, 0, 0});", "3510", "copy/stride"),
        ("DataCopy(a, g, DataCopyParams(1, 1, 65536, 0));", "2201", "copy/narrowing"),
        ("DataCopyPad(out, a, {1, 8, 0, 0, 0});", "2002", "api/unsupported"),
        (
            "SetLoopModePara({2, 1, 8, 8, 0, 0}, DataCopyMVType::OUT_TO_UB);",
            "3510",
            "copy/loop-mode",
        ),
    ],
)
def test_documented_ranges(events, call, arch, rule):
    assert events(call, arch).broken == [rule]


def test_the_pipe_follows_the_route(events):
    calls = ("DataCopy(a, g, 8);", "DataCopy(out, a, 8);", "DataCopy(a, b, 8);")
    assert [events(call).last.pipe for call in calls] == ["MTE2", "MTE3", "V"]


def test_a_wide_value_in_a_narrow_field_is_recorded(events):
    (field,) = events("DataCopyParams p; p.blockLen = n; DataCopy(a, g, p);").last.fields
    assert (field.name, field.bits) == ("blockLen", 16)


def test_atomic_mode_lasts_until_it_is_turned_off(events):
    on = events("SetAtomicAdd<float>(); DataCopy(out, a, 8);")
    off = events("SetAtomicAdd<float>(); SetAtomicNone(); DataCopy(out, a, 8);")
    assert on.last.params["atomic"] == on.of(Marker)[-1].params["atomic"] == 1
    assert "atomic" not in off.last.params


def test_loop_mode_belongs_to_one_direction_and_ends_at_its_reset(events):
    start = "SetLoopModePara({2, 1, 64, 64, 0, 0}, DataCopyMVType::OUT_TO_UB);"
    reset = "ResetLoopModePara(DataCopyMVType::OUT_TO_UB);"
    assert events(start + "DataCopy(out, a, 8);", "3510").runs("dst") == [(0, 32)]
    assert events(start + reset + "DataCopy(a, g, 8);", "3510").runs("dst") == [(0, 32)]


def test_filling_gm_hides_its_synchronisation(events):
    found = events("InitGlobalMemory(out, 5, 0.0f);")
    assert found.runs("dst") == [(0, 20)]
    assert [(edge.source, edge.destination) for edge in found.of(Edge)] == [("V", "MTE3")]
    assert [barrier.pipe for barrier in found.of(Barrier)] == ["MTE3"]


def test_a_c_call_that_waits_ends_with_a_full_barrier(events):
    found = events("asc_copy_gm2ub_sync((__ubuf__ float*)0, (__gm__ float*)x, 64);")
    assert (found.runs("dst"), found.of(Barrier)[0].pipe) == ([(0, 64)], "ALL")
    assert not found.last.writes[0].is_tensor


def test_a_load_from_l0_is_the_fault_of_its_source(events):
    found = events(
        """LocalTensor<half> to(TPosition::A2, 0, 256), from(TPosition::CO1, 0, 256);
        LoadData(to, from, LoadData2DParams{0, 1, 0, 0, 0, false, 0});""",
        type="AIC_ONLY",
    )
    assert found.last.pipe == "MTE1" and len(found.broken) == 1


def test_the_c_api_alone_copies_from_l1_to_l0c(events):
    body = "__cbuf__ half s[256]; __cc__ half d[256]; asc_copy_l12l0c(d, s, 1, 1, 0, 0);"
    found = events(body, type="AIC_ONLY")
    assert (found.broken, found.last.pipe) == ([], "MTE1")
