"""Copies of a product out of L0C: `Fixpipe`, and the forms of `DataCopy` and the C API like it."""

from __future__ import annotations

from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.regions import Dim
from ascendlint.messages import msg
from ascendlint.sdk import operands, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import modes
from ascendlint.sdk.models.copies import Transfer, advise, advise_within, require_no_self_overlap
from ascendlint.sdk.models.cube import MOST_SIZE, unit_flag
from ascendlint.sdk.operands import BLOCK, Operand, pointee
from ascendlint.specialise.types import EnumType
from ascendlint.specialise.values import VOID, Object

_LAYOUTS = {"NZ": "NZ", "ROW_MAJOR": "ND", "COLUMN_MAJOR": "DN"}
# The types that each `quantPre` converts between. A leading V takes the scales from a tensor.
_CONVERSIONS = {
    "NoQuant": "float>float int32_t>int32_t",
    "F322F16": "float>half",
    "F322BF16": "float>bfloat16_t",
    "DEQF16": "int32_t>half",
    "REQ8": "int32_t>int8_t int32_t>uint8_t",
    "QF322B8_PRE": "float>int8_t float>uint8_t",
    "QF322F16_PRE": "float>half",
    "QF322BF16_PRE": "float>bfloat16_t",
    "QF322F32_PRE": "float>float",
    "QS322BF16_PRE": "int32_t>bfloat16_t",
    "QF322FP8_PRE": "float>fp8_e4m3fn_t",
    "QF322HIF8_PRE": "float>hifloat8_t",
    "QF322HIF8_PRE_HYBRID": "float>hifloat8_t",
}


def _layout(a: Arguments) -> str:
    if a.tensor("dst").memory == "L1" and a.structs() and a.facts("cube").get("l1_result_is_nz"):
        return "NZ"
    if a.find("nz2ndEn") is not None:
        return "DN" if a.integer("nz2dnEn", 0) == 1 else "NZ" if a.integer("nz2ndEn") == 0 else "ND"
    config = pointee(a.find("config") or VOID)
    if isinstance(config, Object):
        return _LAYOUTS[operands.enum_name(config.field("format"))]
    return "ND"


def _batch_struct(a: Arguments) -> Object | None:
    """The `params` member of `FixpipeParamsArch3510`. No other form has one."""
    inner = next((s.fields["params"] for s in a.structs() if "params" in s.fields), None)
    return inner if isinstance(inner, Object) else None


def _batches(a: Arguments, layout: str) -> tuple[Term, Term, Term]:
    """How many matrices, their pitch in L0C in rows, and in the destination in elements."""
    inner = _batch_struct(a)
    if layout == "NZ":
        return 1, 0, 0
    if inner is not None:
        count, source, destination = (a.machine.integer(f) for f in list(inner.fields.values())[:3])
        return count, source, destination
    names = ("ndNum", "srcNdStride", "dstNdStride")
    count, source, destination = (a.integer(name, modes.get(a.machine, name)) for name in names)
    is_kept = a.find("ndNum") is None
    rows = 1 if is_kept and a.facts("cube").get("fine_strides") else 16
    return terms.maximum(count, 1) if is_kept else count, terms.mul(source, rows), destination


def _quant_mode(a: Arguments) -> str:
    """The name of `quantPre`, which the C API passes as a number, or "" if it varies."""
    number, modes_type = a.number("quantPre"), a.machine.find("QuantMode_t")
    assert isinstance(modes_type, EnumType)
    return modes_type.name_of(number) if isinstance(number, int) else ""


def _require_conversion(a: Arguments, src: Operand, dst: Operand, mode: str) -> None:
    """`quantPre` is not deduced from the types, and nothing checks it in a release build."""
    plain = mode.removeprefix("V")
    if plain not in _CONVERSIONS:
        return
    pair = f"{src.element.name}>{dst.element.name}"
    if "void" not in pair and pair not in _CONVERSIONS[plain].split():
        template = "`quantPre` is {0}, which does not turn {1} into {2}"
        message = msg(template, mode, src.element.name, dst.element.name)
        help = "set `quantPre` to match the two types"
        a.require(rules.ELEMENT_TYPE, 0, message, 0, help, not (src.is_tensor and dst.is_tensor))
    facts = a.facts("cube")
    is_offered = plain in facts.get("quant_modes", plain).split()
    if not is_offered or (
        mode == "NoQuant" and dst.memory == "L1" and facts.get("l1_result_is_nz")
    ):
        arch = a.machine.target.arch
        advise(
            a,
            rules.UNSUPPORTED,
            0,
            msg("{0} has no `quantPre` {1} for a copy to {2}", arch, mode, dst.memory),
        )


