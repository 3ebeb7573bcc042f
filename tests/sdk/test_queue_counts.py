"""What a queue says of its own state."""

import pytest

from ascendlint.engine import analyse_file
from ascendlint.events.program import Operation
from ascendlint.findings import Status
from ascendlint.settings import Settings

QUEUE = "TPipe pipe; TQue<TPosition::VECIN, 2> q; pipe.InitBuffer(q, 2, 256);"
PUT = "q.EnQue(q.AllocTensor<float>());"


@pytest.mark.parametrize(
    ("steps", "count", "has_tensor", "is_vacant", "has_idle"),
    [
        ("", 0, 0, 1, 1),
        (PUT, 1, 1, 1, 1),
        (PUT * 2, 2, 1, 0, 0),
        (PUT * 2 + "q.DeQue<float>();", 1, 1, 1, 0),
        (PUT * 2 + "auto t = q.DeQue<float>(); q.FreeTensor(t);", 1, 1, 1, 1),
    ],
)
def test_a_queue_answers_from_its_counts(events, steps, count, has_tensor, is_vacant, has_idle):
    asked = ["GetTensorCountInQue", "HasTensorInQue", "VacantInQue", "HasIdleBuffer"]
    body = "".join(f"Duplicate(a[8 * q.{call}()], 0.f, 8);" for call in asked)
    found = events(QUEUE + steps + body).of(Operation)
    answers = [each.writes[0].place.address // 32 for each in found]
    assert answers == [count, has_tensor, is_vacant, has_idle]


def test_a_copied_queue_is_not_followed(events):
    events(QUEUE + "auto r = q;" + PUT + "if (r.HasTensorInQue()) Abs(a, b, 8);", gaps=True)


@pytest.mark.parametrize(("test", "errors"), [("", []), ("!", ["queue/empty"])])
def test_a_loop_may_dequeue_only_what_is_there(tmp_path, test, errors):
    path = tmp_path / "k.cpp"
    path.write_text(f"""#include "kernel_operator.h"
        using namespace AscendC;
        extern "C" __global__ __aicore__ void k(GM_ADDR x, uint32_t n) {{
            {QUEUE} GlobalTensor<float> g; g.SetGlobalBuffer((__gm__ float*)x);
            for (uint32_t i = 0; i < 9; ++i) {{
                if (i & 1) {{ auto t = q.AllocTensor<float>(); DataCopy(t, g, 8); q.EnQue(t); }}
                if ({test}q.HasTensorInQue()) {{ auto t = q.DeQue<float>(); q.FreeTensor(t); }}
            }}
        }}""")
    report = analyse_file(str(path), Settings(arch="2201"))
    assert report.units[0].status is Status.COMPLETE
    assert [x.rule for x in report.findings if x.severity.name == "ERROR"] == errors
