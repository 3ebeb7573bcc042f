"""Claims about a kernel's integer code that hold for all shapes."""

from __future__ import annotations

from ascendlint.checks.constraints.scopes import Survey


def prove(view: Survey) -> list[str]:
    return []
