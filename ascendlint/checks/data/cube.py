"""The cube side of an MX matrix product: loads into L0, `MmadMx` and `Fixpipe`."""

from __future__ import annotations

import numpy as np

from ascendlint.checks.data.copies import store
from ascendlint.checks.data.graph import ABSENT
from ascendlint.checks.data.memory import Space, Span, Unmodelled, bytes_at, cells_of, lanes_of
from ascendlint.checks.data.numbers import ZERO, Flags, Lanes
from ascendlint.checks.data.state import Core, Product
from ascendlint.events.program import Operation
from ascendlint.events.regions import Region
from ascendlint.events.registers import BLOCK_BYTES

_LINES = 16  # In a fractal.
_FRACTAL = _LINES * BLOCK_BYTES
_GROUP = 64  # Positions along K that share a pair of scales.


def execute(core: Core, operation: Operation) -> None:
    if operation.name == "LoadData" and operation.params.get("form") == "2dv2":
        _load(core, operation)
    elif operation.name == "MmadMx":
        _multiply(core, operation)
    elif operation.name == "Fixpipe" and operation.params.get("layout") == "ND":
        _drain(core, operation)
    else:
        raise Unmodelled


def _role(operation: Operation, role: str) -> Region | None:
    return next((r for r in (*operation.writes, *operation.reads) if r.role == role), None)


def _span(core: Core, operation: Operation, role: str) -> Span:
    region = _role(operation, role)
    if region is None:
        raise Unmodelled
    return core.span(region)


