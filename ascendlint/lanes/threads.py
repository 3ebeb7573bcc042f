"""Runs the threads of a SIMT launch in turn, each until a barrier or an exchange in its warp."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product
from math import prod
from typing import Any

from ascendlint.events import program as p
from ascendlint.events.threads import BARRIER, MOST_THREADS, WARP, Threads
from ascendlint.events.traverse import statements
from ascendlint.lanes import formats
from ascendlint.lanes.calls import Call
from ascendlint.lanes.cells import Vector, concatenate
from ascendlint.lanes.errors import Illegal, Stop, Unmodelled
from ascendlint.lanes.graph import GARBAGE, Leaf
from ascendlint.lanes.scalars import Scalars
from ascendlint.lanes.state import Core, Exact
from ascendlint.messages import msg

Step = Callable[[Core, p.Statement], None]
_IDLE = Leaf(GARBAGE, "a thread that takes no part in the shuffle")
_SOURCE_LANE: dict[str, Callable[[int, int, int], int]] = {
    "from": lambda own, given, width: given % width,
    "up": lambda own, given, width: own - given,
    "down": lambda own, given, width: own + given,
    "xor": lambda own, given, width: own ^ given,
}


def math(call: Call) -> None:
    """A function of scalars, whose result has their type."""
    core, dtype, result = call.core, call.params["dtype"], call.operation.result
    assert result is not None
    if dtype not in formats.SIZES:
        raise Unmodelled
    if call.name in ("high half", "division magic"):  # These need more than 64 bits.
        bits = 8 * formats.SIZES[dtype]
        first, *others = (x % (1 << bits) for x in call.get("operands"))
        if others:
            core.scalars.assign(result, first * others[0] >> bits)
        else:
            excess = (1 << (first - 1).bit_length()) - first
            core.scalars.assign(result, (excess << bits) // max(first, 1) + 1)
        return
    operands = [core.scalars.vector(term, dtype) for term in call.params["operands"]]
    core.scalars.receive(result, call.domain.compute(call.name, *operands))


def _waits(s: p.Statement) -> bool:
    return getattr(s, "family", "") == "warp" or (isinstance(s, p.Marker) and s.name == BARRIER)


class Launcher:
    """One `Threads` statement. If its threads never wait, they share one interpreter."""

    def __init__(self, launch: Threads, core: Core) -> None:
        self.launch = launch
        self.program = p.Program(core.program.core, launch.body, core.program.buffers)
        self.has_waits = any(map(_waits, statements(launch.body)))

    def run(self, core: Core, step: Step) -> None:
        sizes = [core.value(size) for size in self.launch.sizes]
        if not 0 <= prod(sizes) <= MOST_THREADS:
            raise Illegal(
                msg("a SIMT launch has {0} threads; the most is {1}", prod(sizes), MOST_THREADS)
            )
        for variable, size in zip(self.launch.counts, sizes, strict=True):
            core.scalars.assign(variable, size)
        places = [place[::-1] for place in product(*map(range, reversed(sizes)))]
        own = core.scalars
        if not self.has_waits:
            interpreter = self._interpreter(core, own)
            for place in places:
                for statement in self._events(interpreter, place):
                    step(core, statement)
            return
        try:
            self._in_turns(core, step, places)
        finally:
            core.use(own)

    def _interpreter(self, core: Core, scalars: Scalars) -> Exact:
        run = core.run
        interpreter = Exact(run.kernel, self.program, {}, budget=run.budget, forwards=False)
        interpreter.values = scalars
        return interpreter

    def _events(self, interpreter: Exact, place: tuple[int, ...]) -> Iterator[p.Statement]:
        for variable, index in zip(self.launch.indices, place, strict=True):
            interpreter.values.assign(variable, index)
        yield from interpreter.run()
        if interpreter.ended != "finished":
            raise Stop("a thread could not be run to its end")

    def _in_turns(self, core: Core, step: Step, places: list[tuple[int, ...]]) -> None:
        scalars = [Scalars(core.scalars.__getitem__, core.domain, core.run.spend) for _ in places]
        threads = {}
        for thread, (own, place) in enumerate(zip(scalars, places, strict=True)):
            own.has_symbols = core.scalars.has_symbols
            threads[thread] = self._events(self._interpreter(core, own), place)
        waiting: dict[int, p.Statement] = {}
        while threads:
            for thread in [x for x in threads if x not in waiting]:
                core.use(scalars[thread])
                for statement in threads[thread]:
                    if _waits(statement):
                        waiting[thread] = statement
                        break
                    step(core, statement)
                else:
                    del threads[thread]
            warps: dict[tuple[int, p.Operation], dict[int, Scalars]] = {}
            for thread, statement in waiting.items():
                if isinstance(statement, p.Operation):
                    warps.setdefault((thread // WARP, statement), {})[thread % WARP] = scalars[
                        thread
                    ]
            for (_, operation), members in warps.items():
                core.domain.site = operation.site
                _exchange(core, operation, members)
            waiting = {x: s for x, s in waiting.items() if warps and isinstance(s, p.Marker)}


def _exchange(core: Core, operation: p.Operation, members: dict[int, Scalars]) -> None:
    """`members` are the threads of one warp that have reached this operation, by their lane."""
    (value, *others), dtype = operation.params["operands"], operation.params["dtype"]
    assert operation.result is not None
    if dtype not in formats.SIZES:
        raise Stop(f"a warp exchanges `{dtype}`, which is not executed")
    given = {lane: scalars.vector(value, dtype) for lane, scalars in members.items()}
    common: Any = None
    if operation.name == "ballot":
        common = Vector.constant(sum(x.number(value) << at for at, x in members.items()), dtype)
    elif operation.name not in _SOURCE_LANE:
        common = core.domain.reduce(operation.name, concatenate([*given.values()]).reshape(1, -1))
    for lane, scalars in members.items():
        found = common or given.get(
            _source_lane(operation.name, lane, *map(scalars.number, others))
        )
        scalars.receive(operation.result, found or Vector.filled(core.run.leaf(_IDLE), 1, dtype))


def _source_lane(kind: str, lane: int, given: int, width: int) -> int:
    """A lane that asks for one outside its group of `width` lanes gets its own value."""
    own = lane % max(width, 1)
    source = _SOURCE_LANE[kind](own, given, max(width, 1))
    return lane - own + source if 0 <= source < width else lane
