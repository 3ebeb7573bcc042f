import pytest

from ascendlint.engine import kernels_of
from ascendlint.events.program import Operation
from ascendlint.events.traverse import statements
from ascendlint.settings import Settings

# Tensors at known addresses, so that tests can state footprints as plain numbers.
KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
{before}
extern "C" __global__ __aicore__ void k(GM_ADDR x, GM_ADDR y, uint32_t n) {{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{type});
    GlobalTensor<float> g, out;
    g.SetGlobalBuffer((__gm__ float*)x);
    out.SetGlobalBuffer((__gm__ float*)y);
    LocalTensor<float> a(TPosition::VECCALC, 0, 2048), b(TPosition::VECCALC, 10240, 2048),
        c(TPosition::VECCALC, 20480, 2048);
    {body}
}}
"""


class Events:
    def __init__(self, program):
        self.program = program
        self.all = list(statements(program.body))

    def of(self, kind):
        return [found for found in self.all if isinstance(found, kind)]

    @property
    def last(self):
        return self.of(Operation)[-1]

    @property
    def broken(self):
        """The rules whose requirements are false whatever the inputs."""
        wanted = [each for found in self.all for each in getattr(found, "requires", ())]
        return [each.rule for each in wanted if each.condition == 0]

    def runs(self, role):
        """The byte ranges that the last operation touches in an operand, merged."""
        touched = set()
        regions = [r for r in self.last.reads + self.last.writes if r.role == role]
        assert regions
        for region in regions:
            starts = [region.place.address]
            for dim in region.dims:
                starts = [start + i * dim.pitch for start in starts for i in range(dim.times)]
            touched.update(byte for start in starts for byte in range(start, start + region.width))
        firsts = sorted(byte for byte in touched if byte - 1 not in touched)
        ends = sorted(byte + 1 for byte in touched if byte + 1 not in touched)
        return list(zip(firsts, ends, strict=True))


@pytest.fixture
def events(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCENDLINT_DEBUG", "models")

    def run(body, arch="2201", type="AIV_ONLY", before="", core=-1, gaps=False, models=()):
        path = tmp_path / "k.cpp"
        path.write_text(KERNEL.format(body=body, type=type, before=before))
        (kernel,) = kernels_of(str(path), Settings(arch=arch, models=models))
        program = kernel.programs[core]
        assert bool(program.gaps) == gaps, program.gaps
        return Events(program)

    return run
