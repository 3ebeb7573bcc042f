"""The element-wise calls on tensors: arithmetic, casts, comparison and selection."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from ascendlint.events.registers import c_rounding
from ascendlint.lanes import formats, modes
from ascendlint.lanes.calls import Call, Meaning, Sweep
from ascendlint.lanes.cells import ZERO_CELL, Vector
from ascendlint.lanes.errors import Unmodelled
from ascendlint.lanes.numbers import Lanes

_SOURCES = ("src", "src0", "src1", "src2", "scalar")
_COMPARISON = re.compile(r"_(eq|ne|lt|le|gt|ge)(_|$)")
_MASK_BYTES = 32  # In the register that `SetCmpMask` fills.


def _is_single(call: Call, role: str) -> bool:
    """Where a call wants a scalar, a tensor stands for its first element."""
    region = call.operands[role]
    return region.alignment == 1 and not region.dims and region.width == region.element_bits // 8


def _sources(call: Call, sweep: Sweep) -> list[Vector]:
    """The tensors and scalars in the order of the signature. A scalar has the tensors' type."""
    found = {
        role: call.take(role, 1) if _is_single(call, role) else call.read(role, sweep)
        for role in _SOURCES
        if call.has(role)
    }
    is_typed = found and call.name != "Where"
    dtype = next(iter(found.values())).dtype if is_typed else call.at("dst").dtype
    named = call.params.get("args", {}).keys() & _SOURCES
    return [
        found[role] if role in found else call.scalar(role, dtype)
        for role in _SOURCES
        if role in found or role in named
    ]


def _addresses(call: Call, role: str, sweep: Sweep) -> Lanes:
    span, offsets = call.at(role), call.offsets(role, sweep)
    return span.start + (np.arange(sweep.end) * span.size if offsets is None else offsets)


def _depends_on_itself(call: Call, sweep: Sweep) -> bool:
    """Whether a repeat reads what an earlier one wrote, as when a stride of 0 accumulates."""
    if "strides" not in call.params or sweep.repeats < 2:
        return False
    written, repeats = _addresses(call, "dst", sweep), sweep.numbers // sweep.lanes
    for role in dict.fromkeys(region.role for region in call.operation.reads):
        if role in call.params["strides"]:
            read = _addresses(call, role, sweep)
            if read.min() <= written.max() and written.min() <= read.max():
                places, first = np.unique(written, return_index=True)
                at = np.searchsorted(places, read).clip(0, len(places) - 1)
                if ((places[at] == read) & (repeats[first[at]] < repeats)).any():
                    return True
    return False


def _passes(call: Call) -> Iterator[Sweep]:
    """The whole call at once, or else its repeats one by one."""
    sweep = call.sweep()
    if sweep.active and _depends_on_itself(call, sweep):
        for first in range(0, sweep.end, sweep.lanes):
            call.core.run.spend(20)
            yield sweep._replace(first=first, end=min(first + sweep.lanes, sweep.end))
    elif sweep.active:
        yield sweep


def elementwise(call: Call) -> None:
    dst = call.region("dst")
    to = formats.PAIRS.get(dst.dtype) or call.at("dst").dtype
    updates = any(region.role == "dst" for region in call.operation.reads)
    first, second = (call.operands.get(role) for role in ("src0", "src1"))
    strides = call.params.get("strides", {})
    twice = bool(first and second and first.place == second.place)
    twice = twice and strides.get("src0") == strides.get("src1")
    for sweep in _passes(call):
        inputs = _sources(call, sweep) + ([call.read("dst", sweep)] if updates else [])
        if updates:  # The sources may be narrower than what they are added to.
            inputs = [call.domain.convert(x, to) for x in inputs]
        if call.name in _SPECIAL:
            result = _SPECIAL[call.name](call, inputs, to, sweep)
        else:
            result = call.domain.compute(call.name, *inputs, to=to, twice=twice)
        call.write("dst", sweep, result)


def _move(call: Call, inputs: list[Vector], to: str, sweep: Sweep) -> Vector:
    return inputs[0].view(to)


def _cast(call: Call, inputs: list[Vector], to: str, sweep: Sweep) -> Vector:
    (source,) = inputs
    called = call.params["called"]
    mode = c_rounding(called) if called.startswith("asc_") else call.get("mode", "")
    if not mode and formats.is_float(source.dtype) and source.size >= formats.SIZES[to]:
        raise Unmodelled  # The compiler's own casts spell their rounding in the name.
    if (source.dtype, to) == ("int32_t", "half"):
        scale = modes.setting(call.core, "SetDeqScale", "float")
        source = call.domain.compute("Muls", call.domain.convert(source, "float"), scale)
    return call.domain.convert(source, to, mode, modes.saturates(call.core, to))


