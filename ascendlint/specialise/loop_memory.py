"""What a loop changed when it last ran, in this variant or an earlier one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ascendlint.events.memo import memoised
from ascendlint.frontend import syntax as s
from ascendlint.specialise.values import Value


class Form:
    """One kind of value that a cell can hold in the loop, and which of its terms vary."""

    def __init__(self, sample: Value, varying: set[int]) -> None:
        self.sample = sample
        self.varying = varying


class LoopMemory:
    """What a loop is likely to change. A good guess saves a pass; a bad one only costs one."""

    def __init__(self, node: s.Loop) -> None:
        self.assigned = tuple(dict.fromkeys(_assigned((node.condition, node.step, node.body))))
        self.forms: dict[object, list[Form]] = {}  # From earlier runs of it, by the cell's key.
        self.states: dict[object, tuple[object, Value]] = {}  # How to make the models' own cells.


def _assigned(node: Any) -> Iterator[str]:
    """The plain names that statements assign to directly."""
    if isinstance(node, tuple):
        for item in node:
            yield from _assigned(item)
    elif isinstance(node, s.Assign) or (
        isinstance(node, s.Unary) and node.operator in ("++", "--")
    ):
        target = node.target if isinstance(node, s.Assign) else node.operand
        if isinstance(target, s.Member) and isinstance(target.owner, s.This):
            target = target.name
        if isinstance(target, s.Name) and len(target.parts) == 1:
            yield target.parts[0].name
    elif isinstance(node, s.Binary):
        yield from _assigned((node.left, node.right))
    elif isinstance(node, s.Evaluate):
        yield from _assigned(node.value)
    elif isinstance(node, s.Block):
        declared = {x.name.parts[-1].name for x in node.statements if isinstance(x, s.Variable)}
        yield from (name for name in _assigned(node.statements) if name not in declared)
    elif isinstance(node, s.If) and not node.constexpr:
        yield from _assigned((node.then, node.otherwise))
    elif isinstance(node, s.Loop):
        yield from _assigned(node.body)


@memoised
def memory_of(node: s.Loop, depth: int) -> LoopMemory:
    """The keys of a function's cells hold its depth of call, so each depth has its own memory."""
    return LoopMemory(node)
