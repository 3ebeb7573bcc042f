import pytest

from ascendlint.events.program import Barrier, Edge, Marker, Operation

B, C = 10240, 20480


@pytest.mark.parametrize(
    ("call", "role", "runs"),
    [
        ("Add(a, b, c, 10);", "src1", [(C, C + 40)]),
        ("Add(a, b, c, 8, 2, {1, 1, 1, 2, 8, 0});", "dst", [(0, 32), (64, 96)]),
        ("Add(a, b, c, 8, 2, {1, 1, 1, 2, 8, 0});", "src1", [(C, C + 32)]),
        ("Exp(a, b, 20, 1, {2, 1, 8, 8});", "dst", [(0, 32), (64, 96), (128, 144)]),
        ("uint64_t m[2] = {0xff, 0}; Abs(a, b, m, 1, {1, 1, 8, 8});", "dst", [(0, 32)]),
        ("Add(a, b, c, ACL_BF16);", "src1", [(C, C + 108)]),
        (
            "vaxpy((__ubuf__ float*)0, (__ubuf__ float*)1024, 2.0f, 2, 1, 1, 8, 8);",
            "src",
            [(1024, 1536)],
        ),
        ("Duplicate(a, 0.0f, 4, 2, 1, 8);", "dst", [(0, 16), (256, 272)]),
        ("Cast(a.ReinterpretCast<half>(), b, RoundMode::CAST_NONE, 10);", "dst", [(0, 20)]),
        (
            "Cast(a.ReinterpretCast<half>(), b, RoundMode::CAST_NONE, 64, 2, {1, 1, 4, 8});",
            "dst",
            [(0, 256)],
        ),
        (
            "Cast(a.ReinterpretCast<int4b_t>(), b.ReinterpretCast<half>(), RoundMode{}, 64);",
            "dst",
            [(0, 32)],
        ),
        ("Compare(a.ReinterpretCast<uint8_t>(), b, c, CMPMODE::LT, 128);", "dst", [(0, 16)]),
        (
            "auto bits = c.ReinterpretCast<uint8_t>();"
            "Select(a, bits, b, 1.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 128);",
            "sel",
            [(C, C + 16)],
        ),
        ("Brcb(a, b, 2, {1, 8});", "dst", [(0, 512)]),
        ("Brcb(a, b, 2, {1, 8});", "src", [(B, B + 64)]),
        ("ReduceSum(a[1], b, c, 100);", "dst", [(4, 8)]),
        ("ReduceMax(a, b, c, 100, true);", "dst", [(0, 8)]),
        ("WholeReduceSum(a, b, 64, 3, 1, 1, 8);", "dst", [(0, 12)]),
        ("WholeReduceMax(a, b, 64, 3, 1, 1, 8);", "dst", [(0, 24)]),
        ("BlockReduceSum(a, b, 2, 16, 1, 1, 8);", "dst", [(0, 8), (32, 40)]),
        (
            "uint32_t s[] = {3, 10}; ReduceSum<float, Pattern::Reduce::AR>(a, b, s, true);",
            "src",
            [(B, B + 40), (B + 64, B + 104), (B + 128, B + 168)],
        ),
        (
            "uint32_t d[] = {4, 8}, s[] = {4, 1}; TPipe p; BroadCast<float, 2, 1>(a, b, d, s);",
            "dst",
            [(0, 128)],
        ),
        ("Exp<float, 0, false>(a, b, 8);", "dst", [(0, 32)]),
        (
            "set_vector_mask(0, 7); SetMaskCount(); Muls<float, false>(a, b, 2.f, 1);",
            "dst",
            [(0, 28)],
        ),
        ("TPipe pipe; Sigmoid(a, b);", "dst", [(0, 8192)]),
        ("TPipe pipe; b.SetSize(8); Sigmoid(a, b);", "dst", [(0, 32)]),
    ],
)
def test_footprints(events, call, role, runs):
    found = events(call)
    assert (found.runs(role), found.broken) == (runs, [])
    assert all(r.exact for r in found.last.reads + found.last.writes if r.role == role)


def test_a_mask_given_as_bytes_is_not_exact(events):
    found = events("uint8_t m[16] = {15}; Abs(a, b, (uint64_t*)m, 1, {1, 1, 8, 8});")
    assert (found.runs("dst"), found.last.writes[0].exact) == ([(0, 256)], False)


def test_a_mask_with_holes_is_not_exact(events):
    found = events("uint64_t m[2] = {0x5, 0}; Abs(a, b, m, 1, {1, 1, 8, 8});")
    assert found.runs("dst") == [(0, 12)]
    assert not found.last.writes[0].exact


@pytest.mark.parametrize(
    ("setup", "runs"),
    [
        ("SetVectorMask<float>(3);", [(0, 12), (256, 268)]),
        ("SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(200);", [(0, 800)]),
        ("Abs(c, c, 5, 1, {1, 1, 8, 8});", [(0, 20), (256, 276)]),
        ("SetVectorMask<float>(3); Abs(c, c, 5);", [(0, 512)]),
    ],
)
def test_a_call_that_sets_no_mask_uses_the_last_one(events, setup, runs):
    call = "Exp<float, false>(a, b, MASK_PLACEHOLDER, 2, {1, 1, 8, 8});"
    assert events(setup + call).runs("dst") == runs


