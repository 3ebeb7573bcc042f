"""The tensors of a launch, with their real extents, and what the kernel does to each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from math import prod
from typing import NamedTuple

from ascendlint.events.program import Kernel
from ascendlint.launches import Launch, Operand, Port, Signature, Tensor, element_bits
from ascendlint.machine.footprints import Footprint
from ascendlint.positions import Site
from ascendlint.triage import Finding

_ALIGNMENT = 32


class Role(Enum):
    INPUT = "input"
    OUTPUT = "output"
    WORKSPACE = "workspace"
    POINTER = "pointer"  # Of a direct launch, where nothing says what it is for.


class Misfit(Enum):
    """How a kernel's accesses differ from a tensor's extent."""

    OVERRUN = "overrun"
    SPILL = "spill"  # A write past the tensor that stays within its allocation.
    UNWRITTEN = "unwritten"
    UNREAD = "unread"


class ExtentFault(NamedTuple):
    kind: Misfit
    tensor: str
    finding: Finding
    reached: int = 0  # If the tensor's end is left out: how many elements come before that part.
    is_by_threads: bool = False  # A SIMT function makes the access.


@dataclass(eq=False)
class Usage:
    """One pointer argument."""

    name: str
    role: Role
    size: int  # In bytes.
    tensor: Tensor | None = None
    # Whether the part that should be whole is known: the reads of an input, or an output's writes.
    is_tracked: bool = False
    footprint: Footprint = field(default_factory=Footprint)
    last_site: Site | None = None  # Of the latest access in the footprint.
    last_witness: Callable[[], dict[str, int]] = dict  # The inputs that decide where that one is.
    fault: ExtentFault | None = None  # The first overrun, or else the first spill.
    # The first byte that a copy to it dropped, and how many accesses came before.
    dropped: tuple[int, int] | None = None

    @property
    def contents(self) -> bytes | None:
        """Of a constant input of integers."""
        values = self.tensor.value if self.tensor and "INT" in self.tensor.dtype else None
        if not values or self.size % len(values):
            return None
        width = self.size // len(values)
        return b"".join((int(x) % 256**width).to_bytes(width, "little") for x in values)

    @property
    def allocation(self) -> int:
        """`aclrtMalloc` rounds a size up to 32 bytes, and adds 32."""
        return -(-self.size // _ALIGNMENT) * _ALIGNMENT + _ALIGNMENT


def pointer_count(kernel: Kernel) -> int:
    return sum(buffer.parameter >= 0 for buffer in kernel.programs[0].buffers)


def expected_pointers(signature: Signature) -> int:
    """The tensors, one for the shapes that the kernel reports, the workspace and the tiling."""
    reports_shapes = any(port.is_sized_by_data for port in signature.outputs)
    return len(signature.inputs) + len(signature.outputs) + reports_shapes + 2


def usages(kernel: Kernel, launch: Launch, signature: Signature | None) -> dict[int, Usage]:
    """By the index of its buffer, each argument whose extent is known."""
    pointers = [x for x in kernel.programs[0].buffers if x.parameter >= 0]
    if launch.entry or signature is None:
        return {
            at: Usage(buffer.name, Role.POINTER, launch.extents[buffer.parameter])
            for at, buffer in enumerate(pointers)
            if buffer.parameter in launch.extents
        }
    if len(pointers) != expected_pointers(signature):
        return {}
    call = launch.call
    in_place = {x.name for x in signature.inputs} & {x.name for x in signature.outputs}
    found = {}
    for role, ports, operands, start in (
        (Role.INPUT, signature.inputs, call.inputs, 0),
        (Role.OUTPUT, signature.outputs, call.outputs, len(signature.inputs)),
    ):
        for at, (port, operand) in enumerate(zip(ports, operands, strict=False), start):
            if usage := _usage(port, operand, role):
                usage.is_tracked &= port.name not in in_place
                found[at] = usage
    if "workspace" not in launch.invented:
        found[len(pointers) - 2] = Usage("workspace", Role.WORKSPACE, launch.workspace or 0)
    return found


def _usage(port: Port, operand: Operand, role: Role) -> Usage | None:
    if not isinstance(operand, Tensor) or operand.shape is None or port.is_sized_by_data:
        return None
    # A format that adds axes of its own pads them, so only a stored shape gives its extent.
    is_blocked = "FRACTAL" in operand.format or "C0" in operand.format
    is_stored = not is_blocked or operand.origin_shape not in (None, operand.shape)
    if min(operand.shape, default=0) < 0 or not is_stored:
        return None
    size = -(-prod(operand.shape) * element_bits(operand.dtype) // 8)
    return Usage(port.name, role, size, operand, not (port.is_prefilled or port.is_constant))
