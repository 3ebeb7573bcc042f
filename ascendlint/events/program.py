"""The statements of an event program.

A program is in single-assignment form. Terms are pure, and a variable gets its value in one
place: from the launch, from the event whose `result` it is, or from its loop. It keeps its latest
value after the branch or loop that set it. One that was never set can only stand in an arm that
is not taken, or be multiplied by zero: read it as 0.

Statements never change once made, and compare by identity.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any, NamedTuple, TypeAlias

from ascendlint.events.nodes import Term, Var
from ascendlint.events.regions import Place, Region
from ascendlint.events.target import Target
from ascendlint.findings import Gap
from ascendlint.positions import Position, Site
from ascendlint.records import record


@record
class Statement:
    site: Site


Body: TypeAlias = tuple[Statement, ...]


# Control


@record
class If(Statement):
    condition: Term
    then: Body
    otherwise: Body = ()


@record
class Block(Statement):
    """What a `return` or `continue` leaves early. Most are turned into plain branches."""

    label: int
    body: Body


@record
class Exit(Statement):
    """Go on after the enclosing block or loop that has this label."""

    label: int


class Carried(NamedTuple):
    variable: Var
    first: Any  # A `Real` if the variable is one, and otherwise a `Term`.
    next: Any  # Evaluated at the end of the body, for all of a loop's variables at once.


@record
class Loop(Statement):
    """`for (index = 0; condition; ++index) body`.

    Counters, toggles and rings are written as terms over `index`; `carried` is what has no such
    form. If `trips` is known, the condition is `index < trips`, and `trips` may be negative. An
    `Exit` can still end the loop sooner. Counters of 32 bits or more are taken not to wrap.
    """

    label: int
    index: Var
    condition: Term
    body: Body
    carried: tuple[Carried, ...] = ()
    trips: Term | None = None
    counter: tuple[str, Term] | None = None  # The source's loop variable, for "when i = 2".


@record
class Assume(Statement):
    """A condition that the user stated. Runs in which it is false do not exist."""

    condition: Term
    text: str
    # False for one that the kernel enforces by trapping (`assert`): it rules runs out, but does
    # not make the values that it allows real.
    is_stated: bool = True


@record
class NotModelled(Statement):
    """A gap. It may have touched `places`, and if `may_sync`, any flag, queue or pipe as well."""

    reason: str
    places: tuple[Place, ...] = ()
    may_sync: bool = True


@record
class Choose(Statement):
    """Gives `result` any value in its range, anew each time."""

    result: Var


# Work


class Requirement(NamedTuple):
    """A documented condition on a call's parameters."""

    rule: str
    condition: Term
    message: str  # What is wrong when it fails. `{value}` stands for `value`.
    value: Term = 0
    help: str = ""
    is_warning: bool = False


class Field(NamedTuple):
    """An integer parameter as the API receives it. A WRAP at the top of `value` is a narrowing."""

    name: str
    value: Term
    bits: int
    signed: bool = False


@record
class Operation(Statement):
    """Anything that a pipe does to memory: a copy, a computation, a scalar access."""

    name: str  # The API's current name: "DataCopyPad", "Add", "GetValue".
    family: str  # The model that gave it meaning: "copy", "vector", "scalar", "cube", "summary".
    pipe: str
    reads: tuple[Region, ...] = ()
    writes: tuple[Region, ...] = ()
    # Terms, floats, strings, or tuples of those: "blockCount", "isPad", "atomic", "unitFlag".
    params: Mapping[str, Any] = field(default_factory=dict)
    fields: tuple[Field, ...] = ()
    requires: tuple[Requirement, ...] = ()
    result: Var | None = None  # What a scalar load yields. A scalar store has `params["value"]`.
    threads: ThreadLoops | None = None  # The code of the SIMT launch that it summarises.


@record
class VectorFunction(Statement):
    """One operation of the V pipe, with its register-level body."""

    name: str
    body: Body


@record
class ThreadLoops(VectorFunction):
    """A SIMT launch. Its outermost loops count the threads, which run in no order."""

    depth: int  # How many such loops there are.
    grid: int  # How many of them, the outermost, count blocks along y and z.

    @property
    def axes(self) -> list[Loop]:
        found, body = [], self.body
        for _ in range(self.depth):
            (loop,) = body
            assert isinstance(loop, Loop)
            found.append(loop)
            body = loop.body
        return found

    @property
    def code(self) -> Body:
        """What one thread runs."""
        return self.axes[-1].body if self.depth else self.body


@record
class Check(Statement):
    """Conditions that belong to no access: capacity at `InitBuffer`, a call the target lacks."""

    name: str
    requires: tuple[Requirement, ...]


@record
class Marker(Statement):
    """A call that checks want to see although it moves no data: a mode setter, `InitSocState`."""

    name: str
    params: Mapping[str, Any] = field(default_factory=dict)


# Synchronisation within a core


@record
class SetFlag(Statement):
    source: str
    destination: str
    id: Term


@record
class WaitFlag(Statement):
    source: str
    destination: str
    id: Term


@record
class Edge(Statement):
    """Synchronisation hidden in a call: a set and its wait, on an id of their own."""

    source: str
    destination: str


