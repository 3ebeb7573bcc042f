"""What stands between a core and GM: the scalar cache, NDDMA's cache, and the atomic unit.

Each core has a write-back cache for scalar accesses, with lines of 64 bytes, which neither copies
nor other cores see. `DataCacheCleanAndInvalid` writes a line back, whole, and drops it. NDDMA reads
through a cache of its own, which `NdDmaDci` drops. The observer logs each core's accesses with the
number of `SyncAll`s that it has passed, its phase, and compares the logs afterwards.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, product
from typing import Final, NamedTuple

from ascendlint.checks.state.coherence import is_coherent
from ascendlint.checks.state.observer import Fault, Observer
from ascendlint.events import program as p
from ascendlint.events.regions import Region
from ascendlint.machine.interpreter import Interpreter
from ascendlint.machine.spans import Span, shared_bytes
from ascendlint.machine.survey import Survey
from ascendlint.messages import msg

RULE: Final = "core/cache"
LINE: Final = 64
_NEVER: Final = 1 << 62
_MOST_KEPT: Final = 256  # Of each kind of access, for each core.
_FLUSH: Final = "DataCacheCleanAndInvalid"

Line = tuple[int, int, int]  # An argument, a slot of it, and the number of a line.


class _Access(NamedTuple):
    statement: p.Operation
    name: str
    span: Span
    phase: int
    atomic: int = 0


def _line(span: Span) -> Line:
    return span.buffer, span.slot, span.start // LINE


def _meet(a: Span, b: Span) -> bool:
    return (a.buffer, a.slot) == (b.buffer, b.slot) and shared_bytes(a, b, a.lo, a.hi) is not None


def _is_cached(statement: p.Statement) -> bool:
    is_scalar = isinstance(statement, p.Operation) and statement.family == "scalar"
    return is_scalar and not getattr(statement, "params", {}).get("bypass")


def _in_gm(regions: Sequence[Region]) -> list[Region]:
    return [region for region in regions if region.place.memory == "GM" and region.exact]


class _Core:
    def __init__(self) -> None:
        self.phase = 0
        self.orders_by_hand = False  # It uses flags between cores, so phases do not tell it all.
        self.dirty: dict[Line, list[_Access]] = {}
        self.stores: list[tuple[_Access, int]] = []  # With the phase in which it was written back.
        self.cached: dict[Line, _Access] = {}  # The scalar access that brought each line in.
        self.nddma: list[_Access] = []  # What NDDMA has read since its cache was dropped.
        self.hits: list[tuple[_Access, _Access]] = []  # A read, and the one that cached its bytes.
        self.reads: list[_Access] = []
        self.writes: list[_Access] = []  # Those that go straight to GM.
        self.written_since: dict[_Access, list[_Access]] = defaultdict(list)

    def write_back(self, lines: Sequence[Line], phase: int) -> None:
        for line in lines:
            self.cached.pop(line, None)
            self.stores += [(store, phase) for store in self.dirty.pop(line, ())]


def _keep(log: list[_Access], access: _Access) -> None:
    if len(log) < _MOST_KEPT:
        log.append(access)


class GlobalMemory(Observer):
    rule = RULE
    needs_two_cores = True

    def __init__(self) -> None:
        super().__init__()
        self._cores: dict[Interpreter, _Core] = defaultdict(_Core)

    @staticmethod
    def subjects(about: Survey) -> Sequence[p.Statement]:
        """Cached stores, cached reads of a buffer that the kernel writes, and mixed atomics."""
        operations = about.of_kind(p.Operation)
        written = {r.place.buffer for s in operations for r in _in_gm(s.writes)}
        atomics = [s for s in operations if s.family != "scalar" and "atomic" in s.params]
        return [
            *(atomics if len({s.params["atomic"] for s in atomics}) > 1 else ()),
            *(
                s
                for s in operations
                if _is_cached(s) or s.params.get("form") == "nddma"
                if any(r.place.buffer in written for r in _in_gm(s.reads + s.writes))
            ),
        ]

    @staticmethod
    def is_ruled_out(kernel: p.Kernel, about: Survey) -> bool:
        subjects = GlobalMemory.subjects(about)
        return all(map(_is_cached, subjects)) and is_coherent(kernel, about, set(subjects))

    def follow(self, core: Interpreter, statement: p.Statement) -> None:
        state = self._cores[core]
        if isinstance(statement, p.SyncAll):
            state.phase += 1
        elif isinstance(statement, p.CrossFlag):
            state.orders_by_hand = True
        elif isinstance(statement, p.Marker):
            self._marker(core, state, statement)
        elif isinstance(statement, p.Operation):
            atomic = core.values[statement.params.get("atomic", 0)]
            for regions, note in ((statement.reads, self._read), (statement.writes, self._write)):
                for region in _in_gm(regions):
                    if span := core.span(region):
                        note(state, _Access(statement, region.name, span, state.phase, atomic))

    def _marker(self, core: Interpreter, state: _Core, marker: p.Marker) -> None:
        if marker.name == "NdDmaDci":
            state.nddma.clear()
        elif marker.name in ("IBSet", "IBWait"):
            state.orders_by_hand = True
        elif marker.name == _FLUSH and (marker.params["entire"] or not marker.params["place"]):
            state.write_back(list(state.cached), state.phase)
        elif marker.name == _FLUSH and (span := core.span(Region(marker.params["place"], 1))):
            state.write_back([_line(span)] if span.memory == "GM" else [], state.phase)

    def _read(self, state: _Core, read: _Access) -> None:
        _keep(state.reads, read)
        if _is_cached(read.statement):
            first = state.cached.setdefault(_line(read.span), read)
            earlier = [] if first is read else [first]
        else:
            for store in (store for stores in state.dirty.values() for store in stores):
                if _meet(store.span, read.span):
                    self._missed_store(read, store)
            is_nddma = read.statement.params.get("form") == "nddma"
            earlier = [x for x in state.nddma if _meet(x.span, read.span)] if is_nddma else []
            if is_nddma:
                _keep(state.nddma, read)
        for first in earlier[:1]:
            if len(state.hits) < _MOST_KEPT:
                state.hits.append((read, first))
            for write in state.written_since.get(first, ()):
                if _meet(write.span, read.span):
                    self._stale(read, write)

    def _write(self, state: _Core, write: _Access) -> None:
        if _is_cached(write.statement):
            if len(state.dirty) + len(state.stores) < _MOST_KEPT:
                state.cached.setdefault(_line(write.span), write)
                stores = state.dirty.setdefault(_line(write.span), [])
                if all(store.span.start != write.span.start for store in stores):
                    stores.append(write)
            return
        _keep(state.writes, write)
        for first in (*state.cached.values(), *state.nddma):
            span = first.span
            is_near = write.span.lo - LINE < span.hi and span.lo < write.span.hi + LINE
            if is_near and span.buffer == write.span.buffer:
                _keep(state.written_since[first], write)

    def _missed_store(self, read: _Access, store: _Access) -> None:
        template = "{0} reads `{1}` while a store to it is still in a cache"
        message = msg(template, read.statement.name, read.name)
        help = msg("call {0} on it after the store", _FLUSH)
        other = (store.statement, "this store goes to its core's scalar cache")
        self.report(RULE, read.statement, message, help, True, other)

    def _stale(self, read: _Access, write: _Access) -> None:
        drop = _FLUSH if _is_cached(read.statement) else "NdDmaDci"
        message = msg(
            "{0} may get an old value of `{1}` from its cache", read.statement.name, read.name
        )
        help = msg("call {0} before reading it again", drop)
        other = (write.statement, "this changes GM after the cache was filled")
        self.report(RULE, read.statement, message, help, True, other)

    def _shared_lines(self, one: _Core, two: _Core) -> None:
        """Two cores that hold one line at the same time each write all of it back."""
        by_line = defaultdict(list)
        common = {(store.statement, store.span.start) for store, _ in one.stores}
        for store, phase in two.stores:
            if (store.statement, store.span.start) not in common:  # Both make it, so none is lost.
                by_line[_line(store.span)].append((store, phase))
        for first, first_end in one.stores:
            for second, second_end in by_line.get(_line(first.span), ()):
                are_together = first.phase <= second_end and second.phase <= first_end
                is_ordered = one.orders_by_hand and _NEVER not in (first_end, second_end)
                if are_together and not is_ordered and not _meet(first.span, second.span):
                    message = msg(
                        "two cores store to one {0}-byte cache line of `{1}`, so the core that "
                        "writes it back last undoes the other's store",
                        LINE,
                        second.name,
                    )
                    help = msg(
                        "keep the cores' values {0} bytes apart, or write with DataCopyPad", LINE
                    )
                    other = (first.statement, "the other core stores here")
                    fault = Fault(RULE, second.statement, message, help, False, other)
                    self.found[second.statement] = fault

    def _between(self, writer: _Core, reader: _Core) -> None:
        for (store, end), read in product(writer.stores, reader.reads):
            if store.phase < read.phase <= end and _meet(store.span, read.span):
                self._missed_store(read, store)
        landed = [(x, x.phase) for x in writer.writes] + writer.stores
        for (read, first), (write, end) in product(reader.hits, landed):
            if first.phase < write.phase and end < read.phase and _meet(write.span, read.span):
                self._stale(read, write)

    def _mixed_atomics(self, one: _Core, two: _Core) -> None:
        atomics = (
            [x for x in core.writes if x.atomic and x.statement.family != "scalar"]
            for core in (one, two)
        )
        for first, second in () if one.orders_by_hand else product(*atomics):
            is_mixed = first.atomic != second.atomic and first.phase == second.phase
            if is_mixed and _meet(first.span, second.span):
                message = msg(
                    "two cores update `{0}` with different atomic operations, so the result "
                    "depends on which comes first",
                    second.name,
                )
                other = (first.statement, "the other core updates it here")
                help = "put a SyncAll between them"
                self.report("core/race", second.statement, message, help, other=other)

    def faults(self) -> Iterable[Fault]:
        for core, state in self._cores.items():
            is_whole = core.ended == "finished" and core not in self.lost
            state.write_back(list(state.dirty), _NEVER if is_whole else state.phase)
        for (a, one), (b, two) in combinations(self._cores.items(), 2):
            if a.program is b.program:  # Cores of different kinds count different barriers.
                self._shared_lines(one, two)
                self._mixed_atomics(one, two)
                self._between(one, two)
                self._between(two, one)
        return super().faults()
