"""Reductions of tensors: of everything, of each repeat, block or pair, and along an axis."""

from __future__ import annotations

import numpy as np

from ascendlint.events.registers import BLOCK_BYTES
from ascendlint.lanes import formats
from ascendlint.lanes.calls import Call
from ascendlint.lanes.cells import ZERO_CELL, Vector, concatenate
from ascendlint.lanes.domain import Domain
from ascendlint.lanes.errors import Unmodelled
from ascendlint.lanes.graph import GARBAGE, Leaf

OPERATORS = {"sum": "add", "mean": "add", "prod": "mul", "max": "max", "min": "min"}
OPERATORS |= {"product": "mul", "any": "max", "all": "min"}
_REUSED = Leaf(GARBAGE, "a source that the reduction was allowed to overwrite", False)
_ORDERS = {
    "ORDER_ONLY_VALUE": "v",
    "ORDER_ONLY_INDEX": "i",
    "ORDER_INDEX_VALUE": "iv",
    "ORDER_VALUE_INDEX": "vi",
}


def position(domain: Domain, op: str, rows: Vector, active: Vector | None, size: int) -> Vector:
    """The index of each row's first maximum or minimum, as an unsigned number of `size` bytes."""
    return domain.convert(domain.reduce("arg" + op, rows, active), formats.unsigned(size))


def reduce(call: Call) -> None:
    op, scope = OPERATORS[call.params["op"]], call.params["scope"]
    if scope == "pattern":
        return _along_axis(call, op)
    sweep, domain, to = call.sweep(), call.domain, call.at("dst")
    if not sweep.active:
        return None
    lanes = call.read("src", sweep)
    widths = {"all": sweep.end, "block": BLOCK_BYTES // lanes.size, "pair": 2}
    width = widths.get(scope, sweep.lanes)
    total = sweep.end if scope == "all" else sweep.repeats * sweep.lanes
    is_on, active = np.zeros(total, np.uint8), None
    is_on[sweep.numbers] = 1
    if sweep.active < total:
        lanes = Vector.filled(ZERO_CELL, total, lanes.dtype).replaced(sweep.numbers, lanes)
        active = Vector.of(is_on.reshape(-1, width), "bool")
    rows = domain.convert(lanes, to.dtype).reshape(-1, width)
    values = domain.reduce(op, rows, active)
    order = "vi" if scope == "all" and call.get("index", 0) else "v"
    if scope == "repeat" and op != "add":
        order = _ORDERS[call.params.get("mode", "ORDER_VALUE_INDEX")]
    parts = {"v": values.reshape(-1, 1)}
    if "i" in order:
        places = position(domain, op, rows, active, 4 if order == "i" else to.size)
        parts["i"] = places.reshape(-1, 1).view(to.dtype)
    results = concatenate([parts[letter] for letter in order], 1)
    _leave_in_register(call, op, results)
    # The results of one repeat lie together, and `dstRepStride` counts in such groups.
    per_repeat = max(sweep.lanes // width, 1)
    repeat, within = np.divmod(np.arange(results.shape[0]), per_repeat)
    first = (repeat * call.get("dstRepStride", 1) * per_repeat + within) * results.shape[1]
    offsets = (first[:, None] + np.arange(results.shape[1])) * to.size
    if not (scope == "block" and call.core.fact("vector", "block_reduce_fills")):
        kept = is_on.reshape(-1, width).any(axis=1)
        results, offsets = results[kept], offsets[kept]
    return call.put("dst", results, offsets)


def _leave_in_register(call: Call, op: str, results: Vector) -> None:
    """What `GetAccVal` and `GetReduceMaxMinCount` then return."""
    is_known = results.shape[0] == 1 and call.params["scope"] in ("all", "repeat")
    names = ("GetAccVal()", "GetReduceRepeatSumSpr()") if op == "add" else ("a",)
    for name in names:
        call.core.results[name] = [results[0, :1]] * is_known


def _along_axis(call: Call, op: str) -> None:
    (height, width), pitch = call.all("shape pitch")
    if min(height, width) <= 0:
        raise Unmodelled
    rows = call.take("src", height, width, pitch=pitch)
    if call.get("reuse", 0):
        spoilt = Vector.filled(call.core.run.leaf(_REUSED), rows.shape, rows.dtype)
        call.put("src", spoilt, pitch=pitch)
    rows = rows if call.params["pattern"] == "AR" else rows.transpose(1, 0)
    result = call.domain.reduce(op, rows)
    if call.params["op"] == "mean":
        result = call.domain.compute("div", result, Vector.constant(rows.shape[1], rows.dtype))
    call.put("dst", result)
