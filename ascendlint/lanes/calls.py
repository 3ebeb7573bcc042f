"""An operation as its meaning reads it: operands by role, arguments by name, and its lanes."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ascendlint.events.program import Operation
from ascendlint.events.regions import Region
from ascendlint.events.registers import BLOCK_BYTES
from ascendlint.lanes import formats
from ascendlint.lanes.cells import Vector
from ascendlint.lanes.errors import Illegal, Unmodelled
from ascendlint.lanes.graph import GARBAGE, Leaf
from ascendlint.lanes.memory import Span
from ascendlint.lanes.numbers import Lanes
from ascendlint.lanes.state import Core
from ascendlint.messages import msg

SCRATCH_ROLES = ("tmp", "stack")
_SCRATCH = Leaf(GARBAGE, "a temporary buffer that the call overwrites", False)
_REQUIRED: Any = object()


class Sweep(NamedTuple):
    """The lanes that a vector call works on. Lane l of repeat r has the number `r * lanes + l`."""

    lanes: int  # In a repeat.
    end: int  # No lane from this number on is active.
    mask: int = -1  # A bit for each lane of a repeat.
    first: int = 0  # No lane below this number is active.

    @property
    def repeats(self) -> int:
        return -(-self.end // self.lanes)

    @property
    def numbers(self) -> Lanes:
        """Those of the active lanes."""
        return _numbers(self)

    @property
    def active(self) -> int:
        return self.end if self.is_dense else len(self.numbers)

    @property
    def is_dense(self) -> bool:
        return self.mask == -1 and not self.first

    def offsets(self, bits: int, strides: tuple[int, int] | None) -> Lanes | None:
        """The byte of each active lane, for strides in blocks. None if they simply follow on."""
        is_packed = strides is None or (
            strides[0] == 1 and (self.end <= self.lanes or strides[1] * 256 == self.lanes * bits)
        )
        return None if is_packed and self.is_dense else _offsets(self, bits, strides)


@lru_cache(maxsize=256)
def _numbers(sweep: Sweep) -> Lanes:
    numbers = np.arange(sweep.first, sweep.end)
    if sweep.mask == -1:
        return numbers
    active = np.array([sweep.mask >> lane & 1 for lane in range(sweep.lanes)], np.bool_)
    return numbers[active[numbers % sweep.lanes]]


@lru_cache(maxsize=256)
def _offsets(sweep: Sweep, bits: int, strides: tuple[int, int] | None) -> Lanes:
    if strides is None:
        return sweep.numbers * bits // 8
    repeat, lane = np.divmod(sweep.numbers, sweep.lanes)
    block, byte = np.divmod(lane * bits // 8, BLOCK_BYTES)
    offsets: Lanes = (repeat * strides[1] + block * strides[0]) * BLOCK_BYTES + byte
    return offsets


class Call:
    """One execution of an operation on one core."""

    def __init__(self, core: Core, operation: Operation, operands: dict[str, Region]) -> None:
        self.core = core
        self.domain = core.domain
        self.operation = operation
        self.name = operation.name
        self.params = operation.params
        self.operands = operands
        self._has_scratch = "tmp" in operands or "stack" in operands

    def has(self, role: str) -> bool:
        return role in self.operands

    def region(self, role: str) -> Region:
        if role not in self.operands:
            raise Unmodelled
        return self.operands[role]

    def at(self, role: str) -> Span:
        region = self.region(role)
        span = self.core.at(region)
        if span.start % (region.alignment or 1) and self.core.value(region.is_empty) == 0:
            raise Illegal(
                msg("the address of `{0}` is not a multiple of {1}", region.name, region.alignment)
            )
        return span

    def term(self, name: str) -> Any:
        found = self.params.get(name)
        return self.params.get("args", {}).get(name) if found is None else found

    def get(self, name: str, default: Any = _REQUIRED) -> Any:
        """A parameter or argument: a number, an enumerator's name, or a tuple of those."""
        term = self.term(name)
        if term is not None:
            return evaluated(self.core, term)
        if default is _REQUIRED or name in self.params.get("args", ()):
            raise Unmodelled
        return default

    def all(self, names: str) -> list[Any]:
        return [self.get(name) for name in names.split()]

    def items(self, name: str, count: int) -> tuple[int, ...]:
        """The first elements of an array. Those after them may never have been set."""
        given = self.term(name)
        if not isinstance(given, tuple) or len(given) < count or None in given[:count]:
            raise Unmodelled
        return tuple([self.core.value(item) for item in given[:count]])

    def template(self, index: int, default: Any = 0) -> Any:
        written = self.params.get("template", ())
        return evaluated(self.core, written[index]) if index < len(written) else default

    def scalar(self, name: str, dtype: str) -> Vector:
        return self.core.scalars.vector(self.term(name), dtype)

    def sweep(self) -> Sweep:
        lanes = self.get("lanes")
        if self.params.get("form") != "repeat":
            return Sweep(lanes, max(self.get("count"), 0))
        if self.params.get("maskBits") is not None:
            low, high = (word % (1 << 64) for word in self.get("maskBits"))
            mask = (high << 64 | low) * (1 + (1 << 128)) & (1 << lanes) - 1
        else:
            if self.name == "Copy":  # In counter mode, one of its repeats may be longer.
                lanes = max(lanes, self.get("mask"))
            mask = (1 << min(max(self.get("mask"), 0), lanes)) - 1
        repeats = max(self.get("repeatTime"), 0)
        return Sweep(lanes, repeats * lanes, -1 if mask + 1 == 1 << lanes else mask)

    def offsets(self, role: str, sweep: Sweep) -> Lanes | None:
        strides = self.params.get("strides", {}).get(role)
        return sweep.offsets(self.region(role).element_bits, evaluated(self.core, strides))

    def read(self, role: str, sweep: Sweep) -> Vector:
        """The operand's active lanes, in order."""
        span, offsets = self.at(role), self.offsets(role, sweep)
        single = formats.PAIRS.get(self.operands[role].dtype)
        if offsets is None:
            lanes = self.core.read(span, -(-sweep.end // 2) if single else sweep.end)
        else:
            lanes = self.core.gather(span, offsets[::2] if single else offsets)
        return self.domain.split(lanes, 4, single)[: sweep.active] if single else lanes

    def write(self, role: str, sweep: Sweep, lanes: Vector) -> None:
        offsets, count = self.offsets(role, sweep), sweep.active
        lanes = lanes if lanes.shape == (count,) else lanes.broadcast(count)
        if self.operands[role].dtype in formats.PAIRS:
            lanes = self.domain.join(lanes[: count // 2 * 2], 4)
            offsets = None if offsets is None else offsets[: count - 1 : 2]
        self.put(role, lanes, offsets)

    def take(self, role: str, *shape: int, pitch: int | None = None) -> Vector:
        """Elements in a row, or a matrix whose rows start `pitch` elements apart."""
        span = self.at(role)
        if pitch is None:
            return self.core.read(span, int(np.prod(shape))).reshape(*shape)
        cells = self.core.load(span.shaped(shape[1] * span.size, (shape[0], pitch * span.size)))
        return Vector(cells.reshape(*shape, span.size), span.dtype)

    def put(self, role: str, lanes: Vector, offsets: Lanes | None = None, pitch: int = 0) -> None:
        """Write in a row, at these offsets in bytes, or as a matrix with a pitch in elements."""
        self._spoil_scratch()
        span = self.at(role)
        if pitch:
            rows, columns = lanes.shape
            self.core.store(
                span.shaped(columns * span.size, (rows, pitch * span.size)), lanes.cells
            )
        elif offsets is None:
            self.core.write(span, lanes)
        else:
            self.core.scatter(span, offsets, lanes)

    def _spoil_scratch(self) -> None:
        """Before the first result is written, since a temporary may share memory with it."""
        if self._has_scratch:
            self._has_scratch = False
            for region in self.operation.writes:
                if region.role in SCRATCH_ROLES and region.exact:
                    self.core.store(self.core.span(region), self.core.run.leaf(_SCRATCH))


Meaning = Callable[[Call], None]


def evaluated(core: Core, term: Any) -> Any:
    if isinstance(term, tuple):
        return tuple([evaluated(core, item) for item in term])
    return term if term is None or isinstance(term, str) else core.value(term)


def operands_of(operation: Operation) -> dict[str, Region]:
    """The first region of each role, which starts where the operand does."""
    found: dict[str, Region] = {}
    for region in (*operation.writes, *operation.reads):
        found.setdefault(region.role, region)
    return found
