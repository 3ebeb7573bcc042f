"""A pool that the kernel writes itself, with `EXTERN_IMPL_BUFPOOL`.

Its `InitBuffer` calls `InitStartBufHandle` with the number of slots, and then `InitBufHandle` with
each slot's address. The macro hides a `TBufPool` in the class, which hands out those addresses.
"""

from __future__ import annotations

from ascendlint.events import terms
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.operands import BLOCK, place_of, wide
from ascendlint.specialise.native import NotUnderstood


def start(a: Arguments) -> None:
    if a.this.type.qualified == "AscendC::TBuf":
        message = "InitStartBufHandle: a TBuf has one buffer"
        a.require(rules.ARGUMENT, terms.eq(a.integer("num"), 1), message, is_warning=True)
        a.check()
    a.this.notes = a.this.notes or {}
    a.this.notes["slots"] = a.integer("num")


def place(a: Arguments) -> None:
    """The first slot places them all, so the others must follow it with no gaps."""
    index, slots = a.constant("index"), (a.this.notes or {}).get("slots")
    if slots is None:
        raise NotUnderstood("`InitBufHandle` is called before `InitStartBufHandle`")
    address, length = a.integer("address"), terms.align_up(a.integer("length"), BLOCK)
    if index == 0:
        carve = a.machine.find("AscendC::__ascendlint_carve")
        a.machine.call(carve, [a.value("pool"), a.this, wide(slots), wide(address), wide(length)])
    elif address != terms.add(place_of(a.this.field("at_")).base, terms.mul(length, index)):
        raise NotUnderstood("the slots of a queue are not evenly spaced")
