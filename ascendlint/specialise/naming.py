"""Short names for operands, as the user wrote them."""

from __future__ import annotations

from typing import Any

from ascendlint.frontend import syntax as s


def operand_name(node: Any) -> str:
    """`in` for `in[side]`, `buffer` for `buffer.Get<T>()`, `x` for `(__gm__ T*)x + 4`."""
    while True:
        if isinstance(node, s.Name):
            return node.parts[-1].name
        if isinstance(node, s.Member):
            return node.name.parts[-1].name
        if isinstance(node, s.Index):
            node = node.owner
        elif isinstance(node, (s.Cast, s.Unary)):
            node = node.operand
        elif isinstance(node, s.Binary):
            node = node.left
        elif isinstance(node, s.Call) and isinstance(node.callee, s.Member):
            node = node.callee.owner
        else:
            return ""
