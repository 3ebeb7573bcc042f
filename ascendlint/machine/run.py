"""One replay of a kernel: run each core, order their steps, and say what went wrong."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field
from functools import partial
from typing import Any, Final, NamedTuple

from ascendlint.events import program as p
from ascendlint.events.nodes import Node, Var
from ascendlint.events.terms import FAR
from ascendlint.machine import atomics, channels, hazards, order
from ascendlint.machine.channels import BACKLOG, CoreId
from ascendlint.machine.interpreter import STEPS, Interpreter, Iterations
from ascendlint.machine.ledger import Key, Sink
from ascendlint.machine.order import LANE, Schedule, Step, Token, Touch
from ascendlint.machine.spans import Span, shared_bytes
from ascendlint.machine.strides import pinned
from ascendlint.machine.striding import StridingInterpreter
from ascendlint.machine.survey import Access, Survey
from ascendlint.machine.values import Inputs
from ascendlint.records import record

_NODES_PER_STEP: Final = 12
_MARGIN: Final = 3  # Iterations around a stride: enough to come back to either of two buffers.
Start = Callable[..., Interpreter]  # Makes the interpreter of one core.


class Moment(NamedTuple):
    """One execution of a statement."""

    statement: p.Statement
    loops: Iterations
    core: CoreId
    number: int = 0


class Race(NamedTuple):
    first: Moment
    first_touch: Touch
    second: Moment
    second_touch: Touch

    @property
    def accesses(self) -> tuple[Access, Access]:
        return self.first_touch.access, self.second_touch.access

    @property
    def crossed_loop(self) -> p.Loop | None:
        """The outermost loop in whose different iterations the two happen."""
        trips = zip(self.first.loops, self.second.loops, strict=False)
        return next((a[0] for a, b in trips if a[0] is b[0] and a[1] != b[1]), None)


# By the two accesses, with a third item if they are on different cores.
Races = dict[tuple[Any, ...], Race]


class Fault(NamedTuple):
    rule: str
    key: Key
    at: Moment
    other: Moment | None = None  # The last call before it on the same flag or queue.
    sets: int = 0  # How many a hanging wait has had, or how many are left over.


@record
class Run:
    inputs: Inputs
    cores: list[CoreId]
    used: dict[Var, Any] = field(default_factory=dict)
    races: Races = field(default_factory=dict)
    faults: dict[tuple[str, p.Statement], Fault] = field(default_factory=dict)
    arms: set[tuple[p.Statement, bool]] = field(default_factory=set)
    trips: dict[p.Loop, tuple[int, int]] = field(default_factory=dict)
    touched: set[Access] = field(default_factory=set)  # Those that were not empty.
    touched_again: set[Access] = field(default_factory=set)  # And those, more than once.
    zero_divisors: set[Node] = field(default_factory=set)
    executed: set[p.Statement] = field(default_factory=set)
    # The branches and loops that passed over synchronisation, each after which step.
    skips: dict[CoreId, list[tuple[int, p.If | p.Loop]]] = field(default_factory=dict)
    ends: list[str] = field(default_factory=list)
    steps: int = 0
    work: int = 0  # The steps, weighed by the size of their terms.
    recorded: list[list[Step]] = field(default_factory=list)
    surveys: list[Survey] = field(default_factory=list)
    schedule: Schedule | None = None
    sees_others: bool = True  # False if code that was not understood may order the cores.

    @property
    def is_excluded(self) -> bool:
        return "excluded" in self.ends

    @property
    def is_whole(self) -> bool:
        return all(end == "finished" for end in self.ends)

    @property
    def blocks(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(core.block for core in self.cores))

    def survey_at(self, moment: Moment) -> Survey:
        return self.surveys[self.cores.index(moment.core)]

    def add(self, fault: Fault) -> None:
        self.faults.setdefault((fault.rule, fault.at.statement), fault)


class _Recorder(Sink):
    """Turns one core's events into steps."""

    def __init__(
        self, run: Run, kernel: p.Kernel, program: p.Program, me: int, start: Start
    ) -> None:
        self.run, self.kernel, self.me, self.core = run, kernel, me, run.cores[me]
        self.steps: list[Step] = []
        self.posted: dict[Key, Token] = {}
        self.awaited: dict[Key, list[Token]] = {}
        self.unlocked: dict[Key, dict[str, Token]] = {}
        self.latest: dict[Key, Moment] = {}
        self.freed: dict[tuple[int, int], Moment] = {}
        self.has_gap = False
        self.interpreter = start(
            program, block=self.core.block, sub_core=self.core.sub_core, sink=self
        )
        skips = run.skips.setdefault(self.core, [])
        self.interpreter.on_skip = lambda s: skips.append((len(self.steps), s))
        self.survey: Survey = self.interpreter.survey
        arenas: dict[str, set[int]] = {}
        for number, buffer in enumerate(program.buffers):
            arenas.setdefault(buffer.memory, set()).add(self.survey.arena(number))
        # The memories in which different allocations never share a byte.
        self.apart = {name for name, found in arenas.items() if len(found) == 1 and -1 not in found}

    def moment(self) -> Moment:
        it = self.interpreter
        assert it.statement is not None
        return Moment(it.statement, it.loops, self.core, len(self.steps))

    def step(self, kind: int, pipe: str, what: Any = None) -> None:
        it = self.interpreter
        number = len(self.steps) + 1
        self.steps.append(
            Step(kind, LANE.get(pipe, 0), number, what, it.statement, it.loops, self.me)
        )

    def post(self, pipe: str, key: Key) -> None:
        if waiting := self.awaited.get(key):
            token = waiting.pop(0)
        else:
            token = self.posted[key] = Token()
        self.step(order.POST, pipe, token)
        if key[0] == "flag":
            self.latest[key] = self.moment()

    def take(self, pipe: str, key: Key) -> None:
        token = self.posted.pop(key, None)
        if token is None:
            if key[0] != "flag":
                return
            self.awaited.setdefault(key, []).append(token := Token())
        self.step(order.TAKE, pipe, token)

    def unlock(self, pipe: str, key: Key) -> None:
        token = self.unlocked.setdefault(key, {})[pipe] = Token()
        self.step(order.POST, pipe, token)

    def lock(self, pipe: str, key: Key) -> None:
        for source, token in self.unlocked.get(key, {}).items():
            if source != pipe:
                self.step(order.TAKE, pipe, token)

    def drain(self, pipe: str) -> None:
        self.step(order.DRAIN_ALL if pipe == "ALL" else order.DRAIN, pipe)

    def fault(self, rule: str, key: Key) -> None:
        other = self.latest.get(key[:2] if key[0] == "queue" else key)
        if self.interpreter.statement is not None:
            self.run.add(Fault(rule, key, self.moment(), other))
        elif rule == "queue/never-dequeued":
            self.run.add(Fault(rule, key, self.latest["enque", key[1]]))
        elif other is not None and rule != "flag/never-set":  # The schedule finds those.
            self.run.add(Fault(rule, key, other))

    def record(self) -> None:
        it, sequence = self.interpreter, 0
        for s in it.run():
            self.run.executed.add(s)
            if accesses := self.survey.accesses.get(s):
                sequence += accesses[0].whole is s
                self._access(accesses, sequence)
            elif isinstance(s, p.VectorFunction):
                sequence += 1
            elif isinstance(s, p.QueueOp):
                self.latest[s.action, s.queue] = moment = self.moment()
                if s.action in ("alloc", "enque", "deque"):
                    self.latest["queue", s.queue] = moment
                elif s.action == "free" and s.tensor is not None:
                    self.freed[s.queue, pinned(it.values[s.tensor.slot])] = moment
            elif isinstance(s, p.MutexOp):
                self.latest["mutex", pinned(it.values[s.id])] = self.moment()
            elif isinstance(s, p.CrossFlag):
                self._cross_flag(s)
            elif isinstance(s, p.SyncAll):
                self.drain("ALL")
                self._signal(s, "S")
        self.has_gap = self.has_gap or ("gap",) in it.state

    def _access(self, accesses: tuple[Access, ...], sequence: int) -> None:
        it, touches = self.interpreter, []
        for access in accesses:
            if access.sure is None or not access.is_known:
                continue
            if (span := it.span(access.sure)) is None:
                continue
            if span.memory == "GM":
                if span.buffer < 0:
                    continue
                shared = self.interpreter.program.buffers[span.buffer]
                space: tuple[Any, ...] = ("GM", shared.name, shared.parameter, span.slot)
            elif span.memory in self.apart:
                space = (self.me, span.memory, span.buffer, span.slot)
            else:
                space = (self.me, span.memory)
            excused = self._excuse(access)
            touches.append(Touch(access, span, space, excused, sequence))
            (self.run.touched_again if access in self.run.touched else self.run.touched).add(access)
            if self.freed and span.buffer >= 0:
                queue = it.program.buffers[span.buffer].queue
                freed = self.freed.get((queue, span.slot))
                if freed is not None and it.ledger.is_freed(it.state, queue, span.slot):
                    key = ("queue", queue)
                    self.run.add(Fault("queue/use-after-free", key, self.moment(), freed))
        first = accesses[0]
        flag = first.unit_flag if first.pipe == "FIX" else 0
        if flag != 0 and (not self.survey.is_known(flag) or it.values.get_or(flag, 1)):
            it.ledger.edge(("M", "FIX"))  # A unit flag that is not known may be on.
        if touches:
            self.step(order.ACCESS, first.pipe, touches)

    def _excuse(self, access: Access) -> int:
        """See `atomics.kind_of`. A kind that is not known may be any."""
        kind = atomics.kind_of(access)
        if not self.survey.is_known(kind):
            return atomics.ANY_KIND
        return int(pinned(self.interpreter.values.get_or(kind, atomics.ANY_KIND)))

    def _cross_flag(self, s: p.CrossFlag) -> None:
        id = pinned(self.interpreter.values.get_or(s.id, None))
        if id is None or not self.survey.is_known(s.id):
            self.has_gap, id = True, id or 0
        pipe = s.pipe
        if not channels.has_pipe(self.kernel, self.core.kind, pipe):
            if self.kernel.target.vector_in_order:
                return  # It compiles to nothing.
            pipe = "S"
        self._signal(s, pipe, id)

    def _signal(self, s: p.CrossFlag | p.SyncAll, pipe: str, id: int = 0) -> None:
        channel, counter = channels.signals(self.run.cores, self.me, s, id)
        if channel:
            self.step(order.SEND, pipe, channel)
        if counter:
            self.step(order.RECEIVE, pipe, counter)


