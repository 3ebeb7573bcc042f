"""The first hole in a set of boxes is the one that listing every byte finds."""

import random
from itertools import product

import pytest

from ascendlint.machine.footprints import Footprint
from ascendlint.machine.spans import Span


def footprint_of(*accesses):
    footprint = Footprint()
    for start, width, dims in accesses:
        footprint.add(Span("GM", 0, 0, start, width, dims, 0, 0, 0, -1))
    return footprint


@pytest.mark.parametrize("seed", range(20))
def test_random_boxes_against_their_bytes(seed):
    rng = random.Random(seed)
    for _ in range(50):
        accesses = [
            (
                rng.choice([0, rng.randrange(12)]),
                rng.randint(1, 4),
                tuple((rng.randint(1, 9), rng.randint(-2, 12)) for _ in range(rng.randint(0, 3))),
            )
            for _ in range(rng.randint(1, 6))
        ]
        touched = {
            start + byte + sum(i * pitch for i, (_, pitch) in zip(at, dims, strict=True))
            for start, width, dims in accesses
            for at in product(*(range(times) for times, _ in dims))
            for byte in range(width)
        }
        size = rng.randint(1, 120)
        expected = next((byte for byte in range(size) if byte not in touched), None)
        assert footprint_of(*accesses).first_hole(size) == expected, accesses


def test_a_billion_rows_in_two_columns():
    rows = 10**9
    left, right = (0, 96, ((rows, 100),)), (96, 4, ((rows - 1, 100),))
    assert footprint_of(left, right).first_hole(100 * rows) == 100 * rows - 4
    assert footprint_of(left, right).first_hole(100 * rows - 4) is None
