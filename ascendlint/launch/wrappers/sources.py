"""A file of a PyTorch extension, read so that its calls of one operator look like launches."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ascendlint.launch.direct.sources import ProgramSources, takes_tensors
from ascendlint.launch.linking import Resolve
from ascendlint.project.tree import Files
from ascendlint.project.wrappers import ACLNN_CALL
from ascendlint.specialise.launches import plain_functions


class WrapperSources(ProgramSources):
    def __init__(
        self,
        files: Files,
        path: str,
        operator: str,
        arch: str,
        defines: Mapping[str, str],
        resolve: Resolve,
    ) -> None:
        def rewritten(call: re.Match[str]) -> str:
            callee = "__operator<<<1>>>(" if call[1] == operator else "__other_operator("
            return callee + "\n" * call[0].count("\n")

        text = ACLNN_CALL.sub(rewritten, files.text(path))
        edited = Files(files.root, {**files.overlay, path: text})
        edited.probed = files.probed
        super().__init__(edited, path, arch, defines, resolve)

    def find_roots(self) -> None:
        """The functions that hold such a call themselves. None, if one of them cannot be run."""
        holders = [x for x in self.translation.deferred if x.node.launches]
        self.leading = set()
        self.roots = [x for x in plain_functions(holders) if takes_tensors(x.node)]
        if len(self.roots) < len(holders):
            self.roots = []
