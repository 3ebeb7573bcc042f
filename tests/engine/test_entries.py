"""Entries that take the SDK's rarer names, or that call another `__global__` function."""

from ascendlint.findings import Status

PART = "template <int N> __global__ __aicore__ void Part(GM_ADDR x) { Move<half>(x, N); }"


def test_a_helper_that_has_the_entrys_name_in_it_does_not_call_the_entry(operator):
    helper = PART.replace("Move<half>(x, N);", "int scale = N; Move<half>(x, scale);")
    operator.entry("Part<M>(x);", f"{helper}\ntemplate <int M>")
    host = "void run(uint8_t* x) { scale<64><<<1, nullptr, nullptr>>>(x, x); }"
    unit = operator.write("scale/op_kernel/main.cpp", f'#include "scale.cpp"\n{host}').unit()
    assert (unit.kernel, unit.status) == ("scale", Status.COMPLETE)


def test_a_dump_by_pointer_is_no_gap(operator):
    unit = operator.entry("asc_dump<float>((__gm__ float*)x, 1, 8); Move<half>(x, 64);").unit()
    assert unit.status is Status.COMPLETE


def test_bits_of_a_size_in_bytes(operator):
    body = "static_assert(AscendC::AscendCUtils::GetBitSize(2) == 16); Move<half>(x, 64);"
    assert operator.entry(body).unit().status is Status.COMPLETE
