"""Reasons to think that no caller may send a searched call, although nothing rules it out.

None is certain, so none changes a verdict. A finding gets the reason as a note, and the search
prefers to show a fault on another call.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from math import prod

from ascendlint.checks.launch import Trial
from ascendlint.launch import shapes
from ascendlint.launch.documented import Demand
from ascendlint.launch.trying import Runner
from ascendlint.launches import Call, Origin, Tensor
from ascendlint.messages import msg

Axis = tuple[int, int, int]  # An input's place, its rank, and the axis.


class Reservations:
    def __init__(self, runner: Runner, demands: Sequence[Sequence[Demand]]) -> None:
        """`demands` has, for each input, the README's limits that may be about one of its sizes."""
        self._runner, self._demands = runner, dict(enumerate(demands))

    def about(self, trial: Trial) -> str:
        """The first reason, or nothing."""
        call = trial.given
        if call is None or call.origin is not Origin.SEARCHED:
            return ""
        for at in sorted(self._runner.logged_errors(call), key=lambda x: (x.path, x.line)):
            if any(at not in x.launch.logged_errors for x in self._runner.trials):
                place = f"{os.path.basename(at.path)}:{at.line}"
                return msg("the host logs an error on this call ({0}), but goes on", place)
        if demand := self.broken_demand(call):
            return msg("the README has a limit that these sizes may break: {0}", demand.text)
        if name := next(self._made_up(call), ""):
            return msg("the shape of `{0}` is a guess that nothing confirms", name)
        return ""

    def broken_demand(self, call: Call) -> Demand | None:
        """A limit is not about an axis on which an example breaks it."""
        if not any(self._demands.values()):
            return None
        examples = [_axes(x) for x in self._runner.examples]
        for axis, size in _axes(call).items():
            known = [x[axis] for x in examples if axis in x]
            for demand in self._demands.get(axis[0], ()) if known or size > 1 else ():
                if not demand.holds(size) and all(map(demand.holds, known)):
                    return demand
        return None

    def _made_up(self, call: Call) -> Iterator[str]:
        """The tensors that may have to stand to the others in a way that we do not know."""
        signature = self._runner.operator.signature
        examples = [_axes(x) for x in self._runner.examples]
        if _axes(call) not in examples:
            # A size that only an output has comes from the inputs by a formula.
            derived = shapes.derived_sizes(call)
            for port, x in zip(signature.outputs, call.outputs, strict=False):
                if isinstance(x, Tensor) and not derived.isdisjoint(x.shape or ()):
                    yield port.name
        # An example of the same rank confirms an input, and so does a kernel that reads it all.
        inputs = {
            (at, len(x.shape), 0): port.name
            for at, (port, x) in enumerate(zip(signature.inputs, call.inputs, strict=False))
            if isinstance(x, Tensor) and x.value is None and x.shape and prod(x.shape) > 1
        }
        for axis, name in inputs.items() if len(inputs) > 1 else ():
            if not any(axis in x for x in examples) and not self._runner.was_whole(name):
                yield name


def _axes(call: Call) -> dict[Axis, int]:
    return {
        (at, len(tensor.shape), axis): size
        for at, operand in enumerate(call.inputs)
        for tensor in shapes.tensors_of(Call((operand,)))
        if tensor.shape and tensor.value is None
        for axis, size in enumerate(tensor.shape)
    }
