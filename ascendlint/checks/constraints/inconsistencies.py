"""Latent faults that are worth a warning, since the kernel's own text expects their inputs.

A kernel that pads a length in one copy expects it to be unaligned. A host could avoid a plain
`DataCopy` of the same length only by making that pad pointless. So it is with a length that the
kernel rounds up, and with a share of `total` for each core that it rounds up or hands a remainder.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from math import gcd
from typing import NamedTuple

from ascendlint.analysis.goal import PlacedGoal
from ascendlint.analysis.preconditions.counterexamples import Violation, opaque
from ascendlint.analysis.preconditions.simplifying import divisibility, rounded_up
from ascendlint.analysis.scopes import Survey
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Node, Term
from ascendlint.events.program import Loop, Operation, Statement
from ascendlint.events.rewrite import ideal, variable_set, variables, walk
from ascendlint.positions import Site
from ascendlint.solver import Model, Solver

_BLOCK = 32
_UNITS = (4, 8, 16, 32)  # What a block's worth of elements can be.
_PADDED = "the same length is copied with padding here"


class Inconsistency(NamedTuple):
    witness: Model
    why: str
    places: tuple[tuple[Site, str], ...]


class _Allowance(NamedTuple):
    operation: Operation
    how: str
    unit: int  # It would be needless if the unscaled length were a multiple of this.


class Inconsistencies:
    def __init__(self, survey: Survey, solver: Solver, cases: Iterable[PlacedGoal]) -> None:
        self.survey, self.solver = survey, solver
        totals = variables(*(case.passes for case in cases if case.goal.rule == "mem/capacity"))
        self.buffer_sizes = {v for v in totals if v.kind in n.LAUNCH_KINDS and "[]" not in v.name}
        self.told: set[Term] = set()  # Each length is warned of once.

    def about(self, case: PlacedGoal) -> Inconsistency | None:
        if case.goal.rule == "copy/partial-block":
            return self._alignment(case) or self._uneven_share(case)
        if case.goal.rule == "mem/alignment":
            return self._alignment(case)
        return None

    @cached_property
    def _tile_lengths(self) -> set[Term]:
        """Inputs that size a buffer and by which a longer extent is divided into a loop's trips."""
        loops = (x for x in self.survey.scopes if isinstance(x, Loop))
        trips = [ideal(loop.trips) for loop in loops if loop.trips is not None]
        divisors = {x.args[1] for x in walk(trips) if x.op is n.DIV}
        return divisors.intersection(self.buffer_sizes)

    def _show(
        self, case: PlacedGoal, length: Term, when: list[Term], why: str, *places: tuple[Site, str]
    ) -> Inconsistency | None:
        if (witness := Violation(case).find(self.solver, *when)) is None:
            return None
        self.told.add(length)
        return Inconsistency(witness, why, places)

    def _alignment(self, case: PlacedGoal) -> Inconsistency | None:
        """The identical length is padded or rounded up elsewhere."""
        of_rows = case.goal.rule == "mem/alignment"
        lengths = [ideal(value) for _, value in case.goal.values[:1]]
        if of_rows:  # The address is misaligned for want of an aligned row.
            lengths += [x[0] for c in case.clauses or () if (x := divisibility(c.condition))]
        for length in dict.fromkeys(map(_unscaled, lengths)):
            if length in self.told:
                return None
            if of_rows and length in self._tile_lengths:
                continue  # A host that cuts rows into tiles chooses their length, and aligns it.
            for operation, how, unit in _padded_lengths(self.survey, of_rows).get(length, ())[:3]:
                if not of_rows and unit * gcd(_scale(lengths[0]), _BLOCK) > _BLOCK:
                    continue  # A mask's bytes may need padding when the floats do not.
                is_apart = of_rows and _buffers(operation).isdisjoint(_buffers(case.statement))
                if is_apart or operation is case.statement:
                    continue
                # A padded copy in the other arm of a branch is the handling of an unaligned length.
                theirs = self.survey.scopes[operation].facts
                together = [fact for fact in theirs if not opaque(case.scope, fact)]
                if case.scope.loops and not of_rows:  # Hosts align whole tiles; tails are in doubt.
                    tiles = variable_set(length).intersection(self.buffer_sizes)
                    together += [t.eq(t.mod(tile, _BLOCK), 0) for tile in variables(*tiles)]
                why = "the kernel allows for an unaligned length elsewhere"
                if found := self._show(case, length, together, why, (operation.site, how)):
                    return found
        return None

    def _uneven_share(self, case: PlacedGoal) -> Inconsistency | None:
        """The length is a core's share, which the kernel rounds up or adds a remainder to.

        That code is there for totals that do not divide evenly, and it moves the share by a single
        element, not by a block. The witness is such a total.
        """
        length = ideal(case.goal.values[0][1])
        remainders = {x.args for x in walk([length]) if x.op is n.MOD}
        for share in _unaligned_summands(length):
            if share.op is not n.DIV or variables(share.args[1]) != [self.survey.core_count]:
                continue
            total = share.args[0] if share.args in remainders else rounded_up(share)
            if total is not None and share not in self.told:
                why = "the kernel splits the work among the cores by elements, not by blocks"
                if found := self._show(case, share, [t.ne(t.mod(total, share.args[1]), 0)], why):
                    return found
        return None


def _unaligned_summands(length: Term, scale: int = 1) -> Iterator[Node]:
    """The parts of a length in bytes that move it by less than a block, in any of its cases."""
    for part, factor in t.linear(length)[1].items():
        if scale * factor % _BLOCK:
            yield part
            for case in part.args[-2:] if part.op in (n.MIN, n.MAX, n.ITE) else ():
                yield from _unaligned_summands(case, scale * factor)


def _buffers(statement: Statement) -> set[Term]:
    """Those on the chip that it uses."""
    regions = (*statement.reads, *statement.writes) if isinstance(statement, Operation) else ()
    return {region.place.buffer for region in regions if region.place.memory != "GM"}


def _scale(length: Term) -> int:
    constant, parts = t.linear(length)
    return gcd(constant, *parts.values()) or 1


def _unscaled(length: Term) -> Term:
    """The same length whether it is counted in bytes or in elements."""
    return t.div(length, _scale(length))


@memoised
def _padded_lengths(survey: Survey, of_rows: bool) -> dict[Term, list[_Allowance]]:
    """By unscaled length: the calls that allow for it being unaligned, and how they do.

    DataCopyPad is often used for a whole tile out of habit. `of_rows` leaves that out.
    """
    found: dict[Term, list[_Allowance]] = {}
    for operation in survey.scopes:
        if not isinstance(operation, Operation) or operation.family != "copy":
            continue
        if operation.params.get("form") == "pad":
            length = ideal(operation.params.get("blockLen", 0))
            is_habit = of_rows and operation.params.get("blockCount") == 1
            if not n.is_multiple(length, _BLOCK) and not is_habit:
                entry = _Allowance(operation, _PADDED, _BLOCK // gcd(_scale(length), _BLOCK))
                found.setdefault(_unscaled(length), []).append(entry)
        for name in ("bytes", "blockLen"):
            for node in walk([ideal(operation.params.get(name, 0))]):
                if (exact := rounded_up(node)) is not None and node.args[1] in _UNITS:
                    unit = node.args[1] // gcd(_scale(exact), node.args[1])
                    entry = _Allowance(operation, "the same length is rounded up here", unit)
                    found.setdefault(_unscaled(exact), []).append(entry)
    return found
