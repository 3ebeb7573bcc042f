"""From a source file to its report: variants, event programs, checks and merged findings.

Importing this package is cheap: the parser and the solver load when a file is analysed.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ascendlint.findings import FileReport
from ascendlint.settings import Settings

if TYPE_CHECKING:
    from ascendlint.events.program import Kernel


def analyse_file(path: str, settings: Settings) -> FileReport:
    """The report on every kernel entry in a file.

    Unusable input raises `InputError`. An internal fault makes its unit `failed` and is listed in
    `FileReport.faults`.
    """
    from ascendlint.engine import analysis, runtime

    return runtime.run_deep(lambda: analysis.analyse(path, settings))


def kernels_of(path: str, settings: Settings) -> list[Kernel]:
    """The distinct variants of each entry, unchecked. Their terms last until the next analysis."""
    from ascendlint.engine import analysis, runtime

    return runtime.run_deep(lambda: analysis.kernels(path, settings))
