"""Shows two accesses apart by listing every byte range, where a kernel's sizes are all constants.

An address then depends only on the block and on loop indices with few values. Z3 is slow at the
quotients and remainders that deal out tiles, while a few thousand cases are soon listed.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import product
from math import prod
from typing import Final, NamedTuple

from ascendlint.analysis.footprints import Footprint
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import FUNC, Term, Var
from ascendlint.events.rewrite import variable_set, walk
from ascendlint.solver import Solver
from ascendlint.solver.intervals import Intervals
from ascendlint.solver.models import Model

_MOST_CASES: Final = 8_192
_MOST_RUNS: Final = 65_536
_STEPS_PER_CASE: Final = 20


class Execution(NamedTuple):
    indices: tuple[int, ...]
    starts: list[int]  # Of its runs of bytes.
    width: int


class Listed(NamedTuple):
    """An access, with the indices of the loops around it."""

    side: Footprint
    indices: tuple[Var, ...]


class Enumeration:
    """Its work is charged to the solver. Accesses are called apart only by proof."""

    def __init__(self, block: Var | None, assumed: Sequence[Term], solver: Solver) -> None:
        self.cores = () if block is None else (block,)
        self.assumed = assumed
        self.solver = solver

    def blocks_apart(self, a: Listed, b: Listed, most: int) -> int:
        """Among how many of the first `most` blocks no byte of `a` or `b` belongs to two."""
        mine, theirs = self._executions(a), self._executions(b)
        if mine is None or theirs is None or not self.cores:
            return 1
        owned = [(x.indices[0], x) for x in (mine if a == b else (*mine, *theirs))]

        def meet(count: int) -> bool:
            return not _has_one_owner(x for x in owned if x[0] < count)

        if not meet(most):
            return most
        # A kernel that itself leaves the later blocks idle expects all the earlier ones to run.
        is_unlimited = any(block >= most - 1 for block, _ in owned)
        return bisect_left(range(1, most), True, key=meet) if is_unlimited else 1

    def parts_executions(self, a: Listed, b: Listed, is_one_access: bool) -> bool:
        """Whether they share no byte on any one block. No execution races with itself."""
        mine, theirs = self._executions(a), self._executions(b)
        if mine is None or theirs is None:
            return False
        by_block: dict[tuple[int, ...], list[tuple[Hashable, Execution]]] = {}
        for number, executions in enumerate((mine, theirs)):
            for x in executions:
                owner = x.indices if is_one_access else number
                by_block.setdefault(x.indices[: len(self.cores)], []).append((owner, x))
        return all(map(_has_one_owner, by_block.values()))

    @memoised
    def _executions(self, access: Listed) -> list[Execution] | None:
        """All that there can be. A guard on anything but the indices is taken to hold."""
        side, order = access.side, (*self.cores, *access.indices)

        def is_closed(term: Term) -> bool:
            return variable_set(term) <= set(order) and all(x.op is not FUNC for x in walk([term]))

        if not all(map(is_closed, (side.start, side.width, *(x for y in side.dims for x in y)))):
            return None
        known = Intervals([*side.path, *self.assumed])
        values = [range(low, high + 1) for low, high in map(known, order)]
        cases = prod(x.stop - x.start for x in values)
        runs = cases * prod(max(known(times)[1], 1) for times, _ in side.dims)
        if cases > _MOST_CASES or runs > _MOST_RUNS:
            return None
        self.solver.steps += _STEPS_PER_CASE * cases + runs
        guard = t.all_of(filter(is_closed, (*side.path, *side.filled)))
        models = ((x, Model(dict(zip(order, x, strict=True)))) for x in product(*values))
        return [
            Execution(x, list(_starts(side, at)), at(side.width)) for x, at in models if at(guard)
        ]


def _starts(side: Footprint, at: Model) -> Iterator[int]:
    offsets = ([at(pitch) * i for i in range(at(times))] for times, pitch in side.dims)
    return map(sum, product([at(side.start)], *offsets))


def _has_one_owner(owned: Iterable[tuple[Hashable, Execution]]) -> bool:
    """Whether all the executions that have a byte have one owner."""
    runs = [(start, start + x.width, owner) for owner, x in owned for start in x.starts]
    runs.sort(key=lambda run: run[0])
    reach, holder = None, None
    for start, end, owner in runs:
        if reach is not None and start < reach and owner != holder:
            return False
        if reach is None or end > reach:
            reach, holder = end, owner
    return True
