"""A run in strides touches exactly the bytes that stepping through every iteration does."""

import os
import random
from itertools import count, product

import pytest

from ascendlint import sdk
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.nodes import Kind, variable
from ascendlint.events.regions import Dim, Place, Region
from ascendlint.machine.footprints import Footprint
from ascendlint.machine.interpreter import Interpreter
from ascendlint.machine.spans import span_of
from ascendlint.machine.strides import Window, affine
from ascendlint.machine.striding import StridingInterpreter
from ascendlint.positions import Position, Site

SEEDS = int(os.environ.get("ASCENDLINT_SEEDS", 100))
SITE = Site(Position("random.cpp", 1, 1))
BLOCKS = 7


def kernel_of(*body):
    buffers = (p.Buffer("x", "GM", "argument", SITE.position, parameter=0),)
    program = p.Program("aiv", body, buffers)
    return p.Kernel("k", SITE.position, sdk.load_target("2201"), True, "AIV_ONLY", "", (program,))


def store(offset, width, *dims):
    region = Region(Place("GM", 0, offset=offset), width, dims)
    return p.Operation(SITE, "DataCopy", "copy", "MTE3", writes=(region,))


class Generator:
    """Nested loops with tails, toggles, wraps, carried variables and early exits."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count(1)

    def term(self, known, depth=2):
        rng = self.random
        if depth == 0 or rng.random() < 0.25:
            return rng.choice([*known, *known, rng.randrange(20)])
        a, b, small = self.term(known, depth - 1), self.term(known, depth - 1), rng.randint(2, 9)
        return rng.choice(
            [
                t.add(t.mul(a, small), b),
                t.add(t.mul(a, small), b),
                t.sub(a, b),
                t.mul(a, b),
                t.div(a, small),
                t.mod(a, small),
                t.minimum(a, b),
                t.wrap(t.mul(a, 37), 8, rng.random() < 0.5),
                t.bit_and(a, rng.choice([1, 6, -4, 5])),
                t.ite(t.le(a, small), a, b),
            ]
        )

    def condition(self, known):
        compare = self.random.choice([t.le, t.eq, t.ne])
        return compare(self.term(known, 1), self.term(known, 1))

    def body(self, known, depth, label=None):
        rng, found = self.random, []
        for _ in range(rng.randint(1, 2)):
            kind = rng.random()
            if depth and kind < 0.6:
                found.append(self.loop(known, depth))
                known = [*known, *(c.variable for c in found[-1].carried)]
            elif kind < 0.7 and label:
                found.append(p.If(SITE, self.condition(known), (p.Exit(SITE, label),)))
            else:
                dims = [Dim(rng.randint(1, 3), rng.randint(1, 9))][: rng.randint(0, 1)]
                width = t.minimum(t.add(self.term(known, 1), 1), 4)
                condition = self.condition(known) if rng.random() < 0.4 else 1
                found.append(p.If(SITE, condition, (store(self.term(known), width, *dims),)))
        return tuple(found)

    def loop(self, known, depth):
        rng, label = self.random, next(self.numbers)
        index, total = (variable(x, Kind.LOOP, -(10**9), 10**9, serial=label) for x in "ic")
        trips = rng.choice([rng.randrange(40), t.minimum(self.term(known, 1), 30)])
        steps = [t.add(total, 3), t.sub(1, total), t.add(total, index), t.add(total, known[0])]
        carried = (p.Carried(total, rng.choice([0, *known]), rng.choice(steps)),)[
            : rng.randint(0, 1)
        ]
        body = self.body([*known, index, *(c.variable for c in carried)], depth - 1, label)
        return p.Loop(SITE, label, index, t.lt(index, trips), body, carried, trips)


def strided(kernel, blocks, known=lambda variable: None):
    footprint, block, steps = Footprint(), 0, 0
    while block < blocks:
        window = Window(0, blocks - block)
        index = affine(block, [(window, 1)])
        core = StridingInterpreter(kernel, kernel.programs[0], known, block=index, budget=10**6)
        for statement in core.run():
            if span := span_of(statement.writes[0], core.values):
                footprint.add(span)
        assert core.ended == "finished"
        block, steps = block + window.count, steps + core.steps
    return footprint, steps


def bytes_of(start, width, dims):
    for at in product(*(range(times) for times, _ in dims)):
        first = start + sum(i * pitch for i, (_, pitch) in zip(at, dims, strict=True))
        yield from range(first, first + width)


@pytest.mark.parametrize("batch", range(10))
def test_random_programs(batch):
    block = variable("block", Kind.CORE_INDEX, 0, BLOCKS - 1)
    for seed in range(batch, SEEDS, 10):
        kernel, expected = kernel_of(*Generator(seed).body([block], 2)), set()
        for index in range(BLOCKS):
            core = Interpreter(kernel, kernel.programs[0], {}, block=index, budget=10**6)
            for statement in core.run():
                if span := core.span(statement.writes[0]):
                    expected.update(bytes_of(span.start, span.width, span.dims))
        boxes = strided(kernel, BLOCKS)[0].boxes()
        assert {x for b in boxes for x in bytes_of(b.start, b.width, b.dims)} == expected, seed


def test_a_billion_elements_take_no_more_steps_than_a_million():
    """Each of 48 blocks stores its share of rows, in tiles, through two buffers by turns."""
    block = variable("block", Kind.CORE_INDEX, 0, 47)
    total = variable("total", Kind.INPUT, 0, 1 << 40)
    index = variable("i", Kind.LOOP, 0, 1 << 40)
    share = t.div(t.add(total, 47), 48)
    start = t.add(t.mul(block, share), t.mul(index, 100))
    end = t.minimum(t.mul(t.add(block, 1), share), total)
    tile = store(start, t.minimum(t.sub(end, start), 100))
    body = (p.If(SITE, t.eq(t.mod(index, 2), 0), (tile,), (tile,)),)
    kernel = kernel_of(p.Loop(SITE, 1, index, t.lt(start, end), body))
    runs = {size: strided(kernel, 48, lambda _, size=size: size) for size in (10**6 + 3, 10**9 + 7)}
    for size, (footprint, _) in runs.items():
        assert footprint.first_hole(size + 1) == size
    assert runs[10**9 + 7][1] <= 2 * runs[10**6 + 3][1] < 400


def test_a_statement_that_needs_data_is_passed_over_with_what_it_may_skip():
    loaded = variable("value", Kind.LOADED, 0, 9)
    leaves = p.Block(SITE, 1, (p.If(SITE, t.eq(loaded, 0), (p.Exit(SITE, 1),)), store(0, 4)))
    kernel = kernel_of(leaves, after := store(8, 4))
    core = StridingInterpreter(kernel, kernel.programs[0], lambda variable: None, block=0)
    assert list(core.run()) == [after]
    assert core.skipped == {leaves} and core.ended == "finished"
