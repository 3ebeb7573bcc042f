"""Unit flags: a full/empty bit for each block of L0C, in place of flags between M and FIX.

An `Mmad` with a unit flag waits until its blocks are empty, and a `Fixpipe` until they are full.
The value 3 then flips the bit, and 2 leaves it. So a sum over K is `2, 2, ..., 3`, followed by a
`Fixpipe` with 3. Each pipe runs in order, so the calls that wait for one block form two queues.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

from ascendlint.checks.state.observer import Fault, Observer
from ascendlint.events import program as p
from ascendlint.events.regions import Region
from ascendlint.machine.interpreter import Interpreter
from ascendlint.machine.survey import Survey

RULE: Final = "flag/unit-flag"
FRACTAL: Final = 1024  # Bytes of L0C: 16 x 16 results, which are written and read as one.
_FLIPS: Final = 3
_HELP: Final = "use 2 on each Mmad of a sum but the last, and 3 on the last and on the Fixpipe"


def fractals(core: Interpreter, region: Region) -> set[int]:
    """Those of L0C that it touches. What lies outside L0C is for the `mem` rules."""
    if (span := core.span(region)) is None or span.memory != "L0C":
        return set()
    size = core.kernel.target.memories["L0C"].size
    ends = ((max(start, 0), min(start + span.width, size) - 1) for start in span.runs())
    return {at for first, last in ends for at in range(first // FRACTAL, last // FRACTAL + 1)}


class _Use(NamedTuple):
    statement: p.Operation
    number: int  # Its place in program order.
    flips: bool
    accumulates: bool


class _Block:
    def __init__(self) -> None:
        self.filled_by: _Use | None = None  # None while it is empty.
        self.emptied_by: _Use | None = None
        self.writers: deque[_Use] = deque()
        self.readers: deque[_Use] = deque()


class UnitFlags(Observer):
    rule = RULE

    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[tuple[Interpreter, int], _Block] = defaultdict(_Block)

    @staticmethod
    def subjects(about: Survey) -> Sequence[p.Statement]:
        return [s for s in about.of_kind(p.Operation) if s.params.get("unitFlag", 0) != 0]

    def involved(self, about: Survey, fault: Fault) -> Sequence[p.Statement]:
        return self.subjects(about)

    def loses_track(self, statement: p.Statement) -> bool:
        return super().loses_track(statement) or _resets(statement)

    def follow(self, core: Interpreter, statement: p.Statement) -> None:
        if not isinstance(statement, p.Operation):
            return
        if not (flag := core.values[statement.params.get("unitFlag", 0)]):
            return
        is_writer = statement.pipe == "M"
        region = (statement.writes if is_writer else statement.reads)[0]
        if not region.exact:
            self.lost.add(core)
            return
        accumulates = is_writer and not core.values[statement.params.get("init", 1)]
        use = _Use(statement, core.steps, flag == _FLIPS, accumulates)
        for number in fractals(core, region):
            block = self._blocks[core, number]
            (block.writers if is_writer else block.readers).append(use)
            self._advance(block)

    def _advance(self, block: _Block) -> None:
        while queue := block.readers if block.filled_by else block.writers:
            use = queue.popleft()
            if block.filled_by:
                if use.flips:
                    block.filled_by, block.emptied_by = None, use
                continue
            if use.accumulates and block.emptied_by and block.emptied_by.number > use.number:
                store = block.emptied_by.statement
                message = (
                    "Fixpipe stores a partial sum: an earlier Mmad has already marked L0C full"
                )
                other = (use.statement, "this Mmad adds to the sum only after it has been stored")
                self.report(RULE, store, message, _HELP, other=other)
            block.filled_by = use if use.flips else None

    def faults(self) -> Iterable[Fault]:
        """A partial sum explains whatever is left at the end, so it is reported alone."""
        for (core, _), block in () if self.found else self._blocks.items():
            if core.ended != "finished" or core in self.lost:
                continue
            if block.readers:
                message = "Fixpipe waits for ever: no Mmad marks its part of L0C full"
                self.report(RULE, block.readers[0].statement, message, _HELP)
            elif block.writers and block.filled_by:
                message = "Mmad waits for ever: no Fixpipe marks its part of L0C empty"
                other = (block.filled_by.statement, "this Mmad marked it full")
                self.report(RULE, block.writers[0].statement, message, _HELP, other=other)
            elif block.filled_by and not self.found:
                message = "part of L0C is still marked full when the kernel ends"
                self.report(RULE, block.filled_by.statement, message, _HELP, is_warning=True)
        return super().faults()


def _resets(statement: p.Statement) -> bool:
    """`SetFixPipeConfig(..., true)` clears the bits, and a Matmul object sets them itself."""
    return isinstance(statement, p.Marker) and (
        statement.name == "Matmul"
        or (statement.name == "SetFixPipeConfig" and any(statement.params["args"].values()))
    )
