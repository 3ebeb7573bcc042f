"""Variables as bytes: `memcpy`, `memset`, and buffers that get their types from their use."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from ascendlint.specialise import bitfields, classes, conversions, objects, pointers, types
from ascendlint.specialise.concrete.trace import BAD_ACCESS
from ascendlint.specialise.initialisers import ITEMS
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.types import ArrayType, BitField, ClassType, IntType, Type
from ascendlint.specialise.values import (
    Array,
    Cell,
    Float,
    Int,
    Memory,
    Object,
    Pointer,
    Raw,
    Unknown,
    Value,
    View,
)

if TYPE_CHECKING:
    from ascendlint.specialise.concrete.evaluator import Concrete

_REAL_CODES: Final = {types.HALF: "<e", types.FLOAT: "<f", types.DOUBLE: "<d"}
_PACKED: Final = "bit-fields"
_WIDEST: Final = 8  # Bytes in a scalar.

# A scalar's offset in bytes, its name as in `shape[1]` or `matmul.baseM`, and its cell.
Scalar = tuple[int, str, Cell]


def encoded(value: Value) -> bytes:
    if isinstance(value, Int) and isinstance(value.term, int):
        return value.term.to_bytes(value.type.bits // 8, "little", signed=value.term < 0)
    if isinstance(value, Float) and value.type in _REAL_CODES:
        return struct.pack(_REAL_CODES[value.type], value.term)
    if isinstance(value, Pointer) and value.target is None:
        return bytes(8)
    reason = getattr(value, "reason", None)
    if reason == "":
        raise NotUnderstood("a variable is read before it is set")
    raise NotUnderstood(reason or f"the bytes of a `{value.type.name}` are not known")


def decoded(data: bytes, type: Type) -> Value:
    if not any(data):
        return conversions.zero(type)
    if isinstance(type, IntType):
        number = int.from_bytes(data, "little", signed=type.signed)
        return Int(min(number, 1) if type is types.BOOL else number, type)
    if isinstance(type, types.FloatType) and type in _REAL_CODES:
        return Float(struct.unpack(_REAL_CODES[type], data)[0], type)
    return Unknown(f"bytes are read as a `{type.name}`", type)


def _size(cell: Cell) -> int:
    return cell.type.bits // 8


def scalars(m: Concrete, value: Value, offset: int = 0, name: str = "") -> Iterator[Scalar]:
    """The scalars of a variable, in the order of their addresses."""
    if isinstance(value, Object):
        offsets = classes.measured(m, value.type).offsets
        for base in value.bases:
            yield from scalars(m, base, offset + offsets[base.type], name)
        yield from _packed_words(m, value, offset)
        for key, field in value.fields.items():
            if isinstance(field.type, BitField):
                continue
            if key == ITEMS:
                raise NotUnderstood(f"a `{value.type.name}` is used as bytes")
            yield from scalars(m, field, offset + offsets[key], f"{name}.{key}" if name else key)
    elif isinstance(value, Array):
        size = m.size_of(value.type.element)
        for index in range(value.type.length or len(value.items)):
            yield from scalars(
                m, m.element(value, index), offset + index * size, f"{name}[{index}]"
            )
    elif isinstance(value, Buffer):
        yield from ((at, value.names[at], value.cells[at]) for at in sorted(value.cells))
    else:
        yield offset, name, value if isinstance(value, Cell) else Cell(value, value.type, "", 0)


def _packed_words(m: Concrete, owner: Object, offset: int) -> Iterator[Scalar]:
    """The bytes that hold an object's bit-fields. They are copies, so they cannot be written."""
    shape, data = classes.measured(m, owner.type), dict[int, int]()
    for key, field in owner.fields.items():
        if isinstance(field.type, BitField):
            start = offset + shape.offsets[key]
            part = m.number(field) % (1 << field.type.bits) << shape.shifts[key]
            for at in range(shape.shifts[key] // 8, (shape.shifts[key] + field.type.bits + 7) // 8):
                data[start + at] = data.get(start + at, 0) | part >> 8 * at & 0xFF
    for at, byte in data.items():
        yield at, "", Cell(Int(byte, types.UINT8), types.UINT8, _PACKED, 0)


class Buffer(Memory):
    """Zeroed bytes. Views of them share their cells, so a write through one shows in the others."""

    __slots__ = ("_m", "_replaced", "_views", "cells", "extent", "names")

    def __init__(self, m: Concrete) -> None:
        self._m = m
        self.cells: dict[int, Cell] = {}
        self.names: dict[int, str] = {}
        self.extent = 0
        self._views: dict[tuple[int, Type], Value] = {}
        self._replaced: list[tuple[Cell, Value]] = []

    def pointer(self, offset: int = 0) -> Pointer:
        return Pointer(
            self._m.raws.setdefault(self, Raw(self)), types.pointer_to(self.type), offset
        )

    def part(self, offset: int, type: Type) -> Value:
        if offset < 0:
            self._m.fault(BAD_ACCESS, "the host uses bytes before the start of a buffer")
        if type.bits:
            return self.cell(offset, type, f"at{offset}")
        if (offset, type) not in self._views:
            self._views[offset, type] = self._view(offset, type, f"at{offset}" if offset else "")
        return self._views[offset, type]

    def load(self, offset: int, type: Type) -> Value:
        return decoded(read(self._m, self, offset, type.bits // 8), type)

    def _view(self, offset: int, type: Type, name: str) -> Value:
        m = self._m
        if isinstance(type, ArrayType):
            array, element = Array(type, name.rpartition(".")[2], m.clock), type.element.bare
            size = m.size_of(element)
            for index in range(type.length or 0):
                array.items[index] = self._view(offset + index * size, element, f"{name}[{index}]")
            return array
        if not isinstance(type, ClassType):
            if not type.bits:
                raise NotUnderstood(type.name)
            return self.cell(offset, type, name)
        made, shape = Object(type, name or "tiling", m.clock), classes.measured(m, type)
        for base in classes.body(m, type).bases:
            part = self._view(offset + shape.offsets[base], base, name)
            assert isinstance(part, Object)
            made.bases, part.whole = (*made.bases, part), made
        for member in shape.members:
            key, at = member.name, offset + shape.offsets[member.name]
            inner = bitfields.placed(m, type, member)
            if isinstance(inner, BitField):
                made.fields[key] = View(self, at, inner)
            else:
                made.fields[key] = self._view(at, inner, f"{name}.{key}" if name else key)
        return made

    def cell(self, offset: int, type: Type, name: str) -> Cell:
        found = self.cells.get(offset)
        if found is not None and found.type is type:
            return found
        value = decoded(self._take(offset, type.bits // 8), type)
        return self._put(offset, name, Cell(value, type, name, self._m.clock))

    def place(self, offset: int, name: str, cell: Cell) -> Cell:
        self._take(offset, _size(cell))
        return self._put(offset, name, cell)

    def _put(self, offset: int, name: str, cell: Cell) -> Cell:
        """For bytes that no cell holds."""
        self.cells[offset], self.names[offset] = cell, name
        self.extent = max(self.extent, offset + _size(cell))
        return cell

    def _take(self, offset: int, size: int) -> bytes:
        """Remove the cells that overlap these bytes, and give what the bytes held."""
        data = bytearray(size)
        for start in range(offset - _WIDEST + 1, offset + size) if offset < self.extent else ():
            old = self.cells.get(start)
            if old is not None and start + _size(old) > offset:
                del self.cells[start], self.names[start]
                for at, byte in enumerate(encoded(old.value), start):
                    if offset <= at < offset + size:
                        data[at - offset] = byte
                    elif byte:
                        self.cells[at] = Cell(Int(byte, types.UINT8), types.UINT8, "", old.born)
                        self.names[at] = f"at{at}"
                old.value = Unknown("the same bytes are used as two types", old.type)
                self._replaced.append((old, old.value))
                self._views.clear()
        return bytes(data)

    def check(self) -> None:
        if any(cell.value is not value for cell, value in self._replaced):
            raise NotUnderstood("the same bytes are written as two types")


def _located(m: Concrete, pointer: Value) -> tuple[Value, int]:
    """The variable that a pointer points into, and how many bytes in."""
    pointer = pointers.decay(m.load(pointer))
    if not isinstance(pointer, Pointer):
        raise NotUnderstood(getattr(pointer, "reason", "") or "a string is used as bytes")
    target, index = pointer.target, pointer.index or 0
    assert isinstance(index, int)
    if target is None:
        m.fault(BAD_ACCESS, "the host copies through a null pointer")
    if isinstance(target, Raw):
        return target.target, index
    if isinstance(target, Array):
        return target, index * m.size_of(target.type.element)
    return (classes.most_derived(target) if classes.is_empty(m, target.type) else target), 0  # type: ignore[arg-type]


def _extent(m: Concrete, whole: Value) -> int:
    if isinstance(whole, Array) and whole.type.length is None:
        return len(whole.items) * m.size_of(whole.type.element)
    return 1 << 62 if isinstance(whole, Buffer) else m.size_of(whole.type)


def _within(m: Concrete, whole: Value, start: int, size: int) -> list[Scalar]:
    """The scalars that overlap a range, with offsets from its start."""
    if start + size > _extent(m, whole):
        raise NotUnderstood("bytes are used past the end of the variable that the pointer names")
    found = scalars(m, whole, -start)
    if isinstance(whole, Buffer):
        near = range(start - _WIDEST + 1, min(start + size, whole.extent))
        found = ((at - start, whole.names[at], whole.cells[at]) for at in near if at in whole.cells)
    return [x for x in found if x[0] < size and x[0] + _size(x[2]) > 0]


def _overwrite(m: Concrete, targets: list[Scalar], data: bytes) -> None:
    for at, _, cell in targets:
        if cell.name == _PACKED:
            raise NotUnderstood("bytes are copied into bit-fields")
        low, high = max(at, 0), min(at + _size(cell), len(data))
        new = data[low:high]
        if len(new) < _size(cell):
            old = encoded(cell.value)
            new = old[: low - at] + new + old[high - at :]
        m.stamp(cell, decoded(new, cell.type))


def read(m: Concrete, whole: Value, start: int, size: int) -> bytes:
    data = bytearray(size + 2 * _WIDEST)
    for at, _, cell in _within(m, whole, start, size):
        data[_WIDEST + at : _WIDEST + at + _size(cell)] = encoded(cell.value)
    return bytes(data[_WIDEST : _WIDEST + size])


def copy(m: Concrete, to: Value, source: Value, size: int) -> None:
    """Scalars that keep their type are copied as they are, with their stamps."""
    if not size:
        return
    whole, start = _located(m, to)
    given = _within(m, *_located(m, source), size)
    values = [cell.value for _, _, cell in given]
    if all(at >= 0 and at + _size(cell) <= size for at, _, cell in given):
        if isinstance(whole, Buffer):
            prefix = f"at{start}" if start else ""
            for (at, name, cell), value in zip(given, values, strict=True):
                path = (
                    f"{prefix}.{name}".lstrip(".") if name[:1].isidentifier() else f"at{start + at}"
                )
                m.write(whole.cell(start + at, cell.type, path), value)
                whole.names[start + at] = path  # An earlier structure may have lain there.
            return
        targets = _within(m, whole, start, size)
        is_packed = any(x.name == _PACKED for _, _, x in targets)
        if not is_packed and [(at, x.type) for at, _, x in targets] == [
            (at, x.type) for at, _, x in given
        ]:
            for (_, _, cell), value in zip(targets, values, strict=True):
                m.write(cell, value)
            return
    write(m, to, read(m, *_located(m, source), size))


def write(m: Concrete, to: Value, data: bytes) -> None:
    whole, start = _located(m, to)
    if isinstance(whole, Buffer) and any(data):
        for at in range(start, start + len(data)):
            whole.cell(at, types.UINT8, f"at{at}")
    elif not start and not any(data) and len(data) == _extent(m, whole):
        for cell in objects.cells(m, whole):  # Elements that were never used stay unmade.
            m.write(cell, conversions.zero(cell.type))
        return
    _overwrite(m, _within(m, whole, start, len(data)), data)


def array_of(m: Concrete, data: bytes, element: Type, name: str) -> Array:
    size = m.size_of(element)
    made = Array(types.array_of(element, len(data) // size), name, m.clock)
    for index in range(len(data) // size):
        value = decoded(data[index * size : (index + 1) * size], element)
        made.items[index] = Cell(value, element, name, m.clock)
    return made
