"""Copies, fills and scalar accesses."""

from __future__ import annotations

from typing import Any

import numpy as np

from ascendlint.events.registers import BLOCK_BYTES
from ascendlint.lanes import formats, steering
from ascendlint.lanes.calls import Call, Meaning
from ascendlint.lanes.cells import ZERO_CELL, Vector
from ascendlint.lanes.errors import Unmodelled
from ascendlint.lanes.formats import Array
from ascendlint.lanes.graph import FILLER, GARBAGE, Leaf
from ascendlint.lanes.memory import Span, Tensor

_ATOMIC = {1: "add", 2: "max", 3: "min"}
_FILLER = Leaf(FILLER, "the filler that completes a row's last 32-byte block")
_UNPROMISED = Leaf(FILLER, "filler, which holds paddingValue only if a pad is not zero", False)
_OPEN_PAD = Leaf(GARBAGE, "padding that was given no value")


def _ends(call: Call) -> tuple[Span, Span]:
    source, to = call.region("src"), call.region("dst")
    if not (source.exact and to.exact):
        raise Unmodelled
    return call.core.span(source), call.core.span(to)


def store(call: Call, to: Span, cells: Array, atomic: int = 0) -> None:
    """Write cells, or combine them with what is there if an atomic mode is on."""
    core, op = call.core, _ATOMIC.get(atomic or call.get("atomic", 0))
    if op is None or not isinstance(to.space, Tensor):
        core.store(to, cells)
        return
    was_scratch = to.space.is_scratch
    rows: Array = cells.reshape(to.runs, -1, to.size)
    starts = to.shaped(1, *to.dims).addresses().ravel() - to.start
    parts = [(to, rows)]
    if np.diff(np.sort(starts)).min(initial=to.width) < to.width:  # Bursts add up in turn.
        parts = [(to.shaped(to.width, at=int(at)), x) for at, x in zip(starts, rows, strict=True)]
    for span, new in parts:
        old = Vector(core.load(span).reshape(new.shape), to.dtype)
        core.store(span, call.domain.compute(op, old, Vector(new, to.dtype)).cells)
    to.space.is_scratch = was_scratch


def _plain(call: Call) -> None:
    if call.region("dst").place.memory in ("BT", "FB"):
        return _to_table(call)
    source, to = _ends(call)
    if source.runs * source.width != to.runs * to.width:
        raise Unmodelled
    return store(call, to, call.core.load(source)) if to.runs else None


