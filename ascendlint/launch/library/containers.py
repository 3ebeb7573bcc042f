"""`std::vector`, sets and maps. Their elements lie in an array, and iterators point into it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

from ascendlint.launch.library import strings
from ascendlint.launch.library.table import THROWN, native
from ascendlint.specialise import expressions, initialisers, objects
from ascendlint.specialise.concrete import Concrete
from ascendlint.specialise.concrete.statements import storage
from ascendlint.specialise.initialisers import ITEMS
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.types import ClassType
from ascendlint.specialise.values import Array, Braced, Float, Object, Pointer, Text, Value

_LONGEST = 100_000  # Elements.
_ORDERS = ("std::less", "std::greater", "std::__unordered")


def _array(container: Value) -> Array:
    found = container.fields.get(ITEMS) if isinstance(container, Object) else None
    found = found or storage(container)
    if not isinstance(found, Array):
        raise NotUnderstood(getattr(container, "reason", "") or "a container is not known")
    return found


def elements(container: Value) -> list[Value]:
    return list(_array(container).items.values())


def _replace(m: Concrete, array: Array, values: Iterable[Value]) -> None:
    entries = dict(enumerate(values))
    m.changing(array.items, array.born)
    array.items.clear()
    array.items.update(entries)


def _new(m: Concrete, array: Array, value: Value) -> Value:
    return initialisers.copied(m, array.type.element, value, "element")


def _at(array: Array, index: int) -> Pointer:
    return Pointer(array, array.type, index)


def _index(array: Array, iterator: Value) -> int:
    index = iterator.index if isinstance(iterator, Pointer) and iterator.target is array else None
    if isinstance(index, int) and 0 <= index <= len(array.items):
        return index
    raise NotUnderstood("an iterator does not point into its container")


@native("std::__elements::size")
def _size(m: Concrete, this: Object) -> int:
    return len(_array(this).items)


@native("std::__elements::empty")
def _empty(m: Concrete, this: Object) -> bool:
    return not _array(this).items


@native("std::__elements::clear")
def _clear(m: Concrete, this: Object) -> None:
    _replace(m, _array(this), ())


@native("std::__elements::begin")
def _begin(m: Concrete, this: Object) -> Pointer:
    array, whole = _array(this), this.whole
    is_keyed = whole is not None and whole.type.qualified == "std::__keyed"
    if whole and is_keyed and len(array.items) > 1 and _order(whole) == "std::__unordered":
        raise NotUnderstood("the order of an unordered container is not known")
    return _at(array, 0)


@native("std::__elements::end")
def _end(m: Concrete, this: Object) -> Pointer:
    array = _array(this)
    return _at(array, len(array.items))


@native("std::vector::__take")
def _take(m: Concrete, this: Object, given: Object) -> None:
    _replace(m, _array(this), (objects.clone(m, x, "element") for x in elements(given)))


@native("std::vector::operator[]")
def _element(m: Concrete, this: Object, index: int) -> Value:
    return m.element(_array(this), index - (index >> 63 << 64))


@native("std::vector::at")
def _checked_element(m: Concrete, this: Object, index: int) -> Value:
    if index >= len(_array(this).items):
        throws(m)
    return _array(this).items[index]


@native("std::__throws")
def throws(m: Concrete) -> None:
    raise NotUnderstood(THROWN)


@native("std::__order_of_ties")
def _order_of_ties(m: Concrete) -> None:
    raise NotUnderstood("the order in which `std::sort` leaves equal elements is not known")


@native("std::vector::push_back", "std::vector::emplace_back")
def _append(m: Concrete, this: Object, *given: Value) -> Value:
    array = _array(this)
    made = initialisers.direct(m, array.type.element, given, "element", "")
    m.changing(array.items, array.born)
    array.items[len(array.items)] = made
    return made


@native("std::vector::resize")
def _resize(m: Concrete, this: Object, count: int, *value: Value) -> None:
    if count > _LONGEST:
        raise NotUnderstood(f"a container has more than {_LONGEST:,} elements")
    array, kept = _array(this), elements(this)[:count]
    m.trace.steps += count // 8
    element = array.type.element
    more = [initialisers.direct(m, element, value, "element", "") for _ in range(len(kept), count)]
    _replace(m, array, kept + more)


@native("std::vector::__insert")
def _insert(m: Concrete, this: Object, before: Value, more: Object) -> Pointer:
    array, old = _array(this), elements(this)
    index = _index(array, before)
    _replace(m, array, old[:index] + elements(more) + old[index:])
    return _at(array, index)


@native("std::vector::erase")
def _erase(m: Concrete, this: Object, first: Value, last: Value) -> Pointer:
    array, old = _array(this), elements(this)
    start = _index(array, first)
    _replace(m, array, old[:start] + old[_index(array, last) :])
    return _at(array, start)


class _ByOperator:
    """A key of the user's own class, compared by its operators."""

    def __init__(self, m: Concrete, value: Object) -> None:
        self.m, self.value = m, value

    def __lt__(self, other: _ByOperator) -> bool:
        return bool(self.m.integer(expressions.apply_binary(self.m, "<", self.value, other.value)))

    def __eq__(self, other: Any) -> bool:
        return bool(self.m.integer(expressions.apply_binary(self.m, "==", self.value, other.value)))


