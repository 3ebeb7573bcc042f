"""Sets of accesses as bits, and which of them each pipe and each signal has yet to see.

This is the vector clock of replay, turned into sets so that it stays finite. An *instance* is an
access in one slot or half of a ring. It has one bit for "in the present iteration" and one for
"in an earlier iteration of the loop at depth d", for each d.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from operator import or_
from typing import Any, Final

from ascendlint.analysis.fixpoint.symmetry import Symmetry, turned_key
from ascendlint.analysis.fixpoint.tracking import plain
from ascendlint.events import program as p
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Node, Term
from ascendlint.events.regions import Place
from ascendlint.events.rewrite import Substitution, variable_set
from ascendlint.machine import atomics, hazards
from ascendlint.machine.ledger import Key
from ascendlint.machine.survey import Access, Survey, choices
from ascendlint.records import record

ANY_AGE: Final = -1
Home = tuple[str, tuple[int, ...], int]  # The memory, the buffers, and the slot or -1.


@record
class Instance:
    access: Access
    fixed: tuple[tuple[Node, int], ...]  # The values that set it apart from the access's others.
    bit: int
    is_aged: bool
    home: Home
    kind: tuple[Any, ...]  # All that decides whether it needs order against another.


class _Related(dict[Any, int]):
    """For each class of instances, the bits of all the classes that stand in a relation to it."""

    def __init__(self, relates: Callable[[Any, Any], bool]) -> None:
        self._relates = relates
        self._members: dict[Any, int] = {}
        self._reached: dict[Any, list[Any]] = {}  # The classes that each stands in the relation to.

    def add(self, key: Any, bits: int) -> None:
        members, relates = self._members, self._relates
        if key not in members:
            earlier = [other for other in members if relates(other, key)]
            self[key] = sum(members[other] for other in earlier)
            for other in earlier:
                self._reached[other].append(key)
            members[key] = 0
            self._reached[key] = [other for other in members if relates(key, other)]
        members[key] |= bits
        for other in self._reached[key]:
            self[other] |= bits


# Each run of the prover numbers its instances anew. What follows is the same in all of them.


@memoised
def _tests(survey: Survey, access: Access) -> dict[Term, bool]:
    """The conditions of the branches around it, and whether each varies."""
    tests = [plain(g.condition) for g in access.guards if isinstance(g.statement, p.If)]
    return {test: _varies(survey, test) for test in tests}


def _varies(survey: Survey, term: Term) -> bool:
    return not survey.defined.keys().isdisjoint(variable_set(term))


@memoised
def _is_aged(survey: Survey, access: Access, *fixed: tuple[Node, int]) -> bool:
    """Whether it matters in which iteration the access was made."""
    shape = map(Substitution(dict(fixed)).apply, map(plain, access.terms()))
    return bool(access.loops) and (
        any(_tests(survey, access).values()) or any(_varies(survey, x) for x in shape)
    )


@memoised
def _home(place: Place, *fixed: tuple[Node, int]) -> Home:
    change = Substitution(dict(fixed))
    slot = change(plain(place.slot))
    buffers = tuple(choices(change(plain(place.buffer))) or [-1])
    return place.memory, buffers, slot if isinstance(slot, int) else -1


class Instances:
    def __init__(self, kernel: p.Kernel, symmetry: Symmetry) -> None:
        self.kernel = kernel
        self.survey = symmetry.survey
        self.symmetry = symmetry
        self.known: dict[tuple[Access, tuple[Term, ...]], Instance] = {}
        self.made: dict[tuple[Access, tuple[tuple[Node, int], ...]], Instance] = {}
        self.owners: list[Instance] = []  # By bit.
        self.own: dict[str, int] = {}  # Every bit of a pipe.
        self.aliases = _Related(self._may_meet)  # By home: the bits that can share bytes with it.
        self.rivals = _Related(self._needs_order)  # By kind: the bits that it must come after.
        self.under: dict[Term, int] = {}  # The bits that are set only where a condition holds.
        self.younger: dict[p.Loop, list[int]] = {}  # By age: the bits that its back edge moves.
        # For a queue and a turn: the bits that move, by how far they do.
        self.moves: dict[tuple[int, int], dict[int, int]] = {}
        self._examples: dict[Any, Access] = {}  # One access of each kind.

    def make(self, access: Access, pieces: tuple[Node, ...], values: tuple[Term, ...]) -> Instance:
        """The instance for these values. In a queue, one is also made for each other slot."""
        symmetry, place = self.symmetry, access.region.place
        known = {x: v for x, v in zip(pieces, values, strict=True) if isinstance(v, int)}
        steady = {x: v for x, v in known.items() if not symmetry.turns(x)}
        slot, buffer = plain(place.slot), Substitution(steady)(plain(place.buffer))
        buffers = self.survey.program.buffers
        queue = buffers[buffer].queue if isinstance(buffer, int) and buffer >= 0 else -1
        if queue not in symmetry.sizes or slot not in known or symmetry.queues_in(slot) != {queue}:
            made = self._make(access, steady, _is_aged(self.survey, access, *steady.items()))
        else:
            slots = {x: v for x, v in known.items() if symmetry.is_slot(x)}
            slots = {x: v for x, v in slots.items() if symmetry.queues_in(x) == {queue}}
            made = self._make_ring(access, steady, slots, queue)
        self.known[access, values] = made
        return made

    def _make_ring(
        self, access: Access, steady: dict[Node, int], slots: dict[Node, int], queue: int
    ) -> Instance:
        size, count = self.symmetry.sizes[queue], len(self.owners)
        turns = [steady | {x: (v - by) % size for x, v in slots.items()} for by in range(size)]
        is_aged = _is_aged(self.survey, access, *(steady | dict.fromkeys(slots, 1)).items())
        ring = [self._make(access, known, is_aged) for known in turns]
        width = (len(self.owners) - count) // size
        for by in range(1, size) if width else ():
            moves = self.moves.setdefault((queue, by), {})
            for at, made in enumerate(ring):
                distance = ((at + by) % size - at) * width
                moves[distance] = moves.get(distance, 0) | made.bit * ((1 << width) - 1)
        return ring[0]

    def _make(self, access: Access, known: dict[Node, int], is_aged: bool) -> Instance:
        if (access, fixed := tuple(known.items())) in self.made:
            return self.made[access, fixed]
        home = _home(access.region.place, *fixed)
        excused = atomics.certain_kind(access)
        small = access.pipe == "M" and hazards.is_small(access)
        kind = (access.pipe, access.is_write, access.visible, excused, small)
        start, width = len(self.owners), 1 + len(access.loops) * is_aged
        made = self.made[access, fixed] = Instance(access, fixed, 1 << start, is_aged, home, kind)
        self.owners += [made] * width
        bits = (1 << width) - 1 << start
        self.own[access.pipe] = self.own.get(access.pipe, 0) | bits
        for test, varies in _tests(self.survey, access).items():
            if is_aged or not varies:
                self.under[test] = self.under.get(test, 0) | (made.bit if varies else bits)
        for depth, loop in enumerate(access.loops if is_aged else (), 1):
            masks = self.younger.setdefault(loop, [])
            masks += [0] * (width - len(masks))
            for age in (0, *range(depth + 1, width)):
                masks[age] |= made.bit << age
        self._examples.setdefault(kind, access)
        self.aliases.add(home, bits)
        self.rivals.add(kind, bits)
        return made

    def _may_meet(self, a: Any, b: Any) -> bool:
        if a[0] != b[0]:
            return False
        slots = a[2] == b[2] or min(a[2], b[2]) < 0
        return any(
            slots if x == y >= 0 else self.survey.may_alias(a[0], x, y) for x in a[1] for y in b[1]
        )

    def _needs_order(self, earlier: Any, later: Any) -> bool:
        if atomics.commute(earlier[3], later[3]) and not earlier[0] == later[0] == "M":
            return False
        return hazards.needs_order(self.kernel, self._examples[earlier], self._examples[later])

    def compared(self, earlier: Instance, later: Instance) -> tuple[Instance, Instance]:
        """Slots are numbered from their queue's cursor, which means nothing to another buffer."""
        if earlier.home[1] == later.home[1]:
            return earlier, later
        return self._in_any_slot(earlier), self._in_any_slot(later)

    def _in_any_slot(self, x: Instance) -> Instance:
        fixed = tuple([item for item in x.fixed if not self.symmetry.turns(item[0])])
        return Instance(x.access, fixed, x.bit, x.is_aged, x.home, x.kind)

    def members(self, bits: int) -> Iterator[tuple[Instance, int]]:
        """Each instance in the set, with its age."""
        while bits:
            lowest = bits & -bits
            bits ^= lowest
            instance = self.owners[lowest.bit_length() - 1]
            age = lowest.bit_length() - instance.bit.bit_length()
            yield instance, age if instance.is_aged or not instance.access.loops else ANY_AGE


