"""Reads the arguments of a register-level call. Each is known by its type, not by its place."""

from __future__ import annotations

from typing import Any

from ascendlint.events.nodes import Term
from ascendlint.events.program import Check, Requirement
from ascendlint.events.registers import UNTRACKED, Mask, Register
from ascendlint.messages import msg
from ascendlint.sdk.registers.table import Spelling
from ascendlint.specialise import types
from ascendlint.specialise.native import Call, Machine, NotUnderstood
from ascendlint.specialise.types import EnumType, Type
from ascendlint.specialise.values import (
    Address,
    Array,
    Cell,
    Float,
    Int,
    Object,
    Pointer,
    Unknown,
    Value,
)

# A call's `shape` has one letter for each argument; P is a pointer and S a scalar.
_LETTERS = {
    "AscendC::Reg::RegTensor": "R",
    "AscendC::Reg::RegisterPart": "R",
    "AscendC::Reg::MaskReg": "M",
    "AscendC::Reg::UnalignReg": "U",
    "AscendC::Reg::AddrReg": "A",
}


class Books(Value):
    """Numbering for one run. It is no part of the kernel's state, so branches do not merge it."""

    type = types.VOID

    def __init__(self) -> None:
        self.in_function = False
        self.last_id = 0
        self.types: dict[str, Type] = {}
        self.parts: dict[int, tuple[int, ...]] = {}  # `Register.storage`, by a register's id.
        self._counters: dict[object, int] = {}

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def storage_of(self, part: Value) -> int:
        cell = part.fields["storage_"] if isinstance(part, Object) else None
        assert isinstance(cell, Cell) and isinstance(cell.value, Int)
        if cell.value.term == 0:
            cell.value = Int(self.new_id(), types.INT32)
        assert isinstance(cell.value.term, int)
        return cell.value.term

    def number(self, counter: object) -> int:
        return self._counters.setdefault(counter, len(self._counters))


def books(machine: Machine) -> Books:
    found = machine.state("registers", Books()).value
    assert isinstance(found, Books)
    return found


def has_register(call: Call) -> bool:
    return any(isinstance(a, Object) and a.type.qualified in _LETTERS for a in call.arguments)


