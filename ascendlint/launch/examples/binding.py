"""Fits the tensors and attributes of an example to an operator's definition."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from ascendlint.launches import (
    Attribute,
    Call,
    Operand,
    Origin,
    Port,
    Presence,
    Signature,
    Tensor,
)
from ascendlint.project.dtypes import dtype_named


class Inexact(Exception):
    """An example cannot be read exactly, and is skipped."""


class Example(NamedTuple):
    """Operands and attributes in the definition's order. Those at the end may be left out."""

    line: int
    inputs: Sequence[Operand]
    outputs: Sequence[Operand]
    attrs: Sequence[object]


def items_of(value: object) -> Sequence[object]:
    if not isinstance(value, tuple | list):
        raise Inexact
    return value


def shape_of(value: object) -> tuple[int, ...]:
    given = items_of(value)
    dimensions = tuple(item for item in given if isinstance(item, int) and item >= 0)
    if len(dimensions) != len(given):
        raise Inexact
    return dimensions


def tensor_of(shape: object, dtype: object, layout: object = "ND", origin: object = None) -> Tensor:
    """A shape of None is one that the example does not give."""
    name = dtype_named(dtype) if isinstance(dtype, str) else None
    if name is None or not isinstance(layout, str):
        raise Inexact
    stored = None if shape is None else shape_of(shape)
    logical = None if origin is None or origin == shape else shape_of(origin)
    return Tensor(stored, name, layout.removeprefix("FORMAT_"), logical)


def with_elements(tensor: Tensor, elements: object) -> Tensor:
    """The tensor as a constant input."""
    given = elements if isinstance(elements, tuple | list) else (elements,)
    flat = [x for item in given for x in (item if isinstance(item, tuple | list) else (item,))]
    numbers = tuple(x for x in flat if isinstance(x, int | float))
    if tensor.shape is None or not len(flat) == len(numbers) == prod(tensor.shape):
        raise Inexact
    return tensor._replace(value=numbers)


def bind(example: Example, signature: Signature, name: str) -> Call | None:
    """The example's call, unless the definition rules it out."""
    try:
        inputs = _operands(example.inputs, signature.inputs)
        outputs = _operands(example.outputs, signature.outputs) if example.outputs else ()
        given = zip(example.attrs, signature.attrs, strict=False)
        attrs = tuple(None if value is None else _attribute(value, p.kind) for value, p in given)
    except Inexact:
        return None
    lacks_attribute = any(
        port.default is None and attrs[place : place + 1] in ((), (None,))
        for place, port in enumerate(signature.attrs)
    )
    operands = (*inputs, *outputs)
    if lacks_attribute or (signature.rows and not any(_fits(operands, r) for r in signature.rows)):
        return None
    return Call(inputs, outputs, attrs, name=name, origin=Origin.EXAMPLE)


def _operands(given: Sequence[Operand], ports: Sequence[Port]) -> tuple[Operand, ...]:
    if any(operand is not None for operand in given[len(ports) :]):
        raise Inexact
    operands: list[Operand] = []
    for place, port in enumerate(ports):
        operand = given[place] if place < len(given) else None
        if port.presence is Presence.DYNAMIC:
            operand = [operand] if isinstance(operand, Tensor) else operand
        elif isinstance(operand, list) or (operand is None and port.presence is Presence.REQUIRED):
            raise Inexact
        operands.append(operand)
    return tuple(operands)


def _fits(operands: Sequence[Operand], row: Sequence[tuple[str, str]]) -> bool:
    """Whether a row has these types. Formats are not compared, since `ND` stands for several."""
    return all(
        tensor.dtype == dtype
        for operand, (dtype, _) in zip(operands, row, strict=False)
        for tensor in (operand if isinstance(operand, list) else [operand])
        if tensor is not None and dtype
    )


def _attribute(value: object, kind: str) -> Attribute:
    if kind.startswith("list_"):
        return tuple(_attribute(item, kind.removeprefix("list_")) for item in items_of(value))
    if kind == "string" and isinstance(value, str):
        return str(value)
    if kind == "float" and isinstance(value, int | float):
        return float(value)
    if kind == "bool" and isinstance(value, int):
        return bool(value)
    if kind == "int" and isinstance(value, int):
        return int(value)
    raise Inexact
