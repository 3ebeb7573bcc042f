"""Reading the evaluator's values: tensors and pointers, numbers and enumerators."""

from __future__ import annotations

from typing import Any, NamedTuple

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.regions import NO_BUFFER, NO_SIZE, Dim, Place, Region
from ascendlint.messages import msg
from ascendlint.specialise import types
from ascendlint.specialise.native import Machine, NotUnderstood
from ascendlint.specialise.types import ClassType, EnumType, PointerType, Type, UnknownType
from ascendlint.specialise.values import (
    Address,
    Cell,
    Choice,
    Float,
    Int,
    Object,
    Pointer,
    Raw,
    Unknown,
    Value,
)

LOCAL = "AscendC::LocalTensor"
GLOBAL = "AscendC::GlobalTensor"
BLOCK = 32  # Bytes.
NOWHERE = Place("")
ANY_LENGTH = 1 << 48  # Stands for "to the end" in GM, whose buffers have no known size.
RAW_POINTER = types.pointer_to(types.VOID)
HALF_BYTE = frozenset(("int4b_t", "fp4x2_e2m1_t", "fp4x2_e1m2_t"))
_POSITIONS = {
    "GM": "GM",
    **dict.fromkeys(("A1", "B1", "TSCM", "SPM"), "L1"),
    **dict.fromkeys(("VECIN", "VECOUT", "VECCALC"), "UB"),
    "A2": "L0A",
    "B2": "L0B",
    "CO1": "L0C",
    "C2PIPE2GM": "FB",
}


