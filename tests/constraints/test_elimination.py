import itertools
import random

import pytest

from ascendlint.analysis.preconditions.elimination import Elimination
from ascendlint.analysis.preconditions.index_bounds import internal
from ascendlint.events import terms as t
from ascendlint.events.nodes import Kind, variable
from ascendlint.solver import Model


@pytest.fixture(autouse=True)
def fresh_terms():
    t.reset()


def random_check(seed):
    """A tiled loop on several cores, with a check of the kind that accesses give."""
    rng = random.Random(seed)
    total, tile = (variable(x, Kind.INPUT, rng.choice((0, -99)), 99) for x in ("total", "tile"))
    block = variable("block", Kind.CORE_INDEX, 0, 2)
    index = variable("i", Kind.LOOP, 0, 2**31)
    step = rng.choice((tile, 2, 3))
    trips = rng.choice(
        (total, t.div(total, step), t.ceil_div(total, step), t.ceil_div(t.sub(total, block), 3))
    )
    start = rng.choice((t.mul(index, step), t.add(block, t.mul(index, 3)), t.mul(block, tile), 0))
    rest = t.sub(total, t.mul(index, step))
    count = rng.choice((step, t.minimum(rest, step), t.ite(t.eq(index, t.sub(trips, 1)), rest, 4)))
    end = t.add(start, count)
    condition = rng.choice(
        (t.le(end, total), t.le(end, 7), t.ge(rest, 0), t.eq(t.mod(t.mul(end, 2), 8), 0))
    )
    extra = rng.choice((1, t.ne(index, 0), t.gt(count, 0), t.lt(block, tile), t.eq(index, 1)))
    return (total, tile), (block, index), [t.lt(index, trips), extra], condition


@pytest.mark.parametrize("seed", range(80))
def test_the_clauses_imply_the_check(seed):
    inputs, moving, facts, condition = random_check(seed)
    clauses = Elimination(moving).clauses(condition, facts)
    if clauses is None:
        return
    assert not any(internal(clause.term) for clause in clauses)
    for values in itertools.product(*(range(max(v.lo, -2), 9) for v in inputs)):
        launch = dict(zip(inputs, values, strict=True))
        if Model(launch).satisfies(clause.term for clause in clauses):
            for at in itertools.product(range(3), range(12)):
                model = Model(launch | dict(zip(moving, at, strict=True)))
                assert model(condition) or not model.satisfies(facts), (clauses, model.values)


def test_most_checks_can_be_restated():
    checks = [random_check(seed) for seed in range(150)]
    restated = [Elimination(moving).clauses(c, facts) for _, moving, facts, c in checks]
    assert sum(clauses is not None for clauses in restated) > 120
