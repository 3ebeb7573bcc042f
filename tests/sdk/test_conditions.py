"""The conditions that the vendor's pages and source put on a call."""

import pytest

POOL = "TPipe pipe; TBuf<> pool; pipe.InitBuffer(pool, {}); auto t = pool.Get<float>();"
VIEWS = """auto h = c.ReinterpretCast<half>(); auto i = b.ReinterpretCast<int32_t>();
    auto bytes = c.ReinterpretCast<uint8_t>(); auto brain = c.ReinterpretCast<bfloat16_t>();"""
CUBE = """LocalTensor<half> l1(TPosition::A1, 0, 8192), left(TPosition::A2, 0, 4096),
    right(TPosition::B2, 0, 4096); LocalTensor<float> sum(TPosition::CO1, 0, 4096);
    GlobalTensor<half> halves; halves.SetGlobalBuffer((__gm__ half*)x);"""


def breaches(found):
    wanted = [each for statement in found.all for each in getattr(statement, "requires", ())]
    return [f"{x.rule}{'?' * x.is_warning}" for x in wanted if x.condition == 0]


@pytest.mark.parametrize(
    ("call", "on_2201", "on_3510"),
    [
        ("Add(brain, brain, brain, 8);", ["api/element-type"], []),
        ("Exp(i, i, 8);", ["api/element-type"], ["api/element-type"]),
        ("Add(a, a, h, 8);", ["api/element-type"], ["api/element-type"]),
        ("Select(a, bytes, b, 1, {1, 1, 1, 8, 8, 8});", [], []),
        ("Axpy(a, h, half(2), 8);", [], []),
        ("Axpy(h, a, 2.0f, 8);", ["api/element-type"], ["api/element-type"]),
        ("Compare(bytes, i, i, CMPMODE::EQ, 64);", [], []),
        ("Compare(bytes, i, i, CMPMODE::GT, 64);", ["api/element-type"], []),
        ("Cast(a, a, RoundMode::CAST_NONE, 8);", ["api/cast"], ["api/cast"]),
        ("Cast(h, brain, RoundMode::CAST_RINT, 8);", ["api/cast"], []),
        ("Cast(h, i, RoundMode::CAST_NONE, 8);", ["api/argument?"], []),
        ("SetDeqScale(half(1)); Cast(h, i, RoundMode::CAST_NONE, 8);", [], []),
        ("And(i, i, i, 2048);", ["api/argument?"], []),
        ("Copy(a, b, 8);", ["api/unsupported"], []),
        ("Adds(a, b, c[0], 8);", ["api/unsupported"], []),
        ("Scatter(a, c, i.ReinterpretCast<uint32_t>(), 0, 8);", ["api/unsupported"], []),
        ("Hypot(a, b, c, 8);", ["api/unsupported?"], []),
        (
            "Gather(a, c, i.ReinterpretCast<uint32_t>(), 2, 8);",
            ["mem/alignment"],
            ["mem/alignment"],
        ),
        ("ReduceMax(a, b, c[2040], 2048);", ["mem/scratch"], []),
        ("Silu(a, a, 64);", ["mem/overlap"], ["mem/overlap?"]),
        ("Tanh(a, a, bytes, 64);", [], []),
        ("Tanh(a[8], a, bytes, 64);", ["mem/overlap?"], ["mem/overlap?"]),
        ("Erf(a, b, bytes[8000], 64);", ["mem/scratch"], []),
        ("Sum(a, b, bytes, SumParams{2, 60, 60});", ["api/argument"], ["api/argument"]),
        ("Sum(a, b, bytes, SumParams{1, 60, 60});", [], []),
        (POOL.format(196480) + "Tanh(t, t[64], 64);", ["mem/scratch"], []),
        (POOL.format(196480) + "Silu(t, t[64], 64);", [], []),
        (POOL.format(196352) + "Tanh(t, t[64], 64);", [], []),
        ("SetAtomicAdd<half>(); DataCopy(out, a, 8);", ["api/atomic-type"], ["api/atomic-type"]),
        ("SetAtomicAdd<half>(); SetAtomicType<float>(); DataCopy(out, a, 8);", [], []),
        ("SetAtomicMax<uint32_t>();", ["api/element-type"], ["api/element-type"]),
        ("DataCopy(a, g, g.GetSize());", ["api/argument?"], ["api/argument?"]),
    ],
)
def test_vector_calls(events, call, on_2201, on_3510):
    for arch, expected in (("2201", on_2201), ("3510", on_3510)):
        assert breaches(events(VIEWS + call, arch=arch)) == expected, arch


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("Fixpipe(out, sum, FixpipeParamsV220(32, 16, 16, 32, false));", []),
        ("Fixpipe(out, sum, FixpipeParamsV220(32, 16, 16, 16, false));", ["copy/self-overlap"]),
        ("Fixpipe(out, sum, FixpipeParamsV220(32, 1, 16, 16, false));", []),
        ("Fixpipe(halves, sum, FixpipeParamsV220(32, 16, 16, 32, false));", ["api/element-type"]),
        ("DataCopy(l1, halves, Nd2NzParams{1, 32, 32, 0, 32, 32, 1, 0});", []),
        ("DataCopy(l1, halves, Nd2NzParams{1, 32, 32, 0, 32, 16, 1, 0});", ["copy/self-overlap"]),
        ("DataCopy(l1, halves, Nd2NzParams{1, 32, 32, 0, 32, 1, 2, 0});", []),
        ("Mmad(sum, left, right, MmadParams{16, 16, 16, 1, false, true});", ["api/argument"]),
        (
            "Mmad(sum.ReinterpretCast<int32_t>(), left, right, {16, 16, 16, 0, false, true});",
            ["api/element-type"],
        ),
    ],
)
def test_cube_calls(events, call, expected):
    assert breaches(events(CUBE + call, type="AIC_ONLY")) == expected