@record
class Barrier(Statement):
    pipe: str  # Or "ALL".
    is_hidden: bool = False  # Part of another call.


@record
class IdOp(Statement):
    """`action` is "fetch", "alloc" or "release". The pipes are "" for the pool of mutex ids."""

    action: str
    source: str
    destination: str
    id: Term = 0  # For a release.
    result: Var | None = None


@record
class MutexOp(Statement):
    action: str  # "lock" or "unlock".
    pipe: str
    id: Term
    blocking: bool = True


@record
class QueueOp(Statement):
    """`action` is "init", "alloc", "enque", "deque", "free" or "free_events".

    "alloc" and "deque" yield the slot, from which the tensor's place is then computed.
    """

    action: str
    queue: int  # An index into `Program.queues`.
    tensor: Place | None = None  # For "enque" and "free"; for "init", slot 0.
    slots: Term = 0  # For "init".
    pipes: tuple[str, str] | None = None  # `EnQue<src, dst>` replaces the forward edge.
    result: Var | None = None
    name: str = ""  # The tensor as the user wrote it.


@record
class PipeOp(Statement):
    """`action` is "create", "reset" or "destroy", of the TPipe, or "reset" of a pool."""

    action: str
    pool: int = 0  # 0 is the TPipe.
    queues: tuple[int, ...] = ()  # For a pool: the queues that it gave memory to.


# Synchronisation between cores


@record
class CrossFlag(Statement):
    action: str  # "set" or "wait".
    mode: int
    pipe: str
    id: Term


@record
class SyncAll(Statement):
    vector_only: bool = True
    is_software: bool = False
    params: Mapping[str, Any] = field(default_factory=dict)


# The whole


class Buffer(NamedTuple):
    """An allocation: one `InitBuffer`, static tensor or pointer argument."""

    name: str
    memory: str
    kind: str  # "queue", "buffer", "static", "array", "stack", "argument", "list" or "workspace".
    position: Position
    queue: int = -1
    parameter: int = -1  # For an argument, its place among the entry's parameters.
    # Buffers of one arena were cut from one allocator with no reset between them, so they cannot
    # overlap. -1 if that is not known, as for an address that the user chose.
    arena: int = -1
    contents: bytes = b""  # Of a constant table in global memory, if they are known.


class Queue(NamedTuple):
    name: str
    memory: str
    producer: str
    consumer: str
    depth: int
    positions: tuple[str, str]  # ("GM", "VECIN")
    position: Position


# Nested arrays of tiling data at unknown indices share one index, with rows this far apart. The
# variable's name then has `[_]` for the inner array: `table[1048578][_]` is `table[1][2]`.
TABLE_ROW = 1 << 20


class TilingField(NamedTuple):
    """Where a scalar of the tiling struct lies in the tiling data."""

    offset: int
    code: str  # For the `struct` module.
    arrays: tuple[tuple[int, int], ...] = ()  # The length and pitch of each array around it.
    shift: int = 0  # Where a bit-field starts in its word,
    bits: int = 0  # and its width.


@record
class Program:
    """What one kind of core does in one variant of a kernel."""

    core: str
    body: Body
    buffers: tuple[Buffer, ...] = ()
    queues: tuple[Queue, ...] = ()
    gaps: tuple[Gap, ...] = ()
    keys_tested: tuple[int, ...] = ()
    task_type: str = ""  # Without its prefix: "AIV_ONLY", "MIX_AIC_1_2"; "" if not declared.
    steps: int = 0
    # All that the tiling struct declares, if it was found, and the scalar arguments.
    tiling_fields: tuple[str, ...] = ()
    rejected: Position | None = None  # A `static_assert` that fails: this variant is never built.
    tiling_layout: Mapping[str, TilingField] = field(
        default_factory=dict
    )  # By "shape[]", "mm.baseM".

    @property
    def has_work(self) -> bool:
        """Whether it touches memory or meets another core."""
        from ascendlint.events.traverse import statements

        kinds = (Operation, VectorFunction, CrossFlag, SyncAll)
        return any(isinstance(found, kinds) for found in statements(self.body))

    def fingerprint(self) -> object:
        """Equal for equal programs of one file."""
        from ascendlint.events.traverse import structure

        return structure((self.core, self.body, self.buffers, self.queues))


CanSend = Callable[[Sequence[Term]], bool]


@record
class Kernel:
    """One variant of an entry: what the checks are given.

    Its programs share the variables for inputs, the core count and the core index, and number
    their pointer arguments alike: those come first in `buffers`.
    """

    name: str
    position: Position
    target: Target
    auto_sync: bool
    task_type: str
    variant: str
    programs: tuple[Program, ...]
    # From the tiling file or the launch: the lowest and highest value of an input, by its name.
    stated: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    cores: tuple[int, int] | None = None  # The stated number of blocks, lowest and highest.
    contracts: tuple[tuple[str, Position], ...] = ()  # `reduce` and `matmul` annotations.
    direct_launch: bool = False
    constant: Callable[[str], int | None] | None = None  # A global constant that a contract names.
    # False if the operator's tiling function launches it on no inputs that meet the conditions.
    can_send: CanSend | None = None
    # What the checks have worked out about each program, and under None about them all.
    surveys: dict[Program | None, Any] = field(default_factory=dict, init=False)
