"""Conversions between types, implicit and written."""

from __future__ import annotations

from ctypes import c_float
from typing import TYPE_CHECKING, Final

from ascendlint.events import functions, nodes, terms
from ascendlint.events import program as p
from ascendlint.events.nodes import Kind, Term
from ascendlint.specialise import (
    bitfields,
    calls,
    classes,
    flow,
    initialisers,
    lookup,
    merging,
    natives,
    overloads,
    pointers,
    typenames,
    types,
    undefined,
    views,
)
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Closure, Declared, Functions
from ascendlint.specialise.types import (
    ArrayType,
    ClassType,
    FloatType,
    IntType,
    PointerType,
    ReferenceType,
    Type,
    UnknownType,
)
from ascendlint.specialise.values import (
    VOID,
    Address,
    Array,
    Braced,
    Cell,
    Choice,
    Float,
    Int,
    Object,
    OpenField,
    Pointer,
    Stored,
    Text,
    Unknown,
    Unset,
    Value,
    View,
)

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

ADDRESS_AS_NUMBER: Final = "an address is used as a number"


def zero(type: Type) -> Value:
    if isinstance(type, IntType):
        return Int(0, type)
    return Float(0.0, type) if isinstance(type, FloatType) else Pointer(None, type)


def real(term: nodes.Real, type: FloatType) -> Float:
    """A constant `float` is rounded to its 24 bits."""
    if type is types.FLOAT and isinstance(term, float):
        term = c_float(term).value
    return Float(term, type)


def wrap(m: Evaluator, term: Term, type: IntType, is_conversion: bool) -> Term:
    if isinstance(type, types.BitField):
        return bitfields.low_bits(term, type.bits, type.signed)
    result = terms.wrap(term, type.bits, type.signed, is_conversion)
    if result is not term and not isinstance(result, int):
        nodes.note_origin(result, m.site().position)
    return result


def _to_integer(m: Evaluator, value: Int, type: IntType, explicit: bool) -> Int:
    term = value.term
    if type is types.BOOL:
        return Int(terms.truth(term), type)
    if not isinstance(term, int):
        return Int(wrap(m, term, type, True), type)
    if type.lo <= term <= type.hi:
        return Int(term, type)
    if m.concrete is not None:
        return m.concrete.narrowed(value, type, explicit)
    if type.bits <= 16 and not explicit and not -(1 << type.bits - 1) <= term < 1 << type.bits:
        message = f"{{value}} does not fit in {type.bits} bits"
        requirement = p.Requirement("mem/narrowing", 0, message, term, "", not m.frame.is_prelude)
        m.emit(p.Check(m.site(), "narrowing", (requirement,)))
    return Int(terms.wrapped(term, type.bits, type.signed), type)


def scalar(m: Evaluator, value: Value, type: Type, explicit: bool = False) -> Value:
    """Load a value and convert it to a type that is no class or array."""
    if not isinstance(value, Int):
        if isinstance(value, OpenField) and isinstance(type, PointerType):
            return Pointer(value, type, 0)
        value = m.load(value)
    if value.doubt is not None:
        if isinstance(value, Unset) and isinstance(type, (IntType, FloatType)):
            return value if value.type is type else Unset(type, value.doubt)
        return undefined.doubted(scalar(m, undefined.trusted(value), type, explicit), value.doubt)
    if isinstance(value, Int):
        if value.type is type:
            return value
        if isinstance(type, IntType):
            return _to_integer(m, value, type, explicit)
        if isinstance(type, FloatType):
            return real(functions.apply("float", value.term), type)
    elif value.__class__ is Pointer and isinstance(type, PointerType):
        return pointers.cast(m, value, type)
    if isinstance(value, Choice):
        if isinstance(value.then, Object):
            return flow.each(m, value, lambda one: scalar(m, one, type, explicit))
        then, otherwise = (scalar(m, x, type, explicit) for x in (value.then, value.otherwise))
        return merging.merge(m, value.condition, then, otherwise)
    if isinstance(value, Braced):
        return scalar(m, value.items[0], type, explicit) if value.items else zero(type)
    if isinstance(value, Unknown):
        if m.outside is not None and value.reason and isinstance(type, IntType):
            return Int(integer(m, Unknown(value.reason, type)), type)  # It is the same at each use.
        return value if value.type is type else Unknown(value.reason, type)
    if isinstance(value, Object):
        return scalar(m, by_operator(m, value, type), type, explicit)
    if isinstance(type, PointerType):
        return pointers.cast(m, value, type)
    if isinstance(value, Float):
        if isinstance(type, FloatType):
            return real(value.term, type)
        if type is types.BOOL:
            return Int(terms.negate(functions.apply("feq", value.term, 0.0)), types.BOOL)
        if isinstance(type, IntType) and m.concrete is not None:
            return m.concrete.truncated(value, type)
        if isinstance(type, IntType):
            whole = functions.apply("int", value.term)
            return Int(terms.wrap(whole, type.bits, type.signed), type)
    if type is types.BOOL:
        return Int(pointers.is_set(m, value), types.BOOL)
    if isinstance(type, IntType):
        if isinstance(value, Address):
            return Address(value.place, type)
        if isinstance(value, (Pointer, Array)):
            is_null = isinstance(value, Pointer) and value.target is None
            return zero(type) if is_null else Unknown(ADDRESS_AS_NUMBER, type)
    if isinstance(type, UnknownType):
        if m.outside is not None:
            m.outside.keep([value])
        return Unknown(type.name, type)
    if value is VOID:
        return Unknown("a function returned no value", type)
    if isinstance(value, (Functions, Closure, Text)) or not type.bits or value.type is type:
        return value
    raise NotUnderstood(f"`{value.type.name}` cannot be converted to `{type.name}`")


