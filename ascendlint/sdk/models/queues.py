"""`TQue` and `TQueBind`. Which slot a call yields is run-time state, so each call is an event."""

from __future__ import annotations

from ascendlint.events import terms
from ascendlint.events.nodes import Kind
from ascendlint.events.program import Queue, QueueOp
from ascendlint.events.regions import Place
from ascendlint.messages import msg
from ascendlint.sdk import operands, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import lifetimes, queue_counts
from ascendlint.sdk.operands import (
    RAW_POINTER,
    local_tensor,
    memory_at,
    place_of,
    position_name,
    wide,
)
from ascendlint.specialise import types
from ascendlint.specialise.native import Machine, NotUnderstood
from ascendlint.specialise.values import TRUE, Address, Int, Object, Value

CLASSES = ("AscendC::TQue", "AscendC::TQueBind")
# A TQue names one end of its path.
_PATHS = {
    **{at: ("GM", at) for at in ("VECIN", "A1", "B1", "C1", "TSCM")},
    **{at: (at, "GM") for at in ("VECOUT", "CO2")},
    "A2": ("A1", "A2"),
    "B2": ("B1", "B2"),
    "C2": ("C1", "C2"),
    "CO1": ("CO1", "CO2"),
    "C2PIPE2GM": ("B1", "C2PIPE2GM"),
}
# The producer and the consumer, by the memories at the two ends.
_PIPES = {
    "GM>UB": ("MTE2", "V"),
    "GM>L1": ("MTE2", "MTE1"),
    "GM>L0A": ("MTE2", "M"),
    "GM>L0B": ("MTE2", "M"),
    "UB>GM": ("V", "MTE3"),
    "UB>UB": ("MTE2", "MTE3"),
    "UB>L1": ("MTE3", "MTE1"),
    "UB>L0C": ("V", "V"),
    "L1>UB": ("MTE1", "V"),
    "L1>L0A": ("MTE1", "M"),
    "L1>L0B": ("MTE1", "M"),
    "L1>BT": ("MTE1", "M"),
    "L1>FB": ("MTE1", "FIX"),
}
_MOST_SLOTS = 64


def _pipes(machine: Machine, source: str, destination: str) -> tuple[str, str]:
    ends = (memory_at(machine, source), memory_at(machine, destination))
    if ends[0] == "L0C":
        return "M", machine.target.facts["copy"]["routes"].get("L0C>UB", "FIX")
    return _PIPES.get(">".join(ends), ("MTE2", "MTE3"))


def create(a: Arguments) -> None:
    machine, arguments = a.machine, a.this.type.arguments
    first = position_name(machine, arguments[0])
    if a.this.type.qualified == "AscendC::TQue":
        source, destination = _PATHS.get(first, (first, first))
        depth = machine.integer(arguments[1])
    else:
        source, destination = first, position_name(machine, arguments[1])
        depth = machine.integer(arguments[2])
    if not isinstance(depth, int):
        raise NotUnderstood("the depth of a queue is not known")
    holder = source if destination == "GM" or source == "CO1" else destination
    producer, consumer = _pipes(machine, source, destination)
    name, memory = operands.value_name(a.this), memory_at(machine, holder)
    machine.queues.append(
        Queue(name, memory, producer, consumer, depth, (source, destination), a.site.position)
    )
    operands.cell(a.this, "id_").value = wide(len(machine.queues) - 1)
    queue_counts.start(machine, len(machine.queues) - 1)


def number_of(machine: Machine, queue: Object) -> int:
    number = machine.integer(queue.field("id_"))
    if not isinstance(number, int) or not 0 <= number < len(machine.queues):
        raise NotUnderstood(msg("which queue `{0}` is was not followed", queue.name))
    return number


def _pipe_at(position: str, other: str) -> str:
    """Where queues use mutexes, each end has a pipe of its own."""
    if position == "GM":
        return "MTE2" if other == "VECIN" else "MTE3"
    return "V" if other == "GM" else {"VECIN": "MTE2", "VECOUT": "MTE3"}.get(position, "V")


def _chosen_pipes(a: Arguments) -> tuple[str, str] | None:
    """Those that `EnQue<from, to>` or `DeQue<from, to>` names."""
    named = [value for value in a.call.template_arguments if isinstance(value, Int)]
    if len(named) != 2:
        return None
    source, destination = (position_name(a.machine, value) for value in named)
    if a.machine.target.cores[a.machine.core].mutex_queues:
        return _pipe_at(source, destination), _pipe_at(destination, source)
    return _pipes(a.machine, source, destination)


def _slot(a: Arguments, action: str, given: Place | None = None) -> Place:
    machine, number = a.machine, number_of(a.machine, a.this)
    first = place_of(a.this.field("at_"))
    name = machine.queues[number].name
    lifetimes.require_pipe(a)
    if action == "deque":
        lifetimes.note_transfer(a, name, machine.queues[number].depth, -1)
    queue_counts.note(machine, number, action)
    slot = machine.fresh(f"slot of {name}", Kind.RESULT, 0, _MOST_SLOTS - 1)
    machine.emit(QueueOp(a.site, action, number, given, 0, _chosen_pipes(a), slot, name))
    if not first.memory:
        return first
    pitch = (a.this.notes or {}).get("pitch", first.size)
    return first._replace(slot=slot, base=terms.add(first.base, terms.mul(slot, pitch)))


def take(a: Arguments) -> Value | None:
    """`AllocTensor` and `DeQue`. The in-place forms fill in the tensor that they are given."""
    action = a.row.options["action"]
    if a.has("tensor") != (a.machine.queues[number_of(a.machine, a.this)].depth == 0):
        message = msg(
            "{0} fills in a tensor only if the queue's depth is 0, and else returns one", a.name
        )
        a.require(rules.ARGUMENT, 0, message)
        a.check()
    if not a.has("tensor"):
        if not a.call.template_arguments:  # It gives a handle.
            return Address(_slot(a, action), RAW_POINTER)
        return local_tensor(a.machine, a.type_argument(), _slot(a, action))
    place = _slot(a, action, a.tensor("tensor").place if action == "deque" else None)
    tensor = operands.tensor_part(a.value("tensor"))
    if tensor is not None and action == "alloc":
        a.machine.assign(tensor.field("at_"), Address(place, RAW_POINTER))
    return None


def give(a: Arguments) -> Value:
    """`EnQue` and `FreeTensor`."""
    tensor, number = a.tensor("tensor"), number_of(a.machine, a.this)
    action, queue = a.row.options["action"], a.machine.queues[number]
    lifetimes.require_pipe(a)
    if action == "enque":
        lifetimes.note_transfer(a, queue.name, queue.depth, 1)
    queue_counts.note(a.machine, number, action)
    a.machine.emit(
        QueueOp(a.site, action, number, tensor.place, 0, _chosen_pipes(a), None, tensor.name)
    )
    return TRUE


def traits(a: Arguments) -> dict[str, Value]:
    return {"depth": wide(a.machine.queues[number_of(a.machine, a.this)].depth)}


def free_events(a: Arguments) -> None:
    a.machine.emit(QueueOp(a.site, "free_events", number_of(a.machine, a.this)))


def ask(a: Arguments) -> Value:
    """`HasTensorInQue` and its kin."""
    type = types.INT32 if a.name == "GetTensorCountInQue" else types.BOOL
    if queue_counts.are_followed(a.machine, a.this):
        return Int(queue_counts.answer(a.machine, number_of(a.machine, a.this), a.name), type)
    return a.machine.any_value(f"{a.name}()", Kind.UNKNOWN, type)
