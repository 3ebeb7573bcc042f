"""A PyTorch extension's function, as a host whose shapes the search can vary."""

from __future__ import annotations

from itertools import chain, repeat
from typing import Final

from ascendlint.frontend import syntax as s
from ascendlint.launch.direct.recording import DirectLaunch
from ascendlint.launch.direct.running import Runner
from ascendlint.launch.trees import last_name
from ascendlint.launches import (
    Acceptance,
    Attribute,
    AttributePort,
    Call,
    Operand,
    Port,
    Presence,
    Signature,
    Tensor,
)
from ascendlint.specialise import expressions, types
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Declared
from ascendlint.specialise.values import Braced, Float, Int, Text, Value
from ascendlint.targets import CHIPS

# The values of `c10::ScalarType`.
SCALAR_TYPES: Final = {
    "DT_UINT8": 0,
    "DT_INT8": 1,
    "DT_INT16": 2,
    "DT_INT32": 3,
    "DT_INT64": 4,
    "DT_FLOAT16": 5,
    "DT_FLOAT": 6,
    "DT_DOUBLE": 7,
    "DT_BOOL": 11,
    "DT_BF16": 15,
}
TRIED_TYPES: Final = ("DT_FLOAT", "DT_FLOAT16", "DT_BF16", "DT_INT32")
_ATTRIBUTE_KINDS: Final = {
    **dict.fromkeys(("int", "long", "int32_t", "int64_t", "uint32_t", "size_t", "SymInt"), "int"),
    **dict.fromkeys(("float", "double", "Scalar"), "float"),
    **dict.fromkeys(("string", "string_view"), "string"),
    "bool": "bool",
    **dict.fromkeys(("IntArrayRef", "int[]", "int32_t[]", "int64_t[]"), "list_int"),
    **dict.fromkeys(("float[]", "double[]"), "list_float"),
}


def _unwrapped(type: s.Expr) -> tuple[str, Presence]:
    """The name of a parameter's type, or of what it holds if it is an `optional`."""
    while isinstance(type, s.Qualified | s.ReferenceTo):
        type = type.inner
    name = last_name(type)
    arguments = type.parts[-1].arguments if isinstance(type, s.Name) and name else None
    if arguments and name == "optional":
        return _unwrapped(arguments[0])[0], Presence.OPTIONAL
    if arguments and name in ("vector", "ArrayRef"):
        return f"{last_name(arguments[0])}[]", Presence.REQUIRED
    return name, Presence.REQUIRED


def constant(value: Attribute) -> Value:
    if isinstance(value, tuple):
        return Braced([*map(constant, value)])
    if isinstance(value, float):
        return Float(value, types.DOUBLE)
    if isinstance(value, str):
        return Text(value)
    return Int(0 if value is None else value + 0, types.INT64)  # `int()` would end a size's trace.


class TensorFunction:
    """Its tensor parameters are the inputs, and its others the attributes.

    It declares no types, so each row gives all the tensors one, and the function refuses those
    that it checks for. A check that is not understood makes the launch unknown.
    """

    def __init__(self, runner: Runner, function: Declared) -> None:
        self._runner = runner
        self._function = function
        self._parameters: tuple[s.Parameter, ...] = function.node.signature.get().parameters
        self.position = function.node.position
        self.core_counts = runner.chip.core_counts
        self.system_workspace = runner.chip.workspace
        kinds = [(x.name, *_unwrapped(x.type)) for x in self._parameters]
        inputs = tuple(Port(name, presence) for name, type, presence in kinds if type == "Tensor")
        attrs = tuple(
            AttributePort(name, _ATTRIBUTE_KINDS.get(type, ""))
            for name, type, _ in kinds
            if type != "Tensor"
        )
        rows = tuple(((dtype, "ND"),) * len(inputs) for dtype in TRIED_TYPES)
        name, chip = last_name(function.node.name), CHIPS[runner.chip.arch][0]
        self.signature = Signature(name, inputs, (), attrs, rows, chip, self.position)

    def launch(self, call: Call) -> DirectLaunch:
        """The first launch that the function makes."""
        self._runner.m.passes_checks = False
        found = self.launches(call)
        return next((x for x in found if x.status is Acceptance.UNKNOWN), found[0])

    def launches(self, call: Call) -> list[DirectLaunch]:
        return self._runner.run(self._function, call, lambda: self._arguments(call))

    def _arguments(self, call: Call) -> list[Value]:
        inputs, attrs = enumerate(chain(call.inputs, repeat(None))), iter(call.attrs)
        given: list[Value] = []
        for parameter in self._parameters:
            type, presence = _unwrapped(parameter.type)
            if type == "Tensor":
                given.append(self._tensor(*next(inputs), presence, parameter.name))
            elif (value := next(attrs, None)) is not None:
                given.append(constant(value))
            elif parameter.default is not None:
                m, scope = self._runner.m, self._function.scope
                given.append(expressions.evaluate(m, parameter.default, scope))
            elif presence is Presence.OPTIONAL:
                given.append(Braced([]))
            else:
                raise NotUnderstood(f"`{parameter.name}` has no default: give it with --attr")
        return given

    def _tensor(self, place: int, tensor: Operand, presence: Presence, name: str) -> Value:
        m = self._runner.m
        if tensor is None and presence is Presence.OPTIONAL:
            return Braced([])
        if not isinstance(tensor, Tensor) or tensor.shape is None:
            raise NotUnderstood(f"`{name}` is not given one tensor with a shape")
        if tensor.dtype not in SCALAR_TYPES:
            raise NotUnderstood(f"a tensor of {tensor.dtype} is not modelled")
        scalar_type = Int(SCALAR_TYPES[tensor.dtype], m.find("c10::ScalarType"))
        arguments = [constant(tensor.shape), scalar_type, constant(place)]
        return m.call(m.find("at::__argument"), arguments)
