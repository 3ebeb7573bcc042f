"""Proofs about bit tricks, on vectors that are wide enough for nothing to overflow."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, Final

from ascendlint.events import nodes as n
from ascendlint.events import terms
from ascendlint.events.nodes import Node, Term, Var, bounds
from ascendlint.events.rewrite import walk

_WIDEST: Final = 200
_LIMIT: Final = 10_000_000  # Z3's resource units.
_COUNTS: Final = ("popcount", "clz", "ffs")


def proves_bitwise(goal: Term, given: Sequence[Term] = ()) -> bool:
    """Whether `goal` was shown to hold wherever `given` does. Bit counts are exact here."""
    asked = [terms.negate(terms.truth(goal)), *map(terms.truth, given)]
    nodes = sorted(walk(asked), key=lambda node: node.uid)
    numbers = [x for node in nodes for part in (node, *node.args) for x in _extremes(part)]
    width = max([66, *(abs(x).bit_length() + 2 for x in numbers)])
    if width > _WIDEST or any(_is_foreign(node) for node in nodes):
        return False
    import z3

    z3.set_param("ctrl_c", False)
    context = z3.Context()
    solver = z3.SolverFor("QF_BV", ctx=context)
    solver.set("rlimit", _LIMIT)
    made: dict[Node, Any] = {}

    def vector(term: Term) -> Any:
        return made[term] if isinstance(term, Node) else z3.BitVecVal(term, width, context)

    for node in nodes:
        if isinstance(node, Var):
            made[node] = z3.BitVec(f"v{node.uid}", width, context)
            solver.add(made[node] >= node.lo, made[node] <= node.hi)
        else:
            made[node] = _encode(z3, node, [vector(x) for x in node.args], vector, width)
    solver.add(*(vector(condition) != 0 for condition in asked))
    return bool(solver.check() == z3.unsat)


def _extremes(part: Any) -> tuple[int, ...]:
    return () if isinstance(part, float) else bounds(part)


def _is_foreign(node: Node) -> bool:
    if node.op is n.FUNC:
        return node.data not in _COUNTS
    return node.op is n.SELECT or (isinstance(node, Var) and node.is_real)


def _encode(z3: Any, node: Node, args: list[Any], vector: Callable[[Term], Any], width: int) -> Any:
    op, a, b = node.op, args[0], args[-1]
    one, zero = vector(1), vector(0)
    if op is n.SUM:
        return sum((x * c for x, c in zip(args, node.data[1], strict=True)), vector(node.data[0]))
    if op is n.WRAP:
        bits, signed = node.data[:2]
        return (z3.SignExt if signed else z3.ZeroExt)(width - bits, z3.Extract(bits - 1, 0, a))
    if op is n.FUNC:
        bits = [z3.Extract(place, place, a) for place in range(64)]
        if node.data == "popcount":
            return z3.ZeroExt(width - 7, sum(z3.ZeroExt(6, bit) for bit in bits))
        found = vector(64 if node.data == "clz" else -1)
        for place in range(64) if node.data == "clz" else reversed(range(64)):
            value = 63 - place if node.data == "clz" else place
            found = z3.If(bits[place] == 1, vector(value), found)
        return found
    if op in (n.SHL, n.SHR):
        count = z3.If(b < 0, zero, z3.If(b > 64, vector(64), b))
        return a << count if op is n.SHL else a >> count
    forms: dict[str, Callable[[], Any]] = {
        n.MUL: lambda: reduce(operator.mul, args),
        n.DIV: lambda: z3.If(b == 0, zero, a / b),
        n.MOD: lambda: z3.If(b == 0, a, z3.SRem(a, b)),
        n.MIN: lambda: z3.If(a < b, a, b),
        n.MAX: lambda: z3.If(a < b, b, a),
        n.BIT_AND: lambda: a & b,
        n.BIT_OR: lambda: a | b,
        n.BIT_XOR: lambda: a ^ b,
        n.ITE: lambda: z3.If(a != 0, args[1], b),
        n.LE: lambda: z3.If(a <= 0, one, zero),
        n.EQ: lambda: z3.If(a == 0, one, zero),
        n.NOT: lambda: z3.If(a == 0, one, zero),
        n.AND: lambda: reduce(operator.and_, args),
        n.OR: lambda: reduce(operator.or_, args),
    }
    return forms[op]()