def replay(
    kernel: p.Kernel,
    inputs: Inputs,
    cores: list[tuple[CoreId, p.Program]],
    budget: int = STEPS,
    is_hasty: bool = False,
) -> Run:
    """Run these cores together."""
    run = Run(inputs, [core for core, _ in cores])
    start = partial(
        Interpreter, kernel, inputs=inputs, budget=budget, shorten=True, is_hasty=is_hasty, found={}
    )
    return _replayed(kernel, run, cores, start)


def replay_launch(
    kernel: p.Kernel,
    known: Callable[[Var], Any],
    cores: list[tuple[CoreId, p.Program]],
    budget: int = STEPS,
) -> Run:
    """Run these cores of a launch together. What depends on data is passed over."""
    start = partial(StridingInterpreter, kernel, known=known, budget=budget, margin=_MARGIN)
    return _replayed(kernel, Run({}, [core for core, _ in cores]), cores, start)


def _replayed(
    kernel: p.Kernel, run: Run, cores: list[tuple[CoreId, p.Program]], start: Start
) -> Run:
    recorders = []
    for me, (_, program) in enumerate(cores):
        recorder = _Recorder(run, kernel, program, me, start)
        recorder.record()
        recorders.append(recorder)
        it = recorder.interpreter
        run.ends.append(it.ended)
        run.steps += it.steps
        run.work += it.steps + it.values.computed // _NODES_PER_STEP
        run.arms |= it.arms
        run.zero_divisors |= it.values.zero_divisors
        for variable, value in it.used.items():
            run.used.setdefault(variable, value)
        for loop, (fewest, most) in it.trips.items():
            low, high = run.trips.get(loop, (fewest, most))
            run.trips[loop] = (min(low, fewest), max(high, most))
        if it.ended == "excluded":
            run.faults.clear()
            return run
    has_gap = any(recorder.has_gap for recorder in recorders)
    run.recorded = [recorder.steps for recorder in recorders]
    if has_gap:
        run.recorded = [_without_other_cores(steps) for steps in run.recorded]
    run.surveys = [recorder.survey for recorder in recorders]
    run.sees_others = not has_gap
    run.schedule = _scheduled(kernel, run, run.recorded, run.races)
    _find_hangs(run, run.schedule, recorders)
    if not has_gap:
        _count_flags(run, run.schedule)
    if any(step.kind == order.RECEIVE for step in run.schedule.blocked()):
        # What each core does after a wait that never ends can have faults of its own.
        run.sees_others = False
        alone = [_without_other_cores(steps) for steps in run.recorded]
        later: Races = {}
        _find_hangs(run, _scheduled(kernel, run, alone, later), recorders)
        for key, race in later.items():
            if not _may_await_a_reply(run, race):
                run.races.setdefault(key, race)
    return run


