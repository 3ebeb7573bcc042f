"""The memory of a program: its allocations, and vectors that are too long to keep.

The contents matter only if they are tiling data. So a large allocation or vector has a size and
nothing else, and the first touch of its elements makes a data-generating loop be passed over.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Final

from ascendlint.launch import library
from ascendlint.specialise import objects, pointers, types
from ascendlint.specialise.concrete import Concrete, memory
from ascendlint.specialise.initialisers import ITEMS
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.types import Type
from ascendlint.specialise.values import Array, Cell, Int, Object, Pointer, Raw, Unknown, Value

_DATA: Final = "it depends on the program's data"
_LARGEST_KEPT: Final = 8192  # Bytes of an allocation whose contents are followed.
_LONGEST_KEPT: Final = 128  # Elements of a vector of numbers.


class Allocation(memory.Buffer):
    """What `malloc` or `aclrtMalloc` gave. Unlike a `Buffer`, it does not start as zeros."""

    __slots__ = ("size",)

    def __init__(self, m: Concrete, size: int | None) -> None:
        super().__init__(m)
        self.size = size

    def part(self, offset: int, type: Type) -> Value:
        if type.bits and offset not in self.cells and (self.size or _LARGEST_KEPT) >= _LARGEST_KEPT:
            raise NotUnderstood(_DATA)
        found = super().part(offset, type)
        if isinstance(found, Object):
            found.notes = {"allocation": (self, offset)}
        return found

    def cell(self, offset: int, type: Type, name: str) -> Cell:
        found = self.cells.get(offset)
        if found is not None and found.type is type:
            return found
        made = Cell(Unknown(_DATA, type), type, name, self._m.clock)
        for start in range(offset - 7, offset + type.bits // 8):
            old = self.cells.get(start)
            if old is not None and start + old.type.bits // 8 > offset:
                raise NotUnderstood("the same bytes are used as two types")
        return self.place(offset, name, made)

    def forget(self, reason: str, start: int = 0, count: int | None = None) -> None:
        for offset, cell in self.cells.items():
            if offset + cell.type.bits // 8 > start and (count is None or offset < start + count):
                self._m.write(cell, Unknown(reason, cell.type))


def allocation_at(pointer: Value) -> tuple[Allocation, int] | None:
    """The allocation that a pointer points into, and how many bytes in."""
    match pointer:
        case Pointer(target=Raw(target=Allocation() as found), index=int(offset)):
            return found, offset
        case Pointer(target=Object() as view):  # It was cast to a pointer to a structure.
            notes = view.notes or {}
            return notes.get("allocation")
    return None


def known_number(m: Concrete, value: Value) -> int | None:
    value = m.load(value)
    return value.term if isinstance(value, Int) and isinstance(value.term, int) else None


def _allocate(m: Concrete, size: Value) -> Pointer:
    """A size that may rest on an invented tiling is not known either."""
    return Allocation(m, None if m.trace.read_invented else known_number(m, size)).pointer()


def _allocate_into(m: Concrete, to: Pointer, size: Value) -> int:
    """`to` is the address of a pointer of any type, cast to `void**`."""
    variable = to.target.target if isinstance(to.target, Raw) else to.target
    if isinstance(variable, Array) and isinstance(to.index, int):
        variable = m.element(variable, to.index // 8 if isinstance(to.target, Raw) else to.index)
    if not isinstance(variable, Cell):
        raise NotUnderstood("an allocation's address is stored where it cannot be followed")
    m.assign(variable, _allocate(m, size))
    return 0


def _copy(m: Concrete, to: Value, source: Value, size: Value) -> Value:
    """Only structures are followed, into an allocation and from one to the next."""
    count, target, origin = known_number(m, size), allocation_at(to), allocation_at(source)
    source = pointers.decay(source)
    whole = source.target if isinstance(source, Pointer) else None
    whole = whole.target if isinstance(whole, Raw) else whole
    is_small = count is not None and count < _LARGEST_KEPT
    if target is not None:
        target[0].forget(_DATA, target[1], count)
        if is_small and isinstance(whole, (Object, Cell, Allocation)):
            memory.copy(m, target[0].pointer(target[1]), source, count or 0)
    elif is_small and origin is None and whole is not None and isinstance(to, Pointer):
        memory.copy(m, to, source, count or 0)
    else:
        _overwrite(m, to)
    return to


def _overwrite(m: Concrete, pointer: Value) -> None:
    """Make all of the variable that a pointer points into unknown."""
    whole = pointer.target if isinstance(pointer, Pointer) else None
    whole = whole.target if isinstance(whole, Raw) else whole
    if isinstance(whole, Allocation):
        whole.forget(_DATA)
    for cell in objects.cells(m, whole) if whole is not None else ():
        m.write(cell, Unknown(_DATA, cell.type))


def _fill(m: Concrete, to: Value, byte: int, size: Value) -> Value:
    count = known_number(m, size)
    is_variable = isinstance(to, Pointer) and isinstance(to.target, (Object, Array, Cell))
    if is_variable and count is not None and count < _LARGEST_KEPT:
        library.NATIVES["memset"](m, to, byte, count)
    else:
        _overwrite(m, to)
    return to


def elements_holder(container: Object) -> Object | None:
    """The part of a standard container whose member `ITEMS` holds its elements.

    For a container whose elements are not kept, that member is a cell with their number.
    """
    return next((part for part in objects.parts(container) if ITEMS in part.fields), None)


def _length(container: Object) -> Cell | None:
    holder = elements_holder(container)
    return found if holder and isinstance(found := holder.fields[ITEMS], Cell) else None


def _resize(m: Concrete, this: Object, count: int, *value: Value) -> None:
    holder = elements_holder(this)
    if holder and (_length(this) or (count > _LONGEST_KEPT and this.type.arguments[0].bare.bits)):
        holder.fields[ITEMS] = Cell(Int(count, types.UINT64), types.UINT64, ITEMS, m.clock)
    else:
        library.NATIVES["std::vector::resize"](m, this, count, *value)


def _unless_long(name: str, answer: Callable[[Value], Value], m: Concrete, this: Object) -> Any:
    length = _length(this)
    return library.NATIVES[name](m, this) if length is None else answer(length.value)


def _no_elements(length: Value) -> Value:
    return Unknown(_DATA, types.pointer_to(types.VOID))


_FOR_LONG_VECTORS: Final[dict[str, Callable[[Value], Value]]] = {
    "std::__elements::size": lambda length: length,
    "std::__elements::begin": _no_elements,
    "std::__elements::end": _no_elements,
}
NATIVES: Final[dict[str, Callable[..., Any]]] = {
    "__allocate": _allocate,
    "__allocate_into": _allocate_into,
    "__copy": _copy,
    "__fill": _fill,
    "memcpy": lambda m, to, source, count: _copy(m, to, source, Int(count, types.UINT64)),
    "memset": lambda m, to, byte, count: _fill(m, to, byte, Int(count, types.UINT64)),
    "std::vector::resize": _resize,
    **{name: partial(_unless_long, name, answer) for name, answer in _FOR_LONG_VECTORS.items()},
}
