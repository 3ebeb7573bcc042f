"""Addresses and byte regions of device memory."""

from __future__ import annotations

from typing import Final, NamedTuple

from ascendlint.events import terms
from ascendlint.events.nodes import Term

NO_SIZE: Final = -1
NO_BUFFER: Final = -1


class Place(NamedTuple):
    """An address, with the allocation that it came from.

    On chip, `base + offset` is the physical address. In GM it counts from the start of the kernel
    argument `buffer` (and of entry `slot`, for a tensor list); `base` and `size` are then what
    `SetGlobalBuffer` declared. Places in different GM buffers or slots do not overlap.
    """

    memory: str  # "" for a tensor or pointer that was never given an address.
    buffer: Term = NO_BUFFER  # An index into `Program.buffers`.
    slot: Term = 0
    base: Term = 0  # Where the allocation (this slot of it) starts.
    size: Term = NO_SIZE  # Its length in bytes.
    offset: Term = 0

    @property
    def address(self) -> Term:
        return terms.add(self.base, self.offset)

    def moved(self, by: Term) -> Place:
        return self._replace(offset=terms.add(self.offset, by))


class Dim(NamedTuple):
    times: Term
    pitch: Term  # Bytes from start to start.


class Region(NamedTuple):
    """Runs of `width` bytes at `place + sum(i * pitch)`, for each i below its `times`.

    It is empty if the width or any `times` is not positive.
    """

    place: Place
    width: Term
    dims: tuple[Dim, ...] = ()  # The innermost first.
    name: str = ""  # The operand as the user wrote it.
    role: str = ""  # The API's name for it: "dst", "src0", "tmp".
    dtype: str = ""  # "float", "half", "int32_t".
    element_bits: int = 8
    alignment: int = 1  # What the address must be a multiple of.
    # False if only some of these bytes are touched, which ones being unknown. Such a region can
    # carry a proof, but not by itself an alarm.
    exact: bool = True
    # True for tensor operands, which auto-sync can see; False for raw pointers.
    is_tensor: bool = True
    # A register load fills the whole register, however few lanes are used. That may run past the
    # allocation, which is normal: only the part inside counts, and only its first element surely.
    over_read: bool = False
    end: int = -1  # The fixed offset at which a view, as from `GetWithOffset`, is said to end.

    @property
    def is_empty(self) -> Term:
        found = terms.le(self.width, 0)
        if self.dims:
            return terms.any_of([found, *[terms.le(dim.times, 0) for dim in self.dims]])
        return found

    @property
    def extent(self) -> Term:
        """Bytes from the first to past the last, if it is not empty and no pitch is negative."""
        if not self.dims:
            return self.width
        spans = [terms.mul(terms.sub(d.times, 1), d.pitch) for d in self.dims]
        return terms.add(self.width, terms.total(spans))
