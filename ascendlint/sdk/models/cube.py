"""The cube unit: loads into L0, `Mmad`, `Fixpipe` and fills."""

from __future__ import annotations

from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.regions import Dim, Region
from ascendlint.sdk import operands, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import modes
from ascendlint.sdk.models.copies import Transfer, require_no_self_overlap
from ascendlint.sdk.operands import BLOCK, Operand, pointee
from ascendlint.specialise.values import VOID, Object

FRACTAL = 512  # Bytes: sixteen rows of one block.
_LAYOUTS = {"NZ": "NZ", "ROW_MAJOR": "ND", "COLUMN_MAJOR": "DN"}
_MOST = 4095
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


def _fractals(copy: Transfer, end: Operand, width: Term, *dims: Dim, at: Term = 0) -> Region:
    """All of its amounts are in fractals."""
    steps = [Dim(dim.times, terms.mul(dim.pitch, FRACTAL)) for dim in dims]
    size, start = terms.mul(width, FRACTAL), terms.mul(at, FRACTAL)
    return end.region(size, *steps, at=start, alignment=copy.a.alignment(end))


def _load(a: Arguments) -> Transfer:
    """No load reads L0, so a source that is there by mistake must not choose the pipe."""
    copy = Transfer(a)
    if copy.src.memory.startswith("L0"):
        a.requires.clear()  # The source is at fault, whatever the route.
        a.require_memory(copy.src, "L1")
        copy.pipe = "MTE1"
    return copy


def load_2d(a: Arguments) -> None:
    copy = _load(a)
    p: dict[str, Any] = a.integers("startIndex repeatTimes srcStride dstGap")
    src = _fractals(copy, copy.src, 1, Dim(p["repeatTimes"], p["srcStride"]), at=p["startIndex"])
    dst = _fractals(copy, copy.dst, 1, Dim(p["repeatTimes"], terms.add(p["dstGap"], 1)))
    if a.integer("addrMode", 0) != 0:  # The source may be walked backwards.
        src = copy.rest(copy.src)
    p["transpose"] = p["ifTranspose"] = a.condition("ifTranspose")
    if copy.src.bits != 16 and copy.src.is_tensor:
        message = f"this form of {a.call.name} transposes 16-bit types only"
        plain = terms.negate(p["transpose"])
        a.require(rules.ELEMENT_TYPE, plain, message, 0, "use LoadDataWithTranspose", True)
    copy.emit(src, dst, {**p, "form": "2d"}, "cube")


def load_2d_v2(a: Arguments) -> None:
    copy = _load(a)
    p: dict[str, Any] = a.integers("mStartPosition kStartPosition mStep kStep srcStride dstStride")
    rows, columns = p["mStep"], p["kStep"]
    for name in ("mStep", "kStep"):
        a.within(rules.MATRIX_SIZE, name, p[name], 0, 255)
    start = terms.add(terms.mul(p["kStartPosition"], p["srcStride"]), p["mStartPosition"])
    src = _fractals(copy, copy.src, rows, Dim(columns, p["srcStride"]), at=start)
    transposes = a.condition("ifTranspose", int("transpose" in a.written))
    p["transpose"] = p["ifTranspose"] = transposes
    name, unit = {4: ("mStep", 4), 8: ("mStep", 2), 32: ("kStep", 2)}.get(
        copy.src.bits, ("mStep", 1)
    )
    is_square = terms.either(terms.negate(transposes), terms.eq(terms.mod(p[name], unit), 0))
    message = f"`{name}` is {{value}}; to transpose this type it must be a multiple of {unit}"
    a.require(rules.MATRIX_SIZE, is_square, message, p[name], is_warning=True)
    # Transposing turns sixteen rows of a block into a block's worth of rows of sixteen.
    per_block = 256 // copy.src.bits
    turned_rows = terms.ceil_div(terms.mul(columns, per_block), 16)
    turned_columns = terms.ceil_div(terms.mul(rows, 16), per_block)
    steps = Dim(terms.ite(transposes, turned_columns, columns), p["dstStride"])
    dst = _fractals(copy, copy.dst, terms.ite(transposes, turned_rows, rows), steps)
    reads = [src]
    if a.has("scale"):
        scale, struct = a.tensor("scale"), a.structs()[1]
        s = {name: a.machine.integer(field) for name, field in struct.fields.items()}
        p.update({f"mx.{name}": value for name, value in s.items()})
        first = terms.add(terms.mul(s["xStartPosition"], s["srcStride"]), s["yStartPosition"])
        lines = Dim(s["xStep"], terms.mul(s["srcStride"], BLOCK))
        reads.append(scale.region(terms.mul(s["yStep"], BLOCK), lines, at=terms.mul(first, BLOCK)))
    a.emit("cube", copy.pipe, reads, (dst,), {**p, "form": "2dv2", "route": copy.route})


