"""A static verifier and linter for Ascend C kernels.

The supported interface is the `ascendlint` command. Of the Python names, only those in
`__all__` are public; every module below this one may change between releases.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from ascendlint.errors import InputError
from ascendlint.findings import Finding, Severity, Status, UnitReport
from ascendlint.results import Results
from ascendlint.version import __version__

__all__ = [
    "Finding",
    "InputError",
    "Results",
    "Severity",
    "Status",
    "UnitReport",
    "__version__",
    "check",
]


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
