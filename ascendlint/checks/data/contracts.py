"""Checks a run against what the kernel is said to compute."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from math import prod
from typing import Any

import numpy as np

from ascendlint.checks.data.annotations import Contract, Matmul, Reduction
from ascendlint.checks.data.faults import Fault
from ascendlint.checks.data.folds import Edges, Links, joined
from ascendlint.checks.data.products import chain
from ascendlint.checks.data.results import FOLD_NOUNS, Results, elements, store_at
from ascendlint.lanes.errors import Stop
from ascendlint.lanes.graph import ABSENT, DATA, OPAQUE, Graph, nodes_of
from ascendlint.lanes.memory import Tensor
from ascendlint.lanes.numbers import Lanes
from ascendlint.lanes.provenance import FOLDS
from ascendlint.lanes.reductions import OPERATORS
from ascendlint.messages import msg
from ascendlint.positions import Site

_NONE, _MANY = -1, -2


class _Broken(Exception):
    """Its arguments are the call that breaks the contract, or None, and the message."""


def check(results: Results, contract: Contract, value: Callable[[Any], int]) -> Fault | None:
    """Raises `Stop` if the computation has a form that the contract cannot be held against."""
    if not results.run.has_all_cores:
        raise Stop("a contract needs all cores to be executed; state their number")
    if any(tensor.opaque_call for tensor in results.run.tensors.values()):
        raise Stop("the contract depends on a call that is not executed")
    here = Site(contract.position)
    try:
        if isinstance(contract, Reduction):
            _reduction(results, contract, value)
        else:
            _matmul(results, contract, value)
    except _Broken as broken:
        rule = "reduce/contract" if isinstance(contract, Reduction) else "mx/contract"
        site, message = broken.args
        others = ((here, "the contract is stated here"),) if site else ()
        return Fault(rule, site or here, message, others=others, is_certain=True)
    return None


def _tensor(results: Results, name: str) -> Tensor:
    for tensor in results.run.tensors.values():
        if tensor.name == name:
            return tensor
    raise _Broken(None, msg("the kernel does not touch `{0}`", name))


def _outputs(results: Results, name: str, count: int) -> tuple[Tensor, Lanes]:
    """The node of each element."""
    tensor = _tensor(results, name)
    results.run.spend(count // 10)
    tensor.reach(0, count * tensor.element_size)
    addresses = np.arange(count) * tensor.element_size
    if len(absent := addresses[tensor.writer[addresses] == 0]):
        message = msg("the kernel never writes {0}", elements(tensor, absent))
        raise _Broken(tensor.stores[-1], message)
    nodes = nodes_of(tensor.cells[addresses].astype(np.int64) >> 3)
    if (results.graph.flags(nodes) & OPAQUE).any():
        raise Stop("the contract depends on a call that is not executed")
    return tensor, nodes


def _origins(graph: Graph, tensor: Tensor) -> Lanes:
    """For each node, the one element of the tensor that it depends on, or `_NONE` or `_MANY`."""
    found = np.full(graph.size, _NONE)
    for batch in graph.batches:
        if batch.children is not None:
            below = found[nodes_of(batch.children)]
            most = below.max(axis=1)
            agree = ((below == most[:, None]) | (below == _NONE)).all(axis=1)
            found[batch.nodes] = np.where(agree, most, _MANY)
        elif batch.op == "input" and batch.detail[0] is tensor:
            found[batch.nodes] = batch.detail[1] // tensor.element_size
    return found


def _reduction(results: Results, contract: Reduction, value: Callable[[Any], int]) -> None:
    shape = [value(size) for _, size in contract.axes]
    kept = [value(size) if kind == "A" else 1 for kind, size in contract.axes]
    if min(shape) <= 0:
        raise Stop("the contract's shape is empty")
    results.run.spend(prod(shape) // 10)
    output, nodes = _outputs(results, contract.output, prod(kept))
    source = _tensor(results, contract.source)
    origins = _origins(results.graph, source)
    op = OPERATORS[contract.op]
    atoms = _atoms(results, contract, nodes, origins, output)
    owner = np.broadcast_to(np.arange(prod(kept)).reshape(kept), shape).ravel()
    found = origins[atoms.child]
    stray = (found >= len(owner)) | (owner[np.minimum(found, len(owner) - 1)] != atoms.root)
    counts = np.bincount(found[~stray], minlength=len(owner))
    if stray.any():
        index = int(atoms.root[stray].min())
        wrong = found[stray & (atoms.root == index)]
        what = "`{0}` includes {1}, which the contract gives it no part of"
    else:
        is_missing = not counts.all()
        bad = counts == 0 if is_missing else (counts > 1) & (op in ("add", "mul"))
        if not bad.any():
            return
        index = int(owner[bad].min())
        wrong = np.flatnonzero(bad & (owner == index))
        what = "`{0}` leaves out {1}" if is_missing else "`{0}` counts {1} more than once"
    named = elements(source, wrong * source.element_size)
    message = msg(what, f"{output.name}[{index}]", named)
    raise _Broken(store_at(output, index * output.element_size), message)


def _atoms(
    results: Results, contract: Reduction, nodes: Lanes, origins: Lanes, output: Tensor
) -> Edges:
    """Strips the steps above each output's fold, and flattens it to single input elements."""
    graph = results.graph
    links = results.folds.links if results.folds else Links(graph)
    allowed = {OPERATORS[contract.op], *{"any": ("add",), "all": ("mul",)}.get(contract.op, ())}
    is_own = np.array([False, *(op in allowed for op in FOLDS)])[links.fold]
    edges = Edges(np.arange(len(nodes)), nodes, nodes)
    parts = []
    while len(edges.root):
        edges = edges.where(origins[edges.child] != _NONE)
        is_atom = (origins[edges.child] >= 0) & ~is_own[edges.child]
        parts.append(edges.where(is_atom))
        edges = edges.where(~is_atom)
        if not len(edges.root):
            break
        results.run.spend(20 + len(edges.root) // 10)
        for place in np.flatnonzero(~is_own[edges.child]).tolist():
            node, parent = int(edges.child[place]), int(edges.parent[place])
            row = nodes_of(graph.children(node))
            batch = graph.batch_of(node)
            if len(set(row[origins[row] != _NONE].tolist())) > 1:
                if batch.op not in FOLDS or (batch.op == "mul" and not batch.is_horizontal):
                    raise Stop("the output is not a plain reduction of the input")
                name = f"{output.name}[{edges.root[place]}]"
                template = "`{0}` is made with a {1}, but the contract says {2}"
                noun, wanted = msg(FOLD_NOUNS[batch.op]), msg(contract.op)
                raise _Broken(batch.site, msg(template, name, noun, wanted))
            if parent != node and is_own[parent]:
                raise Stop("a partial result is rescaled inside the reduction")
            edges.child[place] = row[origins[row] != _NONE][0]
            edges.parent[place] = ABSENT
        stripped = edges.parent == ABSENT
        inner = edges.where(~stripped)
        below = [links.below(inner.root, inner.child)] if len(inner.root) else []
        again = edges.where(stripped)
        edges = joined([Edges(again.root, again.child, again.child), *below])
    return joined(parts)


def _matmul(results: Results, contract: Matmul, value: Callable[[Any], int]) -> None:
    graph = results.graph
    m, n, k = map(value, (contract.m, contract.n, contract.k))
    if min(m, n, k) <= 0 or not results.products:
        raise Stop("the kernel makes no matrix product")
    output, nodes = _outputs(results, contract.output, m * n)
    results.run.spend(m * n * 10)
    per_byte = 2 if results.products[0].has_pairs else 1

    @cache
    def line(node: int, side: int) -> tuple[set[int], tuple[int, ...]]:
        return _line(results, contract, node, side, (m, n)[side], k, per_byte)

    covered: set[tuple[tuple[int, ...], ...]] = set()
    for index, node in enumerate(nodes.tolist()):
        path = (x for x in graph.descend(node, DATA) if graph.batch_of(x).op == "product")
        if graph.batch_of(node).op != "product":
            node = next(path, -1)
        steps = [(line(row, 0), line(column, 1)) for row, column in chain(graph, node)]
        name, site = f"{output.name}[{index}]", store_at(output, index * output.element_size)
        for (rows, a_ks), (columns, b_ks) in steps:
            if rows - {index // n} or columns - {index % n}:
                a, b = contract.sources
                template = "`{0}` is not made from just row {1} of `{2}` and column {3} of `{4}`"
                raise _Broken(site, msg(template, name, index // n, a, index % n, b))
            if a_ks != b_ks:
                raise _Broken(site, msg("`{0}` multiplies elements whose k differ", name))
        ks = tuple(step[0][1] for step in steps)
        if ks not in covered:
            if sorted(x for step in ks for x in step if x >= 0) != list(range(-(-k // per_byte))):
                message = msg("`{0}` does not take each k from 0 to {1} exactly once", name, k - 1)
                raise _Broken(site, message)
            covered.add(ks)


def _line(
    results: Results, contract: Matmul, node: int, side: int, lines: int, k: int, per_byte: int
) -> tuple[set[int], tuple[int, ...]]:
    """The matrix lines that a line in L0 comes from, and the k of each of its lanes."""
    graph = results.graph
    width = next(p for p in results.products if node in p.lines[side]).operands[side].shape[1]
    found, ks = set(), []
    size = _tensor(results, contract.sources[side]).element_size
    results.run.spend(5 * width)
    for lane in graph.children(node)[:width].tolist():
        source = results.source_of(lane) if lane > ABSENT else None
        if source is None:
            ks.append(-1)
            continue
        if source[0].name != contract.sources[side]:
            line, at = -1, -1
        elif contract.k_is_inner[side]:
            line, at = divmod(source[1] // size, -(-k // per_byte))
        else:
            at, line = divmod(source[1] // size, -(-lines // per_byte))
            line = line * per_byte + any(
                graph.batch_of(step).op == "field 1" for step in graph.descend(lane, DATA)
            )
            at //= per_byte
        found.add(line)
        ks.append(at)
    return found, tuple(ks)
