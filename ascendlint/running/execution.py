"""Executes a plan on real numbers, and says of each output that was not computed why not."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ascendlint.events.nodes import Var
from ascendlint.lanes import memory
from ascendlint.lanes.domain import Domain, Numbers
from ascendlint.lanes.errors import DependsOnData, Illegal, Stop
from ascendlint.lanes.execution import execute
from ascendlint.lanes.formats import Array
from ascendlint.lanes.graph import OPAQUE
from ascendlint.lanes.provenance import Provenance
from ascendlint.lanes.state import Run
from ascendlint.machine.inputs import LaunchInputs
from ascendlint.messages import filled, msg
from ascendlint.positions import Position
from ascendlint.running import arrays, bare
from ascendlint.running.plans import Plan, Slot

FAULT, NOT_EXECUTED, DIFFERENCE = "fault", "not executed", "difference"
_BUDGET = 4_000_000_000  # About an hour.
_LINEAGE_BUDGET = 5_000_000
_MOST_LINES = 12
_ADDRESS_STEP = 1 << 36  # Between the addresses that a tensor list's table holds.


class Problem(NamedTuple):
    kind: str
    message: str
    position: Position | None = None
    lines: tuple[Position, ...] = ()  # Those that computed the element which it is about.
    core: str = ""  # The one that stored that element.


@dataclass
class Execution:
    plan: Plan
    outputs: dict[str, Array] = field(default_factory=dict)  # Those computed whole, by name.
    problems: list[Problem] = field(default_factory=list)
    memories: dict[str, memory.Tensor] = field(default_factory=dict)  # Of the outputs.


class _Inputs(LaunchInputs):
    """With no host, a pointer is null if it was given no tensor and is never written."""

    def __init__(self, plan: Plan) -> None:
        assert plan.kernel is not None
        super().__init__(plan.kernel, plan.launch, takes_invented=True)
        given = {slot.parameter for slot in plan.inputs}
        self.null = {f"{x.name}_is_null" for x in plan.signature.inputs if x.name not in given}
        self.has_host = plan.has_host

    def __call__(self, variable: Var) -> Any:
        if variable.is_null_test and not self.has_host:
            return int(variable.name in self.null)
        return super().__call__(variable)


def _key(slot: Slot) -> tuple[str, int]:
    return slot.parameter, 0 if slot.member is None else slot.member + 1


def start(plan: Plan, domain: Domain, budget: int) -> Run:
    """With `Provenance`, floating-point inputs stay symbolic."""
    assert plan.kernel is not None
    run = Run(plan.kernel, _Inputs(plan), domain, budget)  # type: ignore[arg-type]
    run.broken = []
    by_name: dict[str, memory.Tensor] = {}
    for slot in plan.inputs:
        tensor = by_name[slot.name] = run.tensors[_key(slot)] = memory.Tensor(slot.name)
        if isinstance(domain, Numbers) or "INT" in slot.tensor.dtype:
            tensor.fill(arrays.packed(plan.contents[slot.name]))
    for slot in plan.outputs:  # An output with the name of an input is the same memory.
        tensor = by_name.get(slot.name) or memory.Tensor(slot.name, is_symbolic=False)
        if slot.port.initial is not None and slot.name not in by_name:
            code = arrays.numpy_type(slot.tensor.dtype, slot.name)
            tensor.fill(arrays.packed(np.full(slot.tensor.shape or (), slot.port.initial, code)))
        tensor.extent = arrays.size_of(slot.tensor, slot.name)
        run.tensors[_key(slot)] = tensor
    for _, slots in groupby((*plan.inputs, *plan.outputs), lambda slot: slot.parameter):
        if (members := list(slots))[0].member is not None:
            _describe_list(run, members)
    spare = bare.parameters(plan.kernel)[len(plan.signature.inputs) + len(plan.signature.outputs) :]
    if plan.has_host and len(spare) >= 2:
        workspace = memory.Tensor(spare[-2], is_workspace=True, is_symbolic=False)
        run.tensors[spare[-2], 0] = run.tensors["the workspace", 0] = workspace
        run.tensors[spare[-1], 0] = tiling = memory.Tensor(spare[-1])
        tiling.fill(np.frombuffer(plan.launch.data, np.uint8))
    return run


def _describe_list(run: Run, slots: list[Slot]) -> None:
    """The table that a tensor list's pointer leads to, in 64-bit words.

    It holds the offset of the addresses, then each tensor's rank and shape, then the addresses.
    """
    words = [0]
    for slot in slots:
        shape = slot.tensor.shape or ()
        words += [len(shape) | 1 << 32, *(shape or (0xFFFFFFFF,))]
    words[0] = 8 * len(words)
    for slot in slots:
        words.append(len(run.tensors) * _ADDRESS_STEP)
        run.tensors["a stored address", words[-1]] = run.tensors[_key(slot)]
    run.tensors[slots[0].parameter, 0] = table = memory.Tensor(slots[0].port.name)
    table.fill(np.array(words, np.uint64))


def perform(plan: Plan, progress: Callable[[int, int], None] | None = None) -> Execution:
    done = Execution(plan)
    done.problems += (
        Problem(FAULT, x.message, x.position) for x in plan.launch.faults if not x.field
    )
    if plan.kernel is None:
        done.problems.append(Problem(NOT_EXECUTED, plan.obstacle, plan.position))
        return done
    run, blocks = start(plan, Numbers(), _BUDGET), plan.launch.blocks or 0
    run.progress = progress
    try:
        execute(run, range(blocks), False)
    except Stop as stop:
        done.problems.append(_stopped(run, stop))
    else:
        for slot in plan.outputs:
            _collect(done, run, slot)
        done.problems += _overruns(run, plan)
    broken = {(site.position, x.rule): (x, value) for x, value, site in run.broken or ()}
    for (position, _), (requirement, value) in broken.items():
        message = filled(requirement.message, {"value": value})
        done.problems.append(Problem(FAULT, message, position))
    return done


def _stopped(run: Run, stop: Stop) -> Problem:
    position = stop.site.position if stop.site else None
    if isinstance(stop, DependsOnData):
        message = msg("a branch, count or address depends on {0}", run.graph.cause(stop.node))
        return Problem(_kind_of(run, stop.node), message, position)
    return Problem(FAULT if isinstance(stop, Illegal) else NOT_EXECUTED, str(stop), position)


def _kind_of(run: Run, node: int) -> str:
    return NOT_EXECUTED if run.graph.flags(np.array(node)) & OPAQUE else FAULT


def element_name(slot: Slot, element: int) -> str:
    index = np.unravel_index(element, slot.tensor.shape or (1,))
    return f"{slot.name}[{', '.join(map(str, index))}]"


def _collect(done: Execution, run: Run, slot: Slot) -> None:
    tensor = done.memories[slot.name] = run.tensors[_key(slot)]
    size = arrays.size_of(slot.tensor, slot.name)
    tensor.grow(size, size)
    cells = tensor.cells[:size]
    if tensor.opaque_call:
        message = msg(
            "`{0}` may be written by `{1}`, which is not executed", slot.name, tensor.opaque_call
        )
        done.problems.append(
            Problem(NOT_EXECUTED, message, run.unmodelled[tensor.opaque_call].position)
        )
        return
    if cells.max(initial=-1) < 0:
        done.outputs[slot.name] = arrays.unpacked(cells.astype(np.uint8), slot.tensor)
        return
    unknown = np.flatnonzero(cells >= 0)
    address, node = int(unknown[0]), int(cells[unknown[0]]) >> 3
    elements = np.unique(arrays.element_at(unknown, slot.tensor))
    who = f"`{element_name(slot, int(elements[0]))}`"
    if len(elements) > 1:
        who = msg("{0} and {1} more", who, len(elements) - 1)
    store = tensor.stores[tensor.writer[address]]
    if store is None:
        done.problems.append(
            Problem(FAULT, msg("the kernel never writes {0}", who), run.kernel.position)
        )
        return
    origin = run.graph.origin(node).site.position
    message = msg("garbage reaches {0}: {1}", who, run.graph.cause(node))
    if _kind_of(run, node) == NOT_EXECUTED:
        message = msg("no value is known for {0}: it needs {1}", who, run.graph.cause(node))
    done.problems.append(
        Problem(_kind_of(run, node), message, origin if origin.path else store.position)
    )


def _overruns(run: Run, plan: Plan) -> list[Problem]:
    """Writes past a tensor's allocation, which is its size rounded up to 32 bytes, plus 32."""
    found = []
    for slot in (*plan.outputs, *plan.inputs):
        tensor = run.tensors[_key(slot)]
        end = -(-(tensor.extent or 0) // 32) * 32 + 32
        past = np.flatnonzero(tensor.writer[end : tensor.high])
        if len(past) and (store := tensor.stores[tensor.writer[end + past[0]]]):
            excess = end + past[-1] + 1 - (tensor.extent or 0)
            message = msg("this writes {0} bytes past the end of `{1}`", excess, tensor.name)
            found.append(Problem(FAULT, message, store.position))
    return list(dict.fromkeys(found))


def lineage(plan: Plan, slot: Slot, element: int) -> tuple[Position, ...]:
    """The lines that compute one element, from a second run that records provenance."""
    run = start(plan, Provenance(), _LINEAGE_BUDGET)
    try:
        execute(run, range(plan.launch.blocks or 0), True)
    except Stop:
        return ()
    tensor, address = run.tensors[_key(slot)], arrays.address_of(element, slot.tensor)
    if address >= len(tensor.cells) or tensor.cells[address] < 0:
        return ()
    live = run.graph.reached_from([np.array([tensor.cells[address] >> 3], np.int64)])
    batches = (x for x in run.graph.batches if x.op != "leaf" and live[x.nodes].any())
    return tuple(dict.fromkeys(batch.site.position for batch in batches))[-_MOST_LINES:]
