"""The counters from which a queue answers `HasTensorInQue` and its kin.

`EnQue` and `DeQue` change how many tensors are queued, and `AllocTensor` and `FreeTensor` how many
are taken. Only a kernel that asks pays for the counting.
"""

from __future__ import annotations

from typing import Final

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.sdk.models import modes
from ascendlint.specialise.native import Machine, Tally
from ascendlint.specialise.values import Int, Object
from ascendlint.targets import has_registers

_CHANGES: Final = {
    "enque": ("queued", 1),
    "deque": ("queued", -1),
    "alloc": ("taken", 1),
    "free": ("taken", -1),
}


def _get(machine: Machine, queue: int, counter: str) -> Term:
    return modes.get(machine, f"{counter} in queue {queue}")


def _put(machine: Machine, queue: int, counter: str, value: Term) -> None:
    modes.put(machine, f"{counter} in queue {queue}", value)


def start(machine: Machine, queue: int) -> None:
    """A queue that is declared in a loop is a new one in each iteration."""
    if Tally.QUEUES in machine.tallies:
        for counter in ("queued", "taken", "slots"):
            _put(machine, queue, counter, 0)


def note_slots(machine: Machine, queue: int, slots: Term) -> None:
    if Tally.QUEUES in machine.tallies:
        _put(machine, queue, "slots", slots)


def note(machine: Machine, queue: int, action: str) -> None:
    if Tally.QUEUES in machine.tallies:
        counter, change = _CHANGES[action]
        _put(machine, queue, counter, terms.add(_get(machine, queue, counter), change))


def are_followed(machine: Machine, queue: Object) -> bool:
    """Each copy of a queue counts for itself, and on 3510 a configured one may keep no count."""
    is_configured = not isinstance(queue.type.arguments[-1], Int)
    if is_configured and has_registers(machine.target.arch):
        return False
    return not (queue.notes or {}).get("copies")


def answer(machine: Machine, queue: int, call: str) -> Term:
    machine.need(Tally.QUEUES)
    queued = _get(machine, queue, "queued")
    match call:
        case "HasTensorInQue":
            return terms.gt(queued, 0)
        case "VacantInQue":
            return terms.lt(queued, machine.queues[queue].depth)
        case "HasIdleBuffer":
            return terms.lt(_get(machine, queue, "taken"), _get(machine, queue, "slots"))
    return queued