def load_transposed(a: Arguments) -> None:
    """Each repeat turns one square, of one fractal for 16-bit types and of more for others."""
    copy = _load(a)
    p: dict[str, Any] = a.integers("startIndex repeatTimes srcStride dstGap dstFracGap")
    group = {16: 1, 4: 4}.get(copy.src.bits, 2)
    repeats = p["repeatTimes"]
    if a.find("srcFracGap") is None and a.integer("addrMode", 0) == 0:  # Else it may go backwards.
        steps, start = (
            Dim(repeats, terms.mul(p["srcStride"], group)),
            terms.mul(p["startIndex"], group),
        )
        src = _fractals(copy, copy.src, group, steps, at=start)
    else:
        src = copy.rest(copy.src)
    parts = Dim(group, terms.add(p["dstFracGap"], 1))
    dst = _fractals(copy, copy.dst, 1, parts, Dim(repeats, terms.add(p["dstGap"], 1)))
    copy.emit(src, dst, {**p, "form": "transpose"}, "cube")


def load_roughly(a: Arguments) -> None:
    """The first fractal is sure to be touched; how much more is not worked out."""
    copy = _load(a)
    reads = [copy.rest(tensor) for tensor in a.tensors("in")]
    writes = [copy.rest(copy.dst)]
    if a.row.get("starts_at_address"):
        writes.append(copy.side(copy.dst, BLOCK))
    a.emit("cube", copy.pipe, reads, writes, {"form": "3d", "route": copy.route})


def _matrix(a: Arguments, tensor: Operand, rows: Term, depth: Term, exact: bool) -> Region:
    """An operand in L0A or L0B, in whole fractals."""
    size = terms.mul(terms.align_up(rows, 16), terms.align_up(tensor.bytes(depth), BLOCK))
    return tensor.region(size, alignment=a.alignment(tensor), exact=exact)


def _unit_flag(a: Arguments) -> Term:
    """Only 2 and 3 switch the mechanism on."""
    flag = a.integer("unitFlag", 0)
    is_on = terms.both(terms.ge(flag, 2), terms.le(flag, 3))
    message = f"`unitFlag` of {a.call.name} is {{value}}; it must be 0, 2 or 3"
    a.require(rules.ARGUMENT, terms.either(terms.eq(flag, 0), is_on), message, flag)
    return flag if terms.either(terms.eq(flag, 0), is_on) == 1 else terms.ite(is_on, flag, 0)


def _require_product_types(a: Arguments, dst: Operand, left: Operand, right: Operand) -> None:
    allowed = a.facts("cube").get("products", "").split()
    found = f"{left.element.name}*{right.element.name}>{dst.element.name}"
    is_mx = a.facts("registers") and found.startswith(("mx_", "fp4"))  # It is `MmadMx` then.
    if allowed and a.name == "Mmad" and dst.is_tensor and not is_mx and found not in allowed:
        message = (
            f"Mmad cannot multiply {left.element.name} by {right.element.name} "
            f"into {dst.element.name} on {a.machine.target.arch}"
        )
        a.require(rules.ELEMENT_TYPE, 0, message)


