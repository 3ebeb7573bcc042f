"""Variables seen as another type: through a cast pointer, a cast reference or a union."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from ascendlint.events import functions, terms
from ascendlint.events.nodes import Kind, Term, Var
from ascendlint.specialise import bitfields, classes, conversions, objects, tiling, types, undefined
from ascendlint.specialise.types import ArrayType, BitField, ClassType, FloatType, IntType, Type
from ascendlint.specialise.values import (
    AnyElement,
    Array,
    Cell,
    Float,
    Int,
    Memory,
    Object,
    Stored,
    Unknown,
    Value,
    View,
    unset,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

_REASON: Final = "a variable is used as bytes"
LONGEST_READ: Final = 64  # Elements of an array in memory that are read one by one.


def as_class(m: Evaluator, value: Object, type: ClassType) -> Value:
    found = classes.part(value, type)
    whole: Object | None = value.whole
    while found is None and whole is not None:
        found, whole = classes.part(whole, type), whole.whole
    if found is not None:
        return found
    is_half = value.type.qualified == "AscendC::Reg::RegisterPart"  # Of a double-width register.
    if is_half or (value.type.template is not None and value.type.template is type.template):
        view = Object(type, value.name, value.born)
        view.fields, view.bases, view.notes = value.fields, value.bases, value.notes
        return view
    if m.concrete is not None and (reason := classes.unknown_base(m, value.type)):
        return Unknown(reason, type)
    if isinstance(value.origin, str):
        return tiling.record(m, type, value.origin, value.name)
    return locate(m, value, 0, type) or Unknown(_REASON, type)


def locate(m: Evaluator, target: Value, offset: Term, type: Type) -> Value | None:
    """The part of a variable that starts at this offset and has the size of this type."""
    if isinstance(target, Memory) and isinstance(offset, int):
        return target.part(offset, type)
    if offset == 0 and target.type.bare is type:
        return target
    if isinstance(target, Array):
        size = classes.size_of(m, target.type.element)
        if isinstance(offset, int) or terms.mod(offset, size) == 0:
            element = m.element(target, terms.div(offset, size))
            return locate(m, element, terms.mod(offset, size), type)
    elif isinstance(target, Object) and isinstance(offset, int):
        offsets = classes.measured(m, target.type).offsets
        for key, start in reversed(offsets.items()):
            if start <= offset:
                inner = target.fields[key] if isinstance(key, str) else classes.part(target, key)
                return locate(m, inner, offset - start, type) if inner else None
    elif offset == 0 and type.bits and target.type.bits == type.bits:
        return target
    return None


def reinterpreted(m: Evaluator, value: Value, type: Type) -> Value:
    """The same bits, as a type of the same width."""
    is_plain = types.FLOAT in (value.type, type) or types.HALF in (value.type, type)
    if isinstance(value, Float) and isinstance(type, IntType) and is_plain:
        value = Int(functions.apply("to_bits", value.term, type.bits), types.UINT64)
    elif isinstance(value, Int) and isinstance(type, FloatType) and is_plain:
        return Float(functions.apply("from_bits", value.term, type.bits), type)
    elif value.type is not type and (isinstance(value, Float) or isinstance(type, FloatType)):
        return m.any_value("bits", Kind.COMPUTED, type)
    return conversions.scalar(m, value, type, explicit=True)


def load(m: Evaluator, view: View) -> Value:
    if isinstance(view.target, Memory) and isinstance(view.offset, int) and view.type.bits:
        return view.target.load(view.offset, view.type)
    if m.concrete is not None and view.type.bits and isinstance(view.offset, int):
        return m.concrete.reinterpreted(view.target, view.offset, view.type)
    if isinstance(view.type, IntType) and (members := bitfields.within(m, view)):
        return reinterpreted(m, bitfields.packed(m, members), view.type)
    found = locate(m, view.target, view.offset, view.type)
    if found is not None:
        return reinterpreted(m, m.load(found), view.type)
    whole = m.load(view.target) if isinstance(view.target, Cell) else None
    if isinstance(whole, Int) and 0 < view.type.bits < whole.type.bits:
        shifted = Int(terms.shr(whole.term, terms.mul(view.offset, 8)), whole.type)
        return reinterpreted(m, shifted, view.type)
    first = whole.term if isinstance(whole, Int) and whole.type.bits == 8 else None
    if isinstance(first, Var) and first.element and view.type.bits and view.offset == 0:
        # A wider value that the host has laid in a byte array of the tiling data.
        table, start = first.element
        parts = [
            terms.wrap(terms.select(table, start + i), 8, False, True)
            for i in range(view.type.bits // 8)
        ]
        word = terms.total(terms.mul(part, 1 << 8 * i) for i, part in enumerate(parts))
        return reinterpreted(m, Int(word, types.UINT64), view.type)
    return m.any_value("bits", Kind.COMPUTED, view.type) if view.type.bits else view


def store(m: Evaluator, view: View, value: Value) -> None:
    target = view.target
    if m.concrete is not None and not isinstance(target, Memory):
        m.concrete.overwrite(view, value)
        return
    if isinstance(target, Object):
        # A structure that is copied word by word is copied whole, at its first word.
        if isinstance(value, Stored) and value.place.buffer == m.tiling_buffer:
            start = terms.sub(value.place.address, view.offset)
            source = tiling.at_offset(m, target.type, start)
            if source is not None:
                if view.offset == 0 or not isinstance(view.offset, int):
                    objects.copy_into(m, target, source)
                return
        if isinstance(value, View) and value.offset == view.offset:
            source = value.target
            if isinstance(source, Object) and isinstance(source.origin, str):
                source = as_class(m, source, target.type)
            if source.type is target.type:
                if view.offset == 0 or not isinstance(view.offset, int):
                    objects.copy_into(m, target, source)
                return
    loaded = conversions.convert(m, value, view.type)
    if isinstance(loaded, Int) and _store_bits(m, view, loaded):
        return
    found = locate(m, target, view.offset, view.type)
    if found is not None:
        m.assign(found, reinterpreted(m, loaded, found.type) if found.type.bits else loaded)
        return
    for cell in objects.cells(m, target):
        m.write(cell, m.any_value(cell.name, Kind.COMPUTED, cell.type))


def _store_bits(m: Evaluator, view: View, value: Int) -> bool:
    """Store into bit-fields, or into part of a wider integer. False if the view is of neither."""
    whole, bits = view.target, view.type.bits
    if members := bitfields.within(m, view):
        bitfields.unpack(m, members, value.term, bits)
        return True
    if not (isinstance(whole, Cell) and isinstance(whole.value, Int)):
        return False
    if not isinstance(view.offset, int) or not bits < whole.type.bits >= 8 * view.offset + bits:
        return False
    word = bitfields.inserted(whole.value.term, value.term, 8 * view.offset, bits)
    m.write(whole, reinterpreted(m, Int(word, types.INT64), whole.type))
    return True


def member_of_union(m: Evaluator, union: Object, name: str) -> Value:
    """A union keeps its bits in its widest number, of which the other numbers are views."""
    value = union.fields[name]
    widest = max(union.fields.values(), key=lambda x: x.type.bits)
    if widest is value or not (isinstance(value, Cell) or bitfields.has_any(value)):
        return value
    member = next(x for x in union.type.layout.members if x.name == name)
    is_placed = member.bits or classes.body(m, union.type).overlaid.get(member.node)
    offset = classes.measured(m, union.type).offsets[name] if is_placed else 0
    if isinstance(widest.type, BitField) or offset + m.size_of(value.type) > widest.type.bits // 8:
        return value
    is_set_by_field = is_placed or isinstance(value, Object)
    if is_set_by_field and isinstance(widest, Cell) and widest.value is unset(widest.type):
        widest.value = conversions.zero(widest.type)
    return View(widest, offset, bitfields.placed(m, union.type, member))


def initialise_union(m: Evaluator, union: Object, name: str) -> None:
    """Move what a member was initialised with to where the union keeps its bits."""
    value, view = union.fields[name], member_of_union(m, union, name)
    if isinstance(value, Object) and view is not value:
        for inner, field in value.fields.items():
            if isinstance(field, Cell) and isinstance(field.value, Int):
                m.assign(m.member(view, inner), field)
    elif view is not value:
        m.assign(view, value)


def member_of_stored(m: Evaluator, owner: Stored, field_owner: ClassType, name: str) -> Value:
    offset = _base_offset(m, owner.type.bare, field_owner) or 0
    shape = classes.measured(m, field_owner)
    type = bitfields.placed(m, field_owner, next(x for x in shape.members if x.name == name))
    return Stored(owner.place.moved(offset + shape.offsets[name]), type, name, owner.is_tensor)


def _base_offset(m: Evaluator, type: Type, base: ClassType) -> int | None:
    if type is base or not isinstance(type, ClassType):
        return 0
    for inner in classes.body(m, type).bases:
        if classes.derives(m, inner, base):
            return classes.measured(m, type).offsets[inner] + (_base_offset(m, inner, base) or 0)
    return None


def read_object(m: Evaluator, source: Stored | View | AnyElement, type: Type, name: str) -> Value:
    """A copy of a whole structure that is no plain variable."""
    made = objects.blank(m, type, name)
    if isinstance(source, Stored):
        for cell, place in _scalars(m, made, source):
            m.write(cell, m.load(place))
    else:
        for cell in objects.cells(m, made):
            m.write(cell, m.any_value(cell.name, Kind.COMPUTED, cell.type))
    return made


def write_object(m: Evaluator, target: Stored, source: Value) -> None:
    for cell, place in _scalars(m, source, target):
        m.assign(place, undefined.trusted(cell.value))  # A copy may hold fields that are not set.


def _scalars(m: Evaluator, value: Value, stored: Stored) -> list[tuple[Cell, Stored]]:
    """Each scalar of an object, with its counterpart in memory."""
    if isinstance(value, Cell):
        return [(value, stored)]
    found: list[tuple[Cell, Stored]] = []
    if isinstance(value, Object):
        for inner in objects.parts(value):
            for name, field in inner.fields.items():
                place = member_of_stored(m, stored, inner.type, name)
                assert isinstance(place, Stored)
                found += _scalars(m, field, place)
    elif isinstance(value, Array) and isinstance(stored.type, ArrayType):
        if (value.type.length or 0) > LONGEST_READ:
            m.gap("a long array is copied to or from device memory", [stored], may_sync=False)
        for index in range(min(value.type.length or 0, LONGEST_READ)):
            place = m.index(stored, index)
            assert isinstance(place, Stored)
            found += _scalars(m, m.element(value, index), place)
    return found
