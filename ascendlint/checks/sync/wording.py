"""Findings for the misuse of flags, ids, mutexes and queues."""

from __future__ import annotations

from ascendlint.checks.outcome import related_places, witness_of
from ascendlint.events import program as p
from ascendlint.events.nodes import Kind
from ascendlint.machine.ledger import MUTEX_IDS
from ascendlint.machine.run import Fault, Moment, Run
from ascendlint.machine.tracing import call_name
from ascendlint.messages import msg
from ascendlint.triage import Candidate, Caveat

Words = tuple[str, str, str, str]  # The message, its label, the other call's label, and the help.


def when(text: str, moment: Moment) -> str:
    counters = [f"{loop.counter[0]} = {value}" for loop, _, value in moment.loops if loop.counter]
    return msg("{0}, when {1}", msg(text), ", ".join(counters[-3:])) if counters else text


def witness(run: Run) -> dict[str, int]:
    found = witness_of(run.used)
    if len(run.blocks) == 1:
        for variable, value in run.used.items():
            alone = variable.kind is Kind.SUB_CORE and len(run.cores) == 1
            if value and (variable.kind is Kind.CORE_INDEX or alone):
                found[variable.name] = value
    return found


def shown_fault(fault: Fault, run: Run, words: Words, *more: tuple[p.Site, str]) -> Candidate:
    """What a run showed at one call, with the other call that takes part and `more` places."""
    message, label, other, help = words
    site = fault.at.statement.site
    if fault.other is not None and other:
        more = ((fault.other.statement.site, when(other, fault.other)), *more)
    label, related = when(label, fault.at), related_places(site, *more)
    return Candidate(fault.rule, message, site.position, label, related, witness(run), help)


def fault_candidate(kernel: p.Kernel, program: p.Program, fault: Fault, run: Run) -> Candidate:
    if fault.key[0] == "queue":
        words = _queue_fault(program, fault)
    else:
        words = _mutex_fault(fault) if fault.key[0] == "mutex" else _flag_fault(kernel, fault)
    candidate = shown_fault(fault, run, words)
    return candidate.with_caveat(Caveat.SCRATCH_QUEUE, _is_of_scratch(program, fault))


def _is_of_scratch(program: p.Program, fault: Fault) -> bool:
    """A VECCALC queue that finds no id: its events guard no copy, and a release build goes on."""
    call = fault.at.statement
    if fault.rule != "queue/too-many-live" or not isinstance(call, p.QueueOp):
        return False
    return program.queues[call.queue].positions[1] == "VECCALC"


def _mutex_fault(fault: Fault) -> Words:
    if fault.rule == "flag/id-range":
        help = msg("use an id from 0 to {0}", MUTEX_IDS - 1)
        return msg("mutex id {0} does not exist", fault.key[1]), "used here", "", help
    message = msg("the locks and unlocks of mutex {0} do not pair up", fault.key[1])
    help = "follow each Lock with one Unlock of the same id on the same pipe"
    return message, "this call has no partner", "the last call on this mutex", help


def _flag_fault(kernel: p.Kernel, fault: Fault) -> Words:
    rule, key, ids = fault.rule, fault.key, kernel.target.flag_ids
    event = f"{key[1]}_{key[2]}" if key[1] else "mutex"
    id = key[3] if len(key) > 3 else None
    flag = event if id is None else msg("{0} id {1}", event, id)
    if rule == "flag/never-set" and fault.other is not None:
        message = msg("{0} waits for {1}, which holds up the call that would set it", key[2], flag)
        help = "move the SetFlag before the WaitFlag, or set the flag once more at the start"
        return message, "waits here for ever", "this set is never reached", help
    if rule == "flag/never-set":
        message = msg("{0} waits for {1}, which is never set", key[2], flag)
        help = "add SetFlag<HardEvent::{0}> with the same id on this path, or skip this wait"
        return message, "waits here for ever", "", msg(help, event)
    if rule == "flag/set-twice":
        message = msg("{0} is set again before it was waited for", flag)
        help = "add WaitFlag<HardEvent::{0}> between the two, or give one of them another id"
        return message, "sets it again", "set here first", msg(help, event)
    if rule == "flag/left-set":
        message = msg("{0} is still set when the kernel returns", flag)
        help = "add WaitFlag<HardEvent::{0}> before the kernel returns, or skip the last set"
        return message, "never waited for", "", msg(help, event)
    if rule == "flag/id-range":
        help = msg("use an id from 0 to {0}; the hardware drops the higher bits", ids - 1)
        return msg("event id {0} does not exist", id), "used here", "", help
    if rule == "flag/queue-collision":
        message = msg("{0} is used by hand while a queue also uses it", flag)
        help = "take the id from FetchEventID just before use, or reserve it with AllocEventID"
        return message, "both have it here", "set by hand here", help
    if rule == "flag/bad-release":
        help = "release each id once, into the pool that it came from"
        return msg("{0} is released, but it is not allocated", flag), "released here", "", help
    if rule == "queue/too-many-live":
        message = msg("the queues need more than the {0} ids of {1}", ids, event)
        help = "use fewer buffers at this position, or call FreeAllEvent on queues that are done"
    else:
        message = msg("every id of {0} is already allocated", event)
        help = "release the ids that are no longer needed"
    return message, "no id is left for this call", "", help


def _queue_fault(program: p.Program, fault: Fault) -> Words:
    rule, queue = fault.rule, program.queues[fault.key[1]]
    name, call = queue.name, call_name(fault.at.statement)
    last = msg("the last {0} on it", call_name(fault.other.statement)) if fault.other else ""
    if rule == "queue/exhausted":
        help = "free each tensor of this queue on every path, or give InitBuffer more buffers"
        return msg("`{0}` has no free buffer left", name), "waits here for ever", last, help
    if rule == "queue/empty":
        help = "add the EnQue that this call pairs with, or skip both on the same paths"
        return msg("DeQue on `{0}`, which is empty", name), "nothing is enqueued", last, help
    if rule == "queue/too-deep":
        message = msg("`{0}` gets more tensors than its depth of {1}", name, queue.depth)
        help = "add the missing DeQue, or raise the depth in the queue's type"
        return message, "one EnQue too many", last, help
    if rule == "queue/not-initialised":
        message = msg("`{0}` is used before InitBuffer", name)
        help = "call InitBuffer for it on every path that uses it"
        return message, msg("{0} is called here", call), "", help
    if rule == "queue/foreign-tensor":
        origin = "it has no buffer"
        if 0 <= (buffer := fault.key[2]) < len(program.buffers):
            origin = msg("it belongs to `{0}`", program.buffers[buffer].name)
        help = "pass a tensor to the queue that allocated it"
        return msg("{0} on `{1}` gets a tensor that is not its own", call, name), origin, "", help
    if rule == "queue/double-free":
        help = "free each tensor once"
        return msg("a tensor of `{0}` is freed twice", name), "it is already free", last, help
    if rule == "queue/use-after-free":
        message = msg("a tensor of `{0}` is used after FreeTensor", name)
        return message, "used here", "freed here", "move FreeTensor below the last use"
    message = msg("a tensor is still enqueued in `{0}` when the kernel returns", name)
    return message, "never dequeued", "", "add the missing DeQue and FreeTensor, or skip this EnQue"
