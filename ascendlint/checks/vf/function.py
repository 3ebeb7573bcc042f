"""One vector function, as its rules look at it."""

from __future__ import annotations

from collections.abc import Iterable

from ascendlint.analysis.scopes import Survey
from ascendlint.checks.outcome import Outcome, related_places, witness_of
from ascendlint.events.nodes import Kind, Term
from ascendlint.events.program import Loop, Operation, Statement, VectorFunction
from ascendlint.events.registers import FAMILY, Mask, Register, RegisterOp
from ascendlint.events.rewrite import ideal, variables
from ascendlint.records import record
from ascendlint.solver import Solver, conjuncts, relevant
from ascendlint.triage import Candidate, Evidence

Instruction = Operation | RegisterOp


def instructions_in(listed: Iterable[Statement]) -> list[Instruction]:
    """Those statements that load, store or compute a register."""
    found = (s for s in listed if isinstance(s, (RegisterOp, Operation)))
    return [s for s in found if isinstance(s, RegisterOp) or s.family == FAMILY]


def is_among(operand: Register | Mask, operands: Iterable[Register | Mask]) -> bool:
    return any(type(x) is type(operand) and x.id == operand.id for x in operands)


def reads_and_writes(s: Instruction) -> tuple[list[Register | Mask], list[Register | Mask]]:
    """The registers and masks that it reads, and those that it writes."""
    if isinstance(s, RegisterOp):
        kept = s.outputs if s.params.get("MaskMergeMode") == "MERGING" else ()
        read, written = [*s.inputs, s.mask, *kept], list(s.outputs)
    else:
        moved = list(s.params["registers"])
        read = [s.params.get("mask"), s.params.get("index"), *(moved if s.writes else ())]
        written = [] if s.writes else moved
    return [x for x in read if isinstance(x, (Register, Mask))], written


@record
class Function:
    whole: VectorFunction
    view: Survey
    solver: Solver
    outcome: Outcome
    instructions: list[Instruction]

    def loops(self, statement: Statement) -> tuple[Loop, ...]:
        """Those inside the function that enclose it, the outermost first."""
        return self.view.scopes[statement].loops[len(self.view.scopes[self.whole].loops) :]

    def facts(self, statement: Statement) -> list[Term]:
        return self.view.scopes[statement].facts

    def warn(
        self,
        rule: str,
        statement: Statement,
        message: str,
        help: str,
        when: Iterable[Term],
        *others: tuple[Statement, str],
    ) -> bool:
        """Report it if some run meets these conditions, and say whether one does."""
        place = (rule, statement.site.position)
        if any((found.rule, found.position) == place for found in self.outcome.findings):
            return True
        asked = conjuncts(map(ideal, when))
        if any(v.kind is Kind.UNKNOWN for v in variables(*asked)):
            self.outcome.give_up(*place, "it depends on code that was not understood")
            return False
        asked += conjuncts(self.facts(self.whole))
        asked += relevant(conjuncts(map(ideal, self.view.assumptions)), *asked)
        if self.solver.solve(asked).possible is False:
            return False
        if (model := self.solver.small_model(asked)) is None:
            self.outcome.give_up(*place, "the solver reached its limit")
            return False
        related = related_places(statement.site, *((s.site, text) for s, text in others))
        witness = witness_of(model.values)
        candidate = Candidate(rule, message, place[1], "", related, witness, help)
        self.outcome.submit(candidate, Evidence.MANIFEST)
        return True
