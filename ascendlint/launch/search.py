"""Looks for a call on which an operator fails, by putting calls through its host and its kernel.

The search starts from examples or guesses (the seeds). For each seed it finds by experiment which
sizes can change, alone or with others, and gives those awkward values, one at a time and several at
once. It also changes the seed's types, switches and axes. Between these calls it tries those that
`aiming` predicts to do something new. A call that reaches a new key becomes a seed in turn.
`blaming` decides which faults on these calls are the operator's.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count, cycle, islice, takewhile, zip_longest

from ascendlint.checks.launch import Trial
from ascendlint.checks.launch.offsets import wrapped_offsets
from ascendlint.launch import boundaries, guessing, relatives, shapes, widening
from ascendlint.launch.aiming import Aims, Sizes, Space
from ascendlint.launch.blaming import Blame, Variation
from ascendlint.launch.documented import Documentation
from ascendlint.launch.reservations import Reservations
from ascendlint.launch.seeding import Seeding, Steps
from ascendlint.launch.shapes import SizeLimit
from ascendlint.launch.trying import Dimension, Operator, Runner, is_like, new_holes
from ascendlint.launch.validity import Validity
from ascendlint.launches import Acceptance, Call, Launch, Presence

_MOST_LINKS = 6  # Ways to change a size, alone or with others, that are tried.
_FIRST_RUNGS = 4  # The awkward values that a seed gets if it was made from another.
_FIRST_RELATIVES = 4  # That are tried while the sizes get their first values.
_FRUITFUL = 6  # The search gets more budget while one of so many launches reaches new code.


@dataclass(eq=False)
class _Seed:
    call: Call  # Without its outputs, if `InferShape` gives them.
    trial: Trial
    is_original: bool  # An example or a guess, and not made from another seed.
    dimensions: list[Dimension] = field(default_factory=list)
    space: Space | None = None  # In which calls are aimed. None if it lies in another seed's.

    @property
    def free(self) -> list[Dimension]:
        return [x for x in self.dimensions if x.is_free]


class Search:
    """It ends with the budget, or after `patience` launches in a row that reach nothing new."""

    def __init__(self, operator: Operator, limit: SizeLimit, patience: int, readme: str) -> None:
        documentation = Documentation(readme, operator.signature)
        self.operator = operator
        self.runner = Runner(operator, limit)
        self.validity = Validity(self.runner, documentation)
        self.reservations = Reservations(self.runner, documentation.loose_demands)
        self.blame = Blame(self.runner, self.validity, self.reservations)
        self.trials, self.shown = self.runner.trials, self.blame.shown
        self._limit, self._patience = limit, patience
        self._required = documentation.required
        self._try = self.runner.run
        self._seeding = Seeding(self.runner, self.blame, partial(self._grow, is_original=True))
        self._aims = Aims(self.runner)
        self._spaces: dict[Space, _Seed] = {}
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

    def explore(self, examples: Iterable[Call], guesses: Iterable[Call] = ()) -> None:
        self._turns.append(self._seeding.starts(examples, guesses))
        for _ in _in_turn([self._varied(), self._aimed(), self._untrodden()]):
            stale = self.runner.stale
            is_fruitful = stale < _FRUITFUL or self._aims.has_news
            share = 2.0 if not self.trials else 1.5 if is_fruitful else 0.8
            if stale >= self._patience or not self.operator.has_budget(share):
                break
        self.blame.shrink()
        self._near_the_limit()
        self.blame.shrink()
        launches = (x.launch for x in self.trials)
        if self._limit is shapes.DEVICE_SIZES or widening.guards_32_bits(launches):
            self._past_32_bits()

    def _near_the_limit(self) -> None:
        """One very large call, if the budget ran out before the search had made any.

        A kernel's list with an entry for each tile overflows only there, and no test of the host
        marks the place.
        """
        if any(shapes.is_near_limit(x.launch.call, self._limit) for x in self.trials):
            return
        seed = next((x for x in self._seeds if x.free), None)
        if seed and self.operator.has_budget(2.0):
            dimension = seed.free[0]
            value = shapes.very_large(dimension.completed, dimension.size, self._limit)
            self._vary(seed, dimension, value)

    def _past_32_bits(self) -> None:
        """These calls get half a budget of their own. A wrap explains their other faults."""
        self.runner.limit = shapes.DEVICE_SIZES
        share = next(filter(self.operator.has_budget, count(0, 0.1))) + 0.5
        free = [x for seed in self._seeds for x in seed.free]
        for dimension, call in widening.wide_calls(free, self.operator.signature):
            if not self.operator.has_budget(share):
                return
            trial = self._try(call)
            if trial.sweep and not shapes.USUAL_SIZES.admits(trial.launch.call):
                findings, steps = wrapped_offsets(trial.sweep)
                self.operator.spend(steps)
                for finding in findings:
                    self.blame.show(finding, trial)
                if not findings:
                    self.blame.judge(call, dimension.model)

    def _varied(self) -> Steps:
        for first, second in cycle([(self._turns, self._later)] * 3 + [(self._later, self._turns)]):
            if not (queue := first or second):
                return
            for _ in islice(steps := queue.popleft(), 1):
                queue.append(steps)
            yield

    def _aimed(self) -> Steps:
        """The calls on which the host's arithmetic is predicted to do something new."""
        while (aim := self._aims.take()) or self._turns or self._later:
            for each in filter(None, (aim, aim and self._aims.take())):
                self._try_aimed(*each)
            yield

    def _untrodden(self) -> Steps:
        while (aim := self._aims.take_untrodden()) or self._turns or self._later:
            if aim:
                self._try_aimed(*aim)
            yield
            yield

    def small_trials(self) -> Iterator[Trial]:
        """Sound launches of few elements, for checks whose cost grows with the data."""
        for seed in [x for x in self._seeds if x.is_original]:
            sizes = [x.size for x in seed.dimensions]
            for size in sizes:
                calls = shapes.long_and_narrow(seed.call, size, [x for x in sizes if x != size])
                trials = map(self._try, takewhile(lambda _: self.operator.has_budget(2.0), calls))
                yield from islice((x for x in trials if is_like(x, seed.trial)), 1)
        by_size = sorted(self.valid_trials(), key=lambda x: shapes.elements_in(x.launch.call))
        yield from self.documented_first(by_size)

    def documented_first(self, trials: Iterable[Trial]) -> list[Trial]:
        return sorted(trials, key=lambda x: not self.validity.is_documented(x.launch.call))

    def valid_trials(self) -> list[Trial]:
        """Those that show no sign of breaking a relation between their tensors."""
        return [x for x in self.trials if x.stays_inside and x in self.blame.valid]

    # Seeds

    def _grow(self, call: Call, is_original: bool = False, but: int | None = None) -> bool:
        """Make a seed of a call that reaches new code.

        `but` is given if the call differs from another seed in its sizes alone. It is the size
        that was changed, which is not varied again, or 0 if there were several.
        """
        trial = self._try(call)
        if not trial.stays_inside or trial.features <= self._features:
            return False
        self._features |= trial.features
        self._add_seed(_Seed(call, trial, is_original), but)
        return True

    def _add_seed(self, seed: _Seed, but: int | None = None, is_urgent: bool = False) -> None:
        self._seeds.append(seed)
        sizes = shapes.safe_dimensions(seed.call, seed.trial.launch.call, seed.trial.uses_all)
        sizes = [size for size in sizes if size != but]
        seed.dimensions = [Dimension(seed.call, seed.trial, x, (), {x: seed.trial}) for x in sizes]
        is_urgent = (self._is_first("key", seed.trial.launch.key) and but is None) or is_urgent
        (self._turns if is_urgent else self._later).append(self._variations(seed, but is None))

    def _variations(self, seed: _Seed, is_aimed: bool) -> Steps:
        kin = self._relatives(seed) if seed.is_original else iter(())
        links = chain.from_iterable(self._link(seed, x) for x in seed.dimensions)
        yield from _in_turn([links, islice(kin, _FIRST_RELATIVES)])
        if is_aimed:
            seed.space = self._space(seed.call, seed, seed.free)
        rungs = _in_turn(self._ladder(seed, x) for x in seed.dimensions)
        yield from islice(rungs, max(len(seed.dimensions), 2))
        others = [self._other_types_and_chips(seed)]
        if seed.is_original:
            others += (rungs, kin, self._joint(seed), rungs)
        else:
            most = _FIRST_RUNGS * len(seed.dimensions)
            others += (islice(x, most) for x in (rungs, self._joint(seed)))
        yield from _in_turn(others)
        yield from self._boundaries(seed)

    def _space(self, call: Call, seed: _Seed, free: list[Dimension]) -> Space:
        """`call` is the seed's, perhaps with other types or cores."""
        self._spaces[space := Space(call, free, self._limit)] = seed
        return space

    # Sizes

    def _link(self, seed: _Seed, dimension: Dimension) -> Steps:
        """Find out whether a size can change alone, or else which other sizes must follow it."""
        call, size = dimension.call, dimension.size
        value = 3 * size if self._limit.admits(dimension.with_value(3 * size)) else size // 2
        for links in islice(shapes.possible_links(call, size, seed.trial.uses_all), _MOST_LINKS):
            dimension.links = links
            if self._fits(dimension, value):
                break
            dimension.links = ()
            yield
        self._vary(seed, dimension, value)
        yield

    def _fits(self, dimension: Dimension, value: int) -> bool:
        call = dimension.with_value(value)
        if not self._limit.admits(call) or not (trial := self._try(call)).sweep:
            return False
        return not trial.overruns and not new_holes(trial, dimension.model)

    def _ladder(self, seed: _Seed, dimension: Dimension) -> Steps:
        """Awkward values, until the host has refused every one of the first few."""
        cores = self.operator.core_counts[0]
        for value in shapes.awkward_sizes(dimension.completed, dimension.size, cores, self._limit):
            accepted = sum(x.launch.status is Acceptance.OK for x in dimension.trials.values())
            if accepted == 1 and len(dimension.trials) > 2 * _FIRST_RUNGS:
                return
            if self._vary(seed, dimension, value):
                yield

    def _vary(self, seed: _Seed, dimension: Dimension, value: int) -> bool:
        """False if the call would be too large."""
        call = dimension.with_value(value)
        if not self._limit.admits(call):
            return False
        if seed.space and dimension in seed.space.free:
            self._aims.visit(seed.space, seed.space.along(dimension, value))
        trial = dimension.trials[value] = self._try(call)
        self._place(Space(dimension.call, [dimension], self._limit), (value,))
        self.blame.judge(call, dimension.model, Variation(dimension, value))
        if is_like(trial, dimension.model) and self._is_first_key(trial):
            self._grow(call, but=value)
        return True

    def _try_aimed(self, space: Space, sizes: Sizes) -> None:
        seed = self._spaces[space]
        changed = [x for x in zip(space.free, sizes, strict=True) if x[0].size != x[1]]
        if space is seed.space and len(changed) == 1:
            self._vary(seed, *changed[0])
            return
        call = self._aims.visit(space, sizes)
        self._place(space, sizes)
        if space is seed.space:
            self._follow(call, seed, but=0)
        else:
            self.blame.judge(call, seed.trial)

    def _place(self, space: Space, sizes: Sizes) -> None:
        if self._limit.admits(call := space.call(sizes)):
            self.blame.resized.setdefault(self._try(call), (space, sizes))

    def _boundaries(self, seed: _Seed) -> Steps:
        """Both sides of each size at which the host takes another way that no tape foresaw."""
        for gap in boundaries.gaps(seed.dimensions):
            if self._is_first(gap.identity):
                for value in boundaries.narrowed(gap, self.runner):
                    self._vary(seed, gap.dimension, value)
                    yield

    def _joint(self, seed: _Seed) -> Steps:
        """Change all the sizes that are known to be free at once."""
        space = Space(seed.call, seed.free, self._limit)
        joint = shapes.joint_sizes(seed.trial.launch.call, space.origin)
        for sizes in map(tuple, islice(joint, self._patience if space.free else 0)):
            if seed.space and seed.space.free == space.free and space.admits(sizes):
                self._aims.visit(seed.space, sizes)
            self._place(space, sizes)
            if self._follow(space.call(sizes), seed, but=0):
                yield

    # Everything else

    def _follow(self, call: Call, seed: _Seed, but: int | None = None) -> bool:
        """Try a call that was made from a seed. False if it would be too large."""
        if not self._limit.admits(call):
            return False
        self.blame.judge(call, seed.trial)
        trial = self._try(call)
        if is_like(trial, seed.trial) and self._is_first_key(trial):
            self._grow(call, but=but)
        return True

    def _other_types_and_chips(self, seed: _Seed) -> Steps:
        """The largest variation of a modest size that was sound, on other types and core counts.

        The same sizes are free there, so aiming can go on from it at once.
        """
        free = seed.free
        origin = tuple(x.size for x in free)
        sound = [
            (shapes.elements_in(trial.launch.call), (*origin[:at], value, *origin[at + 1 :]))
            for at, dimension in enumerate(free)
            for value, trial in dimension.trials.items()
            if is_like(trial, seed.trial) and trial.launch.key == seed.trial.launch.key
        ]
        start = max((x for x in sound if x[0] <= shapes.MANY_TILES), default=(0, origin))[1]
        retyped = relatives.other_types(seed.call, self.operator.signature)
        chips = ((x, shapes.on_cores(seed.call, x)) for x in self.operator.core_counts[1:])
        for change, other in filter(None, chain.from_iterable(zip_longest(retyped, chips))):
            if self._is_first(seed.trial.launch.key, change):
                space = self._space(other, seed, free)
                if self._limit.admits(space.call(start)):
                    self._try_aimed(space, start)
                    yield

    def _relatives(self, seed: _Seed) -> Steps:
        """Other axes, switches and modes.

        Unless all tensors are seen to be touched whole, nothing would show that a change of axis
        had broken a relation between them.
        """
        call, signature = seed.call, self.operator.signature
        is_watched = seed.trial.is_accounted_for
        for other in relatives.switched(call, signature, self._required):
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
        if is_watched:
            yield from self._other_ranks(seed)
        for at, values in relatives.small_attributes(call, signature) if is_watched else ():
            for value in values if self._seeding.checks_range(call, at) else ():
                self._follow(relatives.with_attribute(call, signature, at, value), seed)
                yield
        if is_watched and self._is_first("modes"):
            for other in relatives.named_modes(call, signature, self.runner.launch):
                self._follow(other, seed)
                yield
        yield from self._optional_inputs(seed) if is_watched else ()

    def _other_ranks(self, seed: _Seed) -> Steps:
        """A host has other templates for an axis with others before or behind it."""
        for other in relatives.around_the_axis(seed.call, self.operator.signature):
            if not any(guessing.has_rank_of(other, [x.call]) for x in self._seeds):
                if self._follow(other, seed) and is_like(trial := self._try(other), seed.trial):
                    self._add_seed(_Seed(other, trial, False), is_urgent=True)
                yield

    def _optional_inputs(self, seed: _Seed) -> Steps:
        """Those that no call has had yet. A shape fits if the kernel reads just that much."""
        signature = self.operator.signature
        for at, port in enumerate(signature.inputs):
            if port.presence is not Presence.OPTIONAL or port.is_constant:
                continue
            if any(x.launch.call.inputs[at] for x in self.trials) or not self._is_first(port):
                continue
            for other in relatives.with_optional_input(seed.call, signature, at):
                trial = self._try(other)
                if is_like(trial, seed.trial) and port.name in trial.whole:
                    self.blame.judge(other, seed.trial)
                    self._grow(other)
                    break
                yield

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
