"""The members, bases and memory layout of classes."""

from __future__ import annotations

from itertools import zip_longest
from typing import TYPE_CHECKING, Final, NamedTuple

from ascendlint.frontend import printer
from ascendlint.frontend import syntax as s
from ascendlint.specialise import assumptions, expressions, lookup, templates, typenames, types
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import (
    CONSTRUCTOR,
    DESTRUCTOR,
    ClassScope,
    Functions,
    declared_names,
)
from ascendlint.specialise.types import ArrayType, ClassType, ReferenceType, Type, UnknownType
from ascendlint.specialise.values import Category, Int, Object

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

DEEPEST_INHERITANCE: Final = 256


class Member(NamedTuple):
    name: str
    type: Type  # As declared if it is a reference or a bit-field, else bare.
    node: s.Variable
    bits: int  # The width of a bit-field, or 0.

    @property
    def is_padding(self) -> bool:
        """Whether it is a bit-field with no name, as in `uint32_t : 4`."""
        return self.node.bits is not None and not self.name.isidentifier()


class Layout:
    def __init__(self, members: list[Member], is_union: bool) -> None:
        self.members = members
        self.is_union = is_union
        self.references = frozenset(x.name for x in members if isinstance(x.type, ReferenceType))
        self.offsets: dict[str | ClassType, int] = {}
        self.shifts: dict[str, int] = {}  # Where a bit-field starts, in the word at its offset.
        self.categories: dict[str, Category] = {}  # Of members that do not take the object's.
        self.copy_runs_code: dict[str, bool] = {}
        self.size = 0
        self.unmeasurable = ""  # Why it has no size.
        self.alignment = 1
        self.needs_destruction: bool | None = None
        self.literals: dict[str, object] = {}  # Default values that are the same every time.


def body(m: Evaluator, type: ClassType) -> ClassScope:
    if type.body is not None:
        return type.body
    node, home = templates.definition(m, type) if type.template else type.declaration
    scope = ClassScope(home, type)
    if node.members is None:
        scope.unknown_base = f"`{type.name}` is declared but not defined"
        scope.is_prelude = m.unit.is_prelude(node.position)
    else:
        index = m.unit.class_indexes.get(node)
        if index is None:
            scope.is_prelude = m.unit.is_prelude(node.position)
            _index(scope, node.members.get(), type.qualified.rpartition("::")[2], node.union)
            _attach_assumptions(m, node.members.get())
            m.unit.class_indexes[node] = scope
        else:
            scope.share_index(index)
    type.declaration = (node, home)
    type.body = scope
    if not node.bases:
        return scope
    m.unit.nesting += 1
    try:
        if m.unit.nesting > DEEPEST_INHERITANCE:
            raise NotUnderstood(f"the bases of `{type.qualified}` nest too deeply")
        for base in typenames.arguments(m, node.bases, home):
            base = base.bare if isinstance(base, Type) else base
            if isinstance(base, ClassType) and not derives(m, base, type):
                scope.bases.append(base)
            else:
                scope.unknown_base = getattr(base, "name", "a base class is not understood")
    except NotUnderstood as error:
        scope.unknown_base = str(error)
    finally:
        m.unit.nesting -= 1
    scope.visible.clear()
    return scope


def _attach_assumptions(m: Evaluator, members: tuple[s.Stmt, ...]) -> None:
    above: list[s.Assume] = []
    for member in (*members, s.Block(())):
        if isinstance(member, s.Assume):
            above.append(member)
        elif above and (function := assumptions.function_below(above, member, True)):
            m.unit.preconditions[function] = tuple(above)
            above.clear()


