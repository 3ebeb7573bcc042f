"""Narrow data in wide lanes: a cast spreads or gathers it, and the load or store must match."""

from __future__ import annotations

from ascendlint.checks.vf.function import Function, Instruction, reads_and_writes
from ascendlint.events import terms as t
from ascendlint.events.program import Operation
from ascendlint.events.registers import Mask, Register, RegisterOp
from ascendlint.messages import msg


def check(function: Function) -> None:
    writers: dict[int, list[Instruction]] = {}
    readers: dict[int, list[Instruction]] = {}
    for s in function.instructions:
        for operands, found in zip(reads_and_writes(s), (readers, writers), strict=True):
            for operand in operands:
                if isinstance(operand, Register):
                    found.setdefault(operand.id, []).append(s)
    for s in function.instructions:
        if isinstance(s, Operation) and s.params["dist"] == "NORM" and s.name.endswith("Align"):
            register = s.params["registers"][0]
            if not isinstance(register, Register) or register.parts != 1 or register.id < 0:
                continue
            if s.writes:
                _stored(function, s, register, writers.get(register.id, []))
            elif writers[register.id] == [s]:
                _loaded(function, s, register, readers.get(register.id, []))


def _step(mask: Mask | None) -> int:
    return -mask.id if mask is not None and isinstance(mask.id, int) else 0


def _loaded(
    function: Function, load: Operation, register: Register, uses: list[Instruction]
) -> None:
    cast = uses[0] if len(uses) == 1 else None
    if not (isinstance(cast, RegisterOp) and cast.name == "Cast" and cast.mask is not None):
        return
    wide, narrow = cast.outputs[0], cast.inputs[0]
    if not isinstance(wide, Register) or wide.parts != 1:
        return
    if _step(cast.mask) == wide.size > narrow.size:
        ratio = wide.size // narrow.size
        template = "`{0}` is loaded densely, but its cast to {1} reads only one element in {2}"
        message = msg(template, register.name, wide.dtype, ratio)
        dist = f"DIST_UNPACK{'4' if ratio == 4 else ''}_B{narrow.size * 8}"
        help = msg("load it with LoadDist::{0}", dist)
        when = [*function.facts(cast), t.gt(cast.mask.end, wide.size)]
        function.warn("vf/lane-width", load, message, help, when, (cast, "it is widened here"))


def _stored(
    function: Function, store: Operation, register: Register, makers: list[Instruction]
) -> None:
    mask, lane = store.params.get("mask"), store.params["lane"]
    if mask is None or (step := _step(mask)) <= lane:
        return
    casts = [(s, "it is narrowed here") for s in makers if s.name == "Cast"]
    template = "the mask is for {0}-byte lanes, so only one element in {1} of `{2}` is stored"
    message = msg(template, step, step // lane, register.name)
    help = msg("make the mask for {0}", register.dtype)
    if casts:
        dist = f"DIST_PACK{'4' if step // lane == 4 else ''}_B{step * 8}"
        help = msg("store it with StoreDist::{0}", dist)
    when = [*function.facts(store), t.gt(mask.end, step)]
    function.warn("vf/lane-width", store, message, help, when, *casts[:1])
