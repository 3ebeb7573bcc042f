"""Whether an expression is `const`, or may be moved from. Overload resolution asks both.

An expression evaluates to its storage, so `x` and a `const X&` bound to it give one `Object`.
Each expression therefore leaves its `Category` on the storage as it is evaluated, and a call reads
it from its operands.
"""

from __future__ import annotations

from typing import Final

from ascendlint.specialise import types
from ascendlint.specialise.scopes import Scope
from ascendlint.specialise.types import ReferenceType, Type
from ascendlint.specialise.values import Array, Category, Cell, Choice, Object, Stored, Value

PLAIN: Final = Category.PLAIN
CONST: Final = Category.CONST
EXPIRING: Final = Category.EXPIRING
STORAGE: Final = (Cell, Object, Array, Stored)
THIS: Final = "this"  # Among a lambda's `Scope.constants`, if it stands in a `const` method.


def of(value: Value) -> Category:
    while isinstance(value, Choice):
        value = value.then
    return value.category


def mark(value: Value, category: Category) -> Value:
    if isinstance(value, STORAGE):
        value.category = category
    elif isinstance(value, Choice):
        mark(value.then, category)
        mark(value.otherwise, category)
    return value


def of_type(type: Type) -> Category:
    """The category of a variable that is declared with this type."""
    return CONST if types.is_const(type) else PLAIN


def through(reference: ReferenceType, value: Value) -> Category:
    """The category of a value as a reference gives it. `T&` and `auto&` deduce its `const`."""
    if types.is_const(reference) or of(value) is CONST:
        return CONST
    if reference.rvalue:
        return of(value) if reference.bare is types.AUTO else EXPIRING
    return PLAIN


def declare(scope: Scope, name: str, declared: Type, value: Value) -> None:
    """Give a variable or parameter its name, and remember whether that name is `const`."""
    scope.names[name] = value
    if types.is_const(declared) or (isinstance(declared, ReferenceType) and of(value) is CONST):
        scope.constants += (name,)


def of_name(scope: Scope | None, name: str) -> Category:
    while scope is not None:
        if name in scope.constants:
            return CONST
        if name in scope.names:
            break
        scope = scope.parent
    return PLAIN


def pointer_type(element: Type, storage: Value) -> types.PointerType:
    """The type of a pointer to the storage, or into it."""
    return types.pointer_to(types.qualified(element, of(storage) is CONST))
