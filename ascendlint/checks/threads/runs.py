"""Runs the first steps of some threads of a launch, and compares what they do.

Two accesses race if different threads make them between the same two barriers. The threads of a
warp run in step, so those count only within one statement.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from math import prod
from typing import Any, Final, NamedTuple

from ascendlint.checks.cores.harmless import polls
from ascendlint.checks.outcome import related_places, witness_of
from ascendlint.checks.sync.races import operand
from ascendlint.events import program as p
from ascendlint.events.nodes import LAUNCH_KINDS, Var
from ascendlint.events.rewrite import variables
from ascendlint.events.threads import BARRIER, FENCE, WARP, alone, launches_in, loops_of
from ascendlint.events.traverse import statements
from ascendlint.machine import survey as holding
from ascendlint.machine.interpreter import End
from ascendlint.machine.strides import first
from ascendlint.machine.striding import StridingInterpreter
from ascendlint.machine.survey import Access
from ascendlint.machine.values import Undetermined
from ascendlint.messages import msg
from ascendlint.triage import Candidate

RACE_RULE: Final = "race/between-threads"
BARRIER_RULE: Final = "core/thread-barrier"
_PER_STEP: Final = 12  # The work of a statement, in the units of the engine's budget.
_PER_TERM: Final = 2
_THREAD_STEPS: Final = 300


def is_barrier(s: p.Statement) -> bool:
    return isinstance(s, p.Marker) and s.name == BARRIER


def is_atomic(s: p.Statement) -> bool:
    return isinstance(s, p.Operation) and bool(s.params.get("atomic"))


class _Who(NamedTuple):
    block: tuple[int, ...]  # Along x, and then along the grid's other axes.
    thread: int  # Counted through all axes.
    phase: int | None  # How many `SyncAll` its core has passed, if only those order cores.
    launch: p.ThreadLoops

    def __str__(self) -> str:
        x, *others = self.block
        return str((x, *reversed(others)) if any(others) else x)


class _Touch(NamedTuple):
    who: _Who
    barriers: int  # How many it has passed.
    access: Access
    start: int
    # What a store's value is, or the addresses that it was loaded from. None if that is not known.
    source: Hashable


class _Thread(StridingInterpreter):
    """One thread, whose loops are stepped through. It stops where it may wait unseen."""

    def __init__(self, core: StridingInterpreter, code: p.Program, at: dict[Var, int]) -> None:
        super().__init__(core.kernel, code, lambda variable: None, budget=_THREAD_STEPS)
        self._outer = core
        self.values.update(at)

    def _read(self, variable: Var) -> Any:
        if variable in self.survey.defined:
            return super()._read(variable)
        return first(self._outer.values[variable])

    def _strides(self, loop: p.Loop, todo: int) -> Any:
        while (label := (yield from self._trip(loop))) is None:
            pass
        return label

    def _skip(self, s: p.Statement, cause: Undetermined | None = None) -> int | None:
        whole = self.survey.farthest_exit(s) or s
        if any(is_barrier(x) or isinstance(x, p.Loop) for x in statements((whole,))):
            raise End("unknown")
        return super()._skip(s, cause)


def thread_faults(
    kernel: p.Kernel, known: Callable[[Var], Any], blocks: Sequence[int], budget: int
) -> tuple[list[Candidate], int]:
    """The faults in the first time that each block starts each SIMT function, and the work."""
    watcher = _Watcher(budget)
    for program in filter(launches_in, kernel.programs):
        for block in blocks:
            steps = budget // (_PER_STEP * len(blocks))
            core = StridingInterpreter(
                kernel, program, known, block=block, sub_core=0, budget=steps
            )
            if not core.survey.everything & holding.GAP:
                watcher.watch(core, is_first=block == blocks[0])
    return list(watcher.found.values()), watcher.steps


class _Watcher:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.steps = 0
        self.found: dict[Hashable, Candidate] = {}
        self.touches: dict[Hashable, list[_Touch]] = {}  # By address.
        self.witness: dict[str, int] = {}

    def watch(self, core: StridingInterpreter, is_first: bool) -> None:
        about, left = core.survey, set(launches_in(core.program))
        # Strides pass over the barriers of a loop, so they could not be counted.
        is_counted = not any(map(about.loops_around, about.of_kind(p.SyncAll)))
        is_counted &= not about.of_kind(p.CrossFlag) and not polls(about)
        phase = 0
        for statement in core.run():
            phase += isinstance(statement, p.SyncAll)
            if (launch := loops_of(statement)) is not None and launch in left:
                left.remove(launch)
                is_counted &= not any(about.holds[x] & holding.CROSS for x in core.skipped)
                self._launch(core, launch, phase if is_counted else None, is_first)
                if not left:
                    break
        self.steps += _PER_STEP * core.steps

    def _launch(
        self, core: StridingInterpreter, launch: p.ThreadLoops, phase: int | None, is_first: bool
    ) -> None:
        axes = launch.axes
        sizes = [first(core.values.get_or(x.trips, 0)) for x in axes]
        if min(sizes, default=1) < 1:
            return
        count, code = prod(sizes[launch.grid :]), alone(launch.code, core.program)
        marks = {x.name for x in statements(code.body) if isinstance(x, p.Marker)}
        grid = sizes[: launch.grid]
        for layer in dict.fromkeys((0, min(1, prod(grid) - 1), prod(grid) - 1)):
            is_wide = (is_first and not layer) or BARRIER in marks
            ended: dict[_Who, int] = {}  # The barriers of each thread that ran to its end.
            passed: dict[_Who, list[p.Statement]] = {}
            for number in _sample(count) if is_wide else dict.fromkeys((0, count - 1)):
                if self.steps > self.budget:
                    break
                place = _digits(layer * count + number, sizes)
                who = _Who((core.block or 0, *place[: launch.grid]), number, phase, launch)
                thread = _Thread(
                    core, code, {x.index: at for x, at in zip(axes, place, strict=True)}
                )
                # With a fence, threads order themselves through flags in memory.
                passed[who] = self._run(thread, who, is_compared=FENCE not in marks)
                if thread.ended == "finished":
                    ended[who] = len(passed[who])
                elif thread.ended == "unknown" and not (passed[who] or self.touches):
                    break  # The others would get no further.
            self._compare_barriers(ended, passed)

    def _run(self, thread: _Thread, who: _Who, is_compared: bool) -> list[p.Statement]:
        """Returns the barriers that it passed."""
        barriers: list[p.Statement] = []
        loaded: dict[Var, Hashable] = {}
        for s in thread.run():
            if is_barrier(s):
                barriers.append(s)
            if not (is_compared and isinstance(s, p.Operation) and s in thread.survey.accesses):
                continue
            access = thread.survey.accesses[s][-1]
            span = thread.span(access.region)
            address = span and (span.memory, span.buffer, span.slot, span.start)
            if s.result is not None:
                loaded[s.result] = address
            if span is not None and span.buffer >= 0:
                source = _source(thread, s.params.get("value"), loaded)
                touch = _Touch(who, len(barriers), access, span.start, source)
                self._add(thread, (address, span.memory == "GM" or who.block), touch)
        self.steps += _PER_STEP * thread.steps + _PER_TERM * thread.values.computed
        self.witness = _witness(thread)
        return barriers

    def _add(self, thread: _Thread, address: Hashable, touch: _Touch) -> None:
        earlier = self.touches.setdefault(address, [])
        self.steps += len(earlier) // 4
        for other in earlier:
            is_conflict = (touch.access.is_write or other.access.is_write) and _unordered(
                other, touch
            )
            if is_conflict and _changes_result(other, touch, earlier):
                found = _race(thread, other, touch)
                self.found.setdefault((found.rule, touch.access.region.place.buffer), found)
                break
        earlier.append(touch)

    def _compare_barriers(self, ended: dict[_Who, int], passed: dict[_Who, list[Any]]) -> None:
        if not ended:
            return
        absent, waiting = (
            min(ended, key=ended.__getitem__),
            max(passed, key=lambda x: len(passed[x])),
        )
        if len(passed[waiting]) > ended[absent]:
            site = passed[waiting][ended[absent]].site
            template = "thread {0} of block {1} waits here, but thread {2} has ended"
            candidate = Candidate(
                BARRIER_RULE,
                "some threads skip this barrier, and the others wait for ever",
                site.position,
                msg(template, waiting.thread, str(waiting), absent.thread),
                related_places(site),
                self.witness,
                "let every thread of a block reach the barrier equally often, idle ones too",
            )
            self.found.setdefault((BARRIER_RULE, site.position), candidate)


def _sample(count: int) -> list[int]:
    """Neighbours across warps, and the pairs of a transpose or of a reduction in halves."""
    powers = [1 << bit for bit in range(count.bit_length())]
    wanted = (0, count - 1, WARP, WARP - 1, *powers, WARP + 1, count // 2)
    return [x for x in dict.fromkeys(wanted) if x < count]


def _digits(number: int, sizes: list[int]) -> list[int]:
    return [number // prod(sizes[at + 1 :]) % size for at, size in enumerate(sizes)]


def _witness(thread: _Thread) -> dict[str, int]:
    inputs = (x for x in thread.values if isinstance(x, Var) and x.kind in LAUNCH_KINDS)
    return witness_of({x: thread.values[x] for x in inputs})


def _source(thread: _Thread, value: Any, loaded: dict[Var, Hashable]) -> Hashable:
    if value is None or (number := thread.values.get_or(value, None)) is not None:
        return None if value is None else number
    unknown = [x for x in variables(value) if thread.values.get_or(x, None) is None]
    addresses = frozenset(map(loaded.get, unknown))
    return None if None in addresses or not addresses else addresses


def _unordered(a: _Touch, b: _Touch) -> bool:
    if a.who.block != b.who.block:
        return a.who.phase is not None and a.who.phase == b.who.phase
    if a.who.launch is not b.who.launch or a.who == b.who or a.barriers != b.barriers:
        return False
    return a.who.thread // WARP != b.who.thread // WARP or a.access is b.access


def _changes_result(a: _Touch, b: _Touch, earlier: list[_Touch]) -> bool:
    """False for equal stores, for a load of what its own thread has stored, and for a load that
    only looks at what atomics update."""
    write, other = (a, b) if a.access.is_write else (b, a)
    atomics = [is_atomic(x.access.statement) for x in (write, other)]
    if any(atomics):
        return other.access.is_write and not all(atomics)
    if not other.access.is_write:
        before = earlier[: earlier.index(other)] if other is a else earlier
        stored = [x for x in before if x.who == other.who and x.access.is_write]
        if not stored:
            return True
        other = stored[-1]
    return None not in (write.source, other.source) and write.source != other.source


def _race(thread: _Thread, a: _Touch, b: _Touch) -> Candidate:
    name, site = operand(thread.survey, b.access, a.access), b.access.statement.site
    if a.access.is_write and b.access.is_write:
        message = msg("two threads write the same bytes of `{0}`, in no order", name)
    else:
        message = msg("one thread reads bytes of `{0}` that another writes, in no order", name)
    rule, help = RACE_RULE, "put asc_syncthreads() between the two, or use an atomic"
    if a.who.block != b.who.block:
        rule, help = "core/race", "give each block its own range, or use an atomic"
    related = related_places(site, (a.access.statement.site, _label(a)))
    return Candidate(rule, message, site.position, _label(b), related, _witness(thread), help)


def _label(touch: _Touch) -> str:
    template = "thread {0} of block {1} reads byte {2} of {3}"
    if touch.access.is_write:
        template = "thread {0} of block {1} writes byte {2} of {3}"
    memory = touch.access.region.place.memory
    return msg(template, touch.who.thread, str(touch.who), touch.start, memory)
