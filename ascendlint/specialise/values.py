"""What an expression evaluates to.

Scalars are immutable and live in cells. An object or array is its own storage: it keeps its
identity and its cells for life, and assigning to it copies cell by cell.
"""

from __future__ import annotations

from enum import Enum
from typing import Any, Final, NamedTuple

from ascendlint.events.nodes import Real, Term
from ascendlint.events.regions import Place
from ascendlint.positions import Site
from ascendlint.specialise import types
from ascendlint.specialise.types import ArrayType, ClassType, FloatType, IntType, Type

_TEXT: Final = types.pointer_to(types.qualified(types.CHAR, True))
_BRACED: Final = Type("{}")


class Category(Enum):
    """How the expression that last denoted some storage may use it. See `categories`."""

    PLAIN = "plain"
    CONST = "const"
    EXPIRING = "expiring"  # As `std::move` gives it.

    __hash__ = object.__hash__  # An enum's own is written in Python.


_PLAIN: Final = Category.PLAIN


class Doubt(NamedTuple):
    """Why a number may be garbage: it comes from a variable that has no initialiser."""

    name: str
    is_set: Term  # The condition under which that variable has been assigned.
    gaps: int  # How many gaps there had been when it was declared.
    read_at: Site | None = None  # The first arithmetic on it.
    unless: tuple[Term, Doubt] | None = None  # Where this holds, another variable is to blame.


class Value:
    __slots__ = ()
    type: Any
    category = Category.PLAIN
    doubt: Doubt | None = None


class Int(Value):
    """An integer, boolean or enumerator."""

    __slots__ = ("term", "type")
    type: IntType

    def __init__(self, term: Term, type: IntType) -> None:
        self.term = term
        self.type = type

    def __repr__(self) -> str:
        return repr(self.term)


class Float(Value):
    __slots__ = ("term", "type")
    type: FloatType

    def __init__(self, term: Real, type: FloatType) -> None:
        self.term = term
        self.type = type


class DoubtfulInt(Int):
    """An integer that was set on some paths only. `term` is its value on those."""

    __slots__ = ("doubt",)

    def __init__(self, term: Term, type: IntType, doubt: Doubt) -> None:
        super().__init__(term, type)
        self.doubt = doubt


class DoubtfulFloat(Float):
    __slots__ = ("doubt",)

    def __init__(self, term: Real, type: FloatType, doubt: Doubt) -> None:
        super().__init__(term, type)
        self.doubt = doubt


class Address(Value):
    """A pointer into device memory. If its type is an integer type, it was cast to one."""

    __slots__ = ("place", "type")
    type: Type

    def __init__(self, place: Place, type: Type) -> None:
        self.place = place
        self.type = type


class Pointer(Value):
    """A pointer to a variable: to `target`, or to element `index` of it. None is the null one."""

    __slots__ = ("index", "target", "type")
    type: Type

    def __init__(self, target: Value | None, type: Type, index: Term | None = None) -> None:
        self.target = target
        self.type = type
        self.index = index


class Text(Value):
    __slots__ = ("text",)
    type = _TEXT

    def __init__(self, text: str) -> None:
        self.text = text


class Unknown(Value):
    """A value that was not understood, or (with no reason) a variable that was never set."""

    __slots__ = ("reason", "type")
    type: Type

    def __init__(self, reason: str, type: Type) -> None:
        self.reason = reason
        self.type = type


class Unset(Unknown):
    """A number that the kernel has set on no path, so that using it is a fault."""

    __slots__ = ("doubt",)

    def __init__(self, type: Type, doubt: Doubt) -> None:
        super().__init__("", type)
        self.doubt = doubt


class OneOfTexts(Unknown):
    """A string of which only the candidates are known, such as the name of the chip."""

    __slots__ = ("candidates",)

    def __init__(self, reason: str, type: Type, candidates: frozenset[str]) -> None:
        super().__init__(reason, type)
        self.candidates = candidates  # In lower case, which the code may have changed it to.


class Choice(Value):
    """One of two values that cannot be merged into one. A native call never sees it."""

    __slots__ = ("condition", "otherwise", "then", "type")
    type: Type

    def __init__(self, condition: Term, then: Value, otherwise: Value) -> None:
        self.condition = condition
        self.then = then
        self.otherwise = otherwise
        self.type = then.type


class ElementChoice(Choice):
    """One of the elements of an array. At most one of the conditions in `elements` holds."""

    __slots__ = ("elements",)

    def __init__(self, choice: Choice, elements: list[tuple[Term, Value]]) -> None:
        super().__init__(choice.condition, choice.then, choice.otherwise)
        self.elements = elements


