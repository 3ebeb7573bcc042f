"""Which values the prover must know exactly, and for how long.

Ids and slots must be constants when their call is reached. That asks for the results of queue and
pool calls, for toggles and ring indices, and for the remainders of counters. A branch that holds
synchronisation and compares a counter with a small constant asks for the first few iterations of
its loop to be told apart.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from math import lcm
from typing import Any, Final, NamedTuple

from ascendlint.analysis.fixpoint.symmetry import Symmetry
from ascendlint.events import nodes as n
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Kind, Node, Term, Var
from ascendlint.events.rewrite import Substitution, ideal, variable_set, variables, walk
from ascendlint.machine import survey as holding
from ascendlint.machine.ledger import operands
from ascendlint.machine.survey import Access, Survey

LARGEST_RING: Final = 16
MOST_PEELED: Final = 4
MOST_UNROLLED: Final = 256
# The prover cares about what a branch does within its core.
LOCAL: Final = holding.ORDER | holding.STATE | holding.EXIT


def plain(term: Any) -> Term:
    """The term, where arithmetic of 32 bits or more does not wrap."""
    return ideal(term, 32) if isinstance(term, Node) else term


def ring_size(node: Node) -> int:
    """m if the node is `x % m` or `x & (m - 1)` for a small m, else 0."""
    if node.op in (n.MOD, n.BIT_AND) and isinstance(size := node.args[1], int):
        if node.op is n.BIT_AND:
            size = size + 1 if size > 0 and size & size + 1 == 0 else 0
        return size if 1 < size <= LARGEST_RING else 0
    return 0


def is_counting(term: Term) -> bool:
    return any(variable.kind is Kind.LOOP for variable in variable_set(term))


class Grain(IntEnum):
    """How much is followed. More makes fewer doubts, and more states."""

    COARSE = 0  # What selects an id, a slot or a half, and first iterations.
    USUAL = 1  # And the toggles, rings and small counters that branches test.
    UNROLLED = 2  # And a loop of fixed length whose counters guard flags, to its end.


class Course(NamedTuple):
    """How a loop's variables move."""

    own: frozenset[Var]  # All that it defines.
    inner: frozenset[Var]  # Those of them that its body defines.
    starting: Substitution
    following: Substitution
    previous: Substitution  # Of its index alone.


