"""Proves that the threads of a SIMT kernel all reach each barrier, and share no bytes unordered."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations_with_replacement, takewhile
from typing import Final, NamedTuple

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.footprints import twin
from ascendlint.analysis.overlap import Overlaps
from ascendlint.analysis.places import spells_out
from ascendlint.analysis.scopes import DATA_KINDS
from ascendlint.checks.outcome import Outcome, related_places
from ascendlint.checks.sync.races import operand
from ascendlint.checks.threads.runs import BARRIER_RULE, RACE_RULE, is_atomic, is_barrier
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.nodes import Kind, Term, Var, bounds
from ascendlint.events.rewrite import Substitution, ideal, variables
from ascendlint.events.spelling import spell
from ascendlint.events.threads import MOST_THREADS, WARP, launches_in
from ascendlint.events.traverse import nodes_in, statements
from ascendlint.machine import survey as holding
from ascendlint.machine.survey import Access, choices, survey_of
from ascendlint.messages import msg
from ascendlint.solver import Solver
from ascendlint.triage import Candidate

_STEPS: Final = 1_500_000


class _Meeting(NamedTuple):
    """One way in which two threads can make two accesses with no barrier between them."""

    first: Access
    second: Access
    axes: tuple[Var, ...]  # They differ in one of these.
    own: frozenset[Var]  # The variables of which each has its own value.
    turn: p.Loop | None = None  # The second is in this loop's next iteration.


class Prover:
    def __init__(self, kernel: p.Kernel, outcome: Outcome) -> None:
        self.outcome = outcome
        self.about = about = survey_of(kernel, kernel.programs[0])
        self.overlaps = Overlaps(kernel, Solver(int(_STEPS * outcome.effort)))
        self.view = self.overlaps.view
        self.overlaps.assumed += [ideal(term) for term, _ in outcome.promises]
        (self.loops,) = launches_in(about.program)
        read = set(variables(*nodes_in(tuple(statements(self.loops.code)), [])))
        self.axes = self.loops.axes
        self.unused = [x for x in self.axes if x.index not in read]
        self.grid = tuple(x.index for x in self.axes[: self.loops.grid] if x.index in read)
        self.threads = tuple(x.index for x in self.axes[self.loops.grid :] if x.index in read)
        self.barriers = list(filter(is_barrier, about.of_kind(p.Marker)))
        self.varying = self._varying()
        self.has_doubts = False
        self._asked: set[Term] = set()

    def check(self) -> None:
        if self.about.everything & holding.GAP:
            reason = "code that was not understood may take part"
            self.outcome.give_up(RACE_RULE, self.loops.site.position, reason)
            return
        for barrier in self.barriers:
            self._judge_barrier(barrier)
        said: set[tuple[str, bool]] = set()
        pairs = list(self._pairs())
        for a, b in pairs:
            meetings = [] if self._store_alike(a, b) else list(self._meetings(a, b))
            meetings = [x for x in meetings if not self._is_apart(x)]
            if not meetings:
                self.outcome.proved(RACE_RULE)
            elif not self._leave_shape(meetings):
                self._leave(meetings, said)
        if pairs and self.unused:
            self._leave_unused_axes(pairs[0][1])
        self.outcome.steps += self.overlaps.solver.steps

    def _varying(self) -> set[Var]:
        """The variables in which two threads of a block may differ."""
        found = {x.index for x in self.axes[self.loops.grid :]}
        sources = {
            v: self._deciding(v, s) for v, s in self.about.defined.items() if s not in self.axes
        }
        while more := [
            v
            for v, terms in sources.items()
            if v not in found and (terms is None or not found.isdisjoint(variables(*terms)))
        ]:
            found.update(more)
        return found

    def _deciding(self, of: Var, source: p.Statement) -> list[Term] | None:
        """The terms that decide a variable, or None if something else does."""
        if isinstance(source, p.Loop):
            own = self.view.carried[of][1:] if of in self.view.carried else ()
            return [source.condition, self.view.stops[source], *own]
        match self.about.accesses.get(source):
            case [load] if not any(self._may_meet(load, x) for x in self._writes()):
                return load.terms()
        return None

    def _writes(self) -> Iterator[Access]:
        return (x for x in self.about.all_accesses if x.is_write)

    # Barriers

    def _judge_barrier(self, barrier: p.Marker) -> None:
        scope = self.view.scopes[barrier]
        counting = {x.condition for x in self.axes}
        tests = [x for x in scope.facts if x not in counting]
        stops = [self.view.stops[x] for x in scope.loops]
        varying = self.varying.intersection(variables(*tests, *stops))
        # Two threads that have both come so far are in the same iterations.
        own = varying - {x.index for x in scope.loops if x not in self.axes}
        other = Substitution({v: twin(v) for v in variables(*own)})
        parts = t.both(t.all_of(tests), t.negate(other(t.all_of(tests))))
        given = [*counting, *map(other, counting)]
        leaves_alike = self.varying.isdisjoint(variables(*stops))
        if not varying or (leaves_alike and self.overlaps.possible([parts], given=given) is False):
            self.outcome.proved(BARRIER_RULE)
            return
        self.has_doubts = True
        inputs = self.view.inputs_behind(*tests, *stops)
        position, related = barrier.site.position, related_places(barrier.site)
        if any(v.kind in DATA_KINDS for v in inputs) or not self.overlaps.is_open_to_host(*inputs):
            reason = "the threads of a block may differ in whether they reach this barrier"
            self.outcome.give_up(BARRIER_RULE, position, reason)
        else:
            message = "some threads skip this barrier, and the others wait for ever"
            self.outcome.leave_to_host(
                Candidate(BARRIER_RULE, message, position, related=related),
                "all the threads of a block reach the barrier equally often",
            )

    # Races

    def _may_meet(self, a: Access, b: Access) -> bool:
        x, y = a.region.place, b.region.place
        if x.memory != y.memory:
            return False
        pairs = ((m, n) for m in choices(x.buffer) or [-1] for n in choices(y.buffer) or [-1])
        return any(self.about.may_alias(x.memory, *pair) for pair in pairs)

    def _pairs(self) -> Iterator[tuple[Access, Access]]:
        for a, b in combinations_with_replacement(self.about.all_accesses, 2):
            is_excused = is_atomic(a.statement) and is_atomic(b.statement)
            if (a.is_write or b.is_write) and not is_excused and self._may_meet(a, b):
                yield a, b

    def _store_alike(self, a: Access, b: Access) -> bool:
        """Whether both store one value, which no thread or iteration changes, as one type."""
        values = [getattr(x.statement, "params", {}).get("value") for x in (a, b)]
        is_alike = values[0] == values[1] and a.region.dtype == b.region.dtype
        are_stores = not any(x.name == "Atomic" for x in (a, b)) and values[0] is not None
        return is_alike and are_stores and is_on_launch(values[0] or 0)

    def _meetings(self, a: Access, b: Access) -> Iterator[_Meeting]:
        """`a` stands first in the text. Blocks that differ along x are the `core` check's."""
        about = self.about
        if self.grid and a.region.place.memory == "GM":
            yield _Meeting(a, b, self.grid, frozenset(about.defined))
        after, before = self._passed_by(a), self._passed_by(b)
        start, end = about.order[a.statement], about.order[b.statement]
        together = list(self.axes)  # The loops in whose same iteration both are.
        for loop in (x for x in a.loops if x in b.loops and x not in self.axes):
            mine, theirs = ([x for x in xs if x in about.extent(loop)] for xs in (after, before))
            if not mine and not theirs:
                break
            own = self._own(together)
            turn = loop if set(self._passed_by(loop.body[0])) & {*mine, *theirs} else None
            if not any(x > start for x in mine) and not any(x < end for x in theirs):
                yield _Meeting(a, b, self.threads, own, turn)
            if not any(x > end for x in theirs) and not any(x < start for x in mine):
                yield _Meeting(b, a, self.threads, own, turn)
            together.append(loop)
        if not any(start < x < end for x in (*after, *before)):
            yield _Meeting(a, b, self.threads, self._own(together))

    def _passed_by(self, beside: Access | p.Statement) -> list[int]:
        """The places of the barriers that a thread passes if it gets here."""
        scopes = self.view.scopes
        mine = scopes[beside.statement if isinstance(beside, Access) else beside]
        return [
            self.about.order[x]
            for x in self.barriers
            if set(scopes[x].path) <= set(mine.path) and set(scopes[x].loops) <= set(mine.loops)
        ]

    def _own(self, together: list[p.Loop]) -> frozenset[Var]:
        def is_common(of: Var, source: p.Statement) -> bool:
            around = [*self.about.loops_around(source), *[source] * isinstance(source, p.Loop)]
            return of not in self.varying and all(x in together for x in around)

        return frozenset(v for v, s in self.about.defined.items() if not is_common(v, s))

    def _is_apart(self, meeting: _Meeting, *shape: Term, may_widen: bool = False) -> bool:
        overlaps, own = self.overlaps, meeting.own
        if overlaps.solver.steps > 2 * overlaps.solver.budget:
            return False
        a, b = overlaps.side(meeting.first), overlaps.side(meeting.second)
        ones = [t.eq(x.trips or 1, 1) for x in self.unused] + list(shape)
        can_widen = overlaps.widener(a, b) if may_widen else lambda gap: False
        axes, given = list(meeting.axes), [*overlaps.assumed, *ones]
        is_one_buffer = isinstance(a.buffer, int) and a.buffer == b.buffer
        for index in meeting.axes if is_one_buffer else ():
            if spells_out(a, b, index, own, given, overlaps.solver, can_widen):
                axes.remove(index)
                own -= {index}
        values: dict[Var, Term] = {v: twin(v) for v in variables(*own)}
        if meeting.turn:
            values[meeting.turn.index] = t.add(meeting.turn.index, 1)
        b = b.changed(Substitution(values))
        differ = t.any_of(t.ne(x, twin(x)) for x in axes)
        goal = [differ, *overlaps.meets(self.about, a, b)]
        return overlaps.possible(goal, a, b, given=ones) is False

    def _leave_shape(self, meetings: list[_Meeting]) -> bool:
        """Ask for blocks of one row, or of narrower rows, if that keeps the threads apart."""
        self.has_doubts = True
        *others, width = (x.trips or 1 for x in self.axes)
        flat = t.all_of(t.eq(x, 1) for x in others)
        widths = (WARP << bit for bit in reversed(range(MOST_THREADS.bit_length())))
        narrow = [t.le(width, x) for x in widths if x < bounds(width)[1]]

        def suffices(shape: Term) -> bool:
            return all(self._is_apart(x, shape) for x in meetings)

        # The narrowest comes first, since if that does not suffice, none does.
        shapes = [flat] if suffices(flat) else list(takewhile(suffices, reversed(narrow)))
        if shapes and shapes[-1] not in self._asked:
            self._asked.add(shapes[-1])
            candidate = self._candidate(meetings[0])
            self.outcome.leave_to_host(candidate, spell(shapes[-1]), shapes[-1])
        return bool(shapes)

    def _candidate(self, meeting: _Meeting) -> Candidate:
        a, b = meeting[:2]
        site, name = b.statement.site, operand(self.about, b, a)
        message = msg("two threads can use the same bytes of `{0}`, in no order", name)
        related = related_places(site, (a.statement.site, "in another thread"))
        return Candidate(RACE_RULE, message, site.position, related=related)

    def _leave(self, meetings: list[_Meeting], said: set[tuple[str, bool]]) -> None:
        """An address that a tensor's data or a row's pitch picks is the caller's promise."""
        a, b = meetings[0][:2]
        behind = variables(*self.view.with_carried([*a.terms(), *b.terms()]))
        is_guessed = any(isinstance(self.about.defined.get(v), p.Choose) for v in behind)
        has_data = any(v.kind is Kind.LOADED for v in behind) and not is_guessed
        is_promised = has_data or all(self._is_apart(x, may_widen=True) for x in meetings)
        site, name = b.statement.site, operand(self.about, b, a)
        if (name, is_promised) in said:
            return
        said.add((name, is_promised))
        if is_promised:
            text = msg("the parts of `{0}` that different threads use do not overlap", name)
            self.outcome.leave_to_host(self._candidate(meetings[0]), text)
        else:
            reason = "two threads may use the same bytes with no barrier between them"
            self.outcome.give_up(RACE_RULE, site.position, reason)

    def _leave_unused_axes(self, write: Access) -> None:
        self.has_doubts |= not self.threads
        message = "threads that differ only along an axis that the kernel ignores do the same work"
        self.outcome.leave_to_host(
            Candidate(RACE_RULE, message, write.statement.site.position),
            " && ".join(spell(t.eq(x.trips or 1, 1)) for x in reversed(self.unused)),
        )
