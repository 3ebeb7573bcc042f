"""The layout-based tensor API must move the bytes that its layouts describe."""

import pytest

from ascendlint import sdk
from ascendlint.events.program import Operation
from ascendlint.events.traverse import statements
from ascendlint.frontend import read_unit
from ascendlint.specialise import Instance, Translation, specialise

KERNEL = """
using namespace AscendC::Te;
%s
template <class Where, class T, class Pattern, class... Sizes> auto Local(int at, Sizes... sizes) {
    return MakeTensor(MakeMemPtr<Where, T>(at), MakeFrameLayout<Pattern, T>(sizes...));
}
template <class Pattern, class T, class... Sizes> auto Global(__gm__ T* at, Sizes... sizes) {
    return MakeTensor(MakeMemPtr(at), MakeFrameLayout<Pattern>(sizes...));
}
__global__ __aicore__ void k(__gm__ half* x, __gm__ fp8_e8m0_t* s, __gm__ fp4x2_e2m1_t* q, int n) {
    %s
}
"""


def operations(code, core="aic", before=""):
    unit = read_unit(
        "k",
        prelude=sdk.prelude_files("3510"),
        defines=sdk.predefined("3510", core),
        overlay={"k": KERNEL % (before, code)},
    )
    translation = Translation(unit.declarations, sdk.load_library("3510"))
    instance = Instance(sdk.load_target("3510"), core)
    program = specialise(translation, translation.entries()[0], instance)
    assert program.gaps == ()
    return [each for each in statements(program.body) if isinstance(each, Operation)]


def touched(region):
    starts = [region.place.address]
    for count, step in region.dims:
        starts = [start + index * step for start in starts for index in range(count)]
    return {start + byte for start in starts for byte in range(region.width)}


def matrix(rows, columns, offset, start=0, size=2):
    """The bytes of some elements, given where each row and column lies."""
    cells = (start + offset(row, column) * size for row in rows for column in columns)
    return {cell + byte for cell in cells for byte in range(size)}


def nz(height, c0=16):
    return lambda row, column: column // c0 * height * c0 + row * c0 + column % c0


@pytest.mark.parametrize(
    ("source", "target"),
    [("NDExt", "NZ"), ("DNExt", "NZ"), ("NDExt", "ZN"), ("DNExt", "ZN"), ("ND", "NZ")],
)
def test_a_slice_of_a_plain_matrix_becomes_tiles(source, target):
    (copy,) = operations(f"""
        auto whole = Global<{source}LayoutPtn>(x, 100, 200);
        Copy(MakeCopy(CopyGM2L1{{}}), Local<Location::L1, half, {target}LayoutPtn>(1024, 32, 48),
             whole.Slice(MakeCoord(10, 20), MakeShape(32, 48)));
    """)
    offset = (lambda r, c: c * 100 + r) if source == "DNExt" else (lambda r, c: r * 200 + c)
    assert copy.pipe == "MTE2"
    assert touched(copy.reads[0]) == matrix(range(10, 42), range(20, 68), offset)
    assert touched(copy.writes[0]) == set(range(1024, 1024 + 32 * 48 * 2))


def test_a_slice_stops_at_the_edge_and_copies_only_on_its_own_core():
    code = """
        auto part = Global<NDExtLayoutPtn>(x, 10, 64).Slice(MakeCoord(8, 32), MakeShape(4, 64));
        Copy(MakeCopy(CopyGM2UB{}), Local<Location::UB, half, NDExtLayoutPtn>(0, 4, 64), part);
    """
    (copy,) = operations(code, "aiv")
    assert touched(copy.reads[0]) == matrix((8, 9), range(32, 64), lambda r, c: r * 64 + c)
    assert touched(copy.writes[0]) == matrix((0, 1), range(32), lambda r, c: r * 64 + c)
    assert operations(code, "aic") == []


def test_four_bit_elements_and_scales():
    data, scales = operations("""
        auto atom = MakeCopy(CopyGM2L1{});
        atom.Call(Local<Location::L1, fp4x2_e2m1_t, NZLayoutPtn>(0, 16, 128),
                  Global<NDExtLayoutPtn>(q, 16, 256).Slice(MakeCoord(0, 128), MakeShape(16, 128)));
        auto tiles = MakeFrameLayout<ZZLayoutPtn, 2>(32, 4);
        atom.Call(MakeTensor(MakeMemPtr<Location::L1, fp8_e8m0_t>(4096), tiles),
                  Global<ScaleANDLayoutPtn>(s, 32, 8).Slice(MakeCoord(0, 4), MakeShape(32, 4)));
    """)
    assert touched(data.reads[0]) == matrix(
        range(16), range(64, 128), lambda r, c: r * 128 + c, 0, 1
    )
    assert touched(data.writes[0]) == set(range(1024))
    assert touched(scales.reads[0]) == matrix(range(32), range(4, 8), lambda r, c: r * 8 + c, 0, 1)
    assert touched(scales.writes[0]) == set(range(4096, 4096 + 128))


