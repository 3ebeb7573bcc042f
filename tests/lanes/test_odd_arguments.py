"""Arguments that the executor must get past."""

import numpy as np

from ascendlint.engine import kernels_of
from ascendlint.events.program import Marker
from ascendlint.events.traverse import statements
from ascendlint.lanes.memory import Span
from ascendlint.settings import Settings


def test_a_lone_run_may_have_any_pitch():
    span = Span(None, 2, 3, ((1, (1 << 64) - 32),), "float")
    assert span.window(np.arange(8, dtype=np.int32)).tolist() == [[2, 3, 4]]
    assert span.addresses().tolist() == [[2, 3, 4]]


def test_a_setters_arguments_keep_their_order_beside_a_default(tmp_path):
    (path := tmp_path / "k.cpp").write_text("""#include "kernel_operator.h"
extern "C" __global__ __aicore__ void k() {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    const uint8_t pads[4] = {0, 0, 0, 0};
    AscendC::SetFmatrix(16, 2, pads, AscendC::FmatrixMode::FMATRIX_LEFT);
}""")
    (kernel,) = kernels_of(str(path), Settings(arch="2201"))
    markers = (x for x in statements(kernel.programs[0].body) if isinstance(x, Marker))
    marker = next(x for x in markers if x.name == "SetFmatrix")
    assert [*marker.params["args"].values()][:3] == [16, 2, (0, 0, 0, 0)]
