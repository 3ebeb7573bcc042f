"""Compares a run's outputs with those of the user's Python function.

This is the only place that runs a project's own code, and only `--reference` leads here.
"""

from __future__ import annotations

import contextlib
import inspect
import operator
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

from ascendlint.driver.texts import shown_path
from ascendlint.errors import InputError
from ascendlint.lanes.formats import Array
from ascendlint.launches import Operand, Tensor
from ascendlint.messages import msg
from ascendlint.project.scan import squashed
from ascendlint.running import arrays
from ascendlint.running.execution import DIFFERENCE, Execution, Problem, element_name, lineage
from ascendlint.running.plans import Plan, Slot

# Relative tolerances, by the bytes of a floating-point type. Integers must be equal.
_TOLERANCES = {"DT_DOUBLE": 1e-9, "DT_COMPLEX128": 1e-9, "DT_FLOAT": 1e-4, "DT_COMPLEX64": 1e-4}
_TOLERANCES |= {
    "DT_FLOAT16": 4e-3,
    "DT_BF16": 2e-2,
    "DT_FLOAT8_E4M3FN": 0.13,
    "DT_FLOAT8_E5M2": 0.26,
}


class Reference:
    def __init__(self, text: str) -> None:
        """`text` is `FILE.py` or `FILE.py:FUNCTION`."""
        path, _, name = text.rpartition(":")
        if not (path and name.isidentifier()):
            path, name = text, ""
        self.path, self.name = os.path.abspath(path), name
        if not os.path.isfile(path):
            raise InputError(msg("the reference {0} does not exist", path))
        with self._guarded():
            self.names = runpy.run_path(self.path, run_name="reference")

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        """Its own folder can be imported from, and what it prints stays out of our output."""
        sys.path.insert(0, folder := os.path.dirname(self.path))
        usual, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            with contextlib.redirect_stdout(sys.stderr), np.errstate(all="ignore"):
                yield
        except (Exception, SystemExit) as error:
            frames = [
                x for x in traceback.extract_tb(error.__traceback__) if x.filename == self.path
            ]
            line = f":{frames[-1].lineno}" if frames else ""
            cause = f"{type(error).__name__}: {error}"
            raise InputError(
                msg("{0}{1}: the reference fails: {2}", shown_path(self.path), line, cause)
            ) from None
        finally:
            sys.dont_write_bytecode = usual
            with contextlib.suppress(ValueError):
                sys.path.remove(folder)

    def _find(self, operator_name: str) -> Callable[..., Any]:
        """The one named, or that of the vendor's `__golden__` or `__spec__`, or the only one."""
        own = {
            name: x
            for name, x in self.names.items()
            if inspect.isfunction(x) and x.__module__ == "reference" and not name.startswith("_")
        }
        golden, spec = self.names.get("__golden__"), self.names.get("__spec__")
        found: Sequence[Any]
        if self.name:
            found = [self.names.get(self.name)]
        elif isinstance(golden, dict) and isinstance(golden.get("kernel"), dict):
            table = {squashed(str(key)): str(name) for key, name in golden["kernel"].items()}
            names = [table[key]] if (key := squashed(operator_name)) in table else {*table.values()}
            found = [self.names[name] for name in names if name in self.names] or [*own.values()]
        elif isinstance(spec, dict):
            found = [getattr(self.names.get(str(x), x), "golden", None) for x in spec.values()][:1]
        else:
            found = [own[x] for x in ("golden", "reference") if x in own][:1] or [*own.values()]
        if len(found) != 1 or not callable(found[0]):
            path, defined = shown_path(self.path), ", ".join(own) or "none"
            if self.name:
                raise InputError(
                    msg("{0} has no function `{1}`; it defines {2}", path, self.name, defined)
                )
            raise InputError(msg("{0} needs `:FUNCTION` after it; it defines {1}", path, defined))
        function: Callable[..., Any] = found[0]
        return function

    def expected(self, plan: Plan) -> dict[str, Array]:
        """By the name of each output for which the function gives an array."""
        function = self._find(plan.signature.name)
        inputs: list[Any] = []
        for port, operand in zip(plan.signature.inputs, plan.launch.call.inputs, strict=False):
            given = [plan.contents[x.name].copy() for x in plan.inputs if x.port == port]
            if operand is not None or plan.has_host:
                inputs.append(given if isinstance(operand, list) else given[0] if given else None)
        with self._guarded():
            result = _call(function, inputs, plan)
            if isinstance(result, Mapping):
                result = [
                    result.get(name) for name in dict.fromkeys(x.port.name for x in plan.outputs)
                ]
            values = [None if x is None else np.asarray(x) for x in _flattened(result)]
        absent = [at for at, x in enumerate(plan.launch.call.outputs) if x is None]
        if len(values) == len(plan.outputs) + len(absent):
            values = [x for at, x in enumerate(values) if at not in absent]
        if len(values) != len(plan.outputs) or all(x is None for x in values):
            count, names = (
                sum(x is not None for x in values),
                ", ".join(x.name for x in plan.outputs),
            )
            raise InputError(
                msg("the reference returns {0} arrays, but the outputs are {1}", count, names)
            )
        for slot, value in zip(plan.outputs, values, strict=True):
            if value is not None and not np.can_cast(value.dtype, np.complex128, "same_kind"):
                raise InputError(msg("the reference gives no numbers for `{0}`", slot.name))
        return {x.name: y for x, y in zip(plan.outputs, values, strict=True) if y is not None}


