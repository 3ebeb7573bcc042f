"""Reading and writing whatever an expression denotes, and reaching its members and elements."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from ascendlint.events import nodes, terms
from ascendlint.events.nodes import Kind, Node, Term
from ascendlint.specialise import (
    bitfields,
    categories,
    classes,
    conversions,
    flow,
    initialisers,
    lifetimes,
    lookup,
    merging,
    objects,
    pointers,
    tiling,
    types,
    undefined,
    views,
)
from ascendlint.specialise.native import Call, NotUnderstood
from ascendlint.specialise.scopes import Field
from ascendlint.specialise.types import ArrayType, BitField, ClassType, PointerType, UnknownType
from ascendlint.specialise.values import (
    VOID,
    Address,
    AnyElement,
    Array,
    Cell,
    Choice,
    ElementChoice,
    Float,
    Int,
    Object,
    OpenField,
    Pointer,
    Stored,
    Unknown,
    Value,
    View,
    unset,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

MOST_ALTERNATIVES: Final = 32  # An index that can have more values than this is not followed.
_AS_THEY_ARE: Final = frozenset((Int, Float, Pointer, Address, Object, Array))  # When loaded.
_MOST_NESTED: Final = 4  # A write to one of more cells than this is not split into branches.


def load(m: Evaluator, value: Value) -> Value:
    if isinstance(value, Cell):
        value = value.value
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, Choice):
        return _load_choice(m, value)
    if isinstance(value, OpenField):
        return tiling.load_open(m, value)
    if isinstance(value, (Stored, View)):
        if isinstance(value.type, BitField):
            return bitfields.load(m, value, value.type)
        return _load_stored(m, value) if isinstance(value, Stored) else views.load(m, value)
    if isinstance(value, AnyElement) and value.type.bits:
        return m.any_value(value.array.name + "[]", Kind.COMPUTED, value.type)
    return value


def _load_choice(m: Evaluator, value: Value) -> Value:
    value = merging.settled(m, value)
    if not isinstance(value, Choice):
        return load(m, value)
    if isinstance(value.then, Stored) or isinstance(value.otherwise, Stored):
        return flow.each(m, value, m.load)
    then, otherwise = load(m, value.then), load(m, value.otherwise)
    if then is value.then and otherwise is value.otherwise:
        return value
    return merging.merge(m, value.condition, then, otherwise)


def _load_stored(m: Evaluator, stored: Stored) -> Value:
    type = stored.type.bare
    if isinstance(type, ArrayType):
        return pointers.address_of(m, Stored(stored.place, type.element))
    if isinstance(type, ClassType):
        return stored
    if isinstance(type, PointerType):
        word = _load_stored(m, Stored(stored.place, types.UINT64, stored.name, stored.is_tensor))
        return conversions.scalar(m, word, type)
    if isinstance(type, UnknownType):
        m.gap(type.name, [stored], may_sync=False)
        return Unknown(type.name, type)
    if m.is_unevaluated:
        return m.any_value("", Kind.LOADED, type)
    value = m.library.load(m, m.site(), stored)
    if isinstance(value, Int) and isinstance(value.term, nodes.Var):
        m.loaded_from[value.term] = stored.place
    return value


def assign(m: Evaluator, target: Value, value: Value) -> None:
    if isinstance(target, Cell):
        type = target.type
        if isinstance(value, OpenField) and isinstance(type, UnknownType):
            m.write(target, value)
        else:
            m.write(target, conversions.scalar(m, value, type))
    elif isinstance(target, Object):
        if value.type is not target.type or not isinstance(value, (Object, Choice)):
            value = lifetimes.begin(m, initialisers.copied(m, target.type, value, ""))
        if isinstance(value, Object) and lifetimes.hides_assignment(m, target.type, value):
            lifetimes.assign_by_member(m, target, value)
        else:
            objects.copy_into(m, target, value)
    elif isinstance(target, Choice):
        if not isinstance(value.type.bare, ClassType):
            value = conversions.convert(m, value, target.type)
        _assign_one_of(m, target, value)
    elif isinstance(target, (Stored, View)) and isinstance(target.type, BitField):
        bitfields.store(m, target, target.type, value)
    elif isinstance(target, Stored):
        _store(m, target, value)
    elif isinstance(target, View):
        views.store(m, target, value)
    elif isinstance(target, AnyElement):
        m.load(value)
        _scramble(m, target.array)
    elif isinstance(target, Array):
        objects.copy_into(m, target, initialisers.copied(m, target.type, value, ""))
    elif isinstance(target, Unknown):
        m.gap(target.reason or "an unset reference is assigned to", [value], may_sync=False)
    elif isinstance(target, OpenField):
        raise NotUnderstood(f"the tiling field `{target.path}` is assigned to, but not declared")
    elif target in m.tiling_elements:
        chosen = _one_of_elements(m, *m.tiling_elements[target])
        if isinstance(chosen, AnyElement):
            raise NotUnderstood("a long array of tiling data is written at an unknown index")
        assign(m, chosen, value)
    else:
        raise NotUnderstood(f"a value of type `{target.type.name}` is assigned to")


def _assign_one_of(m: Evaluator, target: Choice, value: Value) -> None:
    options = target.elements if isinstance(target, ElementChoice) else merging.alternatives(target)
    cells = [(when, one) for when, one in options if isinstance(one, Cell)]
    for _, cell in cells:
        if cell.value.doubt is not None:  # It may be set by now.
            m.write(cell, undefined.trusted(cell.value))
    if len(cells) < len(options) or len(cells) <= _MOST_NESTED:
        flow.each(m, target, lambda one: assign(m, one, value) or VOID)  # type: ignore[func-returns-value]
        return
    for when, cell in cells:  # Nested branches would merge each cell once for each one before it.
        given = conversions.scalar(m, value, cell.type)
        m.write(cell, merging.merge(m, m.decide(when), given, cell.value))


def _store(m: Evaluator, target: Stored, value: Value) -> None:
    type = target.type.bare
    converted = conversions.convert(m, value, type)
    undefined.use(m, converted)
    if isinstance(type, ClassType):
        views.write_object(m, target, converted)
    elif isinstance(type, UnknownType):
        m.gap(type.name, [target], may_sync=False)
    else:
        m.library.store(m, m.site(), target, converted)


def _scramble(m: Evaluator, array: Array) -> None:
    """Some element was written: from now on each can hold anything."""
    for cell in objects.cells(m, array):
        if cell.type.bits and cell is not array.rest:
            m.write(cell, m.any_value(cell.name, Kind.COMPUTED, cell.type))
    array.origin = None
    if array.rest is not None:  # Not journalled: forgetting is right on every path.
        array.rest.value = unset(array.rest.type)


def element(m: Evaluator, array: Array, index: Term) -> Value:
    length = array.type.length
    is_input = array.origin is not None
    if not is_input and length:
        m.longest_indexed = max(m.longest_indexed, length)
    if isinstance(index, int):
        found = array.items.get(index)
        if found is None:
            if m.concrete is not None and not 0 <= index < (length or 0):
                return m.concrete.out_of_range(array, index)
            found = array.items[index] = _new_element(m, array, index, is_input)
        return found
    if is_input and _is_pristine(m, array):
        found = tiling.element(m, array, index)
        if not isinstance(found, Cell):
            return found
        m.tiling_elements[found.value] = (array, index)  # A write to this cell would be lost.
        return found.value
    return _one_of_elements(m, array, index)


def _one_of_elements(m: Evaluator, array: Array, index: Node) -> Value:
    length = array.type.length
    lo, hi = max(index.lo, 0), min(index.hi, (length or 1 << 30) - 1)
    if hi - lo >= MOST_ALTERNATIVES or lo > hi:
        return AnyElement(array)
    result = element(m, array, hi)
    elements = [(terms.eq(index, hi), result)]
    for candidate in range(hi - 1, lo - 1, -1):
        condition = m.decide(terms.eq(index, candidate))
        if condition == 1:
            return element(m, array, candidate)
        if condition != 0:
            result = Choice(condition, element(m, array, candidate), result)
            elements.append((condition, result.then))
    return ElementChoice(result, elements[::-1]) if isinstance(result, Choice) else result


def _is_pristine(m: Evaluator, array: Array) -> bool:
    """Whether an array of tiling data still holds what the host sent."""
    for index, item in array.items.items():
        if isinstance(item, Cell):
            fresh = tiling.element(m, array, index)
            if merging.terms_of(m.load(fresh)) != merging.terms_of(item.value):
                return False
    return True


def _new_element(m: Evaluator, array: Array, index: int, is_input: bool) -> Value:
    if is_input:
        return tiling.element(m, array, index)
    type, name = array.type.element.bare, f"{array.name}[{index}]"
    if isinstance(type, (ClassType, ArrayType)) or array.rest is None:
        made = initialisers.default(m, type, name, "", False)
        undefined.excuse(m, made)  # Whether the array was zeroed, or written, is no longer known.
    else:
        made = m.new_cell(array.rest.value, type, name)
    initialisers.backdate(made, array.born)
    return made


def index(m: Evaluator, owner: Value, position: Term, name: str = "") -> Value:
    """`owner[position]`, for anything but an object."""
    if isinstance(owner, Cell) and isinstance(owner.value, OpenField):
        owner = owner.value
    if isinstance(owner, Array):
        category = owner.category
        undefined.check_index(m, owner, position)
        found = categories.mark(element(m, owner, position), category)
        if m.concrete is not None and isinstance(found, Array) and isinstance(position, int):
            m.concrete.trace.rows[found] = (owner, position)
        return found
    if isinstance(owner, OpenField):
        return tiling.open_element(owner, position)
    if isinstance(owner, AnyElement) and isinstance(owner.type, ArrayType):
        return AnyElement(owner.array, owner.type.element.bare)
    if not isinstance(owner, Choice):
        owner = m.load(owner)
    if isinstance(owner, Choice):
        return Choice(
            owner.condition, *undefined.sides(m, owner, lambda x: index(m, x, position, name))
        )
    return pointers.dereference(m, pointers.moved(m, owner, position), name)


def field(m: Evaluator, owner: Value, found: Field) -> Value:
    if isinstance(owner, Object):
        part = owner if owner.type is found.owner else classes.part(owner, found.owner)
        if part is None:
            raise NotUnderstood(f"`{found.name}` is used without an object")
        value = part.fields.get(found.name)
        if value is None and m.concrete is not None:  # A base may be given a reference to it.
            kind = next(
                x.type for x in classes.layout(m, part.type).members if x.name == found.name
            )
            value = part.fields[found.name] = objects.blank(m, kind, found.name)
        if value is None:
            return Unknown(f"`{found.name}` is used before it is constructed", types.INT64)
        shape = found.owner.layout
        if shape.is_union and m.concrete and not all(x.type.bits for x in shape.members):
            raise NotUnderstood("a union of arrays or structures is not modelled")
        if shape.is_union:
            value = views.member_of_union(m, part, found.name)
        return categories.mark(value, shape.categories.get(found.name, owner.category))
    if isinstance(owner, Stored):
        stored = views.member_of_stored(m, owner, found.owner, found.name)
        return categories.mark(stored, owner.category)
    declared = next(x for x in classes.layout(m, found.owner).members if x.name == found.name)
    type = declared.type
    if isinstance(owner, AnyElement):
        return AnyElement(owner.array, type.bare)
    if isinstance(owner, View):
        offset = classes.measured(m, found.owner).offsets[found.name]
        type = bitfields.placed(m, found.owner, declared) if declared.bits else type.bare
        return View(owner.target, terms.add(owner.offset, offset), type)
    return Unknown(getattr(owner, "reason", ""), type.bare)


def member(m: Evaluator, owner: Value, name: str) -> Value:
    if isinstance(owner, Cell):
        owner = owner.value
    if isinstance(owner, Object) and name in owner.fields and not owner.type.layout.is_union:
        category = owner.type.layout.categories.get(name, owner.category)
        return categories.mark(owner.fields[name], category)
    owner = merging.settled(m, owner)
    if isinstance(owner, Choice):
        then, otherwise = member(m, owner.then, name), member(m, owner.otherwise, name)
        return Choice(owner.condition, then, otherwise)
    if isinstance(owner, OpenField):
        return tiling.open_member(owner, name)
    type = owner.type.bare
    if isinstance(owner, Unknown) and not isinstance(type, ClassType):
        reason = owner.reason or f"`{name}` is reached through something that is not set"
        return Unknown(reason, types.unknown_type(reason))
    try:
        found = lookup.inside(m, type, name)
    except lookup.NoMember:
        native = m.library.method(getattr(type, "qualified", ""), name + "=")
        if native is None or not isinstance(owner, Object):
            raise
        return native.run(Call(m, name, m.site(), (), [], (), owner)) or owner
    except lookup.NotDeclared as error:
        return Unknown(str(error), types.unknown_type(str(error)))
    return field(m, owner, found) if isinstance(found, Field) else m.denoted(found)
