"""What happens inside a vector function.

A load or store is a plain `Operation` of the V pipe in the family "register". Its regions say what
it touches, and its `params` say how:

    registers   those that are loaded or stored: `Register`s, or one `Mask`
    mask        the `Mask` that selects lanes, if the access honours one
    dist        a layout of `models/registers.toml`, such as "UNPACK_B16"
    stream      the unaligned register that it uses
    index       the register of a gather's or scatter's offsets

Everything else is a `RegisterOp`, which touches no memory.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from typing import Any, Final, NamedTuple

from ascendlint.events.nodes import Term
from ascendlint.events.program import Statement
from ascendlint.records import record

FAMILY: Final = "register"
VECTOR_BYTES: Final = 256
BLOCK_BYTES: Final = 32
UNTRACKED: Final = -1  # The id of one half of a double-width register.
_C_ROUNDINGS: Final = {"rn": "RINT", "rna": "ROUND", "rd": "FLOOR", "ru": "CEIL", "rz": "TRUNC"}
_C_ROUNDINGS.update(ro="ODD", rh="HYBRID")


def c_rounding(name: str) -> str:
    """The rounding mode that a cast of the C API spells in its name: `asc_float2half_rn`."""
    named = [_C_ROUNDINGS[word] for word in name.split("_") if word in _C_ROUNDINGS]
    return f"CAST_{named[0] if named else 'NONE'}"


class Register(NamedTuple):
    """A vector or unaligned register, as one instruction sees it."""

    id: int
    name: str
    dtype: str = ""
    size: int = 1  # Bytes in a lane.
    parts: int = 1  # 2 for a double-width register.
    storage: tuple[int, ...] = ()  # A number for each hardware register that it occupies.

    def __str__(self) -> str:
        return self.name or f"r{self.id}"


class Mask(NamedTuple):
    """One bit for each byte of a register. No bit from `end` on is set.

    With an id of -n, exactly every n-th bit below `end` is set. A positive id stands for the
    latest result of the instruction that has it as an output. 0 was never given a value.
    """

    id: Term
    end: Term
    name: str = ""


@record
class RegisterOp(Statement):
    """An instruction on registers, or `LocalMemBar`.

    `params` has the template's settings by the name of their type: "MaskMergeMode": "ZEROING".
    """

    name: str  # The API's current name.
    outputs: tuple[Register | Mask, ...] = ()
    inputs: tuple[Any, ...] = ()  # Registers, masks, and scalar terms.
    mask: Mask | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
