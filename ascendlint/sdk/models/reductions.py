"""Reductions: of a whole tensor, of each repeat, block or pair, and along an axis."""

from __future__ import annotations

from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.regions import Dim
from ascendlint.messages import msg
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import aliasing, modes, scratch, vector
from ascendlint.sdk.models.lanes import REPEAT_BYTES, Lanes, strides, with_lanes
from ascendlint.sdk.operands import BLOCK
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.types import ClassType, FloatType

_ORDERS = ("ORDER_VALUE_INDEX", "ORDER_INDEX_VALUE", "ORDER_ONLY_VALUE", "ORDER_ONLY_INDEX")
_OPS = ("sum", "max", "min", "mean", "prod", "any", "all")


def _params(a: Arguments, scope: str) -> dict[str, Any]:
    op = a.enum("op").lower()
    op = op or next((op for op in _OPS if op in a.written.lower()), "sum")
    return {"kind": "reduce", "op": op, "scope": scope}


def _ends_on_vector(params: dict[str, Any], lanes: Lanes) -> bool:
    """Whether this is sure to be one of the cases in which no scalar store is needed."""
    if params["op"] == "sum":
        return lanes.repeats is not None and terms.gt(lanes.repeats, lanes.full) == 1
    return bool(params["index"] == 1 and lanes.times == 1)


def whole(a: Arguments) -> None:
    dst, src = a.tensor("dst"), a.tensor("src")
    on_scalar = a.facts("vector").get("reduce_ends_on_scalar", False)

    def run(lanes: Lanes) -> None:
        params = {**lanes.params(), **_params(a, "all"), "index": a.condition("calIndex")}
        size = dst.bytes(terms.add(1, params["index"]))
        size = terms.ite(terms.gt(terms.mul(lanes.active, lanes.times), 0), size, 0)
        has_index = params["index"] == 1 and on_scalar and lanes.times == 1
        writes = [dst.region(size, alignment=dst.element_bytes * (1 + has_index))]
        sums_in_register = params["op"] == "sum" and a.has("count") and a.machine.core == "aiv"
        if not (sums_in_register and on_scalar):
            room = terms.add(terms.align_up(dst.bytes(terms.mul(lanes.times, 4)), BLOCK), 2 * BLOCK)
            for region in vector.temporaries(a):
                aligned = region._replace(alignment=BLOCK if on_scalar else 1)
                writes.append(aligned._replace(width=terms.minimum(region.width, room)))
            if on_scalar and a.has("tmp"):  # The first round leaves a result for each repeat.
                repeats = terms.div(lanes.active, lanes.full) if a.has("count") else lanes.times
                each = 1 if params["op"] == "sum" else 2
                scratch.require_size(a, a.tensor("tmp"), dst.bytes(terms.mul(repeats, each)))
        params["strides"] = {"src": strides(a, src, lanes)}
        vector.emit(a, lanes.regions(src, *params["strides"]["src"]), writes, params)
        if on_scalar and not _ends_on_vector(params, lanes):
            a.hidden(("V>S", "S>V", "S>MTE3"))
        elif (
            a.facts("vector").get("sum_waits")
            and sums_in_register
            and isinstance(src.element, FloatType)
        ):
            a.hidden(["V>S"])

    if a.runs_here("V"):
        with_lanes(a, src.bits, run)


def _result_bytes(a: Arguments, op: str, size: int, params: dict[str, Any]) -> int:
    """Of one repeat: a value, an index, or both."""
    if op == "sum":
        return size
    named = (i for i, order in enumerate(_ORDERS) if a.written.upper().endswith(order[5:]))
    order = params["mode"] = _ORDERS[a.constant("order", next(named, 0))]
    return {"ORDER_ONLY_VALUE": size, "ORDER_ONLY_INDEX": 4}.get(order, 2 * size)


