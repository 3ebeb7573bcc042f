"""What the vendor's test harnesses mean: host unit tests, and the examples of an aclnn function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import field
from math import prod

from ascendlint.errors import InputError
from ascendlint.frontend import syntax as s
from ascendlint.launch.examples.binding import (
    Example,
    Inexact,
    items_of,
    shape_of,
    tensor_of,
    with_elements,
)
from ascendlint.launch.examples.literals import TEST_CASE, UNKNOWN, Names, Script, Variable, Word
from ascendlint.launches import Operand, Port, Presence, Signature, Tensor
from ascendlint.project import scan
from ascendlint.project.dtypes import dtype_named
from ascendlint.project.enumerations import DATA_TYPES
from ascendlint.project.tree import Files
from ascendlint.records import record

_SUCCESS = "GRAPH_SUCCESS"
_AGGREGATES = frozenset({"StorageShape", "TensorDescription", "OpAttr", "make_pair", "pair"})
_SIDES = ("MutableOriginShape", "MutableStorageShape")


def unit_test_examples(files: Files, path: str, signature: Signature) -> Iterator[Example]:
    """The cases that expect the tiling function to succeed."""
    return examples_of(_UnitTests, TEST_CASE, files, path, signature)


def aclnn_examples(files: Files, path: str, signature: Signature) -> Iterator[Example]:
    """The calls of `aclnnNameGetWorkspaceSize` whose arguments are just the definition's."""
    return examples_of(_AclnnExample, "main", files, path, signature)


class Harness(Script):
    def __init__(self, path: str, text: str, signature: Signature) -> None:
        super().__init__(path, text)
        self.signature = signature
        self.found: list[Example] = []

    def is_operator(self, name: str) -> bool:
        return scan.squashed(name) == scan.squashed(self.signature.name)


def attribute_value(value: object) -> object:
    """An attribute may name a data type, as `ge::DT_INT8` or `ACL_INT8`. No other name is known."""
    if not isinstance(value, Word):
        return value
    if (number := DATA_TYPES.get(value.replace("ACL_", "DT_", 1))) is None:
        raise Inexact
    return number


def examples_of(
    harness: type[Harness], root: str, files: Files, path: str, signature: Signature
) -> Iterator[Example]:
    with suppress(InputError):  # A test past the front end's limits gives no examples.
        script = harness(path, files.text(path), signature)
        for function in script.declarations(root):
            if not isinstance(function, s.Function):
                continue
            for parameter in script.parameters(function):
                script.found = []
                script.run(function, parameter)
                yield from (x._replace(line=function.position.line) for x in script.found)


@record
class _Parameters:
    """A `TilingContextPara`: the arguments of its constructor."""

    arguments: list[object]


@record
class _Faker:
    """A `TilingContextFaker`, or the context that it built: the arguments of each call."""

    calls: dict[str, list[list[object]]] = field(default_factory=dict)

    def given(self, method: str, place: int = 0) -> Sequence[object]:
        arguments = self.calls.get(method, [[]])[-1]
        return items_of(arguments[place]) if place < len(arguments) else ()


