"""Calls that differ from a sound one in something other than a size: a type, a switch, an axis.

Each is only a candidate. The search keeps one if it fits the kernel as well as the original does.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from itertools import islice
from math import prod

from ascendlint.launch.shapes import each_tensor, fixed_sizes, tensors_of, with_input
from ascendlint.launches import (
    Attribute,
    Call,
    Launch,
    Origin,
    Presence,
    Signature,
    Tensor,
    element_bits,
)

Row = tuple[tuple[str, str], ...]

_GROWN = (6, 10, 12, 14)  # For an axis of 1; the first that the call does not have yet.
_COMMONEST = ("DT_FLOAT", "DT_FLOAT16")  # Hosts have the most templates for these.
_REALS = {"DT_FLOAT", "DT_FLOAT16", "DT_BF16"}
_UNHEARD_OF = "?"
_SMALL = range(-8, 9)  # An attribute in this range may be an axis or a mode.


def other_types(call: Call, signature: Signature) -> Iterator[tuple[Row, Call]]:
    """The call with each other row of types that keeps its meaning, new widths first."""
    own = next((row for row in signature.rows if retyped(call, row)[:2] == call[:2]), None)
    if own is None:
        return
    seen: dict[tuple[int, ...], int] = {}
    rows = []
    fitting = (x for x in signature.rows if x != own and _fits(call, x, own))
    for row in (own, *sorted(fitting, key=lambda x: x[0][0] not in _COMMONEST)):
        widths = tuple(element_bits(dtype) for dtype, _ in row)
        seen[widths] = seen.get(widths, 0) + 1
        rows.append((seen[widths], row))
    for _, row in sorted(rows[1:], key=lambda x: x[0]):
        yield row, retyped(call, row)


def retyped(call: Call, row: Row) -> Call:
    return each_tensor(call, lambda x, at: x._replace(dtype=row[at][0]) if at < len(row) else x)


def _fits(call: Call, row: Row, own: Row) -> bool:
    """Formats and constants stay. An output's type may be named by an attribute, so an output
    that the call spells out changes only along with an input of its type."""
    if [layout for _, layout in row] != [layout for _, layout in own]:
        return False
    changes = list(zip(own, row, strict=True))
    for at, operand in enumerate((*call.inputs, *call.outputs)[: len(own)]):
        is_alone = call.attrs and changes[at] not in changes[: len(call.inputs)]
        if isinstance(operand, Tensor) and own[at] != row[at]:
            stays_real = {own[at][0], row[at][0]} <= _REALS
            if is_alone or (operand.value and not stays_real):
                return False
    return True


def with_scalars_of_one(call: Call) -> Call:
    """With 1 in each floating-point input of one element, such as a scale or a norm's order."""

    def valued(tensor: Tensor, at: int) -> Tensor:
        is_scalar = at < len(call.inputs) and tensor.shape in ((), (1,)) and tensor.dtype in _REALS
        return tensor._replace(value=(1.0,)) if is_scalar and tensor.value is None else tensor

    return each_tensor(call, valued)


def switched(call: Call, signature: Signature, required: Container[int]) -> Iterator[Call]:
    """With one Boolean attribute the other way, or without one input that is not `required`."""
    for at, value in enumerate(attributes(call, signature)):
        if isinstance(value, bool):
            yield with_attribute(call, signature, at, not value)
    for at, (port, operand) in enumerate(zip(signature.inputs, call.inputs, strict=False)):
        if port.presence is Presence.OPTIONAL and operand is not None and at not in required:
            yield with_input(call, at, None)


def small_attributes(call: Call, signature: Signature) -> Iterator[tuple[int, list[int]]]:
    """The place of each attribute that may be an axis or a mode, with other values for it."""
    for at, value in enumerate(attributes(call, signature)):
        if type(value) is int and value in _SMALL:
            yield at, [x for x in dict.fromkeys((0, value + 1, value - 1)) if x != value]


def named_modes(call: Call, signature: Signature, host: Callable[[Call], Launch]) -> Iterator[Call]:
    """With each other string that the host compares a string attribute with.

    A word that it does not know makes it go through all of them.
    """
    for at, value in enumerate(attributes(call, signature)):
        if isinstance(value, str):
            pairs = host(with_attribute(call, signature, at, _UNHEARD_OF)).compared_texts
            words = {x for pair in pairs if _UNHEARD_OF in pair for x in pair}
            others = sorted(words - {_UNHEARD_OF, value, ""})
            yield from (with_attribute(call, signature, at, x) for x in others)


