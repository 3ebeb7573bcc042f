"""An operator's host, ready to turn calls into launches. The evaluator is imported on first use."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from ascendlint.launch.stated import as_case, as_flags, stated_calls
from ascendlint.launches import Call, Launch, Signature
from ascendlint.positions import Position

if TYPE_CHECKING:
    from ascendlint.events.target import Target
    from ascendlint.project.operators import Operator
    from ascendlint.project.tree import Files

__all__ = ["Host", "NoHost", "as_case", "as_flags", "read_host", "stated_calls"]

STEPS = 300_000


class NoHost(Exception):
    """The operator's definition or tiling function was not found, or could not be read."""

    def __init__(self, reason: str, position: Position | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.position = position


class Host(Protocol):
    signature: Signature
    position: Position  # Of the tiling function.
    core_counts: tuple[int, ...]  # The vector cores that the chip is sold with, the default first.
    system_workspace: int  # What `GetLibApiWorkSpaceSize` returns.

    def launch(self, call: Call, steps: int = STEPS) -> Launch:
        """It never raises for what the host does, and no call has an effect on a later one.

        A function that takes more than `steps` statements leaves the call `UNKNOWN`.
        """


def read_host(
    files: Files,
    operator: Operator,
    target: Target,
    resolve: Callable[[str, str, bool], str | None],
) -> Host:
    """Use it, and the host that it gives, under `run_deep`."""
    from ascendlint.launch.registration import register
    from ascendlint.launch.running import OperatorHost

    return OperatorHost(register(files, operator, target, resolve))
