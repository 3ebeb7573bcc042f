"""The C++ syntax that the evaluator runs: tree-sitter's trees, lowered and repaired.

Types and expressions share one tree, because a name in a template argument, a cast or `sizeof`
can be either, and only evaluation can tell. Nodes compare by identity and never change. Whatever
is large is lowered on first use, behind a `Lazy`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from ascendlint.positions import Position
from ascendlint.records import record

T = TypeVar("T")


class Lazy(Generic[T]):
    """A value that is computed when it is first asked for."""

    __slots__ = ("_make", "_value")
    _value: T

    def __init__(self, make: Callable[[], T]) -> None:
        self._make: Callable[[], T] | None = make

    def get(self) -> T:
        if self._make is not None:
            self._value = self._make()
            self._make = None
        return self._value


class Node:
    __slots__ = ()


class Expr(Node):
    """An expression or a type."""

    __slots__ = ()


class Stmt(Node):
    """A statement or a declaration."""

    __slots__ = ()


# Names and types


class Part(NamedTuple):
    """One step of a qualified name. Operators are spelt `operator+`, `operator()`, `operator[]`."""

    name: str
    arguments: tuple[Expr, ...] | None = None  # None: no `<>` was written.


class Name(Expr):
    """`::a::b<c>::d`. Built-in types are names too, in one spelling: `unsigned long`, `auto`."""

    __slots__ = ("parts", "plain", "position", "root", "rooted")

    def __init__(
        self,
        parts: tuple[Part, ...],
        position: Position,
        rooted: bool = False,  # It starts with `::`.
        root: Expr | None = None,  # It starts with `decltype(...)::`.
    ) -> None:
        self.parts = parts
        self.position = position
        self.rooted = rooted
        self.root = root
        is_plain = len(parts) == 1 and parts[0].arguments is None and not (rooted or root)
        self.plain = parts[0].name if is_plain else ""  # The identifier, if that is all it is.


@record
class Qualified(Expr):
    """`const T`, `__gm__ T`. `volatile` is dropped."""

    inner: Expr
    const: bool = False
    space: str = ""  # Without underscores: "gm", "ubuf", "cbuf", "ca", "cb", "cc", "fbuf".


@record
class PointerTo(Expr):
    inner: Expr


@record
class ReferenceTo(Expr):
    inner: Expr
    rvalue: bool = False


@record
class ArrayOf(Expr):
    inner: Expr
    length: Expr | None


@record
class FunctionOf(Expr):
    """A function type. A pointer to a member function is a `PointerTo` one as well."""

    result: Expr
    parameters: tuple[Expr, ...]


@record
class Decltype(Expr):
    operand: Expr


# Expressions


@record
class Integer(Expr):
    """An integer, character or boolean literal, with the built-in type that C++ gives it."""

    value: int
    type: str  # "int", "unsigned int", "long", "unsigned long", "char" or "bool".


@record
class Real(Expr):
    value: float
    type: str  # "float" or "double".


@record
class Text(Expr):
    value: str


@record
class Null(Expr):
    pass


@record
class This(Expr):
    pass


@record
class Unary(Expr):
    operator: str  # + - ! ~ * & ++ --
    operand: Expr
    position: Position
    postfix: bool = False


@record
class Binary(Expr):
    operator: str  # Arithmetic, comparison, `&&`, `||`, `,` and `.*` (for `a->*f`, left is `*a`).
    left: Expr
    right: Expr
    position: Position


@record
class Assign(Expr):
    operator: str  # "" for `=`, "+" for `+=`, and so on.
    target: Expr
    value: Expr
    position: Position


@record
class Conditional(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr
    position: Position


@record
class Call(Expr):
    """`f(a)`, and `T(a)` or `T{a}` when the callee turns out to be a type."""

    callee: Expr
    arguments: tuple[Expr, ...]
    position: Position
    braced: bool = False


@record
class Launch(Expr):
    """`kernel<T><<<configuration>>>(arguments)`, in host code."""

    callee: Expr
    configuration: tuple[Expr, ...]
    arguments: tuple[Expr, ...]
    position: Position


@record
class Member(Expr):
    """`owner.name`, `owner->Base::name<T>`. A destructor is named `~`."""

    owner: Expr
    name: Name
    arrow: bool


@record
class Index(Expr):
    owner: Expr
    index: Expr
    position: Position


@record
class Cast(Expr):
    kind: str  # "static", "reinterpret", "const", "dynamic", or "c" for `(T)x`.
    type: Expr
    operand: Expr
    position: Position


@record
class SizeOf(Expr):
    operand: Expr
    kind: str = "sizeof"  # Or "sizeof..." or "alignof".


@record
class Braces(Expr):
    items: tuple[Expr, ...]


@record
class Designated(Expr):
    """`.field = value`, among the items of braces."""

    field: str
    value: Expr


@record
class Expansion(Expr):
    """`pattern...`, in a list of arguments, template arguments or bases."""

    pattern: Expr


@record
class Fold(Expr):
    operator: str
    pattern: Expr
    initial: Expr | None
    from_left: bool  # `(... op pattern)` or `(initial op ... op pattern)`.
    position: Position


class Capture(NamedTuple):
    name: str  # "" for the default capture.
    by_reference: bool
    value: Expr | None = None


@record
class Lambda(Expr):
    captures: tuple[Capture, ...]
    function: Function


@record
class New(Expr):
    type: Expr
    arguments: tuple[Expr, ...]
    placement: Expr | None
    position: Position


@record
class StatementValue(Expr):
    """GNU `({ ...; value; })`."""

    body: Block


@record
class Unreadable(Expr, Stmt):
    """Code that did not parse or has no node here. It is a gap if evaluation reaches it."""

    reason: str
    position: Position
    names: tuple[str, ...] = ()  # For a declaration: what it seems to declare.


# Statements


@record
class Block(Stmt):
    statements: tuple[Stmt, ...]
    scoped: bool = True  # False for the several declarators of `int a, b;`.


@record
class Evaluate(Stmt):
    value: Expr


@record
class If(Stmt):
    """`if (init; c)` and `if (T x = e)` are lowered to a block around a plain `if`."""

    condition: Expr
    then: Stmt
    otherwise: Stmt | None
    position: Position
    constexpr: bool = False


@record
class Loop(Stmt):
    """`for`, `while` and `do`."""

    start: Stmt | None
    condition: Expr | None
    step: Expr | None
    body: Stmt
    position: Position
    tests_last: bool = False


@record
class RangeLoop(Stmt):
    variable: Variable
    range: Expr
    body: Stmt
    position: Position


class Case(NamedTuple):
    value: Expr | None  # None for `default`.
    statements: tuple[Stmt, ...]  # Control falls through into the next case.


@record
class Switch(Stmt):
    value: Expr
    cases: tuple[Case, ...]
    position: Position


@record
class Return(Stmt):
    value: Expr | None
    position: Position


@record
class Jump(Stmt):
    kind: str  # "break", "continue" or "goto".
    position: Position
    label: str = ""


@record
class Label(Stmt):
    """`name:`. The statement that it labels follows it in the same block."""

    name: str


@record
class VectorScope(Stmt):
    """`__VEC_SCOPE__ { ... }`."""

    body: Stmt
    position: Position


@record
class Assume(Stmt):
    """A `// ascendlint: assume` comment, as a statement or beside declarations."""

    condition: Expr
    text: str
    position: Position


# Declarations


class TemplateParameter(NamedTuple):
    name: str  # "" if it has none.
    type: Expr | None  # None for `typename T` and for a template template parameter.
    default: Expr | None = None
    pack: bool = False
    is_template: bool = False


Template = tuple[TemplateParameter, ...]


@record
class Variable(Stmt):
    """A variable, a data member or a variable template.

    `T x = e` has `value`; `T x{a}` and `T x = {a}` have `value` as braces; `T x(a)` has
    `arguments`.
    """

    name: Name
    type: Expr
    position: Position
    value: Expr | None = None
    arguments: tuple[Expr, ...] | None = None
    specifiers: frozenset[str] = frozenset()  # "static", "constexpr", "extern", "inline".
    templates: tuple[Template, ...] = ()
    bits: Expr | None = None  # The width of a bit-field.
    alignment: Expr | None = None


@record
class Unpack(Stmt):
    """`auto [a, b] = value;`"""

    names: tuple[str, ...]
    value: Expr
    by_reference: bool
    position: Position


class Parameter(NamedTuple):
    name: str
    type: Expr
    default: Expr | None = None
    pack: bool = False


class Signature(NamedTuple):
    parameters: tuple[Parameter, ...]
    result: Expr | None  # The trailing type if there is one; None for constructors and lambdas.
    variadic: bool = False  # A C-style `...`.
    const: bool = False


class Initialiser(NamedTuple):
    """`member(arguments)` or `Base{arguments}`, before a constructor's body."""

    target: Name
    arguments: tuple[Expr, ...]
    braced: bool
    pack: bool = False  # `Base<T>(x)...`


