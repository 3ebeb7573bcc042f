"""Calls: finding what is called, and running the user's functions inline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Final

from ascendlint.frontend import syntax as s
from ascendlint.specialise import (
    assumptions,
    builtins,
    categories,
    classes,
    conversions,
    expressions,
    flow,
    initialisers,
    lifetimes,
    lookup,
    merging,
    natives,
    objects,
    overloads,
    ranking,
    shortcuts,
    skipping,
    statements,
    templates,
    typenames,
    types,
    undefined,
)
from ascendlint.specialise.native import NotUnderstood, Written
from ascendlint.specialise.overloads import Chosen
from ascendlint.specialise.scopes import (
    DESTRUCTOR,
    AliasTemplate,
    ClassTemplate,
    Closure,
    Field,
    Functions,
    Namespace,
    Pack,
    Scope,
)
from ascendlint.specialise.state import Frame
from ascendlint.specialise.types import ClassType, EnumType, PointerType, Type, UnknownType
from ascendlint.specialise.values import (
    VOID,
    Braced,
    Cell,
    Choice,
    Int,
    Object,
    OpenField,
    Pointer,
    Stored,
    Unknown,
    Value,
    unset,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

DEEPEST_CALL: Final = 300
DEEPEST_UNDECIDED_RECURSION: Final = (
    4  # Calls of a function by itself under conditions that are open.
)


def call(m: Evaluator, node: s.Call, scope: Scope) -> Value:
    callee = node.callee
    m.steps += 1
    if isinstance(callee, s.Member):
        owner = expressions.member_owner(m, callee, scope)
        category = categories.of(owner)
        arguments = expressions.evaluate_all(m, node.arguments, scope)
        categories.mark(owner, category)  # An argument may have used the same object.
        m.at = node.position
        owner = merging.settled(m, owner.value if isinstance(owner, Cell) else owner)
        if isinstance(owner, Choice):
            return _method_of_one(m, node, owner, arguments, scope)
        return _method(m, node, owner, arguments, scope)
    entity: Any
    if isinstance(callee, s.Name):
        last = callee.parts[-1]
        if len(callee.parts) == 1 and builtins.is_builtin(last.name):
            return builtins.call(m, last.name, node, scope)
        try:
            entity = lookup.resolve(m, callee, scope)
        except lookup.NotDeclared as error:
            entity = Unknown(str(error), types.unknown_type(str(error)))
    elif isinstance(callee, typenames.TYPE_SYNTAX):
        entity = typenames.type_of(m, callee, scope)
    else:
        entity = expressions.evaluate(m, callee, scope)
    if node.arguments and isinstance(node.arguments[0], s.Designated):
        arguments = [expressions.evaluate(m, s.Braces(node.arguments), scope)]
    else:
        arguments = expressions.evaluate_all(m, node.arguments, scope)
    m.at = node.position
    if isinstance(entity, (ClassTemplate, AliasTemplate)):
        if isinstance(entity, AliasTemplate):
            entity = templates.instantiate(m, entity, [])
        else:
            entity = initialisers.deduced_class(m, entity, arguments)
    if isinstance(entity, Type):
        return _construct(m, entity, arguments, node)
    is_plain = isinstance(callee, s.Name) and len(callee.parts) == 1 and not callee.rooted
    if isinstance(entity, Functions) and entity.name != "lambda":
        this = expressions.this_object(m)
        result = try_call(m, entity, this, arguments, node.arguments, is_virtual=is_plain)
        if result is not None:
            return result
    elif not isinstance(entity, Unknown):
        return call_value(m, expressions.denoted(m, entity), arguments, node.arguments)
    if is_plain:
        assert isinstance(callee, s.Name)
        others = associated(m, callee.parts[0].name, scope, arguments)
        if others is not None:
            if callee.parts[0].arguments is not None:
                others = templates.applied(m, others, callee.parts[0], scope)
            if (result := try_call(m, others, None, arguments, node.arguments)) is not None:
                return result
    this = m.frame.this if m.outside else None
    if this and (isinstance(entity, Functions) or classes.unknown_base(m, this.type)):
        arguments.append(this)  # It may be a method.
    written = callee.parts[-1].name if isinstance(callee, s.Name) else ""
    return skipping.unknown_call(m, entity, arguments, Written(written))


def _construct(m: Evaluator, type: Type, arguments: list[Value], node: s.Call) -> Value:
    bare = type.bare
    if isinstance(bare, UnknownType) and len(arguments) > 1:
        return skipping.unknown_call(m, Unknown(bare.name, bare), arguments)
    if node.braced and initialisers.listed_type(m, bare, arguments):
        return conversions.convert(m, Braced(arguments), bare)
    if not isinstance(bare, ClassType):
        if len(arguments) == 1 and not isinstance(bare, types.ArrayType):
            return conversions.cast(m, arguments[0], type)
        return conversions.convert(m, Braced(arguments), type)
    return lifetimes.begin(m, initialisers.direct(m, bare, arguments, "", "", node.arguments))


def associated(
    m: Evaluator, name: str, scope: Scope | None, arguments: Sequence[Value]
) -> Functions | None:
    """The functions of this name outside classes, and in the arguments' own namespaces."""
    found = [lookup.unqualified(m, scope, name, skip_classes=True)] if scope else []
    pending = [value.type for value in arguments]
    seen = set()
    while pending:
        type = pending.pop().bare
        if type in seen:
            continue
        seen.add(type)
        home: Scope | None = None
        if isinstance(type, PointerType):
            pending.append(type.target)
        elif isinstance(type, EnumType):
            home = type.scope
        elif isinstance(type, ClassType):
            body = classes.body(m, type)
            home = type.home
            pending += [*body.bases, *(x for x in type.arguments if isinstance(x, Type))]
            own = lookup.own(m, body, name)
            if isinstance(own, Functions):
                friends = [
                    x for x in own.candidates if "friend" in getattr(x.node, "specifiers", ())
                ]
                found.append(Functions(name, tuple(friends)))
        while home is not None and not isinstance(home, Namespace):
            home = home.parent
        if home is not None:
            found.append(lookup.in_namespace(m, home, name))
    result = None
    for functions in found:
        if isinstance(functions, Functions) and (functions.candidates or functions.natives):
            result = functions if result is None else result.joined(functions)
    return result


