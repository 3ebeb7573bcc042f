"""High-level calls by their definitions (asc-devkit: docs/zh/api/SIMD-API/高阶API/).

They compute in float and round at the end, so the last bits may differ from the vendor's.
"""

from __future__ import annotations

import numpy as np

from ascendlint.events.registers import BLOCK_BYTES
from ascendlint.lanes.calls import Call, Meaning
from ascendlint.lanes.cells import Vector, concatenate
from ascendlint.lanes.errors import Unmodelled
from ascendlint.lanes.graph import GARBAGE, Leaf

_PAST_THE_ROW = Leaf(GARBAGE, "padding past the end of a row, which the call leaves open", False)


def _floats(call: Call, role: str, *shape: int, pitch: int | None = None) -> Vector:
    return call.domain.convert(call.take(role, *shape, pitch=pitch), "float")


def _give(call: Call, role: str, lanes: Vector, pitch: int = 0) -> None:
    if call.has(role):
        call.put(role, call.domain.convert(lanes, call.at(role).dtype), pitch=pitch)


def _by_row(call: Call, op: str, x: Vector) -> Vector:
    return call.domain.reduce(op, x).reshape(-1, 1)


def _mean(call: Call, x: Vector) -> Vector:
    return call.domain.compute("div", _by_row(call, "add", x), Vector.constant(x.shape[1], x.dtype))


class _Softmax:
    """The shape of a softmax call. By default a row's maximum or sum fills a block."""

    def __init__(self, call: Call, nz_switch: int) -> None:
        self.call = call
        self.rows, self.pitch = call.all("srcM srcK")
        self.length = call.get("oriSrcK", 0) or self.pitch
        self.is_bare = call.get("config.mode", "") == "SOFTMAX_OUTPUT_WITHOUT_BRC"
        if min(self.rows, self.pitch) <= 0 or call.template(nz_switch) == 1:
            raise Unmodelled

    def matrix(self, role: str) -> Vector:
        return _floats(self.call, role, self.rows, self.length, pitch=self.pitch)

    def _spread(self, role: str) -> int:
        return 1 if self.is_bare else BLOCK_BYTES // self.call.at(role).size

    def column(self, role: str) -> Vector:
        return _floats(self.call, role, self.rows, 1, pitch=self._spread(role))

    def give(self, matrix: Vector | None, **columns: Vector) -> None:
        call = self.call
        if matrix is not None:
            rest = (self.rows, self.pitch - self.length)
            padding = Vector.filled(call.core.run.leaf(_PAST_THE_ROW), rest, "float")
            _give(call, "dst", concatenate([matrix, padding], 1))
        for role, column in columns.items():
            if call.has(role):
                _give(call, role, column.broadcast(self.rows, self._spread(role)))


def _softmax(call: Call) -> None:
    shape, compute = _Softmax(call, 3), call.domain.compute
    x = shape.matrix("src")
    is_simple = call.name == "SimpleSoftMax"
    top = shape.column("max") if is_simple else _by_row(call, "max", x)
    powers = compute("ExpSub", x, top)
    total = shape.column("sum") if is_simple else _by_row(call, "add", powers)
    shape.give(compute("div", powers, total), **({} if is_simple else {"sum": total, "max": top}))


def _softmax_flash(call: Call) -> None:
    shape, compute = _Softmax(call, 4), call.domain.compute
    x = shape.matrix("src")
    top = own = _by_row(call, "max", x)
    if call.template(1):
        before = shape.column("inMax")
        top = compute("max", own, before)
    powers = compute("ExpSub", x, top)
    total, more = _by_row(call, "add", powers), {}
    if call.template(1):
        more["expMax"] = compute("ExpSub", before, top)
        total = compute("Fma", more["expMax"], shape.column("inSum"), total)
    shape.give(powers, sum=total, max=top, rowMax=own, **more)


def _softmax_grad(call: Call) -> None:
    shape, compute = _Softmax(call, 2), call.domain.compute
    grad, x = shape.matrix("grad"), shape.matrix("src")
    total = _by_row(call, "add", compute("mul", grad, x))
    if call.name == "SoftmaxGradFront":
        shape.give(None, dst=total)
    elif any(value == 1 for name, value in call.params["args"].items() if name.isdigit()):
        raise Unmodelled
    else:
        shape.give(compute("mul", compute("sub", grad, total), x))


def _normalise(call: Call) -> None:
    """`Normalize`, and the form of `LayerNorm` that takes an [A, R] shape."""
    compute = call.domain.compute
    rows, length, pitch = call.all("aLength rLength rLengthWithPadding")
    x = _floats(call, "src", rows, length, pitch=pitch)
    mean = _floats(call, "mean", rows, 1) if call.name == "Normalize" else _mean(call, x)
    centred = compute("sub", x, mean)
    if call.name == "Normalize":
        variance = _floats(call, "variance", rows, 1)
    else:
        variance = _mean(call, compute("square", centred))
    rstd = compute("rsqrt", compute("Adds", variance, call.scalar("epsilon", "float")))
    y = compute("mul", centred, rstd)
    if not call.get("config.isNoGamma", 0):
        y = compute("mul", y, _floats(call, "gamma", length))
    if not call.get("config.isNoBeta", 0):
        y = compute("add", y, _floats(call, "beta", length))
    _give(call, "dst", y, pitch)
    if call.name == "Normalize":
        _give(call, "rstd", rstd)
    else:
        _give(call, "mean", mean)
        _give(call, "variance", rstd if call.get("config.isOutputRstd", 1) else variance)


