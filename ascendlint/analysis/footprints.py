"""The bytes of an access as terms, and the conditions that keep two such apart."""

from __future__ import annotations

from typing import NamedTuple

from ascendlint.events import terms as t
from ascendlint.events.nodes import ITE, Kind, Term, Var, variable
from ascendlint.events.rewrite import Substitution, walk
from ascendlint.solver.intervals import Intervals


class Footprint(NamedTuple):
    """An access in one iteration on one core."""

    memory: str
    buffer: Term
    slot: Term
    base: Term
    size: Term
    start: Term
    width: Term
    dims: tuple[tuple[Term, Term], ...]
    path: tuple[Term, ...]

    def changed(self, change: Substitution) -> Footprint:
        dims = tuple((change(times), change(pitch)) for times, pitch in self.dims)
        parts = list(map(change, self[1:7]))
        return Footprint(self.memory, *parts, dims, tuple(map(change, self.path)))  # type: ignore

    @property
    def filled(self) -> list[Term]:
        return [t.gt(x, 0) for x in (self.width, *(times for times, _ in self.dims))]

    @property
    def end(self) -> Term:
        reach = [t.mul(t.sub(times, 1), pitch) for times, pitch in self.dims]
        return t.total((self.start, self.width, *reach))

    @property
    def forwards(self) -> Term:
        return t.all_of([t.ge(pitch, 0) for _, pitch in self.dims])


def twin(of: Var, mark: object = "earlier") -> Var:
    """The same variable at another time, or on another core."""
    return variable(
        of.name + "'",
        of.kind,
        of.lo,
        of.hi,
        serial=(of.uid, mark),
        is_real=of.is_real,
        modulus=of.modulus,
    )


def after(earlier: Var) -> Term:
    """Any larger value. Written so, products with it have a part whose sign is plain."""
    distance = variable("distance", Kind.LOOP, 0, max(earlier.hi, 1), serial=earlier.uid)
    return t.total((earlier, distance, 1))


def deciding(facts: tuple[Term, ...], *of: Term) -> Substitution:
    """Settles the choices in these terms whose tests the facts decide."""
    ranges = Intervals(facts)
    tests = (x.args[0] for x in walk(of) if x.op is ITE)
    return Substitution({x: ranges(x)[0] for x in tests if ranges(x)[0] == ranges(x)[1]})


def apart_cases(a: Footprint, b: Footprint) -> list[Term]:
    """Conditions each of which keeps the two apart, for the likeliest first."""
    cases = [t.le(a.end, b.start), t.le(b.end, a.start)]
    if a.start == b.start:
        cases = [0]
    elif a.dims and b.dims and len(a.dims) == len(b.dims) == 1 and a.dims[0][1] == b.dims[0][1]:
        for left, right in ((a, b), (b, a)):  # Columns of the same rows.
            shift = t.sub(right.start, left.start)
            cases.append(
                t.both(t.le(left.width, shift), t.le(t.add(shift, right.width), a.dims[0][1]))
            )
    if a.memory == "GM":
        cases += [t.ne(a.slot, b.slot), t.ne(a.buffer, b.buffer)]
    return cases
