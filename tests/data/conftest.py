import json
from pathlib import Path

import pytest

from ascendlint.engine import analyse_file, kernels_of
from ascendlint.findings import FAMILIES
from ascendlint.settings import Settings

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures" / "verify"
OTHERS = tuple(family for family in FAMILIES if family not in ("vf", "pad", "reduce", "mx"))

KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;
using namespace AscendC::Reg;
constexpr CastTrait WIDEN{RegLayout::ZERO, SatMode::UNKNOWN, MaskMergeMode::ZEROING};
constexpr CastTrait WIDEN_ODD{RegLayout::ONE, SatMode::UNKNOWN, MaskMergeMode::ZEROING};
@PRE@
extern "C" __global__ __vector__ void k(GM_ADDR x, GM_ADDR y, GM_ADDR z, uint32_t n)
{
    if (GetBlockIdx() != 0) { return; }
    GlobalTensor<float> src, dst;
    src.SetGlobalBuffer((__gm__ float*)x);
    dst.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe;
    TBuf<> inBuf, outBuf, tmpBuf;
    pipe.InitBuffer(inBuf, 4096);
    pipe.InitBuffer(outBuf, 4096);
    pipe.InitBuffer(tmpBuf, 4096);
    auto in = inBuf.Get<float>();
    auto out = outBuf.Get<float>();
    auto tmp = tmpBuf.Get<float>();
    auto p = (__ubuf__ float*)in.GetPhyAddr();
    auto q = (__ubuf__ float*)out.GetPhyAddr();
    auto load = [&](uint32_t count) {
        DataCopyPad(in, src, DataCopyExtParams{1, count * 4, 0, 0, 0},
                    DataCopyPadExtParams<float>{false, 0, 0, 0.0f});
    };
    auto store = [&](uint32_t count) {
        DataCopyPad(dst, out, DataCopyExtParams{1, count * 4, 0, 0, 0});
    };
    @BODY@
}
"""


class Lint:
    """Runs the data and vector-function checks. Synchronisation is not looked at."""

    def __init__(self, folder):
        self.folder = folder

    def _write(self, text, case=None, **options):
        path = self.folder / "kernel.cpp"
        path.write_text(text)
        if case is not None:
            (self.folder / "tiling.json").write_text(json.dumps({"cases": [case]}))
            options["tiling"] = str(self.folder / "tiling.json")
        return str(path), Settings(arch="3510", ignore=OTHERS, **options)

    def text(self, text, **options):
        report = analyse_file(*self._write(text, **options))
        assert not report.faults and not report.units[0].gaps, report
        self.unit, self.findings = report.units[0], report.findings
        return sorted(finding.rule for finding in report.findings)

    def body(self, body, pre="", **options):
        return self.text(KERNEL.replace("@BODY@", body).replace("@PRE@", pre), **options)

    def registers(self, body, before="", after="", **options):
        start = "RegTensor<float> a, b, c; MaskReg all = CreateMask<float>();"
        return self.body(f"{before} __VEC_SCOPE__ {{ {start} {body} }} {after}", **options)

    def fixture(self, name, old="", new="", **options):
        text = (FIXTURES / f"{name}.cpp").read_text()
        assert old in text
        return self.text(text.replace(old, new), **options)

    def program(self, body):
        text = KERNEL.replace("@BODY@", body).replace("@PRE@", "")
        (program,) = kernels_of(*self._write(text))[0].programs
        assert not program.gaps
        return program

    def says(self, words):
        return any(words in note for note in self.unit.notes)


@pytest.fixture
def lint(tmp_path):
    return Lint(tmp_path)
