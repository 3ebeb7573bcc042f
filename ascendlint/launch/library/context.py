"""The contexts through which a tiling function or `InferShape` sees one call."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from functools import partial

from ascendlint.launch.library import containers
from ascendlint.launch.library.table import NATIVES, cell, make, native, part, set_number
from ascendlint.launches import Attribute, Call, Operand, Signature, Tensor
from ascendlint.messages import msg
from ascendlint.project.enumerations import DATA_TYPES, ELEMENT_CODES, FORMATS, size_of
from ascendlint.specialise import types
from ascendlint.specialise.concrete import Concrete, memory
from ascendlint.specialise.concrete.evaluator import GIVEN
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.types import ClassType, Type
from ascendlint.specialise.values import Array, Cell, Object, Pointer, Text, Unknown, Value

MOST_DIMENSIONS = 25
_INVALID_KEY = (1 << 64) - 1
_ATTRIBUTE_TYPES = {"int": types.INT64, "float": types.FLOAT, "bool": types.BOOL}
_ATTRIBUTE_CODES = {"int": "q", "float": "f", "bool": "?"}
_PLAIN_FORMATS = ("ND", "NCHW", "NHWC", "HWCN", "NCDHW", "NDHWC", "DHWCN", "NCL", "CHWN", "DHWNC")


def tensors_of(operand: Operand) -> list[Tensor]:
    return operand if isinstance(operand, list) else [operand] if operand else []


class Invocation:
    """One call, as one run of host code sees it."""

    def __init__(self, m: Concrete, signature: Signature, call: Call, why_shapeless: str) -> None:
        self._why_shapeless = why_shapeless
        self.m, self.signature, self.call = m, signature, call
        self.tensors: list[Tensor] = []
        # For the inputs and the outputs: the numbers of the tensors at each place.
        self.places: tuple[list[range], list[range]] = ([], [])
        for places, operands in zip(self.places, (call.inputs, call.outputs), strict=True):
            for operand in operands:
                start = len(self.tensors)
                self.tensors += tensors_of(operand)
                places.append(range(start, len(self.tensors)))
        self.present = tuple([x for place in places for x in place] for places in self.places)
        self.needs_all_data = False  # `InferShape` is also run when every input has its data.
        self.compile_info: Value | None = None
        self.template_arguments: dict[int, tuple[int, ...]] = {}  # By the key that they made.
        self._objects: dict[int, Object] = {}

    def tensor(self, number: int) -> Object:
        if number not in self._objects:
            given = self.tensors[number]
            made = make(self.m, "gert::Tensor", type=DATA_TYPES[given.dtype], number=number)
            shapes, formats = part(made, "__shape"), part(made, "__format")
            origin = given.shape if given.origin_shape is None else given.origin_shape
            self._set_shape(part(shapes, "__stored"), given.shape)
            self._set_shape(part(shapes, "__origin"), origin)
            set_number(cell(formats, "__stored"), FORMATS[given.format])
            is_logical = given.format in _PLAIN_FORMATS or given.origin_shape is None
            set_number(cell(formats, "__origin"), FORMATS[given.format if is_logical else "ND"])
            self._objects[number] = made
        return self._objects[number]

    def _set_shape(self, shape: Object, dims: Sequence[int] | None) -> None:
        rank, array = cell(shape, "__rank"), _dims(shape)
        if dims is None:
            assert array.rest is not None
            template = "the host reads the shape of an output, which is not given: {0}"
            reason = msg(template, msg(self._why_shapeless))
            rank.value, array.rest.value = Unknown(reason, rank.type), Unknown(reason, types.INT64)
            return
        set_number(rank, len(dims))
        for index, dim in enumerate(dims):
            array.items[index] = made = Cell(rank.value, types.INT64, "dim", array.born)
            set_number(made, dim)


def _invocation(m: Concrete) -> Invocation:
    found: Invocation = m.given[Invocation]
    return found


# Shapes


def _dims(shape: Object) -> Array:
    found = shape.fields["__dims"]
    assert isinstance(found, Array)
    return found


def dimensions(m: Concrete, shape: Object) -> tuple[int, ...]:
    rank = min(m.number(shape.fields["__rank"]), MOST_DIMENSIONS)
    return tuple(m.number(m.element(_dims(shape), index)) for index in range(rank))


def _note_dimension(m: Concrete, shape: Object, index: int) -> None:
    if index >= m.number(shape.fields["__rank"]) and index not in _dims(shape).items:
        m.trace.reads_absent = True


@native("gert::Shape::GetDim")
def _dimension(m: Concrete, this: Object, index: int) -> Value | int:
    _note_dimension(m, this, index)
    return m.load(m.element(_dims(this), index)) if index < MOST_DIMENSIONS else types.INT64.lo


@native("gert::Shape::operator[]")
def _dimension_in_place(m: Concrete, this: Object, index: int) -> Value:
    if index >= MOST_DIMENSIONS:  # Such as -1, for the last dimension of a scalar.
        m.trace.reads_absent = True
        return Cell(Unknown("a dimension is read past a shape", types.INT64), types.INT64, "", 0)
    if this.name.startswith("__"):  # The call's own, which the host does not fill.
        _note_dimension(m, this, index)
    return m.element(_dims(this), index)


@native("gert::Shape::GetShapeSize")
def _elements(m: Concrete, this: Object) -> int:
    size = math.prod(dimensions(m, this))
    return size if abs(size) <= types.INT64.hi else types.INT64.lo


@native("gert::Shape::operator==")
def _is_same_shape(m: Concrete, this: Object, other: Object) -> bool:
    return dimensions(m, this) == dimensions(m, other)


def _member(name: str, m: Concrete, this: Object) -> Value:
    return m.load(this.fields[name])


NATIVES["gert::Shape::GetDimNum"] = partial(_member, "__rank")
NATIVES["gert::StorageShape::GetOriginShape"] = partial(_member, "__origin")
NATIVES["gert::StorageShape::GetStorageShape"] = partial(_member, "__stored")
NATIVES["gert::Tensor::GetDataType"] = partial(_member, "__type")


# Tensors


def _operand(
    kind: str, select: Callable[[Object], Object], m: Concrete, this: Object, *indices: int
) -> Object | None:
    run = _invocation(m)
    numbers: Sequence[int]
    if kind in ("Input", "Output"):
        numbers, index = run.present[kind == "Output"], indices[0]
    else:
        place, index = (*indices, 0)[:2]
        numbers = run.places[0][place] if place < len(run.places[0]) else ()
    return select(run.tensor(numbers[index])) if index < len(numbers) else None


_PARTS: dict[tuple[str, str], Callable[[Object], Object]] = {
    ("ExtendedKernelContext", "Desc"): lambda tensor: tensor,
    ("ExtendedKernelContext", "Tensor"): lambda tensor: tensor,
    ("TilingContext", "Shape"): lambda tensor: part(tensor, "__shape"),
    ("InferShapeContext", "Shape"): lambda tensor: part(part(tensor, "__shape"), "__origin"),
}
for (_owner, _what), _select in _PARTS.items():
    for _kind in ("Input", "Output", "RequiredInput", "OptionalInput", "DynamicInput"):
        NATIVES[f"gert::{_owner}::Get{_kind}{_what}"] = partial(_operand, _kind, _select)


@native("gert::ExtendedKernelContext::__count")
def _count(m: Concrete, this: Object, is_output: int, is_declared: int) -> int:
    run = _invocation(m)
    return len((run.places if is_declared else run.present)[is_output])


@native("gert::ExtendedKernelContext::__instances")
def _instances(m: Concrete, this: Object, is_output: int, place: int) -> Object | None:
    places = _invocation(m).places[is_output]
    if place >= len(places):
        return None
    start = places[place].start - places[0].start
    return make(m, "gert::AnchorInstanceInfo", start=start, count=len(places[place]))


@native("gert::ExtendedKernelContext::GetNodeType", "gert::ExtendedKernelContext::GetNodeName")
def _name(m: Concrete, this: Object) -> str:
    return _invocation(m).signature.name


def _packed(code: str, numbers: Sequence[Attribute]) -> bytes:
    try:
        return struct.pack(f"<{len(numbers)}{code}", *numbers)
    except (struct.error, OverflowError):
        raise NotUnderstood("a value of the call does not fit its type") from None


def _start(m: Concrete, data: bytes, element: Type) -> Pointer:
    if isinstance(element, ClassType) and not element.qualified.startswith(("std::", "gert::")):
        buffer = memory.Buffer(m)  # Such as a class that holds the bits of a `half`.
        memory.write(m, buffer.pointer(), data)
        return Pointer(
            buffer.part(0, types.array_of(element, len(data) // m.size_of(element))), element, 0
        )
    if not element.bits:
        raise NotUnderstood(f"a value of the call is read as a `{element.name}`")
    return Pointer(memory.array_of(m, data, element, GIVEN), element, 0)


@native("gert::Tensor::__elements")
def _constant(m: Concrete, this: Object, like: Pointer) -> Value | None:
    """Only the inputs that the operator declares as constant reach the host with their data."""
    run, number = _invocation(m), m.number(this.fields["__number"])
    tensor = run.tensors[number]
    if tensor.value is None:
        ports = zip(run.signature.inputs, run.places[0], strict=False)
        needed = (x for x, at in ports if number in at and (x.is_constant or run.needs_all_data))
        name = next((x.name for x in needed), "")
        if name and tensor.shape and math.prod(tensor.shape):
            raise NotUnderstood(
                msg("the host reads the elements of `{0}`, which are not given", name)
            )
        return None
    if tensor.dtype not in ELEMENT_CODES:
        raise NotUnderstood(f"the host reads a constant input of type {tensor.dtype}")
    code, type_name = ELEMENT_CODES[tensor.dtype]
    assert isinstance(like.type, types.PointerType)
    wanted = like.type.target.bare
    wanted = types.BUILT_IN[type_name] if wanted is types.VOID else wanted
    data = _packed(code, tensor.value)
    if tensor.dtype == "DT_BF16":  # The upper half of each `float`, rounded to even.
        words = struct.unpack(f"<{len(tensor.value)}I", data)
        data = _packed("H", [(x + 0x7FFF + (x >> 16 & 1)) >> 16 for x in words])
    return _start(m, data, wanted)


# Attributes


@native("gert::RuntimeAttrs::GetAttrNum")
def _attribute_count(m: Concrete, this: Object) -> int:
    return len(_invocation(m).call.attrs)


def _list(m: Concrete, type: ClassType, kind: str, items: tuple[Attribute, ...]) -> Object:
    made = m.create(type, "list")
    assert isinstance(made, Object)
    if kind in _ATTRIBUTE_TYPES:
        data = _packed(_ATTRIBUTE_CODES[kind], items)
        start = _start(m, data, type.arguments[0] if type.arguments else _ATTRIBUTE_TYPES[kind])
    elif kind == "list_int":
        inner = m.find("gert::ContinuousVector")
        rows = Array(types.array_of(inner, len(items)), GIVEN, m.clock)
        rows.items = {i: _list(m, inner, "int", x) for i, x in enumerate(items)}  # type: ignore[arg-type]
        start = Pointer(rows, inner, 0)
    else:
        raise NotUnderstood(f"a list of {kind} attributes is not modelled")
    set_number(cell(made, "__size"), len(items))
    cell(made, "__data").value = Pointer(start.target, types.pointer_to(types.VOID), 0)
    return made


@native("gert::RuntimeAttrs::__value")
def _attribute(m: Concrete, this: Object, index: int, like: Pointer) -> Value | None:
    """Numbers are stored as `int64_t`, `float` or `bool`, whatever the host reads them as."""
    run = _invocation(m)
    if index >= len(run.call.attrs):
        return None
    (name, kind, _), value = run.signature.attrs[index], run.call.attrs[index]
    assert isinstance(like.type, types.PointerType)
    wanted = like.type.target.bare
    if value is None:
        raise NotUnderstood(msg("the attribute `{0}` has no default, and is not given", name))
    if isinstance(value, str) and wanted is types.CHAR:
        return Text(value)
    if isinstance(value, tuple) and isinstance(wanted, ClassType):
        if wanted.qualified.startswith("gert::"):
            return _list(m, wanted, kind.removeprefix("list_"), value)
    elif kind in _ATTRIBUTE_CODES and wanted.bits:
        return _start(m, _packed(_ATTRIBUTE_CODES[kind], [value]).ljust(8, b"\0"), wanted)
    reason = f"the attribute `{name}` is read as a `{wanted.name}`"
    return Pointer(Unknown(reason, wanted), like.type)


# The rest


@native("gert::__compile_info")
def _compile_info(m: Concrete) -> Value | None:
    return _invocation(m).compile_info


@native("ge::GetSizeByDataType")
def _element_size(m: Concrete, number: int) -> int:
    return size_of(m.find("ge::DataType").name_of(number))


@native("ge::__name_of")
def _enumerator(m: Concrete, value: Value) -> str:
    name: str = value.type.name_of(m.number(value))
    return name.removeprefix("FORMAT_")


def _listed(numbers: list[int]) -> list[int]:
    """The values that `ASCENDC_TPL_UI_LIST`, `_RANGE` or `_MIX` and the numbers after it give."""
    if numbers[:1] == [1] or len(numbers) < 2:
        return numbers[1:]
    end = 2 + 2 * numbers[1]
    spans = zip(numbers[2:end:2], numbers[3:end:2], strict=False)
    ranged = [x for first, last in spans for x in range(first, min(last, first + 0xFFFF) + 1)]
    return ranged + (numbers[end:] if numbers[0] == 2 else [])


@native("__template_key")
def _template_key(m: Concrete, declared: Value, given: Object) -> int:
    arguments = tuple(map(m.number, containers.elements(given)))
    key = shift = 0
    for parameter, argument in zip(containers.elements(declared), arguments, strict=False):
        if m.number(m.member(parameter, "is_listed")):
            values = _listed([*map(m.number, containers.elements(m.member(parameter, "values")))])
            if argument not in values:
                return _INVALID_KEY
            argument = values.index(argument)
        key |= argument << shift
        shift += m.number(m.member(parameter, "bits"))
    key = key & _INVALID_KEY if shift <= 64 else _INVALID_KEY
    _invocation(m).template_arguments[key] = arguments
    return key
