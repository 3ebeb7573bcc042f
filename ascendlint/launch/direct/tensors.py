"""A PyTorch extension's function, as a host whose shapes the search can vary."""

from __future__ import annotations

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

_SCALAR_TYPES: Final = {
    "DT_FLOAT": "Float",
    "DT_FLOAT16": "Half",
    "DT_BF16": "BFloat16",
    "DT_INT32": "Int",
    "DT_INT64": "Long",
    "DT_INT16": "Short",
    "DT_INT8": "Char",
    "DT_UINT8": "Byte",
    "DT_BOOL": "Bool",
    "DT_DOUBLE": "Double",
}
_TRIED_TYPES: Final = ("DT_FLOAT", "DT_FLOAT16", "DT_BF16", "DT_INT32")
_ATTRIBUTE_KINDS: Final = {
    **dict.fromkeys(("int", "long", "int32_t", "int64_t", "uint32_t", "size_t"), "int"),
    **dict.fromkeys(("float", "double"), "float"),
    **dict.fromkeys(("string", "string_view"), "string"),
    "bool": "bool",
    "IntArrayRef": "list_int",
}


def _presence(type: s.Expr) -> Presence | None:
    """None for a parameter that is no tensor."""
    while isinstance(type, s.Qualified | s.ReferenceTo):
        type = type.inner
    if isinstance(type, s.Name) and last_name(type) == "optional":
        is_tensor = [*map(last_name, type.parts[-1].arguments or ())] == ["Tensor"]
        return Presence.OPTIONAL if is_tensor else None
    return Presence.REQUIRED if last_name(type) == "Tensor" else None


def _constant(value: Attribute) -> Value:
    if isinstance(value, tuple):
        return Braced([*map(_constant, value)])
    if isinstance(value, float):
        return Float(value, types.DOUBLE)
    return Text(value) if isinstance(value, str) else Int(int(value or 0), types.INT64)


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
        inputs = tuple(
            Port(x.name, found) for x in self._parameters if (found := _presence(x.type))
        )
        attrs = tuple(
            AttributePort(x.name, _ATTRIBUTE_KINDS.get(last_name(x.type), ""))
            for x in self._parameters
            if not _presence(x.type)
        )
        rows = tuple(((dtype, "ND"),) * len(inputs) for dtype in _TRIED_TYPES)
        name, chip = last_name(function.node.name), CHIPS[runner.chip.arch][0]
        self.signature = Signature(name, inputs, (), attrs, rows, chip, self.position)

    def launch(self, call: Call) -> DirectLaunch:
        """The first launch that the function makes."""
        self._runner.m.is_program = False
        found = self._runner.run(self._function, call, lambda: self._arguments(call))
        return next((x for x in found if x.status is Acceptance.UNKNOWN), found[0])

    def _arguments(self, call: Call) -> list[Value]:
        inputs, attrs = iter(call.inputs), iter(call.attrs)
        given: list[Value] = []
        for parameter in self._parameters:
            if presence := _presence(parameter.type):
                given.append(self._tensor(next(inputs, None), presence, parameter.name))
            elif (value := next(attrs, None)) is not None:
                given.append(_constant(value))
            elif parameter.default is not None:
                m, scope = self._runner.m, self._function.scope
                given.append(expressions.evaluate(m, parameter.default, scope))
            else:
                raise NotUnderstood(f"`{parameter.name}` has no default: give it with --attr")
        return given

    def _tensor(self, tensor: Operand, presence: Presence, name: str) -> Value:
        m = self._runner.m
        if tensor is None and presence is Presence.OPTIONAL:
            return Braced([])
        if not isinstance(tensor, Tensor) or tensor.shape is None:
            raise NotUnderstood(f"`{name}` is not given one tensor with a shape")
        if tensor.dtype not in _SCALAR_TYPES:
            raise NotUnderstood(f"a tensor of {tensor.dtype} is not modelled")
        scalar_type = m.find(f"c10::ScalarType::{_SCALAR_TYPES[tensor.dtype]}")
        return m.call(m.find("at::empty"), [_constant(tensor.shape), scalar_type])
