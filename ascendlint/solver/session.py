"""SMT-LIB commands, run by Z3.

The `z3` module takes as long to import as a small kernel takes to check, so the shared library that
comes with it is opened directly. The module is used only where the library lies elsewhere.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_FILE_NAMES = ("libz3.so.*", "libz3.so", "libz3.dylib", "libz3.dll")
_POINTER, _TEXT = ctypes.c_void_p, ctypes.c_char_p
_SIGNATURES = {  # The result, then the parameters.
    "Z3_global_param_set": (None, _TEXT, _TEXT),
    "Z3_mk_context_rc": (_POINTER, _POINTER),
    "Z3_del_context": (None, _POINTER),
    "Z3_set_error_handler": (None, _POINTER, _POINTER),
    "Z3_eval_smtlib2_string": (_TEXT, _POINTER, _TEXT),
}


def open_session() -> Callable[[str], str]:
    """A new Z3 context, as a function from commands to what Z3 prints, errors included.

    Z3 is told to leave Ctrl-C alone, or it would take it for its own and answer "unknown".
    """
    library = _library()
    return _Direct(library).run if library else _through_module()


@cache
def _library() -> ctypes.CDLL | None:
    spec = find_spec("z3")
    folders = (spec.submodule_search_locations if spec else None) or ()
    paths = (path for x in folders for name in _FILE_NAMES for path in Path(x, "lib").glob(name))
    if (path := next(paths, None)) is None:
        return None
    library = ctypes.CDLL(str(path))
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library


class _Direct:
    def __init__(self, library: ctypes.CDLL) -> None:
        library.Z3_global_param_set(b"ctrl_c", b"false")
        self._library = library
        self._context = library.Z3_mk_context_rc(None)
        library.Z3_set_error_handler(self._context, None)  # The usual one ends the process.

    def __del__(self) -> None:
        self._library.Z3_del_context(self._context)

    def run(self, commands: str) -> str:
        said: bytes = self._library.Z3_eval_smtlib2_string(self._context, commands.encode())
        return said.decode(errors="replace")


def _through_module() -> Callable[[str], str]:
    import z3

    z3.set_param("ctrl_c", False)
    context = z3.Context()

    def run(commands: str) -> str:
        try:
            return str(z3.Z3_eval_smtlib2_string(context.ref(), commands))
        except z3.Z3Exception as error:
            return f"(error {error})"

    return run
