"""Shows that two blocks use different bytes, because each stays inside a share of its own.

Block b's share runs from `origin(b)` to `origin(b + 1)`, as in `b * perBlock`. If the origin never
falls, and both accesses stay inside their block's share, no two blocks meet. That asks about one
access on one core at a time, which is a bounds check like any other, and far easier than a question
about two iterations on two cores.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import gcd
from typing import Final

from ascendlint.analysis.clauses import Clause, is_on_launch
from ascendlint.analysis.footprints import deciding
from ascendlint.analysis.overlap import Overlap, OverlapResult, Overlaps
from ascendlint.analysis.preconditions.elimination import Elimination, signs
from ascendlint.analysis.preconditions.lower_bounds import floor_of
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import LAUNCH_KINDS, Node, Term, Var
from ascendlint.events.rewrite import Substitution, ideal, substitute, variable_set, variables, walk
from ascendlint.events.spelling import spell
from ascendlint.machine.survey import Access
from ascendlint.solver import Solver, conjuncts
from ascendlint.solver.intervals import Intervals

_LIMIT: Final = 12_000  # Z3's resource units for one question.
_STEPS_PER_CASE: Final = 150
_STEPS_PER_NODE: Final = 10
_MOST_LENGTHS: Final = 2
_LONGEST: Final = 30  # Nodes of an obligation that are spelled out.

Facts = tuple[Term, ...]
Needs = tuple[Term, ...]


class Shares:
    """Each step gives the conditions on the launch that its proof needs, or None for no proof."""

    def __init__(self, overlaps: Overlaps, block: Var, count: Var, solver: Solver) -> None:
        self.overlaps, self.view, self.solver = overlaps, overlaps.view, solver
        self.block, self.count = block, count
        self._has_next = t.lt(t.add(block, 1), count)

    def judge(self, a: Access, b: Access, may_restate: bool = True) -> OverlapResult:
        """Whether `a` on one block can meet `b` on another.

        With `may_restate`, the host may be asked to fit the tiles in the share, which costs more.
        """
        for origin in dict.fromkeys((*self._origins(a), *self._origins(b))):
            if (needs := self._together(origin, may_restate, a, b)) is None:
                continue
            if not needs:
                return OverlapResult(Overlap.NEVER)
            if self._can_keep(needs, a, b):
                return OverlapResult(Overlap.HOST, _text(needs))
        return OverlapResult(Overlap.OPEN)

    def _together(self, origin: Term, may_restate: bool, *accesses: Access) -> Needs | None:
        needs = self._at_most(0, self._size(origin), ())
        for access in accesses:
            if needs is None or (inside := self._inside(access, origin, may_restate)) is None:
                return None
            needs += inside
        return tuple(dict.fromkeys(needs)) if needs else needs

    def _size(self, origin: Term) -> Term:
        return t.sub(substitute(origin, {self.block: t.add(self.block, 1)}), origin)

    def _can_keep(self, needs: Needs, *accesses: Access) -> bool:
        """Whether a launch keeps them while each access runs, in loops that repeat."""
        if all(floor_of(Clause((), need)) for need in needs):  # Any host keeps these signs.
            ways = ([*needs, *self._at_work(access)] for access in accesses)
            return all(self.solver.solve(way, 0).possible is not False for way in ways)
        return all(self._can_run_second(needs, access) for access in accesses)

    @memoised
    def _can_run_second(self, needs: Needs, access: Access) -> bool:
        """Whether the access can run on the second block, so that the first is not left alone."""
        wanted = (*needs, *self._at_work(access), *self.overlaps.assumed)
        on_second = Substitution({self.block: 1, self.count: 2})
        return bool(self.solver.solve(map(on_second, wanted), _LIMIT).possible)

    def _at_work(self, access: Access) -> list[Term]:
        side = self.overlaps.side(access)
        moving = (loop for loop in access.loops if loop.index in variable_set(side.start))
        twice = (ideal(self.view.twice(loop)) for loop in moving)
        return [*_on_integers(side.path), *side.filled, *twice]

    def _origins(self, access: Access) -> Iterator[Term]:
        """Guesses at where a block's share starts."""
        side = self.overlaps.side(access)
        decided = deciding(side.path, side.start)
        constant, parts = t.linear(decided(side.start))
        own = {x: c for x, c in parts.items() if self._is_per_block(x)}
        whole = {x: c for x, c in own.items() if not any(map(self._counts_tiles, t.factors(x)))}
        for origin in (t.from_linear(constant, whole), decided(side.base)):
            if self.block in variable_set(origin) and self._is_per_block(origin):
                yield origin

    def _is_per_block(self, term: Term) -> bool:
        return all(v is self.block or v.kind in LAUNCH_KINDS for v in variable_set(term))

    def _counts_tiles(self, factor: Node) -> bool:
        """Whether it is like `length / tile`, where the length is the block's own."""
        is_quotient = factor.op is n.DIV and isinstance(factor.args[1], Node)
        return is_quotient and self.block in variable_set(factor)

    @memoised
    def _inside(self, access: Access, origin: Term, may_restate: bool) -> Needs | None:
        """That the access stays in its block's share. That of the last block has no end."""
        if self.solver.is_spent:
            return None
        side, lemmas = self.overlaps.side(access), self.view.scopes[access.statement].lemmas
        facts = tuple(conjuncts([*_on_integers(side.path), *lemmas, *side.filled]))
        decided = deciding(facts, side.start, side.end, *facts)
        settled = (x for x in facts if decided(x) == 1)
        facts = tuple(conjuncts([*settled, *map(decided, facts)]))
        start, end = (t.sub(decided(x), origin) for x in (side.start, side.end))
        low = self._proving(t.both(side.forwards, t.ge(start, 0)), facts)
        if low is None:
            return None
        size = self._size(origin)
        own = tuple(filter(self._is_per_block, facts))
        for length in self._lengths(end, facts, access.region.element_bits // 8):
            within = self._proving(t.le(end, length), facts)
            if within is not None and (fits := self._at_most(length, size, own)) is not None:
                return (*low, *within, *fits)
        high = self._proving(t.le(end, size), (*facts, self._has_next))
        if high is None and may_restate:
            high = self._restated(t.le(end, size), [*facts, self._has_next])
        return None if high is None else (*low, *high)

    def _lengths(self, end: Term, facts: Facts, element: int) -> list[Term]:
        """Guesses at how many bytes the block works on, such as `min(per, total - start) * 4`."""
        found = dict.fromkeys((*self._choices(end)[::-1], *self._choices(*facts)[::-1]))
        choices = [x for x in found if self.block in variable_set(x)]
        scales = dict.fromkeys((max(element, 1), gcd(*t.linear(end)[1].values())))
        return [t.mul(x, scale) for x in choices[:_MOST_LENGTHS] for scale in scales]

    def _choices(self, *of: Term) -> list[Node]:
        """The outermost choices in these terms that stay the same throughout a block's run."""

        def is_choice(node: Node) -> bool:
            return node.op in (n.ITE, n.MIN, n.MAX) and self._is_per_block(node)

        nodes = walk(of, lambda node: () if is_choice(node) else node.args)
        return sorted(filter(is_choice, nodes), key=lambda node: node.uid)

    @memoised
    def _proving(self, condition: Term, facts: Facts) -> Needs | None:
        """Proves it with each choice as an unknown: tiling a length does not depend on which."""
        ranges = Intervals(facts)
        if ranges(condition)[0] or ranges.is_empty:
            return ()
        nodes = sorted(walk([condition, *facts]), key=lambda node: node.uid)
        self.solver.steps += _STEPS_PER_NODE * len(nodes)
        divisions = [x for x in nodes if x.op in (n.DIV, n.MOD) and isinstance(x.args[1], Node)]
        floors = [t.ge(x.args[1], 1) for x in divisions if is_on_launch(x.args[1])]
        floors += (x for x in signs(condition) if is_on_launch(x))
        floors = [x for x in conjuncts(floors) if not ranges(x)[0]]
        lemmas = [t.implies(t.le(x.args[0], 0), t.le(x, 0)) for x in divisions if x.op is n.MOD]
        unknowns = Substitution({x: _unknown(x, ranges) for x in self._choices(condition)})
        given = list(map(unknowns, (*facts, *lemmas, *floors)))
        return tuple(floors) if self._follows(unknowns(condition), conjuncts(given)) else None

    def _follows(self, condition: Term, given: list[Term]) -> bool:
        """First with the indices removed, which leaves a few small questions."""
        elimination = Elimination([self.block])
        clauses = elimination.clauses(condition, given)
        self.solver.steps += _STEPS_PER_CASE * elimination.cases
        if clauses is not None and all(
            self.solver.proves(x.condition, [*x.guards, *given], _LIMIT) for x in clauses
        ):
            return True
        return self.solver.proves(condition, given, _LIMIT)

    @memoised
    def _at_most(self, length: Term, size: Term, facts: Facts) -> Needs | None:
        """That `length <= size` on each block but the last, which may take the host's help."""
        condition, given = t.le(length, size), [*facts, self._has_next]
        if self.solver.proves(condition, given, _LIMIT):
            return ()
        floors = tuple(signs(condition))
        if floors and self.solver.proves(condition, [*given, *floors], _LIMIT):
            return floors
        return self._restated(condition, given)

    def _restated(self, condition: Term, given: list[Term]) -> Needs | None:
        """Conditions on the launch alone that ensure this one, on every block and trip."""
        elimination = Elimination([self.block])
        clauses = elimination.clauses(condition, given)
        self.solver.steps += _STEPS_PER_CASE * elimination.cases
        if clauses is None or not all(clause.is_on_launch for clause in clauses):
            return None
        return tuple(conjuncts(clause.term for clause in clauses))


def _on_integers(path: Facts) -> list[Term]:
    """Without tests of floats, which say nothing of sizes and for which the solver has no model."""
    return [x for x in path if not any(v.is_real for v in variable_set(x))]


def _unknown(choice: Node, ranges: Intervals) -> Var:
    return n.variable(
        "length", n.Kind.COMPUTED, *ranges(choice), serial=(choice.uid, ranges(choice))
    )


def _text(needs: Needs) -> str:
    implied = {t.ge(v, 0) for v in variables(*needs) if t.ge(v, 1) in needs}
    text = spell(t.all_of(x for x in needs if x not in implied), limit=_LONGEST)
    return "" if "..." in text else text
