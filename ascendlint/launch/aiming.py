"""Chooses sizes by what the tapes of earlier calls predict, before the host is run on them.

A tape can be repeated for hundreds of sizes in the time of one call. Two kinds of prediction are
worth a call: the kernel's buffers would not fit, or a test of the host would go a way that it has
not gone yet. The evaluator's own tests are on the tape too, so the second kind includes a divisor
that becomes zero, a difference that becomes negative and a product that leaves 32 bits.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Sequence
from functools import cache
from itertools import count
from math import prod
from random import Random
from typing import Final, NamedTuple

from ascendlint.checks.launch import Trial
from ascendlint.events.nodes import Term, Var
from ascendlint.events.rewrite import variable_set
from ascendlint.launch import shapes
from ascendlint.launch.shapes import SizeLimit
from ascendlint.launch.tapes import Guard, Tape
from ascendlint.launch.trying import Dimension, Runner
from ascendlint.launches import Acceptance, Call, element_bits
from ascendlint.machine.striding import StridedValues

_MOST_SAMPLES: Final = 100  # At random, for one tape.
_MOST_REPEATED: Final = 50_000  # Steps of one tape, over those samples.
_STEPS_PER_UNIT: Final = 16  # How many of them cost a unit of the budget.
_PER_SAMPLE: Final = 8
_PER_TERM: Final = 2
_LAST_BUFFERS: Final = 3  # Each condition counts the buffers before it, so the last say the most.

Sizes = tuple[int, ...]


class Space:
    """The calls that differ from a seed in the sizes that are known to be free."""

    def __init__(self, seed: Call, free: Sequence[Dimension], limit: SizeLimit) -> None:
        self._seed, self.free, self._limit = seed, free, limit
        self.origin: Sizes = tuple(x.size for x in free)
        tensors = (x for x in shapes.tensors_of(free[0].completed if free else seed) if x.shape)
        self._room = {  # Each tensor's shape, and the number of elements that it must stay below.
            (x.shape or (), min(limit.elements, 8 * limit.bytes // (element_bits(x.dtype) or 8)))
            for x in tensors
        }

    def _changes(self, sizes: Sequence[int]) -> dict[int, int]:
        changes: dict[int, int] = {}
        for dimension, value in zip(self.free, sizes, strict=True):
            changes = shapes.linked(changes, dimension.size, value, dimension.links)
        return changes

    def call(self, sizes: Sequence[int]) -> Call:
        return shapes.resized(self._seed, self._changes(sizes))

    def along(self, dimension: Dimension, value: int) -> Sizes:
        return _with(self.origin, self.free.index(dimension), value)

    def fitted(self, sizes: Sizes, kept: int) -> Sizes:
        """With the largest other size lowered until the call is admitted, or else empty."""
        while not self.admits(sizes):
            size, at = max(((x, at) for at, x in enumerate(sizes) if at != kept), default=(1, 0))
            if size == 1 or sizes[kept] == 0:
                return ()
            sizes = _with(sizes, at, -(-size // 8))
        return sizes

    def admits(self, sizes: Sizes) -> bool:
        # A link can override a size, so that no tensor has it. `_climb` still needs it bounded.
        if not all(0 < size < self._limit.elements for size in sizes):
            return False
        new = self._changes(sizes).get
        return all(0 < prod(map(new, shape, shape)) < most for shape, most in self._room)


class _Aim(NamedTuple):
    """A prediction that a test of the host goes the other way for some sizes."""

    path: _Path
    guard: Guard  # The way that a test would go.
    slot: int
    heeded: Container[int]  # The slots of the guards that count.
    far: Sizes  # Sizes for which this guard is the first heeded one to fail.
    rank: int  # Among the aims of its path.


class Aims:
    """The calls that are predicted to do something new."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._seen: set[Hashable] = set()  # The ways that tests have gone, or were aimed to go.
        self._paths: dict[Space, dict[frozenset[Hashable], _Path]] = {}
        self._waiting: list[_Aim] = []
        self._urgent: list[tuple[Space, Sizes]] = []

    def visit(self, space: Space, sizes: Sizes) -> Call:
        """Try the call with these sizes. If it takes a new path, search its tape."""
        tape = self._runner.trace(sizes, space.call)
        trial = self._runner.run(call := space.call(sizes))
        if not (sizes and tape) or trial.launch.status is not Acceptance.OK or trial.overruns:
            return call
        paths, guards = self._paths.setdefault(space, {}), frozenset(tape.guards.values())
        marks = guards | {trial.sweep and trial.sweep.kernel}
        if marks not in paths:
            is_new = not marks <= self._seen
            self._seen |= marks
            path = paths[marks] = _Path(tape, space, sizes, trial)
            self._waiting += path.aims(self._seen if is_new else None)
            self._runner.operator.spend(path.take_work())
            if path.overfull and path.overfull[0] not in self._seen:
                self._seen.add(path.overfull[0])
                self._urgent.append((space, path.overfull[1]))
        return call

    @property
    def has_news(self) -> bool:
        return bool(self._urgent) or any(x.guard not in self._seen for x in self._waiting)

    def take(self) -> tuple[Space, Sizes] | None:
        """The next call that overfills a buffer, or on which a test goes a way that none has.

        Branches come before the evaluator's own tests, and a path's early tests before its late
        ones, since hosts choose a template before they work out its details.
        """
        fresh = [x for x in reversed(self._waiting) if x.guard not in self._seen]
        if self._urgent or not fresh:
            return self._urgent.pop() if self._urgent else None
        arms = self._runner.host_arms
        open_lines = {at[:2] for at, way in arms if (at, not way) not in arms}
        aim = min(fresh, key=lambda x: (x.guard.line not in open_lines, x.rank))
        self._seen.add(aim.guard)
        inside, outside = self._edge(aim)
        trial = self._runner.run(self.visit(aim.path.space, outside))
        if trial.launch.way != aim.path.trial.launch.way:
            self._urgent.append((aim.path.space, inside))  # The last size that the old key takes.
        return aim.path.space, outside

    def take_untrodden(self) -> tuple[Space, Sizes] | None:
        """The next call that combines the host's branches as no call has, the latest path first."""
        lines = {at[:2] for at, _ in self._runner.host_arms}
        for aim in sorted(self._waiting, key=lambda x: -x.rank)[::-1]:
            if aim.guard.line in lines and self._runner.operator.has_budget(1.5):
                sizes = self._edge(aim)[1]
                if not any(x.has(sizes) for x in self._paths[aim.path.space].values()):
                    return aim.path.space, sizes
        return None

    def _edge(self, aim: _Aim) -> tuple[Sizes, Sizes]:
        self._waiting.remove(aim)
        edge = aim.path.edge(aim)
        self._runner.operator.spend(aim.path.take_work())
        return edge


