"""Whether a call that the tiling function accepts is one that a caller may make.

Two other parts of an operator can rule it out: its README, and its `InferShape`. Its `op_api` layer
can only cast doubt on it, and `rerouting` asks that about the calls that show an error.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from ascendlint.checks.launch import Misfit
from ascendlint.launch import guessing, relatives
from ascendlint.launch.documented import Documentation
from ascendlint.launch.trying import Runner
from ascendlint.launches import Acceptance, Call, Origin
from ascendlint.messages import msg


class Validity:
    def __init__(self, runner: Runner, documentation: Documentation) -> None:
        self._runner, self._limits = runner, documentation.limits
        # The faults that show on no call which the `op_api` layer was seen to make, each with why.
        self.unmade: dict[Hashable, str] = {}

    def is_documented(self, call: Call) -> bool:
        return all(x.holds(call) for x in self._limits)

    def allows(self, call: Call) -> bool:
        """A call that the user or a `main` states is taken at its word."""
        if call.origin is Origin.STATED:
            return True
        is_refused = self._runner.logged_errors(call) or self.is_refused_by_inference(call)
        return self.is_documented(call) and not is_refused

    def objection(self, call: Call) -> str:
        """Why a fault on this call may not be a bug, or nothing.

        A limit that no launch has met is ignored: it may be wrong, or misread.
        """
        if self.allows(call):
            return ""
        if self._runner.dropped_failures(call):
            return "a check of the host fails on this call, but its result is thrown away"
        launched = [x.launch.call for x in self._runner.trials]
        for limit in self._limits:
            if not limit.holds(call) and any(map(limit.holds, launched)):
                return msg(
                    "the README rules out this `{0}`, but the host accepts it", limit.subject
                )
        given = (x.given for x in self._runner.trials if x.given)
        if self.is_refused_by_inference(call) and not all(map(self.is_refused_by_inference, given)):
            return "`InferShape` refuses this call, but the tiling function accepts it"
        return ""

    def mended(self, call: Call) -> Iterator[Call]:
        """The nearest calls that the README allows, if it does not allow this one."""
        if self.is_documented(call):
            return
        for limit in (*self._limits, *self._limits):  # One mend may call for an earlier one.
            call = call if limit.holds(call) else limit.mend(call)
        retyped = (x for _, x in relatives.other_types(call, self._runner.operator.signature))
        candidates = [call] if self.is_documented(call) else filter(self.is_documented, retyped)
        yield from filter(self._runner.limit.admits, candidates)

    def plainer(self, call: Call) -> Iterator[Call]:
        """Calls with the same launch, whose inputs have the shapes that their use suggests.

        A host's unit test often gives every input the shape of the main one, even a scalar of
        which the kernel reads one element.
        """
        signature, trial = self._runner.operator.signature, self._runner.run(call)
        unread = {x.tensor: x.reached for x in trial.holes if x.kind is Misfit.UNREAD}
        trimmed = guessing.trimmed(call, signature, unread)
        for other in (*guessing.with_shape_as_value(call, signature), trimmed):
            mine, theirs = self._runner.launch(other), trial.launch
            is_same = (mine.way, mine.blocks, mine.data) == (theirs.way, theirs.blocks, theirs.data)
            if is_same and other.inputs != call.inputs and self.allows(other):
                yield other

    def is_refused_by_inference(self, call: Call) -> bool:
        """`InferShape` is not run for a call that spells out its outputs, as a unit test's does."""
        if not call.outputs:
            return False
        inferred = self._runner.launch(call._replace(outputs=()))
        return inferred.status is Acceptance.REFUSED and "`InferShape`" in inferred.reason
