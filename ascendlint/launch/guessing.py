"""First calls for an operator that has no examples, and ways to mend those that do not fit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, permutations
from math import prod

from ascendlint.launch.shapes import Shape, dimensions, each_tensor, resized, tensors_of, with_input
from ascendlint.launch.tapes import Tape
from ascendlint.launches import (
    Attribute,
    AttributePort,
    Call,
    Launch,
    Operand,
    Origin,
    Port,
    Presence,
    Signature,
    Tensor,
)

# Round dimensions that differ within a tensor, for each rank in the order that it is tried.
SHAPES = ((64, 1024), (4096,), (16, 64, 256), (4, 16, 32, 64), (2, 4, 16, 32, 64))
_FORMAT_RANKS = {"NCHW": 4, "NHWC": 4, "HWCN": 4, "NCDHW": 5, "NDHWC": 5, "DHWCN": 5}
_ANY_ATTRIBUTE: dict[str, Attribute] = {
    "int": 1,
    "float": 1.0,
    "bool": False,
    "list_int": (1,),
    "list_float": (1.0,),
}
_INDEX_TYPES = {"DT_INT32", "DT_INT64"}
_LAST_TESTS = 3
_ROUND_SIZES = (64, 32, 16, 8)


def guesses(signature: Signature) -> Iterator[Call]:
    """Calls in which all tensors have one shape, for an operator that has no examples."""
    ports = signature.inputs
    row = signature.rows[0] if signature.rows else (("DT_FLOAT", "ND"),) * len(ports)
    ranks = {_FORMAT_RANKS[layout] for _, layout in row if layout in _FORMAT_RANKS}
    attrs = tuple(map(guessed, signature.attrs))
    has_optional = any(port.presence is Presence.OPTIONAL for port in ports)
    for shape in SHAPES:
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


def like(example: Call) -> Iterator[Call]:
    """An example that runs but is no start, with its outputs left open and then with round sizes.

    Tests often give an output the wrong shape, or use sizes so small that a kernel overruns them.
    """
    call = example._replace(outputs=(), name="", origin=Origin.SEARCHED)
    if example.outputs:
        yield call
    small = [x for x in dimensions(call) if x < max(_ROUND_SIZES)]
    spare = (x for x in _ROUND_SIZES if x not in dimensions(call))
    if rounder := dict(zip(small, spare, strict=False)):
        yield resized(call, rounder)


def has_rank_of(call: Call, examples: Iterable[Call]) -> bool:
    """Whether its inputs' highest rank is that of some example's, if there are any."""
    known = {*map(_highest_rank, examples)} - {0}
    return not known or _highest_rank(call) in known


def _highest_rank(call: Call) -> int:
    tensors = tensors_of(call._replace(outputs=()))
    return max((len(x.shape or ()) for x in tensors if x.value is None), default=0)


def scatters(signature: Signature) -> Iterator[Call]:
    """A table, indices of its rows and as many new rows, if the inputs' types suggest these.

    The indices are a vector, or else a column of coordinates. A required axis is the first.
    """
    required = [x for x in signature.inputs if x.presence is not Presence.OPTIONAL]
    if len(required) != 3 or any(x != Port(x.name) for x in signature.inputs[:3]):
        return
    table, indices, rows = ([row[at][0] for row in signature.rows] for at in range(3))
    if table != rows or not {*indices} <= _INDEX_TYPES or {*table} <= _INDEX_TYPES:
        return
    attrs = tuple(0 if guessed(x) == 1 and x.kind == "int" else guessed(x) for x in signature.attrs)
    for shape in ((48,), (48, 1)):
        kinds = zip(((64, 1024), shape, (48, 1024)), signature.rows[0], strict=False)
        yield Call(tuple(Tensor(x, *kind) for x, kind in kinds), (), attrs, origin=Origin.SEARCHED)


def guessed(port: AttributePort) -> Attribute:
    return None if port.default is not None else _ANY_ATTRIBUTE.get(port.kind)


def guessed_numbers(signature: Signature) -> list[int]:
    """The places of the integer attributes that a guess makes up."""
    attrs = enumerate(signature.attrs)
    return [at for at, x in attrs if x.default is None and x.kind in ("int", "list_int")]


def input_sizes(call: Call) -> list[int]:
    """Every size of every input, in order."""
    return [size for x in tensors_of(call._replace(outputs=())) for size in x.shape or ()]


def with_input_sizes(call: Call, sizes: Sequence[int]) -> Call:
    rest = iter(sizes)
    return each_tensor(
        call,
        lambda x, at: (
            x._replace(shape=tuple(islice(rest, len(x.shape or ()))))
            if at < len(call.inputs)
            else x
        ),
    )


def solved(call: Call, launch: Launch, tape: Tape) -> Iterator[Call]:
    """Calls that turn the test which refused this one. The tape is of its `input_sizes`.

    If one size must equal something, it gets that value. If a number that comes from one tensor
    alone must be 1, that tensor becomes a scalar.
    """
    last = next((x for x in reversed(tape.steps) if x[0] in tape.guards), None)
    tests = [at for at, sides in launch.comparisons.items() if 1 < max(sides) < 1 << 31]
    if last is None or tape.guards[last[0]].position not in tests[-1:]:
        return
    sizes = input_sizes(call)
    tensors = tensors_of(call._replace(outputs=()))
    owners = [x for x in tensors for _ in x.shape or ()]
    for slot, other in sorted(permutations(last[2:]), reverse=True):
        sources, wanted = [owners[x] for x in tape.sources(slot, len(sizes))], tape.values[other]
        if not sources or any(x is not sources[0] or x.value for x in sources):
            continue
        if wanted == 1 and len(sources) == len(sources[0].shape or ()):
            scalar = sources[0]
            yield each_tensor(call, lambda x, _, y=scalar: x._replace(shape=(1,)) if x is y else x)  # type: ignore[misc]
        elif slot < len(sizes) and 0 < wanted != sizes[slot]:
            yield with_input_sizes(call, [*sizes[:slot], wanted, *sizes[slot + 1 :]])


def longer_lists(call: Call, signature: Signature) -> Iterator[Call]:
    """With a number for each axis, or each spatial one, in the lists that a guess made up."""
    rank = max((len(x.shape or ()) for x in tensors_of(call)), default=0)
    made_up = [at for at in guessed_numbers(signature) if call.attrs[at] == (1,)]
    for length in (x for x in (rank, rank - 2) if made_up and x > 1):
        attrs = ((1,) * length if at in made_up else x for at, x in enumerate(call.attrs))
        yield call._replace(attrs=tuple(attrs))


def repaired(launch: Launch) -> Iterator[Call]:
    """Calls that may get past the host's last tests, or past a count that this one made zero."""
    call = launch.call._replace(outputs=())
    if launch.faults or launch.blocks == 0:
        yield from (resized(call, {size: 128 * size}) for size in dimensions(call))
    for sides in reversed([*launch.comparisons.values()][-_LAST_TESTS:]):
        for size, wanted in (sides, sides[::-1]):
            if size in dimensions(call) and wanted > 0 and wanted != size:
                yield resized(call, {size: wanted})
    # A refusal is often passed up through further tests, of its status.
    tests = [{*sides} for sides in launch.comparisons.values() if max(sides) > 1]
    yield from _flattened(call, [x for x in tests if max(x) < 1 << 31][-_LAST_TESTS:])


