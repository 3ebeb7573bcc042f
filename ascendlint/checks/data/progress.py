"""Lets a front end follow a long verification."""

from __future__ import annotations

from collections.abc import Callable

# Is told the kernel's name, the tilings that are done, and how many there may be.
listener: Callable[[str, int, int], None] | None = None
