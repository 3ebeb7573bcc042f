"""C++ types. Each exists once, so they compare by identity."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

from ascendlint.events.nodes import integer_range

if TYPE_CHECKING:
    from ascendlint.specialise.scopes import ClassScope, Scope


class Type:
    """`name` is how a user would spell it. `bits` is a scalar's width, and 0 for other types."""

    __slots__ = ("bare", "bits", "derived", "name")

    def __init__(self, name: str, bits: int = 0) -> None:
        self.name = name
        self.bits = bits
        self.bare: Type = self  # Without a reference, `const` or an address space.
        self.derived: dict[tuple[Any, ...], Any] = {}  # Pointers to it, arrays of it, and so on.

    def __repr__(self) -> str:
        return self.name


class IntType(Type):
    __slots__ = ("hi", "lo", "signed")

    def __init__(self, name: str, bits: int, signed: bool) -> None:
        super().__init__(name, bits)
        self.signed = signed
        self.lo, self.hi = (0, 1) if name == "bool" else integer_range(bits, signed)


class EnumType(IntType):
    __slots__ = ("base", "items", "scope", "scoped")
    scope: Scope

    def __init__(self, name: str, base: IntType, scoped: bool) -> None:
        super().__init__(name, base.bits, base.signed)
        self.base = base
        self.scoped = scoped
        self.items: dict[str, int] = {}

    def name_of(self, value: int) -> str:
        """The first enumerator with this value, or ""."""
        return next((name for name, item in self.items.items() if item == value), "")


class BitField(IntType):
    """`bits` is the width. `shift` is where it starts in its word, if it is reached by address."""

    __slots__ = ("base", "shift")
    base: IntType
    shift: int


class FloatType(Type):
    __slots__ = ()


class QualifiedType(Type):
    __slots__ = ("const", "inner", "space")
    inner: Type
    const: bool
    space: str  # "gm", "ubuf", "cbuf", "ca", "cb", "cc", "fbuf" or "".


class PointerType(Type):
    __slots__ = ("target",)
    target: Type

    @property
    def space(self) -> str:
        return self.target.space if isinstance(self.target, QualifiedType) else ""


class ReferenceType(Type):
    __slots__ = ("rvalue", "target")
    target: Type
    rvalue: bool


class ArrayType(Type):
    __slots__ = ("element", "length")
    element: Type
    length: int | None


class FunctionType(Type):
    __slots__ = ()


class ClassType(Type):
    """A class, or an instance of a class template.

    `qualified` has no template arguments: "AscendC::LocalTensor". `arguments` has them all,
    defaults included, as types and values; a pack is spliced in.
    """

    __slots__ = ("arguments", "body", "declaration", "home", "layout", "qualified", "template")

    def __init__(self, name: str, qualified: str, home: Scope) -> None:
        super().__init__(name)
        self.qualified = qualified
        self.home = home
        self.template: Any = None
        self.arguments: tuple[Any, ...] = ()
        self.declaration: Any = None
        self.body: ClassScope | None = None  # Made when a member is first needed.
        self.layout: Any = None


class UnknownType(Type):
    """A type that was not understood. Its name is the reason, and its values are `Unknown`."""

    __slots__ = ("is_undeclared",)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.is_undeclared = False  # It stems from a name that no file declares.


@cache
def unknown_type(name: str) -> UnknownType:
    """There is one type for each reason, so a reason that is passed on leads back to it."""
    return UnknownType(name)


def undeclared(subject: str) -> UnknownType:
    """The type of whatever stems from a missing name. `subject` is worded as in "`Mulz`"."""
    found = unknown_type(f"{subject} is not declared")
    found.is_undeclared = True
    return found


def qualified(inner: Type, const: bool = False, space: str = "") -> Type:
    if isinstance(inner, QualifiedType):
        return qualified(inner.inner, const or inner.const, space or inner.space)
    if not (const or space) or isinstance(inner, (ReferenceType, UnknownType)):
        return inner
    if isinstance(inner, ArrayType):
        return array_of(qualified(inner.element, const, space), inner.length)
    made: QualifiedType | None = inner.derived.get((const, space))
    if made is None:
        prefix = ("const " if const else "") + (f"__{space}__ " if space else "")
        made = inner.derived[const, space] = QualifiedType(prefix + inner.name, inner.bits)
        made.inner, made.const, made.space, made.bare = inner, const, space, inner
    return made


def is_const(type: Type) -> bool:
    """Whether a variable of this type, or what it refers to, is `const`."""
    while isinstance(type, (ArrayType, ReferenceType)):
        type = type.element if isinstance(type, ArrayType) else type.target
    return isinstance(type, QualifiedType) and type.const


def bit_field(base: IntType, bits: int, shift: int = 0) -> BitField:
    made: BitField | None = base.derived.get((":", bits, shift))
    if made is None:
        made = base.derived[":", bits, shift] = BitField(base.name, bits, base.signed)
        made.base, made.shift, made.bare = base, shift, base
    return made


def pointer_to(target: Type) -> PointerType:
    made: PointerType | None = target.derived.get(("*",))
    if made is None:
        made = target.derived["*",] = PointerType(target.name + "*", 64)
        made.target = target
    return made


def reference_to(target: Type, rvalue: bool = False) -> ReferenceType:
    if isinstance(target, ReferenceType):
        return reference_to(target.target, rvalue and target.rvalue)
    made: ReferenceType | None = target.derived.get(("&", rvalue))
    if made is None:
        made = target.derived["&", rvalue] = ReferenceType(target.name + ("&&" if rvalue else "&"))
        made.target, made.rvalue, made.bare = target, rvalue, target.bare
    return made


def array_of(element: Type, length: int | None) -> ArrayType:
    made: ArrayType | None = element.derived.get(("[]", length))
    if made is None:
        made = element.derived["[]", length] = ArrayType(f"{element.name}[{length or ''}]")
        made.element, made.length = element, length
    return made


VOID = Type("void")
AUTO = Type("auto")
NULL_TYPE = Type("nullptr_t", 64)
FUNCTION = FunctionType("function")
BOOL = IntType("bool", 8, False)
CHAR = IntType("char", 8, True)
INT8 = IntType("int8_t", 8, True)
UINT8 = IntType("uint8_t", 8, False)
INT16 = IntType("int16_t", 16, True)
UINT16 = IntType("uint16_t", 16, False)
INT32 = IntType("int32_t", 32, True)
UINT32 = IntType("uint32_t", 32, False)
INT64 = IntType("int64_t", 64, True)
UINT64 = IntType("uint64_t", 64, False)
HALF = FloatType("half", 16)
BFLOAT16 = FloatType("bfloat16_t", 16)
FLOAT = FloatType("float", 32)
DOUBLE = FloatType("double", 64)

# `long long` is not kept apart from `long`.
BUILT_IN: dict[str, Type] = {
    **{t.name: t for t in (VOID, AUTO, BOOL, CHAR, HALF, BFLOAT16, FLOAT, DOUBLE)},
    **{t.name: t for t in (INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64)},
    "signed char": INT8,
    "unsigned char": UINT8,
    "short": INT16,
    "unsigned short": UINT16,
    "int": INT32,
    "unsigned int": UINT32,
    "long": INT64,
    "unsigned long": UINT64,
    "long long": INT64,
    "unsigned long long": UINT64,
    "long double": DOUBLE,
    "size_t": UINT64,
    "__int128": IntType("__int128", 128, True),
    "unsigned __int128": IntType("unsigned __int128", 128, False),
}
