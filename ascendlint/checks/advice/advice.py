"""One piece of advice, and what its rules ask about loops."""

from __future__ import annotations

from typing import NamedTuple

from ascendlint.events.nodes import bounds
from ascendlint.events.program import Loop
from ascendlint.positions import Site

MANY = 8  # Repeats from which a cost is worth mentioning.


class Advice(NamedTuple):
    rule: str
    site: Site
    message: str
    help: str


def is_hot(loop: Loop, least: int = MANY) -> bool:
    return loop.trips is None or bounds(loop.trips)[1] >= least
