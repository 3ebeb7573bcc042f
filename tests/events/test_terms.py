"""Simplification never changes a term's value, and ranges and congruences always hold."""

import operator
import random

import pytest

from ascendlint.events import functions, nodes, rewrite, terms
from ascendlint.events.spelling import spell


def remainder(a, b):
    return a - b * terms.divide(a, b)


OPERATORS = [
    (terms.add, operator.add),
    (terms.sub, operator.sub),
    (terms.mul, operator.mul),
    (terms.div, terms.divide),
    (terms.mod, remainder),
    (terms.minimum, min),
    (terms.maximum, max),
    (terms.bit_and, operator.and_),
    (terms.bit_or, operator.or_),
    (terms.bit_xor, operator.xor),
    (terms.shr, lambda a, b: a >> min(max(b, 0), 64)),
    (terms.lt, operator.lt),
    (terms.ge, operator.ge),
    (terms.eq, operator.eq),
    (terms.ne, operator.ne),
    (terms.both, lambda a, b: bool(a and b)),
    (terms.either, lambda a, b: bool(a or b)),
    (lambda a, b: terms.ite(terms.lt(a, b), a, b), min),
    (lambda a, b: terms.ite(a, b, 2), lambda a, b: b if a else 2),
    (lambda a, b: terms.ite(a, terms.add(b, 3), b), lambda a, b: b + 3 if a else b),
    (lambda a, b: terms.wrap(a, 8, True), lambda a, b: (a + 128) % 256 - 128),
    (lambda a, b: terms.wrap(a, 4, False), lambda a, b: a % 16),
    (lambda a, b: terms.negate(a), lambda a, b: not a),
]
RANGES = {"flag": (0, 1), "small": (0, 7), "wide": (0, 300), "signed": (-40, 40)}


def variable(name):
    return nodes.variable(name, nodes.Kind.INPUT, *RANGES[name])


@pytest.fixture(autouse=True)
def fresh_terms():
    terms.reset()


@pytest.mark.parametrize("seed", range(20))
def test_terms_keep_their_value(seed):
    dice = random.Random(seed)
    points = [{name: dice.randint(*RANGES[name]) for name in RANGES} for _ in range(12)]

    def build(depth):
        if depth == 0 or dice.random() < 0.1:
            if dice.random() < 0.45:
                constant = dice.choice([0, 1, 1, 2, 3, 4, 7, 8, 24, 32, -1, -4, -8])
                return constant, [constant] * len(points)
            name = dice.choice(list(RANGES))
            return variable(name), [point[name] for point in points]
        symbolic, concrete = dice.choice(OPERATORS + OPERATORS[:5] * 2)
        (a, xs), (b, ys) = build(depth - 1), build(dice.randint(0, depth - 1))
        term, values = symbolic(a, b), [int(concrete(x, y)) for x, y in zip(xs, ys, strict=True)]
        (lo, hi), (modulus, rest) = nodes.bounds(term), nodes.congruence(term)
        for point, value in zip(points, values, strict=True):
            assert rewrite.evaluate(term, lambda v, point=point: point[v.name]) == value, term
            assert lo <= value <= hi, term
            assert (value - rest) % modulus == 0 if modulus else value == rest, term
        return term, values

    for _ in range(60):
        build(4)


def test_polynomials_have_one_form():
    i, length = variable("small"), variable("wide")
    assert terms.sub(terms.mul(terms.add(i, 1), length), terms.mul(length, i)) is length


def test_rounding_up_is_known_to_be_aligned():
    assert terms.mod(terms.align_up(variable("wide"), 32), 32) == 0


def test_ideal_removes_a_wrap_and_no_wrap_says_when_that_is_right():
    product = terms.mul(variable("wide"), variable("small"))
    narrowed = terms.wrap(product, 8, False)
    assert rewrite.ideal(narrowed) is product
    assert rewrite.no_wrap(narrowed) is terms.le(product, 255)


def test_spelling_uses_the_names_and_c_precedence():
    a, b = variable("wide"), variable("small")
    assert spell(terms.lt(terms.div(terms.add(a, 31), 32), b)) == "(wide + 31) / 32 < small"


def test_a_substitution_tells_apart_variables_that_share_a_signature():
    many = [nodes.variable(f"v{number}", nodes.Kind.INPUT, 0, 99) for number in range(200)]
    assert len({v.signature for v in many}) < len(many)
    whole = terms.total(many)
    for chosen in many:
        change = rewrite.Substitution({chosen: 0})
        assert [v for v in many if change(v) is not v] == [chosen]
        assert change(whole) is terms.sub(whole, chosen)


def test_remembered_substitutions_keep_values_apart():
    x = nodes.variable("x", nodes.Kind.INPUT, 0, 100)
    quotient = terms.div(x, 4)
    assert [rewrite.substitute(quotient, {x: n}) for n in (8, 13, 8)] == [2, 3, 2]

    real = nodes.variable("real", nodes.Kind.INPUT, 0, 100, is_real=True)
    choice = functions.apply("fite", terms.le(x, 5), real, 2.5)
    results = [rewrite.substitute(choice, {x: 0, real: one}) for one in (1, 1.0)]
    assert [type(result) for result in results] == [int, float]
