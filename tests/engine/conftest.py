import json

import pytest

from ascendlint.engine import analyse_file, kernels_of
from ascendlint.project import tree
from ascendlint.settings import Settings

HEAD = """#include "kernel_operator.h"
using namespace AscendC;
template <typename T> __aicore__ inline void Move(GM_ADDR x, uint32_t count, uint32_t bytes = 1024)
{
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, bytes);
    GlobalTensor<T> source;
    source.SetGlobalBuffer((__gm__ T*)x);
    DataCopy(buffer.Get<T>(), source, count);
}
__aicore__ inline void Hang() { WaitFlag<HardEvent::MTE2_V>(EVENT_ID3); }
"""
ENTRY = "__global__ __aicore__ void scale(GM_ADDR x, GM_ADDR tiling)"
DEFINITION = """class Scale : public OpDef {
    Scale() { this->Input("x").DataType({%s}); this->AICore().AddConfig("ascend910b");
    %s }
};"""


class Operator:
    """A project with one operator, whose kernel can copy (`Move<T>`) or never end (`Hang`)."""

    def __init__(self, root):
        self.root = root
        self.path = str(root / "scale/op_kernel/scale.cpp")
        (root / ".git").mkdir()

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")
        tree.forget()
        return self

    def source(self, text):
        return self.write("scale/op_kernel/scale.cpp", HEAD + text)

    def entry(self, body, before=""):
        return self.source(f"{before}\n{ENTRY}\n{{\n{body}\n}}\n")

    def dtypes(self, *names, more=""):
        return self.write("scale/op_host/scale_def.cpp", DEFINITION % (", ".join(names), more))

    def analyse(self, *cases, **settings):
        if cases:
            self.write("tiling.json", json.dumps({"version": 1, "cases": cases}))
            settings["tiling"] = str(self.root / "tiling.json")
        return analyse_file(self.path, Settings(**settings))

    def unit(self, *cases, **settings):
        (unit,) = self.analyse(*cases, **settings).units
        return unit

    def kernels(self, **settings):
        return kernels_of(self.path, Settings(**settings))


@pytest.fixture
def operator(tmp_path):
    return Operator(tmp_path)
