"""Calls to try: first guesses, and ways to vary a call one dimension at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import prod
from typing import NamedTuple

from ascendlint.launches import (
    Attribute,
    AttributePort,
    Call,
    Launch,
    Operand,
    Origin,
    Presence,
    Signature,
    Tensor,
    element_bits,
)

# Round dimensions that differ within a tensor, for each rank in the order that it is tried.
_GUESSES = ((64, 1024), (4096,), (16, 64, 256), (4, 16, 32, 64), (2, 4, 16, 32, 64))
_FORMAT_RANKS = {"NCHW": 4, "NHWC": 4, "HWCN": 4, "NCDHW": 5, "NDHWC": 5, "DHWCN": 5}
_ANY_ATTRIBUTE: dict[str, Attribute] = {"int": 1, "float": 1.0, "bool": False, "list_int": (1,)}
_LAST_TESTS = 3
_MANY_TILES = 1 << 24  # Elements: enough to fill every buffer of every core several times.
FEW_TILES = 80_000  # Enough to fill the buffers of one core three times.


class SizeLimit(NamedTuple):
    """Every tensor of a call stays below both."""

    elements: int
    bytes: int

    def admits(self, call: Call) -> bool:
        sizes = [(prod(x.shape), x.dtype) for x in tensors_of(call) if x.shape is not None]
        return all(
            0 < count < self.elements and count * element_bits(dtype) < 8 * self.bytes
            for count, dtype in sizes
        )


# Most kernels never mean to go past 32-bit offsets.
USUAL_SIZES = SizeLimit(1 << 31, 1 << 32)
DEVICE_SIZES = SizeLimit(1 << 34, 1 << 34)  # A few such tensors fill the device's memory.


def tensors_of(call: Call) -> list[Tensor]:
    operands = (*call.inputs, *call.outputs)
    return [x for one in operands for x in (one if isinstance(one, list) else [one]) if x]


def _each_tensor(call: Call, change: Callable[[Tensor, int], Tensor]) -> Call:
    """`change` also gets the operand's place among the inputs and then the outputs."""

    def changed(operand: Operand, at: int) -> Operand:
        if isinstance(operand, list):
            return [change(x, at) for x in operand]
        return operand and change(operand, at)

    inputs = tuple(changed(x, at) for at, x in enumerate(call.inputs))
    outputs = tuple(changed(x, at) for at, x in enumerate(call.outputs, len(inputs)))
    return call._replace(inputs=inputs, outputs=outputs, name="", origin=Origin.SEARCHED)


def guesses(signature: Signature) -> Iterator[Call]:
    """Calls in which all tensors have one shape, for an operator that has no examples."""
    ports = signature.inputs
    row = signature.rows[0] if signature.rows else (("DT_FLOAT", "ND"),) * len(ports)
    ranks = {_FORMAT_RANKS[layout] for _, layout in row if layout in _FORMAT_RANKS}
    attrs = tuple(map(_guessed, signature.attrs))
    has_optional = any(port.presence is Presence.OPTIONAL for port in ports)
    for shape in _GUESSES:
        for with_optional in (False, True)[: 1 + has_optional] if ranks <= {len(shape)} else ():
            inputs: list[Operand] = []
            for port, (dtype, layout) in zip(ports, row, strict=False):
                tensor = Tensor(shape, dtype, layout)
                if port.is_constant:
                    tensor = Tensor((1,), dtype, layout, value=(1,))
                is_absent = port.presence is Presence.OPTIONAL and not with_optional
                is_list = port.presence is Presence.DYNAMIC
                inputs.append(None if is_absent else [tensor] if is_list else tensor)
            yield Call(tuple(inputs), (), attrs, origin=Origin.SEARCHED)


def _guessed(port: AttributePort) -> Attribute:
    return None if port.default is not None else _ANY_ATTRIBUTE.get(port.kind)


def repaired(launch: Launch) -> Iterator[Call]:
    """Calls that may get past the host's last tests, or past a count that this one made zero."""
    call = launch.call._replace(outputs=())
    if launch.faults or launch.blocks == 0:
        yield from (resized(call, size, 128 * size) for size in dimensions(call))
    for sides in reversed([*launch.comparisons.values()][-_LAST_TESTS:]):
        for size, wanted in (sides, sides[::-1]):
            if size in dimensions(call) and wanted > 0 and wanted != size:
                yield resized(call, size, wanted)


def trimmed(call: Call, signature: Signature, reached: Mapping[str, int]) -> Call:
    """A guess whose tensors keep only the trailing or leading axes that the kernel touched.

    If `gamma` was guessed as [64, 1024] and 1,024 of its elements were read, it becomes [1024].
    """
    names = [port.name for port in (*signature.inputs, *signature.outputs)]

    def trim(tensor: Tensor, at: int) -> Tensor:
        shape = tensor.shape or ()
        parts = (x for cut in range(len(shape)) for x in (shape[cut + 1 :], shape[: cut + 1]))
        fitting = next((x for x in parts if prod(x) == reached.get(names[at])), None)
        return tensor if fitting is None else tensor._replace(shape=fitting or (1,))

    return _each_tensor(call, trim)


