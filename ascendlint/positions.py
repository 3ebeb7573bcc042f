"""Places in the user's source."""

from __future__ import annotations

from typing import NamedTuple


class Position(NamedTuple):
    """Where a piece of code stands. Lines and columns start at 1; columns count characters.

    Code that a macro produced stands where the outermost macro was used, and `spelled` is then
    its place in the macro's definition.
    """

    path: str
    line: int
    column: int
    spelled: Position | None = None


class Site(NamedTuple):
    """A position together with the chain of calls that reached it."""

    position: Position
    function: str = ""
    caller: Site | None = None

    def stack(self) -> list[Site]:
        """This site, then each caller out to the kernel entry."""
        sites = [self]
        while (caller := sites[-1].caller) is not None:
            sites.append(caller)
        return sites


NOWHERE = Position("", 1, 1)
