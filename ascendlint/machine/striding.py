"""The interpreter as it runs a launch: every input is known, and no tensor's data is.

Loops are taken in strides (see `strides`), so a billion iterations cost what a few do. A statement
that depends on data, or on a tiling field without a value, is passed over and listed in `skipped`.
"""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any, Final

from ascendlint.events import nodes as n
from ascendlint.events import program as p
from ascendlint.events.nodes import Kind, Node, Var
from ascendlint.events.regions import Region
from ascendlint.machine import survey as holding
from ascendlint.machine.interpreter import End, Interpreter
from ascendlint.machine.ledger import Ring, Stuck
from ascendlint.machine.spans import Span, span_of
from ascendlint.machine.strides import ENDLESS, Affine, Number, Window, affine, at, first, pinned
from ascendlint.machine.values import OPERATORS, Operators, Undetermined, Values

_OVER: Final = -1  # In place of an `Exit`'s label: the loop's condition was false.
_FOR_EVER: Final = 1 << 64  # No counter can tell so many iterations apart.
_AS_FOR_NUMBERS: Final = (n.SUM, n.LE, n.EQ, n.ITE, n.MIN, n.MAX, n.NOT)  # `Affine` has these too.
_Events = Generator[p.Statement, None, int | None]


class ZeroDivisor(Undetermined):
    """A division by zero, whose result the hardware does not define."""


class StridedValues(Values):
    """Values that may be `Affine`, or not be known at all."""

    __slots__ = ()

    def __init__(self, read: Callable[[Var], Any]) -> None:
        super().__init__(read, _OPERATORS)

    def assign(self, variable: Var, value: Any) -> None:
        old = self.get(variable)
        if type(old) is not int or type(value) is not int or old != value:
            self.forget(variable)
            self[variable] = value


def _decided(values: Values, node: Node) -> Any:
    try:
        return OPERATORS[node.op](values, node)
    except Undetermined:  # Another operand may decide it, as in `b != 0 && a / b > 1`.
        decisive = int(node.op is n.OR)
        if any(values.get_or(x, None) == decisive for x in node.args):
            return decisive
        raise


def _wrap(values: Values, node: Node) -> Any:
    value = values[node.args[0]]
    if type(value) is int and node.lo <= value <= node.hi:
        return value
    size = 1 << node.data[0]
    return value - (value - node.lo) // size * size


def _division(values: Values, node: Node) -> Any:
    a, b = values[node.args[0]], pinned(values[node.args[1]])
    if b == 0:
        raise ZeroDivisor
    quotient = a // abs(b) if a >= 0 else -(-a // abs(b))
    return quotient * (1 if b > 0 else -1) if node.op is n.DIV else a - quotient * abs(b)


def _applied(values: Values, node: Node) -> Any:
    op, args = node.op, node.args
    if op is n.FUNC and node.data == "fite":
        return OPERATORS[n.ITE](values, node)
    if op is n.FUNC and node.data == "int" and not isinstance(args[0], Var):
        raise Undetermined  # The device rounds to single precision, and terms do not.
    operands = [values[x] for x in args]
    if op is n.BIT_AND and (masked := _masked(*operands)) is not None:
        return masked
    return values.apply(node, [pinned(x) for x in operands])


def _masked(a: Number, b: Number) -> Number | None:
    """`x & 7` and `x & ~7` as remainders, so that they do not end a stride."""
    value, mask = (a, b) if isinstance(a, Affine) else (b, a)
    if isinstance(mask, Affine) or not isinstance(value, Affine) or mask == 0:
        return None
    low = mask & -mask
    high = mask + low
    if high & high - 1:  # The ones are not in one run.
        return None
    return (value % high if high > 0 else value) - value % low


_OPERATORS: Final[Operators] = {
    **dict.fromkeys(OPERATORS, _applied),
    **{op: OPERATORS[op] for op in _AS_FOR_NUMBERS},
    **dict.fromkeys((n.MUL, n.AND, n.OR), _decided),
    **dict.fromkeys((n.DIV, n.MOD), _division),
    n.WRAP: _wrap,
}


