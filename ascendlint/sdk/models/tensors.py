"""`LocalTensor`, `GlobalTensor` and lists of tensors."""

from __future__ import annotations

from ascendlint.events import terms
from ascendlint.events.nodes import Kind, Term
from ascendlint.events.program import Buffer
from ascendlint.events.regions import NO_BUFFER, NO_SIZE, Place
from ascendlint.messages import msg
from ascendlint.sdk import operands, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import access, modes
from ascendlint.sdk.operands import (
    RAW_POINTER,
    Operand,
    cell,
    memory_at,
    new_tensor,
    place_of,
    position_name,
    wide,
)
from ascendlint.specialise import types
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.values import NULL, Address, Array, Int, Object, Pointer, Stored, Value

_USUAL_POSITION = {"UB": "VECCALC", "L1": "A1", "L0A": "A2", "L0B": "B2", "L0C": "CO1", "BT": "C2"}
_MOST_AXES = 8


def require_room(a: Arguments, memory: str, end: Term, name: str, start: Term) -> None:
    """That an allocation fits its memory, on the core that has the memory.

    One that takes the whole memory is there to be cut up by hand, and says nothing of what is used.
    """
    room = a.machine.target.memories.get(memory)
    if room is None or a.machine.core == ("aic" if memory == "UB" else "aiv"):
        return
    message = msg(
        "with `{0}`, buffers take {value} bytes of {1}, which has {2}", name, memory, room.size
    )
    help = "use smaller tiles or fewer buffers"
    most = a.facts("memories")[memory].get("allocatable", room.size)
    a.require(rules.CAPACITY, terms.le(end, most), message, end, help)
    if memory == "UB" and a.facts("registers") and (start, end) != (0, room.size):
        outside = terms.either(terms.le(end, room.usable), terms.gt(end, room.size))
        message = msg(
            "with `{0}`, buffers take {value} bytes of UB; above {1} is reserved", name, room.usable
        )
        a.require(rules.CAPACITY, outside, message, end, help, True)


def static_place(a: Arguments, name: str, memory: str, at: Term, size: Term, arena: int) -> Place:
    machine = a.machine
    machine.buffers.append(Buffer(name, memory, "static", a.site.position, arena=arena))
    modes.put(machine, "static_tensors", 1)
    end = terms.add(at, size)
    if arena >= 0 or (size != NO_SIZE and isinstance(end, int)):
        require_room(a, memory, end, name or "this tensor", at)
    if arena < 0:  # Nothing enforces the size that comes with an address: accesses decide.
        a.requires = [wanted._replace(is_warning=True) for wanted in a.requires]
    a.check()
    return Place(memory, len(machine.buffers) - 1, 0, at, size)


def array(a: Arguments) -> Value:
    """An array that is declared in on-chip memory. One with no length takes all the rest."""
    first, size, name = a.value("first"), a.integer("size"), a.call.text(0)
    memory, start = place_of(first).memory, place_of(first).address
    a.machine.buffers.append(Buffer(name, memory, "array", a.site.position))
    require_room(a, memory, a.integer("taken"), name, 0)
    a.check()
    return Address(Place(memory, len(a.machine.buffers) - 1, 0, start, size or NO_SIZE), first.type)


def _self(a: Arguments) -> Operand:
    return operands.operand(a.machine, a.this)


def _part(a: Arguments) -> Object:
    return operands.tensor_part(a.this) or a.this


def _point(a: Arguments, place: Place) -> None:
    a.machine.assign(_part(a).fields["at_"], Address(place, RAW_POINTER) if place.memory else NULL)


