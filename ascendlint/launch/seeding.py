"""Finds the calls that the search starts from: the examples, or else a guess that fits."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice

from ascendlint.checks.launch import ExtentFault, Misfit
from ascendlint.launch import guessing, relatives, shapes
from ascendlint.launch.blaming import Blame
from ascendlint.launch.trying import Runner
from ascendlint.launches import Acceptance, Call, Operand, Origin, Tensor

_MOST_EXAMPLES = 200  # That are read; most operators have a few, and some have thousands.
_MOST_GUESSES = 120
_ABSURD = 1_000_003  # No axis or mode has this number.

Steps = Iterator[None]  # Pauses after each call that it tries, so that others get their turn.


class Seeding:
    def __init__(self, runner: Runner, blame: Blame, grow: Callable[[Call], bool]) -> None:
        """`grow` makes a seed of a call, and is false if the call reaches no new code."""
        self.runner, self.operator, self.blame = runner, runner.operator, blame
        self._try, self._grow = runner.run, grow

    def starts(self, examples: Iterable[Call], likely: Iterable[Call]) -> Steps:
        """Examples that take a new way through either program, or else the first sound guess.

        The `likely` guesses are tried before our own.
        """
        count = 0
        for call in filter(self.runner.limit.admits, islice(examples, _MOST_EXAMPLES)):
            stale = self.runner.stale
            count += self._plant(call) and not self.blame.validity.is_refused_by_inference(call)
            self.runner.stale = min(stale, self.runner.stale)  # Many examples are much alike.
            if count or not self.operator.has_budget(0.5):
                yield
        if count:
            return
        signature = self.operator.signature
        valid = [*filter(self.blame.validity.allows, self.runner.examples)]
        plain = chain(*map(guessing.like, valid[:1]), guessing.scatters(signature))
        if not any(map(self._plant, plain)):
            guesses = chain(likely, guessing.guesses(signature))
            yield from self._guess(deque(x for x in guesses if guessing.has_rank_of(x, valid)))

    def _guess(self, waiting: deque[Call]) -> Steps:
        """Guesses in turn, and after each that the host refuses, those that may get further.

        Those that only `InferShape` refuses are a last resort.
        """
        shapeless: list[Call] = []
        signature, refusals = self.operator.signature, set()
        for _ in range(_MOST_GUESSES):
            if not waiting:
                break
            call = waiting.popleft()
            sizes = guessing.input_sizes(call)
            tape = self.runner.trace(sizes, partial(guessing.with_input_sizes, call))
            launch = self.runner.launch(completed := self._with_outputs(call))
            if launch.blocks and self.blame.validity.is_refused_by_inference(completed):
                shapeless.append(call)
                launch = self.runner.launch(call)
            elif self._plant(call):
                return
            mended: list[Call] = []
            if launch.status is Acceptance.REFUSED or launch.blocks == 0:
                mended += guessing.solved(call, launch, tape) if tape else ()
                mended += guessing.repaired(launch) if launch.arms not in refusals else ()
            if not launch.blocks and launch.arms not in refusals:
                mended += guessing.longer_lists(call, signature)
            refusals.add(launch.arms)
            waiting.extendleft(reversed(mended))
            yield
        any(map(self._plant, shapeless))

    def _plant(self, call: Call) -> bool:
        """Try an example or a guess, after any more valid call that can be made of it."""
        call = self._with_outputs(call)
        validity = self.blame.validity
        plainer = validity.plainer(call) if call.origin is Origin.EXAMPLE else ()
        better = islice(chain(validity.mended(call), plainer), 1)
        is_planted = any(self._plant_as_it_is(self._with_outputs(x)) for x in better)
        if is_planted and call.origin is Origin.SEARCHED:
            return True  # One guess is enough. An example is checked as it is written, too.
        return self._plant_as_it_is(call) or is_planted

    def _plant_as_it_is(self, call: Call) -> bool:
        """Go on to vary it if it is a good start."""
        if call.origin is Origin.SEARCHED:
            if (fitted := self._fitted(call)) is None:
                return False
            call = fitted
        self.blame.judge(call)
        sweep, valued = self._try(call).sweep, relatives.with_scalars_of_one(call)
        if sweep and sweep.has_skipped and not sweep.has_written and valued.inputs != call.inputs:
            other = self._try(valued)  # All of the kernel may lie in a branch on such a scalar.
            if other.stays_inside and other.sweep and other.sweep.has_written:
                self.blame.judge(call := valued)
        return self._grow(call)

    def _with_outputs(self, call: Call) -> Call:
        """Outputs are best left to `InferShape`, since they then follow the inputs."""
        inferred = self.runner.launch(call._replace(outputs=()))
        if not shapes.unknown_shapes(inferred.call) and _agree(inferred.call, call):
            return call._replace(outputs=())
        if call.outputs:
            return call._replace(outputs=tuple(map(left_open, call.outputs, inferred.call.outputs)))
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
            misfits = [*filter(_shows_wrong_size, trial.extent_faults)]
            if all(self.blame.is_sound_on_other_cores(guess, trial, x) for x in misfits):
                numbers = guessing.guessed_numbers(signature)
                if trial.is_accounted_for or all(self.checks_range(guess, x) for x in numbers):
                    return guess
                break
            reached = {x.tensor: x.reached for x in misfits}
            guess = guessing.trimmed(guess, signature, reached)
            guess = guessing.narrowed(guess, signature, reached)
        self.blame.doubt(trial.findings, trial)
        return None

    def checks_range(self, call: Call, at: int) -> bool:
        """A host that takes any number for an attribute leaves its meaning to the caller."""
        signature = self.operator.signature
        value = _ABSURD if signature.attrs[at].kind == "int" else (_ABSURD,)  # Guesses have one.
        absurd = self.runner.launch(relatives.with_attribute(call, signature, at, value))
        return absurd.status is Acceptance.REFUSED and not absurd.faults


def _shows_wrong_size(fault: ExtentFault) -> bool:
    """A kernel may have no use for some of an input's columns, and yet read up to its end."""
    return fault.kind is not Misfit.SPILL and (fault.kind is not Misfit.UNREAD or fault.reached > 0)


def _agree(inferred: Call, example: Call) -> bool:
    """Whether the inferred outputs have the example's types, and are absent where its are."""
    pairs = zip(inferred.outputs, example.outputs, strict=False)
    return all(
        isinstance(a, Tensor) and isinstance(b, Tensor) and a.dtype == b.dtype for a, b in pairs
    )


def left_open(given: Operand, inferred: Operand) -> Operand:
    """An example's output keeps its type, but not a shape that `InferShape` gives."""
    if isinstance(given, Tensor) and isinstance(inferred, Tensor) and inferred.shape is not None:
        return given._replace(shape=None, origin_shape=None)
    return given
