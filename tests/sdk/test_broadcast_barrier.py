"""`Broadcast` clears its scratch and waits for that, in some of its forms, before it reads."""

import pytest

from ascendlint.engine import analyse_file
from ascendlint.settings import Settings

KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void k(GM_ADDR x) {
    TPipe pipe; TBuf<> a, b; pipe.InitBuffer(a, 256); pipe.InitBuffer(b, 768);
    Duplicate(a.Get<half>(), half(1), 128);
    const uint32_t to[2] = {%s}, from[2] = {%s};
    Broadcast<half, 2, %d>(b.Get<half>(), a.Get<half>(), to, from);
}"""


@pytest.mark.parametrize(
    ("arch", "form", "rules"),
    [
        ("2002", ("128, 3", "128, 1", 1), []),
        ("2201", ("128, 3", "128, 1", 1), ["race/missing-barrier"]),
        ("2201", ("3, 128", "1, 128", 0), []),
    ],
)
def test_a_source_that_was_just_written(tmp_path, arch, form, rules):
    (path := tmp_path / "k.cpp").write_text(KERNEL % form)
    report = analyse_file(str(path), Settings(arch=arch, auto_sync=False))
    assert [finding.rule for finding in report.findings] == rules
