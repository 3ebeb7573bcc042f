"""What the user asked for, as the analysis of one file sees it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ascendlint.findings import OPT_IN_FAMILIES


@dataclass(frozen=True)
class Settings:
    arch: str | None = None  # "2201", "3510", "2002" or "3002"; None reads it from the project.
    auto_sync: bool | None = None
    includes: tuple[str, ...] = ()
    defines: tuple[tuple[str, str], ...] = ()
    tiling: str | None = None  # The path of a tiling file.
    shapes: tuple[str, ...] = ()  # One stated call: each `NAME=[TYPE:]DIMS` of `--shape`,
    attrs: tuple[str, ...] = ()  # and each `NAME=VALUE` of `--attr`.
    models: tuple[str, ...] = ()  # The paths of the user's own model files.
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    strict: bool = False
    deep: bool = False  # `verify`: the data executor gets its large budget.
    overlay: Mapping[str, str] = field(default_factory=dict)  # Unsaved text, by absolute path.

    def enables(self, rule: str) -> bool:
        """Whether findings of this rule id are wanted. A rule's id outranks its family."""
        family = rule.partition("/")[0]
        for name in (rule, family):
            if name in self.ignore:
                return False
            if name in self.select:
                return True
        return family not in OPT_IN_FAMILIES

    def wants(self, family: str) -> bool:
        """Whether any rule of this family is enabled."""
        return self.enables(family) or any(s.startswith(family + "/") for s in self.select)
