"""When destructors run, and the copies that run the user's code.

`Frame.cleanups` is the stack of live objects that have a destructor. A scope or a full expression
notes its height, and destroys what lies above that when it ends. As in GCC and Clang, a parameter
that is passed by value is a temporary of the caller.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any, Final

from ascendlint.events.nodes import Term
from ascendlint.frontend import syntax as s
from ascendlint.specialise import calls, categories, classes, objects, typenames
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import CONSTRUCTOR
from ascendlint.specialise.types import ArrayType, ClassType, Type
from ascendlint.specialise.values import VOID, Array, Choice, Object, Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

ASSIGNMENT: Final = "operator="


def begin(m: Evaluator, value: Value) -> Value:
    """Have a new variable or temporary destroyed with the scope or expression that is open."""
    if (
        isinstance(value, (Object, Array))
        and classes.needs_destruction(m, value.type)
        and value not in m.frame.cleanups
    ):
        m.frame.cleanups.append(value)
    return value


def begin_when(m: Evaluator, condition: Term, temporaries: list[Value]) -> None:
    """Temporaries of one arm, as in `c && Lock().Try()`, are destroyed only if that arm ran."""
    m.frame.cleanups += [Choice(condition, value, VOID) for value in temporaries]


def end(m: Evaluator, mark: int, goes_on: bool = True) -> bool:
    """Destroy the objects made since `mark`, unless a jump has already done so."""
    cleanups = m.frame.cleanups
    while len(cleanups) > mark:
        value = cleanups.pop()
        if goes_on:
            objects.destroy(m, value)
    return goes_on


def end_initialiser(m: Evaluator, mark: int, bound: Value) -> None:
    """Destroy an initialiser's temporaries, but for the one that a reference is now bound to."""
    cleanups = m.frame.cleanups
    extended = [value for value in cleanups[mark:] if _holds(value, bound)]
    cleanups[mark:] = [value for value in cleanups[mark:] if value not in extended]
    end(m, mark)
    cleanups += extended


def _holds(whole: Value, part: Value) -> bool:
    if isinstance(part, Choice):
        return _holds(whole, part.then) or _holds(whole, part.otherwise)
    if whole is part:
        return True
    inner: list[Value] = []
    if isinstance(whole, Choice):
        inner = [whole.then, whole.otherwise]
    elif isinstance(whole, Array):
        inner = [*whole.items.values()]
    elif isinstance(whole, Object):
        shared = whole.type.layout.references if whole.type.layout else ()
        inner = [*whole.bases, *(x for name, x in whole.fields.items() if name not in shared)]
    return any(_holds(value, part) for value in inner)


# Implicit copies


def copy_runs_code(m: Evaluator, type: Type, function: str) -> bool:
    """Whether a class, or any part of it, defines how it is copied.

    `function` is `CONSTRUCTOR` or `ASSIGNMENT`. Any other object is copied cell by cell.
    """
    while isinstance(type, ArrayType):
        type = type.element.bare
    if not isinstance(type, ClassType) or m.concrete is not None:
        return False
    shape = classes.layout(m, type)
    if function not in shape.copy_runs_code:
        shape.copy_runs_code[function] = False
        parts = (*classes.body(m, type).bases, *(member.type for member in shape.members))
        shape.copy_runs_code[function] = defines_copy(m, type, function) or any(
            copy_runs_code(m, part, function) for part in parts
        )
    return shape.copy_runs_code[function]


def defines_copy(m: Evaluator, type: ClassType, function: str) -> bool:
    found = classes.special(m, type, function)
    for node, home in found.candidates if found else ():
        if isinstance(node, s.Function) and not node.templates and "default" not in node.specifiers:
            parameters = node.signature.get().parameters
            with suppress(NotUnderstood):
                if parameters and typenames.type_of(m, parameters[0].type, home).bare is type:
                    return True
    return False


def construct_by_member(m: Evaluator, made: Object, source: Object) -> None:
    """The implicit copy or move constructor."""
    given: dict[Any, Any] = {base.type: [base] for base in source.bases}
    given |= {name: [field] for name, field in source.fields.items()}
    for (part,) in given.values():
        categories.mark(part, source.category)
    objects.fill(m, made, given)


def assign_by_member(m: Evaluator, target: Value, source: Value) -> None:
    """The implicit copy or move assignment."""
    pairs: list[tuple[Value, Value]] = []
    category = source.category
    if isinstance(target, Array) and isinstance(source, Array):
        pairs = [(m.element(target, i), m.element(source, i)) for i in sorted(source.items)]
    elif isinstance(target, Object) and isinstance(source, Object):
        pairs += zip(target.bases, source.bases, strict=True)
        pairs += [(field, source.fields[name]) for name, field in target.fields.items()]
    for mine, theirs in pairs:
        categories.mark(mine, categories.PLAIN)
        categories.mark(theirs, category)
        if not copy_runs_code(m, mine.type, ASSIGNMENT):
            objects.copy_into(m, mine, theirs)
        elif isinstance(mine, Array) or calls.operator(m, "=", [mine, theirs]) is None:
            assign_by_member(m, mine, theirs)


def hides_assignment(m: Evaluator, type: ClassType, source: Value) -> bool:
    """Whether the implicit `operator=` of a class takes this source, before any of its bases'."""
    return (
        source.type is type
        and copy_runs_code(m, type, ASSIGNMENT)
        and not defines_copy(m, type, ASSIGNMENT)
    )


def is_copied_by_code(m: Evaluator, type: Type) -> bool:
    return copy_runs_code(m, type, CONSTRUCTOR)
