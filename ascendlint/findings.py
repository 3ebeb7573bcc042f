"""What an analysis reports. Plain data, shared by the checks and by every output format."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from ascendlint.positions import Position

FAMILIES = (
    "race", "flag", "queue", "core", "copy", "mem", "vf", "api",
    "launch", "pad", "reduce", "mx", "perf", "style",
)  # fmt: skip
ORDERING_FAMILIES = ("race", "flag", "queue", "core")
OPT_IN_FAMILIES = ("perf", "style")


class Severity(str, Enum):
    ERROR = "error"
    WARNING = "warning"


class Status(str, Enum):
    COMPLETE = "complete"
    PARTIAL = "partial"
    FAILED = "failed"


@dataclass(frozen=True)
class Related:
    """Another place that explains a finding: the other access, or a call on the way to one."""

    position: Position
    message: str
    is_call: bool = False


@dataclass(frozen=True)
class Insertion:
    """Statements that would repair a finding, to go beside the statement at `position`."""

    position: Position
    statements: tuple[str, ...]
    after: bool = False


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    message: str
    position: Position
    label: str = ""  # Shown under the source line: "writes UB 0..8192 on MTE2, when i = 2".
    related: tuple[Related, ...] = ()
    witness: dict[str, int] | None = None  # Present once replay has confirmed the finding.
    help: str = ""
    notes: tuple[str, ...] = ()  # Further lines, kept as they are (a picture of a tile, say).
    variant: str = ""  # The first variant that showed it: "key 10, DTYPE_X=half".
    repairs: tuple[tuple[Insertion, ...], ...] = ()  # Candidates, best first; none is verified.
    cause: tuple[object, ...] = ()  # Findings with the same cause are shown as one.
    launch: dict[str, Any] | None = None  # A case of a tiling file that reproduces it.
    origin: str = ""  # Where the call that shows it came from: "stated", "example" or "searched".
    command: tuple[str, ...] = ()  # The arguments that show it again, with absolute paths.
    entries: tuple[str, ...] = ()  # The names of its file's kernel entries that show it.

    @property
    def family(self) -> str:
        return self.rule.partition("/")[0]

    @property
    def defect(self) -> tuple[object, ...]:
        """Equal for the findings by which several kernels show one fault in a shared header."""
        ends = tuple(related.position for related in self.related if not related.is_call)
        return self.rule, self.severity, self.position, ends[:1]


@dataclass(frozen=True)
class Gap:
    """Code that was not understood."""

    position: Position
    reason: str


@dataclass(frozen=True)
class Obligation:
    """A condition that the host must keep. `--strict` shows it as a warning under `rule`."""

    rule: str
    condition: str
    position: Position
    message: str = ""
    related: tuple[Related, ...] = ()
    witness: dict[str, int] | None = None  # Inputs that break it, once replay has confirmed them.
    cause: tuple[object, ...] = ()


@dataclass(frozen=True)
class Undecided:
    """A check that hit a limit: no alarm and no proof."""

    rule: str  # A rule id, or a family when the whole of it is undecided.
    position: Position
    reason: str


@dataclass
class Tally:
    proved: int = 0
    violated: int = 0
    host: int = 0
    undecided: int = 0


@dataclass
class UnitReport:
    """The verdict on one kernel entry, over all of its variants."""

    path: str
    kernel: str
    arch: str
    status: Status
    auto_sync: bool = True
    checks: dict[str, Tally] = field(default_factory=dict)
    obligations: list[Obligation] = field(default_factory=list)
    undecided: list[Undecided] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    variants: list[str] = field(default_factory=list)  # Those that were analysed.
    variants_total: int = 1
    inputs_replayed: int = 0
    launches: int = 0  # Those that its own host computed, and the machine ran.
    no_launch: str = ""  # Why there were none.
    has_host: bool = False  # Whether launches were to be expected.
    notes: list[str] = field(default_factory=list)  # Shown in the summary: subsets, lemmas.
    position: Position | None = None  # Of the entry's name.


@dataclass
class FileReport:
    """Everything learnt from one source file. No units means no device code."""

    path: str
    units: list[UnitReport] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    facts: list[str] = field(default_factory=list)  # For `--verbose`: what was found, and where.
    sources: list[str] = field(default_factory=list)  # The user's source files that were read.
    annotated: list[str] = field(default_factory=list)  # Those that may have a comment for us.
    # Every other path whose content, listing or absence decided the result.
    probed: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # Tracebacks of internal faults.