def _may_await_a_reply(run: Run, race: Race) -> bool:
    """Whether the core signals another between the two accesses.

    The reply may order them. A run that has hung does not show where the core waits for it.
    """
    between = run.recorded[run.cores.index(race.first.core)][race.first.number : race.second.number]
    return any(step.kind == order.SEND for step in between)


def races_with_edge(kernel: p.Kernel, run: Run, source: str, before: Access) -> Races:
    """The races that would be left, were this access to wait for the pipe `source` each time."""
    programs = []
    for steps in run.recorded:
        programs.append(mended := list[Step]())
        for step in steps:
            if step.kind == order.ACCESS and step.statement is before.statement:
                token = Token()
                mended.append(step.instead(order.POST, LANE[source], token, earlier=1))
                mended.append(step.instead(order.TAKE, step.lane, token, earlier=1))
            mended.append(step)
    races: Races = {}
    _scheduled(kernel, run, programs, races)
    return races


def _scheduled(kernel: p.Kernel, run: Run, programs: list[list[Step]], races: Races) -> Schedule:
    def compare(a: Step, x: Touch, b: Step, y: Touch) -> None:
        if a.core == b.core:
            if a.number > b.number:
                a, x, b, y = b, y, a, x
            if x.sequence == y.sequence or (x.access, y.access) in races:
                return
            if a.lane == b.lane and not hazards.needs_order(kernel, x.access, y.access):
                return
        elif not run.sees_others or (x.access, y.access, "cores") in races:
            return
        if atomics.commute(x.excused, y.excused) and not x.access.pipe == y.access.pipe == "M":
            return
        if _meeting(run.surveys[a.core], x.span, y.span):
            key = (x.access, y.access) if a.core == b.core else (x.access, y.access, "cores")
            races[key] = Race(_moment(run, a), x, _moment(run, b), y)

    return Schedule(programs, compare)


