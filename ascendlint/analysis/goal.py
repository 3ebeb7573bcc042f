"""A verification condition: what must hold at one statement, and what to say if it does not."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from ascendlint.events.nodes import Term
from ascendlint.positions import Site
from ascendlint.triage import Related


class Nature(Enum):
    RANGE = "range"  # An error if the host can avoid it only by making the code pointless.
    NARROWING = "narrowing"  # A value enters an API field of at most 16 bits.
    WRAP = "wrap"  # Any other overflow. On unstated inputs it stays an obligation.


class Goal(NamedTuple):
    """A condition that must hold whenever its statement runs and `guard` is true."""

    rule: str
    condition: Term
    message: str  # What is wrong when it fails. `{name}` stands for that entry of `values`.
    values: tuple[tuple[str, Term], ...] = ()
    help: str = ""
    is_warning: bool = False
    guard: Term = 1
    related: tuple[Related, ...] = ()
    nature: Nature = Nature.RANGE
    matters: Term = 1  # A failure is no alarm unless this holds: the copy moves something.
    site: Site | None = None  # Where to report it, if not at the statement.
    is_told_once: bool = False  # Findings with this rule and the same message are shown as one.
