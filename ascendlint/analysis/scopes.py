"""What is known where each statement of a kernel stands."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Final

from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import ITE, LAUNCH_KINDS, LE, Kind, Node, Term, Var, bounds, variable
from ascendlint.events.program import (
    Assume,
    Block,
    Body,
    Carried,
    Exit,
    If,
    Kernel,
    Loop,
    Program,
    Statement,
    VectorFunction,
)
from ascendlint.events.rewrite import (
    Substitution,
    ideal,
    one_trip_on,
    stride,
    substitute,
    variable_set,
    variables,
)
from ascendlint.events.traverse import nodes_in
from ascendlint.records import record
from ascendlint.solver import conjuncts
from ascendlint.solver.intervals import Intervals

DATA_KINDS: Final = (Kind.LOADED, Kind.COMPUTED)
INPUT_KINDS: Final = (*LAUNCH_KINDS, *DATA_KINDS)
CORE_KINDS: Final = (Kind.CORE_INDEX, Kind.SUB_CORE)
_INDICES: Final = (Kind.LOOP, *CORE_KINDS)
Exits = dict[int, Term]  # By label: the condition under which a body is left that way.


@record
class Scope:
    """`path` holds whenever the statement runs. See `Survey.stops` for when that is not all."""

    program: Program
    path: tuple[Term, ...] = ()
    loops: tuple[Loop, ...] = ()  # The outermost first.
    parent: Scope | None = None
    lemmas: tuple[Term, ...] = ()  # What also holds, by induction over the loops so far.
    _facts: list[Term] | None = None

    def within(self, *conditions: Term, loop: Loop | None = None) -> Scope:
        loops = (*self.loops, loop) if loop else self.loops
        return Scope(self.program, (*self.path, *conjuncts(conditions)), loops, self, self.lemmas)

    def outwards(self) -> Iterator[Scope]:
        """Itself and those around it. What stands earlier in one has run before its statements."""
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    def knowing(self, lemmas: Iterable[Term]) -> Scope:
        added = conjuncts(map(ideal, lemmas))
        if not added:
            return self
        return Scope(self.program, self.path, self.loops, self, (*self.lemmas, *added))

    @property
    def facts(self) -> list[Term]:
        """The path as it is when nothing wraps."""
        if self._facts is None:
            parent = self.parent
            added = conjuncts(map(ideal, self.path[len(parent.path) if parent else 0 :]))
            self._facts = [*parent.facts, *added] if parent else added
        return self._facts


class Survey:
    """The scope of every statement of one kernel, and what is assumed of its inputs."""

    def __init__(self, kernel: Kernel) -> None:
        self.scopes: dict[Statement, Scope] = {}
        self.assumes: list[tuple[Assume, Term]] = []  # Each with what it says about the launch.
        # When an iteration is the last, whatever the loop's condition says. A path does not tell
        # that no earlier iteration stopped, nor which values the carried variables have.
        self.stops: dict[Loop, Term] = {}
        self.carried: dict[Var, Carried] = {}  # Of all the loops.
        self._stated: set[Var] = set()
        self._regular: set[Loop] = set()
        for program in kernel.programs:
            self._walk(program.body, Scope(program))
        self.variables = variables(*dict.fromkeys(nodes_in(tuple(self.scopes), [])))
        self.core_count = next((v for v in self.variables if v.kind is Kind.CORE_COUNT), None)
        self.core_index = next((v for v in self.variables if v.kind is Kind.CORE_INDEX), None)
        self.given = conjuncts(self._given(kernel))  # By the tiling file, the launch and the chip.
        self.assumptions = conjuncts([*self.given, *(said for _, said in self.assumes)])

    def is_stated(self, input_: Var) -> bool:
        return input_ in self._stated or bool(input_.element and input_.element[0] in self._stated)

    def is_regular(self, loop: Loop) -> bool:
        """Whether every index that satisfies its condition is really reached."""
        return loop in self._regular

    @memoised
    def twice(self, loop: Loop) -> Term:
        """The condition under which the loop has a second trip."""
        if not self.is_regular(loop):
            return t.all_of(self.unrolled(loop, 1)[1])
        return t.both(substitute(loop.condition, {loop.index: 1}), _advances(loop))

    @cached_property
    def paths(self) -> set[str]:
        """The files in which its statements, and the calls that led to them, stand."""
        sites = {statement.site for statement in self.scopes}
        return {caller.position.path for site in sites for caller in site.stack()}

    @memoised
    def unrolled(self, loop: Loop, index: int) -> tuple[dict[Var, Any], list[Term]]:
        """Its variables' values in that iteration, floats too, and what it takes to get there."""
        values: dict[Var, Any] = {loop.index: 0, **{c.variable: c.first for c in loop.carried}}
        needed: list[Term] = []
        for done in range(index):
            now = Substitution(values)
            needed += [now(loop.condition), t.negate(now(self.stops[loop]))]
            values = {loop.index: done + 1, **{c.variable: now(c.next) for c in loop.carried}}
        return values, [*needed, substitute(loop.condition, values)]

    def at_start(self, term: Term, scope: Scope) -> Term:
        """The term in the first iteration of every loop, on the first core."""
        for loop in reversed(scope.loops):
            term = substitute(term, self.unrolled(loop, 0)[0])
        return substitute(term, {v: 0 for v in variable_set(term) if v.kind in CORE_KINDS})

    def with_carried(self, of: Iterable[Term]) -> list[Term]:
        """These terms, and the first and next values of each carried variable behind them."""
        found, seen = list(of), set[Var]()
        for term in found:  # It grows.
            for variable_ in variables(term):
                if variable_ in self.carried and variable_ not in seen:
                    seen.add(variable_)
                    found += map(ideal, self.carried[variable_][1:])
        return found

    def inputs_behind(self, *of: Term) -> frozenset[Var]:
        """The variables, other than those of loops, that decide these terms in every iteration."""
        return frozenset().union(*map(self._sources, variables(*of)))

    @memoised
    def _sources(self, of: Var) -> frozenset[Var]:
        found, seen = [of], {of}
        for variable_ in found:  # It grows.
            if (loop := self._loop_of.get(variable_)) is not None:
                own = self.carried[variable_][1:] if variable_ in self.carried else ()
                more = variable_set(loop.condition).union(
                    *map(variable_set, (self.stops[loop], *own))
                )
                found += more - seen
                seen |= more
        return frozenset(v for v in seen if v not in self._loop_of)

    @cached_property
    def _loop_of(self) -> dict[Var, Loop]:
        return {v: loop for loop in self.stops for v in loop_variables(loop)}

    def _given(self, kernel: Kernel) -> Iterable[Term]:
        if self.core_index is not None:
            if self.core_count is None:
                most = kernel.target.most_cores
                self.core_count = variable("GetBlockNum()", Kind.CORE_COUNT, 1, most)
            yield t.lt(self.core_index, self.core_count)
        inputs = [v for v in self.variables if v.kind in LAUNCH_KINDS]
        inputs += [x for v in inputs if "[]" in v.name for x in _elements(v, kernel.stated)]
        ranges = [(v, kernel.stated.get(v.name)) for v in inputs]
        if self.core_count is not None:
            ranges.append((self.core_count, kernel.cores))
        for input_, stated in ranges:
            if stated is not None and not input_.is_real:
                self._stated.add(input_)
                yield t.both(t.le(stated[0], input_), t.le(input_, stated[1]))

    def _walk(self, body: Body, scope: Scope) -> Exits:
        exits: Exits = {}
        for statement in body:
            self.scopes[statement] = scope
            leaving: Exits = {}
            if isinstance(statement, If):
                leaving = self._branch(statement, scope)
            elif isinstance(statement, Loop):
                invariants = list(_invariants(statement))
                leaving = self._loop(statement, scope, invariants)
                scope = scope.knowing(invariants)
            elif isinstance(statement, Block):
                leaving = self._walk(statement.body, scope)
                leaving.pop(statement.label, None)
            elif isinstance(statement, VectorFunction):
                leaving = self._walk(statement.body, scope)
            elif isinstance(statement, Exit):
                leaving = {statement.label: 1}
            elif isinstance(statement, Assume) and not self._assume(statement, scope):
                scope = scope.within(statement.condition)
            if leaving:
                stays = t.negate(t.any_of(exits.values()))
                for label, condition in leaving.items():
                    exits[label] = t.either(exits.get(label, 0), t.both(stays, condition))
                scope = scope.within(*map(t.negate, leaving.values()))
        return exits

    def _branch(self, branch: If, scope: Scope) -> Exits:
        exits: Exits = {}
        taken = t.truth(branch.condition)
        for condition, arm in ((taken, branch.then), (t.negate(taken), branch.otherwise)):
            if arm:
                for label, inner in self._walk(arm, scope.within(condition)).items():
                    exits[label] = t.either(exits.get(label, 0), t.both(condition, inner))
        return exits

    def _loop(self, loop: Loop, scope: Scope, invariants: list[Term]) -> Exits:
        unchanged = (t.eq(*pair) for pair in steady_values(loop).items())
        inner = scope.within(loop.condition, loop=loop).knowing([*invariants, *unchanged])
        self.carried |= {c.variable: c for c in loop.carried}
        exits = self._walk(loop.body, inner)
        self.stops[loop] = t.any_of(exits.values())
        if not exits and _is_counted(loop):
            self._regular.add(loop)
        exits.pop(loop.label, None)
        # Whether some iteration left an outer block is more than a term can say.
        where = loop.site.position
        return {
            label: t.truth(variable("an early exit", Kind.UNKNOWN, 0, 1, position=where))
            for label in exits
        }

    def _assume(self, assume: Assume, scope: Scope) -> bool:
        """Note what it says of the launch. Return whether that is all that it says."""
        if assume.is_stated:
            self._stated.update(v for v in variable_set(assume.condition) if v.kind in INPUT_KINDS)
        condition = t.truth(assume.condition)
        said = self.at_start(t.implies(t.all_of(scope.path), condition), scope)
        if not all(v.kind in INPUT_KINDS for v in variable_set(said)):
            return False
        self.assumes.append((assume, said))
        return said is condition


