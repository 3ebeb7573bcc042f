"""The Python definitions of the prelude's functions, by qualified name.

`specialise/concrete/calls.py` says how arguments and results are passed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ascendlint.specialise.concrete import Concrete
from ascendlint.specialise.values import Cell, Int, Object

F = TypeVar("F", bound=Callable[..., Any])
NATIVES: dict[str, Callable[..., Any]] = {}
THROWN = "an exception is thrown"  # Why a run stops, as when `at` is given a bad index.


def native(*names: str) -> Callable[[F], F]:
    def add(function: F) -> F:
        NATIVES.update(dict.fromkeys(names, function))
        return function

    return add


def cell(owner: Object, name: str) -> Cell:
    found = owner.field(name)
    assert isinstance(found, Cell)
    return found


def part(owner: Object, name: str) -> Object:
    found = owner.field(name)
    assert isinstance(found, Object)
    return found


def make(m: Concrete, type_name: str, **numbers: int) -> Object:
    """An object of the prelude, with these members set."""
    made = m.create(m.find(type_name), "value")
    assert isinstance(made, Object)
    for name, number in numbers.items():
        set_number(cell(made, "__" + name), number)
    return made


def set_number(target: Cell, number: int) -> None:
    """For a cell that was just made."""
    target.value = Int(number, target.type)  # type: ignore[arg-type]