def _require_scale(a: Arguments, mode: str) -> None:
    """A scalar scale is a float in the low 32 bits of `deqScalar`."""
    if mode.startswith(("DEQ", "REQ", "Q")) and isinstance(bits := a.number("deqScalar"), int):
        message = msg(
            "`deqScalar` is {value}; for {0} it must hold the bits of a normal float", mode
        )
        advise(a, rules.ARGUMENT, int(0 < bits >> 23 & 0xFF < 0xFF), message, bits)


def _require_shape(a: Arguments, dst: Operand, layout: str) -> None:
    columns, rows, pitch, stride = a.integers("nSize mSize srcStride dstStride").values()
    if rows == 0 or columns == 0:
        return
    advise(
        a,
        rules.MATRIX_SIZE,
        terms.ne(stride, 0),
        msg("`dstStride` of {0} must not be 0", a.call.name),
    )
    if layout == "ND" and _batch_struct(a) is None:
        advise_within(a, rules.MATRIX_SIZE, "mSize", rows, 0, 8192)
    if layout != "DN" and isinstance(pitch, int) and isinstance(rows, int):
        is_whole = terms.either(terms.le(columns, 16), int(pitch >= rows and pitch % 16 == 0))
        message = "`srcStride` is {value}; it must be the product's rows, rounded up to 16"
        advise(a, rules.MATRIX_SIZE, is_whole, message, pitch)
    if layout == "NZ":
        is_whole = terms.eq(terms.mod(columns, terms.ite(a.condition("isChannelSplit"), 8, 16)), 0)
        message = "`nSize` is {value}; in the NZ format it must be a multiple of 16"
        if dst.is_tensor or is_whole == 0:
            a.require(rules.MATRIX_SIZE, is_whole, message, columns, is_warning=True)
    is_aligned = layout == "NZ" or (layout == "DN" and a.integer("isDeduced_", 1) == 0)
    if dst.memory == "GM" and is_aligned:
        address = dst.place.address
        message = msg(
            "{0} wants `{1}` on {2} bytes, but it is at {value}", a.call.name, dst.name, BLOCK
        )
        advise(a, rules.ALIGNMENT, terms.eq(terms.mod(address, BLOCK), 0), message, address)


def _require_channel_split(a: Arguments, dst: Operand, layout: str) -> None:
    is_off = terms.negate(a.condition("isChannelSplit"))
    if layout != "NZ" or dst.element.name != "float":
        message = "`isChannelSplit` is only for a float result in the NZ format"
        if dst.is_tensor or is_off == 0:
            a.require(rules.ARGUMENT, is_off, message, is_warning=True)
    is_alone = terms.either(is_off, terms.eq(a.integer("unitFlag"), 0))
    advise(a, rules.ARGUMENT, is_alone, "`isChannelSplit` cannot be used with a unit flag")


def _require_target(a: Arguments, dst: Operand, layout: str, batches: Object) -> None:
    """What `FixpipeParamsArch3510` adds: results in UB and L1 as rows, and the DN format."""
    config = pointee(a.find("config") or VOID)
    is_to_ub = a.machine.integer(config.field("isToUB")) if isinstance(config, Object) else 0
    if dst.memory in ("UB", "L1"):
        message = msg(
            "`{0}` is in {1}, which `isToUB` of the config contradicts", dst.name, dst.memory
        )
        advise(a, rules.WRONG_MEMORY, terms.eq(is_to_ub, int(dst.memory == "UB")), message)
        if layout != "NZ" and a.integer("isDeduced_") == 0:
            size = dst.bytes(a.integer("nSize" if layout == "ND" else "mSize"))
            message = msg(
                "a row of the result has {value} bytes; in {0} it must fill blocks", dst.memory
            )
            advise(a, rules.MATRIX_SIZE, terms.eq(terms.mod(size, BLOCK), 0), message, size)
    if layout == "DN" and "srcNzC0Stride" in batches.fields:
        pitch = a.machine.integer(batches.field("srcNzC0Stride"))
        advise_within(a, rules.ARGUMENT, "srcNzC0Stride", pitch, 1, 65535)
        is_plain = terms.either(terms.le(pitch, 1), terms.eq(a.integer("unitFlag"), 0))
        advise(a, rules.ARGUMENT, is_plain, "with a unit flag `srcNzC0Stride` must be 1")