class Instruction:
    """One call, with its template's settings by the name of their type."""

    def __init__(self, call: Call, spelling: Spelling, is_in_reg: bool) -> None:
        self.is_in_reg = is_in_reg  # Whether it was found in the namespace `Reg`.
        self.call = call
        self.machine = call.machine
        self.spelling = spelling
        self.settings: dict[str, Any] = dict(spelling.settings)
        self.types: list[Type] = []
        for given in call.template_arguments:
            self._read_setting(given)
        self.arguments = list(call.arguments)
        while self.arguments and isinstance(self.arguments[-1].type, EnumType):
            last = self.arguments[-1]
            if not (spelling.in_c and isinstance(last, Int) and last.type.scoped):  # type: ignore[attr-defined]
                break
            self._read_setting(self.arguments.pop())
        self.shape = "".join(map(self._letter, self.arguments))

    def _read_setting(self, given: Any) -> None:
        if isinstance(given, Cell):
            given = given.value
        if isinstance(given, Pointer):
            given = given.target
        if isinstance(given, types.UnknownType):  # An undeclared name, which may be a setting.
            raise NotUnderstood(given.name)
        if isinstance(given, Type):
            self.types.append(given.bare)
        elif isinstance(given, Int):
            if isinstance(given.type, EnumType) and isinstance(given.term, int):
                kind = given.type.name.rpartition("::")[2]
                key = kind + "2" if kind == "MemType" and kind in self.settings else kind
                self.settings[key] = given.type.name_of(given.term)
            elif self.spelling.name == "MaskGenWithRegTensor" and isinstance(given.term, int):
                self.settings["offset"] = given.term
        elif isinstance(given, Object):
            if given.type.qualified.endswith("::RegTrait"):
                self.settings["count"] = _trait_count(self.machine, given)
            else:
                for member in given.fields.values():
                    self._read_setting(member)
        elif isinstance(given, Unknown):
            raise NotUnderstood(given.reason or f"a template argument of `{self.call.name}`")

    def _letter(self, argument: Value) -> str:
        if isinstance(argument, Object):
            return _LETTERS.get(argument.type.qualified, "S")
        if isinstance(argument, (Address, Pointer)):
            return "P"
        if isinstance(argument, Unknown) and not argument.type.bare.bits:
            raise NotUnderstood(argument.reason or f"an operand of `{self.call.name}`")
        return "P" if isinstance(argument.type.bare, types.PointerType) else "S"

    def not_understood(self) -> NotUnderstood:
        return NotUnderstood(msg("this form of `{0}` is not modelled", self.call.name))

    def size_of(self, element: Type) -> int:
        """Bytes in a lane. Four-bit types travel in pairs."""
        return max(element.bits // 8, 1) if element.bits else self.machine.size_of(element)

    def lane_size(self) -> int:
        """That of the type which the call names: `UpdateMask<float>`, `plt_b32`."""
        return int(self.settings.get("size", 0)) or self.size_of(self.types[0])

    def _cell(self, index: int, name: str) -> Cell:
        owner = self.arguments[index]
        cell = owner.fields[name] if isinstance(owner, Object) else None
        if not isinstance(cell, Cell):
            raise self.not_understood()
        return cell

    def _term(self, index: int, name: str) -> Term:
        return self.machine.integer(self._cell(index, name))

    def register(self, index: int) -> Register:
        number = self._term(index, "id_")
        if not isinstance(number, int):
            raise NotUnderstood("a register that is chosen at run time")
        if number == 0:
            number = books(self.machine).new_id()
            self._cell(index, "id_").value = Int(number, types.INT32)
        name = self.call.text(index)
        arguments = self.arguments[index].type.arguments
        if not arguments:
            return Register(number, name)
        element = arguments[0].bare
        count = _trait_count(self.machine, arguments[1])
        storage = self._storage(index, number)[:count]
        return Register(number, name, element.name, self.size_of(element), count, storage)

    def _storage(self, index: int, number: int) -> tuple[int, ...]:
        """`x.reg[0]` and `x.reg[1]` are the hardware registers that `x` consists of."""
        state, owner = books(self.machine), self.arguments[index]
        assert isinstance(owner, Object)
        if number == UNTRACKED:
            return (state.storage_of(owner),)
        if number not in state.parts:
            array = owner.fields["reg"]
            assert isinstance(array, Array)
            state.parts[number] = tuple(
                state.storage_of(self.machine.element(array, at)) for at in (0, 1)
            )
        return state.parts[number]

    def mask(self, index: int) -> Mask:
        return Mask(self._term(index, "id_"), self._term(index, "end_"), self.call.text(index))

    def set_mask(self, index: int, mask: Mask) -> None:
        self.machine.assign(self._cell(index, "id_"), Int(mask.id, types.INT32))
        self.machine.assign(self._cell(index, "end_"), Int(mask.end, types.INT32))

    def offset(self, index: int) -> Term:
        """The bytes that an `AddrReg` holds."""
        return self._term(index, "bytes_")

    def is_set(self, index: int) -> Term:
        """Whether an `AddrReg` has been given a value."""
        return self._term(index, "is_set_")

    def integer(self, index: int) -> Term:
        return self.machine.integer(self.arguments[index])

    def operand(self, index: int) -> Any:
        """A register, a mask, or a scalar's term. A scalar that is not understood is None."""
        letter, argument = self.shape[index], self.arguments[index]
        if letter in "RU":
            return self.register(index)
        if letter == "M":
            return self.mask(index)
        return argument.term if isinstance(argument, (Int, Float)) else None

    def make(self, class_name: str, **cells: Term) -> Value:
        known = books(self.machine).types
        if class_name not in known:
            known[class_name] = self.machine.find("AscendC::Reg::" + class_name)
        made = self.machine.create(known[class_name])
        assert isinstance(made, Object)
        for name, term in cells.items():
            cell = made.fields[name]
            assert isinstance(cell, Cell) and isinstance(cell.type, types.IntType)
            cell.value = Int(term, cell.type)
        return made

    def require(self, requirement: Requirement) -> None:
        if requirement.condition != 1:
            self.machine.emit(Check(self.call.site, self.spelling.name, (requirement,)))


def _trait_count(machine: Machine, trait: Any) -> int:
    if isinstance(trait, Pointer):
        trait = trait.target
    count = machine.integer(trait.fields["REG_NUM"]) if isinstance(trait, Object) else None
    if not isinstance(count, int):
        raise NotUnderstood("the trait of a register")
    return count
