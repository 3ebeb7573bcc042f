"""Hosts that launch with `<<<>>>`: a program's `main`, and a PyTorch extension's functions.

They are run by our own evaluator, and never natively.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ascendlint.events.target import Target
from ascendlint.launch.chips import chip_of
from ascendlint.launch.direct.recording import DirectLaunch
from ascendlint.launch.direct.running import Runner
from ascendlint.launch.direct.sources import ProgramSources, takes_tensors
from ascendlint.launch.direct.tensors import TensorFunction
from ascendlint.project.tree import Files

__all__ = ["DirectHosts", "DirectLaunch", "TensorFunction", "read_direct"]


class DirectHosts:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        roots = runner.sources.roots
        self._mains = [root for root in roots if not takes_tensors(root.node)]
        self.functions = [TensorFunction(runner, x) for x in roots if takes_tensors(x.node)]

    def program_launches(self) -> list[DirectLaunch]:
        """The distinct launches of `main`. One that is not `OK` says why a launch is missing."""
        return [launch for main in self._mains for launch in self._runner.program_launches(main)]


def read_direct(
    files: Files,
    path: str,
    target: Target,
    defines: Mapping[str, str],
    resolve: Callable[[str, str, bool], str | None],
) -> DirectHosts | None:
    """The hosts of the kernels in a file, or None. Use it, and them, under `run_deep`.

    `defines` and `resolve` are those under which the kernels are read.
    """
    if (chip := chip_of(target.arch)) is None:
        return None
    sources = ProgramSources(files, path, target.arch, defines, resolve)
    return DirectHosts(Runner(sources, target, chip)) if sources.roots else None
