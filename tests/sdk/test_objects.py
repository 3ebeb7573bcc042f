import math

import pytest

from ascendlint.events import program as p

PIPE = "TPipe pipe; TBuf<> first, second; TQue<TPosition::VECIN, 1> q;"
CUBE = """
    LocalTensor<half> l1(TPosition::A1, 0, 8192), l0a(TPosition::A2, 0, 8192),
        l0b(TPosition::B2, 0, 8192);
    LocalTensor<float> l0c(TPosition::CO1, 0, 8192);
"""


def test_buffers_follow_each_other_in_whole_blocks(events):
    found = events(
        PIPE + "pipe.InitBuffer(first, 33); pipe.InitBuffer(q, 2, 100);"
        "pipe.InitBuffer(second, 64); Duplicate(second.GetWithOffset<float>(8, 32), 0.f, 8);"
    )
    assert found.runs("dst") == [(64 + 256 + 32, 64 + 256 + 64)]


def test_a_reset_gives_the_memory_out_again_in_a_new_arena(events):
    found = events(
        PIPE + "pipe.InitBuffer(first, 64); pipe.Reset(); pipe.InitBuffer(second, 64);"
        "Duplicate(second.Get<float>(), 0.f, 8);"
    )
    first, second = found.program.buffers[-2:]
    assert found.runs("dst") == [(0, 32)]
    assert first.arena != second.arena


def test_pools_may_share_their_memory(events):
    found = events(
        PIPE + "TBufPool<TPosition::VECCALC> one, two; pipe.InitBuffer(first, 64);"
        "pipe.InitBufPool(one, 256); pipe.InitBufPool(two, 256, one);"
        "two.InitBuffer(second, 32); Duplicate(second.Get<float>(), 0.f, 8);"
    )
    assert found.runs("dst") == [(64, 96)]


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("pipe.InitBuffer(q, 2, 100000);", "mem/capacity"),
        ("pipe.InitBuffer(q, 65, 32);", "queue/too-many-buffers"),
        ("pipe.InitBuffer(first, 32); first.Get<float>(9);", "mem/bounds"),
    ],
)
def test_limits(events, body, rule):
    assert events(PIPE + body).broken == [rule]


@pytest.mark.parametrize(
    ("type", "arch", "facts"),
    [
        ("TQue<TPosition::VECIN, 2>", "2201", ("UB", "MTE2", "V", 2)),
        ("TQue<TPosition::VECOUT, 1>", "2201", ("UB", "V", "MTE3", 1)),
        ("TQueBind<TPosition::VECIN, TPosition::VECOUT, 1>", "2201", ("UB", "MTE2", "MTE3", 1)),
        ("TQue<TPosition::B2, 1>", "2201", ("L0B", "MTE1", "M", 1)),
        ("TQue<TPosition::CO1, 1>", "3510", ("L0C", "M", "FIX", 1)),
        ("TQue<TPosition::CO1, 1>", "2002", ("L0C", "M", "V", 1)),
    ],
)
def test_a_queue_gets_its_pipes_from_its_positions(events, type, arch, facts):
    (queue,) = events(type + " q;", arch).program.queues
    assert (queue.memory, queue.producer, queue.consumer, queue.depth) == facts


def test_a_pipe_is_destroyed_once(events):
    found = events("TPipe pipe; pipe.Destroy();")
    assert [op.action for op in found.of(p.PipeOp)] == ["create", "destroy"]


def test_the_allocator_does_not_round(events):
    found = events(
        "LocalMemAllocator<> ub; ub.Alloc<float, 3>(); Duplicate(ub.Alloc<float>(8), 0.f, 8);"
    )
    assert found.runs("dst") == [(12, 44)]


def test_events_of_the_other_core_are_dropped(events):
    found = events("SetFlag<HardEvent::M_FIX>(0); set_flag(PIPE_V, PIPE_MTE3, EVENT_ID1);")
    assert [(f.source, f.destination, f.id) for f in found.of(p.SetFlag)] == [("V", "MTE3", 1)]