def member_named(m: Evaluator, type: Type, name: s.Name, scope: Scope) -> Any:
    """What `.name` means on an object of this type."""
    *path, last = name.parts
    if path:
        qualifier = s.Name(tuple(path), name.position, name.rooted, name.root)
        try:
            type = lookup.resolve(m, qualifier, scope)
        except lookup.NotDeclared:
            type = lookup.inside(m, type, path[-1].name)
    found = lookup.inside(m, type, last.name)
    return found if last.arguments is None else templates.applied(m, found, last, scope)


def _is_null_object(owner: Value) -> bool:
    is_object = isinstance(owner, Stored) and isinstance(owner.type.bare, ClassType)
    return is_object and isinstance(owner, Stored) and not owner.place.memory


def _method_of_one(
    m: Evaluator, node: s.Call, owner: Choice, arguments: list[Value], scope: Scope
) -> Value:
    """A pointer that only some paths have set must be set here. That is a check, and no gap."""
    assert isinstance(node.callee, s.Member)
    options = merging.alternatives(owner)
    nulls = [when for when, one in options if _is_null_object(one)]
    is_checked = 0 < len(nulls) < len(options) and undefined.is_watched(m)
    if is_checked:
        undefined.check_object(m, node.callee.name.parts[-1].name, nulls)

    def call_on(one: Value) -> Value:
        if is_checked and _is_null_object(one):
            return unset(types.VOID)
        return _method(m, node, one, arguments, scope)

    return flow.each(m, owner, call_on)


