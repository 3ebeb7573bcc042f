"""Parameters against their documented ranges, and accesses against their buffers.

Each statement gives goals (`goals`, `wraps`, `overlap`, `modes`). The `Judge` proves a goal, or
restates it over the inputs (`elimination`) and asks whether the host can keep that (`necessity`).
"""

from __future__ import annotations

from collections.abc import Iterator

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.fixpoint.guards import is_size
from ascendlint.analysis.goal import Goal, Nature
from ascendlint.analysis.scopes import Scope, survey
from ascendlint.checks.constraints import tails, wraps
from ascendlint.checks.constraints.assumptions import are_consistent
from ascendlint.checks.constraints.capacity import Totals
from ascendlint.checks.constraints.goals import access_goals
from ascendlint.checks.constraints.judge import Detail, Judge
from ascendlint.checks.constraints.modes import mode_goals
from ascendlint.checks.constraints.overlap import overlap_goals
from ascendlint.checks.outcome import Outcome
from ascendlint.events.nodes import EQ, NOT, Node, Term
from ascendlint.events.program import Check, If, Kernel, Loop, Operation, Program, Statement
from ascendlint.events.rewrite import variable_set
from ascendlint.events.scalar_checks import is_scalar_check
from ascendlint.machine.survey import survey_of
from ascendlint.settings import Settings

__all__ = ["Judge", "check", "goals_of"]
_TYPE_RULES = ("api/element-type", "api/cast", "api/atomic-type")


def check(kernel: Kernel, settings: Settings, outcome: Outcome) -> None:
    known = survey(kernel)
    outcome.steps += 40 * len(known.scopes)
    if not are_consistent(known, outcome):
        outcome.is_vacuous = True
        return
    detail = Detail.EACH if settings.strict else Detail.COUNTED
    judge = Judge(kernel, outcome, Detail.ALL if outcome.is_for_contract else detail)
    covered: set[tuple[Node, Term, Scope]] = set()  # Each wrap, with when and where it is used.
    totals = Totals(kernel.target)
    for statement, scope in known.scopes.items():
        goals = list(goals_of(statement, scope.program, kernel))
        for goal in goals:
            if not totals.takes(statement, scope, goal):
                judge.add(statement, _unless_switched(goal, scope, kernel))
        for overflow in _overflows(statement, goals):
            if not _is_covered(overflow, scope, covered):
                covered.add((overflow.wrap, overflow.used, scope))
                judge.add(statement, overflow.goal(statement.site.position, known.paths))
    modes = (placed for program in kernel.programs for placed in mode_goals(program, kernel))
    for statement, goal in (*totals.kept(), *modes):
        judge.add(statement, goal)
    for statement, goal in () if outcome.is_for_contract else tails.untrimmed(known):
        judge.suspect(statement, goal)
    judge.finish()


def _unless_switched(goal: Goal, scope: Scope, kernel: Kernel) -> Goal:
    """Under `if (tiling.dtype == HALF)`, code that is wrong for float is the host's to avoid.

    That kills no statement, which still runs in the variant that is built for half.
    A test such as `if (length != 0)` selects no type, since its input is a size.
    """
    if goal.rule not in _TYPE_RULES:
        return goal
    tests = (x.args[0] if isinstance(x, Node) and x.op is NOT else x for x in scope.path)
    compared = (x for x in tests if isinstance(x, Node) and x.op is EQ and is_on_launch(x))
    about = survey_of(kernel, scope.program)
    is_switched = any(not any(is_size(about, v) for v in variable_set(x)) for x in compared)
    return goal._replace(nature=Nature.WRAP) if is_switched else goal


def goals_of(statement: Statement, program: Program, kernel: Kernel) -> Iterator[Goal]:
    if isinstance(statement, (Operation, Check)):
        for rule, condition, message, value, help_, is_warning in statement.requires:
            yield Goal(rule, condition, message, (("value", value),), help_, is_warning)
    if isinstance(statement, Operation):
        for regions, is_write in ((statement.writes, True), (statement.reads, False)):
            for region in regions:
                yield from access_goals(statement.name, region, is_write, program, kernel.target)
        yield from overlap_goals(statement, program)


def _overflows(statement: Statement, goals: list[Goal]) -> Iterator[wraps.Overflow]:
    """Those with a rule of their own come first."""
    if isinstance(statement, Operation):
        for field in statement.fields:
            yield from wraps.in_field(statement, field)
        for region in (*statement.writes, *statement.reads):
            if region.place.memory == "GM" and region.is_empty != 1:
                yield from wraps.in_offset(region)
        for field in statement.fields:
            yield from wraps.elsewhere(field.value)
    elif isinstance(statement, (If, Loop)):
        yield from wraps.elsewhere(statement.condition)
    for goal in () if is_scalar_check(statement) else goals:
        yield from wraps.elsewhere(goal.condition)


def _is_covered(
    overflow: wraps.Overflow, scope: Scope | None, covered: set[tuple[Node, Term, Scope]]
) -> bool:
    """Whether this wrap was already ruled out for a scope that encloses this one."""
    wrap, used = overflow.wrap, overflow.used
    while scope is not None and not overflow.rule.endswith("/narrowing"):
        if (wrap, 1, scope) in covered or (wrap, used, scope) in covered:
            return True
        scope = scope.parent
    return False
