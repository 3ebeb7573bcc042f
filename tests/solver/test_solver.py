import itertools
import random
import subprocess
import sys

import pytest

from ascendlint.events import terms as t
from ascendlint.events.nodes import Kind, variable
from ascendlint.events.rewrite import evaluate, walk
from ascendlint.solver import Model, Solver, relevant, session
from ascendlint.solver.backend import Backend
from ascendlint.solver.encoding import Encoding
from ascendlint.solver.intervals import Intervals
from ascendlint.solver.lemmas import product_lemmas
from ascendlint.solver.rounding import Rounding, RoundingByCases

BINARY = (t.add, t.sub, t.mul, t.div, t.mod, t.minimum, t.maximum, t.bit_and, t.bit_or, t.bit_xor)


@pytest.fixture(autouse=True)
def fresh_terms():
    t.reset()


def size(name, hi=2**32 - 1):
    return variable(name, Kind.INPUT, 0, hi)


def random_term(rng, leaves, depth):
    if depth == 0:
        return rng.choice([*leaves, *leaves, rng.randint(-4, 9)])
    a, b = (random_term(rng, leaves, rng.randrange(depth)) for _ in range(2))
    choice = rng.random()
    if choice < 0.1:
        return t.wrap(a, rng.choice((2, 3)), rng.random() < 0.5)
    if choice < 0.2:
        return t.ite(t.lt(a, b), b, rng.choice(leaves))
    if choice < 0.25:
        return rng.choice((t.shl, t.shr))(a, rng.choice(leaves))
    return rng.choice(BINARY)(a, b)


def random_question(seed):
    rng = random.Random(seed)
    leaves = [variable("a", Kind.INPUT, -4, 4), size("b", 6), size("c", 5)]
    conditions = [
        rng.choice((t.le, t.gt, t.eq, t.ne))(*(random_term(rng, leaves, 3) for _ in range(2)))
        for _ in range(3)
    ]
    ranges = (range(v.lo, v.hi + 1) for v in leaves)
    models = [Model(dict(zip(leaves, xs, strict=True))) for xs in itertools.product(*ranges)]
    return conditions, models


@pytest.mark.parametrize("seed", range(40))
def test_every_stage_agrees_with_trying_all_values(seed):
    conditions, models = random_question(seed)
    fitting = [model for model in models if model.satisfies(conditions)]
    for model in models[::40]:
        assert [model(c) for c in conditions] == [evaluate(c, model.values.get) for c in conditions]
    assert Solver().solve(conditions).possible in (bool(fitting), None)
    lemmas = product_lemmas(conditions)
    assert all(model.satisfies(lemmas) for model in models[::7])
    if fitting:
        assert not Intervals(conditions).is_empty
        for is_linear in (True, False):
            pinned = [t.eq(v, x) for v, x in fitting[0].values.items()]
            encoding = Encoding([*conditions, *lemmas, *pinned], is_linear)
            assert Backend.current().check(encoding, 100_000)[0] is not False


def rounded_term(rng, leaves, depth):
    if depth == 0:
        return t.add(t.mul(rng.choice(leaves), rng.choice((1, 1, 2, 4, -1))), rng.randint(-2, 3))
    a, b = (rounded_term(rng, leaves, rng.randrange(depth)) for _ in range(2))
    unit = rng.choice((2, 3, 4, leaves[2], t.mul(leaves[2], 2)))
    whole = t.mul(t.mul(t.div(a, unit), unit), rng.choice((1, 1, *leaves)))
    return rng.choice(
        (t.div(a, unit), t.mod(a, unit), t.sub(b, whole), whole, t.minimum(a, b), t.maximum(a, b))
    )


def test_what_rounding_refutes_holds_for_no_values():
    refuted = 0
    leaves = [variable("a", Kind.INPUT, -5, 5), size("b", 7), variable("c", Kind.INPUT, 1, 4)]
    ranges = [range(v.lo, v.hi + 1) for v in leaves]
    models = [Model(dict(zip(leaves, xs, strict=True))) for xs in itertools.product(*ranges)]
    for seed in range(250):
        rng = random.Random(seed)
        total = t.sub(*(rounded_term(rng, leaves, 2) for _ in range(2)))
        most = max(model(total) for model in models)
        reached, exceeded = t.ge(total, most), t.gt(total, most)
        assert reached == 1 or not Rounding(Intervals()).refutes(reached), seed
        refuted += not isinstance(exceeded, int) and Rounding(Intervals()).refutes(exceeded)
    assert refuted > 10


