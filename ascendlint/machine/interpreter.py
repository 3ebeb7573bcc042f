"""Runs one core's program on concrete inputs, in program order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Final

from ascendlint.events import program as p
from ascendlint.events.nodes import LAUNCH_KINDS, Kind, Var
from ascendlint.events.regions import Region
from ascendlint.events.rewrite import variable_set
from ascendlint.events.terms import FAR
from ascendlint.machine import survey as holding
from ascendlint.machine.ledger import Ledger, Sink, State, Stuck, operands
from ascendlint.machine.spans import Span, span_of
from ascendlint.machine.strides import pinned
from ascendlint.machine.survey import LOCAL_SYNC, survey_of
from ascendlint.machine.values import InputSource, Undetermined, Values, given
from ascendlint.solver.models import nearest

STEPS: Final = 20_000
KEPT_TRIPS: Final = 5  # A shortened loop runs this many iterations, and then its last.
LONG_LOOP: Final = 40
_CONTROL: Final = frozenset(
    (p.If, p.Loop, p.Block, p.Exit, p.VectorFunction, p.ThreadLoops)
)  # The rest are events.

# What the cores of one run have found in global memory, by argument, slot, address and width.
Found = dict[tuple[int, int, int, int], Any]
Iterations = tuple[tuple[p.Loop, int, int], ...]  # Each loop with its index and its counter.


class End(Exception):
    """The run stops, for the reason that `Interpreter.ended` will give."""


class Interpreter:
    """`for statement in interpreter.run()` visits each event after it has taken effect.

    An input that is not given is 1, or as near to that as its range allows. `ended` then says why
    the run stopped: "finished", "budget", "excluded" (an assumption is false), "stuck" (a queue or
    pool call cannot return) or "unknown" (the way on depends on code that was not understood).
    """

    def __init__(
        self,
        kernel: p.Kernel,
        program: p.Program,
        inputs: InputSource,
        *,
        block: int | None = None,
        sub_core: int | None = None,
        budget: int = STEPS,
        shorten: bool = False,
        is_hasty: bool = False,
        load: Callable[[p.Operation, Span], Any] | None = None,
        sink: Sink | None = None,
        found: Found | None = None,
        forwards: bool = True,
    ) -> None:
        self.kernel = kernel
        self.program = program
        self.survey = survey_of(kernel, program)
        self.inputs = inputs
        self.budget = budget
        self.shorten = shorten  # Skip the middle of long loops that hold no synchronisation.
        self.is_hasty = is_hasty  # Give up in a loop that the inputs happen to make long.
        self.load = load
        self.forwards = forwards  # If not, the caller gives each scalar load its value.
        self.values = Values(self._read)
        self.used: dict[Var, Any] = {}  # The inputs that the run has read.
        self.loops: Iterations = ()
        self.statement: p.Statement | None = None
        self.ended = ""
        self.steps = 0
        self.arms: set[tuple[p.Statement, bool]] = set()
        self.trips: dict[p.Loop, tuple[int, int]] = {}  # The fewest and the most.
        # Told of each branch and loop that passes over some synchronisation.
        self.on_skip: Callable[[p.If | p.Loop], None] = lambda statement: None
        self.sink: Sink = sink or Sink()
        self.ledger = Ledger(kernel, program, self.survey.numbered, self.sink)
        self.state: State = {}
        self.block = block
        self._core = {Kind.CORE_INDEX: block, Kind.SUB_CORE: sub_core}
        self._memory: dict[tuple[str, int, int], dict[int, tuple[int, Any]]] = {}
        self._drains = True
        self._found = {} if found is None else found
        self._found_by_others = dict(self._found)

    def span(self, region: Region) -> Span | None:
        return span_of(region, self.values)

    def _read(self, variable: Var) -> Any:
        kind = variable.kind
        value: Any
        if kind in self._core:
            value = self._core[kind]
            value = (given(self.inputs, variable) or 0) if value is None else value
        elif kind in LAUNCH_KINDS or (kind is Kind.LOADED and variable not in self.survey.defined):
            value = self._input(variable)
        else:
            return 0
        self.used[variable] = value
        return value

    def _input(self, variable: Var) -> Any:
        value = given(self.inputs, variable)
        if variable.is_real:
            return 1.0 if value is None else float(value)
        if value is None:
            stated = self.kernel.stated.get(variable.name)
            if variable.kind is Kind.CORE_COUNT:
                stated = self.kernel.cores
            value = 0 if variable.is_null_test else 1
            if stated:
                value = min(max(value, stated[0]), stated[1])
        return nearest(variable, value)

    def run(self) -> Iterator[p.Statement]:
        try:
            yield from self._body(self.program.body)
            self.statement = None
            self.ledger.finish(self.state)
            self.ended = "finished"
        except Stuck:
            self.ended = "stuck"
        except End as end:
            self.ended = end.args[0]

    def _body(self, body: p.Body) -> Any:
        """Yields events; returns the label that an `Exit` named, or None."""
        values, survey = self.values, self.survey
        for s in body:
            self.steps += 1
            if self.steps > self.budget:
                raise End("budget")
            label = None
            try:
                if type(s) not in _CONTROL:
                    self.statement = s
                    _HANDLERS.get(type(s), Interpreter._other)(self, s)
                    yield s
                elif isinstance(s, (p.If, p.Loop)) and not survey.is_known(s.condition):
                    label = self._skip(s)
                elif isinstance(s, p.If):
                    taken = bool(values[s.condition])
                    self.arms.add((s, taken))
                    if survey.arm_holds[s, not taken] & holding.SYNC or (
                        survey.arm_holds[s, taken] & holding.EXIT
                    ):
                        self.on_skip(s)
                    if arm := s.then if taken else s.otherwise:
                        label = yield from self._body(arm)
                elif isinstance(s, p.Loop):
                    label = yield from self._loop(s)
                elif isinstance(s, p.Block):
                    label = yield from self._body(s.body)
                    label = None if label == s.label else label
                elif isinstance(s, p.Exit):
                    return s.label
                else:
                    assert isinstance(s, p.VectorFunction)
                    self.statement = s
                    yield s
                    yield from self._body(s.body)
            except Undetermined as cause:
                label = self._skip(s, cause)
            if label is not None:
                return label
        return None

    def _skip(self, s: p.Statement, cause: Undetermined | None = None) -> int | None:
        """Pass over a statement whose way is not known. Returns a label, as `_body` does."""
        holds = self.survey.holds[s]
        if holds & (holding.EXIT | holding.CROSS | holding.ASSUME):
            raise End("unknown")
        if holds & holding.SYNC:
            self.statement = s
            self.ledger.forget(self.state)
        return None

    def _loop(self, loop: p.Loop) -> Any:
        values, outer = self.values, self.loops
        for carried in loop.carried:
            values.assign(carried.variable, values[carried.first])
        index, label = 0, None
        values.assign(loop.index, 0)
        fewest, most = self.trips.get(loop, (FAR, 0))
        while values[loop.condition]:
            self.steps += 1
            if self.steps > self.budget:
                raise End("budget")
            if self.is_hasty and self._is_endless(loop, index):
                raise End("budget")
            if index == KEPT_TRIPS and self.shorten:
                index = self._skip_middle(loop, index)
            counter = values[loop.counter[1]] if loop.counter else index
            self.loops = (*outer, (loop, index, counter))
            self.arms.add((loop, True))
            self.trips[loop] = (fewest, max(most, index + 1))
            label = yield from self._body(loop.body)
            if label is not None:
                break
            index += 1
            self._advance(loop, index)
        self.loops = outer
        count = index + (label is not None)
        if not count and self.survey.holds[loop] & holding.SYNC:
            self.on_skip(loop)
        self.trips[loop] = (min(fewest, count), max(most, count))
        return None if label == loop.label else label

    def _is_endless(self, loop: p.Loop, index: int) -> bool:
        """Whether a loop is longer than any witness needs, because of inputs that nobody stated."""
        if index < LONG_LOOP or self.kernel.stated or all(v.kind in self._core for v in self.used):
            return False
        if any(key[0] == "flag" and count < 0 for key, count in self.state.items()):
            return False  # Only the end can show that a wait is never answered.
        return self.steps > self.budget // (4 if isinstance(loop.trips, int) else 16)

    def _advance(self, loop: p.Loop, index: int) -> None:
        values = self.values
        following = [values[carried.next] for carried in loop.carried]
        for carried, value in zip(loop.carried, following, strict=True):
            values.assign(carried.variable, value)
        values.assign(loop.index, index)

    def _skip_middle(self, loop: p.Loop, index: int) -> int:
        """Go to the last iteration, if those before it could change nothing that follows."""
        survey = self.survey
        if loop.trips is None or survey.holds[loop] & ~(holding.WORK | holding.ORDER):
            return index
        last: int = self.values[loop.trips] - 1
        if not loop.carried:
            self.values.assign(loop.index, last)
            return last
        sources = (survey.defined.get(v) for c in loop.carried for v in variable_set(c.next))
        inner = (x for x in sources if isinstance(x, p.Loop) and x is not loop)
        needs_body = any(survey.order[x] in survey.extent(loop) for x in inner)
        if needs_body or last - index > 4 * (self.budget - self.steps):
            return index
        self.steps += (last - index) // 4
        for following in range(index + 1, last + 1):
            self._advance(loop, following)
        return last

    # Events

    def _operation(self, s: p.Operation) -> None:
        for event in self.survey.inserted.get(s, ()):
            self.ledger.edge(event)
        if self.forwards and (s.result is not None or self._memory or (s.pipe == "S" and s.writes)):
            self._forward(s)

    def _pipe(self, s: p.PipeOp) -> None:
        self.ledger.pipe(self.state, s, self._drains)
        self._drains = True

    def _marker(self, s: p.Marker) -> None:
        if s.name == "DestroyWithoutPipeAll":
            self._drains = False
        else:
            self._synchronise(s)

    def _synchronise(self, s: p.Statement) -> None:
        if not self._call(s) and not isinstance(s, p.IdOp):
            self.ledger.forget(self.state)

    def _assume(self, s: p.Assume) -> None:
        if self.survey.is_known(s.condition) and not self.values[s.condition]:
            # A run only guesses the floats that the kernel computes, so they exclude nothing.
            read = variable_set(s.condition)
            if not any(v.is_real and v.kind is Kind.COMPUTED for v in read):
                raise End("excluded")

    def _not_modelled(self, s: p.NotModelled) -> None:
        self._memory.clear()
        if self.survey.holds[s]:
            self.ledger.forget(self.state)

    def _other(self, s: p.Statement) -> None:
        if self._memory:
            self._overwrite(getattr(s, "writes", ()))
        if isinstance(result := getattr(s, "result", None), Var):
            self._choose(result)

    def _choose(self, result: Var) -> Any:
        value = self._input(result)
        self.used.setdefault(result, value)
        self.values.assign(result, value)
        return value

    def _queue(self, s: p.QueueOp) -> None:
        if not self._call(s):
            raise End("unknown")

    def _call(self, s: Any) -> bool:
        """Pass a synchronising call to the ledger, unless its id or its slot is not known."""
        try:
            needed = self.survey.operands[s]
        except KeyError:
            listed = operands(s)
            needed = self.survey.operands[s] = listed if self.survey.is_known(*listed) else None
        if needed is None:
            return False
        given = [x if type(x) is int else pinned(self.values[x]) for x in needed]
        result = self.ledger.apply(self.state, s, given)
        if result is not None and s.result is not None:
            self.values.assign(s.result, result)
        return True

    # Scalar stores are forwarded to scalar loads, and two loads of one address agree, on any core.

    def _cells(self, span: Span) -> dict[int, tuple[int, Any]]:
        key = (span.memory, span.buffer, span.slot) if span.memory == "GM" else (span.memory, 0, 0)
        return self._memory.setdefault(key, {})

    def _overwrite(self, regions: tuple[Region, ...]) -> None:
        for region in regions:
            if (span := self.span(region)) is not None and (cells := self._cells(span)):
                near = range(span.lo - 7, span.hi)
                for address in list(near if span.hi - span.lo < len(cells) else cells):
                    if address in cells and span.lo - cells[address][0] < address < span.hi:
                        del cells[address]

    def _forward(self, s: p.Operation) -> None:
        if s.result is not None:
            span = self.span(s.reads[0]) if s.reads else None
            if span is None:
                self._choose(s.result)
            else:
                self._load(s.result, span)
        self._overwrite(s.writes)
        if s.pipe == "S" and len(s.writes) == 1 and "value" in s.params:
            span, value = self.span(s.writes[0]), s.params["value"]
            if span is not None and value is not None and self.survey.is_known(value):
                self._cells(span)[span.start] = (span.width, self.values[value])

    def _load(self, result: Var, span: Span) -> None:
        cells, value = self._cells(span), None
        if (cell := cells.get(span.start)) and cell[0] == span.width:
            value = _read_as(result, cell[1])
        is_global, word = span.memory == "GM", (span.buffer, span.slot, span.start, span.width)
        if value is None and is_global and word in self._found_by_others:
            value = _read_as(result, self._found_by_others[word])
        if value is None:
            value = self._choose(result)
            cells[span.start] = (span.width, value)
            if is_global:
                self._found.setdefault(word, value)
        self.values.assign(result, value)


# What each kind of event does. Those that are not listed go to `_other`.
_HANDLERS: Final[dict[type, Callable[[Interpreter, Any], None]]] = {
    **dict.fromkeys(LOCAL_SYNC, Interpreter._synchronise),
    p.Operation: Interpreter._operation,
    p.QueueOp: lambda interpreter, s: interpreter._queue(s),  # A subclass has its own.
    p.PipeOp: Interpreter._pipe,
    p.Marker: Interpreter._marker,
    p.Assume: Interpreter._assume,
    p.NotModelled: Interpreter._not_modelled,
}


def _read_as(result: Var, value: Any) -> Any:
    """What a load of this type makes of a stored value, or None if that is not known."""
    if isinstance(value, float) != result.is_real:
        return None
    return (
        value if result.is_real else result.lo + (value - result.lo) % (result.hi - result.lo + 1)
    )
