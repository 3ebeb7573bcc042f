import numpy as np
import pytest

import ascendlint

KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;
@PRE@
extern "C" __global__ @CORE@ void k(GM_ADDR x, GM_ADDR w, GM_ADDR y)
{
    @BODY@
}
"""
# `a` and `b` hold the inputs, and `c` is stored.
ON_VECTOR_CORE = """
    GlobalTensor<uint8_t> xg, wg, yg;
    xg.SetGlobalBuffer(x); wg.SetGlobalBuffer(w); yg.SetGlobalBuffer(y);
    LocalTensor<uint8_t> ra(TPosition::VECCALC, 0, 4096), rb(TPosition::VECCALC, 4096, 4096),
        rc(TPosition::VECCALC, 8192, 4096), tmp(TPosition::VECCALC, 12288, 32768);
    DataCopyPadExtParams<uint8_t> bare{{false, 0, 0, 0}};
    DataCopyPad(ra, xg, DataCopyExtParams{{1, {0}, 0, 0, 0}}, bare);
    DataCopyPad(rb, wg, DataCopyExtParams{{1, {1}, 0, 0, 0}}, bare);
    auto a = ra.ReinterpretCast<{3}>(); auto b = rb.ReinterpretCast<{4}>();
    auto c = rc.ReinterpretCast<{5}>();
    auto pa = (__ubuf__ {3}*)a.GetPhyAddr(); auto pb = (__ubuf__ {4}*)b.GetPhyAddr();
    auto pc = (__ubuf__ {5}*)c.GetPhyAddr();
    {6}
    DataCopyPad(yg, rc, DataCopyExtParams{{1, {2}, 0, 0, 0}});
"""


def spelt(array):
    named = {"float32": "float", "float16": "half", "bool": "bool"}
    return named.get(array.dtype.name, array.dtype.name + "_t")


class Device:
    """Runs a few lines of Ascend C, and holds the result against NumPy's."""

    def __init__(self, folder):
        self.path = folder / "kernel.cpp"

    def kernel(self, body, x, w, expected, arch="3510", pre="", core="__vector__", blocks=1):
        text = KERNEL.replace("@BODY@", body).replace("@PRE@", pre).replace("@CORE@", core)
        self.path.write_text(text)
        outputs = {"y": (expected.shape, expected.dtype)}
        got = ascendlint.run(self.path, x, w, arch=arch, outputs=outputs, blocks=blocks)
        tolerance = {"float32": 1e-5, "float16": 2e-3}.get(expected.dtype.name)
        if tolerance:
            np.testing.assert_allclose(got, expected, tolerance, tolerance)
        else:
            np.testing.assert_array_equal(got, expected)

    def vector(self, body, x, w, expected, **options):
        sizes, types = (
            [f(array) for array in (x, w, expected)] for f in (lambda a: a.nbytes, spelt)
        )
        self.kernel(ON_VECTOR_CORE.format(*sizes, *types, body), x, w, expected, **options)

    def registers(self, body, x, w, expected):
        start = f"""RegTensor<{spelt(x)}> p; RegTensor<{spelt(w)}> q; RegTensor<{spelt(expected)}> r, s;
            MaskReg m, all = CreateMask<uint8_t>(); LoadAlign(p, pa); LoadAlign(q, pb);"""  # noqa: E501
        body = f"__VEC_SCOPE__ {{ {start} {body} }}"
        self.vector(body, x, w, expected, pre="using namespace AscendC::Reg;")


@pytest.fixture
def device(tmp_path):
    return Device(tmp_path)