def _to_table(call: Call) -> None:
    """Into the bias or quantisation table. A bias of a short type becomes float on the way."""
    source, to = call.core.span(call.region("src")), call.at("dst")
    if source.runs > 1:
        raise Unmodelled
    lanes = call.core.read(source, source.width // source.size)
    if source.size < to.size:
        lanes = call.domain.convert(lanes, to.dtype)[: (to.space.size - to.start) // to.size]
    call.core.write(to, lanes)


def _padded(call: Call) -> None:
    source, to = _ends(call)
    if not (source.runs and to.runs):
        return
    data = call.core.load(source)
    if not isinstance(source.space, Tensor):  # On the way out, the rest of each block is dropped.
        kept = to.width * (to.runs // source.runs)
        store(call, to, data.reshape(source.runs, -1)[:, :kept])
        return
    data = data.reshape(to.runs, -1)
    left, right = call.get("leftPadding", 0), call.get("rightPadding", 0)
    start = 0 if call.get("compact", 0) else left * to.size
    if data.shape[1] + start > to.width or to.width % to.size:
        raise Unmodelled
    if data.shape[1] < to.width:
        cells = np.empty((to.runs, to.width // to.size, to.size), np.int32)
        cells[:] = _padding(call, to, data, bool(left or right))
        cells.reshape(to.runs, -1)[:, start : start + data.shape[1]] = data
        data = cells
    call.core.store(to, data)


def _padding(call: Call, to: Span, data: Array, has_pads: bool) -> Any:
    """The cells of one element of padding, for all rows or for each."""
    is_set, run = call.get("isPad", 0), call.core.run
    given = call.params.get("paddingValue" if is_set else "padValue")
    if not has_pads:
        if call.core.is_symbolic or data.shape[1] < to.size:
            return run.leaf(_UNPROMISED if is_set else _FILLER)
        return data[:, None, : to.size]
    if given is None:
        return run.leaf(_OPEN_PAD)
    as_bits = is_set and call.params.get("struct") == "DataCopyParams"
    return call.core.scalars.vector(given, formats.unsigned(to.size) if as_bits else to.dtype).cells


def _to_panels(call: Call) -> None:
    """ND2NZ and DN2NZ. Each row is filled with zeros to the end of its last block."""
    source, to = _ends(call)
    if source.size != to.size:
        raise Unmodelled
    if source.runs and to.runs:
        count, rows, length = call.all("ndNum nValue dValue")
        data = call.core.load(source).reshape(count, source.dims[0][0], -1, source.size)
        cells = np.full((count, rows, to.dims[1][0] * BLOCK_BYTES), ZERO_CELL, np.int32)
        data = data.swapaxes(1, 2) if call.params["form"] == "dn2nz" else data
        cells[:, :, : length * source.size] = data.reshape(count, rows, -1)
        call.core.store(to, cells.reshape(count, rows, -1, BLOCK_BYTES).swapaxes(1, 2))


def _from_panels(call: Call) -> None:
    source, to = _ends(call)
    if source.runs and to.runs:
        cells = call.core.load(source)
        store(call, to, cells.reshape(*cells.shape[:2], call.get("nValue"), -1).swapaxes(1, 2))


def _many_dimensions(call: Call) -> None:
    """NDDMA: each loop may pad on both sides, with a constant or with the nearest element."""
    source, to = _ends(call)
    if not (source.runs and to.runs):
        return
    cells = call.core.load(source)
    pads = list(zip(*call.all("leftPads rightPads"), strict=True))[::-1]
    if any(left or right for left, right in pads):
        if call.get("config.isNearestValueMode", 0):
            cells = np.pad(cells, [*pads, (0, 0)], "edge")
        else:
            inner = tuple(slice(x[0], x[0] + n) for x, n in zip(pads, cells.shape, strict=False))
            whole = call.scalar("constantValue", to.dtype).broadcast(*[n for n, _ in to.dims[::-1]])
            cells = whole.replaced(inner, Vector(cells, to.dtype)).cells
    call.core.store(to, cells)


FORMS: dict[str, Meaning] = {
    "count": _plain,
    "blocks": _plain,
    "pad": _padded,
    "nd2nz": _to_panels,
    "dn2nz": _to_panels,
    "nz2nd": _from_panels,
    "nddma": _many_dimensions,
}


def fill(call: Call) -> None:
    if not call.region("dst").exact:
        raise Unmodelled
    to = call.core.span(call.region("dst"))
    if to.runs:
        value = call.scalar("value", to.dtype)
        store(call, to, value.broadcast(to.runs, to.width // to.size).cells)


def scalar(call: Call) -> None:
    result, core = call.operation.result, call.core
    region = call.region("src" if call.name == "GetValue" else "dst")
    if core.run.tries_all_addresses and steering.access_anywhere(call, region):
        return
    span = core.at(region, core.value(region.width))
    if span.width != span.size:
        raise Unmodelled
    if call.name == "SetValue":
        core.store(span, call.scalar("value", span.dtype).cells[0])
        return
    old = Vector(core.load(span)[None], span.dtype)
    if call.name == "Atomic":
        op = call.params.get("called", "").removeprefix("Atomic")
        if op not in ("Add", "Max", "Min", "Exch"):
            raise Unmodelled
        value = call.scalar("1", span.dtype)
        core.write(span, value if op == "Exch" else call.domain.compute(op, old, value))
    if result is not None:
        core.scalars.receive(result, old)
