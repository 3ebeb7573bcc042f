"""What came of executing a kernel once. This module does not load NumPy."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ascendlint.checks.outcome import related_places
from ascendlint.events.nodes import Var
from ascendlint.positions import Site
from ascendlint.triage import Candidate, Caveat, Evidence, Finding, decide

NO_WORK = "the run did no work: no output depends on an input"


class Fault(NamedTuple):
    rule: str
    site: Site
    message: str
    label: str = ""
    others: tuple[tuple[Site, str], ...] = ()
    help: str = ""
    picture: tuple[str, ...] = ()
    is_certain: bool = False  # True if it is wrong whatever the kernel is meant to compute.

    def finding(self, witness: dict[str, int], doubt: str = "") -> Finding:
        """`doubt` says why the run may not be a real one."""
        related = related_places(self.site, *self.others)
        notes = (*self.picture, doubt) if doubt else self.picture
        place = self.rule, self.message, self.site.position, self.label
        candidate = Candidate(*place, related, witness, self.help, notes)
        candidate = candidate.with_caveat(Caveat.MAY_BE_MEANT, not self.is_certain)
        return decide(candidate, Evidence.SUSPECT if doubt else Evidence.SHOWN)


@dataclass
class Trial:
    """With neither a fault nor an obstacle, the rules of `families` hold for all data."""

    inputs: dict[Var, Any] = field(default_factory=dict)  # Those that the run read.
    steps: int = 0
    fault: Fault | None = None
    obstacle: str = ""  # Why nothing is claimed, if there is no fault.
    site: Site | None = None  # Of the obstacle.
    has_no_garbage: bool = False  # The run ended and stored none, if only on sample values.
    families: list[str] = field(default_factory=list)  # Those with something to check.
