"""One tiling: execute it, and check the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ascendlint.checks.constraints.scopes import survey
from ascendlint.checks.data import contracts, products, properties
from ascendlint.checks.data.annotations import Contract
from ascendlint.checks.data.memory import Stop, Watcher
from ascendlint.checks.data.results import Fault, Results
from ascendlint.checks.data.state import Run
from ascendlint.checks.data.walk import execute
from ascendlint.events.nodes import Var
from ascendlint.events.program import Kernel
from ascendlint.positions import Site
from ascendlint.solver.models import Model

_PROBE_BUDGET = 20_000


@dataclass
class Trial:
    inputs: dict[Var, Any]
    steps: int = 0
    fault: Fault | None = None
    obstacle: str = ""  # Why nothing is claimed, if there is no fault.
    site: Site | None = None
    families: list[str] = field(default_factory=list)  # Those with something to check.


def try_tiling(kernel: Kernel, tiling: Model, stated: Sequence[Contract], budget: int) -> Trial:
    run = Run(kernel, tiling, budget)
    trial = Trial(run.inputs)
    try:
        blocks = _blocks(run, tiling)
        execute(run, blocks)

        def replay(watcher: Watcher) -> None:
            again = Run(kernel, tiling, budget)
            again.watcher = watcher
            execute(again, blocks)

        run.budget *= 2
        with np.errstate(all="ignore"):
            _judge(trial, Results(run), stated, tiling, replay)
    except Stop as stop:
        trial.obstacle, trial.site = str(stop), stop.site
    trial.steps = run.steps
    return trial


def _blocks(run: Run, tiling: Model) -> range:
    """Those that work. If the launch alone decides that, only the first is run."""
    kernel, view = run.kernel, survey(run.kernel)
    if view.core_index is None:
        return range(1)
    assert view.core_count is not None
    if kernel.cores is not None or view.core_count in view.variables:
        run.inputs[view.core_count] = tiling(view.core_count)
        return range(tiling(view.core_count))

    def is_idle(block: int) -> bool:
        probe = Run(kernel, tiling, _PROBE_BUDGET)
        probe.is_probe = True
        try:
            execute(probe, range(block, block + 1))
        except Stop:
            return False
        return True

    most = kernel.target.most_cores
    if is_idle(most - 1):
        return range(next(block for block in range(1, most) if is_idle(block)))
    run.has_all_cores = False
    return range(1)


def _judge(
    trial: Trial,
    results: Results,
    stated: Sequence[Contract],
    tiling: Model,
    replay: properties.Replay,
) -> None:
    """Later faults mostly follow from an earlier one, so only the first is kept."""
    run = results.run
    trial.fault = products.k_tail(results) or properties.defined(results)
    if trial.fault:
        return
    if not results.outputs and not run.unmodelled:
        raise Stop("nothing is stored")
    for contract in stated:
        try:
            trial.fault = trial.fault or contracts.check(results, contract, tiling)
        except Stop as stop:
            trial.obstacle, trial.site = str(stop), Site(contract.position)
    trial.fault = (
        trial.fault
        or properties.neutral(results)
        or properties.once(results)
        or products.pairs_once(results)
        or (None if stated and not trial.obstacle else properties.complete(results, replay))
        or properties.written(results)
    )
    trial.families = ["pad", *["reduce"] * results.has_reduction, *["mx"] * bool(run.products)]
    if trial.obstacle:
        return
    if run.unmodelled:
        name, trial.site = next(iter(run.unmodelled.items()))
        trial.obstacle = f"the data passes through `{name}`, which is not executed"
    elif not run.has_all_cores and len(trial.families) > 1:
        trial.obstacle = "only the first core was executed; state the number of cores"
    elif results.folds is not None and not results.folds.is_whole:
        trial.obstacle = "running totals were checked only step by step"
