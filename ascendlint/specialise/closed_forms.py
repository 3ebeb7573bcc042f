"""Writes a loop's counters, toggles and rings as terms over its index, and counts its trips."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from ascendlint.events import functions, nodes, rewrite, terms
from ascendlint.events import program as p
from ascendlint.events.nodes import Kind, Node, Term, Var, bounds

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

LONGEST_CYCLE: Final = 8
LARGEST_GROUP: Final = 4  # Variables that are followed together, as when buffers are swapped.
MOST_IN_CYCLE: Final = 4  # Variables in a step of a cycle, fixed ones included.
MOST_TRIPS: Final = 1 << 48


class LoopForm(NamedTuple):
    variable: Var
    condition: Term
    trips: Term | None
    carried: tuple[p.Carried, ...]
    counter: tuple[str, Term] | None
    afterwards: Callable[[Any], Any]  # Rewrites a term for use after the loop.


class _Solver:
    def __init__(self, index: Var, inside: frozenset[Var], condition: Term) -> None:
        self.index = index
        self.inside = inside
        self.condition = condition
        self.tested = rewrite.variable_set(condition) & inside
        self.forms: dict[Var, Any] = {}
        self.counters: dict[Var, tuple[Term, Term]] = {}  # The first value and the step.

    def is_invariant(self, term: Any) -> bool:
        found = rewrite.variable_set(term)
        return self.index not in found and found.isdisjoint(self.inside)

    def single(self, variable: Var, first: Any, following: Any) -> Any:
        index = self.index
        if following is variable:
            return first
        if rewrite.variable_set(following).isdisjoint(self.inside):
            earlier = rewrite.substitute(following, {index: terms.sub(index, 1)})
            if variable.is_real:
                return functions.apply("fite", terms.eq(index, 0), first, earlier)
            return terms.ite(terms.eq(index, 0), first, earlier)
        if variable.is_real or not isinstance(following, Node):
            return None
        if (once := self._set_once(variable, first, following)) is not None:
            return once
        wrap = following.data if following.op is nodes.WRAP else None
        plain = following.args[0] if wrap else following
        step = terms.sub(plain, variable)
        if self.is_invariant(step):
            form = terms.add(first, terms.mul(step, index))
            if variable in self.tested:
                self.counters[variable] = (first, step)
                if wrap and wrap[0] >= 32 and (wrap[1] or self._stops_in_time(variable, wrap[0])):
                    return form
            if not wrap:
                return form
            if terms.wrap(first, *wrap) != first:  # As in `wide = uint8_t(wide + 1)`.
                return terms.ite(terms.eq(index, 0), first, terms.wrap(form, *wrap))
            return terms.wrap(form, *wrap)
        return self._countdown(variable, first, plain)

    def _set_once(self, variable: Var, first: Term, following: Node) -> Term | None:
        """`x = i == k ? value : x`, which is what `list[i] = value` does to each element."""
        if following.op is not nodes.ITE:
            return None
        test, value, kept = following.args
        if kept is not variable or test.op is not nodes.EQ:
            return None
        slope = terms.linear(test.args[0])[1].get(self.index, 0)
        rest = terms.sub(test.args[0], terms.mul(self.index, slope))
        if abs(slope) != 1 or not self.is_invariant(rest):
            return None
        if not rewrite.variable_set(value).isdisjoint(self.inside):
            return None
        trip = terms.mul(rest, -slope)
        is_past = terms.both(terms.ge(trip, 0), terms.lt(trip, self.index))
        return terms.ite(is_past, rewrite.substitute(value, {self.index: trip}), first)

    def _stops_in_time(self, counter: Var, bits: int) -> bool:
        """A wide unsigned counter that rises is taken not to wrap, unless constants say so."""
        first, step = self.counters[counter]
        if isinstance(first, int) and isinstance(step, int) and step > 0:
            last = first + ((1 << bits) - 1 - first) // step * step
            return rewrite.substitute(self.condition, {counter: last}) != 1
        return bounds(step)[0] >= 0

    def _countdown(self, variable: Var, first: Term, following: Term) -> Term | None:
        """`n = max(n - c, 0)`, or `n -= min(n, c)`."""
        for node in terms.linear(following)[1]:
            for side in node.args if node.op in (nodes.MIN, nodes.MAX) else ():
                step = side if node.op is nodes.MIN else terms.sub(variable, side)
                if self.is_invariant(step) and bounds(step)[0] >= 0 and bounds(first)[0] >= 0:
                    clamped = terms.maximum(terms.sub(variable, step), 0)
                    if following in (clamped, terms.sub(variable, terms.minimum(variable, step))):
                        return terms.maximum(terms.sub(first, terms.mul(step, self.index)), 0)
        return None

    def cycle(self, start: Var, pending: dict[Var, p.Carried]) -> dict[Var, Term]:
        """Forms for variables that depend only on each other and come back to where they began."""
        group = [start]
        for variable in group:
            if len(rewrite.variable_set(pending[variable].next)) > MOST_IN_CYCLE:
                return {}
            used = rewrite.variables(pending[variable].next)
            if variable.is_real or self.index in used or len(group) > LARGEST_GROUP:
                return {}
            for other in used:
                if other in self.inside and other not in group:
                    if other not in pending:
                        return {}
                    group.append(other)
        states = [[pending[variable].first for variable in group]]
        if any(len(rewrite.variable_set(x)) > 2 * MOST_IN_CYCLE for x in states[0]):
            return {}
        while len(states) <= LONGEST_CYCLE:
            step = rewrite.Substitution(dict(zip(group, states[-1], strict=True)))
            state = [step(pending[variable].next) for variable in group]
            if state == states[0]:
                return {x: self._periodic([row[i] for row in states]) for i, x in enumerate(group)}
            if len(states) >= LARGEST_GROUP and not all(isinstance(x, int) for x in state):
                break
            states.append(state)
        return {}

    def _periodic(self, values: list[Term]) -> Term:
        period, first = len(values), values[0]
        if isinstance(first, int) and values == [(first + k) % period for k in range(period)]:
            return terms.mod(terms.add(self.index, first), period)
        phase = terms.mod(self.index, period)
        result = values[-1]
        for position in range(period - 2, -1, -1):
            result = terms.ite(terms.eq(phase, position), values[position], result)
        return result

    def trips(self, condition: Term) -> Term | None:
        """The trip count, if the condition compares one counter with a fixed bound."""
        if not isinstance(condition, Node) or len(self.tested) != 1:
            return None
        (counter,) = self.tested
        if counter not in self.counters:
            return None
        first, step = self.counters[counter]
        is_inequality = condition.op is nodes.NOT and condition.args[0].op is nodes.EQ
        if not isinstance(step, int) or not (is_inequality or condition.op is nodes.LE):
            return None
        compared = condition.args[0].args[0] if is_inequality else condition.args[0]
        for node in terms.linear(compared)[1]:  # A signed counter against an unsigned bound.
            if node.op is nodes.WRAP and node.args[0] is counter and step > 0 <= bounds(first)[0]:
                compared = rewrite.substitute(compared, {node: counter})
        coefficient = terms.linear(compared)[1].get(counter, 0)
        rest = terms.sub(compared, terms.mul(counter, coefficient))
        if not self.is_invariant(rest):
            return None
        at_first, slope = terms.add(rest, terms.mul(first, coefficient)), coefficient * step
        if is_inequality:
            if not slope or terms.mod(at_first, slope) != 0:
                return None
            if bounds(count := terms.div(at_first, -slope))[0] < 0:
                return None
        elif slope <= 0:
            return None
        else:
            count = terms.div(terms.sub(slope, at_first), slope)
        lo, hi = bounds(terms.add(first, terms.mul(count, step)))
        if hi <= counter.hi if step > 0 else lo >= counter.lo:
            return count
        is_assumed = counter.lo < 0 or (step > 0 and lo < hi)  # Constants leave nothing to assume.
        return count if counter.hi >> 30 and is_assumed else None


def solve(
    m: Evaluator, carried: list[p.Carried], condition: Term, inside: frozenset[Var], is_left: bool
) -> LoopForm:
    draft = m.fresh("trip", Kind.LOOP, 0, MOST_TRIPS)
    solver = _Solver(draft, inside, condition)
    pending = {item.variable: item for item in carried}
    tried: set[p.Carried] = set()
    progress = True
    while progress:
        progress = False
        for variable in list(pending):
            if variable in pending and pending[variable] not in tried:
                tried.add(pending[variable])
                form = solver.single(*pending[variable])
                found = solver.cycle(variable, pending) if form is None else {variable: form}
                solver.forms |= found
                for solved in found:
                    del pending[solved]
                progress |= bool(found)
        if progress:
            known = rewrite.Substitution(solver.forms)
            pending = {x: item._replace(next=known(item.next)) for x, item in pending.items()}
    trips = solver.trips(condition)
    counter = next(iter(solver.counters), None)
    if trips is not None and counter is not None:
        first, step = solver.counters[counter]
        solver.forms[counter] = terms.add(first, terms.mul(step, draft))
    name = "trip" if counter is None else counter.name
    if counter is not None and solver.forms[counter] is not draft:
        name += "_trip"
    most = MOST_TRIPS if trips is None else min(max(bounds(trips)[1], 1), MOST_TRIPS)
    index = m.fresh(name, Kind.LOOP, 0, most)
    placed = rewrite.Substitution({draft: index})
    forms = {variable: placed(form) for variable, form in solver.forms.items()}
    m.closed_forms.update(forms)
    within = rewrite.Substitution(forms)
    afterwards = within
    if trips is not None and not is_left:
        ended = rewrite.Substitution({draft: terms.maximum(trips, 0)})
        afterwards = rewrite.Substitution({x: ended(form) for x, form in solver.forms.items()})
    return LoopForm(
        index,
        within(condition) if trips is None else terms.lt(index, trips),
        trips,
        tuple(item._replace(next=placed(item.next)) for item in pending.values()),
        None if counter is None else (counter.name, forms[counter]),
        afterwards,
    )
