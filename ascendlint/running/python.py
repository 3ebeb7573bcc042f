"""`ascendlint.run`: an operator as a Python function on arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ascendlint.driver.texts import shown_path
from ascendlint.engine.runtime import run_deep
from ascendlint.errors import InputError
from ascendlint.launches import Tensor
from ascendlint.running import arrays
from ascendlint.running.execution import Execution, Problem, perform
from ascendlint.running.plans import Wish, plans
from ascendlint.settings import Settings


def wish_for(
    inputs: Sequence[Any], attrs: Mapping[str, Any], outputs: Mapping[str, Any], blocks: int | None
) -> Wish:
    """`outputs` holds a shape and a type for each name."""

    def operand(given: Any) -> Any:
        is_list = isinstance(given, list | tuple) and all(isinstance(x, np.ndarray) for x in given)
        return given if given is None else list(given) if is_list else np.asarray(given)

    def tensor(name: str, given: Any) -> Tensor:
        try:
            shape, dtype = given
            return arrays.described(np.broadcast_to(np.zeros((), dtype), shape), name)
        except (TypeError, ValueError):
            raise InputError(f"the output `{name}` must be a pair of a shape and a type") from None

    plain = {
        x: np.asarray(y).tolist() if isinstance(y, tuple | np.generic | np.ndarray) else y
        for x, y in attrs.items()
    }
    described = {name: tensor(name, given) for name, given in outputs.items()}
    return Wish({}, dict(enumerate(map(operand, inputs))), plain, described, blocks)


def execution_of(path: str, settings: Settings, wish: Wish) -> Execution:
    if not wish.arrays:
        raise InputError("give the operator's inputs as arrays")
    return run_deep(lambda: perform(next(plans(path, settings, wish))))


def placed(problem: Problem) -> str:
    at = problem.position
    return (f"{shown_path(at.path)}:{at.line}: " if at else "") + problem.message


def results_of(done: Execution) -> Any:
    """One array, or a tuple in the definition's order. A tensor list is a list."""
    found: dict[str, Any] = {}
    for slot in done.plan.outputs:
        if slot.member is None:
            found[slot.port.name] = done.outputs[slot.name]
        else:
            found.setdefault(slot.port.name, []).append(done.outputs[slot.name])
    return tuple(found.values()) if len(found) != 1 else found.popitem()[1]
