"""Records a host's integer arithmetic on one call, so that it can be repeated for other sizes.

The call's sizes are given to the host as `Traced` integers. Each operation on them adds a step to
a tape, and each comparison adds a guard with its outcome. For other sizes, the tape then tells in
microseconds which comparison is the first to come out differently, or else what the tiling is.

This is concolic execution with sampling in place of a solver. A tape misses what goes through
floats or memory, so it only proposes calls. The host is run on each before anything is concluded.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import replace
from typing import Any, Final, NamedTuple

from ascendlint.launch.shapes import integers, tensors_of
from ascendlint.launches import Call, Launch
from ascendlint.positions import Position

_MOST_STEPS: Final = 2_500
_LONGEST_SHIFT: Final = 1024
_WORD: Final = (1 << 64) - 1
_Operator = Callable[[int, int], int]
_COMPARISONS: Final = (operator.lt, operator.le, operator.eq)
# A comparison with one of these is mostly the evaluator's, made on the same line as the host's.
_LIMITS: Final = (0, (1 << 15) - 1, (1 << 16) - 1, (1 << 31) - 1, (1 << 32) - 1)


class Guard(NamedTuple):
    """A comparison of the host's, and the way that it went."""

    position: Position
    form: tuple[Hashable, ...]  # Tells apart those that are made at one place.
    outcome: int

    @property
    def opposite(self) -> Guard:
        return self._replace(outcome=not self.outcome)

    @property
    def line(self) -> tuple[str, int]:
        return self.position.path, self.position.line


class Tape:
    def __init__(self) -> None:
        self.where: Callable[[], Position] | None = None  # None until the host starts.
        self.values: list[int] = []  # Of the sizes, the constants and each step, as they were.
        # Each has the slot of its result, its operator and its operands' slots.
        self.steps: list[tuple[int, _Operator, int, int]] = []
        self.guards: dict[int, Guard] = {}  # By slot.
        self.fields: dict[str, int] = {}  # The slots of the tiling's fields.
        self.work = 0  # The steps that have been repeated.
        self._made: dict[Hashable, Any] = {}
        self._is_open = True

    def record(self, sizes: Sequence[int], host: Callable[[Sequence[int]], Launch]) -> Launch:
        """`host` makes a call with these sizes, and runs the host on it."""
        launch = host([self._traced(size, 1) for size in sizes])
        self._is_open = False
        self.fields = {k: x.slot for k, x in launch.fields.items() if isinstance(x, Traced)}
        return replace(launch, **{k: _plain(x) for k, x in vars(launch).items()})

    def take_steps_of(self, other: Tape) -> None:
        """In place of running the host, whose run on an equal call `other` has recorded."""
        self.values, self.steps, self.guards = other.values, other.steps, other.guards

    def repeat(self, sizes: Sequence[int], guards: Container[int]) -> tuple[int | None, list[int]]:
        """The first of these guards' slots that fails with these sizes, and the values."""
        values, before = self.values.copy(), self.values
        values[: len(sizes)] = sizes
        slot = 0
        try:
            for slot, compute, a, b in self.steps:
                values[slot] = value = compute(values[a], values[b])
                if value != before[slot] and slot in guards:
                    return slot, values
            return None, values
        except (ArithmeticError, ValueError):
            return slot, values
        finally:
            self.work += slot

    def sources(self, slot: int, count: int) -> list[int]:
        """Which of the first `count` slots, the sizes, the value in this one is computed from."""
        found = {slot}
        for result, _, a, b in reversed(self.steps):
            if result in found:
                found |= {a, b}
        return sorted(x for x in found if x < count)

    def _traced(self, value: int, least: int | None) -> Traced:
        made = Traced(value)
        made.tape, made.slot, made.least = self, len(self.values), least
        self.values.append(value)
        return made

    def _slot(self, number: int) -> int:
        if isinstance(number, Traced) and number.tape is self:
            return number.slot
        if (plain := int(number)) not in self._made:
            self._made[plain] = len(self.values)
            self.values.append(plain)
        slot: int = self._made[plain]
        return slot

    def apply(self, compute: _Operator, a: Any, b: Any) -> Any:
        if not isinstance(a, int) or not isinstance(b, int):
            return NotImplemented
        value = compute(int(a), int(b))
        if not self._is_open or len(self.steps) >= _MOST_STEPS:
            return value
        is_test = compute in _COMPARISONS
        if is_test and (self.where is None or _is_certain(compute, a, b)):
            return value
        # The evaluator masks every `uint64_t`. That needs no step unless it can or does cut bits.
        is_mask = compute is operator.and_ and type(b) is int and b == _WORD
        if is_mask and _least(a) is not None and value == int(a):
            return a
        if compute is operator.add and type(b) is int and not b:
            return a
        step = (compute, self._slot(a), self._slot(b))
        if step not in self._made:
            made = self._traced(value, None if is_test else _least_result(compute, a, b))
            self._made[step] = value if is_test else made
            self.steps.append((made.slot, *step))
            if is_test and self.where:
                limits = [x for x in (a, b) if type(x) is int and x in _LIMITS]
                self.guards[made.slot] = Guard(self.where(), (compute, type(a), *limits), value)
        return self._made[step]