@pytest.mark.parametrize(("arch", "pipe"), [("2201", "S"), ("3510", "MTE2")])
def test_a_cross_core_wait_names_its_pipe_on_3510_only(events, arch, pipe):
    assert events("CrossCoreWaitFlag<2, PIPE_MTE2>(3);", arch).of(p.CrossFlag)[0].pipe == pipe


@pytest.mark.parametrize(("type", "step"), [("AIV_ONLY", 4), ("MIX_AIC_1_2", 8)])
def test_two_vector_cores_share_a_block(events, type, step):
    address = events("DataCopy(a, g[GetBlockIdx()], 8);", type=type).last.reads[0].place.address
    assert max(address.data[1]) == step


def test_entries_of_a_tensor_list_are_apart(events):
    found = events(
        "ListTensorDesc list(x); g.SetGlobalBuffer(list.GetDataPtr<float>(2)); DataCopy(a, g, 8);"
    )
    assert found.last.reads[0].place[:3] == ("GM", 0, 3)


def test_matmul_objects_are_counted_and_the_cube_only_serves(events):
    before = "using T = matmul::MatmulType<TPosition::GM, CubeFormat::ND, float>;"
    body = """TPipe pipe; matmul::Matmul<T, T, T> one, two;
        REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), one, (TCubeTiling*)nullptr, two);
        one.SetTensorA(g); one.IterateAll(out);"""
    cube, vector = (events(body, type="MIX_AIC_1_2", before=before, core=i) for i in (0, 1))
    assert cube.of(p.Operation) == []
    assert vector.of(p.Marker)[0].params == {"count": 2}
    assert not vector.last.writes[0].exact


@pytest.mark.parametrize(
    ("call", "role", "runs"),
    [
        (
            "LoadData(l0a, l1, LoadData2DParams{1, 2, 3, 0, 0, false, 0});",
            "src",
            [(512, 1024), (2048, 2560)],
        ),
        (
            "LoadData(l0a, l1, LoadData2DParamsV2{0, 0, 2, 2, 2, 4, false, 0});",
            "dst",
            [(0, 1024), (2048, 3072)],
        ),
        ("Mmad(l0c, l0a, l0b, MmadParams{17, 16, 20, 0, false, true});", "a", [(0, 2048)]),
        ("Mmad(l0c, l0a, l0b, MmadParams{17, 16, 20, 0, false, false});", "acc", [(0, 2048)]),
        ("Fixpipe(out, l0c, FixpipeParamsV220(4, 2, 16, 8, false));", "dst", [(0, 16), (32, 48)]),
        (
            "Fixpipe(out, l0c, FixpipeParamsV220(32, 2, 16, 32, false));",
            "src",
            [(0, 128), (1024, 1152)],
        ),
        ("InitConstValue(l1, {2, 1, 1, 0});", "dst", [(0, 32), (64, 96)]),
    ],
)
def test_cube_footprints(events, call, role, runs):
    found = events(CUBE + call, "3510" if "V2{" in call else "2201", "AIC_ONLY")
    assert (found.runs(role), found.broken) == (runs, [])


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("AlignUp(33, 32)", 64),
        ("CeilDivision(5, 0)", 0),
        ("Ops::Base::CeilAlign<int64_t>(9, 8)", 16),
        ("Ops::Base::FloorAlign(9, 8)", 8),
        ("ScalarGetCountOfValue<0>(7)", 61),
        ("CountLeadingZero(1)", 63),
        ("ScalarGetSFFValue<1>(8)", 3),
        ("MakeLayout(MakeShape(4, 8), MakeStride(8, 1))(MakeCoord(2, 3))", 19),
        ("GetSortLen<half>(32)", 128),
    ],
)
def test_scalar_helpers_are_constant_expressions(events, expression, value):
    found = events(f"constexpr int64_t v = {expression}; Duplicate(a, 0.f, v);")
    assert found.last.params["count"] == value


def test_block_idx_is_the_block(events):
    address = events("DataCopy(a, g[block_idx], 8);").last.reads[0].place.address
    assert repr(address) == "block * 4"


