"""The classes that `BEGIN_TILING_DATA_DEF` declares, and the buffer that tiling data goes into."""

from __future__ import annotations

from collections.abc import Callable

from ascendlint.launch.library.table import native
from ascendlint.messages import msg
from ascendlint.specialise import classes, objects, pointers
from ascendlint.specialise.concrete import Concrete, memory
from ascendlint.specialise.native import Call, NotUnderstood
from ascendlint.specialise.types import Type
from ascendlint.specialise.values import Array, Cell, Object, Pointer, Raw, Value, unset

CAPACITY = 1 << 16  # The build derives the real one from the kernel's structure, so it always fits.
PAST_CAPACITY = "launch/tiling-capacity"


class TilingBuffer(memory.Buffer):
    """The context's tiling data. It knows which fields of a struct the host has left unset.

    The runtime keeps one such buffer for all calls, and does not clear it between them
    (`TilingCtxHolder` in opbase). So a field that the host leaves out holds an earlier tiling.
    """

    __slots__ = ("_first_values", "is_filled")

    def __init__(self, m: Concrete) -> None:
        super().__init__(m)
        self.is_filled = False  # By `memset` or `memcpy`.
        self._first_values: dict[Cell, Value] = {}

    def part(self, offset: int, type: Type) -> Value:
        is_blank = not self.extent and not self.is_filled
        view = super().part(offset, type)
        if is_blank:
            self._first_values = {cell: cell.value for cell in self.cells.values()}
        return view

    def unset_fields(self) -> list[str]:
        first = self._first_values
        return [self.names[at] for at, cell in self.cells.items() if first.get(cell) is cell.value]


def note_filled(to: Value) -> None:
    """Call before bytes are written through a pointer, which may be one into the tiling data."""
    if (found := _buffer_at(to)) and isinstance(found[0], TilingBuffer):
        found[0].is_filled = True


def _buffer_at(pointer: Value) -> tuple[memory.Buffer, int] | None:
    match pointer:
        case Pointer(target=Raw(target=memory.Buffer() as buffer), index=int(offset)):
            return buffer, offset
    return None


def has_room(m: Concrete, to: Value, room: int, count: int) -> bool:
    """A checked copy that does not fit copies nothing, which is a fault if it is of the tiling."""
    if count > room and _buffer_at(to) and room < CAPACITY // 2:
        m.note_fault(PAST_CAPACITY, msg("{0} bytes of tiling data do not fit in {1}", count, room))
    return count <= room


@native("gert::TilingData::GetData")
def _data(m: Concrete, this: Object) -> Pointer:
    buffer: memory.Buffer = m.given[memory.Buffer]
    return buffer.pointer()


@native("gert::TilingData::GetCapacity")
def _capacity(m: Concrete, this: Object) -> int:
    return CAPACITY


@native("optiling::TilingDef::GetDataSize")
def _size(m: Concrete, this: Object) -> int:
    return m.size_of(classes.most_derived(this).type)


@native("optiling::TilingDef::SaveToBuffer")
def _save(m: Concrete, this: Object, to: Value, room: int) -> None:
    if any(isinstance(x, Object) and x.notes for x in classes.most_derived(this).fields.values()):
        raise NotUnderstood("tiling data is saved after a part of it was assigned as a whole")
    if has_room(m, to, room, size := _size(m, this)):
        memory.copy(m, to, pointers.address_of(m, classes.most_derived(this)), size)


@native("optiling::TilingDef::SetDataPtr")
def _move(m: Concrete, this: Object, to: Value) -> None:
    """From now on, the fields lie in the buffer."""
    if (found := _buffer_at(to)) is None:
        raise NotUnderstood("tiling data is kept outside the context's buffer")
    buffer, start = found
    for offset, name, cell in memory.scalars(m, classes.most_derived(this), start):
        if buffer.cells.get(offset) is not cell:
            name = f"at{start}.{name}" if start else name
            m.write(cell, buffer.cell(offset, cell.type, name).value)
            buffer.place(offset, name, cell)


def _field(call: Call) -> tuple[Concrete, Value]:
    m = call.machine
    assert isinstance(m, Concrete) and call.this is not None
    return m, m.member(classes.most_derived(call.this), call.name[4:])


def _get(call: Call) -> Value:
    m, field = _field(call)
    value = pointers.decay(m.load(field))
    m.trace.read_invented |= value in m.trace.invented
    return value


def _set(call: Call) -> None:
    m, field = _field(call)
    (given,) = call.arguments
    if isinstance(field, Cell):
        return m.stamp(field, given)
    source = pointers.decay(given)
    if not isinstance(field, Array) or not isinstance(source, Pointer):
        raise NotUnderstood(f"`{call.name}` is given no array")
    array, start = source.target, source.index
    for index in range(field.type.length or 0):
        target = m.element(field, index)
        assert isinstance(target, Cell)
        if isinstance(array, Array) and isinstance(start, int):
            # The whole field is copied even from a shorter array, and the rest holds anything.
            is_there = start + index < (array.type.length or len(array.items))
            m.stamp(target, m.element(array, start + index) if is_there else unset(target.type))
        else:
            m.stamp(target, m.index(source, index))
    return None


def _share(call: Call) -> Value:
    """Assignment copies the pointer to the bytes, so a later `set_` shows in both objects."""
    m, (source,) = call.machine, call.arguments
    assert isinstance(m, Concrete) and call.this is not None
    whole = classes.most_derived(call.this)
    if not isinstance(source, Object) or source.type is not whole.type:
        raise NotUnderstood("tiling data is assigned from another type")
    for mine, theirs in zip(objects.parts(whole), objects.parts(source), strict=True):
        m.changing(mine.fields, mine.born)
        mine.fields.update(theirs.fields)
    whole.notes = {"is_shared": True}
    return whole


def accessor(qualified_class: str, name: str) -> Callable[[Call], Value | None] | None:
    if qualified_class != "optiling::TilingDef":
        return None
    return _share if name == "operator=" else {"get_": _get, "set_": _set}.get(name[:4])
