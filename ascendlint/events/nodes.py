"""What a term is: an `int`, or an interned `Node` that knows its range and congruence.

Equal terms are the same object. Nodes hash by address, so never let the order of a set of them
reach the output; sort by `uid`. Build them with the constructors in `terms`.
"""

from __future__ import annotations

from enum import Enum
from typing import Any, Final, TypeAlias

from ascendlint.events import memo
from ascendlint.positions import Position

# The operators, with what `args` holds. Arithmetic is on unbounded integers; only WRAP wraps.
VAR: Final = "var"  # ()
SUM: Final = "sum"  # The terms; `data` is (constant, coefficients). No term is itself a sum.
MUL: Final = "mul"  # Two or more factors, none constant.
DIV: Final = "div"  # (a, b), rounded toward zero as in C. Division by zero gives 0.
MOD: Final = "mod"  # (a, b), with the sign of a. Modulo zero gives a.
MIN: Final = "min"  # (a, b)
MAX: Final = "max"  # (a, b)
BIT_AND: Final = "&"  # (a, b), in two's complement.
BIT_OR: Final = "|"
BIT_XOR: Final = "^"
SHL: Final = "<<"  # (a, b)
SHR: Final = ">>"  # (a, b), rounded down.
ITE: Final = "ite"  # (condition, a, b)
LE: Final = "le"  # (a,): 1 if a <= 0, else 0. Conditions are terms with the range 0..1.
EQ: Final = "eq"  # (a,): a == 0.
NOT: Final = "not"  # (condition,)
AND: Final = "and"  # Two or more conditions.
OR: Final = "or"
WRAP: Final = (
    "wrap"  # (a,); `data` is (bits, signed, is_conversion). Otherwise arithmetic overflowed.
)
SELECT: Final = "select"  # (index,); `data` is the table, a `Var`. See `terms.select`.
FUNC: Final = "func"  # Arguments, which may be floats; `data` is the name. See `functions`.


class Kind(Enum):
    INPUT = "tiling"  # A tiling field.
    ARGUMENT = "argument"  # A scalar argument of the kernel, or whether a pointer is null.
    CORE_INDEX = "core index"  # The block: one cube core with its vector cores, or a lone core.
    SUB_CORE = "sub-core"  # Which vector core of its block.
    CORE_COUNT = "core count"  # How many blocks were launched.
    LOADED = "loaded"  # Read from global memory.
    COMPUTED = "computed"  # Read from on-chip memory, or produced by the hardware.
    LOOP = "loop"  # A loop's index, or a variable that it carries.
    RESULT = "result"  # A slot or an id that an event yields.
    UNKNOWN = "unknown"  # Not understood. No proof and no alarm may rest on it.

    __hash__ = object.__hash__  # An enum's own is written in Python.


FIELD_KINDS: Final = (Kind.INPUT, Kind.ARGUMENT)  # Tiling fields and scalar arguments.
LAUNCH_KINDS: Final = (*FIELD_KINDS, Kind.CORE_COUNT)  # Chosen by the host, once.
_SIGNATURE_BITS: Final = 61


class Node:
    """Its value lies in `lo..hi` and is `remainder` modulo `modulus`.

    `signature` has a bit for each of its variables. Many variables have the same bit, so it can
    only show that two terms share none.
    """

    __slots__ = (
        "args", "data", "hi", "lo", "modulus", "negation", "op", "remainder", "signature", "uid",
        "variables",
    )  # fmt: skip

    def __init__(
        self,
        op: str,
        args: tuple[Any, ...],
        data: Any,
        lo: int,
        hi: int,
        modulus: int = 1,
        remainder: int = 0,
    ) -> None:
        self.op = op
        self.args = args
        self.data = data
        self.lo = lo
        self.hi = hi
        self.modulus = modulus
        self.remainder = remainder
        self.uid = len(TABLE)
        signature: int = data.signature if op is SELECT else 0
        for argument in args:
            if isinstance(argument, Node):
                signature |= argument.signature
        self.signature: int = signature or 1 << self.uid % _SIGNATURE_BITS
        self.variables: frozenset[Var] | None = None  # Filled by `rewrite.variable_set`.
        self.negation: Term | None = None  # Filled by `terms.negate`.

    def __repr__(self) -> str:
        from ascendlint.events.spelling import spell

        return spell(self)


class Var(Node):
    __slots__ = ("element", "is_real", "kind", "name", "position")

    name: str  # As the user would write it: "rows", "shape[2]", "GetBlockIdx()".
    kind: Kind
    is_real: bool  # A floating-point value; its range means nothing.
    position: Position | None  # Where a variable that is no input arose.
    element: tuple[Var, int] | None  # The table and index that it stands for.

    @property
    def is_null_test(self) -> bool:
        """Whether it is 1 when a pointer argument is null."""
        return self.kind is Kind.ARGUMENT and self.name.endswith("_is_null")


Term: TypeAlias = int | Node
Real: TypeAlias = float | Node

TABLE: Final[dict[tuple[Any, ...], Node]] = {}
_ORIGINS: Final[dict[Node, dict[Position, None]]] = {}
# What a constructor gave, by its operator and arguments: most terms are asked for again and again.
# Unlike a `memoised` result, an entry here does not count in `entries`, so it changes no budget.
BUILT: Final[dict[tuple[Any, ...], Term]] = {}
# The union of each two sets of variables, and each such set by itself. Equal sets are one object,
# for there are far fewer of them than of terms.
UNIONS: Final[dict[object, frozenset[Var]]] = {}


def reset() -> None:
    """Forget every term. Those made before and after must not meet."""
    TABLE.clear()
    BUILT.clear()
    UNIONS.clear()
    _ORIGINS.clear()
    memo.forget()


def entries() -> int:
    """How many terms and cached results there are. Their growth is a measure of work."""
    return len(TABLE) + memo.results()


def variable(
    name: str,
    kind: Kind,
    lo: int,
    hi: int,
    *,
    serial: object = None,
    position: Position | None = None,
    is_real: bool = False,
    modulus: int = 1,
    element: tuple[Var, int] | None = None,
) -> Var:
    """The variable with these properties. `serial` keeps apart those that have the same name."""
    key = (VAR, name, kind, lo, hi, serial, position, is_real, modulus)
    found = TABLE.get(key)
    if isinstance(found, Var):
        return found
    made = Var(VAR, (), None, lo, hi, modulus)
    made.name = name
    made.kind = kind
    made.is_real = is_real
    made.position = position
    made.element = element
    TABLE[key] = made
    return made


def note_origin(term: Term, position: Position) -> None:
    """Remember where a WRAP was written, so that a finding can point at the cast or product."""
    if isinstance(term, Node) and term.op is WRAP:
        _ORIGINS.setdefault(term, {})[position] = None


def origins(node: Node) -> list[Position]:
    return list(_ORIGINS.get(node, ()))


def integer_range(bits: int, signed: bool) -> tuple[int, int]:
    if signed:
        return -(1 << bits - 1), (1 << bits - 1) - 1
    return 0, (1 << bits) - 1


def bounds(term: Term) -> tuple[int, int]:
    return (term, term) if isinstance(term, int) else (term.lo, term.hi)


def congruence(term: Term) -> tuple[int, int]:
    """(modulus, remainder). A modulus of 0 means that the value is exactly the remainder."""
    return (0, term) if isinstance(term, int) else (term.modulus, term.remainder)


def is_multiple(term: Term, of: int) -> bool:
    """Whether its form alone shows that."""
    modulus, remainder = congruence(term)
    return modulus % of == 0 and remainder % of == 0
