"""How well one argument fits one parameter."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from ascendlint.specialise import (
    categories,
    classes,
    conversions,
    initialisers,
    overloads,
    types,
)
from ascendlint.specialise.scopes import (
    CONSTRUCTOR,
    Closure,
    Functions,
)
from ascendlint.specialise.types import (
    ArrayType,
    ClassType,
    EnumType,
    FloatType,
    IntType,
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
    Unknown,
    Value,
    View,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

EXACT, ADJUSTED, PROMOTED, CONVERTED, BY_USER, VARIADIC = 0, 1, 8, 32, 256, 1024
ILL_FORMED: Final = 4
_UNTRACKED: Final = (View, AnyElement, OpenField, Unknown)  # They may be variables.


def is_lvalue(value: Value) -> bool:
    if isinstance(value, Choice):
        return is_lvalue(value.then)
    if value.category is categories.EXPIRING:
        return False
    return isinstance(value, (Cell, Stored)) or (
        isinstance(value, (Object, Array)) and bool(value.name)
    )


def rank(m: Evaluator, value: Value, wanted: Type, by_user: bool = True) -> int | None:
    """What it costs to pass the value for a parameter of that type; None if it cannot be."""
    bare, source = wanted.bare, value.type.bare
    if source is bare:
        return EXACT
    is_output = isinstance(wanted, ReferenceType) and not (wanted.rvalue or types.is_const(wanted))
    if is_output and bare.bits and source.bits:
        return None if isinstance(bare, (IntType, FloatType)) else BY_USER
    if bare is types.AUTO or UnknownType in (type(bare), type(source)):
        return CONVERTED
    if isinstance(value, OpenField):
        return CONVERTED
    if isinstance(value, Braced):
        return _rank_braces(m, value, bare)
    if isinstance(bare, ClassType):
        if isinstance(source, ClassType) and bare in (line := classes.ancestry(m, source)):
            return CONVERTED + line.index(bare)
        return BY_USER if by_user and _converts(m, value, bare) else None
    if isinstance(source, ClassType):
        converts = by_user and conversions.operator_for(m, source, bare) is not None
        return BY_USER if converts else None
    if isinstance(bare, (IntType, FloatType)):
        return _rank_number(source, bare)
    if isinstance(bare, ArrayType):
        same = isinstance(source, ArrayType) and source.element.bare is bare.element.bare
        return EXACT if same else None
    if isinstance(value, (Functions, Closure)):
        return EXACT if getattr(bare, "target", bare).bare is types.FUNCTION else None
    if isinstance(bare, PointerType):
        if source is types.NULL_TYPE or (isinstance(value, Int) and value.term == 0):
            return CONVERTED
        return _rank_pointer(m, overloads.passed_type(value), bare)
    return None


def _rank_number(source: Type, wanted: Type) -> int | None:
    if isinstance(wanted, EnumType) or (isinstance(source, EnumType) and source.scoped):
        return None
    if source is types.NULL_TYPE:  # `NULL`, which is also the number 0.
        return BY_USER
    if isinstance(source, (IntType, FloatType)):
        if source is types.FLOAT and wanted is types.DOUBLE:
            return PROMOTED
        widens = isinstance(source, EnumType) or (isinstance(source, IntType) and source.bits < 32)
        return PROMOTED if widens and wanted is types.INT32 else CONVERTED
    return CONVERTED if wanted is types.BOOL and isinstance(source, PointerType) else None


def _rank_pointer(m: Evaluator, source: Type, wanted: PointerType) -> int | None:
    if not isinstance(source, PointerType):
        return None
    if source.space and wanted.space and source.space != wanted.space:
        return None
    extra = ADJUSTED if source.space == wanted.space else BY_USER
    mine, theirs = source.target.bare, wanted.target.bare
    if mine is theirs:
        return EXACT if source is wanted else extra
    loose = theirs in (types.VOID, types.AUTO) or UnknownType in (type(mine), type(theirs))
    return CONVERTED + extra if loose or classes.derives(m, mine, theirs) else None


def _rank_braces(m: Evaluator, value: Braced, wanted: Type) -> int | None:
    if isinstance(wanted, ClassType):
        if len(value.items) == 1 and classes.derives(m, value.items[0].type.bare, wanted):
            return BY_USER
        if initialisers.listed_type(m, wanted, value.items):
            return CONVERTED if wanted.qualified == initialisers.INITIALIZER_LIST else BY_USER
        if wanted.qualified == initialisers.INITIALIZER_LIST and value.items:
            return None
        constructors = classes.special(m, wanted, CONSTRUCTOR)
        if constructors is None or constructors.natives or value.names or not value.items:
            return BY_USER
        return BY_USER if overloads.choose(m, constructors, value.items) else None
    if isinstance(wanted, ArrayType):
        return CONVERTED
    if len(value.items) == 1:
        return rank(m, value.items[0], wanted)
    return None if value.items else CONVERTED


def _converts(m: Evaluator, value: Value, wanted: ClassType) -> bool:
    source = value.type.bare
    if isinstance(source, ClassType) and conversions.operator_for(m, source, wanted):
        return True
    constructors = classes.special(m, wanted, CONSTRUCTOR)
    if constructors is None:
        return False
    chosen = overloads.choose(m, constructors, [value], by_user=False)
    return chosen is not None and "explicit" not in chosen.declaration.specifiers


def binding(value: Value, wanted: Type, is_deduced: bool) -> int | None:
    """How well a reference binds, from 0 for the best to `ILL_FORMED`. None for other parameters.

    It decides between overloads that differ in nothing else: `F(X&)`, `F(const X&)` and `F(X&&)`.
    """
    is_const = categories.of(value) is categories.CONST
    if not isinstance(wanted, ReferenceType):
        source, pointer = value.type.bare, wanted.bare
        if isinstance(pointer, PointerType) and isinstance(source, (PointerType, ArrayType)):
            is_const = is_const if isinstance(source, ArrayType) else types.is_const(source.target)
            if is_const and not types.is_const(pointer.target) and not is_deduced:
                return ILL_FORMED
        return None
    is_converted = wanted.bare.bits and wanted.bare is not value.type.bare
    is_rvalue = is_converted or not (is_lvalue(value) or isinstance(value, _UNTRACKED))
    if types.is_const(wanted):
        if wanted.rvalue:
            return int(not is_const) if is_rvalue else ILL_FORMED
        return 2 if is_rvalue else int(not is_const)
    if is_const or wanted.rvalue != bool(is_rvalue):
        return 3 if is_deduced else ILL_FORMED  # A `T&` takes the `const` into its `T`.
    return 0