class _UnitTests(Harness):
    _tiled: _Parameters | _Faker | None = None  # Its tiling ran, and no assertion has judged it.
    _operator: object = None

    def run(self, function: s.Function, parameter: object) -> None:
        self._tiled = self._operator = None
        super().run(function, parameter)

    def inlines(self, name: str) -> bool:
        return name != "SetConstInput"

    def _call(self, node: s.Call, names: Names) -> object:
        """`shape.MutableStorageShape().AppendDim(n)` builds a `StorageShape` by the size."""
        match node:
            case s.Call(s.Member(s.Call(s.Member(owner, side)), method), (argument,)):
                shapes = self._value(owner, names) if side.plain in _SIDES else None
                if isinstance(shapes, tuple) and method.plain in ("AppendDim", "SetDimNum"):
                    pair, at = [*(shapes or ((), ()))], _SIDES.index(side.plain)
                    size = self._value(argument, names)
                    longer = (*items_of(pair[at]), size)
                    pair[at] = longer if method.plain == "AppendDim" else UNKNOWN if size else ()
                    self._assign(owner, tuple(pair), names)
                    return UNKNOWN
        return super()._call(node, names)

    def call(self, name: str, receiver: object, arguments: list[object]) -> object:
        first = arguments[0] if arguments else None
        if name in _AGGREGATES:
            return first if len(arguments) == 1 else tuple(arguments)
        if name == "TilingContextPara":
            self._operator = first
            return _Parameters(arguments)
        if name == "SetConstInput" and len(arguments) == 5:  # (place, type, data, size, list)
            return Variable((*items_of(arguments[4]), (first, arguments[2])))
        if name == "TilingContextFaker":
            return _Faker()
        if name in ("GetOpImpl", "SetOpType"):
            self._operator = first
        if isinstance(receiver, _Faker):
            receiver.calls.setdefault(name, []).append(arguments)
            return UNKNOWN if name.startswith("Get") and name != "GetContext" else receiver
        if name.startswith(("EXPECT_", "ASSERT_")):
            verdicts = [x for x in arguments if isinstance(x, Word) and x.startswith("GRAPH_")]
            if verdicts:
                self._judge(name.endswith("_EQ") and set(verdicts) == {_SUCCESS})
            elif name.endswith(("_TRUE", "_FALSE")) and first is self._tiled:
                self._judge(name.endswith("_TRUE"))
            return UNKNOWN
        if isinstance(first, _Parameters | _Faker):
            self._tiled = first
            if name.startswith("ExecuteTestCase"):
                self._judge(arguments[1:2] == [_SUCCESS])
            return first
        return UNKNOWN if name == "GetOpImpl" else NotImplemented

    def _judge(self, succeeds: bool) -> None:
        case, self._tiled = self._tiled, None
        is_other = type(self._operator) is str and not self.is_operator(self._operator)
        if case and succeeds and not is_other:
            with suppress(Inexact):
                example = self._faked(case) if isinstance(case, _Faker) else self._described(case)
                self.found.append(example)

    def _described(self, case: _Parameters) -> Example:
        lists = []  # Inputs, outputs, then perhaps attributes, then perhaps two lists of counts.
        for argument in case.arguments[1:]:
            if not isinstance(argument, tuple):
                break
            lists.append(argument)
        if len(lists) < 2:
            raise Inexact
        inputs, outputs, *rest = lists
        has_attrs = bool(rest) and all(isinstance(item, tuple) for item in rest[0])
        attrs = rest.pop(0) if has_attrs else ()
        counts = rest if len(rest) > 1 else [(), ()]  # One tuple alone is the compile info.
        return self._example(
            [_described_tensor(items_of(item)) for item in _unwrapped(inputs)],
            [_described_tensor(items_of(item)) for item in _unwrapped(outputs)],
            counts,
            attrs,
        )

    def _faked(self, case: _Faker) -> Example:
        if case.calls.keys() & {"InputTensors", "OutputTensors", "Attrs", "Attr"}:
            raise Inexact
        inputs, outputs = _faked_tensors(case, "Input"), _faked_tensors(case, "Output")
        for constant in map(items_of, case.given("ConstInput")):
            match constant:
                case (int(place), elements) if 0 <= place < len(inputs) and (x := inputs[place]):
                    inputs[place] = _as_constant(x, elements)
                case _:
                    raise Inexact
        counts = [case.given("IrInstanceNum", place) for place in (0, 1)]
        attrs = [x for call in case.calls.get("NodeAttrs", ()) if call for x in items_of(call[0])]
        return self._example(inputs, outputs, counts, attrs)

    def _example(
        self,
        inputs: Sequence[Tensor | None],
        outputs: Sequence[Tensor | None],
        counts: Sequence[object],
        attrs: Sequence[object],
    ) -> Example:
        ports = self.signature
        if any(tensor and tensor.shape is None for tensor in inputs):
            raise Inexact
        # Tests write a shape of rank 0 for an absent input, and for an output that is not read.
        given = [
            None if port.presence is Presence.OPTIONAL and _has_rank_0(operand) else operand
            for operand, port in zip(
                _grouped(inputs, counts[0], ports.inputs), ports.inputs, strict=False
            )
        ]
        outputs = [x._replace(shape=None) if x and _has_rank_0(x) else x for x in outputs]
        pairs = [items_of(pair) for pair in attrs]  # Attributes go by place, whatever their names.
        if any(len(pair) != 2 for pair in pairs):
            raise Inexact
        values = [attribute_value(pair[1]) for pair in pairs]
        return Example(0, given, _grouped(outputs, counts[1], ports.outputs), values)


def _unwrapped(items: object) -> Sequence[object]:
    """`{{a, b}}` initialises a list as `{a, b}` does. Here `a` and `b` are braces themselves."""
    match items_of(items):
        case [tuple(inner)] if all(isinstance(x, tuple) for x in inner):
            return inner
    return items_of(items)


def _has_rank_0(operand: Operand) -> bool:
    return isinstance(operand, Tensor) and operand.shape == ()


def _faked_tensors(case: _Faker, side: str) -> list[Tensor | None]:
    """Each has a shape, and a call of `NodeInputTd(place, type, origin format, stored format)`."""
    typings = case.calls.get(f"Node{side}Td", ())
    tensors: list[Tensor | None] = []
    for place, shapes in enumerate(case.given(f"{side}Shapes")):
        typed = [arguments for arguments in typings if len(arguments) > 3 and arguments[0] == place]
        if shapes is not None and not typed:
            raise Inexact
        tensors.append(None if shapes is None else _stored_tensor(shapes, *typed[-1][1:4:2]))
    return tensors


