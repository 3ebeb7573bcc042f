"""Works out a wrapper's arguments from a call of its operator."""

from __future__ import annotations

from typing import Any

from ascendlint.launch import guessing, relatives, shapes
from ascendlint.launch.direct import TensorFunction, probing
from ascendlint.launch.wrappers.recording import AclnnCall
from ascendlint.launches import Acceptance, Call, Launch, Origin, Signature, Tensor
from ascendlint.project.scan import squashed


class Wrapper:
    """One run that reached the operator shows where the function's arguments go."""

    def __init__(self, function: TensorFunction, operator: Signature, model: AclnnCall) -> None:
        self._function, self._operator, self._model = function, operator, model
        self.sample = self._completed(model, next(guessing.guesses(operator), Call(())))
        first, filled = len(operator.inputs), model.passed.keys() - model.blank
        self.filled_outputs = {at for at in range(len(operator.outputs)) if first + at in filled}

    @classmethod
    def probe(cls, function: TensorFunction, operator: Signature) -> Wrapper | None:
        """A parameter starts from the default of the operator's attribute of that name."""
        defaults = {squashed(x.name): x.default for x in operator.attrs if x.default is not None}
        attrs = tuple(
            defaults.get(squashed(x.name), guessing.guessed(x)) for x in function.signature.attrs
        )
        inputs = (Tensor(guessing.SHAPES[0], "DT_FLOAT"),) * len(function.signature.inputs)
        model = probing.accepted(function, Call(inputs, (), attrs, origin=Origin.SEARCHED))
        return cls(function, operator, model) if isinstance(model, AclnnCall) else None

    def nearest(self, call: Call) -> Launch:
        """What the function makes of the arguments that should lead to this call."""
        arguments = self._arguments(call)
        made = self._function.launches(arguments)[0]
        launch = Launch(call, made.status, made.reason, made.position, steps=made.steps)
        launch.arms, launch.comparisons = made.arms, made.comparisons
        if made.faults:
            launch.status, launch.reason = Acceptance.REFUSED, made.faults[0].message
        elif isinstance(made, AclnnCall):
            launch.call = self._completed(made, call)
            launch.caller = self._function.signature, arguments
        return launch

    def _by_place(self, call: Call) -> list[Any]:
        inputs, outputs = (
            [*given, *[None] * len(ports)][: len(ports)]
            for given, ports in (
                (call.inputs, self._operator.inputs),
                (call.outputs, self._operator.outputs),
            )
        )
        return [*inputs, *outputs, *relatives.attributes(call, self._operator)]

    def _arguments(self, call: Call) -> Call:
        """What is passed on as it is comes from the call. The other sizes follow the call's."""
        model, wanted = self._model, self._by_place(call)
        sizes: dict[int, int] = {}
        for place in sorted(model.passed, reverse=True):
            old, new = model.passed[place], wanted[place]
            if isinstance(old, Tensor) and isinstance(new, Tensor):
                before, after = old.shape or (), new.shape or ()
                pairs = zip(before, after, strict=True) if len(before) == len(after) else ()
                sizes.update(reversed([*pairs]))
        resized = shapes.resized(model.call, sizes)
        inputs, attrs = [*resized.inputs], [*resized.attrs]
        names = [x.name for x in self._function.signature.attrs]
        for place, source in model.sources.items():
            if isinstance(source, str):
                if source in names and wanted[place] is not None:
                    attrs[names.index(source)] = wanted[place]
            elif source >= 0 and place < len(self._operator.inputs):
                given, passed = model.call.inputs[source], model.passed[place]
                inputs[source] = _source_of(wanted[place], inputs[source], given, passed)
        return call._replace(inputs=tuple(inputs), outputs=(), attrs=tuple(attrs))

    def _completed(self, made: AclnnCall, call: Call) -> Call:
        """What the function did not settle, such as a size that rests on data, is the call's."""
        parts = self._by_place(call)
        inputs, outputs = len(self._operator.inputs), len(self._operator.outputs)
        for place in range(inputs, inputs + outputs):
            if parts[place] is None and place not in made.passed:
                parts[place] = Tensor(None, self._output_type(made, place))
        for place, value in made.passed.items():
            if isinstance(value, Tensor) and self._operator.rows:
                value = value._replace(format=self._operator.rows[0][place][1])
            parts[place] = value
        return call._replace(
            inputs=tuple(parts[:inputs]),
            outputs=tuple(parts[inputs : inputs + outputs]),
            attrs=tuple(parts[inputs + outputs :]),
            origin=Origin.SEARCHED,
        )

    def _output_type(self, made: AclnnCall, place: int) -> str:
        known = [(at, x.dtype) for at, x in made.passed.items() if isinstance(x, Tensor)]
        rows = (x for x in self._operator.rows if all(x[at][0] == dtype for at, dtype in known))
        return next((x[place][0] for x in rows), "DT_FLOAT")


def _source_of(wanted: Any, resized: Any, given: Any, passed: Any) -> Any:
    """The argument that should arrive as `wanted`, if `given` was seen to arrive as `passed`."""
    if not (isinstance(wanted, Tensor) and isinstance(passed, Tensor)):
        return resized if wanted else None
    shape = wanted.shape if passed.shape == given.shape else resized.shape
    return Tensor(shape, wanted.dtype if passed.dtype == given.dtype else given.dtype)
