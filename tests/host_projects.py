"""Builds small operators on disk, and runs their hosts."""

from ascendlint import sdk
from ascendlint.engine.runtime import run_deep
from ascendlint.launch.host import read_host
from ascendlint.launches import Acceptance, Call, Tensor
from ascendlint.project import tree
from ascendlint.project.includes import Resolver
from ascendlint.project.operators import find_operator

PORTS = """
    Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT16})
        .Format({ge::FORMAT_ND, ge::FORMAT_ND});
    Output("y").ParamType(REQUIRED).Follow("x");
"""
DEFINITION = """namespace ops {
class Scale : public OpDef {
public:
    explicit Scale(const char* name) : OpDef(name)
    {
        %s
        AICore().AddConfig("ascend910b").AddConfig("ascend950");
    }
};
OP_ADD(Scale);
}
"""
# The body starts on line 5, if `before` is one line.
TILING = """struct Data { int64_t a, b, c; float f; double d; uint16_t small; int32_t list[4]; };
%s
static ge::graphStatus Tile(gert::TilingContext* context) {
    auto* t = context->GetTilingData<Data>(); auto n = context->GetInputTensor(0)->GetShapeSize();
%s
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_OPTILING(Scale).Tiling(Tile);
"""
KERNEL = (
    'extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR w, GM_ADDR t) {}\n'
)


def floats(*shape):
    return Tensor(shape, "DT_FLOAT")


class Project:
    def __init__(self, root):
        self.root = root
        self.kernel = str(root / "scale/op_kernel/scale.cpp")
        (root / ".git").mkdir()
        self.write("op_kernel/scale.cpp", KERNEL)
        self.define(PORTS)

    def write(self, name, text):
        path = self.root / "scale" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        tree.forget()
        return self

    def define(self, ports):
        return self.write("op_host/scale_def.cpp", DEFINITION % ports)

    def tiling(self, body, before=""):
        return self.write("op_host/scale_tiling.cpp", TILING % (before, body))

    def host(self, arch="2201"):
        self.files = tree.Files(str(self.root))
        resolve = Resolver(self.files, self.kernel, [], sdk.is_sdk_header)
        operator = find_operator(self.files, self.kernel)
        return run_deep(lambda: read_host(self.files, operator, sdk.load_target(arch), resolve))

    def launch(self, *inputs, arch="2201", steps=20_000, **parts):
        host = self.host(arch)
        return run_deep(lambda: host.launch(Call(inputs or (floats(3, 8),), **parts), steps))

    def fields(self, *inputs, **parts):
        launch = self.launch(*inputs, **parts)
        assert launch.status is Acceptance.OK, (launch.reason, launch.position)
        assert not launch.faults
        return launch.fields