def _stored_tensor(shapes: object, dtype: object, layout: object) -> Tensor:
    """`shapes` is a `StorageShape`: the logical shape, and then the stored one."""
    pair = [x[0] if x and isinstance(x[0], tuple) else x for x in map(items_of, items_of(shapes))]
    pair = pair or [(), ()]
    if len(pair) != 2:
        raise Inexact
    if any(size in (-1, -2) for size in items_of(pair[1])):  # The graph engine's "not known".
        return tensor_of(None, dtype, layout)
    return tensor_of(pair[1], dtype, layout, pair[0])


def _described_tensor(description: Sequence[object]) -> Tensor:
    """`{shapes, type, format}`, and for a constant input `true` and its elements."""
    if len(description) < 3:
        raise Inexact
    tensor = _stored_tensor(*description[:3])
    if len(description) < 5 or not description[3] or description[4] is None:
        return tensor
    return _as_constant(tensor, description[4])


def _as_constant(tensor: Tensor, elements: object) -> Tensor:
    """`elements` is what a pointer leads to, which may be more than the tensor holds."""
    if isinstance(elements, tuple):
        elements = elements[: prod(tensor.shape or ())]
    return with_elements(tensor, elements)


def _grouped(flat: Sequence[Tensor | None], given: object, ports: Sequence[Port]) -> list[Operand]:
    """Share out a flat list of tensors. `given` says how many each port has, or is empty."""
    counts = list(shape_of(given))
    if sum(counts) != len(flat):
        if any(count != 1 and flat[at : at + 1] != [None] for at, count in enumerate(counts)):
            raise Inexact
        counts = [1] * len(flat)
    if len(flat) > len(ports) and set(counts) == {1}:
        lists = [at for at, port in enumerate(ports) if port.presence is Presence.DYNAMIC]
        if len(lists) != 1:
            raise Inexact
        counts = [1] * len(ports)
        counts[lists[0]] += len(flat) - len(ports)
    operands: list[Operand] = []
    for count in counts:
        group, flat = [x for x in flat[:count] if x is not None], flat[count:]
        operands.append(group if len(group) > 1 else next(iter(group), None))
    return operands


class _AclnnExample(Harness):
    def inlines(self, name: str) -> bool:
        return name != "CreateAclTensor"

    def call(self, name: str, receiver: object, arguments: list[object]) -> object:
        first = arguments[0] if arguments else None
        words = [x.removeprefix("ACL_") for x in arguments if isinstance(x, Word)]
        types = [x for x in words if dtype_named(x)]
        layout = next((x for x in words if x.startswith("FORMAT_")), "ND")
        match name, len(types):
            case "CreateAclTensor", 1 if len(arguments) > 3:  # (elements, shape, ..., result)
                return Variable(_Created(first, arguments[1], types[0]))
            case "aclCreateTensor", 1:
                return _Created(UNKNOWN, first, types[0], layout)
            case "aclCreateScalar", 1:
                return _Scalar(first, types[0])
            case "aclCreateIntArray" | "aclCreateFloatArray" | "aclCreateTensorList", _:
                return first
        if self.is_operator(name.removeprefix("aclnn").removesuffix("GetWorkspaceSize")):
            with suppress(Inexact):
                self.found.append(self._example(arguments[:-2]))
        return NotImplemented

    def _example(self, arguments: list[object]) -> Example:
        """The arguments must be the inputs, the attributes and the outputs, in that order.

        An output that has the name of an input is that input, and is not passed again.
        """
        ports = self.signature
        names = [x.name for x in ports.inputs]
        own = [x for x in ports.outputs if x.name not in names]
        first_output = len(arguments) - len(own)
        given = arguments[len(names) : first_output]
        if first_output < len(names) or len(given) not in (0, len(ports.attrs)):
            raise Inexact
        attrs = [attribute_value(x.value if isinstance(x, _Scalar) else x) for x in given]
        tensors = (*arguments[: len(names)], *arguments[first_output:])
        passed = zip((*ports.inputs, *own), tensors, strict=True)
        operands = {port.name: _created_operand(argument, port) for port, argument in passed}
        outputs = [operands[x.name] for x in ports.outputs]
        return Example(0, [operands[x] for x in names], outputs, attrs)


@record
class _Created:
    elements: object
    shape: object
    dtype: str
    layout: str = "ND"


@record
class _Scalar:
    value: object
    dtype: str


def _created_operand(argument: object, port: Port) -> Operand:
    if argument is None:
        return None
    if port.presence is Presence.DYNAMIC and isinstance(argument, tuple):
        return [_created_tensor(x, port) for x in argument]
    return _created_tensor(argument, port)


def _created_tensor(argument: object, port: Port) -> Tensor:
    """Where the definition has a tensor, a scalar or an `aclIntArray` is passed as a vector."""
    if isinstance(argument, _Scalar):
        argument = _Created(argument.value, (1,), argument.dtype)
    elif isinstance(argument, tuple) and port.is_constant:
        argument = _Created(argument, (len(argument),), "INT64")
    if not isinstance(argument, _Created):
        raise Inexact
    tensor = tensor_of(items_of(argument.shape), argument.dtype, argument.layout)
    return with_elements(tensor, argument.elements) if port.is_constant else tensor