def _welford_update(call: Call) -> None:
    compute, count = call.domain.compute, call.get("abComputeLength")
    x, mean, squares = (_floats(call, role, count) for role in ("src", "inMean", "inVariance"))
    step = compute("sub", x, mean)
    mean = compute("Axpy", step, call.scalar("nRec", "float"), mean)
    _give(call, "variance", compute("Fma", step, compute("sub", x, mean), squares))
    _give(call, "mean", mean)


def _welford_finalise(call: Call) -> None:
    compute, length = call.domain.compute, call.get("abLength")
    means, squares = (_floats(call, role, 1, length) for role in ("inMean", "inVariance"))
    has_counts = call.has("counts")
    counts = _floats(call, "counts", 1, length) if has_counts else call.scalar("rnLength", "float")
    total = _by_row(call, "add", compute("mul", means, counts) if has_counts else means)
    mean = compute("Muls", total, call.scalar("rRec" if has_counts else "abRec", "float"))
    spread = compute("Fma", compute("square", compute("sub", means, mean)), counts, squares)
    share = "rRecWithCorrection" if call.get("config.isCorrection", 0) else "rRec"
    _give(call, "mean", mean)
    _give(
        call, "variance", compute("Muls", _by_row(call, "add", spread), call.scalar(share, "float"))
    )


def _sum(call: Call) -> None:
    rows, pitch, length = call.all("outter inner n")
    x = _floats(call, "src", rows, length, pitch=pitch)
    _give(call, "dst", _mean(call, x) if call.name == "Mean" else _by_row(call, "add", x))


def _running_sum(call: Call) -> None:
    x = _floats(call, "src", *call.all("outter inner"))
    is_last = call.get("config.isLastAxis", 1)
    x = x.transpose(1, 0) if is_last else x
    sums = [x[:1]]
    for row in range(1, x.shape[0]):
        sums.append(call.domain.compute("add", sums[-1], x[row : row + 1]))
    result = concatenate(sums).transpose(1, 0) if is_last else concatenate(sums)
    _give(call, "dst", result)
    if call.get("config.outputLastRow", "config.isLastAxis" not in call.params["args"]):
        _give(call, "lastRow", result[-1:])


def _arange(call: Call) -> None:
    dtype = call.at("dst").dtype
    ramp = Vector.constant(np.arange(call.get("count")), dtype)
    first, step = (call.scalar(name, dtype) for name in ("first", "step"))
    call.put("dst", call.domain.compute("Axpy", ramp, step, first))


def _select_by_bytes(call: Call) -> None:
    """A mask of 0 picks the first source."""
    rows, length, pitch = call.all("firstAxis srcLastAxis maskLastAxis")
    mask, dtype = call.take("mask", rows, length, pitch=pitch), call.at("dst").dtype
    is_zero = call.domain.compute("eq", mask, Vector.constant(0, mask.dtype), to="bool")
    sources = [
        call.take(role, rows, length) if call.has(role) else call.scalar(role, dtype)
        for role in ("src0", "src1")
    ]
    call.put("dst", call.domain.select(is_zero, *sources))


def _dequantise(call: Call) -> None:
    """`AscendDequant` with one scale, or one for each column."""
    rows, pitch, length = call.all("m n calCount")
    if call.has("offset") or "groupSize" in call.params["args"]:
        raise Unmodelled
    unit = BLOCK_BYTES // call.at("dst").size
    is_folded = "DEQUANT_WITH_MULTI_ROW" not in call.params["template"]
    if is_folded and rows == 1 and length and not length % unit and not pitch % length:
        rows, pitch = pitch // length, length
    if not call.has("scale"):
        scale = call.scalar("scale", "float")
    elif call.at("scale").size == 8:  # A float lies in the low half.
        scale = call.take("scale", length).widened("float")
    else:
        scale = _floats(call, "scale", length)
    scaled = call.domain.compute("mul", _floats(call, "src", rows, length, pitch=pitch), scale)
    _give(call, "dst", scaled, -(-pitch // unit) * unit)


CALLS: dict[str, Meaning] = {
    "SoftMax": _softmax,
    "SimpleSoftMax": _softmax,
    "SoftmaxFlashV2": _softmax_flash,
    "SoftmaxGrad": _softmax_grad,
    "SoftmaxGradFront": _softmax_grad,
    "LayerNorm": _normalise,
    "Normalize": _normalise,
    "WelfordUpdate": _welford_update,
    "WelfordFinalize": _welford_finalise,
    "Sum": _sum,
    "Mean": _sum,
    "CumSum": _running_sum,
    "Arange": _arange,
    "Select": _select_by_bytes,
    "SelectWithBytesMask": _select_by_bytes,
    "AscendDequant": _dequantise,
}
