"""Whether two unordered accesses share bytes: never, only if the host is careless, or anyway."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import cached_property
from typing import Any, Final, NamedTuple

from ascendlint.analysis.enumeration import Enumeration, Listed
from ascendlint.analysis.fixpoint.happens_before import ANY_AGE, Instance
from ascendlint.analysis.fixpoint.tracking import plain
from ascendlint.analysis.footprints import Footprint, after, apart_cases, deciding, twin
from ascendlint.analysis.preconditions.lower_bounds import floors
from ascendlint.analysis.scopes import DATA_KINDS, INPUT_KINDS, steady_values, survey
from ascendlint.analysis.spacing import Spacing
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import (
    DIV,
    FIELD_KINDS,
    FUNC,
    LE,
    Kind,
    Node,
    Term,
    Var,
    bounds,
    variable,
)
from ascendlint.events.rewrite import Substitution, ideal, variable_set, variables, walk
from ascendlint.events.spelling import spell
from ascendlint.machine.survey import Access, Survey, choices
from ascendlint.solver import Solver, relevant
from ascendlint.solver.models import Model
from ascendlint.solver.outlines import outline

MOST_UNROLLED: Final = 4
ROOMY: Final = (1 << 16) - 1  # A field that can be this large can move one access past another.
_LIMIT: Final = 60_000
_STEPS_PER_PAIR: Final = 150  # For building the terms of one question.
_BULKY: Final = 16  # With more variables, only a simplified form of a question is asked.
_OVERDRAFT: Final = 4  # Past its budget the solver goes on without Z3, up to this multiple.
# What rounding a size up to blocks, and a length down to them, can leave over.
_PADDING: Final = 63
_ROUND: Final = 32
_TEXT: Final = 40  # How many nodes of an obligation are spelled out.
_LONGEST_TEXT: Final = 120  # Characters.


class Overlap(Enum):
    NEVER = "never"
    HOST = "host"  # Some inputs keep them apart, with nothing lost.
    ANYWAY = "anyway"
    OPEN = "open"  # Not settled.


class OverlapResult(NamedTuple):
    overlap: Overlap
    condition: str = ""  # What the host must keep.
    goal: tuple[Term, ...] = ()  # What holds when they meet.
    is_exact: bool = True  # False if the models only bound an access, or a loop's result is free.


class Overlaps:
    def __init__(self, kernel: p.Kernel, solver: Solver) -> None:
        self.view = survey(kernel)
        self.solver = solver
        self.spacing = Spacing(solver)
        self.assumed = [ideal(term) for term in self.view.assumptions]
        self.enumeration = Enumeration(self.view.core_index, self.assumed, solver)
        self._kept_apart: Model | None = None  # The inputs that last kept two accesses apart.
        self._limit = _LIMIT
        self._verdicts: dict[Any, OverlapResult] = {}

    @memoised
    def side(
        self, access: Access, fixed: tuple[tuple[Node, int], ...] = (), sure: bool = False
    ) -> Footprint:
        """The access's bytes, with some parts `fixed`. If `sure`, those it certainly touches."""
        region = (access.sure if sure else None) or access.region
        steady = {v: x for loop in access.loops for v, x in steady_values(loop).items()}
        place, change = region.place, Substitution(steady | dict(fixed))
        parts = (place.buffer, place.slot, place.base, place.size, place.address, region.width)
        dims = [(times, pitch) for times, pitch in region.dims if times != 1]
        side = Footprint(  # type: ignore[call-arg]
            place.memory,
            *(ideal(change(plain(term))) for term in parts),
            tuple((ideal(change(plain(x))), ideal(change(plain(y)))) for x, y in dims),
            tuple(self.view.scopes[access.statement].facts),
        )
        if isinstance(side.buffer, int) or -1 not in (choices(side.buffer) or ()):
            return side
        # A buffer that is set up under `if (block < used)` is known where the same test has passed.
        return side.changed(deciding(side.path, side.buffer))._replace(path=side.path)

    def meets(self, about: Survey, a: Footprint, b: Footprint) -> list[Term]:
        """What holds when they share a byte, where each stays within its allocation."""
        found = [*a.filled, *b.filled]
        starts = []
        for number, side in enumerate((a, b)):
            start = side.start
            for depth, (times, pitch) in enumerate(side.dims):
                run = variable(
                    "run", Kind.LOOP, 0, max(bounds(times)[1], 1), serial=(number, depth)
                )
                found.append(t.lt(run, times))
                start = t.add(start, t.mul(run, pitch))
            starts.append(start)
        found.append(t.lt(starts[0], t.add(starts[1], b.width)))
        found.append(t.lt(starts[1], t.add(starts[0], a.width)))
        if a.dims or b.dims:  # Implied, but it spares the solver the products.
            outline = t.both(t.lt(a.start, b.end), t.lt(b.start, a.end))
            found.append(t.implies(t.both(a.forwards, b.forwards), outline))
        same = t.both(t.eq(a.buffer, b.buffer), t.eq(a.slot, b.slot))
        mine, theirs = choices(a.buffer) or [-1], choices(b.buffer) or [-1]
        if -1 in mine or -1 in theirs:
            return found
        if not any(x != y and about.may_alias(a.memory, x, y) for x in mine for y in theirs):
            return [*found, same]
        for one, other in ((a, b), (b, a)):
            if one.size != -1:
                found.append(t.either(same, t.lt(other.start, t.add(one.base, one.size))))
        return found

    def possible(
        self, goal: list[Term], *sides: Footprint, given: Iterable[Term] = ()
    ) -> bool | None:
        if any(term == 0 for term in goal):
            return False
        known = [*given, *self.assumed, *(term for side in sides for term in side.path)]
        if any(term == 0 for term in known):
            return False
        if len(variables(*goal)) > _BULKY:
            rough = list(map(outline, goal))
            around = relevant(list(map(outline, known)), *rough)
            if self.solver.solve([*rough, *around], self._limit // 2).possible is False:
                return False
            if rough != goal:
                return None
        answer = self.solver.solve([*goal, *relevant(known, *goal)], self._limit).possible
        if answer is None:  # The other questions about this kernel are likely to be as hard.
            self._limit = max(self._limit // 2, _LIMIT // 8)
        if answer and self.solver.solve([*goal, *known], 0).possible is False:
            return False
        return answer

    def model(self, wanted: list[Term]) -> Model | None:
        return self.solver.solve([*wanted, *self.assumed], _LIMIT).model

    def is_open_to_host(self, *of: Term | float) -> bool:
        found = frozenset().union(*map(variable_set, of))
        if any(v.kind is Kind.UNKNOWN and v.name != "an early exit" for v in found):
            return False
        return any(self._is_unstated(v) for v in found)

    def can_widen(self, gap: Term, *path: Term) -> bool:
        """Whether some unstated input makes the gap as wide as need be, and changes nothing else.

        Most pairs are so: a tiling field is the offset of one part of a buffer, or a core's share.
        """
        parts = t.linear(gap)[1]
        if any(v.kind is Kind.UNKNOWN for v in variable_set(gap)):
            return False
        for part in parts:
            grown = _grown_by(part)
            if grown is None or grown.kind not in FIELD_KINDS or grown.hi < ROOMY:
                continue
            only_grows = all(
                coefficient > 0 and _never_falls(other, grown)
                for other, coefficient in parts.items()
                if grown in variable_set(other)
            )
            if only_grows and self._is_unstated(grown):
                is_tied = any(grown in variable_set(x) for x in (*path, *self.assumed))
                if not is_tied and grown not in self.behind(gap):
                    return True
        return False

    def widener(self, a: Footprint, b: Footprint) -> Callable[[Term], bool]:
        """`can_widen` for a gap between these two that no data decides."""

        def can_widen(gap: Term) -> bool:
            has_data = any(v.kind in DATA_KINDS for v in (*variable_set(gap), *self.behind(gap)))
            return not has_data and self.can_widen(gap, *a.path, *b.path)

        return can_widen

    @cached_property
    def _carried(self) -> dict[str, list[Var]]:
        """The carried variables, by the name that each shares with its twins."""
        found: defaultdict[str, list[Var]] = defaultdict(list)
        for variable_ in self.view.carried:
            found[variable_.name].append(variable_)
        return dict(found)

    def behind(self, *of: Term) -> frozenset[Var]:
        """The variables on which these terms depend through the loops' carried variables."""
        read = frozenset().union(*map(variable_set, of))
        return frozenset().union(*(self._sources(v.name.rstrip("'")) for v in read))

    @memoised
    def _sources(self, name: str) -> frozenset[Var]:
        return frozenset(variables(*self.view.with_carried(self._carried.get(name, ()))))

    def _is_unstated(self, v: Var) -> bool:
        return v.kind in INPUT_KINDS and not self.view.is_stated(v)

    # Within one core.

    def judge(self, about: Survey, earlier: Instance, age: int, later: Instance) -> OverlapResult:
        a, b = self.side(earlier.access, earlier.fixed), self.side(later.access, later.fixed)
        loops = earlier.access.loops
        loop = loops[max(age, 1) - 1] if age else None
        crossed = loop if age != ANY_AGE and loop in later.access.loops else None
        shape = (a[:-1], b[:-1], loop, crossed)
        if (known := self._verdicts.get(shape)) is not None:
            return known
        if self.solver.steps > self.solver.budget * _OVERDRAFT:
            return OverlapResult(Overlap.OPEN)
        self.solver.steps += _STEPS_PER_PAIR
        change = _earlier(about, loop)
        old = _changed(a, change)
        goal = self.meets(about, old, b)
        if any(term == 0 for term in goal):
            return self._verdicts.setdefault(shape, OverlapResult(Overlap.NEVER))
        order = _succession(crossed, change) if crossed else []
        later_on, in_turn = _turns(crossed, change)
        full = (*goal, *order, *old.path, *b.path)
        is_crowded = self.leave_no_room(earlier.access, later.access)
        for low, high in () if is_crowded else ((old, b), (b, old)):
            if self.can_widen(later_on(t.sub(high.start, low.end)), *old.path, *b.path):
                text = _condition_text(in_turn(t.le(low.end, high.start)))
                return self._verdicts.setdefault(shape, OverlapResult(Overlap.HOST, text, full))
        new = _changed(b, later_on)
        if self.spacing.lie_apart(old, new):
            return OverlapResult(Overlap.NEVER)
        possible = self.possible(list(map(later_on, goal)), old, new, given=map(later_on, order))
        if possible is False or (possible is None and self._never_meet(earlier, age, later)):
            return OverlapResult(Overlap.NEVER)
        if is_crowded:
            return OverlapResult(Overlap.ANYWAY, goal=full)
        if self._parts_if_plain(old, new):
            return OverlapResult(Overlap.HOST, "", full)
        cases = apart_cases(old, b)
        is_handover = _is_handover(earlier.access, later.access) and old.buffer == b.buffer
        if is_handover and any(v.kind in DATA_KINDS for v in variables(old.start, b.start)):
            return OverlapResult(Overlap.OPEN, goal=full, is_exact=False)  # No host picks the data.
        whole = all(x.access.sure is x.access.region for x in (earlier, later))

        if not whole and self._start_apart(old, b):
            return self._verdicts.setdefault(shape, OverlapResult(Overlap.HOST, goal=full))

        def unavoidable(is_settled: bool) -> OverlapResult:
            if whole:
                return OverlapResult(Overlap.ANYWAY if is_settled else Overlap.OPEN, goal=full)
            if earlier.access.sure is None or later.access.sure is None:
                return OverlapResult(Overlap.OPEN, is_exact=False)
            mine, theirs = (self.side(x.access, x.fixed, sure=True) for x in (earlier, later))
            mine = mine.changed(change)
            is_sure = not self._may_differ(apart_cases(mine, theirs)) and (
                self.possible(self.meets(about, mine, theirs)) is not False
            )
            return OverlapResult(Overlap.ANYWAY if is_sure else Overlap.OPEN, "", full, False)

        if not self._may_differ(cases):
            return unavoidable(True)
        wanted = [t.any_of(cases), *old.filled, *b.filled, *order, *old.path, *b.path]
        wanted += [t.ge(x.start, x.base) for x in (old, b) if x.memory != "GM"]
        once = list(wanted)
        is_late = self.solver.is_spent
        if is_late and not self._is_easily_met(once):
            return OverlapResult(Overlap.OPEN, goal=full, is_exact=whole)
        moves = any(v.kind is Kind.LOOP for case in cases for v in variable_set(case))
        for mine, theirs in _samples(earlier.access, later.access, loop, crossed) if moves else ():
            x, y = self.at(about, a, mine), self.at(about, b, theirs)
            runs = t.all_of((*x.path, *y.path, *x.filled, *y.filled))
            wanted.append(t.implies(runs, t.any_of(apart_cases(x, y))))
        twice = [self.view.twice(x) for x in dict.fromkeys((*loops, *later.access.loops))]
        twice = [ideal(x) for x in twice if self.solver.solve([x, *b.path], 0).possible]
        answer = self.solver.solve([*wanted, *twice, *self.assumed], _LIMIT // 3, self._kept_apart)
        if is_late and answer.model is None:
            return OverlapResult(Overlap.OPEN, goal=full, is_exact=whole)
        if answer.possible is None:
            answer = self.solver.solve([*once, *self.assumed], _LIMIT // 3, self._kept_apart)
        self._kept_apart = answer.model or self._kept_apart
        if answer.model is None:
            return unavoidable(answer.possible is False)
        text = describe(cases, answer.model, in_turn)
        is_handed_on = earlier.access.is_write and not later.access.is_write
        # Replay still searches a pair that is not exact, as it would have one that stayed open.
        is_exact = not (is_late or (is_handed_on and self.has_free_result(*cases)))
        return self._verdicts.setdefault(shape, OverlapResult(Overlap.HOST, text, full, is_exact))

    def listed(self, access: Access, fixed: tuple[tuple[Node, int], ...] = ()) -> Listed:
        loops = self.view.scopes[access.statement].loops
        return Listed(self.side(access, fixed), tuple(loop.index for loop in loops))

    def _never_meet(self, earlier: Instance, age: int, later: Instance) -> bool:
        a, b = (self.listed(x.access, x.fixed) for x in (earlier, later))
        return self.enumeration.parts_executions(a, b, age != 0 and earlier.access is later.access)

    def _is_easily_met(self, wanted: list[Term]) -> bool:
        """Whether inputs near those that parted the last pair meet this, with no call of Z3."""
        near = self._kept_apart
        return bool(near and self.solver.solve([*wanted, *self.assumed], 0, near).possible)

    def _parts_if_plain(self, a: Footprint, b: Footprint) -> bool:
        """Whether the host parts them just by sending sizes that are positive, or also round."""
        least = floors(t.sub(a.end, b.start)) | floors(t.sub(b.end, a.start))
        signs = [t.ge(v, floor) for v, floor in least.items() if self._is_unstated(v)]
        spacers = (v for v in variables(t.sub(a.base, b.base), t.sub(a.start, b.start)))
        sizes = tuple(filter(self._is_size, spacers))
        for change in map(_rounding, dict.fromkeys(((), sizes))):
            x, y, given = _changed(a, change), _changed(b, change), list(map(change, signs))
            if (signs or x != a or y != b) and self.spacing.lie_apart(x, y, given):
                known = [*given, *map(change, self.assumed)]
                both_run = [*known, *x.filled, *y.filled, *x.path, *y.path]
                return self.solver.solve(both_run, 0).possible is True
        return False

    def _is_size(self, v: Var) -> bool:
        return v.kind in FIELD_KINDS and v.hi >= ROOMY and not v.element and self._is_unstated(v)

    def leave_no_room(self, first: Access, second: Access) -> bool:
        """Whether one fills the allocation that holds the other, so that no host can part them."""
        a, b = first.region.place, second.region.place
        is_shared = isinstance(a.buffer, int) and a.buffer >= 0 and a.buffer == b.buffer
        if a.memory == "GM" or not is_shared or not a.slot == b.slot == 0:
            return False
        is_fixed = all(v.kind in FIELD_KINDS for v in variable_set(a.base))
        if not is_fixed or (a.base, a.size) != (b.base, b.size):
            return False  # One buffer number stands for all the tensors placed by hand.
        if first.sure is None or second.sure is None:
            return False
        for access in (first, second):
            region, size = access.region, ideal(access.region.place.size)
            if access.sure is region and region.place.offset == 0 and not region.dims:
                spare = t.sub(size, ideal(region.width))
                is_full = t.le(spare, _PADDING if isinstance(size, Node) else 0)
                signs = [t.ge(v, 0) for v in variables(spare)]
                if size != -1 and Solver(_LIMIT).proves(is_full, signs, 0):
                    return True
        return False

    def _start_apart(self, a: Footprint, b: Footprint) -> bool:
        """Whether they start in different parts of a buffer, at a distance that the host sets."""
        distance = t.sub(a.start, b.start)
        read = variables(distance)
        if not read or not all(v.kind in FIELD_KINDS for v in read):
            return False
        sizes = [t.ge(v, 1) for v in read]
        return self.is_open_to_host(distance) and self.solver.proves(t.ne(distance, 0), sizes, 0)

    def has_free_result(self, *of: Term) -> bool:
        """Whether they hold a carried variable or a function, which the solver leaves free."""
        return any(
            x.op is FUNC or (isinstance(x, Var) and x.name.rstrip("'") in self._carried)
            for x in walk(of)
        )

    def _may_differ(self, cases: list[Term]) -> bool:
        """Whether an unstated input enters the conditions that would keep two accesses apart."""
        return self.is_open_to_host(*cases, *self.behind(*cases))

    def at(self, about: Survey, side: Footprint, indices: Mapping[p.Loop, int]) -> Footprint:
        """The access in these iterations, which are given with the outermost first."""
        self.solver.steps += _STEPS_PER_PAIR * len(indices)
        for depth, loop in reversed(list(enumerate(indices, 1))):
            side = side.changed(self._iteration(about, loop, tuple(indices.values())[:depth]))
        return side

    @memoised
    def _iteration(self, about: Survey, loop: p.Loop, when: tuple[int, ...]) -> Substitution:
        """The loop's variables in one iteration. `when` has the outer indices, then its own."""
        values: dict[Var, Any] = {loop.index: when[-1]}
        if when[-1] <= MOST_UNROLLED:
            values = {v: ideal(x) for v, x in self.view.unrolled(loop, when[-1])[0].items()}
        for v, source in about.defined.items() if any(when) else ():
            is_own = v.kind in INPUT_KINDS or isinstance(source, p.Loop)
            if is_own and about.loops_around(source)[-1:] == [loop]:
                values[v] = twin(v, when)
        return Substitution(values)

    @memoised
    def on_core(self, block: Term, sub_core: Term, is_other: bool) -> Substitution:
        """Moves terms to a core. If it `is_other`, what each core computes itself is renamed."""
        own = (Kind.LOOP, Kind.RESULT, Kind.COMPUTED, Kind.LOADED) if is_other else ()
        core = {Kind.CORE_INDEX: block, Kind.SUB_CORE: sub_core}
        values: dict[Var, Term] = {v: twin(v, "core") for v in self.view.variables if v.kind in own}
        values |= {v: core[v.kind] for v in self.view.variables if v.kind in core}
        return Substitution(values)

    def can_avoid(
        self, a: Footprint, b: Footprint, given: Iterable[Term], has_wrapped: bool
    ) -> OverlapResult:
        """For two accesses that met in a replay: could the same two executions have been apart?

        Sides leave wraps out. If the replay took one to get there, they may describe no execution
        at all, and it says nothing that the two cannot be parted.
        """
        cases = apart_cases(a, b)
        if t.any_of(cases) == 0:
            return OverlapResult(Overlap.ANYWAY)
        found = frozenset().union(*map(variable_set, cases))
        if not any(self._is_unstated(v) or v.kind is Kind.LOOP for v in found):
            return OverlapResult(Overlap.ANYWAY)
        wanted = [t.any_of(cases), a.forwards, b.forwards, *a.filled, *b.filled]
        known = relevant([*given, *a.path, *b.path, *self.assumed], *wanted)
        answer = self.solver.solve([*wanted, *known], _LIMIT)
        if answer.model is not None:
            is_exact = all(v.kind is not Kind.LOOP for v in found)
            return OverlapResult(Overlap.HOST, describe(cases, answer.model), is_exact=is_exact)
        return OverlapResult(
            Overlap.OPEN if answer.possible is None or has_wrapped else Overlap.ANYWAY
        )


_changed = memoised(Footprint.changed)


@memoised
def _earlier(about: Survey, loop: p.Loop | None) -> Substitution:
    """Renames what this loop defines, so that a term stands for an earlier iteration."""
    return Substitution({v: twin(v) for v in about.defined_in(loop)} if loop else {})


@memoised
def _turns(loop: p.Loop | None, earlier: Substitution) -> tuple[Substitution, Substitution]:
    """The present iteration as any after the earlier one; and the two as `i` and `i + 1`."""
    if loop is None:
        return Substitution({}), Substitution({})
    now, then = loop.index, earlier(loop.index)
    return Substitution({now: after(then)}), Substitution({now: t.add(now, 1), then: now})


def _is_handover(first: Access, second: Access) -> bool:
    """Whether one pipe writes on-chip memory that another then reads."""
    is_on_chip = first.region.place.memory != "GM"
    return is_on_chip and first.is_write and not second.is_write and first.pipe != second.pipe


def describe(cases: list[Term], model: Model, shorten: Substitution | None = None) -> str:
    """The case that the model meets, if it reads as a condition on sizes."""
    chosen = next((case for case in cases if model(case)), cases[0])
    return _condition_text(shorten(chosen) if shorten else chosen)


def _condition_text(condition: Term) -> str:
    if not isinstance(condition, Node) or condition.op is not LE:
        return ""
    if any(v.kind in DATA_KINDS for v in variable_set(condition)):
        return ""  # Indices from memory must differ, but in no particular order.
    text = spell(condition, limit=_TEXT)
    return "" if "..." in text or len(text) > _LONGEST_TEXT else text


@memoised
def _rounding(sizes: tuple[Var, ...]) -> Substitution:
    return Substitution({v: _rounded(v) for v in sizes})


def _rounded(size: Var) -> Var:
    """The same input, where it is a positive multiple of a block's bytes."""
    most = size.hi - size.hi % _ROUND
    return variable(size.name, size.kind, _ROUND, most, serial=("round", size.uid), modulus=_ROUND)


def _grown_by(part: Node) -> Var | None:
    """The input that it is, or that it rounds."""
    while part.op is DIV and isinstance(part.args[1], int):
        inner = t.linear(part.args[0])[1]
        if len(inner) != 1 or min(inner.values()) < 0:
            return None
        (part,) = inner
    return part if isinstance(part, Var) else None


def _never_falls(part: Node, grown: Var) -> bool:
    """Whether the part is that input times factors that are never negative."""
    rest = [x for x in t.factors(part) if _grown_by(x) is not grown]
    return all(x.lo >= 0 and grown not in variable_set(x) for x in rest)


def _succession(loop: p.Loop, earlier: Substitution) -> list[Term]:
    """How the variables of an earlier iteration stand to the present ones."""
    found = [t.lt(earlier(loop.index), loop.index)]
    for carried in loop.carried:
        if not carried.variable.is_real:
            following = ideal(carried.next)
            lowest, highest = bounds(t.sub(following, carried.variable))
            if lowest >= 0 or highest <= 0:
                found.append((t.le if lowest >= 0 else t.ge)(earlier(following), carried.variable))
    return found


def _samples(
    a: Access, b: Access, loop: p.Loop | None, crossed: p.Loop | None
) -> Iterable[tuple[dict[p.Loop, int], dict[p.Loop, int]]]:
    """A few pairs of iterations that the two can be in."""
    mine, theirs = dict.fromkeys(a.loops, 0), dict.fromkeys(b.loops, 0)
    shared = a.loops[: a.loops.index(loop)] if loop else [x for x in a.loops if x in b.loops]
    if crossed is not None:
        yield mine, theirs | {crossed: 2}
        theirs[crossed] = 1
    yield mine, theirs
    for inner in a.loops:
        if inner not in shared and inner is not crossed:
            yield mine | {inner: 1}, theirs
    for inner in b.loops:
        if inner not in shared and inner is not crossed:
            yield mine, theirs | {inner: 1}