def with_outputs_like_input(call: Call) -> Call:
    """A guess at the outputs that no `InferShape` gave."""
    shape = next((x.shape for x in tensors_of(call) if x.shape is not None), None)
    return _each_tensor(call, lambda x, _: x._replace(shape=shape) if x.shape is None else x)


def dimensions(call: Call) -> list[int]:
    """The sizes that can be varied, those of the last axes first. Equal ones are varied together.

    A size of 1 is kept, since it mostly stands for a broadcast or a reduced axis, and so is the
    length of a tensor whose elements are given.
    """
    tensors = sorted(tensors_of(call), key=lambda x: -prod(x.shape or ()))
    fixed = [x for x in tensors if x.value is not None or x.origin_shape not in (None, x.shape)]
    kept = {1, *(size for x in fixed for size in (*(x.shape or ()), *(x.origin_shape or ())))}
    sizes = (size for x in tensors for size in reversed(x.shape or ()))
    return [size for size in dict.fromkeys(sizes) if size not in kept]


def resized(call: Call, old: int, new: int) -> Call:
    def change(tensor: Tensor, _: int) -> Tensor:
        if tensor.shape is None or old not in tensor.shape:
            return tensor
        shape = tuple(new if size == old else size for size in tensor.shape)
        return tensor._replace(shape=shape, origin_shape=None, data="")

    return _each_tensor(call, change)


def retyped(call: Call, row: tuple[tuple[str, str], ...]) -> Call:
    return _each_tensor(call, lambda x, at: x._replace(dtype=row[at][0]) if at < len(row) else x)


def fits_row(
    call: Call, row: tuple[tuple[str, str], ...], model: tuple[tuple[str, str], ...]
) -> bool:
    """Whether a call of the row `model` keeps its meaning with the types of `row`."""
    operands = (*call.inputs, *call.outputs)
    constants = (at for at, x in enumerate(operands) if isinstance(x, Tensor) and x.value)
    same_layout = [layout for _, layout in row] == [layout for _, layout in model]
    return same_layout and all(row[at] == model[at] for at in constants)


def awkward_sizes(call: Call, size: int, cores: int, limit: SizeLimit) -> list[int]:
    """Values for one dimension, the likeliest to show a fault first.

    Many hosts take only multiples of some power of two, so some values keep the one that `size`
    has. The others are primes, or one off a block of 32 bytes or the number of cores.
    """
    unit, reaching = size & -size, partial(_reaching, call, size)
    large = max(reaching(_MANY_TILES), 4 * size)
    widest = max(element_bits(x.dtype) for x in tensors_of(call))
    largest = reaching(min(limit.elements, 8 * limit.bytes // widest) - 1)
    values = (
        _prime_below(large),
        unit * _prime_below(4 * large // unit),
        cores + 1,
        1,
        1009,
        unit * (cores + 1),
        size + 1,
        largest // unit * unit,
        7,
        _prime_below(large // 64),
        33,
        65537,
        size - 1,
        2 * cores - 1,
        largest,
        2,
    )
    return [value for value in dict.fromkeys(values) if value != size and value > 0]


def long_and_narrow(call: Call, size: int) -> Iterator[Call]:
    """Calls of few elements, most of which lie along one dimension, which has a ragged end."""
    others = [x for x in dimensions(call) if x != size]
    for narrow in ((3, 2, 5, 4, 6, 7), (8, 16, 24, 32, 40, 48), ()):
        small = call
        for old, new in zip(others, narrow, strict=False):
            if new < old and new not in dimensions(small):
                small = resized(small, old, new)
        longest, unit = _reaching(small, size, FEW_TILES), min(size & -size, 32)
        yield resized(small, size, _prime_below(longest))
        yield resized(small, size, unit * _prime_below(longest // unit))


def elements_in(call: Call) -> int:
    """Of its largest tensor."""
    return max((prod(x.shape) for x in tensors_of(call) if x.shape is not None), default=0)


def _reaching(call: Call, size: int, elements: int) -> int:
    """The value of a dimension at which the largest tensor has about so many elements."""
    shapes = [x.shape for x in tensors_of(call) if x.shape and size in x.shape]
    rests = ((prod(x) // size ** x.count(size), x.count(size)) for x in shapes)
    return max(min(int((elements / rest) ** (1 / times)) for rest, times in rests), 1)


def _prime_below(number: int) -> int:
    for candidate in range(number - 1 + number % 2, 2, -2):
        if all(candidate % divisor for divisor in range(3, int(candidate**0.5) + 1, 2)):
            return candidate
    return 2