class Braced(Value):
    """`{a, b}`, before it is known what it initialises. `Machine.convert` gives it a type."""

    __slots__ = ("items", "names")
    type = _BRACED

    def __init__(self, items: list[Value], names: list[str] | None = None) -> None:
        self.items = items
        self.names = names  # For designated initialisers.


class Void(Value):
    __slots__ = ()
    type = types.VOID


VOID: Final = Void()
NULL: Final = Pointer(None, types.NULL_TYPE)
TRUE: Final = Int(1, types.BOOL)
FALSE: Final = Int(0, types.BOOL)


class Cell(Value):
    """A scalar variable. Read `value` freely; write it only through the machine."""

    __slots__ = ("born", "category", "key", "name", "type", "value")
    type: Type

    def __init__(self, value: Value, type: Type, name: str, born: int) -> None:
        self.value = value
        self.type = type
        self.name = name
        self.born = born  # The machine's clock when it was made.
        self.category = _PLAIN
        self.key: object = name  # The same for all the cells that one declaration makes.


class Stored(Value):
    """Something in device memory: `*pointer`, or `tensor(i)`. Using it is a scalar access."""

    __slots__ = ("category", "is_tensor", "name", "place", "type")
    type: Type

    def __init__(self, place: Place, type: Type, name: str = "", is_tensor: bool = False) -> None:
        self.place = place
        self.type = type
        self.name = name
        self.is_tensor = is_tensor
        self.category = _PLAIN


class Object(Value):
    """`fields` holds cells, objects and arrays. Each base class is an object of its own."""

    __slots__ = ("bases", "born", "category", "fields", "name", "notes", "origin", "type", "whole")
    type: ClassType

    def __init__(self, type: ClassType, name: str, born: int) -> None:
        self.type = type
        self.name = name  # The variable or member that it is.
        self.born = born
        self.category = _PLAIN
        self.fields: dict[str, Value] = {}
        self.bases: tuple[Object, ...] = ()
        self.whole: Object | None = None  # The object that it is a base of.
        self.origin: Any = None  # For tiling data, whose fields become symbols on first use.
        self.notes: dict[str, Any] | None = None  # Constant facts that models attach. Not copied.

    def field(self, name: str) -> Value:
        """A member, of this class or a base. Raises `KeyError` if there is none."""
        found = self.fields.get(name)
        if found is not None:
            return found
        for base in self.bases:
            try:
                return base.field(name)
            except KeyError:
                continue
        raise KeyError(name)

    def base(self, qualified: str) -> Object | None:
        """Itself or the base whose class has this name: "AscendC::LocalTensor"."""
        if self.type.qualified == qualified:
            return self
        for base in self.bases:
            if (found := base.base(qualified)) is not None:
                return found
        return None


class Array(Value):
    """Get an element with `Machine.element`: those of a plain array are made on first use."""

    __slots__ = ("born", "category", "items", "name", "origin", "rest", "type")
    type: ArrayType

    def __init__(self, type: ArrayType, name: str, born: int) -> None:
        self.type = type
        self.name = name
        self.born = born
        self.category = _PLAIN
        self.items: dict[int, Value] = {}
        self.origin: Any = None
        self.rest: Cell | None = None  # What the elements that are not in `items` hold.


class Raw(Value):
    """A variable seen as bytes, through a pointer of another type."""

    __slots__ = ("target",)
    type = types.VOID

    def __init__(self, target: Value) -> None:
        self.target = target


class Memory(Value):
    """Bytes that have no type until they are used, such as the buffer for a host's tiling data."""

    __slots__ = ()
    type = types.VOID

    def part(self, offset: int, type: Type) -> Value:
        """The variable of that type at that offset."""
        raise NotImplementedError

    def load(self, offset: int, type: Type) -> Value:
        """The scalar that the bytes there would be. Their type does not change."""
        raise NotImplementedError


class View(Value):
    """What lies at a byte offset in a variable, read as `type`."""

    __slots__ = ("offset", "target", "type")
    type: Type

    def __init__(self, target: Value, offset: Term, type: Type) -> None:
        self.target = target
        self.offset = offset
        self.type = type


class AnyElement(Value):
    """An element of a long array, or a part of one, at an index that is not constant."""

    __slots__ = ("array", "type")
    type: Type

    def __init__(self, array: Array, part: Type | None = None) -> None:
        self.array = array
        self.type = part or array.type.element.bare


class OpenField(Value):
    """Part of tiling data whose declaration is not known: a number, a record or an array."""

    __slots__ = ("index", "path")
    type = types.INT64

    def __init__(self, path: str, index: Term | None = None) -> None:
        self.path = path  # With `[]` where `index` goes.
        self.index = index


def unset(type: Type) -> Unknown:
    """What a variable holds before it is first assigned."""
    made: Unknown | None = type.derived.get(("unset",))
    if made is None:
        made = type.derived["unset",] = Unknown("", type)
    return made