def test_an_address_can_be_set_by_hand(events):
    found = events(
        """LocalTensor<half> t, u; t.InitBuffer(1024, 64);
        t.address_.logicPos = static_cast<uint8_t>(TPosition::A1);
        u.address_ = t[16].address_;
        GlobalTensor<half> h; h.address_ = (__gm__ half*)g[1].address_;
        DataCopy(u, h, 16);""",
        type="AIC_ONLY",
    )
    assert (found.last.params["route"], found.runs("dst")) == ("GM>L1", [(1056, 1088)])
    assert found.runs("src") == [(4, 36)]


def test_a_constructor_reports_at_the_users_line(events):
    (check,) = events("LocalTensor<float> big(TPosition::VECCALC, 0, 100000);").of(p.Check)
    assert check.site.position.path.endswith("k.cpp")
    assert check.requires[0].is_warning


def test_a_buffer_can_be_handed_on_by_its_address(events):
    found = events(
        PIPE + "pipe.InitBuffer(first, 64); pipe.InitBuffer(second, 64); LocalTensor<float> t;"
        "t.SetAddr(second.GetBufferAddr(second.Get<half>().GetBufferHandle()));"
        "Duplicate(t, 0.f, 8);"
    )
    assert found.runs("dst") == [(64, 96)]


def test_a_whole_array_can_be_copied_bytewise(events):
    found = events(
        "uint32_t from[2] = {3, 8}, to[2];"
        "copy_data_align64((uint8_t*)to, (uint8_t*)from, sizeof(to)); Duplicate(a, 0.f, to[1]);"
    )
    assert found.last.params["count"] == 8


def test_a_constant_table_is_in_gm(events):
    found = events(
        "g.SetGlobalBuffer((__gm__ float*)table); DataCopy(a, g, 8);",
        before="const __gm__ int32_t table[8] = {1};",
    )
    assert found.program.buffers[found.last.reads[0].place.buffer].name == "table"


def test_a_matmul_callback_with_other_parameters_is_a_gap(events):
    before = """using T = MatmulType<TPosition::GM, CubeFormat::ND, float>;
        __aicore__ inline void CopyOut() {}"""
    body = "MatmulImpl<T, T, T, T, CFG_NORM, MatmulCallBackFunc<CopyOut>> mm; mm.IterateAll(out);"
    (gap,) = events(body, type="AIC_ONLY", before=before, gaps=True).program.gaps
    assert "CopyOut" in gap.reason


def test_select_needs_the_reserve_at_the_top_of_ub(events):
    fill = PIPE + "pipe.InitBuffer(first, 190 * 1024);"
    assert events(fill).broken == []
    select = """Select(a, c.ReinterpretCast<uint8_t>(), b, 1.0f,
        SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);"""
    assert events(fill + select).broken == ["mem/capacity"]


def test_empty_assembly_is_no_gap(events):
    assert (
        events('__asm__ __volatile__(""); asm("" ::: "memory"); Abs(a, b, 8);').last.name == "Abs"
    )
    events('asm volatile("nop");', gaps=True)


@pytest.mark.parametrize(
    ("ends", "arch", "pipes"),
    [
        ("TPosition::GM, TPosition::VECIN", "3510", ("MTE2", "V")),
        ("TPosition::VECCALC, TPosition::VECOUT", "3510", ("V", "MTE3")),
        ("TPosition::VECCALC, TPosition::VECOUT", "2201", ("MTE2", "MTE3")),
    ],
)
def test_enque_may_name_its_own_ends(events, ends, arch, pipes):
    body = PIPE + f"pipe.InitBuffer(q, 1, 32); q.EnQue<{ends}>(q.AllocTensor<float>());"
    assert events(body, arch).of(p.QueueOp)[-1].pipes == pipes


def test_fixpipe_stays_on_its_pipe_when_its_source_has_no_memory(events):
    body = "LocalTensor<float> none; Fixpipe(out, none, FixpipeParamsV220(16, 2, 16, 16, false));"
    assert events(body, type="AIC_ONLY").last.pipe == "FIX"


