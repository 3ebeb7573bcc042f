"""Pointers: into device memory, and to the kernel's own variables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from ascendlint.events import nodes, terms
from ascendlint.events import program as p
from ascendlint.events.nodes import Kind, Term
from ascendlint.events.regions import Place
from ascendlint.frontend import syntax as s
from ascendlint.messages import msg
from ascendlint.specialise import (
    arithmetic,
    categories,
    classes,
    natives,
    tiling,
    types,
    undefined,
    views,
)
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Closure, Functions
from ascendlint.specialise.types import ClassType, IntType, PointerType, Type, UnknownType
from ascendlint.specialise.values import (
    Address,
    Array,
    Choice,
    Int,
    Object,
    OpenField,
    Pointer,
    Raw,
    Stored,
    Text,
    Unknown,
    Value,
    View,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

MEMORIES: Final = {
    "gm": "GM", "ubuf": "UB", "cbuf": "L1", "ca": "L0A", "cb": "L0B", "cc": "L0C",
    "fbuf": "FB", "biasbuf": "BT",
}  # fmt: skip
NUMBER_AS_POINTER: Final = "a number is used as a pointer with no address space"
ALLOCATION_ALIGNMENT: Final = 32  # The least that the runtime gives a kernel's arguments.


def is_pointer(value: Value) -> bool:
    return isinstance(value, (Address, Pointer, Array))


def decay(value: Value) -> Value:
    if isinstance(value, Array):
        return Pointer(value, categories.pointer_type(value.type.element, value), 0)
    return value


def buffer_named(m: Evaluator, name: str, kind: str, contents: bytes = b"") -> int:
    for index, buffer in enumerate(m.buffers):
        if (buffer.name, buffer.kind, buffer.contents) == (name, kind, contents):
            return index
    m.buffers.append(p.Buffer(name, "GM", kind, m.site().position, contents=contents))
    return len(m.buffers) - 1


def on_chip_array(m: Evaluator, node: s.Variable, type: types.ArrayType) -> Value | None:
    """`__ubuf__ T x[N]`, for which the compiler sets memory aside once, as its first address."""
    element = type.element
    while isinstance(element, types.ArrayType):
        element = element.element
    memory = MEMORIES.get(getattr(element, "space", ""), "GM")
    if memory == "GM" or isinstance(element, PointerType) or node.value is not None:
        return None
    if type.length is None and "extern" not in node.specifiers:
        raise NotUnderstood(msg("the length of `{0}` is not known", node.name.parts[-1].name))
    size = classes.size_of(m, type)
    room = m.target.memories.get(memory)
    if room is None:
        raise NotUnderstood(msg("the target has no {0}", memory))
    key = ("array", node, type)
    if key not in m.cells:
        padded = -(-size // room.alignment) * room.alignment
        m.cells[key] = m.cells["arrays", memory] = m.cells.get(("arrays", memory), 0) + padded
    # Arrays fill the memory from its top, so as not to meet what is allocated at run time.
    taken = m.cells[key]
    start = max(room.usable - taken, 0) if size else 0
    first = Address(Place(memory, offset=start), types.pointer_to(type.element))
    given: list[Value] = [first, Int(size, types.UINT64), Int(taken, types.UINT64)]
    return natives.call(m, m.find("__ascendlint_array"), None, given, (node.name,))


def is_set(m: Evaluator, value: Value) -> Term:
    """Whether a pointer is not null. The host may pass null for any argument."""
    if isinstance(value, Pointer):
        return int(value.target is not None)
    if isinstance(value, Int):  # It stands for a value whose type is not known.
        return terms.truth(value.term)
    if isinstance(value, Address):
        place = value.place
        if not place.memory or (place.memory != "GM" and isinstance(value.type, IntType)):
            return terms.truth(place.address)
        if isinstance(index := place.buffer, int) and index >= 0:
            buffer = m.buffers[index]
            if buffer.kind == "argument" and index != m.tiling_buffer and place.address == 0:
                return terms.eq(nodes.variable(f"{buffer.name}_is_null", Kind.ARGUMENT, 0, 1), 0)
    return 1


def number(m: Evaluator, place: Place) -> Term:
    """An address as an integer."""
    if place.memory != "GM":
        return place.address
    if not isinstance(place.buffer, int) or place.buffer < 0 or place.slot != 0:
        return m.integer(m.any_value("address", Kind.LOADED, types.UINT64))
    name = m.buffers[place.buffer].name + "_address"
    start = nodes.variable(name, Kind.ARGUMENT, 1, 1 << 40)
    m.address_of[start] = place.buffer
    return terms.add(terms.mul(start, ALLOCATION_ALIGNMENT), place.address)


def _from_number(m: Evaluator, term: Term, type: PointerType) -> Value:
    memory = MEMORIES.get(type.space, "")
    if memory not in ("GM", ""):
        return Address(Place(memory, offset=term), type)
    if term == 0:
        return Pointer(None, type)
    while isinstance(term, nodes.Node) and term.op is nodes.WRAP and term.data[0] == 64:
        term = term.args[0]
    for node, coefficient in terms.linear(term)[1].items():
        rest = terms.sub(term, terms.mul(node, coefficient))
        if node in m.address_of and coefficient == ALLOCATION_ALIGNMENT:
            return Address(Place("GM", m.address_of[node], offset=rest), type)
        source = m.loaded_from.get(node)
        if source is not None and coefficient == 1 and node.hi >> 62:
            held = m.buffers[source.buffer].name if isinstance(source.buffer, int) else "memory"
            buffer = buffer_named(m, held + "[]", "list")
            return Address(Place("GM", buffer, source.address, offset=rest), type)
    if not memory:
        return Unknown(NUMBER_AS_POINTER, type)
    return Address(Place("GM", buffer_named(m, "address", "list"), offset=term), type)


def cast(m: Evaluator, value: Value, type: PointerType) -> Value:
    value = decay(value)
    wanted = type.target.bare
    if isinstance(value, Int):
        return _from_number(m, value.term, type)
    if isinstance(value, Address):
        place = value.place
        if place.buffer == m.tiling_buffer and isinstance(wanted, (ClassType, UnknownType)):
            found = tiling.at_offset(m, wanted, place.address)
            if found is not None:
                return Pointer(found, type)
        memory = MEMORIES.get(type.space, place.memory)
        if (
            isinstance(value.type, IntType)
            and memory != place.memory
            and "GM" not in (memory, place.memory)
        ):
            place = Place(memory, offset=place.address)
        if not type.space and isinstance(value.type, PointerType) and value.type.space:
            type = types.pointer_to(types.qualified(type.target, space=value.type.space))
        return Address(place, type)
    if not isinstance(value, Pointer):
        return value
    target, index = value.target, value.index
    if target is None or isinstance(target, OpenField):
        if isinstance(target, OpenField) and isinstance(wanted, ClassType):
            prefix = target.path + "." if target.path else ""
            return Pointer(tiling.record(m, wanted, prefix, "tiling", target.index), type)
        return Pointer(target, type, index)
    if m.outside is not None and (seen := m.outside.raw_data_as(target, type)) is not None:
        assert isinstance(seen, Value)
        return seen
    if isinstance(target, Raw):
        is_class = isinstance(wanted, ClassType)
        found = views.locate(m, target.target, index or 0, wanted) if is_class else None
        if isinstance(found, Object):
            return Pointer(found, type)
        return Pointer(target, type, index)
    current = (
        target.type.element.bare
        if isinstance(target, Array) and index is not None
        else target.type.bare
    )
    if current is wanted or wanted in (types.VOID, types.AUTO) or isinstance(wanted, UnknownType):
        return Pointer(target, type, index)
    if isinstance(target, Object) and isinstance(wanted, ClassType):
        return Pointer(views.as_class(m, target, wanted), type)
    offset = 0 if index is None else terms.mul(index, classes.size_of(m, current))
    return Pointer(m.raws.setdefault(target, Raw(target)), type, offset)


def _step(m: Evaluator, type: Type) -> int:
    return classes.size_of(m, type.target) if isinstance(type, PointerType) else 1


def moved(m: Evaluator, value: Value, count: Term) -> Value:
    value = decay(value)
    if isinstance(value, Address):
        return Address(value.place.moved(terms.mul(count, _step(m, value.type))), value.type)
    if isinstance(value, Text) and m.concrete is not None and isinstance(count, int):
        if not 0 <= count <= len(value.text):
            raise NotUnderstood("a pointer leaves its string")
        return Text(value.text[count:])
    if count == 0 or isinstance(value, (Text, Unknown)):
        return value
    if isinstance(value, Pointer):
        target = value.target
        if target is None:
            return Address(Place("", offset=terms.mul(count, _step(m, value.type))), value.type)
        if isinstance(target, OpenField) or (isinstance(target, Array) and value.index is not None):
            return Pointer(target, value.type, terms.add(value.index or 0, count))
        raw = target if isinstance(target, Raw) else m.raws.setdefault(target, Raw(target))
        offset = terms.add(value.index or 0, terms.mul(count, _step(m, value.type)))
        return Pointer(raw, value.type, offset)
    raise NotUnderstood(f"`{value.type.name}` is used as a pointer")


def binary(m: Evaluator, operator: str, a: Value, b: Value) -> Value:
    a, b = decay(a), decay(b)
    if operator == "+" and isinstance(a, Int):
        a, b = b, a
    if operator in ("+", "-") and isinstance(b, Int):
        return moved(m, a, b.term if operator == "+" else terms.neg(b.term))
    if operator in ("==", "!="):
        for side, other in ((a, b), (b, a)):
            if (isinstance(other, Pointer) and other.target is None) or (
                isinstance(other, Int) and other.term == 0
            ):
                present = is_set(m, side)
                return Int(present if operator == "!=" else terms.negate(present), types.BOOL)
    if (
        isinstance(a, Text)
        and isinstance(b, Text)
        and operator in ("==", "!=")
        and a.text != b.text
    ):
        return Int(int(operator == "!="), types.BOOL)
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        if a.target is not b.target and m.concrete and None not in (a.index, b.index):
            raise NotUnderstood("positions in two different arrays are compared")
        if a.target is not b.target:
            return Int(int(operator == "!="), types.BOOL)
        x, y = a.index or 0, b.index or 0
    elif isinstance(a, Address) and isinstance(b, Address) and a.place[:3] == b.place[:3]:
        x, y = a.place.address, b.place.address
    elif isinstance(a, (Address, Int)) and isinstance(b, (Address, Int)):
        x, y = m.integer(a), m.integer(b)
    else:
        raise NotUnderstood(f"`{operator}` is applied to `{a.type.name}` and `{b.type.name}`")
    result = arithmetic.binary(m, operator, Int(x, types.INT64), Int(y, types.INT64))
    counts_bytes = isinstance(a, Address) or isinstance(getattr(a, "target", None), Raw)
    if operator == "-" and isinstance(result, Int) and counts_bytes:
        return Int(terms.div(result.term, _step(m, a.type)), types.INT64)
    return result


def dereference(m: Evaluator, value: Value, name: str = "") -> Value:
    value = decay(m.load(value))
    found = _pointee(m, value, name)
    if isinstance(value.type, PointerType) and not isinstance(value, Choice):
        categories.mark(found, categories.of_type(value.type.target))
    return found


def _pointee(m: Evaluator, value: Value, name: str) -> Value:
    wanted = value.type.target.bare if isinstance(value.type, PointerType) else value.type
    if isinstance(value, Pointer):
        target = value.target
        if target is None:
            return Stored(Place(""), wanted, name)
        if value.index is None:
            return target
        if isinstance(target, Raw):
            found = views.locate(m, target.target, value.index, wanted)
            is_part = isinstance(found, Object) and found.type is wanted
            return found if found and is_part else View(target.target, value.index, wanted)
        if isinstance(target, Array) and target.name.endswith("]") and m.concrete is None:
            return m.element(target, value.index)  # Code walks a matrix through its first row.
        return m.index(target, value.index)
    if isinstance(value, Address):
        return Stored(value.place, wanted, name)
    if isinstance(value, Choice):
        return Choice(
            value.condition, *undefined.sides(m, value, lambda x: dereference(m, x, name))
        )
    if isinstance(value, Unknown):
        if not value.reason and classes.is_empty(m, wanted.bare):
            return m.create(wanted)  # Nothing is read through it: it only selects methods.
        reason = value.reason or undefined.unset_pointer(name)
        if isinstance(value.type, PointerType) and value.type.space:
            m.gap(reason, may_sync=False)
        return Unknown(reason, wanted)
    if isinstance(value, (Functions, Closure)):
        return value
    if isinstance(value, Text) and m.concrete is not None and value.text[:1].isascii():
        return Int(ord(value.text[:1] or "\0"), types.CHAR)
    if isinstance(value, Text):
        return Unknown("a string is read", types.CHAR)
    raise NotUnderstood(f"`{value.type.name}` is used as a pointer")


def address_of(m: Evaluator, value: Value) -> Value:
    type = categories.pointer_type(value.type, value)
    if isinstance(value, Stored):
        space = next((key for key, memory in MEMORIES.items() if memory == value.place.memory), "")
        return Address(value.place, types.pointer_to(types.qualified(type.target, space=space)))
    if isinstance(value, Choice):
        return Choice(value.condition, address_of(m, value.then), address_of(m, value.otherwise))
    if isinstance(value, View):
        return Pointer(m.raws.setdefault(value.target, Raw(value.target)), type, value.offset)
    if isinstance(value, Unknown):
        return Unknown(value.reason, type)
    return value if isinstance(value, Functions) else Pointer(value, type)