class StridingInterpreter(Interpreter):
    """`known` gives the value of each input of the launch, or None.

    With a `margin`, that many iterations are stepped through before and after each stride, for a
    sink that looks for races between neighbouring iterations. `ended` may also be "endless".
    """

    def __init__(
        self,
        kernel: p.Kernel,
        program: p.Program,
        known: Callable[[Var], Any],
        *,
        margin: int = 0,
        **options: Any,
    ) -> None:
        super().__init__(kernel, program, {}, **options)
        self.values = StridedValues(self._read)
        self.skipped: set[p.Statement] = set()  # With all that they contain.
        self.zero_division: p.Statement | None = None
        self._known = known
        self._margin = margin
        self._forgotten: set[Var] = set()
        self._periods: dict[p.Loop, set[int]] = {}
        self._depth = 0

    def span(self, region: Region) -> Span | None:
        """The span in the first of the iterations that the current one stands for."""
        try:
            span = span_of(region, self.values)
        except Undetermined:
            return None
        if span is not None:
            for name in ("buffer", "slot", "start", "width", "lo", "hi", "base", "size"):
                setattr(span, name, first(getattr(span, name)))
            span.dims = tuple((first(times), first(pitch)) for times, pitch in span.dims)
        return span

    def within(self, part: p.Program, budget: int) -> StridingInterpreter:
        """One that runs the code behind the present statement, on the same values."""
        inner = StridingInterpreter(
            self.kernel, part, self._known, block=self.block, budget=budget, load=self.load
        )
        inner.values, inner.used, inner.loops = self.values, self.used, self.loops
        inner._forgotten, inner._depth = self._forgotten, self._depth
        return inner

    def _read(self, variable: Var) -> Any:
        if variable.kind in self._core:
            return self._core[variable.kind]
        if variable.kind in n.LAUNCH_KINDS and (value := self._known(variable)) is not None:
            self.used[variable] = value
            return value
        if variable.kind in (Kind.LOOP, Kind.RESULT) and variable not in self._forgotten:
            return 0
        raise Undetermined

    def _set(self, variable: Var, value: Any) -> None:
        if value is None:
            self._forgotten.add(variable)
            self.values.forget(variable)
        else:
            self.values.assign(variable, value)

    def _choose(self, result: Var, scale: int = 1) -> Any:
        self._set(result, None)

    def _forward(self, s: p.Operation) -> None:
        """Only the elements of a constant input are known, and `load` gives those."""
        if s.result is not None:
            self._set(s.result, None)
            if self.load and s.reads and (span := span_of(s.reads[0], self.values)):
                self._set(s.result, self.load(s, span))

    def _skip(self, s: p.Statement, cause: Undetermined | None = None) -> int | None:
        """Pass over a statement, and over all that it may or may not jump across."""
        if isinstance(cause, ZeroDivisor):
            self.zero_division = self.zero_division or s
        whole = self.survey.farthest_exit(s) or s
        self.skipped.add(whole)
        for variable in self.survey.defined_in(whole):
            self._set(variable, None)
        if self.survey.holds[whole] & holding.SYNC:
            self.statement = s
            self.ledger.forget(self.state)
        return None if whole is s else getattr(whole, "label", None)

    def _queue(self, s: p.QueueOp) -> None:
        """A statement that was passed over may have freed or filled any slot of a queue.

        The slots are alike, so a run that looks for no races goes on with the first.
        """
        try:
            super()._queue(s)
        except Stuck:
            holds = self.survey.holds
            if self._margin or not any(holds[x] & holding.SYNC for x in self.skipped):
                raise
            if s.result is not None:
                self.values.assign(s.result, 0)

    # Loops

    def _loop(self, loop: p.Loop) -> _Events:
        outer, depth = self.loops, self._depth
        self._carry(loop, [c.first for c in loop.carried])
        self.values.assign(loop.index, 0)
        try:
            label = yield from self._strides(loop, ENDLESS)
        finally:
            self.loops, self._depth = outer, depth
        return None if label in (loop.label, _OVER) else label

    def _carry(self, loop: p.Loop, terms: list[Any]) -> None:
        following = [self.values.get_or(term, None) for term in terms]
        for carried, value in zip(loop.carried, following, strict=True):
            self._set(carried.variable, None if carried.variable.is_real else value)

    def _trip(self, loop: p.Loop) -> _Events:
        values, outer = self.values, self.loops
        self.steps += 1
        if self.steps > self.budget:
            raise End("budget")
        index = values[loop.index]
        if not values[loop.condition]:
            if first(index) > 1:
                self.arms.add((loop, False))  # For a loop, this stands for a second iteration.
            return _OVER
        counter = values.get_or(loop.counter[1], index) if loop.counter else index
        self.loops = (*outer, (loop, first(index), first(counter)))
        self.arms.add((loop, True))
        label: int | None = yield from self._body(loop.body)
        self.loops = outer
        if label is None:
            self._carry(loop, [c.next for c in loop.carried])
            values.assign(loop.index, index + 1)
        return label

    def _strides(self, loop: p.Loop, todo: int) -> _Events:
        """Run so many iterations, or fewer if the loop ends.

        A stride repeats a group of `period` iterations, which may hold shorter strides itself.
        """
        values, single, misses = self.values, self._margin, 0
        periods = self._periods.setdefault(loop, {1})
        if single and self.survey.holds[loop] & holding.CROSS:
            single = todo  # The other cores count every flag.
        gains: dict[int, list[int | None]] = {}  # What a group last added to each carried variable.
        while todo > 0:
            left = min(todo, self._trips_left(loop))
            if single > 0 or left < 2:
                if (label := (yield from self._trip(loop))) is not None:
                    return label
                todo, single = todo - 1, single - 1
                continue
            period = max(x for x in periods if 2 * x <= left)
            self._depth += 1
            window = Window(self._depth, todo // period)
            gain = gains.get(period) or [None] * len(loop.carried)
            before = [values.get(c.variable) for c in loop.carried]
            for place, (carried, value) in enumerate(zip(loop.carried, before, strict=True)):
                if value is not None and gain[place] is None:
                    window.count = 1
                elif value is not None:
                    before[place] = value + affine(0, [(window, gain[place] or 0)])
                    values.assign(carried.variable, before[place])
            values.assign(loop.index, values[loop.index] + affine(0, [(window, period)]))
            state = self._synchronisation()
            label = yield from self._trip(loop) if period == 1 else self._strides(loop, period)
            self._depth -= 1
            gains[period] = _gains(before, [values.get(c.variable) for c in loop.carried])
            repeats = gains[period] == gain and state == self._synchronisation()
            if label is not None or not repeats or _has_changed_kind(before, loop, values):
                misses += label is None and window.count > 2
                if misses > 1:
                    periods.add(2)  # State that keeps changing is mostly a toggle.
                window.count = 1
            elif window.count * period >= _FOR_EVER:
                self.statement = loop
                gaps = (self.survey.order[x] for x in self.survey.of_kind(p.NotModelled))
                may_end = any(place in self.survey.extent(loop) for place in gaps)
                raise End("unknown" if may_end else "endless")
            if window.period > 1:
                periods.add(period * window.period)
            if self._margin and window.count > 1:
                window.count, single = max(window.count - self._margin, 1), self._margin
                if window.count > 1:
                    self.sink.drain("ALL")  # Whatever the iterations in between would have ordered.
            for variable in self.survey.defined_in(loop):
                if isinstance(value := values.get(variable), Affine):
                    values.assign(variable, at(value, window, window.count - 1))
            if label is not None:
                return label
            todo -= period * window.count
        return None

    def _trips_left(self, loop: p.Loop) -> int:
        """An estimate, which only chooses the period."""
        trips = None if loop.trips is None else self.values.get_or(loop.trips, None)
        left: int = ENDLESS if trips is None else first(trips) - first(self.values[loop.index])
        return left

    def _synchronisation(self) -> dict[Any, Any]:
        """The flags and queues, but for which of a queue's equal buffers and ids is which."""
        found: dict[Any, Any] = {}
        for key, value in self.state.items():
            if isinstance(value, Ring):
                value = sorted([slot.state for slot in value.slots]), len(value.waiting)
            found[key] = value.bit_count() if key[0] in ("ids", "queued") else value
        return found


def _gains(before: list[Any], after: list[Any]) -> list[int | None]:
    """None for a variable that is not known, or whose gain is not the same in every group."""
    gains = [None if a is None or b is None else b - a for a, b in zip(before, after, strict=True)]
    return [None if isinstance(gain, Affine) else gain for gain in gains]


def _has_changed_kind(before: list[Any], loop: p.Loop, values: Values) -> bool:
    """Whether a carried variable became known or unknown, so that the next group may differ."""
    pairs = zip(before, loop.carried, strict=True)
    return any((value is None) == (carried.variable in values) for value, carried in pairs)
