"""Findings for the misuse of flags, ids, mutexes and queues."""

from __future__ import annotations

from ascendlint.checks.outcome import related_places, witness_of
from ascendlint.events import program as p
from ascendlint.events.nodes import Kind
from ascendlint.machine.run import Fault, Moment, Run
from ascendlint.machine.tracing import call_name
from ascendlint.triage import Candidate, Caveat


def when(text: str, moment: Moment) -> str:
    counters = [f"{loop.counter[0]} = {value}" for loop, _, value in moment.loops if loop.counter]
    return f"{text}, when {', '.join(counters[-3:])}" if counters else text


def witness(run: Run) -> dict[str, int]:
    found = witness_of(run.used)
    if len(run.blocks) == 1:
        for variable, value in run.used.items():
            alone = variable.kind is Kind.SUB_CORE and len(run.cores) == 1
            if value and (variable.kind is Kind.CORE_INDEX or alone):
                found[variable.name] = value
    return found


def fault_candidate(kernel: p.Kernel, program: p.Program, fault: Fault, run: Run) -> Candidate:
    describe = _queue_fault if fault.key[0] == "queue" else _flag_fault
    message, label, other, help = describe(kernel, program, fault)
    site = fault.at.statement.site
    others = []
    if fault.other is not None and other:
        others.append((fault.other.statement.site, when(other, fault.other)))
    return Candidate(
        fault.rule,
        message,
        site.position,
        when(label, fault.at),
        related_places(site, *others),
        witness(run),
        help,
    ).with_caveat(Caveat.SCRATCH_QUEUE, _is_of_scratch(program, fault))


def _is_of_scratch(program: p.Program, fault: Fault) -> bool:
    """A VECCALC queue that finds no id: its events guard no copy, and a release build goes on."""
    call = fault.at.statement
    if fault.rule != "queue/too-many-live" or not isinstance(call, p.QueueOp):
        return False
    return program.queues[call.queue].positions[1] == "VECCALC"


def _flag_fault(kernel: p.Kernel, program: p.Program, fault: Fault) -> tuple[str, str, str, str]:
    rule, key = fault.rule, fault.key
    if key[0] == "mutex":
        if rule == "flag/id-range":
            return f"mutex id {key[1]} does not exist", "used here", "", "use an id from 0 to 27"
        return (
            f"the locks and unlocks of mutex {key[1]} do not pair up",
            "this call has no partner",
            "the last call on this mutex",
            "follow each Lock with one Unlock of the same id on the same pipe",
        )
    event = f"{key[1]}_{key[2]}" if key[1] else "mutex"
    id = key[3] if len(key) > 3 else None
    flag = event if id is None else f"{event} id {id}"
    if rule == "flag/never-set":
        if fault.other is not None:
            return (
                f"{key[2]} waits for {flag}, which holds up the call that would set it",
                "waits here for ever",
                "this set is never reached",
                "move the SetFlag before the WaitFlag, or set the flag once more at the start",
            )
        return (
            f"{key[2]} waits for {flag}, which is never set",
            "waits here for ever",
            "",
            f"add SetFlag<HardEvent::{event}> with the same id on this path, or skip this wait",
        )
    if rule == "flag/set-twice":
        return (
            f"{flag} is set again before it was waited for",
            "sets it again",
            "set here first",
            f"add WaitFlag<HardEvent::{event}> between the two, or give one of them another id",
        )
    if rule == "flag/left-set":
        return (
            f"{flag} is still set when the kernel returns",
            "never waited for",
            "",
            f"add WaitFlag<HardEvent::{event}> before the kernel returns, or skip the last set",
        )
    if rule == "flag/id-range":
        last = kernel.target.flag_ids - 1
        help = f"use an id from 0 to {last}; the hardware drops the higher bits"
        return f"event id {id} does not exist", "used here", "", help
    if rule == "flag/queue-collision":
        return (
            f"{flag} is used by hand while a queue also uses it",
            "both have it here",
            "set by hand here",
            "take the id from FetchEventID just before use, or reserve it with AllocEventID",
        )
    if rule == "flag/bad-release":
        return (
            f"{flag} is released, but it is not allocated",
            "released here",
            "",
            "release each id once, into the pool that it came from",
        )
    if rule == "queue/too-many-live":
        return (
            f"the queues need more than the {kernel.target.flag_ids} ids of {event}",
            "no id is left for this call",
            "",
            "use fewer buffers at this position, or call FreeAllEvent on queues that are done",
        )
    return (
        f"every id of {event} is already allocated",
        "no id is left for this call",
        "",
        "release the ids that are no longer needed",
    )


def _queue_fault(kernel: p.Kernel, program: p.Program, fault: Fault) -> tuple[str, str, str, str]:
    rule, queue = fault.rule, program.queues[fault.key[1]]
    name, call = f"`{queue.name}`", call_name(fault.at.statement)
    last = f"the last {call_name(fault.other.statement)} on it" if fault.other else ""
    if rule == "queue/exhausted":
        return (
            f"{name} has no free buffer left",
            "waits here for ever",
            last,
            "free each tensor of this queue on every path, or give InitBuffer more buffers",
        )
    if rule == "queue/empty":
        help = "add the EnQue that this call pairs with, or skip both on the same paths"
        return f"DeQue on {name}, which is empty", "nothing is enqueued", last, help
    if rule == "queue/too-deep":
        return (
            f"{name} gets more tensors than its depth of {queue.depth}",
            "one EnQue too many",
            last,
            "add the missing DeQue, or raise the depth in the queue's type",
        )
    if rule == "queue/not-initialised":
        help = "call InitBuffer for it on every path that uses it"
        return f"{name} is used before InitBuffer", f"{call} is called here", "", help
    if rule == "queue/foreign-tensor":
        buffer = fault.key[2]
        known = 0 <= buffer < len(program.buffers)
        origin = f"it belongs to `{program.buffers[buffer].name}`" if known else "it has no buffer"
        help = "pass a tensor to the queue that allocated it"
        return f"{call} on {name} gets a tensor that is not its own", origin, "", help
    if rule == "queue/double-free":
        help = "free each tensor once"
        return f"a tensor of {name} is freed twice", "it is already free", last, help
    if rule == "queue/use-after-free":
        help = "move FreeTensor below the last use"
        return f"a tensor of {name} is used after FreeTensor", "used here", "freed here", help
    return (
        f"a tensor is still enqueued in {name} when the kernel returns",
        "never dequeued",
        "",
        "add the missing DeQue and FreeTensor, or skip this EnQue",
    )
