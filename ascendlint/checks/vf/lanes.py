"""Narrow data in wide lanes: a cast spreads or gathers it, and the load or store must match."""

from __future__ import annotations

from ascendlint.checks.vf.function import Function, Instruction, reads_and_writes
from ascendlint.events import terms as t
from ascendlint.events.program import Operation
from ascendlint.events.registers import Mask, Register, RegisterOp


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
    if (
        isinstance(wide, Register)
        and wide.parts == 1
        and _step(cast.mask) == wide.size > narrow.size
    ):
        ratio = wide.size // narrow.size
        dist = f"DIST_UNPACK{'4' if ratio == 4 else ''}_B{narrow.size * 8}"
        function.warn(
            "vf/lane-width",
            load,
            f"`{register.name}` is loaded densely, "
            f"but its cast to {wide.dtype} reads only one element in {ratio}",
            f"load it with LoadDist::{dist}",
            [*function.facts(cast), t.gt(cast.mask.end, wide.size)],
            (cast, "it is widened here"),
        )


def _stored(
    function: Function, store: Operation, register: Register, makers: list[Instruction]
) -> None:
    mask, lane = store.params.get("mask"), store.params["lane"]
    if mask is None or _step(mask) <= lane:
        return
    casts = [s for s in makers if s.name == "Cast"]
    ratio = _step(mask) // lane
    dist = f"DIST_PACK{'4' if ratio == 4 else ''}_B{_step(mask) * 8}"
    function.warn(
        "vf/lane-width",
        store,
        f"the mask is for {_step(mask)}-byte lanes, "
        f"so only one element in {ratio} of `{register.name}` is stored",
        f"store it with StoreDist::{dist}" if casts else f"make the mask for {register.dtype}",
        [*function.facts(store), t.gt(mask.end, _step(mask))],
        *((cast, "it is narrowed here") for cast in casts[:1]),
    )