def _without_other_cores(steps: list[Step]) -> list[Step]:
    """The steps, where each cross-core wait passes and is taken to have ordered everything."""
    return [
        step.instead(order.DRAIN_ALL, 0, step.what) if step.kind == order.RECEIVE else step
        for step in steps
        if step.kind != order.SEND
    ]


def _meeting(survey: Survey, a: Span, b: Span) -> tuple[int, int] | None:
    """Where the two meet. To run out of one allocation into another is a fault of another kind."""
    lo, hi = -FAR, FAR
    if a.memory != "GM" and (a.buffer, a.slot) != (b.buffer, b.slot):
        if a.buffer != b.buffer and not survey.may_alias(a.memory, a.buffer, b.buffer):
            return None
        for span in (a, b):
            if span.size >= 0:
                lo, hi = max(lo, span.base), min(hi, span.base + span.size)
    return shared_bytes(a, b, lo, hi)


def _moment(run: Run, step: Step) -> Moment:
    assert step.statement is not None
    return Moment(step.statement, step.loops, run.cores[step.core], step.number)


def _find_hangs(run: Run, schedule: Schedule, recorders: list[_Recorder]) -> None:
    """Report the waits that never end, but not those that merely stand behind another."""
    stuck = sorted(schedule.blocked(), key=lambda step: (step.number, step.core))
    reported = set()
    for step in stuck:
        recorder = recorders[step.core]
        if step.kind != order.TAKE or not isinstance(step.statement, p.WaitFlag):
            continue
        first = next(other for other in stuck if other.core == step.core)
        if first is not step or recorder.has_gap:
            continue
        posts = [s for s in recorder.steps if s.kind == order.POST and s.what is step.what]
        if posts or run.ends[step.core] == "finished":
            later = _moment(run, posts[0]) if posts else None
            flag = step.statement
            keys = [k for k, tokens in recorder.awaited.items() if step.what in tokens]
            key = keys[0] if keys else ("flag", flag.source, flag.destination, None)
            run.add(Fault("flag/never-set", key, _moment(run, step), later))
            reported.add(step.core)
    waits = [step for step in stuck if step.kind == order.RECEIVE]
    if waits and not reported and run.is_whole:
        flags = [step for step in waits if isinstance(step.statement, p.CrossFlag)]
        ended = set(range(len(run.cores))) - {step.core for step in stuck}
        deserted = [step for step in waits if _is_deserted(step, schedule, ended)]
        step = (deserted or flags or waits)[0]
        others = [other for other in waits if other.statement is not step.statement]
        rule = "core/deadlock" if step in flags else "core/divergent-barrier"
        count = len(schedule.received.get(step.what, ()))
        other = _moment(run, others[0]) if others else None
        run.add(Fault(rule, step.what, _moment(run, step), other, count))


