"""Why an operation, or a whole run, is not executed."""

from __future__ import annotations

from ascendlint.positions import Site


class Unmodelled(Exception):
    """One instruction is not modelled in this form. What it writes becomes opaque."""


class Stop(Exception):
    """The run cannot go on, for this reason. Nothing is then claimed of it."""

    site: Site | None = None


class Illegal(Stop):
    """The kernel does what would fault or hang on the device."""


class OverBudget(Stop):
    def __init__(self) -> None:
        super().__init__("the shapes are too large for the budget")


class DependsOnData(Stop):
    """A branch, count or address needs the value of a node, and the run has none."""

    def __init__(self, node: int) -> None:
        super().__init__("a branch, count or address depends on the data")
        self.node = node


class BadOffset(Illegal):
    """An offset of a gather or scatter is one that the hardware or the buffer does not allow."""

    def __init__(self, rule: str, message: str, help: str = "") -> None:
        super().__init__(message)
        self.rule = rule
        self.help = help