class Tracking:
    """With `open_rings`, a counter that starts again at an input's value may be a ring index."""

    def __init__(
        self, survey: Survey, grain: Grain = Grain.USUAL, open_rings: bool = False
    ) -> None:
        self.grain = grain
        self.open_rings = open_rings
        self.simplified = 0  # Nodes that the stores have rewritten, as a measure of their work.
        self.counted: set[p.Loop] = set()  # Those whose index a guard compares with a constant.
        self.survey = survey
        self.symmetry = Symmetry(survey)
        self.loops: list[p.Loop] = survey.of_kind(p.Loop)
        self.carried = {c.variable: c for loop in self.loops for c in loop.carried}
        self.moduli: dict[Node, int] = {}
        self.exact: dict[Var, int] = {}  # Followed while its magnitude is below this.
        self.last_use: dict[Node, int] = {}
        self.last_test: dict[Var, int] = {}
        self.pieces: dict[Access, tuple[Node, ...]] = {}
        self.predicates: dict[p.Loop, list[Term]] = {}
        self._seen: set[tuple[Node, int, int]] = set()
        self.selecting: set[Node] = set()  # The remainders that choose an id.
        self.cyclic = self._cyclic()
        by_hand = bool(survey.of_kind(p.WaitFlag, p.MutexOp, p.CrossFlag))
        for s in survey.of_kind(p.SetFlag, p.WaitFlag, p.MutexOp, p.IdOp):
            self._constant(plain(s.id), s)
            self.selecting.update(filter(ring_size, walk((plain(s.id),))))
        for s in survey.of_kind(p.QueueOp):
            for term in operands(s):
                self._constant(plain(term), s)
        for access in survey.all_accesses:
            self._address(access, by_hand)
        for s in survey.of_kind(p.If, p.Loop):
            self._branch(s, by_hand)
        self.unrollable = [
            loop
            for loop, tests in self.predicates.items()
            if isinstance(loop.trips, int)
            and loop.trips <= MOST_UNROLLED
            and any(v in self.carried and v not in self.cyclic for v in variables(*tests))
        ]
        for loop in self.unrollable if grain is Grain.UNROLLED else ():
            self._follow(loop.index, terms.FAR, loop)
            for variable in variables(*self.predicates[loop]):
                if survey.defined.get(variable) is loop:
                    self._follow(variable, terms.FAR, loop)

    @memoised
    def course(self, loop: p.Loop) -> Course:
        index, own = loop.index, frozenset(self.survey.defined_in(loop))
        starting = {c.variable: plain(c.first) for c in loop.carried} | {index: 0}
        following = {c.variable: plain(c.next) for c in loop.carried} | {index: terms.add(index, 1)}
        changes = map(Substitution, (starting, following, {index: terms.sub(index, 1)}))
        return Course(own, own.difference(starting), *changes)

    def follows_as(self, other: Tracking) -> bool:
        return (self.exact, self.moduli) == (other.exact, other.moduli)

    def selectors(self, s: p.Statement) -> Iterable[Node]:
        """The parts of its addresses that also choose an id, and so are worth a case each."""
        if not self.selecting:
            return ()
        pieces = (piece for access in self.survey.accesses[s] for piece in self.pieces[access])
        return filter(self.selecting.__contains__, pieces)

    def _cyclic(self) -> set[Var]:
        """The carried variables that seem to take few values: flags, toggles, ring indices."""
        growing: set[Var] = set()
        links: list[tuple[Var, Var]] = []
        wrapping: set[Var] = set()
        sized: set[Var] = set()  # Those that hold something of an input's size.
        for variable, carried in self.carried.items():
            for term in walk(map(plain, (carried.next, carried.first)), _sources):
                if term.op is n.ITE:
                    passed_on = (x for x in walk(term.args[1:], _sources) if x in self.carried)
                    if any(self._is_short(x, term.args[0]) for x in passed_on):
                        wrapping.add(variable)
                elif term in self.carried:
                    assert isinstance(term, Var)
                    links.append((variable, term))
                elif term.op in (n.WRAP, n.BIT_XOR):
                    continue
                elif term.hi - term.lo >= LARGEST_RING and not _is_reflection(term):
                    growing.add(variable)
                    if any(v.kind is not Kind.LOOP for v in variable_set(term)):
                        sized.add(variable)
        for found in (wrapping, growing, sized):
            while more := {x for pair in links if found & {*pair} for x in pair} - found:
                found.update(more)
        return self.carried.keys() - (growing - (wrapping - sized))

    def _is_short(self, counter: Node, condition: Term) -> bool:
        """Whether the condition compares it with the size of a ring."""
        for test in walk((condition,), _truths):
            if test is counter:
                return True
            if test.op in (n.LE, n.EQ) and counter in variable_set(test):
                constant, parts = terms.linear(test.args[0])
                rest = [x for x in parts if counter not in variable_set(x)]
                is_small = all(x.hi - x.lo <= LARGEST_RING for x in rest)
                is_open = self.open_rings and not any(map(is_counting, rest))
                if abs(constant) <= LARGEST_RING and (is_small or is_open):
                    return True
        return False

    def _until(self, node: Node, at: p.Statement) -> int:
        """The last place in the text from which this use can be reached with the same value."""
        survey = self.survey
        sources = [survey.defined[v] for v in variable_set(node) if v in survey.defined]
        for loop in survey.loops_around(at):
            if not any(survey.order[source] in survey.extent(loop) for source in sources):
                return survey.end[loop]
        return survey.end[at] if isinstance(at, p.Loop) else survey.order[at]

    def _use(self, node: Node, at: p.Statement) -> None:
        until = self._until(node, at)
        if isinstance(node, Var) and isinstance(loop := self.survey.defined.get(node), p.Loop):
            until = max(until, self.survey.end[loop])  # Its next value is made from it.
        self.last_use[node] = max(self.last_use.get(node, -1), until)

    def _follow(self, variable: Var, limit: int, at: p.Statement) -> None:
        """Keep its exact value while that is below `limit`."""
        self._use(variable, at)
        if variable in self.cyclic or variable.kind is not Kind.LOOP:
            limit = LARGEST_RING + 1 if variable.kind is Kind.LOOP else terms.FAR
        if limit > self.exact.get(variable, 0):
            self.exact[variable] = limit
            if carried := self.carried.get(variable):
                loop = self.survey.defined[variable]
                for term in () if variable.is_real else (carried.first, carried.next):
                    self._constant(plain(term), loop, limit)

    def _constant(self, term: Term, at: p.Statement, limit: int = 8) -> None:
        if not isinstance(term, Node) or (term, id(at), -limit) in self._seen:
            return
        self._seen.add((term, id(at), -limit))
        if isinstance(term, Var):
            self._follow(term, limit, at)
        elif size := ring_size(term):
            self._remainder(term.args[0], size, at)
        elif term.op in terms.CONDITIONS:
            self._use(term, at)
            self._compared(term, at, rings=True)
        else:
            self._use(term, at)
            for argument in term.args:
                if isinstance(argument, Node):
                    self._constant(argument, at, limit)

    def _remainder(self, term: Term, size: int, at: p.Statement) -> None:
        if not isinstance(term, Node) or (term, id(at), size) in self._seen:
            return
        self._seen.add((term, id(at), size))
        inner = through(term, size)
        if inner is not None:
            self._remainder(term.args[0], inner, at)
        elif term.op in (n.SUM, n.MUL):
            for argument in term.args:
                self._remainder(argument, size, at)
        elif (choice := as_choice(term)) is not None:
            self._constant(choice[0], at)
            self._remainder(choice[1], size, at)
            self._remainder(choice[2], size, at)
        elif term.op in terms.CONDITIONS or term in self.cyclic:
            self._constant(term, at)
        elif (modulus := lcm(size, self.moduli.get(term, 1))) <= LARGEST_RING:
            self._use(term, at)
            self.moduli[term] = modulus
            if isinstance(term, Var) and (carried := self.carried.get(term)):
                for part in (carried.first, carried.next):
                    self._remainder(plain(part), modulus, self.survey.defined[term])

    def _compared(self, condition: Term, at: p.Statement, rings: bool, peel: bool = True) -> None:
        for node in walk((condition,)):
            if (size := ring_size(node)) and rings and size <= 8 and is_counting(node):
                self._remainder(node.args[0], size, at)
            elif isinstance(node, Var) and (node in self.cyclic or node.kind is Kind.RESULT):
                self._follow(node, 0, at)
            elif peel and node.op in (n.LE, n.EQ):
                constant, parts = terms.linear(node.args[0])
                alone = all(isinstance(x, Var) and x.kind is Kind.LOOP for x in parts)
                for part, coefficient in parts.items():
                    if isinstance(part, Var) and part.kind is Kind.LOOP:
                        bound = abs(constant) // abs(coefficient) + (
                            node.op is n.EQ or coefficient > 0
                        )
                        if alone and 0 < bound <= (
                            LARGEST_RING if part.hi <= LARGEST_RING else MOST_PEELED
                        ):
                            self._follow(part, bound, at)
                        elif not alone and constant >= -1 and _is_position(parts):
                            self._follow(part, 1, at)

    def _address(self, access: Access, by_hand: bool) -> None:
        place, at = access.region.place, access.statement
        pieces: dict[Node, None] = {}
        for term in (place.buffer, place.slot):
            if isinstance(term := plain(term), Node) and place.memory != "GM":
                self._constant(term, at)
                pieces[term] = None
        for term in (place.offset, place.base) if place.memory != "GM" else ():
            for node in self._selectors_in(plain(term), by_hand):
                if access.whole is at or self._is_outside(node, access.whole):
                    self._constant(node, at)
                    pieces[node] = None
        self.pieces[access] = tuple(pieces)

    @memoised
    def _selectors_in(self, address: Term, by_hand: bool) -> list[Node]:
        """The parts of an address that pick a slot or a half."""

        def changes(node: Node) -> bool:
            return any(v.kind in (Kind.LOOP, Kind.RESULT) for v in variable_set(node))

        def selects(node: Node) -> bool:
            if isinstance(node, Var):
                return node.kind is Kind.RESULT or (by_hand and node in self.cyclic)
            most = 8 if self.grain or node in self.selecting else 2
            return (
                by_hand
                and 0 < ring_size(node) <= most
                and (node in self.selecting or changes(node))
            )

        def parts(node: Node) -> Iterable[Term]:
            return node.args if not selects(node) and (self.selecting or changes(node)) else ()

        return list(filter(selects, walk((address,), parts)))

    def _is_outside(self, node: Node, function: p.Statement) -> bool:
        survey = self.survey
        sources = [survey.defined[v] for v in variable_set(node) if v in survey.defined]
        return all(survey.order[source] < survey.order[function] for source in sources)

    def _branch(self, s: p.If | p.Loop, by_hand: bool) -> None:
        holds, condition = self.survey.holds[s], plain(s.condition)
        if holds & (LOCAL | holding.WORK):
            for variable in variable_set(condition):
                until = self._until(variable, s)
                self.last_test[variable] = max(self.last_test.get(variable, -1), until)
        if isinstance(s, p.Loop):
            if holds & holding.STATE and s.trips is not None:
                most = n.bounds(plain(s.trips))[1]
                if most <= MOST_PEELED and by_hand and not self._has_loop(s):
                    self._follow(s.index, most + 1, s)
                if self._fills(s):
                    self._follow(s.index, (most if most <= LARGEST_RING else MOST_PEELED) + 1, s)
            if holds & LOCAL and self.grain:
                self._compared(condition, s, rings=False, peel=False)
        elif holds & LOCAL and not self.grain:
            if holds & holding.STATE:
                self._first_iterations(condition, s)
        elif holds & LOCAL:
            self._compared(condition, s, rings=by_hand or bool(holds & holding.STATE))
            for loop in self.survey.loops_around(s):
                if isinstance(loop.trips, int) and loop.index in variable_set(condition):
                    self.counted.add(loop)
                found = self.predicates.setdefault(loop, [])
                own = {carried.variable for carried in loop.carried}
                atoms = (x for x in walk((condition,)) if x.op in (n.LE, n.EQ))
                found += [x for x in atoms if variable_set(x) & own and x not in found]
        elif holds & holding.WORK and by_hand and self.grain:
            self._compared(condition, s, rings=True, peel=False)

    def _first_iterations(self, condition: Term, at: p.Statement) -> None:
        indices = {loop.index for loop in self.loops}
        for node in walk((condition,)):
            if node.op is n.EQ and node.args[0] in indices:
                self._follow(node.args[0], 1, at)

    def _has_loop(self, loop: p.Loop) -> bool:
        """Whether another loop that synchronises lies within it."""
        survey, inside = self.survey, self.survey.extent(loop)[1:]
        return any(
            survey.order[x] in inside and survey.holds[x] & holding.STATE for x in self.loops
        )

    def _fills(self, loop: p.Loop) -> bool:
        """Whether its body takes or gives back more than it returns, as a prefetch does."""
        balance: dict[object, int] = {}
        for s in loop.body:
            if isinstance(s, p.QueueOp) and s.action in _QUEUE_BALANCE:
                pair, change = _QUEUE_BALANCE[s.action]
                balance[s.queue, pair] = balance.get((s.queue, pair), 0) + change
        return any(balance.values())


