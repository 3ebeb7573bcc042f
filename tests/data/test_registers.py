"""What register-level calls touch, and the rules about them."""

import pytest

from ascendlint.events.program import Operation, VectorFunction
from ascendlint.events.traverse import statements

START = """RegTensor<float> a, b; RegTensor<half> h; RegTensor<uint32_t> i; UnalignReg u;
    uint32_t ten = 10; MaskReg some = UpdateMask<float>(ten), all = CreateMask<float>(), m;
    auto r = (__ubuf__ half*)p;"""
UPDATE = "PostLiteral::POST_MODE_UPDATE"


@pytest.mark.parametrize(
    ("calls", "expected"),  # Of the last access: offset, width, alignment, whether it is exact.
    [
        ("LoadAlign(a, p + 8);", (32, 256, 32, True)),
        ("MicroAPI::DataCopy<float, LoadDist::DIST_BRC_B32>(a, p + 1);", (4, 4, 4, True)),
        ("LoadAlign<half, LoadDist::DIST_UNPACK_B16>(h, r);", (0, 128, 32, True)),
        ("LoadAlign<float, LoadDist::DIST_DINTLV_B32>(a, b, p);", (0, 512, 32, True)),
        ("LoadAlign(a, p, CreateAddrReg<float>(2, 16));", (128, 256, 32, True)),
        (f"LoadAlign<float, {UPDATE}>(a, p, 16); LoadAlign(a, p);", (64, 256, 32, True)),
        ("MicroAPI::DataCopy(p, a, some);", (0, 40, 32, True)),
        ("StoreAlign<half, StoreDist::DIST_PACK_B32>(r, h, some);", (0, 20, 32, True)),
        ("StoreAlign<float, StoreDist::DIST_FIRST_ELEMENT_B32>(p, a, all);", (0, 4, 4, True)),
        (
            "Compares<float, CMPMODE::GT>(m, a, 0.0f, some); StoreAlign(p, a, m);",
            (0, 40, 32, False),
        ),
        ("StoreUnAlign(p, a, u, 3); StoreUnAlign(p, a, u, 5);", (12, 20, 4, True)),
        ("StoreAlign((__ubuf__ uint32_t*)p, (RegTensor<uint32_t>&)a, some);", (0, 40, 32, True)),
        ("Scatter(p + 24, a, i, all);", (96, 4000, 4, False)),
        ("StoreAlign(p, some);", (0, 32, 32, True)),
        ("asc_loadalign_brc(a, p + 2);", (8, 4, 4, True)),
        ("uint32_t k = 3; asc_storealign(p, a, asc_update_mask_b32(k));", (0, 12, 32, True)),
    ],
)
def test_footprint(lint, calls, expected):
    program = lint.program(f"__VEC_SCOPE__ {{ {START} {calls} }}")
    (function,) = (s for s in statements(program.body) if isinstance(s, VectorFunction))
    last = [s for s in function.body if isinstance(s, Operation)][-1]
    (region,) = (*last.reads, *last.writes)
    assert (region.place.offset, region.width, region.alignment, region.exact) == expected


def test_a_load_through_a_null_pointer_may_read_anything(lint):
    program = lint.program(f"__VEC_SCOPE__ {{ {START} p = nullptr; LoadAlign(a, p); }}")
    (load,) = (s for s in statements(program.body) if isinstance(s, Operation))
    assert not load.reads[0].exact and load.reads[0].place.memory == "UB"


def test_a_scalar_access_in_a_vector_function_is_on_the_vector_pipe(lint):
    program = lint.program("__VEC_SCOPE__ { q[1] = p[0]; }")
    assert {s.pipe for s in statements(program.body) if isinstance(s, Operation)} == {"V"}


LOOP = "uint16_t steps = (n + 63) / 64; for (uint16_t i = 0; i < steps; ++i)"
BAR = "LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();"
ADD_TO_Q = "LoadAlign(a, q); Adds(b, a, 1.0f, all); StoreAlign(q, b, all);"


