"""Branches with an arm that does nothing, and whether the host may be asked to avoid that arm.

In `if (n > 0) { SetFlag(); } WaitFlag();` the kernel tests for `n == 0`, so it expects that value,
and the hang is its own fault. In `if (tile > 0) { pipe.InitBuffer(q, 1, tile); }` the test only
says that a launch with no tile has no work. Such an arm is *idle*: a proof may assume that it is
not taken, and make that an obligation. The answer never depends on how wide an input's type is.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ascendlint.analysis.fixpoint.tracking import plain
from ascendlint.analysis.scopes import DATA_KINDS
from ascendlint.events import nodes as n
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Kind, Node, Term, Var
from ascendlint.events.rewrite import substitute, variable_set, walk
from ascendlint.machine import survey as holding
from ascendlint.machine.survey import Survey

_FEW_VALUES = 255  # A term that the kernel itself keeps this small is a remainder or a flag.


def listed_modes(survey: Survey, branch: p.If) -> list[Term]:
    """The tests of `if (mode == 1) ... else if (mode == 2)`, where this is the last of them."""
    last = plain(terms.truth(branch.condition))
    if not isinstance(last, Node) or last.op is not n.EQ or branch.otherwise:
        return []
    read = variable_set(last)
    earlier = (terms.negate(plain(guard.condition)) for guard in survey.guards[branch])
    tests = [x for x in earlier if isinstance(x, Node) and x.op is n.EQ and variable_set(x) == read]
    return [*tests, last] if tests and all(v.kind in n.LAUNCH_KINDS for v in read) else []


def idle_arm(survey: Survey, branch: p.If) -> bool | None:
    """The arm that the host may be asked to avoid, if there is one."""
    if listed_modes(survey, branch):
        return False
    arm = empty_arm(survey, branch)
    if arm is None or not tests_one_input(branch):
        return arm
    return arm if _decides_allocation(survey, branch) else None


@memoised
def empty_arm(survey: Survey, branch: p.If) -> bool | None:
    """The arm that does nothing, if only a size of zero leads to it."""
    for arm in (True, False):
        test = plain(terms.truth(branch.condition) if arm else terms.negate(branch.condition))
        if survey.arm_holds[branch, arm] & (holding.WORK | holding.STATE):
            continue
        if isinstance(test, Node) and test.op in (n.LE, n.EQ):
            constant, parts = terms.linear(test.args[0])
            is_data = any(v.kind in DATA_KINDS for v in variable_set(test))
            sizes = (c > 0 and is_size(survey, x) for x, c in parts.items())
            if constant == 0 and not is_data and all(sizes):
                return arm
    return None


def is_size(survey: Survey, term: Node) -> bool:
    """Whether it is a length or a count, rather than a switch, a remainder or a loop's index."""
    if isinstance(term, Var):
        return term.kind is not Kind.LOOP and term.hi > 1 and term in _sizes(survey)
    inputs = (v for v in variable_set(term) if v.kind in n.FIELD_KINDS and 1 < v.hi <= _FEW_VALUES)
    wider = {
        v: n.variable(v.name, v.kind, v.lo, terms.FAR, serial=("wider", v.uid))
        for v in sorted(inputs, key=lambda v: v.uid)
    }
    return n.bounds(substitute(term, wider))[1] > _FEW_VALUES


def _amounts(of: Iterable[Term]) -> Iterator[Var]:
    """The variables of these terms, less those that only choose between their parts."""
    parts = walk(of, lambda x: x.args[1:] if x.op is n.ITE else x.args)
    return (x for x in parts if isinstance(x, Var))


@memoised
def _sizes(survey: Survey) -> frozenset[Var]:
    """The variables that enter an address, a length, a buffer's size or a loop's count."""
    used: list[Term] = []
    for access in survey.all_accesses:
        used += [*access.terms(), access.region.place.size]
    for loop in survey.of_kind(p.Loop):
        used += [loop.condition, *(x for carried in loop.carried for x in carried[1:])]
    return frozenset(_amounts(used))


def is_switch(survey: Survey, s: p.Statement) -> bool:
    """Whether it is like `if (mode == 2)`: it picks a mode, and does not test a size for zero."""
    if not isinstance(s, p.If) or not tests_one_input(s) or empty_arm(survey, s) is not None:
        return False
    return all(x.op is not n.LE for x in walk((s.condition,)))


def tests_one_input(branch: p.If) -> bool:
    """Whether it compares an input itself with a constant, not a size that the kernel derives."""
    parts = walk([plain(terms.truth(branch.condition))])
    operands = [x for x in parts if x.op not in (n.NOT, n.LE, n.EQ, n.SUM)]
    return (
        len(operands) == 1 and isinstance(only := operands[0], Var) and only.kind in n.FIELD_KINDS
    )


def _decides_allocation(survey: Survey, branch: p.If) -> bool:
    """Whether an `InitBuffer` stands in one of its arms, or after an early exit in one."""
    end = survey.end[survey.farthest_exit(branch) or branch]
    calls = (s for s in survey.of_kind(p.QueueOp) if s.action == "init")
    return any(survey.order[branch] < survey.order[s] <= end for s in calls)
