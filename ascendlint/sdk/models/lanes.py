"""Which elements a vector call touches: its count, or its mask, repeats and strides."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.regions import Dim, Region
from ascendlint.messages import msg
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.forms import is_array
from ascendlint.sdk.models import modes
from ascendlint.sdk.operands import BLOCK, Operand
from ascendlint.specialise.values import VOID, Array, Pointer, Value

REPEAT_BYTES = 256


class Lanes(NamedTuple):
    """With `repeats`, `active` lanes in each; without, `active` elements in all."""

    full: int  # Elements in a whole repeat.
    active: Term
    repeats: Term | None = None
    exact: bool = True  # False if the mask leaves holes.
    is_strided: bool = False
    bits: tuple[Term, Term] | None = None

    @property
    def times(self) -> Term:
        return terms.ceil_div(self.active, self.full) if self.repeats is None else self.repeats

    @property
    def reach(self) -> Term:
        """Lanes from the first to the last active one, as if the repeats lay end to end."""
        if self.repeats is None:
            return self.active
        return terms.add(terms.mul(terms.sub(self.repeats, 1), self.full), self.active)

    def params(self) -> dict[str, Any]:
        if self.repeats is None:
            return {"form": "count", "count": self.active, "lanes": self.full}
        mask = self.active if self.exact else None
        found = {"form": "repeat", "mask": mask, "maskBits": self.bits, "repeatTime": self.repeats}
        return {**found, "lanes": self.full}

    def regions(self, tensor: Operand, block: Term = 1, repeat: Term = 8) -> list[Region]:
        """`block` and `repeat` are the operand's strides, in 32-byte blocks."""
        pitch = terms.mul(repeat, BLOCK)
        if self.repeats is not None:
            return _repeats(tensor, self.active, block, self.repeats, pitch, 0, self.exact)
        if not self.is_strided or (block == 1 and pitch == tensor.bytes(self.full)):
            return [tensor.region(tensor.bytes(self.active), alignment=BLOCK, exact=self.exact)]
        whole, rest = terms.div(self.active, self.full), terms.mod(self.active, self.full)
        found = _repeats(tensor, self.full, block, whole, pitch, 0, self.exact)
        if rest != 0:
            found += _repeats(tensor, rest, block, 1, pitch, terms.mul(whole, pitch), self.exact)
        return found


def _repeats(
    tensor: Operand, lanes: Term, block: Term, times: Term, pitch: Term, at: Term, exact: bool
) -> list[Region]:
    size = tensor.bytes(lanes)
    outer = () if times == 1 else (Dim(times, pitch),)
    if block == 1 or terms.le(size, BLOCK) == 1:
        return [tensor.region(size, *outer, at=at, alignment=BLOCK, exact=exact)]
    whole, rest, step = terms.div(size, BLOCK), terms.mod(size, BLOCK), terms.mul(block, BLOCK)
    found = [tensor.region(BLOCK, Dim(whole, step), *outer, at=at, alignment=BLOCK, exact=exact)]
    if rest != 0:
        found.append(
            tensor.region(rest, *outer, at=terms.add(at, terms.mul(whole, step)), exact=exact)
        )
    return found


