"""Findings for races: what to say, and which call would repair them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ascendlint.checks.constraints.wording import file_and_line
from ascendlint.checks.outcome import related_places
from ascendlint.checks.sync.wording import when, witness
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import Kind, Node
from ascendlint.events.rewrite import variable_set, variables
from ascendlint.events.traverse import nodes_in
from ascendlint.machine import order
from ascendlint.machine.order import LANE, Touch
from ascendlint.machine.run import Moment, Race, Run
from ascendlint.machine.survey import Access, Guard, Survey, choices
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.triage import Candidate, Caveat, Insertion

MOST_COVERED = 4  # How many further accesses that lack the same edge are named.
_DUMPS = ("DumpTensor", "DumpAccChkPoint")


def rule_of(first: Access, second: Access) -> str:
    if first.pipe == second.pipe:
        return "race/missing-barrier"
    if not first.is_write:
        return "race/write-after-read"
    return "race/write-after-write" if second.is_write else "race/read-after-write"


def operand(about: Survey, *accesses: Access) -> str:
    for access in accesses:
        if access.region.name:
            return access.region.name
    buffer = (choices(accesses[0].region.place.buffer) or [-1])[0]
    return about.program.buffers[buffer].name if buffer >= 0 else accesses[0].region.place.memory


def message_of(about: Survey, first: Access, second: Access) -> str:
    name, a, b = operand(about, second, first), first.pipe, second.pipe
    if a == b:
        if second.is_write:
            return msg("two writes of `{0}` on {1} can land in either order", name, b)
        return msg("{0} can read `{1}` before its own earlier call has written it", b, name)
    if not first.is_write:
        return msg("{0} can overwrite `{1}` while {2} still reads it", b, name, a)
    if second.is_write:
        return msg("{0} can write `{1}` while {2} still writes it", b, name, a)
    return msg("{0} can read `{1}` before {2} has written it", b, name, a)


def touch_label(touch: Touch, moment: Moment) -> str:
    span, access = touch.span, touch.access
    template = "writes {0} {1}..{2} on {3}" if access.is_write else "reads {0} {1}..{2} on {3}"
    return when(msg(template, span.memory, span.lo, span.hi, access.pipe), moment)


def rests_on_computed(*guards: Guard) -> bool:
    tests = (g.condition for g in guards if isinstance(g.statement, p.If))
    return any(v.kind is Kind.COMPUTED for test in tests for v in variable_set(test))


def _fill_value(access: Access) -> object:
    """The constant or term that a `Duplicate` writes, or None for any other access."""
    s = access.statement
    if isinstance(s, p.Operation) and s.name == "Duplicate" and not s.reads:
        return s.params.get("scalar")
    return None


def _refills(about: Survey, read: Access, write: Access) -> bool:
    """Whether the buffer is filled with one value over and over, and nothing else writes it.

    That must hold within the outermost loop around both accesses, or else in the whole program.
    """
    value, place = _fill_value(write), write.region.place
    if read.is_write or not isinstance(value, (Node, int, float)) or not about.is_known(value):
        return False
    is_looped = write.loops and read.loops[:1] == write.loops[:1]
    scope = about.extent(write.loops[0]) if is_looped else range(len(about.order))
    if any(about.order[about.defined[v]] in scope for v in variable_set(value) & {*about.defined}):
        return False
    writes = [
        other
        for other in about.all_accesses
        if other.is_write and about.order[other.statement] in scope
        if other.region.place.memory == place.memory
        for mine in choices(place.buffer) or [-1]
        for theirs in choices(other.region.place.buffer) or [-1]
        if about.may_alias(place.memory, mine, theirs)
    ]
    # Without a fill of the same bytes before it, the read may be of what they held earlier.
    own = write.region
    is_filled = any(
        x.number < read.number and read.guards[: len(x.guards)] == x.guards
        for x in writes
        if (x.region.place, x.region.dims) == (own.place, own.dims)
        if terms.ge(x.region.width, own.width) == 1
    )
    # Zero has the same bits in every type, but 1 and 1.0f do not.
    is_one_type = value == 0 or all(x.region.dtype == own.dtype for x in writes)
    return is_filled and is_one_type and all(_fill_value(x) == value for x in writes)


def repeats_a_load(about: Survey, race: Race) -> bool:
    """Whether a load races with itself, but every trip brings the same bytes to the same place.

    A store that changed its source in between would either order the two loads, or race with one.
    """
    (first, second), loop = race.accesses, race.crossed_loop
    if first is not second or first.pipe != "MTE2" or loop is None:
        return False
    return set(about.defined_in(loop)).isdisjoint(variables(*nodes_in(first.statement, [])))


def _steps_between(race: Race, run: Run) -> list[order.Step]:
    return run.recorded[run.cores.index(race.second.core)][race.first.number : race.second.number]


def _dump_between(about: Survey, race: Race, run: Run) -> p.Marker | None:
    """A dump that stands between the two, and ran. It has barriers while dumps are on."""
    first, second = (about.order.get(x.statement, -1) for x in (race.first, race.second))
    dumps = (s for s in about.of_kind(p.Marker) if s.name in _DUMPS and s in run.executed)
    return next((s for s in dumps if first < about.order[s] < second), None)


def _is_indexed_within(access: Access) -> bool:
    """Whether it takes one element of a tensor, within a vector scope."""
    is_scalar = getattr(access.statement, "family", "") == "scalar"
    return is_scalar and access.region.is_tensor and access.whole is not access.statement


def caveats_of(kernel: p.Kernel, race: Race, run: Run) -> Iterator[Caveat]:
    """What may make this race harmless."""
    first, second = race.accesses
    if first.pipe == "S" and any(
        x.kind == order.TAKE and not x.lane for x in _steps_between(race, run)
    ):
        yield Caveat.SCALAR_STALLED
    if first.pipe == second.pipe and first.pipe not in ("V", "MTE2", "MTE3"):
        yield Caveat.ONE_PIPE
    if kernel.auto_sync and first.pipe == "S" and first.visible and _is_indexed_within(second):
        yield Caveat.VECTOR_SCOPE
    if "SimtLaunch" in (first.name, second.name):
        yield Caveat.SIMT_EXTENT
    about, memory = run.survey_at(race.second), race.second_touch.span.memory
    if _refills(about, first, second):
        yield Caveat.SAME_RESULT
    if first.is_write and second.is_write and memory != "GM":
        reads = (a for a in about.all_accesses if not a.is_write)
        if all(a.region.place.memory != memory for a in reads):
            yield Caveat.SAME_RESULT  # Nothing uses the result, as in a test of bandwidth.
    if rests_on_computed(*first.guards, *second.guards):
        yield Caveat.NEEDS_DATA


def race_candidate(
    kernel: p.Kernel, about: Survey, race: Race, run: Run, covered: Sequence[Race]
) -> Candidate:
    """`covered` are the other races that the same repair would end."""
    first, second = race.accesses
    site = second.statement.site
    others = [(first.statement.site, touch_label(race.first_touch, race.first))]
    if dump := _dump_between(about, race, run):
        others.append((dump.site, "this hides the race, but only while dumps are on"))
    shown = {site.position, first.statement.site.position}
    for more in covered:
        for moment in (more.second, more.first):
            if moment.statement.site.position not in shown and len(others) <= MOST_COVERED:
                shown.add(moment.statement.site.position)
                others.append((moment.statement.site, "lacks the same order"))
    return Candidate(
        rule_of(first, second),
        message_of(about, first, second),
        site.position,
        touch_label(race.second_touch, race.second),
        related_places(site, *others),
        witness(run),
        _help(kernel, about, race, run),
        _queue_notes(about, race),
        repairs=_repairs(kernel, about, first, second),
        cause=_early_free(about, race, run) or missing_edge(first, second),
        caveats=frozenset(caveats_of(kernel, race, run)),
    )


def missing_edge(first: Access, second: Access) -> tuple[object, ...]:
    """Equal for all the races that one event or barrier, put after the first access, would end."""
    here, *callers = first.whole.site.stack()
    return (second.pipe, here.position, *(site.position for site in callers[:-1][:1]))


def _early_free(about: Survey, race: Race, run: Run) -> tuple[object, ...]:
    """Equal for all the writes to a queue's buffer that was freed while a third pipe read it.

    `FreeTensor` of a VECIN buffer waits for V only, so one fence before it ends all such races.
    """
    read, buffer = race.first_touch.access, race.first_touch.span.buffer
    if read.is_write or buffer < 0 or (held := about.program.buffers[buffer]).queue < 0:
        return ()
    queue = about.program.queues[held.queue]
    calls = (x.statement for x in _steps_between(race, run) if isinstance(x.statement, p.QueueOp))
    is_freed = any((s.action, s.queue) == ("free", held.queue) for s in calls)
    is_third = read.pipe not in (queue.producer, queue.consumer)
    return (read.pipe, queue.name, queue.position) if is_freed and is_third else ()


def line_of(position: Position, seen_from: Position) -> str:
    if position.path == seen_from.path:
        return msg("line {0}", position.line)
    return file_and_line(position)


def _has_event(kernel: p.Kernel, about: Survey, source: str, destination: str) -> bool:
    core = kernel.target.cores.get(about.program.core)
    return core is None or (source, destination) in core.events


def _help(kernel: p.Kernel, about: Survey, race: Race, run: Run) -> str:
    first, second = race.accesses
    here = second.statement.site.position
    before = line_of(second.whole.site.position, here)
    if first.pipe == second.pipe:
        return msg("add PipeBarrier<PIPE_{0}>() before {1}", first.pipe, before)
    event = f"{first.pipe}_{second.pipe}"
    if (early := _early_set(race, run)) is not None:
        where = line_of(early.site.position, here)
        below = line_of(first.whole.site.position, here)
        kind = msg("this write" if first.is_write else "this read")
        if isinstance(early, p.SetFlag):
            call = f"SetFlag<HardEvent::{event}>"
        else:
            call = "EnQue" if getattr(early, "action", "") == "enque" else "FreeTensor"
        return msg("{0} on {1} comes before {2}; move it below {3}", call, where, kind, below)
    if not _has_event(kernel, about, first.pipe, second.pipe):
        help = "this core has no {0} event; add PipeBarrier<PIPE_ALL>() before {1}"
    else:
        help = "add SetFlag<HardEvent::{0}> and WaitFlag<HardEvent::{0}> before {1}"
    return msg(help, event, before)


def _early_set(race: Race, run: Run) -> p.Statement | None:
    """A set that the second access waits for, issued shortly before the first access."""
    first, second = race.accesses
    for step in reversed(_steps_between(race, run)):
        source = step.what.source if step.kind == order.TAKE else None
        if source is None or step.lane != LANE[second.pipe] or source.lane != LANE[first.pipe]:
            continue
        is_own = isinstance(source.statement, p.SetFlag) or (
            isinstance(source.statement, p.QueueOp)
            and source.statement.tensor is not None
            and source.statement.tensor.buffer == first.region.place.buffer
        )
        if is_own and source.number < race.first.number and source.loops == race.first.loops:
            is_movable = source.loops or isinstance(source.statement, p.QueueOp)
            return source.statement if is_movable else None
    return None


def _queue_notes(about: Survey, race: Race) -> tuple[str, ...]:
    buffer, program = race.second_touch.span.buffer, about.program
    if buffer < 0 or program.buffers[buffer].queue < 0:
        return ()
    queue = program.queues[program.buffers[buffer].queue]
    pipes = {race.first_touch.access.pipe, race.second_touch.access.pipe}
    if len(pipes) == 1 or pipes == set(ends := (queue.producer, queue.consumer)):
        return ()
    return (msg("the queue `{0}` orders only {1} and {2}", queue.name, *ends),)


def _repairs(
    kernel: p.Kernel, about: Survey, first: Access, second: Access
) -> tuple[tuple[Insertion, ...], ...]:
    position = second.whole.site.position
    texts: list[tuple[str, ...]] = []
    if first.pipe == second.pipe:
        texts.append((f"AscendC::PipeBarrier<PIPE_{first.pipe}>();",))
    elif _has_event(kernel, about, first.pipe, second.pipe):
        event = (first.pipe, second.pipe)
        flags = about.of_kind(p.SetFlag, p.WaitFlag)
        named = {
            x for s in flags if (s.source, s.destination) == event for x in choices(s.id) or ()
        }
        usable = range(min(kernel.target.flag_ids, 6))
        ids = list(reversed(usable) if about.program.queues else usable)  # Queues take the lowest.
        for id in sorted(ids, key=named.__contains__)[:3]:
            call = f"Flag<AscendC::HardEvent::{first.pipe}_{second.pipe}>(EVENT_ID{id});"
            texts.append((f"AscendC::Set{call}", f"AscendC::Wait{call}"))
    texts.append(("AscendC::PipeBarrier<PIPE_ALL>();",))
    return tuple((Insertion(position, text),) for text in texts)
