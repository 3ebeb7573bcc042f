"""Reads of memory that holds no value: L0C that nothing wrote, and a used scratch."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ascendlint.checks.state.observer import Fault, Observer
from ascendlint.checks.state.unit_flags import fractals
from ascendlint.events import program as p
from ascendlint.machine.interpreter import Interpreter
from ascendlint.machine.spans import Span
from ascendlint.machine.survey import Survey
from ascendlint.messages import msg


class Accumulators(Observer):
    """An `Mmad` that adds to L0C before anything has been put there."""

    def __init__(self) -> None:
        super().__init__()
        self._written: dict[Interpreter, set[int]] = defaultdict(set)

    @staticmethod
    def subjects(about: Survey) -> Sequence[p.Statement]:
        return [s for s in about.of_kind(p.Operation) if any(r.role == "acc" for r in s.reads)]

    def involved(self, about: Survey, fault: Fault) -> Sequence[p.Statement]:
        return [s for s in about.of_kind(p.Operation) if s.pipe == "M"]

    def loses_track(self, statement: p.Statement) -> bool:
        return super().loses_track(statement) or "opaque" in getattr(statement, "params", ())

    def follow(self, core: Interpreter, statement: p.Statement) -> None:
        if not isinstance(statement, p.Operation):
            return
        for region in statement.reads:
            if region.role == "acc" and fractals(core, region) - self._written[core]:
                message = msg("Mmad adds to `{0}`, which nothing has written", region.name)
                help = "set `cmatrixInitVal` on the first Mmad of each sum"
                self.report("pad/accumulator", statement, message, help, True)
        for region in statement.writes:
            if region.place.memory == "L0C":
                self._written[core] |= fractals(core, region)


def _covers(span: Span, address: int) -> bool:
    is_near = span.lo <= address < span.hi
    return is_near and any(start <= address < start + span.width for start in span.runs())


class LentScratch(Observer):
    """A value that is used after a call has had its memory as scratch.

    Only the first byte of a scratch is sure to be overwritten, so that is the one that is followed.
    """

    def __init__(self) -> None:
        super().__init__()
        self._spoilt: dict[Interpreter, dict[int, p.Operation]] = defaultdict(dict)

    @staticmethod
    def subjects(about: Survey) -> Sequence[p.Statement]:
        """The calls whose scratch is in a buffer that some other call takes data from."""
        operations = about.of_kind(p.Operation)
        lenders = [s for s in operations if s.params.get("scratch", 0) != 0]
        read = {r.place.buffer for s in operations for r in s.reads} if lenders else set()
        return [
            s
            for s in lenders
            if any(
                r.role == "stack" or (r.role == "tmp" and r.place.buffer in read) for r in s.writes
            )
        ]

    def see(self, core: Interpreter, statement: p.Statement) -> None:
        spoilt = self._spoilt[core]
        if isinstance(statement, (p.NotModelled, p.CrossFlag, p.SyncAll)):
            spoilt.clear()  # Code that is not followed, or the cube core, may write UB.
        if not isinstance(statement, p.Operation):
            return
        for region in statement.reads if spoilt else ():
            is_data = region.exact and not region.over_read and region.role != "stack"
            span = core.span(region) if is_data and region.place.memory == "UB" else None
            if span and (lender := spoilt.get(span.start)):
                template = "{0} reads `{1}`, which {2} has overwritten as its scratch"
                message = msg(template, statement.name, region.name, lender.name)
                help = "give the call a scratch that holds nothing that is still needed"
                other = lender, "it is the scratch here"
                self.report("mem/scratch", statement, message, help, True, other)
        spans = [(r, core.span(r)) for r in statement.writes if r.place.memory == "UB"]
        is_lender = core.values[statement.params.get("scratch", 0)] > 0
        for region, span in spans:
            if span and is_lender and region.role in ("tmp", "stack"):
                spoilt[span.start] = statement
        for region, span in spans:
            if span and not (is_lender and region.role in ("tmp", "stack")):
                for address in [address for address in spoilt if _covers(span, address)]:
                    del spoilt[address]