def _moved(tensor: Operand, elements: Term) -> Place:
    if tensor.bits % 8:
        return tensor.place.moved(terms.div(elements, 8 // tensor.bits))
    return tensor.place.moved(tensor.bytes(elements))


def _index(a: Arguments) -> Term:
    """Not converted to an unsigned type: a negative one moves back, as addresses wrap."""
    return a.machine.integer(a.value("index")) if a.has("index") else 0


def at_address(a: Arguments) -> None:
    tensor = _self(a)
    memory = memory_at(a.machine, position_name(a.machine, a.value("position")))
    size = tensor.bytes(a.integer("count"))
    _point(a, static_place(a, tensor.name, memory, a.integer("address"), size, -1))


def buffer_handle(a: Arguments) -> Value:
    return Address(_self(a).place._replace(offset=0), RAW_POINTER)


def buffer_address(a: Arguments) -> Value:
    place = place_of(a.value("handle"))
    made = a.machine.create(a.machine.find("AscendC::TBuffAddr"))
    given = {
        "bufferHandle": Address(place._replace(offset=0), RAW_POINTER),
        "bufferAddr": wide(place.address),
        "dataLen": wide(terms.sub(place.size, place.offset)),
    }
    for name, value in given.items():
        a.machine.assign(a.machine.member(made, name), value)
    return made


def set_address(a: Arguments) -> None:
    if (whole := place_of(a.value("bufferHandle"))).memory:
        _point(a, whole.moved(terms.sub(a.machine.integer(a.value("bufferAddr")), whole.base)))
        return
    memory = memory_at(a.machine, position_name(a.machine, a.value("logicPos")))
    if memory == "GM":  # As `TBuffAddr at{}` leaves it. Only some calls look at the position.
        raise NotUnderstood("a local tensor is given the position GM")
    length = a.integer("dataLen")
    size = NO_SIZE if length == 0 else length
    _point(a, static_place(a, _self(a).name, memory, a.integer("bufferAddr"), size, -1))


def address_member(a: Arguments) -> Value:
    cells = _part(a).fields
    if "end_" not in cells:
        return cells["at_"]
    view = a.machine.create(a.machine.find("AscendC::TensorAddress_"))
    assert isinstance(view, Object)
    view.fields.update(bufferAddr=cells["at_"], logicPos=cells["end_"])
    return view


def share_address(a: Arguments) -> None:
    for own, given in (("at_", "bufferAddr"), ("end_", "logicPos")):
        a.machine.assign(_part(a).fields[own], a.machine.load(a.value(given)))


def set_bare_address(a: Arguments) -> None:
    _point(a, Place("UB", offset=a.integer("address")))


def set_address_from(a: Arguments) -> None:
    source = a.tensor("src")
    _point(a, _moved(source, _index(a)))


def set_global_buffer(a: Arguments) -> None:
    given = a.value("address")
    table = operands.whole_variable(given)
    if isinstance(table, Array):  # A `__gm__` constant of the kernel's own.
        place = access.global_area(a.machine, a.site, table.name, "workspace")
    else:
        place = place_of(given)
    size = _self_bytes(a, a.integer("count")) if a.has("count") else NO_SIZE
    place = place._replace(base=place.address, size=size, offset=0)
    _point(a, place)
    if a.has("count"):
        a.mark(place=place)


def _self_bytes(a: Arguments, count: Term) -> Term:
    element = operands.plain_element(_part(a).type.arguments[0])
    return Operand(operands.NOWHERE, element, operands.element_bits(a.machine, element)).bytes(
        count
    )


def subscript(a: Arguments) -> Value:
    tensor = _self(a)
    made = new_tensor(a.machine, _part(a).type, _moved(tensor, _index(a)), tensor.end)
    made.name = tensor.name
    return made


def reinterpret(a: Arguments) -> Value:
    tensor = _self(a)
    type = a.machine.find(_part(a).type.qualified, [a.type_argument()])
    made = new_tensor(a.machine, type, tensor.place, tensor.end)
    made.name = tensor.name
    return made


def element(a: Arguments) -> Stored:
    tensor = _self(a)
    return Stored(_moved(tensor, _index(a)), tensor.element, tensor.name, True)


def get_value(a: Arguments) -> Value:
    return a.machine.load(element(a))


def set_value(a: Arguments) -> None:
    target = element(a)
    value = a.value("value")
    if target.type.bits:
        value = a.machine.convert(value, target.type)
    access.store(a.machine, a.site, target, value, auto_synced=int(target.place.memory != "GM"))


def physical_address(a: Arguments) -> Value:
    tensor = _self(a)
    place = _moved(tensor, _index(a))
    if _part(a).type.qualified == operands.LOCAL:
        return Address(place, types.UINT64)
    type = types.pointer_to(types.qualified(tensor.element, space="gm"))
    return Address(place, type) if place.memory else Pointer(None, type)


def get_size(a: Arguments) -> Value:
    tensor = _self(a)
    if _part(a).type.qualified == operands.GLOBAL:
        if tensor.memory and tensor.place.size == NO_SIZE:
            message = msg(
                "`{0}` has no size to return: SetGlobalBuffer was given none", tensor.name
            )
            a.require(rules.ARGUMENT, 0, message, 0, "pass the element count to it", True)
            a.check()
        declared = terms.maximum(tensor.place.size, 0)
        return Int(terms.div(terms.mul(declared, 8), tensor.bits), types.UINT64)
    size = tensor.length if a.name == "GetLength" else tensor.elements
    return Int(terms.wrap(size, 32, False) if tensor.memory else 0, types.UINT32)


def set_size(a: Arguments) -> None:
    tensor = _self(a)
    if tensor.place.buffer == NO_BUFFER:
        return
    size = a.integer("size")
    length = size if a.name == "SetBufferLen" else tensor.bytes(size)
    a.machine.assign(_part(a).fields["end_"], wide(terms.add(tensor.place.offset, length)))


def get_position(a: Arguments) -> Value:
    position = _USUAL_POSITION.get(_self(a).memory, "MAX")
    return Int(operands.positions(a.machine).items[position], types.INT32)


def get_shape_info(a: Arguments) -> Value:
    """Tensors do not keep their shapes here, so any shape may come back."""
    machine = a.machine
    made = machine.create(machine.find("AscendC::ShapeInfo"))
    assert isinstance(made, Object)
    for name, field in made.fields.items():
        if isinstance(field, Array):
            for axis in range(_MOST_AXES):
                size = machine.any_value(f"{name}[{axis}]", Kind.COMPUTED, types.UINT32)
                machine.assign(machine.element(field, axis), size)
        else:
            machine.assign(field, machine.any_value(name, Kind.COMPUTED, field.type))
    return made


# A list argument points to a table. Entry i is slot i + 1 of its buffer; slot 0 is the table.


def list_init(a: Arguments) -> None:
    if a.has("address"):
        a.machine.assign(a.this.field("at_"), a.value("address"))


def _entry(a: Arguments) -> Place:
    table = place_of(a.this.field("at_"))
    return Place(table.memory, table.buffer, terms.add(a.integer("index"), 1))


def list_pointer(a: Arguments) -> Value:
    return Address(_entry(a), types.pointer_to(types.qualified(a.type_argument(), space="gm")))


def list_size(a: Arguments) -> Value:
    return a.machine.any_value("GetSize()", Kind.LOADED, types.UINT32)


def list_description(a: Arguments) -> None:
    machine, description = a.machine, a.value("description")
    assert isinstance(description, Object)
    machine.assign(description.field("at_"), Address(_entry(a), RAW_POINTER))
    machine.assign(description.field("index_"), a.value("index"))
    rank = machine.integer(machine.any_value("GetDim()", Kind.LOADED, types.UINT8))
    machine.assign(description.field("rank_"), wide(rank))
    shape = cell(description, "shape_").value
    if isinstance(shape, Pointer) and shape.target is None:
        message = "GetDesc needs SetShapeAddr to be called before it"
        a.require(rules.ARGUMENT, 0, message, is_warning=True)
        a.check()
    if isinstance(shape, Pointer) and isinstance(shape.target, Array):
        for axis in range(min(shape.target.type.length or _MOST_AXES, 2 * _MOST_AXES)):
            size = machine.any_value(f"GetShape({axis})", Kind.LOADED, types.UINT32)
            machine.assign(a.item(shape, axis), size)