def test_a_matrix_product_from_l1_to_gm():
    left, right, product, out = operations("""
        __cc__ float sums[32 * 48];
        auto a = Local<Location::L0A, half, NZLayoutPtn>(0, 32, 16);
        auto b = Local<Location::L0B, half, ZNLayoutPtn>(0, 16, 48);
        auto c = MakeTensor(MakeMemPtr(sums), MakeFrameLayout<NZLayoutPtn>(32, 48));
        auto held = Local<Location::L1, half, NZLayoutPtn>(0, 64, 64);
        Copy(MakeCopy(CopyL12L0A{}), a, held.Slice(MakeCoord(32, 16), MakeShape(32, 16)));
        Copy(MakeCopy(CopyL12L0B{}), b, held.Slice(MakeCoord(16, 0), MakeShape(16, 48)));
        Mmad(MakeMmad(MmadOperation{}).with(MmadParams{32, 48, 16, 3, true}), c, a, b);
        Copy(MakeCopy(CopyL0C2GM{}).with(FixpipeParams{3}), Global<NDExtLayoutPtn>(x, 30, 100), c);
    """)
    assert touched(left.reads[0]) == matrix(range(32, 64), range(16, 32), nz(64))
    assert touched(right.reads[0]) == matrix(range(16, 32), range(48), nz(64))
    assert touched(right.writes[0]) == set(range(16 * 48 * 2))
    assert [product.params[name] for name in ("m", "n", "k", "unitFlag")] == [32, 48, 16, 3]
    assert (out.pipe, out.params["unitFlag"]) == ("FIX", 3)
    assert touched(out.writes[0]) == matrix(range(30), range(48), lambda r, c: r * 100 + c)


def test_the_parameters_of_a_copy_from_l0c_may_come_last():
    (out,) = operations("""
        __cc__ float sums[32 * 48];
        auto c = MakeTensor(MakeMemPtr(sums), MakeFrameLayout<NZLayoutPtn>(32, 48));
        MakeCopy(CopyL0C2GM{}).Call(Global<NDExtLayoutPtn>(x, 32, 48), c, FixpipeParams{3});
    """)
    assert (out.pipe, out.params["unitFlag"]) == ("FIX", 3)


def test_batches_are_sliced_and_squeezed():
    (copy,) = operations("""
        auto all = Global<NDLayoutPtn>(x, 4, 16, 32);
        auto one = all.Slice(MakeCoord(2, MakeCoord(0, 16)), MakeShape(1, MakeShape(16, 16)));
        auto tiles = Local<Location::L1, half, NZLayoutPtn>(0, 16, 16);
        Copy(MakeCopy(CopyGM2L1{}), tiles, Squeeze<0>(one));
    """)
    assert touched(copy.reads[0]) == matrix(range(16), range(16, 32), lambda r, c: r * 32 + c, 2048)


def test_a_kernel_adds_its_own_copy():
    own = """
        struct Own {
            template <class Trait, const Trait& trait, class D, class S, class N>
            static void Copy(const D& dst, const S& src, N rows) {
                int pitch = Get<0, 1>(src.Layout().Stride()) * sizeof(typename S::elementType);
                asc_copy_gm2ub_align(dst.Data().Get(), src.Data().Get(),
                                     rows, 32, 0, 0, true, 0, pitch, 32);
            }
        };
        template <> struct AscendC::Te::CopyTraits<Own>
            : CopyTraits<Own, CopyGM2UBTraitDefault, Own, CopyGM2UBTraitDefault> {};
    """
    code = """MakeCopy(Own{}).Call(Local<Location::UB, half, NDExtLayoutPtn>(0, 2, 16),
                                   Global<NDExtLayoutPtn>(x, 2, 64), 2);"""
    (copy,) = operations(code, "aiv", own)
    assert touched(copy.reads[0]) == matrix((0, 1), range(16), lambda r, c: r * 64 + c)


def test_on_chip_arrays_meet_neither_each_other_nor_a_pipes_buffers():
    copies = operations(
        """
        __ubuf__ half a[20], b[2][16];
        AscendC::TPipe pipe;
        AscendC::TBuf<> held;
        pipe.InitBuffer(held, 64);
        asc_copy_gm2ub_align(a, x, 32);
        asc_copy_gm2ub_align((__ubuf__ half*)b, x, sizeof(b));
        asc_copy_gm2ub_align((__ubuf__ half*)held.Get<half>().GetPhyAddr(), x, 64);
        """,
        "aiv",
    )
    assert len(set().union(*(touched(copy.writes[0]) for copy in copies))) == 32 + 64 + 64