def _index(scope: ClassScope, members: tuple[s.Stmt, ...], class_name: str, is_union: bool) -> None:
    for member in members:
        if isinstance(member, s.Block):
            _index(scope, member.statements, class_name, is_union)
        elif isinstance(member, s.Class) and member.anonymous and member.members is not None:
            first = len(scope.data)
            _index(scope, member.members.get(), class_name, is_union or member.union)
            if member.union:
                _join_names(scope, first, len(member.members.get()))
            for index, node in enumerate(scope.data[first:]):
                if member.union:
                    scope.overlaid.setdefault(node, False)
                elif index and is_union:
                    scope.overlaid[node] = True
        elif isinstance(member, s.Using) and _names_constructor(member.name):
            scope.inherits_constructors = True
        else:
            if isinstance(member, s.Variable) and "static" not in member.specifiers:
                scope.data.append(member)
            for name in declared_names(member):
                key = CONSTRUCTOR if name == class_name else name
                scope.declared.setdefault(key, []).append(member)


def _join_names(scope: ClassScope, first: int, count: int) -> None:
    """The members of an anonymous union are one member, if they all have one type."""
    added = scope.data[first:]
    if len(added) == count and len({printer.show(node.type) for node in added}) == 1:
        kept, *others = (node.name.parts[-1].name for node in added)
        scope.aliases.update(dict.fromkeys(others, kept))
        del scope.data[first + 1 :]


def _names_constructor(name: s.Name) -> bool:
    return len(name.parts) > 1 and name.parts[-1].name == name.parts[-2].name


def unknown_base(m: Evaluator, type: ClassType) -> str:
    """Why some of its members may be unknown, or ""."""
    scope = body(m, type)
    return scope.unknown_base or next(filter(None, [unknown_base(m, b) for b in scope.bases]), "")


def ancestry(m: Evaluator, type: ClassType) -> list[ClassType]:
    """Itself, then its bases, the nearest first."""
    found = [type]
    for current in found:
        found.extend(base for base in body(m, current).bases if base not in found)
    return found


def virtual_bases(m: Evaluator, type: ClassType) -> list[ClassType]:
    """Its virtual bases, direct or not, in the order in which they are constructed."""
    bases, found = body(m, type).bases, []
    for base, is_virtual in zip_longest(bases, type.declaration[0].virtual[: len(bases)]):
        found += [*virtual_bases(m, base), *[base] * bool(is_virtual)]
    return list(dict.fromkeys(found))


def derives(m: Evaluator, type: Type, base: Type) -> bool:
    return type is base or (isinstance(type, ClassType) and base in ancestry(m, type))


def part(whole: Object, type: Type) -> Object | None:
    """The object itself, or its base of that class."""
    if whole.type is type:
        return whole
    for base in whole.bases:
        if (found := part(base, type)) is not None:
            return found
    return None


def most_derived(value: Object) -> Object:
    while value.whole is not None:
        value = value.whole
    return value


def special(m: Evaluator, type: ClassType, name: str) -> Functions | None:
    """The class's own constructors or destructor."""
    found = lookup.own(m, body(m, type), name)
    return found if isinstance(found, Functions) else None


def layout(m: Evaluator, type: ClassType) -> Layout:
    found: Layout | None = type.layout
    if found is None:
        scope = body(m, type)
        members, categories = [], {}
        for node in scope.data:
            try:
                declared = typenames.type_of(m, node.type, scope)
            except NotUnderstood as error:
                declared = types.unknown_type(str(error))
            width = expressions.constant(m, node.bits, scope) if node.bits else None
            bits = width.term if isinstance(width, Int) and isinstance(width.term, int) else 0
            if declared.bare is type:
                declared = types.unknown_type(f"`{type.name}` contains itself")
            kept = declared if isinstance(declared, ReferenceType) else declared.bare
            always_fits = kept is types.BOOL or isinstance(kept, types.EnumType)
            if isinstance(kept, types.IntType) and 0 < bits < kept.bits and not always_fits:
                kept = types.bit_field(kept, bits)
            name = node.name.parts[-1].name
            members.append(Member(name, kept, node, bits))
            if types.is_const(declared):
                categories[name] = Category.CONST
            elif isinstance(declared, ReferenceType) or "mutable" in node.specifiers:
                categories[name] = Category.PLAIN
        found = type.layout = Layout(members, type.declaration[0].union)
        found.categories = categories
    return found