def test_old_names_give_current_ones(events):
    found = events("CompareScalar(a.ReinterpretCast<uint8_t>(), b, 0.5f, CMPMODE::GE, 64);").last
    assert (found.name, found.params["scalar"], found.params["mode"]) == ("Compares", 0.5, "GE")


def test_accumulating_calls_read_their_destination(events):
    assert [r.role for r in events("MulAddDst(a, b, c, 8);").last.reads] == ["src0", "src1", "dst"]


@pytest.mark.parametrize(
    ("name", "arch", "edges"),
    [("Sum", "2201", 3), ("Max", "2201", 3), ("Sum", "3510", 1), ("Max", "3510", 0)],
)
def test_a_whole_reduction_may_hide_edges(events, name, arch, edges):
    assert len(events(f"Reduce{name}(a, b, c, 64);", arch).of(Edge)) == edges


def test_select_starts_with_a_barrier(events):
    found = events("Select(a, c, b, 1.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);")
    assert found.all[found.all.index(found.last) - 1] is found.of(Barrier)[0]


@pytest.mark.parametrize(
    ("call", "rule"),
    [
        ("Abs(a, b, 128, 1, {1, 1, 8, 8});", "mem/mask"),
        ("int r = 256; Abs(a, b, 64, r, {1, 1, 8, 8});", "mem/narrowing"),
        ("Abs(a, b, 64, 1, {0, 1, 8, 8});", "mem/repeat"),
        ("Neg(a, b, 8);", "api/unsupported"),
        ("WholeReduceSum(a, b, 64, 256, 1, 1, 8);", "mem/repeat"),
        ("LocalTensor<float> l1(TPosition::A1, 0, 8); Abs(a, l1, 8);", "mem/wrong-memory"),
    ],
)
def test_documented_ranges(events, call, rule):
    assert events(call).broken == [rule]


def test_the_cube_core_skips_vector_work(events):
    found = events("Abs(a, b, 8); DataCopy(a, g, 8);", type="MIX_AIC_1_2", core=0)
    assert (found.program.core, found.of(Operation)) == ("aic", [])
    assert [m.params["call"] for m in found.of(Marker) if m.name == "OtherCore"] == [
        "Abs",
        "DataCopy",
    ]


def test_a_form_that_no_table_has_is_a_gap(events):
    assert not events("Abs(a, b, c, c, c);", gaps=True).of(Operation)


def test_operators_on_tensors_are_vector_calls(events):
    found = events("a.SetSize(16); a = b - c; LocalTensor<float> d; d = a;")
    assert (found.last.name, found.runs("src1")) == ("Sub", [(C, C + 64)])
    found = events("auto m = a.ReinterpretCast<uint8_t>(); m = b >= c;")
    assert (found.last.params["mode"], found.runs("dst")) == ("GE", [(0, 256)])


def test_a_cast_trait_that_is_not_declared_is_a_gap(events):
    body = """__VEC_SCOPE__ { Reg::RegTensor<float> wide; Reg::RegTensor<half> narrow;
        Reg::MaskReg all = Reg::CreateMask<float>(); Reg::Cast<float, half, %s>(wide, narrow, all);
        Reg::StoreAlign((__ubuf__ float*)a.GetPhyAddr(), wide, all); }"""
    assert not events(body % "fromAnotherHeader", arch="3510", gaps=True).broken
    assert not events(body % "layoutZMrgZ", arch="3510").broken


def test_arguments_and_template_settings_are_recorded(events):
    found = events("""
        LocalTensor<half> h = c.ReinterpretCast<half>();
        Cast<half, float>(h, a, RoundMode::CAST_ODD, 64);
        uint32_t to[2] = {4, 8}, from[2] = {4, 1};
        Broadcast<float, 2, 1>(b, a, to, from);
        Sum(b, a, SumParams{2, 16, 13});""")
    cast, broadcast, total = (found.of(Operation)[i].params for i in range(3))
    assert (cast["args"], cast["template"]) == (
        {"mode": "CAST_ODD", "count": 64},
        ("half", "float"),
    )
    assert broadcast["args"] == {"dstShape": (4, 8), "srcShape": (4, 1)}
    assert broadcast["template"] == ("float", 2, 1)
    assert total["args"] == {"outter": 2, "inner": 16, "n": 13}


def test_a_mask_with_holes_reaches_the_calls_that_follow(events):
    found = events("""
        SetVectorMask<float>(0, 0x55);
        Abs<float, false>(b, a, MASK_PLACEHOLDER, 1, {1, 1, 8, 8});""")
    assert found.last.params["maskBits"] == (0x55, 0)


@pytest.mark.parametrize("call", ["sqrt(64.0f)", "fabs(-8.0f)", "floor(8.5f)", "ceil(7.5f)"])
def test_real_functions_are_also_in_std(events, call):
    assert events(f"Duplicate(a, 0.0f, int(std::{call}));").runs("dst") == [(0, 32)]
