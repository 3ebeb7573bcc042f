"""Holds a register-level call to `models/register_conditions.toml`, or to its C overloads."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Final

from ascendlint.events import terms
from ascendlint.events.program import Requirement
from ascendlint.events.registers import UNTRACKED, VECTOR_BYTES
from ascendlint.messages import msg
from ascendlint.resources import MODELS, parse_toml
from ascendlint.sdk import chips, rules
from ascendlint.sdk.models import modes
from ascendlint.sdk.registers.operands import Instruction, books
from ascendlint.specialise.types import PointerType, Type
from ascendlint.specialise.values import Int

Entry = Mapping[str, Any]
_INTEGERS: Final = " ".join(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64))
_DEFAULT_SETTINGS: Final = {"ReduceType": "SUM"}
_MASK_BYTES: Final = VECTOR_BYTES // 8


@cache
def entries() -> dict[str, list[Entry]]:
    text = (MODELS / "register_conditions.toml").read_text(encoding="utf-8")
    found: dict[str, list[Entry]] = {}
    for entry in parse_toml(text.replace('"INT', f'"{_INTEGERS}'))["condition"]:
        for name in entry["calls"].split():
            found.setdefault(name, []).append(entry)
    return found


def require(call: Instruction) -> None:
    found = _element_types(call)
    breaches = [*_on_values(call)]
    if call.spelling.in_c:
        breaches += chips.missing_overload(
            call.call.name, found, "registers", call.machine.target.arch
        )
    else:
        for entry in entries().get(_current_name(call), ()):
            if _applies(call, entry, found):
                breaches += (*_on_types(call, entry, found), *_on_settings(call, entry))
    for breach in {each.rule: each for each in breaches}.values():
        call.require(breach._replace(is_warning=True))


def _current_name(call: Instruction) -> str:
    """An old name such as `DataCopy` serves loads and stores. A store names its pointer first."""
    name = call.spelling.name
    return name.replace("Load", "Store") if call.shape.startswith("P") else name


def _element_types(call: Instruction) -> list[Type]:
    """Of the registers and the pointer, in order. Empty if one of them has no scalar type."""
    found = []
    for letter, argument in zip(call.shape, call.arguments, strict=True):
        type = argument.type.bare
        if letter == "P" and isinstance(type, PointerType):
            found.append(type.target.bare)
        elif letter == "R" and (arguments := getattr(type, "arguments", ())):
            found.append(arguments[0].bare)
        elif letter in "PR":
            return []
    return found if all(type.bits for type in found) else []


def _fits(found: Sequence[Type], allowed: str) -> bool:
    choices = allowed.split()
    if ">" in allowed:
        return choices[0].count(">") + 1 != len(found) or chips.is_combination(found, choices)
    # Bytes that hold two elements go by several names, such as `int4b_t` and `int4x2_t`.
    kinds = {type.name if type.bits > 8 else "" for type in found}
    return len(kinds) == 1 and all(chips.is_among(type, choices) for type in found)


def _applies(call: Instruction, entry: Entry, found: Sequence[Type]) -> bool:
    given = {**_DEFAULT_SETTINGS, **call.settings}
    return bool(
        re.fullmatch(entry.get("shape", ".*"), call.shape)
        and all(given.get(kind) in names.split() for kind, names in entry.get("when", {}).items())
        and ("only_types" not in entry or (found and _fits(found, entry["only_types"])))
    )


def _on_types(call: Instruction, entry: Entry, found: Sequence[Type]) -> Iterator[Requirement]:
    if "lanes" in entry and call.types and not _fits(call.types[:1], entry["lanes"]):
        yield chips.wrong_types(call.call.name, call.types[:1], call.machine.target.arch)
    if "types" in entry and found and not _fits(found, entry["types"]):
        yield chips.wrong_types(call.call.name, found, call.machine.target.arch)


def _on_settings(call: Instruction, entry: Entry) -> Iterator[Requirement]:
    name = call.call.name
    for kind, allowed in entry.get("settings", {}).items():
        if kind in call.settings and call.settings[kind] not in allowed.split():
            message = msg(
                "this form of {0} does not take {1}::{2}", name, kind, call.settings[kind]
            )
            yield Requirement(
                rules.ARGUMENT, 0, message, help=msg("use one of {0}", ", ".join(allowed.split()))
            )
    if "parts" not in entry and "apart" not in entry:
        return
    registers = [call.register(at) for at, letter in enumerate(call.shape) if letter == "R"]
    if any(each.dtype and each.parts != entry.get("parts", each.parts) for each in registers):
        trait = "RegTraitNumOne" if entry["parts"] == 1 else "RegTraitNumTwo"
        yield Requirement(
            rules.ARGUMENT, 0, msg("this form of {0} needs registers of {1}", name, trait)
        )
    ids = [each.id for each in registers]
    if entry.get("apart") and ids[0] != UNTRACKED and ids[0] in ids[1:]:
        message = msg(
            "`{0}` is both the result and a source, which {1} does not allow", registers[0], name
        )
        yield Requirement(rules.OVERLAP, 0, message)


def _on_values(call: Instruction) -> Iterator[Requirement]:
    name, written = call.spelling.name, call.call.name
    if name in ("ShiftLefts", "ShiftRights") and isinstance(call.arguments[2], Int):
        message = msg("{0} shifts by {value}, and a negative shift is undefined", written)
        yield Requirement(rules.ARGUMENT, terms.ge(call.integer(2), 0), message, call.integer(2))
    elif name == "MaskGenWithRegTensor" or (name, call.shape) == ("Move", "MRS"):
        part = call.integer(2) if call.spelling.in_c else call.settings.get("offset", 0)
        last = VECTOR_BYTES * call.register(1).size // _MASK_BYTES - 1
        inside = terms.both(terms.ge(part, 0), terms.le(part, last))
        message = msg("`offset` of {0} is {value}, outside 0..{1}", written, last)
        yield Requirement(rules.ARGUMENT, inside, message, part)
    elif name == "Store" and call.spelling.in_c and call.shape == "PRS" and call.integer(2) == 0:
        yield Requirement(rules.ARGUMENT, 0, msg("{0} is asked to store no element", written))
    elif name == "MoveMask" and modes.get(call.machine, "called SetVectorMask") == 0:
        yield Requirement(
            rules.ARGUMENT, 0, msg("{0} needs SetVectorMask to be called before it", written)
        )
    elif call.shape == "PRU" and modes.get(call.machine, "called ClearSpr") == 0:
        yield Requirement(
            rules.ARGUMENT, 0, msg("{0} needs ClearSpr to be called before it", written)
        )
    elif "A" in call.shape and call.is_set(at := call.shape.index("A")) == 0:
        yield Requirement(
            rules.ARGUMENT, 0, msg("`{0}` is used before it is set", call.call.text(at))
        )
    elif name == "ClearSpr" and call.is_in_reg and not books(call.machine).in_function:
        message = "Reg::ClearSpr is called outside a vector function"
        yield Requirement(rules.UNSUPPORTED, 0, message, help="call AscendC::ClearSpr here")
