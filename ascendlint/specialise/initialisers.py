"""The forms of initialisation: of variables, parameters, members and elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Final

from ascendlint.frontend import syntax as s
from ascendlint.specialise import (
    categories,
    classes,
    conversions,
    expressions,
    flow,
    lifetimes,
    lookup,
    merging,
    objects,
    overloads,
    pointers,
    ranking,
    templates,
    tiling,
    types,
    undefined,
    views,
)
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import (
    CONSTRUCTOR,
    AliasTemplate,
    ClassTemplate,
    Closure,
    Functions,
    Scope,
)
from ascendlint.specialise.types import (
    ArrayType,
    ClassType,
    PointerType,
    ReferenceType,
    Type,
    UnknownType,
)
from ascendlint.specialise.values import (
    AnyElement,
    Array,
    Braced,
    Cell,
    Choice,
    Int,
    Object,
    OpenField,
    Stored,
    Text,
    Unknown,
    Value,
    View,
    unset,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

INITIALIZER_LIST: Final = "std::initializer_list"
ITEMS: Final = "__items"  # The member in which a standard container keeps its elements.
LONGEST_OBJECT_ARRAY: Final = 256  # Past this, elements are made when they are first used.


def is_constant(node: s.Variable, declared: Type) -> bool:
    is_const = types.is_const(declared) and not isinstance(declared, ReferenceType)
    return is_const or "constexpr" in node.specifiers


def backdate(value: Value, born: int) -> None:
    """Make storage that was created on first use as old as it would otherwise be."""
    if isinstance(value, (Cell, Object, Array)) and value.born > born:
        value.born = born
        inner: list[Value] = []
        if isinstance(value, Object):
            inner = [*value.fields.values(), *value.bases]
        elif isinstance(value, Array):
            inner = [*value.items.values(), *([value.rest] if value.rest else [])]
        for item in inner:
            backdate(item, born)


def variable(m: Evaluator, node: s.Variable, declared: Type, scope: Scope) -> Value:
    """What a declared name stands for."""
    name = node.name.parts[-1].name
    written = node.value
    if isinstance(declared, ArrayType) and (placed := pointers.on_chip_array(m, node, declared)):
        return placed
    is_shared = m.in_threads and getattr(declared, "space", "") == "ubuf"
    if is_shared and (placed := pointers.on_chip_array(m, node, types.array_of(declared, 1))):
        return pointers.dereference(m, placed, name)
    if declared.bare is types.AUTO and isinstance(node.type, s.Name):
        named = lookup.resolve(m, node.type, scope)
        is_bare = written is None and node.arguments is None
        if isinstance(named, AliasTemplate) or (isinstance(named, ClassTemplate) and is_bare):
            declared = templates.instantiate(m, named, [])  # Its defaults are its arguments.
    if isinstance(written, s.Braces) and isinstance(declared.bare, ClassType):
        braces = expressions.evaluate(m, written, scope)
        assert isinstance(braces, Braced)
        if isinstance(declared, ReferenceType) and _is_named_in(m, braces, declared.bare):
            return copied(m, declared, braces, name)
        return _from_braces(m, declared.bare, braces, name, "", written.items)
    if written is None and node.arguments is None:
        made = default(m, declared, name, "", False)
        undefined.leave_unset(m, made)
        return made
    if written is not None:
        given = [expressions.evaluate(m, written, scope)]
    else:
        given = expressions.evaluate_all(m, node.arguments or (), scope)
    if declared.bare is types.AUTO and (template := _template_named(m, node.type, scope)):
        braced = given[0] if len(given) == 1 and isinstance(given[0], Braced) else None
        declared = deduced_class(m, template, braced.items if braced else given)
    if written is not None:
        return copied(m, declared, given[0], name)
    return direct(m, declared, given, name, "", node.arguments or ())


def _template_named(m: Evaluator, node: s.Expr, scope: Scope) -> ClassTemplate | None:
    while isinstance(node, s.Qualified):
        node = node.inner
    found = lookup.resolve(m, node, scope) if isinstance(node, s.Name) else None
    return found if isinstance(found, ClassTemplate) else None


def deduced_class(m: Evaluator, template: ClassTemplate, given: Sequence[Value]) -> ClassType:
    """Class template argument deduction, from a copy or from the constructors."""
    if len(given) == 1 and getattr(given[0].type, "template", None) is template:
        copy: ClassType = given[0].type
        return copy
    if template.qualified == "std::array" and given:
        length = Int(len(given), types.UINT64)
        made: ClassType = templates.instantiate(m, template, [given[0].type.bare, length])
        return made
    return overloads.class_from_arguments(m, template, given)


def default(m: Evaluator, type: Type, name: str, owner: str, zeroed: bool) -> Value:
    bare = type.bare
    if isinstance(type, ReferenceType):
        return unset(bare)
    if isinstance(bare, ClassType):
        return objects.construct(m, bare, (), name, zeroed=zeroed)
    if isinstance(bare, ArrayType):
        return _array(m, bare, [], name, owner, zeroed)
    if zeroed and not isinstance(bare, UnknownType):
        return m.new_cell(conversions.zero(bare), bare, name, owner)
    return objects.blank(m, bare, name, owner)


def direct(
    m: Evaluator,
    type: Type,
    given: Sequence[Value],
    name: str,
    owner: str,
    syntax: Sequence[Any] = (),
) -> Value:
    """`T name(arguments)`."""
    bare = type.bare
    if not given:
        return default(m, type, name, owner, True)
    if isinstance(bare, ClassType) and not isinstance(type, ReferenceType):
        only = given[0]
        if len(given) > 1 or not (only.type is bare or isinstance(only, (Braced, OpenField))):
            return objects.construct(m, bare, given, name, syntax=syntax)
    if isinstance(bare, UnknownType) and (len(given) > 1 or isinstance(given[0], Object)):
        m.gap(bare.name, given)
        return objects.blank(m, bare, name, owner)
    return copied(m, type, given[0], name, owner, explicit=True)


def copied(
    m: Evaluator, type: Type, value: Value, name: str, owner: str = "", explicit: bool = False
) -> Value:
    """`T name = value`: new storage, or for a reference what it refers to."""
    bare = type.bare
    number = value.value if isinstance(value, Cell) else value
    if number.__class__ is Int and number.type is bare and not isinstance(type, ReferenceType):
        return m.new_cell(number, bare, name, owner)
    is_container = m.outside and isinstance(value, Braced) and isinstance(bare, UnknownType)
    if isinstance(type, ReferenceType) and not is_container:
        category = categories.through(type, value)
        return categories.mark(_referred(m, bare, value, name), category)
    if bare is types.AUTO or isinstance(bare, UnknownType):
        if isinstance(value, Braced) and len(value.items) == 1 and bare is types.AUTO:
            value = value.items[0]
        if isinstance(value, (Functions, Closure, OpenField)) and not isinstance(bare, UnknownType):
            return m.new_cell(value, value.type, name, owner)
        if isinstance(bare, UnknownType) and not isinstance(value, OpenField):
            if m.outside is not None:
                m.outside.keep([value])
            return m.new_cell(Unknown(bare.name, bare), bare, name, owner)
        if isinstance(value, Braced):
            element = value.items[0].type.bare if value.items else types.INT32
            return _array(m, types.array_of(element, None), value.items, name, owner, True)
        bare = overloads.passed_type(value)
    elif isinstance(bare, PointerType) and bare.target.bare is types.AUTO:
        adds_const, bare = types.is_const(bare.target), overloads.passed_type(value)
        if adds_const and isinstance(bare, PointerType):
            bare = types.pointer_to(types.qualified(bare.target, True))
    if isinstance(bare, ClassType):
        return _object(m, bare, value, name, owner)
    if isinstance(bare, ArrayType):
        if bare.element.bare is types.CHAR and isinstance(value, Braced) and len(value.items) == 1:
            value = value.items[0] if isinstance(value.items[0], Text) else value
        if isinstance(value, Braced):
            return _array(m, bare, value.items, name, owner, True)
        if isinstance(value, Text):
            return m.new_cell(value, value.type, name, owner)
        if isinstance(value, Array) and lifetimes.is_copied_by_code(m, bare):
            items = [m.index(value, index) for index in sorted(value.items)]
            return _array(m, bare, items, name, owner, False)
        return objects.clone(m, value, name, owner)
    return m.new_cell(conversions.scalar(m, value, bare, explicit), bare, name, owner)


def _is_named_in(m: Evaluator, braces: Braced, bare: Type) -> bool:
    """Whether `T& r{x}` is `x` itself, and no temporary that is made from it."""
    only = braces.items[0].type.bare if len(braces.items) == 1 else types.VOID
    return only is bare or (isinstance(bare, ClassType) and classes.derives(m, only, bare))


def _referred(m: Evaluator, bare: Type, value: Value, name: str) -> Value:
    if isinstance(value, Braced) and _is_named_in(m, value, bare):
        value = value.items[0]
    source = value.type.bare
    if isinstance(value, Object) and not value.name:
        value.name = name  # It is no temporary now, so nothing may adopt it.
    if bare is types.AUTO or source is bare or isinstance(bare, UnknownType):
        return value
    if isinstance(bare, ClassType):
        if classes.derives(m, source, bare):
            return conversions.as_base(m, value, bare)
        return lifetimes.begin(m, _object(m, bare, value, name, ""))
    if isinstance(bare, ArrayType):
        return copied(m, bare, value, name) if isinstance(value, Braced) else value
    if isinstance(bare, PointerType) and bare.target.bare is types.AUTO:
        return value
    if isinstance(value, Unknown):
        return Unknown(value.reason, bare)
    return conversions.scalar(m, value, bare)


def _object(m: Evaluator, type: ClassType, value: Value, name: str, owner: str) -> Value:
    if isinstance(value, (Cell, Choice)):
        value = merging.settled(m, value.value if isinstance(value, Cell) else value)
    if isinstance(value, Choice) and value.type.bare is type and not holds_objects(value):
        read = flow.each(m, value, lambda arm: _object(m, type, arm, name, owner))
        return objects.clone(m, read, name, owner)
    if isinstance(value, Object) and value.type is type:
        if not value.name and value.whole is None:
            return objects.adopt(m, value, name)
        if not (classes.special(m, type, CONSTRUCTOR) or lifetimes.is_copied_by_code(m, type)):
            return objects.clone(m, value, name, owner)
    if isinstance(value, Braced):
        return _from_braces(m, type, value, name, owner, ())
    if isinstance(value, OpenField):
        return tiling.record(m, type, value.path + "." if value.path else "", name, value.index)
    if isinstance(value, (Stored, View, AnyElement)) and value.type.bare is type:
        return views.read_object(m, value, type, name)
    if isinstance(value, Unknown):
        made = objects.blank(m, type, name, owner)
        is_lost = m.concrete is not None and value.reason and not m.is_unevaluated
        if is_lost and any(cell.name == ITEMS + "[]" for cell in objects.cells(m, made)):
            raise NotUnderstood(value.reason)  # The container would otherwise seem empty.
        objects.copy_into(m, made, value)
        return made
    source = value.type.bare
    if (
        isinstance(source, ClassType)
        and not classes.derives(m, source, type)
        and conversions.operator_for(m, source, type)
    ):
        return _object(m, type, conversions.by_operator(m, value, type), name, owner)
    return objects.construct(m, type, [value], name)


def holds_objects(value: Value) -> bool:
    """Whether it is an object or a choice of objects, with nothing left to read from memory."""
    if isinstance(value, Choice):
        return holds_objects(value.then) and holds_objects(value.otherwise)
    return isinstance(value, Object)


def listed_type(m: Evaluator, type: Type, items: Sequence[Value]) -> Type | None:
    """The `T` if these braces make the class from a `std::initializer_list<T>`. Hosts only."""
    if m.concrete is None or not items or not isinstance(type, ClassType):
        return None
    if len(items) == 1 and items[0].type is type:
        return None
    element = m.concrete.list_element(type)
    fits = element and all(ranking.rank(m, item, element) is not None for item in items)
    return element if fits else None


def _from_braces(
    m: Evaluator, type: ClassType, braces: Braced, name: str, owner: str, syntax: Sequence[Any]
) -> Value:
    items = braces.items
    if element := listed_type(m, type, items):
        is_list = type.qualified == INITIALIZER_LIST
        listed = objects.shell(m, type if is_list else m.find(INITIALIZER_LIST, [element]), name)
        for part in objects.parts(listed):
            classes.layout(m, part.type)
        storage = listed.bases[0].fields[ITEMS] = Array(
            types.array_of(element, None), ITEMS, m.clock
        )
        storage.items = {i: copied(m, element, x, "element") for i, x in enumerate(items)}
        return listed if is_list else objects.construct(m, type, [listed], name)
    if len(items) == 1 and not braces.names and items[0].type is type:
        return _object(m, type, items[0], name, owner)
    constructors = classes.special(m, type, CONSTRUCTOR) if m.concrete and items else None
    if constructors and not overloads.choose(m, constructors, items):
        is_argument = overloads.choose(m, constructors, [braces])  # As in `Shape({2, 3})`.
        items = [braces] if is_argument else items
    return objects.construct(m, type, items, name, zeroed=True, labels=braces.names, syntax=syntax)


def aggregate(m: Evaluator, made: Object, items: list[Value], labels: list[str] | None) -> None:
    members = classes.layout(m, made.type).members
    given: dict[Any, Any] = {}
    if labels:
        given = {label: [item] for label, item in zip(labels, items, strict=True)}
    else:
        items.reverse()
        for base in made.bases:
            if items:
                item = _next_item(m, base.type, items)
                given[base.type] = item.items if isinstance(item, Braced) else [item]
        for member in members:
            if items and not member.is_padding:
                given[member.name] = [_next_item(m, member.type, items)]
    objects.fill(m, made, given, True)
    if items and not labels:
        reason = classes.unknown_base(m, made.type)
        m.gap(reason or f"`{made.type.qualified}` is given more values than it has members")


def _next_item(m: Evaluator, type: Type, items: list[Value]) -> Value:
    """Take one element's initialiser off a reversed list, supplying any braces left out."""
    bare, item = type.bare, items[-1]
    inner: list[Type] = []
    if not isinstance(item, (Braced, Unknown, OpenField)) and not isinstance(type, ReferenceType):
        if isinstance(bare, ArrayType):
            fills_it = isinstance(item, Text) and isinstance(bare.element.bare, types.IntType)
            if not (fills_it or isinstance(item, Array)):
                inner = [bare.element] * min(bare.length or 0, len(items))
        elif (
            isinstance(bare, ClassType)
            and classes.special(m, bare, CONSTRUCTOR) is None
            and ranking.rank(m, item, bare) is None
        ):
            inner = [member.type for member in classes.layout(m, bare).members]
    if not inner:
        return items.pop()
    return Braced([_next_item(m, element, items) for element in inner if items])


def _array(
    m: Evaluator, type: ArrayType, items: list[Value], name: str, owner: str, zeroed: bool
) -> Array:
    element = type.element.bare
    made = Array(type, name, m.clock)
    left = items[::-1]
    while left:
        index = len(made.items)
        item = _next_item(m, element, left)
        made.items[index] = copied(m, element, item, f"{name}[{index}]", owner)
    m.steps += len(items) // 4
    if type.length is None and items:
        made.type = types.array_of(type.element, len(made.items))
    if not isinstance(element, (ClassType, ArrayType)):
        rest = default(m, element, name + "[]", owner, zeroed)
        assert isinstance(rest, Cell)
        made.rest = rest
    elif (length := made.type.length or 0) <= LONGEST_OBJECT_ARRAY:
        for index in range(len(made.items), length):
            made.items[index] = default(m, element, f"{name}[{index}]", owner, zeroed)
    return made
