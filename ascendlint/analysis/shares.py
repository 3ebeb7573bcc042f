"""Shows that two blocks use different bytes, because each stays inside a share of its own.

Block b's share runs from `origin(b)` to `origin(b + 1)`, as in `b * perBlock`. If the origin never
falls, and both accesses stay inside their block's share, no two blocks meet. That asks about one
access on one core at a time, which is a bounds check like any other, and far easier than a question
about two iterations on two cores.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import gcd
from typing import Final

from ascendlint.analysis.clauses import Clause, is_on_launch
from ascendlint.analysis.footprints import deciding
from ascendlint.analysis.groups import Group, groups, settled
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
_LEAST_COUNTER: Final = (1 << 31) - 1  # One that can be this large is taken not to wrap.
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
        origins = dict.fromkeys((*self._origins(a), *self._origins(b)))
        for origin in [x for x in origins if len(groups(x, self.block)) > 1] or origins:
            if (needs := self._together(origin, may_restate, a, b)) is None:
                continue
            if not needs:
                return OverlapResult(Overlap.NEVER)
            if self._can_keep(needs, a, b):
                return OverlapResult(Overlap.HOST, _text(needs))
        return OverlapResult(Overlap.OPEN)

    def _together(self, origin: Term, may_restate: bool, *accesses: Access) -> Needs | None:
        needs: list[Term] = []
        for group in groups(origin, self.block):
            if (rises := self._at_most(0, group.size, tuple(conjuncts([group.test])))) is None:
                return None
            needs += rises
            for access in accesses:
                if (inside := self._inside(access, group, may_restate)) is None:
                    return None
                if inside and group.test != 1 and not self._can_run_in(inside, access, group):
                    return None
                needs += inside
        return tuple(dict.fromkeys(needs))

    def _can_keep(self, needs: Needs, *accesses: Access) -> bool:
        """Whether a launch keeps them while each access runs, in loops that repeat."""
        if all(floor_of(Clause((), need)) for need in needs):  # Any host keeps these signs.
            ways = ([*needs, *self._at_work(access)] for access in accesses)
            return all(self.solver.solve(way, 0).possible is not False for way in ways)
        return all(self._can_run_second(needs, access) for access in accesses)

    @memoised
    def _can_run_in(self, needs: Needs, access: Access, group: Group) -> bool:
        """False if they plainly keep it from this group's blocks, as `longShares == 0` does."""
        at_work = (settled(x, group.test) for x in self._at_work(access))
        way = [*(x for x in at_work if self.block not in variable_set(x)), group.test]
        way += self.overlaps.assumed

        def can_run(*given: Term) -> bool:
            first_two = (Substitution({self.block: x, self.count: x + 2}) for x in (0, 1))
            return any(self.solver.solve(map(x, given), 0).possible is not False for x in first_two)

        return can_run(*needs, *way) or not can_run(*way)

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
        if not any(self.block in variable_set(x) for x in whole):
            whole = own  # As in `block * total / blocks`.
        for origin in (t.from_linear(constant, whole), decided(side.base)):
            if self.block in variable_set(origin) and self._is_per_block(origin):
                yield origin
        # A last tile lies past the start by a count that each group of blocks has of its own.
        start = t.from_linear(0, {x: c for x, c in whole.items() if self._moves(x)})
        if len(groups(start, self.block)) > 1:
            yield start

    def _moves(self, part: Node) -> bool:
        """Whether it has the block's index anywhere but in the tests of its choices."""
        return self.block in walk([part], lambda x: x.args[1:] if x.op is n.ITE else x.args)

    def _is_per_block(self, term: Term) -> bool:
        return all(v is self.block or v.kind in LAUNCH_KINDS for v in variable_set(term))

    def _counts_tiles(self, factor: Node) -> bool:
        """Whether it is like `length / tile`, where the length is the block's own."""
        is_quotient = factor.op is n.DIV and isinstance(factor.args[1], Node)
        return is_quotient and self.block in variable_set(factor)

    @memoised
    def _inside(self, access: Access, group: Group, may_restate: bool) -> Needs | None:
        """That the access stays in its block's share. That of the last block has no end."""
        if self.solver.is_spent:
            return None
        side, lemmas = self.overlaps.side(access), self.view.scopes[access.statement].lemmas
        known = (*_on_integers(side.path), *lemmas, *side.filled)
        facts = tuple(conjuncts([*(settled(x, group.test) for x in known), group.test]))
        start, end = (settled(x, group.test) for x in (side.start, side.end))
        decided = deciding(facts, start, end, *facts)
        tests = (x for x in facts if decided(x) == 1)
        facts = tuple(conjuncts([*tests, *map(decided, facts)]))
        start, end = (t.sub(decided(x), group.origin) for x in (start, end))
        is_past_start = t.both(settled(side.forwards, group.test), t.ge(start, 0))
        low = self._proving(is_past_start, facts)
        if low is None and (rising := self._rising(access, start)) is not None:
            low = self._proving(is_past_start, (*facts, *rising[0]))
            low = None if low is None else (*low, *rising[1])
        if low is None and may_restate and self.block not in variable_set(is_past_start):
            low = self._restated(is_past_start, list(facts))
        if low is None:
            return None
        size = group.size
        own = tuple(filter(self._is_per_block, facts))
        for length in self._lengths(end, facts, access.region.element_bits // 8):
            within = self._proving(t.le(end, length), facts)
            if within is not None and (fits := self._at_most(length, size, own)) is not None:
                return (*low, *within, *fits)
        high = self._proving(t.le(end, size), (*facts, self._has_next))
        if high is None and may_restate:
            end = end if group.test == 1 else self._uncut(end, facts)
            high = self._restated(t.le(end, size), [*facts, self._has_next])
        return None if high is None else (*low, *high)

    def _uncut(self, end: Term, facts: Facts) -> Term:
        """An upper bound that ignores where the tensor ends, which cuts only the last share.

        `min(tile, total - start)` becomes `tile`, and `start + i == last ? tail : tile` the larger.
        Otherwise the host would be asked to fit the whole tensor into one share.
        """

        def has_start(term: Term) -> bool:
            return any(x.op is n.MUL and self.block in x.args for x in walk([term]))

        found: dict[Node, Term] = {}
        for x in walk([end]):
            if x.op is n.ITE and has_start(x.args[0]):
                found[x] = t.maximum(*x.args[1:])
            elif x.op is n.MIN and has_start(x):
                found[x] = min(x.args, key=has_start)
        longer = substitute(end, found)
        return longer if found and self.solver.proves(t.le(end, longer), facts, _LIMIT) else end

    def _rising(self, access: Access, offset: Term) -> tuple[Facts, Needs] | None:
        """That its counters, as in `done += min(tile, length - done)`, never fall."""
        facts: list[Term] = []
        needs: list[Term] = []
        for loop in access.loops:
            each_trip = (*self.view.scopes[loop].facts, ideal(loop.condition))
            for counter, first, following in loop.carried:
                if counter not in variable_set(offset) or counter.hi < _LEAST_COUNTER:
                    continue
                grows = t.ge(ideal(following), counter)
                if (found := self._proving(grows, tuple(conjuncts(each_trip)))) is not None:
                    facts.append(t.ge(counter, ideal(first)))
                    needs += found
        return (tuple(facts), tuple(needs)) if facts else None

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
        floors = _divisor_floors(nodes)
        floors += (x for x in signs(condition) if is_on_launch(x))
        floors = [x for x in conjuncts(floors) if not ranges(x)[0]]
        rests = (x for x in nodes if x.op is n.MOD and isinstance(x.args[1], Node))
        lemmas = [t.implies(t.le(x.args[0], 0), t.le(x, 0)) for x in rests]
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
        floors = tuple(signs(condition))
        if length == 0 and floors:  # A product of sizes, which would cost Z3 much.
            plain = tuple(conjuncts([*_divisor_floors(walk([size])), *floors]))
            if Intervals(plain)(condition)[0]:
                return plain
        if self.solver.proves(condition, given, _LIMIT):
            return ()
        if floors and self.solver.proves(condition, [*given, *floors], _LIMIT):
            return floors
        return self._restated(condition, given)

    def _restated(self, condition: Term, given: list[Term]) -> Needs | None:
        """Conditions on the launch alone that ensure this one, on every block and trip."""
        needs: list[Term] = []
        for case in _cases(condition, given):
            elimination = Elimination([self.block])
            clauses = elimination.clauses(condition, case)
            self.solver.steps += _STEPS_PER_CASE * elimination.cases
            if clauses is None or not all(clause.is_on_launch for clause in clauses):
                return None
            needs += (clause.term for clause in clauses)
        return tuple(conjuncts(needs))


def _divisor_floors(nodes: Iterable[Node]) -> list[Term]:
    """That each divisor which the host chooses is positive."""
    divisors = (x.args[1] for x in sorted(nodes, key=lambda x: x.uid) if x.op in (n.DIV, n.MOD))
    return [t.ge(x, 1) for x in divisors if isinstance(x, Node) and is_on_launch(x)]


def _cases(condition: Term, given: list[Term]) -> list[list[Term]]:
    """Splits a fact such as `tail == 0 || i + 1 != tiles`, which would be lost with its index."""
    indices = {v for v in variable_set(condition) if v.kind is n.Kind.LOOP}
    for fact in given:
        options = conjuncts([t.negate(fact)])
        if len(options) == 2 and not indices.isdisjoint(variable_set(fact)):
            rest = [x for x in given if x is not fact]
            return [conjuncts([*rest, t.negate(x)]) for x in options]
    return [given]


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