def multiply(a: Arguments) -> None:
    dst, left, right = a.tensor("dst"), a.tensor("a"), a.tensor("b")
    for tensor, memory in ((dst, "L0C"), (left, "L0A"), (right, "L0B")):
        a.require_memory(tensor, memory)
    _require_product_types(a, dst, left, right)
    p: dict[str, Any] = a.integers("m n k")
    for name, size in p.items():
        a.within(rules.MATRIX_SIZE, name, size, 0, _MOST)
    m, n, k = p["m"], p["n"], p["k"]
    if a.name == "MmadMx":
        message = "`k` of MmadMx is {value}; it must be a multiple of 64"
        help = "round K up, and fill the tail of both operands with zeros"
        a.require(rules.MATRIX_SIZE, terms.eq(terms.mod(k, 64), 0), message, k, help)
        for tensor in (left, right):
            is_mx = "fp8" in tensor.element.name or "fp4" in tensor.element.name
            message = f"MmadMx takes fp8 or fp4, but `{tensor.name}` holds {tensor.element.name}"
            a.require("mx/operand-type", int(is_mx), message, help="use Mmad")
    if a.row.get("sparse"):
        a.require(
            rules.MATRIX_SIZE, terms.ne(m, 1), "MmadWithSparse cannot take `m` = 1", is_warning=True
        )
    as_vector = terms.both(terms.eq(m, 1), terms.negate(a.condition("disableGemv")))
    first = _matrix(a, left, m, k, True)
    first = first._replace(width=terms.ite(as_vector, left.bytes(k), first.width))
    reads = [first, _matrix(a, right, n, k, not a.row.get("sparse"))]
    area = terms.mul(terms.align_up(m, 16), dst.bytes(terms.align_up(n, 16)))
    fractal = 256 * dst.element_bytes if dst.is_tensor else a.alignment(dst)
    written = dst.region(terms.ite(terms.gt(k, 0), area, 0), alignment=fractal)
    p["cmatrixInitVal"] = a.condition("cmatrixInitVal")
    from_bias = 1 if a.has("bias") else a.condition("cmatrixSource")
    p["init"] = terms.either(p["cmatrixInitVal"], from_bias)
    if a.integer("isBias", 0) != 0 and not a.has("bias"):
        p["init"] = terms.both(p["init"], terms.negate(a.condition("isBias")))
    if a.is_memory("bias"):
        bias = a.tensor("bias")
        reads.append(bias.region(terms.mul(n, 4), exact=bias.memory == "BT"))
    if p["init"] != 1:
        reads.append(written._replace(width=terms.ite(p["init"], 0, written.width), role="acc"))
    a.emit("cube", "M", reads, (written,), {**p, "unitFlag": _unit_flag(a)})


def _layout(a: Arguments) -> str:
    if a.find("nz2ndEn") is not None:
        return "DN" if a.integer("nz2dnEn", 0) == 1 else "NZ" if a.integer("nz2ndEn") == 0 else "ND"
    config = pointee(a.find("config") or VOID)
    if isinstance(config, Object):
        return _LAYOUTS[operands.enum_name(config.field("format"))]
    return "ND"


def _batches(a: Arguments, layout: str) -> tuple[Term, Term, Term]:
    """How many matrices, their pitch in L0C in rows, and in the destination in elements."""
    inner = next((s.fields["params"] for s in a.structs() if "params" in s.fields), None)
    if layout == "NZ":
        return 1, 0, 0
    if isinstance(inner, Object):
        count, source, destination = (a.machine.integer(f) for f in list(inner.fields.values())[:3])
        return count, source, destination
    names = ("ndNum", "srcNdStride", "dstNdStride")
    count, source, destination = (a.integer(name, modes.get(a.machine, name)) for name in names)
    is_kept = a.find("ndNum") is None
    rows = 1 if is_kept and a.facts("registers") else 16
    return terms.maximum(count, 1) if is_kept else count, terms.mul(source, rows), destination


