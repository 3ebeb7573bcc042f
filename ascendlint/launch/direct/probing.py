"""Looks for arguments with which a PyTorch function gets as far as a launch or an `aclnn` call.

It starts from guesses. When a comparison of two numbers has turned one away, whatever in the
arguments equals one of the two is given the other's value, or one near it.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from ascendlint.launch import guessing, shapes
from ascendlint.launch.direct.recording import DirectLaunch
from ascendlint.launch.direct.tensors import SCALAR_TYPES, TRIED_TYPES, TensorFunction
from ascendlint.launch.library.table import THROWN
from ascendlint.launch.relatives import has_one_shape, retyped, with_attribute
from ascendlint.launches import (
    Acceptance,
    Attribute,
    Call,
    Launch,
    Platform,
    Signature,
    Tensor,
    element_bits,
)

_MOST_RUNS = 150
_LAST_TESTS = 3  # That may belong to the check which threw.
_SHAPES = {len(x): x for x in (*guessing.SHAPES, (2, 3, 4, 16, 32, 64))}


def accepted(function: TensorFunction, start: Call) -> DirectLaunch | None:
    """What the function does with the first arguments that get past its checks."""
    pending = [iter([start])]
    seen, tried = set(), set[Call]()
    while pending and len(tried) < _MOST_RUNS:
        if (call := next((x for x in pending[-1] if x not in tried), None)) is None:
            pending.pop()
            continue
        tried.add(call)
        outcome = function.launches(call)[0]
        if outcome.status is Acceptance.OK and not outcome.faults:
            return outcome
        if outcome.status is Acceptance.UNKNOWN and not outcome.faults:
            continue
        tests = frozenset((at, a == b) for at, (a, b) in outcome.comparisons.items())
        way = (outcome.arms, tests, outcome.position, outcome.faults[:1])
        if way not in seen:
            seen.add(way)
            pending.append(_mended(call, outcome, function.signature))
    return None


def _mended(call: Call, refusal: Launch, signature: Signature) -> Iterator[Call]:
    if refusal.faults:
        attrs = ((*x, x[-1]) if isinstance(x, tuple) and x else x for x in call.attrs)
        yield call._replace(attrs=tuple(attrs))
    if refusal.faults or refusal.reads_absent_dimension:
        yield from _with_higher_rank(call)
        return
    is_thrown = refusal.reason == THROWN
    for sides in islice(
        reversed([*refusal.comparisons.values()]), _LAST_TESTS if is_thrown else None
    ):
        for old, new in (sides, sides[::-1]):
            yield from _with_tensor_changed(call, old, new)
            yield from _with_number_changed(call, old, new, signature)
    for at, tensor, shape in _tensors(call):  # The limit may be on a product of sizes.
        yield shapes.with_input(call, at, tensor._replace(shape=tuple(range(2, len(shape) + 2))))


def _tensors(call: Call) -> Iterator[tuple[int, Tensor, tuple[int, ...]]]:
    for at, x in enumerate(call.inputs):
        if isinstance(x, Tensor):
            yield at, x, x.shape or ()


def _with_higher_rank(call: Call) -> Iterator[Call]:
    """For a function that may have asked for an axis that was not there."""
    for rank in sorted(_SHAPES):
        for at, tensor, shape in _tensors(call):
            others = _with_rank(tensor, rank) if rank > len(shape) else ()
            yield from (shapes.with_input(call, at, x) for x in others)


def _with_rank(tensor: Tensor, rank: int) -> list[Tensor]:
    """With new sizes, or else with those that earlier checks may have asked for."""
    old, new = tensor.shape or (), _SHAPES[rank]
    return [tensor._replace(shape=x) for x in (new, (*old[:rank], *new[len(old) :]))]


def _with_tensor_changed(call: Call, old: int, new: int) -> Iterator[Call]:
    """`old` may be a rank, a data type or a size. Twice `new` keeps apart sizes that may differ."""
    ranks = [x for x in (new, new + 1) if x in _SHAPES and x != old]
    dtypes = [name for name, number in SCALAR_TYPES.items() if number == new != old]
    sizes = [x for x in (2 * new, new) if x > 0 and x != old]
    if any(old in shape for _, _, shape in _tensors(call)):
        yield from (shapes.resized(call, {old: x}) for x in sizes)
    for at, tensor, shape in _tensors(call):
        others = [x for rank in ranks if len(shape) == old for x in _with_rank(tensor, rank)]
        others += [tensor._replace(dtype=x) for x in dtypes if SCALAR_TYPES[tensor.dtype] == old]
        if old in shape and sizes:
            size = sizes[-1]  # Where the two were equal, one may have to be the larger.
            others.append(tensor._replace(shape=tuple(size if x == old else x for x in shape)))
        yield from (shapes.with_input(call, at, x) for x in others)


def _with_number_changed(call: Call, old: int, new: int, signature: Signature) -> Iterator[Call]:
    for at, value in enumerate(call.attrs):
        others: list[Attribute] = []
        if type(value) is int and value == old:
            others = [x for x in (new, new + 1, new - 1) if x != old]
        elif isinstance(value, tuple) and len(value) == old != new and new in _SHAPES:
            others = [value[:1] * new]
        yield from (with_attribute(call, signature, at, x) for x in others)


def likely_calls(function: TensorFunction) -> tuple[Signature, list[Call]]:
    """The function's signature with rows of types that it accepts, and a guess for each row.

    Each row changes one type of the first accepted call, wherever that has it.
    """
    signature = function.signature
    start = next(guessing.guesses(signature))
    if (found := accepted(function, start)) is None:
        return signature, []
    first = found.call._replace(platform=Platform())
    if not (has_one_shape(first) and _has_one_type(first)) and not _tests_ranks(function, first):
        return signature, []
    own = [x.dtype if isinstance(x, Tensor) else TRIED_TYPES[0] for x in first.inputs]
    changes = [("", ""), *((old, new) for old in own if old in TRIED_TYPES for new in TRIED_TYPES)]
    rows = [tuple((new if x == old else x, "ND") for x in own) for old, new in changes]
    launches = {row: function.launch(retyped(first, row)) for row in dict.fromkeys(rows)}
    taken = {row: x for row, x in launches.items() if x.status is Acceptance.OK}
    rows = [*taken] or rows[:1]
    if len({(x.entry, x.instantiation, x.blocks, *x.fields.values()) for x in taken.values()}) == 1:
        # The function ignores the type, so the kernel has just one. Any wider type would fit too.
        rows.sort(key=lambda row: sum(element_bits(dtype) for dtype, _ in row))
    return signature._replace(rows=tuple(rows)), [retyped(first, row) for row in rows]


def _has_one_type(call: Call) -> bool:
    return len({x.dtype for _, x, _ in _tensors(call)}) == 1


def _tests_ranks(function: TensorFunction, call: Call) -> bool:
    """Whether it refuses each tensor once that has six axes.

    If tensors play different parts, a shape that nothing tests is most likely not a caller's.
    """
    longer = (shapes.with_input(call, at, _with_rank(x, 6)[1]) for at, x, _ in _tensors(call))
    return not any(function.launch(x).status is Acceptance.OK for x in longer)
