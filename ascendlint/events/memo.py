"""Caching of results that hold terms. They last until `terms.reset()`, as the terms do."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache, wraps
from typing import Any, ParamSpec, TypeVar, cast

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_RECENT = 1024
_functions: list[Any] = []
_results = 0


def memoised(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """As `functools.cache`, for the analysis of one file."""

    @wraps(function, updated=())
    def counted(*args: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        global _results
        result = function(*args, **named)
        _results += 1
        return result

    _functions.append(cached := cache(counted))
    return cast("Callable[_Arguments, _Result]", cached)


def recent(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Keeps only the latest results. They do not count as work, so no budget depends on them."""
    _functions.append(cached := lru_cache(_RECENT)(function))
    return cast("Callable[_Arguments, _Result]", cached)


def results() -> int:
    """How many are remembered."""
    return _results


def forget() -> None:
    global _results
    _results = 0
    for function in _functions:
        function.cache_clear()
