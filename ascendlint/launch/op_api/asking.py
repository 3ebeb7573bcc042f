"""Looks for the arguments with which one function of the layer makes a given call.

The first arguments are a guess. Each run that reaches the launch shows which parameter each tensor
came from, and how its axes were moved, and the arguments are mended by that. Then formats, types,
switches and modes are tried in turn, for as long as the call that is made gets nearer.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from ascendlint.launch import shapes
from ascendlint.launch.op_api.running import (
    PLAIN_FORMATS,
    Arguments,
    Made,
    Parameter,
    Run,
    Runner,
    Source,
    parameters,
)
from ascendlint.launches import Call, Tensor
from ascendlint.project.scan import squashed
from ascendlint.specialise.scopes import Declared

_MOST_MENDS = 3  # One for the inputs' axes, one for the outputs, and one to see that they hold.
_MODES = range(-1, 8)  # The values that are tried for an integer.
_TYPES = ("DT_FLOAT", "DT_FLOAT16", "DT_BF16", "DT_INT32", "DT_INT64", "DT_INT8", "DT_BOOL")
_BLANK: dict[str, Any] = {
    "int": 0,
    "bool": False,
    "float": 0.0,
    "string": "",
    "list_float": (0.0,) * 3,
    "list_bool": (True,) * 2,
}

Sources = tuple[Source | None, ...]


class Difference(NamedTuple):
    place: int  # Among the operator's inputs, outputs and attributes.
    aspect: str  # "presence", "rank", "shape", "dtype", "format" or "value".


class Near(NamedTuple):
    """A call that the function was seen to make."""

    differences: list[Difference]
    made: Made

    @property
    def is_comparable(self) -> bool:
        """A call whose inputs have other ranks says little about the one that was wanted."""
        count = len(self.made.call.inputs)
        return all(x.aspect != "rank" or x.place >= count for x in self.differences)


@dataclass
class Answer:
    runs: list[Run] = field(default_factory=list)
    near: list[Near] = field(default_factory=list)
    best: Run | None = None  # The one that got furthest.

    @property
    def is_made(self) -> bool:
        return any(not x.differences for x in self.near)


class Entry:
    def __init__(
        self, runner: Runner, function: Declared, compare: Callable[[Call, Call], list[Difference]]
    ) -> None:
        self._runner, self._function, self._compare = runner, function, compare
        self.position = function.node.position
        self.parameters = parameters(function)
        self._runs: dict[str, Run] = {}
        self.launching: list[Run] = []  # The runs that reached the launch, even past a refusal.

    def ask(self, call: Call, has_budget: Callable[[], bool]) -> Answer | None:
        """None if the budget ran out. `call` has its outputs and all its attributes."""
        answer = Answer()
        best: tuple[tuple[int, int], Arguments] | None = None
        pending = self._starts(call)
        while True:
            before = best
            for arguments in pending:
                if not has_budget():
                    return None
                run = self._settled(arguments, call)
                near = [Near(self._compare(x.call, call), x) for x in run.made]
                answer.runs.append(run)
                answer.near += [] if run.refused_at else near
                if answer.is_made:
                    return answer
                near = [x for x in near if x.is_comparable]
                distance = min((len(x.differences) for x in near), default=0)
                rank = (2 * bool(run.refused_at or run.obstacle) + (not near), distance)
                if best is None or rank < best[0]:
                    best, answer.best = (rank, run.arguments), run
            if best is None or best is before or all(x.obstacle for x in answer.runs):
                return answer
            pending = self._variations(best[1], call)

    def _run(self, arguments: Arguments) -> Run:
        if (key := repr(arguments)) not in self._runs:
            run = self._runs[key] = self._runner.run(self._function, arguments)
            self.launching += [run] if run.made else []
        return self._runs[key]

    def _settled(self, arguments: Arguments, call: Call) -> Run:
        for _ in range(_MOST_MENDS):
            run = self._run(arguments)
            if run.made:
                arguments = _leading_to(call, arguments, run.made[0].sources)
            if arguments == run.arguments and not run.refused_at:
                break
            read = {x.parameter for made in run.made for x in made.sources if x}
            for at, result in run.results.items():
                given = arguments.values[at]
                if isinstance(given, Tensor) and at not in read:
                    shape = given.shape if result.shape is None else result.shape
                    arguments = _with(arguments, {at: Tensor(shape, result.dtype, given.format)})
        return run

    def _starts(self, call: Call) -> Iterator[Arguments]:
        """With each format, and each way in which tensors have been seen to reach the launch."""
        guess = Arguments(tuple(self._guessed(call)), call.platform)
        yield from _with_formats(guess)
        if not any(x.made or x.results for x in map(self._run, _with_formats(guess))):
            yield from (x for other in _with_other_ranks(guess) for x in _with_formats(other))
        for sources in dict.fromkeys(x.made[0].sources for x in self.launching):
            yield from _with_formats(_leading_to(call, guess, sources))

    def _guessed(self, call: Call) -> Iterator[Any]:
        """A parameter starts from the call's part of that name, or else the next of its kind."""
        operator = self._runner.operator
        parts: list[tuple[str, str, Any]] = []
        for port, x in zip((*operator.inputs, *operator.outputs), parts_of(call), strict=False):
            parts.append((squashed(port.name), "tensor", x._replace(value=None) if x else None))
            if x and x.value and "INT" in x.dtype:
                parts.append((squashed(port.name), "list_int", x.value))
        attrs = zip(operator.attrs, call.attrs, strict=False)
        parts += ((squashed(port.name), port.kind, x) for port, x in attrs)
        names = {squashed(x.name) for x in self.parameters}
        spare = [x for x in parts if x[0] not in names]
        last = shapes.tensors_of(call)[-1]
        for parameter in self.parameters:
            own = (x for x in parts if x[:2] == (squashed(parameter.name), parameter.kind))
            is_named = any(x[0] == squashed(parameter.name) for x in parts)
            others = (x for x in spare if x[1] == parameter.kind and not is_named)
            found = next(chain(own, others), None)
            spare = [x for x in spare if x is not found]
            value = found[2] if found else _blank(parameter, last)
            is_shapeless = isinstance(value, Tensor) and value.shape is None
            yield value._replace(shape=shapes.tensors_of(call)[0].shape) if is_shapeless else value

    def _variations(self, arguments: Arguments, call: Call) -> Iterator[Arguments]:
        given = [*enumerate(zip(self.parameters, arguments.values, strict=True))]
        for at, (parameter, value) in given:
            others: Sequence[Any] = ()
            if parameter.kind == "bool":
                others = (not value,)
            elif parameter.kind == "int":
                others = (*(x for x in call.attrs if type(x) is int), *_MODES)
            elif parameter.kind == "string":
                others = [x for x in call.attrs if isinstance(x, str)]
            elif parameter.kind == "list_bool":
                others = ((True,) * 2, (True,) * 3)
            yield from (_with(arguments, {at: x}) for x in dict.fromkeys(others) if x != value)
        reals = {at: x for at, (_, x) in given if isinstance(x, float) and x}
        yield _with(arguments, {at: 1 / x for at, x in reals.items()})
        yield _with(arguments, dict.fromkeys(reals, 0.0))
        yield arguments._replace(is_deterministic=not arguments.is_deterministic)
        tensors = _tensors(arguments)
        for old in dict.fromkeys(x.dtype for x in tensors.values()):
            for new in _TYPES:
                alike = {at: x._replace(dtype=new) for at, x in tensors.items() if x.dtype == old}
                yield _with(arguments, alike)