def _flattened(result: Any) -> list[Any]:
    if isinstance(result, list | tuple):
        return [x for part in result for x in _flattened(part)]
    return [result]


def _call(function: Callable[..., Any], inputs: list[Any], plan: Plan) -> Any:
    """Attributes go by name, or by place where the function calls them something else."""
    given = zip(plan.signature.attrs, plan.launch.call.attrs, strict=False)
    attrs = {x.name: list(y) if isinstance(y, tuple) else y for x, y in given if y is not None}
    parameters = list(inspect.signature(function).parameters.values())
    names = [x.name for x in parameters if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)]
    if not any(x.kind is x.VAR_POSITIONAL for x in parameters):
        places = [x for x in parameters if x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD)]
        while len(inputs) > len(places) and inputs[-1] is None:
            inputs = inputs[:-1]
    for port, name in zip(plan.signature.attrs, names[len(inputs) :], strict=False):
        if port.name in attrs and port.name not in names and name not in attrs:
            attrs[name] = attrs.pop(port.name)
    keywords = _context(plan) | attrs
    if not any(x.kind is x.VAR_KEYWORD for x in parameters):
        keywords = {name: x for name, x in keywords.items() if name in names}
    return function(*inputs, **{x: y for x, y in keywords.items() if x not in names[: len(inputs)]})


def _context(plan: Plan) -> dict[str, Any]:
    """The keywords that the vendor's `golden.py` files expect."""

    def each(operand: Operand, part: Callable[[Tensor], Any]) -> Any:
        return [*map(part, operand)] if isinstance(operand, list) else operand and part(operand)

    parts: dict[str, Callable[[Tensor], Any]] = {
        "dtypes": lambda x: arrays.numpy_name(x.dtype),
        "shapes": lambda x: x.shape,
        "ori_shapes": lambda x: x.origin_shape or x.shape,
        "formats": lambda x: x.format,
        "ori_formats": lambda x: x.format,
    }
    call, chip = plan.launch.call, plan.signature.chip.title()
    found: dict[str, Any] = {"short_soc_version": chip, "full_soc_version": chip}
    for side, operands in (("input", call.inputs), ("output", call.outputs)):
        found |= {f"{side}_{x}": [each(y, part) for y in operands] for x, part in parts.items()}
    return found | {"testcase_name": call.name}


def _is_merged(shape: tuple[int, ...], own: tuple[int, ...]) -> bool:
    """Whether `shape` is `own` but for axes of 1 and neighbouring axes that are joined."""
    edges, all_edges = ({1, *accumulate(x, operator.mul)} for x in (shape, own))
    return prod(shape) == prod(own) and edges <= all_edges


def difference(
    done: Execution, slot: Slot, expected: Array, rtol: float | None, atol: float | None
) -> Problem | None:
    got = done.outputs[slot.name]
    if not _is_merged(expected.shape, got.shape):
        template = "`{0}` has the shape {1}, but the reference gives {2}"
        return Problem(DIFFERENCE, msg(template, slot.name, list(got.shape), list(expected.shape)))
    got, expected = got.reshape(-1), expected.reshape(-1)
    wide = np.complex128 if "c" in (got.dtype.kind, expected.dtype.kind) else np.float64
    rtol = _TOLERANCES.get(slot.tensor.dtype, 0) if rtol is None else rtol
    with np.errstate(all="ignore"):
        ours, theirs = got.astype(wide), expected.astype(wide)
        if atol is None:  # A sum that cancels is only as exact as its terms.
            atol = rtol * min(1, np.abs(theirs[np.isfinite(theirs)]).max(initial=0))
        is_close = np.isclose(ours, theirs, rtol, atol, equal_nan=True)
        if not (rtol or atol) and {got.dtype.kind, expected.dtype.kind} <= {"i", "u"}:
            is_close = got == expected  # A float64 cannot hold every int64.
    if is_close.all():
        return None
    first = int(is_close.argmin())
    tensor = done.memories[slot.name]
    writer = tensor.writer[arrays.address_of(first, slot.tensor)]
    core, store = tensor.storing_cores[writer], tensor.stores[writer]
    message = msg(
        "`{0}` is {1}, but the reference gives {2}; {3} of {4} elements differ",
        element_name(slot, first),
        got[first],
        expected[first],
        len(got) - is_close.sum(),
        len(got),
    )
    if store is None:
        return Problem(DIFFERENCE, message)
    lines = lineage(done.plan, slot, first)
    return Problem(DIFFERENCE, message, store.position, lines, str(core))
