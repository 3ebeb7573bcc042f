"""The K axis of MX matrix products."""

from __future__ import annotations

import numpy as np

from ascendlint.checks.data.faults import Fault
from ascendlint.checks.data.picture import draw
from ascendlint.checks.data.results import Results
from ascendlint.lanes.graph import DATA, DIRTY, OPAQUE, Graph
from ascendlint.lanes.numbers import ZERO, Flags, Lanes
from ascendlint.lanes.provenance import Product
from ascendlint.messages import msg

_HELP = (
    "zero both operands from the end of K to the next multiple of 64; "
    "ND2NZ pads only the inner axis, and only to 32 bytes"
)


def k_tail(results: Results) -> Fault | None:
    """At each k, the lines that reach an output are all data or all zero, in both operands."""
    for product in (x for x in results.products if x.is_scaled):
        a, b = (
            x[results.live[lines]] for x, lines in zip(product.operands, product.lines, strict=True)
        )
        if len(a) and len(b) and (fault := _tail_of(results, product, (a, b))):
            return fault
    return None


def _tail_of(results: Results, product: Product, operands: tuple[Lanes, Lanes]) -> Fault | None:
    flags = [results.graph.flags(lanes) for lanes in operands]
    if any((found & OPAQUE).any() for found in flags):
        return None
    zero = [(lanes == ZERO).all(axis=0) for lanes in operands]
    for side in (0, 1):
        dirty = (flags[side] & DIRTY != 0).any(axis=0)
        if dirty.any():
            is_certain = not (product.has_pairs and zero[1 - side][dirty].all())
            return _fault(results, product, side, dirty, "garbage", is_certain)
    for side in (0, 1):
        lanes = operands[side]
        if (odd := ((lanes < 0) & (lanes != ZERO)).any(axis=0)).any():
            return _fault(results, product, side, odd, "a constant that is not zero")
        if (torn := (lanes == ZERO).any(axis=0) & ~zero[side]).any():
            return _fault(results, product, side, torn, "data in some lines and zeros in others")
        if (lone := ~zero[side] & zero[1 - side]).any():
            return _fault(results, product, side, lone, "data where the other operand holds zeros")
    return None


def _fault(
    results: Results, product: Product, side: int, bad: Flags, what: str, is_certain: bool = False
) -> Fault:
    graph, lanes, lines = results.graph, product.operands[side], product.lines[side]
    scale = 2 if product.has_pairs else 1
    ks = np.flatnonzero(bad)
    span = f"{ks[0] * scale}..{(ks[-1] + 1) * scale - 1}"
    line = int(lines[results.live[lines]][0])
    data = lanes[graph.flags(lanes) & DATA != 0]
    source = results.source_of(int(data[0])) if len(data) else None
    message = msg("at k = {0}, `{1}` holds {2}", span, product.names[side], msg(what))
    label = msg("this multiplies it into `{0}`", results.output_of(line))
    others = ((source[2], "the operand is loaded here"),) if source else ()
    picture = draw(graph, lanes, None if what == "garbage" else bad & (lanes != ZERO), "not zero")
    return Fault("mx/k-tail", product.site, message, label, others, _HELP, picture, is_certain)


def chain(graph: Graph, node: int) -> list[tuple[int, int]]:
    """The row and the column of each product that was accumulated into a node, the last first."""
    found = []
    while node >= 0 and graph.batch_of(node).op == "product":
        row, column, node = graph.children(node).tolist()
        found.append((row, column))
    return found


def pairs_once(results: Results) -> Fault | None:
    """No pair of elements is multiplied twice along one accumulation."""
    graph = results.graph
    absorbed: set[int] = set()
    if not any(product.is_scaled for product in results.products):
        return None  # A plain product needs no padding along K, which is what gets repeated.
    for batch in reversed(graph.batches):
        live = results.live[batch.nodes] if batch.op == "product" else None
        if live is None or not live.any() or batch.start in absorbed:
            continue
        node = batch.start + int(live.argmax())
        steps = {}  # By its operands, so that a step which is repeated whole counts once.
        for row, column in chain(graph, node):
            a, b = graph.children(row), graph.children(column)
            product = next(p for p in results.products if p.lines[0][0] <= row <= p.lines[0][-1])
            absorbed.add(int(product.lines[1][-1]) + 1)
            width = product.operands[0].shape[1]
            is_data = (graph.flags(a[:width]) & graph.flags(b[:width]) & DATA) != 0
            left, right = (graph.hashes()[x[:width][is_data]] for x in (a, b))
            keys = left * np.uint64(3) + right
            steps[keys.tobytes()] = (keys, product, is_data)
        seen = np.zeros(0, np.uint64)
        for keys, product, is_data in reversed(steps.values()):
            if (again := np.isin(keys, seen)).any():
                is_data[is_data] = again
                return _fault(
                    results, product, 0, is_data, "data that an earlier step has already multiplied"
                )
            seen = np.concatenate((seen, keys))
    return None