def _elements(table: Var, names: Iterable[str]) -> list[Var]:
    """The elements of an input array that are among these names: `shape[2]` of `shape[]`."""
    before, _, after = table.name.partition("[]")
    indices = (name.removeprefix(before + "[").removesuffix("]" + after) for name in names)
    found = (t.select(table, int(index)) for index in indices if index.isdecimal())
    return [element for element in found if isinstance(element, Var)]


def loop_variables(*loops: Loop) -> set[Var]:
    """The indices of these loops, and the variables that they carry."""
    return {v for loop in loops for v in (loop.index, *(c.variable for c in loop.carried))}


def _is_counted(loop: Loop) -> bool:
    """Whether its condition, once false, stays false as the index grows."""
    if loop.trips is not None:
        return True
    for part in conjuncts([ideal(loop.condition)]):
        if any(carried.variable in variable_set(part) for carried in loop.carried):
            return False
        if not isinstance(part, Node) or loop.index not in variable_set(part):
            continue
        if part.op is not LE or bounds(stride(part.args[0], loop.index))[0] < 0:
            return False
    return all(v.kind is not Kind.UNKNOWN for v in variable_set(loop.condition))


def _advances(loop: Loop) -> Term:
    """That a counted loop's step is not zero."""
    condition = ideal(loop.condition)
    if not isinstance(condition, Node) or condition.op is not LE:
        return 1
    return t.gt(stride(condition.args[0], loop.index), 0)


