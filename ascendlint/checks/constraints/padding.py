"""Lengths that the kernel itself treats as unaligned, by padding them or rounding them up."""

from __future__ import annotations

from math import gcd

from ascendlint.checks.constraints.scopes import Survey
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.nodes import Node, Term
from ascendlint.events.program import Operation
from ascendlint.events.rewrite import ideal, walk

_BLOCK = 32


def unscaled(length: Term) -> Term:
    """The same length whether it is counted in bytes or in elements."""
    constant, parts = t.linear(length)
    common = gcd(constant, *parts.values()) or 1
    return t.from_linear(constant // common, {x: c // common for x, c in parts.items()})


def padded_lengths(survey: Survey, of_rows: bool) -> dict[Term, list[tuple[Operation, str]]]:
    """By unscaled length: the calls that allow for it being unaligned, and how they do.

    DataCopyPad is often used for a whole tile out of habit. `of_rows` leaves that out.
    """
    found: dict[Term, list[tuple[Operation, str]]] = {}
    for operation in survey.scopes:
        if not isinstance(operation, Operation) or operation.family != "copy":
            continue
        if operation.params.get("form") == "pad":
            length = ideal(operation.params.get("blockLen", 0))
            is_habit = of_rows and operation.params.get("blockCount") == 1
            if not n.is_multiple(length, _BLOCK) and not is_habit:
                entry = (operation, "the same length is copied with padding here")
                found.setdefault(unscaled(length), []).append(entry)
        for name in ("bytes", "blockLen"):
            for node in walk([ideal(operation.params.get(name, 0))]):
                if (length := _rounded(node)) != 0:
                    entry = (operation, "the same length is rounded up here")
                    found.setdefault(unscaled(length), []).append(entry)
    return found


def _rounded(node: Node) -> Term:
    """x, if this is `(x + unit - 1) / unit` for a unit of at most a block."""
    if node.op is not n.DIV or not isinstance(unit := node.args[1], int) or _BLOCK % unit:
        return 0
    constant = t.linear(node.args[0])[0]
    return t.sub(node.args[0], constant) if constant == unit - 1 else 0
