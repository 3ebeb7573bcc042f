"""A small drawing of the lanes that one instruction read."""

from __future__ import annotations

import numpy as np

from ascendlint.lanes.graph import ABSENT, DIRTY, Graph
from ascendlint.lanes.numbers import Flags, Lanes

_COLUMNS = 64
_ROWS = 6
# From the mildest to the worst: a character that stands for several lanes shows the worst.
_KINDS = ((".", "masked off"), ("#", "valid"), ("0", "cleared"), ("?", "dirty"))


def draw(graph: Graph, rows: Lanes, marked: Flags | None = None, mark: str = "") -> tuple[str, ...]:
    """Rows that look alike are drawn once. `marked` lanes are drawn as `x`."""
    kinds = np.where(rows < 0, 2, np.where(rows == ABSENT, 0, 1))
    kinds[graph.flags(rows) & DIRTY != 0] = 3
    if marked is not None:
        kinds[marked] = 4
    legend = (*_KINDS, ("x", mark))
    scale = -(-rows.shape[1] // _COLUMNS)
    if scale > 1:
        scale = 1 << (scale - 1).bit_length()
        kinds = np.maximum.reduceat(kinds, np.arange(0, rows.shape[1], scale), axis=1)
    starts = [0, *(np.flatnonzero((kinds[1:] != kinds[:-1]).any(axis=1)) + 1).tolist(), len(kinds)]
    bands = list(zip(starts, starts[1:], strict=False))
    worst = next(n for n, (first, _) in enumerate(bands) if kinds[first].max() == kinds.max())
    skipped = max(min(worst - 1, len(bands) - _ROWS), 0)
    lines = []
    for first, end in bands[skipped : skipped + _ROWS]:
        name = f"rows {first}-{end - 1}" if end - first > 1 else f"row {first}"
        lines.append(f"{name:<12}|{''.join(legend[kind][0] for kind in kinds[first])}|")
    key = "  ".join(" ".join(legend[kind]) for kind in np.unique(kinds))
    return (*lines, " " * 13 + key + (f"  ({scale} lanes to a character)" if scale > 1 else ""))


def tile_of(graph: Graph, node: int, child: int) -> Lanes:
    """What the node's instruction read: whole rows for a reduction, else the child's operand."""
    batch = graph.batch_of(node)
    assert batch.children is not None
    if batch.is_horizontal or batch.op == "line":
        return batch.children
    return batch.children[:, graph.children(node).tolist().index(child)][None]
