"""The cube unit: loads into L0, `Mmad` and `Fixpipe`.

A fractal is 16 rows of one 32-byte block. In the NZ layout the fractals of a column of blocks, a
panel, follow one another; in ZZ those of a row do. L0B holds a row for each of B's columns, in NZ.
"""

from __future__ import annotations

import numpy as np

from ascendlint.events.registers import BLOCK_BYTES
from ascendlint.lanes import copies, formats, modes
from ascendlint.lanes.calls import Call, Meaning
from ascendlint.lanes.cells import ZERO_CELL, Vector
from ascendlint.lanes.domain import Factor
from ascendlint.lanes.errors import Unmodelled
from ascendlint.lanes.memory import Span
from ascendlint.lanes.state import Core

LINES = 16  # In a fractal.
_FRACTAL = LINES * BLOCK_BYTES
_GROUP = 64  # Positions along K that share a pair of scales.
_CASTS = ("NoQuant", "F322F16", "F322BF16")
_SCALE_BITS = 0xFFFFE000  # Of a quantisation scale, the hardware uses ten bits of the fraction.


def round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


def read_panels(
    core: Core, span: Span, rows: int, width: int, height: int, unit: int = 0
) -> Vector:
    """A matrix of `width` elements across, from panels of `height` rows of `unit` bytes."""
    unit = unit or BLOCK_BYTES
    panels = -(-width * span.size // unit)
    cells = core.load(span.shaped(unit, (panels, height * unit), (rows, unit)))
    return Vector(cells.reshape(rows, -1, span.size)[:, :width], span.dtype)


def write_panels(core: Core, span: Span, matrix: Vector, height: int, unit: int = 0) -> None:
    (rows, width), unit = matrix.shape, unit or BLOCK_BYTES
    cells, whole = matrix.cells.reshape(rows, -1), width * matrix.size // unit
    core.store(span.shaped(unit, (whole, height * unit), (rows, unit)), cells[:, : whole * unit])
    rest = cells[:, whole * unit :]
    core.store(span.shaped(rest.shape[1], (rows, unit), at=whole * height * unit), rest)


def _zigzag(span: Span, rows: int, blocks: int) -> Span:
    """Whole fractals in ZZ, as a span whose runs are in the order of the matrix."""
    dims = (blocks, _FRACTAL), (LINES, BLOCK_BYTES), (-(-rows // LINES), blocks * _FRACTAL)
    return span.shaped(BLOCK_BYTES, *dims)


def _turned(call: Call, matrix: Vector) -> Vector:
    if call.region("src").dtype not in formats.PAIRS:
        return matrix.transpose(1, 0)
    return call.domain.join(call.domain.split(matrix, 4, "b8").transpose(1, 0), 4)


def _load_fractals(call: Call) -> None:
    """`LoadData` in its 2D form, and `LoadDataWithTranspose`, which turns whole squares."""
    if not call.region("src").exact:
        raise Unmodelled
    source, to = (call.core.span(call.region(role)) for role in ("src", "dst"))
    if not to.runs:
        return
    cells = call.core.load(source)
    if call.params["form"] == "transpose" or call.get("transpose"):
        if call.region("src").element_bits < 8 or (source.size != 2 and source.width == _FRACTAL):
            raise Unmodelled
        if source.size == 4:  # The square's two fractals lie side by side.
            cells = cells.reshape(-1, 2, 2, 8, 8, 4).transpose(0, 2, 1, 4, 3, 5)
        else:
            side = BLOCK_BYTES // source.size
            cells = cells.reshape(-1, side, side, source.size).swapaxes(1, 2)
    call.core.store(to, cells)


def _load_matrix(call: Call) -> None:
    if call.has("scale"):
        _load_scales(call)
    rows, blocks, pitch, step = call.all("mStep kStep srcStride dstStride")
    if min(rows, blocks) > 0 and call.has("src"):
        source = call.at("src")
        width = blocks * BLOCK_BYTES // source.size
        matrix = read_panels(call.core, source, rows * LINES, width, pitch * LINES)
        matrix = _turned(call, matrix) if call.get("transpose") else matrix
        write_panels(call.core, call.at("dst"), matrix, step * LINES)


def _scale_memory(call: Call, role: str) -> Span:
    """An operand's scales lie in a memory of their own, at a sixteenth of its address."""
    span = call.at(role)
    return Span(call.core.space(span.space.name + " scales"), span.start // 16, 0, (), "fp8_e8m0_t")


def _load_scales(call: Call) -> None:
    source = call.core.span(call.region("scale"))
    rows = (call.get("mx.xStep"), call.get("mx.dstStride") * BLOCK_BYTES)
    call.core.store(_scale_memory(call, "dst").shaped(source.width, rows), call.core.load(source))


def _load_image(call: Call) -> None:
    """`LoadData` in its 3D form: a row for each position of a filter on an image in NC1HWC0."""
    source, to = call.at("src"), call.at("dst")
    facts = call.core.run.kernel.target.facts.get("cube", {})
    if not facts.get("loads_images") or call.region("src").element_bits < 8:
        raise Unmodelled
    height, width, pads = call.all("l1H l1W padList")
    if not call.get("config.isSetFMatrix", 1):
        if len(given := modes.arguments(call.core, "SetFmatrix")) != 4:  # The packed form.
            raise Unmodelled
        height, width, pads, _ = given
    rows, columns, first_row, first_column = call.all("mExtension kExtension mStartPt kStartPt")
    across, down, gap_w, gap_h = call.all("filterW filterH dilationFilterW dilationFilterH")
    unit, step_w, step_h = BLOCK_BYTES // source.size, *call.all("strideW strideH")
    if call.get("channelSize") % unit or any(pads) or min(rows, columns, width) <= 0:
        raise Unmodelled
    positions = (width - gap_w * (across - 1) - 1) // step_w + 1
    y, x = np.divmod(first_row + np.arange(rows)[:, None], positions)
    tap, lane = np.divmod(first_column + np.arange(columns), unit)
    y, x = y * step_h + tap // across % down * gap_h, x * step_w + tap % across * gap_w
    offsets = ((tap // (across * down) * height + y) * width + x) * BLOCK_BYTES + lane * source.size
    matrix = call.core.gather(source, offsets)
    if to.space.name == "L0B":
        write_panels(call.core, to, matrix.transpose(1, 0), round_up(columns, LINES))
        return
    if call.get("enTranspose"):
        matrix, unit = matrix.transpose(1, 0), max(unit, LINES)
    rows, columns = matrix.shape
    whole = Vector.filled(0, (round_up(rows, LINES), round_up(columns, unit)), to.dtype)
    whole = whole.replaced((slice(rows), slice(columns)), matrix)
    call.core.store(_zigzag(to, rows, whole.shape[1] * to.size // BLOCK_BYTES), whole.cells)


def _factor(call: Call, role: str, lines: int, k: int) -> Factor:
    core, span, region = call.core, call.at(role), call.region(role)
    pair_type = formats.PAIRS.get(region.dtype, "")
    if pair_type and k % 2:
        raise Unmodelled
    width = k // 2 if pair_type else k
    if role == "a" and lines == 1 and not call.get("disableGemv", 0):
        matrix = core.read(span, width).reshape(1, width)
    elif role == "a" and core.run.kernel.target.facts.get("cube", {}).get("l0a_is_zz"):
        depth = round_up(width, LINES) if call.get("kDirectionAlign", 0) else width
        cells = core.load(_zigzag(span, lines, -(-depth * span.size // BLOCK_BYTES)))
        matrix = Vector(cells.reshape(round_up(lines, LINES), -1, span.size), span.dtype)
    else:
        matrix = read_panels(core, span, lines, width, round_up(lines, LINES))
    scales = None
    if call.name == "MmadMx":
        if k % _GROUP or (role == "a" and lines == 1 and not call.get("disableGemv", 0)):
            raise Unmodelled
        line, group = np.ogrid[:lines, : 2 * k // _GROUP]
        block = line // LINES * (k // _GROUP) + group // 2
        offsets = block * BLOCK_BYTES + line % LINES * 2 + group % 2
        scales = core.gather(_scale_memory(call, role), offsets)
    return Factor(matrix[:lines, :width], region.name, scales, pair_type)


def multiply(call: Call) -> None:
    m, n, k = call.all("m n k")
    if min(m, n, k) <= 0:
        return
    core, to = call.core, call.at("dst")
    layout = round_up(m, LINES), LINES * to.size
    core.run.spend(m * n // 4)
    if call.has("bias"):
        before = core.read(call.at("bias")._replace(dtype=to.dtype), n)
    elif not call.get("init"):
        before = read_panels(core, to, m, n, *layout)
    elif call.get("cmatrixInitVal"):
        before = Vector.filled(ZERO_CELL, 1, to.dtype)
    else:  # `cmatrixSource`: the bias lies at the start of its table.
        before = core.read(Span(core.space("BT"), 0, 0, (), to.dtype), n)
    result = call.domain.multiply(_factor(call, "a", m, k), _factor(call, "b", n, k), before)
    write_panels(core, to, result, *layout)


def quantise(core: Core, x: Vector, words: Vector, to: str) -> Vector:
    """Each 64-bit word has a scale in its low half, and an offset for 8-bit types in bits 37-45."""
    compute, convert = core.domain.compute, core.domain.convert
    low = compute("and", words.widened("uint32_t"), Vector.constant(_SCALE_BITS, "uint32_t"))
    scaled = compute("mul", convert(x, "float"), low.view("float"))
    if to not in ("int8_t", "uint8_t"):
        return convert(scaled, to)
    high = compute("shiftleft", words.view("int32_t")[1::2], Vector.constant(18, "int32_t"))
    offset = compute("shiftright", high, Vector.constant(23, "int32_t"))
    return compute("add", compute("rint", scaled), convert(offset, "float"), to=to)


def _finished(call: Call, x: Vector, to: str) -> Vector:
    """What `Fixpipe` does to a value on its way: ReLU, and then a cast or a quantisation."""
    if call.get("reluEn", 0) or call.get("reluPre", 0):
        x = call.domain.compute("relu", x)
    mode = call.get("quantPre", "NoQuant")
    if mode in (0, *_CASTS):
        return call.domain.convert(x, to)
    if call.has("quant"):
        words = call.take("quant", x.shape[-1])
    elif not isinstance(mode, str) or mode.startswith("V"):
        raise Unmodelled
    elif "deqScalar" in call.params["args"]:
        words = call.scalar("deqScalar", "uint64_t")
    else:
        words = modes.setting(call.core, "SetFixpipePreQuantFlag", "uint64_t")
    return quantise(call.core, x, words, to)


def fixpipe(call: Call) -> None:
    core, layout = call.core, call.params["layout"]
    source, to = core.span(call.region("src")), core.span(call.region("dst"))
    split = call.get("dualDstCtl", 0)
    if not layout or not (call.region("dst").exact or split):
        raise Unmodelled
    if not source.runs:
        return
    m, n, pitch = call.all("mSize nSize dstStride")
    cells = core.load(source)
    cells = cells.reshape(*cells.shape[:2], m, LINES, -1).swapaxes(1, 2)
    x = Vector(cells.reshape(len(cells), m, -1, source.size), source.dtype)
    x = _finished(call, x if layout == "NZ" and not call.has("quant") else x[:, :, :n], to.dtype)
    parts = [(call.get("subBlockId", 0), x)]
    if split:  # Each vector core gets half of the rows, or half of the columns.
        if x.shape[0] > 1 or layout == "DN" or x.shape[split] % 2:
            raise Unmodelled
        halves = np.split(x.cells, 2, split)
        parts = [(sub_core, Vector(half, x.dtype)) for sub_core, half in enumerate(halves)]
    for sub_core, part in parts:
        rows, columns = part.shape[1:]
        if to.space.name == "UB":
            to = to._replace(space=core.space("UB", sub_core))
        if layout == "NZ":
            if columns % LINES:
                raise Unmodelled
            part = part.reshape(rows, -1, LINES).transpose(1, 0, 2)
        if split:
            lines, width = (columns // LINES, rows * LINES) if layout == "NZ" else (rows, columns)
            to = to.shaped(width * to.size, (lines, pitch * to.size))
        copies.store(call, to, (part.transpose(0, 2, 1) if layout == "DN" else part).cells)


LOADS: dict[str, Meaning] = {
    "2d": _load_fractals,
    "transpose": _load_fractals,
    "2dv2": _load_matrix,
    "3d": _load_image,
}
