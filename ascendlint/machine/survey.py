"""What can be said of a program without running it, gathered once for replay and the provers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Final, NamedTuple

from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import ITE, Kind, Node, Term, Var
from ascendlint.events.regions import Region
from ascendlint.events.rewrite import variable_set

Event = tuple[str, str]

LOCAL_SYNC: Final = (
    p.SetFlag,
    p.WaitFlag,
    p.Edge,
    p.Barrier,
    p.IdOp,
    p.MutexOp,
    p.QueueOp,
    p.PipeOp,
)
CROSS_SYNC: Final = (p.CrossFlag, p.SyncAll)
# What a branch or loop holds, as bits.
WORK, ORDER, STATE, CROSS, EXIT, GAP, ASSUME = (1 << i for i in range(7))
SYNC: Final = ORDER | STATE | CROSS | GAP


class Guard(NamedTuple):
    """One step on the way to a statement: an arm of a branch, or the body of a loop."""

    statement: p.If | p.Loop
    condition: Term


class Access:
    """One operand of one statement."""

    __slots__ = (
        "excuse", "guards", "is_known", "is_write", "loops", "name", "number", "opaque",
        "pipe", "region", "statement", "sure", "unit_flag", "visible", "whole",
    )  # fmt: skip

    def __init__(
        self,
        statement: p.Statement,
        whole: p.Statement,
        region: Region,
        is_write: bool,
        guards: tuple[Guard, ...],
    ) -> None:
        params = getattr(statement, "params", {})
        if region.over_read and region.exact:  # Only its first element is sure to be used.
            first = terms.minimum(region.width, max(region.element_bits // 8, 1))
            region = region._replace(width=first, dims=())
        self.statement = statement
        self.whole = whole  # The vector function that holds it, or else the statement.
        self.region = region
        self.is_write = is_write
        self.guards = guards
        self.loops = tuple(g.statement for g in guards if isinstance(g.statement, p.Loop))
        self.pipe: str = getattr(whole, "pipe", "V")
        self.name: str = getattr(statement, "name", "")
        atomic: Term = params.get("atomic", 0) if region.place.memory == "GM" else 0
        self.unit_flag: Term = params.get("unitFlag", 0)
        # Whether it is atomic, or has a unit flag in L0C. The hardware orders two such accesses.
        self.excuse = terms.truth(self.unit_flag if region.place.memory == "L0C" else atomic)
        self.opaque = bool(params.get("opaque"))
        # Whether the compiler's auto-sync sees it.
        self.visible = region.is_tensor and whole is statement and params.get("auto_synced", 1) == 1
        self.sure: Region | None = self._sure_part()  # The bytes that it certainly touches.
        self.is_known = True
        self.number = 0

    def _sure_part(self) -> Region | None:
        region = self.region
        if region.exact:
            return None if self.opaque else region
        indexed = "Gather" in self.name or "Scatter" in self.name
        starts = region.role.startswith("dst" if self.is_write else "src")
        is_register = getattr(self.statement, "family", "") == "register"
        if self.opaque or region.place.memory == "GM":
            return None
        if not (is_register or (region.is_tensor and starts)):
            return None
        if indexed and self.is_write == ("Scatter" in self.name):
            return None
        start: Term = 0
        if words := getattr(self.statement, "params", {}).get("maskBits"):
            start = terms.div(terms.mul(_first_lane(words), region.element_bits), 8)
        width = terms.ite(terms.lt(start, region.width), 1, 0) if words else region.width
        place, width = region.place.moved(start), terms.minimum(width, 1)
        return region._replace(place=place, width=width, dims=(), exact=True)

    def terms(self) -> list[Term]:
        place = self.region.place
        found = [place.buffer, place.slot, place.base, place.offset, self.region.width]
        return found + [term for dim in self.region.dims for term in dim]


def _first_lane(words: tuple[Term, Term]) -> Term:
    """The zeros below the lowest bit of a mask, which is given as two words of 64 bits."""
    low, high = (
        terms.total(terms.eq(terms.mod(word, 2 << bit), 0) for bit in range(64)) for word in words
    )
    return terms.ite(terms.eq(low, 64), terms.add(high, 64), low)


def choices(term: Term) -> list[int] | None:
    """The values of a constant, or of a choice between constants."""
    if isinstance(term, int):
        return [term]
    if term.op is ITE:
        left, right = choices(term.args[1]), choices(term.args[2])
        return None if left is None or right is None else sorted({*left, *right})
    return list(range(term.lo, term.hi + 1)) if term.hi - term.lo < 64 else None


class Survey:
    def __init__(self, kernel: p.Kernel, program: p.Program) -> None:
        self.program = program
        self.guards: dict[p.Statement, tuple[Guard, ...]] = {}
        self.order: dict[p.Statement, int] = {}  # Its place in the text.
        self.end: dict[p.Statement, int] = {}  # The place of the last statement inside it.
        self.holds: dict[p.Statement, int] = {}
        self.arm_holds: dict[tuple[p.Statement, bool], int] = {}
        self.accesses: dict[p.Statement, tuple[Access, ...]] = {}
        self.unset: dict[p.Statement, Region] = {}  # An operand that was never given memory.
        self.defined: dict[Var, p.Statement] = {}
        self.by_kind: dict[type, list[Any]] = {}
        self.everything = self._visit(program.body, (), None)
        self.all_accesses = [a for found in self.accesses.values() for a in found]
        self.unknown = self._tainted()
        self._known: set[Node] = set()
        for number, access in enumerate(self.all_accesses):
            access.number = number
            access.is_known = self.is_known(*access.terms())
        self._guess_simt()
        self.arenas = self._arenas()
        self.numbered = self._numbered_events(kernel.target.flag_ids)
        self.inserted = self._compiler_events() if kernel.auto_sync else {}
        self.plans: dict[p.Statement, Any] = {}  # What a sweep checks at each; it fills this.
        # What the ledger needs for each call, or None if that is not known; interpreters fill this.
        self.operands: dict[p.Statement, tuple[Term, ...] | None] = {}

    @cached_property
    def has_sub_core(self) -> bool:
        """Whether it tells the two vector cores of a block apart."""
        found = {s.condition for s in self.of_kind(p.If, p.Loop)}
        found.update(term for access in self.all_accesses for term in access.terms())
        return any(v.kind is Kind.SUB_CORE for term in found for v in variable_set(term))

    def extent(self, s: p.Statement) -> range:
        """The places of this statement and of those inside it."""
        return range(self.order[s], self.end[s] + 1)

    def enclosing(self, statements: Iterable[p.Statement]) -> list[p.If | p.Loop]:
        """The branches and loops around these statements, the innermost first."""
        return list(dict.fromkeys(g.statement for s in statements for g in self.guards[s][::-1]))

    def loops_around(self, s: p.Statement) -> list[p.Loop]:
        """The outermost first."""
        return [g.statement for g in self.guards[s] if isinstance(g.statement, p.Loop)]

    @memoised
    def defined_in(self, s: p.Statement) -> list[Var]:
        """The variables that get their values from this statement, or from one inside it."""
        inside = self.extent(s)
        return [v for v, at in self.defined.items() if self.order[at] in inside]

    def farthest_exit(self, s: p.Statement) -> p.Block | p.Loop | None:
        """The outermost block or loop around a statement that it can jump out of."""
        if not self.holds[s] & EXIT:
            return None
        labels = {x.label for x in self.of_kind(p.Exit) if self.order[x] in self.extent(s)}
        around = (x for x in self.of_kind(p.Block, p.Loop) if self.order[s] in self.extent(x)[1:])
        return next((x for x in around if x.label in labels), None)

    def of_kind(self, *kinds: type) -> list[Any]:
        found = [statement for kind in kinds for statement in self.by_kind.get(kind, ())]
        return sorted(found, key=self.order.__getitem__) if len(kinds) > 1 else found

    def calls_on(self, key: tuple[Any, ...]) -> list[Any]:
        """The calls on the queue, the mutexes or the event that a key of the ledger belongs to."""
        if key[0] == "queue":
            return [s for s in self.of_kind(p.QueueOp) if s.queue == key[1]]
        if key[0] == "mutex":
            return self.of_kind(p.MutexOp)
        flags = self.of_kind(p.SetFlag, p.WaitFlag, p.IdOp)
        return [s for s in flags if (s.source, s.destination) == key[1:3]]

    def _visit(self, body: p.Body, guards: tuple[Guard, ...], whole: p.Statement | None) -> int:
        total = 0
        for s in body:
            self.guards[s] = guards
            self.order[s] = len(self.order)
            self.by_kind.setdefault(type(s), []).append(s)
            if isinstance(result := getattr(s, "result", None), Var):
                self.defined[result] = s
            if isinstance(s, p.If):
                holds = 0
                for taken, arm in ((True, s.then), (False, s.otherwise)):
                    condition = terms.truth(s.condition) if taken else terms.negate(s.condition)
                    inner = self._visit(arm, (*guards, Guard(s, condition)), whole)
                    self.arm_holds[s, taken] = inner
                    holds |= inner
            elif isinstance(s, p.Loop):
                self.defined[s.index] = s
                self.defined.update((carried.variable, s) for carried in s.carried)
                holds = self._visit(s.body, (*guards, Guard(s, terms.truth(s.condition))), whole)
            elif isinstance(s, p.Block):
                holds = self._visit(s.body, guards, whole)
            elif isinstance(s, p.VectorFunction):
                holds = self._visit(s.body, guards, s) & ~EXIT
            else:
                holds = self._leaf(s, guards, whole)
            self.holds[s] = holds
            self.end[s] = len(self.order) - 1
            total |= holds
        return total

    def _leaf(self, s: p.Statement, guards: tuple[Guard, ...], whole: p.Statement | None) -> int:
        found = [
            Access(s, whole or s, region, is_write, guards)
            for is_write, name in ((False, "reads"), (True, "writes"))
            for region in getattr(s, name, ())
            if region.place.memory and region.width != 0
        ]
        operands = (*getattr(s, "reads", ()), *getattr(s, "writes", ()))
        if unset := [x for x in operands if not x.place.memory and x.width != 0 and x.is_tensor]:
            self.unset[s] = unset[0]
        if found:
            self.accesses[s] = tuple(found)
            return WORK
        if isinstance(s, (p.Edge, p.Barrier)):
            return ORDER
        if isinstance(s, p.Marker):
            return ORDER if s.name in MARKER_DRAINS else 0
        if isinstance(s, p.NotModelled):
            return GAP if s.may_sync and type(whole) is not p.VectorFunction else 0
        if isinstance(s, LOCAL_SYNC):
            return STATE
        if isinstance(s, CROSS_SYNC):
            return CROSS
        return EXIT if isinstance(s, p.Exit) else ASSUME if isinstance(s, p.Assume) else 0

    def _guess_simt(self) -> None:
        """A SIMT function reads the UB that it is given. It also writes it, unless another call
        puts data there. A `Duplicate` does not count: it clears a buffer to accumulate in.
        """
        on_chip = [a for a in self.all_accesses if a.region.place.memory == "UB"]
        fills = (a for a in on_chip if a.is_write and a.name not in ("SimtLaunch", "Duplicate"))
        filled = {a.region.place.buffer for a in fills}
        for access in on_chip:
            region = access.region
            if access.name == "SimtLaunch" and not (
                access.is_write and region.place.buffer in filled
            ):
                access.sure = region._replace(width=terms.minimum(region.width, 1), dims=())

    def _tainted(self) -> set[Var]:
        """The carried variables that depend on something that was not understood."""
        self.unknown = set()
        carried = [c for loop in self.of_kind(p.Loop) for c in loop.carried]
        while more := [
            c.variable
            for c in carried
            if c.variable not in self.unknown and not all(map(self._is_known, c[1:]))
        ]:
            self.unknown.update(more)
        return self.unknown

    def is_known(self, *of: Term | float) -> bool:
        for term in of:
            if isinstance(term, Node) and term not in self._known:
                if not self._is_known(term):
                    return False
                self._known.add(term)
        return True

    def _is_known(self, term: Term | float) -> bool:
        return not any(v.kind is Kind.UNKNOWN or v in self.unknown for v in variable_set(term))

    def _arenas(self) -> list[int]:
        """For each buffer, a number that it shares with those that it cannot overlap, or -1."""
        resets = sum(op.action != "destroy" for op in self.of_kind(p.PipeOp)) > 1
        marked = any(buffer.arena >= 0 for buffer in self.program.buffers)
        bump = ("queue", "buffer", "stack")
        return [
            buffer.arena if marked else 0 if buffer.kind in bump and not resets else -1
            for buffer in self.program.buffers
        ]

    def arena(self, buffer: int) -> int:
        return self.arenas[buffer] if 0 <= buffer < len(self.arenas) else -1

    def may_alias(self, memory: str, a: int, b: int) -> bool:
        """Whether accesses that stay within these two allocations can meet."""
        if a == b or a < 0 or b < 0:
            return True
        return memory != "GM" and (self.arena(a) < 0 or self.arena(a) != self.arena(b))

    def _numbered_events(self, ids: int) -> frozenset[Event]:
        """Events that the user names, and those whose ids the queues could use up."""
        users = self.of_kind(p.SetFlag, p.WaitFlag, p.IdOp)
        found = {(s.source, s.destination) for s in users}
        slots: dict[int, int] = {}
        events: dict[int, set[Event]] = {}
        for op in self.of_kind(p.QueueOp):
            queue = self.program.queues[op.queue]
            if op.action == "init":
                count = op.slots if isinstance(op.slots, int) else min(op.slots.hi, 2)
                slots[op.queue] = max(slots.get(op.queue, 0), count)
            elif op.action in ("enque", "free"):
                forward = op.pipes or (queue.producer, queue.consumer)
                event = forward if op.action == "enque" else (queue.consumer, queue.producer)
                events.setdefault(op.queue, set()).add(event)
        live: Counter[Event] = Counter()
        for number, used in events.items():
            live.update(dict.fromkeys(used, slots.get(number, 0)))
        return frozenset(found | {event for event, count in live.items() if count > ids})

    def _compiler_events(self) -> dict[p.Statement, tuple[Event, ...]]:
        """The events that auto-sync puts before a statement.

        The compiler cannot tell bytes apart, so it is taken to order a scalar access and another
        pipe's whenever the two can touch one allocation and one of them writes.
        """
        visible = [a for a in self.all_accesses if a.visible and a.pipe in _AUTO_PIPES]
        if self.program.core == "aic" or not any(a.pipe == "S" for a in visible):
            return {}
        first: dict[tuple[str, bool], dict[tuple[str, int], int]] = {}
        for a in visible:
            seen = first.setdefault((a.region.place.memory, a.pipe == "S"), {})
            start = self.order[a.loops[0] if a.loops else a.statement]
            for buffer in choices(a.region.place.buffer) or [-1]:
                for kind in (a.pipe, a.pipe + "!") if a.is_write else (a.pipe,):
                    seen.setdefault((kind, buffer), start)
        found: dict[p.Statement, dict[Event, None]] = {}
        for a in visible:
            memory, mine = a.region.place.memory, choices(a.region.place.buffer) or [-1]
            for (kind, buffer), start in first.get((memory, a.pipe != "S"), {}).items():
                conflicts = kind.endswith("!") or (a.is_write and kind != "S")
                if (
                    conflicts
                    and start < self.order[a.statement]
                    and any(self.may_alias(memory, buffer, other) for other in mine)
                ):
                    found.setdefault(a.statement, {})[kind.rstrip("!"), a.pipe] = None
        return {statement: tuple(events) for statement, events in found.items()}


_AUTO_PIPES: Final = ("S", "V", "MTE2", "MTE3")
# Calls that wait for earlier work, and the pipe whose work that is.
MARKER_DRAINS: Final = {
    "DataSyncBarrier": "S",
    "DataCacheCleanAndInvalid": "S",
    "IBSet": "ALL",
    "IBWait": "ALL",
}


def survey_of(kernel: p.Kernel, program: p.Program) -> Survey:
    found: Survey | None = kernel.surveys.get(program)
    if found is None:
        found = kernel.surveys[program] = Survey(kernel, program)
    return found
