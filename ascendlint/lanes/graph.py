"""The provenance graph: where every value came from.

It only grows. An instruction appends one batch of nodes, whose children are rows of lanes, so a
node's children always have lower numbers and each question is one pass over the batches.
"""

from __future__ import annotations

import zlib
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ascendlint.lanes import formats, numbers
from ascendlint.lanes.numbers import Flags, Lanes
from ascendlint.messages import msg
from ascendlint.positions import NOWHERE, Site

UNWRITTEN = 0  # What memory holds at first.
ABSENT = 1  # A lane that a mask keeps out of a reduction.

# What a node depends on.
GARBAGE = 1
FILLER = 2  # The rest of a copy's last block, which repeats the row's first element.
DATA = 4
OPAQUE = 8  # Something that was not modelled.
SIGNED = 16  # It may be negative.
DIRTY = GARBAGE | FILLER

_NEVER_NEGATIVE = frozenset(("abs", "exp", "square", "sqrt", "relu"))
_KEEP_SIGN = frozenset(("add", "mul", "max", "min", "div", "double", "convert"))
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Batch(NamedTuple):
    start: int
    size: int
    op: str
    children: Lanes | None  # One row for each node.
    site: Site
    dtype: str = ""
    is_horizontal: bool = False  # A reduction across lanes.
    detail: Any = None  # For an input, (tensor, addresses); for another leaf, a `Leaf`.

    @property
    def nodes(self) -> slice:
        return slice(self.start, self.start + self.size)


class Leaf(NamedTuple):
    flags: int
    what: str
    is_certain: bool = True  # False where the vendor leaves the content open.


