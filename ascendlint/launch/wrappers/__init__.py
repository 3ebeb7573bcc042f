"""The PyTorch functions that call an operator, as a part of its host.

Such a wrapper checks its arguments, makes the outputs and some inputs, and calls the operator's
`aclnn` function. Its tiling function then takes much on trust. So each call of the search is turned
into the wrapper's arguments, and what the wrapper makes of those is the call that is launched.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ascendlint.events.target import Target
from ascendlint.launch import relatives
from ascendlint.launch.chips import chip_of
from ascendlint.launch.direct import TensorFunction
from ascendlint.launch.direct.running import Runner
from ascendlint.launch.host import Host
from ascendlint.launch.linking import Resolve
from ascendlint.launch.wrappers.calling import Wrapper
from ascendlint.launch.wrappers.recording import record
from ascendlint.launch.wrappers.sources import WrapperSources
from ascendlint.launches import Acceptance, Call, Launch, Tensor
from ascendlint.project.tree import Files

__all__ = ["WrappedHost", "read_wrappers"]

_MOST_FILES = 4


class WrappedHost:
    def __init__(self, host: Host, wrappers: Sequence[Wrapper]) -> None:
        self._host, self._wrappers = host, wrappers
        filled = {place for x in wrappers for place in x.filled_outputs}
        outputs = (
            port._replace(is_prefilled=True) if place in filled else port
            for place, port in enumerate(host.signature.outputs)
        )
        self.signature = host.signature._replace(outputs=tuple(outputs))

    def guesses(self) -> Iterator[Call]:
        """A call that each wrapper was seen to make, with the nearest row of types."""
        for call in (x.sample for x in self._wrappers):
            row = max(self.signature.rows, key=partial(_agreement, call), default=())
            yield relatives.retyped(call, row)._replace(outputs=())

    def launch(self, call: Call, steps: int) -> Launch:
        """The call is refused unless some wrapper makes it, or one like it."""
        made = [x.nearest(call) for x in self._wrappers]
        accepted = [x for x in made if x.status is Acceptance.OK and self._has_row(x.call)]
        spent = sum(x.steps for x in made)
        if not accepted:
            status = Acceptance.REFUSED if made[0].status is Acceptance.OK else made[0].status
            reason = made[0].reason or "the definition has no row for the wrapper's data types"
            return replace(made[0], call=call, status=status, reason=reason, steps=spent)
        first = next((x for x in accepted if x.call.inputs == call.inputs), accepted[0])
        launch = self._host.launch(first.call, steps)
        launch.caller, launch.arms = first.caller, launch.arms | first.arms
        launch.steps += spent
        return launch

    def _has_row(self, call: Call) -> bool:
        """The `aclnn` function refuses types that the definition does not list."""
        count = sum(isinstance(x, Tensor) for x in (*call.inputs, *call.outputs))
        rows = self.signature.rows
        return not rows or any(_agreement(call, row) == count for row in rows)


def _agreement(call: Call, row: relatives.Row) -> int:
    pairs = zip((*call.inputs, *call.outputs), row, strict=False)
    return sum(isinstance(x, Tensor) and x.dtype == dtype for x, (dtype, _) in pairs)


def read_wrappers(
    files: Files,
    paths: Sequence[str],
    host: Host,
    target: Target,
    defines: Mapping[str, str],
    resolve: Resolve,
) -> WrappedHost | None:
    """None unless every function that calls the operator can be followed to that call."""
    if (chip := chip_of(target.arch)) is None or len(paths) > _MOST_FILES:
        return None
    wrappers = []
    for path in paths:
        sources = WrapperSources(files, path, host.signature.name, target.arch, defines, resolve)
        runner = Runner(sources, target, chip, partial(record, host.signature))
        if not sources.roots:
            return None
        for function in sources.roots:
            if (wrapper := Wrapper.probe(TensorFunction(runner, function), host.signature)) is None:
                return None
            wrappers.append(wrapper)
    return WrappedHost(host, wrappers)
