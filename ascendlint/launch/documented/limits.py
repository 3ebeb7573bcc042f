"""What a README may demand of a call, and the least change that makes a call meet each demand."""

from __future__ import annotations

from collections.abc import Callable, Collection
from math import prod
from typing import Any, NamedTuple

from ascendlint.launch.documented.sizes import Demand
from ascendlint.launch.relatives import attributes, with_attribute
from ascendlint.launch.shapes import Shape, each_tensor, tensors_of
from ascendlint.launches import Attribute, Call, Signature, Tensor


class Limit(NamedTuple):
    subject: str  # The input or attribute that it is about.
    holds: Callable[[Call], bool]
    mend: Callable[[Call], Call]
    demand: Demand | None = None  # If it is about one size.


def _tensors(call: Call, at: int) -> list[Tensor]:
    return tensors_of(Call(call.inputs[at : at + 1]))


def _shape(tensor: Tensor) -> Shape:
    return tensor.origin_shape or tensor.shape or ()


def of_type(signature: Signature, at: int, types: Collection[str]) -> Limit:
    """It mends nothing, since the types of all tensors change together, a row at a time."""
    return Limit(
        signature.inputs[at].name,
        lambda call: all(x.dtype in types for x in _tensors(call, at)),
        lambda call: call,
    )


def of_same_type(signature: Signature, at: int, other: int) -> Limit:
    """Places count the inputs and then the outputs. Like `of_type`, it mends nothing."""

    def holds(call: Call) -> bool:
        operands = (
            *call.inputs,
            *[None] * (len(signature.inputs) - len(call.inputs)),
            *call.outputs,
        )
        pair = Call((*operands[at : at + 1], *operands[other : other + 1]))
        return len({x.dtype for x in tensors_of(pair)}) < 2

    return Limit((*signature.inputs, *signature.outputs)[at].name, holds, lambda call: call)


def _of_shape(signature: Signature, at: int, fit: Callable[[Shape, Call], Shape]) -> Limit:
    """`fit` gives the nearest shape that is allowed: its argument, if that is."""

    def mend(call: Call) -> Call:
        def fitted(tensor: Tensor, place: int) -> Tensor:
            shape = fit(_shape(tensor), call) if place == at else _shape(tensor)
            loses_values = tensor.value is not None and len(tensor.value) != prod(shape)
            if shape == _shape(tensor) or loses_values or tensor.origin_shape:
                return tensor
            return tensor._replace(shape=shape, data="")

        return each_tensor(call, fitted)

    def holds(call: Call) -> bool:
        return all(fit(_shape(x), call) == _shape(x) for x in _tensors(call, at))

    return Limit(signature.inputs[at].name, holds, mend)


def of_one_element(signature: Signature, at: int) -> Limit:
    return _of_shape(signature, at, lambda shape, _: shape if prod(shape) == 1 else (1,))


def of_rank(signature: Signature, at: int, ranks: Collection[int]) -> Limit:
    """The framework passes a scalar as `[]` or as `[1]`, so each stands for the other."""

    def fit(shape: Shape, _: Call) -> Shape:
        if len(shape) in ranks or (shape in ((), (1,)) and min(ranks) <= 1):
            return shape
        rank = min(ranks, key=lambda x: abs(x - len(shape)))
        return ((1,) * rank + shape)[-rank:] if rank else (1,)

    return _of_shape(signature, at, fit)


def of_size(signature: Signature, at: int, axis: int, demand: Demand) -> Limit:
    """A negative `axis` counts from the end."""
    limit = _of_shape(signature, at, lambda shape, _: _with_size(shape, axis, demand.nearest))
    return limit._replace(demand=demand)


def of_elements(signature: Signature, at: int, demand: Demand) -> Limit:
    """It mends nothing, since it does not say which axis is to give way."""
    return Limit(
        signature.inputs[at].name,
        lambda call: all(demand.holds(prod(_shape(x))) for x in _tensors(call, at)),
        lambda call: call,
        demand,
    )


def of_shared_size(signature: Signature, at: int, axis: int, other: int, other_axis: int) -> Limit:
    """One size of an input equals one of another's, as in `x: [B, H]` and `gamma: [H]`."""

    def fit(shape: Shape, call: Call) -> Shape:
        theirs = next(map(_shape, _tensors(call, other)), ())
        has_axis = other_axis < len(theirs)
        return _with_size(shape, axis, lambda size: theirs[other_axis] if has_axis else size)

    return _of_shape(signature, at, fit)


def of_same_shape(signature: Signature, at: int, other: int) -> Limit:
    def fit(shape: Shape, call: Call) -> Shape:
        theirs = [_shape(x) for x in _tensors(call, other)] or [shape]
        return shape if shape in theirs or prod(shape) == prod(theirs[0]) == 1 else theirs[0]

    return _of_shape(signature, at, fit)


def _with_size(shape: Shape, axis: int, fit: Callable[[int], int]) -> Shape:
    return tuple(fit(x) if axis in (at, at - len(shape)) else x for at, x in enumerate(shape))


def of_attribute(
    signature: Signature,
    at: int,
    allows: Callable[[Any], bool],
    example: Attribute,
    demand: Demand | None = None,
) -> Limit:
    """The default is always allowed. It mends a call, or else `example` does."""
    default = signature.attrs[at].default

    def holds(call: Call) -> bool:
        value = attributes(call, signature)[at]
        if value in (None, default) or allows(value):
            return True
        # An axis may be counted from either end: of four axes, 2 is also -2.
        rank = len(next(map(_shape, _tensors(call, 0)), ()))
        return type(value) is int and 0 <= value < rank and allows(value - rank)

    mended = example if default is None else default
    name = signature.attrs[at].name
    return Limit(name, holds, lambda call: with_attribute(call, signature, at, mended), demand)
