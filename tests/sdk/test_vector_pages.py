"""Restrictions that the pages put on basic vector calls, scalar calls and their C twins."""

import pytest

TENSORS = """auto h = b.ReinterpretCast<half>(); auto i = b.ReinterpretCast<int32_t>();
    auto u = c.ReinterpretCast<uint32_t>(); auto s = c.ReinterpretCast<int16_t>();
    auto bytes = a.ReinterpretCast<int8_t>(); auto t = c.ReinterpretCast<uint8_t>();
    auto p = (__ubuf__ float*)a.GetPhyAddr(); auto q = (__ubuf__ half*)b.GetPhyAddr();
    auto nibbles = a.ReinterpretCast<int4b_t>(); float v, w; uint64_t kept;"""
BEFORE = "constexpr SqrtConfig FAST{SqrtAlgo::FAST_INVERSE};"
TYPE, ARGUMENT, OVERLAP = "api/element-type", "api/argument", "mem/overlap"
MERGE = "MrgSortSrcList<float> l(b, b[64], b[128], b[%s]); uint16_t k[] = {32, 32, 32, 32};"
TURN = "Transpose(a, b, t@, TransposeParamsExt{1, 8, 4, 4, TransposeType::%s});"

# The chip, the rule, the call with `@` for what differs, the wrong text and the right one.
DEFECTS = [
    ("3510", TYPE, "Abs(bytes, bytes, @);", "64, 1, {1, 1, 8, 8}", "64"),
    ("2201", TYPE, "And(@, 64, 1, {1, 1, 1, 8, 8, 8});", "i, i, i", "s, s, s"),
    ("2201", "api/unsupported", "Sqrt<float@>(a, b, 64);", ", FAST", ""),
    ("3510", TYPE, "Sqrt<@, 64);", "half, FAST>(h, h", "float, FAST>(a, a"),
    ("3510", ARGUMENT, "Adds(a, 1.0f, @, 64);", "2.0f", "b"),
    ("3510", OVERLAP, "Interleave(a, a[@], b, c, 64);", "32", "64"),
    ("3510", ARGUMENT, "Truncate<float, RoundMode::@>(a, b, 64);", "CAST_ODD", "CAST_RINT"),
    ("3510", TYPE, "ShiftLeft(u, u, @, 64);", "u", "i"),
    ("2201", ARGUMENT, "CreateVecIndex(s, @, 64);", "40000", "400"),
    ("2201", "mem/mask", "Abs(a, b, @, 1, {1, 1, 8, 8});", "-1", "1"),
    ("2201", OVERLAP, "Abs(a, a[@], 64, 1, {1, 1, 8, 8});", "8", "64"),
    ("2201", OVERLAP, "Abs(a, a, 64, 2, {1, 1, 16, @});", "0", "16"),
    ("2201", OVERLAP, "@(a, b, a, 64, 2, {1, 1, 1, 0, 8, 0});", "Div", "Add"),
    ("2201", OVERLAP, "WholeReduceSum(a[@], a, 64, 4, 1, 1, 8);", "64", "0"),
    ("2201", OVERLAP, "Compare(t[@], c, b, CMPMODE::LT, 64, 4, {1, 1, 1, 8, 8, 8});", "256", "0"),
    ("2201", "mem/mask", "SetVectorMask<float>(@); Abs<float, false>(a, b, 0, 1, {});", "99", "9"),
    (
        "2201",
        "mem/mask",
        "uint64_t m[] = {@, 0}; Cast(nibbles, h, RoundMode::CAST_NONE, m, 1, {});",
        "1",
        "3",
    ),
    ("3510", TYPE, "asc_atomic_and((__gm__ @*)x, 1);", "float", "int32_t"),
    ("2201", OVERLAP, "Transpose(h, h[@]);", "16", "0"),
    ("2201", "mem/bounds", TURN % "TRANSPOSE_NCHW2NHWC", "[4096]", "[3072]"),
    (
        "2201",
        ARGUMENT,
        TURN.replace("t@", "t") % "@",
        "TRANSPOSE_ND2ND_ONLY",
        "TRANSPOSE_NCHW2NHWC",
    ),
    (
        "2201",
        ARGUMENT,
        "SetDeqScale(1.0f, 0, @); CastDequant<int8_t, int16_t, false>(bytes, s, 64);",
        "false",
        "true",
    ),
    (
        "2201",
        ARGUMENT,
        "SetDeqScale(1.0f, 0, true); CastDequant<int8_t, int16_t, @>(bytes, s, 64);",
        "true",
        "false",
    ),
    (
        "2201",
        ARGUMENT,
        "SetDeqScale(@); AddDeqRelu(h[2048], i, i, 64);",
        "1.0f, 0, true",
        "half(1)",
    ),
    (
        "2201",
        ARGUMENT,
        "Select(a, t, b, 0.0f, SELMODE::VSEL_TENSOR_@_MODE, 64);",
        "TENSOR",
        "SCALAR",
    ),
    ("2201", TYPE, "GatherMask(a, b, @, false, 0, {1, 1, 8, 8}, kept);", "t", "u"),
    ("2201", TYPE, "Gather(a, b, @, 0, 64);", "i[1024]", "u"),
    ("2201", ARGUMENT, MERGE % "@" + "MrgSort(a, l, MrgSort4Info(k, false, 15, 2));", "256", "192"),
    ("2201", OVERLAP, MERGE % 192 + "MrgSort(@, l, MrgSort4Info(k, true, 15, 1));", "b", "a"),
    ("2201", ARGUMENT, "ReducePairElem<ReduceType::@>(a, b, 64, 1, 1, 1, 8);", "MAX", "SUM"),
    ("2201", ARGUMENT, "WholeReduceSum(a, b, 64, 1, 1, 1, @);", "65536", "8"),
    ("2201", ARGUMENT, "ReduceSum(a, b, c, 64); GetReduceRepeatSumSpr<@>();", "half", "float"),
    (
        "2201",
        ARGUMENT,
        "WholeReduceMax(a, b, 64, 2, 1, 1, @); GetReduceRepeatMaxMinSpr(v, w);",
        "16",
        "8",
    ),
    ("2201", ARGUMENT, "SetVectorMask<float, MaskMode::COUNTER>(@, 64);", "1", "0"),
    ("2201", ARGUMENT, "GetBitCount<@>(n);", "2", "1"),
    ("2201", TYPE, "ReadGmByPassDCache((__gm__ @*)x);", "float", "int32_t"),
    ("2201", TYPE, "asc_add(p, p, @, 64);", "q", "p"),
    ("3510", "api/unsupported", "@", "asc_add(p, p, p, 64);", ""),
    ("2201", ARGUMENT, "asc_sync_pipe(@);", "PIPE_S", "PIPE_V"),
    (
        "2201",
        ARGUMENT,
        "asc_repeat_reduce_max(p, p + 64, 64); @ asc_get_reduce_max_cnt(v, w);",
        "",
        "asc_sync();",
    ),
    ("2201", ARGUMENT, "asc_set_nthbit(n, @);", "64", "63"),
    (
        "2201",
        ARGUMENT,
        "@ asc_store_atomic_config k; asc_get_store_atomic_config(k);",
        "",
        "asc_set_store_atomic_config_v1(1, 0);",
    ),
]


