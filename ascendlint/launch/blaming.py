"""Decides whether a fault on one of our calls is the operator's, and shrinks the call if it is.

The tiling function is the gatekeeper: a fault on a call that it accepts is a bug. But hosts take
relations between tensors on trust, such as `gamma` being as long as a row of `x`. So leaving a
tensor, or part of one, is blamed on the operator only after an experiment: the same call is sound
on another number of cores, or the varied dimension has a sound value both below and above. If
neither holds, the call may have broken such a relation, and its other faults prove nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from ascendlint.checks.launch import ExtentFault, Misfit, Trial
from ascendlint.findings import Finding
from ascendlint.launch import guessing, relatives, shapes
from ascendlint.launch.aiming import Sizes, Space
from ascendlint.launch.reservations import Reservations
from ascendlint.launch.trying import Dimension, Runner, is_like, is_sound, loses_output, new_holes
from ascendlint.launch.validity import Validity
from ascendlint.launches import Call, Origin

_PLAIN_SIZES = (1, 8, 64, 1024, 65536)  # What a failing dimension is shrunk to.
_MOST_MENDS = 3  # Valid calls that are tried in place of a failing one that the README rules out.
_MOST_UNREAD = 2  # Experiments for an input that no call has been seen to read whole.


class Shown(NamedTuple):
    finding: Finding
    trial: Trial


class Variation(NamedTuple):
    dimension: Dimension
    value: int


class _Failure(NamedTuple):
    """A fault on a call of ours, with how that call was made."""

    call: Call
    finding: Finding
    variation: Variation | None
    fault: ExtentFault | None = None


class Blame:
    def __init__(self, runner: Runner, validity: Validity, reservations: Reservations) -> None:
        self._runner, self.validity, self._reservations = runner, validity, reservations
        self._has_budget = runner.operator.has_budget
        self.shown: dict[Hashable, Shown] = {}
        self.valid: set[Trial] = set()  # Those whose faults count.
        # Faults on calls that may break a relation between their tensors.
        self.unexplained: dict[Hashable, Shown] = {}
        self._unread: Counter[str] = Counter()  # How often each input was partly unread.
        self._to_shrink: list[_Failure] = []
        self.resized: dict[Trial, tuple[Space, Sizes]] = {}  # Where calls lie among their seed's.

    def show(self, finding: Finding, trial: Trial) -> None:
        if not self._is_settled(finding, trial):
            self.shown[site_of(finding)] = Shown(finding, trial)
        self.unexplained.pop(site_of(finding), None)

    def _is_settled(self, finding: Finding, trial: Trial) -> bool:
        """Whether the fault is shown already, and on a call that is no less valid than this one."""
        earlier = self.shown.get(site_of(finding))
        return earlier is not None and self._is_as_valid(earlier.trial, trial)

    def _is_as_valid(self, trial: Trial, other: Trial) -> bool:
        """Finding a call's standing runs the host, so `other` is asked only if it could win."""
        standing = self._standing(trial)
        return all(standing) or standing >= self._standing(other)

    def _standing(self, trial: Trial) -> tuple[bool, bool, bool]:
        """A host that fails may have been about to refuse a size that cannot change alone."""
        varied = self.resized[trial][0].free if trial in self.resized and not trial.sweep else ()
        is_allowed = trial.given is None or self.validity.allows(trial.given)
        may_break = trial.given is not None and self._reservations.broken_demand(trial.given)
        return is_allowed, not (trial.is_oversized or may_break), all(x.is_free for x in varied)

    def doubt(self, findings: Iterable[Finding], trial: Trial) -> None:
        for finding in findings:
            if site_of(finding) not in self.shown:
                self.unexplained.setdefault(site_of(finding), Shown(finding, trial))

    def judge_stated(self, call: Call, trial: Trial) -> None:
        """A call that the user gave is taken at its word, but it need not read all of an input."""
        blamed = [
            x
            for x in trial.extent_faults
            if x.kind is not Misfit.UNREAD or self.is_sound_on_other_cores(call, trial, x)
        ]
        self.accept(trial, blamed)

    def accept(self, trial: Trial, blamed: list[ExtentFault]) -> None:
        self.valid.add(trial)
        for finding in (*(x.finding for x in _one_cause_each(blamed)), *trial.faults):
            self.show(finding, trial)

    def judge(
        self, call: Call, model: Trial | None = None, variation: Variation | None = None
    ) -> None:
        """`model` is the trial of the call that this one was made from."""
        trial = self._runner.run(call)
        if model and loses_output(trial, model):
            return
        open_faults = (x for x in trial.extent_faults if not self._is_by_design(x, model))
        blamed = [x for x in open_faults if self._is_operators(call, trial, x, variation)]
        self.doubt((x.finding for x in trial.extent_faults if x not in blamed), trial)
        for fault in _one_cause_each(blamed):
            self._show_once(_Failure(call, fault.finding, variation, fault))

        # One hole or overrun that is the operator's explains the others of the same launch.
        kinds = {x.kind for x in blamed} - {Misfit.SPILL}
        if variation is not None:
            is_suspect = self._is_bound(variation.dimension)
        else:
            is_suspect = bool(model and new_holes(trial, model))
        if (trial.overruns and Misfit.OVERRUN not in kinds) or (is_suspect and not kinds):
            self.doubt(trial.faults, trial)
        else:
            self.valid.add(trial)
            for finding in trial.faults:
                self._show_once(_Failure(call, finding, variation))

    def _is_by_design(self, fault: ExtentFault, model: Trial | None) -> bool:
        """Whether this code leaves a part unread that is not missed, as an exclusive scan does.

        Experiments have failed to blame it before, and the model leaves such a part too.
        """
        if fault.kind is not Misfit.UNREAD or site_of(fault.finding) not in self.unexplained:
            return False
        return model is not None and any(x.tensor == fault.tensor for x in model.holes)

    def _is_bound(self, dimension: Dimension) -> bool:
        """Whether its other values only ever fit badly, through no known fault of the operator."""
        trials, model = dimension.trials.values(), dimension.model
        misfits = (x for trial in trials for x in (*trial.overruns, *new_holes(trial, model)))
        return not dimension.is_free and any(
            site_of(x.finding) in self.unexplained for x in misfits
        )

    def is_sound_on_other_cores(self, call: Call, trial: Trial, fault: ExtentFault) -> bool:
        if trial.launch.blocks == 1 and fault.kind is Misfit.OVERRUN:
            return False
        if fault.kind is Misfit.UNREAD and _may_skip_input(trial.launch.call):
            return False
        if (other := self.on_fewest_cores(call)) is None:
            return False
        # Another key's code may load more than it uses.
        is_comparable = fault.kind is not Misfit.UNREAD or other.launch.key == trial.launch.key
        return is_comparable and is_sound(other, fault)

    def on_fewest_cores(self, call: Call) -> Trial | None:
        """One block, or the two vector cores of one, leaves the least to get wrong."""
        trials = (self._runner.run(shapes.on_cores(call, count)) for count in (1, 2))
        return next((x for x in trials if x.sweep), None)

    def _is_operators(
        self, call: Call, trial: Trial, fault: ExtentFault, variation: Variation | None
    ) -> bool:
        if self._is_settled(fault.finding, trial):
            return True
        if fault.kind is Misfit.SPILL:
            dimension = variation and variation.dimension
            return bool(dimension and dimension.is_free and is_like(trial, dimension.model))
        if not self._has_budget(1.5 if site_of(fault.finding) in self.unexplained else 2.0):
            return False
        if fault.kind is Misfit.UNREAD and not self._runner.was_whole(fault.tensor):
            self._unread[fault.tensor] += 1
            if self._unread[fault.tensor] > _MOST_UNREAD:
                return False
        if self.is_sound_on_other_cores(call, trial, fault):
            return True
        # An input may rightly be read whole for some sizes only, as by a pooling that rounds down.
        if variation is None or fault.kind is Misfit.UNREAD:
            return False
        return self._is_sound_on_both_sides(variation, fault)

    def _is_sound_on_both_sides(self, variation: Variation, fault: ExtentFault) -> bool:
        dimension, value = variation
        size, model = dimension.size, dimension.model
        if not is_sound(model, fault):
            return False

        def vouches(other: Trial) -> bool:
            return is_sound(other, fault) and is_like(other, model)

        is_above = value > size
        tried = dimension.trials.items()
        if any(vouches(x) for at, x in tried if at != value and (at > value) == is_above):
            return True
        rounder = size << (value // size).bit_length() if is_above else 1 << value.bit_length() >> 1
        call = dimension.with_value(rounder)
        is_new = rounder != value and self._runner.limit.admits(call)
        return is_new and vouches(self._runner.run(call))

    def _show_once(self, failure: _Failure) -> None:
        call, finding, trial = failure.call, failure.finding, self._runner.run(failure.call)
        if self._is_settled(finding, trial):
            return
        cause = (finding.cause, finding.severity)
        is_told = finding.cause and any(
            (x.cause, x.severity) == cause and self._is_as_valid(other, trial)
            for x, other in self.shown.values()
        )
        self.show(finding, trial)
        is_ours = call.origin is Origin.SEARCHED or not self.validity.is_documented(call)
        if is_ours and not is_told:
            self._to_shrink.append(failure)

    def shrink(self) -> None:
        """Give each fault the plainest valid call that shows it. Valid examples stay as written."""
        while self._to_shrink:
            first = self._to_shrink.pop(0)
            if self.shown[site_of(first.finding)].trial is not self._runner.run(first.call):
                continue  # A more valid call has shown it since.
            finding, trial = self._shrunk(first)
            self.shown[site_of(finding)] = Shown(replace(finding, cause=first.finding.cause), trial)

    def _shrunk(self, failure: _Failure) -> Shown:
        call, finding, variation, fault = failure
        shown = Shown(finding, self._runner.run(call))
        space, sizes = self.resized.get(shown.trial, (None, ()))

        def attempt(smaller: Call, share: float = 2.0) -> bool:
            nonlocal call, shown
            if found := self._has_budget(share) and self._still_fails(smaller, shown, fault):
                call, shown = smaller, found
            return bool(found)

        def attempt_size(size: int, value: int) -> bool:
            # A value that the call has already would tie two dimensions together.
            is_apart = value < size and value not in shapes.dimensions(call)
            return is_apart and attempt(shapes.resized(call, {size: value}))

        def attempt_in(space: Space, at: int, size: int, value: int) -> bool:
            nonlocal sizes
            other = (*sizes[:at], value, *sizes[at + 1 :])
            if is_failing := value != size and space.admits(other) and attempt(space.call(other)):
                sizes = other
            return is_failing

        if space and not _shows_ties(shown.trial):
            # The call only goes back towards its seed, along the sizes that were varied.
            for at, origin in enumerate(space.origin):
                if sizes[at] > origin and not attempt_in(space, at, sizes[at], origin):
                    _lessen(sizes[at], partial(attempt_in, space, at), origin)
                elif sizes[at] < origin:
                    attempt_in(space, at, sizes[at], origin)
        any(attempt(x, 3.0) for x in islice(self.validity.mended(call), _MOST_MENDS))
        if call.origin is not Origin.SEARCHED:
            return shown
        last = variation.value if variation else 0
        if _shows_ties(shown.trial):
            for size in sorted(shapes.dimensions(call), key=lambda x: x == last):
                _lessen(size, attempt_size)
        flat = relatives.without_leading_ones(call)
        if flat is not None and guessing.has_rank_of(flat, self._runner.examples):
            attempt(flat)
        if fault is None:
            any(map(attempt, self.validity.plainer(call)))
        return shown

    def _still_fails(self, call: Call, shown: Shown, fault: ExtentFault | None) -> Shown | None:
        if self.validity.is_documented(call) < self.validity.is_documented(shown.trial.launch.call):
            return None
        trial = self._runner.run(call)
        same = next((x for x in trial.findings if site_of(x) == site_of(shown.finding)), None)
        if same is None or loses_output(trial, shown.trial):
            return None
        if self._standing(trial)[:2] < self._standing(shown.trial)[:2]:
            return None
        if fault is None or fault.kind is Misfit.SPILL:
            is_real = trial.sweep is None or is_like(trial, shown.trial)
        else:
            is_real = self.is_sound_on_other_cores(call, trial, fault)
        return Shown(same, trial) if is_real else None


def _shows_ties(trial: Trial) -> bool:
    """Whether a change of size that broke a relation between the tensors would be seen.

    It is not if the host fails before the kernel runs, or if data decides what the kernel touches.
    """
    return trial.is_accounted_for or relatives.has_one_shape(trial.launch.call)


def _lessen(size: int, attempt: Callable[[int, int], bool], floor: int = 0) -> None:
    """Change a size to a plain value, or else to the least power of two, plus one, that works."""
    if any(attempt(size, plain) for plain in _PLAIN_SIZES if floor < plain < size):
        return
    low, high = max(floor.bit_length() - 1, 0), size.bit_length()
    while high - low > 1:
        middle = (low + high) // 2
        if attempt(size, 2**middle + 1):
            size, high = 2**middle + 1, middle
        else:
            low = middle


def _may_skip_input(call: Call) -> bool:
    """Windows and slices leave out elements, which one core may load all the same.

    They take several lists to describe (sizes and strides, or starts and ends); a reduction takes
    one at most.
    """
    constants = sum(x.value is not None for x in shapes.tensors_of(call))
    return constants + sum(isinstance(x, tuple) for x in call.attrs) > 1


def _one_cause_each(faults: list[ExtentFault]) -> list[ExtentFault]:
    """Blocks that are shared out wrongly leave, or leave out part of, every tensor at once.

    The faults of one kind get one cause, and so are shown as one finding with several places.
    """
    if any(x.kind is Misfit.UNWRITTEN for x in faults):
        faults = [x for x in faults if x.kind is not Misfit.UNREAD]
    causes = {x.kind: x.finding.cause or site_of(x.finding) for x in reversed(faults)}
    return [x._replace(finding=replace(x.finding, cause=causes[x.kind])) for x in faults]


def site_of(finding: Finding) -> tuple[Hashable, ...]:
    return finding.rule, finding.position, finding.severity
