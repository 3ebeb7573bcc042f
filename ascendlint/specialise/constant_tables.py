"""The bytes of a constant array in global memory, such as a table of masks or of indices."""

from __future__ import annotations

from functools import lru_cache

from ascendlint.frontend import syntax as s
from ascendlint.specialise.types import ArrayType, IntType, Type

_LARGEST = 1 << 24  # Bytes.


def contents(node: s.Variable, declared: Type) -> bytes:
    """Empty unless it is one row of integer literals."""
    if not isinstance(array := declared.bare, ArrayType) or not isinstance(node.value, s.Braces):
        return b""
    if not isinstance(element := array.element.bare, IntType):
        return b""
    return _encoded(node.value, element.bits // 8, array.length or len(node.value.items))


@lru_cache(maxsize=16)
def _encoded(braces: s.Braces, width: int, length: int) -> bytes:
    parts = []
    for item in braces.items:
        sign = -1 if isinstance(item, s.Unary) and item.operator == "-" else 1
        literal = item.operand if isinstance(item, s.Unary) and sign < 0 else item
        if not isinstance(literal, s.Integer) or (sign < 0 and "unsigned" in literal.type):
            return b""
        parts.append((sign * literal.value % 256**width).to_bytes(width, "little"))
    return b"".join(parts).ljust(length * width, b"\0") if length * width <= _LARGEST else b""