def _flattened(call: Call, tests: list[set[int]]) -> Iterator[Call]:
    """With one input as a vector or a scalar, if the host has just tested a rank or size like its.

    Weights mostly lie along the last axis, and indices or counts along the first.
    """
    for at, tensor in reversed(list(enumerate(call.inputs))):
        shape = tensor.shape or () if isinstance(tensor, Tensor) and tensor.value is None else ()
        parts: list[tuple[int, ...]] = []
        if len(shape) > 1:
            wanted = [x for x in (shape[-1:], shape[:1]) if {prod(shape), *x} in tests]
            parts += wanted or [shape[-1:], shape[:1]] * ({len(shape), 1} in tests)
        if prod(shape) > 1 and {prod(shape), 1} in tests:
            parts.append((1,))
        for part in parts:
            assert isinstance(tensor, Tensor)
            yield with_input(call, at, tensor._replace(shape=part))


def trimmed(call: Call, signature: Signature, reached: Mapping[str, int]) -> Call:
    """A call whose tensors keep only the trailing or leading axes that the kernel touched.

    If `gamma` was guessed as [64, 1024] and 1,024 of its elements were read, it becomes [1024].
    """

    def parts(shape: Shape, _: int) -> Iterator[Shape]:
        return (x for cut in range(len(shape)) for x in (shape[cut + 1 :], shape[: cut + 1]))

    return _cut_down(call, signature, reached, parts)


def narrowed(call: Call, signature: Signature, reached: Mapping[str, int]) -> Call:
    """With fewer rows or columns. If 448 elements of [64, 1024] were read, it becomes [64, 7]."""

    def shortened(shape: Shape, count: int) -> Iterator[Shape]:
        for axis in reversed(range(len(shape))) if len(shape) > 1 else ():
            yield (*shape[:axis], shape[axis] * count // prod(shape), *shape[axis + 1 :])

    return _cut_down(call, signature, reached, shortened)


def _cut_down(
    call: Call,
    signature: Signature,
    reached: Mapping[str, int],
    smaller: Callable[[Shape, int], Iterator[Shape]],
) -> Call:
    names = [port.name for port in (*signature.inputs, *signature.outputs)]

    def cut(tensor: Tensor, at: int) -> Tensor:
        shape, count = tensor.shape or (), reached.get(names[at], 0)
        shapes = smaller(shape, count) if 0 < count < prod(shape) else ()
        fitting = next((x for x in shapes if prod(x) == count), None)
        return tensor if fitting is None else tensor._replace(shape=fitting or (1,))

    return each_tensor(call, cut)


def with_shape_as_value(call: Call, signature: Signature) -> Iterator[Call]:
    """With the first output's shape as the elements of a constant input that has none.

    A test of the tiling function alone may pass `shape = int64[32, 512]`, where a caller passes
    `int64[2]` holding 32 and 512.
    """
    shape = next((x.shape for x in tensors_of(call._replace(inputs=()))), None)
    for at, (port, x) in enumerate(zip(signature.inputs, call.inputs, strict=False)):
        if not (shape and port.is_constant and isinstance(x, Tensor) and x.value is None):
            continue
        if x.dtype in _INDEX_TYPES and x.shape in (shape, (len(shape),)):
            yield with_input(call, at, Tensor((len(shape),), x.dtype, x.format, value=shape))


def with_outputs_like_input(call: Call) -> Call:
    """A guess at the outputs that no `InferShape` gave."""
    shape = next((x.shape for x in tensors_of(call) if x.shape is not None), None)
    return each_tensor(call, lambda x, _: x._replace(shape=shape) if x.shape is None else x)
