"""Runs one function of the `op_api` layer, and notes the calls that it makes of the operator.

The caller of an `aclnn` function shapes its outputs, and we learn how only when a result is copied
into them. So a run goes on past a failure that the function itself returns. It counts as refused
all the same.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from ascendlint.events.target import Target
from ascendlint.frontend import syntax as s
from ascendlint.launch import library, relatives
from ascendlint.launch.chips import Chip
from ascendlint.launch.direct.tensors import constant
from ascendlint.launch.library.context import dimensions
from ascendlint.launch.library.strings import known
from ascendlint.launch.library.table import cell, part
from ascendlint.launch.op_api.sources import LayerSources, spelling
from ascendlint.launch.registration import STOPS, why_stopped
from ascendlint.launch.running import MISREAD
from ascendlint.launch.wrappers.recording import attribute, elements
from ascendlint.launches import Attribute, Call, Origin, Platform, Signature, Tensor
from ascendlint.positions import Position
from ascendlint.project.enumerations import DATA_TYPES, FORMATS
from ascendlint.specialise import calls, overloads
from ascendlint.specialise.concrete import Concrete, Fault
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Declared, Scope
from ascendlint.specialise.values import NULL, Int, Object, Pointer, Value

_STEPS = 20_000
PLAIN_FORMATS = {3: ("NCL",), 4: ("NCHW", "NHWC"), 5: ("NCDHW", "NDHWC")}  # By rank, beside ND.
_KINDS = {
    **dict.fromkeys(("int", "int8_t", "int32_t", "int64_t", "uint32_t", "uint64_t"), "int"),
    **dict.fromkeys(("float", "double"), "float"),
    **dict.fromkeys(("char*", "string"), "string"),
    "bool": "bool",
    "aclTensor*": "tensor",
    "aclIntArray*": "list_int",
    "aclFloatArray*": "list_float",
    "aclBoolArray*": "list_bool",
    "aclOpExecutor*": "executor",
    "aclOpExecutor**": "executor_result",
    "uint64_t*": "size_result",
}


class Parameter(NamedTuple):
    name: str
    kind: str  # As an attribute's, "tensor", or one of the framework's own. Empty if not known.


class Arguments(NamedTuple):
    values: tuple[Tensor | Attribute, ...]  # One for each parameter.
    platform: Platform
    is_deterministic: bool = False  # A setting of the process, which a layer may ask for.


class Source(NamedTuple):
    """The parameter that a tensor was made from."""

    parameter: int
    axes: tuple[int, ...]  # For each of the tensor's axes, the parameter's. -1 is an added 1.


class Made(NamedTuple):
    call: Call
    sources: tuple[Source | None, ...]  # Of its inputs, and then of its outputs.
    position: Position


@dataclass
class Run:
    arguments: Arguments
    made: list[Made] = field(default_factory=list)
    results: dict[int, Tensor] = field(default_factory=dict)  # What was copied into parameters.
    refused_at: Position | None = None
    diverted_at: Position | None = None  # The first launch of something else.
    obstacle: str = ""  # Why it was not followed to its end.
    comparisons: tuple[tuple[int, int], ...] = ()
    operands: dict[str, tuple[Value, ...]] = field(default_factory=dict)  # Of the next launch.


class Runner:
    def __init__(
        self, sources: LayerSources, target: Target, chip: Chip, operator: Signature
    ) -> None:
        self.operator, self._chip = operator, chip
        self.steps = 0
        natives: dict[str, Callable[..., Any]] = {
            **{f"__{x}": partial(self._note, x) for x in ("inputs", "outputs", "attributes")},
            "__launch": self._launch,
            "__launch_elsewhere": self._launch_elsewhere,
            "__infer_shape": self._infer_shape,
            "__copy_out": self._copy_out,
            "__is_deterministic": lambda _: self._run.arguments.is_deterministic,
            "op::PlatformInfo::GetSocVersion": self._soc_version,
            "op::IsPrivateFormat": _is_private,
        }
        self._m = m = Concrete(sources.translation, target, library.NATIVES | natives, sources)
        leave = partial(self._return, m.statement_handlers[s.Return])
        m.statement_handlers = {**m.statement_handlers, s.Return: leave}
        self._run = Run(Arguments((), Platform()))

    def run(self, function: Declared, arguments: Arguments) -> Run:
        m = self._m
        run = self._run = Run(arguments)
        m.given[Chip] = self._chip.on(arguments.platform)
        with m.run(_STEPS) as trace:
            try:
                pairs = enumerate(zip(parameters(function), arguments.values, strict=True))
                given = [self._argument(at, x.kind, value) for at, (x, value) in pairs]
                calls.invoke(m, overloads.as_root(m, function), None, given)
            except STOPS as error:
                if not (run.refused_at and isinstance(error, Fault)):  # The check guards that.
                    run.obstacle = why_stopped(m, error)[0]
            except MISREAD as error:
                run.obstacle = repr(error)
            if trace.logged_errors and not (run.made or run.diverted_at or run.obstacle):
                run.refused_at = run.refused_at or min(trace.logged_errors)
            run.comparisons = tuple(trace.comparisons.values())
            self.steps += trace.steps
        return run

    def _argument(self, place: int, kind: str, value: Tensor | Attribute) -> Value:
        m = self._m
        if not kind:
            raise NotUnderstood("the type of a parameter is not modelled")
        if "executor" in kind or kind == "size_result":
            return m.call(m.find(f"__{kind}_argument"), [])
        if value is None:
            return NULL
        if isinstance(value, Tensor):
            shape = value.shape or ()
            parts: list[Attribute] = [shape, tuple(range(len(shape)))]
            parts += DATA_TYPES[value.dtype], FORMATS[value.format], place
            return m.call(m.find("__tensor_argument"), [*map(constant, parts)])
        if kind.startswith("list_"):
            return m.call(m.find(f"__{kind}_argument"), [constant(value)])
        return constant(value)

    def _return(
        self, leave: Callable[..., bool], m: Concrete, node: s.Return, scope: Scope
    ) -> bool:
        goes_on = leave(m, node, scope)
        if m.frame.depth > 1 or m.frame.is_prelude:
            return goes_on
        status = m.load(m.returned)
        if not isinstance(status, Int) or status.term == 0:
            return goes_on
        # The check that failed is in a helper if there is one, and helpers stand above.
        first = min(m.trace.logged_errors, default=node.position)
        self._run.refused_at = self._run.refused_at or first
        return True

    def _soc_version(self, m: Concrete, this: Object) -> int:
        number: int = m.find("op::SocVersion").items[self.operator.chip.upper()]
        return number

    def _note(self, group: str, m: Concrete, *values: Value) -> None:
        self._run.operands[group] = values

    def _launch_elsewhere(self, m: Concrete) -> int:
        self._run.diverted_at = self._run.diverted_at or m.here()
        self._run.operands = {}
        return 0

    def _infer_shape(self, m: Concrete, *groups: Value) -> int:
        for tensor in filter(None, map(_target, self._run.operands.pop("outputs", ()))):
            flag = cell(tensor, "__has_shape")
            m.assign(flag, constant(False))
        self._run.operands = {}
        return 0

    def _launch(self, m: Concrete, name: Value, *groups: Value) -> int:
        run, operator = self._run, self.operator
        if known(m, name) != operator.name:
            return self._launch_elsewhere(m)
        inputs, outputs = (
            [*map(_target, run.operands.get(group, ()))] for group in ("inputs", "outputs")
        )
        if len(inputs) > len(operator.inputs) or len(outputs) != len(operator.outputs):
            raise NotUnderstood("the launch does not have the definition's tensors")
        inputs += [None] * (len(operator.inputs) - len(inputs))
        given = zip(run.operands.get("attributes", ()), operator.attrs, strict=False)
        call = Call(
            tuple(_tensor(m, x) if x else None for x in inputs),
            tuple(_tensor(m, x) if x else None for x in outputs),
            tuple(_attribute(m, value, port.kind) for value, port in given),
            run.arguments.platform,
            origin=Origin.SEARCHED,
        )
        call = call._replace(attrs=tuple(relatives.attributes(call, operator)))
        sources = tuple(_source(m, x) if x else None for x in inputs + outputs)
        run.made.append(Made(call, sources, m.here()))
        run.operands = {}
        return 0

    def _copy_out(self, m: Concrete, result: Value, to: Value) -> None:
        made, target = _target(result), _target(to)
        if made and target and (source := _source(m, target)):
            self._run.results[source.parameter] = _tensor(m, made)


def parameters(function: Declared) -> list[Parameter]:
    return [
        Parameter(x.name, _KINDS.get(spelling(x.type), ""))
        for x in function.node.signature.get().parameters
    ]


def _is_private(m: Concrete, number: int) -> bool:
    name = m.find("ge::Format").name_of(number)
    return "C0" in name or "FRACTAL" in name


def _target(value: Value) -> Object | None:
    if not isinstance(value, Pointer) or not isinstance(value.target, Object | None):
        raise NotUnderstood("an operand is not known")
    return value.target


def _tensor(m: Concrete, tensor: Object) -> Tensor:
    dtype = m.find("ge::DataType").name_of(m.number(tensor.field("__type")))
    layout = m.find("ge::Format").name_of(m.number(tensor.field("__stored_format")))
    made = Tensor(None, dtype, layout.removeprefix("FORMAT_"))
    if not m.number(tensor.field("__has_shape")):
        return made
    stored, origin = (dimensions(m, part(tensor, x)) for x in ("__stored", "__origin"))
    values = _target(m.load(tensor.field("__values")))
    return made._replace(
        shape=stored,
        origin_shape=None if origin == stored else origin,
        value=tuple(map(m.number, elements(m, _items(values)))) if values else None,
    )


def _items(array: Object) -> Value:
    return array.bases[0].field("__all")


def _source(m: Concrete, tensor: Object) -> Source | None:
    parameter = m.number(tensor.field("__parameter"))
    return Source(parameter, dimensions(m, part(tensor, "__axes"))) if parameter >= 0 else None


def _attribute(m: Concrete, value: Value, kind: str) -> Attribute:
    if not kind.startswith("list_"):
        return attribute(m, value, kind)
    array = _target(value)
    return attribute(m, _items(array), kind) if array else None