def needs_destruction(m: Evaluator, type: Type) -> bool:
    if isinstance(type, ArrayType):
        return needs_destruction(m, type.element.bare)
    if not isinstance(type, ClassType):
        return False
    shape = layout(m, type)
    if shape.needs_destruction is None:
        shape.needs_destruction = False
        parts = (*body(m, type).bases, *(member.type for member in shape.members))
        shape.needs_destruction = special(m, type, DESTRUCTOR) is not None or any(
            needs_destruction(m, inner) for inner in parts
        )
    return shape.needs_destruction


def measured(m: Evaluator, type: ClassType) -> Layout:
    """The layout, with its offsets and size."""
    shape = layout(m, type)
    if shape.size:
        return shape
    if reason := shape.unmeasurable or unknown_base(m, type):
        raise lookup.NotDeclared(reason)
    try:
        _measure(m, type, shape)
    except lookup.NotDeclared as error:
        shape.unmeasurable = str(error)
        raise
    return shape


def _measure(m: Evaluator, type: ClassType, shape: Layout) -> None:
    end = previous_end = 0  # In bits.
    follows = {x.name for x in shape.members if body(m, type).overlaid.get(x.node)}
    breaks = {x.name for x in shape.members if x.is_padding and not x.bits}  # `: 0` ends a word.
    node = type.declaration[0]
    asked = {x.name: _asked_alignment(m, x.node, type) for x in shape.members if x.node.alignment}
    if True in node.virtual:
        raise lookup.NotDeclared(f"the layout of `{type.name}` has a virtual base")
    shape.alignment = _asked_alignment(m, node, type)
    parts: list[tuple[str | ClassType, Type, int]] = [(b, b, 0) for b in body(m, type).bases]
    for key, inner, bits in parts + [(x.name, x.type, x.bits) for x in shape.members]:
        if isinstance(inner, ReferenceType):
            inner = types.UINT64
        alignment = max(alignment_of(m, inner), asked.get(str(key), 1))
        alignment = min(alignment, node.packing or alignment)
        takes_no_room = key in breaks or (key is inner and is_empty(m, inner))
        size = 0 if takes_no_room else size_of(m, inner) * 8
        start = end if not shape.is_union else previous_end if key in follows else 0
        if not bits or start % size + bits > size:
            start = -(-start // (alignment * 8)) * alignment * 8
        if bits:
            shape.shifts[str(key)] = start % size
        shape.offsets[key] = (start - start % size if bits else start) // 8
        shape.alignment = max(shape.alignment, alignment)
        previous_end = start + (bits or size)
        end = max(end, previous_end)
    shape.size = max(-(-end // (shape.alignment * 8)) * shape.alignment, 1)


def _asked_alignment(m: Evaluator, node: s.Class | s.Variable, type: ClassType) -> int:
    given = typenames.argument(m, node.alignment, body(m, type)) if node.alignment else None
    if isinstance(given, Type):
        return alignment_of(m, given)
    return max(given.term, 1) if isinstance(given, Int) and isinstance(given.term, int) else 1


def is_empty(m: Evaluator, type: Type) -> bool:
    return isinstance(type, ClassType) and not any(body(m, x).data for x in ancestry(m, type))


def size_of(m: Evaluator, type: Type) -> int:
    type = type.bare
    if type.bits:
        return max(type.bits // 8, 1)
    if isinstance(type, ClassType):
        return measured(m, type).size
    if isinstance(type, ArrayType):
        return (type.length or 0) * size_of(m, type.element)
    if isinstance(type, UnknownType):
        raise lookup.NotDeclared(type.name)
    return 1


def alignment_of(m: Evaluator, type: Type) -> int:
    type = type.bare
    if isinstance(type, ArrayType):
        return alignment_of(m, type.element)
    return measured(m, type).alignment if isinstance(type, ClassType) else size_of(m, type)
