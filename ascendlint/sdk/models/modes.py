"""Modes that stay on until they are changed: the mask, atomics, loop mode and the pad value."""

from __future__ import annotations

from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Kind, Term, bounds
from ascendlint.events.program import Marker
from ascendlint.events.regions import Dim
from ascendlint.messages import msg
from ascendlint.positions import Site
from ascendlint.sdk import chips, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.operands import BLOCK, wide
from ascendlint.specialise import types
from ascendlint.specialise.native import Machine
from ascendlint.specialise.types import Type
from ascendlint.specialise.values import Float, Int, Value

ALL_LANES = 256
ATOMIC_OPS = ("none", "add", "max", "min")
ATOMIC_TYPES = ("", "int8_t", "int16_t", "int32_t", "half", "bfloat16_t", "float")
_INITIAL = {"mask": ALL_LANES}
_LOOP_SIZES = ("loop1Size", "loop2Size")
_LOOP_PITCHES = ("loop1SrcStride", "loop1DstStride", "loop2SrcStride", "loop2DstStride")
_WORD = (1 << 64) - 1


def get(machine: Machine, key: str) -> Term:
    initial = _INITIAL.get(key, int(key.endswith("Size")))
    return machine.integer(machine.state(key, wide(initial)))


def put(machine: Machine, key: str, value: Term) -> None:
    if get(machine, key) != value:
        machine.assign(machine.state(key, wide(0)), wide(value))


class _Numbering(Value):
    __slots__ = ("numbers",)
    type = types.VOID

    def __init__(self) -> None:
        self.numbers: dict[object, int] = {}


def numbered(machine: Machine, kind: str) -> dict[object, int]:
    """A table of the things of one kind that the kernel has used. No branch or loop undoes it."""
    kept = machine.state(kind, _Numbering()).value
    assert isinstance(kept, _Numbering)
    return kept.numbers


def finish(machine: Machine, site: Site) -> None:
    keys = ("atomic", "maskCount", "loopIn", "loopOut", "static_tensors", "has_pipe", "init_soc")
    machine.emit(Marker(site, "Exit", {key: get(machine, key) for key in keys}))


def keep(a: Arguments) -> None:
    """Settings that the formulas of later calls read with `kept`."""
    for name in a.row.get("computed") or [name for _, name in a.form.parameters]:
        put(a.machine, name, a.integer(name))


def init_soc_state(a: Arguments) -> None:
    put(a.machine, "init_soc", 1)
    restore(a.machine)
    a.mark("InitSocState")


def restore(machine: Machine) -> None:
    put(machine, "atomic", 0)
    put(machine, "maskCount", 0)
    keep_mask(machine, ALL_LANES, False)


# The mask is kept as how many lanes it reaches, and whether it leaves holes among them.
# In counter mode the same register is a total of elements.


def lanes_of_bits(low: Term, high: Term) -> tuple[Term, bool]:
    if isinstance(low, int) and isinstance(high, int):
        bits = (high & _WORD) << 64 | low & _WORD
        return (ALL_LANES if bits + 1 == 1 << 128 else bits.bit_length()), bits & bits + 1 != 0
    return (64 if high == 0 else ALL_LANES), True


def keep_mask(machine: Machine, lanes: Term, has_holes: bool) -> None:
    put(machine, "mask", lanes)
    put(machine, "maskHoles", int(has_holes))


def keep_bits(machine: Machine, low: Term, high: Term) -> None:
    """Keep a mask that is given bit by bit. The words themselves matter only if it has holes."""
    lanes, has_holes = lanes_of_bits(low, high)
    keep_mask(machine, lanes, has_holes)
    if has_holes:
        put(machine, "maskLow", low)
        put(machine, "maskHigh", high)


def restore_mask(a: Arguments) -> None:
    """On some chips a call with a count works by the mask, and leaves it normal and full."""
    if a.facts("vector").get("count_form_resets_mask"):
        put(a.machine, "maskCount", 0)
        keep_mask(a.machine, ALL_LANES, False)


def set_vector_mask(a: Arguments) -> None:
    if a.machine.core == "aic":
        return
    if a.has("length"):
        total = a.integer("length")
        keep_mask(a.machine, total, False)
    else:
        total = a.integer("low")
        keep_bits(a.machine, total, a.integer("high"))
    put(a.machine, "maskTotal", 0 if bounds(total)[0] >= 1 << 32 else total)
    a.mark("SetVectorMask")


def reset_mask(a: Arguments) -> None:
    keep_mask(a.machine, ALL_LANES, False)
    a.mark("ResetMask")


def set_mask_mode(a: Arguments) -> None:
    if a.machine.core != "aic":
        put(a.machine, "maskCount", int(a.name == "SetMaskCount"))
        a.mark()


def set_atomic(a: Arguments) -> None:
    op = a.row.get("op") or next(op for op in ATOMIC_OPS if f"_{op}" in a.written)
    put(a.machine, "atomic", ATOMIC_OPS.index(op))
    type = "" if op == "none" else _keep_atomic_type(a)
    a.mark("DisableDmaAtomic" if op == "none" else "SetAtomic", op=op, type=type)


