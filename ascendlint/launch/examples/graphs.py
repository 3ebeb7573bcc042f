"""The examples that build a graph of one operator for the graph engine: `test_geir_*.cpp`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import field

from ascendlint.frontend import syntax as s
from ascendlint.launch.examples.binding import Example, Inexact, tensor_of
from ascendlint.launch.examples.harnesses import Harness, attribute_value, examples_of
from ascendlint.launch.examples.literals import UNKNOWN
from ascendlint.launches import Port, Signature, Tensor
from ascendlint.project.tree import Files
from ascendlint.records import record

_PROPERTIES = ("Shape", "Format", "DataType")  # Of a `TensorDesc`, as its constructor takes them.


def graph_examples(files: Files, path: str, signature: Signature) -> Iterator[Example]:
    """The operator's nodes. Their outputs are left to `InferShape`, as the engine leaves them."""
    return examples_of(_Graph, "main", files, path, signature)


@record
class _Built:
    """A node or a `TensorDesc`: the last argument that each of its methods was given."""

    given: dict[str, object] = field(default_factory=dict)


class _Graph(Harness):
    def run(self, function: s.Function, parameter: object) -> None:
        self._nodes: list[_Built] = []
        super().run(function, parameter)
        for node in self._nodes:
            with suppress(Inexact):
                self.found.append(self._example(node))

    def call(self, name: str, receiver: object, arguments: list[object]) -> object:
        if isinstance(receiver, _Built):
            if name.startswith("Get") or not arguments:
                return UNKNOWN
            receiver.given[name] = arguments[-1]
            return receiver
        if name == "TensorDesc":
            return _Built({f"Set{x}": y for x, y in zip(_PROPERTIES, arguments, strict=False)})
        if self.is_operator(name):
            self._nodes.append(node := _Built())
            return node
        return _Built() if name in ("Data", "Const") else NotImplemented

    def _example(self, node: _Built) -> Example:
        given = (node.given.get(f"set_attr_{x.name}") for x in self.signature.attrs)
        attrs = [*map(attribute_value, given)]
        if any(x.startswith("set_dynamic_input") for x in node.given):
            raise Inexact
        return Example(0, [_input(node, x) for x in self.signature.inputs], (), attrs)


def _input(node: _Built, port: Port) -> Tensor | None:
    """The elements of a constant come from code that is not followed."""
    if (source := node.given.get(f"set_input_{port.name}")) is None:
        return None
    if port.is_constant or not isinstance(source, _Built):
        raise Inexact
    desc = source.given.get("update_output_desc_y") or source.given.get("update_input_desc_x")
    if not isinstance(desc, _Built):
        raise Inexact
    shape, layout, dtype = (desc.given.get(f"Set{x}", UNKNOWN) for x in _PROPERTIES)
    return tensor_of(shape, dtype, layout)
