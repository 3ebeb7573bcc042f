"""What must hold at each statement."""

from __future__ import annotations

from collections.abc import Iterator

from ascendlint.analysis.goal import Goal
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Kind, Term, bounds
from ascendlint.events.program import Buffer, Operation, Program
from ascendlint.events.regions import NO_SIZE, Region
from ascendlint.events.rewrite import ideal, variable_set
from ascendlint.events.target import Target
from ascendlint.events.traverse import statements
from ascendlint.messages import msg
from ascendlint.triage import Related


def operand(region: Region) -> str:
    return f"`{region.name or region.role or 'the operand'}`"


def accessing(call: str, what: str, is_write: bool) -> str:
    """How a message about an access starts: "DataCopy reads `x`"."""
    return msg("{0} writes {1}" if is_write else "{0} reads {1}", call, what)


def _buffer(region: Region, program: Program) -> Buffer | None:
    index = region.place.buffer
    if isinstance(index, int) and 0 <= index < len(program.buffers):
        return program.buffers[index]
    return None


def _kinds(region: Region, program: Program) -> set[str]:
    lowest, highest = bounds(region.place.buffer)  # A ping-pong tensor is one of several.
    possible = program.buffers[lowest : highest + 1] if lowest >= 0 else ()
    return {x.kind for x in possible if x.memory == region.place.memory}


def _room(region: Region, program: Program, target: Target) -> int | None:
    """The bytes from a static tensor's start to the next tensor's, or to the end of the memory."""
    memory, base, size = region.place.memory, region.place.base, region.place.size
    if not isinstance(base, int) or not isinstance(size, int) or memory not in target.memories:
        return None
    later = [at for where, at in _starts(program) if where == memory and at >= base + size]
    return max(min(later, default=target.memories[memory].size) - base, size)


@memoised
def _starts(program: Program) -> set[tuple[str, int]]:
    """Each memory with each fixed address at which a tensor starts in it."""
    operations = (x for x in statements(program.body) if isinstance(x, Operation))
    places = (used.place for x in operations for used in (*x.reads, *x.writes))
    return {(x.memory, x.base) for x in places if isinstance(x.base, int)}


def _may_go_back(region: Region) -> bool:
    """Whether an address that no input moves can be negative, as `x + block * n - 8` is."""
    address = region.place.address
    is_fixed = all(v.kind in (Kind.CORE_INDEX, Kind.LOOP) for v in variable_set(address))
    return is_fixed and bounds(ideal(address))[0] < 0


def access_goals(
    name: str, region: Region, is_write: bool, program: Program, target: Target
) -> Iterator[Goal]:
    """Alignment and bounds of one operand of the call `name`."""
    place = region.place
    is_used = t.negate(region.is_empty)
    if not place.memory or is_used == 0:
        return
    if region.alignment > 1:
        yield alignment_goal(name, region, is_used)
    if not region.exact or region.over_read:
        return
    access = accessing(name, operand(region), is_write)
    end, buffer = t.add(place.offset, region.extent), _buffer(region, program)
    if place.memory == "GM":
        if buffer and buffer.parameter >= 0 and _may_go_back(region):
            whole = accessing(name, f"`{buffer.name}`", is_write)
            yield Goal(
                "mem/global-extent",
                t.ge(place.address, 0),
                msg("{0} at byte {start}, before its start", whole),
                (("start", place.address),),
                is_warning=True,  # The caller may have passed a pointer into a larger tensor.
                guard=is_used,
            )
        if place.size not in (NO_SIZE, 0):  # `GetSize()` gives 0 where no size was declared.
            yield Goal(
                "mem/global-extent",
                t.le(end, place.size),
                msg("{0} up to byte {end}, but `SetGlobalBuffer` declared {size} bytes", access),
                (("end", end), ("size", place.size)),
                "copy only the valid length, or correct the declared size",
                is_warning=True,
                guard=is_used,
            )
        return
    related = (
        (Related(buffer.position, msg("`{0}` gets its size here", buffer.name)),) if buffer else ()
    )
    kinds = _kinds(region, program)
    if place.size != NO_SIZE:
        inside = Goal(
            "mem/bounds",
            t.le(end, place.size),
            msg("{0} up to byte {end} of a buffer of {size} bytes", access),
            (("end", end), ("size", place.size)),
            "enlarge the buffer or shorten the access; `InitBuffer` counts bytes, not elements",
            guard=is_used,
            related=related,
        )
        # A static length is only declared: passing it is an error if that harms another tensor.
        # What follows an array is up to the compiler, so any write past one may.
        if inside.condition == 1 or (kinds != {"static"} and (is_write or kinds != {"array"})):
            yield inside
        elif is_write and (room := _room(region, program, target)) is not None:
            is_harmless = t.le(end, room)
            yield inside._replace(condition=is_harmless)
            yield inside._replace(is_warning=True, guard=t.both(is_used, is_harmless))
        else:
            yield inside._replace(is_warning=True)
        yield Goal(
            "mem/bounds",
            t.ge(place.offset, 0),
            msg("{0} at byte {start}, before the start of its buffer", access),
            (("start", place.offset),),
            guard=is_used,
            related=related,
        )
    # An allocator checks its own total, and so does the compiler, which places arrays.
    is_allocated = place.size != NO_SIZE and kinds != {"static"}
    if place.memory in target.memories and not is_allocated:
        size = target.memories[place.memory].size
        yield Goal(
            "mem/capacity",
            t.le(t.add(place.base, end), size),
            msg("{0} up to byte {end}, but {1} has {2} bytes", access, place.memory, size),
            (("end", t.add(place.base, end)),),
            guard=is_used,
        )


def alignment_goal(name: str, region: Region, is_used: Term) -> Goal:
    address, alignment = region.place.address, region.alignment
    template = "{0} needs {1} aligned to {2} bytes, but it starts at byte {address} of {3}"
    return Goal(
        "mem/alignment",
        t.eq(t.mod(address, alignment), 0),
        msg(template, name, operand(region), alignment, region.place.memory),
        (("address", address),),
        msg("round the offset, or the length of a row, up to a multiple of {0} bytes", alignment),
        guard=is_used,
    )


def cause_of(goal: Goal, message: str) -> tuple[object, ...]:
    """Findings with the same cause are shown as one: all the overruns of a buffer, for example."""
    if goal.rule == "mem/bounds" and goal.related:
        return goal.rule, *goal.related
    return (goal.rule, message) if goal.is_told_once else ()