def set_atomic_type(a: Arguments) -> None:
    a.mark(type=_keep_atomic_type(a))


def _keep_atomic_type(a: Arguments) -> str:
    """The state holds the type's place in `ATOMIC_TYPES`, or 0 if it is not known."""
    named = [type.bare for type in a.call.template_arguments if isinstance(type, Type)]
    name = named[0].name if named else ""
    if named and a.machine.core != "aic":
        chips.require_type(a, named[0])
        a.check()
    put(a.machine, "atomicType", ATOMIC_TYPES.index(name) if name in ATOMIC_TYPES else 0)
    return name


def require_atomic_type(a: Arguments, element: Type) -> None:
    """Bytes may stand for elements of any type, so only wider elements are compared."""
    if (is_on := get(a.machine, "atomic")) == 0 or element.name not in ATOMIC_TYPES[2:]:
        return
    for number, name in enumerate(ATOMIC_TYPES):
        if name and name != element.name:
            is_set = terms.both(terms.truth(is_on), terms.eq(get(a.machine, "atomicType"), number))
            template = "{0} moves {1}, but the atomic mode computes in {2}"
            message = msg(template, a.call.name, element.name, name)
            help = "name the type of the data in SetAtomicAdd, SetAtomicMax or SetAtomicMin"
            a.require(rules.ATOMIC_TYPE, terms.negate(is_set), message, 0, help)


def with_atomic(machine: Machine, params: dict[str, Any]) -> dict[str, Any]:
    if (atomic := get(machine, "atomic")) != 0:
        params["atomic"] = atomic
    return params


def set_pad_value(a: Arguments) -> None:
    value = a.machine.load(a.value("value"))
    if isinstance(value, (Int, Float)):
        a.machine.assign(a.machine.state("padValue", Float(0.0, types.DOUBLE)), value)
    put(a.machine, "hasPadValue", int(isinstance(value, (Int, Float))))
    a.mark("SetPadValue")


def pad_value(machine: Machine) -> Any:
    if get(machine, "hasPadValue") != 1:
        return None
    return getattr(machine.state("padValue", Float(0.0, types.DOUBLE)).value, "term", None)


# Loop mode, which each direction has for itself


def _direction(a: Arguments) -> tuple[str, str]:
    inward = a.constant("direction", int("gm2ub" in a.written)) == 1
    return ("loopIn", "OUT_TO_UB") if inward else ("loopOut", "UB_TO_OUT")


def set_loop_mode(a: Arguments) -> None:
    """The C API sets the sizes and each pair of pitches by calls of their own."""
    if a.machine.core == "aic":
        return
    key, direction = _direction(a)
    given = {n: a.integer(n) for n in _LOOP_SIZES + _LOOP_PITCHES if a.find(n) is not None}
    for name, value in given.items():
        put(a.machine, key + name, value)
        if name in _LOOP_SIZES:
            a.within(rules.LOOP_MODE, name, value, 0, (1 << 21) - 1)
            message = msg("`{0}` is 0, so the copies that follow may move nothing", name)
            help = "set the size of an unused loop to 1"
            a.require(rules.LOOP_MODE, terms.ne(value, 0), message, value, help, True)
            continue
        unused = terms.le(get(a.machine, f"{key}{name[:5]}Size"), 1)
        is_local = ("Dst" in name) == (key == "loopIn")
        a.within(rules.LOOP_MODE, name, value, 0, (1 << (21 if is_local else 40)) - 1, unused)
        if is_local:
            aligned = terms.either(unused, terms.eq(terms.mod(value, BLOCK), 0))
            message = msg(
                "`{0}` is {value} bytes; on the UB side it must be a multiple of 32", name
            )
            a.require(rules.LOOP_MODE, aligned, message, value)
    a.check()
    if "loop1Size" in given:
        sizes = (given["loop1Size"], given["loop2Size"])
        put(a.machine, key, int(sizes != (1, 1)))
        name = "ResetLoopModePara" if sizes == (1, 1) and not a.structs() else "SetLoopModePara"
        a.mark(name, direction=direction, sizes=sizes)


def reset_loop_mode(a: Arguments) -> None:
    key, direction = _direction(a)
    put(a.machine, key, 0)
    for name in _LOOP_SIZES:
        put(a.machine, key + name, 1)
    a.mark("ResetLoopModePara", direction=direction)


def loop_dims(machine: Machine, route: str) -> tuple[tuple[Dim, ...], tuple[Dim, ...]]:
    """What loop mode adds to the source and to the destination of a copy."""
    key = {"GM>UB": "loopIn", "UB>GM": "loopOut"}.get(route)
    if key is None or get(machine, key) == 0:
        return (), ()
    source, destination = (
        tuple(
            Dim(get(machine, f"{key}{loop}Size"), get(machine, f"{key}{loop}{side}Stride"))
            for loop in ("loop1", "loop2")
        )
        for side in ("Src", "Dst")
    )
    return source, destination


def read_store_config(a: Arguments) -> None:
    for struct in a.structs():
        for name, member in struct.fields.items():
            a.machine.assign(member, a.machine.any_value(name, Kind.COMPUTED, member.type.bare))
