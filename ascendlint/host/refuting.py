"""Shows that conditions on a tiling function's results cannot hold.

Those terms are deep, and most of what they say is beside the point. So they are first freed of
the paths that fail, and Z3 gets only the top of them, for each element size in turn.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.nodes import Kind, Node, Term, Var
from ascendlint.events.rewrite import Substitution, variables, walk
from ascendlint.solver import Solver, conjuncts, relevant
from ascendlint.solver.lemmas import is_nonlinear

_LINEAR_STEPS = 4_000_000
_CAREFUL_STEPS = 2_000_000
_LIMIT = 100_000  # Z3's resource units.
_ROUNDS = 4
_SPLITS = 4
_FEW_NODES = 300
_NODES_FOR_DTYPES = 300
_FEW_CASES = 6


class Settling(Substitution):
    """Applies facts, and turns a test of a choice of constants into the conditions behind it."""

    def __init__(self, facts: Iterable[Term]) -> None:
        super().__init__()
        self._facts = dict.fromkeys(facts, 1)
        self._facts |= {t.negate(x): 0 for x in self._facts}
        self._tests: dict[tuple[Node, int], Term] = {}

    def rewrite(self, node: Node) -> Any:
        if node in self._facts:
            return self._facts[node]
        changed = self.within(node)
        return self._facts.get(changed, changed)

    def within(self, node: Node) -> Any:
        """The node with its parts settled, though it is a fact itself."""
        if node.op is n.NOT:
            return t.negate(self.within(node.args[0]))
        changed = super().rewrite(node)
        if isinstance(changed, Node) and changed.op is n.DIV:
            return self._cancelled(changed)
        if isinstance(changed, Node) and changed.op is n.EQ:
            offset, parts = t.linear(changed.args[0])
            for part, factor in parts.items() if len(parts) == 1 else ():
                if part.op is n.ITE and abs(factor) == 1:
                    return self._is(part, -offset * factor)
        return changed

    def _cancelled(self, quotient: Node) -> Term:
        """Hosts get the size of an element by dividing the bytes by their count."""
        total, count = quotient.args
        offset, parts = t.linear(total)
        if offset or list(parts) != [count]:
            return quotient
        is_empty = t.eq(count, 0)
        return t.ite(self._facts.get(is_empty, is_empty), 0, parts[count])

    def _is(self, term: Term, value: int) -> Term:
        if not isinstance(term, Node) or term.op is not n.ITE or not _has_constant(term):
            return t.eq(term, value)
        if (term, value) not in self._tests:
            self._tests[term, value] = either_way(
                term.args[0], *(self._is(arm, value) for arm in term.args[1:])
            )
        return self._tests[term, value]


def either_way(test: Term, then: Term, otherwise: Term) -> Term:
    """A choice of conditions. An arm is often the test again, as in `if (status) return status`."""
    ways = ((test, then), (t.negate(test), otherwise))
    return t.any_of(t.both(when, arm) for when, arm in ways if arm != t.negate(when))


def _has_constant(choice: Node) -> bool:
    return any(isinstance(x, int) or x.op is n.ITE for x in choice.args[1:])


class Facts:
    """Conditions that hold, each simplified by the others."""

    def __init__(self, facts: Iterable[Term], earlier: Iterable[Settling] = ()) -> None:
        self.all = conjuncts(facts)
        self._rounds = list(earlier)
        for _ in range(_ROUNDS):
            before = self.all
            self._rounds.append(settling := Settling(before))
            self.all = conjuncts(settling.within(x) if isinstance(x, Node) else x for x in before)
            if self.all == before:
                break

    def with_(self, more: Iterable[Term]) -> Facts:
        return Facts([*more, *self.all], self._rounds)

    def settle(self, term: Term) -> Term:
        """It goes through the same rounds, so that a fact within it keeps that fact's form."""
        for settling in self._rounds:
            term = settling.apply(term)
        return term


def has_at_most(nodes: int, *terms: Term) -> bool:
    return next(islice(walk(terms), nodes, None), None) is None


def _cut(conditions: list[Term], depth: int) -> list[Term]:
    """Each product or quotient that lies within so many quotients becomes a variable."""
    level: list[Any] = list(conditions)
    kept: set[Node] = set()
    for _ in range(depth):
        found = walk(level, lambda x: () if _is_quotient(x) else x.args)
        quotients = [x for x in found if _is_quotient(x)]
        kept.update(quotients)
        level = [part for x in quotients for part in x.args]
    is_cut = _is_quotient if depth else is_nonlinear
    free = {
        x: n.variable("part", Kind.UNKNOWN, x.lo, x.hi, serial=x.uid)
        for x in walk(level, lambda x: () if is_cut(x) else x.args)
        if is_cut(x) and x not in kept
    }
    return list(map(Substitution(free), conditions))