class _Path:
    """The sizes on which the host goes the way that it went on one call."""

    def __init__(self, tape: Tape, space: Space, origin: Sizes, trial: Trial) -> None:
        self.trial = trial
        self.overfull: tuple[Term, Sizes] | None = None  # A condition, and sizes that break it.
        self.tape, self.space, self._origin = tape, space, origin
        self._work = 0
        self._slots, self._overfull = self._capacity_check()

    def take_work(self) -> int:
        work = self._work + self.tape.work // _STEPS_PER_UNIT
        self._work = self.tape.work = 0
        return work

    def has(self, sizes: Sizes) -> bool:
        """Whether every test on the tape is predicted to go the same way for these sizes."""
        return self.tape.repeat(sizes, self.tape.guards)[0] is None

    def aims(self, seen: Container[Hashable] | None) -> list[_Aim]:
        """One for each guard that can be the first to fail. With no `seen`, it looks only briefly.

        An early test, such as a `min`, often hides the later ones without changing much. So a
        second pass ignores those that have gone both ways, at the risk of a wrong prediction.
        """
        guards = self.tape.guards
        passes = [(guards, self._climb(guards, to_edges=seen is not None))]
        if seen is not None:
            unseen = {slot: x for slot, x in guards.items() if x.opposite not in seen}
            passes += [(guards, self._wander()), (unseen, self._climb(unseen, to_edges=False))]
        best = {k: (heeded, x) for heeded, found in reversed(passes) for k, x in found.items()}
        slots = enumerate(sorted(best.keys() & guards))
        return [_Aim(self, guards[x].opposite, x, *best[x], rank) for rank, x in slots]

    def _climb(self, heeded: Container[int], to_edges: bool) -> dict[int, Sizes]:
        """Each size alone, up and down by factors. Buffers are often fullest at a path's edge."""
        found: dict[int, Sizes] = {}
        for at, size in enumerate(origin := self._origin):
            for values in ((size * 3**n for n in count(1)), (size // 3**n for n in count(1))):
                inside = size * to_edges
                for value in values:
                    if not (sizes := self.space.fitted(_with(origin, at, value), at)):
                        break
                    if (slot := self._failure(sizes, heeded)) is None:
                        inside = inside and value
                        continue
                    found.setdefault(slot, sizes)
                    if inside:
                        self._bisect(_with(sizes, at, inside), sizes, at, heeded, None)
                        inside = 0
        return found

    def _wander(self) -> dict[int, Sizes]:
        """A seeded random walk along the path, for guards that need two sizes to change."""
        found: dict[int, Sizes] = {}
        random, walked = Random(0), self._origin
        for _ in range(min(_MOST_SAMPLES, _MOST_REPEATED // len(self.tape.values))):
            if self.space.admits(sizes := _nearby(random.choice((self._origin, walked)), random)):
                if (slot := self._failure(sizes, self.tape.guards)) is None:
                    walked = sizes
                else:
                    found.setdefault(slot, sizes)
        return found

    def edge(self, aim: _Aim) -> tuple[Sizes, Sizes]:
        """Two neighbours between the origin and the aim. Its guard fails for the second only."""
        far = aim.far
        for at, size in enumerate(self._origin):
            nearer = _with(far, at, size)
            if self.space.admits(nearer) and self._failure(nearer, aim.heeded) == aim.slot:
                far = nearer
        moved = [(far[at] > size, at) for at, size in enumerate(self._origin) if far[at] != size]
        _, at = max(moved, default=(False, 0))
        return self._bisect(_with(far, at, self._origin[at]), far, at, aim.heeded, aim.slot)

    def _bisect(
        self, near: Sizes, far: Sizes, at: int, heeded: Container[int], slot: int | None
    ) -> tuple[Sizes, Sizes]:
        """Where the guard in this slot starts to fail, or with None, any guard."""
        while abs(near[at] - far[at]) > 1:
            middle = _with(far, at, (near[at] + far[at]) // 2)
            failed = self._failure(middle, heeded)
            is_beyond = failed is not None and slot in (failed, None)
            near, far = (near, middle) if is_beyond else (middle, far)
        return near, far

    def _failure(self, sizes: Sizes, heeded: Container[int]) -> int | None:
        """The slot of the first heeded guard to fail. If none does, it checks the buffers too."""
        slot, values = self.tape.repeat(sizes, heeded)
        self._work += _PER_SAMPLE
        if slot is None and self._slots and not self.overfull and heeded is self.tape.guards:
            broken = self._overfull(tuple(values[x] for x in self._slots))
            if broken is not None and self.space.admits(sizes):
                self.overfull = (broken, sizes)
        return slot

    def _capacity_check(self) -> tuple[list[int], Callable[[Sizes], Term | None]]:
        """The slots of the fields that size buffers, and which condition their values break."""
        sweep, fields = self.trial.sweep, self.tape.fields
        named = sweep.inputs.by_host_name() if sweep else {}
        slots = {x: fields[name] for name, x in named.items() if name in fields}
        varying = (x for x in (sweep.capacities if sweep else ()) if variable_set(x) & slots.keys())
        conditions = [*varying][-_LAST_BUFFERS:]
        variables = [x for x in slots if any(x in variable_set(term) for term in conditions)]

        @cache
        def broken(numbers: Sizes) -> Term | None:
            given: dict[Var, int] = dict(zip(variables, numbers, strict=True))
            values = StridedValues(lambda x: given.get(x, sweep and sweep.inputs(x) or 0))
            found = next((x for x in conditions if not values.get_or(x, 1)), None)
            self._work += _PER_TERM * values.computed
            return found

        used = [slots[x] for x in variables]
        is_full = broken(tuple(self.tape.values[x] for x in used)) is not None
        return [] if is_full else used, broken


def _with(sizes: Sizes, at: int, value: int) -> Sizes:
    return (*sizes[:at], value, *sizes[at + 1 :])


def _nearby(sizes: Sizes, random: Random) -> Sizes:
    """With one or two sizes changed by a factor, a little, or to a multiple of a power of two."""
    for _ in range(random.choice((1, 1, 2))):
        at = random.randrange(len(sizes))
        factor = 2 ** random.uniform(*random.choice(((-1, 1), (-4, 4), (-14, 14))))
        unit = random.choice((1, 1, 64, sizes[at] & -sizes[at]))
        sizes = _with(sizes, at, max(round(sizes[at] * factor / unit), 1) * unit)
    return sizes
