"""A static verifier and linter for Ascend C kernels.

The supported interface is the `ascendlint` command. Of the Python names, only those in
`__all__` are public; every module below this one may change between releases.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from ascendlint.errors import InputError
from ascendlint.findings import Finding, Severity, Status, UnitReport
from ascendlint.results import Results
from ascendlint.version import __version__

__all__ = [
    "Finding",
    "InputError",
    "Results",
    "RunError",
    "Severity",
    "Status",
    "UnitReport",
    "__version__",
    "check",
    "run",
]


class RunError(Exception):
    """`run` met a fault in the operator, or code that it does not execute."""


def check(
    *paths: str | os.PathLike[str],
    arch: str | None = None,
    auto_sync: bool | None = None,
    includes: Iterable[str | os.PathLike[str]] = (),
    defines: Mapping[str, str] | None = None,
    tiling: str | os.PathLike[str] | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    strict: bool | None = None,
    jobs: int = 1,
    cache: bool = False,
) -> Results:
    """Check files and folders as the command does; the arguments are named for its flags.

    Bad arguments and missing paths raise `InputError`. A file that cannot be analysed is listed
    in `Results.problems`. Paths in the results are absolute. Not safe to call from two threads.
    """
    from ascendlint.driver.config import Configuration
    from ascendlint.driver.options import Options
    from ascendlint.driver.run import Request, run

    options = Options(
        arch=arch,
        auto_sync=auto_sync,
        includes=tuple(os.fspath(folder) for folder in includes),
        defines=tuple((defines or {}).items()),
        tiling=None if tiling is None else os.fspath(tiling),
        select=tuple(select),
        ignore=tuple(ignore),
        strict=strict,
    )
    configuration = Configuration(options.checked(os.getcwd()))
    names = tuple(os.fspath(path) for path in paths)
    return run(Request(names, configuration, jobs=jobs, cache=cache))


def run(
    path: str | os.PathLike[str],
    /,
    *arrays: Any,
    arch: str | None = None,
    includes: Iterable[str | os.PathLike[str]] = (),
    defines: Mapping[str, str] | None = None,
    outputs: Mapping[str, tuple[Iterable[int], Any]] | None = None,
    blocks: int | None = None,
    **attrs: Any,
) -> Any:
    """Execute an operator on NumPy arrays, and return its output, or a tuple of them.

    The inputs stand in the definition's order, with None for an absent one. `outputs` gives the
    shape and type of any that the operator does not infer, and `blocks` is for a kernel with no
    host. Raises `InputError` for a bad call, and `RunError` if an output is not computed.
    """
    from ascendlint.driver.config import Configuration
    from ascendlint.driver.options import Options
    from ascendlint.running import plans, python

    options = Options(
        arch=arch,
        includes=tuple(os.fspath(folder) for folder in includes),
        defines=tuple((defines or {}).items()),
    )
    file, settings = plans.kernel_file(os.fspath(path), Configuration(options.checked(os.getcwd())))
    done = python.execution_of(
        file, settings, python.wish_for(arrays, attrs, outputs or {}, blocks)
    )
    if done.problems:
        raise RunError("\n".join(map(python.placed, done.problems)))
    return python.results_of(done)
