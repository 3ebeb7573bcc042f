"""A whole operator, with its host, for the tests of what users see of a launch."""

KERNEL_PATH, HOST_PATH = "halve/op_kernel/halve.cpp", "halve/op_host/halve_tiling.cpp"

PLAN = "#pragma once\n#include <cstdint>\nstruct HalvePlan { uint64_t length, share; };\n"

DEFINITION = """#include "register/op_def_registry.h"
namespace ops {
class Halve : public OpDef {
public:
    explicit Halve(const char* name) : OpDef(name)
    {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        AICore().AddConfig("ascend910b");
    }
};
OP_ADD(Halve);
}
"""

HOST = """#include "register/op_impl_registry.h"
#include "../op_kernel/plan.h"
static ge::graphStatus Tile(gert::TilingContext* context)
{
    const uint64_t length = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    if (length == 0) { return ge::GRAPH_FAILED; }
    HalvePlan* plan = context->GetTilingData<HalvePlan>();
    plan->length = length;
    plan->share = (length + 3) / 4;
    context->GetWorkspaceSizes(1)[0] = 0;
    context->SetBlockDim((length + plan->share - 1) / plan->share);
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_OPTILING(Halve).Tiling(Tile);
"""

KERNEL = """#include "kernel_operator.h"
#include "plan.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void halve(GM_ADDR x, GM_ADDR y, GM_ADDR space, GM_ADDR tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(HalvePlan);
    GET_TILING_DATA(plan, tiling);
    const uint64_t start = GetBlockIdx() * plan.share;
    const uint64_t mine = plan.length - start < plan.share ? plan.length - start : plan.share;
    GlobalTensor<float> src, dst;
    src.SetGlobalBuffer((__gm__ float*)x + start);
    dst.SetGlobalBuffer((__gm__ float*)y + start);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 1024);
    LocalTensor<float> tile = buffer.Get<float>();
    for (uint64_t done = 0; done < mine; done += 256) {
        const uint32_t count = mine - done < 256 ? mine - done : 256;
        const DataCopyExtParams run{1, count * 4, 0, 0, 0};
        DataCopyPad(tile, src[done], run, DataCopyPadExtParams<float>{false, 0, 0, 0.0f});
        SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
        WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
        Muls(tile, tile, 0.5f, count);
        SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
        WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
        DataCopyPad(dst[done], tile, run);
        SetFlag<HardEvent::MTE3_MTE2>(EVENT_ID0);
        WaitFlag<HardEvent::MTE3_MTE2>(EVENT_ID0);
    }
}
"""

# The last block runs past both tensors, unless 4096 divides their length.
OVERRUNNING_HOST = HOST.replace("GetShapeSize();", "GetShapeSize() + 4095 & ~4095;")
# It divides by zero for a tensor of fewer than 4096 elements.
DIVIDING_HOST = HOST.replace("(length + 3) / 4;", "(length + 3) / 4 + 1 / (length / 4096);")


def write_operator(write, host=HOST):
    """The paths of the kernel and of the tiling function."""
    write("halve/op_kernel/plan.h", PLAN)
    write("halve/op_host/halve_def.cpp", DEFINITION)
    return write(KERNEL_PATH, KERNEL), write(HOST_PATH, host)
