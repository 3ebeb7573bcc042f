"""Caching of results that hold terms. They last until `terms.reset()`, as the terms do."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, ParamSpec, TypeVar, cast

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_functions: list[Any] = []


def memoised(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """As `functools.cache`, for the analysis of one file."""
    _functions.append(cached := cache(function))
    return cast("Callable[_Arguments, _Result]", cached)


def results() -> int:
    return sum([function.cache_info().currsize for function in _functions])


def forget() -> None:
    for function in _functions:
        function.cache_clear()
