"""Copies, fills and scalar accesses."""

from __future__ import annotations

from typing import Any

import numpy as np

from ascendlint.checks.data import numbers
from ascendlint.checks.data.graph import FILLER, GARBAGE, Leaf
from ascendlint.checks.data.memory import Span, Tensor, Unmodelled, bytes_at, cells_of, lanes_of
from ascendlint.checks.data.numbers import ZERO, Flags, Lanes
from ascendlint.checks.data.scalars import Symbol
from ascendlint.checks.data.state import Core
from ascendlint.events.program import Operation
from ascendlint.events.registers import BLOCK_BYTES

_ATOMIC = {1: "add", 2: "max", 3: "min"}
_FILLER = Leaf(FILLER, "the filler that completes a row's last 32-byte block")
_UNPROMISED = Leaf(FILLER, "filler, which holds paddingValue only if a pad is not zero", False)
_OPEN_PAD = Leaf(GARBAGE, "padding that was given no value")


def copy(core: Core, operation: Operation) -> None:
    regions = (*operation.reads, *operation.writes)
    if len(regions) != 2 or not all(region.exact for region in regions):
        raise Unmodelled
    source, to = core.span(operation.reads[0]), core.span(operation.writes[0], True)
    if not (source.runs and to.runs):
        return
    form = operation.params.get("form")
    if form in ("nd2nz", "dn2nz"):
        _to_panels(core, operation, source, to)
    elif form not in ("count", "blocks", "pad") or source.size != to.size:
        raise Unmodelled
    elif form == "pad" and isinstance(source.space, Tensor):
        _padded(core, operation, source, to)
    else:
        if form == "pad":  # The rest of each block is dropped.
            packed = core.value(operation.params.get("compact", 0))
            source = source._replace(width=to.width * (to.runs // source.runs if packed else 1))
        if source.runs * source.width != to.runs * to.width:
            raise Unmodelled
        cells = core.read_cells(source, source.bytes(), operation.site)
        store(core, operation, to, to.bytes(), cells.reshape(to.runs, to.width))


def store(core: Core, operation: Operation, to: Span, where: Lanes, cells: Flags) -> None:
    """Write cells, or combine them with what is there if an atomic mode is on."""
    site = operation.site
    op = _ATOMIC.get(core.value(operation.params.get("atomic", 0)))
    if op is not None and isinstance(to.space, Tensor):
        was_scratch = to.space.is_scratch
        old = lanes_of(core.read_cells(to, where, site), to.size, core.graph, site)
        to.space.is_scratch = was_scratch
        new = lanes_of(cells, to.size, core.graph, site)
        cells = cells_of(core.algebra.apply(op, [old, new], to.dtype, site), to.size)
    core.write_cells(to, where, cells.reshape(where.shape), site)


def _padded(core: Core, operation: Operation, source: Span, to: Span) -> None:
    params, site = operation.params, operation.site
    data = core.read_cells(source, source.bytes(), site).reshape(to.runs, -1)
    left, right = (core.value(params.get(name, 0)) for name in ("leftPadding", "rightPadding"))
    is_set = core.value(params.get("isPad", 0))
    if core.value(params.get("compact", 0)):
        left = 0
    start = left * to.size
    cells = np.empty((to.runs, to.width), np.int64)
    if data.shape[1] + start > to.width or to.width % to.size:
        raise Unmodelled
    if data.shape[1] < to.width:
        given = params.get("paddingValue") if is_set else params.get("padValue")
        if not (left or right):
            cells[:] = core.run.leaf(site, _UNPROMISED if is_set else _FILLER) << 3
        elif given is None:
            cells[:] = core.run.leaf(site, _OPEN_PAD) << 3
        else:
            as_bits = is_set and params.get("struct") == "DataCopyParams"
            pad = _pattern(core, operation, given, to, as_bits)
            cells[:] = np.tile(pad, to.width // to.size)
    cells[:, start : start + data.shape[1]] = data
    core.write_cells(to, to.bytes(), cells, site)


def _pattern(core: Core, operation: Operation, term: Any, to: Span, as_bits: bool = False) -> Lanes:
    """The cells of one element that has this value."""
    dtype = f"uint{to.size * 8}_t" if as_bits else to.dtype
    return cells_of(core.scalar(term, dtype, operation.site), to.size).ravel()


def _to_panels(core: Core, operation: Operation, source: Span, to: Span) -> None:
    """ND2NZ and DN2NZ. Each row is filled with zeros to the end of its last block."""
    names = ("ndNum", "nValue", "dValue", "srcNdMatrixStride", "srcDValue")
    count, rows, length, matrix_pitch, pitch = (core.value(operation.params[n]) for n in names)
    names = ("dstNzC0Stride", "dstNzNStride", "dstNzMatrixStride")  # type: ignore[assignment]
    panel_pitch, row_pitch, matrix_step = (core.value(operation.params[n]) for n in names)
    size, per_block = source.size, BLOCK_BYTES // source.size
    padded = -(-length // per_block) * per_block
    if to.space.name != "L1" or not isinstance(source.space, Tensor) or size != to.size:
        raise Unmodelled
    m, r, d = np.ogrid[:count, :rows, :padded]
    within = d * pitch + r if operation.params["form"] == "dn2nz" else r * pitch + d
    origin = (source.start + (m * matrix_pitch + within) * size)[:, :, :length]
    block = d // per_block * panel_pitch + r * row_pitch
    target = to.start + block * BLOCK_BYTES + (m * matrix_step + d % per_block) * size
    source.space.touch(int(origin.min()), int(origin.max()) + size)
    to.space.reach(int(target.max()) + size)
    cells = np.full((count, rows, padded, size), ZERO)
    data = core.read_cells(source, bytes_at(origin, size), operation.site)
    cells[:, :, :length] = data.reshape(count, rows, length, size)
    core.write_cells(to, bytes_at(target, size), cells.reshape(-1, size), operation.site)


def fill(core: Core, operation: Operation) -> None:
    region = operation.writes[0]
    if not region.exact:
        raise Unmodelled
    to = core.span(region, True)
    if to.runs:
        pattern = _pattern(core, operation, operation.params.get("value"), to)
        core.write_cells(to, bytes_at(to.elements(), to.size), pattern, operation.site)


def scalar(core: Core, operation: Operation) -> None:
    site = operation.site
    if operation.name == "SetValue":
        to = core.span(operation.writes[0], True)
        if to.width != to.size:
            raise Unmodelled
        core.write(
            to, to.elements(), core.scalar(operation.params.get("value"), to.dtype, site), site
        )
    elif operation.name != "GetValue":
        raise Unmodelled
    elif operation.result is not None:
        source = core.span(operation.reads[0])
        lane = core.read(source, np.array([source.start]), site)
        if lane[0] >= 0:
            core.value.set(operation.result, Symbol(int(lane[0])))
        elif numbers.is_number(source.dtype):
            core.value.set(operation.result, numbers.decode(lane, source.dtype)[0].item())
        else:
            raise Unmodelled
