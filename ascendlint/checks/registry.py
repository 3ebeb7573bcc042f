"""Which check reports which rules. `checks_of("flag/never-set")` leads from an id to its code."""

from __future__ import annotations

from collections.abc import Callable
from fnmatch import fnmatchcase
from importlib import import_module
from typing import Final, NamedTuple

from ascendlint.checks.outcome import Outcome
from ascendlint.events.program import Kernel
from ascendlint.settings import Settings

CheckFunction = Callable[[Kernel, Settings, Outcome], None]


class Check(NamedTuple):
    module: str  # In this package, with a function `check`. It is imported only if it is wanted.
    rules: str  # Ids and patterns, separated by spaces.

    @property
    def families(self) -> set[str]:
        return {rule.partition("/")[0] for rule in self.rules.split()}

    @property
    def function(self) -> CheckFunction:
        found: CheckFunction = import_module(f"ascendlint.checks.{self.module}").check
        return found

    def reports(self, rule: str) -> bool:
        return any(fnmatchcase(rule, pattern) for pattern in self.rules.split())


# It runs first and always, since the other checks choose their inputs within its obligations.
CONSTRAINTS: Final = Check(
    "constraints",
    "api/* copy/* mem/* mx/operand-type queue/too-many-buffers "
    "vf/barrier-pair vf/cast-trait vf/precision-mode",
)
# In the order in which they run on each variant of a kernel. The `launch` family needs a host:
# `engine/launching.py` runs it, from `checks/launch/`.
CHECKS: Final = (
    CONSTRAINTS,
    Check("sync", "race/*-after-* race/missing-barrier flag/* queue/*"),
    Check("cores", "core/*"),
    Check("endless", "mem/endless-loop"),
    Check("state", "race/matmul flag/unit-flag core/* mem/scratch pad/accumulator"),
    Check("manifest", "race/* flag/* queue/* core/* copy/* mem/*"),
    Check("vf", "vf/*"),
    Check("advice", "perf/* style/*"),
    Check("data", "pad/* reduce/* mx/*"),
)


def checks_of(rule: str) -> list[Check]:
    return [check for check in CHECKS if check.reports(rule)]


def wanted_checks(settings: Settings) -> list[Check]:
    return [x for x in CHECKS if x is CONSTRAINTS or any(map(settings.wants, x.families))]
