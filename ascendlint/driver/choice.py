"""The kernels that a command shows, as `--kernel` and `--variant` choose them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ascendlint.driver.request import Request
from ascendlint.driver.selection import kernel_files
from ascendlint.engine import kernels_of
from ascendlint.errors import InputError
from ascendlint.events.program import Kernel
from ascendlint.messages import msg


class Choice(NamedTuple):
    kernel: str | None = None  # The name of an entry.
    variant: str | None = None  # A part of a variant's description.

    def admits(self, kernel: Kernel) -> bool:
        return self.kernel in (None, kernel.name) and (self.variant or "") in kernel.variant


def chosen_kernels(request: Request, choice: Choice) -> Iterator[Kernel]:
    """Each variant asked for. A kernel is valid until the next file is read."""
    passed_over, any_chosen = [], False
    for path in kernel_files(request):
        for kernel in kernels_of(path, request.settings_for(path)):
            if choice.admits(kernel):
                any_chosen = True
                yield kernel
            else:
                passed_over.append(kernel.name + (f" ({kernel.variant})" if kernel.variant else ""))
    if passed_over and not any_chosen:
        raise InputError(msg("no kernel matches; there are: {0}", "; ".join(passed_over)))
    if not any_chosen:
        raise InputError(msg("no kernel could be read from {0}", ", ".join(request.paths)))
