"""Numbers each queue's slots from its cursor, so that states that differ only by a turn are one.

A queue hands out its buffers in turn, and all of them behave alike. Without this, a loop that uses
five double-buffered queues under conditions has 32 times the states.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final

from ascendlint.events import program as p
from ascendlint.events.memo import memoised, recent
from ascendlint.events.nodes import ITE, Node, Term, Var
from ascendlint.events.rewrite import variable_set, walk
from ascendlint.machine.ledger import Key, Ring
from ascendlint.machine.survey import Survey, choices

MOST_TURNING: Final = 4  # A queue with more slots keeps their numbers.


def _arms(node: Node) -> Iterable[Any]:
    return node.args[1:] if node.op is ITE else ()


class Symmetry:
    """Which queues can be turned, and which values say where a tensor of theirs is."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        calls: list[p.QueueOp] = survey.of_kind(p.QueueOp)
        self.sizes: dict[int, int] = {}
        fixed: set[int] = set()
        for s in calls:
            if s.action == "init":
                count = s.slots if isinstance(s.slots, int) else 0
                if not 1 < count <= MOST_TURNING or self.sizes.setdefault(s.queue, count) != count:
                    fixed.add(s.queue)
        # The variables that hold a slot, with its queue; and those computed from one.
        self.slots = {s.result: s.queue for s in calls if s.result is not None}
        self.derived: dict[Var, set[int]] = {v: {queue} for v, queue in self.slots.items()}
        self._follow_loops()
        for queue in fixed | self._numbered_by_hand(calls):
            self.sizes.pop(queue, None)

    def _follow_loops(self) -> None:
        carried = [c for loop in self.survey.of_kind(p.Loop) for c in loop.carried]
        while more := [
            (c.variable, found)
            for c in carried
            if (found := self.queues_in(c.first, c.next)) - self.derived.get(c.variable, set())
        ]:
            self.derived.update(more)
        held = [c for c in carried if len(self.derived.get(c.variable, ())) == 1]
        self.slots |= {c.variable: min(self.derived[c.variable]) for c in held}
        while mixed := [
            c.variable
            for c in held
            if c.variable in self.slots and not (self.is_slot(c.first) and self.is_slot(c.next))
        ]:
            for variable in mixed:
                del self.slots[variable]

    def _numbered_by_hand(self, calls: list[p.QueueOp]) -> set[int]:
        """The queues whose slots are told apart by more than a queue call's result."""
        survey = self.survey
        found = self.queues_in(*(s.condition for s in survey.of_kind(p.If, p.Loop, p.Assume)))
        found |= self.queues_in(*(s.id for s in survey.of_kind(p.SetFlag, p.WaitFlag, p.MutexOp)))
        places = [s.tensor for s in calls if s.tensor and s.action != "init"]
        places += [access.region.place for access in survey.all_accesses]
        for buffer, slot in {(place.buffer, place.slot) for place in places}:
            queues = self.queues_in(slot)
            if len(queues) > 1 or not self.is_slot(slot):
                found |= queues
            if not queues:
                numbers = range(len(survey.program.buffers))
                own = (x for x in choices(buffer) or numbers if x in numbers)
                found.update(survey.program.buffers[x].queue for x in own)
        return found

    def queues_in(self, *of: Term | float) -> set[int]:
        """The queues on whose slots these terms depend."""
        return {
            queue for term in of for v in variable_set(term) for queue in self.derived.get(v, ())
        }

    def is_slot(self, term: Term | float) -> bool:
        """Whether it is a slot, or a choice between slots. A tensor that is not set has slot 0."""
        return all(
            not self.queues_in(x.args[0]) and all(isinstance(a, Node) or a == 0 for a in _arms(x))
            if x.op is ITE
            else x in self.slots
            for x in walk((term,), _arms)
        ) and (isinstance(term, Node) or term == 0)

    @memoised
    def turns(self, node: Node) -> bool:
        """Whether its value changes when some queue is turned."""
        return not self.sizes.keys().isdisjoint(self.queues_in(node))


def turned_ring(ring: Ring) -> Ring:
    by, size = ring.cursor, len(ring.slots)
    return Ring(
        ring.slots[by:] + ring.slots[:by], 0, tuple([(x - by) % size for x in ring.waiting])
    )


@recent
def turned_key(key: Key, queue: int, by: int, size: int) -> Key:
    """The name of a signal after the turn."""
    if isinstance(key[0], tuple):
        return (turned_key(key[0], queue, by, size), key[1])
    if key[0] in ("slot", "sent") and key[1] == queue:
        return (key[0], queue, (key[2] - by) % size)
    return key