def _method(
    m: Evaluator, node: s.Call, owner: Value, arguments: list[Value], scope: Scope
) -> Value:
    assert isinstance(node.callee, s.Member)
    name = node.callee.name
    written = name.parts[-1].name
    if written == DESTRUCTOR:
        objects.destroy(m, owner)
        return VOID
    if isinstance(owner, OpenField) and written.startswith("get_") and not arguments:
        return m.member(owner, written[4:])
    if isinstance(owner, Stored) and m.concrete is not None:
        owner = m.concrete.absent(owner)
    if isinstance(owner, Stored) and isinstance(owner.type.bare, ClassType):
        if not owner.place.memory:
            return skipping.unknown_call(
                m, Unknown(f"`{written}` is called through a null pointer", types.VOID), arguments
            )
        owner = initialisers.copied(m, owner.type, owner, owner.name)
    if not isinstance(owner, Object):
        reason = getattr(owner, "reason", "") or f"`{written}` is called on an unknown object"
        return skipping.unknown_call(
            m, Unknown(reason, types.VOID), arguments, Written(written, True)
        )
    try:
        found = member_named(m, owner.type, name, scope)
    except (lookup.NotDeclared, lookup.NoMember) as error:
        if m.is_unevaluated:
            raise
        reason = str(error)
        if isinstance(error, lookup.NoMember):
            reason = types.undeclared(f"`{owner.type.qualified}::{written}`").name
        return skipping.unknown_call(m, Unknown(reason, types.VOID), [owner, *arguments])
    if not isinstance(found, Functions):
        held = m.member(owner, written) if isinstance(found, Field) else m.denoted(found)
        return call_value(m, held, arguments, node.arguments)
    result = try_call(m, found, owner, arguments, node.arguments, len(name.parts) == 1)
    if result is None:
        return skipping.unknown_call(m, found, [*arguments, owner] if m.outside else arguments)
    return result


def call_value(
    m: Evaluator, callee: Value, arguments: Sequence[Value], syntax: Sequence[Any] = ()
) -> Value:
    """Call a function, a lambda or an object that has `operator()`."""

    def one(value: Value) -> Value:
        result = None
        if isinstance(value, Closure):
            is_method = value.type is types.FUNCTION
            result = try_call(m, value.functions, value.this, arguments, syntax, is_method)
        elif isinstance(value, Functions):
            result = try_call(m, value, expressions.this_object(m), arguments, syntax)
        elif isinstance(value, Pointer) and value.target is None and not m.concrete:
            result = VOID  # A callback that was never set: whatever guards the call rules it out.
        elif isinstance(value, Object):
            result = operator(m, "()", [value, *arguments], syntax)
        return skipping.unknown_call(m, value, arguments) if result is None else result

    return flow.each(m, m.load(callee), one)


def operator(
    m: Evaluator, symbol: str, operands: list[Value], syntax: Sequence[Any] = ()
) -> Value | None:
    """Call an overloaded operator, if there is one for these operands."""
    name = "operator" + symbol
    first = merging.settled(m, operands[0])
    if isinstance(first.type, ClassType):
        if symbol == "=" and lifetimes.hides_assignment(m, first.type, operands[1]):
            return None
        found = lookup.in_class(m, classes.body(m, first.type), name)
        if isinstance(found, Functions):
            rest = operands[1:]
            if isinstance(first, Object):
                if (result := try_call(m, found, first, rest, syntax)) is not None:
                    return result
            elif isinstance(first, Choice) and (found.natives or _has_body(m, found, rest)):
                return flow.each(m, first, lambda one: _required(m, symbol, [one, *rest], syntax))
    if symbol in ("=", "[]", "()", "->"):
        return None
    others = associated(m, name, m.unit.root, operands)
    return try_call(m, others, None, operands, ()) if others else None


def _has_body(m: Evaluator, functions: Functions, arguments: Sequence[Value]) -> bool:
    chosen = overloads.choose(m, functions, arguments)
    return chosen is not None and chosen.definition is not None


def _required(m: Evaluator, symbol: str, operands: list[Value], syntax: Sequence[Any]) -> Value:
    result = operator(m, symbol, operands, syntax)
    if result is None:
        raise NotUnderstood(f"no `operator{symbol}` that is known fits `{operands[0].type.name}`")
    return result


