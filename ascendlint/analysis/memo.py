"""Caching of results that hold terms. They last until `terms.reset()`, as the terms do."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from ascendlint.events.nodes import MEMO, TABLE

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def memoised(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """As `functools.cache`, for positional arguments, and for the analysis of one file."""

    @wraps(function)
    def cached(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        key = (function, *arguments, *named.items())
        if key not in MEMO:
            MEMO[key] = function(*arguments, **named)
        result: _Result = MEMO[key]
        return result

    return cached


def entries() -> int:
    """How many terms and cached results there are. Their growth is a measure of work."""
    return len(TABLE) + len(MEMO)
