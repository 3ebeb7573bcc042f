"""What a finished run has stored, and the words for pointing at its parts."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ascendlint.analysis.scopes import survey
from ascendlint.checks.data.folds import Folds
from ascendlint.events.program import Operation
from ascendlint.lanes.graph import DATA, OPAQUE
from ascendlint.lanes.memory import Tensor
from ascendlint.lanes.numbers import Flags, Lanes
from ascendlint.lanes.provenance import FOLDS, Provenance
from ascendlint.lanes.state import Run
from ascendlint.messages import msg
from ascendlint.positions import Site

FOLD_NOUNS = {"add": "sum", "mul": "product", "max": "maximum", "min": "minimum"}


class Stored(NamedTuple):
    """The nodes that a tensor holds at the end, with the address of each."""

    tensor: Tensor
    addresses: Lanes
    nodes: Lanes


def store_at(tensor: Tensor, address: int) -> Site:
    """The call that last wrote this byte."""
    site: Site | None = tensor.stores[tensor.writer[address]]
    assert site is not None
    return site


def element(tensor: Tensor, address: int) -> str:
    return f"{tensor.name}[{address // tensor.element_size}]"


def elements(tensor: Tensor, addresses: Lanes, most: int = 3) -> str:
    """`x[3..7], x[20] and 12 more`."""
    indices = np.unique(addresses // tensor.element_size)
    runs = np.split(indices, np.flatnonzero(np.diff(indices) > 1)[:most] + 1)
    shown = [f"{run[0]}..{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:most]]
    text = ", ".join(f"`{tensor.name}[{span}]`" for span in shown)
    return msg("{0} and {1} more", text, len(runs[most])) if len(runs) > most else text


def extents_of(tensor: Tensor) -> list[tuple[int, int]]:
    """The tensor's real extent, or else those that `SetGlobalBuffer` gave."""
    if tensor.extent is not None:
        return [(0, tensor.extent)]
    found: list[tuple[int, int]] = []
    for low, high in sorted(tensor.declared):
        if found and low <= found[-1][1]:
            found[-1] = (found[-1][0], max(high, found[-1][1]))
        else:
            found.append((low, high))
    return found


class Results:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.graph = run.graph
        assert isinstance(run.domain, Provenance)
        self.domain, self.products = run.domain, run.domain.products
        self.stored = [_stored(t) for t in run.tensors.values() if len(t.stores) > 1]
        self.outputs = [s for s in self.stored if not (s.tensor.is_scratch or s.tensor.opaque_call)]
        self.roots = np.concatenate([np.zeros(0, np.int64), *(s.nodes for s in self.outputs)])

    @cached_property
    def live(self) -> Flags:
        return self.graph.reached_from([self.roots])

    @cached_property
    def folds(self) -> Folds | None:
        """None if nothing was added, multiplied or compared often enough to be a reduction."""
        batches = [batch for batch in self.graph.batches if batch.op in FOLDS]
        if len(batches) < 3 and not any(batch.is_horizontal for batch in batches):
            return None
        return Folds(self.graph, self.roots, self.live)

    @property
    def has_reduction(self) -> bool:
        return self.folds is not None and bool(self.folds.is_reduction.any())

    @property
    def did_work(self) -> bool:
        """False if no tile was computed, as when a loop over the inputs has no trips."""
        if self.run.unmodelled or (self.graph.flags(self.roots) & DATA).any():
            return True
        statements = survey(self.run.kernel).scopes
        regions = (r for s in statements if isinstance(s, Operation) for r in s.reads)
        return bool(self.outputs) and not any(r.place.memory == "GM" for r in regions)

    @property
    def is_opaque(self) -> bool:
        return bool(self.run.unmodelled) or bool((self.graph.flags(self.roots) & OPAQUE).any())

    def output_of(self, node: int) -> str:
        """The first output element that depends on a live node."""
        derived = self.graph.derived_from(node)
        for stored in self.outputs:
            if len(places := np.flatnonzero(derived[stored.nodes])):
                return element(stored.tensor, stored.addresses[places[0]])
        return "an output"

    def source_of(self, node: int) -> tuple[Tensor, int, Site] | None:
        """The first input element that a node depends on, and the copy that loaded it."""
        leaf = self.graph.descend(node, DATA)[-1]
        batch = self.graph.batch_of(leaf)
        if batch.op != "input":
            return None
        return batch.detail[0], int(batch.detail[1][leaf - batch.start]), batch.site


def _stored(tensor: Tensor) -> Stored:
    used = slice(tensor.low, tensor.high)
    cells = tensor.cells[used]
    addresses = np.flatnonzero((tensor.writer[used] != 0) & (cells >= 0))
    nodes = (cells[addresses] >> 3).astype(np.int64)
    addresses += tensor.low
    first = (np.diff(nodes, prepend=-1) != 0) | (addresses % tensor.element_size == 0)
    return Stored(tensor, addresses[first], nodes[first])