class Body(NamedTuple):
    block: Block
    initialisers: tuple[Initialiser, ...] = ()


@record
class Function(Stmt):
    """A declaration or definition.

    A constructor has its class's name, a destructor is named `~`, and a conversion is named
    `operator cast` with its type as the result. Outside its class, `name` is qualified and
    `templates` has the class's parameters before the function's own.
    """

    name: Name
    signature: Lazy[Signature]
    body: Lazy[Body] | None
    position: Position
    templates: tuple[Template, ...] = ()  # `template <>` is an empty template.
    # "static", "constexpr", "virtual", "explicit", "friend", "default", "delete", and without
    # underscores "global", "aicore", "vector", "cube", "simd_vf", "simd_callee", "simt_vf",
    # "simt_callee", "aicpu", "host", "mix(1,2)" with its numbers, and "launch_bounds " followed by
    # its argument.
    specifiers: frozenset[str] = frozenset()


@record
class Class(Stmt):
    """A class, struct or union. A specialisation has arguments on the last part of its name.

    An unnamed one gets a name that no source can spell, which the variables or aliases declared
    with it then use; with none of those, `anonymous` says that its members join the enclosing
    class.
    """

    name: Name
    bases: tuple[Expr, ...]
    members: Lazy[tuple[Stmt, ...]] | None  # None for a forward declaration.
    position: Position
    templates: tuple[Template, ...] = ()
    union: bool = False
    anonymous: bool = False
    alignment: Expr | None = None  # From `alignas`: a number or a type.
    packing: int = 0  # From `#pragma pack` or `packed`: the most that a member is aligned to.
    virtual: tuple[bool, ...] = ()  # For each base, whether it is virtual.


