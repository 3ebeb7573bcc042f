"""Finds the lanes of a register load that are sure to reach a store.

A load fills its whole register, and kernels often use only the first lanes, so the checks rely on
the first element alone. Where the lanes are stored under constant masks in the same straight-line
code, the load gets a second, exact region for them.
"""

from __future__ import annotations

from dataclasses import replace

from ascendlint.events.program import Body, Operation, Statement
from ascendlint.events.registers import FAMILY, VECTOR_BYTES, Mask, Register, RegisterOp

_LANE_BY_LANE = frozenset(
    ("Abs", "Add", "Adds", "Div", "Exp", "Ln", "Move", "Mul", "Muls", "Neg", "Sqrt", "Sub")
)
_Used = dict[tuple[int, ...], int]  # For a register's storage, its leading bytes that are stored.


def with_used_lanes(body: Body) -> Body:
    used: _Used = {}
    return tuple(reversed([_visit(statement, used) for statement in reversed(body)]))


def _visit(s: Statement, used: _Used) -> Statement:
    if isinstance(s, RegisterOp):
        _compute(s, used)
    elif not isinstance(s, Operation):
        used.clear()
    elif s.family == FAMILY:
        return _access(s, used)
    return s


def _compute(op: RegisterOp, used: _Used) -> None:
    outputs = [x for x in op.outputs if isinstance(x, Register)]
    widths = [used.pop(x.storage, 0) for x in outputs]
    if not any(widths):
        return
    if op.name == "Interleave":
        width = (widths[1] + VECTOR_BYTES if widths[1] else widths[0]) // 2
    elif op.name in _LANE_BY_LANE:
        width = min(widths[0], _selected_bytes(op.mask, outputs[0].size))
    else:
        return
    for x in op.inputs:
        if isinstance(x, Register):
            used[x.storage] = max(used.get(x.storage, 0), width)


def _selected_bytes(mask: Mask | None, lane: int) -> int:
    if mask is None:
        return VECTOR_BYTES
    is_dense = isinstance(mask.id, int) and -lane <= mask.id < 0
    return mask.end if is_dense and isinstance(mask.end, int) else 0


def _access(access: Operation, used: _Used) -> Operation:
    registers = [x for x in access.params["registers"] if isinstance(x, Register)]
    region = (access.writes or access.reads)[0]
    is_plain = access.params["dist"] == "NORM" and region.exact
    is_plain = is_plain and [x.parts for x in registers] == [1]
    if access.writes:
        if is_plain and isinstance(region.width, int):
            used[registers[0].storage] = max(used.get(registers[0].storage, 0), region.width)
        return access
    width = max([used.pop(x.storage, 0) for x in registers], default=0)
    size, offset = region.place.size, region.place.offset
    if is_plain and isinstance(size, int) and isinstance(offset, int):
        width = min(width, size - offset)
        if width > region.element_bits // 8:
            return replace(access, reads=(region, region._replace(width=width, over_read=False)))
    return access
