"""SIMT functions as event programs over a thread index. `models/prelude/simt.h` calls these."""

from __future__ import annotations

from ascendlint.events import nodes
from ascendlint.events.nodes import Kind, Var
from ascendlint.events.program import Marker, Operation
from ascendlint.events.threads import AXES, BARRIER, MOST_THREADS, Threads
from ascendlint.sdk.operands import number
from ascendlint.specialise import types
from ascendlint.specialise.native import Call, Native, NotUnderstood
from ascendlint.specialise.types import FloatType, IntType
from ascendlint.specialise.values import Float, Int, Text, Value


def is_executed(call: Call) -> bool:
    """Whether the SIMT prelude was read, as it is for `ascendlint run`."""
    try:
        return call.machine.find("__ascendlint_runs_threads") is not None
    except NotUnderstood:
        return False


def _variable(name: str) -> Var:
    is_size = name.startswith("blockDim")
    return nodes.variable(name, Kind.COMPUTED, int(is_size), MOST_THREADS - 1 + is_size)


def launch(call: Call) -> None:
    """`asc_vf_call<f>(dim3(x, y, z), ...)`."""
    machine = call.machine
    shape = machine.convert(call.arguments[0], machine.find("dim3"))
    sizes = tuple(machine.integer(machine.member(shape, axis)) for axis in AXES)
    body = machine.capture(lambda: machine.call(call.template_arguments[0], call.operands[1:]))
    if machine.core != "aic":
        indices, counts = (
            tuple(_variable(f"{name}.{axis}") for axis in AXES)
            for name in ("threadIdx", "blockDim")
        )
        machine.emit(Threads(call.site, sizes, indices, counts, body))


def _text(call: Call) -> str:
    first = call.arguments[0]
    assert isinstance(first, Text)
    return first.text


def _thread(call: Call) -> Value:
    return Int(_variable(_text(call)), types.UINT32)


def _barrier(call: Call) -> None:
    call.machine.emit(Marker(call.site, BARRIER))


def _computed(call: Call) -> Value:
    """A function of scalars that terms cannot express, so that the executor computes it."""
    machine, type = call.machine, call.template_arguments[0].bare
    if not isinstance(type, IntType | FloatType):
        raise NotUnderstood(f"a SIMT function of `{type.name}` is not modelled")
    low, high = (type.lo, type.hi) if isinstance(type, IntType) else (-(1 << 63), 1 << 63)
    result = machine.fresh(_text(call), Kind.COMPUTED, low, high, isinstance(type, FloatType))
    operands = tuple(number(machine, x) for x in call.arguments[1:])
    family = call.name.removeprefix("__ascendlint_")
    params = {"operands": operands, "dtype": type.name}
    machine.emit(Operation(call.site, _text(call), family, "S", params=params, result=result))
    return Int(result, type) if isinstance(type, IntType) else Float(result, type)


NATIVES = {
    "__ascendlint_thread": Native(_thread),
    "__ascendlint_barrier": Native(_barrier),
    "__ascendlint_math": Native(_computed),
    "__ascendlint_warp": Native(_computed),
}