def _is_quotient(node: Node) -> bool:
    return node.op is not n.MUL and is_nonlinear(node)


def _small_quotients(conditions: list[Term]) -> Iterator[Term]:
    """Whether a quotient reaches 1 or 2 is a linear matter, and is what most loops turn on."""
    for node in walk(conditions):
        if _is_quotient(node):
            total, part = node.args
            for count in (1, 2):
                is_reached = t.ge(t.div(total, part), count)
                fits = t.ge(total, t.mul(part, count))
                yield t.implies(t.gt(part, 0), t.ite(fits, is_reached, t.negate(is_reached)))


def _shares(conditions: list[Term]) -> Iterator[Term]:
    """Work that is cut into shares of `ceil(work / cores)` needs no more than those cores."""
    for node in walk(conditions):
        total, share = node.args if node.op is n.DIV else (0, 0)
        if isinstance(share, Node) and share.op is n.DIV:
            whole, cores = share.args
            same_work = t.le(t.sub(total, share), t.sub(whole, cores))
            is_shared = t.all_of([t.gt(cores, 0), t.ge(whole, 0), same_work])
            yield t.implies(is_shared, t.le(node, cores))


def _last_shares(conditions: list[Term]) -> Iterator[Term]:
    """After all shares but the last of `ceil(work / share)`, at most one share of work is left."""
    products = {x for x in walk(conditions) if x.op is n.MUL}
    counts = variables(*(x for node in products for x in node.args if isinstance(x, Var)))
    for node in walk(conditions):
        total, share = node.args if node.op is n.DIV else (0, 0)
        for count in counts if isinstance(share, Node) else ():
            done = t.mul(share, count)
            if not products.isdisjoint(t.linear(done)[1]):
                is_last = t.all_of([t.gt(share, 0), t.ge(total, 0), t.ge(t.add(count, 1), node)])
                yield t.implies(is_last, t.lt(t.sub(total, done), t.mul(share, 2)))


def _size_test(conditions: list[Term]) -> Term | None:
    """A condition that picks a constant factor or divisor."""
    factors = [x for node in walk(conditions) if is_nonlinear(node) for x in node.args]
    parts = walk(factors, lambda x: x.args if x.op in (n.SUM, n.DIV) else ())
    picking = [x for x in parts if x.op is n.ITE and any(isinstance(y, int) for y in x.args[1:])]
    return min(picking, key=lambda x: x.uid).args[0] if picking else None


class Refuter:
    def __init__(self, dtypes: Callable[[frozenset[Var]], list[dict[Var, int]]]) -> None:
        """`dtypes` lists the combinations of values that the types among some variables have."""
        self._dtypes = dtypes
        self._linear = Solver(_LINEAR_STEPS)
        self._careful = Solver(_CAREFUL_STEPS)

    def refutes(self, goal: list[Term], given: list[Term], modes: list[Term]) -> bool:
        """`modes` are the simplest parts of the goal. A large goal is judged by those alone."""
        if 0 in goal or any(t.negate(x) in goal for x in goal):
            return True
        if modes and not self._linear.is_spent:
            linear = _cut([*modes, *relevant(given, *modes)], 0)
            if self._linear.solve(linear, _LIMIT).possible is False:
                return True
        conditions = [*goal, *relevant(given, *goal)]
        if not has_at_most(_FEW_NODES + _NODES_FOR_DTYPES, *conditions):
            return False
        cases = self._dtypes(frozenset(variables(*goal)))
        for case in cases if len(cases) <= _FEW_CASES else [{}]:
            typed = conjuncts(map(Substitution(case), conditions))
            if not has_at_most(_FEW_NODES, *typed) or not self._refutes_carefully(typed, _SPLITS):
                return False
        return True

    def _refutes_carefully(self, conditions: list[Term], splits: int) -> bool:
        solver = self._careful
        if solver.is_spent:
            return False
        conditions = Facts(conditions).all
        if (possible := solver.solve(conditions, 0).possible) is not None:
            return not possible
        if lemmas := [*_shares(conditions), *_last_shares(conditions)]:
            linear = _cut([*conditions, *lemmas, *_small_quotients(conditions)], 0)
            if solver.solve(linear, _LIMIT).possible is False:
                return True
        if splits and (test := _size_test(conditions)) is not None:
            arms = (test, t.negate(test))
            return all(self._refutes_carefully([x, *conditions], splits - 1) for x in arms)
        tops = (_cut(conditions, depth) for depth in (1, 2))
        return any(solver.solve([*x, *_small_quotients(x)], _LIMIT).possible is False for x in tops)
