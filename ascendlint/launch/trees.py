"""Walks over syntax trees, for the readers of tests and programs that pass over some code."""

from __future__ import annotations

from collections.abc import Iterator

from ascendlint.frontend import syntax as s


def last_name(node: s.Expr) -> str:
    """`vector` for `const std::vector<int>&`. Empty for what is no name."""
    while isinstance(node, s.Qualified | s.ReferenceTo | s.PointerTo):
        node = node.inner
    return node.parts[-1].name if isinstance(node, s.Name) and node.parts else ""


def children(node: s.Node) -> Iterator[s.Node]:
    """The nodes directly below this one. A lambda's is its body."""
    if isinstance(node, s.Lambda) and node.function.body is not None:
        yield node.function.body.get().block
        return
    pending = [*reversed(s.contents(node))]
    while pending:
        item = pending.pop()
        if isinstance(item, s.Node):
            yield item
        elif isinstance(item, tuple):
            pending += reversed(item)