def _require_halves(a: Arguments, layout: str, split: Term) -> None:
    """`dualDstCtl` gives each vector core half of the rows (1) or of the columns (2)."""
    advise_within(a, rules.ARGUMENT, "dualDstCtl", split, 0, 2)
    for mode, name, unit in ((1, "mSize", 2), (2, "nSize", 32)):
        size = a.integer(name)
        is_even = terms.either(terms.ne(split, mode), terms.eq(terms.mod(size, unit), 0))
        message = msg("`{0}` is {value}; for two cores it must be a multiple of {1}", name, unit)
        a.require(rules.MATRIX_SIZE, is_even, message, size, is_warning=True)
    is_plain = int(layout != "DN" and _quant_mode(a) in ("", "NoQuant"))
    message = "a result for two cores cannot be converted, or written in the DN format"
    advise(a, rules.ARGUMENT, terms.either(terms.eq(split, 0), is_plain), message)


def fixpipe(a: Arguments) -> None:
    copy = Transfer(a, "L0C")
    dst, src = copy.dst, copy.src
    a.require_memory(src, "L0C")
    p: dict[str, Any] = a.integers("nSize mSize srcStride dstStride")
    columns, rows, stride = p["nSize"], p["mSize"], p["dstStride"]
    a.within(rules.MATRIX_SIZE, "nSize", columns, 0, MOST_SIZE)
    layout = p["layout"] = p["format"] = _layout(a)
    count, src_pitch, dst_pitch = _batches(a, layout)
    line = 16 * src.element_bytes
    panels = terms.ceil_div(columns, 16)
    reads = [
        copy.side(
            src,
            terms.mul(rows, line),
            Dim(panels, terms.mul(p["srcStride"], line)),
            Dim(count, terms.mul(src_pitch, line)),
        )
    ]
    if a.is_memory("quant"):
        reads.append(a.tensor("quant").region(terms.mul(columns, 8), exact=False))
    if layout == "NZ":
        in_elements = _batch_struct(a) is not None or (
            a.facts("cube").get("fine_strides") and not a.structs()
        )
        pitch = dst.bytes(stride) if in_elements else terms.mul(stride, BLOCK)
        is_plain = dst.bits >= 16 and a.condition("isChannelSplit") == 0
        written = copy.side(dst, dst.bytes(terms.mul(rows, 16)), Dim(panels, pitch))
        written = written if is_plain else copy.rest(dst)
    else:
        run, lines = (columns, rows) if layout == "ND" else (rows, columns)
        steps = (Dim(lines, dst.bytes(stride)), Dim(count, dst.bytes(dst_pitch)))
        written = copy.side(dst, dst.bytes(run), *steps)
    p.update(unitFlag=unit_flag(a), route=copy.route)
    if dst.memory == "UB":
        p.update(dualDstCtl=a.integer("dualDstCtl", 0), subBlockId=a.integer("subBlockId", 0))
        _require_halves(a, layout, p["dualDstCtl"])
        if p["dualDstCtl"] != 0:  # Each vector core gets half.
            written = copy.rest(dst)
    if dst.memory == "GM":
        modes.with_atomic(a.machine, p)
        modes.require_atomic_type(a, dst.element)
    mode = _quant_mode(a)
    _require_conversion(a, src, dst, mode)
    _require_scale(a, mode)
    _require_shape(a, dst, layout)
    _require_channel_split(a, dst, layout)
    if inner := _batch_struct(a):
        _require_target(a, dst, layout, inner)
    if layout != "NZ" or a.structs():
        require_no_self_overlap(a, written, p.get("atomic", 0))
    a.emit("cube", copy.pipe, reads, (written,), p)


def fixpipe_roughly(a: Arguments) -> None:
    """The form with bursts, which the documentation no longer describes."""
    copy = Transfer(a, "L0C")
    params = {"unitFlag": a.integer("unitFlag"), "layout": ""}
    copy.emit(copy.rest(copy.src), copy.rest(copy.dst), params, "cube")
