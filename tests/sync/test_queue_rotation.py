"""Numbering a queue's slots from its cursor saves states, and hides no race that replay shows."""

import random
from itertools import product

import pytest

from ascendlint import engine
from ascendlint.analysis.fixpoint.refinement import Refiner, subject
from ascendlint.analysis.overlap import Overlaps
from ascendlint.machine import replay
from ascendlint.machine.channels import cores_of
from ascendlint.machine.survey import survey_of
from ascendlint.settings import Settings
from ascendlint.solver import Solver

FRAME = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void k(GM_ADDR x, GM_ADDR y, uint32_t n, uint32_t m)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    GlobalTensor<float> src, dst;
    src.SetGlobalBuffer((__gm__ float*)x);
    dst.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe; TBuf<> b; pipe.InitBuffer(b, 256); auto sum = b.Get<float>();
    %s
    for (uint64_t i = 0; i < n; ++i) { %s }
}
"""
DECLARE = "TQue<TPosition::VECIN, 1> q{k}; pipe.InitBuffer(q{k}, {slots}, 256); "
DECLARE += "LocalTensor<float> t{k}; LocalTensor<float> old{k} = q{k}.AllocTensor<float>(); "
DECLARE += "q{k}.FreeTensor(old{k});"
USE = """if ({test}) {{
    t{k} = q{k}.AllocTensor<float>(); DataCopy(t{k}, src, 64); q{k}.EnQue(t{k});
    t{k} = q{k}.DeQue<float>(); Add(sum, sum, t{k}, 64); {extra} q{k}.FreeTensor(t{k}); {after}
}}"""
STORE = "SetFlag<HardEvent::V_MTE3>(0); WaitFlag<HardEvent::V_MTE3>(0); "
STORE += "DataCopy(dst[i * 512 + {k} * 64], t{k}, 64);"
FENCE = "SetFlag<HardEvent::MTE3_V>(0); WaitFlag<HardEvent::MTE3_V>(0);"
EXTRAS = ("", STORE, STORE + FENCE, FENCE + STORE, "Add(sum, sum, old{k}, 64); old{k} = t{k};")
TESTS = ("true", "i % 2", "i >= m", "i != 1", "(m >> i) & 1")


def examined(tmp_path, declared, body, arch="2201"):
    path = tmp_path / "kernel.cpp"
    path.write_text(FRAME % (declared, body))
    (kernel,) = engine.kernels_of(str(path), Settings(arch=arch))
    about = survey_of(kernel, kernel.programs[0])
    refiner = Refiner(kernel, about, Overlaps(kernel, Solver()), 1.0)
    assert refiner.tracking.symmetry.sizes
    return kernel, refiner.ask()


def test_many_queues_under_conditions_are_proved(tmp_path):
    declared = "".join(DECLARE.format(k=k, slots=2) for k in range(12))
    uses = (USE.format(k=k, test=f"(m >> (i + {k})) & 1", extra="", after="") for k in range(12))
    questions = examined(tmp_path, declared, "".join(uses), "3510")[1]
    assert questions.is_whole and not questions.doubts and not questions.pairs


@pytest.mark.parametrize("arch", ["2201", "3510"])
def test_what_replay_shows_is_doubted(tmp_path, arch):
    clean = raced = 0
    for seed in range(25):
        choose = random.Random(seed).choice
        declared = "".join(DECLARE.format(k=k, slots=choose((2, 3))) for k in range(2))
        body = "".join(
            USE.format(
                k=k, test=choose(TESTS), extra=choose(EXTRAS).format(k=k), after=choose(("", FENCE))
            )
            for k in (0, 1, choose((0, 1)))
        )
        kernel, questions = examined(tmp_path, declared, body, arch)
        assert questions.is_whole, seed
        clean += not questions.pairs
        doubted = {subject(key) for key in questions.proof.faults.values()}
        for n, m in product((1, 3, 7), (0, 2, 5)):
            run = replay(kernel, {"n": n, "m": m}, cores_of(kernel, (0,)))
            assert run.races.keys() <= questions.pairs.keys(), (seed, n, m)
            assert {subject(fault.key) for fault in run.faults.values()} <= doubted, (seed, n, m)
            raced += bool(run.races)
    assert clean and raced
