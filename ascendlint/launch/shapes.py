"""The sizes of a call: which can be varied, which change together, and the values to try."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from math import prod
from random import Random
from typing import Any, NamedTuple

from ascendlint.launches import Call, Operand, Origin, Tensor, element_bits

# Elements: enough to fill every buffer of every core several times. It is far from a power of two,
# since sizes just below one leave nearly full tails.
MANY_TILES = 20_000_000
FEW_TILES = 80_000  # Enough to fill the buffers of one core three times.
_MOST_AXES = 8  # A larger number among the attributes is no axis, so it may be a size.


Shape = tuple[int, ...]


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


def each_tensor(call: Call, change: Callable[[Tensor, int], Tensor]) -> Call:
    """`change` also gets the operand's place among the inputs and then the outputs.

    A constant that spells out an output's shape goes on doing so.
    """

    def changed(operand: Operand, at: int) -> Operand:
        if isinstance(operand, list):
            return [change(x, at) for x in operand]
        return operand and change(operand, at)

    inputs = tuple(changed(x, at) for at, x in enumerate(call.inputs))
    outputs = tuple(changed(x, at) for at, x in enumerate(call.outputs, len(inputs)))
    pairs = zip(call.outputs, outputs, strict=True)
    shapes: dict[object, tuple[int, ...] | None] = {
        a.shape: b.shape for a, b in pairs if isinstance(a, Tensor) and isinstance(b, Tensor)
    }

    def is_shape(value: tuple[float, ...] | None) -> bool:
        return bool(value) and value in shapes and all(isinstance(x, int) for x in value or ())

    inputs = tuple(
        new._replace(value=shapes[old.value])
        if isinstance(old, Tensor) and isinstance(new, Tensor) and is_shape(old.value)
        else new
        for old, new in zip(call.inputs, inputs, strict=True)
    )
    return call._replace(inputs=inputs, outputs=outputs, name="", origin=Origin.SEARCHED)


def with_input(call: Call, at: int, operand: Operand) -> Call:
    inputs = (*call.inputs[:at], operand, *call.inputs[at + 1 :])
    return call._replace(inputs=inputs, name="", origin=Origin.SEARCHED)


def on_cores(call: Call, count: int) -> Call:
    platform = call.platform._replace(cores=count)
    return call._replace(platform=platform, name="", origin=Origin.SEARCHED)


def unknown_shapes(call: Call) -> int:
    return sum(x.shape is None for x in tensors_of(call))


def fixed_sizes(tensor: Tensor) -> tuple[int, ...]:
    """The sizes that a tensor's elements or its format settle, such as the C0 of NC1HWC0."""
    shape = tensor.shape or ()
    if tensor.value is not None or tensor.origin_shape not in (None, tensor.shape):
        return (*shape, *(tensor.origin_shape or ()))
    return shape[-2:] if "FRACTAL" in tensor.format else shape[-1:] * ("C0" in tensor.format)


def dimensions(call: Call) -> list[int]:
    """The sizes that can be varied, those of the last axes first. Equal ones are varied together.

    A size of 1 is kept, since it mostly stands for a broadcast or a reduced axis.
    """
    derived = derived_sizes(call)
    return [size for size in _sizes(call) if size not in derived]


def derived_sizes(call: Call) -> set[int]:
    """Those that only outputs have, and that no attribute or constant repeats."""
    given = {n for x in tensors_of(call._replace(outputs=())) for n in x.shape or ()}
    return set(_sizes(call)) - given - {x for x in _numbers(call) if x > _MOST_AXES}


def _numbers(call: Call) -> list[int]:
    stated = integers((call.attrs, *(x.value for x in tensors_of(call))))
    return [x for x in stated if type(x) is int]


def _sizes(call: Call) -> list[int]:
    tensors = sorted(tensors_of(call), key=lambda x: -prod(x.shape or ()))
    kept = {1, *(size for x in tensors for size in fixed_sizes(x))}
    sizes = (size for x in tensors for size in reversed(x.shape or ()))
    return [size for size in dict.fromkeys(sizes) if size not in kept]


