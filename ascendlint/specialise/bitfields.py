"""Bit-fields, and numbers that share the bits of a word, as the members of a union do."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.specialise import classes, conversions, types
from ascendlint.specialise.types import BitField, ClassType, IntType, Type
from ascendlint.specialise.values import Cell, Int, Object, Stored, Unknown, Value, View

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator


def low_bits(term: Term, bits: int, signed: bool = False) -> Term:
    """Exact, with no WRAP: code lets a bit-field wrap on purpose, as in `++toggle`."""
    half = 1 << bits - 1 if signed else 0
    return terms.sub(terms.bit_and(terms.add(term, half), (1 << bits) - 1), half)


def inserted(word: Term, part: Term, shift: int, bits: int) -> Term:
    """The word, with `part` in place of the bits that start at `shift`."""
    change = terms.sub(low_bits(part, bits), low_bits(terms.shr(word, shift), bits))
    return terms.add(word, terms.shl(change, shift))


def narrow(m: Evaluator, member: Value, type: Type) -> None:
    """Give the new cell of a member its width, if it is a bit-field."""
    if isinstance(type, BitField) and isinstance(member, Cell):
        member.type, member.value = type, conversions.scalar(m, member.value, type)


def placed(m: Evaluator, owner: ClassType, member: classes.Member) -> Type:
    """The type of a member that is reached by its offset. A bit-field's then holds its shift."""
    type = member.type.bare
    if not isinstance(type, IntType) or not 0 < member.bits < type.bits:
        return member.type
    return types.bit_field(type, member.bits, classes.measured(m, owner).shifts[member.name])


def _word(field: Stored | View) -> Value:
    """The whole word that holds a bit-field."""
    if isinstance(field, View):
        return View(field.target, field.offset, field.type.bare)
    return Stored(field.place, field.type.bare, field.name, field.is_tensor)


def load(m: Evaluator, field: Stored | View, type: BitField) -> Value:
    word = m.integer(_word(field))
    return Int(low_bits(terms.shr(word, type.shift), type.bits, type.signed), type)


def store(m: Evaluator, field: Stored | View, type: BitField, value: Value) -> None:
    part, word = m.integer(conversions.scalar(m, value, type)), _word(field)
    changed = inserted(m.integer(word), part, type.shift, type.bits)
    m.assign(word, Int(terms.wrap(changed, type.base.bits, type.signed, True), type.base))


def has_any(value: Value) -> bool:
    shape = value.type.layout if isinstance(value, Object) else None
    return shape is not None and any(member.bits for member in shape.members)


class Covered(NamedTuple):
    """A member of a struct, and where it lies in a word through which the struct is seen."""

    cell: Cell
    shift: int
    bits: int


def within(m: Evaluator, view: View) -> list[Covered] | None:
    """What a view of a struct of bit-fields covers. None for any other view."""
    owner = view.target
    if not (isinstance(owner, Object) and isinstance(view.offset, int) and has_any(owner)):
        return None
    shape, found = classes.measured(m, owner.type), []
    for member in shape.members:
        field, bits = owner.fields[member.name], member.bits or 8 * m.size_of(member.type)
        shift = (shape.offsets[member.name] - view.offset) * 8 + shape.shifts.get(member.name, 0)
        if -bits < shift < view.type.bits and (member.bits or not member.is_padding):
            if not isinstance(field, Cell) or not isinstance(field.type, IntType):
                return None
            found.append(Covered(field, shift, bits))
    return found


def packed(m: Evaluator, members: list[Covered]) -> Int:
    """The word that they make. One that was never set counts as 0."""
    parts = (
        _shifted(low_bits(m.integer(cell), bits), shift)
        for cell, shift, bits in members
        if not isinstance(cell.value, Unknown) or cell.value.reason
    )
    return Int(terms.total(parts), types.UINT64)


def unpack(m: Evaluator, members: list[Covered], word: Term, width: int) -> None:
    """Store a word of that width over the members that it covers."""
    for cell, shift, bits in members:
        start, end = max(shift, 0), min(shift + bits, width)
        before = cell.value.term if end - start < bits and isinstance(cell.value, Int) else 0
        after = inserted(before, terms.shr(word, start), start - shift, end - start)
        m.write(cell, conversions.scalar(m, Int(after, types.INT64), cell.type, explicit=True))


def _shifted(term: Term, left: int) -> Term:
    return terms.shl(term, left) if left >= 0 else terms.shr(term, -left)
