"""Looks for a call on which an operator fails, by putting calls through its host and its kernel.

The tiling function is the gatekeeper: a fault on a call that it accepts is a bug. But hosts take
relations between tensors on trust, such as `gamma` being as long as a row of `x`. So the search
starts from examples or guesses (the seeds), varies one dimension at a time, and blames the
operator for leaving a tensor, or part of one, only after an experiment: the same call is sound on
another number of cores, or the varied dimension has a sound value both below and above.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise, takewhile, zip_longest
from typing import NamedTuple, Protocol

from ascendlint.checks.launch import ExtentFault, Misfit, Trial
from ascendlint.findings import Finding
from ascendlint.launch import shapes
from ascendlint.launch.shapes import SizeLimit
from ascendlint.launches import Acceptance, Call, Launch, Origin, Signature, Tensor

_MOST_EXAMPLES = 200  # That are read; most operators have a few, and some have thousands.
_MOST_PROBES = 12  # Of the host, to find the size at which it changes its mind.
_PLAIN_SIZES = (1, 8, 64, 1024, 65536)  # What a failing dimension is shrunk to.

Steps = Iterator[None]  # Pauses after each call that it tries, so that others get their turn.


class Operator(Protocol):
    """What the search needs of a host and its kernel. Both calls spend the budget."""

    @property
    def core_counts(self) -> tuple[int, ...]:
        """With which the chip is sold, the usual one first."""

    @property
    def signature(self) -> Signature: ...
    def launch(self, call: Call) -> Launch: ...
    def run(self, launch: Launch) -> Trial: ...
    def has_budget(self, share: float = 1.0) -> bool: ...


class Shown(NamedTuple):
    finding: Finding
    trial: Trial


@dataclass(eq=False)
class _Seed:
    call: Call  # Without its outputs, if `InferShape` gives them.
    trial: Trial
    is_variation: bool  # Of another seed.
    # The trials with another value for one dimension, by its size in the seed and by that value.
    varied: dict[int, dict[int, Trial]] = field(default_factory=dict)


class _Variation(NamedTuple):
    seed: _Seed
    size: int
    value: int


class Search:
    def __init__(self, operator: Operator, limit: SizeLimit) -> None:
        self.operator = operator
        self.limit = limit
        self.trials: list[Trial] = []  # Those whose kernel was run.
        self.shown: dict[Hashable, Shown] = {}
        # Faults of extent that no experiment laid at the operator's door.
        self.unexplained: dict[Hashable, Shown] = {}
        self.failure: Trial | None = None  # The most telling call whose kernel was not run.
        self._launches: dict[str, Launch] = {}
        self._seeds_planted: list[_Seed] = []
        self._tried: dict[str, Trial] = {}
        self._features: set[Hashable] = set()
        self._turns: deque[Steps] = deque()

    def check_stated(self, call: Call) -> Trial:
        """A call that the user gave is taken at its word, but it need not read all of an input."""
        trial = self._try(call)
        for fault in trial.extent_faults:
            if fault.kind is not Misfit.UNREAD or self._is_sound_on_other_cores(call, trial, fault):
                self.show(fault.finding, trial)
        for finding in trial.faults:
            self.show(finding, trial)
        return trial

    def check_program(self, launch: Launch) -> None:
        """A launch that a `main` makes is taken at its word too."""
        trial = self._record(self.operator.run(launch))
        for finding in trial.findings:
            self.show(finding, trial)

    def explore(self, examples: Iterable[Call]) -> None:
        self._turns.append(self._seeds(examples))
        while self._turns and self.operator.has_budget(1.0 if self.trials else 2.0):
            steps = self._turns.popleft()
            for _ in islice(steps, 1):
                self._turns.append(steps)

    def small_trials(self) -> Iterator[Trial]:
        """Sound launches of few elements, for checks whose cost grows with the data."""
        for seed in [x for x in self._seeds_planted if not x.is_variation]:
            for size in shapes.dimensions(seed.call):
                calls = shapes.long_and_narrow(seed.call, size)
                trials = map(self._try, takewhile(lambda _: self.operator.has_budget(1.5), calls))
                yield from islice((x for x in trials if x.stays_inside), 1)
        by_size = sorted(self.trials, key=lambda trial: shapes.elements_in(trial.launch.call))
        yield from (trial for trial in by_size if trial.stays_inside)

    # Trying calls

    def _launch(self, call: Call) -> Launch:
        if (key := _identity(call)) not in self._launches:
            self._launches[key] = self.operator.launch(call)
        return self._launches[key]

    def _try(self, call: Call) -> Trial:
        if (key := _identity(call)) not in self._tried:
            launch = self._launch(call)
            is_ours = call.origin is not Origin.STATED
            if is_ours and (launch.reads_absent_dimension or not self.limit.admits(launch.call)):
                trial = Trial(launch)
            else:
                trial = self.operator.run(launch)
            self._tried[key] = self._record(trial)
        return self._tried[key]

    def _record(self, trial: Trial) -> Trial:
        if trial.sweep:
            self.trials.append(trial)
        elif self.failure is None or _rank(trial) > _rank(self.failure):
            self.failure = trial
        return trial

    def _seeds(self, examples: Iterable[Call]) -> Steps:
        """Examples that take a new way through either program, or else the first sound guess."""
        signature, count, refusals = self.operator.signature, 0, set()
        for call in filter(self.limit.admits, islice(examples, _MOST_EXAMPLES)):
            count += self._plant(call)
            if count or not self.operator.has_budget(0.5):
                yield
        waiting = deque(() if count else shapes.guesses(signature))
        while waiting and not self._plant(call := waiting.popleft()):
            launch = self._try(call).launch
            is_refused = launch.status is Acceptance.REFUSED or launch.blocks == 0
            if is_refused and launch.arms not in refusals:
                refusals.add(launch.arms)
                waiting.extendleft(reversed([*shapes.repaired(launch)]))
            yield

    def _plant(self, call: Call) -> bool:
        """Try a call, and go on to vary it if it is a good start."""
        inferred = self._launch(call._replace(outputs=()))
        outputs = [x for x in inferred.call.outputs if isinstance(x, Tensor)]
        if outputs and all(x.shape is not None for x in outputs) and _agree(inferred.call, call):
            call = call._replace(outputs=())
        elif not call.outputs and inferred.status is not Acceptance.OK:
            call = shapes.with_outputs_like_input(inferred.call)
        if call.origin is Origin.SEARCHED:
            if (fitted := self._fitted(call)) is None:
                return False
            call = fitted
        trial = self._try(call)
        self._judge(call, trial, None)
        if seed := self._seed_if_new(call, trial, False):
            self._turns.appendleft(self._variations(seed))
        return seed is not None

    def _fitted(self, guess: Call) -> Call | None:
        """The guess, or a trimmed one, if its tensors fit the kernel on some number of cores.

        Otherwise it breaks a relation that the host takes on trust, and nothing follows from it.
        """
        for _ in range(2):
            if not (trial := self._try(guess)).sweep:
                return None
            misfits = [x for x in trial.extent_faults if x.kind is not Misfit.SPILL]
            if all(self._is_sound_on_other_cores(guess, trial, x) for x in misfits):
                return guess
            reached = {x.tensor: x.reached for x in misfits}
            guess = shapes.trimmed(guess, self.operator.signature, reached)
        return None

    def _seed_if_new(self, call: Call, trial: Trial, is_variation: bool) -> _Seed | None:
        if not trial.stays_inside or trial.features <= self._features:
            return None
        self._features |= trial.features
        self._seeds_planted.append(seed := _Seed(call, trial, is_variation))
        return seed

    def _variations(self, seed: _Seed, but: int = 0) -> Steps:
        """A variation that reaches new code is varied in turn, in all dimensions `but` its own."""
        cores = self.operator.core_counts[0]
        sizes = [size for size in shapes.dimensions(seed.call) if size != but]
        if but and not sizes:
            return
        ladders = [shapes.awkward_sizes(seed.call, size, cores, self.limit) for size in sizes]
        others = self._other_types_and_chips(seed)
        for rung, values in enumerate(zip_longest(*ladders)):
            for size, value in zip(sizes, values, strict=True):
                if value is not None and self._vary(_Variation(seed, size, value)):
                    yield
            if rung >= 2:
                yield from islice(others, 1)
            if rung == 3:
                self._turns.append(self._boundaries(seed))
        yield from others
        yield from self._boundaries(seed)

    def _vary(self, variation: _Variation) -> Trial | None:
        seed, size, value = variation
        call = shapes.resized(seed.call, size, value)
        if not self.limit.admits(call):
            return None
        trial = self._try(call)
        seed.varied.setdefault(size, {size: seed.trial})[value] = trial
        self._judge(call, trial, variation)
        if value > size and (offspring := self._seed_if_new(call, trial, True)):
            self._turns.append(self._variations(offspring, but=value))
        return trial

    def _other_types_and_chips(self, seed: _Seed) -> Steps:
        """The first large variation that was sound, with each row of types and count of cores."""
        sound = (
            shapes.resized(seed.call, size, value)
            for size, trials in seed.varied.items()
            for value, trial in trials.items()
            if value > size and trial.stays_inside
        )
        call, rows = next(sound, seed.call), self.operator.signature.rows
        own = next((row for row in rows if shapes.retyped(call, row)[:2] == call[:2]), None)
        retyped = (shapes.retyped(call, x) for x in rows if own and shapes.fits_row(call, x, own))
        chips = (_on_cores(call, count) for count in self.operator.core_counts[1:])
        for pair in zip_longest(retyped, chips):
            for other in pair:
                if other is not None and self.limit.admits(other):
                    self._judge(other, self._try(other), None)
                    yield

    def _boundaries(self, seed: _Seed) -> Steps:
        """Both sides of each size at which the host takes another way, new keys first."""
        gaps = [
            (size, low, high)
            for size, trials in seed.varied.items()
            for low, high in pairwise(sorted(trials.items(), key=lambda item: item[0]))
            if high[0] - low[0] > 1 and low[1].sweep and low[1].launch.arms != high[1].launch.arms
        ]
        gaps.sort(key=lambda gap: gap[1][1].launch.key == gap[2][1].launch.key)
        for size, (low, below), (high, above) in gaps:
            sides = {low: below.launch, high: above.launch}
            for probe in range(_MOST_PROBES):
                if high - low <= 1:
                    break
                middle = _crossing(low, sides[low], high, sides[high], is_halving=probe % 3 == 2)
                sides[middle] = self._launch(shapes.resized(seed.call, size, middle))
                if _is_same_way(sides[middle], sides[low], sides[high]):
                    low = middle
                else:
                    high = middle
                if probe % 4 == 3:
                    yield
            for value in (low, high):
                self._vary(_Variation(seed, size, value))
                yield

    # Whose fault it is

    def _judge(self, call: Call, trial: Trial, variation: _Variation | None) -> None:
        is_valid = all(x.kind is not Misfit.OVERRUN for x in trial.extent_faults)
        for fault in trial.extent_faults:
            place = _place(fault.finding)
            if place in self.shown:
                is_valid |= fault.kind is Misfit.OVERRUN
            elif self._is_operators(call, trial, fault, variation):
                is_valid |= fault.kind is Misfit.OVERRUN
                self.unexplained.pop(place, None)
                self._show_shrunk(call, trial, fault.finding, variation, fault)
            else:
                self.unexplained.setdefault(place, Shown(fault.finding, trial))
        for finding in trial.faults if is_valid else ():
            if _place(finding) not in self.shown:
                self._show_shrunk(call, trial, finding, variation, None)

    def _is_operators(
        self, call: Call, trial: Trial, fault: ExtentFault, variation: _Variation | None
    ) -> bool:
        if fault.kind is Misfit.SPILL:
            return trial.stays_inside and variation is not None
        is_known = _place(fault.finding) in self.unexplained
        if not self.operator.has_budget(1.0 if is_known else 2.0):
            return False
        if self._is_sound_on_other_cores(call, trial, fault):
            return True
        # An input may rightly be read whole for some sizes only, as by a pooling that rounds down.
        if variation is None or fault.kind is Misfit.UNREAD:
            return False
        return self._is_sound_on_both_sides(variation, fault)

    def _is_sound_on_other_cores(self, call: Call, trial: Trial, fault: ExtentFault) -> bool:
        """One block, or the two vector cores of one, leaves the least to get wrong."""
        if trial.launch.blocks == 1 and fault.kind is Misfit.OVERRUN:
            return False
        for count in (1, 2):
            if (other := self._try(_on_cores(call, count))).sweep:
                return _is_sound(other, fault)
        return False

    def _is_sound_on_both_sides(self, variation: _Variation, fault: ExtentFault) -> bool:
        seed, size, value = variation
        if not _is_sound(seed.trial, fault):
            return False
        is_above = value > size
        beyond = [
            x for at, x in seed.varied[size].items() if at != value and (at > value) == is_above
        ]
        if any(_is_sound(other, fault) for other in beyond):
            return True
        rounder = size << (value // size).bit_length() if is_above else 1 << value.bit_length() >> 1
        call = shapes.resized(seed.call, size, rounder)
        return rounder != value and self.limit.admits(call) and _is_sound(self._try(call), fault)

    def _show_shrunk(
        self,
        call: Call,
        trial: Trial,
        finding: Finding,
        variation: _Variation | None,
        fault: ExtentFault | None,
    ) -> None:
        """Report the plainest call that still fails. An example stays as its author wrote it."""
        place, shown = _place(finding), Shown(finding, trial)

        def still_fails(smaller: Call) -> Shown | None:
            other = self._try(smaller)
            same = next((x for x in other.findings if _place(x) == place), None)
            if same is None or same.severity is not finding.severity:
                return None
            if fault is None or fault.kind is Misfit.SPILL:
                is_real = other.stays_inside or other.sweep is None
            else:
                is_real = self._is_sound_on_other_cores(smaller, other, fault)
            return Shown(same, other) if is_real else None

        if call.origin is Origin.SEARCHED:
            shown = _shrunk(call, variation, still_fails, self.operator.has_budget) or shown
        self.show(*shown)

    def show(self, finding: Finding, trial: Trial) -> None:
        self.shown.setdefault(_place(finding), Shown(finding, trial))


def _shrunk(
    call: Call,
    variation: _Variation | None,
    still_fails: Callable[[Call], Shown | None],
    has_budget: Callable[[float], bool],
) -> Shown | None:
    """Each dimension in turn gets the smallest plain size that keeps the fault."""
    best = None
    for size in sorted(
        shapes.dimensions(call), key=lambda x: bool(variation and x == variation[2])
    ):
        for plain in _PLAIN_SIZES:
            if plain >= size or not has_budget(1.5):
                break
            if plain in shapes.dimensions(call):
                continue  # It would tie two dimensions together.
            if found := still_fails(smaller := shapes.resized(call, size, plain)):
                call, best = smaller, found
                break
    return best


def _identity(call: Call) -> str:
    return repr(call._replace(name="", origin=Origin.SEARCHED))


def _place(finding: Finding) -> Hashable:
    return finding.rule, finding.position, finding.severity


def _on_cores(call: Call, count: int) -> Call:
    platform = call.platform._replace(cores=count)
    return call._replace(platform=platform, name="", origin=Origin.SEARCHED)


def _is_sound(trial: Trial, fault: ExtentFault) -> bool:
    return trial.stays_inside and (fault.kind is Misfit.OVERRUN or fault.tensor in trial.whole)


def _rank(trial: Trial) -> int:
    """How much a call that was not run says about why."""
    return 2 if trial.obstacle else int(trial.launch.status is Acceptance.UNKNOWN)


def _agree(inferred: Call, example: Call) -> bool:
    """Whether the inferred outputs have the example's types, and are absent where its are."""
    pairs = zip(inferred.outputs, example.outputs, strict=False)
    return all(
        isinstance(a, Tensor) and isinstance(b, Tensor) and a.dtype == b.dtype for a, b in pairs
    )


def _is_same_way(launch: Launch, low: Launch, high: Launch) -> bool:
    """Whether a launch is more like the one below the boundary than the one above."""
    if (low.status, low.key) != (high.status, high.key):
        return (launch.status, launch.key) == (low.status, low.key)
    return len(launch.arms ^ low.arms) < len(launch.arms ^ high.arms)


def _crossing(low: int, below: Launch, high: int, above: Launch, is_halving: bool) -> int:
    """Where the first comparison that came out differently would, were it linear in the size."""
    for place, (a, b) in () if is_halving else below.comparisons.items():
        before, after = a - b, (sides := above.comparisons.get(place, (a, b)))[0] - sides[1]
        if before * after < 0 or (before == 0) != (after == 0):
            return min(max(low + (high - low) * before // (before - after), low + 1), high - 1)
    return min(max(int((low * high) ** 0.5), low + 1), high - 1)