def test_ranges_and_cases_hold_wherever_the_given_condition_does():
    shown = 0
    leaves = [variable("a", Kind.INPUT, -5, 5), size("b", 7), variable("c", Kind.INPUT, 1, 4)]
    values = itertools.product(*(range(v.lo, v.hi + 1) for v in leaves))
    models = [Model(dict(zip(leaves, xs, strict=True))) for xs in values]
    for seed in range(250):
        rng = random.Random(seed)
        a, b, c, d = (rounded_term(rng, leaves, rng.randrange(2)) for _ in range(4))
        choice = t.ite(t.le(a, 1), b, c)
        given, total = t.ge(rng.choice((choice, d)), 2), t.mul(t.sub(d, choice), rng.choice((1, 4)))
        if not (fitting := [model for model in models if model(given)]):
            continue
        ranges, least = Intervals([given]), min(model(total) for model in fitting)
        assert all(ranges(v)[0] <= x(v) <= ranges(v)[1] for x in fitting for v in leaves), seed
        assert not RoundingByCases(ranges).is_never_negative(t.sub(total, least + 1)), seed
        shown += RoundingByCases(ranges).is_never_negative(t.sub(total, least))
    assert shown > 10


def test_the_last_tile_fits_without_z3():
    total, step = size("total"), size("step")
    last = t.sub(total, t.mul(step, t.sub(t.div(t.add(total, t.sub(step, 1)), step), 1)))
    room = t.mul(t.div(t.add(t.mul(step, 4), 31), 32), 32)
    assert Solver().proves(t.le(t.mul(last, 4), room), [t.ge(step, 1)], limit=0)
    assert not Solver().proves(t.le(t.mul(last, 8), room), [t.ge(step, 1)], limit=0)


def test_a_tile_starts_inside_the_total():
    index, total, tile = size("i"), size("total"), size("tile")
    given = [t.lt(index, t.ceil_div(total, tile)), t.ge(tile, 1)]
    assert Solver().proves(t.lt(t.mul(index, tile), total), given)
    assert not Solver().proves(t.le(t.mul(t.add(index, 1), tile), total), given)


def test_models_are_small():
    rows, cols = size("rows"), size("cols")
    model = Solver().small_model([t.gt(rows, 4095), t.ne(t.mod(cols, 8), 0)])
    assert model.values == {rows: 4096, cols: 1}


def test_a_table_has_one_value_for_each_index():
    table, index = size("shape[]"), size("i")
    differs = t.ne(t.select(table, index), t.select(table, 2))
    assert Solver().solve([differs, t.eq(index, 2)]).possible is False
    assert Solver().solve([differs]).model(index) != 2


def test_a_limit_gives_no_answer():
    a, b, c = (t.mul(x, t.mul(x, x)) for x in map(size, "abc"))
    assert Solver().solve([t.eq(t.add(a, b), c), t.gt(a, 0), t.gt(b, 0)]).possible is None


def test_slicing_follows_shared_variables():
    a, b, c, d = map(size, "abcd")
    given = [t.lt(b, c), t.lt(d, 5), t.lt(a, b)]
    assert relevant(given, t.gt(a, 3)) == [given[0], given[2]]


def test_easy_questions_do_not_load_z3():
    script = """
import sys
from ascendlint.events import terms as t
from ascendlint.events.nodes import Kind, variable
from ascendlint.solver import Solver
n = variable("n", Kind.INPUT, 0, 1 << 32)
assert Solver().solve([t.gt(t.mul(n, 4), 8192)]).possible
assert Solver().proves(t.le(t.mul(n, 4), 8192), [t.le(n, 2048)])
assert "z3" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("seed", range(60))
def test_ranges_that_build_on_others_hold_every_value(seed):
    conditions, models = random_question(seed)
    ranges = Intervals(conditions[:1]).given(conditions[1:2]).given(conditions[2:])
    fitting = [model for model in models if model.satisfies(conditions)]
    assert not (fitting and ranges.is_empty)
    for node in walk(conditions):
        lo, hi = ranges(node)
        assert all(lo <= model(node) <= hi for model in fitting)


def test_a_later_bound_tightens_an_earlier_relation():
    index, count = size("index"), size("count")
    outer = Intervals([t.lt(index, count)])
    assert outer.given([t.le(count, 5)])(index) == (0, 4)
    assert outer(index) == (0, 2**32 - 2)


@pytest.mark.parametrize("is_beside_module", [True, False])
def test_z3_answers_and_survives_an_error_however_it_is_found(monkeypatch, is_beside_module):
    if not is_beside_module:
        monkeypatch.setattr(session, "_library", lambda: None)
    run = session.open_session()
    assert "error" in run("(assert (> undeclared 0))")
    assert run("(declare-const x Int)(assert (< 3 x 4))(check-sat)").strip().endswith("unsat")


def test_z3_gives_the_element_of_a_table_at_an_index_that_it_chose():
    index, table = size("index", 9), size("shape[]")
    conditions = [t.eq(t.select(table, t.add(index, 1)), 77), t.ge(index, 9)]
    possible, model, _ = Backend.current().check(Encoding(conditions, True), 10_000)
    assert possible and model(t.select(table, 10)) == 77 and model.satisfies(conditions)


def test_intervals_under_equal_conditions_do_not_affect_each_other():
    x, y = size("x"), size("y")
    first = Intervals([t.le(x, 8)])
    worked_out = len(first.known)
    assert first(t.add(x, y))[0] == 0
    assert first.given([t.ge(x, 9)]).is_empty
    second = Intervals([t.le(x, 8)])
    assert (len(second.known), second.is_empty, second(x)) == (worked_out, False, (0, 8))
