"""Tensor-level vector calls."""

from __future__ import annotations

import numpy as np

from ascendlint.checks.data import numbers
from ascendlint.checks.data.algebra import REDUCTIONS
from ascendlint.checks.data.graph import ABSENT, GARBAGE, Leaf
from ascendlint.checks.data.memory import Span, Unmodelled, bytes_at
from ascendlint.checks.data.numbers import Flags, Lanes
from ascendlint.checks.data.state import Core
from ascendlint.events.program import Operation
from ascendlint.events.regions import Region
from ascendlint.events.registers import BLOCK_BYTES

_REUSED = Leaf(GARBAGE, "a source that the reduction was allowed to overwrite", False)
_ORDERS = {
    "ORDER_ONLY_VALUE": "v",
    "ORDER_ONLY_INDEX": "i",
    "ORDER_INDEX_VALUE": "iv",
    "ORDER_VALUE_INDEX": "vi",
}


def execute(core: Core, operation: Operation) -> None:
    kind = operation.params.get("kind")
    if any(region.element_bits < 8 for region in (*operation.reads, *operation.writes)):
        raise Unmodelled
    if kind == "reduce":
        _reduce(core, operation)
    elif operation.name == "Brcb":
        _spread(core, operation)
    elif kind == "map" and not operation.name.startswith(("Compare", "Select")):
        _map(core, operation)
    else:
        raise Unmodelled


def _by_role(regions: tuple[Region, ...]) -> dict[str, Region]:
    """The first region of each operand, which starts where the operand does."""
    found: dict[str, Region] = {}
    for region in regions:
        if region.role != "tmp":
            found.setdefault(region.role, region)
    return found


def _active(core: Core, operation: Operation) -> Flags:
    """Which lanes of a repeat the mask selects."""
    params = operation.params
    lanes = np.arange(params["lanes"])
    if params.get("maskBits") is not None:
        low, high = (core.value(word) % (1 << 64) for word in params["maskBits"])
        return np.array([(high << 64 | low) >> lane % 128 & 1 for lane in lanes.tolist()], np.bool_)
    if params.get("mask") is None:
        raise Unmodelled
    active: Flags = lanes < core.value(params["mask"])
    return active


def _elements(
    core: Core, operation: Operation, region: Region, is_write: bool
) -> tuple[Span, Lanes]:
    """The address of each element, in one row for each repeat, masked or not."""
    span = core.span(region, is_write)
    params = operation.params
    if params.get("form") != "repeat":
        parts = [
            r for r in (operation.writes if is_write else operation.reads) if r.role == region.role
        ]
        if not all(part.exact for part in parts):
            raise Unmodelled
        more = [core.span(part, is_write).elements() for part in parts[1:]]
        return span, np.concatenate((span.elements(), *more))[None]
    if region.role not in params["strides"]:
        raise Unmodelled
    block, repeat = map(core.value, params["strides"][region.role])
    offsets = np.arange(params["lanes"]) * span.size
    within = offsets // BLOCK_BYTES * block * BLOCK_BYTES + offsets % BLOCK_BYTES
    repeats = np.arange(core.value(params["repeatTime"]))[:, None]
    where = span.start + repeats * repeat * BLOCK_BYTES + within
    used = where[:, _active(core, operation)]
    if used.size:
        span.space.reach(int(used.max()) + span.size)
    return span, where


