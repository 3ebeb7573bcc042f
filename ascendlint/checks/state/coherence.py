"""Shows for all inputs that the scalar cache hides nothing, for two plain ways to use a tensor."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from ascendlint.analysis.scopes import survey
from ascendlint.events import program as p
from ascendlint.machine import channels
from ascendlint.machine.survey import Access, Survey, choices
from ascendlint.solver.intervals import Intervals


def is_coherent(kernel: p.Kernel, about: Survey, cached: Collection[p.Statement]) -> bool:
    """`cached` are all the scalar loads and stores of the tensors that the kernel writes."""
    if len(kernel.programs) > 1 or about.of_kind(p.NotModelled):
        return False
    by_tensor: defaultdict[int, list[Access]] = defaultdict(list)
    for access in (x for x in about.all_accesses if x.region.place.memory == "GM"):
        for buffer in choices(access.region.place.buffer) or [-1]:
            if buffer < 0 or about.program.buffers[buffer].kind != "argument":
                return False  # It may point into any tensor.
            by_tensor[buffer].append(access)
    for accesses in by_tensor.values():
        through = [x for x in accesses if x.statement in cached]
        is_private = len(through) == len(accesses) and _have_one_core(kernel, through)
        if through and not (_is_one_load(through) or is_private):
            return False
    return True


def _is_one_load(accesses: list[Access]) -> bool:
    """A core's only load finds nothing in its cache, so it reads GM itself."""
    return len(accesses) == 1 and not accesses[0].is_write and not accesses[0].loops


def _have_one_core(kernel: p.Kernel, accesses: list[Access]) -> bool:
    """As under `if (GetBlockIdx() == 0)`. A core always sees what is in its own cache."""
    view = survey(kernel)
    if channels.vector_cores(kernel) > 1 or any(x.excuse != 0 for x in accesses):
        return False
    if view.core_index is None:
        return kernel.cores == (1, 1)
    ranges = (Intervals([*view.scopes[x.statement].path, *view.given]) for x in accesses)
    return len({end for x in ranges for end in x(view.core_index)}) == 1
