"""Sorts. A record is 8 bytes: a score in the low half, and its index in the high half."""

from __future__ import annotations

import numpy as np

from ascendlint.lanes import formats
from ascendlint.lanes.calls import Call, Meaning
from ascendlint.lanes.cells import Vector, concatenate
from ascendlint.lanes.domain import spoil
from ascendlint.lanes.errors import Unmodelled
from ascendlint.lanes.graph import GARBAGE, Leaf

_GROUP = 32  # Elements in a repeat.
_RECORD = 8
_RESERVED = Leaf(GARBAGE, "the reserved bytes of a sorted record")


def _sorted(call: Call, scores: Vector, parts: list[Vector], descending: int) -> list[Vector]:
    """Each part with its rows in the order of the scores. Equal scores keep their order."""
    keys, unknown = call.domain.values(scores)
    if formats.is_float(scores.dtype):
        keys = keys.astype(np.float64)
    if descending:  # NaN counts as the largest.
        order = keys.shape[1] - 1 - np.argsort(keys[:, ::-1], kind="stable")[:, ::-1]
    else:
        order = np.argsort(keys, kind="stable")
    rows, worst = np.arange(len(keys))[:, None], unknown.max(axis=1, keepdims=True, initial=-1)
    return [spoil(part.broadcast(*keys.shape)[rows, order], worst) for part in parts]


def _require_records(call: Call) -> None:
    if call.core.fact("vector", "sorted_bytes") != _RECORD:
        raise Unmodelled


def _make_records(call: Call, width: int) -> None:
    _require_records(call)
    count = call.get("repeatTime") * _GROUP
    if count > 0:
        scores, indices = (call.take(role, count // width, width) for role in ("src", "index"))
        scores, indices = _sorted(call, scores, [scores, indices], True)
        cells = np.full((*scores.shape, _RECORD), call.core.run.leaf(_RESERVED), np.int32)
        cells[..., : scores.size], cells[..., 4:] = scores.cells, indices.cells
        call.put("dst", Vector(cells, "b64"))


def _sort_groups(call: Call) -> None:
    _make_records(call, _GROUP)


def _sort(call: Call) -> None:
    if "repeatTime" in call.params["args"]:
        return _make_records(call, call.get("repeatTime") * _GROUP if call.template(1) else _GROUP)
    count = call.get("count")
    scores = call.take("first" if call.has("first") else "src", 1, count)
    ramp = Vector.constant(np.arange(count), "uint32_t")
    indices = call.take("srcIndex", count) if call.has("srcIndex") else ramp
    if call.has("second"):
        raise Unmodelled
    scores, indices = _sorted(call, scores, [scores, indices], call.get("config.isDescend", 0))
    call.put("dst", scores)
    return call.put("dstIndex", indices) if call.has("dstIndex") else None


def _merge(call: Call) -> None:
    _require_records(call)
    lengths, valid, repeats = call.all("elementLengths validBit repeatTimes")
    lengths = [length if valid >> n & 1 else 0 for n, length in enumerate(lengths[:4])]
    stops = call.get("ifExhaustedSuspension", call.template(1))
    to, total = call.at("dst"), sum(lengths)
    if not total or repeats <= 0:
        return
    queues = [
        call.core.load(call.at(f"src{n}").shaped(length * _RECORD, (repeats, total * _RECORD)))
        for n, length in enumerate(lengths)
        if length
    ]
    records = concatenate([Vector(x.reshape(repeats, -1, _RECORD), "b64") for x in queues], 1)
    origins = Vector.constant(np.repeat(np.arange(4), lengths), "uint8_t")
    records, origins = _sorted(call, records.widened(to.dtype), [records, origins], True)
    taken = origins.bits()[0]
    if stops:  # It ends with the last record of the first queue to run out.
        if origins.numbers is None:
            raise Unmodelled
        taken = taken[: 1 + min(np.flatnonzero(taken == n)[-1] for n in np.unique(taken))]
    call.put("dst", records[:, : len(taken)])
    counts = [Vector.constant(int(count), "uint16_t") for count in np.bincount(taken, minlength=4)]
    call.core.results["sortedNum"] = counts
    call.core.results |= {name: [count] for name, count in zip("abcd", counts, strict=True)}


def _extract(call: Call) -> None:
    _require_records(call)
    records = call.core.read(call.at("src")._replace(dtype="b64"), call.get("repeatTime") * _GROUP)
    call.put("dst", records.widened(call.at("dst").dtype))
    call.put("index", records.view("uint32_t")[1::2])


def _top_k(call: Call) -> None:
    """Each row of either result starts on a block."""
    rows, pitch, length, k = call.all("outter inner n k")
    is_small = call.template(4, "") == "TOPK_NSMALL"
    if call.template(2) or not call.get("config.sorted", 1):  # Then the order is left open.
        raise Unmodelled
    order = {"LARGEST": 1, "SMALLEST": 0}.get(call.get("config.order", ""), call.get("largest", 1))
    scores = call.take("src", rows, length, pitch=pitch)
    indices = Vector.constant(np.arange(length), "int32_t")
    if call.template(1):
        indices = call.take("srcIndex", rows, length, pitch=pitch if is_small else 0)
    results = _sorted(call, scores, [scores, indices], order)
    for role, part in zip(("dst", "dstIndex"), results, strict=True):
        unit = 1 if is_small else 32 // part.size
        call.put(role, part[:, :k], pitch=-(-k // unit) * unit)


CALLS: dict[str, Meaning] = {
    "Sort32": _sort_groups,
    "Sort": _sort,
    "MrgSort": _merge,
    "Extract": _extract,
    "TopK": _top_k,
}
