"""Register-level instructions.

A mask is 256 lanes, one for each byte: the constant 0 or 1, or a node if the data decides it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ascendlint.checks.data import numbers
from ascendlint.checks.data.algebra import REDUCTIONS
from ascendlint.checks.data.graph import ABSENT, GARBAGE, Leaf
from ascendlint.checks.data.memory import Span, Stop, Unmodelled, bytes_at, cells_of, lanes_of
from ascendlint.checks.data.numbers import ONE, ZERO, Flags, Lanes
from ascendlint.checks.data.state import Core
from ascendlint.events.program import Operation
from ascendlint.events.registers import (
    BLOCK_BYTES,
    UNTRACKED,
    VECTOR_BYTES,
    Mask,
    Register,
    RegisterOp,
)
from ascendlint.positions import Site

_PARTS = {"ZERO": 0, "ONE": 1, "TWO": 2, "THREE": 3}
_BYTES = np.arange(2 * VECTOR_BYTES)
_INERT = ("UpdateMask", "LocalMemBar", "ClearSpr", "LoadUnAlignPre", "StoreUnAlignPost")


@lru_cache(maxsize=2048)
def _prefix(step: int, end: int) -> Lanes:
    bits = _BYTES[:VECTOR_BYTES]
    return np.where((bits < end) & (bits % step == 0), ONE, ZERO)


def _mask(core: Core, mask: Mask | None, site: Site) -> Lanes:
    if mask is None:
        return _prefix(1, VECTOR_BYTES)
    id = core.value(mask.id)
    if id < 0:
        return _prefix(-id, core.value(mask.end))
    found = core.masks.get(id)
    return np.full(VECTOR_BYTES, core.run.opaque("a mask", site)) if found is None else found


def _is_full(core: Core, mask: Mask | None, size: int) -> bool:
    return mask is None or (
        -size <= core.value(mask.id) < 0 and core.value(mask.end) >= VECTOR_BYTES
    )


def _get(core: Core, register: Register, site: Site, size: int = 0) -> Lanes:
    size = size or register.size
    if register.parts != 1 or register.id == UNTRACKED:
        raise Unmodelled
    held = core.registers.get(register.id)
    if held is None:
        leaf = Leaf(GARBAGE, "a register that was never set", False)
        return np.full(VECTOR_BYTES // size, core.run.leaf(site, leaf))
    if held[0] == size:
        return held[1]
    return lanes_of(cells_of(held[1], held[0]), size, core.graph, site)


def _put(core: Core, register: Register, lanes: Lanes, size: int = 0) -> None:
    if register.parts != 1 or register.id == UNTRACKED:
        raise Unmodelled
    core.registers[register.id] = (size or register.size, lanes)


def _obscure(core: Core, outputs: tuple[Any, ...], name: str, site: Site) -> None:
    node = core.run.opaque(name, site)
    for output in outputs:
        if isinstance(output, Mask):
            core.masks[core.value(output.id)] = np.full(VECTOR_BYTES, node)
        else:
            core.registers[output.id] = (1, np.full(VECTOR_BYTES, node))


# Loads and stores


def access(core: Core, operation: Operation) -> None:
    if operation.writes:
        _store(core, operation, core.span(operation.writes[0], True))
        return
    try:
        _load(core, operation, core.span(operation.reads[0]))
    except Unmodelled:
        _obscure(core, operation.params["registers"], operation.name, operation.site)


def _cells(span: Span, where: Lanes) -> Flags:
    """What lies beyond the memory reads as its last byte does: it is never used."""
    return span.space.cells.take(where, mode="clip")


def _indices(core: Core, operation: Operation, size: int) -> tuple[Lanes, Flags]:
    """The offsets of a gather or scatter in elements, and which of them count."""
    index = operation.params["index"]
    if index.size != size or operation.name == "GatherB":
        raise Unmodelled
    selected = _mask(core, operation.params.get("mask"), operation.site)[::size]
    lanes = _get(core, index, operation.site)[selected == ONE]
    if (selected >= 0).any() or (lanes >= 0).any():
        raise Unmodelled
    return numbers.to_bits(lanes, size), selected == ONE


def _load(core: Core, operation: Operation, span: Span) -> None:
    params, site = operation.params, operation.site
    dist, lane, registers = params["dist"], params["lane"], params["registers"]
    is_lost = dist not in ("INDEXED", "BLOCKS") and not operation.reads[0].exact
    if isinstance(registers[0], Mask) or registers[0].parts != 1 or is_lost:
        raise Unmodelled
    bits = _BYTES[:VECTOR_BYTES]
    if dist == "NORM":
        cells = _cells(span, span.start + bits)
    elif dist in ("UNPACK", "UNPACK4"):
        cells = np.full((span.width // lane, lane * VECTOR_BYTES // span.width), ZERO)
        cells[:, :lane] = _cells(span, span.start + bits[: span.width]).reshape(-1, lane)
    elif dist in ("DINTLV", "DS"):
        pairs = _cells(span, span.start + _BYTES).reshape(-1, 2, lane)
        for side, register in enumerate(registers):
            lanes = lanes_of(pairs[:, side], register.size, core.graph, site)
            _put(core, register, lanes)
        return
    elif dist == "BLOCKS":
        pitch = core.value(operation.reads[0].dims[0].pitch)
        selected = _mask(core, params["mask"], site).reshape(-1, BLOCK_BYTES)
        cells = _cells(span, span.start + bits // BLOCK_BYTES * pitch + bits % BLOCK_BYTES)
        cells.reshape(-1, BLOCK_BYTES)[(selected == ZERO).all(axis=1)] = ZERO
    elif dist == "INDEXED":
        if registers[0].size != lane:
            raise Unmodelled
        offsets, active = _indices(core, operation, lane)
        cells = np.full((VECTOR_BYTES // lane, lane), ZERO)
        cells[active] = _cells(span, bytes_at(span.start + offsets * lane, lane))
    elif dist == "BLK":
        cells = _cells(span, span.start + bits % BLOCK_BYTES)
    elif dist in ("BRC", "US", "E2B"):
        run = {"BRC": VECTOR_BYTES, "US": 2 * lane, "E2B": BLOCK_BYTES}[dist]
        cells = _cells(span, span.start + bits // run * lane + bits % lane)
    else:
        raise Unmodelled
    _put(core, registers[0], lanes_of(cells, registers[0].size, core.graph, site))


def _store(core: Core, operation: Operation, span: Span) -> None:
    params, site = operation.params, operation.site
    dist, lane, registers = params["dist"], params["lane"], params["registers"]
    if isinstance(registers[0], Mask):
        raise Unmodelled
    if not span.runs:
        return
    held = registers[0].size
    cells = cells_of(_get(core, registers[0], site), held).reshape(-1, lane)
    if dist == "INTLV":
        cells = np.hstack((cells, cells_of(_get(core, registers[1], site), held).reshape(-1, lane)))
    if "mask" not in params:
        if dist not in ("NORM", "FIRST_ELEMENT", "INTLV"):
            raise Unmodelled
        core.write_cells(
            span, slice(span.start, span.start + span.width), cells.ravel()[: span.width], site
        )
        return
    kept = lane // {"PACK": 2, "PACK4": 4}.get(dist, 1)
    if operation.writes[0].exact and dist != "BLOCKS":
        where = slice(span.start, span.start + span.width)
        core.write_cells(span, where, cells[: span.width // kept, :kept].ravel(), site)
        return
    selected = _mask(core, params["mask"], site)[::lane]
    offsets = np.arange(len(selected)) * kept
    if dist == "BLOCKS":
        offsets = offsets // BLOCK_BYTES * span.dims[0][1] + offsets % BLOCK_BYTES
    elif dist == "INDEXED":
        indices, active = _indices(core, operation, lane)
        offsets[active] = indices * lane
    active = selected != ZERO
    at, cells = bytes_at(span.start + offsets[active], kept), cells[active, :kept]
    if at.size and not 0 <= at.min() <= at.max() < len(span.space.cells):
        raise Stop("an access lies outside UB")
    if (selected >= 0).any():
        old, new = (lanes_of(x, kept, core.graph, site) for x in (span.space.cells[at], cells))
        cells = cells_of(core.algebra.select(selected[active], new, old, site), kept)
    core.write_cells(span, at, cells, site)


# Computation


def compute(core: Core, op: RegisterOp) -> None:
    if op.name in _INERT:
        return
    try:
        if any(isinstance(x, Register) and x.id == UNTRACKED for x in op.outputs):
            raise Stop("half of a double-width register is written")
        if isinstance(op.outputs[0], Mask):
            _mask_logic(core, op)
        else:
            _SPECIAL.get(op.name, _lanewise)(core, op)
    except Unmodelled:
        _obscure(core, op.outputs, op.name, op.site)


def _inputs(core: Core, op: RegisterOp, dtype: str) -> list[Lanes]:
    if any(isinstance(x, Mask) for x in op.inputs):
        raise Unmodelled
    return [
        _get(core, x, op.site) if isinstance(x, Register) else core.scalar(x, dtype, op.site)
        for x in op.inputs
    ]


def _masked(
    core: Core,
    op: RegisterOp,
    selected: Lanes,
    make: Callable[[Any], Lanes],
    lanes: slice = slice(None),
) -> None:
    """Give the selected lanes what `make` computes for them, and zero or keep the others."""
    output = op.outputs[0]
    assert isinstance(output, Register)
    if op.params.get("MaskMergeMode") == "MERGING":
        result = _get(core, output, op.site).copy()
    else:
        result = np.full(VECTOR_BYTES // output.size, ZERO)
    active = selected != ZERO
    if active.any():
        made = make(active)
        if selected.max() >= 0:
            made = core.algebra.select(selected[active], made, result[lanes][active], op.site)
        result[lanes][active] = made
    _put(core, output, result)


def _lanewise(core: Core, op: RegisterOp) -> None:
    output, first = op.outputs[0], op.inputs[0]
    assert isinstance(output, Register)
    sizes = {x.size for x in op.inputs if isinstance(x, Register)}
    if sizes != {output.size} or len(op.outputs) > 1 or not isinstance(first, Register):
        raise Unmodelled
    inputs = _inputs(core, op, first.dtype)
    second = op.inputs[1] if len(inputs) > 1 else None
    twice = isinstance(second, Register) and second.id == first.id

    def make(active: Any) -> Lanes:
        chosen = [x if len(x) == 1 else x[active] for x in inputs]
        if op.name == "Move":
            return chosen[0]
        return core.algebra.instruction(op.name, chosen, first.dtype, op.site, twice)

    if _is_full(core, op.mask, output.size):
        _put(core, output, make(slice(None)))
    else:
        _masked(core, op, _mask(core, op.mask, op.site)[:: output.size], make)


def _convert(core: Core, op: RegisterOp) -> None:
    """Cast, and the fused calls that may change the width: the narrow side is spread out."""
    to, source = op.outputs[0], op.inputs[0]
    assert isinstance(to, Register)
    wide = max(to.size, source.size)
    if "x2" in to.dtype + source.dtype:
        raise Unmodelled
    part = _PARTS.get(op.params.get("RegLayout", ""), 0) % (wide // min(to.size, source.size))
    taken, given = (slice(part * (x.size < wide), None, wide // x.size) for x in (source, to))
    bits = _mask(core, op.mask, op.site)
    selected = bits[:: source.size][taken]
    if (selected == ZERO).all() and (bits[::wide] != ZERO).sum() > 1:
        raise Unmodelled  # The mask is for the wide type, and the documents leave this open.
    inputs = [x if len(x) == 1 else x[taken] for x in _inputs(core, op, source.dtype)]

    def make(active: Any) -> Lanes:
        chosen = [x if len(x) == 1 else x[active] for x in inputs]
        if op.name != "Cast":
            chosen = [core.algebra.instruction(op.name, chosen, source.dtype, op.site)]
        return core.algebra.convert(chosen[0], source.dtype, to.dtype, op.site)

    _masked(core, op, selected, make, given)


def _generate(core: Core, op: RegisterOp) -> None:
    output = op.outputs[0]
    assert isinstance(output, Register)
    count = VECTOR_BYTES // output.size
    value = _inputs(core, op, output.dtype)[0]
    lanes = np.full(count, value[-1 if op.params.get("HighLowPart") == "HIGHEST" else 0])
    if op.name == "Arange":
        if not numbers.is_number(output.dtype):
            raise Unmodelled
        order = -1 if op.params.get("IndexOrder") == "DECREASE_ORDER" else 1
        ramp = numbers.encode(np.arange(count)[::order], output.dtype)
        lanes = core.algebra.apply("offset", [ramp, value], output.dtype, op.site)
    _masked(core, op, _mask(core, op.mask, op.site)[:: output.size], lambda active: lanes[active])


def _select(core: Core, op: RegisterOp) -> None:
    output = op.outputs[0]
    assert isinstance(output, Register)
    then, otherwise = _inputs(core, op, output.dtype)
    selected = _mask(core, op.mask, op.site)[:: output.size]
    _put(core, output, core.algebra.select(selected, then, otherwise, op.site))


def _reduce(core: Core, op: RegisterOp) -> None:
    output, source = op.outputs[0], op.inputs[0]
    assert isinstance(output, Register)
    fold = REDUCTIONS[op.params.get("ReduceType", "SUM").lower()]
    lanes = _get(core, source, op.site)
    selected = _mask(core, op.mask, op.site)[:: source.size]
    rows = core.algebra.select(selected, lanes, np.array([ABSENT]), op.site)
    across = {"ReduceDataBlock": BLOCK_BYTES // source.size, "PairReduceElem": 2}
    rows = rows.reshape(-1, across.get(op.name, len(rows)))
    made = core.algebra.reduce(fold, rows, source.dtype, op.site)
    result = np.full(VECTOR_BYTES // output.size, ZERO)
    if output.dtype != source.dtype:
        made = core.algebra.convert(made, source.dtype, output.dtype, op.site)
    result[: len(made)] = made
    if op.name == "Reduce" and fold != "add":
        result[1:2] = core.algebra.reduce("index", rows, source.dtype, op.site)
    _put(core, output, result)


def _shuffled(name: str, values: list[Flags], high: bool) -> list[Flags]:
    """Moves rows, each of which is a lane's cells or mask bits."""
    if name == "Interleave":
        return np.split(np.stack(values, axis=1).reshape(-1, values[0].shape[1]), 2)
    if name == "DeInterleave":
        both = np.concatenate(values)
        return [both[::2], both[1::2]]
    if name == "Pack":
        kept = values[0][:, : values[0].shape[1] // 2]
        return [np.concatenate((kept, np.full_like(kept, ZERO))[:: -1 if high else 1])]
    half = np.split(values[0], 2)[high]
    return [np.hstack((half, np.full_like(half, ZERO)))]


def _shuffle(core: Core, op: RegisterOp) -> None:
    size = op.inputs[0].size
    if op.name == "UnPack" and op.inputs[0].dtype.startswith("int"):  # It extends the sign.
        half = np.split(_get(core, op.inputs[0], op.site), 2)[
            op.params.get("HighLowPart") == "HIGHEST"
        ]
        output: Any = op.outputs[0]
        _put(core, output, core.algebra.convert(half, op.inputs[0].dtype, output.dtype, op.site))
        return
    values = [cells_of(_get(core, x, op.site, size), size) for x in op.inputs]
    made = _shuffled(op.name, values, op.params.get("HighLowPart") == "HIGHEST")
    for output, cells in zip(op.outputs, made, strict=True):
        _put(core, output, lanes_of(cells, output.size, core.graph, op.site))


def _mask_logic(core: Core, op: RegisterOp) -> None:
    site, algebra = op.site, core.algebra
    within = _mask(core, op.mask, site)
    masks = [_mask(core, x, site) for x in op.inputs if isinstance(x, Mask)]
    if op.name in ("Compare", "Compares"):
        size, dtype = op.inputs[0].size, op.inputs[0].dtype
        made = [np.full(VECTOR_BYTES, ZERO)]
        a, b = _inputs(core, op, dtype)
        made[0][::size] = algebra.compare(op.params.get("CMPMODE", "EQ"), a, b, dtype, site)
    elif op.name in ("And", "Or", "Xor"):
        made = [algebra.apply(op.name.lower(), masks, "uint8_t", site)]
    elif op.name == "Not":
        made = [algebra.apply("xor", [masks[0], np.array([ONE])], "uint8_t", site)]
    elif op.name == "Move" and masks:
        made = masks
    elif op.name == "Select":
        made, within = [algebra.select(within, masks[0], masks[1], site)], _mask(core, None, site)
    elif op.name in ("Interleave", "DeInterleave", "Pack", "UnPack"):
        size = op.params.get("size") or (2 if op.name == "Pack" else 1)
        rows = [bits.reshape(-1, size) for bits in masks]
        made = [
            x.ravel() for x in _shuffled(op.name, rows, op.params.get("HighLowPart") == "HIGHEST")
        ]
    elif op.name == "CreateMask":
        made = [_prefix(op.params["every"], VECTOR_BYTES)]
    else:
        raise Unmodelled
    for output, bits in zip(op.outputs, made, strict=True):
        core.masks[core.value(output.id)] = algebra.select(within, bits, np.array([ZERO]), site)


def _unmodelled(core: Core, op: RegisterOp) -> None:
    raise Unmodelled


_SPECIAL: dict[str, Callable[[Core, RegisterOp], None]] = {
    **dict.fromkeys(("Cast", "MulsCast", "ExpSub"), _convert),
    **dict.fromkeys(("Duplicate", "Arange"), _generate),
    **dict.fromkeys(("Reduce", "ReduceDataBlock", "PairReduceElem"), _reduce),
    **dict.fromkeys(("Interleave", "DeInterleave", "Pack", "UnPack"), _shuffle),
    **dict.fromkeys(("Gather", "Squeeze", "Unsqueeze", "Histograms"), _unmodelled),
    "Select": _select,
}