def integer(m: Evaluator, value: Value) -> Term:
    if not isinstance(value, Int):
        value = m.load(value)
    if value.doubt is not None and (fault := undefined.use(m, value)) and isinstance(value, Unset):
        value = Unknown(fault, value.type)  # Garbage is no input: nothing may rest on it.
    if isinstance(value, Int):
        return value.term
    if isinstance(value, Address):
        return pointers.number(m, value.place)
    if isinstance(value, Choice) and not isinstance(value.then, Object):
        return terms.ite(value.condition, integer(m, value.then), integer(m, value.otherwise))
    if isinstance(value, Unknown):
        type = value.type if isinstance(value.type, IntType) else types.INT64
        if value.reason:
            return m.fresh(value.reason, Kind.UNKNOWN, type.lo, type.hi)
        return integer(m, m.any_value("uninitialised", Kind.COMPUTED, type))
    number = scalar(m, value, types.INT64)
    if number is value:  # A string or a function.
        number = Unknown(ADDRESS_AS_NUMBER, types.INT64)
    return integer(m, number)


def condition(m: Evaluator, value: Value) -> Term:
    if type(value) is Int:
        return terms.truth(value.term)
    return terms.truth(integer(m, scalar(m, value, types.BOOL)))


def operator_for(m: Evaluator, source: ClassType, wanted: Type) -> Functions | None:
    """The conversion function of a class that best gives this type."""
    found = lookup.in_class(m, classes.body(m, source), "operator cast")
    if not isinstance(found, Functions):
        return None
    fitting: dict[Type, list[Declared]] = {}  # By result: there may be a `const` one as well.
    for candidate in found.candidates:
        node, home = candidate
        if getattr(node, "templates", None):
            return Functions(found.name, (candidate,), arguments=(wanted,))
        result = typenames.type_of(m, node.signature.get().result, home).bare
        if result is wanted or (result.bits and wanted.bits):
            fitting.setdefault(result, []).append(candidate)
    if fitting:
        return Functions(found.name, tuple(fitting.get(wanted) or next(iter(fitting.values()))))
    return found if found.natives and wanted.bits else None


def by_operator(m: Evaluator, value: Value, wanted: Type) -> Value:
    def convert(one: Value) -> Value:
        found = operator_for(m, one.type, wanted) if isinstance(one, Object) else None
        if found is None or not isinstance(one, Object):
            raise NotUnderstood(f"`{one.type.name}` cannot be converted to `{wanted.name}`")
        chosen = overloads.choose(m, found, (), this=one)
        if chosen is None:
            return natives.call(m, found.given((wanted,)), one, (), ()) or VOID
        return calls.invoke(m, chosen, one, ())

    return flow.each(m, value, convert)


def as_base(m: Evaluator, value: Value, type: ClassType) -> Value:
    if isinstance(value, Choice):
        return Choice(
            value.condition, as_base(m, value.then, type), as_base(m, value.otherwise, type)
        )
    return classes.part(value, type) or value if isinstance(value, Object) else value


def convert(m: Evaluator, value: Value, type: Type, explicit: bool = False) -> Value:
    """A value of that type that is no variable: a scalar, or a temporary object."""
    bare = type.bare
    if isinstance(type, ReferenceType):
        return initialisers.copied(m, type, value, "")
    if isinstance(bare, (ClassType, ArrayType)) or bare is types.AUTO:
        made = initialisers.copied(m, bare, value, "")
        return made.value if isinstance(made, Cell) else made
    if bare is types.VOID:
        return VOID
    if isinstance(bare, PointerType) and bare.target.bare is types.AUTO:
        bare = overloads.passed_type(value)
    return scalar(m, value, bare, explicit)


def cast(m: Evaluator, value: Value, type: Type) -> Value:
    bare = type.bare
    if not isinstance(type, ReferenceType):
        if isinstance(bare, ClassType) and not isinstance(value, Braced):
            return initialisers.direct(m, bare, [value], "", "")
        return convert(m, value, type, explicit=True)
    if value.type.bare is bare or isinstance(bare, UnknownType):
        return value
    if isinstance(value, Choice):
        return Choice(value.condition, cast(m, value.then, type), cast(m, value.otherwise, type))
    if isinstance(value, Stored):
        return Stored(value.place, bare, value.name, value.is_tensor)
    if isinstance(value, Object) and isinstance(bare, ClassType):
        return views.as_class(m, value, bare)
    if isinstance(value, (Cell, Object, Array)):
        return View(value, 0, bare)
    return convert(m, value, bare, explicit=True)