def _is_deserted(wait: Step, schedule: Schedule, ended: set[int]) -> bool:
    """Whether it is a barrier that some core has ended without, so that other waits only follow.

    At a barrier, be it `SyncAll` or a flag in mode 0 or 1, the cores that send also wait.
    """
    barriers = (x for x in schedule.sent if wait.what in x.counters and wait.core in x.senders)
    arrivals = (schedule.sent[x] for x in barriers)
    return any(core in ended and not sent for x in arrivals for core, sent in x.items())


def _count_flags(run: Run, schedule: Schedule) -> None:
    settled = run.is_whole and not schedule.blocked()
    for key, deliveries in schedule.delivered.items():
        if key[1] == "all":
            continue
        waits = schedule.received.get(key, [])
        for count, delivery in enumerate(deliveries[BACKLOG:]):
            if count >= len(waits) and not settled:
                break
            if count >= len(waits) or not schedule.is_before(waits[count], delivery.clock):
                wait = _moment(run, waits[min(count, len(waits) - 1)]) if waits else None
                run.add(Fault("core/backlog", key, _moment(run, delivery.sources[0]), wait))
                break
        if settled and len(deliveries) > len(waits):
            source = _moment(run, deliveries[-1].sources[0])
            wait = _moment(run, waits[-1]) if waits else None
            run.add(Fault("core/left-set", key, source, wait, len(deliveries) - len(waits)))
    for channel, queues in schedule.sent.items() if settled else ():
        left = [queue for queue in queues.values() if queue]
        if left and channel.counters:
            source = _moment(run, left[0][-1][1])
            run.add(Fault("core/left-set", channel.counters[0], source, None, len(left[0])))
