"""Runs ascendlint in a process of its own, and measures it."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

LINT = (sys.executable, "-m", "ascendlint")
TIME_LIMIT_S = 180
_FLOOR = "import rich.console, tree_sitter, tree_sitter_cpp, z3; z3.Solver().check()"


@dataclass
class Run:
    seconds: float  # By the clock.
    cpu_seconds: float
    megabytes: float
    status: int
    output: str = field(default="", repr=False)
    complaint: str = ""

    def report(self) -> dict[str, Any] | None:
        try:
            return dict(json.loads(self.output))
        except ValueError:
            return None


def run(command: Sequence[str], folder: Path | None = None, env: Mapping[str, str] = {}) -> Run:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.monotonic()
        process = subprocess.Popen(
            command, cwd=folder, stdout=output, stderr=errors, env={**os.environ, **env}
        )
        timer = threading.Timer(TIME_LIMIT_S, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        timer.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.monotonic() - start
        output.seek(0)
        errors.seek(0)
        complaint = errors.read().decode(errors="replace")[-4000:]
        return Run(
            seconds,
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)),
            process.returncode,
            output.read().decode(errors="replace"),
            f"no answer in {TIME_LIMIT_S} s" if seconds >= TIME_LIMIT_S else complaint,
        )


def median_cpu(command: Sequence[str], folder: Path | None = None, times: int = 5) -> float:
    return statistics.median(run(command, folder).cpu_seconds for _ in range(times))


def floor(times: int = 9) -> float:
    """Starting Python, importing the solver, the parser and the terminal library, one query."""
    return median_cpu([sys.executable, "-c", _FLOOR], times=times)
