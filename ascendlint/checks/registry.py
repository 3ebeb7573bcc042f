"""Which check reports which rules. `checks_of("flag/never-set")` leads from an id to its code."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Final, NamedTuple

from ascendlint.checks.outcome import Outcome
from ascendlint.events.program import Kernel
from ascendlint.settings import Settings

CheckFunction = Callable[[Kernel, Settings, Outcome], None]


class Check(NamedTuple):
    module: str  # In this package, with a function `check`. It is imported only if it is wanted.
    families: tuple[str, ...]  # It runs if a rule of one of these is wanted.
    knows_threads: bool = False  # It also runs on a kernel that is SIMT throughout.

    @property
    def function(self) -> CheckFunction:
        found: CheckFunction = import_module(f"ascendlint.checks.{self.module}").check
        return found

    def spells(self, rule: str) -> bool:
        """Whether its source has the rule's id in quotes."""
        home = Path(__file__).with_name(self.module)
        files = home.rglob("*.py") if home.is_dir() else [home.with_suffix(".py")]
        return any(f'"{rule}"' in file.read_text(encoding="utf-8") for file in files)


# It runs first and always, since the other checks choose their inputs within its obligations.
CONSTRAINTS: Final = Check("constraints", ("api", "copy", "mem", "mx", "queue", "vf"), True)
# In the order in which they run on each variant of a kernel. The `launch` family needs a host:
# `engine/launching.py` runs it, from `checks/launch/`.
CHECKS: Final = (
    CONSTRAINTS,
    Check("sync", ("race", "flag", "queue")),
    Check("threads", ("race", "core"), True),
    Check("cores", ("core",), True),
    Check("endless", ("mem",), True),
    Check("state", ("race", "flag", "core", "mem", "pad")),
    Check("manifest", ("race", "flag", "queue", "core", "copy", "mem"), True),
    Check("vf", ("vf",)),
    Check("advice", ("perf", "style")),
    Check("data", ("pad", "reduce", "mx")),
)


def checks_of(rule: str) -> list[Check]:
    """The checks that spell the id, or all of its family's if `sdk` or `machine` names the rule."""
    of_family = [check for check in CHECKS if rule.partition("/")[0] in check.families]
    return [check for check in of_family if check.spells(rule)] or of_family


def wanted_checks(settings: Settings) -> list[Check]:
    return [x for x in CHECKS if x is CONSTRAINTS or any(map(settings.wants, x.families))]