class Graph:
    def __init__(self) -> None:
        self.batches: list[Batch] = []
        self.starts: list[int] = []
        self.size = 0
        self._flags = np.zeros(1024, np.uint8)
        self._flagged = 0
        self._hashes: Flags | None = None
        nowhere = Site(NOWHERE)
        self.leaf(nowhere, Leaf(GARBAGE, "memory that was never written"))
        self.leaf(nowhere, Leaf(0, "a lane that is masked off"))

    def _append(self, batch: Batch) -> Lanes:
        self.batches.append(batch)
        self.starts.append(self.size)
        self.size += batch.size
        return np.arange(batch.start, self.size)

    def leaf(self, site: Site, leaf: Leaf) -> int:
        self._append(Batch(self.size, 1, "leaf", None, site, detail=leaf))
        return self.size - 1

    def inputs(self, site: Site, tensor: Any, addresses: Lanes, dtype: str) -> Lanes:
        detail = (tensor, addresses)
        return self._append(
            Batch(self.size, len(addresses), "input", None, site, dtype, detail=detail)
        )

    def add(self, op: str, children: Lanes, site: Site, dtype: str, across: bool = False) -> Lanes:
        if not len(children):
            return np.zeros(0, np.int64)
        return self._append(Batch(self.size, len(children), op, children, site, dtype, across))

    def batch_of(self, node: int) -> Batch:
        return self.batches[bisect_right(self.starts, node) - 1]

    def children(self, node: int) -> Lanes:
        batch = self.batch_of(node)
        row: Lanes = (
            np.zeros(0, np.int64) if batch.children is None else batch.children[node - batch.start]
        )
        return row

    def operations(self) -> Iterator[tuple[Batch, Lanes]]:
        return ((batch, batch.children) for batch in self.batches if batch.children is not None)

    def flags(self, lanes: Lanes) -> Flags:
        """What each lane depends on. A constant depends on nothing."""
        if len(self._flags) < self.size:
            self._flags = np.concatenate((self._flags, np.zeros(self.size, np.uint8)))
        for batch in self.batches[self._flagged :]:
            self._flags[batch.nodes] = self._flags_of(batch)
        self._flagged = len(self.batches)
        return self._flags[nodes_of(lanes)]

    def _flags_of(self, batch: Batch) -> Any:
        if batch.children is None:
            return SIGNED | DATA if batch.op == "input" else batch.detail.flags
        below = self._flags[nodes_of(batch.children)]
        if batch.op == "select":  # Which arm is taken is up to the data.
            arms = below[:, 1:]
            below[:, 1:] = np.where(arms & DIRTY, arms & (255 - DIRTY) | OPAQUE, arms)
        flags = np.bitwise_or.reduce(below, axis=1)
        if batch.is_horizontal and batch.op in ("max", "min", "argmax", "argmin"):
            flags &= np.where(
                (below & (DATA | DIRTY) == DATA).any(axis=1), 255 - FILLER, 255
            ).astype(np.uint8)
        if batch.op in _NEVER_NEGATIVE:
            return flags & (255 - SIGNED)
        return flags if batch.op in _KEEP_SIGN or self._scales_up(batch) else flags | SIGNED

    @staticmethod
    def _scales_up(batch: Batch) -> bool:
        if batch.op not in ("scale", "offset") or not formats.is_number(batch.dtype):
            return False
        assert batch.children is not None
        by = batch.children[:1, 1]
        return bool(by[0] < 0 and numbers.decode(by, batch.dtype)[0] >= 0)

    def reached_from(self, roots: list[Lanes]) -> Flags:
        """For each node, whether one of these depends on it."""
        live = np.zeros(self.size, np.bool_)
        for lanes in roots:
            live[nodes_of(lanes)] = True
        for batch in reversed(self.batches):
            if batch.children is not None:
                rows = batch.children[live[batch.nodes]]
                if len(rows):
                    live[nodes_of(rows)] = True
        live[ABSENT] = False
        return live

    def derived_from(self, node: int) -> Flags:
        """For each node, whether it depends on this one."""
        found = np.zeros(self.size, np.bool_)
        found[node] = True
        for batch, children in self.operations():
            if batch.start > node:
                found[batch.nodes] = found[nodes_of(children)].any(axis=1)
        return found

    def hashes(self) -> Flags:
        """Equal for nodes that are the same computation on the same inputs."""
        if self._hashes is None:
            found = self._hashes = _scramble(np.arange(1, self.size + 1, dtype=np.uint64))
            for batch, children in self.operations():
                below = np.where(children < 0, children.view(np.uint64), found[nodes_of(children)])
                weights = _MIX * np.arange(1, 2 * children.shape[1], 2, dtype=np.uint64)
                salt = np.uint64(zlib.crc32(batch.op.encode()))
                found[batch.nodes] = _scramble(_scramble(below + weights).sum(axis=1) + salt)
        return self._hashes

    def descend(self, node: int, flag: int) -> list[int]:
        """A path from the node to a leaf, through nodes that all have one of these flags."""
        path = [node]
        while len(row := self.children(path[-1])):
            row = row[:1] if self.batch_of(path[-1]).op == "select" and flag & DIRTY else row
            marked = row[self.flags(row) & flag != 0]
            if not len(marked):
                break
            path.append(int(marked[0]))
        return path

    def origin(self, node: int) -> Batch:
        """The leaf or the input that keeps the node's value from being known."""
        flags = int(self.flags(np.array(node)))
        wanted = flags & OPAQUE or flags & DIRTY or flags & DATA or SIGNED
        return self.batch_of(self.descend(node, wanted)[-1])

    def cause(self, node: int) -> str:
        """That origin, as a noun."""
        detail = self.origin(node).detail
        return msg(detail.what if isinstance(detail, Leaf) else "the data")


def nodes_of(lanes: Lanes) -> Lanes:
    """The same lanes, with `ABSENT` for each constant."""
    return np.where(lanes < 0, ABSENT, lanes)


def _scramble(values: Flags) -> Flags:
    values = (values ^ values >> np.uint64(31)) * _MIX
    mixed: Flags = values ^ values >> np.uint64(29)
    return mixed