def partial(a: Arguments) -> None:
    dst, src = a.tensor("dst"), a.tensor("src")
    scope, size = a.row.options["scope"], dst.element_bytes

    def run(lanes: Lanes) -> None:
        params = {**lanes.params(), **_params(a, scope)}
        stride = params["dstRepStride"] = a.integer("dstRepStride", 1)
        exact = True
        if scope == "repeat":
            unit = _result_bytes(a, params["op"], size, params)
            width = terms.ite(terms.gt(lanes.active, 0), unit, 0)
        elif scope == "block":
            unit = width = 8 * size
            exact = lanes.exact and lanes.repeats is not None
            if lanes.repeats is not None and not a.facts("vector").get("block_reduce_fills"):
                width = terms.mul(terms.ceil_div(src.bytes(lanes.active), BLOCK), size)
        else:
            unit = width = lanes.full // 2 * size
            exact = lanes.exact and lanes.active == lanes.full
        steps = Dim(lanes.times, terms.mul(stride, unit))
        written = dst.region(width, steps, alignment=min(unit, BLOCK), exact=exact)
        params["strides"] = {"src": strides(a, src, lanes)}
        aliasing.require_behind(a, lanes, src, params["strides"]["src"], width, steps.pitch)
        vector.emit(a, lanes.regions(src, *params["strides"]["src"]), [written], params)

    if a.runs_here("V"):
        with_lanes(a, src.bits, run)


def along_axis(a: Arguments) -> None:
    """`ReduceSum<T, Pattern, reuse>`: AR keeps the rows of a matrix, RA its columns."""
    dst, src = a.tensor("dst"), a.tensor("src")
    named = [t.qualified for t in a.call.template_arguments if isinstance(t, ClassType)]
    pattern = named[-1].rpartition("::")[2] if named else ""
    if pattern not in ("AR", "RA"):
        message = msg("{0} takes only the patterns AR and RA", a.call.name)
        a.require(rules.ARGUMENT, int(not pattern), message, is_warning=True)
        a.check()
        raise NotUnderstood(msg("the pattern of `{0}` is neither AR nor RA", a.call.name))
    rows, columns = a.items(a.value("shape"), 2)
    is_padded = a.condition("innerPad")
    pitch = src.bytes(columns)
    if not a.facts("registers"):
        pitch = terms.align_up(pitch, BLOCK)
        message = msg(
            "{0} needs `srcInnerPad` on this chip: rows must be padded to 32 bytes", a.call.name
        )
        aligned = terms.either(is_padded, terms.eq(pitch, src.bytes(columns)))
        a.require(rules.ARGUMENT, aligned, message, is_warning=True)
    read = src.region(src.bytes(columns), Dim(rows, pitch), alignment=BLOCK)
    kept = rows if pattern == "AR" else columns
    is_by_rows = pattern == "AR" or a.facts("registers")
    writes = [dst.region(dst.bytes(kept), alignment=dst.element_bytes if is_by_rows else BLOCK)]
    if pattern == "AR" and "Prod" in a.name and not a.facts("registers"):
        blocks = terms.mul(rows, BLOCK)  # It leaves a block for each row, and then packs them.
        scratch.require_size(a, dst, blocks)
        writes.append(dst.region(blocks, exact=False))
    reuse = a.switch(False)
    if reuse:
        writes.append(read._replace(exact=False))
    params = {**_params(a, "pattern"), "pattern": pattern, "shape": (rows, columns)}
    params.update(pitch=terms.div(pitch, src.element_bytes), innerPad=is_padded, reuse=int(reuse))
    modes.restore_mask(a)
    least = 0 if reuse or a.facts("registers") else _least_scratch(params, pitch)
    ends = int(pattern == "RA" or params["op"] not in ("max", "min"))
    vector.emit(a, [read], writes, params, least_scratch=least, last_barrier=ends)


def _least_scratch(params: dict[str, Any], pitch: Term) -> Term:
    """A lower bound on the bytes that a reduction along an axis keeps in its scratch."""
    rows = params["shape"][0]
    if params["pattern"] == "RA":  # The first round folds the rows onto the upper half or more.
        return terms.mul(terms.div(rows, 2), pitch)
    is_long = terms.gt(pitch, REPEAT_BYTES)  # Such rows are folded into one repeat each.
    has_rounds = params["op"] in ("sum", "mean", "max", "min")
    return terms.ite(is_long, terms.mul(rows, REPEAT_BYTES), 0) if has_rounds else 0
