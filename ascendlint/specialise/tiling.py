"""Tiling data: structures whose fields are the kernel's inputs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, NamedTuple

from ascendlint.events import nodes, terms
from ascendlint.events.nodes import Kind, Term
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

_ROW: Final = 1 << 20  # Nested arrays at unknown indices share one index, with rows this far apart.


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
        return path + "[_]", terms.add(terms.mul(outer, _ROW), index)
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
