"""The calls that an operator's own tests and examples make.

They are starting points for the search for shapes, and are trusted no further than a guess: a
host's unit test never runs the kernel. What cannot be read exactly is skipped.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator

from ascendlint.launch.examples.binding import Example, bind
from ascendlint.launch.examples.harnesses import aclnn_examples, unit_test_examples
from ascendlint.launch.examples.tables import table_examples
from ascendlint.launches import Call, Signature
from ascendlint.project.operators import Operator
from ascendlint.project.tree import Files
from ascendlint.targets import NAMES

__all__ = ["example_calls"]

_Reader = Callable[[Files, str, Signature], Iterator[Example]]
# In the order of trust: the folder, the names of its files, and their reader.
_SOURCES: tuple[tuple[str, str, _Reader], ...] = (
    ("tests", r"ttk_kernel_.*\.csv", table_examples),
    ("tests", r"test_.*tiling.*\.cpp", unit_test_examples),
    ("examples", r"test_aclnn_.*\.cpp", aclnn_examples),
)


def example_calls(
    files: Files, operator: Operator, signature: Signature, arch: str
) -> Iterator[Call]:
    """Each distinct call that fits the signature. A file is read only when its turn comes."""
    own_folders = {*NAMES[arch].folders, *NAMES[arch].build}
    seen: set[str] = set()
    for folder, pattern, read in _SOURCES:
        if seen and read is aclnn_examples:
            return  # An aclnn function may reshape its tensors, so its examples are a last resort.
        top = os.path.join(operator.folder, folder)
        paths = [
            path
            for path in files.below(top, (".csv", ".cpp"))
            if re.fullmatch(pattern, os.path.basename(path))
        ]
        paths.sort(key=lambda path: own_folders.isdisjoint(path[len(top) :].split(os.sep)))
        for path in paths:
            for example in read(files, path, signature):
                name = f"{os.path.relpath(path, operator.folder)}:{example.line}"
                call = bind(example, signature, name.replace(os.sep, "/"))
                if call and (identity := repr((call.inputs, call.outputs, call.attrs))) not in seen:
                    seen.add(identity)
                    yield call
