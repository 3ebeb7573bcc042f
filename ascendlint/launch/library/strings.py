"""`std::string`, string streams and the C functions on text.

Most strings of host code only go into messages. So a part whose text we do not know, such as a
printed shape, becomes a marker, and only a look at such a string stops the run.
"""

from __future__ import annotations

import re

from ascendlint.launch.library.table import THROWN, cell, native
from ascendlint.specialise import pointers, types
from ascendlint.specialise.concrete import Concrete
from ascendlint.specialise.concrete.calls import TEXT
from ascendlint.specialise.concrete.trace import BAD_ACCESS
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.values import Float, Int, Object, Pointer, Text, Unknown, Value

UNKNOWN = "\ufffd"
_CHARACTERS = (types.CHAR, types.INT8, types.UINT8)


def text(m: Concrete, value: Value) -> str:
    """A string or a character, as `+` would append it."""
    if isinstance(value, Object) and TEXT in value.fields:
        value = value.fields[TEXT]
    value = m.load(value)
    if isinstance(value, Text):
        return value.text
    return chr(m.number(value) & 0xFF) if isinstance(value, Int) else UNKNOWN


def known(m: Concrete, value: Value) -> str:
    if isinstance(held := m.load(value), Pointer) and held.target is None:
        m.fault(BAD_ACCESS, "the host reads a string through a null pointer")
    if UNKNOWN in (found := text(m, value)):
        raise NotUnderstood(getattr(held, "reason", "") or "the text of a string is not known")
    return found


def _compared(m: Concrete, a: str, b: str) -> int:
    m.trace.compared_texts.add((a, b))
    return (a > b) - (a < b)


@native("std::string::size", "strlen")
def _size(m: Concrete, this: Value) -> int:
    return len(known(m, this).encode())


@native("std::string::__is_set")
def _is_set(m: Concrete, this: Object) -> bool:
    return bool(text(m, this))


@native("std::string::substr")
def _substr(m: Concrete, this: Object, start: int, count: int) -> str:
    whole = text(m, this)
    if UNKNOWN in whole or not whole.isascii():
        return UNKNOWN
    if start > len(whole):
        raise NotUnderstood(THROWN)
    return whole[start : start + count]


@native("std::string::find")
def _find(m: Concrete, this: Object, part: Value, start: int) -> int:
    return known(m, this).encode().find(known(m, part).encode(), min(start, 1 << 62))


@native("std::string::compare", "strcmp")
def _compare(m: Concrete, this: Value, other: Value) -> int:
    return _compared(m, known(m, this), known(m, other))


@native("strncmp")
def _compare_start(m: Concrete, a: Value, b: Value, count: int) -> int:
    return _compared(m, known(m, a)[:count], known(m, b)[:count])


@native("strcasecmp")
def _compare_letters(m: Concrete, a: Value, b: Value) -> int:
    return _compared(m, known(m, a).lower(), known(m, b).lower())


@native("std::string::operator+")
def _joined(m: Concrete, this: Object, more: Value) -> str:
    return text(m, this) + text(m, more)


@native("std::string::operator+=")
def _append(m: Concrete, this: Object, more: Value) -> Object:
    m.write(cell(this, TEXT), Text(_joined(m, this, more)))
    return this


@native("std::to_string")
def _to_string(m: Concrete, number: Value) -> str:
    number = m.load(number)
    if isinstance(number, Float):
        return f"{number.term:f}"
    return str(number.term) if isinstance(number, Int) else UNKNOWN


@native("std::ostream::operator<<")
def _print(m: Concrete, this: Object, value: Value) -> Object:
    value = m.load(value)
    if isinstance(value, Int) and value.type not in _CHARACTERS:
        number, is_decimal = m.number(value), m.number(cell(this, "__base")) == 10
        digits = str(number) if is_decimal else f"{number % (1 << value.type.bits):x}"
        value = Text(digits.upper() if m.number(cell(this, "__is_upper")) else digits)
    return _append(m, this, value)


@native("std::__character::__set")
def _set_character(m: Concrete, this: Object, character: int) -> None:
    whole = pointers.dereference(m, this.fields["whole"])
    assert isinstance(whole, Object)
    old, index = known(m, whole), m.number(this.fields["index"])
    new = old[:index] + chr(character & 0xFF) + old[index + 1 :] if old.isascii() else UNKNOWN
    m.write(cell(whole, TEXT), Text(new))


@native("atoi", "atol")
def _leading_number(m: Concrete, given: Value) -> int | Value:
    if UNKNOWN in text(m, given) and isinstance(given, Text):
        return Unknown("the text of a string is not known", types.INT64)
    found = re.match(r"\s*[-+]?[0-9]{1,20}", known(m, given))
    return int(found[0]) if found else 0


@native("strtol")
def _parse_number(m: Concrete, given: Value, end: Value, base: int) -> int:
    whole = known(m, given)
    if base != 10 or (found := re.match(r"\s*[-+]?[0-9]{1,18}(?![0-9])", whole)) is None:
        raise NotUnderstood("`strtol` is modelled only for a decimal number")
    if isinstance(end, Pointer) and end.target is not None:
        m.assign(pointers.dereference(m, end), Text(whole[found.end() :]))
    return int(found[0])


@native("tolower")
def _lower(m: Concrete, character: int) -> int:
    return character + 32 * (ord("A") <= character <= ord("Z"))


@native("toupper")
def _upper(m: Concrete, character: int) -> int:
    return character - 32 * (ord("a") <= character <= ord("z"))


@native("Ops::Base::ToString")
def _describe(m: Concrete, value: Value) -> str:
    return UNKNOWN
