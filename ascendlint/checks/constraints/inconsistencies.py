"""Obligations that the kernel's own text suggests the host does not keep.

A kernel that pads a length in one copy believes that it may be unaligned. A plain `DataCopy` of the
same length contradicts that belief, so the fault is suspect and not merely latent.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import gcd
from typing import NamedTuple

from ascendlint.analysis.goal import Nature
from ascendlint.analysis.preconditions.counterexamples import Violation, opaque
from ascendlint.analysis.preconditions.elimination import signs
from ascendlint.analysis.scopes import DATA_KINDS, Survey
from ascendlint.checks.constraints.placed_goal import PlacedGoal
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.nodes import Node, Term, Var
from ascendlint.events.program import Loop, Operation, Statement
from ascendlint.events.regions import Region
from ascendlint.events.rewrite import ideal, variable_set, variables, walk
from ascendlint.positions import Site
from ascendlint.solver import Model, Solver, relevant

_BLOCK = 32
_UNITS = (4, 8, 16, 32)
_USUAL_SIZES = (8, 64)
_PADDED = "the same length is copied with padding here"
_LIMIT = 10_000


class Inconsistency(NamedTuple):
    violation: Violation
    witness: Model
    why: str
    places: tuple[tuple[Site, str], ...] = ()


class _Allowance(NamedTuple):
    operation: Operation
    how: str
    unit: int  # It would be needless if the unscaled length were a multiple of this.


class Inconsistencies:
    def __init__(self, survey: Survey, solver: Solver, cases: Sequence[PlacedGoal]) -> None:
        """`cases` are those that were not proved: the undecided limit the inputs as well."""
        self.survey, self.solver = survey, solver
        self.firm = [case for case in cases if not case.goal.rule.endswith("/narrowing")]
        self.told: set[Term] = set()  # Each length or value is warned of once.
        self.padded: dict[bool, dict[Term, list[_Allowance]]] = {}

    def about(self, case: PlacedGoal) -> Inconsistency | None:
        if case.goal.nature is Nature.NARROWING:
            return self._narrowing(case)
        if case.goal.rule == "copy/partial-block":
            return self._alignment(case) or self._uneven_share(case)
        if case.goal.rule == "mem/alignment":
            return self._alignment(case)
        return None

    @cached_property
    def _promises(self) -> list[Term]:
        return list(dict.fromkeys(term for case in self.firm for term in case.promises))

    @cached_property
    def _buffer_sizes(self) -> list[Var]:
        totals = (case.passes for case in self.firm if case.goal.rule == "mem/capacity")
        return [v for v in variables(*totals) if v.kind in n.LAUNCH_KINDS and "[]" not in v.name]

    @cached_property
    def _tile_sides(self) -> set[Var]:
        """Inputs that are multiplied together to size a buffer."""
        totals = [case.passes for case in self.firm if case.goal.rule == "mem/capacity"]
        products = (variable_set(x) for x in walk(totals) if x.op is n.MUL)
        return {v for sides in products if len(sides) > 1 for v in sides}

    @cached_property
    def _tile_lengths(self) -> set[Term]:
        """Inputs that size a buffer and by which a longer extent is divided into a loop's trips."""
        loops = (x for x in self.survey.scopes if isinstance(x, Loop))
        trips = [ideal(loop.trips) for loop in loops if loop.trips is not None]
        divisors = {x.args[1] for x in walk(trips) if x.op is n.DIV}
        return divisors.intersection(self._buffer_sizes)

    @cached_property
    def _unsaid_limits(self) -> list[frozenset[Var]]:
        """The variables of each buffer limit that could not be restated over the inputs."""
        limits = (case for case in self.firm if case.goal.rule == "mem/bounds")
        return list({variable_set(case.passes): 0 for case in limits if not case.promises})

    def _narrowing(self, case: PlacedGoal) -> Inconsistency | None:
        """The value can overflow its field although every other obligation is kept."""
        value = case.goal.values[0][1]
        if value in self.told or any(v.kind in DATA_KINDS for v in variable_set(value)):
            return None
        if _is_of_unknown_extent(case):
            return None
        inputs = {v for v in variable_set(value) if v.kind in n.LAUNCH_KINDS}
        if inputs and any(inputs <= limited for limited in self._unsaid_limits):
            return None  # That buffer may well keep the value small.
        if not self._tile_sides.isdisjoint(variable_set(value)):
            return None  # A host that shapes a tile of rows and columns caps each side as it does.
        asked = [t.negate(case.passes), t.gt(value, 0), case.goal.matters]
        beside = [
            t.implies(ideal(x.goal.guard), x.passes) for x in self.firm if x.scope is case.scope
        ]
        # It must not take starving the other buffers, nor a tail that is longer than its tile.
        lowest, highest = _USUAL_SIZES
        usual = [
            t.both(t.le(lowest, size), t.le(size, highest))
            for size in self._buffer_sizes
            if size not in variable_set(value)
            and size.hi >= highest
            and not self.survey.is_stated(size)
        ]
        nearby = [*case.facts, *beside, *signs(value), *usual]
        for known in (nearby, [*nearby, *self._promises]):
            kept = relevant(known, value)
            if not self.solver.solve([*asked, *kept], _LIMIT).possible:
                return None
        violation = Violation(self.survey, case.scope, case.goal)
        witness = violation.find(self.solver, *asked, *kept)
        why = "nothing else that the kernel needs of its inputs keeps the value this small"
        if witness is None:
            return None
        self.told.add(value)
        return Inconsistency(violation, witness, why)

    def _alignment(self, case: PlacedGoal) -> Inconsistency | None:
        """The identical length is padded or rounded up elsewhere."""
        of_rows = case.goal.rule == "mem/alignment"
        if of_rows not in self.padded:
            self.padded[of_rows] = _padded_lengths(self.survey, of_rows)
        lengths = [ideal(value) for _, value in case.goal.values[:1]]
        for clause in case.clauses or () if of_rows else ():
            condition = clause.condition
            if isinstance(condition, Node) and condition.op is n.EQ:
                lengths += condition.args[0].args[:1] if condition.args[0].op is n.MOD else ()
        for length in dict.fromkeys(map(_unscaled, lengths)):
            if length in self.told:
                return None
            if of_rows and length in self._tile_lengths:
                continue  # A host that cuts rows into tiles chooses their length, and aligns it.
            for operation, how, unit in self.padded[of_rows].get(length, ())[:3]:
                if not of_rows and unit * gcd(_scale(lengths[0]), _BLOCK) > _BLOCK:
                    continue  # A mask's bytes may need padding when the floats do not.
                if of_rows and not _share_a_buffer(operation, case.statement):
                    continue
                if operation is case.statement:
                    continue
                # A padded copy in the other arm of a branch is the handling of an unaligned length.
                theirs = self.survey.scopes[operation].facts
                together = [fact for fact in theirs if not opaque(case.scope, fact)]
                if case.scope.loops and not of_rows:  # Hosts align whole tiles; tails are in doubt.
                    tiles = variable_set(length).intersection(self._buffer_sizes)
                    together += [t.eq(t.mod(tile, _BLOCK), 0) for tile in variables(*tiles)]
                violation = Violation(self.survey, case.scope, case.goal)
                if witness := violation.find(self.solver, *together):
                    self.told.add(length)
                    why = "the kernel allows for an unaligned length elsewhere"
                    return Inconsistency(violation, witness, why, ((operation.site, how),))
        return None

    def _uneven_share(self, case: PlacedGoal) -> Inconsistency | None:
        """The length is a core's share of a total that the kernel expects not to divide evenly.

        `(total + cores - 1) / cores` rounds to single elements, and not to whole blocks.
        """
        length, cores = ideal(case.goal.values[0][1]), self.survey.core_count
        remainders = {x.args for x in walk([length]) if x.op is n.MOD}
        for share in _unaligned_summands(length):
            if share in self.told or share.op is not n.DIV:
                continue
            total, divisor = share.args
            is_rounded_up = cores in variable_set(total) - variable_set(t.sub(total, divisor))
            if variable_set(divisor) == {cores} and (is_rounded_up or share.args in remainders):
                violation = Violation(self.survey, case.scope, case.goal)
                if witness := violation.find(self.solver):
                    self.told.add(share)
                    why = "the kernel splits the work among the cores by elements, not by blocks"
                    return Inconsistency(violation, witness, why)
        return None


