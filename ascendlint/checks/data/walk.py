"""Runs a kernel's programs in program order, taking their synchronisation to be right."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np

from ascendlint.checks.data import copies, cube, registers, vectors
from ascendlint.checks.data.memory import Stop, Unmodelled
from ascendlint.checks.data.scalars import DependsOnData, Symbol
from ascendlint.checks.data.state import Core, Run
from ascendlint.events import program as p
from ascendlint.events.registers import RegisterOp
from ascendlint.events.traverse import statements

_STEPS_PER_OPERATION = 60
_STEPS_PER_STATEMENT = 3
_FAMILIES: dict[str, Callable[[Core, p.Operation], None]] = {
    "copy": copies.copy,
    "fill": copies.fill,
    "scalar": copies.scalar,
    "vector": vectors.execute,
    "register": registers.access,
    "cube": cube.execute,
}

# Yields when it must wait for other cores, and returns the label that an `Exit` is heading for.
_Walk = Generator[Callable[[], bool], None, int | None]


class _Meetings:
    """Counts what each core has signalled, so that a wait knows when it may pass."""

    def __init__(self, cores: list[Core]) -> None:
        self.cores = cores
        self.sent: Counter[tuple[Core, int, int]] = Counter()
        self.taken: Counter[tuple[Core, int, int]] = Counter()

    def _peers(self, core: Core, mode: int, flag: int) -> list[tuple[Core, int]]:
        kind = core.program.core
        if mode < 0:
            return [(c, flag) for c in self.cores if not (flag and c.program.core == "aic")]
        if mode == 0:
            return [(c, flag) for c in self.cores if c.program.core == kind]
        near = [c for c in self.cores if c.block == core.block]
        near = [c for c in near if (c.program.core == kind) == (mode == 1)]
        if mode != 4:
            return [(c, flag) for c in near]
        if kind == "aic":
            return [(c, flag % 16) for c in near if c.sub_core == flag // 16]
        return [(c, flag + 16 * core.sub_core) for c in near]

    def take(self, core: Core, modes: tuple[int, ...], flag: int) -> bool:
        for mode in modes:
            peers, count = self._peers(core, mode, flag), self.taken[core, mode, flag]
            if peers and all(self.sent[peer, mode, id] > count for peer, id in peers):
                self.taken[core, mode, flag] += 1
                return True
        return False


class _Walker:
    def __init__(self, core: Core, meetings: _Meetings) -> None:
        self.core = core
        self.value = core.value
        self.meetings = meetings
        self.free: dict[int, deque[int]] = {}
        self.queued: dict[int, deque[int]] = {}

    def body(self, body: p.Body) -> _Walk:
        self.core.run.spend(_STEPS_PER_STATEMENT * len(body) + 1)
        for s in body:
            left = None
            try:
                if isinstance(s, RegisterOp):
                    self.core.run.steps += _STEPS_PER_OPERATION // 2
                    registers.compute(self.core, s)
                elif isinstance(s, p.Operation):
                    self._operation(s)
                elif isinstance(s, p.If):
                    left = yield from self.body(s.then if self.value(s.condition) else s.otherwise)
                elif isinstance(s, p.Loop):
                    left = yield from self._loop(s)
                elif isinstance(s, p.VectorFunction):
                    self.core.registers.clear()
                    left = yield from self.body(s.body)
                elif isinstance(s, p.Block):
                    left = yield from self.body(s.body)
                    left = None if left == s.label else left
                elif isinstance(s, p.Exit):
                    left = s.label
                elif isinstance(s, (p.SyncAll, p.CrossFlag)):
                    yield from self._meet(s)
                else:
                    self._other(s)
            except Stop as stop:
                stop.site = stop.site or s.site
                raise
            if left is not None:
                return left
        return None

    def _loop(self, loop: p.Loop) -> _Walk:
        value, algebra = self.value, self.core.algebra
        following = [value.settle(c.first, algebra, loop.site) for c in loop.carried]
        index = 0
        while True:
            for carried, now in zip(loop.carried, following, strict=True):
                value.set(carried.variable, now)
            value.set(loop.index, index)
            if not value(loop.condition):
                return None
            left = yield from self.body(loop.body)
            if left is not None:
                return None if left == loop.label else left
            following = [value.settle(c.next, algebra, loop.site) for c in loop.carried]
            index += 1

    def _operation(self, operation: p.Operation) -> None:
        self.core.run.steps += _STEPS_PER_OPERATION
        self._require(operation.requires)
        try:
            execute = _FAMILIES.get(operation.family)
            if execute is None:
                raise Unmodelled
            execute(self.core, operation)
        except Unmodelled:
            self.core.obscure(operation)

    def _require(self, requirements: tuple[p.Requirement, ...]) -> None:
        for requirement in requirements:
            if not requirement.is_warning and not self.value(requirement.condition):
                raise Stop(f"the tiling breaks {requirement.rule}")

    def _meet(self, s: p.SyncAll | p.CrossFlag) -> Iterator[Callable[[], bool]]:
        core, meetings = self.core, self.meetings
        if isinstance(s, p.SyncAll):
            if not (s.vector_only and core.program.core == "aic"):
                meetings.sent[core, -1, int(s.vector_only)] += 1
                yield lambda: meetings.take(core, (-1,), int(s.vector_only))
        elif s.action == "set":
            meetings.sent[core, s.mode, self.value(s.id)] += 1
        else:
            flag = self.value(s.id)
            yield lambda: meetings.take(core, (4,) if s.mode == 4 else (0, 1, 2), flag)

    def _other(self, s: p.Statement) -> None:
        if isinstance(s, p.QueueOp):
            self._queue(s)
        elif isinstance(s, p.Check):
            self._require(s.requires)
        elif isinstance(s, p.NotModelled):
            raise Stop("some of the code was not understood")
        elif isinstance(s, p.Choose):
            self.value.set(s.result, Symbol(self.core.run.opaque(s.result.name, s.site)))
        elif isinstance(s, p.Marker) and s.name in ("IBSet", "IBWait"):
            raise Stop(f"`{s.name}` is not executed")
        elif isinstance(s, p.Assume):
            try:
                if not self.value(s.condition):
                    raise Stop("the tiling breaks an assumption")
            except DependsOnData:
                return

    def _queue(self, s: p.QueueOp) -> None:
        if s.action == "init":
            self.free[s.queue] = deque(range(min(self.value(s.slots), 64)))
            self.queued[s.queue] = deque()
        elif s.queue not in self.free:
            raise Stop("a queue has no buffer")
        elif s.result is not None:
            slots = (self.free if s.action == "alloc" else self.queued)[s.queue]
            if not slots:
                raise Stop("a queue has no tensor to give")
            self.value.set(s.result, slots.popleft())
        elif s.tensor is not None:
            slots = (self.free if s.action == "free" else self.queued)[s.queue]
            slots.append(self.value(s.tensor.slot))


def _cores(run: Run, blocks: range) -> list[Core]:
    kernel = run.kernel
    pairs = kernel.task_type == "MIX_AIC_1_2" or (not kernel.task_type and len(kernel.programs) > 1)
    return [
        Core(run, program, block, sub_core)
        for block in blocks
        for program in kernel.programs
        if program.has_work
        for sub_core in range(2 if pairs and program.core == "aiv" else 1)
    ]


def _together(cores: list[Core]) -> None:
    meetings = _Meetings(cores)
    waiting: dict[Any, Callable[[], bool]] = {
        _Walker(core, meetings).body(core.program.body): lambda: True for core in cores
    }
    while waiting:
        has_moved = False
        for walk, is_ready in list(waiting.items()):
            if is_ready():
                has_moved = True
                if (following := next(walk, None)) is None:
                    del waiting[walk]
                else:
                    waiting[walk] = following
        if not has_moved:
            raise Stop("the cores wait for each other")


def execute(run: Run, blocks: range) -> None:
    """Run these blocks. If they never meet and the budget is short, run only the first."""
    found = (s for program in run.kernel.programs for s in statements(program.body))
    with np.errstate(all="ignore"):
        if any(isinstance(s, (p.SyncAll, p.CrossFlag)) for s in found):
            _together(_cores(run, blocks))
            return
        for block in blocks:
            _together(_cores(run, range(block, block + 1)))
            if block == blocks[0] and run.steps * len(blocks) > run.budget:
                run.has_all_cores = False
                return