class Operand(NamedTuple):
    """A tensor or pointer that a call was given."""

    place: Place
    element: Type
    bits: int  # Of one element.
    name: str = ""
    role: str = ""
    is_tensor: bool = True
    end: Term = -1  # The offset at which the tensor says that it ends, if not its allocation's.

    @property
    def memory(self) -> str:
        return self.place.memory

    @property
    def element_bytes(self) -> int:
        return max(self.bits // 8, 1)

    def bytes(self, elements: Term) -> Term:
        if self.bits % 8:
            return terms.ceil_div(terms.mul(elements, self.bits), 8)
        return terms.mul(elements, self.bits // 8)

    @property
    def length(self) -> Term:
        """Bytes from here to the tensor's own end."""
        end = terms.ite(terms.lt(self.end, 0), self.place.size, self.end)
        return terms.sub(end, self.place.offset)

    @property
    def elements(self) -> Term:
        return terms.div(terms.mul(self.length, 8), self.bits)

    def region(
        self, width: Term, *dims: Dim, at: Term = 0, alignment: int = 1, exact: bool = True
    ) -> Region:
        return Region(
            self.place if at == 0 else self.place.moved(at),
            width,
            dims,
            self.name,
            self.role,
            self.element.name,
            self.bits,
            alignment,
            exact,
            self.is_tensor,
            end=self.end if isinstance(self.end, int) else -1,
        )

    def rest(self, machine: Machine, alignment: int = 1) -> Region:
        """All that a call might touch from this address on."""
        place = self.place
        width: Term = ANY_LENGTH
        if place.memory != "GM" and place.size != NO_SIZE:
            width = terms.sub(place.size, place.offset)
        elif memory := machine.target.memories.get(place.memory):
            width = terms.sub(memory.size, place.address)
        return self.region(width, alignment=alignment, exact=False)


def positions(machine: Machine) -> EnumType:
    found = machine.find("AscendC::TPosition")
    assert isinstance(found, EnumType)
    return found


def position_name(machine: Machine, value: Value) -> str:
    term = machine.integer(value)
    if not isinstance(term, int):
        raise NotUnderstood("a tensor's position is not a constant")
    return positions(machine).name_of(term)


def memory_at(machine: Machine, position: str) -> str:
    found: str = machine.target.facts["positions"].get(position) or _POSITIONS.get(position, "UB")
    return found


def tensor_part(value: Value) -> Object | None:
    """The value, or its base, that is one of the SDK's tensors."""
    if not isinstance(value, Object):
        return None
    if value.type.qualified in (LOCAL, GLOBAL):
        return value
    return (value.base(LOCAL) or value.base(GLOBAL)) if value.bases else None


def plain_element(element: Any) -> Type:
    """The scalar type behind a tensor's template argument."""
    if not isinstance(element, Type):
        raise NotUnderstood("a tensor's element type is not known")
    bare = element.bare
    if isinstance(bare, ClassType) and bare.qualified == "AscendC::TensorTrait":
        return plain_element(bare.arguments[0])
    return bare


def element_bits(machine: Machine, element: Type) -> int:
    if element.bits:
        return 4 if element.name in HALF_BYTE else element.bits
    if isinstance(element, UnknownType):
        raise NotUnderstood(msg("an element type is not known: {0}", element.name))
    return 8 if element is types.VOID else machine.size_of(element) * 8


def place_of(value: Value) -> Place:
    """Where a pointer points. A null or unset one has no memory."""
    if isinstance(value, Cell):
        value = value.value
    if isinstance(value, Address):
        return value.place
    if isinstance(value, Choice):  # Too deep in an argument for the evaluator to have split it.
        arms = {place_of(value.then), place_of(value.otherwise)} - {NOWHERE}
        arms = {arm for arm in arms if arm.memory} or arms  # An unset tensor's, plus an offset.
        if len(arms) < 2:
            return next(iter(arms), NOWHERE)
    if isinstance(value, Unknown):
        if value.reason:
            raise NotUnderstood(value.reason)
        return NOWHERE
    if (isinstance(value, Pointer) and value.target is None) or (
        isinstance(value, Int) and value.term == 0
    ):
        return NOWHERE
    raise NotUnderstood(msg("a `{0}` was not traced to device memory", value.type.name))


def operand(machine: Machine, value: Value, name: str = "", role: str = "") -> Operand:
    if (tensor := tensor_part(value)) is not None:
        element = plain_element(tensor.type.arguments[0])
        place = place_of(tensor.fields["at_"])
        end = machine.integer(tensor.fields["end_"]) if "end_" in tensor.fields else -1
        if place.buffer == NO_BUFFER and isinstance(end, int) and end >= 0:  # A position.
            memory = memory_at(machine, position_name(machine, wide(end)))
            place, end = place._replace(memory=memory), -1
        return Operand(
            place,
            element,
            element_bits(machine, element),
            name or value_name(value),
            role,
            True,
            end,
        )
    place = place_of(value)
    pointer = value.type.bare
    element = pointer.target.bare if isinstance(pointer, PointerType) else types.UINT8
    return Operand(place, element, element_bits(machine, element), name, role, False)


def value_name(value: Value) -> str:
    while isinstance(value, Object) and value.whole is not None:
        value = value.whole
    return getattr(value, "name", "")


def number(machine: Machine, value: Value) -> Any:
    """An integer or floating-point term, or None if the value is neither."""
    value = machine.load(value)
    return value.term if isinstance(value, (Int, Float)) else None


def enum_name(value: Value) -> str:
    """The enumerator that a value is, or "" if it varies."""
    if isinstance(value, Cell):
        value = value.value
    if isinstance(value, Int) and isinstance(value.term, int) and isinstance(value.type, EnumType):
        return value.type.name_of(value.term)
    return ""


def pointee(value: Value) -> Value:
    """The object that a value is, or points to."""
    if isinstance(value, Cell):
        value = value.value
    if isinstance(value, Pointer) and isinstance(value.target, Object):
        return value.target
    return value


def whole_variable(value: Value) -> Value:
    """The variable at whose start a pointer of any type points."""
    if isinstance(value, Pointer) and value.target is not None and value.index in (None, 0):
        value = value.target
    return value.target if isinstance(value, Raw) else value


def wide(term: Term) -> Int:
    return Int(term, types.INT64)


def cell(owner: Object, name: str) -> Cell:
    found = owner.field(name)
    assert isinstance(found, Cell)
    return found


def new_tensor(machine: Machine, type: Type, place: Place, end: Term = -1) -> Object:
    made = machine.create(type)
    assert isinstance(made, Object)
    if place.memory:
        cell(made, "at_").value = Address(place, RAW_POINTER)
    if end != -1:
        cell(made, "end_").value = wide(end)
    return made


def local_tensor(machine: Machine, element: Any, place: Place, end: Term = -1) -> Object:
    return new_tensor(machine, machine.find(LOCAL, [element]), place, end)