def with_optional_input(call: Call, signature: Signature, at: int) -> Iterator[Call]:
    """With an absent input as one row, one column or all of the largest input, or as a scalar."""
    given = [(place, x) for place, x in enumerate(call.inputs) if isinstance(x, Tensor)]
    rows = (row for row in signature.rows if all(row[i] == (x.dtype, x.format) for i, x in given))
    shape = max((x.shape or () for _, x in given), key=prod, default=())
    call = call._replace(inputs=(*call.inputs, *[None] * (at + 1 - len(call.inputs))))
    for row in islice(rows, 1):
        for part in filter(None, dict.fromkeys((shape[-1:], shape, shape[:1], (1,)))):
            yield with_input(call, at, Tensor(part, *row[at]))


def with_attribute(call: Call, signature: Signature, at: int, value: Attribute) -> Call:
    attrs = attributes(call, signature)
    attrs[at] = value
    return call._replace(attrs=tuple(attrs), name="", origin=Origin.SEARCHED)


def attributes(call: Call, signature: Signature) -> list[Attribute]:
    given = (*call.attrs, *[None] * len(signature.attrs))
    return [x.default if y is None else y for x, y in zip(signature.attrs, given, strict=False)]


def has_one_shape(call: Call) -> bool:
    """Whether all tensors but scalars have the same shape, so that none is broadcast."""
    return len({x.shape for x in tensors_of(call) if x.shape and prod(x.shape) > 1}) <= 1


def without_leading_ones(call: Call) -> Call | None:
    """As vectors, if all tensors are one row and no attribute or format can name an axis."""
    tensors = tensors_of(call)
    shape = tensors[0].shape or () if tensors else ()
    are_alike = all(x == Tensor(shape, x.dtype) for x in tensors)
    if call.attrs or not are_alike or len(shape) < 2 or prod(shape) != shape[-1]:
        return None
    return each_tensor(call, lambda x, _: x._replace(shape=shape[-1:]))


def grown(call: Call) -> Iterator[Call]:
    """With an axis of 1 made larger, in the tensors that have the same shape up to that axis."""
    tensors = [x for x in tensors_of(call) if x.shape and not fixed_sizes(x)]
    largest = max((x.shape or () for x in tensors), key=lambda x: (prod(x), len(x)), default=())
    size = next((n for n in _GROWN if all(n not in (x.shape or ()) for x in tensors)), 0)
    for axis in (at for at, x in enumerate(largest) if x == 1 and size):

        def grow(tensor: Tensor, _: int, axis: int = axis) -> Tensor:
            shape = tensor.shape or ()
            is_scalar = prod(shape) == 1 and shape != largest
            if tensor not in tensors or is_scalar or shape[: axis + 1] != largest[: axis + 1]:
                return tensor
            shape = (*shape[:axis], size, *shape[axis + 1 :])
            return tensor._replace(shape=shape, origin_shape=None, data="")

        yield each_tensor(call, grow)


def around_the_axis(call: Call, signature: Signature) -> Iterator[Call]:
    """With an axis more on each side, if all tensors have one short shape and one number an axis.

    That number is an attribute or a constant input, and goes on naming the same axis.
    """
    tensors = [x for x in tensors_of(call) if x.value is None and prod(x.shape or ()) > 1]
    shape = tensors[0].shape or () if tensors else ()
    if not 0 < len(shape) < 3 or any(x.shape != shape or x.format != "ND" for x in tensors):
        return
    before, behind = [n for n in _GROWN if n not in shape][:2]
    wider = (before, *shape, behind)
    call = each_tensor(call, lambda x, _: Tensor(wider, x.dtype) if x in tensors else x)

    def moved(value: object) -> int | None:
        is_axis = type(value) is int and -len(shape) <= value < len(shape)
        return value % len(shape) + 1 if isinstance(value, int) and is_axis else None

    calls = [
        with_attribute(call, signature, at, axis)
        for at, value in enumerate(attributes(call, signature))
        if (axis := moved(value))
    ]
    calls += (
        with_input(call, at, x._replace(value=(axis,)))
        for at, x in enumerate(call.inputs)
        if isinstance(x, Tensor) and x.value and len(x.value) == 1 and (axis := moved(x.value[0]))
    )
    yield from calls if len(calls) == 1 else ()
