"""Restrictions that the pages put on register-level calls."""

import pytest

FUNCTION = """using namespace Reg;
constexpr CastTrait T{RegLayout::ZERO, SatMode::SAT, MaskMergeMode::ZEROING, RoundMode::CAST_RINT};
constexpr CastTrait ODD{RegLayout::ZERO, SatMode::SAT, MaskMergeMode::ZEROING, RoundMode::CAST_ODD};
constexpr DivSpecificMode EXACT{MaskMergeMode::ZEROING, true, DivAlgo::PRECISION_0ULP_FTZ_FALSE};
__simd_vf__ inline void f(__ubuf__ int32_t* p) {
    MaskReg m = CreateMask<int32_t>(), k, j; RegTensor<int32_t> r, s; RegTensor<uint32_t> u;
    RegTensor<float> x, y; RegTensor<half> h; RegTensor<int8_t> c; RegTensor<uint16_t> w;
    RegTensor<int64_t> l; RegTensor<int64_t, RegTraitNumTwo> two;
    auto q = (__ubuf__ int64_t*)p; UnalignReg u1, u2, u3, u4, u5;
    Reg::Duplicate(r, 1); %s }"""
PRIME = "".join(f"LoadUnAlignPre(u{n}, p);" for n in (1, 2, 3, 4, "@"))
USE = "".join(f"LoadUnAlign(r, u{n}, p);" for n in (1, 2, 3, 4))
TYPE, ARGUMENT = "api/element-type", "api/argument"

# The rule, the call with `@` for what differs, the wrong text and the right one.
DEFECTS = [
    (ARGUMENT, "ShiftLefts(s, r, int16_t(@), m);", "-2", "2"),
    (ARGUMENT, "Move<int32_t, MaskMergeMode::@>(s, r, m);", "ZEROING", "MERGING"),
    (ARGUMENT, "Reg::Abs<float, MaskMergeMode::@>(x, y, m);", "MERGING", "ZEROING"),
    (ARGUMENT, "Store(p, r, @);", "65", "64"),
    (TYPE, "Reg::Exp(@, m);", "r, r", "x, x"),
    (TYPE, "Reg::Add(x, x, @, m);", "r", "y"),
    (TYPE, "Reg::Add(k, @, m);", "x, x, x", "r, r, r"),
    (TYPE, "Reg::Mul(@, m);", "c, c, c", "w, w, w"),
    (TYPE, "Reg::ShiftLeft(u, u, @, m);", "u", "r"),
    (TYPE, "Reduce<ReduceType::@>(u, w, m);", "MAX", "SUM"),
    (TYPE, "Reg::Cast<Reg::DefaultType, Reg::DefaultType, T>(@, x, m);", "u", "r"),
    (ARGUMENT, "Reg::Cast<int8_t, half, @>(c, h, m);", "ODD", "T"),
    (TYPE, "Reg::Div<Reg::DefaultType, &EXACT>(@, m);", "h, h, h", "x, x, x"),
    (TYPE, "Reg::Gather(s, p, @, m);", "w", "u"),
    (TYPE, "Load(@, p);", "x", "r"),
    (TYPE, "Reg::Interleave<@>(k, j, m, m);", "int64_t", "float"),
    (ARGUMENT, "Reg::Interleave<float>(k, @, m, m);", "k", "j"),
    (ARGUMENT, "Load(@, q);", "two", "l"),
    (ARGUMENT, "LoadAlign<int64_t, LoadDist::@>(l, q);", "DIST_BRC_B32", "DIST_NORM"),
    (ARGUMENT, "LoadAlign<int32_t, LoadDist::DIST_DINTLV_B32>(@, p);", "r", "r, s"),
    (ARGUMENT, "LoadAlign<int32_t, PostLiteral::POST_MODE_@>(r, p, 64);", "NORMAL", "UPDATE"),
    ("mem/alignment", "LoadAlign<int32_t, PostLiteral::POST_MODE_UPDATE>(r, p, @);", "3", "8"),
    (ARGUMENT, "MaskGenWithRegTensor<uint16_t, @>(k, w);", "16", "15"),
    ("mem/overlap", "Reg::ExpSub(x, (RegTensor<half>&)@, h, m);", "x", "y"),
    (ARGUMENT, "Reg::Duplicate(s, @); Reg::ShiftRight(r, r, s, m);", "-1", "1"),
    (
        ARGUMENT,
        "@(s, 0); Reg::Scatter(p, r, (RegTensor<uint32_t>&)s, m);",
        "Reg::Duplicate",
        "Reg::Arange",
    ),
    ("mem/alignment", "Reg::Duplicate(u, @); GatherB(s, p, u, m);", "8", "32"),
    (ARGUMENT, PRIME + USE, "5", "4"),
    ("mem/bounds", "Reg::Duplicate(u, @); Reg::Gather(s, p, u, m);", "2048", "2047"),
    (ARGUMENT, "AddrReg at @; LoadAlign(r, p, at);", "", "= CreateAddrReg<int32_t>(0, 64)"),
    (ARGUMENT, "@ StoreUnAlign(p, r, u1);", "", "Reg::ClearSpr<SpecialPurposeReg::AR>();"),
    (ARGUMENT, "asc_storeunalign(p, u1, r, 10); asc_storeunalign_post(p, u1, @);", "3", "10"),
    (ARGUMENT, "asc_storeunalign(p, @, r, 10); asc_storeunalign_post(p, u1, 10);", "u2", "u1"),
    (TYPE, "asc_exp(@, m);", "r, r", "x, x"),
    (TYPE, "asc_gather(s, p, @, m);", "w", "u"),
    (ARGUMENT, "asc_copy(k, u, @);", "32", "31"),
    (ARGUMENT, "asc_store(p, r, @);", "0", "1"),
]


def broken(events, body):
    launch = "asc_vf_call<f>((__ubuf__ int32_t*)a.GetPhyAddr());"
    return events(launch, "3510", before=FUNCTION % body).broken


@pytest.mark.parametrize(("rule", "call", "wrong", "right"), DEFECTS)
def test_only_the_defect_is_reported(events, rule, call, wrong, right):
    found = [broken(events, call.replace("@", text)) for text in (wrong, right)]
    assert found == [[rule], []]


def test_a_register_that_a_loop_changes_is_not_taken_as_constant(events):
    loop = "for (uint16_t i = 0; i < p[0]; ++i) { Reg::ShiftRight(r, r, s, m); LoadAlign(s, p); }"
    assert broken(events, "Reg::Duplicate(s, -1);" + loop) == []


def test_asc_vf_call_starts_only_a_vector_function(events):
    found = events("asc_vf_call<f>();", "3510", before="__aicore__ inline void f() {}")
    assert found.broken == [ARGUMENT]


@pytest.mark.parametrize(("cast", "rules"), [("(vector_float)r", []), ("r", [TYPE])])
def test_a_cast_gives_a_registers_bits_another_type(events, cast, rules):
    assert broken(events, f"Reg::Add(x, x, {cast}, m);") == rules