@pytest.mark.parametrize("declared", ["extern __ubuf__ float z[]", "static __ubuf__ float z[64]"])
def test_an_on_chip_array_with_a_storage_class(events, declared):
    found = events(f"{declared}; asc_copy_gm2ub_align(z, (__gm__ float*)x, 64);", arch="3510")
    (written,) = found.last.writes
    assert (written.place.memory, written.width) == ("UB", 64)


@pytest.mark.parametrize(
    ("type", "limit", "value"),
    [("half", "Lowest", -65504), ("half", "Infinity", math.inf), ("bfloat16_t", "Max", 255 << 120)],
)
def test_the_limits_of_16_bit_floats(events, type, limit, value):
    found = events(f"Duplicate(a.ReinterpretCast<{type}>(), NumericLimits<{type}>::{limit}(), 16);")
    assert found.last.params["scalar"] == pytest.approx(float(value))


OWN_POOL = """struct Pool {
    template <class Q> __aicore__ void InitBuffer(Q& que, uint8_t num, uint32_t len) {
        auto handle = GetBufHandle(GetCurBufSize());
        que.InitStartBufHandle(handle, num, len);
        for (int i = 0; i < num; i++)
            que.InitBufHandle(this, i, handle, GetCurAddr() + i * %s, len);
        SetCurAddr(GetCurAddr() + num * len), SetCurBufSize(GetCurBufSize() + num);
    }
    EXTERN_IMPL_BUFPOOL(Pool, TPosition::VECCALC, 4);
};"""
IN_OWN_POOL = """TPipe pipe; TBuf<> before, last; TQue<TPosition::VECIN, 1> q; Pool pool;
    pipe.InitBuffer(before, 1024); pipe.InitBufPool(pool, 4096);
    pool.InitBuffer(q, 2, 256); pool.InitBuffer(last, 1, 64);
    Duplicate(last.Get<float>(), 0.f, 16);"""


def test_a_kernels_own_pool_places_its_buffers(events):
    found = events(IN_OWN_POOL, before=OWN_POOL % "len")
    assert (found.runs("dst"), found.broken) == ([(1536, 1600)], [])


def test_slots_that_an_own_pool_scatters_are_a_gap(events):
    found = events(IN_OWN_POOL, before=OWN_POOL % "1024", gaps=True)
    assert "not evenly spaced" in found.program.gaps[0].reason


@pytest.mark.parametrize(
    ("body", "arch"),
    [
        ("MatmulImpl<T, T, T> mm; mm.SetTensorB(lost);", "2201"),
        ("asc_vf_call<lost>(dim3(32), x);", "3510"),
    ],
)
def test_an_undeclared_operand_of_a_summary_is_a_gap(events, body, arch):
    before = "using T = MatmulType<TPosition::GM, CubeFormat::ND, float>;"
    gaps = events(body, arch, before=before, gaps=True).program.gaps
    assert "`lost` is not declared" in gaps[0].reason


@pytest.mark.parametrize(("ended", "broken"), [("one", []), ("two", ["api/argument"])])
def test_finalizing_one_hccl_object_leaves_another_usable(events, ended, broken):
    body = f"""Hccl<HCCL_SERVER_TYPE_AICPU> one, two;
        one.InitV2(x, nullptr); two.InitV2(x, nullptr); two.SetCcTilingV2(8); {ended}.Finalize();
        two.AllGather<true>(x, x + 4096, 8, HCCL_DATA_TYPE_FP16, 0);"""
    assert events(body).broken == broken


@pytest.mark.parametrize(("count", "are_warnings"), [(7, [True]), (9, [False, True])])
def test_a_range_of_one_block_is_written_by_scalar_stores(events, count, are_warnings):
    found = events(f"Arange(LocalTensor<float>(TPosition::VECCALC, 0, 64)[1], 0.f, 1.f, {count});")
    assert [x.is_warning for x in found.last.requires if x.condition == 0] == are_warnings