def test_a_simt_launch_needs_its_cache(events):
    before = "__simt_vf__ inline void Threads() {}"
    launch = "asc_vf_call<Threads>(dim3(32));"
    for size, expected in ((216 * 1024, []), (217 * 1024, ["mem/capacity"])):
        assert breaches(events(POOL.format(size) + launch, "3510", before=before)) == expected


def test_and_of_32_bit_elements_counts_halves(events):
    call = VIEWS + "And(i, i, i, 16);"
    assert events(call).runs("dst") == [(10240, 10272)]
    assert events(call, arch="3510").runs("dst") == [(10240, 10304)]


def test_in_counter_mode_copy_repeats_its_count(events):
    found = events("SetMaskCount(); Copy(a, b, 16, 3, {1, 1, 4, 2});")
    assert found.runs("dst") == [(0, 64), (128, 192), (256, 320)]


def test_a_fixed_pattern_of_gather_mask_has_an_exact_result(events):
    found = events("uint64_t kept; GatherMask(a[2040], b, 1, false, 0, {1, 4, 8, 0}, kept);")
    assert [(region.width, region.exact) for region in found.last.writes] == [(512, True)]


def test_a_second_fill_stages_only_another_value(events):
    def staged(values):
        found = events("TPipe pipe;" + "".join(f"Fill(out, 64, {x});" for x in values))
        return sum("stages" in getattr(statement, "params", ()) for statement in found.all)

    assert (staged(["0.f", "0.f"]), staged(["0.f", "1.f"])) == (0, 1)


def test_compare_in_counter_mode_keeps_its_last_part(events):
    found = events(
        VIEWS + "SetMaskCount(); Compares(bytes, a, 0.f, CMPMODE::LT, 72, 2, {1, 1, 8, 8});"
    )
    assert (found.runs("src"), breaches(found)) == ([(0, 288)], [])