class Traced(int):
    """An integer that the host has computed from the call's sizes."""

    tape: Tape
    slot: int
    least: int | None  # A lower bound that holds for all sizes. None if it may be negative.

    __hash__ = int.__hash__

    def __eq__(self, other: Any) -> Any:
        return self.tape.apply(operator.eq, self, other)

    def __ne__(self, other: Any) -> Any:
        return not self == other  # noqa: SIM201

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __neg__(self) -> Any:
        return 0 - self


def _define(name: str, compute: _Operator, reflected: str) -> None:
    setattr(Traced, f"__{name}__", lambda a, b: a.tape.apply(compute, a, b))
    setattr(Traced, f"__{reflected}__", lambda b, a: b.tape.apply(compute, a, b))


for _name in ("add", "sub", "mul", "floordiv", "mod", "and", "or", "xor", "rshift"):
    _define(_name, getattr(operator, f"__{_name}__"), "r" + _name)
# A repeat may shift by a size of billions. Capping the count leaves the low bits as they are.
_define("lshift", lambda a, b: a << min(b, _LONGEST_SHIFT), "rlshift")
_define("lt", operator.lt, "gt")
_define("le", operator.le, "ge")


def _least(number: int) -> int | None:
    return number.least if isinstance(number, Traced) else number if number >= 0 else None


def _least_result(compute: _Operator, a: int, b: int) -> int | None:
    x, y = _least(a), _least(b)
    if x is None or y is None:
        return None
    if compute is operator.sub:
        return x - y if not isinstance(b, Traced) and x >= y else None
    return compute(x, y) if compute in (operator.add, operator.mul) else 0


def _is_certain(test: _Operator, a: int, b: int) -> bool:
    """Whether no sizes can change the outcome, as in most of the evaluator's own range checks."""
    if isinstance(a, Traced) and isinstance(b, Traced):
        return a is b
    number, constant = (a, b) if isinstance(a, Traced) else (b, a)
    if not -(1 << 31) < constant < 1 << 62:
        return True
    least = _least(number)
    is_strict = test is operator.eq or (test is operator.le) == (number is a)
    return least is not None and constant + is_strict <= least


def locate_tests(call: Call, where: Callable[[], Position]) -> None:
    """If the call is being traced, tell its tape how to ask for the host's current line."""
    for size in (size for x in tensors_of(call) for size in x.shape or ()):
        if isinstance(size, Traced):
            size.tape.where = where


def tracing_of(call: Call) -> tuple[Tape | None, Hashable]:
    """The tape that traces a call, and what tells apart two ways of tracing equal calls."""
    numbers = [*integers(call)]
    tape = next((x.tape for x in numbers if isinstance(x, Traced)), None)
    slots = tuple(getattr(x, "slot", None) for x in numbers)
    return tape, tape and (slots, *tape.values, *tape.steps)


def _plain(value: Any) -> Any:
    """Data with ordinary integers in place of the traced ones."""
    if isinstance(value, dict):
        return {key: _plain(x) for key, x in value.items()}
    if isinstance(value, (tuple, list)):
        return getattr(value, "_make", type(value))(map(_plain, value))
    return int(value) if isinstance(value, Traced) else value
