"""One launch or tiling: execute it on symbolic data, and judge the result."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ascendlint.analysis.scopes import survey
from ascendlint.checks.data import contracts, products, properties
from ascendlint.checks.data.annotations import contracts_of
from ascendlint.checks.data.faults import NO_WORK, Fault, Trial
from ascendlint.checks.data.results import Results
from ascendlint.events.nodes import Var
from ascendlint.events.program import Kernel
from ascendlint.lanes.errors import BadOffset, DependsOnData, Stop
from ascendlint.lanes.execution import execute
from ascendlint.lanes.graph import DATA, DIRTY, OPAQUE
from ascendlint.lanes.memory import Tensor, Watcher
from ascendlint.lanes.provenance import Provenance
from ascendlint.lanes.state import Run, TensorKey
from ascendlint.machine.values import Values
from ascendlint.messages import msg
from ascendlint.positions import Site

_PROBE_BUDGET = 20_000
_NODES_PER_STEP, _STEPS_PER_BATCH = 4, 50  # What it costs to judge a graph.


@dataclass
class Setup:
    """What a run starts from."""

    kernel: Kernel
    inputs: Callable[[Var], Any]
    budget: int
    blocks: int | None = None  # None if no launch gives it.
    extents: Mapping[int, int] = field(default_factory=dict)  # Bytes, by the entry's parameter.
    contents: Mapping[int, bytes] = field(default_factory=dict)  # Of the constant inputs.
    # What steers a branch or an address, and so holds sample values in place of symbols.
    sampled: dict[TensorKey, str] = field(default_factory=dict)

    def get(self, key: Var | str) -> Any:
        """As the `inputs` of an interpreter. A guessed tiling has no floating-point fields."""
        is_known = isinstance(key, Var) and not (key.is_real and self.blocks is None)
        return self.inputs(key) if is_known else None  # type: ignore[arg-type]

    def start(self, budget: int) -> Run:
        run = Run(self.kernel, self, Provenance(), budget)  # type: ignore[arg-type]
        run.sampled = self.sampled.keys()
        for buffer in self.kernel.programs[0].buffers:
            if buffer.kind == "argument" and buffer.parameter in self.extents:
                tensor = run.tensors[buffer.name, 0] = Tensor(buffer.name)
                if buffer.parameter in self.contents:
                    tensor.fill(np.frombuffer(self.contents[buffer.parameter], np.uint8))
                tensor.extent = self.extents[buffer.parameter]
        return run


def attempt(setup: Setup) -> Trial:
    """If data turns out to steer the kernel, give that tensor sample values and start again."""
    trial = Trial()
    while True:
        run = setup.start(setup.budget - trial.steps)
        trial.inputs = run.used
        try:
            _execute_and_judge(setup, run, trial)
        except DependsOnData as stop:
            if _sample(setup, run, stop):
                continue
            cause = run.graph.cause(stop.node)
            trial.obstacle = msg("a branch, count or address depends on {0}", cause)
            trial.site = stop.site
        except BadOffset as stop:
            assert stop.site is not None
            trial.fault = Fault(stop.rule, stop.site, str(stop), help=stop.help, is_certain=True)
        except Stop as stop:
            trial.obstacle, trial.site = str(stop), stop.site
        finally:
            trial.steps += run.steps
        if setup.sampled:  # Sample values may break what the caller promises of the data.
            is_garbage = trial.fault is not None and trial.fault.rule == "pad/garbage"
            if is_garbage and (fault := _garbage_for_all_data(setup, trial)):
                trial.fault = fault
                return trial
            names = ", ".join(f"`{name}`" for name in dict.fromkeys(setup.sampled.values()))
            tried = msg("a branch or an address depends on {0}, so only samples were tried", names)
            if trial.fault:
                tried = msg("{0}; with them, {1}", tried, msg(trial.fault.message))
            trial.fault, trial.families = None, []
            trial.obstacle = trial.obstacle or tried
        return trial


def _garbage_for_all_data(setup: Setup, trial: Trial) -> Fault | None:
    """Garbage that reaches an output wherever the data sends the scalar loads and stores."""
    run = setup.start(setup.budget - trial.steps)
    run.sampled, run.tries_all_addresses = (), True
    try:
        execute(run, _working_blocks(setup, run), True)
    except Stop:
        return None
    finally:
        trial.steps += run.steps
    with np.errstate(all="ignore"):
        return properties.defined(Results(run))


def _sample(setup: Setup, run: Run, stop: DependsOnData) -> bool:
    if run.graph.flags(np.array(stop.node)) & (DATA | DIRTY | OPAQUE) != DATA:
        return False
    tensor = run.graph.batch_of(run.graph.descend(stop.node, DATA)[-1]).detail[0]
    key = next(key for key, other in run.tensors.items() if other is tensor)
    is_new = key not in setup.sampled
    setup.sampled[key] = tensor.name
    return is_new


def _execute_and_judge(setup: Setup, run: Run, trial: Trial) -> None:
    blocks = _working_blocks(setup, run)
    execute(run, blocks, True, lambda done: done > 1 or run.steps * len(blocks) <= run.budget)

    def replay(watcher: Watcher) -> None:
        again = setup.start(run.budget)
        again.watcher = watcher
        execute(again, blocks, True)

    run.budget *= 2
    run.steps += run.graph.size // _NODES_PER_STEP + _STEPS_PER_BATCH * len(run.graph.batches)
    with np.errstate(all="ignore"):
        results = Results(run)
        trial.fault = products.k_tail(results) or properties.defined(results)
        trial.has_no_garbage = not trial.fault
        if not (trial.fault or setup.sampled):
            _judge(setup, results, trial, replay)


def _sizes(setup: Setup) -> Callable[[Any], int]:
    def read(variable: Var) -> Any:
        if (value := setup.inputs(variable)) is None:
            raise Stop(msg("the value of `{0}` is not known", variable.name))
        return value

    return Values(read).__getitem__


def _working_blocks(setup: Setup, run: Run) -> range:
    """The blocks to execute. If their number is unknown and all would work, only the first."""
    kernel, view = setup.kernel, survey(setup.kernel)
    if setup.blocks or view.core_index is None:
        return range(setup.blocks or 1)
    assert view.core_count is not None
    if kernel.cores is not None or view.core_count in view.variables:
        run.used[view.core_count] = setup.inputs(view.core_count)
        return range(run.used[view.core_count])

    def is_idle(block: int) -> bool:
        probe = setup.start(_PROBE_BUDGET)
        probe.is_probe = True
        try:
            execute(probe, range(block, block + 1), True)
        except Stop:
            return False
        return True

    most = kernel.target.most_cores
    if is_idle(most - 1):
        return range(next(block for block in range(1, most) if is_idle(block)))
    run.has_all_cores = False
    return range(1)


def _judge(setup: Setup, results: Results, trial: Trial, replay: properties.Replay) -> None:
    """Later faults mostly follow from an earlier one, so only the first is kept."""
    run, stated = results.run, contracts_of(setup.kernel)
    if not results.did_work:
        raise Stop(NO_WORK)
    for contract in stated:
        try:
            trial.fault = trial.fault or contracts.check(results, contract, _sizes(setup))
        except Stop as stop:
            trial.obstacle, trial.site = str(stop), Site(contract.position)
    trial.fault = (
        trial.fault
        or properties.neutral(results)
        or properties.once(results)
        or products.pairs_once(results)
        or (None if stated and not trial.obstacle else properties.complete(results, replay))
        or (None if setup.blocks else properties.written(results))
    )
    is_scaled = any(product.is_scaled for product in results.products)
    has_sums = results.has_reduction or (bool(results.products) and not is_scaled)
    trial.families = ["pad", *["reduce"] * has_sums, *["mx"] * is_scaled]
    if trial.obstacle:
        return
    if run.unmodelled:
        name, trial.site = next(iter(run.unmodelled.items()))
        trial.obstacle = msg("the data passes through `{0}`, which is not executed", name)
    elif not run.has_all_cores and (len(trial.families) > 1 or setup.blocks):
        trial.obstacle = "only the first core was executed; state the number of cores"
        if setup.blocks:
            trial.obstacle = "the shapes are too large for the budget"
    elif results.folds is not None and not results.folds.is_whole:
        trial.obstacle = "running totals were checked only step by step"
