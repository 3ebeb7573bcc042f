"""A replay as a list of events with the edges between them, for people to look at."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, NamedTuple

from ascendlint.events import program as p
from ascendlint.events.nodes import Kind, Var
from ascendlint.machine import order
from ascendlint.machine.channels import CoreId, cores_of
from ascendlint.machine.order import PIPES, Step
from ascendlint.machine.run import Run, replay, replay_launch
from ascendlint.machine.survey import Survey
from ascendlint.machine.values import Inputs
from ascendlint.positions import Site

Bytes = tuple[str, int, int, str]  # The memory, the first byte, past the last, and the operand.
LEFT_OUT: Final = "iterations left out"  # The name of the event that stands for them.
_QUEUE_CALLS: Final = {
    "alloc": "AllocTensor",
    "enque": "EnQue",
    "deque": "DeQue",
    "free": "FreeTensor",
    "free_events": "FreeAllEvent",
    "init": "InitBuffer",
}


class TraceEvent(NamedTuple):
    core: str
    pipe: str
    name: str
    statement: p.Statement
    site: Site
    loops: tuple[tuple[str, int], ...]
    reads: tuple[Bytes, ...] = ()
    writes: tuple[Bytes, ...] = ()


class Trace(NamedTuple):
    events: list[TraceEvent]
    edges: list[tuple[int, int]]
    races: list[tuple[int, int]]
    inputs: dict[str, int]
    complete: bool
    # On chip, those that the run touched: core kind, memory, first byte, past the last, name.
    allocations: list[tuple[str, str, int, int, str]]


def call_name(s: p.Statement) -> str:
    """The statement as its user would name it."""
    if isinstance(s, (p.SetFlag, p.WaitFlag)):
        return f"{type(s).__name__}<HardEvent::{s.source}_{s.destination}>"
    if isinstance(s, p.QueueOp):
        return _QUEUE_CALLS[s.action]
    if isinstance(s, p.Barrier):
        return f"PipeBarrier<PIPE_{s.pipe}>"
    if isinstance(s, p.CrossFlag):
        return f"CrossCore{s.action.title()}Flag"
    if isinstance(s, p.MutexOp):
        return f"Mutex::{s.action.title()}<PIPE_{s.pipe}>"
    if isinstance(s, p.IdOp):
        return f"{s.action.title()}{'Event' if s.source else 'Mutex'}ID"
    if isinstance(s, p.PipeOp):
        return s.action.title()
    if isinstance(s, p.Edge):
        return f"{s.source}_{s.destination}"
    return str(getattr(s, "name", type(s).__name__))


def trace(kernel: p.Kernel, inputs: Inputs | None = None, limit: int = 2000) -> Trace:
    inputs = inputs or {}
    blocks = (inputs.get("block", 0),)
    run = replay(kernel, inputs, cores_of(kernel, blocks), budget=4 * limit)
    return _trace_of(kernel, run, limit)


def trace_launch(
    kernel: p.Kernel, known: Callable[[Var], Any], blocks: tuple[int, ...], limit: int = 2000
) -> Trace:
    """Some blocks of a launch. Of a long loop, only the first and last iterations are listed."""
    run = replay_launch(kernel, known, cores_of(kernel, blocks), budget=4 * limit)
    return _trace_of(kernel, run, limit)


def _trace_of(kernel: p.Kernel, run: Run, limit: int) -> Trace:
    events: list[TraceEvent] = []
    place: dict[tuple[CoreId, int], int] = {}
    for core, steps, survey in zip(run.cores, run.recorded, run.surveys, strict=False):
        shown = [step for step in steps if _is_shown(step)]
        for step in shown[: max(limit // len(run.cores), 1)]:
            place[core, step.number] = len(events)
            event = _event(core, step, len(run.cores) > 1)
            events.append(event._replace(name=LEFT_OUT) if _is_stride(step, survey) else event)

    pairs: list[tuple[Step, Step]] = []
    for steps in run.recorded:
        takes = (step for step in steps if step.kind == order.TAKE)
        pairs += [(step.what.source, step) for step in takes if step.what.source]
    if run.schedule is not None:
        for key, waits in run.schedule.received.items():
            for wait, delivery in zip(waits, run.schedule.delivered.get(key, ()), strict=False):
                pairs += [(source, wait) for source in delivery.sources]
    edges = [((run.cores[a.core], a.number), (run.cores[b.core], b.number)) for a, b in pairs]
    races = [
        ((race.first.core, race.first.number), (race.second.core, race.second.number))
        for race in run.races.values()
    ]
    used = {v.name: x for v, x in run.used.items() if v.kind is not Kind.SUB_CORE and not v.is_real}
    return Trace(
        events,
        [(place[a], place[b]) for a, b in edges if a in place and b in place],
        sorted({(place[a], place[b]) for a, b in races if a in place and b in place}),
        used,
        run.is_whole and len(events) == sum(_is_shown(s) for steps in run.recorded for s in steps),
        _allocations(kernel, run),
    )


def _allocations(kernel: p.Kernel, run: Run) -> list[tuple[str, str, int, int, str]]:
    buffers = {program.core: program.buffers for program in kernel.programs}
    found: dict[tuple[str, str, int, int], str] = {}
    for core, steps in zip(run.cores, run.recorded, strict=False):
        for touch in (t for s in steps if s.kind == order.ACCESS for t in s.what):
            access, span = touch.access, touch.span
            name = buffers[core.kind][span.buffer].name if span.buffer >= 0 else ""
            low, high = (span.base, span.base + span.size) if span.size > 0 else (span.lo, span.hi)
            found.setdefault((core.kind, span.memory, low, high), name or access.region.name)
    return sorted((*where, name) for where, name in found.items() if where[1] != "GM")


def _is_shown(step: Step) -> bool:
    s = step.statement
    if isinstance(s, p.PipeOp):
        return step.kind == order.DRAIN_ALL
    return s is not None and not (isinstance(s, p.QueueOp) and s.action == "init")


def _is_stride(step: Step, survey: Survey) -> bool:
    """A stride drains every pipe between two iterations, outside the loop of its statement."""
    if step.kind != order.DRAIN_ALL or step.statement is None:
        return False
    return len(survey.loops_around(step.statement)) > len(step.loops)


def _event(core: CoreId, step: Step, among_several: bool) -> TraceEvent:
    s = step.statement
    assert s is not None
    name = call_name(s)
    if isinstance(s, p.Operation) and step.kind != order.ACCESS:
        name = "implicit event"
    touched: dict[bool, list[Bytes]] = {False: [], True: []}
    for touch in step.what if step.kind == order.ACCESS else ():
        access, span = touch.access, touch.span
        touched[access.is_write].append((span.memory, span.lo, span.hi, access.region.name))
    label = f"{core.kind} {core.block}"
    return TraceEvent(
        f"{label}.{core.sub_core}" if among_several and core.kind == "aiv" else label,
        "ALL" if step.kind == order.DRAIN_ALL else PIPES[step.lane],
        name,
        s,
        s.site,
        tuple((loop.counter[0], value) for loop, _, value in step.loops if loop.counter),
        tuple(touched[False]),
        tuple(touched[True]),
    )