def _require_conversion(a: Arguments, src: Operand, dst: Operand, layout: str) -> None:
    """`quantPre` is not deduced from the types, and nothing checks it in a release build."""
    mode = a.enum("quantPre")
    pairs = _CONVERSIONS.get(mode.removeprefix("V"))
    if not (src.is_tensor and dst.is_tensor):
        return
    if pairs is not None and f"{src.element.name}>{dst.element.name}" not in pairs.split():
        message = (
            f"`quantPre` is {mode}, which does not turn {src.element.name} into {dst.element.name}"
        )
        a.require(rules.ELEMENT_TYPE, 0, message, help="set `quantPre` to match the two types")
    splits = a.condition("isChannelSplit")
    if layout == "NZ":
        unit, columns = terms.ite(splits, 8, 16), a.integer("nSize")
        message = "`nSize` is {value}; in the NZ format it must be a multiple of 16"
        a.require(
            rules.MATRIX_SIZE, terms.eq(terms.mod(columns, unit), 0), message, columns, "", True
        )
    if layout != "NZ" or dst.element.name != "float":
        message = "`isChannelSplit` is only for a float result in the NZ format"
        a.require(rules.ARGUMENT, terms.negate(splits), message, is_warning=True)


def fixpipe(a: Arguments) -> None:
    copy = Transfer(a, "L0C")
    dst, src = copy.dst, copy.src
    a.require_memory(src, "L0C")
    p: dict[str, Any] = a.integers("nSize mSize srcStride dstStride")
    columns, rows, stride = p["nSize"], p["mSize"], p["dstStride"]
    a.within(rules.MATRIX_SIZE, "nSize", columns, 0, _MOST)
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
        in_elements = any("params" in s.fields for s in a.structs()) or (
            a.facts("registers") and not a.structs()
        )
        pitch = dst.bytes(stride) if in_elements else terms.mul(stride, BLOCK)
        is_plain = dst.bits >= 16 and a.condition("isChannelSplit") == 0
        written = copy.side(dst, dst.bytes(terms.mul(rows, 16)), Dim(panels, pitch))
        written = written if is_plain else copy.rest(dst)
    else:
        run, lines = (columns, rows) if layout == "ND" else (rows, columns)
        steps = (Dim(lines, dst.bytes(stride)), Dim(count, dst.bytes(dst_pitch)))
        written = copy.side(dst, dst.bytes(run), *steps)
    p.update(unitFlag=_unit_flag(a), route=copy.route)
    if dst.memory == "UB":
        p.update(dualDstCtl=a.integer("dualDstCtl", 0), subBlockId=a.integer("subBlockId", 0))
        for mode, name, unit in ((1, "mSize", 2), (2, "nSize", 32)):
            is_even = terms.either(
                terms.ne(p["dualDstCtl"], mode), terms.eq(terms.mod(p[name], unit), 0)
            )
            message = f"`{name}` is {{value}}; for two cores it must be a multiple of {unit}"
            a.require(rules.MATRIX_SIZE, is_even, message, p[name], is_warning=True)
        if p["dualDstCtl"] != 0:  # Each vector core gets half.
            written = copy.rest(dst)
    if dst.memory == "GM":
        modes.with_atomic(a.machine, p)
        modes.require_atomic_type(a, dst.element)
    _require_conversion(a, src, dst, layout)
    if layout != "NZ" or a.structs():
        require_no_self_overlap(a, written, p.get("atomic", 0))
    a.emit("cube", copy.pipe, reads, (written,), p)


def fixpipe_roughly(a: Arguments) -> None:
    """The form with bursts, which the documentation no longer describes."""
    copy = Transfer(a, "L0C")
    params = {"unitFlag": a.integer("unitFlag"), "layout": ""}
    copy.emit(copy.rest(copy.src), copy.rest(copy.dst), params, "cube")


def fill(a: Arguments) -> None:
    dst = a.tensor("dst")
    a.require_memory(dst, *a.facts("cube").get("fills", "L1 L0A L0B").split())
    p: dict[str, Any] = a.integers("repeatTimes blockNum dstGap")
    for name, value in p.items():
        a.within(rules.MATRIX_SIZE, name, value, 0, 32767)
    unit, pipe = (FRACTAL, "MTE1") if dst.memory in ("L0A", "L0B") else (BLOCK, "MTE2")
    pitch = terms.mul(terms.add(p["blockNum"], p["dstGap"]), unit)
    steps = Dim(p["repeatTimes"], pitch)
    written = dst.region(terms.mul(p["blockNum"], unit), steps, alignment=a.alignment(dst))
    p["value"] = p["initValue"] = a.number("initValue")
    a.emit("fill", pipe, (), (written,), p)