def safe_dimensions(call: Call, completed: Call, is_watched: bool) -> list[int]:
    """The `dimensions` of a call, given what its defaults and `InferShape` have added.

    An output that the call spells out may have a size that rests on any input's. Unless a wrong
    size would be seen, only those that an output repeats or follows are then safe to change.
    """
    sizes = dimensions(completed._replace(attrs=call.attrs))
    if is_watched or not derived_sizes(call):
        return sizes
    repeated = {size for x in tensors_of(call._replace(inputs=())) for size in x.shape or ()}
    return [x for x in sizes if x in repeated or any(_output_links(x, _opposite(call, x)))]


def _opposite(call: Call, size: int) -> list[int]:
    """The `derived_sizes` that an output has on an axis where an input has this size."""
    inputs, outputs = tensors_of(call._replace(outputs=())), tensors_of(call._replace(inputs=()))
    pairs = ((a.shape or (), b.shape or ()) for a in inputs for b in outputs)
    found = {
        y for a, b in pairs if len(a) == len(b) for x, y in zip(a, b, strict=True) if x == size
    }
    return sorted(found & derived_sizes(call), reverse=True)


def _output_links(size: int, derived: Sequence[int]) -> Iterator[tuple[Link, ...]]:
    yield from ((Link(x),) for x in derived if size % x == 0 or x % size == 0)
    yield from ((Link(x, 1),) for x in derived if size // 2 < x < 2 * size)


def resized(call: Call, sizes: Mapping[int, int]) -> Call:
    """An attribute or a constant that repeats a size, as `num_groups` does, changes with it.

    One that is smaller than a size may be a count or a place along it, as the `k` of a top-k is,
    so the size is not taken below it.
    """

    def repeated(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(repeated, value))
        return kept.get(value, value) if type(value) is int and value > _MOST_AXES else value

    fixed = [x for x in _numbers(call) if x <= _MOST_AXES or x not in sizes]
    kept = {old: max([new, *(x for x in fixed if x <= old)]) for old, new in sizes.items()}

    def change(tensor: Tensor, _: int) -> Tensor:
        if tensor.shape is None or sizes.keys().isdisjoint(tensor.shape):
            return tensor._replace(value=repeated(tensor.value))
        shape = tuple(kept.get(size, size) for size in tensor.shape)
        return tensor._replace(shape=shape, origin_shape=None, data="")

    return each_tensor(call, change)._replace(attrs=repeated(call.attrs))


def integers(value: object) -> Iterator[int]:
    """Every integer in a value that is made of tuples and lists, such as a call."""
    if isinstance(value, (tuple, list)):
        for part in value:
            yield from integers(part)
    elif isinstance(value, int):
        yield value


class Link(NamedTuple):
    """A size that follows another: in proportion, as 2H follows H, or as a sum, such as N + 1."""

    size: int
    slope: int | None = None  # What it gains for each 1 that the other does. None: in proportion.


def possible_links(call: Call, size: int, is_watched: bool) -> Iterator[tuple[Link, ...]]:
    """The sizes of other tensors that may follow this one, the likeliest first.

    A size that only an output has comes from the inputs in some way. A kernel that takes it from
    the tiling fits whether it follows or not, so it is tried before no link at all. Unless a wrong
    size would be seen, it is taken to follow only the size on its own axis.
    """
    elsewhere = {n for x in tensors_of(call) if x.shape and size not in x.shape for n in x.shape}
    larger = sorted(x for x in _sizes(call) if x > size and x in elsewhere)
    derived = sorted(derived_sizes(call), reverse=True) if is_watched else _opposite(call, size)
    yield from _output_links(size, derived)
    yield ()
    multiples = tuple(Link(x) for x in larger if x % size == 0)
    yield from ((link,) for link in multiples)
    if len(multiples) > 1:
        yield multiples
    yield from ((Link(x, x // size),) for x in larger if x % size == 1)
    yield from ((Link(x, 1),) for x in larger if x > size + 1)
    yield from ((Link(x, 1),) for x in derived if x <= size // 2)


def linked(
    sizes: Mapping[int, int], size: int, value: int, links: Iterable[Link]
) -> dict[int, int]:
    """Add one more change of size to `sizes`, with those that follow it."""
    changed = {**sizes, size: value}
    for other, slope in links:
        now = changed.get(other, other)
        changed[other] = now * value // size if slope is None else now + slope * (value - size)
    return changed


def joint_sizes(call: Call, sizes: Sequence[int]) -> Iterator[list[int]]:
    """Values for several dimensions at once: all small, then one large, then mixed at random."""
    yield [1] * len(sizes)
    if len(sizes) < 2:
        return
    for long in sizes:
        narrow = resized(call, {size: 2 for size in sizes if size != long})
        longest = _prime_below(_reaching(narrow, long, MANY_TILES))
        yield [longest if size == long else 2 for size in sizes]
    random = Random(0)
    while True:
        room, values = 26.0, {}  # In bits, so that a tensor has up to 2^26 elements.
        for size in random.sample(sizes, len(sizes)):
            bits = random.uniform(0, min(room, 18))
            unit = random.choice((1, min(size & -size, 64)))
            values[size] = max(int(2**bits) // unit, 1) * unit
            room -= bits
        yield [values[size] for size in sizes]


def awkward_sizes(call: Call, size: int, cores: int, limit: SizeLimit) -> list[int]:
    """Values for one dimension, the likeliest to show a fault first.

    Many hosts take only multiples of some power of two, so some values keep the one that `size`
    has. The others are primes, or one off a block of 32 bytes or the number of cores.
    """
    unit, reaching = size & -size, partial(_reaching, call, size)
    large = max(reaching(MANY_TILES), 4 * size)
    largest = reaching(_most_elements(call, limit))
    values = (
        _prime_below(large),
        very_large(call, size, limit),
        cores + 1,
        1,
        unit * _prime_below(4 * large // unit),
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


def very_large(call: Call, size: int, limit: SizeLimit) -> int:
    """The value of a dimension that takes the call two thirds of the way to the limit."""
    unit = size & -size
    return unit * _prime_below(_reaching(call, size, _most_elements(call, limit)) // unit * 2 // 3)


def is_near_limit(call: Call, limit: SizeLimit) -> bool:
    return elements_in(call) > _most_elements(call, limit) // 2


def _most_elements(call: Call, limit: SizeLimit) -> int:
    widest = max((element_bits(x.dtype) for x in tensors_of(call)), default=0)
    return min(limit.elements, 8 * limit.bytes // (widest or 8)) - 1


def long_and_narrow(call: Call, size: int, others: Sequence[int]) -> Iterator[Call]:
    """Calls of few elements, most of which lie along one dimension, which has a ragged end."""
    for narrow in ((3, 2, 5, 4, 6, 7), (8, 16, 24, 32, 40, 48), ()):
        small = call
        for old, new in zip(others, narrow, strict=False):
            if new < old and new not in dimensions(small):
                small = resized(small, {old: new})
        longest, unit = _reaching(small, size, FEW_TILES), min(size & -size, 32)
        yield resized(small, {size: _prime_below(longest)})
        yield resized(small, {size: unit * _prime_below(longest // unit)})


def elements_in(call: Call) -> int:
    """Of its largest tensor."""
    return max((prod(x.shape) for x in tensors_of(call) if x.shape is not None), default=0)


def _reaching(call: Call, size: int, elements: int) -> int:
    """The value of a dimension at which the largest tensor has about so many elements."""
    shapes = [x.shape for x in tensors_of(call) if x.shape and size in x.shape]
    rests = ((prod(x) // size ** x.count(size), x.count(size)) for x in shapes)
    values = (int((elements / rest) ** (1 / times)) for rest, times in rests)
    return max(min(values, default=1), 1)


def _prime_below(number: int) -> int:
    for candidate in range(number - 1 + number % 2, 2, -2):
        if all(candidate % divisor for divisor in range(3, int(candidate**0.5) + 1, 2)):
            return candidate
    return 2