@record
class Enum(Stmt):
    name: str
    scoped: bool
    base: Expr | None
    items: Lazy[tuple[tuple[str, Expr | None], ...]]
    item_names: tuple[str, ...]


@record
class Alias(Stmt):
    """`using name = target`, `typedef`, and `namespace name = target`."""

    name: str
    target: Expr
    templates: tuple[Template, ...] = ()


@record
class Using(Stmt):
    """`using a::b;` or `using namespace a;`"""

    name: Name
    namespace: bool


@record
class Namespace(Stmt):
    """`namespace a::b` is two of these. Unnamed ones and `extern "C"` blocks are spliced away."""

    name: str
    members: tuple[Stmt, ...]
    inline: bool = False


@record
class StaticAssert(Stmt):
    condition: Expr
    position: Position


@record
class Deferred(Stmt):
    """A declaration at namespace or class scope that is parsed only when `names` are looked up.

    `names` are all the names that it declares there. For a member defined outside its class,
    `owner` is the unqualified name of that class (or namespace) and `names` has the member's.
    """

    names: tuple[str, ...]
    declarations: Lazy[tuple[Stmt, ...]]
    owner: str = ""
    is_entry: bool = False  # It mentions `__global__`.
    launches: bool = False  # It contains `<<<`.
    mentions: Lazy[frozenset[str]] | None = None  # Every identifier in it.


def contents(holder: object) -> tuple[object, ...]:
    """The fields of a node or the items of a tuple. A name and a `Lazy` show nothing."""
    if isinstance(holder, tuple):
        return holder
    return tuple(getattr(holder, name) for name in getattr(holder, "__match_args__", ()))


def descendants(root: object) -> Iterator[Node]:
    """A node and all those in it."""
    pending = [root]
    while pending:
        if isinstance(node := pending.pop(), Node):
            yield node
        pending += contents(node)