def _invariants(loop: Loop) -> Iterable[Term]:
    """What holds at the top of every iteration, and after the last."""
    steady = all(v.kind in LAUNCH_KINDS or v.kind in _INDICES for v in variable_set(loop.condition))
    changing = {carried.variable for carried in loop.carried}
    if not _is_counted(loop) and steady and changing.isdisjoint(variable_set(loop.condition)):
        before = substitute(loop.condition, {loop.index: t.sub(loop.index, 1)})
        yield t.implies(t.ge(loop.index, 1), before)
    # A carried variable that only ever moves one way stays on that side of its first value.
    for carried, first, following in loop.carried:
        if not carried.is_real and carried.hi >= (1 << 31) - 1:
            lowest, highest = _step(ideal(following), carried)
            if lowest >= 0 or highest <= 0:
                yield t.ge(carried, first) if lowest >= 0 else t.le(carried, first)
            yield from _when_multiplied(carried, first, ideal(following), ideal(loop.condition))


def _when_multiplied(carried: Var, first: Term, following: Term, goes_on: Term) -> Iterable[Term]:
    """With `step *= 2`, it keeps its first value's factors of two, and never falls below it."""
    factor = substitute(following, {carried: 1})
    if following != t.mul(carried, factor) or not isinstance(first, int) or first < 1:
        return
    if first % 2 == 0:
        yield t.eq(t.mod(carried, first & -first), 0)
    grown = t.ge(carried, first)
    may_end_by_wrapping = carried in variable_set(goes_on) and Intervals([grown])(goes_on)[0]
    if bounds(factor)[0] >= 1 and not may_end_by_wrapping:
        yield grown


@memoised
def steady_values(loop: Loop) -> dict[Var, Term]:
    """The variables that only the last trip changes, as in `if (i == n - 1) length = tail`."""
    found: dict[Var, Term] = {}
    choices = [(c, ideal(c.next)) for c in loop.carried if not c.variable.is_real]
    choices = [(c, x) for c, x in choices if isinstance(x, Node) and x.op is ITE]
    if not choices or any(c.variable in variable_set(loop.condition) for c in loop.carried):
        return found
    goes_on = Intervals([one_trip_on(ideal(loop.condition), loop.index)])
    for carried, following in choices:
        while isinstance(following, Node) and following.op is ITE:
            lowest, highest = goes_on(following.args[0])
            if lowest != highest:
                break
            following = following.args[1 if lowest else 2]
        if following is carried.variable:
            found[carried.variable] = carried.first
    return found


def _step(following: Term, carried: Var, depth: int = 4) -> tuple[int, int]:
    if depth and isinstance(following, Node) and following.op is ITE:
        ends = [end for arm in following.args[1:] for end in _step(arm, carried, depth - 1)]
        return min(ends), max(ends)
    return bounds(t.sub(following, carried))


def survey(kernel: Kernel) -> Survey:
    found: Survey | None = kernel.surveys.get(None)
    if found is None:
        found = kernel.surveys[None] = Survey(kernel)
    return found
