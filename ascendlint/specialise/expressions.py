"""Evaluates expressions. A variable evaluates to itself; `load` gives what it holds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Final

from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.regions import NO_SIZE
from ascendlint.events.traverse import statements as all_statements
from ascendlint.frontend import syntax as s
from ascendlint.specialise import (
    access,
    arithmetic,
    calls,
    categories,
    classes,
    conversions,
    declarations,
    flow,
    initialisers,
    lambdas,
    lifetimes,
    lookup,
    objects,
    pointers,
    statements,
    typenames,
    types,
    undefined,
)
from ascendlint.specialise.naming import operand_name
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import (
    Closure,
    Field,
    Functions,
    Global,
    Pack,
    Scope,
)
from ascendlint.specialise.types import ClassType, EnumType, Type, UnknownType
from ascendlint.specialise.values import (
    FALSE,
    NULL,
    TRUE,
    VOID,
    Address,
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
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

ONE: Final = Int(1, types.INT32)
_VARIABLES: Final = (*categories.STORAGE, Choice)


def evaluate(m: Evaluator, node: s.Expr, scope: Scope) -> Value:
    return m.handlers.get(type(node), _not_a_value)(m, node, scope)


def evaluate_all(m: Evaluator, nodes: Sequence[s.Expr], scope: Scope) -> list[Value]:
    found: list[Value] = []
    marked = []  # A later operand may use the storage of an earlier one in another way.
    for node in nodes:
        if isinstance(node, s.Expansion):
            scopes = typenames.pack_scopes(m, node.pattern, scope)
            found += [evaluate(m, node.pattern, inner) for inner in scopes]
        else:
            found.append(value := m.handlers.get(type(node), _not_a_value)(m, node, scope))
            if isinstance(value, categories.STORAGE):
                marked.append((value, value.category))
    for value, category in marked:
        value.category = category
    return found


def _is_operand(m: Evaluator, node: s.Expr, scope: Scope) -> bool:
    name = typenames.plain_name(node)
    return isinstance(lookup.unqualified(m, scope, name), Int) if name else type(node) is s.Integer


def constant(m: Evaluator, node: s.Expr, scope: Scope) -> Value:
    if isinstance(node, s.Integer):
        return literal(m, node, scope)
    if (
        isinstance(node, s.Binary)
        and _is_operand(m, node.left, scope)
        and _is_operand(m, node.right, scope)
    ):
        return evaluate(m, node, scope)  # It can have no effects to undo.
    with m.aside() as events:
        value = m.load(evaluate(m, node, scope))
    for event in all_statements(tuple(events)) if events else ():
        if isinstance(event, p.NotModelled):
            return Unknown(event.reason, value.type)
    return value


def condition(m: Evaluator, node: s.Expr, scope: Scope) -> Term:
    """What is not understood in it becomes a gap and an unknown outcome."""
    alive = len(m.frame.cleanups)
    try:
        holds = conversions.condition(m, evaluate(m, node, scope))
        lifetimes.end(m, alive)
        return m.decide(holds)
    except NotUnderstood as error:
        m.gap(str(error))
        return terms.truth(m.integer(Unknown(str(error), types.BOOL)))


def this_object(m: Evaluator) -> Object | None:
    """`*this`, which is `const` in a `const` method."""
    frame = m.frame
    if frame.this is not None:
        frame.this.category = categories.CONST if frame.is_const else categories.PLAIN
    return frame.this


def denoted(m: Evaluator, entity: Any) -> Value:
    if isinstance(entity, Field):
        this = this_object(m)
        if this is None or (this.type is not entity.owner and not classes.part(this, entity.owner)):
            if not m.is_unevaluated:
                raise NotUnderstood(f"`{entity.name}` is used without an object")
            return access.field(m, objects.blank(m, entity.owner, "value"), entity)
        return access.field(m, this, entity)
    if isinstance(entity, Global):
        if type(entity.constant) is Int:
            return entity.constant
        value = declarations.global_value(m, entity)
        return categories.mark(value, categories.CONST if entity.is_const else categories.PLAIN)
    if isinstance(entity, Value):
        return entity
    if isinstance(entity, UnknownType):
        return Unknown(entity.name, entity)
    raise lookup.NoMember(f"`{getattr(entity, 'name', 'a name')}` is not a value")


def _not_a_value(m: Evaluator, node: s.Expr, scope: Scope) -> Value:
    if isinstance(node, s.Unreadable):
        m.at = node.position
        raise NotUnderstood(node.reason)
    raise NotUnderstood(f"an expression ({type(node).__name__}) is not understood here")


def _name(m: Evaluator, node: s.Name, scope: Scope) -> Value:
    try:
        found = node.plain and lookup.unqualified(m, scope, node.plain)
        found = found or lookup.resolve(m, node, scope)
    except lookup.NotDeclared as error:
        return Unknown(str(error), types.unknown_type(str(error)))
    except lookup.NoMember as missing:
        if m.outside is None or m.is_unevaluated:
            raise
        return Unknown(str(missing), types.INT64)  # The host's prelude lists only some chips.
    if type(found) is Int:
        return found
    if type(found) is Cell:
        found.category = categories.of_name(scope, node.plain)
        return found
    if isinstance(found, _VARIABLES):
        return categories.mark(found, categories.of_name(scope, node.plain))
    return found if isinstance(found, Value) else denoted(m, found)


def literal(m: Evaluator, node: s.Integer, scope: Scope) -> Value:
    return Int(node.value, types.BUILT_IN[node.type])  # type: ignore[arg-type]


def _real(m: Evaluator, node: s.Real, scope: Scope) -> Value:
    return conversions.real(node.value, types.FLOAT if node.type == "float" else types.DOUBLE)


def _this(m: Evaluator, node: s.This, scope: Scope) -> Value:
    this = this_object(m)
    if this is None:
        raise NotUnderstood("`this` is used without an object")
    return pointers.address_of(m, this)


def _is_overloadable(value: Value) -> bool:
    return isinstance(value.type, ClassType) or (
        isinstance(value.type, EnumType) and value.type.scoped
    )


def _unary(m: Evaluator, node: s.Unary, scope: Scope) -> Value:
    operator = node.operator
    if operator == "&" and isinstance(node.operand, s.Index):
        owner = evaluate(m, node.operand.owner, scope)
        if isinstance(owner, Array):
            return pointers.moved(m, owner, m.integer(evaluate(m, node.operand.index, scope)))
        return pointers.address_of(m, index_of(m, node.operand, owner, scope))
    value = evaluate(m, node.operand, scope)
    if operator == "&":
        return pointers.address_of(m, value)
    m.at = node.position
    if _is_overloadable(value):
        operands = [value, Int(0, types.INT32)] if node.postfix else [value]
        if (result := calls.operator(m, operator, operands)) is not None:
            return result
    if operator == "*":
        return pointers.dereference(m, value, operand_name(node.operand))
    if operator in ("++", "--"):
        before = m.load(value)
        _assign_back(m, value, arithmetic.binary(m, operator[0], before, ONE))
        return before if node.postfix else value
    return arithmetic.unary(m, operator, _number(m, value))


def _number(m: Evaluator, value: Value) -> Value:
    value = m.load(value)
    if isinstance(value.type, ClassType) and not isinstance(value, Unknown):
        return m.load(conversions.by_operator(m, value, types.INT64))
    return value


def _assign_back(m: Evaluator, target: Value, result: Value) -> None:
    """Store the result of `+=` or the like, whose narrowing is an overflow, not a conversion."""
    type = target.type
    if isinstance(result, Int) and isinstance(type, types.IntType) and type is not types.BOOL:
        wrapped = Int(conversions.wrap(m, result.term, type, False), type)
        result = undefined.doubted(wrapped, result.doubt)
    m.assign(target, result)


def apply_binary(m: Evaluator, operator: str, left: Value, right: Value) -> Value:
    if _is_overloadable(left) or _is_overloadable(right):
        if (result := calls.operator(m, operator, [left, right])) is not None:
            return result
        return arithmetic.binary(m, operator, _number(m, left), _number(m, right))
    return arithmetic.binary(m, operator, m.load(left), m.load(right))


def _logical(m: Evaluator, operator: str, left: Value, right: Callable[[], Value]) -> Value:
    if isinstance(left, Unknown) and left.reason and m.is_constant:
        other = m.load(right())
        decisive = isinstance(other, Int) and other.term == (operator == "||")
        return other if decisive else Unknown(left.reason, types.BOOL)
    test = conversions.condition(m, left)

    def rest() -> Value:
        value = conversions.scalar(m, right(), types.BOOL)
        return value if isinstance(test, int) else Int(conversions.condition(m, value), types.BOOL)

    if operator == "&&":
        return m.branch(test, rest, lambda: FALSE)
    return m.branch(test, lambda: TRUE, rest)


def _beside(m: Evaluator, first: Value, node: s.Expr, scope: Scope) -> Value:
    """A second operand, which may use the object that is the first in another way."""
    category = first.category
    value = evaluate(m, node, scope)
    if isinstance(first, (Object, Array)):
        first.category = category
    return value


def _binary(m: Evaluator, node: s.Binary, scope: Scope) -> Value:
    operator = node.operator
    left = m.handlers.get(type(node.left), _not_a_value)(m, node.left, scope)
    if operator in ("&&", "||"):
        return _logical(m, operator, left, lambda: evaluate(m, node.right, scope))
    if isinstance(left, Cell) and isinstance(left.value, Int):
        left = left.value
    if type(left) is Int:
        right = m.handlers.get(type(node.right), _not_a_value)(m, node.right, scope)
    else:
        right = _beside(m, left, node.right, scope)
    if isinstance(right, Cell) and isinstance(right.value, Int):
        right = right.value
    m.at = node.position
    if operator == ",":
        return right
    if operator == ".*":
        return flow.each(m, m.load(right), lambda method: _bound(left, method))
    if type(left) is type(right) is Int and type(left.type) is type(right.type) is types.IntType:
        return arithmetic.on_integers(m, operator, left, right)
    return apply_binary(m, operator, left, right)


def _bound(owner: Value, method: Value) -> Value:
    if not isinstance(method, Functions) or not isinstance(owner, Object):
        raise NotUnderstood("a pointer to a member is not known")
    return Closure(method, owner, types.FUNCTION)


def _assign(m: Evaluator, node: s.Assign, scope: Scope) -> Value:
    value = evaluate(m, node.value, scope)
    if isinstance(value, Cell) and isinstance(value.value, Int):
        value = value.value
    target = evaluate(m, node.target, scope)
    m.at = node.position
    if isinstance(target.type, ClassType) and not isinstance(target, (Stored, View, Unknown)):
        result = calls.operator(m, node.operator + "=", [target, value])
        if result is not None:
            return result
    if node.operator:
        _assign_back(m, target, apply_binary(m, node.operator, target, value))
    else:
        m.assign(target, value)
    return value if isinstance(target, Stored) else target


def _conditional(m: Evaluator, node: s.Conditional, scope: Scope) -> Value:
    test = evaluate(m, node.condition, scope)
    if isinstance(test, Unknown) and test.reason and m.is_constant:
        return Unknown(test.reason, types.INT64)

    def arm(written: s.Expr) -> Callable[[], Value]:
        def run() -> Value:
            value = evaluate(m, written, scope)
            return value if isinstance(value, (Cell, Object, Array, Choice)) else m.load(value)

        return run

    m.at = node.position
    result = m.branch(conversions.condition(m, test), arm(node.then), arm(node.otherwise))
    if isinstance(result, Choice) and not isinstance(result.type, (ClassType, types.ArrayType)):
        sides = (result.then, result.otherwise)
        if not all(isinstance(side, Cell) and side.type is result.type for side in sides):
            return m.load(result)
    return result


def member_owner(m: Evaluator, node: s.Member, scope: Scope) -> Value:
    if isinstance(node.owner, s.This) and (this := this_object(m)) is not None:
        return this
    owner = evaluate(m, node.owner, scope)
    if not node.arrow:
        return owner
    while isinstance(owner, Object):
        owner = calls.operator(m, "->", [owner]) or pointers.address_of(m, owner)
    held = owner.value if isinstance(owner, Cell) else owner
    if isinstance(held, OpenField):
        return held
    return pointers.dereference(m, owner, operand_name(node.owner))


def _member(m: Evaluator, node: s.Member, scope: Scope) -> Value:
    owner = member_owner(m, node, scope)
    parts = node.name.parts
    if len(parts) == 1 and parts[0].arguments is None:
        return access.member(m, owner, parts[0].name)
    found = calls.member_named(m, owner.type, node.name, scope)
    return access.field(m, owner, found) if isinstance(found, Field) else denoted(m, found)


def index_of(m: Evaluator, node: s.Index, owner: Value, scope: Scope) -> Value:
    position = _beside(m, owner, node.index, scope)
    m.at = node.position
    if isinstance(owner.type, ClassType) and not isinstance(owner, Unknown):
        result = calls.operator(m, "[]", [owner, position], (node.index,))
        if result is None:
            raise NotUnderstood(f"`{owner.type.qualified}` has no `operator[]` that is known")
        return result
    return access.index(m, owner, m.integer(position), operand_name(node.owner))


def _index(m: Evaluator, node: s.Index, scope: Scope) -> Value:
    return index_of(m, node, evaluate(m, node.owner, scope), scope)


def _cast(m: Evaluator, node: s.Cast, scope: Scope) -> Value:
    type = typenames.type_of(m, node.type, scope)
    value = evaluate(m, node.operand, scope)
    m.at = node.position
    if not isinstance(type, types.ReferenceType):
        return lifetimes.begin(m, conversions.cast(m, value, type))
    if node.kind in ("const", "c"):  # Only these can take a `const` away.
        categories.mark(value, categories.PLAIN)
    category = categories.through(type, value)
    return categories.mark(conversions.cast(m, value, type), category)


def _size_of(m: Evaluator, node: s.SizeOf, scope: Scope) -> Value:
    operand = node.operand
    found: Any = None
    try:
        if isinstance(operand, s.Name):
            if node.kind == "sizeof...":
                found = typenames.whole_pack(operand.parts[0].name, scope)
            found = found or lookup.resolve(m, operand, scope)
        elif isinstance(operand, typenames.TYPE_SYNTAX):
            found = typenames.type_of(m, operand, scope)
        if isinstance(found, Pack):
            return Int(len(found.items), types.UINT64)
        if isinstance(found, Address) and found.place.size != NO_SIZE:  # An on-chip array.
            return Int(found.place.size, types.UINT64)
        if not isinstance(found, Type):
            with m.aside(unevaluated=True):
                found = evaluate(m, operand, scope).type
        measure = classes.alignment_of if node.kind == "alignof" else classes.size_of
        return Int(measure(m, found), types.UINT64)
    except lookup.NotDeclared as error:
        return Unknown(str(error), types.UINT64)


def _braces(m: Evaluator, node: s.Braces, scope: Scope) -> Value:
    if node.items and all(isinstance(item, s.Designated) for item in node.items):
        labelled = [item for item in node.items if isinstance(item, s.Designated)]
        values = [evaluate(m, item.value, scope) for item in labelled]
        return Braced(values, [item.field for item in labelled])
    return Braced(evaluate_all(m, node.items, scope))


def _fold(m: Evaluator, node: s.Fold, scope: Scope) -> Value:
    def later(written: s.Expr, inner: Scope) -> Callable[[], Value]:
        return lambda: evaluate(m, written, inner)

    operands = [later(node.pattern, x) for x in typenames.pack_scopes(m, node.pattern, scope)]
    if node.initial is not None:
        operands.insert(0 if node.from_left else len(operands), later(node.initial, scope))
    operator = node.operator
    if operator in ("&&", "||"):
        result: Value = TRUE if operator == "&&" else FALSE
        for operand in operands:
            result = _logical(m, operator, result, operand)
        return result
    values = [operand() for operand in operands]
    if operator == "," or not values:
        return values[-1] if values else VOID
    result = values.pop(0 if node.from_left else -1)
    for value in values if node.from_left else reversed(values):
        pair = (result, value) if node.from_left else (value, result)
        result = apply_binary(m, operator, *pair)
    return result


def _new(m: Evaluator, node: s.New, scope: Scope) -> Value:
    type = typenames.type_of(m, node.type, scope)
    made = initialisers.direct(m, type, evaluate_all(m, node.arguments, scope), "new", "")
    if node.placement is not None:
        target = pointers.dereference(m, evaluate(m, node.placement, scope))
        if target.type is made.type:
            objects.copy_into(m, target, made)
            made = target
    return pointers.decay(made) if isinstance(made, Array) else pointers.address_of(m, made)


def _statement_value(m: Evaluator, node: s.StatementValue, scope: Scope) -> Value:
    inner = Scope(scope)
    *first, last = node.body.statements or (s.Block(()),)
    statements.run(m, s.Block(tuple(first), scoped=False), inner)
    if isinstance(last, s.Evaluate):
        return m.load(evaluate(m, last.value, inner))
    statements.run(m, last, inner)
    return VOID


HANDLERS: Final[dict[type, Callable[[Evaluator, Any, Scope], Value]]] = {
    s.Name: _name,
    s.Integer: literal,
    s.Real: _real,
    s.Text: lambda m, node, scope: Text(node.value),
    s.Null: lambda m, node, scope: NULL,
    s.This: _this,
    s.Unary: _unary,
    s.Binary: _binary,
    s.Assign: _assign,
    s.Conditional: _conditional,
    s.Call: lambda m, node, scope: calls.call(m, node, scope),
    s.Launch: lambda m, node, scope: m.launch(node, scope),
    s.Member: _member,
    s.Index: _index,
    s.Cast: _cast,
    s.SizeOf: _size_of,
    s.Braces: _braces,
    s.Fold: _fold,
    s.Lambda: lambda m, node, scope: lambdas.closure(m, node, scope),
    s.New: _new,
    s.StatementValue: _statement_value,
}
