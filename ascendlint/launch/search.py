"""Looks for a call on which an operator fails, by putting calls through its host and its kernel.

The search starts from examples or guesses (the seeds). For each seed it finds by experiment which
sizes can change, alone or with others, and gives those awkward values: one at a time, on both sides
of each size at which the host decides otherwise, and several at once. It also changes the seed's
types, switches and axes. A call that takes a new way through either program becomes a seed in
turn. `blaming` decides which faults on these calls are the operator's.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, cycle, islice, pairwise, takewhile, zip_longest

from ascendlint.checks.launch import Misfit, Trial
from ascendlint.launch import guessing, relatives, shapes
from ascendlint.launch.blaming import Blame, Variation
from ascendlint.launch.shapes import SizeLimit
from ascendlint.launch.trying import Dimension, Operator, Runner, is_like, new_holes
from ascendlint.launches import Acceptance, Call, Launch, Origin, Tensor

_MOST_EXAMPLES = 200  # That are read; most operators have a few, and some have thousands.
_MOST_GUESSES = 120
_MOST_PROBES = 12  # Of the host, to find the size at which it changes its mind.
_MOST_LINKS = 5  # That are tried for a size which cannot change alone.
_FIRST_RUNGS = 4  # The awkward values that a seed gets if it was made from another.
_FIRST_RELATIVES = 4  # That are tried while the sizes get their first values.
_ABSURD = 1_000_003  # No axis or mode has this number.

Steps = Iterator[None]  # Pauses after each call that it tries, so that others get their turn.


@dataclass(eq=False)
class _Seed:
    call: Call  # Without its outputs, if `InferShape` gives them.
    trial: Trial
    is_original: bool  # An example or a guess, and not made from another seed.
    dimensions: list[Dimension] = field(default_factory=list)


class Search:
    """It ends with the budget, or after `patience` launches in a row that reach nothing new."""

    def __init__(self, operator: Operator, limit: SizeLimit, patience: int) -> None:
        self.operator = operator
        self.runner = Runner(operator, limit)
        self.blame = Blame(self.runner)
        self.trials, self.shown = self.runner.trials, self.blame.shown
        self._limit, self._patience = limit, patience
        self._try = self.runner.run
        self._seeds: list[_Seed] = []
        self._features: set[Hashable] = set()  # Of the seeds.
        self._done: set[Hashable] = set()  # Experiments that need not be made for a second seed.
        self._turns: deque[Steps] = deque()  # The examples, and the first seed of each key.
        self._later: deque[Steps] = deque()  # The other seeds, which get fewer turns.

    def check_stated(self, call: Call) -> Trial:
        self.blame.judge_stated(call, trial := self._try(call))
        return trial

    def check_program(self, launch: Launch) -> None:
        """A launch that a `main` makes is taken at its word."""
        trial = self.runner.record(self.operator.run(launch))
        self.blame.accept(trial, trial.extent_faults)

    def explore(self, examples: Iterable[Call]) -> None:
        self._turns.append(self._starts(examples))
        for first, second in cycle([(self._turns, self._later)] * 3 + [(self._later, self._turns)]):
            has_budget = self.operator.has_budget(1.0 if self.trials else 2.0)
            if (
                not (queue := first or second)
                or not has_budget
                or self.runner.stale >= self._patience
            ):
                return
            for _ in islice(steps := queue.popleft(), 1):
                queue.append(steps)

    def small_trials(self) -> Iterator[Trial]:
        """Sound launches of few elements, for checks whose cost grows with the data."""
        for seed in [x for x in self._seeds if x.is_original]:
            sizes = [x.size for x in seed.dimensions]
            for size in sizes:
                calls = shapes.long_and_narrow(seed.call, size, [x for x in sizes if x != size])
                trials = map(self._try, takewhile(lambda _: self.operator.has_budget(1.5), calls))
                yield from islice((x for x in trials if is_like(x, seed.trial)), 1)
        yield from sorted(self.valid_trials(), key=lambda x: shapes.elements_in(x.launch.call))

    def valid_trials(self) -> list[Trial]:
        """Those that show no sign of breaking a relation between their tensors."""
        return [x for x in self.trials if x.stays_inside and x in self.blame.valid]

    # Seeds

    def _starts(self, examples: Iterable[Call]) -> Steps:
        """Examples that take a new way through either program, or else the first sound guess."""
        count, refusals = 0, set()
        for call in filter(self._limit.admits, islice(examples, _MOST_EXAMPLES)):
            stale = self.runner.stale
            count += self._plant(call)
            self.runner.stale = min(stale, self.runner.stale)  # Many examples are much alike.
            if count or not self.operator.has_budget(0.5):
                yield
        waiting = deque(() if count else guessing.guesses(self.operator.signature))
        for _ in range(_MOST_GUESSES):
            if not waiting or self._plant(call := waiting.popleft()):
                return
            launch = self.runner.launch(self._with_outputs(call))
            is_refused = launch.status is Acceptance.REFUSED or launch.blocks == 0
            if is_refused and launch.arms not in refusals:
                refusals.add(launch.arms)
                waiting.extendleft(reversed([*guessing.repaired(launch)]))
            yield

    def _plant(self, call: Call) -> bool:
        """Try an example or a guess, and go on to vary it if it is a good start."""
        call = self._with_outputs(call)
        if call.origin is Origin.SEARCHED:
            if (fitted := self._fitted(call)) is None:
                return False
            call = fitted
        self.blame.judge(call)
        return self._grow(call, is_original=True)

    def _with_outputs(self, call: Call) -> Call:
        """Outputs are best left to `InferShape`, since they then follow the inputs."""
        inferred = self.runner.launch(call._replace(outputs=()))
        if not shapes.unknown_shapes(inferred.call) and _agree(inferred.call, call):
            return call._replace(outputs=())
        if call.outputs:
            return call
        guess = guessing.with_outputs_like_input(inferred.call)
        if inferred.status is not Acceptance.OK:
            return guess
        # The host does without the outputs' shapes, so only the kernel can confirm them.
        names = {port.name for port in self.operator.signature.outputs}
        trials = map(self._try, (guess, shapes.on_cores(guess, 1)))
        return guess if any(x.stays_inside and names <= x.whole for x in trials) else call

    def _fitted(self, guess: Call) -> Call | None:
        """The guess, or a trimmed one, if its tensors fit the kernel on some number of cores.

        Otherwise it breaks a relation that the host takes on trust, and nothing follows from it.
        """
        signature = self.operator.signature
        for _ in range(2):
            if not (trial := self._try(guess)).sweep:
                return None
            misfits = [x for x in trial.extent_faults if x.kind is not Misfit.SPILL]
            if all(self.blame.is_sound_on_other_cores(guess, trial, x) for x in misfits):
                numbers = guessing.guessed_numbers(signature)
                if trial.is_accounted_for or all(self._checks_range(guess, x) for x in numbers):
                    return guess
                break
            guess = guessing.trimmed(guess, signature, {x.tensor: x.reached for x in misfits})
        self.blame.doubt(trial.findings, trial)
        return None

    def _grow(self, call: Call, is_original: bool = False, but: int = 0) -> bool:
        """Make a seed of a call that reaches new code. It is varied in all sizes `but` one."""
        trial = self._try(call)
        if not trial.stays_inside or trial.features <= self._features:
            return False
        self._features |= trial.features
        self._add_seed(_Seed(call, trial, is_original), but)
        return True

    def _add_seed(self, seed: _Seed, but: int = 0, is_urgent: bool = False) -> None:
        self._seeds.append(seed)
        sizes = shapes.safe_dimensions(
            seed.call, seed.trial.launch.call, seed.trial.is_accounted_for
        )
        sizes = [size for size in sizes if size != but]
        seed.dimensions = [Dimension(seed.call, seed.trial, x, (), {x: seed.trial}) for x in sizes]
        is_urgent = self._is_first("key", seed.trial.launch.key) or is_urgent
        (self._turns if is_urgent else self._later).append(self._variations(seed))

    def _variations(self, seed: _Seed) -> Steps:
        ladders = [self._ladder(dimension) for dimension in seed.dimensions]
        links = map(self._link, seed.dimensions)
        start = chain(*(chain(x, islice(y, 1)) for x, y in zip(links, ladders, strict=True)))
        kin = self._relatives(seed) if seed.is_original else iter(())
        yield from _in_turn([start, islice(kin, _FIRST_RELATIVES)])
        rungs = _in_turn(ladders)
        others = [self._boundaries(seed), self._other_types_and_chips(seed)]
        if seed.is_original:
            others += (rungs, kin, self._joint(seed), rungs)
        else:
            others += (islice(x, _FIRST_RUNGS * len(ladders)) for x in (rungs, self._joint(seed)))
        yield from _in_turn(others)
        yield from self._boundaries(seed)

    # Sizes

    def _link(self, dimension: Dimension) -> Steps:
        """Find out whether a size can change alone, or else which other sizes must follow it."""
        call, size = dimension.call, dimension.size
        value = 3 * size if self._limit.admits(dimension.with_value(3 * size)) else size // 2
        if self._fits(dimension, value):
            self._vary(dimension, value)
            return
        for links in islice(shapes.possible_links(call, size), _MOST_LINKS):
            yield
            dimension.links = links
            if self._fits(dimension, value):
                break
            dimension.links = ()
        self._vary(dimension, value)

    def _fits(self, dimension: Dimension, value: int) -> bool:
        call = dimension.with_value(value)
        if not self._limit.admits(call) or not (trial := self._try(call)).sweep:
            return False
        return not trial.overruns and not new_holes(trial, dimension.model)

    def _ladder(self, dimension: Dimension) -> Steps:
        """Awkward values, until the host has refused every one of the first few."""
        cores = self.operator.core_counts[0]
        for value in shapes.awkward_sizes(dimension.completed, dimension.size, cores, self._limit):
            accepted = sum(x.launch.status is Acceptance.OK for x in dimension.trials.values())
            if accepted == 1 and len(dimension.trials) > 2 * _FIRST_RUNGS:
                return
            if self._vary(dimension, value):
                yield

    def _vary(self, dimension: Dimension, value: int) -> bool:
        """False if the call would be too large."""
        call = dimension.with_value(value)
        if not self._limit.admits(call):
            return False
        trial = dimension.trials[value] = self._try(call)
        self.blame.judge(call, dimension.model, Variation(dimension, value))
        if value > dimension.size and is_like(trial, dimension.model):
            self._grow(call, but=value)
        return True

    def _boundaries(self, seed: _Seed) -> Steps:
        """Both sides of each size at which the host takes another way, new keys first."""
        gaps = [
            (dimension, low, high, below.launch, above.launch)
            for dimension in seed.dimensions
            for (low, below), (high, above) in pairwise(
                sorted(dimension.trials.items(), key=_value)
            )
            if high - low > 1 and below.sweep and below.launch.arms != above.launch.arms
        ]
        gaps.sort(key=lambda gap: _way(gap[3]) == _way(gap[4]))
        for dimension, low, high, below, above in gaps:
            is_minor = _way(below) == _way(above)
            if not self._is_first(below.arms ^ above.arms, is_minor or dimension.size):
                continue
            for probe in range(_MOST_PROBES):
                if high - low <= 1:
                    break
                middle = _crossing(low, below, high, above, is_halving=probe % 3 == 2)
                launch = self.runner.launch(dimension.with_value(middle))
                if _is_same_way(launch, below, above):
                    low, below = middle, launch
                else:
                    high, above = middle, launch
                if probe % 4 == 3:
                    yield
            for value in (low, high):
                self._vary(dimension, value)
                yield

    def _joint(self, seed: _Seed) -> Steps:
        """Change all the sizes that are known to be free at once."""
        free = [x for x in seed.dimensions if x.is_free]
        joint = shapes.joint_sizes(seed.trial.launch.call, [x.size for x in free])
        for values in islice(joint, self._patience if free else 0):
            sizes: dict[int, int] = {}
            for dimension, value in zip(free, values, strict=True):
                sizes = shapes.linked(sizes, dimension.size, value, dimension.links)
            if self._follow(shapes.resized(seed.call, sizes), seed):
                yield

    # Everything else

    def _follow(self, call: Call, seed: _Seed) -> bool:
        """Try a call that was made from a seed. False if it would be too large."""
        if not self._limit.admits(call):
            return False
        self.blame.judge(call, seed.trial)
        trial = self._try(call)
        if is_like(trial, seed.trial) and self._is_first_key(trial):
            self._grow(call)
        return True

    def _other_types_and_chips(self, seed: _Seed) -> Steps:
        """The largest variation of a modest size that was sound, on other types and core counts."""
        sound = [
            (shapes.elements_in(trial.launch.call), dimension.with_value(value))
            for dimension in seed.dimensions
            for value, trial in dimension.trials.items()
            if is_like(trial, seed.trial) and trial.launch.key == seed.trial.launch.key
        ]
        modest = [x for x in sound if x[0] <= shapes.MANY_TILES]
        call = max(modest, key=lambda x: x[0])[1] if modest else seed.call
        retyped = relatives.other_types(call, self.operator.signature)
        chips = ((x, shapes.on_cores(call, x)) for x in self.operator.core_counts[1:])
        for change, other in filter(None, chain.from_iterable(zip_longest(retyped, chips))):
            if self._is_first(seed.trial.launch.key, change) and self._follow(other, seed):
                yield

    def _relatives(self, seed: _Seed) -> Steps:
        """Other axes, switches and modes.

        Unless all tensors are seen to be touched whole, nothing would show that a change of axis
        had broken a relation between them.
        """
        call, signature = seed.call, self.operator.signature
        is_watched = seed.trial.is_accounted_for
        for other in relatives.switched(call, signature):
            # A host that reads an absent input cannot do without it for these shapes or switches.
            if all(x.rule != "launch/host-access" for x in self.runner.launch(other).faults):
                self._follow(other, seed)
            yield
        for other in relatives.grown(call) if is_watched or relatives.has_one_shape(call) else ():
            if self._follow(other, seed) and is_like(trial := self._try(other), seed.trial):
                self._add_seed(
                    _Seed(other, trial, not seed.dimensions), is_urgent=not seed.dimensions
                )
            yield
        for at, values in relatives.small_attributes(call, signature) if is_watched else ():
            for value in values if self._checks_range(call, at) else ():
                self._follow(relatives.with_attribute(call, signature, at, value), seed)
                yield

    def _checks_range(self, call: Call, at: int) -> bool:
        """A host that takes any number for an attribute leaves its meaning to the caller."""
        signature = self.operator.signature
        value = _ABSURD if signature.attrs[at].kind == "int" else (_ABSURD,)  # Guesses have one.
        absurd = self.runner.launch(relatives.with_attribute(call, signature, at, value))
        return absurd.status is Acceptance.REFUSED and not absurd.faults

    def _is_first(self, *experiment: Hashable) -> bool:
        is_new = experiment not in self._done
        self._done.add(experiment)
        return is_new

    def _is_first_key(self, trial: Trial) -> bool:
        return all(x.trial.launch.key != trial.launch.key for x in self._seeds)


def _in_turn(tasks: Iterable[Steps]) -> Steps:
    waiting = deque(tasks)
    while waiting:
        for _ in islice(steps := waiting.popleft(), 1):
            waiting.append(steps)
            yield


def _value(tried: tuple[int, Trial]) -> int:
    return tried[0]


def _way(launch: Launch) -> tuple[Acceptance, int]:
    return launch.status, launch.key


def _agree(inferred: Call, example: Call) -> bool:
    """Whether the inferred outputs have the example's types, and are absent where its are."""
    pairs = zip(inferred.outputs, example.outputs, strict=False)
    return all(
        isinstance(a, Tensor) and isinstance(b, Tensor) and a.dtype == b.dtype for a, b in pairs
    )


def _is_same_way(launch: Launch, low: Launch, high: Launch) -> bool:
    """Whether a launch is more like the one below the boundary than the one above."""
    if _way(low) != _way(high):
        return _way(launch) == _way(low)
    return len(launch.arms ^ low.arms) < len(launch.arms ^ high.arms)


def _crossing(low: int, below: Launch, high: int, above: Launch, is_halving: bool) -> int:
    """Where the first comparison that came out differently would, were it linear in the size."""
    for place, (a, b) in () if is_halving else below.comparisons.items():
        before, after = a - b, (sides := above.comparisons.get(place, (a, b)))[0] - sides[1]
        if before * after < 0 or (before == 0) != (after == 0):
            return min(max(low + (high - low) * before // (before - after), low + 1), high - 1)
    return min(max(int((low * high) ** 0.5), low + 1), high - 1)
