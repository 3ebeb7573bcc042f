"""What a whole run found, and whether that passes the gate."""

from __future__ import annotations

from dataclasses import dataclass, field

from ascendlint.findings import FileReport, Finding, Gap, Severity, Status, Tally, UnitReport
from ascendlint.messages import msg
from ascendlint.positions import Position

NOT_ANALYSED = "lint/not-analysed"
PARTLY_ANALYSED = "lint/partly-analysed"
NOT_PROVED = "lint/not-proved"
_HOW_TO_ACCEPT = (
    "mend the cause, or accept the gap with --write-baseline or "
    "`// ascendlint: ignore lint/partly-analysed REASON`"
)


@dataclass(frozen=True)
class Problem:
    """A file that could not be analysed: unusable input, or a fault of ours with its traceback."""

    path: str
    message: str
    traceback: str = ""


@dataclass(frozen=True)
class Gate:
    """What fails a run besides an error or a kernel that was not wholly understood."""

    fail_on_warning: bool = False
    require_complete: bool = False  # Even a kernel whose gaps were accepted.
    require_proved: bool = False


@dataclass
class Results:
    findings: list[Finding] = field(default_factory=list)
    reports: list[FileReport] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # About the choice of files.
    gate: Gate = Gate()
    skipped: int = 0  # Files without device code.
    excluded: int = 0
    ignored: int = 0  # Findings silenced by a comment.
    baselined: int = 0
    # Kernels, by path and name, that may be failed or partial; then single gaps that may stay.
    accepted: set[tuple[str, str]] = field(default_factory=set)
    accepted_gaps: set[tuple[str, str, Gap]] = field(default_factory=set)
    cached: int = 0  # Files whose report came from the cache.
    fixed: int = 0
    gates: dict[str, Gate] = field(
        default_factory=dict
    )  # By kernel file: a folder may set its own.
    # The rule and place of each finding that fails its kernel's gate even as a warning.
    blocking: set[tuple[str, Position]] = field(default_factory=set)
    # Each kernel file's findings that no comment silences, before the baseline and merging.
    by_kernel: dict[str, list[Finding]] = field(default_factory=dict)

    @property
    def units(self) -> list[UnitReport]:
        return [unit for report in self.reports for unit in report.units]

    @property
    def exit_status(self) -> int:
        """0 passed, 1 the gate failed, 2 some input could not be analysed."""
        if self.problems:
            return 2
        return int(any(map(self.blocks, self.findings + self.shortfalls())))

    def gate_of(self, path: str) -> Gate:
        return self.gates.get(path, self.gate)

    def blocks(self, finding: Finding) -> bool:
        if finding.severity is Severity.ERROR or finding.rule == PARTLY_ANALYSED:
            return finding.severity is Severity.ERROR
        if self.gates:
            return (finding.rule, finding.position) in self.blocking
        return self.gate.fail_on_warning

    def open_gaps(self, unit: UnitReport) -> list[Gap]:
        """The gaps of a kernel that nothing accepts."""
        if (unit.path, unit.kernel) in self.accepted:
            return []
        return [x for x in unit.gaps if (unit.path, unit.kernel, x) not in self.accepted_gaps]

    def count(self, severity: Severity) -> int:
        return sum(finding.severity is severity for finding in self.findings)

    def totals(self) -> Tally:
        tallies = [tally for unit in self.units for tally in unit.checks.values()]
        return Tally(
            sum(tally.proved for tally in tallies),
            sum(tally.violated for tally in tallies),
            sum(tally.host for tally in tallies),
            sum(tally.undecided for tally in tallies),
        )

    def shortfalls(self) -> list[Finding]:
        """Kernels that were not wholly checked, as findings: errors where they fail the gate."""
        return [found for unit in self.units if (found := self.shortfall(unit))]

    def shortfall(self, unit: UnitReport) -> Finding | None:
        start, gate = Position(unit.path, 1, 1), self.gate_of(unit.path)
        if unit.status is Status.COMPLETE:
            if not gate.require_proved or not any(t.undecided for t in unit.checks.values()):
                return None
            first = unit.undecided[0] if unit.undecided else None
            message = msg("`{0}` has checks that are undecided", unit.kernel)
            place, reason = (first.position, first.reason) if first else (start, "")
            return Finding(NOT_PROVED, Severity.ERROR, message, place, reason)
        required = gate.require_complete or gate.require_proved
        gaps, advice = self.open_gaps(unit), ""
        if unit.status is Status.PARTIAL:
            rule, message = PARTLY_ANALYSED, msg("`{0}` was checked only in part", unit.kernel)
            severity = Severity.ERROR if required or gaps else Severity.WARNING
            advice = _HOW_TO_ACCEPT if gaps and not required else ""
        elif (unit.path, unit.kernel) in self.accepted and not required:
            return None
        else:
            rule, message = NOT_ANALYSED, msg("`{0}` could not be checked", unit.kernel)
            severity = Severity.ERROR
        if not unit.gaps:
            return Finding(rule, severity, message, start)
        gap = (gaps or unit.gaps)[0]
        place = gap.position if gap.position.path else start
        return Finding(rule, severity, message, place, gap.reason, help=advice)
