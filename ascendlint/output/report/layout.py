"""Places the events of a trace: each as far left as its pipe and its synchronisation allow."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

SCALAR, ALL = "S", "ALL"
GAP = 4  # Pixels between neighbours.


class Box(NamedTuple):
    core: str
    pipe: str
    width: int


def left_edges(boxes: Sequence[Box], edges: Sequence[tuple[int, int]]) -> list[int]:
    """Each core's boxes come in program order. Where waits form a cycle, the first gives way."""
    before = _predecessors(boxes)
    for source, target in edges:
        before[target].add(source)
    after: list[list[int]] = [[] for _ in boxes]
    for target, sources in enumerate(before):
        for source in sources:
            after[source].append(target)

    left, placed = [0] * len(boxes), [False] * len(boxes)
    missing = list(map(len, before))
    ready = deque(index for index, count in enumerate(missing) if count == 0)
    forced = (index for index in range(len(boxes)) if not placed[index])
    while (index := ready.popleft() if ready else next(forced, None)) is not None:
        placed[index] = True
        for target in after[index]:
            if not placed[target]:
                left[target] = max(left[target], left[index] + boxes[index].width + GAP)
                missing[target] -= 1
                if missing[target] == 0:
                    ready.append(target)
    return left


def _predecessors(boxes: Sequence[Box]) -> list[set[int]]:
    """A box follows the last of its pipe, and the last of the scalar pipe, which issues it."""
    latest: dict[str, dict[str, int]] = {}
    before = []
    for index, box in enumerate(boxes):
        last = latest.setdefault(box.core, {})
        pipes = last if box.pipe == ALL else (box.pipe, SCALAR)
        before.append({last[pipe] for pipe in pipes if pipe in last})
        last[SCALAR if box.pipe == ALL else box.pipe] = index
    return before
