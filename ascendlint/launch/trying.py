"""Puts calls through an operator's host and kernel, each of them once, and keeps the results."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Protocol

from ascendlint.checks.launch import ExtentFault, Misfit, Trial
from ascendlint.launch import shapes
from ascendlint.launch.shapes import Link, SizeLimit
from ascendlint.launch.tapes import Tape
from ascendlint.launches import Acceptance, Call, Launch, Origin, Signature
from ascendlint.positions import Position

_PER_RECORDED = 6  # The work of adding a step to a tape.


class Operator(Protocol):
    """What the search needs of a host and its kernel. Both calls spend the budget."""

    signature: Signature
    core_counts: tuple[int, ...]  # With which the chip is sold, the usual one first.

    def launch(self, call: Call) -> Launch: ...
    def run(self, launch: Launch) -> Trial: ...
    def has_budget(self, share: float = 1.0) -> bool: ...
    def spend(self, work: int) -> None: ...


class Runner:
    def __init__(self, operator: Operator, limit: SizeLimit) -> None:
        self.operator = operator
        self.limit = limit
        self.trials: list[Trial] = []  # Those whose kernel was run.
        self.examples: list[Call] = []  # The operator's own calls among those.
        self.failure: Trial | None = None  # The most telling call whose kernel was not run.
        self.stale = 0  # How many trials in a row took no new way through either program.
        self.host_arms: set[tuple[Position, bool]] = set()
        self._features: set[Hashable] = set()
        self._launches: dict[str, Launch] = {}
        self._tried: dict[str, Trial] = {}

    def launch(self, call: Call) -> Launch:
        """Run only the host."""
        if (key := _identity(call)) not in self._launches:
            self._launches[key] = self.operator.launch(call)
        return self._launches[key]

    def trace(
        self, sizes: Sequence[int], call_with: Callable[[Sequence[int]], Call]
    ) -> Tape | None:
        """Run the host on the call with these sizes, and record its arithmetic on them.

        None if the host has been run on that call already.
        """
        if (key := _identity(call_with(sizes))) in self._launches:
            return None
        tape = Tape()
        launch = tape.record(sizes, lambda traced: self.operator.launch(call_with(traced)))
        self.operator.spend(_PER_RECORDED * len(tape.steps))
        self._launches[key] = launch
        return tape

    def run(self, call: Call) -> Trial:
        if (key := _identity(call)) not in self._tried:
            launch = self.launch(call)
            is_ours = call.origin is not Origin.STATED
            if is_ours and (launch.reads_absent_dimension or not self.limit.admits(launch.call)):
                trial = Trial(launch)
            else:
                trial = self.operator.run(launch)
            if is_ours and trial.sweep and trial.sweep.farthest >= self.limit.bytes:
                # A tensor whose shape is not known turns out too large, so the call is no seed.
                faults = [] if trial.overruns else trial.faults
                trial = Trial(launch, faults=faults, is_oversized=True)
            trial.given = call
            self._tried[key] = self.record(trial)
        return self._tried[key]

    def record(self, trial: Trial) -> Trial:
        self.host_arms |= trial.launch.arms
        if trial.sweep:
            self.trials.append(trial)
            if trial.given and trial.given.origin is Origin.EXAMPLE:
                self.examples.append(trial.given)
            self.stale = self.stale + 1 if trial.features <= self._features else 0
            self._features |= trial.features
        elif self.failure is None or _rank(trial) > _rank(self.failure):
            self.failure = trial
        return trial

    def logged_errors(self, call: Call) -> frozenset[Position]:
        """Where the host logs an error on this call, and on no example."""
        return self._on_no_example(call, attrgetter("logged_errors"))

    def dropped_failures(self, call: Call) -> dict[Position, Position]:
        """The failures that the host throws away on this call, and on no example."""
        places = self._on_no_example(call, attrgetter("dropped_failures"))
        return {at: x for at, x in self.launch(call).dropped_failures.items() if at in places}

    def _on_no_example(
        self, call: Call, places: Callable[[Launch], Iterable[Position]]
    ) -> frozenset[Position]:
        own = frozenset(places(self.launch(call)))
        return own and own.difference(*(places(self.launch(x)) for x in self.examples))

    def was_whole(self, tensor: str) -> bool:
        """Whether some launch has read or written all of it."""
        return any(tensor in x.whole for x in self.trials)


@dataclass(eq=False)
class Dimension:
    """One size of a call on which the kernel stays inside its tensors, and its other values."""

    call: Call
    model: Trial  # Of `call`.
    size: int
    links: tuple[Link, ...] = ()  # The other sizes that have to change with it.
    trials: dict[int, Trial] = field(default_factory=dict)  # By value.

    @property
    def completed(self) -> Call:
        """With its outputs."""
        return self.model.launch.call

    def with_value(self, value: int) -> Call:
        return shapes.resized(self.call, shapes.linked({}, self.size, value, self.links))

    @property
    def is_free(self) -> bool:
        """Whether another value has been shown to keep the call's meaning.

        A near one shows nothing, since the slack of an allocation can hide the difference.
        """
        far = (x for at, x in self.trials.items() if not self.size // 2 < at < 2 * self.size)
        return any(is_like(x, self.model) for x in far)


def new_holes(trial: Trial, model: Trial) -> list[ExtentFault]:
    """The parts that `trial` leaves out of tensors which `model` touches whole."""
    return [x for x in trial.holes if x.tensor in model.whole]


def loses_output(trial: Trial, model: Trial) -> bool:
    """Whether `InferShape` now gives a negative size, as for a window larger than its image."""
    return shapes.unknown_shapes(trial.launch.call) > shapes.unknown_shapes(model.launch.call)


def is_like(trial: Trial, model: Trial) -> bool:
    """Whether a call fits the kernel as well as the one that it was made from."""
    return trial.stays_inside and not new_holes(trial, model) and not loses_output(trial, model)


def is_sound(trial: Trial, fault: ExtentFault) -> bool:
    """Whether the trial is known not to have this fault, which another one had."""
    if fault.is_by_threads and trial.sweep and trial.sweep.has_summaries:
        return False  # The access that would show it may not have been run.
    return trial.stays_inside and (fault.kind is Misfit.OVERRUN or fault.tensor in trial.whole)


def _identity(call: Call) -> str:
    return repr(call._replace(name="", origin=Origin.SEARCHED))


def _rank(trial: Trial) -> int:
    """How much a call that was not run says about why."""
    return 2 if trial.obstacle else int(trial.launch.status is Acceptance.UNKNOWN)
