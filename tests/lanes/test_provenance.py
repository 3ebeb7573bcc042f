"""Evaluating a run's provenance gives that run's numbers."""

from pathlib import Path

import numpy as np
import pytest

from ascendlint.engine.runtime import run_deep
from ascendlint.lanes import formulas, numbers
from ascendlint.lanes.execution import execute
from ascendlint.lanes.graph import ABSENT
from ascendlint.lanes.provenance import Provenance
from ascendlint.running import execution, plans, python
from ascendlint.settings import Settings

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"


def evaluate(graph, contents):
    """The value of every node, in float64. Garbage is NaN."""
    values, lines = np.full(graph.size, np.nan), {}
    for batch in graph.batches:
        if batch.op == "input":
            tensor, addresses = batch.detail
            data = contents[tensor.name].ravel()
            values[batch.nodes] = data.take(addresses // data.itemsize, mode="clip")
        if batch.children is None:
            continue
        rows = batch.children
        given = values[rows.clip(0)]
        given[rows < 0] = numbers.decode(rows[rows < 0], batch.dtype or "float")
        if batch.op == "line":
            lines |= dict(enumerate(np.where(rows == ABSENT, 0, given), batch.start))
        elif batch.op == "product":
            values[batch.nodes] = [lines[a] @ lines[b] for a, b, _ in rows] + given[:, 2]
        elif batch.is_horizontal and batch.op in formulas.FUNCTIONS:
            start = {"add": 0, "max": -np.inf}[batch.op]
            values[batch.nodes] = formulas.FUNCTIONS[batch.op].reduce(
                np.where(rows == ABSENT, start, given), axis=1
            )
        elif batch.op in formulas.FUNCTIONS:
            values[batch.nodes] = formulas.FUNCTIONS[batch.op](*given.T)
    return values


def square_sum(random):
    x = random.uniform(-1, 1, random.integers(2, 90, random.integers(2, 4))).astype("float32")
    return "cases/square_sum/op_kernel/square_sum.cpp", "3510", python.wish_for([x], {}, {}, None)


def attention(random):
    tiles = int(random.integers(1, 4))
    arrays = [random.uniform(-1, 1, (64 * n, 64)).astype("float16") for n in (1, tiles, tiles)]
    wish = python.wish_for(arrays, {"kvTiles": tiles}, {"o": ((64, 64), "float16")}, 1)
    return "cases/attention.cpp", "2201", wish


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", [square_sum, attention])
def test_provenance_evaluates_to_the_numbers(case, seed):
    path, arch, wish = case(np.random.default_rng(seed))

    def both():
        plan = next(plans.plans(str(FIXTURES / path), Settings(arch=arch), wish))
        run = execution.start(plan, Provenance(), 1 << 40)
        execute(run, range(plan.launch.blocks), True)
        return plan, run, execution.perform(plan)

    plan, run, done = run_deep(both)
    ((name, got),) = done.outputs.items()
    cells = run.tensors[plan.outputs[0].parameter, 0].cells[: got.nbytes : got.itemsize]
    assert (cells > 0).all()
    with np.errstate(all="ignore"):
        derived = evaluate(run.graph, plan.contents)[cells >> 3]
    tolerance = 2e-3 if got.dtype == "float16" else 1e-5
    np.testing.assert_allclose(derived, got.ravel(), tolerance, tolerance, err_msg=name)
