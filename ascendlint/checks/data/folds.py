"""Finds the reductions in a graph.

A fold is a largest subgraph of one of `+ * max min` whose root is stored or feeds another
operator, and its atoms are the operands that are left when it is flattened. It is a reduction if
it reduces across lanes or gathers many different values.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ascendlint.lanes.graph import DATA, Graph, nodes_of
from ascendlint.lanes.numbers import Flags, Lanes
from ascendlint.lanes.provenance import FOLDS

_MANY = 8


class Edges(NamedTuple):
    """Each edge of each fold. A node that is reached in two ways is listed twice."""

    root: Lanes
    parent: Lanes
    child: Lanes

    def where(self, kept: Flags) -> Edges:
        return Edges(self.root[kept], self.parent[kept], self.child[kept])


class Links:
    """The children of many nodes at once."""

    def __init__(self, graph: Graph) -> None:
        self.first = np.zeros(graph.size, np.int64)
        self.width = np.zeros(graph.size, np.int32)
        self.fold = np.zeros(graph.size, np.int8)  # 1 + its place in `FOLDS`, or 0.
        self.is_horizontal = np.zeros(graph.size, np.bool_)
        rows, used = [np.zeros(0, np.int64)], 0
        for batch, children in graph.operations():
            width = children.shape[1]
            self.first[batch.nodes] = np.arange(used, used + children.size, width)
            self.width[batch.nodes] = width
            if batch.op in FOLDS:
                self.fold[batch.nodes] = FOLDS.index(batch.op) + 1
                self.is_horizontal[batch.nodes] = batch.is_horizontal and width > 2
            rows.append(children.ravel())
            used += children.size
        self.flat = nodes_of(np.concatenate(rows))

    def below(self, roots: Lanes, parents: Lanes) -> Edges:
        widths = self.width[parents]
        ends = np.cumsum(widths)
        places = np.repeat(self.first[parents] - ends + widths, widths) + np.arange(ends[-1])
        return Edges(np.repeat(roots, widths), np.repeat(parents, widths), self.flat[places])


def joined(parts: list[Edges]) -> Edges:
    empty = np.zeros(0, np.int64)
    return Edges(*(np.concatenate([empty, *(part[n] for part in parts)]) for n in range(3)))


class Folds:
    def __init__(self, graph: Graph, outputs: Lanes, live: Flags) -> None:
        self.graph = graph
        self.links = Links(graph)
        fold = self.links.fold
        self.is_root = np.zeros(graph.size, np.bool_)
        self.is_root[outputs] = True
        children = self.links.flat
        parents = np.repeat(np.arange(graph.size, dtype=np.int32), self.links.width)
        self.is_root[children[live[parents] & (fold[children] != fold[parents])]] = True
        self.is_root &= fold != 0
        # Running totals make flattening quadratic. Each is then an atom of the next.
        edges = self._flatten(np.zeros(graph.size, np.bool_), 3 * len(children) + 100_000)
        self.is_whole = edges is not None
        edges = edges or self._flatten(self.is_root, 6 * len(children) + 100_000) or joined([])
        is_atom = fold[edges.child] != fold[edges.root]
        atoms = edges.where(is_atom & (graph.flags(edges.child) & DATA != 0))
        repeated = self._repeated(atoms)
        counts = np.bincount(atoms.root[~repeated], minlength=graph.size)
        self.is_reduction = counts >= _MANY
        self.is_reduction |= self.is_root & self.links.is_horizontal
        self.is_reduction[edges.root[self.links.is_horizontal[edges.parent]]] = True
        self.edges = edges.where(self.is_reduction[edges.root])
        counts_twice = fold[atoms.root] <= FOLDS.index("mul") + 1
        self.repeats = atoms.where(repeated & self.is_reduction[atoms.root] & counts_twice)

    def _flatten(self, stops: Flags, limit: int) -> Edges | None:
        fold = self.links.fold
        roots = parents = np.flatnonzero(self.is_root)
        parts = []
        while len(parents):
            limit -= int(self.links.width[parents].sum())
            if limit < 0:
                return None
            parts.append(edges := self.links.below(roots, parents))
            inner = (fold[edges.child] == fold[edges.root]) & ~stops[edges.child]
            roots, parents = edges.root[inner], edges.child[inner]
        return joined(parts)

    def _repeated(self, atoms: Edges) -> Flags:
        """Which atoms equal another of the same fold that is not marked."""
        repeated = np.zeros(len(atoms.root), np.bool_)
        if len(repeated):
            keys = self.graph.hashes()[atoms.child] + atoms.root.astype(np.uint64)
            if (np.diff(np.sort(keys)) == 0).any():
                order = np.argsort(keys, kind="stable")
                repeated[order[1:]] = np.diff(keys[order]) == 0
        return repeated
