"""What one run of host code leaves behind, beside its results."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Final, NamedTuple

from ascendlint.launches import HostFault
from ascendlint.positions import Position
from ascendlint.specialise.values import Array, Cell, Value

DIVISION_BY_ZERO: Final = "launch/division-by-zero"
BAD_ACCESS: Final = "launch/host-access"
ENDLESS_LOOP: Final = "launch/endless-loop"


class Fault(Exception):
    """The run cannot go on, for the last of its trace's `faults`."""


class Stamp(NamedTuple):
    """Where a value was assigned."""

    position: Position
    follows_invention: bool  # By then, the run had read an invented value.


class Cut(NamedTuple):
    """An implicit conversion that lost a value's high bits."""

    position: Position
    before: int


@dataclass
class Trace:
    """Values are told apart by identity, which a copy of the object that holds them keeps."""

    steps: int = 0
    arms: set[tuple[Position, bool]] = field(default_factory=set)
    comparisons: dict[Position, tuple[int, int]] = field(default_factory=dict)
    compared_texts: set[tuple[str, str]] = field(default_factory=set)
    logged_errors: set[Position] = field(default_factory=set)
    dropped_failures: dict[Position, Position] = field(default_factory=dict)  # As in `Launch`.
    faults: list[HostFault] = field(default_factory=list)
    stamps: dict[Value, Stamp] = field(default_factory=dict)
    cuts: dict[Value, Cut] = field(default_factory=dict)
    invented: set[Value] = field(default_factory=set)  # Our own choices, in place of a library's.
    read_invented: bool = False
    is_backwards: bool = False  # The way in which loops go through unordered containers,
    was_unordered: bool = False  # and whether one did.
    reads_absent: bool = False  # It read past the dimensions or elements that the call gave.
    strays: list[tuple[Cell, Value]] = field(default_factory=list)  # Out of range, as first seen.
    rows: dict[Array, tuple[Array, int]] = field(default_factory=dict)  # Each one's outer array.
    stopped: tuple[str, Position] | None = None  # Why and where it was not understood.
    failed_at: Position | None = None  # The `return` where a failure status began.
