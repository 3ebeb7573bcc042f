"""Small kernels for the tests of everything downstream of the checks."""

LOAD_PAIR = (
    "    SetFlag<HardEvent::MTE2_V>(EVENT_ID0);\n    WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);\n"
)
STORE_PAIR = (
    "    SetFlag<HardEvent::V_MTE3>(EVENT_ID0);\n    WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);\n"
)
COMPUTE = "    Muls(out, in, 2.0f, 256);\n"

HEADER = f"""#include "kernel_operator.h"
using namespace AscendC;

__aicore__ inline void Twice(GM_ADDR x, GM_ADDR y)
{{
    GlobalTensor<float> src, dst;
    src.SetGlobalBuffer((__gm__ float*)x + GetBlockIdx() * 256);
    dst.SetGlobalBuffer((__gm__ float*)y + GetBlockIdx() * 256);
    LocalTensor<float> in(TPosition::VECCALC, 0, 256);
    LocalTensor<float> out(TPosition::VECCALC, 1024, 256);
    DataCopy(in, src, 256);
{LOAD_PAIR}{COMPUTE}{STORE_PAIR}    DataCopy(dst, out, 256);
}}
"""

ENTRY = """
extern "C" __global__ __aicore__ void twice(GM_ADDR x, GM_ADDR y)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    InitSocState();
    Twice(x, y);
    PipeBarrier<PIPE_ALL>();
}
"""

CLEAN = HEADER + ENTRY
RACY_HEADER = HEADER.replace(LOAD_PAIR, "")
RACY = RACY_HEADER + ENTRY
RACE = "race/read-after-write"
LOAD_LINE, RACE_LINE = 11, 12  # In the racy texts.
HOST = "#include <vector>\nint main() { return std::vector<int>{}.size(); }\n"
FAILED = """#include "kernel_operator.h"
#include "absent.h"
extern "C" __global__ __aicore__ void lost(GM_ADDR x) { Absent(x); }
"""
PARTIAL = CLEAN.replace("    Twice(x, y);\n", "    Twice(x, y);\n    Absent(x);\n")


def including(header, name="twice"):
    """A kernel whose work is in a header."""
    return f'#include "{header}"\n' + ENTRY.replace("twice", name)


def commented(text, comment):
    """The kernel with a comment at the end of its computation."""
    return text.replace(COMPUTE, f"{COMPUTE[:-1]}  {comment}\n")