def _map(core: Core, operation: Operation) -> None:
    params, site = operation.params, operation.site
    written, read = _by_role(operation.writes), _by_role(operation.reads)
    if list(written) != ["dst"] or any(not role.startswith(("src", "dst")) for role in read):
        raise Unmodelled
    to, targets = _elements(core, operation, written["dst"], True)
    roles = sorted(read, key=lambda role: (role == "dst", role))
    sources = [_elements(core, operation, read[role], False) for role in roles]
    # Where a call wants a scalar, a tensor stands for its first element.
    singles = {index for index, (_, at) in enumerate(sources) if at.size == 1 < targets.size}
    if any(at.shape != targets.shape for n, (_, at) in enumerate(sources) if n not in singles):
        raise Unmodelled
    active = _active(core, operation) if params.get("form") == "repeat" else slice(None)
    twice = roles[:2] == ["src0", "src1"] and read["src0"].place == read["src1"].place
    twice = twice and np.array_equal(sources[0][1], sources[1][1])
    dtype = sources[0][0].dtype if sources else to.dtype
    # A repeat with a stride of zero accumulates into what the one before it wrote.
    in_turn = len(targets) > 1 and targets[0, 0] == targets[1, 0]
    for rows in range(len(targets)) if in_turn else (slice(None),):
        where = targets[rows, active].ravel()
        if not len(where):
            return
        core.run.spend(20 if in_turn else 0)
        inputs = [
            core.read(span, at if n in singles else at[rows, active], site)
            for n, (span, at) in enumerate(sources)
        ]
        if "scalar" in params:
            inputs.insert(len(inputs) - ("dst" in read), core.scalar(params["scalar"], dtype, site))
        if operation.name in ("Duplicate", "Copy") and len(inputs) == 1:
            result = inputs[0]
        elif not sources or any(span.dtype != dtype for span, _ in sources):
            raise Unmodelled
        elif operation.name == "Cast":
            result = core.algebra.convert(inputs[0], dtype, to.dtype, site)
        else:
            result = core.algebra.instruction(operation.name, inputs, dtype, site, twice)
            if to.dtype != dtype:
                result = core.algebra.convert(result, dtype, to.dtype, site)
        core.write(to, where, result, site)


def _spread(core: Core, operation: Operation) -> None:
    """Brcb: each element fills a block."""
    if not all(region.exact for region in (*operation.reads, *operation.writes)):
        raise Unmodelled
    source, to = core.span(operation.reads[0]), core.span(operation.writes[0], True)
    lanes = np.repeat(core.read(source, source.elements(), operation.site), BLOCK_BYTES // to.size)
    if len(lanes) != len(to.elements()):
        raise Unmodelled
    core.write(to, to.elements(), lanes, operation.site)


def _reduce(core: Core, operation: Operation) -> None:
    params, site = operation.params, operation.site
    op, scope = REDUCTIONS.get(params.get("op", "")), params.get("scope")
    read, written = _by_role(operation.reads), _by_role(operation.writes)
    if op is None or "src" not in read or "dst" not in written:
        raise Unmodelled
    if scope == "pattern":
        source = core.span(read["src"])
        height, width = map(core.value, params["shape"])
        if not source.runs or len(params["pattern"]) != 2:
            raise Unmodelled
        where = np.arange(height)[:, None] * core.value(params["pitch"]) + np.arange(width)
        where = source.start + (where if params["pattern"] == "AR" else where.T) * source.size
        source.space.reach(int(where.max()) + source.size)
        rows = core.read(source, where, site).reshape(where.shape)
        if core.value(params.get("reuse", 0)):
            source.space.cells[bytes_at(where, source.size)] = core.run.leaf(site, _REUSED) << 3
    else:
        source, where = _elements(core, operation, read["src"], False)
        active = _active(core, operation) if params.get("form") == "repeat" else slice(None)
        rows = np.full(where.shape, ABSENT)
        rows[:, active] = core.read(source, where[:, active], site).reshape(rows[:, active].shape)
        if not rows.size:
            return
        groups = {"all": rows.size, "block": BLOCK_BYTES // source.size, "pair": 2}
        across = groups.get(params["scope"], params["lanes"])
        rows = np.append(rows, np.full(-rows.size % across, ABSENT)).reshape(-1, across)
    _store_results(core, operation, op, rows, source.dtype, written["dst"])


def _store_results(
    core: Core, operation: Operation, op: str, rows: Lanes, dtype: str, region: Region
) -> None:
    params, site = operation.params, operation.site
    order = "vi" if core.value(params.get("index", 0)) else "v"
    if params["scope"] == "repeat" and op in ("max", "min"):
        order = _ORDERS.get(params.get("mode", ""), "vi")
    to = core.span(region, True)
    where = to.elements()
    if params["scope"] in ("block", "pair") and len(where) != len(rows):
        rows = rows[(rows != ABSENT).any(axis=1)]
    if not region.exact or len(where) != len(rows) * len(order) or not numbers.is_number(dtype):
        raise Unmodelled
    results = [core.algebra.reduce(op if x == "v" else "index", rows, dtype, site) for x in order]
    lanes = np.stack(results, axis=1).ravel()
    if params.get("op") == "mean":
        lanes = core.algebra.apply("mean", [lanes], dtype, site)
    core.write(to, where, lanes, site)
