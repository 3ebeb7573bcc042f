"""What a check hands to triage: a fault, and what is known of the inputs that cause it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from ascendlint.findings import Finding, Insertion, Related
from ascendlint.positions import Position
from ascendlint.triage.caveats import Caveat


@dataclass(frozen=True)
class Candidate:
    """A fault without a verdict. But for `caveats`, the fields are those of a `Finding`."""

    rule: str
    message: str
    position: Position
    label: str = ""
    related: tuple[Related, ...] = ()
    witness: dict[str, int] | None = None
    help: str = ""
    notes: tuple[str, ...] = ()
    repairs: tuple[tuple[Insertion, ...], ...] = ()
    cause: tuple[object, ...] = ()
    caveats: frozenset[Caveat] = frozenset()

    def with_caveat(self, caveat: Caveat, applies: bool) -> Candidate:
        return replace(self, caveats=self.caveats | {caveat}) if applies else self

    @classmethod
    def of(cls, finding: Finding) -> Candidate:
        """A finding that is to be decided again, now that more is known of the host."""
        return cls(
            finding.rule,
            finding.message,
            finding.position,
            related=finding.related,
            witness=finding.witness,
            cause=finding.cause,
        )


class Evidence(Enum):
    """Why a fault is not merely the host's to avoid."""

    SHOWN = auto()  # It happens on a launch that the host computed.
    # It happens on stated inputs, or every way to avoid it kills its statement, an arm that does
    # work, a loop's second trip or the second core.
    MANIFEST = auto()
    # The host could avoid it, but the kernel's text suggests that it does not: the same length is
    # padded elsewhere, say, or only a buffer of 64 bytes fits.
    SUSPECT = auto()


class Avoidable(NamedTuple):
    """The fault is latent, and cannot happen while the host keeps this condition."""

    condition: str


class Open(NamedTuple):
    """The fault is latent, and no condition that rules it out is known."""

    reason: str
