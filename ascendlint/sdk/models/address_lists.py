"""The sixteen addresses on each side of `TransDataTo5HD`.

The C++ call takes them as an array. The C API first puts them in address registers, eight in each:
`asc_transto5hd_b16(VA0, VA2, ...)` writes through VA0 and VA1, and reads through VA2 and VA3.
"""

from __future__ import annotations

from typing import Final

from ascendlint.events.regions import Place
from ascendlint.messages import msg
from ascendlint.sdk import operands
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.operands import RAW_POINTER, Operand
from ascendlint.specialise import types
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.values import Address, Cell, Value

_PER_REGISTER: Final = 8
_LENGTH: Final = 16
_ELEMENTS: Final = {8: types.UINT8, 16: types.UINT16, 32: types.UINT32}


def _entry(a: Arguments, role: str, index: int) -> Cell:
    """The address at `index`, counted from the start of the register that `role` names."""
    number = a.constant(role) * _PER_REGISTER + index
    return a.machine.state(f"address register {number}", Address(Place(""), RAW_POINTER))


def set_register(a: Arguments) -> None:
    for index in range(_PER_REGISTER):
        address = a.machine.load(a.item(a.value("addresses"), index))
        a.machine.assign(_entry(a, "register", index), address)


def listed(a: Arguments, role: str) -> list[Operand]:
    name, bits = a.call.text(a.form.places[role]), a.row.get("register_bits")

    def item(index: int) -> Value:
        return _entry(a, role, index) if bits else a.item(a.value(role), index)

    found = [
        operands.operand(a.machine, a.machine.load(item(index)), name, role)
        for index in range(_LENGTH)
    ]
    if not bits:
        return found
    if not all(each.memory for each in found):
        raise NotUnderstood(
            msg("asc_set_va_reg has not set both `{0}` and the register after it", name)
        )
    # The call's name gives the width of the elements, whatever the pointers' type was.
    return [each._replace(element=_ELEMENTS[bits], bits=bits) for each in found]
