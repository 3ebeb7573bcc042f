"""Which elements of an input reach any output, on one launch and for all data."""

from __future__ import annotations

import numpy as np

from ascendlint.checks.data.results import Results
from ascendlint.checks.data.trial import Setup
from ascendlint.lanes.errors import Stop
from ascendlint.lanes.execution import execute


def used_addresses(setup: Setup, name: str) -> list[int] | None:
    """Of the elements behind this pointer. None unless the whole launch could be followed."""
    run = setup.start(setup.budget)
    try:
        execute(run, range(setup.blocks or 1), True)
    except Stop:
        return None
    results = Results(run)
    if results.is_opaque or any(x.opaque_call for x in run.tensors.values()):
        return None
    live = run.graph.reached_from([x.nodes for x in results.stored])
    loads = [x for x in run.graph.batches if x.op == "input" and x.detail[0].name == name]
    used = [load.detail[1][live[load.nodes]] for load in loads]
    return np.unique(np.concatenate(used)).tolist() if used else None
