"""The Matmul object by its definition: C = A * B + bias, over the shapes that it was given."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ascendlint.events.program import Marker
from ascendlint.events.registers import BLOCK_BYTES
from ascendlint.lanes import copies, cube, formats
from ascendlint.lanes.calls import Call, evaluated
from ascendlint.lanes.cells import ZERO_CELL, Vector
from ascendlint.lanes.cube import LINES, round_up
from ascendlint.lanes.domain import Factor
from ascendlint.lanes.errors import Unmodelled
from ascendlint.lanes.memory import Span
from ascendlint.lanes.state import Core

_SINGLE = ("singleCoreM", "singleCoreN", "singleCoreK")
_TILING = ("M", "N", "Ka", "Kb", *_SINGLE, "baseM", "baseN", "stepM", "stepN", "iterateOrder")
_OPERANDS = {"SetTensorA": "A", "SetTensorB": "B", "SetBias": "Bias", "SetQuantVector": "Quant"}
# Calls that change no number.
_INERT = frozenset(
    """End SetSubBlockIdx SetWorkspace SetLocalWorkspace WaitIterateAll WaitGetTensorC SetHF32
    SetSelfDefineData SetUserDefInfo""".split()  # noqa: SIM905
)


@dataclass
class _State:
    sizes: dict[str, int] = field(default_factory=dict)  # Named as in `TCubeTiling`.
    operands: dict[str, tuple[Span, bool]] = field(default_factory=dict)  # Each if transposed.
    scale: Vector | None = None
    tile: int = -1  # The block of C that `Iterate` has reached.
    is_async: bool = False
    is_modelled: bool = True


def _state(core: Core, number: int) -> _State:
    found: _State = core.modes.setdefault(("Matmul", number), _State())
    return found


def note(core: Core, marker: Marker) -> None:
    state, name, args = (
        _state(core, marker.params["object"]),
        marker.params["call"],
        marker.params["args"],
    )
    given = [evaluated(core, args[key]) for key in args if key.isdigit()]
    if name == "Init":
        state.sizes = {key: core.value(args[key]) for key in _TILING if args.get(key) is not None}
    elif name in _OPERANDS and "tensor" in marker.params:
        state.operands[_OPERANDS[name]] = core.at(marker.params["tensor"]), any(given)
        state.tile = -1
    elif name in ("DisableBias", "ClearBias"):
        state.operands.pop("Bias", None)
    elif name == "SetQuantScalar" and None not in given:
        state.scale = Vector.constant(given[0], "uint64_t")
    elif name == "SetOrgShape" and None not in given:
        given = [*given, given[2]] if len(given) == 3 else given
        state.sizes |= zip(("M", "N", "Ka", "Kb", "Kc"), [*given, 0], strict=False)
    elif name in ("SetSingleShape", "SetTail") and None not in given:
        state.sizes |= {key: x for key, x in zip(_SINGLE, given, strict=False) if x != -1}
        state.tile = -1
    elif name not in _INERT:
        state.is_modelled = False


def _tiles(sizes: dict[str, int]) -> list[tuple[range, range]]:
    """The rows and columns of each block of C, in the order of `Iterate`."""
    rows, columns = (
        [range(at, min(at + step, whole)) for at in range(0, whole, step)]
        for whole, step in ((sizes[f"singleCore{x}"], max(sizes[f"base{x}"], 1)) for x in "MN")
    )
    if min(len(rows), len(columns)) > 1 and max(sizes["stepM"], sizes["stepN"]) > 1:
        raise Unmodelled  # The order then depends on the object's template.
    if sizes["iterateOrder"] == 1:
        return [(r, c) for r in rows for c in columns]
    return [(r, c) for c in columns for r in rows]


def _factor(call: Call, state: _State, role: str, lines: range) -> Factor:
    (span, is_turned), sizes = state.operands[role], state.sizes
    dtype, position, layout, _ = call.params["types"][role]
    axis = "M" if role == "A" else "N"
    k_is_inner = is_turned == (role == "B")
    shape = [sizes[f"singleCore{axis}"], sizes["singleCoreK"]]
    whole = [sizes[axis], sizes["Ka" if role == "A" else "Kb"]] if position == "GM" else shape
    (rows, width), (height, pitch) = (x if k_is_inner else x[::-1] for x in (shape, whole))
    if dtype in formats.PAIRS or position not in ("GM", "VECOUT") or layout not in ("ND", "NZ"):
        raise Unmodelled
    span = span._replace(dtype=formats.storage(dtype, span.size))
    if layout == "NZ":
        matrix = cube.read_panels(call.core, span, rows, width, round_up(height, LINES))
    else:
        pitch = pitch if position == "GM" else round_up(pitch, BLOCK_BYTES // span.size)
        cells = call.core.load(span.shaped(width * span.size, (rows, pitch * span.size)))
        matrix = Vector(cells.reshape(rows, width, span.size), span.dtype)
    matrix = matrix if k_is_inner else matrix.transpose(1, 0)
    return Factor(matrix[lines.start : lines.stop], span.name)


def _product(call: Call, state: _State, rows: range, columns: range, to: str) -> Vector:
    core = call.core
    a, b = _factor(call, state, "A", rows), _factor(call, state, "B", columns)
    dtype = "float" if formats.is_float(a.lines.dtype) else "int32_t"
    along = {
        role: core.read(state.operands[role][0], columns.stop)[columns.start :]
        for role in ("Bias", "Quant")
        if role in state.operands
    }
    before = call.domain.convert(along.get("Bias", Vector.filled(ZERO_CELL, 1, dtype)), dtype)
    core.run.spend(len(rows) * len(columns) // 4)
    result = call.domain.multiply(a, b, before)
    words = along.get("Quant", state.scale)
    return (
        call.domain.convert(result, to) if words is None else cube.quantise(core, result, words, to)
    )


def _produce(call: Call, state: _State, rows: range, columns: range) -> None:
    """The arguments after the destination are `enAtomic` and `enSequentialWrite`."""
    to, sizes = call.at("dst"), state.sizes
    layout = call.params["types"]["C"][2]
    if call.has("local") or layout not in ("ND", "ND_ALIGN") or call.get("1", 0) > 3:
        raise Unmodelled
    if min(len(rows), len(columns), sizes["singleCoreK"]) <= 0:
        return
    result = _product(call, state, rows, columns, to.dtype)
    pitch, at = sizes.get("Kc") or sizes["N"], 0
    if call.get("2", 0):
        pitch = len(columns)
    elif to.space.name == "UB":
        pitch = sizes["singleCoreN"]
    if layout == "ND_ALIGN":
        pitch = round_up(pitch, BLOCK_BYTES // to.size)
    if not call.get("2", 0):
        at = (rows.start * pitch + columns.start) * to.size
    span = to.shaped(len(columns) * to.size, (len(rows), pitch * to.size), at=at)
    copies.store(call, span, result.cells, call.get("1", 0))


def method(call: Call) -> None:
    """`Iterate`, and the calls that store a result, whose first event only reads."""
    state, name = _state(call.core, call.params["object"]), call.params["called"]
    if name != "Iterate" and not call.operation.writes:
        if name not in ("IterateAll", "GetTensorC"):
            raise Unmodelled
        return
    is_ready = state.sizes.keys() >= set(_TILING) and state.operands.keys() >= {"A", "B"}
    if not (state.is_modelled and is_ready):
        raise Unmodelled
    sizes: dict[str, Any] = state.sizes
    if name == "IterateAll":
        _produce(call, state, range(sizes["singleCoreM"]), range(sizes["singleCoreN"]))
    elif name == "Iterate":
        state.is_modelled = not call.get("0", 0)  # `enPartialSum`.
        state.is_async = not call.template(0, 1)
        state.tile = -1 if state.is_async else state.tile + 1
        goes_on = state.tile < len(_tiles(sizes))
        state.tile = state.tile if goes_on else -1
        call.core.results["Iterate()"] = [Vector.constant(int(goes_on), "bool")]
    elif name == "GetTensorC" and 0 <= state.tile + state.is_async < len(tiles := _tiles(sizes)):
        state.tile += state.is_async
        _produce(call, state, *tiles[state.tile])
    else:
        raise Unmodelled