@pytest.mark.parametrize(("chip", "rule", "call", "wrong", "right"), DEFECTS)
def test_only_the_defect_is_reported(events, chip, rule, call, wrong, right):
    bodies = [TENSORS + call.replace("@", text) for text in (wrong, right)]
    assert [set(events(body, chip, before=BEFORE).broken) for body in bodies] == [{rule}, set()]


@pytest.mark.parametrize(
    ("threads", "body", "rules"),
    [
        ("64, 32", "asc_shfl_xor(1, 7, 8); tiled_partition<64>(g);", []),
        ("64, 33", "", [ARGUMENT]),
        ("64", "if (threadIdx.x) { float v = asc_shfl(1.0f, 0, 33); }", [ARGUMENT]),
        ("64", "asc_shfl_xor(1, 8, 8);", [ARGUMENT]),
        ("64", "asc_shfl_up(1, 1, 3);", [ARGUMENT]),
        ("64", "auto tile = tiled_partition<48>(g);", [ARGUMENT]),
    ],
)
def test_simt_launches_and_literals(events, threads, body, rules):
    before = f"__simt_vf__ __aicore__ LAUNCH_BOUND(2048) inline void f(GM_ADDR x) {{ {body} }}"
    assert events(f"asc_vf_call<f>(dim3{{{threads}}}, x);", "3510", before=before).broken == rules


def test_an_earlier_call_may_be_lost_in_a_gap(events):
    assert events("asc_dci();", "3510").broken == [ARGUMENT]
    assert events("NotDeclared(); asc_dci();", "3510", gaps=True).broken == []


def test_a_count_beyond_any_memory_is_not_walked_block_by_block(events):
    body = """SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(%s);
        Copy<float, false>(a[8], a, MASK_PLACEHOLDER, 1, {1, 1, 8, 8});"""
    assert events(body % "64").broken == [OVERLAP]
    assert events(body % "1 << 22").broken == []  # The constraints check reports its bounds.


@pytest.mark.parametrize(
    ("bound", "threads", "rules"),
    [("", 1024, []), ("", 1056, [ARGUMENT]), ("LAUNCH_BOUND(2 * N)", 544, [ARGUMENT])],
)
def test_a_simt_launch_keeps_to_its_bound(events, bound, threads, rules):
    before = f"constexpr int N = 256; __simt_vf__ {bound} inline void f(GM_ADDR x) {{}}"
    assert events(f"asc_vf_call<f>(dim3({threads}), x);", "3510", before=before).broken == rules
