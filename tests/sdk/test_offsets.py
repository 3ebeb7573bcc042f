"""Offsets and address lists of vector calls, and restrictions on limits, pools and debugging."""

import pytest

from ascendlint.events import terms
from ascendlint.events.program import Loop, Operation

KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __vector__ void k(GM_ADDR x, uint32_t n) {
    InitSocState();
    LocalTensor<float> a(TPosition::VECCALC, 0, 2048), b(TPosition::VECCALC, 10240, 2048);
    LocalTensor<int32_t> i(TPosition::VECCALC, 20480, 2048);
    auto u = i.ReinterpretCast<uint32_t>();
    Duplicate(b, 1.0f, 2048);
    %s
}
"""
TENSORS = "Gatherb(a.ReinterpretCast<uint32_t>(), b.ReinterpretCast<uint32_t>(), u, 1, {1, 8});"
POINTERS = """auto at = [](auto tensor) { return (__ubuf__ uint32_t*)tensor.GetPhyAddr(); };
    PipeBarrier<PIPE_V>(); asc_gather_datablock(at(a), at(b), at(u), 8, 1, 1);"""


@pytest.mark.parametrize(
    ("arch", "call"), [("2201", TENSORS), ("3510", TENSORS), ("2201", POINTERS)]
)
@pytest.mark.parametrize(
    ("offset", "rules"), [(16, ["mem/alignment"]), (262144, ["mem/bounds"]), (32, [])]
)
def test_offsets_of_gathered_blocks(write, cli, arch, call, offset, rules):
    body = f"Duplicate(i, {offset}, 8); {call}"
    path = write("k.cpp", KERNEL % body)
    report = cli(path, "--arch", arch, "--format", "json", "--no-cache").json
    assert [gap for unit in report["units"] for gap in unit["gaps"]] == []
    assert [x["rule"] for x in report["findings"] if "offset" in x["message"]] == rules


@pytest.mark.parametrize(
    ("rule", "call", "wrong", "right"),
    [
        ("api/element-type", "NumericLimits<@>::Infinity();", "int32_t", "half"),
        ("api/element-type", "NumericLimits<@>::QuietNaN();", "double", "bfloat16_t"),
        ("api/element-type", "NumericLimits<@>::Max();", "int64_t", "uint32_t"),
        ("api/unsupported", "@", "a.Print();", ""),
        ("api/unsupported", "@", 'a.ToFile("a.bin");', ""),
        ("mem/wrong-memory", "TBufPool<TPosition::@> pool;", "CO1", "VECIN"),
    ],
)
def test_only_the_defect_is_reported(events, rule, call, wrong, right):
    found = [events(call.replace("@", text), "3510").broken for text in (wrong, right)]
    assert found == [[rule], []]


def test_a_limit_is_still_a_constant(events):
    body = "constexpr int m = NumericLimits<int8_t>::Max(); int x[m]; Duplicate(a, 0.0f, m);"
    assert events(body, "3510").runs("dst") == [(0, 127 * 4)]


def test_a_type_that_is_not_known_has_any_limit(events):
    assert (
        events("Duplicate(a, NumericLimits<Lost>::Infinity(), 8);", "3510", gaps=True).broken == []
    )


def test_an_address_register_steps_by_its_stride(events):
    before = """__simd_vf__ inline void f(__ubuf__ half* p) { vector_half r;
        for (uint16_t i = 0; i < 4; ++i) asc_loadalign(r, p + 8, asc_update_addr_reg_b16(128)); }"""
    call = "asc_vf_call<f>((__ubuf__ half*)a.GetPhyAddr());"
    found = events(call, "3510", before=before)
    (loop,) = found.of(Loop)
    assert found.last.reads[0].place.address == terms.add(terms.mul(loop.index, 256), 16)

    found = events(call, "3510", before=before.replace("i < 4", "i < 2"))
    assert [read.place.address for x in found.of(Operation) for read in x.reads] == [16, 272]

    nested = before.replace("for (", "for (uint16_t j = 0; j < 4; ++j) for (")
    found = events(call, "3510", before=nested, gaps=True)
    assert terms.mod(found.last.reads[0].place.address, 32) == 16


def test_a_list_of_addresses_may_come_from_a_buffer_that_only_some_runs_have(events):
    body = """TPipe pipe; TBuf<> room; if (n) pipe.InitBuffer(room, 1024);
        LocalTensor<half> t = room.Get<half>(); uint64_t to[16], from[16];
        for (int i = 0; i < 16; ++i) from[i] = t.GetPhyAddr() + 32 * i;
        for (int i = 0; i < 16; ++i) to[i] = b.GetPhyAddr() + 32 * i;
        if (n > 1) TransDataTo5HD<half>(to, from, TransDataTo5HDParams(false, false, 1, 0, 0));"""
    assert events(body).runs("src") == [(0, 512)]


LISTS = """__ubuf__ half* to[16]; __ubuf__ half* from[16];
    for (int i = 0; i < 16; ++i) {
        to[i] = (__ubuf__ half*)a.GetPhyAddr() + 16 * i;
        from[i] = (__ubuf__ half*)b.GetPhyAddr() + 32 * i;
    }
    asc_set_va_reg(VA0, to); asc_set_va_reg(VA1, to + 8); asc_set_va_reg(VA2, from);"""


@pytest.mark.parametrize("arch", ["2201", "3510"])
def test_the_c_transpose_goes_through_address_registers(events, arch):
    call = "asc_transto5hd_b16(VA0, VA2, 1, 0, 0);"
    found = events(LISTS + "asc_set_va_reg(VA3, from + 8);" + call, arch)
    assert found.runs("dst") == [(0, 512)]
    assert found.runs("src") == [(10240 + 64 * i, 10272 + 64 * i) for i in range(16)]
    assert (found.last.writes[0].dtype, found.last.writes[0].is_tensor) == ("uint16_t", False)
    assert "asc_set_va_reg" in events(LISTS + call, arch, gaps=True).program.gaps[0].reason


def test_a_constant_in_a_type_converts_to_a_number(events):
    before = "template <int n> struct Fixed { constexpr operator int() const { return n; } };"
    assert events("Abs(a, b, Fixed<16>{});", before=before).runs("dst") == [(0, 64)]


def test_a_tiling_struct_is_copied_from_the_bytes_of_the_argument(events):
    before = "struct Inner { uint32_t count; }; struct Plan { uint32_t rows; Inner inner; };"
    body = """COPY_TILING_WITH_STRUCT(Plan, y, plan);
        COPY_TILING_WITH_STRUCT(Inner, &plan->inner, inner);
        Abs(a, b, inner->count);"""
    assert "inner.count" in str(events(body, before=before).last.writes[0].width)


def test_a_short_vector_is_an_element_type(events):
    assert events("Abs(a, b, sizeof(int4) + sizeof(half2));", "3510").runs("dst") == [(0, 80)]
    own = events("Abs(a, b, sizeof(int4));", "3510", before="using int4 = int64_t;")
    assert own.runs("dst") == [(0, 32)]