def _truncate(call: Call, inputs: list[Vector], to: str, sweep: Sweep) -> Vector:
    return call.domain.compute(call.get("mode"), *inputs)


def _shift_right(call: Call, inputs: list[Vector], to: str, sweep: Sweep) -> Vector:
    compute = call.domain.compute
    shifted = compute("ShiftRight", *inputs)
    if not call.get("round", 0) or to.startswith("u"):
        return shifted
    one = Vector.constant(1, to)
    last = compute("ShiftRight", compute("ShiftLeft", inputs[0], one), inputs[1])
    return compute("Adds", shifted, compute("And", last, one))


def _where(call: Call, inputs: list[Vector], to: str, sweep: Sweep) -> Vector:
    return call.domain.select(inputs[2], inputs[0], inputs[1])


def _two_results(call: Call, inputs: list[Vector], to: str, sweep: Sweep) -> Vector:
    first, second = ("sin", "cos") if call.name == "SinCos" else ("mul", "high half")
    call.write("dst1", sweep, call.domain.compute(second, *inputs))
    return call.domain.compute(first, *inputs)


def _count_up(call: Call, inputs: list[Vector], to: str, sweep: Sweep) -> Vector:
    numbers = sweep.numbers
    if sweep.mask != -1:  # Each repeat goes on from the last active lane of the one before.
        if sweep.mask & sweep.mask + 1:
            raise Unmodelled
        numbers = np.arange(len(numbers))
    return call.domain.compute("Adds", Vector.constant(numbers, to), inputs[0])


def seed_indices(call: Call) -> None:
    """The first block of `CreateVecIndex`, on the chips where scalar stores fill it."""
    span = call.core.span(call.region("dst"))
    ramp = Vector.constant(np.arange(span.width // span.size), span.dtype)
    call.put("dst", call.domain.compute("Adds", ramp, call.scalar("scalar", span.dtype)))


def _quantise(call: Call, inputs: list[Vector], to: str, sweep: Sweep) -> Vector:
    """`AscendQuant` with scalars, which computes in half."""
    domain = call.domain
    scaled = domain.compute("Muls", domain.convert(inputs[0], "half"), call.scalar("scale", "half"))
    return domain.compute("Adds", scaled, call.scalar("offset", "half"), to=to)


_SPECIAL = {
    "Copy": _move,
    "Duplicate": _move,
    "Cast": _cast,
    "Truncate": _truncate,
    "ShiftRight": _shift_right,
    "Where": _where,
    "SinCos": _two_results,
    "Mull": _two_results,
    "CreateVecIndex": _count_up,
    "AscendQuant": _quantise,
}


def _compare(call: Call) -> None:
    """Lane n gives bit n of the destination, or of the register if there is no destination."""
    named = _COMPARISON.search(call.params.get("called", ""))
    sweep = call.sweep()
    if call.has("dst") and call.core.fact("vector", "compare_ignores_mask"):
        sweep = sweep._replace(mask=-1)
    if not sweep.active:
        return
    mode = named[1] if named else call.get("mode")
    made = call.domain.compute(mode, *_sources(call, sweep), to="bool")
    bits = Vector.filled(ZERO_CELL, -(-sweep.end // 8) * 8, "bool").replaced(sweep.numbers, made)
    if call.has("dst"):
        call.put("dst", call.domain.join(bits, 1))
    else:
        call.core.modes["compare mask"] = call.domain.join(bits, 1)


def _compare_mask(call: Call) -> Vector:
    if "compare mask" not in call.core.modes:
        raise Unmodelled
    found: Vector = call.core.modes["compare mask"]
    return found


def _select(call: Call) -> None:
    sweep = call.sweep()
    if not sweep.active:
        return
    mode = call.get("mode") if call.has("sel") else call.template(1)
    places = sweep.numbers % sweep.lanes if mode == "VSEL_CMPMASK_SPR" else sweep.numbers
    size = int(places.max()) // 8 + 1
    if call.has("sel"):
        mask = call.core.read(call.at("sel")._replace(dtype="uint8_t"), size)
    elif mode == "VSEL_CMPMASK_SPR":
        mask = _compare_mask(call)
    else:
        raise Unmodelled
    bits = call.domain.split(mask, 1, "bool")[places]
    call.write("dst", sweep, call.domain.select(bits, *_sources(call, sweep)))


def _set_compare_mask(call: Call) -> None:
    span = call.at("mask")._replace(dtype="uint8_t")
    call.core.modes["compare mask"] = call.core.read(span, _MASK_BYTES)


def _get_compare_mask(call: Call) -> None:
    call.put("mask", _compare_mask(call))


CALLS: dict[str, Meaning] = {
    "Compare": _compare,
    "Compares": _compare,
    "Select": _select,
    "SetCmpMask": _set_compare_mask,
    "GetCmpMask": _get_compare_mask,
}