@record
class Unseen:
    """What each pipe, and each signal that is on its way, is not known to come after."""

    pipes: dict[str, int]
    signals: dict[Key, int]  # One that is absent orders nothing.
    fresh: int = 0  # Still to be added to every signal.

    def copy(self) -> Unseen:
        return Unseen(self.pipes.copy(), self.signals.copy(), self.fresh)

    def add(self, bits: int) -> None:
        self.fresh |= bits
        pipes = self.pipes
        for pipe in pipes:
            pipes[pipe] |= bits

    def settle(self) -> dict[Key, int]:
        if fresh := self.fresh:
            self.signals = {key: bits | fresh for key, bits in self.signals.items()}
            self.fresh = 0
        return self.signals

    def see(self, pipe: str, still_unseen: int) -> None:
        for name in self.pipes if pipe == "S" else (pipe,):
            self.pipes[name] &= still_unseen

    def remove(self, bits: int) -> None:
        self.see("S", ~bits)
        self.signals = {key: unseen & ~bits for key, unseen in self.settle().items()}

    def age(self, masks: list[int], depth: int) -> None:
        moving = reduce(or_, masks)
        aged: dict[int, int] = {}  # Many signals have the same bits.
        for holder in (self.pipes, self.settle()):
            for key, before in holder.items():
                if young := before & moving:
                    older = aged.get(young)
                    if older is None:
                        older = 0
                        for age, mask in enumerate(masks):
                            if part := young & mask:
                                older |= part >> age << depth
                        aged[young] = older
                    holder[key] = before ^ young | older  # type: ignore[index]

    def turn(self, moves: dict[int, int], queue: int, by: int, size: int) -> None:
        moving = sum(moves.values())
        arrived: dict[int, int] = {}  # Many signals have the same bits.

        def moved(bits: int) -> int:
            if not (turned := bits & moving):
                return bits
            after = arrived.get(turned)
            if after is None:
                after = 0
                for distance, mask in moves.items():
                    part = turned & mask
                    after |= part << distance if distance > 0 else part >> -distance
                arrived[turned] = after
            return bits ^ turned | after

        self.pipes = {pipe: moved(bits) for pipe, bits in self.pipes.items()}
        signals = self.settle().items()
        self.signals = {turned_key(key, queue, by, size): moved(bits) for key, bits in signals}

    def join(self, other: Unseen) -> bool:
        """Add the accesses that the other state has yet to see, and say whether any were new."""
        if self.pipes == other.pipes and self.settle() == other.settle():
            return False
        mine, theirs = reduce(or_, self.pipes.values()), reduce(or_, other.pipes.values())
        own, more = self.settle(), other.settle()
        changed = False
        for key in own.keys() | more.keys():
            before = own.get(key, mine) & mine
            own[key] = after = before | more.get(key, theirs) & theirs
            changed = changed or after != before
        for pipe, bits in other.pipes.items():
            if bits & ~self.pipes[pipe]:
                self.pipes[pipe] |= bits
                changed = True
        return changed