def _unaligned_summands(length: Term, scale: int = 1) -> Iterator[Node]:
    """The parts of a length in bytes that move it by less than a block, in any of its cases."""
    for part, factor in t.linear(length)[1].items():
        if scale * factor % _BLOCK:
            yield part
            for case in part.args[-2:] if part.op in (n.MIN, n.MAX, n.ITE) else ():
                yield from _unaligned_summands(case, scale * factor)


def _on_chip(statement: Statement) -> list[Region]:
    regions = (*statement.reads, *statement.writes) if isinstance(statement, Operation) else ()
    return [region for region in regions if region.place.memory != "GM"]


def _share_a_buffer(a: Statement, b: Statement) -> bool:
    return any(x.place.buffer == y.place.buffer for x in _on_chip(a) for y in _on_chip(b))


def _is_of_unknown_extent(case: PlacedGoal) -> bool:
    """Whether the call's buffer, which may well bound the value, was not checked."""
    return any(not x.exact and x.role != "tmp" for x in _on_chip(case.statement))


def _scale(length: Term) -> int:
    constant, parts = t.linear(length)
    return gcd(constant, *parts.values()) or 1


def _unscaled(length: Term) -> Term:
    """The same length whether it is counted in bytes or in elements."""
    return t.div(length, _scale(length))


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
                if (length := _rounded(node)) != 0:
                    unit = node.args[1] // gcd(_scale(length), node.args[1])
                    entry = _Allowance(operation, "the same length is rounded up here", unit)
                    found.setdefault(_unscaled(length), []).append(entry)
    return found


def _rounded(node: Node) -> Term:
    """x, if this is `(x + unit - 1) / unit` where the unit could be a block's worth of elements."""
    if node.op is not n.DIV or not isinstance(unit := node.args[1], int) or unit not in _UNITS:
        return 0
    constant = t.linear(node.args[0])[0]
    return t.sub(node.args[0], constant) if constant == unit - 1 else 0
