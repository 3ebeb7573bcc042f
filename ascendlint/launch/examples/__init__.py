"""The calls that an operator's own tests and examples make.

They are starting points for the search for shapes, and are trusted no further than a guess: a
host's unit test never runs the kernel. What cannot be read exactly is skipped.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator

from ascendlint.launch.examples.binding import Example, bind
from ascendlint.launch.examples.graphs import graph_examples
from ascendlint.launch.examples.harnesses import aclnn_examples, unit_test_examples
from ascendlint.launch.examples.tables import table_examples
from ascendlint.launches import Call, Signature
from ascendlint.project.operators import Operator
from ascendlint.project.tree import Files
from ascendlint.targets import NAMES

__all__ = ["example_calls"]

_Reader = Callable[[Files, str, Signature], Iterator[Example]]
_Source = tuple[str, str, _Reader]  # The folder, the names of its files, and their reader.
_TABLES: _Source = ("tests", r"ttk_kernel_.*\.csv", table_examples)
_UNIT_TESTS: _Source = ("tests", r"test_.*tiling.*\.cpp", unit_test_examples)
_ACLNN: _Source = ("examples", r"test_aclnn_.*\.cpp", aclnn_examples)
_GRAPHS: _Source = ("examples", r"test_geir_.*\.cpp", graph_examples)


def example_calls(
    files: Files, operator: Operator, signature: Signature, arch: str
) -> Iterator[Call]:
    """Each distinct call that fits the signature. A file is read only when its turn comes.

    Calls that run on a device come first. An aclnn function that the operator writes itself may
    reshape its tensors, so its examples are a last resort; one that the build generates does not.
    Graphs are a last resort too, since they are long to read and have only one small call.
    """
    homes = (operator.folder, operator.host)
    has_wrapper = any("op_api" in files.listing(x).folders for x in homes)
    first = (_TABLES, _UNIT_TESTS) if has_wrapper else (_TABLES, _ACLNN, _UNIT_TESTS)
    last_resorts = (_GRAPHS, _ACLNN) if has_wrapper else (_GRAPHS,)
    own_folders = {*NAMES[arch].folders, *NAMES[arch].build}
    seen: set[str] = set()
    for folder, pattern, read in (*first, *last_resorts):
        if seen and (folder, pattern, read) in last_resorts:
            return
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
