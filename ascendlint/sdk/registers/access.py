"""Loads and stores between UB and registers."""

from __future__ import annotations

import re
from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.program import Operation, Requirement
from ascendlint.events.regions import NO_SIZE, Dim, Place, Region
from ascendlint.events.registers import BLOCK_BYTES, FAMILY, VECTOR_BYTES, Mask, RegisterOp
from ascendlint.messages import msg
from ascendlint.sdk.registers import compute
from ascendlint.sdk.registers.operands import Instruction
from ascendlint.sdk.registers.table import tables
from ascendlint.specialise import types, undefined
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.values import Address, Cell, Pointer, Unknown, View

_DIST = re.compile(r"(?:DIST_)?(\w+?)(?:_B(\d+))?")


class _Access:
    """The pointer of a load or store, and the event that is made from it."""

    def __init__(self, call: Instruction) -> None:
        self.call = call
        self.index = call.shape.find("P")
        pointer = call.arguments[self.index]
        # A null pointer is the start of UB. Kernels load an absent operand through one.
        self.is_null = isinstance(pointer, Pointer) and pointer.target is None and self.index > 0
        if self.is_null:
            pointer = Address(Place("UB"), pointer.type)
        if not isinstance(pointer, Address) or not isinstance(pointer.type, types.PointerType):
            if isinstance(pointer, Unknown):
                name = call.call.text(self.index)
                raise NotUnderstood(pointer.reason or undefined.unset_pointer(name))
            raise NotUnderstood(f"the address that `{call.call.name}` is given")
        self.pointer = pointer
        self.element = pointer.type.target.bare
        self.size = call.size_of(self.element) if self.element is not types.VOID else 1
        self.place = pointer.place
        if "A" in call.shape:
            self.place = self.place.moved(call.offset(call.shape.index("A")))
        self.scalars = [call.integer(i) for i, letter in enumerate(call.shape) if letter == "S"]
        self.params: dict[str, Any] = {}
        self.requires: list[Requirement] = []
        if self.place.memory not in ("UB", ""):
            message = msg(
                "{0} works on UB, but this pointer is into {1}", call.call.name, self.place.memory
            )
            self.requires.append(Requirement("mem/wrong-memory", 0, message))

    def step(self, by: Term, default: str = "POST_MODE_UPDATE") -> None:
        """Apply a stride: to the pointer afterwards, or else to this access."""
        if self.call.settings.get("PostLiteral", default) == "POST_MODE_UPDATE":
            self.advance(by)
        else:
            self.place = self.place.moved(by)

    def advance(self, by: Term) -> None:
        variable = self.call.call.operands[self.index]
        if isinstance(variable, Cell | View) and by != 0 and not self.is_null:
            moved = Address(self.pointer.place.moved(by), self.pointer.type)
            self.call.machine.assign(variable, moved)

    def rest_of_allocation(self) -> Term:
        place: Place = self.place
        if place.size == NO_SIZE:
            return terms.sub(self.call.machine.target.memories["UB"].size, place.address)
        return terms.sub(place.size, place.offset)

    def emit(self, name: str, is_store: bool, width: Term, alignment: int, **more: Any) -> None:
        region = Region(
            self.place,
            width,
            name=self.call.call.text(self.index),
            role="dst" if is_store else "src",
            dtype=self.element.name,
            element_bits=self.size * 8,
            alignment=alignment,
            is_tensor=False,
            over_read=not is_store,
            **more,
        )
        if self.is_null:  # Whatever lies there, it is not meant to be used.
            region = region._replace(width=self.rest_of_allocation(), exact=False)
        touched: tuple[Region, ...] = (region,)
        reads, writes = () if is_store else touched, touched if is_store else ()
        site, requires = self.call.call.site, tuple(self.requires)
        self.call.machine.emit(
            Operation(site, name, FAMILY, "V", reads, writes, self.params, requires=requires)
        )


def _registers(call: Instruction) -> tuple[Any, ...]:
    found = tuple(call.register(i) for i, letter in enumerate(call.shape) if letter == "R")
    return found or (call.mask(call.shape.index("M")),)


