"""Queues and buffers as C++ objects: their copies, and their use after the `TPipe` has died.

A `TQue` keeps its list of enqueued tensors in itself, so a copy does not see what the original is
given later. The states of the buffers lie inside the `TPipe`, and end with it.
"""

from __future__ import annotations

from ascendlint.events import terms
from ascendlint.messages import msg
from ascendlint.sdk import operands
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import modes
from ascendlint.specialise.values import Object


def copy_queue(a: Arguments) -> None:
    """The prelude calls this for each copy. All copies of a queue share one list of them."""
    copy, source = a.value("copy"), a.value("source")
    if isinstance(copy, Object) and isinstance(source, Object):
        copy.notes = source.notes = source.notes or {}
        copies = source.notes.setdefault("copies", [source])
        if copy not in copies:
            copies.append(copy)


def note_transfer(a: Arguments, name: str, depth: int, change: int) -> None:
    """An `EnQue` (+1) or `DeQue` (-1), which the other copies miss.

    `missed_` is how many more tensors the queue holds than this copy knows of. A queue of depth 1
    has no position to lose, so it does no harm there that another copy took a tensor.
    """
    machine, copies = a.machine, (a.this.notes or {}).get("copies", ())
    if not copies or not depth:
        return
    if change < 0:
        missed = machine.integer(a.this.field("missed_"))
        is_current = terms.le(missed, 0) if depth == 1 else terms.eq(missed, 0)
        message = msg(
            "`{0}` is dequeued, but this copy of it has missed an EnQue or DeQue on another copy",
            name,
        )
        help = "each copy of a queue keeps its own list of tensors; pass the queue by reference"
        a.require("queue/empty", is_current, message, 0, help, is_warning=depth > 1)
        a.check()
    for other in copies:
        if other is not a.this and other.notes is a.this.notes:
            cell = other.field("missed_")
            machine.assign(cell, operands.wide(terms.add(machine.integer(cell), change)))


def note_buffer(a: Arguments, buffer: int) -> None:
    """`InitBuffer` has made this buffer, whose state lies in the pipe or pool that was called."""
    a.this.notes = a.this.notes or {}
    a.this.notes.setdefault("buffers", {})[buffer] = None
    modes.put(a.machine, f"dead buffer {buffer}", 0)


def end_pipe(a: Arguments) -> None:
    for buffer in (a.this.notes or {}).get("buffers", ()):
        modes.put(a.machine, f"dead buffer {buffer}", 1)


def reset_pool(a: Arguments) -> None:
    for buffer in (a.this.notes or {}).get("buffers", ()):
        modes.put(a.machine, f"reset buffer {buffer}", 1)


def require_pipe(a: Arguments) -> None:
    """For a call on a queue or a `TBuf`."""
    buffer = operands.place_of(a.this.field("at_")).buffer
    if isinstance(buffer, int) and buffer >= 0:
        is_alive = terms.negate(modes.get(a.machine, f"dead buffer {buffer}"))
        name = operands.value_name(a.this)
        message = msg(
            "`{0}` is used after the TPipe that gave it memory has gone out of scope", name
        )
        help = "keep the TPipe alive for as long as its queues and buffers"
        a.require("queue/not-initialised", is_alive, message, 0, help)
        if a.row.get("action") == "alloc":
            is_kept = terms.negate(modes.get(a.machine, f"reset buffer {buffer}"))
            message = msg("`{0}` is used after the pool that gave it memory was reset", name)
            a.require("queue/not-initialised", is_kept, message, 0, "call InitBuffer again", True)
        a.check()
