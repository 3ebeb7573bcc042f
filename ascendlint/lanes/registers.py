"""Instructions from registers to registers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ascendlint.events.registers import (
    BLOCK_BYTES,
    VECTOR_BYTES,
    Mask,
    Register,
    RegisterOp,
)
from ascendlint.lanes import formats, masks, modes
from ascendlint.lanes.cells import Vector, concatenate, interleave
from ascendlint.lanes.domain import spoil
from ascendlint.lanes.errors import Stop, Unmodelled
from ascendlint.lanes.graph import GARBAGE, Leaf
from ascendlint.lanes.reductions import OPERATORS, position
from ascendlint.lanes.state import Core

_PARTS = {"ZERO": 0, "ONE": 1, "TWO": 2, "THREE": 3}
_INERT = ("UpdateMask", "LocalMemBar", "LoadUnAlignPre", "StoreUnAlignPost")
_NEVER_SET = Leaf(GARBAGE, "a register that was never set", False)
_BINS = 128


def type_of(register: Register) -> str:
    return formats.storage(register.dtype, register.size)


def lanes_in(register: Register) -> int:
    return VECTOR_BYTES * register.parts // register.size


def get(core: Core, register: Register) -> Vector:
    dtype = type_of(register)
    if not register.storage:
        raise Unmodelled
    if register.parts == 1 and (held := core.registers.get(register.storage[0])):
        return held.view(dtype)
    parts = [
        core.registers.get(at) or Vector.filled(core.run.leaf(_NEVER_SET), VECTOR_BYTES, "b8")
        for at in register.storage
    ]
    if register.parts == 1:
        return parts[0].view(dtype)
    return interleave(*(x.view(formats.unsigned(register.size // 2)) for x in parts)).view(dtype)


def put(core: Core, register: Register, lanes: Vector) -> None:
    """Of a double-width register, one part has the low half of each lane and one the high."""
    if not register.storage:
        raise Stop("a register is written whose type is not known")
    if register.parts == 1:
        core.registers[register.storage[0]] = lanes
        return
    halves = lanes.view(formats.unsigned(register.size // 2))
    core.registers |= zip(register.storage, (halves[::2], halves[1::2]), strict=True)


def obscure(core: Core, outputs: tuple[Any, ...], name: str) -> None:
    cell = core.run.opaque(name)
    for output in outputs:
        if isinstance(output, Mask):
            core.masks[core.value(output.id)] = Vector.filled(cell, VECTOR_BYTES, "bool")
        else:
            put(core, output, Vector.filled(cell, VECTOR_BYTES * output.parts, "b8"))


def zeros(count: int, dtype: str) -> Vector:
    return Vector.of(np.zeros(count, formats.DTYPES[dtype]), dtype)


def execute(core: Core, op: RegisterOp) -> None:
    if op.name in _INERT:
        return
    try:
        if op.name == "ClearSpr":
            core.results["GetSpr()"] = [Vector.constant(0, "uint32_t")]
        elif isinstance(op.outputs[-1], Mask):
            _mask_logic(core, op)
        else:
            _SPECIAL.get(op.name, _lanewise)(core, op, op.outputs[-1])
    except Unmodelled:
        obscure(core, op.outputs, op.name)


def _inputs(core: Core, op: RegisterOp, dtype: str) -> list[Vector]:
    return [
        get(core, x) if isinstance(x, Register) else core.scalars.vector(x, dtype)
        for x in op.inputs
        if not isinstance(x, Mask)
    ]


def _active(core: Core, op: RegisterOp, register: Register) -> Vector | None:
    return masks.selected(core, op.mask, register.size // register.parts)


def _finish(core: Core, op: RegisterOp, output: Register, made: Vector) -> None:
    """Give the active lanes their results, and zero or keep the others."""
    active = _active(core, op, output)
    if active is not None:
        merges = op.params.get("MaskMergeMode") == "MERGING"
        others = get(core, output) if merges else zeros(1, made.dtype)
        made = core.domain.select(active, made, others)
    put(core, output, made)


def _lanewise(core: Core, op: RegisterOp, output: Register) -> None:
    first, second = op.inputs[0], op.inputs[1:2]
    if len(op.outputs) > 1:
        return _with_carry(core, op, output)
    inputs = _inputs(core, op, type_of(output))
    if inputs[0].shape != (lanes_in(output),):
        raise Unmodelled
    if op.name == "Move":
        return _finish(core, op, output, inputs[0].view(type_of(output)))
    twice = bool(second) and isinstance(second[0], Register) and second[0].id == first.id
    name = op.params.get("RoundMode", "") if op.name == "Truncate" else op.name
    made = core.domain.compute(name, *inputs, twice=twice)
    return _finish(core, op, output, made.view(type_of(output)))


def _with_carry(core: Core, op: RegisterOp, output: Register) -> None:
    """32-bit sums with a carry out, and perhaps in. For a difference, the carry means no borrow."""
    domain, carry = core.domain, op.outputs[0]
    if not isinstance(carry, Mask) or output.size != 4:
        raise Unmodelled
    a, b = (x.view("uint32_t") for x in _inputs(core, op, ""))
    subtracts = op.name.startswith("Sub")
    given = [masks.bits_of(core, x)[::4] for x in op.inputs if isinstance(x, Mask)]
    parts = a, domain.compute("not", b) if subtracts else b, *given
    total = Vector.constant(int(subtracts and not given), "uint64_t")
    for part in parts:
        total = domain.compute("add", total, part.widened("uint64_t"))
    _finish(core, op, output, total.widened(type_of(output)))
    _set_mask(core, op, carry, masks.spread(total.view("bool")[4::8]))


def _wide_product(core: Core, op: RegisterOp, output: Register) -> None:
    inputs = _inputs(core, op, "")
    for register, name in zip(op.outputs, ("mul", "high half"), strict=True):
        assert isinstance(register, Register)
        _finish(core, op, register, core.domain.compute(name, *inputs))


def _convert(core: Core, op: RegisterOp, to: Register) -> None:
    """Cast, and the fused calls that may change the width: the narrow side is spread out."""
    domain, source = core.domain, op.inputs[0]
    inputs = _inputs(core, op, type_of(source))
    if source.dtype in formats.PAIRS or to.dtype in formats.PAIRS:
        return _convert_pairs(core, op, to, inputs[0])
    have, want = lanes_in(source), lanes_in(to)
    count = min(have, want)
    part = _PARTS.get(op.params.get("RegLayout", ""), 0) % (max(have, want) // count)
    taken, given = (slice(part * (n > count), None, n // count) for n in (have, want))
    inputs = [x if x.shape == (1,) else x[taken] for x in inputs]
    if op.name == "Cast":
        mode, trait = op.params.get("RoundMode", ""), op.params.get("SatMode", "")
        made = domain.convert(inputs[0], type_of(to), mode, modes.saturates(core, to.dtype, trait))
    elif source.size < to.size:
        made = domain.compute(op.name, *(domain.convert(x, to.dtype) for x in inputs))
    else:
        made = domain.compute(op.name, *inputs, to=type_of(to))
    active = _active(core, op, source)
    if active is not None and active.shape[0] > count:
        wide, active = active[:: have // count].numbers, active[taken]
        is_off = active.numbers is not None and not active.numbers.any()
        if is_off and wide is not None and wide.sum() > 1:
            raise Unmodelled  # The mask is for the wide type, and the documents leave this open.
    merges = op.params.get("MaskMergeMode") == "MERGING"
    result = get(core, to) if merges else zeros(want, type_of(to))
    made = made if active is None else domain.select(active, made, result[given])
    return put(core, to, made if want == count else result.replaced(given, made))


def _convert_pairs(core: Core, op: RegisterOp, to: Register, lanes: Vector) -> None:
    """Between 16-bit lanes and four-bit ones, of which one byte in four holds a pair."""
    domain, mode = core.domain, op.params.get("RoundMode", "")
    bytes_used = slice(_PARTS.get(op.params.get("RegLayout", ""), 0), None, 4)
    active = masks.bits_of(core, op.mask)
    if to.dtype in formats.PAIRS:
        pairs = domain.join(domain.convert(lanes, formats.PAIRS[to.dtype], mode), 4)
        pairs = domain.select(active[::4], pairs, zeros(1, "uint8_t"))
        put(core, to, zeros(VECTOR_BYTES, "uint8_t").replaced(bytes_used, pairs))
    else:
        pairs = domain.select(active[bytes_used], lanes[bytes_used], zeros(1, lanes.dtype))
        singles = domain.split(pairs, 4, formats.PAIRS[op.inputs[0].dtype])
        put(core, to, domain.convert(singles, type_of(to)))


def _generate(core: Core, op: RegisterOp, output: Register) -> None:
    count, dtype = lanes_in(output), type_of(output)
    value = _inputs(core, op, dtype)[0].view(dtype)
    value = value[-1:] if op.params.get("HighLowPart") == "HIGHEST" else value[:1]
    if op.name == "Arange":
        order = -1 if op.params.get("IndexOrder") == "DECREASE_ORDER" else 1
        lanes = core.domain.compute(
            "Adds", Vector.constant(np.arange(count)[::order], dtype), value
        )
    else:
        lanes = value[np.zeros(count, np.intp)]
    _finish(core, op, output, lanes)


def _select(core: Core, op: RegisterOp, output: Register) -> None:
    then, otherwise = (x.view(type_of(output)) for x in _inputs(core, op, type_of(output)))
    active = _active(core, op, output)
    put(core, output, then if active is None else core.domain.select(active, then, otherwise))


def _reduce(core: Core, op: RegisterOp, output: Register) -> None:
    domain, source, dtype = core.domain, op.inputs[0], type_of(output)
    fold = OPERATORS[op.params.get("ReduceType", "SUM").lower()]
    across = {"ReduceDataBlock": BLOCK_BYTES // source.size, "PairReduceElem": 2}
    width = across.get(op.name, lanes_in(source))
    rows = domain.convert(get(core, source), dtype).reshape(-1, width)
    active = _active(core, op, source)
    active = active and active.reshape(-1, width)
    made = [domain.reduce(fold, rows, active)]
    if op.name == "Reduce" and fold != "add":
        made.append(position(domain, fold, rows, active, output.size).view(dtype))
    rest = lanes_in(output) - len(made) * made[0].shape[0]
    put(core, output, concatenate([*made, zeros(rest, dtype)]))


def _shuffled(op: RegisterOp, values: list[Vector]) -> list[Vector]:
    """The lanes of `values` are a register's, or groups of a mask's bits."""
    count, is_high = values[0].shape[0], op.params.get("HighLowPart") == "HIGHEST"
    if op.name == "Interleave":
        both = interleave(*values)
        return [both[:count], both[count:]]
    if op.name == "DeInterleave":
        return [concatenate(values)[::2], concatenate(values)[1::2]]
    if op.name == "Pack":
        kept = values[0].widened(formats.unsigned(values[0].size // 2))
        return [concatenate([kept, zeros(count, kept.dtype)][:: -1 if is_high else 1])]
    half = values[0][count // 2 :] if is_high else values[0][: count // 2]
    return [half.widened(formats.unsigned(half.size * 2))]


def _shuffle(core: Core, op: RegisterOp, output: Register) -> None:
    values = _inputs(core, op, "")
    if op.name in ("Pack", "UnPack") and (output.parts > 1 or op.inputs[0].parts > 1):
        raise Unmodelled
    made = _shuffled(op, values)
    if op.name == "UnPack" and values[0].dtype.startswith("int"):  # It extends the sign.
        made = [core.domain.convert(made[0].widened(values[0].dtype), type_of(output))]
    for register, lanes in zip(op.outputs, made, strict=True):
        assert isinstance(register, Register)
        put(core, register, lanes)


def _gather(core: Core, op: RegisterOp, output: Register) -> None:
    """From a register. An index past its end wraps round."""
    source, indices = _inputs(core, op, "")
    values, unknown = core.domain.values(indices)
    put(core, output, spoil(source[values.astype(np.int64) % source.shape[0]], unknown))


def _squeeze(core: Core, op: RegisterOp, output: Register) -> None:
    is_on, unknown = core.domain.values(masks.bits_of(core, op.mask)[:: output.size])
    kept = get(core, op.inputs[0])[is_on != 0]
    rest = zeros(len(is_on) - kept.shape[0], kept.dtype)
    put(core, output, spoil(concatenate([kept, rest]), unknown.max(keepdims=True)))
    if op.params.get("GatherMaskMode") == "STORE_REG":
        core.modes["squeezed bytes"] = None if unknown.max() >= 0 else kept.cells.size


def _unsqueeze(core: Core, op: RegisterOp, output: Register) -> None:
    """Each lane counts the active lanes below it."""
    is_on, unknown = core.domain.values(masks.bits_of(core, op.inputs[0])[:: output.size])
    counts = Vector.constant(np.cumsum(is_on) - is_on, type_of(output))
    put(core, output, spoil(counts, np.maximum.accumulate(np.append(-1, unknown[:-1]))))


def _histogram(core: Core, op: RegisterOp, output: Register) -> None:
    if "HistogramsType" not in op.params:
        raise Unmodelled
    source, before = _inputs(core, op, "")
    is_on, unsure = core.domain.values(masks.bits_of(core, op.mask))
    values, unknown = core.domain.values(source.view("uint8_t")[is_on != 0])
    counts = np.bincount(values, minlength=2 * _BINS)
    counts = counts.cumsum() if op.params["HistogramsType"] == "ACCUMULATE" else counts
    first = _BINS * int(op.params["HistogramsBinType"][-1])
    added = Vector.constant(counts[first : first + _BINS], before.dtype)
    worst = np.array([max(unsure.max(), unknown.max(initial=-1))])
    put(core, output, spoil(core.domain.compute("add", before, added), worst))


def _set_mask(core: Core, op: RegisterOp, output: Mask, bits: Vector) -> None:
    if op.mask is not None and op.name != "Select":
        bits = core.domain.select(masks.bits_of(core, op.mask), bits, zeros(1, "bool"))
    core.masks[core.value(output.id)] = bits


def _mask_logic(core: Core, op: RegisterOp) -> None:
    domain = core.domain
    given = [masks.bits_of(core, x) for x in op.inputs if isinstance(x, Mask)]
    if op.name in ("Compare", "Compares"):
        inputs = _inputs(core, op, type_of(op.inputs[0]))
        made = [masks.spread(domain.compute(op.params.get("CMPMODE", "EQ"), *inputs, to="bool"))]
    elif op.name in ("And", "Or", "Xor"):
        made = [domain.compute(op.name, *given)]
    elif op.name == "Not":
        made = [domain.compute("xor", given[0], Vector.constant(1, "bool"))]
    elif op.name == "Move" and given:
        made = given
    elif op.name == "Select":
        made = [domain.select(masks.bits_of(core, op.mask), *given)]
    elif op.name in ("Interleave", "DeInterleave", "Pack", "UnPack"):
        group = formats.unsigned(op.params.get("size") or (2 if op.name == "Pack" else 1))
        made = [x.view("bool") for x in _shuffled(op, [bits.view(group) for bits in given])]
    elif op.name == "CreateMask":
        made = [masks.every(op.params["every"])]
    elif op.name == "MaskGenWithRegTensor" and "offset" in op.params:
        size = op.inputs[0].size
        bits = domain.split(get(core, op.inputs[0]), 1, "bool").reshape(-1, VECTOR_BYTES // size)
        made = [masks.repeated(bits[op.params["offset"]], size)]
    else:
        raise Unmodelled
    for output, bits in zip(op.outputs, made, strict=True):
        assert isinstance(output, Mask)
        _set_mask(core, op, output, bits)


_SPECIAL: dict[str, Callable[[Core, RegisterOp, Register], None]] = {
    **dict.fromkeys(("Cast", "MulsCast", "ExpSub"), _convert),
    **dict.fromkeys(("Duplicate", "Arange"), _generate),
    **dict.fromkeys(("Reduce", "ReduceDataBlock", "PairReduceElem"), _reduce),
    **dict.fromkeys(("Interleave", "DeInterleave", "Pack", "UnPack"), _shuffle),
    "Mull": _wide_product,
    "Select": _select,
    "Gather": _gather,
    "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze,
    "Histograms": _histogram,
}
