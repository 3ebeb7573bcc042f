"""The first byte that two strided spans share is the one that listing every byte finds."""

import random
from itertools import product

from ascendlint.machine.spans import Span, shared_bytes


def random_span(rng):
    start, width = rng.randrange(40), rng.randint(1, 5)
    dims = tuple((rng.randint(2, 6), rng.randint(-6, 14)) for _ in range(rng.randint(0, 2)))
    steps = [[i * pitch for i in range(times)] for times, pitch in dims]
    touched = {start + sum(offsets) for offsets in product(range(width), *steps)}
    return Span("UB", 0, 0, start, width, dims, min(touched), max(touched) + 1, 0, -1), touched


def test_random_spans_against_their_bytes():
    rng = random.Random(0)
    for _ in range(2000):
        (a, mine), (b, theirs) = random_span(rng), random_span(rng)
        lo, hi = rng.randrange(-20, 40), rng.randrange(20, 120)
        shared = mine & theirs & set(range(lo, hi))
        found = shared_bytes(a, b, lo, hi)
        assert (found and found[0]) == min(shared, default=None)
        assert found is None or shared.issuperset(range(*found))