def strides(a: Arguments, tensor: Operand, lanes: Lanes) -> tuple[Term, Term]:
    """An operand's block and repeat strides. Structs for one source call it `src`."""
    found = []
    packed = max(lanes.full * tensor.bits // 256, 1)
    for suffix, usual in (("BlkStride", 1), ("RepStride", packed)):
        names = (tensor.role + suffix, tensor.role.rstrip("01") + suffix)
        name = next((name for name in names if a.find(name) is not None), None)
        is_unused = suffix == "RepStride" and terms.le(lanes.times, 1) == 1
        found.append(usual if name is None or is_unused else a.integer(name))
    return found[0], found[1]


def _written_mask(a: Arguments) -> tuple[Term, bool, tuple[Term, Term] | None]:
    mask = a.value("mask")
    if not is_array(mask):
        return a.integer("mask"), False, None
    low = a.machine.integer(a.item(mask, 0))
    array = mask.target if isinstance(mask, Pointer) else mask
    length = array.type.length if isinstance(array, Array) else None
    high = 0 if length == 1 else a.machine.integer(a.item(mask, 1))
    return *modes.lanes_of_bits(low, high), (low, high)


def _has_half_bytes(a: Arguments) -> bool:
    return a.page == "Cast" and any(tensor.bits == 4 for tensor in a.tensors("in", "out"))


def _selects_pairs(word: Term) -> bool:
    """False if the word is a constant in which bits 2n and 2n + 1 differ."""
    return not isinstance(word, int) or (word ^ word >> 1) & 0x5555_5555_5555_5555 == 0


def with_lanes(a: Arguments, bits: int, run: Callable[[Lanes], object]) -> None:
    """Work out the lanes of a call whose widest element has `bits`, and keep the mask's state."""
    machine, full = a.machine, REPEAT_BYTES * 8 // bits
    resets = a.facts("vector").get("count_form_resets_mask", False)
    sets_mask = (
        a.condition("isSetMask", 1) == 1 if a.row.get("has_other_switches") else a.switch(True)
    )
    if a.find("repeatTime") is None:
        count = a.integer("count") if a.has("count") else a.tensors("in")[0].elements
        if resets and not sets_mask and a.row.get("count_may_keep_mask"):
            one_repeat = terms.minimum(modes.get(machine, "mask"), full)
            count = terms.ite(
                modes.get(machine, "maskCount"), modes.get(machine, "maskTotal"), one_repeat
            )
        else:
            modes.restore_mask(a)
        run(Lanes(full, count))
        return
    written = None
    if a.has("mask") and sets_mask:
        active, has_holes, written = _written_mask(a)
        modes.keep_bits(machine, *written) if written else modes.keep_mask(machine, active, False)
    else:
        active, has_holes = modes.get(machine, "mask"), modes.get(machine, "maskHoles") != 0

    def as_counter() -> Value:
        if a.has("mask") and sets_mask:
            modes.put(machine, "maskTotal", written[0] if written else active)
        repeats = a.integer("repeatTime") if a.row.get("counts_each_repeat") else None
        run(Lanes(full, modes.get(machine, "maskTotal"), repeats, is_strided=True))
        return VOID

    def as_mask() -> Value:
        if a.has("mask") and sets_mask and written is None:
            message = msg(
                "the mask is {value}, but one repeat of {0} has {1} elements", a.call.name, full
            )
            help = "the elements beyond them are not processed: use more repeats"
            a.require(rules.MASK, terms.le(active, full), message, active, help, True)
            if isinstance(active, int) and active < 0:
                a.require(
                    rules.MASK, 0, msg("{0}: the mask is negative", a.call.name), is_warning=True
                )
        elif a.has("mask") and written is None and isinstance(active, int) and full < active < 128:
            message = msg(
                "the mask is {value}, but one repeat of {0} has {1} elements", a.call.name, full
            )
            a.require(rules.MASK, 0, message, active, is_warning=True)
        if written is not None and _has_half_bytes(a) and not all(map(_selects_pairs, written)):
            message = "two elements of 4 bits share a byte, so the mask must select both or neither"
            a.require(rules.MASK, 0, msg("{0}: {1}", a.call.name, msg(message)), is_warning=True)
        if written is not None and full <= 64 and isinstance(written[1], int):
            message = msg(
                "the second word of the mask is not 0, but {0} has {1} elements", a.call.name, full
            )
            help = "with elements of 32 bits or more, only `mask[0]` selects any"
            a.require(rules.MASK, int(written[1] == 0), message, 0, help, True)
        repeats = a.integer("repeatTime")
        if a.row.get("most_repeats"):
            help = "split the call into several"
            a.within(rules.REPEAT, "repeatTime", repeats, 0, a.row.get("most_repeats"), help=help)
        words = written
        if words is None and modes.get(machine, "maskHoles") == 1:
            words = (modes.get(machine, "maskLow"), modes.get(machine, "maskHigh"))
        run(Lanes(full, terms.minimum(active, full), repeats, not has_holes, True, words))
        return VOID

    counts = terms.truth(modes.get(machine, "maskCount"))
    if isinstance(counts, int):
        as_counter() if counts else as_mask()
    else:
        machine.branch(counts, as_counter, as_mask)