def try_call(
    m: Evaluator,
    functions: Functions,
    this: Object | None,
    arguments: Sequence[Value],
    syntax: Sequence[Any],
    is_virtual: bool = False,
) -> Value | None:
    """None if nothing in the set takes these arguments."""
    may_search = functions.arguments and functions.candidates and not arguments
    if may_search and (is_listed := shortcuts.searched(m, functions)) is not None:
        return is_listed
    chosen = overloads.choose(m, functions, arguments, this=this)
    if (
        chosen is not None
        and is_virtual
        and this
        and _is_overridable(m, chosen, this, functions.name)
    ):
        whole = classes.most_derived(this)
        whole.category = categories.CONST if chosen.is_const else categories.PLAIN
        overrides = lookup.in_class(m, classes.body(m, whole.type), functions.name)
        if isinstance(overrides, Functions) and (
            override := overloads.choose(m, overrides, arguments, this=whole)
        ):
            chosen, this = override, whole
    if functions.natives and (
        chosen is None or chosen.definition is None or chosen.cost >= ranking.BY_USER
    ):
        owner = classes.part(this, functions.owner) if this and functions.owner else None
        result = natives.call(m, functions, owner, arguments, syntax)
        if result is not None:
            return result
    if chosen is None or "default" in chosen.declaration.specifiers:
        return None
    if "constexpr" in chosen.declaration.specifiers and chosen.owner is None and not m.concrete:
        return _remembered(m, chosen, arguments)
    return invoke(m, chosen, this, arguments)


def _is_overridable(m: Evaluator, chosen: Chosen, this: Object, name: str) -> bool:
    """An override is virtual too, whether or not it says so."""
    if "virtual" in chosen.declaration.specifiers:
        return True
    if this.whole is None or not this.bases:
        return False
    for base in objects.parts(this)[1:]:
        found = lookup.own(m, classes.body(m, base.type), name)
        for node, _ in found.candidates if isinstance(found, Functions) else ():
            if "virtual" in getattr(node, "specifiers", ()):
                return True
    return False


def _remembered(m: Evaluator, chosen: Chosen, arguments: Sequence[Value]) -> Value:
    """A `constexpr` function of constants runs once."""
    given = [x.value if isinstance(x, Cell) else x for x in arguments]
    numbers = [x.term for x in given if isinstance(x, Int) and isinstance(x.term, int)]
    if len(numbers) < len(given) or m.is_unevaluated:
        return invoke(m, chosen, None, arguments)
    key = (chosen.definition, chosen.scope, *numbers)
    result = m.unit.constant_calls.get(key)
    if result is None:
        events = len(m.body)
        result = invoke(m, chosen, None, arguments)
        untouched = all(getattr(a, "value", a) is b for a, b in zip(arguments, given, strict=True))
        is_pure = untouched and len(m.body) == events and chosen.declaration.name.parts
        if is_pure and isinstance(result, Int) and isinstance(result.term, int):
            m.unit.constant_calls[key] = result
    return result


def bind(m: Evaluator, chosen: Chosen, arguments: Sequence[Value], scope: Scope) -> None:
    assert chosen.definition is not None
    parameters = chosen.definition.signature.get().parameters
    declared = chosen.declaration.signature.get().parameters
    wanted = chosen.parameters
    if chosen.owner is not None:
        m.frame.is_const = chosen.is_const
    elif m.frame.this is not None:  # A lambda has the `this` of the method around it.
        m.frame.is_const = categories.of_name(chosen.scope, categories.THIS) is categories.CONST
    for index, parameter in enumerate(parameters):
        name = parameter.name
        if parameter.pack:
            pairs = zip(wanted[index:], arguments[index:], strict=False)
            items = [_parameter(m, type, x, name) for type, x in pairs]
            scope.names[name] = Pack(items)
            break
        if index < len(arguments):
            value = arguments[index]
        else:
            written = declared[index].default
            assert written is not None
            value = expressions.evaluate(m, written, chosen.declaration_scope)
        made = _parameter(m, wanted[index], value, name)
        categories.declare(scope, name, wanted[index], made)


def _parameter(m: Evaluator, type: Type, argument: Value, name: str) -> Value:
    made = initialisers.copied(m, type, argument, name or "parameter")
    if isinstance(made, Object) and not isinstance(type, types.ReferenceType):
        m.frame.parameters.append(lifetimes.begin(m, made))
    return made