def _panels(lines: int, width: int, height: int) -> Lanes:
    """The offset of each byte of each line, in panels of 32 bytes that are `height` lines high."""
    line, byte = np.ogrid[:lines, :width]
    offsets: Lanes = (byte // BLOCK_BYTES * height + line) * BLOCK_BYTES + byte % BLOCK_BYTES
    return offsets


def _take(core: Core, space: Space, where: Lanes) -> Flags:
    core.run.spend(where.size // 20)
    space.reach(int(where.max()) + 1)
    return space.cells[where]


def _load(core: Core, operation: Operation) -> None:
    def get(name: str) -> int:
        return int(core.value(operation.params[name]))

    site = operation.site
    if (scale := _role(operation, "scale")) is not None:
        _load_scales(core, operation, scale)
    if _role(operation, "src") is None:
        return
    source, to = _span(core, operation, "src"), _span(core, operation, "dst")
    if source.space.name != "L1":
        raise Unmodelled
    if not (source.runs and to.runs):
        return
    lines, width = _LINES * get("mStep"), BLOCK_BYTES * get("kStep")
    cells = _take(
        core, source.space, source.start + _panels(lines, width, get("srcStride") * _LINES)
    )
    if get("transpose"):
        if source.size != 1:
            raise Unmodelled
        cells = _turn_nibbles(core, operation, cells) if _is_fp4(source.dtype) else cells.T
    where = to.start + _panels(len(cells), cells.size // len(cells), get("dstStride") * _LINES)
    to.space.reach(int(where.max()) + 1)
    core.write_cells(to, where, cells, site)


def _is_fp4(dtype: str) -> bool:
    return "4x2" in dtype or "int4" in dtype


def _turn_nibbles(core: Core, operation: Operation, cells: Flags) -> Flags:
    """Transpose four-bit elements: each new byte takes a half from each of two old ones."""
    lanes = lanes_of(cells, 1, core.graph, operation.site).reshape(cells.shape)
    pairs = lanes.T.reshape(-1, 2)
    mixed = (pairs != ZERO).any(axis=1)
    width = lanes.size // len(lanes)
    turned = np.full((width, 2, len(lanes) // 2), ZERO)
    for half, op in enumerate(("low nibbles", "high nibbles")):
        made = np.full(len(pairs), ZERO)
        made[mixed] = core.graph.add(op, pairs[mixed], operation.site, "")
        turned[:, half] = made.reshape(width, -1)
    return cells_of(turned.ravel(), 1).reshape(2 * width, -1)


def _load_scales(core: Core, operation: Operation, region: Region) -> None:
    names = ("xStep", "yStep", "srcStride", "dstStride")
    rows, blocks, pitch, step = (core.value(operation.params["mx." + name]) for name in names)
    source, to = core.span(region), _span(core, operation, "dst")
    if rows > 0 and blocks > 0:
        row, byte = np.ogrid[:rows, : blocks * BLOCK_BYTES]
        scales = core.space(to.space.name + " scales")
        where = to.start // 16 + row * step * BLOCK_BYTES + byte
        scales.reach(int(where.max()) + 1)
        scales.cells[where] = _take(
            core, source.space, source.start + row * pitch * BLOCK_BYTES + byte
        )


def _operand(
    core: Core, operation: Operation, role: str, lines: int, k: int
) -> tuple[Lanes, Lanes]:
    """The bytes and the scales of each line."""
    span = _span(core, operation, role)
    width = k // 2 if _is_fp4(span.dtype) else k
    cells = _take(
        core, span.space, span.start + _panels(lines, width, -(-lines // _LINES) * _LINES)
    )
    line, group = np.ogrid[:lines, : 2 * k // _GROUP]
    block = line // _LINES * (k // _GROUP) + group // 2
    where = span.start // 16 + block * BLOCK_BYTES + line % _LINES * 2 + group % 2
    scales = _take(core, core.space(span.space.name + " scales"), where)
    data, factors = (lanes_of(x, 1, core.graph, operation.site) for x in (cells, scales))
    return data.reshape(lines, -1), factors.reshape(lines, -1)


def _results(start: int, m: int, n: int, height: int) -> Lanes:
    row, column = np.ogrid[:m, :n]
    where: Lanes = start + ((column // _LINES * height + row) * _LINES + column % _LINES) * 4
    return where


def _multiply(core: Core, operation: Operation) -> None:
    params, site, graph = operation.params, operation.site, core.graph
    m, n, k = (core.value(params[name]) for name in "mnk")
    if min(m, n, k) <= 0:
        return
    if k % _GROUP or (m == 1 and not core.value(params.get("disableGemv", 0))):
        raise Unmodelled
    (a, a_scales), (b, b_scales) = (
        _operand(core, operation, "a", m, k),
        _operand(core, operation, "b", n, k),
    )
    if a.shape[1] != b.shape[1]:
        raise Unmodelled
    # What meets zeros adds nothing to a finite result. Whether it is zero too is judged apart.
    idle = (a[0] == ZERO) | (b[0] == ZERO)
    rows, columns = (
        graph.add("line", np.hstack((np.where(idle, ABSENT, data), scales)), site, "")
        for data, scales in ((a, a_scales), (b, b_scales))
    )
    to = _span(core, operation, "dst")
    where = _results(to.start, m, n, -(-m // _LINES) * _LINES).ravel()
    core.run.spend(m * n // 4)
    to.space.reach(int(where.max()) + 4)
    if _role(operation, "bias") is not None:
        bias = _span(core, operation, "bias")
        bias.space.reach(bias.start + n * bias.size)
        before = np.tile(core.read(bias, bias.start + np.arange(n) * bias.size, site), m)
    elif core.value(params.get("init", 1)):
        before = np.full(m * n, ZERO)
    else:
        before = core.read(to, where, site)
    children = np.stack((np.repeat(rows, n), np.tile(columns, m), before), axis=1)
    core.write(to, where, graph.add("product", children, site, to.dtype), site)
    regions = [_role(operation, role) for role in "ab"]
    assert regions[0] is not None and regions[1] is not None
    names = (regions[0].name, regions[1].name)
    core.run.products.append(
        Product(site, (a, b), (rows, columns), names, _is_fp4(regions[0].dtype))
    )


def _drain(core: Core, operation: Operation) -> None:
    names = ("mSize", "nSize", "srcStride")
    m, n, height = (core.value(operation.params[name]) for name in names)
    if not operation.writes[0].exact:
        raise Unmodelled
    source, to = _span(core, operation, "src"), core.span(operation.writes[0], True)
    if to.runs * to.width != m * n * to.size:
        raise Unmodelled
    if to.runs:
        where = _results(source.start, m, n, height)
        source.space.reach(int(where.max()) + 4)
        lanes = core.algebra.convert(
            core.read(source, where, operation.site), source.dtype, to.dtype, operation.site
        )
        store(core, operation, to, bytes_at(to.elements(), to.size), cells_of(lanes, to.size))
