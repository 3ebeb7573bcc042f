"""Runs the cores of a launch in program order, taking their synchronisation to be right."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ascendlint.events import program as p
from ascendlint.events.nodes import Var
from ascendlint.events.regions import Region
from ascendlint.events.registers import RegisterOp
from ascendlint.events.threads import Threads
from ascendlint.lanes import (
    copies,
    cube,
    library,
    matmul,
    modes,
    permutes,
    reductions,
    register_access,
    registers,
    sorting,
    threads,
    vectors,
)
from ascendlint.lanes.calls import Call, Meaning, operands_of
from ascendlint.lanes.errors import Illegal, Stop, Unmodelled
from ascendlint.lanes.state import Core, Run
from ascendlint.machine import channels
from ascendlint.machine.cores import Deadlock, run_together
from ascendlint.machine.survey import survey_of
from ascendlint.messages import msg

_STEPS_PER_OPERATION = 100
_STEPS_PER_STATEMENT = 3
_ENDINGS = {
    "excluded": "the tiling breaks an assumption",
    "stuck": "a queue has no tensor to give",
    "unknown": "a branch depends on code that was not understood",
    "budget": "a loop does not end",
}
# Results that no call leaves behind, and that change no number.
_ANY_VALUE_WILL_DO = ("GetCtrlSpr()", "GetSaturationFlag()", "GetSystemCycle()")


class Decoded(NamedTuple):
    meaning: Meaning
    operands: dict[str, Region]


def _opaque(call: Call) -> None:
    raise Unmodelled


def _nothing(call: Call) -> None:
    """An event that only shows the checks a part of a call whose main event does all the work."""


def meaning_of(operation: p.Operation) -> Meaning:
    name, family, params = operation.name, operation.family, operation.params
    if family == "register":
        return register_access.store if operation.writes else register_access.load
    if family == "copy":
        return copies.FORMS.get(params.get("form", ""), _opaque)
    if family in ("fill", "scalar"):
        return copies.fill if family == "fill" else copies.scalar
    if family == "math":
        return threads.math
    if family == "cube":
        named = {"Mmad": cube.multiply, "MmadMx": cube.multiply, "Fixpipe": cube.fixpipe}
        return named.get(name) or cube.LOADS.get(params.get("form", ""), _opaque)
    if "loads_mask" in params or "stages" in params:
        return _nothing
    if "object" in params:
        return matmul.method
    if params.get("kind") == "reduce":
        return reductions.reduce
    if name == "CreateVecIndex" and family == "summary":
        return vectors.seed_indices if operation.pipe == "S" else _nothing
    if "lanes" in params:  # It has a count, or a mask and repeats.
        moves = permutes.CALLS.get(name) if params.get("kind") == "move" else None
        return moves or vectors.CALLS.get(name, vectors.elementwise)
    tables = (library.CALLS, sorting.CALLS, permutes.CALLS, vectors.CALLS)
    return next((table[name] for table in tables if name in table), _opaque)


def _obscure(call: Call) -> None:
    """Give up on what one operation writes."""
    core, operation = call.core, call.operation
    cell = core.run.opaque(operation.params.get("called", operation.name))
    if operation.result is not None:
        core.scalars.assign(operation.result, core.scalars.symbol(cell >> 3))
    core.results.clear()
    if operation.pipe == "MTE1":  # It may be a load of scales, which no region shows.
        for memory in ("L0A scales", "L0B scales"):
            core.space(memory).cells[:] = cell
    for region in operation.reads:
        if region.place.memory == "GM" and len(core.tensor(region.place).stores) > 1:
            core.tensor(region.place).is_scratch = True
    for region in operation.writes:
        if region.place.memory == "GM":
            core.tensor(region.place).opaque_call = operation.params.get("called", operation.name)
            continue
        span = core.span(region._replace(alignment=1))._replace(allocation=None)
        if not region.exact and span.runs:
            low, end = span.bounds
            span = span.shaped(min(end, span.space.size) - low, at=low - span.start)
        core.store(span, cell)
        if span.space.name == "UB" and core.id.kind == "aic":  # Either vector core may get it.
            core.store(span._replace(space=core.space("UB", 1)), cell)


def _require(core: Core, requirements: tuple[p.Requirement, ...]) -> None:
    for requirement in requirements:
        if not requirement.is_warning and core.scalars[requirement.condition] == 0:
            if core.run.broken is None:
                raise Stop(msg("the tiling breaks {0}", requirement.rule))
            core.run.broken.append((requirement, core.scalars[requirement.value], core.domain.site))


def _choose(core: Core, result: Var) -> None:
    """A value that the hardware gives, such as the count that `GatherMask` kept."""
    if left := core.results.get(result.name):
        core.scalars.receive(result, left[0] if len(left) == 1 else left.pop(0))
    elif result.name in _ANY_VALUE_WILL_DO:
        core.scalars.assign(result, 0)
    else:
        core.scalars.assign(result, core.scalars.symbol(core.run.opaque(result.name) >> 3))


def _marker(core: Core, marker: p.Marker) -> None:
    if marker.name == "Matmul":
        matmul.note(core, marker)
    elif marker.name in ("IBSet", "IBWait"):
        raise Stop(msg("`{0}` is not executed", marker.name))
    elif "args" in marker.params:
        modes.note(core, marker)


class _Executor:
    def __init__(self, run: Run, blocks: int, is_symbolic: bool) -> None:
        self.run = run
        self.blocks = blocks
        self.is_symbolic = is_symbolic
        self.decoded: dict[p.Operation, Decoded] = {}
        self.launchers: dict[Threads, threads.Launcher] = {}

    def together(self, blocks: Sequence[int]) -> None:
        run = self.run
        cores = {
            id: Core(run, id, program, self.is_symbolic)
            for id, program in channels.cores_of(run.kernel, tuple(blocks))
            if program.has_work or program.gaps
        }
        interpreters = {id: core.interpreter for id, core in cores.items()}
        latest = None
        try:
            for id, statement in run_together(interpreters):
                self.step(cores[id], statement)
                if run.progress and id is not latest:
                    run.progress((latest := id).block, self.blocks)
        except Deadlock as deadlock:
            ended = [x.ended for x in interpreters.values() if x.ended in _ENDINGS]
            raise (Stop(_ENDINGS[ended[0]]) if ended else Illegal(str(deadlock))) from None
        finally:
            run.spaces.clear()
        for interpreter in interpreters.values():
            if interpreter.ended in _ENDINGS:
                run.domain.site = (
                    interpreter.statement.site if interpreter.statement else run.domain.site
                )
                raise Stop(_ENDINGS[interpreter.ended])

    def step(self, core: Core, s: p.Statement) -> None:
        self.run.domain.site = s.site
        self.run.steps += _STEPS_PER_STATEMENT
        if isinstance(s, RegisterOp):
            self.run.spend(_STEPS_PER_OPERATION)
            registers.execute(core, s)
        elif isinstance(s, p.Operation):
            self.operate(core, s)
        elif isinstance(s, p.VectorFunction):
            core.registers.clear()
        elif isinstance(s, p.Check):
            _require(core, s.requires)
        elif isinstance(s, p.Choose):
            _choose(core, s.result)
        elif isinstance(s, p.Marker):
            _marker(core, s)
        elif isinstance(s, Threads):
            if s not in self.launchers:
                self.launchers[s] = threads.Launcher(s, core)
            self.launchers[s].run(core, self.step)
        elif isinstance(s, p.NotModelled):
            raise Stop(msg("some of the code was not understood: {0}", msg(s.reason)))

    def operate(self, core: Core, operation: p.Operation) -> None:
        self.run.spend(_STEPS_PER_OPERATION)
        if operation.requires:
            _require(core, operation.requires)
        decoded = self.decoded.get(operation)
        if decoded is None:
            decoded = self.decoded[operation] = Decoded(
                meaning_of(operation), operands_of(operation)
            )
        call = Call(core, operation, decoded.operands)
        try:
            decoded.meaning(call)
        except Unmodelled:
            _obscure(call)


def execute(
    run: Run, blocks: range, is_symbolic: bool, on_block: Callable[[int], bool] | None = None
) -> None:
    """Run these blocks. Raises `Stop`.

    Blocks that never meet run one after another, so that only one has on-chip memory at a time.
    `on_block` is then told how many are done, and may return False to leave out the rest.
    """
    kernel, executor = run.kernel, _Executor(run, len(blocks), is_symbolic)
    meetings = [
        s for x in kernel.programs for s in survey_of(kernel, x).of_kind(p.SyncAll, p.CrossFlag)
    ]
    meet = any(isinstance(s, p.SyncAll) or (s.action == "set" and s.mode == 0) for s in meetings)
    try:
        with np.errstate(all="ignore"):
            for done, group in enumerate([blocks] if meet else [[block] for block in blocks], 1):
                executor.together(group)
                if on_block and not meet and not on_block(done) and done < len(blocks):
                    run.has_all_cores = False
                    return
    except Stop as stop:
        stop.site = stop.site or run.domain.site
        raise
