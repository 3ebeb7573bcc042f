"""The signatures in the API tables, and which of them a call's arguments fit.

A form reads like C: `out dst, in src, tmp? tmp, u32 count = 0`. Each parameter is a kind and a
name. `?` or a default makes it optional, wherever it stands.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from ascendlint.sdk.operands import pointee, tensor_part
from ascendlint.specialise.types import IntType
from ascendlint.specialise.values import (
    Address,
    Array,
    Braced,
    Float,
    Int,
    Object,
    Pointer,
    Raw,
    Unknown,
    Value,
)

MEMORY_KINDS = ("in", "out", "inout", "tmp")
INTEGER_KINDS = {f"{sign}{bits}": (bits, sign == "i") for sign in "iu" for bits in (8, 16, 32, 64)}
_PARAMETER = re.compile(r"(\w+)(\??)\s+(\w+)(?:\s*=\s*(-?\d+))?")
_MOST_OPTIONAL = 8


class Parameter(NamedTuple):
    kind: str
    name: str


class Form(NamedTuple):
    parameters: tuple[Parameter, ...]
    places: Mapping[str, int]  # Of each parameter among the arguments.
    defaults: Mapping[str, int]
    is_open: bool  # It ends in `...`: further arguments are allowed.


def is_memory(value: Value) -> bool:
    if isinstance(value, Object):
        return tensor_part(value) is not None
    if isinstance(value, Pointer):
        return value.target is None
    return isinstance(value, Address) and not isinstance(value.type, IntType)


def _is_number(value: Value) -> bool:
    if isinstance(value, Braced):
        return len(value.items) == 1 and _is_number(value.items[0])
    return isinstance(value, (Int, Float)) or (
        isinstance(value, Address) and isinstance(value.type, IntType)
    )


def is_array(value: Value) -> bool:
    return isinstance(value, (Array, Braced)) or (
        isinstance(value, Pointer) and isinstance(value.target, (Array, Raw))
    )


def _is_struct(value: Value) -> bool:
    return isinstance(pointee(value), (Object, Braced)) and not is_memory(value)


def _is_scalar(value: Value) -> bool:
    return _is_number(value) or _is_struct(value)  # A complex number is a struct.


_FITS: dict[str, Callable[[Value], bool]] = {
    **dict.fromkeys(MEMORY_KINDS, is_memory),
    **dict.fromkeys((*INTEGER_KINDS, "bool", "enum", "ref"), _is_number),
    "scalar": _is_scalar,
    "either": lambda value: is_memory(value) or _is_scalar(value),
    "mask": lambda value: _is_number(value) or is_array(value),
    "array": is_array,
    "struct": _is_struct,
    "any": lambda value: True,
}


@cache
def parse_forms(text: str) -> tuple[Form, ...]:
    """One form for each way to leave out optional parameters. Bad text raises `ValueError`."""
    pieces = [piece.strip() for piece in text.split(",") if piece.strip()]
    is_open = pieces[-1:] == ["..."]
    choices: list[tuple[Parameter | None, ...]] = []
    defaults = {}
    for piece in pieces[: len(pieces) - is_open]:
        found = _PARAMETER.fullmatch(piece)
        if found is None:
            raise ValueError(f"`{piece}` is not a kind followed by a name")
        kind, optional, name, default = found.groups()
        if kind not in _FITS and not kind[0].isupper():
            raise ValueError(f"`{kind}` is not a kind; the kinds are {', '.join(_FITS)}")
        if any(choice[0] and choice[0].name == name for choice in choices):
            raise ValueError(f"`{name}` is named twice")
        if default is not None:
            defaults[name] = int(default)
        parameter = Parameter(kind, name)
        choices.append((parameter, None) if optional or default else (parameter,))
    if sum(len(choice) > 1 for choice in choices) > _MOST_OPTIONAL:
        raise ValueError(f"more than {_MOST_OPTIONAL} parameters are optional")
    forms = []
    for chosen in product(*choices):
        kept = tuple(parameter for parameter in chosen if parameter)
        forms.append(Form(kept, {p.name: i for i, p in enumerate(kept)}, defaults, is_open))
    return tuple(forms)


def fits(form: Form, arguments: Sequence[Value], arities: Mapping[str, Sequence[int]]) -> bool:
    """`arities` says how many items a braced list may have to make each of the SDK's structs."""
    if len(arguments) != len(form.parameters) and not (
        form.is_open and len(arguments) > len(form.parameters)
    ):
        return False
    for (kind, _), value in zip(form.parameters, arguments, strict=False):
        if isinstance(value, Unknown):
            continue
        if kind in _FITS:
            if not _FITS[kind](value):
                return False
        elif isinstance(value, Braced):
            if value.items and kind in arities and len(value.items) not in arities[kind]:
                return False
        elif not isinstance(value, Object) or value.base(f"AscendC::{kind}") is None:
            return False
    return True