def parts_of(call: Call) -> tuple[Any, ...]:
    return (*call.inputs, *call.outputs, *call.attrs)


def _blank(parameter: Parameter, tensor: Tensor) -> Any:
    if parameter.kind == "tensor":
        return tensor._replace(value=None)
    return tensor.shape if parameter.kind == "list_int" else _BLANK.get(parameter.kind)


def _with(arguments: Arguments, changes: dict[int, Any]) -> Arguments:
    values = (changes.get(at, x) for at, x in enumerate(arguments.values))
    return arguments._replace(values=tuple(values))


def _tensors(arguments: Arguments) -> dict[int, Tensor]:
    return {at: x for at, x in enumerate(arguments.values) if isinstance(x, Tensor)}


def _with_formats(arguments: Arguments) -> Iterator[Arguments]:
    tensors = _tensors(arguments)
    rank = max((len(x.shape or ()) for x in tensors.values()), default=0)
    widest = {at: x for at, x in tensors.items() if len(x.shape or ()) == rank}
    others = (
        _with(arguments, {at: x._replace(format=layout) for at, x in widest.items()})
        for layout in ("ND", *PLAIN_FORMATS.get(rank, ()))
    )
    return iter(dict.fromkeys((arguments, *others)))


def _with_other_ranks(arguments: Arguments) -> Iterator[Arguments]:
    """For a function that serves images of one axis more or less than the call's."""
    changes: tuple[Callable[[Any], Any], ...] = (lambda x: x[1:], lambda x: x[:1] + x)
    lists = {at: x for at, x in enumerate(arguments.values) if type(x) is tuple}
    for change in changes:
        tensors = {at: x._replace(shape=change(x.shape)) for at, x in _tensors(arguments).items()}
        yield _with(arguments, tensors | {at: change(x) for at, x in lists.items()})


def _leading_to(call: Call, arguments: Arguments, sources: Sources) -> Arguments:
    """With the tensors that would arrive as the call's, if they took these ways."""
    changes: dict[int, Any] = {}
    for wanted, source in zip(parts_of(call), sources, strict=False):
        if source is None or source.parameter in changes:
            continue
        given = arguments.values[source.parameter]
        if wanted is None:
            changes[source.parameter] = None
        elif isinstance(given, Tensor) and len(wanted.shape or ()) == len(source.axes):
            pairs = sorted(zip(source.axes, wanted.shape or (), strict=True))
            shape = tuple(size for axis, size in pairs if axis >= 0)
            changes[source.parameter] = given._replace(shape=shape)
    return _with(arguments, changes)
