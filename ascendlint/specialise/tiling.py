"""Tiling data: structures whose fields are the kernel's inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Final, NamedTuple

from ascendlint.events import nodes, terms
from ascendlint.events.nodes import Kind, Term
from ascendlint.events.program import TABLE_ROW, TilingField
from ascendlint.events.regions import Place
from ascendlint.specialise import classes, initialisers, objects, pointers, types, views
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.types import (
    ArrayType,
    ClassType,
    FloatType,
    IntType,
    PointerType,
    Type,
)
from ascendlint.specialise.values import Address, Array, Float, Int, Object, OpenField, Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

_ROOT: Final = re.compile(r"(?:at(\d+)\.)?")  # The prefix of a struct at a known offset.
_ROOTS: Final = "tiling structs"
_INTEGER_CODES: Final = {1: "b", 2: "h", 4: "i", 8: "q"}
_FLOAT_CODES: Final = {4: "f", 8: "d"}


class Table(NamedTuple):
    """Where the elements of an array of tiling data come from."""

    path: str
    outer: Term | None  # The index into an enclosing array.


def scalar(
    m: Evaluator, type: Type, path: str, index: Term | None, kind: Kind = Kind.INPUT
) -> Value:
    if isinstance(type, PointerType):
        place = Place("GM", pointers.buffer_named(m, path, "argument"), index or 0)
        return Address(place, type)
    if not isinstance(type, (IntType, FloatType)):
        return OpenField(path, index)
    if isinstance(type, IntType) and path in m.folded:
        return Int(m.folded[path], type)
    lo, hi = (type.lo, type.hi) if isinstance(type, IntType) else (-1, 1)
    variable = nodes.variable(path, kind, lo, hi, is_real=isinstance(type, FloatType))
    term = variable if index is None else terms.select(variable, index)
    return Int(term, type) if isinstance(type, IntType) else Float(term, type)


def _storage(m: Evaluator, type: Type, path: str, name: str, index: Term | None) -> Value:
    type = type.bare
    if isinstance(type, ClassType):
        return record(m, type, path + ".", name, index)
    m.tiling_fields[path] = None
    if isinstance(type, ArrayType):
        array = Array(type, name, m.clock)
        array.origin = Table(path, index)
        return array
    value = scalar(m, type, path, index)
    return value if isinstance(value, OpenField) else m.new_cell(value, type, name, path)


def record(
    m: Evaluator, type: ClassType, prefix: str, name: str, index: Term | None = None
) -> Value:
    """An object whose fields are inputs named `prefix` + their path."""
    if classes.unknown_base(m, type):
        return OpenField(prefix.rstrip("."), index)
    if index is None and (start := _ROOT.fullmatch(prefix)):
        m.cells.setdefault(_ROOTS, {})[prefix, type] = int(start[1] or 0)
    made = objects.shell(m, type, name)
    for part in objects.parts(made):
        part.origin = prefix if index is None else None
        members = classes.layout(m, part.type).members
        m.steps += len(members) // 4
        for member in members:
            part.fields[member.name] = _storage(
                m, member.type, prefix + member.name, member.name, index
            )
    return made


def _indexed(path: str, outer: Term | None, index: Term) -> tuple[str, Term | None]:
    if outer is not None:
        return path + "[_]", terms.add(terms.mul(outer, TABLE_ROW), index)
    return path + "[]", index


def element(m: Evaluator, array: Array, index: Term) -> Value:
    path, outer = array.origin
    type = array.type.element.bare
    if isinstance(index, int) and outer is None and isinstance(type, ArrayType):
        made = _storage(m, type, f"{path}[{index}]", array.name, None)
    else:
        inner, combined = _indexed(path, outer, index)
        made = _storage(
            m,
            type,
            inner,
            f"{array.name}[{index}]" if isinstance(index, int) else array.name,
            combined,
        )
    initialisers.backdate(made, array.born)
    return made


def open_member(owner: OpenField, name: str) -> OpenField:
    return OpenField(f"{owner.path}.{name}" if owner.path else name, owner.index)


def open_element(owner: OpenField, index: Term) -> OpenField:
    return OpenField(*_indexed(owner.path, owner.index, index))


def load_open(m: Evaluator, field: OpenField) -> Value:
    return scalar(m, types.INT64, field.path, field.index)


def at_offset(m: Evaluator, type: Type, offset: Term) -> Value | None:
    """The structure that lies this far into the tiling argument."""
    if not isinstance(offset, int):
        return None
    if not isinstance(type, ClassType):
        return OpenField(f"at{offset}" if offset else "")
    key = ("tiling", type, offset)
    found: Value | None = m.cells.get(key)
    if found is None:
        whole = m.cells.get("tiling")
        try:
            found = views.locate(m, whole, offset, type) if whole is not None else None
        except NotUnderstood:
            found = None
        if not isinstance(found, Object):
            found = record(m, type, f"at{offset}." if offset else "", "tiling")
            initialisers.backdate(found, 0)
        m.cells[key] = found
        if not offset:
            m.cells.setdefault("tiling", found)
    return found


def layout(m: Evaluator) -> dict[str, TilingField]:
    """Where each field lies, but for names that two structs of the kernel place differently."""
    places: dict[str, set[TilingField]] = {}
    for (prefix, type), start in m.cells.get(_ROOTS, {}).items():
        with suppress(NotUnderstood):
            for path, field in _scalars(m, type, prefix[:-1], TilingField(start, "")):
                places.setdefault(path, set()).add(field)
    return {path: found.pop() for path, found in places.items() if len(found) == 1}


def _scalars(
    m: Evaluator, type: Type, path: str, at: TilingField
) -> Iterator[tuple[str, TilingField]]:
    type = type.bare
    if isinstance(type, ClassType):
        shape = classes.measured(m, type)
        members = {member.name: member for member in shape.members}
        for name, offset in shape.offsets.items():
            inner = at._replace(offset=at.offset + offset)
            if not isinstance(name, str):
                yield from _scalars(m, name, path, inner)
            elif name in members:
                inner = inner._replace(shift=shape.shifts.get(name, 0), bits=members[name].bits)
                inside = f"{path}.{name}" if path else name
                yield from _scalars(m, members[name].type, inside, inner)
    elif isinstance(type, ArrayType):
        array = (type.length or 0, classes.size_of(m, type.element))
        yield from _scalars(m, type.element, path + "[]", at._replace(arrays=(*at.arrays, array)))
    elif isinstance(type, IntType) and (code := _INTEGER_CODES.get(classes.size_of(m, type))):
        yield path, at._replace(code=code if type.lo < 0 else code.upper())
    elif isinstance(type, FloatType) and (code := _FLOAT_CODES.get(classes.size_of(m, type))):
        yield path, at._replace(code=code)