def _key(m: Concrete, value: Value) -> Any:
    value = m.load(value)
    if isinstance(value, Text) or value.type is m.find("std::string"):
        return strings.known(m, value)
    if isinstance(value, Array):
        length = value.type.length or len(value.items)
        return [_key(m, m.element(value, index)) for index in range(length)]
    if isinstance(value, Object):
        if not value.type.qualified.startswith("std::"):
            return _ByOperator(m, value)
        return [_key(m, x) for part in objects.parts(value) for x in part.fields.values()]
    return value.term if isinstance(value, Float) else m.number(value)


def _keyed(this: Object) -> Object:
    found = this.base("std::__keyed")
    assert found is not None
    return found


def _order(keyed: Object) -> str:
    order = keyed.type.arguments[2]
    if not isinstance(order, ClassType) or order.qualified not in _ORDERS:
        raise NotUnderstood("a container with its own comparison is not modelled")
    return order.qualified


def _key_of(keyed: Object, element: Value) -> Value:
    key, whole, _ = keyed.type.arguments
    return element.fields["first"] if key is not whole and isinstance(element, Object) else element


def _search(m: Concrete, this: Object, key: Value) -> tuple[int, bool]:
    """Where the key is or would be, and whether it is there."""
    keyed, wanted = _keyed(this), _key(m, key)
    items = _array(keyed).items
    if isinstance(wanted, str):
        m.trace.compared_texts.update((wanted, _key(m, _key_of(keyed, x))) for x in items.values())
    if _order(keyed) == "std::__unordered":
        same = (i for i, x in items.items() if _key(m, _key_of(keyed, x)) == wanted)
        index = next(same, len(items))
        return index, index < len(items)
    is_falling = _order(keyed) == "std::greater"

    def is_reached(index: int) -> bool:
        other = _key(m, _key_of(keyed, items[index]))
        return not (wanted < other if is_falling else other < wanted)

    index = bisect_left(range(len(items)), True, key=is_reached)
    if index == len(items):
        return index, False
    found = _key(m, _key_of(keyed, items[index]))
    return index, not (wanted < found or found < wanted)


def _rebuild(m: Concrete, this: Object, values: list[Value]) -> None:
    """The elements move to a new array, so that an older iterator still gives its element."""
    holder = _keyed(this).bases[0]
    made = Array(_array(holder).type, ITEMS, m.clock)
    made.items = dict(enumerate(values))
    m.changing(holder.fields, holder.born)
    holder.fields[ITEMS] = made


@native("std::__keyed::find")
def _find(m: Concrete, this: Object, key: Value) -> Pointer:
    index, is_there = _search(m, this, key)
    return _at(_array(this), index) if is_there else _end(m, this)


@native("std::__keyed::__place")
def _place(m: Concrete, this: Object, element: Value) -> Pointer:
    return _find(m, this, _key_of(this, element))


@native("std::__keyed::count")
def _count(m: Concrete, this: Object, key: Value) -> bool:
    return _search(m, this, key)[1]


@native("std::__keyed::lower_bound")
def _lower_bound(m: Concrete, this: Object, key: Value) -> Pointer:
    return _at(_array(this), _search(m, this, key)[0])


@native("std::__keyed::__add")
def _add(m: Concrete, this: Object, element: Value) -> bool:
    index, is_there = _search(m, this, _key_of(this, element))
    if not is_there:
        old = elements(this)
        _rebuild(m, this, [*old[:index], _new(m, _array(this), element), *old[index:]])
    return not is_there


@native("std::__keyed::__take")
def _add_all(m: Concrete, this: Object, given: Object) -> None:
    for element in elements(given):
        _add(m, this, element)


@native("std::__keyed::erase")
def _remove(m: Concrete, this: Object, key: Value) -> bool:
    index, is_there = _search(m, this, key)
    if is_there:
        old = elements(this)
        _rebuild(m, this, old[:index] + old[index + 1 :])
    return is_there


@native("std::__mapping::operator[]")
def _entry(m: Concrete, this: Object, key: Value) -> Value:
    if not _search(m, this, key)[1]:
        value = initialisers.default(m, this.type.arguments[1], "", "", True)
        _add(m, _keyed(this), _new(m, _array(this), Braced([key, value])))
    return _checked_entry(m, this, key)


@native("std::__mapping::at")
def _checked_entry(m: Concrete, this: Object, key: Value) -> Value:
    index, is_there = _search(m, this, key)
    if not is_there:
        throws(m)
    return m.member(_array(this).items[index], "second")
