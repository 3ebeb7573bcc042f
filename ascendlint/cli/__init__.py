"""The `ascendlint` command. Exit status: 0 passed, 1 the gate failed, 2 something went wrong."""

from __future__ import annotations

import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from ascendlint.cli.arguments import COMMANDS, parse_arguments
from ascendlint.errors import InputError, cause_of
from ascendlint.messages import msg
from ascendlint.output.language import Translator
from ascendlint.output.prose import printable

INTERRUPTED = 130
_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)
_OBJECTS_AT_START = 200_000  # The imports alone make so many, and none is garbage.


def main(argv: Sequence[str] | None = None) -> int:
    if sys.stdout is None:
        complain("cannot write the output: standard output is closed", Translator())
        return 2
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    say = Translator(arguments.lang)
    try:
        module, _, function = COMMANDS[arguments.command].handler.partition(":")
        status: int = getattr(import_module(module), function)(arguments)
        sys.stdout.flush()
        return status
    except InputError as error:
        complain(say(str(error)), say)
    except KeyboardInterrupt:
        print(say("Interrupted."), file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # The reader has left, as `head` does.
        _discard_output()
    except Exception as error:
        if isinstance(error, OSError) and _is_from_writing(error):
            _discard_output()
            complain(say(msg("cannot write the output: {0}", cause_of(error))), say)
            return 2
        if arguments.verbose or os.environ.get("ASCENDLINT_DEBUG"):
            import traceback

            traceback.print_exc()
        complain(say(msg("internal fault: {0}", repr(error))), say)
    return 2


def _is_from_writing(error: OSError) -> bool:
    """An error with a file of ours names the file. One with standard output names none."""
    return error.filename is None and error.errno in _UNWRITABLE


def _discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def run() -> NoReturn:
    """`main` as a whole process. Freeing each object on the way out would take a tenth longer."""
    gc.set_threshold(_OBJECTS_AT_START)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads spin as it loads.
    status = main()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)


def complain(message: str, say: Translator) -> None:
    text = "\n  ".join(map(printable, message.split("\n")))
    with suppress(OSError):  # The exit status still says it.
        print(f"ascendlint: {say('error')}: {text}", file=sys.stderr)
