"""An observer follows one kind of hardware state while cores run, and says what went wrong."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

from ascendlint.checks.outcome import related_places
from ascendlint.events import program as p
from ascendlint.machine.interpreter import Interpreter
from ascendlint.machine.survey import Survey
from ascendlint.triage import Candidate, Caveat


class Fault(NamedTuple):
    rule: str
    statement: p.Statement
    message: str
    help: str
    is_warning: bool = False
    other: tuple[p.Statement, str] | None = None  # A second statement, and what it does.

    def candidate(self, witness: dict[str, int]) -> Candidate:
        site = self.statement.site
        others = [(self.other[0].site, self.other[1])] if self.other else []
        related = related_places(site, *others)
        found = Candidate(self.rule, self.message, site.position, "", related, witness, self.help)
        return found.with_caveat(Caveat.SOFT_LIMIT, self.is_warning)


class Observer:
    """Feed `see` every statement that each core runs, in that core's order, and then ask `faults`.

    The cores may come one after another or in turn. No iteration may be skipped, but a run may stop
    early: a fault that needs the whole run is reported only if the interpreter has finished.
    """

    # The rule under which a kernel counts as undecided if no run can settle it; "" for none.
    rule: ClassVar[str] = ""
    needs_two_cores: ClassVar[bool] = False

    def __init__(self) -> None:
        self.found: dict[p.Statement, Fault] = {}
        self.lost: set[Interpreter] = set()  # The cores whose state is no longer known.

    @staticmethod
    def subjects(about: Survey) -> Sequence[p.Statement]:
        """The statements of a program that call for this observer."""
        raise NotImplementedError

    @staticmethod
    def is_ruled_out(kernel: p.Kernel, about: Survey) -> bool:
        """Whether the program has no such fault on any input, so that it need not be run."""
        return False

    def involved(self, about: Survey, fault: Fault) -> Sequence[p.Statement]:
        """The statements whose addresses and conditions decide whether a fault happens."""
        return [fault.statement, *(fault.other[:1] if fault.other else ())]

    def see(self, core: Interpreter, statement: p.Statement) -> None:
        if self.loses_track(statement):
            self.lost.add(core)
        elif core not in self.lost:
            self.follow(core, statement)

    def loses_track(self, statement: p.Statement) -> bool:
        """Whether the statement may change the state in a way that cannot be followed."""
        return isinstance(statement, p.NotModelled)

    def follow(self, core: Interpreter, statement: p.Statement) -> None:
        raise NotImplementedError

    def report(self, *fields: Any, **named: Any) -> None:
        """Keep a `Fault` with these fields, unless its statement already has one."""
        fault = Fault(*fields, **named)
        self.found.setdefault(fault.statement, fault)

    def faults(self) -> Iterable[Fault]:
        return self.found.values()
