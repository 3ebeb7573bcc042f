"""The cube unit: loads into L0, `Mmad` and fills."""

from __future__ import annotations

from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.regions import Dim, Region
from ascendlint.messages import msg
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models.copies import Transfer
from ascendlint.sdk.operands import BLOCK, Operand

FRACTAL = 512  # Bytes: sixteen rows of one block.
MOST_SIZE = 4095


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
        message = msg("this form of {0} transposes 16-bit types only", a.call.name)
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
    message = msg(
        "`{0}` is {value}; to transpose this type it must be a multiple of {1}", name, unit
    )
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


def load_sparse(a: Arguments) -> None:
    """Adjacent fractals of weights, each with a quarter as many bytes of indices."""
    copy = _load(a)
    first, count = a.integer("startIndex"), a.integer("repeatTimes")
    indices = a.tensor("index").region(terms.mul(count, FRACTAL // 4), alignment=BLOCK)
    reads = (_fractals(copy, copy.src, count, at=first), indices)
    writes = (_fractals(copy, copy.dst, count),)
    a.emit("cube", copy.pipe, reads, writes, {"form": "3d", "route": copy.route})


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


def unit_flag(a: Arguments) -> Term:
    """Only 2 and 3 switch the mechanism on."""
    flag = a.integer("unitFlag", 0)
    is_on = terms.both(terms.ge(flag, 2), terms.le(flag, 3))
    message = msg("`unitFlag` of {0} is {value}; it must be 0, 2 or 3", a.call.name)
    a.require(rules.ARGUMENT, terms.either(terms.eq(flag, 0), is_on), message, flag)
    return flag if terms.either(terms.eq(flag, 0), is_on) == 1 else terms.ite(is_on, flag, 0)


def _require_product_types(a: Arguments, dst: Operand, left: Operand, right: Operand) -> None:
    allowed = a.facts("cube").get("products", "").split()
    found = f"{left.element.name}*{right.element.name}>{dst.element.name}"
    is_mx = a.facts("cube").get("has_mx") and found.startswith(("mx_", "fp4"))  # As `MmadMx`.
    is_typed = dst.is_tensor or (a.written == "asc_mmad" and "void" not in found)
    if allowed and a.name == "Mmad" and is_typed and not is_mx and found not in allowed:
        message = msg(
            "Mmad cannot multiply {0} by {1} into {2} on {3}",
            left.element.name,
            right.element.name,
            dst.element.name,
            a.machine.target.arch,
        )
        a.require(rules.ELEMENT_TYPE, 0, message, is_warning=not dst.is_tensor)


def multiply(a: Arguments) -> None:
    dst, left, right = a.tensor("dst"), a.tensor("a"), a.tensor("b")
    for tensor, memory in ((dst, "L0C"), (left, "L0A"), (right, "L0B")):
        a.require_memory(tensor, memory)
    _require_product_types(a, dst, left, right)
    p: dict[str, Any] = a.integers("m n k")
    for name, size in p.items():
        a.within(rules.MATRIX_SIZE, name, size, 0, MOST_SIZE)
    m, n, k = p["m"], p["n"], p["k"]
    if a.name == "MmadMx":
        message = "`k` of MmadMx is {value}; it must be a multiple of 64"
        help = "round K up, and fill the tail of both operands with zeros"
        a.require(rules.MATRIX_SIZE, terms.eq(terms.mod(k, 64), 0), message, k, help)
        for tensor in (left, right):
            is_mx = "fp8" in tensor.element.name or "fp4" in tensor.element.name
            message = msg(
                "MmadMx takes fp8 or fp4, but `{0}` holds {1}", tensor.name, tensor.element.name
            )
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
    a.emit("cube", "M", reads, (written,), {**p, "unitFlag": unit_flag(a)})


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
