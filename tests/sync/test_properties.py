"""Whatever the prover proves, no replay violates; whatever is reported, replay reproduces."""

import os
from itertools import product

import pytest
from sync_programs import Generator

from ascendlint.analysis.fixpoint.refinement import Refiner, subject
from ascendlint.analysis.overlap import Overlaps
from ascendlint.checks import sync
from ascendlint.checks.outcome import Outcome
from ascendlint.events import terms
from ascendlint.machine import replay
from ascendlint.machine.channels import cores_of
from ascendlint.machine.survey import survey_of
from ascendlint.settings import Settings
from ascendlint.solver import Solver

SEEDS = int(os.environ.get("ASCENDLINT_SEEDS", "80"))
INPUTS = [{"n": n, "m": m, "on": on} for n, m, on in product((0, 1, 2, 3, 5), range(4), (0, 1))]


def generated(seed):
    terms.reset()
    kernel = Generator(seed).kernel()
    about = survey_of(kernel, kernel.programs[0])
    return kernel, Refiner(kernel, about, Overlaps(kernel, Solver()), 1.0)


@pytest.mark.parametrize("first", range(0, SEEDS, 20))
def test_no_replay_violates_a_proof(first):
    proved = 0
    for seed in range(first, first + 20):
        kernel, refiner = generated(seed)
        answers = [refiner.ask(careful) for careful in (False, True)]
        answers = [questions for questions in answers if questions.proof.gave_up is None]
        proved += any(not q.doubts and not q.pairs for q in answers)
        for inputs in INPUTS:
            run = replay(kernel, inputs, cores_of(kernel, (0,)))
            for questions in answers:
                doubted = {subject(key) for key in questions.proof.faults.values()}
                if not questions.is_whole:
                    assert doubted, seed
                    continue
                assert run.is_whole, (seed, inputs)
                assert {subject(f.key) for f in run.faults.values()} <= doubted, (seed, inputs)
                assert run.races.keys() <= questions.pairs.keys(), (seed, inputs)
    assert proved >= 4  # Or the test would say nothing.


@pytest.mark.parametrize("first", range(1000, 1000 + SEEDS // 2, 20))
def test_every_witness_reproduces(first):
    reported = 0
    for seed in range(first, first + 20):
        kernel, _ = generated(seed)
        sync.check(kernel, Settings(), outcome := Outcome())
        for finding in outcome.findings:
            reported += 1
            run = replay(kernel, finding.witness, cores_of(kernel, (0,)))
            moments = [f.at for f in run.faults.values() if f.rule == finding.rule]
            moments += [race.second for race in run.races.values() if finding.family == "race"]
            assert finding.position in {m.statement.site.position for m in moments}, seed
    assert reported