def _aligned(call: Instruction) -> None:
    access = _Access(call)
    is_store = access.index == 0
    is_mask = "R" not in call.shape
    if "DataCopyMode" in call.settings or len(access.scalars) > 1:
        return _blocks(access, is_store)
    layouts = tables()[("mask_" if is_mask else "") + ("stores" if is_store else "loads")]
    layout, lane = _layout(call, access.size, is_store, is_mask)
    width, alignment = layouts.get(layout) or layouts[f"{layout}_B{lane * 8}"]
    if access.scalars:
        stride = terms.mul(access.scalars[0], 1 if is_mask else access.size)
        if isinstance(stride, int) and stride % (unit := alignment or lane):
            message = msg(
                "{0} steps by {value} bytes, which is not a multiple of {1}", call.call.name, unit
            )
            access.requires.append(Requirement("mem/alignment", 0, message, stride, "", True))
        access.step(stride)
    if is_mask and not is_store:
        loaded = compute.any_mask(call, 0)
        access.params.update(registers=(loaded,), dist=layout, lane=lane)
        return access.emit("LoadAlign", False, width, alignment)
    registers = _registers(call)
    access.params.update(registers=registers, dist=layout, lane=lane)
    count = 1 if is_mask else registers[0].parts
    width, alignment = width * count or lane, alignment or lane
    is_exact = not layout.startswith("MRG")
    if is_store and not is_mask and layout in ("NORM", "PACK", "PACK4"):
        mask = access.params["mask"] = call.mask(call.shape.index("M"))
        step = max(lane // count, 1)
        width = terms.mul(terms.ceil_div(mask.end, step), width * step // VECTOR_BYTES)
        is_exact = _is_dense(mask, step)
    name = "StoreAlign" if is_store else "LoadAlign"
    return access.emit(name, is_store, width, alignment, exact=is_exact)


def _layout(call: Instruction, size: int, is_store: bool, is_mask: bool) -> tuple[str, int]:
    """A dist without its width, and the bytes in one of its lanes."""
    if "layout" in call.settings:
        layout = call.settings["layout"]
        if layout == "PACK" and "R" in call.shape:
            return layout, max(call.register(1).size, min(size * 2, 8), 2)
        return layout, 4 if layout == "PACK4" else size
    kind = "MaskDist" if is_mask else "StoreDist" if is_store else "LoadDist"
    found = _DIST.fullmatch(call.settings.get(kind, "NORM"))
    if found is None:
        raise call.not_understood()
    if is_mask and is_store and found[1] == "US":  # DIST_PACK has the same value.
        return "PACK", size
    return found[1], int(found[2]) // 8 if found[2] and (size < 8 or found[1] != "NORM") else size


def _is_dense(mask: Mask, lane: int) -> bool:
    """Whether it is known to select every lane below its end."""
    return isinstance(mask.id, int) and -lane <= mask.id < 0


def _blocks(access: _Access, is_store: bool) -> None:
    """Eight blocks, a stride apart."""
    call = access.call
    mask = call.mask(call.shape.index("M"))
    pitch = terms.mul(access.scalars[0], BLOCK_BYTES)
    if len(access.scalars) > 1:
        access.step(terms.mul(access.scalars[1], BLOCK_BYTES), "POST_MODE_NORMAL")
    access.params.update(registers=_registers(call), dist="BLOCKS", lane=access.size, mask=mask)
    dims = (Dim(terms.ceil_div(mask.end, BLOCK_BYTES), pitch),)
    is_whole = terms.mod(mask.end, BLOCK_BYTES) == 0 or not is_store
    is_exact = is_whole and _is_dense(mask, access.size)
    name = "StoreAlign" if is_store else "LoadAlign"
    access.emit(name, is_store, BLOCK_BYTES, BLOCK_BYTES, dims=dims, exact=is_exact)


def _stream(call: Instruction) -> None:
    """The start or end of a run of unaligned accesses."""
    access = _Access(call)
    stream = call.register(call.shape.index("U"))
    params: dict[str, Any] = {"stream": stream, "place": access.place}
    if call.settings.get("PostLiteral") == "POST_MODE_NORMAL" and call.spelling.in_c:
        for offset in access.scalars[:1] if "A" not in call.shape else ():
            params["end"] = access.place.moved(terms.mul(offset, access.size)).address
    call.machine.emit(RegisterOp(call.call.site, call.spelling.name, params=params))
    if access.scalars and call.settings.get("PostLiteral") != "POST_MODE_NORMAL":
        access.advance(terms.mul(access.scalars[0], access.size))


def _unaligned(call: Instruction) -> None:
    access = _Access(call)
    is_store = access.index == 0
    name = call.spelling.name
    registers = _registers(call)
    access.params.update(registers=registers, dist="NORM", lane=access.size)
    if "U" in call.shape:
        access.params["stream"] = call.register(call.shape.index("U"))
        name = "StoreUnAlign" if is_store else "LoadUnAlign"
    if "R" not in call.shape:  # One bit for each lane of a mask.
        packed = BLOCK_BYTES // access.size
        access.advance(packed)
        return access.emit(name, True, packed, packed)
    whole = VECTOR_BYTES * registers[0].parts
    length = terms.mul(access.scalars[0], access.size) if access.scalars else whole
    if name == "Store" and (fits := terms.le(length, whole)) != 1:
        message = msg(
            "{0} is asked for {value} bytes, more than its register holds", call.call.name
        )
        access.requires.append(Requirement("api/argument", fits, message, length, "", True))
    if access.scalars and "U" in call.shape and "A" not in call.shape:
        if call.settings.get("PostLiteral") != "POST_MODE_NORMAL":
            access.advance(length)
    elif is_store and "U" in call.shape:  # The length is the hardware's: a count, or a loop's step.
        access.params["dist"] = "STEPPED" if "A" in call.shape else "SQUEEZED"
        return access.emit(name, True, access.rest_of_allocation(), access.size, exact=False)
    width = terms.minimum(length, whole) if is_store else whole
    return access.emit(name, is_store, width, access.size)


def _indexed(call: Instruction) -> None:
    if "P" not in call.shape:  # A gather from one register into another.
        return compute.instruction(call)
    access = _Access(call)
    name = call.spelling.name
    data, index = _registers(call)
    access.params.update(registers=(data,), index=index, dist="INDEXED", lane=access.size)
    if "M" in call.shape:
        access.params["mask"] = call.mask(call.shape.index("M"))
    alignment = BLOCK_BYTES if name == "GatherB" else access.size
    return access.emit(name, name == "Scatter", access.rest_of_allocation(), alignment, exact=False)


MODELS = {
    **dict.fromkeys(("LoadAlign", "StoreAlign"), _aligned),
    **dict.fromkeys(("LoadUnAlignPre", "StoreUnAlignPost"), _stream),
    **dict.fromkeys(("LoadUnAlign", "StoreUnAlign", "Load", "Store"), _unaligned),
    **dict.fromkeys(("Gather", "GatherB", "Scatter"), _indexed),
}
