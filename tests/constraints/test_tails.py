"""A copy of a whole tile is suspect where another copy of its loop knows of a shorter tail."""

import pytest

KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void halve(GM_ADDR x, GM_ADDR y,
                                            uint32_t count, uint32_t tile, uint32_t tail)
{
    GlobalTensor<float> src, dst;
    src.SetGlobalBuffer((__gm__ float*)x);
    dst.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 65536);
    LocalTensor<float> ub = buffer.Get<float>();
    const DataCopyPadExtParams<float> plain{false, 0, 0, 0.0f};
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t now = %(now)s;
        const DataCopyExtParams load{1, %(loaded)s * 4, 0, 0, 0};
        %(guard)s DataCopyPad(ub, src[%(offset)s], load, plain);
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(dst[i * %(tile)s], ub, DataCopyExtParams{1, now * 4, 0, 0, 0});
        PipeBarrier<PIPE_ALL>();
    }
    %(after)s
}
"""
USUAL = {
    "after": "",
    "tile": "tile",
    "now": "i == count - 1 ? tail : tile",
    "guard": "",
    "offset": "i * tile",
    "loaded": "tile",
}
CONSTANT = {"tile": "256", "offset": "i * 256", "loaded": "256"}


@pytest.fixture
def findings(tmp_path, cli):
    def findings(**changes):
        (path := tmp_path / "halve.cpp").write_text(KERNEL % (USUAL | changes))
        return cli(str(path), "--arch", "2201", "--format", "json").json["findings"]

    return findings


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"now": "tail - i * tile < tile ? tail - i * tile : tile"},
        {"now": "i + 1 < count ? 256 : tail", **CONSTANT},
    ],
)
def test_a_whole_tile_in_the_tail_is_a_warning(findings, changes):
    (finding,) = findings(**changes)
    assert (finding["rule"], finding["severity"], finding["line"]) == (
        "mem/global-extent",
        "warning",
        17,
    )
    assert "reads `src` for a whole tile" in finding["message"]


@pytest.mark.parametrize(
    "changes",
    [
        {"loaded": "now"},
        {"guard": "if (i > 0)", "offset": "(i - 1) * tile"},
        {"now": "i + 1 < count ? 256 : tail", **CONSTANT, "offset": "(i + 1) * 256"},
        {"guard": "if (i != count - 1)"},
        {"guard": "if (now == tile)"},
        {"offset": "0"},
        {"now": "tile"},
        {"after": "DataCopy(src, ub, 8);"},
    ],
)
def test_other_whole_tiles_are_quiet(findings, changes):
    assert findings(**changes) == []