@pytest.mark.parametrize(
    ("body", "rules"),
    [
        ("StoreAlign(q, a, all); LoadAlign(a, q);", []),
        ("StoreAlign(q, a, all); LoadAlign(b, q + 64);", []),
        ("StoreAlign(q, a, all); LoadAlign(b, q + n);", []),
        (ADD_TO_Q, []),
        (f"{LOOP} {{ {ADD_TO_Q} }}", ["vf/missing-barrier"]),
        (f"{LOOP} {{ {ADD_TO_Q} {BAR} }}", []),
        ("LoadAlign(a, q); StoreAlign(q, b, all);", ["vf/missing-barrier"]),
        (
            f"LoadAlign(a, p); StoreAlign(q, a, all); "
            f"{BAR} LoadAlign(b, q); StoreAlign(p, b, all);",
            [],
        ),
        ("StoreAlign(q, a, all); Abs(b, a, all); StoreAlign(q, b, all);", ["vf/missing-barrier"]),
        (
            "RegTensor<int64_t, RegTraitNumTwo> w; LoadAlign(w, (__ubuf__ int64_t*)p);"
            "a = (RegTensor<float>&)w.reg[0]; StoreAlign(p, a, all);",
            [],
        ),
        ("if (n > 4) { StoreAlign(q, a, all); } else { LoadAlign(b, q); }", []),
        (
            "UnalignReg u; StoreAlign(q, a, all); auto at = q + n;"
            "StoreUnAlign(at, b, u, 3); StoreUnAlignPost(at, u, 0);",
            ["vf/missing-barrier"],
        ),
        (f"uint32_t left = n; {LOOP} {{ MaskReg m = UpdateMask<float>(left); }}", []),
        (
            f"{LOOP} {{ uint32_t left = n; MaskReg m = UpdateMask<float>(left); }}",
            ["vf/mask-counter"],
        ),
        (
            f"uint32_t left = n; MaskReg m; {LOOP} {{ m = UpdateMask<float>(left);"
            "LoadAlign(a, p + i * 64); Add(b, b, a, all); } Reduce<ReduceType::SUM>(c, b, m);",
            ["vf/tail-mask"],
        ),
        (
            "RegTensor<half> h; LoadAlign(h, (__ubuf__ half*)p); MaskReg m = CreateMask<half>();"
            "Cast<float, half, WIDEN>(a, h, m); Cast<float, half, WIDEN_ODD>(b, h, m);",
            [],
        ),
        ("UnalignReg u; LoadUnAlign(a, u, p + 1);", ["vf/unaligned-stream"]),
        (
            "UnalignReg u; LoadUnAlignPre(u, p); LoadUnAlign(a, u, p);"
            "StoreUnAlign(q, a, u, 3); LoadUnAlign(a, u, p); StoreUnAlignPost(q, u, 0);",
            ["vf/unaligned-stream"],
        ),
        (
            "UnalignReg u; LoadUnAlignPre(u, p); LoadUnAlign(a, u, p);"
            "StoreUnAlign(q, a, u, 3); StoreUnAlignPost(q, u, 0);",
            ["vf/unaligned-stream"],
        ),
        (
            f"RegTensor<uint32_t> at; Arange((RegTensor<int32_t>&)at, 0); {LOOP} {{"
            "Gather(a, p, at, all); Abs(b, a, all); StoreAlign(p + i * 64, b, all); }",
            ["vf/missing-barrier"],
        ),
        (
            f"RegTensor<uint32_t> at; {LOOP} {{ Arange((RegTensor<int32_t>&)at, i * 512);"
            "Gather(a, p, at, all); Abs(b, a, all); StoreAlign(p + i * 64, b, all); }",
            [],
        ),
        ("Squeeze<float, Reg::GatherMaskMode::STORE_REG>(b, a, all);", ["vf/unaligned-stream"]),
        (
            "UnalignReg u; Squeeze<float, Reg::GatherMaskMode::STORE_REG>(b, a, all);"
            "StoreUnAlign(q, b, u); StoreUnAlignPost(q, u);",
            [],
        ),
        ("RegTensor<int8_t> s; MulsCast(s, a, 2.0f, all);", ["vf/cast-trait"]),
    ],
)
def test_rules(lint, body, rules):
    assert lint.registers(body) == rules


def test_the_results_of_an_interleave_must_differ(lint):
    program = lint.program(f"__VEC_SCOPE__ {{ {START} Interleave(a, a, b, b); }}")
    rules = [x.rule for s in statements(program.body) for x in getattr(s, "requires", ())]
    assert rules == ["api/argument"]


@pytest.mark.parametrize(("first", "rules"), [(0, []), (1000, ["mem/bounds"])])
def test_constant_scatter_offsets_stay_in_their_buffer(lint, first, rules):
    body = f"""RegTensor<int32_t> at; Arange(at, {first}); LoadAlign(a, p);
        Scatter(q, a, (RegTensor<uint32_t>&)at, all);"""
    assert lint.registers(body, "load(64);", "store(64);", select=("mem/bounds",)) == rules


@pytest.mark.parametrize(("mask", "width"), [("all", 256), ("some", 40)])
def test_the_lanes_of_a_load_that_are_stored_are_surely_read(lint, mask, width):
    calls = f"LoadAlign(a, p); Abs(b, a, {mask}); StoreAlign(q, b, all);"
    program = lint.program(f"__VEC_SCOPE__ {{ {START} {calls} }}")
    load = next(s for s in statements(program.body) if isinstance(s, Operation))
    assert [x.width for x in load.reads if not x.over_read] == [width]