_QUEUE_BALANCE: Final = {"alloc": (0, 1), "free": (0, -1), "enque": (1, 1), "deque": (1, -1)}


def _sources(node: Node) -> Iterable[Term]:
    """The arguments whose values it passes on."""
    if node.op is n.ITE:
        return node.args[1:]
    return node.args if node.op in (n.WRAP, n.BIT_XOR, n.SUM) else ()


def _truths(node: Node) -> Iterable[Term]:
    return () if node.op in (n.LE, n.EQ) else node.args


def _is_position(parts: dict[Node, int]) -> bool:
    """Whether it is a sum like `row * parts + part`, which is zero only at the very start."""
    return all(c > 0 and is_counting(part) for part, c in parts.items())


def _is_reflection(term: Node) -> bool:
    return term.op is n.SUM and term.data[1] == (-1,) and isinstance(term.args[0], Var)


def through(node: Node, size: int) -> int | None:
    """The modulus at which the first argument decides the node's remainder, if there is one."""
    if node.op is n.WRAP and (1 << node.data[0]) % size == 0:
        return size
    if node.op is n.DIV and isinstance(by := node.args[1], int) and is_counting(node):
        return by * size if by * size <= LARGEST_RING else None
    return ring_size(node) or None


def as_choice(node: Node) -> tuple[Term, Term, Term] | None:
    """The condition and arms of a choice that is worth deciding to learn a remainder."""
    if node.op is n.ITE and (is_counting(node) or any(isinstance(x, int) for x in node.args)):
        return node.args[0], node.args[1], node.args[2]
    if node.op is n.MAX and node.args[1] == 0:
        return terms.gt(node.args[0], 0), node.args[0], 0
    return None
