"""The life of objects and arrays: construction, copying and destruction."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Final

from ascendlint.frontend import syntax as s
from ascendlint.specialise import (
    bitfields,
    calls,
    classes,
    conversions,
    expressions,
    flow,
    initialisers,
    lifetimes,
    lookup,
    merging,
    natives,
    overloads,
    ranking,
    typenames,
    undefined,
    views,
)
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import CONSTRUCTOR, DESTRUCTOR, Scope
from ascendlint.specialise.types import ArrayType, ClassType, ReferenceType, Type, UnknownType
from ascendlint.specialise.values import (
    VOID,
    Array,
    Braced,
    Cell,
    Choice,
    Int,
    Object,
    Unknown,
    Value,
    unset,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

_LITERALS: Final = (s.Integer, s.Real, s.Null)


def shell(
    m: Evaluator, type: ClassType, name: str, shared: dict[ClassType, Object] | None = None
) -> Object:
    """An object and its bases, with no members yet. It has each virtual base once, in `shared`."""
    made = Object(type, name, m.clock)
    if bases := classes.body(m, type).bases:
        shared = {} if shared is None else shared
        for base, is_virtual in zip_longest(bases, type.declaration[0].virtual[: len(bases)]):
            part = (shared.get(base) if is_virtual else None) or shell(m, base, name, shared)
            made.bases += (shared.setdefault(base, part) if is_virtual else part,)
        for base_part in made.bases:
            base_part.whole = made
    return made


def blank(m: Evaluator, type: Type, name: str, owner: str = "") -> Value:
    """Storage in which nothing is set."""
    type = type.bare
    if isinstance(type, ArrayType):
        array = Array(type, name, m.clock)
        array.rest = m.new_cell(unset(type.element.bare), type.element.bare, name + "[]", owner)
        return array
    if isinstance(type, UnknownType):
        return m.new_cell(Unknown(type.name, type), type, name, owner)
    if not isinstance(type, ClassType):
        return m.new_cell(unset(type), type, name, owner)
    made = shell(m, type, name)
    for inner in parts(made):
        for member in classes.layout(m, inner.type).members:
            kind = member.type
            is_reference = isinstance(kind, ReferenceType)
            inner.fields[member.name] = (
                unset(kind.bare) if is_reference else blank(m, kind, member.name, name)
            )
            if member.bits:
                bitfields.narrow(m, inner.fields[member.name], kind)
    return made


def parts(whole: Object) -> list[Object]:
    """An object and all of its bases."""
    found = [whole]
    for current in found:
        found.extend(current.bases)
    return found


def create(m: Evaluator, type: Type, name: str) -> Value:
    if not isinstance(type := type.bare, ClassType):
        return blank(m, type, name)
    made = shell(m, type, name)
    fill(m, made, {})
    return made


def construct(
    m: Evaluator,
    type: ClassType,
    arguments: Sequence[Value],
    name: str,
    *,
    zeroed: bool = False,
    labels: list[str] | None = None,
    syntax: Sequence[Any] = (),
) -> Object:
    made = shell(m, type, name)
    construct_in(m, made, arguments, zeroed, labels, syntax)
    return made


def construct_in(
    m: Evaluator,
    made: Object,
    arguments: Sequence[Value],
    zeroed: bool = False,
    labels: list[str] | None = None,
    syntax: Sequence[Any] = (),
) -> None:
    m.steps += 1
    type = made.type
    constructors = classes.special(m, type, CONSTRUCTOR)
    is_copy = len(arguments) == 1 and not labels and classes.derives(m, arguments[0].type, type)
    if is_copy and not initialisers.holds_objects(arguments[0]):
        arguments = [initialisers.copied(m, type, arguments[0], "")]
    chosen = overloads.choose(m, constructors, arguments) if constructors and not labels else None
    if chosen is not None and chosen.definition is not None:
        takes_own = bool(chosen.parameters) and chosen.parameters[0].bare is type
        takes_derived = (
            arguments and arguments[0].type is not type and chosen.cost < ranking.CONVERTED
        )
        if not is_copy or takes_own or takes_derived:
            calls.invoke(m, chosen, made, arguments, is_constructor=True)
            return
    if is_copy:
        source = conversions.as_base(m, arguments[0], type)
        if isinstance(source, Object) and lifetimes.is_copied_by_code(m, type):
            lifetimes.construct_by_member(m, made, source)
            return
        source = clone(m, source, made.name)
        assert isinstance(source, Object)
        made.fields, made.bases, made.origin = source.fields, source.bases, source.origin
        for base in made.bases:
            base.whole = made
    elif constructors is not None and constructors.natives:
        fill(m, made, {})
        natives.call(m, constructors, made, arguments, syntax)
    elif not arguments:
        fill(m, made, {}, zeroed)
    elif (parent := _inheriting(m, made)) is not None:
        fill(m, made, {parent.type: arguments})
    elif constructors is None or all(
        "default" in getattr(node, "specifiers", ()) for node, _ in constructors.candidates
    ):
        initialisers.aggregate(m, made, list(arguments), labels)
    else:
        fill(m, made, {})
        given = ", ".join(value.type.name for value in arguments)
        touched = [*arguments, made] if m.outside else arguments
        m.gap(f"no constructor of `{type.qualified}` that is known takes ({given})", touched)


def _inheriting(m: Evaluator, made: Object) -> Object | None:
    scope = classes.body(m, made.type)
    if made.bases and (
        scope.inherits_constructors
        or any(isinstance(node, s.Using) for node in scope.declared.get(_short(made.bases[0]), ()))
    ):
        return made.bases[0]
    return None


def _short(value: Object) -> str:
    return value.type.qualified.rpartition("::")[2]


def fill(m: Evaluator, made: Object, given: dict[Any, Any], zeroed: bool = False) -> None:
    """Initialise bases and members in order.

    `given` maps a base or a member's name to its arguments, or to a function that evaluates
    them, since they can depend on earlier members.
    """
    bases: Sequence[Object] = made.bases
    if bases and (virtual := classes.virtual_bases(m, made.type)):
        # Only the whole object constructs its virtual bases, and it does so first.
        first = [classes.part(made, x) for x in virtual] if made.whole is None else []
        bases = [*filter(None, first), *(x for x in bases if x.type not in virtual)]
    for base in bases:
        arguments = given.get(base.type, ())
        arguments = arguments() if callable(arguments) else arguments
        construct_in(m, base, arguments, zeroed or base.type in given)
        if zeroed and not arguments:
            undefined.excuse(m, base)
    shape = classes.layout(m, made.type)
    fields = made.fields
    frame = m.frame
    this, at = frame.this, m.at
    scope = classes.body(m, made.type)
    for name, type, node, bits in shape.members:
        early = fields.get(name) if m.concrete and not isinstance(type, ReferenceType) else None
        if (
            name not in given
            and early is None
            and (literal := shape.literals.get(name)) is not None
        ):
            assert isinstance(literal, Value)
            fields[name] = m.new_cell(literal, type, name, made.name)
            continue
        try:
            if name in given:
                arguments = given[name]
                arguments = arguments() if callable(arguments) else arguments
                value = initialisers.direct(m, type, arguments, name, made.name)
            elif node.value is not None:
                frame.this = made
                written = expressions.evaluate(m, node.value, scope)
                value = initialisers.copied(m, type, written, name, made.name)
                if isinstance(value, Cell) and not bits and _is_fixed(node.value, written):
                    shape.literals[name] = value.value
            else:
                value = initialisers.default(m, type, name, made.name, zeroed)
                if zeroed or shape.is_union or node in scope.overlaid:
                    undefined.excuse(m, value)
                elif not scope.is_prelude:  # The SDK's own class may have a default there.
                    undefined.leave_unset(m, value)
            if bits:
                bitfields.narrow(m, value, type)
        except NotUnderstood as error:
            m.gap(str(error))
            value = m.new_cell(Unknown(str(error), type.bare), type.bare, name)
        finally:
            frame.this, m.at = this, at
        if early is None:
            fields[name] = value
        else:
            copy_into(m, early, value)
    for name, _, node, _ in shape.members if shape.is_union and m.concrete is None else ():
        if name in given or (node.value is not None and not given):
            views.initialise_union(m, made, name)


def _is_fixed(node: s.Expr, value: Value) -> bool:
    """Whether a default value is the same for every object."""
    if isinstance(node, s.Unary):
        return isinstance(node.operand, _LITERALS)
    if isinstance(node, s.Braces):
        return all(isinstance(item, _LITERALS) for item in node.items)
    return isinstance(node, _LITERALS) or (isinstance(node, s.Name) and isinstance(value, Int))


def run_initialisers(
    m: Evaluator, made: Object, written: Sequence[s.Initialiser], scope: Scope
) -> None:
    """The part of a constructor that comes before its body."""
    given: dict[Any, Any] = {}
    names = {member.name for member in classes.layout(m, made.type).members}

    def later(item: s.Initialiser, inner: Scope, key: Any) -> Any:
        def evaluate() -> list[Value]:
            values = expressions.evaluate_all(m, item.arguments, inner)
            return [Braced(values)] if item.braced and isinstance(key, str) else values

        return evaluate

    for item in written:
        key: Any = item.target.parts[-1].name
        if item.pack:
            pattern = s.Call(item.target, item.arguments, item.target.position)
            for inner in typenames.pack_scopes(m, pattern, scope):
                key = lookup.resolve(m, item.target, inner)
                given[key] = later(item, inner, key)
            continue
        if len(item.target.parts) > 1 or key not in names:
            try:
                key = lookup.resolve(m, item.target, scope)
            except NotUnderstood:
                continue  # An unknown base: its members are unknown too.
            if key is made.type:
                construct_in(m, made, expressions.evaluate_all(m, item.arguments, scope))
                return
        given[key] = later(item, scope, key)
    fill(m, made, given)


def references(m: Evaluator, type: ClassType) -> frozenset[str]:
    return classes.layout(m, type).references


def clone(m: Evaluator, value: Value, name: str, owner: str = "") -> Value:
    if isinstance(value, Cell):
        return m.new_cell(value.value, value.type, name, owner)
    if isinstance(value, Object):
        m.steps += 1 + len(value.fields) // 8
        made = Object(value.type, name, m.clock)
        made.origin = value.origin
        shared = references(m, value.type)
        made.fields = {
            key: field if key in shared else clone(m, field, key, name)
            for key, field in value.fields.items()
        }
        for base in value.bases:
            copy = clone(m, base, name)
            assert isinstance(copy, Object)
            copy.whole = made
            made.bases += (copy,)
        return made
    if isinstance(value, Array):
        array = Array(value.type, name, m.clock)
        array.origin = value.origin
        array.items = {i: clone(m, x, f"{name}[{i}]", owner) for i, x in value.items.items()}
        if value.rest is not None:
            array.rest = m.new_cell(value.rest.value, value.rest.type, name + "[]", owner)
        return array
    if isinstance(value, Choice):
        value = merging.settled(m, value)
        if not isinstance(value, Choice):
            return clone(m, value, name, owner)
        first = clone(m, value.then, name, owner)
        for mine, theirs in paired_cells(m, first, clone(m, value.otherwise, name, owner)):
            mine.value = merging.merge(m, value.condition, mine.value, theirs.value)
        return first
    return value


def paired_cells(m: Evaluator, target: Value, source: Value) -> list[tuple[Cell, Cell]]:
    """The cells of two objects of one type, side by side."""
    if isinstance(target, Cell) and isinstance(source, Cell):
        return [(target, source)]
    pairs: list[tuple[Value, Value]] = []
    if isinstance(target, Object) and isinstance(source, Object):
        shared = references(m, target.type)
        pairs += zip(target.bases, source.bases, strict=False)
        for key, field in target.fields.items():
            if key not in shared and key in source.fields:
                pairs.append((field, source.fields[key]))
    elif isinstance(target, Array) and isinstance(source, Array):
        indices = list(target.items | source.items)
        pairs += [(m.element(target, index), m.element(source, index)) for index in indices]
        if target.rest is not None and source.rest is not None:
            pairs.append((target.rest, source.rest))
        target.origin = source.origin or target.origin
    elif isinstance(source, Unknown) and isinstance(target, (Cell, Object, Array)):
        return [
            (cell, Cell(Unknown(source.reason, cell.type), cell.type, "", 0))
            for cell in cells(m, target)
        ]
    return [pair for mine, theirs in pairs for pair in paired_cells(m, mine, theirs)]


def cells(m: Evaluator, value: Value) -> list[Cell]:
    return [cell for cell, _ in paired_cells(m, value, value)]


def copy_into(m: Evaluator, target: Value, source: Value) -> None:
    if m.concrete is not None and type(target) is type(source):
        m.concrete.copy_into(target, source)
        return
    if isinstance(source, Choice):
        source = clone(m, source, "")
    for mine, theirs in paired_cells(m, target, source):
        if mine.value is not theirs.value:
            m.write(mine, theirs.value)


def adopt(m: Evaluator, temporary: Object, name: str) -> Object:
    """Make a temporary into a variable, as copy elision does."""
    if temporary in m.frame.cleanups:
        m.frame.cleanups.remove(temporary)
    for inner in parts(temporary):
        inner.name = name
    _rekey(m, temporary, m.frame.depth)
    return temporary


def _rekey(m: Evaluator, owner: Object, place: object) -> None:
    """Key an object's cells by the variable that holds them now, not by where they were made."""
    for part in parts(owner) if owner.bases else (owner,):
        for name, field in part.fields.items():
            if isinstance(field, Cell) and isinstance(field.key, tuple):
                field.key = (owner.name, name, place)
                m.latest[field.key] = field
            elif isinstance(field, Object) and name not in references(m, part.type):
                _rekey(m, field, (place, owner.name))


def destroy(m: Evaluator, value: Value) -> None:
    if isinstance(value, Array):
        for index in sorted(value.items, reverse=True):
            destroy(m, value.items[index])
    elif isinstance(value, Choice):
        flow.each(m, value, lambda one: destroy(m, one) or VOID)  # type: ignore[func-returns-value]
    elif isinstance(value, Object) and classes.needs_destruction(m, value.type):
        destructor = classes.special(m, value.type, DESTRUCTOR)
        try:
            chosen = overloads.choose(m, destructor, ()) if destructor else None
            if chosen is not None and chosen.definition is not None:
                calls.invoke(m, chosen, value, ())
            elif destructor is not None and destructor.natives:
                natives.call(m, destructor, value, (), ())
        except NotUnderstood as error:
            m.gap(str(error))
        shared = references(m, value.type)
        for key in reversed(value.fields):
            if key not in shared:
                destroy(m, value.fields[key])
        for base in reversed(value.bases):
            destroy(m, base)
