"""Calls and launches, as plain data.

A call is what a user gives an operator: shapes, types and attributes, on one chip. A launch is
what the operator's host makes of a call: a key, a number of blocks, tiling data and a workspace.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple, TypeAlias

from ascendlint.positions import Position

Number: TypeAlias = int | float
Attribute: TypeAlias = "bool | int | float | str | tuple[Attribute, ...] | None"

_BY_BITS = {
    1: "UINT1",
    2: "INT2 UINT2",
    4: "INT4 FLOAT4_E2M1 FLOAT4_E1M2",
    6: "FLOAT6_E3M2 FLOAT6_E2M3",
    8: "INT8 UINT8 BOOL QINT8 QUINT8 HIFLOAT8 FLOAT8_E5M2 FLOAT8_E4M3FN FLOAT8_E8M0",
    16: "FLOAT16 BF16 INT16 UINT16 QINT16 QUINT16",
    32: "FLOAT INT32 UINT32 QINT32 COMPLEX32",
    64: "DOUBLE INT64 UINT64 COMPLEX64 RESOURCE VARIANT",
    128: "COMPLEX128",
}
BITS = {"DT_" + name: bits for bits, names in _BY_BITS.items() for name in names.split()}


def element_bits(dtype: str) -> int:
    """16 for "DT_FLOAT16", and 0 for a type with no fixed size."""
    return BITS.get(dtype, 0)


class Tensor(NamedTuple):
    shape: tuple[int, ...] | None  # As it is stored. None for an output whose shape is not known.
    dtype: str  # The graph engine's name: "DT_FLOAT16".
    format: str = "ND"
    origin_shape: tuple[int, ...] | None = None  # The logical shape, where it differs.
    value: tuple[Number, ...] | None = None  # The elements of a constant input.
    data: str = ""  # The path of a `.npy` file with its contents.


# One input or output. None is an absent tensor, and a list is a tensor list.
Operand: TypeAlias = Tensor | list[Tensor] | None


class Platform(NamedTuple):
    """What the platform calls return. None stands for the chip's real figure."""

    cores: int | None = None  # Vector cores.
    ub: int | None = None
    cube_cores: int | None = None  # By default, in the chip's ratio to `cores`.


class Origin(Enum):
    STATED = "stated"
    EXAMPLE = "example"
    SEARCHED = "searched"


class Call(NamedTuple):
    """Operands and attributes stand in the definition's order.

    An attribute that is None or left out takes its default. Outputs that are left out come from
    the operator's `InferShape`.
    """

    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...] = ()
    attrs: tuple[Attribute, ...] = ()
    platform: Platform = Platform()
    name: str = ""
    origin: Origin = Origin.STATED


class Presence(Enum):
    REQUIRED = "REQUIRED"
    OPTIONAL = "OPTIONAL"
    DYNAMIC = "DYNAMIC"  # A tensor list.


class Port(NamedTuple):
    """An input or output of the operator's definition."""

    name: str
    presence: Presence = Presence.REQUIRED
    is_constant: bool = False  # `ValueDepend`: the host reads its elements.
    is_prefilled: bool = False  # `InitValue`: the runtime fills it before the launch.
    is_sized_by_data: bool = False  # `OutputShapeDependOnCompute`.
    initial: Number | None = None  # What `InitValue` gives, if that is one number for every type.


class AttributePort(NamedTuple):
    name: str
    kind: str  # "int", "float", "bool", "string", "list_int", "list_float" and so on.
    default: Attribute = None  # None if the caller must give it.


class Signature(NamedTuple):
    """An operator's definition for one chip."""

    name: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    attrs: tuple[AttributePort, ...] = ()
    # Each supported combination: a (type, format) for each input, and then for each output.
    rows: tuple[tuple[tuple[str, str], ...], ...] = ()
    chip: str = ""  # "ascend910b".
    position: Position | None = None


class Acceptance(str, Enum):
    OK = "ok"
    REFUSED = "refused"  # The host returned a failure, or met a fault.
    UNKNOWN = "unknown"  # The host could not be run to its end.


class HostFault(NamedTuple):
    """Undefined behaviour, an endless loop or a value cut short, met while the host ran."""

    rule: str
    message: str
    position: Position
    field: str = ""  # The tiling field that a value was cut short for.


@dataclass
class Launch:
    call: Call  # With its defaults, its inferred outputs and its platform filled in.
    status: Acceptance
    reason: str = ""  # Why it is not `OK`.
    position: Position | None = None  # Where the host refused, or could not be followed.
    key: int = 0
    # What `GET_TPL_TILING_KEY` was given, if the key was made by it.
    template_arguments: tuple[int, ...] | None = None
    blocks: int | None = None  # None if the host never set it.
    workspace: int | None = None  # Bytes, with the system's share. None if never set.
    schedule_mode: int = 0
    local_memory: int | None = None  # `SetLocalMemorySize`.
    data: bytes = b""  # The tiling data.
    # The tiling's scalars and the kernel's scalar arguments, named as a kernel's inputs are:
    # "rows", "shape[1]", "matmul.baseM".
    fields: Mapping[str, Number] = field(default_factory=dict)
    offsets: Mapping[str, int] = field(default_factory=dict)  # Of each field in `data`.
    # The fields whose values are our own valid choice and not the vendor's, or that rest on such a
    # choice. "blocks", "key" and "workspace" may be among them. No finding may rest on these.
    invented: frozenset[str] = frozenset()
    # The host's line that gave each field its value, and "blocks", "key" and "workspace" theirs.
    chosen_at: Mapping[str, Position] = field(default_factory=dict)
    # The fields that the host did not write, each with the place of its tiling function.
    unset: Mapping[str, Position] = field(default_factory=dict)
    faults: tuple[HostFault, ...] = ()
    # The calls whose result, `GRAPH_FAILED`, the host threw away, each with the `return` of it.
    dropped_failures: Mapping[Position, Position] = field(default_factory=dict)
    # For a host that launches directly: the entry, and the bytes behind each pointer parameter.
    entry: str = ""
    extents: Mapping[int, int] = field(default_factory=dict)
    # If a PyTorch function made the call: its signature, and the arguments that it was given.
    caller: tuple[Signature, Call] | None = None

    # What guides the search for other calls.
    arms: frozenset[tuple[Position, bool]] = frozenset()  # The branches that the host took.
    # The two sides of each integer comparison that it made, as they last were, in that order.
    comparisons: Mapping[Position, tuple[int, int]] = field(default_factory=dict)
    compared_texts: frozenset[tuple[str, str]] = frozenset()  # Likewise for strings, in any order.
    logged_errors: frozenset[Position] = frozenset()  # Where it called `OP_LOGE` or its like.
    reads_absent_dimension: bool = False  # It asked for a dimension past a tensor's rank.
    steps: int = 0

    @property
    def failure(self) -> str:
        """For a launch that is not `OK`, the template of a message whose argument says why."""
        if self.status is Acceptance.REFUSED:
            return "the host refuses the call: {0}"
        return "the host could not be run: {0}"

    @property
    def way(self) -> tuple[Acceptance, int]:
        """Whether the host took the call, and with which key."""
        return self.status, self.key
