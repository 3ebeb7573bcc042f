"""How API models plug into the evaluator.

The SDK's types, constants and macros are declared in a C++ prelude. Its functions are natives:
Python code that reads the arguments and emits events.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from ascendlint.events.nodes import Kind, Term, Var
from ascendlint.events.program import Body, Buffer, Queue, Statement
from ascendlint.events.target import Target
from ascendlint.positions import Site
from ascendlint.records import record
from ascendlint.specialise.types import ClassType, PointerType, Type
from ascendlint.specialise.values import Array, Cell, Object, Stored, Value


class NotUnderstood(Exception):
    """Raised by the evaluator or a native. The call or statement becomes a gap with this reason."""


class Tally(Enum):
    """A count that few kernels ask for, and that would slow every loop if it were always kept."""

    QUEUES = auto()  # The tensors that each queue holds and has handed out.
    TRIPS = auto()  # The iterations that each loop of a vector function has finished.


class TallyWanted(Exception):
    """The run must start again, and keep this tally from its first statement."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally


class ThreadsWanted(Exception):
    """The run must start again, and take the entry as the code of one SIMT thread."""


class Machine(Protocol):
    """The evaluator, as natives see it."""

    target: Target
    core: str
    auto_sync: bool
    tiling_key: int | None
    keys_tested: dict[int, None]
    task_type: str
    is_task_type_fixed: bool  # It was given from outside the entry's body, which cannot change it.
    buffers: list[Buffer]  # Append to these; an id is an index.
    queues: list[Queue]
    tallies: frozenset[Tally]  # Those that this run keeps.
    trips: list[Cell]  # With `Tally.TRIPS`, one for each enclosing loop, the outermost first.
    in_threads: bool  # The code of a SIMT thread is being evaluated.
    is_simt: bool | None  # Whether the kernel is SIMT throughout. None if it may turn out to be.
    divisors: dict[tuple[Term, Term], Term]  # By the multiplier and shift that stand for each.

    def emit(self, statement: Statement) -> None: ...

    def gap(self, reason: str, touched: Sequence[Value] = (), may_sync: bool = True) -> None: ...

    def fresh(self, name: str, kind: Kind, lo: int, hi: int, is_real: bool = False) -> Var:
        """A new variable. The caller emits the event whose `result` it is."""

    def any_value(self, name: str, kind: Kind, type: Type) -> Value:
        """Any scalar of that type, chosen anew each time that this place runs."""

    def state(self, key: object, initial: Value) -> Cell:
        """A cell that lasts for the whole run: a mode, a cursor. It holds `initial` at launch."""

    def load(self, value: Value) -> Value:
        """The scalar that a cell or memory holds. Any other value is returned as it is."""

    def assign(self, target: Value, value: Value) -> None:
        """`target = value`, with conversion. Branches and loops see the change."""

    def integer(self, value: Value) -> Term:
        """Load and convert to an integer. One that is not understood is an UNKNOWN variable."""

    def member(self, owner: Value, name: str) -> Value:
        """`owner.name`, not loaded. Unlike `Object.field`, it works on tiling data too."""

    def element(self, array: Array, index: Term) -> Value: ...

    def convert(self, value: Value, type: Type) -> Value:
        """As passing it for a parameter of that type would. Braces call a constructor."""

    def create(self, type: Type, name: str = "") -> Value:
        """Storage with default member values, on which no constructor of its own has run."""

    def find(self, name: str, arguments: Sequence[Any] | None = None) -> Any:
        """The type or value that a qualified name has: `find("AscendC::LocalTensor", [FLOAT])`."""

    def find_in(self, type: Type, name: str) -> Any:
        """`type::name`, or None."""

    def size_of(self, type: Type) -> int: ...

    def call(self, function: Value, arguments: Sequence[Value]) -> Value:
        """Run a function of the user's, such as the template argument of `asc_vf_call`."""

    def specifiers(self, function: Value) -> frozenset[str]:
        """Those of the function's declarations: "simd_vf", "simt_vf"."""

    def branch(
        self, condition: Term, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        """Run both as the arms of an `if`, and merge what they return and change."""

    def capture(self, run: Callable[[], object]) -> Body:
        """Run it, and return its events in place of emitting them."""

    def capture_repeated(self, run: Callable[[], object]) -> Body:
        """Like `capture`, for code that runs any number of times.

        A variable that it changes holds any value, both in the events and afterwards. If it changes
        the state of a model, it is not understood.
        """

    def capture_threads(self, run: Callable[[], object]) -> Body | None:
        """Like `capture`, for a SIMT function. None if it is not understood, or not followed."""

    def launch_bound(self, function: Value) -> int | None:
        """The most threads that may run a SIMT function, if that is known."""

    def sole_base(self, type: ClassType) -> ClassType | None:
        """The base of a class that has just one, and declares nothing itself."""

    def need(self, tally: Tally) -> None:
        """Call before reading a tally. If it was not being kept, the run starts again."""

    def prefer_unrolling(self) -> None:
        """Ask that enclosing loops with a small constant trip count be unrolled."""

    def tiling_data(self, type: Type | None, prefix: str = "") -> Value:
        """An object whose fields are the kernel's tiling inputs. With no type, any field exists."""

    def core_index(self) -> Term: ...

    def core_count(self) -> Term: ...

    def sub_core(self) -> Term: ...


@record
class Call:
    """One call of a native. An argument that could be either of two objects splits it in two."""

    machine: Machine
    name: str  # Unqualified, as it was called.
    site: Site  # In the user's code, even when the prelude made the call.
    template_arguments: tuple[Any, ...]  # As written: types, and values such as `Int`.
    arguments: list[Value]  # Scalars are loaded. Objects and arrays are not copied.
    operands: Sequence[Value]  # The same before loading, to `assign` to an output parameter.
    this: Object | None
    syntax: Sequence[Any] = ()

    def text(self, index: int) -> str:
        """The name of an argument as the user wrote it: `in` for `in[side]`."""
        from ascendlint.specialise.naming import operand_name

        written = operand_name(self.syntax[index]) if index < len(self.syntax) else ""
        return written or getattr(self.operands[index], "name", "")


class Native(NamedTuple):
    """`run` may return None for `void`, or a `Stored` for a reference into device memory.

    A visible C++ function that fits the arguments is preferred. Among natives, the first that
    `accepts` them is taken.
    """

    run: Callable[[Call], Value | None]
    accepts: Callable[[Call], bool] | None = None


class Written(NamedTuple):
    """How a call that is not run was spelt."""

    name: str = ""
    is_method: bool = False  # Of an object that is not known.


class Surroundings(Protocol):
    """Stands in for whatever a tiling function uses that is not understood."""

    def call(self, callee: Written, operands: Sequence[Value]) -> Value: ...
    def passed_over(self, touched: Sequence[Value]) -> None: ...
    def keep(self, values: Iterable[Value]) -> None: ...
    def start_unknown(self, made: Value) -> None: ...
    def raw_data_as(self, target: Value, type: PointerType) -> Value | None: ...


class Library(Protocol):
    scalar_types: Mapping[str, Type]  # Built in beside C++'s own: "fp8_e4m3fn_t", "int4b_t".

    def function(self, qualified: str) -> Native | None:
        """By full name: "AscendC::DataCopy", "set_flag". The prelude declares the namespaces."""

    def method(self, qualified_class: str, name: str) -> Native | None:
        """A method, static or not, that the prelude does not define; `operator[]` too.

        "new" runs as the constructor, after members got their default values, for any arguments
        but a copy. "~" is the destructor. "name=" gives a data member that is not declared.
        """

    def load(self, machine: Machine, site: Site, source: Stored) -> Value:
        """A scalar read of device memory."""

    def store(self, machine: Machine, site: Site, target: Stored, value: Value) -> None: ...

    def vector_scope(self, machine: Machine, site: Site, run: Callable[[], object]) -> None:
        """A `__VEC_SCOPE__` block, which `run` evaluates."""

    def start_threads(
        self, machine: Machine, site: Site, body: Body, bound: int | None, static: int
    ) -> None:
        """Emit a kernel that is SIMT throughout, whose arrays take `static` bytes of UB."""

    def finish(self, machine: Machine, site: Site) -> None:
        """Called when the entry has returned, at its position."""