def invoke(
    m: Evaluator,
    chosen: Chosen,
    this: Object | None,
    arguments: Sequence[Value],
    is_constructor: bool = False,
) -> Value:
    if m.concrete is not None:
        made = m.concrete.invoke(chosen, this, arguments, is_constructor)
        return lifetimes.begin(m, made) if isinstance(made, Object) and not made.name else made
    node = chosen.definition or chosen.declaration
    name = node.name.parts[-1].name if node.name.parts else "lambda"
    result = overloads.result_type(m, node, chosen.scope, arguments)
    is_deduced = result.bare is types.AUTO
    if m.is_unevaluated and not is_deduced and not is_constructor:
        return overloads.placeholder(m, result)
    if node.body is None:
        given = [*arguments, this] if m.outside and this and chosen.owner else arguments
        reason = f"`{name}` is declared but not defined"
        pairs = zip(arguments, chosen.parameters, strict=False)
        outputs = [
            x for x, y in pairs if isinstance(y, types.ReferenceType) and not types.is_const(y)
        ]
        skipping.forget_outputs(m, reason, outputs)
        return skipping.skipped(m, reason, given)
    if m.host is not None and not is_constructor:
        owner = chosen.owner.qualified.rpartition("::")[2] if chosen.owner else ""
        if not m.host.enters(node, is_deduced, arguments, owner):
            for value, kind in zip(arguments, chosen.parameters, strict=False):
                if isinstance(kind, types.ReferenceType) and not types.is_const(kind):
                    for cell in objects.cells(m, value):
                        m.write(cell, Unknown(f"`{name}` is host code", cell.type))
            return skipping.skipped(m, f"`{name}` is host code", arguments)
    if chosen.owner is not None and this is not None:
        if not (this.name or is_constructor) and classes.needs_destruction(m, this.type):
            this.name = "temporary"  # The method may copy `*this`, which must then not be adopted.
        this = classes.part(this, chosen.owner) or this
    if Stored in map(type, arguments):  # They are read by the caller.
        arguments = [
            value if isinstance(kind, types.ReferenceType) else m.load(value)
            for value, kind in zip(arguments, chosen.parameters, strict=False)
        ]
    caller, at = m.frame, m.at
    lengths = m.active.setdefault((node, chosen.scope), [])
    if caller.depth > DEEPEST_CALL or len(set(lengths)) > DEEPEST_UNDECIDED_RECURSION:
        reason = f"`{name}` is recursive, and its depth is not constant"
        if m.outside is not None:
            return skipping.skipped(m, reason, [*arguments, this] if this else arguments)
        raise NotUnderstood(reason)
    m.steps += 2
    m.check_budget()
    site = m.site()
    m.frame = frame = Frame(name, site, this, caller.depth + 1, m.unit.is_prelude(node.position))
    frame.result = result
    lengths.append(len(m.path))
    try:
        scope = Scope(chosen.scope)
        bind(m, chosen, arguments, scope)
        if frame.cleanups:
            caller.cleanups += [x for x in frame.cleanups if x not in caller.cleanups]
            frame.cleanups.clear()
        body = node.body.get()
        if is_constructor:
            assert this is not None
            objects.run_initialisers(m, this, body.initialisers, scope)
            lifetimes.end(m, 0)
        if m.unit.preconditions:
            for written in dict.fromkeys((chosen.declaration, node)):
                for precondition in m.unit.preconditions.get(written, ()):
                    assumptions.assume(m, precondition, scope)
        if "simd_vf" in node.specifiers and not m.in_vector_scope:
            statements.vector_scope(m, site, lambda: run_body(m, body.block, scope))
            return VOID
        value = run_body(m, body.block, scope)
    finally:
        lengths.pop()
        m.frame, m.at = caller, at
    return value if isinstance(result, types.ReferenceType) else lifetimes.begin(m, value)


def run_body(m: Evaluator, block: s.Block, scope: Scope) -> Value:
    returning = flow.Exitable(m, "return")
    value = returning.close(m, VOID if statements.run(m, block, scope) else None)
    return VOID if value is None else value
