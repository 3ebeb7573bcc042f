"""Styled lines, and the terminal that shows them. rich is imported only where colour is seen."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TextIO

from ascendlint.output.prose import printable

if TYPE_CHECKING:
    from rich.console import Console

Line = list[tuple[str, str]]  # Pieces of text, each with a rich style.
COLOUR_CHOICES = ("auto", "always", "never")
QUIET_SECONDS = 1.0  # A run that ends sooner shows no progress bar.


def is_coloured(stream: TextIO, choice: str) -> bool:
    if choice != "auto":
        return choice == "always"
    if os.environ.get("NO_COLOR") or os.environ.get("FORCE_COLOR"):
        return not os.environ.get("NO_COLOR")
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def plain(lines: Iterable[Line]) -> str:
    return "".join(printable("".join(text for text, _ in line)).rstrip() + "\n" for line in lines)


def colour_console(stream: TextIO) -> Console:
    from rich.console import Console

    return Console(file=stream, force_terminal=True, no_color=False, markup=False, highlight=False)


def show(lines: Iterable[Line], stream: TextIO, colour: str = "auto") -> None:
    if not is_coloured(stream, colour):
        stream.write(plain(lines))
        return
    from rich.text import Text

    console = colour_console(stream)
    for line in lines:
        pieces = [(printable(text), style) for text, style in line]
        console.print(Text.assemble(*pieces), soft_wrap=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the work done and the work in all."""
    start = time.monotonic()
    update: Callable[[int, int], None] | None = None

    def open_bar(stack: ExitStack) -> Callable[[int, int], None]:
        from rich import progress
        from rich.console import Console

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
        )
        # No refresh thread: workers are forked while the bar is up.
        bar = progress.Progress(
            *columns, console=Console(stderr=True), transient=True, auto_refresh=False
        )
        task = stack.enter_context(bar).add_task(title)
        return lambda done, total: bar.update(task, completed=done, total=total, refresh=True)

    with ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            nonlocal update
            slow = time.monotonic() - start > QUIET_SECONDS
            if update is None and slow and done < total and sys.stderr.isatty():
                update = open_bar(stack)
            if update is not None:
                update(done, total)

        yield advance
